#include "kernel.h"

#include <stdio.h>

const char *const processors[PROCESSOR_COUNT] = {"gfx700", "gfx803",  "gfx900",  "gfx908",  "gfx90a", "gfx942",
                                                 "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1201"};

static size_t substitute(char out[TEXT_SIZE], size_t length, const char *text, const char *const *words)
{
    for (; *text; text++) {
        assert_true(length < TEXT_SIZE - 1);
        if (*text == '$' && text[1] >= '0' && text[1] <= '9')
            length = substitute(out, length, words[*++text - '0'], words);
        else
            out[length++] = *text;
    }
    out[length] = 0;
    return length;
}

void run_kernel(const Dispatch *dispatch, const char *text, const char *const *words)
{
    static char source[TEXT_SIZE];
    size_t length = substitute(source, 0, text, words);
    amdcc_options options = {
        .cpu = dispatch->processor,
        .format = AMDCC_CODE_OBJECT,
        .unoptimised = dispatch->is_unoptimised,
        .verify = true,
    };
    amdcc_context *context = amdcc_context_create(NULL);
    amdcc_output output;
    if (amdcc_compile_text(context, source, length, &options, &output)) {
        const amdcc_diagnostic *error = amdcc_context_diagnostic(context);
        fail_msg("%s: line %u: %s\n%s", dispatch->processor, error->line, error->message, source);
    }

    amdcc_launch launch = {
        .kernel = "main",
        .dimensions = 1,
        .grid = {dispatch->lanes},
        .block = {128},
        .arguments = dispatch->arguments,
        .argument_count = dispatch->argument_count,
    };
    amdcc_runner *runner = amdcc_runner_create(NULL);
    if (amdcc_runner_load(runner, output.bytes, output.size) || amdcc_runner_launch(runner, &launch, NULL))
        fail_msg("%s: %s\n%s", dispatch->processor, amdcc_runner_message(runner), source);
    amdcc_runner_destroy(runner);
    amdcc_context_destroy(context);
}

uint64_t next_random(void)
{
    static uint64_t state = 0x9e3779b97f4a7c15;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}
