/* The opcode table. One Opcode is one behaviour on every generation, whatever its number and spelling there.
 *
 * An Opcode is named after its GFX9 spelling, or else after its first one. The rows are in opcodes/, and the order of
 * their operands is described in instr.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum Opcode {
#define ROW(name, ...) OP_##name,
#include "target/opcodes/all.def"
#undef ROW
    OP_COUNT
} Opcode;

typedef enum Format {
    FORMAT_PSEUDO,
    FORMAT_SOP1,
    FORMAT_SOP2,
    FORMAT_SOPK,
    FORMAT_SOPC,
    FORMAT_SOPP,
    FORMAT_SMEM,
    FORMAT_VALU, /* VOP1, VOP2, VOPC and VOP3. Which of them an opcode has depends on the generation. */
    FORMAT_VOP3P,
    FORMAT_DS,
    FORMAT_FLAT,
    FORMAT_GLOBAL,
    FORMAT_SCRATCH,
    FORMAT_MUBUF,
    FORMAT_EXP,
} Format;

/* An operand's size, and how a constant is read there. */
typedef enum OperandType {
    OT_NONE,
    OT_B16,
    OT_F16,
    OT_B32,
    OT_F32,
    OT_B64, /* A literal is zero-extended. */
    OT_I64, /* A literal is sign-extended. */
    OT_F64, /* A literal is the high half. */
    OT_PK_B16,
    OT_PK_F16,
    OT_PK_F32, /* Two registers. A constant has 32 bits, and stands for the low one. */
    OT_B96,
    OT_B128,
    OT_B256,
    OT_B512,
    OT_B1024,
    OT_MASK,     /* A bit for each lane, in one SGPR or two. */
    OT_WAVE_ACC, /* A WMMA accumulator: 8 VGPRs in wave32, 4 in wave64. */
    OT_ADDRESS,  /* A memory address, whose size follows from the other operands. */
    OT_SGPR,     /* 32 scalar bits in a vector instruction. */
    OT_VGPR,     /* 32 bits that only a VGPR can give. */
    OT_AGPR,
    OT_IMM16, /* The 16-bit field of SOPK and SOPP. */
    OT_IMM32, /* A constant that always takes the literal's place. */
    OT_LABEL,
} OperandType;

typedef enum OpcodeFlag {
    OPF_READS_SCC = 1 << 0,
    OPF_WRITES_SCC = 1 << 1,
    OPF_READS_EXEC = 1 << 2, /* Set on every vector instruction that obeys exec. */
    OPF_WRITES_EXEC = 1 << 3,
    OPF_READS_M0 = 1 << 4, /* Not set on DS: see Target.lds_needs_m0. */
    OPF_WRITES_M0 = 1 << 5,
    OPF_READS_VCC = 1 << 6,   /* s_cbranch_vcc*. Everywhere else vcc is an explicit operand. */
    OPF_COMMUTATIVE = 1 << 7, /* In its first two sources. See also opcode_swapped. */
    OPF_ACCUMULATES = 1 << 8, /* The last source is the destination's old value, in the same register. */
    OPF_LOAD = 1 << 9,
    OPF_STORE = 1 << 10,
    OPF_ATOMIC = 1 << 11, /* Has neither OPF_LOAD nor OPF_STORE. */
    OPF_BRANCH = 1 << 12, /* May change the program counter. */
    OPF_NO_FALLTHROUGH = 1 << 13,
    OPF_SIDE_EFFECTS = 1 << 14, /* Does more than its operands and other flags say: don't move or drop it. */
    OPF_FLOAT_MODS = 1 << 15,   /* Its float sources take neg and abs (packed: neg and neg_hi). */
    OPF_CLAMP = 1 << 16,
    OPF_OMOD = 1 << 17,
    OPF_OP_SEL = 1 << 18, /* A VOP3 instruction that can pick the halves of its 16-bit operands, from GFX9. */
    OPF_TRANS = 1 << 19,
    OPF_COMPARE = 1 << 20, /* v_cmp and v_cmpx. */
    OPF_SHORT_ONLY = 1 << 21,
    OPF_CROSS_LANE = 1 << 22,
    OPF_DOT = 1 << 23,
    OPF_MIX = 1 << 24,
    OPF_MFMA = 1 << 25,
    OPF_WMMA = 1 << 26,
    OPF_SIGNED = 1 << 27,      /* A load that sign-extends; a SOPK whose immediate does. */
    OPF_HIGH_HALF = 1 << 28,   /* A _d16_hi access. */
    OPF_TWO_OFFSETS = 1 << 29, /* ds_read2 and its kin. */
    OPF_STRIDE64 = 1 << 30,
} OpcodeFlag;

/* Groups of instructions that only some processors of a generation have. */
typedef enum Extension {
    EXT_BASE,
    EXT_MAD_F32,     /* v_mad_f32 and v_mac_f32. */
    EXT_FMAC_F32,    /* And v_xnor_b32. */
    EXT_MAD_MIX,     /* The unfused mixed-precision instructions. */
    EXT_FMA_MIX,     /* The fused ones. */
    EXT_DOT,         /* The VOP3P dot products. */
    EXT_DOTC,        /* The VOP2 ones. */
    EXT_GFX908,      /* What gfx908 added to GFX9. Later generations ignore it, and the next two. */
    EXT_GFX90A,      /* What gfx90a added. */
    EXT_GFX940,      /* What gfx940 added. */
    EXT_GFX1030,     /* What gfx1030 added to GFX10. */
    EXT_SCALAR_FLOAT /* gfx1150's floating point on the scalar unit. */
} Extension;

enum {
    MAX_DEFS = 2,
    MAX_SOURCES = 4
};

typedef struct OpcodeInfo {
    uint32_t flags; /* OpcodeFlag */
    uint8_t format; /* Format */
    uint8_t extension;
    uint8_t def_count;
    uint8_t source_count;
    uint8_t defs[MAX_DEFS]; /* OperandType */
    uint8_t sources[MAX_SOURCES];
    uint8_t bytes;  /* Of memory that a lane accesses at each address. */
    uint8_t passes; /* Of an MFMA on gfx908 and gfx90a. See target_mfma_passes. */
} OpcodeInfo;

extern const OpcodeInfo opcode_table[OP_COUNT];

static inline const OpcodeInfo *opcode_info(Opcode opcode)
{
    return &opcode_table[opcode];
}

static inline Format opcode_format(Opcode opcode)
{
    return (Format)opcode_table[opcode].format;
}

/* Whether it has any of `flags`. */
static inline bool opcode_is(Opcode opcode, uint32_t flags)
{
    return opcode_table[opcode].flags & flags;
}

static inline bool opcode_is_salu(Opcode opcode)
{
    return opcode_format(opcode) >= FORMAT_SOP1 && opcode_format(opcode) <= FORMAT_SOPP;
}

static inline bool opcode_is_valu(Opcode opcode)
{
    return opcode_format(opcode) == FORMAT_VALU || opcode_format(opcode) == FORMAT_VOP3P;
}

/* Flat, global, scratch and buffer instructions. */
static inline bool opcode_is_vmem(Opcode opcode)
{
    return opcode_format(opcode) >= FORMAT_FLAT && opcode_format(opcode) <= FORMAT_MUBUF;
}

/* The opcode that does the same with its first two sources exchanged: itself if it is commutative, v_subrev for v_sub,
 * v_cmp_gt for v_cmp_lt. OP_INVALID if there is none. The target may lack it. */
Opcode opcode_swapped(Opcode opcode);

/* The compare with the opposite result, or the branch on the opposite condition. OP_INVALID if there is none. */
Opcode opcode_inverted(Opcode opcode);

/* The opcode's own name, in capitals and the same on every target. For dumps and messages. */
const char *opcode_name(Opcode opcode);

/* The bits of a constant in an operand of this type: 16, 32 or 64. Lane masks count as 64. */
static inline unsigned operand_type_bits(OperandType type)
{
    if (type == OT_B16 || type == OT_F16 || type == OT_IMM16 || type == OT_LABEL)
        return 16;
    return type == OT_B64 || type == OT_I64 || type == OT_F64 || type == OT_MASK ? 64 : 32;
}

static inline bool operand_type_is_float(OperandType type)
{
    return type == OT_F16 || type == OT_F32 || type == OT_F64 || type == OT_PK_F16 || type == OT_PK_F32;
}

/* 0 for OT_NONE and OT_ADDRESS. */
static inline unsigned operand_type_dwords(OperandType type, unsigned wave_size)
{
    static const uint8_t sizes[OT_MASK] = {
        [OT_B16] = 1, [OT_F16] = 1,  [OT_B32] = 1,    [OT_F32] = 1,    [OT_B64] = 2,
        [OT_I64] = 2, [OT_F64] = 2,  [OT_PK_B16] = 1, [OT_PK_F16] = 1, [OT_PK_F32] = 2,
        [OT_B96] = 3, [OT_B128] = 4, [OT_B256] = 8,   [OT_B512] = 16,  [OT_B1024] = 32};
    if (type < OT_MASK)
        return sizes[type];
    if (type == OT_MASK)
        return wave_size / 32;
    return type == OT_WAVE_ACC ? 256 / wave_size : type != OT_ADDRESS;
}
