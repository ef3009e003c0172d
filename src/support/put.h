/* Text written straight into room that the caller has reserved. Each takes a position and returns the next one. */
#pragma once

#include "support/text.h"

enum {
    MAX_NUMBER_TEXT = 21 /* The room that a number needs, however short it is. */
};

static inline char *put_text(char *at, Text text)
{
    return (char *)memcpy(at, text.bytes, text.length) + text.length;
}

#define PUT(at, literal) put_text(at, TEXT(literal))

/* A small number's digits, and last how many there are. */
extern const uint8_t small_numerals[UINT8_MAX + 1][4];

static inline char *put_small(char *at, uint8_t value)
{
    const uint8_t *numeral = small_numerals[value];
    unsigned length = numeral[3];
    return (char *)memcpy(at, numeral, sizeof *small_numerals) + length;
}

char *put_large(char *at, uint64_t value);

static inline char *put_unsigned(char *at, uint64_t value)
{
    return value <= UINT8_MAX ? put_small(at, (uint8_t)value) : put_large(at, value);
}

char *put_signed(char *at, int64_t value);

/* Lower case, after "0x". */
char *put_hex(char *at, uint64_t value);
