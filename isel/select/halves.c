/* Puts two halves in one dword, if possible by having one of them written there. */
#include "isel/select/patterns.h"

/* A load, and the same into the low and the high half of a register that it otherwise keeps. */
#define HALF_LOADS(F)                                                                                                  \
    {OP_##F##_LOAD_USHORT, OP_##F##_LOAD_SHORT_D16, OP_##F##_LOAD_SHORT_D16_HI},                                       \
        {OP_##F##_LOAD_SSHORT, OP_##F##_LOAD_SHORT_D16, OP_##F##_LOAD_SHORT_D16_HI},                                   \
        {OP_##F##_LOAD_UBYTE, OP_##F##_LOAD_UBYTE_D16, OP_##F##_LOAD_UBYTE_D16_HI},                                    \
    {                                                                                                                  \
        OP_##F##_LOAD_SBYTE, OP_##F##_LOAD_SBYTE_D16, OP_##F##_LOAD_SBYTE_D16_HI                                       \
    }

static const uint16_t half_loads[][3] = {
    {OP_DS_READ_U16, OP_DS_READ_U16_D16, OP_DS_READ_U16_D16_HI},
    {OP_DS_READ_I16, OP_DS_READ_U16_D16, OP_DS_READ_U16_D16_HI},
    {OP_DS_READ_U8, OP_DS_READ_U8_D16, OP_DS_READ_U8_D16_HI},
    {OP_DS_READ_I8, OP_DS_READ_I8_D16, OP_DS_READ_I8_D16_HI},
    HALF_LOADS(GLOBAL),
    HALF_LOADS(FLAT),
    HALF_LOADS(SCRATCH),
    HALF_LOADS(BUFFER),
};

typedef struct HalfLoad {
    MirInstr *instr; /* NULL if there is none. */
    const uint16_t *opcodes;
} HalfLoad;

Tuple note_load(Selector *s, ValueId id, Tuple result)
{
    const MirBlock *block = mir_block(s->mir, s->mir_block);
    if (!ir_value(s->function, id)->variant || !ir_may_contain(s->function, IR_PACK_HALVES))
        return result;
    if (!s->load_ends)
        s->load_ends = arena_zeroed(s->scratch, uint32_t, s->function->values.count);
    s->load_ends[id] = block->code.count;
    return result;
}

static HalfLoad find_half_load(const Selector *s, ValueId id)
{
    const IrValue *load = sole_source(s, id);
    uint32_t end = load ? s->load_ends[load - s->function->values.items] : 0;
    MirInstr *instr = end ? &mir_block(s->mir, s->mir_block)->code.items[end - 1] : NULL;
    for (size_t i = 0; instr && i < COUNT_OF(half_loads); i++)
        if (half_loads[i][0] == instr->opcode && has_opcode(s, half_loads[i][1]))
            return (HalfLoad){instr, half_loads[i]};
    return (HalfLoad){NULL, NULL};
}

static Tuple keep_other_half(Selector *s, HalfLoad load, bool is_high, MirOperand old)
{
    MirInstr *instr = load.instr;
    uint32_t count = instr->def_count + instr->use_count++;
    instr->operands = memcpy(arena_array(s->mir->arena, MirOperand, count + 1), instr->operands, count * sizeof old);
    instr->operands[count] = (MirOperand){.kind = old.kind, .value = old.value, .flags = MIR_TIED};
    instr->opcode = load.opcodes[1 + is_high];
    return result_of(instr);
}

/* Rewrites a load that has already been selected. It then waits for the other half, which must be no load from beyond
 * LDS: two of those are quicker side by side. With ECC, a load writes the whole register. */
static Tuple load_into_half(Selector *s, const IrValue *pack, Half lower, Half upper)
{
    if (!s->load_ends || s->target->may_have_ecc || !mir_is_temp_of(s->mir, lower.dword.dwords, BANK_VGPR) ||
        !mir_is_temp_of(s->mir, upper.dword.dwords, BANK_VGPR))
        return NO_TUPLE;
    bool is_upper_later = upper.dword.dwords->value > lower.dword.dwords->value;
    HalfLoad later = find_half_load(s, pack->operands[is_upper_later]);
    ValueId other = strip_bitcasts(s, pack->operands[!is_upper_later]);
    const IrValue *earlier = ir_value(s->function, other);
    if (!later.instr || lower.is_high ||
        (earlier->block == s->block && s->load_ends[other] && earlier->access.space != SPACE_LDS))
        return NO_TUPLE;
    if (!is_upper_later && !upper.is_high) {
        HalfLoad first = find_half_load(s, pack->operands[1]);
        if (!first.instr)
            return NO_TUPLE;
        keep_other_half(s, first, true, mir_undef(BANK_VGPR));
    }
    return keep_other_half(s, later, is_upper_later, *(is_upper_later ? lower : upper).dword.dwords);
}

static bool is_mixable(const Selector *s, ValueId id)
{
    const IrValue *value = any_absorbable(s, id);
    return value && terms_of(s, value).opcode != OP_INVALID;
}

/* The float of which `id` is the nearest half or bfloat, as `packing` would make it. NO_VALUE if it is no such thing.
 */
static ValueId narrowed_float(const Selector *s, ValueId id, Opcode packing)
{
    id = strip_bitcasts(s, id);
    if (packing == OP_V_CVT_PK_F16_F32) {
        const IrValue *conversion = look_through(s, id, IR_MACHINE);
        return conversion && conversion->index == OP_V_CVT_F16_F32 && conversion->block == s->block
                   ? conversion->operands[0]
                   : NO_VALUE;
    }
    Field field = field_of(s, id);
    const IrValue *conversion = field.select == SDWA_WORD1 ? look_through(s, field.whole, IR_MACHINE) : NULL;
    return conversion && conversion->index == packing && conversion->block == s->block ? conversion->operands[1]
                                                                                       : NO_VALUE;
}

static Tuple narrow_both(Selector *s, const IrValue *pack, Opcode packing)
{
    if (!has_opcode(s, packing) || !s->mir->optimise)
        return NO_TUPLE;
    const ValueId floats[] = {narrowed_float(s, pack->operands[0], packing),
                              narrowed_float(s, pack->operands[1], packing)};
    if (!floats[0] || !floats[1])
        return NO_TUPLE;
    /* It may ignore the rounding mode, which v_cvt_f16_f32 obeys. And two v_fma_mix do the arithmetic as well. */
    if (packing == OP_V_CVT_PK_F16_F32 &&
        (s->function->module->sets_rounding || (can_mix(s) && is_mixable(s, floats[0]) && is_mixable(s, floats[1]))))
        return NO_TUPLE;
    return emit_float_instruction(s, packing, floats, 2);
}

static Tuple in_low_half(Selector *s, Half half)
{
    return half.is_high ? shift32(s, IR_LSHR, half.dword, constant32(s, 16)) : half.dword;
}

Tuple select_pack_halves(Selector *s, const IrValue *pack)
{
    Half lower = half_of(s, pack->operands[0]);
    Half upper = half_of(s, pack->operands[1]);
    if (upper.dword.dwords->kind == MIR_UNDEF)
        return in_low_half(s, lower);
    if (!lower.is_high && upper.is_high && same_operand(*lower.dword.dwords, *upper.dword.dwords))
        return lower.dword;
    Tuple fused = load_into_half(s, pack, lower, upper);
    fused = fused.count ? fused : narrow_both(s, pack, OP_V_CVT_PK_F16_F32);
    fused = fused.count ? fused : narrow_both(s, pack, OP_V_CVT_PK_BF16_F32);
    const IrValue *conversion = sole_source(s, pack->operands[1]);
    if (!fused.count && conversion && conversion->op == IR_MACHINE && conversion->index == OP_V_CVT_F16_F32 &&
        !lower.is_high && !is_scalar(s, lower.dword))
        fused = fuse_narrowing(s, conversion, lower.dword);
    if (fused.count)
        return fused;
    bool on_scalar = is_scalar(s, lower.dword) && is_scalar(s, upper.dword);
    if (on_scalar && has_opcode(s, OP_S_PACK_LL_B32_B16))
        return salu(s, upper.is_high ? OP_S_PACK_LH_B32_B16 : OP_S_PACK_LL_B32_B16, in_low_half(s, lower), upper.dword);
    if (!on_scalar && lower.is_high && !upper.is_high)
        return VALU(s, OP_V_ALIGNBIT_B32, upper.dword, lower.dword, constant32(s, 16));
    bool has_zero = is_constant(lower.dword, 0) || is_constant(upper.dword, 0);
    if (!on_scalar && !has_zero && has_opcode(s, OP_V_PERM_B32)) {
        uint32_t selector = (lower.is_high ? 0x0302U : 0x0100U) | (upper.is_high ? 0x07060000U : 0x05040000U);
        return VALU(s, OP_V_PERM_B32, upper.dword, lower.dword, constant32(s, selector));
    }
    bool is_clean = lower.is_high || (unsigned_width(s->function, pack->operands[0]) <= 16 &&
                                      same_operand(*lower.dword.dwords, *value_of(s, pack->operands[0]).dwords));
    Tuple bottom = is_clean ? in_low_half(s, lower) : logic32(s, IR_AND, lower.dword, constant32(s, UINT16_MAX));
    Tuple top = upper.is_high ? logic32(s, IR_AND, upper.dword, constant32(s, ~(uint32_t)UINT16_MAX))
                              : shift32(s, IR_SHL, upper.dword, constant32(s, 16));
    return logic32(s, IR_OR, bottom, top);
}
