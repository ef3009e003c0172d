/* Integer operations other than division that have no instruction, or none for 64 bits. */
#include "lower/expand/expander.h"

/* a * b + addend, of which v_mad_u64_u32 makes one instruction. The addend is an i32. */
static ValueId wide_multiply_add(Expander *expander, ValueId a, ValueId b, ValueId addend)
{
    ValueId wide_a = extend(expander, TYPE_I64, a, false);
    ValueId product = binary(expander, IR_MUL, wide_a, extend(expander, TYPE_I64, b, false));
    return binary(expander, IR_ADD, product, extend(expander, TYPE_I64, addend, false));
}

ValueId multiply_high(Expander *expander, ValueId a, ValueId b, bool is_signed)
{
    if (type_of(expander, a) == TYPE_I32)
        return binary(expander, is_signed ? IR_SMULH : IR_UMULH, a, b);

    ValueId a_low = low_dword(expander, a);
    ValueId a_high = high_dword(expander, a);
    ValueId b_low = low_dword(expander, b);
    ValueId b_high = high_dword(expander, b);
    ValueId first = wide_multiply_add(expander, a_high, b_low, binary(expander, IR_UMULH, a_low, b_low));
    ValueId second = wide_multiply_add(expander, a_low, b_high, low_dword(expander, first));
    ValueId top = wide_multiply_add(expander, a_high, b_high, high_dword(expander, first));
    top = binary(expander, IR_ADD, top, extend(expander, TYPE_I64, high_dword(expander, second), false));
    if (!is_signed)
        return top;
    top = binary(expander, IR_SUB, top, binary(expander, IR_AND, sign_mask(expander, TYPE_I64, a), b));
    return binary(expander, IR_SUB, top, binary(expander, IR_AND, sign_mask(expander, TYPE_I64, b), a));
}

ValueId expand_multiply_high(Expander *expander, const IrValue *value)
{
    if (value->type == TYPE_I32)
        return NO_VALUE;
    return multiply_high(expander, value->operands[0], value->operands[1], value->op == IR_SMULH);
}

ValueId expand_min_max(Expander *expander, const IrValue *value)
{
    if (value->type == TYPE_I32)
        return NO_VALUE;

    ValueId a = value->operands[0];
    ValueId b = value->operands[1];
    bool is_signed = value->op == IR_SMIN || value->op == IR_SMAX;
    if (width_of(expander, a, is_signed) <= 32 && width_of(expander, b, is_signed) <= 32) {
        ValueId a_low = low_dword(expander, a);
        return extend(expander, TYPE_I64, binary(expander, value->op, a_low, low_dword(expander, b)), is_signed);
    }
    ValueId is_less = ir_icmp(&expander->builder, is_signed ? ICMP_SLT : ICMP_ULT, a, b);
    bool is_min = value->op == IR_UMIN || value->op == IR_SMIN;
    return is_min ? choose(expander, is_less, a, b) : choose(expander, is_less, b, a);
}

ValueId absolute_value(Expander *expander, ValueId a)
{
    if (type_of(expander, a) == TYPE_I32)
        return unary(expander, IR_ABS, a);
    return apply_sign(expander, a, sign_mask(expander, TYPE_I64, a));
}

ValueId expand_abs(Expander *expander, const IrValue *value)
{
    return value->type == TYPE_I32 ? NO_VALUE : absolute_value(expander, value->operands[0]);
}

static ValueId funnel_right(Expander *expander, ValueId high, ValueId low, ValueId amount)
{
    return ir_ternary(&expander->builder, IR_FSHR, high, low, amount);
}

/* For an amount from 1 to one less than the width. */
static ValueId funnel_right_by_constant(Expander *expander, ValueId high, ValueId low, unsigned amount)
{
    if (type_of(expander, low) == TYPE_I32)
        return funnel_right(expander, high, low, dword(expander, amount));

    ValueId parts[3];
    for (unsigned i = 0; i < 3; i++) {
        unsigned index = amount / 32 + i;
        parts[i] = ir_slice(&expander->builder, TYPE_I32, index < 2 ? low : high, index % 2);
    }
    for (unsigned i = 0; i < 2 && amount % 32; i++)
        parts[i] = funnel_right(expander, parts[i + 1], parts[i], dword(expander, amount % 32));
    return join(expander, parts[0], parts[1]);
}

ValueId expand_funnel_shift(Expander *expander, const IrValue *value)
{
    bool is_left = value->op == IR_FSHL;
    if (!is_left && value->type == TYPE_I32)
        return NO_VALUE;

    ValueId high = value->operands[0];
    ValueId low = value->operands[1];
    ValueId amount = low_dword(expander, value->operands[2]);
    unsigned bits = bits_of(expander, low);
    uint64_t constant;
    if (ir_match_constant(expander->function, amount, &constant)) {
        unsigned count = (unsigned)(constant % bits);
        if (!count)
            return is_left ? high : low;
        return funnel_right_by_constant(expander, high, low, is_left ? bits - count : count);
    }

    /* The other operand moves by the width minus the amount. That can be the whole width, which only a rotation may
     * take modulo the width, so others go by one bit and then by the rest. */
    bool rotates = high == low;
    ValueId rest = rotates ? negate(expander, amount) : ir_not(&expander->builder, amount);
    if (value->type == TYPE_I32) {
        if (rotates)
            return funnel_right(expander, high, low, rest);
        low = funnel_right_by_constant(expander, high, low, 1);
        return funnel_right(expander, shift(expander, IR_LSHR, high, 1), low, rest);
    }
    if (!rotates && is_left)
        low = shift(expander, IR_LSHR, low, 1);
    else if (!rotates)
        high = shift(expander, IR_SHL, high, 1);
    high = binary(expander, IR_SHL, high, is_left ? amount : rest);
    return binary(expander, IR_OR, high, binary(expander, IR_LSHR, low, is_left ? rest : amount));
}

ValueId expand_bit_count(Expander *expander, const IrValue *value)
{
    if (type_of(expander, value->operands[0]) == TYPE_I32)
        return NO_VALUE;

    ValueId low = unary(expander, IR_CTPOP, low_dword(expander, value->operands[0]));
    ValueId high = unary(expander, IR_CTPOP, high_dword(expander, value->operands[0]));
    return extend(expander, value->type, binary(expander, IR_ADD, low, high), false);
}

static ValueId reverse_dword(Expander *expander, IrOp op, ValueId a)
{
    if (op == IR_BITREVERSE)
        return unary(expander, op, a);
    if (target_has_opcode(expander->target, OP_V_PERM_B32))
        return machine(expander, OP_V_PERM_B32, TYPE_I32, dword(expander, 0), a, dword(expander, 0x00010203));
    ValueId even = funnel_right_by_constant(expander, a, a, 24);
    ValueId odd = funnel_right_by_constant(expander, a, a, 8);
    return machine(expander, OP_V_BFI_B32, TYPE_I32, dword(expander, 0x00ff00ff), even, odd);
}

ValueId expand_reversal(Expander *expander, const IrValue *value)
{
    ValueId a = value->operands[0];
    if (value->type == TYPE_I32)
        return value->op == IR_BSWAP ? reverse_dword(expander, IR_BSWAP, a) : NO_VALUE;
    ValueId low = reverse_dword(expander, value->op, high_dword(expander, a));
    return join(expander, low, reverse_dword(expander, value->op, low_dword(expander, a)));
}

static Opcode clamping_opcode(IrOp op)
{
    if (op == IR_UADD_SAT || op == IR_USUB_SAT)
        return op == IR_UADD_SAT ? OP_V_ADD_U32 : OP_V_SUB_U32;
    return op == IR_SADD_SAT ? OP_V_ADD_I32 : OP_V_SUB_I32;
}

/* The lowest signed integer if `a` is negative, and otherwise the highest. */
static ValueId signed_limit(Expander *expander, ValueId a)
{
    ValueId highest = integer_like(expander, a, low_mask(bits_of(expander, a) - 1));
    return binary(expander, IR_XOR, sign_mask(expander, type_of(expander, a), a), highest);
}

ValueId expand_saturating_add(Expander *expander, const IrValue *value)
{
    IrBuilder *builder = &expander->builder;
    ValueId a = value->operands[0];
    ValueId b = value->operands[1];
    Opcode opcode = clamping_opcode(value->op);
    if (value->type == TYPE_I32 && expander->target->has_integer_clamp && target_has_opcode(expander->target, opcode))
        return ir_build(
            builder,
            &(IrValue){
                .op = IR_MACHINE, .variant = MACHINE_CLAMP, .type = TYPE_I32, .index = opcode, IR_OPERANDS(a, b)});

    bool adds = value->op == IR_UADD_SAT || value->op == IR_SADD_SAT;
    ValueId wrapped = binary(expander, adds ? IR_ADD : IR_SUB, a, b);
    if (value->op == IR_UADD_SAT)
        return choose(expander, ir_icmp(builder, ICMP_ULT, wrapped, a), integer_like(expander, a, UINT64_MAX), wrapped);
    if (value->op == IR_USUB_SAT)
        return choose(expander, ir_icmp(builder, ICMP_ULT, a, b), integer_like(expander, a, 0), wrapped);

    ValueId should_fall = ir_icmp(builder, adds ? ICMP_SLT : ICMP_SGT, b, integer_like(expander, b, 0));
    ValueId overflows = binary(expander, IR_XOR, should_fall, ir_icmp(builder, ICMP_SLT, wrapped, a));
    return choose(expander, overflows, signed_limit(expander, a), wrapped);
}

ValueId expand_saturating_shift(Expander *expander, const IrValue *value)
{
    bool is_signed = value->op == IR_SSHL_SAT;
    ValueId a = value->operands[0];
    ValueId amount = low_dword(expander, value->operands[1]);
    ValueId shifted = binary(expander, IR_SHL, a, amount);
    ValueId restored = binary(expander, is_signed ? IR_ASHR : IR_LSHR, shifted, amount);
    ValueId limit = is_signed ? signed_limit(expander, a) : integer_like(expander, a, UINT64_MAX);
    return choose(expander, ir_icmp(&expander->builder, ICMP_EQ, restored, a), shifted, limit);
}
