/* The builder's bodies, constants, variables and control flow. */
#include "api/builder/builder.h"
#include "ir/limits.h"
#include "ir/module.h"

IrFunction *open_function(amdcc_builder *builder)
{
    if (!builder->source.builder.function)
        misuse(builder, "no body is open; amdcc_begin_body opens one");
    return builder->source.builder.function;
}

static bool is_terminated(const IrFunction *function, BlockId block)
{
    return ir_block(function, block)->code.count && ir_has_trait(ir_terminator(function, block), TRAIT_TERMINATOR);
}

Source *open_block(amdcc_builder *builder)
{
    if (is_terminated(open_function(builder), builder->source.builder.block))
        misuse(builder, "the current block already has its terminator");
    return &builder->source;
}

static uint32_t take_local(amdcc_builder *builder, uint32_t id, uint32_t owner, uint32_t count, const char *what)
{
    if (!owner)
        misuse(builder, "a %s is needed, but the handle is none", what);
    if (owner != current_owner(builder) || id >= count)
        misuse(builder, "the %s belongs to another function", what);
    return id;
}

ValueId take_value(amdcc_builder *builder, amdcc_value value)
{
    return take_local(builder, value.id, value.owner, open_function(builder)->values.count, "value");
}

BlockId take_block(amdcc_builder *builder, amdcc_block block)
{
    return take_local(builder, block.id, block.owner, open_function(builder)->blocks.count, "block");
}

ValueId *take_values(amdcc_builder *builder, const amdcc_value *values, size_t count)
{
    ValueId *ids = arena_array(&builder->scratch, ValueId, take_count(builder, values, count) + 1);
    for (size_t i = 0; i < count; i++)
        ids[i] = take_value(builder, values[i]);
    return ids;
}

amdcc_block amdcc_begin_body(amdcc_builder *builder, amdcc_global function)
{
    BUILDER_CALL(builder, (amdcc_block){0})
    GlobalId id = take_global(builder, function);
    IrGlobal *global = ir_global(builder->module, id);
    if (builder->source.builder.function)
        misuse(builder, "another body is still open");
    if (!global->function || global->is_defined)
        misuse(builder, "'%.*s' is no function, or has a body already", TEXT_ARGS(global->name));
    global->is_defined = true;
    builder->source =
        (Source){.builder = {global->function, ir_new_block(global->function), builder->source.builder.place},
                 .scratch = &builder->scratch,
                 .float_flags = builder->attributes.items[id].float_flags};
    builder->variables = ir_variables_new(global->function, &builder->scratch);
    builder->variable_count = 0;
    return (amdcc_block){ENTRY_BLOCK, current_owner(builder)};
}

void amdcc_end_body(amdcc_builder *builder)
{
    BUILDER_CALL(builder, NOTHING)
    IrFunction *function = open_function(builder);
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (!is_terminated(function, block))
            misuse(builder, "block %u of '%.*s' has no terminator", block, TEXT_ARGS(ir_function_name(function)));
    }
    Source source = builder->source;
    source_connect_phis(&source);
    ir_finish_variables(builder->variables);
    source_finish(&source);
    builder->source.builder.function = NULL;
    arena_reset(&builder->scratch);
}

amdcc_block amdcc_new_block(amdcc_builder *builder)
{
    BUILDER_CALL(builder, (amdcc_block){0})
    BlockId block = ir_new_block(open_function(builder));
    return (amdcc_block){block, current_owner(builder)};
}

void amdcc_enter_block(amdcc_builder *builder, amdcc_block block)
{
    BUILDER_CALL(builder, NOTHING)
    builder->source.builder.block = take_block(builder, block);
}

amdcc_value amdcc_get_parameter(amdcc_builder *builder, uint32_t index)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    take_enum(builder, index, open_function(builder)->signature.parameter_count, "parameter's number");
    return value_handle(builder, ir_parameter(index));
}

amdcc_type amdcc_type_of(amdcc_builder *builder, amdcc_value value)
{
    BUILDER_CALL(builder, NO_TYPE_HANDLE)
    return (amdcc_type){ir_type_of(open_function(builder), take_value(builder, value))};
}

/* Constants. */

/* `kinds` has a bit for each TypeKind that the type, or a vector's elements, may have. */
static TypeId take_value_type(amdcc_builder *builder, amdcc_type type, unsigned kinds)
{
    TypeTable *types = &open_function(builder)->module->types;
    TypeId id = take_type(builder, type);
    if (id == TYPE_VOID || !(kinds >> type_scalar_kind(types, id) & 1) ||
        type_info(types, id)->scalars > MAX_VALUE_SCALARS)
        misuse(builder, "this call can't make a '%s'", type_name(types, id));
    return id;
}

amdcc_value amdcc_integer(amdcc_builder *builder, amdcc_type type, int64_t value)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    TypeId id = take_value_type(builder, type, 1 << KIND_INTEGER);
    return value_handle(builder,
                        ir_filled_constant(open_function(builder), id, (uint64_t)value, value < 0 ? UINT64_MAX : 0));
}

amdcc_value amdcc_float(amdcc_builder *builder, amdcc_type type, double value)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    TypeId id = take_value_type(builder, type, 1 << KIND_FLOAT);
    return value_handle(builder, ir_float(open_function(builder), id, value));
}

amdcc_value amdcc_bits(amdcc_builder *builder, amdcc_type type, uint64_t low, uint64_t high)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    TypeId id = take_value_type(builder, type, 1 << KIND_INTEGER | 1 << KIND_FLOAT | 1 << KIND_POINTER);
    return value_handle(builder,
                        ir_wide_constant(open_function(builder), id, (uint64_t[MAX_INTEGER_WORDS]){low, high}));
}

amdcc_value amdcc_zero(amdcc_builder *builder, amdcc_type type)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, ir_zero(open_function(builder), take_value_type(builder, type, ~0U)));
}

amdcc_value amdcc_poison(amdcc_builder *builder, amdcc_type type)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, ir_undef(open_function(builder), take_value_type(builder, type, ~0U)));
}

amdcc_value amdcc_address_of(amdcc_builder *builder, amdcc_global global)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    GlobalId id = take_global(builder, global);
    return value_handle(builder,
                        ir_address_of(open_function(builder), id, pointer_type(ir_global(builder->module, id)->space)));
}

amdcc_value amdcc_composite(amdcc_builder *builder, amdcc_type type, const amdcc_value *elements, size_t count)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    TypeTable *types = &builder->module->types;
    TypeId id = take_value_type(builder, type, ~0U);
    const ValueId *ids = take_values(builder, elements, count);
    bool fits = type_info(types, id)->depth && type_info(types, id)->count == count;
    for (uint32_t i = 0; fits && i < count; i++)
        fits = ir_type_of(open_function(builder), ids[i]) == type_member(types, id, i).type;
    if (!fits)
        misuse(builder, "these elements don't make a '%s'", type_name(types, id));
    return value_handle(builder, source_composite(open_block(builder), id, ids));
}

/* Variables. */

amdcc_variable amdcc_new_variable(amdcc_builder *builder, amdcc_type type)
{
    BUILDER_CALL(builder, (amdcc_variable){0})
    TypeId id = take_value_type(builder, type, ~0U);
    builder->variable_count++;
    return (amdcc_variable){ir_new_variable(builder->variables, id), current_owner(builder)};
}

static VariableId take_variable(amdcc_builder *builder, amdcc_variable variable)
{
    open_block(builder);
    return take_local(builder, variable.id, variable.owner, builder->variable_count, "variable");
}

amdcc_value amdcc_read(amdcc_builder *builder, amdcc_variable variable)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(
        builder, ir_read_variable(builder->variables, take_variable(builder, variable), builder->source.builder.block));
}

void amdcc_write(amdcc_builder *builder, amdcc_variable variable, amdcc_value value)
{
    BUILDER_CALL(builder, NOTHING)
    VariableId id = take_variable(builder, variable);
    TypeId type = ir_variable_type(builder->variables, id);
    if (ir_type_of(open_function(builder), take_value(builder, value)) != type)
        misuse(builder, "the variable can only hold a '%s'", type_name(&builder->module->types, type));
    ir_write_variable(builder->variables, id, builder->source.builder.block, value.id);
}

/* Control flow. */

amdcc_value amdcc_phi(amdcc_builder *builder, amdcc_type type)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, source_phi(&builder->source, take_value_type(builder, type, ~0U), 0));
}

void amdcc_add_phi_entry(amdcc_builder *builder, amdcc_value phi, amdcc_block from, amdcc_value value)
{
    BUILDER_CALL(builder, NOTHING)
    const IrValue *target = ir_value(open_function(builder), take_value(builder, phi));
    if (target->op != IR_PHI || target->block == NO_BLOCK)
        misuse(builder, "the value is not from amdcc_phi");
    source_phi_entry(&builder->source, phi.id, take_block(builder, from), take_value(builder, value));
}

void amdcc_jump(amdcc_builder *builder, amdcc_block target)
{
    BUILDER_CALL(builder, NOTHING)
    BlockId block = take_block(builder, target);
    source_branch(open_block(builder), NO_VALUE, block, block);
}

void amdcc_branch(amdcc_builder *builder, amdcc_value condition, amdcc_block if_true, amdcc_block if_false)
{
    BUILDER_CALL(builder, NOTHING)
    source_branch(open_block(builder), take_value(builder, condition), take_block(builder, if_true),
                  take_block(builder, if_false));
}

void amdcc_switch(amdcc_builder *builder, amdcc_value key, amdcc_block otherwise, const amdcc_case *cases, size_t count)
{
    BUILDER_CALL(builder, NOTHING)
    ValueId *operands = arena_array(&builder->scratch, ValueId, 1 + 2 * (size_t)take_count(builder, cases, count));
    operands[0] = take_value(builder, key);
    for (size_t i = 0; i < count; i++) {
        operands[1 + 2 * i] = take_value(builder, cases[i].constant);
        operands[2 + 2 * i] = take_block(builder, cases[i].target);
    }
    source_switch(open_block(builder), take_block(builder, otherwise), operands, (uint32_t)count);
}

void amdcc_return(amdcc_builder *builder, amdcc_value value)
{
    BUILDER_CALL(builder, NOTHING)
    source_return(open_block(builder), take_value(builder, value));
}

void amdcc_return_void(amdcc_builder *builder)
{
    BUILDER_CALL(builder, NOTHING)
    source_return(open_block(builder), NO_VALUE);
}

void amdcc_unreachable(amdcc_builder *builder)
{
    BUILDER_CALL(builder, NOTHING)
    source_add(open_block(builder), &(IrValue){.op = IR_UNREACHABLE});
}
