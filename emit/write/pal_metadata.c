/* The metadata of a PAL pipeline: a hardware stage for its compute and its pixel shader, and their register values. */
#include "emit/write/descriptor.h"
#include "emit/write/metadata.h"

enum {
    SPI_SHADER_PGM_RSRC1_PS = 0x2c0a,
    SPI_SHADER_PGM_RSRC2_PS = 0x2c0b,
    COMPUTE_DISPATCH_INITIATOR = 0x2e00,
    COMPUTE_PGM_RSRC1 = 0x2e12,
    COMPUTE_PGM_RSRC2 = 0x2e13,
    SPI_PS_INPUT_ENA = 0xa1b3,
    SPI_PS_INPUT_ADDR = 0xa1b4,
    SPI_PS_IN_CONTROL = 0xa1b6,

    WAVE32_ENABLE = 1 << 15,
    PS_RSRC1_COMMON_BITS = 24, /* Above these, a pixel shader's word differs from a compute shader's. */
    PS_RSRC1_MEM_ORDERED = 25,
    PS_RSRC2_EXTRA_LDS = 8,
    PS_INPUT_COUNT = 16,
    PAL_SCRATCH_ALIGNMENT = 16,
};

/* A pipeline has one shader of each stage. If the module has several, they share its registers, which must then cover
 * them all, and the last is named as the entry point. */
typedef struct Stage {
    Text entry_point;
    Launch launch;
    FunctionSummary summary;
} Stage;

static void add_to_stage(Stage *stage, const Image *image, GlobalId id)
{
    Launch launch = launch_plan(image->program, id);
    FunctionSummary summary = *launch.summary;
    summary.total.scratch_size = MAX(summary.total.scratch_size, stage->summary.total.scratch_size);
    summary.lds_size = MAX(summary.lds_size, stage->summary.lds_size);
    launch.sgprs = MAX(launch.sgprs, stage->launch.sgprs);
    launch.vgprs = MAX(launch.vgprs, stage->launch.vgprs);
    launch.has_scratch |= stage->launch.has_scratch;
    launch.summary = &stage->summary;
    *stage = (Stage){image->symbols.items[id].name, launch, summary};
}

static void add_stage(Node *stages, const char *key, const Stage *stage)
{
    if (!stage->entry_point.length)
        return;
    Node *map = node_add(stages, key, NODE_MAP);
    node_add_string(map, ".entry_point", stage->entry_point);
    node_add_number(map, ".scratch_memory_size", round_up(stage->summary.total.scratch_size, PAL_SCRATCH_ALIGNMENT));
    node_add_number(map, ".sgpr_count", stage->launch.sgprs);
    node_add_number(map, ".vgpr_count", stage->launch.vgprs);
}

static void add_register(Node *registers, uint32_t address, uint32_t value)
{
    node_add_number(registers, "", value)->numeric_key = address;
}

static void add_pixel_resources(Node *registers, const Target *target, const Stage *pixel)
{
    KernelDescriptor words = launch_descriptor(target, &pixel->launch, NULL);
    add_register(registers, SPI_SHADER_PGM_RSRC1_PS,
                 (words.rsrc1 & (uint32_t)low_mask(PS_RSRC1_COMMON_BITS)) | (uint32_t)target->has_wgp_mode
                                                                                << PS_RSRC1_MEM_ORDERED);
    add_register(registers, SPI_SHADER_PGM_RSRC2_PS,
                 pixel->launch.has_scratch | divide_up(pixel->summary.lds_size, target->pixel_lds_granule)
                                                 << PS_RSRC2_EXTRA_LDS);
}

static void add_compute_resources(Node *registers, const Target *target, const Stage *compute)
{
    KernelDescriptor words = launch_descriptor(target, &compute->launch, NULL);
    if (compute->launch.function->signature.convention != CONVENTION_KERNEL)
        words.rsrc2 = compute->launch.has_scratch;
    if (target->wave_size == 32)
        add_register(registers, COMPUTE_DISPATCH_INITIATOR, WAVE32_ENABLE);
    add_register(registers, COMPUTE_PGM_RSRC1, words.rsrc1);
    add_register(registers, COMPUTE_PGM_RSRC2,
                 words.rsrc2 | divide_up(compute->summary.lds_size, target->lds_granule) << RSRC2_LDS_BLOCKS);
}

/* Each VGPR parameter is one of the hardware's inputs, in order. The hardware hangs if none is enabled. */
static void add_pixel_inputs(Node *registers, const Target *target, const IrSignature *signature)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        count += !(signature->parameters[i].flags & PARAMETER_INREG);
    uint32_t inputs = (uint32_t)low_mask(MIN(count, PS_INPUT_COUNT)) | 1;
    add_register(registers, SPI_PS_INPUT_ENA, inputs);
    add_register(registers, SPI_PS_INPUT_ADDR, inputs);
    if (target->wave_size == 32)
        add_register(registers, SPI_PS_IN_CONTROL, WAVE32_ENABLE);
}

static void add_function(Node *functions, const Image *image, GlobalId id)
{
    Launch launch = launch_plan(image->program, id);
    Node *map = node_add(functions, "", NODE_MAP);
    map->key = image->symbols.items[id].name;
    node_add_number(map, ".backend_stack_size", launch.summary->own.scratch_size);
    node_add_number(map, ".lds_size", launch.summary->lds_size);
    node_add_number(map, ".sgpr_count", launch.sgprs);
    node_add_number(map, ".stack_frame_size_in_bytes", launch.summary->own.scratch_size);
    node_add_number(map, ".vgpr_count", launch.vgprs);
}

/* NULL unless it is a function that the output defines. */
static const IrFunction *defined_function(const Image *image, GlobalId id)
{
    return image->symbols.items[id].section == SECTION_CODE ? ir_global(image->program->module, id)->function : NULL;
}

Node *pal_metadata(const Image *image)
{
    uint32_t global_count = image->program->module->globals.count;
    Stage compute = {0};
    Stage pixel = {0};
    for (GlobalId id = 0; id < global_count; id++) {
        const IrFunction *function = defined_function(image, id);
        if (function && ir_is_entry_point(function))
            add_to_stage(function->signature.convention == CONVENTION_PS ? &pixel : &compute, image, id);
    }
    Node *root = document_new(image->arena);
    Node *pipeline = node_add(node_add(root, "amdpal.pipelines", NODE_LIST), "", NODE_MAP);
    Node *stages = node_add(pipeline, ".hardware_stages", NODE_MAP);
    add_stage(stages, ".cs", &compute);
    add_stage(stages, ".ps", &pixel);

    Node *registers = node_add(pipeline, ".registers", NODE_MAP);
    if (pixel.entry_point.length)
        add_pixel_resources(registers, image->target, &pixel);
    if (compute.entry_point.length)
        add_compute_resources(registers, image->target, &compute);
    if (pixel.entry_point.length)
        add_pixel_inputs(registers, image->target, &pixel.launch.function->signature);

    Node *functions = node_add(pipeline, ".shader_functions", NODE_MAP);
    for (GlobalId id = 0; id < global_count; id++) {
        const IrFunction *function = defined_function(image, id);
        if (function && !ir_is_entry_point(function) && !symbol_is_local(&image->symbols.items[id]))
            add_function(functions, image, id);
    }
    return root;
}
