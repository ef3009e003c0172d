/* Replaces what needs control flow or a run of accesses. It leaves only atomics that are one instruction, no memcpy,
 * memmove, memset or wave reduction, no division wider than 64 bits, and only approximate floating-point remainders. */
#include "lower/expand/loops.h"

#include "ir/atomics.h"
#include "ir/cfg.h"
#include "ir/fold.h"
#include "ir/sweep.h"
#include "lower/legal.h"

typedef struct Expansions {
    IrBuilder builder;
    Arena *scratch;
    BitWord *used; /* The values that were operands before the pass. Found on first use. */
    ShortCut short_cut;
} Expansions;

static bool is_used(Expansions *expansions, ValueId id)
{
    const IrFunction *function = expansions->builder.function;
    if (!expansions->used) {
        expansions->used = bitset_new(expansions->scratch, function->values.count);
        vec_foreach (const IrValue, user, &function->values) {
            for (uint32_t i = 0; user->block != NO_BLOCK && i < user->operand_count; i++)
                bitset_add(expansions->used, user->operands[i]);
        }
    }
    return bitset_has(expansions->used, id);
}

/* NO_VALUE if it can stay. */
static ValueId expand(Expansions *expansions, ValueId id, const IrValue *value)
{
    IrBuilder *builder = &expansions->builder;
    const IrFunction *function = builder->function;
    switch (value->op) {
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        if (atomic_is_native(function, value, true) ||
            (atomic_is_native(function, value, false) && !is_used(expansions, id)))
            return NO_VALUE;
        return expand_atomic(builder, value);
    case IR_LOAD:
    case IR_STORE:
        return atomic_must_test_for_private(function, value) ? expand_atomic(builder, value) : NO_VALUE;
    case IR_WAVE_REDUCE:
        return expand_wave_reduction(builder, value);
    case IR_FREM:
        return value->flags & IR_APPROXIMATE ? NO_VALUE : expand_long_division(builder, value);
    default:
        /* Whole-wave mode can't take inactive lanes through a branch. */
        if (value->type == TYPE_I64 && !ir_is_literal(ir_value(function, value->operands[1])) &&
            !ir_may_contain(function, IR_WHOLE_WAVE))
            return divide_with_short_cut(builder, value, &expansions->short_cut);
        bool is_long = ir_type(function, ir_type(function, value->type)->element)->bits > 64;
        return is_long ? expand_long_division(builder, value) : NO_VALUE;
    }
}

void expand_to_loops(IrFunction *function, Arena *scratch)
{
    bool stops[IR_OP_COUNT] = {[IR_ATOMIC_RMW] = true, [IR_CMPXCHG] = true, [IR_MEMCPY] = true,     [IR_MEMMOVE] = true,
                               [IR_MEMSET] = true,     [IR_UDIV] = true,    [IR_SDIV] = true,       [IR_UREM] = true,
                               [IR_SREM] = true,       [IR_FREM] = true,    [IR_WAVE_REDUCE] = true};
    stops[IR_LOAD] = stops[IR_STORE] = !function->module->target->has_wide_flat;
    if (!ir_may_contain_any(function, stops))
        return;

    Expansions expansions = {.builder = {.function = function}, .scratch = scratch};
    IrSweep sweep = ir_begin_sweep(&expansions.builder, stops);
    BlockId block = ENTRY_BLOCK;
    for (ValueId id; (id = ir_sweep_on(&sweep)); block = sweep.block) {
        if (sweep.block != block)
            expansions.short_cut = (ShortCut){0};
        IrValue value = ir_visit(&expansions.builder, id);
        if (ir_op_is(value.op, CLASS_RUN))
            expand_memory_run(&expansions.builder, &value);
        else
            ir_sweep_replace(&sweep, id, expand(&expansions, id, &value));
    }
    if (function->blocks.count > sweep.block_count)
        ir_sort_blocks(function, scratch);
}
