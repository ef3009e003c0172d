/* The cycle model. Waves leave traces as they run, and the traces are then replayed side by side on one SIMD. It
 * changes no result, and does nothing unless Machine.timing is set. docs/cycle-model.md has its figures and their
 * sources. */
#pragma once

#include "sim/state/machine.h"

enum {
    TIMED_COUNTERS = 4
};

Cost step_cost(const Wave *wave, const Step *step);

/* Turns the model on, for a machine that is prepared. */
void timing_create(Machine *machine);

/* Once Machine.wave_count is set, and before any wave of the group runs. */
void timing_start_group(Machine *machine);

/* Before the step runs. */
void timing_record(Wave *wave, const Step *step);

/* The running step adds one to a counter, or waits until that is at most `count`. */
void timing_count(Wave *wave, unsigned counter);
void timing_wait(Wave *wave, unsigned counter, unsigned count);

/* Adds all that has been recorded to Machine.stats. */
void timing_flush(Machine *machine);
