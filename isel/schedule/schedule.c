/* Picks the function's occupancy, and schedules each block within the registers that it allows. */
#include "isel/schedule/schedule.h"

#include "isel/schedule/graph.h"
#include "mir/occupancy.h"

enum {
    /* Registers that the scheduler leaves to the allocator, for aligning tuples and for early definitions. */
    VGPR_MARGIN = 4,
    SGPR_MARGIN = 8,
    LOAD_VGPRS = 16,      /* Room for four wide loads. */
    PRODUCT_VGPRS = 32,   /* And for a tile's prefetches besides. */
    SPILLING_SHARE = 10,  /* A block that spills gets at most this fraction of the VGPRs for its loads. */
    LEAST_MARGIN = 2,     /* With less, recomputing would not reach the next occupancy. */
    STREAMING_LOADS = 16, /* In a loop's block, for it to get LOAD_VGPRS. */
    /* The registers that a function can use before it has to save one. */
    CALLER_SAVED_VGPRS = 40,
    CALLER_SAVED_SGPRS = ABI_RETURN_ADDRESS,
};

typedef struct Scheduling {
    MirFunction *function;
    Arena *scratch;
    Liveness liveness;
    Dependences graph;
    Demand goal;
    int32_t vgpr_peak; /* Of the blocks that were over the goal. */
    /* Of each block's vector file. Like the function's pressure, they don't follow each reordering. */
    int32_t *peaks;
} Scheduling;

static void note_peaks(Scheduling *scheduling)
{
    const MirFunction *function = scheduling->function;
    bool counts_agprs = function->target->has_unified_agprs;
    for (BlockId id = 0; id < function->blocks.count; id++) {
        const Pressure *pressure = scheduling->liveness.blocks[id].pressure;
        scheduling->peaks[id] = (int32_t)(pressure[BANK_VGPR].peak + (counts_agprs ? pressure[BANK_AGPR].peak : 0));
    }
}

static int32_t vector_margin(const Scheduling *scheduling)
{
    return scheduling->liveness.has_products ? PRODUCT_MARGIN : VGPR_MARGIN;
}

/* What the best occupancy that has room for `vgprs` allows. */
static Demand goal_for(const Scheduling *scheduling, int32_t vgprs, uint32_t spare)
{
    const MirFunction *function = scheduling->function;
    const Liveness *liveness = &scheduling->liveness;
    uint32_t agprs = function->target->has_unified_agprs ? liveness->pressure[BANK_AGPR].peak : 0;
    RegisterGoal goal = mir_register_goal(function, MAX((uint32_t)vgprs, agprs) - agprs, agprs, spare);
    return (Demand){
        {[FILE_VECTOR] = (int32_t)MIN(goal.vectors, function->max_vgprs + agprs) - vector_margin(scheduling),
         [FILE_SCALAR] = (int32_t)MIN(goal.sgprs, function->max_sgprs) - SGPR_MARGIN}};
}

/* Raises the goal if the block can't meet it. */
static void lower_pressure(Scheduling *scheduling, BlockId id)
{
    Pressure *pressure = scheduling->liveness.blocks[id].pressure;
    bool fits = scheduling->peaks[id] <= scheduling->goal.of[FILE_VECTOR] &&
                (int32_t)pressure[BANK_SGPR].peak <= scheduling->goal.of[FILE_SCALAR];
    if (fits || !mir_block(scheduling->function, id)->has_lanes)
        return;
    Arena before = *scheduling->scratch;
    Dependences *graph = &scheduling->graph;
    find_dependences(graph, &scheduling->liveness, id, scheduling->scratch);
    Demand peak = {{scheduling->peaks[id]}};
    if (!graph->has_groups) {
        int32_t limit = (int32_t)scheduling->function->max_vgprs;
        const NodeId *order = order_for_pressure(graph, scheduling->goal, limit, &peak, scheduling->scratch);
        if (order)
            reorder_block(graph, order, pressure, scheduling->scratch);
    }
    scheduling->vgpr_peak = MAX(scheduling->vgpr_peak, peak.of[FILE_VECTOR]);
    if (peak.of[FILE_VECTOR] > scheduling->goal.of[FILE_VECTOR] + vector_margin(scheduling))
        scheduling->goal = goal_for(scheduling, peak.of[FILE_VECTOR], 0);
    arena_rewind(scheduling->scratch, &before);
}

static bool streams_from_memory(const MirBlock *block)
{
    unsigned loads = 0;
    vec_foreach (const MirInstr, instr, &block->code)
        loads += !mir_is_pseudo(instr) && opcode_is_vmem(instr->opcode) && opcode_is(instr->opcode, OPF_LOAD);
    return block->loop_depth && loads >= STREAMING_LOADS;
}

/* A loop that is mostly loads gains more from having them in flight together than from one more wave. So do
 * products, whose LDS usually limits their waves anyway. */
static void make_room_for_loads(Scheduling *scheduling)
{
    const MirFunction *function = scheduling->function;
    if (scheduling->liveness.has_products && scheduling->vgpr_peak)
        scheduling->goal = goal_for(scheduling, scheduling->vgpr_peak, PRODUCT_VGPRS);
    for (BlockId id = 0; id < function->blocks.count; id++) {
        int32_t peak = scheduling->peaks[id];
        peak = scheduling->vgpr_peak ? MIN(peak, scheduling->vgpr_peak) : peak;
        if (peak + LOAD_VGPRS <= scheduling->goal.of[FILE_VECTOR] || !streams_from_memory(mir_block(function, id)))
            continue;
        Demand roomy = goal_for(scheduling, peak, LOAD_VGPRS + VGPR_MARGIN);
        if (roomy.of[FILE_VECTOR] > scheduling->goal.of[FILE_VECTOR])
            scheduling->goal = roomy;
    }
}

static Demand latency_budget(const Scheduling *scheduling)
{
    const MirFunction *function = scheduling->function;
    Demand budget = scheduling->goal;
    /* If VGPRs spill anyway, and only to AGPRs, a few more moves cost far less than loads that wait in turn. */
    int32_t spilled = scheduling->vgpr_peak - (int32_t)function->max_vgprs;
    if (spilled > 0 && spilled + LOAD_VGPRS <= (int32_t)function->max_agprs &&
        !scheduling->liveness.pressure[BANK_AGPR].peak)
        budget.of[FILE_VECTOR] =
            scheduling->vgpr_peak + (scheduling->liveness.has_products ? PRODUCT_VGPRS : LOAD_VGPRS);
    if (!ir_is_entry_point(function->source)) {
        const Pressure *pressure = scheduling->liveness.pressure;
        int32_t vgprs = (int32_t)MAX(pressure[BANK_VGPR].peak, CALLER_SAVED_VGPRS - VGPR_MARGIN);
        int32_t sgprs = (int32_t)MAX(pressure[BANK_SGPR].peak, CALLER_SAVED_SGPRS - SGPR_MARGIN);
        budget.of[FILE_VECTOR] = MIN(budget.of[FILE_VECTOR], vgprs);
        budget.of[FILE_SCALAR] = MIN(budget.of[FILE_SCALAR], sgprs);
    }
    return budget;
}

static bool may_choose_banks(const Scheduling *scheduling)
{
    const MirFunction *function = scheduling->function;
    return function->target->has_direct_agprs && function->max_agprs && scheduling->vgpr_peak < HOPELESS_PRESSURE &&
           scheduling->liveness.has_products && !scheduling->liveness.has_calls && !function->whole_vgpr_count;
}

static void hide_latency(Scheduling *scheduling, BlockId id, Demand budget)
{
    if (!is_worth_ordering(scheduling->function->target, mir_block(scheduling->function, id)))
        return;
    Arena before = *scheduling->scratch;
    Dependences *graph = &scheduling->graph;
    find_dependences(graph, &scheduling->liveness, id, scheduling->scratch);
    /* Where values spill anyway, a few more cost far less than loads that wait in turn. */
    int32_t limit = (int32_t)scheduling->function->max_vgprs;
    int32_t excess = MIN(scheduling->peaks[id], scheduling->vgpr_peak) - MAX(limit, budget.of[FILE_VECTOR]);
    int32_t least_room = MIN(limit / SPILLING_SHARE, MAX(excess, 0) / 4);
    const NodeId *order = graph->has_groups ? order_by_groups(graph, scheduling->scratch)
                                            : order_for_latency(graph, budget, least_room, scheduling->scratch);
    reorder_block(graph, order, scheduling->liveness.blocks[id].pressure, scheduling->scratch);
    arena_rewind(scheduling->scratch, &before);
}

static void start_scheduling(Scheduling *scheduling)
{
    MirFunction *function = scheduling->function;
    scheduling->liveness = mir_liveness(function, function->arena);
    scheduling->graph = dependences_new(function, scheduling->scratch);
    note_peaks(scheduling);
}

/* The worst block first: if it has to give up an occupancy, the others needn't try for that one. */
static void lower_all_pressure(Scheduling *scheduling)
{
    uint32_t count = scheduling->function->blocks.count;
    BlockId worst = ENTRY_BLOCK;
    for (BlockId id = 0; id < count; id++)
        if (scheduling->peaks[id] > scheduling->peaks[worst])
            worst = id;
    lower_pressure(scheduling, worst);
    for (BlockId id = 0; id < count; id++)
        if (id != worst)
            lower_pressure(scheduling, id);
}

/* Products with few waves gain more from another wave than a few instructions cost. */
static int32_t next_occupancy(const Scheduling *scheduling)
{
    const Target *target = scheduling->function->target;
    unsigned waves = target_waves_for_vgprs(target, (unsigned)(scheduling->vgpr_peak + VGPR_MARGIN));
    bool wants_more =
        scheduling->liveness.has_products && waves < ENOUGH_WAVES && !scheduling->liveness.pressure[BANK_AGPR].peak;
    return wants_more ? (int32_t)target_max_vgprs(target, waves + 1) : INT16_MAX;
}

static void relieve_loops(Scheduling *scheduling)
{
    MirFunction *function = scheduling->function;
    int32_t limit = MIN((int32_t)function->max_vgprs, next_occupancy(scheduling));
    int32_t wanted = limit - vector_margin(scheduling);
    if (scheduling->vgpr_peak <= wanted)
        return;
    liveness_total_pressure(&scheduling->liveness, function);
    note_peaks(scheduling);
    /* Only against scratch memory does every register count. */
    bool would_spill = limit == (int32_t)function->max_vgprs && !may_choose_banks(scheduling);
    if (!recompute_invariants(function, &scheduling->liveness, wanted, would_spill ? INT32_MAX : limit - LEAST_MARGIN,
                              scheduling->scratch))
        return;
    start_scheduling(scheduling);
    scheduling->vgpr_peak = 0;
    for (BlockId id = 0; id < function->blocks.count; id++)
        scheduling->vgpr_peak = MAX(scheduling->vgpr_peak, scheduling->peaks[id]);
    scheduling->goal = goal_for(scheduling, scheduling->vgpr_peak, 0);
}

void schedule_function(MirFunction *function, Arena *scratch)
{
    Arena before = *scratch;
    Scheduling scheduling = {
        .function = function, .scratch = scratch, .peaks = arena_array(scratch, int32_t, function->blocks.count)};
    start_scheduling(&scheduling);
    scheduling.goal = goal_for(&scheduling, 0, 0);
    lower_all_pressure(&scheduling);
    relieve_loops(&scheduling);
    make_room_for_loads(&scheduling);
    Demand budget = latency_budget(&scheduling);
    for (BlockId id = 0; id < function->blocks.count; id++)
        hide_latency(&scheduling, id, budget);
    liveness_total_pressure(&scheduling.liveness, function);
    if (scheduling.liveness.pressure[BANK_VGPR].peak > function->max_vgprs && may_choose_banks(&scheduling)) {
        choose_banks(function, &scheduling.liveness, scratch);
        scheduling.liveness = mir_liveness(function, function->arena);
    }
    function->liveness = arena_copy(function->arena, &scheduling.liveness, sizeof(Liveness));
    arena_rewind(scratch, &before);
}
