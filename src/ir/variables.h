/* Turns mutable variables into SSA values, placing the phis that they need.
 *
 * Reads and writes are recorded as the code is made, in order within each block but with the blocks in any order. */
#pragma once

#include "ir/build.h"

typedef uint32_t VariableId;

typedef struct IrVariables IrVariables;

/* The tables live in `arena`. */
IrVariables *ir_variables_new(IrFunction *function, Arena *arena);
VariableId ir_new_variable(IrVariables *variables, TypeId type);
TypeId ir_variable_type(const IrVariables *variables, VariableId variable);

void ir_write_variable(IrVariables *variables, VariableId variable, BlockId block, ValueId value);

/* What the variable holds at this point of `block`; undefined if nothing was written. The result may be a stand-in,
 * which can be used as an operand like any other value. */
ValueId ir_read_variable(IrVariables *variables, VariableId variable, BlockId block);

/* Once every edge exists, and before blocks are renumbered: replaces the stand-ins throughout the function. */
void ir_finish_variables(IrVariables *variables);
