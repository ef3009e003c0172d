/* The edges of the machine IR's two graphs, and what they bring to phis.
 *
 * The list of waiting blocks goes along each wave edge, and carries for each of them the mask of its lanes and the
 * values that they bring for its scalar phis. Where lists meet and differ, a wave phi joins them. That is all the SSA
 * construction that masks need, and uniform code, whose list holds only the next block, gets none of it. */
#pragma once

#include "isel/flow/waiting.h"
#include "isel/select/patterns.h"

/* An edge whose target doesn't exist yet. */
typedef struct Arrival {
    BlockId from;
    uint32_t slot;
    const Waiting *waiting;
} Arrival;

struct Entrance {
    VEC(Arrival) arrivals[GRAPH_COUNT];
    Tuple blanks; /* The waiting values while no lanes wait. */
    MirPhi *lane_phis;
    uint32_t lane_phi_count;
    bool carries_mask; /* The waiting values start with the mask. */
    bool is_inverted;

    /* The second arm of a divergent branch needs no mask of its own: it is `parent` and `condition`, which
     * `is_inverted` may negate. */
    const MirOperand *parent;
    const MirOperand *condition;

    const Waiting *others; /* What waits while the block runs. For a loop's header, with phis as the values. */
    const MirOperand *own_values;
    Entrance *next_spare;
};

/* The lanes that take an edge: the active ones, or those of them whose condition is `wanted`. */
typedef struct Takers {
    ValueId condition;
    bool wanted;
    Tuple mask; /* Once it has been needed. */
} Takers;

/* The end of a kernel needs no lanes. */
bool only_ends_the_wave(const Selector *s, BlockId block);
/* `condition` is NULL unless the block is such a second arm. */
Entrance *open_entrance(Selector *s, BlockId block, const MirOperand *condition);
/* Few are open at once, so a later block takes it over, with its vectors. */
void close_entrance(Selector *s, BlockId block);

static inline Entrance *entrance_of(Selector *s, BlockId block)
{
    return s->entrances[block] ? s->entrances[block] : open_entrance(s, block, NULL);
}

static inline void connect_edge(Selector *s, Graph graph, Arrival arrival, BlockId to)
{
    mir_block(s->mir, arrival.from)->edges[graph].successors[arrival.slot] = to;
    vec_push(s->mir->arena, &mir_block(s->mir, to)->edges[graph].predecessors, arrival.from);
}

static inline Arrival next_edge(Selector *s, Graph graph, const Waiting *waiting)
{
    return (Arrival){s->mir_block, mir_block(s->mir, s->mir_block)->edges[graph].successor_count++, waiting};
}

const Waiting *merge_arrivals(Selector *s, const Arrival *arrivals, uint32_t count);
/* At a header: makes phis of what waits for it or for its exits. */
const Waiting *begin_wave_loop(Selector *s, const Waiting *waiting);
void end_wave_loop(Selector *s, BlockId header, const Waiting *waiting);
void define_phis(Selector *s, const Entrance *entrance);
/* Sends lanes along the current block's next lane edge, and returns the waiting list with them in it. */
const Waiting *send_lanes(Selector *s, const Waiting *waiting, BlockId target, Takers takers);
