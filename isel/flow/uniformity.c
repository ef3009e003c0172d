/* Finds what differs between lanes by playing the wave's walk through the blocks.
 *
 * Divergence spreads along uses. It reaches phis through the walk: a block is a divergent join exactly if lanes can be
 * waiting there when more arrive. That one rule covers the joins of divergent branches and the exits of divergent
 * loops. Both only ever grow, so the walk is repeated until a round learns nothing that it needed earlier. */
#include "ir/build.h"
#include "ir/limits.h"
#include "isel/flow/passes.h"
#include "isel/flow/waiting.h"

typedef struct Use {
    ValueId user;
    BlockId block; /* A phi uses its operand at the end of the predecessor. */
} Use;

typedef struct Analysis {
    const IrFunction *function;
    const Target *target;
    WavePlan *plan;
    Arena *arena;
    uint32_t *first_use; /* The uses of value V are uses[first_use[V]] up to uses[first_use[V + 1]]. */
    Use *uses;
    IdVec work;
    const Waiting **waiting; /* As the wave enters each block. */
    BlockId position;        /* Of the walk. */
    bool is_stale;
} Analysis;

static void count_uses(const IrFunction *function, const IdVec *list, uint32_t *counts)
{
    vec_foreach (const ValueId, id, list) {
        const IrValue *value = ir_value(function, *id);
        for (uint32_t i = 0; i < value->operand_count; i++)
            counts[value->operands[i]]++;
    }
}

/* `edges` are the block's predecessors if the list is its phis, and otherwise NULL. */
static void record_uses(Analysis *analysis, const IdVec *list, const BlockId *edges)
{
    vec_foreach (const ValueId, id, list) {
        const IrValue *value = ir_value(analysis->function, *id);
        for (uint32_t i = 0; i < value->operand_count; i++)
            analysis->uses[--analysis->first_use[value->operands[i]]] = (Use){*id, edges ? edges[i] : value->block};
    }
}

static void find_uses(Analysis *analysis)
{
    const IrFunction *function = analysis->function;
    uint32_t *counts = analysis->plan->use_counts;
    vec_foreach (const IrBlock, block, &function->blocks) {
        count_uses(function, &block->phis, counts);
        count_uses(function, &block->code, counts);
    }
    if (function->blocks.count == 1)
        return;
    analysis->first_use = arena_array(analysis->arena, uint32_t, function->values.count + 1);
    uint32_t total = 0;
    for (ValueId id = 0; id < function->values.count; id++)
        analysis->first_use[id] = total += counts[id];
    analysis->first_use[function->values.count] = total;
    analysis->uses = arena_array(analysis->arena, Use, total);
    vec_foreach (const IrBlock, block, &function->blocks) {
        record_uses(analysis, &block->phis, block->predecessors.items);
        record_uses(analysis, &block->code, NULL);
    }
}

static bool is_always_scalar(const IrValue *value)
{
    return ir_ops[value->op].divergence == RESULT_ONE_LANE;
}

static Uniformity load_uniformity(const IrValue *load)
{
    if (load->access.space == SPACE_PRIVATE || load->access.space == SPACE_FLAT)
        return DIVERGENT;
    return ir_load_may_be_scalar(load) ? UNIFORM_SCALAR : UNIFORM_VECTOR;
}

/* What the value is even if its operands are all scalar. */
static Uniformity own_uniformity(const Analysis *analysis, const IrValue *value)
{
    switch (value->op) {
    case IR_INCOMING:
        return reg_is_scalar((Reg)value->index) ? UNIFORM_SCALAR : DIVERGENT;
    case IR_LOAD:
        return load_uniformity(value);
    case IR_UMULH:
    case IR_SMULH:
        return target_has_opcode(analysis->target, OP_S_MUL_HI_U32) ? UNIFORM_SCALAR : UNIFORM_VECTOR;
    case IR_MACHINE:
        return returns_to_scalar_unit(analysis->target, value) ? UNIFORM_SCALAR : UNIFORM_VECTOR;
    default:
        return is_always_scalar(value) ? UNIFORM_SCALAR : (Uniformity)ir_ops[value->op].divergence;
    }
}

/* What an operand makes of its user. */
static Uniformity passed_on(const Analysis *analysis, const IrValue *user, Uniformity operand)
{
    if (is_always_scalar(user))
        return UNIFORM_SCALAR;
    /* A mask is in SGPRs wherever it was computed. */
    if (operand == UNIFORM_VECTOR && (user->type == TYPE_I1 || returns_to_scalar_unit(analysis->target, user)))
        return UNIFORM_SCALAR;
    return operand;
}

static void raise_and_spread(Analysis *analysis, ValueId id, Uniformity uniformity)
{
    uint8_t *levels = analysis->plan->uniformity;
    if (levels[id] >= uniformity)
        return;
    levels[id] = (uint8_t)uniformity;
    vec_push(analysis->arena, &analysis->work, id);
    while (analysis->work.count) {
        ValueId raised = vec_pop(&analysis->work);
        const IrValue *value = ir_value(analysis->function, raised);
        if (value->op == IR_BRANCH && levels[raised] == DIVERGENT && value->block < analysis->position)
            analysis->is_stale = true;
        for (uint32_t i = analysis->first_use[raised]; i < analysis->first_use[raised + 1]; i++) {
            ValueId user = analysis->uses[i].user;
            Uniformity level = passed_on(analysis, ir_value(analysis->function, user), (Uniformity)levels[raised]);
            if (levels[user] < level) {
                levels[user] = (uint8_t)level;
                vec_push(analysis->arena, &analysis->work, user);
            }
        }
    }
}

/* Definitions come before their uses, so only the phis need the work list. */
static void seed(Analysis *analysis)
{
    const IrFunction *function = analysis->function;
    uint8_t *levels = analysis->plan->uniformity;
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *value = ir_value(function, *id);
            Uniformity widest = UNIFORM_SCALAR;
            for (uint32_t i = 0; i < value->operand_count; i++)
                widest = MAX(widest, (Uniformity)levels[value->operands[i]]);
            widest = passed_on(analysis, value, widest);
            levels[*id] = (uint8_t)(widest == DIVERGENT ? widest : MAX(widest, own_uniformity(analysis, value)));
        }
    }
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->phis) {
            const IrValue *phi = ir_value(function, *id);
            for (uint32_t i = 0; i < phi->operand_count; i++)
                raise_and_spread(analysis, *id, passed_on(analysis, phi, (Uniformity)levels[phi->operands[i]]));
        }
    }
}

static void note_late_uses(Analysis *analysis, ValueId id)
{
    const IrFunction *function = analysis->function;
    BlockId definer = ir_value(function, id)->block;
    for (uint32_t i = analysis->first_use[id]; i < analysis->first_use[id + 1]; i++) {
        Use use = analysis->uses[i];
        if (is_late_use(analysis->plan, definer, use.block)) {
            bitset_add(analysis->plan->escapes, id);
            raise_and_spread(analysis, use.user, passed_on(analysis, ir_value(function, use.user), DIVERGENT));
        }
    }
}

static void note_escapes(Analysis *analysis, BlockId block)
{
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
        raise_and_spread(analysis, *phi, DIVERGENT);
}

static void check_leap(const Analysis *analysis, const Waiting *waiting, BlockId target)
{
    for (uint32_t leapt = 0; waiting && waiting->block < target; waiting = waiting->next) {
        if (++leapt > MAX_LEAPT_BLOCKS) {
            job_fail(analysis->arena->job, ir_block_place(analysis->function, analysis->position),
                     "the branch passes more blocks where other lanes wait than the limit of %d", MAX_LEAPT_BLOCKS);
        }
    }
}

/* Lanes leave `from` for `to` while the wave goes on to `next`. They wait across every loop that it is still in. */
static void note_exit(Analysis *analysis, BlockId from, BlockId to, BlockId next)
{
    const IrLoops *loops = &analysis->plan->loops;
    for (LoopId loop = loops->of_block[from]; !ir_loop_contains(loops, loop, to); loop = loops->loops[loop].parent) {
        WaveLoop *wave_loop = &analysis->plan->wave_loops[loop];
        if (next < wave_loop->end && !waiting_find(wave_loop->exits, to)) {
            wave_loop->exits = waiting_with(analysis->arena, wave_loop->exits, to, NULL);
            analysis->is_stale = true;
        }
    }
}

static const Waiting *add_lanes(Analysis *analysis, const Waiting *waiting, BlockId target)
{
    check_leap(analysis, waiting, target);
    if (waiting_find(waiting, target))
        mark_divergent_join(analysis, target);
    return waiting_with(analysis->arena, waiting, target, NULL);
}

static void go_to_first(Analysis *analysis, const Waiting *waiting)
{
    analysis->waiting[waiting->block] = waiting_union(analysis->arena, analysis->waiting[waiting->block], waiting);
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
    if (loop != NO_LOOP && plan->loops.loops[loop].header == block) {
        WaveLoop *wave_loop = &plan->wave_loops[loop];
        wave_loop->innermost_divergent =
            wave_loop->exits ? loop : plan->wave_loops[plan->loops.loops[loop].parent].innermost_divergent;
        others = waiting_union(analysis->arena, others, wave_loop->exits);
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
        vec_push(analysis->arena, &leaping, block - 1);
        while (leaping.count && farthest_successor(function, vec_last(&leaping)) <= block)
            leaping.count--;
        BlockId dominator = dominator_in_loop(analysis, block);
        bool is_leapt = leaping.count && vec_last(&leaping) >= dominator;
        analysis->plan->blocks[block].same_lanes_as = is_leapt ? NO_BLOCK : dominator;
    }
}

void analyse_uniformity(const IrFunction *function, WavePlan *plan, Arena *arena)
{
    uint32_t block_count = function->blocks.count;
    plan->wave_loops = arena_zeroed(arena, WaveLoop, plan->loops.count);
    plan->blocks = arena_zeroed(arena, WaveBlock, block_count);
    plan->uniformity = arena_zeroed(arena, uint8_t, function->values.count);
    plan->escapes = bitset_new(arena, function->values.count);
    plan->use_counts = arena_zeroed(arena, uint32_t, function->values.count);
    for (BlockId block = 0; block < block_count; block++)
        plan->wave_loops[plan->loops.of_block[block]].end = block + 1;

    Analysis analysis = {.function = function, .target = function->module->target, .plan = plan, .arena = arena};
    analysis.waiting = arena_array(arena, const Waiting *, block_count);
    find_uses(&analysis);
    seed(&analysis);
    find_equivalent_blocks(&analysis);
    do {
        analysis.is_stale = false;
        memset(analysis.waiting, 0, block_count * sizeof(const Waiting *));
        for (analysis.position = 0; analysis.position < block_count; analysis.position++)
            walk_block(&analysis, analysis.position);
    } while (analysis.is_stale);

    for (WaveBlock *block = plan->blocks; block != plan->blocks + block_count; block++) {
        if (!block->is_awaited)
            block->same_lanes_as = NO_BLOCK;
        else if (block->same_lanes_as != NO_BLOCK)
            plan->blocks[block->same_lanes_as].is_rejoined = true;
    }
}
