/* Orders a block to hide the latency of its loads, from the top down against a clock.
 *
 * The present order is the plan, and its demand at every position is known. The first unissued node can always go. A
 * later one may jump the queue only if the positions that it jumps over stay within the budget with its results live,
 * so the budget holds without lookahead or backtracking. Loads and what they depend on jump first, the earliest load's
 * before the next one's. A matrix product counts as a load, and also waits for its unit. Other nodes jump only when the
 * first would stall. */
#include "isel/schedule/graph.h"

enum {
    WINDOW = 512,        /* How far ahead a load or a filler may rank, which bounds the work for each jump. */
    FILLER_TRIES = 4,    /* Nodes to consider for each slot of a stall. */
    URGENT_TRIES = 24,   /* Among products, prefetches that have no room must not hold up the rest. */
    PREFETCH_LEAD = 256, /* How much earlier than it stands a load from vector memory ranks, among products. */
    FACTOR_LATENCY = 2,  /* A product reads its operands this much earlier than other instructions. */
    BATCH = 8,           /* Demands in one vector instruction: gcc -O2 uses those only for loops of a fixed length. */
    MAX_DEMAND = INT16_MAX / 2
};

typedef enum Status {
    WAITING, /* For its inputs. */
    READY,
    READY_PRODUCT,
    ISSUED,
} Status;

typedef struct NodeState {
    uint32_t inputs_left;
    uint32_t ready_time;
    /* Its place in the order of urgency: by the first load that is or depends on it, and then by position. Until the
     * nodes are ranked it is that load, or the outside if there is none. */
    uint32_t rank;
    NodeId blocked_upto; /* It can't jump over this position. */
} NodeState;

typedef struct Scheduler {
    Dependences graph;
    Demand budget;
    bool is_tight; /* If not, every order is within the budget, and nothing keeps `demand` up to date. */
    NodeState *states;
    int16_t *demand[FILE_COUNT]; /* Before each position, given the jumps so far. */
    NodeId *by_rank;
    uint32_t *first_rank;  /* By position: of the nodes that serve no earlier load. */
    uint8_t *status;       /* By position. */
    bool *is_urgent;       /* By rank: it is READY. */
    uint32_t matrix_free;  /* When the next can start. */
    uint32_t first_urgent; /* No rank below this is urgent. */
    uint64_t *waiting;     /* A heap of ready_time << 32 | node. */
    uint32_t waiting_count;
    bool overlaps; /* The wave goes on issuing while a product runs. */
    uint32_t clock;
    uint32_t last_arrival; /* Of the results of the nodes that have been issued. */
    NodeId first;          /* The first unissued node. */
    NodeId fence;          /* The first fence from there on. */
} Scheduler;

/* Setting up. */

static void start_nodes(Scheduler *scheduler, int32_t least_room)
{
    const Dependences *graph = &scheduler->graph;
    int32_t vectors = graph->at_entry.of[FILE_VECTOR], scalars = graph->at_entry.of[FILE_SCALAR];
    int32_t most_vectors = least_room ? MIN(scheduler->budget.of[FILE_VECTOR] - least_room, MAX_DEMAND) : MAX_DEMAND;
    NodeId outside = graph->node_count;
    NodeState *states = scheduler->states;
    const Node *node = graph->nodes;
    for (NodeId id = 0; id < outside; id++, node++) {
        scheduler->demand[FILE_VECTOR][id] = (int16_t)MIN(vectors, most_vectors);
        scheduler->demand[FILE_SCALAR][id] = (int16_t)MIN(scalars, MAX_DEMAND);
        vectors += node->growth[FILE_VECTOR];
        scalars += node->growth[FILE_SCALAR];
        states[id].inputs_left = node[1].first_use - node->first_use;
        states[id].rank = node->is_load ? id : outside;
    }
    for (uint32_t at = node->last_wait; at != NO_USE; at = graph->uses.items[at].previous_wait)
        states[graph->uses.items[at].user].inputs_left--;
    for (NodeId id = 0; graph->has_products && id < outside; id++) {
        node = &graph->nodes[id];
        scheduler->overlaps |= node->matrix_slots > node->slots;
        if (node->matrix_slots || node->is_prefetch)
            states[id].rank = node->is_prefetch ? id - MIN(id, (NodeId)PREFETCH_LEAD) : id;
    }
}

/* A counting sort. The nodes after the last load are never urgent, and share the rank that they have. */
static void rank_by_load(Scheduler *scheduler)
{
    const Dependences *graph = &scheduler->graph;
    NodeState *states = scheduler->states;
    uint32_t *ends = scheduler->first_rank, count = graph->node_count;
    while (count && states[count - 1].rank == graph->node_count)
        count--;
    for (const Use *uses = graph->uses.items, *use = uses + graph->nodes[count].first_use; --use != &uses[NO_USE];)
        states[use->def].rank = MIN(states[use->def].rank, states[use->user].rank);
    for (NodeId id = 0; id < count; id++)
        ends[states[id].rank]++;
    for (uint32_t load = 0, total = 0; load <= graph->node_count; load++)
        total = ends[load] += total;
    for (NodeId id = count; id--;)
        scheduler->by_rank[states[id].rank = --ends[states[id].rank]] = id;
}

/* Readiness. */

static inline void make_ready(Scheduler *scheduler, NodeId node)
{
    if (scheduler->graph.nodes[node].matrix_slots) {
        scheduler->status[node] = READY_PRODUCT;
        return;
    }
    uint32_t rank = scheduler->states[node].rank;
    scheduler->status[node] = READY;
    scheduler->is_urgent[rank] = true;
    scheduler->first_urgent = MIN(scheduler->first_urgent, rank);
}

static void push_waiting(Scheduler *scheduler, uint64_t entry)
{
    uint64_t *heap = scheduler->waiting;
    uint32_t at = scheduler->waiting_count++;
    for (; at && heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static NodeId pop_waiting(Scheduler *scheduler)
{
    uint64_t *heap = scheduler->waiting;
    uint32_t at = 0, count = --scheduler->waiting_count;
    uint64_t first = heap[0], last = heap[count];
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    heap[count] = UINT64_MAX;
    return (NodeId)first;
}

/* UINT32_MAX if no node is waiting. */
static uint32_t next_arrival(const Scheduler *scheduler)
{
    return (uint32_t)(scheduler->waiting[0] >> 32);
}

static void release_users(Scheduler *scheduler, const Node *node)
{
    const Use *uses = scheduler->graph.uses.items;
    uint32_t arrival = scheduler->clock + node->latency;
    /* A sum passes straight on to the next product. */
    uint32_t factor_arrival = node->matrix_slots ? 0 : arrival + FACTOR_LATENCY;
    scheduler->last_arrival = MAX(scheduler->last_arrival, arrival);
    for (uint32_t at = node->last_wait; at != NO_USE; at = uses[at].previous_wait) {
        NodeId user = uses[at].user;
        NodeState *state = &scheduler->states[user];
        uint32_t time = scheduler->graph.nodes[user].matrix_slots ? factor_arrival : arrival;
        time = uses[at].value == ORDER_ONLY ? 0 : time;
        state->ready_time = MAX(state->ready_time, time);
        if (--state->inputs_left)
            continue;
        if (state->ready_time <= scheduler->clock)
            make_ready(scheduler, user);
        else
            push_waiting(scheduler, (uint64_t)state->ready_time << 32 | user);
    }
}

/* Jumping the queue. */

/* Returns the highest of them afterwards, or `amount` if that is higher. */
static int32_t add_demand(int16_t *demand, size_t first, size_t end, int16_t amount)
{
    int16_t highest = 0;
    if (first + BATCH <= end) {
        int16_t most[BATCH] = {0};
        for (; first + BATCH <= end; first += BATCH) {
            for (size_t i = 0; i < BATCH; i++) {
                most[i] = MAX(most[i], demand[first + i]);
                demand[first + i] = (int16_t)(demand[first + i] + amount);
            }
        }
        for (size_t i = 0; i < BATCH; i++)
            highest = MAX(highest, most[i]);
    }
    for (; first < end; first++) {
        highest = MAX(highest, demand[first]);
        demand[first] = (int16_t)(demand[first] + amount);
    }
    return highest + amount;
}

/* If it fits, the positions that it passes take on its growth, and it must be the next to go. */
static bool jump(Scheduler *scheduler, NodeId id)
{
    const Dependences *graph = &scheduler->graph;
    const Node *node = &graph->nodes[id];
    int32_t growth[FILE_COUNT + 1] = {node->growth[0], node->growth[1]};
    for (const Use *use = &graph->uses.items[node->first_use], *end = &graph->uses.items[node[1].first_use]; use != end;
         use++) {
        const Value *value = &graph->values[use->value];
        growth[value->file] += (value->last_user == id) - (value->user_count == 1);
    }
    NodeId first = scheduler->first;
    for (File file = 0; file < FILE_COUNT; file++) {
        int16_t *demand = scheduler->demand[file];
        int32_t budget = scheduler->budget.of[file];
        if (!growth[file] || add_demand(demand, first, id + 1, (int16_t)growth[file]) <= budget || growth[file] < 0)
            continue;
        NodeId position = id;
        while (demand[position] <= budget && position > first)
            position--;
        scheduler->states[id].blocked_upto = position + 1;
        for (File undone = 0; undone <= file; undone++)
            if (growth[undone])
                add_demand(scheduler->demand[undone], first, id + 1, (int16_t)-growth[undone]);
        return false;
    }
    return true;
}

static inline bool try_taking(Scheduler *scheduler, NodeId node)
{
    if (node == scheduler->first)
        return true;
    return node < scheduler->fence &&
           (!scheduler->is_tight ||
            (scheduler->states[node].blocked_upto <= scheduler->first && jump(scheduler, node)));
}

static void retire_uses(Scheduler *scheduler, NodeId id)
{
    const Dependences *graph = &scheduler->graph;
    const Node *node = &graph->nodes[id];
    for (size_t at = node->first_use, end = node[1].first_use; at < end; at++) {
        Value *value = &graph->values[graph->uses.items[at].value];
        /* The plan kept it for a later user, which has jumped ahead. */
        if (!(--value->user_count | (value->last_user == id)) && value->file != FILE_NONE)
            add_demand(scheduler->demand[value->file], id + 1, value->last_user + 1, -1);
    }
}

static void issue(Scheduler *scheduler, NodeId id)
{
    const Node *nodes = scheduler->graph.nodes, *node = &nodes[id];
    if (scheduler->is_tight)
        retire_uses(scheduler, id);
    scheduler->status[id] = ISSUED;
    scheduler->is_urgent[scheduler->states[id].rank] = false;
    if (node->matrix_slots)
        scheduler->matrix_free = scheduler->clock + node->matrix_slots;
    scheduler->clock += node->slots;
    release_users(scheduler, node);

    if (id != scheduler->first)
        return;
    while (scheduler->status[++id] == ISSUED)
        continue;
    scheduler->first = id;
    if (id > scheduler->fence) {
        while (!nodes[id].is_fence)
            id++;
        scheduler->fence = id;
    }
}

/* Choosing. Each of these takes a node, or returns NO_NODE. */

/* The first index from `from` on that has the byte, or at least `end`. */
static inline uint32_t find_byte(const void *bytes, uint8_t wanted, uint32_t from, uint32_t end)
{
    const uint8_t *start = bytes;
    if (from >= end || start[from] == wanted)
        return from;
    const uint8_t *found = memchr(start + from, wanted, end - from);
    return found ? (uint32_t)(found - start) : end;
}

static NOT_INLINED NodeId take_filler(Scheduler *scheduler, Status status, NodeId horizon)
{
    NodeId node = scheduler->first;
    for (unsigned tries = 0; tries < FILLER_TRIES; tries++) {
        node = find_byte(scheduler->status, (uint8_t)status, node + 1, horizon);
        if (node >= horizon)
            break;
        if (try_taking(scheduler, node))
            return node;
    }
    return NO_NODE;
}

static inline NodeId take_earliest(Scheduler *scheduler, Status status, NodeId horizon)
{
    return scheduler->status[scheduler->first] == status ? scheduler->first : take_filler(scheduler, status, horizon);
}

static NodeId take_urgent(Scheduler *scheduler, NodeId horizon)
{
    uint32_t end = scheduler->first_rank[horizon];
    uint32_t rank = scheduler->first_urgent = find_byte(scheduler->is_urgent, true, scheduler->first_urgent, end);
    for (unsigned tries = scheduler->graph.has_products ? URGENT_TRIES : 1; rank < end;) {
        if (try_taking(scheduler, scheduler->by_rank[rank]))
            return scheduler->by_rank[rank];
        if (!--tries)
            break;
        rank = find_byte(scheduler->is_urgent, true, rank + 1, end);
    }
    return NO_NODE;
}

static NodeId take_next(Scheduler *scheduler)
{
    NodeId horizon = MIN(scheduler->first + WINDOW, scheduler->fence), node = NO_NODE;
    bool takes_product = scheduler->graph.has_products && scheduler->clock >= scheduler->matrix_free;
    /* A product that keeps the wave from issuing goes after the loads that it can hide. */
    if (takes_product && scheduler->overlaps)
        node = take_earliest(scheduler, READY_PRODUCT, horizon);
    if (node == NO_NODE)
        node = take_urgent(scheduler, horizon);
    if (node == NO_NODE && takes_product && !scheduler->overlaps)
        node = take_earliest(scheduler, READY_PRODUCT, horizon);
    return node == NO_NODE ? take_earliest(scheduler, READY, horizon) : node;
}

static void stall(Scheduler *scheduler)
{
    uint32_t arrival = next_arrival(scheduler);
    scheduler->clock = scheduler->matrix_free > scheduler->clock ? MIN(arrival, scheduler->matrix_free) : arrival;
}

const NodeId *order_for_latency(Dependences *graph, Demand budget, int32_t least_room, Arena *arena)
{
    uint32_t count = graph->node_count;
    Scheduler scheduler = {.graph = *graph,
                           .budget = budget,
                           .is_tight = graph->most.of[FILE_VECTOR] > budget.of[FILE_VECTOR] ||
                                       graph->most.of[FILE_SCALAR] > budget.of[FILE_SCALAR],
                           .states = arena_zeroed(arena, NodeState, count + 1),
                           .demand = {arena_array(arena, int16_t, count), arena_array(arena, int16_t, count)},
                           .by_rank = arena_array(arena, NodeId, count),
                           .first_rank = arena_zeroed(arena, uint32_t, count + 1),
                           .status = arena_fill(arena, count + 1, WAITING),
                           .is_urgent = arena_zeroed(arena, bool, count + 1),
                           .waiting = arena_array(arena, uint64_t, count + 1)};
    scheduler.waiting[0] = UINT64_MAX;
    start_nodes(&scheduler, least_room);
    rank_by_load(&scheduler);
    for (NodeId id = 0; id < count; id++)
        if (!scheduler.states[id].inputs_left)
            make_ready(&scheduler, id);

    NodeId *order = arena_array(arena, NodeId, count), *next = order;
    NodeId slow_end = count;
    while (slow_end && !graph->nodes[slow_end - 1].latency)
        slow_end--;
    while (scheduler.first < slow_end || (scheduler.clock < scheduler.last_arrival && scheduler.first < count)) {
        while (next_arrival(&scheduler) <= scheduler.clock)
            make_ready(&scheduler, pop_waiting(&scheduler));
        NodeId node = take_next(&scheduler);
        if (node == NO_NODE)
            stall(&scheduler);
        else
            issue(&scheduler, *next++ = node);
    }
    /* Nothing can stall any more, so the rest stay in order. */
    for (NodeId id = scheduler.first; id < count; id++)
        if (scheduler.status[id] != ISSUED)
            *next++ = id;
    return order;
}
