/* Words, numbers, expressions and registers. */
#include "isa/text/scanner.h"

#include <float.h>

enum {
    MAX_EXPRESSION_DEPTH = 64
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_character(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '.' || c == '$';
}

static char character_at(const Scanner *scanner, uint32_t at)
{
    return at < scanner->line.length && !scanner->problem ? scanner->line.bytes[at] : '\0';
}

static char current(const Scanner *scanner)
{
    return character_at(scanner, scanner->at);
}

void scan_fail(Scanner *scanner, const char *problem)
{
    if (!scanner->problem) {
        scanner->problem = problem;
        scanner->column = scanner->at;
    }
}

char scan_peek(Scanner *scanner)
{
    while (current(scanner) == ' ' || current(scanner) == '\t' || current(scanner) == '\r')
        scanner->at++;
    return current(scanner);
}

bool scan_accept(Scanner *scanner, const char *token)
{
    if (scan_peek(scanner) != *token)
        return false;
    uint32_t end = scanner->at;
    for (; *token; token++)
        if (character_at(scanner, end++) != *token)
            return false;
    if (is_word_character(token[-1]) && is_word_character(character_at(scanner, end)))
        return false;
    scanner->at = end;
    return true;
}

void scan_expect(Scanner *scanner, const char *token, const char *problem)
{
    if (!scan_accept(scanner, token))
        scan_fail(scanner, problem);
}

bool scan_accept_name(Scanner *scanner, const NamedValue *list, unsigned *value)
{
    for (; list->name[0]; list++) {
        if (scan_accept(scanner, list->name)) {
            *value = list->value;
            return true;
        }
    }
    return false;
}

Text scan_word(Scanner *scanner)
{
    scan_peek(scanner);
    uint32_t start = scanner->at;
    while (is_word_character(current(scanner)))
        scanner->at++;
    return (Text){scanner->line.bytes + start, scanner->at - start};
}

static unsigned digit_value(char c)
{
    return is_digit(c)                              ? (unsigned)(c - '0')
           : (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (unsigned)(c | 0x20) - 'a' + 10
                                                    : 16;
}

static uint64_t scan_digits(Scanner *scanner, unsigned base)
{
    uint64_t value = 0;
    if (digit_value(current(scanner)) >= base)
        scan_fail(scanner, "expected a digit");
    for (unsigned digit; (digit = digit_value(current(scanner))) < base; scanner->at++)
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            scan_fail(scanner, "the number is too large");
    return value;
}

/* The extra precision makes this exact for every constant that fits an operand. */
static double scan_real(Scanner *scanner)
{
    long double value = 0;
    int64_t exponent = 0;
    for (bool is_fraction = false; is_digit(current(scanner)) || (current(scanner) == '.' && !is_fraction);
         scanner->at++) {
        if (current(scanner) == '.') {
            is_fraction = true;
        } else {
            value = value * 10 + (current(scanner) - '0');
            exponent -= is_fraction;
        }
    }
    if ((current(scanner) | 0x20) == 'e') {
        scanner->at++;
        bool is_negative = !scan_accept(scanner, "+") && scan_accept(scanner, "-");
        uint64_t power = scan_digits(scanner, 10);
        exponent += (is_negative ? -1 : 1) * (int64_t)MIN(power, 5000U);
    }
    long double scale = 1;
    for (int64_t i = 0; i < (exponent < 0 ? -exponent : exponent); i++)
        scale *= 10;
    value = exponent < 0 ? value / scale : value * scale;
    if (value <= DBL_MAX && scale <= LDBL_MAX)
        return (double)value;
    scan_fail(scanner, "the number is out of range");
    return 0;
}

static uint64_t scan_expression(Scanner *scanner, unsigned least_precedence, unsigned depth);

static uint64_t scan_term(Scanner *scanner, unsigned depth)
{
    if (depth == MAX_EXPRESSION_DEPTH)
        scan_fail(scanner, "the expression nests too deep");
    if (scan_accept(scanner, "+"))
        return scan_term(scanner, depth + 1);
    if (scan_accept(scanner, "-"))
        return -scan_term(scanner, depth + 1);
    if (scan_accept(scanner, "~"))
        return ~scan_term(scanner, depth + 1);
    if (scan_accept(scanner, "(")) {
        uint64_t value = scan_expression(scanner, 0, depth + 1);
        scan_expect(scanner, ")", "expected ')'");
        return value;
    }
    unsigned base = 10;
    if (scan_peek(scanner) == '0') {
        char mark = (char)(character_at(scanner, scanner->at + 1) | 0x20);
        base = mark == 'x' ? 16 : mark == 'b' ? 2 : 8;
        scanner->at += base == 8 ? 0 : 2;
    }
    return scan_digits(scanner, base);
}

static bool starts_term(Scanner ahead)
{
    while (scan_accept(&ahead, "+") || scan_accept(&ahead, "-") || scan_accept(&ahead, "~") ||
           scan_accept(&ahead, "(")) {
    }
    return is_digit(scan_peek(&ahead));
}

static uint64_t apply_operator(Scanner *scanner, char symbol, uint64_t a, uint64_t b)
{
    if ((symbol == '/' || symbol == '%') && (!b || (a == UINT64_C(1) << 63 && b == UINT64_MAX)))
        scan_fail(scanner, "the division has no result");
    switch (scanner->problem ? '+' : symbol) {
    case '*':
        return a * b;
    case '/':
        return (uint64_t)((int64_t)a / (int64_t)b);
    case '%':
        return (uint64_t)((int64_t)a % (int64_t)b);
    case '<':
        return a << b % 64;
    case '>':
        return a >> b % 64;
    case '|':
        return a | b;
    case '&':
        return a & b;
    case '^':
        return a ^ b;
    default:
        return symbol == '+' ? a + b : a - b;
    }
}

/* With the GNU assembler's precedence, in which bitwise operators bind tighter than sums. */
static uint64_t scan_expression(Scanner *scanner, unsigned least_precedence, unsigned depth)
{
    static const NamedValue operators[] = {{"+", 0}, {"-", 0}, {"|", 1},  {"&", 1},  {"^", 1}, {"*", 2},
                                           {"/", 2}, {"%", 2}, {"<<", 2}, {">>", 2}, {"", 0}};
    for (uint64_t value = scan_term(scanner, depth);;) {
        Scanner ahead = *scanner;
        char symbol = scan_peek(&ahead);
        unsigned precedence;
        if (!scan_accept_name(&ahead, operators, &precedence) || precedence < least_precedence || !starts_term(ahead))
            return value;
        *scanner = ahead;
        value = apply_operator(scanner, symbol, value, scan_expression(scanner, precedence + 1, depth));
    }
}

bool scan_number(Scanner *scanner, Number *number)
{
    if (!starts_term(*scanner))
        return false;
    Scanner ahead = *scanner;
    bool is_negative = !scan_accept(&ahead, "+") && scan_accept(&ahead, "-");
    scan_peek(&ahead);
    uint32_t end = ahead.at;
    while (is_digit(character_at(scanner, end)))
        end++;
    *number = (Number){.is_float = character_at(scanner, end) == '.' || (character_at(scanner, end) | 0x20) == 'e'};
    if (number->is_float) {
        *scanner = ahead;
        number->real = is_negative ? -scan_real(scanner) : scan_real(scanner);
    } else {
        number->integer = (int64_t)scan_expression(scanner, 0, 0);
    }
    return true;
}

int64_t scan_integer(Scanner *scanner, int64_t min, int64_t max)
{
    int64_t value = (int64_t)scan_expression(scanner, 0, 0);
    if (value >= min && value <= max)
        return value;
    scan_fail(scanner, "the number is out of range");
    return min;
}

static bool scan_numbered_register(Scanner *scanner, Reg *reg, unsigned *dwords)
{
    static const struct {
        char prefix[5];
        Reg first;
        uint16_t count;
    } files[] = {{"s", REG_SGPR0, REG_VCC},
                 {"v", REG_VGPR0, 256},
                 {"a", REG_AGPR0, 256},
                 {"ttmp", REG_TTMP0, REG_FLAT_SCRATCH - REG_TTMP0}};
    Text rest = {scanner->line.bytes + scanner->at, scanner->line.length - scanner->at};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Text prefix = text_from(files[i].prefix);
        char next = character_at(scanner, scanner->at + prefix.length);
        if (!text_starts_with(rest, prefix) || (next != '[' && !is_digit(next)))
            continue;
        scanner->at += prefix.length;
        bool is_range = scan_accept(scanner, "[");
        uint64_t first = scan_digits(scanner, 10);
        uint64_t last = is_range && scan_accept(scanner, ":") ? scan_digits(scanner, 10) : first;
        if (is_range)
            scan_expect(scanner, "]", "expected ']'");
        if (last < first || last >= files[i].count || last - first >= 32)
            scan_fail(scanner, "there is no such register");
        *reg = (Reg)(files[i].first + first);
        *dwords = (unsigned)(last - first + 1);
        return !scanner->problem;
    }
    return false;
}

bool scan_register(Scanner *scanner, Reg *reg, unsigned *dwords)
{
    scan_peek(scanner);
    if (scan_numbered_register(scanner, reg, dwords))
        return true;
    unsigned special = 0;
    *dwords = scan_accept_name(scanner, register_pair_names, &special) ? 2 : 1;
    if (*dwords == 1 && !scan_accept_name(scanner, register_names, &special))
        return false;
    *reg = (Reg)special;
    return true;
}

bool register_parse(Text text, Reg *reg, unsigned *dwords)
{
    Scanner scanner = {.line = text};
    return scan_register(&scanner, reg, dwords) && scanner.at == text.length;
}
