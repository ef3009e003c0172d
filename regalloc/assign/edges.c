/* Adds the code that takes values from where one block leaves them to where the next expects them, and sets the layout.
 *
 * A critical edge has no place of its own. Its code goes before the branch if it harms nothing that the other edge
 * needs. Otherwise a wave edge gets a new block, and a lane edge switches exec around the code. */
#include "regalloc/assign/assigner.h"

enum {
    MAX_SPECULATIVE_COPIES = 2
};

/* A value's journey along an edge. */
typedef struct Transfer {
    Temp name;
    Home source; /* HOME_NONE for the register `value`. */
    Home target;
} Transfer;

typedef struct Edge {
    BlockId from;
    BlockId to;
    VEC(Transfer) transfers; /* Those that change something. */
    RegSet needed;           /* The registers that it reads, or that its target expects something in. */
    RegSet overwritten;
    bool stores;
} Edge;

typedef struct Connector {
    Assigner *assigner;
    RegisterFile *file;
    MirFunction *function;
    Edge edges[2];
    Edge onward;        /* From a stepping stone. */
    bool *is_connected; /* By block: whether its edge's code has gone elsewhere. */
    Insertions code;
    uint32_t index;          /* Where the code goes in its block. */
    uint32_t first_own_slot; /* The slots from here on hold values only during an edge. */
    uint32_t *written_by;    /* For each slot, the number of the last edge that stores to it. */
    uint32_t edge_number;
    BlockId located; /* The block whose exit `where` describes. */
} Connector;

static Home in_register(unsigned index)
{
    return (Home){HOME_NONE, index};
}

static bool same_home(Home a, Home b)
{
    return a.kind == b.kind && a.value == b.value;
}

/* NO_INDEX if it is in no register. */
static unsigned index_at_exit(Connector *connector, BlockId block, Temp temp)
{
    const Snapshot *exit = &connector->assigner->exits[block];
    uint16_t *where = connector->assigner->where;
    /* Most values never move. */
    if (snapshot_has(exit, temp, where[temp]))
        return where[temp];
    if (connector->located != block) {
        connector->located = block;
        regset_foreach (index, &exit->occupied)
            where[exit->holders[index]] = (uint16_t)index;
    }
    return snapshot_has(exit, temp, where[temp]) ? where[temp] : NO_INDEX;
}

static void add_transfer(Connector *connector, Edge *edge, Temp name, MirOperand value, Home target)
{
    if (value.kind == MIR_UNDEF)
        return;
    Transfer transfer = {name, {HOME_CONSTANT, value.value}, target};
    if (value.kind == MIR_TEMP) {
        unsigned index = index_at_exit(connector, edge->from, value.value);
        Home home = file_home(connector->file, value.value);
        bool is_resident = index != NO_INDEX;
        transfer.name = value.value;
        transfer.source = is_resident ? in_register(index) : home;
        if (!is_resident && home.kind == HOME_NONE)
            job_bug(connector->function->arena->job, NO_PLACE, "temporary %u is lost on an edge", value.value);
        if (home.kind == HOME_SLOT && same_home(home, target))
            return;
    }
    if (same_home(transfer.source, target))
        return;
    if (transfer.source.kind == HOME_NONE)
        regset_add(&edge->needed, transfer.source.value);
    if (target.kind == HOME_NONE)
        regset_add(&edge->overwritten, target.value);
    else
        edge->stores = true;
    vec_push(connector->assigner->scratch, &edge->transfers, transfer);
}

static void find_transfers(Connector *connector, Edge *edge, BlockId from, uint32_t side)
{
    const RegisterFile *file = connector->file;
    edge->from = from;
    edge->to = mir_block(connector->function, from)->edges[file->graph].successors[side];
    edge->transfers.count = 0;
    edge->needed = connector->assigner->entries[edge->to].occupied;
    edge->overwritten = (RegSet){0};
    edge->stores = false;

    RegSet phis = {0};
    uint32_t operand = file->liveness->blocks[from].phi_operand[file->graph][side];
    vec_foreach (const MirPhi, phi, &mir_block(connector->function, edge->to)->edges[file->graph].phis) {
        if (mir_bank(connector->function, phi->def.value) != file->bank)
            continue;
        Home target = file_home(file, phi->def.value);
        if (phi->def.reg != NO_REG) {
            target = in_register((unsigned)(phi->def.reg - file->first));
            regset_add(&phis, target.value);
        } else if (target.kind != HOME_SLOT) {
            continue;
        }
        add_transfer(connector, edge, phi->def.value, phi->operands[operand], target);
    }

    if (connector->assigner->leaders[edge->to] == from)
        return;
    const Snapshot *entry = &connector->assigner->entries[edge->to], *exit = &connector->assigner->exits[from];
    RegSet expected = regset_without(entry->occupied, phis), amiss = regset_without(expected, exit->occupied);
    if (entry->holders != exit->holders) {
        RegSet common = regset_and(expected, exit->occupied);
        regset_foreach (index, &common) {
            if (entry->holders[index] != exit->holders[index])
                regset_add(&amiss, index);
        }
    }
    if (regset_is_empty(amiss))
        return;
    regset_foreach (index, &amiss)
        add_transfer(connector, edge, entry->holders[index], mir_temp(entry->holders[index]), in_register(index));
}

static void add_code(Connector *connector, MirInstr instr)
{
    vec_push(connector->assigner->scratch, &connector->code, (Insertion){connector->index, instr});
}

static void add_slot_access(Connector *connector, MirPseudo opcode, Temp name, unsigned index, uint32_t slot)
{
    MirInstr access = mir_instr(connector->function, opcode, opcode == MIR_RELOAD, opcode == MIR_SPILL);
    access.operands[0] = file_operand(connector->file, name, index);
    access.detail = slot;
    add_code(connector, access);
}

static void set_copy(const RegisterFile *file, const MirInstr *copy, unsigned at, const Transfer *transfer)
{
    bool is_constant = transfer->source.kind == HOME_CONSTANT;
    mir_defs(copy)[at] = file_operand(file, transfer->name, transfer->target.value);
    mir_uses(copy)[at] = is_constant ? mir_immediate(transfer->source.value)
                                     : file_operand(file, transfer->name, transfer->source.value);
}

/* Spilling leaves a register vacant before any phi. */
static unsigned vacant_at_exit(Connector *connector, const Edge *edge)
{
    RegisterFile *file = connector->file;
    RegSet vacant = regset_without(file->available, connector->assigner->exits[edge->from].occupied);
    unsigned index = regset_first(&vacant);
    if (index == NO_INDEX)
        job_bug(connector->function->arena->job, NO_PLACE, "no register is vacant on an edge");
    regset_add(&file->used, index);
    return index;
}

static void add_store(Connector *connector, const Edge *edge, Transfer transfer)
{
    unsigned index = transfer.source.kind == HOME_NONE ? transfer.source.value : vacant_at_exit(connector, edge);
    if (transfer.source.kind == HOME_SLOT) {
        add_slot_access(connector, MIR_RELOAD, transfer.name, index, transfer.source.value);
    } else if (transfer.source.kind == HOME_CONSTANT) {
        MirInstr copy = mir_instr(connector->function, MIR_PARALLEL_COPY, 1, 1);
        set_copy(connector->file, &copy, 0, &(Transfer){transfer.name, transfer.source, in_register(index)});
        add_code(connector, copy);
    }
    add_slot_access(connector, MIR_SPILL, transfer.name, index, transfer.target.value);
}

/* The transfers happen all at once, so a slot that is both read and written is first copied aside. */
static void add_stores(Connector *connector, Edge *edge)
{
    connector->edge_number++;
    vec_foreach (const Transfer, transfer, &edge->transfers) {
        if (transfer->target.kind == HOME_SLOT)
            connector->written_by[transfer->target.value] = connector->edge_number;
    }
    uint32_t aside = connector->first_own_slot;
    vec_foreach (Transfer, transfer, &edge->transfers) {
        if (transfer->source.kind == HOME_SLOT &&
            connector->written_by[transfer->source.value] == connector->edge_number) {
            Home slot = {HOME_SLOT, aside++};
            add_store(connector, edge, (Transfer){transfer->name, transfer->source, slot});
            transfer->source = slot;
        }
    }
    connector->file->slot_count = MAX(connector->file->slot_count, aside);
    vec_foreach (const Transfer, transfer, &edge->transfers) {
        if (transfer->target.kind == HOME_SLOT)
            add_store(connector, edge, *transfer);
    }
}

static bool is_copy(const Transfer *transfer)
{
    return transfer->target.kind == HOME_NONE && transfer->source.kind != HOME_SLOT;
}

static void add_edge_code(Connector *connector, Edge *edge)
{
    if (edge->stores)
        add_stores(connector, edge);
    unsigned count = 0;
    vec_foreach (const Transfer, transfer, &edge->transfers)
        count += is_copy(transfer);
    if (count) {
        MirInstr copy = mir_instr(connector->function, MIR_PARALLEL_COPY, count, count);
        count = 0;
        vec_foreach (const Transfer, transfer, &edge->transfers) {
            if (is_copy(transfer))
                set_copy(connector->file, &copy, count++, transfer);
        }
        add_code(connector, copy);
    }
    vec_foreach (const Transfer, transfer, &edge->transfers) {
        if (transfer->target.kind == HOME_NONE && transfer->source.kind == HOME_SLOT)
            add_slot_access(connector, MIR_RELOAD, transfer->name, transfer->target.value, transfer->source.value);
    }
    edge->transfers.count = 0;
}

static void put_edge_code(Connector *connector, Edge *edge, BlockId block, uint32_t index)
{
    connector->index = index;
    add_edge_code(connector, edge);
    apply_insertions(connector->function, mir_block(connector->function, block), &connector->code);
}

/* The last index at which the bank's code runs for all of the block's edges. */
static uint32_t code_end(const RegisterFile *file, const MirBlock *block)
{
    uint32_t index = block->code.count;
    if (file->graph == WAVE)
        return index - (block->edges[WAVE].successor_count > 1);
    while (block->code.items[--index].opcode != MIR_BODY_END) {
    }
    return index;
}

/* Whether the code of `edge` can go before the branch that also has the edge `other`. */
static bool can_hoist(const Connector *connector, const Edge *edge, const Edge *other)
{
    const MirBlock *block = mir_block(connector->function, other->from);
    RegSet needed = other->needed;
    if (connector->file->graph == WAVE) {
        if (mir_block(connector->function, edge->to)->loop_depth < block->loop_depth)
            return false;
        const MirInstr *branch = &vec_last(&block->code);
        for (unsigned i = 0; i < branch->use_count; i++) {
            if (mir_uses(branch)[i].kind == MIR_TEMP)
                regset_add(&needed, mir_uses(branch)[i].reg);
        }
    }
    return !edge->stores && regset_is_empty(regset_and(edge->overwritten, needed));
}

static void split_wave_edge(Connector *connector, uint32_t side)
{
    MirFunction *function = connector->function;
    Edge *edge = &connector->edges[side];
    uint32_t depth = MIN(mir_block(function, edge->from)->loop_depth, mir_block(function, edge->to)->loop_depth);
    BlockId id = mir_new_block(function, false, depth);
    MirEdges *edges = &mir_block(function, id)->edges[WAVE];
    vec_push(function->arena, &edges->predecessors, edge->from);
    edges->successors[edges->successor_count++] = edge->to;
    mir_block(function, edge->from)->edges[WAVE].successors[side] = id;
    uint32_t index = connector->file->liveness->blocks[edge->from].phi_operand[WAVE][side];
    mir_block(function, edge->to)->edges[WAVE].predecessors.items[index] = id;
    vec_push(function->arena, &function->layout, id);
    put_edge_code(connector, edge, id, 0);
}

static void switch_lanes(Connector *connector, uint32_t side)
{
    MirInstr marker = mir_instr(connector->function, MIR_EDGE, 0, 0);
    marker.detail = side;
    add_code(connector, marker);
}

/* Keeping a stepping stone empty saves the jump out of it. The other path pays for that, unless it leaves a loop. */
static void hoist_past_stone(Connector *connector, uint32_t side)
{
    Edge *edge = &connector->edges[side], *onward = &connector->onward;
    const MirBlock *stone = mir_block(connector->function, edge->to),
                   *block = mir_block(connector->function, edge->from);
    if (edge->transfers.count || edge->to < edge->from || !file_is_stepping_stone(connector->file, stone))
        return;
    find_transfers(connector, onward, edge->to, 0);
    bool is_cheap = onward->transfers.count <= MAX_SPECULATIVE_COPIES && stone->loop_depth >= block->loop_depth;
    bool pays = onward->to <= edge->from || (is_cheap && onward->to != edge->to + 1);
    if (!onward->transfers.count || !pays || !can_hoist(connector, onward, &connector->edges[!side]))
        return;
    put_edge_code(connector, onward, edge->from, code_end(connector->file, block));
    edge->needed = regset_or(edge->needed, onward->needed);
    connector->is_connected[edge->to] = true;
}

static void connect_branch(Connector *connector, BlockId id)
{
    MirFunction *function = connector->function;
    const RegisterFile *file = connector->file;
    for (uint32_t side = 0; side < 2; side++) {
        Edge *edge = &connector->edges[side];
        const MirBlock *target = mir_block(function, edge->to);
        hoist_past_stone(connector, side);
        if (!edge->transfers.count)
            continue;
        if (target->edges[file->graph].predecessors.count == 1)
            put_edge_code(connector, edge, edge->to, file_code_start(file, target));
        else if (can_hoist(connector, edge, &connector->edges[!side]))
            put_edge_code(connector, edge, id, code_end(file, mir_block(function, id)));
    }
    /* The taken edge's block comes first, so that the other's can fall through. */
    for (uint32_t side = 0; side < 2; side++) {
        if (!connector->edges[side].transfers.count)
            continue;
        if (file->graph == WAVE) {
            split_wave_edge(connector, side);
        } else {
            connector->index = code_end(file, mir_block(function, id));
            switch_lanes(connector, side);
            add_edge_code(connector, &connector->edges[side]);
        }
    }
    if (connector->code.count) {
        switch_lanes(connector, BOTH_EDGES);
        apply_insertions(function, mir_block(function, id), &connector->code);
    }
}

void connect_blocks(Assigner *assigner)
{
    RegisterFile *file = assigner->file;
    MirFunction *function = assigner->function;
    Connector connector = {.assigner = assigner,
                           .file = file,
                           .function = function,
                           .is_connected = arena_zeroed(assigner->scratch, bool, function->blocks.count),
                           .located = NO_BLOCK,
                           .first_own_slot = file->slot_count,
                           .written_by = arena_zeroed(assigner->scratch, uint32_t, file->slot_count)};
    if (file->graph == WAVE)
        vec_reserve(function->arena, &function->layout, function->blocks.count);
    for (BlockId id = 0, count = function->blocks.count; id < count; id++) {
        file_prefetch(file, id, count);
        if (file->graph == WAVE)
            vec_push(function->arena, &function->layout, id);
        if (connector.is_connected[id])
            continue;
        uint32_t successor_count = mir_block(function, id)->edges[file->graph].successor_count;
        for (uint32_t side = 0; side < successor_count; side++)
            find_transfers(&connector, &connector.edges[side], id, side);
        if (successor_count == 2)
            connect_branch(&connector, id);
        else if (successor_count && connector.edges[0].transfers.count)
            put_edge_code(&connector, &connector.edges[0], id, code_end(file, mir_block(function, id)));
    }
}
