#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "amdcc/run.h"
#include "numbers.h"

enum {
    MAX_REPAIRS = 20,
    MAX_SECONDS = 60,
    MAX_WAVE_INSTRUCTIONS = 50000000,
};

static Memory new_memory(const Program *program, Arena *arena, uint8_t junk)
{
    Memory memory = {.sizes = {[OBJECT_INPUT] = INPUT_BYTES,
                               [OBJECT_OUTPUT] = output_bytes(program),
                               [OBJECT_CELLS] = CELL_BYTES + MAX_GROUPS * SHARED_BYTES,
                               [OBJECT_DATA] = program->group_count * sizeof(GroupData)},
                     .junk = junk};
    for (Object buffer = 0; buffer < BUFFER_COUNT; buffer++)
        memory.buffers[buffer] = arena_zeroed(arena, uint8_t, memory.sizes[buffer]);
    memcpy(memory.buffers[OBJECT_INPUT], program->input, INPUT_BYTES);
    for (size_t i = 0; i < memory.sizes[OBJECT_DATA]; i++) {
        if (i % sizeof(GroupData) < offsetof(GroupData, counter))
            memory.buffers[OBJECT_DATA][i] = program->input[i % INPUT_BYTES];
    }
    return memory;
}

Program *defined_program(Arena *arena, Arena *scratch, uint64_t seed)
{
    Program *program = generate_program(arena, seed);
    for (unsigned round = 0; round < MAX_REPAIRS; round++) {
        Memory memory = new_memory(program, scratch, 0);
        Outcome outcome = interpret(program, keeps_dead_code(seed), &memory, scratch);
        arena_reset(scratch);
        if (outcome != OUTCOME_UNDEFINED)
            break;
        repair_program(program);
    }
    if (seed % 3 == 0)
        prune_program(program);
    return program;
}

static Finding finding_of(Verdict verdict, const char *message)
{
    Finding finding = {.verdict = verdict};
    (void)snprintf(finding.message, sizeof finding.message, "%s", message);
    return finding;
}

static Finding compare_bytes(const char *unit, size_t unit_bytes, const uint8_t *expected, const uint8_t *found,
                             size_t size)
{
    for (size_t offset = 0; offset < size; offset += 4) {
        uint32_t dwords[2];
        memcpy(&dwords[0], &expected[offset], 4);
        memcpy(&dwords[1], &found[offset], 4);
        if (dwords[0] != dwords[1]) {
            Finding finding = {.verdict = VERDICT_DIFFERS};
            (void)snprintf(finding.message, sizeof finding.message, "%s %zu has 0x%08x at offset %zu, not 0x%08x", unit,
                           offset / unit_bytes, dwords[1], offset % unit_bytes, dwords[0]);
            return finding;
        }
    }
    return (Finding){0};
}

static Finding compare(const Program *program, const Memory *expected, const Memory *found)
{
    static const char *const units[] = {"input", "lane", "cell", "the data of group"};
    const size_t unit_bytes[] = {INPUT_BYTES, program->lane_bytes, 4, sizeof(GroupData)};
    Finding finding = {0};
    for (Object i = 0; i < BUFFER_COUNT && !finding.verdict; i++)
        finding = compare_bytes(units[i], unit_bytes[i], expected->buffers[i], found->buffers[i], found->sizes[i]);
    return finding;
}

static amdcc_argument value_argument(Arena *arena, const Node *parameter)
{
    size_t size = padded_bytes(parameter->shape);
    size_t element = parameter->shape->bits / 8;
    uint8_t *bytes = arena_zeroed(arena, uint8_t, size);
    for (size_t i = 0; i < parameter->shape->count; i++)
        memcpy(&bytes[i * element], &parameter->constant[i], element);
    return (amdcc_argument){AMDCC_ARGUMENT_VALUE, bytes, size};
}

static Finding launch(const Trial *trial, Text code_object, const Memory *expected)
{
    Program *program = trial->program;
    Memory found = new_memory(program, trial->scratch, 0);
    const NodeVec *parameters = &kernel_of(program)->parameters;
    amdcc_argument *arguments = arena_array(trial->scratch, amdcc_argument, parameters->count);
    for (Object i = 0; i < BUFFER_COUNT; i++)
        arguments[i] = (amdcc_argument){AMDCC_ARGUMENT_BUFFER, found.buffers[i], found.sizes[i]};
    for (uint32_t i = BUFFER_COUNT; i < parameters->count; i++)
        arguments[i] = value_argument(trial->scratch, parameters->items[i]);

    amdcc_launch launch = {
        .kernel = "main",
        .dimensions = 1,
        .grid = {program->group_size * program->group_count},
        .block = {program->group_size},
        .arguments = arguments,
        .argument_count = parameters->count,
        .dynamic_lds = lds_bytes(program, program->dynamic_lds),
        .stack = 24576 + program->stack_bytes,
        .step_limit = MAX_WAVE_INSTRUCTIONS,
        .seed = program->input[0],
    };
    amdcc_runner *runner = amdcc_runner_create(NULL);
    bool faults =
        amdcc_runner_load(runner, code_object.bytes, code_object.length) || amdcc_runner_launch(runner, &launch, NULL);
    Finding finding =
        faults ? finding_of(VERDICT_FAULTS, amdcc_runner_message(runner)) : compare(program, expected, &found);
    amdcc_runner_destroy(runner);
    return finding;
}

static Finding compile_and_launch(const Trial *trial, const Memory *expected)
{
    if (trial->code_object.length)
        return launch(trial, trial->code_object, expected);

    Program *program = trial->program;
    Buffer text = {.arena = trial->scratch};
    print_program(program, trial->keeps_dead_code, &text);
    amdcc_options options = {
        .cpu = program->processor,
        .features = program->features,
        .format = AMDCC_CODE_OBJECT,
        .max_vgprs = program->max_vgprs,
        .max_sgprs = program->max_sgprs,
        .unoptimised = !program->optimisation,
        .verify = true,
    };
    amdcc_context *context = amdcc_context_create(NULL);
    amdcc_output output;
    Finding finding = amdcc_compile_text(context, text.bytes, text.length, &options, &output)
                          ? finding_of(VERDICT_REFUSED, amdcc_context_diagnostic(context)->message)
                          : launch(trial, (Text){output.bytes, (uint32_t)output.size}, expected);
    amdcc_context_destroy(context);
    return finding;
}

static Finding try_in_child(const Trial *trial, const Memory *expected)
{
    int ends[2];
    (void)fflush(NULL);
    pid_t child = pipe(ends) ? -1 : fork();
    if (child < 0) {
        perror("random_programs");
        exit(EXIT_FAILURE);
    }
    Finding finding;
    if (!child) {
        alarm(MAX_SECONDS);
        finding = compile_and_launch(trial, expected);
        exit(write(ends[1], &finding, sizeof finding) != sizeof finding);
    }

    close(ends[1]);
    bool has_answered = read(ends[0], &finding, sizeof finding) == sizeof finding;
    close(ends[0]);
    int status = 0;
    waitpid(child, &status, 0);
    if (has_answered && !status)
        return finding;
    return finding_of(VERDICT_CRASHES, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited with an error");
}

static bool is_deterministic(const Trial *trial, const Memory *expected)
{
    Memory again = new_memory(trial->program, trial->scratch, 0xb5);
    return interpret(trial->program, trial->keeps_dead_code, &again, trial->scratch) == OUTCOME_DEFINED &&
           !compare(trial->program, expected, &again).verdict;
}

Finding run_trial(const Trial *trial)
{
    Memory expected = new_memory(trial->program, trial->scratch, 0);
    bool is_usable = interpret(trial->program, trial->keeps_dead_code, &expected, trial->scratch) == OUTCOME_DEFINED &&
                     (!trial->checks_determinism || is_deterministic(trial, &expected));
    Finding finding =
        is_usable ? try_in_child(trial, &expected) : finding_of(VERDICT_UNUSABLE, "the interpreter gave no result");
    arena_reset(trial->scratch);
    return finding;
}
