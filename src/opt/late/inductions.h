/* The counters of loops, for the passes that change what they count. */
#pragma once

#include "ir/fold.h"

/* `phi = start, then next` and `next = phi + step`, of 32 bits. The loop doesn't change `step`. */
typedef struct Counter {
    ValueId phi, next, step;
    BlockId header;
    uint32_t entry; /* The operand that starts it. */
} Counter;

typedef VEC(Counter) Counters;

Counters find_counters(IrFunction *function, Arena *arena);

/* Builds it at the end of the block from which the counter's loop is entered, or that of its latch. */
ValueId build_on_edge(IrFunction *function, const Counter *counter, bool on_entry, IrOp op, ValueId a, ValueId b);

/* A phi beside the counter's. Its operand from the latch is the caller's job. */
ValueId start_counter_like(IrFunction *function, const Counter *counter, ValueId start);
