#define _DEFAULT_SOURCE
#include "cli/amdcc/pool.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20,
    POOL_SIZE = 4 * HUGE_PAGE_SIZE,
    /* A block this large is often reserved for the worst case, and its untouched pages should cost nothing. */
    LARGEST_POOLED_SIZE = HUGE_PAGE_SIZE / 4,
};

typedef struct Pool {
    char *bytes;
    size_t used;
} Pool;

static void *allocate(void *user, size_t size)
{
    Pool *pool = user;
    size_t taken = (size + sizeof(max_align_t) - 1) / sizeof(max_align_t) * sizeof(max_align_t);
    if (!pool->bytes || size > LARGEST_POOLED_SIZE || taken > POOL_SIZE - pool->used)
        return malloc(size);
    pool->used += taken;
    return pool->bytes + pool->used - taken;
}

static void release(void *user, void *memory, size_t size)
{
    const Pool *pool = user;
    (void)size;
    if (!pool->bytes || (uintptr_t)memory - (uintptr_t)pool->bytes >= POOL_SIZE)
        free(memory);
}

amdcc_allocator huge_page_allocator(void)
{
    static Pool pool;
    pool.bytes = aligned_alloc(HUGE_PAGE_SIZE, POOL_SIZE);
#ifdef MADV_HUGEPAGE
    (void)madvise(pool.bytes, POOL_SIZE, MADV_HUGEPAGE);
#endif
    return (amdcc_allocator){allocate, release, &pool};
}
