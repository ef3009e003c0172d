/* The IR as text, for people: close to the input's syntax, with values and blocks named by their ids. */
#pragma once

#include "ir/ir.h"

void ir_print_function(const IrFunction *function, Buffer *out);
/* Its variables and functions, but for those that have gone. */
void ir_print_module(const IrModule *module, Buffer *out);
