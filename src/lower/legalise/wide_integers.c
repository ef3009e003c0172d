/* Integer operations on whole containers. Those of 32 and 64 bits are single operations; those of 128 bits are built
 * from their halves. */
#include "lower/legalise/legaliser.h"

static ValueId shift_word(Legaliser *l, IrOp op, ValueId a, unsigned amount)
{
    return ir_binary(&l->builder, op, a, i32_constant(l, amount));
}

ValueId widen_dword(Legaliser *l, ValueId a, UpperBits upper)
{
    ValueId high = upper == UPPER_SIGN ? shift_word(l, IR_ASHR, a, 31) : i32_constant(l, 0);
    return ir_concat(&l->builder, TYPE_I64, a, high);
}

/* An i64 with the sign of `a` in every bit. */
static ValueId sign_word(Legaliser *l, ValueId a)
{
    ValueId sign = shift_word(l, IR_ASHR, ir_slice(&l->builder, TYPE_I32, a, 1), 31);
    return ir_concat(&l->builder, TYPE_I64, sign, sign);
}

ValueId widen_flag(Legaliser *l, ValueId flag)
{
    return widen_dword(l, ir_cast(&l->builder, IR_ZEXT, TYPE_I32, flag), UPPER_ZEROS);
}

Int read_int(Legaliser *l, Scalar scalar, UpperBits upper)
{
    if (scalar.bits <= 64)
        return (Int){read_piece(l, scalar.low, scalar.bits, scalar.bits <= 32 ? TYPE_I32 : TYPE_I64, upper), NO_VALUE};

    ValueId low = read_piece(l, scalar.low, 64, TYPE_I64, UPPER_JUNK);
    uint32_t rest = scalar.bits - 64;
    if (rest > 32)
        return (Int){low, read_piece(l, scalar.high, rest, TYPE_I64, upper)};
    return (Int){low, widen_dword(l, read_piece(l, scalar.high, rest, TYPE_I32, upper), upper)};
}

Scalar scalar_from_int(const Legaliser *l, TypeId type, Int value)
{
    Scalar scalar = scalar_from(l, type, value.low);
    scalar.high.value = value.high;
    return scalar;
}

unsigned int_bits(const Legaliser *l, Int a)
{
    return a.high ? 128 : ir_type_of(l->function, a.low) == TYPE_I64 ? 64 : 32;
}

Int int_mask(Legaliser *l, unsigned container, unsigned first, unsigned count)
{
    unsigned end = first + count;
    uint64_t low = low_mask(end) & ~low_mask(first);
    if (container <= 64)
        return (Int){ir_constant(l->function, container == 32 ? TYPE_I32 : TYPE_I64, low), NO_VALUE};
    uint64_t high = low_mask(MAX(end, 64) - 64) & ~low_mask(MAX(first, 64) - 64);
    return (Int){i64_constant(l, low), i64_constant(l, high)};
}

Int int_resize(Legaliser *l, Int a, unsigned container, UpperBits upper)
{
    unsigned from = int_bits(l, a);
    if (from == container)
        return a;
    if (container == 32)
        return (Int){ir_slice(&l->builder, TYPE_I32, a.low, 0), NO_VALUE};
    ValueId low = from == 32 ? widen_dword(l, a.low, upper) : a.low;
    if (container == 64)
        return (Int){low, NO_VALUE};
    return (Int){low, upper == UPPER_SIGN ? sign_word(l, low) : i64_constant(l, 0)};
}

static Int each_half(Legaliser *l, IrOp op, Int a, Int b)
{
    ValueId low = ir_binary(&l->builder, op, a.low, b.low);
    return (Int){low, ir_binary(&l->builder, op, a.high, b.high)};
}

static Int add_or_subtract(Legaliser *l, IrOp op, Int a, Int b)
{
    Int result = each_half(l, op, a, b);
    ValueId carry =
        op == IR_ADD ? ir_icmp(&l->builder, ICMP_ULT, result.low, a.low) : ir_icmp(&l->builder, ICMP_ULT, a.low, b.low);
    result.high = ir_binary(&l->builder, op, result.high, widen_flag(l, carry));
    return result;
}

static Int full_product(Legaliser *l, ValueId a, ValueId b)
{
    ValueId low = ir_binary(&l->builder, IR_MUL, a, b);
    return (Int){low, ir_binary(&l->builder, IR_UMULH, a, b)};
}

static Int multiply(Legaliser *l, Int a, Int b)
{
    IrBuilder *builder = &l->builder;
    Int product = full_product(l, a.low, b.low);
    product.high = ir_binary(builder, IR_ADD, product.high, ir_binary(builder, IR_MUL, a.low, b.high));
    product.high = ir_binary(builder, IR_ADD, product.high, ir_binary(builder, IR_MUL, a.high, b.low));
    return product;
}

/* a * b + c, which can't overflow. */
static Int product_plus(Legaliser *l, ValueId a, ValueId b, ValueId c)
{
    Int addend = {c, i64_constant(l, 0)};
    return add_or_subtract(l, IR_ADD, full_product(l, a, b), addend);
}

static Int multiply_high(Legaliser *l, Int a, Int b)
{
    Int first = product_plus(l, a.high, b.low, ir_binary(&l->builder, IR_UMULH, a.low, b.low));
    Int second = product_plus(l, a.low, b.high, first.low);
    Int top = product_plus(l, a.high, b.high, first.high);
    return add_or_subtract(l, IR_ADD, top, (Int){second.high, i64_constant(l, 0)});
}

/* Reading a negative factor as unsigned adds the other factor to the high half. */
static Int undo_sign(Legaliser *l, Int high, Int factor, Int other)
{
    ValueId sign = sign_word(l, factor.high);
    return add_or_subtract(l, IR_SUB, high, each_half(l, IR_AND, other, (Int){sign, sign}));
}

Int int_binary(Legaliser *l, IrOp op, Int a, Int b)
{
    if (!a.high)
        return (Int){ir_binary(&l->builder, op, a.low, b.low), NO_VALUE};
    switch (op) {
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return each_half(l, op, a, b);
    case IR_ADD:
    case IR_SUB:
        return add_or_subtract(l, op, a, b);
    case IR_MUL:
        return multiply(l, a, b);
    case IR_UMULH:
        return multiply_high(l, a, b);
    case IR_SMULH:
        return undo_sign(l, undo_sign(l, multiply_high(l, a, b), a, b), b, a);
    case IR_UMIN:
        return int_select(l, int_compare(l, ICMP_ULT, a, b), a, b);
    case IR_UMAX:
        return int_select(l, int_compare(l, ICMP_UGT, a, b), a, b);
    case IR_SMIN:
        return int_select(l, int_compare(l, ICMP_SLT, a, b), a, b);
    case IR_SMAX:
        return int_select(l, int_compare(l, ICMP_SGT, a, b), a, b);
    default:
        job_bug(l->function->module->job, l->builder.place, "'%s' is wider than 64 bits", ir_op_spelling(op));
    }
}

Int int_shift(Legaliser *l, IrOp op, Int a, ValueId amount)
{
    IrBuilder *b = &l->builder;
    if (!a.high)
        return (Int){ir_binary(b, op, a.low, amount), NO_VALUE};

    /* Bits leave one half, `from`, and enter the other. Crossing takes two shifts, so that neither is by 64. */
    bool is_left = op == IR_SHL;
    ValueId from = is_left ? a.low : a.high;
    IrOp back = is_left ? IR_LSHR : IR_SHL;
    ValueId within = ir_binary_constant(b, IR_AND, amount, 63);
    ValueId rest = ir_binary_constant(b, IR_XOR, within, 63);
    uint64_t known;
    ValueId crossing = ir_match_constant(l->function, rest, &known) && known < 63
                           ? shift_word(l, back, from, (unsigned)known + 1)
                           : ir_binary(b, back, shift_word(l, back, from, 1), rest);
    ValueId moved = ir_binary(b, op, from, within);
    ValueId staying = is_left ? ir_binary(b, IR_SHL, a.high, within) : ir_binary(b, IR_LSHR, a.low, within);
    ValueId entered = ir_binary(b, IR_OR, staying, crossing);
    ValueId fill = op == IR_ASHR ? sign_word(l, a.high) : i64_constant(l, 0);
    ValueId is_near = ir_icmp(b, ICMP_ULT, amount, i32_constant(l, 64));
    if (is_left)
        return int_select(l, is_near, (Int){moved, entered}, (Int){fill, moved});
    return int_select(l, is_near, (Int){entered, moved}, (Int){moved, fill});
}

Int int_shift_by(Legaliser *l, IrOp op, Int a, unsigned amount)
{
    return amount ? int_shift(l, op, a, i32_constant(l, amount)) : a;
}

Int int_negate_if(Legaliser *l, ValueId condition, Int a)
{
    return int_select(l, condition, int_binary(l, IR_SUB, int_mask(l, int_bits(l, a), 0, 0), a), a);
}

Int int_select(Legaliser *l, ValueId condition, Int a, Int b)
{
    ValueId low = ir_select(&l->builder, condition, a.low, b.low);
    return (Int){low, a.high ? ir_select(&l->builder, condition, a.high, b.high) : NO_VALUE};
}

ValueId int_compare(Legaliser *l, IrIntPredicate predicate, Int a, Int b)
{
    IrBuilder *builder = &l->builder;
    if (!a.high)
        return ir_icmp(builder, predicate, a.low, b.low);
    if (ir_is_constant(l->function, b.low, 0) && (predicate == ICMP_SLT || predicate == ICMP_SGE))
        return ir_icmp(builder, predicate, a.high, b.high);

    ValueId low = ir_icmp(builder, (IrIntPredicate)(predicate & ~(unsigned)ICMP_SIGNED), a.low, b.low);
    ValueId high = ir_icmp(builder, predicate, a.high, b.high);
    if (predicate == ICMP_EQ || predicate == ICMP_NE)
        return ir_binary(builder, predicate == ICMP_EQ ? IR_AND : IR_OR, low, high);
    return ir_select(builder, ir_icmp(builder, ICMP_EQ, a.high, b.high), low, high);
}

ValueId int_compare_zero(Legaliser *l, IrIntPredicate predicate, Int a)
{
    return int_compare(l, predicate, a, int_mask(l, int_bits(l, a), 0, 0));
}

static ValueId count_word(Legaliser *l, IrOp op, uint16_t flags, ValueId a)
{
    TypeId type = ir_type_of(l->function, a);
    ValueId count = ir_build(&l->builder, &(IrValue){.op = (uint8_t)op, .flags = flags, .type = type, IR_OPERANDS(a)});
    return type == TYPE_I32 ? count : ir_slice(&l->builder, TYPE_I32, count, 0);
}

ValueId int_count(Legaliser *l, IrOp op, uint16_t flags, Int a)
{
    IrBuilder *b = &l->builder;
    if (!a.high)
        return count_word(l, op, flags, a.low);

    ValueId first = op == IR_CTLZ ? a.high : a.low;
    ValueId near = count_word(l, op, 0, first);
    ValueId far = count_word(l, op, 0, op == IR_CTLZ ? a.low : a.high);
    if (op == IR_CTPOP)
        return ir_binary(b, IR_ADD, near, far);
    far = ir_binary_constant(b, IR_ADD, far, 64);
    return ir_select(b, ir_icmp(b, ICMP_NE, first, i64_constant(l, 0)), near, far);
}

Int int_reverse(Legaliser *l, IrOp op, Int a)
{
    ValueId reversed = ir_unary(&l->builder, op, a.low);
    return a.high ? (Int){ir_unary(&l->builder, op, a.high), reversed} : (Int){reversed, NO_VALUE};
}
