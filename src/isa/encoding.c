/* The codes of registers and constants, the choice between encodings, and the layout of s_waitcnt. */
#include "isa/encoding.h"

unsigned special_register_code(const Target *target, Reg reg)
{
    Generation generation = target->generation;
    switch (reg) {
    case REG_M0:
        return generation >= GFX11 ? 125 : 124;
    case REG_NULL:
        return generation >= GFX11 ? 124 : generation == GFX10 ? 125 : NO_CODE;
    case REG_EXEC:
    case REG_EXEC_HI:
    case REG_VCCZ:
    case REG_EXECZ:
    case REG_SCC:
        return reg;
    case REG_FLAT_SCRATCH:
    case REG_FLAT_SCRATCH_HI:
        return generation >= GFX10 ? NO_CODE : (generation == GFX7 ? 104u : 102u) + (reg & 1);
    case REG_XNACK_MASK:
    case REG_XNACK_MASK_HI:
        return has_gfx8_layout(target) && target->xnack ? 104u + (reg & 1) : NO_CODE;
    default:
        if (reg >= REG_TTMP0 && reg < REG_FLAT_SCRATCH)
            return generation >= GFX9 ? reg : reg + 4u;
        return reg >= REG_SHARED_BASE && reg <= REG_PRIVATE_LIMIT && target->has_aperture_registers ? reg : NO_CODE;
    }
}

Reg scalar_register_from_code(const Target *target, unsigned code)
{
    if (code < target->sgpr_count || code == REG_VCC || code == REG_VCC_HI)
        return (Reg)code;
    if (code > REG_EXEC_HI)
        return special_register_code(target, (Reg)code) == code ? (Reg)code : NO_REG;
    for (Reg reg = REG_EXEC_HI; reg >= REG_TTMP0; reg--)
        if (special_register_code(target, reg) == code)
            return reg;
    return NO_REG;
}

enum {
    INLINE_FLOATS = CODE_INV_2PI - CODE_FIRST_FLOAT + 1
};

/* 0.5, 1, 2 and 4, each with its negation, then 1/(2π). */
static const uint64_t *inline_floats(OperandType type)
{
    static const uint64_t halves[INLINE_FLOATS] = {0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000,
                                                   0xc000, 0x4400, 0xc400, 0x3118};
    static const uint64_t floats[INLINE_FLOATS] = {0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000,
                                                   0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983};
    static const uint64_t doubles[INLINE_FLOATS] = {0x3fe0000000000000, 0xbfe0000000000000, 0x3ff0000000000000,
                                                    0xbff0000000000000, 0x4000000000000000, 0xc000000000000000,
                                                    0x4010000000000000, 0xc010000000000000, INV_2PI_F64};
    if (type == OT_F16 || type == OT_PK_F16)
        return halves;
    return operand_type_bits(type) == 64 ? doubles : floats;
}

unsigned constant_code(const Target *target, OperandType type, uint64_t bits)
{
    unsigned width = operand_type_bits(type);
    int64_t value = sign_extend(bits, width);

    if (value >= -16 && value <= 64)
        return (unsigned)(value >= 0 ? CODE_ZERO + value : CODE_MINUS_ONE - 1 - value);
    const uint64_t *floats = inline_floats(type);
    bits &= low_mask(width);
    if (bits == floats[INLINE_FLOATS - 1])
        return target->has_inv_2pi ? CODE_INV_2PI : CODE_LITERAL;
    if (bits & 0x3ff) /* The others are powers of two. */
        return CODE_LITERAL;
    for (unsigned i = 0; i < INLINE_FLOATS - 1; i++)
        if (floats[i] == bits)
            return CODE_FIRST_FLOAT + i;
    return CODE_LITERAL;
}

bool constant_from_code(const Target *target, OperandType type, unsigned code, uint64_t *bits)
{
    if (code >= CODE_ZERO && code <= CODE_MINUS_16)
        *bits = code < CODE_MINUS_ONE ? code - CODE_ZERO : (uint64_t)(CODE_MINUS_ONE - 1) - code;
    else if (code >= CODE_FIRST_FLOAT && code < CODE_INV_2PI + (unsigned)target->has_inv_2pi)
        *bits = inline_floats(type)[code - CODE_FIRST_FLOAT];
    else
        return false;
    *bits &= low_mask(operand_type_bits(type));
    return true;
}

uint32_t literal_from_constant(OperandType type, uint64_t bits)
{
    return (uint32_t)(type == OT_F64 ? bits >> 32 : bits & low_mask(operand_type_bits(type)));
}

uint64_t constant_from_literal(OperandType type, uint32_t literal)
{
    if (type == OT_F64)
        return (uint64_t)literal << 32;
    return type == OT_I64 ? (uint64_t)sign_extend(literal, 32) : literal & low_mask(operand_type_bits(type));
}

bool target_is_inline_constant(const Target *target, OperandType type, uint64_t bits)
{
    return constant_code(target, type, bits) != CODE_LITERAL;
}

bool fits_literal(OperandType type, uint64_t bits)
{
    return operand_type_bits(type) < 64 || constant_from_literal(type, literal_from_constant(type, bits)) == bits;
}

bool instr_source_is_literal(const Target *target, const Instr *instr, unsigned index)
{
    Operand source = instr->sources[index];
    if (source.kind != OPERAND_CONSTANT)
        return source.kind == OPERAND_SYMBOL;
    OperandType type = instr_source_type(instr, index);
    if (type >= OT_IMM16)
        return type == OT_IMM32;
    return !target_is_inline_constant(target, type, operand_bits(source));
}

bool target_has_short_form(const Target *target, Opcode opcode)
{
    return opcode_format(opcode) == FORMAT_VALU && short_encoding(target, opcode) != ENCODING_VOP3;
}

static bool is_vcc(Operand operand)
{
    return operand.kind == OPERAND_REGISTER && operand.reg == REG_VCC;
}

/* In GFX11's short encodings, the top bit of a 16-bit operand's VGPR number selects the high half. */
static bool is_high_16bit_vgpr(Operand operand, unsigned type)
{
    return (type == OT_B16 || type == OT_F16) && operand.kind == OPERAND_REGISTER && operand.reg >= VGPR(128);
}

static bool fits_short_encoding(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const Modifiers *mods = &instr->mods;
    if (mods->op_sel | mods->clamp | mods->omod || (mods->neg | mods->abs && mods->variant != VARIANT_DPP16))
        return false;
    if (info->source_count > 1 && (instr->sources[1].kind != OPERAND_REGISTER || instr->sources[1].reg < REG_VGPR0))
        return false;
    if ((info->flags & OPF_COMPARE) && instr->defs[0].kind && !is_vcc(instr->defs[0]))
        return false;
    if ((info->def_count > 1 && !is_vcc(instr->defs[1])) || (info->sources[2] == OT_MASK && !is_vcc(instr->sources[2])))
        return false;
    return target->generation < GFX11 || !(is_high_16bit_vgpr(instr->defs[0], info->defs[0]) ||
                                           is_high_16bit_vgpr(instr->sources[0], info->sources[0]) ||
                                           is_high_16bit_vgpr(instr->sources[1], info->sources[1]));
}

Encoding instr_encoding(const Target *target, const Instr *instr)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    Variant variant = instr->mods.variant;
    if (info->format != FORMAT_VALU)
        return ENCODING_OTHER;
    if (variant >= VARIANT_DUAL_X)
        return ENCODING_VOPD;
    Encoding encoding = short_encoding(target, instr->opcode);
    if (encoding == ENCODING_VOP3 || variant == VARIANT_VOP3)
        return ENCODING_VOP3;
    bool is_short =
        variant == VARIANT_SDWA || is_short_only(target, instr->opcode) || fits_short_encoding(target, instr, info);
    return is_short ? encoding : ENCODING_VOP3;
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
    if (format == FORMAT_SMEM)
        return target->generation == GFX7 && instr->mods.offset < 1024 ? 4 : 8;
    if (format >= FORMAT_DS)
        return 8;
    if (variant == VARIANT_DUAL_Y)
        return 0;
    if (variant == VARIANT_DUAL_X)
        return has_literal(target, instr) || has_literal(target, instr + 1) ? 12 : 8;
    bool is_long = format == FORMAT_VOP3P || instr_encoding(target, instr) == ENCODING_VOP3;
    return (is_long ? 8u : 4u) + (variant >= VARIANT_SDWA || has_literal(target, instr) ? 4u : 0u);
}

CacheLayout cache_layout(const Target *target, Format format)
{
    Generation generation = target->generation;
    if (format == FORMAT_SMEM) {
        if (generation >= GFX10)
            return generation == GFX10 ? (CacheLayout){{16, 0, 14}} : (CacheLayout){{14, 0, 13}};
        return (CacheLayout){{generation == GFX7 ? 0 : 16}};
    }
    if (format == FORMAT_MUBUF) {
        if (has_gfx8_layout(target))
            return (CacheLayout){{14, 17, 0, target->has_scope_bits ? 15 : 0}};
        return generation >= GFX11 ? (CacheLayout){{14, 12, 13}} : (CacheLayout){{14, 54, target->has_dlc ? 15 : 0}};
    }
    if (format < FORMAT_FLAT || format > FORMAT_SCRATCH)
        return (CacheLayout){{0}};
    if (generation >= GFX11)
        return (CacheLayout){{14, 15, 13}};
    return (CacheLayout){{16, 17, target->has_dlc ? 12 : 0, target->has_scope_bits ? 25 : 0}};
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
    unsigned vm = MIN(wait.vm, target->max_vmcnt);
    unsigned exp = MIN(wait.exp, MAX_EXPCNT);
    unsigned lgkm = MIN(wait.lgkm, target->max_lgkmcnt);
    if (target->generation >= GFX11)
        return (uint16_t)(exp | lgkm << 4 | vm << 10);
    return (uint16_t)((vm & 15) | exp << 4 | lgkm << 8 | vm >> 4 << 14);
}

static uint8_t unpack_count(unsigned bits, unsigned max)
{
    return (bits & max) == max ? NO_WAIT : (uint8_t)(bits & max);
}

Waitcnt waitcnt_unpack(const Target *target, uint16_t bits)
{
    unsigned all = bits;
    bool is_gfx11 = target->generation >= GFX11;
    return (Waitcnt){.vm = unpack_count(is_gfx11 ? all >> 10 : (all & 15) | all >> 14 << 4, target->max_vmcnt),
                     .exp = unpack_count(is_gfx11 ? all : all >> 4, MAX_EXPCNT),
                     .lgkm = unpack_count(is_gfx11 ? all >> 4 : all >> 8, target->max_lgkmcnt)};
}
