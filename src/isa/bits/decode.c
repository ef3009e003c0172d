/* Bits to instructions. The words may be anything: what the table can't describe is refused. */
#include "isa/encoding.h"

typedef struct Decoder {
    const Target *target;
    const uint32_t *words;
    size_t word_count;
    uint64_t bits;        /* The first two words. */
    unsigned fixed_words; /* Those before a literal or the word of SDWA or DPP. */
    bool has_extra;
    bool failed;
    Instr *instr;
    const OpcodeInfo *info;
} Decoder;

static unsigned bits_of(uint64_t word, unsigned first, unsigned width)
{
    return (unsigned)(word >> first & low_mask(width));
}

static unsigned field(const Decoder *d, unsigned first, unsigned width)
{
    return bits_of(d->bits, first, width);
}

static uint8_t byte_field(const Decoder *d, unsigned first, unsigned width)
{
    return (uint8_t)field(d, first, width);
}

static void require(Decoder *d, bool condition)
{
    d->failed |= !condition;
}

static uint32_t extra_word(Decoder *d)
{
    d->has_extra = true;
    return d->fixed_words < d->word_count ? d->words[d->fixed_words] : 0;
}

static void set_opcode(Decoder *d, Opcode opcode)
{
    require(d, opcode != OP_INVALID);
    *d->instr = (Instr){.opcode = (uint16_t)opcode};
    d->info = opcode_info(opcode);
}

/* A search, which is quick enough for a decoder whose results are kept, and needs no second table. */
static void start(Decoder *d, Format format, unsigned number, unsigned fixed_words)
{
    Opcode opcode = OP_COUNT - 1;
    while (opcode && (target_opcode_number(d->target, opcode) != number || opcode_format(opcode) != format ||
                      !target_has_opcode(d->target, opcode)))
        opcode--;
    set_opcode(d, opcode);
    d->fixed_words = fixed_words;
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
    if (type == OT_MASK && (d->info->flags & OPF_WRITES_EXEC) && d->target->generation >= GFX10)
        return;
    if (type == OT_MASK || type == OT_SGPR)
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

static void tie_accumulator(Decoder *d)
{
    if (d->info->flags & OPF_ACCUMULATES)
        d->instr->sources[d->info->source_count - 1] = d->instr->defs[0];
}

static void decode_sopk(Decoder *d)
{
    start(d, FORMAT_SOPK, field(d, 23, 5), 1);
    unsigned immediate = d->info->sources[0] == OT_B32;
    source(d, immediate, field(d, 0, 16));
    if (d->info->def_count)
        scalar_def(d, 0, field(d, 16, 7));
    else
        source(d, !immediate, field(d, 16, 7));
}

static void decode_scalar_alu(Decoder *d)
{
    uint32_t prefix = d->words[0] & 0xff800000;
    if (prefix == PREFIX_SOPP) {
        start(d, FORMAT_SOPP, field(d, 16, 7), 1);
        source(d, 0, field(d, 0, 16));
    } else if (prefix == PREFIX_SOP1) {
        start(d, FORMAT_SOP1, field(d, 8, 8), 1);
        scalar_def(d, 0, field(d, 16, 7));
        source(d, 0, field(d, 0, 8));
    } else if (prefix == PREFIX_SOPC) {
        start(d, FORMAT_SOPC, field(d, 16, 7), 1);
        short_sources(d, field(d, 0, 8), field(d, 8, 8));
    } else if (prefix >= PREFIX_SOPK) {
        decode_sopk(d);
    } else {
        start(d, FORMAT_SOP2, field(d, 23, 7), 1);
        scalar_def(d, 0, field(d, 16, 7));
        short_sources(d, field(d, 0, 8), field(d, 8, 8));
    }
}

static void decode_cache_bits(Decoder *d)
{
    if (!takes_cache_bits(d->target, d->instr->opcode))
        return;
    CacheLayout layout = cache_layout(d->target, d->info->format);
    for (unsigned i = 0; i < COUNT_OF(layout.bits); i++)
        if (layout.bits[i])
            d->instr->mods.cache |= (uint8_t)(field(d, layout.bits[i], 1) << i);
    if (d->info->flags & OPF_ATOMIC) {
        if (!(d->instr->mods.cache & CACHE_GLC))
            d->instr->defs[0] = (Operand){0};
        d->instr->mods.cache &= (uint8_t)~CACHE_GLC;
    }
}

static void decode_smrd(Decoder *d)
{
    start(d, FORMAT_SMEM, field(d, 22, 5), 1);
    scalar_def(d, 0, field(d, 15, 7));
    source(d, 0, field(d, 9, 6) * 2);
    if (field(d, 8, 1))
        d->instr->mods.offset = (int32_t)field(d, 0, 8) * 4;
    else if (field(d, 0, 8) == CODE_LITERAL)
        d->instr->mods.offset = (int32_t)(extra_word(d) * 4);
    else
        source(d, 1, field(d, 0, 8));
}

static void decode_smem(Decoder *d)
{
    Generation generation = d->target->generation;
    start(d, FORMAT_SMEM, field(d, 18, 8), 2);
    scalar_def(d, 0, field(d, 6, 7));
    source(d, 0, field(d, 0, 6) * 2);
    decode_cache_bits(d);
    bool has_immediate = generation >= GFX10 || field(d, 17, 1);
    if (has_immediate)
        d->instr->mods.offset = (int32_t)sign_extend(field(d, 32, generation == GFX8 ? 20 : 21), 21);
    if (generation >= GFX10 ? field(d, 57, 7) != register_code(d->target, REG_NULL) : field(d, 14, 1))
        source(d, 1, field(d, 57, 7));
    else if (!has_immediate)
        source(d, 1, field(d, 32, 7));
}

static uint8_t sdwa_select(Decoder *d, unsigned select)
{
    require(d, select <= 6);
    return select == 6 ? SDWA_DWORD : (uint8_t)(select + 1);
}

/* Completes the codes of the two sources. */
static void decode_sdwa(Decoder *d, unsigned codes[2])
{
    Modifiers *mods = &d->instr->mods;
    uint32_t word = extra_word(d);
    require(d, d->target->has_sdwa);
    mods->variant = VARIANT_SDWA;
    codes[0] = bits_of(word, 0, 8);
    for (unsigned i = 0; i < MIN(d->info->source_count, 2u); i++) {
        unsigned byte = bits_of(word, 16 + 8 * i, 8);
        mods->sdwa.src_sel[i] = sdwa_select(d, byte & 7);
        mods->sdwa.sext |= (uint8_t)(bits_of(byte, 3, 1) << i);
        mods->neg |= (uint8_t)(bits_of(byte, 4, 1) << i);
        mods->abs |= (uint8_t)(bits_of(byte, 5, 1) << i);
        codes[i] = (codes[i] & 255) | (byte >> 7 ? 0 : CODE_VGPR0);
        require(d, codes[i] != CODE_LITERAL);
    }
    if ((d->info->flags & OPF_COMPARE) && d->target->has_sdwa_scalars) {
        if (bits_of(word, 15, 1))
            vector_def(d, bits_of(word, 8, 7));
        return;
    }
    mods->clamp = bits_of(word, 13, 1);
    if (d->info->flags & OPF_COMPARE)
        return;
    mods->sdwa.dst_sel = sdwa_select(d, bits_of(word, 8, 3));
    mods->sdwa.dst_unused = (uint8_t)bits_of(word, 11, 2);
    mods->omod = (uint8_t)bits_of(word, 14, 2);
    require(d, mods->sdwa.dst_unused <= SDWA_PRESERVE);
}

/* Returns the first source's real code. */
static unsigned decode_dpp(Decoder *d, unsigned code, bool is_short)
{
    if (code != CODE_DPP16 && code != CODE_DPP8 && code != CODE_DPP8_FETCH_INACTIVE)
        return code;
    Modifiers *mods = &d->instr->mods;
    uint32_t word = extra_word(d);
    require(d, !is_short ? d->target->has_vop3_dpp : code == CODE_DPP16 ? d->target->has_dpp : d->target->has_dpp8);
    if (code != CODE_DPP16) {
        mods->variant = VARIANT_DPP8;
        mods->dpp.control = word >> 8;
        mods->dpp.fetch_inactive = code == CODE_DPP8_FETCH_INACTIVE;
        return CODE_VGPR0 + bits_of(word, 0, 8);
    }
    mods->variant = VARIANT_DPP16;
    mods->dpp.control = bits_of(word, 8, 9);
    mods->dpp.fetch_inactive = bits_of(word, 18, 1);
    mods->dpp.bound_ctrl = bits_of(word, 19, 1);
    mods->dpp.bank_mask = (uint8_t)bits_of(word, 24, 4);
    mods->dpp.row_mask = (uint8_t)bits_of(word, 28, 4);
    if (is_short) {
        mods->neg = (uint8_t)(bits_of(word, 20, 1) | bits_of(word, 22, 1) << 1);
        mods->abs = (uint8_t)(bits_of(word, 21, 1) | bits_of(word, 23, 1) << 1);
    }
    return CODE_VGPR0 + bits_of(word, 0, 8);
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
    uint32_t prefix = d->words[0] & 0xfe000000;
    if (prefix == PREFIX_VOP1)
        start(d, FORMAT_VALU, field(d, 9, 8) < VOP1_COUNT ? first_vop1(d->target) + field(d, 9, 8) : 1024, 1);
    else
        start(d, FORMAT_VALU, prefix == PREFIX_VOPC ? field(d, 17, 8) : FIRST_VOP2 + field(d, 25, 6), 1);
    vector_def(d, prefix == PREFIX_VOPC ? REG_VCC : field(d, 17, 8));
    if (d->info->defs[1] == OT_MASK)
        scalar_def(d, 1, REG_VCC);

    unsigned codes[2] = {field(d, 0, 9), field(d, 9, 8) | (d->info->sources[1] == OT_SGPR ? 0 : CODE_VGPR0)};
    if (codes[0] == CODE_SDWA)
        decode_sdwa(d, codes);
    else
        codes[0] = decode_dpp(d, codes[0], true);
    short_sources(d, codes[0], codes[1]);
    if (instr->opcode == OP_V_SWAP_B32) {
        instr->sources[1] = instr->defs[0];
        instr->defs[1] = instr->sources[0];
    }
    if (d->target->generation >= GFX11) {
        select_high_half(d, &instr->defs[0], d->info->defs[0], OP_SEL_DST);
        for (unsigned i = 0; i < explicit_source_count(d->info); i++)
            select_high_half(d, &instr->sources[i], d->info->sources[i], (uint8_t)(1u << i));
    }
}

static void decode_long_sources(Decoder *d)
{
    for (unsigned i = 0; i < explicit_source_count(d->info); i++) {
        unsigned code = field(d, 32 + 9 * i, 9);
        require(d, code != CODE_LITERAL || (d->target->has_vop3_literal && !instr_is_dpp(d->instr)));
        source(d, i, i ? code : decode_dpp(d, code, false));
    }
}

static void decode_vop3(Decoder *d)
{
    Modifiers *mods = &d->instr->mods;
    bool is_gfx7 = d->target->generation == GFX7;
    start(d, FORMAT_VALU, is_gfx7 ? field(d, 17, 9) : field(d, 16, 10), 2);
    require(d, !opcode_is(d->instr->opcode, OPF_SHORT_ONLY) || opcode_is(d->instr->opcode, OPF_DOT));
    vector_def(d, field(d, 0, 8));
    if (d->info->def_count > 1) {
        scalar_def(d, 1, field(d, 8, 7));
        mods->clamp = !is_gfx7 && field(d, 15, 1);
    } else {
        mods->abs = byte_field(d, 8, 3);
        mods->op_sel = d->target->generation >= GFX9 ? byte_field(d, 11, 4) : 0;
        mods->clamp = field(d, is_gfx7 ? 11 : 15, 1);
    }
    mods->omod = byte_field(d, 59, 2);
    mods->neg = byte_field(d, 61, 3);
    decode_long_sources(d);
    if (d->info->sources[3] == OT_MASK)
        source(d, 3, REG_VCC);
    if (!d->failed && !mods->variant && instr_encoding(d->target, d->instr) != ENCODING_VOP3)
        mods->variant = VARIANT_VOP3;
}

static void move_to_agprs(Operand *operand, bool is_agpr)
{
    if (is_agpr && operand->kind == OPERAND_REGISTER && reg_is_vgpr(operand->reg))
        operand->reg += REG_AGPR0 - REG_VGPR0;
}

static void decode_mfma(Decoder *d)
{
    Instr *instr = d->instr;
    bool accumulates_in_agprs = !d->target->has_unified_agprs || field(d, 15, 1);
    decode_long_sources(d);
    move_to_agprs(&instr->defs[0], accumulates_in_agprs);
    move_to_agprs(&instr->sources[0], field(d, 59, 1));
    move_to_agprs(&instr->sources[1], field(d, 60, 1));
    move_to_agprs(&instr->sources[2], accumulates_in_agprs);
    instr->mods.mfma.cbsz = byte_field(d, 8, 3);
    instr->mods.mfma.abid = byte_field(d, 11, 4);
    instr->mods.mfma.blgp = byte_field(d, 61, 3);
}

static void decode_vop3p(Decoder *d)
{
    Modifiers *mods = &d->instr->mods;
    start(d, FORMAT_VOP3P, field(d, 16, 7), 2);
    vector_def(d, field(d, 0, 8));
    if (d->info->flags & OPF_MFMA) {
        decode_mfma(d);
        return;
    }
    uint8_t op_sel_hi = (uint8_t)(field(d, 59, 2) | field(d, 14, 1) << 2);
    if (d->info->flags & OPF_MIX) {
        mods->mix_f16 = op_sel_hi;
        mods->abs = byte_field(d, 8, 3);
    } else {
        mods->hi_from_low = (uint8_t)(~op_sel_hi & (int)low_mask(d->info->source_count));
        mods->neg_hi = byte_field(d, 8, 3);
    }
    mods->op_sel = byte_field(d, 11, 3);
    mods->clamp = field(d, 15, 1);
    mods->neg = byte_field(d, 61, 3);
    decode_long_sources(d);
}

static void decode_dual_half(Decoder *d, Variant half, unsigned number, unsigned def, unsigned first_bit)
{
    set_opcode(d, dual_opcode(number));
    d->instr->mods.variant = (uint8_t)half;
    vector_def(d, def);
    short_sources(d, field(d, first_bit, 9), CODE_VGPR0 + field(d, first_bit + 9, 8));
}

static void decode_dual(Decoder *d)
{
    unsigned x_def = field(d, 56, 8);
    d->fixed_words = 2;
    decode_dual_half(d, VARIANT_DUAL_X, field(d, 22, 4), x_def, 0);
    tie_accumulator(d);
    d->instr++;
    decode_dual_half(d, VARIANT_DUAL_Y, field(d, 17, 5), field(d, 49, 7) << 1 | (~x_def & 1), 32);
}

static Operand memory_data(Decoder *d, unsigned first_bit, unsigned type, unsigned agpr_bit)
{
    return vector_register(d, field(d, first_bit, 8), dwords_of(d, type),
                           d->target->has_unified_agprs && field(d, agpr_bit, 1));
}

static void decode_ds(Decoder *d)
{
    Instr *instr = d->instr;
    unsigned first_bit = has_gfx8_layout(d->target) ? 17 : 18;
    start(d, FORMAT_DS, field(d, first_bit, 8), 2);
    require(d, !field(d, first_bit - 1, 1)); /* GDS. */
    unsigned data0 = exchanges_ds_data(d->target, instr->opcode) ? 2 : 1;
    instr->defs[0] = memory_data(d, 56, d->info->defs[0], 25);
    source(d, 0, CODE_VGPR0 + field(d, 32, 8));
    instr->sources[data0] = memory_data(d, 40, d->info->sources[1], 25);
    instr->sources[3 - data0] = memory_data(d, 48, d->info->sources[2], 25);
    bool has_two = d->info->flags & OPF_TWO_OFFSETS;
    instr->mods.offset = (int32_t)field(d, 0, has_two ? 8 : 16);
    instr->mods.offset1 = has_two ? byte_field(d, 8, 8) : 0;
}

static void decode_flat(Decoder *d)
{
    static const uint8_t formats[] = {FORMAT_FLAT, FORMAT_SCRATCH, FORMAT_GLOBAL, FORMAT_PSEUDO};
    const Target *target = d->target;
    Instr *instr = d->instr;
    bool is_gfx11 = target->generation >= GFX11;
    Format format = formats[field(d, is_gfx11 ? 16 : 14, 2)];
    start(d, format, field(d, 18, 7), 2);
    unsigned base = field(d, 48, 7);
    bool has_base = format != FORMAT_FLAT && base != 0x7f && base != register_code(target, REG_NULL);
    if (has_base)
        source(d, 1, base);

    unsigned address = has_base ? 1 : 2;
    if (format == FORMAT_SCRATCH && target->has_scratch_svs)
        address = field(d, is_gfx11 ? 55 : 13, 1);
    else if (format == FORMAT_SCRATCH)
        address = !has_base && (target->generation == GFX9 || base != 0x7f);
    if (!is_gfx11 && !(format == FORMAT_SCRATCH && target->has_scratch_svs))
        require(d, !field(d, 13, 1)); /* A load to LDS. */
    instr->sources[0] = vector_register(d, field(d, 32, 8), address, false);
    instr->sources[2] = memory_data(d, 40, d->info->sources[2], 55);
    instr->defs[0] = memory_data(d, 56, d->info->defs[0], 55);
    unsigned width = target->generation == GFX10 ? 12 : 13;
    instr->mods.offset = (int32_t)sign_extend(field(d, 0, width), format == FORMAT_FLAT ? 32 : width);
    decode_cache_bits(d);
}

static void decode_mubuf(Decoder *d)
{
    Instr *instr = d->instr;
    Generation generation = d->target->generation;
    start(d, FORMAT_MUBUF, field(d, 18, generation >= GFX10 ? 8 : 7), 2);
    /* Loads to LDS, and texture status. */
    require(d, generation >= GFX11 ? !field(d, 53, 1)
                                   : !field(d, 16, 1) && (d->target->has_unified_agprs || !field(d, 55, 1)));
    instr->mods.offset = (int32_t)field(d, 0, 12);
    instr->mods.address_mode = byte_field(d, generation >= GFX11 ? 54 : 12, 2);
    if (d->target->has_addr64 && field(d, 15, 1))
        instr->mods.address_mode |= BUFFER_ADDR64;
    instr->sources[0] = vector_register(d, field(d, 32, 8), address_dwords(instr), false);
    source(d, 1, field(d, 48, 5) * 4);
    source(d, 2, field(d, 56, 8));
    require(d, !d->has_extra);
    instr->sources[3] = memory_data(d, 40, d->info->sources[3], 55);
    instr->defs[0] = memory_data(d, 40, d->info->defs[0], 55);
    decode_cache_bits(d);
}

static void decode_export(Decoder *d)
{
    Modifiers *mods = &d->instr->mods;
    start(d, FORMAT_EXP, 0, 2);
    mods->exp.target = byte_field(d, 4, 6);
    mods->exp.compressed = field(d, 10, 1);
    mods->exp.done = field(d, 11, 1);
    mods->exp.valid_mask = field(d, 12, 1);
    for (unsigned i = 0; i < (mods->exp.compressed ? 2u : 4u); i++)
        if (field(d, mods->exp.compressed ? 2 * i : i, 1))
            source(d, i, CODE_VGPR0 + field(d, 32 + 8 * i, 8));
}

static void decode_by_prefix(Decoder *d)
{
    const Target *target = d->target;
    uint32_t word = d->words[0];
    uint32_t prefix = word & 0xfc000000;
    if (word < PREFIX_SOP2)
        decode_short(d);
    else if (word >> 30 == PREFIX_SOP2 >> 30)
        decode_scalar_alu(d);
    else if (target->generation == GFX7 && word >> 27 == prefix_smem(target) >> 27)
        decode_smrd(d);
    else if (prefix == prefix_smem(target))
        decode_smem(d);
    else if (target->generation >= GFX9 && (word & 0xff800000) == prefix_vop3p(target))
        decode_vop3p(d);
    else if (prefix == prefix_vop3(target))
        decode_vop3(d);
    else if (prefix == PREFIX_VOPD && target->has_vopd)
        decode_dual(d);
    else if (prefix == PREFIX_DS)
        decode_ds(d);
    else if (prefix == PREFIX_FLAT)
        decode_flat(d);
    else if (prefix == PREFIX_MUBUF)
        decode_mubuf(d);
    else if (prefix == prefix_exp(target))
        decode_export(d);
    else
        set_opcode(d, OP_INVALID);
}

unsigned instr_decode(const Target *target, const uint32_t *words, size_t word_count, Instr instrs[2])
{
    if (!word_count)
        return 0;
    Decoder d = {.target = target, .words = words, .word_count = word_count, .instr = instrs};
    d.bits = words[0] | (uint64_t)(word_count > 1 ? words[1] : 0) << 32;
    decode_by_prefix(&d);
    tie_accumulator(&d);
    unsigned count = d.fixed_words + d.has_extra;
    return d.failed || count > word_count ? 0 : count;
}
