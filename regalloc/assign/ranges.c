/* Finds each value's live intervals, holes included, and the operands that constrain its register.
 *
 * Each operand extends its value's interval, which is open unless that operand kills it. */
#include "regalloc/assign/bundles.h"

enum {
    UNDEFINED = MENTIONED << 1 /* Among the flags of an instruction's uses. */
};

typedef struct Walk {
    Ranges *ranges;
    const MirFunction *function;
    Bank bank;
    Format first_format;  /* No instruction of an earlier one concerns the bank. */
    uint64_t noted_flags; /* The OpcodeFlags that say something about its registers. */
    unsigned most_steps;  /* For one instruction. */
    uint32_t position;
    uint16_t loop_depth;

    /* The values that may be open: those that were live into the block, and those that it has opened. */
    TempSet entered;
    uint32_t first_defined; /* Into Ranges.order. */
    IdVec reopened;
    BitWord *incoming;

    uint32_t room;       /* The registers that the function should keep to. */
    uint32_t slack;      /* Those that the block leaves idle at its peak. */
    uint32_t clause_end; /* One past the last load of the current clause, as a position. */
    uint32_t held;       /* The addresses that outlive their loads for the clause's sake. */
} Walk;

/* Moves its latest interval out of the way, and returns where to. */
static NOT_INLINED uint32_t retire_interval(Walk *walk, Temp temp)
{
    Ranges *ranges = walk->ranges;
    Interval latest = ranges->intervals.items[temp];
    vec_push_moving(ranges->scratch, &ranges->intervals, latest);
    vec_push(ranges->scratch, &walk->reopened, temp);
    ranges->bundles.items[temp].traits |= IS_SPECIAL;
    return ranges->intervals.count - 1;
}

static inline void open_interval(Walk *walk, Temp temp, unsigned flags)
{
    Ranges *ranges = walk->ranges;
    uint32_t previous = 0;
    if (ranges->mentions[temp]) {
        previous = retire_interval(walk, temp);
    } else {
        ranges->order.items[ranges->order.count++] = temp; /* It starts with room for them all. */
        start_bundle(&ranges->bundles.items[temp], temp, temp);
    }
    ranges->intervals.items[temp] = (Interval){walk->position, walk->position + 1, previous};
    ranges->mentions[temp] = (uint16_t)(MENTIONED | flags);
}

static NOT_INLINED void close_interval(Walk *walk, Temp temp)
{
    Ranges *ranges = walk->ranges;
    ranges->mentions[temp] |= MIR_KILL;
    ranges->intervals.items[temp].end = walk->position;
    vec_push_moving(ranges->lasting, &ranges->plan->dropped, temp);
}

static inline void close_unless_incoming(Walk *walk, const Temp *temps, size_t count)
{
    const uint16_t *mentions = walk->ranges->mentions;
    for (size_t i = 0; i < count; i++) {
        if (!(mentions[temps[i]] & MIR_KILL) && !bitset_has(walk->incoming, temps[i]))
            close_interval(walk, temps[i]);
    }
}

/* Makes `live` the open values. If `are_open`, none of them needs a new interval. */
static void cross_boundary(Walk *walk, TempSet live, bool are_open)
{
    Ranges *ranges = walk->ranges;
    mark_members(walk->incoming, live);
    for (uint32_t i = 0; i < walk->entered.word_count; i++) {
        TempWord word = walk->entered.words[i];
        for (BitWord bits = word.bits & ~walk->incoming[word.index]; bits; bits &= bits - 1)
            close_unless_incoming(walk, &(Temp){word.index * 64 + trailing_zeros(bits)}, 1);
    }
    close_unless_incoming(walk, ranges->order.items + walk->first_defined, ranges->order.count - walk->first_defined);
    close_unless_incoming(walk, walk->reopened.items, walk->reopened.count);
    unmark_members(walk->incoming, live);

    if (!are_open) {
        temp_set_foreach (temp, live) {
            if ((ranges->mentions[temp] & (MENTIONED | MIR_KILL)) != MENTIONED)
                open_interval(walk, temp, 0);
        }
    }
    walk->entered = live;
    walk->first_defined = ranges->order.count;
    walk->reopened.count = 0;
}

static void add_site(Walk *walk, Sites *sites, const MirInstr *instr, const MirOperand *operand, unsigned size,
                     uint32_t position)
{
    Site site = {operand, instr, position, (uint16_t)size, walk->loop_depth};
    vec_push_moving(walk->ranges->scratch, sites, site);
}

static inline bool may_be_replayed(const Walk *walk, const MirInstr *instr)
{
    if (mir_is_pseudo(instr) || !opcode_is((Opcode)instr->opcode, OPF_LOAD))
        return false;
    if (walk->bank == BANK_SGPR)
        return opcode_format((Opcode)instr->opcode) == FORMAT_SMEM;
    return walk->bank == BANK_VGPR && opcode_is_vmem((Opcode)instr->opcode) &&
           walk->function->target->has_wait_state_hazards;
}

/* With xnack, adjacent loads may run twice, so a load that overwrites the address of any of them costs an s_nop. */
static NOT_INLINED void find_clause(Walk *walk, const MirInstr *instr, const MirInstr *end)
{
    uint32_t length = 1, steps = 1;
    for (; instr + length != end && may_be_replayed(walk, instr + length); length++)
        steps += file_is_touched_by(walk->ranges->file, instr + length);
    walk->clause_end = length > 1 ? walk->position + steps : 0;
    walk->held = 0;
}

static NOT_INLINED void hold_addresses(Walk *walk, const MirInstr *instr)
{
    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        if ((use->flags & (MIR_KILL | MIR_TIED)) == MIR_KILL && mir_is_temp_of(walk->function, use, walk->bank) &&
            walk->held++ < walk->slack) {
            walk->ranges->bundles.items[use->value].traits |= IS_SPECIAL;
            walk->ranges->intervals.items[use->value].end = walk->clause_end;
        }
    }
}

static void wish_for_vcc(const Walk *walk, const MirInstr *instr, const MirOperand *mask)
{
    if (mir_is_temp_of(walk->function, mask, BANK_SGPR) && !(mask->flags & (MIR_JOINED | MIR_FIXED)) &&
        target_has_short_form(walk->function->target, (Opcode)instr->opcode))
        walk->ranges->bundles.items[walk->ranges->bundles.items[mask->value].parent].traits |= WANTS_VCC;
}

/* The short encoding has vcc in place of a mask, which is the last definition or the last use. */
static void note_masks(const Walk *walk, const MirInstr *instr)
{
    const OpcodeInfo *info = opcode_info((Opcode)instr->opcode);
    unsigned dwords = walk->function->target->mask_dwords;
    if (instr->def_count >= dwords && info->defs[info->def_count - 1] == OT_MASK)
        wish_for_vcc(walk, instr, mir_uses(instr) - dwords);
    if (info->sources[2] == OT_MASK)
        wish_for_vcc(walk, instr, mir_uses(instr) + instr->use_count - dwords);
}

/* What each becomes if its addend is in its result's register. */
static const uint16_t accumulating_forms[OP_COUNT] = {[OP_V_FMA_F16] = OP_V_FMAC_F16,
                                                      [OP_V_FMA_F32] = OP_V_FMAC_F32,
                                                      [OP_V_FMA_F64] = OP_V_FMAC_F64,
                                                      [OP_V_MAD_F32] = OP_V_MAC_F32};

static void note_addend(Walk *walk, const MirInstr *instr)
{
    const MirOperand *addend = mir_uses(instr) + instr->use_count - instr->def_count;
    if (mir_is_temp_of(walk->function, addend, BANK_VGPR) && (addend->flags & MIR_KILL) &&
        !(addend->flags & MIR_JOINED) && !instr->modifiers.neg && !instr->modifiers.abs &&
        target_has_opcode(walk->function->target, accumulating_forms[instr->opcode]))
        add_site(walk, &walk->ranges->addends, instr, addend, instr->def_count, walk->position);
}

/* Its first source is best in its second result's register. */
static void note_lane_swap(Walk *walk, const MirInstr *instr)
{
    if (mir_is_temp_of(walk->function, mir_uses(instr), BANK_VGPR) && (mir_uses(instr)->flags & MIR_KILL))
        add_site(walk, &walk->ranges->addends, instr, mir_uses(instr), 1, walk->position);
}

/* Most tuples are read just as they were defined, and such a use asks nothing more of coalescing. */
static inline bool is_as_defined(const Ranges *ranges, const MirOperand *joined)
{
    const Bundle *bundle = &ranges->bundles.items[joined->value];
    const MirOperand *previous = joined - 1;
    if (previous->kind != MIR_TEMP)
        return false;
    if (!(previous->flags & MIR_JOINED))
        return bundle->offset == 1 && bundle->parent == previous->value;
    const Bundle *neighbour = &ranges->bundles.items[previous->value];
    return bundle->offset == neighbour->offset + 1 && bundle->parent == neighbour->parent;
}

static void note_uses(Walk *walk, const MirInstr *instr, bool has_loose_tuples)
{
    Ranges *ranges = walk->ranges;
    const MirOperand *end = mir_uses(instr) + instr->use_count;
    unsigned size;
    for (const MirOperand *use = mir_uses(instr); use != end; use += size) {
        size = mir_operand_size(use, end);
        if (!mir_takes_register_of(walk->function, use, walk->bank))
            continue;
        if (size > 1 && has_loose_tuples)
            add_site(walk, &ranges->used_tuples, instr, use, size, walk->position);
        if (use->flags & MIR_TIED)
            add_site(walk, &ranges->ties, instr, use, size, walk->position);
        if (use->flags & MIR_FIXED)
            add_site(walk, &ranges->fixed, instr, use, size, walk->position - 1);
    }
}

/* Returns the step that they alone would make. */
static inline Step visit_uses(Walk *walk, const MirInstr *instr)
{
    uint32_t position = walk->position;
    Interval *intervals = walk->ranges->intervals.items;
    uint16_t *mentions = walk->ranges->mentions;
    unsigned all_flags = 0, reads = 0, bit = 1;
    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++, bit <<= 1) {
        /* Only the bank's temporaries have been mentioned. */
        if (use->kind == MIR_TEMP && mentions[use->value]) {
            unsigned flags = MENTIONED | use->flags;
            mentions[use->value] = (uint16_t)flags;
            intervals[use->value].end = position;
            all_flags |= (flags & MIR_JOINED) && is_as_defined(walk->ranges, use) ? flags - MIR_JOINED : flags;
            reads |= bit;
        } else if (use->kind == MIR_UNDEF && use->value == walk->bank) {
            all_flags |= UNDEFINED | use->flags;
        }
    }
    if (!(all_flags & (MIR_JOINED | MIR_TIED | MIR_FIXED | UNDEFINED)))
        return (Step){.reads = (uint16_t)reads, .kind = all_flags ? STEP_READS : STEP_NONE};
    note_uses(walk, instr, all_flags & MIR_JOINED);
    return (Step){.reads = (uint16_t)reads,
                  .kind = all_flags & UNDEFINED  ? STEP_SHUFFLES
                          : all_flags & MIR_TIED ? STEP_TIES
                                                 : STEP_READS};
}

/* For those with constraints. A call's results come after its clobbers, in its second position. */
static void note_definitions(Walk *walk, const MirInstr *instr)
{
    Ranges *ranges = walk->ranges;
    const MirOperand *end = mir_uses(instr);
    uint32_t position = walk->position + (instr->opcode == MIR_CALL);
    unsigned size;
    for (const MirOperand *def = mir_defs(instr); def != end; def += size) {
        size = mir_operand_size(def, end);
        if (!mir_is_temp_of(walk->function, def, walk->bank))
            continue;
        if (size > 2 && walk->bank == BANK_SGPR)
            add_site(walk, &ranges->wide_tuples, instr, def, size, position);
        else if (size > 1)
            bundle_tuple(ranges, def, size);
        if (def->flags & MIR_FIXED)
            add_site(walk, &ranges->fixed, instr, def, size, position);
        /* A tied use holds the register until then, and so keeps the other uses out of it. */
        bool is_early = (def->flags & MIR_EARLY) &&
                        !(def == mir_defs(instr) && ranges->ties.count && vec_last(&ranges->ties).instr == instr);
        if (!is_early && position == walk->position)
            continue;
        for (unsigned i = 0; i < size; i++) {
            ranges->intervals.items[def[i].value].start = position - is_early;
            ranges->intervals.items[def[i].value].end = position + 1;
        }
    }
}

static inline StepKind visit_definitions(Walk *walk, const MirInstr *instr)
{
    const MirOperand *def = mir_defs(instr);
    if (instr->def_count == 1 && !def->flags) {
        if (!mir_is_temp_of(walk->function, def, walk->bank))
            return STEP_NONE;
        open_interval(walk, def->value, 0);
        return STEP_LONE;
    }
    unsigned all_flags = 0;
    for (const MirOperand *end = mir_uses(instr); def != end; def++) {
        if (mir_is_temp_of(walk->function, def, walk->bank)) {
            all_flags |= MENTIONED | def->flags;
            open_interval(walk, def->value, def->flags);
        }
    }
    if (all_flags & (MIR_JOINED | MIR_FIXED | MIR_EARLY))
        note_definitions(walk, instr);
    return all_flags ? STEP_WRITES : STEP_NONE;
}

/* What the opcode says about the bank's registers. */
static inline void note_opcode(Walk *walk, const MirInstr *instr, const MirBlock *block)
{
    const OpcodeInfo *info = opcode_info((Opcode)instr->opcode);
    if (walk->bank == BANK_SGPR && info->format == FORMAT_VALU) {
        note_masks(walk, instr);
    } else if (accumulating_forms[instr->opcode]) {
        note_addend(walk, instr);
    } else if (info->flags & walk->noted_flags) {
        if (info->flags & OPF_SWAPS)
            note_lane_swap(walk, instr);
        else if (walk->position >= walk->clause_end && may_be_replayed(walk, instr))
            find_clause(walk, instr, block->code.items + block->code.count);
    }
}

static NOT_INLINED void note_clobbers(Walk *walk, const MirInstr *instr, Step *step)
{
    if (instr->opcode == MIR_TAIL_CALL && step->kind == STEP_NONE)
        return;
    add_site(walk, &walk->ranges->clobbers, instr, NULL, 0, walk->position++);
    step->kind = STEP_SHUFFLES;
    if (instr->opcode == MIR_CALL) {
        step[1].kind = STEP_NONE;
        walk->position++;
    }
}

/* A quick test that spares many instructions a look at their operands. */
static inline bool is_surely_foreign(const Walk *walk, const MirInstr *instr)
{
    if (mir_is_pseudo(instr))
        return instr->opcode == MIR_BODY || (instr->opcode == MIR_BODY_END && !instr->use_count && !instr->def_count);
    return opcode_format((Opcode)instr->opcode) < walk->first_format;
}

static NOT_INLINED void visit_code(Walk *walk, const MirBlock *block)
{
    Plan *plan = walk->ranges->plan;
    vec_reserve_moving(walk->ranges->lasting, &plan->steps, 1 + (size_t)block->code.count * walk->most_steps);
    Step *steps = plan->steps.items;
    steps[walk->position++].kind = STEP_NONE;
    const MirInstr *instr = block->code.items;
    for (uint32_t index = 0, count = block->code.count; index < count; index++, instr++) {
        if (is_surely_foreign(walk, instr))
            continue;
        Step step = visit_uses(walk, instr);
        StepKind writing = visit_definitions(walk, instr);
        step.kind = (uint16_t)MAX(step.kind, writing);
        step.index = index;
        steps[walk->position] = step;
        if (mir_is_pseudo(instr)) {
            if (has_clobbers(instr))
                note_clobbers(walk, instr, &steps[walk->position]);
            else
                walk->position += step.kind != STEP_NONE;
        } else if (step.kind != STEP_NONE) {
            note_opcode(walk, instr, block);
            if (walk->position < walk->clause_end)
                hold_addresses(walk, instr);
            walk->position++;
        }
    }
    plan->steps.count = walk->position;
}

/* Where its code would run. That is in the source for a critical lane edge, even one that leaves a loop. */
static uint32_t edge_depth(const RegisterFile *file, const MirBlock *source, const MirBlock *target)
{
    bool stays = file->graph == LANES && target->edges[LANES].predecessors.count > 1;
    return MIN(stays ? source->loop_depth : MIN(source->loop_depth, target->loop_depth), MAX_LOOP_DEPTH);
}

static void note_phi_edges(const Walk *walk, BlockId id, const MirBlock *block)
{
    Ranges *ranges = walk->ranges;
    const RegisterFile *file = ranges->file;
    const MirEdges *edges = &block->edges[file->graph];
    if (edges->predecessors.count > 2 && edges->phis.count)
        vec_push(ranges->scratch, &ranges->levels[walk->loop_depth].wide_joins, edges);
    for (uint32_t side = 0; side < edges->successor_count; side++) {
        const MirBlock *target = mir_block(walk->function, edges->successors[side]);
        const MirEdges *arrivals = &target->edges[file->graph];
        if (!arrivals->phis.count)
            continue;
        PhiEdge edge = {arrivals->phis.items, arrivals->phis.count,
                        file->liveness->blocks[id].phi_operand[file->graph][side], NO_BRANCH};
        if (file_is_stepping_stone(file, block))
            edge.branch = ranges->plan->blocks[edges->predecessors.items[0] + 1].start - 1;
        else if (edges->successor_count > 1 && arrivals->predecessors.count > 1)
            edge.branch = walk->position - 1;
        Level *level = &ranges->levels[edge_depth(file, block, target)];
        vec_push_moving(ranges->scratch, &level->edges, edge);
    }
}

static void visit_block(Walk *walk, BlockId id, bool is_successor)
{
    Ranges *ranges = walk->ranges;
    const RegisterFile *file = ranges->file;
    const MirBlock *block = mir_block(walk->function, id);
    const BlockLiveness *liveness = &file->liveness->blocks[id];
    walk->slack = walk->room - MIN(liveness->pressure[walk->bank].peak + 4, walk->room);
    walk->loop_depth = (uint16_t)MIN(block->loop_depth, MAX_LOOP_DEPTH);
    ranges->deepest = MAX(ranges->deepest, walk->loop_depth);

    /* An edge only brings new values into registers by reloading them. */
    cross_boundary(walk, liveness->in[walk->bank], is_successor && !file->homes);
    vec_foreach (const MirPhi, phi, &block->edges[file->graph].phis) {
        if (file_holds_phi(file, phi))
            open_interval(walk, phi->def.value, 0);
    }
    visit_code(walk, block);
    note_phi_edges(walk, id, block);
}

static bool leads_to(const MirEdges *edges, BlockId id)
{
    return edges && edges->successor_count &&
           (edges->successors[0] == id || edges->successors[edges->successor_count - 1] == id);
}

void find_ranges(Ranges *ranges)
{
    const RegisterFile *file = ranges->file;
    const MirFunction *function = file->function;
    Plan *plan = ranges->plan;
    Walk walk = {.ranges = ranges,
                 .function = function,
                 .bank = file->bank,
                 .first_format = file->bank == BANK_SGPR ? FORMAT_SOP1 : FORMAT_VALU,
                 .noted_flags = OPF_SWAPS | (function->target->may_replay ? OPF_LOAD : 0),
                 .most_steps = file->liveness->has_calls ? 2 : 1,
                 .incoming = bitset_new(ranges->scratch, ranges->temp_count),
                 .room = MIN(regset_count(&file->available), file->goal)};
    temp_set_foreach (temp, file->liveness->blocks[0].in[walk.bank])
        job_bug(ranges->scratch->job, NO_PLACE, "temporary %u is used where its definition may not have run", temp);
    const MirEdges *previous = NULL;
    for (BlockId id = 0; id < function->blocks.count; id++) {
        const MirBlock *block = mir_block(function, id);
        file_prefetch(file, id, function->blocks.count);
        plan->blocks[id] = (PlannedBlock){walk.position, plan->dropped.count};
        if (file_has_block(file, block)) {
            visit_block(&walk, id, leads_to(previous, id));
            previous = &block->edges[file->graph];
        }
    }
    plan->blocks[function->blocks.count] = (PlannedBlock){walk.position, plan->dropped.count};
    cross_boundary(&walk, (TempSet){0}, true);
}
