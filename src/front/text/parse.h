/* Reading the IR's text, which is LLVM's syntax. */
#pragma once

#include "ir/ir.h"

/* A verified module in `arena`, or an error at a byte of `input`. A NUL must follow `input`, and the module's names
 * point into it. */
IrModule *ir_parse(Text input, Arena *arena);
