#include "mir/live_set.h"

LiveSet live_set_new(Arena *arena, uint32_t temp_count)
{
    uint32_t words = BITSET_WORDS(temp_count);
    return (LiveSet){.bits = bitset_new(arena, temp_count),
                     .is_touched = arena_zeroed(arena, bool, words),
                     .touched = arena_array(arena, uint32_t, words)};
}

void live_set_clear(LiveSet *set)
{
    BitWord *bits = set->bits;
    bool *is_touched = set->is_touched;
    for (const uint32_t *index = set->touched, *end = index + set->touched_count; index != end; index++) {
        size_t word = *index;
        bits[word] = 0;
        is_touched[word] = false;
    }
    set->touched_count = 0;
    set->size = 0;
}

void live_set_add_all(LiveSet *set, TempSet members)
{
    if (set->touched_count) {
        for (size_t i = 0; i < members.word_count; i++)
            live_set_add_word(set, members.words[i]);
        return;
    }
    LiveSet copy = *set; /* So that no store below can change the pointers. */
    for (size_t i = 0; i < members.word_count; i++) {
        uint32_t index = copy.touched[i] = members.words[i].index;
        copy.bits[index] = members.words[i].bits;
        copy.is_touched[index] = true;
    }
    set->touched_count = members.word_count;
    set->size = members.size;
}

TempSet live_set_store(const LiveSet *set, Arena *arena)
{
    if (!set->size)
        return (TempSet){0};
    TempWord *words = arena_array(arena, TempWord, MIN(set->touched_count, set->size));
    uint32_t count = 0;
    for (uint32_t i = 0; i < set->touched_count; i++) {
        uint32_t index = set->touched[i];
        if (set->bits[index])
            words[count++] = (TempWord){.bits = set->bits[index], .index = index};
    }
    return (TempSet){words, count, set->size};
}

bool live_set_equals(const LiveSet *set, TempSet stored)
{
    if (set->size != stored.size)
        return false;
    for (uint32_t i = 0; i < stored.word_count; i++)
        if (set->bits[stored.words[i].index] != stored.words[i].bits)
            return false;
    return true;
}
