/* Finds the inputs that each function needs. clang's "amdgpu-no-*" attributes can be wrong, so they play no part. */
#include "abi/abi.h"

#include "abi/agprs.h"
#include "abi/callees.h"
#include "abi/lds.h"
#include "abi/services.h"
#include "ir/atomics.h"

#define INPUT(name) (1U << INPUT_##name)

static void need_hidden_arguments(FunctionSummary *summary)
{
    summary->inputs |= INPUT(KERNARG_SEGMENT_PTR);
    summary->uses_hidden_arguments = true;
}

static void need_everything(FunctionSummary *summary)
{
    need_hidden_arguments(summary);
    summary->inputs |= INPUT(DISPATCH_PTR) | INPUT(DISPATCH_ID) | INPUT(GROUP_ID_X) | INPUT(GROUP_ID_Y) |
                       INPUT(GROUP_ID_Z) | INPUT(FLAT_SCRATCH_INIT);
    summary->loses_hidden_pointer = true;
    summary->hidden_reads |= HIDDEN_BIT(HIDDEN_QUEUE_PTR);
    summary->reaches_unknown_callees = true;
    summary->workitem_dimensions = 3;
    summary->uses_workitem_ids = true;
}

static void need_aperture(const Target *target, FunctionSummary *summary, unsigned space)
{
    if (space == SPACE_PRIVATE)
        summary->inputs |= INPUT(FLAT_SCRATCH_INIT);
    if ((space == SPACE_PRIVATE || space == SPACE_LDS) && !target->has_aperture_registers)
        need_hidden_arguments(summary);
}

static unsigned space_of(const IrFunction *function, TypeId pointers)
{
    return ir_type(function, ir_type(function, pointers)->element)->space;
}

static void note_instruction(const IrFunction *function, const IrValue *value, FunctionSummary *summary)
{
    const Target *target = function->module->target;
    switch (value->op) {
    case IR_WORKITEM_ID:
        summary->workitem_dimensions = MAX(summary->workitem_dimensions, value->variant + 1U);
        summary->uses_workitem_ids = true;
        break;
    case IR_WORKGROUP_ID:
        summary->inputs |= INPUT(GROUP_ID_X) << value->variant;
        break;
    case IR_DISPATCH_PTR:
        summary->inputs |= INPUT(DISPATCH_PTR);
        break;
    case IR_LDS_KERNEL_ID:
        summary->uses_lds_kernel_id = true;
        break;
    case IR_DISPATCH_ID:
        summary->inputs |= INPUT(DISPATCH_ID);
        break;
    case IR_KERNARG_PTR:
        summary->inputs |= INPUT(KERNARG_SEGMENT_PTR);
        break;
    case IR_IMPLICITARG_PTR:
        need_hidden_arguments(summary);
        break;
    case IR_QUEUE_PTR:
    case IR_TRAP:
        if (value->op == IR_TRAP && !(target->trap_needs_queue && target->os == OS_AMDHSA))
            break;
        need_hidden_arguments(summary);
        summary->hidden_reads |= HIDDEN_BIT(HIDDEN_QUEUE_PTR);
        break;
    case IR_IS_SHARED:
    case IR_IS_PRIVATE:
        need_aperture(target, summary, SPACE_LDS);
        break;
    case IR_LOAD:
    case IR_STORE:
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        if (atomic_must_test_for_private(function, value))
            need_aperture(target, summary, SPACE_LDS);
        break;
    case IR_ADDRSPACECAST:
        need_aperture(target, summary, space_of(function, ir_type_of(function, value->operands[0])));
        break;
    case IR_ALLOCA:
        if (space_of(function, value->type) == SPACE_FLAT)
            need_aperture(target, summary, SPACE_PRIVATE);
        break;
    case IR_CALL:
        note_callees(function, value, summary);
        break;
    default:
        break;
    }
}

static void note_instructions(const IrFunction *function, FunctionSummary *summary)
{
    bool matters[IR_OP_COUNT] = {
        [IR_WORKITEM_ID] = true, [IR_WORKGROUP_ID] = true,  [IR_DISPATCH_PTR] = true,    [IR_LDS_KERNEL_ID] = true,
        [IR_DISPATCH_ID] = true, [IR_KERNARG_PTR] = true,   [IR_IMPLICITARG_PTR] = true, [IR_QUEUE_PTR] = true,
        [IR_TRAP] = true,        [IR_ADDRSPACECAST] = true, [IR_ALLOCA] = true,          [IR_CALL] = true};
    /* These can only test which aperture an address is in. */
    static const IrOp tests[] = {IR_IS_SHARED, IR_IS_PRIVATE, IR_LOAD, IR_STORE, IR_ATOMIC_RMW, IR_CMPXCHG};
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        matters[tests[i]] = !function->module->target->has_aperture_registers;
    vec_foreach (const IrBlock, block, &function->blocks)
        vec_foreach (const ValueId, id, &block->code)
            if (matters[ir_value(function, *id)->op])
                note_instruction(function, ir_value(function, *id), summary);
}

/* Returns whether the caller's needs grew. */
static bool inherit(FunctionSummary *caller, const FunctionSummary *callee)
{
    FunctionSummary old = *caller;
    caller->inputs |= callee->inputs;
    caller->workitem_dimensions = MAX(caller->workitem_dimensions, callee->workitem_dimensions);
    caller->uses_workitem_ids |= callee->uses_workitem_ids;
    caller->uses_hidden_arguments |= callee->uses_hidden_arguments;
    caller->uses_lds_kernel_id |= callee->uses_lds_kernel_id;
    caller->reaches_shared_lds |= callee->reaches_shared_lds;
    caller->hidden_reads |= callee->hidden_reads;
    caller->loses_hidden_pointer |= callee->loses_hidden_pointer;
    caller->reaches_unknown_callees |= callee->reaches_unknown_callees;
    return caller->inputs != old.inputs || caller->reaches_unknown_callees != old.reaches_unknown_callees ||
           caller->workitem_dimensions != old.workitem_dimensions ||
           caller->uses_workitem_ids != old.uses_workitem_ids ||
           caller->uses_hidden_arguments != old.uses_hidden_arguments || caller->hidden_reads != old.hidden_reads ||
           caller->loses_hidden_pointer != old.loses_hidden_pointer ||
           caller->uses_lds_kernel_id != old.uses_lds_kernel_id || caller->reaches_shared_lds != old.reaches_shared_lds;
}

static void propagate_to_callers(Program *program, Arena *scratch)
{
    uint32_t count = program->module->globals.count;
    IdVec *callers = arena_zeroed(scratch, IdVec, count);
    IdVec work = {0};
    for (GlobalId id = 0; id < count; id++) {
        vec_foreach (const GlobalId, callee, &program->functions[id].callees) {
            if (!callers[*callee].count)
                vec_push(scratch, &work, *callee);
            vec_push(scratch, &callers[*callee], id);
        }
    }
    while (work.count) {
        GlobalId callee = vec_pop(&work);
        vec_foreach (const GlobalId, caller, &callers[callee]) {
            if (inherit(&program->functions[*caller], &program->functions[callee]))
                vec_push(scratch, &work, *caller);
        }
    }
}

/* Allocation finds out too late whether scratch is used, so the inputs that would shift others are always there. */
static void add_kernel_inputs(const Target *target, const IrFunction *kernel, FunctionSummary *summary)
{
    summary->may_reach_scratch_by_flat = summary->inputs & INPUT(FLAT_SCRATCH_INIT);
    summary->inputs |= INPUT(GROUP_ID_X);
    summary->inputs |= target->uses_flat_scratch ? INPUT(FLAT_SCRATCH_INIT) : INPUT(PRIVATE_SEGMENT_BUFFER);
    if (target->has_architected_flat_scratch)
        summary->inputs &= ~INPUT(FLAT_SCRATCH_INIT);
    if (kernel->signature.parameter_count)
        summary->inputs |= INPUT(KERNARG_SEGMENT_PTR);
}

static bool callees_may_ask_for_agprs(const IrModule *module)
{
    vec_foreach (const IrGlobal, global, &module->globals)
        if (ir_has_body(global) && !ir_is_entry_point(global->function) &&
            (global->function->attributes.min_agprs || ir_may_contain(global->function, IR_INLINE_ASM)))
            return true;
    return false;
}

void plan_abi(Program *program, Arena *scratch)
{
    const IrModule *module = program->module;
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrGlobal *global = ir_global(module, id);
        FunctionSummary *summary = &program->functions[id];
        if (!global->function || global->is_dead)
            continue;
        summary->workitem_dimensions = 1;
        note_instructions(global->function, summary);
        note_hidden_reads(global->function, summary, scratch);
        if (!global->is_defined || summary->has_unknown_callees)
            need_everything(summary);
    }
    find_indirect_targets(program, scratch);
    if (program->target->has_unified_agprs && callees_may_ask_for_agprs(module)) {
        find_exposed_functions(program, scratch);
        limit_exposed_functions(program);
    }
    bool shares_lds = find_shared_lds(program);
    propagate_to_callers(program, scratch);
    if (shares_lds && place_shared_lds(program, scratch))
        propagate_to_callers(program, scratch);
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrFunction *function = ir_global(module, id)->function;
        if (function && function->signature.convention == CONVENTION_KERNEL)
            add_kernel_inputs(program->target, function, &program->functions[id]);
    }
}

Reg abi_input_register(const IrFunction *function, const FunctionSummary *summary, KernelInput input)
{
    if (function->signature.convention == CONVENTION_KERNEL)
        return kernel_input_layout(function->module->target, summary->inputs, summary->preloaded_dwords).regs[input];
    return abi_has_inputs(function) ? abi_call_input_register(function->module->target, input) : NO_REG;
}

uint32_t abi_hidden_arguments_offset(const FunctionSummary *summary)
{
    return round_up(summary->explicit_kernarg_size, HIDDEN_ARGS_ALIGNMENT);
}
