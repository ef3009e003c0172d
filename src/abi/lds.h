/* Gives LDS variables their addresses. A variable is shared if a callable function uses it, and otherwise each kernel
 * has its own. */
#pragma once

#include "abi/program.h"
#include "ir/sweep.h"

/* In `lds_addresses`. */
#define NOT_SHARED UINT32_MAX
#define IN_LDS_TABLE UINT32_C(0x80000000) /* Plus a column. Each kernel's `lds_kernel_id` is where its row starts. */

/* lds.c */

/* The variable that a value is the address of, if that is in LDS and still needs a place. */
const IrGlobal *lds_variable(const IrFunction *function, ValueId id);

/* Its size is given at launch, so it goes after all the others, and all of its kind share an address. */
static inline bool is_dynamic_lds(const IrGlobal *variable)
{
    return !variable->size;
}

static inline uint32_t lds_alignment(const IrGlobal *variable)
{
    return MAX(variable->alignment, 1U);
}

/* Puts it at the first aligned address from `*top` on, which it returns. */
uint32_t stack_lds(const Program *program, const IrGlobal *variable, uint32_t *top);

/* Where the kernel's own static variables end, if they start at `top`. */
uint32_t own_lds_end(const IrFunction *kernel, const Program *program, uint32_t top, Arena *scratch);

/* Replaces the function's LDS variables with their addresses. What must be looked up is, at the builder's place. */
void lower_lds(IrSweep *sweep, const Program *program, ValueId kernel_id, Arena *scratch);

/* shared_lds.c */

/* Marks the shared variables and the functions that use them. Returns whether there are any. */
bool find_shared_lds(Program *program);

/* Once callers have inherited those marks. Returns whether it made a table, and so some functions need a kernel id. */
bool place_shared_lds(Program *program, Arena *scratch);
