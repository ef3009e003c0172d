/* Floating point, and the instructions that the IR names directly. */
#include "isel/select/patterns.h"
#include "support/half.h"

enum {
    MODE_F32_DENORMAL_BIT = 4,
};

typedef struct FloatOpcodes {
    uint16_t add;
    uint16_t subtract;
    uint16_t multiply;
    uint16_t fma;
    uint16_t min;
    uint16_t max;
    uint16_t min3;
    uint16_t max3;
} FloatOpcodes;

static const FloatOpcodes *opcodes_for(TypeId type)
{
    static const FloatOpcodes opcodes[] = {
        [TYPE_F16] = {OP_V_ADD_F16, OP_V_SUB_F16, OP_V_MUL_F16, OP_V_FMA_F16, OP_V_MIN_F16, OP_V_MAX_F16, OP_V_MIN3_F16,
                      OP_V_MAX3_F16},
        [TYPE_F32] = {OP_V_ADD_F32, OP_V_SUB_F32, OP_V_MUL_F32, OP_V_FMA_F32, OP_V_MIN_F32, OP_V_MAX_F32, OP_V_MIN3_F32,
                      OP_V_MAX3_F32},
        [TYPE_F64] = {OP_V_ADD_F64, OP_INVALID, OP_V_MUL_F64, OP_V_FMA_F64, OP_V_MIN_F64, OP_V_MAX_F64, OP_INVALID,
                      OP_INVALID},
        [TYPE_V2F16] = {OP_V_PK_ADD_F16, OP_INVALID, OP_V_PK_MUL_F16, OP_V_PK_FMA_F16, OP_V_PK_MIN_F16, OP_V_PK_MAX_F16,
                        OP_INVALID, OP_INVALID},
        [TYPE_V2F32] = {OP_V_PK_ADD_F32, OP_INVALID, OP_V_PK_MUL_F32, OP_V_PK_FMA_F32, OP_INVALID, OP_INVALID,
                        OP_INVALID, OP_INVALID},
    };
    return &opcodes[type];
}

static void negate_source(Valu *valu, unsigned index)
{
    valu->modifiers.neg ^= (uint8_t)(1 << index);
    if (opcode_format(valu->opcode) == FORMAT_VOP3P)
        valu->modifiers.neg_hi ^= (uint8_t)(1 << index);
}

/* A packed instruction can read either half of a register for each of its results. */
static void set_packed_halves(Selector *s, Valu *valu, unsigned index, ValueId id)
{
    id = strip_bitcasts(s, id);
    const IrValue *pack = look_through(s, id, IR_PACK_HALVES);
    if (!pack)
        return;
    Half lower = half_of(s, pack->operands[0]);
    Half upper = half_of(s, pack->operands[1]);
    if (lower.dword.dwords->kind != MIR_TEMP || !same_operand(*lower.dword.dwords, *upper.dword.dwords))
        return;
    valu->sources[index] = lower.dword;
    valu->modifiers.op_sel |= (uint8_t)(lower.is_high << index);
    valu->modifiers.hi_from_low |= (uint8_t)(!upper.is_high << index);
}

/* One float for both results needs no copy: it can be read from either register of a pair. */
static void set_packed_floats(Selector *s, Valu *valu, unsigned index)
{
    Tuple pair = valu->sources[index];
    if (!same_operand(pair.dwords[0], pair.dwords[1]))
        return;
    Tuple one = low(pair);
    if (one.dwords->kind == MIR_TEMP && s->odd_temps.count > one.dwords->value &&
        s->odd_temps.items[one.dwords->value]) {
        valu->sources[index] = join_tuples(s, undefined_tuple(s, 1), one);
        valu->modifiers.op_sel |= (uint8_t)(1 << index);
        return;
    }
    bool is_inline = one.dwords->kind == MIR_IMMEDIATE && !needs_literal(s, one, OT_F32);
    valu->sources[index] =
        is_inline ? one
                  : join_tuples(s, one.dwords->kind == MIR_IMMEDIATE ? to_sgprs(s, one) : one, undefined_tuple(s, 1));
    valu->modifiers.hi_from_low |= (uint8_t)(1 << index);
}

void set_float_source(Selector *s, Valu *valu, unsigned index, ValueId id)
{
    const OpcodeInfo *info = opcode_info(valu->opcode);
    OperandType type = info->sources[index];
    bool takes_modifiers =
        (info->flags & OPF_FLOAT_MODS) && operand_type_is_float(type) && !(info->flags & (OPF_DOT | OPF_MIX));
    /* With a carry out, the encoding has no room for abs. */
    bool takes_abs = info->format == FORMAT_VALU && info->def_count == 1;
    bool is_absolute = false;
    for (unsigned steps = 0; takes_modifiers && steps < LONGEST_CHAIN; steps++) {
        const IrValue *modifier = look_through(s, id, IR_FNEG);
        if (modifier && !is_absolute)
            negate_source(valu, index);
        if (!modifier && takes_abs && (modifier = look_through(s, id, IR_FABS))) {
            is_absolute = true;
            valu->modifiers.abs |= (uint8_t)(1 << index);
        }
        if (!modifier)
            break;
        id = modifier->operands[0];
    }
    valu->sources[index] = value_of(s, id);
    if (type == OT_PK_F16 && takes_modifiers)
        set_packed_halves(s, valu, index, id);
    else if (type == OT_PK_F32)
        set_packed_floats(s, valu, index);
}

static Valu float_instruction(Selector *s, Opcode opcode, const ValueId *operands, unsigned count)
{
    Valu valu = {.opcode = opcode};
    for (unsigned i = 0; i < count; i++)
        set_float_source(s, &valu, i, operands[i]);
    return valu;
}

static void swap_factors(Valu *valu)
{
    Tuple first = valu->sources[0];
    valu->sources[0] = valu->sources[1];
    valu->sources[1] = first;
}

/* Before GFX10 only the short multiply-adds take a literal. `addend` is NO_VALUE if it must not be overwritten. */
static void choose_literal_form(Selector *s, Valu *valu, ValueId addend)
{
    bool is_fused = valu->opcode == OP_V_FMA_F32;
    if ((!is_fused && valu->opcode != OP_V_MAD_F32) || valu->modifiers.neg || valu->modifiers.abs ||
        valu->modifiers.clamp || s->target->has_vop3_literal)
        return;
    Tuple *sources = valu->sources;
    if (is_scalar(s, sources[1]))
        swap_factors(valu);
    if (is_scalar(s, sources[1]))
        return;
    Opcode adds_literal = is_fused ? OP_V_FMAAK_F32 : OP_V_MADAK_F32;
    Opcode accumulates = is_fused ? OP_V_FMAC_F32 : OP_V_MAC_F32;
    bool has_literal_factor = needs_literal(s, sources[0], OT_F32) && !is_scalar(s, sources[2]);
    if (needs_literal(s, sources[2], OT_F32) && has_opcode(s, adds_literal)) {
        valu->opcode = adds_literal;
    } else if (has_literal_factor && has_opcode(s, adds_literal)) {
        swap_factors(valu);
        valu->opcode = is_fused ? OP_V_FMAMK_F32 : OP_V_MADMK_F32;
    } else if (has_literal_factor && has_opcode(s, accumulates) &&
               absorbable(s, addend, (IrOp)ir_value(s->function, addend)->op)) {
        valu->opcode = accumulates;
    }
}

static Opcode fma_opcode(const Selector *s, TypeId type)
{
    Opcode opcode = opcodes_for(type)->fma;
    return type == TYPE_F16 && !has_opcode(s, opcode) ? OP_V_FMA_LEGACY_F16 : opcode;
}

static Opcode multiply_add_for(const Selector *s, const IrValue *sum, const IrValue *product)
{
    /* v_mad_f32 rounds twice, so it differs from the two instructions only in flushing denormals. */
    if (sum->type == TYPE_F32 && ir_flushes_f32(s->function) && has_opcode(s, OP_V_MAD_F32) &&
        !ir_may_contain(s->function, IR_ALLOW_DENORMALS) &&
        !(sum->flags & product->flags & IR_ALLOW_CONTRACT && s->target->has_fast_fma_f32))
        return OP_V_MAD_F32;
    if (!(sum->flags & product->flags & IR_ALLOW_CONTRACT) || (sum->type == TYPE_F32 && !s->target->has_fast_fma_f32))
        return OP_INVALID;
    return fma_opcode(s, sum->type);
}

static bool contract(Selector *s, const IrValue *sum, unsigned index, Valu *valu)
{
    const IrValue *product = look_through(s, sum->operands[index], IR_FMUL);
    Opcode opcode =
        product && product->block == s->block && s->mir->optimise ? multiply_add_for(s, sum, product) : OP_INVALID;
    if (opcode == OP_INVALID)
        return false;
    ValueId addend = sum->operands[1 - index];
    *valu = float_instruction(s, opcode, (ValueId[]){product->operands[0], product->operands[1], addend}, 3);
    if (sum->op == IR_FSUB)
        negate_source(valu, index ? 0 : 2);
    choose_literal_form(s, valu, addend);
    return true;
}

static Valu sum_instruction(Selector *s, const IrValue *sum)
{
    Valu valu;
    unsigned first = s->plan.use_counts[sum->operands[1]] < s->plan.use_counts[sum->operands[0]];
    if (contract(s, sum, first, &valu) || contract(s, sum, 1 - first, &valu))
        return valu;
    const FloatOpcodes *opcodes = opcodes_for(sum->type);
    bool subtracts = sum->op == IR_FSUB;
    valu = float_instruction(s, subtracts && opcodes->subtract ? opcodes->subtract : opcodes->add, sum->operands, 2);
    if (subtracts && !opcodes->subtract)
        negate_source(&valu, 1);
    return valu;
}

static Valu extremum_instruction(Selector *s, const IrValue *value)
{
    const FloatOpcodes *opcodes = opcodes_for(value->type);
    Opcode of_three = value->op == IR_MINNUM ? opcodes->min3 : opcodes->max3;
    for (unsigned i = 0; i < 2 && of_three && has_opcode(s, of_three); i++) {
        const IrValue *inner = absorbable(s, value->operands[i], (IrOp)value->op);
        if (inner)
            return float_instruction(s, of_three,
                                     (ValueId[]){inner->operands[0], inner->operands[1], value->operands[1 - i]}, 3);
    }
    return float_instruction(s, value->op == IR_MINNUM ? opcodes->min : opcodes->max, value->operands, 2);
}

static Tuple change_sign(Selector *s, const IrValue *value)
{
    uint32_t signs = value->type == TYPE_F16 ? 0x8000 : value->type == TYPE_V2F16 ? 0x80008000 : 0x80000000;
    Tuple source = value_of(s, value->operands[0]);
    Tuple result = NO_TUPLE;
    for (uint32_t i = 0; i < source.count; i++) {
        Tuple dword = part(source, i, 1);
        if (value->type != TYPE_F64 || i)
            dword = value->op == IR_FNEG ? logic32(s, IR_XOR, dword, constant32(s, signs))
                                         : logic32(s, IR_AND, dword, constant32(s, ~signs));
        result = join_tuples(s, result, dword);
    }
    return result;
}

static Valu arithmetic_instruction(Selector *s, const IrValue *value)
{
    const ValueId *operands = value->operands;
    switch (value->op) {
    case IR_FADD:
    case IR_FSUB:
        return sum_instruction(s, value);
    case IR_FMUL:
        return float_instruction(s, opcodes_for(value->type)->multiply, operands, 2);
    case IR_FMA: {
        Valu valu = float_instruction(s, fma_opcode(s, value->type), operands, 3);
        choose_literal_form(s, &valu, operands[2]);
        return valu;
    }
    case IR_CANONICALIZE:
        if (!s->target->min_max_flush) {
            Valu valu = float_instruction(s, opcodes_for(value->type)->multiply, operands, 1);
            uint64_t one = value->type == TYPE_F16   ? 0x3c00
                           : value->type == TYPE_F32 ? 0x3f800000
                                                     : UINT64_C(0x3ff) << 52;
            valu.sources[1] = constant_tuple(s, one, valu.sources[0].count);
            return valu;
        }
        return float_instruction(s, opcodes_for(value->type)->max, (ValueId[]){operands[0], operands[0]}, 2);
    default:
        return extremum_instruction(s, value);
    }
}

/* A float between two constants. A NaN gives the lower one, as with the clamp bit and v_med3. */
static Tuple select_clamp(Selector *s, ValueId id, uint32_t lower, uint32_t upper)
{
    IrOp op = (IrOp)ir_value(s->function, id)->op;
    bool is_arithmetic = op == IR_FADD || op == IR_FSUB || op == IR_FMUL || op == IR_FMA;
    if (!lower && float_from_bits(upper) == 1 && is_arithmetic && absorbable(s, id, op)) {
        Valu valu = arithmetic_instruction(s, ir_value(s->function, id));
        valu.modifiers.clamp = true;
        if (opcode_is(valu.opcode, OPF_CLAMP) && !opcode_is(valu.opcode, OPF_ACCUMULATES))
            return emit_valu(s, &valu);
    }
    Valu median = {.opcode = OP_V_MED3_F32, .sources = {[1] = constant32(s, lower), constant32(s, upper)}};
    set_float_source(s, &median, 0, id);
    return emit_valu(s, &median);
}

static bool match_bounds(const Selector *s, ValueId lower_id, ValueId upper_id, uint32_t bounds[2])
{
    uint64_t lower;
    uint64_t upper;
    if (ir_type_of(s->function, lower_id) != TYPE_F32 || !ir_match_constant(s->function, lower_id, &lower) ||
        !ir_match_constant(s->function, upper_id, &upper))
        return false;
    bounds[0] = (uint32_t)lower;
    bounds[1] = (uint32_t)upper;
    return float_from_bits(bounds[0]) < float_from_bits(bounds[1]);
}

Tuple select_float(Selector *s, const IrValue *value)
{
    if (value->op == IR_FNEG || value->op == IR_FABS)
        return change_sign(s, value);
    const IrValue *raised = value->op == IR_MINNUM ? absorbable(s, value->operands[0], IR_MAXNUM) : NULL;
    uint32_t bounds[2];
    if (raised && match_bounds(s, raised->operands[1], value->operands[1], bounds))
        return select_clamp(s, raised->operands[0], bounds[0], bounds[1]);
    Valu valu = arithmetic_instruction(s, value);
    return emit_valu(s, &valu);
}

static Tuple convert_integer(Selector *s, Opcode opcode, ValueId source)
{
    static const uint16_t from_byte[] = {OP_V_CVT_F32_UBYTE0, OP_V_CVT_F32_UBYTE1, OP_V_CVT_F32_UBYTE2,
                                         OP_V_CVT_F32_UBYTE3};
    Field field = field_of(s, source);
    if (field.select >= SDWA_BYTE0 && field.select <= SDWA_BYTE3 && !field.is_signed)
        return VALU(s, from_byte[field.select - SDWA_BYTE0], value_of(s, field.whole));
    return valu_on_fields(s, opcode, source, NO_VALUE);
}

Tuple select_machine(Selector *s, ValueId id, const IrValue *value)
{
    if (value->op == IR_MACHINE_FLAG) {
        Tuple scaled = s->tuples[value->operands[0]];
        return (Tuple){scaled.dwords + scaled.count, s->target->mask_dwords};
    }
    Opcode opcode = (Opcode)value->index;
    require_opcode(s, opcode);
    if (opcode == OP_V_CVT_F32_U32 || opcode == OP_V_CVT_F32_I32)
        return convert_integer(s, opcode, value->operands[0]);
    uint32_t bounds[2];
    if (opcode == OP_V_MED3_F32 && !value->variant && match_bounds(s, value->operands[1], value->operands[2], bounds))
        return select_clamp(s, value->operands[0], bounds[0], bounds[1]);
    Valu valu = float_instruction(s, opcode, value->operands, value->operand_count);
    valu.modifiers.clamp = value->variant & MACHINE_CLAMP;
    valu.modifiers.neg ^= value->variant / MACHINE_NEGATE_FIRST & 3;
    valu.modifiers.op_sel |= (uint8_t)(value->variant / MACHINE_FIRST_BYTE << 2);
    if (opcode == OP_V_MAD_F32)
        choose_literal_form(s, &valu, value->operands[2]);
    /* It reads only the low half anyway. */
    if (opcode == OP_V_CVT_F32_F16 && field_of(s, value->operands[0]).select == SDWA_WORD0)
        valu.sources[0] = value_of(s, field_of(s, value->operands[0]).whole);
    if (opcode == OP_V_CVT_F32_F16 && s->target->has_sdwa && !valu.modifiers.neg && !valu.modifiers.abs) {
        Half half = half_of(s, value->operands[0]);
        if (half.is_high && !is_scalar(s, half.dword)) {
            valu.sources[0] = half.dword;
            valu.modifiers.variant = VARIANT_SDWA;
            valu.modifiers.sdwa.src_sel[0] = SDWA_WORD1;
        }
    }
    Tuple result = emit_valu(s, &valu);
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
