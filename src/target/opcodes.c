/* The opcode table, as arrays that hold no pointers and need no work at start-up. */
#include "target/opcodes.h"

#include <stddef.h>

#include "support/bits.h"
#include "target/target.h"

#pragma GCC diagnostic ignored "-Woverride-init"

enum {
#define FLAG(name) name = OPF_##name,
#include "target/opcodes/flags.def"
    IGNORES_EXEC = READS_EXEC, /* Vector formats start with that flag, and this takes it away. */
    CARRIES = READS_SCC | WRITES_SCC,
    JUMPS = BRANCH | NO_FALLTHROUGH,
    SAVES_EXEC = READS_EXEC | WRITES_EXEC | WRITES_SCC,
    SETS_INDEX = READS_M0 | WRITES_M0 | SIDE_EFFECTS,
    FLOAT = FLOAT_MODS | CLAMP | OMOD,
    PACKED_FLOAT = FLOAT_MODS | CLAMP | COMMUTATIVE,
    MIXED = MIX | PACKED_FLOAT,
    D16 = ACCUMULATES,
    D16_HI = ACCUMULATES | HIGH_HALF,
    LDS_LOAD = LOAD | TO_LDS | READS_M0 | SIDE_EFFECTS,
    TFE_LOAD = LOAD | TFE | ACCUMULATES,
    WAVE_SYNC = GWS | READS_M0 | SIDE_EFFECTS,
    NA = -1
};

/* A column is either part of the row's INFO, or a FORM of it. Each table below defines the two anew. */
#define NEEDS(name) INFO(.extension = EXT_##name)
#define BYTES(count) INFO(.bytes = (count))
#define DUAL(number) INFO(.dual = (number) + 1)
#define SHAPE(m, k, count) INFO(.matrix.side = (m), .matrix.depth = (k), .matrix.blocks = (count))
#define TYPES(c, x, y)                                                                                                 \
    INFO(.matrix.result = MATRIX_##c, .matrix.a = MATRIX_##x, .matrix.b = MATRIX_##y,                                  \
         .extension = EXTENSION_FOR(MATRIX_##x))
#define EXTENSION_FOR(type)                                                                                            \
    ((type) == MATRIX_XF32 ? EXT_XF32 : (type) == MATRIX_FP8 || (type) == MATRIX_BF8 ? EXT_FP8 : 0)
#define ELEMENTS(number, result, source) INFO(.elements = {number, MATRIX_##result, MATRIX_##source})
#define PASSES(count) INFO(.matrix.passes = (count))
#define GFX7(...) FORM(GFX7, __VA_ARGS__)
#define GFX8(...) FORM(GFX8, __VA_ARGS__)
#define GFX810(...) FORM(GFX810, __VA_ARGS__)
#define GFX9(...) FORM(GFX9, __VA_ARGS__)
#define GFX908(...) FORM(GFX908, __VA_ARGS__)
#define GFX90A(...) FORM(GFX90A, __VA_ARGS__)
#define GFX940(...) FORM(GFX940, __VA_ARGS__)
#define GFX950(...) FORM(GFX950, __VA_ARGS__)
#define GFX10(...) FORM(GFX10, __VA_ARGS__)
#define GFX1030(...) FORM(GFX1030, __VA_ARGS__)
#define GFX11(...) FORM(GFX11, __VA_ARGS__)
#define GFX12(...) FORM(GFX12, __VA_ARGS__)

/* The types in a list of up to five, which may be empty. */
#define OT_ OT_NONE
#define FIRST_TWO(a, b, ...) OT_##a, OT_##b
#define FIRST_FIVE(a, b, c, d, e, ...) OT_##a, OT_##b, OT_##c, OT_##d, OT_##e
#define COUNT_FIVE(a, b, c, d, e, ...) (!!OT_##a + !!OT_##b + !!OT_##c + !!OT_##d + !!OT_##e)
#define DEF_TYPES(...) FIRST_TWO(__VA_ARGS__, , )
#define SOURCE_TYPES(...) FIRST_FIVE(__VA_ARGS__, , , , , )
#define TYPE_COUNT(...) COUNT_FIVE(__VA_ARGS__, , , , , )

#define INFO(...) __VA_ARGS__,
#define FORM(...)
const OpcodeInfo opcode_table[OP_COUNT] = {
#define ROW(name, row_format, row_defs, row_sources, row_flags, ...)                                                   \
    {.flags = (uint64_t)(row_flags) ^ (FORMAT_##row_format >= FORMAT_VALU ? READS_EXEC : 0),                           \
     .format = FORMAT_##row_format,                                                                                    \
     .def_count = TYPE_COUNT row_defs,                                                                                 \
     .source_count = TYPE_COUNT row_sources,                                                                           \
     .defs = {DEF_TYPES row_defs},                                                                                     \
     .sources = {SOURCE_TYPES row_sources},                                                                            \
     __VA_ARGS__},
#include "target/opcodes/all.def"
};
#undef INFO
#undef FORM

#define INFO(...)
#define THIRD(a, b, c, ...) c
#define FORM(isa, ...) THIRD(__VA_ARGS__, SPELLED, NUMBERED, )(isa, PREFIX, __VA_ARGS__)
#define NUMBERED(...)

/* An opcode's name, in capitals, and straight after it its other spellings. */
typedef struct Spelling {
    uint8_t spelled_by; /* As in OpcodeForm. */
    uint8_t length;
    char text[]; /* With a zero after it. */
} Spelling;

/* They all lie in one struct, so that a table can hold their offsets. */
typedef struct SpellingPool {
#define SPELLING(member, string)                                                                                       \
    struct {                                                                                                           \
        uint8_t spelled_by, length;                                                                                    \
        char text[sizeof(string)];                                                                                     \
    }(member);
#define SPELLED(isa, prefix, number, text) SPELLING(JOIN(isa, prefix, text), QUOTE(prefix) #text)
#define JOIN(isa, prefix, text) isa##_##prefix##text
#define QUOTE(text) #text
#define ROW(name, format, defs, sources, flags, ...) SPELLING(name##_name, #name) __VA_ARGS__
#include "target/opcodes/all.def"
#undef SPELLING
#undef SPELLED
    char padding[MAX_SPELLING];
} SpellingPool;

static const SpellingPool spelling_pool = {
#define SPELLING(spelled_by, string) {spelled_by, sizeof(string) - 1, string},
#define SPELLED(isa, prefix, number, text) SPELLING(ISA_##isa + 1, QUOTE(prefix) #text)
#define ROW(name, format, defs, sources, flags, ...) SPELLING(0, #name) __VA_ARGS__
#include "target/opcodes/all.def"
#undef SPELLED
#undef NUMBERED
    ""};

static const uint16_t name_offsets[OP_COUNT] = {
#define ROW(name, ...) offsetof(SpellingPool, name##_name),
#include "target/opcodes/all.def"
};

const OpcodeForm opcode_forms[OP_COUNT][ISA_COUNT] = {
#define SET(isa, number, spelled_by) [isa] = {(number) + 1, spelled_by},
#define NUMBERED(isa, prefix, number) FROM_##isa(SET, number, 0)
#define SPELLED(isa, prefix, number, text) FROM_##isa(SET, number, ISA_##isa + 1)
#define ROW(name, format, defs, sources, flags, ...) {{0, 0}, __VA_ARGS__},
#include "target/opcodes/all.def"
};

static const Spelling *find_spelling(Opcode opcode, unsigned spelled_by)
{
    const Spelling *spelling = (const Spelling *)((const char *)&spelling_pool + name_offsets[opcode]);
    while (spelling->spelled_by != spelled_by)
        spelling = (const Spelling *)(spelling->text + spelling->length + 1);
    return spelling;
}

const char *opcode_name(Opcode opcode)
{
    return (const char *)&spelling_pool + name_offsets[opcode] + offsetof(Spelling, text);
}

Opcode target_numbered_opcode(const Target *target, Format format, unsigned number)
{
    Opcode opcode = OP_COUNT - 1;
    while (opcode && (target_opcode_number(target, opcode) != number || opcode_format(opcode) != format ||
                      !target_has_opcode(target, opcode)))
        opcode--;
    return opcode;
}

static inline char *put_spelling(char *restrict at, const Target *target, Opcode opcode)
{
    enum {
        STEP = 16 /* A fixed count, which compilers do at once. */
    };
    const Spelling *spelling = find_spelling(opcode, opcode_forms[opcode][target->isa].spelled_by);
    char *end = at + spelling->length;
    for (const char *text = spelling->text; at < end; at += STEP, text += STEP)
        for (size_t i = 0; i < STEP; i++)
            at[i] = (char)(text[i] | (text[i] == '_' ? 0 : 0x20));
    return end;
}

static NOT_INLINED char *put_plain_form(char *at, const Target *target, Opcode opcode)
{
    unsigned number = target_opcode_number(target, opcode) & ~(unsigned)(WITH_LDS | WITH_TFE);
    return put_spelling(at, target, target_numbered_opcode(target, opcode_format(opcode), number));
}

char *put_opcode(char *restrict at, const Target *target, Opcode opcode)
{
    if (opcode_is(opcode, OPF_TO_LDS | OPF_TFE | OPF_TIED))
        return put_plain_form(at, target, opcode);
    return put_spelling(at, target, opcode);
}

static char to_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

static inline bool is_spelled(Opcode opcode, unsigned spelled_by, Text text)
{
    const Spelling *spelling = find_spelling(opcode, spelled_by);
    if (spelling->length != text.length)
        return false;
    uint32_t left = text.length; /* From the end, where neighbours differ. */
    while (left && to_lower(spelling->text[left - 1]) == to_lower(text.bytes[left - 1]))
        left--;
    return !left;
}

Opcode target_find_opcode(const Target *target, Text spelling)
{
    Opcode named = 1;
    while (named < OP_COUNT && !is_spelled(named, 0, spelling))
        named++;
    named = named < OP_COUNT && target_has_opcode(target, named) ? named : OP_INVALID;
    if (named && !opcode_forms[named][target->isa].spelled_by)
        return named;
    for (Opcode opcode = 1; opcode < OP_COUNT; opcode++) {
        unsigned spelled_by = opcode_forms[opcode][target->isa].spelled_by;
        if (spelled_by && is_spelled(opcode, spelled_by, spelling) && target_has_opcode(target, opcode))
            return opcode;
    }
    return named;
}

unsigned target_constant_bus(const Target *target, Opcode opcode)
{
    return opcode >= OP_V_LSHLREV_B64 && opcode <= OP_V_ASHRREV_I64 ? 1 : target->constant_bus;
}

unsigned target_mfma_passes(const Target *target, Opcode opcode)
{
    Matrix matrix = opcode_info(opcode)->matrix;
    if (target->has_slow_f64_mfma && matrix.a == MATRIX_F64 && matrix.blocks == 1)
        return 2u * matrix.passes;
    bool is_16bit = matrix.a == MATRIX_F16 || matrix.a == MATRIX_BF16;
    bool is_older = opcode_forms[opcode][ISA_GFX90A].number;
    return target->has_fast_16bit_mfma && is_16bit && is_older && matrix.blocks == 1 ? matrix.passes / 2u
                                                                                     : matrix.passes;
}

bool target_offset_is_legal(const Target *target, Format format, int64_t offset)
{
    switch (format) {
    case FORMAT_SMEM:
        return offset_in_range(target->smem_offsets, offset) && offset % 4 == 0;
    case FORMAT_DS:
        return offset_in_range(target->ds_offsets, offset);
    case FORMAT_FLAT:
        return offset_in_range(target->flat_offsets, offset);
    case FORMAT_GLOBAL:
        return offset_in_range(target->global_offsets, offset);
    case FORMAT_SCRATCH:
        return offset_in_range(target->scratch_offsets, offset) &&
               !(target->has_negative_unaligned_scratch_bug && offset < 0 && offset % 4);
    case FORMAT_MUBUF:
        return offset_in_range(target->buffer_offsets, offset);
    default:
        return !offset;
    }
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

/* For a switch. */
#define PARTNERS(a, b)                                                                                                 \
    case OP_##a:                                                                                                       \
        return OP_##b;                                                                                                 \
    case OP_##b:                                                                                                       \
        return OP_##a

static Opcode swapped_compare(Opcode opcode)
{
    static const uint8_t swapped_conditions[FLOAT_CONDITIONS] = {3, 1, 5, 0, 4, 2, 6, 7, 11, 9, 13, 8, 12, 10};
    const CompareRuns *runs = find_compare_runs(opcode);
    if (!runs)
        return OP_INVALID;
    unsigned condition = (opcode - runs->first) % runs->conditions;
    return (Opcode)(opcode - condition + swapped_conditions[condition]);
}

Opcode opcode_swapped(Opcode opcode)
{
    if (opcode_is(opcode, OPF_COMMUTATIVE))
        return opcode;
    if (opcode_is(opcode, OPF_COMPARE) || opcode_format(opcode) == FORMAT_SOPC)
        return swapped_compare(opcode);
    switch (opcode) {
        PARTNERS(V_SUB_U32, V_SUBREV_U32);
        PARTNERS(V_SUB_CO_U32, V_SUBREV_CO_U32);
        PARTNERS(V_SUBB_CO_U32, V_SUBBREV_CO_U32);
        PARTNERS(V_SUB_U16, V_SUBREV_U16);
        PARTNERS(V_SUB_F32, V_SUBREV_F32);
        PARTNERS(V_SUB_F16, V_SUBREV_F16);
        PARTNERS(V_LSHL_B32, V_LSHLREV_B32);
        PARTNERS(V_LSHR_B32, V_LSHRREV_B32);
        PARTNERS(V_ASHR_I32, V_ASHRREV_I32);
        PARTNERS(V_LSHL_B64, V_LSHLREV_B64);
        PARTNERS(V_LSHR_B64, V_LSHRREV_B64);
        PARTNERS(V_ASHR_I64, V_ASHRREV_I64);
    default:
        return OP_INVALID;
    }
}

Opcode opcode_inverted(Opcode opcode)
{
    switch (opcode) {
        PARTNERS(S_CBRANCH_SCC0, S_CBRANCH_SCC1);
        PARTNERS(S_CBRANCH_VCCZ, S_CBRANCH_VCCNZ);
        PARTNERS(S_CBRANCH_EXECZ, S_CBRANCH_EXECNZ);
        PARTNERS(S_CMP_EQ_U64, S_CMP_LG_U64);
        PARTNERS(S_BITCMP0_B32, S_BITCMP1_B32);
        PARTNERS(S_BITCMP0_B64, S_BITCMP1_B64);
    default:
        break;
    }
    const CompareRuns *runs = find_compare_runs(opcode);
    if (!runs)
        return OP_INVALID;
    /* A run read backwards is its own negation. */
    unsigned condition = (opcode - runs->first) % runs->conditions;
    return (Opcode)(opcode - condition + (runs->conditions - 1 - condition));
}
