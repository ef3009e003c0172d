/* A rewrite for a pass that changes only a few operations. It keeps the other instructions without reading their
 * operands, and goes through the blocks that there were when it began:
 *
 *     IrSweep sweep = ir_begin_sweep(&builder, stops);
 *     for (ValueId id; (id = ir_sweep_on(&sweep));) {
 *         IrValue value = ir_visit(&builder, id);
 *         ir_sweep_replace(&sweep, id, improve(&builder, &value));
 *     } */
#pragma once

#include "ir/build.h"
#include "ir/operands.h"

typedef struct IrSweep {
    IrBuilder *builder;
    const bool *stops; /* By IrOp. */
    BlockId block;
    BlockId block_count;
    const ValueId *next; /* What is left of the block's old code. */
    const ValueId *end;
    ValueId first_new; /* Values from here on were built for what is to be replaced next. */
    bool has_forwards; /* So operands must be resolved after all. */
} IrSweep;

bool ir_may_contain_any(const IrFunction *function, const bool ops[IR_OP_COUNT]);

/* Leaves the builder at the start of the entry block. */
IrSweep ir_begin_sweep(IrBuilder *builder, const bool stops[IR_OP_COUNT]);

/* The next instruction to stop at, which is dropped unless the caller keeps it. NO_VALUE at the end. */
ValueId ir_sweep_on(IrSweep *sweep);

/* Keeps `old` if `replacement` is NO_VALUE. A replacement that was built last loses its id: see ir_take_over. */
void ir_sweep_replace(IrSweep *sweep, ValueId old, ValueId replacement);

/* If `replacement` is from `first_new` on, and is the last value that was built, moves it into the record of `old`.
 * Then the uses of `old` need no resolving, and the function has one value fewer. Returns whether it did. */
bool ir_take_over(IrBuilder *builder, ValueId old, ValueId replacement, ValueId first_new);
