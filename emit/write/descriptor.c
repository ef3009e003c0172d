/* Kernel descriptors, as bytes and as directives. */
#include "emit/write/descriptor.h"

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
        KernelInputLayout layout = kernel_input_layout(target, inputs | (uint32_t)gets_wave_offset << INPUT_WAVE_OFFSET,
                                                       summary->preloaded_dwords);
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

static void print_field(Buffer *out, Text name, uint32_t value)
{
    char *at = PUT(buffer_room(out, name.length + 2 * MAX_NUMBER_TEXT), "\t\t.amdhsa_");
    buffer_end_at(out, PUT(put_unsigned(PUT(put_text(at, name), " "), value), "\n"));
}

/* Sets a field of the descriptor, and if there is an `out` prints the directive that does the same. */
static inline void field(Buffer *out, const char *name, uint32_t value, uint32_t *word, unsigned shift)
{
    if (word)
        *word |= value << shift;
    if (out)
        print_field(out, text_from(name), value);
}

static void describe_inputs(const Target *target, const Launch *launch, uint32_t *rsrc2, uint32_t *properties,
                            Buffer *out)
{
    static const char names[INPUT_WAVE_OFFSET][36] = {
        "user_sgpr_private_segment_buffer", "user_sgpr_dispatch_ptr",     "user_sgpr_queue_ptr",
        "user_sgpr_kernarg_segment_ptr",    "user_sgpr_dispatch_id",      "user_sgpr_flat_scratch_init",
        "user_sgpr_private_segment_size",   "system_sgpr_workgroup_id_x", "system_sgpr_workgroup_id_y",
        "system_sgpr_workgroup_id_z",       "system_sgpr_workgroup_info"};
    bool is_architected = target->has_architected_flat_scratch;
    field(out, "user_sgpr_count", launch->user_sgprs, rsrc2, RSRC2_USER_SGPRS);
    for (KernelInput input = 0; input < INPUT_WAVE_OFFSET; input++) {
        bool is_user = input < INPUT_GROUP_ID_X;
        if (!is_architected || (input != INPUT_PRIVATE_SEGMENT_BUFFER && input != INPUT_FLAT_SCRATCH_INIT))
            field(out, names[input], has_input(launch->summary, input), is_user ? properties : rsrc2,
                  is_user ? input : RSRC2_GROUP_ID_X + input - INPUT_GROUP_ID_X);
    }
    field(out, is_architected ? "enable_private_segment" : "system_sgpr_private_segment_wavefront_offset",
          launch->has_scratch, rsrc2, RSRC2_PRIVATE_SEGMENT);
    field(out, "system_vgpr_workitem_id", MAX(launch->summary->workitem_dimensions, 1) - 1, rsrc2, RSRC2_WORK_ITEM_IDS);
}

/* The assembler works these fields out from the counts. */
static void describe_registers(const Target *target, const Launch *launch, KernelDescriptor *d, Buffer *out)
{
    d->rsrc1 |= (divide_up(launch->vgprs, target->vgpr_encoding_granule) - 1) << RSRC1_VGPR_BLOCKS;
    d->rsrc1 |= target->has_wgp_mode ? 0 : (divide_up(MAX(launch->sgprs, 1), 8) - 1) << RSRC1_SGPR_BLOCKS;
    field(out, "next_free_vgpr", launch->vgprs, NULL, 0);
    field(out, "next_free_sgpr", launch->numbered_sgprs, NULL, 0);
    if (target->has_unified_agprs) {
        d->rsrc3 = (launch->first_agpr / 4 - 1) << RSRC3_ACCUM_OFFSET;
        field(out, "accum_offset", launch->first_agpr, NULL, 0);
    }
    field(out, "reserve_vcc", launch->summary->total.uses_vcc, NULL, 0);
    if (!target->has_architected_flat_scratch)
        field(out, "reserve_flat_scratch", launch->reserves_flat_scratch, NULL, 0);
}

KernelDescriptor launch_descriptor(const Target *target, const Launch *launch, Buffer *out)
{
    const FunctionSummary *summary = launch->summary;
    uint32_t denormals = ir_denormal_mode(&launch->function->attributes), properties = 0;
    KernelDescriptor d = {0};
    field(out, "group_segment_fixed_size", summary->lds_size, &d.group_segment_fixed_size, 0);
    field(out, "private_segment_fixed_size", summary->total.scratch_size, &d.private_segment_fixed_size, 0);
    field(out, "kernarg_size", launch->kernarg_size, &d.kernarg_size, 0);
    field(out, "uses_dynamic_stack", summary->total.has_dynamic_stack, &properties, PROPERTY_DYNAMIC_STACK);
    describe_inputs(target, launch, &d.rsrc2, &properties, out);
    if (summary->preloaded_dwords)
        field(out, "user_sgpr_kernarg_preload_length", summary->preloaded_dwords, NULL, 0);
    d.kernarg_preload = (uint16_t)summary->preloaded_dwords;
    describe_registers(target, launch, &d, out);
    field(out, "float_denorm_mode_32", denormals & 3, &d.rsrc1, RSRC1_DENORM_32);
    field(out, "float_denorm_mode_16_64", denormals >> 2, &d.rsrc1, RSRC1_DENORM_16_64);
    if (!target->lacks_ieee_mode) {
        field(out, "dx10_clamp", !launch->function->attributes.clamp_keeps_nans, &d.rsrc1, RSRC1_DX10_CLAMP);
        field(out, "ieee_mode", ir_has_ieee_mode(launch->function), &d.rsrc1, RSRC1_IEEE_MODE);
    }
    if (target->has_wgp_mode) {
        field(out, "wavefront_size32", target->wave_size == 32, &properties, PROPERTY_WAVE32);
        field(out, "workgroup_processor_mode", !target->cumode, &d.rsrc1, RSRC1_WGP_MODE);
        field(out, "memory_ordered", 1, &d.rsrc1, RSRC1_MEM_ORDERED);
        field(out, "forward_progress", 0, NULL, 0);
    }
    d.properties = (uint16_t)properties;
    return d;
}
