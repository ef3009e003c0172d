/* The builder's module, types and globals. */
#include "ir/module.h"
#include "api/context.h"
#include "ir/limits.h"

bool builder_accepts_call(amdcc_builder *builder)
{
    if (!builder || builder->context->diagnostic.status)
        return false;
    if (!builder->is_open) {
        builder->context->diagnostic = (amdcc_diagnostic){
            .status = AMDCC_MISUSE, .message = "the module is used up; amdcc_builder_begin starts another"};
        return false;
    }
    builder->context->job.escape = &builder->escape;
    return true;
}

static void locate_error(const amdcc_builder *builder)
{
    amdcc_diagnostic *diagnostic = &builder->context->diagnostic;
    const LineTable *lines = builder->module ? &builder->module->lines : &(LineTable){0};
    const DebugLocation *location = diagnostic->status ? lines_find(lines, builder->context->job.place) : NULL;
    if (location) {
        diagnostic->file = lines_path(lines, location->file).bytes;
        diagnostic->line = location->line;
        diagnostic->column = location->column;
    }
}

void builder_record_error(amdcc_builder *builder)
{
    context_conclude(builder->context);
    locate_error(builder);
}

static void start_module(amdcc_builder *builder)
{
    BUILDER_CALL(builder, NOTHING)
    builder->module = ir_new_module(&builder->context->arena);
}

amdcc_builder *amdcc_builder_begin(amdcc_context *context)
{
    if (!context)
        return NULL;
    context_recycle(context);
    amdcc_builder *builder = &context->builder;
    *builder = (amdcc_builder){
        .context = context, .is_open = true, .scratch.job = &context->job, .source.scratch = &builder->scratch};
    start_module(builder);
    return builder;
}

amdcc_status amdcc_builder_status(const amdcc_builder *builder)
{
    return builder ? builder->context->diagnostic.status : AMDCC_MISUSE;
}

static bool finish_module(amdcc_builder *builder)
{
    BUILDER_CALL(builder, false)
    if (builder->source.builder.function)
        misuse(builder, "a body is still open; amdcc_end_body ends it");
    vec_foreach (const IrGlobal, global, &builder->module->globals) {
        if (global->linkage == LINKAGE_INTERNAL && !global->is_defined)
            job_misuse(builder->module->job, global->place, "'%.*s' is internal, but never defined",
                       TEXT_ARGS(global->name));
    }
    source_finish_module(builder->module);
    builder->module->lines.is_written &= builder->module->lines.paths.count != 0;
    arena_reset(&builder->scratch);
    return true;
}

amdcc_status amdcc_builder_compile(amdcc_builder *builder, const amdcc_options *options, amdcc_output *output)
{
    if (output)
        *output = (amdcc_output){.bytes = ""};
    if (finish_module(builder)) {
        builder->is_open = false;
        context_compile(builder->context, (Input){.module = builder->module}, options, output);
        locate_error(builder);
    }
    return amdcc_builder_status(builder);
}

Text take_text(amdcc_builder *builder, const char *string)
{
    if (!string)
        misuse(builder, "a string is NULL");
    size_t length = take_count(builder, string, strlen(string));
    return (Text){arena_copy(builder->module->arena, string, length + 1), (uint32_t)length};
}

unsigned take_enum(amdcc_builder *builder, unsigned value, size_t count, const char *what)
{
    if (value >= count)
        misuse(builder, "%u is no %s", value, what);
    return value;
}

uint32_t take_count(amdcc_builder *builder, const void *items, size_t count)
{
    if ((count && !items) || count > MAX_INPUT_SIZE)
        misuse(builder, "an array of %zu items is NULL or too long", count);
    return (uint32_t)count;
}

TypeId take_type(amdcc_builder *builder, amdcc_type type)
{
    return take_enum(builder, type.id, builder->module->types.types.count, "type of this module");
}

GlobalId take_global(amdcc_builder *builder, amdcc_global global)
{
    if (!global.id || global.id > builder->module->globals.count)
        misuse(builder, "a global is none, or is not this module's");
    return global.id - 1;
}

void amdcc_set_location(amdcc_builder *builder, const char *file, uint32_t line, uint32_t column)
{
    BUILDER_CALL(builder, NOTHING)
    LineTable *lines = &builder->module->lines;
    Text path = {file, file ? take_count(builder, file, strlen(file)) : 0};
    FileId id = path.length ? lines_add_file(lines, builder->module->arena, path) : NO_FILE;
    Place place = builder->source.builder.place = lines->locations.count + 1;
    vec_push(builder->module->arena, &lines->locations, (DebugLocation){place, id, line, column, place});
}

void amdcc_request_line_table(amdcc_builder *builder)
{
    BUILDER_CALL(builder, NOTHING)
    builder->module->lines.is_written = true;
}

/* Types. */

amdcc_type amdcc_integer_type(amdcc_builder *builder, uint32_t bits)
{
    BUILDER_CALL(builder, NO_TYPE_HANDLE)
    return (amdcc_type){integer_type(&builder->module->types, bits, builder->source.builder.place)};
}

amdcc_type amdcc_float_type(amdcc_builder *builder, amdcc_float_kind kind)
{
    BUILDER_CALL(builder, NO_TYPE_HANDLE)
    return (amdcc_type){TYPE_F16 + take_enum(builder, kind, AMDCC_DOUBLE + 1, "amdcc_float_kind")};
}

static unsigned take_space(amdcc_builder *builder, unsigned space)
{
    if (space > SPACE_BUFFER_RESOURCE || space == SPACE_REGION)
        misuse(builder, "%u is no amdcc_address_space", space);
    builder->module->has_fat_pointers |= space == SPACE_BUFFER_FAT;
    return space;
}

amdcc_type amdcc_pointer_type(amdcc_builder *builder, amdcc_address_space space)
{
    BUILDER_CALL(builder, NO_TYPE_HANDLE)
    return (amdcc_type){pointer_type(take_space(builder, space))};
}

amdcc_type amdcc_vector_type(amdcc_builder *builder, amdcc_type element, uint32_t count)
{
    BUILDER_CALL(builder, NO_TYPE_HANDLE)
    return (amdcc_type){
        vector_type(&builder->module->types, take_type(builder, element), count, builder->source.builder.place)};
}

amdcc_type amdcc_array_type(amdcc_builder *builder, amdcc_type element, uint64_t count)
{
    BUILDER_CALL(builder, NO_TYPE_HANDLE)
    return (amdcc_type){
        array_type(&builder->module->types, take_type(builder, element), count, builder->source.builder.place)};
}

amdcc_type amdcc_struct_type(amdcc_builder *builder, const amdcc_type *members, size_t count, bool is_packed)
{
    BUILDER_CALL(builder, NO_TYPE_HANDLE)
    TypeId *ids = arena_array(&builder->scratch, TypeId, take_count(builder, members, count));
    for (size_t i = 0; i < count; i++)
        ids[i] = take_type(builder, members[i]);
    return (amdcc_type){
        struct_type(&builder->module->types, ids, (uint32_t)count, is_packed, builder->source.builder.place)};
}

uint32_t amdcc_size_of(amdcc_builder *builder, amdcc_type type)
{
    BUILDER_CALL(builder, 0)
    return type_info(&builder->module->types, take_type(builder, type))->size;
}

/* Globals. */

_Static_assert((int)AMDCC_WRITEONLY == PARAMETER_WRITEONLY && (int)AMDCC_PIXEL_SHADER == CONVENTION_PS,
               "The public values are the IR's");

static uint32_t take_alignment(amdcc_builder *builder, uint32_t alignment)
{
    if (alignment && !is_power_of_two(alignment))
        misuse(builder, "an alignment must be a power of two");
    return alignment;
}

static IrParameter take_parameter(amdcc_builder *builder, const amdcc_parameter *parameter)
{
    if (!(parameter->flags & (AMDCC_BYVAL | AMDCC_BYREF)) != !parameter->pointee.id)
        misuse(builder, "a parameter has a pointee if, and only if, it is byval or byref");
    return (IrParameter){
        .type = take_type(builder, parameter->type),
        .pointee = take_type(builder, parameter->pointee),
        .alignment = take_alignment(builder, parameter->alignment),
        .flags = take_enum(builder, parameter->flags, 2 * (size_t)AMDCC_WRITEONLY, "set of amdcc_parameter_flags"),
        .name = parameter->name ? take_text(builder, parameter->name) : (Text){0}};
}

IrSignature take_signature(amdcc_builder *builder, const amdcc_signature *signature)
{
    if (!signature)
        misuse(builder, "the signature is NULL");
    uint32_t count = take_count(builder, signature->parameters, signature->parameter_count);
    IrParameter *parameters = arena_array(&builder->scratch, IrParameter, count);
    for (uint32_t i = 0; i < count; i++)
        parameters[i] = take_parameter(builder, &signature->parameters[i]);
    unsigned convention = take_enum(builder, signature->convention, AMDCC_PIXEL_SHADER + 1, "amdcc_convention");
    return (IrSignature){(IrConvention)convention, take_parameter(builder, &signature->result), parameters, count,
                         false};
}

static GlobalId add_global(amdcc_builder *builder, const char *string, amdcc_linkage linkage)
{
    IrModule *module = builder->module;
    Text name = take_text(builder, string);
    if (ir_find_global(module, name) != NO_GLOBAL || text_starts_with(name, TEXT("llvm.")))
        misuse(builder, "the name '%s' is taken", string);
    take_enum(builder, linkage, AMDCC_WEAK + 1, "amdcc_linkage");
    vec_push(module->arena, &builder->attributes, (SourceAttributes){0});
    GlobalId id = ir_add_global(module, name, builder->source.builder.place);
    IrGlobal *global = ir_global(module, id);
    global->linkage = linkage == AMDCC_INTERNAL ? LINKAGE_INTERNAL
                      : linkage == AMDCC_WEAK   ? LINKAGE_WEAK
                                                : LINKAGE_EXTERNAL;
    global->visibility = linkage == AMDCC_PROTECTED ? VISIBILITY_PROTECTED
                         : linkage == AMDCC_HIDDEN  ? VISIBILITY_HIDDEN
                                                    : VISIBILITY_DEFAULT;
    global->is_dso_local = linkage < AMDCC_EXTERNAL;
    global->is_discardable = linkage == AMDCC_INTERNAL;
    global->is_replaceable = linkage == AMDCC_WEAK;
    return id;
}

amdcc_global amdcc_declare_function(amdcc_builder *builder, const char *name, amdcc_linkage linkage,
                                    const amdcc_signature *signature)
{
    BUILDER_CALL(builder, (amdcc_global){0})
    IrSignature taken = take_signature(builder, signature);
    GlobalId id = add_global(builder, name, linkage);
    ir_new_function(builder->module, id, &taken, 0);
    return (amdcc_global){id + 1};
}

void amdcc_add_attribute(amdcc_builder *builder, amdcc_global function, const char *key, const char *value)
{
    BUILDER_CALL(builder, NOTHING)
    GlobalId id = take_global(builder, function);
    const IrGlobal *global = ir_global(builder->module, id);
    if (!global->function || global->is_defined)
        misuse(builder, "only a function with no body yet can take an attribute");
    SourceAttributes *attributes = &builder->attributes.items[id];
    Text name = take_text(builder, key);
    attributes->ir.always_inline |= text_equals(name, TEXT("alwaysinline"));
    attributes->ir.no_inline |= text_equals(name, TEXT("noinline"));
    attributes->ir.no_optimise |= text_equals(name, TEXT("optnone"));
    source_attribute(builder->module->job, builder->source.builder.place, attributes, name,
                     take_text(builder, value ? value : ""));
    global->function->attributes = attributes->ir;
}

amdcc_global amdcc_declare_data(amdcc_builder *builder, const char *name, amdcc_linkage linkage, amdcc_data_kind kind,
                                amdcc_address_space space, amdcc_type type, uint32_t alignment)
{
    BUILDER_CALL(builder, (amdcc_global){0})
    const Type *info = type_info(&builder->module->types, take_type(builder, type));
    if (info->kind == KIND_VOID)
        misuse(builder, "data can't be void");
    GlobalId id = add_global(builder, name, linkage);
    IrGlobal *global = ir_global(builder->module, id);
    global->is_defined = take_enum(builder, kind, AMDCC_DATA_EXTERNAL + 1, "amdcc_data_kind") != AMDCC_DATA_EXTERNAL;
    global->is_constant = kind == AMDCC_DATA_CONSTANT;
    global->space = (uint8_t)take_space(builder, space);
    global->size = info->size;
    global->alignment = alignment ? take_alignment(builder, alignment) : info->alignment;
    return (amdcc_global){id + 1};
}

static void add_datum(amdcc_builder *builder, amdcc_global data, IrDatum datum)
{
    IrGlobal *global = ir_global(builder->module, take_global(builder, data));
    if (global->function || !global->is_defined)
        misuse(builder, "'%.*s' is a function or external, so it has no initial value", TEXT_ARGS(global->name));
    uint32_t set = global->data.count ? vec_last(&global->data).offset + vec_last(&global->data).size : 0;
    if (datum.offset < set || (uint64_t)datum.offset + datum.size > global->size)
        misuse(builder, "%u bytes at offset %u are not within the bytes from %u to %u that are still to be set",
               datum.size, datum.offset, set, global->size);
    if (datum.size)
        vec_push(builder->module->arena, &global->data, datum);
}

void amdcc_set_bytes(amdcc_builder *builder, amdcc_global data, uint32_t offset, const void *bytes, size_t size)
{
    BUILDER_CALL(builder, NOTHING)
    uint32_t count = take_count(builder, bytes, size);
    add_datum(builder, data, (IrDatum){offset, count, arena_copy(builder->module->arena, bytes, count), NO_GLOBAL, 0});
}

void amdcc_set_address(amdcc_builder *builder, amdcc_global data, uint32_t offset, amdcc_global target, int64_t addend)
{
    BUILDER_CALL(builder, NOTHING)
    add_datum(builder, data, (IrDatum){offset, sizeof(uint64_t), NULL, take_global(builder, target), addend});
}
