/* Live intervals, and the bundles of values that want fixed distances between their registers.
 *
 * A bundle is a row of columns, one for each register that it needs. A column lists the intervals of the values that
 * share its register: a phi and its operands, or a tied pair. Neighbouring columns come from tuples. */
#pragma once

#include "regalloc/assign/plan.h"

#define MAX_LOOP_DEPTH 3U /* Deeper loops count as this deep. */

typedef struct Interval {
    uint32_t start;
    uint32_t end;
    uint32_t next; /* The column's next earlier interval, or 0. */
} Interval;

/* Any of these makes a value worth planning, however short it is. */
typedef enum BundleTrait {
    WANTS_VCC = 1 << 0,  /* Of a root. */
    IS_BUNDLED = 1 << 1, /* Of a temporary: any other register would cost a copy. */
    IS_SPECIAL = 1 << 2, /* Any other reason. A bundle that is not a temporary always has this. */
} BundleTrait;

/* A node of a union-find. The first ones are the temporaries. */
typedef struct Bundle {
    uint32_t parent;
    uint32_t columns; /* See bundle_columns. */
    int8_t offset;    /* From the parent's register to its own. */
    uint8_t traits;   /* BundleTraits. */

    /* Of a root. */
    int8_t low; /* From its own register to the first column's. */
    uint8_t width;
    uint8_t alignment; /* Its own register's index, modulo `alignment`, must be `phase`. */
    uint8_t phase;
    uint16_t first; /* The first column's register: wished for, and then planned. */
} Bundle;

/* An operand or an instruction that says something about registers, and where. */
typedef struct Site {
    const MirOperand *operand;
    const MirInstr *instr;
    uint32_t position;
    uint16_t size;
    uint16_t loop_depth;
} Site;

typedef VEC(Site) Sites;

/* A value that is defined in one bundle and lives in another. */
typedef struct Birth {
    Temp temp;
    uint32_t bundle;
    int offset;
} Birth;

/* An edge into a block with phis. */
typedef struct PhiEdge {
    const MirPhi *phis;
    uint32_t phi_count;
    uint32_t operand;
    uint32_t branch; /* If the edge is critical, the position of its branch, and otherwise NO_BRANCH. */
} PhiEdge;

#define NO_BRANCH UINT32_MAX

/* The blocks and edges at one loop depth where phis have something to join. */
typedef struct Level {
    VEC(const MirEdges *) wide_joins;
    VEC(PhiEdge) edges;
} Level;

/* An interval of the column that starts with the interval `column`. */
typedef struct Bookmark {
    uint32_t column;
    uint32_t at;
} Bookmark;

enum {
    BOOKMARK_COUNT = 64,
    MENTIONED = 1 << 8, /* Beyond every MirOperandFlag. */
};

typedef struct Ranges {
    Plan *plan;
    RegisterFile *file;
    Arena *scratch;
    Arena *lasting; /* For the plan. */
    uint32_t temp_count;
    VEC(Interval) intervals; /* The first ones are each temporary's latest. */
    uint16_t *mentions; /* By temporary: MENTIONED and the flags of its latest operand, or 0 if it has no interval. */
    IdVec columns;
    VEC(Bundle) bundles;
    IdVec order; /* The bundles, roughly by their start. */
    Level levels[MAX_LOOP_DEPTH + 1];
    uint32_t deepest;  /* The greatest loop depth, up to MAX_LOOP_DEPTH. */
    Sites wide_tuples; /* Definitions of more than two SGPRs. Any other tuple that is defined is a bundle already. */
    Sites used_tuples; /* Without those that only read the start of such a bundle. */
    Sites ties;        /* Uses that share the first definition's registers. */
    Sites addends;     /* Uses that would like to. */
    Sites fixed;       /* `position` is the one that the operand occupies. */
    Sites clobbers;
    VEC(Birth) births;
    Bookmark bookmarks[BOOKMARK_COUNT];
} Ranges;

static inline void start_bundle(Bundle *bundle, uint32_t id, uint32_t column)
{
    *bundle = (Bundle){.width = 1, .alignment = 1, .first = NO_INDEX};
    bundle->parent = id;
    bundle->columns = column;
}

/* The latest interval of each, or 0. Most bundles have one column, and hold it themselves. */
static inline uint32_t *bundle_columns(const Ranges *ranges, Bundle *root)
{
    return root->width == 1 ? &root->columns : ranges->columns.items + root->columns;
}

/* Returns the new columns, which are not set. */
static inline uint32_t *resize_bundle(Ranges *ranges, Bundle *root, unsigned width)
{
    vec_reserve(ranges->scratch, &ranges->columns, width);
    root->columns = ranges->columns.count;
    root->width = (uint8_t)width;
    ranges->columns.count += width;
    return ranges->columns.items + root->columns;
}

/* Joins the temporaries of a definition, which must all be alone. */
static inline void bundle_tuple(Ranges *ranges, const MirOperand *first, unsigned size)
{
    Bundle *bundles = ranges->bundles.items;
    uint32_t *columns = resize_bundle(ranges, &bundles[first->value], size);
    bundles[first->value].alignment = (uint8_t)file_alignment(ranges->file, size);
    for (unsigned i = 0; i < size; i++) {
        Bundle *member = &bundles[columns[i] = first[i].value];
        member->parent = first->value;
        member->offset = (int8_t)i;
        member->traits |= IS_BUNDLED;
    }
}

/* Numbers the positions, and gives each temporary its intervals and a bundle. */
void find_ranges(Ranges *ranges);

/* Joins bundles wherever that saves a copy and their intervals don't collide. */
void coalesce(Ranges *ranges);

typedef struct Member {
    uint32_t root;
    int offset;
} Member;

Member search_for_root(Bundle *bundles, uint32_t id);

static inline Member find_bundle(const Ranges *ranges, uint32_t id)
{
    Bundle *bundles = ranges->bundles.items;
    Member member = {bundles[id].parent, bundles[id].offset};
    return bundles[member.root].parent == member.root ? member : search_for_root(bundles, id);
}
