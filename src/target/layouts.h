/* Where the fields of an instruction lie in its words. The rows are in layouts.def. */
#pragma once

#include "support/bits.h"
#include "target/isas.h"
#include "target/opcodes.h"

/* The first ones have the values of their Formats. */
typedef enum Encoding {
    ENCODING_SOP1 = FORMAT_SOP1,
    ENCODING_SOP2 = FORMAT_SOP2,
    ENCODING_SOPK = FORMAT_SOPK,
    ENCODING_SOPC = FORMAT_SOPC,
    ENCODING_SOPP = FORMAT_SOPP,
    ENCODING_SMEM = FORMAT_SMEM,
    ENCODING_VOP3 = FORMAT_VALU,
    ENCODING_VOP3P = FORMAT_VOP3P,
    ENCODING_DS = FORMAT_DS,
    ENCODING_FLAT = FORMAT_FLAT,
    ENCODING_GLOBAL = FORMAT_GLOBAL,
    ENCODING_SCRATCH = FORMAT_SCRATCH,
    ENCODING_MUBUF = FORMAT_MUBUF,
    ENCODING_EXP = FORMAT_EXP,
    ENCODING_MTBUF,
    ENCODING_SCALED_MFMA,
    ENCODING_VOP1,
    ENCODING_VOP2,
    ENCODING_VOPC,
    ENCODING_VOPD,
    /* Parts of instructions: the second half of a pair, the words that follow in the order of Variant, and an
     * immediate. */
    ENCODING_VOPD_Y,
    ENCODING_SDWA,
    ENCODING_DPP16,
    ENCODING_DPP8,
    ENCODING_WAITCNT,
    ENCODING_COUNT
} Encoding;

/* clang-format off */
typedef enum BitField {
    FIELD_OP, FIELD_DST, FIELD_CARRY, FIELD_IMM,
    FIELD_SRC0, FIELD_SRC1, FIELD_SRC2, FIELD_SRC3, FIELD_SRC4, /* In the order of the instruction's sources. */
    FIELD_NEG, FIELD_ABS, FIELD_OP_SEL, FIELD_OP_SEL_HI, FIELD_OP_SEL_HI2, FIELD_CLAMP, FIELD_CARRY_CLAMP, FIELD_OMOD,
    FIELD_ACC, FIELD_FACTOR_ACC, FIELD_CBSZ, FIELD_ABID, FIELD_BLGP, /* ACC: the registers are AGPRs. */
    FIELD_GLC, FIELD_SLC, FIELD_DLC, FIELD_SC1, FIELD_DEV,           /* In the order of CacheBit. */
    FIELD_MODE, FIELD_ADDR64, FIELD_HAS_IMM, FIELD_HAS_DST, FIELD_HAS_SRC0, FIELD_HAS_SRC1,
    FIELD_LDS, FIELD_TFE, FIELD_OP_BIT3, /* Parts of the opcode's number. In DS, the first is GDS. */
    FIELD_FORMAT,
    FIELD_DST_SEL, FIELD_DST_UNUSED, FIELD_CONTROL, FIELD_FI, FIELD_BOUND_CTRL, FIELD_BANK_MASK, FIELD_ROW_MASK,
    FIELD_SEL0, FIELD_SEL1, FIELD_SEXT0, FIELD_SEXT1, FIELD_NEG0, FIELD_NEG1, FIELD_ABS0, FIELD_ABS1,
    FIELD_SCALAR0, FIELD_SCALAR1,
    FIELD_ENABLE, FIELD_TARGET, FIELD_COMPR, FIELD_DONE, FIELD_VM,
    FIELD_VMCNT, FIELD_VMCNT_HIGH, FIELD_EXPCNT, FIELD_LGKMCNT,
    FIELD_COUNT
} BitField;
/* clang-format on */

typedef struct BitLayout {
    uint8_t words; /* Without a literal, or the word of SDWA or DPP. 0 if the instruction set lacks the encoding. */
    bool has_signed_imm;
    uint16_t first_opcode; /* The number for which FIELD_OP is 0. */
    uint32_t prefix;       /* The fixed bits of the first word. */
    uint32_t prefix_mask;
    uint8_t widths[FIELD_COUNT]; /* Below 32, and 0 for a field that it lacks. */
    uint8_t positions[FIELD_COUNT];
} BitLayout;

extern const BitLayout bit_layouts[];
extern const uint8_t layout_rows[ISA_COUNT][ENCODING_COUNT];

static inline const BitLayout *isa_layout(Isa isa, Encoding encoding)
{
    return &bit_layouts[layout_rows[isa][encoding]];
}

/* Drops the bits that the field has no room for. */
static inline void layout_put(const BitLayout *layout, uint32_t *words, BitField field, uint32_t value)
{
    unsigned position = layout->positions[field];
    words[position / 32] |= (value & ((1U << layout->widths[field]) - 1)) << position % 32;
}

static inline uint32_t layout_get(const BitLayout *layout, const uint32_t *words, BitField field)
{
    unsigned position = layout->positions[field];
    return words[position / 32] >> position % 32 & ((1U << layout->widths[field]) - 1);
}

static inline unsigned layout_width(const BitLayout *layout, BitField field)
{
    return layout->widths[field];
}
