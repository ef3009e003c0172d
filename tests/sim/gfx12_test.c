/* What GFX12 adds or changes, and the generic targets. */
#include <stdlib.h>
#include <string.h>

#include "examples.h"

/* clang-format off */

#define SETTLED "\ns_wait_idle\ns_wait_alu 0"
#define FROM(reg) SETTLED "\nv_mov_b32 v1, " #reg

static void scalars(void **state)
{
    (void)state;
    CHECK("gfx1201",
          {"s_add_nc_u64 s[12:13], s[8:9], 1" FROM(s13), 0xffffffff, 7, 0, 8, 0},
          {"s_sub_nc_u64 s[12:13], s[8:9], 1" FROM(s13), 0, 7, 0, 6, 0},
          {"s_mul_u64 s[12:13], s[8:9], 3" FROM(s13), 0x80000000, 7, 0, 22, 0},
          {"s_minimum_f32 s12, s8, s9" FROM(s12), ONE, QUIET_NAN, 0, QUIET_NAN, 0},
          {"s_maximum_f16 s12, s8, s9" FROM(s12), 0x8000, 0, 0, 0, 0},
          {"s_mov_b32 exec_lo, 0\nv_s_sqrt_f32 s12, |s8|\ns_mov_b32 exec_lo, -1" FROM(s12), FOUR | NEGATIVE, 0, 0, TWO, 0},
          {"v_s_rcp_f16 s12, s8" FROM(s12), 0x12344000, 0, 0, 0x3800, 0},
          {"s_sleep_var s8\ns_getreg_b32 s12, hwreg(HW_REG_SHADER_CYCLES_HI)" FROM(s12), 1, 0, 0, 0, 0},
          {"s_setreg_b32 hwreg(HW_REG_WAVE_EXCP_FLAG_USER, 0, 5), s8\ns_getreg_b32 s12, hwreg(18)" FROM(s12), 0x35, 0, 0, 0x15, 0},
          {"v_mov_b32 v1, s30\ns_call_b64 s[30:31], 2\nv_mov_b32 v1, v2\ns_branch 1\ns_setpc_b64 s[30:31]", 7, 0, 0, 7, 0},
          {"s_bfe_u32 s12, ttmp8, 0x50019\ns_wait_alu 0\ns_or_b32 s12, s12, ttmp9" FROM(s12), 0, 0, 0, 0, 0});
}

static void floats(void **state)
{
    (void)state;
    CHECK("gfx1201",
          {"v_min_num_f32 v1, v2, v3", SIGNALING_NAN, ONE, 0, ONE, 0},
          {"v_add_f32 v1, v2, v3 clamp", QUIET_NAN, ONE, 0, 0, 0},
          {"v_maximum_f32 v1, v2, v3", ONE, QUIET_NAN, 0, QUIET_NAN, 0},
          {"v_minimummaximum_f32 v1, v2, v3, v4", FOUR, ONE, TWO, TWO, 0},
          {"v_maximumminimum_f16 v1, v2, v3, v4", 0x4400, 0x3c00, 0x4000, 0x11114000, 0},
          {"v_pk_minimum_f16 v1, v2, v3", 0x3c007e00, 0x40003c00, 0, 0x3c007e00, 0},
          {"v_cvt_f32_fp8_e64 v1, v2 byte_sel:1", 0x00403800, 0, 0, ONE, 0},
          {"v_cvt_f32_bf8_e64 v1, v2 byte_sel:2", 0x00403c00, 0, 0, TWO, 0},
          {"v_cvt_pk_f32_fp8_e64 v[6:7], v2 op_sel:[1,0]" FROM(v7), 0x7e000000, 0, 0, 0x43e00000, 0},
          {"v_cvt_sr_fp8_f32 v1, v2, v3 byte_sel:1", ONE, 0, 0, 0x11113822, 0},
          {"v_dot4_f32_fp8_bf8 v1, v2, v3, v4 neg_hi:[0,0,1]", 0x40000038, 0x3c00003c, ONE | NEGATIVE, FOUR, 0});
}

#define STORED "global_store_b96 v20, v[2:4], s[20:21] offset:8192\ns_wait_storecnt 0\n"
#define ONE_LANE(code) "s_mov_b32 exec_lo, 1\n" code "\ns_mov_b32 exec_lo, -1"

static void memory(void **state)
{
    (void)state;
    CHECK("gfx1201",
          {ONE_LANE(STORED "global_atomic_cond_sub_u32 v20, v3, s[20:21] offset:8192\nglobal_load_b32 v1, v20, s[20:21] offset:8192"), 5, 7, 0, 5, 0},
          {ONE_LANE("ds_store_b32 v20, v2\nds_cond_sub_u32 v20, v3\nds_load_b32 v1, v20"), 9, 7, 0, 2, 0},
          {ONE_LANE("ds_store_b32 v20, v2\nds_sub_clamp_u32 v20, v3\nds_load_b32 v1, v20"), 5, 7, 0, 0, 0},
          {"scratch_store_b32 off, v3, off offset:8\nscratch_load_b32 v1, v2, off offset:12", 0xfffffffc, 7, 0, 7, 0},
          {ONE_LANE(STORED "s_add_nc_u64 s[12:13], s[20:21], 8200\ns_wait_alu 0\nv_mov_b32 v6, s12\nv_mov_b32 v7, s13\nflat_load_b32 v1, v[6:7] offset:-4"), 5, 7, 0, 7, 0});
}

/* clang-format on */

static void scalar_loads_of_any_size(void **state)
{
    (void)state;
    static const struct {
        const char *body;
        uint32_t v1;
    } cases[] = {
        {"s_load_i8 s12, s[20:21], 0x403" FROM(s12), 0xffffff84},
        {"s_load_u16 s12, s[20:21], 0x402" FROM(s12), 0x8483},
        {"s_load_b96 s[12:14], s[20:21], 0x3f8" FROM(s14), 0x84838281},
        {"s_buffer_load_u8 s12, s[20:23], 0x401" FROM(s12), 0x82},
        {"s_mov_b32 s22, 0x403\ns_buffer_load_i16 s12, s[20:23], 0x402" FROM(s12), 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bytes code = assemble_body("gfx1200", cases[i].body);
        Run run = {.buffer = {[0] = 1, [256] = 0x84838281}};
        launch(&run, code, "test", 1);
        expect_done(&run, "gfx1200", cases[i].body);
        assert_int_equal(run.buffer[0], cases[i].v1);
        free(code.bytes);
    }
}

/* clang-format off */

/* Byte b of lane l's eight is 8l + b. */
#define TRANSPOSED(result) \
    "v_mul_lo_u32 v6, v0, v2\nv_add_nc_u32 v6, v6, v3\nv_add_nc_u32 v7, v6, v4\nv_lshlrev_b32 v5, 3, v0\n" \
    "global_store_b64 v5, v[6:7], s[20:21] offset:8192\nglobal_load_tr_b64 " result ", v5, s[20:21] offset:8192"

static void lanes_exchange_values(void **state)
{
    (void)state;
    CHECK("gfx1201",
          {"v_add_nc_u32 v5, 2, v0\nv_permlane16_var_b32 v1, v0, v5", 0, 0, 0, 17, 31},
          {"v_permlanex16_var_b32 v1, v0, v2", 5, 0, 0, 21, 0},
          {ONE_LANE("ds_bpermute_fi_b32 v1, v2, v0"), 36, 0, 0, 9, 0},
          {TRANSPOSED("v[8:9]") FROM(v9), 0x08080808, 0x03020100, 0x04040404, 0x7a726a62, 10});
    CHECK("gfx1201/64",
          {"ds_bpermute_b32 v1, v2, v0", 160, 0, 0, 40, 0},
          {TRANSPOSED("v1"), 0x08080808, 0x03020100, 0x04040404, 0x7a726a62, 42});
}

/* A has only lane 29's share of row 13, which is v2, in v[24:25]. B's lanes have their own number plus v3 in v[28:31]. */
#define WIDE_A "v_cmp_eq_u32 s[12:13], 29, v0\ns_wait_alu 0\nv_cndmask_b32 v24, 0, v2, s[12:13]\n"
#define NARROW_A "v_cmp_eq_u32 s12, 29, v0\ns_wait_alu 0\nv_cndmask_b32 v24, 0, v2, s12\n"
#define B_AND_SUM "v_mov_b32 v25, 0\nv_add_nc_u32 v28, v3, v0\nv_mov_b32 v29, 0\nv_mov_b32 v33, 0\nv_mov_b32 v37, 0\n"

static void matrices(void **state)
{
    (void)state;
    CHECK("gfx1201",
          {NARROW_A B_AND_SUM "v_wmma_i32_16x16x16_iu8 v[32:39], v[24:25], v[28:29], 1 neg_lo:[1,0,0]" FROM(v37), 0xfe, 0, 0, (uint32_t)-35, 18},
          {NARROW_A B_AND_SUM "v_swmmac_i32_16x16x32_iu8 v[32:39], v[24:25], v[28:31], v4 index_key:1" FROM(v37), 3, 0x700, 0x00010000, 21, 18},
          {"v_mov_b32 v24, v2\nv_mov_b32 v25, 0\nv_wmma_f32_16x16x16_fp8_bf8 v[32:39], v[24:25], v[24:25], -2.0 neg_hi:[0,0,1]" FROM(v32), 0x40, 0, 0, 0x41200000, 0});
    CHECK("gfx1201/64",
          {WIDE_A B_AND_SUM "v_wmma_i32_16x16x16_iu8 v[32:35], v24, v28, 0" FROM(v33), 2, 0, 0, 36, 50},
          {WIDE_A B_AND_SUM "v_swmmac_i32_16x16x32_iu4 v[32:35], v24, v28, v4" FROM(v33), 0x30000, 0x0e, 0x0100, 12, 50},
          {"v_mov_b32 v24, v2\nv_mov_b32 v25, 0\nv_wmma_f16_16x16x16_f16 v[32:33], v[24:25], v[24:25], 1.0" FROM(v33), 0x3c00, 0, 0, 0x45004500, 0});
}

/* clang-format on */

#define LOAD "global_load_b32 v1, v20, s[20:21]\n"
#define TRACKED "v_mov_b32 v1, s8\n"

static void misuse_is_a_fault(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx1201", "s_load_b32 s8, s[20:21], 0\ns_wait_{ds|km}cnt 0\nv_mov_b32 v1, s8", "s_wait_kmcnt covers"},
        {"gfx1201", "ds_load_b32 v1, v20\ns_wait_{kmcnt 0|storecnt_dscnt 0x100}\nv_mov_b32 v2, v1", "s_wait_dscnt"},
        {"gfx1201", LOAD "s_wait_loadcnt_dscnt {0x100|1}\nv_mov_b32 v2, v1", "s_wait_loadcnt covers"},
        {"gfx1201", LOAD "{|s_wait_loadcnt 0}\n" LOAD, "overwritten"},
        {"gfx1201", LOAD "global_{wb|inv}\ns_wait_loadcnt 1\nv_mov_b32 v2, v1", "s_wait_loadcnt covers"},
        {"gfx1201", "{|s_barrier_signal_isfirst -1}\ns_barrier_wait -1", "not signalled"},
        {"gfx1201", "s_barrier_signal -1\n{|s_barrier_wait -1}\ns_barrier_signal -1\ns_barrier_wait -1", "again"},
        {"gfx1201", "s_barrier_signal {1|-1}\ns_barrier_wait -1", "only the work-group's"},
        {"gfx1201", "s_load_u16 s8, s[20:21], {1|2}", "misaligned"},
        {"gfx1201", "s_getreg_b32 s8, hwreg({2|1})", "hardware register 2"},
        {"gfx1201", TRACKED "s_mov_b32 s9, 1\n{|s_wait_alu 0xfffe}\ns_mov_b32 s10, s9", "after its scalar write"},
        {"gfx1201", TRACKED "s_mov_b32 s{9|10}, 1\nv_add_nc_u32 v1, s9, s10", "after its scalar write"},
        {"gfx1201", TRACKED "v_readfirstlane_b32 s8, v0\n{|s_mov_b32 s12, s13}\n" TRACKED, "after its vector write"},
        {"gfx1201",
         "v_mov_b32 v1, vcc_lo\nv_cmp_eq_u32 vcc_lo, 0, v0\ns_wait_alu {0xf1ff|0xfffd}\nv_mov_b32 v1, vcc_lo",
         "after its vector write"},
        {"gfx1201",
         "v_wmma_i32_16x16x16_iu4 v[32:39], v2, v3, 0\n{|v_nop}\nv_swmmac_i32_16x16x32_iu4 v[40:47], v2, v[4:5], v32",
         "after 'v_wmma"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

/* What is pending at the signal counts, and not what is at the wait. */
static void a_barrier_orders_what_precedes_its_signal(void **state)
{
    (void)state;
    static const Pair pair = {"gfx1201",
                              "ds_load_b32 v1, v20\n{|s_wait_dscnt 0}\ns_barrier_signal -1\ns_wait_dscnt 0\n"
                              "s_barrier_wait -1\nv_xor_b32 v2, 128, v20\nds_store_b32 v2, v0",
                              "passed the barrier"};
    check_pairs_in_two_waves(&pair, 1);
}

static void generic_targets_need_version_6(void **state)
{
    (void)state;
    enum {
        ABI_VERSION = 8
    };
    static const char *const cpus[] = {"gfx9-generic",    "gfx9-4-generic", "gfx10-1-generic",
                                       "gfx10-3-generic", "gfx11-generic",  "gfx12-generic"};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        Bytes code = build_file(cpus[i], "waits.ll");
        Run run = {.buffer = {[1] = 3, [101] = 1}};
        launch(&run, code, "loads", 32);
        expect_done(&run, cpus[i], "loads");
        assert_int_equal(run.buffer[1], 8);
        code.bytes[ABI_VERSION]--;
        launch(&run, code, "loads", 32);
        assert_non_null(strstr(run.message, "needs code object version 6"));
        free(code.bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars),
        cmocka_unit_test(floats),
        cmocka_unit_test(memory),
        cmocka_unit_test(scalar_loads_of_any_size),
        cmocka_unit_test(lanes_exchange_values),
        cmocka_unit_test(matrices),
        cmocka_unit_test(misuse_is_a_fault),
        cmocka_unit_test(a_barrier_orders_what_precedes_its_signal),
        cmocka_unit_test(generic_targets_need_version_6),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
