/* The combiner's rules for floats. Mostly they make negations and absolute values plain, since an instruction applies
 * those to its sources for nothing. */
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
    uint64_t bits;
    return match_constant(combiner, value->operands[0], &bits)
               ? ir_packed_constant(combiner->function, value->type, bits)
               : NO_VALUE;
}

ValueId skip_canonicalisation(Combiner *combiner, const IrValue *value)
{
    IrOp op = definition(combiner, value->operands[0]).op;
    bool is_canonical = op == IR_FADD || op == IR_FSUB || op == IR_FMUL || op == IR_FMA || op == IR_CANONICALIZE;
    return is_canonical ? value->operands[0] : NO_VALUE;
}
