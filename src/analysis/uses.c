/* For pruning, liveness spreads backwards from effects, so a cycle of phis that feeds only itself goes too. */
#include "analysis/uses.h"
#include "ir/build.h"
#include "ir/operands.h"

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

static inline bool is_used(const IrValue *values, const bool *used, ValueId id)
{
    return used[id] || ir_has_effect(&values[id]);
}

/* Returns how many instructions at its start are used so far. */
static uint32_t mark_in_code(const IrFunction *function, const IdVec *code, bool resolves, bool *used)
{
    const IrValue *values = function->values.items;
    const ValueId *first = code->items, *first_unused = first + code->count;
    for (const ValueId *id = first_unused; id != first;) {
        const IrValue *value = &values[*--id];
        FewOperands few;
        if (!is_used(values, used, *id)) {
            first_unused = id;
        } else if (!resolves && match_few_operands(value, &few)) {
            used[few.first] = used[few.middle] = used[few.last] = true;
        } else {
            for (size_t i = value->operand_count; i--;)
                used[value->operands[i] = ir_resolve(function, value->operands[i])] = true;
        }
    }
    return (uint32_t)(first_unused - first);
}

/* A back edge may bring a value that the sweep has passed as unused, and then its own operands are used after all.
 * Returns whether every phi was used from the start. */
static bool mark_in_phis(const IrFunction *function, BlockId block, bool *used, ValueId *work)
{
    uint32_t waiting = 0;
    vec_foreach (const ValueId, id, &ir_block(function, block)->phis) {
        work[waiting] = *id;
        waiting += used[*id];
    }
    bool are_all_used = waiting == ir_block(function, block)->phis.count;
    while (waiting) {
        const IrValue *value = ir_value(function, work[--waiting]);
        for (uint32_t i = 0; i < value->operand_count; i++) {
            ValueId operand = value->operands[i] = ir_resolve(function, value->operands[i]);
            BlockId home = ir_value(function, operand)->block;
            if (home >= block && home != NO_BLOCK && !is_used(function->values.items, used, operand))
                work[waiting++] = operand;
            used[operand] = true;
        }
    }
    return are_all_used;
}

static void keep_used(const IrFunction *function, IdVec *list, uint32_t kept, const bool *used)
{
    for (uint32_t at = kept, count = list->count; at < count; at++) {
        ValueId id = list->items[kept] = list->items[at];
        kept += is_used(function->values.items, used, id);
    }
    list->count = kept;
}

/* A block that may hold something unused, from `first_unused` on in its code or among its phis. */
typedef struct Suspect {
    BlockId block;
    uint32_t first_unused;
} Suspect;

static void prune(IrFunction *function, bool resolves, Arena *scratch)
{
    resolves |= remove_trivial_phis(function);
    Arena mark = *scratch;
    bool *used = arena_zeroed(scratch, bool, function->values.count);
    ValueId *work = arena_array(scratch, ValueId, function->values.count);
    Suspect *suspects = arena_array(scratch, Suspect, function->blocks.count), *end = suspects;
    for (BlockId id = function->blocks.count; id--;) {
        const IrBlock *block = ir_block(function, id);
        *end = (Suspect){id, mark_in_code(function, &block->code, resolves, used)};
        bool has_unused_phi = block->phis.count && !mark_in_phis(function, id, used, work);
        end += has_unused_phi || end->first_unused < block->code.count;
    }
    for (const Suspect *suspect = suspects; suspect != end; suspect++) {
        keep_used(function, &ir_block(function, suspect->block)->phis, 0, used);
        keep_used(function, &ir_block(function, suspect->block)->code, suspect->first_unused, used);
    }
    arena_rewind(scratch, &mark);
}

void remove_dead_code(IrFunction *function, Arena *scratch)
{
    prune(function, true, scratch);
}

void drop_dead_code(IrFunction *function, Arena *scratch)
{
    prune(function, false, scratch);
}

uint32_t *count_uses(const IrFunction *function, Arena *arena)
{
    uint32_t *counts = arena_zeroed(arena, uint32_t, function->values.count);
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->phis)
            ir_count_operands(counts, ir_value(function, *id));
        vec_foreach (const ValueId, id, &block->code)
            ir_count_operands(counts, ir_value(function, *id));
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
