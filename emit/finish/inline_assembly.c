/* Inline assembly becomes ordinary instructions, so it gets waits, hazard fixes and an encoding like any other code. */
#include "emit/finish/late.h"

typedef struct Expansion {
    const MirFunction *function;
    const MirInstr *instr;
    Job *job;
    Buffer text;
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

static void parse_line(const Expansion *expansion, Text line, InstrVec *out)
{
    if (line.bytes[0] == '.' || line.bytes[line.length - 1] == ':')
        fail(expansion, "labels and directives are not supported", line);
    Instr instrs[2];
    InstrParse parse = instr_parse(expansion->function->target, line, instrs);
    if (parse.problem)
        fail(expansion, parse.problem, line);
    if (parse.name.length || (opcode_is(instrs[0].opcode, OPF_BRANCH) && instrs[0].opcode != OP_S_ENDPGM))
        fail(expansion, "branches and symbols are not supported", line);

    Resources *own = &expansion->function->summary->own;
    for (unsigned i = 0; i < parse.count; i++) {
        count_registers(own, instrs[i].defs, MAX_DEFS);
        count_registers(own, instrs[i].sources, MAX_SOURCES);
        add_old_value(&instrs[i]);
        instrs[i].marks = MARK_FIXED_PLACE;
        vec_push(expansion->text.arena, out, instrs[i]);
    }
}

void expand_inline_assembly(const MirFunction *function, const MirInstr *instr, Arena *arena, InstrVec *out)
{
    Expansion expansion = {function, instr, arena->job, {.arena = arena}};
    Text source = function->assemblies.items[instr->detail].text;
    for (uint32_t at = 0; at < source.length;) {
        if (source.bytes[at] == '$')
            at = substitute_reference(&expansion, source, at);
        else
            buffer_char(&expansion.text, source.bytes[at++]);
    }
    buffer_char(&expansion.text, '\n');

    for (const char *start = expansion.text.bytes, *end = start + expansion.text.length; start != end;) {
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        Text line = trim_line((Text){start, (uint32_t)(newline - start)});
        if (line.length)
            parse_line(&expansion, line, out);
        start = newline + 1;
    }
}
