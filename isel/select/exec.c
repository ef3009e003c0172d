/* Builds the wave's graph from its plan, and keeps exec right along it. */
#include "isel/select/edges.h"

enum {
    /* Running this many cheap instructions with no lanes costs less than testing for that. */
    MOST_UNSKIPPED_INSTRUCTIONS = 12,
    LEAST_CODE_ROOM = 256, /* In instructions, for small blocks to share. */
};

bool inactive_lanes_matter(const Selector *s)
{
    return s->entrances[s->block]->others || !ir_is_entry_point(s->function);
}

/* The current block's next wave edge goes to the first block where lanes wait. */
static void go_to_first(Selector *s, const Waiting *waiting)
{
    Arrival arrival = next_edge(s, WAVE, waiting);
    Entrance *entrance = s->entrances[waiting->block];
    vec_push(s->scratch, &entrance->arrivals[WAVE], arrival);
}

/* Each block passes on the room that it has left to the next, so their code lies together. */
static void start_block(Selector *s, bool has_lanes, BlockId depth_like)
{
    s->mir_block = mir_new_block(s->mir, has_lanes, s->plan.loops.loops[s->plan.loops.of_block[depth_like]].depth);
    MirBlock *block = mir_block(s->mir, s->mir_block);
    BlockId *predecessors = arena_array(s->mir->arena, BlockId, 2 * GRAPH_COUNT);
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
        block->edges[graph].predecessors = (IdVec){predecessors + 2 * (size_t)graph, 0, 2};
    uint32_t expected = s->is_on_edge ? 4 : ir_block(s->function, s->block)->code.count * 5 / 4 + 8;
    MirBlock *previous = s->mir_block == ENTRY_BLOCK ? NULL : block - 1;
    if (!previous || previous->code.capacity - previous->code.count < expected) {
        vec_reserve(s->mir->arena, &block->code, MAX(expected, (uint32_t)LEAST_CODE_ROOM));
        return;
    }
    block->code.items = previous->code.items + previous->code.count;
    block->code.capacity = previous->code.capacity - previous->code.count;
    previous->code.capacity = previous->code.count;
}

/* Entering a block. */

static bool is_harmless_without_lanes(const IrValue *value)
{
    return ir_has_trait(value, TRAIT_PURE | TRAIT_TERMINATOR) ||
           (value->op == IR_STORE && !value->access.ordering && !(value->flags & IR_VOLATILE));
}

/* A short block that only hands its lanes to one that is waiting anyway can just as well run with none. */
static bool needs_skip(const Selector *s, BlockId block, const Waiting *others)
{
    const IrBlock *info = ir_block(s->function, block);
    if (!others)
        return false;
    if (info->successors.count != 1 || info->successors.items[0] < block || !s->mir->optimise ||
        !waiting_find(others, info->successors.items[0]) || info->code.count > MOST_UNSKIPPED_INSTRUCTIONS)
        return true;
    vec_foreach (const ValueId, id, &info->code) {
        if (!is_harmless_without_lanes(ir_value(s->function, *id)))
            return true;
    }
    return false;
}

static void set_exec(Selector *s, MaskOp op, Tuple a, Tuple b)
{
    Tuple sources[2] = {a, b};
    emit_to_register(s, mask_opcode(s->target, op), REG_EXEC, s->target->mask_dwords, sources, b.count ? 2 : 1);
}

/* A mask whose halves are different constants fits no single operand. */
static Tuple as_mask_operand(Selector *s, Tuple mask)
{
    return is_constant(mask, 0) ? constant_tuple(s, 0, mask.count) : to_sgprs(s, mask);
}

static void activate_waiting_lanes(Selector *s, const Entrance *entrance)
{
    BlockId twin = s->plan.blocks[s->block].same_lanes_as;
    if (only_ends_the_wave(s, s->block))
        return;
    if (entrance->condition) {
        set_exec(s, entrance->is_inverted ? MASK_ANDN2 : MASK_AND, as_mask(s, entrance->parent),
                 as_mask(s, entrance->condition));
        return;
    }
    s->saved_lanes[s->block] = twin != NO_BLOCK ? s->saved_lanes[twin] : entrance->own_values;
    set_exec(s, MASK_MOV, as_mask_operand(s, as_mask(s, s->saved_lanes[s->block])), NO_TUPLE);
}

static void gather_wave(Selector *s, Entrance *entrance)
{
    const Waiting *waiting = merge_arrivals(s, entrance->arrivals[WAVE].items, entrance->arrivals[WAVE].count);
    if (is_loop_header(&s->plan, s->block))
        waiting = begin_wave_loop(s, waiting);
    entrance->own_values = waiting->values;
    entrance->others = waiting->next;
    if (!s->plan.blocks[s->block].is_awaited)
        return;

    s->is_on_edge = true;
    activate_waiting_lanes(s, entrance);
    s->is_on_edge = false;
    if (s->plan.blocks[s->block].same_lanes_as == NO_BLOCK && needs_skip(s, s->block, entrance->others)) {
        mir_block(s->mir, s->mir_block)->has_lanes = false;
        emit_bare(s, OP_S_CBRANCH_EXECZ);
        go_to_first(s, entrance->others);
        Arrival fall_through = next_edge(s, WAVE, NULL);
        start_block(s, true, s->block);
        connect_edge(s, WAVE, fall_through, s->mir_block);
    }
}

static void initialise_exec(Selector *s, const IrValue *request)
{
    enum {
        COUNT_BITS = 7
    };
    uint32_t dwords = s->target->mask_dwords;
    const IrValue *source = ir_value(s->function, request->operands[0]);
    if (!ir_is_entry_point(s->function))
        job_fail(s->function->module->job, request->place, "only a shader can choose the lanes that it starts with");
    if (request->op == IR_INIT_EXEC && source->op == IR_CONSTANT) {
        Tuple mask = constant_tuple(s, source->bits, dwords);
        for (uint32_t i = 0; i < dwords; i++)
            emit_to_register(s, OP_S_MOV_B32, (Reg)(REG_EXEC + i), 1, SOURCES(part(mask, i, 1)));
        return;
    }
    if (request->op == IR_INIT_EXEC || source->op != IR_INCOMING || !reg_is_scalar((Reg)source->index))
        job_fail(s->function->module->job, request->place, "exec starts as a constant, or from an inreg argument");
    Tuple count = input_register(s, (Reg)source->index, 1);
    count = salu(s, OP_S_BFE_U32, count, constant32(s, constant_operand(s, request, 1) % 32 | COUNT_BITS << 16));
    Tuple some = salu(s, dwords == 2 ? OP_S_BFM_B64 : OP_S_BFM_B32, count, constant32(s, 0));
    emit(s, OP_S_CMP_EQ_U32, NO_DEF, NO_DEF, SOURCES(count, constant32(s, s->target->wave_size)));
    emit_to_register(s, dwords == 2 ? OP_S_CSELECT_B64 : OP_S_CSELECT_B32, REG_EXEC, dwords,
                     SOURCES(constant_tuple(s, UINT64_MAX, dwords), some));
}

static void enter_function(Selector *s)
{
    emit_bare(s, MIR_ENTRY);
    if (!ir_may_contain(s->function, IR_INIT_EXEC) && !ir_may_contain(s->function, IR_INIT_EXEC_FROM))
        return;
    vec_foreach (const IrBlock, block, &s->function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *value = ir_value(s->function, *id);
            if (value->op == IR_INIT_EXEC || value->op == IR_INIT_EXEC_FROM)
                initialise_exec(s, value);
        }
    }
}

void enter_block(Selector *s)
{
    Entrance *entrance = entrance_of(s, s->block);
    start_block(s, true, s->block);
    if (s->block == ENTRY_BLOCK)
        enter_function(s);
    else
        gather_wave(s, entrance);

    s->mir_blocks[s->block] = s->mir_block;
    vec_foreach (const Arrival, arrival, &entrance->arrivals[LANES])
        connect_edge(s, LANES, *arrival, s->mir_block);
    MirBlock *block = mir_block(s->mir, s->mir_block);
    block->edges[LANES].phis.items = entrance->lane_phis;
    block->edges[LANES].phis.count = block->edges[LANES].phis.capacity = entrance->lane_phi_count;
    emit_bare(s, MIR_BODY);
    if (ir_block(s->function, s->block)->phis.count)
        define_phis(s, entrance);
}

/* Leaving a block. */

static void continue_with(Selector *s, const Waiting *waiting)
{
    if (waiting->block <= s->block)
        end_wave_loop(s, waiting->block, waiting);
    else
        go_to_first(s, waiting);
}

static void jump(Selector *s, BlockId target)
{
    const Waiting *waiting = send_lanes(s, s->entrances[s->block]->others, target, (Takers){0});
    emit_bare(s, MIR_BODY_END);
    continue_with(s, waiting);
}

/* An edge that does anything, or is critical, gets a block of its own. It vanishes later if it stays empty. */
static void follow_uniform_edge(Selector *s, BlockId branch, uint32_t slot)
{
    BlockId target = ir_block(s->function, s->block)->successors.items[slot];
    const IrBlock *info = ir_block(s->function, target);
    Arrival edge = {.from = branch, .slot = slot};
    if (info->predecessors.count == 1 && !info->phis.count && !s->plan.blocks[target].is_awaited) {
        edge.waiting = waiting_with(s->scratch, s->entrances[s->block]->others, target, NULL);
        Entrance *entrance = entrance_of(s, target);
        vec_push(s->scratch, &entrance->arrivals[WAVE], edge);
        vec_push(s->scratch, &entrance->arrivals[LANES], edge);
        return;
    }
    bool leaves_latch = s->block + 1 == s->plan.wave_loops[s->plan.loops.of_block[s->block]].end && target > s->block;
    s->is_on_edge = true;
    start_block(s, true, leaves_latch ? s->plan.loops.loops[s->plan.loops.of_block[s->block]].header - 1 : s->block);
    connect_edge(s, WAVE, edge, s->mir_block);
    connect_edge(s, LANES, edge, s->mir_block);
    emit_bare(s, MIR_BODY);
    jump(s, target);
    s->is_on_edge = false;
}

static void branch_uniformly(Selector *s, ValueId condition)
{
    bool inverted = false;
    condition = strip_nots(s, condition, &inverted);
    emit_bare(s, MIR_BODY_END);
    set_scc(s, condition);
    emit_bare(s, inverted ? OP_S_CBRANCH_SCC0 : OP_S_CBRANCH_SCC1);
    BlockId branch = s->mir_block;
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
        mir_block(s->mir, branch)->edges[graph].successor_count = 2;

    /* The back edge's block must be the loop's last. Otherwise the earlier target's comes last, to fall through. */
    const BlockId *targets = ir_block(s->function, s->block)->successors.items;
    uint32_t earlier = targets[1] < targets[0];
    uint32_t first = targets[earlier] <= s->block ? earlier : 1 - earlier;
    follow_uniform_edge(s, branch, first);
    follow_uniform_edge(s, branch, 1 - first);
}

static void save_lanes(Selector *s)
{
    s->saved_lanes[s->block] = salu(s, mask_opcode(s->target, MASK_MOV), exec_mask(s), NO_TUPLE).dwords;
}

/* Narrows exec to the lanes for which `mask` is `wanted`, and keeps the old one in `saved_lanes` if asked. */
static void narrow_exec(Selector *s, Tuple mask, bool wanted, bool must_save)
{
    Opcode saving = mask_opcode(s->target, wanted ? MASK_AND_SAVEEXEC : MASK_ANDN1_SAVEEXEC);
    if (must_save && has_opcode(s, saving)) {
        s->saved_lanes[s->block] = salu(s, saving, mask, NO_TUPLE).dwords;
        return;
    }
    if (must_save)
        save_lanes(s);
    set_exec(s, wanted ? MASK_AND : MASK_ANDN2, exec_mask(s), mask);
}

static void end_divergent_body(Selector *s, Tuple mask)
{
    const BlockId *targets = ir_block(s->function, s->block)->successors.items;
    bool has_critical_edge = ir_block(s->function, targets[0])->predecessors.count > 1 ||
                             ir_block(s->function, targets[1])->predecessors.count > 1;
    MirInstr *end = emit(s, MIR_BODY_END, (Def){BANK_SGPR, has_critical_edge ? mask.count : 0}, NO_DEF, &mask, 1);
    flag_operands(mir_defs(end), end->def_count, MIR_EARLY);
}

static bool is_plain_second_arm(const Selector *s, BlockId target)
{
    return ir_block(s->function, target)->predecessors.count == 1 && !s->entrances[target] &&
           s->plan.loops.of_block[target] == s->plan.loops.of_block[s->block];
}

static void branch_divergently(Selector *s, ValueId condition)
{
    bool inverted = false;
    condition = strip_nots(s, condition, &inverted);
    const BlockId *successors = ir_block(s->function, s->block)->successors.items;
    const BlockId targets[2] = {successors[inverted], successors[!inverted]};
    unsigned near = targets[1] < targets[0];
    bool is_direct = !s->plan.blocks[targets[near]].is_awaited;
    Tuple mask = to_sgprs(s, value_of(s, condition));
    BlockId far = targets[!near];
    bool derives_far = is_direct && is_plain_second_arm(s, far);

    const Waiting *waiting = s->entrances[s->block]->others;
    for (unsigned i = 0; i < 2; i++) {
        if (derives_far && targets[i] == far)
            open_entrance(s, far, mask.dwords)->is_inverted = !near;
        waiting = send_lanes(s, waiting, targets[i], (Takers){.condition = condition, .wanted = i == 0});
    }
    end_divergent_body(s, mask);
    if (!is_direct) {
        go_to_first(s, waiting);
        return;
    }

    narrow_exec(s, mask, near == 0, derives_far || s->plan.blocks[s->block].is_rejoined);
    if (derives_far)
        s->entrances[far]->parent = s->saved_lanes[s->block];
    if (targets[near] <= s->block) {
        emit_bare(s, OP_S_CBRANCH_EXECNZ);
        continue_with(s, waiting);
        go_to_first(s, waiting->next);
        return;
    }
    if (needs_skip(s, targets[near], waiting->next)) {
        emit_bare(s, OP_S_CBRANCH_EXECZ);
        go_to_first(s, waiting->next);
    }
    go_to_first(s, waiting);
}

void leave_block(Selector *s, const IrValue *terminator)
{
    const IdVec *targets = &ir_block(s->function, s->block)->successors;
    bool is_divergent = ir_is_divergent_branch(s->function, &s->plan, s->block);
    bool narrows_exec = is_divergent && !s->plan.blocks[MIN(targets->items[0], targets->items[1])].is_awaited;
    if (s->plan.blocks[s->block].is_rejoined && !narrows_exec && !s->saved_lanes[s->block])
        save_lanes(s);

    if (!targets->count)
        select_return(s, terminator);
    else if (targets->count == 1)
        jump(s, targets->items[0]);
    else if (is_divergent)
        branch_divergently(s, terminator->operands[0]);
    else
        branch_uniformly(s, terminator->operands[0]);
    if (!is_loop_header(&s->plan, s->block))
        close_entrance(s, s->block);
}

/* exec narrows most cheaply to where a condition is true, so the first arm should be the true one. */
static void favour_first_arm(Selector *s, BlockId block)
{
    BlockId *targets = ir_block(s->function, block)->successors.items;
    ValueId condition = ir_terminator(s->function, block)->operands[0];
    IrValue *compare = ir_value(s->function, condition);
    if (targets[0] < targets[1] || s->plan.use_counts[condition] != 1 ||
        (compare->op != IR_ICMP && compare->op != IR_FCMP))
        return;
    compare->variant = (uint8_t)inverse_predicate((IrOp)compare->op, compare->variant);
    BlockId first = targets[0];
    targets[0] = targets[1];
    targets[1] = first;
}

void prepare_control_flow(Selector *s)
{
    s->entrances = arena_zeroed(s->scratch, Entrance *, s->function->blocks.count);
    s->saved_lanes = arena_zeroed(s->scratch, const MirOperand *, s->function->blocks.count);
    s->hoisted_constants = arena_zeroed(s->scratch, uint32_t, s->plan.loops.count);
    s->mir_blocks = arena_array(s->scratch, BlockId, s->function->blocks.count);
    vec_reserve(s->mir->arena, &s->mir->blocks, s->function->blocks.count * 3 / 2);
    for (BlockId block = 0; block < s->function->blocks.count; block++) {
        if (ir_is_divergent_branch(s->function, &s->plan, block))
            favour_first_arm(s, block);
    }
    s->edge_numbers = number_edges(s->function, s->scratch);
}
