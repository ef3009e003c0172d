/* Integer division, against the host's. */
#include <stdio.h>

#include "kernel.h"

__extension__ typedef unsigned __int128 Wide;
__extension__ typedef __int128 SignedWide;

enum {
    CASES = 2048,
    EDGES = 24
};

typedef enum Operation {
    UDIV,
    UREM,
    SDIV,
    SREM,
    OPERATION_COUNT
} Operation;

static const char *const operation_names[] = {"udiv", "urem", "sdiv", "srem"};

/* $0 is the type of the division, $1 the operands' own type, $2 what extends them, and $3 the division. */
static const char kernel[] =
    "$4\ndefine amdgpu_kernel void @main(ptr addrspace(1) %xs, ptr addrspace(1) %ys, ptr addrspace(1) %out) "
    "{\n" LANE_INDEX "%px = getelementptr i128, ptr addrspace(1) %xs, i32 %i\n"
    "%py = getelementptr i128, ptr addrspace(1) %ys, i32 %i\n"
    "%pr = getelementptr i128, ptr addrspace(1) %out, i32 %i\n"
    "%wx = load $0, ptr addrspace(1) %px\n"
    "%wy = load $0, ptr addrspace(1) %py\n"
    "%hx = shl $0 %wx, $1\n"
    "%hy = shl $0 %wy, $1\n"
    "%x = $2 $0 %hx, $1\n"
    "%y = $2 $0 %hy, $1\n"
    "%r = $3\n"
    "store $0 %r, ptr addrspace(1) %pr\n"
    "ret void\n}\n";

typedef struct Division {
    Operation operation;
    unsigned bits;
    unsigned width;     /* What the compiler can tell that the operands fit in. */
    int64_t divisor;    /* Unless zero, a constant. */
    const char *callee; /* If set, a function of `library` does the division. */
    const char *library;
} Division;

static Wide mask_of(unsigned bits)
{
    return ~(Wide)0 >> (128 - bits);
}

static Wide extend(Wide value, unsigned bits, bool is_signed)
{
    Wide sign = is_signed ? (Wide)1 << (bits - 1) : 0;
    return ((value & mask_of(bits)) ^ sign) - sign;
}

/* The numbers next to four powers of two, and their negatives. */
static Wide edge(unsigned index, unsigned width)
{
    unsigned exponents[] = {1, width / 2, width - 2, width - 1};
    Wide value = ((Wide)1 << exponents[index / 6]) + index % 3 - 1;
    return index / 3 % 2 ? -value : value;
}

static Wide random_number(unsigned width)
{
    Wide bits = (Wide)next_random() << 64;
    bits |= next_random();
    bits &= mask_of(1 + (unsigned)(next_random() % width));
    return next_random() % 4 ? bits : -bits;
}

static Wide divide(Operation operation, Wide x, Wide y)
{
    if (operation < SDIV)
        return operation == UDIV ? x / y : x % y;
    return (Wide)(operation == SDIV ? (SignedWide)x / (SignedWide)y : (SignedWide)x % (SignedWide)y);
}

static void choose_operands(const Division *division, unsigned index, Wide *x, Wide *y)
{
    bool is_signed = division->operation >= SDIV;
    unsigned width = division->width;
    bool is_edge = index < EDGES * EDGES;
    *x = is_edge ? edge(index % EDGES, width) : random_number(width);
    *y = extend(is_edge ? edge(index / EDGES, width) : random_number(width), width, is_signed);
    if (division->divisor)
        *y = extend((Wide)division->divisor, division->bits, is_signed);
    if (!*y)
        *y = 3;
    /* Estimates go wrong next to a multiple. */
    if (!is_edge && index % 2)
        *x = (mask_of(width - is_signed) - (*x & mask_of(width - is_signed))) / *y * *y - index / 2 % 2;
    *x = extend(*x, width, is_signed);
    if (is_signed && *y == ~(Wide)0 && *x == ~mask_of(division->bits - 1))
        *x += 1;
}

static void check(Dispatch dispatch, Division division)
{
    static Wide xs[CASES];
    static Wide ys[CASES];
    static Wide results[CASES];
    for (unsigned i = 0; i < CASES; i++)
        choose_operands(&division, i, &xs[i], &ys[i]);

    char type[8];
    char spare[8];
    char text[96];
    const char *name = operation_names[division.operation];
    (void)snprintf(type, sizeof type, "i%u", division.bits);
    (void)snprintf(spare, sizeof spare, "%u", division.bits - division.width);
    if (division.callee)
        (void)snprintf(text, sizeof text, "call $0 @%s($0 %%x, $0 %%y) noinline", division.callee);
    else if (division.divisor)
        (void)snprintf(text, sizeof text, "%s $0 %%x, %lld", name, (long long)division.divisor);
    else
        (void)snprintf(text, sizeof text, "%s $0 %%x, %%y", name);
    const char *words[] = {type, spare, division.operation >= SDIV ? "ashr" : "lshr", text,
                           division.callee ? division.library : ""};
    run_kernel(&(Dispatch){dispatch.processor, dispatch.is_unoptimised, CASES,
                           ARGUMENTS(BUFFER(xs), BUFFER(ys), BUFFER(results))},
               kernel, words);

    for (unsigned i = 0; i < CASES; i++) {
        if ((results[i] ^ divide(division.operation, xs[i], ys[i])) & mask_of(division.bits))
            fail_msg("%s: %s of %u bits in %s is wrong for 0x%llx and 0x%llx (low halves)", dispatch.processor, name,
                     division.width, type, (unsigned long long)xs[i], (unsigned long long)ys[i]);
    }
}

static void divides_by_variables(void **state)
{
    (void)state;
    static const unsigned sizes[][2] = {{16, 16}, {32, 20}, {32, 21}, {32, 24}, {32, 31}, {32, 32},
                                        {64, 31}, {64, 32}, {64, 33}, {64, 64}, {96, 96}, {128, 128}};
    for (unsigned i = 0; i < COUNT_OF(sizes) * OPERATION_COUNT * 3; i++) {
        const unsigned *size = sizes[i / 3 / OPERATION_COUNT];
        check((Dispatch){.processor = processors[i % PROCESSOR_COUNT]},
              (Division){.operation = i / 3 % OPERATION_COUNT, .bits = size[0], .width = size[1]});
    }
}

static void divides_by_constants(void **state)
{
    (void)state;
    static const unsigned sizes[][2] = {{32, 24}, {32, 32}, {64, 32}, {64, 64}};
    static const int64_t divisors[] = {
        1,         -1,         2,         -2,        3,          -3,          5,
        6,         7,          -7,        14,        64,         641,         1000,
        65535,     1000000007, INT32_MAX, INT32_MIN, -INT32_MAX, 0x100000001, 1000000000000000000,
        INT64_MAX, INT64_MIN};
    for (unsigned i = 0; i < COUNT_OF(divisors) * COUNT_OF(sizes) * OPERATION_COUNT; i++) {
        const unsigned *size = sizes[i / OPERATION_COUNT % COUNT_OF(sizes)];
        int64_t divisor = divisors[i / OPERATION_COUNT / COUNT_OF(sizes)];
        if (size[0] == 64 || divisor == (int32_t)divisor)
            check((Dispatch){.processor = processors[i % PROCESSOR_COUNT]},
                  (Division){.operation = i % OPERATION_COUNT, .bits = size[0], .width = size[1], .divisor = divisor});
    }
}

static void runs_the_wide_division_form(void **state)
{
    (void)state;
    const char *library = read_test_file("golden/forms/spill-wide-division.ir");
    for (unsigned i = 0; i < PROCESSOR_COUNT * 2; i++) {
        Dispatch dispatch = {.processor = processors[i / 2], .is_unoptimised = i % 2};
        check(dispatch, (Division){SDIV, 128, 128, .callee = "signed_quotient", .library = library});
        check(dispatch, (Division){UDIV, 128, 128, .callee = "unsigned_quotient", .library = library});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(divides_by_variables),
        cmocka_unit_test(divides_by_constants),
        cmocka_unit_test(runs_the_wide_division_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
