/* Where a wave's lanes all update one address, one of them does so for all. Each then works out what it would have
 * found had they gone in order. */
#include "analysis/uniformity.h"
#include "ir/cfg.h"
#include "ir/sweep.h"
#include "lower/expand/loops.h"
#include "lower/legal.h"

enum {
    MOST_STEPS = 24,
    MOST_GUARDS = 4
};

/* How the operands of two lanes become one. */
static const uint8_t joining_ops[ATOMIC_OP_COUNT] = {
    [ATOMIC_ADD] = IR_ADD,     [ATOMIC_SUB] = IR_ADD,   [ATOMIC_AND] = IR_AND,   [ATOMIC_OR] = IR_OR,
    [ATOMIC_XOR] = IR_XOR,     [ATOMIC_MAX] = IR_SMAX,  [ATOMIC_MIN] = IR_SMIN,  [ATOMIC_UMAX] = IR_UMAX,
    [ATOMIC_UMIN] = IR_UMIN,   [ATOMIC_FADD] = IR_FADD, [ATOMIC_FSUB] = IR_FADD, [ATOMIC_FMAX] = IR_MAXNUM,
    [ATOMIC_FMIN] = IR_MINNUM,
};

typedef struct Joiner {
    IrBuilder builder;
    IrFunction *function;
    const uint8_t *levels; /* Of uniformity, for the values that there were before this pass. */
} Joiner;

/* The analysis is only a guide here, since lanes may have left a loop at different times. This is sure. */
static bool is_surely_uniform(const IrFunction *function, ValueId id, unsigned *steps_left)
{
    const IrValue *value = ir_value(function, ir_resolve(function, id));
    if (value->op == IR_INCOMING)
        return reg_is_scalar((Reg)value->index);
    if (value->block == NO_BLOCK)
        return value->op != IR_ARGUMENT;
    bool is_pure = ir_has_trait(value, TRAIT_PURE) && ir_ops[value->op].divergence != RESULT_PER_LANE;
    if ((!is_pure && !ir_load_has_freedom(value, LOAD_IS_SCALAR)) || !*steps_left)
        return false;
    --*steps_left;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!is_surely_uniform(function, value->operands[i], steps_left))
            return false;
    return true;
}

/* Whether the condition is `truth` only where a lane's own value equals a shared one, as in `if (id == 0)`. */
static bool picks_one_lane(const Joiner *joiner, ValueId condition, bool truth, unsigned depth)
{
    const IrValue *test = ir_value(joiner->function, condition);
    if (test->op == IR_ICMP)
        return test->variant == (truth ? ICMP_EQ : ICMP_NE) &&
               (joiner->levels[test->operands[0]] == DIVERGENT) != (joiner->levels[test->operands[1]] == DIVERGENT);
    for (uint32_t i = 0; i < 2 && depth && test->op == (truth ? IR_AND : IR_OR); i++)
        if (picks_one_lane(joiner, test->operands[i], truth, depth - 1))
            return true;
    return false;
}

static bool likely_has_one_lane(const Joiner *joiner, BlockId block)
{
    const IrFunction *function = joiner->function;
    for (unsigned steps = 0; steps < MOST_GUARDS && block != ENTRY_BLOCK; steps++) {
        BlockId above = ir_dominators(joiner->function)[block].parent;
        const IrValue *branch = ir_terminator(function, above);
        if (branch->op == IR_BRANCH && ir_block(function, block)->predecessors.count == 1 &&
            picks_one_lane(joiner, branch->operands[0], ir_block(function, above)->successors.items[0] == block, 2))
            return true;
        block = above;
    }
    return false;
}

/* A flat address may be each lane's private one. LDS takes its lanes in turn more quickly than a loop over them can. */
static bool is_worth_joining(Joiner *joiner, const IrValue *atomic)
{
    TypeId type = atomic->type;
    if (!joining_ops[atomic->variant] || (atomic->flags & IR_VOLATILE) ||
        (type != TYPE_I32 && type != TYPE_I64 && type != TYPE_F32 && type != TYPE_F64) ||
        (atomic->access.space != SPACE_GLOBAL && atomic->access.space != SPACE_LDS))
        return false;
    joiner->levels = likely_uniformity(joiner->function);
    if (joiner->levels[atomic->operands[0]] == DIVERGENT || likely_has_one_lane(joiner, atomic->block))
        return false;
    return atomic->access.space != SPACE_LDS || !atomic_is_native(joiner->function, atomic, true) ||
           is_surely_uniform(joiner->function, atomic->operands[1], &(unsigned){MOST_STEPS});
}

/* How many of `lanes` are below each. */
static ValueId rank_among(IrBuilder *builder, ValueId lanes)
{
    ValueId low = ir_resize(builder, IR_ZEXT, TYPE_I32, lanes);
    ValueId rank = ir_binary(builder, IR_MBCNT_LO, low, ir_zero(builder->function, TYPE_I32));
    if (ir_type_of(builder->function, lanes) == TYPE_I32)
        return rank;
    ValueId high = ir_cast(builder, IR_TRUNC, TYPE_I32, ir_binary_constant(builder, IR_LSHR, lanes, 32));
    return ir_binary(builder, IR_MBCNT_HI, high, rank);
}

/* `x`, joined with itself so that there are `count` of it. */
static ValueId repeat(IrBuilder *builder, IrOp op, ValueId x, ValueId count)
{
    TypeId type = ir_type_of(builder->function, x);
    if (op == IR_FADD)
        return ir_binary(builder, IR_FMUL, x, ir_cast(builder, IR_UITOFP, type, count));
    if (op != IR_ADD && op != IR_XOR)
        return x;
    count = op == IR_XOR ? ir_binary_constant(builder, IR_AND, count, 1) : count;
    return ir_binary(builder, IR_MUL, x, ir_resize(builder, IR_ZEXT, type, count));
}

static Scan join_operands(IrBuilder *builder, IrOp op, ValueId x, ValueId lanes, ValueId rank)
{
    IrFunction *function = builder->function;
    if (is_surely_uniform(function, x, &(unsigned){MOST_STEPS})) {
        ValueId count = ir_resize(builder, IR_ZEXT, TYPE_I32, ir_unary(builder, IR_CTPOP, lanes));
        ValueId total = repeat(builder, op, x, count);
        return (Scan){total, repeat(builder, op, x, rank)};
    }
    return scan_lanes(builder, op, x, lanes);
}

static ValueId run_only_if(IrBuilder *builder, ValueId condition, const IrValue *atomic)
{
    IrFunction *function = builder->function;
    BlockId before = builder->block, after = ir_continuation(builder), taken = ir_new_block(function);
    builder->block = before;
    ir_branch(builder, condition, taken, after);
    builder->block = taken;
    ValueId old = ir_append(builder, atomic);
    ir_jump(builder, after);
    builder->block = after;
    ValueId phi = ir_new_phi(function, after, atomic->type);
    ir_add_phi_operand(function, phi, ir_undef(function, atomic->type));
    ir_add_phi_operand(function, phi, old);
    return phi;
}

/* If some lane's address differs from the first's after all, that lane acts alone. */
static ValueId join_lanes(IrBuilder *builder, IrValue atomic)
{
    IrFunction *function = builder->function;
    ValueId address = atomic.operands[0], x = ir_unary(builder, IR_FREEZE, atomic.operands[1]);
    ValueId shares = is_surely_uniform(function, address, &(unsigned){MOST_STEPS})
                         ? ir_all_ones(function, TYPE_I1)
                         : ir_icmp(builder, ICMP_EQ, address, ir_unary(builder, IR_READ_FIRST_LANE, address));
    ValueId lanes = ballot(builder, shares), rank = rank_among(builder, lanes);
    IrOp op = joining_ops[atomic.variant];
    Scan scan = join_operands(builder, op, x, lanes, rank);

    ValueId is_first = ir_icmp(builder, ICMP_EQ, rank, ir_zero(function, TYPE_I32));
    ValueId acts = ir_binary(builder, IR_OR, is_first, ir_not(builder, shares));
    ValueId operands[] = {address, ir_select(builder, shares, scan.total, x)};
    atomic.operands = operands;
    ValueId own = run_only_if(builder, acts, &atomic);
    ValueId found = updated_value(builder, atomic.variant, ir_unary(builder, IR_READ_FIRST_LANE, own), scan.before);
    /* For the first lane, these add nothing. */
    ValueId keeps_own = op == IR_ADD || op == IR_XOR ? ir_not(builder, shares) : acts;
    return ir_select(builder, keeps_own, own, found);
}

void join_atomics(IrFunction *function, Arena *scratch)
{
    if (!ir_may_contain(function, IR_ATOMIC_RMW) || ir_may_contain(function, IR_WHOLE_WAVE) ||
        ir_is_graphics_shader(function))
        return;
    Joiner joiner = {.builder = {.function = function}, .function = function};
    BitWord *chosen = bitset_new(scratch, function->values.count);
    bool has_work = false;
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            if (ir_value(function, *id)->op == IR_ATOMIC_RMW && is_worth_joining(&joiner, ir_value(function, *id))) {
                bitset_add(chosen, *id);
                has_work = true;
            }
        }
    }
    if (!has_work)
        return;
    static const bool stops[IR_OP_COUNT] = {[IR_ATOMIC_RMW] = true};
    IrSweep sweep = ir_begin_sweep(&joiner.builder, stops);
    for (ValueId id; (id = ir_sweep_on(&sweep));) {
        IrValue atomic = ir_visit(&joiner.builder, id);
        ir_sweep_replace(&sweep, id, bitset_has(chosen, id) ? join_lanes(&joiner.builder, atomic) : NO_VALUE);
    }
    ir_sort_blocks(function, scratch);
    /* Whether an atomic's result is used decides which instruction it may be. */
    remove_dead_code(function, scratch);
}
