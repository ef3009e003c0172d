#include "regalloc/check/site.h"

#include "mir/passes.h"

void site_fail(const Site *site, const char *problem)
{
    Buffer text = {.arena = site->function->arena};
    if (site->instr)
        mir_print_instr(site->function, site->instr, &text);
    job_bug(text.arena->job, site->instr ? site->instr->place : NO_PLACE, "bad allocation in block %u: %s%s%.*s",
            site->block, problem, site->instr ? ": " : "", (int)text.length, site->instr ? text.bytes : "");
}

bool is_stack_register(const MirFunction *function, Reg reg)
{
    const MirFrame *frame = &function->frame;
    bool is_callable = !ir_is_entry_point(function->source);
    if (reg == ABI_STACK_POINTER)
        return is_callable || frame->has_calls || frame->has_dynamic_allocas;
    if (reg == ABI_BASE_POINTER)
        return mir_is_realigned(function);
    if (reg < ABI_SCRATCH_RESOURCE + 4)
        return is_callable && !function->target->uses_flat_scratch;
    return reg == frame->base;
}

const MirInstr *edge_masks(const Site *site, const MirInstr *marker)
{
    while (marker->opcode != MIR_BODY_END)
        marker++;
    require(site, marker->def_count && marker->use_count, "exec changes with no mask to keep it in");
    return marker;
}
