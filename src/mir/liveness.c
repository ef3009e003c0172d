/* Liveness in one backward sweep, with no iteration to a fixed point. In SSA form, what is live into a loop's header is
 * live all through the loop, so a first sweep over each outermost loop is enough to settle its headers. */
#include "mir/liveness.h"

void liveness_add_out(const Liveness *liveness, const MirFunction *function, BlockId block, Bank bank, LiveSet *set)
{
    Graph graph = bank_graph(bank);
    const MirEdges *edges = &mir_block(function, block)->edges[graph];
    for (uint32_t i = 0; i < edges->successor_count; i++) {
        BlockId successor = edges->successors[i];
        live_set_add_all(set, liveness->blocks[successor].in[bank]);
        uint32_t index = liveness->blocks[block].phi_operand[graph][i];
        vec_foreach (const MirPhi, phi, &mir_block(function, successor)->edges[graph].phis) {
            if (mir_is_temp_of(function, &phi->operands[index], bank))
                live_set_add(set, phi->operands[index].value);
        }
    }
}

uint32_t liveness_count_at_start(const Liveness *liveness, const MirFunction *function, BlockId block, Bank bank)
{
    uint32_t count = liveness->blocks[block].in[bank].size;
    vec_foreach (const MirPhi, phi, &mir_block(function, block)->edges[bank_graph(bank)].phis)
        count += mir_bank(function, phi->def.value) == bank && !(phi->def.flags & MIR_KILL);
    return count;
}

/* The temporaries that an instruction may read more than once, with a bit for each modulo 64. */
typedef struct Repeats {
    BitWord once, twice;
} Repeats;

static inline void note_temp(Repeats *repeats, Temp temp)
{
    BitWord bit = (BitWord)1 << temp % 64;
    repeats->twice |= repeats->once & bit;
    repeats->once |= bit;
}

static bool may_repeat(Repeats repeats, const MirOperand *use)
{
    return (repeats.twice >> use->value % 64 & 1) && use->kind == MIR_TEMP;
}

/* The first of the uses from `first` on that is the temporary. */
static const MirOperand *first_mention(const MirOperand *first, Temp temp)
{
    while (first->value != temp || first->kind != MIR_TEMP)
        first++;
    return first;
}

uint32_t mir_live_after(const MirFunction *function, const MirInstr *instr, Bank bank, uint32_t before)
{
    const MirOperand *uses = mir_uses(instr);
    uint32_t live = before;
    for (const MirOperand *def = mir_defs(instr); def != uses; def++)
        live += mir_is_temp_of(function, def, bank) && !(def->flags & MIR_KILL);
    for (const MirOperand *use = uses; use != uses + instr->use_count; use++)
        live -=
            (use->flags & MIR_KILL) && mir_is_temp_of(function, use, bank) && first_mention(uses, use->value) == use;
    return live;
}

/* Whether the instruction says where this dword of a use must be, alone or beside others. */
static bool is_constrained(const MirOperand *use, const MirOperand *end)
{
    return (use->flags & (MIR_JOINED | MIR_FIXED | MIR_TIED)) || (use + 1 != end && (use[1].flags & MIR_JOINED));
}

/* The uses that need a copy, since an earlier one wants the same temporary elsewhere. */
static NOT_INLINED unsigned count_copies(const MirFunction *function, const MirInstr *instr, Bank bank, Repeats repeats)
{
    const MirOperand *uses = mir_uses(instr), *end = uses + instr->use_count;
    unsigned copies = 0;
    for (const MirOperand *use = uses; use != end; use++) {
        if (!may_repeat(repeats, use) || mir_bank(function, use->value) != bank || !is_constrained(use, end))
            continue;
        const MirOperand *earlier = first_mention(uses, use->value);
        while (!is_constrained(earlier, end))
            earlier = first_mention(earlier + 1, use->value);
        copies += earlier != use;
    }
    return copies;
}

unsigned mir_extra_registers(const MirFunction *function, const MirInstr *instr, Bank bank)
{
    const MirOperand *uses = mir_uses(instr);
    unsigned extra = 0, widest_dying = 0, size = 0, dying = 0;
    bool is_tied = false;
    Repeats repeats = {0};
    for (const MirOperand *use = uses + instr->use_count; use != uses;) {
        use--;
        size++;
        if (use->kind == MIR_TEMP) {
            dying += (use->flags & MIR_KILL) != 0;
            note_temp(&repeats, use->value);
        }
        if (use->flags & MIR_JOINED)
            continue;
        if (mir_takes_register_of(function, use, bank)) {
            if (use->flags & MIR_TIED) {
                is_tied = true;
                extra += size - dying;
            }
            unsigned whole = dying == size && !(use->flags & (MIR_TIED | MIR_FIXED)) ? size : 0;
            widest_dying = MAX(widest_dying, whole);
        }
        size = dying = 0;
    }
    if (repeats.twice)
        extra += count_copies(function, instr, bank, repeats);

    if (instr->opcode == MIR_INLINE_ASM) {
        const MirAssembly *assembly = &function->assemblies.items[instr->detail];
        for (uint32_t i = 0; i < assembly->clobber_count; i++)
            extra += reg_bank(assembly->clobbers[i]) == bank;
        widest_dying = 0;
    }
    /* One definition can count on the registers of a use that dies whole. Scattered ones may not be enough. */
    for (const MirOperand *def = mir_defs(instr); def != uses;) {
        size = mir_operand_size(def, uses);
        if (mir_is_temp_of(function, def, bank) && !(is_tied && def == mir_defs(instr))) {
            bool reuses = size <= widest_dying && !is_tied && !(def->flags & (MIR_EARLY | MIR_FIXED));
            extra += reuses ? 0 : size;
            widest_dying = 0;
        }
        def += size;
    }
    return extra;
}

enum {
    ALL_BANKS = (1 << BANK_COUNT) - 1
};

typedef struct Sweep {
    MirFunction *function;
    Arena *arena;
    Liveness *liveness;
    LiveSet live[BANK_COUNT];
    Bank end; /* Past the last bank that has temporaries. */
} Sweep;

static NOT_INLINED void sweep_roughly(Sweep *sweep, const MirBlock *block)
{
    const uint8_t *banks = sweep->function->banks.items;
    for (uint32_t i = block->code.count; i--;) {
        const MirInstr *instr = &block->code.items[i];
        const MirOperand *operand = instr->operands, *end = operand + instr->def_count;
        for (; operand != end; operand++) {
            if (operand->kind == MIR_TEMP)
                live_set_remove(&sweep->live[banks[operand->value]], operand->value);
        }
        for (end += instr->use_count; operand != end; operand++) {
            if (operand->kind == MIR_TEMP)
                live_set_add(&sweep->live[banks[operand->value]], operand->value);
        }
    }
}

/* Every occurrence of a last use has MIR_KILL, but the sweep finds only the first of them dead. */
static NOT_INLINED void kill_repeats(const MirInstr *instr, Repeats repeats)
{
    MirOperand *first = mir_uses(instr);
    for (MirOperand *use = first + 1, *end = first + instr->use_count; use != end; use++) {
        if (may_repeat(repeats, use))
            use->flags |= first_mention(first, use->value)->flags & MIR_KILL;
    }
}

/* For an instruction that may need up to `most` registers beyond the live values before it, in each of `banks`. */
static inline void count_extra_registers(const Sweep *sweep, const MirInstr *instr, unsigned banks, uint32_t most,
                                         Pressure *pressure)
{
    for (; banks; banks &= banks - 1) {
        Bank bank = (Bank)trailing_zeros(banks);
        uint32_t live = sweep->live[bank].size;
        if (live + most <= pressure[bank].peak)
            continue;
        live += mir_extra_registers(sweep->function, instr, bank);
        pressure[bank].peak = MAX(pressure[bank].peak, live);
    }
}

static void note_call(Sweep *sweep, Pressure *pressure)
{
    sweep->liveness->has_calls = true;
    for (Bank bank = 0; bank < BANK_COUNT; bank++)
        pressure[bank].across_calls = MAX(pressure[bank].across_calls, sweep->live[bank].size);
}

/* Going backwards the pressure falls only at definitions, so a peak lies at one of those, or at the block's start. */
static inline void step_exactly(Sweep *sweep, const uint8_t *banks, const MirInstr *instr, Pressure *pressure)
{
    unsigned constraints = 0, defined_banks = 0;
    MirOperand *operand = instr->operands, *end = operand + instr->def_count;
    for (; operand != end; operand++) {
        if (operand->kind != MIR_TEMP)
            continue;
        unsigned bank = banks[operand->value], flags = operand->flags & ~(unsigned)MIR_KILL;
        LiveSet *live = &sweep->live[bank];
        bool is_dead = !live_set_remove(live, operand->value);
        pressure[bank].peak = MAX(pressure[bank].peak, live->size + 1);
        operand->flags = (uint8_t)(flags + is_dead * MIR_KILL);
        constraints |= flags;
        defined_banks |= 1U << bank;
    }
    if (instr->opcode == MIR_CALL)
        note_call(sweep, pressure);

    Repeats repeats = {0};
    for (end += instr->use_count; operand != end; operand++) {
        Temp temp = operand->value;
        unsigned flags = operand->flags & ~(unsigned)MIR_KILL;
        constraints |= flags;
        if (operand->kind != MIR_TEMP)
            continue;
        operand->flags = (uint8_t)(flags + live_set_add(&sweep->live[banks[temp]], temp) * MIR_KILL);
        note_temp(&repeats, temp);
    }
    if (repeats.twice)
        kill_repeats(instr, repeats);

    if (instr->opcode == MIR_INLINE_ASM) {
        count_extra_registers(sweep, instr, ALL_BANKS, INT32_MAX, pressure);
    } else if (constraints || instr->def_count > 1) {
        sweep->liveness->has_products |= mir_is_product(instr);
        count_extra_registers(sweep, instr, repeats.twice ? ALL_BANKS : defined_banks,
                              instr->def_count + (repeats.twice ? instr->use_count : 0U), pressure);
    }
}

static NOT_INLINED void sweep_exactly(Sweep *sweep, const MirBlock *block, Pressure *pressure)
{
    const uint8_t *banks = sweep->function->banks.items;
    for (const MirInstr *first = block->code.items, *instr = first ? first + block->code.count : first; instr != first;)
        step_exactly(sweep, banks, --instr, pressure);
    for (Bank bank = 0; bank < BANK_COUNT; bank++)
        pressure[bank].peak = MAX(pressure[bank].peak, sweep->live[bank].size);
}

/* Empties the sweep's set. A block may be swept twice, and often passes on what its successor needs, so an equal
 * set is shared. */
static void store_live_in(Sweep *sweep, BlockId id, Bank bank)
{
    LiveSet *live = &sweep->live[bank];
    BlockLiveness *blocks = sweep->liveness->blocks;
    const MirEdges *edges = &mir_block(sweep->function, id)->edges[bank_graph(bank)];
    if (!live_set_equals(live, blocks[id].in[bank])) {
        TempSet next = edges->successor_count ? blocks[edges->successors[0]].in[bank] : (TempSet){0};
        blocks[id].in[bank] = live_set_equals(live, next) ? next : live_set_store(live, sweep->arena);
    }
    live_set_clear(live);
}

static void sweep_block(Sweep *sweep, BlockId id, bool is_exact)
{
    MirBlock *block = mir_block(sweep->function, id);
    BlockLiveness *result = &sweep->liveness->blocks[id];
    Bank end = block->has_lanes ? sweep->end : BANK_VGPR;
    for (Bank bank = 0; bank < end; bank++)
        liveness_add_out(sweep->liveness, sweep->function, id, bank, &sweep->live[bank]);
    if (is_exact)
        sweep_exactly(sweep, block, result->pressure);
    else
        sweep_roughly(sweep, block);
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        vec_foreach (MirPhi, phi, &block->edges[graph].phis)
            mir_set_flag(&phi->def, MIR_KILL,
                         !live_set_remove(&sweep->live[mir_bank(sweep->function, phi->def.value)], phi->def.value));
    }
    for (Bank bank = 0; bank < end; bank++)
        store_live_in(sweep, id, bank);
}

/* One past the block whose edge leads back to `id`, or 0. */
static BlockId loop_end(const MirFunction *function, BlockId id, Graph graph)
{
    const IdVec *predecessors = &mir_block(function, id)->edges[graph].predecessors;
    BlockId end = 0;
    for (uint32_t i = 0; predecessors->count > 1 && i < predecessors->count; i++) {
        if (predecessors->items[i] >= id)
            end = MAX(end, predecessors->items[i] + 1);
    }
    return end;
}

static void inherit_from_outer_headers(Sweep *sweep, BlockId first, BlockId last, Bank bank)
{
    BlockLiveness *blocks = sweep->liveness->blocks;
    LiveSet *live = &sweep->live[bank];
    IdVec headers = {0}, ends = {0};
    for (BlockId id = first; id <= last; id++) {
        BlockId end = loop_end(sweep->function, id, bank_graph(bank));
        if (!end)
            continue;
        while (ends.count && vec_last(&ends) <= id)
            headers.count = --ends.count;
        if (headers.count) {
            live_set_add_all(live, blocks[id].in[bank]);
            live_set_add_all(live, blocks[vec_last(&headers)].in[bank]);
            store_live_in(sweep, id, bank);
        }
        vec_push(sweep->arena, &headers, id);
        vec_push(sweep->arena, &ends, end);
    }
}

/* The earliest block that `id` leads back to, or one past `id`. */
static BlockId earliest_successor(const MirFunction *function, BlockId id)
{
    BlockId earliest = id + 1;
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        const MirEdges *edges = &mir_block(function, id)->edges[graph];
        for (uint32_t i = 0; i < edges->successor_count; i++)
            earliest = MIN(earliest, edges->successors[i]);
    }
    return earliest;
}

/* The first predecessor's number is there already, being 0. */
static void number_edges(const MirFunction *function, Liveness *liveness, BlockId id, Graph graph)
{
    const IdVec *predecessors = &mir_block(function, id)->edges[graph].predecessors;
    for (uint32_t i = 1; i < predecessors->count; i++) {
        const MirEdges *edges = &mir_block(function, predecessors->items[i])->edges[graph];
        for (uint32_t side = 0; side < edges->successor_count; side++) {
            if (edges->successors[side] == id)
                liveness->blocks[predecessors->items[i]].phi_operand[graph][side] = i;
        }
    }
}

static Sweep start_sweep(MirFunction *function, Liveness *liveness, Arena *arena)
{
    Sweep sweep = {.function = function, .arena = arena, .liveness = liveness};
    sweep.end = memchr(function->banks.items, BANK_AGPR, function->banks.count) ? BANK_COUNT : BANK_AGPR;
    for (Bank bank = 0; bank < sweep.end; bank++)
        sweep.live[bank] = live_set_new(arena, function->banks.count);
    return sweep;
}

void liveness_total_pressure(Liveness *liveness, const MirFunction *function)
{
    Pressure totals[BANK_COUNT] = {0};
    for (BlockId id = 0; id < function->blocks.count; id++) {
        for (Bank bank = 0; bank < BANK_COUNT; bank++) {
            Pressure own = liveness->blocks[id].pressure[bank], total = totals[bank];
            totals[bank] = (Pressure){MAX(total.peak, own.peak), MAX(total.across_calls, own.across_calls)};
        }
    }
    memcpy(liveness->pressure, totals, sizeof totals);
}

Liveness mir_liveness(MirFunction *function, Arena *arena)
{
    Liveness liveness = {.blocks = arena_zeroed(arena, BlockLiveness, function->blocks.count)};
    Sweep sweep = start_sweep(function, &liveness, arena);
    for (BlockId id = 0; id < function->blocks.count; id++) {
        number_edges(function, &liveness, id, WAVE);
        number_edges(function, &liveness, id, LANES);
    }

    BlockId settled = function->blocks.count; /* The headers from here on have their final sets. */
    for (BlockId id = function->blocks.count; id--;) {
        BlockId header = earliest_successor(function, id);
        if (header <= id && header < settled) {
            settled = header;
            for (BlockId inner = id + 1; inner-- > header;)
                sweep_block(&sweep, inner, false);
            for (Bank bank = 0; bank < sweep.end; bank++)
                inherit_from_outer_headers(&sweep, header, id, bank);
        }
        sweep_block(&sweep, id, true);
    }
    liveness_total_pressure(&liveness, function);
    return liveness;
}
