/* The part of the allocation checker that looks at one instruction at a time. */
#include "regalloc/check/check.h"

#include "regalloc/check/site.h"

static const MirBlock *copy_blocks(const MirFunction *function, Arena *arena)
{
    MirBlock *blocks = arena_copy(arena, function->blocks.items, function->blocks.count * sizeof(MirBlock));
    for (MirBlock *block = blocks; block < blocks + function->blocks.count; block++) {
        block->code.items = arena_copy(arena, block->code.items, block->code.count * sizeof(MirInstr));
        vec_foreach (MirInstr, instr, &block->code)
            instr->operands =
                arena_copy(arena, instr->operands, ((size_t)instr->def_count + instr->use_count) * sizeof(MirOperand));
        for (MirEdges *edges = block->edges; edges < block->edges + GRAPH_COUNT; edges++) {
            IdVec *predecessors = &edges->predecessors;
            predecessors->items = arena_copy(arena, predecessors->items, predecessors->count * sizeof(BlockId));
            edges->phis.items = arena_copy(arena, edges->phis.items, edges->phis.count * sizeof(MirPhi));
            vec_foreach (MirPhi, phi, &edges->phis)
                phi->operands = arena_copy(arena, phi->operands, predecessors->count * sizeof(MirOperand));
        }
    }
    return blocks;
}

const Baseline *record_baseline(const MirFunction *function, Arena *arena)
{
    Baseline baseline = {copy_blocks(function, arena), function->blocks.count, function->banks.count};
    return arena_copy(arena, &baseline, sizeof baseline);
}

static bool has_register(const MirOperand *operand)
{
    return operand->kind == MIR_TEMP || operand->kind == MIR_UNDEF;
}

static bool may_take(const MirFunction *function, Bank bank, Reg reg)
{
    if (bank == BANK_VGPR)
        return reg >= REG_VGPR0 && reg < REG_VGPR0 + function->max_vgprs;
    if (bank == BANK_AGPR)
        return reg >= REG_AGPR0 && reg < REG_AGPR0 + function->max_agprs;
    if (reg >= REG_VCC)
        return reg < REG_VCC + function->target->mask_dwords;
    return reg < function->max_sgprs && !is_stack_register(function, reg);
}

static void check_register(const Site *site, const MirOperand *operand)
{
    Bank bank = operand->kind == MIR_UNDEF ? (Bank)operand->value : mir_bank(site->function, operand->value);
    require(site, may_take(site->function, bank, operand->reg), "a register is reserved, or outside its bank's limit");
}

static void check_tuples(const Site *site, const MirOperand *wanted, const MirOperand *operands, unsigned count)
{
    for (unsigned first = 0, size; first < count; first += size) {
        size = mir_operand_size(wanted + first, wanted + count);
        Reg reg = operands[first].reg;
        if (size == 1 || !has_register(&operands[first]))
            continue;
        for (unsigned i = 1; i < size; i++)
            require(site, operands[first + i].reg == reg + i && reg + i != REG_VCC, "a tuple is not consecutive");
        unsigned alignment =
            reg_is_scalar(reg) ? sgpr_alignment(size) : target_vgpr_alignment(site->function->target, size);
        require(site, reg % alignment == 0, "a tuple is not aligned");
    }
}

static bool is_among(Reg reg, const MirOperand *operands, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (operands[i].kind == MIR_TEMP && operands[i].reg == reg)
            return true;
    return false;
}

static void check_overlaps(const Site *site, const MirInstr *wanted)
{
    const MirOperand *defs = mir_defs(site->instr);
    const MirOperand *uses = mir_uses(site->instr);
    unsigned tied = 0;
    for (unsigned i = 0; i < wanted->use_count; i++) {
        if (mir_uses(wanted)[i].flags & MIR_TIED) {
            require(site, uses[i].reg == defs[tied++].reg, "a tied operand is not in its result's register");
            continue;
        }
        for (unsigned k = 0; k < wanted->def_count && uses[i].kind == MIR_TEMP; k++)
            require(site, !(mir_defs(wanted)[k].flags & MIR_EARLY) || defs[k].reg != uses[i].reg,
                    "an early result overlaps an operand");
    }
}

static void check_original(const Site *site, const MirInstr *wanted)
{
    const MirInstr *instr = site->instr;
    require(site,
            wanted && instr->opcode == wanted->opcode && instr->def_count == wanted->def_count &&
                instr->use_count == wanted->use_count,
            "an instruction has changed");
    for (unsigned i = 0; i < (unsigned)instr->def_count + instr->use_count; i++) {
        const MirOperand *before = &wanted->operands[i];
        const MirOperand *operand = &instr->operands[i];
        require(site, operand->kind == before->kind && operand->value == before->value, "an operand has changed");
        if (!has_register(before) || (before->flags & MIR_FIXED))
            require(site, operand->reg == before->reg, "a fixed operand has moved");
        else
            check_register(site, operand);
    }
    check_tuples(site, mir_defs(wanted), mir_defs(instr), instr->def_count);
    check_tuples(site, mir_uses(wanted), mir_uses(instr), instr->use_count);
    check_overlaps(site, wanted);
}

static void check_move(const Site *site, bool is_in_body)
{
    const MirInstr *instr = site->instr;
    for (unsigned i = 0; i < (unsigned)instr->def_count + instr->use_count; i++) {
        const MirOperand *operand = &instr->operands[i];
        if (operand->kind != MIR_TEMP)
            continue;
        require(site, is_in_body || reg_is_scalar(operand->reg), "a vector register moves under the wrong exec");
        check_register(site, operand);
    }
}

static void check_code(const MirFunction *function, BlockId id, const MirBlock *before)
{
    Site site = {function, id, NULL};
    const MirBlock *block = mir_block(function, id);
    uint32_t matched = 0;
    bool is_in_body = false;
    bool is_on_one_edge = false;
    vec_foreach (const MirInstr, instr, &block->code) {
        site.instr = instr;
        for (unsigned i = 0; i < instr->def_count; i++)
            require(&site, instr->operands[i].kind != MIR_TEMP || !is_among(instr->operands[i].reg, instr->operands, i),
                    "two results share a register");
        if (instr->opcode == MIR_EDGE) {
            require(&site, is_in_body && block->edges[LANES].successor_count == 2, "exec changes where no lanes part");
            is_on_one_edge = instr->detail != BOTH_EDGES;
        } else if (is_added_by_allocation(instr)) {
            check_move(&site, is_in_body);
        } else {
            require(&site, !is_on_one_edge, "an instruction runs under the exec of one edge");
            check_original(&site, matched < before->code.count ? &before->code.items[matched++] : NULL);
            is_in_body = instr->opcode == MIR_BODY || (is_in_body && instr->opcode != MIR_BODY_END);
        }
    }
    site.instr = NULL;
    require(&site, matched == before->code.count, "an instruction has gone");
    if (block->edges[WAVE].successor_count == 2)
        require(&site, !is_added_by_allocation(&vec_last(&block->code)), "a move follows the branch");
}

static void check_edges(const MirFunction *function, const Baseline *baseline, BlockId id, Graph graph)
{
    Site site = {function, id, NULL};
    const MirEdges *before = &baseline->blocks[id].edges[graph];
    const MirEdges *edges = &mir_block(function, id)->edges[graph];
    require(&site, edges->successor_count == before->successor_count && edges->phis.count == before->phis.count,
            "its edges or phis have changed");
    for (uint32_t side = 0; side < edges->successor_count; side++) {
        BlockId target = edges->successors[side];
        if (target >= baseline->block_count)
            target = mir_block(function, target)->edges[graph].successors[0];
        require(&site, target == before->successors[side], "an edge leads somewhere else");
    }
    for (uint32_t i = 0; i < edges->phis.count; i++) {
        const MirOperand *def = &edges->phis.items[i].def;
        require(&site, def->value == before->phis.items[i].def.value, "a phi has changed");
        if (def->reg != NO_REG)
            check_register(&site, def);
    }
}

void check_allocation(const MirFunction *function, const Baseline *baseline, const Allocation *allocation,
                      Arena *scratch)
{
    static const MirBlock no_code = {0};
    require(&(Site){function, 0, NULL}, function->layout.count == function->blocks.count, "the layout is incomplete");
    for (BlockId id = 0; id < function->blocks.count; id++) {
        check_code(function, id, id < baseline->block_count ? &baseline->blocks[id] : &no_code);
        for (Graph graph = 0; graph < GRAPH_COUNT && id < baseline->block_count; graph++)
            check_edges(function, baseline, id, graph);
    }
    check_allocation_values(function, baseline, allocation, scratch);
}
