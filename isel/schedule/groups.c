/* The order that llvm.amdgcn.sched.group.barrier asks for. Each group takes the earliest instructions of its kinds that
 * stand before it, and those bring what they depend on. Whatever no group takes comes last. */
#include "isel/schedule/graph.h"

enum {
    KINDS = 11
};

_Static_assert(PICKS_END == 1 << KINDS, "a kind is a bit of InstrPicks");

typedef struct Grouper {
    const Dependences *graph;
    Arena *arena;
    BitWord *placed;
    uint32_t *uses_seen;
    IdVec order, stack;
    NodeId cursors[KINDS]; /* For each kind, no earlier node of it is left. */
} Grouper;

static unsigned kinds_of(const MirInstr *instr)
{
    if (mir_is_pseudo(instr))
        return 0;
    Opcode opcode = instr->opcode;
    bool loads = opcode_is(opcode, OPF_LOAD | OPF_ATOMIC), stores = opcode_is(opcode, OPF_STORE | OPF_ATOMIC);
    if (opcode_is_vmem(opcode))
        return PICKS_VMEM | (loads ? PICKS_VMEM_READ : 0U) | (stores ? PICKS_VMEM_WRITE : 0U);
    if (opcode_format(opcode) == FORMAT_DS)
        return PICKS_DS | (loads ? PICKS_DS_READ : 0U) | (stores ? PICKS_DS_WRITE : 0U);
    if (opcode_is(opcode, OPF_MFMA | OPF_WMMA))
        return PICKS_ALU | PICKS_MATRIX;
    if (opcode_is_valu(opcode))
        return PICKS_ALU | (opcode_is(opcode, OPF_TRANS) ? PICKS_TRANS : PICKS_VALU);
    return opcode_is_salu(opcode) && !opcode_is(opcode, OPF_BARRIER) ? PICKS_ALU | PICKS_SALU : 0;
}

static const MirInstr *first_instr(const Grouper *grouper, NodeId node)
{
    return &grouper->graph->block->code.items[grouper->graph->nodes[node].first_instr];
}

static void place(Grouper *grouper, NodeId wanted)
{
    const Dependences *graph = grouper->graph;
    if (!bitset_has(grouper->placed, wanted))
        vec_push(grouper->arena, &grouper->stack, wanted);
    while (grouper->stack.count) {
        NodeId node = vec_last(&grouper->stack);
        uint32_t use = graph->nodes[node].first_use + grouper->uses_seen[node]++;
        if (use == graph->nodes[node + 1].first_use) {
            bitset_add(grouper->placed, node);
            grouper->order.items[grouper->order.count++] = vec_pop(&grouper->stack);
            continue;
        }
        NodeId def = graph->uses.items[use].def;
        if (def != graph->node_count && !bitset_has(grouper->placed, def))
            vec_push(grouper->arena, &grouper->stack, def);
    }
}

/* `end` if there is none. */
static NodeId earliest(Grouper *grouper, unsigned kinds, NodeId end)
{
    NodeId best = end;
    for (; kinds; kinds &= kinds - 1) {
        unsigned kind = trailing_zeros(kinds);
        NodeId *at = &grouper->cursors[kind];
        while (*at < end && (bitset_has(grouper->placed, *at) || !(kinds_of(first_instr(grouper, *at)) >> kind & 1)))
            ++*at;
        best = MIN(best, *at);
    }
    return best;
}

const NodeId *order_by_groups(const Dependences *graph, Arena *arena)
{
    Grouper grouper = {.graph = graph,
                       .arena = arena,
                       .placed = bitset_new(arena, graph->node_count),
                       .uses_seen = arena_zeroed(arena, uint32_t, graph->node_count)};
    vec_reserve(arena, &grouper.order, graph->node_count);
    for (NodeId id = 0, settled = 0; id < graph->node_count; id++) {
        const MirInstr *instr = first_instr(&grouper, id);
        for (uint32_t left = instr->opcode == MIR_SCHEDULE_GROUP ? instr->detail / PICKS_END : 0; left; left--) {
            NodeId next = earliest(&grouper, instr->detail % PICKS_END, id);
            if (next == id)
                break;
            place(&grouper, next);
        }
        while ((graph->nodes[id].is_fence || id + 1 == graph->node_count) && settled <= id)
            place(&grouper, settled++);
    }
    return grouper.order.items;
}
