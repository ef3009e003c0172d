/* From gfx90a, VGPRs and AGPRs share a file, and a kernel fixes the border between them for all that it calls. Between
 * modules, VGPRs come first, unless a declaration asks for AGPRs with "amdgpu-agpr-alloc". */
#pragma once

#include "abi/program.h"

/* What a function in another module may use, going by its attributes. */
uint32_t vgprs_promised(const Target *target, const IrAttributes *attributes);
uint32_t agprs_promised(const Target *target, const IrAttributes *attributes);

/* All the VGPRs and AGPRs that the function's largest work-group leaves it. */
uint32_t vector_budget(const Target *target, const IrAttributes *attributes);

/* Holds the functions that other modules can call to the VGPRs that this module's exports promise. */
void limit_exposed_functions(const Program *program);

/* Once they are compiled: it is an error if one has AGPRs that such a caller may not grant. */
void check_exposed_functions(const Program *program);
