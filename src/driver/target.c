/* Chooses the target. An option overrides what the module says. */
#include "driver/compilation.h"
#include "ir/build.h"
#include "ir/module.h"
#include "target/features.h"

enum {
    DEFAULT_CODE_OBJECT_VERSION = 5,
    LATEST_CODE_OBJECT_VERSION = 6,
};

static Text option_text(const char *string)
{
    return text_from(string ? string : "");
}

static TargetOs choose_os(const Compilation *compilation)
{
    const IrModule *module = compilation->module;
    Text option = option_text(compilation->options->triple);
    Text triple = option.length ? option : module->triple;
    TargetOs os;
    if (!target_parse_triple(triple, &os))
        job_fail(module->job, option.length ? NO_PLACE : module->triple_place,
                 "the triple '%.*s' is not supported; use amdgcn-amd-amdhsa or amdgcn--amdpal", TEXT_ARGS(triple));
    return os;
}

/* Takes the next from a list, with its sign. */
static Text next_feature(Text *list)
{
    const char *comma = memchr(list->bytes, ',', list->length);
    Text feature = {list->bytes, comma ? (uint32_t)(comma - list->bytes) : list->length};
    *list = (Text){list->bytes + feature.length + !!comma, list->length - feature.length - !!comma};
    return feature.length ? feature : TEXT("-");
}

static Text without_sign(Text feature)
{
    return (Text){feature.bytes + 1, feature.length - 1};
}

/* Of a function's features, most only repeat what its processor has. Only the wave's size holds on another. */
static void add_function_features(Text features, bool is_own_processor, Buffer *list)
{
    while (features.length) {
        Text feature = next_feature(&features), name = without_sign(feature);
        if (target_knows_attribute(name) && (is_own_processor || text_starts_with(name, TEXT("wavefrontsize")))) {
            buffer_text(list, feature);
            buffer_char(list, ',');
        }
    }
}

/* `attributes` are one function's. */
static Target target_for(Compilation *compilation, const IrAttributes *attributes, TargetOs os, Place place)
{
    Job *job = compilation->module->job;
    Text option = option_text(compilation->options->cpu);
    Text id = option.length ? option : attributes->target_cpu;
    if (!id.length)
        job_fail(job, NO_PLACE, "no processor is chosen; give one with -mcpu, or a \"target-cpu\" attribute");

    Buffer features = {.arena = &compilation->scratch};
    Text given = option_text(compilation->options->features);
    bool is_own_processor = !attributes->target_cpu.length || text_equals(id, attributes->target_cpu);
    add_function_features(attributes->target_features, is_own_processor, &features);
    features.length -= features.length && !given.length;
    buffer_text(&features, given);

    Target target;
    Text culprit;
    const char *problem = target_init(&target, id, (Text){features.bytes, (uint32_t)features.length}, os, &culprit);
    if (problem)
        job_fail(job, option.length ? NO_PLACE : place, "%s '%.*s'", problem, TEXT_ARGS(culprit));
    return target;
}

static void settle_processor(Compilation *compilation)
{
    const IrModule *module = compilation->module;
    TargetOs os = choose_os(compilation);
    const IrAttributes *chosen = NULL;
    vec_foreach (const IrGlobal, global, &module->globals) {
        const IrAttributes *attributes = global->function && global->is_defined ? &global->function->attributes : NULL;
        if (!attributes ||
            !(attributes->target_cpu.length || (attributes->target_features.length && compilation->options->cpu)))
            continue;
        if (chosen && text_equals(chosen->target_cpu, attributes->target_cpu) &&
            text_equals(chosen->target_features, attributes->target_features))
            continue;
        Target target = target_for(compilation, attributes, os, global->place);
        if (chosen && (target.name != compilation->target.name || target.wave_size != compilation->target.wave_size))
            job_fail(module->job, global->place,
                     "this function is for another processor or wave size than the one before it");
        if (!chosen)
            compilation->target = target;
        chosen = attributes;
    }
    if (!chosen)
        compilation->target = target_for(compilation, &(IrAttributes){0}, os, NO_PLACE);
}

static uint32_t tighter(uint32_t a, uint32_t b)
{
    return a && b ? MIN(a, b) : a | b;
}

static void apply_limits(const amdcc_options *options, IrAttributes *attributes)
{
    attributes->max_vgprs = tighter(attributes->max_vgprs, options->max_vgprs);
    attributes->max_sgprs = tighter(attributes->max_sgprs, options->max_sgprs);
    const uint32_t *size = attributes->required_group_size;
    if (size[0])
        attributes->min_group_size = attributes->max_group_size = size[0] * size[1] * size[2];
}

/* Where a processor has an intrinsic's instruction in another form. */
static void substitute_opcode(const IrFunction *function, IrValue *value)
{
#define GFX12_FORM(name)                                                                                               \
    {                                                                                                                  \
        OP_V_##name, OP_V_##name##_GFX12, 0                                                                            \
    }
    static const struct {
        uint16_t opcode, substitute;
        uint8_t modifiers;
    } rows[] = {
        {OP_V_DOT4_I32_I8, OP_V_DOT4_I32_IU8, MACHINE_NEGATE_FIRST | MACHINE_NEGATE_SECOND},
        {OP_V_DOT8_I32_I4, OP_V_DOT8_I32_IU4, MACHINE_NEGATE_FIRST | MACHINE_NEGATE_SECOND},
        GFX12_FORM(CVT_F32_FP8),
        GFX12_FORM(CVT_F32_BF8),
        GFX12_FORM(CVT_PK_F32_FP8),
        GFX12_FORM(CVT_PK_F32_BF8),
    };
    const Target *target = function->module->target;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].opcode == value->index && target_has_opcode(target, rows[i].substitute)) {
            value->index = rows[i].substitute;
            value->variant |= rows[i].modifiers;
            return;
        }
    }
    job_fail(function->module->job, value->place, "this intrinsic needs %s, which %s lacks",
             opcode_name((Opcode)value->index), target->name);
}

static void adapt_instructions(const Target *target, const IrFunction *function)
{
    bool names_opcodes = false;
    bitset_foreach (op, function->seen_ops, IR_OP_COUNT)
        names_opcodes |= ir_op_is((IrOp)op, CLASS_OPCODE);
    if (!names_opcodes)
        return;
    vec_foreach (IrValue, value, &function->values)
        if (ir_op_is(value->op, CLASS_OPCODE) && !target_has_opcode(target, (Opcode)value->index))
            substitute_opcode(function, value);
}

static bool needs_other_processor(const Target *target, const IrFunction *function)
{
    const IrAttributes *attributes = &function->attributes;
    if (ir_is_entry_point(function) || !text_equals(attributes->target_cpu, text_from(target->name)))
        return false;
    for (Text features = attributes->target_features; features.length;) {
        Text feature = next_feature(&features);
        if (feature.bytes[0] == '+' && target_lacks_feature(target, without_sign(feature)))
            return true;
    }
    return false;
}

/* Unoptimised, the device library keeps each generation's variant of a function, behind a test of the processor. */
static void replace_with_trap(IrFunction *function)
{
    function->values.count = ir_parameter(function->signature.parameter_count);
    function->blocks.count = function->calls.count = function->addresses.count = 0;
    function->constants = (IdTable){0};
    function->has_must_tail_call = false;
    IrBuilder builder = {function, ir_new_block(function), ir_global(function->module, function->global)->place};
    ir_append(&builder, &(IrValue){.op = IR_TRAP});
    ir_append(&builder, &(IrValue){.op = IR_UNREACHABLE});
    function->analyses = (Analyses){0};
}

void choose_target(Compilation *compilation)
{
    IrModule *module = compilation->module;
    settle_processor(compilation);
    module->target = &compilation->target;

    uint32_t version = compilation->options->code_object_version;
    version = version                       ? version
              : module->code_object_version ? module->code_object_version
                                            : DEFAULT_CODE_OBJECT_VERSION;
    if (version < DEFAULT_CODE_OBJECT_VERSION || version > LATEST_CODE_OBJECT_VERSION)
        job_fail(module->job, NO_PLACE, "code object version %u is not supported; only 5 and 6 are", version);
    /* The two differ in nothing that a module's own code can see. */
    if (module->target->generic_version && compilation->options->code_object_version == DEFAULT_CODE_OBJECT_VERSION)
        job_fail(module->job, NO_PLACE, "%s needs code object version 6", module->target->name);
    version = module->target->generic_version ? LATEST_CODE_OBJECT_VERSION : version;
    compilation->program = (Program){.module = module, .target = module->target, .code_object_version = version};

    vec_foreach (const IrGlobal, global, &module->globals) {
        if (ir_has_body(global) && needs_other_processor(module->target, global->function))
            replace_with_trap(global->function);
        if (global->function) {
            apply_limits(compilation->options, &global->function->attributes);
            adapt_instructions(module->target, global->function);
        }
    }
}
