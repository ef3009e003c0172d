/* Instructions to bits, by the target's layouts. They must be legal: see instr_problem. */
#include "isa/encoding.h"

typedef struct Encoder {
    const Target *target;
    const Instr *instr;
    const OpcodeInfo *info;
    const BitLayout *layout;
    uint32_t *words;
    bool has_extra; /* A literal, or the word of SDWA or DPP. */
    uint32_t extra;
} Encoder;

static inline void put(const Encoder *e, BitField field, uint32_t value)
{
    layout_put(e->layout, e->words, field, value);
}

static uint32_t with_extra(Encoder *e, uint32_t word, uint32_t code)
{
    e->has_extra = true;
    e->extra = word;
    return code;
}

static NOT_INLINED uint32_t constant(Encoder *e, unsigned index)
{
    Operand operand = e->instr->sources[index];
    if (operand.kind != OPERAND_CONSTANT)
        return operand.kind == OPERAND_SYMBOL ? with_extra(e, 0, CODE_LITERAL) : 0;
    OperandType type = instr_source_type(e->instr, index);
    uint64_t bits = operand_bits(operand);
    if (type == OT_IMM16 || type == OT_LABEL)
        return (uint32_t)bits;
    if (type == OT_IMM32)
        return with_extra(e, literal_from_constant(e->info->defs[0] == OT_F16 ? OT_F16 : OT_B32, bits), CODE_LITERAL);
    uint32_t code = constant_code(e->target, type, bits);
    return code == CODE_LITERAL ? with_extra(e, literal_from_constant(type, bits), code) : code;
}

/* An operand's code. A field that holds only VGPRs drops the top bit. */
static inline uint32_t source(Encoder *e, unsigned index)
{
    const Operand *operand = &e->instr->sources[index];
    if (operand->kind == OPERAND_REGISTER)
        return register_code(e->target, operand->reg);
    return operand->kind ? constant(e, index) : 0;
}

static inline uint32_t def(const Encoder *e, unsigned index)
{
    return e->instr->defs[index].kind ? register_code(e->target, e->instr->defs[index].reg) : 0;
}

static uint32_t is_agpr(Operand operand)
{
    return operand.kind == OPERAND_REGISTER && reg_is_agpr(operand.reg);
}

static uint32_t sdwa_select(unsigned select)
{
    return select == SDWA_DWORD ? 6 : select - 1;
}

static void put_sdwa(Encoder *word)
{
    const Modifiers *mods = &word->instr->mods;
    for (unsigned i = 0; i < MIN(word->info->source_count, 2u); i++) {
        put(word, FIELD_SEL0 + i, sdwa_select(mods->sdwa.src_sel[i]));
        put(word, FIELD_SEXT0 + i, mods->sdwa.sext >> i);
        put(word, FIELD_SCALAR0 + i, source(word, i) < CODE_VGPR0);
    }
    if (!(word->info->flags & OPF_COMPARE)) {
        put(word, FIELD_DST_SEL, sdwa_select(mods->sdwa.dst_sel));
        put(word, FIELD_DST_UNUSED, mods->sdwa.dst_unused);
        put(word, FIELD_CLAMP, mods->clamp);
        put(word, FIELD_OMOD, mods->omod);
    } else if (word->instr->defs[0].kind && def(word, 0) != REG_VCC) {
        put(word, FIELD_DST, def(word, 0));
        put(word, FIELD_HAS_DST, true);
    }
}

/* Makes the word of SDWA or DPP, which holds the first source, and returns the code that announces it. */
static NOT_INLINED uint32_t extension_word(Encoder *e)
{
    const Modifiers *mods = &e->instr->mods;
    uint32_t bits[MAX_INSTR_WORDS] = {0};
    Encoder word = *e;
    word.layout = target_layout(e->target, ENCODING_SDWA + mods->variant - VARIANT_SDWA);
    word.words = bits;
    put(&word, FIELD_SRC0, source(e, 0));
    for (unsigned i = 0; i < 2 && !e->layout->widths[FIELD_NEG]; i++) {
        put(&word, FIELD_NEG0 + i, mods->neg >> i);
        put(&word, FIELD_ABS0 + i, mods->abs >> i);
    }
    if (mods->variant == VARIANT_SDWA) {
        put_sdwa(&word);
        return with_extra(e, bits[0], CODE_SDWA);
    }
    put(&word, FIELD_CONTROL, mods->dpp.control);
    put(&word, FIELD_FI, mods->dpp.fetch_inactive);
    put(&word, FIELD_BOUND_CTRL, mods->dpp.bound_ctrl);
    put(&word, FIELD_BANK_MASK, mods->dpp.bank_mask);
    put(&word, FIELD_ROW_MASK, mods->dpp.row_mask);
    uint32_t dpp8 = mods->dpp.fetch_inactive ? CODE_DPP8_FETCH_INACTIVE : CODE_DPP8;
    return with_extra(e, bits[0], mods->variant == VARIANT_DPP8 ? dpp8 : CODE_DPP16);
}

static inline void put_first_source(Encoder *e)
{
    Variant variant = e->instr->mods.variant;
    put(e, FIELD_SRC0, variant >= VARIANT_SDWA && variant <= VARIANT_DPP8 ? extension_word(e) : source(e, 0));
}

/* For the scalar ALU and the short vector encodings. */
static inline void put_short_sources(Encoder *e)
{
    put_first_source(e);
    if (has_own_literal(e->info))
        constant(e, e->info->sources[1] == OT_IMM32 ? 1 : 2);
    if (e->info->source_count > 1)
        put(e, FIELD_SRC1, source(e, short_second_source(e->info)));
}

static inline void put_long_sources(Encoder *e)
{
    put_first_source(e);
    for (unsigned i = 1, count = explicit_source_count(e->info); i < count; i++)
        put(e, FIELD_SRC0 + i, source(e, i));
}

static void put_modifiers(const Encoder *e)
{
    const Modifiers *mods = &e->instr->mods;
    put(e, FIELD_NEG, mods->neg);
    put(e, FIELD_ABS, mods->abs | mods->neg_hi);
    put(e, FIELD_OP_SEL, mods->op_sel);
    put(e, FIELD_CLAMP, mods->clamp);
    put(e, FIELD_OMOD, mods->omod);
}

static NOT_INLINED void put_truth_table(const Encoder *e)
{
    unsigned table = e->instr->mods.truth_table;
    put(e, FIELD_NEG, table);
    put(e, FIELD_ABS, table >> 3);
    put(e, FIELD_OMOD, table >> 6);
}

static void encode_vop3(Encoder *e)
{
    if (e->info->flags & OPF_TRUTH_TABLE)
        put_truth_table(e);
    else if (has_carry_out(e->info))
        put(e, FIELD_CARRY, def(e, 1));
    else if (writes_only_exec(e->target, e->info))
        put(e, FIELD_DST, REG_EXEC);
    if (has_vector_modifiers(&e->instr->mods))
        put_modifiers(e);
    if (e->info->flags & OPF_SWAPS)
        put_first_source(e);
    else
        put_long_sources(e);
}

static void encode_vop3p(Encoder *e)
{
    const Instr *instr = e->instr;
    const Modifiers *mods = &instr->mods;
    put_long_sources(e);
    if (e->info->flags & OPF_MFMA) {
        put(e, FIELD_ACC, is_agpr(instr->defs[0]));
        put(e, FIELD_FACTOR_ACC, is_agpr(instr->sources[0]) | is_agpr(instr->sources[1]) << 1);
        put(e, FIELD_CBSZ, mods->mfma.cbsz);
        put(e, FIELD_ABID, mods->mfma.abid);
        put(e, FIELD_BLGP, mods->mfma.blgp);
        return;
    }
    uint32_t op_sel_hi = e->info->flags & OPF_MIX ? mods->mix_f16 : mods->hi_from_low ^ 7u;
    put(e, FIELD_OP_SEL_HI, op_sel_hi);
    put(e, FIELD_OP_SEL_HI2, op_sel_hi >> 2);
    put_modifiers(e);
}

static NOT_INLINED void encode_scaled_mfma(Encoder *e)
{
    const uint8_t *bytes = e->instr->mods.mfma.scale_bytes;
    encode_vop3p(e);
    e->words[2] |= target_layout(e->target, ENCODING_VOP3P)->prefix;
    put(e, FIELD_ABID, 1);
    for (unsigned i = 0; i < 2; i++) {
        put(e, FIELD_OP_SEL, (bytes[i] & 1u) << i);
        put(e, FIELD_OP_SEL_HI, (bytes[i] / 2u) << i);
    }
}

static NOT_INLINED void encode_dual(Encoder *e)
{
    put_short_sources(e);
    e->instr++;
    e->info = opcode_info(e->instr->opcode);
    e->layout = target_layout(e->target, ENCODING_VOPD_Y);
    put(e, FIELD_OP, dual_number(e->instr->opcode));
    put(e, FIELD_DST, def(e, 0) >> 1);
    put_short_sources(e);
}

/* Without a definition, SOPK's register is a source, or s_setreg_imm32's literal. */
static void encode_sopk(Encoder *e)
{
    unsigned immediate = e->info->sources[0] == OT_B32;
    uint32_t reg = e->info->def_count ? 0 : source(e, !immediate);
    put(e, FIELD_DST, reg == CODE_LITERAL ? 0 : reg);
    put(e, FIELD_IMM, source(e, immediate));
}

static void put_cache_bits(const Encoder *e)
{
    for (unsigned cache = written_cache_bits(e->instr); cache; cache &= cache - 1)
        put(e, FIELD_GLC + trailing_zeros(cache), 1);
}

static void encode_smem(Encoder *e)
{
    if (!e->info->source_count)
        return;
    uint32_t offset = (uint32_t)(e->instr->mods.offset / scalar_offset_unit(e->target));
    bool has_sgpr = e->instr->sources[1].kind;
    put(e, FIELD_SRC0, source(e, 0) >> 1);
    put_cache_bits(e);
    if (has_literal_offset(e->target, e->instr)) {
        put(e, FIELD_IMM, with_extra(e, offset, CODE_LITERAL));
    } else if (has_sgpr && !offset && e->layout->widths[FIELD_HAS_IMM]) {
        put(e, FIELD_IMM, source(e, 1));
    } else {
        put(e, FIELD_HAS_IMM, true);
        put(e, FIELD_IMM, offset);
        put(e, FIELD_HAS_SRC1, has_sgpr);
        put(e, FIELD_SRC1, has_sgpr ? source(e, 1) : e->target->codes.null);
    }
}

static NOT_INLINED void put_rare_fields(const Encoder *e)
{
    unsigned number = target_opcode_number(e->target, e->instr->opcode);
    put(e, FIELD_OP_BIT3, number >> 3);
    put(e, FIELD_LDS, number / WITH_LDS);
    put(e, FIELD_TFE, number / WITH_TFE);
    put(e, FIELD_FORMAT, e->instr->mods.format);
}

/* What DS and vector memory share. A d16 load's old value stands in the data's place, and has no field. */
static inline void put_access(Encoder *e, BitField field, unsigned data)
{
    const Instr *instr = e->instr;
    if (e->info->flags & (OPF_TO_LDS | OPF_TFE | OPF_TYPED | OPF_GWS))
        put_rare_fields(e);
    put(e, FIELD_SRC0, source(e, 0));
    put(e, FIELD_IMM, (uint32_t)instr->mods.offset | (uint32_t)instr->mods.offset1 << 8);
    if (!(e->info->flags & OPF_LOAD))
        put(e, field, source(e, data));
    if (is_agpr(instr->defs[0]) || is_agpr(instr->sources[data]))
        put(e, FIELD_ACC, true);
    put_cache_bits(e);
}

static void encode_ds(Encoder *e)
{
    unsigned data0 = exchanges_ds_data(e->target, e->instr->opcode) ? 2 : 1;
    put_access(e, FIELD_SRC1, data0);
    put(e, FIELD_SRC2, source(e, 3 - data0));
}

static void encode_flat(Encoder *e)
{
    unsigned null = e->target->codes.null;
    bool has_address = e->instr->sources[0].kind;
    put_access(e, FIELD_SRC2, 2);
    put(e, FIELD_HAS_SRC0, has_address);
    if (e->instr->sources[1].kind)
        put(e, FIELD_SRC1, source(e, 1));
    else if (null)
        put(e, FIELD_SRC1,
            has_address || e->layout->widths[FIELD_HAS_SRC0] || !e->info->source_count ? null : CODE_NO_BASE);
    else if (e->info->format != FORMAT_FLAT)
        put(e, FIELD_SRC1, CODE_NO_BASE);
}

static void encode_mubuf(Encoder *e)
{
    put_access(e, FIELD_SRC3, 3);
    put(e, FIELD_SRC1, source(e, 1) >> 2);
    put(e, FIELD_SRC2, source(e, 2));
    put(e, FIELD_FORMAT, !(e->info->flags & OPF_TYPED));
    put(e, FIELD_MODE, e->instr->mods.address_mode);
    put(e, FIELD_ADDR64, e->instr->mods.address_mode == BUFFER_ADDR64);
}

static void encode_export(Encoder *e)
{
    const Modifiers *mods = &e->instr->mods;
    put(e, FIELD_TARGET, mods->exp.target);
    put(e, FIELD_COMPR, mods->exp.compressed);
    put(e, FIELD_DONE, mods->exp.done);
    put(e, FIELD_VM, mods->exp.valid_mask);
    for (unsigned i = 0; i < 4; i++) {
        if (e->instr->sources[i].kind)
            put(e, FIELD_ENABLE, mods->exp.compressed ? 3u << 2 * i : 1u << i);
        put(e, FIELD_SRC0 + i, source(e, i));
    }
}

unsigned instr_encode(const Target *target, const Instr *instr, uint32_t words[MAX_INSTR_WORDS])
{
    if (instr->mods.variant == VARIANT_DUAL_Y)
        return 0;
    Encoding encoding = instr_encoding(target, instr);
    const BitLayout *layout = target_layout(target, encoding);
    Encoder e = {target, instr, opcode_info(instr->opcode), layout, words, false, 0};
    memset(words, 0, sizeof(uint32_t[MAX_INSTR_WORDS]));
    words[0] = layout->prefix;
    unsigned number =
        encoding == ENCODING_VOPD ? dual_number(instr->opcode) : target_opcode_number(target, instr->opcode);
    put(&e, FIELD_OP, number - layout->first_opcode);
    put(&e, FIELD_DST, def(&e, 0));
    switch (encoding) {
    case ENCODING_SOPK:
        encode_sopk(&e);
        break;
    case ENCODING_SOPP:
        put(&e, FIELD_IMM, source(&e, 0));
        break;
    case ENCODING_SMEM:
        encode_smem(&e);
        break;
    case ENCODING_VOP3:
        encode_vop3(&e);
        break;
    case ENCODING_VOP3P:
        encode_vop3p(&e);
        break;
    case ENCODING_SCALED_MFMA:
        encode_scaled_mfma(&e);
        break;
    case ENCODING_VOPD:
        encode_dual(&e);
        break;
    case ENCODING_DS:
        encode_ds(&e);
        break;
    case ENCODING_FLAT:
    case ENCODING_GLOBAL:
    case ENCODING_SCRATCH:
        encode_flat(&e);
        break;
    case ENCODING_MUBUF:
    case ENCODING_MTBUF:
        encode_mubuf(&e);
        break;
    case ENCODING_EXP:
        encode_export(&e);
        break;
    default:
        put_short_sources(&e);
    }
    if (e.has_extra)
        words[layout->words] = e.extra;
    return layout->words + (unsigned)e.has_extra;
}
