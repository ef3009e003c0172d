/* Target ids, occupancy, the relations between opcodes, and what the instruction parser refuses. */
#include "testing.h"

#include "isa/instr.h"
#include "target/abi.h"

static const char *try_target(Target *target, const char *id, const char *attributes, Text *culprit)
{
    return target_init(target, text_from(id), text_from(attributes), OS_AMDHSA, culprit);
}

static Target make_target(const char *id, const char *attributes)
{
    Target target;
    Text culprit;
    assert_null(try_target(&target, id, attributes, &culprit));
    return target;
}

static void reads_ids_and_attributes(void **state)
{
    (void)state;
    Target target = make_target("gfx906:sramecc-:xnack+", "");
    assert_int_equal(target_elf_flags(&target), 0xb2f);
    assert_true(target.may_replay && target.sramecc == SETTING_OFF);
    assert_string_equal(make_target("fiji", "").name, "gfx803");
    assert_int_equal(make_target("gfx1030", "").wave_size, 32);
    assert_int_equal(make_target("gfx1030", "+wavefrontsize32,+wavefrontsize64").wave_size, 64);
    assert_false(make_target("gfx803", "+enable-flat-scratch").uses_flat_scratch);
    assert_true(make_target("gfx942", "-enable-flat-scratch").uses_flat_scratch);
}

static void names_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"gfx1300", "", "gfx1300"},
                                           {"gfx90a:xnack", "", "xnack"},
                                           {"gfx1030:xnack+", "", "xnack+"},
                                           {"gfx900", "+cumode,+fast", "+fast"},
                                           {"gfx900", "+wavefrontsize32", "+wavefrontsize32"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Target target;
        Text culprit;
        assert_non_null(try_target(&target, cases[i][0], cases[i][1], &culprit));
        assert_true(text_equals(culprit, text_from(cases[i][2])));
    }
}

static void every_processor_survives_its_elf_flags(void **state)
{
    (void)state;
    unsigned count = 0;
    for (; target_processor_name(count); count++) {
        Target target = make_target(target_processor_name(count), "");
        Target loaded;
        assert_true(target_from_elf_flags(&loaded, target_elf_flags(&target), target.wave_size));
        assert_string_equal(loaded.name, target.name);
        assert_int_equal(loaded.wave_size, target.wave_size);
    }
    assert_int_equal(count, 50);
}

static void counts_waves(void **state)
{
    (void)state;
    Target gfx900 = make_target("gfx900", "");
    Target gfx90a = make_target("gfx90a", "");
    Target gfx1100 = make_target("gfx1100", "");
    assert_int_equal(target_waves_for_vgprs(&gfx900, 25), 9);
    assert_int_equal(target_waves_for_sgprs(&gfx900, 89), 8);
    assert_int_equal(target_waves_for_lds(&gfx900, 32768, 256), 2);
    assert_int_equal(target_waves_for_vgprs(&gfx90a, target_total_vgprs(&gfx90a, 61, 4)), 7);
    assert_int_equal(target_waves_for_vgprs(&gfx1100, 97), 12);
    assert_int_equal(target_waves_for_group(&gfx1100, 1024), 8);
}

static void register_limits_are_the_most_that_fit(void **state)
{
    (void)state;
    for (unsigned i = 0; target_processor_name(i); i++) {
        Target target = make_target(target_processor_name(i), "");
        unsigned extras = target_extra_sgprs(&target, true, true);
        for (unsigned waves = 1; waves <= target.max_waves; waves++) {
            unsigned vgprs = target_max_vgprs(&target, waves);
            assert_true(target_waves_for_vgprs(&target, vgprs) >= waves);
            assert_true(vgprs >= target.vgpr_count || target_waves_for_vgprs(&target, vgprs + 1) < waves);
            unsigned sgprs = target_max_sgprs(&target, waves, extras) + extras;
            assert_true(target.has_sgpr_init_bug ? sgprs == SGPR_INIT_BUG_COUNT
                                                 : target_waves_for_sgprs(&target, sgprs) >= waves);
        }
    }
}

static void pads_user_sgprs_for_the_init_bug(void **state)
{
    (void)state;
    Target target = make_target("gfx1100", "");
    KernelInputLayout layout =
        kernel_input_layout(&target, 1u << INPUT_KERNARG_SEGMENT_PTR | 7u << INPUT_GROUP_ID_X, 0);
    assert_int_equal(layout.user_sgprs, 13);
    assert_int_equal(layout.regs[INPUT_GROUP_ID_Z], 15);
}

/* A wrong parent, or a column in the wrong place, would give two opcodes one number. */
static void opcodes_have_their_own_numbers(void **state)
{
    (void)state;
    for (unsigned i = 0; target_processor_name(i); i++) {
        Target target = make_target(target_processor_name(i), "");
        bool is_taken[FORMAT_EXP + 1][2 * FIRST_TYPED] = {{0}};
        for (Opcode opcode = 1; opcode < OP_COUNT; opcode++) {
            if (!target_has_opcode(&target, opcode))
                continue;
            bool *place = &is_taken[opcode_format(opcode)][target_opcode_number(&target, opcode)];
            if (*place)
                fail_msg("%s has a second opcode with the number of %s", target.name, opcode_name(opcode));
            *place = true;
        }
    }
}

static void fields_lie_within_their_instructions(void **state)
{
    (void)state;
    for (Isa isa = 0; isa < ISA_COUNT; isa++) {
        for (Encoding encoding = 1; encoding <= ENCODING_VOPD; encoding++) {
            const BitLayout *layout = isa_layout(isa, encoding);
            assert_in_range(layout->words, 0, MAX_INSTR_WORDS);
            for (BitField field = 0; field < FIELD_COUNT; field++) {
                assert_true(!layout->widths[field] || layout->positions[field] / 32 < layout->words);
                assert_true(layout->positions[field] >= 32 ||
                            !(low_mask(layout->widths[field]) << layout->positions[field] & layout->prefix_mask));
            }
        }
    }
}

static void matrix_shapes_fill_their_operands(void **state)
{
    (void)state;
    for (Opcode opcode = 1; opcode < OP_COUNT; opcode++) {
        const OpcodeInfo *info = opcode_info(opcode);
        Matrix m = info->matrix;
        assert_int_equal(m.side != 0, opcode_is(opcode, OPF_MFMA | OPF_WMMA));
        if (!opcode_is(opcode, OPF_MFMA))
            continue;
        assert_int_equal(matrix_type_bits(m.a) * m.blocks * m.side * m.depth,
                         64 * 32 * operand_type_dwords(info->sources[1], 64));
        assert_int_equal(matrix_type_bits(m.result) * m.blocks * m.side * m.side,
                         64 * 32 * operand_type_dwords(info->defs[0], 64));
    }
}

static void swaps_and_inverts_opcodes(void **state)
{
    (void)state;
    assert_int_equal(opcode_swapped(OP_V_CMP_LT_U64), OP_V_CMP_GT_U64);
    assert_int_equal(opcode_swapped(OP_V_CMP_NGE_F32), OP_V_CMP_NLE_F32);
    assert_int_equal(opcode_swapped(OP_V_CMPX_NGT_F64), OP_V_CMPX_NLT_F64);
    assert_int_equal(opcode_swapped(OP_V_SUBREV_F32), OP_V_SUB_F32);
    assert_int_equal(opcode_swapped(OP_V_CMP_CLASS_F32), OP_INVALID);
    assert_int_equal(opcode_inverted(OP_V_CMP_LT_F16), OP_V_CMP_NLT_F16);
    assert_int_equal(opcode_inverted(OP_V_CMP_O_F32), OP_V_CMP_U_F32);
    assert_int_equal(opcode_inverted(OP_S_CMP_LE_U32), OP_S_CMP_GT_U32);
    for (Opcode opcode = 1; opcode < OP_COUNT; opcode++) {
        assert_true(!opcode_swapped(opcode) || opcode_swapped(opcode_swapped(opcode)) == opcode);
        assert_true(!opcode_inverted(opcode) || opcode_inverted(opcode_inverted(opcode)) == opcode);
    }
}

static void explains_illegal_instructions(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"gfx900", "v_add_f32 v0, s0, s1", "the constant bus is overfull"},
        {"gfx900", "v_fma_f32 v0, v1, v2, 0x1234", "an operand can't be a literal"},
        {"gfx900", "s_add_u32 s0, 0x1234, 0x4321", "there is more than one literal"},
        {"gfx900", "buffer_load_dword v0, off, s[0:3], 0 offset:4100", "the offset is out of range"},
        {"gfx900", "scratch_load_dword v0, v1, off offset:-4", "the offset is out of range"},
        {"gfx1010", "flat_load_dword v0, v[0:1] offset:4", "the offset is out of range"},
        {"gfx900", "s_mov_b64 s[1:2], 0", "an SGPR tuple is misaligned"},
        {"gfx90a", "v_add_f64 v[1:2], v[2:3], v[4:5]", "a VGPR tuple is misaligned"},
        {"gfx700", "v_add_u16 v0, v1, v2", "the target has no such instruction"},
        {"gfx900", "v_mov_b32 v0, v256", "there is no such register"},
        {"gfx900", "v_mov_b32 v0, 0x100000000", "the number is out of range"},
        {"gfx900", "v_mov_b32 v0, v1 glc", "unknown modifier, or one operand too many"},
        {"gfx1100", "v_fmaak_f32 v1, 0x2f800000, v1, 0x2f800001", "there is more than one literal"},
        {"gfx1100", "exp param0 v0, v0, v0, v0", "there is no such export target"},
        {"gfx900", "exp mrt8 v0, v0, v0, v0", "the number is out of range"},
        {"gfx900", "s_set_gpr_idx_on s0, 16", "there is no such index mode"},
        {"gfx1100", "s_sendmsg_rtn_b32 s0, 256", "there is no such message"},
        {"gfx900", "s_waitcnt vmcnt(0) vscnt(0)", "expected vmcnt, expcnt or lgkmcnt"},
        {"gfx900", "v_mov_b32 v0,", "expected an operand"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Target target = make_target(cases[i][0], "");
        Instr instrs[2];
        InstrParse parse = instr_parse(&target, text_from(cases[i][1]), instrs);
        assert_int_equal(parse.count, 0);
        assert_string_equal(parse.problem, cases[i][2]);
    }
}

static void two_operands_share_the_literal(void **state)
{
    (void)state;
    Target target = make_target("gfx1100", "");
    Instr instrs[2];
    assert_int_equal(instr_decode(&target, (const uint32_t[]){0x5a0202ff, 0x2f800000}, 2, instrs), 2);
    assert_null(instr_hardware_problem(&target, instrs));
    assert_int_equal(instrs->sources[0].value, 0x2f800000);
    assert_int_equal(instrs->sources[2].value, 0x2f800000);
}

static void reads_older_spellings_and_capitals(void **state)
{
    (void)state;
    Target gfx803 = make_target("gfx803", "");
    Target gfx1100 = make_target("gfx1100", "");
    assert_int_equal(target_find_opcode(&gfx803, TEXT("v_add_u32")), OP_V_ADD_CO_U32);
    assert_int_equal(target_find_opcode(&gfx1100, TEXT("V_PERM_B32")), OP_V_PERM_B32);
    assert_int_equal(target_find_opcode(&gfx1100, TEXT("global_load_b32")), OP_GLOBAL_LOAD_DWORD);
    assert_int_equal(target_find_opcode(&gfx1100, TEXT("global_load_dword")), OP_GLOBAL_LOAD_DWORD);
    /* Its operands would be in the other order. */
    Instr instrs[2];
    assert_int_equal(instr_parse(&gfx1100, TEXT("ds_cmpst_b32 v0, v1, v2"), instrs).count, 0);
}

static void each_spelling_finds_its_opcode(void **state)
{
    (void)state;
    static const char cpus[][8] = {"gfx700", "gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1201"};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        Target target = make_target(cpus[i], "");
        for (Opcode opcode = 1; opcode < OP_COUNT; opcode++) {
            char text[MAX_SPELLING];
            if (!target_has_opcode(&target, opcode) || opcode_is(opcode, OPF_TO_LDS | OPF_TFE | OPF_TIED))
                continue;
            Text spelling = {text, (uint32_t)(put_opcode(text, &target, opcode) - text)};
            assert_int_equal(target_find_opcode(&target, spelling), opcode);
        }
    }
}

/* Whatever the decoder accepts can be checked and printed, and if legal, encodes to something that decodes alike. */
static void decode_noise(Job *job, void *data)
{
    (void)data;
    Arena arena = {.job = job};
    Buffer first = {.arena = &arena};
    Buffer second = {.arena = &arena};
    uint64_t seed = 1;
    for (unsigned i = 0; target_processor_name(i); i++) {
        Target target = make_target(target_processor_name(i), "");
        for (unsigned round = 0; round < 5000; round++) {
            uint32_t words[MAX_INSTR_WORDS];
            for (unsigned k = 0; k < MAX_INSTR_WORDS; k++) {
                seed = seed * 6364136223846793005u + 1442695040888963407u;
                words[k] = (uint32_t)(seed >> 32) & (k && round % 2 ? (uint32_t)(seed >> 13) : UINT32_MAX);
            }
            Instr instrs[2];
            if (!instr_decode(&target, words, MAX_INSTR_WORDS, instrs))
                continue;
            first.length = second.length = 0;
            instr_print(&target, instrs, NULL, &first);
            if (instr_problem(&target, instrs))
                continue;
            unsigned count = instr_encode(&target, instrs, words);
            if (instr_decode(&target, words, count, instrs) == count)
                instr_print(&target, instrs, NULL, &second);
            buffer_char(&first, '\0');
            buffer_char(&second, '\0');
            assert_string_equal(first.bytes, second.bytes);
        }
    }
}

static void decodes_noise_consistently(void **state)
{
    (void)state;
    expect_job_succeeds(decode_noise, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_ids_and_attributes),
        cmocka_unit_test(names_what_is_wrong),
        cmocka_unit_test(every_processor_survives_its_elf_flags),
        cmocka_unit_test(counts_waves),
        cmocka_unit_test(register_limits_are_the_most_that_fit),
        cmocka_unit_test(pads_user_sgprs_for_the_init_bug),
        cmocka_unit_test(opcodes_have_their_own_numbers),
        cmocka_unit_test(fields_lie_within_their_instructions),
        cmocka_unit_test(matrix_shapes_fill_their_operands),
        cmocka_unit_test(swaps_and_inverts_opcodes),
        cmocka_unit_test(explains_illegal_instructions),
        cmocka_unit_test(two_operands_share_the_literal),
        cmocka_unit_test(reads_older_spellings_and_capitals),
        cmocka_unit_test(each_spelling_finds_its_opcode),
        cmocka_unit_test(decodes_noise_consistently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
