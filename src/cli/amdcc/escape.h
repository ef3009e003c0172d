/* Keeps a user's names from breaking out of the text around them. */
#pragma once

#include <stdio.h>

/* Prints any bytes as valid UTF-8. `escape` gets the ASCII characters, and U+FFFD replaces what is malformed. */
void print_escaped(FILE *out, const char *bytes, size_t length, void (*escape)(FILE *out, char c));
