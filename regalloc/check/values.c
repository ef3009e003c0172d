/* The part of the allocation checker that runs the code on symbols.
 *
 * Each register and slot holds a symbol: a temporary, a constant, or nothing known. Moves carry symbols and ignore the
 * names on their operands; the baseline's instructions demand and define them. Where paths join, only what they agree
 * on survives, and that also drops a value left over from an earlier trip round a loop. SGPRs run along the wave's
 * graph. The rest run along the lanes' graph, which is the view of any one lane. */
#include "regalloc/check/check.h"

#include "mir/build.h"
#include "regalloc/check/site.h"

typedef uint64_t Symbol;
#define UNKNOWN ((Symbol)NO_TEMP)

static Symbol constant_symbol(uint32_t bits)
{
    return (Symbol)1 << 32 | bits;
}

typedef struct Checker {
    Site site;
    const Baseline *baseline;
    const Allocation *allocation;
    Arena *scratch;
    Graph graph;
    Symbol *symbols; /* Of each temporary. */
    uint32_t slot_counts[BANK_COUNT];
    uint32_t first_slots[BANK_COUNT]; /* Places are the graph's registers, then its banks' slots. */
    uint32_t place_count;
    Symbol **entries; /* By block; NULL until it is reached. */
    bool *is_pending;
} Checker;

static bool is_tracked(const Checker *checker, unsigned reg)
{
    return reg_is_scalar((Reg)reg) == (checker->graph == WAVE);
}

static bool is_tracked_temp(const Checker *checker, const MirOperand *operand)
{
    return operand->kind == MIR_TEMP && is_tracked(checker, operand->reg);
}

static uint32_t register_place(unsigned reg)
{
    return reg_is_scalar((Reg)reg) ? reg : reg - REG_VGPR0;
}

static uint32_t slot_place(const Checker *checker, Temp temp, uint32_t slot)
{
    Bank bank = mir_bank(checker->site.function, temp);
    if (slot >= checker->slot_counts[bank])
        site_fail(&checker->site, "a slot is outside the frame");
    return checker->first_slots[bank] + slot;
}

static Symbol symbol_of(const Symbol *symbols, MirOperand operand)
{
    return operand.kind == MIR_TEMP ? symbols[operand.value] : constant_symbol(operand.value);
}

/* With one predecessor, a phi is another name for its operand, and the edge's code comes after it. */
static bool is_other_name(const MirEdges *edges, const MirPhi *phi)
{
    return edges->predecessors.count == 1 && phi->operands->kind != MIR_UNDEF;
}

static void name_operands(const MirBlock *block, Symbol *symbols)
{
    for (const MirEdges *edges = block->edges; edges < block->edges + GRAPH_COUNT; edges++)
        vec_foreach (const MirPhi, phi, &edges->phis)
            if (is_other_name(edges, phi))
                symbols[phi->def.value] = symbol_of(symbols, *phi->operands);
}

/* A temporary that is only ever a constant may be made again instead of kept. */
static Symbol *find_symbols(const Baseline *baseline, Arena *arena)
{
    Symbol *symbols = arena_array(arena, Symbol, baseline->temp_count);
    for (Temp temp = 0; temp < baseline->temp_count; temp++)
        symbols[temp] = temp;
    for (BlockId id = 0; id < baseline->block_count; id++) {
        name_operands(&baseline->blocks[id], symbols);
        vec_foreach (const MirInstr, instr, &baseline->blocks[id].code) {
            bool is_move =
                instr->opcode == OP_S_MOV_B32 || instr->opcode == OP_S_MOV_B64 || instr->opcode == OP_V_MOV_B32;
            if (!is_move || mir_uses(instr)->kind != MIR_IMMEDIATE || instr->modifiers.variant != VARIANT_PLAIN)
                continue;
            uint64_t bits = operand_bits(mir_constant_operand(*mir_uses(instr)));
            for (unsigned i = 0; i < instr->def_count; i++)
                if (instr->operands[i].kind == MIR_TEMP)
                    symbols[instr->operands[i].value] = constant_symbol((uint32_t)(bits >> 32 * i));
        }
    }
    return symbols;
}

static void check_uses(const Checker *checker, const Symbol *state, const MirInstr *instr)
{
    for (const MirOperand *use = mir_uses(instr); use < mir_uses(instr) + instr->use_count; use++)
        if (is_tracked_temp(checker, use) && state[register_place(use->reg)] != checker->symbols[use->value])
            site_fail(&checker->site, "an operand's register does not hold its value");
}

static void forget(const Checker *checker, Symbol *state, unsigned reg)
{
    if (is_tracked(checker, reg))
        state[register_place(reg)] = UNKNOWN;
}

static void run_original(const Checker *checker, Symbol *state, const MirInstr *instr)
{
    const MirFunction *function = checker->site.function;
    if (instr->opcode == MIR_INLINE_ASM) {
        const MirAssembly *assembly = &function->assemblies.items[instr->detail];
        for (uint32_t i = 0; i < assembly->clobber_count; i++)
            forget(checker, state, assembly->clobbers[i]);
    }
    /* A shader copies its scratch resource there for the callee. */
    for (unsigned i = 0; instr->opcode == MIR_CALL && !function->target->uses_flat_scratch && i < 4; i++)
        forget(checker, state, ABI_SCRATCH_RESOURCE + i);
    check_uses(checker, state, instr);
    if (instr->opcode == MIR_CALL)
        for (unsigned reg = 0; reg < REG_COUNT; reg++)
            if (!mir_survives_calls(function, (Reg)reg) || reg / 2 == ABI_RETURN_ADDRESS / 2)
                forget(checker, state, reg);
    for (const MirOperand *def = mir_defs(instr); def < mir_uses(instr); def++) {
        /* Lowering takes a definition that is marked dead at its word. */
        if (is_tracked_temp(checker, def))
            state[register_place(def->reg)] = def->flags & MIR_KILL ? UNKNOWN : checker->symbols[def->value];
        else if (def->kind == MIR_REGISTER)
            forget(checker, state, def->reg);
    }
}

static void run_parallel_copy(const Checker *checker, Symbol *state, const MirInstr *copy)
{
    Symbol sources[REG_COUNT];
    for (unsigned i = 0; i < copy->def_count; i++) {
        const MirOperand *use = &mir_uses(copy)[i];
        sources[i] = use->kind == MIR_IMMEDIATE      ? constant_symbol(use->value)
                     : is_tracked_temp(checker, use) ? state[register_place(use->reg)]
                                                     : UNKNOWN;
    }
    for (unsigned i = 0; i < copy->def_count; i++)
        if (is_tracked_temp(checker, &copy->operands[i]))
            state[register_place(copy->operands[i].reg)] = sources[i];
}

static void run_slot_access(const Checker *checker, Symbol *state, const MirInstr *access)
{
    for (unsigned i = 0; i < (unsigned)access->def_count + access->use_count; i++) {
        const MirOperand *operand = &access->operands[i];
        if (!is_tracked_temp(checker, operand))
            continue;
        Symbol *slot = &state[slot_place(checker, operand->value, access->detail + i)];
        Symbol *reg = &state[register_place(operand->reg)];
        if (access->opcode == MIR_SPILL)
            *slot = *reg;
        else
            *reg = *slot;
    }
}

/* Switching exec reads the mask that the end of the body will read, and writes its spare one. */
static void run_exec_switch(const Checker *checker, Symbol *state, const MirInstr *marker)
{
    const MirInstr *end = edge_masks(&checker->site, marker);
    for (const MirOperand *spare = mir_defs(end); spare < mir_uses(end); spare++)
        forget(checker, state, spare->reg);
    check_uses(checker, state, end);
}

static void run(const Checker *checker, Symbol *state, const MirInstr *instr)
{
    if (instr->opcode == MIR_PARALLEL_COPY)
        run_parallel_copy(checker, state, instr);
    else if (instr->opcode == MIR_SPILL || instr->opcode == MIR_RELOAD)
        run_slot_access(checker, state, instr);
    else if (instr->opcode == MIR_EDGE)
        run_exec_switch(checker, state, instr);
    else
        run_original(checker, state, instr);
}

/* UINT32_MAX if it has none. */
static uint32_t phi_place(const Checker *checker, const MirPhi *phi)
{
    if (phi->def.reg != NO_REG)
        return register_place(phi->def.reg);
    uint32_t slot = allocation_slot(checker->allocation, phi->def.value);
    return slot == NO_SLOT ? UINT32_MAX : slot_place(checker, phi->def.value, slot);
}

static void take_phis(const Checker *checker, Symbol *state, BlockId to)
{
    const MirFunction *function = checker->site.function;
    const MirEdges *edges = &mir_block(function, to)->edges[checker->graph];
    if (!edges->phis.count)
        return;
    BlockId from = checker->site.block;
    if (from >= checker->baseline->block_count)
        from = mir_block(function, from)->edges[WAVE].predecessors.items[0];
    const MirEdges *before = &checker->baseline->blocks[to].edges[checker->graph];
    uint32_t index = 0;
    while (before->predecessors.items[index] != from)
        index++;

    for (uint32_t i = 0; i < edges->phis.count; i++) {
        uint32_t place = phi_place(checker, &edges->phis.items[i]);
        MirOperand operand = before->phis.items[i].operands[index];
        if (place == UINT32_MAX || operand.kind == MIR_UNDEF || is_other_name(before, &before->phis.items[i]))
            continue;
        if (state[place] != symbol_of(checker->symbols, operand))
            site_fail(&checker->site, "a phi's operand is not in the phi's place");
    }
    for (uint32_t i = 0; i < edges->phis.count; i++) {
        const MirPhi *phi = &edges->phis.items[i];
        if (phi_place(checker, phi) != UINT32_MAX && !is_other_name(before, &before->phis.items[i]))
            state[phi_place(checker, phi)] = phi->def.value;
    }
}

static void follow_edge(Checker *checker, Symbol *state, BlockId to)
{
    take_phis(checker, state, to);
    Symbol *entry = checker->entries[to];
    if (!entry) {
        checker->entries[to] = arena_copy(checker->scratch, state, checker->place_count * sizeof(Symbol));
        checker->is_pending[to] = true;
        return;
    }
    for (uint32_t place = 0; place < checker->place_count; place++) {
        if (entry[place] != UNKNOWN && entry[place] != state[place]) {
            entry[place] = UNKNOWN;
            checker->is_pending[to] = true;
        }
    }
}

/* `states` has one for the lanes of each edge. They are the same until exec first tells them apart. */
static void run_block(Checker *checker, BlockId id, Symbol *states[2])
{
    const MirBlock *block = mir_block(checker->site.function, id);
    size_t state_size = checker->place_count * sizeof(Symbol);
    checker->site.block = id;
    memcpy(states[0], checker->entries[id], state_size);
    bool have_parted = false;
    uint32_t running = BOTH_EDGES;
    vec_foreach (const MirInstr, instr, &block->code) {
        checker->site.instr = instr;
        if (instr->opcode == MIR_EDGE && checker->graph == LANES) {
            if (!have_parted)
                memcpy(states[1], states[0], state_size);
            have_parted = true;
            running = instr->detail;
            continue;
        }
        for (uint32_t side = 0; side <= have_parted; side++)
            if (running == BOTH_EDGES || running == side)
                run(checker, states[side], instr);
    }

    const MirEdges *edges = &block->edges[checker->graph];
    checker->site.instr = NULL;
    if (!have_parted && edges->successor_count == 2)
        memcpy(states[1], states[0], state_size);
    for (uint32_t side = 0; side < edges->successor_count; side++)
        follow_edge(checker, states[side], edges->successors[side]);
}

/* States only lose knowledge, so whatever is amiss on the way to the fixed point is amiss there too. */
static void run_graph(Checker *checker)
{
    const MirFunction *function = checker->site.function;
    checker->place_count = checker->graph == WAVE ? REG_VGPR0 : REG_COUNT - REG_VGPR0;
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        checker->first_slots[bank] = checker->place_count;
        checker->slot_counts[bank] =
            bank_graph(bank) == checker->graph ? allocation_slot_count(checker->allocation, bank) : 0;
        checker->place_count += checker->slot_counts[bank];
    }
    checker->entries = arena_zeroed(checker->scratch, Symbol *, function->blocks.count);
    checker->is_pending = arena_zeroed(checker->scratch, bool, function->blocks.count);
    checker->entries[0] = arena_zeroed(checker->scratch, Symbol, checker->place_count);
    checker->is_pending[0] = true;
    Symbol *states[] = {arena_array(checker->scratch, Symbol, checker->place_count),
                        arena_array(checker->scratch, Symbol, checker->place_count)};

    for (bool ran = true; ran;) {
        ran = false;
        vec_foreach (const BlockId, id, &function->layout) {
            if (!checker->is_pending[*id])
                continue;
            checker->is_pending[*id] = false;
            run_block(checker, *id, states);
            ran = true;
        }
    }
}

void check_allocation_values(const MirFunction *function, const Baseline *baseline, const Allocation *allocation,
                             Arena *scratch)
{
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        Arena mark = *scratch;
        Checker checker = {.site.function = function,
                           .baseline = baseline,
                           .allocation = allocation,
                           .scratch = scratch,
                           .graph = graph,
                           .symbols = find_symbols(baseline, scratch)};
        run_graph(&checker);
        arena_rewind(scratch, &mark);
    }
}
