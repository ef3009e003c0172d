/* The part of a block's graph that doesn't come from operands: the order of memory accesses, and the fences. */
#pragma once

#include "isel/schedule/graph.h"

/* Things that instructions read and write besides temporaries. Writes to one keep their order. */
typedef enum Resource {
    RESOURCE_GLOBAL,
    RESOURCE_LDS,
    RESOURCE_PRIVATE,
    RESOURCE_M0,
    RESOURCE_COUNT,
    ALL_MEMORY = 1 << RESOURCE_GLOBAL | 1 << RESOURCE_LDS | 1 << RESOURCE_PRIVATE
} Resource;

typedef struct Write Write;

typedef struct History {
    const Write *last_write;
    IdVec reads; /* Since then. */
} History;

/* What the block has done so far. Zero it, then set the first two. */
typedef struct Effects {
    Dependences *graph;
    Arena *arena;
    History histories[RESOURCE_COUNT];
    IdVec unreleased; /* Loads that may trail stores, since the last instruction that orders memory. */
} Effects;

/* Adds uses to `node`, which is the latest. `effects` are the instruction's MirEffect. */
void add_effects(Effects *past, NodeId node, const MirInstr *instr, unsigned effects);
