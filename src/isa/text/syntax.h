/* Instructions as assembly text. This is what the printer and the parser share. */
#pragma once

#include "isa/encoding.h"

/* An index of an Instr's operands. */
enum {
    SLOT_DEF0,
    SLOT_DEF1,
    SLOT_SOURCE0
};

typedef struct Slots {
    const uint8_t *items;
    unsigned count;
} Slots;

static inline Slots slots_in_order(unsigned defs, unsigned sources)
{
    static const uint8_t by_def_count[MAX_DEFS + 1][MAX_INSTR_OPERANDS + 1] = {
        {2, 3, 4, 5, 6}, {0, 2, 3, 4, 5, 6}, {0, 1, 2, 3, 4, 5, 6}};
    return (Slots){by_def_count[defs], defs + sources};
}

/* The operands that assembly writes, in its order. `has_result` matters only for a vector memory atomic. */
Slots assembly_slots(const Target *target, const Instr *instr, bool has_result);

/* An entry of a list that ends with an empty name. */
typedef struct NamedValue {
    char name[28];
    uint16_t value;
} NamedValue;

enum {
    DELAY_IDS = 12,
    DELAY_SKIPS = 6
};

extern const NamedValue register_names[];      /* Single special registers. */
extern const NamedValue register_pair_names[]; /* Pairs of them. */
extern const NamedValue inline_float_names[];  /* By code. */
extern const NamedValue counter_names[];       /* By WaitCounter, each with its bracket. */
extern const NamedValue relocation_names[];
extern const NamedValue sdwa_select_names[];
extern const NamedValue sdwa_unused_names[];
extern const NamedValue dpp_row_names[];   /* Controls that add their operand. */
extern const NamedValue dpp_fixed_names[]; /* Controls whose whole text is fixed. */
extern const NamedValue delay_id_names[];
extern const NamedValue delay_skip_names[];
extern const NamedValue index_mode_names[];
extern const NamedValue scope_names[];
extern const NamedValue export_target_names[]; /* The first of each numbered kind. */

const NamedValue *cache_bit_names(const Target *target, Format format);
const NamedValue *hint_names(Opcode opcode); /* One of them holds only with its scope. */
const NamedValue *hwreg_names(const Target *target);
const NamedValue *message_names(const Target *target);

/* The word that asks for a memory opcode's form WITH_LDS or WITH_TFE. */
const char *form_name(Format format, unsigned bit);

enum {
    MAX_FORMAT_SPELLING = 72
};

/* What follows "format:". */
void spell_buffer_format(const Target *target, unsigned number, char text[MAX_FORMAT_SPELLING]);

/* Whether an MFMA's blgp field is written neg:[a,b,c]. */
static inline bool blgp_is_neg(const Target *target, Opcode opcode)
{
    return target->has_f64_mfma_neg && opcode_info(opcode)->matrix.a == MATRIX_F64;
}

/* NULL if it has none. */
const char *name_of_value(const NamedValue *list, unsigned value);

/* What a 16-bit field means. */
typedef enum ImmediateSyntax {
    IMMEDIATE_DECIMAL,
    IMMEDIATE_HEX,
    IMMEDIATE_WAITCNT,
    IMMEDIATE_HWREG,
    IMMEDIATE_MESSAGE,
    IMMEDIATE_DELAY,
    IMMEDIATE_INDEX_MODE,
} ImmediateSyntax;

ImmediateSyntax immediate_syntax(Opcode opcode);
