#include "cli/amdrun/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/files.h"

static const char out_of_memory[] = "out of memory";

static int number_base(const char *digits)
{
    return digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x' ? 16 : 10;
}

bool parse_count(const char *text, uint64_t max, uint64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoull(text, &end, number_base(text));
    return isdigit((unsigned char)text[0]) && !*end && !errno && *count <= max;
}

const char *after_kind(const char *text, const char *kind)
{
    size_t length = strlen(kind);
    return !strncmp(text, kind, length) && text[length] == ':' ? text + length + 1 : NULL;
}

static const char *allocate(amdcc_argument *argument, amdcc_argument_kind kind, size_t size)
{
    *argument = (amdcc_argument){kind, calloc(size + 1, 1), size};
    return argument->bytes ? NULL : out_of_memory;
}

static const char *set_value(amdcc_argument *argument, const void *value, unsigned width)
{
    const char *problem = allocate(argument, AMDCC_ARGUMENT_VALUE, (width + 7) / 8);
    if (!problem)
        memcpy(argument->bytes, value, argument->size);
    return problem;
}

/* As in the IR, an `i` type takes signed and unsigned values alike. */
static const char *parse_integer(const char *text, bool is_signed, unsigned width, amdcc_argument *argument)
{
    bool is_negative = is_signed && text[0] == '-';
    uint64_t all_ones = UINT64_MAX >> (64 - width), magnitude;
    if (!parse_count(text + is_negative, is_negative ? all_ones / 2 + 1 : all_ones, &magnitude))
        return "not a number that the type can hold";
    uint64_t bits = (is_negative ? 0 - magnitude : magnitude) & all_ones;
    return set_value(argument, &bits, width);
}

static const char *parse_float(const char *text, bool is_bfloat, unsigned width, amdcc_argument *argument)
{
    char *end;
    double value = width == 32 ? strtof(text, &end) : strtod(text, &end);
    if (end == text || *end)
        return "not a number";
    if (width == 16)
        return set_value(argument, &(uint16_t){is_bfloat ? amdcc_bfloat_bits(value) : amdcc_half_bits(value)}, width);
    return width == 32 ? set_value(argument, &(float){(float)value}, width) : set_value(argument, &value, width);
}

static const char *parse_scalar(const char *text, amdcc_argument *argument)
{
    static const struct {
        const char *name;
        unsigned width;
    } types[] = {{"i1", 1},   {"i8", 8},   {"i16", 16}, {"i32", 32},  {"i64", 64}, {"u8", 8},  {"u16", 16},
                 {"u32", 32}, {"u64", 64}, {"f16", 16}, {"bf16", 16}, {"f32", 32}, {"f64", 64}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const char *value = after_kind(text, types[i].name);
        if (value && strchr(types[i].name, 'f'))
            return parse_float(value, text[0] == 'b', types[i].width, argument);
        if (value)
            return parse_integer(value, text[0] == 'i', types[i].width, argument);
    }
    return "unknown kind of argument; see --help";
}

static const char *parse_hex(const char *digits, amdcc_argument *argument)
{
    size_t length = strlen(digits);
    if (length % 2 || strspn(digits, "0123456789abcdefABCDEF") != length)
        return "expected two hexadecimal digits for each byte";
    const char *problem = allocate(argument, AMDCC_ARGUMENT_VALUE, length / 2);
    for (size_t i = 0; !problem && i < argument->size; i++)
        ((uint8_t *)argument->bytes)[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    return problem;
}

static const char *copy_path(const char *path, size_t length, char **output)
{
    *output = calloc(length + 1, 1);
    if (!*output)
        return out_of_memory;
    memcpy(*output, path, length);
    return NULL;
}

static const char *parse_input(const char *path, amdcc_argument_kind kind, amdcc_argument *argument)
{
    argument->kind = kind;
    argument->bytes = read_file(path, &argument->size);
    return argument->bytes ? NULL : strerror(errno);
}

static const char *parse_output(const char *text, amdcc_argument *argument, char **output)
{
    const char *colon = strrchr(text, ':');
    uint64_t size;
    if (!colon || colon == text || !parse_count(colon + 1, UINT32_MAX, &size))
        return "expected out:FILE:BYTES, with less than 4 GiB";
    const char *problem = allocate(argument, AMDCC_ARGUMENT_BUFFER, size);
    return problem ? problem : copy_path(text, (size_t)(colon - text), output);
}

const char *argument_parse(const char *text, amdcc_argument *argument, char **output)
{
    const char *rest = strchr(text, ':');
    rest = rest ? rest + 1 : "";
    if (!strcmp(text, "null")) {
        argument->kind = AMDCC_ARGUMENT_NULL;
        return NULL;
    }
    if (after_kind(text, "local")) {
        uint64_t size;
        if (!parse_count(rest, UINT32_MAX, &size))
            return "expected local:BYTES";
        *argument = (amdcc_argument){.kind = AMDCC_ARGUMENT_LOCAL, .size = size};
        return NULL;
    }
    if (after_kind(text, "inout")) {
        const char *problem = parse_input(rest, AMDCC_ARGUMENT_BUFFER, argument);
        return problem ? problem : copy_path(rest, strlen(rest), output);
    }
    if (after_kind(text, "in"))
        return parse_input(rest, AMDCC_ARGUMENT_BUFFER, argument);
    if (after_kind(text, "bytes"))
        return parse_input(rest, AMDCC_ARGUMENT_VALUE, argument);
    if (after_kind(text, "out"))
        return parse_output(rest, argument, output);
    return after_kind(text, "hex") ? parse_hex(rest, argument) : parse_scalar(text, argument);
}
