/* Exact divisions of floats by one divisor, as a softmax makes them. Where doubles are fast, each is a product with a
 * reciprocal of about 57 bits. A quotient of floats is a tie or at least 2^-49 from one, so that rounds correctly. */
#include "ir/fold.h"
#include "lower/expand/expander.h"

static bool is_exact_division(const IrValue *value)
{
    return value->op == IR_FDIV && value->type == TYPE_F32 && !value->tenths_of_ulp &&
           !(value->flags & (IR_APPROXIMATE | IR_ALLOW_RECIPROCAL));
}

static void count_divisors(Expander *expander, const ValueId *code, const ValueId *end)
{
    IrFunction *function = expander->function;
    if (!expander->divisors)
        expander->divisors = arena_zeroed(expander->scratch, Divisor, function->values.count);
    expander->counted_block = expander->builder.block;
    for (const ValueId *id = code; id != end; id++) {
        const IrValue *value = ir_value(function, *id);
        if (!is_exact_division(value))
            continue;
        Divisor *divisor = &expander->divisors[value->operands[1]];
        if (divisor->block != expander->builder.block)
            *divisor = (Divisor){.block = expander->builder.block};
        divisor->uses++;
    }
}

/* The head is a little too small, so that the tail has its sign and is never zero: then zeros and infinities, as
 * either operand, need no care. */
static void invert(Expander *expander, Divisor *divisor, ValueId y)
{
    ValueId wide = resize_float(expander, TYPE_F64, y);
    divisor->head = times(expander, machine(expander, OP_V_RCP_F64, TYPE_F64, wide), 1 - 0x1p-20);
    ValueId error = fused_subtract(expander, wide, divisor->head, float_like(expander, wide, 1));
    ValueId series = fused_add(expander, error, error, error);
    series = binary(expander, IR_MAXNUM, series, float_like(expander, wide, 0x1p-30));
    divisor->tail = binary(expander, IR_FMUL, divisor->head, series);
}

ValueId divide_by_shared_divisor(Expander *expander, const ValueId *code, const ValueId *end)
{
    const IrValue *value = ir_value(expander->function, *code);
    if (!expander->target->has_fast_f64 || !is_exact_division(value) ||
        ir_is_literal(ir_value(expander->function, value->operands[1])))
        return NO_VALUE;
    if (expander->counted_block != expander->builder.block)
        count_divisors(expander, code, end);
    Divisor *divisor = &expander->divisors[value->operands[1]];
    if (divisor->uses < 2)
        return NO_VALUE;
    IrValue division = ir_visit(&expander->builder, *code);
    if (!divisor->head)
        invert(expander, divisor, division.operands[1]);
    ValueId wide = resize_float(expander, TYPE_F64, division.operands[0]);
    ValueId rest = binary(expander, IR_FMUL, wide, divisor->tail);
    return resize_float(expander, TYPE_F32, fused_add(expander, wide, divisor->head, rest));
}
