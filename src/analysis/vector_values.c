/* Guesses which values the vector unit will compute. It follows data, and only the nearest branches. */
#include "analysis/uses.h"

static bool has_vector_operand(const IrValue *value, const bool *is_vector)
{
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (is_vector[value->operands[i]])
            return true;
    return false;
}

static bool joins_divergent_paths(const IrFunction *function, BlockId block, const bool *is_vector)
{
    vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors) {
        if (*predecessor >= block)
            return false;
    }
    vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors) {
        const IrBlock *before = ir_block(function, *predecessor);
        bool only_passes_on = before->successors.count == 1 && before->predecessors.count == 1;
        BlockId fork = only_passes_on ? before->predecessors.items[0] : *predecessor;
        if (has_vector_operand(ir_terminator(function, fork), is_vector))
            return true;
    }
    return false;
}

static bool mark_phis(const IrFunction *function, BlockId block, bool *is_vector)
{
    const IdVec *phis = &ir_block(function, block)->phis;
    bool is_divergent_join = phis->count && joins_divergent_paths(function, block, is_vector), changed = false;
    vec_foreach (const ValueId, id, phis)
        if (!is_vector[*id] && (is_divergent_join || has_vector_operand(ir_value(function, *id), is_vector)))
            is_vector[*id] = changed = true;
    return changed;
}

static void mark_blocks(const IrFunction *function, BlockId first, bool *is_vector)
{
    for (BlockId block = first; block < function->blocks.count; block++) {
        mark_phis(function, block, is_vector);
        vec_foreach (const ValueId, id, &ir_block(function, block)->code) {
            const IrValue *value = ir_value(function, *id);
            if (!is_vector[*id])
                is_vector[*id] = is_likely_vector(value, has_vector_operand(value, is_vector));
        }
    }
}

bool *guess_vector_values(const IrFunction *function, Arena *arena)
{
    bool *is_vector = arena_zeroed(arena, bool, function->values.count);
    mark_blocks(function, ENTRY_BLOCK, is_vector);
    /* Once more, for what comes round loops. */
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (mark_phis(function, block, is_vector)) {
            mark_blocks(function, block, is_vector);
            break;
        }
    }
    return is_vector;
}
