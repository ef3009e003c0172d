#include "listing.h"

#include <stdlib.h>

#include "testing.h"

typedef struct Case {
    const char *cpu;
    LatePass pass;
    const char *listing;
    IrConvention convention;
} Case;

static bool take_prefix(Text *line, const char *prefix)
{
    Text wanted = text_from(prefix);
    if (!text_starts_with(*line, wanted))
        return false;
    *line = (Text){line->bytes + wanted.length, line->length - wanted.length};
    return true;
}

static void parse_line(Code *code, Text line)
{
    if (line.bytes[line.length - 1] == ':') {
        assert_int_equal(strtoul(line.bytes, NULL, 10), code->blocks.count);
        vec_push(code->arena, &code->blocks, (CodeBlock){0});
        return;
    }
    Instr instrs[2];
    InstrParse parse = instr_parse(code->target, line, instrs);
    if (parse.problem)
        fail_msg("%s: %.*s", parse.problem, TEXT_ARGS(line));
    if (parse.name.length)
        instrs[0].sources[0] = operand_label((uint32_t)strtoul(parse.name.bytes + 1, NULL, 10));
    for (unsigned i = 0; i < parse.count; i++) {
        Footprint named = 0;
        for (unsigned k = 0; k < MAX_INSTR_OPERANDS; k++)
            named |= operand_footprint(instrs[i].operands[k]);
        instr_summarise(code, &instrs[i], named);
        vec_push(code->arena, &vec_last(&code->blocks).instrs, instrs[i]);
    }
}

static Code parse_listing(Code code, const char *listing, const char *kept, const char *dropped)
{
    vec_push(code.arena, &code.blocks, (CodeBlock){0});
    while (*listing) {
        Text line = {listing, (uint32_t)strcspn(listing, "\n")};
        listing += line.length + (listing[line.length] != '\0');
        take_prefix(&line, kept);
        if (!take_prefix(&line, dropped))
            parse_line(&code, line);
    }
    return code;
}

static const char *print_code(const Code *code)
{
    Buffer out = {.arena = code->arena};
    vec_foreach (const CodeBlock, block, &code->blocks) {
        buffer_string(&out, "\n:");
        for (uint32_t i = 0; i < block->instrs.count; i += instr_halves(&block->instrs.items[i])) {
            buffer_string(&out, "\n    ");
            instr_print(code->target, &block->instrs.items[i], NULL, &out);
        }
    }
    buffer_char(&out, '\0');
    return out.bytes;
}

static void run_case(Job *job, void *data)
{
    const Case *test = data;
    Arena arena = {.job = job}, scratch = {.job = job};
    Text id = {test->cpu, (uint32_t)strcspn(test->cpu, " ")}, culprit;
    Target target;
    assert_null(target_init(&target, id, text_from(test->cpu + id.length + (test->cpu[id.length] == ' ')), OS_AMDHSA,
                            &culprit));
    IrFunction source = {.signature.convention = test->convention};
    Code empty = {.arena = &arena, .target = &target, .source = &source};
    Code code = parse_listing(empty, test->listing, "-", "+"), expected = parse_listing(empty, test->listing, "+", "-");
    test->pass(&code, &scratch);
    assert_string_equal(print_code(&code), print_code(&expected));
}

void expect_listing(const char *cpu, LatePass pass, const char *listing)
{
    expect_job_succeeds(run_case, &(Case){cpu, pass, listing, CONVENTION_KERNEL});
}

void expect_function_listing(const char *cpu, LatePass pass, const char *listing)
{
    expect_job_succeeds(run_case, &(Case){cpu, pass, listing, CONVENTION_C});
}
