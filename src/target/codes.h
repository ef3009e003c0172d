/* The numbers by which an operand's field names a register or a constant. */
#pragma once

#include "target/registers.h"
#include "target/target.h"

enum {
    CODE_NO_BASE = 127, /* In the scalar base of a global or scratch access. */
    CODE_ZERO = 128,
    CODE_MINUS_ONE = 193,
    CODE_MINUS_16 = 208,
    CODE_DPP8 = 233,
    CODE_DPP8_FETCH_INACTIVE = 234,
    CODE_FIRST_FLOAT = 240,
    CODE_INV_2PI = 248,
    CODE_SDWA = 249,
    CODE_DPP16 = 250,
    CODE_LITERAL = 255,
    CODE_VGPR0 = 256,
    NO_CODE = 0xffff
};

#define INV_2PI_F64 UINT64_C(0x3fc45f306dc9c882)

/* NO_CODE if the target lacks the register. AGPRs share the VGPRs' codes. */
unsigned special_register_code(const Target *target, Reg reg);

static inline unsigned register_code(const Target *target, Reg reg)
{
    if (reg >= REG_VGPR0)
        return CODE_VGPR0 | (reg & 255u);
    return reg <= REG_VCC_HI ? reg : special_register_code(target, reg);
}

/* NO_REG if the code is no scalar register. */
Reg scalar_register_from_code(const Target *target, unsigned code);

/* CODE_LITERAL if the constant isn't inline. */
unsigned constant_code(const Target *target, OperandType type, uint64_t bits);

/* False if the code is no inline constant. */
bool constant_from_code(const Target *target, OperandType type, unsigned code, uint64_t *bits);

uint32_t literal_from_constant(OperandType type, uint64_t bits);
uint64_t constant_from_literal(OperandType type, uint32_t literal);
