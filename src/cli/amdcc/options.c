#include "cli/amdcc/options.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: amdcc [options] in.ir -o out.s\n"
    "\n"
    "Compiles IR in LLVM's syntax for an AMD GPU. '-' is standard input or output.\n"
    "\n"
    "  -o FILE                  the output; by default, the input with a new suffix\n"
    "  -mcpu=NAME               the processor, such as gfx90a or gfx90a:xnack-; 'help' lists them\n"
    "  -mattr=+A,-B             wavefrontsize32, wavefrontsize64, enable-flat-scratch, xnack, sramecc, cumode,\n"
    "                           no-remote-memory, no-fine-grained-memory\n"
    "  -mtriple=TRIPLE          amdgcn-amd-amdhsa (the default) or amdgcn--amdpal\n"
    "  -O0, -O1, -O2, -O3       -O0 optimises nothing; the others are alike, and the default\n"
    "  -filetype=KIND           asm, obj or hsaco; by default, as the output's suffix says\n"
    "  -fp-contract=on|fast|off fuses multiplies and adds as the IR allows, anywhere, or never\n"
    "  -max-vgprs=N             register limits for every function\n"
    "  -max-sgprs=N\n"
    "  -amdhsa-code-object-version=5|6\n"
    "  -relocation-model=pic    the only model\n"
    "  -report[=json]           registers, occupancy and spills, on standard error\n"
    "  -pressure-plot=FILE.svg  draws register pressure along each function\n"
    "  -verify                  checks the compiler's own work after each pass\n"
    "  -print-after=PASS        prints the program after a pass, or after 'all'; 'help' lists them\n"
    "  -run-pass=PASS           reads such a dump of machine IR, runs one pass, and writes the result\n"
    "  -time-passes             prints the time that each pass took\n"
    "  -help, -version\n";

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("amdcc: error: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

static _Noreturn void finish_printing(void)
{
    if (fflush(stdout) || ferror(stdout))
        fail("can't write to standard output");
    exit(EXIT_SUCCESS);
}

typedef struct Scanner {
    char **rest;
    const char *option; /* Without its dashes. */
    const char *value;
} Scanner;

static bool is_flag(const Scanner *scanner, const char *name)
{
    return !strcmp(scanner->option, name);
}

/* "-name=value" or "-name value" */
static bool takes_value(Scanner *scanner, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(scanner->option, name, length) != 0 || (scanner->option[length] && scanner->option[length] != '='))
        return false;
    if (!scanner->option[length] && !*scanner->rest)
        fail("-%s needs a value", name);
    scanner->value = scanner->option[length] ? scanner->option + length + 1 : *scanner->rest++;
    return true;
}

static uint32_t number_value(const Scanner *scanner)
{
    char *end;
    unsigned long number = strtoul(scanner->value, &end, 10);
    if (*scanner->value < '0' || *scanner->value > '9' || *end || !number || number > UINT16_MAX)
        fail("-%.*s needs a number from 1 to %d, not '%s'", (int)strcspn(scanner->option, "="), scanner->option,
             UINT16_MAX, scanner->value);
    return (uint32_t)number;
}

/* The value, unless it asks for the list of names. */
static const char *name_value(const Scanner *scanner, const char *(*name)(unsigned index))
{
    if (strcmp(scanner->value, "help") != 0)
        return scanner->value;
    for (unsigned i = 0; name(i); i++)
        puts(name(i));
    finish_printing();
}

static void require_value(const Scanner *scanner, const char *only)
{
    if (strcmp(scanner->value, only) != 0)
        fail("-%.*s can only be '%s', not '%s'", (int)strcspn(scanner->option, "="), scanner->option, only,
             scanner->value);
}

static amdcc_contraction contraction_value(const Scanner *scanner)
{
    static const char *const names[] = {
        [AMDCC_CONTRACT_ON] = "on", [AMDCC_CONTRACT_FAST] = "fast", [AMDCC_CONTRACT_OFF] = "off"};
    for (amdcc_contraction choice = AMDCC_CONTRACT_ON; choice <= AMDCC_CONTRACT_OFF; choice++)
        if (!strcmp(scanner->value, names[choice]))
            return choice;
    fail("-fp-contract must be on, fast or off, not '%s'", scanner->value);
}

/* Repeated lists add up. */
static const char *join_features(const char *earlier, const char *later)
{
    static char joined[1024];
    size_t length = earlier ? strlen(earlier) : 0;
    if (snprintf(joined + length, sizeof joined - length, "%s%s", length ? "," : "", later) >=
        (int)(sizeof joined - length))
        fail("-mattr is too long");
    return joined;
}

static bool parse_valued_option(Scanner *scanner, Command *command, const char **filetype)
{
    amdcc_options *options = &command->options;
    if (takes_value(scanner, "o"))
        command->output = scanner->value;
    else if (takes_value(scanner, "mcpu"))
        options->cpu = name_value(scanner, amdcc_processor_name);
    else if (takes_value(scanner, "mattr"))
        options->features = join_features(options->features, scanner->value);
    else if (takes_value(scanner, "mtriple"))
        options->triple = scanner->value;
    else if (takes_value(scanner, "filetype"))
        *filetype = scanner->value;
    else if (takes_value(scanner, "fp-contract"))
        options->contraction = contraction_value(scanner);
    else if (takes_value(scanner, "max-vgprs"))
        options->max_vgprs = number_value(scanner);
    else if (takes_value(scanner, "max-sgprs"))
        options->max_sgprs = number_value(scanner);
    else if (takes_value(scanner, "amdhsa-code-object-version"))
        options->code_object_version = number_value(scanner);
    else if (takes_value(scanner, "print-after"))
        options->print_after = name_value(scanner, amdcc_pass_name);
    else if (takes_value(scanner, "run-pass"))
        command->pass = name_value(scanner, amdcc_pass_name);
    else if (takes_value(scanner, "pressure-plot"))
        command->plot = scanner->value;
    else if (takes_value(scanner, "relocation-model"))
        require_value(scanner, "pic");
    else if (takes_value(scanner, "march"))
        require_value(scanner, "amdgcn");
    else
        return false;
    return true;
}

static bool parse_flag(const Scanner *scanner, Command *command)
{
    const char *option = scanner->option;
    const char *level = option[0] == 'O' ? option + 1 + (option[1] == '=') : "";
    if (level[0] >= '0' && level[0] <= '3' && !level[1]) {
        command->options.unoptimised = level[0] == '0';
    } else if (is_flag(scanner, "verify") || is_flag(scanner, "verify-machineinstrs")) {
        command->options.verify = true;
    } else if (is_flag(scanner, "time-passes")) {
        command->options.time_passes = true;
    } else if (is_flag(scanner, "report") || is_flag(scanner, "report=json")) {
        command->report = is_flag(scanner, "report") ? REPORT_TEXT : REPORT_JSON;
    } else if (is_flag(scanner, "help") || is_flag(scanner, "h")) {
        (void)fputs(help, stdout);
        finish_printing();
    } else if (is_flag(scanner, "version")) {
        printf("amdcc %s\n", amdcc_version());
        finish_printing();
    } else {
        return false;
    }
    return true;
}

static const struct {
    const char *filetype;
    const char *suffix;
} formats[] = {
    [AMDCC_ASSEMBLY] = {"asm", ".s"}, [AMDCC_OBJECT] = {"obj", ".o"}, [AMDCC_CODE_OBJECT] = {"hsaco", ".hsaco"}};

static const char *suffix_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot ? dot : "";
}

static amdcc_format choose_format(const char *filetype, const char *output)
{
    for (amdcc_format format = AMDCC_ASSEMBLY; format <= AMDCC_CODE_OBJECT; format++) {
        if (filetype ? !strcmp(filetype, formats[format].filetype)
                     : output && !strcmp(suffix_of(output), formats[format].suffix))
            return format;
    }
    if (filetype)
        fail("-filetype must be asm, obj or hsaco, not '%s'", filetype);
    return AMDCC_ASSEMBLY;
}

static const char *default_output(const char *input, amdcc_format format)
{
    static char path[FILENAME_MAX];
    if (!strcmp(input, "-"))
        return input;
    const char *suffix = suffix_of(input);
    size_t stem = strlen(input) - (!strcmp(suffix, ".ir") || !strcmp(suffix, ".ll") ? strlen(suffix) : 0);
    if (snprintf(path, sizeof path, "%.*s%s", (int)stem, input, formats[format].suffix) >= (int)sizeof path)
        fail("the input's name is too long");
    return path;
}

Command parse_command(int count, char **arguments)
{
    Command command = {0};
    const char *filetype = NULL;
    for (Scanner scanner = {.rest = arguments + (count > 0)}; *scanner.rest;) {
        const char *argument = *scanner.rest++;
        if (argument[0] == '-' && argument[1]) {
            scanner.option = argument + 1 + (argument[1] == '-');
            if (!parse_flag(&scanner, &command) && !parse_valued_option(&scanner, &command, &filetype))
                fail("unknown option '%s'; -help lists them", argument);
        } else if (command.input) {
            fail("there can be only one input, not both '%s' and '%s'", command.input, argument);
        } else {
            command.input = argument;
        }
    }
    command.input = command.input ? command.input : "-";
    command.options.format = choose_format(filetype, command.output);
    command.options.report = command.report || command.plot;
    if (command.pass && (command.options.report || command.options.print_after || filetype))
        fail("-run-pass writes only machine IR, so it takes no -filetype, -print-after, -report or -pressure-plot");
    if (command.pass && !command.output)
        command.output = "-";
    command.output = command.output ? command.output : default_output(command.input, command.options.format);
    return command;
}
