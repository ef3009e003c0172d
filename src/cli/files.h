/* Whole files, for both commands. "-" is standard input or output. A failure leaves its cause in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns bytes for the caller to free, or NULL. A zero byte follows them, which `size` doesn't count. More than
 * `limit` of them is EFBIG. */
void *read_file_up_to(const char *path, size_t limit, size_t *size);

static inline void *read_file(const char *path, size_t *size)
{
    return read_file_up_to(path, UINT32_MAX, size);
}

/* A regular file is replaced whole or not at all. */
bool write_file(const char *path, const void *bytes, size_t size);
