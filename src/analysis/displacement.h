/* A value as a base plus a constant. */
#pragma once

#include "ir/ir.h"

typedef struct Displacement {
    ValueId base;
    uint64_t constant;
    uint16_t flags; /* IR_NUW, IR_NSW and IR_INBOUNDS, as they would be on the add. */
} Displacement;

/* An or of disjoint bits is a sum that can't wrap. */
static inline bool match_displacement(const IrFunction *function, ValueId id, Displacement *sum)
{
    const IrValue *value = ir_value(function, id);
    bool is_disjoint = value->op == IR_OR && (value->flags & IR_DISJOINT);
    if ((value->op != IR_ADD && !is_disjoint) || !ir_match_constant(function, value->operands[1], &sum->constant))
        return false;
    sum->base = value->operands[0];
    sum->flags = is_disjoint ? IR_NUW | IR_NSW : value->flags & (IR_NUW | IR_NSW | IR_INBOUNDS);
    return true;
}
