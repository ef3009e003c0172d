/* Booleans. Each is a lane mask that is right in the active lanes; a uniform one can also be put in SCC. */
#include "isel/select/patterns.h"

Opcode mask_opcode(const Target *target, MaskOp op)
{
    static const uint16_t opcodes[][2] = {
        [MASK_MOV] = {OP_S_MOV_B32, OP_S_MOV_B64},
        [MASK_AND] = {OP_S_AND_B32, OP_S_AND_B64},
        [MASK_ANDN2] = {OP_S_ANDN2_B32, OP_S_ANDN2_B64},
        [MASK_OR] = {OP_S_OR_B32, OP_S_OR_B64},
        [MASK_ORN2] = {OP_S_ORN2_B32, OP_S_ORN2_B64},
        [MASK_XOR] = {OP_S_XOR_B32, OP_S_XOR_B64},
        [MASK_CSELECT] = {OP_S_CSELECT_B32, OP_S_CSELECT_B64},
        [MASK_AND_SAVEEXEC] = {OP_S_AND_SAVEEXEC_B32, OP_S_AND_SAVEEXEC_B64},
        [MASK_ANDN1_SAVEEXEC] = {OP_S_ANDN1_SAVEEXEC_B32, OP_S_ANDN1_SAVEEXEC_B64},
    };
    return opcodes[op][target->mask_dwords - 1];
}

static Tuple solid_mask(Selector *s, bool value)
{
    return constant_tuple(s, value ? UINT64_MAX : 0, s->target->mask_dwords);
}

/* exec itself changes, so whoever keeps a mask needs a copy. */
static Tuple stable(Selector *s, Tuple mask)
{
    return mask.dwords[0].kind == MIR_REGISTER ? salu(s, mask_opcode(s->target, MASK_MOV), mask, NO_TUPLE) : mask;
}

Tuple mask_binary(Selector *s, MaskOp op, Tuple a, Tuple b)
{
    if (op == MASK_AND || op == MASK_OR) {
        uint64_t identity = op == MASK_AND ? UINT64_MAX : 0;
        if (is_constant(a, identity) || is_constant(b, ~identity))
            return stable(s, b);
        if (is_constant(b, identity) || is_constant(a, ~identity))
            return stable(s, a);
    }
    if (op == MASK_ANDN2 && (is_constant(a, 0) || is_constant(b, 0)))
        return stable(s, a);
    if (op == MASK_ANDN2 && is_constant(b, UINT64_MAX))
        return solid_mask(s, false);
    return salu(s, mask_opcode(s->target, op), a, b);
}

static MaskKind mask_kind(const Selector *s, ValueId id)
{
    const IrValue *value = ir_value(s->function, id);
    if (value->block == NO_BLOCK)
        return MASK_SOLID;
    if (!look_through(s, id, (IrOp)value->op))
        return MASK_CLEAN; /* value_of compares afresh. */
    bool may_have_other_lanes = value->block != s->block || ir_may_contain(s->function, IR_WHOLE_WAVE);
    return s->mask_kinds[id] == MASK_CLEAN && may_have_other_lanes ? MASK_DIRTY : (MaskKind)s->mask_kinds[id];
}

ValueId strip_nots(const Selector *s, ValueId condition, bool *inverted)
{
    for (unsigned steps = 0; steps < LONGEST_CHAIN; steps++) {
        const IrValue *flip = look_through(s, condition, IR_XOR);
        if (!flip || !ir_is_constant(s->function, flip->operands[1], 1))
            break;
        condition = flip->operands[0];
        *inverted = !*inverted;
    }
    return condition;
}

Tuple lanes_where(Selector *s, ValueId condition, bool wanted)
{
    bool inverted = !wanted;
    condition = strip_nots(s, condition, &inverted);
    if (!inverted && mask_kind(s, condition) == MASK_CLEAN)
        return value_of(s, condition);
    return mask_binary(s, inverted ? MASK_ANDN2 : MASK_AND, exec_mask(s), value_of(s, condition));
}

/* Compares. */

#define FLOAT_COMPARES(UNIT, TYPE)                                                                                     \
    {                                                                                                                  \
        OP_INVALID, OP_##UNIT##_CMP_LT_##TYPE, OP_##UNIT##_CMP_EQ_##TYPE, OP_##UNIT##_CMP_LE_##TYPE,                   \
            OP_##UNIT##_CMP_GT_##TYPE, OP_##UNIT##_CMP_LG_##TYPE, OP_##UNIT##_CMP_GE_##TYPE, OP_##UNIT##_CMP_O_##TYPE, \
            OP_##UNIT##_CMP_U_##TYPE, OP_##UNIT##_CMP_NGE_##TYPE, OP_##UNIT##_CMP_NLG_##TYPE,                          \
            OP_##UNIT##_CMP_NGT_##TYPE, OP_##UNIT##_CMP_NLE_##TYPE, OP_##UNIT##_CMP_NEQ_##TYPE,                        \
            OP_##UNIT##_CMP_NLT_##TYPE, OP_INVALID                                                                     \
    }

static Opcode scalar_compare_opcode(const Selector *s, const IrValue *compare)
{
    static const uint16_t opcodes[] = {
        [ICMP_EQ] = OP_S_CMP_EQ_U32,  [ICMP_NE] = OP_S_CMP_LG_U32,  [ICMP_ULT] = OP_S_CMP_LT_U32,
        [ICMP_ULE] = OP_S_CMP_LE_U32, [ICMP_UGT] = OP_S_CMP_GT_U32, [ICMP_UGE] = OP_S_CMP_GE_U32,
        [ICMP_SLT] = OP_S_CMP_LT_I32, [ICMP_SLE] = OP_S_CMP_LE_I32, [ICMP_SGT] = OP_S_CMP_GT_I32,
        [ICMP_SGE] = OP_S_CMP_GE_I32,
    };
    static const uint16_t float_opcodes[][16] = {FLOAT_COMPARES(S, F16), FLOAT_COMPARES(S, F32)};
    TypeId type = ir_type_of(s->function, compare->operands[0]);
    if (compare->op != IR_ICMP) {
        bool exists = compare->op == IR_FCMP && type != TYPE_F64 && has_opcode(s, OP_S_CMP_EQ_F32);
        return exists ? float_opcodes[type == TYPE_F32][compare->variant] : OP_INVALID;
    }
    if (type == TYPE_I32)
        return opcodes[compare->variant];
    if ((compare->variant != ICMP_EQ && compare->variant != ICMP_NE) || !has_opcode(s, OP_S_CMP_EQ_U64))
        return OP_INVALID;
    return compare->variant == ICMP_EQ ? OP_S_CMP_EQ_U64 : OP_S_CMP_LG_U64;
}

/* `(x & bit) != 0` and its opposite. */
static bool emit_bit_test(Selector *s, const IrValue *compare)
{
    const IrValue *masking = absorbable(s, compare->operands[0], IR_AND);
    uint64_t bit;
    if (!masking || masking->type != TYPE_I32 || (compare->variant != ICMP_EQ && compare->variant != ICMP_NE) ||
        !ir_is_constant(s->function, compare->operands[1], 0) ||
        !ir_match_constant(s->function, masking->operands[1], &bit) || !is_power_of_two(bit) ||
        !is_scalar(s, value_of(s, masking->operands[0])))
        return false;
    salu(s, compare->variant == ICMP_EQ ? OP_S_BITCMP0_B32 : OP_S_BITCMP1_B32, value_of(s, masking->operands[0]),
         constant32(s, trailing_zeros(bit)));
    return true;
}

static bool emit_scalar_compare(Selector *s, const IrValue *compare)
{
    Opcode opcode = scalar_compare_opcode(s, compare);
    if (opcode == OP_INVALID)
        return false;
    Tuple a = value_of(s, compare->operands[0]);
    Tuple b = value_of(s, compare->operands[1]);
    if (!is_scalar(s, a) || !is_scalar(s, b))
        return false;
    if (!emit_bit_test(s, compare))
        salu(s, opcode, a, b);
    return true;
}

#define INTEGER_COMPARES(BITS)                                                                                         \
    {                                                                                                                  \
        [ICMP_EQ] = OP_V_CMP_EQ_U##BITS, [ICMP_NE] = OP_V_CMP_NE_U##BITS, [ICMP_ULT] = OP_V_CMP_LT_U##BITS,            \
        [ICMP_ULE] = OP_V_CMP_LE_U##BITS, [ICMP_UGT] = OP_V_CMP_GT_U##BITS, [ICMP_UGE] = OP_V_CMP_GE_U##BITS,          \
        [ICMP_SLT] = OP_V_CMP_LT_I##BITS, [ICMP_SLE] = OP_V_CMP_LE_I##BITS, [ICMP_SGT] = OP_V_CMP_GT_I##BITS,          \
        [ICMP_SGE] = OP_V_CMP_GE_I##BITS,                                                                              \
    }

static Tuple select_float_compare(Selector *s, const IrValue *compare)
{
    static const uint16_t compares[][16] = {FLOAT_COMPARES(V, F16), FLOAT_COMPARES(V, F32), FLOAT_COMPARES(V, F64)};
    static const uint16_t classes[] = {OP_V_CMP_CLASS_F16, OP_V_CMP_CLASS_F32, OP_V_CMP_CLASS_F64};
    unsigned size = ir_type(s->function, ir_type_of(s->function, compare->operands[0]))->bits / 32;
    Opcode opcode = compare->op == IR_FCMP ? compares[size][compare->variant] : classes[size];
    return emit_float_instruction(s, opcode, compare->operands, 2);
}

/* What has the 16 bits that `id` is the extension of, or NO_VALUE. */
static ValueId short_operand(Selector *s, ValueId id, bool is_signed)
{
    Field field = field_of(s, id);
    if (field.select == SDWA_WORD0 && field.is_signed == is_signed)
        return field.whole;
    return (is_signed ? signed_width : unsigned_width)(s->function, id) <= 16 ? id : NO_VALUE;
}

/* Spares an extension where there is no SDWA to do that. */
static Tuple compare_shorts(Selector *s, const IrValue *compare)
{
    static const uint16_t compares[] = INTEGER_COMPARES(16);
    Field field = field_of(s, compare->operands[0]);
    if (field.select != SDWA_WORD0 || ((compare->variant & ICMP_SIGNED) && !field.is_signed))
        return NO_TUPLE;
    ValueId other = short_operand(s, compare->operands[1], field.is_signed);
    if (!other)
        return NO_TUPLE;
    Tuple a = value_of(s, field.whole);
    return VALU(s, compares[compare->variant], a, value_of(s, other));
}

Tuple select_compare(Selector *s, ValueId id, const IrValue *compare)
{
    static const uint16_t compares[][16] = {INTEGER_COMPARES(32), INTEGER_COMPARES(64)};
    s->mask_kinds[id] = MASK_CLEAN;
    if (compare->op == IR_FCMP && (compare->variant == FCMP_FALSE || compare->variant == FCMP_TRUE)) {
        s->mask_kinds[id] = MASK_SOLID;
        return solid_mask(s, compare->variant == FCMP_TRUE);
    }
    if (emit_scalar_compare(s, compare)) {
        s->mask_kinds[id] = MASK_SOLID;
        return salu(s, mask_opcode(s->target, MASK_CSELECT), solid_mask(s, true), solid_mask(s, false));
    }
    if (compare->op != IR_ICMP)
        return select_float_compare(s, compare);
    Tuple narrow = s->target->has_16bit && !s->target->has_sdwa ? compare_shorts(s, compare) : NO_TUPLE;
    if (narrow.count)
        return narrow;
    if (ir_type_of(s->function, compare->operands[0]) == TYPE_I32)
        return valu_on_fields(s, compares[0][compare->variant], compare->operands[0], compare->operands[1]);
    return VALU(s, compares[1][compare->variant], value_of(s, compare->operands[0]), value_of(s, compare->operands[1]));
}

/* Logic. */

static MaskKind kind_of_logic(MaskOp op, MaskKind a, MaskKind b)
{
    if (a == MASK_SOLID && b == MASK_SOLID)
        return MASK_SOLID;
    bool is_clean = op == MASK_AND     ? a == MASK_CLEAN || b == MASK_CLEAN
                    : op == MASK_ANDN2 ? a == MASK_CLEAN
                                       : op != MASK_ORN2 && a == MASK_CLEAN && b == MASK_CLEAN;
    return is_clean ? MASK_CLEAN : MASK_DIRTY;
}

static Tuple emit_mask_logic(Selector *s, const IrValue *value, MaskKind *kind)
{
    ValueId a = value->operands[0];
    ValueId b = value->operands[1];
    MaskOp op = value->op == IR_AND ? MASK_AND : value->op == IR_OR ? MASK_OR : MASK_XOR;
    if (op == MASK_XOR && ir_is_constant(s->function, b, 1) && mask_kind(s, a) != MASK_SOLID) {
        *kind = MASK_CLEAN;
        return salu(s, mask_opcode(s->target, MASK_ANDN2), exec_mask(s), value_of(s, a));
    }
    for (unsigned i = 0; op != MASK_XOR && i < 2; i++) {
        bool inverted = false;
        ValueId plain = strip_nots(s, value->operands[i], &inverted);
        if (inverted) {
            a = value->operands[1 - i];
            b = plain;
            op = op == MASK_AND ? MASK_ANDN2 : MASK_ORN2;
            break;
        }
    }
    *kind = kind_of_logic(op, mask_kind(s, a), mask_kind(s, b));
    Tuple left = value_of(s, a);
    return salu(s, mask_opcode(s->target, op), left, value_of(s, b));
}

Tuple select_mask_logic(Selector *s, ValueId id, const IrValue *value)
{
    MaskKind kind;
    Tuple result = emit_mask_logic(s, value, &kind);
    s->mask_kinds[id] = (uint8_t)kind;
    return result;
}

void set_scc(Selector *s, ValueId condition)
{
    const IrValue *value = ir_value(s->function, condition);
    MaskKind kind = mask_kind(s, condition);
    bool is_nearby = value->block == s->block || s->plan.use_counts[condition] == 1;
    if ((value->op == IR_ICMP || value->op == IR_FCMP) && kind == MASK_SOLID && is_nearby &&
        emit_scalar_compare(s, value))
        return;
    /* A scalar logic instruction leaves in SCC whether any bit is set. */
    bool is_logic = value->op == IR_AND || value->op == IR_OR || value->op == IR_XOR;
    if (is_logic && kind != MASK_DIRTY && absorbable(s, condition, (IrOp)value->op))
        emit_mask_logic(s, value, &kind);
    else
        salu(s, mask_opcode(s->target, MASK_AND), exec_mask(s), value_of(s, condition));
}

/* Choices. */

static Tuple choose_by_scc(Selector *s, ValueId condition, Tuple if_true, Tuple if_false)
{
    set_scc(s, condition);
    uint64_t bits;
    bool has_constant = match_constant(if_true, &bits) || match_constant(if_false, &bits);
    if (if_true.count == 2 && !has_constant)
        return salu(s, OP_S_CSELECT_B64, if_true, if_false);
    Tuple result = NO_TUPLE;
    for (uint32_t i = 0; i < if_true.count; i++) {
        Tuple a = part(if_true, i, 1);
        Tuple b = part(if_false, i, 1);
        result = join_tuples(s, result, same_operand(*a.dwords, *b.dwords) ? a : salu(s, OP_S_CSELECT_B32, a, b));
    }
    return result;
}

static bool is_uniform(const Selector *s, ValueId id)
{
    return uniformity_at(s->function, &s->plan, id, s->block) != DIVERGENT;
}

Tuple select_choice(Selector *s, ValueId condition, Tuple if_true, Tuple if_false)
{
    bool inverted = false;
    condition = strip_nots(s, condition, &inverted);
    Tuple a = inverted ? if_false : if_true;
    Tuple b = inverted ? if_true : if_false;
    if (is_uniform(s, condition) && is_scalar(s, a) && is_scalar(s, b))
        return choose_by_scc(s, condition, a, b);
    Tuple mask = value_of(s, condition);
    Tuple result = NO_TUPLE;
    for (uint32_t i = 0; i < a.count; i++) {
        bool is_settled = same_operand(a.dwords[i], b.dwords[i]) || b.dwords[i].kind == MIR_UNDEF;
        result = join_tuples(
            s, result, is_settled ? part(a, i, 1) : VALU(s, OP_V_CNDMASK_B32, part(b, i, 1), part(a, i, 1), mask));
    }
    return result;
}

static bool has_sign_modifier(const Selector *s, ValueId id)
{
    return strip_signs(s, id, true).id != id && ir_value(s->function, id)->block == s->block;
}

Tuple select_select(Selector *s, const IrValue *select)
{
    const ValueId *operands = select->operands;
    Tuple a = value_of(s, operands[1]);
    Tuple b = value_of(s, operands[2]);
    if (select->type == TYPE_I1 && !is_uniform(s, operands[0])) {
        Tuple mask = value_of(s, operands[0]);
        Tuple taken = mask_binary(s, MASK_AND, a, mask);
        return mask_binary(s, MASK_OR, taken, mask_binary(s, MASK_ANDN2, b, mask));
    }
    if (select->type == TYPE_F32 && (has_sign_modifier(s, operands[1]) || has_sign_modifier(s, operands[2])) &&
        !(is_scalar(s, a) && is_scalar(s, b))) {
        Tuple mask = value_of(s, operands[0]);
        Valu valu;
        float_instruction(s, &valu, OP_V_CNDMASK_B32, (ValueId[]){operands[2], operands[1]}, 2);
        valu.sources[2] = mask;
        return emit_valu(s, &valu);
    }
    return select_choice(s, operands[0], a, b);
}
