/* Strength reduction in loops. A value that takes vector multiplies to make from a counter, and grows by the same
 * uniform amount on each trip, becomes a counter itself. */
#include "analysis/uniformity.h"
#include "analysis/uses.h"
#include "ir/cfg.h"
#include "opt/late/inductions.h"
#include "opt/passes.h"

enum {
    LONGEST_CHAIN = 8,
    MOST_NEW_COUNTERS = 4, /* In a loop: each holds a register. */
};

typedef struct Affine {
    uint32_t counter; /* One more than its index, or 0 if the value is not affine. */
    uint32_t affine_uses;
    uint8_t side; /* The operand that varies. */
    uint8_t depth;
    bool multiplies; /* Since the last value that became a counter. */
    ValueId replacement;
} Affine;

typedef struct Reducer {
    IrFunction *function;
    IrLoops loops;
    Counters counters;
    Affine *values;
    IdVec chain; /* The affine values, in order. */
} Reducer;

static const Counter *counter_of(const Reducer *reducer, ValueId id)
{
    return &reducer->counters.items[reducer->values[id].counter - 1];
}

static bool match_affine(Reducer *reducer, ValueId id)
{
    IrFunction *function = reducer->function;
    const IrValue *value = ir_value(function, id);
    bool commutes = value->op == IR_ADD || value->op == IR_MUL;
    if (!commutes && value->op != IR_SUB && value->op != IR_SHL)
        return false;
    uint8_t side = commutes && !reducer->values[value->operands[0]].counter;
    Affine *source = &reducer->values[value->operands[side]];
    if (!source->counter || source->depth == LONGEST_CHAIN)
        return false;
    BlockId header = counter_of(reducer, value->operands[side])->header;
    ValueId other = value->operands[!side];
    BlockId home = ir_value(function, other)->block;
    bool scales = value->op == IR_MUL || value->op == IR_SHL;
    if ((home != NO_BLOCK && home >= header) ||
        reducer->loops.of_block[value->block] != reducer->loops.of_block[header] ||
        (scales && is_vector_value(function, other)))
        return false;
    source->affine_uses++;
    reducer->values[id] = (Affine){source->counter, .side = side, .depth = (uint8_t)(source->depth + 1)};
    return true;
}

/* The value on the first trip, and what each trip adds. */
typedef struct Recurrence {
    ValueId start, step;
} Recurrence;

static Recurrence build_recurrence(const Reducer *reducer, ValueId id)
{
    IrFunction *function = reducer->function;
    const Counter *counter = counter_of(reducer, id);
    if (id == counter->phi)
        return (Recurrence){ir_value(function, id)->operands[counter->entry], counter->step};
    IrValue value = *ir_value(function, id);
    unsigned side = reducer->values[id].side;
    Recurrence result = build_recurrence(reducer, value.operands[side]);
    result.start = build_on_edge(function, counter, true, (IrOp)value.op, result.start, value.operands[!side]);
    if (value.op == IR_MUL || value.op == IR_SHL)
        result.step = build_on_edge(function, counter, true, (IrOp)value.op, result.step, value.operands[!side]);
    return result;
}

static ValueId make_counter(const Reducer *reducer, ValueId id)
{
    const Counter *counter = counter_of(reducer, id);
    Recurrence recurrence = build_recurrence(reducer, id);
    ValueId phi = start_counter_like(reducer->function, counter, recurrence.start);
    ValueId next = build_on_edge(reducer->function, counter, false, IR_ADD, phi, recurrence.step);
    ir_value(reducer->function, phi)->operands[!counter->entry] = next;
    return phi;
}

/* Returns whether it found any. */
static bool choose_counters(Reducer *reducer, Arena *scratch)
{
    IrFunction *function = reducer->function;
    const uint32_t *uses = NULL;
    uint8_t *made = arena_zeroed(scratch, uint8_t, reducer->loops.count);
    bool has_any = false;
    vec_foreach (const ValueId, id, &reducer->chain) {
        const IrValue *value = ir_value(function, *id);
        Affine *own = &reducer->values[*id];
        own->multiplies = reducer->values[value->operands[own->side]].multiplies ||
                          (value->op == IR_MUL && is_vector_value(function, *id));
        uint8_t *count = &made[reducer->loops.of_block[value->block]];
        if (!own->multiplies || *count == MOST_NEW_COUNTERS)
            continue;
        uses = uses ? uses : count_uses(function, scratch);
        if (uses[*id] > own->affine_uses) {
            own->replacement = make_counter(reducer, *id);
            own->multiplies = false;
            has_any = true;
            ++*count;
        }
    }
    return has_any;
}

/* Whether a loop has a vector product of the kind that a counter could replace. */
static bool multiplies_in_loop(IrFunction *function, const IrLoops *loops)
{
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (loops->of_block[block] == NO_LOOP)
            continue;
        vec_foreach (const ValueId, id, &ir_block(function, block)->code) {
            const IrValue *value = ir_value(function, *id);
            if (value->op == IR_MUL && value->type == TYPE_I32 &&
                is_vector_value(function, value->operands[0]) != is_vector_value(function, value->operands[1]))
                return true;
        }
    }
    return false;
}

void reduce_recurrences(IrFunction *function, Arena *scratch)
{
    /* A phi lacks the inactive lanes that whole-wave code would compute. */
    if (!ir_may_contain(function, IR_MUL) || ir_may_contain(function, IR_WHOLE_WAVE))
        return;
    Reducer reducer = {.function = function, .counters = find_counters(function, scratch)};
    reducer.loops = ir_loops(function);
    if (!reducer.counters.count || !reducer.loops.is_reducible || !multiplies_in_loop(function, &reducer.loops))
        return;

    reducer.values = arena_zeroed(scratch, Affine, function->values.count);
    for (uint32_t i = 0; i < reducer.counters.count; i++)
        if (!is_vector_value(function, reducer.counters.items[i].step))
            reducer.values[reducer.counters.items[i].phi].counter = i + 1;
    for (BlockId block = 0; block < function->blocks.count; block++)
        if (reducer.loops.of_block[block] != NO_LOOP)
            vec_foreach (const ValueId, id, &ir_block(function, block)->code)
                if (match_affine(&reducer, *id))
                    vec_push(scratch, &reducer.chain, *id);
    if (!choose_counters(&reducer, scratch))
        return;
    vec_foreach (const ValueId, id, &reducer.chain)
        if (reducer.values[*id].replacement)
            ir_replace(function, *id, reducer.values[*id].replacement);
    remove_dead_code(function, scratch);
}
