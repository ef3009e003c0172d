/* Random inline assembly on a few registers, around branches. The emulator, whose rules were written apart from the
 * compiler's, faults on any wait or hazard fix that is missing. */
#include "isa/instr.h"
#include "kernel.h"

enum {
    KERNELS = 40,
    DIAMONDS = 20,
    FIRST_VGPR = 64,
    FIRST_SGPR = 44
};

/* %v, %a and %s are a register, with the dwords after it; %m is a lane mask, %e is exec, and %b is a mask's "b32" or
 * "b64". s[40:41] and v[62:63] hold a pointer, s42 its low half, and v61 zero. A target gets the lines that it has. */
static const char *const templates[] = {
    "v_mov_b32 %v1, %v1",
    "v_add_f32 %v1, %s1, %v1",
    "v_rcp_f32 %v1, %v1",
    "v_fma_f64 %v2, %v2, %v2, %v2",
    "v_div_fmas_f32 %v1, %v1, %v1, %v1",
    "v_cmp_lt_u32 %m, %v1, %v1",
    "v_cndmask_b32 %v1, %v1, %v1, %m",
    "v_cmpx_eq_u32 %m, v61, v61",
    "v_cmpx_eq_u32 v61, v61",
    "v_readfirstlane_b32 %s1, %v1",
    "v_readfirstlane_b32 s40, v62",
    "v_readlane_b32 %s1, %v1, %s1",
    "v_writelane_b32 %v1, 1, %s1",
    "v_permlane16_b32 %v1, %v1, %s1, %s1",
    "v_swap_b32 v64, v65",
    "v_mov_b32_dpp %v1, %v1 row_shr:1 row_mask:0xf bank_mask:0xf",
    "v_add_f32_sdwa %v1, %v1, %v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD src1_sel:DWORD",
    "v_fma_f16 %v1, %v1, %v1, %v1 op_sel:[0,0,0,1]",
    "v_dot2_f32_f16 %v1, %v1, %v1, %v1",
    "v_dot4_u32_u8 %v1, %v1, %v1, %v1",
    "s_mov_b32 %s1, %s1",
    "s_mov_b32 s40, s42",
    "s_mov_%b %m, %e",
    "s_mov_%b %e, -1",
    "s_getreg_b32 %s1, hwreg(HW_REG_MODE)",
    "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3",
    "s_denorm_mode 15",
    "s_load_dword %s1, s[40:41], 0x20",
    "ds_read_b32 %v1, v61",
    "ds_write_b32 v61, %v1",
    "flat_load_dword %v1, v[62:63]",
    "flat_store_dwordx4 v[62:63], %v4",
    "global_load_dwordx2 %v2, v61, s[40:41]",
    "global_store_dwordx4 v61, %v4, s[40:41]",
    "global_load_dword %a1, v[62:63], off",
    "global_store_dword v[62:63], %a1, off",
    "global_atomic_fmax v[62:63], %v1, off",
    "v_accvgpr_read_b32 %v1, %a1",
    "v_accvgpr_write_b32 %a1, %v1",
    "v_mfma_f32_4x4x1f32 %a4, %a1, %v1, %a4",
    "v_mfma_f32_16x16x4f32 %v4, %v1, %v1, %v4",
    "v_mfma_f32_4x4x4f16 %v4, %v2, %v2, %v4",
    "v_mfma_f32_16x16x16f16 %a4, %v2, %v2, %a4",
    "v_mfma_f64_4x4x4f64 %v2, %v2, %v2, %v2",
    "v_mfma_f64_16x16x4f64 a[0:7], %v2, %v2, a[0:7]",
    "v_wmma_f32_16x16x16_f16 %v8, %v8, %v8, %v8",
};

typedef struct Generator {
    Target target;
    Buffer text;
    unsigned uses[COUNT_OF(templates)];
} Generator;

static void print_register(Buffer *out, Reg first, unsigned dwords)
{
    unsigned choices = reg_is_sgpr(first) ? 4 : 8, step = dwords > 1 ? 2 : 1;
    register_print((Reg)(first + next_random() % choices / step * step), dwords, out);
}

static void instantiate(Generator *generator, const char *template)
{
    Buffer *out = &generator->text;
    unsigned mask = generator->target.mask_dwords;
    for (const char *at = template; *at; at++) {
        if (*at != '%') {
            buffer_char(out, *at);
        } else if (*++at == 'b') {
            buffer_string(out, mask == 2 ? "b64" : "b32");
        } else if (*at == 'e' || (*at == 'm' && next_random() % 2)) {
            register_print(*at == 'e' ? REG_EXEC : REG_VCC, mask, out);
        } else if (*at == 'm') {
            print_register(out, FIRST_SGPR, mask);
        } else {
            Reg first = *at == 'v' ? VGPR(FIRST_VGPR) : *at == 'a' ? AGPR(0) : FIRST_SGPR;
            print_register(out, first, (unsigned)(*++at - '0'));
        }
    }
}

static void add_assembly(Generator *generator, uint64_t lines)
{
    Buffer *out = &generator->text;
    buffer_string(out, "call void asm sideeffect \"");
    while (lines) {
        size_t start = out->length, choice = next_random() % COUNT_OF(templates);
        instantiate(generator, templates[choice]);
        Instr instrs[2];
        if (instr_parse(&generator->target, (Text){out->bytes + start, (uint32_t)(out->length - start)}, instrs)
                .problem) {
            out->length = start;
            continue;
        }
        buffer_string(out, "\\0A");
        generator->uses[choice]++;
        lines--;
    }
    buffer_string(out, "\", \"\"()\n");
}

static void run_random_kernel(Generator *generator)
{
    Buffer *out = &generator->text;
    out->length = 0;
    buffer_format(out,
                  "@word = addrspace(3) global i32 undef\n"
                  "define amdgpu_kernel void @main(ptr addrspace(1) %%p) \"amdgpu-flat-work-group-size\"=\"128,128\" "
                  "\"target-features\"=\"+wavefrontsize%u\" {\n"
                  "store volatile i32 0, ptr addrspace(3) @word\n"
                  "%%group = call i32 @llvm.amdgcn.workgroup.id.x()\n"
                  "call void asm sideeffect \"s_mov_b32 s42, s40\\0Av_mov_b32 v62, s40\\0Av_mov_b32 v63, s41\\0A"
                  "v_mov_b32 v61, 0\", \"{s[40:41]}\"(ptr addrspace(1) %%p)\n"
                  "br label %%join0\n",
                  generator->target.wave_size);
    for (unsigned i = 0; i < DIAMONDS; i++) {
        buffer_format(out, "join%u:\n", i);
        add_assembly(generator, 1 + next_random() % 8);
        buffer_format(out, "%%c%u = icmp eq i32 %%group, %u\nbr i1 %%c%u, label %%arm%u, label %%join%u\narm%u:\n", i,
                      (unsigned)(next_random() % 2), i, i, i + 1, i);
        add_assembly(generator, 1 + next_random() % 3);
        buffer_format(out, "br label %%join%u\n", i + 1);
    }
    buffer_format(out, "join%d:\nret void\n}\n", DIAMONDS);
    buffer_char(out, '\0');

    uint32_t memory[64] = {0};
    run_kernel(&(Dispatch){generator->target.name, .lanes = 256, ARGUMENTS(BUFFER(memory))}, out->bytes, NULL);
}

static void run_everywhere(Job *job, void *data)
{
    (void)data;
    Arena arena = {.job = job};
    Generator generator = {.text.arena = &arena};
    for (unsigned i = 0; i < PROCESSOR_COUNT * KERNELS; i++) {
        Text culprit, features = i % 2 ? TEXT("+wavefrontsize64") : TEXT("");
        assert_null(target_init(&generator.target, text_from(processors[i / KERNELS]), features, OS_AMDHSA, &culprit));
        run_random_kernel(&generator);
    }
    for (unsigned i = 0; i < COUNT_OF(templates); i++)
        if (!generator.uses[i])
            fail_msg("no target has %s", templates[i]);
}

static void random_sequences_need_no_further_fix(void **state)
{
    (void)state;
    expect_job_succeeds(run_everywhere, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_sequences_need_no_further_fix)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
