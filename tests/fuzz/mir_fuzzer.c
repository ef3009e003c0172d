/* A libFuzzer target for the reader of machine IR, and the passes behind it. Any text must go through, or be
 * refused with a place.
 *
 * Each input goes to every pass, for the first processor that it mentions, so any .mir file or dump is a seed. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "amdcc/amdcc.h"
#include "support/bits.h"
#include "support/hash.h"

static const char *mentioned_cpu(const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        for (unsigned i = 0; bytes[at] == 'g' && amdcc_processor_name(i); i++) {
            const char *name = amdcc_processor_name(i);
            if (strlen(name) <= size - at && !memcmp(bytes + at, name, strlen(name)))
                return name;
        }
    }
    return "gfx90a";
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const passes[] = {"dead-instructions", "pair-lds",         "schedule",
                                         "allocate",          "lower-allocation", "finish"};
    static amdcc_context *context;
    context = context ? context : amdcc_context_create(NULL);
    amdcc_options options = {.cpu = mentioned_cpu(bytes, size), .verify = size % 2};
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        amdcc_output output;
        amdcc_status status = amdcc_run_pass(context, passes[i], (const char *)bytes, size, &options, &output);
        const amdcc_diagnostic *diagnostic = amdcc_context_diagnostic(context);
        if (status > AMDCC_BAD_INPUT || (status && !diagnostic->line)) {
            (void)fprintf(stderr, "-mcpu=%s -run-pass=%s: %s\n", options.cpu, passes[i], diagnostic->message);
            abort();
        }
    }
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

typedef struct Span {
    size_t start;
    size_t end;
} Span;

static bool is_in_span(uint8_t c, bool is_line)
{
    return is_line ? c != '\n' : isalnum(c) || c == '_' || c == '%';
}

/* The line or the word around `at`. */
static Span span_at(const uint8_t *bytes, size_t size, size_t at, bool is_line)
{
    Span span = {at, at};
    while (span.start && is_in_span(bytes[span.start - 1], is_line))
        span.start--;
    while (span.end < size && is_in_span(bytes[span.end], is_line))
        span.end++;
    return span;
}

/* Changed bytes seldom get past the reader. So most mutations drop a line, or put another line in its place, or
 * exchange a word for one that starts alike: a temporary, a register, a block or an opcode. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    uint8_t text[256];
    uint32_t choice = hash_mix(0, seed) % 8;
    if (choice < 2 || !size)
        return LLVMFuzzerMutate(bytes, size, room);
    bool is_line = choice < 5;
    Span old = span_at(bytes, size, hash_mix(1, seed) % size, is_line), new = {0};
    for (uint32_t try = 2; choice != 2 && try < 64 && old.start < size; try++) {
        new = span_at(bytes, size, hash_mix(try, seed) % size, is_line);
        if (is_line || (new.start < size &&bytes[new.start] == bytes[old.start]))
            break;
    }
    size_t length = MIN(new.end - new.start, sizeof text - 1);
    memcpy(text, bytes + new.start, length);
    if (choice == 3) {
        text[length++] = '\n';
        old.end = old.start;
    }
    if (size - (old.end - old.start) + length > room)
        return size;
    memmove(bytes + old.start + length, bytes + old.end, size - old.end);
    memcpy(bytes + old.start, text, length);
    return size - (old.end - old.start) + length;
}
