/* A libFuzzer target for the whole compiler. Any text must compile, or be refused as bad input.
 *
 * The input's length picks the processor, the format and whether to optimise, so any .ir file is a seed. */
#include <stdio.h>
#include <stdlib.h>

#include "amdcc/amdcc.h"
#include "support/bits.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const cpus[] = {"gfx700", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1100"};
    amdcc_options options = {.cpu = cpus[size % COUNT_OF(cpus)],
                             .format = (amdcc_format)(size % 3),
                             .unoptimised = size % 4 == 0,
                             .verify = true,
                             .report = size % 5 == 0};
    amdcc_context *context = amdcc_context_create(NULL);
    amdcc_output output;
    if (amdcc_compile_text(context, (const char *)bytes, size, &options, &output) > AMDCC_BAD_INPUT) {
        (void)fprintf(stderr, "-mcpu=%s -O%d: %s\n", options.cpu, options.unoptimised ? 0 : 2,
                      amdcc_context_diagnostic(context)->message);
        abort();
    }
    amdcc_context_destroy(context);
    return 0;
}
