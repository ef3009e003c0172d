/* Decides where the values are at a block's start: as one predecessor leaves them, with the phis added. */
#include "regalloc/assign/assigner.h"

static bool is_in_register(const Assigner *assigner, Temp temp)
{
    return assigner->where[temp] != NOWHERE && holds(assigner, temp, assigner->where[temp]);
}

/* The predecessor whose registers the block starts from. Code on a critical edge costs the most. */
static BlockId leading_predecessor(const Assigner *assigner, BlockId id, const MirEdges *edges)
{
    BlockId best = 0;
    bool is_critical = false;
    vec_foreach (const BlockId, predecessor, &edges->predecessors) {
        bool branches = mir_block(assigner->function, *predecessor)->edges[assigner->file->graph].successor_count > 1;
        if (*predecessor < id && (branches || !is_critical)) {
            best = *predecessor;
            is_critical = branches;
        }
    }
    return best;
}

static bool try_occupy(Assigner *assigner, Temp temp, unsigned index)
{
    if (index == NO_INDEX || is_occupied(assigner, index))
        return false;
    occupy(assigner, temp, index);
    return true;
}

static void occupy_any(Assigner *assigner, Temp temp)
{
    RegSet vacant = regset_without(assigner->file->allocatable, assigner->occupied);
    if (!try_occupy(assigner, temp, assigner->plan.advice[temp].index) &&
        !try_occupy(assigner, temp, plan_choose(&assigner->plan, temp, &vacant, assigner->position)))
        job_bug(assigner->scratch->job, NO_PLACE, "more values enter a block than there are registers");
}

/* Whether a stray value should go back to its planned register here: before a loop, or if some edge has it there. */
static bool should_return(const Assigner *assigner, BlockId id, const MirEdges *edges, Temp temp)
{
    unsigned planned = assigner->plan.advice[temp].index;
    for (uint32_t i = 0; i < MIN(edges->predecessors.count, 8U); i++) {
        BlockId predecessor = edges->predecessors.items[i];
        if (predecessor >= id || snapshot_has(&assigner->exits[predecessor], temp, planned))
            return true;
    }
    return false;
}

/* Returns false if some are left without a register. */
static bool place_planned_phis(Assigner *assigner, MirEdges *edges)
{
    bool are_placed = true;
    vec_foreach (MirPhi, phi, &edges->phis) {
        if (!mir_is_temp_of(assigner->function, &phi->def, assigner->file->bank))
            continue;
        phi->def.reg = NO_REG;
        if (phi->def.flags & MIR_KILL)
            continue;
        unsigned index = assigner->plan.advice[phi->def.value].index;
        if (try_occupy(assigner, phi->def.value, index))
            phi->def.reg = (Reg)(assigner->file->first + index);
        else
            are_placed = false;
    }
    return are_placed;
}

/* If it can, each takes the register of its operand from the leader. */
static void place_other_phis(Assigner *assigner, MirEdges *edges, BlockId leader)
{
    const Snapshot *exit = &assigner->exits[leader];
    uint32_t index = 0;
    while (edges->predecessors.items[index] != leader)
        index++;
    vec_foreach (MirPhi, phi, &edges->phis) {
        if (!file_holds_phi(assigner->file, phi) || phi->def.reg != NO_REG)
            continue;
        Temp temp = phi->def.value;
        regset_foreach (at, &exit->occupied) {
            if (exit->holders[at] == phi->operands[index].value && phi->operands[index].kind == MIR_TEMP)
                try_occupy(assigner, temp, at);
        }
        if (!is_in_register(assigner, temp))
            occupy_any(assigner, temp);
        phi->def.reg = (Reg)(assigner->file->first + assigner->where[temp]);
    }
}

/* Starts from those values at an exit that are `incoming`. Returns whether that is all of them. */
static bool restore(Assigner *assigner, const Snapshot *exit, TempSet incoming)
{
    uint32_t count = 0;
    assigner->occupied = exit->occupied;
    assigner->saved_holders = exit->holders;
    mark_members(assigner->marks, incoming);
    regset_foreach (index, &exit->occupied) {
        Temp temp = exit->holders[index];
        if (bitset_has(assigner->marks, temp)) {
            assigner->where[assigner->holders[index] = temp] = (uint16_t)index;
            count++;
        } else {
            vacate(assigner, index);
        }
    }
    unmark_members(assigner->marks, incoming);
    return count == incoming.size;
}

/* The registers whose values the plan has elsewhere. */
static RegSet find_strays(const Assigner *assigner)
{
    RegSet strays = {0};
    regset_foreach (index, &assigner->occupied) {
        unsigned planned = assigner->plan.advice[assigner->holders[index]].index;
        if (planned != index && planned != NO_INDEX)
            regset_add(&strays, index);
    }
    return strays;
}

/* Returns false if some are left without a register. */
static bool place_strays(Assigner *assigner, BlockId id, const MirEdges *edges, const Snapshot *strays)
{
    bool are_placed = true;
    regset_foreach (index, &strays->occupied) {
        Temp temp = strays->holders[index];
        if (!(should_return(assigner, id, edges, temp) &&
              try_occupy(assigner, temp, assigner->plan.advice[temp].index)))
            are_placed &= try_occupy(assigner, temp, index);
    }
    return are_placed;
}

void assign_entry(Assigner *assigner, BlockId id, BlockId previous)
{
    const RegisterFile *file = assigner->file;
    const Plan *plan = &assigner->plan;
    MirEdges *edges = &mir_block(assigner->function, id)->edges[file->graph];
    TempSet incoming = file->liveness->blocks[id].in[file->bank];
    BlockId leader = leading_predecessor(assigner, id, edges);
    bool has_all = true;
    if (leader == previous && !file->homes) {
        for (uint32_t i = plan->blocks[id].first_dropped; i < plan->blocks[id + 1].first_dropped; i++)
            vacate(assigner, assigner->where[plan->dropped.items[i]]);
    } else {
        has_all = restore(assigner, &assigner->exits[leader], incoming);
    }

    Snapshot strays = {assigner->exits[leader].holders, {{0}}};
    if (edges->predecessors.count > 1) {
        strays.occupied = find_strays(assigner);
        assigner->occupied = regset_without(assigner->occupied, strays.occupied);
    }
    bool has_phis_placed = place_planned_phis(assigner, edges);
    bool has_strays = !regset_is_empty(strays.occupied);
    if (has_strays)
        has_all &= place_strays(assigner, id, edges, &strays);
    if (!has_all) {
        temp_set_foreach (temp, incoming) {
            if (!is_in_register(assigner, temp))
                occupy_any(assigner, temp);
        }
    }
    if (!has_phis_placed)
        place_other_phis(assigner, edges, leader);
    assigner->leaders[id] = has_all && !has_strays ? leader : NO_BLOCK;
    take_snapshot(assigner, &assigner->entries[id]);
}
