/* The instruction for each operation on floats. */
#include "isel/select/patterns.h"

typedef struct FloatOpcodes {
    uint16_t add;
    uint16_t subtract;
    uint16_t multiply;
    uint16_t fma;
    uint16_t min;
    uint16_t max;
    uint16_t min3;
    uint16_t max3;
    uint16_t min_then_max;
    uint16_t max_then_min;
} FloatOpcodes;

static const FloatOpcodes *opcodes_for(TypeId type)
{
    static const FloatOpcodes opcodes[] = {
        [TYPE_F16] = {OP_V_ADD_F16, OP_V_SUB_F16, OP_V_MUL_F16, OP_V_FMA_F16, OP_V_MIN_F16, OP_V_MAX_F16, OP_V_MIN3_F16,
                      OP_V_MAX3_F16, OP_V_MINMAX_F16, OP_V_MAXMIN_F16},
        [TYPE_F32] = {OP_V_ADD_F32, OP_V_SUB_F32, OP_V_MUL_F32, OP_V_FMA_F32, OP_V_MIN_F32, OP_V_MAX_F32, OP_V_MIN3_F32,
                      OP_V_MAX3_F32, OP_V_MINMAX_F32, OP_V_MAXMIN_F32},
        [TYPE_F64] = {OP_V_ADD_F64, OP_INVALID, OP_V_MUL_F64, OP_V_FMA_F64, OP_V_MIN_F64, OP_V_MAX_F64, OP_INVALID,
                      OP_INVALID, OP_INVALID, OP_INVALID},
        [TYPE_V2F16] = {OP_V_PK_ADD_F16, OP_INVALID, OP_V_PK_MUL_F16, OP_V_PK_FMA_F16, OP_V_PK_MIN_F16, OP_V_PK_MAX_F16,
                        OP_INVALID, OP_INVALID, OP_INVALID, OP_INVALID},
        [TYPE_V2F32] = {OP_V_PK_ADD_F32, OP_INVALID, OP_V_PK_MUL_F32, OP_V_PK_FMA_F32, OP_INVALID, OP_INVALID,
                        OP_INVALID, OP_INVALID, OP_INVALID, OP_INVALID},
    };
    return &opcodes[type];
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
    } else if (has_literal_factor && has_opcode(s, accumulates) && any_absorbable(s, addend)) {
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

/* The operand of `sum` that is a product to be fused with it, or 2. */
static unsigned fused_operand(const Selector *s, const IrValue *sum, Opcode *opcode)
{
    unsigned first = s->plan.use_counts[sum->operands[1]] < s->plan.use_counts[sum->operands[0]];
    for (unsigned i = 0; i < 2 && s->mir->optimise; i++) {
        const IrValue *product = look_through(s, sum->operands[first ^ i], IR_FMUL);
        if (product && product->block == s->block && (*opcode = multiply_add_for(s, sum, product)) != OP_INVALID)
            return first ^ i;
    }
    return 2;
}

FloatTerms terms_of(const Selector *s, const IrValue *value)
{
    const ValueId *operands = value->operands;
    if (value->op == IR_FMA)
        return (FloatTerms){fma_opcode(s, value->type), {operands[0], operands[1], operands[2]}, 0};
    if (value->op == IR_FMUL)
        return (FloatTerms){opcodes_for(value->type)->multiply, {operands[0], operands[1], NO_VALUE}, 0};
    if (value->op != IR_FADD && value->op != IR_FSUB)
        return (FloatTerms){.opcode = OP_INVALID};
    Opcode opcode;
    unsigned fused = fused_operand(s, value, &opcode);
    uint8_t negated = value->op != IR_FSUB ? 0 : fused == 1 ? 1 : 4;
    if (fused == 2)
        return (FloatTerms){opcodes_for(value->type)->add, {operands[0], NO_VALUE, operands[1]}, negated};
    const ValueId *factors = ir_value(s->function, operands[fused])->operands;
    return (FloatTerms){opcode, {factors[0], factors[1], operands[1 - fused]}, negated};
}

static void terms_instruction(Selector *s, Valu *valu, const IrValue *value)
{
    FloatTerms terms = terms_of(s, value);
    if (value->type == TYPE_F32 && s->widens_halves && saves_widening(s, &terms)) {
        *valu = mixed_instruction(s, OP_V_FMA_MIX_F32, &terms);
    } else if (terms.ids[1] && terms.ids[2]) {
        float_instruction(s, valu, terms.opcode, terms.ids, 3);
        if (terms.negated)
            negate_source(valu, trailing_zeros(terms.negated));
        choose_literal_form(s, valu, terms.ids[2]);
    } else {
        Opcode subtract = terms.negated ? opcodes_for(value->type)->subtract : OP_INVALID;
        float_instruction(s, valu, subtract ? subtract : terms.opcode, value->operands, 2);
        if (terms.negated && !subtract)
            negate_source(valu, 1);
    }
}

static NOT_INLINED void extremum_instruction(Selector *s, Valu *valu, const IrValue *value)
{
    const FloatOpcodes *opcodes = opcodes_for(value->type);
    bool is_minimum = value->op == IR_MINNUM;
    Opcode of_three = is_minimum ? opcodes->min3 : opcodes->max3;
    Opcode of_both = is_minimum ? opcodes->max_then_min : opcodes->min_then_max;
    /* The lesser or greater of a number and itself is that number, made quiet. */
    const struct {
        IrOp inner;
        Opcode opcode;
    } forms[] = {{IR_CANONICALIZE, extrema_canonicalise(s) ? of_three : OP_INVALID},
                 {(IrOp)value->op, of_three},
                 {is_minimum ? IR_MAXNUM : IR_MINNUM, of_both}};
    for (unsigned i = 0; i < 2 * COUNT_OF(forms); i++) {
        const IrValue *inner = absorbable(s, value->operands[i % 2], forms[i / 2].inner);
        if (!inner || !forms[i / 2].opcode || !has_opcode(s, forms[i / 2].opcode))
            continue;
        ValueId last = inner->operands[inner->operand_count - 1];
        if (i < 2 || (!absorbable(s, inner->operands[0], IR_CANONICALIZE) && !absorbable(s, last, IR_CANONICALIZE))) {
            const ValueId operands[] = {inner->operands[0], last, value->operands[1 - i % 2]};
            float_instruction(s, valu, forms[i / 2].opcode, operands, 3);
            return;
        }
    }
    float_instruction(s, valu, is_minimum ? opcodes->min : opcodes->max, value->operands, 2);
}

Tuple change_sign(Selector *s, const IrValue *value)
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

void canonicalising_instruction(Selector *s, Valu *valu, TypeId type, ValueId id)
{
    if (s->target->min_max_flush) {
        float_instruction(s, valu, opcodes_for(type)->max, (ValueId[]){id, id}, 2);
        return;
    }
    float_instruction(s, valu, opcodes_for(type)->multiply, &id, 1);
    valu->sources[1] = constant_tuple(s, float_one(type), valu->sources[0].count);
}

static void machine_instruction(Selector *s, Valu *valu, const IrValue *value)
{
    float_instruction(s, valu, (Opcode)value->index, value->operands, value->operand_count);
    if (opcode_is(valu->opcode, OPF_TRUTH_TABLE)) {
        valu->modifiers.truth_table = value->variant;
        return;
    }
    valu->modifiers.clamp = value->variant & MACHINE_CLAMP;
    valu->modifiers.neg ^= value->variant / MACHINE_NEGATE_FIRST & 3;
    valu->modifiers.op_sel |= (uint8_t)(value->variant / MACHINE_OP_SEL);
    if (valu->opcode == OP_V_MAD_F32)
        choose_literal_form(s, valu, value->operands[2]);
}

void arithmetic_instruction(Selector *s, Valu *valu, const IrValue *value)
{
    if (value->op == IR_CANONICALIZE)
        canonicalising_instruction(s, valu, value->type, value->operands[0]);
    else if (value->op == IR_MINNUM || value->op == IR_MAXNUM)
        extremum_instruction(s, valu, value);
    else if (value->op == IR_MACHINE)
        machine_instruction(s, valu, value);
    else
        terms_instruction(s, valu, value);
}
