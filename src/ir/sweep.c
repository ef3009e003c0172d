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

static void keep_until_stop(IrSweep *sweep)
{
    IrFunction *function = sweep->builder->function;
    BlockId block = sweep->builder->block;
    IdVec *code = &ir_block(function, block)->code;
    const ValueId *next = sweep->next, *end = sweep->end;
    const bool *stops = sweep->stops;
    if (sweep->has_forwards || block != sweep->block) {
        for (; next != end && !stops[ir_value(function, *next)->op]; next++) {
            ir_resolve_operands(function, ir_value(function, *next));
            ir_keep(sweep->builder, *next);
        }
    } else {
        vec_reserve(function->arena, code, (size_t)(end - next));
        ValueId *kept = code->items + code->count;
        while (next != end && !stops[ir_value(function, *next)->op])
            *kept++ = *next++;
        code->count = (uint32_t)(kept - code->items);
    }
    sweep->next = next;
}

ValueId ir_sweep_on(IrSweep *sweep)
{
    IrFunction *function = sweep->builder->function;
    for (;; enter_block(sweep)) {
        keep_until_stop(sweep);
        if (sweep->next != sweep->end) {
            sweep->first_new = function->values.count;
            return *sweep->next++;
        }
        if (++sweep->block == sweep->block_count)
            break;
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
