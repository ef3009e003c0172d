/* The loops of the integer operations. Each is a whole `case`: it computes an expression of the sources a, b and c in
 * every lane i of `alu`, and returns true. */
#pragma once

#include "sim/execute/alu.h"

#define FOR_LANES(...)                                                                                                 \
    do {                                                                                                               \
        const uint32_t *restrict in0 = alu->low[0], *restrict in1 = alu->low[1], *restrict in2 = alu->low[2];          \
        uint32_t *restrict out = alu->result;                                                                          \
        for (size_t i = 0, count = alu_lanes(alu); i < count; i++) {                                                   \
            uint32_t a = in0[i], b = in1[i], c = in2[i];                                                               \
            (void)a, (void)b, (void)c;                                                                                 \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
        return true;                                                                                                   \
    } while (0)

#define LANES(expression) FOR_LANES(out[i] = (uint32_t)(expression))

#define WIDE_LANES(expression)                                                                                         \
    FOR_LANES(uint64_t wide = (uint64_t)(expression); out[i] = (uint32_t)wide;                                         \
              alu->result_high[i] = (uint32_t)(wide >> 32))

/* The expression uses `amount`, which is the low five bits of a source. Most hosts can only vectorise a shift if all
 * lanes share its amount. */
#define SHIFT_LANES(source, expression)                                                                                \
    do {                                                                                                               \
        if (alu->uniform >> (source)&1) {                                                                              \
            uint32_t amount = alu->low[source][0] & 31;                                                                \
            LANES(expression);                                                                                         \
        }                                                                                                              \
        FOR_LANES(uint32_t amount = alu->low[source][i] & 31; out[i] = (uint32_t)(expression));                        \
    } while (0)

/* The expression is exact in 64 bits; the clamp modifier saturates it. */
#define SATURATING_LANES(expression, min, max)                                                                         \
    do {                                                                                                               \
        if (alu->step->instr.mods.clamp)                                                                               \
            LANES(saturate(expression, min, max));                                                                     \
        LANES(expression);                                                                                             \
    } while (0)
