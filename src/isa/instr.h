/* One physical instruction: its legality, its bytes (bits/) and its text (text/). These ask the Target about features
 * and tables, and know no generation.
 *
 * Operands stand in a fixed order, which the machine IR shares. [x] may be absent ("off").
 *
 *     format                definitions     sources
 *     SOP1, SOP2, SOPC      dst             src0, src1
 *     SOPK, SOPP            dst             as in assembly; the 16-bit field is a constant or a label
 *     SMEM                  dst             base, [soffset]
 *     VALU, VOP3P           dst, carry out  src0, src1, src2 (a carry in and v_cndmask's mask are src2)
 *     DS                    dst             address, data0, data1
 *     FLAT, GLOBAL, SCRATCH dst             [vaddr], [saddr], data (FLAT's saddr is always absent)
 *     MUBUF                 dst             [vaddr], resource, soffset, data
 *     EXP                                   [x], [y], [z], [w]
 *
 * - vcc is explicit wherever it holds a lane mask: compare results, carries, v_cndmask, and v_div_fmas (src3).
 *   SCC, m0 and exec are implied by the row's flags. From GFX10, v_cmpx has no definition.
 * - With OPF_ACCUMULATES, the last source is the destination's old value: v_fmac and v_mac (src2), v_writelane (src2),
 *   v_permlane16 and v_fma_mixlo (src3), s_addk and s_bitset1 (src1), a sparse matrix product (src3),
 *   and d16 and tfe loads (in the data's place).
 *   DPP and SDWA can keep old bits too. The old value may then follow the row's sources; encoding ignores it.
 * - v_madak and v_madmk are src0 * src1 + src2, with the literal as src2 and src1.
 * - v_swap_b32 is a parallel copy: its sources are its definitions, exchanged. So are v_permlane16_swap's.
 * - A vector memory atomic returns the old value exactly if it has a definition; the encoder sets the bit. A buffer
 *   atomic returns it in the first registers of its data. DS has separate _RTN opcodes.
 * - Memory offsets are in the modifiers. */
#pragma once

#include <stddef.h>

#include "target/caches.h"
#include "target/codes.h"

/* Modifiers. */

typedef enum Variant {
    VARIANT_PLAIN, /* The shortest encoding that fits the operands. */
    VARIANT_VOP3,  /* The long encoding even if the short one fits. Only the decoder and the parser ask for it. */
    VARIANT_SDWA,
    VARIANT_DPP16,
    VARIANT_DPP8,
    /* The halves of a VOPD instruction, which are adjacent in their array. The first is measured, encoded and printed
     * as the whole pair, and the second as nothing. */
    VARIANT_DUAL_X,
    VARIANT_DUAL_Y,
} Variant;

typedef enum OutputModifier {
    OMOD_NONE,
    OMOD_MUL2,
    OMOD_MUL4,
    OMOD_DIV2,
} OutputModifier;

typedef enum AddressMode {
    BUFFER_OFFEN = 1,
    BUFFER_IDXEN = 2,
    BUFFER_ADDR64 = 4,
} AddressMode;

typedef enum SdwaSelect {
    SDWA_DWORD,
    SDWA_BYTE0,
    SDWA_BYTE1,
    SDWA_BYTE2,
    SDWA_BYTE3,
    SDWA_WORD0,
    SDWA_WORD1,
} SdwaSelect;

typedef enum SdwaUnused {
    SDWA_PAD,
    SDWA_SEXT,
    SDWA_PRESERVE,
} SdwaUnused;

/* The hardware's dpp_ctrl. Values below 0x100 are quad_perm; the row forms add their operand. */
typedef enum DppControl {
    DPP_ROW_SHL = 0x100,
    DPP_ROW_SHR = 0x110,
    DPP_ROW_ROR = 0x120,
    DPP_WAVE_SHL = 0x130,
    DPP_WAVE_ROL = 0x134,
    DPP_WAVE_SHR = 0x138,
    DPP_WAVE_ROR = 0x13c,
    DPP_ROW_MIRROR = 0x140,
    DPP_ROW_HALF_MIRROR = 0x141,
    DPP_ROW_BCAST15 = 0x142,
    DPP_ROW_BCAST31 = 0x143,
    DPP_ROW_SHARE = 0x150, /* row_newbcast on gfx90a. */
    DPP_ROW_XMASK = 0x160,
} DppControl;

enum {
    OP_SEL_DST = 8
};

/* Zero means none. In the masks, bit i is source i. */
typedef struct Modifiers {
    uint8_t variant; /* Variant */
    uint8_t neg;     /* For packed instructions, the low half's. */
    uint8_t abs;
    uint8_t neg_hi;
    uint8_t op_sel; /* Reads the high half; OP_SEL_DST writes it. v_permlane16: fetch inactive, then bound_ctrl. A
                       sparse WMMA: index_key. */
    union {         /* The hardware's op_sel_hi, whose default differs between the two kinds. */
        uint8_t hi_from_low; /* Packed: the high result reads the source's low half. This is ~op_sel_hi. */
        uint8_t mix_f16;     /* OPF_MIX: the source is a half. This is op_sel_hi. */
    };
    bool clamp;
    uint8_t omod; /* OutputModifier */
    union {
        struct {
            int32_t offset;       /* In bytes. With OPF_TWO_OFFSETS, offset0, in the instruction's own units. */
            uint8_t offset1;      /* In the same units. */
            uint8_t cache;        /* CacheBit */
            uint8_t address_mode; /* AddressMode */
            uint8_t format;       /* With OPF_TYPED, in the target's numbering. */
        };
        struct {
            uint8_t dst_sel;    /* SdwaSelect */
            uint8_t dst_unused; /* SdwaUnused */
            uint8_t src_sel[2];
            uint8_t sext;
        } sdwa;
        struct {
            uint32_t control; /* DppControl. For DPP8, three bits for each of eight lanes. */
            uint8_t row_mask; /* These two are the hardware's: 0xf enables all. */
            uint8_t bank_mask;
            bool bound_ctrl; /* A lane with no source reads 0. */
            bool fetch_inactive;
        } dpp;
        struct {
            uint8_t target;
            bool done;
            bool compressed; /* x and y hold two halves each. */
            bool valid_mask;
        } exp;
        struct {
            uint8_t cbsz;
            uint8_t abid;
            uint8_t blgp;
            uint8_t scale_bytes[2]; /* With OPF_SCALED, which byte of each scale counts. */
        } mfma;
        uint8_t truth_table; /* Bit 4a + 2b + c is the result for those bits of the sources. */
    };
} Modifiers;

/* Whether any is set, apart from those in the last union. */
static inline bool has_vector_modifiers(const Modifiers *mods)
{
    _Static_assert(offsetof(Modifiers, offset) == sizeof(uint64_t), "one word holds them");
    uint64_t all;
    memcpy(&all, mods, sizeof all);
    return all;
}

/* Operands. */

typedef enum OperandKind {
    OPERAND_ABSENT,
    OPERAND_REGISTER,
    OPERAND_CONSTANT,
    OPERAND_LABEL,
    OPERAND_SYMBOL, /* No other kind has this bit. */
} OperandKind;

/* What a literal holds of a symbol S with the instruction's addend A, at the literal's address P. */
typedef enum Relocation {
    RELOC_NONE,
    RELOC_REL32_LO, /* S + A - P. After s_getpc_b64, A is 4 for the low half and 12 for the high one. */
    RELOC_REL32_HI,
    RELOC_GOTPCREL32_LO, /* The same, for the address of a word that holds S. */
    RELOC_GOTPCREL32_HI,
    RELOC_ABS32_LO, /* S + A. */
    RELOC_ABS32_HI,
} Relocation;

/* How a constant's 32 stored bits become 64. */
typedef enum Widening {
    WIDEN_ZERO,
    WIDEN_SIGN,
    WIDEN_HIGH,
    WIDEN_INV_2PI,
    WIDEN_IMPOSSIBLE, /* No operand can hold it. */
} Widening;

typedef struct Operand {
    uint8_t kind;   /* OperandKind */
    uint8_t dwords; /* 0 unless it is a register. */
    union {
        Reg reg;
        uint16_t widening;
        uint16_t relocation;
    };
    uint32_t value; /* A symbol's or a label's id. For a constant, use operand_bits. */
} Operand;

static inline Operand operand_register(Reg reg, unsigned dwords)
{
    return (Operand){.kind = OPERAND_REGISTER, .dwords = (uint8_t)dwords, .reg = reg};
}

/* The value that the instruction should see. Bits above the operand's type are ignored. */
static inline Operand operand_constant(uint64_t bits)
{
    Operand operand = {.kind = OPERAND_CONSTANT, .value = (uint32_t)bits};
    if (bits <= UINT32_MAX)
        return operand;
    if ((int64_t)bits == (int32_t)bits)
        operand.widening = WIDEN_SIGN;
    else if (!operand.value)
        operand = (Operand){.kind = OPERAND_CONSTANT, .widening = WIDEN_HIGH, .value = (uint32_t)(bits >> 32)};
    else
        operand.widening = bits == INV_2PI_F64 ? WIDEN_INV_2PI : WIDEN_IMPOSSIBLE;
    return operand;
}

static inline uint64_t operand_bits(Operand constant)
{
    switch (constant.widening) {
    case WIDEN_SIGN:
        return (uint64_t)(int64_t)(int32_t)constant.value;
    case WIDEN_HIGH:
        return (uint64_t)constant.value << 32;
    case WIDEN_INV_2PI:
        return INV_2PI_F64;
    default:
        return constant.value;
    }
}

static inline bool operand_is_vgpr(Operand operand)
{
    return reg_is_vgpr(operand.reg); /* Any other kind has a small number there. */
}

static inline bool same_register(Operand a, Operand b)
{
    return a.kind == OPERAND_REGISTER && b.kind == OPERAND_REGISTER && a.reg == b.reg;
}

static inline Operand operand_symbol(uint32_t symbol, Relocation relocation)
{
    return (Operand){.kind = OPERAND_SYMBOL, .relocation = (uint16_t)relocation, .value = symbol};
}

static inline Operand operand_label(uint32_t label)
{
    return (Operand){.kind = OPERAND_LABEL, .value = label};
}

/* Instructions. */

typedef enum InstrNote {
    NOTE_NONE,
    NOTE_SPILL, /* Printed as "; 4-byte Folded Spill". */
    NOTE_RELOAD,
} InstrNote;

enum {
    MAX_INSTR_OPERANDS = MAX_DEFS + MAX_SOURCES
};

typedef struct Instr {
    uint16_t opcode; /* Opcode */
    uint8_t note;    /* InstrNote */
    uint8_t marks;   /* For the passes in emit/. Encoding and printing ignore them. */
    union {
        int32_t addend; /* If an operand is a symbol. */
        Place place;    /* Otherwise: where it comes from, if the output has a line table. */
    };
    uint64_t avoids; /* Like the marks. See Footprint in emit/finish/late.h. */
    Modifiers mods;
    union {
        struct {
            Operand defs[MAX_DEFS]; /* Unused ones are absent. */
            Operand sources[MAX_SOURCES];
        };
        Operand operands[MAX_INSTR_OPERANDS];
    };
} Instr;

static inline bool instr_has_symbol(const Instr *instr)
{
    _Static_assert(MAX_SOURCES == 5 && OPERAND_SYMBOL == 4, "one test covers every source");
    const Operand *sources = instr->sources;
    return (sources[0].kind | sources[1].kind | sources[2].kind | sources[3].kind | sources[4].kind) & OPERAND_SYMBOL;
}

static inline bool instr_is_dpp(const Instr *instr)
{
    return instr->mods.variant == VARIANT_DPP16 || instr->mods.variant == VARIANT_DPP8;
}

/* Of an MFMA's or a WMMA's first or second source. */
static inline MatrixType instr_factor_type(const Instr *instr, unsigned index)
{
    const OpcodeInfo *info = &opcode_table[instr->opcode];
    if (info->flags & OPF_ANY_FORMAT)
        return MIN(MATRIX_FP8 + (index ? instr->mods.mfma.blgp : instr->mods.mfma.cbsz), MATRIX_FP4);
    return index ? info->matrix.b : info->matrix.a;
}

static inline OperandType instr_source_type(const Instr *instr, unsigned index)
{
    const OpcodeInfo *info = &opcode_table[instr->opcode];
    if (!(info->flags & (OPF_MIX | OPF_ANY_FORMAT)))
        return info->sources[index];
    if (info->flags & OPF_MIX)
        return instr->mods.mix_f16 >> index & 1 ? OT_F16 : info->sources[index];
    unsigned bits = index < 2 ? matrix_type_bits(instr_factor_type(instr, index)) : 0;
    return bits == 4 ? OT_B128 : bits == 6 ? OT_B192 : info->sources[index];
}

static inline unsigned instr_mfma_passes(const Target *target, const Instr *instr)
{
    bool is_narrow = instr_source_type(instr, 0) != OT_B256 && instr_source_type(instr, 1) != OT_B256;
    return target_mfma_passes(target, instr->opcode) >> (opcode_is(instr->opcode, OPF_ANY_FORMAT) && is_narrow);
}

/* Whether that source takes the word after the instruction. */
bool instr_source_is_literal(const Target *target, const Instr *instr, unsigned index);

/* For FORMAT_VALU. SDWA and DPP extend the one returned. Sources are never exchanged here: a producer that wants the
 * short encoding puts a VGPR in src1. */
Encoding vector_encoding(const Target *target, const Instr *instr);

static inline Encoding instr_encoding(const Target *target, const Instr *instr)
{
    Format format = opcode_format(instr->opcode);
    if (format == FORMAT_VALU)
        return vector_encoding(target, instr);
    if (opcode_is(instr->opcode, OPF_TYPED | OPF_SCALED))
        return format == FORMAT_MUBUF ? ENCODING_MTBUF : ENCODING_SCALED_MFMA;
    return (Encoding)format;
}

enum {
    MAX_INSTR_WORDS = 4
};

/* In bytes. */
unsigned instr_size(const Target *target, const Instr *instr);

/* Returns the words written. A label or a symbol leaves zeros to patch: a branch's low 16 bits, or the last word. */
unsigned instr_encode(const Target *target, const Instr *instr, uint32_t words[MAX_INSTR_WORDS]);

/* Returns the words read, or 0 if they are no instruction of the target. Only VOPD fills instrs[1].
 *
 * A constant has the value that its operand sees, cut to the type's bits. So a branch's is its 16-bit field: a signed
 * count of words from the next instruction. A returning atomic has a definition, and no CACHE_GLC. GFX11's
 * short names for high halves (v1.h) become op_sel. */
unsigned instr_decode(const Target *target, const uint32_t *words, size_t word_count, Instr instrs[2]);

typedef struct InstrNames {
    const Text *symbols; /* By id, as they should appear. */
    uint32_t function;   /* Label L is written .LBB<function>_<L>. */
} InstrNames;

/* Appends it as llc spells it, with no indentation or newline. `names` may be NULL. */
void instr_print(const Target *target, const Instr *instr, const InstrNames *names, Buffer *out);

/* How a target starts the line of an opcode that has no vector modifiers. */
typedef struct Mnemonic {
    char text[32];
    uint16_t opcode;
    uint8_t length; /* 0 if it depends on more, or is too long. */
    uint8_t words;
    bool has_choice;    /* It is that of the short encoding, which the operands may not fit. */
    bool is_arithmetic; /* Only bare operands follow, these many and in their own order. */
    uint8_t def_count, source_count;
} Mnemonic;

/* The latest ones, by their opcodes' low bits. Zero it at first. */
typedef struct Mnemonics {
    Mnemonic items[128];
} Mnemonics;

/* Appends a whole line for each. Returns the bytes of their code, which printing finds out on the way. */
uint32_t instrs_print_lines(const Target *target, const Instr *instrs, uint32_t count, const InstrNames *names,
                            Mnemonics *known, Buffer *out);
void register_print(Reg reg, unsigned dwords, Buffer *out);

typedef struct InstrParse {
    unsigned count;      /* Of instructions: 0 for an error, 2 for VOPD, else 1. */
    const char *problem; /* NULL, or what is wrong. */
    uint32_t column;     /* Where, as an offset in the line. */
    Text name;           /* Of the label or the symbol that an operand names; the caller fills in its id. */
} InstrParse;

/* Reads one instruction, with no label, comment or newline around it, and checks it with instr_problem. */
InstrParse instr_parse(const Target *target, Text line, Instr instrs[2]);

/* Reads "v3", "s[4:5]", "vcc" and so on. */
bool register_parse(Text text, Reg *reg, unsigned *dwords);

/* Why the target can't run it, or NULL. For VARIANT_DUAL_X, this checks the pair. */
const char *instr_hardware_problem(const Target *target, const Instr *instr);
/* The same, and also why LLVM's assembler would refuse it. The compiler's output must pass this one. */
const char *instr_problem(const Target *target, const Instr *instr);
/* Only the part of those that concerns DPP, which the instruction must use. */
const char *instr_dpp_problem(const Target *target, const Instr *instr);

/* What an operand may be, in the most general encoding. The constant bus is a further limit. */
typedef enum Accepts {
    ACCEPTS_SGPR = 1, /* And special registers. */
    ACCEPTS_VGPR = 2,
    ACCEPTS_AGPR = 4,
    ACCEPTS_INLINE = 8,
    ACCEPTS_LITERAL = 16, /* Before GFX10, a vector instruction takes one only in its short encoding. */
    ACCEPTS_ABSENT = 32,
} Accepts;

unsigned target_def_accepts(const Target *target, Opcode opcode, unsigned index);
unsigned target_source_accepts(const Target *target, Opcode opcode, unsigned index);

enum {
    DUAL_X_NUMBERS = 16,
    DUAL_Y_NUMBERS = 32
};

/* An opcode's number in VOPD, or UINT_MAX. */
static inline unsigned dual_number(Opcode opcode)
{
    return opcode_info(opcode)->dual - 1U;
}

/* Whether the opcode can be that half of a VOPD pair. */
static inline bool opcode_can_dual_issue(Opcode opcode, Variant half)
{
    return dual_number(opcode) < (half == VARIANT_DUAL_X ? DUAL_X_NUMBERS : DUAL_Y_NUMBERS);
}

/* The immediates of SOPP and SOPK. */

enum {
    NO_WAIT = 0xff
};

/* The counts to wait for, each NO_WAIT or below its counter's maximum. */
typedef struct Waitcnt {
    uint8_t counts[COUNTER_COUNT];
} Waitcnt;

#define NO_WAITS ((Waitcnt){{NO_WAIT, NO_WAIT, NO_WAIT, NO_WAIT, NO_WAIT}})

uint16_t waitcnt_pack(const Target *target, Waitcnt wait);
Waitcnt waitcnt_unpack(const Target *target, uint16_t bits);

enum {
    MSG_DEALLOC_VGPRS = 3
};
