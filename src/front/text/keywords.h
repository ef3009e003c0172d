/* Tables of words. They are searched from the top, but a file uses few words, so a row is remembered by the four bytes
 * that led to it, and tried first when they come again. */
#pragma once

#include "front/text/lexer.h"

/* It has two bytes or more, and starts with a small letter. */
typedef struct Keyword {
    char spelling[36];
    uint8_t length;
    uint8_t kind;
    uint16_t value;
} Keyword;

#define KEYWORD(spelling, kind, value)                                                                                 \
    {                                                                                                                  \
        spelling, sizeof(spelling) - 1, kind, value                                                                    \
    }

typedef struct KeywordGuess {
    uint32_t head;
    const Keyword *table;
    const Keyword *row; /* NULL if no text that starts with `head` can be a word of the table. */
} KeywordGuess;

enum {
    KEYWORD_GUESS_BITS = 7
};

/* A zeroed one remembers nothing. */
typedef struct Keywords {
    KeywordGuess guesses[1 << KEYWORD_GUESS_BITS];
} Keywords;

/* The row for the word at the cursor, or NULL. The input must not end there. */
const Keyword *keywords_find(Keywords *keywords, const Lexer *lexer, const Keyword *table, size_t count);
