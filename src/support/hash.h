/* An open-addressed table of 32-bit ids. The keys live with the ids' owner, who hashes and compares them. */
#pragma once

#include "support/arena.h"
#include "support/text.h"

static inline uint32_t hash_mix(uint32_t hash, uint64_t word)
{
    uint64_t mixed = (word ^ ((uint64_t)hash << 29) ^ hash) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(mixed >> 32) ^ (uint32_t)(mixed >> 51);
}

/* An index into a cache of 2 to the `bits` entries. */
static inline uint32_t hash_top_bits(uint64_t word, unsigned bits)
{
    return (uint32_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

uint32_t hash_text(Text text);

typedef struct IdSlot {
    uint32_t hash;
    uint32_t id;
} IdSlot;

/* A zeroed one is empty. */
typedef struct IdTable {
    IdSlot *slots;
    uint32_t count;
    uint32_t capacity;
} IdTable;

#define ID_TABLE_MISSING UINT32_MAX

/* Whether `id` stands for `key`. */
typedef bool (*IdMatches)(const void *key, uint32_t id);

/* The id that matches, or ID_TABLE_MISSING. */
static inline uint32_t id_table_find(const IdTable *table, uint32_t hash, IdMatches matches, const void *key)
{
    if (!table->count)
        return ID_TABLE_MISSING;
    for (uint32_t at = hash;; at++) {
        IdSlot slot = table->slots[at & (table->capacity - 1)];
        if (slot.id == ID_TABLE_MISSING || (slot.hash == hash && matches(key, slot.id)))
            return slot.id;
    }
}

/* Makes room for `count` ids in all. */
void id_table_reserve(Arena *arena, IdTable *table, uint32_t count);
void id_table_add(Arena *arena, IdTable *table, uint32_t hash, uint32_t id);
