/* Tables of words. They are searched from the top, but a file uses few words, so the answers are remembered. */
#pragma once

#include "front/text/lexer.h"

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

typedef struct KeywordAnswer {
    uint64_t head; /* The word's first bytes, then zeros. */
    Text word;
    const Keyword *table;
    const Keyword *row;
} KeywordAnswer;

enum {
    KEYWORD_ANSWER_BITS = 7
};

/* A zeroed one remembers nothing. */
typedef struct Keywords {
    KeywordAnswer answers[1 << KEYWORD_ANSWER_BITS];
} Keywords;

/* The row for the lexer's token, or NULL. */
const Keyword *keywords_find(Keywords *keywords, const Lexer *lexer, const Keyword *table, size_t count);
