/* The combiner's rules that move constants outwards in address arithmetic, to where an access can take them as its
 * offset and neighbouring accesses share the rest. */
#include "opt/combiner.h"

/* `base + constant`, and the ways in which that can't wrap. */
typedef struct Displaced {
    ValueId base;
    uint64_t constant;
    unsigned flags;
} Displaced;

static bool match_plain_sum(const Combiner *combiner, ValueId id, Displaced *sum)
{
    const IrValue *value = ir_value(combiner->function, id);
    bool is_disjoint = value->op == IR_OR && (value->flags & IR_DISJOINT);
    sum->flags = is_disjoint ? IR_NUW | IR_NSW : value->flags & (IR_NUW | IR_NSW);
    return match_with_constant(combiner, id, is_disjoint ? IR_OR : IR_ADD, &sum->base, &sum->constant);
}

/* The extension of a sum that doesn't wrap is one too; its base is then built. */
static bool match_displaced(Combiner *combiner, ValueId id, Displaced *sum)
{
    IrValue value = definition(combiner, id);
    if (value.op != IR_CONCAT)
        return match_plain_sum(combiner, id, sum);
    if (!match_plain_sum(combiner, value.operands[0], sum))
        return false;
    if ((sum->flags & IR_NUW) && unsigned_width(combiner->bits, id) <= 32)
        *sum = (Displaced){extend(combiner, sum->base, false), sum->constant, IR_NUW | IR_NSW};
    else if ((sum->flags & IR_NSW) && signed_width(combiner->bits, id) <= 32)
        *sum = (Displaced){extend(combiner, sum->base, true), (uint64_t)sign_extend(sum->constant, 32), IR_NSW};
    else
        return false;
    return true;
}

/* An index's constant can only pass its extension if the sum is still known not to wrap. */
static bool is_worth_moving(Combiner *combiner, const IrValue *value, unsigned flags, unsigned signed_bits)
{
    return value->type == TYPE_I64 || !(combiner->current.roles & ROLE_INDEX) || (flags & IR_NUW) || signed_bits < 31;
}

static ValueId displace(Combiner *combiner, unsigned flags, ValueId base, uint64_t constant)
{
    TypeId type = ir_type_of(combiner->function, base);
    return build_flagged(combiner, IR_ADD, flags, base, ir_constant(combiner->function, type, constant));
}

static ValueId through_sum(Combiner *combiner, const IrValue *value)
{
    bool is_or = value->op == IR_OR;
    if (is_or && !(value->flags & IR_DISJOINT))
        return NO_VALUE;
    unsigned own_flags = is_or ? IR_NUW | IR_NSW : value->flags;
    uint64_t constant;
    if (match_constant(combiner, value->operands[1], &constant))
        return is_or ? displace(combiner, own_flags, value->operands[0], constant) : NO_VALUE;

    for (uint32_t i = 0; i < 2; i++) {
        Displaced sum;
        if (!match_displaced(combiner, value->operands[i], &sum))
            continue;
        ValueId other = value->operands[!i];
        bool subtracts = value->op == IR_SUB;
        unsigned flags = subtracts ? 0 : own_flags & sum.flags & IR_NUW;
        unsigned signed_bits = MAX(signed_width(combiner->bits, sum.base), signed_width(combiner->bits, other)) + 1;
        if (!is_worth_moving(combiner, value, flags, signed_bits))
            continue;
        ValueId rest =
            build_flagged(combiner, subtracts ? IR_SUB : IR_ADD, flags, i ? other : sum.base, i ? sum.base : other);
        return displace(combiner, flags, rest, subtracts && i ? -sum.constant : sum.constant);
    }
    return is_or && value->type == TYPE_I64
               ? build_flagged(combiner, IR_ADD, own_flags, value->operands[0], value->operands[1])
               : NO_VALUE;
}

static ValueId through_product(Combiner *combiner, const IrValue *value)
{
    Displaced sum;
    uint64_t factor;
    if (!match_constant(combiner, value->operands[1], &factor) || !match_displaced(combiner, value->operands[0], &sum))
        return NO_VALUE;
    if (value->op == IR_SHL)
        factor = (uint64_t)1 << factor;
    unsigned flags = (value->flags | provable_flags(combiner, value)) & sum.flags & IR_NUW;
    if (!is_worth_moving(combiner, value, flags, signed_width(combiner->bits, sum.base) + bit_width(factor)))
        return NO_VALUE;
    ValueId scaled = build_flagged(combiner, value->op, flags, sum.base, value->operands[1]);
    return displace(combiner, flags, scaled, sum.constant * factor);
}

ValueId combine_address(Combiner *combiner, const IrValue *value)
{
    if (value->type == TYPE_I1)
        return NO_VALUE;
    switch (value->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_OR:
        return through_sum(combiner, value);
    case IR_SHL:
    case IR_MUL:
        return through_product(combiner, value);
    default:
        return NO_VALUE;
    }
}
