/* Value numbering for a walk of the dominator tree in preorder. Loads are numbered too: an invariant one anywhere, and
 * any other until something may have written its memory or paths have joined. */
#pragma once

#include "ir/cfg.h"

typedef struct Slot {
    uint32_t hash;
    ValueId id; /* NO_VALUE in an empty slot. A store stands for a load of what it stored. */
} Slot;

typedef struct Numbering {
    const IrFunction *function;
    const DominatorNode *dominators;
    Arena *arena;
    Slot *slots;
    uint32_t last_slot; /* One less than a power of two. */
    uint32_t room;      /* How many more may be filled. */
    BlockId block;
    struct MemoryState *memory; /* For each block: now, or at its end. */
    uint32_t last_version;
} Numbering;

Numbering start_numbering(const IrFunction *function, const DominatorNode *dominators, Arena *arena);

/* Its only predecessor, if it has just one, must be complete. */
void numbering_enter_block(Numbering *numbering, BlockId block);

/* An earlier value that equals instruction or phi `id` of the current block, or else `id`, which is then recorded. */
ValueId number_value(Numbering *numbering, ValueId id);

/* The hashes of an instruction's operands are added up, so their order doesn't count. */
static inline uint64_t hash_operand(ValueId id)
{
    return id * (id + UINT64_C(0x9e3779b1));
}

static inline uint32_t hash_operation(const IrValue *value, uint32_t detail, uint64_t operands)
{
    return hash_top_bits(operands + ((uint64_t)detail << 40 | (uint64_t)value->variant << 32 | value->op), 32);
}

/* Most pure instructions show by their hash alone that they are new. If `id` does, records it as number_value would. */
static inline bool number_if_new(Numbering *numbering, ValueId id, uint32_t hash)
{
    Slot *slot = &numbering->slots[hash & numbering->last_slot];
    for (uint32_t at = hash; slot->id; slot = &numbering->slots[++at & numbering->last_slot])
        if (slot->hash == hash)
            return false;
    if (numbering->room == 1)
        return false;
    numbering->room--;
    *slot = (Slot){hash, id};
    return true;
}
