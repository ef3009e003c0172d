/* Builds the wave's graph from its plan, and keeps exec right along it.
 *
 * The list of waiting blocks goes along each wave edge, and carries for each of them the mask of its lanes and the
 * values that they bring for its scalar phis. Where lists meet and differ, a wave phi joins them. That is all the SSA
 * construction that masks need, and uniform code, whose list holds only the next block, gets none of it. */
#include "isel/flow/waiting.h"
#include "isel/select/selector.h"

enum {
    /* Running this many cheap instructions with no lanes costs less than testing for that. */
    MOST_UNSKIPPED_INSTRUCTIONS = 12
};

/* An edge whose target doesn't exist yet. */
typedef struct Arrival {
    BlockId from;
    uint32_t slot;
    const Waiting *waiting;
} Arrival;

struct Entrance {
    VEC(Arrival) arrivals[GRAPH_COUNT];
    bool is_prepared;
    bool carries_mask;        /* The waiting values start with the mask. */
    uint32_t value_count;     /* Dwords of waiting values. */
    const MirOperand *blanks; /* The waiting values while no lanes wait. */
    VEC(MirPhi) lane_phis;

    /* The second arm of a divergent branch needs no mask of its own: it is `parent` and `condition`, or its inverse. */
    Tuple parent;
    Tuple condition;
    MaskOp condition_op;

    uint32_t phi_operand[2]; /* The block's index among each successor's predecessors. */
    BlockId mir_block;
    Tuple lanes;           /* A copy of exec, if a later block restores it. */
    const Waiting *others; /* What waits while the block runs. For a loop's header, with phis as the values. */
    const MirOperand *own_values;
};

BlockId mir_block_of(const Selector *s, BlockId block)
{
    return s->entrances[block].mir_block;
}

bool inactive_lanes_matter(const Selector *s)
{
    return s->entrances[s->block].others || !ir_is_entry_point(s->function);
}

static bool is_scalar_phi(const Selector *s, ValueId phi)
{
    return ir_type_of(s->function, phi) == TYPE_I1 || s->plan.uniformity[phi] == UNIFORM_SCALAR;
}

static bool is_header(const Selector *s, BlockId block)
{
    LoopId loop = s->plan.loops.of_block[block];
    return loop != NO_LOOP && s->plan.loops.loops[loop].header == block;
}

/* The end of a kernel needs no lanes. */
static bool only_ends_the_wave(const Selector *s, BlockId block)
{
    const IrBlock *info = ir_block(s->function, block);
    return ir_is_entry_point(s->function) && !info->successors.count && info->code.count == 1 &&
           !ir_terminator(s->function, block)->operand_count;
}

/* An accumulator stays in its own bank as it goes round a loop. */
static Bank lane_phi_bank(const Selector *s, ValueId id)
{
    const IrValue *phi = ir_value(s->function, id);
    for (uint32_t i = 0; ir_may_contain(s->function, IR_MATRIX) && i < phi->operand_count; i++) {
        const IrValue *source = ir_value(s->function, phi->operands[i]);
        for (unsigned steps = 0; steps < LONGEST_CHAIN && (source->op == IR_SLICE || source->op == IR_BITCAST); steps++)
            source = ir_value(s->function, source->operands[0]);
        if (source->op == IR_MATRIX)
            return matrix_accumulator_bank(s, source);
    }
    return BANK_VGPR;
}

static Entrance *entrance_of(Selector *s, BlockId block)
{
    Entrance *entrance = &s->entrances[block];
    if (entrance->is_prepared)
        return entrance;
    const WaveBlock *plan = &s->plan.blocks[block];
    const IrBlock *info = ir_block(s->function, block);
    entrance->is_prepared = true;
    entrance->carries_mask =
        plan->is_awaited && plan->same_lanes_as == NO_BLOCK && !entrance->parent.count && !only_ends_the_wave(s, block);
    VEC(MirOperand) blanks = {0};
    for (uint32_t i = 0; entrance->carries_mask && i < s->target->mask_dwords; i++)
        vec_push(s->scratch, &blanks, mir_immediate(0));
    vec_foreach (const ValueId, phi, &info->phis) {
        TypeId type = ir_type_of(s->function, *phi);
        for (uint32_t i = dword_count(s, type); i; i--) {
            if (is_scalar_phi(s, *phi)) {
                vec_push(s->scratch, &blanks,
                         type == TYPE_I1 && plan->is_divergent_join ? mir_immediate(0) : mir_undef(BANK_SGPR));
            } else {
                MirPhi lane_phi = {mir_temp(mir_new_temp(s->mir, lane_phi_bank(s, *phi))),
                                   arena_array(s->mir->arena, MirOperand, info->predecessors.count),
                                   ir_value(s->function, *phi)->place};
                vec_push(s->mir->arena, &entrance->lane_phis, lane_phi);
            }
        }
    }
    entrance->blanks = blanks.items;
    entrance->value_count = blanks.count;
    return entrance;
}

/* Edges. */

static void connect(Selector *s, Graph graph, Arrival arrival, BlockId to)
{
    mir_block(s->mir, arrival.from)->edges[graph].successors[arrival.slot] = to;
    vec_push(s->mir->arena, &mir_block(s->mir, to)->edges[graph].predecessors, arrival.from);
}

static Arrival next_edge(Selector *s, Graph graph, const Waiting *waiting)
{
    return (Arrival){s->mir_block, mir_block(s->mir, s->mir_block)->edges[graph].successor_count++, waiting};
}

/* The current block's next wave edge goes to the first block where lanes wait. */
static void go_to_first(Selector *s, const Waiting *waiting)
{
    Arrival arrival = next_edge(s, WAVE, waiting);
    vec_push(s->scratch, &s->entrances[waiting->block].arrivals[WAVE], arrival);
}

static void start_block(Selector *s, bool has_lanes, BlockId depth_like)
{
    s->mir_block = mir_new_block(s->mir, has_lanes, s->plan.loops.loops[s->plan.loops.of_block[depth_like]].depth);
}

static MirOperand plain(MirOperand operand)
{
    return (MirOperand){.kind = operand.kind, .value = operand.value};
}

static const MirOperand *values_for(Selector *s, const Waiting *waiting, BlockId block)
{
    const Waiting *node = waiting_find(waiting, block);
    return node ? node->values : entrance_of(s, block)->blanks;
}

/* Entering a block. */

static MirOperand new_wave_phi(Selector *s, MirOperand *operands)
{
    MirPhi phi = {mir_temp(mir_new_temp(s->mir, BANK_SGPR)), operands, s->place};
    vec_push(s->mir->arena, &mir_block(s->mir, s->mir_block)->edges[WAVE].phis, phi);
    return phi.def;
}

/* `versions` has the block's waiting values along each of the current block's wave edges. */
static const MirOperand *merge_values(Selector *s, BlockId block, const MirOperand **versions, uint32_t count)
{
    uint32_t value_count = s->entrances[block].value_count;
    MirOperand *merged = arena_array(s->scratch, MirOperand, value_count);
    for (uint32_t value = 0; value < value_count; value++) {
        bool all_same = true;
        for (uint32_t i = 1; i < count; i++)
            all_same &= same_operand(versions[i][value], versions[0][value]);
        merged[value] = versions[0][value];
        if (all_same)
            continue;
        MirOperand *operands = arena_array(s->mir->arena, MirOperand, count);
        for (uint32_t i = 0; i < count; i++)
            operands[i] = plain(versions[i][value]);
        merged[value] = new_wave_phi(s, operands);
    }
    return merged;
}

static const Waiting *merge_arrivals(Selector *s, const Arrival *arrivals, uint32_t count)
{
    const Waiting **lists = arena_array(s->scratch, const Waiting *, count);
    const MirOperand **versions = arena_array(s->scratch, const MirOperand *, count);
    for (uint32_t i = 0; i < count; i++) {
        connect(s, WAVE, arrivals[i], s->mir_block);
        lists[i] = arrivals[i].waiting;
    }
    const Waiting *first;
    for (const Waiting **link = &first;;) {
        BlockId block = NO_BLOCK;
        bool all_same = true;
        for (uint32_t i = 0; i < count; i++) {
            block = lists[i] ? MIN(block, lists[i]->block) : block;
            all_same &= lists[i] == lists[0];
        }
        if (all_same) {
            *link = lists[0];
            return first;
        }
        for (uint32_t i = 0; i < count; i++) {
            bool is_here = lists[i] && lists[i]->block == block;
            versions[i] = is_here ? lists[i]->values : entrance_of(s, block)->blanks;
            lists[i] = is_here ? lists[i]->next : lists[i];
        }
        Waiting *node = arena_array(s->scratch, Waiting, 1);
        *node = (Waiting){.block = block, .values = merge_values(s, block, versions, count)};
        *link = node;
        link = &node->next;
    }
}

/* Makes phis of the block's waiting values at a loop's header. close_loop fills in their second operands. */
static const Waiting *carry_round_loop(Selector *s, const Waiting *waiting, BlockId block)
{
    const MirOperand *initial = values_for(s, waiting, block);
    MirOperand *carried = arena_array(s->scratch, MirOperand, s->entrances[block].value_count);
    for (uint32_t i = 0; i < s->entrances[block].value_count; i++) {
        MirOperand *operands = arena_array(s->mir->arena, MirOperand, 2);
        operands[0] = plain(initial[i]);
        carried[i] = new_wave_phi(s, operands);
    }
    return waiting_with(s->scratch, waiting, block, carried);
}

static const Waiting *loop_exits(const Selector *s, BlockId header)
{
    return s->plan.wave_loops[s->plan.loops.of_block[header]].exits;
}

static void close_loop(Selector *s, BlockId header, const Waiting *waiting)
{
    MirBlock *block = mir_block(s->mir, s->entrances[header].mir_block);
    MirPhi *phi = block->edges[WAVE].phis.items;
    for (const Waiting *carried = &(Waiting){loop_exits(s, header), header, NULL}; carried; carried = carried->next) {
        const MirOperand *values = values_for(s, waiting, carried->block);
        for (uint32_t i = 0; i < s->entrances[carried->block].value_count; i++)
            phi++->operands[1] = plain(values[i]);
    }
    block->loop_end = s->mir_block + 1;
    connect(s, WAVE, next_edge(s, WAVE, NULL), s->entrances[header].mir_block);
}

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

static void activate_waiting_lanes(Selector *s, Entrance *entrance)
{
    BlockId twin = s->plan.blocks[s->block].same_lanes_as;
    if (only_ends_the_wave(s, s->block))
        return;
    if (entrance->parent.count) {
        set_exec(s, entrance->condition_op, entrance->parent, entrance->condition);
        return;
    }
    entrance->lanes =
        twin != NO_BLOCK ? s->entrances[twin].lanes : (Tuple){entrance->own_values, s->target->mask_dwords};
    set_exec(s, MASK_MOV, as_mask_operand(s, entrance->lanes), NO_TUPLE);
}

static void define_phis(Selector *s, const Entrance *entrance)
{
    const IdVec *phis = &ir_block(s->function, s->block)->phis;
    uint32_t scalars = entrance->carries_mask ? s->target->mask_dwords : 0;
    uint32_t vectors = 0;
    MirOperand *lane_defs = arena_array(s->scratch, MirOperand, entrance->lane_phis.count);
    for (uint32_t i = 0; i < entrance->lane_phis.count; i++)
        lane_defs[i] = entrance->lane_phis.items[i].def;
    vec_foreach (const ValueId, phi, phis) {
        uint32_t count = dword_count(s, ir_type_of(s->function, *phi));
        bool is_scalar = is_scalar_phi(s, *phi);
        define_value(s, *phi, (Tuple){is_scalar ? entrance->own_values + scalars : lane_defs + vectors, count});
        *(is_scalar ? &scalars : &vectors) += count;
        /* What lanes bring to a divergent join is masked on the way. */
        s->mask_kinds[*phi] = s->plan.blocks[s->block].is_divergent_join ? MASK_CLEAN : MASK_DIRTY;
    }
}

static void gather_wave(Selector *s, Entrance *entrance)
{
    const Waiting *waiting = merge_arrivals(s, entrance->arrivals[WAVE].items, entrance->arrivals[WAVE].count);
    if (is_header(s, s->block)) {
        waiting = carry_round_loop(s, waiting, s->block);
        for (const Waiting *exit = loop_exits(s, s->block); exit; exit = exit->next)
            waiting = carry_round_loop(s, waiting, exit->block);
    }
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
        connect(s, WAVE, fall_through, s->mir_block);
    }
}

void enter_block(Selector *s)
{
    Entrance *entrance = entrance_of(s, s->block);
    start_block(s, true, s->block);
    if (s->block == ENTRY_BLOCK)
        emit_bare(s, MIR_ENTRY);
    else
        gather_wave(s, entrance);

    entrance->mir_block = s->mir_block;
    vec_foreach (const Arrival, arrival, &entrance->arrivals[LANES])
        connect(s, LANES, *arrival, s->mir_block);
    MirBlock *block = mir_block(s->mir, s->mir_block);
    block->edges[LANES].phis.items = entrance->lane_phis.items;
    block->edges[LANES].phis.count = block->edges[LANES].phis.capacity = entrance->lane_phis.count;
    vec_reserve(s->mir->arena, &block->code, ir_block(s->function, s->block)->code.count * 5 / 4 + 4);
    emit_bare(s, MIR_BODY);
    define_phis(s, entrance);
}

/* Leaving a block. */

/* The lanes that take an edge: the active ones, or those of them whose condition is `wanted`. */
typedef struct Takers {
    ValueId condition;
    bool wanted;
    Tuple mask; /* Once it has been needed. */
} Takers;

static Tuple mask_of(Selector *s, Takers *takers)
{
    if (!takers->mask.count)
        takers->mask = takers->condition ? lanes_where(s, takers->condition, takers->wanted) : exec_mask(s);
    return takers->mask;
}

static Tuple bring_to_scalar_phi(Selector *s, BlockId target, ValueId operand, Tuple so_far, Takers *takers)
{
    if (ir_type_of(s->function, operand) != TYPE_I1) {
        Tuple value = value_of(s, operand);
        return is_scalar(s, value) ? value : to_sgprs(s, value);
    }
    if (!s->plan.blocks[target].is_divergent_join)
        return value_of(s, operand);
    if (ir_value(s->function, operand)->op == IR_UNDEF || ir_is_constant(s->function, operand, 0))
        return so_far;
    if (ir_is_constant(s->function, operand, 1))
        return mask_binary(s, MASK_OR, so_far, mask_of(s, takers));
    if (!takers->condition)
        return mask_binary(s, MASK_OR, so_far, lanes_where(s, operand, true));
    Tuple value = value_of(s, operand);
    return mask_binary(s, MASK_OR, so_far, mask_binary(s, MASK_AND, value, mask_of(s, takers)));
}

static MirPhi *bring_to_lane_phi(Selector *s, ValueId operand, MirPhi *phis, uint32_t edge)
{
    Tuple value = value_of(s, operand);
    for (uint32_t i = 0; i < value.count; i++) {
        Tuple dword = part(value, i, 1);
        if (mir_bank(s->mir, phis->def.value) == BANK_AGPR)
            dword = to_agprs(s, dword);
        else if (dword.dwords->kind != MIR_IMMEDIATE)
            dword = to_vgprs(s, dword);
        phis++->operands[edge] = plain(*dword.dwords);
    }
    return phis;
}

/* Sends lanes along the current block's next lane edge, and returns the waiting list with them in it. */
static const Waiting *send_lanes(Selector *s, const Waiting *waiting, BlockId target, Takers takers)
{
    Entrance *entrance = entrance_of(s, target);
    const IdVec *phis = &ir_block(s->function, target)->phis;
    uint32_t edge = s->entrances[s->block].phi_operand[ir_block(s->function, s->block)->successors.items[0] != target];
    MirOperand *values = arena_copy(s->scratch, values_for(s, waiting, target), entrance->value_count * sizeof *values);
    MirOperand *next = values;
    if (entrance->carries_mask) {
        Tuple mask = mask_binary(s, MASK_OR, (Tuple){next, s->target->mask_dwords}, mask_of(s, &takers));
        next = (MirOperand *)memmove(next, mask.dwords, mask.count * sizeof *next) + mask.count;
    }
    MirPhi *lane_phi = entrance->lane_phis.items;
    vec_foreach (const ValueId, phi, phis) {
        ValueId operand = ir_value(s->function, *phi)->operands[edge];
        if (is_scalar_phi(s, *phi)) {
            Tuple so_far = {next, dword_count(s, ir_type_of(s->function, *phi))};
            Tuple value = bring_to_scalar_phi(s, target, operand, so_far, &takers);
            next = (MirOperand *)memmove(next, value.dwords, value.count * sizeof *next) + value.count;
        } else {
            lane_phi = bring_to_lane_phi(s, operand, lane_phi, entrance->arrivals[LANES].count);
        }
    }

    Arrival arrival = next_edge(s, LANES, NULL);
    vec_push(s->scratch, &entrance->arrivals[LANES], arrival);
    if (target <= s->block)
        connect(s, LANES, arrival, entrance->mir_block);
    return waiting_with(s->scratch, waiting, target, values);
}

static void continue_with(Selector *s, const Waiting *waiting)
{
    if (waiting->block <= s->block)
        close_loop(s, waiting->block, waiting);
    else
        go_to_first(s, waiting);
}

static void jump(Selector *s, BlockId target)
{
    const Waiting *waiting = send_lanes(s, s->entrances[s->block].others, target, (Takers){0});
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
        edge.waiting = waiting_with(s->scratch, s->entrances[s->block].others, target, NULL);
        vec_push(s->scratch, &s->entrances[target].arrivals[WAVE], edge);
        vec_push(s->scratch, &s->entrances[target].arrivals[LANES], edge);
        return;
    }
    bool leaves_latch = s->block + 1 == s->plan.wave_loops[s->plan.loops.of_block[s->block]].end && target > s->block;
    start_block(s, true, leaves_latch ? s->plan.loops.loops[s->plan.loops.of_block[s->block]].header - 1 : s->block);
    connect(s, WAVE, edge, s->mir_block);
    connect(s, LANES, edge, s->mir_block);
    s->is_on_edge = true;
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

/* Narrows exec to the lanes for which `mask` is `wanted`, and keeps the old one in the block's `lanes` if asked. */
static void narrow_exec(Selector *s, Tuple mask, bool wanted, bool must_save)
{
    Entrance *entrance = &s->entrances[s->block];
    Opcode saving = mask_opcode(s->target, wanted ? MASK_AND_SAVEEXEC : MASK_ANDN1_SAVEEXEC);
    if (must_save && has_opcode(s, saving)) {
        entrance->lanes = salu(s, saving, mask, NO_TUPLE);
        return;
    }
    if (must_save)
        entrance->lanes = salu(s, mask_opcode(s->target, MASK_MOV), exec_mask(s), NO_TUPLE);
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
    return ir_block(s->function, target)->predecessors.count == 1 && !s->entrances[target].is_prepared &&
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
    Entrance *entrance = &s->entrances[s->block];
    Entrance *far = &s->entrances[targets[!near]];
    bool derives_far = is_direct && is_plain_second_arm(s, targets[!near]);
    if (derives_far) {
        far->parent = far->condition = mask;
        far->condition_op = near ? MASK_AND : MASK_ANDN2;
    }

    const Waiting *waiting = entrance->others;
    for (unsigned i = 0; i < 2; i++)
        waiting = send_lanes(s, waiting, targets[i], (Takers){.condition = condition, .wanted = i == 0});
    end_divergent_body(s, mask);
    if (!is_direct) {
        go_to_first(s, waiting);
        return;
    }

    narrow_exec(s, mask, near == 0, derives_far || s->plan.blocks[s->block].is_rejoined);
    if (derives_far)
        far->parent = entrance->lanes;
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
    Entrance *entrance = &s->entrances[s->block];
    if (s->plan.blocks[s->block].is_rejoined && !narrows_exec && !entrance->lanes.count)
        entrance->lanes = salu(s, mask_opcode(s->target, MASK_MOV), exec_mask(s), NO_TUPLE);

    if (!targets->count)
        select_return(s, terminator);
    else if (targets->count == 1)
        jump(s, targets->items[0]);
    else if (is_divergent)
        branch_divergently(s, terminator->operands[0]);
    else
        branch_uniformly(s, terminator->operands[0]);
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
    s->entrances = arena_zeroed(s->scratch, Entrance, s->function->blocks.count);
    vec_reserve(s->mir->arena, &s->mir->blocks, s->function->blocks.count * 3 / 2);
    for (BlockId block = 0; block < s->function->blocks.count; block++) {
        if (ir_is_divergent_branch(s->function, &s->plan, block))
            favour_first_arm(s, block);
    }
    for (BlockId block = 0; block < s->function->blocks.count; block++) {
        const IdVec *sources = &ir_block(s->function, block)->predecessors;
        for (uint32_t i = 0; i < sources->count; i++)
            s->entrances[sources->items[i]]
                .phi_operand[ir_block(s->function, sources->items[i])->successors.items[0] != block] = i;
    }
}
