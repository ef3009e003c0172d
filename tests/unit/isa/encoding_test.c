/* Every row of the opcode table, with random legal operands and modifiers, against llvm-mc on each generation. */
#define _POSIX_C_SOURCE 200809L
#include "testing.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "isa/encoding.h"
#include "support/vec.h"

extern char **environ;

enum {
    SAMPLES_PER_OPCODE = 24,
    TRIES_PER_OPCODE = 400,
    REPORTED_FAILURES = 40
};

typedef struct Sample {
    Instr instrs[2];
    Text text;
} Sample;

typedef struct Campaign {
    const char *cpu;
    const char *attributes;
    Target target;
    Arena arena;
    uint64_t seed;
    VEC(Sample) samples;
    unsigned failures;
} Campaign;

static unsigned below(Campaign *c, unsigned limit)
{
    c->seed = c->seed * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(c->seed >> 33) % limit;
}

/* Mostly zero, so that a fair share of the instructions is legal. */
static uint8_t sometimes(Campaign *c, unsigned limit)
{
    return below(c, 5) ? 0 : (uint8_t)below(c, limit);
}

static Operand random_constant(Campaign *c, OperandType type, bool is_literal)
{
    uint64_t bits = 0;
    if (is_literal)
        return operand_constant(constant_from_literal(type, below(c, 2) ? 0x12345678 : 0xfedc89ab));
    while (!constant_from_code(&c->target, type, CODE_ZERO + below(c, 128), &bits))
        continue;
    return operand_constant(bits);
}

static Operand random_immediate(Campaign *c, Opcode opcode)
{
    if (opcode == OP_S_WAITCNT)
        return operand_constant(
            waitcnt_pack(&c->target, (Waitcnt){{sometimes(c, 70), sometimes(c, 9), sometimes(c, 70)}}));
    if (opcode == OP_S_DELAY_ALU)
        return operand_constant(below(c, 12) | below(c, 6) << 4 | below(c, 12) << 7);
    if (opcode >= OP_S_GETREG_B32 && opcode <= OP_S_SETREG_IMM32_B32)
        return operand_constant(hwreg_pack(HWREG_MODE, sometimes(c, 32), 32u - sometimes(c, 32)));
    if (opcode == OP_S_SENDMSG || opcode == OP_S_SENDMSGHALT || opcode_format(opcode) == FORMAT_SOP1)
        return operand_constant(opcode_format(opcode) == FORMAT_SOP1 ? 128 : 1);
    if (opcode == OP_S_BARRIER_WAIT)
        return operand_constant(0xffff);
    if (opcode == OP_S_WAITCNT_DEPCTR)
        return operand_constant(0xffe3);
    return operand_constant(below(c, opcode_format(opcode) == FORMAT_SOPK ? 65536 : 16));
}

static Operand random_scalar(Campaign *c, unsigned dwords)
{
    static const Reg specials[] = {REG_VCC, REG_VCC, REG_VCC, REG_EXEC, REG_M0, REG_NULL, REG_FLAT_SCRATCH, REG_TTMP0};
    if (dwords <= 2 && below(c, 2))
        return operand_register(specials[below(c, COUNT_OF(specials))], dwords);
    return operand_register(SGPR(below(c, 20) * 4 + (dwords == 1 ? below(c, 4) : 0)), dwords);
}

static Operand random_operand(Campaign *c, const Instr *instr, unsigned accepts, OperandType type)
{
    unsigned dwords = operand_type_dwords(type, c->target.wave_size);
    if (type == OT_IMM16 || type == OT_LABEL)
        return random_immediate(c, instr->opcode);
    if (type == OT_IMM32 && instr->opcode == OP_S_SETREG_IMM32_B32)
        return operand_constant(below(c, 256));
    if (type == OT_ADDRESS)
        dwords = 1 + below(c, 2);
    unsigned kind;
    do
        kind = accepts & (below(c, 3) ? 1u << below(c, 6) : ACCEPTS_VGPR);
    while (!kind);
    switch (kind) {
    case ACCEPTS_SGPR:
        return random_scalar(c, dwords);
    case ACCEPTS_VGPR:
    case ACCEPTS_AGPR:
        return operand_register(kind == ACCEPTS_VGPR ? VGPR(below(c, 224)) : AGPR(below(c, 224)), dwords);
    case ACCEPTS_ABSENT:
        return (Operand){0};
    default:
        return random_constant(c, type, kind == ACCEPTS_LITERAL);
    }
}

static void randomise_vector_modifiers(Campaign *c, Instr *instr)
{
    Modifiers *mods = &instr->mods;
    *mods = (Modifiers){
        .neg = sometimes(c, 8), .abs = sometimes(c, 8), .op_sel = sometimes(c, 16), .clamp = sometimes(c, 2)};
    mods->omod = sometimes(c, 4);
    mods->variant = below(c, 2) ? 0 : (uint8_t)below(c, VARIANT_DUAL_X);
    if (opcode_format(instr->opcode) == FORMAT_VOP3P) {
        mods->hi_from_low = sometimes(c, 8);
        mods->neg_hi = sometimes(c, 8);
    }
    if (opcode_is(instr->opcode, OPF_MFMA)) {
        mods->mfma.cbsz = sometimes(c, 8);
        mods->mfma.abid = sometimes(c, 16);
        mods->mfma.blgp = sometimes(c, 8);
        for (unsigned i = 0; i < 2 && opcode_is(instr->opcode, OPF_SCALED); i++)
            mods->mfma.scale_bytes[i] = (uint8_t)below(c, 4);
    } else if (opcode_is(instr->opcode, OPF_TRUTH_TABLE)) {
        mods->truth_table = (uint8_t)below(c, 1u << below(c, 9));
    } else if (mods->variant == VARIANT_SDWA) {
        bool has_destination = has_dst_sel(opcode_info(instr->opcode));
        unsigned sources = MIN(opcode_info(instr->opcode)->source_count, 2u);
        mods->sdwa.dst_sel = (uint8_t)below(c, has_destination ? 7 : 1);
        mods->sdwa.dst_unused = (uint8_t)below(c, has_destination ? 3 : 1);
        mods->sdwa.sext = sometimes(c, 1u << sources);
        for (unsigned i = 0; i < sources; i++)
            mods->sdwa.src_sel[i] = (uint8_t)below(c, 7);
    } else if (instr_is_dpp(instr)) {
        bool is_dpp8 = mods->variant == VARIANT_DPP8;
        mods->dpp.control = is_dpp8 ? below(c, 1 << 24) : below(c, 0x90) + 0xe0;
        mods->dpp.row_mask = (uint8_t)below(c, is_dpp8 ? 1 : 16);
        mods->dpp.bank_mask = (uint8_t)below(c, is_dpp8 ? 1 : 16);
        mods->dpp.bound_ctrl = !is_dpp8 && below(c, 2);
        mods->dpp.fetch_inactive = sometimes(c, 2);
    }
}

static void randomise_memory_modifiers(Campaign *c, Instr *instr)
{
    Modifiers *mods = &instr->mods;
    if (instr->opcode == OP_EXP) {
        mods->exp.target = (uint8_t)(below(c, 2) ? below(c, 24) : below(c, 64));
        mods->exp.done = below(c, 2);
        mods->exp.compressed = below(c, 2);
        mods->exp.valid_mask = below(c, 2);
    } else if (opcode_info(instr->opcode)->bytes || opcode_is(instr->opcode, OPF_GWS)) {
        mods->offset = ((int32_t)below(c, 1u << below(c, c->target.has_temporal_hints ? 23 : 14)) - sometimes(c, 200)) *
                       (below(c, 4) ? 4 : 1);
        mods->offset1 = sometimes(c, 256);
        mods->cache = sometimes(c, c->target.has_temporal_hints ? 32 : 16) &
                      (opcode_is(instr->opcode, OPF_ATOMIC) ? 31 - CACHE_GLC : 31);
        mods->address_mode = below(c, 2) ? 0 : (uint8_t)below(c, 5);
        while (opcode_is(instr->opcode, OPF_TYPED) &&
               !buffer_format_of(c->target.buffer_formats, mods->format).widths[0])
            mods->format = (uint8_t)below(c, BUFFER_FORMAT_COUNT);
    } else {
        mods->cache = (uint8_t)below(c, 32) & (c->target.has_temporal_hints ? CACHE_SCOPE_SYS : CACHE_SC0 | CACHE_SC1);
    }
}

static Instr random_instr(Campaign *c, Opcode opcode)
{
    const OpcodeInfo *info = opcode_info(opcode);
    Instr instr = {.opcode = (uint16_t)opcode};
    for (unsigned i = 0; i < info->def_count; i++)
        instr.defs[i] = random_operand(c, &instr, target_def_accepts(&c->target, opcode, i), info->defs[i]);
    if (opcode_is_valu(opcode))
        randomise_vector_modifiers(c, &instr);
    else if (!opcode_is_salu(opcode))
        randomise_memory_modifiers(c, &instr);
    for (unsigned i = 0; i < info->source_count; i++)
        instr.sources[i] =
            random_operand(c, &instr, target_source_accepts(&c->target, opcode, i), instr_source_type(&instr, i));
    if (has_own_literal(info) && opcode_is_valu(opcode) && !below(c, 4))
        instr.sources[0] = instr.sources[info->sources[1] == OT_IMM32 ? 1 : 2] = operand_constant(0x2f80);
    if (info->flags & OPF_ACCUMULATES)
        instr.sources[info->source_count - 1] = instr.defs[0];
    if (info->format == FORMAT_MUBUF && (info->flags & OPF_ATOMIC) && instr.defs[0].kind)
        instr.defs[0].reg = instr.sources[3].reg;
    if (info->flags & OPF_SWAPS) {
        instr.sources[0] = instr.defs[1];
        instr.sources[1] = instr.defs[0];
    }
    return instr;
}

static Text print(Campaign *c, const Instr *instrs)
{
    Buffer text = {.arena = &c->arena};
    instr_print(&c->target, instrs, NULL, &text);
    return (Text){text.bytes, (uint32_t)text.length};
}

static bool add_if_legal(Campaign *c, Sample sample)
{
    if (instr_problem(&c->target, sample.instrs))
        return false;
    sample.text = print(c, sample.instrs);
    vec_push(&c->arena, &c->samples, sample);
    return true;
}

static void generate(Campaign *c)
{
    for (Opcode opcode = 1; opcode < OP_COUNT; opcode++) {
        unsigned found = 0;
        /* v_mov_b16 is only ever decoded. */
        if (!target_has_opcode(&c->target, opcode) || opcode == OP_V_MOV_B16)
            continue;
        for (unsigned i = 0;
             found < (opcode == OP_EXP ? 400 : SAMPLES_PER_OPCODE) && i < TRIES_PER_OPCODE * (found ? 1 : 50); i++)
            found += add_if_legal(c, (Sample){.instrs = {random_instr(c, opcode)}});
        if (!found)
            fail_msg("%s has no legal %s", c->cpu, opcode_name(opcode));
    }
    for (unsigned i = 0; c->target.has_vopd && i < 20000; i++) {
        Sample pair = {0};
        for (unsigned half = 0; half < 2; half++) {
            pair.instrs[half] = random_instr(c, dual_opcode(below(c, 19)));
            pair.instrs[half].mods = (Modifiers){.variant = (uint8_t)(VARIANT_DUAL_X + half)};
        }
        add_if_legal(c, pair);
    }
}

static void report(Campaign *c, const Sample *sample, const char *what, const char *detail)
{
    if (c->failures++ < REPORTED_FAILURES)
        print_error("%s: %.*s: %s %s\n", c->cpu, TEXT_ARGS(sample->text), what, detail);
}

static bool encodes_to(Campaign *c, const Instr *instrs, const uint8_t *bytes, unsigned size)
{
    uint32_t words[MAX_INSTR_WORDS];
    uint32_t halves = instrs->mods.variant == VARIANT_DUAL_X ? 2 : 1;
    Arena mark = c->arena;
    Buffer line = {.arena = &c->arena};
    uint32_t printed_size = instrs_print_lines(&c->target, instrs, halves, NULL, &(Mnemonics){0}, &line);
    assert_true(text_equals((Text){line.bytes + 1, (uint32_t)line.length - 2}, print(c, instrs)));
    arena_rewind(&c->arena, &mark);
    return instr_encode(&c->target, instrs, words) * 4 == size && instr_size(&c->target, instrs) == size &&
           printed_size == size && !memcmp(words, bytes, size);
}

/* `line` is llvm-mc's: its own spelling, then "; encoding: [0x00,...]". */
static void compare(Campaign *c, const Sample *sample, char *line)
{
    uint8_t bytes[4 * MAX_INSTR_WORDS] = {0};
    unsigned size = 0;
    char *comment = strstr(line, "; encoding: [");
    for (char *at = strchr(comment, '['); *at != ']' && size < sizeof bytes;)
        bytes[size++] = (uint8_t)strtoul(at + 1, &at, 16);
    Text theirs = {line + 1, (uint32_t)(comment - line - 1)};
    while (theirs.bytes[theirs.length - 1] == ' ')
        theirs.length--;

    uint32_t words[MAX_INSTR_WORDS];
    Instr back[2];
    memcpy(words, bytes, sizeof words);
    if (!text_equals(theirs, sample->text))
        report(c, sample, "is spelled", line);
    else if (!encodes_to(c, sample->instrs, bytes, size))
        report(c, sample, "has other bytes:", comment);
    else if (instr_decode(&c->target, words, size / 4, back) * 4 != size || !text_equals(print(c, back), theirs) ||
             instr_problem(&c->target, back))
        report(c, sample, "decodes wrongly", "");
    else if (instr_decode(&c->target, words, size / 4 - 1, back))
        report(c, sample, "decodes though it is cut short", "");
    else if (!instr_parse(&c->target, theirs, back).count || !encodes_to(c, back, bytes, size))
        report(c, sample, "parses wrongly", "");
}

/* Returns llvm-mc's exit status. */
static int assemble(const Campaign *c, char *path, char *listing_path)
{
    char *const arguments[] = {c->target.is_for_llvm22 ? "llvm-mc-22" : "llvm-mc-19",
                               "-triple=amdgcn-amd-amdhsa",
                               "-mcpu",
                               (char *)c->cpu,
                               "-mattr",
                               (char *)c->attributes,
                               "-show-encoding",
                               path,
                               "-o",
                               listing_path,
                               NULL};
    pid_t child;
    int status;
    assert_int_equal(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void assemble_and_compare(Campaign *c)
{
    char path[] = "/tmp/amdcc-encoding-XXXXXX";
    FILE *source = fdopen(mkstemp(path), "w");
    assert_non_null(source);
    /* A label before each line keeps the two sides in step when the assembler refuses one. */
    for (uint32_t i = 0; i < c->samples.count; i++)
        fprintf(source, "L%u:\n%.*s\n", i, TEXT_ARGS(c->samples.items[i].text));
    assert_int_equal(fclose(source), 0);

    char listing_path[sizeof path + 2];
    snprintf(listing_path, sizeof listing_path, "%s.s", path);
    int status = assemble(c, path, listing_path);
    FILE *listing = fopen(listing_path, "r");
    unlink(path);
    unlink(listing_path);
    assert_int_equal(status, 0);
    assert_non_null(listing);
    char line[1024];
    uint32_t index = 0;
    uint32_t compared = 0;
    while (fgets(line, sizeof line, listing)) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0] == 'L') {
            index = (uint32_t)strtoul(line + 1, NULL, 10);
        } else if (strstr(line, "; encoding: [")) {
            compare(c, &c->samples.items[index], line);
            compared++;
        }
    }
    assert_int_equal(fclose(listing), 0);
    assert_int_equal(compared, c->samples.count);
    assert_int_equal(c->failures, 0);
}

static void run_campaign(Job *job, void *data)
{
    Campaign *c = data;
    Text culprit;
    c->arena.job = job;
    assert_null(target_init(&c->target, text_from(c->cpu), text_from(c->attributes), OS_AMDHSA, &culprit));
    generate(c);
    assemble_and_compare(c);
}

static void agrees_with_llvm_mc(void **state)
{
    expect_job_succeeds(run_campaign, *state);
}

#define ON(processor, features)                                                                                        \
    {                                                                                                                  \
        .name = processor " " features, .test_func = agrees_with_llvm_mc, .initial_state = &(Campaign)                 \
        {                                                                                                              \
            .cpu = (processor), .attributes = (features)                                                               \
        }                                                                                                              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("gfx700", ""),
        ON("gfx803", ""),
        ON("gfx810", ""),
        ON("gfx900", ""),
        ON("gfx906", ""),
        ON("gfx908", ""),
        ON("gfx90a", ""),
        ON("gfx942", ""),
        ON("gfx950", ""),
        ON("gfx1010", ""),
        ON("gfx1030", "+wavefrontsize64"),
        ON("gfx1100", ""),
        ON("gfx1150", "+wavefrontsize64"),
        ON("gfx1153", ""),
        ON("gfx1200", "+wavefrontsize64"),
        ON("gfx1201", ""),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
