/* A libFuzzer target for inline assembly. Any text and constraints must compile, or be refused as bad input.
 *
 * An input is a line of choices, a line of constraints, and the text. The choices are one byte each: the processor, the
 * options, then what each operand is. The call gets as many results and arguments as the constraints ask for. */
#include <stdio.h>
#include <stdlib.h>

#include "amdcc/amdcc.h"
#include "support/bits.h"
#include "support/buffer.h"

typedef enum Choice {
    CHOICE_PROCESSOR,
    CHOICE_OPTIONS,
    CHOICE_FIRST_OPERAND,
} Choice;

typedef enum Option {
    OPTION_FORMAT = 3, /* A mask. */
    OPTION_UNOPTIMISED = 4,
    OPTION_NOT_A_KERNEL = 8,
    OPTION_FEW_REGISTERS = 16,
    OPTION_DIVERGENT = 32,
    OPTION_NO_FRAME = 64,
    OPTION_CALLS = 128,
} Option;

typedef struct Statement {
    Text choices;
    Text constraints;
    Text text;
    unsigned results;
    unsigned arguments;
} Statement;

typedef struct Kind {
    const char *type;
    const char *constant; /* Or NULL, for a value that is loaded. */
    bool is_uniform;
} Kind;

static const Kind kinds[] = {
    {"i32", NULL, false},
    {"i32", NULL, true},
    {"i64", NULL, false},
    {"i64", NULL, true},
    {"i1", NULL, false},
    {"i1", NULL, true},
    {"i8", NULL, false},
    {"i48", NULL, true},
    {"i128", NULL, true},
    {"half", NULL, false},
    {"double", NULL, false},
    {"ptr addrspace(3)", NULL, true},
    {"<2 x half>", NULL, false},
    {"<3 x i16>", NULL, false},
    {"<3 x i32>", NULL, true},
    {"<4 x float>", NULL, false},
    {"<4 x i1>", NULL, false},
    {"<16 x i32>", NULL, true},
    {"<32 x float>", NULL, false},
    {"<33 x i32>", NULL, false},
    {"{i32, i64}", NULL, false},
    {"[0 x i32]", NULL, false},
    {"i32", "7", true},
    {"i32", "-100", true},
    {"i64", "81985529216486895", true},
    {"i16", "-1", true},
    {"i1", "true", true},
    {"float", "1.0", true},
    {"double", "0.5", true},
    {"i32", "poison", true},
    {"<2 x i32>", "zeroinitializer", true},
    {"ptr", "@f", true},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static unsigned choice(const Statement *statement, unsigned index)
{
    return index < statement->choices.length ? (uint8_t)statement->choices.bytes[index] : 0;
}

static const Kind *operand_kind(const Statement *statement, unsigned index)
{
    return &kinds[choice(statement, CHOICE_FIRST_OPERAND + index) % COUNT_OF(kinds)];
}

static Text take_until(Text *rest, char separator)
{
    const char *end = memchr(rest->bytes, separator, rest->length);
    Text taken = {rest->bytes, end ? (uint32_t)(end - rest->bytes) : rest->length};
    uint32_t used = taken.length + (end != NULL);
    *rest = (Text){rest->bytes + used, rest->length - used};
    return taken;
}

static Statement split_input(Text input)
{
    Statement statement = {.choices = take_until(&input, '\n')};
    statement.constraints = take_until(&input, '\n');
    statement.text = input;
    for (Text rest = statement.constraints; rest.length;) {
        Text constraint = take_until(&rest, ',');
        if (text_starts_with(constraint, TEXT("=")))
            statement.results++;
        else if (!text_starts_with(constraint, TEXT("~")))
            statement.arguments++;
    }
    return statement;
}

static void print_string(Buffer *out, Text text)
{
    buffer_char(out, '"');
    for (uint32_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            buffer_format(out, "\\%02X", byte);
        else
            buffer_char(out, (char)byte);
    }
    buffer_char(out, '"');
}

static void print_result_type(Buffer *out, const Statement *statement)
{
    buffer_string(out, statement->results > 1 ? "{" : statement->results ? "" : "void");
    for (unsigned i = 0; i < statement->results; i++)
        buffer_format(out, "%s%s", i ? ", " : "", operand_kind(statement, i)->type);
    buffer_string(out, statement->results > 1 ? "}" : "");
}

static void print_call(Buffer *out, const Statement *statement)
{
    buffer_string(out, statement->results ? "  %result = call " : "  call ");
    print_result_type(out, statement);
    buffer_string(out, " asm sideeffect ");
    print_string(out, statement->text);
    buffer_string(out, ", ");
    print_string(out, statement->constraints);
    buffer_char(out, '(');
    for (unsigned i = 0; i < statement->arguments; i++) {
        const Kind *kind = operand_kind(statement, statement->results + i);
        buffer_format(out, "%s%s ", i ? ", " : "", kind->type);
        if (kind->constant)
            buffer_string(out, kind->constant);
        else
            buffer_format(out, "%%a%u", i);
    }
    buffer_string(out, ")\n");
    if (statement->results) {
        buffer_string(out, "  store ");
        print_result_type(out, statement);
        buffer_string(out, " %result, ptr addrspace(1) %own\n");
    }
}

/* The first argument lives on after the call, so that the allocator has something to keep out of its way. */
static void print_module(Buffer *out, const Statement *statement)
{
    unsigned options = choice(statement, CHOICE_OPTIONS);
    buffer_format(out, "define %s void @f(ptr addrspace(1) inreg %%own.base, ptr addrspace(4) inreg %%shared) {\n",
                  options & OPTION_NOT_A_KERNEL ? "ccc" : "amdgpu_kernel");
    buffer_string(out, "  %lane = call i32 @llvm.amdgcn.workitem.id.x()\n"
                       "  %own = getelementptr i32, ptr addrspace(1) %own.base, i32 %lane\n"
                       "  %is_first = icmp eq i32 %lane, 0\n");
    for (unsigned i = 0; i < statement->arguments; i++) {
        const Kind *kind = operand_kind(statement, statement->results + i);
        buffer_format(out, "  %%a%u = load %s, ptr addrspace(%s\n", i, kind->type,
                      kind->is_uniform ? "4) %shared" : "1) %own");
    }
    if (!(options & OPTION_NO_FRAME))
        buffer_string(out, "  %slot = alloca i32, align 64, addrspace(5)\n"
                           "  store volatile i32 %lane, ptr addrspace(5) %slot\n");
    if (options & OPTION_CALLS)
        buffer_string(out, "  call void @elsewhere()\n");
    buffer_format(out, "  br i1 %s, label %%body, label %%end\nbody:\n",
                  options & OPTION_DIVERGENT ? "%is_first" : "true");
    print_call(out, statement);
    buffer_string(out, "  br label %end\nend:\n");
    if (statement->arguments)
        buffer_format(out, "  store volatile %s %%a0, ptr addrspace(1) %%own\n",
                      operand_kind(statement, statement->results)->type);
    buffer_string(out, "  ret void\n}\ndeclare void @elsewhere()\n");
}

static amdcc_options choose_options(const Statement *statement)
{
    static const char *const processors[][2] = {
        {"gfx700"},
        {"gfx803"},
        {"gfx900"},
        {"gfx906"},
        {"gfx908"},
        {"gfx90a"},
        {"gfx942"},
        {"gfx1010"},
        {"gfx1030"},
        {"gfx1100"},
        {"gfx1150"},
        {"gfx1201"},
        {"gfx801"},
        {"gfx940"},
        {"gfx900", "+enable-flat-scratch"},
        {"gfx1010", "+wavefrontsize64"},
        {"gfx1100", "+wavefrontsize64"},
        {"gfx1201", "+wavefrontsize64"},
        {"gfx950"},
    };
    const char *const *processor = processors[choice(statement, CHOICE_PROCESSOR) % COUNT_OF(processors)];
    unsigned options = choice(statement, CHOICE_OPTIONS);
    return (amdcc_options){.cpu = processor[0],
                           .features = processor[1],
                           .format = (amdcc_format)MIN(options & OPTION_FORMAT, AMDCC_CODE_OBJECT),
                           .max_vgprs = options & OPTION_FEW_REGISTERS ? 24 : 0,
                           .max_sgprs = options & OPTION_FEW_REGISTERS ? 48 : 0,
                           .unoptimised = options & OPTION_UNOPTIMISED,
                           .verify = true,
                           .report = (options & OPTION_FORMAT) == OPTION_FORMAT};
}

static void compile_statement(Job *job, void *data)
{
    const Statement *statement = data;
    Arena arena = {.job = job};
    Buffer module = {.arena = &arena};
    print_module(&module, statement);
    amdcc_options options = choose_options(statement);
    amdcc_context *context = amdcc_context_create(NULL);
    amdcc_output output;
    if (amdcc_compile_text(context, module.bytes, module.length, &options, &output) > AMDCC_BAD_INPUT) {
        (void)fprintf(stderr, "; -mcpu=%s -mattr=%s -O%d -max-vgprs=%u -max-sgprs=%u\n; %s\n%.*s", options.cpu,
                      options.features ? options.features : "", options.unoptimised ? 0 : 2, options.max_vgprs,
                      options.max_sgprs, amdcc_context_diagnostic(context)->message, (int)module.length, module.bytes);
        abort();
    }
    amdcc_context_destroy(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Statement statement = split_input((Text){(const char *)bytes, (uint32_t)size});
    Job job = {.allocator = libc_allocator()};
    if (job_run(&job, compile_statement, &statement) != JOB_OK)
        abort();
    job_free(&job);
    return 0;
}
