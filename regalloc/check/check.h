/* Proves an allocation right, trusting nothing in the allocator: not its liveness, its names, nor its kill flags.
 *
 *     const Baseline *baseline = record_baseline(function, scratch);
 *     Allocation *allocation = assign_registers(function, scratch);
 *     check_allocation(function, baseline, allocation, scratch);
 *
 * A check that fails ends the job with an internal error. */
#pragma once

#include "regalloc/regalloc.h"

/* A copy of the function from before allocation. */
typedef struct Baseline {
    const MirBlock *blocks;
    uint32_t block_count;
    uint32_t temp_count;
} Baseline;

const Baseline *record_baseline(const MirFunction *function, Arena *arena);

/* The code is the baseline's plus moves, each operand's registers meet its constraints, and each move of a vector
 * register is where exec holds the lanes that own it. It ends with the next check. */
void check_allocation(const MirFunction *function, const Baseline *baseline, const Allocation *allocation,
                      Arena *scratch);

/* On every path, each operand's register holds the value that the operand had before allocation. */
void check_allocation_values(const MirFunction *function, const Baseline *baseline, const Allocation *allocation,
                             Arena *scratch);

/* Proves that lowering's instructions do what each copy, spill and reload said, and that slots survive calls, be they
 * lanes, AGPRs or memory. It also proves that an edge's code changes only its lanes, that the prologue sets up the
 * stack and keeps the inputs, and that the epilogue gives back all that the caller expects. It is made before lowering,
 * and check_lowered is then the watcher. */
typedef struct LoweringCheck LoweringCheck;

LoweringCheck *lowering_check_new(const MirFunction *function, Arena *arena);
void check_lowered(void *data, BlockId block, const MirInstr *pseudo, const MirInstr *code, uint32_t count);
void lowering_check_finish(LoweringCheck *check);
