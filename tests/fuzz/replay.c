/* Gives each file on the command line to a libFuzzer target, without libFuzzer. */
#include <stdio.h>

#include "cli/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        size_t size;
        uint8_t *bytes = read_file(paths[i], &size);
        if (!bytes) {
            perror(paths[i]);
            return EXIT_FAILURE;
        }
        LLVMFuzzerTestOneInput(bytes, size);
        free(bytes);
    }
    return EXIT_SUCCESS;
}
