#include "abi/agprs.h"

enum {
    LEAST_VGPRS = 32 /* A call passes that many. */
};

uint32_t vector_budget(const Target *target, const IrAttributes *attributes)
{
    uint32_t group_size = attributes->max_group_size ? attributes->max_group_size : MAX_GROUP_SIZE;
    return target_max_vgprs(target, target_waves_for_group(target, group_size));
}

uint32_t agprs_promised(const Target *target, const IrAttributes *attributes)
{
    return target->has_unified_agprs ? round_up(MIN(attributes->min_agprs, target->agpr_count), 4) : 0;
}

uint32_t vgprs_promised(const Target *target, const IrAttributes *attributes)
{
    uint32_t agprs = agprs_promised(target, attributes);
    if (!agprs)
        return target->vgpr_count;
    return MIN(MAX(vector_budget(target, attributes), agprs + LEAST_VGPRS) - agprs, target->vgpr_count);
}

void limit_exposed_functions(const Program *program)
{
    const IrModule *module = program->module;
    uint32_t vgprs = program->target->vgpr_count;
    for (GlobalId id = 0; id < module->globals.count; id++)
        if (program->functions[id].is_exposed)
            vgprs = MIN(vgprs, vgprs_promised(program->target, &ir_global(module, id)->function->attributes));
    for (GlobalId id = 0; vgprs < program->target->vgpr_count && id < module->globals.count; id++) {
        if (!program->functions[id].is_exposed)
            continue;
        uint32_t *limit = &ir_global(module, id)->function->attributes.max_vgprs;
        *limit = *limit ? MIN(*limit, vgprs) : vgprs;
    }
}

void check_exposed_functions(const Program *program)
{
    const Target *target = program->target;
    for (GlobalId id = 0; id < program->module->globals.count; id++) {
        const IrGlobal *global = ir_global(program->module, id);
        const FunctionSummary *summary = &program->functions[id];
        if (summary->is_exposed && summary->own.agprs && global->function->attributes.names_agprs &&
            vector_budget(target, &global->function->attributes) <= target->vgpr_count)
            job_fail(program->module->job, global->place,
                     "this function's assembly needs AGPRs, but another module can call it, and a kernel there with "
                     "over 256 work-items would grant none; make it internal, or limit its "
                     "\"amdgpu-flat-work-group-size\" to 256");
    }
}
