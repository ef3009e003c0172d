/* Whole files, for both commands. A failure leaves its cause in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns bytes for the caller to free, or NULL. */
void *read_file(const char *path, size_t *size);

bool write_file(const char *path, const void *bytes, size_t size);
