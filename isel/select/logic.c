/* 32-bit logic, shifts and bit fields. */
#include "isel/select/patterns.h"

/* What `id` is the complement of, or NO_VALUE. */
static ValueId complemented(const Selector *s, ValueId id)
{
    const IrValue *flip = look_through(s, id, IR_XOR);
    return flip && flip->block == s->block && ir_is_constant(s->function, flip->operands[1], UINT32_MAX)
               ? flip->operands[0]
               : NO_VALUE;
}

static Tuple extract_field(Selector *s, bool is_signed, Tuple whole, uint32_t first, uint32_t width)
{
    if (!is_scalar(s, whole))
        return VALU(s, is_signed ? OP_V_BFE_I32 : OP_V_BFE_U32, whole, constant32(s, first), constant32(s, width));
    if (is_signed && !first && (width == 8 || width == 16))
        return salu(s, width == 8 ? OP_S_SEXT_I32_I8 : OP_S_SEXT_I32_I16, whole, NO_TUPLE);
    return salu(s, is_signed ? OP_S_BFE_I32 : OP_S_BFE_U32, whole, constant32(s, first | width << 16));
}

/* (x >> first) & low_mask(width) */
static Tuple fuse_masked_shift(Selector *s, const IrValue *masking)
{
    const IrValue *shift = look_through(s, masking->operands[0], IR_LSHR);
    shift = shift ? shift : look_through(s, masking->operands[0], IR_ASHR);
    uint64_t mask;
    uint64_t first;
    if (!shift || shift->block != s->block || !ir_match_constant(s->function, masking->operands[1], &mask) ||
        !is_power_of_two(mask + 1) || mask == UINT32_MAX)
        return NO_TUPLE;
    Tuple whole = value_of(s, shift->operands[0]);
    if (ir_match_constant(s->function, shift->operands[1], &first))
        return first + bit_width(mask) <= 32 ? extract_field(s, false, whole, (uint32_t)first, bit_width(mask))
                                             : NO_TUPLE;
    if (shift->op != IR_LSHR)
        return NO_TUPLE;
    return fuse_with(s, OP_V_BFE_U32, masking->operands[0], IR_LSHR, constant32(s, bit_width(mask)));
}

/* (x << left) >> right */
static Tuple fuse_shift_pair(Selector *s, const IrValue *shift)
{
    const IrValue *inner = look_through(s, shift->operands[0], IR_SHL);
    uint64_t left;
    uint64_t right;
    if (!inner || inner->block != s->block || !ir_match_constant(s->function, inner->operands[1], &left) ||
        !ir_match_constant(s->function, shift->operands[1], &right) || !left || left > right || right > 31)
        return NO_TUPLE;
    return extract_field(s, shift->op == IR_ASHR, value_of(s, inner->operands[0]), (uint32_t)(right - left),
                         (uint32_t)(32 - right));
}

/* The bits of `a` where `mask` is set, and of `b` elsewhere. */
static Tuple bit_select(Selector *s, Tuple mask, Tuple a, Tuple b)
{
    return VALU(s, OP_V_BFI_B32, mask, a, b);
}

static Tuple bit_select_values(Selector *s, ValueId mask, ValueId a, ValueId b)
{
    Tuple selector = value_of(s, mask);
    Tuple taken = value_of(s, a);
    return bit_select(s, selector, taken, value_of(s, b));
}

/* a & ~b, a | ~b and a ^ ~b */
static Tuple fuse_complement(Selector *s, const IrValue *value, unsigned index)
{
    ValueId plain = complemented(s, value->operands[index]);
    if (!plain)
        return NO_TUPLE;
    Tuple a = value_of(s, value->operands[1 - index]);
    Tuple b = value_of(s, plain);
    if (is_scalar(s, a) && is_scalar(s, b))
        return salu(s, value->op == IR_AND ? OP_S_ANDN2_B32 : value->op == IR_OR ? OP_S_ORN2_B32 : OP_S_XNOR_B32, a, b);
    if (value->op == IR_XOR)
        return has_opcode(s, OP_V_XNOR_B32) ? VALU(s, OP_V_XNOR_B32, a, b) : NO_TUPLE;
    if (needs_literal(s, a, OT_B32) && !s->target->has_vop3_literal)
        return NO_TUPLE;
    return value->op == IR_AND ? bit_select(s, b, constant32(s, 0), a) : bit_select(s, b, a, constant32(s, UINT32_MAX));
}

static bool are_complements(const Selector *s, ValueId mask, ValueId other)
{
    uint64_t bits;
    return complemented(s, other) == mask ||
           (ir_match_constant(s->function, mask, &bits) && ir_is_constant(s->function, other, bits ^ UINT32_MAX));
}

/* (a & mask) | (b & ~mask) */
static Tuple fuse_masked_pair(Selector *s, ValueId first, ValueId second)
{
    const IrValue *taken = absorbable(s, first, IR_AND);
    const IrValue *left = absorbable(s, second, IR_AND);
    for (unsigned i = 0; taken && left && i < 4; i++) {
        if (are_complements(s, taken->operands[i / 2], left->operands[i % 2])) {
            return bit_select_values(s, taken->operands[i / 2], taken->operands[1 - i / 2], left->operands[1 - i % 2]);
        }
    }
    return NO_TUPLE;
}

/* ((a ^ b) & mask) ^ b */
static Tuple fuse_masked_difference(Selector *s, ValueId masked, ValueId b)
{
    const IrValue *masking = absorbable(s, masked, IR_AND);
    for (unsigned i = 0; masking && i < 4; i++) {
        const IrValue *difference = look_through(s, masking->operands[i / 2], IR_XOR);
        if (difference && difference->operands[i % 2] == b) {
            return bit_select_values(s, masking->operands[1 - i / 2], difference->operands[1 - i % 2], b);
        }
    }
    return NO_TUPLE;
}

/* (a & b) | (c & (a | b)), or the same with xors: the majority of three. */
static Tuple fuse_majority(Selector *s, const IrValue *value, unsigned index)
{
    const IrValue *both = absorbable(s, value->operands[index], IR_AND);
    const IrValue *third = absorbable(s, value->operands[1 - index], IR_AND);
    for (unsigned i = 0; both && third && i < 2; i++) {
        const IrValue *either = absorbable(s, third->operands[i], IR_XOR);
        either = either || value->op == IR_XOR ? either : absorbable(s, third->operands[i], IR_OR);
        if (!either || MIN(either->operands[0], either->operands[1]) != MIN(both->operands[0], both->operands[1]) ||
            MAX(either->operands[0], either->operands[1]) != MAX(both->operands[0], both->operands[1]))
            continue;
        Tuple b = value_of(s, both->operands[1]);
        Tuple differ = logic32(s, IR_XOR, value_of(s, both->operands[0]), b);
        return bit_select(s, differ, value_of(s, third->operands[1 - i]), b);
    }
    return NO_TUPLE;
}

static Tuple fuse_bit_select(Selector *s, const IrValue *value)
{
    Tuple fused = NO_TUPLE;
    for (unsigned i = 0; i < 2 && !fused.count; i++) {
        if (!absorbable(s, value->operands[i], IR_AND))
            continue;
        fused = fuse_masked_pair(s, value->operands[i], value->operands[1 - i]);
        if (!fused.count && value->op == IR_XOR)
            fused = fuse_masked_difference(s, value->operands[i], value->operands[1 - i]);
        if (!fused.count)
            fused = fuse_majority(s, value, i);
    }
    return fused;
}

/* ~(a op b) */
static Tuple fuse_into_complement(Selector *s, ValueId id)
{
    const IrValue *inner = any_absorbable(s, id);
    if (!inner || (inner->op != IR_AND && inner->op != IR_OR && inner->op != IR_XOR))
        return NO_TUPLE;
    Tuple a = value_of(s, inner->operands[0]);
    Tuple b = value_of(s, inner->operands[1]);
    if (is_scalar(s, a) && is_scalar(s, b))
        return salu(s, inner->op == IR_AND ? OP_S_NAND_B32 : inner->op == IR_OR ? OP_S_NOR_B32 : OP_S_XNOR_B32, a, b);
    return inner->op == IR_XOR && has_opcode(s, OP_V_XNOR_B32) ? VALU(s, OP_V_XNOR_B32, a, b) : NO_TUPLE;
}

static Tuple select_bitwise(Selector *s, const IrValue *value, Tuple a, Tuple b)
{
    bool is_vector = !is_scalar(s, a) || !is_scalar(s, b);
    bool is_complement = value->op == IR_XOR && is_constant(b, UINT32_MAX);
    Tuple fused = is_complement ? fuse_into_complement(s, value->operands[0]) : NO_TUPLE;
    if (value->op == IR_AND)
        fused = fuse_masked_shift(s, value);
    else if (value->op == IR_OR)
        fused = select_byte_shuffle(s, value);
    if (!fused.count && is_vector)
        fused = fuse_logic_tree(s, value);
    if (!fused.count && is_vector && value->op != IR_AND)
        fused = fuse_bit_select(s, value);
    if (!fused.count && is_vector)
        fused = fuse(s, value);
    for (unsigned i = 0; i < 2 && !fused.count; i++)
        fused = fuse_complement(s, value, i);
    if (fused.count)
        return note_fusion(s, value, fused);
    if (is_vector && !is_complement)
        return valu_on_fields(s, vector_opcode((IrOp)value->op), value->operands[0], value->operands[1]);
    return logic32(s, (IrOp)value->op, a, b);
}

static Tuple select_shift(Selector *s, const IrValue *shift, Tuple a, Tuple amount)
{
    Tuple fused = fuse(s, shift);
    if (!fused.count && shift->op != IR_SHL)
        fused = fuse_shift_pair(s, shift);
    if (fused.count)
        return fused;
    if (is_scalar(s, a) && is_scalar(s, amount))
        return shift32(s, (IrOp)shift->op, a, amount);
    return valu_on_fields(s, vector_opcode((IrOp)shift->op), shift->operands[1], shift->operands[0]);
}

static Tuple select_funnel_shift(Selector *s, const IrValue *shift, Tuple upper, Tuple lower)
{
    Tuple amount = value_of(s, shift->operands[2]);
    if (!is_scalar(s, upper) || !is_scalar(s, lower) || !is_scalar(s, amount))
        return VALU(s, OP_V_ALIGNBIT_B32, upper, lower, amount);
    uint64_t bits;
    amount = match_constant(amount, &bits) ? constant32(s, bits & 31) : logic32(s, IR_AND, amount, constant32(s, 31));
    return low(salu(s, OP_S_LSHR_B64, join_tuples(s, lower, upper), amount));
}

static Tuple select_unary(Selector *s, const IrValue *value, Tuple a)
{
    bool on_scalar = is_scalar(s, a);
    if (value->op == IR_CTPOP)
        return on_scalar ? salu(s, OP_S_BCNT1_I32_B32, a, NO_TUPLE) : VALU(s, OP_V_BCNT_U32_B32, a, constant32(s, 0));
    if (value->op == IR_BITREVERSE)
        return on_scalar ? salu(s, OP_S_BREV_B32, a, NO_TUPLE) : VALU(s, OP_V_BFREV_B32, a);

    /* The hardware gives -1 for zero. */
    bool leading = value->op == IR_CTLZ;
    Tuple position = on_scalar ? salu(s, leading ? OP_S_FLBIT_I32_B32 : OP_S_FF1_I32_B32, a, NO_TUPLE)
                               : VALU(s, leading ? OP_V_FFBH_U32 : OP_V_FFBL_B32, a);
    if (value->flags & IR_NOT_ZERO)
        return position;
    return on_scalar ? salu(s, OP_S_MIN_U32, position, constant32(s, 32))
                     : VALU(s, OP_V_MIN_U32, constant32(s, 32), position);
}

Tuple select_logic32(Selector *s, const IrValue *value)
{
    Tuple a = value_of(s, value->operands[0]);
    if (value->operand_count == 1)
        return select_unary(s, value, a);
    Tuple b = value_of(s, value->operands[1]);
    if (value->op == IR_FSHR)
        return select_funnel_shift(s, value, a, b);
    bool is_shift = value->op == IR_SHL || value->op == IR_LSHR || value->op == IR_ASHR;
    return is_shift ? select_shift(s, value, a, b) : select_bitwise(s, value, a, b);
}
