#include "abi/callees.h"

#include "abi/agprs.h"

enum {
    MAX_ORIGINS = 64 /* Values and table entries that one callee is traced through. */
};

static bool is_elsewhere(const IrGlobal *global)
{
    return !ir_has_body(global) || global->is_replaceable;
}

typedef struct Trace {
    const IrFunction *function;
    ValueId values[MAX_ORIGINS];
    GlobalId callees[MAX_ORIGINS];
    uint32_t value_count;
    uint32_t callee_count;
} Trace;

/* Each of these returns false if it loses the trail. */

static bool follow_value(Trace *trace, ValueId id)
{
    for (uint32_t i = 0; i < trace->value_count; i++)
        if (trace->values[i] == id)
            return true;
    if (trace->value_count == MAX_ORIGINS)
        return false;
    trace->values[trace->value_count++] = id;
    return true;
}

static bool follow_table(Trace *trace, ValueId address)
{
    const IrValue *base = ir_value(trace->function, address);
    for (unsigned steps = 0; steps < MAX_ORIGINS && (base->op == IR_PTRADD || base->op == IR_ADDRSPACECAST); steps++)
        base = ir_value(trace->function, base->operands[0]);
    const IrGlobal *table = base->op == IR_GLOBAL ? ir_global(trace->function->module, base->global) : NULL;
    if (!table || !table->is_constant || !table->is_defined || table->is_replaceable ||
        table->data.count > MAX_ORIGINS - trace->callee_count)
        return false;
    vec_foreach (const IrDatum, datum, &table->data) {
        const IrFunction *entry = datum->bytes ? NULL : ir_global(trace->function->module, datum->global)->function;
        if (entry && !ir_is_entry_point(entry))
            trace->callees[trace->callee_count++] = datum->global;
    }
    return true;
}

static bool follow_origins(Trace *trace, const IrValue *value)
{
    switch (value->op) {
    case IR_GLOBAL:
        if (trace->callee_count == MAX_ORIGINS)
            return false;
        trace->callees[trace->callee_count++] = value->global;
        return true;
    case IR_LOAD:
        return follow_table(trace, value->operands[0]);
    case IR_SELECT:
    case IR_PHI:
    case IR_FREEZE:
    case IR_ADDRSPACECAST:
        for (uint32_t i = value->op == IR_SELECT; i < value->operand_count; i++)
            if (!follow_value(trace, value->operands[i]))
                return false;
        return true;
    default:
        return value->op == IR_UNDEF || (value->op == IR_CONSTANT && !value->bits);
    }
}

static void note_callee_elsewhere(const Target *target, const IrGlobal *callee, FunctionSummary *summary)
{
    const IrAttributes *attributes = callee->function ? &callee->function->attributes : &(IrAttributes){0};
    summary->has_unknown_callees = true;
    summary->foreign_vgprs = MAX(summary->foreign_vgprs, vgprs_promised(target, attributes));
    summary->foreign_agprs = MAX(summary->foreign_agprs, agprs_promised(target, attributes));
}

void note_callees(const IrFunction *function, const IrValue *call, FunctionSummary *summary)
{
    const IrModule *module = function->module;
    Trace trace = {function, {call->operands[call->operand_count - 1]}, .value_count = 1};
    bool is_known = true;
    for (uint32_t i = 0; is_known && i < trace.value_count; i++)
        is_known = follow_origins(&trace, ir_value(function, trace.values[i]));
    if (!is_known || !trace.callee_count) {
        summary->calls_unknown_pointer = summary->has_unknown_callees = summary->has_foreign_callees = true;
        return;
    }
    for (const GlobalId *id = trace.callees; id != trace.callees + trace.callee_count; id++) {
        const IrGlobal *callee = ir_global(module, *id);
        bool is_entry_point = callee->function && ir_is_entry_point(callee->function);
        if (is_entry_point && trace.value_count == 1)
            job_fail(module->job, call->place, "a kernel or shader can't be called");
        if (ir_has_body(callee) && !is_entry_point)
            vec_push(module->arena, &summary->callees, *id);
        summary->has_foreign_callees |= global_may_be_foreign(function, *id);
        if (is_elsewhere(callee))
            note_callee_elsewhere(module->target, callee, summary);
    }
}

typedef struct Targets {
    Program *program;
    bool *is_target; /* By GlobalId. */
    IdVec work;
    Arena *scratch;
    bool may_be_called_back; /* Another module's code may run, and call whatever this one exports. */
    bool has_foreign_pointers;
} Targets;

static void add_target(Targets *targets, GlobalId id)
{
    const IrGlobal *global = ir_global(targets->program->module, id);
    if (ir_has_body(global) && !ir_is_entry_point(global->function) && !targets->is_target[id]) {
        targets->is_target[id] = true;
        vec_push(targets->scratch, &targets->work, id);
    }
}

/* Whatever another module defines may hand over pointers to its functions. */
static void note_reference(Targets *targets, GlobalId id, bool takes_address)
{
    const IrGlobal *global = ir_global(targets->program->module, id);
    bool is_imported = !global->is_defined && global->space != SPACE_LDS;
    bool may_be_replaced = global->function && global->is_replaceable;
    targets->may_be_called_back |= is_imported || may_be_replaced;
    targets->has_foreign_pointers |= is_imported || (may_be_replaced && takes_address);
    if (takes_address)
        add_target(targets, id);
}

static void note_operands(Targets *targets, const IrFunction *function, const IrValue *user)
{
    for (uint32_t i = 0; i < user->operand_count; i++) {
        const IrValue *operand = ir_value(function, user->operands[i]);
        if (operand->op == IR_GLOBAL)
            note_reference(targets, operand->global, user->op != IR_CALL || i + 1 != user->operand_count);
    }
}

static void note_references(Targets *targets, const IrFunction *function)
{
    vec_foreach (const IrValue, value, &function->values)
        if (value->op == IR_COMPOSITE)
            note_operands(targets, function, value);
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->phis)
            note_operands(targets, function, ir_value(function, *id));
        vec_foreach (const ValueId, id, &block->code)
            note_operands(targets, function, ir_value(function, *id));
    }
}

static bool has_unknown_calls(const Program *program)
{
    for (GlobalId id = 0; id < program->module->globals.count; id++)
        if (program->functions[id].has_unknown_callees)
            return true;
    return false;
}

/* Starts with the functions whose addresses are taken. */
static Targets find_addresses(Program *program, Arena *scratch)
{
    const IrModule *module = program->module;
    Targets targets = {program, arena_zeroed(scratch, bool, module->globals.count), .scratch = scratch};
    vec_foreach (const IrGlobal, global, &module->globals) {
        vec_foreach (const IrDatum, datum, &global->data)
            if (!datum->bytes && !global->is_dead)
                note_reference(&targets, datum->global, true);
        if (ir_has_body(global))
            note_references(&targets, global->function);
    }
    return targets;
}

static void add_callees(Targets *targets)
{
    while (targets->work.count) {
        const IdVec *callees = &targets->program->functions[vec_pop(&targets->work)].callees;
        vec_foreach (const GlobalId, callee, callees)
            add_target(targets, *callee);
    }
}

void find_indirect_targets(Program *program, Arena *scratch)
{
    if (!has_unknown_calls(program))
        return;
    const IrModule *module = program->module;
    Targets targets = find_addresses(program, scratch);
    for (GlobalId id = 0; targets.may_be_called_back && id < module->globals.count; id++)
        if (ir_global(module, id)->linkage < LINKAGE_INTERNAL)
            add_target(&targets, id);
    add_callees(&targets);
    for (GlobalId id = 0; id < module->globals.count; id++) {
        FunctionSummary *summary = &program->functions[id];
        summary->is_indirect_target = targets.is_target[id];
        if (summary->calls_unknown_pointer && targets.has_foreign_pointers)
            summary->foreign_vgprs = program->target->vgpr_count;
    }
}

/* A module that calls a discardable function has its own copy, and so knows what that needs. */
void find_exposed_functions(Program *program, Arena *scratch)
{
    const IrModule *module = program->module;
    Targets targets = find_addresses(program, scratch);
    for (GlobalId id = 0; id < module->globals.count; id++)
        if (ir_global(module, id)->linkage < LINKAGE_INTERNAL && !ir_global(module, id)->is_discardable)
            add_target(&targets, id);
    add_callees(&targets);
    for (GlobalId id = 0; id < module->globals.count; id++)
        program->functions[id].is_exposed = targets.is_target[id];
}
