/* What the cycle model's files share. */
#pragma once

#include "sim/timing/timing.h"

enum {
    SIMDS_PER_GROUP = 4 /* A group's waves are dealt round this many. */
};

/* A step that ran or, without one, a wait that belongs to the step before. */
typedef struct Event {
    const Step *step;
    uint16_t transfer; /* The cycles for which it holds LDS or the vector memory path. */
    uint8_t counters;  /* A bit for each that it adds to, or waits for. */
    uint8_t count;     /* What a wait leaves pending. */
} Event;

typedef VEC(Event) Trace;

/* The waves of a group that share a SIMD. Their traces are SIMDS_PER_GROUP apart. */
typedef struct Share {
    const Trace *traces;
    unsigned waves;
} Share;

typedef struct Simd Simd;

typedef struct Elapsed {
    uint64_t cycles;
    uint64_t idle_cycles;
    uint64_t steps;
} Elapsed;

/* For a memory instruction that is about to run. */
unsigned transfer_cycles(const Wave *wave, const Step *step);

/* With room for `places` shares at once, of at most `share_waves` waves each. */
Simd *simd_create(Arena *arena, unsigned places, unsigned share_waves);

/* Fills the places from a list of shares that aren't empty. Whenever one ends the next starts, round and round. */
void simd_start(Simd *simd, const Share *shares, unsigned share_count);

/* Runs until that many more have ended. */
Elapsed simd_run(Simd *simd, unsigned shares);
