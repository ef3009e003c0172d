/* Each hazard on each register: the emulator faults if the compiler misses a wait or a fix for any one number. */
#include "isa/instr.h"
#include "kernel.h"

enum {
    RUN_LENGTH = 32, /* The registers that one kernel tries. */
    MAX_ALIGNMENT = 8,
    MAX_LINES = 4,
};

/* %v, %a and %s are the swept register, or a tuple that holds it. Capitals are other registers: %V, %W, %A and %S hold
 * anything, %Z zero, %P a pointer and %R an empty resource. %E is exec. The digit counts dwords, and 0 means a lane
 * mask's. A target gets the sequences that it has every line of. */
typedef struct Sequence {
    Reg file;
    const char *lines[MAX_LINES];
} Sequence;

#define DPP " row_shr:1 row_mask:0xf bank_mask:0xf"

static const Sequence sequences[] = {
    /* Waits. */
    {REG_VGPR0, {"buffer_load_dwordx2 %v2, off, %R4, 0", "v_mov_b32 %V1, %v1"}},
    {REG_VGPR0, {"flat_load_dword %v1, %P2", "v_mov_b32 %v1, 0"}},
    {REG_VGPR0, {"ds_read_b32 %v1, %Z1", "ds_write_b32 %Z1, %v1"}},
    {REG_AGPR0, {"ds_read_b32 %a1, %Z1", "v_accvgpr_read_b32 %V1, %a1"}},
    {REG_SGPR0, {"s_buffer_load_dwordx2 %s2, %R4, 0x0", "v_mov_b32 %V1, %s1"}},
    {REG_SGPR0, {"s_buffer_load_dword %s1, %R4, 0x0", "s_mov_b32 %s1, 0"}},
    /* Clauses that xnack replays. */
    {REG_VGPR0, {"buffer_load_dword %V1, %v1, %R4, 0 offen", "buffer_load_dword %v1, off, %R4, 0"}},
    {REG_SGPR0, {"s_buffer_load_dword %S1, %R4, %s1", "s_buffer_load_dword %s1, %R4, 0x0"}},
    /* Wait states. */
    {REG_SGPR0, {"v_readfirstlane_b32 %s1, %Z1", "buffer_load_dword %V1, off, %R4, %s1"}},
    {REG_SGPR0, {"v_readfirstlane_b32 %s1, %Z1", "v_readlane_b32 %S1, %Z1, %s1"}},
    {REG_SGPR0, {"v_cmp_lt_u32 %s0, %Z1, %Z1", "v_mov_b32 %V1, %s1"}},
    {REG_VGPR0, {"v_mov_b32 %v1, 0", "v_mov_b32_dpp %V1, %v1" DPP}},
    {REG_VGPR0, {"v_mov_b32 %v1, 0", "v_mov_b32_dpp %v1, %Z1" DPP}},
    {REG_VGPR0, {"v_mov_b32 %v1, 0", "v_readfirstlane_b32 %S1, %v1"}},
    {REG_VGPR0, {"buffer_store_dwordx4 %v4, off, %R4, 0", "v_mov_b32 %v1, 0"}},
    {REG_VGPR0, {"v_dot4_u32_u8 %v1, %Z1, %Z1, %Z1", "v_mov_b32 %V1, %v1"}},
    {REG_VGPR0, {"v_dot4_u32_u8 %v1, %Z1, %Z1, %Z1", "v_mov_b32 %v1, 0"}},
    {REG_VGPR0, {"v_fma_f16 %v1, %Z1, %Z1, %Z1 op_sel:[0,0,0,1]", "v_mov_b32 %V1, %v1"}},
    {REG_VGPR0, {"v_rcp_f32 %v1, %Z1", "v_mov_b32 %V1, %v1"}},
    {REG_VGPR0, {"v_rcp_f64 %v2, %W2", "v_mov_b32 %V1, %v1"}},
    /* Matrices. */
    {REG_VGPR0, {"v_mov_b32 %v1, 0", "v_mfma_f32_4x4x1f32 %A4, %v1, %Z1, %A4"}},
    {REG_VGPR0, {"v_mov_b32 %v1, 0", "v_accvgpr_write_b32 %A1, %v1"}},
    {REG_VGPR0, {"v_accvgpr_read_b32 %v1, %A1", "ds_write_b32 %Z1, %v1"}},
    {REG_VGPR0, {"v_mfma_f32_4x4x1f32 %v4, %Z1, %Z1, %W4", "ds_write_b32 %Z1, %v1"}},
    {REG_VGPR0, {"v_mfma_f32_4x4x4f16 %V4, %W2, %W2, %v4", "v_mov_b32 %v1, 0"}},
    {REG_VGPR0, {"v_mfma_f64_4x4x4f64 %v2, %W2, %W2, %W2", "v_mov_b32 %v1, 0"}},
    {REG_AGPR0, {"v_accvgpr_write_b32 %a1, %Z1", "v_mfma_f32_4x4x1f32 %A4, %Z1, %Z1, %a4"}},
    {REG_AGPR0, {"v_accvgpr_write_b32 %a1, %Z1", "v_accvgpr_read_b32 %V1, %a1"}},
    {REG_AGPR0, {"v_mfma_f32_4x4x1f32 %a4, %Z1, %Z1, %A4", "v_accvgpr_read_b32 %V1, %a1"}},
    {REG_AGPR0, {"v_mfma_f32_4x4x1f32 %a4, %Z1, %Z1, %A4", "v_accvgpr_write_b32 %a1, %Z1"}},
    {REG_AGPR0, {"v_mfma_f32_4x4x1f32 %a4, %Z1, %Z1, %A4", "v_mfma_f32_4x4x1f32 %A4, %a1, %Z1, %A4"}},
    {REG_AGPR0, {"v_mfma_f32_16x16x4f32 %A4, %Z1, %Z1, %a4", "v_accvgpr_write_b32 %a1, %Z1"}},
    {REG_VGPR0, {"v_wmma_f32_16x16x16_f16 %v8, %W8, %W8, %v8", "v_wmma_f32_16x16x16_f16 %V8, %v8, %W8, %V8"}},
    /* What GFX10 and GFX11 don't interlock. */
    {REG_SGPR0, {"buffer_load_dword %V1, off, %R4, %s1", "s_mov_b32 %s1, 0"}},
    {REG_SGPR0, {"s_buffer_load_dword %S1, %R4, %s1", "v_readfirstlane_b32 %s1, %Z1"}},
    {REG_VGPR0, {"v_cmpx_eq_u32 %Z1, %Z1", "v_permlane16_b32 %V1, %v1, 0, 0"}},
    {REG_VGPR0, {"v_mov_b32 %v1, 0", "s_mov_b64 %E0, %E0", "v_mov_b32 %W1, 0", "v_or_b32 %V1, %v1, %W1"}},
    {REG_VGPR0, {"v_mov_b32 %W1, 0", "s_mov_b64 %E0, %E0", "v_mov_b32 %v1, 0", "v_or_b32 %V1, %v1, %W1"}},
    {REG_SGPR0, {"v_cndmask_b32 %V1, 0, 1, %s0", "s_mov_b32 %s1, 0", "s_mov_b32 %S1, %s1"}},
    {REG_SGPR0, {"v_cndmask_b32 %V1, 0, 1, %s0", "v_readfirstlane_b32 %s1, %Z1", "v_mov_b32 %V1, %s1"}},
};

typedef struct Sweep {
    Target target;
    Buffer text;
    unsigned spare; /* The index from which each file has the other registers. */
    Reg swept;
    unsigned alignment;
} Sweep;

static Reg register_named(const Sweep *sweep, char letter)
{
    switch (letter) {
    case 'Z':
        return VGPR(sweep->spare);
    case 'P':
        return VGPR(sweep->spare + 2);
    case 'V':
        return VGPR(sweep->spare + 8);
    case 'W':
        return VGPR(sweep->spare + 16);
    case 'A':
        return AGPR(sweep->spare);
    case 'R':
        return SGPR(sweep->spare);
    case 'S':
        return SGPR(sweep->spare + 4);
    case 'E':
        return REG_EXEC;
    default:
        return sweep->swept;
    }
}

static void instantiate(Sweep *sweep, const char *template)
{
    for (const char *at = template; *at; at++) {
        if (*at != '%') {
            buffer_char(&sweep->text, *at);
            continue;
        }
        unsigned reg = register_named(sweep, *++at), dwords = (unsigned)(*++at - '0');
        dwords = dwords ? dwords : sweep->target.mask_dwords;
        register_print((Reg)(reg - reg % MIN(sweep->alignment, dwords)), dwords, &sweep->text);
    }
}

/* Adds nothing, and returns false, unless the target has every line. */
static bool add_lines(Sweep *sweep, const Sequence *sequence)
{
    Buffer *out = &sweep->text;
    size_t start = out->length;
    for (unsigned i = 0; i < MAX_LINES && sequence->lines[i]; i++) {
        size_t line = out->length;
        instantiate(sweep, sequence->lines[i]);
        Instr instrs[2];
        if (instr_parse(&sweep->target, (Text){out->bytes + line, (uint32_t)(out->length - line)}, instrs).problem) {
            out->length = start;
            return false;
        }
        buffer_string(out, "\\0A");
    }
    return true;
}

/* A tuple starts at the swept register if it may. */
static bool add_sequence(Sweep *sweep, const Sequence *sequence)
{
    for (sweep->alignment = 1; sweep->alignment <= MAX_ALIGNMENT; sweep->alignment *= 2)
        if (add_lines(sweep, sequence))
            return true;
    return false;
}

/* Returns how many registers from `first` to `end` the target has the sequence for. */
static unsigned run_registers(Sweep *sweep, const Sequence *sequence, unsigned first, unsigned end)
{
    Buffer *out = &sweep->text;
    out->length = 0;
    sweep->spare = first < 2 * RUN_LENGTH ? 2 * RUN_LENGTH + MAX_ALIGNMENT : MAX_ALIGNMENT;
    buffer_format(out,
                  "@word = addrspace(3) global i32 undef\n"
                  "define amdgpu_kernel void @main(ptr addrspace(1) %%p) \"amdgpu-flat-work-group-size\"=\"1,128\" "
                  "\"target-features\"=\"+wavefrontsize%u\" {\n"
                  "store volatile i32 0, ptr addrspace(3) @word\n"
                  "call void asm sideeffect \"s_mov_b32 m0, -1\\0A",
                  sweep->target.wave_size);
    unsigned count = 0;
    for (unsigned i = first; i < end; i++) {
        sweep->swept = (Reg)(sequence->file + i);
        count += add_sequence(sweep, sequence);
    }
    sweep->alignment = 1;
    instantiate(sweep, "\", \"{%Z1},{%P2},{%R4}\"");
    buffer_string(out, "(i32 0, ptr addrspace(1) %p, <4 x i32> zeroinitializer)\nret void\n}\n");
    buffer_char(out, '\0');

    uint32_t word = 0;
    if (count)
        run_kernel(&(Dispatch){sweep->target.name, .lanes = 1, ARGUMENTS({AMDCC_ARGUMENT_BUFFER, &word, sizeof word})},
                   out->bytes, NULL);
    return count;
}

static void sweep_sequence(Job *job, void *data)
{
    const Sequence *sequence = data;
    Arena arena = {.job = job};
    Sweep sweep = {.text.arena = &arena};
    unsigned size = sequence->file == REG_SGPR0 ? REG_VCC_HI + 1 : 256, most = 0;
    for (unsigned i = 0; i < 2 * PROCESSOR_COUNT; i++) {
        Text culprit, features = i % 2 ? TEXT("+wavefrontsize32") : TEXT("+wavefrontsize64");
        if (target_init(&sweep.target, text_from(processors[i / 2]), features, OS_AMDHSA, &culprit))
            continue;
        unsigned count = 0;
        for (unsigned first = 0; first < size; first += RUN_LENGTH)
            count += run_registers(&sweep, sequence, first, MIN(first + RUN_LENGTH, size));
        most = MAX(most, count);
    }
    if (most != size)
        fail_msg("no target has '%s' for more than %u of %u registers", sequence->lines[0], most, size);
}

static void no_register_lacks_its_fix(void **state)
{
    expect_job_succeeds(sweep_sequence, *state);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(sequences)];
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        tests[i] = (struct CMUnitTest){sequences[i].lines[0], no_register_lacks_its_fix,
                                       .initial_state = (void *)&sequences[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
