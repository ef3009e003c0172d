/* Sets of small integers, as bare arrays of words. The owner knows their size. */
#pragma once

#include "support/arena.h"
#include "support/bits.h"

typedef uint64_t BitWord;

#define BITSET_WORDS(bits) (((bits) + 63) / 64)

static inline BitWord *bitset_new(Arena *arena, uint32_t bits)
{
    return arena_zeroed(arena, BitWord, BITSET_WORDS((size_t)bits));
}

static inline bool bitset_has(const BitWord *set, uint32_t bit)
{
    return set[bit / 64] >> bit % 64 & 1;
}

static inline void bitset_add(BitWord *set, uint32_t bit)
{
    set[bit / 64] |= (BitWord)1 << bit % 64;
}

static inline void bitset_remove(BitWord *set, uint32_t bit)
{
    set[bit / 64] &= ~((BitWord)1 << bit % 64);
}

/* The first member from `from` on, or at least `bits` if there is none. */
static inline uint32_t bitset_next(const BitWord *set, uint32_t bits, uint32_t from)
{
    for (; from < bits; from = (from | 63) + 1) {
        BitWord word = set[from / 64] >> from % 64;
        if (word)
            return from + trailing_zeros(word);
    }
    return bits;
}

#define bitset_foreach(bit, set, bits)                                                                                 \
    for (uint32_t bit = bitset_next(set, bits, 0); (bit) < (bits); (bit) = bitset_next(set, bits, (bit) + 1))
