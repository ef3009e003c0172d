/* The tables that ops.def makes. */
#include "ir/ops.h"

enum {
    FIXED = TRAIT_FIXED,
    PURE = TRAIT_PURE,
    COMMUTES = TRAIT_COMMUTES,
    READS = TRAIT_READS,
    WRITES = TRAIT_WRITES,
    CONVERGENT = TRAIT_CONVERGENT,
    TERMINATOR = TRAIT_TERMINATOR,
};

const IrOpInfo ir_ops[IR_OP_COUNT] = {
#define IR_OP(name, spelling, class, signature, effect, divergence, scalars)                                           \
    {CLASS_##class, effect, RESULT_##divergence, SCALARS_##scalars, signature},
#include "ir/ops.def"
#undef IR_OP
};

const char *ir_op_spelling(IrOp op)
{
    static const char *const spellings[IR_OP_COUNT] = {
#define IR_OP(name, spelling, ...) spelling,
#include "ir/ops.def"
#undef IR_OP
    };
    return spellings[op];
}
