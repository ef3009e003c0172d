/* The allocation checker accepts a real allocation, and catches each way of corrupting it. */
#include "machine.h"
#include "regalloc/check/check.h"
#include "testing.h"

enum {
    START,
    THEN,
    JOIN,
    UNUSED_VGPR = REG_VGPR0 + 30,
    UNUSED_SGPR = 28,
};

typedef struct Case {
    void (*corrupt)(MirFunction *function);
    const char *cause; /* NULL if the check should pass. */
} Case;

static MirOperand new_temp(Machine *machine, Bank bank)
{
    return mir_temp(mir_new_temp(&machine->function, bank));
}

static MirOperand flagged(MirOperand operand, MirOperandFlag flag)
{
    operand.flags |= (uint8_t)flag;
    return operand;
}

static MirOperand fixed(MirOperand operand, Reg reg)
{
    operand.reg = reg;
    return flagged(operand, MIR_FIXED);
}

/* No VGPR below the limit survives the call, so `a` and `b` are spilled, while `count` stays in a register. */
static MirOperand build_call(Machine *m, MirOperand *count)
{
    MirOperand low = machine_salu(m, OP_S_NOT_B32, mir_immediate(1), NOTHING);
    MirOperand high = machine_salu(m, OP_S_NOT_B32, mir_immediate(2), NOTHING);
    *count = machine_salu(m, OP_S_ADD_U32, low, high);
    MirOperand a = machine_valu(m, OP_V_NOT_B32, low, NOTHING);
    MirOperand b = machine_valu(m, OP_V_NOT_B32, high, NOTHING);
    MirOperand result = new_temp(m, BANK_VGPR);
    machine_add(m, MIR_CALL, 1,
                (MirOperand[]){fixed(result, VGPR(0)), low, flagged(high, MIR_JOINED), fixed(a, VGPR(0)),
                               fixed(a, VGPR(1)), NOTHING});
    MirOperand sum = new_temp(m, BANK_VGPR);
    machine_add(m, OP_V_MAC_F32, 1, (MirOperand[]){sum, a, b, flagged(result, MIR_TIED), NOTHING});
    MirOperand early = new_temp(m, BANK_VGPR);
    machine_add(m, OP_V_OR_B32, 1, (MirOperand[]){flagged(early, MIR_EARLY), a, sum, NOTHING});
    machine_add(m, OP_DS_WRITE_B64, 0, (MirOperand[]){a, sum, flagged(early, MIR_JOINED), NOTHING});
    return sum;
}

static void start_block(Machine *m)
{
    m->block = mir_new_block(&m->function, true, 0);
    mir_add_edge(&m->function, WAVE, m->block - 1, m->block);
    mir_add_edge(&m->function, LANES, m->block - 1, m->block);
    machine_add(m, MIR_BODY, 0, &NOTHING);
}

/* A call, then a divergent `if` whose phi takes a constant from the lanes that skip it. */
static void build_function(Machine *m)
{
    m->function.max_vgprs = MIN_VGPR_LIMIT_WITH_CALLS;
    m->function.summary = arena_zeroed(&m->arena, FunctionSummary, 1);
    m->function.frame = (MirFrame){.base = REG_NULL, .has_calls = true};
    MirOperand count;
    MirOperand value = build_call(m, &count);
    MirOperand masks[4];
    for (unsigned i = 0; i < COUNT_OF(masks); i++)
        masks[i] = i % 2 ? flagged(new_temp(m, BANK_SGPR), MIR_JOINED) : new_temp(m, BANK_SGPR);
    machine_add(m, OP_V_CMP_EQ_U32, 2, (MirOperand[]){masks[0], masks[1], count, value, NOTHING});
    machine_add(
        m, MIR_BODY_END, 2,
        (MirOperand[]){flagged(masks[2], MIR_EARLY), flagged(masks[3], MIR_EARLY), masks[0], masks[1], NOTHING});

    start_block(m);
    MirOperand changed = machine_valu(m, OP_V_NOT_B32, value, NOTHING);
    machine_add(m, MIR_BODY_END, 0, &NOTHING);

    start_block(m);
    mir_add_edge(&m->function, LANES, START, JOIN);
    MirOperand merged = new_temp(m, BANK_VGPR);
    MirPhi *phi = mir_new_phi(&m->function, JOIN, merged.value);
    phi->operands[0] = changed;
    phi->operands[1] = mir_immediate(7);
    machine_write_lds(m, value, 0, merged);
    machine_finish(m);
}

static MirInstr *find_in(MirFunction *function, BlockId block, unsigned opcode)
{
    vec_foreach (MirInstr, instr, &mir_block(function, block)->code)
        if (instr->opcode == opcode)
            return instr;
    job_fail(function->arena->job, NO_PLACE, "the test's function has no %s", mir_opcode_name(opcode));
}

static MirInstr *find(MirFunction *function, unsigned opcode)
{
    return find_in(function, START, opcode);
}

static MirInstr *find_phi_constant(MirFunction *function)
{
    MirInstr *copy = find(function, MIR_BODY_END) - 1;
    assert_int_equal(copy->opcode, MIR_PARALLEL_COPY);
    assert_int_equal(mir_uses(copy)->kind, MIR_IMMEDIATE);
    return copy;
}

static void insert_before(MirFunction *function, const MirInstr *place, MirInstr instr)
{
    MirBlock *block = mir_block(function, START);
    uint32_t index = (uint32_t)(place - block->code.items);
    mir_append(function, START, instr);
    memmove(block->code.items + index + 1, block->code.items + index, (block->code.count - 1 - index) * sizeof instr);
    block->code.items[index] = instr;
}

static MirInstr take_out(MirFunction *function, MirInstr *instr)
{
    MirBlock *block = mir_block(function, START);
    MirInstr taken = *instr;
    memmove(instr, instr + 1, (size_t)(block->code.items + --block->code.count - instr) * sizeof taken);
    return taken;
}

static void rename_register(MirFunction *function, Temp temp, Reg reg)
{
    vec_foreach (const MirInstr, instr, &mir_block(function, START)->code)
        for (unsigned i = 0; i < (unsigned)instr->def_count + instr->use_count; i++)
            if (instr->operands[i].kind == MIR_TEMP && instr->operands[i].value == temp)
                instr->operands[i].reg = reg;
}

static void confine_phi_constant(MirFunction *function, uint32_t side)
{
    insert_before(function, find_phi_constant(function), (MirInstr){.opcode = MIR_EDGE, .detail = side});
    insert_before(function, find(function, MIR_BODY_END), (MirInstr){.opcode = MIR_EDGE, .detail = BOTH_EDGES});
}

static void change_nothing(MirFunction *function)
{
    (void)function;
}

static void copy_on_its_own_edge(MirFunction *function)
{
    confine_phi_constant(function, 1);
}

static void copy_on_the_other_edge(MirFunction *function)
{
    confine_phi_constant(function, 0);
}

static void leave_exec_on_one_edge(MirFunction *function)
{
    insert_before(function, find(function, MIR_BODY_END), (MirInstr){.opcode = MIR_EDGE, .detail = 1});
}

static void read_another_register(MirFunction *function)
{
    mir_uses(find(function, OP_V_CMP_EQ_U32))[1].reg = UNUSED_VGPR;
}

static void overwrite_a_live_value(MirFunction *function)
{
    mir_defs(find_phi_constant(function))->reg = mir_uses(find_in(function, JOIN, OP_DS_WRITE_B32))->reg;
}

static void drop_a_copy(MirFunction *function)
{
    take_out(function, find(function, MIR_PARALLEL_COPY));
}

static void give_a_phi_the_wrong_constant(MirFunction *function)
{
    mir_uses(find_phi_constant(function))->value++;
}

static void drop_a_spill(MirFunction *function)
{
    take_out(function, find(function, MIR_SPILL));
}

static void spill_to_another_slot(MirFunction *function)
{
    find(function, MIR_SPILL)->detail ^= 1;
}

static void reload_from_outside_the_frame(MirFunction *function)
{
    find(function, MIR_RELOAD)->detail = 1000;
}

static void reload_before_the_call(MirFunction *function)
{
    MirInstr reload = take_out(function, find(function, MIR_RELOAD));
    insert_before(function, find(function, MIR_CALL), reload);
}

static void keep_an_sgpr_where_the_callee_writes(MirFunction *function)
{
    rename_register(function, mir_defs(find(function, OP_S_ADD_U32))->value, UNUSED_SGPR);
}

static void take_the_stack_pointer(MirFunction *function)
{
    rename_register(function, mir_defs(find(function, OP_S_ADD_U32))->value, ABI_STACK_POINTER);
}

static void pass_the_limit(MirFunction *function)
{
    mir_defs(find(function, OP_V_NOT_B32))->reg = VGPR(function->max_vgprs);
}

static void copy_in_the_scalar_tail(MirFunction *function)
{
    mir_append(function, START, take_out(function, find_phi_constant(function)));
}

static void spill_in_the_scalar_head(MirFunction *function)
{
    insert_before(function, find(function, MIR_BODY), *find(function, MIR_SPILL));
}

static void move_an_argument(MirFunction *function)
{
    mir_uses(find(function, MIR_CALL))[3].reg = VGPR(0);
}

static void break_a_tuple(MirFunction *function)
{
    mir_uses(find(function, OP_DS_WRITE_B64))[2].reg = UNUSED_VGPR;
}

static void misalign_a_pair(MirFunction *function)
{
    MirOperand *mask = mir_defs(find(function, OP_V_CMP_EQ_U32));
    mask[0].reg = UNUSED_SGPR - 1;
    mask[1].reg = UNUSED_SGPR;
}

static void untie_an_accumulator(MirFunction *function)
{
    mir_defs(find(function, OP_V_MAC_F32))->reg = UNUSED_VGPR;
}

static void overlap_an_early_result(MirFunction *function)
{
    MirInstr *instr = find(function, OP_V_OR_B32);
    mir_defs(instr)->reg = mir_uses(instr)->reg;
}

static void drop_an_instruction(MirFunction *function)
{
    take_out(function, find(function, OP_DS_WRITE_B64));
}

static void call_a_live_result_dead(MirFunction *function)
{
    mir_defs(find(function, OP_S_ADD_U32))->flags |= MIR_KILL;
}

static void allocate_and_corrupt(Job *job, void *data)
{
    const Case *test = data;
    Machine *machine = machine_start(job);
    build_function(machine);
    const Baseline *baseline = record_baseline(&machine->function, &machine->scratch);
    const Allocation *allocation = assign_registers(&machine->function, &machine->scratch);
    test->corrupt(&machine->function);
    check_allocation(&machine->function, baseline, allocation, &machine->scratch);
}

static void run_case(void **state)
{
    const Case *test = *state;
    Job job = {.allocator = libc_allocator()};
    JobStatus status = job_run(&job, allocate_and_corrupt, *state);
    job_free(&job);
    if (test->cause ? status != JOB_INTERNAL_ERROR || !strstr(job.message, test->cause) : status != JOB_OK)
        fail_msg("the checker said \"%s\"", job.message);
}

#define CASE(corrupt, cause)                                                                                           \
    {                                                                                                                  \
#corrupt, run_case, NULL, NULL, &(Case)                                                                        \
        {                                                                                                              \
            corrupt, cause                                                                                             \
        }                                                                                                              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(change_nothing, NULL),
        CASE(copy_on_its_own_edge, NULL),
        CASE(copy_on_the_other_edge, "not in the phi's place"),
        CASE(leave_exec_on_one_edge, "under the exec of one edge"),
        CASE(read_another_register, "does not hold its value"),
        CASE(overwrite_a_live_value, "not in the phi's place"),
        CASE(drop_a_copy, "does not hold its value"),
        CASE(give_a_phi_the_wrong_constant, "not in the phi's place"),
        CASE(drop_a_spill, "does not hold its value"),
        CASE(spill_to_another_slot, "does not hold its value"),
        CASE(reload_from_outside_the_frame, "outside the frame"),
        CASE(reload_before_the_call, "does not hold its value"),
        CASE(keep_an_sgpr_where_the_callee_writes, "does not hold its value"),
        CASE(take_the_stack_pointer, "reserved"),
        CASE(pass_the_limit, "outside its bank's limit"),
        CASE(copy_in_the_scalar_tail, "under the wrong exec"),
        CASE(spill_in_the_scalar_head, "under the wrong exec"),
        CASE(move_an_argument, "fixed operand has moved"),
        CASE(break_a_tuple, "not consecutive"),
        CASE(misalign_a_pair, "not aligned"),
        CASE(untie_an_accumulator, "tied operand"),
        CASE(overlap_an_early_result, "early result"),
        CASE(drop_an_instruction, "instruction has changed"),
        CASE(call_a_live_result_dead, "does not hold its value"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
