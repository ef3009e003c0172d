/* The optimiser's passes. Each expects blocks in reverse postorder, and leaves them so. */
#pragma once

#include "analysis/uses.h"

/* early/: on the IR as it is parsed. They make naive input look as an optimiser would have left it. */

/* Inlines calls, and marks as dead the functions that nothing then needs. */
void inline_functions(IrModule *module, Arena *scratch);

/* Turns allocas whose addresses go nowhere into SSA values. */
void promote_allocas(IrFunction *function, Arena *scratch);

/* The same, and small ones too that are indexed by variables. Unrolling has by then fixed what it can. */
void promote_arrays(IrFunction *function, Arena *scratch);

/* Merges allocas whose lifetimes never meet, and removes the lifetime markers. It must run before analyse_aliases. */
void share_stack(IrFunction *function, Arena *scratch);

/* Makes accesses through flat pointers use the address space that they must be in. */
void infer_address_spaces(IrFunction *function, Arena *scratch);

/* Moves each loop's test from its top to its bottom, behind a copy that guards the loop. */
void rotate_loops(IrFunction *function, Arena *scratch);

/* Unrolls small loops with a constant number of trips, in a function that `is_naive`. */
void unroll_loops(IrFunction *function, Arena *scratch);

/* Sets each access's `object`, and each load's `constancy`. It runs after inlining. */
void analyse_aliases(IrFunction *function, Arena *scratch);

/* This folder: on either form of the IR. */

/* Folds every instruction again, and with them branches, phis and loads of constants. */
void fold_constants(IrFunction *function, Arena *scratch);

/* Merges and skips blocks, and turns small conditional ones into selects. It removes what that leaves dead. */
void simplify_control_flow(IrFunction *function, Arena *scratch);

/* Moves computations down to the block that needs them, where that takes no more registers. It drops those that no
 * block needs. */
void sink_values(IrFunction *function, Arena *scratch);

/* combine/: on legal IR. */

/* Simplifies each instruction, and reuses any equal one that dominates it. It leaves dead code. */
void combine(IrFunction *function, Arena *scratch);

/* late/: on combined IR. They widen, pair and move what is left. */

/* Joins legal loads or stores of adjacent memory into wider ones. */
void merge_accesses(IrFunction *function, Arena *scratch);

/* Joins like operations on halves into packed ones. */
void pair_halves(IrFunction *function, Arena *scratch);

/* Computes `(row + k) * stride + column` by adding to the same for an earlier k. */
void reduce_strides(IrFunction *function, Arena *scratch);

/* Moves what is the same in every trip out of loops, as far as registers allow. */
void hoist_invariants(IrFunction *function, Arena *scratch);

/* Gives a value a counter of its own, if it takes vector multiplies to make from one. */
void reduce_recurrences(IrFunction *function, Arena *scratch);

/* Makes a counter that is only used shifted count in the shifted units. */
void scale_inductions(IrFunction *function, Arena *scratch);
