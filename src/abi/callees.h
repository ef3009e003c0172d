/* What each call may lead to. */
#pragma once

#include "abi/program.h"

/* Adds the call's possible callees to the summary, or sets `has_unknown_callees`. */
void note_callees(const IrFunction *function, const IrValue *call, FunctionSummary *summary);

/* Once every call is noted: sets `is_indirect_target`, and `foreign_vgprs` where a pointer may lead to another module.
 */
void find_indirect_targets(Program *program, Arena *scratch);

/* The same for `is_exposed`. */
void find_exposed_functions(Program *program, Arena *scratch);
