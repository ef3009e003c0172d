/* Value numbering for a walk of the dominator tree in preorder. Loads are numbered too: an invariant one anywhere, and
 * any other until something may have written its memory or paths have joined. */
#pragma once

#include "ir/cfg.h"

typedef struct Numbering Numbering;

Numbering *numbering_new(const IrFunction *function, const DominatorNode *dominators, Arena *arena);

/* Its only predecessor, if it has just one, must be complete. */
void numbering_enter_block(Numbering *numbering, BlockId block);

/* An earlier value that equals instruction or phi `id` of the current block, or else `id`, which is then recorded. */
ValueId number_value(Numbering *numbering, ValueId id);
