/* A borrowed run of bytes. It may hold any byte, and has no terminator. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct Text {
    const char *bytes;
    uint32_t length;
} Text;

#define TEXT(literal) ((Text){literal, sizeof(literal) - 1})

/* The arguments for "%.*s". */
#define TEXT_ARGS(text) (int)(text).length, (text).bytes

static inline Text text_from(const char *string)
{
    return (Text){string, (uint32_t)strlen(string)};
}

static inline bool text_equals(Text a, Text b)
{
    return a.length == b.length && (!a.length || !memcmp(a.bytes, b.bytes, a.length));
}

static inline bool text_starts_with(Text text, Text prefix)
{
    return text.length >= prefix.length && text_equals((Text){text.bytes, prefix.length}, prefix);
}

static inline bool text_ends_with(Text text, Text end)
{
    return text.length >= end.length && !memcmp(text.bytes + text.length - end.length, end.bytes, end.length);
}
