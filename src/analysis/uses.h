/* How values are used, and where they are likely to live. */
#pragma once

#include "ir/loads.h"

/* Does what remove_dead_code does, and returns the number of uses of each value. */
uint32_t *prune_and_count_uses(IrFunction *function, Arena *arena);

/* A guess, made before uniformity is analysed, at which values will be in VGPRs or lane masks. It steers only choices
 * between equally right code. */
bool *guess_vector_values(const IrFunction *function, Arena *arena);

/* The same for one more instruction, given whether any of its operands is such a value. */
static inline bool is_likely_vector(const IrValue *value, bool has_vector_operand)
{
    switch (value->op) {
    case IR_INCOMING:
        return !reg_is_scalar((Reg)value->index);
    case IR_LOAD:
        return has_vector_operand || !ir_load_has_freedom(value, LOAD_IS_SCALAR);
    case IR_BALLOT:
    case IR_READ_FIRST_LANE:
    case IR_READ_LANE:
        return false;
    case IR_WORKITEM_ID:
    case IR_MBCNT_LO:
    case IR_MBCNT_HI:
    case IR_MACHINE:
        return true;
    default:
        return has_vector_operand || ir_op_is(value->op, CLASS_FLOAT) ||
               ir_has_trait(value, TRAIT_READS | TRAIT_CONVERGENT);
    }
}
