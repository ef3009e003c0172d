/* Small changes to edges that several passes make. */
#pragma once

#include "ir/build.h"

/* Ends `block` with a jump to its successor number `kept`, and drops its other edges. */
void keep_only_successor(IrFunction *function, BlockId block, uint32_t kept);

/* If `block` branches or switches on a constant, makes it jump. Returns whether it did. */
bool fold_terminator(IrFunction *function, BlockId block);

/* Changes one end in a list of edges, and nothing else. */
void rename_edge(const IdVec *ends, BlockId old, BlockId renamed);

/* Gives `block` a new predecessor, with the phi operands of its predecessor number `like`. */
void copy_predecessor(IrFunction *function, BlockId block, uint32_t like, BlockId predecessor);
