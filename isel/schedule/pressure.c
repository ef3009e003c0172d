/* Orders a block to need few registers, greedily from the bottom up.
 *
 * A node that frees at least as many registers as it takes goes at once. When there is none, two policies compete, as
 * neither wins everywhere. Following the source keeps a chain's inputs near it, which suits a hash's rounds. Going
 * depth first finishes one expression before starting the next, which suits a vector that was split into lanes.
 * Matrix products have a third: the node that takes the fewest, which finishes with one factor before the next. */
#include "isel/schedule/graph.h"

typedef enum Policy {
    FOLLOW_SOURCE,
    DEPTH_FIRST,
    LEAST_GROWTH,
    POLICY_COUNT
} Policy;

enum {
    MOST_COMPARED = 64
};

/* A lane mask in two SGPRs counts like a VGPR, so that neither file is emptied into the other. */
static const int32_t weights[FILE_COUNT + 1] = {[FILE_VECTOR] = 2, [FILE_SCALAR] = 1};

typedef struct NodeState {
    uint32_t users_left; /* Uses of its values, by nodes that are not yet placed. */
    int32_t growth;      /* In weighted registers, if it were placed now. */
    bool is_placed;
} NodeState;

typedef struct Search {
    const Dependences *graph;
    Arena *arena;
    NodeId *users;        /* Of each value in turn, in the nodes' order. */
    uint32_t *first_user; /* By value, with one more. */
    Demand *results;      /* By node: those of its values that are ever live. */
    NodeState *starts;    /* The states before any node is placed. */
    NodeState *states;
    bool *is_live;
    NodeId region; /* The first node since the fence above. Only those from here on can be ready. */
    IdVec free;    /* Ready nodes that don't grow the demand. Either stack may hold nodes that were placed since. */
    IdVec costly;
    NodeId *order;
    uint32_t unplaced;
    Demand live, peak;
    Demand goal;
    int32_t lowest; /* The cost to beat. */
} Search;

static Demand peak_in_present_order(const Dependences *graph, Demand *at_exit)
{
    Demand live = graph->at_entry, peak = live;
    for (NodeId id = 0; id < graph->node_count; id++) {
        for (File file = 0; file < FILE_COUNT; file++) {
            live.of[file] += graph->nodes[id].growth[file];
            peak.of[file] = MAX(peak.of[file], live.of[file]);
        }
    }
    *at_exit = live;
    return peak;
}

/* Whether the place of its last user decides how long it takes a register. */
static bool dies_in_block(const Value *value)
{
    return !is_live_out(value) && value->file != FILE_NONE;
}

static Search prepare_search(const Dependences *graph, Arena *arena)
{
    Search search = {.graph = graph,
                     .arena = arena,
                     .users = arena_array(arena, NodeId, graph->uses.count),
                     .first_user = arena_array(arena, uint32_t, graph->value_count + 1),
                     .results = arena_zeroed(arena, Demand, graph->node_count + 1),
                     .starts = arena_zeroed(arena, NodeState, graph->node_count + 1),
                     .states = arena_array(arena, NodeState, graph->node_count + 1),
                     .is_live = arena_array(arena, bool, graph->value_count)};
    uint32_t total = 0;
    for (uint32_t id = 0; id < graph->value_count; id++) {
        const Value *value = &graph->values[id];
        search.first_user[id] = total += dies_in_block(value) ? value->user_count : 0;
        if (value->user_count && value->file != FILE_NONE) {
            search.results[value->def].of[value->file]++;
            search.starts[value->def].growth -= weights[value->file];
        }
    }
    search.first_user[graph->value_count] = total;
    for (const Use *uses = graph->uses.items, *use = uses + graph->uses.count; --use != &uses[NO_USE];) {
        search.starts[use->def].users_left++;
        if (dies_in_block(&graph->values[use->value])) {
            search.starts[use->user].growth += weights[graph->values[use->value].file];
            search.users[--search.first_user[use->value]] = use->user;
        }
    }
    search.starts[graph->node_count].users_left++; /* The outside is never ready. */
    return search;
}

static void offer(Search *search, NodeId node)
{
    IdVec *stack = search->states[node].growth <= 0 ? &search->free : &search->costly;
    vec_push(search->arena, stack, node);
}

static void make_live(Search *search, uint32_t id)
{
    const Value *value = &search->graph->values[id];
    int32_t weight = weights[value->file];
    search->is_live[id] = true;
    search->live.of[value->file]++;
    for (uint32_t i = search->first_user[id]; i < search->first_user[id + 1]; i++) {
        NodeId user = search->users[i];
        NodeState *state = &search->states[user];
        state->growth -= weight;
        if (!state->users_left && !state->is_placed && user >= search->region && state->growth <= 0 &&
            state->growth + weight > 0)
            offer(search, user);
    }
}

static inline void release_definitions(Search *search, uint32_t first_use, uint32_t end)
{
    for (uint32_t i = first_use; i < end; i++) {
        NodeId def = search->graph->uses.items[i].def;
        if (!--search->states[def].users_left && def >= search->region)
            offer(search, def);
    }
}

static void place(Search *search, NodeId id)
{
    const Dependences *graph = search->graph;
    const Node *node = &graph->nodes[id];
    search->states[id].is_placed = true;
    search->order[--search->unplaced] = id;
    for (uint32_t i = node->first_use; i < node[1].first_use; i++)
        if (!search->is_live[graph->uses.items[i].value])
            make_live(search, graph->uses.items[i].value);
    /* What only has to come earlier is offered first, so that the operands lie above it on the stack. */
    uint32_t operands_end = node[1].first_use;
    while (operands_end > node->first_use && graph->uses.items[operands_end - 1].value == ORDER_ONLY)
        operands_end--;
    release_definitions(search, operands_end, node[1].first_use);
    release_definitions(search, node->first_use, operands_end);
    for (File file = 0; file < FILE_COUNT; file++) {
        search->live.of[file] -= search->results[id].of[file];
        search->peak.of[file] = MAX(search->peak.of[file], search->live.of[file]);
    }
}

static NodeId pop_unplaced(const Search *search, IdVec *stack)
{
    while (stack->count) {
        NodeId node = vec_pop(stack);
        if (!search->states[node].is_placed)
            return node;
    }
    return NO_NODE;
}

/* Among equals, the latest in the source. */
static NodeId find_least_growth(const Search *search, IdVec *stack)
{
    NodeId best = NO_NODE;
    for (uint32_t i = stack->count, compared = 0; i-- && compared < MOST_COMPARED;) {
        NodeId node = stack->items[i];
        if (search->states[node].is_placed) {
            NodeId last = vec_pop(stack);
            stack->items[i] = last;
            continue;
        }
        compared++;
        int32_t gain = best == NO_NODE ? 1 : search->states[best].growth - search->states[node].growth;
        if (gain > 0 || (!gain && node > best))
            best = node;
    }
    return best;
}

/* An SGPR spill costs instructions, but no occupancy and no memory access. */
static int32_t excess(Demand peak, Demand goal)
{
    return 4 * MAX(peak.of[FILE_VECTOR] - goal.of[FILE_VECTOR], 0) +
           MAX(peak.of[FILE_SCALAR] - goal.of[FILE_SCALAR], 0);
}

static bool may_win(const Search *search)
{
    return excess(search->peak, search->goal) < search->lowest;
}

static void place_region(Search *search, NodeId end, Policy policy)
{
    search->free.count = search->costly.count = 0;
    for (NodeId id = search->region; id < end; id++)
        if (!search->states[id].users_left)
            offer(search, id);
    while (search->unplaced > search->region) {
        NodeId next = pop_unplaced(search, &search->free);
        if (next == NO_NODE && !may_win(search))
            return;
        if (next == NO_NODE && policy == DEPTH_FIRST)
            next = pop_unplaced(search, &search->costly);
        if (next == NO_NODE && policy == LEAST_GROWTH)
            next = find_least_growth(search, &search->costly);
        if (next == NO_NODE) {
            while (search->states[end - 1].is_placed)
                end--;
            next = end - 1;
        }
        place(search, next);
    }
}

/* Returns false as soon as it has lost. */
static bool run_search(Search *search, Policy policy, Demand at_exit)
{
    const Dependences *graph = search->graph;
    memcpy(search->states, search->starts, (graph->node_count + 1) * sizeof(NodeState));
    for (uint32_t value = 0; value < graph->value_count; value++)
        search->is_live[value] = !dies_in_block(&graph->values[value]);
    search->order = arena_array(search->arena, NodeId, graph->node_count);
    search->unplaced = graph->node_count;
    search->live = search->peak = at_exit;
    while (search->unplaced && may_win(search)) {
        NodeId end = search->region = search->unplaced;
        if (graph->nodes[end - 1].is_fence) {
            place(search, end - 1);
            continue;
        }
        while (search->region && !graph->nodes[search->region - 1].is_fence)
            search->region--;
        place_region(search, end, policy);
    }
    return may_win(search);
}

/* A value that waits for its first use in the block, or has had its last, can be spilled once and for all. This is
 * the peak of the others, which would go back and forth. `order` is NULL for the present one. */
static int32_t working_set(const Dependences *graph, const NodeId *order, Arena *arena)
{
    uint32_t *reads = arena_zeroed(arena, uint32_t, graph->value_count);
    int32_t *results = arena_zeroed(arena, int32_t, graph->node_count + 1);
    for (const Value *value = graph->values; value != graph->values + graph->value_count; value++)
        results[value->def] += value->file == FILE_VECTOR && value->user_count > is_live_out(value);
    int32_t busy = 0, peak = 0;
    for (NodeId i = 0; i < graph->node_count; i++) {
        NodeId id = order ? order[i] : i;
        for (uint32_t at = graph->nodes[id].first_use; at < graph->nodes[id + 1].first_use; at++) {
            const Use *use = &graph->uses.items[at];
            const Value *value = &graph->values[use->value];
            if (value->file != FILE_VECTOR)
                continue;
            busy += !reads[use->value]++ && use->def == graph->node_count;
            busy -= reads[use->value] + is_live_out(value) == value->user_count;
        }
        busy += results[id];
        peak = MAX(peak, busy);
    }
    return peak;
}

static int32_t spill_cost(const Dependences *graph, const NodeId *order, Demand peak, int32_t limit, Arena *arena)
{
    if (!graph->has_products || peak.of[FILE_VECTOR] <= limit)
        return 0;
    return 16 * MAX(working_set(graph, order, arena) - limit, 0);
}

const NodeId *order_for_pressure(const Dependences *graph, Demand goal, int32_t limit, Demand *peak, Arena *arena)
{
    Demand at_exit;
    *peak = peak_in_present_order(graph, &at_exit);
    int32_t lowest = excess(*peak, goal) + spill_cost(graph, NULL, *peak, limit, arena);
    if (!lowest)
        return NULL;
    const NodeId *best = NULL;
    Search search = prepare_search(graph, arena);
    search.goal = goal;
    search.lowest = lowest;
    for (Policy policy = 0; policy < (graph->has_products ? POLICY_COUNT : LEAST_GROWTH) && search.lowest; policy++) {
        if (!run_search(&search, policy, at_exit))
            continue;
        int32_t cost = excess(search.peak, goal) + spill_cost(graph, search.order, search.peak, limit, arena);
        if (cost < search.lowest) {
            best = search.order;
            *peak = search.peak;
            search.lowest = cost;
        }
    }
    return best;
}
