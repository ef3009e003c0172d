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
static ValueId regroup(Combiner *combiner, ValueId sum, ValueId addend)
{
    IrValue inner = definition(combiner, sum);
    if (inner.op != IR_ADD || definition(combiner, inner.operands[1]).op == IR_CONSTANT)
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

ValueId regroup_sum(Combiner *combiner, const IrValue *value)
{
    ValueId better = regroup(combiner, value->operands[0], value->operands[1]);
    return better ? better : regroup(combiner, value->operands[1], value->operands[0]);
}

ValueId add_difference(Combiner *combiner, const IrValue *value)
{
    for (uint32_t i = 0; i < 2; i++) {
        IrValue term = definition(combiner, value->operands[i]);
        ValueId other = value->operands[!i];
        if (is_negation(combiner, &term))
            return build(combiner, IR_SUB, other, term.operands[1]);
        if (term.op == IR_SUB && term.operands[1] == other)
            return term.operands[0];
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

/* x, if `id` is `(x >> amount) & mask`. A mask repeats its byte. */
static ValueId masked_shift(const Combiner *combiner, ValueId id, uint64_t amount, uint8_t mask)
{
    uint64_t ones = low_mask(tracked_width(ir_type_of(combiner->function, id))) / UINT8_MAX, bits;
    if (!match_with_constant(combiner, id, IR_AND, &id, &bits) || bits != mask * ones)
        return NO_VALUE;
    return !amount || (match_with_constant(combiner, id, IR_LSHR, &id, &bits) && bits == amount) ? id : NO_VALUE;
}

/* x, if `id` is x plus `x >> amount`, each under the mask if there is one. */
static ValueId folded_sum(const Combiner *combiner, ValueId id, uint64_t amount, uint8_t mask)
{
    IrValue sum = definition(combiner, id);
    for (uint32_t i = 0; i < 2 && sum.op == IR_ADD; i++) {
        ValueId x = mask ? masked_shift(combiner, sum.operands[i], 0, mask) : sum.operands[i], shifted;
        uint64_t bits;
        if (mask ? masked_shift(combiner, sum.operands[!i], amount, mask) == x
                 : match_with_constant(combiner, sum.operands[!i], IR_LSHR, &shifted, &bits) && bits == amount &&
                       shifted == x)
            return x;
    }
    return NO_VALUE;
}

/* The well-known count of ones by pairs, nibbles and bytes, whose last product leaves it in the top byte. */
ValueId know_count_of_ones(Combiner *combiner, const IrValue *value)
{
    unsigned width = tracked_width(value->type);
    if (!ir_is_constant(combiner->function, value->operands[1], low_mask(width) / UINT8_MAX) ||
        (combiner->current.demanded & low_mask(width - 8)))
        return NO_VALUE;
    ValueId nibbles = folded_sum(combiner, masked_shift(combiner, value->operands[0], 0, 0x0f), 4, 0);
    IrValue pairs = definition(combiner, folded_sum(combiner, nibbles, 2, 0x33));
    if (pairs.op != IR_SUB || masked_shift(combiner, pairs.operands[1], 1, 0x55) != pairs.operands[0])
        return NO_VALUE;
    ValueId count = ir_unary(&combiner->builder, IR_CTPOP, half_of(combiner, pairs.operands[0], 0));
    if (width == 64)
        count = build(combiner, IR_ADD, count,
                      ir_unary(&combiner->builder, IR_CTPOP, half_of(combiner, pairs.operands[0], 1)));
    count = build_constant(combiner, IR_SHL, count, 24);
    return approximate(combiner, width == 64 ? join_halves(combiner, constant32(combiner, 0), count) : count);
}

ValueId multiply_by_boolean(Combiner *combiner, const IrValue *value)
{
    for (uint32_t i = 0; i < 2; i++) {
        IrValue factor = definition(combiner, value->operands[i]);
        if (factor.op == IR_ZEXT)
            return ir_select(&combiner->builder, factor.operands[0], value->operands[!i], constant32(combiner, 0));
    }
    return NO_VALUE;
}

static ValueId low_factor(const Combiner *combiner, ValueId id)
{
    IrValue factor = definition(combiner, id);
    if (factor.op == IR_CONSTANT)
        return constant32(combiner, factor.bits);
    return factor.op == IR_CONCAT && factor.operand_count == 2 ? factor.operands[0] : id;
}

/* A product is the low half of any wider one of the same factors, and random number generators want both halves. */
ValueId share_product(Combiner *combiner, const IrValue *value)
{
    if (!combiner->is_vector || (value->type == TYPE_I64 && definition(combiner, value->operands[0]).op != IR_CONCAT))
        return NO_VALUE;
    ValueId a = low_factor(combiner, value->operands[0]), b = low_factor(combiner, value->operands[1]);
    Sighting *product = sighting(combiner, a, b);
    if (value->type == TYPE_I64) {
        product->found = combiner->id;
        return NO_VALUE;
    }
    if (!product->found || definition(combiner, product->found).op != IR_MUL)
        return NO_VALUE;
    /* Numbering finds it again, and drops any flag that could make it poison. */
    IrValue wide = definition(combiner, product->found);
    return half_of(combiner, build(combiner, IR_MUL, wide.operands[0], wide.operands[1]), 0);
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
    unsigned width = tracked_width(value->type);
    KnownBits a = *known_operand(combiner, value, 0), b = *known_operand(combiner, value, 1);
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
