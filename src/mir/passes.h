/* The tools that work on the machine IR at any stage. */
#pragma once

#include "mir/mir.h"

/* Before allocation: removes the instructions and phis that nothing visible depends on. */
void mir_remove_dead_code(MirFunction *function, Arena *scratch);

/* Before liveness: in a function of many blocks, numbers together the temporaries that live across them. */
void mir_cluster_temps(MirFunction *function, Arena *scratch);

/* Ends the job if an invariant of mir.h is broken. Once the function has a layout, SSA form and the order of blocks
 * are not among them. */
void mir_verify(const MirFunction *function, Arena *scratch);

/* The text of docs/machine-ir.md. Temporaries show their registers once the function has a layout. */
void mir_print_header(const MirFunction *function, MirStage stage, Buffer *out);
void mir_print_blocks(const MirFunction *function, Buffer *out);
void mir_print_name(Text name, Buffer *out);
void mir_print_instr(const MirFunction *function, const MirInstr *instr, Buffer *out);
