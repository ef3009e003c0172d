#include "cli/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void *read_stream(FILE *file, size_t *size)
{
    char *bytes = NULL;
    *size = 0;
    for (size_t capacity = 1 << 16;; capacity *= 4) {
        char *grown = realloc(bytes, capacity);
        if (grown) {
            bytes = grown;
            *size += fread(bytes + *size, 1, capacity - *size, file);
        }
        if (!grown || ferror(file)) {
            free(bytes);
            return NULL;
        }
        if (*size < capacity)
            return bytes;
    }
}

void *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    void *bytes = read_stream(file, size);
    int error = errno;
    (void)fclose(file);
    errno = error;
    return bytes;
}

bool write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    bool written = fwrite(bytes, 1, size, file) == size;
    return !fclose(file) && written;
}
