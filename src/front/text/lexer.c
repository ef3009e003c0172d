#include "front/text/lexer.h"

#include <stdio.h>
#include <stdlib.h>

#include "ir/limits.h"
#include "support/bits.h"

enum {
    EXACT_DIGITS = 18,
    LONGEST_QUOTE = 40,
    /* No more digits than this can change how a decimal rounds to a double, but for whether any is nonzero. */
    DECISIVE_DIGITS = 800,
    LARGEST_EXPONENT = 100000,
};

/* For each byte: 'n' if a bare name may hold it, 'p' if it is a token alone, and 's' if it is a space. */
static const char classes[] = ".........sssss.................."
                              "s...n...ppp.pnn.nnnnnnnnnn..ppp."
                              ".nnnnnnnnnnnnnnnnnnnnnnnnnnp.ppn"
                              ".nnnnnnnnnnnnnnnnnnnnnnnnnnppp.."
                              "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"
                              "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"
                              "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn"
                              "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn";

static inline char class_of(char c)
{
    return classes[(uint8_t)c];
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline Text between(const char *start, const char *end)
{
    return (Text){start, (uint32_t)(end - start)};
}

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
    if (text_starts_with(input, TEXT("\xef\xbb\xbf")))
        lexer.cursor += 3;
    const char *nul = input.bytes + strlen(input.bytes);
    if (nul != lexer.end)
        fail_at(&lexer, nul, "the input holds a NUL byte, so it isn't text");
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

static const char *read_string(Lexer *lexer, const char *opening)
{
    const char *closing = closing_quote(lexer, opening);
    Text raw = between(opening + 1, closing);
    lexer->token.text = memchr(raw.bytes, '\\', raw.length) ? unescape(lexer->arena, raw) : raw;
    return closing + 1;
}

/* Reads a run of name characters, which may be a number. */
static inline const char *read_name(Token *token, const char *start)
{
    const char *at = start;
    uint64_t number = 0;
    for (; is_digit(*at); at++)
        number = number * 10 + (uint64_t)(*at - '0');
    token->number = number;
    token->is_number = class_of(*at) != 'n' && at != start && at - start <= EXACT_DIGITS;
    while (class_of(*at) == 'n')
        at++;
    token->text = between(start, at);
    return at;
}

static inline const char *read_sigil(Lexer *lexer, int kind, const char *sigil)
{
    lexer->token.kind = kind;
    if (sigil[1] == '"')
        return read_string(lexer, sigil + 1);
    const char *end = read_name(&lexer->token, sigil + 1);
    if (end == sigil + 1)
        fail_at(lexer, sigil, "a name must follow this character");
    return end;
}

static const char *read_number(Token *token, const char *start)
{
    const char *digits = start + (*start == '-' || *start == '+');
    const char *end = read_name(token, digits);
    if (*end == '+' && (end[-1] | 0x20) == 'e') {
        end = read_name(token, end + 1);
        token->is_number = false;
    }
    if (*start == '-')
        token->number = 0 - token->number;
    token->text = between(start, end);
    bool is_integer = token->is_number || strspn(digits, "0123456789") == (size_t)(end - digits);
    token->kind = is_integer ? TOKEN_INTEGER : TOKEN_FLOAT;
    return end;
}

static const char *read_any_token(Lexer *lexer, const char *at)
{
    Token *token = &lexer->token;
    switch (*at) {
    case '\0':
        token->kind = TOKEN_END;
        return at;
    case '%':
        return read_sigil(lexer, TOKEN_LOCAL, at);
    case '@':
        return read_sigil(lexer, TOKEN_GLOBAL, at);
    case '#':
        return read_sigil(lexer, TOKEN_HASH, at);
    case '$':
        return read_sigil(lexer, TOKEN_COMDAT, at);
    case '!':
        token->kind = class_of(at[1]) == 'n' ? TOKEN_METADATA : '!';
        return read_name(token, at + 1);
    case '"':
        token->kind = TOKEN_STRING;
        return read_string(lexer, at);
    default:
        if (class_of(*at) == 'p') {
            token->kind = (uint8_t)*at;
            return at + 1;
        }
        if (is_digit(at[*at == '-' || *at == '+']))
            return read_number(token, at);
        if (class_of(*at) != 'n')
            job_fail(lexer->arena->job, lexer_place(lexer), "the %scharacter 0x%02x has no meaning in the IR",
                     *at < ' ' ? "control " : "", (unsigned)*at);
        token->kind = TOKEN_WORD;
        const char *end = read_name(token, at);
        if ((uint8_t)*at >= 0x80 && *end != ':')
            fail_at(lexer, at, "a non-ASCII character can only be in a name, a string or a comment");
        return end;
    }
}

/* Any token, from a byte that is no space. */
static NOT_INLINED void read_token(Lexer *lexer, const char *at)
{
    Token *token = &lexer->token;
    while (*at == ';' || class_of(*at) == 's')
        at += *at == ';' ? strcspn(at, "\r\n") : 1;
    token->start = at;
    token->is_number = false;
    at = read_any_token(lexer, at);
    if (*at == ':' && (token->kind == TOKEN_WORD || token->kind == TOKEN_INTEGER || token->kind == TOKEN_FLOAT ||
                       token->kind == TOKEN_STRING)) {
        token->kind = TOKEN_LABEL;
        at++;
    }
    lexer->cursor = at;
}

/* The common tokens are read here, with no calls and so no stack frame. */
void lexer_advance(Lexer *lexer)
{
    Token *token = &lexer->token;
    const char *start = lexer->cursor;
    start += *start == ' ';
    while (class_of(*start) == 's')
        start++;
    token->start = start;

    const char *end = start + 1;
    if (class_of(*start) == 'p') {
        token->kind = (uint8_t)*start;
        token->is_number = false;
    } else if (*start >= 'a' && *start <= 'z') {
        while (class_of(*end) == 'n')
            end++;
        token->is_number = false;
        token->text = between(start, end);
        token->kind = *end == ':' ? TOKEN_LABEL : TOKEN_WORD;
        end += *end == ':';
    } else if ((*start == '%' || *start == '!') && class_of(*end) == 'n') {
        token->kind = *start == '%' ? TOKEN_LOCAL : TOKEN_METADATA;
        end = read_name(token, end);
    } else {
        end = read_name(token, start);
        token->kind = TOKEN_INTEGER;
        if (!token->is_number || *end == ':') {
            read_token(lexer, start);
            return;
        }
    }
    lexer->cursor = end;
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

void lexer_expected(const Lexer *lexer, const char *what)
{
    Job *job = lexer->arena->job;
    if (lexer->token.kind == TOKEN_END)
        job_fail(job, lexer_place(lexer), "expected %s, but the input ends", what);
    Text found = between(lexer->token.start, lexer->cursor);
    found.length = MIN(found.length, (uint32_t)LONGEST_QUOTE);
    job_fail(job, lexer_place(lexer), "expected %s, but found '%.*s'", what, TEXT_ARGS(found));
}

void lexer_integer(const Lexer *lexer, uint64_t *words, uint32_t count)
{
    const Token *token = &lexer->token;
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

static long read_exponent(const Lexer *lexer, const char *at)
{
    if (at == lexer->cursor)
        return 0;
    const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
    if ((*at | 0x20) != 'e' || !is_digit(*digits) || digits + strspn(digits, "0123456789") != lexer->cursor)
        lexer_expected(lexer, "a number");
    long exponent = 0;
    for (; digits != lexer->cursor; digits++)
        exponent = MIN(exponent * 10 + (*digits - '0'), LARGEST_EXPONENT);
    return at[1] == '-' ? -exponent : exponent;
}

double lexer_decimal(const Lexer *lexer)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    char digits[DECISIVE_DIGITS + 32] = "0";
    size_t count = 1;
    long exponent = 0;
    uint64_t significand = 0;
    bool is_past_point = false;
    const char *at = lexer->token.start + !is_digit(*lexer->token.start);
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
    exponent += read_exponent(lexer, at);

    double sign = *lexer->token.start == '-' ? -1 : 1;
    /* Both numbers are exact, so one operation rounds once. */
    if (count <= COUNT_OF(powers) && labs(exponent) < (long)COUNT_OF(powers))
        return sign * (exponent < 0 ? (double)significand / powers[-exponent] : (double)significand * powers[exponent]);
    /* With no decimal point, the locale has no say. */
    snprintf(digits + count, sizeof digits - count, "e%ld", exponent);
    return sign * strtod(digits, NULL);
}
