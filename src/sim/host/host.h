/* What ROCm's runtime does for a kernel while it runs. */
#pragma once

#include "sim/state/report.h"

enum {
    HOSTCALL_EVENT = 0x5b /* What m0 holds for an interrupt that asks for a host call. */
};

/* The values of hidden arguments. Each makes what it points to, the first time. */
uint64_t hostcall_buffer_address(Machine *machine);
uint64_t heap_address(Machine *machine);
uint64_t printf_buffer_address(Machine *machine);

/* Answers every packet that is ready. */
void hostcall_serve(Wave *wave);

/* Prints the buffer's records, and empties it. Returns false if it stopped at a malformed one. */
bool printf_buffer_drain(Machine *machine);

/* A printf's arguments, in a row. */
typedef struct PrintArguments {
    Text bytes;
    Text sizes; /* "4:16:" for OpenCL. If it is empty, each takes 8 bytes, and a string a multiple of that. */
} PrintArguments;

Text print_take_string(PrintArguments *arguments);

/* Formats as C and OpenCL do, up to the first conversion that lacks an argument. Returns the bytes printed. */
size_t print_formatted(Machine *machine, Text format, PrintArguments arguments);

/* These shorten `text` by what they return. */

static inline Text take_bytes(Text *text, uint64_t count)
{
    if (!text->length) /* It may have no address. */
        return TEXT("");
    Text taken = {text->bytes, (uint32_t)MIN(count, text->length)};
    *text = (Text){text->bytes + taken.length, text->length - taken.length};
    return taken;
}

static inline bool take_prefix(Text *text, Text prefix)
{
    return text_starts_with(*text, prefix) && take_bytes(text, prefix.length).length;
}

/* Little-endian, and 0 for what is missing. */
static inline uint64_t take_integer(Text *text, unsigned size)
{
    Text taken = take_bytes(text, size);
    uint64_t value = 0;
    memcpy(&value, taken.bytes, MIN(taken.length, sizeof value));
    return value;
}

/* Digits in a base of up to 16. */
uint64_t take_digits(Text *text, unsigned base);
