#include "front/text/keywords.h"

#include "support/bits.h"
#include "support/hash.h"

static inline bool spells(const char *at, const Keyword *row)
{
    return same_bytes(at, row->spelling, row->length) && !byte_is(at[row->length], BYTE_JOINS);
}

/* Leaves in `guess` the last row that starts as the text does. */
static NOT_INLINED const Keyword *search(KeywordGuess *guess, const char *at, const Keyword *table, size_t count)
{
    for (const Keyword *row = table; row != table + count; row++) {
        if (memcmp(row->spelling, at, 2) != 0 || !same_bytes(at, row->spelling, MIN(row->length, sizeof guess->head)))
            continue;
        guess->row = row;
        if (spells(at, row))
            return row;
    }
    return NULL;
}

static NOT_INLINED const Keyword *search_near_end(Text rest, const Keyword *table, size_t count)
{
    char padded[sizeof table->spelling] = {0};
    return search(&(KeywordGuess){0}, memcpy(padded, rest.bytes, rest.length), table, count);
}

const Keyword *keywords_find(Keywords *keywords, const Lexer *lexer, const Keyword *table, size_t count)
{
    const char *at = lexer->cursor;
    if (lexer_rest(lexer).length < sizeof table->spelling)
        return search_near_end(lexer_rest(lexer), table, count);
    uint32_t head = (uint32_t)eight_bytes(at);
    KeywordGuess *guess = &keywords->guesses[hash_top_bits(head + count, KEYWORD_GUESS_BITS)];
    if (guess->head == head && guess->table == table && (!guess->row || spells(at, guess->row)))
        return guess->row;
    *guess = (KeywordGuess){head, table, NULL};
    return search(guess, at, table, count);
}
