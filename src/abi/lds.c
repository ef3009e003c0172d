/* A kernel's own LDS variables, and the addresses of all of them in the code. */
#include "abi/lds.h"

static const IrGlobal *any_lds_variable(const IrFunction *function, ValueId id)
{
    const IrValue *value = ir_value(function, id);
    if (value->op != IR_GLOBAL || ir_global(function->module, value->global)->space != SPACE_LDS)
        return NULL;
    return ir_global(function->module, value->global);
}

const IrGlobal *lds_variable(const IrFunction *function, ValueId id)
{
    const IrGlobal *variable = any_lds_variable(function, id);
    return variable && !variable->is_placed ? variable : NULL;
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

uint32_t stack_lds(const Program *program, const IrGlobal *variable, uint32_t *top)
{
    uint32_t address = round_up(*top, lds_alignment(variable));
    *top = end_of(program, variable, address);
    return address;
}

/* Stacks the kernel's own static variables on `top`, the most aligned first. `addresses` may be NULL. */
static uint32_t place_own_variables(const IrFunction *kernel, const Program *program, const IdVec *variables,
                                    uint32_t top, uint32_t *addresses)
{
    uint32_t alignments = 0;
    vec_foreach (const ValueId, id, variables)
        alignments |= lds_alignment(lds_variable(kernel, *id));
    for (uint32_t alignment; alignments; alignments -= alignment) {
        alignment = 1U << bit_width(alignments / 2);
        for (uint32_t i = 0; i < variables->count; i++) {
            const IrGlobal *variable = lds_variable(kernel, variables->items[i]);
            bool is_own = program->lds_addresses[ir_value(kernel, variables->items[i])->global] == NOT_SHARED;
            if (!is_own || is_dynamic_lds(variable) || lds_alignment(variable) != alignment)
                continue;
            uint32_t address = stack_lds(program, variable, &top);
            if (addresses)
                addresses[i] = address;
        }
    }
    return top;
}

static IdVec variables_of(const IrFunction *function, Arena *scratch)
{
    IdVec variables = {0};
    vec_foreach (const ValueId, id, &function->addresses)
        if (lds_variable(function, *id))
            vec_push(scratch, &variables, *id);
    return variables;
}

uint32_t own_lds_end(const IrFunction *kernel, const Program *program, uint32_t top, Arena *scratch)
{
    IdVec variables = variables_of(kernel, scratch);
    return place_own_variables(kernel, program, &variables, top, NULL);
}

/* The global's own record becomes the constant, so no use needs resolving. Legalisation interns it, as an integer. */
static void give_address(IrFunction *function, ValueId id, uint32_t address)
{
    TypeId type = ir_type_of(function, id);
    *ir_value(function, id) = (IrValue){.op = IR_CONSTANT, .type = type, .block = NO_BLOCK, .bits = address};
}

/* Those that the linker has placed. It reserves what callees use with "amdgpu-lds-size". */
static void use_given_addresses(const Program *program, IrFunction *function, FunctionSummary *summary)
{
    vec_foreach (const ValueId, id, &function->addresses) {
        const IrGlobal *variable = any_lds_variable(function, *id);
        if (!variable || !variable->is_placed)
            continue;
        summary->lds_size = MAX(summary->lds_size, end_of(program, variable, variable->address));
        summary->has_dynamic_lds |= is_dynamic_lds(variable);
        give_address(function, *id, variable->address);
    }
}

static ValueId look_up(IrBuilder *builder, const Program *program, TypeId type, uint32_t column, ValueId kernel_id)
{
    IrFunction *function = builder->function;
    if (ir_is_entry_point(function)) {
        uint32_t address, cell = function->attributes.lds_kernel_id + column;
        const uint8_t *cells = ir_global(program->module, program->lds_table)->data.items->bytes;
        memcpy(&address, cells + cell * sizeof address, sizeof address);
        return ir_constant(function, type, address);
    }
    ValueId cell = ir_binary_constant(builder, IR_ADD, kernel_id, column);
    ValueId offset = ir_cast(builder, IR_ZEXT, TYPE_I64, ir_binary_constant(builder, IR_SHL, cell, 2));
    ValueId table = ir_address_of(function, program->lds_table, pointer_type(SPACE_CONSTANT));
    return ir_load(builder, type, ir_binary(builder, IR_PTRADD, table, offset), sizeof(uint32_t));
}

/* A vector or aggregate constant may hold a variable's address, and is no constant if that has to be looked up. */
static void resolve_composites(IrBuilder *builder)
{
    IrFunction *function = builder->function;
    for (ValueId id = 1, count = function->values.count; id < count; id++) {
        if (ir_value(function, id)->op != IR_COMPOSITE)
            continue;
        IrValue composite = *ir_value(function, id);
        bool is_constant = true;
        for (uint32_t i = 0; i < composite.operand_count; i++) {
            composite.operands[i] = ir_resolve(function, composite.operands[i]);
            is_constant &= ir_value(function, composite.operands[i])->block == NO_BLOCK;
        }
        if (is_constant)
            continue;
        ValueId whole = ir_undef(function, composite.type);
        for (uint32_t i = 0; i < composite.operand_count; i++)
            whole = ir_insert(builder, whole, i, composite.operands[i]);
        ir_replace(function, id, whole);
    }
}

void lower_lds(IrSweep *sweep, const Program *program, ValueId kernel_id, Arena *scratch)
{
    IrBuilder *builder = sweep->builder;
    IrFunction *function = builder->function;
    FunctionSummary *summary = &program->functions[function->global];
    use_given_addresses(program, function, summary);
    IdVec variables = variables_of(function, scratch);
    uint32_t *addresses = arena_all_ones(scratch, uint32_t, variables.count);
    uint32_t top = place_own_variables(function, program, &variables, summary->lds_size, addresses);
    top = MAX(top, summary->dynamic_lds_start);
    vec_foreach (const ValueId, id, &variables) {
        if (!is_dynamic_lds(lds_variable(function, *id)))
            continue;
        stack_lds(program, lds_variable(function, *id), &top);
        summary->has_dynamic_lds = true;
    }
    summary->lds_size = ir_is_entry_point(function) ? top : 0;

    for (uint32_t i = 0; i < variables.count; i++) {
        ValueId id = variables.items[i];
        TypeId type = ir_type_of(function, id);
        uint32_t address = program->lds_addresses[ir_value(function, id)->global];
        if (address == NOT_SHARED)
            address = is_dynamic_lds(lds_variable(function, id)) ? top : addresses[i];
        if (address & IN_LDS_TABLE) {
            ir_replace(function, id, look_up(builder, program, type, address - IN_LDS_TABLE, kernel_id));
            sweep->has_forwards = true;
        } else {
            give_address(function, id, address);
        }
    }
    if (sweep->has_forwards)
        resolve_composites(builder);
}
