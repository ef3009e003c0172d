/* The checker accepts real spill code, and catches each way of corrupting it. */
#include "machine.h"
#include "regalloc/check/check.h"
#include "testing.h"

enum {
    SGPRS_KEPT = 6,
    ALLOCA_SIZE = 16
};

/* It changes the first instruction with `opcode` that lowering makes for a `pseudo`, after skipping some. */
typedef struct Case {
    unsigned pseudo;
    Opcode opcode;
    unsigned skipped;
    void (*corrupt)(MirInstr *instr);
    const char *cause; /* NULL if the check should pass. */
} Case;

typedef struct Saboteur {
    const Case *test;
    LoweringCheck *check;
    unsigned seen;
} Saboteur;

static MirOperand fixed(MirOperand operand, Reg reg)
{
    operand.reg = reg;
    operand.flags |= MIR_FIXED;
    return operand;
}

/* More SGPRs live past the call than it preserves, and it preserves no VGPR, not even the one with their lanes. */
static void build_function(Machine *m)
{
    m->function.max_vgprs = MIN_VGPR_LIMIT_WITH_CALLS;
    m->function.max_sgprs = MIN_SGPR_LIMIT_WITH_CALLS;
    m->function.summary = arena_zeroed(&m->arena, FunctionSummary, 1);
    m->function.summary->inputs = 1U << INPUT_PRIVATE_SEGMENT_BUFFER;
    m->function.frame = (MirFrame){.size = ALLOCA_SIZE, .base = REG_NULL, .has_calls = true};
    MirOperand kept[SGPRS_KEPT];
    for (uint32_t i = 0; i < SGPRS_KEPT; i++)
        kept[i] = machine_salu(m, OP_S_NOT_B32, mir_immediate(i), NOTHING);
    MirOperand a = machine_valu(m, OP_V_NOT_B32, kept[0], NOTHING);
    MirOperand b = machine_valu(m, OP_V_NOT_B32, kept[1], NOTHING);
    MirOperand high = kept[1];
    high.flags |= MIR_JOINED;
    machine_add(m, MIR_CALL, 0, (MirOperand[]){kept[0], high, fixed(a, VGPR(0)), fixed(a, VGPR(1)), NOTHING});
    for (uint32_t i = 0; i < SGPRS_KEPT; i++)
        a = machine_valu(m, OP_V_XOR_B32, kept[i], a);
    machine_write_lds(m, a, 0, b);
    machine_finish(m);
}

static void change_nothing(MirInstr *instr)
{
    (void)instr;
}

static void read_the_next_register(MirInstr *instr)
{
    mir_uses(instr)->reg++;
}

static void use_a_far_lane(MirInstr *instr)
{
    mir_uses(instr)[1].value += 32;
}

static void use_lane_zero(MirInstr *instr)
{
    mir_uses(instr)[1].value = 0;
}

static void use_the_lanes_of_a_temporary(MirInstr *instr)
{
    mir_defs(instr)->reg = VGPR(0);
}

static void use_the_first_slot(MirInstr *instr)
{
    instr->modifiers.offset = ALLOCA_SIZE;
}

static void use_an_alloca(MirInstr *instr)
{
    instr->modifiers.offset = 0;
}

static void load_into_a_preserved_register(MirInstr *instr)
{
    mir_defs(instr)->reg = VGPR(40);
}

static void sabotage(void *data, BlockId block, const MirInstr *pseudo, const MirInstr *code, uint32_t count)
{
    Saboteur *saboteur = data;
    const Case *test = saboteur->test;
    MirInstr copy[8];
    assert_in_range(count, 0, COUNT_OF(copy));
    for (uint32_t i = 0; i < count; i++) {
        copy[i] = code[i];
        if (pseudo->opcode == test->pseudo && code[i].opcode == test->opcode && saboteur->seen++ == test->skipped)
            test->corrupt(&copy[i]);
    }
    check_lowered(saboteur->check, block, pseudo, copy, count);
}

static void lower_and_corrupt(Job *job, void *data)
{
    Machine *machine = machine_start(job);
    build_function(machine);
    Allocation *allocation = assign_registers(&machine->function, &machine->scratch);
    Saboteur saboteur = {data, lowering_check_new(&machine->function, &machine->scratch), 0};
    lower_allocation(allocation, &(LoweringWatcher){sabotage, &saboteur});
    lowering_check_finish(saboteur.check);
}

static void run_case(void **state)
{
    const Case *test = *state;
    Job job = {.allocator = libc_allocator()};
    JobStatus status = job_run(&job, lower_and_corrupt, *state);
    job_free(&job);
    if (test->cause ? status != JOB_INTERNAL_ERROR || !strstr(job.message, test->cause) : status != JOB_OK)
        fail_msg("the checker said \"%s\"", job.message);
}

#define CASE(pseudo, opcode, skipped, corrupt, cause)                                                                  \
    {                                                                                                                  \
#opcode " " #corrupt, run_case, NULL, NULL, &(Case)                                                            \
        {                                                                                                              \
            pseudo, opcode, skipped, corrupt, cause                                                                    \
        }                                                                                                              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(MIR_SPILL, OP_V_WRITELANE_B32, 0, change_nothing, NULL),
        CASE(MIR_PARALLEL_COPY, OP_V_MOV_B32, 0, read_the_next_register, "moves are wrong"),
        CASE(MIR_SPILL, OP_V_WRITELANE_B32, 0, read_the_next_register, "not where it was"),
        CASE(MIR_SPILL, OP_V_WRITELANE_B32, 0, use_the_lanes_of_a_temporary, "shares its place"),
        CASE(MIR_SPILL, OP_V_WRITELANE_B32, 1, use_lane_zero, "shares its place"),
        CASE(MIR_RELOAD, OP_V_READLANE_B32, 0, use_a_far_lane, "not where it was"),
        CASE(MIR_SPILL, OP_BUFFER_STORE_DWORD, 1, use_the_first_slot, "shares its place"),
        CASE(MIR_SPILL, OP_BUFFER_STORE_DWORD, 0, use_an_alloca, "outside the spill area"),
        CASE(MIR_CALL, OP_BUFFER_STORE_DWORD, 0, use_the_first_slot, "not its own"),
        CASE(MIR_CALL, OP_BUFFER_LOAD_DWORD, 0, load_into_a_preserved_register, "a call overwrites a slot"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
