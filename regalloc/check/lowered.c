/* The part of the allocation checker that runs the real instructions of each copy, spill, reload, edge and call.
 *
 * It is not told where slots are: it learns a slot's cell from the first access, and each cell may only ever have one
 * owner. What has an owner is what the body may overwrite, and so what the frame must save. */
#include "regalloc/check/check.h"

#include "mir/build.h"
#include "regalloc/check/frame.h"
#include "support/hash.h"

#define TAKEN_LANES 0xd6e8feb86659fd93U /* Some are active and some are not, in both trials and both halves. */

typedef enum Owner {
    OWNER_STACK,
    OWNER_TEMPORARIES,
    OWNER_LOWERING, /* Free to overwrite. */
    OWNER_LANES,    /* Its lanes have owners of their own. */
    OWNER_FIRST_SLOT,
} Owner;

struct LoweringCheck {
    Site site;
    Arena *arena;
    Cells claimed;
    IdVec owners; /* Of each of those. */
    IdTable claim_ids;
    Cells homes; /* By slot and bank; 0 until it is known. */
    BitWord lost_in_calls[BITSET_WORDS(REG_COUNT)];
    VEC(Boundary) boundaries; /* The entry comes first. */
    Model models[TRIALS];
    LaneSet edge; /* The lanes that the last MIR_EDGE chose, active or not. */
};

typedef struct ClaimKey {
    const LoweringCheck *check;
    Cell cell;
} ClaimKey;

static bool claim_matches(const void *data, uint32_t id)
{
    const ClaimKey *key = data;
    return key->check->claimed.items[id] == key->cell;
}

/* Returns the cell's owner, which is `owner` if it had none. */
static uint32_t claim(LoweringCheck *check, Cell cell, uint32_t owner)
{
    uint32_t hash = hash_mix(0, cell);
    uint32_t id = id_table_find(&check->claim_ids, hash, claim_matches, &(ClaimKey){check, cell});
    if (id != ID_TABLE_MISSING)
        return check->owners.items[id];
    id_table_add(check->arena, &check->claim_ids, hash, check->claimed.count);
    vec_push(check->arena, &check->claimed, cell);
    vec_push(check->arena, &check->owners, owner);
    return owner;
}

static bool is_boundary(const MirInstr *instr)
{
    return instr->opcode == MIR_ENTRY || instr->opcode == MIR_RETURN || instr->opcode == MIR_TAIL_CALL;
}

static void start_block(LoweringCheck *check, BlockId block)
{
    check->site.block = block;
    check->edge = ALL_LANES;
    for (Model *model = check->models; model < check->models + TRIALS; model++)
        model_reset(model, check->site.function->frame.base, model->origin);
}

LoweringCheck *lowering_check_new(const MirFunction *function, Arena *arena)
{
    LoweringCheck *check = arena_array(arena, LoweringCheck, 1);
    *check = (LoweringCheck){.site.function = function, .arena = arena};
    for (unsigned reg = 0; reg < REG_VGPR0; reg++)
        if (is_stack_register(function, (Reg)reg) || reg / 2 == REG_EXEC / 2)
            claim(check, whole_cell(reg), OWNER_STACK);
    vec_foreach (const MirAssembly, assembly, &function->assemblies)
        for (uint32_t i = 0; i < assembly->clobber_count; i++)
            claim(check, whole_cell(assembly->clobbers[i]), OWNER_TEMPORARIES);
    for (BlockId id = 0; id < function->blocks.count; id++) {
        vec_foreach (const MirInstr, instr, &mir_block(function, id)->code) {
            if (is_boundary(instr))
                vec_push(arena, &check->boundaries, (Boundary){.block = id, .instr = *instr});
            for (unsigned i = 0; i < (unsigned)instr->def_count + instr->use_count; i++)
                if (instr->operands[i].kind == MIR_TEMP)
                    claim(check, whole_cell(instr->operands[i].reg), OWNER_TEMPORARIES);
        }
    }
    for (unsigned trial = 0; trial < TRIALS; trial++)
        check->models[trial] = model_new(&check->site, arena, trial);
    start_block(check, 0);
    return check;
}

static void claim_home(LoweringCheck *check, Reg reg, uint32_t slot, Cell cell)
{
    uint32_t number = slot * 3 + (reg_is_vgpr(reg) ? 1U : reg_is_agpr(reg) ? 2U : 0U);
    while (check->homes.count <= number)
        vec_push(check->arena, &check->homes, 0);
    if (!check->homes.items[number])
        check->homes.items[number] = cell;
    require(&check->site, cell && check->homes.items[number] == cell, "a slot is not where it was before");
    require(&check->site,
            claim(check, cell, OWNER_FIRST_SLOT + number) == OWNER_FIRST_SLOT + number &&
                (!cell_is_lane(cell) || claim(check, whole_cell(cell_location(cell)), OWNER_LANES) == OWNER_LANES),
            "a slot shares its place with something else");
}

/* If the lanes hold the token, it accounts for that by undoing it. */
static bool take(Row *row, LaneSet lanes, Token token)
{
    if (lanes & ~row_holding(row, token))
        return false;
    row_set(row, lanes, row->first);
    return true;
}

/* An SGPR's slot is one lane. It is the last place to get the value: earlier ones were on its way. */
static Cell take_spilled(Model *model, Reg reg, LaneSet lanes)
{
    Token token = model_row(model, reg)->first;
    for (uint32_t i = model->rows.count; i--;) {
        Row *row = &model->rows.items[i];
        LaneSet holding = row_holding(row, token);
        if (row->location < REG_VGPR0 || row->location == reg || !holding)
            continue;
        if (take(row, reg_is_scalar(reg) ? holding & -holding : lanes, token))
            return reg_is_scalar(reg) ? lane_cell(row->location, trailing_zeros(holding)) : whole_cell(row->location);
    }
    return 0;
}

static Cell take_reloaded(Model *model, Reg reg, LaneSet lanes)
{
    Row *row = model_row(model, reg);
    Cell cell = (Cell)(row->lanes.at[trailing_zeros(lanes)] >> 32);
    if (!cell_is_lane(cell))
        return 0;
    cell = reg_is_scalar(reg) ? cell : whole_cell(cell_location(cell));
    return take(row, lanes, (Token)cell << 32) ? cell : 0;
}

static void take_moves(LoweringCheck *check, Model *model, const MirInstr *pseudo)
{
    LaneSet lanes = reg_is_scalar(pseudo->operands->reg) ? ALL_LANES : model->active & check->edge;
    for (unsigned i = 0; lanes && i < MAX(pseudo->def_count, pseudo->use_count); i++) {
        Reg reg = pseudo->operands[i].reg;
        if (pseudo->opcode == MIR_PARALLEL_COPY) {
            const MirOperand *use = &mir_uses(pseudo)[i];
            Token wanted = use->kind == MIR_IMMEDIATE ? use->value : model_row(model, use->reg)->first;
            require(&check->site, take(model_row(model, reg), lanes, wanted), "a copy's moves are wrong");
        } else {
            claim_home(check, reg, pseudo->detail + i,
                       (pseudo->opcode == MIR_SPILL ? take_spilled : take_reloaded)(model, reg, lanes));
        }
    }
}

static void forget(Row *row, LaneSet lanes)
{
    row->first = own_token(row->location);
    row_set(row, lanes, row->first);
}

/* Which VGPRs hold slots may not be known yet, so lowering_check_finish judges what is lost. */
static void take_call(LoweringCheck *check, Model *model)
{
    const MirFunction *function = check->site.function;
    BitWord restored[BITSET_WORDS(REG_COUNT)] = {0};
    vec_foreach (Row, row, &model->rows) {
        Location location = row->location;
        bool is_copied_resource = location < ABI_SCRATCH_RESOURCE + 4 && model->resource != ABI_SCRATCH_RESOURCE;
        if (location >= REG_COUNT || (mir_survives_calls(function, (Reg)location) && !is_copied_resource))
            continue;
        if (row_holding(row, row->first) == ALL_LANES)
            bitset_add(restored, location);
        if (!is_number(row->lanes.at[0]))
            forget(row, model->active);
    }
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        if (!mir_survives_calls(function, (Reg)reg) && !bitset_has(restored, reg))
            bitset_add(check->lost_in_calls, reg);
}

/* Instead of being switched back, exec may be narrowed next, from the spare mask. */
static Reg next_reader_of_exec(const LoweringCheck *check, const MirInstr *end)
{
    const MirBlock *block = mir_block(check->site.function, check->site.block);
    const MirInstr *next = end + 1;
    if (end != check->site.instr + 1 || next == block->code.items + block->code.count)
        return REG_EXEC;
    bool is_and = next->opcode == OP_S_AND_B32 || next->opcode == OP_S_AND_B64 || next->opcode == OP_S_ANDN2_B32 ||
                  next->opcode == OP_S_ANDN2_B64;
    bool narrows = is_and && mir_defs(next)->reg == REG_EXEC && mir_uses(next)->kind == MIR_REGISTER &&
                   mir_uses(next)[next->def_count].kind == MIR_TEMP;
    return narrows ? mir_uses(next)->reg : REG_EXEC;
}

/* Code for an edge is judged by the lanes that it changes, so exec may be anything until both edges run again. */
static void run_edge(LoweringCheck *check, Model *model, const MirInstr *code, uint32_t count)
{
    const MirInstr *marker = check->site.instr, *end = edge_masks(&check->site, marker);
    const MirOperand *mask = mir_uses(end);
    unsigned dwords = check->site.function->target->mask_dwords;
    LaneSet taken = mask->kind == MIR_IMMEDIATE ? operand_bits(mir_constant_operand(*mask)) : TAKEN_LANES;
    if (mask->kind != MIR_IMMEDIATE)
        model_preset(model, mask->reg, dwords, taken);
    model_run(model, code, count);
    check->edge = marker->detail == BOTH_EDGES ? ALL_LANES : marker->detail ? ~taken : taken;
    if (marker->detail != BOTH_EDGES) {
        model_preset(model, REG_EXEC, dwords, model_mask(model, REG_EXEC));
        for (unsigned i = 0; i < dwords; i++) {
            Row *spare = model_row(model, mir_defs(end)[i].reg);
            spare->first = spare->lanes.at[0];
        }
        return;
    }
    require(&check->site, model_mask(model, next_reader_of_exec(check, end)) == model->active,
            "exec is not switched back");
    model_preset(model, REG_EXEC, dwords, model->active);
    for (const MirOperand *operand = end->operands; operand < mask + end->use_count; operand++) {
        if (operand->kind == MIR_IMMEDIATE)
            continue;
        Row *row = model_row(model, operand->reg);
        require(&check->site, operand < mask || row->lanes.at[0] == row->first, "it overwrites the edges' mask");
        forget(row, ALL_LANES);
    }
}

static bool is_scc_live(const LoweringCheck *check)
{
    const MirBlock *block = mir_block(check->site.function, check->site.block);
    for (const MirInstr *next = check->site.instr + 1; next < block->code.items + block->code.count; next++) {
        unsigned effects = is_added_by_allocation(next) ? 0 : mir_effects(check->site.function, next);
        if (effects & (READS_SCC | WRITES_SCC))
            return effects & READS_SCC;
    }
    return false;
}

/* Keeps only the numbers in scalar registers, which later code of the block may use: masks, and frame addresses. */
static void check_side_effects(LoweringCheck *check, Model *model)
{
    uint32_t kept = 0;
    vec_foreach (Row, row, &model->rows) {
        LaneSet changed = ~row_holding(row, row->first);
        uint32_t owner = changed ? claim(check, whole_cell(row->location), OWNER_LOWERING) : OWNER_LOWERING;
        bool is_own = owner == OWNER_LOWERING || owner == OWNER_LANES;
        /* The frame needs to know which lanes change whatever exec is. */
        changed &= row->location < REG_VGPR0 ? 0 : owner == OWNER_LANES ? ALL_LANES : ~model->active;
        for (; changed && is_own; changed &= changed - 1)
            is_own = claim(check, lane_cell(row->location, trailing_zeros(changed)), OWNER_LOWERING) == OWNER_LOWERING;
        require(&check->site, is_own, "it overwrites something that is not its own");
        if (row->location < REG_VGPR0 && is_number(row->lanes.at[0])) {
            row->first = row->lanes.at[0];
            model->rows.items[kept++] = *row;
        }
    }
    model->rows.count = kept;
}

static void note_boundary(LoweringCheck *check, BlockId block, const MirInstr *instr, const MirInstr *code,
                          uint32_t count)
{
    vec_foreach (Boundary, boundary, &check->boundaries) {
        if (count && boundary->block == block && boundary->instr.opcode == instr->opcode) {
            boundary->code = arena_copy(check->arena, code, count * sizeof *code);
            boundary->count = count;
        }
    }
}

void check_lowered(void *data, BlockId block, const MirInstr *pseudo, const MirInstr *code, uint32_t count)
{
    LoweringCheck *check = data;
    if (is_boundary(pseudo)) {
        note_boundary(check, block, pseudo, code, count);
        return;
    }
    if (block != check->site.block)
        start_block(check, block);
    check->site.instr = pseudo;
    for (Model *model = check->models; model < check->models + TRIALS; model++) {
        if (pseudo->opcode == MIR_EDGE)
            run_edge(check, model, code, count);
        else
            model_run(model, code, count);
        if (pseudo->opcode == MIR_CALL)
            take_call(check, model);
        else if (pseudo->opcode != MIR_EDGE)
            take_moves(check, model, pseudo);
        check_side_effects(check, model);
        require(&check->site, model->scc == model->trial || !is_scc_live(check), "it overwrites SCC");
    }
}

static Cells find_overwritten(const LoweringCheck *check)
{
    const MirFunction *function = check->site.function;
    Cells cells = {0};
    for (uint32_t i = 0; i < check->claimed.count; i++)
        if (check->owners.items[i] != OWNER_STACK && check->owners.items[i] != OWNER_LANES)
            vec_push(check->arena, &cells, check->claimed.items[i]);
    bitset_foreach (reg, check->lost_in_calls, REG_COUNT)
        if (reg < abi_sgpr_count(function->target) || reg >= REG_VCC)
            vec_push(check->arena, &cells, whole_cell(reg));
    if (function->frame.has_dynamic_allocas)
        vec_push(check->arena, &cells, whole_cell(ABI_STACK_POINTER));
    return cells;
}

void lowering_check_finish(LoweringCheck *check)
{
    Site *site = &check->site;
    site->instr = NULL;
    vec_foreach (const Cell, home, &check->homes)
        require(site, cell_location(*home) >= REG_COUNT || !bitset_has(check->lost_in_calls, cell_location(*home)),
                "a call overwrites a slot");
    Reg resource = check->models[0].resource;
    for (unsigned i = 0; resource != NO_REG && i < 4; i++)
        require(site, claim(check, whole_cell(resource + i), OWNER_STACK) == OWNER_STACK,
                "the scratch resource shares its place");
    Cells overwritten = find_overwritten(check);
    const Boundary *entry = check->boundaries.items;
    for (Model *model = check->models; model < check->models + TRIALS; model++)
        vec_foreach (const Boundary, boundary, &check->boundaries)
            check_frame(site, model, entry, &overwritten, boundary == entry ? NULL : boundary);
}
