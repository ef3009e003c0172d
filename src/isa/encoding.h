/* What bits/, text/ and the checks of legality share about the encodings of instructions. */
#pragma once

#include "isa/instr.h"

/* Where v_readlane and v_writelane are VOP2, they have no other form, and put scalars in the fields of VGPRs. */
static inline bool is_short_only(const Target *target, Opcode opcode)
{
    return opcode_is(opcode, OPF_SHORT_ONLY) ||
           ((opcode == OP_V_READLANE_B32 || opcode == OP_V_WRITELANE_B32) && target_has_short_form(target, opcode));
}

/* The bytes in a unit of a scalar load's offset. */
static inline int32_t scalar_offset_unit(const Target *target)
{
    return target->has_smrd ? 4 : 1;
}

/* Whether a scalar load's offset takes the word after it. */
static inline bool has_literal_offset(const Target *target, const Instr *instr)
{
    return target->has_smrd && instr->mods.offset / 4 > UINT8_MAX;
}

/* Whether it is a v_cmpx that has no definition. */
static inline bool writes_only_exec(const Target *target, const OpcodeInfo *info)
{
    return (info->flags & OPF_WRITES_EXEC) && (info->flags & OPF_COMPARE) && target->cmpx_writes_only_exec;
}

/* The sources that have a field in VOP3 and VOP3P, and a place in assembly. */
static inline unsigned explicit_source_count(const OpcodeInfo *info)
{
    unsigned count = info->source_count - ((info->flags & (OPF_ACCUMULATES | OPF_TIED)) == OPF_ACCUMULATES ? 1u : 0u);
    return info->format == FORMAT_VALU ? MIN(count, 3) : count;
}

static inline bool has_carry_out(const OpcodeInfo *info)
{
    return info->defs[1] == OT_MASK;
}

/* In GFX11's short encodings, the top bit of a 16-bit operand's VGPR number selects the high half. */
static inline bool is_high_16bit_vgpr(Operand operand, unsigned type)
{
    return operand.reg >= VGPR(128) && (type == OT_B16 || type == OT_F16);
}

static inline bool operands_fit_short_encoding(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const Operand *defs = instr->defs, *sources = instr->sources;
    if (sources[1].reg < REG_VGPR0 && info->source_count > 1)
        return false;
    if (((info->flags & OPF_COMPARE) && defs[0].kind && defs[0].reg != REG_VCC) ||
        (has_carry_out(info) && defs[1].reg != REG_VCC) || (info->sources[2] == OT_MASK && sources[2].reg != REG_VCC))
        return false;
    return !target->has_half_registers ||
           !(is_high_16bit_vgpr(defs[0], info->defs[0]) || is_high_16bit_vgpr(sources[0], info->sources[0]) ||
             is_high_16bit_vgpr(sources[1], info->sources[1]));
}

/* The entries of a VOP3 op_sel list that stand before the destination's. */
static inline unsigned op_sel_source_count(const OpcodeInfo *info)
{
    return info->flags & OPF_WRITES_BYTE ? 3 : explicit_source_count(info);
}

static inline bool has_dst_sel(const OpcodeInfo *info)
{
    return !(info->flags & (OPF_COMPARE | OPF_NO_DST_SEL));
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

static inline bool exchanges_ds_data(const Target *target, Opcode opcode)
{
    return target->has_ds_cmpstore && (opcode == OP_DS_CMPST_B32 || opcode == OP_DS_CMPST_RTN_B32 ||
                                       opcode == OP_DS_CMPST_B64 || opcode == OP_DS_CMPST_RTN_B64);
}

enum {
    CACHE_BITS = 5
};

/* With the bit that asks a vector memory atomic for its result. */
static inline unsigned written_cache_bits(const Instr *instr)
{
    if (!opcode_is(instr->opcode, OPF_ATOMIC) || !opcode_is_vmem(instr->opcode))
        return instr->mods.cache;
    return (instr->mods.cache & ~(unsigned)CACHE_GLC) | (instr->defs[0].kind ? CACHE_GLC : 0);
}

static inline bool takes_cache_bits(const Target *target, Opcode opcode)
{
    return opcode_info(opcode)->bytes ||
           (target->has_scope_bits && (opcode == OP_BUFFER_WBL2 || opcode == OP_BUFFER_INV)) ||
           opcode_format(opcode) == FORMAT_GLOBAL;
}

/* Whether its op_sel is written as a number, after byte_sel. */
static inline bool says_byte_sel(const Target *target, const OpcodeInfo *info)
{
    return target->has_byte_sel && (info->flags & (OPF_READS_BYTE | OPF_WRITES_BYTE));
}

static inline uint8_t op_sel_for_byte(const OpcodeInfo *info, unsigned byte)
{
    return (uint8_t)(info->flags & OPF_WRITES_BYTE ? byte << 2 : byte >> 1 | (byte & 1) << 1);
}

/* The dwords of an OT_ADDRESS operand, given the others: 0 where it must be absent. */
unsigned address_dwords(const Instr *instr);

/* The opcode with this dual_number, or OP_INVALID. */
Opcode dual_opcode(unsigned number);
