/* Reads the named parts of an instruction: the fields of 16-bit immediates, and the modifiers after the operands. */
#include "isa/text/scanner.h"

static unsigned scan_unsigned(Scanner *s, unsigned max)
{
    return (unsigned)scan_integer(s, 0, max);
}

static unsigned scan_name_or_number(Scanner *s, const NamedValue *names, unsigned max)
{
    unsigned value = 0;
    return scan_accept_name(s, names, &value) ? value : scan_unsigned(s, max);
}

static unsigned closed(Scanner *s, unsigned value)
{
    scan_expect(s, ")", "expected ')'");
    return value;
}

static unsigned scan_waitcnt(Scanner *s, const Target *target)
{
    Waitcnt wait = NO_WAITS;
    do {
        unsigned counter = 0;
        if (!scan_accept_name(s, counter_names, &counter))
            scan_fail(s, "expected vmcnt, expcnt or lgkmcnt");
        wait.counts[counter] = (uint8_t)closed(s, scan_unsigned(s, target->counters[counter].limit));
    } while (scan_accept(s, "&") || scan_accept(s, ",") || scan_peek(s));
    return waitcnt_pack(target, wait);
}

static unsigned scan_hwreg(Scanner *s, const Target *target)
{
    scan_expect(s, "hwreg(", "expected hwreg");
    unsigned id = scan_name_or_number(s, hwreg_names(target), 63);
    if (!scan_accept(s, ","))
        return closed(s, hwreg_pack(id, 0, 32));
    unsigned first_bit = scan_unsigned(s, 31);
    scan_expect(s, ",", "expected ','");
    return closed(s, hwreg_pack(id, first_bit, (unsigned)scan_integer(s, 1, 32)));
}

static unsigned scan_delay(Scanner *s)
{
    unsigned bits = 0;
    do {
        if (scan_accept(s, "instid0("))
            bits |= closed(s, scan_name_or_number(s, delay_id_names, 15));
        else if (scan_accept(s, "instskip("))
            bits |= closed(s, scan_name_or_number(s, delay_skip_names, 7)) << 4;
        else if (scan_accept(s, "instid1("))
            bits |= closed(s, scan_name_or_number(s, delay_id_names, 15)) << 7;
        else
            scan_fail(s, "expected instid0, instskip or instid1");
    } while (scan_accept(s, "|"));
    return bits;
}

static unsigned scan_index_mode(Scanner *s)
{
    unsigned bits = 0;
    scan_expect(s, "gpr_idx(", "expected gpr_idx");
    for (unsigned mode = 0; scan_accept_name(s, index_mode_names, &mode); scan_accept(s, ","))
        bits |= mode;
    return closed(s, bits);
}

uint16_t scan_immediate16(Scanner *s, const Target *target, Opcode opcode)
{
    switch (scan_peek(s) >= 'a' ? immediate_syntax(opcode) : IMMEDIATE_DECIMAL) {
    case IMMEDIATE_WAITCNT:
        return (uint16_t)scan_waitcnt(s, target);
    case IMMEDIATE_HWREG:
        return (uint16_t)scan_hwreg(s, target);
    case IMMEDIATE_MESSAGE:
        scan_expect(s, "sendmsg(", "expected sendmsg");
        return (uint16_t)closed(s, scan_name_or_number(s, message_names(target), 255));
    case IMMEDIATE_DELAY:
        return (uint16_t)scan_delay(s);
    case IMMEDIATE_INDEX_MODE:
        return (uint16_t)scan_index_mode(s);
    default:
        return (uint16_t)scan_integer(s, INT16_MIN, UINT16_MAX);
    }
}

/* "[a,b,c]", as up to `count` fields of `width` bits. */
static uint32_t scan_list(Scanner *s, unsigned count, unsigned width)
{
    uint32_t bits = 0;
    unsigned index = 0;
    scan_expect(s, "[", "expected '['");
    do
        bits |= scan_unsigned(s, (unsigned)low_mask(width)) << width * index;
    while (++index < count && scan_accept(s, ","));
    scan_expect(s, "]", "expected ']'");
    return bits;
}

static bool scan_flag(Scanner *s, const char *name, bool *flag)
{
    bool is_there = scan_accept(s, name);
    *flag |= is_there;
    return is_there;
}

static bool scan_byte(Scanner *s, const char *name, uint8_t *field, unsigned max)
{
    bool is_there = scan_accept(s, name);
    if (is_there)
        *field = (uint8_t)scan_unsigned(s, max);
    return is_there;
}

/* swizzle(SWAP,1) and the like stand for ds_swizzle's offset. */
static unsigned scan_swizzle(Scanner *s)
{
    const unsigned keep_all = 31;
    if (scan_accept(s, "QUAD_PERM")) {
        unsigned bits = 0x8000;
        for (unsigned i = 0; i < 4 && scan_accept(s, ","); i++)
            bits |= scan_unsigned(s, 3) << 2 * i;
        return bits;
    }
    if (scan_accept(s, "SWAP,"))
        return keep_all | scan_unsigned(s, 16) << 10;
    if (scan_accept(s, "REVERSE,"))
        return keep_all | (unsigned)(scan_integer(s, 2, 32) - 1) << 10;
    scan_expect(s, "BROADCAST,", "expected QUAD_PERM, SWAP, REVERSE or BROADCAST");
    unsigned size = (unsigned)scan_integer(s, 2, 32);
    scan_expect(s, ",", "expected ','");
    return (32 - size) | scan_unsigned(s, size - 1) << 5;
}

static unsigned scan_buffer_format(Scanner *s, const Target *target)
{
    for (unsigned number = 0; number < BUFFER_FORMAT_COUNT && scan_peek(s) == '['; number++) {
        char text[MAX_FORMAT_SPELLING];
        spell_buffer_format(target, number, text);
        if (scan_accept(s, text))
            return number;
    }
    return scan_unsigned(s, BUFFER_FORMAT_COUNT - 1);
}

static bool scan_cache_bits(Scanner *s, const Target *target, Opcode opcode, unsigned *bits)
{
    if (!target->has_temporal_hints)
        return scan_accept_name(s, cache_bit_names(target, opcode_format(opcode)), bits);
    if (scan_accept(s, "th:"))
        return scan_accept_name(s, hint_names(opcode), bits);
    return scan_accept(s, "scope:") && scan_accept_name(s, scope_names, bits);
}

static bool scan_memory_modifier(Scanner *s, const Target *target, Instr *instr)
{
    static const NamedValue modes[] = {
        {"offen", BUFFER_OFFEN}, {"idxen", BUFFER_IDXEN}, {"addr64", BUFFER_ADDR64}, {"", 0}};
    Modifiers *mods = &instr->mods;
    unsigned value = 0, form = target_opcode_number(target, instr->opcode) & (WITH_LDS | WITH_TFE);
    if (instr->opcode == OP_DS_SWIZZLE_B32 && scan_accept(s, "offset:swizzle("))
        mods->offset = (int32_t)closed(s, scan_swizzle(s));
    else if (scan_accept(s, opcode_is(instr->opcode, OPF_TWO_OFFSETS) ? "offset0:" : "offset:"))
        mods->offset = (int32_t)scan_integer(s, INT32_MIN, INT32_MAX);
    else if (scan_accept_name(s, modes, &value))
        mods->address_mode |= (uint8_t)value;
    else if (scan_cache_bits(s, target, instr->opcode, &value))
        mods->cache |= (uint8_t)value;
    else if (opcode_is(instr->opcode, OPF_TYPED) && scan_accept(s, "format:"))
        mods->format = (uint8_t)scan_buffer_format(s, target);
    else
        return scan_byte(s, "offset1:", &mods->offset1, UINT8_MAX) ||
               (form && scan_accept(s, form_name(opcode_format(instr->opcode), form)));
    return true;
}

/* SDWA and DPP need no suffix: their modifiers announce them. */
static void set_variant(Scanner *s, Modifiers *mods, Variant variant)
{
    if (mods->variant == variant)
        return;
    if (mods->variant > VARIANT_VOP3)
        scan_fail(s, "the modifier doesn't belong to this encoding");
    mods->variant = (uint8_t)variant;
    mods->dpp.row_mask = mods->dpp.bank_mask = variant == VARIANT_DPP16 ? 15 : 0;
}

static bool scan_sdwa_modifier(Scanner *s, Modifiers *mods)
{
    static const NamedValue fields[] = {
        {"src0_sel:", 0}, {"src1_sel:", 1}, {"dst_sel:", 2}, {"dst_unused:", 3}, {"", 0}};
    uint8_t *const places[] = {&mods->sdwa.src_sel[0], &mods->sdwa.src_sel[1], &mods->sdwa.dst_sel,
                               &mods->sdwa.dst_unused};
    unsigned field = 0;
    unsigned value = 0;
    if (!scan_accept_name(s, fields, &field))
        return false;
    if (mods->variant != VARIANT_SDWA) {
        set_variant(s, mods, VARIANT_SDWA);
        mods->sdwa.dst_unused = SDWA_PRESERVE;
    }
    if (!scan_accept_name(s, field == 3 ? sdwa_unused_names : sdwa_select_names, &value))
        scan_fail(s, "unknown SDWA selection");
    *places[field] = (uint8_t)value;
    return true;
}

static bool scan_dpp_modifier(Scanner *s, Modifiers *mods)
{
    unsigned control = 0;
    if (scan_accept(s, "dpp8:")) {
        set_variant(s, mods, VARIANT_DPP8);
        mods->dpp.control = scan_list(s, 8, 3);
        return true;
    }
    if (scan_accept(s, "quad_perm:")) {
        control = scan_list(s, 4, 2);
    } else if (scan_accept_name(s, dpp_row_names, &control)) {
        scan_expect(s, ":", "expected ':'");
        control += scan_unsigned(s, 15);
    } else if (!scan_accept_name(s, dpp_fixed_names, &control)) {
        return false;
    }
    set_variant(s, mods, VARIANT_DPP16);
    mods->dpp.control = control;
    return true;
}

static bool scan_dpp_option(Scanner *s, Modifiers *mods)
{
    if (scan_accept(s, "fi:")) {
        mods->dpp.fetch_inactive = scan_unsigned(s, 1);
        return true;
    }
    /* For historical reasons, bound_ctrl:0 sets the bit too. */
    return mods->variant == VARIANT_DPP16 &&
           (scan_flag(s, "bound_ctrl:0", &mods->dpp.bound_ctrl) ||
            scan_flag(s, "bound_ctrl:1", &mods->dpp.bound_ctrl) || scan_byte(s, "row_mask:", &mods->dpp.row_mask, 15) ||
            scan_byte(s, "bank_mask:", &mods->dpp.bank_mask, 15));
}

static bool scan_scale_bytes(Scanner *s, uint8_t bytes[2])
{
    bool is_high = scan_accept(s, "op_sel_hi:");
    if (!is_high && !scan_accept(s, "op_sel:"))
        return false;
    uint32_t bits = scan_list(s, 3, 1);
    for (unsigned i = 0; i < 2; i++)
        bytes[i] |= (uint8_t)((bits >> i & 1) << is_high);
    return true;
}

static bool scan_swap_option(Scanner *s, Modifiers *mods)
{
    bool is_bound_ctrl = scan_accept(s, "bound_ctrl:");
    if (!is_bound_ctrl && !scan_accept(s, "fi:"))
        return false;
    mods->op_sel |= (uint8_t)(scan_unsigned(s, 1) << is_bound_ctrl);
    return true;
}

static bool scan_packed_modifier(Scanner *s, const Target *target, Instr *instr)
{
    Modifiers *mods = &instr->mods;
    const OpcodeInfo *info = opcode_info(instr->opcode);
    unsigned count = explicit_source_count(info);
    bool has_neg = blgp_is_neg(target, instr->opcode);
    if (has_neg && scan_accept(s, "neg:"))
        mods->mfma.blgp = (uint8_t)scan_list(s, 3, 1);
    else if (info->flags & OPF_MFMA)
        return scan_byte(s, "cbsz:", &mods->mfma.cbsz, 7) || scan_byte(s, "abid:", &mods->mfma.abid, 15) ||
               (!has_neg && scan_byte(s, "blgp:", &mods->mfma.blgp, 7));
    else if ((info->flags & OPF_SPARSE) && scan_accept(s, "index_key:"))
        mods->op_sel = (uint8_t)scan_unsigned(s, 3);
    else if (scan_accept(s, "op_sel:"))
        mods->op_sel = (uint8_t)scan_list(s, count, 1);
    else if (scan_accept(s, "op_sel_hi:"))
        mods->hi_from_low = (uint8_t)(scan_list(s, count, 1) ^ (info->flags & OPF_MIX ? 0 : low_mask(count)));
    else if (scan_accept(s, "neg_lo:"))
        mods->neg = (uint8_t)scan_list(s, count, 1);
    else if (scan_accept(s, "neg_hi:"))
        mods->neg_hi = (uint8_t)scan_list(s, count, 1);
    else
        return false;
    return true;
}

static bool scan_vector_modifier(Scanner *s, const Target *target, Instr *instr)
{
    static const NamedValue output_modifiers[] = {
        {"mul:2", OMOD_MUL2}, {"mul:4", OMOD_MUL4}, {"div:2", OMOD_DIV2}, {"", 0}};
    Modifiers *mods = &instr->mods;
    unsigned omod = 0;
    if (opcode_format(instr->opcode) == FORMAT_VOP3P && scan_packed_modifier(s, target, instr))
        return true;
    if (opcode_is(instr->opcode, OPF_SWAPS | OPF_MFMA))
        return opcode_is(instr->opcode, OPF_SCALED) ? scan_scale_bytes(s, mods->mfma.scale_bytes)
                                                    : scan_swap_option(s, mods);
    if (opcode_is(instr->opcode, OPF_TRUTH_TABLE) && scan_byte(s, "bitop3:", &mods->truth_table, UINT8_MAX))
        return true;
    if (says_byte_sel(target, opcode_info(instr->opcode)) && scan_accept(s, "byte_sel:")) {
        mods->op_sel = op_sel_for_byte(opcode_info(instr->opcode), scan_unsigned(s, 3));
        return true;
    }
    if (scan_accept(s, "op_sel:")) {
        unsigned count = op_sel_source_count(opcode_info(instr->opcode));
        uint32_t bits = scan_list(s, count + 1, 1);
        mods->op_sel = (uint8_t)((bits & low_mask(count)) | (bits >> count ? OP_SEL_DST : 0));
        return true;
    }
    if (scan_accept_name(s, output_modifiers, &omod)) {
        mods->omod = (uint8_t)omod;
        return true;
    }
    return scan_flag(s, "clamp", &mods->clamp) || scan_sdwa_modifier(s, mods) || scan_dpp_modifier(s, mods) ||
           (instr_is_dpp(instr) && scan_dpp_option(s, mods));
}

static bool scan_modifier(Scanner *s, const Target *target, Instr *instr)
{
    Modifiers *mods = &instr->mods;
    if (opcode_format(instr->opcode) == FORMAT_EXP)
        return scan_flag(s, "done", &mods->exp.done) || scan_flag(s, "compr", &mods->exp.compressed) ||
               scan_flag(s, "vm", &mods->exp.valid_mask);
    if (opcode_is_valu(instr->opcode))
        return scan_vector_modifier(s, target, instr);
    return !opcode_is_salu(instr->opcode) && scan_memory_modifier(s, target, instr);
}

void scan_modifiers(Scanner *s, const Target *target, Instr *instr)
{
    while (scan_peek(s) && scan_peek(s) != ':') {
        scan_accept(s, ",");
        if (!scan_modifier(s, target, instr))
            scan_fail(s, "unknown modifier, or one operand too many");
    }
}
