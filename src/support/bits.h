/* Arithmetic on bits, and small numeric helpers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* For the rare path of a hot function, whose common path then saves no registers. */
#define NOT_INLINED __attribute__((noinline))

/* The low `bits` bits, for 0 to 64 of them. */
static inline uint64_t low_mask(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
}

/* For 1 to 64 bits. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return (int64_t)(((value & low_mask(bits)) ^ sign) - sign);
}

static inline bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

static inline unsigned count_ones(uint64_t value)
{
    return (unsigned)__builtin_popcountll(value);
}

/* 64 for zero. */
static inline unsigned trailing_zeros(uint64_t value)
{
    return value ? (unsigned)__builtin_ctzll(value) : 64;
}

/* The bits needed to write `value`: 0 for zero. */
static inline unsigned bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint32_t divide_up(uint32_t value, uint32_t unit)
{
    return (value + unit - 1) / unit;
}

static inline uint32_t round_up(uint32_t value, uint32_t unit)
{
    return divide_up(value, unit) * unit;
}

static inline uint64_t round_up64(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}
