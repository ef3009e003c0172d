/* What the hardware must be told to start an entry point. */
#pragma once

#include "abi/program.h"

typedef struct Launch {
    const IrFunction *function;
    const FunctionSummary *summary;
    uint32_t user_sgprs;
    uint32_t numbered_sgprs;
    uint32_t sgprs; /* With the extra ones. */
    uint32_t vgprs; /* With the AGPRs, as they share the file. */
    uint32_t first_agpr;
    uint32_t kernarg_size;
    uint32_t hidden_arguments_offset;
    bool reserves_flat_scratch;
    bool has_scratch;
} Launch;

Launch launch_plan(const Program *program, GlobalId function);

/* Without the entry's offset, which is a relocation. Unless `out` is NULL, it also prints the directives from which the
 * assembler makes the same descriptor. */
KernelDescriptor launch_descriptor(const Target *target, const Launch *launch, Buffer *out);
