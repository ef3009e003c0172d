/* Analyses of a function's control flow. */
#pragma once

#include "ir/ir.h"

/* Deletes the blocks that the entry can't reach, and renumbers the rest in reverse postorder. Every pass may assume
 * that order, so one that changes edges calls this before it ends. */
void ir_sort_blocks(IrFunction *function, Arena *scratch);

/* Keeps only `order`'s blocks, and numbers them as it lists them. No kept block may lead to a dropped one. */
void ir_renumber_blocks(IrFunction *function, const BlockId *order, uint32_t count, Arena *scratch);

typedef struct DominatorNode {
    BlockId parent; /* NO_BLOCK for the entry. */
    BlockId first_child;
    BlockId next_sibling; /* Siblings are in block order. */
    uint32_t enter;       /* The subtree's preorder numbers are `enter` up to `leave`, exclusive. */
    uint32_t leave;
} DominatorNode;

/* One node for each block. */
const DominatorNode *ir_dominators(IrFunction *function);
/* The same, afresh, for a graph that is being changed or checked. */
const DominatorNode *ir_find_dominators(const IrFunction *function, Arena *arena);

static inline bool ir_dominates(const DominatorNode *tree, BlockId a, BlockId b)
{
    return tree[a].enter <= tree[b].enter && tree[b].enter < tree[a].leave;
}

bool ir_has_cycles(const IrFunction *function);

static inline bool ir_heads_cycle(const IrFunction *function, BlockId block)
{
    vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors)
        if (*predecessor >= block)
            return true;
    return false;
}

typedef uint32_t LoopId;
#define NO_LOOP ((LoopId)0) /* Loop 0 stands for the whole function. */

typedef struct IrLoop {
    BlockId header;
    LoopId parent;
    LoopId last_descendant; /* Loops are numbered in preorder, so those inside this one come right after it. */
    uint32_t depth;
} IrLoop;

/* The natural loops. A cycle with several entries is not one. */
typedef struct IrLoops {
    IrLoop *loops;
    uint32_t count;
    LoopId *of_block; /* The innermost. */
    bool is_reducible;
} IrLoops;

IrLoops ir_loops(IrFunction *function);

static inline bool ir_loop_contains(const IrLoops *loops, LoopId loop, BlockId block)
{
    return loop <= loops->of_block[block] && loops->of_block[block] <= loops->loops[loop].last_descendant;
}
