#include "analysis/uniformity.h"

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
    Uniformity own = own_uniformity(target, value), passed = passed_on(target, value, operands);
    return MAX(own, passed);
}

static inline uint8_t follow_operands(const Target *target, const uint8_t *levels, const IrValue *value)
{
    size_t count = value->operand_count;
    if (!count)
        return (uint8_t)result_uniformity(target, value, UNIFORM_SCALAR);
    /* Taking both ends at once leaves no loop to mispredict for most instructions. */
    const ValueId *operands = value->operands;
    uint8_t widest = MAX(levels[operands[0]], levels[operands[count - 1]]);
    for (size_t i = 1; widest != DIVERGENT && i + 1 < count; i++)
        widest = MAX(widest, levels[operands[i]]);
    return (uint8_t)result_uniformity(target, value, widest);
}

static void follow_list(const IrFunction *function, uint8_t *levels, const IdVec *list)
{
    const Target *target = function->module->target;
    const IrValue *values = function->values.items;
    vec_foreach (const ValueId, id, list)
        levels[*id] = follow_operands(target, levels, &values[*id]);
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

void raise_uniformity(UniformityAnalysis *analysis, ValueId user, Uniformity operand)
{
    raise_one(analysis, user, operand);
    if (analysis->work.count && !analysis->lists.first) {
        analysis->lists = empty_use_lists(analysis->function, analysis->arena);
        vec_foreach (const IrBlock, block, &analysis->function->blocks) {
            if (block->phis.count)
                list_uniform_users(analysis, &block->phis);
            list_uniform_users(analysis, &block->code);
        }
    }
    while (analysis->work.count) {
        ValueId raised = vec_pop(&analysis->work);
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

/* Definitions come before their uses, so only what goes round a loop needs the work list. */
static UniformityAnalysis analyse(const IrFunction *function, bool guesses_joins, Arena *arena)
{
    UniformityAnalysis analysis = {.function = function, .arena = arena};
    uint32_t count = analysis.levels.count = analysis.levels.capacity = function->values.count;
    uint8_t *levels = analysis.levels.items = arena_zeroed(function->arena, uint8_t, count);
    for (BlockId block = 0; block < function->blocks.count; block++) {
        const IrBlock *info = ir_block(function, block);
        if (info->phis.count && guesses_joins && looks_like_divergent_join(function, levels, block)) {
            vec_foreach (const ValueId, phi, &info->phis)
                levels[*phi] = DIVERGENT;
        } else if (info->phis.count) {
            follow_list(function, levels, &info->phis);
        }
        follow_list(function, levels, &info->code);
    }
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->phis) {
            const IrValue *phi = ir_value(function, *id);
            for (uint32_t i = 0; i < phi->operand_count && levels[*id] != DIVERGENT; i++)
                if (levels[phi->operands[i]] > levels[*id])
                    raise_uniformity(&analysis, *id, levels[phi->operands[i]]);
        }
    }
    return analysis;
}

UniformityAnalysis follow_data(const IrFunction *function, Arena *arena)
{
    return analyse(function, false, arena);
}

static NOT_INLINED void cover_more_values(IrFunction *function)
{
    if (!function->analyses.uniformity) {
        Arena passing = {.job = function->arena->job};
        UniformityAnalysis levels = {.levels = analyse(function, true, &passing).levels};
        function->analyses.uniformity = arena_copy(function->arena, &levels, sizeof levels);
        arena_reset(&passing);
    }
    UniformityAnalysis *analysis = function->analyses.uniformity;
    ValueId first = analysis->levels.count;
    while (analysis->levels.count < function->values.count)
        vec_push(function->arena, &analysis->levels, UNIFORM_SCALAR);
    uint8_t *levels = analysis->levels.items;
    for (ValueId id = first; id < function->values.count; id++)
        if (ir_value(function, id)->block != NO_BLOCK)
            levels[id] = follow_operands(function->module->target, levels, ir_value(function, id));
}

uint8_t *likely_uniformity(IrFunction *function)
{
    if (!function->analyses.uniformity || function->analyses.uniformity->levels.count < function->values.count)
        cover_more_values(function);
    return function->analyses.uniformity->levels.items;
}
