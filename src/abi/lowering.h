/* What the parts of lower_abi share. */
#pragma once

#include "abi/abi.h"
#include "ir/module.h"
#include "ir/sweep.h"
#include "ir/variables.h"

/* A way out of a function that has musttail calls: a jump to `target`, with values in registers. */
typedef struct Departure {
    ValueId target;
    const ValueId *values;
    const Reg *registers;
    uint32_t count;
} Departure;

typedef struct Lowering {
    IrBuilder builder;
    IrSweep sweep;
    IrFunction *function;
    const Target *target;
    const Program *program;
    FunctionSummary *summary;
    Arena *scratch;
    ValueId result_address; /* Where a result too large for registers goes. */
    ValueId entry_lanes;    /* For all_lanes_agree. */
    IrVariables *variables; /* NULL unless there are dynamic allocas. */
    VariableId top;         /* Of each lane's stack. */
    VEC(Departure) departures;
    BlockId exit; /* Where they meet. */
} Lowering;

/* lowering.c */

/* `bits` is how many of the low bits can be set. */
ValueId incoming_dword(Lowering *lowering, Reg reg, unsigned bits);
ValueId stack_address(Lowering *lowering, IrStackArea area, uint32_t offset);
ValueId allocate_local(Lowering *lowering, uint64_t size, uint32_t alignment);
ValueId return_address(Lowering *lowering);
ValueId ballot_of(Lowering *lowering, ValueId condition);
/* Whether all the lanes that entered the function are here, and `condition` holds in each. */
ValueId all_lanes_agree(Lowering *lowering, ValueId condition);

/* allocas.c */

bool has_dynamic_allocas(const IrFunction *function);
void start_dynamic_stack(Lowering *lowering);
ValueId lower_alloca(Lowering *lowering, const IrValue *alloca);
ValueId lower_stack_save(Lowering *lowering);
void lower_stack_restore(Lowering *lowering, ValueId mark);

/* must_tail.c */

/* Ends the builder's block. */
void leave_by(Lowering *lowering, ValueId target, const ValueId *values, const Reg *registers, uint32_t count);
/* Leaves the builder where the ordinary call belongs. The stack arguments are already in the outgoing area. */
void jump_if_lanes_agree(Lowering *lowering, ValueId callee, const ValueId *values, const Reg *registers,
                         uint32_t count, uint32_t stack_size);
void finish_departures(Lowering *lowering);

/* dispatch.c */

void lower_kernel_arguments(Lowering *lowering);
/* The replacement for an intrinsic that reads the dispatch's state. */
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
