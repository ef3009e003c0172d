/* 32-bit arithmetic. */
#include "isel/select/patterns.h"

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
    if (unsigned_width(s->bits, b) <= bits && unsigned_width(s->bits, a) <= bits)
        return FITS_UNSIGNED;
    return signed_width(s->bits, b) <= bits && signed_width(s->bits, a) <= bits ? FITS_SIGNED : TOO_WIDE;
}

static Tuple fuse_multiply(Selector *s, ValueId inner, Tuple addend)
{
    const IrValue *product = absorbable(s, inner, IR_MUL);
    if (!product)
        return NO_TUPLE;
    Narrowness narrowness = narrowness_of(s, product, 24);
    if (narrowness != TOO_WIDE)
        return fuse_with(s, narrowness == FITS_SIGNED ? OP_V_MAD_I32_I24 : OP_V_MAD_U32_U24, inner, IR_MUL, addend);
    if (!s->target->has_fast_mad_u64)
        return NO_TUPLE;
    Tuple wide = fuse_with(s, OP_V_MAD_U64_U32, inner, IR_MUL, join_tuples(s, addend, undefined_tuple(s, 1)));
    return wide.count ? low(wide) : NO_TUPLE;
}

/* `other` plus or minus a zero- or sign-extended boolean. */
static Tuple fuse_carry(Selector *s, ValueId inner, Tuple other, bool subtracts)
{
    const IrValue *extension = absorbable(s, inner, IR_ZEXT);
    extension = extension ? extension : absorbable(s, inner, IR_SEXT);
    if (!extension || is_scalar(s, value_of(s, inner)) || is_scalar(s, other))
        return NO_TUPLE;
    Opcode opcode = subtracts == (extension->op == IR_SEXT) ? OP_V_ADDC_CO_U32 : OP_V_SUBBREV_CO_U32;
    return VALU(s, opcode, constant32(s, 0), other, value_of(s, extension->operands[0]));
}

Tuple fuse_into_sum(Selector *s, ValueId inner, Tuple other)
{
    const IrValue *value = ir_value(s->function, inner);
    switch (value->op) {
    case IR_MUL:
        return fuse_multiply(s, inner, other);
    case IR_SHL:
        return fuse_with(s, OP_V_LSHL_ADD_U32, inner, IR_SHL, other);
    case IR_ADD:
        return fuse_with(s, OP_V_ADD3_U32, inner, IR_ADD, other);
    case IR_XOR:
        return fuse_with(s, OP_V_XAD_U32, inner, IR_XOR, other);
    case IR_CTPOP:
        if (!absorbable(s, inner, IR_CTPOP) || is_scalar(s, value_of(s, inner)))
            return NO_TUPLE;
        return VALU(s, OP_V_BCNT_U32_B32, value_of(s, value->operands[0]), other);
    default:
        return fuse_carry(s, inner, other, false);
    }
}

static Tuple select_scalar_add(Selector *s, const IrValue *add)
{
    static const uint16_t shifting[] = {OP_S_LSHL1_ADD_U32, OP_S_LSHL2_ADD_U32, OP_S_LSHL3_ADD_U32, OP_S_LSHL4_ADD_U32};
    for (unsigned i = 0; i < 2; i++) {
        const IrValue *shift = absorbable(s, add->operands[i], IR_SHL);
        uint64_t amount;
        if (shift && ir_match_constant(s->function, shift->operands[1], &amount) && amount - 1 < COUNT_OF(shifting) &&
            has_opcode(s, shifting[0])) {
            Tuple shifted = value_of(s, shift->operands[0]);
            return salu(s, shifting[amount - 1], shifted, value_of(s, add->operands[1 - i]));
        }
    }
    Tuple a = value_of(s, add->operands[0]);
    return add32(s, a, value_of(s, add->operands[1]));
}

static Tuple select_vector_add(Selector *s, const IrValue *add)
{
    /* Absorbing a plain add comes last: left alone, it may absorb one of its own operands. */
    unsigned first = ir_value(s->function, add->operands[0])->op == IR_ADD;
    for (unsigned i = 0; i < 2; i++) {
        Tuple fused = fuse_into_sum(s, add->operands[first ^ i], value_of(s, add->operands[first ^ i ^ 1]));
        if (fused.count)
            return fused;
    }
    return valu_on_fields(s, s->target->has_carryless_add ? OP_V_ADD_U32 : OP_V_ADD_CO_U32, add->operands[0],
                          add->operands[1]);
}

static Tuple select_vector_subtract(Selector *s, const IrValue *subtract)
{
    Tuple fused = fuse_carry(s, subtract->operands[1], value_of(s, subtract->operands[0]), true);
    Opcode opcode = s->target->has_carryless_add ? OP_V_SUB_U32 : OP_V_SUB_CO_U32;
    return fused.count ? fused : valu_on_fields(s, opcode, subtract->operands[0], subtract->operands[1]);
}

static Tuple select_vector_multiply(Selector *s, const IrValue *product)
{
    Narrowness narrowness = narrowness_of(s, product, 24);
    ValueId a = product->operands[0];
    ValueId b = product->operands[1];
    if (product->op == IR_MUL && narrowness != TOO_WIDE)
        return valu_on_fields(s, narrowness == FITS_SIGNED ? OP_V_MUL_I32_I24 : OP_V_MUL_U32_U24, a, b);
    if (product->op == IR_UMULH && narrowness == FITS_UNSIGNED)
        return valu_on_fields(s, OP_V_MUL_HI_U32_U24, a, b);
    Opcode opcode = product->op == IR_MUL     ? OP_V_MUL_LO_U32
                    : product->op == IR_UMULH ? OP_V_MUL_HI_U32
                                              : OP_V_MUL_HI_I32;
    return VALU(s, opcode, value_of(s, a), value_of(s, b));
}

typedef struct Extremum {
    uint16_t scalar;
    uint16_t vector;
    uint16_t of_three;
    uint16_t median;
    uint16_t after_opposite; /* opposite(a, b), then this with c. */
    uint8_t opposite;
} Extremum;

static const Extremum *extremum_of(IrOp op)
{
    static const Extremum extrema[] = {
        {OP_S_MIN_U32, OP_V_MIN_U32, OP_V_MIN3_U32, OP_V_MED3_U32, OP_V_MAXMIN_U32, IR_UMAX},
        {OP_S_MAX_U32, OP_V_MAX_U32, OP_V_MAX3_U32, OP_V_MED3_U32, OP_V_MINMAX_U32, IR_UMIN},
        {OP_S_MIN_I32, OP_V_MIN_I32, OP_V_MIN3_I32, OP_V_MED3_I32, OP_V_MAXMIN_I32, IR_SMAX},
        {OP_S_MAX_I32, OP_V_MAX_I32, OP_V_MAX3_I32, OP_V_MED3_I32, OP_V_MINMAX_I32, IR_SMIN},
    };
    return &extrema[op - IR_UMIN];
}

/* Whether it bounds a value between two constants that are in order. */
static bool is_clamp(const Selector *s, const IrValue *outer)
{
    const IrValue *inner = absorbable(s, outer->operands[0], extremum_of((IrOp)outer->op)->opposite);
    uint64_t inner_bound;
    uint64_t outer_bound;
    if (!inner || !ir_match_constant(s->function, inner->operands[1], &inner_bound) ||
        !ir_match_constant(s->function, outer->operands[1], &outer_bound))
        return false;
    uint64_t bias = outer->op == IR_SMIN || outer->op == IR_SMAX ? UINT64_C(1) << 31 : 0;
    return ((inner_bound ^ bias) < (outer_bound ^ bias)) == (outer->op == IR_UMIN || outer->op == IR_SMIN);
}

static Tuple select_vector_extremum(Selector *s, const IrValue *value)
{
    const Extremum *extremum = extremum_of((IrOp)value->op);
    Tuple fused = NO_TUPLE;
    if (is_clamp(s, value))
        fused = fuse_with(s, extremum->median, value->operands[0], extremum->opposite, value_of(s, value->operands[1]));
    for (unsigned i = 0; i < 2 && !fused.count; i++) {
        Tuple other = value_of(s, value->operands[1 - i]);
        fused = fuse_with(s, extremum->of_three, value->operands[i], (IrOp)value->op, other);
        if (!fused.count)
            fused = fuse_with(s, extremum->after_opposite, value->operands[i], extremum->opposite, other);
    }
    return fused.count ? fused : valu_on_fields(s, extremum->vector, value->operands[0], value->operands[1]);
}

static Tuple select_absolute(Selector *s, Tuple a)
{
    if (is_scalar(s, a))
        return salu(s, OP_S_ABS_I32, a, NO_TUPLE);
    Tuple negated = VALU(s, s->target->has_carryless_add ? OP_V_SUB_U32 : OP_V_SUB_CO_U32, constant32(s, 0), a);
    return VALU(s, OP_V_MAX_I32, a, negated);
}

Tuple select_arithmetic32(Selector *s, const IrValue *value)
{
    Tuple a = value_of(s, value->operands[0]);
    if (value->op == IR_ABS)
        return select_absolute(s, a);
    Tuple b = value_of(s, value->operands[1]);
    bool is_scalar_op = is_scalar(s, a) && is_scalar(s, b);
    switch (value->op) {
    case IR_ADD:
        return is_scalar_op ? select_scalar_add(s, value) : select_vector_add(s, value);
    case IR_SUB:
        return is_scalar_op ? salu(s, OP_S_SUB_I32, a, b) : select_vector_subtract(s, value);
    case IR_MUL:
        return is_scalar_op ? multiply32(s, a, b) : select_vector_multiply(s, value);
    case IR_UMULH:
    case IR_SMULH:
        if (is_scalar_op && has_opcode(s, OP_S_MUL_HI_U32))
            return salu(s, value->op == IR_UMULH ? OP_S_MUL_HI_U32 : OP_S_MUL_HI_I32, a, b);
        return select_vector_multiply(s, value);
    default:
        return is_scalar_op ? salu(s, extremum_of((IrOp)value->op)->scalar, a, b) : select_vector_extremum(s, value);
    }
}
