/* Builds a block's dependence graph in one walk over its operands. */
#include "isel/schedule/graph.h"

#include "isel/schedule/effects.h"
#include "mir/build.h"

enum {
    /* A wave has the SIMD to itself only now and then, so these are well below the latencies in cycles. */
    VMEM_LATENCY = 100,
    SMEM_LATENCY = 32,
    LDS_LATENCY = 20,
    FAST_ISSUE_LDS_LATENCY = 64,
    VALU_LATENCY = 4,
    MASK_LATENCY = 2,
    TRANS_LATENCY = 7,
    PRODUCT_LATENCY = 3, /* After its last pass. */
    WMMA_SLOTS = 32,
    FEWEST_SLOW_RESULTS = 4, /* For a block without loads to be worth scheduling. */
};

/* Costs. */

/* 0 for any other instruction. */
static inline unsigned load_latency(const Target *target, const MirInstr *instr)
{
    if (!instr->def_count || instr->operands[0].kind != MIR_TEMP)
        return 0;
    Format format = opcode_format(instr->opcode);
    if (format == FORMAT_SMEM)
        return SMEM_LATENCY;
    if (format == FORMAT_DS)
        return target->has_delay_alu ? FAST_ISSUE_LDS_LATENCY : LDS_LATENCY;
    return opcode_is_vmem(instr->opcode) ? VMEM_LATENCY : 0;
}

/* Where reading a vector result at once has a price: the two ends can't dual-issue, or need s_nop between them. */
static inline unsigned valu_latency(const Target *target, const OpcodeInfo *info)
{
    if (target->has_delay_alu)
        return target->has_trans_use_hazard && (info->flags & OPF_TRANS) ? TRANS_LATENCY : VALU_LATENCY;
    bool writes_mask = info->defs[0] == OT_MASK || (info->defs[1] == OT_MASK && info->defs[0] == OT_B32);
    return target->has_forwarding_hazards && writes_mask ? MASK_LATENCY : 0;
}

bool is_worth_ordering(const Target *target, const MirBlock *block)
{
    if (!block->has_lanes)
        return false;
    uint32_t slow_results = 0;
    vec_foreach (const MirInstr, instr, &block->code) {
        if (mir_is_pseudo(instr)) {
            if (instr->opcode == MIR_SCHEDULE_GROUP)
                return true;
        } else if (opcode_format(instr->opcode) == FORMAT_VALU) {
            slow_results += valu_latency(target, opcode_info(instr->opcode)) != 0;
            if (slow_results == FEWEST_SLOW_RESULTS)
                return true;
        } else if (load_latency(target, instr) || mir_is_product(instr)) {
            return true;
        }
    }
    return false;
}

/* Returns its latency. */
static unsigned add_product(Node *node, const Target *target, const MirInstr *product)
{
    if (!opcode_is(product->opcode, OPF_MFMA)) {
        node->matrix_slots = WMMA_SLOTS;
        node->slots += WMMA_SLOTS - 1;
        return PRODUCT_LATENCY;
    }
    Instr bare = mir_without_operands(product);
    node->matrix_slots = (uint8_t)instr_mfma_passes(target, &bare);
    return node->matrix_slots + PRODUCT_LATENCY;
}

static void add_costs(Dependences *graph, Node *node, const MirInstr *instr)
{
    const Target *target = graph->function->target;
    node->slots++;
    if (mir_is_pseudo(instr))
        return;
    unsigned latency;
    if (opcode_format(instr->opcode) == FORMAT_VALU) {
        latency = valu_latency(target, opcode_info(instr->opcode));
    } else if (mir_is_product(instr)) {
        latency = add_product(node, target, instr);
        graph->has_products = true;
    } else {
        latency = load_latency(target, instr);
        node->is_load |= latency != 0;
        node->is_prefetch |= latency == VMEM_LATENCY;
    }
    node->latency = (uint16_t)MAX(node->latency, latency);
}

/* Values. */

static inline uint32_t add_value(Dependences *graph, const MirOperand *operand, NodeId def)
{
    uint32_t id = graph->value_count++;
    graph->value_of_temp[operand->value] = graph->base + id;
    Value *value = &graph->values[id];
    value->def = value->last_user = def;
    value->user_count = 0;
    value->flags = operand->flags;
    value->bank = (uint8_t)mir_bank(graph->function, operand->value);
    return id;
}

static void add_operands(Dependences *graph, NodeId node, const MirInstr *instr, Arena *arena)
{
    const MirOperand *operand = instr->operands, *end = operand + instr->def_count;
    for (; operand != end; operand++)
        if (operand->kind == MIR_TEMP)
            add_value(graph, operand, node);
    vec_reserve(arena, &graph->uses, instr->use_count);
    uint32_t count = graph->uses.count;
    for (end += instr->use_count; operand != end; operand++) {
        if (operand->kind != MIR_TEMP)
            continue;
        uint32_t id = value_of(graph, operand->value);
        if (id >= graph->value_count)
            id = add_value(graph, operand, graph->node_count);
        Value *value = &graph->values[id];
        value->flags |= operand->flags;
        if (value->last_user == node) {
            vec_push(arena, &graph->spares, (Spare){node, value->bank});
            continue;
        }
        Use *use = &graph->uses.items[count];
        use->value = id;
        use->user = value->last_user = node;
        value->user_count++;
        use->def = value->def;
        uint32_t *last_wait = &graph->nodes[use->def].last_wait;
        use->previous_wait = *last_wait;
        *last_wait = count++;
    }
    graph->uses.count = count;
}

static void finish_values(Dependences *graph, const Liveness *liveness, BlockId id)
{
    const uint8_t files[BANK_COUNT] = {[BANK_SGPR] = FILE_SCALAR,
                                       [BANK_VGPR] = FILE_VECTOR,
                                       [BANK_AGPR] =
                                           graph->function->target->has_unified_agprs ? FILE_VECTOR : FILE_NONE};
    int32_t live[FILE_COUNT + 1] = {0}, defined[FILE_COUNT + 1] = {0};
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        graph->live_at_entry[bank] = liveness_count_at_start(liveness, graph->function, id, bank);
        live[files[bank]] += (int32_t)graph->live_at_entry[bank];
    }
    Node *nodes = graph->nodes;
    NodeId outside = graph->node_count;
    for (Value *value = graph->values + 1, *end = graph->values + graph->value_count; value != end; value++) {
        uint32_t outlives = is_live_out(value);
        NodeId last_user = MAX(value->last_user, outlives * outside);
        uint8_t file = value->file = files[value->bank];
        value->user_count += outlives;
        value->last_user = last_user;
        nodes[value->def].growth[file]++;
        nodes[last_user].growth[file]--;
        defined[file] += value->def != outside;
    }
    graph->at_entry = (Demand){{live[0], live[1]}};
    graph->most = (Demand){{live[0] + defined[0], live[1] + defined[1]}};
}

/* Nodes. */

/* Sets each `first_instr`. Returns how many operands the block has. */
static uint32_t find_nodes(Dependences *graph)
{
    uint32_t operands = 0, count = 0, upto_scc = 0;
    const MirInstr *instr = graph->block->code.items;
    for (uint32_t i = 0, end = graph->block->code.count; i < end; i++, instr++) {
        unsigned effects = mir_effects(graph->function, instr);
        operands += (uint32_t)instr->def_count + instr->use_count;
        graph->nodes[count++].first_instr = i;
        if (!(effects & (READS_SCC | WRITES_SCC)))
            continue;
        count = (effects & READS_SCC) && upto_scc ? upto_scc : count;
        upto_scc = effects & WRITES_SCC ? count : upto_scc;
    }
    graph->nodes[count].first_instr = graph->block->code.count;
    graph->nodes[count].is_fence = true;
    graph->node_count = count;
    return operands;
}

static void add_nodes(Dependences *graph, Arena *arena)
{
    Effects past = {.graph = graph, .arena = arena};
    const MirInstr *instr = graph->block->code.items;
    Node *node = graph->nodes;
    node->first_use = graph->uses.count;
    for (uint32_t at = 0, id = 0; at < graph->block->code.count; instr++) {
        add_operands(graph, id, instr, arena);
        add_costs(graph, node, instr);
        unsigned effects = mir_effects(graph->function, instr);
        if (effects & ~(unsigned)(READS_EXEC | READS_SCC | WRITES_SCC | READS_REGISTER))
            add_effects(&past, id, instr, effects);
        if (++at == node[1].first_instr) {
            id++;
            (++node)->first_use = graph->uses.count;
        }
    }
}

Dependences dependences_new(const MirFunction *function, Arena *arena)
{
    return (Dependences){
        .function = function, .value_of_temp = arena_zeroed(arena, uint32_t, function->banks.count), .base = 1};
}

void find_dependences(Dependences *graph, const Liveness *liveness, BlockId id, Arena *arena)
{
    MirBlock *block = mir_block(graph->function, id);
    *graph = (Dependences){.function = graph->function,
                           .value_of_temp = graph->value_of_temp,
                           .base = graph->base + graph->value_count,
                           .block = block,
                           .nodes = arena_zeroed(arena, Node, block->code.count + 1)};
    uint32_t operands = find_nodes(graph);
    NodeId outside = graph->node_count;
    vec_reserve(arena, &graph->uses, operands + 1);
    graph->uses.items[graph->uses.count++] = (Use){.user = NO_NODE};
    graph->values = arena_array(arena, Value, operands + 1);
    graph->values[graph->value_count++] = (Value){.def = outside, .last_user = outside, .file = FILE_NONE};
    add_nodes(graph, arena);
    finish_values(graph, liveness, id);
}
