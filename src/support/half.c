#include "support/half.h"

#include "support/bits.h"

enum {
    HALF_FRACTION = 10,
    BFLOAT_FRACTION = 7,
    FLOAT_FRACTION = 23,
    DOUBLE_FRACTION = 52,
    DOUBLE_BIAS = 1023,
    DOUBLE_TOP_EXPONENT = 2047,
};

static inline double widen(uint16_t bits, unsigned fraction_bits)
{
    int top_exponent = 0x7fff >> fraction_bits;
    int bias = top_exponent / 2;
    int exponent = (bits & 0x7fff) >> fraction_bits;
    uint64_t sign = (uint64_t)(bits >> 15) << 63;
    uint64_t fraction = bits & low_mask(fraction_bits);
    if (!exponent) {
        uint64_t unit = (uint64_t)(DOUBLE_BIAS + 1 - bias - (int)fraction_bits) << DOUBLE_FRACTION;
        return (double)fraction * double_from_bits(sign | unit);
    }
    exponent = exponent == top_exponent ? DOUBLE_TOP_EXPONENT : exponent - bias + DOUBLE_BIAS;
    return double_from_bits(sign | (uint64_t)exponent << DOUBLE_FRACTION |
                            fraction << (DOUBLE_FRACTION - fraction_bits));
}

static inline uint32_t narrow(double value, unsigned width, unsigned fraction_bits)
{
    uint64_t bits = double_to_bits(value);
    uint64_t sign = bits >> 63 << (width - 1);
    uint64_t fraction = bits & low_mask(DOUBLE_FRACTION);
    int exponent = (int)(bits >> DOUBLE_FRACTION & DOUBLE_TOP_EXPONENT);
    int top_exponent = (int)low_mask(width - 1 - fraction_bits);
    uint64_t infinity = (uint64_t)top_exponent << fraction_bits;
    unsigned dropped = DOUBLE_FRACTION - fraction_bits;
    if (exponent == DOUBLE_TOP_EXPONENT && fraction)
        return (uint32_t)(sign | infinity | 1U << (fraction_bits - 1) | fraction >> dropped);

    exponent += top_exponent / 2 - DOUBLE_BIAS;
    if (exponent < 1) {
        dropped += (unsigned)(1 - exponent);
        exponent = 1;
    }
    if (dropped > DOUBLE_FRACTION + 1)
        return (uint32_t)sign;

    /* The leading one, and any carry from rounding, add to the exponent. */
    uint64_t significand = fraction | (uint64_t)1 << DOUBLE_FRACTION;
    uint64_t rounded = (significand + low_mask(dropped - 1) + (significand >> dropped & 1)) >> dropped;
    uint64_t magnitude = ((uint64_t)(exponent - 1) << fraction_bits) + rounded;
    return (uint32_t)(sign | MIN(magnitude, infinity));
}

double half_to_double(uint16_t bits)
{
    return widen(bits, HALF_FRACTION);
}

double bfloat_to_double(uint16_t bits)
{
    return widen(bits, BFLOAT_FRACTION);
}

uint16_t half_from_double(double value)
{
    return (uint16_t)narrow(value, 16, HALF_FRACTION);
}

uint16_t bfloat_from_double(double value)
{
    return (uint16_t)narrow(value, 16, BFLOAT_FRACTION);
}

uint32_t float_bits_from_double(double value)
{
    return narrow(value, 32, FLOAT_FRACTION);
}
