/* Tidies the control flow graph. A divergent branch costs three or four instructions to save, change and restore exec,
 * so a few cheap ones are better run in every lane. */
#include "ir/cfg.h"
#include "ir/fold.h"
#include "opt/edges.h"
#include "opt/passes.h"

enum {
    MAX_EDGES = 64,     /* Longer lists of edges aren't searched, so that huge switches stay linear. */
    SMALL_BLOCK = 32,   /* Instructions that may be moved again and again. */
    MAX_SPECULATED = 8, /* In cost. */
    MAX_JOINED = 128,
    MAX_SELECT_DWORDS = 3,
    TOO_DEAR = 1000
};

typedef enum Change {
    NO_CHANGE = 0,
    CHANGES_EDGES = 1 << 0,
    CHANGES_USES = 1 << 1, /* So some values may have been replaced, or have lost their last use. */
} Change;

static bool is_narrow(const IrBlock *block)
{
    return block->predecessors.count <= MAX_EDGES && block->successors.count <= MAX_EDGES;
}

static unsigned speculation_cost(const IrFunction *function, const IrValue *value)
{
    unsigned dwords = MAX(ir_dwords(function, value->type), 1U);
    switch (value->op) {
    case IR_BITCAST:
    case IR_TRUNC:
    case IR_SLICE:
    case IR_CONCAT:
    case IR_FNEG:
    case IR_FABS:
    case IR_EXTRACT_VALUE:
    case IR_INSERT_VALUE:
        return 0;
    case IR_ADD:
    case IR_SUB:
    case IR_PTRADD:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_FSHR:
    case IR_ICMP:
    case IR_UMIN:
    case IR_UMAX:
    case IR_SMIN:
    case IR_SMAX:
    case IR_ABS:
    case IR_ZEXT:
    case IR_SEXT:
    case IR_SELECT:
    case IR_PACK_HALVES:
    case IR_FADD:
    case IR_FSUB:
    case IR_FMUL:
    case IR_FMA:
    case IR_FMULADD:
    case IR_FCMP:
    case IR_MINNUM:
    case IR_MAXNUM:
        return dwords;
    case IR_MUL:
    case IR_MACHINE:
        return 2 * dwords * dwords;
    default:
        return TOO_DEAR;
    }
}

/* The cost of running a block whose only predecessor branches, whichever way that goes. */
static unsigned arm_cost(const IrFunction *function, BlockId arm)
{
    const IrBlock *block = ir_block(function, arm);
    if (block->predecessors.count != 1 || block->code.count > SMALL_BLOCK)
        return TOO_DEAR;
    unsigned cost = 0;
    for (uint32_t i = 0; i + 1 < block->code.count; i++)
        cost += speculation_cost(function, ir_value(function, block->code.items[i]));
    return cost;
}

/* Moves all but the terminator of `source`, which has one predecessor, to the end of the builder's block. */
static void absorb(IrBuilder *builder, BlockId source)
{
    IrFunction *function = builder->function;
    IrBlock *block = ir_block(function, source);
    vec_foreach (const ValueId, phi, &block->phis)
        if (ir_value(function, *phi)->op == IR_PHI)
            ir_replace(function, *phi, ir_value(function, *phi)->operands[0]);
    for (uint32_t i = 0; i + 1 < block->code.count; i++)
        ir_keep(builder, block->code.items[i]);
    block->phis.count = 0;
}

static void retire(IrFunction *function, BlockId block)
{
    *ir_block(function, block) = (IrBlock){0};
}

/* Takes the block's terminator off, so that more can be added before it. */
static ValueId reopen(IrBuilder *builder, IrFunction *function, BlockId block)
{
    *builder = (IrBuilder){function, block, ir_terminator(function, block)->place};
    return vec_pop(&ir_block(function, block)->code);
}

static Change merge_successor(IrFunction *function, BlockId id, uint32_t max_size)
{
    IrBlock *block = ir_block(function, id);
    if (block->successors.count != 1)
        return NO_CHANGE;
    BlockId next = block->successors.items[0];
    const IrBlock *successor = ir_block(function, next);
    if (next == id || successor->predecessors.count != 1 || successor->code.count > max_size)
        return NO_CHANGE;
    vec_foreach (const BlockId, after, &successor->successors)
        if (ir_block(function, *after)->predecessors.count > MAX_EDGES)
            return NO_CHANGE;

    Change change = successor->phis.count ? CHANGES_USES : CHANGES_EDGES;
    IrBuilder builder;
    reopen(&builder, function, id);
    absorb(&builder, next);
    ir_keep(&builder, vec_last(&successor->code));
    block->successors = successor->successors;
    vec_foreach (const BlockId, after, &block->successors)
        rename_edge(&ir_block(function, *after)->predecessors, next, id);
    retire(function, next);
    return change;
}

/* The dwords of the selects that would stand for `join`'s phis on two of its edges. */
static unsigned select_dwords(const IrFunction *function, BlockId join, uint32_t a, uint32_t b)
{
    unsigned dwords = 0;
    if (ir_block(function, join)->phis.count > MAX_EDGES)
        return TOO_DEAR;
    vec_foreach (const ValueId, id, &ir_block(function, join)->phis) {
        const IrValue *phi = ir_value(function, *id);
        if (phi->op != IR_PHI || ir_operand(function, phi, a) == ir_operand(function, phi, b))
            continue;
        bool is_scalar = ir_type(function, phi->type)->kind < KIND_VECTOR;
        dwords += !is_scalar ? TOO_DEAR : phi->type == TYPE_I1 ? 0 : ir_dwords(function, phi->type);
    }
    return dwords;
}

/* Makes `join`'s edges number `if_true` and `if_false` one edge from the builder's block. */
static void merge_edges(IrBuilder *builder, BlockId join, ValueId condition, uint32_t if_true, uint32_t if_false)
{
    IrFunction *function = builder->function;
    vec_foreach (const ValueId, id, &ir_block(function, join)->phis) {
        IrValue phi = *ir_value(function, *id);
        if (phi.op == IR_PHI)
            phi.operands[if_true] = ir_select(builder, condition, ir_operand(function, &phi, if_true),
                                              ir_operand(function, &phi, if_false));
    }
    ir_block(function, join)->predecessors.items[if_true] = builder->block;
    ir_remove_predecessor(function, join, if_false);
}

/* Where a side of a branch leads once a block that only it enters has jumped on. */
static BlockId beyond_arm(const IrFunction *function, BlockId side)
{
    const IrBlock *block = ir_block(function, side);
    return block->predecessors.count == 1 && block->successors.count == 1 ? block->successors.items[0] : side;
}

/* A diamond or a triangle becomes selects. */
static bool flatten_arms(IrFunction *function, BlockId id)
{
    IdVec *successors = &ir_block(function, id)->successors;
    BlockId sides[] = {successors->items[0], successors->items[1]}, join = beyond_arm(function, sides[0]);
    if (join != beyond_arm(function, sides[1]) || !is_narrow(ir_block(function, join)))
        return false;
    unsigned cost = 0;
    uint32_t edges[2];
    for (uint32_t i = 0; i < 2; i++) {
        cost += sides[i] == join ? 0 : arm_cost(function, sides[i]);
        edges[i] = ir_predecessor_index(function, join, sides[i] == join ? id : sides[i]);
    }
    if (cost > MAX_SPECULATED || select_dwords(function, join, edges[0], edges[1]) > MAX_SELECT_DWORDS)
        return false;

    IrBuilder builder;
    ValueId condition = ir_operand(function, ir_value(function, reopen(&builder, function, id)), 0);
    for (uint32_t i = 0; i < 2; i++) {
        if (sides[i] != join) {
            absorb(&builder, sides[i]);
            retire(function, sides[i]);
        }
    }
    merge_edges(&builder, join, condition, edges[0], edges[1]);
    ir_append(&builder, &(IrValue){.op = IR_JUMP});
    successors->items[0] = join;
    successors->count = 1;
    return true;
}

/* `a && b` or `a || b`: the branch's side number `side` only tests again, and shares a target with it. */
static bool join_conditions(IrFunction *function, BlockId id, uint32_t side)
{
    BlockId *successors = ir_block(function, id)->successors.items;
    BlockId second = successors[side], shared = successors[!side];
    if (second <= id || shared <= id || ir_terminator(function, second)->op != IR_BRANCH ||
        arm_cost(function, second) > MAX_SPECULATED / 2)
        return false;
    const BlockId *targets = ir_block(function, second)->successors.items;
    uint32_t onward = targets[0] == shared;
    BlockId other = targets[onward];
    if (targets[!onward] != shared || !is_narrow(ir_block(function, shared)) || !is_narrow(ir_block(function, other)))
        return false;
    uint32_t edges[2];
    edges[side] = ir_predecessor_index(function, shared, second);
    edges[!side] = ir_predecessor_index(function, shared, id);
    if (select_dwords(function, shared, edges[0], edges[1]) > 1)
        return false;

    IrBuilder builder;
    ValueId first = ir_operand(function, ir_value(function, reopen(&builder, function, id)), 0);
    absorb(&builder, second);
    ValueId last = ir_operand(function, ir_terminator(function, second), 0);
    merge_edges(&builder, shared, first, edges[0], edges[1]);
    ValueId both = ir_binary(&builder, side ? IR_OR : IR_AND, first, onward == side ? last : ir_not(&builder, last));
    ir_append(&builder, &(IrValue){.op = IR_BRANCH, IR_OPERANDS(both)});
    successors[side] = other;
    rename_edge(&ir_block(function, other)->predecessors, second, id);
    retire(function, second);
    return true;
}

/* The block that a triangle under `id` runs when its branch takes `side`, or NO_BLOCK. */
static BlockId lone_arm(const IrFunction *function, BlockId id, uint32_t side)
{
    const BlockId *successors = ir_block(function, id)->successors.items;
    BlockId arm = successors[side], join = successors[!side];
    bool is_triangle = beyond_arm(function, arm) == join && ir_block(function, join)->predecessors.count == 2;
    return is_triangle && join > id ? arm : NO_BLOCK;
}

/* Whether `middle`'s code must stay below its phis, or `arm`'s reads them. */
static bool needs_phis(const IrFunction *function, BlockId middle, BlockId arm)
{
    const IdVec *code = &ir_block(function, middle)->code;
    for (uint32_t at = 0; at + 1 < code->count; at++)
        if (!ir_has_trait(ir_value(function, code->items[at]), TRAIT_PURE))
            return true;
    for (uint32_t turn = 0; turn < 2; turn++, code = &ir_block(function, arm)->code) {
        vec_foreach (const ValueId, id, code) {
            const IrValue *value = ir_value(function, *id);
            for (uint32_t i = 0; i < value->operand_count; i++) {
                const IrValue *operand = ir_value(function, ir_operand(function, value, i));
                if (operand->op == IR_PHI && operand->block == middle)
                    return true;
            }
        }
    }
    return false;
}

/* `if (c) a; if (c) b;` becomes `if (c) { a; b; }`, as where a frontend guards each of a run of loads. */
static bool join_triangles(IrFunction *function, BlockId id, uint32_t side)
{
    BlockId first = lone_arm(function, id, side), middle = ir_block(function, id)->successors.items[!side];
    if (first == NO_BLOCK || ir_terminator(function, middle)->op != IR_BRANCH ||
        ir_operand(function, ir_terminator(function, middle), 0) !=
            ir_operand(function, ir_terminator(function, id), 0))
        return false;
    BlockId second = lone_arm(function, middle, side), last = ir_block(function, middle)->successors.items[!side];
    if (second == NO_BLOCK || ir_block(function, second)->phis.count ||
        ir_block(function, middle)->code.count + ir_block(function, second)->code.count > MAX_JOINED ||
        needs_phis(function, middle, second))
        return false;

    /* The middle block's phis move to the last, where they can't feed its own. */
    bool skips_first = ir_block(function, middle)->predecessors.items[0] == id;
    uint32_t skipping = ir_predecessor_index(function, last, middle);
    vec_foreach (const ValueId, own, &ir_block(function, last)->phis) {
        const IrValue *phi = ir_value(function, *own);
        for (uint32_t i = 0; i < phi->operand_count; i++) {
            const IrValue *operand = ir_value(function, ir_operand(function, phi, i));
            if (operand->op == IR_PHI && operand->block == middle)
                phi->operands[i] = operand->operands[(i == skipping) != skips_first];
        }
    }
    vec_foreach (const ValueId, moved, &ir_block(function, middle)->phis) {
        IrValue *phi = ir_value(function, *moved);
        if (phi->op != IR_PHI)
            continue;
        ValueId skipped = phi->operands[!skips_first], taken = phi->operands[skips_first];
        phi->operands[skipping] = skipped;
        phi->operands[!skipping] = taken;
        phi->block = last;
        vec_push(function->arena, &ir_block(function, last)->phis, *moved);
    }
    ir_block(function, middle)->phis.count = 0;

    IrBuilder builder;
    ValueId branch = reopen(&builder, function, id);
    absorb(&builder, middle);
    ir_keep(&builder, branch);
    ValueId jump = reopen(&builder, function, first);
    absorb(&builder, second);
    ir_keep(&builder, jump);
    ir_block(function, id)->successors.items[!side] = ir_block(function, first)->successors.items[0] = last;
    ir_block(function, last)->predecessors.items[skipping] = id;
    ir_block(function, last)->predecessors.items[!skipping] = first;
    retire(function, middle);
    retire(function, second);
    return true;
}

static bool contains(const IdVec *ends, BlockId block)
{
    vec_foreach (const BlockId, end, ends)
        if (*end == block)
            return true;
    return false;
}

/* Leads an edge past a block that only jumps, unless that block is the way into or round a loop. */
static bool skip_empty_successor(IrFunction *function, BlockId id, uint32_t side)
{
    IdVec *successors = &ir_block(function, id)->successors;
    BlockId middle = successors->items[side];
    IrBlock *empty = ir_block(function, middle);
    if (empty->code.count != 1 || empty->phis.count || empty->successors.count != 1 || !is_narrow(empty))
        return false;
    BlockId target = empty->successors.items[0];
    if (middle <= id || !is_narrow(ir_block(function, target)) || contains(successors, target))
        return false;
    vec_foreach (const BlockId, predecessor, &ir_block(function, target)->predecessors)
        if (*predecessor >= target)
            return false;

    uint32_t edge = ir_predecessor_index(function, target, middle);
    successors->items[side] = target;
    if (empty->predecessors.count == 1) {
        ir_block(function, target)->predecessors.items[edge] = id;
        retire(function, middle);
    } else {
        copy_predecessor(function, target, edge, id);
        ir_remove_predecessor(function, middle, ir_predecessor_index(function, middle, id));
    }
    return true;
}

static Change improve_block(IrFunction *function, BlockId id)
{
    const IrBlock *block = ir_block(function, id);
    if (!block->code.count || !is_narrow(block))
        return NO_CHANGE;
    Change merged = merge_successor(function, id, SMALL_BLOCK);
    if (merged)
        return merged;
    bool branches = ir_terminator(function, id)->op == IR_BRANCH;
    if (branches && flatten_arms(function, id))
        return CHANGES_USES;
    for (uint32_t side = 0; side < block->successors.count; side++) {
        if (branches && (join_conditions(function, id, side) || join_triangles(function, id, side)))
            return CHANGES_USES;
        if (skip_empty_successor(function, id, side))
            return CHANGES_EDGES;
    }
    return NO_CHANGE;
}

static bool has_constant_branch(const IrFunction *function)
{
    for (BlockId id = 0; id < function->blocks.count; id++) {
        const IrValue *terminator = ir_terminator(function, id);
        if ((terminator->op == IR_BRANCH || terminator->op == IR_SWITCH) &&
            ir_is_literal(ir_value(function, terminator->operands[0])))
            return true;
    }
    return false;
}

void simplify_control_flow(IrFunction *function, Arena *scratch)
{
    if (function->blocks.count < 2)
        return;
    Change changes = has_constant_branch(function) ? CHANGES_USES : NO_CHANGE, change;
    if (changes)
        fold_constants(function, scratch);
    /* Inner shapes go first, but large blocks are merged from the top, so that each is moved once. */
    for (BlockId id = function->blocks.count; id--;)
        while ((change = improve_block(function, id)))
            changes |= change;
    for (BlockId id = 0; id < function->blocks.count; id++)
        while ((change = merge_successor(function, id, UINT32_MAX)))
            changes |= change;
    if (changes)
        ir_sort_blocks(function, scratch);
    if (changes & CHANGES_USES)
        remove_dead_code(function, scratch);
}
