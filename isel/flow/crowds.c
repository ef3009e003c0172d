/* Each block where lanes wait keeps a mask alive, so thousands of them would cost the square of their number. Such a
 * crowd becomes the entries of a dispatch loop, where a lane waits with its block's number in a VGPR.
 *
 * Each trip runs the earliest entry that any lane wants. That is the wave's usual walk, decided as it runs, so lanes
 * meet again exactly where they would have. A loop has at most one dispatch, over blocks of its own. The loops inside a
 * DEEPEST_LOOP dissolve, and their blocks count as that one's. */
#include "ir/build.h"
#include "isel/flow/passes.h"

enum {
    /* A block that only uniform branches lead to rarely needs a mask, but it does need them to reach it. */
    UNIFORM_WEIGHT = 1,
    DIVERGENT_WEIGHT = 4,
    HEAVIEST_CROWD = 256,
};

_Static_assert(HEAVIEST_CROWD / DIVERGENT_WEIGHT < 2 * DEEPEST_LOOP + 1, "a function too small for a crowd is shallow");

/* A loop that stays, or the whole function. */
typedef struct Level {
    IdVec crowd; /* Those of its blocks that an edge has leapt to. */
    uint32_t weight;
    BlockId last_entry;  /* 0 unless it has a dispatch. */
    bool holds_dispatch; /* Its own, or an inner loop's. */
    IdVec entries;
} Level;

typedef struct Crowds {
    IrFunction *function;
    IrLoops loops;
    Arena *scratch;
    LoopId *stands_for; /* For each loop, itself or the one that it dissolves into. */
    Level *levels;      /* By loop. */
    uint8_t *weights;   /* By block. */
    BitWord *is_entry;
} Crowds;

static LoopId level_of(const Crowds *crowds, BlockId block)
{
    return crowds->stands_for[crowds->loops.of_block[block]];
}

static bool heads_level(const Crowds *crowds, BlockId block)
{
    return crowds->loops.loops[level_of(crowds, block)].header == block;
}

static void make_entry(Crowds *crowds, BlockId block)
{
    Level *level = &crowds->levels[level_of(crowds, block)];
    level->last_entry = MAX(level->last_entry, block);
    bitset_add(crowds->is_entry, block);
}

static void note_leap(Crowds *crowds, BlockId from, BlockId to)
{
    const IrValue *terminator = ir_terminator(crowds->function, from);
    bool is_divergent = terminator->op == IR_BRANCH && is_vector_value(crowds->function, terminator->operands[0]);
    uint8_t weight = is_divergent ? DIVERGENT_WEIGHT : UNIFORM_WEIGHT;
    Level *level = &crowds->levels[level_of(crowds, to)];
    if (bitset_has(crowds->is_entry, to) || crowds->weights[to] >= weight)
        return;
    if (!crowds->weights[to])
        vec_push(crowds->scratch, &level->crowd, to);
    level->weight += weight - crowds->weights[to];
    crowds->weights[to] = weight;
    if (level->weight <= HEAVIEST_CROWD)
        return;
    while (level->crowd.count) {
        BlockId block = vec_pop(&level->crowd);
        if (block > from)
            make_entry(crowds, block);
        crowds->weights[block] = 0;
    }
    level->weight = 0;
}

/* Whether it goes round or leaves a cycle that is not to stay a loop. */
static bool turns_dissolved_cycle(const Crowds *crowds, BlockId from, BlockId to)
{
    if (to <= from)
        return !heads_level(crowds, to);
    LoopId loop = crowds->loops.of_block[from];
    return loop != level_of(crowds, from) && level_of(crowds, from) == level_of(crowds, to) &&
           !ir_loop_contains(&crowds->loops, loop, to);
}

/* Whether it leaves a loop that others have left for a dispatch. Its mask would be live all through the loop. The
 * latch's own exit is spared, since the usual way on had better stay out of the dispatch. */
static bool follows_crowd_out(const Crowds *crowds, BlockId from, BlockId to)
{
    const IdVec *targets = &ir_block(crowds->function, from)->successors;
    return crowds->levels[level_of(crowds, to)].last_entry > from && MIN(targets->items[0], vec_last(targets)) > from &&
           !ir_loop_contains(&crowds->loops, level_of(crowds, from), to);
}

/* Returns whether there are any. */
static bool find_crowds(Crowds *crowds)
{
    for (BlockId block = 0; block < crowds->function->blocks.count; block++) {
        crowds->levels[level_of(crowds, block)].weight -= crowds->weights[block];
        vec_foreach (const BlockId, to, &ir_block(crowds->function, block)->successors) {
            if (turns_dissolved_cycle(crowds, block, *to) || follows_crowd_out(crowds, block, *to))
                make_entry(crowds, *to);
            else if (*to > block + 1)
                note_leap(crowds, block, *to);
        }
    }
    for (LoopId loop = crowds->loops.count; loop--;) {
        Level *level = &crowds->levels[loop];
        level->holds_dispatch |= level->last_entry != 0;
        crowds->levels[crowds->loops.loops[loop].parent].holds_dispatch |= level->holds_dispatch;
    }
    return crowds->levels[NO_LOOP].holds_dispatch;
}

/* Lanes from several regions can meet only by way of the dispatch, so such a join is an entry too. */
static BlockId head_of(Crowds *crowds, const BlockId *heads, BlockId block)
{
    Level *level = &crowds->levels[level_of(crowds, block)];
    if (heads_level(crowds, block))
        return level->holds_dispatch ? block : heads[block - 1];
    const IdVec *sources = &ir_block(crowds->function, block)->predecessors;
    bool is_head = bitset_has(crowds->is_entry, block);
    for (uint32_t i = 1; i < sources->count && !is_head; i++)
        is_head = heads[sources->items[i]] != heads[sources->items[0]];
    if (is_head && level->last_entry)
        vec_push(crowds->scratch, &level->entries, block);
    return is_head ? block : heads[sources->items[0]];
}

/* It dominates all the level's entries, from outside any inner loop whose graph will change. */
static BlockId anchor_of(const Crowds *crowds, LoopId level)
{
    const DominatorNode *dominators = ir_dominators(crowds->function);
    const IdVec *entries = &crowds->levels[level].entries;
    BlockId anchor = dominators[entries->items[0]].parent;
    vec_foreach (const BlockId, entry, entries)
        while (!ir_dominates(dominators, anchor, dominators[*entry].parent))
            anchor = dominators[anchor].parent;
    for (LoopId loop = crowds->loops.of_block[anchor]; loop != level; loop = crowds->loops.loops[loop].parent)
        if (crowds->levels[loop].holds_dispatch)
            anchor = dominators[crowds->loops.loops[loop].header].parent;
    return anchor;
}

static Regions find_regions(Crowds *crowds)
{
    uint32_t count = crowds->function->blocks.count;
    Regions regions = {.heads = arena_zeroed(crowds->scratch, BlockId, count)};
    regions.anchors = arena_all_ones(crowds->scratch, BlockId, count);
    for (BlockId block = 1; block < count; block++)
        regions.heads[block] = head_of(crowds, regions.heads, block);
    for (LoopId loop = 0; loop < crowds->loops.count; loop++) {
        BlockId anchor = crowds->levels[loop].last_entry ? anchor_of(crowds, loop) : NO_BLOCK;
        vec_foreach (const BlockId, entry, &crowds->levels[loop].entries)
            regions.anchors[*entry] = anchor;
    }
    return regions;
}

bool thin_out_crowds(IrFunction *function, Arena *scratch)
{
    uint32_t count = function->blocks.count;
    if (count <= HEAVIEST_CROWD / DIVERGENT_WEIGHT)
        return false;
    Arena mark = *scratch;
    Crowds crowds = {function, ir_loops(function), .scratch = scratch};
    crowds.stands_for = arena_array(scratch, LoopId, crowds.loops.count);
    crowds.levels = arena_zeroed(scratch, Level, crowds.loops.count);
    crowds.weights = arena_zeroed(scratch, uint8_t, count);
    crowds.is_entry = bitset_new(scratch, count);
    for (LoopId loop = 0; loop < crowds.loops.count; loop++) {
        const IrLoop *info = &crowds.loops.loops[loop];
        crowds.stands_for[loop] = info->depth <= DEEPEST_LOOP ? loop : crowds.stands_for[info->parent];
    }
    bool is_crowded = find_crowds(&crowds);
    if (is_crowded) {
        carry_values(function, find_regions(&crowds), scratch);
        for (LoopId loop = 0; loop < crowds.loops.count; loop++)
            if (crowds.levels[loop].entries.count > 1)
                add_dispatch(function, &crowds.levels[loop].entries, EARLIEST_FIRST, scratch);
        ir_sort_blocks(function, scratch);
        remove_dead_code(function, scratch);
    }
    arena_rewind(scratch, &mark);
    return is_crowded;
}
