/* A counter that is only ever used shifted, as an index of elements is, counts in the shifted units instead. */
#include "opt/late/inductions.h"

#include "analysis/uniformity.h"
#include "analysis/uses.h"
#include "ir/cfg.h"
#include "opt/passes.h"

typedef struct Induction {
    Counter counter; /* Its step is scaled along with it. */
    ValueId amount;
    uint32_t shifts;
    ValueId scaled[2]; /* What replaces a shift of `phi`, and one of `next`. */
} Induction;

typedef VEC(Induction) Inductions;

static bool match_counter(const IrFunction *function, ValueId id, Counter *found)
{
    const IrValue *phi = ir_value(function, id);
    const IdVec *predecessors = &ir_block(function, phi->block)->predecessors;
    if (phi->type != TYPE_I32 || predecessors->count != 2 ||
        (predecessors->items[0] < phi->block) == (predecessors->items[1] < phi->block))
        return false;
    uint32_t entry = predecessors->items[1] < phi->block;
    const IrValue *next = ir_value(function, phi->operands[!entry]);
    if (next->op != IR_ADD || (next->operands[0] != id && next->operands[1] != id))
        return false;
    *found = (Counter){id, phi->operands[!entry], next->operands[next->operands[0] == id], phi->block, entry};
    BlockId home = ir_value(function, found->step)->block;
    return home == NO_BLOCK || home < phi->block;
}

Counters find_counters(IrFunction *function, Arena *arena)
{
    IrLoops loops = ir_loops(function);
    Counters counters = {0};
    Counter found;
    for (LoopId loop = 1; loop < loops.count; loop++)
        vec_foreach (const ValueId, phi, &ir_block(function, loops.loops[loop].header)->phis)
            if (match_counter(function, *phi, &found))
                vec_push(arena, &counters, found);
    return counters;
}

static Induction *shifted_induction(const IrFunction *function, Induction *const *by_value, const IrValue *value)
{
    bool is_shift = value->op == IR_SHL && ir_value(function, value->operands[1])->op == IR_CONSTANT;
    return is_shift ? by_value[value->operands[0]] : NULL;
}

ValueId build_on_edge(IrFunction *function, const Counter *counter, bool on_entry, IrOp op, ValueId a, ValueId b)
{
    BlockId block =
        ir_block(function, counter->header)->predecessors.items[on_entry ? counter->entry : !counter->entry];
    IrBuilder builder = {.function = function, .block = block};
    ValueId terminator = vec_pop(&ir_block(function, block)->code), result = ir_binary(&builder, op, a, b);
    ir_keep(&builder, terminator);
    return result;
}

ValueId start_counter_like(IrFunction *function, const Counter *counter, ValueId start)
{
    ValueId phi = ir_new_phi(function, counter->header, TYPE_I32);
    for (uint32_t i = 0; i < 2; i++)
        ir_add_phi_operand(function, phi, i == counter->entry ? start : counter->phi);
    return phi;
}

static void start_scaled(IrFunction *function, Induction *induction)
{
    Counter *counter = &induction->counter;
    ValueId start = ir_value(function, counter->phi)->operands[counter->entry];
    start = build_on_edge(function, counter, true, IR_SHL, start, induction->amount);
    counter->step = build_on_edge(function, counter, true, IR_SHL, counter->step, induction->amount);
    induction->scaled[0] = start_counter_like(function, counter, start);
}

static void finish_scaled(IrBuilder *builder, Induction *induction)
{
    if (induction->scaled[1])
        return;
    IrFunction *function = builder->function;
    induction->scaled[1] =
        ir_binary(builder, IR_ADD, induction->scaled[0], ir_resolve(function, induction->counter.step));
    ir_value(function, induction->scaled[0])->operands[!induction->counter.entry] = induction->scaled[1];
}

/* `by_value` gains the shifts of each phi. A step that is added to one of those gives the next value again. */
static ValueId rewrite_value(IrBuilder *builder, Induction **by_value, ValueId id)
{
    IrFunction *function = builder->function;
    const IrValue *value = ir_value(function, id);
    Induction *induction =
        value->op == IR_ADD ? by_value[value->operands[0]] : shifted_induction(function, by_value, value);
    if (by_value[id] && by_value[id]->scaled[0])
        finish_scaled(builder, by_value[id]);
    if (by_value[id] || !induction || !induction->scaled[0])
        return NO_VALUE;
    if (value->op == IR_SHL && value->operands[0] == induction->counter.phi) {
        by_value[id] = induction;
        return induction->scaled[0];
    }
    if (value->op == IR_SHL)
        return value->operands[0] == induction->counter.next ? induction->scaled[1] : NO_VALUE;
    if (value->operands[1] != induction->counter.step ||
        value->block != ir_value(function, induction->counter.next)->block)
        return NO_VALUE;
    finish_scaled(builder, induction);
    return induction->scaled[1];
}

static void rewrite(IrFunction *function, Induction **by_value, uint32_t old_count)
{
    IrBuilder builder = {.function = function};
    for (BlockId block = 0; block < function->blocks.count; block++) {
        IdVec code = ir_take_code(&builder, block);
        vec_foreach (const ValueId, id, &code) {
            ValueId better = *id < old_count ? rewrite_value(&builder, by_value, *id) : NO_VALUE;
            ir_visit(&builder, *id);
            if (better)
                ir_replace(function, *id, better);
            else
                ir_keep(&builder, *id);
        }
    }
    ir_resolve_phis(function);
}

void scale_inductions(IrFunction *function, Arena *scratch)
{
    Inductions inductions = {0};
    Counters counters = find_counters(function, scratch);
    vec_foreach (const Counter, counter, &counters)
        if (is_vector_value(function, counter->phi))
            vec_push(scratch, &inductions, (Induction){.counter = *counter});
    if (!inductions.count)
        return;

    uint32_t old_count = function->values.count;
    Induction **by_value = arena_zeroed(scratch, Induction *, old_count);
    vec_foreach (Induction, induction, &inductions)
        by_value[induction->counter.phi] = by_value[induction->counter.next] = induction;
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *value = ir_value(function, *id);
            Induction *shifted = shifted_induction(function, by_value, value);
            if (shifted && (!shifted->shifts || shifted->amount == value->operands[1])) {
                shifted->amount = value->operands[1];
                shifted->shifts++;
            }
        }
    }
    const uint32_t *uses = NULL;
    bool has_changed = false;
    vec_foreach (Induction, induction, &inductions) {
        if (!induction->shifts)
            continue;
        uses = uses ? uses : count_uses(function, scratch);
        if (uses[induction->counter.phi] + uses[induction->counter.next] == 2 + induction->shifts) {
            start_scaled(function, induction);
            has_changed = true;
        }
    }
    if (has_changed) {
        rewrite(function, by_value, old_count);
        remove_dead_code(function, scratch);
    }
}
