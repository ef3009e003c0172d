/* Making a module, its globals and its functions. */
#pragma once

#include "ir/ir.h"

/* It lives in `arena`. */
IrModule *ir_new_module(Arena *arena);

/* NO_GLOBAL if there is none. */
GlobalId ir_find_global(const IrModule *module, Text name);

/* An external declaration. The name must be new, and last as long as the module. Pointers to globals go stale. */
GlobalId ir_add_global(IrModule *module, Text name, Place place);

/* Makes `global` a function with no blocks, and room for so many values. It copies the signature's parameters. */
IrFunction *ir_new_function(IrModule *module, GlobalId global, const IrSignature *signature, uint32_t expected_values);

static inline ValueId ir_parameter(uint32_t index)
{
    return index + 1;
}

static inline Text ir_function_name(const IrFunction *function)
{
    return ir_global(function->module, function->global)->name;
}
