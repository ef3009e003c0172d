/* Tables of short pieces of assembly, with their results or their faults. */
#pragma once

#include "harness.h"

/* v2, v3 and v4 start as a, b and c, and v1 as 0x11112222. s8, s9 and s10 are a, b and c too. */
typedef struct Example {
    const char *code;
    uint32_t a, b, c;
    uint32_t v1;
    unsigned lane;
} Example;

void check_examples(const char *cpu, const Example *examples, size_t count);

#define CHECK(cpu, ...)                                                                                                \
    do {                                                                                                               \
        static const Example examples[] = {__VA_ARGS__};                                                               \
        check_examples(cpu, examples, COUNT_OF(examples));                                                             \
    } while (0)

#define S12 "\nv_mov_b32 v1, s12"
#define V7 "\nv_mov_b32 v1, v7"
#define SCC "\ns_cselect_b32 s12, 1, 0" S12

#define SATURATING(code)                                                                                               \
    "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1\n" code                                                           \
    "\ns_nop 1\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 0"

#define ONE 0x3f800000
#define TWO 0x40000000
#define FOUR 0x40800000
#define NEGATIVE 0x80000000
#define QUIET_NAN 0x7fc00000
#define SIGNALING_NAN 0x7f800001

/* The body holds "{wrong|right}" once. */
typedef struct Pair {
    const char *cpu;
    const char *body;
    const char *cause;
} Pair;

void check_pairs(const Pair *pairs, size_t count);
void check_pairs_in_two_waves(const Pair *pairs, size_t count);
