/* Follows the hidden-argument pointer. Most kernels only load the grid's shape from it, and need no services. */
#include "abi/services.h"

#include "ir/sweep.h"

enum {
    MAX_ADDITIONS = 4
};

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

/* `steps` has 1 for the pointer, one more for each addition to it, and 0 for any other value. */
static void note_uses(const IrFunction *function, const IdVec *users, uint8_t *steps, FunctionSummary *summary)
{
    vec_foreach (const ValueId, id, users) {
        const IrValue *user = ir_value(function, *id);
        unsigned reached = ir_operand_marks(steps, user);
        steps[*id] = user->op == IR_IMPLICITARG_PTR;
        if (!reached)
            continue;
        if (user->op == IR_PTRADD && reached <= MAX_ADDITIONS)
            steps[*id] = (uint8_t)(reached + 1);
        else if (user->op != IR_LOAD || !note_load(function, user->operands[0], 0, ir_type(function, user->type)->size,
                                                   &summary->hidden_reads))
            summary->loses_hidden_pointer = true;
    }
}

void note_hidden_reads(const IrFunction *function, FunctionSummary *summary, Arena *scratch)
{
    if (!ir_may_contain(function, IR_IMPLICITARG_PTR))
        return;
    Arena mark = *scratch;
    uint8_t *steps = arena_zeroed(scratch, uint8_t, function->values.count);
    vec_foreach (const IrBlock, block, &function->blocks)
        note_uses(function, &block->code, steps, summary);
    vec_foreach (const IrBlock, block, &function->blocks)
        note_uses(function, &block->phis, steps, summary);
    arena_rewind(scratch, &mark);
}
