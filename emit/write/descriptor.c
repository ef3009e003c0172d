/* Kernel descriptors, as bytes and as directives. */
#include "emit/write/descriptor.h"

enum {
    USER_INPUTS = (1 << INPUT_GROUP_ID_X) - 1
};

static bool has_input(const FunctionSummary *summary, KernelInput input)
{
    return summary->inputs >> input & 1;
}

Launch launch_plan(const Program *program, GlobalId function)
{
    const Target *target = program->target;
    const FunctionSummary *summary = &program->functions[function];
    const Resources *total = &summary->total;
    Launch launch = {.function = ir_global(program->module, function)->function, .summary = summary};
    launch.has_scratch = total->scratch_size || total->has_dynamic_stack || has_input(summary, INPUT_WAVE_OFFSET);
    launch.reserves_flat_scratch = total->uses_flat_scratch || has_input(summary, INPUT_FLAT_SCRATCH_INIT);
    launch.numbered_sgprs = total->sgprs;
    uint32_t vgprs = MAX(total->vgprs, 1);
    if (launch.function->signature.convention == CONVENTION_KERNEL) {
        /* The hardware writes the inputs, whether the code reads them or not. */
        bool gets_wave_offset = launch.has_scratch && !target->has_architected_flat_scratch;
        uint32_t inputs = summary->inputs & ~(1u << INPUT_WAVE_OFFSET);
        KernelInputLayout layout =
            kernel_input_layout(target, inputs | (uint32_t)gets_wave_offset << INPUT_WAVE_OFFSET);
        launch.user_sgprs = layout.user_sgprs;
        launch.numbered_sgprs = MAX(total->sgprs, layout.sgprs);
        if (!target->has_packed_work_item_ids)
            vgprs = MAX(vgprs, summary->workitem_dimensions);
    }
    launch.sgprs = target->has_sgpr_init_bug ? SGPR_INIT_BUG_COUNT
                                             : launch.numbered_sgprs + target_extra_sgprs(target, total->uses_vcc,
                                                                                          launch.reserves_flat_scratch);
    launch.vgprs = target_total_vgprs(target, vgprs, total->agprs);
    launch.first_agpr = round_up(vgprs, 4);
    launch.hidden_arguments_offset = round_up(summary->explicit_kernarg_size, HIDDEN_ARGS_ALIGNMENT);
    /* Arguments are read in whole dwords. */
    launch.kernarg_size = summary->uses_hidden_arguments ? launch.hidden_arguments_offset + HIDDEN_ARGS_SIZE
                                                         : round_up(summary->explicit_kernarg_size, 4);
    return launch;
}

static bool has_ieee_mode(const IrFunction *function)
{
    Setting wanted = function->attributes.ieee_mode;
    return wanted ? wanted == SETTING_ON : function->signature.convention == CONVENTION_KERNEL;
}

static uint32_t resource_word_1(const Target *target, const Launch *launch)
{
    const IrAttributes *attributes = &launch->function->attributes;
    uint32_t word = (divide_up(launch->vgprs, target->vgpr_encoding_granule) - 1) << RSRC1_VGPR_BLOCKS |
                    ir_denormal_mode(attributes) << RSRC1_DENORM_32 | 1u << RSRC1_DX10_CLAMP |
                    (uint32_t)has_ieee_mode(launch->function) << RSRC1_IEEE_MODE;
    if (!target->has_wgp_mode)
        return word | (divide_up(MAX(launch->sgprs, 1), 8) - 1) << RSRC1_SGPR_BLOCKS;
    return word | (uint32_t)!target->cumode << RSRC1_WGP_MODE | 1u << RSRC1_MEM_ORDERED;
}

KernelDescriptor launch_descriptor(const Target *target, const Launch *launch)
{
    const FunctionSummary *summary = launch->summary;
    return (KernelDescriptor){
        .group_segment_fixed_size = summary->lds_size,
        .private_segment_fixed_size = summary->total.scratch_size,
        .kernarg_size = launch->kernarg_size,
        .rsrc1 = resource_word_1(target, launch),
        .rsrc2 = (uint32_t)launch->has_scratch << RSRC2_PRIVATE_SEGMENT | launch->user_sgprs << RSRC2_USER_SGPRS |
                 (summary->inputs >> INPUT_GROUP_ID_X & 15) << RSRC2_GROUP_ID_X |
                 (MAX(summary->workitem_dimensions, 1) - 1) << RSRC2_WORK_ITEM_IDS,
        .rsrc3 = target->has_unified_agprs ? (launch->first_agpr / 4 - 1) << RSRC3_ACCUM_OFFSET : 0,
        .properties =
            (uint16_t)((summary->inputs & USER_INPUTS) | (uint32_t)(target->wave_size == 32) << PROPERTY_WAVE32 |
                       (uint32_t)summary->total.has_dynamic_stack << PROPERTY_DYNAMIC_STACK)};
}

static void directive(Buffer *out, const char *name, uint32_t value)
{
    buffer_string(out, "\t\t.amdhsa_");
    buffer_string(out, name);
    buffer_char(out, ' ');
    buffer_unsigned(out, value);
    buffer_char(out, '\n');
}

static void print_inputs(const Target *target, const Launch *launch, Buffer *out)
{
    static const char names[INPUT_WAVE_OFFSET][36] = {
        "user_sgpr_private_segment_buffer", "user_sgpr_dispatch_ptr",     "user_sgpr_queue_ptr",
        "user_sgpr_kernarg_segment_ptr",    "user_sgpr_dispatch_id",      "user_sgpr_flat_scratch_init",
        "user_sgpr_private_segment_size",   "system_sgpr_workgroup_id_x", "system_sgpr_workgroup_id_y",
        "system_sgpr_workgroup_id_z",       "system_sgpr_workgroup_info"};
    bool is_architected = target->has_architected_flat_scratch;
    directive(out, "user_sgpr_count", launch->user_sgprs);
    for (KernelInput input = 0; input < INPUT_WAVE_OFFSET; input++)
        if (!is_architected || (input != INPUT_PRIVATE_SEGMENT_BUFFER && input != INPUT_FLAT_SCRATCH_INIT))
            directive(out, names[input], has_input(launch->summary, input));
    directive(out, is_architected ? "enable_private_segment" : "system_sgpr_private_segment_wavefront_offset",
              launch->has_scratch);
    directive(out, "system_vgpr_workitem_id", MAX(launch->summary->workitem_dimensions, 1) - 1);
}

void launch_print_directives(const Target *target, const Launch *launch, Buffer *out)
{
    const FunctionSummary *summary = launch->summary;
    const IrAttributes *attributes = &launch->function->attributes;
    directive(out, "group_segment_fixed_size", summary->lds_size);
    directive(out, "private_segment_fixed_size", summary->total.scratch_size);
    directive(out, "kernarg_size", launch->kernarg_size);
    directive(out, "uses_dynamic_stack", summary->total.has_dynamic_stack);
    print_inputs(target, launch, out);
    directive(out, "next_free_vgpr", launch->vgprs);
    directive(out, "next_free_sgpr", launch->numbered_sgprs);
    if (target->has_unified_agprs)
        directive(out, "accum_offset", launch->first_agpr);
    directive(out, "reserve_vcc", summary->total.uses_vcc);
    if (!target->has_architected_flat_scratch)
        directive(out, "reserve_flat_scratch", launch->reserves_flat_scratch);
    directive(out, "float_denorm_mode_32", ir_denormal_mode(attributes) & 3);
    directive(out, "float_denorm_mode_16_64", ir_denormal_mode(attributes) >> 2);
    directive(out, "dx10_clamp", 1);
    directive(out, "ieee_mode", has_ieee_mode(launch->function));
    if (target->has_wgp_mode) {
        directive(out, "wavefront_size32", target->wave_size == 32);
        directive(out, "workgroup_processor_mode", !target->cumode);
        directive(out, "memory_ordered", 1);
        directive(out, "forward_progress", 0);
    }
}
