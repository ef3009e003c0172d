/* Lowering: turns copies, spills and edge code into real instructions, and adds the frame. Its parts share the
 * registers that it may use, where slots are, and a way to write instructions. */
#pragma once

#include "regalloc/allocation.h"

#define NOTHING_KNOWN UINT32_MAX

enum {
    SGPRS_PER_DWORD = 32 /* In the frame, where each takes one of the low lanes. */
};

typedef struct Lowering {
    Allocation *allocation;
    MirFunction *function;
    const Target *target;
    const LoweringWatcher *watcher; /* Or NULL. */
    VEC(MirInstr) code;
    Place place;
    const MirInstr *next; /* What follows the instruction being lowered, up to `end`. */
    const MirInstr *end;

    Reg base;              /* The frame's, or REG_NULL. */
    Reg spare;             /* An SGPR that no temporary takes. */
    uint32_t spare_offset; /* The frame offset that `spare` points to, or NOTHING_KNOWN. */
    Reg transfer;          /* A VGPR that no temporary takes, or NO_REG. */

    Reg first_slot_agpr;
    uint32_t agpr_slot_count;          /* The first VGPR slots are AGPRs. */
    uint32_t slot_offsets[BANK_COUNT]; /* In the frame, of the slots that are in memory. */
    uint32_t lane_offset;              /* Where lane registers wait during a call that overwrites them. */
} Lowering;

/* An operand of any size. */
typedef struct Piece {
    MirOperand first;
    unsigned dwords;
} Piece;

static inline Piece registers(Reg first, unsigned dwords)
{
    return (Piece){mir_register(first), dwords};
}

static inline Piece one(Reg reg)
{
    return registers(reg, 1);
}

static inline Piece constant(uint32_t bits)
{
    return (Piece){mir_immediate(bits), 1};
}

static inline Piece constant64(uint64_t bits)
{
    return (Piece){mir_immediate64(bits), 1};
}

static inline Piece absent(void)
{
    return (Piece){.dwords = 1};
}

static inline Piece lane_mask(const Lowering *lowering, Reg first)
{
    return registers(first, lowering->target->mask_dwords);
}

static inline Opcode for_wave_size(const Lowering *lowering, Opcode wave32, Opcode wave64)
{
    return lowering->target->wave_size == 32 ? wave32 : wave64;
}

/* Appends an instruction, and counts its registers as used. The opcode says how many pieces are definitions. */
MirInstr *lower_pieces(Lowering *lowering, Opcode opcode, const Piece *pieces, unsigned count);
#define lower_to(lowering, opcode, ...)                                                                                \
    lower_pieces(lowering, opcode, (const Piece[]){__VA_ARGS__}, COUNT_OF(((const Piece[]){__VA_ARGS__})))

/* Shows the watcher what has been lowered from `start` on. */
void show_lowered(const Lowering *lowering, BlockId id, const MirInstr *pseudo, uint32_t start);

/* Moves what has been lowered into a block, before the instruction at `index`. */
void insert_lowered(Lowering *lowering, BlockId id, uint32_t index);

void lower_parallel_copy(Lowering *lowering, const MirInstr *copy);

/* Lowers it only for the lanes whose bit in `mask` is `where_set`, if that beats switching exec. */
bool lower_masked_copy(Lowering *lowering, const MirInstr *copy, Piece mask, bool where_set);

/* For MIR_SPILL and MIR_RELOAD. */
void lower_slot_access(Lowering *lowering, const MirInstr *access);

typedef enum Direction {
    STORE,
    LOAD,
} Direction;

/* Moves the active lanes of vector registers to or from the frame. It keeps SCC, and may use `spare`. */
void access_frame(Lowering *lowering, Direction direction, Reg first, unsigned dwords, uint32_t offset);

/* Moves an SGPR to or from one of the lane registers' lanes. */
void access_lane(Lowering *lowering, Direction direction, Reg sgpr, uint32_t lane);
