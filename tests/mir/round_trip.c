/* Checks that each pass, run alone on the dump from before it, prints the dump from after it.
 *
 *     round_trip CPU[/FEATURES] FILE.ir...
 *
 * Each file is compiled optimised, at -O0, and with few registers. One that is refused so is skipped, and counted. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "amdcc/amdcc.h"
#include "cli/files.h"
#include "support/bits.h"

enum {
    MOST_PASSES = 64,
    MOST_SKIPPED_PERCENT = 25,
};

typedef struct Dump {
    char *text;
    size_t size;
} Dump;

/* `user` has a Dump for each pass. */
static void keep_dump(void *user, const char *text, size_t size)
{
    const char *name = text + strlen("; after ");
    size_t length = (size_t)((const char *)memchr(text, '\n', size) - name);
    unsigned pass = 0;
    while (strlen(amdcc_pass_name(pass)) != length || memcmp(amdcc_pass_name(pass), name, length) != 0)
        pass++;
    Dump *dump = (Dump *)user + pass;
    char *grown = realloc(dump->text, dump->size + size + 1);
    if (!grown)
        abort();
    memcpy(grown + dump->size, text, size);
    *dump = (Dump){grown, dump->size + size};
    grown[dump->size] = '\0';
}

static void show_difference(const char *expected, const char *found)
{
    size_t line = 0;
    for (size_t i = 0; expected[i] && expected[i] == found[i]; i++)
        line = expected[i] == '\n' ? i + 1 : line;
    printf("  expected: %.*s\n  found:    %.*s\n", (int)strcspn(expected + line, "\n"), expected + line,
           (int)strcspn(found + line, "\n"), found + line);
}

/* It gets only the processor's name: the dump must say the rest. */
static bool repeats_pass(amdcc_context *context, const char *cpu, const char *pass, Dump before, Dump after)
{
    amdcc_output output;
    if (amdcc_run_pass(context, pass, before.text, before.size + 1, &(amdcc_options){.cpu = cpu}, &output)) {
        const amdcc_diagnostic *diagnostic = amdcc_context_diagnostic(context);
        const char *place = before.text + diagnostic->offset;
        printf("  %s: %.*s\n", diagnostic->message, (int)strcspn(place, "\n"), place);
        return false;
    }
    if (!strcmp(output.bytes, after.text))
        return true;
    show_difference(after.text, output.bytes);
    return false;
}

typedef struct Tally {
    unsigned compilations, skipped, passes, failures;
} Tally;

static void check_file(amdcc_context *context, const char *path, amdcc_options options, Tally *tally)
{
    size_t size;
    char *text = read_file(path, &size);
    if (!text) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    Dump dumps[MOST_PASSES] = {0};
    options.print_after = "all";
    options.dump = keep_dump;
    options.dump_user = dumps;
    amdcc_status status = amdcc_compile_text(context, text, size, &options, &(amdcc_output){0});
    tally->compilations++;
    tally->skipped += status == AMDCC_BAD_INPUT;
    if (status > AMDCC_BAD_INPUT) {
        printf("%s: %s\n", path, amdcc_context_diagnostic(context)->message);
        tally->failures++;
    }

    unsigned pass = 0;
    while (strcmp(amdcc_pass_name(pass++), "select") != 0) {
    }
    for (; status == AMDCC_OK && dumps[pass].text; pass++) {
        tally->passes++;
        if (repeats_pass(context, options.cpu, amdcc_pass_name(pass), dumps[pass - 1], dumps[pass]))
            continue;
        printf("%s: %s differs, with -O%d -max-vgprs=%u -max-sgprs=%u\n", path, amdcc_pass_name(pass),
               options.unoptimised ? 0 : 2, options.max_vgprs, options.max_sgprs);
        tally->failures++;
    }
    for (pass = 0; pass < MOST_PASSES; pass++)
        free(dumps[pass].text);
    free(text);
}

int main(int count, char **arguments)
{
    static const amdcc_options ways[] = {{0}, {.unoptimised = true}, {.max_vgprs = 36, .max_sgprs = 42}};
    if (count < 3) {
        (void)fputs("usage: round_trip CPU[/FEATURES] FILE.ir...\n", stderr);
        return EXIT_FAILURE;
    }
    char *features = strchr(arguments[1], '/');
    if (features)
        *features++ = '\0';
    amdcc_context *context = amdcc_context_create(NULL);
    Tally tally = {0};
    for (int file = 2; file < count; file++) {
        for (size_t way = 0; way < COUNT_OF(ways); way++) {
            amdcc_options options = ways[way];
            options.cpu = arguments[1];
            options.features = features;
            check_file(context, arguments[file], options, &tally);
        }
    }
    amdcc_context_destroy(context);
    printf("%u of %u passes differ; %u of %u compilations were skipped\n", tally.failures, tally.passes, tally.skipped,
           tally.compilations);
    return tally.failures || !tally.passes || tally.skipped * 100 > tally.compilations * MOST_SKIPPED_PERCENT;
}
