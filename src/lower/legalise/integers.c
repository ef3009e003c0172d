/* Integer operations of any width, as operations on containers. Each asks only for the upper bits that it needs. */
#include "lower/legalise/legaliser.h"

static unsigned spare_bits(Scalar a)
{
    return container_bits(a.bits) - a.bits;
}

static bool is_constant(const Legaliser *l, Scalar a)
{
    return ir_value(l->function, a.low.value)->op == IR_CONSTANT;
}

/* With the integer's top bit at the container's top, and zeros below. Overflow is then the container's. */
static Int read_at_top(Legaliser *l, Scalar a)
{
    return int_shift_by(l, IR_SHL, read_int(l, a, UPPER_JUNK), spare_bits(a));
}

static Int binary(Legaliser *l, IrOp op, Scalar a, Scalar b, UpperBits upper)
{
    Int left = read_int(l, a, upper);
    /* A small negative constant is inline only if it is extended. */
    bool is_arithmetic = op == IR_ADD || op == IR_SUB || op == IR_MUL;
    return int_binary(l, op, left, read_int(l, b, is_arithmetic && is_constant(l, b) ? UPPER_SIGN : upper));
}

static bool has_only_sign_above(Legaliser *l, Scalar a)
{
    if (a.low.offset || ir_type_of(l->function, a.low.value) != TYPE_I32)
        return false;
    return signed_width(l->function, a.low.value) <= a.bits && unsigned_width(l->function, a.low.value) > a.bits;
}

static ValueId compare(Legaliser *l, IrIntPredicate predicate, Scalar a, Scalar b)
{
    if (a.bits == 1 && (predicate == ICMP_EQ || predicate == ICMP_NE)) {
        ValueId left = read_scalar(l, a);
        ValueId differ = ir_binary(&l->builder, IR_XOR, left, read_scalar(l, b));
        return predicate == ICMP_NE ? differ : ir_not(&l->builder, differ);
    }
    /* Sign extension keeps the unsigned order too. */
    bool extends_sign = (predicate & ICMP_SIGNED) ||
                        (a.bits < 32 && has_only_sign_above(l, a) && (is_constant(l, b) || has_only_sign_above(l, b)));
    UpperBits upper = extends_sign ? UPPER_SIGN : UPPER_ZEROS;
    Int left = read_int(l, a, upper);
    return int_compare(l, predicate, left, read_int(l, b, upper));
}

static ValueId shift_amount(Legaliser *l, Scalar amount)
{
    /* An amount that is too large gives poison, so only the five bits that the hardware reads need be right. */
    UpperBits upper = amount.bits < 5 || is_constant(l, amount) ? UPPER_ZEROS : UPPER_JUNK;
    ValueId dword = read_piece(l, amount.low, MIN(amount.bits, 32), TYPE_I32, upper);
    if (amount.bits < 5 || amount.bits >= 32 || unsigned_width(l->function, dword) <= 5)
        return dword;
    return ir_binary_constant(&l->builder, IR_AND, dword, 31);
}

static Int shift(Legaliser *l, IrOp op, Scalar a, Scalar amount)
{
    Int value = read_int(l, a, op == IR_SHL ? UPPER_JUNK : op == IR_LSHR ? UPPER_ZEROS : UPPER_SIGN);
    return int_shift(l, op, value, shift_amount(l, amount));
}

static ValueId amount_modulo_width(Legaliser *l, Scalar amount)
{
    IrBuilder *b = &l->builder;
    uint32_t width = amount.bits;
    if (is_power_of_two(width))
        return ir_binary_constant(b, IR_AND, read_piece(l, amount.low, MIN(width, 32), TYPE_I32, UPPER_JUNK),
                                  width - 1);

    Int whole = read_int(l, amount, UPPER_ZEROS);
    ValueId rest = ir_binary_constant(b, IR_UREM, whole.low, width);
    if (whole.high) {
        ValueId high = ir_binary_constant(b, IR_UREM, whole.high, width);
        ValueId weighted = ir_binary_constant(b, IR_MUL, high, (UINT64_MAX % width + 1) % width);
        rest = ir_binary_constant(b, IR_UREM, ir_binary(b, IR_ADD, rest, weighted), width);
    }
    return int_resize(l, (Int){rest, NO_VALUE}, 32, UPPER_JUNK).low;
}

/* One side moves by the amount, and the other by the rest of the width, in two steps in case that is all of it. */
static Int funnel_shift(Legaliser *l, IrOp op, const Scalar *operands)
{
    ValueId amount = amount_modulo_width(l, operands[2]);
    ValueId rest = ir_binary(&l->builder, IR_SUB, i32_constant(l, operands[0].bits - 1), amount);
    Int high = read_int(l, operands[0], UPPER_JUNK);
    Int low = read_int(l, operands[1], UPPER_ZEROS);
    if (op == IR_FSHL)
        low = int_shift_by(l, IR_LSHR, low, 1);
    else
        high = int_shift_by(l, IR_SHL, high, 1);
    high = int_shift(l, IR_SHL, high, op == IR_FSHL ? amount : rest);
    return int_binary(l, IR_OR, high, int_shift(l, IR_LSHR, low, op == IR_FSHL ? rest : amount));
}

static Int count_bits(Legaliser *l, const ScalarOp *op)
{
    Scalar a = op->operands[0];
    unsigned container = container_bits(a.bits);
    unsigned spare = spare_bits(a);
    uint16_t flags = op->original->flags;
    Int value = op->op == IR_CTLZ ? read_at_top(l, a) : read_int(l, a, op->op == IR_CTPOP ? UPPER_ZEROS : UPPER_JUNK);
    if (op->op != IR_CTPOP && spare && !(flags & IR_NOT_ZERO)) {
        /* A one just past the integer stops the count at its width. */
        value = int_binary(l, IR_OR, value, int_mask(l, container, op->op == IR_CTLZ ? spare - 1 : a.bits, 1));
        flags = IR_NOT_ZERO;
    }
    return int_resize(l, (Int){int_count(l, op->op, flags, value), NO_VALUE}, container, UPPER_ZEROS);
}

static Int absolute(Legaliser *l, Scalar a)
{
    Int value = read_int(l, a, UPPER_SIGN);
    if (!value.high)
        return (Int){ir_unary(&l->builder, IR_ABS, value.low), NO_VALUE};
    return int_negate_if(l, int_compare_zero(l, ICMP_SLT, value), value);
}

static Int three_way_compare(Legaliser *l, const ScalarOp *op)
{
    bool is_signed = op->op == IR_SCMP;
    ValueId above = compare(l, is_signed ? ICMP_SGT : ICMP_UGT, op->operands[0], op->operands[1]);
    ValueId below = compare(l, is_signed ? ICMP_SLT : ICMP_ULT, op->operands[0], op->operands[1]);
    ValueId one = ir_cast(&l->builder, IR_ZEXT, TYPE_I32, above);
    Int order = {ir_select(&l->builder, below, i32_constant(l, UINT32_MAX), one), NO_VALUE};
    return int_resize(l, order, container_bits(ir_type(l->function, op->type)->bits), UPPER_SIGN);
}

/* Whether the addition or subtraction of two whole containers, which gave `result`, overflowed. */
static ValueId sum_overflowed(Legaliser *l, IrOp op, bool is_signed, Int a, Int b, Int result)
{
    if (!is_signed)
        return op == IR_ADD ? int_compare(l, ICMP_ULT, result, a) : int_compare(l, ICMP_ULT, a, b);
    ValueId fell = int_compare(l, ICMP_SLT, result, a);
    return ir_binary(&l->builder, IR_XOR, fell, int_compare_zero(l, op == IR_ADD ? ICMP_SLT : ICMP_SGT, b));
}

/* The container's signed minimum if `is_negative`, or else its maximum. */
static Int signed_limit(Legaliser *l, unsigned container, ValueId is_negative)
{
    Int minimum = int_mask(l, container, container - 1, 1);
    return int_select(l, is_negative, minimum, int_mask(l, container, 0, container - 1));
}

/* Where the exact result fits in the container, it only has to be clamped. */
static Int clamped_sum(Legaliser *l, IrOp op, bool is_signed, Scalar a, Scalar b)
{
    unsigned container = container_bits(a.bits);
    UpperBits upper = is_signed ? UPPER_SIGN : UPPER_ZEROS;
    Int left = read_int(l, a, upper);
    Int exact = int_binary(l, op, left, read_int(l, b, upper));
    if (!is_signed)
        return int_binary(l, op == IR_ADD ? IR_UMIN : IR_SMAX, exact,
                          int_mask(l, container, 0, op == IR_ADD ? a.bits : 0));
    exact = int_binary(l, IR_SMIN, exact, int_mask(l, container, 0, a.bits - 1));
    return int_binary(l, IR_SMAX, exact, int_mask(l, container, a.bits - 1, spare_bits(a) + 1));
}

static Int saturating_sum(Legaliser *l, IrOp op, bool is_signed, Scalar a, Scalar b)
{
    static const uint16_t opcodes[2][2] = {{OP_V_SUB_U16, OP_V_ADD_U16}, {OP_V_SUB_I16, OP_V_ADD_I16}};
    Opcode opcode = opcodes[is_signed][op == IR_ADD];
    if (a.bits == 16 && target_has_opcode(l->target, opcode) && !(is_constant(l, a) && is_constant(l, b))) {
        ValueId left = read_int(l, a, UPPER_JUNK).low;
        return (Int){on_shorts(l, opcode, true, left, read_int(l, b, UPPER_JUNK).low), NO_VALUE};
    }
    if (spare_bits(a))
        return clamped_sum(l, op, is_signed, a, b);
    Int left = read_int(l, a, UPPER_JUNK);
    Int right = read_int(l, b, UPPER_JUNK);
    Int result = int_binary(l, op, left, right);
    Int limit = is_signed ? signed_limit(l, a.bits, int_compare_zero(l, ICMP_SLT, left))
                          : int_mask(l, a.bits, 0, op == IR_ADD ? a.bits : 0);
    return int_select(l, sum_overflowed(l, op, is_signed, left, right, result), limit, result);
}

static Int saturating_shift(Legaliser *l, bool is_signed, Scalar a, Scalar b)
{
    unsigned container = container_bits(a.bits);
    IrOp back = is_signed ? IR_ASHR : IR_LSHR;
    Int value = read_at_top(l, a);
    ValueId amount = shift_amount(l, b);
    Int shifted = int_shift(l, IR_SHL, value, amount);
    ValueId lost_bits = int_compare(l, ICMP_NE, int_shift(l, back, shifted, amount), value);
    Int limit = is_signed ? signed_limit(l, container, int_compare_zero(l, ICMP_SLT, value))
                          : int_mask(l, container, 0, container);
    return int_shift_by(l, back, int_select(l, lost_bits, limit, shifted), spare_bits(a));
}

static Int high_product(Legaliser *l, IrOp op, Scalar a, Scalar b)
{
    Int left = read_at_top(l, a);
    return int_binary(l, op, left, read_int(l, b, op == IR_SMULH ? UPPER_SIGN : UPPER_ZEROS));
}

static ValueId product_overflowed(Legaliser *l, bool is_signed, Scalar a, Scalar b)
{
    Int high = high_product(l, is_signed ? IR_SMULH : IR_UMULH, a, b);
    if (!is_signed)
        return int_compare_zero(l, ICMP_NE, high);
    Int low = int_shift_by(l, IR_SHL, binary(l, IR_MUL, a, b, UPPER_JUNK), spare_bits(a));
    return int_compare(l, ICMP_NE, high, int_shift_by(l, IR_ASHR, low, container_bits(a.bits) - 1));
}

static Scalar with_overflow(Legaliser *l, const ScalarOp *op, IrOp plain, bool is_signed)
{
    Scalar a = op->operands[0];
    Scalar b = op->operands[1];
    if (!op->wants_second)
        return scalar_from_int(l, op->type, binary(l, plain, a, b, UPPER_JUNK));
    if (plain == IR_MUL)
        return scalar_from(l, TYPE_I1, product_overflowed(l, is_signed, a, b));
    Int left = read_at_top(l, a);
    Int right = read_at_top(l, b);
    Int result = int_binary(l, plain, left, right);
    return scalar_from(l, TYPE_I1, sum_overflowed(l, plain, is_signed, left, right, result));
}

static Scalar resize(Legaliser *l, Scalar a, TypeId type, UpperBits upper)
{
    uint32_t bits = ir_type(l->function, type)->bits;
    if (bits <= a.bits)
        return (Scalar){type, bits, a.low, a.high};
    return scalar_from_int(l, type, int_resize(l, read_int(l, a, upper), container_bits(bits), upper));
}

static Int compute(Legaliser *l, const ScalarOp *op)
{
    Scalar a = op->operands[0];
    Scalar b = op->operands[1];
    switch (op->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        return binary(l, op->op, a, b, UPPER_JUNK);
    case IR_UDIV:
    case IR_UREM:
    case IR_UMIN:
    case IR_UMAX:
        return binary(l, op->op, a, b, UPPER_ZEROS);
    case IR_SDIV:
    case IR_SREM:
    case IR_SMIN:
    case IR_SMAX:
        return binary(l, op->op, a, b, UPPER_SIGN);
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return shift(l, op->op, a, b);
    case IR_FSHL:
    case IR_FSHR:
        return funnel_shift(l, op->op, op->operands);
    case IR_CTPOP:
    case IR_CTLZ:
    case IR_CTTZ:
        return count_bits(l, op);
    case IR_BSWAP:
    case IR_BITREVERSE:
        return int_shift_by(l, IR_LSHR, int_reverse(l, op->op, read_int(l, a, UPPER_JUNK)), spare_bits(a));
    case IR_ABS:
        return absolute(l, a);
    case IR_UADD_SAT:
    case IR_SADD_SAT:
        return saturating_sum(l, IR_ADD, op->op == IR_SADD_SAT, a, b);
    case IR_USUB_SAT:
    case IR_SSUB_SAT:
        return saturating_sum(l, IR_SUB, op->op == IR_SSUB_SAT, a, b);
    case IR_USHL_SAT:
    case IR_SSHL_SAT:
        return saturating_shift(l, op->op == IR_SSHL_SAT, a, b);
    case IR_UMULH:
    case IR_SMULH:
        return high_product(l, op->op, a, b);
    default:
        job_fail(l->function->module->job, l->builder.place, "'%s' is not supported on this type",
                 ir_op_spelling(op->op));
    }
}

/* The operation itself, where the type is already legal for it. */
static bool build_as_it_is(Legaliser *l, const ScalarOp *op, ValueId *result)
{
    uint32_t bits = op->operands[0].bits;
    ScalarOp legal = *op;
    if (bits == 1 && (op->op == IR_ADD || op->op == IR_SUB))
        legal.op = IR_XOR;
    else if (bits == 1 && op->op == IR_MUL)
        legal.op = IR_AND;
    bool is_logic = legal.op == IR_AND || legal.op == IR_OR || legal.op == IR_XOR;
    if (bits != 32 && bits != 64 && !(bits == 1 && is_logic))
        return false;

    bool is_shift = op->op == IR_SHL || op->op == IR_LSHR || op->op == IR_ASHR;
    ValueId operands[3];
    for (uint32_t i = 0; i < op->operand_count; i++)
        operands[i] = is_shift && i ? shift_amount(l, op->operands[i]) : read_scalar(l, op->operands[i]);
    *result = build_like(l, &legal, legal_scalar_type(l, op->type), operands);
    return true;
}

Scalar legalise_integer_op(Legaliser *l, ScalarOp *op)
{
    for (uint32_t i = 0; op->op != IR_TRUNC && i < op->operand_count; i++) {
        op->operands[i].low = pinned(l, op->operands[i].low);
        op->operands[i].high = pinned(l, op->operands[i].high);
    }
    Scalar a = op->operands[0];
    switch (op->op) {
    case IR_TRUNC:
    case IR_ZEXT:
    case IR_PTRTOINT:
    case IR_INTTOPTR:
        return resize(l, a, op->type, UPPER_ZEROS);
    case IR_SEXT:
        return resize(l, a, op->type, UPPER_SIGN);
    case IR_ICMP:
        return scalar_from(l, TYPE_I1, compare(l, op->original->variant, a, op->operands[1]));
    case IR_UCMP:
    case IR_SCMP:
        return scalar_from_int(l, op->type, three_way_compare(l, op));
    case IR_UADD_OVERFLOW:
    case IR_SADD_OVERFLOW:
        return with_overflow(l, op, IR_ADD, op->op == IR_SADD_OVERFLOW);
    case IR_USUB_OVERFLOW:
    case IR_SSUB_OVERFLOW:
        return with_overflow(l, op, IR_SUB, op->op == IR_SSUB_OVERFLOW);
    case IR_UMUL_OVERFLOW:
    case IR_SMUL_OVERFLOW:
        return with_overflow(l, op, IR_MUL, op->op == IR_SMUL_OVERFLOW);
    default: {
        ValueId result;
        if (build_as_it_is(l, op, &result))
            return scalar_from(l, op->type, result);
        return scalar_from_int(l, op->type, compute(l, op));
    }
    }
}
