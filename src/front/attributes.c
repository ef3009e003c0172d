/* What the quoted attributes of a function mean. */
#include <stdlib.h>

#include "front/source.h"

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

/* In decimal, or after 0x. */
static bool read_dword(Text text, uint32_t *dword)
{
    char digits[16] = {0}, *end;
    memcpy(digits, text.bytes, MIN(text.length, sizeof digits - 1));
    unsigned long long number = strtoull(digits, &end, 0);
    *dword = (uint32_t)number;
    return text.length && end - digits == text.length && number <= UINT32_MAX;
}

bool is_valid_group_size(const uint32_t size[3])
{
    uint64_t area = (uint64_t)size[0] * size[1];
    return area && size[2] && area <= MAX_GROUP_SIZE / size[2];
}

/* "RESULTS[,INPUTS]". The hardware's flush keeps the sign, so it can't serve for "positive-zero". */
static bool read_denormals(Text text, IrDenormals *denormals)
{
    const char *comma = memchr(text.bytes, ',', text.length);
    uint32_t length = comma ? (uint32_t)(comma - text.bytes) : text.length;
    const Text modes[] = {comma ? (Text){comma + 1, text.length - length - 1} : text, {text.bytes, length}};
    *denormals = 0;
    for (unsigned i = 0; i < 2; i++) {
        if (text_equals(modes[i], TEXT("preserve-sign")))
            *denormals |= i ? FLUSHES_RESULTS : FLUSHES_INPUTS;
        else if (text_equals(modes[i], TEXT("dynamic")))
            *denormals |= DYNAMIC_DENORMALS;
        else if (modes[i].length && !text_equals(modes[i], TEXT("ieee")) &&
                 !text_equals(modes[i], TEXT("positive-zero")))
            return false;
    }
    return true;
}

typedef enum Meaning {
    VGPR_LIMIT,
    SGPR_LIMIT,
    AGPR_RANGE,
    WAVE_RANGE,
    GROUP_RANGE,
    GROUP_SIZE,
    UNIFORM_GROUPS,
    RESERVED_LDS,
    PROCESSOR,
    FEATURES,
    UNSAFE_ATOMICS,
    DENORMALS,
    F32_DENORMALS,
    IEEE_MODE,
    CLAMP_MODE,
    FLOAT_FLAGS,
    UNUSED_HIDDEN,
    KERNEL_KIND,
    HIGH_ADDRESS,
    HIGH_TABLE_ADDRESS,
    ONLY_ZERO,
    REFUSED, /* Unless its value is empty. */
} Meaning;

typedef struct Attribute {
    Text key;
    Meaning meaning;
    uint32_t bits;
    const char *text;
} Attribute;

/* Any other only promises something, or tunes LLVM. docs/ir.md goes through them. */
static const Attribute known_attributes[] = {
#define ROW(name, ...)                                                                                                 \
    {                                                                                                                  \
        {name, sizeof(name) - 1}, .meaning = __VA_ARGS__                                                               \
    }
    ROW("amdgpu-num-vgpr", VGPR_LIMIT),
    ROW("amdgpu-num-sgpr", SGPR_LIMIT),
    ROW("amdgpu-agpr-alloc", AGPR_RANGE),
    ROW("amdgpu-waves-per-eu", WAVE_RANGE),
    ROW("amdgpu-flat-work-group-size", GROUP_RANGE),
    ROW("reqd_work_group_size", GROUP_SIZE),
    ROW("uniform-work-group-size", UNIFORM_GROUPS),
    ROW("amdgpu-lds-size", RESERVED_LDS),
    ROW("target-cpu", PROCESSOR),
    ROW("target-features", FEATURES),
    ROW("amdgpu-unsafe-fp-atomics", UNSAFE_ATOMICS),
    ROW("denormal-fp-math", DENORMALS),
    ROW("denormal-fp-math-f32", F32_DENORMALS),
    ROW("amdgpu-ieee", IEEE_MODE),
    ROW("no-nans-fp-math", FLOAT_FLAGS, .bits = IR_NO_NANS),
    ROW("no-infs-fp-math", FLOAT_FLAGS, .bits = IR_NO_INFINITIES),
    ROW("no-signed-zeros-fp-math", FLOAT_FLAGS, .bits = IR_NO_SIGNED_ZEROS),
    ROW("approx-func-fp-math", FLOAT_FLAGS, .bits = IR_APPROXIMATE),
    ROW("unsafe-fp-math", FLOAT_FLAGS, .bits = IR_FAST & ~(IR_NO_NANS | IR_NO_INFINITIES | IR_NO_SIGNED_ZEROS)),
    ROW("amdgpu-no-hostcall-ptr", UNUSED_HIDDEN, .bits = HIDDEN_BIT(HIDDEN_HOSTCALL_BUFFER)),
    ROW("amdgpu-no-multigrid-sync-arg", UNUSED_HIDDEN, .bits = HIDDEN_BIT(HIDDEN_MULTIGRID_SYNC)),
    ROW("amdgpu-no-heap-ptr", UNUSED_HIDDEN, .bits = HIDDEN_BIT(HIDDEN_HEAP)),
    ROW("amdgpu-no-default-queue", UNUSED_HIDDEN, .bits = HIDDEN_BIT(HIDDEN_DEFAULT_QUEUE)),
    ROW("amdgpu-no-completion-action", UNUSED_HIDDEN, .bits = HIDDEN_BIT(HIDDEN_COMPLETION_ACTION)),
    ROW("amdgpu-no-queue-ptr", UNUSED_HIDDEN, .bits = HIDDEN_BIT(HIDDEN_QUEUE_PTR)),
    ROW("device-init", KERNEL_KIND, .text = "init"),
    ROW("device-fini", KERNEL_KIND, .text = "fini"),
    ROW("amdgpu-git-ptr-high", HIGH_TABLE_ADDRESS),
    ROW("amdgpu-dx10-clamp", CLAMP_MODE),
    ROW("amdgpu-32bit-address-high-bits", HIGH_ADDRESS),
    ROW("amdgpu-gds-size", ONLY_ZERO),
    ROW("patchable-function-entry", ONLY_ZERO),
    ROW("runtime-handle", REFUSED),
    ROW("trap-func-name", REFUSED),
    ROW("instrument-function-entry-inlined", REFUSED),
    ROW("instrument-function-exit-inlined", REFUSED),
#undef ROW
};

/* Whether the value makes sense. */
static bool apply_attribute(SourceAttributes *attributes, const Attribute *known, Text value)
{
    IrAttributes *ir = &attributes->ir;
    uint32_t *size = ir->required_group_size;
    bool is_true = text_equals(value, TEXT("true"));
    switch (known->meaning) {
    case VGPR_LIMIT:
        return read_numbers(value, (uint32_t *[]){&ir->max_vgprs}, 1);
    case SGPR_LIMIT:
        return read_numbers(value, (uint32_t *[]){&ir->max_sgprs}, 1);
    case AGPR_RANGE: /* Only a callee's least matters. One that can't be read asks for none. */
        if (!read_numbers(value, (uint32_t *[]){&ir->min_agprs, &(uint32_t){0}}, 2))
            ir->min_agprs = 0;
        break;
    case WAVE_RANGE:
        return read_numbers(value, (uint32_t *[]){&ir->min_waves, &ir->max_waves}, 2);
    case GROUP_RANGE:
        return read_numbers(value, (uint32_t *[]){&ir->min_group_size, &ir->max_group_size}, 2) && ir->max_group_size &&
               ir->min_group_size <= ir->max_group_size && ir->max_group_size <= MAX_GROUP_SIZE;
    case GROUP_SIZE:
        return read_numbers(value, (uint32_t *[]){size, size + 1, size + 2}, 3) && is_valid_group_size(size);
    case RESERVED_LDS: /* A second number only bounds what a launch may add. */
        return read_numbers(value, (uint32_t *[]){&ir->reserved_lds, &(uint32_t){0}}, 2);
    case F32_DENORMALS:
        attributes->has_f32_denormal_mode = true;
        return read_denormals(value, &ir->f32_denormals);
    case DENORMALS:
        return read_denormals(value, &ir->f16_f64_denormals) &&
               (attributes->has_f32_denormal_mode || read_denormals(value, &ir->f32_denormals));
    case HIGH_ADDRESS:
        return read_dword(value, &ir->high_address);
    case HIGH_TABLE_ADDRESS:
        if (!read_dword(value, &ir->high_table_address))
            return false;
        ir->has_high_table_address = ir->high_table_address != UINT32_MAX;
        break;
    case ONLY_ZERO:
        return text_equals(value, TEXT("0"));
    case REFUSED:
        return !value.length;
    case UNIFORM_GROUPS:
        ir->has_uniform_groups = is_true || !value.length;
        break;
    case PROCESSOR:
        ir->target_cpu = value;
        break;
    case FEATURES:
        ir->target_features = value;
        break;
    case UNSAFE_ATOMICS:
        ir->has_unsafe_fp_atomics = is_true;
        break;
    case IEEE_MODE:
        ir->ieee_mode = is_true ? SETTING_ON : SETTING_OFF;
        break;
    case CLAMP_MODE:
        ir->clamp_keeps_nans = !is_true;
        break;
    case FLOAT_FLAGS:
        attributes->float_flags |= (uint16_t)(is_true ? known->bits : 0);
        break;
    case UNUSED_HIDDEN:
        ir->unused_hidden |= known->bits;
        break;
    case KERNEL_KIND:
        ir->kernel_kind = text_from(known->text);
        break;
    }
    return true;
}

void source_attribute(Job *job, Place place, SourceAttributes *attributes, Text key, Text value)
{
    for (const Attribute *known = known_attributes; known < known_attributes + COUNT_OF(known_attributes); known++)
        if (text_equals(key, known->key) && !apply_attribute(attributes, known, value))
            job_fail(job, place, "the attribute \"%.*s\" can't be \"%.*s\"", TEXT_ARGS(key), TEXT_ARGS(value));
}
