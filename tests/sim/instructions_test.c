/* Single instructions, with results worked out from the ISA's definitions. */
#include "examples.h"

/* The tables are easier to read with one example on each line. */
/* clang-format off */

static void scalar_operations(void **state)
{
    (void)state;
    CHECK("gfx900",
          {"s_add_i32 s12, s8, s9" SCC, 0x7fffffff, 1, 0, 1, 0},
          {"s_add_u32 s12, s8, s9" SCC, 0x7fffffff, 1, 0, 0, 0},
          {"s_sub_u32 s12, s8, s9\ns_subb_u32 s12, s10, 0" S12, 0, 1, 5, 4, 0},
          {"s_lshl3_add_u32 s12, s8, s9" S12, 2, 1, 0, 17, 0},
          {"s_bfe_i32 s12, s8, s9" S12, 0x00000f00, 0x40008, 0, 0xffffffff, 0},
          {"s_bfe_u64 s[12:13], s[8:9], s10" S12, 0xa0000000, 0x5, 0x8001c, 0x5a, 0},
          {"s_ashr_i64 s[12:13], s[8:9], 36" S12, 0, NEGATIVE, 0, 0xf8000000, 0},
          {"s_flbit_i32 s12, s8" S12, 0xfff00000, 0, 0, 12, 0},
          {"s_ff1_i32_b64 s12, s[8:9]" S12, 0, 4, 0, 34, 0},
          {"s_absdiff_i32 s12, s8, s9" S12, 2, 5, 0, 3, 0},
          {"s_wqm_b32 s12, s8" S12, 0x0201, 0, 0, 0x0f0f, 0},
          {"s_cmpk_lt_u32 s8, 0x8000" SCC, 0x7fff, 0, 0, 1, 0},
          {"s_cmpk_lt_i32 s8, 0x8000" SCC, 0x7fff, 0, 0, 0, 0},
          {"s_bitcmp1_b64 s[8:9], 33" SCC, 0, 2, 0, 1, 0},
          {"s_mov_b32 m0, 2\ns_nop 0\ns_movrels_b32 s12, s8" S12, 1, 2, 3, 3, 0},
          {"s_set_gpr_idx_on 2, gpr_idx(SRC0)\nv_mov_b32 v1, v2\ns_set_gpr_idx_off", 1, 2, 3, 3, 0});
    CHECK("gfx1150",
          {"s_fmaak_f32 s12, s8, s9, 1.0" S12, TWO, TWO, 0, 0x40a00000, 0},
          {"s_cmp_nge_f32 s8, s9" SCC, QUIET_NAN, ONE, 0, 1, 0});
}

static void integer_operations(void **state)
{
    (void)state;
    CHECK("gfx906",
          {"v_perm_b32 v1, v2, v3, v4", 0x84030201, 0x0d0c0b0a, 0x0c0b0400, 0x00ff010a, 0},
          {"v_alignbyte_b32 v1, v2, v3, 1", 0x44332211, 0xddccbbaa, 0, 0x11ddccbb, 0},
          {"v_bfe_i32 v1, v2, 4, 0", 0xffffffff, 0, 0, 0, 0},
          {"v_mul_hi_i32_i24 v1, v2, v3", 0x800000, 0x1000, 0, 0xfffffff8, 0},
          {"v_sub_u32_e64 v1, v2, v3 clamp", 1, 2, 0, 0, 0},
          {"v_add_i32 v1, v2, v3 clamp", 0x7ffffff0, 0x100, 0, 0x7fffffff, 0},
          {"v_mad_u64_u32 v[6:7], s[12:13], v2, v2, -1" S12, 1, 0, 0, 0xffffffff, 0},
          {"v_med3_i32 v1, v2, v3, v4", 5, 0xfffffff0, 2, 2, 0},
          {"v_sad_u8 v1, v2, v3, 1", 0x01050000, 0x04010000, 0, 8, 0},
          {"v_mbcnt_lo_u32_b32 v1, -1, 0\nv_mbcnt_hi_u32_b32 v1, v2, v1", 0xff, 0, 0, 37, 37},
          {"v_dot4_i32_i8 v1, v2, v3, v4", 0x000002ff, 0x00000305, 10, 11, 0},
          {"v_dot8_u32_u4 v1, v2, v3, 0", 0xf0000002, 0x20000003, 0, 36, 0},
          {"v_swap_b32 v1, v2\nv_xor_b32 v1, v1, v2", 0x1111, 0, 0, 0x11113333, 0});
    CHECK("gfx1100",
          {"v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v2, v1\nv_xor_b32 v1, v1, v2", 0x1111, 0, 0, 0x11113333, 0},
          {"v_dot4_i32_iu8 v1, v2, v3, 0 neg_lo:[1,0,0]", 0xff, 0xff, 0, 0xffffff01, 0},
          {"v_minmax_i32 v1, v2, v3, v4", 9, 5, 7, 7, 0});
}

static void narrow_results_find_their_place(void **state)
{
    (void)state;
    CHECK("gfx900",
          {"v_add_u16 v1, v2, v3", 0xffff, 2, 0, 1, 0},
          {"v_mad_u16 v1, v2, v3, v4 op_sel:[1,0,0,1]", 0x30000, 2, 1, 0x00072222, 0},
          {"v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3", 0xab000000, 0, 0, 0x1111ab22, 0},
          {"v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:DWORD", 0x80, 0, 0, 0xffff8000, 0},
          {"v_or_b32_sdwa v1, sext(v2), v3 dst_sel:DWORD src0_sel:WORD_1 src1_sel:BYTE_0", 0x80000000, 0x101, 0, 0xffff8001, 0},
          {"v_pk_sub_i16 v1, v2, v3 op_sel:[1,0] op_sel_hi:[0,1] clamp", 0x00058000, 0x00010002, 0, 0x80000003, 0},
          {"v_pk_add_f16 v1, v2, v3 neg_hi:[0,1]", 0x40004000, 0x3c003c00, 0, 0x3c004200, 0},
          {"v_mad_mixhi_f16 v1, v2, v3, -v4 op_sel:[1,0,0] op_sel_hi:[1,0,0]", 0x40000000, TWO, ONE, 0x42002222, 0});
    /* v_fmac_f16 v1.h, v2.l, v3.l, which llvm-mc 19 can't spell. */
    CHECK("gfx1100", {".long 0x6d020702", 0x3c00, 0x1111, 0, 0x15112222, 0});
    CHECK("gfx1030", {"v_add_nc_u16 v1, v2, v3", 0xffff, 2, 0, 0x11110001, 0});
    CHECK("gfx90a",
          {"v_pk_mul_f32 v[6:7], v[2:3], v[2:3] op_sel_hi:[1,0] neg_hi:[1,0]" V7, ONE, TWO, 0, 0xc0000000, 0},
          {"v_pk_mov_b32 v[6:7], v[2:3], v[2:3] op_sel:[1,0]\nv_sub_u32 v1, v6, v7", 1, 5, 0, 4, 0});
}

/* Bits 0 and 1 keep f32's denormal inputs and results, 2 and 3 the others', and 5 is IEEE mode. */
#define IN_MODE(bits, code) "s_getreg_b32 s13, hwreg(HW_REG_MODE, 4, 6)\ns_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 6), " #bits "\n" code "\ns_nop 1\ns_setreg_b32 hwreg(HW_REG_MODE, 4, 6), s13"
#define FLUSHING(code) IN_MODE(0x3c, code)
#define SMALLEST_NORMAL 0x00800000
#define LDS_ADD "ds_write_b32 v20, v2\nds_add_f32 v20, v3\nds_read_b32 v1, v20"

/* Two bits for f32, then two for the others: to nearest, up, down, and toward zero. */
#define ROUNDING(bits, code) "s_round_mode " #bits "\n" code "\ns_round_mode 0"

static void results_follow_the_rounding_mode(void **state)
{
    (void)state;
    CHECK("gfx1030",
          {ROUNDING(1, "v_add_f32 v1, v2, v3"), ONE, 1, 0, ONE + 1, 0},
          {ROUNDING(4, "v_add_f32 v1, v2, v3"), ONE, 1, 0, ONE, 0},
          {ROUNDING(2, "v_sub_f32 v1, v2, v2"), ONE, 0, 0, NEGATIVE, 0},
          {ROUNDING(3, "v_fma_f32 v1, v2, v2, v3"), ONE, NEGATIVE + 1, 0, ONE - 1, 0},
          {ROUNDING(3, "v_mul_f32 v1, v2, v2"), 0x7f000000, 0, 0, 0x7f7fffff, 0},
          {ROUNDING(2, "v_cvt_f32_u32 v1, v2"), 0xffffffff, 0, 0, 0x4f7fffff, 0},
          {ROUNDING(1, "v_rndne_f32 v1, v2"), ONE + 1, 0, 0, ONE, 0},
          {ROUNDING(4, "v_add_f64 v[1:2], v[2:3], 1.0"), 1, 0, 0, 1, 0},
          {ROUNDING(4, "v_cvt_f32_f64 v1, v[2:3]"), 1, 0x3ff00000, 0, ONE + 1, 0},
          {ROUNDING(4, "v_cvt_f16_f32 v1, v2"), 1, 0, 0, 0x11110001, 0},
          {ROUNDING(8, "v_cvt_f16_f32 v1, v2"), NEGATIVE + ONE + 1, 0, 0, 0x1111bc01, 0},
          {ROUNDING(8, "v_mul_f16 v1, v2, v2"), 0x7000, 0, 0, 0x11117bff, 0},
          {"v_add_f32 v1, v2, v3", ONE, 1, 0, ONE, 0});
}

static void rare_operations(void **state)
{
    (void)state;
    CHECK("gfx700",
          {"v_rcp_legacy_f32 v1, v2", NEGATIVE, 0, 0, NEGATIVE, 0},
          {"v_rsq_legacy_f32 v1, 4.0", 0, 0, 0, 0x3f000000, 0},
          {"v_log_clamp_f32 v1, v2", 0, 0, 0, 0xff7fffff, 0});
    CHECK("gfx1010",
          {"s_get_waveid_in_workgroup s12\ns_dcache_wb\ns_ttracedata_imm 1\ns_waitcnt 0" S12, 0, 0, 0, 0, 0},
          {"v_qsad_pk_u16_u8 v[6:7], v[2:3], v4, 5\nv_mov_b32 v1, v6", 0x04030201, 0x08070605, 0x100, 0x000d000e, 0},
          {"v_mqsad_pk_u16_u8 v[6:7], v[2:3], v4, -1 clamp\nv_mov_b32 v1, v6", 0x04030101, 0, 0x100, 0xffffffff, 0},
          {"v_mov_b32 v11, 7\nv_mqsad_u32_u8 v[12:15], v[2:3], v4, v[8:11]\nv_mov_b32 v1, v15", 0, 9, 0x100, 15, 0});
}

static void modes_change_results(void **state)
{
    (void)state;
    CHECK("gfx906",
          {IN_MODE(0x3d, "v_mul_f32 v1, 2.0, v2"), SMALLEST_NORMAL / 2, 0, 0, SMALLEST_NORMAL, 0},
          {IN_MODE(0x3d, "v_mul_f32 v1, 0.5, v2"), SMALLEST_NORMAL, 0, 0, 0, 0},
          {IN_MODE(0x3e, "v_mul_f32 v1, 2.0, v2"), SMALLEST_NORMAL / 2, 0, 0, 0, 0},
          {IN_MODE(0x3e, "v_mul_f32 v1, 0.5, v2"), SMALLEST_NORMAL, 0, 0, SMALLEST_NORMAL / 2, 0},
          {IN_MODE(0x37, "v_mul_f16 v1, 2.0, v2"), 0x200, 0, 0, 0x400, 0},
          {IN_MODE(0x3b, "v_mul_f16 v1, 2.0, v2"), 0x200, 0, 0, 0, 0},
          {IN_MODE(0x3d, LDS_ADD), SMALLEST_NORMAL, 1, 0, SMALLEST_NORMAL + 1, 0},
          {IN_MODE(0x3e, LDS_ADD), SMALLEST_NORMAL, 1, 0, SMALLEST_NORMAL, 0},
          {IN_MODE(0x1f, "v_min_f32 v1, v2, v3"), SIGNALING_NAN, TWO, 0, TWO, 0},
          {IN_MODE(0x1c, "v_add_f32_e64 v1, v2, 0 mul:2"), ONE, 0, 0, TWO, 0},
          {"s_getreg_b32 s12, hwreg(HW_REG_MODE, 4, 6)" S12, 0, 0, 0, 0x3f, 0});
}

static void only_gfx7_and_gfx8_limit_an_angle(void **state)
{
    (void)state;
    CHECK("gfx803", {"v_sin_f32 v1, v2", 0x43962000, 0, 0, 0, 0});
    CHECK("gfx900", {"v_sin_f32 v1, v2", 0x43962000, 0, 0, ONE, 0});
}

static void floating_point_corners(void **state)
{
    (void)state;
    CHECK("gfx906",
          {"v_min_f32 v1, v2, v3", QUIET_NAN, TWO, 0, TWO, 0},
          {"v_min_f32 v1, v2, v3", SIGNALING_NAN, TWO, 0, 0x7fc00001, 0},
          {"v_min_f32 v1, v2, v3", 0, NEGATIVE, 0, NEGATIVE, 0},
          {"v_max_f32 v1, v2, v3", NEGATIVE, 0, 0, 0, 0},
          {"v_med3_f32 v1, v2, v3, v4", TWO, QUIET_NAN, ONE, ONE, 0},
          {"v_add_f32_e64 v1, v2, v3 clamp", QUIET_NAN, ONE, 0, 0, 0},
          {"v_add_f32_e64 v1, -|v2|, v3 mul:2", ONE, TWO, 0, ONE, 0},
          {"v_add_f32 v1, v2, v3", 1, 1, 0, 2, 0},
          {FLUSHING("v_add_f32 v1, v2, v3"), 1, 1, 0, 0, 0},
          {FLUSHING("v_mul_f32 v1, 0.5, v2"), 0x80800000, 0, 0, NEGATIVE, 0},
          {"v_mad_f32 v1, v2, 1.0, 0", 1, 0, 0, 0, 0},
          {"v_mad_f32 v1, v2, v2, -v3", 0x3f800001, 0x3f800002, 0, 0, 0},
          {"v_fma_f32 v1, v2, v2, -v3", 0x3f800001, 0x3f800002, 0, 0x28800000, 0},
          {"v_fma_f32 v1, v2, v2, v3", 0x3f800800, 1, 0, 0x3f801001, 0},
          {"v_mul_legacy_f32 v1, v2, 0", 0x7f800000, 0, 0, 0, 0},
          {"v_rcp_f32 v1, v2", 0x00400000, 0, 0, 0x7f800000, 0},
          {"v_sin_f32 v1, v2", 0x3f400000, 0, 0, 0xbf800000, 0},
          {"v_cos_f32 v1, v2", 0x3e800000, 0, 0, 0, 0},
          {"v_fract_f32 v1, v2", 0xa0000000, 0, 0, 0x3f7fffff, 0},
          {"v_ldexp_f32 v1, v2, v3", 0x3fc00000, (uint32_t)-149, 0, 2, 0},
          {"v_frexp_exp_i32_f32 v1, v2", 1, 0, 0, (uint32_t)-148, 0},
          {"v_frexp_mant_f32 v1, v2", 0xff800000, 0, 0, 0xff800000, 0},
          {"v_cvt_i32_f32 v1, v2", 0x4f000000, 0, 0, 0x7fffffff, 0},
          {"v_cvt_u32_f32 v1, v2", QUIET_NAN, 0, 0, 0, 0},
          {"v_cvt_f16_f32 v1, v2", 0x477ff000, 0, 0, 0x7c00, 0},
          {"v_cvt_pkrtz_f16_f32 v1, v2, v3", 0x477ff000, 0xbf803fff, 0, 0xbc017bff, 0},
          {"v_cmp_class_f32 vcc, v2, v3\nv_cndmask_b32_e64 v1, 0, 1, vcc", 0x80000001, 1 << 4, 0, 1, 0},
          {"v_cubeid_f32 v1, v2, v3, v4", ONE, 0xc0000000, ONE, 0x40400000, 0},
          {"v_dot2_f32_f16 v1, v2, v3, v4", 0x40003c00, 0x40004000, ONE, 0x40e00000, 0},
          {"v_trig_preop_f64 v[6:7], 1.0, 0\nv_mov_b32 v1, v6", 0, 0, 0, 0x6dc9c882, 0},
          {"v_trig_preop_f64 v[6:7], 1.0, 1" V7, 0, 0, 0, 0x3c94a7f0, 0});
}

static void lanes_exchange_values(void **state)
{
    (void)state;
    CHECK("gfx900",
          {"v_mov_b32_dpp v1, v0 row_shr:2", 0, 0, 0, 17, 19},
          {"v_mov_b32_dpp v1, v0 row_shr:2", 0, 0, 0, 0x11112222, 17},
          {"v_mov_b32_dpp v1, v0 row_shl:2 bound_ctrl:1", 0, 0, 0, 0, 31},
          {"v_mov_b32_dpp v1, v0 row_ror:1", 0, 0, 0, 31, 16},
          {"v_mov_b32_dpp v1, v0 quad_perm:[3,2,1,0] bank_mask:0x2", 0, 0, 0, 6, 5},
          {"v_mov_b32_dpp v1, v0 quad_perm:[3,2,1,0] bank_mask:0x2", 0, 0, 0, 0x11112222, 9},
          {"v_mov_b32_dpp v1, v0 wave_shr:1", 0, 0, 0, 31, 32},
          {"v_mov_b32_dpp v1, v0 row_bcast:15 row_mask:0xa", 0, 0, 0, 47, 50},
          {"v_mov_b32_dpp v1, v0 row_bcast:31 row_mask:0xc", 0, 0, 0, 31, 63},
          {"ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,8)", 0, 0, 0, 41, 33},
          {"ds_bpermute_b32 v1, v20, v0 offset:8", 0, 0, 0, 1, 63},
          {"ds_permute_b32 v1, v20, v0 offset:8", 0, 0, 0, 63, 1},
          {"v_writelane_b32 v1, s8, 40", 7, 0, 0, 7, 40});
    CHECK("gfx1100/64",
          {"v_mov_b32_dpp v1, v0 dpp8:[7,0,0,0,0,0,0,0]", 0, 0, 0, 15, 8},
          {"v_mov_b32_dpp v1, v0 row_xmask:5", 0, 0, 0, 21, 16},
          {"v_permlanex16_b32 v1, v0, s8, s9", 0, 0x30, 0, 51, 41},
          {"v_permlane64_b32 v1, v0", 0, 0, 0, 3, 35},
          {"ds_bpermute_b32 v1, v2, v0", 8, 0, 0, 34, 40});
}

static void eight_bit_floats(void **state)
{
    (void)state;
    CHECK("gfx942",
          {"v_cvt_f32_fp8 v1, v2", 0x1240, 0, 0, ONE, 0},
          {"v_cvt_f32_fp8 v1, v2", 0x01, 0, 0, 0x3a800000, 0},
          {"v_cvt_f32_fp8 v1, v2", 0x80, 0, 0, QUIET_NAN, 0},
          {"v_cvt_f32_fp8_sdwa v1, v2 src0_sel:BYTE_2", 0xff0000, 0, 0, 0xc3700000, 0},
          {"v_cvt_f32_bf8_sdwa v1, v2 src0_sel:BYTE_3", 0x7f000000, 0, 0, 0x47600000, 0},
          {"v_cvt_pk_f32_fp8 v[6:7], v2" V7, 0x4840, 0, 0, TWO, 0},
          {"v_cvt_pk_f32_bf8_sdwa v[6:7], v2 src0_sel:WORD_1\nv_mov_b32 v1, v6", 0x40440000, 0, 0, TWO, 0},
          {"v_cvt_pk_f32_bf8_sdwa v[6:7], v2 src0_sel:WORD_1" V7, 0x40440000, 0, 0, ONE, 0},
          {"v_cvt_pk_fp8_f32 v1, v2, -v3", ONE, TWO, 0, 0x1111c840, 0},
          {"v_cvt_pk_bf8_f32 v1, v2, v3 op_sel:[0,0,1]", ONE, TWO, 0, 0x44402222, 0},
          /* Ties go to even, also among denormals, and a zero has no sign. */
          {"v_cvt_pk_fp8_f32 v1, v2, v3", 0x3f880000, 0x3f980000, 0, 0x11114240, 0},
          {"v_cvt_pk_fp8_f32 v1, v2, v3", 0xba000000, 0x3ac00000, 0, 0x11110200, 0},
          /* 247 rounds to the largest value, and 248 past it. */
          {"v_cvt_pk_fp8_f32 v1, v2, v3", 0x43770000, 0x43780000, 0, 0x1111807f, 0},
          {SATURATING("v_cvt_pk_fp8_f32 v1, v2, v3"), 0xc3780000, QUIET_NAN, 0, 0x111180ff, 0},
          {SATURATING("v_cvt_pk_bf8_f32 v1, v2, v3"), 0x7f7fffff, 0x7f800000, 0, 0x1111807f, 0},
          {SATURATING("v_cvt_f16_f32 v1, v2"), 0xc8000000, 0, 0, 0xfbff, 0},
          {SATURATING("v_cvt_f16_f32 v1, v2"), 0x7f800000, 0, 0, 0x7c00, 0},
          /* A quarter of the last place rounds up for a quarter of the seeds. */
          {"v_cvt_sr_fp8_f32 v1, v2, v3", 0x3f840000, 0xbfffffff, 0, 0x11112240, 0},
          {"v_cvt_sr_fp8_f32 v1, v2, v3 op_sel:[0,0,1,0]", 0x3f840000, 0xc0000000, 0, 0x11114122, 0},
          {"v_cvt_sr_bf8_f32 v1, v2, v3 op_sel:[0,0,0,1]", ONE, 0xffffffff, 0, 0x11402222, 0},
          {"v_cvt_sr_bf8_f32 v1, -v2, v3 op_sel:[0,0,1,1]", 0x3ff00000, 0x80000000, 0, 0xc4112222, 0});
    Run run;
    run_body(&run, "gfx942", "v_cvt_sr_fp8_f32 v1, v0, v0 op_sel:[0,0,1,0]\nv_mov_b32 v2, v1");
    expect_fault(&run, "1 wait state", "gfx942", "the use of byte 1");
}

#define RISES(read) read("s[14:15]") "\ns_waitcnt 0\ns_sleep 2\n" read("s[16:17]") "\ns_waitcnt 0\ns_add_u32 s14, s14, 128\ns_cmp_gt_u32 s16, s14" SCC
#define MEMTIME(pair) "s_memtime " pair
#define MEMREALTIME(pair) "s_memrealtime " pair
#define REALTIME_MESSAGE(pair) "s_sendmsg_rtn_b64 " pair ", sendmsg(MSG_RTN_GET_REALTIME)"

static void clocks_and_hardware_registers(void **state)
{
    (void)state;
    CHECK("gfx942",
          {RISES(MEMTIME), 0, 0, 0, 1, 0},
          {RISES(MEMREALTIME), 0, 0, 0, 1, 0},
          {"s_mov_b64 vcc, 0\ns_cmp_eq_u32 0, 0\ns_getreg_b32 s12, hwreg(HW_REG_STATUS)" S12, 0, 0, 0, 0x10441, 0},
          {"s_setreg_b32 hwreg(HW_REG_TRAPSTS, 0, 5), s8\ns_nop 2\ns_getreg_b32 s12, hwreg(HW_REG_TRAPSTS)" S12, 0xff, 0, 0, 0x1f, 0},
          {"s_getreg_b32 s12, hwreg(HW_REG_LDS_ALLOC, 12, 9)" S12, 0, 0, 0, 1, 0},
          {"s_getreg_b32 s12, hwreg(HW_REG_XCC_ID)" S12, 0, 0, 0, 0, 0});
    CHECK("gfx1100",
          {RISES(REALTIME_MESSAGE), 0, 0, 0, 1, 0},
          {"s_getreg_b32 s13, hwreg(HW_REG_SHADER_CYCLES)\ns_nop 3\ns_getreg_b32 s12, hwreg(HW_REG_SHADER_CYCLES)\ns_sub_u32 s12, s12, s13" S12, 0, 0, 0, 5, 0},
          {"s_getreg_b32 s12, hwreg(HW_REG_HW_ID2)" S12, 0, 0, 0, 0, 0});
    Run run;
    run_body_twice(&run, "gfx900", "s_getreg_b32 s12, hwreg(HW_REG_HW_ID)" S12);
    assert_int_equal(run.buffer[64] - run.buffer[0], 1 << 4);
    run_body_twice(&run, "gfx1030", "s_getreg_b32 s12, hwreg(HW_REG_HW_ID1)" S12);
    assert_int_equal(run.buffer[32] - run.buffer[0], 1 << 8);
    run_body_twice(&run, "gfx900", "s_memtime s[12:13]\ns_waitcnt 0" S12);
    assert_true(run.buffer[64] > run.buffer[0]);
    run_body(&run, "gfx900", "s_getreg_b32 s12, hwreg(23)");
    expect_fault(&run, "hardware register 23", "gfx900", "HW_ID1");
}

#define IN_LDS(code) "v_mov_b32 v5, 0\nds_write_b32 v5, v2\n" code "\ns_waitcnt 0\nds_read_b32 v1, v5"

static void memory_operations(void **state)
{
    (void)state;
    CHECK("gfx900",
          {IN_LDS("ds_inc_u32 v5, v3"), 0, 9, 0, 4, 0},
          {IN_LDS("ds_dec_u32 v5, v3"), 0, 9, 0, 6, 0},
          {IN_LDS("ds_cmpst_b32 v5, v3, v4"), 1, 1, 7, 7, 0},
          {IN_LDS("ds_mskor_b32 v5, v3, v4"), 0xff, 0x0f, 0x02, 0xf2, 0},
          {IN_LDS("ds_min_i32 v5, v3"), 1, 0xffffffff, 0, 0xffffffff, 0},
          {IN_LDS("ds_add_f32 v5, v3"), 0, ONE, 0, 0x42800000, 0},
          {IN_LDS("s_mov_b32 m0, 0\ns_nop 0\nds_append v6"), 1, 0, 0, 65, 0},
          {"ds_write_b32 v20, v2\nds_read_i8_d16_hi v1, v20", 0x80, 0, 0, 0xff802222, 0},
          {"buffer_load_dword v1, v2, s[20:23], 0 offen", 16384, 0, 0, 0, 0},
          {"s_mov_b64 s[12:13], src_shared_base\nds_write_b32 v20, v0\nv_mov_b32 v21, s13\nflat_load_dword v1, v[20:21]", 0, 0, 0, 9, 9});
    CHECK("gfx1100", {IN_LDS("ds_cmpstore_b32 v5, v4, v3"), 1, 1, 7, 7, 0});
}

/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalar_operations),
        cmocka_unit_test(integer_operations),
        cmocka_unit_test(narrow_results_find_their_place),
        cmocka_unit_test(floating_point_corners),
        cmocka_unit_test(modes_change_results),
        cmocka_unit_test(results_follow_the_rounding_mode),
        cmocka_unit_test(rare_operations),
        cmocka_unit_test(only_gfx7_and_gfx8_limit_an_angle),
        cmocka_unit_test(lanes_exchange_values),
        cmocka_unit_test(eight_bit_floats),
        cmocka_unit_test(clocks_and_hardware_registers),
        cmocka_unit_test(memory_operations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
