#include "front/text/keywords.h"

#include "support/bits.h"
#include "support/hash.h"

static NOT_INLINED const Keyword *search(KeywordAnswer *answer, size_t count)
{
    Text word = answer->word;
    for (const Keyword *row = answer->table; row != answer->table + count; row++) {
        if (row->length == word.length && *row->spelling == *word.bytes &&
            !memcmp(row->spelling, word.bytes, word.length))
            return answer->row = row;
    }
    return NULL;
}

/* Reads all eight bytes whatever the length, which is too hard to predict for a loop. */
static uint64_t head_of(Text word)
{
    static const char masks[2 * sizeof(uint64_t)] = "\xff\xff\xff\xff\xff\xff\xff\xff";
    uint64_t bytes, mask;
    memcpy(&bytes, word.bytes, sizeof bytes);
    memcpy(&mask, masks + sizeof mask - MIN(word.length, sizeof mask), sizeof mask);
    return bytes & mask;
}

const Keyword *keywords_find(Keywords *keywords, const Lexer *lexer, const Keyword *table, size_t count)
{
    Text word = lexer->token.text;
    if (lexer->token.kind != TOKEN_WORD)
        return NULL;
    if (lexer_rest(lexer).length < sizeof(uint64_t))
        return search(&(KeywordAnswer){.word = word, .table = table}, count);

    uint64_t head = head_of(word);
    KeywordAnswer *answer = &keywords->answers[hash_top_bits(head + count, KEYWORD_ANSWER_BITS)];
    if (answer->head == head && answer->table == table && answer->word.length == word.length &&
        (word.length <= sizeof head || text_equals(answer->word, word)))
        return answer->row;
    *answer = (KeywordAnswer){.head = head, .word = word, .table = table};
    return search(answer, count);
}
