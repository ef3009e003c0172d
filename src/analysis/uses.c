/* For pruning, liveness spreads backwards from effects, so a cycle of phis that feeds only itself goes too. */
#include "analysis/uses.h"
#include "ir/build.h"

enum {
    MAX_PHI_SWEEPS = 4 /* Each sweep frees a whole nest of loops; more are needed only by contrived webs. */
};

/* The one value that a phi can have, or NO_VALUE. */
static ValueId only_value(IrFunction *function, ValueId id)
{
    const IrValue *phi = ir_value(function, id);
    ValueId only = NO_VALUE;
    bool has_undefined = false;
    for (uint32_t i = 0; i < phi->operand_count; i++) {
        ValueId operand = ir_resolve(function, phi->operands[i]);
        if (operand == id || operand == only)
            continue;
        if (ir_value(function, operand)->op == IR_UNDEF)
            has_undefined = true;
        else if (only)
            return NO_VALUE;
        else
            only = operand;
    }
    if (!only)
        return ir_undef(function, phi->type);
    /* It can stand for the undefined operands only if it is defined on their paths too. */
    BlockId home = ir_value(function, only)->block;
    return !has_undefined || home == NO_BLOCK || home == ENTRY_BLOCK ? only : NO_VALUE;
}

static bool replace_trivial_phis(IrFunction *function, BlockId block)
{
    bool changed = false;
    vec_foreach (const ValueId, id, &ir_block(function, block)->phis) {
        ValueId only = ir_value(function, *id)->op == IR_PHI ? only_value(function, *id) : NO_VALUE;
        if (only)
            ir_replace(function, *id, only);
        changed |= only != NO_VALUE;
    }
    return changed;
}

bool remove_trivial_phis(IrFunction *function)
{
    uint32_t count = function->blocks.count;
    for (unsigned sweep = 0; sweep < MAX_PHI_SWEEPS; sweep++) {
        bool changed = false;
        for (uint32_t i = 0; i < count; i++)
            changed |= replace_trivial_phis(function, sweep % 2 ? count - 1 - i : i);
        if (!changed)
            return sweep > 0;
    }
    return true;
}

static inline bool is_used(const IrValue *values, const uint32_t *uses, ValueId id)
{
    return uses[id] || ir_has_effect(&values[id]);
}

/* Returns how many instructions at its start are used so far. */
static uint32_t count_in_code(const IrFunction *function, const IdVec *code, uint32_t *uses)
{
    const IrValue *values = function->values.items;
    const ValueId *first = code->items, *first_unused = first + code->count;
    for (const ValueId *id = first_unused; id != first;) {
        if (!is_used(values, uses, *--id)) {
            first_unused = id;
            continue;
        }
        const IrValue *value = &values[*id];
        ValueId *operands = value->operands;
        for (size_t i = value->operand_count; i--;) {
            if (values[operands[i]].op == IR_FORWARD)
                operands[i] = ir_resolve(function, operands[i]);
            uses[operands[i]]++;
        }
    }
    return (uint32_t)(first_unused - first);
}

/* A back edge may bring a value that the sweep has passed as unused, and then its own operands count after all. */
static void count_in_phis(const IrFunction *function, BlockId block, uint32_t *uses, ValueId *work)
{
    uint32_t waiting = 0;
    vec_foreach (const ValueId, id, &ir_block(function, block)->phis)
        if (uses[*id])
            work[waiting++] = *id;
    while (waiting) {
        const IrValue *value = ir_value(function, work[--waiting]);
        for (uint32_t i = 0; i < value->operand_count; i++) {
            ValueId operand = value->operands[i] = ir_resolve(function, value->operands[i]);
            BlockId home = ir_value(function, operand)->block;
            if (home >= block && home != NO_BLOCK && !is_used(function->values.items, uses, operand))
                work[waiting++] = operand;
            uses[operand]++;
        }
    }
}

static inline void keep_used(const IrFunction *function, IdVec *list, uint32_t kept, const uint32_t *uses)
{
    for (uint32_t at = kept, count = list->count; at < count; at++) {
        ValueId id = list->items[kept] = list->items[at];
        kept += is_used(function->values.items, uses, id);
    }
    list->count = kept;
}

uint32_t *prune_and_count_uses(IrFunction *function, Arena *arena)
{
    remove_trivial_phis(function);
    uint32_t *uses = arena_zeroed(arena, uint32_t, function->values.count);
    Arena mark = *arena;
    ValueId *work = arena_array(arena, ValueId, function->values.count);
    uint32_t *surely_used = arena_array(arena, uint32_t, function->blocks.count);
    for (BlockId block = function->blocks.count; block--;) {
        surely_used[block] = count_in_code(function, &ir_block(function, block)->code, uses);
        count_in_phis(function, block, uses, work);
    }
    for (BlockId block = 0; block < function->blocks.count; block++) {
        keep_used(function, &ir_block(function, block)->phis, 0, uses);
        keep_used(function, &ir_block(function, block)->code, surely_used[block], uses);
    }
    arena_rewind(arena, &mark);
    return uses;
}

void remove_dead_code(IrFunction *function, Arena *scratch)
{
    Arena mark = *scratch;
    prune_and_count_uses(function, scratch);
    arena_rewind(scratch, &mark);
}

static void count_in_list(const IrFunction *function, const IdVec *list, uint32_t *counts)
{
    vec_foreach (const ValueId, id, list) {
        const IrValue *value = ir_value(function, *id);
        for (size_t i = value->operand_count; i--;)
            counts[value->operands[i]]++;
    }
}

uint32_t *count_uses(const IrFunction *function, Arena *arena)
{
    uint32_t *counts = arena_zeroed(arena, uint32_t, function->values.count);
    vec_foreach (const IrBlock, block, &function->blocks) {
        count_in_list(function, &block->phis, counts);
        count_in_list(function, &block->code, counts);
    }
    return counts;
}

UseLists empty_use_lists(const IrFunction *function, Arena *arena)
{
    UseLists lists = {.first = arena_zeroed(arena, uint32_t, function->values.count)};
    vec_push(arena, &lists.uses, (Use){NO_VALUE, NO_BLOCK, 0});
    return lists;
}

static inline void add_if_distant(const IrFunction *function, UseLists *lists, ValueId id, ValueId user, BlockId block,
                                  Arena *arena)
{
    BlockId home = ir_value(function, id)->block;
    if (home != block && home != NO_BLOCK)
        add_use(lists, id, user, block, arena);
}

UseLists list_distant_uses(const IrFunction *function, Arena *arena)
{
    UseLists lists = empty_use_lists(function, arena);
    for (BlockId id = ENTRY_BLOCK + 1; id < function->blocks.count; id++) {
        const IrBlock *block = ir_block(function, id);
        vec_foreach (const ValueId, phi, &block->phis)
            for (uint32_t i = 0; i < block->predecessors.count; i++)
                add_if_distant(function, &lists, ir_value(function, *phi)->operands[i], *phi,
                               block->predecessors.items[i], arena);
        vec_foreach (const ValueId, user, &block->code) {
            const IrValue *value = ir_value(function, *user);
            for (uint32_t i = 0; i < value->operand_count; i++)
                add_if_distant(function, &lists, value->operands[i], *user, id, arena);
        }
    }
    return lists;
}
