/* What an instruction does to its sources for nothing: it changes their signs, and picks their halves. */
#include "isel/select/patterns.h"

Signed strip_signs(const Selector *s, ValueId id, bool takes_abs)
{
    Signed source = {id, false, false};
    for (unsigned steps = 0; steps < LONGEST_CHAIN; steps++) {
        const IrValue *change = look_through(s, source.id, IR_FNEG);
        source.is_negated ^= change && !source.is_absolute;
        if (!change && takes_abs && (change = look_through(s, source.id, IR_FABS)))
            source.is_absolute = true;
        if (!change)
            break;
        source.id = change->operands[0];
    }
    return source;
}

void negate_source(Valu *valu, unsigned index)
{
    valu->modifiers.neg ^= (uint8_t)(1 << index);
    if (opcode_format(valu->opcode) == FORMAT_VOP3P && !opcode_is(valu->opcode, OPF_MIX))
        valu->modifiers.neg_hi ^= (uint8_t)(1 << index);
}

/* A packed instruction can read either half of a register for each of its results. */
static void set_packed_halves(Selector *s, Valu *valu, unsigned index, ValueId id)
{
    const IrValue *pack = look_through(s, strip_bitcasts(s, id), IR_PACK_HALVES);
    if (!pack)
        return;
    Half lower = half_of(s, pack->operands[0]);
    Half upper = half_of(s, pack->operands[1]);
    if (lower.dword.dwords->kind != MIR_TEMP || !same_operand(*lower.dword.dwords, *upper.dword.dwords))
        return;
    valu->sources[index] = lower.dword;
    valu->modifiers.op_sel |= (uint8_t)(lower.is_high << index);
    valu->modifiers.hi_from_low |= (uint8_t)(!upper.is_high << index);
}

/* One float for both results needs no copy: it can be read from either register of a pair. */
static void set_packed_floats(Selector *s, Valu *valu, unsigned index)
{
    Tuple pair = valu->sources[index];
    if (!same_operand(pair.dwords[0], pair.dwords[1]))
        return;
    Tuple one = low(pair);
    if (one.dwords->kind == MIR_TEMP && BITSET_WORDS(one.dwords->value + 1) <= s->odd_temps.count &&
        bitset_has(s->odd_temps.items, one.dwords->value)) {
        valu->sources[index] = join_tuples(s, undefined_tuple(s, 1), one);
        valu->modifiers.op_sel |= (uint8_t)(1 << index);
        return;
    }
    bool is_inline = one.dwords->kind == MIR_IMMEDIATE && !needs_literal(s, one, OT_F32);
    valu->sources[index] =
        is_inline ? one
                  : join_tuples(s, one.dwords->kind == MIR_IMMEDIATE ? to_sgprs(s, one) : one, undefined_tuple(s, 1));
    valu->modifiers.hi_from_low |= (uint8_t)(1 << index);
}

/* Reads the high half in place, through op_sel or SDWA. */
static void set_half(Selector *s, Valu *valu, unsigned index, ValueId id)
{
    Half half = half_of(s, id);
    if (is_scalar(s, half.dword))
        return;
    if (half.is_high && opcode_is(valu->opcode, OPF_OP_SEL) && s->target->has_packed_16bit) {
        valu->modifiers.op_sel |= (uint8_t)(1 << index);
    } else if (half.is_high && s->target->has_sdwa && target_has_short_form(s->target, valu->opcode)) {
        valu->modifiers.variant = VARIANT_SDWA;
        valu->modifiers.sdwa.src_sel[index] = SDWA_WORD1;
    } else if (half.is_high) {
        return;
    }
    valu->sources[index] = half.dword;
}

static NOT_INLINED void set_modified_source(Selector *s, Valu *valu, unsigned index, ValueId id)
{
    const OpcodeInfo *info = opcode_info(valu->opcode);
    OperandType type = info->sources[index];
    if ((info->flags & OPF_FLOAT_MODS) && operand_type_is_float(type) && !(info->flags & OPF_DOT)) {
        /* With a carry out, the encoding has no room for abs. */
        Signed source = strip_signs(s, id, info->format == FORMAT_VALU && info->def_count == 1);
        if (source.is_negated)
            negate_source(valu, index);
        valu->modifiers.abs |= (uint8_t)(source.is_absolute << index);
        id = source.id;
    }
    valu->sources[index] = value_of(s, id);
    /* An inline float would be read as a bfloat, in the other half. */
    if ((valu->opcode == OP_V_DOT2_F32_BF16 || valu->opcode == OP_V_DOT2_BF16_BF16) && index < 2 &&
        valu->sources[index].dwords->kind == MIR_IMMEDIATE)
        valu->sources[index] = to_sgprs(s, valu->sources[index]);
    if (type == OT_F32 || (info->flags & OPF_DOT))
        return;
    if (type == OT_PK_F16 || type == OT_PK_B16)
        set_packed_halves(s, valu, index, id);
    else if (type == OT_PK_F32)
        set_packed_floats(s, valu, index);
    else if (type == OT_F16 || type == OT_B16)
        set_half(s, valu, index, id);
}

void float_instruction(Selector *s, Valu *valu, Opcode opcode, const ValueId *operands, unsigned count)
{
    valu->opcode = opcode;
    valu->modifiers = (Modifiers){0};
    for (unsigned i = 0; i < count; i++) {
        IrOp op = ir_value(s->function, operands[i])->op;
        if (op == IR_FNEG || op == IR_FABS || opcode_info(opcode)->sources[i] != OT_F32)
            set_modified_source(s, valu, i, operands[i]);
        else
            valu->sources[i] = value_of(s, operands[i]);
    }
}

Tuple emit_float_instruction(Selector *s, Opcode opcode, const ValueId *operands, unsigned count)
{
    Valu valu;
    float_instruction(s, &valu, opcode, operands, count);
    return emit_valu(s, &valu);
}
