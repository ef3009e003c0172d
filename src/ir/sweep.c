#include "ir/sweep.h"

bool ir_may_contain_any(const IrFunction *function, const bool ops[IR_OP_COUNT])
{
    for (uint32_t word = 0; word < COUNT_OF(function->seen_ops); word++)
        for (BitWord left = function->seen_ops[word]; left; left &= left - 1)
            if (ops[64 * word + trailing_zeros(left)])
                return true;
    return false;
}

static void enter_block(IrSweep *sweep)
{
    IdVec code = ir_take_code(sweep->builder, sweep->block);
    sweep->next = code.items;
    sweep->end = code.items + code.count;
}

IrSweep ir_begin_sweep(IrBuilder *builder, const bool stops[IR_OP_COUNT])
{
    const IrFunction *function = builder->function;
    IrSweep sweep = {builder, stops, .block_count = function->blocks.count, .first_new = function->values.count};
    enter_block(&sweep);
    return sweep;
}

static inline const ValueId *find_stop(const IrSweep *sweep, const ValueId *next, const ValueId *end)
{
    const IrValue *values = sweep->builder->function->values.items;
    while (next != end && !sweep->stops[values[*next].op])
        next++;
    return next;
}

static void keep_until(IrSweep *sweep, const ValueId *stop)
{
    IrFunction *function = sweep->builder->function;
    if (sweep->has_forwards || sweep->builder->block != sweep->block) {
        for (const ValueId *id = sweep->next; id != stop; id++) {
            ir_resolve_operands(function, ir_value(function, *id));
            ir_keep(sweep->builder, *id);
        }
    } else if (stop != sweep->next) {
        IdVec *code = &ir_block(function, sweep->block)->code;
        uint32_t count = (uint32_t)(stop - sweep->next);
        vec_reserve(function->arena, code, count);
        memcpy(code->items + code->count, sweep->next, count * sizeof(ValueId));
        code->count += count;
    }
}

/* Enters the next block that needs rewriting, and returns its first stop or its end. NULL if there is none. */
static const ValueId *enter_next_block(IrSweep *sweep)
{
    while (++sweep->block < sweep->block_count) {
        IdVec code = ir_block(sweep->builder->function, sweep->block)->code;
        const ValueId *stop = find_stop(sweep, code.items, code.items + code.count);
        if (stop != code.items + code.count || sweep->has_forwards) {
            enter_block(sweep);
            return stop;
        }
    }
    return NULL;
}

ValueId ir_sweep_on(IrSweep *sweep)
{
    IrFunction *function = sweep->builder->function;
    for (const ValueId *stop = find_stop(sweep, sweep->next, sweep->end); stop; stop = enter_next_block(sweep)) {
        keep_until(sweep, stop);
        if (stop != sweep->end) {
            sweep->first_new = function->values.count;
            sweep->next = stop + 1;
            return *stop;
        }
    }
    if (sweep->has_forwards)
        ir_resolve_phis(function);
    return NO_VALUE;
}

void ir_sweep_replace(IrSweep *sweep, ValueId old, ValueId replacement)
{
    IrFunction *function = sweep->builder->function;
    if (!replacement) {
        ir_keep(sweep->builder, old);
    } else if (!ir_take_over(sweep->builder, old, replacement, sweep->first_new)) {
        ir_replace(function, old, replacement);
        sweep->has_forwards = true;
    }
    sweep->first_new = function->values.count;
}

bool ir_take_over(IrBuilder *builder, ValueId old, ValueId replacement, ValueId first_new)
{
    IrFunction *function = builder->function;
    IdVec *code = &ir_block(function, builder->block)->code;
    if (replacement < first_new || replacement + 1 != function->values.count || !code->count ||
        vec_last(code) != replacement)
        return false;
    *ir_value(function, old) = vec_pop(&function->values);
    vec_last(code) = old;
    return true;
}
