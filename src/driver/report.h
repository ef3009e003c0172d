/* Gathers each function's amdcc_function_report, in three steps along the pipeline. */
#pragma once

#include "amdcc/report.h"
#include "mir/mir.h"

typedef struct Reporter {
    Arena *arena; /* Where the reports live. */
    Text source;  /* Empty if the module was built. */
    IdVec line_starts;
    const LineTable *lines;
    VEC(amdcc_function_report) reports;
    IdVec functions; /* The GlobalId of each report. */

    /* Of the function being compiled. */
    amdcc_pressure_sample *samples;
    IdVec block_starts; /* Into `samples`, with one more entry at the end. */
} Reporter;

/* A line ends with LF, CRLF or a lone CR. */
static inline bool ends_line(const char *text, size_t size, size_t at)
{
    return text[at] == '\n' || (text[at] == '\r' && (at + 1 == size || text[at + 1] != '\n'));
}

Reporter reporter_new(Arena *arena, Text source);

amdcc_source_line reporter_source_line(const Reporter *reporter, uint32_t line);

/* Just before allocation. It starts the function's report. */
void report_pressure(Reporter *reporter, MirFunction *function, Arena *scratch);

/* After allocation. */
void report_spills(Reporter *reporter, const MirFunction *function, uint32_t code_bytes);

/* Once the program's totals are known. */
void report_resources(Reporter *reporter, const Program *program);
