/* Follows the hidden-argument pointer. Most kernels only load the grid's shape from it, and need no services. */
#include "abi/services.h"

enum {
    MAX_ADDITIONS = 4
};

/* How many additions lead from the pointer to `id`, or more than MAX_ADDITIONS if it doesn't come from there. */
static unsigned distance(const IrFunction *function, ValueId id)
{
    unsigned additions = 0;
    const IrValue *value = ir_value(function, id);
    for (; additions <= MAX_ADDITIONS && value->op == IR_PTRADD; additions++)
        value = ir_value(function, value->operands[0]);
    return value->op == IR_IMPLICITARG_PTR ? additions : MAX_ADDITIONS + 1;
}

/* Returns false unless each step is a constant, or a choice of two. */
static bool note_load(const IrFunction *function, ValueId address, uint64_t offset, uint32_t size, HiddenSet *reads)
{
    const IrValue *value = ir_value(function, address);
    if (value->op == IR_IMPLICITARG_PTR) {
        for (uint64_t byte = offset; byte < MIN(offset + size, HIDDEN_ARGS_SIZE); byte++)
            *reads |= HIDDEN_BIT(byte);
        return true;
    }
    const IrValue *step = ir_value(function, value->operands[1]);
    for (uint32_t arm = 1; arm <= (step->op == IR_SELECT ? 2U : 1U); arm++) {
        uint64_t bytes;
        if (!ir_match_constant(function, step->op == IR_SELECT ? step->operands[arm] : value->operands[1], &bytes) ||
            !note_load(function, value->operands[0], offset + bytes, size, reads))
            return false;
    }
    return true;
}

static void note_uses(const IrFunction *function, const IdVec *users, FunctionSummary *summary)
{
    vec_foreach (const ValueId, id, users) {
        const IrValue *user = ir_value(function, *id);
        for (uint32_t i = 0; i < user->operand_count; i++) {
            unsigned additions = distance(function, user->operands[i]);
            if (additions > MAX_ADDITIONS || (user->op == IR_PTRADD && additions < MAX_ADDITIONS))
                continue;
            if (user->op != IR_LOAD ||
                !note_load(function, user->operands[i], 0, ir_type(function, user->type)->size, &summary->hidden_reads))
                summary->loses_hidden_pointer = true;
        }
    }
}

void note_hidden_reads(const IrFunction *function, FunctionSummary *summary)
{
    for (BlockId id = 0; ir_may_contain(function, IR_IMPLICITARG_PTR) && id < function->blocks.count; id++) {
        note_uses(function, &ir_block(function, id)->phis, summary);
        note_uses(function, &ir_block(function, id)->code, summary);
    }
}
