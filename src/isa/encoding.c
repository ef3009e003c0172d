/* The choice between encodings, sizes, and the counts of s_waitcnt. */
#include "isa/encoding.h"

bool instr_source_is_literal(const Target *target, const Instr *instr, unsigned index)
{
    Operand source = instr->sources[index];
    if (source.kind != OPERAND_CONSTANT)
        return source.kind == OPERAND_SYMBOL;
    OperandType type = instr_source_type(instr, index);
    if (type >= OT_IMM16)
        return type == OT_IMM32;
    return constant_code(target, type, operand_bits(source)) == CODE_LITERAL;
}

static bool modifiers_fit_short_encoding(const Modifiers *mods)
{
    return !(mods->op_sel | mods->clamp | mods->omod) && (!(mods->neg | mods->abs) || mods->variant == VARIANT_DPP16);
}

Encoding vector_encoding(const Target *target, const Instr *instr)
{
    const Modifiers *mods = &instr->mods;
    Encoding encoding = target_short_encoding(target, instr->opcode);
    bool fits = true;
    if (has_vector_modifiers(mods)) {
        if (mods->variant >= VARIANT_DUAL_X)
            return ENCODING_VOPD;
        if (mods->variant == VARIANT_VOP3 || mods->variant == VARIANT_SDWA)
            return mods->variant == VARIANT_VOP3 ? ENCODING_VOP3 : encoding;
        fits = modifiers_fit_short_encoding(mods);
    }
    if (encoding == ENCODING_VOP3 || (fits && operands_fit_short_encoding(target, instr, opcode_info(instr->opcode))))
        return encoding;
    return is_short_only(target, instr->opcode) ? encoding : ENCODING_VOP3;
}

static bool has_literal(const Target *target, const Instr *instr)
{
    for (unsigned i = 0; i < 3; i++)
        if (instr->sources[i].kind >= OPERAND_CONSTANT && instr_source_is_literal(target, instr, i))
            return true;
    return false;
}

unsigned instr_size(const Target *target, const Instr *instr)
{
    Format format = opcode_format(instr->opcode);
    Variant variant = instr->mods.variant;
    if (format == FORMAT_SMEM || format >= FORMAT_DS)
        return 4u * target_layout(target, (Encoding)format)->words +
               (format == FORMAT_SMEM && has_literal_offset(target, instr) ? 4 : 0);
    if (variant == VARIANT_DUAL_Y)
        return 0;
    bool has_extra = has_literal(target, instr) ||
                     (variant == VARIANT_DUAL_X ? has_literal(target, instr + 1) : variant >= VARIANT_SDWA);
    return 4u * (target_layout(target, instr_encoding(target, instr))->words + has_extra);
}

unsigned address_dwords(const Instr *instr)
{
    switch (opcode_format(instr->opcode)) {
    case FORMAT_MUBUF:
        return instr->mods.address_mode & BUFFER_ADDR64 ? 2 : count_ones(instr->mods.address_mode);
    case FORMAT_SCRATCH:
        return instr->sources[0].kind != OPERAND_ABSENT;
    default:
        return instr->sources[1].kind == OPERAND_ABSENT ? 2 : 1;
    }
}

Opcode dual_opcode(unsigned number)
{
    Opcode opcode = OP_COUNT - 1;
    while (opcode && dual_number(opcode) != number)
        opcode--;
    return opcode;
}

uint16_t waitcnt_pack(const Target *target, Waitcnt wait)
{
    const uint8_t *at = target_layout(target, ENCODING_WAITCNT)->positions;
    unsigned vm = MIN(wait.counts[VMCNT], target->counters[VMCNT].limit);
    unsigned exp = MIN(wait.counts[EXPCNT], target->counters[EXPCNT].limit);
    unsigned lgkm = MIN(wait.counts[LGKMCNT], target->counters[LGKMCNT].limit);
    unsigned low_width = layout_width(target_layout(target, ENCODING_WAITCNT), FIELD_VMCNT), high = vm >> low_width;
    return (uint16_t)((vm ^ high << low_width) << at[FIELD_VMCNT] | high << at[FIELD_VMCNT_HIGH] |
                      exp << at[FIELD_EXPCNT] | lgkm << at[FIELD_LGKMCNT]);
}

Waitcnt waitcnt_unpack(const Target *target, uint16_t bits)
{
    const BitLayout *layout = target_layout(target, ENCODING_WAITCNT);
    const uint32_t words[MAX_INSTR_WORDS] = {bits};
    const unsigned counts[] = {[VMCNT] = layout_get(layout, words, FIELD_VMCNT) |
                                         layout_get(layout, words, FIELD_VMCNT_HIGH) << 4,
                               [EXPCNT] = layout_get(layout, words, FIELD_EXPCNT),
                               [LGKMCNT] = layout_get(layout, words, FIELD_LGKMCNT)};
    Waitcnt wait = NO_WAITS;
    for (WaitCounter counter = 0; counter < PACKED_COUNTERS; counter++)
        if (counts[counter] != target->counters[counter].limit)
            wait.counts[counter] = (uint8_t)counts[counter];
    return wait;
}
