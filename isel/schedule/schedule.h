/* Instruction scheduling, before allocation. */
#pragma once

#include "mir/mir.h"

/* Reorders each block's body: first to need as few VGPRs as the best reachable occupancy allows, then to spend what
 * that occupancy leaves over on issuing loads early. It sets `liveness`, so allocation must come next. */
void schedule_function(MirFunction *function, Arena *scratch);

/* Joins pairs of LDS accesses from one base into ds_read2 and ds_write2. */
void pair_lds_accesses(MirFunction *function, Arena *scratch);
