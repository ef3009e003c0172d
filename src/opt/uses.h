/* How values are used, and where they are likely to live. */
#pragma once

#include "ir/ir.h"

/* Does what remove_dead_code does, and returns the number of uses of each value. */
uint32_t *prune_and_count_uses(IrFunction *function, Arena *arena);

/* A guess, made before uniformity is analysed, at which values will be in VGPRs or lane masks. It steers only choices
 * between equally right code. */
bool *guess_vector_values(const IrFunction *function, Arena *arena);

/* The same for one more instruction, given whether any of its operands is such a value. */
bool is_likely_vector(const IrValue *value, bool has_vector_operand);
