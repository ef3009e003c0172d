/* The three ways to show function reports. */
#pragma once

#include <stdio.h>

#include "amdcc/report.h"

void print_report(FILE *out, const amdcc_function_report *functions, size_t count);
void print_json_report(FILE *out, const amdcc_function_report *functions, size_t count);
void print_pressure_plot(FILE *out, const amdcc_function_report *functions, size_t count);
