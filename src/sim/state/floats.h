/* The floating-point behaviour that is particular to this hardware. Values of every width are held as doubles, which
 * is exact, and the `type` of a function is OT_F16, OT_F32 or OT_F64. */
#pragma once

#include <fenv.h>
#include <math.h>

#include "support/half.h"
#include "target/opcodes.h"

static inline OperandType float_type(unsigned bits)
{
    return bits == 16 ? OT_F16 : bits == 32 ? OT_F32 : OT_F64;
}

static inline double float_min_normal(OperandType type)
{
    return type == OT_F16 ? 0x1p-14 : type == OT_F32 ? 0x1p-126 : 0x1p-1022;
}

static inline double float_flush(double value, double min_normal)
{
    return fabs(value) < min_normal ? copysign(0, value) : value;
}

double float_decode(OperandType type, uint64_t bits);
uint64_t float_encode(OperandType type, double value);

/* One of the ten bits of v_cmp_class's mask. */
typedef enum FloatClass {
    CLASS_SIGNALING_NAN,
    CLASS_QUIET_NAN,
    CLASS_NEGATIVE_INFINITY,
    CLASS_NEGATIVE_NORMAL,
    CLASS_NEGATIVE_DENORMAL,
    CLASS_NEGATIVE_ZERO,
    CLASS_POSITIVE_ZERO,
    CLASS_POSITIVE_DENORMAL,
    CLASS_POSITIVE_NORMAL,
    CLASS_POSITIVE_INFINITY,
} FloatClass;

FloatClass float_class(OperandType type, uint64_t bits);

/* A double that narrows to the correctly rounded a * b + c. */
static inline double float_fma(OperandType type, double a, double b, double c)
{
    if (type == OT_F64)
        return fma(a, b, c);
    /* The product is exact. Rounding twice can only matter at a tie, whose low bits are zeros. */
    double sum = a * b + c;
    bool may_be_tie = (double_to_bits(sum) & 0x1fffffff) == 0x10000000 || (fabs(sum) < 0x1p-126 && sum != 0);
    return type == OT_F32 && may_be_tie ? fmaf((float)a, (float)b, (float)c) : sum;
}

/* The product is rounded, and flushed, before the addition. */
double float_mad(OperandType type, double a, double b, double c);

/* A quiet NaN loses, and -0 is less than +0. */
double float_min(double a, double b);
double float_max(double a, double b);

/* The same, but any NaN wins, and comes out quiet. */
double float_minimum(double a, double b);
double float_maximum(double a, double b);

/* A scale of eight bits, with the bias of a float's exponent. */
static inline double float_of_exponent(uint32_t bits)
{
    return (uint8_t)bits == UINT8_MAX ? NAN : ldexp(1, (uint8_t)bits - 127);
}

double float_fract(OperandType type, double value);
double float_sine_of_turns(double turns);
double float_cosine_of_turns(double turns);

/* `rounding` is one of fenv.h's. */
uint16_t half_rounded(double value, int rounding);

/* Truncates and saturates. A NaN gives 0. */
int64_t float_to_integer(double value, double min, double max);

/* The steps of a division. `needs_rescale` is the flag that v_div_scale hands to v_div_fmas. */
double float_div_scale(OperandType type, double value, double denominator, double numerator, bool *needs_rescale);
double float_div_fmas(OperandType type, double a, double b, double c, bool needs_rescale);
double float_div_fixup(OperandType type, double quotient, double denominator, double numerator);

/* The 53 bits of 2/pi that matter to `value`, or a later segment of them. */
double float_trig_preop(double value, unsigned segment);
