/* Adds to each function's resources those of everything that it may call. */
#include "abi/program.h"

#include "abi/agprs.h"

typedef enum VisitState {
    UNVISITED,
    ON_STACK,
    FINISHED,
} VisitState;

typedef struct Visit {
    GlobalId function;
    uint32_t next_callee;
} Visit;

typedef struct CallGraphWalk {
    Program *program;
    Arena *scratch;
    uint8_t *states;
    VEC(Visit) stack;
    Resources any_callee; /* The most that any one callable function of the module uses. */
    Resources any_target; /* The same for those that an unknown callee may lead to. */
} CallGraphWalk;

static void merge(Resources *into, const Resources *from, uint64_t scratch_size)
{
    into->sgprs = MAX(into->sgprs, from->sgprs);
    into->vgprs = MAX(into->vgprs, from->vgprs);
    into->agprs = MAX(into->agprs, from->agprs);
    into->foreign_vgprs = MAX(into->foreign_vgprs, from->foreign_vgprs);
    into->scratch_size = (uint32_t)MIN(MAX(into->scratch_size, scratch_size), UINT32_MAX);
    into->uses_vcc |= from->uses_vcc;
    into->uses_flat_scratch |= from->uses_flat_scratch;
    into->has_dynamic_stack |= from->has_dynamic_stack;
}

static void add_callee(FunctionSummary *caller, const Resources *callee)
{
    merge(&caller->total, callee, (uint64_t)caller->own.scratch_size + callee->scratch_size);
}

/* Code from another object may use every register that the kernel's work-group size leaves it. */
static Resources foreign_resources(const Target *target, const IrFunction *kernel, uint32_t most_vgprs)
{
    uint32_t budget = vector_budget(target, &kernel->attributes);
    return (Resources){.sgprs = abi_sgpr_count(target),
                       .vgprs = MIN(budget, most_vgprs),
                       .agprs = budget - MIN(budget, target->vgpr_count),
                       .uses_vcc = true,
                       .uses_flat_scratch = true};
}

static Resources own_resources(const FunctionSummary *summary)
{
    Resources own = summary->own;
    own.foreign_vgprs = summary->foreign_vgprs;
    own.agprs = MAX(own.agprs, summary->foreign_agprs);
    return own;
}

static void finish_function(CallGraphWalk *walk, GlobalId id)
{
    FunctionSummary *summary = &walk->program->functions[id];
    summary->total = own_resources(summary);
    vec_foreach (const GlobalId, callee, &summary->callees) {
        bool closes_cycle = walk->states[*callee] != FINISHED;
        add_callee(summary, closes_cycle ? &walk->any_callee : &walk->program->functions[*callee].total);
    }
    if (summary->has_unknown_callees)
        add_callee(summary, &walk->any_target);

    const IrFunction *function = ir_global(walk->program->module, id)->function;
    if (ir_is_entry_point(function) && summary->total.foreign_vgprs) {
        Resources foreign = foreign_resources(walk->program->target, function, summary->total.foreign_vgprs);
        add_callee(summary, &foreign);
    }
    walk->states[id] = FINISHED;
}

static void enter(CallGraphWalk *walk, GlobalId id)
{
    walk->states[id] = ON_STACK;
    vec_push(walk->scratch, &walk->stack, (Visit){id, 0});
}

static void walk_from(CallGraphWalk *walk, GlobalId root)
{
    enter(walk, root);
    while (walk->stack.count) {
        Visit *top = &vec_last(&walk->stack);
        const IdVec *callees = &walk->program->functions[top->function].callees;
        if (top->next_callee == callees->count)
            finish_function(walk, vec_pop(&walk->stack).function);
        else if (walk->states[callees->items[top->next_callee++]] == UNVISITED)
            enter(walk, callees->items[top->next_callee - 1]);
    }
}

void program_total_resources(Program *program, Arena *scratch)
{
    const IrModule *module = program->module;
    check_exposed_functions(program);
    CallGraphWalk walk = {.program = program, .scratch = scratch, .any_callee = {.has_dynamic_stack = true}};
    walk.any_target = walk.any_callee;
    walk.states = arena_zeroed(scratch, uint8_t, module->globals.count);
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrGlobal *global = ir_global(module, id);
        const FunctionSummary *summary = &program->functions[id];
        if (!global->function || global->is_dead || ir_is_entry_point(global->function))
            continue;
        Resources own = own_resources(summary);
        merge(&walk.any_callee, &own, own.scratch_size);
        if (summary->is_indirect_target)
            merge(&walk.any_target, &own, own.scratch_size);
    }
    for (GlobalId id = 0; id < module->globals.count; id++)
        if (ir_global(module, id)->function && walk.states[id] == UNVISITED)
            walk_from(&walk, id);
}

Reg program_first_kept_vgpr(const Program *program, GlobalId caller)
{
    const FunctionSummary *summary = &program->functions[caller];
    Reg first = REG_VGPR0;
    vec_foreach (const GlobalId, id, &summary->callees) {
        const IrGlobal *callee = ir_global(program->module, *id);
        bool is_local =
            callee->linkage >= LINKAGE_INTERNAL || callee->visibility != VISIBILITY_DEFAULT || callee->is_dso_local;
        if (!is_local || !program->functions[*id].first_kept_vgpr)
            return 0;
        first = MAX(first, program->functions[*id].first_kept_vgpr);
    }
    return summary->has_foreign_callees ? 0 : first;
}
