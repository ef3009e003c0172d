/* Making machine instructions and blocks, and asking what an instruction does besides its operands. */
#pragma once

#include "mir/mir.h"

/* Its operands are all absent. */
static inline MirInstr mir_instr(MirFunction *function, unsigned opcode, unsigned def_count, unsigned use_count)
{
    return (MirInstr){.opcode = (uint16_t)opcode,
                      .def_count = (uint16_t)def_count,
                      .use_count = (uint16_t)use_count,
                      .operands = arena_zeroed(function->arena, MirOperand, def_count + use_count)};
}

/* An empty block at the end of `blocks`, which may move. */
BlockId mir_new_block(MirFunction *function, bool has_lanes, uint32_t loop_depth);

/* The first six are the opcode table's own bits. */
typedef enum MirEffect {
    READS_SCC = OPF_READS_SCC,
    WRITES_SCC = OPF_WRITES_SCC,
    READS_EXEC = OPF_READS_EXEC,
    WRITES_EXEC = OPF_WRITES_EXEC,
    READS_M0 = OPF_READS_M0,
    WRITES_M0 = OPF_WRITES_M0,
    OPCODE_EFFECTS = (1 << 6) - 1,
    READS_REGISTER = 1 << 6, /* Any other MIR_REGISTER but null. */
    WRITES_REGISTER = 1 << 7,
    READS_MEMORY = 1 << 8,
    WRITES_MEMORY = 1 << 9,
    HAS_SIDE_EFFECTS = 1 << 10, /* Also markers, branches, calls and MIR_ORDERED accesses. */
    ALL_EFFECTS = (1 << 11) - 1,
} MirEffect;

/* A set of MirEffect, from the opcode and from the MIR_REGISTER operands. */
unsigned mir_find_effects(const MirFunction *function, const MirInstr *instr);

/* Those of a scalar or vector ALU instruction that names no register and is not ordered, or 0. */
static inline unsigned mir_alu_effects(Opcode opcode)
{
    uint64_t flags = opcode_info(opcode)->flags;
    return flags & (OPF_SIDE_EFFECTS | OPF_BRANCH) ? 0 : flags & OPCODE_EFFECTS;
}

static inline unsigned mir_effects(const MirFunction *function, const MirInstr *instr)
{
    return instr->effects ? instr->effects : mir_find_effects(function, instr);
}

/* The same, and keeps them in the instruction. */
static inline unsigned mir_note_effects(const MirFunction *function, MirInstr *instr)
{
    if (!instr->effects)
        instr->effects = mir_find_effects(function, instr) & ALL_EFFECTS;
    return instr->effects;
}

/* Whether an instruction with these effects must run even if nothing reads its results. */
static inline bool mir_effects_are_visible(unsigned effects)
{
    return effects & (WRITES_EXEC | WRITES_REGISTER | WRITES_MEMORY | HAS_SIDE_EFFECTS);
}

/* Of an Opcode or a MirPseudo. */
const char *mir_opcode_name(unsigned opcode);
