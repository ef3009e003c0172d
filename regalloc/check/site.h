/* Where a check is looking, and how it fails. */
#pragma once

#include "mir/mir.h"

typedef struct Site {
    const MirFunction *function;
    BlockId block;
    const MirInstr *instr; /* May be NULL. */
} Site;

_Noreturn void site_fail(const Site *site, const char *problem);

static inline void require(const Site *site, bool holds, const char *problem)
{
    if (!holds)
        site_fail(site, problem);
}

static inline bool is_added_by_allocation(const MirInstr *instr)
{
    return instr->opcode >= MIR_PARALLEL_COPY && instr->opcode <= MIR_EDGE;
}

/* Whether the convention keeps it for the stack in this function. */
bool is_stack_register(const MirFunction *function, Reg reg);

/* The end of the body, whose masks a MIR_EDGE uses. */
const MirInstr *edge_masks(const Site *site, const MirInstr *marker);
