/* Which instruction does each atomic operation. */
#pragma once

#include "ir/ir.h"

/* For an ATOMIC_RMW, CMPXCHG, BUFFER_ATOMIC or BUFFER_CMPSWAP, in the parsed or the legal form. In the legal form, an
 * FADD of an i32 adds a pair of bfloats.
 *
 * `format` is FORMAT_DS, FORMAT_FLAT, FORMAT_GLOBAL or FORMAT_MUBUF. Gives OP_INVALID if the target has no such
 * instruction, or none that returns the old value when that is wanted. */
Opcode atomic_opcode(const IrFunction *function, const IrValue *atomic, Format format, bool returns_old_value);
