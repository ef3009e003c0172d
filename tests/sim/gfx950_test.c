/* What gfx950 adds, apart from its matrix products. */
#include "examples.h"

/* clang-format off */

static void arithmetic(void **state)
{
    (void)state;
    CHECK("gfx950",
          {"v_bitop3_b32 v1, v2, v3, v4 bitop3:0x9c", 0xf0, 0xcc, 0xaa, 0x9c, 0},
          {"v_bitop3_b16 v1, v2, v3, v4 bitop3:0x80 op_sel:[1,0,0,1]", 0x00070000, 6, 12, 0x00042222, 0},
          {"v_prng_b32 v1, v2", 0x80000001, 0, 0, 2 ^ 197, 0},
          {"v_ashr_pk_i8_i32 v1, v2, v3, 4", 0xffff0000, 0x50, 0, 0x11110580, 0},
          {"v_ashr_pk_u8_i32 v1, v2, v3, 4", 0xffff0000, 0x5000, 0, 0x1111ff00, 0},
          {"v_minimum3_f32 v1, v2, v3, v4", ONE, QUIET_NAN, TWO, QUIET_NAN, 0},
          {"v_maximum3_f32 v1, v2, v3, v4", NEGATIVE, 0, NEGATIVE, 0, 0},
          {"v_pk_maximum3_f16 v1, v2, v3, v4", 0x3c007e00, 0x40003c00, 0, 0x40007e00, 0},
          {"v_dot2c_f32_bf16 v4, v2, v3\ns_nop 2\nv_mov_b32 v1, v4", 0x40003f80, 0x3f803f80, ONE, FOUR, 0},
          {"v_cvt_pk_bf16_f32 v1, v2, -v3", 0x3f818000, ONE, 0, 0xbf803f82, 0},
          {"v_cvt_pk_f16_f32 v1, v2, v3 clamp", TWO, 0x3f000000, 0, 0x38003c00, 0},
          {"v_cvt_f32_bf16_sdwa v1, v2 src0_sel:WORD_1", 0x40001234, 0, 0, TWO, 0});
}

static void small_floats(void **state)
{
    (void)state;
    CHECK("gfx950",
          /* 448 is the largest of one kind of byte, and the other has an infinity. */
          {"v_cvt_f32_fp8 v1, v2", 0x7e, 0, 0, 0x43e00000, 0},
          {"v_cvt_f32_bf8 v1, v2", 0xfc, 0, 0, 0xff800000, 0},
          {"v_cvt_pk_fp8_f32 v1, v2, v3", NEGATIVE, 0x43f00000, 0, 0x11117f80, 0},
          {SATURATING("v_cvt_pk_bf8_f32 v1, v2, v3"), 0x7f7fffff, 0x7f800000, 0, 0x11117c7b, 0},
          /* Only a scale's exponent counts. */
          {"v_cvt_scalef32_f32_fp8 v1, v2, v3 op_sel:[0,1,0]", 0x00380000, 0x40c00000, 0, FOUR, 0},
          {"v_cvt_scalef32_f16_bf8 v1, v2, 2.0 op_sel:[1,0,1]", 0x3c00, 0, 0, 0x40002222, 0},
          {"v_cvt_scalef32_pk_bf16_fp8 v1, v2, 1.0 op_sel:[1,0,0]", 0xc0380000, 0, 0, 0xc0003f80, 0},
          {"v_cvt_scalef32_pk_f32_fp4 v[6:7], v2, 2.0 op_sel:[1,1,0]" V7, 0xf0000000, 0, 0, 0xc1400000, 0},
          {"v_cvt_scalef32_pk_fp8_f32 v1, v2, -v3, 2.0 op_sel:[0,0,0,1]", TWO, FOUR, 0, 0xc0382222, 0},
          {"v_cvt_scalef32_pk_fp4_f16 v1, v2, 1.0 op_sel:[0,0,1,0]", 0x7bff4100, 0, 0, 0x11117422, 0},
          {"v_cvt_scalef32_sr_bf8_bf16 v1, v2, v3, 1.0 op_sel:[1,0,1,1]", 0x3f900000, 0x80000000, 0, 0x3d112222, 0},
          {"v_cvt_sr_f16_f32 v1, v2, v3 op_sel:[0,0,1]", 0x3f801000, 0x80000000, 0, 0x3c012222, 0},
          {"v_mov_b32 v29, v2\nv_mov_b32 v28, 0\nv_cvt_scalef32_pk32_f16_bf6 v[30:45], v[24:29], 1.0\nv_mov_b32 v1, v45", 0x7e400000, 0, 0, 0x4f00b400, 0},
          {"v_mov_b32 v39, v2\nv_mov_b32 v19, v3\nv_cvt_scalef32_2xpk16_fp6_f32 v[40:45], v[24:39], v[4:19], 1.0\nv_lshrrev_b32 v1, 20, v45", ONE, FOUR, 0, 0x608, 0});
}

#define SWAP(rows) "v_mov_b32 v1, v0\nv_add_u32 v7, 100, v0\ns_nop 1\nv_permlane" #rows "_swap_b32 v1, v7"

/* Byte b of LDS holds b. */
#define COUNTING "v_mul_lo_u32 v5, v0, v2\nv_add_u32 v5, v5, v3\nds_write_b32 v20, v5\nv_and_b32 v5, 15, v0\nv_lshlrev_b32 v5, 3, v5\n"

static void lanes_exchange_values(void **state)
{
    (void)state;
    CHECK("gfx950",
          {SWAP(32), 0, 0, 0, 101, 33},
          {SWAP(32) V7, 0, 0, 0, 33, 1},
          {SWAP(16), 0, 0, 0, 33, 33},
          {SWAP(16) V7, 0, 0, 0, 49, 33},
          {"s_mov_b32 exec_lo, 0\nv_permlane32_swap_b32 v1, v2 bound_ctrl:1\ns_mov_b32 exec_lo, -1", 7, 0, 0, 0, 40},
          {"s_mov_b32 exec_lo, 0\nv_permlane32_swap_b32 v1, v2 fi:1\ns_mov_b32 exec_lo, -1", 7, 0, 0, 7, 40},
          {COUNTING "ds_read_b64_tr_b16 v[6:7], v5\ns_waitcnt 0" V7, 0x04040404, 0x03020100, 0, 0x6b6a4b4a, 5},
          {COUNTING "ds_read_b64_tr_b8 v[6:7], v5\ns_waitcnt 0" V7, 0x04040404, 0x03020100, 0, 0x79695949, 9},
          {COUNTING "ds_read_b64_tr_b4 v[6:7], v5\ns_waitcnt 0" V7, 0x04040404, 0x03020100, 0, 0x77665544, 1},
          {"buffer_store_dword v0, v20, s[20:23], 0 offen\ns_mov_b32 m0, 0\ns_mov_b64 exec, 3\n"
           "global_load_lds_dwordx4 v20, s[20:21]\ns_mov_b64 exec, -1\ns_waitcnt 0\nds_read_b32 v1, v20", 0, 0, 0, 4, 7});
}

/* clang-format on */

static void misuse_is_a_fault(void **state)
{
    (void)state;
    static const Pair pairs[] = {
        {"gfx950", "v_mov_b32 v2, 0\ns_mov_b64 exec, {1|-1}\nds_read_b64_tr_b16 v[6:7], v2", "every lane"},
        {"gfx950", "v_cvt_scalef32_sr_pk_fp4_f16 v1, {v1|v2}, v3, 1.0", "overlaps a source"},
        {"gfx950", "v_mov_b32 v2, {4|8}\nds_read_b64_tr_b16 v[6:7], v2", "misaligned"},
        {"gfx950", "v_cmpx_eq_u32 vcc, v0, v0\ns_nop {2|3}\nv_permlane16_swap_b32 v1, v2", "4 wait states"},
        {"gfx950", "v_cvt_scalef32_sr_pk_fp4_f16 v1, v2, v3, 1.0\n{|s_nop 0}\nv_mov_b32 v2, v1", "1 wait state"},
        {"gfx950",
         "v_mfma_f32_16x16x32_f16 v[4:7], v[24:27], v[24:27], 0\ns_nop {4|5}\n"
         "v_mfma_f32_16x16x32_f16 v[12:15], v[24:27], v[24:27], v[6:9]",
         "6 wait states"},
    };
    check_pairs(pairs, COUNT_OF(pairs));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic),
        cmocka_unit_test(small_floats),
        cmocka_unit_test(lanes_exchange_values),
        cmocka_unit_test(misuse_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
