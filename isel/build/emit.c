/* Appends instructions as they are given. */
#include "isel/build/build.h"

/* The caller has made room for the temporaries. */
static inline MirOperand *write_def(MirFunction *mir, MirOperand *next, Def def)
{
    Temp temp = mir->banks.count, end = temp + def.count;
    uint8_t *banks = mir->banks.items;
    mir->banks.count = end;
    for (uint8_t flags = 0; temp != end; flags = MIR_JOINED, temp++) {
        banks[temp] = (uint8_t)def.bank;
        *next++ = (MirOperand){.kind = MIR_TEMP, .value = temp, .flags = flags};
    }
    return next;
}

/* A tuple may be some instruction's definitions, whose constraints are no concern of a use. */
static inline MirOperand *write_source(MirOperand *next, Tuple source, unsigned *effects)
{
    uint64_t bits;
    if (source.count != 1 &&
        (!source.count || (source.dwords->kind == MIR_IMMEDIATE && match_constant(source, &bits)))) {
        *next = source.count ? mir_immediate64(bits) : (MirOperand){.kind = MIR_ABSENT};
        return next + 1;
    }
    const MirOperand *dword = source.dwords, *end = dword + source.count;
    uint8_t flags = 0;
    do {
        *next = *dword;
        next->flags = flags;
        flags = MIR_JOINED;
        if (dword->kind == MIR_REGISTER)
            *effects = 0;
        else
            next->reg = 0;
        next++;
    } while (++dword != end);
    return next;
}

/* The caller has made room for it. */
static inline MirInstr *append(Selector *s, MirBlock *block, unsigned opcode, MirOperand *operands)
{
    MirInstr *instr = &block->code.items[block->code.count++];
    *instr = (MirInstr){.opcode = (uint16_t)opcode, .operands = operands, .place = s->place};
    return instr;
}

/* `effects` are the opcode's, or 0 to leave them for later. */
static inline MirInstr *emit_with_effects(Selector *s, unsigned opcode, Def def, Def second_def, const Tuple *sources,
                                          uint32_t source_count, unsigned effects)
{
    MirFunction *mir = s->mir;
    MirBlock *block = mir_block(mir, s->mir_block);
    uint32_t def_count = def.count + second_def.count, most = def_count + source_count;
    for (uint32_t i = 0; i < source_count; i++)
        most += sources[i].count - (sources[i].count != 0);
    vec_reserve(mir->arena, &mir->banks, def_count);
    vec_reserve(mir->arena, &block->code, 1);
    MirInstr *instr = append(s, block, opcode, arena_array(mir->arena, MirOperand, most));
    instr->def_count = (uint16_t)def_count;
    MirOperand *uses = write_def(mir, instr->operands, def);
    if (second_def.count)
        uses = write_def(mir, uses, second_def);
    MirOperand *next = uses;
    for (uint32_t i = 0; i < source_count; i++)
        next = write_source(next, sources[i], &effects);
    instr->use_count = (uint16_t)(next - uses);
    instr->effects = effects & ALL_EFFECTS;
    return instr;
}

MirInstr *emit(Selector *s, unsigned opcode, Def def, Def second_def, const Tuple *sources, uint32_t source_count)
{
    return emit_with_effects(s, opcode, def, second_def, sources, source_count, 0);
}

static inline Def def_of(const Selector *s, OperandType type, Bank bank)
{
    if (type == OT_MASK)
        return (Def){BANK_SGPR, s->target->mask_dwords};
    return (Def){type == OT_SGPR ? BANK_SGPR : bank, operand_type_dwords(type, s->target->wave_size)};
}

static NOT_INLINED Tuple emit_any_alu(Selector *s, Opcode opcode, Bank bank, const Tuple *sources,
                                      const Modifiers *modifiers)
{
    const OpcodeInfo *info = opcode_info(opcode);
    Def def = def_of(s, info->defs[0], bank),
        second_def = info->def_count > 1 ? def_of(s, info->defs[1], bank) : NO_DEF;
    MirInstr *instr =
        emit_with_effects(s, opcode, def, second_def, sources, info->source_count, mir_alu_effects(opcode));
    instr->modifiers = *modifiers;
    return (Tuple){mir_defs(instr), def.count};
}

/* Given room, it takes no loop and no call. */
Tuple emit_simple(Selector *s, Opcode opcode, Bank bank, const Tuple *sources, const Modifiers *modifiers)
{
    MirFunction *mir = s->mir;
    MirBlock *block = mir_block(mir, s->mir_block);
    if (block->code.count == block->code.capacity || mir->banks.count == mir->banks.capacity ||
        mir->arena->room <= 8 * sizeof(MirOperand))
        return emit_any_alu(s, opcode, bank, sources, modifiers);
    size_t count = opcode_info(opcode)->source_count & 3U;
    MirOperand *operands = arena_array(mir->arena, MirOperand, 1 + count);
    block->code.items[block->code.count++] = (MirInstr){.opcode = (uint16_t)opcode,
                                                        .effects = opcode_info(opcode)->flags & OPCODE_EFFECTS,
                                                        .def_count = 1,
                                                        .use_count = (uint16_t)count,
                                                        .operands = operands,
                                                        .modifiers = *modifiers,
                                                        .place = s->place};
    Temp result = mir->banks.count++;
    operands[0] = mir_temp(result);
    operands[1] = plain(*sources[0].dwords);
    if (count > 1)
        operands[2] = plain(*sources[1].dwords);
    if (count > 2)
        operands[3] = plain(*sources[2].dwords);
    mir->banks.items[result] = (uint8_t)bank;
    return (Tuple){operands, 1};
}

static bool is_plain_dword(Tuple tuple)
{
    return tuple.count == 1 && tuple.dwords->kind != MIR_REGISTER;
}

Tuple emit_alu(Selector *s, Opcode opcode, Bank bank, const Tuple *sources, const Modifiers *modifiers)
{
    const OpcodeInfo *info = opcode_info(opcode);
    if (is_simple(info) && is_plain_dword(sources[0]) && is_plain_dword(sources[info->source_count / 2]) &&
        is_plain_dword(sources[info->source_count - 1]))
        return emit_simple(s, opcode, bank, sources, modifiers);
    return emit_any_alu(s, opcode, bank, sources, modifiers);
}

MirInstr *emit_to_register(Selector *s, Opcode opcode, Reg reg, uint32_t count, const Tuple *sources,
                           uint32_t source_count)
{
    Tuple operands[1 + MAX_SOURCES] = {register_tuple(s, reg, count)};
    for (uint32_t i = 0; i < source_count; i++)
        operands[1 + i] = sources[i];
    MirInstr *instr = emit(s, opcode, NO_DEF, NO_DEF, operands, source_count + 1);
    instr->def_count = (uint16_t)count;
    instr->use_count = (uint16_t)(instr->use_count - count);
    return instr;
}

MirInstr *emit_bare(Selector *s, unsigned opcode)
{
    MirBlock *block = mir_block(s->mir, s->mir_block);
    vec_reserve(s->mir->arena, &block->code, 1);
    return append(s, block, opcode, arena_array(s->mir->arena, MirOperand, 0));
}

MirInstr *emit_with_immediate(Selector *s, Opcode opcode, uint32_t immediate)
{
    return emit(s, opcode, NO_DEF, NO_DEF, SOURCES(constant32(s, immediate)));
}

void flag_operands(MirOperand *operands, uint32_t count, MirOperandFlag flag)
{
    for (uint32_t i = 0; i < count; i++)
        operands[i].flags |= (uint8_t)flag;
}

void fix_operands(MirOperand *operands, uint32_t count, Reg first)
{
    flag_operands(operands, count, MIR_FIXED);
    for (uint32_t i = 0; i < count; i++)
        operands[i].reg = (Reg)(first + i);
}

void require_opcode(const Selector *s, Opcode opcode)
{
    if (!has_opcode(s, opcode)) {
        job_fail(s->function->module->job, s->place, "this needs %s, which %s doesn't have", opcode_name(opcode),
                 s->target->name);
    }
}

void require_size(const Selector *s, Opcode opcode, OperandType type, uint32_t dwords)
{
    if (dwords != operand_type_dwords(type, s->target->wave_size)) {
        job_fail(s->function->module->job, s->place, "%s takes operands of other sizes in wave%u", opcode_name(opcode),
                 s->target->wave_size);
    }
}

void open_lds(Selector *s)
{
    if (s->target->lds_needs_m0)
        emit_to_register(s, OP_S_MOV_B32, REG_M0, 1, SOURCES(constant32(s, UINT32_MAX)));
}
