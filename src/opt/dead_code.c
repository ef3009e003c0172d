/* Removes dead values. Liveness spreads from effects, so a cycle of phis that feeds only itself goes too. */
#include "ir/build.h"
#include "opt/passes.h"
#include "opt/uses.h"

enum {
    MAX_PHI_SWEEPS = 4 /* Each sweep frees a whole nest of loops; more are needed only by contrived webs. */
};

/* The one value that a phi can have, or NO_VALUE. */
static ValueId only_value(IrFunction *function, ValueId id)
{
    const IrValue *phi = ir_value(function, id);
    ValueId only = NO_VALUE;
    bool has_undefined = false;
    for (uint32_t i = 0; i < phi->operand_count; i++) {
        ValueId operand = ir_resolve(function, phi->operands[i]);
        if (operand == id || operand == only)
            continue;
        if (ir_value(function, operand)->op == IR_UNDEF)
            has_undefined = true;
        else if (only)
            return NO_VALUE;
        else
            only = operand;
    }
    if (!only)
        return ir_undef(function, phi->type);
    /* It can stand for the undefined operands only if it is defined on their paths too. */
    BlockId home = ir_value(function, only)->block;
    return !has_undefined || home == NO_BLOCK || home == ENTRY_BLOCK ? only : NO_VALUE;
}

static bool replace_trivial_phis(IrFunction *function, BlockId block)
{
    bool changed = false;
    vec_foreach (const ValueId, id, &ir_block(function, block)->phis) {
        ValueId only = ir_value(function, *id)->op == IR_PHI ? only_value(function, *id) : NO_VALUE;
        if (only)
            ir_replace(function, *id, only);
        changed |= only != NO_VALUE;
    }
    return changed;
}

static void remove_trivial_phis(IrFunction *function)
{
    uint32_t count = function->blocks.count;
    bool changed = true;
    for (unsigned sweep = 0; changed && sweep < MAX_PHI_SWEEPS; sweep++) {
        changed = false;
        for (uint32_t i = 0; i < count; i++)
            changed |= replace_trivial_phis(function, sweep % 2 ? count - 1 - i : i);
    }
}

static void keep_used(const IrFunction *function, IdVec *list, const uint32_t *uses)
{
    uint32_t kept = 0;
    vec_foreach (const ValueId, id, list)
        if (uses[*id] || ir_has_effect(ir_value(function, *id)))
            list->items[kept++] = *id;
    list->count = kept;
}

uint32_t *prune_and_count_uses(IrFunction *function, Arena *arena)
{
    remove_trivial_phis(function);
    uint32_t *uses = arena_zeroed(arena, uint32_t, function->values.count);
    Arena mark = *arena;
    ValueId *work = arena_array(arena, ValueId, function->values.count);
    uint32_t waiting = 0;
    vec_foreach (const IrBlock, block, &function->blocks)
        vec_foreach (const ValueId, id, &block->code)
            if (ir_has_effect(ir_value(function, *id)))
                work[waiting++] = *id;

    while (waiting) {
        const IrValue *value = ir_value(function, work[--waiting]);
        for (uint32_t i = 0; i < value->operand_count; i++) {
            ValueId operand = value->operands[i] = ir_resolve(function, value->operands[i]);
            if (!uses[operand]++ && !ir_has_effect(ir_value(function, operand)))
                work[waiting++] = operand;
        }
    }
    vec_foreach (IrBlock, block, &function->blocks) {
        keep_used(function, &block->phis, uses);
        keep_used(function, &block->code, uses);
    }
    arena_rewind(arena, &mark);
    return uses;
}

void remove_dead_code(IrFunction *function, Arena *scratch)
{
    prune_and_count_uses(function, scratch);
}
