/* Where s_waitcnt goes, and with which counts. */
#include "listing.h"
#include "testing.h"

static void loads_finish_in_order(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "global_load_dword v2, v[0:1], off\n"
                   "global_load_dword v3, v[0:1], off offset:4\n"
                   "global_store_dword v[0:1], v0, off\n"
                   "+s_waitcnt vmcnt(2)\n"
                   "v_mov_b32 v4, v2\n"
                   "+s_waitcnt vmcnt(1)\n"
                   "v_mov_b32 v3, v2\n"
                   "s_endpgm\n");
    expect_listing("gfx1030", code_insert_waits,
                   "global_load_dword v2, v[0:1], off\n"
                   "global_store_dword v[0:1], v0, off\n"
                   "+s_waitcnt vmcnt(0)\n"
                   "v_mov_b32 v4, v2\n");
}

static void a_load_may_overwrite_a_pending_load(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "global_load_dword v2, v[0:1], off\n"
                   "global_load_dword v2, v[0:1], off offset:4\n"
                   "+s_waitcnt vmcnt(0)\n"
                   "ds_read_b32 v2, v0\n");
}

static void scalar_loads_finish_in_any_order(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "ds_read_b32 v1, v0\n"
                   "ds_read_b32 v2, v0\n"
                   "+s_waitcnt lgkmcnt(1)\n"
                   "v_mov_b32 v3, v1\n"
                   "s_load_dword s0, s[4:5], 0x0\n"
                   "+s_waitcnt lgkmcnt(0)\n"
                   "v_mov_b32 v3, v2\n"
                   "s_mov_b32 s1, s0\n");
}

static void flat_loads_count_twice(void **state)
{
    (void)state;
    expect_listing("gfx803", code_insert_waits,
                   "flat_load_dword v2, v[0:1]\n"
                   "flat_load_dword v3, v[0:1]\n"
                   "+s_waitcnt vmcnt(0) lgkmcnt(0)\n"
                   "v_mov_b32 v4, v2\n"
                   "global flat_load_dword v2, v[0:1]\n"
                   "global flat_load_dword v3, v[0:1]\n"
                   "+s_waitcnt vmcnt(1)\n"
                   "v_mov_b32 v4, v2\n");
    expect_listing("gfx1030", code_insert_waits,
                   "flat_load_dword v2, v[0:1]\n"
                   "flat_load_dword v3, v[0:1]\n"
                   "+s_waitcnt vmcnt(1) lgkmcnt(1)\n"
                   "v_mov_b32 v4, v2\n");
}

static void a_join_takes_the_shortest_path(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "global_load_dword v2, v[0:1], off\n"
                   "global_load_dword v3, v[0:1], off\n"
                   "s_cbranch_scc0 L2\n"
                   "1:\n"
                   "global_load_dword v4, v[0:1], off\n"
                   "2:\n"
                   "+s_waitcnt vmcnt(1)\n"
                   "v_mov_b32 v5, v2\n"
                   "+s_waitcnt vmcnt(0)\n"
                   "v_mov_b32 v5, v4\n");
}

static void a_loop_waits_for_its_last_iteration(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "v_mov_b32 v2, 0\n"
                   "1:\n"
                   "+s_waitcnt vmcnt(1)\n"
                   "v_add_u32 v3, v3, v2\n"
                   "global_load_dword v2, v[0:1], off\n"
                   "global_store_dword v[0:1], v3, off\n"
                   "s_cbranch_scc0 L1\n"
                   "2:\n"
                   "s_endpgm\n");
}

static void soft_waits_merge_or_go(void **state)
{
    (void)state;
    expect_listing("gfx1030", code_insert_waits,
                   "-soft s_waitcnt vmcnt(0) lgkmcnt(0)\n"
                   "-soft s_waitcnt_vscnt null, 0x0\n"
                   "global_store_dword v[0:1], v2, off\n"
                   "ds_read_b32 v3, v0\n"
                   "-soft s_waitcnt vmcnt(0)\n"
                   "-soft s_waitcnt_vscnt null, 0x0\n"
                   "+s_waitcnt lgkmcnt(0)\n"
                   "+s_waitcnt_vscnt null, 0x0\n"
                   "v_mov_b32 v4, v3\n"
                   "s_waitcnt vmcnt(3)\n"
                   "s_endpgm\n");
    expect_listing("gfx90a", code_insert_waits,
                   "buffer_wbl2\n"
                   "soft s_waitcnt vmcnt(0)\n"
                   "global_store_dword v[0:1], v2, off\n");
}

static void a_call_drains_all_but_stores(void **state)
{
    (void)state;
    expect_function_listing("gfx1030", code_insert_waits,
                            "soft s_waitcnt_vscnt null, 0x0\n"
                            "global_load_dword v2, v[0:1], off\n"
                            "s_swappc_b64 s[30:31], s[4:5]\n"
                            "v_mov_b32 v3, v2\n"
                            "soft s_waitcnt_vscnt null, 0x0\n");
}

static void old_barriers_drain_the_counters(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "ds_write_b32 v0, v1\n"
                   "+s_waitcnt lgkmcnt(0)\n"
                   "s_barrier\n");
    expect_listing("gfx90a", code_insert_waits,
                   "ds_write_b32 v0, v1\n"
                   "s_barrier\n");
}

static void an_export_holds_its_sources_and_exec(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "exp mrt0 v0, v0, v0, v0\n"
                   "exp mrt0 v1, v1, v1, v1\n"
                   "v_mov_b32 v2, v0\n"
                   "+s_waitcnt expcnt(1)\n"
                   "v_mov_b32 v0, v2\n"
                   "+s_waitcnt expcnt(0)\n"
                   "s_mov_b64 exec, s[0:1]\n");
}

static void a_stale_vccz_is_refreshed(void **state)
{
    (void)state;
    expect_listing("gfx900", code_insert_waits,
                   "s_mov_b32 vcc_lo, s0\n"
                   "+s_mov_b64 vcc, vcc\n"
                   "s_cbranch_vccz L1\n"
                   "1:\n");
    expect_listing("gfx700", code_insert_waits,
                   "s_load_dword s0, s[4:5], 0x0\n"
                   "v_cmp_eq_u32 vcc, v0, v1\n"
                   "+s_waitcnt lgkmcnt(0)\n"
                   "+s_mov_b64 vcc, vcc\n"
                   "s_cbranch_vccz L1\n"
                   "1:\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_finish_in_order),
        cmocka_unit_test(a_load_may_overwrite_a_pending_load),
        cmocka_unit_test(scalar_loads_finish_in_any_order),
        cmocka_unit_test(flat_loads_count_twice),
        cmocka_unit_test(a_join_takes_the_shortest_path),
        cmocka_unit_test(a_loop_waits_for_its_last_iteration),
        cmocka_unit_test(soft_waits_merge_or_go),
        cmocka_unit_test(a_call_drains_all_but_stores),
        cmocka_unit_test(old_barriers_drain_the_counters),
        cmocka_unit_test(an_export_holds_its_sources_and_exec),
        cmocka_unit_test(a_stale_vccz_is_refreshed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
