/* The checks, which fault on whatever a GPU might get wrong. They follow the path that a wave really takes, so no
 * analysis of the code is trusted. */
#pragma once

#include "sim/check/counters.h"
#include "sim/check/hazards.h"
#include "sim/check/races.h"
#include "sim/state/report.h"

/* Faults if `step` is wrong wherever it stands: by its registers, its offset, or a bug of the hardware. */
void check_alone(Wave *wave, const Step *step);

/* One past the last register of the same file that an index may lead to. */
unsigned index_limit(const Wave *wave, Reg reg);

/* Whether v_mad_u64_u32's low result lands on its addend's high half. That is no fault, because llc does it where the
 * half is undefined and only the low result is used. The high result is junk instead. */
bool spoils_high_half(const Wave *wave, const Step *step);
