/* Which instruction does each atomic operation. */
#pragma once

#include "ir/ir.h"

/* For an ATOMIC_RMW, CMPXCHG, BUFFER_ATOMIC or BUFFER_CMPSWAP, in the parsed or the legal form. In the legal form, an
 * FADD of an i32 adds a pair of bfloats.
 *
 * `format` is FORMAT_DS, FORMAT_FLAT, FORMAT_GLOBAL or FORMAT_MUBUF. Gives OP_INVALID if the target has no such
 * instruction, or none that returns the old value when that is wanted. */
Opcode atomic_opcode(const IrFunction *function, const IrValue *atomic, Format format, bool returns_old_value);

/* A 64-bit atomic through a flat pointer does nothing in private memory. Where a shader can't find the aperture, it
 * can't have made such a pointer either. */
static inline bool atomic_must_test_for_private(const IrFunction *function, const IrValue *atomic)
{
    bool is_shader = ir_is_entry_point(function) && function->signature.convention != CONVENTION_KERNEL;
    return atomic->access.space == SPACE_FLAT && !(atomic->flags & IR_NOT_PRIVATE) &&
           ir_type(function, atomic->type)->bits == 64 &&
           (!is_shader || function->module->target->has_aperture_registers);
}
