#include "library.h"

#include <stdlib.h>
#include <string.h>

static void *allocate(void *user, size_t size)
{
    Ledger *ledger = user;
    if (++ledger->calls == ledger->failing_call)
        return NULL;
    ledger->live_bytes += size;
    if (ledger->live_bytes > ledger->peak_bytes)
        ledger->peak_bytes = ledger->live_bytes;
    return malloc(size);
}

static void release(void *user, void *memory, size_t size)
{
    Ledger *ledger = user;
    ledger->live_bytes -= size;
    free(memory);
}

amdcc_allocator ledger_allocator(Ledger *ledger)
{
    return (amdcc_allocator){allocate, release, ledger};
}

void expect_diagnostic(const amdcc_context *context, amdcc_status status, const char *part)
{
    const amdcc_diagnostic *diagnostic = amdcc_context_diagnostic(context);
    if (diagnostic->status != status || !strstr(diagnostic->message, part))
        fail_msg("wanted status %d and \"%s\", not %d and \"%s\"", status, part, diagnostic->status,
                 diagnostic->message);
}

void run_kernel(const amdcc_output *code, uint32_t work_items, void *buffer, size_t size)
{
    amdcc_runner *runner = amdcc_runner_create(NULL);
    amdcc_argument argument = {AMDCC_ARGUMENT_BUFFER, buffer, size};
    amdcc_launch launch = {.kernel = "k",
                           .dimensions = 1,
                           .grid = {work_items},
                           .block = {work_items},
                           .arguments = &argument,
                           .argument_count = 1};
    if (amdcc_runner_load(runner, code->bytes, code->size) || amdcc_runner_launch(runner, &launch, NULL))
        fail_msg("%s", amdcc_runner_message(runner));
    amdcc_runner_destroy(runner);
}
