/* Whole files, for both commands. "-" is standard input or output. A failure leaves its cause in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns bytes for the caller to free, or NULL. A zero byte follows them, which `size` doesn't count. */
void *read_file(const char *path, size_t *size);

/* A regular file is replaced whole or not at all. */
bool write_file(const char *path, const void *bytes, size_t size);
