/* Small machine functions, built by hand. */
#pragma once

#include "mir/build.h"

typedef struct Machine {
    Arena arena;
    Arena scratch;
    Target target;
    IrFunction source;
    MirFunction function;
    BlockId block; /* Where instructions go. */
} Machine;

/* A gfx900 kernel, within the body of its first block. */
Machine *machine_start(Job *job);
void machine_finish(Machine *machine);

static inline void mir_append(MirFunction *function, BlockId block, MirInstr instr)
{
    vec_push(function->arena, &mir_block(function, block)->code, instr);
}

/* Makes `to` the next successor of `from`, and `from` the next predecessor of `to`. */
void mir_add_edge(MirFunction *function, Graph graph, BlockId from, BlockId to);

/* A phi with an undefined operand for each predecessor that the block has now. It stays put until the next one. */
MirPhi *mir_new_phi(MirFunction *function, BlockId block, Temp def);

/* Appends an instruction, which stays put until the next one. The list of operands ends with an absent one. */
MirInstr *machine_add(Machine *machine, unsigned opcode, unsigned def_count, const MirOperand *operands);

/* These return the new temporary. An absent source is left out. */
MirOperand machine_valu(Machine *machine, Opcode opcode, MirOperand a, MirOperand b);
MirOperand machine_salu(Machine *machine, Opcode opcode, MirOperand a, MirOperand b);
void machine_write_lds(Machine *machine, MirOperand address, int32_t offset, MirOperand data);

#define NOTHING ((MirOperand){0})
