/* Sets of temporaries. */
#pragma once

#include "mir/mir.h"
#include "support/bitset.h"

/* The members of a set among 64 neighbouring temporaries. */
typedef struct TempWord {
    BitWord bits;
    uint32_t index;
} TempWord;

/* A stored set: only its nonzero words, in the order in which they were first touched. So its size follows what is
 * live, not the function's size. */
typedef struct TempSet {
    const TempWord *words;
    uint32_t word_count;
    uint32_t size;
} TempSet;

/* `break` does not leave it. */
#define temp_set_foreach(temp, set)                                                                                    \
    for (uint32_t temp##_at = 0; temp##_at < (set).word_count; temp##_at++)                                            \
        for (BitWord temp##_bits = (set).words[temp##_at].bits; temp##_bits; temp##_bits &= temp##_bits - 1)           \
            for (Temp temp = (set).words[temp##_at].index * 64 + trailing_zeros(temp##_bits), temp##_once = 1;         \
                 temp##_once; temp##_once = 0)

/* A set to work on. Clearing and storing it cost only the words that it has touched. */
typedef struct LiveSet {
    BitWord *bits;
    bool *is_touched;
    uint32_t *touched;
    uint32_t touched_count;
    uint32_t size;
} LiveSet;

LiveSet live_set_new(Arena *arena, uint32_t temp_count);
void live_set_clear(LiveSet *set);
void live_set_add_all(LiveSet *set, TempSet members);
TempSet live_set_store(const LiveSet *set, Arena *arena);
bool live_set_equals(const LiveSet *set, TempSet stored);

static inline bool live_set_has(const LiveSet *set, Temp temp)
{
    return bitset_has(set->bits, temp);
}

static inline void live_set_touch(LiveSet *set, uint32_t word)
{
    if (!set->is_touched[word]) {
        set->is_touched[word] = true;
        set->touched[set->touched_count++] = word;
    }
}

/* Returns whether it is new. */
static inline bool live_set_add(LiveSet *set, Temp temp)
{
    BitWord *word = &set->bits[temp / 64], old = *word;
    *word = old | (BitWord)1 << temp % 64;
    bool is_new = *word != old;
    set->size += is_new;
    if (!old)
        live_set_touch(set, temp / 64);
    return is_new;
}

static inline void live_set_add_word(LiveSet *set, TempWord word)
{
    BitWord added = word.bits & ~set->bits[word.index];
    if (added) {
        live_set_touch(set, word.index);
        set->size += count_ones(added);
        set->bits[word.index] |= added;
    }
}

/* Returns whether it was there. */
static inline bool live_set_remove(LiveSet *set, Temp temp)
{
    BitWord *word = &set->bits[temp / 64], old = *word;
    *word = old & ~((BitWord)1 << temp % 64);
    bool was_live = *word != old;
    set->size -= was_live;
    return was_live;
}
