/* Tokens, one at a time. A copy of a Lexer is a position to come back to. */
#pragma once

#include "support/arena.h"
#include "support/text.h"

/* Punctuation is its own character. */
typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_LOCAL,    /* %name */
    TOKEN_GLOBAL,   /* @name */
    TOKEN_LABEL,    /* name: */
    TOKEN_METADATA, /* !name */
    TOKEN_HASH,     /* #0 or #dbg_value */
    TOKEN_COMDAT,   /* $name */
    TOKEN_INTEGER,
    TOKEN_FLOAT, /* Decimal or hexadecimal. */
    TOKEN_STRING,
} TokenKind;

typedef struct Token {
    int kind;
    bool is_number;  /* A name or integer of at most 18 digits, whose value is `number`. */
    Text text;       /* Without its sigil, quotes or escapes. */
    uint64_t number; /* In two's complement. */
    const char *start;
} Token;

typedef struct Lexer {
    Token token;
    const char *cursor; /* Just past the token. */
    const char *begin;
    const char *end;
    Arena *arena; /* For strings with escapes. */
} Lexer;

/* Refuses what is plainly not IR text, and stands before the first token. */
Lexer lexer_new(Text input, Arena *arena);
void lexer_advance(Lexer *lexer);

static inline void lexer_seek(Lexer *lexer, const char *position)
{
    lexer->cursor = position;
    lexer_advance(lexer);
}

/* The same as lexer_advance, but quicker if `punctuation` follows at once. */
static inline void lexer_advance_to(Lexer *lexer, char punctuation)
{
    if (*lexer->cursor != punctuation) {
        lexer_advance(lexer);
        return;
    }
    lexer->token.kind = (uint8_t)punctuation;
    lexer->token.is_number = false;
    lexer->token.start = lexer->cursor++;
}

/* Advances past `text` too, if exactly that follows the token. It must end where a token does. */
static inline bool lexer_skip(Lexer *lexer, Text text)
{
    if ((size_t)(lexer->end - lexer->cursor) < text.length || memcmp(lexer->cursor, text.bytes, text.length) != 0)
        return false;
    lexer_seek(lexer, lexer->cursor + text.length);
    return true;
}

/* The input from the token on. */
static inline Text lexer_rest(const Lexer *lexer)
{
    return (Text){lexer->token.start, (uint32_t)(lexer->end - lexer->token.start)};
}

static inline Place lexer_place(const Lexer *lexer)
{
    return (Place)(lexer->token.start - lexer->begin) + 1;
}

/* The first of `stops` from `at` on that is outside strings and comments, or the end of the input. `stops` must start
 * with a quote and a semicolon. This is much faster than reading tokens. */
const char *lexer_find(const Lexer *lexer, const char *at, const char *stops);

/* The start of the next line that is outside braces. */
const char *lexer_next_entity(const Lexer *lexer, const char *at);

/* "expected WHAT, but found TOKEN" */
_Noreturn void lexer_expected(const Lexer *lexer, const char *what);

/* The integer token's value, in `count` words, lowest first. */
void lexer_integer(const Lexer *lexer, uint64_t *words, uint32_t count);
/* The nearest double to a decimal token. */
double lexer_decimal(const Lexer *lexer);
/* Up to 16 hexadecimal digits. */
bool read_hex(Text digits, uint64_t *bits);
