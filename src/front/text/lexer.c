#include "front/text/lexer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_QUOTE = 40,
    /* No more digits than this can change how a decimal rounds to a double, but for whether any is nonzero. */
    DECISIVE_DIGITS = 800,
    LARGEST_EXPONENT = 100000,
};

#define WITHIN(c, first, last) ((c) >= (first) && (c) <= (last))
#define IS_NAME(c)                                                                                                     \
    (WITHIN((c) | 0x20, 'a', 'z') || WITHIN(c, '0', '9') || WITHIN(c, '-', '.') || (c) == '_' || (c) == '$')
#define IS_PUNCTUATION(c)                                                                                              \
    (WITHIN(c, '(', '*') || (c) == ',' || WITHIN(c, '<', '>') || (c) == '[' || WITHIN(c, ']', '^') ||                  \
     WITHIN(c, '{', '}'))
#define IS_SIGIL(c) (WITHIN(c, '!', '%') || (c) == '@')
#define CLASS(c)                                                                                                       \
    ((c) >= 0x80         ? BYTE_NAME | BYTE_JOINS | BYTE_PAUSES                                                        \
     : IS_NAME(c)        ? BYTE_NAME | BYTE_JOINS                                                                      \
     : IS_PUNCTUATION(c) ? BYTE_PUNCTUATION                                                                            \
     : IS_SIGIL(c)       ? 0                                                                                           \
     : (c) == ':'        ? BYTE_JOINS | BYTE_PAUSES                                                                    \
                         : BYTE_PAUSES)
#define CLASSES_4(c) CLASS(c), CLASS((c) + 1), CLASS((c) + 2), CLASS((c) + 3)
#define CLASSES_16(c) CLASSES_4(c), CLASSES_4((c) + 4), CLASSES_4((c) + 8), CLASSES_4((c) + 12)
#define CLASSES_64(c) CLASSES_16(c), CLASSES_16((c) + 16), CLASSES_16((c) + 32), CLASSES_16((c) + 48)

const uint8_t byte_classes[] = {CLASSES_64(0), CLASSES_64(64), CLASSES_64(128), CLASSES_64(192)};

static _Noreturn void fail_at(const Lexer *lexer, const char *at, const char *message)
{
    job_fail(lexer->arena->job, (Place)(at - lexer->begin) + 1, "%s", message);
}

Lexer lexer_new(Text input, Arena *arena)
{
    Lexer lexer = {.cursor = input.bytes, .begin = input.bytes, .end = input.bytes + input.length, .arena = arena};
    if (text_starts_with(input, TEXT("BC\xc0\xde")) || text_starts_with(input, TEXT("\xde\xc0\x17\x0b")))
        job_fail(arena->job, NO_PLACE, "the input is LLVM bitcode; turn it into text with llvm-dis");
    if (text_starts_with(input, TEXT("\xff\xfe")) || text_starts_with(input, TEXT("\xfe\xff")) ||
        (input.length > 1 && !input.bytes[0] != !input.bytes[1]))
        job_fail(arena->job, NO_PLACE, "the input is UTF-16 or UTF-32; save it as UTF-8");
    const char *nul = input.bytes + strlen(input.bytes);
    if (nul != lexer.end)
        fail_at(&lexer, nul, "the input holds a NUL byte, so it isn't text");
    lexer_seek(&lexer, input.bytes + (text_starts_with(input, TEXT("\xef\xbb\xbf")) ? 3 : 0));
    return lexer;
}

bool read_hex(Text digits, uint64_t *bits)
{
    *bits = 0;
    for (uint32_t i = 0; i < digits.length; i++) {
        char c = digits.bytes[i];
        int lower = c | 0x20;
        if (!is_digit(c) && (lower < 'a' || lower > 'f'))
            return false;
        *bits = *bits << 4 | (uint64_t)(is_digit(c) ? c - '0' : lower - 'a' + 10);
    }
    return digits.length && digits.length <= 16;
}

static Text unescape(Arena *arena, Text raw)
{
    char *bytes = arena_alloc(arena, raw.length);
    uint32_t length = 0;
    for (uint32_t i = 0; i < raw.length; i++) {
        uint64_t byte = (uint8_t)raw.bytes[i];
        uint64_t escaped;
        if (byte == '\\' && i + 2 < raw.length && read_hex((Text){raw.bytes + i + 1, 2}, &escaped)) {
            byte = escaped;
            i += 2;
        } else if (byte == '\\' && raw.bytes[i + 1] == '\\') {
            i++;
        }
        bytes[length++] = (char)byte;
    }
    return (Text){bytes, length};
}

static const char *closing_quote(const Lexer *lexer, const char *opening)
{
    const char *closing = strchr(opening + 1, '"');
    if (!closing)
        fail_at(lexer, opening, "the string has no closing quote");
    return closing;
}

const char *lexer_string(const Lexer *lexer, const char *opening, Text *text)
{
    const char *closing = closing_quote(lexer, opening);
    Text raw = text_between(opening + 1, closing);
    *text = memchr(raw.bytes, '\\', raw.length) ? unescape(lexer->arena, raw) : raw;
    return closing + 1;
}

Number long_number_at(const char *start)
{
    const char *at = start;
    uint64_t value = 0;
    for (; is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    return (Number){at != start && at - start <= EXACT_DIGITS && !byte_is(*at, BYTE_JOINS) ? at : NULL, value};
}

/* Reads a run of name characters, which may be a number. */
static inline const char *read_name(Token *token, const char *start)
{
    const char *digits = start;
    for (; is_digit(*digits); digits++)
        token->number = token->number * 10 + (uint64_t)(*digits - '0');
    const char *end = end_of_name(digits);
    token->is_number = end == digits && end != start && end - start <= EXACT_DIGITS;
    token->text = text_between(start, end);
    return end;
}

static const char *read_number(Token *token, const char *start)
{
    const char *digits = start + (*start == '-' || *start == '+');
    const char *end = read_name(token, digits);
    if (*end == '+' && (end[-1] | 0x20) == 'e')
        end = end_of_name(end + 1);
    if (*start == '-')
        token->number = 0 - token->number;
    token->text = text_between(start, end);
    while (is_digit(*digits))
        digits++;
    token->kind = digits == end ? TOKEN_INTEGER : TOKEN_FLOAT;
    return end;
}

/* A word, a number or a string, any of which a colon makes a label. */
static const char *read_plain_token(const Lexer *lexer, Token *token, const char *at)
{
    if (*at == '"') {
        token->kind = TOKEN_STRING;
        return lexer_string(lexer, at, &token->text);
    }
    if (is_digit(at[*at == '-' || *at == '+']))
        return read_number(token, at);
    if (!byte_is(*at, BYTE_NAME))
        job_fail(lexer->arena->job, lexer_place(lexer), "the %scharacter 0x%02x has no meaning in the IR",
                 *at < ' ' ? "control " : "", (unsigned)*at);
    token->kind = TOKEN_WORD;
    token->text = text_between(at, end_of_name(at));
    if ((uint8_t)*at >= 0x80 && at[token->text.length] != ':')
        fail_at(lexer, at, "a non-ASCII character can only be in a name, a string or a comment");
    return at + token->text.length;
}

Token lexer_token(const Lexer *lexer)
{
    const char *at = lexer->cursor;
    Token token = {.kind = (uint8_t)*at, .start = at};
    if (*at == TOKEN_LOCAL || *at == TOKEN_GLOBAL || *at == TOKEN_HASH || *at == TOKEN_COMDAT) {
        token.end = at[1] == '"' ? lexer_string(lexer, at + 1, &token.text) : read_name(&token, at + 1);
        if (token.end == at + 1)
            fail_at(lexer, at, "a name must follow this character");
    } else if (*at == '!') {
        token.end = read_name(&token, at + 1);
        token.kind = token.text.length ? TOKEN_METADATA : '!';
    } else if (!*at || byte_is(*at, BYTE_PUNCTUATION)) {
        token.end = at + (*at != '\0');
    } else {
        token.end = read_plain_token(lexer, &token, at);
        token.kind = *token.end == ':' ? TOKEN_LABEL : token.kind;
        token.end += *token.end == ':';
    }
    return token;
}

static NOT_INLINED void skip_rare_space(Lexer *lexer, const char *at)
{
    for (;; at++) {
        if (*at == ' ')
            at += strspn(at, " ");
        if (*at == ';')
            at += strcspn(at, "\r\n");
        if (!WITHIN(*at, '\t', '\r'))
            break;
    }
    lexer->cursor = at;
    /* A stray byte is the cause of whatever else the parser would make of it. */
    if (byte_is(*at, BYTE_PAUSES))
        lexer_token(lexer);
}

/* LLVM writes two spaces before an instruction. */
void lexer_skip_space(Lexer *lexer, const char *at)
{
    if (at[0] == '\n' && at[1] == ' ' && at[2] == ' ' && !byte_is(at[3], BYTE_PAUSES))
        lexer->cursor = at + 3;
    else
        skip_rare_space(lexer, at);
}

const char *lexer_last_end(const Lexer *lexer, const char *start)
{
    return memchr(start, ';', (size_t)(lexer->cursor - start)) ? NULL : before_space(lexer->cursor);
}

const char *lexer_find(const Lexer *lexer, const char *at, const char *stops)
{
    for (;;) {
        at += strcspn(at, stops);
        if (*at == '"')
            at = closing_quote(lexer, at) + 1;
        else if (*at == ';')
            at += strcspn(at, "\r\n");
        else
            return at;
    }
}

const char *lexer_next_entity(const Lexer *lexer, const char *at)
{
    for (uint32_t depth = 0;; at++) {
        at = lexer_find(lexer, at, depth ? "\";{}" : "\";{\r\n");
        if (*at == '{')
            depth++;
        else if (*at == '}')
            depth--;
        else
            return at + (*at != '\0');
    }
}

void lexer_skip_brackets(Lexer *lexer)
{
    const char *at = lexer->cursor + 1;
    for (uint32_t depth = 1; depth; at++) {
        at = end_of_name(at);
        if (*at == '"' || *at == ';')
            at = lexer_find(lexer, at, "\";()[]{}");
        if (!*at)
            fail_at(lexer, lexer->cursor, "this bracket is never closed");
        if (*at == '(' || *at == '[' || *at == '{')
            depth++;
        else if (*at == ')' || *at == ']' || *at == '}')
            depth--;
    }
    lexer_seek(lexer, at);
}

void lexer_expected(const Lexer *lexer, const char *what)
{
    Job *job = lexer->arena->job;
    Text found = text_between(lexer->cursor, lexer_token(lexer).end);
    if (!found.length)
        job_fail(job, lexer_place(lexer), "expected %s, but the input ends", what);
    found.length = MIN(found.length, (uint32_t)LONGEST_QUOTE);
    job_fail(job, lexer_place(lexer), "expected %s, but found '%.*s'", what, TEXT_ARGS(found));
}

void lexer_integer(const Lexer *lexer, const Token *token, uint64_t *words, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++)
        words[k] = !token->is_number ? 0 : k ? 0 - (token->number >> 63) : token->number;
    if (token->is_number)
        return;

    for (uint32_t i = !is_digit(*token->start); i < token->text.length; i++) {
        uint64_t carry = (uint64_t)(token->text.bytes[i] - '0');
        for (uint32_t k = 0; k < count; k++) {
            uint64_t low = (words[k] & UINT32_MAX) * 10 + carry, high = (words[k] >> 32) * 10 + (low >> 32);
            words[k] = high << 32 | (low & UINT32_MAX);
            carry = high >> 32;
        }
        if (carry)
            fail_at(lexer, token->start, "the integer is too large for its type");
    }
    for (uint32_t k = 0, carry = 1; *token->start == '-' && k < count; k++) {
        words[k] = ~words[k] + carry;
        carry &= !words[k];
    }
}

static long read_exponent(const Lexer *lexer, const char *at, const char *end)
{
    if (at == end)
        return 0;
    const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
    if ((*at | 0x20) != 'e' || !is_digit(*digits) || digits + strspn(digits, "0123456789") != end)
        lexer_expected(lexer, "a number");
    long exponent = 0;
    for (; digits != end; digits++)
        exponent = MIN(exponent * 10 + (*digits - '0'), LARGEST_EXPONENT);
    return at[1] == '-' ? -exponent : exponent;
}

double lexer_decimal(const Lexer *lexer, const Token *token)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    char digits[DECISIVE_DIGITS + 32];
    digits[0] = '0';
    size_t count = 1;
    long exponent = 0;
    uint64_t significand = 0;
    bool is_past_point = false;
    const char *at = token->start + !is_digit(*token->start);
    for (; is_digit(*at) || (*at == '.' && !is_past_point); at++) {
        exponent -= is_past_point;
        if (*at == '.') {
            is_past_point = true;
        } else if (count == DECISIVE_DIGITS) {
            exponent++;
            digits[count - 1] = (char)MAX(digits[count - 1], *at);
        } else if (count > 1 || *at != '0') {
            digits[count++] = *at;
            significand = significand * 10 + (uint64_t)(*at - '0');
        }
    }
    exponent += read_exponent(lexer, at, token->end);

    double sign = *token->start == '-' ? -1 : 1;
    /* Both numbers are exact, so one operation rounds once. */
    if (count <= COUNT_OF(powers) && labs(exponent) < (long)COUNT_OF(powers))
        return sign * (exponent < 0 ? (double)significand / powers[-exponent] : (double)significand * powers[exponent]);
    /* With no decimal point, the locale has no say. */
    snprintf(digits + count, sizeof digits - count, "e%ld", exponent);
    return sign * strtod(digits, NULL);
}
