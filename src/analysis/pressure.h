/* A rough measure of register pressure in legal IR, for passes that move code. */
#pragma once

#include "ir/cfg.h"

typedef struct Pressure {
    int32_t scalar;
    int32_t vector;
} Pressure;

/* What one value takes. */
Pressure value_pressure(const IrFunction *function, const bool *is_vector, ValueId id);

/* The peak in each loop, inner loops included; the one for NO_LOOP is the function's. */
Pressure *estimate_pressure(const IrFunction *function, const IrLoops *loops, const bool *is_vector, Arena *arena);
