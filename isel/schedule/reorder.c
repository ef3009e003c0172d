/* Puts a block's instructions in a new order. What is live at its ends stays the same, and its graph tells where each
 * value now dies, so MIR_KILL and the pressure follow without another sweep. */
#include "isel/schedule/graph.h"

/* How a node changes the live values of one bank. Each of its spares is in both counts. */
typedef struct Change {
    uint32_t born, dead;
} Change;

typedef struct Reordering {
    Dependences *graph;
    const NodeId *order;
    MirInstr *code;              /* In the old order, until the very end. */
    uint32_t *positions;         /* By node, in the new order. */
    Change *changes[BANK_COUNT]; /* By position. */
} Reordering;

/* On the last of the node's instructions that reads the value. */
static NOT_INLINED void set_kill(const Reordering *reordering, NodeId id, uint32_t value, bool dies)
{
    const MirInstr *instr = &reordering->code[reordering->graph->nodes[id + 1].first_instr];
    for (bool is_found = false; !is_found;) {
        instr--;
        for (MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
            if (use->kind == MIR_TEMP && value_of(reordering->graph, use->value) == value) {
                mir_set_flag(use, MIR_KILL, dies);
                is_found = true;
            }
        }
    }
}

static void move_kills(const Reordering *reordering)
{
    const Dependences *graph = reordering->graph;
    const uint32_t *positions = reordering->positions;
    for (const Use *uses = graph->uses.items, *use = uses + graph->uses.count; --use != &uses[NO_USE];) {
        Value *value = &graph->values[use->value];
        if (positions[use->user] > positions[value->last_user]) {
            set_kill(reordering, value->last_user, use->value, false);
            set_kill(reordering, use->user, use->value, true);
            value->last_user = use->user;
        }
    }
}

/* The most that one of the node's instructions needs, given the values that are `live` before it. */
static uint32_t registers_at(const Reordering *reordering, NodeId id, Bank bank, uint32_t live)
{
    const Dependences *graph = reordering->graph;
    const MirInstr *instr = &reordering->code[graph->nodes[id].first_instr];
    uint32_t most = live + mir_extra_registers(graph->function, instr, bank);
    while (instr + 1 != &reordering->code[graph->nodes[id + 1].first_instr]) {
        live = mir_live_after(graph->function, instr++, bank, live);
        uint32_t needed = live + mir_extra_registers(graph->function, instr, bank);
        most = MAX(most, needed);
    }
    return most;
}

/* The peak of live values comes first, so that few nodes can pass it and need a closer look. */
static uint32_t find_peak(const Reordering *reordering, Bank bank)
{
    const Change *first = reordering->changes[bank], *end = first + reordering->graph->node_count;
    uint32_t live = reordering->graph->live_at_entry[bank], peak = live;
    for (const Change *change = first; change != end; change++) {
        live += change->born - change->dead;
        peak = MAX(peak, live);
    }
    live = reordering->graph->live_at_entry[bank];
    for (const Change *change = first; change != end; change++) {
        if (live + change->born > peak) {
            uint32_t needed = registers_at(reordering, reordering->order[change - first], bank, live);
            peak = MAX(peak, needed);
        }
        live += change->born - change->dead;
    }
    return peak;
}

static void find_peaks(Reordering *reordering, Pressure *pressure, Arena *arena)
{
    const Dependences *graph = reordering->graph;
    Change **changes = reordering->changes;
    for (Bank bank = 0; bank < BANK_COUNT; bank++)
        changes[bank] = pressure[bank].peak ? arena_zeroed(arena, Change, graph->node_count + 1) : NULL;
    for (const Value *value = graph->values + 1, *end = graph->values + graph->value_count; value != end; value++) {
        changes[value->bank][reordering->positions[value->def]].born++;
        changes[value->bank][reordering->positions[value->last_user]].dead++;
    }
    vec_foreach (const Spare, spare, &graph->spares) {
        Change *change = &changes[spare->bank][reordering->positions[spare->node]];
        change->born++;
        change->dead++;
    }
    for (Bank bank = 0; bank < BANK_COUNT; bank++)
        if (changes[bank])
            pressure[bank].peak = find_peak(reordering, bank);
}

static void move_instrs(const Reordering *reordering, NodeId first, Arena *arena)
{
    const Node *nodes = reordering->graph->nodes;
    NodeId end = reordering->graph->node_count;
    while (reordering->order[end - 1] == end - 1)
        end--;
    uint32_t start = nodes[first].first_instr;
    MirInstr *out = reordering->code + start;
    const MirInstr *old = arena_copy(arena, out, (nodes[end].first_instr - start) * sizeof(MirInstr));
    for (const NodeId *next = reordering->order + first; next != reordering->order + end; next++) {
        const MirInstr *instr = old + (nodes[*next].first_instr - start);
        for (uint32_t left = nodes[*next + 1].first_instr - nodes[*next].first_instr; left; left--)
            *out++ = *instr++;
    }
}

void reorder_block(Dependences *graph, const NodeId *order, Pressure *pressure, Arena *arena)
{
    uint32_t count = graph->node_count, first = 0;
    while (first < count && order[first] == first)
        first++;
    if (first == count)
        return;
    Reordering reordering = {graph, order, graph->block->code.items, arena_array(arena, uint32_t, count + 1), {0}};
    for (uint32_t position = 0; position < count; position++)
        reordering.positions[order[position]] = position;
    reordering.positions[count] = count;
    move_kills(&reordering);
    find_peaks(&reordering, pressure, arena);
    move_instrs(&reordering, first, arena);
}
