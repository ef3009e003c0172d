/* Reads the text of docs/machine-ir.md. A fault in it ends the job with its place. */
#pragma once

#include "mir/mir.h"

/* The indices of the words of a block's live set, in the order in which the scheduler left them. */
typedef struct LiveOrder {
    BlockId block;
    Bank bank;
    IdVec words;
} LiveOrder;

typedef struct MirListing {
    MirFunction *function; /* It still lacks its target and its register limits. */
    Place place;
    IdVec block_places; /* By block. */
    VEC(LiveOrder) live_orders;
} MirListing;

typedef VEC(MirListing) MirListings;

/* Every function must be at `stage`. They live in the module's arena, and the module gets their names, attributes and
 * target features. A zero byte must follow the text. */
MirListings mir_read(Text text, MirStage stage, IrModule *module);

/* Checks what the passes that take `stage` rely on: all of mir_verify, and what no pass of ours could get wrong. */
void mir_validate(const MirListing *listing, MirStage stage, Arena *scratch);

/* Gives a valid function the `liveness` that the scheduler would have left it. */
void mir_recall_liveness(const MirListing *listing);
