/* Tests of the late passes, each written as the listing that a pass should produce.
 *
 * A line that starts with "+" must be added by the pass, and one that starts with "-" must be removed. "N:" starts
 * block N, and a branch names it as LN. */
#pragma once

#include "emit/finish/late.h"

typedef void (*LatePass)(Code *code, Arena *scratch);

/* `cpu` may be followed by a space and attributes. */
void expect_listing(const char *cpu, LatePass pass, const char *listing);
/* The same for a function that is not an entry point. */
void expect_function_listing(const char *cpu, LatePass pass, const char *listing);
