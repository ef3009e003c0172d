/* Which of a phi's operands comes along an edge, without a search of the predecessors. */
#pragma once

#include "ir/ir.h"

/* A block's index among each successor's predecessors. */
typedef struct EdgeNumbers {
    uint32_t of_side[2];
} EdgeNumbers;

static inline uint32_t *edge_number(const IrFunction *function, EdgeNumbers *numbers, BlockId from, BlockId to)
{
    return &numbers[from].of_side[ir_block(function, from)->successors.items[0] != to];
}

/* By block. They hold until an edge changes. */
static inline EdgeNumbers *number_edges(const IrFunction *function, Arena *arena)
{
    EdgeNumbers *numbers = arena_array(arena, EdgeNumbers, function->blocks.count);
    for (BlockId block = 0; block < function->blocks.count; block++) {
        const IdVec *sources = &ir_block(function, block)->predecessors;
        for (uint32_t i = 0; i < sources->count; i++)
            *edge_number(function, numbers, sources->items[i], block) = i;
    }
    return numbers;
}
