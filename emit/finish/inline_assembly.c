/* Inline assembly becomes ordinary instructions, so it gets waits, hazard fixes and an encoding like any other code. */
#include "emit/finish/late.h"
#include "isa/text/scanner.h"

enum {
    MAX_REPEAT_DEPTH = 16,
    MAX_LABELS = 1 << 13,
    MAX_STATEMENT_LINES = 1 << 20,
};

/* A label, or a branch to one. */
typedef struct Mention {
    Text name;
    uint32_t block;
} Mention;

typedef struct Expansion {
    const MirFunction *function;
    const MirInstr *instr;
    Code *code;
    Job *job;
    Buffer text;
    VEC(Mention) labels;
    VEC(Mention) branches;
    uint32_t lines;
} Expansion;

static _Noreturn void fail(const Expansion *expansion, const char *problem, Text culprit)
{
    job_fail(expansion->job, expansion->instr->place, "inline assembly: %s: '%.*s'", problem, TEXT_ARGS(culprit));
}

static bool print_operand(Expansion *expansion, uint32_t number)
{
    const MirInstr *instr = expansion->instr;
    const MirOperand *at = instr->operands, *end = mir_uses(instr) + instr->use_count;
    for (; at != end && number; number--)
        at += mir_operand_size(at, end);
    if (at == end || at->kind == MIR_ABSENT || at->kind == MIR_SYMBOL)
        return false;
    if (at->kind != MIR_IMMEDIATE) {
        register_print(at->reg, mir_operand_size(at, end), &expansion->text);
        return true;
    }
    buffer_signed(&expansion->text, (int64_t)operand_bits(mir_constant_operand(*at)));
    return true;
}

/* Replaces "$$", "$3", "${3}" or "${3:c}", which starts at `start`. Returns where it ends. */
static uint32_t substitute_reference(Expansion *expansion, Text source, uint32_t start)
{
    uint32_t at = start + 1, number = 0;
    if (at < source.length && source.bytes[at] == '$') {
        buffer_char(&expansion->text, '$');
        return at + 1;
    }
    /* Labels are local to their statement, so they need no help to be unique. */
    if (text_starts_with((Text){source.bytes + at, source.length - at}, TEXT("{:uid}"))) {
        buffer_char(&expansion->text, '0');
        return at + TEXT("{:uid}").length;
    }
    bool is_braced = at < source.length && source.bytes[at] == '{';
    at += is_braced;
    uint32_t digits = at;
    for (; at < source.length && source.bytes[at] >= '0' && source.bytes[at] <= '9'; at++)
        number = MIN(number * 10 + (uint32_t)(source.bytes[at] - '0'), UINT16_MAX);
    bool is_valid = at > digits;
    if (is_braced) {
        Text rest = {source.bytes + at, source.length - at};
        is_valid &= text_starts_with(rest, TEXT("}")) || text_starts_with(rest, TEXT(":c}")) ||
                    text_starts_with(rest, TEXT(":r}"));
        while (at < source.length && source.bytes[at++] != '}') {
        }
    }
    if (!is_valid || !print_operand(expansion, number))
        fail(expansion, "no such operand", (Text){source.bytes + start, at - start});
    return at;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Without its comment and the blanks around it. */
static Text trim_line(Text line)
{
    for (uint32_t i = 0; i < line.length; i++)
        if (line.bytes[i] == ';' || text_starts_with((Text){line.bytes + i, line.length - i}, TEXT("//")))
            line.length = i;
    while (line.length && is_blank(line.bytes[line.length - 1]))
        line.length--;
    while (line.length && is_blank(line.bytes[0]))
        line = (Text){line.bytes + 1, line.length - 1};
    return line;
}

/* The text may name registers that no constraint mentions, and the wave must own those too. */
static void count_registers(Resources *own, const Operand *operands, unsigned count)
{
    for (const Operand *operand = operands; operand != operands + count; operand++) {
        if (operand->kind != OPERAND_REGISTER)
            continue;
        uint32_t end = (uint32_t)operand->reg + operand->dwords;
        if (reg_is_sgpr(operand->reg))
            own->sgprs = MAX(own->sgprs, end);
        else if (reg_is_vgpr(operand->reg))
            own->vgprs = MAX(own->vgprs, end - REG_VGPR0);
        else if (reg_is_agpr(operand->reg))
            own->agprs = MAX(own->agprs, end - REG_AGPR0);
        own->uses_vcc |= operands_overlap(*operand, operand_register(REG_VCC, 2));
        own->uses_flat_scratch |= operands_overlap(*operand, operand_register(REG_FLAT_SCRATCH, 2));
    }
}

/* DPP and SDWA can keep bits of their destination, which the text doesn't list as a source. */
static void add_old_value(Instr *instr)
{
    unsigned slot = opcode_info(instr->opcode)->source_count;
    bool preserves = instr->mods.variant == VARIANT_SDWA && instr->mods.sdwa.dst_unused == SDWA_PRESERVE;
    if ((instr_is_dpp(instr) || preserves) && operand_is_vgpr(instr->defs[0]) && slot < MAX_SOURCES)
        instr->sources[slot] = instr->defs[0];
}

static void start_block(Code *code, bool is_branch_target)
{
    vec_push(code->arena, &code->blocks, (CodeBlock){.is_branch_target = is_branch_target});
}

static Text after(Text text, uint32_t count)
{
    return trim_line((Text){text.bytes + count, text.length - count});
}

/* Returns the rest of the line. */
static Text define_labels(Expansion *expansion, Text line)
{
    for (;;) {
        Scanner scanner = {.line = line};
        Text name = scan_word(&scanner);
        if (!name.length || scanner.at == line.length || line.bytes[scanner.at] != ':')
            return line;
        Code *code = expansion->code;
        start_block(code, true);
        vec_push(code->arena, &expansion->labels, (Mention){name, code->blocks.count - 1});
        line = after(line, scanner.at + 1);
    }
}

/* "1f" and "1b" are the nearest "1" forwards and backwards. */
static uint32_t find_label(const Expansion *expansion, Mention branch)
{
    bool is_numbered = branch.name.bytes[0] >= '0' && branch.name.bytes[0] <= '9';
    char direction = (char)(is_numbered ? branch.name.bytes[branch.name.length - 1] : '\0');
    Text name = {branch.name.bytes, branch.name.length - is_numbered};
    uint32_t found = NO_BLOCK;
    vec_foreach (const Mention, label, &expansion->labels) {
        if (!text_equals(label->name, name))
            continue;
        if (!is_numbered && found != NO_BLOCK)
            fail(expansion, "the label is defined twice", name);
        if (label->block > branch.block ? direction == 'f' && found == NO_BLOCK : direction == 'b')
            found = label->block;
        found = is_numbered ? found : label->block;
    }
    if (found == NO_BLOCK)
        fail(expansion, "a branch must go to a label in the same statement", branch.name);
    return found;
}

static void parse_line(Expansion *expansion, Text line)
{
    Code *code = expansion->code;
    if (line.bytes[0] == '.')
        fail(expansion, "the directive is not supported", line);
    Instr instrs[2];
    InstrParse parse = instr_parse(code->target, line, instrs);
    if (parse.problem)
        fail(expansion, parse.problem, line);
    bool branches = opcode_format(instrs[0].opcode) == FORMAT_SOPP && parse.name.length;
    if (!branches &&
        (parse.name.length || (opcode_is(instrs[0].opcode, OPF_BRANCH) && instrs[0].opcode != OP_S_ENDPGM)))
        fail(expansion, "calls, computed jumps and symbols are not supported", line);

    Resources *own = &expansion->function->summary->own;
    for (unsigned i = 0; i < parse.count; i++) {
        count_registers(own, instrs[i].defs, MAX_DEFS);
        count_registers(own, instrs[i].sources, MAX_SOURCES);
        add_old_value(&instrs[i]);
        instr_summarise(code, &instrs[i], ANY_FOOTPRINT);
        instrs[i].marks = MARK_FIXED_PLACE; /* And not plain. */
        instrs[i].place = expansion->instr->place;
        vec_push(code->arena, &vec_last(&code->blocks).instrs, instrs[i]);
    }
    if (branches) {
        vec_push(code->arena, &expansion->branches, (Mention){parse.name, code->blocks.count - 1});
        start_block(code, false);
    }
}

/* Up to the end of the text, or past the .endr that closes `depth`. Returns what is left. */
static Text parse_lines(Expansion *expansion, Text rest, unsigned depth, bool is_skipped)
{
    while (rest.length) {
        uint32_t length = (uint32_t)((const char *)memchr(rest.bytes, '\n', rest.length) - rest.bytes);
        Text line = trim_line((Text){rest.bytes, length});
        rest = (Text){rest.bytes + length + 1, rest.length - length - 1};
        if (++expansion->lines > MAX_STATEMENT_LINES || depth > MAX_REPEAT_DEPTH)
            fail(expansion, "the statement is too long, or nests too deep", line);
        Scanner scanner = {.line = line = is_skipped ? line : define_labels(expansion, line)};
        if (depth && scan_accept(&scanner, ".endr"))
            return rest;
        if (scan_accept(&scanner, ".rept")) {
            int64_t count = scan_integer(&scanner, 0, MAX_STATEMENT_LINES);
            if (scanner.problem || scan_peek(&scanner))
                fail(expansion, "expected a count", line);
            for (int64_t i = 1; i < count && !is_skipped; i++)
                parse_lines(expansion, rest, depth + 1, false);
            rest = parse_lines(expansion, rest, depth + 1, is_skipped || !count);
        } else if (line.length && !is_skipped) {
            parse_line(expansion, line);
        }
    }
    if (depth)
        fail(expansion, "this has no .endr", TEXT(".rept"));
    return rest;
}

void expand_inline_assembly(const MirFunction *function, const MirInstr *instr, Code *code)
{
    Expansion expansion = {function, instr, code, code->arena->job, .text.arena = code->arena};
    Text source = function->assemblies.items[instr->detail].text;
    bool is_comment = false;
    for (uint32_t at = 0; at < source.length;) {
        is_comment = source.bytes[at] == ';' || (is_comment && source.bytes[at] != '\n');
        if (source.bytes[at] == '$' && !is_comment)
            at = substitute_reference(&expansion, source, at);
        else
            buffer_char(&expansion.text, source.bytes[at++]);
    }
    buffer_char(&expansion.text, '\n');

    parse_lines(&expansion, (Text){expansion.text.bytes, (uint32_t)expansion.text.length}, 0, false);
    if ((uint64_t)expansion.labels.count * expansion.branches.count > (uint64_t)MAX_LABELS * MAX_LABELS)
        fail(&expansion, "the statement has too many labels", vec_last(&expansion.labels).name);
    vec_foreach (const Mention, branch, &expansion.branches)
        block_branch(&code->blocks.items[branch->block])->sources[0].value = find_label(&expansion, *branch);
}
