/* src/analysis holds what passes want to know about values. This file counts and lists their uses. */
#pragma once

#include "ir/ir.h"

/* For each value. */
uint32_t *count_uses(const IrFunction *function, Arena *arena);

/* The same, once it has removed values that no effect depends on, and phis that have only one value. */
uint32_t *prune_and_count_uses(IrFunction *function, Arena *arena);

/* As a pass. */
void remove_dead_code(IrFunction *function, Arena *scratch);

typedef struct Use {
    ValueId user;
    BlockId block; /* A phi uses its operand at the end of the predecessor. */
} Use;

/* Those of value V are uses[first[V]] up to uses[first[V + 1]]. */
typedef struct UseLists {
    uint32_t *first;
    Use *uses;
} UseLists;

UseLists list_uses(const IrFunction *function, const uint32_t *counts, Arena *arena);
