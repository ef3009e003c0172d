/* The functions of amdcc/amdcc.h. */
#include "api/context.h"

#include <stdio.h>

#include "ir/limits.h"
#include "ir/module.h"

amdcc_context *amdcc_context_create(const amdcc_allocator *hook)
{
    Allocator allocator = hook ? (Allocator){hook->allocate, hook->release, hook->user} : libc_allocator();
    amdcc_context *context =
        allocator.allocate && allocator.release ? allocator.allocate(allocator.user, sizeof *context) : NULL;
    if (context)
        *context = (amdcc_context){.job.allocator = allocator, .diagnostic.message = ""};
    return context;
}

void amdcc_context_destroy(amdcc_context *context)
{
    if (!context)
        return;
    job_free(&context->job);
    context->job.allocator.release(context->job.allocator.user, context, sizeof *context);
}

void context_recycle(amdcc_context *context)
{
    job_recycle(&context->job);
    context->builder.is_open = false;
    context->reporter = (Reporter){0};
    context->arena = (Arena){.job = &context->job};
    context->diagnostic = (amdcc_diagnostic){.message = ""};
}

amdcc_status context_conclude(amdcc_context *context)
{
    static const amdcc_status statuses[] = {[JOB_OK] = AMDCC_OK,
                                            [JOB_BAD_INPUT] = AMDCC_BAD_INPUT,
                                            [JOB_OUT_OF_MEMORY] = AMDCC_OUT_OF_MEMORY,
                                            [JOB_INTERNAL_ERROR] = AMDCC_INTERNAL_ERROR,
                                            [JOB_MISUSE] = AMDCC_MISUSE};
    Job *job = &context->job;
    context->diagnostic =
        (amdcc_diagnostic){.status = statuses[job->status], .message = job->status ? job->message : ""};
    /* A message may quote the input, which must not break it into lines or steer a terminal. */
    for (char *c = job->message; job->status && *c; c++) {
        if ((uint8_t)*c < ' ' || *c == 0x7f)
            *c = '?';
    }
    return context->diagnostic.status;
}

typedef struct Request {
    Compilation compilation;
    Input input;
} Request;

static void compile(Job *job, void *data)
{
    Request *request = data;
    Compilation *compilation = &request->compilation;
    Input input = request->input;
    if (input.size > MAX_INPUT_SIZE)
        job_fail(job, NO_PLACE, "the input is larger than the limit of %u bytes", MAX_INPUT_SIZE);
    compilation->source = (Text){input.text, (uint32_t)input.size};
    if (input.size && !input.text[input.size - 1]) {
        compilation->source.length--;
    } else {
        Buffer copy = {.arena = compilation->arena};
        buffer_text(&copy, compilation->source);
        buffer_char(&copy, '\0');
        compilation->source.bytes = copy.bytes;
    }
    if (compilation->options->report)
        compilation->reporter = reporter_new(compilation->arena, compilation->source);
    if (input.pass)
        run_one_pass(compilation, input.pass);
    else
        run_pipeline(compilation);
    *buffer_room(&compilation->output, 1) = '\0';
}

/* Tells whoever reports a bug where it struck. */
static void name_the_pass(Job *job, const Compilation *compilation)
{
    size_t length = strlen(job->message);
    Text function = compilation->function ? ir_function_name(compilation->function) : TEXT("the module");
    (void)snprintf(job->message + length, sizeof job->message - length, " (pass %s, on %.*s)", compilation->pass,
                   TEXT_ARGS(function));
}

amdcc_status context_compile(amdcc_context *context, Input input, const amdcc_options *options, amdcc_output *output)
{
    Job *job = &context->job;
    if (output)
        *output = (amdcc_output){.bytes = ""};
    if (!options || !output || (input.size && !input.text) || (unsigned)options->format > AMDCC_CODE_OBJECT ||
        (unsigned)options->contraction > AMDCC_CONTRACT_OFF) {
        job->place = NO_PLACE;
        context->diagnostic = (amdcc_diagnostic){
            .status = AMDCC_MISUSE,
            .message = "compiling needs input, options with a known format and contraction, and an output"};
        return AMDCC_MISUSE;
    }

    Request request = {.input = input};
    Compilation *compilation = &request.compilation;
    *compilation = (Compilation){.options = options,
                                 .arena = &context->arena,
                                 .function_arena.job = job,
                                 .ir_arena.job = job,
                                 .scratch.job = job,
                                 .module = input.module,
                                 .output.arena = &context->arena};
    if (job_run(job, compile, &request) == JOB_OK) {
        *output = (amdcc_output){
            compilation->output.bytes,           compilation->output.length, compilation->reporter.reports.items,
            compilation->reporter.reports.count, compilation->times.items,   compilation->times.count};
        context->reporter = compilation->reporter;
    } else if (job->status == JOB_INTERNAL_ERROR) {
        name_the_pass(job, compilation);
    }
    return context_conclude(context);
}

static void locate(amdcc_diagnostic *diagnostic, const char *text, size_t size, size_t offset)
{
    size_t line_start = size >= 3 && offset >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    diagnostic->line = 1;
    for (size_t i = 0; i < offset; i++) {
        if (ends_line(text, size, i)) {
            diagnostic->line++;
            line_start = i + 1;
        }
    }
    diagnostic->column = (uint32_t)(offset - line_start) + 1;
    diagnostic->offset = offset;
}

/* Text that was pasted from a page often has these, and nothing in a message would show them. */
static void mention_no_break_space(Job *job, const char *line, const char *end)
{
    for (; line + 1 < end && *line != '\n' && *line != '\r'; line++) {
        if (!memcmp(line, "\xc2\xa0", 2)) {
            size_t length = strlen(job->message);
            (void)snprintf(job->message + length, sizeof job->message - length, " (the line has a no-break space)");
            return;
        }
    }
}

static amdcc_status compile_text(amdcc_context *context, Input input, const amdcc_options *options,
                                 amdcc_output *output)
{
    if (!context)
        return AMDCC_MISUSE;
    context_recycle(context);
    amdcc_status status = context_compile(context, input, options, output);
    amdcc_diagnostic *diagnostic = &context->diagnostic;
    if (status && context->job.place) {
        locate(diagnostic, input.text, input.size, MIN(context->job.place - 1, input.size));
        mention_no_break_space(&context->job, input.text + diagnostic->offset - (diagnostic->column - 1),
                               input.text + input.size);
    }
    return status;
}

amdcc_status amdcc_compile_text(amdcc_context *context, const char *text, size_t size, const amdcc_options *options,
                                amdcc_output *output)
{
    return compile_text(context, (Input){.text = text, .size = size}, options, output);
}

amdcc_status amdcc_run_pass(amdcc_context *context, const char *pass, const char *text, size_t size,
                            const amdcc_options *options, amdcc_output *output)
{
    return compile_text(context, (Input){.text = text, .size = size, .pass = pass ? pass : ""}, options, output);
}

const amdcc_diagnostic *amdcc_context_diagnostic(const amdcc_context *context)
{
    static const amdcc_diagnostic no_context = {.status = AMDCC_MISUSE, .message = "there is no context"};
    return context ? &context->diagnostic : &no_context;
}

amdcc_source_line amdcc_find_source_line(const amdcc_context *context, uint32_t line)
{
    return context ? reporter_source_line(&context->reporter, line) : (amdcc_source_line){0};
}

const char *amdcc_processor_name(unsigned index)
{
    return target_processor_name(index);
}

const char *amdcc_pass_name(unsigned index)
{
    return pass_name(index);
}

const char *amdcc_version(void)
{
    return AMDCC_VERSION;
}
