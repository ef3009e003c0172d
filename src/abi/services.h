/* What a function may ask of the runtime, through its hidden arguments. */
#pragma once

#include "abi/program.h"

/* Adds what the function itself does to `hidden_reads` and `loses_hidden_pointer`. */
void note_hidden_reads(const IrFunction *function, FunctionSummary *summary, Arena *scratch);
