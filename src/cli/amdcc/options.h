/* The command line, which follows llc's. */
#pragma once

#include "amdcc/amdcc.h"

typedef enum ReportStyle {
    REPORT_NONE,
    REPORT_TEXT,
    REPORT_JSON,
} ReportStyle;

typedef struct Command {
    amdcc_options options;
    const char *input;
    const char *output;
    const char *plot;
    const char *pass; /* For -run-pass. */
    ReportStyle report;
} Command;

/* Exits if the arguments are wrong, or only ask for help. */
Command parse_command(int count, char **arguments);

/* Prints "amdcc: error: ...", and exits with status 1. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
