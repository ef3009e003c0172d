/* src/analysis holds what passes want to know about values. This file counts and lists their uses. */
#pragma once

#include "ir/ir.h"

/* For each value. */
uint32_t *count_uses(const IrFunction *function, Arena *arena);

/* Replaces the phis that have only one value, and returns whether there were any. Their uses are left to resolve. */
bool remove_trivial_phis(IrFunction *function);

/* Does that, removes the values that no effect depends on, and resolves every operand of the rest. */
void remove_dead_code(IrFunction *function, Arena *scratch);

/* The same, but quicker, as a pass: between passes, no operand needs resolving. */
void drop_dead_code(IrFunction *function, Arena *scratch);

typedef struct Use {
    ValueId user;
    BlockId block; /* A phi uses its operand at the end of the predecessor. */
    uint32_t next;
} Use;

/* Some of the uses of each value, linked by their indices, the latest first. Index 0 ends a list. */
typedef struct UseLists {
    uint32_t *first;
    VEC(Use) uses;
} UseLists;

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration can have none. */
#define use_foreach(use, lists, id)                                                                                    \
    for (const Use *use = &(lists)->uses.items[(lists)->first[id]]; (use)->user;                                       \
         (use) = &(lists)->uses.items[(use)->next])
/* NOLINTEND(bugprone-macro-parentheses) */

UseLists empty_use_lists(const IrFunction *function, Arena *arena);

static inline void add_use(UseLists *lists, ValueId id, ValueId user, BlockId block, Arena *arena)
{
    vec_push_moving(arena, &lists->uses, (Use){user, block, lists->first[id]});
    lists->first[id] = lists->uses.count - 1;
}

/* The uses of each instruction or phi outside its own block. */
UseLists list_distant_uses(const IrFunction *function, Arena *arena);
