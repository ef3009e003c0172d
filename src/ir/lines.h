/* Where in a frontend's own sources the IR comes from.
 *
 * Every instruction keeps its Place through all the passes, for errors. So no pass knows of source lines: this table
 * maps places to them, and is read only when the code or a report is written. */
#pragma once

#include "support/hash.h"
#include "support/vec.h"

typedef uint32_t FileId; /* From 1, as in DWARF. */
#define NO_FILE ((FileId)0)

typedef struct DebugLocation {
    Place place;
    FileId file;
    uint32_t line; /* 0 for code that belongs to no one line. */
    uint32_t column;
    Place last_place; /* It serves a run of instructions, up to this one. */
} DebugLocation;

/* A zeroed one is empty. */
typedef struct LineTable {
    VEC(DebugLocation) locations; /* In order of place. A function's own place stands for its prologue. */
    VEC(Text) paths;              /* A zero byte follows each, and none holds one. */
    IdTable path_ids;
    bool is_written; /* To the output, as DWARF. It then has a file. */
} LineTable;

/* It copies the path if it is new. */
FileId lines_add_file(LineTable *table, Arena *arena, Text path);

static inline Text lines_path(const LineTable *table, FileId file)
{
    return file ? table->paths.items[file - 1] : (Text){0};
}

/* The last that is not past `place`, or NULL. */
const DebugLocation *lines_find_last(const LineTable *table, Place place);

/* NULL if the place has none. */
static inline const DebugLocation *lines_find(const LineTable *table, Place place)
{
    const DebugLocation *last = lines_find_last(table, place);
    return last && place <= last->last_place ? last : NULL;
}
