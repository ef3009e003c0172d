/* The state of assignment's walk over the blocks. */
#pragma once

#include "regalloc/assign/plan.h"

#define NOWHERE UINT16_MAX

typedef struct Snapshot {
    const Temp *holders; /* Only those of the occupied registers may be read. */
    RegSet occupied;
} Snapshot;

static inline bool snapshot_has(const Snapshot *snapshot, Temp temp, unsigned index)
{
    return index < FILE_SIZE && regset_has(&snapshot->occupied, index) && snapshot->holders[index] == temp;
}

typedef struct Assigner {
    RegisterFile *file;
    MirFunction *function;
    Arena *scratch;
    Plan plan;
    Snapshot *entries; /* By block. */
    Snapshot *exits;
    BlockId *leaders;          /* By block: a predecessor that leaves all but its phis in place, or NO_BLOCK. */
    BitWord *marks;            /* For mark_members. */
    const Temp *saved_holders; /* Those of a snapshot, if no register has been occupied since. */

    RegSet occupied;
    RegSet echoing;          /* Vacant registers that still hold a copy of a value. */
    Temp holders[FILE_SIZE]; /* Of the registers in those two sets. */
    uint16_t *where;         /* By temporary: its latest register, or NOWHERE if it has had none of this bank. */

    uint32_t position;
    RegSet loading; /* Unused parts of recent loads. Writing one means a wait, until `last_loaded` has been read. */
    Temp last_loaded;
    bool has_dual_issue;
    unsigned last_pairable; /* The register of the latest result that could be dual-issued. */
    uint32_t first_copy;    /* The earliest index at which the block may have one. */
    Insertions copies;
} Assigner;

static inline bool is_occupied(const Assigner *assigner, unsigned index)
{
    return regset_has(&assigner->occupied, index);
}

static inline bool holds(const Assigner *assigner, Temp temp, unsigned index)
{
    return assigner->holders[index] == temp && is_occupied(assigner, index);
}

static inline void occupy(Assigner *assigner, Temp temp, unsigned index)
{
    assigner->holders[index] = temp;
    assigner->where[temp] = (uint16_t)index;
    assigner->saved_holders = NULL;
    regset_add(&assigner->occupied, index);
    regset_remove(&assigner->echoing, index);
    regset_add(&assigner->file->used, index);
}

static inline void vacate(Assigner *assigner, unsigned index)
{
    regset_remove(&assigner->occupied, index);
}

/* Many blocks define nothing, and share their holders. */
static inline void take_snapshot(Assigner *assigner, Snapshot *snapshot)
{
    if (!assigner->saved_holders)
        assigner->saved_holders =
            arena_copy(assigner->scratch, assigner->holders, regset_end(&assigner->occupied) * sizeof(Temp));
    *snapshot = (Snapshot){assigner->saved_holders, assigner->occupied};
}

typedef struct Move {
    Temp temp;
    uint16_t from;
    uint16_t to;
} Move;

MirInstr make_parallel_copy(const RegisterFile *file, const Move *moves, unsigned count);

/* For any block but the first. The registers are still as the block `previous` left them. */
void assign_entry(Assigner *assigner, BlockId id, BlockId previous);

/* Gives every operand of the instruction at `index` its register, and first moves whatever must move for that. The
 * uses that it kills leave their registers, but the definitions are not yet in theirs. */
void shuffle(Assigner *assigner, const MirInstr *instr, uint32_t index);

/* Adds the code that takes each block's exit to its successors' entries. */
void connect_blocks(Assigner *assigner);
