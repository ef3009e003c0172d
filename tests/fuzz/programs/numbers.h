/* What operations on scalars give. Floats of every precision are worked out in doubles. */
#pragma once

#include "program.h"

static inline Bits bit_mask(unsigned bits)
{
    return bits >= 128 ? ~(Bits)0 : ((Bits)1 << bits) - 1;
}

static inline SignedBits as_signed(Bits value, unsigned bits)
{
    Bits sign = (Bits)1 << (bits - 1);
    return (SignedBits)((value ^ sign) - sign);
}

double float_value(const Shape *shape, Bits bits);
/* Rounds to nearest, ties to even. */
Bits float_bits(const Shape *shape, double value);
Bits signalling_nan(const Shape *shape);
bool is_nan(const Shape *shape, Bits bits);
bool is_denormal(const Shape *shape, Bits bits);

/* One element of an operation. `from` is the shape of its first operand. These clear the node's flags where they don't
 * hold, and set is_undefined where the result is not determined. */
Bits evaluate_integer(Node *node, IrOp op, const Shape *from, const Bits operands[3]);
Bits evaluate_float(Node *node, IrOp op, const Shape *from, const Bits operands[3]);

static inline void require(Node *node, bool holds)
{
    node->is_undefined |= !holds && !node->may_be_poison;
}

static inline void keep_flag_if(Node *node, unsigned flag, bool holds)
{
    if (!holds && !node->may_be_poison)
        node->flags &= ~flag;
}
