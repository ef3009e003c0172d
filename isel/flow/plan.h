/* Control flow, made ready for a wave whose lanes can part ways. */
#pragma once

#include "analysis/uniformity.h"
#include "ir/cfg.h"

typedef struct WaveBlock {
    /* Whether lanes can wait here while the wave runs other blocks. If not, it arrives with the right exec. */
    bool is_awaited;
    /* Whether lanes can arrive along different edges, or in different iterations, before the block runs. */
    bool is_divergent_join;
    bool is_rejoined; /* Whether it is some block's `same_lanes_as`. */
    /* For an awaited block, an earlier one that always runs with exactly the same lanes, or NO_BLOCK. */
    BlockId same_lanes_as;
} WaveBlock;

typedef struct Waiting Waiting;

typedef struct WaveLoop {
    BlockId end; /* One past its latch. */
    /* The exits where lanes can wait while others go round again. With any, the loop is divergent. */
    const Waiting *exits;
    LoopId innermost_divergent; /* This loop or one around it, or NO_LOOP. */
} WaveLoop;

/* How the wave runs a function: through its blocks in order, going each time to the first where lanes may wait. */
typedef struct WavePlan {
    const DominatorNode *dominators;
    IrLoops loops;
    WaveLoop *wave_loops;
    WaveBlock *blocks;
    uint8_t *uniformity;  /* Of each value, where it is defined. */
    BitWord *escapes;     /* The values with a use for which is_late_use holds. */
    uint32_t *use_counts; /* Of each value. */
} WavePlan;

/* Makes legal IR's graph canonical, then plans the wave's way through it. Afterwards:
 * - every cycle is a loop with a preheader just before its header, one latch at its end, and an exit;
 * - the blocks are in topological order, with each loop contiguous, and the only return is last;
 * - operands that must be scalar, such as a callee, are uniform. */
WavePlan plan_wave(IrFunction *function, Arena *arena);

static inline bool is_loop_header(const WavePlan *plan, BlockId block)
{
    LoopId loop = plan->loops.of_block[block];
    return loop != NO_LOOP && plan->loops.loops[loop].header == block;
}

/* Whether lanes that run `user` may have left a loop around `definer` in different iterations. Then they don't all
 * want what an SGPR holds, even if it was uniform in each iteration. */
static inline bool is_late_use(const WavePlan *plan, BlockId definer, BlockId user)
{
    LoopId loop = plan->wave_loops[plan->loops.of_block[definer]].innermost_divergent;
    return loop != NO_LOOP && !ir_loop_contains(&plan->loops, loop, user);
}

static inline Uniformity uniformity_at(const IrFunction *function, const WavePlan *plan, ValueId id, BlockId user)
{
    if (bitset_has(plan->escapes, id) && is_late_use(plan, ir_value(function, id)->block, user))
        return DIVERGENT;
    return (Uniformity)plan->uniformity[id];
}

static inline bool ir_is_divergent_branch(const IrFunction *function, const WavePlan *plan, BlockId block)
{
    const IrBlock *info = ir_block(function, block);
    return info->successors.count == 2 && plan->uniformity[vec_last(&info->code)] == DIVERGENT;
}
