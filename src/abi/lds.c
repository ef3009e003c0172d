#include "abi/lds.h"

#include "ir/build.h"

enum {
    MAX_LDS_ALIGNMENT = 1 << 16
};

/* The variable that a value is the address of, if that is in LDS. */
static const IrGlobal *any_lds_variable(const IrFunction *function, ValueId id)
{
    const IrValue *value = ir_value(function, id);
    if (value->op != IR_GLOBAL || ir_global(function->module, value->global)->space != SPACE_LDS)
        return NULL;
    return ir_global(function->module, value->global);
}

/* The same, if it still needs a place. */
static const IrGlobal *lds_variable(const IrFunction *function, ValueId id)
{
    const IrGlobal *variable = any_lds_variable(function, id);
    return variable && !variable->is_placed ? variable : NULL;
}

/* Its size is given at launch, so it goes after all the others, and all of its kind share an address. */
static bool is_dynamic(const IrGlobal *variable)
{
    return !variable->size;
}

static uint32_t aligned_for(const IrGlobal *variable, uint32_t top)
{
    return round_up(top, MIN(MAX(variable->alignment, 1U), (uint32_t)MAX_LDS_ALIGNMENT));
}

static uint32_t end_of(const Program *program, const IrGlobal *variable, uint32_t address)
{
    if (variable->data.count)
        job_fail(program->module->job, variable->place, "an LDS variable can't have an initialiser");
    uint64_t end = (uint64_t)address + variable->size;
    if (end > program->target->lds_size) {
        job_fail(program->module->job, variable->place, "this brings a kernel's LDS to %llu bytes, and %s has %u",
                 (unsigned long long)end, program->target->name, program->target->lds_size);
    }
    return (uint32_t)end;
}

typedef struct Sharing {
    Program *program;
    Arena *scratch;
    IdVec *kernels;    /* For each shared variable, the kernels that reach it. */
    GlobalId *visitor; /* For each function, the last kernel that reached it. */
} Sharing;

static void note_variables(Sharing *sharing, const IrFunction *function, GlobalId kernel)
{
    for (ValueId id = 1; id < function->values.count; id++) {
        GlobalId variable = ir_value(function, id)->global;
        if (!lds_variable(function, id) || sharing->program->lds_addresses[variable] == NO_LDS_ADDRESS)
            continue;
        IdVec *kernels = &sharing->kernels[variable];
        if (!kernels->count || vec_last(kernels) != kernel)
            vec_push(sharing->scratch, kernels, kernel);
    }
}

static void reach(Sharing *sharing, IdVec *work, GlobalId callee, GlobalId kernel)
{
    const IrGlobal *global = ir_global(sharing->program->module, callee);
    if (ir_has_body(global) && !ir_is_entry_point(global->function) && sharing->visitor[callee] != kernel) {
        sharing->visitor[callee] = kernel;
        vec_push(sharing->scratch, work, callee);
    }
}

static void visit_from_kernel(Sharing *sharing, GlobalId kernel)
{
    const IrModule *module = sharing->program->module;
    IdVec work = {0};
    vec_push(sharing->scratch, &work, kernel);
    bool reaches_all = false;
    while (work.count) {
        GlobalId id = vec_pop(&work);
        const FunctionSummary *summary = &sharing->program->functions[id];
        note_variables(sharing, ir_global(module, id)->function, kernel);
        vec_foreach (const GlobalId, callee, &summary->callees)
            reach(sharing, &work, *callee, kernel);
        if (summary->has_unknown_callees && !reaches_all) {
            reaches_all = true;
            for (GlobalId callee = 0; callee < module->globals.count; callee++)
                reach(sharing, &work, callee, kernel);
        }
    }
}

static bool mark_shared_variables(Program *program)
{
    bool any = false;
    vec_foreach (const IrGlobal, global, &program->module->globals) {
        if (!ir_has_body(global) || ir_is_entry_point(global->function))
            continue;
        for (ValueId id = 1; id < global->function->values.count; id++) {
            if (lds_variable(global->function, id)) {
                program->lds_addresses[ir_value(global->function, id)->global] = 0;
                any = true;
            }
        }
    }
    return any;
}

/* Stacks the kernel's own static variables on `top`, the most aligned first. `addresses` may be NULL. */
static uint32_t place_own_variables(const IrFunction *kernel, const Program *program, const IdVec *variables,
                                    uint32_t top, uint32_t *addresses)
{
    for (uint32_t alignment = MAX_LDS_ALIGNMENT; alignment; alignment /= 2) {
        for (uint32_t i = 0; i < variables->count; i++) {
            const IrGlobal *variable = lds_variable(kernel, variables->items[i]);
            bool is_own = program->lds_addresses[ir_value(kernel, variables->items[i])->global] == NO_LDS_ADDRESS;
            if (!is_own || is_dynamic(variable) || aligned_for(variable, 1) != alignment)
                continue;
            if (addresses)
                addresses[i] = aligned_for(variable, top);
            top = end_of(program, variable, aligned_for(variable, top));
        }
    }
    return top;
}

static IdVec variables_of(const IrFunction *function, Arena *scratch)
{
    IdVec variables = {0};
    for (ValueId id = 1; id < function->values.count; id++) {
        if (lds_variable(function, id))
            vec_push(scratch, &variables, id);
    }
    return variables;
}

/* Shared dynamic variables start above everything static in any kernel that reaches one of them. */
static void place_shared_dynamic(const Sharing *sharing)
{
    Program *program = sharing->program;
    const IrModule *module = program->module;
    uint32_t top = 0;
    uint32_t alignment = 1;
    for (GlobalId id = 0; id < module->globals.count; id++) {
        if (program->lds_addresses[id] == NO_LDS_ADDRESS || !is_dynamic(ir_global(module, id)))
            continue;
        alignment = MAX(alignment, aligned_for(ir_global(module, id), 1));
        vec_foreach (const GlobalId, kernel, &sharing->kernels[id]) {
            const IrFunction *function = ir_global(module, *kernel)->function;
            IdVec variables = variables_of(function, sharing->scratch);
            uint32_t end =
                place_own_variables(function, program, &variables, program->functions[*kernel].lds_size, NULL);
            top = MAX(top, end);
        }
    }
    for (GlobalId id = 0; id < module->globals.count; id++) {
        if (program->lds_addresses[id] == NO_LDS_ADDRESS || !is_dynamic(ir_global(module, id)))
            continue;
        program->lds_addresses[id] = round_up(top, alignment);
        vec_foreach (const GlobalId, kernel, &sharing->kernels[id]) {
            program->functions[*kernel].dynamic_lds_start = program->lds_addresses[id];
            program->functions[*kernel].has_dynamic_lds = true;
        }
    }
}

/* Those that the linker has placed. It reserves what callees use with "amdgpu-lds-size". */
static void use_given_addresses(const Program *program, IrFunction *function, FunctionSummary *summary)
{
    for (ValueId id = 1; id < function->values.count; id++) {
        const IrGlobal *variable = any_lds_variable(function, id);
        if (!variable || !variable->is_placed)
            continue;
        summary->lds_size = MAX(summary->lds_size, end_of(program, variable, variable->address));
        summary->has_dynamic_lds |= is_dynamic(variable);
        ir_replace(function, id, ir_constant(function, ir_type_of(function, id), variable->address));
    }
}

void place_shared_lds(Program *program, Arena *scratch)
{
    const IrModule *module = program->module;
    program->lds_addresses = arena_all_ones(module->arena, uint32_t, module->globals.count);
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrGlobal *global = ir_global(module, id);
        if (ir_has_body(global) && ir_is_entry_point(global->function))
            program->functions[id].lds_size = global->function->attributes.reserved_lds;
        if (program->functions[id].lds_size > program->target->lds_size)
            job_fail(module->job, global->place, "\"amdgpu-lds-size\" is above the %u bytes that %s has",
                     program->target->lds_size, program->target->name);
    }
    if (!mark_shared_variables(program))
        return;

    Sharing sharing = {program, scratch, arena_zeroed(scratch, IdVec, module->globals.count),
                       arena_all_ones(scratch, GlobalId, module->globals.count)};
    for (GlobalId id = 0; id < module->globals.count; id++) {
        if (ir_has_body(ir_global(module, id)) && ir_is_entry_point(ir_global(module, id)->function))
            visit_from_kernel(&sharing, id);
    }
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrGlobal *variable = ir_global(module, id);
        if (program->lds_addresses[id] == NO_LDS_ADDRESS || is_dynamic(variable))
            continue;
        uint32_t top = 0;
        vec_foreach (const GlobalId, kernel, &sharing.kernels[id])
            top = MAX(top, program->functions[*kernel].lds_size);
        program->lds_addresses[id] = aligned_for(variable, top);
        uint32_t end = end_of(program, variable, program->lds_addresses[id]);
        vec_foreach (const GlobalId, kernel, &sharing.kernels[id])
            program->functions[*kernel].lds_size = end;
    }
    place_shared_dynamic(&sharing);
}

void lower_lds(IrFunction *function, const Program *program, Arena *scratch)
{
    FunctionSummary *summary = &program->functions[function->global];
    use_given_addresses(program, function, summary);
    IdVec variables = variables_of(function, scratch);
    uint32_t *addresses = arena_all_ones(scratch, uint32_t, variables.count);
    uint32_t top = place_own_variables(function, program, &variables, summary->lds_size, addresses);
    top = MAX(top, summary->dynamic_lds_start);
    vec_foreach (const ValueId, id, &variables) {
        if (!is_dynamic(lds_variable(function, *id)))
            continue;
        top = end_of(program, lds_variable(function, *id), aligned_for(lds_variable(function, *id), top));
        summary->has_dynamic_lds = true;
    }
    summary->lds_size = ir_is_entry_point(function) ? top : 0;

    for (uint32_t i = 0; i < variables.count; i++) {
        const IrValue *value = ir_value(function, variables.items[i]);
        uint32_t address = is_dynamic(lds_variable(function, variables.items[i])) ? top : addresses[i];
        if (program->lds_addresses[value->global] != NO_LDS_ADDRESS)
            address = program->lds_addresses[value->global];
        ir_replace(function, variables.items[i], ir_constant(function, value->type, address));
    }
}
