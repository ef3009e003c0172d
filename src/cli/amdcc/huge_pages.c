#define _DEFAULT_SOURCE
#include "cli/amdcc/huge_pages.h"

#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20,
    REGION = 16 * HUGE_PAGE,
};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *allocate(void *user, size_t size)
{
    HugePages *pages = user;
    size = round_up(size, CACHE_LINE);
    if (size > pages->room) {
        size_t room = round_up(size, REGION);
        char *region = mmap(NULL, room + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (region == MAP_FAILED)
            return NULL;
        *pages = (HugePages){region + -(size_t)region % HUGE_PAGE, room};
#ifdef MADV_HUGEPAGE
        madvise(pages->next, room, MADV_HUGEPAGE);
#endif
    }
    pages->room -= size;
    pages->next += size;
    return pages->next - size;
}

static void release(void *user, void *memory, size_t size)
{
    (void)user;
    (void)memory;
    (void)size;
}

amdcc_allocator huge_page_allocator(HugePages *pages)
{
    return (amdcc_allocator){allocate, release, pages};
}
