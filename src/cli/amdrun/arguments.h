/* Kernel arguments, as the command line spells them. */
#pragma once

#include <stdbool.h>

#include "amdcc/run.h"

/* Fills `argument` from "i32:5", "inout:FILE" and so on. Its bytes, and `*output` if the buffer is to be written to a
 * file, are the caller's to free. Returns NULL, or what is wrong. */
const char *argument_parse(const char *text, amdcc_argument *argument, char **output);

/* What follows "kind:", or NULL. */
const char *after_kind(const char *text, const char *kind);

/* Reads a whole decimal or 0x number, of at most `max`. */
bool parse_count(const char *text, uint64_t max, uint64_t *count);
