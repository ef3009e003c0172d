/* The metadata of code objects v5 and v6. Keys are added in sorted order, which is how the assembler stores them. */
#include "emit/write/descriptor.h"
#include "emit/write/metadata.h"

typedef enum HiddenNeed {
    NEEDED_ALWAYS,
    NEEDED_WITHOUT_APERTURES,
    NEEDED_IF_READ,
} HiddenNeed;

typedef struct HiddenArgument {
    char kind[28];
    uint8_t offset;
    uint8_t size;
    uint8_t need; /* HiddenNeed */
} HiddenArgument;

static const HiddenArgument hidden_arguments[] = {
    {"hidden_block_count_x", HIDDEN_BLOCK_COUNT, 4, NEEDED_ALWAYS},
    {"hidden_block_count_y", HIDDEN_BLOCK_COUNT + 4, 4, NEEDED_ALWAYS},
    {"hidden_block_count_z", HIDDEN_BLOCK_COUNT + 8, 4, NEEDED_ALWAYS},
    {"hidden_group_size_x", HIDDEN_GROUP_SIZE, 2, NEEDED_ALWAYS},
    {"hidden_group_size_y", HIDDEN_GROUP_SIZE + 2, 2, NEEDED_ALWAYS},
    {"hidden_group_size_z", HIDDEN_GROUP_SIZE + 4, 2, NEEDED_ALWAYS},
    {"hidden_remainder_x", HIDDEN_REMAINDER, 2, NEEDED_ALWAYS},
    {"hidden_remainder_y", HIDDEN_REMAINDER + 2, 2, NEEDED_ALWAYS},
    {"hidden_remainder_z", HIDDEN_REMAINDER + 4, 2, NEEDED_ALWAYS},
    {"hidden_global_offset_x", HIDDEN_GLOBAL_OFFSET, 8, NEEDED_ALWAYS},
    {"hidden_global_offset_y", HIDDEN_GLOBAL_OFFSET + 8, 8, NEEDED_ALWAYS},
    {"hidden_global_offset_z", HIDDEN_GLOBAL_OFFSET + 16, 8, NEEDED_ALWAYS},
    {"hidden_grid_dims", HIDDEN_GRID_DIMS, 2, NEEDED_ALWAYS},
    {"hidden_printf_buffer", HIDDEN_PRINTF_BUFFER, 8, NEEDED_IF_READ},
    {"hidden_hostcall_buffer", HIDDEN_HOSTCALL_BUFFER, 8, NEEDED_IF_READ},
    {"hidden_multigrid_sync_arg", HIDDEN_MULTIGRID_SYNC, 8, NEEDED_IF_READ},
    {"hidden_heap_v1", HIDDEN_HEAP, 8, NEEDED_IF_READ},
    {"hidden_default_queue", HIDDEN_DEFAULT_QUEUE, 8, NEEDED_IF_READ},
    {"hidden_completion_action", HIDDEN_COMPLETION_ACTION, 8, NEEDED_IF_READ},
    {"hidden_dynamic_lds_size", HIDDEN_DYNAMIC_LDS_SIZE, 4, NEEDED_IF_READ},
    {"hidden_private_base", HIDDEN_PRIVATE_BASE, 4, NEEDED_WITHOUT_APERTURES},
    {"hidden_shared_base", HIDDEN_SHARED_BASE, 4, NEEDED_WITHOUT_APERTURES},
    {"hidden_queue_ptr", HIDDEN_QUEUE_PTR, 8, NEEDED_IF_READ},
};

static bool has_dynamic_lds(const Launch *launch)
{
    const IrSignature *signature = &launch->function->signature;
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        if (signature->parameters[i].type == pointer_type(SPACE_LDS))
            return true;
    return launch->summary->has_dynamic_lds;
}

/* A runtime sets up whatever is listed, and refuses a kernel that lists what it doesn't know or the machine lacks. So
 * where the code doesn't show which are read, the kernel's attributes and the module have to. */
static HiddenSet possible_reads(const Launch *launch)
{
    HiddenSet unused = launch->function->attributes.unused_hidden;
    unused |= launch->function->module->printf_formats.count ? 0 : HIDDEN_BIT(HIDDEN_PRINTF_BUFFER);
    unused |= has_dynamic_lds(launch) ? 0 : HIDDEN_BIT(HIDDEN_DYNAMIC_LDS_SIZE);
    return launch->summary->hidden_reads | (launch->summary->loses_hidden_pointer ? ~unused : 0);
}

static void add_hidden_arguments(Node *list, const Target *target, const Launch *launch)
{
    HiddenSet needed[] = {[NEEDED_ALWAYS] = UINT32_MAX,
                          [NEEDED_WITHOUT_APERTURES] = target->has_aperture_registers ? 0 : UINT32_MAX,
                          [NEEDED_IF_READ] = possible_reads(launch)};
    for (size_t i = 0; i < COUNT_OF(hidden_arguments); i++) {
        const HiddenArgument *hidden = &hidden_arguments[i];
        if (!(needed[hidden->need] & HIDDEN_BIT(hidden->offset)))
            continue;
        Node *map = node_add(list, "", NODE_MAP);
        node_add_number(map, ".offset", launch->hidden_arguments_offset + hidden->offset);
        node_add_number(map, ".size", hidden->size);
        node_add_word(map, ".value_kind", hidden->kind);
    }
}

static Text argument_note(const IrFunction *kernel, ArgumentNote note, uint32_t index)
{
    TextList notes = kernel->attributes.argument_notes[note];
    return index < notes.count ? notes.items[index] : TEXT("");
}

static bool has_word(Text text, Text word)
{
    for (uint32_t at = 0; at + word.length <= text.length; at++)
        if (!memcmp(text.bytes + at, word.bytes, word.length))
            return true;
    return false;
}

/* The runtime passes OpenCL's own kinds of object in its own way. NULL for any other type. */
static const char *opencl_kind(Text type, Text qualifiers)
{
    if (has_word(qualifiers, TEXT("pipe")))
        return "pipe";
    if (type.length > strlen("image1d") && text_starts_with(type, TEXT("image")) && type.bytes[5] >= '1' &&
        type.bytes[5] <= '3' && !memcmp(type.bytes + type.length - 2, "_t", 2))
        return "image";
    return text_equals(type, TEXT("sampler_t")) ? "sampler" : text_equals(type, TEXT("queue_t")) ? "queue" : NULL;
}

static void add_argument(Node *list, const IrFunction *kernel, uint32_t index, KernelArgument argument)
{
    static const char space_names[][9] = {"generic", "global", "region", "local", "constant", "private"};
    static const char *const qualifier_keys[] = {".is_const", ".is_pipe", ".is_restrict", ".is_volatile"};
    const IrParameter *parameter = &kernel->signature.parameters[index];
    const Type *type = ir_type(kernel, parameter->type);
    Text qualifiers = argument_note(kernel, ARGUMENT_TYPE_QUALIFIERS, index);
    Text access = argument_note(kernel, ARGUMENT_ACCESS, index), name = argument_note(kernel, ARGUMENT_NAME, index);
    Text type_name = argument_note(kernel, ARGUMENT_TYPE, index);
    const char *kind = opencl_kind(argument_note(kernel, ARGUMENT_BASE_TYPE, index), qualifiers);
    bool is_pointer = !kind && type->kind == KIND_POINTER && !(parameter->flags & PARAMETER_BYREF) &&
                      type->space < COUNT_OF(space_names);
    bool is_lds = is_pointer && type->space == SPACE_LDS;
    bool is_buffer = is_pointer && argument.size == 8;
    name = name.length ? name : parameter->name;
    kind = is_lds ? "dynamic_shared_pointer" : is_buffer ? "global_buffer" : kind ? kind : "by_value";

    Node *map = node_add(list, "", NODE_MAP);
    if (text_equals(access, TEXT("read_only")) || text_equals(access, TEXT("write_only")) ||
        text_equals(access, TEXT("read_write")))
        node_add_string(map, ".access", access);
    if (is_buffer && (parameter->flags & PARAMETER_NOALIAS) &&
        (parameter->flags & (PARAMETER_READONLY | PARAMETER_WRITEONLY)))
        node_add_word(map, ".actual_access", parameter->flags & PARAMETER_READONLY ? "read_only" : "write_only");
    if (is_buffer || is_lds)
        node_add_word(map, ".address_space", space_names[type->space]);
    for (size_t i = 0; qualifiers.length && i < COUNT_OF(qualifier_keys); i++)
        if (has_word(qualifiers, text_from(qualifier_keys[i] + strlen(".is_"))))
            node_add_boolean(map, qualifier_keys[i], true);
    if (is_writable_name(name))
        node_add_string(map, ".name", name);
    node_add_number(map, ".offset", argument.offset);
    if (is_lds)
        node_add_number(map, ".pointee_align", MAX(parameter->alignment, 1));
    node_add_number(map, ".size", argument.size);
    if (is_writable_name(type_name))
        node_add_string(map, ".type_name", type_name);
    node_add_word(map, ".value_kind", kind);
}

static void add_arguments(Node *map, const Target *target, const Launch *launch)
{
    const IrSignature *signature = &launch->function->signature;
    Node *list = node_add(map, ".args", NODE_LIST);
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        add_argument(list, launch->function, i, launch->summary->arguments[i]);
    if (launch->summary->uses_hidden_arguments)
        add_hidden_arguments(list, target, launch);
}

/* The size that the code was compiled for: a runtime must refuse a larger one. */
static uint32_t max_group_size(const IrAttributes *attributes)
{
    const uint32_t *required = attributes->required_group_size;
    uint64_t product = (uint64_t)required[0] * required[1] * required[2];
    uint32_t limit = attributes->max_group_size ? attributes->max_group_size : MAX_GROUP_SIZE;
    return product && product < limit ? (uint32_t)product : limit;
}

/* Unless the first is 0. */
static void add_numbers(Node *map, const char *key, const uint32_t *numbers, unsigned count)
{
    Node *list = numbers[0] ? node_add(map, key, NODE_LIST) : NULL;
    for (unsigned i = 0; list && i < count; i++)
        node_add_number(list, "", numbers[i]);
}

static void add_kernel(Node *list, const Image *image, Kernel kernel)
{
    const Target *target = image->target;
    Launch launch = launch_plan(image->program, kernel.global);
    const FunctionSummary *summary = launch.summary;
    const IrAttributes *attributes = &launch.function->attributes;
    Node *map = node_add(list, "", NODE_MAP);
    if (target->agpr_count)
        node_add_number(map, ".agpr_count", summary->total.agprs);
    add_arguments(map, target, &launch);
    node_add_number(map, ".group_segment_fixed_size", summary->lds_size);
    node_add_number(map, ".kernarg_segment_align", MAX(summary->kernarg_alignment, 4));
    node_add_number(map, ".kernarg_segment_size", launch.kernarg_size);
    if (attributes->kernel_kind.length)
        node_add_string(map, ".kind", attributes->kernel_kind);
    if (image->program->module->opencl_version[0])
        node_add_string(map, ".language", TEXT("OpenCL C"));
    add_numbers(map, ".language_version", image->program->module->opencl_version, 2);
    node_add_number(map, ".max_flat_workgroup_size", max_group_size(attributes));
    node_add_string(map, ".name", image->symbols.items[kernel.global].name);
    node_add_number(map, ".private_segment_fixed_size", summary->total.scratch_size);
    add_numbers(map, ".reqd_workgroup_size", attributes->required_group_size, 3);
    node_add_number(map, ".sgpr_count", launch.sgprs);
    node_add_number(map, ".sgpr_spill_count", summary->sgpr_spills);
    node_add_string(map, ".symbol", image->symbols.items[kernel.descriptor].name);
    if (attributes->has_uniform_groups)
        node_add_number(map, ".uniform_work_group_size", 1);
    node_add_boolean(map, ".uses_dynamic_stack", summary->total.has_dynamic_stack);
    node_add_number(map, ".vgpr_count", launch.vgprs);
    node_add_number(map, ".vgpr_spill_count", summary->vgpr_spills);
    node_add_number(map, ".wavefront_size", target->wave_size);
    if (target->has_wgp_mode)
        node_add_number(map, ".workgroup_processor_mode", !target->cumode);
    add_numbers(map, ".workgroup_size_hint", attributes->group_size_hint, 3);
}

Node *hsa_metadata(const Image *image)
{
    Node *root = document_new(image->arena);
    Node *kernels = node_add(root, "amdhsa.kernels", NODE_LIST);
    vec_foreach (const Kernel, kernel, &image->kernels)
        add_kernel(kernels, image, *kernel);
    TextList formats = image->program->module->printf_formats;
    Node *format_list = formats.count ? node_add(root, "amdhsa.printf", NODE_LIST) : NULL;
    for (uint32_t i = 0; i < formats.count; i++) {
        if (!is_utf8(formats.items[i]))
            job_fail(image->arena->job, image->program->module->printf_place,
                     "a printf format must be UTF-8, with no zero byte");
        node_add_string(format_list, "", formats.items[i]);
    }
    Buffer id = {.arena = image->arena};
    target_print_id(image->target, &id);
    node_add_string(root, "amdhsa.target", (Text){id.bytes, (uint32_t)id.length});
    add_numbers(root, "amdhsa.version", (const uint32_t[]){1, 2}, 2);
    return root;
}
