/* Words, numbers, names, registers and fields. */
#include "ir/module.h"
#include "mir/read/reader.h"

enum {
    LONGEST_QUOTE = 40
};

static char peek(Reader *reader)
{
    while (*reader->at == ' ' || *reader->at == '\t')
        reader->at++;
    return *reader->at;
}

Place reader_place(Reader *reader)
{
    peek(reader);
    return (Place)(reader->at - reader->begin) + 1;
}

bool is_at_end_of_line(Reader *reader)
{
    char c = peek(reader);
    return !c || c == ';' || c == '\r' || c == '\n';
}

void reader_expected(Reader *reader, const char *what)
{
    Place place = reader_place(reader);
    if (is_at_end_of_line(reader))
        reader_fail(reader, place, "expected %s, but the line ends", what);
    reader_fail(reader, place, "expected %s, but found '%.*s'", what,
                (int)MIN(strcspn(reader->at + 1, " \t\r\n,") + 1, LONGEST_QUOTE), reader->at);
}

void read_start_of_text(Reader *reader, Text text)
{
    reader->begin = reader->at = text.bytes;
    if (strlen(text.bytes) != text.length)
        reader_fail(reader, (Place)strlen(text.bytes) + 1, "the input holds a NUL byte; save it as UTF-8 text");
    if (text_starts_with(text, TEXT("\xef\xbb\xbf")))
        reader->at += 3;
}

bool next_line(Reader *reader)
{
    if (!is_at_end_of_line(reader))
        reader_expected(reader, "the end of the line");
    while (is_at_end_of_line(reader) && *reader->at)
        reader->at += *reader->at == ';' ? strcspn(reader->at, "\r\n") : 1;
    return *reader->at;
}

static bool accept_text(Reader *reader, Text token)
{
    if (peek(reader) != token.bytes[0] || strncmp(reader->at, token.bytes, token.length) != 0 ||
        (is_name_character(token.bytes[token.length - 1]) && is_name_character(reader->at[token.length])))
        return false;
    reader->at += token.length;
    return true;
}

bool accept_token(Reader *reader, const char *token)
{
    return accept_text(reader, text_from(token));
}

void expect_token(Reader *reader, const char *token)
{
    if (accept_token(reader, token))
        return;
    Buffer what = {.arena = reader->arena};
    buffer_format(&what, "'%s'%c", token, '\0');
    reader_expected(reader, what.bytes);
}

bool accept_word(Reader *reader, const char *words, uint32_t *index)
{
    *index = 0;
    for (Text word = nth_word(words, 0); word.length; word = nth_word(word.bytes, 1), ++*index) {
        if (accept_text(reader, word))
            return true;
    }
    return false;
}

Text read_word(Reader *reader)
{
    peek(reader);
    Text word = {reader->at, 0};
    for (; is_name_character(*reader->at); reader->at++)
        word.length++;
    return word;
}

/* 16 or more if it is none. */
static unsigned digit_value(char c)
{
    c = lower_case(c);
    return c >= '0' && c <= '9' ? (unsigned)(c - '0') : c >= 'a' && c <= 'f' ? (unsigned)(c - 'a') + 10 : 16;
}

Text read_string(Reader *reader)
{
    Place place = reader_place(reader);
    expect_token(reader, "\"");
    const char *end = reader->at + strcspn(reader->at, "\"\r\n");
    if (*end != '"')
        reader_fail(reader, place, "the string has no closing quote");
    char *bytes = arena_alloc(reader->arena, (size_t)(end - reader->at));
    uint32_t length = 0;
    for (const char *c = reader->at; c != end; c += *c == '\\' ? 3 : 1) {
        if (*c == '\\' && (digit_value(c[1]) > 15 || digit_value(c[2]) > 15))
            reader_fail(reader, (Place)(c - reader->begin) + 1, "two hexadecimal digits must follow a backslash");
        bytes[length++] = (char)(*c == '\\' ? (int)(digit_value(c[1]) << 4 | digit_value(c[2])) : *c);
    }
    reader->at = end + 1;
    return (Text){bytes, length};
}

GlobalId read_global(Reader *reader)
{
    Place place = reader_place(reader);
    bool is_quoted = peek(reader) == '"';
    Text name = is_quoted ? read_string(reader) : read_word(reader);
    if (!is_quoted && (!name.length || (uint8_t)*reader->at >= 0x80))
        reader_expected(reader, "a name, in quotes unless it has only ASCII letters, digits, '_', '.' and '$'");
    GlobalId id = ir_find_global(reader->module, name);
    return id == NO_GLOBAL ? ir_add_global(reader->module, name, place) : id;
}

static uint64_t read_digits(Reader *reader, unsigned base, uint64_t most)
{
    Place place = (Place)(reader->at - reader->begin) + 1;
    uint64_t value = 0;
    if (digit_value(*reader->at) >= base)
        reader_expected(reader, "a number");
    for (unsigned digit; (digit = digit_value(*reader->at)) < base; reader->at++) {
        if (value > (most - digit) / base)
            reader_fail(reader, place, "the number is too large");
        value = value * base + digit;
    }
    if (is_name_character(*reader->at))
        reader_expected(reader, "the end of an integer");
    return value;
}

bool is_at_number(Reader *reader)
{
    return peek(reader) == '-' || digit_value(*reader->at) < 10;
}

uint64_t read_number(Reader *reader)
{
    bool is_negative = accept_token(reader, "-");
    bool is_hex = !strncmp(reader->at, "0x", 2);
    reader->at += is_hex ? 2 : 0;
    uint64_t magnitude = read_digits(reader, is_hex ? 16 : 10, is_negative ? INT64_MAX : UINT64_MAX);
    return is_negative ? 0 - magnitude : magnitude;
}

uint32_t read_index(Reader *reader)
{
    return (uint32_t)read_digits(reader, 10, INT32_MAX);
}

bool accept_register(Reader *reader, Reg *first, unsigned *dwords)
{
    Text name = read_word(reader);
    if (name.length && *reader->at == '[') {
        reader->at += 1 + strspn(reader->at + 1, "0123456789:");
        reader->at += *reader->at == ']';
        name.length = (uint32_t)(reader->at - name.bytes);
    }
    if (name.length && register_parse(name, first, dwords))
        return true;
    reader->at = name.bytes;
    return false;
}

static uint32_t read_field_value(Reader *reader, FieldKind kind, const char *name, unsigned bits)
{
    Place place = reader_place(reader);
    if (kind == FIELD_REGISTER) {
        Reg reg;
        unsigned dwords;
        if (!accept_register(reader, &reg, &dwords) || dwords != 1)
            reader_fail(reader, place, "'%s' takes one register", name);
        return reg;
    }
    uint64_t value = read_number(reader);
    if (value >> bits && !(bits == 32 && (int64_t)value == (int32_t)value))
        reader_fail(reader, place, "'%s' can be at most %u", name, FIELD_MASK(bits));
    return (uint32_t)value;
}

bool accept_field(Reader *reader, FieldKind kind, const char *words, unsigned bits, uint32_t *value)
{
    uint32_t index;
    if (!accept_word(reader, words, &index))
        return false;
    if (kind == FIELD_CHOICE || kind == FIELD_SET) {
        *value = kind == FIELD_CHOICE ? index : *value | 1U << index;
    } else {
        expect_token(reader, ":");
        *value = read_field_value(reader, kind, words, bits);
    }
    return true;
}
