/* The machine IR's dead code elimination, printer and verifier. */
#include "machine.h"
#include "mir/passes.h"
#include "testing.h"

static void start_block(Machine *machine)
{
    BlockId previous = machine->block;
    machine->block = mir_new_block(&machine->function, true, 0);
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
        mir_add_edge(&machine->function, graph, previous, machine->block);
    machine_add(machine, MIR_BODY, 0, &NOTHING);
}

static void expect_block(Machine *machine, BlockId block, const char *expected)
{
    Buffer text = {.arena = &machine->arena};
    vec_foreach (const MirInstr, instr, &mir_block(&machine->function, block)->code) {
        mir_print_instr(&machine->function, instr, &text);
        buffer_string(&text, "; ");
    }
    buffer_char(&text, '\0');
    assert_string_equal(text.bytes, expected);
}

static void prune(Job *job, void *data)
{
    (void)data;
    Machine *machine = machine_start(job);
    MirFunction *function = &machine->function;
    MirOperand one = mir_immediate(1);
    machine_salu(machine, OP_S_AND_B32, one, one);
    machine_salu(machine, OP_S_ADD_U32, one, one);
    MirOperand high = machine_salu(machine, OP_S_ADDC_U32, one, mir_immediate(100));
    machine_add(machine, OP_S_MOV_B32, 1, (MirOperand[]){mir_register(REG_M0), one, NOTHING});
    machine_add(machine, OP_S_MOV_B32, 1, (MirOperand[]){mir_register(REG_M0), high, NOTHING});
    MirOperand start = machine_valu(machine, OP_V_MOV_B32, one, NOTHING);
    machine_add(machine, MIR_BODY_END, 0, &NOTHING);

    /* A counter that only feeds itself. */
    start_block(machine);
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
        mir_add_edge(function, graph, 1, 1);
    mir_block(function, 1)->loop_end = 2;
    MirPhi *phi = mir_new_phi(function, 1, mir_new_temp(function, BANK_VGPR));
    phi->operands[0] = start;
    phi->operands[1] = machine_valu(machine, OP_V_ADD_U32, one, phi->def);
    machine_add(machine, OP_S_SENDMSG, 0, (MirOperand[]){one, NOTHING});
    machine_add(machine, MIR_BODY_END, 0, &NOTHING);
    machine_add(machine, OP_S_CBRANCH_EXECNZ, 0, &NOTHING);
    start_block(machine);
    machine_finish(machine);

    mir_verify(function, &machine->scratch);
    mir_remove_dead_code(function, &machine->scratch);
    expect_block(machine, 0,
                 "entry; body; %s2 = s_add_u32 1, 1; %s3 = s_addc_u32 1, 0x64; m0 = s_mov_b32 %s3; body_end; ");
    expect_block(machine, 1, "body; s_sendmsg 1; body_end; s_cbranch_execnz; ");
    assert_int_equal(mir_block(function, 1)->edges[LANES].phis.count, 0);
}

static void dead_code_goes_and_implicit_sources_stay(void **state)
{
    (void)state;
    expect_job_succeeds(prune, NULL);
}

typedef enum Fault {
    USE_BEFORE_DEFINITION,
    SECOND_DEFINITION,
    WRONG_BANK,
    WRONG_SIZE,
    TWO_SGPRS,
    UNDEFINED_SCC,
    VGPR_IN_TAIL,
    MISSING_EDGE,
} Fault;

static void verify_faulty(Job *job, void *data)
{
    Machine *machine = machine_start(job);
    MirOperand one = mir_immediate(1), scalar = machine_salu(machine, OP_S_MOV_B32, one, NOTHING);
    MirOperand vector = machine_valu(machine, OP_V_MOV_B32, one, NOTHING);
    switch (*(const Fault *)data) {
    case USE_BEFORE_DEFINITION:
        machine_valu(machine, OP_V_MOV_B32, mir_temp(vector.value + 1), NOTHING);
        break;
    case SECOND_DEFINITION:
        machine_add(machine, OP_V_MOV_B32, 1, (MirOperand[]){vector, one, NOTHING});
        break;
    case WRONG_BANK:
        machine_salu(machine, OP_S_MOV_B32, vector, NOTHING);
        break;
    case WRONG_SIZE:
        machine_salu(machine, OP_S_MOV_B64, one, NOTHING);
        break;
    case TWO_SGPRS:
        machine_valu(machine, OP_V_ADD_F32, scalar, machine_salu(machine, OP_S_MOV_B32, one, NOTHING));
        break;
    case UNDEFINED_SCC:
        machine_salu(machine, OP_S_CSELECT_B32, one, scalar);
        break;
    case VGPR_IN_TAIL:
        machine_add(machine, MIR_BODY_END, 0, &NOTHING);
        machine_valu(machine, OP_V_MOV_B32, one, NOTHING);
        start_block(machine);
        break;
    case MISSING_EDGE:
        machine_add(machine, MIR_BODY_END, 0, &NOTHING);
        start_block(machine);
        mir_block(&machine->function, 1)->edges[WAVE].predecessors.count = 0;
        break;
    }
    machine_finish(machine);
    mir_verify(&machine->function, &machine->scratch);
}

static void the_verifier_names_each_fault(void **state)
{
    (void)state;
    static const char *const messages[] = {
        [USE_BEFORE_DEFINITION] = "dominates its use",
        [SECOND_DEFINITION] = "defined twice",
        [WRONG_BANK] = "doesn't take",
        [WRONG_SIZE] = "wrong size",
        [TWO_SGPRS] = "constant bus",
        [UNDEFINED_SCC] = "SCC is read",
        [VGPR_IN_TAIL] = "outside the body",
        [MISSING_EDGE] = "no predecessor",
    };
    for (Fault fault = 0; fault < COUNT_OF(messages); fault++) {
        Job job = {.allocator = libc_allocator()};
        assert_int_equal(job_run(&job, verify_faulty, &fault), JOB_INTERNAL_ERROR);
        assert_non_null(strstr(job.message, messages[fault]));
        job_free(&job);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dead_code_goes_and_implicit_sources_stay),
        cmocka_unit_test(the_verifier_names_each_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
