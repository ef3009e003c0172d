/* One program through the interpreter, and through amdcc and the emulator. */
#pragma once

#include "program.h"

typedef enum Verdict {
    VERDICT_AGREES,
    VERDICT_UNUSABLE, /* The program has no single right result, or takes too long to find it. */
    VERDICT_REFUSED,
    VERDICT_FAULTS,
    VERDICT_DIFFERS,
    VERDICT_CRASHES, /* Or hangs. */
} Verdict;

typedef struct Finding {
    Verdict verdict;
    char message[400];
} Finding;

typedef struct Trial {
    Program *program;
    Arena *scratch;
    bool keeps_dead_code;
    bool checks_determinism; /* A reduced program may read what nothing wrote, or race. */
    Text code_object;        /* If there is one, it runs in place of what amdcc would make. */
} Trial;

static inline bool keeps_dead_code(uint64_t seed)
{
    return seed % 2;
}

/* Generates a program, and repairs it until it is defined. */
Program *defined_program(Arena *arena, Arena *scratch, uint64_t seed);

/* The compiler and the emulator run in a child process, so that a crash is a finding like any other. */
Finding run_trial(const Trial *trial);

/* Removes and simplifies whatever it can while the verdict stays the same. */
Finding reduce_program(Trial trial, Finding finding);
