/* The optimiser's passes. Each expects blocks in reverse postorder, and leaves them so. */
#pragma once

#include "ir/ir.h"

/* On the parsed form. */

/* Sets each access's `object`, and IR_INVARIANT on the loads that can't see a store. It runs after inlining. */
void analyse_aliases(IrFunction *function, Arena *scratch);

/* On either form of the IR. */

/* Removes values that no effect depends on, and phis that have only one value. */
void remove_dead_code(IrFunction *function, Arena *scratch);

/* On legal IR. */

/* Simplifies each instruction, and reuses any equal one that dominates it. It leaves dead code. */
void combine(IrFunction *function, Arena *scratch);

/* Moves what is the same in every trip out of loops, as far as registers allow. */
void hoist_invariants(IrFunction *function, Arena *scratch);

/* Moves computations down to the block that needs them, where that takes no more registers. */
void sink_values(IrFunction *function, Arena *scratch);
