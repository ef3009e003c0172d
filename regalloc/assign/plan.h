/* A register for each value, chosen with the whole function in view.
 *
 * The plan is advice. Assignment follows it where it can, and is right whatever it says. So planning may give up on a
 * value, and needs no splitting or backtracking.
 *
 * A position is a block's start, or an instruction that concerns the bank; a call takes two. A value that is defined at
 * position i and last read at j occupies the half-open interval from i to j. */
#pragma once

#include "regalloc/allocation.h"

#define NO_STEP UINT32_MAX

typedef struct Advice {
    uint32_t end;    /* Of the value's last interval. */
    uint16_t index;  /* Its register, or NO_INDEX. */
    uint16_t birth;  /* Where its tuple defines it, if it should then move to `index`; or NO_INDEX. */
    bool is_bundled; /* Any other register would cost a copy. */
    bool is_special; /* It needs planning however short it is. */
} Advice;

typedef struct Plan {
    RegisterFile *file;
    IdVec steps;            /* The index of the instruction at each position, or NO_STEP. */
    uint32_t *block_starts; /* And one for the end. */
    Advice *advice;         /* By temporary. */
    BitWord *reserved;      /* For each 64 positions, a word for each register. */
    uint32_t stride;
    RegSet cheap; /* The allocatable registers that need no saving. */
} Plan;

Plan make_plan(RegisterFile *file, Arena *scratch);

/* The register in which the value should be defined, or NO_INDEX. */
static inline unsigned advised_birth(const Advice *advice)
{
    return advice->birth == NO_INDEX ? advice->index : advice->birth;
}

/* The first position from `start` on at which the register is reserved, or `end`. */
static inline uint32_t plan_free_until(const Plan *plan, unsigned index, uint32_t start, uint32_t end)
{
    const BitWord *word = &plan->reserved[(size_t)(start / 64) * plan->stride + index];
    for (; start < end; start = (start | 63) + 1, word += plan->stride) {
        BitWord bits = *word >> start % 64;
        if (bits)
            return MIN(start + trailing_zeros(bits), end);
    }
    return end;
}

/* How far to look ahead for a value that starts, or moves, at `position`. */
static inline uint32_t plan_horizon(const Plan *plan, Temp temp, uint32_t position)
{
    return MIN(MAX(plan->advice[temp].end, position + 1), position + 1024);
}

/* For a value without a usable plan: the first of `vacant` that is unreserved for its life, or else the one that is for
 * longest. NO_INDEX if there is none. */
unsigned plan_choose(Plan *plan, Temp temp, const RegSet *vacant, uint32_t position);
