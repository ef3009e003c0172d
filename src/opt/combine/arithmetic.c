/* The combiner's rules for sums, products and extremes, on i32 and i64. */
#include "opt/combine/combiner.h"

static bool is_negation(const Combiner *combiner, const IrValue *value)
{
    return value->op == IR_SUB && ir_is_constant(combiner->function, value->operands[0], 0);
}

/* `(x + a) + b` */
ValueId merge_addends(Combiner *combiner, const IrValue *value)
{
    IrValue inner = definition(combiner, value->operands[0]);
    unsigned width = tracked_width(value->type);
    uint64_t first, outer;
    if (!match_constant(combiner, value->operands[1], &outer))
        return NO_VALUE;
    if (inner.op == IR_SUB && match_constant(combiner, inner.operands[0], &first))
        return build(combiner, IR_SUB, ir_constant(combiner->function, value->type, first + outer), inner.operands[1]);
    Displacement sum;
    if (!match_displacement(combiner->function, value->operands[0], &sum))
        return NO_VALUE;

    first = sum.constant;
    unsigned flags = value->flags & sum.flags;
    int64_t total;
    if (__builtin_add_overflow(sign_extend(first, width), sign_extend(outer, width), &total) ||
        total != sign_extend((uint64_t)total, width))
        flags &= ~(unsigned)IR_NSW;
    ValueId constant = ir_constant(combiner->function, value->type, first + outer);
    return build_flagged(combiner, IR_ADD, flags, inner.operands[0], constant);
}

/* The scalar unit adds what it can, so that `base + lane's offset` keeps its scalar base. */
static ValueId regroup_wide_sum(Combiner *combiner, ValueId sum, ValueId addend)
{
    IrValue inner = definition(combiner, sum);
    if (inner.op != IR_ADD || definition(combiner, addend).op == IR_CONSTANT ||
        definition(combiner, inner.operands[1]).op == IR_CONSTANT)
        return NO_VALUE;
    bool is_first_vector = is_vector_value(combiner->function, inner.operands[0]);
    if (is_first_vector == is_vector_value(combiner->function, inner.operands[1]))
        return NO_VALUE;
    ValueId scalar = inner.operands[is_first_vector], vector = inner.operands[!is_first_vector];
    if (!is_vector_value(combiner->function, addend)) {
        bool keeps_offset = !(combiner->current.roles & ROLE_DATA) && unsigned_width(combiner->function, vector) <= 32;
        if (!has_one_use(combiner, sum) && !keeps_offset)
            return NO_VALUE;
        return build(combiner, IR_ADD, build(combiner, IR_ADD, scalar, addend), vector);
    }
    if (unsigned_width(combiner->function, vector) >= 32 || unsigned_width(combiner->function, addend) >= 32 ||
        (!has_one_use(combiner, sum) && (combiner->current.roles & ROLE_DATA)))
        return NO_VALUE;
    return build(combiner, IR_ADD, scalar, build(combiner, IR_ADD, vector, addend));
}

ValueId simplify_sum(Combiner *combiner, const IrValue *value)
{
    if (definition(combiner, value->operands[1]).op == IR_CONSTANT)
        return NO_VALUE;
    for (uint32_t i = 0; i < 2; i++) {
        IrValue term = definition(combiner, value->operands[i]);
        ValueId other = value->operands[!i];
        if (is_negation(combiner, &term))
            return build(combiner, IR_SUB, other, term.operands[1]);
        if (term.op == IR_SUB && term.operands[1] == other)
            return term.operands[0];
        ValueId regrouped = value->type == TYPE_I64 ? regroup_wide_sum(combiner, value->operands[i], other) : NO_VALUE;
        if (regrouped)
            return regrouped;
    }
    return NO_VALUE;
}

ValueId simplify_difference(Combiner *combiner, const IrValue *value)
{
    ValueId a = value->operands[0], b = value->operands[1];
    IrValue left = definition(combiner, a), right = definition(combiner, b);
    if (is_negation(combiner, &right))
        return build(combiner, IR_ADD, a, right.operands[1]);
    if (right.op == IR_SUB && right.operands[0] == a)
        return right.operands[1];
    if (left.op == IR_ADD && (left.operands[0] == b || left.operands[1] == b))
        return left.operands[left.operands[0] == b];
    return NO_VALUE;
}

ValueId simplify_product(Combiner *combiner, const IrValue *value)
{
    ValueId factor = value->operands[0], x;
    uint64_t constant, first;
    unsigned width = tracked_width(value->type);
    if (!match_constant(combiner, value->operands[1], &constant))
        return NO_VALUE;
    if (is_power_of_two(constant)) {
        unsigned flags = bit_width(constant) == width ? 0 : value->flags;
        return build_flagged(combiner, IR_SHL, flags, factor, constant32(combiner, trailing_zeros(constant)));
    }
    if (constant == low_mask(width))
        return build(combiner, IR_SUB, ir_zero(combiner->function, value->type), factor);
    if (match_with_constant(combiner, factor, IR_MUL, &x, &first))
        return build_constant(combiner, IR_MUL, x, first * constant);
    if (match_with_constant(combiner, factor, IR_SHL, &x, &first))
        return build_constant(combiner, IR_MUL, x, constant << first);
    return NO_VALUE;
}

ValueId scale_factor(Combiner *combiner, const IrValue *value)
{
    ValueId x;
    uint64_t amount, factor;
    if (!match_constant(combiner, value->operands[1], &amount) || !has_one_use(combiner, value->operands[0]) ||
        !match_with_constant(combiner, value->operands[0], IR_MUL, &x, &factor))
        return NO_VALUE;
    /* The product must stay as cheap as it was: of 24 bits in an i32, or of 32 in an i64. */
    if (bit_width(factor) + amount >= (value->type == TYPE_I32 ? 24U : 32U))
        return NO_VALUE;
    unsigned flags = value->flags & definition(combiner, value->operands[0]).flags;
    return build_flagged(combiner, IR_MUL, flags, x, ir_constant(combiner->function, value->type, factor << amount));
}

ValueId decide_extreme(Combiner *combiner, const IrValue *value)
{
    unsigned width = tracked_width(value->type);
    bool is_signed = value->op == IR_SMIN || value->op == IR_SMAX;
    bool is_minimum = value->op == IR_SMIN || value->op == IR_UMIN;
    Range a = range_of(combiner, value->operands[0], width, is_signed);
    Range b = range_of(combiner, value->operands[1], width, is_signed);
    if (a.greatest <= b.least)
        return value->operands[!is_minimum];
    return b.greatest <= a.least ? value->operands[is_minimum] : NO_VALUE;
}

ValueId skip_absolute(Combiner *combiner, const IrValue *value)
{
    return unsigned_width(combiner->function, value->operands[0]) < 32 ? value->operands[0] : NO_VALUE;
}

uint16_t provable_flags(Combiner *combiner, const IrValue *value)
{
    if ((value->op != IR_ADD && value->op != IR_OR && value->op != IR_SHL && value->op != IR_MUL) ||
        value->type == TYPE_I1)
        return 0;
    unsigned width = tracked_width(value->type);
    KnownBits a = known(combiner, value->operands[0]), b = known(combiner, value->operands[1]);
    uint64_t greatest_a = known_maximum(a, width), greatest_b = known_maximum(b, width);
    bool is_disjoint = !(greatest_a & greatest_b), fits_unsigned, fits_signed;
    if (value->op == IR_OR)
        return is_disjoint ? IR_DISJOINT : 0;
    if (value->op == IR_ADD) {
        fits_unsigned = greatest_a <= low_mask(width) - greatest_b;
        fits_signed = is_disjoint || (a.sign_bits > 1 && b.sign_bits > 1);
    } else if (value->op == IR_SHL) {
        fits_unsigned = bit_width(greatest_a) + (greatest_b & (width - 1)) <= width;
        fits_signed = a.sign_bits > (greatest_b & (width - 1));
    } else {
        fits_unsigned = bit_width(greatest_a) + bit_width(greatest_b) <= width;
        fits_signed = a.sign_bits + b.sign_bits >= (int)width + 2;
    }
    /* Without a negative operand, a result within the signed range is within the unsigned one. */
    if ((value->flags & IR_NSW) && bit_width(greatest_a | (value->op == IR_SHL ? 0 : greatest_b)) < width)
        fits_unsigned = true;
    return (fits_unsigned ? IR_NUW : 0) | (fits_signed ? IR_NSW : 0);
}
