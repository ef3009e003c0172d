/* One block's dependences, the ways to order it, and what else the scheduler does for pressure. */
#pragma once

#include "mir/liveness.h"

typedef uint32_t NodeId;
#define NO_NODE UINT32_MAX

enum {
    /* Beyond this most values spill whatever is done, and passes that look at each one in each block give up. */
    HOPELESS_PRESSURE = 2048
};

/* What a value takes room in. */
typedef enum File {
    FILE_VECTOR,
    FILE_SCALAR,
    FILE_COUNT,
    FILE_NONE = FILE_COUNT,
} File;

/* Registers in each file. */
typedef struct Demand {
    int32_t of[FILE_COUNT];
} Demand;

/* One instruction, or a run from a write of SCC to its last read, which moves as one. */
typedef struct Node {
    uint32_t first_instr;
    uint32_t first_use;             /* Into `uses`. Both ranges end where the next node's start. */
    uint32_t last_wait;             /* The last of the uses that wait for this node, or NO_USE. */
    int32_t growth[FILE_COUNT + 1]; /* In live values, in the present order. */
    uint16_t latency;               /* In issue slots, until its definitions are best read. */
    uint16_t slots;                 /* Until the next node can issue. */
    uint8_t matrix_slots;           /* For a matrix product: until the next one can. */
    bool is_load;
    bool is_prefetch; /* A load from vector memory. */
    bool is_fence;    /* Nothing crosses it. */
} Node;

/* A temporary. If it outlives the block, the outside is one of its users, and the last. */
typedef struct Value {
    NodeId def;
    NodeId last_user; /* `def` if it has none. */
    uint32_t user_count;
    uint8_t bank;
    uint8_t file;
    uint8_t flags; /* Of all its operands together. */
} Value;

/* A node's need for a value, or with ORDER_ONLY just for `def` to come first. */
typedef struct Use {
    NodeId def, user;
    uint32_t value;
    uint32_t previous_wait; /* For the same `def`, or NO_USE. */
} Use;

/* A register that a node may need besides those of its values: for one that it reads twice, or for a clobber. */
typedef struct Spare {
    NodeId node;
    Bank bank;
} Spare;

enum {
    ORDER_ONLY = 0, /* A value that takes no register. */
    NO_USE = 0,     /* Its `user` is NO_NODE. */
};

/* The graph of one block after another. After the nodes comes one more, a fence that stands for the outside. It ends
 * the ranges, and defines the values that are live on entry. */
typedef struct Dependences {
    const MirFunction *function;
    uint32_t *value_of_temp; /* Plus `base`. An entry below that is from an earlier block. */
    uint32_t base;

    MirBlock *block;
    Node *nodes;
    Value *values;
    VEC(Use) uses; /* In the nodes' order. No node has the same one twice. */
    uint32_t node_count, value_count;
    VEC(Spare) spares;
    uint32_t live_at_entry[BANK_COUNT];
    Demand at_entry; /* The same, by file. */
    Demand most;     /* If nothing died. */
    bool has_products;
    bool has_groups;
} Dependences;

/* Of no block yet. */
Dependences dependences_new(const MirFunction *function, Arena *arena);

/* Replaces the last block's graph. The block must have lanes, and so a body. It reads MIR_KILL. */
void find_dependences(Dependences *graph, const Liveness *liveness, BlockId id, Arena *arena);

/* At least `value_count` if the block doesn't name it. */
static inline uint32_t value_of(const Dependences *graph, Temp temp)
{
    return graph->value_of_temp[temp] - graph->base;
}

/* The dwords of a memory instruction's uses that come before any data. */
unsigned dwords_before_data(const MirInstr *instr);

/* Whether it has groups, or order_for_latency has anything to gain. */
bool is_worth_ordering(const Target *target, const MirBlock *block);

static inline bool is_live_out(const Value *value)
{
    return !(value->flags & MIR_KILL);
}

/* An order lists every node once. */

/* The order with the lowest cost that it finds, or NULL if that is the present one. Stores its peak. It stops looking
 * once the peak is within `goal`. Vector values beyond `limit` will be spilled. */
const NodeId *order_for_pressure(const Dependences *graph, Demand goal, int32_t limit, Demand *peak, Arena *arena);

/* Moves loads up, and other work into their shadows, wherever that keeps the demand within `budget`. It takes
 * `least_room` VGPRs to be free everywhere, whatever the demand. It counts each `user_count` down. */
const NodeId *order_for_latency(Dependences *graph, Demand budget, int32_t least_room, Arena *arena);

/* For a graph that `has_groups`. */
const NodeId *order_by_groups(const Dependences *graph, Arena *arena);

/* Brings MIR_KILL and the block's `pressure` up to date too. The graph is of no use afterwards. */
void reorder_block(Dependences *graph, const NodeId *order, Pressure *pressure, Arena *arena);

/* Gives the block an empty list of instructions, with room for a few more than the old one, which stays readable. */
static inline void restart_code(const MirFunction *function, MirBlock *block)
{
    uint32_t room = block->code.count + block->code.count / 4;
    memset(&block->code, 0, sizeof block->code);
    vec_reserve(function->arena, &block->code, room);
}

/* Moves VGPR values to AGPRs until the rest fit. It leaves `liveness` out of date. */
void choose_banks(MirFunction *function, const Liveness *liveness, Arena *scratch);

/* Lowers the pressure in loops towards `wanted`, unless one would stay above `most`.
 * Returns whether it changed anything, and so left `liveness` out of date. */
bool recompute_invariants(MirFunction *function, const Liveness *liveness, int32_t wanted, int32_t most,
                          Arena *scratch);
