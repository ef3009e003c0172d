#include "harness.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

extern char **environ;

typedef struct Cpu {
    char name[16];
    char option[32];
    const char *attributes;
    unsigned wave_size;
    unsigned long number; /* 0x942 for gfx942. */
    unsigned long generation;
    bool needs_llvm22;
} Cpu;

static Cpu parse_cpu(const char *text)
{
    Cpu cpu = {.attributes = strchr(text, '/') ? "-mattr=+wavefrontsize64" : "-mattr="};
    size_t length = strcspn(text, "/");
    memcpy(cpu.name, text, length);
    (void)snprintf(cpu.option, sizeof cpu.option, "-mcpu=%s", cpu.name);
    cpu.number = strtoul(cpu.name + strlen("gfx"), NULL, 16);
    cpu.generation = cpu.number >> 8;
    cpu.needs_llvm22 = cpu.number == 0x950 || cpu.number >= 0x1153 || strchr(text, '-');
    cpu.wave_size = cpu.generation >= 0x10 && !text[length] ? 32 : 64;
    return cpu;
}

Bytes read_bytes(const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    Bytes result = {0};
    FILE *copy = open_memstream(&result.bytes, &result.size);
    for (int c; (c = getc(file)) != EOF;)
        (void)putc(c, copy);
    assert_int_equal(fclose(copy) | fclose(file), 0);
    return result;
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

int run_program(const char *const *words)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, "output", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t child;
    int status;
    assert_int_equal(posix_spawn(&child, words[0], &actions, NULL, (char *const *)words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

void run_tool(const char *const *words)
{
    if (run_program(words))
        fail_msg("%s failed: %s", words[0], read_bytes("output").bytes);
}

Bytes compile(const char *cpu_text, const char *name)
{
    Cpu cpu = parse_cpu(cpu_text);
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s", SOURCE_DIR, name);
    const char *start = strstr(name, ".mir") ? "-start-before=si-insert-waitcnts" : "-O2";
    run_tool((const char *[]){cpu.needs_llvm22 ? NEW_LLC : LLC, cpu.option, cpu.attributes, start, path, "-o", "llc.s",
                              NULL});
    return read_bytes("llc.s");
}

Bytes assemble(const char *cpu_text, const char *assembly)
{
    Cpu cpu = parse_cpu(cpu_text);
    write_bytes("code.s", assembly, strlen(assembly));
    run_tool((const char *[]){cpu.needs_llvm22 ? NEW_LLVM_MC : LLVM_MC, "-triple=amdgcn-amd-amdhsa", cpu.option,
                              cpu.attributes, "-filetype=obj", "code.s", "-o", "code.o", NULL});
    run_tool((const char *[]){LD_LLD, "-shared", "code.o", "-o", "code.hsaco", NULL});
    return read_bytes("code.hsaco");
}

Bytes build_file(const char *cpu, const char *name)
{
    Bytes assembly = compile(cpu, name), code = assemble(cpu, assembly.bytes);
    free(assembly.bytes);
    return code;
}

static void print_descriptor(FILE *out, Cpu cpu, bool is_architected)
{
    (void)fputs(".rodata\n.p2align 6\n.amdhsa_kernel test\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n"
                ".amdhsa_user_sgpr_count 15\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 40\n"
                ".amdhsa_group_segment_fixed_size 256\n.amdhsa_private_segment_fixed_size 64\n"
                ".amdhsa_float_denorm_mode_32 3\n",
                out);
    (void)fputs(is_architected ? ".amdhsa_enable_private_segment 1\n"
                               : ".amdhsa_user_sgpr_private_segment_buffer 1\n"
                                 ".amdhsa_system_sgpr_private_segment_wavefront_offset 1\n",
                out);
    if (cpu.number == 0x90a || (cpu.generation == 9 && is_architected))
        (void)fputs(".amdhsa_accum_offset 48\n", out);
    if (cpu.generation >= 0x10)
        (void)fprintf(out, ".amdhsa_wavefront_size32 %d\n", cpu.wave_size == 32);
    (void)fprintf(out,
                  ".end_amdhsa_kernel\n.amdgpu_metadata\n"
                  "{amdhsa.version: [1, 2], amdhsa.kernels: [{.name: test, .symbol: test.kd, .kernarg_segment_size: 8,"
                  " .kernarg_segment_align: 8, .group_segment_fixed_size: 256, .private_segment_fixed_size: 64,"
                  " .wavefront_size: %u, .sgpr_count: 48, .vgpr_count: 64, .max_flat_workgroup_size: 256,"
                  " .args: [{.offset: 0, .size: 8, .value_kind: global_buffer}]}]}\n.end_amdgpu_metadata\n",
                  cpu.wave_size);
}

Bytes assemble_body(const char *cpu_text, const char *body)
{
    Cpu cpu = parse_cpu(cpu_text);
    bool is_architected = cpu.generation >= 0x11 || (cpu.generation == 9 && cpu.number >= 0x940);
    /* Enough to close every hazard between the body and the code around it. */
    const char *settle = "s_waitcnt 0\nv_nop\ns_nop 7\ns_nop 7\ns_nop 7\n";
    Bytes text = {0};
    FILE *out = open_memstream(&text.bytes, &text.size);
    (void)fputs(".text\n.globl test\n.protected test\n.p2align 8\n.type test,@function\ntest:\n", out);
    (void)fputs(is_architected ? "s_load_dwordx2 s[20:21], s[0:1], 0\n"
                               : "s_load_dwordx2 s[20:21], s[4:5], 0\ns_add_u32 s0, s0, s16\ns_addc_u32 s1, s1, 0\n",
                out);
    (void)fprintf(out,
                  "s_waitcnt 0\ns_mov_b32 s22, %zu\ns_mov_b32 s23, 0\nv_lshlrev_b32 v20, 2, v0\nv_mov_b32 v22, s20\n"
                  "v_mov_b32 v23, s21\n%s%s\n%s%sbuffer_store_dword v1, v20, s[20:23], %s offen\ns_endpgm\n"
                  ".size test, . - test\n",
                  sizeof(uint32_t) * BUFFER_WORDS, settle, body, settle,
                  cpu.generation == 0x10 || cpu.generation == 0x11 ? "s_waitcnt_vscnt null, 0\n" : "",
                  cpu.generation >= 0x12 ? "null" : "0");
    print_descriptor(out, cpu, is_architected);
    assert_int_equal(fclose(out), 0);
    Bytes code = assemble(cpu_text, text.bytes);
    free(text.bytes);
    return code;
}

void launch_groups(Run *run, Bytes code, const char *kernel, uint32_t groups, uint32_t work_items)
{
    amdcc_argument argument = {AMDCC_ARGUMENT_BUFFER, run->buffer, sizeof run->buffer};
    amdcc_launch request = {.kernel = kernel,
                            .dimensions = 1,
                            .grid = {groups * work_items},
                            .block = {work_items},
                            .arguments = &argument,
                            .argument_count = 1,
                            .step_limit = 2000000};
    amdcc_runner *runner = amdcc_runner_create(NULL);
    run->status = amdcc_runner_load(runner, code.bytes, code.size);
    if (run->status == AMDCC_OK)
        run->status = amdcc_runner_launch(runner, &request, &run->stats);
    (void)snprintf(run->message, sizeof run->message, "%s", amdcc_runner_message(runner));
    amdcc_runner_destroy(runner);
}

void launch(Run *run, Bytes code, const char *kernel, uint32_t work_items)
{
    launch_groups(run, code, kernel, 1, work_items);
}

static void run_waves(Run *run, const char *cpu, const char *body, unsigned waves)
{
    Bytes code = assemble_body(cpu, body);
    *run = (Run){0};
    launch(run, code, "test", waves * parse_cpu(cpu).wave_size);
    free(code.bytes);
}

void run_body(Run *run, const char *cpu, const char *body)
{
    run_waves(run, cpu, body, 1);
}

void run_body_twice(Run *run, const char *cpu, const char *body)
{
    run_waves(run, cpu, body, 2);
}

void expect_done(const Run *run, const char *cpu, const char *what)
{
    if (run->status != AMDCC_OK)
        fail_msg("on %s:\n%s\nshould run, but: %s", cpu, what, run->message);
}

void expect_fault(const Run *run, const char *cause, const char *cpu, const char *what)
{
    if (run->status != AMDCC_KERNEL_FAULT || !strstr(run->message, cause))
        fail_msg("on %s:\n%s\nshould fault with '%s', but: '%s'", cpu, what, cause, run->message);
}
