/* Runs the prologue, a body that overwrites all that the real one may, and the epilogue. */
#pragma once

#include "regalloc/check/model.h"

/* The function's entry or one of its exits, and the code that lowering puts there. */
typedef struct Boundary {
    BlockId block;
    MirInstr instr;
    const MirInstr *code;
    uint32_t count;
} Boundary;

/* What a body may overwrite. A whole cell stands for the active lanes. */
typedef VEC(Cell) Cells;

/* `site` is the model's. */
void check_frame(Site *site, Model *model, const Boundary *entry, const Cells *overwritten, const Boundary *exit);
