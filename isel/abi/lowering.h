/* What the parts of lower_abi share. */
#pragma once

#include "ir/build.h"
#include "ir/module.h"
#include "isel/abi.h"

typedef struct Lowering {
    IrBuilder builder;
    IrFunction *function;
    const Target *target;
    const Program *program;
    FunctionSummary *summary;
    Arena *scratch;
    ValueId result_address; /* Where a result too large for registers goes. */
} Lowering;

/* lower.c */

/* `bits` is how many of the low bits can be set. */
ValueId incoming_dword(Lowering *lowering, Reg reg, unsigned bits);
ValueId stack_address(Lowering *lowering, IrStackArea area, uint32_t offset);
ValueId allocate_local(Lowering *lowering, uint64_t size, uint32_t alignment);

/* dispatch.c */

void lower_kernel_arguments(Lowering *lowering);
/* The replacement for an intrinsic that reads the dispatch's state, or NO_VALUE if it is none of those. */
ValueId lower_dispatch_read(Lowering *lowering, const IrValue *value);
/* One dword of an input, as a callee expects it. */
ValueId input_for_callee(Lowering *lowering, KernelInput input, unsigned dword);
ValueId workitem_ids_for_callee(Lowering *lowering, unsigned dimensions);

/* calls.c */

void lower_function_arguments(Lowering *lowering);
void lower_return(Lowering *lowering, const IrValue *ret);
/* These return the replacement for the result, if there is one. */
ValueId lower_call(Lowering *lowering, const IrValue *call, bool is_tail);
ValueId lower_inline_assembly(Lowering *lowering, const IrValue *call);
