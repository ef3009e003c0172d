/* The codes of registers and constants. */
#include "target/codes.h"

unsigned special_register_code(const Target *target, Reg reg)
{
    RegisterCodes codes = target->codes;
    if (reg == REG_EXEC || reg == REG_EXEC_HI || (reg >= REG_VCCZ && reg <= REG_SCC))
        return reg;
    if (reg >= REG_SHARED_BASE && reg <= REG_PRIVATE_LIMIT)
        return target->has_aperture_registers ? reg : NO_CODE;
    if (reg >= REG_TTMP0 && reg < REG_FLAT_SCRATCH)
        return codes.ttmp0 + (unsigned)(reg - REG_TTMP0);
    if (reg == REG_M0 || reg == REG_NULL)
        return reg == REG_M0 ? codes.m0 : codes.null ? codes.null : NO_CODE;
    unsigned pair = reg - (reg & 1) == REG_FLAT_SCRATCH ? codes.flat_scratch : 0;
    if (reg - (reg & 1) == REG_XNACK_MASK && target->xnack)
        pair = codes.xnack_mask;
    return pair ? pair + (reg & 1) : NO_CODE;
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
    if (bits <= 64)
        return CODE_ZERO + (unsigned)bits;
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
    return bits <= 64 || constant_code(target, type, bits) != CODE_LITERAL;
}

bool fits_literal(OperandType type, uint64_t bits)
{
    return operand_type_bits(type) < 64 || constant_from_literal(type, literal_from_constant(type, bits)) == bits;
}
