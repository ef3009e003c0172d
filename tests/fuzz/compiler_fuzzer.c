/* A libFuzzer target for the whole compiler. Any text must compile, or be refused as bad input.
 *
 * The input's length picks the options, so any .ir file is a seed. For half of all lengths, the words after the first
 * "-mcpu=", "-mattr=" and "-mtriple=" in the text are those options, as in a golden test's RUN line. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "amdcc/amdcc.h"
#include "support/bits.h"
#include "support/hash.h"

enum {
    LONGEST_WORD = 32
};

/* With a NUL, and no spare byte that could hide a read past it. */
static char *exact_copy(const void *bytes, size_t size)
{
    char *copy = calloc(size + 1, 1);
    if (!copy)
        abort();
    return size ? memcpy(copy, bytes, size) : copy;
}

/* NULL if the text lacks it. */
static char *copy_option(const char *text, const char *option)
{
    const char *found = strstr(text, option);
    return found ? exact_copy(found + strlen(option), strcspn(found + strlen(option), " \n")) : NULL;
}

/* One digit of `choices`, in base `count`. */
static size_t choose(size_t *choices, size_t count)
{
    size_t choice = *choices % count;
    *choices /= count;
    return choice;
}

static void discard_dump(void *user, const char *text, size_t size)
{
    (void)user, (void)text, (void)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* With none, the functions' "target-cpu" counts. */
    static const char *const cpus[] = {"gfx700", "gfx803",  "gfx900",  "gfx90a",  "gfx942",
                                       "gfx950", "gfx1010", "gfx1100", "gfx1201", NULL};
    size_t choices = hash_mix(0, size);
    char *text = exact_copy(bytes, size);
    const char *words = choose(&choices, 2) ? text : "";
    char *cpu = copy_option(words, "-mcpu="), *features = copy_option(words, "-mattr=");
    char *triple = copy_option(words, "-mtriple=");
    amdcc_options options = {.cpu = cpu, .features = features, .triple = triple, .verify = true, .dump = discard_dump};
    options.cpu = cpu ? cpu : cpus[choose(&choices, COUNT_OF(cpus))];
    options.format = (amdcc_format)choose(&choices, 3);
    options.unoptimised = !choose(&choices, 4);
    options.report = !choose(&choices, 5);
    options.print_after = choose(&choices, 8) ? NULL : "parse";

    amdcc_context *context = amdcc_context_create(NULL);
    amdcc_output output;
    if (amdcc_compile_text(context, text, size + 1, &options, &output) > AMDCC_BAD_INPUT) {
        (void)fprintf(stderr, "-mcpu=%s -O%d, format %d: %s\n", options.cpu ? options.cpu : "",
                      options.unoptimised ? 0 : 2, (int)options.format, amdcc_context_diagnostic(context)->message);
        abort();
    }
    amdcc_find_source_line(context, (uint32_t)choose(&choices, 64));
    amdcc_context_destroy(context);
    free(triple);
    free(features);
    free(cpu);
    free(text);
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

typedef struct Word {
    size_t start;
    size_t length;
} Word;

static bool is_in_word(uint8_t c)
{
    return isalnum(c) || c == '%' || c == '.' || c == '_' || c == '-';
}

/* The first whole word after `at`. It is empty at the end. */
static Word word_after(const uint8_t *bytes, size_t size, size_t at)
{
    while (at < size && is_in_word(bytes[at]))
        at++;
    while (at < size && !is_in_word(bytes[at]))
        at++;
    Word word = {at, 0};
    while (at + word.length < size && is_in_word(bytes[at + word.length]))
        word.length++;
    return word;
}

static bool spells(const uint8_t *bytes, Word word, const char *text)
{
    return word.length == strlen(text) && !memcmp(bytes + word.start, text, word.length);
}

/* Words of one row can stand for each other. */
static const char *const kinds[][16] = {
    {"i1", "i8", "i16", "i24", "i32", "i33", "i64", "i128", "<2 x i16>", "<3 x i8>", "<5 x i32>", "<4 x i1>",
     "<2 x i64>"},
    {"half", "bfloat", "float", "double", "<2 x half>", "<3 x float>", "<2 x double>", "<4 x bfloat>"},
    {"add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem"},
    {"fadd", "fsub", "fmul", "fdiv", "frem"},
    {"0", "1", "2", "3", "4", "5", "-1", "31", "64", "4096", "65536", "2147483648", "poison", "zeroinitializer"},
};

/* NULL if there is none. */
static const char *kin_of(const uint8_t *bytes, Word word, unsigned choice)
{
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        size_t count = 0;
        bool is_member = false;
        for (; kinds[kind][count]; count++)
            is_member |= spells(bytes, word, kinds[kind][count]);
        if (is_member)
            return kinds[kind][choice % count];
    }
    return NULL;
}

/* Returns the new size. */
static size_t respell(uint8_t *bytes, size_t size, size_t room, Word word, const char *text)
{
    size_t length = strlen(text), end = word.start + word.length;
    if (size - word.length + length > room)
        return size;
    memmove(bytes + word.start + length, bytes + end, size - end);
    for (size_t i = 0; i < length; i++)
        bytes[word.start + i] = (uint8_t)text[i];
    return size - word.length + length;
}

static const char *copy_word(const uint8_t *bytes, Word word, char text[LONGEST_WORD + 1])
{
    (void)snprintf(text, LONGEST_WORD + 1, "%.*s", (int)word.length, (const char *)bytes + word.start);
    return text;
}

/* Changed bytes seldom get past the parser. So most mutations exchange a word for one of its kind, in one place or
 * throughout, or a name for a nearby one. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    char old[LONGEST_WORD + 1];
    uint32_t choice = hash_mix(0, seed);
    Word word = word_after(bytes, size, hash_mix(1, seed) % (size + 1));
    if (choice % 3 == 0 || !word.length)
        return LLVMFuzzerMutate(bytes, size, room);

    if (bytes[word.start] == '%') {
        Word other = word_after(bytes, size, word.start - MIN(choice % 256, word.start));
        while (other.length && bytes[other.start] != '%')
            other = word_after(bytes, size, other.start);
        return respell(bytes, size, room, word, copy_word(bytes, other, old));
    }
    const char *kin = kin_of(bytes, word, choice / 8);
    if (!kin)
        return LLVMFuzzerMutate(bytes, size, room);
    if (choice & 1)
        return respell(bytes, size, room, word, kin);
    copy_word(bytes, word, old);
    for (word = word_after(bytes, size, 0); word.length; word = word_after(bytes, size, word.start)) {
        if (spells(bytes, word, old)) {
            size = respell(bytes, size, room, word, kin);
            word.start += strlen(kin) - 1;
        }
    }
    return size;
}
