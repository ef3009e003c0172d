/* Leads every edge into some blocks through one header, where a phi says which of them each lane wants. */
#include "ir/build.h"
#include "isel/flow/passes.h"

/* The header's phis of one type. Only one entry's values matter on any edge, so the entries share them. */
typedef struct Carriers {
    TypeId type;
    IdVec phis;
    uint32_t taken; /* By the entry in hand. */
} Carriers;

typedef struct Dispatch {
    IrFunction *function;
    Arena *scratch;
    BlockId header;
    ValueId selector;
    VEC(Carriers) carriers;
} Dispatch;

static Carriers *carriers_of(Dispatch *dispatch, TypeId type)
{
    vec_foreach (Carriers, carriers, &dispatch->carriers)
        if (carriers->type == type)
            return carriers;
    vec_push(dispatch->scratch, &dispatch->carriers, (Carriers){.type = type});
    return &vec_last(&dispatch->carriers);
}

static ValueId take_carrier(Dispatch *dispatch, TypeId type)
{
    IrFunction *function = dispatch->function;
    Carriers *carriers = carriers_of(dispatch, type);
    if (carriers->taken == carriers->phis.count) {
        ValueId phi = ir_new_phi(function, dispatch->header, type);
        for (uint32_t i = 0; i < ir_block(function, dispatch->header)->predecessors.count; i++)
            ir_add_phi_operand(function, phi, ir_undef(function, type));
        vec_push(dispatch->scratch, &carriers->phis, phi);
    }
    return carriers->phis.items[carriers->taken++];
}

static void redirect_entry(Dispatch *dispatch, BlockId entry, uint32_t number)
{
    IrFunction *function = dispatch->function;
    uint32_t edges = ir_block(function, entry)->predecessors.count;
    IdVec phis = ir_block(function, entry)->phis;
    vec_foreach (Carriers, carriers, &dispatch->carriers)
        carriers->taken = 0;
    vec_foreach (const ValueId, phi, &phis) {
        ValueId carrier = take_carrier(dispatch, ir_type_of(function, *phi));
        for (uint32_t i = 0; i < edges; i++)
            ir_add_phi_operand(function, carrier, ir_value(function, *phi)->operands[i]);
        ir_replace(function, *phi, carrier);
    }
    for (uint32_t i = 0; i < edges; i++) {
        BlockId source = ir_block(function, entry)->predecessors.items[i];
        const IdVec *targets = &ir_block(function, source)->successors;
        if (targets->count == 2 && (targets->items[0] == dispatch->header || targets->items[1] == dispatch->header))
            source = ir_split_edge(function, entry, i);
        targets = &ir_block(function, source)->successors;
        targets->items[targets->items[0] != entry] = dispatch->header;
        vec_push(function->arena, &ir_block(function, dispatch->header)->predecessors, source);
        ir_add_phi_operand(function, dispatch->selector, ir_constant(function, TYPE_I32, number));
        vec_foreach (const Carriers, carriers, &dispatch->carriers)
            for (uint32_t idle = carriers->taken; idle < carriers->phis.count; idle++)
                ir_add_phi_operand(function, carriers->phis.items[idle], ir_undef(function, carriers->type));
    }
    ir_block(function, entry)->phis.count = 0;
    ir_block(function, entry)->predecessors.count = 0;
}

static void branch_on_selector(IrBuilder *builder, ValueId selector, const BlockId *entries, uint32_t first,
                               uint32_t end)
{
    uint32_t bounds[3] = {first, (first + end) / 2, end};
    BlockId targets[2];
    for (int i = 0; i < 2; i++)
        targets[i] = bounds[i + 1] - bounds[i] == 1 ? entries[bounds[i]] : ir_new_block(builder->function);
    ValueId below = ir_icmp(builder, ICMP_ULT, selector, ir_constant(builder->function, TYPE_I32, bounds[1]));
    ir_branch(builder, below, targets[0], targets[1]);
    for (int i = 0; i < 2; i++) {
        builder->block = targets[i];
        if (bounds[i + 1] - bounds[i] > 1)
            branch_on_selector(builder, selector, entries, bounds[i], bounds[i + 1]);
    }
}

/* Finds the least selector among the lanes, bit by bit. Those with another go round again. */
static ValueId admit_earliest(IrBuilder *builder, const Dispatch *dispatch, uint32_t count)
{
    IrFunction *function = builder->function;
    TypeId mask = function->module->target->wave_size == 64 ? TYPE_I64 : TYPE_I32;
    ValueId least = ir_zero(function, TYPE_I32);
    for (unsigned bit = bit_width(count - 1); bit--;) {
        ValueId bound = ir_binary_constant(builder, IR_OR, least, 1U << bit);
        ValueId below = ir_cast(builder, IR_BALLOT, mask, ir_icmp(builder, ICMP_ULT, dispatch->selector, bound));
        least = ir_select(builder, ir_icmp(builder, ICMP_EQ, below, ir_zero(function, mask)), bound, least);
    }
    BlockId search = ir_new_block(function);
    ir_branch(builder, ir_icmp(builder, ICMP_EQ, dispatch->selector, least), search, dispatch->header);
    vec_foreach (const ValueId, phi, &ir_block(function, dispatch->header)->phis)
        ir_add_phi_operand(function, *phi, *phi);
    builder->block = search;
    return least;
}

void add_dispatch(IrFunction *function, const IdVec *entries, DispatchOrder order, Arena *scratch)
{
    IrBuilder builder = {function, ir_new_block(function), ir_terminator(function, entries->items[0])->place};
    Dispatch dispatch = {function, scratch, builder.block, .selector = ir_new_phi(function, builder.block, TYPE_I32)};
    for (uint32_t i = 0; i < entries->count; i++)
        redirect_entry(&dispatch, entries->items[i], i);
    ValueId key = order == EARLIEST_FIRST ? admit_earliest(&builder, &dispatch, entries->count) : dispatch.selector;
    branch_on_selector(&builder, key, entries->items, 0, entries->count);
}
