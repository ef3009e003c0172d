/* Gives loops their preheader, latch and exit, merges the returns, and orders the blocks for the wave. */
#include "ir/build.h"
#include "isel/flow/passes.h"

static IrBuilder builder_at_end(IrFunction *function, BlockId block)
{
    IrBuilder builder = {function, block, ir_terminator(function, block)->place};
    ir_block(function, block)->code.count--;
    return builder;
}

/* The value that `edges` bring to one of the header's phis, as seen in `funnel`, where they now meet. */
static ValueId funnel_phi(IrFunction *function, ValueId phi, BlockId funnel, const IdVec *edges)
{
    const ValueId *operands = ir_value(function, phi)->operands;
    bool all_same = true;
    vec_foreach (const uint32_t, edge, edges)
        all_same &= operands[*edge] == operands[edges->items[0]];
    if (all_same)
        return operands[edges->items[0]];
    ValueId merged = ir_new_phi(function, funnel, ir_type_of(function, phi));
    vec_foreach (const uint32_t, edge, edges)
        ir_add_phi_operand(function, merged, operands[*edge]);
    return merged;
}

/* Leads the header's predecessors numbered `edges`, in rising order, through one new block. */
static void funnel_edges(IrFunction *function, BlockId header, const IdVec *edges)
{
    IrBuilder builder = {function, ir_new_block(function), ir_terminator(function, header)->place};
    vec_foreach (const uint32_t, edge, edges) {
        BlockId source = ir_block(function, header)->predecessors.items[*edge];
        const IdVec *targets = &ir_block(function, source)->successors;
        targets->items[targets->items[0] != header] = builder.block;
        vec_push(function->arena, &ir_block(function, builder.block)->predecessors, source);
    }
    ir_jump(&builder, header);
    vec_foreach (const ValueId, phi, &ir_block(function, header)->phis)
        ir_add_phi_operand(function, *phi, funnel_phi(function, *phi, builder.block, edges));
    for (uint32_t i = edges->count; i--;)
        ir_remove_predecessor(function, header, edges->items[i]);
}

/* Makes the header's entering edges, or its back edges, one edge. New blocks aren't in `loops`, and are outside. */
static void unify_edges(IrFunction *function, const IrLoops *loops, LoopId loop, bool back, uint32_t known_blocks,
                        Arena *arena)
{
    BlockId header = loops->loops[loop].header;
    const IdVec *sources = &ir_block(function, header)->predecessors;
    IdVec edges = {0};
    for (uint32_t i = 0; i < sources->count; i++) {
        if (back == (sources->items[i] < known_blocks && ir_loop_contains(loops, loop, sources->items[i])))
            vec_push(arena, &edges, i);
    }
    BlockId first = sources->items[edges.items[0]];
    /* A latch belongs to one loop only, and a preheader leads nowhere else. */
    bool is_shared = back ? loops->of_block[first] != loop : ir_block(function, first)->successors.count > 1;
    if (edges.count > 1 || is_shared)
        funnel_edges(function, header, &edges);
}

/* The least and the greatest of the loops that some edges lead into. */
typedef struct Destinations {
    LoopId least;
    LoopId greatest;
} Destinations;

static void widen(Destinations *into, Destinations more)
{
    *into = (Destinations){MIN(into->least, more.least), MAX(into->greatest, more.greatest)};
}

/* For each loop, those of all the edges from inside it. */
static const Destinations *find_destinations(const IrFunction *function, const IrLoops *loops, Arena *arena)
{
    Destinations *all = arena_array(arena, Destinations, loops->count);
    for (LoopId loop = 0; loop < loops->count; loop++)
        all[loop] = (Destinations){loop, loop};
    for (BlockId block = 0; block < function->blocks.count; block++)
        vec_foreach (const BlockId, to, &ir_block(function, block)->successors)
            widen(&all[loops->of_block[block]], (Destinations){loops->of_block[*to], loops->of_block[*to]});
    for (LoopId loop = loops->count; --loop;)
        widen(&all[loops->loops[loop].parent], all[loop]);
    return all;
}

/* Lanes that wait outside an endless loop need a way for the wave to reach them, if only on paper. */
static void add_missing_exits(IrFunction *function, const IrLoops *loops, Arena *arena)
{
    const Destinations *destinations = loops->count > 1 ? find_destinations(function, loops, arena) : NULL;
    for (LoopId loop = 1; loop < loops->count; loop++) {
        if (destinations[loop].least < loop || destinations[loop].greatest > loops->loops[loop].last_descendant)
            continue;
        BlockId header = loops->loops[loop].header;
        IdVec code = ir_block(function, header)->code;
        IrBuilder builder = builder_at_end(function, header);
        BlockId rest = ir_continuation(&builder);
        BlockId exit = ir_new_block(function);
        ValueId terminator = vec_last(&code);
        ir_branch(&builder, ir_all_ones(function, TYPE_I1), rest, exit);
        builder.block = rest;
        ir_keep(&builder, terminator);
        builder.block = exit;
        ir_append(&builder, &(IrValue){.op = IR_UNREACHABLE});
    }
}

/* Lanes that reach `unreachable` may do anything, so they return. */
static void merge_returns(IrFunction *function, Arena *arena)
{
    IdVec ends = {0};
    uint32_t results = 0;
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (!ir_block(function, block)->successors.count) {
            vec_push(arena, &ends, block);
            results = MAX(results, ir_terminator(function, block)->operand_count);
        }
    }
    if (ends.count < 2)
        return;

    BlockId exit = ir_new_block(function);
    ValueId *phis = arena_array(arena, ValueId, results);
    for (uint32_t i = 0; i < results; i++)
        phis[i] = ir_new_phi(function, exit, TYPE_I32);
    IrBuilder builder = {0};
    vec_foreach (const BlockId, end, &ends) {
        IrValue old = *ir_terminator(function, *end);
        builder = builder_at_end(function, *end);
        ir_jump(&builder, exit);
        for (uint32_t i = 0; i < results; i++)
            ir_add_phi_operand(function, phis[i], old.operand_count ? old.operands[i] : ir_undef(function, TYPE_I32));
    }
    builder.block = exit;
    ir_append(&builder, &(IrValue){.op = IR_RETURN, .operands = phis, .operand_count = results});
}

/* The dominator tree's preorder, with the blocks of each loop drawn together. Keeping subtrees contiguous is what
 * makes a definition that dominates a use for the lanes dominate it for the wave too. */
static void order_blocks(IrFunction *function, Arena *arena)
{
    const IrLoops all = ir_loops(function), *loops = &all;
    const DominatorNode *dominators = ir_dominators(function);
    uint32_t count = function->blocks.count;
    BlockId *preorder = arena_array(arena, BlockId, count);
    uint32_t *sizes = arena_zeroed(arena, uint32_t, loops->count);
    for (BlockId block = 0; block < count; block++) {
        preorder[dominators[block].enter] = block;
        sizes[loops->of_block[block]]++;
    }
    for (LoopId loop = loops->count; --loop;)
        sizes[loops->loops[loop].parent] += sizes[loop];

    BlockId *order = arena_array(arena, BlockId, count);
    uint32_t *next_position = arena_zeroed(arena, uint32_t, loops->count);
    for (uint32_t i = 0; i < count; i++) {
        LoopId loop = loops->of_block[preorder[i]];
        if (loop != NO_LOOP && loops->loops[loop].header == preorder[i]) {
            next_position[loop] = next_position[loops->loops[loop].parent];
            next_position[loops->loops[loop].parent] += sizes[loop];
        }
        order[next_position[loop]++] = preorder[i];
    }
    for (BlockId block = 0; block < count; block++) {
        if (order[block] != block) {
            ir_renumber_blocks(function, order, count, arena);
            return;
        }
    }
}

static void make_canonical(IrFunction *function, Arena *arena)
{
    if (function->blocks.count < 2)
        return;
    Arena mark = *arena;
    if (!ir_loops(function).is_reducible)
        fix_irreducible_cycles(function, arena);
    IrLoops loops = ir_loops(function);
    uint32_t known_blocks = function->blocks.count;
    add_missing_exits(function, &loops, arena);
    if (function->blocks.count != known_blocks)
        ir_sort_blocks(function, arena);

    loops = ir_loops(function);
    known_blocks = function->blocks.count;
    for (LoopId loop = 1; loop < loops.count; loop++) {
        unify_edges(function, &loops, loop, false, known_blocks, arena);
        unify_edges(function, &loops, loop, true, known_blocks, arena);
    }
    merge_returns(function, arena);
    if (function->blocks.count != known_blocks)
        ir_sort_blocks(function, arena);
    order_blocks(function, arena);
    arena_rewind(arena, &mark);
    ir_discard_outgrown(function);
}

WavePlan plan_wave(IrFunction *function, Arena *arena)
{
    make_canonical(function, arena);
    if (thin_out_crowds(function, arena))
        make_canonical(function, arena);
    WavePlan plan = walk_wave(function, arena);
    while (insert_waterfalls(function, &plan, arena)) {
        make_canonical(function, arena);
        plan = walk_wave(function, arena);
    }
    return plan;
}
