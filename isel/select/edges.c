#include "isel/select/edges.h"

static bool is_scalar_phi(const Selector *s, ValueId phi)
{
    return ir_type_of(s->function, phi) == TYPE_I1 || s->plan.uniformity[phi] == UNIFORM_SCALAR;
}

bool only_ends_the_wave(const Selector *s, BlockId block)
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

static void add_lane_phis(Selector *s, Entrance *entrance, ValueId phi, uint32_t count)
{
    const IrValue *value = ir_value(s->function, phi);
    Bank bank = lane_phi_bank(s, phi);
    while (count--) {
        entrance->lane_phis[entrance->lane_phi_count++] =
            (MirPhi){mir_temp(mir_new_temp(s->mir, bank)), arena_array(s->mir->arena, MirOperand, value->operand_count),
                     value->place};
    }
}

static void prepare_phis(Selector *s, BlockId block, Entrance *entrance)
{
    const IdVec *phis = &ir_block(s->function, block)->phis;
    Tuple mask = entrance->blanks;
    uint32_t scalars = mask.count, vectors = 0;
    vec_foreach (const ValueId, phi, phis)
        *(is_scalar_phi(s, *phi) ? &scalars : &vectors) += dword_count(s, ir_type_of(s->function, *phi));
    MirOperand *blanks = new_dwords(s, scalars), *next = copy_dwords(blanks, mask);
    entrance->blanks = (Tuple){blanks, scalars};
    entrance->lane_phis = arena_array(s->mir->arena, MirPhi, vectors);
    vec_foreach (const ValueId, phi, phis) {
        TypeId type = ir_type_of(s->function, *phi);
        uint32_t count = dword_count(s, type);
        if (!is_scalar_phi(s, *phi)) {
            add_lane_phis(s, entrance, *phi, count);
            continue;
        }
        while (count--)
            *next++ =
                type == TYPE_I1 && s->plan.blocks[block].is_divergent_join ? mir_immediate(0) : mir_undef(BANK_SGPR);
    }
}

Entrance *open_entrance(Selector *s, BlockId block, const MirOperand *condition)
{
    static const MirOperand no_lanes[] = {{.kind = MIR_IMMEDIATE}, {.kind = MIR_IMMEDIATE}};
    Entrance *entrance = s->spare_entrances ? s->spare_entrances : arena_zeroed(s->scratch, Entrance, 1);
    s->spare_entrances = entrance->next_spare;
    const WaveBlock *plan = &s->plan.blocks[block];
    entrance->arrivals[WAVE].count = entrance->arrivals[LANES].count = entrance->lane_phi_count = 0;
    entrance->lane_phis = NULL;
    entrance->condition = condition;
    entrance->carries_mask =
        plan->is_awaited && plan->same_lanes_as == NO_BLOCK && !condition && !only_ends_the_wave(s, block);
    entrance->blanks = (Tuple){no_lanes, entrance->carries_mask ? s->target->mask_dwords : 0};
    if (ir_block(s->function, block)->phis.count)
        prepare_phis(s, block, entrance);
    return s->entrances[block] = entrance;
}

void close_entrance(Selector *s, BlockId block)
{
    s->entrances[block]->next_spare = s->spare_entrances;
    s->spare_entrances = s->entrances[block];
    s->entrances[block] = NULL;
}

static const MirOperand *values_for(Selector *s, const Waiting *waiting, BlockId block)
{
    const Waiting *node = waiting_find(waiting, block);
    return node ? node->values : entrance_of(s, block)->blanks.dwords;
}

static MirOperand new_wave_phi(Selector *s, MirOperand *operands)
{
    MirPhi phi = {mir_temp(mir_new_temp(s->mir, BANK_SGPR)), operands, s->place};
    vec_push(s->mir->arena, &mir_block(s->mir, s->mir_block)->edges[WAVE].phis, phi);
    return phi.def;
}

/* `versions` has the block's waiting values along each of the current block's wave edges. */
static const MirOperand *merge_values(Selector *s, BlockId block, const MirOperand **versions, uint32_t count)
{
    uint32_t value_count = s->entrances[block]->blanks.count;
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

const Waiting *merge_arrivals(Selector *s, const Arrival *arrivals, uint32_t count)
{
    if (count == 1) {
        connect_edge(s, WAVE, *arrivals, s->mir_block);
        return arrivals->waiting;
    }
    const Waiting **lists = arena_array(s->scratch, const Waiting *, count);
    const MirOperand **versions = arena_array(s->scratch, const MirOperand *, count);
    for (uint32_t i = 0; i < count; i++) {
        connect_edge(s, WAVE, arrivals[i], s->mir_block);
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
            versions[i] = is_here ? lists[i]->values : entrance_of(s, block)->blanks.dwords;
            lists[i] = is_here ? lists[i]->next : lists[i];
        }
        Waiting *node = arena_array(s->scratch, Waiting, 1);
        *node = (Waiting){.block = block, .values = merge_values(s, block, versions, count)};
        *link = node;
        link = &node->next;
    }
}

/* Makes phis of the block's waiting values at a loop's header. end_wave_loop fills in their second operands. */
static const Waiting *carry_round_loop(Selector *s, const Waiting *waiting, BlockId block)
{
    const MirOperand *initial = values_for(s, waiting, block);
    MirOperand *carried = arena_array(s->scratch, MirOperand, s->entrances[block]->blanks.count);
    for (uint32_t i = 0; i < s->entrances[block]->blanks.count; i++) {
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

const Waiting *begin_wave_loop(Selector *s, const Waiting *waiting)
{
    waiting = carry_round_loop(s, waiting, s->block);
    for (const Waiting *exit = loop_exits(s, s->block); exit; exit = exit->next)
        waiting = carry_round_loop(s, waiting, exit->block);
    return waiting;
}

void end_wave_loop(Selector *s, BlockId header, const Waiting *waiting)
{
    MirBlock *block = mir_block(s->mir, s->mir_blocks[header]);
    MirPhi *phi = block->edges[WAVE].phis.items;
    for (const Waiting *carried = &(Waiting){loop_exits(s, header), header, NULL}; carried; carried = carried->next) {
        const MirOperand *values = values_for(s, waiting, carried->block);
        for (uint32_t i = 0; i < s->entrances[carried->block]->blanks.count; i++)
            phi++->operands[1] = plain(values[i]);
    }
    block->loop_end = s->mir_block + 1;
    connect_edge(s, WAVE, next_edge(s, WAVE, NULL), s->mir_blocks[header]);
}

void define_phis(Selector *s, const Entrance *entrance)
{
    const IdVec *phis = &ir_block(s->function, s->block)->phis;
    uint32_t scalars = entrance->carries_mask ? s->target->mask_dwords : 0;
    uint32_t vectors = 0;
    MirOperand *lane_defs = arena_array(s->scratch, MirOperand, entrance->lane_phi_count);
    for (uint32_t i = 0; i < entrance->lane_phi_count; i++)
        lane_defs[i] = entrance->lane_phis[i].def;
    vec_foreach (const ValueId, phi, phis) {
        uint32_t count = dword_count(s, ir_type_of(s->function, *phi));
        bool is_scalar = is_scalar_phi(s, *phi);
        define_value(s, *phi, (Tuple){is_scalar ? entrance->own_values + scalars : lane_defs + vectors, count});
        *(is_scalar ? &scalars : &vectors) += count;
        /* What lanes bring to a divergent join is masked on the way. */
        s->mask_kinds[*phi] = s->plan.blocks[s->block].is_divergent_join ? MASK_CLEAN : MASK_DIRTY;
    }
}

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
        if (dword.dwords->kind != MIR_IMMEDIATE)
            dword = mir_bank(s->mir, phis->def.value) == BANK_AGPR ? to_agprs(s, dword) : to_vgprs(s, dword);
        phis++->operands[edge] = plain(*dword.dwords);
    }
    return phis;
}

const Waiting *send_lanes(Selector *s, const Waiting *waiting, BlockId target, Takers takers)
{
    Entrance *entrance = entrance_of(s, target);
    const IdVec *phis = &ir_block(s->function, target)->phis;
    uint32_t edge = *edge_number(s->function, s->edge_numbers, s->block, target);
    const MirOperand *old = values_for(s, waiting, target);
    MirOperand *values = new_dwords(s, entrance->blanks.count), *next = values;
    if (entrance->carries_mask)
        next = copy_dwords(next, mask_binary(s, MASK_OR, as_mask(s, old), mask_of(s, &takers)));
    MirPhi *lane_phi = entrance->lane_phis;
    vec_foreach (const ValueId, phi, phis) {
        ValueId operand = ir_value(s->function, *phi)->operands[edge];
        if (is_scalar_phi(s, *phi)) {
            Tuple so_far = {old + (next - values), dword_count(s, ir_type_of(s->function, *phi))};
            next = copy_dwords(next, bring_to_scalar_phi(s, target, operand, so_far, &takers));
        } else {
            lane_phi = bring_to_lane_phi(s, operand, lane_phi, entrance->arrivals[LANES].count);
        }
    }

    Arrival arrival = next_edge(s, LANES, NULL);
    vec_push(s->scratch, &entrance->arrivals[LANES], arrival);
    if (target <= s->block)
        connect_edge(s, LANES, arrival, s->mir_blocks[target]);
    return waiting_with(s->scratch, waiting, target, values);
}
