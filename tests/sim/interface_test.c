/* The library and the command as their users meet them: launches, bad calls and malformed files. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static amdcc_launch single_item(const char *kernel, const amdcc_argument *argument)
{
    return (amdcc_launch){.kernel = kernel,
                          .dimensions = 1,
                          .grid = {1},
                          .block = {1},
                          .arguments = argument,
                          .argument_count = 1,
                          .step_limit = 1000};
}

static void a_grid_need_not_be_whole_blocks(void **state)
{
    (void)state;
    static const char *const cpus[] = {"gfx700", "gfx90a", "gfx1030", "gfx1100", "gfx1100/64"};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        Bytes code = build_file(cpus[i], "launch.ll");
        uint32_t sums[4] = {0};
        amdcc_argument argument = {AMDCC_ARGUMENT_BUFFER, sums, sizeof sums};
        amdcc_launch request = {.kernel = "ids",
                                .dimensions = 3,
                                .grid = {21, 10, 3},
                                .block = {10, 4, 2},
                                .arguments = &argument,
                                .argument_count = 1};
        amdcc_runner *runner = amdcc_runner_create(NULL);
        assert_int_equal(amdcc_runner_load(runner, code.bytes, code.size), AMDCC_OK);
        assert_int_equal(amdcc_runner_launch(runner, &request, NULL), AMDCC_OK);
        const uint32_t expected[] = {630, 630 * 20 / 2, 630 * 9 / 2, 630 * 2 / 2};
        assert_memory_equal(sums, expected, sizeof sums);
        amdcc_runner_destroy(runner);
        free(code.bytes);
    }
}

static void opencl_programs_load_and_get_a_printf_buffer(void **state)
{
    (void)state;
    Bytes code = build_file("gfx900", "launch.ll");
    uint32_t size = 0;
    amdcc_argument buffer = {AMDCC_ARGUMENT_BUFFER, &size, sizeof size}, null = {.kind = AMDCC_ARGUMENT_NULL};
    amdcc_argument arguments[] = {buffer, buffer, null, buffer, null};
    amdcc_launch request = single_item("opaque", arguments);
    request.argument_count = COUNT_OF(arguments);
    amdcc_runner *runner = amdcc_runner_create(NULL);
    assert_int_equal(amdcc_runner_load(runner, code.bytes, code.size), AMDCC_OK);
    assert_int_equal(amdcc_runner_launch(runner, &request, NULL), AMDCC_OK);
    assert_int_equal(size, (1 << 20) - 8);
    amdcc_runner_destroy(runner);
    free(code.bytes);
}

static void arguments_can_be_preloaded(void **state)
{
    (void)state;
    Bytes code = build_file("gfx942", "launch.ll");
    Run run = {0};
    launch(&run, code, "preloaded", 1);
    expect_done(&run, "gfx942", "preloaded");
    assert_int_equal(run.buffer[0], 7);
    free(code.bytes);
}

typedef struct Budget {
    unsigned left;
    long live_bytes;
} Budget;

static void *allocate_within(void *user, size_t size)
{
    Budget *budget = user;
    if (!budget->left--)
        return NULL;
    budget->live_bytes += (long)size;
    return malloc(size);
}

static void release_to(void *user, void *memory, size_t size)
{
    ((Budget *)user)->live_bytes -= (long)size;
    free(memory);
}

/* Allocation number `failing` fails, once. The runner must then still work, and keep the object's variables. */
static void any_allocation_may_fail(void **state)
{
    (void)state;
    Bytes code = build_file("gfx900", "launch.ll");
    unsigned failing = 0;
    for (bool failed = true; failed; failing++) {
        Budget budget = {.left = failing};
        amdcc_runner *runner = amdcc_runner_create(&(amdcc_allocator){allocate_within, release_to, &budget});
        if (!runner)
            continue;
        uint32_t count = 0;
        amdcc_argument argument = {AMDCC_ARGUMENT_BUFFER, &count, sizeof count};
        amdcc_launch request = single_item("count", &argument);
        amdcc_status status = amdcc_runner_load(runner, code.bytes, code.size);
        status = status == AMDCC_OK ? amdcc_runner_launch(runner, &request, NULL) : status;
        failed = budget.left > failing;
        assert_int_equal(status, failed ? AMDCC_OUT_OF_MEMORY : AMDCC_OK);

        budget.left = 1000;
        assert_int_equal(amdcc_runner_load(runner, code.bytes, code.size), AMDCC_OK);
        for (uint32_t expected = 40; expected < 42; expected++) {
            assert_int_equal(amdcc_runner_launch(runner, &request, NULL), AMDCC_OK);
            assert_int_equal(count, expected);
        }
        amdcc_runner_destroy(runner);
        assert_int_equal(budget.live_bytes, 0);
    }
    assert_true(failing > 3);
    free(code.bytes);
}

static void misuse_is_explained(void **state)
{
    (void)state;
    Bytes code = build_file("gfx900", "launch.ll");
    amdcc_runner *runner = amdcc_runner_create(NULL);
    amdcc_argument argument = {AMDCC_ARGUMENT_BUFFER, NULL, 4};
    amdcc_launch request = single_item("count", &argument);
    assert_int_equal(amdcc_runner_launch(runner, &request, NULL), AMDCC_MISUSE);
    assert_string_equal(amdcc_runner_message(runner), "no code object is loaded");
    assert_int_equal(amdcc_runner_load(runner, code.bytes, code.size), AMDCC_OK);
    assert_int_equal(amdcc_runner_launch(runner, &request, NULL), AMDCC_MISUSE);
    assert_string_equal(amdcc_runner_message(runner), "an argument's bytes are NULL");
    request.dimensions = 4;
    assert_int_equal(amdcc_runner_launch(runner, &request, NULL), AMDCC_MISUSE);
    assert_string_equal(amdcc_runner_message(runner), "a launch has 1 to 3 dimensions");
    amdcc_runner_destroy(runner);
    free(code.bytes);
}

static void damaged_files_never_crash(void **state)
{
    (void)state;
    Bytes code = build_file("gfx900", "launch.ll");
    amdcc_runner *runner = amdcc_runner_create(NULL);
    for (size_t size = 0; size < code.size; size++)
        assert_int_equal(amdcc_runner_load(runner, code.bytes, size), AMDCC_BAD_INPUT);

    unsigned refused = 0, faulted = 0;
    for (size_t at = 0; at < code.size; at++) {
        uint32_t count;
        amdcc_argument argument = {AMDCC_ARGUMENT_BUFFER, &count, sizeof count};
        amdcc_launch request = single_item("count", &argument);
        code.bytes[at] = (char)~code.bytes[at];
        amdcc_status status = amdcc_runner_load(runner, code.bytes, code.size);
        status = status == AMDCC_OK ? amdcc_runner_launch(runner, &request, NULL) : status;
        code.bytes[at] = (char)~code.bytes[at];
        assert_int_equal(status == AMDCC_OK, !*amdcc_runner_message(runner));
        refused += status == AMDCC_BAD_INPUT;
        faulted += status == AMDCC_KERNEL_FAULT;
    }
    assert_true(refused > 100 && faulted > 10);
    amdcc_runner_destroy(runner);
    free(code.bytes);
}

/* Runs amdrun with the words of `line`. */
static void expect_command(const char *line, int exit_code, const char *text)
{
    char *copy = strdup(line), *rest = NULL;
    const char *words[32] = {AMDRUN};
    size_t count = 1;
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        words[count++] = word;
    int found = run_program(words);
    Bytes output = read_bytes("output");
    if (found != exit_code || !strstr(output.bytes, text))
        fail_msg("amdrun %s\nexits %d with: %s", line, found, output.bytes);
    free(output.bytes);
    free(copy);
}

#define ECHO "code.hsaco --kernel echo --grid 1 --block=1 "
#define COUNT "code.hsaco --kernel count --grid 1 --block 1 "

static void the_command_passes_every_kind_of_argument(void **state)
{
    (void)state;
    free(build_file("gfx1030", "launch.ll").bytes);
    write_bytes("input", "abcd", 4);
    expect_command(ECHO "out:result:20 in:input i8:-2 f16:1.5 f64:-2 hex:0a0b0c0d local:4 null --stats", 0, "cycles: ");
    Bytes result = read_bytes("result");
    assert_int_equal(result.size, 20);
    assert_memory_equal(result.bytes, "abcd\xfe\x01\x00\x3e\0\0\0\0\0\0\0\xc0\x0a\x0b\x0c\x0d", 20);
    free(result.bytes);

    expect_command(COUNT "inout:input --trace", 0, "=[28]");
    result = read_bytes("input");
    assert_memory_equal(result.bytes, "\x28\0\0\0", 4);
    free(result.bytes);
    expect_command(ECHO "out:result:20 in:input i8:255 bf16:1.01171875 i64:-1 f32:-0.5 local:4 null", 0, "");
    result = read_bytes("result");
    assert_memory_equal(result.bytes + 6, "\x82\x3f\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\xbf", 14);
    free(result.bytes);
    expect_command("--help", 0, "usage: amdrun");
}

static void the_command_explains_what_is_wrong(void **state)
{
    (void)state;
    free(build_file("gfx1030", "launch.ll").bytes);
    expect_command(COUNT "null", 2, "amdrun: fault: wave 0 of group 0,0,0");
    expect_command(COUNT "null --max-steps 2", 2, "step limit of 2");
    expect_command(COUNT "", 1, "takes 1 argument, not 0");
    expect_command(COUNT "i32:1", 1, "takes 8 bytes, not 4");
    expect_command(COUNT "local:4", 1, "not a pointer to LDS");
    expect_command(COUNT "i8:256", 1, "not a number that the type can hold");
    expect_command(COUNT "hex:123", 1, "two hexadecimal digits");
    expect_command(COUNT "float:1", 1, "unknown kind of argument");
    expect_command(COUNT "in:missing", 1, "No such file");
    expect_command(COUNT "out:missing/file:4", 1, "No such file");
    expect_command(COUNT "null --kernel other", 1, "no kernel named 'other'; it has:\n  count\n  preloaded\n");
    expect_command(COUNT "null --grid 1,1 --block 64,32", 1, "2048 work-items");
    expect_command(COUNT "null --block 1,2", 1, "more dimensions than the grid");
    expect_command(COUNT "null --grid 1,1 --block 1,2000 --block 1", 2, "outside every buffer");
    expect_command(COUNT "null --grid 0", 1, "at least 1");
    expect_command(COUNT "null --dynamic-lds 70000", 1, "bytes of LDS");
    expect_command(COUNT "null --fast", 1, "unknown option");
    expect_command("code.hsaco", 1, "--kernel, --grid and --block are needed");
    expect_command("code.o --kernel count --grid 1 --block 1", 1, "not linked");
    expect_command("code.s --kernel count --grid 1 --block 1", 1, "not an ELF file");
    expect_command(AMDRUN " --kernel count --grid 1 --block 1", 1, "not an AMDGPU code object");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_need_not_be_whole_blocks),
        cmocka_unit_test(opencl_programs_load_and_get_a_printf_buffer),
        cmocka_unit_test(arguments_can_be_preloaded),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(misuse_is_explained),
        cmocka_unit_test(damaged_files_never_crash),
        cmocka_unit_test(the_command_passes_every_kind_of_argument),
        cmocka_unit_test(the_command_explains_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
