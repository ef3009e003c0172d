/* Floating-point operations that are one instruction or a few: multiply-add, signs, rounding and scaling. */
#include <math.h>

#include "lower/expand/expander.h"

ValueId expand_multiply_add(Expander *expander, const IrValue *value)
{
    const Target *target = expander->target;
    ValueId a = value->operands[0];
    ValueId b = value->operands[1];
    ValueId c = value->operands[2];
    IrValue step = {.op = IR_FMA, .type = value->type, .flags = value->flags, IR_OPERANDS(a, b, c)};
    if (value->type != TYPE_F32 || target_has_opcode(target, OP_V_FMAC_F32))
        return ir_build(&expander->builder, &step);

    /* v_mad_f32 always runs at full rate, but flushes denormals. */
    if (flushes_f32(expander) && target_has_opcode(target, OP_V_MAD_F32))
        return machine(expander, OP_V_MAD_F32, TYPE_F32, a, b, c);
    if (target->has_fast_fma_f32)
        return ir_build(&expander->builder, &step);
    return binary(expander, IR_FADD, binary(expander, IR_FMUL, a, b), c);
}

ValueId copy_sign(Expander *expander, ValueId magnitude, ValueId sign)
{
    TypeId type = type_of(expander, magnitude);
    uint64_t constant;
    if (ir_match_constant(expander->function, sign, &constant)) {
        ValueId positive = unary(expander, IR_FABS, magnitude);
        return constant >> (bits_of(expander, sign) - 1) & 1 ? unary(expander, IR_FNEG, positive) : positive;
    }

    ValueId mask = dword(expander, type == TYPE_F16 ? INT16_MAX : INT32_MAX);
    ValueId top = high_dword(expander, magnitude);
    top = machine(expander, OP_V_BFI_B32, TYPE_I32, mask, top, high_dword(expander, sign));
    if (type == TYPE_F64)
        return ir_concat(&expander->builder, TYPE_F64, low_dword(expander, magnitude), top);
    return bit_cast(expander, type, top);
}

ValueId expand_copy_sign(Expander *expander, const IrValue *value)
{
    return copy_sign(expander, value->operands[0], value->operands[1]);
}

ValueId expand_minimum_maximum(Expander *expander, const IrValue *value)
{
    /* On two operands, then on three. */
    static const uint16_t opcodes[][2][2] = {
        [TYPE_F16] = {{OP_V_MAXIMUM_F16, OP_V_MINIMUM_F16}, {OP_V_PK_MAXIMUM3_F16, OP_V_PK_MINIMUM3_F16}},
        [TYPE_F32] = {{OP_V_MAXIMUM_F32, OP_V_MINIMUM_F32}, {OP_V_MAXIMUM3_F32, OP_V_MINIMUM3_F32}},
        [TYPE_F64] = {{OP_V_MAXIMUM_F64, OP_V_MINIMUM_F64}},
        [TYPE_V2F16] = {{OP_V_PK_MAXIMUM_F16, OP_V_PK_MINIMUM_F16}, {OP_V_PK_MAXIMUM3_F16, OP_V_PK_MINIMUM3_F16}},
    };
    ValueId a = value->operands[0];
    ValueId b = value->operands[1];
    for (unsigned i = 0; i < 2 && !(value->flags & IR_NO_NANS); i++) {
        Opcode opcode = opcodes[value->type][i][value->op == IR_MINIMUM];
        if (target_has_opcode(expander->target, opcode))
            return i ? machine(expander, opcode, value->type, a, b, b) : machine(expander, opcode, value->type, a, b);
    }

    /* The hardware's minimum and maximum already put -0 below +0. */
    IrOp op = value->op == IR_MINIMUM ? IR_MINNUM : IR_MAXNUM;
    ValueId result = ir_build(
        &expander->builder, &(IrValue){.op = (uint8_t)op, .flags = IR_NO_NANS, .type = value->type, IR_OPERANDS(a, b)});
    if (value->flags & IR_NO_NANS)
        return result;
    return choose(expander, ir_fcmp(&expander->builder, FCMP_ORD, a, b), result, float_like(expander, a, NAN));
}

ValueId round_toward_zero(Expander *expander, ValueId a)
{
    TypeId type = type_of(expander, a);
    return machine(expander, by_precision(type, OP_V_TRUNC_F16, OP_V_TRUNC_F32, OP_V_TRUNC_F64), type, a);
}

/* Adds the number just below one half. One half itself would carry that same number up to one. */
static ValueId round_ties_away(Expander *expander, ValueId a)
{
    uint64_t half = ir_value(expander->function, float_like(expander, a, 0.5))->bits;
    ValueId bias = copy_sign(expander, integer_like(expander, a, half - 1), a);
    return round_toward_zero(expander, binary(expander, IR_FADD, a, bias));
}

ValueId expand_rounding(Expander *expander, const IrValue *value)
{
    TypeId type = value->type;
    ValueId a = value->operands[0];
    switch (value->op) {
    case IR_FLOOR:
        return machine(expander, by_precision(type, OP_V_FLOOR_F16, OP_V_FLOOR_F32, OP_V_FLOOR_F64), type, a);
    case IR_CEIL:
        return machine(expander, by_precision(type, OP_V_CEIL_F16, OP_V_CEIL_F32, OP_V_CEIL_F64), type, a);
    case IR_RINT:
        return machine(expander, by_precision(type, OP_V_RNDNE_F16, OP_V_RNDNE_F32, OP_V_RNDNE_F64), type, a);
    case IR_ROUND:
        return round_ties_away(expander, a);
    default:
        return round_toward_zero(expander, a);
    }
}

ValueId scale(Expander *expander, ValueId a, ValueId exponent)
{
    TypeId type = type_of(expander, a);
    return machine(expander, by_precision(type, OP_V_LDEXP_F16, OP_V_LDEXP_F32, OP_V_LDEXP_F64), type, a, exponent);
}

ValueId expand_ldexp(Expander *expander, const IrValue *value)
{
    ValueId exponent = value->operands[1];
    /* v_ldexp_f16 reads 16 bits of it. */
    if (value->type == TYPE_F16 && width_of(expander, exponent, true) > 16) {
        exponent = binary(expander, IR_SMAX, exponent, dword(expander, INT16_MIN));
        exponent = binary(expander, IR_SMIN, exponent, dword(expander, 64));
    }
    return scale(expander, value->operands[0], exponent);
}
