/* Value numbering for a walk of the dominator tree in preorder. Loads are numbered too: an invariant one anywhere, and
 * any other until something may have written its memory or paths have joined. */
#pragma once

#include "ir/cfg.h"
#include "ir/operands.h"

typedef struct Entry {
    uint32_t hash;
    ValueId id;    /* A store stands for a load of what it stored. */
    uint32_t next; /* In its bucket. Entry 0 ends them all. */
} Entry;

typedef struct Bucket {
    uint32_t first;
    uint32_t summary; /* The `summary_bit` of each entry. It shows most values to be new without a search. */
} Bucket;

typedef struct Numbering {
    const IrFunction *function;
    const DominatorNode *dominators;
    Arena *arena;
    Bucket *buckets;
    uint32_t last_bucket; /* One less than a power of two. */
    VEC(Entry) entries;
    BlockId block;
    struct MemoryState *memory; /* For each block: now, or at its end. */
    uint32_t last_version;
} Numbering;

Numbering start_numbering(const IrFunction *function, const DominatorNode *dominators, Arena *arena);

/* Its only predecessor, if it has just one, must be complete. */
void numbering_enter_block(Numbering *numbering, BlockId block);

/* An earlier value that equals instruction or phi `id` of the current block, or else `id`, which is then recorded. */
ValueId number_value(Numbering *numbering, ValueId id);

/* Exchanging two operands doesn't change it, unless there are more. */
static inline uint32_t hash_value(const IrValue *value, uint32_t detail)
{
    const uint64_t bias = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t operands = 0;
    FewOperands few;
    if (match_few_operands(value, &few)) {
        operands = (few.first + bias) * (few.last + bias) + (uint64_t)few.middle * (value->operand_count % 2);
    } else {
        for (uint32_t i = 0; i < value->operand_count; i++)
            operands = (operands + value->operands[i]) * bias;
    }
    return hash_top_bits(operands + ((uint64_t)detail << 40 | (uint64_t)value->variant << 32 | value->op), 32);
}

static inline uint32_t summary_bit(uint32_t hash)
{
    return UINT32_C(1) << (hash >> 27);
}

static inline void add_entry(Numbering *numbering, ValueId id, uint32_t hash)
{
    Bucket *bucket = &numbering->buckets[hash & numbering->last_bucket];
    Entry entry = {hash, id, bucket->first};
    *bucket = (Bucket){numbering->entries.count, bucket->summary | summary_bit(hash)};
    vec_push_moving(numbering->arena, &numbering->entries, entry);
}

/* The slow half of number_by_hash. */
ValueId search_bucket(Numbering *numbering, ValueId id, uint32_t hash);

static inline ValueId number_by_hash(Numbering *numbering, ValueId id, uint32_t hash)
{
    if (numbering->buckets[hash & numbering->last_bucket].summary & summary_bit(hash))
        return search_bucket(numbering, id, hash);
    add_entry(numbering, id, hash);
    return id;
}

/* A quicker number_value, for a pure instruction. */
static inline ValueId number_pure_value(Numbering *numbering, ValueId id, const IrValue *value)
{
    return number_by_hash(numbering, id, hash_value(value, value->index));
}
