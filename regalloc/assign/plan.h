/* A register for each value, chosen with the whole function in view.
 *
 * Its registers are advice. Assignment follows that where it can, and is right whatever it says. So planning may give
 * up on a value, and needs no splitting or backtracking. Only the steps and the dropped values must be exact.
 *
 * A position is a block's start, or an instruction that concerns the bank; a call takes two. A value that is defined at
 * position i and last read at j occupies the half-open interval from i to j. */
#pragma once

#include "regalloc/allocation.h"

/* What is at a position. Planning has seen the operands, and spares assignment another look at most of them.
 * Of two kinds that both apply, the later counts. */
typedef enum StepKind {
    STEP_NONE,     /* A block's start, or a call's second position. */
    STEP_READS,    /* An instruction that defines nothing in the bank. */
    STEP_LONE,     /* One with a single result, which is live and has no constraint. */
    STEP_WRITES,   /* One with other results. */
    STEP_TIES,     /* One with a tied use. */
    STEP_SHUFFLES, /* One with clobbers or undefined uses. */
} StepKind;

enum {
    MARKED_READS = 16
};

typedef struct Step {
    uint32_t index; /* Of the instruction in its block. */
    uint16_t reads; /* A bit for each of its first MARKED_READS uses that is a temporary of the bank. */
    uint16_t kind;  /* StepKind */
} Step;

typedef struct Advice {
    uint32_t end;    /* Of the value's last interval. */
    uint16_t index;  /* Its register, or NO_INDEX. */
    uint16_t birth;  /* Where it should be defined. That is `index`, unless it should then leave its tuple for that. */
    bool is_bundled; /* Any other register would cost a copy. */
    bool moves;      /* It has such a tuple. */
} Advice;

typedef struct PlannedBlock {
    uint32_t start;
    uint32_t first_dropped; /* Into Plan.dropped. */
} PlannedBlock;

typedef struct Plan {
    RegisterFile *file;
    VEC(Step) steps;      /* By position. */
    PlannedBlock *blocks; /* And one for the end. */
    IdVec dropped;        /* For each block, what is live at the end of the one before it, but not in it. */
    Advice *advice;       /* By temporary. */
    BitWord *reserved;    /* For each register below `register_count`, a bit for each position. */
    uint32_t register_count;
    uint32_t stride; /* The words of one register. */
    RegSet cheap;    /* The allocatable registers that need no saving. */
} Plan;

Plan make_plan(RegisterFile *file, Arena *scratch);

/* The first position from `start` on at which the register is reserved, or `end`. */
static inline uint32_t plan_free_until(const Plan *plan, unsigned index, uint32_t start, uint32_t end)
{
    if (index >= plan->register_count)
        return end;
    const BitWord *word = &plan->reserved[(size_t)index * plan->stride + start / 64];
    for (; start < end; start = (start | 63) + 1, word++) {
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

/* The first cheap register that is not `taken`, and is unreserved from `start` up to `end`. NO_INDEX if there is none.
 */
static inline unsigned plan_first_free(const Plan *plan, const RegSet *taken, uint32_t start, uint32_t end)
{
    /* Most lives are short, so one word of each register decides. */
    const BitWord *words = &plan->reserved[start / 64];
    BitWord life = low_mask(end - start) << start % 64;
    uint32_t next = (start | 63) + 1;
    for (unsigned word = 0; word < COUNT_OF(taken->words); word++) {
        for (BitWord bits = plan->cheap.words[word] & ~taken->words[word]; bits; bits &= bits - 1) {
            unsigned index = word * 64 + trailing_zeros(bits);
            if (!(words[(size_t)index * plan->stride] & life) &&
                (end <= next || plan_free_until(plan, index, next, end) == end))
                return index;
        }
    }
    return NO_INDEX;
}

/* For a value without a usable plan: the first of `vacant` that is unreserved for its life, or else the one that is for
 * longest. NO_INDEX if there is none. */
unsigned plan_choose(const Plan *plan, Temp temp, const RegSet *vacant, uint32_t position);

/* Makes a set's members easy to look up in `bits`, which is empty before this and after unmark_members. */
static inline void mark_members(BitWord *bits, TempSet set)
{
    for (uint32_t i = 0; i < set.word_count; i++)
        bits[set.words[i].index] = set.words[i].bits;
}

static inline void unmark_members(BitWord *bits, TempSet set)
{
    for (uint32_t i = 0; i < set.word_count; i++)
        bits[set.words[i].index] = 0;
}
