/* What the expansions into control flow share. They work on the parsed form of the IR, with any types. */
#pragma once

#include "ir/build.h"
#include "support/bits.h"

/* A loop of one block, which runs at least once, in the middle of the block that is being rewritten. */
typedef struct Loop {
    IrBuilder *builder;
    BlockId body;
    BlockId exit;
} Loop;

/* Moves the builder into the body. The loop is skipped if there is a `condition` and it is false. */
Loop begin_loop(IrBuilder *builder, ValueId condition);

/* A value that starts as `initial`. Once the loop has ended, ir_add_phi_operand gives it its next value. */
ValueId loop_variable(const Loop *loop, ValueId initial);

/* Moves the builder to the exit. */
void end_loop(const Loop *loop, ValueId repeats);

/* Each builds what stands for the instruction, and returns its result if it has one. */

/* atomic_loops.c */
bool atomic_is_native(const IrFunction *function, const IrValue *atomic, bool needs_old_value);
ValueId expand_atomic(IrBuilder *builder, const IrValue *atomic);

/* memory_loops.c */
void expand_memory_run(IrBuilder *builder, const IrValue *run);

/* division_loops.c */
ValueId expand_long_division(IrBuilder *builder, const IrValue *division);
