/* Checks the invariants of mir.h, as they stand before allocation, and those that still hold after it. */
#include "mir/build.h"
#include "mir/liveness.h"
#include "mir/passes.h"

typedef struct Definition {
    BlockId block;     /* NO_BLOCK if there is none. */
    uint32_t position; /* 0 for a phi, or one more than the instruction's index. */
} Definition;

/* A block dominates those whose `enter` lies in its own range. */
typedef struct Subtree {
    uint32_t enter, leave;
} Subtree;

typedef struct Verifier {
    const MirFunction *function;
    const Target *target;
    Arena *scratch;
    Definition *definitions;
    Subtree *subtrees[GRAPH_COUNT];
    BlockId block;
    const MirInstr *instr; /* Or NULL. */
    Place place;           /* Of the phi in hand, if any. */
    bool is_ssa;           /* It is until allocation, and the blocks are in order. */
} Verifier;

static void require(const Verifier *verifier, bool holds, const char *problem)
{
    if (holds)
        return;
    Buffer text = {.arena = verifier->scratch};
    buffer_format(&text, "b%u: %s", verifier->block, problem);
    if (verifier->instr) {
        buffer_string(&text, ": ");
        mir_print_instr(verifier->function, verifier->instr, &text);
    }
    const MirBlock *block = mir_block(verifier->function, verifier->block);
    Place place = verifier->place ? verifier->place : block->code.count ? block->code.items->place : NO_PLACE;
    job_bug(verifier->scratch->job, verifier->instr ? verifier->instr->place : place, "bad machine IR in %.*s",
            (int)text.length, text.bytes);
}

/* The graphs. */

static void verify_edges(Verifier *verifier, Graph graph)
{
    const MirFunction *function = verifier->function;
    uint32_t count = function->blocks.count;
    uint32_t *incoming = arena_zeroed(verifier->scratch, uint32_t, count);
    for (BlockId id = 0; id < count; id++) {
        const MirBlock *block = mir_block(function, id);
        const MirEdges *edges = &block->edges[graph];
        verifier->block = id;
        if (graph == LANES && !block->has_lanes) {
            require(verifier, !edges->successor_count && !edges->predecessors.count && !edges->phis.count,
                    "a block without lanes is on their graph");
            continue;
        }
        require(verifier, edges->successor_count || id == count - 1 || !verifier->is_ssa,
                "only the last block may have no successor");
        require(verifier, !edges->predecessors.count == (id == ENTRY_BLOCK), "only the entry has no predecessor");
        for (uint32_t i = 0; i < edges->successor_count; i++) {
            BlockId to = edges->successors[i];
            require(verifier, to < count, "a successor doesn't exist");
            require(verifier, to > id || id < mir_block(function, to)->loop_end || !verifier->is_ssa,
                    "an edge goes back, but to no header");
            incoming[to]++;
        }
        vec_foreach (const BlockId, predecessor, &edges->predecessors) {
            require(verifier, *predecessor < count, "a predecessor doesn't exist");
            const MirEdges *from = &mir_block(function, *predecessor)->edges[graph];
            require(verifier,
                    from->successor_count &&
                        (from->successors[0] == id || from->successors[from->successor_count - 1] == id),
                    "a predecessor doesn't lead here");
        }
    }
    for (verifier->block = 0; verifier->block < count; verifier->block++)
        require(verifier,
                incoming[verifier->block] == mir_block(function, verifier->block)->edges[graph].predecessors.count,
                "a predecessor is missing");
}

/* Edges back to a header don't affect dominance, so one pass in order finds it. */
static Subtree *number_dominator_tree(Verifier *verifier, Graph graph)
{
    const MirFunction *function = verifier->function;
    uint32_t count = function->blocks.count;
    BlockId *parents = arena_all_ones(verifier->scratch, BlockId, count);
    for (BlockId id = 1; id < count; id++) {
        const IdVec *predecessors = &mir_block(function, id)->edges[graph].predecessors;
        for (uint32_t i = predecessors->count; i--;) {
            BlockId other = predecessors->items[i];
            if (other >= id)
                continue;
            BlockId common = parents[id] == NO_BLOCK ? other : parents[id];
            while (common != other) {
                if (common > other)
                    common = parents[common];
                else
                    other = parents[other];
            }
            parents[id] = common;
        }
        verifier->block = id;
        require(verifier, parents[id] != NO_BLOCK || !predecessors->count, "the entry doesn't lead here");
    }

    uint32_t *sizes = arena_zeroed(verifier->scratch, uint32_t, count);
    for (BlockId id = count; id--;) {
        sizes[id]++;
        if (parents[id] != NO_BLOCK)
            sizes[parents[id]] += sizes[id];
    }
    Subtree *subtrees = arena_zeroed(verifier->scratch, Subtree, count);
    subtrees[ENTRY_BLOCK].leave = 1;
    for (BlockId id = 1; id < count; id++) {
        if (parents[id] == NO_BLOCK)
            continue;
        subtrees[id] = (Subtree){subtrees[parents[id]].leave, subtrees[parents[id]].leave + 1};
        subtrees[parents[id]].leave += sizes[id];
    }
    return subtrees;
}

/* SSA. */

static void define(Verifier *verifier, MirOperand def, uint32_t position)
{
    if (def.kind != MIR_TEMP)
        return;
    require(verifier, def.value != NO_TEMP && def.value < verifier->function->banks.count, "no such temporary");
    require(verifier, verifier->definitions[def.value].block == NO_BLOCK || !verifier->is_ssa,
            "a temporary is defined twice");
    verifier->definitions[def.value] = (Definition){verifier->block, position};
}

static void find_definitions(Verifier *verifier, const MirBlock *block)
{
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        vec_foreach (const MirPhi, phi, &block->edges[graph].phis) {
            verifier->place = phi->place;
            define(verifier, phi->def, 0);
            require(verifier,
                    phi->def.kind == MIR_TEMP && bank_graph(mir_bank(verifier->function, phi->def.value)) == graph,
                    "a phi is on the wrong graph");
        }
    }
    for (uint32_t i = 0; i < block->code.count; i++) {
        verifier->instr = &block->code.items[i];
        for (unsigned def = 0; def < verifier->instr->def_count; def++)
            define(verifier, verifier->instr->operands[def], i + 1);
    }
    verifier->instr = NULL;
    verifier->place = NO_PLACE;
}

static void verify_use(const Verifier *verifier, Temp temp, BlockId block, uint32_t position)
{
    require(verifier, temp != NO_TEMP && temp < verifier->function->banks.count, "no such temporary");
    Definition definition = verifier->definitions[temp];
    const Subtree *subtrees = verifier->subtrees[bank_graph(mir_bank(verifier->function, temp))];
    if (!verifier->is_ssa)
        return;
    if (definition.block != NO_BLOCK &&
        (definition.block == block ? definition.position < position
                                   : subtrees[definition.block].enter <= subtrees[block].enter &&
                                         subtrees[block].enter < subtrees[definition.block].leave))
        return;
    Buffer problem = {.arena = verifier->scratch};
    buffer_format(&problem, "no definition of temporary %u dominates its use in b%u", temp, block);
    buffer_char(&problem, '\0');
    require(verifier, false, problem.bytes);
}

static void verify_phis(Verifier *verifier, const MirEdges *edges)
{
    vec_foreach (const MirPhi, phi, &edges->phis) {
        verifier->place = phi->place;
        for (uint32_t i = 0; i < edges->predecessors.count; i++) {
            MirOperand operand = phi->operands[i];
            if (operand.kind == MIR_IMMEDIATE || operand.kind == MIR_UNDEF)
                continue;
            require(verifier, operand.kind == MIR_TEMP, "a phi has an operand of the wrong kind");
            verify_use(verifier, operand.value, edges->predecessors.items[i], UINT32_MAX);
            require(verifier,
                    mir_bank(verifier->function, operand.value) == mir_bank(verifier->function, phi->def.value),
                    "a phi mixes banks");
        }
    }
    verifier->place = NO_PLACE;
}

/* Operands against the opcode table. */

static Accepts operand_class(const Verifier *verifier, MirOperand operand, OperandType type)
{
    static const Accepts of_bank[] = {ACCEPTS_SGPR, ACCEPTS_VGPR, ACCEPTS_AGPR};
    switch ((MirOperandKind)operand.kind) {
    case MIR_TEMP:
        return of_bank[mir_bank(verifier->function, operand.value)];
    case MIR_UNDEF:
        require(verifier, operand.value < COUNT_OF(of_bank), "no such bank");
        return of_bank[operand.value];
    case MIR_REGISTER:
        return of_bank[reg_is_scalar(operand.reg) ? BANK_SGPR : reg_is_vgpr(operand.reg) ? BANK_VGPR : BANK_AGPR];
    case MIR_IMMEDIATE: {
        uint64_t bits = operand_bits(mir_constant_operand(operand));
        if (type != OT_IMM32 && type != OT_IMM16 && target_is_inline_constant(verifier->target, type, bits))
            return ACCEPTS_INLINE;
        require(verifier, operand.reg != WIDEN_IMPOSSIBLE && fits_literal(type, bits), "no literal holds a constant");
        return ACCEPTS_LITERAL;
    }
    case MIR_SYMBOL:
        return ACCEPTS_LITERAL;
    default:
        return ACCEPTS_ABSENT;
    }
}

static void verify_operands(const Verifier *verifier, bool are_defs)
{
    const MirInstr *instr = verifier->instr;
    const OpcodeInfo *info = opcode_info(instr->opcode);
    const MirOperand *at = are_defs ? mir_defs(instr) : mir_uses(instr);
    const MirOperand *end = at + (are_defs ? instr->def_count : instr->use_count);
    for (unsigned i = 0; i < (are_defs ? info->def_count : info->source_count); i++) {
        OperandType type = (OperandType)(are_defs ? info->defs[i] : info->sources[i]);
        if (!are_defs && (info->flags & OPF_ANY_FORMAT)) {
            Instr bare = mir_without_operands(instr);
            type = instr_source_type(&bare, i);
        }
        if (type == OT_LABEL || type == OT_NONE)
            continue;
        unsigned accepted = are_defs ? target_def_accepts(verifier->target, instr->opcode, i)
                                     : target_source_accepts(verifier->target, instr->opcode, i);
        if (at == end) {
            require(verifier, accepted & ACCEPTS_ABSENT, "an operand is missing");
            continue;
        }
        Accepts kind = operand_class(verifier, *at, type);
        require(verifier, accepted & kind, "an operand is of a kind that the opcode doesn't take");
        unsigned size = mir_operand_size(at, end), wanted = operand_type_dwords(type, verifier->target->wave_size);
        bool is_whole = size == 1 && at->kind != MIR_TEMP && at->kind != MIR_UNDEF;
        require(verifier, is_whole || size == wanted || type == OT_ADDRESS, "an operand has the wrong size");
        for (unsigned dword = 1; dword < size; dword++)
            require(verifier, operand_class(verifier, at[dword], type) == kind, "an operand mixes banks");
        at += size;
    }
    /* One more may follow: the old value that DPP or SDWA keeps, or the vcc that a branch reads. */
    if (at != end && !are_defs && (instr->modifiers.variant != VARIANT_PLAIN || (info->flags & OPF_READS_VCC)))
        at += mir_operand_size(at, end);
    require(verifier, at == end, "there are too many operands");
}

static bool same_scalar(const MirOperand *a, const MirOperand *b, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        if (a[i].kind != b[i].kind || a[i].value != b[i].value || (a[i].kind != MIR_TEMP && a[i].reg != b[i].reg))
            return false;
    return true;
}

static void verify_constant_bus(const Verifier *verifier)
{
    const MirInstr *instr = verifier->instr;
    const OpcodeInfo *info = opcode_info(instr->opcode);
    const MirOperand *at = mir_uses(instr), *end = at + instr->use_count, *scalars[MAX_SOURCES];
    unsigned sizes[MAX_SOURCES], count = 0, literals = 0;
    for (unsigned i = 0, size; i < info->source_count && at != end; i++, at += size) {
        size = mir_operand_size(at, end);
        Accepts kind = operand_class(verifier, *at, (OperandType)info->sources[i]);
        /* The lane that v_writelane takes from m0 goes another way. */
        if (!(kind & (ACCEPTS_SGPR | ACCEPTS_LITERAL)) || (at->kind == MIR_REGISTER && at->reg == REG_NULL) ||
            (instr->opcode == OP_V_WRITELANE_B32 && at->kind == MIR_REGISTER && at->reg == REG_M0))
            continue;
        unsigned seen = 0;
        while (seen < count && !(sizes[seen] == size && same_scalar(scalars[seen], at, size)))
            seen++;
        if (seen == count) {
            scalars[count] = at;
            sizes[count++] = size;
            literals += kind == ACCEPTS_LITERAL && info->sources[i] != OT_IMM16;
        }
    }
    require(verifier, literals <= 1, "there are two literals");
    require(verifier, !opcode_is_valu(instr->opcode) || count <= target_constant_bus(verifier->target, instr->opcode),
            "the constant bus is overloaded");
}

static void verify_instr(const Verifier *verifier, uint32_t position, bool is_in_body)
{
    const MirInstr *instr = verifier->instr;
    require(verifier, instr->opcode != OP_INVALID && instr->opcode < MIR_OPCODE_END, "no such opcode");
    bool is_boundary = instr->opcode == MIR_ENTRY;
    for (unsigned i = 0; i < (unsigned)instr->def_count + instr->use_count; i++) {
        MirOperand operand = instr->operands[i];
        require(verifier, !(operand.flags & MIR_JOINED) || (i && i != instr->def_count), "a first dword is joined");
        require(verifier, i >= instr->def_count || operand.kind != MIR_UNDEF, "a definition is undefined");
        if (operand.kind != MIR_TEMP)
            continue;
        if (i >= instr->def_count)
            verify_use(verifier, operand.value, verifier->block, position);
        require(verifier, is_in_body || is_boundary || mir_bank(verifier->function, operand.value) == BANK_SGPR,
                "a vector temporary is outside the body");
    }
    if (mir_is_pseudo(instr))
        return;
    require(verifier, target_has_opcode(verifier->target, instr->opcode), "the target lacks the opcode");
    verify_operands(verifier, true);
    verify_operands(verifier, false);
    if (opcode_is_valu(instr->opcode) || opcode_is_salu(instr->opcode))
        verify_constant_bus(verifier);
}

static void verify_block(Verifier *verifier, const MirBlock *block)
{
    verify_phis(verifier, &block->edges[WAVE]);
    verify_phis(verifier, &block->edges[LANES]);

    unsigned markers = 0;
    bool has_scc = false, branches = false;
    for (uint32_t i = 0; i < block->code.count; i++) {
        const MirInstr *instr = verifier->instr = &block->code.items[i];
        verify_instr(verifier, i + 1, markers == 1);
        if (instr->opcode == MIR_BODY || instr->opcode == MIR_BODY_END) {
            require(verifier, markers++ == (instr->opcode == MIR_BODY_END), "the markers are out of order");
            has_scc = false;
        }
        unsigned effects = mir_find_effects(verifier->function, instr);
        require(verifier, !instr->effects || instr->effects == effects, "the noted effects are stale");
        require(verifier, has_scc || !(effects & READS_SCC) || !verifier->is_ssa, "SCC is read before it is written");
        has_scc |= (effects & WRITES_SCC) != 0;

        bool is_last = i + 1 == block->code.count;
        branches = !mir_is_pseudo(instr) && opcode_info(instr->opcode)->sources[0] == OT_LABEL;
        require(verifier, !branches || (is_last && instr->opcode != OP_S_BRANCH), "a branch is out of place");
        require(verifier, (instr->opcode == MIR_ENTRY) == (verifier->block == ENTRY_BLOCK && !i),
                "the entry is out of place");
        require(verifier,
                (instr->opcode == MIR_RETURN || instr->opcode == MIR_TAIL_CALL) ==
                    (is_last && !block->edges[WAVE].successor_count),
                "a return is missing or out of place");
    }
    verifier->instr = NULL;
    unsigned lane_markers = block->edges[WAVE].successor_count ? 2 : 1;
    require(verifier, markers == (block->has_lanes ? lane_markers : 0), "the markers don't match the block's lanes");
    require(verifier, branches == (block->edges[WAVE].successor_count == 2), "the branch doesn't match the successors");
}

/* The scheduler keeps it up to date as it goes, and the allocator relies on it. */
static void verify_pressure(Verifier *verifier, Bank bank)
{
    const MirFunction *function = verifier->function;
    uint32_t live = liveness_count_at_start(function->liveness, function, verifier->block, bank), peak = live;
    vec_foreach (const MirInstr, instr, &mir_block(function, verifier->block)->code) {
        uint32_t needed = live + mir_extra_registers(function, instr, bank);
        peak = MAX(peak, needed);
        live = mir_live_after(function, instr, bank, live);
    }
    verifier->instr = NULL;
    require(verifier, peak == function->liveness->blocks[verifier->block].pressure[bank].peak, "the pressure is stale");
}

void mir_verify(const MirFunction *function, Arena *scratch)
{
    Arena before = *scratch;
    Verifier verifier = {.function = function,
                         .target = function->target,
                         .scratch = scratch,
                         .definitions = arena_all_ones(scratch, Definition, function->banks.count),
                         .is_ssa = !function->layout.count};
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        verify_edges(&verifier, graph);
        verifier.subtrees[graph] = verifier.is_ssa ? number_dominator_tree(&verifier, graph) : NULL;
    }
    for (verifier.block = 0; verifier.block < function->blocks.count; verifier.block++)
        find_definitions(&verifier, mir_block(function, verifier.block));
    for (verifier.block = 0; verifier.block < function->blocks.count; verifier.block++) {
        verify_block(&verifier, mir_block(function, verifier.block));
        for (Bank bank = 0; verifier.is_ssa && function->liveness && bank < BANK_COUNT; bank++)
            verify_pressure(&verifier, bank);
    }
    arena_rewind(scratch, &before);
}
