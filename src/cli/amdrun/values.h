/* The arguments and variables of a command line, with the fields of their structs. */
#pragma once

#include "amdcc/run.h"

typedef struct Value Value;
struct Value {
    const char *text;
    amdcc_argument argument;
    char *output; /* The file that a buffer is written to, or NULL. */
    /* A struct's. */
    char *field_texts;
    Value *fields;
    size_t field_count;
};

/* These return NULL, or what is wrong. */
const char *value_parse(Value *value, const char *text);

/* Gives a struct its bytes, now that its buffers can have addresses. */
const char *value_lay_out(Value *value, amdcc_runner *runner);

/* Puts it at the start of a variable: a buffer as a pointer. */
const char *value_store(Value *value, amdcc_runner *runner, const char *variable);

/* Writes its buffers to their files. Returns NULL, or the file that errno is about. */
const char *value_write_back(const Value *value);

void value_free(Value *value);
