/* Shorter encodings that only the registers decide on. None changes a result, SCC or the number of instructions. */
#include "emit/finish/late.h"

static bool is_literal(const Target *target, OperandType type, Operand operand)
{
    return operand.kind == OPERAND_CONSTANT && !target_is_inline_constant(target, type, operand_bits(operand));
}

static void swap_sources(Instr *instr)
{
    Operand first = instr->sources[0];
    instr->sources[0] = instr->sources[1];
    instr->sources[1] = first;
}

static NOT_INLINED void commute(const Target *target, Instr *instr)
{
    Opcode swapped = opcode_swapped(instr->opcode);
    if (swapped != OP_INVALID && target_has_opcode(target, swapped) && target_has_short_form(target, swapped)) {
        instr->opcode = (uint16_t)swapped;
        swap_sources(instr);
    }
}

/* To the form that adds to its destination. */
static bool accumulate(const Target *target, Instr *instr, Opcode accumulating)
{
    if (!same_register(instr->defs[0], instr->sources[2]) || !target_has_opcode(target, accumulating))
        return false;
    if (!operand_is_vgpr(instr->sources[1])) {
        if (!operand_is_vgpr(instr->sources[0]))
            return false;
        swap_sources(instr);
    }
    instr->opcode = (uint16_t)accumulating;
    return true;
}

/* To the forms with a constant addend or factor. */
static void fold_fma_literal(const Target *target, Instr *instr)
{
    Operand *sources = instr->sources;
    if (!target->has_vop3_literal)
        return;
    /* The long form may read its one literal twice, but these may not. */
    unsigned literals = 0;
    for (unsigned i = 0; i < 3; i++)
        literals += is_literal(target, OT_F32, sources[i]);
    if (literals != 1)
        return;
    if (is_literal(target, OT_F32, sources[2]) && (operand_is_vgpr(sources[0]) || operand_is_vgpr(sources[1]))) {
        if (!operand_is_vgpr(sources[1]))
            swap_sources(instr);
        instr->opcode = OP_V_FMAAK_F32;
    } else if (operand_is_vgpr(sources[2])) {
        if (is_literal(target, OT_F32, sources[0]))
            swap_sources(instr);
        if (is_literal(target, OT_F32, sources[1]))
            instr->opcode = OP_V_FMAMK_F32;
    }
}

static NOT_INLINED void shrink_fma(const Target *target, Instr *instr)
{
    if (!accumulate(target, instr, OP_V_FMAC_F32))
        fold_fma_literal(target, instr);
}

/* No more of the shift counts, and LLVM 22's assembler refuses a wide one. */
static NOT_INLINED void narrow_shift(const Target *target, Operand *shift)
{
    if (is_literal(target, OT_B32, *shift))
        *shift = operand_constant(shift->value % 32);
}

static void shrink_vector(const Target *target, Instr *instr)
{
    Operand *sources = instr->sources;
    switch (instr->opcode) {
    case OP_V_FMA_F32:
        shrink_fma(target, instr);
        break;
    case OP_V_FMA_F64:
        accumulate(target, instr, OP_V_FMAC_F64);
        break;
    case OP_V_MAD_F32:
        accumulate(target, instr, OP_V_MAC_F32);
        break;
    case OP_V_ALIGNBIT_B32:
    case OP_V_ALIGNBYTE_B32:
        narrow_shift(target, &sources[2]);
        break;
    default: /* The short encoding's second source can only be a VGPR. */
        if (!operand_is_vgpr(sources[1]) && sources[1].kind && operand_is_vgpr(sources[0]))
            commute(target, instr);
    }
}

/* Makes the source a SOPK's field, if it is a literal that the field can stand for. */
static bool use_immediate_field(const Target *target, Instr *instr, unsigned source, Opcode opcode, bool is_signed)
{
    Operand *constant = &instr->sources[source];
    uint32_t extended = is_signed ? (uint32_t)(int16_t)constant->value : (uint16_t)constant->value;
    if (extended != constant->value || !is_literal(target, OT_B32, *constant))
        return false;
    instr->opcode = (uint16_t)opcode;
    *constant = operand_constant(constant->value & UINT16_MAX);
    return true;
}

/* The result's field comes first, and then the old value. */
static NOT_INLINED void shrink_in_place(const Target *target, Instr *instr, Opcode opcode)
{
    unsigned constant = instr->sources[1].kind == OPERAND_CONSTANT;
    if (same_register(instr->defs[0], instr->sources[!constant]) &&
        use_immediate_field(target, instr, constant, opcode, true) && constant)
        swap_sources(instr);
}

static NOT_INLINED void shrink_compare(const Target *target, Instr *instr)
{
    static const struct {
        Opcode compare, with_signed, with_unsigned;
    } forms[] = {
        {OP_S_CMP_EQ_I32, OP_S_CMPK_EQ_I32, OP_S_CMPK_EQ_U32}, {OP_S_CMP_EQ_U32, OP_S_CMPK_EQ_I32, OP_S_CMPK_EQ_U32},
        {OP_S_CMP_LG_I32, OP_S_CMPK_LG_I32, OP_S_CMPK_LG_U32}, {OP_S_CMP_LG_U32, OP_S_CMPK_LG_I32, OP_S_CMPK_LG_U32},
        {OP_S_CMP_GT_I32, OP_S_CMPK_GT_I32, OP_INVALID},       {OP_S_CMP_GT_U32, OP_INVALID, OP_S_CMPK_GT_U32},
        {OP_S_CMP_GE_I32, OP_S_CMPK_GE_I32, OP_INVALID},       {OP_S_CMP_GE_U32, OP_INVALID, OP_S_CMPK_GE_U32},
        {OP_S_CMP_LT_I32, OP_S_CMPK_LT_I32, OP_INVALID},       {OP_S_CMP_LT_U32, OP_INVALID, OP_S_CMPK_LT_U32},
        {OP_S_CMP_LE_I32, OP_S_CMPK_LE_I32, OP_INVALID},       {OP_S_CMP_LE_U32, OP_INVALID, OP_S_CMPK_LE_U32},
    };
    if (!operand_is_scalar(instr->sources[0]) || !target_has_opcode(target, OP_S_CMPK_EQ_I32))
        return;
    for (unsigned i = 0; i < COUNT_OF(forms); i++) {
        if (forms[i].compare != instr->opcode)
            continue;
        if (forms[i].with_signed && use_immediate_field(target, instr, 1, forms[i].with_signed, true))
            return;
        if (forms[i].with_unsigned)
            use_immediate_field(target, instr, 1, forms[i].with_unsigned, false);
        return;
    }
}

void shrink_instr(const Target *target, Instr *instr)
{
    Format format = opcode_format(instr->opcode);
    if (format == FORMAT_VALU && !has_vector_modifiers(&instr->mods))
        shrink_vector(target, instr);
    else if (format == FORMAT_SOPC && instr->sources[1].kind == OPERAND_CONSTANT)
        shrink_compare(target, instr);
    else if (instr->opcode == OP_S_MOV_B32)
        use_immediate_field(target, instr, 0, OP_S_MOVK_I32, true);
    else if (instr->opcode == OP_S_ADD_I32)
        shrink_in_place(target, instr, OP_S_ADDK_I32);
    else if (instr->opcode == OP_S_MUL_I32)
        shrink_in_place(target, instr, OP_S_MULK_I32);
}
