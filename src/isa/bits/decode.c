/* Bits to instructions, by the target's layouts. The words may be anything: what no row describes is refused. */
#include "isa/encoding.h"

typedef struct Decoder {
    const Target *target;
    const BitLayout *layout;
    const uint32_t *words;
    uint32_t extra; /* The word after them: a literal, or that of SDWA or DPP. */
    bool has_extra;
    bool failed;
    Instr *instr;
    const OpcodeInfo *info;
} Decoder;

static unsigned get(const Decoder *d, BitField field)
{
    return layout_get(d->layout, d->words, field);
}

static uint8_t get_byte(const Decoder *d, BitField field)
{
    return (uint8_t)get(d, field);
}

/* Two fields of one bit, as a mask of sources. */
static uint8_t get_pair(const Decoder *d, BitField first)
{
    return (uint8_t)(get(d, first) | get(d, first + 1) << 1);
}

static int32_t get_offset(const Decoder *d)
{
    return (int32_t)sign_extend(get(d, FIELD_IMM), d->layout->has_signed_imm ? layout_width(d->layout, FIELD_IMM) : 32);
}

static bool has(const Decoder *d, BitField field)
{
    return d->layout->widths[field];
}

static void require(Decoder *d, bool condition)
{
    d->failed |= !condition;
}

static uint32_t extra_word(Decoder *d)
{
    d->has_extra = true;
    return d->extra;
}

static void set_opcode(Decoder *d, Opcode opcode)
{
    require(d, opcode != OP_INVALID);
    *d->instr = (Instr){.opcode = (uint16_t)opcode};
    d->info = opcode_info(opcode);
}

static unsigned dwords_of(const Decoder *d, unsigned type)
{
    return operand_type_dwords((OperandType)type, d->target->wave_size);
}

static Operand vector_register(Decoder *d, unsigned index, unsigned dwords, bool is_agpr)
{
    require(d, index + dwords <= 256);
    return dwords ? operand_register(is_agpr ? AGPR(index) : VGPR(index), dwords) : (Operand){0};
}

static Operand scalar_register(Decoder *d, unsigned code, unsigned dwords)
{
    Reg reg = scalar_register_from_code(d->target, code);
    require(d, !dwords || (reg != NO_REG && (reg > REG_EXEC_HI || reg + dwords <= REG_EXEC_HI + 1)));
    return dwords ? operand_register(reg, dwords) : (Operand){0};
}

static void scalar_def(Decoder *d, unsigned index, unsigned code)
{
    require(d, code <= REG_EXEC_HI);
    d->instr->defs[index] = scalar_register(d, code, dwords_of(d, d->info->defs[index]));
}

/* The destination field of a vector ALU instruction. */
static void vector_def(Decoder *d, unsigned code)
{
    OperandType type = d->info->defs[0];
    if (writes_only_exec(d->target, d->info))
        return;
    if (type == OT_MASK || type == OT_SGPR || (d->info->flags & OPF_SCALAR_OPERANDS))
        scalar_def(d, 0, code);
    else
        d->instr->defs[0] = vector_register(d, code, dwords_of(d, type), type == OT_AGPR);
}

static void source(Decoder *d, unsigned index, unsigned code)
{
    OperandType type = instr_source_type(d->instr, index);
    Operand *operand = &d->instr->sources[index];
    uint64_t bits = 0;
    if (type == OT_NONE)
        return;
    if (type == OT_IMM16 || type == OT_LABEL)
        *operand = operand_constant(code);
    else if (code == CODE_LITERAL || type == OT_IMM32)
        *operand = operand_constant(constant_from_literal(type, extra_word(d)));
    else if (code >= CODE_VGPR0)
        *operand = vector_register(d, code - CODE_VGPR0, dwords_of(d, type), type == OT_AGPR);
    else if (constant_from_code(d->target, type, code, &bits))
        *operand = operand_constant(bits);
    else
        *operand = scalar_register(d, code, dwords_of(d, type));
}

/* Fills in what two source fields leave unsaid: a literal, or vcc. */
static void short_sources(Decoder *d, unsigned first, unsigned second)
{
    source(d, 0, first);
    source(d, short_second_source(d->info), second);
    for (unsigned i = 1; i < 3; i++)
        if (d->info->sources[i] == OT_IMM32 || d->info->sources[i] == OT_MASK)
            source(d, i, REG_VCC);
}

static void tie_operands(Decoder *d)
{
    if (d->info->flags & OPF_ACCUMULATES)
        d->instr->sources[d->info->source_count - 1] = d->instr->defs[0];
    if (d->info->flags & OPF_SWAPS) {
        d->instr->sources[1] = d->instr->defs[0];
        d->instr->defs[1] = d->instr->sources[0];
    }
}

static void decode_sopk(Decoder *d)
{
    unsigned immediate = d->info->sources[0] == OT_B32;
    source(d, immediate, get(d, FIELD_IMM));
    if (d->info->def_count)
        scalar_def(d, 0, get(d, FIELD_DST));
    else
        source(d, !immediate, get(d, FIELD_DST));
}

static void decode_scalar_alu(Decoder *d)
{
    scalar_def(d, 0, get(d, FIELD_DST));
    short_sources(d, get(d, has(d, FIELD_IMM) ? FIELD_IMM : FIELD_SRC0), get(d, FIELD_SRC1));
}

static void decode_cache_bits(Decoder *d)
{
    for (unsigned i = 0; i < CACHE_BITS && takes_cache_bits(d->target, d->instr->opcode); i++)
        d->instr->mods.cache |= (uint8_t)(get(d, FIELD_GLC + i) << i);
    if (d->info->flags & OPF_ATOMIC) {
        if (!(d->instr->mods.cache & CACHE_GLC))
            d->instr->defs[0] = (Operand){0};
        d->instr->mods.cache &= (uint8_t)~CACHE_GLC;
    }
}

static void decode_smem(Decoder *d)
{
    uint32_t unit = (uint32_t)scalar_offset_unit(d->target);
    scalar_def(d, 0, get(d, FIELD_DST));
    source(d, 0, get(d, FIELD_SRC0) * 2);
    decode_cache_bits(d);
    if (has(d, FIELD_HAS_IMM) ? get(d, FIELD_HAS_SRC1) : get(d, FIELD_SRC1) != d->target->codes.null)
        source(d, 1, get(d, FIELD_SRC1));
    if (!has(d, FIELD_HAS_IMM) || get(d, FIELD_HAS_IMM))
        d->instr->mods.offset = get_offset(d) * (int32_t)unit;
    else if (d->target->has_smrd && get(d, FIELD_IMM) == CODE_LITERAL)
        d->instr->mods.offset = (int32_t)(extra_word(d) * unit);
    else if (!get(d, FIELD_HAS_SRC1))
        source(d, 1, get(d, FIELD_IMM) & (d->target->has_smrd ? 255 : 127));
}

static uint8_t sdwa_select(Decoder *d, unsigned select)
{
    require(d, select <= 6);
    return select == 6 ? SDWA_DWORD : (uint8_t)(select + 1);
}

static void decode_sdwa(Decoder *d, const Decoder *word, unsigned codes[2])
{
    Modifiers *mods = &d->instr->mods;
    unsigned count = MIN(d->info->source_count, 2u);
    require(d, d->target->has_sdwa);
    for (unsigned i = 0; i < count; i++) {
        mods->sdwa.src_sel[i] = sdwa_select(d, get(word, FIELD_SEL0 + i));
        codes[i] = (codes[i] & 255) | (get(word, FIELD_SCALAR0 + i) ? 0 : CODE_VGPR0);
        require(d, codes[i] != CODE_LITERAL);
    }
    mods->sdwa.sext = get_pair(word, FIELD_SEXT0) & (uint8_t)low_mask(count);
    mods->neg &= (uint8_t)low_mask(count);
    mods->abs &= (uint8_t)low_mask(count);
    if ((d->info->flags & OPF_COMPARE) && d->target->has_sdwa_scalars) {
        if (get(word, FIELD_HAS_DST))
            vector_def(d, get(word, FIELD_DST));
        return;
    }
    mods->clamp = get(word, FIELD_CLAMP);
    if (d->info->flags & OPF_COMPARE)
        return;
    mods->sdwa.dst_sel = sdwa_select(d, get(word, FIELD_DST_SEL));
    mods->sdwa.dst_unused = get_byte(word, FIELD_DST_UNUSED);
    mods->omod = get_byte(word, FIELD_OMOD);
    require(d, mods->sdwa.dst_unused <= SDWA_PRESERVE);
}

/* If the first source's code announces a word of SDWA or DPP, reads that, and corrects the codes. */
static void decode_extension(Decoder *d, unsigned codes[2])
{
    Modifiers *mods = &d->instr->mods;
    unsigned code = codes[0];
    bool is_short = !has(d, FIELD_NEG), is_dpp8 = code == CODE_DPP8 || code == CODE_DPP8_FETCH_INACTIVE;
    if (!is_dpp8 && code != CODE_DPP16 && !(code == CODE_SDWA && is_short))
        return;
    mods->variant = is_dpp8 ? VARIANT_DPP8 : code == CODE_DPP16 ? VARIANT_DPP16 : VARIANT_SDWA;
    const uint32_t words[MAX_INSTR_WORDS] = {extra_word(d)};
    const Decoder word = {.layout = target_layout(d->target, ENCODING_SDWA + mods->variant - VARIANT_SDWA),
                          .words = words};
    codes[0] = CODE_VGPR0 + get(&word, FIELD_SRC0);
    if (is_short) {
        mods->neg = get_pair(&word, FIELD_NEG0);
        mods->abs = get_pair(&word, FIELD_ABS0);
    }
    if (code == CODE_SDWA) {
        decode_sdwa(d, &word, codes);
        return;
    }
    require(d, !is_short ? d->target->has_vop3_dpp : is_dpp8 ? d->target->has_dpp8 : d->target->has_dpp);
    mods->dpp.control = get(&word, FIELD_CONTROL);
    mods->dpp.fetch_inactive = get(&word, FIELD_FI) || code == CODE_DPP8_FETCH_INACTIVE;
    mods->dpp.bound_ctrl = get(&word, FIELD_BOUND_CTRL);
    mods->dpp.bank_mask = get_byte(&word, FIELD_BANK_MASK);
    mods->dpp.row_mask = get_byte(&word, FIELD_ROW_MASK);
}

static void select_high_half(Decoder *d, Operand *operand, unsigned type, uint8_t op_sel)
{
    if ((type == OT_B16 || type == OT_F16) && operand->kind == OPERAND_REGISTER && operand->reg >= VGPR(128)) {
        operand->reg -= 128;
        d->instr->mods.op_sel |= op_sel;
    }
}

static void decode_short(Decoder *d)
{
    Instr *instr = d->instr;
    vector_def(d, has(d, FIELD_DST) ? get(d, FIELD_DST) : REG_VCC);
    if (d->info->defs[1] == OT_MASK)
        scalar_def(d, 1, REG_VCC);
    unsigned codes[2] = {get(d, FIELD_SRC0), get(d, FIELD_SRC1) | (d->info->sources[1] == OT_SGPR ? 0 : CODE_VGPR0)};
    decode_extension(d, codes);
    short_sources(d, codes[0], codes[1]);
    if (d->target->has_half_registers) {
        select_high_half(d, &instr->defs[0], d->info->defs[0], OP_SEL_DST);
        for (unsigned i = 0; i < explicit_source_count(d->info); i++)
            select_high_half(d, &instr->sources[i], d->info->sources[i], (uint8_t)(1u << i));
    }
}

static void decode_long_operands(Decoder *d)
{
    unsigned codes[3] = {get(d, FIELD_SRC0), get(d, FIELD_SRC1), get(d, FIELD_SRC2)};
    vector_def(d, get(d, FIELD_DST));
    if (d->info->source_count)
        decode_extension(d, codes);
    for (unsigned i = 0; i < MIN(explicit_source_count(d->info), COUNT_OF(codes)); i++) {
        require(d, codes[i] != CODE_LITERAL || (d->target->has_vop3_literal && !instr_is_dpp(d->instr)));
        source(d, i, codes[i]);
    }
}

static void decode_modifiers(Decoder *d)
{
    Modifiers *mods = &d->instr->mods;
    bool has_carry = has_carry_out(d->info);
    mods->neg = get_byte(d, FIELD_NEG);
    mods->abs = has_carry ? 0 : get_byte(d, FIELD_ABS);
    mods->op_sel = has_carry ? 0 : get_byte(d, FIELD_OP_SEL);
    mods->clamp = get(d, has_carry ? FIELD_CARRY_CLAMP : FIELD_CLAMP);
    mods->omod = get_byte(d, FIELD_OMOD);
    if (d->info->flags & OPF_TRUTH_TABLE) {
        mods->truth_table = (uint8_t)(mods->neg | mods->abs << 3 | mods->omod << 6);
        mods->neg = mods->abs = mods->omod = 0;
    }
}

static void decode_vop3(Decoder *d)
{
    if (d->instr->opcode == OP_V_NOP)
        return;
    require(d, !opcode_is(d->instr->opcode, OPF_SHORT_ONLY) || opcode_is(d->instr->opcode, OPF_DOT));
    if (has_carry_out(d->info))
        scalar_def(d, 1, get(d, FIELD_CARRY));
    decode_modifiers(d);
    decode_long_operands(d);
    if (d->info->sources[3] == OT_MASK)
        source(d, 3, REG_VCC);
    tie_operands(d);
    if (!d->failed && !d->instr->mods.variant && instr_encoding(d->target, d->instr) != ENCODING_VOP3)
        d->instr->mods.variant = VARIANT_VOP3;
}

static void move_to_agprs(Operand *operand, bool is_agpr)
{
    if (is_agpr && operand->kind == OPERAND_REGISTER && reg_is_vgpr(operand->reg))
        operand->reg += REG_AGPR0 - REG_VGPR0;
}

static void decode_mfma(Decoder *d)
{
    Instr *instr = d->instr;
    bool accumulates_in_agprs = !has(d, FIELD_ACC) || get(d, FIELD_ACC);
    instr->mods.mfma.cbsz = get_byte(d, FIELD_CBSZ);
    instr->mods.mfma.abid = get_byte(d, FIELD_ABID);
    instr->mods.mfma.blgp = get_byte(d, FIELD_BLGP);
    decode_long_operands(d);
    move_to_agprs(&instr->defs[0], accumulates_in_agprs);
    move_to_agprs(&instr->sources[0], get(d, FIELD_FACTOR_ACC) & 1);
    move_to_agprs(&instr->sources[1], get(d, FIELD_FACTOR_ACC) & 2);
    move_to_agprs(&instr->sources[2], accumulates_in_agprs && !(d->info->flags & OPF_SPARSE));
}

static void decode_scaled_mfma(Decoder *d)
{
    Modifiers *mods = &d->instr->mods;
    const BitLayout *plain = target_layout(d->target, ENCODING_VOP3P);
    decode_mfma(d);
    require(d, (d->words[2] & plain->prefix_mask) == plain->prefix && mods->mfma.abid == 1);
    mods->mfma.abid = 0;
    for (unsigned i = 0; i < 2; i++) {
        source(d, 3 + i, get(d, FIELD_SRC3 + i));
        mods->mfma.scale_bytes[i] =
            (uint8_t)((get(d, FIELD_OP_SEL) >> i & 1) | (get(d, FIELD_OP_SEL_HI) >> i & 1) << 1);
    }
}

static void decode_vop3p(Decoder *d)
{
    Modifiers *mods = &d->instr->mods;
    if (d->info->flags & OPF_MFMA) {
        decode_mfma(d);
        return;
    }
    uint8_t op_sel_hi = (uint8_t)(get(d, FIELD_OP_SEL_HI) | get(d, FIELD_OP_SEL_HI2) << 2);
    decode_modifiers(d);
    if (d->info->flags & OPF_MIX) {
        mods->mix_f16 = op_sel_hi;
    } else {
        mods->hi_from_low = (uint8_t)(~op_sel_hi & (int)low_mask(explicit_source_count(d->info)));
        mods->neg_hi = mods->abs;
        mods->abs = 0;
    }
    decode_long_operands(d);
}

static void decode_dual_half(Decoder *d, Variant half, unsigned def)
{
    set_opcode(d, dual_opcode(get(d, FIELD_OP)));
    d->instr->mods.variant = (uint8_t)half;
    vector_def(d, def);
    short_sources(d, get(d, FIELD_SRC0), CODE_VGPR0 + get(d, FIELD_SRC1));
}

static void decode_dual(Decoder *d)
{
    unsigned x_def = get(d, FIELD_DST);
    require(d, d->target->has_vopd);
    decode_dual_half(d, VARIANT_DUAL_X, x_def);
    tie_operands(d);
    d->instr++;
    d->layout = target_layout(d->target, ENCODING_VOPD_Y);
    decode_dual_half(d, VARIANT_DUAL_Y, get(d, FIELD_DST) << 1 | (~x_def & 1));
}

static Operand memory_data(Decoder *d, BitField field, unsigned type)
{
    return vector_register(d, get(d, field), dwords_of(d, type), get(d, FIELD_ACC));
}

/* What DS and vector memory share. */
static void decode_access(Decoder *d, unsigned address, BitField field, unsigned data)
{
    d->instr->defs[0] = memory_data(d, FIELD_DST, d->info->defs[0]);
    d->instr->sources[0] = vector_register(d, get(d, FIELD_SRC0), address, false);
    d->instr->sources[data] = memory_data(d, field, d->info->sources[data]);
    d->instr->mods.offset = get_offset(d);
    if (has(d, FIELD_GLC))
        decode_cache_bits(d);
}

static void decode_ds(Decoder *d)
{
    Instr *instr = d->instr;
    unsigned data0 = exchanges_ds_data(d->target, instr->opcode) ? 2 : 1;
    decode_access(d, d->info->source_count > 0, FIELD_SRC1, data0);
    instr->sources[3 - data0] = memory_data(d, FIELD_SRC2, d->info->sources[2]);
    if (d->info->flags & OPF_TWO_OFFSETS) {
        instr->mods.offset1 = (uint8_t)(instr->mods.offset >> 8);
        instr->mods.offset &= UINT8_MAX;
    }
}

static void decode_flat(Decoder *d)
{
    unsigned base = get(d, FIELD_SRC1), null = register_code(d->target, REG_NULL);
    bool has_base = d->info->format != FORMAT_FLAT && base != CODE_NO_BASE && base != null;
    if (has_base)
        source(d, 1, base);
    unsigned address = has_base ? 1 : d->info->source_count ? 2 : 0;
    if (d->info->format == FORMAT_SCRATCH)
        address = has(d, FIELD_HAS_SRC0) ? get(d, FIELD_HAS_SRC0) : base == (null == NO_CODE ? CODE_NO_BASE : null);
    decode_access(d, address, FIELD_SRC2, 2);
}

static void decode_mubuf(Decoder *d)
{
    d->instr->mods.address_mode = get_byte(d, FIELD_MODE) | (get(d, FIELD_ADDR64) ? BUFFER_ADDR64 : 0);
    d->instr->mods.format = d->info->flags & OPF_TYPED ? get_byte(d, FIELD_FORMAT) : 0;
    decode_access(d, address_dwords(d->instr), FIELD_SRC3, 3);
    source(d, 1, get(d, FIELD_SRC1) * 4);
    source(d, 2, get(d, FIELD_SRC2));
    require(d, !d->has_extra);
}

static void decode_export(Decoder *d)
{
    Modifiers *mods = &d->instr->mods;
    mods->exp.target = get_byte(d, FIELD_TARGET);
    mods->exp.compressed = get(d, FIELD_COMPR);
    mods->exp.done = get(d, FIELD_DONE);
    mods->exp.valid_mask = get(d, FIELD_VM);
    for (unsigned i = 0; i < (mods->exp.compressed ? 2u : 4u); i++)
        if (get(d, FIELD_ENABLE) >> (mods->exp.compressed ? 2 * i : i) & 1)
            source(d, i, CODE_VGPR0 + get(d, FIELD_SRC0 + i));
}

/* The one with the longest prefix that fits, or 0. */
static Encoding find_encoding(const Target *target, uint32_t word)
{
    Encoding best = 0;
    for (Encoding next = 1; next < ENCODING_COUNT; next++) {
        const BitLayout *layout = target_layout(target, next);
        if (layout->prefix_mask > target_layout(target, best)->prefix_mask &&
            (word & layout->prefix_mask) == layout->prefix)
            best = next;
    }
    return best;
}

static Format format_of(Encoding encoding)
{
    if (encoding == ENCODING_MTBUF || encoding == ENCODING_SCALED_MFMA)
        return encoding == ENCODING_MTBUF ? FORMAT_MUBUF : FORMAT_VOP3P;
    return encoding >= ENCODING_VOP1 ? FORMAT_VALU : (Format)encoding;
}

unsigned instr_decode(const Target *target, const uint32_t *words, size_t word_count, Instr instrs[2])
{
    static void (*const decoders[])(Decoder *) = {
        [ENCODING_SOP1] = decode_scalar_alu, [ENCODING_SOP2] = decode_scalar_alu,
        [ENCODING_SOPC] = decode_scalar_alu, [ENCODING_SOPP] = decode_scalar_alu,
        [ENCODING_SOPK] = decode_sopk,       [ENCODING_SMEM] = decode_smem,
        [ENCODING_VOP1] = decode_short,      [ENCODING_VOP2] = decode_short,
        [ENCODING_VOPC] = decode_short,      [ENCODING_VOP3] = decode_vop3,
        [ENCODING_VOP3P] = decode_vop3p,     [ENCODING_VOPD] = decode_dual,
        [ENCODING_DS] = decode_ds,           [ENCODING_FLAT] = decode_flat,
        [ENCODING_GLOBAL] = decode_flat,     [ENCODING_SCRATCH] = decode_flat,
        [ENCODING_MUBUF] = decode_mubuf,     [ENCODING_MTBUF] = decode_mubuf,
        [ENCODING_EXP] = decode_export,      [ENCODING_SCALED_MFMA] = decode_scaled_mfma};
    Encoding encoding = word_count ? find_encoding(target, words[0]) : 0;
    const BitLayout *layout = target_layout(target, encoding);
    if (!encoding || layout->words > word_count)
        return 0;
    uint32_t extra = layout->words < word_count ? words[layout->words] : 0;
    Decoder d = {.target = target, .layout = layout, .words = words, .extra = extra, .instr = instrs};
    if (encoding != ENCODING_VOPD) {
        unsigned number = get(&d, FIELD_OP) | get(&d, FIELD_OP_BIT3) << 3 | get(&d, FIELD_LDS) * WITH_LDS |
                          get(&d, FIELD_TFE) * WITH_TFE;
        /* A search is quick enough for a decoder whose results are kept, and needs no second table. */
        set_opcode(&d, target_numbered_opcode(target, format_of(encoding), layout->first_opcode + number));
    }
    if (d.failed)
        return 0;
    decoders[encoding](&d);
    tie_operands(&d);
    unsigned count = layout->words + (unsigned)d.has_extra;
    return d.failed || count > word_count ? 0 : count;
}
