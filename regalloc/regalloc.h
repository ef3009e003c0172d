/* Register allocation, in two steps with a stage between them that a checker can prove.
 *
 * After assign_registers:
 * - Every operand names the temporary that it named before, and its `reg` is where it is read or written. No temporary
 *   is new, so the form is no longer SSA: the added instructions move values and keep their names.
 * - MIR_PARALLEL_COPY copies registers of one bank, or sets them to immediates. That is also how a temporary that
 *   s_mov_b32, s_mov_b64 or v_mov_b32 made from an immediate is made again, with no spill.
 * - MIR_SPILL and MIR_RELOAD move dwords to and from the slots from `detail` on. Each bank numbers its own slots. An
 *   SGPR's slot belongs to the wave; any other has a value for each lane, and is written under exec. Calls leave
 *   slots alone.
 * - Phis remain. Once an edge's code has run, the phi's operand is in the phi's place: `def.reg`, or if that is NO_REG,
 *   the slot that allocation_slot gives. With neither, nothing reads the phi. An edge's code names the values by their
 *   operands, except that an immediate operand is defined under the phi's name.
 * - Code for a wave edge is at the end of its only source, at the start of its only target, in a new block, or before
 *   the source's branch, where it runs for both edges. Code for a lane edge is straight after the target's MIR_BODY, or
 *   straight before the source's MIR_BODY_END. There, MIR_EDGE may confine it to one edge's lanes, which overwrites SCC
 *   and the MIR_BODY_END's spare mask.
 * - MIR_CALL overwrites s[30:31] and every register but those of mir_survives_calls, and MIR_INLINE_ASM its clobbers.
 * - `layout` is set. New blocks have no lanes, and their numbers follow the old ones.
 *
 * After lower_allocation there are no phis and no MIR_PARALLEL_COPY, MIR_SPILL, MIR_RELOAD or MIR_EDGE. The prologue
 * and the epilogue are in place, and the summary has its `own` resources, its spill counts and its scratch inputs. */
#pragma once

#include "mir/mir.h"

/* With limits of at least these, only an instruction that itself needs more registers is an error. */
enum {
    MIN_VGPR_LIMIT = 16,
    MIN_SGPR_LIMIT = 24,
    MIN_VGPR_LIMIT_WITH_CALLS = 36, /* For a function that calls or is called: v0 to v31 carry arguments. */
    MIN_SGPR_LIMIT_WITH_CALLS = 36, /* s32 to s34 hold the stack. */
    MOST_EXTRA_SGPRS = 6,           /* A user's limit on SGPRs also counts vcc and the like. */
};

enum {
    BOTH_EDGES = 2 /* For MIR_EDGE. */
};

#define NO_SLOT UINT32_MAX

typedef struct Allocation Allocation;

/* The result lives in `scratch`, which must not be the function's arena. It frees the function's liveness. */
Allocation *assign_registers(MirFunction *function, Arena *scratch);

/* For a function that was read at that stage: all that lower_allocation needs, from its `usage`. */
Allocation *recall_allocation(MirFunction *function, Arena *scratch);

/* The slot that holds the temporary whenever it is spilled, or NO_SLOT. */
uint32_t allocation_slot(const Allocation *allocation, Temp temp);
uint32_t allocation_slot_count(const Allocation *allocation, Bank bank);

/* Sees the instructions that each copy, spill, reload, edge and call becomes. Last, it sees the epilogue with each
 * exit, and the prologue with MIR_ENTRY. */
typedef struct LoweringWatcher {
    void (*watch)(void *data, BlockId block, const MirInstr *pseudo, const MirInstr *code, uint32_t count);
    void *data;
} LoweringWatcher;

/* `watcher` may be NULL. */
void lower_allocation(Allocation *allocation, const LoweringWatcher *watcher);
