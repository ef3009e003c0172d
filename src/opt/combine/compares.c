/* The combiner's rules for integer comparisons and selects. */
#include "opt/combine/combiner.h"

Range range_of(const Combiner *combiner, ValueId id, unsigned width, bool is_signed)
{
    KnownBits bits = known(combiner, id);
    uint64_t sign = (uint64_t)1 << (width - 1), greatest = known_maximum(bits, width);
    if (!is_signed)
        return (Range){bits.ones, greatest};
    if ((bits.zeros | bits.ones) & sign)
        return (Range){bits.ones ^ sign, greatest ^ sign};
    uint64_t reach = sign >> (bits.sign_bits - 1);
    return (Range){sign - reach, sign + (reach - 1)};
}

ValueId decide_comparison(Combiner *combiner, const IrValue *value)
{
    ValueId left = value->operands[0], right = value->operands[1];
    unsigned width = tracked_width(ir_type_of(combiner->function, left));
    bool is_signed = value->variant & ICMP_SIGNED;
    Range a = range_of(combiner, left, width, is_signed), b = range_of(combiner, right, width, is_signed);
    KnownBits a_bits = known(combiner, left), b_bits = known(combiner, right);
    unsigned possible = 0;
    if (a.least < b.greatest)
        possible |= ICMP_ULT;
    if (a.greatest > b.least)
        possible |= ICMP_UGT;
    if (!(a_bits.ones & b_bits.zeros) && !(a_bits.zeros & b_bits.ones) && a.least <= b.greatest &&
        b.least <= a.greatest)
        possible |= ICMP_EQ;
    unsigned accepted = value->variant & possible;
    return !accepted || accepted == possible ? ir_constant(combiner->function, TYPE_I1, accepted != 0) : NO_VALUE;
}

static ValueId compare_halves(Combiner *combiner, const IrValue *value, unsigned predicate, uint32_t half)
{
    ValueId a = half_of(combiner, value->operands[0], half);
    return ir_icmp(&combiner->builder, predicate, a, half_of(combiner, value->operands[1], half));
}

ValueId narrow_comparison(Combiner *combiner, const IrValue *value)
{
    if (ir_type_of(combiner->function, value->operands[0]) != TYPE_I64)
        return NO_VALUE;
    KnownBits a = known(combiner, value->operands[0]), b = known(combiner, value->operands[1]);
    uint64_t same = (a.zeros & b.zeros) | (a.ones & b.ones);
    if (same >> 32 == UINT32_MAX)
        return compare_halves(combiner, value, value->variant & ~(unsigned)ICMP_SIGNED, 0);
    if (a.sign_bits > 32 && b.sign_bits > 32)
        return compare_halves(combiner, value, value->variant, 0);

    /* No low half is below zero or above all ones. */
    unsigned order = value->variant & ~(unsigned)ICMP_SIGNED;
    bool ignores_low = (uint32_t)same == UINT32_MAX ||
                       ((uint32_t)b.zeros == UINT32_MAX && (order == ICMP_ULT || order == ICMP_UGE)) ||
                       ((uint32_t)b.ones == UINT32_MAX && (order == ICMP_UGT || order == ICMP_ULE));
    return ignores_low ? compare_halves(combiner, value, value->variant, 1) : NO_VALUE;
}

/* `x == constant` or `x != constant`, where x can be undone. */
ValueId undo_equality(Combiner *combiner, const IrValue *value)
{
    IrBuilder *builder = &combiner->builder;
    IrValue inner = definition(combiner, value->operands[0]);
    uint64_t a, b, constant;
    if ((value->variant != ICMP_EQ && value->variant != ICMP_NE) ||
        !match_constant(combiner, value->operands[1], &constant))
        return NO_VALUE;
    if (inner.op == IR_SELECT && match_constant(combiner, inner.operands[1], &a) &&
        match_constant(combiner, inner.operands[2], &b) && (a == constant) != (b == constant))
        return (a == constant) == (value->variant == ICMP_EQ) ? inner.operands[0] : ir_not(builder, inner.operands[0]);
    if ((inner.op == IR_XOR || inner.op == IR_SUB) && !constant && has_one_use(combiner, value->operands[0]))
        return ir_icmp(builder, value->variant, inner.operands[0], inner.operands[1]);
    if ((inner.op == IR_XOR || inner.op == IR_ADD) && has_one_use(combiner, value->operands[0]) &&
        match_constant(combiner, inner.operands[1], &a)) {
        ValueId undone = ir_constant(combiner->function, inner.type, inner.op == IR_XOR ? constant ^ a : constant - a);
        return ir_icmp(builder, value->variant, inner.operands[0], undone);
    }
    ValueId boolean;
    if (match_with_constant(combiner, value->operands[0], IR_AND, &boolean, &a) && a == constant && is_power_of_two(a))
        return ir_icmp(builder, inverse_predicate(IR_ICMP, value->variant), value->operands[0],
                       ir_zero(combiner->function, inner.type));
    return NO_VALUE;
}

/* The complement of a comparison that has no other use is the opposite comparison. */
ValueId invert_comparison(Combiner *combiner, const IrValue *value)
{
    if (!ir_is_constant(combiner->function, value->operands[1], 1))
        return NO_VALUE;
    IrValue compare = definition(combiner, value->operands[0]);
    if ((compare.op != IR_ICMP && compare.op != IR_FCMP) || !has_one_use(combiner, value->operands[0]))
        return NO_VALUE;
    compare.variant = (uint8_t)inverse_predicate(compare.op, compare.variant);
    return ir_build(&combiner->builder, &compare);
}

/* Whether `a predicate b` is the same test as one against `bound`, but for whether it is strict. */
static bool is_same_bound(const Combiner *combiner, unsigned predicate, ValueId b, ValueId bound)
{
    uint64_t tested, chosen;
    if (b == bound)
        return true;
    if (!match_constant(combiner, b, &tested) || !match_constant(combiner, bound, &chosen) || (predicate & ICMP_EQ))
        return false;
    int64_t gap =
        predicate & ICMP_SIGNED ? sign_extend(chosen, 32) - sign_extend(tested, 32) : (int64_t)chosen - (int64_t)tested;
    return gap == (predicate & ICMP_ULT ? -1 : 1);
}

static bool is_negation_of(const Combiner *combiner, ValueId negated, ValueId x)
{
    IrValue value = definition(combiner, negated);
    return value.op == IR_SUB && ir_is_constant(combiner->function, value.operands[0], 0) && value.operands[1] == x;
}

ValueId select_extreme(Combiner *combiner, const IrValue *value)
{
    const IrValue *compare = ir_value(combiner->function, value->operands[0]);
    if (compare->op != IR_ICMP)
        return NO_VALUE;
    ValueId yes = value->operands[1], no = value->operands[2];
    unsigned predicate = compare->variant, order = predicate & (ICMP_ULT | ICMP_UGT);
    ValueId a = compare->operands[0], b = compare->operands[1];
    if ((order != ICMP_ULT && order != ICMP_UGT) || (yes != a && no != a))
        return NO_VALUE;
    ValueId other = yes == a ? no : yes;
    bool is_minimum = (order == ICMP_ULT) == (yes == a), is_signed = predicate & ICMP_SIGNED;
    if (is_same_bound(combiner, predicate, b, other))
        return build(combiner, is_signed ? (is_minimum ? IR_SMIN : IR_SMAX) : (is_minimum ? IR_UMIN : IR_UMAX), a,
                     other);
    if (is_signed && !is_minimum && is_negation_of(combiner, other, a) &&
        is_same_bound(combiner, predicate, b, constant32(combiner, 0)))
        return ir_unary(&combiner->builder, IR_ABS, a);
    return NO_VALUE;
}

ValueId select_float_extreme(Combiner *combiner, const IrValue *value)
{
    const IrValue *compare = ir_value(combiner->function, value->operands[0]);
    if (compare->op != IR_FCMP)
        return NO_VALUE;
    unsigned order = compare->variant & (FCMP_OLT | FCMP_OGT), needed = IR_NO_NANS | IR_NO_SIGNED_ZEROS;
    ValueId a = compare->operands[0], b = compare->operands[1], yes = value->operands[1], no = value->operands[2];
    if (((value->flags | (compare->flags & IR_NO_NANS)) & needed) != needed ||
        (order != FCMP_OLT && order != FCMP_OGT) || !((yes == a && no == b) || (yes == b && no == a)))
        return NO_VALUE;
    return build_flagged(combiner, (order == FCMP_OLT) == (yes == a) ? IR_MINNUM : IR_MAXNUM, needed, a, b);
}

ValueId skip_nested_select(Combiner *combiner, const IrValue *value)
{
    ValueId condition = value->operands[0], yes = value->operands[1], no = value->operands[2];
    for (uint32_t arm = 1; arm <= 2; arm++) {
        IrValue inner = definition(combiner, value->operands[arm]);
        if (inner.op == IR_SELECT && inner.operands[0] == condition)
            return ir_select(&combiner->builder, condition, arm == 1 ? inner.operands[1] : yes,
                             arm == 2 ? inner.operands[2] : no);
    }
    return NO_VALUE;
}

/* Whether `condition` is known to be `truth` on the edge from `from` to `to`, by a branch there or just before. */
static bool edge_implies(const IrFunction *function, BlockId from, BlockId to, ValueId condition, bool truth)
{
    const IrBlock *block = ir_block(function, from);
    if (from >= to)
        return false;
    if (block->successors.count == 1 && block->predecessors.count == 1) {
        to = from;
        from = block->predecessors.items[0];
    }
    const IrValue *branch = ir_terminator(function, from);
    return branch->op == IR_BRANCH && branch->operands[0] == condition &&
           ir_block(function, from)->successors.items[truth] != to;
}

/* `c ? phi : y` is the phi if that is y wherever c may have failed. Triton's pipelined loops end so. */
ValueId select_repeats_branch(Combiner *combiner, const IrValue *value)
{
    const IrFunction *function = combiner->function;
    for (uint32_t arm = 1; arm <= 2; arm++) {
        const IrValue *phi = ir_value(function, value->operands[arm]);
        if (phi->op != IR_PHI || phi->operand_count != 2)
            continue;
        const BlockId *from = ir_block(function, phi->block)->predecessors.items;
        for (uint32_t edge = 0; edge < 2; edge++)
            if (phi->operands[edge] == value->operands[3 - arm] && from[edge] < phi->block &&
                edge_implies(function, from[!edge], phi->block, value->operands[0], arm == 1))
                return value->operands[arm];
    }
    return NO_VALUE;
}
