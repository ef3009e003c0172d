/* A rough measure of register pressure in legal IR, for passes that move code. */
#pragma once

#include "analysis/uniformity.h"
#include "ir/cfg.h"
#include "ir/fold.h"

typedef struct RegisterCount {
    int32_t scalar;
    int32_t vector;
} RegisterCount;

/* What one value takes. */
static inline RegisterCount value_pressure(IrFunction *function, ValueId id)
{
    const IrValue *value = ir_value(function, id);
    if (value->block == NO_BLOCK)
        return (RegisterCount){0};
    if (value->type == TYPE_I1)
        return (RegisterCount){.scalar = function->module->target->mask_dwords};
    int32_t dwords = (int32_t)ir_dwords(function, value->type);
    return is_vector_value(function, id) ? (RegisterCount){.vector = dwords} : (RegisterCount){.scalar = dwords};
}

/* The peak in each loop, inner loops included; the one for NO_LOOP is the function's. */
RegisterCount *estimate_pressure(IrFunction *function, const IrLoops *loops, Arena *arena);
