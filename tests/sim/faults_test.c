/* Each kind of fault, beside the nearest code that is right. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "examples.h"

#define LOAD_V1 "global_load_dword v1, v20, s[20:21]\n"

static void counters_prove_only_what_hardware_promises(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx900", LOAD_V1 "{|s_waitcnt vmcnt(0)}\nv_mov_b32 v1, 0", "v1 is overwritten before"},
        {"gfx900", LOAD_V1 "s_nop 0\n{ds_read_b32 v1, v20|" LOAD_V1 "}", "v1 is overwritten before"},
        {"gfx900", LOAD_V1 "s_waitcnt {lgkmcnt|vmcnt}(0)\nv_mov_b32 v2, v1", "v1 is read before"},
        {"gfx1030", LOAD_V1 "global_store_dword v20, v0, s[20:21]\ns_waitcnt vmcnt({1|0})\nv_mov_b32 v2, v1", "vmcnt"},
        {"gfx900",
         "ds_read_b32 v1, v20\n{s_load_dword s8, s[20:21], 0|ds_read_b32 v2, v20}\ns_waitcnt lgkmcnt(1)\n"
         "v_mov_b32 v3, v1",
         "lgkmcnt covers 'ds_read"},
        {"gfx900", "flat_load_dword v1, v[22:23]\ns_waitcnt vmcnt(0) {|lgkmcnt(0)}\nv_mov_b32 v2, v1", "lgkmcnt"},
        {"gfx900",
         LOAD_V1 "{flat_load_dword v2, v[22:23]|global_load_dword v2, v[22:23], off}\ns_waitcnt vmcnt(1)\n"
                 "v_mov_b32 v3, v1",
         "vmcnt"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

static void one_wait_state_too_few_is_a_fault(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx700", "v_readfirstlane_b32 s8, v0\ns_nop {3|4}\nbuffer_load_dword v1, off, s[20:23], s8", "needs 5"},
        {"gfx900", "v_cmpx_le_u32 vcc, 0, v0\ns_nop {3|4}\n" LOAD_V1, "needs 5"},
        {"gfx900", "v_cmpx_le_u32 vcc, 0, v0\ns_nop {3|4}\nv_mov_b32_dpp v1, v0 row_shl:1", "needs 5"},
        {"gfx900", "v_mov_b32 v1, 0\ns_nop {0|1}\nv_mov_b32_dpp v1, v0 row_shl:1", "needs 2"},
        {"gfx900", "v_cmp_le_u32 vcc, 0, v0\ns_nop {3|4}\nv_mov_b32 v1, src_vccz", "needs 5"},
        {"gfx900", "s_mov_b32 m0, 1\n{|s_nop 0}\ns_movrels_b32 s8, s20", "needs 1"},
        {"gfx900", "global_store_dwordx4 v[22:23], v[4:7], off\n{|s_nop 0}\nv_mov_b32 v6, 0", "needs 1"},
        {"gfx942", "v_cmpx_le_u32 vcc, 0, v0\ns_nop {2|3}\nv_readlane_b32 s8, v0, 0", "needs 4"},
        {"gfx90a", "v_dot4_u32_u8 v1, v0, v0, v0\n{v_dot4_u32_u8 v1, v1, v0, v0|v_dot4_u32_u8 v1, v0, v0, v1}",
         "needs 3"},
        {"gfx90a", "v_dot4_u32_u8 v1, v0, v0, v0\ns_nop {1|2}\nv_mov_b32 v1, 0", "needs 3"},
        {"gfx90a", "v_cmpx_le_u32 vcc, 0, v0\ns_nop {2|3}\nv_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3]", "needs 4"},
        {"gfx90a", "v_mfma_f32_4x4x1f32 v[4:7], v0, v0, 0\ns_nop {3|4}\nv_mov_b32 v5, 0", "needs 5"},
        {"gfx90a", "v_mfma_f32_16x16x4f32 v[4:7], v0, v0, v[8:11]\ns_nop {5|6}\nv_mov_b32 v9, 0", "needs 7"},
        {"gfx90a", "v_mfma_f32_4x4x1f32 v[4:7], v0, v0, 0\ns_nop {0|1}\nv_mfma_f32_4x4x1f32 v[12:15], v0, v0, v[6:9]",
         "needs 2"},
        {"gfx90a", "v_mfma_f64_4x4x4f64 v[4:5], v[2:3], v[2:3], 0\ns_nop 7\n{|s_nop 0}\nds_write_b32 v20, v4",
         "needs 9"},
        {"gfx90a", "v_mfma_f64_4x4x4f64 v[4:5], v[2:3], v[2:3], 0\ns_nop {0|1}\nv_fma_f64 v[6:7], 0, 0, 0", "needs 2"},
        {"gfx908", "v_mov_b32 v1, 0\ns_nop {0|1}\nv_accvgpr_write_b32 a0, v1", "needs 2"},
        {"gfx908", "v_accvgpr_write_b32 a0, v0\ns_nop {1|2}\nv_accvgpr_read_b32 v1, a0", "needs 3"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

static void other_hazards_are_faults(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx900", "s_load_dword s8, s[20:21], 0\n{|s_nop 0}\ns_load_dwordx2 s[4:5], s[4:5], 0", "xnack"},
        {"gfx900", LOAD_V1 "{|s_nop 0}\nglobal_store_dword v20, v0, s[20:21]", "xnack"},
        {"gfx900", "s_mov_b32 vcc_lo, 0\n{|s_mov_b64 vcc, vcc}\ns_cbranch_vccz 0", "vccz may be stale"},
        {"gfx700", "s_load_dword s8, s[20:21], 0\n{|s_waitcnt lgkmcnt(0)}\ns_mov_b64 vcc, 0\ns_cbranch_vccz 0", "vccz"},
        {"gfx1010", "s_load_dword s8, s[4:5], 0\n{|s_mov_b32 null, 0}\nv_readfirstlane_b32 s4, v0", "be reading s4"},
        {"gfx1010", "s_mov_b32 s8, exec_lo\n{|s_waitcnt_depctr 0xfffe}\nv_cmpx_le_u32 0, v0", "be reading exec"},
        {"gfx1010", "s_mov_b32 s8, 0\nbuffer_load_dword v1, off, s[20:23], s8\n{|v_nop}\ns_mov_b32 s8, 4",
         "reading s8"},
        {"gfx1100", "v_cmpx_le_u32 0, v0\n{v_nop|v_mov_b32 v0, v0}\nv_permlane16_b32 v1, v0, 0, 0", "after 'v_cmpx"},
        {"gfx1030", "global_atomic_fmin v20, v0, s[20:21]\ns_nop {1|2}\ns_denorm_mode 15", "3 wait states"},
        {"gfx1100/64",
         "v_mov_b32 v2, 0\ns_mov_b64 exec, -1\nv_mov_b32 v3, 0\n{|s_waitcnt_depctr 0xfff}\n"
         "v_or_b32 v1, v2, v3",
         "exec changed between"},
        {"gfx1100/64",
         "v_cndmask_b32 v1, 0, 1, s[8:9]\ns_mov_b64 s[8:9], 0\n{|s_waitcnt_depctr 0xfffe}\n"
         "s_mov_b32 s10, s8",
         "was a lane mask"},
        {"gfx1100",
         "v_wmma_f16_16x16x16_f16 v[24:31], v[8:15], v[8:15], v[24:31]\n{|v_nop}\n"
         "v_wmma_f16_16x16x16_f16 v[32:39], v[24:31], v[8:15], v[32:39]",
         "after 'v_wmma"},
        {"gfx1100/64",
         "v_cndmask_b32 v1, 0, 1, vcc\nv_cmp_eq_u32 vcc, s20, v1\ns_waitcnt_depctr {0xf19f|0xff9d}\nv_cndmask_b32 v1, "
         "0, 1, vcc",
         "after its vector write"},
        {"gfx1150/64",
         "v_cndmask_b32 v1, 0, 1, s[8:9]\nv_mov_b32 v2, s20\nv_readfirstlane_b32 s9, v0\ns_mov_b32 s10, s9\n"
         "s_waitcnt_depctr {0xff9d|0xf19f}\nv_mov_b32 v1, s9",
         "after its vector write"},
        {"gfx1100", "s_clause {32|31}\n" LOAD_V1, "can't exceed 32"},
        {"gfx1030", "s_clause {63|62}\n" LOAD_V1, "can't exceed 63"},
        {"gfx908", LOAD_V1 "{|s_waitcnt vmcnt(0)}\ns_barrier", "before a barrier"},
        {"gfx1100", "v_mad_u64_u32 v[2:3], null, {v2|v4}, v0, 0", "overlaps"},
        {"gfx1100",
         "scratch_store_b32 off, v0, off\n{|s_waitcnt_vscnt null, 0}\ns_nop 0\n"
         "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)\ns_endpgm",
         "scratch store pending"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

static void resources_have_bounds(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx900", "v_mov_b32 v{64|63}, 0", "v64 is beyond the 64"},
        {"gfx90a", "v_mov_b32 v{48|47}, 0", "v48 is beyond the 48"},
        {"gfx90a", "v_accvgpr_write_b32 a{16|15}, 0", "a16 is beyond the 16"},
        {"gfx900", "s_mov_b32 s{48|39}, 0", "beyond the 48"},
        {"gfx1030", "s_mov_b32 m0, {60|59}\nv_movreld_b32 v4, v0", "index 60"},
        {"gfx900", "v_mov_b32 v2, {16381|16380}\nglobal_load_dword v1, v2, s[20:21]", "offset 16381 of argument 0"},
        {"gfx900", "global_store_dword v[22:23], v0, off offset:{-1|0}", "writes 4 bytes at offset -1 of argument 0"},
        {"gfx900", "v_mov_b32 v23, {0|s21}\nflat_load_dword v1, v[22:23]", "outside every buffer"},
        {"gfx900", "v_mov_b32 v2, 0\nglobal_store_dword v2, v0, {s[4:5]|s[20:21]}", "read-only"},
        {"gfx900", "s_load_dword s8, s[20:21], {16384|16380}", "outside its 16384 bytes"},
        {"gfx900", "ds_read_b32 v1, v20 offset:{4|0}", "lane 63 accesses 4 bytes at LDS address 256"},
        {"gfx900", "buffer_load_dword v1, off, s[0:3], 0 offset:{64|60}", "scratch offset 64"},
        {"gfx942", "scratch_load_dwordx2 v[2:3], off, off offset:{60|56}", "scratch offset 64"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

static void mishandled_addresses_are_faults(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx1010", "flat_load_dword v1, v[22:23] offset:{4|0}", "mishandles a flat offset"},
        {"gfx942", "s_mov_b32 s8, 8\nscratch_load_dword v1, off, s8 offset:{-4|4}", "mishandles a scratch offset"},
        {"gfx1100", "s_mov_b32 s8, {2|1}\nv_mov_b32 v2, 2\nscratch_load_u8 v1, v2, s8", "carry from the low two bits"},
        {"gfx803", "v_mov_b32 v2, {-4|0}\nbuffer_load_dword v1, v2, s[0:3], 0 offen offset:4", "negative scratch"},
        {"gfx803", "buffer_load_dword v1, off, s[0:3], 0 offset:{2|4}", "misaligned"},
        {"gfx900", "s_mov_b32 s8, {4|256}\nbuffer_load_dword v1, off, s[0:3], s8", "wave's scratch"},
        {"gfx900", "s_mov_b32 s8, 0\n{scratch_load_dword v1, off, s8|}", "flat_scratch doesn't point"},
        {"gfx803", "{|s_mov_b32 m0, -1}\nds_read_b32 v1, v20", "m0 bounds"},
        {"gfx803", "s_mov_b32 m0, -1\nv_mov_b32 v2, {4|8}\nds_read_b64 v[2:3], v2", "misaligned"},
        {"gfx942",
         "s_mov_b64 s[8:9], src_private_base\nv_mov_b32 v2, 0\nv_mov_b32 v3, s9\n"
         "{flat_atomic_add_x2|flat_store_dwordx2} v[2:3], v[4:5]",
         "doesn't work on private memory"},
        {"gfx900",
         "s_mov_b64 s[8:9], src_shared_base\ns_add_u32 s8, s8, {-4|4}\ns_cmp_lt_i32 s8, 0\ns_subb_u32 s9, s9, 0\n"
         "v_mov_b32 v2, s8\nv_mov_b32 v3, s9\nflat_load_dword v1, v[2:3] offset:8",
         "outside the aperture"},
        {"gfx900", "global_atomic_add v[22:23], v0, off offset:{2|4}", "atomic is misaligned"},
        {"gfx900", "global_store_dword v[22:23], v0, off\ns_waitcnt 0\ns_load_dword s8, s[20:21], {0|4}",
         "scalar cache"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

#define STORE_FIRST "global_store_dword v[22:23], v0, off\n"
/* Wave 0 runs `first`, and wave 1 runs `second`. */
#define ROLES(first, second)                                                                                           \
    "v_mov_b32 v2, 0\nv_readfirstlane_b32 s10, v0\ns_cmp_eq_u32 s10, 0\ns_cbranch_scc0 2f\n" first                     \
    "\ns_branch 3f\n2: " second "\n3:"

static void a_store_must_not_overtake_a_load(void **state)
{
    (void)state;
    static const Pair alone[] = {
        {"gfx90a", "s_load_dword s8, s[20:21], 0\n{|s_waitcnt 0}\n" STORE_FIRST "s_waitcnt 0\nv_mov_b32 v1, s8",
         "load of s8 was pending"},
        {"gfx90a", "s_load_dwordx2 s[8:9], s[20:21], 0\n" STORE_FIRST "s_waitcnt 0\nv_mov_b32 v1, {s8|s9}",
         "load of s8 was pending"},
        {"gfx90a", "s_load_dword s8, s[20:21], 0\n" STORE_FIRST "s_waitcnt 0\n{|s_mov_b32 s8, 0}\nv_mov_b32 v1, s8",
         "load of s8 was pending"},
    };
    static const Pair across_a_barrier[] = {
        {"gfx90a",
         ROLES("s_load_dword s8, s[20:21], 0\n{|s_waitcnt 0}\ns_barrier\ns_waitcnt 0", "s_barrier\n" STORE_FIRST),
         "wave 0 passed the barrier with 's_load"},
        {"gfx90a", ROLES("s_barrier\nds_write_b32 v2, v0", "ds_read_b32 v1, v2\n{|s_waitcnt 0}\ns_barrier"),
         "wave 1 passed the barrier with 'ds_read"},
        {"gfx1030", ROLES(LOAD_V1 "{|s_waitcnt 0}\ns_barrier", "s_barrier\n" STORE_FIRST),
         "wave 0 passed the barrier with 'global_load"},
    };
    check_pairs(alone, COUNT_OF(alone));
    check_pairs_in_two_waves(across_a_barrier, COUNT_OF(across_a_barrier));
}

#define POLL(load) ROLES("1: " load "\ns_waitcnt 0\nv_cmp_eq_u32 vcc_lo, 0, v1\ns_cbranch_vccnz 1b", STORE_FIRST)

static void polling_must_get_past_the_cache(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx1030", POLL("global_load_dword v1, v[22:23], off {|glc}"), "polls with 'global_load"},
        {"gfx1030", POLL("{|buffer_gl0_inv}\nglobal_load_dword v1, v[22:23], off"), "polls with 'global_load"},
    };
    check_pairs_in_two_waves(pairs, COUNT_OF(pairs));
}

static void a_trap_must_reach_the_host(void **state)
{
    (void)state;
    static const struct {
        const char *cpu, *lost_line, *cause;
    } cases[] = {
        {"gfx700", "s_load_dwordx2 s[0:1]", "needs the queue pointer"},
        {"gfx803", "s_load_dwordx2 s[0:1]", "needs the queue pointer"},
        {"gfx1100", "s_sendmsg sendmsg(MSG_INTERRUPT)", "halts without telling the host"},
        {"gfx1103", "s_and_b32", "halts without telling the host"},
        {"gfx1150", "s_trap", "runs off the end"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Bytes assembly = compile(cases[i].cpu, "trap.ll");
        char *line = strstr(assembly.bytes, cases[i].lost_line);
        assert_non_null(line);
        for (int is_lost = 0; line && is_lost < 2; is_lost++) {
            if (is_lost)
                memset(line, ' ', strcspn(line, "\n"));
            Bytes code = assemble(cases[i].cpu, assembly.bytes);
            Run run = {0};
            launch(&run, code, "fail", 1);
            expect_fault(&run, is_lost ? cases[i].cause : "the kernel trapped", cases[i].cpu, cases[i].lost_line);
            free(code.bytes);
        }
        free(assembly.bytes);
    }
}

static void code_must_be_valid_and_end(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx900", ".long {0xffffffff|0xbf800000}", "0xffffffff is an unknown instruction on gfx900"},
        {"gfx900", "s_trap {2|3}", "trapped"},
        {"gfx900", "s_branch {5000|0}", "outside the code"},
        {"gfx900", "s_branch {-1|0}", "deadlock"},
        {"gfx900", "s_mov_b32 s8, 0\n1: s_add_u32 s8, s8, 1\ns_cmp_lg_u32 s8, {0|9}\ns_cbranch_scc1 1b", "step limit"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

static void a_fault_names_the_wave_and_the_instruction(void **state)
{
    (void)state;
    Bytes code = assemble_body("gfx900", "ds_read_b32 v1, v20");
    Run run = {0};
    launch(&run, code, "test", 128);
    expect_fault(&run, "wave 1 of group 0,0,0 at 0x", "gfx900", "two waves");
    expect_fault(&run, " <test+0x", "gfx900", "two waves");
    expect_fault(&run, ">: ds_read_b32 v1, v20: lane 0 ", "gfx900", "two waves");
    free(code.bytes);
}

/* Wave 0 spins until wave 1 has set a flag. That ends, unless wave 1 first waits at a barrier. */
static void waves_take_turns(void **state)
{
    (void)state;
    for (int has_barrier = 0; has_barrier < 2; has_barrier++) {
        char body[512];
        (void)snprintf(body, sizeof body,
                       "v_mov_b32 v1, 1\nv_cmp_gt_u32 vcc, 64, v0\ns_cbranch_vccz 2f\n"
                       "1: global_load_dword v1, v[22:23], off glc\ns_waitcnt 0\nv_cmp_eq_u32 vcc, 0, v1\n"
                       "s_cbranch_vccnz 1b\n2: %s\nglobal_store_dword v[22:23], v1, off",
                       has_barrier ? "s_barrier" : "");
        Bytes code = assemble_body("gfx900", body);
        Run run = {0};
        launch(&run, code, "test", 128);
        if (has_barrier)
            expect_fault(&run, "deadlock", "gfx900", body);
        else
            expect_done(&run, "gfx900", body);
        free(code.bytes);
    }
}

static void an_overlap_that_only_spoils_the_high_half_is_no_fault(void **state)
{
    (void)state;
    Run run;
    run_body(&run, "gfx1100",
             "v_mov_b32 v0, 1\nv_mov_b32 v1, 0\nv_mad_u64_u32 v[1:2], null, 2, 3, v[0:1]\n"
             "buffer_store_b32 v2, v20, s[20:23], 0 offen offset:256");
    expect_done(&run, "gfx1100", "v_mad_u64_u32");
    assert_int_equal(run.buffer[0], 7);
    assert_int_not_equal(run.buffer[64], 0);
}

static void state_starts_as_junk(void **state)
{
    (void)state;
    static const char *const bodies[] = {"", "v_mov_b32 v1, s30", "ds_read_b32 v1, v20",
                                         "buffer_load_dword v1, off, s[0:3], 0"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        Run run;
        run_body(&run, "gfx900", bodies[i]);
        expect_done(&run, "gfx900", bodies[i]);
        assert_true(run.buffer[0] > 0xffff && run.buffer[63] > 0xffff);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_prove_only_what_hardware_promises),
        cmocka_unit_test(one_wait_state_too_few_is_a_fault),
        cmocka_unit_test(other_hazards_are_faults),
        cmocka_unit_test(resources_have_bounds),
        cmocka_unit_test(mishandled_addresses_are_faults),
        cmocka_unit_test(a_store_must_not_overtake_a_load),
        cmocka_unit_test(polling_must_get_past_the_cache),
        cmocka_unit_test(a_trap_must_reach_the_host),
        cmocka_unit_test(code_must_be_valid_and_end),
        cmocka_unit_test(a_fault_names_the_wave_and_the_instruction),
        cmocka_unit_test(waves_take_turns),
        cmocka_unit_test(an_overlap_that_only_spoils_the_high_half_is_no_fault),
        cmocka_unit_test(state_starts_as_junk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
