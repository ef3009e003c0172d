/* What the compiler learns about each function, for descriptors, metadata and reports. */
#pragma once

#include "ir/ir.h"
#include "isa/instr.h"

typedef struct KernelArgument {
    uint32_t offset;
    uint32_t size;
} KernelArgument;

/* What one function uses. */
typedef struct Resources {
    uint32_t sgprs; /* One past the highest, without the extra ones such as vcc. */
    uint32_t vgprs;
    uint32_t agprs;
    uint32_t scratch_size;  /* Bytes for each lane. */
    uint32_t foreign_vgprs; /* Only in totals: see the summary's. */
    bool uses_vcc;
    bool uses_flat_scratch;
    bool has_dynamic_stack;
} Resources;

/* Bytes of one lane's stack. */
typedef struct StackLayout {
    uint32_t incoming_size;
    uint32_t locals_size;
    uint32_t locals_alignment;
    uint32_t outgoing_size;
} StackLayout;

typedef struct FunctionSummary {
    /* From the ABI's lowering. */
    uint32_t inputs;              /* A bit for each kernel input that the function or its callees need. */
    uint32_t workitem_dimensions; /* How many work-item ids they need: 1 to 3. */
    bool uses_workitem_ids;
    bool uses_hidden_arguments;
    bool uses_lds_kernel_id;
    HiddenSet hidden_reads;    /* Those that the function or its callees are seen to read. */
    bool loses_hidden_pointer; /* They may read any other too. */
    bool may_reach_scratch_by_flat;
    const KernelArgument *arguments; /* A kernel's, one for each parameter. */
    uint32_t explicit_kernarg_size;
    uint32_t kernarg_alignment;
    uint32_t shader_sgprs;     /* That its arguments take, used or not. */
    uint32_t preloaded_dwords; /* Of the arguments, which the wave starts with in SGPRs. */
    StackLayout stack;
    uint32_t lds_size;
    uint32_t dynamic_lds_start; /* Where its callees expect the LDS that is sized at launch, or 0. */
    bool has_dynamic_lds;
    bool reaches_shared_lds; /* A variable that some callable function uses. */
    IdVec callees;
    bool has_unknown_callees;
    bool reaches_unknown_callees; /* It or anything that it calls has some. */
    bool calls_unknown_pointer;   /* Any other unknown callee is at least named. */
    bool is_indirect_target;      /* An unknown callee may be it, or lead to it. */
    bool is_exposed;              /* Another module can call it. It is worked out only where agprs.h needs it. */
    bool has_foreign_callees;     /* See global_may_be_foreign. */
    uint32_t foreign_vgprs;       /* The most that its callees in other modules may use; 0 if it has none. */
    uint32_t foreign_agprs;       /* The most that one of them asks for. */

    /* From allocation, which also adds the scratch inputs if an entry point turns out to need them. */
    Resources own;
    uint32_t sgpr_spills;
    uint32_t vgpr_spills;
    Reg first_kept_vgpr; /* A call to it changes no VGPR from this one on. 0 if that is not known. */

    /* Once every function is compiled: with all that it may call. */
    Resources total;
} FunctionSummary;

typedef struct Program {
    const IrModule *module;
    const Target *target;
    uint32_t code_object_version;
    FunctionSummary *functions; /* By GlobalId. */
    uint32_t *lds_addresses;    /* By GlobalId, for the variables that callable functions use. See lds.h. */
    GlobalId lds_table;
} Program;

/* Whether a call to it may run another compiler's code. Of a weak function, the linker may keep any copy, and a
 * musttail call may jump anywhere. */
static inline bool global_may_be_foreign(const IrFunction *caller, GlobalId callee)
{
    const IrGlobal *global = ir_global(caller->module, callee);
    return !ir_has_body(global) || global->is_replaceable || global->function->has_must_tail_call ||
           (global->linkage == LINKAGE_WEAK && callee != caller->global);
}

/* The first of the VGPRs that no callee of the function changes, or 0 unless they have all been allocated. */
Reg program_first_kept_vgpr(const Program *program, GlobalId caller);

/* Sets each function's `total`. */
void program_total_resources(Program *program, Arena *scratch);
