/* Chooses the values that are in registers at each point: Belady's rule within a block, and Braun and Hack's at its
 * start. Evicting a value adds no code here, since whatever is ever reloaded is stored once, where it is defined. */
#include "regalloc/spiller.h"

enum {
    LOCKED = 0, /* The rank of a value that the current instruction uses. */
    /* In positions: how much sooner a value may be needed and still go first, if it is cheaper to evict. */
    CONSTANT_BIAS = 256,
    STORED_BIAS = 32,
};

typedef struct Residents {
    Spiller *spiller;
    const RegisterFile *file;
    uint32_t capacity;
    uint32_t preserved;
    uint32_t loop;
    IdVec temps;
    IdVec ranks;
    LiveSet set; /* Empty between uses. */
    IdVec missing;
    VEC(uint64_t) candidates;
    Insertions reloads;
} Residents;

static uint32_t rank(Residents *residents, Temp temp, uint32_t position)
{
    uint32_t bias = residents->file->homes[temp].kind == HOME_CONSTANT ? CONSTANT_BIAS
                    : residents->spiller->values[temp].needed_until    ? STORED_BIAS
                                                                       : 1;
    return rank_next_use(residents->spiller, temp, position, residents->loop) + bias;
}

static bool is_resident(const Residents *residents, Temp temp)
{
    return residents->spiller->values[temp].resident;
}

/* Also changes the rank of a value that is there already. */
static void admit(Residents *residents, Temp temp, uint32_t new_rank)
{
    SpillValue *value = &residents->spiller->values[temp];
    if (value->resident) {
        residents->ranks.items[value->resident - 1] = new_rank;
        return;
    }
    vec_push(residents->spiller->scratch, &residents->temps, temp);
    vec_push(residents->spiller->scratch, &residents->ranks, new_rank);
    value->resident = (uint16_t)residents->temps.count;
}

static void evict(Residents *residents, Temp temp)
{
    SpillValue *values = residents->spiller->values;
    if (!values[temp].resident)
        return;
    uint32_t at = values[temp].resident - 1U;
    Temp last = vec_pop(&residents->temps);
    residents->temps.items[at] = last;
    residents->ranks.items[at] = vec_pop(&residents->ranks);
    values[last].resident = values[temp].resident;
    values[temp].resident = 0;
}

/* Returns false if the locked values alone are too many. */
static bool make_room(Residents *residents, uint32_t extra, uint32_t capacity)
{
    while (residents->temps.count + extra > capacity) {
        const uint32_t *ranks = residents->ranks.items;
        uint32_t highest = LOCKED, at = 0;
        for (uint32_t i = 0; i < residents->ranks.count; i++)
            highest = MAX(highest, ranks[i]);
        if (highest == LOCKED)
            return false;
        while (ranks[at] != highest)
            at++;
        evict(residents, residents->temps.items[at]);
    }
    return true;
}

static void fetch_uses(Residents *residents, const MirInstr *instr, uint32_t index, uint32_t position)
{
    Spiller *spiller = residents->spiller;
    residents->missing.count = 0;
    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        if (!mir_is_temp_of(spiller->function, use, residents->file->bank))
            continue;
        if (!is_resident(residents, use->value))
            vec_push(spiller->scratch, &residents->missing, use->value);
        admit(residents, use->value, LOCKED);
    }
    if (!residents->missing.count)
        return;
    MirInstr reload = mir_instr(spiller->function, MIR_RELOAD, residents->missing.count, 0);
    reload.place = instr->place;
    for (uint32_t i = 0; i < residents->missing.count; i++) {
        reload.operands[i] = mir_temp(residents->missing.items[i]);
        note_reload(spiller, residents->missing.items[i], position, residents->loop);
    }
    vec_push(spiller->scratch, &residents->reloads, (Insertion){index, reload});
}

/* A callee-saved register would have to be saved itself, so the return address is better off in a slot. */
static void survive_call(Residents *residents)
{
    for (uint32_t i = residents->temps.count; i--;) {
        Temp temp = residents->temps.items[i];
        if (residents->spiller->values[temp].is_return_address || residents->file->homes[temp].kind == HOME_CONSTANT)
            evict(residents, temp);
    }
    make_room(residents, 0, residents->preserved);
}

static void visit_instr(Residents *residents, const MirInstr *instr, uint32_t index, uint32_t position)
{
    const MirFunction *function = residents->spiller->function;
    Bank bank = residents->file->bank;
    fetch_uses(residents, instr, index, position);

    /* A call's arguments and results lie outside the registers that it preserves. */
    bool is_call = instr->opcode == MIR_CALL;
    bool is_tight =
        has_clobbers(instr) || residents->temps.count + instr->def_count + instr->use_count > residents->capacity;
    if (is_tight &&
        !make_room(residents, is_call ? 0 : mir_extra_registers(function, instr, bank), residents->capacity))
        file_fail_too_small(residents->file, instr);

    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        if (!mir_is_temp_of(function, use, bank))
            continue;
        if (use->flags & MIR_KILL)
            evict(residents, use->value);
        else
            admit(residents, use->value, rank(residents, use->value, position + 1));
    }
    if (is_call)
        survive_call(residents);
    for (const MirOperand *def = mir_defs(instr); def != mir_uses(instr); def++) {
        if (mir_is_temp_of(function, def, bank) && !(def->flags & MIR_KILL))
            admit(residents, def->value, rank(residents, def->value, position + 1));
    }
}

static void propose(Residents *residents, Temp temp, uint32_t position)
{
    uint64_t key = (uint64_t)rank(residents, temp, position) << 32 | temp;
    vec_push(residents->spiller->scratch, &residents->candidates, key);
}

/* Admits up to `room` of the candidates, the soonest needed first, and forgets the rest. */
static void admit_candidates(Residents *residents, uint32_t room)
{
    room = MIN(room, residents->capacity - residents->temps.count);
    if (residents->candidates.count > room)
        sort_keys(residents->candidates.items, residents->candidates.count);
    for (uint32_t i = 0; i < MIN(room, residents->candidates.count); i++)
        admit(residents, (Temp)residents->candidates.items[i], (uint32_t)(residents->candidates.items[i] >> 32));
    residents->candidates.count = 0;
}

static bool is_live_phi(const Residents *residents, const MirPhi *phi)
{
    return mir_bank(residents->file->function, phi->def.value) == residents->file->bank && !(phi->def.flags & MIR_KILL);
}

static void keep_members(IdVec *temps, const LiveSet *set)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < temps->count; i++) {
        if (live_set_has(set, temps->items[i]))
            temps->items[kept++] = temps->items[i];
    }
    temps->count = kept;
}

/* Takes what needs no reload on any edge, and the phis that some edge has in a register. */
static void enter_join(Residents *residents, BlockId id, const MirEdges *edges)
{
    Spiller *spiller = residents->spiller;
    uint32_t position = spiller->blocks[id].start;
    IdVec *common = &residents->missing;
    common->count = 0;
    temp_set_foreach (temp, spiller->blocks[edges->predecessors.items[0]].exit)
        vec_push(spiller->scratch, common, temp);
    live_set_add_all(&residents->set, residents->file->liveness->blocks[id].in[residents->file->bank]);
    keep_members(common, &residents->set);
    live_set_clear(&residents->set);

    bool *is_wanted = arena_zeroed(spiller->scratch, bool, edges->phis.count);
    for (uint32_t i = 0; i < edges->predecessors.count; i++) {
        live_set_add_all(&residents->set, spiller->blocks[edges->predecessors.items[i]].exit);
        keep_members(common, &residents->set);
        for (uint32_t k = 0; k < edges->phis.count; k++) {
            MirOperand operand = edges->phis.items[k].operands[i];
            is_wanted[k] |= operand.kind != MIR_TEMP || live_set_has(&residents->set, operand.value);
        }
        live_set_clear(&residents->set);
    }
    vec_foreach (const Temp, temp, common)
        propose(residents, *temp, position);
    for (uint32_t k = 0; k < edges->phis.count; k++) {
        if (is_wanted[k] && is_live_phi(residents, &edges->phis.items[k]))
            propose(residents, edges->phis.items[k].def.value, position);
    }
    admit_candidates(residents, UINT32_MAX);
}

static uint32_t room_left(uint32_t capacity, uint32_t pressure, uint32_t idle)
{
    uint32_t needed = pressure - MIN(idle, pressure);
    return capacity - MIN(needed, capacity);
}

/* Takes what the loop uses. What only passes through stays if the loop will never want its register. */
static void enter_loop(Residents *residents, BlockId id, const MirEdges *edges)
{
    Spiller *spiller = residents->spiller;
    uint32_t position = spiller->blocks[id].start;
    Pressure pressure = spiller->loops.items[residents->loop].pressure;
    TempSet live = residents->file->liveness->blocks[id].in[residents->file->bank];
    vec_foreach (const BlockId, predecessor, &edges->predecessors) {
        if (*predecessor < id)
            live_set_add_all(&residents->set, spiller->blocks[*predecessor].exit);
    }

    uint32_t idle = 0;
    temp_set_foreach (temp, live)
        idle += rank(residents, temp, position) >= LEAVES_LOOP;
    bool all_fits = pressure.peak <= residents->capacity + idle && pressure.across_calls <= residents->preserved + idle;
    vec_foreach (const MirPhi, phi, &edges->phis) {
        if (is_live_phi(residents, phi))
            propose(residents, phi->def.value, position);
    }
    temp_set_foreach (temp, live) {
        if ((all_fits || live_set_has(&residents->set, temp)) && rank(residents, temp, position) < LEAVES_LOOP)
            propose(residents, temp, position);
    }
    admit_candidates(residents, UINT32_MAX);

    /* One register stays free for the edges, as leave_block wants. */
    uint32_t room = room_left(residents->capacity - 1, pressure.peak, idle);
    if (pressure.across_calls)
        room = MIN(room, room_left(residents->preserved, pressure.across_calls, idle));
    temp_set_foreach (temp, live) {
        bool leaves_at_calls = spiller->values[temp].is_return_address || residents->file->homes[temp].kind;
        if (live_set_has(&residents->set, temp) && !(pressure.across_calls && leaves_at_calls) &&
            rank(residents, temp, position) >= LEAVES_LOOP)
            propose(residents, temp, position);
    }
    admit_candidates(residents, room);
    live_set_clear(&residents->set);
}

static void enter_block(Residents *residents, BlockId id)
{
    Spiller *spiller = residents->spiller;
    const MirEdges *edges = &mir_block(spiller->function, id)->edges[residents->file->graph];
    residents->loop = spiller->blocks[id].loop;
    if (edges->predecessors.count && spiller->function->optimise) {
        if (spiller->loops.items[residents->loop].start == spiller->blocks[id].start)
            enter_loop(residents, id, edges);
        else
            enter_join(residents, id, edges);
    }
    vec_foreach (const Temp, temp, &residents->temps) {
        if (spiller->values[*temp].definition != spiller->blocks[id].start)
            live_set_add(&residents->set, *temp);
    }
    residents->file->liveness->blocks[id].in[residents->file->bank] = live_set_store(&residents->set, spiller->scratch);
    live_set_clear(&residents->set);
}

static void leave_block(Residents *residents, BlockId id)
{
    Spiller *spiller = residents->spiller;
    const MirEdges *edges = &mir_block(spiller->function, id)->edges[residents->file->graph];
    /* A phi that lives in a slot may need a register to pass its operand through. */
    for (uint32_t side = 0; side < edges->successor_count; side++) {
        if (mir_block(spiller->function, edges->successors[side])->edges[residents->file->graph].phis.count)
            make_room(residents, 1, residents->capacity);
    }
    vec_foreach (const Temp, temp, &residents->temps) {
        live_set_add(&residents->set, *temp);
        spiller->values[*temp].resident = 0;
    }
    residents->temps.count = residents->ranks.count = 0;
    spiller->blocks[id].exit = live_set_store(&residents->set, spiller->scratch);
    live_set_clear(&residents->set);
}

void choose_residents(Spiller *spiller)
{
    Residents residents = {.spiller = spiller,
                           .file = spiller->file,
                           .capacity = regset_count(&spiller->file->available),
                           .preserved = regset_count(&spiller->file->preserved),
                           .set = live_set_new(spiller->scratch, spiller->temp_count)};
    for (BlockId id = 0; id < spiller->function->blocks.count; id++) {
        MirBlock *block = mir_block(spiller->function, id);
        if (!file_has_block(spiller->file, block))
            continue;
        enter_block(&residents, id);
        for (uint32_t i = 0; i < block->code.count; i++) {
            if (file_is_touched_by(spiller->file, &block->code.items[i]))
                visit_instr(&residents, &block->code.items[i], i, spiller->blocks[id].start + 1 + i);
        }
        leave_block(&residents, id);
        apply_insertions(spiller->function, block, &residents.reloads);
    }
}
