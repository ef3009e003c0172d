/* Buffer formats, loads with a status, and loads to LDS. */
#include "examples.h"

/* clang-format off */

/* The lane's word holds a. The resource in s[20:23] has c as its last word until the code ends. */
#define HOLDING(code) "buffer_store_dword v2, v20, s[20:23], 0 offen\ns_mov_b32 s23, s10\n" code "\ns_waitcnt 0\ns_mov_b32 s23, 0"
#define AT ", v20, s[20:23], 0 "
#define READ_BACK "\nbuffer_load_dword v1" AT "offen"

/* dst_sel has an octal digit for each component, x last. */
#define OLD_RESOURCE(data, number, selects) ((data) << 15 | (number) << 12 | (selects))
#define NEW_RESOURCE(format, selects) ((format) << 12 | (selects))

static void formats_convert_elements(void **state)
{
    (void)state;
    CHECK("gfx803",
          {HOLDING("buffer_load_format_x v1" AT "offen"), 0x0000ff00, 0, OLD_RESOURCE(10, 0, 07655), ONE, 0},
          {HOLDING("buffer_load_format_xy v[6:7]" AT "offen") V7, 0, 0, OLD_RESOURCE(4, 4, 00014), 1, 0},
          {HOLDING("buffer_load_format_d16_xy v[6:7]" AT "offen") "\nv_and_b32 v1, 0xffff, v7", 0x80000000, 0, OLD_RESOURCE(5, 1, 07654), 0xbc00, 0},
          {HOLDING("tbuffer_load_format_xyzw v[4:7]" AT "format:[BUF_DATA_FORMAT_2_10_10_10,BUF_NUM_FORMAT_SINT] offen") V7, 0x80000000, 0, 0, 0xfffffffe, 0},
          {HOLDING("tbuffer_store_format_xy v[2:3]" AT "format:[BUF_DATA_FORMAT_8_8_8_8] offen" READ_BACK), TWO, 0x3e800000, 0, 0x40ff, 0});
    CHECK("gfx1030",
          {HOLDING("buffer_load_format_d16_xy v1" AT "offen"), 0x0302, 0, NEW_RESOURCE(16, 07645), 0x40004200, 0},
          {HOLDING("tbuffer_load_format_xyz v[5:7]" AT "format:[BUF_FMT_10_11_11_FLOAT] offen") V7, 0x78000000, 0, 0, ONE, 0},
          {HOLDING("tbuffer_store_format_d16_xy v3" AT "format:[BUF_FMT_8_8_SINT] offen" READ_BACK), 0xaaaaaaaa, 0xfffe0100, 0, 0xaaaafe7f, 0},
          {HOLDING("tbuffer_store_format_xy v[2:3]" AT "format:[BUF_FMT_10_11_11_FLOAT] offen" READ_BACK), NEGATIVE + ONE, ONE, 0, 0x1e0000, 0},
          {HOLDING("buffer_load_format_x v1, v3, s[20:23], 0 offen"), 0, 16384, NEW_RESOURCE(22, 07654), 0, 0});
    CHECK("gfx1100",
          {HOLDING("buffer_store_format_x v3" AT "offen" READ_BACK), 0, SIGNALING_NAN, NEW_RESOURCE(22, 0), SIGNALING_NAN, 0},
          {HOLDING("buffer_load_format_xyzw v[4:7]" AT "offen") V7, 0x05000000, 0, NEW_RESOURCE(46, 07654), 5, 0});
}

static void a_status_stays_as_it_was(void **state)
{
    (void)state;
    CHECK("gfx1100",
          {HOLDING("buffer_load_i8 v[1:2]" AT "offen tfe"), 0x80, 0, 0, 0xffffff80, 0},
          {HOLDING("v_mov_b32 v7, 9\nbuffer_load_format_x v[6:7]" AT "offen tfe") V7, 0, 0, NEW_RESOURCE(22, 07654), 9, 0},
          {HOLDING("buffer_atomic_csub_u32 v3" AT "offen glc" READ_BACK), 5, 7, 0, 0, 0});
}

#define FROM_LDS(offset) "\ns_waitcnt vmcnt(0)\nds_read_b32 v1, v20 offset:" #offset

static void loads_go_straight_to_lds(void **state)
{
    (void)state;
    CHECK("gfx900",
          {HOLDING("s_mov_b32 m0, 0\ns_nop 0\nglobal_load_sbyte v20, s[20:21] lds" FROM_LDS(0)), 0x1280, 0, 0, 0xffffff80, 5},
          {HOLDING("buffer_load_dword v3, s[20:23], 0 offen lds" FROM_LDS(0)), 7, 16384, 0, 0, 5});
    CHECK("gfx1030",
          {"buffer_store_dword v0" AT "offen\ns_mov_b32 m0, 8\nbuffer_load_dword v2, s[20:23], 0 offen offset:4 lds" FROM_LDS(12), 20, 0, 0, 6, 31});
    /* Only lane 1's first dword is in range. It still has four dwords of LDS. */
    CHECK("gfx950",
          {"buffer_store_dword v2" AT "offen\ns_mov_b32 m0, 0\ns_mov_b32 s22, 8\ns_mov_b64 exec, 2\nbuffer_load_dwordx4 v20, s[20:23], 0 offen lds\n"
           "s_mov_b64 exec, -1\ns_mov_b32 s22, 16384" FROM_LDS(0), 7, 0, 0, 7, 4});
}

/* clang-format on */

#define FILL "s_mov_b32 m0, 0\ns_nop 0\nglobal_load_lds_dword v20, s[20:21]\n"

static void misuse_is_a_fault(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx942", FILL "s_waitcnt {lgkmcnt|vmcnt}(0)\nds_write_b32 v20, v0", "on vmcnt covers 'global_load_lds"},
        {"gfx1030", "s_mov_b32 m0, {2|4}\nglobal_load_dword v20, s[20:21] lds", "misaligned"},
        {"gfx900", "tbuffer_load_format_x v1, off, s[20:23], 0 format:{0|1}", "format 0 is invalid"},
        {"gfx900", "v_qsad_pk_u16_u8 {v[2:3]|v[6:7]}, v[2:3], v4, 0", "overlaps a source"},
        {"gfx900", "s_mov_b32 m0, 0\ns_nop 0\nds_gws_sema_v offset:{1|0} gds\ns_waitcnt 0", "no ds_gws_init"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
    static const Pair shared = {
        "gfx942",
        "v_readfirstlane_b32 s8, v0\ns_cmp_eq_u32 s8, 0\ns_cbranch_scc0 1f\n" FILL
        "1:\n{|s_waitcnt vmcnt(0)}\ns_barrier\ns_waitcnt 0\nv_mov_b32 v2, 0\nds_read_b32 v1, v2",
        "passed the barrier"};
    check_pairs_in_two_waves(&shared, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_convert_elements),
        cmocka_unit_test(a_status_stays_as_it_was),
        cmocka_unit_test(loads_go_straight_to_lds),
        cmocka_unit_test(misuse_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
