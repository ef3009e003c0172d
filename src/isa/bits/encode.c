/* Instructions to bits. They must be legal: see instr_problem. */
#include "isa/encoding.h"

typedef struct Encoder {
    const Target *target;
    const Instr *instr;
    const OpcodeInfo *info;
    uint32_t number;
    bool has_extra; /* A literal, or the word of SDWA or DPP. */
    uint32_t extra;
} Encoder;

static void start(Encoder *e, const Instr *instr)
{
    e->instr = instr;
    e->info = opcode_info(instr->opcode);
    e->number = target_opcode_number(e->target, instr->opcode);
}

static uint32_t with_extra(Encoder *e, uint32_t word, uint32_t code)
{
    e->has_extra = true;
    e->extra = word;
    return code;
}

static uint32_t source(Encoder *e, unsigned index)
{
    Operand operand = e->instr->sources[index];
    if (operand.kind == OPERAND_REGISTER)
        return register_code(e->target, operand.reg);
    if (operand.kind != OPERAND_CONSTANT)
        return operand.kind == OPERAND_ABSENT ? 0 : with_extra(e, 0, CODE_LITERAL);
    OperandType type = instr_source_type(e->instr, index);
    uint64_t bits = operand_bits(operand);
    if (type == OT_IMM16)
        return bits & 0xff;
    if (type == OT_IMM32)
        return with_extra(e, literal_from_constant(e->info->defs[0] == OT_F16 ? OT_F16 : OT_B32, bits), CODE_LITERAL);
    uint32_t code = constant_code(e->target, type, bits);
    return code == CODE_LITERAL ? with_extra(e, literal_from_constant(type, bits), code) : code;
}

/* An 8-bit field for a register of a known file. */
static uint32_t reg_field(const Encoder *e, Operand operand)
{
    return operand.kind == OPERAND_REGISTER ? register_code(e->target, operand.reg) & 255 : 0;
}

static uint32_t def(const Encoder *e, unsigned index)
{
    return reg_field(e, e->instr->defs[index]);
}

static uint32_t is_agpr(Operand operand)
{
    return operand.kind == OPERAND_REGISTER && reg_is_agpr(operand.reg);
}

static uint64_t two_words(uint32_t first, uint32_t second)
{
    return first | (uint64_t)second << 32;
}

/* The second field of SOP2 and the short vector encodings, and the literal of s_fmaak, v_madmk and their kin. */
static uint32_t second_source(Encoder *e)
{
    if (has_own_literal(e->info))
        source(e, e->info->sources[1] == OT_IMM32 ? 1 : 2);
    return e->info->source_count > 1 ? source(e, short_second_source(e->info)) : 0;
}

static uint32_t immediate16(Operand operand)
{
    return operand.kind == OPERAND_CONSTANT ? operand.value & 0xffff : 0;
}

static uint32_t encode_sopk(Encoder *e)
{
    unsigned immediate = e->info->sources[0] == OT_B32;
    uint32_t reg = e->info->def_count ? def(e, 0) : source(e, !immediate);
    return PREFIX_SOPK | e->number << 23 | (reg == CODE_LITERAL ? 0 : reg) << 16 |
           immediate16(e->instr->sources[immediate]);
}

static uint64_t cache_bits(const Encoder *e)
{
    unsigned cache = e->instr->mods.cache;
    if (e->info->flags & OPF_ATOMIC)
        cache = (cache & ~(unsigned)CACHE_GLC) | (e->instr->defs[0].kind ? CACHE_GLC : 0);
    if (!cache)
        return 0;
    CacheLayout layout = cache_layout(e->target, e->info->format);
    uint64_t bits = 0;
    for (unsigned i = 0; i < COUNT_OF(layout.bits); i++)
        bits |= (uint64_t)(cache >> i & 1) << layout.bits[i];
    return bits;
}

static uint32_t encode_smrd(Encoder *e)
{
    uint32_t dwords = (uint32_t)e->instr->mods.offset / 4;
    uint32_t offset = 0;
    if (e->instr->sources[1].kind)
        offset = source(e, 1);
    else if (e->info->source_count)
        offset = dwords > 255 ? with_extra(e, dwords, CODE_LITERAL) : 0x100 | dwords;
    return prefix_smem(e->target) | e->number << 22 | def(e, 0) << 15 | source(e, 0) >> 1 << 9 | offset;
}

static uint64_t encode_smem(Encoder *e)
{
    uint32_t first = prefix_smem(e->target) | e->number << 18 | def(e, 0) << 6 | source(e, 0) >> 1;
    uint32_t offset = (uint32_t)e->instr->mods.offset & 0x1fffff;
    bool has_sgpr = e->instr->sources[1].kind;
    if (!e->info->source_count)
        return first;
    if (e->target->generation >= GFX10)
        offset |= (has_sgpr ? source(e, 1) : register_code(e->target, REG_NULL)) << 25;
    else if (!has_sgpr)
        first |= 1u << 17;
    else if (!offset)
        offset = source(e, 1);
    else
        return two_words(first | 1u << 17 | 1u << 14, offset | source(e, 1) << 25) | cache_bits(e);
    return two_words(first, offset) | cache_bits(e);
}

static uint32_t sdwa_select(unsigned select)
{
    return select == SDWA_DWORD ? 6 : select - 1;
}

static uint32_t sdwa_source_byte(Encoder *e, unsigned index)
{
    const Modifiers *mods = &e->instr->mods;
    return sdwa_select(mods->sdwa.src_sel[index]) | (mods->sdwa.sext >> index & 1u) << 3 |
           (mods->neg >> index & 1u) << 4 | (mods->abs >> index & 1u) << 5 |
           (uint32_t)(source(e, index) < CODE_VGPR0) << 7;
}

static uint32_t sdwa_word(Encoder *e)
{
    const Modifiers *mods = &e->instr->mods;
    uint32_t word = (source(e, 0) & 255) | sdwa_source_byte(e, 0) << 16 | (uint32_t)mods->clamp << 13;
    if (e->info->source_count > 1)
        word |= sdwa_source_byte(e, 1) << 24;
    if (!(e->info->flags & OPF_COMPARE))
        return word | sdwa_select(mods->sdwa.dst_sel) << 8 | (uint32_t)mods->sdwa.dst_unused << 11 |
               (uint32_t)mods->omod << 14;
    return e->instr->defs[0].kind && def(e, 0) != REG_VCC ? word | def(e, 0) << 8 | 1u << 15 : word;
}

/* The first source's field, which announces SDWA and DPP. */
static uint32_t first_source(Encoder *e, bool is_short)
{
    const Modifiers *mods = &e->instr->mods;
    if (mods->variant == VARIANT_SDWA)
        return with_extra(e, sdwa_word(e), CODE_SDWA);
    if (!instr_is_dpp(e->instr))
        return source(e, 0);
    uint32_t word = (source(e, 0) & 255) | mods->dpp.control << 8;
    if (mods->variant == VARIANT_DPP8)
        return with_extra(e, word, mods->dpp.fetch_inactive ? CODE_DPP8_FETCH_INACTIVE : CODE_DPP8);
    word |= (uint32_t)mods->dpp.fetch_inactive << 18 | (uint32_t)mods->dpp.bound_ctrl << 19 |
            (uint32_t)mods->dpp.bank_mask << 24 | (uint32_t)mods->dpp.row_mask << 28;
    for (unsigned i = 0; i < 2 && is_short; i++)
        word |= ((mods->neg >> i & 1u) | (mods->abs >> i & 1u) << 1) << (20 + 2 * i);
    return with_extra(e, word, CODE_DPP16);
}

static uint32_t encode_short(Encoder *e, Encoding encoding)
{
    uint32_t src0 = first_source(e, true);
    if (encoding == ENCODING_VOP1)
        return PREFIX_VOP1 | def(e, 0) << 17 | (e->number - first_vop1(e->target)) << 9 | src0;
    uint32_t sources = (second_source(e) & 255) << 9 | src0;
    if (encoding == ENCODING_VOPC)
        return PREFIX_VOPC | e->number << 17 | sources;
    return (e->number - FIRST_VOP2) << 25 | def(e, 0) << 17 | sources;
}

static uint32_t long_sources(Encoder *e)
{
    uint32_t word = first_source(e, false) | (uint32_t)e->instr->mods.neg << 29;
    for (unsigned i = 1; i < explicit_source_count(e->info); i++)
        word |= source(e, i) << 9 * i;
    return word;
}

static uint64_t encode_vop3(Encoder *e)
{
    const Modifiers *mods = &e->instr->mods;
    bool is_gfx7 = e->target->generation == GFX7;
    uint32_t first = prefix_vop3(e->target) | e->number << (is_gfx7 ? 17 : 16) |
                     (uint32_t)mods->clamp << (is_gfx7 ? 11 : 15) | def(e, 0);
    if ((e->info->flags & OPF_COMPARE) && !e->instr->defs[0].kind)
        first |= REG_EXEC;
    first |= e->info->def_count > 1 ? def(e, 1) << 8 : (uint32_t)mods->abs << 8 | (uint32_t)mods->op_sel << 11;
    return two_words(first, long_sources(e) | (uint32_t)mods->omod << 27);
}

static uint64_t encode_vop3p(Encoder *e)
{
    const Instr *instr = e->instr;
    const Modifiers *mods = &instr->mods;
    uint32_t first = prefix_vop3p(e->target) | e->number << 16 | def(e, 0);
    if (e->info->flags & OPF_MFMA) {
        first |= (uint32_t)mods->mfma.cbsz << 8 | (uint32_t)mods->mfma.abid << 11 |
                 (e->target->has_unified_agprs ? is_agpr(instr->defs[0]) : 0) << 15;
        return two_words(first, long_sources(e) | is_agpr(instr->sources[0]) << 27 | is_agpr(instr->sources[1]) << 28 |
                                    (uint32_t)mods->mfma.blgp << 29);
    }
    bool is_mix = e->info->flags & OPF_MIX;
    uint32_t op_sel_hi = is_mix ? mods->mix_f16 : mods->hi_from_low ^ 7u;
    first |= (uint32_t)(is_mix ? mods->abs : mods->neg_hi) << 8 | (uint32_t)mods->op_sel << 11 | op_sel_hi >> 2 << 14 |
             (uint32_t)mods->clamp << 15;
    return two_words(first, long_sources(e) | (op_sel_hi & 3) << 27);
}

static uint64_t encode_dual(Encoder *e)
{
    uint32_t x_def = def(e, 0);
    uint32_t first = PREFIX_VOPD | dual_number(e->instr->opcode) << 22 | source(e, 0);
    first |= (second_source(e) & 255) << 9;
    start(e, e->instr + 1);
    uint32_t second = x_def << 24 | def(e, 0) >> 1 << 17 | source(e, 0);
    return two_words(first | dual_number(e->instr->opcode) << 17, second | (second_source(e) & 255) << 9);
}

/* The data that a memory instruction sends. A d16 load's old value has no field. */
static uint32_t data_field(const Encoder *e, unsigned index)
{
    return e->info->flags & OPF_LOAD ? 0 : reg_field(e, e->instr->sources[index]);
}

static uint32_t uses_agprs(const Encoder *e, unsigned data)
{
    return is_agpr(e->instr->defs[0]) | is_agpr(e->instr->sources[data]);
}

static uint64_t encode_ds(Encoder *e)
{
    const Modifiers *mods = &e->instr->mods;
    unsigned data0 = exchanges_ds_data(e->target, e->instr->opcode) ? 2 : 1;
    uint32_t first = PREFIX_DS | e->number << (has_gfx8_layout(e->target) ? 17 : 18) | uses_agprs(e, 1) << 25 |
                     (uint32_t)mods->offset | (uint32_t)mods->offset1 << 8;
    return two_words(first, reg_field(e, e->instr->sources[0]) | data_field(e, data0) << 8 |
                                data_field(e, 3 - data0) << 16 | def(e, 0) << 24);
}

static uint32_t flat_scalar_base(Encoder *e)
{
    Generation generation = e->target->generation;
    if (e->instr->sources[1].kind)
        return source(e, 1);
    if (generation < GFX10)
        return e->info->format == FORMAT_FLAT ? 0 : 0x7f;
    return generation == GFX10 && !e->instr->sources[0].kind ? 0x7f : register_code(e->target, REG_NULL);
}

static uint64_t encode_flat(Encoder *e)
{
    const Target *target = e->target;
    uint32_t segment = e->info->format == FORMAT_SCRATCH ? 1 : e->info->format == FORMAT_GLOBAL ? 2 : 0;
    uint32_t first = PREFIX_FLAT | e->number << 18 | segment << (target->generation >= GFX11 ? 16 : 14) |
                     ((uint32_t)e->instr->mods.offset & (target->generation == GFX10 ? 0xfff : 0x1fff));
    uint64_t bits = two_words(first, reg_field(e, e->instr->sources[0]) | data_field(e, 2) << 8 |
                                         flat_scalar_base(e) << 16 | uses_agprs(e, 2) << 23 | def(e, 0) << 24);
    if (segment == 1 && target->has_scratch_svs && e->instr->sources[0].kind)
        bits |= (uint64_t)1 << (target->generation >= GFX11 ? 55 : 13);
    return bits | cache_bits(e);
}

static uint64_t encode_mubuf(Encoder *e)
{
    const Instr *instr = e->instr;
    uint64_t mode = instr->mods.address_mode;
    uint32_t data = instr->defs[0].kind ? def(e, 0) : data_field(e, 3);
    uint64_t bits = two_words(PREFIX_MUBUF | e->number << 18 | (uint32_t)instr->mods.offset,
                              reg_field(e, instr->sources[0]) | data << 8 | source(e, 1) >> 2 << 16 |
                                  uses_agprs(e, 3) << 23 | source(e, 2) << 24);
    return bits | (mode & 3) << (e->target->generation >= GFX11 ? 54 : 12) | mode >> 2 << 15 | cache_bits(e);
}

static uint64_t encode_export(Encoder *e)
{
    const Modifiers *mods = &e->instr->mods;
    uint32_t first = prefix_exp(e->target) | (uint32_t)mods->exp.target << 4 | (uint32_t)mods->exp.compressed << 10 |
                     (uint32_t)mods->exp.done << 11 | (uint32_t)mods->exp.valid_mask << 12;
    uint32_t second = 0;
    for (unsigned i = 0; i < 4; i++) {
        if (e->instr->sources[i].kind)
            first |= mods->exp.compressed ? 3u << 2 * i : 1u << i;
        second |= reg_field(e, e->instr->sources[i]) << 8 * i;
    }
    return two_words(first, second);
}

static uint64_t encode_vector_alu(Encoder *e)
{
    Encoding encoding = instr_encoding(e->target, e->instr);
    if (encoding == ENCODING_VOP3)
        return encode_vop3(e);
    return encoding == ENCODING_VOPD ? encode_dual(e) : encode_short(e, encoding);
}

static uint64_t encode_fixed_part(Encoder *e)
{
    switch ((Format)e->info->format) {
    case FORMAT_SOP1:
        return PREFIX_SOP1 | def(e, 0) << 16 | e->number << 8 | source(e, 0);
    case FORMAT_SOP2:
    case FORMAT_SOPC: {
        uint32_t sources = source(e, 0);
        sources |= second_source(e) << 8;
        if (e->info->format == FORMAT_SOPC)
            return PREFIX_SOPC | e->number << 16 | sources;
        return PREFIX_SOP2 | e->number << 23 | def(e, 0) << 16 | sources;
    }
    case FORMAT_SOPK:
        return encode_sopk(e);
    case FORMAT_SOPP:
        return PREFIX_SOPP | e->number << 16 | immediate16(e->instr->sources[0]);
    case FORMAT_SMEM:
        return e->target->generation == GFX7 ? encode_smrd(e) : encode_smem(e);
    case FORMAT_VALU:
        return encode_vector_alu(e);
    case FORMAT_VOP3P:
        return encode_vop3p(e);
    case FORMAT_DS:
        return encode_ds(e);
    case FORMAT_MUBUF:
        return encode_mubuf(e);
    case FORMAT_EXP:
        return encode_export(e);
    default:
        return encode_flat(e);
    }
}

unsigned instr_encode(const Target *target, const Instr *instr, uint32_t words[MAX_INSTR_WORDS])
{
    if (instr->mods.variant == VARIANT_DUAL_Y)
        return 0;
    Encoder e = {.target = target};
    start(&e, instr);
    uint64_t bits = encode_fixed_part(&e);
    words[0] = (uint32_t)bits;
    words[1] = (uint32_t)(bits >> 32);
    /* Every encoding of two words starts with two set bits, and of the others only GFX7's SMRD does. */
    bool is_smrd = target->generation == GFX7 && e.info->format == FORMAT_SMEM;
    unsigned count = words[0] >> 30 == 3 && !is_smrd ? 2 : 1;
    if (e.has_extra)
        words[count++] = e.extra;
    return count;
}
