/* Plays the wave's walk through the blocks, to find where lanes wait and so what control flow makes divergent.
 *
 * A block is a divergent join exactly if lanes can be waiting there when more arrive. That one rule covers the joins of
 * divergent branches and the exits of divergent loops. All that is known only ever grows, so each loop is walked again
 * until a round learns nothing that it needed earlier. */
#include "ir/build.h"
#include "isel/flow/passes.h"
#include "isel/flow/waiting.h"

typedef struct Analysis {
    const IrFunction *function;
    WavePlan *plan;
    Arena *arena; /* For what the plan keeps. */
    Arena passing;
    UniformityAnalysis values;
    UseLists distant_uses;   /* Listed for the first divergent loop. */
    const Waiting **waiting; /* As the wave enters each block. */
    BlockId first_stale;     /* The earliest block that was walked without something now known, or NO_BLOCK. */
} Analysis;

static void note_late_uses(Analysis *analysis, ValueId id)
{
    const IrFunction *function = analysis->function;
    BlockId definer = ir_value(function, id)->block;
    use_foreach (use, &analysis->distant_uses, id) {
        if (is_late_use(analysis->plan, definer, use->block)) {
            bitset_add(analysis->plan->escapes, id);
            raise_uniformity(&analysis->values, use->user, DIVERGENT);
        }
    }
}

static void note_escapes(Analysis *analysis, BlockId block)
{
    if (!analysis->distant_uses.first)
        analysis->distant_uses = list_distant_uses(analysis->function, &analysis->passing);
    vec_foreach (const ValueId, id, &ir_block(analysis->function, block)->phis)
        note_late_uses(analysis, *id);
    vec_foreach (const ValueId, id, &ir_block(analysis->function, block)->code)
        note_late_uses(analysis, *id);
}

static void mark_divergent_join(Analysis *analysis, BlockId block)
{
    WaveBlock *join = &analysis->plan->blocks[block];
    if (join->is_divergent_join)
        return;
    join->is_divergent_join = true;
    vec_foreach (const ValueId, phi, &ir_block(analysis->function, block)->phis)
        raise_uniformity(&analysis->values, *phi, DIVERGENT);
}

/* Lanes leave `from` for `to` while the wave goes on to `next`. They wait across every loop that it is still in. */
static void note_exit(Analysis *analysis, BlockId from, BlockId to, BlockId next)
{
    const IrLoops *loops = &analysis->plan->loops;
    for (LoopId loop = loops->of_block[from]; !ir_loop_contains(loops, loop, to); loop = loops->loops[loop].parent) {
        WaveLoop *wave_loop = &analysis->plan->wave_loops[loop];
        if (next < wave_loop->end && !waiting_find(wave_loop->exits, to)) {
            wave_loop->exits = waiting_with(analysis->arena, wave_loop->exits, to, NULL);
            analysis->first_stale = MIN(analysis->first_stale, loops->loops[loop].header);
        }
    }
}

static const Waiting *add_lanes(Analysis *analysis, const Waiting *waiting, BlockId target)
{
    if (waiting_find(waiting, target))
        mark_divergent_join(analysis, target);
    return waiting_with(&analysis->passing, waiting, target, NULL);
}

static void go_to_first(Analysis *analysis, const Waiting *waiting)
{
    analysis->waiting[waiting->block] = waiting_union(&analysis->passing, analysis->waiting[waiting->block], waiting);
}

static void follow_uniform_edge(Analysis *analysis, BlockId block, BlockId target, const Waiting *others)
{
    if (target <= block)
        return;
    const Waiting *waiting = add_lanes(analysis, others, target);
    analysis->plan->blocks[target].is_awaited |= others && others->block <= target;
    note_exit(analysis, block, target, waiting->block);
    go_to_first(analysis, waiting);
}

static void follow_divergent_edges(Analysis *analysis, BlockId block, const Waiting *waiting)
{
    const BlockId *targets = ir_block(analysis->function, block)->successors.items;
    for (int i = 0; i < 2; i++) {
        if (targets[i] > block)
            waiting = add_lanes(analysis, waiting, targets[i]);
    }
    BlockId next = MIN(MIN(targets[0], targets[1]), waiting->block);
    for (int i = 0; i < 2; i++) {
        if (targets[i] <= block)
            continue;
        note_exit(analysis, block, targets[i], next);
        /* The branch itself can set exec for a block that comes next and has no other way in. */
        bool is_direct = targets[i] == next && ir_block(analysis->function, next)->predecessors.count == 1;
        analysis->plan->blocks[targets[i]].is_awaited |= !is_direct;
    }
    go_to_first(analysis, waiting);
}

static void walk_block(Analysis *analysis, BlockId block)
{
    const IrFunction *function = analysis->function;
    WavePlan *plan = analysis->plan;
    LoopId loop = plan->loops.of_block[block];
    const Waiting *others = block == ENTRY_BLOCK ? NULL : analysis->waiting[block]->next;
    if (is_loop_header(plan, block)) {
        WaveLoop *wave_loop = &plan->wave_loops[loop];
        wave_loop->innermost_divergent =
            wave_loop->exits ? loop : plan->wave_loops[plan->loops.loops[loop].parent].innermost_divergent;
        others = waiting_union(&analysis->passing, others, wave_loop->exits);
    }
    if (plan->wave_loops[loop].innermost_divergent != NO_LOOP)
        note_escapes(analysis, block);

    /* The block may be skipped for want of lanes. */
    bool follows_divergent_branch = false;
    const IrBlock *info = ir_block(function, block);
    if (info->predecessors.count == 1)
        follows_divergent_branch = ir_is_divergent_branch(function, plan, info->predecessors.items[0]);
    if (others &&
        (follows_divergent_branch || (plan->blocks[block].is_awaited && plan->blocks[block].same_lanes_as == NO_BLOCK)))
        go_to_first(analysis, others);

    if (ir_is_divergent_branch(function, plan, block)) {
        follow_divergent_edges(analysis, block, others);
    } else {
        vec_foreach (const BlockId, target, &info->successors)
            follow_uniform_edge(analysis, block, *target, others);
    }
}

static uint32_t loop_size(const WavePlan *plan, LoopId loop)
{
    return plan->wave_loops[loop].end - plan->loops.loops[loop].header;
}

/* Returns the block to walk next. A loop that is most of the one around it waits for that one's next round, or the
 * middle of a deep nest would be walked again for each level. */
static BlockId step(Analysis *analysis, BlockId block)
{
    analysis->values.first_raised_branch = NO_BLOCK;
    walk_block(analysis, block);
    if (analysis->values.first_raised_branch <= block)
        analysis->first_stale = MIN(analysis->first_stale, analysis->values.first_raised_branch);
    const WavePlan *plan = analysis->plan;
    LoopId loop = plan->loops.of_block[block];
    BlockId stale = analysis->first_stale;
    if (stale == NO_BLOCK || block + 1 != plan->wave_loops[loop].end || stale < plan->loops.loops[loop].header)
        return block + 1;
    if (loop != NO_LOOP && 2 * loop_size(plan, loop) > loop_size(plan, plan->loops.loops[loop].parent))
        return block + 1;
    analysis->first_stale = NO_BLOCK;
    return stale;
}

/* The nearest dominator in the block's own loop. */
static BlockId dominator_in_loop(const Analysis *analysis, BlockId block)
{
    const WavePlan *plan = analysis->plan;
    LoopId loop = plan->loops.of_block[block];
    BlockId dominator = plan->dominators[block].parent;
    while (plan->loops.of_block[dominator] != loop) {
        if (!ir_loop_contains(&plan->loops, loop, dominator))
            return NO_BLOCK;
        dominator = plan->dominators[plan->loops.loops[plan->loops.of_block[dominator]].header].parent;
    }
    return dominator;
}

static BlockId farthest_successor(const IrFunction *function, BlockId block)
{
    const IdVec *successors = &ir_block(function, block)->successors;
    return successors->count ? MAX(successors->items[0], vec_last(successors)) : block;
}

/* All of a dominator's lanes reach a block if no edge between the two leaps over it. */
static void find_equivalent_blocks(Analysis *analysis)
{
    const IrFunction *function = analysis->function;
    IdVec leaping = {0};
    analysis->plan->blocks[ENTRY_BLOCK].same_lanes_as = NO_BLOCK;
    for (BlockId block = 1; block < function->blocks.count; block++) {
        vec_push(&analysis->passing, &leaping, block - 1);
        while (leaping.count && farthest_successor(function, vec_last(&leaping)) <= block)
            leaping.count--;
        BlockId dominator = dominator_in_loop(analysis, block);
        bool is_leapt = leaping.count && vec_last(&leaping) >= dominator;
        analysis->plan->blocks[block].same_lanes_as = is_leapt ? NO_BLOCK : dominator;
    }
}

WavePlan walk_wave(IrFunction *function, Arena *arena)
{
    uint32_t block_count = function->blocks.count;
    WavePlan plan = {.dominators = ir_dominators(function),
                     .loops = ir_loops(function),
                     .blocks = arena_zeroed(arena, WaveBlock, block_count),
                     .escapes = bitset_new(arena, function->values.count),
                     .use_counts = arena_zeroed(arena, uint32_t, function->values.count)};
    plan.wave_loops = arena_zeroed(arena, WaveLoop, plan.loops.count);
    for (BlockId block = 0; block < block_count; block++)
        plan.wave_loops[plan.loops.of_block[block]].end = block + 1;

    Analysis analysis = {
        .function = function, .plan = &plan, .arena = arena, .passing = {.job = arena->job}, .first_stale = NO_BLOCK};
    analysis.values = follow_data(function, plan.use_counts, &analysis.passing);
    analysis.waiting = arena_zeroed(&analysis.passing, const Waiting *, block_count);
    plan.uniformity = analysis.values.levels.items;
    find_equivalent_blocks(&analysis);
    for (BlockId block = 0; block < block_count;)
        block = step(&analysis, block);
    arena_reset(&analysis.passing);

    for (WaveBlock *block = plan.blocks; block != plan.blocks + block_count; block++) {
        if (!block->is_awaited)
            block->same_lanes_as = NO_BLOCK;
        else if (block->same_lanes_as != NO_BLOCK)
            plan.blocks[block->same_lanes_as].is_rejoined = true;
    }
    return plan;
}
