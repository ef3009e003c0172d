/* Seven in eight instructions are spelled as an earlier one was, but for their operands. So the parser keeps the text
 * around an instruction's operands as a pattern, with their types and what it built. When the same bytes come again
 * they mean the same, and only the operands need reading. Within a function, so do the bytes of a literal. */
#pragma once

#include "front/intrinsics.h"
#include "front/text/lexer.h"

enum {
    MAX_PATTERN_OPERANDS = 8,
    PATTERN_SLOT_BITS = 8,
    LITERAL_SLOT_BITS = 8,
};

/* How the operands become an instruction. */
typedef enum PatternKind {
    PATTERN_TYPED,   /* `value`, whose checks depend only on types, and so are not made again. */
    PATTERN_STORE,   /* The same, but the text has its operands in the other order. */
    PATTERN_CHECKED, /* `value`, whose checks look at the operands themselves. */
    PATTERN_ADDRESS, /* A getelementptr with `value`'s type and flags. */
    PATTERN_INTRINSIC,
} PatternKind;

/* Text, spaces included, and the operand that follows it. The last piece has TYPE_VOID, and ends with a token. */
typedef struct Piece {
    const char *text;
    uint32_t length;
    TypeId type;
} Piece;

typedef struct Pattern {
    PatternKind kind;
    uint32_t room; /* For pieces. */
    IrValue value; /* Its operands are those of Patterns. An intrinsic's `index` is its id. */
    const IrParameter *parameters;
    Piece pieces[];
} Pattern;

/* The latest two that start alike, such as selects of two types. */
typedef struct PatternSlot {
    Pattern *latest;
    Pattern *older;
} PatternSlot;

typedef struct Literal {
    Place place;
    uint32_t length;
    TypeId type;
    ValueId value;
} Literal;

/* A zeroed one has none. */
typedef struct Patterns {
    PatternSlot slots[1 << PATTERN_SLOT_BITS];
    Literal literals[1 << LITERAL_SLOT_BITS];
    uint16_t float_flags; /* Those of the function, which every pattern has taken. */
    Place body;           /* The literals before it belong to other functions. */
    ValueId operands[MAX_PATTERN_OPERANDS];

    /* The instruction that is being read in full. */
    PatternSlot *slot;
    uint32_t operand_count;
    Piece pieces[MAX_PATTERN_OPERANDS + 1];
} Patterns;

/* By its type and its first token, or more of a vector. It reads LOOKAHEAD bytes. */
static inline Literal *literal_slot(Patterns *patterns, const char *at, TypeId type)
{
    uint64_t bytes = eight_bytes(at), separators = bytes_below(bytes, '-');
    uint64_t key = *at == '<' ? bytes + 5 * eight_bytes(at + 8) : bytes & (separators ^ (separators - 1)) >> 8;
    return &patterns->literals[hash_top_bits(key << 8 ^ type, LITERAL_SLOT_BITS)];
}

static inline bool literal_repeats(const Patterns *patterns, const Literal *literal, const Lexer *lexer, const char *at,
                                   TypeId type)
{
    return literal->place > patterns->body && literal->type == type &&
           lexer_repeats(lexer, at, lexer->begin + literal->place - 1, literal->length) &&
           !byte_is(at[literal->length], BYTE_JOINS);
}
