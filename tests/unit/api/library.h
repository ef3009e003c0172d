/* Using the public API from tests. */
#pragma once

#include "amdcc/builder.h"
#include "amdcc/run.h"
#include "testing.h"

/* Counts what is live, and can fail one allocation. Zero it to fail none. */
typedef struct Ledger {
    size_t failing_call; /* From 1. */
    size_t calls;
    size_t live_bytes;
    size_t peak_bytes;
} Ledger;

amdcc_allocator ledger_allocator(Ledger *ledger);

/* Fails the test unless the context's last error has this status, and a message with `part` in it. */
void expect_diagnostic(const amdcc_context *context, amdcc_status status, const char *part);

/* Runs the kernel "k", whose one argument is a buffer, on one work-group. */
void run_kernel(const amdcc_output *code, uint32_t work_items, void *buffer, size_t size);
