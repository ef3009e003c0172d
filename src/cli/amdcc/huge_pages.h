/* Memory for a process that compiles one large file and exits. */
#pragma once

#include "amdcc/amdcc.h"

/* Clearing a huge page costs as much as 200 page faults, which smaller files never take. */
enum {
    HUGE_PAGE_INPUT_SIZE = 80 << 10
};

/* A zeroed one is empty. */
typedef struct HugePages {
    char *next;
    size_t room;
} HugePages;

/* It never gives memory back. Nor would the library, before its context is destroyed. */
amdcc_allocator huge_page_allocator(HugePages *pages);
