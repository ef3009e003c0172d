/* Makes code objects with LLVM's tools, in the current folder, and runs them. A `cpu` may end in "/64" for wave64. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "amdcc/run.h"
#include "support/bits.h"

enum {
    BUFFER_WORDS = 4096,
    MESSAGE_SIZE = 512,
};

/* Has a terminator after its `size` bytes. The caller frees them. */
typedef struct Bytes {
    char *bytes;
    size_t size;
} Bytes;

/* A launch whose one argument is `buffer`. */
typedef struct Run {
    amdcc_status status;
    char message[MESSAGE_SIZE];
    amdcc_run_stats stats;
    uint32_t buffer[BUFFER_WORDS];
} Run;

Bytes read_bytes(const char *path);
void write_bytes(const char *path, const void *bytes, size_t size);

/* Returns the exit code. What it prints goes to the file "output". */
int run_program(const char *const *words);

/* The same, for one that must succeed. */
void run_tool(const char *const *words);

/* llc's assembly for a file beside the tests. */
Bytes compile(const char *cpu, const char *name);

/* Leaves the result in "code.hsaco" too. */
Bytes assemble(const char *cpu, const char *assembly);

/* Both, for a file beside the tests. */
Bytes build_file(const char *cpu, const char *name);

/* Wraps `body` in a kernel named "test", with 256 bytes of LDS and 64 of scratch for each lane, and 64 VGPRs.
 *
 * The body finds the work-item's id in v0, four times that in v20, the buffer's address in s[20:21] and v[22:23], and a
 * resource for it in s[20:23]. Before architected flat scratch, s[0:3] is the scratch resource. Afterwards, each lane
 * stores v1 to its own word of the buffer. */
Bytes assemble_body(const char *cpu, const char *body);

/* These run on `run->buffer`, the second in one group. */
void launch_groups(Run *run, Bytes code, const char *kernel, uint32_t groups, uint32_t work_items);
void launch(Run *run, Bytes code, const char *kernel, uint32_t work_items);

/* These run a body in one wave or in two, on a buffer of zeros. */
void run_body(Run *run, const char *cpu, const char *body);
void run_body_twice(Run *run, const char *cpu, const char *body);

/* These name the case with `what` if they fail. */
void expect_done(const Run *run, const char *cpu, const char *what);
void expect_fault(const Run *run, const char *cause, const char *cpu, const char *what);
