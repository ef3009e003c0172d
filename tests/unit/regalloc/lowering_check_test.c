/* The checker accepts real spill code, edge code, prologues and epilogues, and catches each way of corrupting them. */
#include "machine.h"
#include "regalloc/check/check.h"
#include "testing.h"

enum {
    SGPRS_KEPT = 6,
    ALLOCA_SIZE = 16
};

/* It changes the first instruction with `opcode` that lowering makes for a `pseudo`, after skipping some. */
typedef struct Case {
    Allocation *(*allocate)(Machine *machine);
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

static MirOperand joined(MirOperand operand)
{
    operand.flags |= MIR_JOINED;
    return operand;
}

static MirOperand new_temp(Machine *m, Bank bank)
{
    return mir_temp(mir_new_temp(&m->function, bank));
}

static MirOperand add_input(Machine *m, Reg reg)
{
    MirOperand input = new_temp(m, reg_is_scalar(reg) ? BANK_SGPR : BANK_VGPR);
    MirInstr *entry = mir_block(&m->function, 0)->code.items;
    MirInstr longer = mir_instr(&m->function, MIR_ENTRY, entry->def_count + 1U, 0);
    memcpy(longer.operands, entry->operands, entry->def_count * sizeof input);
    longer.operands[entry->def_count] = fixed(input, reg);
    *entry = longer;
    return input;
}

/* More SGPRs live past the call than it preserves, and it preserves no VGPR, not even the one with their lanes. */
static Allocation *kernel(Machine *m)
{
    m->function.max_vgprs = MIN_VGPR_LIMIT_WITH_CALLS;
    m->function.max_sgprs = MIN_SGPR_LIMIT_WITH_CALLS;
    m->function.summary->inputs = 1U << INPUT_PRIVATE_SEGMENT_BUFFER | 1U << INPUT_GROUP_ID_X;
    m->function.frame = (MirFrame){.size = ALLOCA_SIZE, .base = REG_NULL, .has_calls = true};
    MirOperand group = add_input(m, SGPR(4)), kept[SGPRS_KEPT];
    for (uint32_t i = 0; i < SGPRS_KEPT; i++)
        kept[i] = machine_salu(m, OP_S_XOR_B32, mir_immediate(i), group);
    MirOperand a = machine_valu(m, OP_V_NOT_B32, kept[0], NOTHING);
    MirOperand b = machine_valu(m, OP_V_NOT_B32, kept[1], NOTHING);
    machine_add(m, MIR_CALL, 0,
                (MirOperand[]){kept[0], joined(kept[1]), fixed(a, VGPR(0)), fixed(a, VGPR(1)), NOTHING});
    for (uint32_t i = 0; i < SGPRS_KEPT; i++)
        a = machine_valu(m, OP_V_XOR_B32, kept[i], a);
    machine_write_lds(m, a, 0, b);
    machine_finish(m);
    return assign_registers(&m->function, &m->scratch);
}

/* It realigns its frame, and keeps a VGPR across a foreign call. */
static Allocation *function(Machine *m)
{
    m->source.signature.convention = CONVENTION_C;
    m->function.frame = (MirFrame){
        .size = ALLOCA_SIZE, .alignment = 64, .base = ABI_FRAME_POINTER, .has_calls = true, .has_foreign_calls = true};
    MirOperand callee[] = {add_input(m, SGPR(16)), add_input(m, SGPR(17))};
    MirOperand back[] = {add_input(m, ABI_RETURN_ADDRESS), add_input(m, ABI_RETURN_ADDRESS + 1)};
    MirOperand kept = add_input(m, VGPR(0));
    machine_add(m, MIR_CALL, 0, (MirOperand[]){callee[0], joined(callee[1]), NOTHING});
    machine_add(m, MIR_RETURN, 0,
                (MirOperand[]){fixed(kept, VGPR(0)), fixed(back[0], ABI_RETURN_ADDRESS),
                               joined(fixed(back[1], ABI_RETURN_ADDRESS + 1)), NOTHING});
    return assign_registers(&m->function, &m->scratch);
}

/* Copies v1 to v0 on each lane edge, and with `swaps` also v0 to v1, which takes a switch of exec. */
static Allocation *allocate_edges(Machine *m, bool swaps, bool narrows)
{
    m->function.frame.base = REG_NULL;
    MirOperand v[] = {fixed(add_input(m, VGPR(0)), VGPR(0)), fixed(add_input(m, VGPR(1)), VGPR(1))};
    MirOperand mask[] = {add_input(m, SGPR(4)), joined(add_input(m, SGPR(5)))};
    MirOperand spare[] = {new_temp(m, BANK_SGPR), joined(new_temp(m, BANK_SGPR))};
    MirOperand exec[] = {mir_register(REG_EXEC), joined(mir_register(REG_EXEC_HI))};
    spare[0].flags |= MIR_EARLY;
    spare[1].flags |= MIR_EARLY;
    for (uint32_t side = 0; side < 2; side++) {
        machine_add(m, MIR_EDGE, 0, &NOTHING)->detail = side;
        machine_add(m, MIR_SCHEDULE_BARRIER, 0, &NOTHING);
    }
    machine_add(m, MIR_EDGE, 0, &NOTHING)->detail = BOTH_EDGES;
    machine_add(m, MIR_BODY_END, 2, (MirOperand[]){spare[0], spare[1], mask[0], mask[1], NOTHING});
    if (narrows)
        machine_add(m, OP_S_AND_B64, 2, (MirOperand[]){exec[0], exec[1], exec[0], exec[1], mask[0], mask[1], NOTHING});
    m->block = mir_new_block(&m->function, true, 0);
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
        mir_add_edge(&m->function, graph, 0, m->block);
    machine_add(m, MIR_BODY, 0, &NOTHING);
    machine_finish(m);

    Allocation *allocation = assign_registers(&m->function, &m->scratch);
    vec_foreach (MirInstr, instr, &mir_block(&m->function, 0)->code) {
        if (instr->opcode != MIR_SCHEDULE_BARRIER)
            continue;
        *instr = mir_instr(&m->function, MIR_PARALLEL_COPY, 1U + swaps, 1U + swaps);
        for (unsigned i = 0; i < instr->def_count; i++) {
            mir_defs(instr)[i] = v[i];
            mir_uses(instr)[i] = v[!i];
        }
    }
    return allocation;
}

static Allocation *masked_edges(Machine *m)
{
    return allocate_edges(m, false, false);
}

static Allocation *switched_edges(Machine *m)
{
    return allocate_edges(m, true, false);
}

static Allocation *narrowed_edges(Machine *m)
{
    return allocate_edges(m, true, true);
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
    mir_uses(instr)[1].value ^= 32;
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

static void drop(MirInstr *instr)
{
    *instr = (MirInstr){.opcode = OP_S_NOP};
}

static void write_s4(MirInstr *instr)
{
    mir_defs(instr)->reg = SGPR(4);
}

static void write_s30(MirInstr *instr)
{
    mir_defs(instr)->reg = ABI_RETURN_ADDRESS;
}

static void write_v0(MirInstr *instr)
{
    mir_defs(instr)->reg = VGPR(0);
}

static void save_in_the_arguments(MirInstr *instr)
{
    mir_defs(instr)[0].reg = SGPR(16);
    mir_defs(instr)[1].reg = SGPR(17);
}

static void halve_the_constant(MirInstr *instr)
{
    mir_uses(instr)[instr->use_count - 1].value /= 2;
}

static void double_the_constant(MirInstr *instr)
{
    mir_uses(instr)[instr->use_count - 1].value *= 2;
}

static void add_no_lanes(MirInstr *instr)
{
    *mir_uses(instr) = mir_immediate(0);
}

static void take_the_other_lanes(MirInstr *instr)
{
    instr->opcode = OP_S_ANDN1_SAVEEXEC_B64;
}

static void take_all_lanes(MirInstr *instr)
{
    instr->opcode = OP_S_OR_SAVEEXEC_B64;
}

static void exchange_sources(MirInstr *instr)
{
    MirOperand first = mir_uses(instr)[0];
    mir_uses(instr)[0] = mir_uses(instr)[1];
    mir_uses(instr)[1] = first;
}

static void use_another_resource(MirInstr *instr)
{
    mir_uses(instr)[1].reg = SGPR(8);
}

static void read_exec(MirInstr *instr)
{
    mir_uses(instr)->reg = REG_EXEC;
}

static void sabotage(void *data, BlockId block, const MirInstr *pseudo, const MirInstr *code, uint32_t count)
{
    Saboteur *saboteur = data;
    const Case *test = saboteur->test;
    MirInstr copy[64];
    assert_in_range(count, 0, COUNT_OF(copy));
    for (uint32_t i = 0; i < count; i++) {
        copy[i] = code[i];
        if (pseudo->opcode == test->pseudo && code[i].opcode == test->opcode && saboteur->seen++ == test->skipped)
            test->corrupt(&copy[i]);
    }
    /* The last edge has no code if lowering has changed what follows the body instead. */
    if (test->pseudo == MIR_BODY_END && pseudo->opcode == MIR_EDGE && pseudo->detail == BOTH_EDGES) {
        MirInstr next = pseudo[2];
        saboteur->seen += !count && next.opcode == test->opcode;
        test->corrupt(&next);
    }
    check_lowered(saboteur->check, block, pseudo, copy, count);
}

static void lower_and_corrupt(Job *job, void *data)
{
    Saboteur saboteur = {.test = data};
    Machine *machine = machine_start(job);
    machine->function.summary = arena_zeroed(&machine->arena, FunctionSummary, 1);
    Allocation *allocation = saboteur.test->allocate(machine);
    saboteur.check = lowering_check_new(&machine->function, &machine->scratch);
    lower_allocation(allocation, &(LoweringWatcher){sabotage, &saboteur});
    lowering_check_finish(saboteur.check);
    if (saboteur.seen <= saboteur.test->skipped)
        job_fail(job, NO_PLACE, "the test's instruction is not there");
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

#define CASE(allocate, pseudo, opcode, skipped, corrupt, cause)                                                        \
    {                                                                                                                  \
#allocate " " #pseudo " " #opcode " " #corrupt, run_case, NULL, NULL, &(Case)                                  \
        {                                                                                                              \
            allocate, pseudo, opcode, skipped, corrupt, cause                                                          \
        }                                                                                                              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(kernel, MIR_SPILL, OP_V_WRITELANE_B32, 0, change_nothing, NULL),
        CASE(kernel, MIR_PARALLEL_COPY, OP_V_MOV_B32, 0, read_the_next_register, "moves are wrong"),
        CASE(kernel, MIR_SPILL, OP_V_WRITELANE_B32, 0, read_the_next_register, "not where it was"),
        CASE(kernel, MIR_SPILL, OP_V_WRITELANE_B32, 0, use_the_lanes_of_a_temporary, "shares its place"),
        CASE(kernel, MIR_SPILL, OP_V_WRITELANE_B32, 1, use_lane_zero, "shares its place"),
        CASE(kernel, MIR_RELOAD, OP_V_READLANE_B32, 0, use_a_far_lane, "not where it was"),
        CASE(kernel, MIR_SPILL, OP_BUFFER_STORE_DWORD, 1, use_the_first_slot, "shares its place"),
        CASE(kernel, MIR_SPILL, OP_BUFFER_STORE_DWORD, 0, use_an_alloca, "outside the spill area"),
        CASE(kernel, MIR_CALL, OP_BUFFER_STORE_DWORD, 0, use_the_first_slot, "not its own"),
        CASE(kernel, MIR_CALL, OP_BUFFER_LOAD_DWORD, 0, load_into_a_preserved_register, "a call overwrites a slot"),
        CASE(kernel, MIR_SPILL, OP_BUFFER_STORE_DWORD, 1, use_another_resource, "scratch resource"),
        CASE(kernel, MIR_ENTRY, OP_S_ADD_U32, 0, write_s4, "overwrites an input"),
        CASE(kernel, MIR_ENTRY, OP_S_MOV_B32, 0, halve_the_constant, "not above the frame"),
        CASE(kernel, MIR_ENTRY, OP_S_MOV_B32, 0, double_the_constant, "larger than its scratch memory"),

        CASE(function, MIR_ENTRY, OP_S_MOV_B32, 0, change_nothing, NULL),
        CASE(function, MIR_ENTRY, OP_S_MOV_B32, 0, drop, "stack's registers are not restored"),
        CASE(function, MIR_ENTRY, OP_S_MOV_B32, 0, write_s30, "overwrites an input"),
        CASE(function, MIR_ENTRY, OP_S_MOV_B32, 1, drop, "base pointer is wrong"),
        CASE(function, MIR_ENTRY, OP_S_AND_B32, 0, drop, "outside the spill area"),
        CASE(function, MIR_ENTRY, OP_S_ADD_I32, 1, halve_the_constant, "not above the frame"),
        CASE(function, MIR_ENTRY, OP_S_OR_SAVEEXEC_B64, 0, add_no_lanes, "inactive lanes are not restored"),
        CASE(function, MIR_ENTRY, OP_S_OR_SAVEEXEC_B64, 0, save_in_the_arguments, "lane mask is not known"),
        CASE(function, MIR_ENTRY, OP_S_MOV_B64, 0, drop, "exec is not switched back"),
        CASE(function, MIR_ENTRY, OP_BUFFER_STORE_DWORD, 1, drop, "callee-saved register is not restored"),
        CASE(function, MIR_ENTRY, OP_BUFFER_STORE_DWORD, 1, use_an_alloca, "outside the spill area"),
        CASE(function, MIR_ENTRY, OP_V_WRITELANE_B32, 2, drop, "callee-saved register is not restored"),
        CASE(function, MIR_SPILL, OP_V_WRITELANE_B32, 0, use_a_far_lane, "not where it was"),
        CASE(function, MIR_RETURN, OP_S_MOV_B32, 0, drop, "stack's registers are not restored"),
        CASE(function, MIR_RETURN, OP_S_MOV_B32, 1, drop, "stack's registers are not restored"),
        CASE(function, MIR_RETURN, OP_S_MOV_B64, 0, drop, "exec is not switched back"),
        CASE(function, MIR_RETURN, OP_S_OR_SAVEEXEC_B64, 0, add_no_lanes, "inactive lanes are not restored"),
        CASE(function, MIR_RETURN, OP_V_READLANE_B32, 2, write_s30, "overwrites an operand"),
        CASE(function, MIR_RETURN, OP_V_READLANE_B32, 33, drop, "callee-saved register is not restored"),
        CASE(function, MIR_RETURN, OP_BUFFER_LOAD_DWORD, 0, write_v0, "overwrites an operand"),
        CASE(function, MIR_RETURN, OP_BUFFER_LOAD_DWORD, 0, drop, "callee-saved register is not restored"),

        CASE(masked_edges, MIR_PARALLEL_COPY, OP_V_CNDMASK_B32, 1, change_nothing, NULL),
        CASE(masked_edges, MIR_PARALLEL_COPY, OP_V_CNDMASK_B32, 0, exchange_sources, "moves are wrong"),
        CASE(masked_edges, MIR_PARALLEL_COPY, OP_V_CNDMASK_B32, 0, read_the_next_register, "not its own"),
        CASE(switched_edges, MIR_EDGE, OP_S_MOV_B64, 0, change_nothing, NULL),
        CASE(switched_edges, MIR_EDGE, OP_S_MOV_B64, 0, drop, "exec is not switched back"),
        CASE(switched_edges, MIR_EDGE, OP_S_AND_SAVEEXEC_B64, 0, take_the_other_lanes, "moves are wrong"),
        CASE(switched_edges, MIR_EDGE, OP_S_AND_SAVEEXEC_B64, 0, take_all_lanes, "not its own"),
        CASE(narrowed_edges, MIR_BODY_END, OP_S_AND_B64, 0, change_nothing, NULL),
        CASE(narrowed_edges, MIR_BODY_END, OP_S_AND_B64, 0, read_exec, "exec is not switched back"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
