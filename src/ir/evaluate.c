/* Evaluates operations on scalar constants. Where a NaN or a denormal goes in or comes out, the result depends on the
 * target and its modes, so that is left to the hardware. */
#include <math.h>

#include "ir/fold.h"

__extension__ typedef unsigned __int128 Wide;
__extension__ typedef __int128 SignedWide;

enum {
    MAX_OPERANDS = 3,
    WIDE_BITS = 128,
    DOUBLE_PRECISION = 53
};

static Wide wide_mask(unsigned bits)
{
    return ~(Wide)0 >> (WIDE_BITS - bits);
}

static SignedWide wide_signed(Wide value, unsigned bits)
{
    Wide sign = (Wide)1 << (bits - 1);
    return (SignedWide)((value ^ sign) - sign);
}

static ValueId integer_constant(IrFunction *function, TypeId type, Wide value)
{
    unsigned bits = ir_type(function, type)->bits;
    value &= wide_mask(bits);
    if (bits <= 64)
        return ir_constant(function, type, (uint64_t)value);
    return ir_filled_constant(function, type, (uint64_t)value, (uint64_t)(value >> 64));
}

static bool match_bits(const IrFunction *function, ValueId id, Wide *bits)
{
    const IrValue *value = ir_value(function, id);
    TypeKind kind = ir_type(function, value->type)->kind;
    if (kind >= KIND_VECTOR || type_is_huge(ir_type(function, value->type)))
        return false;
    if (value->op == IR_WIDE_CONSTANT) {
        *bits = (Wide)ir_value(function, value->operands[1])->bits << 64 | ir_value(function, value->operands[0])->bits;
        return true;
    }
    *bits = value->op == IR_CONSTANT ? value->bits : 0;
    return value->op == IR_CONSTANT || (value->op == IR_UNDEF && kind == KIND_INTEGER);
}

static unsigned wide_width(Wide value)
{
    return value >> 64 ? 64 + bit_width((uint64_t)(value >> 64)) : bit_width((uint64_t)value);
}

static Wide reverse_fields(Wide value, unsigned bits, unsigned field)
{
    Wide reversed = 0;
    for (unsigned at = 0; at < bits; at += field)
        reversed = reversed << field | (value >> at & wide_mask(field));
    return reversed;
}

static bool compare_integers(unsigned predicate, Wide a, Wide b, unsigned bits)
{
    bool less = predicate & ICMP_SIGNED ? wide_signed(a, bits) < wide_signed(b, bits) : a < b;
    return predicate & (a == b ? ICMP_EQ : less ? ICMP_ULT : ICMP_UGT);
}

static bool divide(IrOp op, Wide a, Wide b, unsigned bits, Wide *result)
{
    if (!b)
        return false;
    SignedWide divisor = wide_signed(b, bits);
    if (op == IR_UDIV || op == IR_UREM)
        *result = op == IR_UDIV ? a / b : a % b;
    else if (divisor == -1)
        *result = op == IR_SDIV ? -a : 0;
    else
        *result = (Wide)(op == IR_SDIV ? wide_signed(a, bits) / divisor : wide_signed(a, bits) % divisor);
    return true;
}

static Wide funnel_right(Wide high, Wide low, unsigned amount, unsigned bits)
{
    return amount == 0 ? low : amount == bits ? high : high << (bits - amount) | low >> amount;
}

/* `bits` is the width of the first operand. The caller truncates the result. */
static bool evaluate_integer(const IrValue *value, const Wide *in, unsigned bits, Wide *result)
{
    Wide a = in[0], b = in[1];
    SignedWide signed_a = wide_signed(a, bits), signed_b = wide_signed(b, bits);
    switch (value->op) {
    case IR_ADD:
    case IR_PTRADD:
        *result = a + b;
        return true;
    case IR_SUB:
        *result = a - b;
        return true;
    case IR_MUL:
        *result = a * b;
        return true;
    case IR_UDIV:
    case IR_SDIV:
    case IR_UREM:
    case IR_SREM:
        return divide(value->op, a, b, bits, result);
    case IR_UMULH:
    case IR_SMULH:
        if (bits > 64)
            return false;
        *result = (value->op == IR_UMULH ? a * b : (Wide)(signed_a * signed_b)) >> bits;
        return true;
    case IR_AND:
        *result = a & b;
        return true;
    case IR_OR:
        *result = a | b;
        return true;
    case IR_XOR:
        *result = a ^ b;
        return true;
    case IR_SHL:
        *result = a << (unsigned)b % bits;
        return true;
    case IR_LSHR:
        *result = a >> (unsigned)b % bits;
        return true;
    case IR_ASHR:
        *result = (Wide)(signed_a >> (unsigned)b % bits);
        return true;
    case IR_FSHL:
        *result = funnel_right(a, b, bits - (unsigned)(in[2] % bits), bits);
        return true;
    case IR_FSHR:
        *result = funnel_right(a, b, (unsigned)(in[2] % bits), bits);
        return true;
    case IR_ICMP:
        *result = compare_integers(value->variant, a, b, bits);
        return true;
    case IR_UMIN:
    case IR_UMAX:
        *result = (a < b) == (value->op == IR_UMIN) ? a : b;
        return true;
    case IR_SMIN:
    case IR_SMAX:
        *result = (signed_a < signed_b) == (value->op == IR_SMIN) ? a : b;
        return true;
    case IR_ABS:
        *result = signed_a < 0 ? -a : a;
        return true;
    case IR_UADD_SAT:
        *result = b > wide_mask(bits) - a ? wide_mask(bits) : a + b;
        return true;
    case IR_USUB_SAT:
        *result = a > b ? a - b : 0;
        return true;
    case IR_CTPOP:
        *result = count_ones((uint64_t)a) + count_ones((uint64_t)(a >> 64));
        return true;
    case IR_CTLZ:
        *result = bits - wide_width(a);
        return true;
    case IR_CTTZ:
        *result = a ? wide_width(a & -a) - 1 : bits;
        return true;
    case IR_BSWAP:
    case IR_BITREVERSE:
        *result = reverse_fields(a, bits, value->op == IR_BSWAP ? 8 : 1);
        return true;
    case IR_SEXT:
        *result = (Wide)signed_a;
        return true;
    case IR_ZEXT:
    case IR_TRUNC:
    case IR_PTRTOINT:
    case IR_INTTOPTR:
    case IR_FREEZE:
        *result = a;
        return true;
    case IR_FNEG:
        *result = a ^ (Wide)1 << (bits - 1);
        return true;
    case IR_FABS:
    case IR_COPYSIGN:
        *result = (a & wide_mask(bits - 1)) | (b & ~wide_mask(bits - 1));
        return true;
    default:
        return false;
    }
}

static unsigned fraction_bits(TypeId type)
{
    return type == TYPE_F16 ? 10 : type == TYPE_BF16 ? 7 : type == TYPE_F32 ? 23 : 52;
}

bool ir_match_float(const IrFunction *function, ValueId id, double *number)
{
    const IrValue *value = ir_value(function, id);
    const Type *type = ir_type(function, value->type);
    if (value->op != IR_CONSTANT || type->kind != KIND_FLOAT)
        return false;
    unsigned point = fraction_bits(value->type);
    uint64_t top_exponent = low_mask(type->bits - 1 - point);
    uint64_t exponent = value->bits >> point & top_exponent;
    uint64_t fraction = value->bits & low_mask(point);
    if (exponent == 0 || exponent == top_exponent) {
        if (fraction)
            return false;
        *number = exponent ? INFINITY : 0;
    } else {
        *number = ldexp((double)(fraction | (uint64_t)1 << point), (int)exponent - (int)(top_exponent / 2 + point));
    }
    if (value->bits >> (type->bits - 1))
        *number = -*number;
    return true;
}

static ValueId float_constant(IrFunction *function, TypeId type, double number)
{
    double least_normal = type == TYPE_F16 ? 0x1p-14 : type == TYPE_F64 ? 0x1p-1022 : 0x1p-126;
    if (isnan(number) || (number != 0 && fabs(number) <= least_normal))
        return NO_VALUE;
    return ir_float(function, type, number);
}

/* A double has over twice the precision of the narrower types, so rounding a basic operation twice does no harm. */
static double evaluate_float(const IrValue *value, const double *in)
{
    double a = in[0], b = in[1];
    switch (value->op) {
    case IR_FADD:
        return a + b;
    case IR_FSUB:
        return a - b;
    case IR_FMUL:
        return a * b;
    case IR_FDIV:
        return b == 0 ? NAN : a / b;
    case IR_SQRT:
        return a < 0 ? NAN : sqrt(a);
    case IR_FMA:
    case IR_FMULADD:
        if (value->type == TYPE_F32)
            return fmaf((float)a, (float)b, (float)in[2]);
        return value->type == TYPE_F64 ? fma(a, b, in[2]) : NAN;
    case IR_MINNUM:
    case IR_MINIMUM:
        return a < b || (a == b && signbit(a)) ? a : b;
    case IR_MAXNUM:
    case IR_MAXIMUM:
        return a > b || (a == b && !signbit(a)) ? a : b;
    case IR_FLOOR:
        return floor(a);
    case IR_CEIL:
        return ceil(a);
    case IR_FTRUNC:
        return trunc(a);
    case IR_RINT:
        return rint(a);
    case IR_ROUND:
        return round(a);
    case IR_FPEXT:
    case IR_FPTRUNC:
    case IR_CANONICALIZE:
        return a;
    default:
        return NAN;
    }
}

static ValueId float_to_integer(IrFunction *function, const IrValue *value, double number)
{
    bool is_signed = value->op == IR_FPTOSI || value->op == IR_FPTOSI_SAT;
    double limit = ldexp(1, (int)MIN(ir_type(function, value->type)->bits, 64) - is_signed);
    if (number >= limit || number < (is_signed ? -limit : 0))
        return NO_VALUE;
    return integer_constant(function, value->type, is_signed ? (Wide)(int64_t)number : (Wide)(uint64_t)number);
}

static ValueId integer_to_float(IrFunction *function, const IrValue *value, Wide integer, unsigned bits)
{
    bool is_negative = value->op == IR_SITOFP && wide_signed(integer, bits) < 0;
    Wide magnitude = is_negative ? -integer & wide_mask(bits) : integer;
    if (wide_width(magnitude) > (value->type == TYPE_F64 ? 64 : DOUBLE_PRECISION))
        return NO_VALUE;
    double number = (double)(uint64_t)magnitude;
    return float_constant(function, value->type, is_negative ? -number : number);
}

static ValueId evaluate_on_floats(IrFunction *function, const IrValue *value)
{
    double in[MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!ir_match_float(function, value->operands[i], &in[i]))
            return NO_VALUE;
    if (value->op == IR_FCMP) {
        unsigned outcome = in[0] < in[1] ? FCMP_OLT : in[0] > in[1] ? FCMP_OGT : FCMP_OEQ;
        return ir_constant(function, TYPE_I1, (value->variant & outcome) != 0);
    }
    if (ir_ops[value->op].signature[0] == 'n' && ir_op_is(value->op, CLASS_CAST))
        return float_to_integer(function, value, in[0]);
    return float_constant(function, value->type, evaluate_float(value, in));
}

ValueId ir_evaluate(IrFunction *function, const IrValue *value)
{
    if (!value->operand_count || value->operand_count > MAX_OPERANDS ||
        ir_type(function, value->type)->kind >= KIND_VECTOR || type_is_huge(ir_type(function, value->type)))
        return NO_VALUE;
    Wide in[MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!match_bits(function, value->operands[i], &in[i]))
            return NO_VALUE;

    unsigned bits = ir_type(function, ir_type_of(function, value->operands[0]))->bits;
    Wide result;
    if (evaluate_integer(value, in, bits, &result))
        return integer_constant(function, value->type, result);
    if (value->op == IR_UITOFP || value->op == IR_SITOFP)
        return integer_to_float(function, value, in[0], bits);
    return evaluate_on_floats(function, value);
}
