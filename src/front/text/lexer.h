/* The text, and the place in it that is being read.
 *
 * No token is made ahead of time. The cursor stands at a token's first byte, and the parser nearly always knows what
 * may come there, so it compares bytes. It asks for a Token only for what is rare. */
#pragma once

#include "support/arena.h"
#include "support/bits.h"
#include "support/text.h"

/* Punctuation is its own character, and a name with one of these sigils is the sigil. */
typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_LABEL,    /* name: */
    TOKEN_METADATA, /* !name */
    TOKEN_INTEGER,
    TOKEN_FLOAT, /* Decimal or hexadecimal. */
    TOKEN_STRING,
    TOKEN_HASH = '#',
    TOKEN_COMDAT = '$',
    TOKEN_LOCAL = '%',
    TOKEN_GLOBAL = '@',
} TokenKind;

enum {
    EXACT_DIGITS = 18,
    LOOKAHEAD = 16,
};

typedef struct Token {
    int kind;
    bool is_number;  /* A name or integer of at most EXACT_DIGITS digits, whose value is `number`. */
    Text text;       /* Without its sigil, quotes or escapes. */
    uint64_t number; /* In two's complement. */
    const char *start;
    const char *end;
} Token;

typedef struct Number {
    const char *end; /* NULL unless the token is 1 to EXACT_DIGITS digits, and nothing else. */
    uint64_t value;
} Number;

typedef struct Lexer {
    const char *cursor; /* At the start of a token, or at `end`. */
    const char *begin;
    const char *end; /* The only NUL. */
    Arena *arena;    /* For strings with escapes. */
} Lexer;

typedef enum ByteClass {
    BYTE_NAME = 1 << 0,   /* A bare name may hold it. */
    BYTE_JOINS = 1 << 1,  /* A word or a number before it would be another token. */
    BYTE_PAUSES = 1 << 2, /* It starts a space, a comment, or most likely an error. */
    BYTE_PUNCTUATION = 1 << 3,
} ByteClass;

extern const uint8_t byte_classes[UINT8_MAX + 1];

static inline bool byte_is(char c, ByteClass class)
{
    return byte_classes[(uint8_t)c] & class;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

#define EACH_BYTE (UINT64_MAX / UINT8_MAX)

/* The first is the lowest. */
static inline uint64_t eight_bytes(const char *at)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* Zero if no byte is below `bound`. Otherwise its lowest bit is the top one of the first that is. */
static inline uint64_t bytes_below(uint64_t bytes, uint8_t bound)
{
    return (bytes - EACH_BYTE * bound) & ~bytes & EACH_BYTE * 0x80;
}

/* It may read LOOKAHEAD bytes of each, since `length` is too hard to predict for a loop. */
static inline bool same_bytes(const char *a, const char *b, size_t length)
{
    static const char masks[2 * LOOKAHEAD] = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    if (length > LOOKAHEAD)
        return !memcmp(a, b, length);
    const char *mask = masks + LOOKAHEAD - length;
    return !(((eight_bytes(a) ^ eight_bytes(b)) & eight_bytes(mask)) |
             ((eight_bytes(a + 8) ^ eight_bytes(b + 8)) & eight_bytes(mask + 8)));
}

static inline Text text_between(const char *start, const char *end)
{
    return (Text){start, (uint32_t)(end - start)};
}

/* Refuses what is plainly not IR text, and stands at the first token. */
Lexer lexer_new(Text input, Arena *arena);

/* The slow half of lexer_seek. */
void lexer_skip_space(Lexer *lexer, const char *at);

/* Goes to the first token from `at` on. */
static inline void lexer_seek(Lexer *lexer, const char *at)
{
    at += *at == ' ';
    if (byte_is(*at, BYTE_PAUSES))
        lexer_skip_space(lexer, at);
    else
        lexer->cursor = at;
}

/* The input from the cursor on. */
static inline Text lexer_rest(const Lexer *lexer)
{
    return text_between(lexer->cursor, lexer->end);
}

static inline bool lexer_starts_with(const Lexer *lexer, Text text)
{
    const char *at = lexer->cursor;
    return *at == *text.bytes && lexer->end - at >= text.length && !memcmp(at, text.bytes, text.length);
}

/* Whether `text`, from earlier in the input, comes again `at`, and LOOKAHEAD more bytes after it. */
static inline bool lexer_repeats(const Lexer *lexer, const char *at, const char *text, size_t length)
{
    return (size_t)(lexer->end - at) >= length + LOOKAHEAD && same_bytes(at, text, length);
}

/* Where the last token before the cursor ends. NULL if there may be a comment from `start` on. */
const char *lexer_last_end(const Lexer *lexer, const char *start);

static inline const char *before_space(const char *at)
{
    while ((uint8_t)at[-1] <= ' ')
        at--;
    return at;
}

static inline Place lexer_place(const Lexer *lexer)
{
    return (Place)(lexer->cursor - lexer->begin) + 1;
}

/* The slow half of number_at. */
Number long_number_at(const char *start);

static inline Number number_at(const char *start)
{
    uint64_t value = 0;
#pragma GCC unroll 5
    for (int count = 0; count < 5; count++) {
        uint64_t digit = (uint8_t)start[count] - (uint64_t)'0';
        if (digit > 9)
            return (Number){count && !byte_is(start[count], BYTE_JOINS) ? start + count : NULL, value};
        value = value * 10 + digit;
    }
    return long_number_at(start);
}

static inline const char *end_of_name(const char *at)
{
    while (byte_is(*at, BYTE_NAME))
        at++;
    return at;
}

/* The token at the cursor, which stays there. */
Token lexer_token(const Lexer *lexer);

/* The same for a name with a sigil, whose `kind` is known. Most are numbers. */
static inline Token lexer_name(const Lexer *lexer, int kind)
{
    const char *start = lexer->cursor;
    Number number = number_at(start + 1);
    if (number.end)
        return (Token){kind, true, text_between(start + 1, number.end), number.value, start, number.end};
    return lexer_token(lexer);
}

/* Reads the string that starts at the quote `opening`, and returns its end. */
const char *lexer_string(const Lexer *lexer, const char *opening, Text *text);

/* The first of `stops` from `at` on that is outside strings and comments, or the end of the input. `stops` must start
 * with a quote and a semicolon. This is much faster than reading tokens. */
const char *lexer_find(const Lexer *lexer, const char *at, const char *stops);

/* The start of the next line that is outside braces. */
const char *lexer_next_entity(const Lexer *lexer, const char *at);

/* Goes past the opening bracket at the cursor, and all up to its partner. */
void lexer_skip_brackets(Lexer *lexer);

/* "expected WHAT, but found TOKEN" */
_Noreturn void lexer_expected(const Lexer *lexer, const char *what);

/* An integer token's value, in `count` words, lowest first. */
void lexer_integer(const Lexer *lexer, const Token *token, uint64_t *words, uint32_t count);
/* The nearest double to the decimal token at the cursor. */
double lexer_decimal(const Lexer *lexer, const Token *token);
/* Up to 16 hexadecimal digits. */
bool read_hex(Text digits, uint64_t *bits);
