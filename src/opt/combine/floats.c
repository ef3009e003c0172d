/* The combiner's rules for floats. They bring out what one instruction does: changes of sign, fractions, and mixed
 * precision. */
#include <math.h>

#include "opt/combine/combiner.h"

static ValueId as_float(Combiner *combiner, ValueId bits)
{
    return ir_cast(&combiner->builder, IR_BITCAST, TYPE_F32, bits);
}

/* Maths libraries work on the sign as an integer. */
ValueId expose_sign_change(Combiner *combiner, const IrValue *value)
{
    const uint64_t sign = (uint64_t)1 << 31;
    ValueId bits = value->operands[0], x;
    uint64_t mask;
    if (value->type != TYPE_F32 || !has_one_use(combiner, bits))
        return NO_VALUE;
    if (match_with_constant(combiner, bits, IR_AND, &x, &mask) && mask == sign - 1)
        return ir_unary(&combiner->builder, IR_FABS, as_float(combiner, x));
    if (match_with_constant(combiner, bits, IR_XOR, &x, &mask) && mask == sign)
        return ir_unary(&combiner->builder, IR_FNEG, as_float(combiner, x));
    return NO_VALUE;
}

ValueId reinterpret_constant(Combiner *combiner, const IrValue *value)
{
    return ir_packed_constant(combiner->function, value->type, definition(combiner, value->operands[0]).bits);
}

/* Its row lists the operations whose results are canonical. */
ValueId skip_canonicalisation(Combiner *combiner, const IrValue *value)
{
    (void)combiner;
    return value->operands[0];
}

static bool is_machine(const IrValue *value, Opcode opcode)
{
    return value->op == IR_MACHINE && value->index == opcode && !value->variant;
}

/* x, if `value` is `minnum(x - floor(x), the float below 1)`. */
static ValueId match_fraction(const Combiner *combiner, const IrValue *value)
{
    const uint64_t below_one = value->type == TYPE_F32 ? 0x3f7fffff : UINT64_C(0x3fefffffffffffff);
    if (value->op != IR_MINNUM || !ir_is_constant(combiner->function, value->operands[1], below_one))
        return NO_VALUE;
    IrValue difference = definition(combiner, value->operands[0]);
    if (difference.op != IR_FSUB)
        return NO_VALUE;
    IrValue whole = definition(combiner, difference.operands[1]);
    bool is_floor = is_machine(&whole, OP_V_FLOOR_F32) || is_machine(&whole, OP_V_FLOOR_F64);
    return is_floor && whole.operands[0] == difference.operands[0] ? whole.operands[0] : NO_VALUE;
}

/* Whether `condition` holds wherever x is a NaN or, if `is_infinite`, wherever it is that. */
static bool catches(const Combiner *combiner, ValueId condition, ValueId x, bool is_infinite)
{
    IrValue test = definition(combiner, condition);
    double bound;
    if (test.op != IR_FCMP)
        return false;
    IrValue tested = definition(combiner, test.operands[0]);
    if (!is_infinite)
        return test.operands[0] == x && (test.variant & FCMP_UNO);
    return tested.op == IR_FABS && tested.operands[0] == x && (test.variant & FCMP_OEQ) &&
           ir_match_float(combiner->function, test.operands[1], &bound) && isinf(bound) && bound > 0;
}

/* v_fract differs from that only in giving a NaN for a NaN or an infinity. Flags rule those out, or as in OpenCL's
 * fract, two selects do. */
ValueId take_fraction(Combiner *combiner, const IrValue *value)
{
    IrValue inner = value->op == IR_SELECT ? definition(combiner, value->operands[2]) : *value;
    IrValue minimum = inner.op == IR_SELECT ? definition(combiner, inner.operands[2]) : inner;
    ValueId x = match_fraction(combiner, &minimum);
    if (!x || (value->op == IR_MINNUM ? !(value->flags & IR_NO_NANS)
                                      : inner.op != IR_SELECT || !catches(combiner, value->operands[0], x, true) ||
                                            !catches(combiner, inner.operands[0], x, false)))
        return NO_VALUE;
    Opcode opcode = value->type == TYPE_F32 ? OP_V_FRACT_F32 : OP_V_FRACT_F64;
    ValueId fraction = ir_build(&combiner->builder,
                                &(IrValue){.op = IR_MACHINE, .type = value->type, .index = opcode, IR_OPERANDS(x)});
    if (value->op == IR_MINNUM)
        return fraction;
    fraction = ir_select(&combiner->builder, inner.operands[0], inner.operands[1], fraction);
    return ir_select(&combiner->builder, value->operands[0], value->operands[1], fraction);
}

static bool has_widened_operand(const Combiner *combiner, const IrValue *pair)
{
    for (uint32_t i = 0; i < pair->operand_count; i++) {
        const IrValue *both = ir_value(combiner->function, pair->operands[i]);
        if (both->op == IR_CONCAT && facts_of(combiner, pair->operands[i]).uses <= 2 &&
            both->operands[0] != both->operands[1] &&
            is_machine(ir_value(combiner->function, both->operands[0]), OP_V_CVT_F32_F16) &&
            is_machine(ir_value(combiner->function, both->operands[1]), OP_V_CVT_F32_F16))
            return true;
    }
    return false;
}

/* A packed operation on floats is taken apart if only one result is used, or if v_fma_mix can then absorb the
 * conversions from or to halves on either side of it. */
ValueId unpack_pair(Combiner *combiner, const IrValue *value)
{
    bool narrows = is_machine(value, OP_V_CVT_F16_F32);
    IrValue slice = narrows ? definition(combiner, value->operands[0]) : *value;
    if (slice.op != IR_SLICE || slice.type != TYPE_F32)
        return NO_VALUE;
    IrValue pair = definition(combiner, slice.operands[0]);
    uint32_t uses = facts_of(combiner, slice.operands[0]).uses;
    if (pair.type != TYPE_V2F32 || !ir_is_float_arithmetic(&pair) || pair.block != combiner->builder.block ||
        uses > 2 ||
        (narrows ? !has_one_use(combiner, value->operands[0]) : uses > 1 && !has_widened_operand(combiner, &pair)))
        return NO_VALUE;
    ValueId operands[3];
    for (uint32_t i = 0; i < pair.operand_count; i++)
        operands[i] = ir_slice(&combiner->builder, TYPE_F32, pair.operands[i], slice.index);
    pair.type = TYPE_F32;
    pair.operands = operands;
    ValueId single = ir_build(&combiner->builder, &pair);
    IrValue conversion = *value;
    conversion.operands = &single;
    return narrows ? ir_build(&combiner->builder, &conversion) : single;
}
