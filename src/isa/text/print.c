/* Instructions to assembly text, as llc spells it.
 *
 * Room for a whole line is reserved once. Each helper then takes the write position and returns the new one. */
#include "isa/text/syntax.h"

enum {
    MAX_LINE = 1280,    /* Without the names of symbols. */
    COMMENT_COLUMN = 33 /* After the line's tab. */
};

typedef struct Printer {
    const Target *target;
    const InstrNames *names;
    Buffer *out;
    const Instr *instr;
    const OpcodeInfo *info;
    uint32_t words; /* Of the code so far. */
    bool has_extra; /* The line has a literal, or the word of SDWA or DPP, which `words` has yet to count. */
} Printer;

static inline char *put_string(char *at, const char *string)
{
    return put_text(at, text_from(string));
}

static char *put_entry(char *at, const NamedValue *entry)
{
    return (char *)memcpy(at, entry->name, sizeof entry->name) + strlen(entry->name);
}

static char *put_name(char *at, const NamedValue *list, unsigned value)
{
    for (; list->name[0]; list++)
        if (list->value == value)
            return put_entry(at, list);
    return put_unsigned(at, value);
}

static inline char *put_range(char *at, uint8_t first, unsigned dwords)
{
    if (dwords == 1)
        return put_small(at, first);
    at = put_small(PUT(at, "["), first);
    at = put_small(PUT(at, ":"), (uint8_t)(first + dwords - 1));
    return PUT(at, "]");
}

static NOT_INLINED char *put_special_register(char *at, Reg reg, unsigned dwords)
{
    if (reg == REG_VCC) /* By far the most common. */
        return dwords == 2 ? PUT(at, "vcc") : PUT(at, "vcc_lo");
    if (reg_is_ttmp(reg))
        return put_range(PUT(at, "ttmp"), (uint8_t)(reg - REG_TTMP0), dwords);
    return put_name(at, dwords == 2 && name_of_value(register_pair_names, reg) ? register_pair_names : register_names,
                    reg);
}

static inline char *put_register(char *at, Reg reg, unsigned dwords)
{
    if (reg >= REG_VCC && reg < REG_VGPR0)
        return put_special_register(at, reg, dwords);
    *at = "sva?"[reg >> 8 & 3];
    return put_range(at + 1, (uint8_t)reg, dwords);
}

static char *put_waitcnt(char *at, const Target *target, uint16_t bits)
{
    uint16_t all = waitcnt_pack(target, NO_WAITS);
    if (bits & ~all) /* Names would lose the bits that are no counter's. */
        return put_hex(at, bits);
    Waitcnt wait = waitcnt_unpack(target, bits);
    for (WaitCounter counter = 0; counter < PACKED_COUNTERS; counter++) {
        if (bits == all || wait.counts[counter] != NO_WAIT) {
            at = put_entry(at, &counter_names[counter]);
            at = PUT(put_small(at, MIN(wait.counts[counter], target->counters[counter].limit)), ") ");
        }
    }
    return at - 1;
}

static char *put_hwreg(char *at, const Target *target, unsigned bits)
{
    at = put_name(PUT(at, "hwreg("), hwreg_names(target), bits & 63);
    if (bits >> 6 != 31u << 5) {
        at = put_unsigned(PUT(at, ", "), bits >> 6 & 31);
        at = put_unsigned(PUT(at, ", "), (bits >> 11) + 1);
    }
    return PUT(at, ")");
}

static inline char *put_delay_field(char *at, Text field, const NamedValue *names, unsigned value)
{
    if (!value)
        return at;
    if (at[-1] != ' ')
        at = PUT(at, " | ");
    return PUT(put_entry(put_text(at, field), &names[value]), ")");
}

static char *put_delay(char *at, unsigned bits)
{
    bool has_names = (bits & 15) < DELAY_IDS && (bits >> 4 & 7) < DELAY_SKIPS && bits >> 7 < DELAY_IDS;
    if (!bits || !has_names)
        return put_unsigned(at, bits);
    at = put_delay_field(at, TEXT("instid0("), delay_id_names, bits & 15);
    at = put_delay_field(at, TEXT("instskip("), delay_skip_names, bits >> 4 & 7);
    return put_delay_field(at, TEXT("instid1("), delay_id_names, bits >> 7 & 15);
}

static char *put_index_mode(char *at, unsigned bits)
{
    at = PUT(at, "gpr_idx(");
    for (const NamedValue *mode = index_mode_names; mode->name[0]; mode++)
        if (bits & mode->value)
            at = put_string(at[-1] == '(' ? at : PUT(at, ","), mode->name);
    return PUT(at, ")");
}

static char *put_immediate16(char *at, const Printer *p, uint16_t bits)
{
    switch (immediate_syntax(p->instr->opcode)) {
    case IMMEDIATE_WAITCNT:
        return put_waitcnt(at, p->target, bits);
    case IMMEDIATE_HWREG:
        return put_hwreg(at, p->target, bits);
    case IMMEDIATE_DELAY:
        return put_delay(at, bits);
    case IMMEDIATE_INDEX_MODE:
        return put_index_mode(at, bits);
    case IMMEDIATE_HEX:
        return put_hex(at, bits);
    case IMMEDIATE_MESSAGE:
        if (!name_of_value(message_names(p->target), bits))
            return put_unsigned(at, bits);
        at = put_name(PUT(at, "sendmsg("), message_names(p->target), bits);
        return PUT(at, ")");
    default:
        if ((p->info->flags & OPF_SIGNED) && (int16_t)bits >= -16 && (int16_t)bits < 0)
            return put_signed(at, (int16_t)bits);
        return bits > 64 && !(p->info->flags & OPF_BRANCH) ? put_hex(at, bits) : put_unsigned(at, bits);
    }
}

static NOT_INLINED char *put_any_constant(char *at, Printer *p, unsigned index)
{
    OperandType type = instr_source_type(p->instr, index);
    uint64_t bits = operand_bits(p->instr->sources[index]);
    if (type == OT_IMM16 || type == OT_LABEL)
        return put_immediate16(at, p, (uint16_t)bits);
    unsigned code = constant_code(p->target, type, bits), width = operand_type_bits(type);
    p->has_extra |= code == CODE_LITERAL || type == OT_IMM32;
    if (type == OT_IMM32 && p->info->def_count)
        return put_hex(at, bits & low_mask(operand_type_bits(p->info->defs[0])));
    if (code == CODE_LITERAL || (type == OT_IMM32 && code >= CODE_FIRST_FLOAT))
        return put_hex(at, literal_from_constant(type, bits));
    if (code < CODE_FIRST_FLOAT)
        return put_signed(at, sign_extend(bits, width));
    at = put_entry(at, &inline_float_names[code - CODE_FIRST_FLOAT]);
    return code == CODE_INV_2PI && width == 64 ? PUT(at, "309189532") : at;
}

static inline char *put_constant(char *at, Printer *p, unsigned index)
{
    const Operand *constant = &p->instr->sources[index];
    bool is_small = constant->value <= 64 && constant->widening == WIDEN_ZERO && p->info->sources[index] < OT_IMM16;
    return is_small ? put_small(at, (uint8_t)constant->value) : put_any_constant(at, p, index);
}

static char *put_addend(char *at, int32_t addend)
{
    return addend ? put_signed(addend > 0 ? PUT(at, "+") : at, addend) : at;
}

static char *put_label(char *at, const Printer *p, Operand label)
{
    at = put_unsigned(PUT(at, ".LBB"), p->names ? p->names->function : 0);
    return put_unsigned(PUT(at, "_"), label.value);
}

/* A name may have any length, so the line may move. */
static char *put_symbol(char *at, Printer *p, Operand symbol)
{
    p->has_extra = true;
    if (p->names && p->names->symbols) {
        buffer_end_at(p->out, at);
        buffer_text(p->out, p->names->symbols[symbol.value]);
        at = buffer_room(p->out, MAX_LINE);
    } else {
        at = put_unsigned(PUT(at, "symbol"), symbol.value);
    }
    return put_addend(put_name(at, relocation_names, symbol.relocation), p->instr->addend);
}

static char *put_operand(char *at, Printer *p, unsigned slot)
{
    Operand operand = p->instr->operands[slot];
    switch (operand.kind) {
    case OPERAND_REGISTER:
        return put_register(at, operand.reg, operand.dwords);
    case OPERAND_CONSTANT:
        return put_any_constant(at, p, slot - SLOT_SOURCE0);
    case OPERAND_SYMBOL:
        return put_symbol(at, p, operand);
    case OPERAND_LABEL:
        return put_label(at, p, operand);
    default:
        return PUT(at, "off");
    }
}

static bool is_packed(const OpcodeInfo *info)
{
    return info->format == FORMAT_VOP3P && !(info->flags & OPF_MIX);
}

static char *put_source(char *at, Printer *p, unsigned index)
{
    const Modifiers *mods = &p->instr->mods;
    bool neg = (mods->neg >> index & 1) && !is_packed(p->info);
    bool abs = mods->abs >> index & 1;
    bool sext = mods->variant == VARIANT_SDWA && (mods->sdwa.sext >> index & 1);
    if (!(neg | abs | sext))
        return put_operand(at, p, SLOT_SOURCE0 + index);
    /* A minus sign would become part of a constant. */
    bool is_call = sext || (!abs && p->instr->sources[index].kind != OPERAND_REGISTER);
    at = sext ? PUT(at, "sext(") : is_call ? PUT(at, "neg(") : !abs ? PUT(at, "-") : neg ? PUT(at, "-|") : PUT(at, "|");
    at = put_operand(at, p, SLOT_SOURCE0 + index);
    return is_call ? PUT(at, ")") : abs ? PUT(at, "|") : at;
}

static char *put_scalar_offset(char *at, Printer *p)
{
    int32_t offset = p->instr->mods.offset / scalar_offset_unit(p->target);
    p->has_extra = has_literal_offset(p->target, p->instr);
    if (p->instr->sources[1].kind) {
        at = put_source(at, p, 1);
        if (!offset && !p->target->has_temporal_hints)
            return at;
        at = PUT(at, " offset:");
    }
    return offset < 0 ? put_hex(PUT(at, "-"), 0 - (uint32_t)offset) : put_hex(at, (uint32_t)offset);
}

static char *put_slot(char *at, Printer *p, unsigned slot)
{
    if (slot < SLOT_SOURCE0)
        return put_operand(at, p, slot);
    unsigned source = (slot - SLOT_SOURCE0) >> (p->info->format == FORMAT_EXP && p->instr->mods.exp.compressed);
    return p->info->format == FORMAT_SMEM && source == 1 ? put_scalar_offset(at, p) : put_source(at, p, source);
}

/* Where each source stands in its own slot, with no modifier around it. */
static inline __attribute__((always_inline)) char *put_bare_operands(char *at, Printer *p, const Instr *instr,
                                                                     Slots slots)
{
    if (!slots.count)
        return at;
    *at++ = ' ';
    for (const uint8_t *slot = slots.items, *end = slot + slots.count; slot != end; slot++) {
        const Operand *operand = &instr->operands[*slot];
        if (operand->dwords)
            at = put_register(at, operand->reg, operand->dwords);
        else if (operand->kind == OPERAND_CONSTANT)
            at = put_constant(at, p, *slot - SLOT_SOURCE0);
        else
            at = put_operand(at, p, *slot);
        at = PUT(at, ", ");
    }
    return at - 2;
}

static char *put_operands(char *at, Printer *p)
{
    const Instr *instr = p->instr;
    Format format = p->info->format;
    Slots slots = assembly_slots(p->target, instr, instr->defs[0].kind);
    if (!(instr->mods.neg | instr->mods.abs) && instr->mods.variant != VARIANT_SDWA && format != FORMAT_EXP &&
        format != FORMAT_SMEM)
        return put_bare_operands(at, p, instr, slots);
    for (unsigned i = 0; i < slots.count; i++)
        at = put_slot(i ? PUT(at, ", ") : PUT(at, " "), p, slots.items[i]);
    return at;
}

/* " name:[a,b,c]", for `count` fields of `width` bits. */
static char *put_list(char *at, const char *name, uint32_t bits, unsigned count, unsigned width)
{
    at = put_string(at, name);
    for (unsigned i = 0; i < count; i++) {
        *at++ = i ? ',' : '[';
        *at++ = (char)('0' + (bits >> width * i & low_mask(width)));
    }
    return PUT(at, "]");
}

static inline char *put_field(char *at, const char *name, int32_t value)
{
    return value ? put_signed(put_string(at, name), value) : at;
}

static char *put_sdwa(char *at, const Printer *p)
{
    const Modifiers *mods = &p->instr->mods;
    if (has_dst_sel(p->info)) {
        at = put_name(PUT(at, " dst_sel:"), sdwa_select_names, mods->sdwa.dst_sel);
        at = put_name(PUT(at, " dst_unused:"), sdwa_unused_names, mods->sdwa.dst_unused);
    }
    at = put_name(PUT(at, " src0_sel:"), sdwa_select_names, mods->sdwa.src_sel[0]);
    return p->info->source_count > 1 ? put_name(PUT(at, " src1_sel:"), sdwa_select_names, mods->sdwa.src_sel[1]) : at;
}

static char *put_dpp_control(char *at, const Target *target, uint32_t control)
{
    if (control < DPP_ROW_SHL)
        return put_list(at, "quad_perm:", control, 4, 2);
    if (control >= DPP_WAVE_SHL && control < DPP_ROW_SHARE)
        return put_name(at, dpp_fixed_names, control);
    bool is_new_broadcast = control >= DPP_ROW_SHARE && !target->has_dpp8;
    at = is_new_broadcast ? PUT(at, "row_newbcast") : put_name(at, dpp_row_names, control & ~15u);
    return put_unsigned(PUT(at, ":"), control & 15);
}

static char *put_dpp(char *at, const Printer *p)
{
    const Modifiers *mods = &p->instr->mods;
    if (mods->variant == VARIANT_DPP8) {
        at = put_list(at, " dpp8:", mods->dpp.control, 8, 3);
    } else {
        at = put_dpp_control(PUT(at, " "), p->target, mods->dpp.control);
        at = put_hex(PUT(at, " row_mask:"), mods->dpp.row_mask);
        at = put_hex(PUT(at, " bank_mask:"), mods->dpp.bank_mask);
        at = put_field(at, " bound_ctrl:", mods->dpp.bound_ctrl);
    }
    return put_field(at, " fi:", mods->dpp.fetch_inactive);
}

/* Each scale's byte has its low bit in op_sel, and its high one in op_sel_hi. */
static NOT_INLINED char *put_scale_bytes(char *at, const uint8_t bytes[2])
{
    unsigned low = (bytes[0] & 1u) | (bytes[1] & 1u) << 1, high = bytes[0] / 2u | (bytes[1] & 2u);
    return put_list(low ? put_list(at, " op_sel:", low, 3, 1) : at, " op_sel_hi:", high, 3, 1);
}

static char *put_packed_modifiers(char *at, const Printer *p)
{
    const Modifiers *mods = &p->instr->mods;
    unsigned count = explicit_source_count(p->info);
    if (p->info->flags & OPF_SCALED)
        at = put_scale_bytes(at, mods->mfma.scale_bytes);
    if (p->info->flags & OPF_MFMA) {
        at = put_field(put_field(at, " cbsz:", mods->mfma.cbsz), " abid:", mods->mfma.abid);
        if (mods->mfma.blgp && blgp_is_neg(p->target, p->instr->opcode))
            return put_list(at, " neg:", mods->mfma.blgp, 3, 1);
        return put_field(at, " blgp:", mods->mfma.blgp);
    }
    if (p->info->flags & OPF_SPARSE)
        at = put_field(at, " index_key:", mods->op_sel);
    else if (mods->op_sel)
        at = put_list(at, " op_sel:", mods->op_sel, count, 1);
    if (mods->hi_from_low)
        at = put_list(at, " op_sel_hi:", is_packed(p->info) ? ~(uint32_t)mods->hi_from_low : mods->mix_f16, count, 1);
    if (mods->neg && is_packed(p->info))
        at = put_list(at, " neg_lo:", mods->neg, count, 1);
    return mods->neg_hi ? put_list(at, " neg_hi:", mods->neg_hi, count, 1) : at;
}

static char *put_byte_sel(char *at, const Printer *p)
{
    unsigned byte = 3;
    while (byte && op_sel_for_byte(p->info, byte) != p->instr->mods.op_sel)
        byte--;
    return put_field(at, " byte_sel:", (int32_t)byte);
}

static NOT_INLINED char *put_vector_modifiers(char *at, const Printer *p)
{
    static const char output_modifiers[][8] = {"", " mul:2", " mul:4", " div:2"};
    const Modifiers *mods = &p->instr->mods;
    unsigned count = op_sel_source_count(p->info);
    if ((p->info->flags & OPF_TRUTH_TABLE) && mods->truth_table)
        at = mods->truth_table > 10 ? put_hex(PUT(at, " bitop3:"), mods->truth_table)
                                    : put_field(at, " bitop3:", mods->truth_table);
    if (p->info->format == FORMAT_VOP3P)
        at = put_packed_modifiers(at, p);
    else if (says_byte_sel(p->target, p->info))
        at = put_byte_sel(at, p);
    else if (p->info->flags & OPF_SWAPS)
        at = put_field(put_field(at, " bound_ctrl:", mods->op_sel >> 1), " fi:", mods->op_sel & 1);
    else if (mods->op_sel && (p->info->flags & OPF_CROSS_LANE))
        at = put_list(at, " op_sel:", mods->op_sel, 2, 1);
    else if (mods->op_sel)
        at = put_list(at, " op_sel:", (mods->op_sel & 7u) | (uint32_t)mods->op_sel >> 3 << count, count + 1, 1);
    if (mods->clamp)
        at = PUT(at, " clamp");
    if (mods->omod)
        at = put_string(at, output_modifiers[mods->omod & 3]);
    if (mods->variant == VARIANT_SDWA)
        return put_sdwa(at, p);
    return instr_is_dpp(p->instr) ? put_dpp(at, p) : at;
}

static NOT_INLINED char *put_format(char *at, const Printer *p)
{
    at = PUT(at, " format:");
    spell_buffer_format(p->target, p->instr->mods.format, at);
    return at + strlen(at);
}

static char *put_cache_bits(char *at, const Printer *p, unsigned cache)
{
    for (const NamedValue *bit = cache_bit_names(p->target, p->info->format); bit->name[0]; bit++)
        if (cache & bit->value)
            at = put_entry(PUT(at, " "), bit);
    return at;
}

static char *put_hints(char *at, const Printer *p, unsigned cache)
{
    const NamedValue *hints = hint_names(p->instr->opcode);
    if (cache & CACHE_HINT)
        at = put_name(PUT(at, " th:"), hints, name_of_value(hints, cache) ? cache : cache & CACHE_HINT);
    return cache > CACHE_HINT ? put_name(PUT(at, " scope:"), scope_names, cache & CACHE_SCOPE_SYS) : at;
}

static char *put_memory_modifiers(char *at, const Printer *p)
{
    const Modifiers *mods = &p->instr->mods;
    if ((p->info->flags & OPF_TYPED) && mods->format != DEFAULT_BUFFER_FORMAT)
        at = put_format(at, p);
    if (mods->address_mode & BUFFER_IDXEN)
        at = PUT(at, " idxen");
    if (mods->address_mode & BUFFER_OFFEN)
        at = PUT(at, " offen");
    if (mods->address_mode & BUFFER_ADDR64)
        at = PUT(at, " addr64");
    if (p->info->flags & OPF_TWO_OFFSETS)
        return put_field(put_field(at, " offset0:", mods->offset), " offset1:", mods->offset1);
    if (p->info->format != FORMAT_SMEM)
        at = put_field(at, " offset:", mods->offset);
    unsigned cache = written_cache_bits(p->instr);
    if (cache)
        at = p->target->has_temporal_hints ? put_hints(at, p, cache) : put_cache_bits(at, p, cache);
    unsigned form = target_opcode_number(p->target, p->instr->opcode) & (WITH_LDS | WITH_TFE);
    return form ? put_string(PUT(at, " "), form_name(p->info->format, form)) : at;
}

static NOT_INLINED char *put_export_target(char *at, unsigned target)
{
    const NamedValue *kind = export_target_names;
    while (kind->value > target)
        kind++;
    at = put_entry(PUT(at, " "), kind);
    return kind->value == 8 || kind->value == 9 || kind->value == 20 ? at : put_unsigned(at, target - kind->value);
}

static NOT_INLINED char *put_export_modifiers(char *at, const Modifiers *mods)
{
    at = mods->exp.done ? PUT(at, " done") : at;
    at = mods->exp.compressed ? PUT(at, " compr") : at;
    return mods->exp.valid_mask ? PUT(at, " vm") : at;
}

/* For SDWA and DPP. */
static NOT_INLINED char *put_extended_suffix(char *at, Printer *p, Encoding encoding)
{
    bool is_compare = p->info->flags & OPF_COMPARE;
    p->has_extra = true;
    if (p->instr->mods.variant == VARIANT_SDWA)
        return is_compare && !p->target->has_sdwa_scalars ? at : PUT(at, "_sdwa");
    if (encoding == ENCODING_VOP3 || encoding == ENCODING_VOP3P)
        return PUT(at, "_e64_dpp");
    return is_compare ? at : PUT(at, "_dpp");
}

/* A suffix appears only where there is a choice. */
static inline char *put_suffix(char *at, const Target *target, Opcode opcode, Encoding encoding)
{
    if (encoding == ENCODING_VOP3)
        return target_has_short_form(target, opcode) ? PUT(at, "_e64") : at;
    bool is_alone = is_short_only(target, opcode) && !(opcode_is(opcode, OPF_DOT) && target->has_vop3_dotc);
    return is_alone ? at : PUT(at, "_e32");
}

/* All that comes before the operands. */
static char *put_mnemonic(char *at, Printer *p)
{
    const Instr *instr = p->instr;
    Variant variant = instr->mods.variant;
    Encoding encoding = instr_encoding(p->target, instr);
    p->words += target_layout(p->target, variant == VARIANT_DUAL_Y ? ENCODING_VOPD_Y : encoding)->words;
    if (encoding == ENCODING_VOPD) {
        char *end = put_opcode(at + strlen("dual_"), p->target, instr->opcode);
        PUT(at, "v_dual_"); /* Over the spelling's "v_". */
        return end;
    }
    at = put_opcode(at, p->target, instr->opcode);
    if (variant >= VARIANT_SDWA)
        return put_extended_suffix(at, p, encoding);
    if (p->info->format == FORMAT_VALU)
        return put_suffix(at, p->target, instr->opcode, encoding);
    return p->info->format == FORMAT_EXP ? put_export_target(at, instr->mods.exp.target) : at;
}

static NOT_INLINED char *put_after_mnemonic(char *at, Printer *p)
{
    const Modifiers *mods = &p->instr->mods;
    at = put_operands(at, p);
    if (opcode_is_valu(p->instr->opcode)) {
        bool has_modifiers = has_vector_modifiers(mods) || (p->info->flags & (OPF_TRUTH_TABLE | OPF_MFMA));
        return has_modifiers && mods->variant < VARIANT_DUAL_X ? put_vector_modifiers(at, p) : at;
    }
    if (p->info->format == FORMAT_EXP)
        return put_export_modifiers(at, mods);
    return p->info->format >= FORMAT_SMEM ? put_memory_modifiers(at, p) : at;
}

/* One instruction, or one half of a pair. */
static NOT_INLINED char *put_any_instr(char *at, Printer *p)
{
    return put_after_mnemonic(put_mnemonic(at, p), p);
}

/* It overwrites the room at `at`. */
static NOT_INLINED void learn_mnemonic(char *at, const Target *target, Opcode opcode, Mnemonic *mnemonic)
{
    const OpcodeInfo *info = opcode_info(opcode);
    Encoding encoding = info->format == FORMAT_VALU ? target_short_encoding(target, opcode)
                                                    : instr_encoding(target, &(Instr){.opcode = (uint16_t)opcode});
    char *end = put_opcode(at, target, opcode);
    size_t length = (size_t)((info->format == FORMAT_VALU ? put_suffix(end, target, opcode, encoding) : end) - at);
    memcpy(mnemonic->text, at, sizeof mnemonic->text);
    mnemonic->opcode = (uint16_t)opcode;
    mnemonic->length = length > sizeof mnemonic->text || info->format == FORMAT_EXP ? 0 : (uint8_t)length;
    mnemonic->words = target_layout(target, encoding)->words;
    mnemonic->has_choice = target_has_short_form(target, opcode) && !is_short_only(target, opcode);
    mnemonic->is_arithmetic = info->format != FORMAT_SMEM && info->format <= FORMAT_VALU &&
                              !(info->flags & (OPF_WRITES_EXEC | OPF_SWAPS | OPF_TRUTH_TABLE));
    mnemonic->def_count = info->def_count;
    mnemonic->source_count = (uint8_t)explicit_source_count(info);
}

static inline char *put_instr(char *at, Printer *p, const Instr *instr, Mnemonics *known)
{
    Mnemonic *mnemonic = &known->items[instr->opcode % COUNT_OF(known->items)];
    p->instr = instr;
    p->info = opcode_info(instr->opcode);
    if (mnemonic->opcode != instr->opcode)
        learn_mnemonic(at, p->target, instr->opcode, mnemonic);
    if (has_vector_modifiers(&instr->mods) || !mnemonic->length)
        return put_any_instr(at, p);
    at = (char *)memcpy(at, mnemonic->text, sizeof mnemonic->text) + mnemonic->length;
    p->words += mnemonic->words;
    if (mnemonic->has_choice && !operands_fit_short_encoding(p->target, instr, p->info)) {
        PUT(at - strlen("32"), "64");
        p->words++;
    }
    if (!mnemonic->is_arithmetic)
        return put_after_mnemonic(at, p);
    return put_bare_operands(at, p, instr, slots_in_order(mnemonic->def_count, mnemonic->source_count));
}

static char *put_second_half(char *at, Printer *p, const Instr *half)
{
    p->instr = half;
    p->info = opcode_info(half->opcode);
    return put_any_instr(PUT(at, " :: "), p);
}

/* The buffer ends where the line starts, as no spill names a symbol. */
static NOT_INLINED char *put_note(char *at, const Instr *instr, const Buffer *out)
{
    size_t width = (size_t)(at - out->bytes) - out->length;
    size_t gap = width < COMMENT_COLUMN ? COMMENT_COLUMN - width : 1;
    unsigned bytes = opcode_info(instr->opcode)->bytes;
    at = PUT((char *)memset(at, ' ', gap) + gap, "; ");
    at = bytes ? PUT(put_unsigned(at, bytes), "-byte Folded ") : at;
    return instr->note == NOTE_SPILL ? PUT(at, "Spill") : PUT(at, "Reload");
}

uint32_t instrs_print_lines(const Target *target, const Instr *instrs, uint32_t count, const InstrNames *names,
                            Mnemonics *known, Buffer *out)
{
    Printer printer = {.target = target, .names = names, .out = out};
    for (const Instr *instr = instrs, *end = instrs + count; instr != end; instr++) {
        printer.has_extra = false;
        char *at = put_instr(PUT(buffer_room(out, MAX_LINE), "\t"), &printer, instr, known);
        const Instr *first = instr;
        if (instr->mods.variant == VARIANT_DUAL_X)
            at = put_second_half(at, &printer, ++instr);
        printer.words += printer.has_extra;
        buffer_end_at(out, PUT(first->note ? put_note(at, first, out) : at, "\n"));
    }
    return 4 * printer.words;
}

void instr_print(const Target *target, const Instr *instr, const InstrNames *names, Buffer *out)
{
    Printer printer = {target, names, out, instr, opcode_info(instr->opcode), 0, false};
    if (instr->mods.variant == VARIANT_DUAL_Y)
        return;
    char *at = put_any_instr(buffer_room(out, MAX_LINE), &printer);
    buffer_end_at(out, instr->mods.variant == VARIANT_DUAL_X ? put_second_half(at, &printer, instr + 1) : at);
}

void register_print(Reg reg, unsigned dwords, Buffer *out)
{
    buffer_end_at(out, put_register(buffer_room(out, sizeof(NamedValue)), reg, dwords));
}
