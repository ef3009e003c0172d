/* Register allocation on random straight-line code, whose instructions have every kind of constraint at once. The test
 * follows each value through the lowered moves and spills, and expects it wherever an instruction reads it. */
#include "machine.h"
#include "regalloc/regalloc.h"
#include "target/abi.h"
#include "testing.h"

enum {
    INSTRUCTION_COUNT = 150,
    MAX_OPERANDS = 40,
    MAX_LANES = 64,
    FRAME_DWORDS = 4096,
    CONSTRAINED = OP_DS_SWIZZLE_B32, /* Stands for any instruction with operands of all banks. */
    JUNK = 0,
    CONSTANT = 1 << 30, /* Marks an immediate among the temporaries' numbers. */
};

typedef struct Trial {
    const char *processor;
    uint32_t max_vgprs;
    uint32_t max_sgprs;
    uint32_t window; /* How far back an instruction looks for its uses, which sets the pressure. */
    uint64_t seed;
} Trial;

typedef struct Generator {
    Machine *machine;
    uint64_t state;
    uint32_t window;
    IdVec values[BANK_AGPR + 1];
    uint32_t *contents; /* By temporary: its own number, or its constant. */
    MirOperand operands[MAX_OPERANDS];
    unsigned count;
} Generator;

static uint32_t below(Generator *generator, uint32_t bound)
{
    generator->state = generator->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(generator->state >> 33) % bound;
}

static Bank random_bank(Generator *generator)
{
    return (Bank)below(generator, generator->machine->function.max_agprs ? 3 : 2);
}

static unsigned random_size(Generator *generator)
{
    static const unsigned sizes[] = {1, 1, 1, 2, 2, 3, 4};
    return sizes[below(generator, COUNT_OF(sizes))];
}

static MirOperand *add_operand(Generator *generator, unsigned size, unsigned flags)
{
    MirOperand *first = &generator->operands[generator->count];
    for (unsigned i = 0; i < size; i++)
        generator->operands[generator->count++] = (MirOperand){.flags = (uint8_t)(flags | (i ? MIR_JOINED : 0))};
    return first;
}

static MirOperand *add_definition(Generator *generator, Bank bank, unsigned size, unsigned flags)
{
    MirOperand *def = add_operand(generator, size, flags);
    for (unsigned i = 0; i < size; i++) {
        def[i].kind = MIR_TEMP;
        def[i].value = mir_new_temp(&generator->machine->function, bank);
        generator->contents[def[i].value] = def[i].value;
    }
    return def;
}

/* Half the time its dwords are neighbours, as they often are in real code. */
static MirOperand *add_use(Generator *generator, Bank bank, unsigned size, unsigned flags)
{
    const IdVec *values = &generator->values[bank];
    MirOperand *use = add_operand(generator, size, flags);
    uint32_t reach = MIN(values->count, generator->window), back = 0;
    bool are_neighbours = below(generator, 2);
    for (unsigned i = 0; i < size; i++) {
        bool is_undefined = !reach || !below(generator, 24);
        back = is_undefined ? 0 : are_neighbours && back ? back - 1 : below(generator, reach);
        use[i].kind = is_undefined ? MIR_UNDEF : MIR_TEMP;
        use[i].value = is_undefined ? bank : values->items[values->count - 1 - back];
    }
    return use;
}

static void fix(MirOperand *operand, unsigned size, Bank bank, unsigned index)
{
    for (unsigned i = 0; i < size; i++) {
        operand[i].flags |= MIR_FIXED;
        operand[i].reg = (Reg)((bank == BANK_SGPR ? REG_SGPR0 : bank == BANK_VGPR ? REG_VGPR0 : REG_AGPR0) + index + i);
    }
}

static void finish_instruction(Generator *generator, unsigned opcode, unsigned def_count)
{
    Machine *machine = generator->machine;
    generator->operands[generator->count] = NOTHING;
    machine_add(machine, opcode, def_count, generator->operands);
    for (unsigned i = 0; i < def_count; i++) {
        Temp temp = generator->operands[i].value;
        vec_push(&machine->arena, &generator->values[mir_bank(&machine->function, temp)], temp);
    }
    generator->count = 0;
}

static void add_constant(Generator *generator)
{
    Bank bank = (Bank)below(generator, 2);
    uint32_t bits = below(generator, 100);
    generator->contents[add_definition(generator, bank, 1, 0)->value] = CONSTANT | bits;
    generator->operands[generator->count++] = mir_immediate(bits);
    finish_instruction(generator, bank == BANK_SGPR ? OP_S_MOV_B32 : OP_V_MOV_B32, 1);
}

static void add_constrained(Generator *generator)
{
    Bank bank = random_bank(generator);
    unsigned size = random_size(generator), kind = below(generator, 8);
    MirOperand *def = add_definition(generator, bank, size, kind == 0 ? MIR_EARLY : 0);
    if (kind == 1)
        fix(def, size, bank, 4);
    if (!below(generator, 4))
        add_definition(generator, random_bank(generator), 1, 0);
    unsigned def_count = generator->count;
    if (kind == 2)
        add_use(generator, bank, size, MIR_TIED);
    if (kind == 3)
        fix(add_use(generator, bank, size, 0), size, bank, 4);
    for (unsigned i = below(generator, 3); i; i--)
        add_use(generator, random_bank(generator), random_size(generator), 0);
    finish_instruction(generator, CONSTRAINED, def_count);
}

/* A value for each lane of each register. A scalar register, and a write to all lanes, uses them all alike. */
typedef struct Lanes {
    uint32_t values[MAX_LANES];
} Lanes;

typedef struct State {
    Lanes registers[REG_COUNT];
    Lanes frame[FRAME_DWORDS];
} State;

static Lanes everywhere(uint32_t value)
{
    Lanes lanes;
    for (unsigned i = 0; i < MAX_LANES; i++)
        lanes.values[i] = value;
    return lanes;
}

static Lanes fetch(const State *state, MirOperand operand)
{
    return operand.kind == MIR_IMMEDIATE ? everywhere(CONSTANT | operand.value) : state->registers[operand.reg];
}

static void check_operands(const MirFunction *function, const MirInstr *instr)
{
    const MirOperand *uses = mir_uses(instr), *end = uses + instr->use_count;
    for (const MirOperand *operand = instr->operands; operand != end; operand++) {
        if (operand->flags & MIR_JOINED) {
            assert_int_equal(operand->reg, operand[-1].reg + 1);
            continue;
        }
        unsigned size = mir_operand_size(operand, operand < uses ? uses : end);
        bool is_scalar = reg_is_scalar(operand->reg);
        assert_int_equal(
            operand->reg % (is_scalar ? sgpr_alignment(size) : target_vgpr_alignment(function->target, size)), 0);
        if (operand->flags & MIR_FIXED)
            assert_int_equal(operand->reg % 256, 4);
        if (operand->flags & MIR_TIED)
            assert_int_equal(operand->reg, instr->operands->reg);
    }
}

static void run_constrained(State *state, const Generator *generator, const MirInstr *instr)
{
    check_operands(&generator->machine->function, instr);
    for (const MirOperand *def = mir_defs(instr); def != mir_uses(instr); def++) {
        if (def->flags & MIR_EARLY)
            state->registers[def->reg] = everywhere(JUNK);
    }
    for (const MirOperand *use = mir_uses(instr); use != mir_uses(instr) + instr->use_count; use++) {
        if (use->kind == MIR_TEMP)
            assert_int_equal(state->registers[use->reg].values[0], generator->contents[use->value]);
    }
    for (const MirOperand *def = mir_defs(instr); def != mir_uses(instr); def++)
        state->registers[def->reg] = everywhere(def->value);
}

/* An SGPR on its way to memory is the one lane that exec_lo enables. */
static void run_frame_access(State *state, const MirInstr *instr)
{
    const MirOperand *end = mir_uses(instr) + instr->use_count;
    unsigned dwords = opcode_info((Opcode)instr->opcode)->bytes / 4U;
    uint32_t exec = state->registers[REG_EXEC].values[0];
    for (unsigned i = 0; i < dwords; i++) {
        Lanes *slot = &state->frame[(unsigned)instr->modifiers.offset / 4 + i];
        Lanes *reg = &state->registers[(instr->def_count ? mir_defs(instr) : end - dwords)[i].reg];
        for (unsigned lane = 0; lane < MAX_LANES; lane++) {
            if (exec == JUNK || lane >= 32 || exec == (CONSTANT | 1U << lane))
                (instr->def_count ? reg : slot)->values[lane] = (instr->def_count ? slot : reg)->values[lane];
        }
    }
}

static void run_move(State *state, const MirInstr *instr)
{
    const MirOperand *defs = mir_defs(instr), *uses = mir_uses(instr);
    Lanes results[2] = {fetch(state, uses[0]), fetch(state, uses[instr->use_count - 1])};
    if (instr->opcode == OP_V_PK_MOV_B32) {
        const MirOperand *second = uses + mir_operand_size(uses, uses + instr->use_count);
        results[0] = fetch(state, uses[instr->modifiers.op_sel & 1]);
        results[1] = fetch(state, second[instr->modifiers.op_sel >> 1]);
    } else if (instr->def_count > instr->use_count) {
        results[1] = everywhere(CONSTANT);
    }
    for (unsigned i = 0; i < instr->def_count; i++)
        state->registers[defs[i].reg] = results[i];
}

static void run(State *state, const Generator *generator, const MirInstr *instr)
{
    const MirOperand *defs = mir_defs(instr), *uses = mir_uses(instr);
    switch (instr->opcode) {
    case CONSTRAINED:
        run_constrained(state, generator, instr);
        break;
    case OP_V_WRITELANE_B32:
        state->registers[defs->reg].values[uses[1].value] = fetch(state, uses[0]).values[0];
        break;
    case OP_V_READLANE_B32:
        state->registers[defs->reg] = everywhere(fetch(state, uses[0]).values[uses[1].value]);
        break;
    case OP_V_XOR_B32:
        state->registers[defs->reg] = everywhere(fetch(state, uses[0]).values[0] ^ fetch(state, uses[1]).values[0]);
        break;
    case OP_S_ADD_U32: /* These set up the scratch resource. */
    case OP_S_ADDC_U32:
        break;
    default:
        if (instr->flags & (MIR_IS_SPILL | MIR_IS_RELOAD))
            run_frame_access(state, instr);
        else if (!mir_is_pseudo(instr))
            run_move(state, instr);
    }
}

static Machine *start_kernel(Job *job, const Trial *trial)
{
    Machine *machine = machine_start(job);
    Text culprit;
    assert_null(target_init(&machine->target, text_from(trial->processor), TEXT(""), OS_AMDHSA, &culprit));
    MirFunction *function = &machine->function;
    function->summary = arena_zeroed(&machine->arena, FunctionSummary, 1);
    function->summary->inputs = 1U << INPUT_PRIVATE_SEGMENT_BUFFER;
    function->frame.base = REG_NULL;
    function->max_vgprs = trial->max_vgprs;
    function->max_sgprs = trial->max_sgprs;
    function->max_agprs = MIN(machine->target.agpr_count, trial->max_vgprs);
    return machine;
}

static void try_random_code(Job *job, void *data)
{
    const Trial *trial = data;
    Machine *machine = start_kernel(job, trial);
    Generator generator = {.machine = machine,
                           .state = trial->seed,
                           .window = trial->window,
                           .contents = arena_zeroed(&machine->arena, uint32_t, INSTRUCTION_COUNT * MAX_OPERANDS)};
    for (unsigned i = 0; i < INSTRUCTION_COUNT + 4 * trial->window; i++) {
        if (below(&generator, 8))
            add_constrained(&generator);
        else
            add_constant(&generator);
    }
    machine_finish(machine);
    lower_allocation(assign_registers(&machine->function, &machine->scratch), NULL);

    const Resources *own = &machine->function.summary->own;
    assert_in_range(own->vgprs, 1, trial->max_vgprs);
    assert_in_range(own->sgprs, 1, trial->max_sgprs);
    assert_in_range(own->agprs, 0, machine->function.max_agprs);
    assert_in_range(own->scratch_size, 0, 4095);
    State *state = arena_zeroed(&machine->arena, State, 1);
    vec_foreach (const MirInstr, instr, &mir_block(&machine->function, 0)->code)
        run(state, &generator, instr);
}

static void values_reach_their_uses_at_any_pressure(void **unused)
{
    (void)unused;
    static const char *const processors[] = {"gfx700", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx1100"};
    static const uint32_t windows[] = {8, 20, 32, 48, 200};
    for (uint64_t seed = 0; seed < 360; seed++) {
        Trial trial = {.processor = processors[seed % COUNT_OF(processors)],
                       .max_vgprs = 19 + (uint32_t)(seed / 30 % 3 * 7), /* The widest instruction needs 17. */
                       .max_sgprs = MIN_SGPR_LIMIT + (uint32_t)(seed / 30 % 4 * 5),
                       .window = windows[seed / COUNT_OF(processors) % COUNT_OF(windows)],
                       .seed = seed};
        expect_job_succeeds(try_random_code, &trial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_reach_their_uses_at_any_pressure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
