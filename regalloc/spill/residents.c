/* Chooses the values that are in registers at each point: Belady's rule within a block, and Braun and Hack's at its
 * start. Evicting a value adds no code here, since whatever is ever reloaded is stored once, where it is defined. */
#include "regalloc/spill/spiller.h"

enum {
    LOCKED = 0, /* The rank of a value that the current instruction uses. */
    /* In positions: how much sooner a value may be needed and still go first, if it is cheaper to evict. */
    CONSTANT_BIAS = 256,
    STORED_BIAS = 32,
    WIDEST_TUPLE = 32,
    MAX_LOOP_SEARCH = 1024,
};

typedef struct Residents {
    Spiller *spiller;
    const RegisterFile *file;
    uint32_t available;
    uint32_t capacity; /* Those of them that the block tries to keep to. */
    uint32_t preserved;
    uint32_t loop;
    IdVec temps;
    IdVec ranks;
    LiveSet set; /* Both are empty between uses. */
    LiveSet inputs;
    IdVec missing;
    VEC(uint64_t) candidates;
    Insertions reloads;
} Residents;

static inline uint32_t rank(Residents *residents, Temp temp, uint32_t position)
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
static inline void admit(Residents *residents, Temp temp, uint32_t new_rank)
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

/* Of values that are next needed together. If they leave together too, their registers and their accesses are wide. */
static bool is_one_tuple(uint32_t count)
{
    return count > 1 && count <= WIDEST_TUPLE;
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
        uint32_t equals = 0;
        for (uint32_t i = at; residents->spiller->reserve && i < residents->ranks.count; i++)
            equals += ranks[i] == highest;
        for (uint32_t i = is_one_tuple(equals) ? residents->ranks.count : at + 1; i-- > at;)
            if (ranks[i] == highest)
                evict(residents, residents->temps.items[i]);
    }
    return true;
}

static void lock_uses(Residents *residents, const MirInstr *instr)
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
}

static void reload_missing(Residents *residents, const MirInstr *instr, uint32_t index, uint32_t position)
{
    Spiller *spiller = residents->spiller;
    if (!residents->missing.count)
        return;
    MirInstr reload = mir_instr(spiller->function, MIR_RELOAD, residents->missing.count, 0);
    reload.place = instr->place;
    reload.def_count = 0;
    vec_foreach (const Temp, temp, &residents->missing) {
        reload.operands[reload.def_count++] = mir_temp(*temp);
        note_reload(spiller, *temp, position, residents->loop);
    }
    vec_push(spiller->scratch, &residents->reloads, (Insertion){index, reload});
}

/* A callee-saved register would have to be saved itself, so the return address is better off in a slot, and a constant
 * made again. */
static bool leaves_at_calls(const Residents *residents, Temp temp)
{
    return residents->spiller->values[temp].is_return_address || residents->file->homes[temp].kind == HOME_CONSTANT;
}

static void survive_call(Residents *residents)
{
    for (uint32_t i = residents->temps.count; i--;) {
        Temp temp = residents->temps.items[i];
        if (leaves_at_calls(residents, temp))
            evict(residents, temp);
    }
    make_room(residents, 0, residents->preserved);
}

static void visit_instr(Residents *residents, const MirInstr *instr, uint32_t index, uint32_t position)
{
    const MirFunction *function = residents->spiller->function;
    Bank bank = residents->file->bank;
    lock_uses(residents, instr);

    /* A call's arguments and results lie outside the registers that it preserves. */
    bool is_call = instr->opcode == MIR_CALL;
    bool is_tight =
        has_clobbers(instr) || residents->temps.count + instr->def_count + instr->use_count > residents->capacity;
    uint32_t extra = is_tight && !is_call ? mir_extra_registers(function, instr, bank) : 0;
    if (is_tight && !make_room(residents, extra, residents->capacity) &&
        residents->temps.count + extra > residents->available)
        file_fail_too_small(residents->file, instr);
    reload_missing(residents, instr, index, position);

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

static inline void propose(Residents *residents, Temp temp, uint32_t position)
{
    uint64_t key = (uint64_t)rank(residents, temp, position) << 32 | temp;
    vec_push(residents->spiller->scratch, &residents->candidates, key);
}

/* Admits up to `room` of the candidates, the soonest needed first, and forgets the rest. */
static void admit_candidates(Residents *residents, uint32_t room)
{
    room = MIN(room, residents->capacity - residents->temps.count);
    if (residents->candidates.count > room) {
        uint64_t *keys = residents->candidates.items;
        sort_keys(keys, residents->candidates.count);
        uint32_t first = room, end = room;
        while (first && keys[first - 1] >> 32 == keys[room] >> 32)
            first--;
        while (end < residents->candidates.count && keys[end] >> 32 == keys[room] >> 32)
            end++;
        room = residents->spiller->reserve && is_one_tuple(end - first) ? first : room;
    }
    for (uint32_t i = 0; i < MIN(room, residents->candidates.count); i++)
        admit(residents, (Temp)residents->candidates.items[i], (uint32_t)(residents->candidates.items[i] >> 32));
    residents->candidates.count = 0;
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

/* What a predecessor leaves in registers that is live in the block. */
static IdVec *find_arriving(Residents *residents, BlockId id, BlockId predecessor)
{
    IdVec *arriving = &residents->missing;
    TempSet exit = residents->spiller->blocks[predecessor].exit;
    arriving->count = 0;
    vec_reserve(residents->spiller->scratch, arriving, exit.size);
    live_set_add_all(&residents->set, residents->file->liveness->blocks[id].in[residents->file->bank]);
    for (const TempWord *word = exit.words; exit.word_count--; word++) {
        for (BitWord bits = word->bits & residents->set.bits[word->index]; bits; bits &= bits - 1)
            arriving->items[arriving->count++] = word->index * 64 + trailing_zeros(bits);
    }
    live_set_clear(&residents->set);
    return arriving;
}

/* Takes what needs no reload on any edge, and the phis that some edge has in a register. */
static void enter_join(Residents *residents, BlockId id, const MirEdges *edges)
{
    Spiller *spiller = residents->spiller;
    uint32_t position = spiller->blocks[id].start;
    IdVec *common = find_arriving(residents, id, edges->predecessors.items[0]);

    bool *is_wanted = arena_zeroed(spiller->scratch, bool, edges->phis.count);
    for (uint32_t i = 0; i < edges->predecessors.count; i++) {
        live_set_add_all(&residents->set, spiller->blocks[edges->predecessors.items[i]].exit);
        if (i)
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
        if (is_wanted[k] && file_holds_phi(residents->file, &edges->phis.items[k]))
            propose(residents, edges->phis.items[k].def.value, position);
    }
    admit_candidates(residents, UINT32_MAX);
}

static uint32_t room_left(uint32_t capacity, uint32_t pressure, uint32_t idle)
{
    uint32_t needed = pressure - MIN(idle, pressure);
    return capacity - MIN(needed, capacity);
}

static void add_if_earlier(Residents *residents, const MirOperand *use, uint32_t position)
{
    const Spiller *spiller = residents->spiller;
    if (mir_is_temp_of(spiller->function, use, residents->file->bank) &&
        spiller->values[use->value].definition < position)
        live_set_add(&residents->inputs, use->value);
}

/* Finds the values from outside that the loop uses, from its code or from what is live, whichever is less to read.
 * Returns false if both are too much, which would make a nest of loops quadratic. */
static bool find_loop_inputs(Residents *residents, BlockId header, TempSet live)
{
    const Spiller *spiller = residents->spiller;
    const SpillLoop *loop = &spiller->loops.items[residents->loop];
    if (MIN(live.size, loop->end - loop->start) > MAX_LOOP_SEARCH)
        return false;
    if (live.size <= loop->end - loop->start) {
        temp_set_foreach (temp, live) {
            if (rank(residents, temp, loop->start) < LEAVES_LOOP)
                live_set_add(&residents->inputs, temp);
        }
        return true;
    }
    for (BlockId id = header; id < spiller->function->blocks.count && spiller->blocks[id].start < loop->end; id++) {
        const MirBlock *block = mir_block(spiller->function, id);
        const MirEdges *edges = &block->edges[residents->file->graph];
        vec_foreach (const MirPhi, phi, &edges->phis) {
            for (uint32_t i = 0; i < edges->predecessors.count; i++) {
                if (edges->predecessors.items[i] >= header)
                    add_if_earlier(residents, &phi->operands[i], loop->start);
            }
        }
        vec_foreach (const MirInstr, instr, &block->code) {
            for (unsigned i = 0; i < instr->use_count; i++)
                add_if_earlier(residents, &mir_uses(instr)[i], loop->start);
        }
    }
    return true;
}

/* All that a back edge carries is used at once, but some of it is needed much sooner after that than the rest. */
static void look_beyond_latch(Residents *residents, BlockId header, const MirEdges *edges)
{
    SpillValue *values = residents->spiller->values;
    const SpillLoop *loop = &residents->spiller->loops.items[residents->loop];
    uint32_t back = edges->predecessors.items[0] < header ? edges->predecessors.count - 1 : 0;
    vec_foreach (const MirPhi, phi, &edges->phis) {
        if (!file_holds_phi(residents->file, phi) || phi->operands[back].kind != MIR_TEMP)
            continue;
        uint32_t at = values[phi->def.value].resident;
        uint32_t distance = at ? residents->ranks.items[at - 1] - loop->start : LEAVES_LOOP;
        values[phi->operands[back].value].beyond_latch = MIN(distance, LEAVES_LOOP / 4U);
    }
}

/* Takes what the loop uses. What only passes through stays if the loop will never want its register. */
static void enter_loop(Residents *residents, BlockId id, const MirEdges *edges)
{
    Spiller *spiller = residents->spiller;
    uint32_t position = spiller->blocks[id].start;
    Pressure pressure = spiller->loops.items[residents->loop].pressure;
    TempSet live = residents->file->liveness->blocks[id].in[residents->file->bank];
    IdVec *arriving = find_arriving(residents, id, edges->predecessors.items[edges->predecessors.items[0] >= id]);
    uint32_t idle = find_loop_inputs(residents, id, live) ? live.size - residents->inputs.size : 0;

    bool is_crowded = spiller->loops.items[residents->loop].is_crowded = pressure.peak > residents->available + idle;
    residents->capacity = residents->available - (is_crowded ? spiller->reserve : 0);

    vec_foreach (const MirPhi, phi, &edges->phis) {
        if (file_holds_phi(residents->file, phi))
            propose(residents, phi->def.value, position);
    }
    /* A reload before the loop is wasted if the loop evicts the value again. */
    if (!is_crowded && pressure.across_calls <= residents->preserved + idle) {
        TempSet inputs = live_set_store(&residents->inputs, spiller->scratch);
        temp_set_foreach (temp, inputs)
            propose(residents, temp, position);
    } else {
        vec_foreach (const Temp, temp, arriving) {
            if (rank(residents, *temp, position) < LEAVES_LOOP)
                propose(residents, *temp, position);
        }
    }
    admit_candidates(residents, UINT32_MAX);
    live_set_clear(&residents->inputs);
    look_beyond_latch(residents, id, edges);

    /* One register stays free for the edges, as leave_block wants. */
    uint32_t room = room_left(residents->available - MAX(spiller->reserve, 1U), pressure.peak, idle);
    if (pressure.across_calls)
        room = MIN(room, room_left(residents->preserved, pressure.across_calls, idle));
    vec_foreach (const Temp, temp, arriving) {
        if (room && !is_resident(residents, *temp) && !(pressure.across_calls && leaves_at_calls(residents, *temp)))
            propose(residents, *temp, position);
    }
    admit_candidates(residents, room);
}

static void enter_block(Residents *residents, BlockId id)
{
    Spiller *spiller = residents->spiller;
    const MirEdges *edges = &mir_block(spiller->function, id)->edges[residents->file->graph];
    residents->loop = spiller->blocks[id].loop;
    bool is_crowded = residents->loop ? spiller->loops.items[residents->loop].is_crowded
                                      : residents->file->liveness->blocks[id].pressure[residents->file->bank].peak >
                                            residents->available;
    residents->capacity = residents->available - (is_crowded ? spiller->reserve : 0);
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
                           .available = regset_count(&spiller->file->available),
                           .preserved = regset_count(&spiller->file->preserved),
                           .inputs = live_set_new(spiller->scratch, spiller->temp_count),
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
