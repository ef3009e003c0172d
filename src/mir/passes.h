/* The tools that work on the machine IR at any stage. */
#pragma once

#include "mir/mir.h"

/* Before allocation: removes the instructions and phis that nothing visible depends on. */
void mir_remove_dead_code(MirFunction *function, Arena *scratch);

/* Before liveness: in a function of many blocks, numbers together the temporaries that live across them. */
void mir_cluster_temps(MirFunction *function, Arena *scratch);

/* Before allocation: ends the job if an invariant of mir.h is broken. */
void mir_verify(const MirFunction *function, Arena *scratch);

/* Temporaries show their registers once the function has a layout. */
void mir_print(const MirFunction *function, Buffer *out);
void mir_print_instr(const MirFunction *function, const MirInstr *instr, Buffer *out);
