/* The instructions that the IR names directly, and those that set the denormal mode. */
#include "isa/encoding.h"
#include "isel/select/patterns.h"

enum {
    MODE_F32_DENORMAL_BIT = 4,
};

static Tuple convert_integer(Selector *s, Opcode opcode, ValueId source)
{
    static const uint16_t from_byte[] = {OP_V_CVT_F32_UBYTE0, OP_V_CVT_F32_UBYTE1, OP_V_CVT_F32_UBYTE2,
                                         OP_V_CVT_F32_UBYTE3};
    Field field = field_of(s, source);
    if (field.select >= SDWA_BYTE0 && field.select <= SDWA_BYTE3 && !field.is_signed)
        return VALU(s, from_byte[field.select - SDWA_BYTE0], value_of(s, field.whole));
    return valu_on_fields(s, opcode, source, NO_VALUE);
}

/* The outer operation, the inner one, and both. */
#define EXTREMA(T)                                                                                                     \
    {OP_V_MINIMUM_##T, OP_V_MINIMUM_##T, OP_V_MINIMUM3_##T}, {OP_V_MAXIMUM_##T, OP_V_MAXIMUM_##T, OP_V_MAXIMUM3_##T},  \
        {OP_V_MINIMUM_##T, OP_V_MAXIMUM_##T, OP_V_MAXIMUMMINIMUM_##T},                                                 \
    {                                                                                                                  \
        OP_V_MAXIMUM_##T, OP_V_MINIMUM_##T, OP_V_MINIMUMMAXIMUM_##T                                                    \
    }
static const uint16_t fusions[][3] = {
    {OP_V_PK_ADD_U16, OP_V_PK_MUL_LO_U16, OP_V_PK_MAD_U16},
    EXTREMA(F32),
    EXTREMA(F16),
    /* Without a form for two operands, these stand for it, with the second repeated. */
    {OP_V_MINIMUM3_F32, OP_V_MINIMUM3_F32, OP_V_MINIMUM3_F32},
    {OP_V_MAXIMUM3_F32, OP_V_MAXIMUM3_F32, OP_V_MAXIMUM3_F32},
    {OP_V_PK_MINIMUM3_F16, OP_V_PK_MINIMUM3_F16, OP_V_PK_MINIMUM3_F16},
    {OP_V_PK_MAXIMUM3_F16, OP_V_PK_MAXIMUM3_F16, OP_V_PK_MAXIMUM3_F16}};

static Tuple fuse_instructions(Selector *s, const IrValue *outer)
{
    for (size_t row = 0; row < COUNT_OF(fusions) && !outer->variant; row++) {
        for (unsigned i = 0; i < 2 && fusions[row][0] == outer->index; i++) {
            const IrValue *inner = absorbable(s, outer->operands[i], IR_MACHINE);
            if (inner && inner->index == fusions[row][1]) {
                const ValueId operands[] = {inner->operands[0], inner->operands[1], outer->operands[1 - i]};
                return emit_float_instruction(s, fusions[row][2], operands, 3);
            }
        }
    }
    return NO_TUPLE;
}

/* It reads any byte in place. */
static Tuple fuse_byte_choice(Selector *s, const IrValue *conversion)
{
    const IrValue *shift = look_through(s, conversion->operands[0], IR_LSHR);
    uint64_t bits;
    if (!shift || !ir_match_constant(s->function, shift->operands[1], &bits) || bits % 8)
        return NO_TUPLE;
    Valu valu = {(Opcode)conversion->index, .sources = {value_of(s, shift->operands[0])}};
    valu.modifiers.op_sel = op_sel_for_byte(opcode_info(valu.opcode), bits / 8 % 4);
    return emit_valu(s, &valu);
}

static Tuple fuse_machine(Selector *s, const IrValue *value)
{
    switch (value->index) {
    case OP_V_CVT_F32_U32:
    case OP_V_CVT_F32_I32:
        return convert_integer(s, (Opcode)value->index, value->operands[0]);
    case OP_V_MED3_F16:
    case OP_V_MED3_F32:
        return fuse_median(s, value);
    case OP_V_CVT_F16_F32:
        return fuse_narrowing(s, value, NO_TUPLE);
    default:
        return opcode_is((Opcode)value->index, OPF_READS_BYTE) ? fuse_byte_choice(s, value)
                                                               : fuse_instructions(s, value);
    }
}

Tuple select_machine(Selector *s, ValueId id, const IrValue *value)
{
    require_opcode(s, (Opcode)value->index);
    s->widens_halves |= value->index == OP_V_CVT_F32_F16 && can_mix(s);
    Tuple result = select_scalar_float(s, value);
    result = result.count ? result : fuse_machine(s, value);
    if (result.count)
        return result;
    Valu valu;
    arithmetic_instruction(s, &valu, value);
    result = emit_valu(s, &valu);
    if (opcode_is(valu.opcode, OPF_EARLY_WRITE))
        flag_operands(mir_defs(last_instr(s)), result.count, MIR_EARLY);
    if (value->type == TYPE_I1)
        s->mask_kinds[id] = MASK_CLEAN;
    bool goes_scalar = s->plan.uniformity[id] == UNIFORM_SCALAR && returns_to_scalar_unit(s->target, value);
    return goes_scalar ? to_sgprs(s, result) : result;
}

static Tuple denormal_field(Selector *s, const IrValue *value)
{
    return constant32(s, hwreg_pack(HWREG_MODE, MODE_F32_DENORMAL_BIT, value->variant));
}

Tuple read_denormal_mode(Selector *s, const IrValue *value)
{
    return result_of(emit(s, OP_S_GETREG_B32, (Def){BANK_SGPR, 1}, NO_DEF, SOURCES(denormal_field(s, value))));
}

Tuple select_denormal_mode(Selector *s, const IrValue *value)
{
    const IrAttributes *attributes = &s->function->attributes;
    Tuple passed = value_of(s, value->operands[0]), mode = value_of(s, value->operands[1]);
    uint64_t bits;
    if (!match_constant(mode, &bits))
        emit(s, OP_S_SETREG_B32, NO_DEF, NO_DEF, SOURCES(denormal_field(s, value), to_sgprs(s, mode)));
    else if (s->target->has_denorm_mode_instruction && !(attributes->f16_f64_denormals & DYNAMIC_DENORMALS))
        emit_with_immediate(s, OP_S_DENORM_MODE, (uint32_t)bits | ir_denormal_mode(attributes));
    else
        emit(s, OP_S_SETREG_IMM32_B32, NO_DEF, NO_DEF, SOURCES(denormal_field(s, value), mode));
    return passed;
}
