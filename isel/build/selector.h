/* The selector's state, and the tuples that it works in.
 *
 * Blocks are selected in the wave's order, and every value gets its instructions where it stands. A pattern looks
 * through its operands' definitions, and what it absorbs dies unless something else uses it. An operation goes to the
 * scalar unit if its operands are all in SGPRs, so banks follow from the data. */
#pragma once

#include "analysis/known_bits.h"
#include "isel/flow/edge_numbers.h"
#include "isel/flow/plan.h"
#include "mir/build.h"

/* A value, dword by dword: temporaries of any bank, constants, undefined dwords. An i1 is a lane mask. */
typedef struct Tuple {
    const MirOperand *dwords;
    uint32_t count; /* 0 for an absent operand. */
} Tuple;

#define NO_TUPLE ((Tuple){0})

/* What is known about a mask's inactive lanes. */
typedef enum MaskKind {
    MASK_DIRTY,
    MASK_CLEAN, /* They are zero, within the defining block. */
    MASK_SOLID, /* They agree with the active lanes, which all agree. */
} MaskKind;

/* A constant or an SGPR that has been copied to a register, for later uses to share. */
typedef struct Copy {
    MirOperand source;
    MirOperand result;
    Temp owner; /* The first dword of the only buffer resource that may use it, or NO_TEMP. */
    BlockId mir_block;
    BlockId scope;     /* The IR block that dominates its uses, or NO_BLOCK if it serves only `mir_block`. */
    uint32_t last_use; /* A position in `mir_block`. */
} Copy;

/* An address that has been computed in `mir_block`: `base` plus `offset`. */
typedef struct Rebased {
    ValueId base;
    BlockId mir_block;
    int64_t offset;
    Tuple result;
} Rebased;

enum {
    LONGEST_CHAIN = 8, /* Of definitions that a pattern looks through. Unoptimised code has them of any length. */
    COPY_CACHE_SIZE = 128,
    REBASED_CACHE_SIZE = 16,
};

/* A value that escapes a divergent loop. */
typedef struct Escape {
    Tuple inside;
    Tuple outside; /* The VGPRs that keep each lane's last one. */
} Escape;

typedef struct Entrance Entrance;
typedef struct LogicTree LogicTree;

typedef struct Selector {
    IrFunction *function;
    const Target *target;
    FunctionSummary *summary;
    MirFunction *mir;
    Arena *scratch;
    WavePlan plan;

    BlockId block;     /* In the IR. */
    BlockId mir_block; /* Where instructions go. */
    bool is_on_edge;   /* Whether that is a block on one of `block`'s edges. */
    bool is_computing; /* Whether the instruction in hand computes with its operands, and doesn't only move them. */
    Place place;

    Tuple *tuples;    /* Of each value, but absent for one that escapes. */
    Escape **escapes; /* Set only for those. NULL if no loop is divergent. */
    uint8_t *mask_kinds;
    BitWord *fused;       /* The values whose instruction does two operations already. */
    Entrance **entrances; /* Of each block, from the first edge to it until it is no longer needed. */
    Entrance *spare_entrances;
    const MirOperand **saved_lanes; /* Of each block: a copy of exec, if a later block restores it. */
    EdgeNumbers *edge_numbers;
    BlockId *mir_blocks; /* Of each block that has been entered: the one that holds its code. */
    VEC(MirOperand) inputs;
    VEC(BitWord) odd_temps;      /* Those that a load puts in an odd register. It may be shorter than their count. */
    const IrValue *tail_call;    /* It takes the place of the return. */
    uint32_t *hoisted_constants; /* By loop: how many have asked to go before it. */
    uint32_t *load_ends;         /* Of each load of a byte or a short: its position plus 1. NULL until there is one. */
    LogicTree *logic_trees;      /* Of each value, or NULL. */
    bool has_undefined;          /* These four spare other functions the search for a pattern. */
    bool has_dpp_moves;
    bool widens_halves;
    bool multiplies_fields;
    Copy copies[COPY_CACHE_SIZE];
    Rebased rebased[REBASED_CACHE_SIZE];
} Selector;

static inline MirOperand *new_dwords(Selector *s, uint32_t count)
{
    return arena_array(s->scratch, MirOperand, count);
}

/* Returns the end of the copy. */
static inline MirOperand *copy_dwords(MirOperand *to, Tuple from)
{
    for (uint32_t i = 0; i < from.count; i++)
        *to++ = from.dwords[i];
    return to;
}

Tuple constant_tuple(Selector *s, uint64_t bits, uint32_t count);
Tuple constant32(Selector *s, uint32_t bits);
Tuple undefined_tuple(Selector *s, uint32_t count);
Tuple register_tuple(Selector *s, Reg first, uint32_t count);
Tuple join_tuples(Selector *s, Tuple low, Tuple high);

static inline Tuple as_mask(const Selector *s, const MirOperand *dwords)
{
    return (Tuple){dwords, s->target->mask_dwords};
}

static inline Tuple exec_mask(const Selector *s)
{
    static const MirOperand exec[] = {{.kind = MIR_REGISTER, .reg = REG_EXEC},
                                      {.kind = MIR_REGISTER, .reg = REG_EXEC_HI}};
    return as_mask(s, exec);
}

static inline Tuple part(Tuple whole, uint32_t first, uint32_t count)
{
    return (Tuple){whole.dwords + first, count};
}

static inline Tuple low(Tuple whole)
{
    return part(whole, 0, 1);
}

static inline Tuple high(Tuple whole)
{
    return part(whole, 1, 1);
}

/* Without what an instruction may have added to it. Not for a register. */
static inline MirOperand plain(MirOperand operand)
{
    return (MirOperand){.kind = operand.kind, .value = operand.value};
}

static inline bool same_operand(MirOperand a, MirOperand b)
{
    return a.kind == b.kind && a.value == b.value && (a.kind != MIR_REGISTER || a.reg == b.reg);
}

static inline bool is_vector_dword(const Selector *s, MirOperand dword)
{
    return dword.kind == MIR_TEMP && mir_bank(s->mir, dword.value) != BANK_SGPR;
}

/* Whether it is one or two temporaries of the bank. */
static inline bool is_in_bank(const Selector *s, Tuple tuple, Bank bank)
{
    return tuple.count == 1 ? mir_is_temp_of(s->mir, tuple.dwords, bank)
                            : tuple.count == 2 && mir_is_temp_of(s->mir, tuple.dwords, bank) &&
                                  mir_is_temp_of(s->mir, tuple.dwords + 1, bank);
}

bool is_wide_scalar(const Selector *s, Tuple tuple);

/* Whether none of it is in vector registers. */
static inline bool is_scalar(const Selector *s, Tuple tuple)
{
    return tuple.count == 1 ? !is_vector_dword(s, *tuple.dwords) : is_wide_scalar(s, tuple);
}

static inline bool is_constant_dword(const MirOperand *dword)
{
    return dword->kind == MIR_IMMEDIATE || dword->kind == MIR_UNDEF;
}

static inline uint64_t constant_bits(const MirOperand *dword)
{
    return dword->kind == MIR_IMMEDIATE ? dword->value : 0;
}

/* For one or two dwords. An undefined one counts as zero. */
static inline bool match_constant(Tuple tuple, uint64_t *bits)
{
    if (tuple.count - 1 > 1 || !is_constant_dword(tuple.dwords) || !is_constant_dword(&tuple.dwords[tuple.count - 1]))
        return false;
    *bits = constant_bits(tuple.dwords) | (tuple.count == 2 ? constant_bits(tuple.dwords + 1) << 32 : 0);
    return true;
}

static inline bool is_constant(Tuple tuple, uint64_t bits)
{
    uint64_t actual;
    return match_constant(tuple, &actual) && actual == (bits & low_mask(32 * tuple.count));
}

static inline uint32_t dword_count(const Selector *s, TypeId type)
{
    return type == TYPE_I1 ? s->target->mask_dwords : divide_up(ir_type(s->function, type)->bits, 32);
}
