/* Values of any type as the dwords in which LLVM's convention passes them. */
#pragma once

#include "ir/build.h"

uint64_t piece_count(const IrFunction *function, TypeId type);

/* Appends the value's pieces, each an i32. `extension` widens integers narrower than that. */
void split_into_pieces(IrBuilder *builder, ValueId value, IrOp extension, IdVec *pieces, Arena *scratch);

/* The reverse. It advances `pieces` past those that it takes. */
ValueId join_pieces(IrBuilder *builder, TypeId type, const ValueId **pieces);

/* Whether each piece belongs to an integer or a pointer, which shaders return in SGPRs. Advances `is_integer`. */
void classify_pieces(const IrFunction *function, TypeId type, bool **is_integer);
