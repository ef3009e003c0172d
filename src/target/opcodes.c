/* The opcode table, as arrays that hold no pointers and need no work at start-up. */
#include "target/opcodes.h"

#include <stddef.h>

#include "support/bits.h"
#include "target/target.h"

/* A row's flags carry three small numbers above the OpcodeFlag bits. */
#define NEEDS(extension) ((uint64_t)EXT_##extension << 32)
#define BYTES(count) ((uint64_t)(count) << 40)
#define PASSES(count) ((uint64_t)(count) << 48)
#define IGNORES_EXEC ((uint64_t)1 << 56) /* The highest bit. */

#define READS_SCC OPF_READS_SCC
#define WRITES_SCC OPF_WRITES_SCC
#define READS_EXEC OPF_READS_EXEC
#define WRITES_EXEC OPF_WRITES_EXEC
#define READS_M0 OPF_READS_M0
#define READS_VCC OPF_READS_VCC
#define COMMUTATIVE OPF_COMMUTATIVE
#define ACCUMULATES OPF_ACCUMULATES
#define BRANCH OPF_BRANCH
#define NO_FALLTHROUGH OPF_NO_FALLTHROUGH
#define SIDE_EFFECTS OPF_SIDE_EFFECTS
#define FLOAT_MODS OPF_FLOAT_MODS
#define CLAMP OPF_CLAMP
#define OMOD OPF_OMOD
#define OP_SEL OPF_OP_SEL
#define TRANS OPF_TRANS
#define COMPARE OPF_COMPARE
#define SHORT_ONLY OPF_SHORT_ONLY
#define CROSS_LANE OPF_CROSS_LANE
#define DOT OPF_DOT
#define SIGNED OPF_SIGNED
#define HIGH_HALF OPF_HIGH_HALF
#define TWO_OFFSETS OPF_TWO_OFFSETS
#define STRIDE64 OPF_STRIDE64

#define CARRIES (READS_SCC | WRITES_SCC)
#define JUMPS (BRANCH | NO_FALLTHROUGH)
#define SAVES_EXEC (READS_EXEC | WRITES_EXEC | WRITES_SCC)
#define SETS_INDEX (READS_M0 | OPF_WRITES_M0 | SIDE_EFFECTS)
#define FLOAT (FLOAT_MODS | CLAMP | OMOD)
#define PACKED_FLOAT (FLOAT_MODS | CLAMP | COMMUTATIVE)
#define MIXED (OPF_MIX | PACKED_FLOAT)
#define WMMA (OPF_WMMA | CROSS_LANE)
#define MFMA(passes) (OPF_MFMA | CROSS_LANE | PASSES(passes))
#define LOADS(bytes) (OPF_LOAD | BYTES(bytes))
#define STORES(bytes) (OPF_STORE | BYTES(bytes))
#define ATOMIC(bytes) (OPF_ATOMIC | BYTES(bytes))
#define D16 ACCUMULATES
#define D16_HI (ACCUMULATES | HIGH_HALF)

/* The types in a list of up to four, which may be empty. */
#define OT_ OT_NONE
#define FIRST_TWO(a, b, ...) OT_##a, OT_##b
#define FIRST_FOUR(a, b, c, d, ...) OT_##a, OT_##b, OT_##c, OT_##d
#define COUNT_FOUR(a, b, c, d, ...) (!!OT_##a + !!OT_##b + !!OT_##c + !!OT_##d)
#define DEF_TYPES(...) FIRST_TWO(__VA_ARGS__, , )
#define SOURCE_TYPES(...) FIRST_FOUR(__VA_ARGS__, , , , )
#define TYPE_COUNT(...) COUNT_FOUR(__VA_ARGS__, , , , )

#define EXEC_FLAG(format, flags) ((format) >= FORMAT_VALU && (flags) < IGNORES_EXEC ? READS_EXEC : 0)

const OpcodeInfo opcode_table[OP_COUNT] = {
#define ROW(name, row_format, row_defs, row_sources, row_flags, ...)                                                   \
    {.flags = (uint32_t)(row_flags) | EXEC_FLAG(FORMAT_##row_format, row_flags),                                       \
     .format = FORMAT_##row_format,                                                                                    \
     .extension = (uint8_t)((uint64_t)(row_flags) >> 32),                                                              \
     .def_count = TYPE_COUNT row_defs,                                                                                 \
     .source_count = TYPE_COUNT row_sources,                                                                           \
     .defs = {DEF_TYPES row_defs},                                                                                     \
     .sources = {SOURCE_TYPES row_sources},                                                                            \
     .bytes = (uint8_t)((uint64_t)(row_flags) >> 40),                                                                  \
     .passes = (uint8_t)((uint64_t)(row_flags) >> 48)},
#include "target/opcodes/all.def"
#undef ROW
};

/* Exceptions follow the rows, and override them. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define NA NO_OPCODE_NUMBER

const uint16_t opcode_numbers[ISA_COUNT][OP_COUNT] = {
#define ROW(name, format, defs, sources, flags, gfx7, gfx8, gfx9, gfx10, gfx11)                                        \
    [ISA_GFX7][OP_##name] = (gfx7), [ISA_GFX8][OP_##name] = (gfx8), [ISA_GFX9][OP_##name] = (gfx9),                    \
    [ISA_GFX90A][OP_##name] = (gfx9), [ISA_GFX940][OP_##name] = (gfx9), [ISA_GFX10][OP_##name] = (gfx10),              \
    [ISA_GFX11][OP_##name] = (gfx11),
#include "target/opcodes/all.def"
#undef ROW
#define RENUMBERED(isa, name, number) [ISA_##isa][OP_##name] = (number),
#include "target/opcodes/renumbered.def"
#undef RENUMBERED
};

/* All spellings lie in one struct, so that a table can hold their offsets. The rows' own are in capitals. */
typedef struct SpellingPool {
#define ROW(name, ...) char name##_text[sizeof #name];
#include "target/opcodes/all.def"
#undef ROW
#define SPELLING(isa, name, text) char name##_##isa[sizeof(text)];
#include "target/opcodes/spellings.def"
#undef SPELLING
    char padding[MAX_SPELLING];
} SpellingPool;

static const SpellingPool spelling_pool = {
#define ROW(name, ...) #name,
#include "target/opcodes/all.def"
#undef ROW
#define SPELLING(isa, name, text) text,
#include "target/opcodes/spellings.def"
#undef SPELLING
    ""};

static const uint16_t own_spellings[OP_COUNT] = {
#define ROW(name, ...) offsetof(SpellingPool, name##_text),
#include "target/opcodes/all.def"
#undef ROW
};

/* 0 where an opcode goes by its own name. */
static const uint16_t other_spellings[ISA_COUNT][OP_COUNT] = {
#define SPELLING(isa, name, text) [ISA_##isa][OP_##name] = offsetof(SpellingPool, name##_##isa),
#include "target/opcodes/spellings.def"
#undef SPELLING
};

const char *opcode_name(Opcode opcode)
{
    return (const char *)&spelling_pool + own_spellings[opcode];
}

unsigned target_spell_opcode(const Target *target, Opcode opcode, char text[restrict MAX_SPELLING])
{
    unsigned other = other_spellings[target->isa][opcode];
    const char *spelling = other ? (const char *)&spelling_pool + other : opcode_name(opcode);
    unsigned length = (unsigned)strlen(spelling);
    /* Lower case, eight at a time. Letters and _ have bit 6, and only _ carries into bit 5 when raised by 1. */
    const uint64_t ones = 0x0101010101010101;
    for (unsigned at = 0; at < length; at += sizeof ones) {
        uint64_t word;
        memcpy(&word, spelling + at, sizeof word);
        word |= word >> 1 & ~(word + ones) & ones << 5;
        memcpy(text + at, &word, sizeof word);
    }
    return length;
}

Opcode target_find_opcode(const Target *target, Text spelling)
{
    if (spelling.length >= MAX_SPELLING)
        return OP_INVALID;
    char lower[MAX_SPELLING] = {0};
    char upper[MAX_SPELLING] = {0};
    for (uint32_t i = 0; i < spelling.length; i++) {
        bool is_letter = (spelling.bytes[i] | 0x20) >= 'a' && (spelling.bytes[i] | 0x20) <= 'z';
        lower[i] = (char)(spelling.bytes[i] | (is_letter ? 0x20 : 0));
        upper[i] = (char)(lower[i] ^ (is_letter ? 0x20 : 0));
    }
    const char *pool = (const char *)&spelling_pool;
    Opcode named = OP_INVALID;
    for (Opcode opcode = 1; opcode < OP_COUNT; opcode++) {
        unsigned other = other_spellings[target->isa][opcode];
        if (other && !pool[other + spelling.length] && !strcmp(pool + other, lower) &&
            target_has_opcode(target, opcode))
            return opcode;
        if (!opcode_name(opcode)[spelling.length] && !strcmp(opcode_name(opcode), upper))
            named = opcode;
    }
    return target_has_opcode(target, named) ? named : OP_INVALID;
}

/* Compares come in runs: lt eq le gt ne ge, and for floats then o u nge nlg ngt nle neq nlt. */
enum {
    INTEGER_CONDITIONS = 6,
    FLOAT_CONDITIONS = 14
};

typedef struct CompareRuns {
    uint16_t first;
    uint16_t last;
    uint8_t conditions;
} CompareRuns;

static const CompareRuns compare_runs[] = {
    {OP_S_CMP_LT_I32, OP_S_CMP_GE_U32, INTEGER_CONDITIONS},  {OP_S_CMPK_LT_I32, OP_S_CMPK_GE_U32, INTEGER_CONDITIONS},
    {OP_S_CMP_LT_F32, OP_S_CMP_NLT_F32, FLOAT_CONDITIONS},   {OP_S_CMP_LT_F16, OP_S_CMP_NLT_F16, FLOAT_CONDITIONS},
    {OP_V_CMP_LT_F16, OP_V_CMP_NLT_F64, FLOAT_CONDITIONS},   {OP_V_CMP_LT_I16, OP_V_CMP_GE_U64, INTEGER_CONDITIONS},
    {OP_V_CMPX_LT_F16, OP_V_CMPX_NLT_F64, FLOAT_CONDITIONS}, {OP_V_CMPX_LT_I16, OP_V_CMPX_GE_U64, INTEGER_CONDITIONS},
};

static const CompareRuns *find_compare_runs(Opcode opcode)
{
    for (size_t i = 0; i < COUNT_OF(compare_runs); i++)
        if (opcode >= compare_runs[i].first && opcode <= compare_runs[i].last)
            return &compare_runs[i];
    return NULL;
}

static Opcode find_partner(const uint16_t (*pairs)[2], size_t count, Opcode opcode)
{
    for (size_t i = 0; i < count; i++)
        if (pairs[i][0] == opcode || pairs[i][1] == opcode)
            return (Opcode)pairs[i][pairs[i][0] == opcode];
    return OP_INVALID;
}

Opcode opcode_swapped(Opcode opcode)
{
    static const uint8_t swapped_conditions[FLOAT_CONDITIONS] = {3, 1, 5, 0, 4, 2, 6, 7, 11, 9, 13, 8, 12, 10};
    static const uint16_t twins[][2] = {
        {OP_V_SUB_U32, OP_V_SUBREV_U32},         {OP_V_SUB_CO_U32, OP_V_SUBREV_CO_U32},
        {OP_V_SUBB_CO_U32, OP_V_SUBBREV_CO_U32}, {OP_V_SUB_U16, OP_V_SUBREV_U16},
        {OP_V_SUB_F32, OP_V_SUBREV_F32},         {OP_V_SUB_F16, OP_V_SUBREV_F16},
        {OP_V_LSHL_B32, OP_V_LSHLREV_B32},       {OP_V_LSHR_B32, OP_V_LSHRREV_B32},
        {OP_V_ASHR_I32, OP_V_ASHRREV_I32},       {OP_V_LSHL_B64, OP_V_LSHLREV_B64},
        {OP_V_LSHR_B64, OP_V_LSHRREV_B64},       {OP_V_ASHR_I64, OP_V_ASHRREV_I64},
    };
    if (opcode_is(opcode, OPF_COMMUTATIVE))
        return opcode;
    const CompareRuns *runs = find_compare_runs(opcode);
    if (!runs || opcode_format(opcode) == FORMAT_SOPK)
        return find_partner(twins, COUNT_OF(twins), opcode);
    unsigned condition = (opcode - runs->first) % runs->conditions;
    return (Opcode)(opcode - condition + swapped_conditions[condition]);
}

Opcode opcode_inverted(Opcode opcode)
{
    static const uint16_t opposites[][2] = {
        {OP_S_CBRANCH_SCC0, OP_S_CBRANCH_SCC1},    {OP_S_CBRANCH_VCCZ, OP_S_CBRANCH_VCCNZ},
        {OP_S_CBRANCH_EXECZ, OP_S_CBRANCH_EXECNZ}, {OP_S_CMP_EQ_U64, OP_S_CMP_LG_U64},
        {OP_S_BITCMP0_B32, OP_S_BITCMP1_B32},      {OP_S_BITCMP0_B64, OP_S_BITCMP1_B64},
    };
    const CompareRuns *runs = find_compare_runs(opcode);
    if (!runs)
        return find_partner(opposites, COUNT_OF(opposites), opcode);
    /* A run read backwards is its own negation. */
    unsigned condition = (opcode - runs->first) % runs->conditions;
    return (Opcode)(opcode - condition + (runs->conditions - 1 - condition));
}
