/* The late passes that only make code smaller or faster. */
#include "listing.h"
#include "testing.h"

static void shrink_all(Code *code, Arena *scratch)
{
    (void)scratch;
    vec_foreach (Instr, instr, &code->blocks.items[0].instrs)
        shrink_instr(code->target, instr);
}

static void short_encodings(void **state)
{
    (void)state;
    expect_listing("gfx1030", shrink_all,
                   "-v_sub_f32 v0, v1, s0\n"
                   "+v_subrev_f32 v0, s0, v1\n"
                   "-v_cmp_lt_u32 vcc_lo, v1, 5\n"
                   "+v_cmp_gt_u32 vcc_lo, 5, v1\n"
                   "-v_fma_f32 v0, v1, s2, v0\n"
                   "+v_fmac_f32 v0, s2, v1\n"
                   "v_fma_f32 v0, -v1, v2, v0\n"
                   "-v_fma_f32 v0, v1, v2, 0x41200000\n"
                   "+v_fmaak_f32 v0, v1, v2, 0x41200000\n"
                   "-s_mov_b32 s0, 0xffff8000\n"
                   "+s_movk_i32 s0, 0x8000\n"
                   "s_mov_b32 s0, 0x8000\n"
                   "-s_add_i32 s0, s0, 0x100\n"
                   "+s_addk_i32 s0, 0x100\n"
                   "s_add_i32 s0, s1, 0x100\n"
                   "-s_cmp_eq_u32 s0, 0xffff\n"
                   "+s_cmpk_eq_u32 s0, 0xffff\n"
                   "s_cmp_lt_i32 s0, 0xffff\n");
}

static void a_pair_forms_around_other_instructions(void **state)
{
    (void)state;
    expect_listing("gfx1100", code_pair_dual_issue,
                   "-v_add_f32 v0, v4, v5\n"
                   "v_xor_b32 v8, v9, v10\n"
                   "-v_mul_f32 v1, v6, v7\n"
                   "+v_dual_add_f32 v0, v4, v5 :: v_dual_mul_f32 v1, v6, v7\n");
    expect_listing("gfx1100", code_pair_dual_issue,
                   "-v_add_f32 v0, v4, v5\n"
                   "+v_dual_add_f32 v0, v4, v5 :: v_dual_mul_f32 v1, v9, v8\n"
                   "v_xor_b32 v12, v0, v10\n"
                   "-v_mul_f32 v1, v8, v9\n");
}

static void some_instructions_cannot_pair(void **state)
{
    (void)state;
    expect_listing("gfx1100", code_pair_dual_issue,
                   "v_add_f32 v0, v4, v5\n"
                   "v_mul_f32 v1, v0, v6\n");
    expect_listing("gfx1100", code_pair_dual_issue,
                   "v_add_f32 v0, v4, v5\n"
                   "v_mul_f32 v2, v6, v7\n");
    expect_listing("gfx1100", code_pair_dual_issue,
                   "v_mov_b32 v0, 0x100\n"
                   "v_mov_b32 v1, 0x200\n");
    expect_listing("gfx1100", code_pair_dual_issue,
                   "v_mov_b32 v0, v4\n"
                   "v_xor_b32 v5, v0, v10\n"
                   "v_mov_b32 v1, v5\n");
    expect_listing("gfx1100", code_pair_dual_issue,
                   "v_mov_b32 v0, 0\n"
                   "s_mov_b32 exec_lo, s0\n"
                   "v_mov_b32 v1, 0\n");
}

static void adjacent_loads_form_clauses(void **state)
{
    (void)state;
    expect_listing("gfx1030", code_form_clauses,
                   "+s_clause 0x1\n"
                   "s_load_dword s0, s[4:5], 0x0\n"
                   "s_load_dword s1, s[4:5], 0x8\n"
                   "+s_clause 0x1\n"
                   "global_load_dword v2, v[0:1], off\n"
                   "global_load_dword v0, v[0:1], off\n"
                   "ds_read_b32 v4, v5\n"
                   "ds_read_b32 v6, v5\n");
    expect_listing("gfx1010", code_form_clauses,
                   "global_load_dword v2, v[0:1], off\n"
                   "global_load_dword v0, v[0:1], off\n");
}

static void delays_name_their_producers(void **state)
{
    (void)state;
    expect_listing("gfx1100", code_insert_delays,
                   "v_add_f32 v0, v4, v5\n"
                   "v_add_f32 v1, v4, v5\n"
                   "+s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(TRANS32_DEP_1)\n"
                   "v_mul_f32 v2, v0, v0\n"
                   "v_rcp_f32 v3, v4\n"
                   "v_mul_f32 v2, v3, v1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_encodings),
        cmocka_unit_test(a_pair_forms_around_other_instructions),
        cmocka_unit_test(some_instructions_cannot_pair),
        cmocka_unit_test(adjacent_loads_form_clauses),
        cmocka_unit_test(delays_name_their_producers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
