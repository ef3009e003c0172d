/* The tables that ops.def makes. */
#include "ir/ir.h"

enum {
    PURE = TRAIT_PURE,
    COMMUTES = TRAIT_COMMUTES,
    READS = TRAIT_READS,
    WRITES = TRAIT_WRITES,
    CONVERGENT = TRAIT_CONVERGENT,
    TERMINATOR = TRAIT_TERMINATOR,
};

const uint8_t ir_op_traits[IR_OP_COUNT] = {
#define IR_OP(name, spelling, traits) traits,
#include "ir/ops.def"
#undef IR_OP
};

const char *ir_op_spelling(IrOp op)
{
    static const char *const spellings[IR_OP_COUNT] = {
#define IR_OP(name, spelling, traits) spelling,
#include "ir/ops.def"
#undef IR_OP
    };
    return spellings[op];
}
