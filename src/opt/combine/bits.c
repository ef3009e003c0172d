/* The combiner's rules for masks and shifts, on i32 and i64. */
#include "opt/combine/combiner.h"

enum {
    MAX_PEELS = 4
};

/* An operand of a sum or a bitwise operation that equals it in the `wanted` bits, or NO_VALUE. */
static inline ValueId unchanged_operand(const IrValue *value, KnownBits a, KnownBits b, uint64_t wanted)
{
    uint64_t like_a = b.zeros, like_b = a.zeros;
    if (value->op == IR_ADD) {
        wanted = low_mask(bit_width(wanted));
    } else if (value->op == IR_AND) {
        like_a = b.ones | a.zeros;
        like_b = a.ones | b.zeros;
    } else if (value->op == IR_OR) {
        like_a |= a.ones;
        like_b |= b.ones;
    }
    return !(wanted & ~like_a) ? value->operands[0] : !(wanted & ~like_b) ? value->operands[1] : NO_VALUE;
}

/* The same for a pack, or for the right shift that ends an extension within the register. */
static ValueId low_field_source(const Combiner *combiner, const IrValue *value, uint64_t wanted)
{
    ValueId x = value->operands[0];
    if (value->op == IR_PACK_HALVES)
        return wanted <= UINT16_MAX && ir_type_of(combiner->function, x) == value->type ? x : NO_VALUE;
    uint64_t left, right;
    bool extends = match_constant(combiner, value->operands[1], &right) &&
                   match_with_constant(combiner, x, IR_SHL, &x, &left) && left == right;
    return extends && bit_width(wanted) + left <= tracked_width(value->type) ? x : NO_VALUE;
}

ValueId skip_unseen_change(Combiner *combiner, const IrValue *value)
{
    KnownBits a = *known_operand(combiner, value, 0), b = *known_operand(combiner, value, 1);
    ValueId equal = unchanged_operand(value, a, b, combiner->current.demanded);
    bool is_exact = !equal || unchanged_operand(value, a, b, low_mask(tracked_width(value->type))) == equal;
    return is_exact ? equal : approximate(combiner, equal);
}

ValueId skip_unseen_field(Combiner *combiner, const IrValue *value)
{
    ValueId source = low_field_source(combiner, value, combiner->current.demanded);
    return source ? approximate(combiner, source) : NO_VALUE;
}

/* Takes a field straight from where it was put, even if other uses need what was put around it. */
static ValueId peel_operand(Combiner *combiner, const IrValue *value, uint32_t index, uint64_t wanted)
{
    ValueId operand = value->operands[index];
    wanted &= low_mask(tracked_width(ir_type_of(combiner->function, operand)));
    for (unsigned step = 0; wanted && step < MAX_PEELS; step++) {
        const IrValue *outer = ir_value(combiner->function, operand);
        ValueId inner = NO_VALUE;
        if (outer->op == IR_AND || outer->op == IR_OR || outer->op == IR_XOR) {
            KnownBits a = known(combiner, outer->operands[0]);
            inner = unchanged_operand(outer, a, known(combiner, outer->operands[1]), wanted);
        } else if (outer->op == IR_LSHR || outer->op == IR_ASHR || outer->op == IR_PACK_HALVES) {
            inner = low_field_source(combiner, outer, wanted);
        }
        if (!inner)
            break;
        operand = inner;
    }
    if (operand == value->operands[index])
        return NO_VALUE;
    return build(combiner, value->op, index ? value->operands[0] : operand, index ? operand : value->operands[1]);
}

/* Whether it shifts by a constant. A sign extension is recognised by `x >> 31`, so that doesn't count. */
static bool match_amount(const Combiner *combiner, const IrValue *shift, uint64_t *amount)
{
    return match_constant(combiner, shift->operands[1], amount) &&
           !(shift->op == IR_ASHR && *amount == 31 && shift->type == TYPE_I32);
}

ValueId peel_field(Combiner *combiner, const IrValue *value)
{
    if (value->op == IR_PACK_HALVES) {
        if (ir_type_of(combiner->function, value->operands[0]) != TYPE_I32)
            return NO_VALUE;
        ValueId better = peel_operand(combiner, value, 0, UINT16_MAX);
        return better ? better : peel_operand(combiner, value, 1, UINT16_MAX);
    }
    unsigned width = tracked_width(value->type);
    uint64_t constant;
    if (!match_constant(combiner, value->operands[1], &constant))
        return value->op == IR_AND ? NO_VALUE : peel_operand(combiner, value, 1, width - 1);
    if (value->op == IR_AND)
        return peel_operand(combiner, value, 0, constant);
    if (!match_amount(combiner, value, &constant) || (value->flags & (IR_NUW | IR_NSW)))
        return NO_VALUE;
    return peel_operand(combiner, value, 0, shifted_demand(value, constant, low_mask(width)));
}

/* `(x op a) op b` */
ValueId merge_masks(Combiner *combiner, const IrValue *value)
{
    ValueId x;
    uint64_t inner, outer;
    if (!match_constant(combiner, value->operands[1], &outer) ||
        !match_with_constant(combiner, value->operands[0], value->op, &x, &inner))
        return NO_VALUE;
    uint64_t merged = value->op == IR_AND ? inner & outer : value->op == IR_OR ? inner | outer : inner ^ outer;
    return build_constant(combiner, value->op, x, merged);
}

/* `(x & a) | (x & b)` */
ValueId join_masks(Combiner *combiner, const IrValue *value)
{
    ValueId x, y;
    uint64_t a, b;
    if (!match_with_constant(combiner, value->operands[0], IR_AND, &x, &a) ||
        !match_with_constant(combiner, value->operands[1], IR_AND, &y, &b) || x != y)
        return NO_VALUE;
    return build_constant(combiner, IR_AND, x, a | b);
}

/* Other rules know more about an or, which is then also a sum. */
ValueId xor_as_or(Combiner *combiner, const IrValue *value)
{
    uint64_t zeros = known_operand(combiner, value, 0)->zeros;
    if (!zeros || (zeros | known_operand(combiner, value, 1)->zeros) != UINT32_MAX)
        return NO_VALUE;
    return build(combiner, IR_OR, value->operands[0], value->operands[1]);
}

ValueId cancel_xors(Combiner *combiner, const IrValue *value)
{
    for (uint32_t i = 0; i < 2; i++) {
        IrValue inner = definition(combiner, value->operands[i]);
        ValueId other = value->operands[!i];
        if (inner.op == IR_XOR && (inner.operands[0] == other || inner.operands[1] == other))
            return inner.operands[inner.operands[0] == other];
    }
    return NO_VALUE;
}

ValueId drop_sign_of_shift(Combiner *combiner, const IrValue *value)
{
    if (unsigned_width(combiner->function, value->operands[0]) >= tracked_width(value->type))
        return NO_VALUE;
    return build_flagged(combiner, IR_LSHR, value->flags, value->operands[0], value->operands[1]);
}

ValueId merge_shifts(Combiner *combiner, const IrValue *value)
{
    ValueId x;
    uint64_t amount, first;
    if (!match_amount(combiner, value, &amount) ||
        !match_with_constant(combiner, value->operands[0], value->op, &x, &first))
        return NO_VALUE;
    unsigned width = tracked_width(value->type), flags = value->flags & definition(combiner, value->operands[0]).flags;
    if (first + amount >= width && value->op != IR_ASHR)
        return ir_zero(combiner->function, value->type);
    return build_flagged(combiner, value->op, flags, x, constant32(combiner, MIN(first + amount, width - 1)));
}

/* `x << left >> right`, or the other way round, when no bit that matters falls off. */
static ValueId net_shift(Combiner *combiner, ValueId x, uint64_t left, IrOp right_op, uint64_t right)
{
    return build_constant(combiner, left > right ? IR_SHL : right_op, x, left > right ? left - right : right - left);
}

ValueId undo_right_shift(Combiner *combiner, const IrValue *value)
{
    IrValue inner = definition(combiner, value->operands[0]);
    uint64_t first, amount;
    if ((inner.op != IR_LSHR && inner.op != IR_ASHR) || !match_amount(combiner, value, &amount) ||
        !match_constant(combiner, inner.operands[1], &first))
        return NO_VALUE;
    ValueId x = inner.operands[0];
    if ((inner.flags & IR_EXACT) || trailing_zeros(~known(combiner, x).zeros) >= first)
        return net_shift(combiner, x, amount, inner.op, first);
    if (first == amount && value->type == TYPE_I32)
        return build_constant(combiner, IR_AND, x, ~low_mask((unsigned)amount));
    return NO_VALUE;
}

ValueId simplify_right_shift(Combiner *combiner, const IrValue *value)
{
    uint64_t amount, first;
    if (!match_amount(combiner, value, &amount))
        return NO_VALUE;
    unsigned width = tracked_width(value->type);
    IrValue inner = definition(combiner, value->operands[0]);
    if (value->op == IR_ASHR && bit_width(combiner->current.demanded) + amount <= width)
        return approximate(combiner, build_constant(combiner, IR_LSHR, value->operands[0], amount));
    if (inner.op == IR_PACK_HALVES && value->op == IR_LSHR && amount == 16) {
        ValueId high = ir_cast(&combiner->builder, IR_BITCAST, TYPE_I32, inner.operands[1]);
        return build_constant(combiner, IR_AND, high, UINT16_MAX);
    }
    if (inner.op != IR_SHL || !match_constant(combiner, inner.operands[1], &first))
        return NO_VALUE;
    ValueId x = inner.operands[0];
    bool is_signed = value->op == IR_ASHR;
    unsigned needed = is_signed ? signed_width(combiner->function, x) : unsigned_width(combiner->function, x);
    if ((needed + first <= width || (inner.flags & (is_signed ? IR_NSW : IR_NUW))) && !(is_signed && amount == 31))
        return net_shift(combiner, x, first, value->op, amount);
    if (first == amount && !is_signed && width == 32)
        return build_constant(combiner, IR_AND, x, low_mask(width - (unsigned)amount));
    return NO_VALUE;
}

/* `((x shift a) & mask) shift b`, where the shifts go opposite ways, needs only one. */
ValueId shift_under_mask(Combiner *combiner, const IrValue *value)
{
    ValueId inner, x;
    uint64_t mask, first, amount;
    bool is_left = value->op == IR_SHL;
    if (!match_constant(combiner, value->operands[1], &amount) ||
        !match_with_constant(combiner, value->operands[0], IR_AND, &inner, &mask) ||
        !match_with_constant(combiner, inner, is_left ? IR_LSHR : IR_SHL, &x, &first) ||
        !has_one_use(combiner, value->operands[0]))
        return NO_VALUE;
    /* A field at the bottom is one instruction, and the shift may fuse with its user. */
    if (is_left && is_power_of_two(mask + 1) && first != amount)
        return NO_VALUE;
    mask = is_left ? (mask & UINT32_MAX >> first) << amount : (mask & UINT32_MAX << first) >> amount;
    ValueId moved = net_shift(combiner, x, is_left ? amount : first, IR_LSHR, is_left ? first : amount);
    return build_constant(combiner, IR_AND, moved, mask);
}

ValueId narrow_funnel_shift(Combiner *combiner, const IrValue *value)
{
    uint64_t amount;
    if (!match_constant(combiner, value->operands[2], &amount))
        return NO_VALUE;
    ValueId high = value->operands[0], low = value->operands[1];
    unsigned by = amount % 32;
    uint64_t from_low = low_mask(32 - by), demanded = combiner->current.demanded;
    if (!(~known(combiner, high).zeros << (32 - by) & demanded))
        return approximate(combiner, build_constant(combiner, IR_LSHR, low, by));
    if (!(~known(combiner, low).zeros >> by & from_low & demanded))
        return approximate(combiner, build_constant(combiner, IR_SHL, high, 32 - by));
    return NO_VALUE;
}

/* The sum of two shifts that leave room for each other is one shift. The scalar unit has no such shift. */
ValueId join_shifts(Combiner *combiner, const IrValue *value)
{
    uint32_t side = definition(combiner, value->operands[0]).op != IR_SHL;
    ValueId high, low;
    uint64_t left, right;
    if (!match_with_constant(combiner, value->operands[side], IR_SHL, &high, &left) ||
        !match_with_constant(combiner, value->operands[!side], IR_LSHR, &low, &right) || left + right != 32 ||
        !combiner->is_vector)
        return NO_VALUE;
    return ir_ternary(&combiner->builder, IR_FSHR, high, low, constant32(combiner, right));
}
