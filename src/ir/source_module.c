/* The attributes and the module-wide checks of source.h. */
#include "ir/limits.h"
#include "ir/module.h"
#include "ir/source.h"

/* Reads a list of one to `most` numbers, and leaves the rest as they are. */
static bool read_numbers(Text text, uint32_t *const *numbers, unsigned most)
{
    uint64_t number = 0;
    bool has_digits = false;
    for (uint32_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if (c == ',' && most > 1)
            return has_digits && read_numbers((Text){text.bytes + i + 1, text.length - i - 1}, numbers + 1, most - 1);
        if (c == ' ')
            continue;
        number = number * 10 + (uint64_t)(c - '0');
        if (c < '0' || c > '9' || number > UINT32_MAX)
            return false;
        *numbers[0] = (uint32_t)number;
        has_digits = true;
    }
    return has_digits;
}

bool is_valid_group_size(const uint32_t size[3])
{
    uint64_t area = (uint64_t)size[0] * size[1];
    return area && size[2] && area <= MAX_GROUP_SIZE / size[2];
}

static bool flushes(Text mode)
{
    return text_starts_with(mode, TEXT("preserve-sign")) || text_starts_with(mode, TEXT("positive-zero"));
}

static uint16_t float_flags_of(Text key)
{
    static const struct {
        const char *key;
        uint16_t flags;
    } table[] = {
        {"no-nans-fp-math", IR_NO_NANS},
        {"no-infs-fp-math", IR_NO_INFINITIES},
        {"no-signed-zeros-fp-math", IR_NO_SIGNED_ZEROS},
        {"approx-func-fp-math", IR_APPROXIMATE},
        {"unsafe-fp-math", IR_ALLOW_RECIPROCAL | IR_ALLOW_CONTRACT | IR_APPROXIMATE | IR_ALLOW_REASSOCIATION},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (text_equals(key, text_from(table[i].key)))
            return table[i].flags;
    }
    return 0;
}

/* Whether the value makes sense. */
static bool apply_attribute(SourceAttributes *attributes, Text key, Text value)
{
    IrAttributes *ir = &attributes->ir;
    bool is_true = text_equals(value, TEXT("true"));
    if (text_equals(key, TEXT("amdgpu-num-vgpr")))
        return read_numbers(value, (uint32_t *[]){&ir->max_vgprs}, 1);
    if (text_equals(key, TEXT("amdgpu-num-sgpr")))
        return read_numbers(value, (uint32_t *[]){&ir->max_sgprs}, 1);
    if (text_equals(key, TEXT("amdgpu-waves-per-eu")))
        return read_numbers(value, (uint32_t *[]){&ir->min_waves, &ir->max_waves}, 2);
    if (text_equals(key, TEXT("amdgpu-flat-work-group-size")))
        return read_numbers(value, (uint32_t *[]){&ir->min_group_size, &ir->max_group_size}, 2) && ir->max_group_size &&
               ir->min_group_size <= ir->max_group_size && ir->max_group_size <= MAX_GROUP_SIZE;
    uint32_t *size = ir->required_group_size;
    if (text_equals(key, TEXT("reqd_work_group_size")))
        return read_numbers(value, (uint32_t *[]){size, size + 1, size + 2}, 3) && is_valid_group_size(size);
    if (text_equals(key, TEXT("amdgpu-32bit-address-high-bits")))
        return text_equals(value, TEXT("0")) || text_equals(value, TEXT("0x0"));
    if (text_equals(key, TEXT("amdgpu-dx10-clamp")))
        return is_true;

    if (text_equals(key, TEXT("target-cpu"))) {
        ir->target_cpu = value;
    } else if (text_equals(key, TEXT("target-features"))) {
        ir->target_features = value;
    } else if (text_equals(key, TEXT("uniform-work-group-size"))) {
        ir->has_uniform_groups = is_true || !value.length;
    } else if (text_equals(key, TEXT("amdgpu-unsafe-fp-atomics"))) {
        ir->has_unsafe_fp_atomics = is_true;
    } else if (text_equals(key, TEXT("denormal-fp-math-f32"))) {
        ir->flushes_f32_denormals = flushes(value);
        attributes->has_f32_denormal_mode = true;
    } else if (text_equals(key, TEXT("denormal-fp-math"))) {
        ir->flushes_f16_f64_denormals = flushes(value);
        if (!attributes->has_f32_denormal_mode)
            ir->flushes_f32_denormals = flushes(value);
    } else if (is_true) {
        attributes->float_flags |= float_flags_of(key);
    }
    return true;
}

void source_attribute(Job *job, Place place, SourceAttributes *attributes, Text key, Text value)
{
    if (!apply_attribute(attributes, key, value))
        job_fail(job, place, "the attribute \"%.*s\" can't be \"%.*s\"", TEXT_ARGS(key), TEXT_ARGS(value));
}

static void check_global(IrModule *module, const IrGlobal *global)
{
    Job *job = module->job;
    Text name = global->name;
    if (!name.length)
        job_fail(job, global->place, "a symbol's name can't be empty");
    for (uint32_t i = 0; i < name.length; i++) {
        if ((uint8_t)name.bytes[i] < ' ' || name.bytes[i] == 0x7f)
            job_fail(job, global->place, "a symbol's name can't hold a control character");
    }
    if (global->alignment > 1U << MAX_ALIGNMENT_LOG2)
        job_fail(job, global->place, "the alignment is above the limit of %u", 1U << MAX_ALIGNMENT_LOG2);
    if (global->function)
        return;
    if (global->space == SPACE_LDS && global->data.count)
        job_fail(job, global->place, "a variable in LDS can't have an initial value");
    if (global->space == SPACE_REGION || global->space == SPACE_PRIVATE || global->space > SPACE_CONSTANT32)
        job_fail(job, global->place, "a variable in address space %u is not supported", global->space);
    vec_foreach (const IrDatum, datum, &global->data) {
        if (!datum->bytes && ir_global(module, datum->global)->space == SPACE_LDS)
            job_fail(job, global->place, "an initial value can't hold the address of a variable in LDS");
    }
}

static void check_value_type(IrModule *module, Place place, TypeId type)
{
    if (type_info(&module->types, type)->scalars > MAX_VALUE_SCALARS)
        job_fail(module->job, place, "a value may hold at most %d scalars", MAX_VALUE_SCALARS);
}

void source_check_parameter_count(Job *job, Place place, uint32_t count)
{
    if (count > MAX_PARAMETERS)
        job_fail(job, place, "the function has more than the limit of %d parameters", MAX_PARAMETERS);
}

static void check_signature(IrModule *module, const IrGlobal *global)
{
    const IrSignature *signature = &global->function->signature;
    source_check_parameter_count(module->job, global->place, signature->parameter_count);
    if (signature->convention == CONVENTION_KERNEL && signature->result.type != TYPE_VOID)
        job_fail(module->job, global->place, "a kernel must return void");
    check_value_type(module, global->place, signature->result.type);
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const IrParameter *parameter = &signature->parameters[i];
        check_value_type(module, global->place, parameter->type);
        if (parameter->type == TYPE_VOID)
            job_fail(module->job, global->place, "a parameter can't be void");
        if (parameter->pointee && type_info(&module->types, parameter->type)->kind != KIND_POINTER)
            job_fail(module->job, global->place, "a byval or byref parameter must be a pointer");
    }
}

static void inherit_attributes(IrParameter *argument, const IrParameter *parameter)
{
    argument->flags |= parameter->flags;
    argument->pointee = argument->pointee ? argument->pointee : parameter->pointee;
    argument->alignment = argument->alignment ? argument->alignment : parameter->alignment;
}

static void match_call(IrFunction *function, const IrValue *call)
{
    Job *job = function->module->job;
    IrSignature *used = &function->calls.items[call->index].signature;
    const IrValue *address = ir_value(function, call->operands[call->operand_count - 1]);
    const IrFunction *callee = address->op == IR_GLOBAL ? ir_global(function->module, address->global)->function : NULL;
    if ((used->convention != CONVENTION_C && used->convention != CONVENTION_GFX) ||
        (callee && ir_is_entry_point(callee)))
        job_fail(job, call->place, "a kernel or shader can't be called");
    if (!callee)
        return;

    const IrSignature *declared = &callee->signature;
    bool matches = used->result.type == declared->result.type && used->parameter_count == declared->parameter_count;
    for (uint32_t i = 0; matches && i < used->parameter_count; i++) {
        matches = used->parameters[i].type == declared->parameters[i].type;
        inherit_attributes((IrParameter *)&used->parameters[i], &declared->parameters[i]);
    }
    if (!matches)
        job_fail(job, call->place, "the call doesn't match the type of '@%.*s'", TEXT_ARGS(ir_function_name(callee)));
    inherit_attributes(&used->result, &declared->result);
    used->convention = declared->convention;
}

static void match_calls(IrFunction *function)
{
    if (!function->calls.count)
        return;
    vec_foreach (const IrValue, value, &function->values) {
        if (value->op == IR_CALL)
            match_call(function, value);
    }
}

void source_finish_module(IrModule *module)
{
    vec_foreach (const IrGlobal, global, &module->globals) {
        check_global(module, global);
        if (global->function) {
            check_signature(module, global);
            match_calls(global->function);
        }
    }
}
