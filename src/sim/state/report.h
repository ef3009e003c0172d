/* Text about a wave: faults and the trace. */
#pragma once

#include "sim/state/machine.h"

/* These end the launch. The message gains the wave and its instruction. */
_Noreturn void wave_fault(Wave *wave, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void wave_fault_unsupported(Wave *wave);

const char *describe_register(Wave *wave, Reg reg);
const char *describe_step(Wave *wave, const Step *step);

void trace_step(Wave *wave, const Step *step, uint64_t exec);
