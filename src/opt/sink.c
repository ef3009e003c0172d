/* Moves values down the dominator tree to the block that holds all their uses, but never into or out of a loop. Paths
 * that don't need a value then neither compute it nor keep it, and an instruction that nothing needs is dropped. */
#include "analysis/pressure.h"
#include "ir/fold.h"
#include "opt/passes.h"

enum {
    MAX_BLOCKS_CLIMBED = 32,
    SPARE_SCALARS = 16,
};

typedef struct Sinker {
    IrFunction *function;
    const DominatorNode *dominators;
    IrLoops loops;
    BlockId *needed_in;    /* For each value, a block that dominates the uses seen so far. */
    IdVec *arrivals;       /* For each block, what sinks into it, last first. */
    BitWord *has_products; /* By block. */
    int32_t spare_scalars; /* How many more SGPRs may yet be live at the end of the current block. */
    Arena *scratch;
} Sinker;

/* A block that dominates both `block` and the uses of `id` that have been seen so far. */
static NOT_INLINED BlockId above_all_uses(const Sinker *sinker, ValueId id, BlockId block)
{
    BlockId home = ir_value(sinker->function, id)->block, other = sinker->needed_in[id];
    if (home == NO_BLOCK || home == block)
        return block;
    for (unsigned climbed = 0; other != home && !ir_dominates(sinker->dominators, block, other); climbed++)
        block = climbed < MAX_BLOCKS_CLIMBED ? sinker->dominators[block].parent : home;
    return other == home ? home : block;
}

static inline void note_use(const Sinker *sinker, BlockId *needed_in, ValueId id, BlockId block)
{
    /* Neither NO_BLOCK nor `block`. As two tests, the first would be a toss-up. */
    bool is_needed_elsewhere = MIN(needed_in[id] ^ NO_BLOCK, needed_in[id] ^ block);
    needed_in[id] = is_needed_elsewhere ? above_all_uses(sinker, id, block) : block;
}

static BlockId sinking_target(const Sinker *sinker, ValueId id, BlockId home)
{
    BlockId block = sinker->needed_in[id];
    for (unsigned climbed = 0; sinker->loops.of_block[block] != sinker->loops.of_block[home]; climbed++) {
        LoopId loop = sinker->loops.of_block[block];
        if (climbed == MAX_BLOCKS_CLIMBED || ir_loop_contains(&sinker->loops, loop, home))
            return home;
        block = sinker->dominators[sinker->loops.loops[loop].header].parent;
    }
    return block;
}

static bool follows_at_once(const Sinker *sinker, BlockId block, BlockId home)
{
    const IdVec *predecessors = &ir_block(sinker->function, block)->predecessors;
    return predecessors->count == 1 && predecessors->items[0] == home;
}

/* Whether the operands that must live on to `target` take no more registers than the value did. Over a single edge
 * they may take a few more SGPRs, so that waves which skip a block skip its address arithmetic too. */
static bool pays_to_sink(Sinker *sinker, ValueId id, BlockId target)
{
    const IrValue *value = ir_value(sinker->function, id);
    RegisterCount saved = value_pressure(sinker->function, id);
    for (uint32_t i = 0; i < value->operand_count; i++) {
        ValueId operand = value->operands[i];
        BlockId needed = sinker->needed_in[operand];
        if (needed != NO_BLOCK && ir_dominates(sinker->dominators, target, needed))
            continue;
        RegisterCount own = value_pressure(sinker->function, operand);
        saved = (RegisterCount){saved.scalar - own.scalar, saved.vector - own.vector};
    }
    if (saved.vector)
        return saved.vector > 0;
    if (!follows_at_once(sinker, target, value->block))
        return saved.scalar >= 0;
    if (sinker->spare_scalars + saved.scalar < 0)
        return false;
    sinker->spare_scalars += saved.scalar;
    return true;
}

static bool can_sink(const IrValue *value)
{
    /* An incoming register must be read on entry. */
    return ir_has_trait(value, TRAIT_PURE) && value->op != IR_INCOMING;
}

/* Products take all that makes their factors, reads of LDS too, so that the scheduler can interleave the two. */
static bool feeds_products(const Sinker *sinker, ValueId id, BlockId home, bool is_written_later)
{
    BlockId block = sinker->needed_in[id];
    if (!bitset_has(sinker->has_products, block) || !follows_at_once(sinker, block, home) ||
        sinker->loops.of_block[block] != sinker->loops.of_block[home])
        return false;
    const IrValue *value = ir_value(sinker->function, id);
    return can_sink(value) || (value->op == IR_LOAD && value->access.space == SPACE_LDS && !is_written_later);
}

/* For a value that is used only beyond its own block. Returns where it is now. */
static NOT_INLINED BlockId try_sinking(Sinker *sinker, ValueId id, BlockId home, bool is_written_later)
{
    BlockId target = sinker->needed_in[id];
    if (!feeds_products(sinker, id, home, is_written_later)) {
        target = can_sink(ir_value(sinker->function, id)) ? sinking_target(sinker, id, home) : home;
        if (target == home || !pays_to_sink(sinker, id, target))
            return home;
    }
    vec_push(sinker->scratch, &sinker->arrivals[target], id);
    return ir_value(sinker->function, id)->block = target;
}

/* Notes whether the block has products. Returns how many of its instructions are an effect or come before one. */
static uint32_t survey_products(Sinker *sinker, BlockId block)
{
    const IdVec *code = &ir_block(sinker->function, block)->code;
    uint32_t written_until = 0;
    for (uint32_t at = 0; at + 1 < code->count; at++) {
        const IrValue *value = ir_value(sinker->function, code->items[at]);
        if (value->op == IR_MATRIX)
            bitset_add(sinker->has_products, block);
        if (ir_has_effect(value))
            written_until = at + 1;
    }
    return written_until;
}

static void sink_from(Sinker *sinker, BlockId block)
{
    IdVec *code = &ir_block(sinker->function, block)->code;
    const IrValue *values = sinker->function->values.items;
    BlockId *needed_in = sinker->needed_in;
    ValueId *ids = code->items, *kept = ids + code->count;
    const ValueId *written_until =
        ids + (ir_may_contain(sinker->function, IR_MATRIX) ? survey_products(sinker, block) : 0);
    sinker->spare_scalars = SPARE_SCALARS;
    for (const ValueId *at = kept; at != ids;) {
        ValueId id = *--at;
        BlockId target = block;
        if (needed_in[id] != block) {
            if (needed_in[id] != NO_BLOCK)
                target = try_sinking(sinker, id, block, at < written_until);
            else if (!ir_has_effect(&values[id]))
                continue;
        }
        if (target == block)
            *--kept = id;
        const ValueId *operands = values[id].operands;
        for (size_t i = values[id].operand_count; i--;)
            note_use(sinker, needed_in, operands[i], target);
    }
    uint32_t gone = (uint32_t)(kept - ids);
    *code = (IdVec){kept, code->count - gone, code->capacity - gone};
}

static void receive_arrivals(Sinker *sinker, BlockId block)
{
    IrFunction *function = sinker->function;
    IdVec *arrivals = &sinker->arrivals[block];
    if (!arrivals->count)
        return;
    IdVec *code = &ir_block(function, block)->code;
    uint32_t count = arrivals->count + code->count;
    ValueId *ids = arena_array(function->arena, ValueId, count);
    for (uint32_t i = 0; i < arrivals->count; i++)
        ids[i] = arrivals->items[arrivals->count - 1 - i];
    memcpy(ids + arrivals->count, code->items, code->count * sizeof *ids);
    *code = (IdVec){ids, count, count};
}

void sink_values(IrFunction *function, Arena *scratch)
{
    if (function->blocks.count < 2 || !ir_loops(function).is_reducible) {
        drop_dead_code(function, scratch);
        return;
    }
    Sinker sinker = {
        .function = function,
        .dominators = ir_dominators(function),
        .needed_in = arena_all_ones(scratch, BlockId, function->values.count),
        .arrivals = arena_zeroed(scratch, IdVec, function->blocks.count),
        .has_products = bitset_new(scratch, function->blocks.count),
        .scratch = scratch,
    };
    sinker.loops = ir_loops(function);
    vec_foreach (const IrBlock, block, &function->blocks)
        vec_foreach (const ValueId, phi, &block->phis)
            for (uint32_t i = 0; i < block->predecessors.count; i++)
                note_use(&sinker, sinker.needed_in, ir_value(function, *phi)->operands[i],
                         block->predecessors.items[i]);
    for (BlockId block = function->blocks.count; block--;)
        sink_from(&sinker, block);
    for (BlockId block = 0; block < function->blocks.count; block++)
        receive_arrivals(&sinker, block);
}
