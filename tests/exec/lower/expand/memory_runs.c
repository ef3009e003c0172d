/* memcpy, memmove and memset of every form, against the host's. */
#include <stdio.h>
#include <string.h>

#include "kernel.h"

enum {
    LANES = 64,
    LANE_BYTES = 1024,
};

typedef struct Move {
    uint32_t to;
    uint32_t from;
    uint32_t length;
} Move;

/* A lane's bytes go to the address space $0 and come back, and $1 happens in between. */
static const char kernel[] =
    "@lds = internal addrspace(3) global [64 x [1024 x i8]] undef, align 16\n"
    "define amdgpu_kernel void @main(ptr addrspace(1) %memory, ptr addrspace(1) %moves) {\n" LANE_INDEX
    "%work5 = alloca [1024 x i8], align 16, addrspace(5)\n"
    "%work3 = getelementptr [1024 x i8], ptr addrspace(3) @lds, i32 %i\n"
    "%work1 = getelementptr [1024 x i8], ptr addrspace(1) %memory, i32 %i\n"
    "%pm = getelementptr [3 x i32], ptr addrspace(1) %moves, i32 %i\n"
    "%move = load [3 x i32], ptr addrspace(1) %pm\n"
    "%to_offset = extractvalue [3 x i32] %move, 0\n"
    "%from_offset = extractvalue [3 x i32] %move, 1\n"
    "%short_length = extractvalue [3 x i32] %move, 2\n"
    "%length = zext i32 %short_length to i64\n"
    "%byte = trunc i32 %i to i8\n"
    "%to = getelementptr i8, ptr addrspace($0) %work$0, i32 %to_offset\n"
    "%from = getelementptr i8, ptr addrspace($0) %work$0, i32 %from_offset\n"
    "call void @llvm.memcpy(ptr addrspace($0) align 16 %work$0, ptr addrspace(1) align 16 %work1, i32 1024, i1 false)\n"
    "$1\n"
    "call void @llvm.memcpy(ptr addrspace(1) align 16 %work1, ptr addrspace($0) align 16 %work$0, i32 1024, i1 false)\n"
    "ret void\n}\n";

typedef enum Kind {
    COPY,
    MOVE,
    SET,
    KIND_COUNT
} Kind;

/* A length of zero stands for one that varies. */
static void check(const char *processor, const char *space, Kind kind, unsigned length, unsigned alignment)
{
    static const char *const calls[] = {
        "call void @llvm.memcpy(ptr addrspace($0) align $3 %to, ptr addrspace($0) align $3 %from, i64 $2, i1 false)",
        "call void @llvm.memmove(ptr addrspace($0) align $3 %to, ptr addrspace($0) align $3 %from, i64 $2, i1 false)",
        "call void @llvm.memset(ptr addrspace($0) align $3 %to, i8 %byte, i64 $2, i1 false)",
    };
    static uint8_t memory[LANES][LANE_BYTES];
    static uint8_t expected[LANES][LANE_BYTES];
    Move moves[LANES];
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned i = 0; i < LANE_BYTES; i++)
            expected[lane][i] = memory[lane][i] = (uint8_t)next_random();
        Move *move = &moves[lane];
        move->to = (uint32_t)(next_random() % 64) & -alignment;
        move->from = ((uint32_t)(next_random() % 64) & -alignment) + (kind == COPY ? LANE_BYTES / 2 : 0);
        move->length = length ? length : lane * 5;
        if (kind == SET)
            memset(&expected[lane][move->to], (int)lane, move->length);
        else
            memmove(&expected[lane][move->to], &expected[lane][move->from], move->length);
    }

    char length_text[12];
    char alignment_text[12];
    (void)snprintf(length_text, sizeof length_text, "%u", length);
    (void)snprintf(alignment_text, sizeof alignment_text, "%u", alignment);
    const char *words[] = {space, calls[kind], length ? length_text : "%length", alignment_text};
    run_kernel(&(Dispatch){processor, false, LANES, ARGUMENTS(BUFFER(memory), BUFFER(moves))}, kernel, words);
    if (memcmp(memory, expected, sizeof memory) != 0)
        fail_msg("%s, space %s, length %u, alignment %u: %s", processor, space, length, alignment, calls[kind]);
}

static void moves_the_right_bytes(void **state)
{
    (void)state;
    static const char *const spaces[] = {"1", "3", "5"};
    static const unsigned lengths[] = {0, 1, 7, 16, 31, 63, 64, 65, 256, 257, 320, 399};
    for (size_t i = 0; i < COUNT_OF(lengths) * COUNT_OF(spaces); i++) {
        for (Kind kind = COPY; kind < KIND_COUNT; kind++) {
            for (unsigned alignment = 1; alignment <= 16; alignment *= 4)
                check(processors[next_random() % PROCESSOR_COUNT], spaces[i % 3], kind, lengths[i / 3], alignment);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(moves_the_right_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
