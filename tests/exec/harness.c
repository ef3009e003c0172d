/* Compiles one .ir file for every generation, optimised and not, runs it in the emulator and compares the results.
 *
 *     exec_harness FILE.ir [CPU]
 *
 * The file's comments say what to do:
 *
 *     ; LAUNCH: name 128,2 64,1      a kernel, its grid in work-items and its block; its arguments follow
 *     ; VALUE: i32 5                 bytes by value
 *     ; BUFFER: f32 1.5 0*63         a pointer to these values
 *     ; EXPECT: f32 ~1e-6 3 _ 0*62   what the last buffer holds afterwards, from its start
 *     ; LOCAL: 256                   a pointer to so many bytes of LDS
 *     ; CPUS: gfx90a gfx1100/+wavefrontsize64    instead of the usual list, with features after a slash
 *     ; LIMITS: 24 32                also compiles with at most so many VGPRs and SGPRs
 *
 * In a list of values, a type (i8 to i64, f16, bf16, f32, f64) holds until the next. V*N repeats a value, A..B counts
 * up, _ matches anything, and ~E allows floats a relative error. A float that starts with 0x is its bits. A line that
 * starts with "; +" continues the list before it. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "amdcc/run.h"
#include "cli/files.h"
#include "support/bits.h"
#include "support/half.h"
#include "support/vec.h"

static const char usual_cpus[] =
    "gfx700 gfx803 gfx900 gfx900/+enable-flat-scratch gfx90a gfx942 gfx950 gfx1010 gfx1030 "
    "gfx1100 gfx1100/+wavefrontsize64 gfx1201";
static const char blanks[] = " \t\r";

typedef struct Format {
    const char *name;
    unsigned size;
    unsigned fraction_bits; /* 0 for an integer. */
} Format;

typedef struct Item {
    const Format *format;
    uint64_t bits;
    double tolerance;
    bool matches_anything;
} Item;

typedef struct List {
    VEC(Item) items;
    Item next; /* Its format and tolerance. */
} List;

typedef struct Argument {
    amdcc_argument_kind kind;
    size_t local_size;
    List given;
    List expected;
} Argument;

typedef struct Launch {
    amdcc_launch shape;
    VEC(Argument) arguments;
} Launch;

typedef struct Test {
    Arena arena;
    const char *path;
    const char *only_cpu;
    char *text;
    size_t size;
    const char *cpus;
    uint32_t limits[2];
    VEC(Launch) launches;
    List *open_list;
    unsigned comparisons;
    unsigned failures;
} Test;

#define malformed(test, ...) job_fail((test)->arena.job, NO_PLACE, __VA_ARGS__)

/* Cuts the next word off `*rest`. NULL if there is none. */
static char *take(char **rest, const char *separators)
{
    char *word = *rest + strspn(*rest, separators);
    char *end = word + strcspn(word, separators);
    *rest = end + (*end != '\0');
    *end = '\0';
    return *word ? word : NULL;
}

static uint64_t float_bits(const Format *format, double value)
{
    if (format->size == 2)
        return format->fraction_bits == 10 ? half_from_double(value) : bfloat_from_double(value);
    return format->size == 4 ? float_to_bits((float)value) : double_to_bits(value);
}

static double float_value(const Format *format, uint64_t bits)
{
    if (format->size == 2)
        return format->fraction_bits == 10 ? half_to_double((uint16_t)bits) : bfloat_to_double((uint16_t)bits);
    return format->size == 4 ? float_from_bits((uint32_t)bits) : double_from_bits(bits);
}

static uint64_t read_integer(Test *test, const char *word)
{
    char *end = NULL;
    uint64_t value = word ? strtoull(word, &end, 0) : 0;
    if (!word || end == word || *end)
        malformed(test, "'%s' is not an integer", word ? word : "");
    return value;
}

static void add_values(Test *test, List *list, char *word)
{
    Item item = list->next;
    if (!item.format)
        malformed(test, "a list must start with a type, not '%s'", word);
    char *range = strstr(word, "..");
    if (range) {
        *range = '\0';
        for (int64_t n = (int64_t)read_integer(test, word); n <= (int64_t)read_integer(test, range + 2); n++) {
            item.bits = item.format->fraction_bits ? float_bits(item.format, (double)n) : (uint64_t)n;
            vec_push(&test->arena, &list->items, item);
        }
        return;
    }
    char *value = take(&word, "*");
    char *end = "";
    item.matches_anything = !strcmp(value, "_");
    if (item.format->fraction_bits && !item.matches_anything && strncmp(value, "0x", 2) != 0)
        item.bits = float_bits(item.format, strtod(value, &end));
    else if (!item.matches_anything)
        item.bits = read_integer(test, value);
    if (*end)
        malformed(test, "'%s' is not a number", value);
    for (uint64_t count = *word ? read_integer(test, word) : 1; count; count--)
        vec_push(&test->arena, &list->items, item);
}

static void read_list(Test *test, List *list, char *rest)
{
    static const Format formats[] = {{"i8", 1, 0},   {"i16", 2, 0},  {"i32", 4, 0},  {"i64", 8, 0},
                                     {"f16", 2, 10}, {"bf16", 2, 7}, {"f32", 4, 23}, {"f64", 8, 52}};
    test->open_list = list;
    for (char *word; (word = take(&rest, blanks));) {
        size_t i = 0;
        while (i < COUNT_OF(formats) && strcmp(formats[i].name, word) != 0)
            i++;
        if (i < COUNT_OF(formats))
            list->next.format = &formats[i];
        else if (*word == '~')
            list->next.tolerance = strtod(word + 1, NULL);
        else
            add_values(test, list, word);
    }
}

static unsigned read_sizes(Test *test, char *word, uint32_t sizes[3])
{
    unsigned count = 0;
    for (char *part; word && count < 3 && (part = take(&word, ","));)
        sizes[count++] = (uint32_t)read_integer(test, part);
    return count;
}

static void read_launch(Test *test, char *rest)
{
    amdcc_launch shape = {.kernel = take(&rest, blanks), .block = {1, 1, 1}};
    shape.dimensions = read_sizes(test, take(&rest, blanks), shape.grid);
    if (!read_sizes(test, take(&rest, blanks), shape.block))
        malformed(test, "LAUNCH needs a kernel, a grid and a block");
    vec_push(&test->arena, &test->launches, (Launch){.shape = shape});
}

/* A new argument of the last launch, or with `is_new` unset its last one. */
static Argument *argument(Test *test, bool is_new, amdcc_argument_kind kind)
{
    if (!test->launches.count)
        malformed(test, "LAUNCH must come first");
    Launch *launch = &vec_last(&test->launches);
    if (is_new)
        vec_push(&test->arena, &launch->arguments, (Argument){.kind = kind});
    if (!launch->arguments.count || vec_last(&launch->arguments).kind != kind)
        malformed(test, "EXPECT must follow a BUFFER");
    return &vec_last(&launch->arguments);
}

static void read_directives(Test *test)
{
    char *lines = arena_copy(&test->arena, test->text, test->size + 1);
    for (char *line; (line = take(&lines, "\n"));) {
        const char *name = *line++ == ';' ? take(&line, blanks) : NULL;
        if (!name)
            continue;
        if (!strcmp(name, "LAUNCH:")) {
            read_launch(test, line);
        } else if (!strcmp(name, "VALUE:")) {
            read_list(test, &argument(test, true, AMDCC_ARGUMENT_VALUE)->given, line);
        } else if (!strcmp(name, "BUFFER:")) {
            read_list(test, &argument(test, true, AMDCC_ARGUMENT_BUFFER)->given, line);
        } else if (!strcmp(name, "EXPECT:")) {
            read_list(test, &argument(test, false, AMDCC_ARGUMENT_BUFFER)->expected, line);
        } else if (!strcmp(name, "+") && test->open_list) {
            read_list(test, test->open_list, line);
        } else if (!strcmp(name, "LOCAL:")) {
            argument(test, true, AMDCC_ARGUMENT_LOCAL)->local_size = read_integer(test, take(&line, blanks));
        } else if (!strcmp(name, "CPUS:")) {
            test->cpus = line;
        } else if (!strcmp(name, "LIMITS:")) {
            test->limits[0] = (uint32_t)read_integer(test, take(&line, blanks));
            test->limits[1] = (uint32_t)read_integer(test, take(&line, blanks));
        } else if (!strcmp(name + strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), ":")) {
            malformed(test, "'%s' is no directive", name);
        }
    }
}

static PRINTF_LIKE(3, 4) void report(Test *test, const amdcc_options *options, const char *format, ...)
{
    printf("%s: -mcpu=%s -mattr=%s -O%d", test->path, options->cpu, options->features, options->unoptimised ? 0 : 2);
    if (options->max_vgprs)
        printf(" -max-vgprs=%u -max-sgprs=%u", options->max_vgprs, options->max_sgprs);
    printf(": ");
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    test->failures++;
}

static amdcc_argument lay_out(Test *test, const Argument *argument)
{
    amdcc_argument result = {argument->kind, arena_array(&test->arena, uint64_t, argument->given.items.count),
                             argument->local_size};
    vec_foreach (const Item, item, &argument->given.items) {
        memcpy((char *)result.bytes + result.size, &item->bits, item->format->size);
        result.size += item->format->size;
    }
    return result;
}

static bool matches(const Item *item, uint64_t actual)
{
    if (item->matches_anything || actual == (item->bits & low_mask(8 * item->format->size)))
        return true;
    if (!item->format->fraction_bits)
        return false;
    double a = float_value(item->format, actual);
    double b = float_value(item->format, item->bits);
    return (isnan(a) && isnan(b)) || (item->tolerance > 0 && isfinite(b) && fabs(a - b) <= item->tolerance * fabs(b));
}

static void compare(Test *test, const amdcc_options *options, const Launch *launch, uint32_t index,
                    amdcc_argument buffer)
{
    const List *expected = &launch->arguments.items[index].expected;
    size_t offset = 0;
    vec_foreach (const Item, item, &expected->items) {
        uint64_t actual = 0;
        if (offset + item->format->size > buffer.size)
            malformed(test, "an EXPECT of %s is longer than its buffer", launch->shape.kernel);
        memcpy(&actual, (const char *)buffer.bytes + offset, item->format->size);
        offset += item->format->size;
        test->comparisons++;
        if (!matches(item, actual)) {
            report(test, options, "%s, argument %u, value %td: 0x%llx, not 0x%llx", launch->shape.kernel, index,
                   item - expected->items.items, (unsigned long long)actual,
                   (unsigned long long)(item->bits & low_mask(8 * item->format->size)));
            return;
        }
    }
}

static void run_launch(Test *test, const amdcc_options *options, amdcc_runner *runner, const Launch *launch)
{
    amdcc_argument *arguments = arena_array(&test->arena, amdcc_argument, launch->arguments.count);
    for (uint32_t i = 0; i < launch->arguments.count; i++)
        arguments[i] = lay_out(test, &launch->arguments.items[i]);
    amdcc_launch shape = launch->shape;
    shape.arguments = arguments;
    shape.argument_count = launch->arguments.count;
    if (amdcc_runner_launch(runner, &shape, NULL)) {
        report(test, options, "%s: %s", shape.kernel, amdcc_runner_message(runner));
        return;
    }
    for (uint32_t i = 0; i < launch->arguments.count; i++)
        compare(test, options, launch, i, arguments[i]);
}

static void run_configuration(Test *test, const amdcc_options *options)
{
    amdcc_context *context = amdcc_context_create(NULL);
    amdcc_runner *runner = amdcc_runner_create(NULL);
    amdcc_output output;
    if (amdcc_compile_text(context, test->text, test->size, options, &output)) {
        const amdcc_diagnostic *diagnostic = amdcc_context_diagnostic(context);
        report(test, options, "line %u: %s", diagnostic->line, diagnostic->message);
    } else if (amdcc_runner_load(runner, output.bytes, output.size) || amdcc_runner_construct(runner, NULL)) {
        report(test, options, "%s", amdcc_runner_message(runner));
    } else {
        vec_foreach (const Launch, launch, &test->launches)
            run_launch(test, options, runner, launch);
    }
    amdcc_runner_destroy(runner);
    amdcc_context_destroy(context);
}

static void run_test(Job *job, void *data)
{
    Test *test = data;
    test->arena.job = job;
    read_directives(test);
    const char *list = test->only_cpu ? test->only_cpu : test->cpus;
    char *cpus = arena_copy(&test->arena, list, strlen(list) + 1);
    for (char *word; (word = take(&cpus, blanks));) {
        amdcc_options options = {.cpu = take(&word, "/"), .format = AMDCC_CODE_OBJECT, .verify = true};
        options.features = word;
        for (unsigned variant = 0; variant < (test->limits[0] ? 4U : 2U); variant++) {
            options.unoptimised = variant & 1;
            options.max_vgprs = variant & 2 ? test->limits[0] : 0;
            options.max_sgprs = variant & 2 ? test->limits[1] : 0;
            run_configuration(test, &options);
        }
    }
    if (!test->comparisons && !test->failures)
        malformed(test, "the test expects nothing");
}

int main(int count, char **arguments)
{
    Test test = {
        .path = count > 1 ? arguments[1] : "", .only_cpu = count > 2 ? arguments[2] : NULL, .cpus = usual_cpus};
    test.text = read_file(test.path, &test.size);
    if (!test.text) {
        perror(test.path);
        return EXIT_FAILURE;
    }
    Job job = {.allocator = libc_allocator()};
    if (job_run(&job, run_test, &test) != JOB_OK)
        printf("%s: %s\n", test.path, job.message);
    job_free(&job);
    free(test.text);
    return job.status != JOB_OK || test.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
