/* Sets of one bank's registers, by their index in the bank. */
#pragma once

#include "support/bitset.h"

enum {
    FILE_SIZE = 256,
    NO_INDEX = FILE_SIZE
};

typedef struct RegSet {
    BitWord words[FILE_SIZE / 64];
} RegSet;

/* `break` does not leave it, and it may still visit a member that the body has removed. */
#define regset_foreach(index, set)                                                                                     \
    for (unsigned index##_word = 0, index; index##_word < FILE_SIZE / 64; index##_word++)                              \
        for (BitWord index##_bits = (set)->words[index##_word];                                                        \
             index##_bits && ((index) = index##_word * 64 + trailing_zeros(index##_bits), true);                       \
             index##_bits &= index##_bits - 1)

static inline bool regset_has(const RegSet *set, unsigned index)
{
    return bitset_has(set->words, index);
}

static inline void regset_add(RegSet *set, unsigned index)
{
    bitset_add(set->words, index);
}

static inline void regset_remove(RegSet *set, unsigned index)
{
    bitset_remove(set->words, index);
}

/* NO_INDEX if it is empty. */
static inline unsigned regset_first(const RegSet *set)
{
    return bitset_next(set->words, FILE_SIZE, 0);
}

/* One past the highest member. */
static inline unsigned regset_end(const RegSet *set)
{
    for (unsigned i = COUNT_OF(set->words); i--;) {
        if (set->words[i])
            return i * 64 + bit_width(set->words[i]);
    }
    return 0;
}

static inline unsigned regset_count(const RegSet *set)
{
    unsigned count = 0;
    for (unsigned i = 0; i < COUNT_OF(set->words); i++)
        count += count_ones(set->words[i]);
    return count;
}

static inline RegSet regset_or(RegSet a, RegSet b)
{
    for (unsigned i = 0; i < COUNT_OF(a.words); i++)
        a.words[i] |= b.words[i];
    return a;
}

static inline RegSet regset_and(RegSet a, RegSet b)
{
    for (unsigned i = 0; i < COUNT_OF(a.words); i++)
        a.words[i] &= b.words[i];
    return a;
}

static inline RegSet regset_without(RegSet a, RegSet b)
{
    for (unsigned i = 0; i < COUNT_OF(a.words); i++)
        a.words[i] &= ~b.words[i];
    return a;
}

static inline bool regset_is_empty(RegSet set)
{
    return !(set.words[0] | set.words[1] | set.words[2] | set.words[3]);
}

/* From `first` up to but not including `end`. */
static inline RegSet regset_range(unsigned first, unsigned end)
{
    RegSet set;
    for (unsigned i = 0; i < COUNT_OF(set.words); i++)
        set.words[i] = low_mask(MAX(end, i * 64) - i * 64) & ~low_mask(MAX(first, i * 64) - i * 64);
    return set;
}
