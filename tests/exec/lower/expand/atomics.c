/* Atomics with every lane contending. Each takes a step of one, so the old values must be each count exactly once. */
#include "kernel.h"

enum {
    LANES = 128,
    MEMORY_BYTES = 4096
};

typedef struct Counter {
    const char *type;
    const char *code;    /* Makes %old from %cell. */
    const char *to_i32;  /* Makes %count from %old. */
    unsigned cell_count; /* Lanes spread over this many neighbours, which may share a dword. */
    int step;
} Counter;

#define ADD_ONE(op, one) "%old = atomicrmw " op " $1 %cell, $0 " one " $5"
#define FROM_INTEGER "%count = sext $0 %old to i32"
#define FROM_FLOAT "%count = fptosi $0 %old to i32"
#define FROM_PAIR "%both = fptosi $0 %old to <2 x i32>\n%count = call i32 @llvm.vector.reduce.add(<2 x i32> %both)"
#define SWAP_LOOP                                                                                                      \
    "br label %try\ntry:\n%old = phi $0 [0, %entry], [%seen, %try]\n%next = add $0 %old, 1\n"                          \
    "%pair = cmpxchg $1 %cell, $0 %old, $0 %next $5 monotonic\n%seen = extractvalue {$0, i1} %pair, 0\n"               \
    "%swapped = extractvalue {$0, i1} %pair, 1\nbr i1 %swapped, label %done, label %try\ndone:"

static const Counter counters[] = {
    {"i8", ADD_ONE("add", "1"), FROM_INTEGER, 4, 1},
    {"i8", ADD_ONE("sub", "1"), FROM_INTEGER, 2, -1},
    {"i8", SWAP_LOOP, FROM_INTEGER, 4, 1},
    {"i16", ADD_ONE("uinc_wrap", "999"), FROM_INTEGER, 2, 1},
    {"i16", SWAP_LOOP, FROM_INTEGER, 2, 1},
    {"i32", ADD_ONE("add", "1"), "%count = freeze i32 %old", 1, 1},
    {"i64", ADD_ONE("sub", "1"), "%count = trunc i64 %old to i32", 1, -1},
    {"i64", SWAP_LOOP, "%count = trunc i64 %old to i32", 1, 1},
    {"half", ADD_ONE("fadd", "1.0"), FROM_FLOAT, 2, 1},
    {"bfloat", ADD_ONE("fsub", "1.0"), FROM_FLOAT, 2, -1},
    {"float", ADD_ONE("fadd", "1.0"), FROM_FLOAT, 1, 1},
    {"float", ADD_ONE("fsub", "1.0"), FROM_FLOAT, 1, -1},
    {"double", ADD_ONE("fadd", "1.0"), FROM_FLOAT, 1, 1},
    {"<2 x half>", ADD_ONE("fadd", "<half 1.0, half 2.0>"), FROM_PAIR, 1, 3},
    {"<2 x bfloat>", ADD_ONE("fadd", "<bfloat 2.0, bfloat -1.0>"), FROM_PAIR, 1, 1},
};

/* $1 is the pointer's type, and $2 makes %base. */
static const char kernel[] = "$8\n@lds = internal addrspace(3) global [128 x i32] undef, align 16\n"
                             "define amdgpu_kernel void @main(ptr addrspace(1) %memory, ptr addrspace(1) %out) $7 {\n"
                             "entry:\n" LANE_INDEX "%mine = getelementptr i32, ptr addrspace(3) @lds, i32 %i\n"
                             "store i32 0, ptr addrspace(3) %mine\n"
                             "fence syncscope(\"workgroup\") release\n"
                             "call void @llvm.amdgcn.s.barrier()\n"
                             "fence syncscope(\"workgroup\") acquire\n"
                             "$2\n"
                             "%which = urem i32 %i, $6\n"
                             "%cell = getelementptr $0, $1 %base, i32 %which\n"
                             "$3\n$4\n"
                             "%result = getelementptr i32, ptr addrspace(1) %out, i32 %i\n"
                             "store i32 %count, ptr addrspace(1) %result\n"
                             "ret void\n}\n";

typedef struct Space {
    const char *pointer;
    const char *base;
} Space;

static const Space spaces[] = {
    {"ptr addrspace(1)", "%base = getelementptr i8, ptr addrspace(1) %memory, i32 16"},
    {"ptr addrspace(3)", "%base = getelementptr i8, ptr addrspace(3) @lds, i32 16"},
    /* The compiler can't tell which space this is in. */
    {"ptr", "%near = addrspacecast ptr addrspace(3) @lds to ptr\n%far = addrspacecast ptr addrspace(1) %memory to ptr\n"
            "%is_near = icmp ne i32 %group, 0\n%base = select i1 %is_near, ptr %near, ptr %far"},
};

static void check(const char *processor, const Counter *counter, const Space *space, bool is_unsafe,
                  const char *library)
{
    uint8_t memory[MEMORY_BYTES] = {0};
    int32_t counts[LANES];
    char cell_count[] = {(char)('0' + counter->cell_count), 0};
    const char *words[] = {counter->type,   space->pointer,
                           space->base,     counter->code,
                           counter->to_i32, is_unsafe ? "syncscope(\"agent\") monotonic" : "seq_cst",
                           cell_count,      is_unsafe ? "\"amdgpu-unsafe-fp-atomics\"=\"true\"" : "",
                           library};
    run_kernel(&(Dispatch){processor, false, LANES, ARGUMENTS(BUFFER(memory), BUFFER(counts))}, kernel, words);

    bool is_taken[LANES] = {0};
    for (unsigned lane = 0; lane < LANES; lane++) {
        int turn = counts[lane] / counter->step;
        unsigned ticket = (unsigned)turn * counter->cell_count + lane % counter->cell_count;
        if (turn * counter->step != counts[lane] || ticket >= LANES || is_taken[ticket])
            fail_msg("%s: lane %u counts %d with a %s through a %s:\n%s", processor, lane, counts[lane], counter->type,
                     space->pointer, counter->code);
        is_taken[ticket] = true;
    }
}

static void every_lane_gets_its_turn(void **state)
{
    (void)state;
    for (size_t i = 0; i < PROCESSOR_COUNT * COUNT_OF(counters); i++) {
        for (size_t j = 0; j < COUNT_OF(spaces) * 2; j++)
            check(processors[i / COUNT_OF(counters)], &counters[i % COUNT_OF(counters)], &spaces[j / 2], j % 2, "");
    }
}

#define CALL(name, one) "%old = call $0 @" name "(ptr %cell, $0 " one ") noinline"
#define MOVED(bytes) "%moved = getelementptr i8, ptr %cell, i32 " bytes "\n"

static void runs_the_atomic_loop_form(void **state)
{
    (void)state;
    static const Counter calls[] = {
        {"float", CALL("add_float", "1.0"), FROM_FLOAT, 1, 1},
        {"float", CALL("add_float_ahead", "1.0"), FROM_FLOAT, 1, 1},
        /* This one returns nothing, so the lanes count on from where they all left it. */
        {"float",
         MOVED("2048") "call void @add_float_behind(ptr %moved, float 1.0) noinline\n"
                       "call void @llvm.amdgcn.s.barrier()\n" CALL("add_float", "1.0"),
         "%sum = fptosi float %old to i32\n%count = sub i32 %sum, 128", 1, 1},
        {"double", CALL("add_double", "1.0"), FROM_FLOAT, 1, 1},
        {"half", CALL("add_half", "1.0"), FROM_FLOAT, 2, 1},
        {"half", MOVED("2") "%old = call half @add_aligned_half_ahead(ptr %moved, half 1.0) noinline", FROM_FLOAT, 1,
         1},
        {"bfloat", CALL("add_bfloat", "1.0"), FROM_FLOAT, 2, 1},
        {"<2 x half>", CALL("add_half_pair", "<half 1.0, half 2.0>"), FROM_PAIR, 1, 3},
        {"<2 x bfloat>", CALL("add_bfloat_pair", "<bfloat 2.0, bfloat -1.0>"), FROM_PAIR, 1, 1},
    };
    const char *library = read_test_file("golden/forms/flat-atomic-loop.ir");
    for (size_t i = 0; i < PROCESSOR_COUNT * COUNT_OF(calls); i++)
        check(processors[i / COUNT_OF(calls)], &calls[i % COUNT_OF(calls)], &spaces[2], false, library);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_lane_gets_its_turn),
        cmocka_unit_test(runs_the_atomic_loop_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
