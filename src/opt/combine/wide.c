/* The combiner's rules that turn i64 operations into ones on their halves. A 64-bit shift is one instruction, and so
 * is a bitwise operation on the scalar unit; a sum is two, and a product three or more. */
#include "opt/combine/combiner.h"

static bool needs_half(const Combiner *combiner, uint32_t half)
{
    return (uint32_t)(combiner->current.demanded >> 32 * half) != 0;
}

/* The result when only one half is demanded. */
static ValueId only_half(Combiner *combiner, uint32_t half, ValueId part)
{
    ValueId undefined = ir_undef(combiner->function, TYPE_I32);
    return approximate(combiner, join_halves(combiner, half ? undefined : part, half ? part : undefined));
}

static ValueId on_halves(Combiner *combiner, const IrValue *value, uint32_t half, unsigned flags)
{
    uint32_t first = value->op == IR_SELECT;
    ValueId a = half_of(combiner, value->operands[first], half);
    ValueId b = half_of(combiner, value->operands[first + 1], half);
    return first ? ir_select(&combiner->builder, value->operands[0], a, b)
                 : build_flagged(combiner, value->op, flags, a, b);
}

/* Whether a half of an operand is all zeros or all ones, which makes a bitwise operation on it trivial. */
static bool has_trivial_half(const Combiner *combiner, ValueId id)
{
    KnownBits bits = known(combiner, id);
    return (uint32_t)bits.zeros == UINT32_MAX || bits.zeros >> 32 == UINT32_MAX || (uint32_t)bits.ones == UINT32_MAX ||
           bits.ones >> 32 == UINT32_MAX;
}

ValueId split_bitwise(Combiner *combiner, const IrValue *value)
{
    unsigned flags = value->flags & IR_DISJOINT;
    for (uint32_t half = 0; half < 2; half++)
        if (!needs_half(combiner, !half))
            return only_half(combiner, half, on_halves(combiner, value, half, flags));

    uint32_t first = value->op == IR_SELECT;
    ValueId a = value->operands[first], b = value->operands[first + 1];
    bool is_trivial = first ? unsigned_width(combiner->function, a) <= 32 && unsigned_width(combiner->function, b) <= 32
                            : has_trivial_half(combiner, a) || has_trivial_half(combiner, b);
    if (!combiner->is_vector && (!is_trivial || ir_is_constant(combiner->function, b, UINT64_MAX)))
        return NO_VALUE;
    ValueId low = on_halves(combiner, value, 0, flags);
    return join_halves(combiner, low, on_halves(combiner, value, 1, flags));
}

ValueId narrow_arithmetic(Combiner *combiner, const IrValue *value)
{
    ValueId a = value->operands[0], b = value->operands[1];
    if (!needs_half(combiner, 1))
        return only_half(combiner, 0, on_halves(combiner, value, 0, 0));
    bool is_constant = definition(combiner, b).op == IR_CONSTANT;
    if (value->op == IR_ADD && is_constant && !(combiner->current.roles & ROLE_DATA) &&
        (uint32_t)definition(combiner, b).bits)
        return NO_VALUE; /* The access adds it for nothing. */

    KnownBits result = known(combiner, combiner->id);
    if (result.zeros >> 32 == UINT32_MAX)
        return extend(combiner, on_halves(combiner, value, 0, 0), false);
    if (result.sign_bits > 32)
        return extend(combiner, on_halves(combiner, value, 0, 0), true);

    /* With no low half on one side, nothing carries. */
    bool is_a_high = (uint32_t)known(combiner, a).zeros == UINT32_MAX;
    bool is_b_high = (uint32_t)known(combiner, b).zeros == UINT32_MAX;
    if (value->op == IR_MUL) {
        if (!is_a_high && !is_b_high)
            return NO_VALUE;
        ValueId high = half_of(combiner, is_a_high ? a : b, 1);
        ValueId product = build(combiner, IR_MUL, high, half_of(combiner, is_a_high ? b : a, 0));
        return join_halves(combiner, constant32(combiner, 0), product);
    }
    if (!is_b_high && !(is_a_high && value->op == IR_ADD))
        return NO_VALUE;
    ValueId low = half_of(combiner, is_b_high ? a : b, 0);
    return join_halves(combiner, low, on_halves(combiner, value, 1, 0));
}

static ValueId funnel(Combiner *combiner, ValueId wide, uint64_t amount)
{
    ValueId high = half_of(combiner, wide, 1), low = half_of(combiner, wide, 0);
    return ir_ternary(&combiner->builder, IR_FSHR, high, low, constant32(combiner, amount));
}

/* The amount is at least 32, so a 32-bit shift, which takes it modulo 32, moves one half into the other. */
static ValueId shift_across(Combiner *combiner, const IrValue *value)
{
    ValueId source = half_of(combiner, value->operands[0], value->op != IR_SHL);
    ValueId moved = build(combiner, value->op, source, value->operands[1]);
    if (value->op == IR_SHL)
        return join_halves(combiner, constant32(combiner, 0), moved);
    return extend(combiner, moved, value->op == IR_ASHR);
}

static ValueId shift_half(Combiner *combiner, const IrValue *value, uint32_t half)
{
    return build(combiner, value->op, half_of(combiner, value->operands[0], half), value->operands[1]);
}

ValueId narrow_shift(Combiner *combiner, const IrValue *value)
{
    ValueId x = value->operands[0];
    KnownBits amount = known(combiner, value->operands[1]);
    if (amount.ones & 32)
        return shift_across(combiner, value);
    if (!(amount.zeros & 32))
        return NO_VALUE;

    bool is_left = value->op == IR_SHL;
    uint32_t alone = !is_left; /* The half that takes no bits from the other. */
    if (!needs_half(combiner, !alone))
        return only_half(combiner, alone, shift_half(combiner, value, alone));
    KnownBits wider = known(combiner, is_left ? combiner->id : x);
    if (wider.zeros >> 32 == UINT32_MAX)
        return extend(combiner, shift_half(combiner, value, 0), false);
    if (wider.sign_bits > 32 && value->op != IR_LSHR)
        return extend(combiner, shift_half(combiner, value, 0), true);

    uint64_t by;
    if (!match_constant(combiner, value->operands[1], &by))
        return NO_VALUE;
    if (!is_left && bit_width(combiner->current.demanded) + by <= 32)
        return only_half(combiner, 0, build_constant(combiner, IR_LSHR, half_of(combiner, x, 0), by));
    if (!needs_half(combiner, alone) && combiner->is_vector)
        return only_half(combiner, !alone, funnel(combiner, x, is_left ? 32 - by : by));
    if (value->op == IR_ASHR && (uint32_t)known(combiner, x).zeros == UINT32_MAX)
        return build_constant(combiner, IR_SHL, extend(combiner, half_of(combiner, x, 1), true), 32 - by);
    return NO_VALUE;
}
