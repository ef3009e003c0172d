/* ALU instructions, with their operands made to fit the encodings. */
#include "isel/build/build.h"

static bool is_inline(const Selector *s, Tuple tuple, OperandType type, uint64_t bits)
{
    /* A wave32 mask, or a packed constant that stands for both dwords, is read as 32 bits. */
    if (type == OT_MASK || type == OT_SGPR)
        type = tuple.count == 1 ? OT_B32 : OT_B64;
    return target_is_inline_constant(s->target, type, bits);
}

bool needs_literal(const Selector *s, Tuple tuple, OperandType type)
{
    uint64_t bits;
    return match_constant(tuple, &bits) && !is_inline(s, tuple, type, bits);
}

/* Spells out undefined dwords as the zeros that match_constant took them for. */
static Tuple spelled_out(Selector *s, Tuple constant, uint64_t bits)
{
    bool is_whole =
        constant.dwords[0].kind == MIR_IMMEDIATE && constant.dwords[constant.count - 1].kind == MIR_IMMEDIATE;
    return is_whole ? constant : constant_tuple(s, bits, constant.count);
}

/* Returns whether it takes the literal. */
static bool fit_scalar_source(Selector *s, Tuple *source, OperandType type, bool may_be_literal)
{
    uint64_t bits;
    if (match_constant(*source, &bits)) {
        bool is_literal = !is_inline(s, *source, type, bits);
        if (!is_literal || (may_be_literal && (source->count == 1 || bits <= INT32_MAX))) {
            *source = spelled_out(s, *source, bits);
            return is_literal;
        }
    }
    *source = to_sgprs(s, *source);
    return false;
}

Tuple salu(Selector *s, Opcode opcode, Tuple a, Tuple b)
{
    const OpcodeInfo *info = opcode_info(opcode);
    Tuple sources[2] = {a, b};
    bool has_literal = false;
    for (uint32_t i = 0; i < info->source_count; i++)
        if (!is_in_bank(s, sources[i], BANK_SGPR))
            has_literal |= fit_scalar_source(s, &sources[i], info->sources[i], !has_literal);
    return emit_alu(s, opcode, BANK_SGPR, sources, &(Modifiers){0});
}

static bool same_tuple(Tuple a, Tuple b)
{
    return a.count == b.count && same_operand(a.dwords[0], b.dwords[0]) &&
           same_operand(a.dwords[a.count - 1], b.dwords[a.count - 1]);
}

static bool takes_bus_slot(const Selector *s, Tuple tuple)
{
    uint64_t bits;
    if (match_constant(tuple, &bits))
        return !is_inline(s, tuple, OT_SGPR, bits);
    return is_scalar(s, tuple);
}

bool fits_constant_bus(const Selector *s, Tuple a, Tuple b, Tuple c)
{
    unsigned slots = (unsigned)takes_bus_slot(s, a) + (takes_bus_slot(s, b) && !same_tuple(a, b)) +
                     (takes_bus_slot(s, c) && !same_tuple(a, c) && !same_tuple(b, c));
    return slots <= s->target->constant_bus;
}

/* A vector instruction, while its sources are made to fit. */
typedef struct Fitting {
    Opcode opcode;
    Tuple *sources;
    const Modifiers *modifiers;
    Tuple *bus; /* What the constant bus carries. */
    unsigned bus_count;
    bool has_literal;
} Fitting;

static uint8_t swap_low_bits(uint8_t mask)
{
    return (uint8_t)((mask & ~3) | (mask & 1) << 1 | (mask & 2) >> 1);
}

/* The short encodings, and so a literal before GFX10, need a VGPR second. Exchanges the first two sources if some
 * opcode does the same with them so, and returns the one to use. */
static inline Opcode put_vgpr_second(const Selector *s, Opcode opcode, Tuple *sources, Modifiers *modifiers)
{
    if (modifiers->variant != VARIANT_PLAIN || opcode_format(opcode) != FORMAT_VALU)
        return opcode;
    if (!opcode_is(opcode, OPF_COMMUTATIVE)) {
        Opcode swapped = opcode_swapped(opcode);
        if (swapped == OP_INVALID || !has_opcode(s, swapped))
            return opcode;
        opcode = swapped;
    }
    Tuple first = sources[0];
    sources[0] = sources[1];
    sources[1] = first;
    if (modifiers->neg || modifiers->abs || modifiers->op_sel) {
        modifiers->neg = swap_low_bits(modifiers->neg);
        modifiers->abs = swap_low_bits(modifiers->abs);
        modifiers->op_sel = swap_low_bits(modifiers->op_sel);
    }
    return opcode;
}

static bool has_modifiers(const Modifiers *modifiers)
{
    return modifiers->neg || modifiers->abs || modifiers->op_sel || modifiers->clamp || modifiers->omod;
}

static bool can_be_short(const Selector *s, const Fitting *f)
{
    return !has_modifiers(f->modifiers) && target_has_short_form(s->target, f->opcode) &&
           (opcode_info(f->opcode)->source_count < 2 || !is_scalar(s, f->sources[1]));
}

static bool is_on_bus(const Fitting *f, Tuple tuple)
{
    for (unsigned i = 0; i < f->bus_count; i++) {
        if (same_tuple(f->bus[i], tuple))
            return true;
    }
    return false;
}

static bool is_bus_full(const Selector *s, const Fitting *f)
{
    return f->bus_count && f->bus_count == target_constant_bus(s->target, f->opcode);
}

/* Assembly writes a double's literal as its high dword, and would read a small one as an inline integer. */
static bool fits_double_literal(uint64_t bits)
{
    return fits_literal(OT_F64, bits) && bits >> 32 > 64;
}

static Tuple fit_literal(Selector *s, Fitting *f, unsigned index, uint64_t bits, unsigned accepts)
{
    Tuple source = spelled_out(s, f->sources[index], bits);
    OperandType type = opcode_info(f->opcode)->sources[index];
    bool has_modifier = (f->modifiers->neg | f->modifiers->abs) >> index & 1;
    if (is_on_bus(f, source) && (accepts & ACCEPTS_LITERAL) && !(has_modifier && type == OT_F64))
        return source;
    bool is_encodable = f->modifiers->variant == VARIANT_PLAIN && (accepts & ACCEPTS_LITERAL) && !f->has_literal &&
                        (s->target->has_vop3_literal || (index == 0 && can_be_short(s, f))) &&
                        (source.count == 1 || (type == OT_F64 && fits_double_literal(bits) && !has_modifier));
    if (is_bus_full(s, f) || !(is_encodable || (accepts & ACCEPTS_SGPR)))
        return to_vgprs(s, source);
    f->has_literal |= is_encodable;
    source = is_encodable ? source : to_sgprs(s, source);
    return f->bus[f->bus_count++] = source;
}

static Tuple fit_source(Selector *s, Fitting *f, unsigned index)
{
    Tuple source = f->sources[index];
    Variant variant = f->modifiers->variant;
    if (!is_scalar(s, source) ||
        (variant != VARIANT_PLAIN && !(variant == VARIANT_SDWA && s->target->has_sdwa_scalars)))
        return to_vgprs(s, source);
    unsigned accepts = target_source_accepts(s->target, f->opcode, index);
    OperandType type = opcode_info(f->opcode)->sources[index];
    uint64_t bits;
    if (match_constant(source, &bits)) {
        if (type == OT_IMM32 || ((accepts & ACCEPTS_INLINE) && (type != OT_PK_F32 || source.count == 1) &&
                                 is_inline(s, source, type, bits)))
            return spelled_out(s, source, bits);
        return fit_literal(s, f, index, bits, accepts);
    }
    if (!(accepts & ACCEPTS_SGPR) || (is_bus_full(s, f) && !is_on_bus(f, source)))
        return to_vgprs(s, source);
    source = to_sgprs(s, source);
    if (!is_on_bus(f, source))
        f->bus[f->bus_count++] = source;
    return source;
}

/* A mask, a literal of the opcode's own and an accumulator have no choice, so they come first. Returns how many
 * sources there are besides a mask. */
static unsigned fit_special_sources(Selector *s, Fitting *f)
{
    const OpcodeInfo *info = opcode_info(f->opcode);
    unsigned last = info->source_count - 1U;
    if (info->sources[last] == OT_MASK) {
        f->sources[last] = to_sgprs(s, f->sources[last]);
        /* A mask that the encoding only implies shares its slot with no source, even one of the same value. */
        bool is_implied = last == 3 || f->modifiers->variant != VARIANT_PLAIN;
        f->bus[f->bus_count++] = is_implied ? register_tuple(s, REG_VCC, 2) : f->sources[last];
        return last;
    }
    if (info->flags & OPF_ACCUMULATES) {
        f->sources[last] = to_vgprs(s, f->sources[last]);
    } else if (info->sources[1] == OT_IMM32 || info->sources[2] == OT_IMM32) {
        f->bus[f->bus_count++] = f->sources[info->sources[1] == OT_IMM32 ? 1 : 2];
        f->has_literal = true;
    }
    return info->source_count;
}

static MirOperand *last_uses(const Selector *s, uint32_t count)
{
    const MirInstr *instr = last_instr(s);
    return mir_uses(instr) + instr->use_count - count;
}

/* Ties what the opcode ties, and pins masks to vcc where the encoding has no field for them. */
static void constrain(const Selector *s, const Fitting *f, Tuple result)
{
    const OpcodeInfo *info = opcode_info(f->opcode);
    uint32_t mask_dwords = s->target->mask_dwords;
    bool has_no_mask_field =
        f->modifiers->variant == VARIANT_SDWA && !(s->target->has_sdwa_scalars && (info->flags & OPF_COMPARE));
    if ((has_no_mask_field || (f->has_literal && !s->target->has_vop3_literal)) &&
        info->defs[info->def_count - 1] == OT_MASK)
        fix_operands(mir_uses(last_instr(s)) - mask_dwords, mask_dwords, REG_VCC);
    if (info->sources[3] == OT_MASK)
        fix_operands(last_uses(s, mask_dwords), mask_dwords, REG_VCC);
    if (info->flags & OPF_ACCUMULATES)
        flag_operands(last_uses(s, result.count), result.count, MIR_TIED);
    if (s->target->has_mad_u64_overlap_bug && (f->opcode == OP_V_MAD_U64_U32 || f->opcode == OP_V_MAD_I64_I32))
        flag_operands(mir_defs(last_instr(s)), 2, MIR_EARLY);
}

static NOT_INLINED Tuple fit_and_emit(Selector *s, Opcode opcode, Tuple *sources, Modifiers *modifiers)
{
    if (opcode_info(opcode)->source_count > 1 && is_scalar(s, sources[1]) && !is_scalar(s, sources[0]))
        opcode = put_vgpr_second(s, opcode, sources, modifiers);
    const OpcodeInfo *info = opcode_info(opcode);
    Tuple bus[MAX_SOURCES];
    Fitting f = {opcode, sources, modifiers, bus, 0, false};
    unsigned count = fit_special_sources(s, &f);
    if (info->source_count == 2 && !s->target->has_vop3_literal && is_scalar(s, sources[1]) &&
        needs_literal(s, sources[0], info->sources[0]) && target_has_short_form(s->target, opcode))
        sources[1] = to_vgprs(s, sources[1]);
    /* Backwards, so that the first source knows whether the second leaves the short encoding open. */
    while (count--)
        if (!is_in_bank(s, sources[count], BANK_VGPR))
            sources[count] = fit_source(s, &f, count);
    if ((info->flags & OPF_EARLY_WRITE) && (info->flags & OPF_ACCUMULATES))
        keep_tied_apart(s, sources, info->source_count, info->source_count - 1U, BANK_VGPR);
    Tuple result = emit_alu(s, opcode, BANK_VGPR, sources, modifiers);
    constrain(s, &f, result);
    return result;
}

static bool is_vgpr(const Selector *s, Tuple source)
{
    return mir_is_temp_of(s->mir, source.dwords, BANK_VGPR);
}

/* What a scalar source needs of a simple instruction, if it has the constant bus to itself. 0 if that won't do. */
static unsigned needs_of(const Selector *s, const MirOperand *source, OperandType type, const Modifiers *modifiers)
{
    if (source->kind != MIR_IMMEDIATE)
        return source->kind == MIR_TEMP ? ACCEPTS_SGPR : 0;
    if (target_is_inline_constant(s->target, type, source->value))
        return ACCEPTS_INLINE;
    return s->target->has_vop3_literal || !has_modifiers(modifiers) ? ACCEPTS_LITERAL : 0;
}

/* For a simple instruction whose sources are VGPRs but for the one at `index`. That one nearly always fits. */
static NOT_INLINED Tuple fit_lone_scalar(Selector *s, Opcode opcode, Tuple *sources, Modifiers *modifiers,
                                         unsigned index)
{
    Tuple scalar = sources[index];
    if (scalar.count != 1 || is_vector_dword(s, *scalar.dwords) || modifiers->variant != VARIANT_PLAIN)
        return fit_and_emit(s, opcode, sources, modifiers);
    if (index == 1) {
        opcode = put_vgpr_second(s, opcode, sources, modifiers);
        index = sources[1].dwords == scalar.dwords;
    }
    unsigned needs = needs_of(s, scalar.dwords, opcode_info(opcode)->sources[index], modifiers);
    if (target_source_accepts(s->target, opcode, index) & needs)
        return emit_simple(s, opcode, BANK_VGPR, sources, modifiers);
    return fit_and_emit(s, opcode, sources, modifiers);
}

Tuple emit_fitted(Selector *s, Opcode opcode, Tuple *sources, Modifiers *modifiers)
{
    const OpcodeInfo *info = opcode_info(opcode);
    if (!is_simple(info))
        return fit_and_emit(s, opcode, sources, modifiers);
    unsigned others = (unsigned)!is_vgpr(s, sources[0]) |
                      (unsigned)(info->source_count > 1 && !is_vgpr(s, sources[1])) << 1 |
                      (unsigned)(info->source_count > 2 && !is_vgpr(s, sources[2])) << 2;
    if (!others)
        return emit_simple(s, opcode, BANK_VGPR, sources, modifiers);
    return is_power_of_two(others) ? fit_lone_scalar(s, opcode, sources, modifiers, others / 2)
                                   : fit_and_emit(s, opcode, sources, modifiers);
}

Tuple emit_plain_valu(Selector *s, Opcode opcode, Tuple *sources)
{
    return emit_fitted(s, opcode, sources, &(Modifiers){0});
}
