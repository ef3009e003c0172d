/* Integer operations on tuples. Each picks its unit, and folds what is trivial. */
#include "isel/build/build.h"

Tuple add32(Selector *s, Tuple a, Tuple b)
{
    if (is_constant(a, 0) || is_constant(b, 0))
        return is_constant(a, 0) ? b : a;
    if (is_scalar(s, a) && is_scalar(s, b))
        return salu(s, OP_S_ADD_I32, a, b);
    return VALU(s, s->target->has_carryless_add ? OP_V_ADD_U32 : OP_V_ADD_CO_U32, a, b);
}

Tuple multiply32(Selector *s, Tuple a, Tuple b)
{
    if (is_constant(a, 0) || is_constant(b, 1))
        return a;
    if (is_constant(b, 0) || is_constant(a, 1))
        return b;
    return is_scalar(s, a) && is_scalar(s, b) ? salu(s, OP_S_MUL_I32, a, b) : VALU(s, OP_V_MUL_LO_U32, a, b);
}

Opcode vector_opcode(IrOp op)
{
    switch (op) {
    case IR_AND:
        return OP_V_AND_B32;
    case IR_OR:
        return OP_V_OR_B32;
    case IR_XOR:
        return OP_V_XOR_B32;
    case IR_SHL:
        return OP_V_LSHLREV_B32;
    case IR_LSHR:
        return OP_V_LSHRREV_B32;
    default:
        return OP_V_ASHRREV_I32;
    }
}

Tuple shift32(Selector *s, IrOp op, Tuple a, Tuple amount)
{
    if (is_constant(amount, 0) || is_constant(a, 0))
        return a;
    if (is_scalar(s, a) && is_scalar(s, amount))
        return salu(s, op == IR_SHL ? OP_S_LSHL_B32 : op == IR_LSHR ? OP_S_LSHR_B32 : OP_S_ASHR_I32, a, amount);
    return VALU(s, vector_opcode(op), amount, a);
}

Tuple logic32(Selector *s, IrOp op, Tuple a, Tuple b)
{
    uint64_t identity = op == IR_AND ? UINT32_MAX : 0;
    if (is_constant(b, identity) || (op != IR_XOR && is_constant(a, ~identity)))
        return a;
    if (is_constant(a, identity) || (op != IR_XOR && is_constant(b, ~identity)))
        return b;
    if (is_scalar(s, a) && is_scalar(s, b))
        return salu(s, op == IR_AND ? OP_S_AND_B32 : op == IR_OR ? OP_S_OR_B32 : OP_S_XOR_B32, a, b);
    return op == IR_XOR && is_constant(b, UINT32_MAX) ? VALU(s, OP_V_NOT_B32, a) : VALU(s, vector_opcode(op), a, b);
}

bool is_register_pair(const Selector *s, Tuple pair)
{
    return pair.dwords[0].kind == MIR_TEMP && pair.dwords[1].kind == MIR_TEMP &&
           is_vector_dword(s, pair.dwords[0]) == is_vector_dword(s, pair.dwords[1]);
}

/* Absent where the halves would first have to be brought together. */
static Tuple add_scalar_pairs(Selector *s, bool subtracts, Tuple a, Tuple b)
{
    uint64_t bits;
    if (!has_opcode(s, OP_S_ADD_NC_U64) || !is_register_pair(s, a))
        return NO_TUPLE;
    if (match_constant(b, &bits) && -bits <= INT32_MAX)
        return salu(s, subtracts ? OP_S_ADD_NC_U64 : OP_S_SUB_NC_U64, a, constant_tuple(s, -bits, 2));
    if (is_register_pair(s, b) || (match_constant(b, &bits) && bits <= INT32_MAX))
        return salu(s, subtracts ? OP_S_SUB_NC_U64 : OP_S_ADD_NC_U64, a, b);
    return NO_TUPLE;
}

Tuple with_carry(Selector *s, bool subtracts, Tuple a, Tuple b)
{
    if (is_constant(low(b), 0) && !subtracts)
        return join_tuples(s, low(a), add32(s, high(a), high(b)));
    if (is_scalar(s, a) && is_scalar(s, b)) {
        Tuple whole = add_scalar_pairs(s, subtracts, a, b);
        if (whole.count)
            return whole;
        Tuple bottom = salu(s, subtracts ? OP_S_SUB_U32 : OP_S_ADD_U32, low(a), low(b));
        return join_tuples(s, bottom, salu(s, subtracts ? OP_S_SUBB_U32 : OP_S_ADDC_U32, high(a), high(b)));
    }
    Tuple sum = VALU(s, subtracts ? OP_V_SUB_CO_U32 : OP_V_ADD_CO_U32, low(a), low(b));
    return join_tuples(
        s, sum, VALU(s, subtracts ? OP_V_SUBB_CO_U32 : OP_V_ADDC_CO_U32, high(a), high(b), second_result(s, sum)));
}

Tuple add64(Selector *s, Tuple a, Tuple b)
{
    uint64_t bits;
    bool is_vector = !is_scalar(s, a) || !is_scalar(s, b);
    if (is_vector && has_opcode(s, OP_V_LSHL_ADD_U64) && is_register_pair(s, a) &&
        (is_register_pair(s, b) || (match_constant(b, &bits) && !needs_literal(s, b, OT_B64))))
        return VALU(s, OP_V_LSHL_ADD_U64, a, constant32(s, 0), b);
    return with_carry(s, false, a, b);
}
