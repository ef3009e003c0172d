/* The scheduler lowers pressure, issues loads early within its budget, and respects every dependence. */
#include "isel/schedule.h"
#include "machine.h"
#include "mir/liveness.h"
#include "mir/passes.h"
#include "testing.h"

enum {
    BEST_OCCUPANCY_VGPRS = 24
};

static MirOperand some_vgpr(Machine *machine)
{
    return machine_valu(machine, OP_V_MOV_B32, mir_immediate(0), NOTHING);
}

/* Returns the peak of VGPRs. */
static uint32_t schedule(Machine *machine)
{
    machine_finish(machine);
    schedule_function(&machine->function, &machine->scratch);
    mir_verify(&machine->function, &machine->scratch);
    return mir_liveness(&machine->function, &machine->scratch).pressure[BANK_VGPR].peak;
}

static uint32_t position_of(const Machine *machine, MirOperand def)
{
    const MirInstr *code = mir_block(&machine->function, ENTRY_BLOCK)->code.items;
    uint32_t at = 0;
    while (!code[at].def_count || code[at].operands->value != def.value)
        at++;
    return at;
}

static uint32_t position_of_first(const Machine *machine, Opcode opcode)
{
    uint32_t at = 0;
    while (mir_block(&machine->function, ENTRY_BLOCK)->code.items[at].opcode != opcode)
        at++;
    return at;
}

static void sum_after_all_loads(Job *job, void *data)
{
    (void)data;
    Machine *machine = machine_start(job);
    MirOperand address = some_vgpr(machine), loads[100], sum = address;
    for (unsigned i = 0; i < COUNT_OF(loads); i++)
        loads[i] = machine_read_lds(machine, address, 4 * (int32_t)i);
    for (unsigned i = 0; i < COUNT_OF(loads); i++)
        sum = machine_valu(machine, OP_V_ADD_F32, sum, loads[i]);
    machine_write_lds(machine, address, 0, sum);

    assert_in_range(schedule(machine), BEST_OCCUPANCY_VGPRS - 6, BEST_OCCUPANCY_VGPRS);
    assert_true(position_of(machine, loads[16]) < position_of_first(machine, OP_V_ADD_F32));
}

/* Each of 16 lanes needs four temporaries at once, and the source computes the lanes in step. */
static void lanes_in_step(Job *job, void *data)
{
    (void)data;
    Machine *machine = machine_start(job);
    MirOperand input = some_vgpr(machine), terms[4][16];
    for (unsigned term = 0; term < 4; term++)
        for (unsigned lane = 0; lane < 16; lane++)
            terms[term][lane] = machine_valu(machine, OP_V_MUL_F32, mir_immediate(term * 16 + lane), input);
    for (unsigned term = 1; term < 4; term++)
        for (unsigned lane = 0; lane < 16; lane++)
            terms[0][lane] = machine_valu(machine, OP_V_ADD_F32, terms[0][lane], terms[term][lane]);
    for (unsigned lane = 0; lane < 16; lane++)
        machine_write_lds(machine, input, 4 * (int32_t)lane, terms[0][lane]);
    assert_in_range(schedule(machine), 1, BEST_OCCUPANCY_VGPRS);
}

static void loads_and_stores(Job *job, void *data)
{
    (void)data;
    Machine *machine = machine_start(job);
    MirOperand base = some_vgpr(machine), other = some_vgpr(machine);
    machine_write_lds(machine, base, 0, machine_read_lds(machine, base, 8));
    MirOperand disjoint = machine_read_lds(machine, base, 4), overlapping = machine_read_lds(machine, base, 2);
    MirOperand unknown = machine_read_lds(machine, other, 64);
    machine_add(machine, OP_S_BARRIER, 0, &NOTHING);
    MirOperand after_barrier = machine_read_lds(machine, base, 16);
    schedule(machine);

    uint32_t store = position_of_first(machine, OP_DS_WRITE_B32);
    assert_true(position_of(machine, disjoint) < store);
    assert_true(position_of(machine, overlapping) > store);
    assert_true(position_of(machine, unknown) > store);
    assert_true(position_of(machine, after_barrier) > position_of_first(machine, OP_S_BARRIER));
}

static void scc_and_mode(Job *job, void *data)
{
    (void)data;
    Machine *machine = machine_start(job);
    MirOperand low = machine_salu(machine, OP_S_ADD_U32, mir_immediate(1), mir_immediate(2));
    MirOperand high = machine_salu(machine, OP_S_ADDC_U32, mir_immediate(3), mir_immediate(4));
    MirOperand offset = machine_salu(machine, OP_S_AND_B32, low, mir_immediate(12));
    MirOperand loaded = machine_read_lds(machine, machine_valu(machine, OP_V_MOV_B32, offset, NOTHING), 0);
    MirOperand before = machine_valu(machine, OP_V_ADD_F32, high, loaded);
    machine_add(machine, OP_S_SETREG_B32, 0, (MirOperand[]){mir_immediate(hwreg_pack(HWREG_MODE, 4, 2)), low, NOTHING});
    MirOperand after = machine_valu(machine, OP_V_MUL_F32, low, some_vgpr(machine));
    machine_read_lds(machine, after, 0);
    schedule(machine);

    assert_int_equal(position_of(machine, high), position_of(machine, low) + 1);
    assert_true(position_of(machine, before) < position_of_first(machine, OP_S_SETREG_B32));
    assert_true(position_of(machine, after) > position_of_first(machine, OP_S_SETREG_B32));
}

static void loads_use_the_budget_and_no_more(void **state)
{
    (void)state;
    expect_job_succeeds(sum_after_all_loads, NULL);
}

static void lanes_are_finished_one_by_one(void **state)
{
    (void)state;
    expect_job_succeeds(lanes_in_step, NULL);
}

static void loads_pass_only_disjoint_stores(void **state)
{
    (void)state;
    expect_job_succeeds(loads_and_stores, NULL);
}

static void carries_and_modes_hold(void **state)
{
    (void)state;
    expect_job_succeeds(scc_and_mode, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_use_the_budget_and_no_more),
        cmocka_unit_test(lanes_are_finished_one_by_one),
        cmocka_unit_test(loads_pass_only_disjoint_stores),
        cmocka_unit_test(carries_and_modes_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
