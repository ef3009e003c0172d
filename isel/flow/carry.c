/* Repairs SSA form ahead of a dispatch, after which a region's definitions dominate nothing outside it. */
#include "ir/build.h"
#include "isel/flow/edge_numbers.h"
#include "isel/flow/passes.h"

/* The last phi that a region's head was given. */
typedef struct Arrival {
    ValueId value;
    ValueId phi;
} Arrival;

typedef struct Porter {
    IrFunction *function;
    const DominatorNode *dominators;
    Regions regions;
    Arrival *arrivals; /* By block. */
    IdVec unfilled;    /* Phis with no operands yet. */
    Arena *scratch;
} Porter;

static ValueId value_in(Porter *porter, ValueId id, BlockId block)
{
    BlockId home = ir_value(porter->function, id)->block, head = porter->regions.heads[block];
    BlockId anchor = porter->regions.anchors[head];
    while (anchor != NO_BLOCK && ir_dominates(porter->dominators, home, anchor)) {
        head = porter->regions.heads[anchor];
        anchor = porter->regions.anchors[head];
    }
    if (head == porter->regions.heads[home])
        return id;
    Arrival *arrival = &porter->arrivals[head];
    if (arrival->value != id) {
        *arrival = (Arrival){id, ir_new_phi(porter->function, head, ir_type_of(porter->function, id))};
        vec_push(porter->scratch, &porter->unfilled, arrival->phi);
    }
    return arrival->phi;
}

static void fill_phis(Porter *porter, ValueId id)
{
    IrFunction *function = porter->function;
    while (porter->unfilled.count) {
        ValueId phi = vec_pop(&porter->unfilled);
        vec_foreach (const BlockId, source, &ir_block(function, ir_value(function, phi)->block)->predecessors)
            ir_add_phi_operand(function, phi, value_in(porter, id, *source));
    }
}

/* No phi could bring along the flag that an instruction also writes, so it is read where it is made. */
static void read_flags_at_source(IrFunction *function)
{
    for (BlockId block = 0; ir_may_contain(function, IR_MACHINE_FLAG) && block < function->blocks.count; block++) {
        IrBuilder builder = {.function = function};
        IdVec code = ir_take_code(&builder, block);
        vec_foreach (const ValueId, id, &code) {
            const IrValue *value = ir_value(function, *id);
            builder.block = value->op == IR_MACHINE_FLAG ? ir_value(function, value->operands[0])->block : block;
            ValueId terminator = builder.block != block ? vec_pop(&ir_block(function, builder.block)->code) : NO_VALUE;
            ir_keep(&builder, *id);
            if (terminator)
                ir_keep(&builder, terminator);
        }
    }
}

void carry_values(IrFunction *function, Regions regions, Arena *scratch)
{
    read_flags_at_source(function);
    Porter porter = {function, ir_dominators(function), regions, .scratch = scratch};
    porter.arrivals = arena_zeroed(scratch, Arrival, function->blocks.count);
    EdgeNumbers *edges = number_edges(function, scratch);
    UseLists lists = list_distant_uses(function, scratch);
    for (ValueId id = 1, count = function->values.count; id < count; id++) {
        use_foreach (use, &lists, id) {
            ValueId carried = value_in(&porter, id, use->block);
            const IrValue *user = ir_value(function, use->user);
            if (user->op == IR_PHI)
                user->operands[*edge_number(function, edges, use->block, user->block)] = carried;
            for (uint32_t at = 0; user->op != IR_PHI && at < user->operand_count; at++)
                user->operands[at] = user->operands[at] == id ? carried : user->operands[at];
        }
        fill_phis(&porter, id);
    }
}
