/* amdrun: runs a kernel of a linked code object on the CPU. */
#define _XOPEN_SOURCE 700
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/amdrun/arguments.h"
#include "cli/amdrun/values.h"
#include "cli/files.h"

typedef enum ExitCode {
    EXIT_DONE,
    EXIT_BAD_CALL,
    EXIT_FAULT,
} ExitCode;

/* An argument, a --set or a --get. */
typedef struct Item {
    const char *variable; /* NULL for an argument. */
    const char *file;     /* Of a --get, which has no value. */
    Value value;
} Item;

typedef struct Command {
    const char *path;
    amdcc_launch launch;
    unsigned block_dimensions;
    bool wants_help;
    bool wants_stats;
    amdcc_argument *arguments;
    Item *items;
    size_t item_count;
} Command;

static const char usage[] =
    "usage: amdrun CODE.hsaco --kernel NAME --grid X[,Y[,Z]] --block X[,Y[,Z]] [options] ARG...\n"
    "\n"
    "Runs a kernel on the CPU. The grid counts work-items. There is one ARG for each kernel argument:\n"
    "  i32:5, f32:0.5     a scalar: i1, i8 to i64, u8 to u64, f16, bf16, f32 or f64\n"
    "  hex:0a0b0c0d       bytes by value, in memory order\n"
    "  bytes:FILE         the file's bytes, by value\n"
    "  in:FILE            a buffer that holds the file\n"
    "  inout:FILE         the same, written back\n"
    "  out:FILE:BYTES     a buffer of zeros, written to the file\n"
    "  local:BYTES        a pointer to LDS\n"
    "  null               a null pointer\n"
    "  struct:ARG,ARG     a struct of these, laid out as in C\n"
    "  pointer:ARG,ARG    a buffer that holds such a struct\n"
    "\n"
    "Options:\n"
    "  --set NAME=ARG     set a variable of the code object before the launch\n"
    "  --get NAME=FILE    write a variable to the file afterwards\n"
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

static void print_text(void *stream, const char *text, size_t size)
{
    (void)fwrite(text, 1, size, stream);
}

static const char *parse_sizes(char *text, uint32_t sizes[3], unsigned *count)
{
    sizes[1] = sizes[2] = 1;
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

static const char *parse_variable(Command *command, char *text, bool is_set)
{
    char *equals = strchr(text, '=');
    if (!equals || !equals[1])
        return is_set ? "expected NAME=ARG" : "expected NAME=FILE";
    *equals = '\0';
    Item *item = &command->items[command->item_count++];
    *item = (Item){.variable = text, .file = is_set ? NULL : equals + 1};
    return is_set ? value_parse(&item->value, equals + 1) : NULL;
}

static const char *parse_option(Command *command, const char *name, char *value)
{
    amdcc_launch *launch = &command->launch;
    if (!strcmp(name, "kernel")) {
        launch->kernel = value;
        return *value ? NULL : "expected a name";
    }
    if (!strcmp(name, "set") || !strcmp(name, "get"))
        return parse_variable(command, value, name[0] == 's');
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
            problem = value_parse(&command->items[command->item_count++].value, word);
        }
        if (problem)
            return complain(word, problem);
    }
    if (command->wants_help)
        return EXIT_DONE;
    if (!command->path || !command->launch.kernel || !command->launch.dimensions || !command->block_dimensions)
        return complain("incomplete call", "a code object, --kernel, --grid and --block are needed; see --help");
    for (unsigned i = command->launch.dimensions; i < 3; i++)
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

static ExitCode judge(amdcc_runner *runner, const Command *command, amdcc_status status)
{
    if (status == AMDCC_OK)
        return EXIT_DONE;
    (void)fflush(stdout);
    if (status != AMDCC_KERNEL_FAULT)
        return complain(command->path, amdcc_runner_message(runner));
    (void)fprintf(stderr, "amdrun: fault: %s\n", amdcc_runner_message(runner));
    return EXIT_FAULT;
}

static ExitCode pass_items(amdcc_runner *runner, Command *command)
{
    for (Item *item = command->items; item < command->items + command->item_count; item++) {
        const char *problem;
        if (item->file) {
            problem = amdcc_runner_variable(runner, item->variable, NULL) ? NULL : amdcc_runner_message(runner);
        } else if (item->variable) {
            problem = value_store(&item->value, runner, item->variable);
        } else {
            problem = value_lay_out(&item->value, runner);
            command->arguments[command->launch.argument_count++] = item->value.argument;
        }
        if (problem)
            return complain(item->variable ? item->variable : item->value.text, problem);
    }
    return EXIT_DONE;
}

static ExitCode launch(amdcc_runner *runner, const Command *command)
{
    amdcc_run_stats stats;
    amdcc_status status = amdcc_runner_launch(runner, &command->launch, command->wants_stats ? &stats : NULL);
    if (command->wants_stats && (status == AMDCC_OK || status == AMDCC_KERNEL_FAULT))
        print_stats(&stats);
    return judge(runner, command, status);
}

static ExitCode write_items(amdcc_runner *runner, const Command *command)
{
    for (const Item *item = command->items; item < command->items + command->item_count; item++) {
        size_t size;
        const void *variable = item->file ? amdcc_runner_variable(runner, item->variable, &size) : NULL;
        const char *failed =
            variable && !write_file(item->file, variable, size) ? item->file : value_write_back(&item->value);
        if (failed)
            return complain(failed, strerror(errno));
    }
    return EXIT_DONE;
}

/* In a runtime's order, so that --set overrides a constructor. */
static ExitCode execute(amdcc_runner *runner, Command *command)
{
    amdcc_runner_set_output(runner, print_text, stdout);
    ExitCode code = judge(runner, command, amdcc_runner_construct(runner, &command->launch));
    if (code == EXIT_DONE)
        code = pass_items(runner, command);
    if (code == EXIT_DONE)
        code = launch(runner, command);
    if (code == EXIT_DONE)
        code = judge(runner, command, amdcc_runner_destruct(runner, &command->launch));
    return code == EXIT_DONE ? write_items(runner, command) : code;
}

static ExitCode run(Command *command, amdcc_runner *runner, char **words)
{
    ExitCode code = parse_command(command, words);
    if (code != EXIT_DONE)
        return code;
    if (command->wants_help)
        (void)fputs(usage, stdout);
    else if ((code = load(runner, command->path)) == EXIT_DONE)
        code = execute(runner, command);
    if (code == EXIT_DONE && (fflush(stdout) || ferror(stdout)))
        return complain("standard output", strerror(errno));
    return code;
}

int main(int argc, char **argv)
{
    /* A file size limit is an error like any other. A closed pipe ends the run, so that `--trace | head` is quick. */
    (void)signal(SIGXFSZ, SIG_IGN);
    Command command = {
        .launch = {.trace_user = stdout},
        .arguments = calloc((size_t)argc, sizeof *command.arguments),
        .items = calloc((size_t)argc, sizeof *command.items),
    };
    command.launch.arguments = command.arguments;
    amdcc_runner *runner = amdcc_runner_create(NULL);
    ExitCode code = runner && command.arguments && command.items ? run(&command, runner, argv + 1)
                                                                 : complain("start-up", "out of memory");
    for (size_t i = 0; i < command.item_count; i++)
        value_free(&command.items[i].value);
    free(command.arguments);
    free(command.items);
    amdcc_runner_destroy(runner);
    return (int)code;
}
