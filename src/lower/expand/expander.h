/* What the arithmetic expansions share. Each takes an instruction, builds legal IR for it and returns the result. */
#pragma once

#include "analysis/known_bits.h"
#include "ir/build.h"
#include "support/bits.h"

/* A float that exact divisions in one block divide by. */
typedef struct Divisor {
    BlockId block;
    uint32_t uses;
    ValueId head; /* Its reciprocal is the sum of these doubles, once they are made. */
    ValueId tail;
} Divisor;

typedef struct Expander {
    IrBuilder builder;
    IrFunction *function;
    const Target *target;
    Arena *scratch;
    Divisor *divisors; /* By value, as they were before this pass. NULL until there is one. */
    BlockId counted_block;
} Expander;

/* NO_VALUE means that the instruction is legal as it is. */
typedef ValueId Expansion(Expander *expander, const IrValue *value);

/* integer_division.c */
Expansion expand_division;

/* integers.c */
Expansion expand_multiply_high, expand_min_max, expand_abs, expand_funnel_shift, expand_bit_count, expand_reversal,
    expand_saturating_add, expand_saturating_shift;
ValueId multiply_high(Expander *expander, ValueId a, ValueId b, bool is_signed);
ValueId absolute_value(Expander *expander, ValueId a);

/* float_division.c */
Expansion expand_float_division, expand_float_remainder, expand_square_root;

/* shared_divisors.c. It takes the rest of a block's code, from a division on, before that is visited. */
ValueId divide_by_shared_divisor(Expander *expander, const ValueId *code, const ValueId *end);

/* floats.c */
Expansion expand_multiply_add, expand_copy_sign, expand_minimum_maximum, expand_rounding, expand_ldexp;
ValueId copy_sign(Expander *expander, ValueId magnitude, ValueId sign);
ValueId round_toward_zero(Expander *expander, ValueId a);
/* `a` times two to the power of `exponent`, for a float or a double. */
ValueId scale(Expander *expander, ValueId a, ValueId exponent);

/* transcendentals.c */
Expansion expand_exponential, expand_logarithm, expand_power, expand_sine_cosine;

/* conversions.c */
Expansion expand_float_resize, expand_float_to_integer, expand_integer_to_float;
ValueId resize_float(Expander *expander, TypeId type, ValueId a);

/* Short ways to build. They set no flags, so nothing that they make is contracted or reassociated. */

#define machine(expander, opcode, result_type, ...)                                                                    \
    ir_build(&(expander)->builder,                                                                                     \
             &(IrValue){.op = IR_MACHINE, .type = (result_type), .index = (opcode), IR_OPERANDS(__VA_ARGS__)})

static inline TypeId type_of(const Expander *expander, ValueId a)
{
    return ir_type_of(expander->function, a);
}

static inline unsigned bits_of(const Expander *expander, ValueId a)
{
    return ir_type(expander->function, type_of(expander, a))->bits;
}

static inline Opcode by_precision(TypeId type, Opcode f16, Opcode f32, Opcode f64)
{
    if (type == TYPE_F16)
        return f16;
    return type == TYPE_F32 ? f32 : f64;
}

static inline ValueId dword(Expander *expander, int64_t value)
{
    return ir_constant(expander->function, TYPE_I32, (uint64_t)value);
}

/* Constants with the type of `like`. */
static inline ValueId integer_like(Expander *expander, ValueId like, uint64_t value)
{
    return ir_constant(expander->function, type_of(expander, like), value);
}

static inline ValueId float_like(Expander *expander, ValueId like, double value)
{
    return ir_float(expander->function, type_of(expander, like), value);
}

static inline ValueId unary(Expander *expander, IrOp op, ValueId a)
{
    return ir_unary(&expander->builder, op, a);
}

static inline ValueId binary(Expander *expander, IrOp op, ValueId a, ValueId b)
{
    return ir_binary(&expander->builder, op, a, b);
}

static inline ValueId shift(Expander *expander, IrOp op, ValueId a, unsigned amount)
{
    return amount ? binary(expander, op, a, dword(expander, amount)) : a;
}

static inline ValueId negate(Expander *expander, ValueId a)
{
    return binary(expander, IR_SUB, integer_like(expander, a, 0), a);
}

static inline ValueId choose(Expander *expander, ValueId condition, ValueId if_true, ValueId if_false)
{
    return ir_select(&expander->builder, condition, if_true, if_false);
}

static inline ValueId bit_cast(Expander *expander, TypeId type, ValueId a)
{
    return ir_cast(&expander->builder, IR_BITCAST, type, a);
}

static inline ValueId low_dword(Expander *expander, ValueId a)
{
    return type_of(expander, a) == TYPE_I32 ? a : ir_slice(&expander->builder, TYPE_I32, a, 0);
}

/* The dword with the sign bit. */
static inline ValueId high_dword(Expander *expander, ValueId a)
{
    if (bits_of(expander, a) == 64)
        return ir_slice(&expander->builder, TYPE_I32, a, 1);
    return type_of(expander, a) == TYPE_I32 ? a : bit_cast(expander, TYPE_I32, a);
}

static inline ValueId join(Expander *expander, ValueId low, ValueId high)
{
    return ir_concat(&expander->builder, TYPE_I64, low, high);
}

/* An i32 as an i32 or an i64. */
static inline ValueId extend(Expander *expander, TypeId type, ValueId a, bool is_signed)
{
    if (type == TYPE_I32)
        return a;
    return join(expander, a, is_signed ? shift(expander, IR_ASHR, a, 31) : dword(expander, 0));
}

/* An integer of `type` whose every bit is the sign of `a`. */
static inline ValueId sign_mask(Expander *expander, TypeId type, ValueId a)
{
    ValueId mask = shift(expander, IR_ASHR, high_dword(expander, a), 31);
    return type == TYPE_I32 ? mask : join(expander, mask, mask);
}

/* Negates `a` if `mask` is all ones, and leaves it if `mask` is zero. */
static inline ValueId apply_sign(Expander *expander, ValueId a, ValueId mask)
{
    return binary(expander, IR_SUB, binary(expander, IR_XOR, a, mask), mask);
}

/* a * b + c and c - a * b, rounded once. */
static inline ValueId fused_add(Expander *expander, ValueId a, ValueId b, ValueId c)
{
    return ir_ternary(&expander->builder, IR_FMA, a, b, c);
}

static inline ValueId fused_subtract(Expander *expander, ValueId a, ValueId b, ValueId c)
{
    return fused_add(expander, unary(expander, IR_FNEG, a), b, c);
}

static inline ValueId times(Expander *expander, ValueId a, double factor)
{
    return binary(expander, IR_FMUL, a, float_like(expander, a, factor));
}

static inline ValueId compare_with(Expander *expander, IrFloatPredicate predicate, ValueId a, double bound)
{
    return ir_fcmp(&expander->builder, predicate, a, float_like(expander, a, bound));
}

/* An i32 that is `value` where `condition` holds, and otherwise zero. */
static inline ValueId dword_if(Expander *expander, ValueId condition, int32_t value)
{
    return choose(expander, condition, dword(expander, value), dword(expander, 0));
}

static inline bool flushes_f32(const Expander *expander)
{
    return ir_flushes_f32(expander->function);
}

/* The fewest bits known to hold an integer. */
static inline unsigned width_of(Expander *expander, ValueId a, bool is_signed)
{
    return is_signed ? signed_width(expander->function, a) : unsigned_width(expander->function, a);
}

static inline bool is_non_negative(Expander *expander, ValueId a)
{
    return width_of(expander, a, false) < bits_of(expander, a);
}
