/* Seven in eight instructions are spelled as an earlier one was, but for their operands. So the parser keeps the text
 * around an instruction's operands as a pattern, with their types and what it built. When the same bytes come again
 * they mean the same, and only the operands need reading. */
#pragma once

#include "front/intrinsics.h"

enum {
    MAX_PATTERN_OPERANDS = 8,
    PATTERN_SLOT_BITS = 9,
};

/* How the operands become an instruction. */
typedef enum PatternKind {
    PATTERN_TYPED,   /* `value`, whose checks depend only on types, and so are not made again. */
    PATTERN_CHECKED, /* `value`, whose checks look at the operands themselves. */
    PATTERN_ADDRESS, /* A getelementptr with `value`'s type and flags. */
    PATTERN_INTRINSIC,
} PatternKind;

/* Text, and the operand that follows it. The last piece has TYPE_VOID. */
typedef struct Piece {
    const char *text;
    uint32_t length;
    TypeId type;
    /* The last literal that stood there, in the pattern's function, as it was spelled with the space after it. */
    const char *spelling;
    uint32_t spelling_length;
    ValueId literal;
} Piece;

typedef struct Pattern {
    PatternKind kind;
    uint16_t room;              /* For pieces. */
    uint16_t float_flags;       /* Those of its function, which `value` has taken. */
    const IrFunction *function; /* The last that it served. */
    IrValue value;              /* An intrinsic's `index` is its id. */
    const IrParameter *parameters;
    Piece pieces[];
} Pattern;

/* A zeroed one has none. */
typedef struct Patterns {
    Pattern *slots[1 << PATTERN_SLOT_BITS]; /* By the hash of the text before the first '%'. */

    /* The instruction that is being read in full. */
    Pattern **slot;
    uint32_t operand_count;
    Piece pieces[MAX_PATTERN_OPERANDS + 1];
} Patterns;
