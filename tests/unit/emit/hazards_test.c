/* Each hazard gets its fix, and code that is just clear of it gets none. */
#include <stdio.h>

#include "listing.h"
#include "testing.h"

static void avoid_shift_bug_with_8_vgprs(Code *code, Arena *scratch)
{
    code_avoid_shift_bug(code, 8, scratch);
}

static void a_valu_writes_an_sgpr(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_wait_states,
                   "v_readfirstlane_b32 s0, v0\n"
                   "s_mov_b32 s1, 0\n"
                   "+s_nop 3\n"
                   "global_load_dword v1, v0, s[0:1]\n"
                   "v_readfirstlane_b32 s2, v0\n"
                   "+s_nop 3\n"
                   "v_readlane_b32 s3, v0, s2\n"
                   "v_cmp_eq_u32 vcc, v0, v1\n"
                   "s_nop 1\n"
                   "+s_nop 1\n"
                   "v_div_fmas_f32 v0, v1, v2, v3\n"
                   "v_cmp_eq_u32 vcc, v0, v1\n"
                   "v_cndmask_b32 v0, v1, v2, vcc\n");
}

static void the_worst_path_decides(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_wait_states,
                   "v_readfirstlane_b32 s0, v0\n"
                   "s_cbranch_scc0 L2\n"
                   "1:\n"
                   "s_nop 7\n"
                   "2:\n"
                   "+s_nop 3\n"
                   "global_load_dword v1, v0, s[0:1]\n");
    expect_listing("gfx900", code_insert_wait_states,
                   "s_nop 0\n"
                   "1:\n"
                   "+s_nop 3\n"
                   "global_load_dword v1, v0, s[0:1]\n"
                   "v_readfirstlane_b32 s0, v0\n"
                   "s_cbranch_scc0 L1\n");
}

/* Each join has more producers than it keeps apart, and the first leads straight into the second. */
static void crowded_joins_keep_the_longest_wait(void **state)
{
    (void)state;
    enum {
        PATHS = 40,
        FIRST_JOIN = 2 * PATHS + 2
    };
    char listing[8192], *at = listing;
    for (unsigned block = 0; block < 2 * PATHS; block++)
        at +=
            sprintf(at, "v_cmp_eq_u32 vcc, v0, v1\ns_cbranch_scc0 L%d\n%u:\n", FIRST_JOIN + (block < PATHS), block + 1);
    (void)sprintf(at,
                  "v_mfma_f32_16x16x1f32 a[0:15], v0, v1, a[0:15]\ns_cbranch_scc0 L%d\n%d:\ns_endpgm\n%d:\n%d:\n"
                  "+s_nop 7\n+s_nop 1\nv_accvgpr_read_b32 v0, a0\n",
                  FIRST_JOIN, FIRST_JOIN - 1, FIRST_JOIN, FIRST_JOIN + 1);
    expect_listing("gfx90a", code_insert_wait_states, listing);
}

static void nothing_crosses_a_call(void **state)
{
    (void)state;
    expect_function_listing("gfx900", code_insert_wait_states,
                            "v_readfirstlane_b32 s6, v0\n"
                            "+s_nop 2\n"
                            "s_swappc_b64 s[30:31], s[4:5]\n"
                            "+s_nop 0\n"
                            "v_mov_b32_dpp v1, v0 row_shr:1 row_mask:0xf bank_mask:0xf\n"
                            "s_setpc_b64 s[30:31]\n");
}

static void dpp_stores_and_special_registers(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_wait_states,
                   "v_mov_b32 v1, 0\n"
                   "+s_nop 1\n"
                   "v_mov_b32_dpp v1, v0 row_shr:1 row_mask:0xf bank_mask:0xf\n"
                   "global_store_dwordx4 v[0:1], v[4:7], off\n"
                   "+s_nop 0\n"
                   "v_mov_b32 v5, 0\n"
                   "global_store_dwordx2 v[0:1], v[4:5], off\n"
                   "v_mov_b32 v5, 0\n"
                   "s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s0\n"
                   "+s_nop 1\n"
                   "s_getreg_b32 s1, hwreg(HW_REG_MODE)\n"
                   "s_mov_b32 m0, s0\n"
                   "+s_nop 0\n"
                   "s_movrels_b32 s0, s1\n");
}

static void gfx942_forwards_less(void **state)
{
    (void)state;
    expect_listing("gfx942", code_insert_wait_states,
                   "v_cmp_eq_u32 vcc, v0, v1\n"
                   "+s_nop 1\n"
                   "v_cndmask_b32 v0, v1, v2, vcc\n"
                   "+s_nop 0\n"
                   "v_readfirstlane_b32 s0, v0\n"
                   "v_rcp_f32 v3, v1\n"
                   "v_sqrt_f32 v3, v3\n"
                   "+s_nop 0\n"
                   "v_mul_f32 v3, v3, v3\n"
                   "v_dot2_f32_f16 v4, v1, v2, v4\n"
                   "v_dot2_f32_f16 v4, v1, v2, v4\n"
                   "+s_nop 2\n"
                   "v_mov_b32 v5, v4\n"
                   "v_readfirstlane_b32 vcc_lo, v0\n"
                   "+s_nop 1\n"
                   "v_writelane_b32 v6, vcc_hi, 2\n");
}

static void matrix_results_take_their_passes(void **state)
{
    (void)state;
    expect_listing("gfx90a", code_insert_wait_states,
                   "v_mov_b32 v0, 0\n"
                   "+s_nop 1\n"
                   "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]\n"
                   "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]\n"
                   "+s_nop 7\n"
                   "+s_nop 2\n"
                   "v_accvgpr_read_b32 v2, a0\n");
    expect_listing("gfx908", code_insert_wait_states,
                   "v_accvgpr_write_b32 a0, v0\n"
                   "+s_nop 0\n"
                   "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]\n"
                   "+s_nop 3\n"
                   "v_accvgpr_read_b32 v2, a0\n"
                   "+s_nop 1\n"
                   "global_store_dword v[0:1], v2, off\n");
}

static void a_replayed_run_keeps_its_sources(void **state)
{
    (void)state;
    expect_listing("gfx900", code_split_replayed_runs,
                   "global_load_dword v2, v[0:1], off\n"
                   "global_load_dword v3, v[0:1], off\n"
                   "+s_nop 0\n"
                   "global_load_dword v0, v[4:5], off\n"
                   "+s_nop 0\n"
                   "global_store_dword v[4:5], v6, off\n"
                   "s_load_dwordx2 s[0:1], s[0:1], 0x0\n"
                   "1:\n"
                   "+s_nop 0\n"
                   "s_load_dword s4, s[2:3], 0x0\n");
}

static void gfx1010_writes_after_reads(void **state)
{
    (void)state;
    expect_listing("gfx1010", code_fix_interlocks,
                   "global_load_dword v1, v0, s[0:1]\n"
                   "+s_waitcnt_depctr 0xffe3\n"
                   "s_mov_b32 s0, 0\n"
                   "ds_read_b32 v1, v0\n"
                   "v_mov_b32 v2, 0\n"
                   "s_mov_b32 exec_lo, s0\n"
                   "s_load_dword s4, s[2:3], 0x0\n"
                   "+s_mov_b32 null, 0\n"
                   "v_readfirstlane_b32 s2, v0\n"
                   "s_mov_b32 s0, exec_lo\n"
                   "+s_waitcnt_depctr 0xfffe\n"
                   "v_cmpx_eq_u32 v0, v1\n"
                   "+v_mov_b32 v3, v3\n"
                   "v_permlane16_b32 v2, v3, s0, s1\n"
                   "s_cbranch_scc0 L1\n"
                   "1:\n"
                   "+s_waitcnt_vscnt null, 0x0\n"
                   "global_load_dword v1, v0, s[0:1]\n");
}

static void an_atomic_precedes_a_mode_change(void **state)
{
    (void)state;
    expect_listing("gfx1030", code_fix_interlocks,
                   "global_atomic_fmax v[0:1], v2, off\n"
                   "s_mov_b32 s0, 0\n"
                   "+s_nop 1\n"
                   "s_denorm_mode 15\n");
}

static void gfx1100_transcendental_results(void **state)
{
    (void)state;
    expect_function_listing("gfx1100", code_fix_interlocks,
                            "v_rcp_f32 v1, v0\n"
                            "v_rcp_f32 v2, v0\n"
                            "s_cbranch_scc0 L1\n"
                            "1:\n"
                            "+s_waitcnt_depctr 0xfff\n"
                            "v_mov_b32 v3, v1\n"
                            "v_rcp_f32 v1, v0\n"
                            "v_rcp_f32 v2, v0\n"
                            "v_rcp_f32 v3, v0\n"
                            "v_mov_b32 v4, v1\n"
                            "+s_waitcnt_depctr 0xfff\n"
                            "s_setpc_b64 s[30:31]\n");
    expect_listing("gfx1100", code_fix_interlocks,
                   "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]\n"
                   "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]\n"
                   "+v_nop\n"
                   "v_wmma_f32_16x16x16_f16 v[24:31], v[16:23], v[8:15], v[24:31]\n");
}

static void gfx1100_in_wave64(void **state)
{
    (void)state;
    expect_listing("gfx1100 +wavefrontsize64", code_fix_interlocks,
                   "v_mov_b32 v0, 0\n"
                   "s_mov_b64 exec, s[0:1]\n"
                   "v_mov_b32 v1, 0\n"
                   "+s_waitcnt_depctr 0xfff\n"
                   "v_add_f32 v2, v0, v1\n"
                   "v_cndmask_b32 v0, v1, v2, s[2:3]\n"
                   "s_mov_b64 s[2:3], 0\n"
                   "+s_waitcnt_depctr 0xf1fc\n"
                   "s_mov_b64 s[2:3], -1\n");
    expect_listing("gfx1100 +wavefrontsize64", code_fix_interlocks,
                   "v_cndmask_b32 v0, v1, v2, s[30:31]\n"
                   "+s_mov_b64 s[30:31], s[30:31]\n"
                   "+s_waitcnt_depctr 0xffe\n"
                   "s_swappc_b64 s[30:31], s[4:5]\n");
}

static void gfx1201_sgprs_that_a_valu_has_read(void **state)
{
    (void)state;
    expect_listing("gfx1201", code_guard_sgpr_reads,
                   "s_mov_b32 s1, 1\n"
                   "v_mov_b32 v0, s1\n"
                   "s_mov_b32 s0, 1\n"
                   "s_mov_b32 s2, s1\n"
                   "+s_wait_alu 0xfffe\n"
                   "s_mov_b32 s2, s0\n"
                   "v_readfirstlane_b32 s0, v0\n"
                   "+s_wait_alu 0xf1ff\n"
                   "v_cndmask_b32 v0, s0, v2, vcc_lo\n"
                   "v_cmp_eq_u32 vcc_lo, v0, v1\n"
                   "+s_wait_alu 0xfffd\n"
                   "v_cndmask_b32 v0, v1, v2, vcc_lo\n"
                   "s_mov_b32 s0, 1\n"
                   "s_load_b32 s8, s[4:5], 0x0\n"
                   "v_mov_b32 v0, s0\n");
    expect_listing("gfx1201 +wavefrontsize64", code_guard_sgpr_reads,
                   "v_mov_b32 v0, vcc_lo\n"
                   "v_readfirstlane_b32 vcc_lo, v0\n"
                   "s_mov_b32 vcc_hi, 0\n"
                   "+s_wait_alu 0xfffc\n"
                   "v_cndmask_b32 v0, v1, v2, vcc\n");
}

static void a_shift_avoids_the_last_register(void **state)
{
    (void)state;
    expect_listing("gfx90a", avoid_shift_bug_with_8_vgprs,
                   "-v_lshlrev_b64 v[0:1], v7, v[2:3]\n"
                   "+v_mov_b32 v0, v7\n"
                   "+v_lshlrev_b64 v[0:1], v0, v[2:3]\n"
                   "-v_lshlrev_b64 v[0:1], v7, v[0:1]\n"
                   "+v_swap_b32 v6, v2\n"
                   "+v_swap_b32 v7, v3\n"
                   "+v_lshlrev_b64 v[0:1], v3, v[0:1]\n"
                   "+v_swap_b32 v6, v2\n"
                   "+v_swap_b32 v7, v3\n"
                   "v_lshlrev_b64 v[0:1], v6, v[0:1]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_valu_writes_an_sgpr),
        cmocka_unit_test(the_worst_path_decides),
        cmocka_unit_test(crowded_joins_keep_the_longest_wait),
        cmocka_unit_test(nothing_crosses_a_call),
        cmocka_unit_test(dpp_stores_and_special_registers),
        cmocka_unit_test(gfx942_forwards_less),
        cmocka_unit_test(matrix_results_take_their_passes),
        cmocka_unit_test(a_replayed_run_keeps_its_sources),
        cmocka_unit_test(gfx1010_writes_after_reads),
        cmocka_unit_test(an_atomic_precedes_a_mode_change),
        cmocka_unit_test(gfx1100_transcendental_results),
        cmocka_unit_test(gfx1100_in_wave64),
        cmocka_unit_test(gfx1201_sgprs_that_a_valu_has_read),
        cmocka_unit_test(a_shift_avoids_the_last_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
