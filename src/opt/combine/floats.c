/* The combiner's rules for floats. Mostly they make negations and absolute values plain, since an instruction applies
 * those to its sources for nothing. */
#include "opt/combine/combiner.h"

static ValueId as_float(Combiner *combiner, ValueId bits)
{
    return ir_cast(&combiner->builder, IR_BITCAST, TYPE_F32, bits);
}

/* Maths libraries work on the sign as an integer. */
static ValueId combine_sign_bit(Combiner *combiner, ValueId bits)
{
    const uint64_t sign = (uint64_t)1 << 31;
    ValueId x;
    uint64_t mask;
    if (match_with_constant(combiner, bits, IR_AND, &x, &mask) && mask == sign - 1 && has_one_use(combiner, bits))
        return ir_unary(&combiner->builder, IR_FABS, as_float(combiner, x));
    if (match_with_constant(combiner, bits, IR_XOR, &x, &mask) && mask == sign && has_one_use(combiner, bits))
        return ir_unary(&combiner->builder, IR_FNEG, as_float(combiner, x));
    return NO_VALUE;
}

static ValueId combine_bitcast(Combiner *combiner, const IrValue *value)
{
    uint64_t bits;
    if (match_constant(combiner, value->operands[0], &bits))
        return ir_packed_constant(combiner->function, value->type, bits);
    return value->type == TYPE_F32 ? combine_sign_bit(combiner, value->operands[0]) : NO_VALUE;
}

static bool is_canonical(IrOp op)
{
    return op == IR_FADD || op == IR_FSUB || op == IR_FMUL || op == IR_FMA || op == IR_CANONICALIZE;
}

ValueId combine_float(Combiner *combiner, const IrValue *value)
{
    switch (value->op) {
    case IR_BITCAST:
        return combine_bitcast(combiner, value);
    case IR_CANONICALIZE:
        return is_canonical(definition(combiner, value->operands[0]).op) ? value->operands[0] : NO_VALUE;
    default:
        return NO_VALUE;
    }
}
