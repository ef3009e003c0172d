/* Which instruction does each atomic operation. */
#pragma once

#include "ir/ir.h"

/* For an ATOMIC_RMW, CMPXCHG, BUFFER_ATOMIC or BUFFER_CMPSWAP, in the parsed or the legal form. In the legal form, an
 * FADD of an i32 adds a pair of bfloats.
 *
 * `format` is FORMAT_DS, FORMAT_FLAT, FORMAT_GLOBAL or FORMAT_MUBUF. Gives OP_INVALID if the target has no such
 * instruction, or none that returns the old value when that is wanted. */
Opcode atomic_opcode(const IrFunction *function, const IrValue *atomic, Format format, bool returns_old_value);

/* Through a flat pointer, a 64-bit update does nothing in private memory, and on some targets no access there can be
 * that wide. Where a shader can't find the aperture, it can't have made such a pointer either. */
static inline bool atomic_must_test_for_private(const IrFunction *function, const IrValue *access)
{
    const Target *target = function->module->target;
    bool is_update = access->op == IR_ATOMIC_RMW || access->op == IR_CMPXCHG;
    bool is_shader = ir_is_entry_point(function) && function->signature.convention != CONVENTION_KERNEL;
    return access->access.space == SPACE_FLAT && access->access.ordering && !(access->flags & IR_NOT_PRIVATE) &&
           ir_type(function, ir_accessed_type(function, access))->bits == 64 && (is_update || !target->has_wide_flat) &&
           (!is_shader || target->has_aperture_registers);
}
