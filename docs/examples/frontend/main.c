/* Compiles a program, runs its kernel picture(pixels, width, height) in the emulator, and writes the picture. */
#include <stdio.h>
#include <stdlib.h>

#include <amdcc/run.h>

#include "language.h"

enum {
    WIDTH = 384,
    HEIGHT = 288,
    LONGEST_PROGRAM = 1 << 16,
};

static _Noreturn void fail(const char *subject, const char *problem)
{
    (void)fprintf(stderr, "%s: error: %s\n", subject, problem);
    exit(EXIT_FAILURE);
}

static const char *read_program(const char *path)
{
    static char text[LONGEST_PROGRAM + 1];
    FILE *file = fopen(path, "r");
    if (!file || fread(text, 1, sizeof text, file) > LONGEST_PROGRAM || ferror(file) || fclose(file))
        fail(path, "the file can't be read, or is too long");
    return text;
}

static amdcc_output compile(amdcc_context *context, const char *path, const char *cpu)
{
    amdcc_builder *builder = amdcc_builder_begin(context);
    build_program(builder, path, read_program(path));
    amdcc_output output;
    if (amdcc_builder_compile(builder, &(amdcc_options){.cpu = cpu, .format = AMDCC_CODE_OBJECT}, &output)) {
        const amdcc_diagnostic *error = amdcc_context_diagnostic(context);
        if (!error->line)
            fail(path, error->message);
        (void)fprintf(stderr, "%s:%u:%u: error: %s\n", error->file, error->line, error->column, error->message);
        exit(EXIT_FAILURE);
    }
    return output;
}

static void draw(const amdcc_output *code, unsigned char pixels[WIDTH * HEIGHT])
{
    int32_t width = WIDTH;
    int32_t height = HEIGHT;
    amdcc_argument arguments[] = {{AMDCC_ARGUMENT_BUFFER, pixels, (size_t)WIDTH * HEIGHT},
                                  {AMDCC_ARGUMENT_VALUE, &width, sizeof width},
                                  {AMDCC_ARGUMENT_VALUE, &height, sizeof height}};
    amdcc_launch launch = {.kernel = "picture",
                           .dimensions = 2,
                           .grid = {WIDTH, HEIGHT},
                           .block = {GROUP_SIDE, GROUP_SIDE},
                           .arguments = arguments,
                           .argument_count = 3};
    amdcc_runner *runner = amdcc_runner_create(NULL);
    if (!runner || amdcc_runner_load(runner, code->bytes, code->size) || amdcc_runner_launch(runner, &launch, NULL))
        fail("picture", runner ? amdcc_runner_message(runner) : "out of memory");
    amdcc_runner_destroy(runner);
}

int main(int count, char **arguments)
{
    if (count != 4)
        fail("picture", "usage: picture PROGRAM.kl CPU OUT.pgm");
    static unsigned char pixels[WIDTH * HEIGHT];
    amdcc_context *context = amdcc_context_create(NULL);
    amdcc_output code = compile(context, arguments[1], arguments[2]);
    draw(&code, pixels);
    amdcc_context_destroy(context);

    FILE *file = fopen(arguments[3], "wb");
    if (!file || fprintf(file, "P5\n%d %d\n255\n", WIDTH, HEIGHT) < 0 || !fwrite(pixels, sizeof pixels, 1, file) ||
        fclose(file))
        fail(arguments[3], "the file can't be written");
    return EXIT_SUCCESS;
}
