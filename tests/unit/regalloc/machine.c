#include "machine.h"

#include "target/abi.h"
#include "testing.h"

Machine *machine_start(Job *job)
{
    Arena arena = {.job = job};
    Machine *machine = arena_zeroed(&arena, Machine, 1);
    machine->arena = arena;
    machine->scratch.job = job;
    Text culprit;
    assert_null(target_init(&machine->target, TEXT("gfx900"), TEXT(""), OS_AMDHSA, &culprit));
    machine->source.signature.convention = CONVENTION_KERNEL;
    machine->function = (MirFunction){.arena = &machine->arena,
                                      .target = &machine->target,
                                      .source = &machine->source,
                                      .max_sgprs = machine->target.sgpr_count,
                                      .max_vgprs = machine->target.vgpr_count,
                                      .optimise = true};
    mir_new_temp(&machine->function, BANK_SGPR);
    machine->block = mir_new_block(&machine->function, true, 0);
    machine_add(machine, MIR_ENTRY, 0, &NOTHING);
    machine_add(machine, MIR_BODY, 0, &NOTHING);
    return machine;
}

void machine_finish(Machine *machine)
{
    machine_add(machine, MIR_RETURN, 0, &NOTHING);
}

MirInstr *machine_add(Machine *machine, unsigned opcode, unsigned def_count, const MirOperand *operands)
{
    unsigned count = 0;
    while (operands[count].kind != MIR_ABSENT)
        count++;
    MirInstr instr = mir_instr(&machine->function, opcode, def_count, count - def_count);
    memcpy(instr.operands, operands, count * sizeof *operands);
    mir_append(&machine->function, machine->block, instr);
    return &vec_last(&mir_block(&machine->function, machine->block)->code);
}

MirOperand machine_valu(Machine *machine, Opcode opcode, MirOperand a, MirOperand b)
{
    MirOperand def = mir_temp(mir_new_temp(&machine->function, BANK_VGPR));
    machine_add(machine, opcode, 1, (MirOperand[]){def, a, b, NOTHING});
    return def;
}

MirOperand machine_salu(Machine *machine, Opcode opcode, MirOperand a, MirOperand b)
{
    MirOperand def = mir_temp(mir_new_temp(&machine->function, BANK_SGPR));
    machine_add(machine, opcode, 1, (MirOperand[]){def, a, b, NOTHING});
    return def;
}

void machine_write_lds(Machine *machine, MirOperand address, int32_t offset, MirOperand data)
{
    MirInstr *write = machine_add(machine, OP_DS_WRITE_B32, 0, (MirOperand[]){address, data, NOTHING});
    write->modifiers.offset = offset;
    write->access.space = SPACE_LDS;
}

void mir_add_edge(MirFunction *function, Graph graph, BlockId from, BlockId to)
{
    MirEdges *edges = &mir_block(function, from)->edges[graph];
    if (edges->successor_count == COUNT_OF(edges->successors))
        job_bug(function->arena->job, NO_PLACE, "block %u has too many successors", from);
    edges->successors[edges->successor_count++] = to;
    vec_push(function->arena, &mir_block(function, to)->edges[graph].predecessors, from);
}

MirPhi *mir_new_phi(MirFunction *function, BlockId block, Temp def)
{
    Bank bank = mir_bank(function, def);
    MirEdges *edges = &mir_block(function, block)->edges[bank_graph(bank)];
    MirPhi phi = {.def = mir_temp(def),
                  .operands = arena_array(function->arena, MirOperand, edges->predecessors.count)};
    for (uint32_t i = 0; i < edges->predecessors.count; i++)
        phi.operands[i] = mir_undef(bank);
    vec_push(function->arena, &edges->phis, phi);
    return &vec_last(&edges->phis);
}
