/* Spilling: chooses which values leave their registers, and adds the stores and reloads. */
#pragma once

#include "regalloc/allocation.h"

/* Makes the pressure fit. Stretches of a spilled value that lie within one block get temporaries of their own, so that
 * each can have its own register. Returns the original of each, in order, for restore_names. */
IdVec spill(RegisterFile *file, Arena *scratch);
void restore_names(RegisterFile *file, const IdVec *originals);
