#include "front/text/keywords.h"

#include "support/bits.h"
#include "support/hash.h"

/* Leaves in `guess` the last row that starts as the text does. */
static NOT_INLINED const Keyword *search(KeywordGuess *guess, const char *at, const Keyword *table, size_t count)
{
    for (const Keyword *row = table; row != table + count; row++) {
        if (memcmp(row->spelling, at, 2) != 0)
            continue;
        size_t same = 2;
        while (same < row->length && row->spelling[same] == at[same])
            same++;
        if (guess && same >= MIN(row->length, sizeof guess->head))
            guess->row = row;
        if (same == row->length && !byte_is(at[same], BYTE_JOINS))
            return row;
    }
    return NULL;
}

static bool spells(const char *at, const Keyword *row)
{
    size_t head = MIN(row->length, sizeof(uint64_t));
    return leading_bytes(at, head) == leading_bytes(row->spelling, sizeof(uint64_t)) &&
           (row->length == head || !memcmp(at, row->spelling, row->length)) && !byte_is(at[row->length], BYTE_JOINS);
}

const Keyword *keywords_find(Keywords *keywords, const Lexer *lexer, const Keyword *table, size_t count)
{
    const char *at = lexer->cursor;
    if (lexer_rest(lexer).length < sizeof table->spelling)
        return search(NULL, at, table, count);
    uint32_t head;
    memcpy(&head, at, sizeof head);
    KeywordGuess *guess = &keywords->guesses[hash_top_bits(head + count, KEYWORD_GUESS_BITS)];
    if (guess->head == head && guess->table == table && (!guess->row || spells(at, guess->row)))
        return guess->row;
    *guess = (KeywordGuess){head, table, NULL};
    return search(guess, at, table, count);
}
