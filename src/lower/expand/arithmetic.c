/* Replaces the scalar operations that the selector lacks. It leaves only those that legal.h lists. */
#include "ir/sweep.h"
#include "lower/expand/expander.h"
#include "lower/legal.h"

static Expansion *const expansions[IR_OP_COUNT] = {
    [IR_UDIV] = expand_division,
    [IR_SDIV] = expand_division,
    [IR_UREM] = expand_division,
    [IR_SREM] = expand_division,
    [IR_UMULH] = expand_multiply_high,
    [IR_SMULH] = expand_multiply_high,
    [IR_UMIN] = expand_min_max,
    [IR_UMAX] = expand_min_max,
    [IR_SMIN] = expand_min_max,
    [IR_SMAX] = expand_min_max,
    [IR_ABS] = expand_abs,
    [IR_FSHL] = expand_funnel_shift,
    [IR_FSHR] = expand_funnel_shift,
    [IR_CTPOP] = expand_bit_count,
    [IR_BSWAP] = expand_reversal,
    [IR_BITREVERSE] = expand_reversal,
    [IR_UADD_SAT] = expand_saturating_add,
    [IR_SADD_SAT] = expand_saturating_add,
    [IR_USUB_SAT] = expand_saturating_add,
    [IR_SSUB_SAT] = expand_saturating_add,
    [IR_USHL_SAT] = expand_saturating_shift,
    [IR_SSHL_SAT] = expand_saturating_shift,
    [IR_FDIV] = expand_float_division,
    [IR_FREM] = expand_float_remainder,
    [IR_SQRT] = expand_square_root,
    [IR_FMULADD] = expand_multiply_add,
    [IR_COPYSIGN] = expand_copy_sign,
    [IR_MINIMUM] = expand_minimum_maximum,
    [IR_MAXIMUM] = expand_minimum_maximum,
    [IR_FLOOR] = expand_rounding,
    [IR_CEIL] = expand_rounding,
    [IR_FTRUNC] = expand_rounding,
    [IR_RINT] = expand_rounding,
    [IR_ROUND] = expand_rounding,
    [IR_LDEXP] = expand_ldexp,
    [IR_EXP] = expand_exponential,
    [IR_EXP2] = expand_exponential,
    [IR_EXP10] = expand_exponential,
    [IR_LOG] = expand_logarithm,
    [IR_LOG2] = expand_logarithm,
    [IR_LOG10] = expand_logarithm,
    [IR_POW] = expand_power,
    [IR_POWI] = expand_power,
    [IR_SIN] = expand_sine_cosine,
    [IR_COS] = expand_sine_cosine,
    [IR_FPTRUNC] = expand_float_resize,
    [IR_FPEXT] = expand_float_resize,
    [IR_FPTOUI] = expand_float_to_integer,
    [IR_FPTOSI] = expand_float_to_integer,
    [IR_FPTOUI_SAT] = expand_float_to_integer,
    [IR_FPTOSI_SAT] = expand_float_to_integer,
    [IR_UITOFP] = expand_integer_to_float,
    [IR_SITOFP] = expand_integer_to_float,
};

void expand_arithmetic(IrFunction *function, Arena *scratch)
{
    bool stops[IR_OP_COUNT] = {false}, has_work = false;
    bitset_foreach (op, function->seen_ops, IR_OP_COUNT)
        has_work |= stops[op] = expansions[op];
    if (!has_work)
        return;

    Expander expander = {.builder = {.function = function},
                         .function = function,
                         .target = function->module->target,
                         .scratch = scratch,
                         .counted_block = NO_BLOCK};
    IrSweep sweep = ir_begin_sweep(&expander.builder, stops);
    for (ValueId id; (id = ir_sweep_on(&sweep));) {
        bool is_division = ir_value(function, id)->op == IR_FDIV;
        ValueId expanded = is_division ? divide_by_shared_divisor(&expander, sweep.next - 1, sweep.end) : NO_VALUE;
        if (!expanded) {
            IrValue value = ir_visit(&expander.builder, id);
            expanded = expansions[value.op](&expander, &value);
        }
        ir_sweep_replace(&sweep, id, expanded);
        if (expanded) {
            /* One id may have a new meaning, and one be free again. */
            forget_known_bits(function, id);
            forget_known_bits(function, function->values.count);
        }
    }
}
