/* What an instruction does to its result for nothing: it clamps it, scales it, or narrows it to a half. */
#include "ir/fold.h"
#include "isel/select/patterns.h"

/* Whether `id` is one instruction that has no other use, and can take the modifier. */
static bool absorb_producer(Selector *s, ValueId id, OpcodeFlag modifier, Valu *valu)
{
    const IrValue *value = any_absorbable(s, id);
    if (!value || (value->op != IR_MACHINE && !ir_is_float_arithmetic(value)) || value->op == IR_FNEG ||
        value->op == IR_FABS || is_scalar(s, value_of(s, id)))
        return false;
    arithmetic_instruction(s, valu, value);
    const OpcodeInfo *info = opcode_info(valu->opcode);
    return (info->flags & modifier) && !(info->flags & (OPF_ACCUMULATES | OPF_DOT)) && info->def_count == 1 &&
           !valu->modifiers.clamp && (modifier == OPF_CLAMP || valu->modifiers.variant == VARIANT_PLAIN);
}

static bool is_unit_interval(const Selector *s, ValueId lower, ValueId upper)
{
    return !s->function->attributes.clamp_keeps_nans && ir_is_constant(s->function, lower, 0) &&
           ir_is_constant(s->function, upper, float_one(ir_type_of(s->function, upper)));
}

/* A float between two constants, where a NaN of either kind gives the lower one. Absent if nothing does that. */
static Tuple select_clamp(Selector *s, ValueId id, ValueId lower, ValueId upper)
{
    TypeId type = ir_type_of(s->function, id);
    const IrValue *quiet = look_through(s, id, IR_CANONICALIZE);
    if (is_unit_interval(s, lower, upper)) {
        Valu valu;
        if (!absorb_producer(s, id, OPF_CLAMP, &valu))
            canonicalising_instruction(s, &valu, type, quiet ? quiet->operands[0] : id);
        valu.modifiers.clamp = true;
        return emit_valu(s, &valu);
    }
    Opcode opcode = type == TYPE_F32 ? OP_V_MED3_F32 : OP_V_MED3_F16;
    double least, greatest;
    if (type == TYPE_F64 || !has_opcode(s, opcode) || !ir_match_float(s->function, lower, &least) ||
        !ir_match_float(s->function, upper, &greatest) || least >= greatest)
        return NO_TUPLE;
    /* With a signalling NaN first, the result is the last source. */
    if (quiet && extrema_canonicalise(s))
        id = quiet->operands[0];
    return emit_float_instruction(s, opcode, (ValueId[]){id, upper, lower}, 3);
}

static Tuple fuse_bounds(Selector *s, const IrValue *outer)
{
    bool is_minimum = outer->op == IR_MINNUM;
    const IrValue *inner = absorbable(s, outer->operands[0], is_minimum ? IR_MAXNUM : IR_MINNUM);
    if (!inner || (!is_minimum && !(inner->flags & IR_NO_NANS)))
        return NO_TUPLE;
    return select_clamp(s, inner->operands[0], (is_minimum ? inner : outer)->operands[1],
                        (is_minimum ? outer : inner)->operands[1]);
}

static bool may_change_mode(const IrFunction *function)
{
    return ir_may_contain(function, IR_ALLOW_DENORMALS) || ir_may_contain(function, IR_SCALAR_MACHINE) ||
           ir_may_contain(function, IR_INLINE_ASM);
}

/* The hardware ignores omod in IEEE mode and where it keeps denormals, and with it turns -0 into +0. */
static Tuple fuse_scaling(Selector *s, const IrValue *product)
{
    const IrAttributes *attributes = &s->function->attributes;
    IrDenormals denormals = product->type == TYPE_F32 ? attributes->f32_denormals : attributes->f16_f64_denormals;
    double factor;
    Valu valu;
    if (!(product->flags & IR_NO_SIGNED_ZEROS) || ir_has_ieee_mode(s->function) || denormals != FLUSHES_ALL ||
        product->type == TYPE_F16 || may_change_mode(s->function) ||
        !ir_match_float(s->function, product->operands[1], &factor) ||
        (factor != 2 && factor != 4 && (factor != 0.5 || !(product->flags & IR_NO_INFINITIES))) ||
        !absorb_producer(s, product->operands[0], OPF_OMOD, &valu))
        return NO_TUPLE;
    valu.modifiers.omod = factor == 2 ? OMOD_MUL2 : factor == 4 ? OMOD_MUL4 : OMOD_DIV2;
    return emit_valu(s, &valu);
}

Tuple select_float(Selector *s, const IrValue *value)
{
    if (value->op == IR_FNEG || value->op == IR_FABS)
        return change_sign(s, value);
    Tuple scalar = select_scalar_float(s, value);
    if (scalar.count)
        return scalar;
    Tuple fused = value->op == IR_MINNUM || value->op == IR_MAXNUM ? fuse_bounds(s, value)
                  : value->op == IR_FMUL                           ? fuse_scaling(s, value)
                                                                   : NO_TUPLE;
    if (fused.count)
        return fused;
    Valu valu;
    arithmetic_instruction(s, &valu, value);
    return emit_valu(s, &valu);
}

Tuple fuse_median(Selector *s, const IrValue *median)
{
    const ValueId *operands = median->operands;
    Valu valu;
    if (median->variant || !is_unit_interval(s, operands[1], operands[2]) ||
        !absorb_producer(s, operands[0], OPF_CLAMP, &valu))
        return NO_TUPLE;
    valu.modifiers.clamp = true;
    return emit_valu(s, &valu);
}

Tuple fuse_narrowing(Selector *s, const IrValue *conversion, Tuple lower)
{
    if (!can_mix(s) || conversion->variant)
        return NO_TUPLE;
    ValueId id = conversion->operands[0];
    const IrValue *value = any_absorbable(s, id);
    FloatTerms terms = value ? terms_of(s, value) : (FloatTerms){.opcode = OP_INVALID};
    if (terms.opcode == OP_INVALID || terms.opcode == OP_V_MAD_F32) {
        if (!lower.count)
            return NO_TUPLE;
        terms = (FloatTerms){.ids = {id}};
    }
    Valu valu = mixed_instruction(s, lower.count ? OP_V_FMA_MIXHI_F16 : OP_V_FMA_MIXLO_F16, &terms);
    valu.sources[3] = lower.count ? lower : undefined_tuple(s, 1);
    return emit_valu(s, &valu);
}
