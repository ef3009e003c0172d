/* What a runtime does around a kernel: printf, device memory, variables and constructors. clang makes the programs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

/* Leaves it in "code.hsaco". */
static void build(const char *cpu, const char *source, const char *option)
{
    char processor[32];
    bool is_hip = strstr(source, ".hip");
    (void)snprintf(processor, sizeof processor, "%s=%s", is_hip ? "--offload-arch" : "-mcpu", cpu);
    run_tool((const char *[]){CLANG, "-O1", "-nogpulib", "-nogpuinc", processor, option,
                              is_hip ? "--cuda-device-only" : "--target=amdgcn-amd-amdhsa", "-S", source, "-o",
                              "clang.s", NULL});
    Bytes assembly = read_bytes("clang.s");
    free(assemble(cpu, assembly.bytes).bytes);
    free(assembly.bytes);
}

static void build_hip(const char *cpu, const char *printf_kind)
{
    build(cpu, SOURCE_DIR "/host.hip", printf_kind);
}

#define AMDRUN_WITH(kernel, grid, block, ...)                                                                          \
    run_program((const char *[]){AMDRUN, "code.hsaco", "--kernel", kernel, "--grid", grid, "--block", block,           \
                                 __VA_ARGS__, NULL})

static void expect_output(const char *text, bool is_whole)
{
    Bytes output = read_bytes("output");
    if (is_whole ? strcmp(output.bytes, text) != 0 : !strstr(output.bytes, text))
        fail_msg("expected:\n%s\nbut got:\n%s", text, output.bytes);
    free(output.bytes);
}

static void expect_integer(const char *path, int32_t value)
{
    Bytes file = read_bytes(path);
    assert_int_equal(file.size, sizeof value);
    assert_memory_equal(file.bytes, &value, sizeof value);
    free(file.bytes);
}

static void hip_prints_by_host_call_and_by_buffer(void **state)
{
    (void)state;
    static const char *const cpus[] = {"gfx90a", "gfx1030"};
    write_bytes("format", "[%04d]\n", sizeof "[%04d]\n");
    for (unsigned i = 0; i < 2 * COUNT_OF(cpus); i++) {
        build_hip(cpus[i / 2], i % 2 ? "-mprintf-kind=buffered" : "-mprintf-kind=hostcall");
        int code = AMDRUN_WITH("greet", "100", "100", "in:format");
        expect_output("lane -1:  0.50|ff  |-5000000000|z|%|  7|abc|-1|0x10\n"
                      "lane -65: 32.50|ff  |-5000000000|z|%|  7|abc|-1|0x10\n[0042]\n",
                      true);
        assert_int_equal(code, 0);
        assert_int_equal(AMDRUN_WITH("give_up", "2", "2", "--seed=1"), 2);
        expect_output("last words\nlast words\namdrun: fault:", false);
    }
}

static void opencl_prints_more_than_the_buffer_holds(void **state)
{
    (void)state;
    build("gfx900", SOURCE_DIR "/host.cl", "-cl-std=CL1.2");
    int code = AMDRUN_WITH("show", "1", "1", "f32:1.5", "i8:-3", "i64:-5000000000");
    expect_output("values: 1.5 -3 -5000000000\n1,-2,3 1.5,2.0\n", true);
    assert_int_equal(code, 0);
    assert_int_equal(AMDRUN_WITH("flood", "102400", "256", "--seed=0"), 0);
    Bytes output = read_bytes("output");
    assert_int_equal(output.size, 2 * 102400);
    assert_string_equal(output.bytes + output.size - 2, "9\n");
    free(output.bytes);
}

static amdcc_status launch_one(amdcc_runner *runner, const char *kernel, amdcc_argument argument)
{
    amdcc_launch request = {
        .kernel = kernel, .dimensions = 1, .grid = {1}, .block = {1}, .arguments = &argument, .argument_count = 1};
    return amdcc_runner_launch(runner, &request, NULL);
}

static void device_memory_lasts_until_it_is_freed(void **state)
{
    (void)state;
    build_hip("gfx90a", "-mprintf-kind=hostcall");
    Bytes code = read_bytes("code.hsaco");
    amdcc_runner *runner = amdcc_runner_create(NULL);
    assert_int_equal(amdcc_runner_load(runner, code.bytes, code.size), AMDCC_OK);
    uint64_t size = 4;
    int32_t found = 0;
    amdcc_argument request = {AMDCC_ARGUMENT_VALUE, &size, sizeof size};
    amdcc_argument result = {AMDCC_ARGUMENT_BUFFER, &found, sizeof found};
    assert_int_equal(launch_one(runner, "allocate", request), AMDCC_OK);
    assert_int_equal(launch_one(runner, "read_and_free", result), AMDCC_OK);
    assert_int_equal(found, 77);
    assert_int_equal(launch_one(runner, "read_and_free", result), AMDCC_KERNEL_FAULT);
    size = 3;
    assert_int_equal(launch_one(runner, "allocate", request), AMDCC_KERNEL_FAULT);
    assert_non_null(strstr(amdcc_runner_message(runner), "device memory, outside its 3 bytes"));
    size = UINT64_C(1) << 40;
    assert_int_equal(launch_one(runner, "allocate", request), AMDCC_OK);
    assert_int_equal(launch_one(runner, "read_and_free", result), AMDCC_OK);
    assert_int_equal(found, -1);
    amdcc_runner_destroy(runner);
    free(code.bytes);
}

#define VIEW "struct:i8:3,in:numbers,i16:1,out:result:4"

static void the_command_reaches_variables_structs_and_constructors(void **state)
{
    (void)state;
    build_hip("gfx90a", "-mprintf-kind=hostcall");
    write_bytes("numbers", (int32_t[]){1000, 20}, 2 * sizeof(int32_t));
    assert_int_equal(AMDRUN_WITH("gather", "1", "1", VIEW, "--set", "source=in:numbers", "--get", "total=total"), 0);
    expect_integer("result", 3 * 20 + 1000);
    expect_integer("total", 2 * (100 + 9 + 2 + 5));
    assert_int_equal(AMDRUN_WITH("gather", "1", "1", VIEW, "--set=source=in:numbers", "--set=table=bytes:numbers",
                                 "--set=shared=i32:7", "--get=total=total"),
                     0);
    expect_integer("total", 2 * (100 + 1000 + 20 + 7));
    assert_int_equal(AMDRUN_WITH("amdgcn.device.init", "1", "1", "--get=total=total"), 0);
    expect_integer("total", 2 * 100);

    assert_int_equal(AMDRUN_WITH("gather", "1", "1", VIEW, "--set=total=i64:1"), 1);
    expect_output("total: the value is larger than the variable", false);
    assert_int_equal(AMDRUN_WITH("gather", "1", "1", VIEW, "--get=gather=file"), 1);
    expect_output("gather: the code object exports no variable", false);
    assert_int_equal(AMDRUN_WITH("gather", "1", "1", "struct:local:4"), 1);
    expect_output("can point to LDS", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hip_prints_by_host_call_and_by_buffer),
        cmocka_unit_test(opencl_prints_more_than_the_buffer_holds),
        cmocka_unit_test(device_memory_lasts_until_it_is_freed),
        cmocka_unit_test(the_command_reaches_variables_structs_and_constructors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
