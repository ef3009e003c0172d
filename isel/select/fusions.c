/* Vector instructions that do two 32-bit integer operations at once. */
#include "isel/select/patterns.h"

/* By outer and inner operation: outer(inner(a, b), c) is opcode(a, b, c), on the processors that have it.
 * `outer` is no multiplication. */
static const uint16_t fusions[][IR_SMAX + 1] = {
    /* clang-format off */
    [IR_ADD][IR_ADD] = OP_V_ADD3_U32,
    [IR_ADD][IR_SHL] = OP_V_LSHL_ADD_U32,
    [IR_ADD][IR_XOR] = OP_V_XAD_U32,
    [IR_OR][IR_OR] = OP_V_OR3_B32,
    [IR_OR][IR_SHL] = OP_V_LSHL_OR_B32,
    [IR_OR][IR_AND] = OP_V_AND_OR_B32,
    [IR_XOR][IR_XOR] = OP_V_XOR3_B32,
    [IR_SHL][IR_ADD] = OP_V_ADD_LSHL_U32,
    [IR_UMIN][IR_UMIN] = OP_V_MIN3_U32,
    [IR_UMAX][IR_UMAX] = OP_V_MAX3_U32,
    [IR_SMIN][IR_SMIN] = OP_V_MIN3_I32,
    [IR_SMAX][IR_SMAX] = OP_V_MAX3_I32,
    [IR_UMIN][IR_UMAX] = OP_V_MAXMIN_U32,
    [IR_UMAX][IR_UMIN] = OP_V_MINMAX_U32,
    [IR_SMIN][IR_SMAX] = OP_V_MAXMIN_I32,
    [IR_SMAX][IR_SMIN] = OP_V_MINMAX_I32,
    /* clang-format on */
};

Tuple fuse_with(Selector *s, Opcode opcode, ValueId inner, IrOp inner_op, Tuple other)
{
    const IrValue *absorbed = absorbable(s, inner, inner_op);
    if (!absorbed || !has_opcode(s, opcode) || is_scalar(s, value_of(s, inner)))
        return NO_TUPLE;
    Tuple a = value_of(s, absorbed->operands[0]);
    Tuple b = value_of(s, absorbed->operands[1]);
    return fits_constant_bus(s, a, b, other) ? VALU(s, opcode, a, b, other) : NO_TUPLE;
}

Narrowness narrowness_of(Selector *s, const IrValue *product, unsigned bits)
{
    ValueId a = product->operands[0];
    ValueId b = product->operands[1];
    if (unsigned_width(s->function, b) <= bits && unsigned_width(s->function, a) <= bits)
        return FITS_UNSIGNED;
    return signed_width(s->function, b) <= bits && signed_width(s->function, a) <= bits ? FITS_SIGNED : TOO_WIDE;
}

ValueId factor24(const Selector *s, ValueId id)
{
    const IrValue *mask = look_through(s, id, IR_AND), *right = look_through(s, id, IR_ASHR);
    if (mask && ir_is_constant(s->function, mask->operands[1], low_mask(24)))
        return mask->operands[0];
    const IrValue *left = right ? look_through(s, right->operands[0], IR_SHL) : NULL;
    bool extends = left && left->operands[1] == right->operands[1] && ir_is_constant(s->function, left->operands[1], 8);
    return extends ? left->operands[0] : id;
}

static Tuple fuse_multiply(Selector *s, ValueId inner, Tuple addend)
{
    const IrValue *product = absorbable(s, inner, IR_MUL);
    if (!product)
        return NO_TUPLE;
    Narrowness narrowness = narrowness_of(s, product, 24);
    if (narrowness != TOO_WIDE) {
        Tuple a = value_of(s, factor24(s, product->operands[0]));
        Tuple b = value_of(s, factor24(s, product->operands[1]));
        Opcode opcode = narrowness == FITS_SIGNED ? OP_V_MAD_I32_I24 : OP_V_MAD_U32_U24;
        return !is_scalar(s, value_of(s, inner)) && fits_constant_bus(s, a, b, addend) ? VALU(s, opcode, a, b, addend)
                                                                                       : NO_TUPLE;
    }
    if (!s->target->has_fast_mad_u64)
        return NO_TUPLE;
    Tuple wide = fuse_with(s, OP_V_MAD_U64_U32, inner, IR_MUL, join_tuples(s, addend, undefined_tuple(s, 1)));
    return wide.count ? low(wide) : NO_TUPLE;
}

Tuple fuse_carry(Selector *s, ValueId inner, Tuple other, bool subtracts)
{
    const IrValue *extension = absorbable(s, inner, IR_ZEXT);
    extension = extension ? extension : absorbable(s, inner, IR_SEXT);
    if (!extension || is_scalar(s, value_of(s, inner)) || is_scalar(s, other))
        return NO_TUPLE;
    Opcode opcode = subtracts == (extension->op == IR_SEXT) ? OP_V_ADDC_CO_U32 : OP_V_SUBBREV_CO_U32;
    return VALU(s, opcode, constant32(s, 0), other, value_of(s, extension->operands[0]));
}

static Opcode fusion_of(IrOp outer, IrOp inner)
{
    return outer < COUNT_OF(fusions) && inner < COUNT_OF(*fusions) ? fusions[outer][inner] : OP_INVALID;
}

static inline Tuple fuse_operand(Selector *s, const IrValue *outer, unsigned index)
{
    ValueId inner = outer->operands[index], other = outer->operands[!index];
    const IrValue *value = any_absorbable(s, inner);
    /* To absorb it would only free what it has absorbed. */
    if (!value || bitset_has(s->fused, inner))
        return NO_TUPLE;
    bool is_sum = outer->op == IR_ADD || (outer->op == IR_OR && (outer->flags & IR_DISJOINT));
    Opcode opcode = fusion_of(outer->op, value->op);
    opcode = opcode || !is_sum ? opcode : fusion_of(IR_ADD, value->op);
    if (opcode)
        return fuse_with(s, opcode, inner, value->op, value_of(s, other));
    switch (is_sum ? value->op : IR_NONE) {
    case IR_MUL:
        return fuse_multiply(s, inner, value_of(s, other));
    case IR_CTPOP: {
        Tuple addend = value_of(s, other);
        return is_scalar(s, value_of(s, inner)) ? NO_TUPLE
                                                : VALU(s, OP_V_BCNT_U32_B32, value_of(s, value->operands[0]), addend);
    }
    case IR_ZEXT:
    case IR_SEXT:
        return fuse_carry(s, inner, value_of(s, other), false);
    default:
        return NO_TUPLE;
    }
}

Tuple fuse(Selector *s, const IrValue *outer)
{
    /* Absorbing its own kind comes last: left alone, that may absorb one of its operands. */
    unsigned first =
        (outer->op == IR_ADD || outer->op == IR_OR) && ir_value(s->function, outer->operands[0])->op == outer->op;
    Tuple fused = fuse_operand(s, outer, first);
    if (!fused.count && ir_has_trait(outer, TRAIT_COMMUTES))
        fused = fuse_operand(s, outer, !first);
    return note_fusion(s, outer, fused);
}
