/* The emulator: a launch, its dispatch, and the loop that runs a wave. Each folder below uses only those before it:
 * load/ reads a code object, state/ holds the machine, host/ serves host calls, timing/ models the cycles, check/
 * judges each step, and execute/ carries it out. */
#pragma once

#include "sim/timing/timing.h"

Machine *machine_create(Arena *arena, const amdcc_launch *launch, const CodeObject *object, Device *device);

/* Checks the launch against the kernel, and lays out memory and arguments. */
void machine_prepare(Machine *machine);

/* Runs every work-group. */
void machine_run(Machine *machine);

/* For a wave of the running group, whose size in each dimension is `shape`. */
void wave_start(Wave *wave, const uint32_t shape[3]);

/* Runs a wave until it ends, waits, sleeps, or has run `count` steps. */
void wave_run(Wave *wave, uint64_t count);

/* Decodes the instruction at the wave's pc. Faults if it could never run right. */
const Step *step_decode(Wave *wave);

/* A copy of a step with the registers in `operands` moved up by `distance`, for indexed addressing. The bits of
 * `operands` are the three sources, then the destination. */
const Step *step_with_index(Wave *wave, const Step *step, unsigned operands, uint32_t distance);
