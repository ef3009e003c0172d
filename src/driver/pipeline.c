/* Every pass, in the order in which they run. */
#include "driver/pipeline.h"

#include "abi/abi.h"
#include "front/text/parse.h"
#include "ir/build.h"
#include "isel/schedule/schedule.h"
#include "isel/select/select.h"
#include "lower/legal.h"
#include "mir/passes.h"
#include "opt/passes.h"
#include "regalloc/check/check.h"

enum {
    MOST_RESERVED_OUTPUT = 1 << 20
};

static void parse(Compilation *c)
{
    if (!c->module)
        c->module = ir_parse(c->source, c->arena);
    choose_target(c);
}

static void set_contraction(Compilation *c)
{
    amdcc_contraction wanted = c->options->contraction;
    for (GlobalId id = 0; wanted != AMDCC_CONTRACT_ON && id < c->module->globals.count; id++) {
        const IrGlobal *global = ir_global(c->module, id);
        if (ir_has_body(global))
            (wanted == AMDCC_CONTRACT_FAST ? allow_contraction : forbid_contraction)(global->function);
    }
}

static void inline_calls(Compilation *c)
{
    inline_functions(c->module, &c->scratch);
}

static void bind_floats(Compilation *c)
{
    bind_to_float_mode(c->module, &c->scratch);
}

static void plan_program(Compilation *c)
{
    c->program.functions = arena_zeroed(c->arena, FunctionSummary, c->module->globals.count);
    plan_abi(&c->program, &c->scratch);
}

static void begin_output(Compilation *c)
{
    static const OutputKind kinds[] = {
        [AMDCC_ASSEMBLY] = OUTPUT_ASSEMBLY, [AMDCC_OBJECT] = OUTPUT_OBJECT, [AMDCC_CODE_OBJECT] = OUTPUT_LINKED};
    c->writer = output_begin(&c->program, kinds[c->options->format], c->arena, &c->output);
}

static void lower_conventions(Compilation *c)
{
    lower_abi(c->function, &c->program, &c->scratch);
}

static void select_function(Compilation *c)
{
    c->mir = select_instructions(c->function, &c->program, optimises_function(c), &c->function_arena, &c->scratch);
    ir_discard_body(c->function);
    arena_reset(&c->ir_arena);
    if (c->mir->optimise)
        c->mir->first_kept_vgpr = program_first_kept_vgpr(&c->program, c->function->global);
}

static void allocate(Compilation *c)
{
    if (c->options->report)
        report_pressure(&c->reporter, c->mir, &c->scratch);
    const Baseline *baseline = c->options->verify ? record_baseline(c->mir, &c->scratch) : NULL;
    c->allocation = assign_registers(c->mir, &c->scratch);
    if (baseline)
        check_allocation(c->mir, baseline, c->allocation, &c->scratch);
}

static void lower_registers(Compilation *c)
{
    LoweringCheck *check = c->options->verify ? lowering_check_new(c->mir, &c->scratch) : NULL;
    lower_allocation(c->allocation, check ? &(LoweringWatcher){check_lowered, check} : NULL);
    if (check)
        lowering_check_finish(check);
}

static void finish_code(Compilation *c)
{
    c->code = code_finish(c->mir, c->options->verify, &c->function_arena, &c->scratch);
    if (c->options->report)
        report_spills(&c->reporter, c->mir, code_size(&c->code));
}

static void write_function(Compilation *c)
{
    /* Assembly is about as long as its IR. Reserved only now, the room is memory that earlier passes have left. */
    size_t expected = MIN(c->source.length, (size_t)MOST_RESERVED_OUTPUT);
    if (c->options->format == AMDCC_ASSEMBLY && c->output.capacity < expected)
        buffer_grow(&c->output, expected);
    output_function(c->writer, &c->code);
}

static void write_module(Compilation *c)
{
    program_total_resources(&c->program, &c->scratch);
    output_finish(c->writer);
    if (c->options->report)
        report_resources(&c->reporter, &c->program);
}

/* clang-format off */
const Pass passes[] = {
    /* The name,                    what it leaves,    when it runs, and how. */
    {"parse",                       STAGE_IR,          ALWAYS,     .on_module = parse},
    {"contraction",                 STAGE_IR,          ALWAYS,     .on_module = set_contraction},
    {"lower-masks",                 STAGE_IR,          ALWAYS,     .on_ir = lower_masks},
    {"inline",                      STAGE_IR,          OPTIMISING, .on_module = inline_calls},
    {"float-mode",                  STAGE_IR,          ALWAYS,     .on_module = bind_floats},
    {"promote-allocas",             STAGE_IR,          OPTIMISING, .on_ir = promote_allocas},
    {"simplify-control-flow",       STAGE_IR,          IF_NAIVE,   .on_ir = simplify_control_flow},
    {"rotate-loops",                STAGE_IR,          OPTIMISING, .on_ir = rotate_loops},
    {"unroll-loops",                STAGE_IR,          IF_NAIVE,   .on_ir = unroll_loops},
    {"promote-arrays",              STAGE_IR,          OPTIMISING, .on_ir = promote_arrays},
    {"share-stack",                 STAGE_IR,          ALWAYS,     .on_ir = share_stack},
    {"infer-address-spaces",        STAGE_IR,          OPTIMISING, .on_ir = infer_address_spaces},
    {"dead-code",                   STAGE_IR,          IF_NAIVE,   .on_ir = drop_dead_code},
    {"aliases",                     STAGE_IR,          OPTIMISING, .on_ir = analyse_aliases},
    {"plan-abi",                    STAGE_IR,          ALWAYS,     .on_module = plan_program},
    {"write-header",                STAGE_OUTPUT,      ALWAYS,     .on_module = begin_output},

    {"lower-abi",                   STAGE_IR,          ALWAYS,     .on_function = lower_conventions},
    {"lower-switches",              STAGE_IR,          ALWAYS,     .on_ir = lower_switches},
    {"join-atomics",                STAGE_IR,          OPTIMISING, .on_ir = join_atomics},
    {"expand-to-loops",             STAGE_IR,          ALWAYS,     .on_ir = expand_to_loops},
    {"lower-fat-pointers",          STAGE_IR,          ALWAYS,     .on_ir = lower_fat_pointers},
    {"legalise-types",              STAGE_LEGAL_IR,    ALWAYS,     .on_ir = legalise_types},
    {"expand-arithmetic",           STAGE_LEGAL_IR,    ALWAYS,     .on_ir = expand_arithmetic},
    {"combine",                     STAGE_LEGAL_IR,    OPTIMISING, .on_ir = combine, .keeps_facts = true},
    {"dead-code",                   STAGE_LEGAL_IR,    OPTIMISING, .on_ir = drop_dead_code, .keeps_facts = true},
    {"simplify-control-flow",       STAGE_LEGAL_IR,    OPTIMISING, .on_ir = simplify_control_flow, .keeps_facts = true},
    {"merge-accesses",              STAGE_LEGAL_IR,    OPTIMISING, .on_ir = merge_accesses, .keeps_facts = true},
    {"pair-halves",                 STAGE_LEGAL_IR,    OPTIMISING, .on_ir = pair_halves, .keeps_facts = true},
    {"quiet-nans",                  STAGE_LEGAL_IR,    ALWAYS,     .on_ir = quieten_nans, .keeps_facts = true},
    {"strides",                     STAGE_LEGAL_IR,    OPTIMISING, .on_ir = reduce_strides, .keeps_facts = true},
    {"hoist",                       STAGE_LEGAL_IR,    OPTIMISING, .on_ir = hoist_invariants, .keeps_facts = true},
    {"recurrences",                 STAGE_LEGAL_IR,    OPTIMISING, .on_ir = reduce_recurrences, .keeps_facts = true},
    {"inductions",                  STAGE_LEGAL_IR,    OPTIMISING, .on_ir = scale_inductions, .keeps_facts = true},
    {"sink",                        STAGE_LEGAL_IR,    OPTIMISING, .on_ir = sink_values, .keeps_facts = true},

    {"select",                      STAGE_MACHINE,     ALWAYS,     .on_function = select_function},
    {"dead-instructions",           STAGE_MACHINE,     ALWAYS,     .on_mir = mir_remove_dead_code},
    {"cluster-temps",               STAGE_MACHINE,     ALWAYS,     .on_mir = mir_cluster_temps},
    {"pair-lds",                    STAGE_MACHINE,     OPTIMISING, .on_mir = pair_lds_accesses},
    {"schedule",                    STAGE_MACHINE,     OPTIMISING, .on_mir = schedule_function},
    {"allocate",                    STAGE_ALLOCATED,   ALWAYS,     .on_function = allocate},
    {"lower-allocation",            STAGE_PHYSICAL,    ALWAYS,     .on_function = lower_registers},
    {"finish",                      STAGE_CODE,        ALWAYS,     .on_function = finish_code},
    {"write-function",              STAGE_OUTPUT,      ALWAYS,     .on_function = write_function},
    {"write-module",                STAGE_OUTPUT,      ALWAYS,     .on_module = write_module},
    {0},
};
/* clang-format on */
