/* A wave that runs lowering's instructions on tokens.
 *
 * A location is a register or a dword of the frame, and a cell is one lane of it, or the whole. Each cell starts with a
 * token of its own, so a token tells where a value came from. Masks and stack addresses are real numbers. Every check
 * runs in two trials, whose SCC and exec are each other's complement, so that each lane is once active and once not. */
#pragma once

#include "regalloc/check/site.h"

typedef uint32_t Location;
typedef uint32_t Cell;
typedef uint64_t Token; /* A cell in the high half, or a number in the low one. */
typedef uint64_t LaneSet;

enum {
    TRIALS = 2,
    MOST_LANES = 64,
    LANE_BITS = 7, /* One more than the lane, or 0 for the whole. */
    FIRST_FRAME_DWORD = REG_COUNT,
};

#define ALL_LANES UINT64_MAX

typedef struct Lanes {
    Token at[MOST_LANES]; /* All the same in a scalar register. */
} Lanes;

typedef struct Row {
    Location location;
    Token first; /* What the whole started with. */
    Lanes lanes;
} Row;

typedef struct Model {
    const Site *site;
    Arena *arena;
    unsigned trial;
    uint32_t first_free_offset; /* In the frame, past the allocas. */
    uint32_t stack;             /* The address of a lane's stack on entry. */
    uint32_t origin;            /* That of the frame. */
    LaneSet active;
    Reg resource; /* The first SGPR of the scratch buffer's, or NO_REG until it is used. */
    bool scc;
    VEC(Row) rows; /* Those that have been touched, in that order. */
} Model;

static inline Cell whole_cell(Location location)
{
    return (location + 1) << LANE_BITS;
}

static inline Cell lane_cell(Location location, unsigned lane)
{
    return whole_cell(location) + 1 + lane;
}

static inline Location cell_location(Cell cell)
{
    return (cell >> LANE_BITS) - 1;
}

static inline bool cell_is_lane(Cell cell)
{
    return cell != whole_cell(cell_location(cell));
}

static inline unsigned cell_lane(Cell cell)
{
    return cell - lane_cell(cell_location(cell), 0);
}

static inline bool is_number(Token token)
{
    return token <= UINT32_MAX;
}

static inline Token own_token(Location location)
{
    return (Token)whole_cell(location) << 32;
}

/* Unlike any cell's token, and any other location's junk. */
static inline Token junk_token(Location location)
{
    return own_token(location) | (Token)1 << 63;
}

Model model_new(const Site *site, Arena *arena, unsigned trial);

/* Forgets all but exec, and that `base` points to `address`. */
void model_reset(Model *model, Reg base, uint32_t address);

/* It stays put until another location is touched. */
Row *model_row(Model *model, Location location);

/* Makes scalar registers start with these bits. */
void model_preset(Model *model, Reg first, unsigned dwords, uint64_t bits);

/* The value of a lane mask, which must be a number. */
LaneSet model_mask(Model *model, Reg first);

void model_run(Model *model, const MirInstr *code, uint32_t count);

/* These two take the token of a whole location to mean that of each of its lanes. */
LaneSet row_holding(const Row *row, Token token);
void row_set(Row *row, LaneSet lanes, Token token);
