#include "mir/build.h"

BlockId mir_new_block(MirFunction *function, bool has_lanes, uint32_t loop_depth)
{
    vec_push(function->arena, &function->blocks, (MirBlock){.has_lanes = has_lanes, .loop_depth = loop_depth});
    return function->blocks.count - 1;
}

static unsigned pseudo_effects(MirPseudo pseudo)
{
    switch (pseudo) {
    case MIR_PARALLEL_COPY:
    case MIR_RELOAD:
        return 0;
    case MIR_SYMBOL_ADDRESS:
        return WRITES_SCC;
    case MIR_CALL:
    case MIR_TAIL_CALL:
        return HAS_SIDE_EFFECTS | READS_MEMORY | WRITES_MEMORY | READS_EXEC | READS_REGISTER | WRITES_SCC | WRITES_M0;
    case MIR_INLINE_ASM:
        return HAS_SIDE_EFFECTS | READS_MEMORY | WRITES_MEMORY | READS_EXEC | READS_M0 | WRITES_SCC;
    default:
        return HAS_SIDE_EFFECTS;
    }
}

static unsigned opcode_effects(const Target *target, Opcode opcode)
{
    uint64_t flags = opcode_info(opcode)->flags;
    unsigned effects = flags & OPCODE_EFFECTS;
    if (flags & (OPF_LOAD | OPF_ATOMIC))
        effects |= READS_MEMORY;
    if (flags & (OPF_STORE | OPF_ATOMIC))
        effects |= WRITES_MEMORY;
    if (flags & (OPF_SIDE_EFFECTS | OPF_BRANCH))
        effects |= HAS_SIDE_EFFECTS;
    if (target->lds_needs_m0 && (opcode_format(opcode) == FORMAT_DS || opcode_format(opcode) == FORMAT_FLAT))
        effects |= READS_M0;
    return effects;
}

static unsigned register_effect(Reg reg, bool is_written)
{
    switch (reg) {
    case REG_NULL:
        return 0;
    case REG_SCC:
        return is_written ? WRITES_SCC : READS_SCC;
    case REG_M0:
        return is_written ? WRITES_M0 : READS_M0;
    case REG_EXEC:
    case REG_EXEC_HI:
    case REG_EXECZ:
        return is_written ? WRITES_EXEC : READS_EXEC;
    default:
        return is_written ? WRITES_REGISTER : READS_REGISTER;
    }
}

unsigned mir_find_effects(const MirFunction *function, const MirInstr *instr)
{
    unsigned effects = mir_is_pseudo(instr) ? pseudo_effects((MirPseudo)instr->opcode)
                                            : opcode_effects(function->target, (Opcode)instr->opcode);
    if (instr->flags & MIR_ORDERED)
        effects |= HAS_SIDE_EFFECTS;
    for (const MirOperand *operand = instr->operands, *end = mir_uses(instr) + instr->use_count; operand != end;
         operand++)
        if (operand->kind == MIR_REGISTER)
            effects |= register_effect(operand->reg, operand < mir_uses(instr));
    return effects;
}

const char *mir_opcode_name(unsigned opcode)
{
    switch (opcode) {
    case MIR_ENTRY:
        return "entry";
    case MIR_BODY:
        return "body";
    case MIR_BODY_END:
        return "body_end";
    case MIR_PARALLEL_COPY:
        return "parallel_copy";
    case MIR_SPILL:
        return "spill";
    case MIR_RELOAD:
        return "reload";
    case MIR_EDGE:
        return "edge";
    case MIR_SYMBOL_ADDRESS:
        return "symbol_address";
    case MIR_CALL:
        return "call";
    case MIR_TAIL_CALL:
        return "tail_call";
    case MIR_RETURN:
        return "return";
    case MIR_INLINE_ASM:
        return "inline_asm";
    case MIR_SCHEDULE_BARRIER:
        return "schedule_barrier";
    case MIR_SCHEDULE_GROUP:
        return "schedule_group";
    case MIR_WAIT:
        return "wait";
    case MIR_TRAP:
        return "trap";
    default:
        return opcode < OP_COUNT ? opcode_name((Opcode)opcode) : "unknown";
    }
}
