/* Writes a program as assembly text, a relocatable object or a linked code object.
 *
 * Functions are written one by one as they are compiled, so their code needn't be kept. Descriptors, variables and
 * metadata follow at the end, when the resources of all callees are known. */
#pragma once

#include "abi/program.h"
#include "emit/code.h"

typedef enum OutputKind {
    OUTPUT_ASSEMBLY,
    OUTPUT_OBJECT,
    OUTPUT_LINKED,
} OutputKind;

typedef struct Output Output;

/* The module's set of globals must be final. The writer lives in `arena`, and appends to `out`. Assembly text is never
 * read back, so the caller may drain `out` between calls. */
Output *output_begin(const Program *program, OutputKind kind, Arena *arena, Buffer *out);
void output_function(Output *output, const Code *code);
/* Call program_total_resources first. */
void output_finish(Output *output);
