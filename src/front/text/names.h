/* What names stand for. Small numbers, which most names are, index an array, and the rest are hashed. */
#pragma once

#include "front/text/lexer.h"
#include "support/hash.h"
#include "support/vec.h"

typedef struct NameEntry {
    Text name;
    uint32_t meaning;
} NameEntry;

/* Zero it, then set the arena and the limit. */
typedef struct Names {
    Arena *arena;
    uint32_t dense_limit; /* Bounds the array by the size of the input. */
    IdVec numbered;
    VEC(NameEntry) entries;
    IdTable ids;
} Names;

uint32_t *names_add_or_find(Names *names, const Token *name);

/* The meaning of the name that is this number, if it is a small one; otherwise 0. */
static inline uint32_t names_numbered(const Names *names, uint64_t number)
{
    return number < names->numbered.count ? names->numbered.items[number] : 0;
}

/* Where the name's meaning is kept: 0 for a new name. The pointer lasts until the next call. */
static inline uint32_t *names_slot(Names *names, const Token *name)
{
    if (name->is_number && name->number < names->numbered.count)
        return &names->numbered.items[name->number];
    return names_add_or_find(names, name);
}
