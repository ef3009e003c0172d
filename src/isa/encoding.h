/* What the encoder, the decoder and the checks of legality share about the bits of instructions. */
#pragma once

#include "isa/instr.h"

/* The values of a source field. */
enum {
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

/* The fixed bits of each encoding's first word. */
#define PREFIX_SOP2 0x80000000u
#define PREFIX_SOPK 0xb0000000u
#define PREFIX_SOP1 0xbe800000u
#define PREFIX_SOPC 0xbf000000u
#define PREFIX_SOPP 0xbf800000u
#define PREFIX_VOPC 0x7c000000u
#define PREFIX_VOP1 0x7e000000u
#define PREFIX_VOPD 0xc8000000u
#define PREFIX_DS 0xd8000000u
#define PREFIX_FLAT 0xdc000000u
#define PREFIX_MUBUF 0xe0000000u

static inline uint32_t prefix_smem(const Target *target)
{
    return target->generation >= GFX10 ? 0xf4000000u : 0xc0000000u;
}

static inline uint32_t prefix_vop3(const Target *target)
{
    return target->generation >= GFX10 ? 0xd4000000u : 0xd0000000u;
}

static inline uint32_t prefix_vop3p(const Target *target)
{
    return target->generation >= GFX10 ? 0xcc000000u : 0xd3800000u;
}

/* GFX8 and GFX9 share many encodings that GFX10 took back. */
static inline bool has_gfx8_layout(const Target *target)
{
    return target->generation == GFX8 || target->generation == GFX9;
}

static inline uint32_t prefix_exp(const Target *target)
{
    return has_gfx8_layout(target) ? 0xc4000000u : 0xf8000000u;
}

/* Where the short encodings lie among the VOP3 numbers. VOPC starts at 0. */
enum {
    FIRST_VOP2 = 0x100,
    VOP2_COUNT = 0x40,
    VOP1_COUNT = 0x80
};

static inline unsigned first_vop1(const Target *target)
{
    return has_gfx8_layout(target) ? 0x140 : 0x180;
}

/* ENCODING_VOP3 if the opcode has no short one. */
static inline Encoding short_encoding(const Target *target, Opcode opcode)
{
    unsigned number = target_opcode_number(target, opcode);
    if (number < FIRST_VOP2 + VOP2_COUNT)
        return number < FIRST_VOP2 ? ENCODING_VOPC : ENCODING_VOP2;
    return number - first_vop1(target) < VOP1_COUNT ? ENCODING_VOP1 : ENCODING_VOP3;
}

/* GFX7 has v_readlane and v_writelane only as VOP2, with scalars in the fields meant for VGPRs. */
static inline bool is_short_only(const Target *target, Opcode opcode)
{
    return opcode_is(opcode, OPF_SHORT_ONLY) ||
           (target->generation == GFX7 && (opcode == OP_V_READLANE_B32 || opcode == OP_V_WRITELANE_B32));
}

/* The sources that have a field in VOP3 and VOP3P, and a place in assembly. */
static inline unsigned explicit_source_count(const OpcodeInfo *info)
{
    unsigned count = info->source_count - (info->flags & OPF_ACCUMULATES ? 1u : 0u);
    return info->format == FORMAT_VALU ? MIN(count, 3) : count;
}

/* v_madak, v_madmk and their kin, whose literal has no field. */
static inline bool has_own_literal(const OpcodeInfo *info)
{
    return info->sources[1] == OT_IMM32 || info->sources[2] == OT_IMM32;
}

/* The source that a short encoding's second field holds. v_madmk's literal stands before it. */
static inline unsigned short_second_source(const OpcodeInfo *info)
{
    return info->sources[1] == OT_IMM32 ? 2 : 1;
}

/* GFX11's ds_cmpstore takes ds_cmpst's data in the other order. */
static inline bool exchanges_ds_data(const Target *target, Opcode opcode)
{
    return target->generation >= GFX11 && (opcode == OP_DS_CMPST_B32 || opcode == OP_DS_CMPST_RTN_B32 ||
                                           opcode == OP_DS_CMPST_B64 || opcode == OP_DS_CMPST_RTN_B64);
}

/* The first bit of each cache flag in a 64-bit memory instruction, or 0 where there is none. */
typedef struct CacheLayout {
    uint8_t bits[4]; /* In the order of CacheBit. */
} CacheLayout;

CacheLayout cache_layout(const Target *target, Format format);

static inline bool takes_cache_bits(const Target *target, Opcode opcode)
{
    return opcode_info(opcode)->bytes ||
           (target->has_scope_bits && (opcode == OP_BUFFER_WBL2 || opcode == OP_BUFFER_INV));
}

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

/* The dwords of an OT_ADDRESS operand, given the others: 0 where it must be absent. */
unsigned address_dwords(const Instr *instr);

/* The opcode with this dual_number, or OP_INVALID. */
Opcode dual_opcode(unsigned number);
