/* Takes each value to be live from its definition to its last use in block order, or to the end of a loop that uses
 * it from outside. */
#include "analysis/pressure.h"

enum {
    MAX_LOOPS_CLIMBED = 8
};

typedef struct Intervals {
    IrFunction *function;
    const IrLoops *loops;
    uint32_t *block_start; /* One more than there are blocks. */
    uint32_t *loop_end;
    uint32_t *last_use;
} Intervals;

static inline void note_use(Intervals *intervals, ValueId id, BlockId block, uint32_t position)
{
    BlockId home = ir_value(intervals->function, id)->block;
    if (home == NO_BLOCK)
        return;
    LoopId loop = intervals->loops->of_block[block];
    for (unsigned i = 0; i < MAX_LOOPS_CLIMBED && !ir_loop_contains(intervals->loops, loop, home); i++) {
        position = intervals->loop_end[loop];
        loop = intervals->loops->loops[loop].parent;
    }
    intervals->last_use[id] = MAX(intervals->last_use[id], position);
}

static void note_uses(Intervals *intervals, BlockId id)
{
    const IrBlock *block = ir_block(intervals->function, id);
    vec_foreach (const ValueId, phi, &block->phis) {
        for (uint32_t i = 0; i < block->predecessors.count; i++) {
            BlockId from = block->predecessors.items[i];
            note_use(intervals, ir_value(intervals->function, *phi)->operands[i], from,
                     intervals->block_start[from + 1] - 1);
        }
    }
    for (uint32_t at = 0; at < block->code.count; at++) {
        const IrValue *value = ir_value(intervals->function, block->code.items[at]);
        for (uint32_t i = 0; i < value->operand_count; i++)
            note_use(intervals, value->operands[i], id, intervals->block_start[id] + at);
    }
}

static Intervals find_intervals(IrFunction *function, const IrLoops *loops, Arena *arena)
{
    Intervals intervals = {
        .function = function,
        .loops = loops,
        .block_start = arena_zeroed(arena, uint32_t, function->blocks.count + 1),
        .loop_end = arena_zeroed(arena, uint32_t, loops->count),
        .last_use = arena_zeroed(arena, uint32_t, function->values.count),
    };
    for (BlockId block = 0; block < function->blocks.count; block++) {
        intervals.block_start[block + 1] = intervals.block_start[block] + ir_block(function, block)->code.count;
        intervals.loop_end[loops->of_block[block]] = intervals.block_start[block + 1];
    }
    for (LoopId loop = loops->count - 1; loop != NO_LOOP; loop--) {
        uint32_t *outer_end = &intervals.loop_end[loops->loops[loop].parent];
        *outer_end = MAX(*outer_end, intervals.loop_end[loop]);
    }
    for (BlockId block = 0; block < function->blocks.count; block++)
        note_uses(&intervals, block);
    return intervals;
}

static void raise_to(RegisterCount *peak, RegisterCount now)
{
    *peak = (RegisterCount){MAX(peak->scalar, now.scalar), MAX(peak->vector, now.vector)};
}

static inline void start_interval(const Intervals *intervals, ValueId id, uint32_t position, RegisterCount *live,
                                  RegisterCount *dying)
{
    if (intervals->last_use[id] <= position)
        return;
    RegisterCount own = value_pressure(intervals->function, id);
    live->scalar += own.scalar;
    live->vector += own.vector;
    dying[intervals->last_use[id]].scalar += own.scalar;
    dying[intervals->last_use[id]].vector += own.vector;
}

RegisterCount *estimate_pressure(IrFunction *function, const IrLoops *loops, Arena *arena)
{
    RegisterCount *peaks = arena_zeroed(arena, RegisterCount, loops->count);
    Arena mark = *arena;
    Intervals intervals = find_intervals(function, loops, arena);
    RegisterCount *dying = arena_zeroed(arena, RegisterCount, intervals.block_start[function->blocks.count] + 1);
    RegisterCount live = {0};
    uint32_t position = 0;
    for (BlockId block = 0; block < function->blocks.count; block++) {
        vec_foreach (const ValueId, id, &ir_block(function, block)->phis)
            start_interval(&intervals, *id, position, &live, dying);
        vec_foreach (const ValueId, id, &ir_block(function, block)->code) {
            live.scalar -= dying[position].scalar;
            live.vector -= dying[position].vector;
            start_interval(&intervals, *id, position++, &live, dying);
            raise_to(&peaks[loops->of_block[block]], live);
        }
    }
    for (LoopId loop = loops->count - 1; loop != NO_LOOP; loop--)
        raise_to(&peaks[loops->loops[loop].parent], peaks[loop]);
    arena_rewind(arena, &mark);
    return peaks;
}
