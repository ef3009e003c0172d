/* For walks over a function that is too large for the caches. */
#pragma once

#include "mir/mir.h"

enum {
    CACHED_BLOCKS = 4096, /* A function with fewer gains nothing. */
    CACHE_LINE = 64,
    PREFETCH_LEAD = 6, /* In blocks. */
};

/* GCC takes a function that only prefetches for one that does nothing, and drops its calls. */
#define PREFETCHER static inline __attribute__((always_inline)) void

PREFETCHER prefetch_lines(const void *memory, unsigned count)
{
    if (!memory)
        return;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch((const char *)memory + i * CACHE_LINE);
}

/* A walk would wait for each block's record, then for its code, and then for its operands. So at the block `id` it asks
 * for each of those in a later block. */
PREFETCHER mir_prefetch(const MirFunction *function, BlockId id)
{
    if (function->blocks.count < CACHED_BLOCKS || id + 3 * PREFETCH_LEAD >= function->blocks.count)
        return;
    const MirBlock *near = mir_block(function, id + PREFETCH_LEAD), *far = near + PREFETCH_LEAD;
    prefetch_lines(far + PREFETCH_LEAD, 2);
    prefetch_lines(far->code.items, 5);
    prefetch_lines(far->edges[WAVE].phis.items, 2);
    if (near->edges[WAVE].phis.count)
        prefetch_lines(near->edges[WAVE].phis.items->operands, 2);
    if (near->code.count > 1) {
        prefetch_lines(near->code.items[1].operands, 2);
        prefetch_lines(near->code.items[near->code.count - 2].operands, 2);
    }
}
