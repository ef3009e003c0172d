/* Joins two LDS accesses from one address register into a ds_read2 or ds_write2. */
#pragma once

#include "mir/mir.h"

/* Before scheduling, on code without dead instructions. */
void pair_lds_accesses(MirFunction *function, Arena *scratch);
