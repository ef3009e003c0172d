/* lower_abi: one sweep through the function. */
#include "abi/lds.h"
#include "abi/lowering.h"

static const bool stops[IR_OP_COUNT] = {
    [IR_ALLOCA] = true,       [IR_STACK_SAVE] = true,      [IR_STACK_RESTORE] = true,  [IR_RETURN] = true,
    [IR_CALL] = true,         [IR_INLINE_ASM] = true,      [IR_WORKITEM_ID] = true,    [IR_WORKGROUP_ID] = true,
    [IR_DISPATCH_ID] = true,  [IR_LDS_KERNEL_ID] = true,   [IR_RETURN_ADDRESS] = true, [IR_WAVE_SIZE] = true,
    [IR_DISPATCH_PTR] = true, [IR_IMPLICITARG_PTR] = true, [IR_QUEUE_PTR] = true,      [IR_KERNARG_PTR] = true,
};

/* Whether the function returns what this call returns, straight after it and extended in the same way. */
static bool is_in_tail_position(const Lowering *lowering, ValueId id)
{
    const IrFunction *function = lowering->function;
    const IrValue *call = ir_value(function, id);
    const IrValue *next = ir_value(function, *lowering->sweep.next);
    if (!(call->flags & IR_TAIL) || next->op != IR_RETURN || ir_is_entry_point(function) ||
        function->has_must_tail_call)
        return false;
    const uint32_t extensions = PARAMETER_SIGNEXT | PARAMETER_ZEROEXT;
    uint32_t difference = function->signature.result.flags ^ function->calls.items[call->index].signature.result.flags;
    return !next->operand_count || (next->operands[0] == id && !(difference & extensions));
}

static void lower_instruction(Lowering *lowering, ValueId id)
{
    IrValue value = ir_visit(&lowering->builder, id);
    ValueId replacement;
    switch (value.op) {
    case IR_ALLOCA:
        replacement = lower_alloca(lowering, &value);
        break;
    case IR_STACK_SAVE:
        replacement = lower_stack_save(lowering);
        break;
    case IR_STACK_RESTORE:
        lower_stack_restore(lowering, value.operands[0]);
        return;
    case IR_RETURN:
        lower_return(lowering, &value);
        return;
    case IR_CALL:
        replacement = lower_call(lowering, &value, is_in_tail_position(lowering, id));
        break;
    case IR_INLINE_ASM:
        replacement = lower_inline_assembly(lowering, &value);
        break;
    default:
        replacement = lower_dispatch_read(lowering, &value);
    }
    if (replacement)
        ir_sweep_replace(&lowering->sweep, id, replacement);
}

static void lower_entry(Lowering *lowering, bool has_dynamic_stack)
{
    IrFunction *function = lowering->function;
    lowering->builder.place = ir_global(function->module, function->global)->place;
    ValueId kernel_id = NO_VALUE;
    if (lowering->summary->uses_lds_kernel_id)
        kernel_id = lower_dispatch_read(lowering, &(IrValue){.op = IR_LDS_KERNEL_ID});
    lower_lds(&lowering->sweep, lowering->program, kernel_id, lowering->scratch);
    if (function->signature.convention == CONVENTION_KERNEL)
        lower_kernel_arguments(lowering);
    else
        lower_function_arguments(lowering);
    if (has_dynamic_stack || function->has_must_tail_call)
        lowering->entry_lanes = ballot_of(lowering, ir_all_ones(function, TYPE_I1));
    if (has_dynamic_stack)
        start_dynamic_stack(lowering);
}

void lower_abi(IrFunction *function, const Program *program, Arena *scratch)
{
    Lowering lowering = {.builder = {.function = function},
                         .function = function,
                         .target = program->target,
                         .program = program,
                         .summary = &program->functions[function->global],
                         .scratch = scratch};
    bool has_dynamic_stack = has_dynamic_allocas(function);
    lowering.sweep = ir_begin_sweep(&lowering.builder, stops);
    lower_entry(&lowering, has_dynamic_stack);
    for (ValueId id; (id = ir_sweep_on(&lowering.sweep));)
        lower_instruction(&lowering, id);
    if (lowering.variables)
        ir_finish_variables(lowering.variables);
    if (lowering.departures.count)
        finish_departures(&lowering);
}
