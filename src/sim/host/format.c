/* printf's formatting, with arguments that come as bytes. */
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#include "sim/host/host.h"
#include "sim/state/floats.h"

enum {
    WORD = 8,
    MAX_FIELD = 1 << 20,
    MAX_ELEMENTS = 16,
};

typedef struct Conversion {
    char flags[8]; /* Each at most once. */
    int width;
    int precision;     /* Negative if there is none. */
    unsigned elements; /* Of an OpenCL vector, or 1. */
    unsigned bits;     /* Of an integer. */
    char letter;
} Conversion;

uint64_t take_digits(Text *text, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;
    for (const char *digit; text->length && (digit = memchr(digits, text->bytes[0], base)); take_bytes(text, 1))
        value = value * base + (uint64_t)(digit - digits);
    return value;
}

static Text before(Text text, char end)
{
    const char *found = memchr(text.bytes, end, text.length);
    return (Text){text.bytes, found ? (uint32_t)(found - text.bytes) : text.length};
}

static Text take_argument(PrintArguments *arguments, uint64_t usual_size)
{
    uint64_t size = arguments->sizes.length ? take_digits(&arguments->sizes, 10) : usual_size;
    take_bytes(&arguments->sizes, 1);
    return take_bytes(&arguments->bytes, size);
}

Text print_take_string(PrintArguments *arguments)
{
    return before(take_argument(arguments, round_up64(before(arguments->bytes, 0).length + UINT64_C(1), WORD)), 0);
}

static int take_field(Text *format, PrintArguments *arguments)
{
    if (!take_prefix(format, TEXT("*"))) {
        uint64_t number = take_digits(format, 10);
        return (int)MIN(number, MAX_FIELD);
    }
    Text argument = take_argument(arguments, WORD);
    int number = (int32_t)take_integer(&argument, 4);
    return MAX(MIN(number, MAX_FIELD), -MAX_FIELD);
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* Reads what follows a percent sign. */
static Conversion take_conversion(Text *format, PrintArguments *arguments)
{
    Conversion conversion = {.precision = -1, .elements = 1, .bits = 32};
    for (; format->length && is_one_of(format->bytes[0], "-+ #0"); take_bytes(format, 1))
        if (!strchr(conversion.flags, format->bytes[0]))
            conversion.flags[strlen(conversion.flags)] = format->bytes[0];
    conversion.width = take_field(format, arguments);
    if (take_prefix(format, TEXT(".")))
        conversion.precision = take_field(format, arguments);
    if (take_prefix(format, TEXT("v"))) {
        uint64_t elements = take_digits(format, 10);
        conversion.elements = (unsigned)MAX(MIN(elements, MAX_ELEMENTS), 1);
    }
    if (!take_prefix(format, TEXT("hl")))
        for (; format->length && is_one_of(format->bytes[0], "hlLjzt"); take_bytes(format, 1))
            conversion.bits = format->bytes[0] == 'h' ? MAX(conversion.bits / 2, 8U) : 64;
    conversion.letter = (char)take_integer(format, 1);
    return conversion;
}

/* Has the C library format a width, a precision and one value. */
static void append(Buffer *out, const Conversion *conversion, const char *type, ...)
{
    char format[sizeof conversion->flags + sizeof "%*.*llx"];
    (void)snprintf(format, sizeof format, "%%%s*.*%s", conversion->flags, type);
    va_list values, again;
    va_start(values, type);
    va_copy(again, values);
    int length = vsnprintf(NULL, 0, format, values);
    if (length > 0)
        out->length += (size_t)vsnprintf(buffer_room(out, (size_t)length + 1), (size_t)length + 1, format, again);
    va_end(again);
    va_end(values);
}

static void append_float(Buffer *out, const Conversion *conversion, double value)
{
    size_t start = out->length;
    append(out, conversion, (char[]){conversion->letter, 0}, conversion->width, conversion->precision, value);
    /* The host program's locale has no say. */
    const char *point = localeconv()->decimal_point;
    char *found = out->length > start ? strstr(out->bytes + start, point) : NULL;
    if (found) {
        *found = '.';
        memmove(found + 1, found + strlen(point), strlen(found + strlen(point)));
        out->length -= strlen(point) - 1;
    }
}

static void append_text(Buffer *out, const Conversion *conversion, Text text)
{
    size_t width = (size_t)MAX(conversion->width, -conversion->width);
    size_t padding = width - MIN(width, text.length);
    bool pads_after = conversion->width < 0 || strchr(conversion->flags, '-');
    buffer_fill(out, ' ', pads_after ? 0 : padding);
    buffer_text(out, text);
    buffer_fill(out, ' ', pads_after ? padding : 0);
}

static void append_element(Buffer *out, const Conversion *conversion, Text bytes)
{
    char letter = conversion->letter;
    unsigned size = bytes.length;
    uint64_t bits = take_integer(&bytes, size);
    if (is_one_of(letter, "di")) {
        append(out, conversion, "lld", conversion->width, conversion->precision,
               (long long)sign_extend(bits, conversion->bits));
    } else if (is_one_of(letter, "ouxX")) {
        append(out, conversion, (char[]){'l', 'l', letter, 0}, conversion->width, conversion->precision,
               (unsigned long long)(bits & low_mask(conversion->bits)));
    } else if (is_one_of(letter, "aAeEfFgG")) {
        append_float(out, conversion, float_decode(float_type(8 * size), bits));
    } else if (letter == 'c') {
        append_text(out, conversion, (Text){&(char){(char)bits}, 1});
    } else if (letter == 'p') {
        char digits[sizeof "0x" + 2 * sizeof bits];
        (void)snprintf(digits, sizeof digits, "%#llx", (unsigned long long)bits);
        append_text(out, conversion, bits ? text_from(digits) : TEXT("(nil)"));
    }
}

static void append_argument(Buffer *out, const Conversion *conversion, PrintArguments *arguments)
{
    if (conversion->letter == 's') {
        Text string = print_take_string(arguments);
        append_text(out, conversion, take_bytes(&string, (uint32_t)conversion->precision));
        return;
    }
    Text bytes = take_argument(arguments, WORD);
    unsigned size = bytes.length / (conversion->elements == 3 ? 4 : conversion->elements);
    for (unsigned i = 0; i < conversion->elements; i++) {
        if (i)
            buffer_char(out, ',');
        append_element(out, conversion, take_bytes(&bytes, size));
    }
}

size_t print_formatted(Machine *machine, Text format, PrintArguments arguments)
{
    Buffer *out = &machine->printed;
    out->length = 0;
    while (format.length) {
        buffer_text(out, take_bytes(&format, before(format, '%').length));
        if (!take_prefix(&format, TEXT("%")))
            break;
        Conversion conversion = take_conversion(&format, &arguments);
        if (conversion.letter == '%')
            buffer_char(out, '%');
        else if (arguments.bytes.length)
            append_argument(out, &conversion, &arguments);
        else
            break;
    }
    if (machine->output.write && out->length)
        machine->output.write(machine->output.user, out->bytes, out->length);
    return out->length;
}
