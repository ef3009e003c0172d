/* Gives LDS variables their addresses. */
#pragma once

#include "abi/program.h"

#define NO_LDS_ADDRESS UINT32_MAX

/* A variable that a callable function uses needs one address in every kernel that can reach it. */
void place_shared_lds(Program *program, Arena *scratch);

/* Replaces the function's LDS variables with constants, placing a kernel's own after the shared ones. */
void lower_lds(IrFunction *function, const Program *program, Arena *scratch);
