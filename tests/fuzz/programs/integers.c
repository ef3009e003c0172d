/* The meaning of each operation on integers. */
#include "numbers.h"

typedef struct Exact {
    Bits wrapped;
    bool overflows_unsigned;
    bool overflows_signed;
} Exact;

static Exact add_subtract_or_multiply(IrOp op, Bits a, Bits b, unsigned bits)
{
    SignedBits x = as_signed(a, bits);
    SignedBits y = as_signed(b, bits);
    Bits plain;
    SignedBits with_sign;
    Exact exact;
    if (op == IR_ADD) {
        exact.overflows_unsigned = __builtin_add_overflow(a, b, &plain);
        exact.overflows_signed = __builtin_add_overflow(x, y, &with_sign);
    } else if (op == IR_SUB) {
        exact.overflows_unsigned = __builtin_sub_overflow(a, b, &plain);
        exact.overflows_signed = __builtin_sub_overflow(x, y, &with_sign);
    } else {
        exact.overflows_unsigned = __builtin_mul_overflow(a, b, &plain);
        exact.overflows_signed = __builtin_mul_overflow(x, y, &with_sign);
    }
    exact.wrapped = plain & bit_mask(bits);
    exact.overflows_unsigned |= exact.wrapped != plain;
    exact.overflows_signed |= as_signed(exact.wrapped, bits) != with_sign;
    return exact;
}

static Exact shift_left(Bits a, unsigned amount, unsigned bits)
{
    Bits wrapped = a << amount & bit_mask(bits);
    return (Exact){wrapped, wrapped >> amount != a, as_signed(wrapped, bits) >> amount != as_signed(a, bits)};
}

static Bits wrap(Node *node, Exact exact)
{
    keep_flag_if(node, IR_NUW, !exact.overflows_unsigned);
    keep_flag_if(node, IR_NSW, !exact.overflows_signed);
    return exact.wrapped;
}

/* A signed result overflows only on the side of its first operand. */
static Bits saturate_signed(Exact exact, Bits a, unsigned bits)
{
    if (!exact.overflows_signed)
        return exact.wrapped;
    return as_signed(a, bits) < 0 ? ~bit_mask(bits - 1) : bit_mask(bits - 1);
}

static Bits divide(Node *node, IrOp op, Bits a, Bits b, unsigned bits)
{
    bool is_signed = op == IR_SDIV || op == IR_SREM;
    if (!b || (is_signed && a == (Bits)1 << (bits - 1) && b == bit_mask(bits))) {
        node->is_undefined = true;
        return op == IR_UDIV || op == IR_SDIV ? a : 0;
    }
    Bits quotient = is_signed ? (Bits)(as_signed(a, bits) / as_signed(b, bits)) : a / b;
    Bits remainder = (a - quotient * b) & bit_mask(bits);
    keep_flag_if(node, IR_EXACT, !remainder);
    return op == IR_UDIV || op == IR_SDIV ? quotient : remainder;
}

static Bits shift(Node *node, IrOp op, Bits a, Bits b, unsigned bits)
{
    require(node, b < bits);
    unsigned amount = (unsigned)(b % bits);
    Exact left = shift_left(a, amount, bits);
    switch (op) {
    case IR_SHL:
        return wrap(node, left);
    case IR_USHL_SAT:
        return left.overflows_unsigned ? ~(Bits)0 : left.wrapped;
    case IR_SSHL_SAT:
        return saturate_signed(left, a, bits);
    default:
        keep_flag_if(node, IR_EXACT, !(a & bit_mask(amount)));
        return op == IR_LSHR ? a >> amount : (Bits)(as_signed(a, bits) >> amount);
    }
}

/* Units of `unit` bits, in the opposite order. */
static Bits reverse(Bits a, unsigned bits, unsigned unit)
{
    Bits reversed = 0;
    for (unsigned i = 0; i < bits; i += unit)
        reversed = reversed << unit | (a >> i & bit_mask(unit));
    return reversed;
}

static Bits count_trailing_zeros(Node *node, Bits a, unsigned bits)
{
    keep_flag_if(node, IR_NOT_ZERO, a != 0);
    unsigned count = 0;
    while (count < bits && !(a >> count & 1))
        count++;
    return count;
}

static Bits funnel(bool is_left, const Bits operands[3], unsigned bits)
{
    unsigned amount = (unsigned)(operands[2] % bits);
    if (!amount)
        return operands[!is_left];
    unsigned left = is_left ? amount : bits - amount;
    return operands[0] << left | operands[1] >> (bits - left);
}

/* The IrIntPredicate that holds: less, equal or greater. */
static unsigned order(Bits a, Bits b, unsigned bits, bool is_signed)
{
    if (a == b)
        return ICMP_EQ;
    return (is_signed ? as_signed(a, bits) < as_signed(b, bits) : a < b) ? ICMP_ULT : ICMP_UGT;
}

static Bits evaluate_intrinsic(Intrinsic intrinsic, Bits a, Bits b, Bits c)
{
    unsigned width = c & 31;
    Bits sum = c;
    switch (intrinsic) {
    case INTRINSIC_UBFE:
        return a >> (b & 31) & bit_mask(width);
    case INTRINSIC_SBFE:
        return width ? (Bits)as_signed((Bits)(as_signed(a, 32) >> (b & 31)) & bit_mask(width), width) : 0;
    case INTRINSIC_MUL_U24:
        return (a & bit_mask(24)) * (b & bit_mask(24));
    case INTRINSIC_MUL_I24:
        return (Bits)(as_signed(a & bit_mask(24), 24) * as_signed(b & bit_mask(24), 24));
    case INTRINSIC_ALIGNBYTE:
        return (a << 32 | b) >> c * 8;
    default:
        for (; a | b; a >>= 8, b >>= 8)
            sum += MAX(a & 255, b & 255) - MIN(a & 255, b & 255);
        return sum;
    }
}

Bits evaluate_integer(Node *node, IrOp op, const Shape *from, const Bits operands[3])
{
    Bits a = operands[0];
    Bits b = operands[1];
    unsigned bits = from->bits;
    switch (op) {
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
        return wrap(node, add_subtract_or_multiply(op, a, b, bits));
    case IR_UDIV:
    case IR_SDIV:
    case IR_UREM:
    case IR_SREM:
        return divide(node, op, a, b, bits);
    case IR_AND:
        return a & b;
    case IR_OR:
        keep_flag_if(node, IR_DISJOINT, !(a & b));
        return a | b;
    case IR_XOR:
        return a ^ b;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_USHL_SAT:
    case IR_SSHL_SAT:
        return shift(node, op, a, b, bits);
    case IR_ICMP:
        return (order(a, b, bits, node->variant & ICMP_SIGNED) & node->variant) != 0;
    case IR_UMIN:
    case IR_SMIN:
        return order(a, b, bits, op == IR_SMIN) == ICMP_ULT ? a : b;
    case IR_UMAX:
    case IR_SMAX:
        return order(a, b, bits, op == IR_SMAX) == ICMP_UGT ? a : b;
    case IR_UCMP:
    case IR_SCMP:
        return order(a, b, bits, op == IR_SCMP) == ICMP_ULT ? ~(Bits)0 : a != b;
    case IR_ABS:
        return as_signed(a, bits) < 0 ? -a : a;
    case IR_FSHL:
    case IR_FSHR:
        return funnel(op == IR_FSHL, operands, bits);
    case IR_CTPOP:
        return count_ones((uint64_t)a) + count_ones((uint64_t)(a >> 64));
    case IR_CTLZ:
        return count_trailing_zeros(node, reverse(a, bits, 1), bits);
    case IR_CTTZ:
        return count_trailing_zeros(node, a, bits);
    case IR_BSWAP:
        return reverse(a, bits, 8);
    case IR_BITREVERSE:
        return reverse(a, bits, 1);
    case IR_UADD_SAT:
        return add_subtract_or_multiply(IR_ADD, a, b, bits).overflows_unsigned ? ~(Bits)0 : a + b;
    case IR_USUB_SAT:
        return a < b ? 0 : a - b;
    case IR_SADD_SAT:
    case IR_SSUB_SAT:
        return saturate_signed(add_subtract_or_multiply(op == IR_SADD_SAT ? IR_ADD : IR_SUB, a, b, bits), a, bits);
    case IR_UADD_OVERFLOW: /* These six give only the flag. */
        return add_subtract_or_multiply(IR_ADD, a, b, bits).overflows_unsigned;
    case IR_SADD_OVERFLOW:
        return add_subtract_or_multiply(IR_ADD, a, b, bits).overflows_signed;
    case IR_USUB_OVERFLOW:
        return add_subtract_or_multiply(IR_SUB, a, b, bits).overflows_unsigned;
    case IR_SSUB_OVERFLOW:
        return add_subtract_or_multiply(IR_SUB, a, b, bits).overflows_signed;
    case IR_UMUL_OVERFLOW:
        return add_subtract_or_multiply(IR_MUL, a, b, bits).overflows_unsigned;
    case IR_SMUL_OVERFLOW:
        return add_subtract_or_multiply(IR_MUL, a, b, bits).overflows_signed;
    case IR_MACHINE:
        return evaluate_intrinsic(node->variant, a, b, operands[2]);
    case IR_TRUNC: {
        Bits low = a & bit_mask(node->shape->bits);
        return wrap(node, (Exact){low, low != a, as_signed(low, node->shape->bits) != as_signed(a, bits)});
    }
    case IR_ZEXT:
        keep_flag_if(node, IR_NON_NEGATIVE, as_signed(a, bits) >= 0);
        return a;
    default:
        return (Bits)as_signed(a, bits);
    }
}
