/* amdrun: runs a kernel of a linked code object on the CPU. */
#define _XOPEN_SOURCE 700
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/amdrun/arguments.h"
#include "cli/files.h"

typedef enum ExitCode {
    EXIT_DONE,
    EXIT_BAD_CALL,
    EXIT_FAULT,
} ExitCode;

typedef struct Command {
    const char *path;
    amdcc_launch launch;
    unsigned block_dimensions;
    bool wants_help;
    bool wants_stats;
    amdcc_argument *arguments;
    char **outputs; /* For each argument, the file that it is written to, or NULL. */
} Command;

static const char usage[] =
    "usage: amdrun CODE.hsaco --kernel NAME --grid X[,Y[,Z]] --block X[,Y[,Z]] [options] ARG...\n"
    "\n"
    "Runs a kernel on the CPU. The grid counts work-items. There is one ARG for each kernel argument:\n"
    "  i32:5, f32:0.5     a scalar: i1, i8 to i64, u8 to u64, f16, bf16, f32 or f64\n"
    "  hex:0a0b0c0d       bytes by value, in memory order\n"
    "  in:FILE            a buffer that holds the file\n"
    "  inout:FILE         the same, written back\n"
    "  out:FILE:BYTES     a buffer of zeros, written to the file\n"
    "  local:BYTES        a pointer to LDS\n"
    "  null               a null pointer\n"
    "\n"
    "Options:\n"
    "  --stats            print the instructions executed and the modelled cycles\n"
    "  --trace            print each instruction, with exec and what it wrote\n"
    "  --ignore-hazards   run code that lacks hazard fixes; waits are still checked\n"
    "  --dynamic-lds N    bytes of LDS after the kernel's own (default 0)\n"
    "  --stack N          bytes of scratch for each lane's dynamic stack (default 16384)\n"
    "  --max-steps N      fault after this many wave instructions (default 1000000000)\n"
    "  --seed N           pick the junk in registers and memory; an odd one runs waves in reverse\n"
    "\n"
    "Exits with 0 when done, 1 for a bad call or file, and 2 when the kernel faults.\n";

static ExitCode complain(const char *subject, const char *problem)
{
    (void)fprintf(stderr, "amdrun: error: %s: %s\n", subject, problem);
    return EXIT_BAD_CALL;
}

static void print_line(void *stream, const char *line)
{
    (void)fprintf(stream, "%s\n", line);
}

static const char *parse_sizes(char *text, uint32_t sizes[3], unsigned *count)
{
    for (*count = 0; text; (*count)++) {
        char *comma = strchr(text, ',');
        if (comma)
            *comma = '\0';
        uint64_t size;
        if (*count == 3 || !parse_count(text, UINT32_MAX, &size))
            return "expected one to three numbers, with commas between";
        sizes[*count] = (uint32_t)size;
        text = comma ? comma + 1 : NULL;
    }
    return NULL;
}

static const char *parse_number(const char *text, uint32_t *number)
{
    uint64_t value;
    if (!parse_count(text, UINT32_MAX, &value))
        return "expected a number below 4294967296";
    *number = (uint32_t)value;
    return NULL;
}

static bool parse_flag(Command *command, const char *name)
{
    if (!strcmp(name, "help") || !strcmp(name, "h"))
        command->wants_help = true;
    else if (!strcmp(name, "stats"))
        command->wants_stats = true;
    else if (!strcmp(name, "ignore-hazards"))
        command->launch.ignore_hazards = true;
    else if (!strcmp(name, "trace"))
        command->launch.trace = print_line;
    else
        return false;
    return true;
}

static const char *parse_option(Command *command, const char *name, char *value)
{
    amdcc_launch *launch = &command->launch;
    if (!strcmp(name, "kernel")) {
        launch->kernel = value;
        return *value ? NULL : "expected a name";
    }
    if (!strcmp(name, "grid"))
        return parse_sizes(value, launch->grid, &launch->dimensions);
    if (!strcmp(name, "block"))
        return parse_sizes(value, launch->block, &command->block_dimensions);
    if (!strcmp(name, "dynamic-lds"))
        return parse_number(value, &launch->dynamic_lds);
    if (!strcmp(name, "stack"))
        return parse_number(value, &launch->stack);
    if (!strcmp(name, "seed"))
        return parse_number(value, &launch->seed);
    if (!strcmp(name, "max-steps"))
        return parse_count(value, UINT64_MAX, &launch->step_limit) ? NULL : "expected a number";
    return "unknown option; see --help";
}

/* `words` ends with NULL. */
static ExitCode parse_command(Command *command, char **words)
{
    while (*words) {
        char *word = *words++;
        const char *problem = NULL;
        if (word[0] == '-' && word[1]) {
            char *name = word + (word[1] == '-' ? 2 : 1), *end = name + strcspn(name, "=");
            if (parse_flag(command, name))
                continue;
            char *value = *end ? end + 1 : *words ? *words++ : end;
            *end = '\0';
            problem = parse_option(command, name, value);
        } else if (!command->path) {
            command->path = word;
        } else {
            size_t index = command->launch.argument_count++;
            problem = argument_parse(word, &command->arguments[index], &command->outputs[index]);
        }
        if (problem)
            return complain(word, problem);
    }
    if (command->wants_help)
        return EXIT_DONE;
    if (!command->path || !command->launch.kernel || !command->launch.dimensions || !command->block_dimensions)
        return complain("incomplete call", "a code object, --kernel, --grid and --block are needed; see --help");
    for (unsigned i = command->launch.dimensions; i < command->block_dimensions; i++)
        if (command->launch.block[i] != 1)
            return complain("--block", "it has more dimensions than the grid");
    return EXIT_DONE;
}

static ExitCode load(amdcc_runner *runner, const char *path)
{
    size_t size;
    void *bytes = read_file(path, &size);
    if (!bytes)
        return complain(path, strerror(errno));
    amdcc_status status = amdcc_runner_load(runner, bytes, size);
    free(bytes);
    return status == AMDCC_OK ? EXIT_DONE : complain(path, amdcc_runner_message(runner));
}

static void print_stats(const amdcc_run_stats *stats)
{
    (void)printf("waves: %" PRIu64 "\n", stats->waves);
    (void)printf("instructions: %" PRIu64 "\n", stats->instructions);
    (void)printf("distinct instructions: %" PRIu64 "\n", stats->distinct_instructions);
    (void)printf("cycles: %" PRIu64 "\n", stats->cycles);
    (void)printf("stall cycles: %" PRIu64 "\n", stats->stall_cycles);
}

static ExitCode launch(amdcc_runner *runner, const Command *command)
{
    amdcc_run_stats stats;
    amdcc_status status = amdcc_runner_launch(runner, &command->launch, &stats);
    if (command->wants_stats && (status == AMDCC_OK || status == AMDCC_KERNEL_FAULT))
        print_stats(&stats);
    if (status == AMDCC_KERNEL_FAULT) {
        (void)fflush(stdout);
        (void)fprintf(stderr, "amdrun: fault: %s\n", amdcc_runner_message(runner));
        return EXIT_FAULT;
    }
    if (status != AMDCC_OK)
        return complain(command->path, amdcc_runner_message(runner));

    for (size_t i = 0; i < command->launch.argument_count; i++)
        if (command->outputs[i] &&
            !write_file(command->outputs[i], command->arguments[i].bytes, command->arguments[i].size))
            return complain(command->outputs[i], strerror(errno));
    return EXIT_DONE;
}

static ExitCode run(Command *command, amdcc_runner *runner, char **words)
{
    ExitCode code = parse_command(command, words);
    if (code != EXIT_DONE)
        return code;
    if (command->wants_help)
        (void)fputs(usage, stdout);
    else if ((code = load(runner, command->path)) == EXIT_DONE)
        code = launch(runner, command);
    if (code == EXIT_DONE && (fflush(stdout) || ferror(stdout)))
        return complain("standard output", strerror(errno));
    return code;
}

int main(int argc, char **argv)
{
    /* A file size limit is an error like any other. A closed pipe ends the run, so that `--trace | head` is quick. */
    (void)signal(SIGXFSZ, SIG_IGN);
    Command command = {
        .launch = {.block = {1, 1, 1}, .trace_user = stdout},
        .arguments = calloc((size_t)argc, sizeof *command.arguments),
        .outputs = (char **)calloc((size_t)argc, sizeof *command.outputs),
    };
    command.launch.arguments = command.arguments;
    amdcc_runner *runner = amdcc_runner_create(NULL);
    ExitCode code = runner && command.arguments && command.outputs ? run(&command, runner, argv + 1)
                                                                   : complain("start-up", "out of memory");
    for (size_t i = 0; i < command.launch.argument_count; i++) {
        free(command.arguments[i].bytes);
        free(command.outputs[i]);
    }
    free(command.arguments);
    free((void *)command.outputs);
    amdcc_runner_destroy(runner);
    return (int)code;
}
