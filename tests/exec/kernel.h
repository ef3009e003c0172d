/* Compiles a kernel from text and runs it, for tests whose expected results come from the host's own arithmetic. */
#pragma once

#include "amdcc/run.h"
#include "support/bits.h"
#include "tests/unit/testing.h"

enum {
    PROCESSOR_COUNT = 11,
    TEXT_SIZE = 16384
};

extern const char *const processors[PROCESSOR_COUNT];

typedef struct Dispatch {
    const char *processor;
    bool is_unoptimised;
    unsigned lanes; /* In groups of 128, so that waves contend too. */
    const amdcc_argument *arguments;
    size_t argument_count;
} Dispatch;

#define BUFFER(array) ((amdcc_argument){AMDCC_ARGUMENT_BUFFER, (array), sizeof(array)})
#define ARGUMENTS(...)                                                                                                 \
    .arguments = (amdcc_argument[]){__VA_ARGS__},                                                                      \
    .argument_count = sizeof((amdcc_argument[]){__VA_ARGS__}) / sizeof(amdcc_argument)

/* Defines %i, the lane's number in the grid. */
#define LANE_INDEX                                                                                                     \
    "%lane = call i32 @llvm.amdgcn.workitem.id.x()\n"                                                                  \
    "%group = call i32 @llvm.amdgcn.workgroup.id.x()\n"                                                                \
    "%first = shl i32 %group, 7\n"                                                                                     \
    "%i = add i32 %first, %lane\n"

/* Runs @main, and fails the test on any error. In `text`, $0 to $9 stand for `words`, which may hold them too. */
void run_kernel(const Dispatch *dispatch, const char *text, const char *const *words);

/* The same numbers in every run. */
uint64_t next_random(void);
