/* Assignment: plans registers with the whole function in view, then walks it and repairs where the plan fails. */
#pragma once

#include "regalloc/allocation.h"

/* Gives each operand its register, and adds the copies. */
void assign(RegisterFile *file, Arena *scratch);
