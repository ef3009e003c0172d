/* Overrides what the input says of fusing multiplications with additions. llvm.fma always stays whole. */
#include "ir/build.h"
#include "lower/legal.h"

void allow_contraction(IrFunction *function)
{
    vec_foreach (IrValue, value, &function->values)
        if (value->op == IR_FADD || value->op == IR_FSUB || value->op == IR_FMUL)
            value->flags |= IR_ALLOW_CONTRACT;
}

void forbid_contraction(IrFunction *function)
{
    IrBuilder builder = {.function = function};
    for (BlockId block = 0; block < function->blocks.count; block++) {
        IdVec code = ir_take_code(&builder, block);
        vec_foreach (const ValueId, id, &code) {
            ir_value(function, *id)->flags &= (uint16_t)~IR_ALLOW_CONTRACT;
            IrValue value = ir_visit(&builder, *id);
            if (value.op != IR_FMULADD) {
                ir_keep(&builder, *id);
                continue;
            }
            ValueId product = ir_binary(&builder, IR_FMUL, value.operands[0], value.operands[1]);
            ir_replace(function, *id, ir_binary(&builder, IR_FADD, product, value.operands[2]));
        }
    }
    ir_resolve_all(function);
}
