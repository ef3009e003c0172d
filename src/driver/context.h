/* The context behind the public API. */
#pragma once

#include "driver/compilation.h"

struct amdcc_context {
    Job job;
    Arena arena;
    amdcc_diagnostic diagnostic;
};

/* Forgets the last compilation, and keeps its memory for the next. */
void context_recycle(amdcc_context *context);

/* Compiles `module`, or if that is NULL `text`, in the context's job. It sets the diagnostic, but for its place. */
amdcc_status context_compile(amdcc_context *context, IrModule *module, const char *text, size_t size,
                             const amdcc_options *options, amdcc_output *output);

/* Sets the diagnostic from how the job ended, but for its place. */
amdcc_status context_conclude(amdcc_context *context);
