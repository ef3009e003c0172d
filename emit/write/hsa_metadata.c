/* The metadata of code objects v5 and v6. Keys are added in sorted order, which is how the assembler stores them. */
#include "emit/write/descriptor.h"
#include "emit/write/metadata.h"

typedef enum HiddenNeed {
    NEEDED_ALWAYS,
    NEEDED_WITHOUT_APERTURES,
    NEEDED_FOR_SERVICES,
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
    {"hidden_hostcall_buffer", HIDDEN_HOSTCALL_BUFFER, 8, NEEDED_FOR_SERVICES},
    {"hidden_multigrid_sync_arg", HIDDEN_MULTIGRID_SYNC, 8, NEEDED_FOR_SERVICES},
    {"hidden_heap_v1", HIDDEN_HEAP, 8, NEEDED_FOR_SERVICES},
    {"hidden_default_queue", HIDDEN_DEFAULT_QUEUE, 8, NEEDED_FOR_SERVICES},
    {"hidden_completion_action", HIDDEN_COMPLETION_ACTION, 8, NEEDED_FOR_SERVICES},
    {"hidden_dynamic_lds_size", HIDDEN_DYNAMIC_LDS_SIZE, 4, NEEDED_ALWAYS},
    {"hidden_private_base", HIDDEN_PRIVATE_BASE, 4, NEEDED_WITHOUT_APERTURES},
    {"hidden_shared_base", HIDDEN_SHARED_BASE, 4, NEEDED_WITHOUT_APERTURES},
    {"hidden_queue_ptr", HIDDEN_QUEUE_PTR, 8, NEEDED_ALWAYS},
};

static void add_hidden_arguments(Node *list, const Target *target, const Launch *launch)
{
    /* A runtime sets up a host-call buffer or a heap for every kernel that lists one, which is slow. */
    bool is_needed[] = {[NEEDED_ALWAYS] = true,
                        [NEEDED_WITHOUT_APERTURES] = !target->has_aperture_registers,
                        [NEEDED_FOR_SERVICES] = launch->summary->uses_runtime_services};
    for (size_t i = 0; i < COUNT_OF(hidden_arguments); i++) {
        const HiddenArgument *hidden = &hidden_arguments[i];
        if (!is_needed[hidden->need])
            continue;
        Node *map = node_add(list, "", NODE_MAP);
        node_add_number(map, ".offset", launch->hidden_arguments_offset + hidden->offset);
        node_add_number(map, ".size", hidden->size);
        node_add_string(map, ".value_kind", text_from(hidden->kind));
    }
}

static void add_argument(Node *list, const IrFunction *kernel, const IrParameter *parameter, KernelArgument argument)
{
    static const char space_names[][9] = {"generic", "global", "region", "local", "constant", "private"};
    const Type *type = ir_type(kernel, parameter->type);
    bool is_pointer =
        type->kind == KIND_POINTER && !(parameter->flags & PARAMETER_BYREF) && type->space < COUNT_OF(space_names);
    bool is_lds = is_pointer && type->space == SPACE_LDS;
    bool is_buffer = is_pointer && argument.size == 8;
    Node *map = node_add(list, "", NODE_MAP);
    if (is_buffer && (parameter->flags & PARAMETER_NOALIAS) &&
        (parameter->flags & (PARAMETER_READONLY | PARAMETER_WRITEONLY)))
        node_add_string(map, ".actual_access",
                        parameter->flags & PARAMETER_READONLY ? TEXT("read_only") : TEXT("write_only"));
    if (is_buffer || is_lds)
        node_add_string(map, ".address_space", text_from(space_names[type->space]));
    if (is_writable_name(parameter->name))
        node_add_string(map, ".name", parameter->name);
    node_add_number(map, ".offset", argument.offset);
    if (is_lds)
        node_add_number(map, ".pointee_align", MAX(parameter->alignment, 1));
    node_add_number(map, ".size", argument.size);
    node_add_string(map, ".value_kind",
                    text_from(is_lds      ? "dynamic_shared_pointer"
                              : is_buffer ? "global_buffer"
                                          : "by_value"));
}

static void add_arguments(Node *map, const Target *target, const Launch *launch)
{
    const IrSignature *signature = &launch->function->signature;
    Node *list = node_add(map, ".args", NODE_LIST);
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        add_argument(list, launch->function, &signature->parameters[i], launch->summary->arguments[i]);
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
    node_add_number(map, ".max_flat_workgroup_size", max_group_size(attributes));
    node_add_string(map, ".name", image->symbols.items[kernel.global].name);
    node_add_number(map, ".private_segment_fixed_size", summary->total.scratch_size);
    if (attributes->required_group_size[0]) {
        Node *sizes = node_add(map, ".reqd_workgroup_size", NODE_LIST);
        for (unsigned i = 0; i < 3; i++)
            node_add_number(sizes, "", attributes->required_group_size[i]);
    }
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
}

Node *hsa_metadata(const Image *image)
{
    Node *root = document_new(image->arena);
    Node *kernels = node_add(root, "amdhsa.kernels", NODE_LIST);
    vec_foreach (const Kernel, kernel, &image->kernels)
        add_kernel(kernels, image, *kernel);
    Buffer id = {.arena = image->arena};
    target_print_id(image->target, &id);
    node_add_string(root, "amdhsa.target", (Text){id.bytes, (uint32_t)id.length});
    Node *version = node_add(root, "amdhsa.version", NODE_LIST);
    node_add_number(version, "", 1);
    node_add_number(version, "", 2);
    return root;
}
