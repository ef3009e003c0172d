/* Whole computations, against the host's. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "support/half.h"

enum {
    WORK_ITEMS = 1024,
    ROUNDS = 100,
};

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 32;
}

/* Favours the ends of the exponent's range and short mantissas, where the helper instructions have their cases. */
static uint64_t awkward_float(uint64_t *state, unsigned exponent_bits, unsigned mantissa_bits)
{
    uint64_t exponent = next_random(state) & low_mask(exponent_bits), choice = next_random(state);
    uint64_t anchors[] = {0, low_mask(exponent_bits - 1), low_mask(exponent_bits) - 3, exponent};
    exponent = (anchors[choice % 4] + (choice >> 8) % 4) & low_mask(exponent_bits);
    uint64_t mantissa = next_random(state) & low_mask(mantissa_bits);
    unsigned cleared = (unsigned)(choice >> 16) % (mantissa_bits + 1);
    if (choice >> 4 & 1)
        mantissa = choice >> 5 & 1 ? mantissa >> cleared << cleared : mantissa >> cleared;
    return (choice >> 6 & 1) << (exponent_bits + mantissa_bits) | exponent << mantissa_bits | mantissa;
}

static double number_at(const uint32_t *words, size_t index, bool is_double)
{
    return is_double ? double_from_bits(words[2 * index] | (uint64_t)words[2 * index + 1] << 32)
                     : float_from_bits(words[index]);
}

static void check_rounding(Bytes code, const char *kernel)
{
    bool is_double = strstr(kernel, "double"), is_root = strstr(kernel, "root");
    size_t size = is_double ? sizeof(double) : sizeof(float);
    uint64_t state = 1;
    for (unsigned round = 0; round < ROUNDS; round++) {
        Run run = {0};
        for (size_t i = 0; i < (size_t)2 * WORK_ITEMS; i++) {
            uint64_t bits = is_double ? awkward_float(&state, 11, 52) : awkward_float(&state, 8, 23);
            memcpy((char *)run.buffer + i * size, &bits, size);
        }
        Run before = run;
        launch(&run, code, kernel, WORK_ITEMS);
        expect_done(&run, "llc's code", kernel);
        for (size_t i = 0; i < (size_t)2 * WORK_ITEMS; i += 2) {
            double a = number_at(before.buffer, i, is_double), b = number_at(before.buffer, i + 1, is_double);
            double exact = is_root ? sqrt(a) : a / b, want = is_double ? exact : (float)exact;
            double have = number_at(run.buffer, i, is_double);
            if (isnan(want) ? !isnan(have) : double_to_bits(have) != double_to_bits(want))
                fail_msg("%s of %a and %a gives %a, not %a", kernel, a, b, have, want);
        }
    }
}

static void division_and_roots_round_correctly(void **state)
{
    (void)state;
    static const char *const cpus[] = {"gfx803", "gfx1100"};
    static const char *const kernels[] = {"divide_float", "divide_double", "root_float", "root_double"};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        Bytes code = build_file(cpus[i], "rounding.ll");
        for (size_t k = 0; k < COUNT_OF(kernels); k++)
            check_rounding(code, kernels[k]);
        free(code.bytes);
    }
}

/* Matrix products. Row r of the buffer is loaded into v(24 + r), and stored again afterwards. */

enum {
    ROWS = 24
};

static int a_element(unsigned row, unsigned k)
{
    return (int)((row * 5 + k * 3) % 11) - 5;
}

static int b_element(unsigned k, unsigned column)
{
    return (int)((k * 7 + column * 2) % 13) - 6;
}

static int d_element(unsigned row, unsigned column, unsigned depth)
{
    int sum = 1;
    for (unsigned k = 0; k < depth; k++)
        sum += a_element(row, k) * b_element(k, column);
    return sum;
}

static uint32_t *cell(Run *run, unsigned reg, unsigned lane)
{
    return &run->buffer[64 * (reg - 24 + 1) + lane];
}

static void put_half(Run *run, unsigned first_reg, unsigned lane, unsigned item, int value)
{
    *cell(run, first_reg + item / 2, lane) |= (uint32_t)half_from_double(value) << 16 * (item % 2);
}

static void multiply(Run *run, const char *cpu, unsigned lanes, const char *instruction)
{
    Bytes body = {0};
    FILE *out = open_memstream(&body.bytes, &body.size);
    for (unsigned pass = 0; pass < 2; pass++) {
        for (unsigned row = 0; row < ROWS; row++)
            (void)fprintf(out, "s_mov_b32 s8, %u\nbuffer_%s_dword v%u, v20, s[20:23], s8 offen\n", 256 * (row + 1),
                          pass ? "store" : "load", 24 + row);
        (void)fprintf(out, "s_waitcnt 0\n%s\ns_nop 7\ns_nop 7\ns_nop 7\n", pass ? "" : instruction);
    }
    assert_int_equal(fclose(out), 0);
    Bytes code = assemble_body(cpu, body.bytes);
    launch(run, code, "test", lanes);
    expect_done(run, cpu, instruction);
    free(code.bytes);
    free(body.bytes);
}

static void mfma_multiplies_halves(void **state)
{
    (void)state;
    Run run = {0};
    for (unsigned lane = 0; lane < 64; lane++) {
        for (unsigned item = 0; item < 4; item++) {
            put_half(&run, 24, lane, item, a_element(lane % 32, lane / 32 * 4 + item));
            put_half(&run, 26, lane, item, b_element(lane / 32 * 4 + item, lane % 32));
        }
    }
    multiply(&run, "gfx90a", 64, "v_mfma_f32_32x32x8f16 v[32:47], v[24:25], v[26:27], 1.0");
    for (unsigned row = 0; row < 32; row++)
        for (unsigned column = 0; column < 32; column++)
            assert_int_equal(*cell(&run, 32 + row / 8 * 4 + row % 4, row / 4 % 2 * 32 + column),
                             float_to_bits((float)d_element(row, column, 8)));
}

static void mfma_multiplies_bytes(void **state)
{
    (void)state;
    Run run = {0};
    for (unsigned lane = 0; lane < 64; lane++) {
        for (unsigned item = 0; item < 8; item++) {
            unsigned k = lane / 16 * 8 + item;
            *cell(&run, 24 + item / 4, lane) |= (uint32_t)(uint8_t)a_element(lane % 16, k) << 8 * (item % 4);
            *cell(&run, 26 + item / 4, lane) |= (uint32_t)(uint8_t)b_element(k, lane % 16) << 8 * (item % 4);
        }
    }
    multiply(&run, "gfx942", 64, "v_mfma_i32_16x16x32_i8 v[32:35], v[24:25], v[26:27], 1");
    for (unsigned row = 0; row < 16; row++)
        for (unsigned column = 0; column < 16; column++)
            assert_int_equal(*cell(&run, 32 + row % 4, row / 4 * 16 + column), (uint32_t)d_element(row, column, 32));
}

/* A has 8-bit floats, in two runs of 16 for each lane, and B has 4-bit ones. Each block of 32 has its own scales. */
static void scaled_mfma_mixes_formats(void **state)
{
    (void)state;
    static const uint32_t bytes[] = {0x00, 0x38, 0x40, 0x44, 0x48}, nibbles[] = {0, 2, 4, 5, 6}; /* 0 to 4. */
    Run run = {0};
    for (unsigned lane = 0; lane < 64; lane++) {
        unsigned line = lane % 16, group = lane / 16;
        for (unsigned item = 0; item < 32; item++) {
            unsigned k = item / 16 * 64 + group * 16 + item % 16;
            *cell(&run, 24 + item / 4, lane) |= bytes[(line + k) % 5] << 8 * (item % 4);
            *cell(&run, 32 + item / 8, lane) |= nibbles[(line + 2 * (group * 32 + item)) % 5] << 4 * (item % 8);
        }
        *cell(&run, 36, lane) = (127 + group) << 8 | (127 + line % 2) << 16;
    }
    multiply(&run, "gfx950", 64,
             "v_mfma_scale_f32_16x16x128_f8f6f4 v[40:43], v[24:31], v[32:35], 0, v36, v36 op_sel:[1,0,0] "
             "op_sel_hi:[0,1,0] blgp:4");
    for (unsigned row = 0; row < 16; row++) {
        for (unsigned column = 0; column < 16; column++) {
            unsigned sum = 0;
            for (unsigned k = 0; k < 128; k++)
                sum += (row + k) % 5 * ((column + 2 * k) % 5) << (k / 32 + column % 2);
            assert_int_equal(*cell(&run, 40 + row % 4, row / 4 * 16 + column), float_to_bits((float)sum));
        }
    }
}

/* Of each four elements of a row of A, these two are kept. */
static unsigned kept_position(unsigned row, unsigned quad, unsigned which)
{
    return which ? 2 + (row + quad) % 2 : (row / 2 + quad) % 2;
}

static int sparse_d_element(unsigned row, unsigned column, unsigned depth)
{
    int sum = 0;
    for (unsigned i = 0; i < depth / 2; i++)
        sum += a_element(row, i) * b_element(i / 2 * 4 + kept_position(row, i / 2, i % 2), column);
    return sum;
}

static void sparse_mfma_places_its_elements(void **state)
{
    (void)state;
    Run run = {0};
    for (unsigned lane = 0; lane < 64; lane++) {
        for (unsigned item = 0; item < 8; item++)
            put_half(&run, 28, lane, item, b_element(lane / 16 * 8 + item, lane % 16));
        for (unsigned item = 0; item < 4; item++) {
            unsigned i = lane / 16 * 4 + item;
            put_half(&run, 24, lane, item, a_element(lane % 16, i));
            *cell(&run, 26, lane) |= kept_position(lane % 16, i / 2, i % 2) << (16 + 2 * item);
        }
    }
    multiply(&run, "gfx942", 64, "v_smfmac_f32_16x16x32_f16 v[32:35], v[24:25], v[28:31], v26 abid:2");
    for (unsigned row = 0; row < 16; row++)
        for (unsigned column = 0; column < 16; column++)
            assert_int_equal(*cell(&run, 32 + row % 4, row / 4 * 16 + column),
                             float_to_bits((float)sparse_d_element(row, column, 32)));
}

static void wmma_multiplies_halves(void **state)
{
    (void)state;
    Run run = {0};
    for (unsigned lane = 0; lane < 32; lane++) {
        for (unsigned k = 0; k < 16; k++) {
            put_half(&run, 24, lane, k, a_element(lane % 16, k));
            put_half(&run, 32, lane, k, b_element(k, lane % 16));
        }
    }
    multiply(&run, "gfx1100", 32, "v_wmma_f32_16x16x16_f16 v[40:47], v[24:31], v[32:39], 1.0");
    for (unsigned row = 0; row < 16; row++)
        for (unsigned column = 0; column < 16; column++)
            assert_int_equal(*cell(&run, 40 + row / 2, row % 2 * 16 + column),
                             float_to_bits((float)d_element(row, column, 16)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(division_and_roots_round_correctly),
        cmocka_unit_test(mfma_multiplies_halves),
        cmocka_unit_test(mfma_multiplies_bytes),
        cmocka_unit_test(scaled_mfma_mixes_formats),
        cmocka_unit_test(sparse_mfma_places_its_elements),
        cmocka_unit_test(wmma_multiplies_halves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
