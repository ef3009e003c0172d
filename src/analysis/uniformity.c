#include "analysis/uniformity.h"

#include "ir/cfg.h"
#include "ir/operands.h"
#include "ir/scalar_floats.h"

/* What the value is even if its operands are all scalar. */
static Uniformity own_uniformity(const Target *target, const IrValue *value)
{
    IrDivergence divergence = ir_ops[value->op].divergence;
    if (divergence == RESULT_VECTOR)
        return scalar_float_opcode(target, value) ? UNIFORM_SCALAR : UNIFORM_VECTOR;
    if (divergence != RESULT_BY_CASE)
        return divergence == RESULT_PER_LANE ? DIVERGENT : UNIFORM_SCALAR;
    switch (value->op) {
    case IR_INCOMING:
        return reg_is_scalar((Reg)value->index) ? UNIFORM_SCALAR : DIVERGENT;
    case IR_LOAD:
        if (value->access.space == SPACE_PRIVATE || value->access.space == SPACE_FLAT)
            return DIVERGENT;
        return ir_load_may_be_scalar(target, value) ? UNIFORM_SCALAR : UNIFORM_VECTOR;
    case IR_BUFFER_LOAD:
        return ir_load_may_be_scalar(target, value) ? UNIFORM_SCALAR : DIVERGENT;
    case IR_UMULH:
    case IR_SMULH:
        return target_has_opcode(target, OP_S_MUL_HI_U32) ? UNIFORM_SCALAR : UNIFORM_VECTOR;
    case IR_MACHINE:
        return returns_to_scalar_unit(target, value) || scalar_float_opcode(target, value) ? UNIFORM_SCALAR
                                                                                           : UNIFORM_VECTOR;
    default:
        return DIVERGENT;
    }
}

/* What an operand makes of its user. */
static Uniformity passed_on(const Target *target, const IrValue *user, Uniformity operand)
{
    if (ir_ops[user->op].divergence == RESULT_ONE_LANE)
        return UNIFORM_SCALAR;
    /* A mask is in SGPRs wherever it was computed. */
    if (operand == UNIFORM_VECTOR && (user->type == TYPE_I1 || returns_to_scalar_unit(target, user)))
        return UNIFORM_SCALAR;
    return operand;
}

Uniformity work_out_uniformity(const Target *target, const IrValue *value, Uniformity operands)
{
    return own_uniformity(target, value) | passed_on(target, value, operands);
}

/* `use_counts` may be NULL. */
static void follow_list(const IrFunction *function, const IdVec *list, uint8_t *levels, uint32_t *use_counts)
{
    const Target *target = function->module->target;
    const IrValue *values = function->values.items;
    vec_foreach (const ValueId, at, list) {
        ValueId id = *at;
        const IrValue *value = &values[id];
        Uniformity widest = ir_operand_marks(levels, value);
        if (use_counts)
            ir_count_operands(use_counts, value);
        levels[id] = (uint8_t)result_uniformity(target, value, widest);
    }
}

static void list_uniform_users(UniformityAnalysis *analysis, const IdVec *list)
{
    const uint8_t *levels = analysis->levels.items;
    vec_foreach (const ValueId, id, list) {
        if (levels[*id] == DIVERGENT)
            continue;
        const IrValue *value = ir_value(analysis->function, *id);
        for (uint32_t i = 0; i < value->operand_count; i++)
            if (ir_value(analysis->function, value->operands[i])->block != NO_BLOCK)
                add_use(&analysis->lists, value->operands[i], *id, NO_BLOCK, analysis->arena);
    }
}

static void raise_one(UniformityAnalysis *analysis, ValueId id, Uniformity operand)
{
    const IrValue *value = ir_value(analysis->function, id);
    Uniformity level = passed_on(analysis->function->module->target, value, operand);
    if (analysis->levels.items[id] >= level)
        return;
    analysis->levels.items[id] = (uint8_t)level;
    vec_push(analysis->arena, &analysis->work, id);
    if (value->op == IR_BRANCH && level == DIVERGENT)
        analysis->first_raised_branch = MIN(analysis->first_raised_branch, value->block);
}

/* Only a header's phi can use a value that is defined after it. */
static void list_users_from(UniformityAnalysis *analysis, BlockId first)
{
    if (!analysis->lists.first) {
        analysis->lists = empty_use_lists(analysis->function, analysis->arena);
        vec_foreach (const BlockId, header, &analysis->headers)
            list_uniform_users(analysis, &ir_block(analysis->function, *header)->phis);
    }
    while (analysis->first_listed > first) {
        const IrBlock *block = ir_block(analysis->function, --analysis->first_listed);
        if (block->phis.count)
            list_uniform_users(analysis, &block->phis);
        list_uniform_users(analysis, &block->code);
    }
}

void raise_uniformity(UniformityAnalysis *analysis, ValueId user, Uniformity operand)
{
    raise_one(analysis, user, operand);
    while (analysis->work.count) {
        ValueId raised = vec_pop(&analysis->work);
        list_users_from(analysis, ir_value(analysis->function, raised)->block);
        use_foreach (use, &analysis->lists, raised)
            raise_one(analysis, use->user, analysis->levels.items[raised]);
    }
}

/* Whether it comes straight after both arms of a divergent branch. */
static bool looks_like_divergent_join(const IrFunction *function, const uint8_t *levels, BlockId block)
{
    bool follows_fork = false;
    vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors) {
        if (*predecessor >= block)
            return false;
        const IrBlock *before = ir_block(function, *predecessor);
        bool only_passes_on = before->successors.count == 1 && before->predecessors.count == 1;
        const IrBlock *fork = only_passes_on ? ir_block(function, before->predecessors.items[0]) : before;
        follows_fork |= fork->code.count && levels[vec_last(&fork->code)] == DIVERGENT;
    }
    return follows_fork;
}

static void follow_phis(UniformityAnalysis *analysis, BlockId block, uint32_t *use_counts)
{
    const IdVec *phis = &ir_block(analysis->function, block)->phis;
    if (!use_counts && looks_like_divergent_join(analysis->function, analysis->levels.items, block)) {
        vec_foreach (const ValueId, phi, phis)
            analysis->levels.items[*phi] = DIVERGENT;
        return;
    }
    follow_list(analysis->function, phis, analysis->levels.items, use_counts);
    if (block == analysis->first_listed || ir_heads_cycle(analysis->function, block))
        vec_push(analysis->arena, &analysis->headers, block);
}

/* Up to the code of block `end`. Selection gives `use_counts`; without them it is for the optimiser, and guesses at
 * joins. Definitions come before their uses, so only what goes round a loop needs the work list. */
static UniformityAnalysis analyse(const IrFunction *function, BlockId end, uint32_t *use_counts, Arena *arena)
{
    UniformityAnalysis analysis = {.function = function, .arena = arena, .first_listed = end};
    uint32_t count = analysis.levels.count = analysis.levels.capacity = function->values.count;
    uint8_t *levels = analysis.levels.items = arena_zeroed(function->arena, uint8_t, count);
    for (BlockId block = 0; block <= end && block < function->blocks.count; block++) {
        if (ir_block(function, block)->phis.count)
            follow_phis(&analysis, block, use_counts);
        if (block < end)
            follow_list(function, &ir_block(function, block)->code, levels, use_counts);
    }
    vec_foreach (const BlockId, header, &analysis.headers) {
        vec_foreach (const ValueId, phi, &ir_block(function, *header)->phis) {
            Uniformity widest = ir_operand_marks(levels, ir_value(function, *phi));
            if (widest > levels[*phi])
                raise_uniformity(&analysis, *phi, widest);
        }
    }
    return analysis;
}

UniformityAnalysis follow_data(const IrFunction *function, uint32_t *use_counts, Arena *arena)
{
    return analyse(function, function->blocks.count, use_counts, arena);
}

static void guess_uniformity(IrFunction *function, BlockId end)
{
    Arena passing = {.job = function->arena->job};
    UniformityAnalysis levels = {.levels = analyse(function, end, NULL, &passing).levels};
    function->analyses.uniformity = arena_copy(function->arena, &levels, sizeof levels);
    arena_reset(&passing);
}

void guess_uniformity_of_phis(IrFunction *function)
{
    BlockId end = 0;
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (!ir_block(function, block)->phis.count)
            continue;
        end = MAX(end, block);
        vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors)
            end = MAX(end, *predecessor + 1);
    }
    guess_uniformity(function, end);
}

static NOT_INLINED void cover_more_values(IrFunction *function)
{
    if (!function->analyses.uniformity)
        guess_uniformity(function, function->blocks.count);
    UniformityAnalysis *analysis = function->analyses.uniformity;
    ValueId id = analysis->levels.count;
    while (analysis->levels.count < function->values.count)
        vec_push(function->arena, &analysis->levels, UNIFORM_SCALAR);
    for (uint8_t *levels = analysis->levels.items; id < function->values.count; id++) {
        const IrValue *value = ir_value(function, id);
        if (value->block != NO_BLOCK)
            levels[id] = (uint8_t)result_uniformity(function->module->target, value, ir_operand_marks(levels, value));
    }
}

uint8_t *likely_uniformity(IrFunction *function)
{
    if (!function->analyses.uniformity || function->analyses.uniformity->levels.count < function->values.count)
        cover_more_values(function);
    return function->analyses.uniformity->levels.items;
}
