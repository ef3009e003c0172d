/* The combiner's rules for integer comparisons. */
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
    bool is_sum = inner.op == IR_ADD || (inner.op == IR_OR && (inner.flags & IR_DISJOINT));
    if ((inner.op == IR_XOR || is_sum) && has_one_use(combiner, value->operands[0]) &&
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

/* A boolean stays a mask, even beside one that is a number. */
ValueId compare_booleans(Combiner *combiner, const IrValue *value)
{
    for (uint32_t i = 0; i < 2 && (value->variant == ICMP_EQ || value->variant == ICMP_NE); i++) {
        IrValue extension = definition(combiner, value->operands[i]);
        ValueId other = value->operands[!i];
        if (extension.op != IR_ZEXT || unsigned_width(combiner->function, other) > 1)
            continue;
        ValueId test = ir_icmp(&combiner->builder, value->variant, other, constant32(combiner, 0));
        return build(combiner, IR_XOR, extension.operands[0], test);
    }
    return NO_VALUE;
}

/* `parts[0] + parts[1] + constant`, where no step wraps. The second part may be NO_VALUE. */
typedef struct Offset {
    ValueId parts[2];
    uint64_t constant;
} Offset;

static bool match_step(const Combiner *combiner, ValueId id, unsigned no_wrap, Displacement *step)
{
    return match_displacement(combiner->function, id, step) && (step->flags & no_wrap) &&
           step->constant - 1 < INT32_MAX - 1;
}

static bool match_offset(Combiner *combiner, ValueId id, unsigned no_wrap, Offset *offset)
{
    Displacement step;
    if (match_step(combiner, id, no_wrap, &step)) {
        *offset = (Offset){{step.base, NO_VALUE}, step.constant};
        return true;
    }
    IrValue sum = definition(combiner, id);
    bool is_exact = sum.op == IR_OR ? sum.flags & IR_DISJOINT : sum.op == IR_ADD && (sum.flags & no_wrap);
    for (uint32_t i = 0; i < 2 && is_exact; i++) {
        if (match_step(combiner, sum.operands[i], no_wrap, &step) &&
            unsigned_width(combiner->function, step.base) < 32) {
            *offset = (Offset){{step.base, sum.operands[!i]}, step.constant};
            return true;
        }
    }
    return false;
}

/* The mask of a tile tests `x + k < y` for many k. From the third on, that is `k < y - x`: one instruction, and no
 * register for the sum. The difference saturates, which no such k can tell. */
ValueId compare_gap(Combiner *combiner, const IrValue *value)
{
    bool is_signed = value->variant & ICMP_SIGNED;
    Opcode subtract = is_signed ? OP_V_SUB_I32 : OP_V_SUB_U32;
    if (!combiner->is_vector || ir_type_of(combiner->function, value->operands[0]) != TYPE_I32 ||
        !target_has_opcode(combiner->function->module->target, subtract))
        return NO_VALUE;
    for (uint32_t i = 0; i < 2; i++) {
        ValueId bound = value->operands[!i];
        Offset sum;
        if (!is_vector_value(combiner->function, value->operands[i]) ||
            !match_offset(combiner, value->operands[i], is_signed ? IR_NSW : IR_NUW, &sum) ||
            ++sighting(combiner, sum.parts[0], (uint64_t)sum.parts[1] << 32 | bound)->count < 3)
            continue;
        ValueId base = sum.parts[1] ? build(combiner, IR_ADD, sum.parts[0], sum.parts[1]) : sum.parts[0];
        ValueId gap = ir_build(&combiner->builder, &(IrValue){.op = IR_MACHINE,
                                                              .variant = MACHINE_CLAMP,
                                                              .type = TYPE_I32,
                                                              .index = subtract,
                                                              IR_OPERANDS(bound, base)});
        return ir_icmp(&combiner->builder, i ? value->variant : swapped_predicate(value->variant), gap,
                       constant32(combiner, sum.constant));
    }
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
