/* The three ways to show function reports. */
#pragma once

#include <stdio.h>

#include "amdcc/report.h"

void print_report(FILE *out, const amdcc_function_report *functions, size_t count);
void print_json_report(FILE *out, const amdcc_function_report *functions, size_t count);
void print_pressure_plot(FILE *out, const amdcc_function_report *functions, size_t count);

/* Prints any bytes as valid UTF-8. `escape` gets the ASCII characters, and U+FFFD replaces what is malformed. */
void print_escaped(FILE *out, const char *bytes, size_t length, void (*escape)(FILE *out, char c));
