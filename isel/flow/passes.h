/* The steps of plan_wave. */
#pragma once

#include "isel/flow/plan.h"

/* Gives each cycle with several entries one header, which dispatches on a phi. */
void fix_irreducible_cycles(IrFunction *function, Arena *scratch);

/* The plan for a canonical graph. */
WavePlan walk_wave(IrFunction *function, Arena *arena);

/* Puts each instruction that needs a divergent operand to be scalar in a loop over that operand's values. Returns
 * whether there was one. */
bool insert_waterfalls(IrFunction *function, const WavePlan *plan, Arena *scratch);
