/* The 16-bit floating-point formats, and the bits of the wider ones. Narrowing rounds to nearest, ties to even. */
#pragma once

#include <stdint.h>
#include <string.h>

double half_to_double(uint16_t bits);
double bfloat_to_double(uint16_t bits);

/* A NaN keeps its sign and the top of its payload, and comes out quiet. */
uint16_t half_from_double(double value);
uint16_t bfloat_from_double(double value);
/* Unlike a cast, it doesn't follow the host's rounding mode. */
uint32_t float_bits_from_double(double value);

static inline uint32_t float_to_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t double_to_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
