/* src/lower: the passes that bring the IR down to what the selector accepts, in the order that they run.
 *
 * Legal IR has only these types:
 *   i1, i32, i64, float, double
 *   half, where the target has 16-bit instructions; it fills a dword whose upper 16 bits are junk
 *   <2 x half> and <2 x float>, where the target has packed instructions, for FADD, FSUB, FMUL, FMA, FNEG (and for
 *     halves FABS, MINNUM and MAXNUM)
 *   <N x i32>, only as what memory operations, calls, inline assembly and matrix operations take and give
 * A pointer has become an integer of its width, and an IR_GLOBAL is an i64. The only other constants are IR_CONSTANT,
 * which may have any legal type of at most 64 bits, and IR_UNDEF. CONCAT, SLICE and BITCAST move whole dwords between
 * any of these types but i1, and cost nothing.
 *
 * And only these operations:
 *   i1        AND OR XOR SELECT PHI; ZEXT and SEXT to i32
 *   i32       ADD SUB MUL UMULH SMULH AND OR XOR SHL LSHR ASHR FSHR UMIN UMAX SMIN SMAX ABS CTPOP CTLZ CTTZ
 *             BITREVERSE PACK_HALVES ICMP SELECT PHI
 *   i64       ADD SUB MUL AND OR XOR CTLZ CTTZ ICMP SELECT PHI; SHL LSHR ASHR by an i32
 *   floats    FADD FSUB FMUL FMA FNEG FABS MINNUM MAXNUM CANONICALIZE FCMP IS_FPCLASS SELECT PHI; everything else,
 *             conversions included, is a MACHINE
 *   memory    LOAD, STORE, ATOMIC_RMW, CMPXCHG and the buffer operations that are one instruction on the target; a
 *             load that may be scalar can have up to 16 dwords, and the selector splits it if it isn't; FENCE;
 *             STACK_SAVE, and STACK_RESTORE to the greatest of its lanes' operands
 *   the wave  on single dwords; BALLOT gives the wave's width
 *   and       JUMP BRANCH RETURN UNREACHABLE CALL INLINE_ASM TRAP DEBUG_TRAP EXPORT MATRIX MACHINE MACHINE_FLAG
 *             PIN INCOMING STACK_ADDRESS APERTURE DENORMAL_MODE ALLOW_DENORMALS
 * An access of fewer than four bytes has an IrNarrowing, and an i32 for its data. An atomic on a pair of bfloats has
 * the type i32. A shift takes its amount modulo the width, as the hardware does. */
#pragma once

#include "ir/ir.h"

/* For -fp-contract=fast and -fp-contract=off. */
void allow_contraction(IrFunction *function);
void forbid_contraction(IrFunction *function);

/* Turns masked accesses into branches. It runs before the optimiser. */
void lower_masks(IrFunction *function, Arena *scratch);

/* Pins the float arithmetic of functions that change the mode. It runs after inlining. */
void bind_to_float_mode(IrModule *module, Arena *scratch);

/* Turns each switch into a tree of two-way branches. */
void lower_switches(IrFunction *function, Arena *scratch);

/* Has one lane do an atomic for all, where they share its address. It is an optimisation. */
void join_atomics(IrFunction *function, Arena *scratch);

/* Expands what needs control flow or a run of accesses, on any types: atomics that the target lacks, memcpy, memmove
 * and memset, wave reductions, and division wider than 64 bits. */
void expand_to_loops(IrFunction *function, Arena *scratch);

/* Turns accesses through pointers in address space 7 into buffer operations. */
void lower_fat_pointers(IrFunction *function, Arena *scratch);

/* Leaves only legal types, and memory operations that are legal. Other scalar operations may remain. */
void legalise_types(IrFunction *function, Arena *scratch);

/* Expands those: division, square roots, transcendentals, conversions, saturation, and bit operations on i64. */
void expand_arithmetic(IrFunction *function, Arena *scratch);

/* Gives MINNUM and MAXNUM the hardware's meaning, by making quiet each operand that may be a signalling NaN. */
void quieten_nans(IrFunction *function, Arena *scratch);
