/* What a target accepts: operands, modifiers, the constant bus and offsets. */
#include <stdlib.h>

#include "isa/encoding.h"

enum {
    ACCEPTS_CONSTANT = ACCEPTS_INLINE | ACCEPTS_LITERAL
};

static unsigned memory_data_accepts(const Target *target)
{
    return ACCEPTS_VGPR | (target->has_direct_agprs ? ACCEPTS_AGPR : 0);
}

unsigned target_def_accepts(const Target *target, Opcode opcode, unsigned index)
{
    const OpcodeInfo *info = opcode_info(opcode);
    OperandType type = info->defs[index];
    if (type == OT_NONE || writes_only_exec(target, info))
        return ACCEPTS_ABSENT;
    if (info->format <= FORMAT_SMEM || type == OT_MASK || type == OT_SGPR || (info->flags & OPF_SCALAR_OPERANDS))
        return ACCEPTS_SGPR;
    if (info->format >= FORMAT_DS)
        return memory_data_accepts(target) |
               ((info->flags & OPF_ATOMIC) && opcode_is_vmem(opcode) ? ACCEPTS_ABSENT : 0);
    if (info->flags & OPF_MFMA)
        return ACCEPTS_AGPR | (target->has_direct_agprs ? ACCEPTS_VGPR : 0);
    return type == OT_AGPR ? ACCEPTS_AGPR : ACCEPTS_VGPR;
}

static inline unsigned literal_accepts(const Target *target, Opcode opcode, unsigned index)
{
    return target->has_vop3_literal || (!index && target_has_short_form(target, opcode)) ? ACCEPTS_LITERAL : 0;
}

static unsigned vector_alu_source_accepts(const Target *target, Opcode opcode, unsigned index)
{
    const OpcodeInfo *info = opcode_info(opcode);
    OperandType type = info->sources[index];
    if (type == OT_MASK || type == OT_VGPR || type == OT_AGPR)
        return type == OT_MASK ? ACCEPTS_SGPR : type == OT_VGPR ? ACCEPTS_VGPR : ACCEPTS_AGPR;
    if (info->flags & OPF_MFMA) {
        if (index < 2)
            return ACCEPTS_VGPR | ACCEPTS_AGPR;
        return target_def_accepts(target, opcode, 0) | (target->has_mfma_inline_constant_bug ? 0 : ACCEPTS_INLINE);
    }
    if (info->flags & OPF_WMMA)
        return ACCEPTS_VGPR | (index == 2 ? ACCEPTS_INLINE : 0);
    if (operand_type_dwords(type, 32) > (info->elements.count ? 1 : 2))
        return ACCEPTS_VGPR;
    /* GFX7 has no 16-bit constants, and the table has no types for a conversion's. */
    if ((type == OT_F16 && !target->has_16bit) || (!index && matrix_type_bits(info->elements.source) == 16))
        return ACCEPTS_SGPR | ACCEPTS_VGPR;
    if (opcode == OP_V_ACCVGPR_WRITE_B32)
        return ACCEPTS_VGPR | ACCEPTS_INLINE | (target->has_direct_agprs ? ACCEPTS_SGPR : 0);
    if (info->flags & OPF_SHORT_ONLY) {
        if (index)
            return ACCEPTS_VGPR;
        /* A literal of their own fills the constant bus before GFX10. */
        if (has_own_literal(info))
            return ACCEPTS_VGPR | ACCEPTS_INLINE | (target->constant_bus > 1 ? ACCEPTS_SGPR : 0);
    }
    bool is_lane_select = index == 1 && (opcode == OP_V_READLANE_B32 || opcode == OP_V_WRITELANE_B32);
    return ACCEPTS_SGPR | ACCEPTS_INLINE | (type == OT_SGPR || (info->flags & OPF_SCALAR_OPERANDS) ? 0 : ACCEPTS_VGPR) |
           (is_lane_select || (info->flags & OPF_MIX) ? 0 : literal_accepts(target, opcode, index));
}

static NOT_INLINED unsigned any_source_accepts(const Target *target, Opcode opcode, unsigned index)
{
    const OpcodeInfo *info = opcode_info(opcode);
    if (index >= info->source_count)
        return ACCEPTS_ABSENT;
    if (info->sources[index] >= OT_IMM16)
        return ACCEPTS_CONSTANT;
    if ((info->flags & OPF_ACCUMULATES) && index + 1 == info->source_count)
        return target_def_accepts(target, opcode, 0);
    switch ((Format)info->format) {
    case FORMAT_SOPK:
        return ACCEPTS_SGPR;
    case FORMAT_SMEM:
        return ACCEPTS_SGPR | (index ? ACCEPTS_ABSENT : 0);
    case FORMAT_VALU:
    case FORMAT_VOP3P:
        return vector_alu_source_accepts(target, opcode, index);
    case FORMAT_DS:
        return index ? memory_data_accepts(target) : ACCEPTS_VGPR;
    case FORMAT_FLAT:
        return index == 0 ? ACCEPTS_VGPR : index == 1 ? ACCEPTS_ABSENT : memory_data_accepts(target);
    case FORMAT_GLOBAL:
    case FORMAT_SCRATCH:
        if (index)
            return index == 1 ? ACCEPTS_SGPR | ACCEPTS_ABSENT : memory_data_accepts(target);
        return ACCEPTS_VGPR | (info->format == FORMAT_SCRATCH ? ACCEPTS_ABSENT : 0);
    case FORMAT_MUBUF:
        if (index == 1 || index == 2)
            return ACCEPTS_SGPR |
                   (index == 2 && layout_width(target_layout(target, ENCODING_MUBUF), FIELD_SRC2) == 8 ? ACCEPTS_INLINE
                                                                                                       : 0);
        return index ? memory_data_accepts(target) : ACCEPTS_VGPR | ACCEPTS_ABSENT;
    case FORMAT_EXP:
        return ACCEPTS_VGPR | ACCEPTS_ABSENT;
    default: {
        bool needs_register = (info->flags & OPF_BRANCH) || opcode == OP_S_MOVRELS_B32 || opcode == OP_S_MOVRELS_B64;
        return ACCEPTS_SGPR | (needs_register ? 0 : ACCEPTS_CONSTANT);
    }
    }
}

unsigned target_source_accepts(const Target *target, Opcode opcode, unsigned index)
{
    const OpcodeInfo *info = opcode_info(opcode);
    const uint64_t special = OPF_ACCUMULATES | OPF_SHORT_ONLY | OPF_SCALAR_OPERANDS | OPF_MIX;
    /* Nearly every question is about an ordinary word. */
    if (info->format == FORMAT_VALU && index < info->source_count && !(info->flags & special) &&
        !info->elements.count && (info->sources[index] == OT_B32 || info->sources[index] == OT_F32))
        return ACCEPTS_SGPR | ACCEPTS_VGPR | ACCEPTS_INLINE | literal_accepts(target, opcode, index);
    return any_source_accepts(target, opcode, index);
}

static const char *scalar_register_problem(const Target *target, Reg reg, unsigned dwords)
{
    if (reg_is_sgpr(reg) ? reg + dwords > target->sgpr_count : register_code(target, reg) == NO_CODE)
        return "the target has no such register";
    if (reg == REG_NULL || reg > REG_EXEC_HI)
        return NULL;
    bool is_numbered = reg_is_sgpr(reg) || (reg >= REG_TTMP0 && reg + dwords <= REG_FLAT_SCRATCH);
    if (!is_numbered && dwords > (reg == REG_M0 ? 1u : 2u))
        return "a special register is too small for its operand";
    return reg % sgpr_alignment(dwords) ? "an SGPR tuple is misaligned" : NULL;
}

static const char *register_problem(const Target *target, Operand operand, unsigned accepts, unsigned dwords)
{
    Reg reg = operand.reg;
    if (reg >= REG_COUNT)
        return "the target has no such register";
    if (reg_is_scalar(reg) && !(accepts & ACCEPTS_SGPR))
        return "an operand can't be an SGPR";
    if (!reg_is_scalar(reg) && !(accepts & (reg_is_vgpr(reg) ? ACCEPTS_VGPR : ACCEPTS_AGPR)))
        return reg_is_vgpr(reg) ? "an operand can't be a VGPR" : "an operand can't be an AGPR";
    /* null and the read-only registers have one name for either size. */
    if (operand.dwords != dwords && reg != REG_NULL && (reg <= REG_EXEC_HI || reg >= REG_VGPR0))
        return "a register has the wrong size";
    if (reg_is_scalar(reg))
        return scalar_register_problem(target, reg, dwords);
    if ((reg & 255u) + dwords > (reg_is_vgpr(reg) ? target->vgpr_count : target->agpr_count))
        return "the target has no such register";
    return reg % target_vgpr_alignment(target, dwords) ? "a VGPR tuple is misaligned" : NULL;
}

static const char *constant_problem(const Target *target, Operand operand, unsigned accepts, OperandType type)
{
    if (!(accepts & ACCEPTS_CONSTANT))
        return "an operand can't be a constant";
    uint64_t bits = operand_bits(operand);
    if (type >= OT_IMM16)
        return NULL;
    if (operand.widening == WIDEN_IMPOSSIBLE && operand_type_bits(type) == 64)
        return "a constant doesn't fit a literal";
    if (target_is_inline_constant(target, type, bits))
        return NULL;
    if (!(accepts & ACCEPTS_LITERAL))
        return "an operand can't be a literal";
    return fits_literal(type, bits) ? NULL : "a constant doesn't fit a literal";
}

static const char *operand_problem(const Target *target, const Instr *instr, Operand operand, unsigned accepts,
                                   OperandType type)
{
    unsigned dwords = type == OT_ADDRESS ? address_dwords(instr) : operand_type_dwords(type, target->wave_size);
    if (operand.kind == OPERAND_ABSENT)
        return (accepts & ACCEPTS_ABSENT) && (type != OT_ADDRESS || !dwords) ? NULL : "an operand is missing";
    if (accepts == ACCEPTS_ABSENT)
        return "there are too many operands";
    if (operand.kind == OPERAND_REGISTER)
        return register_problem(target, operand, accepts, dwords);
    if (operand.kind == OPERAND_CONSTANT)
        return constant_problem(target, operand, accepts, type);
    if (operand.kind == OPERAND_LABEL)
        return type == OT_LABEL ? NULL : "only a branch takes a label";
    bool takes_symbol =
        operand.relocation && (accepts & ACCEPTS_LITERAL) && (type == OT_B32 || type == OT_F32 || type == OT_SGPR);
    return takes_symbol ? NULL : "an operand can't be a symbol";
}

static const char *operands_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const char *problem = NULL;
    for (unsigned i = 0; i < MAX_DEFS && !problem; i++) {
        Operand def = instr->defs[i];
        if (def.kind == OPERAND_REGISTER && def.reg > REG_EXEC_HI && def.reg < REG_VGPR0)
            return "a read-only register is written";
        if (instr->opcode == OP_DS_READ_B96_TR_B6) /* It alone needs no alignment. */
            def.reg &= (Reg)~1u;
        problem = operand_problem(target, instr, def, target_def_accepts(target, instr->opcode, i), info->defs[i]);
    }
    for (unsigned i = 0; i < MAX_SOURCES && !problem; i++) {
        bool is_old_value = i == info->source_count && (instr_is_dpp(instr) || instr->mods.variant == VARIANT_SDWA) &&
                            same_register(instr->sources[i], instr->defs[0]);
        /* The first source may read the instruction's own literal too. */
        unsigned accepts =
            target_source_accepts(target, instr->opcode, i) | (!i && has_own_literal(info) ? ACCEPTS_LITERAL : 0);
        if (!is_old_value)
            problem = operand_problem(target, instr, instr->sources[i], accepts, instr_source_type(instr, i));
    }
    if (!problem && (info->flags & OPF_ACCUMULATES) &&
        !same_register(instr->sources[info->source_count - 1], instr->defs[0]))
        return "the accumulator isn't the destination";
    return problem;
}

/* The scalar values that an instruction, or a VOPD pair, reads. */
typedef struct ScalarReads {
    Operand registers[2 * MAX_SOURCES];
    unsigned register_count;
    bool has_literal;
    bool has_two_literals;
    unsigned literal_sizes; /* Read as both 32 and 64 bits, a literal takes the bus twice. */
    uint64_t literal;
} ScalarReads;

static void add_register(ScalarReads *reads, Operand operand)
{
    for (unsigned i = 0; i < reads->register_count; i++)
        if (reads->registers[i].reg == operand.reg && reads->registers[i].dwords == operand.dwords)
            return;
    reads->registers[reads->register_count++] = operand;
}

static void add_scalar_reads(ScalarReads *reads, const Target *target, const Instr *instr)
{
    if (opcode_is(instr->opcode, OPF_READS_M0))
        add_register(reads, operand_register(REG_M0, 1));
    for (unsigned i = 0; i < opcode_info(instr->opcode)->source_count; i++) {
        Operand source = instr->sources[i];
        if (source.kind == OPERAND_REGISTER) {
            /* v_writelane's lane select has a path of its own for m0. */
            bool is_free =
                source.reg == REG_NULL || (instr->opcode == OP_V_WRITELANE_B32 && i == 1 && source.reg == REG_M0);
            /* The assembler takes an implied lane mask for the whole of vcc, even in wave32. */
            if (source.reg == REG_VCC && instr_source_type(instr, i) == OT_MASK &&
                (i == 3 || instr_encoding(target, instr) != ENCODING_VOP3))
                source.dwords = 2;
            if (reg_is_scalar(source.reg) && !is_free)
                add_register(reads, source);
        } else if (instr_source_is_literal(target, instr, i)) {
            uint64_t literal = source.kind == OPERAND_CONSTANT
                                   ? literal_from_constant(instr_source_type(instr, i), operand_bits(source))
                                   : (uint64_t)(i + 1) << 32;
            reads->has_two_literals |= reads->has_literal && reads->literal != literal;
            reads->has_literal = true;
            reads->literal_sizes |= operand_type_bits(instr_source_type(instr, i)) == 64 ? 2 : 1;
            reads->literal = literal;
        }
    }
}

/* The 16-bit operands, as op_sel's bits. */
static unsigned halved_operands(const OpcodeInfo *info)
{
    unsigned bits = operand_type_bits(info->defs[0]) == 16 ? OP_SEL_DST : 0;
    for (unsigned i = 0; i < 3; i++)
        bits |= (unsigned)(operand_type_bits(info->sources[i]) == 16) << i;
    return bits;
}

/* The bits that op_sel may have. */
static unsigned selectable_halves(const Target *target, const OpcodeInfo *info)
{
    if (info->flags & OPF_MFMA)
        return 0;
    if (info->flags & OPF_SPARSE) /* An index has 2 bits for each element, and the key picks among those that fit. */
        return matrix_type_bits(info->matrix.a) / 2 / operand_type_dwords(info->sources[0], target->wave_size) - 1;
    if (info->flags & OPF_WMMA) /* The half that 16-bit sums take, unless they are packed. */
        return info->matrix.result == info->matrix.a && info->defs[0] == OT_WAVE_ACC ? 4 : 0;
    if (says_byte_sel(target, info))
        return op_sel_for_byte(info, 3);
    if (info->format == FORMAT_VOP3P && !info->matrix.a && (target->has_dot_op_sel || !(info->flags & OPF_DOT)))
        return info->source_count < 2 ? 0 : (unsigned)low_mask(explicit_source_count(info));
    if ((info->flags & OPF_OP_SEL) && target_has_field(target, ENCODING_VOP3, FIELD_OP_SEL))
        return info->flags & OPF_CROSS_LANE ? 3 : (unsigned)low_mask(op_sel_source_count(info)) | OP_SEL_DST;
    return info->format == FORMAT_VALU && target->has_half_registers ? halved_operands(info) : 0;
}

static const char *modifiers_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const Modifiers *mods = &instr->mods;
    unsigned sources = (unsigned)low_mask(explicit_source_count(info));
    unsigned floats = 0;
    for (unsigned i = 0; i < 3 && (info->flags & OPF_FLOAT_MODS); i++)
        floats |= (unsigned)operand_type_is_float(info->sources[i]) << i;
    floats &= sources;
    bool is_packed = info->format == FORMAT_VOP3P && !(info->flags & (OPF_MIX | OPF_MFMA));
    if (is_packed && (info->flags & (OPF_DOT | OPF_WMMA)))
        floats = sources;
    if (((mods->neg | mods->abs | mods->neg_hi) & ~floats) || (is_packed ? mods->abs : mods->neg_hi) ||
        (mods->abs && info->def_count > 1 && mods->variant != VARIANT_SDWA))
        return "a source can't take neg or abs";

    bool is_float = operand_type_is_float(info->defs[0]);
    bool takes_clamp = (info->flags & OPF_CLAMP) && (is_float || target->has_integer_clamp) &&
                       (info->def_count == 1 || target_has_field(target, ENCODING_VOP3, FIELD_CARRY_CLAMP));
    if (mods->clamp && !takes_clamp && (mods->variant != VARIANT_SDWA || (info->flags & OPF_COMPARE)))
        return "the instruction can't clamp";
    if (mods->omod > (info->flags & OPF_OMOD ? OMOD_DIV2 : OMOD_NONE))
        return "the instruction takes no output modifier";

    unsigned selectable = selectable_halves(target, info);
    if ((mods->op_sel & ~selectable) ||
        (mods->hi_from_low & ~(info->format == FORMAT_VOP3P && !(info->flags & OPF_WMMA) ? selectable : 0)))
        return "the instruction can't select halves";
    return NULL;
}

/* What SDWA and DPP both need. */
static bool can_extend(const OpcodeInfo *info)
{
    if (!info->source_count || (info->flags & (OPF_CROSS_LANE | OPF_SIDE_EFFECTS | OPF_SCALAR_OPERANDS)) ||
        (info->flags & (OPF_SHORT_ONLY | OPF_DOT)) == OPF_SHORT_ONLY)
        return false;
    for (unsigned i = 0; i < info->source_count; i++)
        if (info->sources[i] != OT_MASK && operand_type_dwords(info->sources[i], 32) > 1)
            return false;
    return operand_type_dwords(info->defs[0], 32) == 1;
}

static const char *sdwa_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const Modifiers *mods = &instr->mods;
    if (!target->has_sdwa || !target_has_short_form(target, instr->opcode) ||
        (info->flags & OPF_NO_DST_SEL ? mods->sdwa.dst_sel : !can_extend(info)) ||
        ((info->flags & OPF_ACCUMULATES) && (!target->has_sdwa_mac || mods->sdwa.dst_sel)))
        return "the instruction has no SDWA form";
    for (unsigned i = 0; i < MIN(info->source_count, 2u); i++) {
        if (!target->has_sdwa_scalars && !operand_is_vgpr(instr->sources[i]))
            return "SDWA takes only VGPRs on this target";
        if ((mods->sdwa.sext >> i & 1) && (operand_type_is_float(info->sources[i]) || info->defs[0] == OT_B64))
            return "a float source can't take sext";
    }
    if (mods->op_sel || (mods->omod && !target->has_sdwa_scalars))
        return "SDWA can't take the modifier";
    bool needs_vcc = (info->flags & OPF_COMPARE) && !target->has_sdwa_scalars;
    if ((needs_vcc && instr->defs[0].reg != REG_VCC) || (info->def_count > 1 && instr->defs[1].reg != REG_VCC) ||
        (info->sources[2] == OT_MASK && instr->sources[2].reg != REG_VCC))
        return "SDWA's lane mask must be vcc";
    return NULL;
}

static bool is_dpp_control(const Target *target, unsigned control)
{
    if (control < DPP_WAVE_SHL)
        return control < DPP_ROW_SHL || control % 16;
    if (control == DPP_ROW_MIRROR || control == DPP_ROW_HALF_MIRROR)
        return true;
    if (control < DPP_ROW_SHARE)
        return target->has_dpp_broadcasts && control <= DPP_ROW_BCAST31 && (control > DPP_ROW_MIRROR || !(control % 4));
    return control < DPP_ROW_XMASK ? target->has_dpp_row_share : target->has_dpp8 && control < DPP_ROW_XMASK + 16;
}

const char *instr_dpp_problem(const Target *target, const Instr *instr)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    const Modifiers *mods = &instr->mods;
    bool is_dpp8 = mods->variant == VARIANT_DPP8;
    bool is_short = info->format == FORMAT_VALU && instr_encoding(target, instr) != ENCODING_VOP3;
    bool is_full_rate = (instr->opcode < OP_V_MUL_LO_U32 || instr->opcode > OP_V_MUL_HI_I32) &&
                        instr->opcode != OP_V_DIV_FIXUP_F32 && instr->opcode != OP_V_FMA_LEGACY_F32;
    if (!(is_dpp8 ? target->has_dpp8 : target->has_dpp) || !can_extend(info) || !is_full_rate ||
        (!target->has_vop3_dpp && (!is_short || (info->flags & OPF_COMPARE))) ||
        (info->format == FORMAT_VOP3P && !(info->flags & OPF_MIX)) ||
        (info->def_count > 1 && (info->flags & OPF_OMOD)) || info->sources[3] == OT_MASK)
        return "the instruction has no DPP form with these operands";
    bool takes_second =
        operand_is_vgpr(instr->sources[1]) ||
        (target->has_dpp_scalar_src1 && info->format == FORMAT_VALU && instr->sources[1].kind == OPERAND_REGISTER);
    if (!operand_is_vgpr(instr->sources[0]) || (info->source_count > 1 && !takes_second))
        return "DPP's first two sources must be VGPRs";
    if ((!is_dpp8 && !is_dpp_control(target, mods->dpp.control)) || (mods->dpp.fetch_inactive && !target->has_dpp8) ||
        (mods->dpp.row_mask | mods->dpp.bank_mask) > 15)
        return "the target has no such DPP control";
    return NULL;
}

static const char *dual_half_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const Modifiers *mods = &instr->mods;
    if (!target->has_vopd || !opcode_can_dual_issue(instr->opcode, mods->variant))
        return "the instruction can't be dual-issued in that half";
    if (mods->neg | mods->abs | mods->clamp | mods->omod ||
        (info->source_count > 1 && !operand_is_vgpr(instr->sources[short_second_source(info)])) ||
        (info->sources[2] == OT_MASK && instr->sources[2].reg != REG_VCC))
        return "a dual-issued instruction must fit its short encoding";
    return NULL;
}

static const char *dual_pair_problem(const Target *target, const Instr *x)
{
    const Instr *y = x + 1;
    if (y->mods.variant != VARIANT_DUAL_Y)
        return "the second half of a dual issue is missing";
    const char *problem = instr_hardware_problem(target, y);
    if (problem)
        return problem;
    if (!((x->defs[0].reg ^ y->defs[0].reg) & 1))
        return "dual-issued destinations must be one even and one odd";
    bool has_own_port = target->has_dual_move_port && x->opcode == OP_V_MOV_B32 && y->opcode == OP_V_MOV_B32;
    for (unsigned i = 0; i < 3 && !has_own_port; i++)
        if (operand_is_vgpr(x->sources[i]) && operand_is_vgpr(y->sources[i]) &&
            !((x->sources[i].reg ^ y->sources[i].reg) & (i == 2 ? 1 : 3)))
            return "dual-issued sources share a VGPR bank";
    ScalarReads reads = {0};
    add_scalar_reads(&reads, target, x);
    add_scalar_reads(&reads, target, y);
    if (reads.has_two_literals)
        return "there is more than one literal";
    return reads.register_count + reads.has_literal > target->constant_bus ? "the constant bus is overfull" : NULL;
}

static const char *variant_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const Modifiers *mods = &instr->mods;
    switch ((Variant)mods->variant) {
    case VARIANT_SDWA:
        return sdwa_problem(target, instr, info);
    case VARIANT_DPP16:
    case VARIANT_DPP8:
        return instr_dpp_problem(target, instr);
    case VARIANT_DUAL_X:
    case VARIANT_DUAL_Y: {
        const char *problem = dual_half_problem(target, instr, info);
        return problem || mods->variant == VARIANT_DUAL_Y ? problem : dual_pair_problem(target, instr);
    }
    default:
        if (is_short_only(target, instr->opcode) && (mods->variant || mods->neg | mods->abs))
            return "the instruction has no VOP3 form";
        return NULL;
    }
}

static const char *special_operands_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    if (info->sources[3] == OT_MASK && instr->sources[3].reg != REG_VCC)
        return "v_div_fmas reads only vcc";

    if ((info->flags & OPF_ANY_FORMAT) &&
        (instr->mods.mfma.abid || MAX(instr->mods.mfma.cbsz, instr->mods.mfma.blgp) > MATRIX_FP4 - MATRIX_FP8))
        return "there is no such format of factors";
    if ((info->flags & OPF_SWAPS) &&
        !(same_register(instr->defs[0], instr->sources[1]) && same_register(instr->defs[1], instr->sources[0])))
        return "a swap's sources must be its destinations, exchanged";
    if ((info->flags & OPF_SPARSE) && (info->flags & OPF_MFMA) && instr->mods.mfma.blgp)
        return "a sparse MFMA takes no blgp";
    if ((info->flags & (OPF_MFMA | OPF_SPARSE)) == OPF_MFMA && instr->sources[2].kind == OPERAND_REGISTER) {
        Operand result = instr->defs[0];
        Reg accumulator = instr->sources[2].reg;
        if (reg_is_agpr(accumulator) != reg_is_agpr(result.reg))
            return "an MFMA's accumulator and result must be in the same file";
        if (result.dwords > 4 && accumulator != result.reg && abs(accumulator - result.reg) < result.dwords)
            return "an MFMA's accumulator partly overlaps its result";
    }

    if (target->has_half_registers && (info->flags & OPF_SHORT_ONLY) && info->defs[0] == OT_F16 &&
        ((instr->defs[0].reg | instr->sources[0].reg | instr->sources[short_second_source(info)].reg) & 0x180) == 0x180)
        return "the instruction reaches only v0 to v127";
    return NULL;
}

static const char *vector_alu_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    ScalarReads reads = {0};
    add_scalar_reads(&reads, target, instr);
    if (reads.has_two_literals)
        return "there is more than one literal";
    if (reads.register_count + count_ones(reads.literal_sizes) > target_constant_bus(target, instr->opcode))
        return "the constant bus is overfull";
    if (reads.has_literal && (instr_is_dpp(instr) || instr->mods.variant == VARIANT_SDWA))
        return "SDWA and DPP take no literal";
    if (reads.has_literal && !target->has_vop3_literal && instr_encoding(target, instr) == ENCODING_VOP3)
        return "VOP3 takes no literal on this target";
    const char *problem = special_operands_problem(target, instr, info);
    return problem ? problem : variant_problem(target, instr, info);
}

static const char *address_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    const Modifiers *mods = &instr->mods;
    bool has_two = info->flags & OPF_TWO_OFFSETS;
    int32_t offset = info->format == FORMAT_SMEM && info->bytes < 4 ? mods->offset & ~3 : mods->offset;
    if (!target_offset_is_legal(target, info->format, offset) || (has_two ? mods->offset > 255 : mods->offset1))
        return "the offset is out of range";
    if (mods->address_mode > (info->format != FORMAT_MUBUF ? 0 : target->has_addr64 ? BUFFER_ADDR64 : 3))
        return "the target has no such address mode";
    if (mods->format >= (info->flags & OPF_TYPED ? BUFFER_FORMAT_COUNT : 1))
        return "the instruction takes no such format";
    if ((info->flags & OPF_GWS) && instr->sources[0].reg % target_vgpr_alignment(target, 2))
        return "the source must be an even VGPR";
    bool has_base = instr->sources[1].kind;
    if (instr->sources[1].reg == REG_NULL || instr->sources[0].reg == REG_NULL)
        return "null is no address: leave the operand absent";
    if (info->format == FORMAT_SMEM && has_base && mods->offset && !target->has_smem_sgpr_plus_offset)
        return "the target takes an SGPR or an offset, not both";
    if (info->format == FORMAT_SCRATCH && has_base == (instr->sources[0].kind != OPERAND_ABSENT) &&
        !(has_base ? target->has_scratch_svs : target->has_scratch_st))
        return "the target has no such address mode";
    return NULL;
}

static bool is_temporal_hint(const Instr *instr, const OpcodeInfo *info)
{
    unsigned hint = written_cache_bits(instr) & CACHE_HINT;
    if (info->flags & OPF_ATOMIC) /* Its top bit lets it combine with others on the way. */
        return hint < 4 || (!instr->defs[0].kind && instr->mods.cache >= CACHE_SCOPE_DEV);
    return info->flags & OPF_STORE || hint < (info->bytes ? 7 : 1);
}

static const char *memory_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    unsigned cache_bits = 0;
    for (unsigned i = 0; i < CACHE_BITS && takes_cache_bits(target, instr->opcode); i++)
        cache_bits |= (unsigned)target_has_field(target, info->format, FIELD_GLC + i) << i;
    if ((info->flags & OPF_ATOMIC) && !target->has_atomic_dlc)
        cache_bits &= ~(unsigned)CACHE_DLC;
    if ((instr->mods.cache & ~cache_bits) || (target->has_temporal_hints && !is_temporal_hint(instr, info)))
        return "the instruction has no such cache bit";
    Operand def = instr->defs[0];
    if (def.kind && (info->flags & OPF_GLOBAL_FADD) && !target->has_returning_global_fadd)
        return "the atomic returns nothing on this target";
    if (info->format == FORMAT_SMEM && def.kind && (def.reg == REG_M0 || def.reg >= REG_EXEC))
        return "a scalar load can't write m0 or exec";
    if ((info->flags & OPF_ATOMIC) && info->format == FORMAT_MUBUF && def.kind &&
        !same_register(def, instr->sources[3]))
        return "a buffer atomic must return its result in its data";
    unsigned files = def.kind && !reg_is_scalar(def.reg) ? def.reg & (REG_VGPR0 | REG_AGPR0) : 0;
    for (unsigned i = 1; i < info->source_count; i++)
        if (instr->sources[i].kind == OPERAND_REGISTER)
            files |= instr->sources[i].reg & (REG_VGPR0 | REG_AGPR0);
    if (files == (REG_VGPR0 | REG_AGPR0))
        return "the data and the result must be in the same file";
    return address_problem(target, instr, info);
}

static const char *export_problem(const Target *target, const Instr *instr)
{
    const Modifiers *mods = &instr->mods;

    if ((mods->exp.compressed && !target_has_field(target, ENCODING_EXP, FIELD_COMPR)) ||
        (mods->exp.valid_mask && !target_has_field(target, ENCODING_EXP, FIELD_VM)))
        return "the target has no compr or vm";
    if (mods->exp.compressed && (instr->sources[2].kind || instr->sources[3].kind))
        return "a compressed export has two sources";
    return target_has_export(target, mods->exp.target) ? NULL : "there is no such export target";
}

const char *instr_hardware_problem(const Target *target, const Instr *instr)
{
    if (instr->opcode >= OP_COUNT || !target_has_opcode(target, instr->opcode))
        return "the target has no such instruction";
    const OpcodeInfo *info = opcode_info(instr->opcode);
    const char *problem = operands_problem(target, instr, info);
    if (!problem)
        problem = modifiers_problem(target, instr, info);
    if (problem)
        return problem;
    if (opcode_is_valu(instr->opcode))
        return vector_alu_problem(target, instr, info);
    if (instr->mods.variant)
        return "only vector ALU instructions have variants";
    if (info->format == FORMAT_EXP)
        return export_problem(target, instr);
    if (instr->opcode >= OP_S_WAITCNT_VSCNT && instr->opcode <= OP_S_WAITCNT_LGKMCNT && !target->has_wait_registers &&
        instr->sources[0].reg != REG_NULL)
        return "the wait's register must be null";
    if ((instr->opcode == OP_S_SET_GPR_IDX_ON || instr->opcode == OP_S_SET_GPR_IDX_MODE) &&
        instr->sources[info->source_count - 1].value > 15)
        return "there is no such index mode";
    if ((instr->opcode == OP_S_BARRIER_SIGNAL || instr->opcode == OP_S_BARRIER_SIGNAL_ISFIRST) &&
        (instr->sources[0].kind == OPERAND_REGISTER ? instr->sources[0].reg != REG_M0
                                                    : instr_source_is_literal(target, instr, 0)))
        return "a barrier is named by m0 or an inline constant";
    if (info->format == FORMAT_SOP1 && info->sources[0] == OT_IMM16 && instr->sources[0].value >= CODE_LITERAL)
        return "there is no such message";
    if (!opcode_is_salu(instr->opcode))
        return memory_problem(target, instr, info);
    ScalarReads reads = {0};
    add_scalar_reads(&reads, target, instr);
    return reads.has_two_literals ? "there is more than one literal" : NULL;
}

/* The sources that neg_lo means something for. */
static unsigned negatable_sources(const OpcodeInfo *info)
{
    bool has_small_factors = info->matrix.a == MATRIX_FP8 || info->matrix.a == MATRIX_BF8;
    return (has_small_factors ? 0 : 3) | (info->matrix.result == MATRIX_I32 || (info->flags & OPF_SPARSE) ? 0 : 4);
}

/* What only LLVM 22's assembler refuses. */
static const char *llvm22_problem(const Target *target, const Instr *instr, const OpcodeInfo *info)
{
    if ((instr->opcode == OP_V_ALIGNBIT_B32 || instr->opcode == OP_V_ALIGNBYTE_B32) &&
        instr_source_is_literal(target, instr, 2) && instr->sources[2].value > UINT16_MAX)
        return "the shift has 16 bits";
    if ((info->flags & OPF_DOT) && info->defs[0] == OT_B32 && info->sources[0] == OT_B32 &&
        (instr->mods.op_sel | instr->mods.hi_from_low))
        return "the instruction can't select halves";
    if ((info->flags & OPF_WMMA) && instr->sources[2].kind == OPERAND_CONSTANT &&
        constant_code(target, OT_F32, instr->sources[2].value) == CODE_INV_2PI)
        return "a WMMA can't add that constant";
    if (target->has_temporal_hints && opcode_is(instr->opcode, OPF_ATOMIC) &&
        written_cache_bits(instr) == (CACHE_SCOPE_SYS | 3))
        return "the assembler takes the hint for a bypass";
    if (info->defs[0] == OT_SGPR && instr->defs[0].reg == REG_M0)
        return "a lane can't be read into m0";
    if ((info->flags & OPF_SCALAR_OPERANDS) && instr->defs[0].reg >= REG_EXEC)
        return "the instruction can't write exec";
    if (((instr->mods.neg | instr->mods.neg_hi) & ~negatable_sources(info)) ||
        (instr->mods.neg_hi && info->matrix.result == MATRIX_I32))
        return "a source can't take neg or abs";
    if (opcode_is_vmem(instr->opcode) && instr->sources[1].reg == REG_EXEC)
        return "exec is no address";
    if (info->format == FORMAT_GLOBAL && (info->flags & OPF_GLOBAL_FADD) && reg_is_agpr(instr->defs[0].reg))
        return "the atomic can't return its result in an AGPR";
    return NULL;
}

static const char *assembler_problem(const Target *target, const Instr *instr)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    const Modifiers *mods = &instr->mods;
    if (info->format != FORMAT_VALU)
        return NULL;
    if (instr->opcode == OP_V_MOV_B16 || (mods->op_sel && !(info->flags & OPF_OP_SEL)))
        return "the assembler has no names for the halves of registers";
    if (info->sources[2] == OT_MASK && instr->sources[2].reg >= REG_EXEC)
        return "exec can't be a vector instruction's lane mask";
    for (unsigned i = 0; i < 3; i++)
        if (info->sources[i] == OT_F64 && ((mods->neg | mods->abs) >> i & 1) &&
            instr_source_is_literal(target, instr, i))
            return "a 64-bit literal can't take neg or abs";
    return NULL;
}

const char *instr_problem(const Target *target, const Instr *instr)
{
    const char *problem = instr_hardware_problem(target, instr);
    if (!problem && target->is_for_llvm22)
        problem = llvm22_problem(target, instr, opcode_info(instr->opcode));
    return problem ? problem : assembler_problem(target, instr);
}
