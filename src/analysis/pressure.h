/* A rough measure of register pressure in legal IR, for passes that move code. */
#pragma once

#include "analysis/uniformity.h"
#include "ir/cfg.h"

typedef struct RegisterCount {
    int32_t scalar;
    int32_t vector;
} RegisterCount;

/* What one value takes. */
RegisterCount value_pressure(IrFunction *function, ValueId id);

/* The peak in each loop, inner loops included; the one for NO_LOOP is the function's. */
RegisterCount *estimate_pressure(IrFunction *function, const IrLoops *loops, Arena *arena);
