/* Keeping the patterns and literals of patterns.h, while instructions are read in full. */
#include "front/text/parser.h"

void begin_patterns(Parser *parser)
{
    Patterns *patterns = &parser->patterns;
    if (patterns->float_flags != parser->source.float_flags)
        memset(patterns->slots, 0, sizeof patterns->slots);
    patterns->float_flags = parser->source.float_flags;
    patterns->body = here(parser);
}

ValueId parse_new_constant(Parser *parser, TypeId type, Literal *literal, const char **end)
{
    const char *start = parser->lexer.cursor;
    Place place = here(parser);
    ValueId value = parse_constant(parser, type);
    *end = lexer_last_end(&parser->lexer, start);
    if (*end && ir_op_is(ir_value(parser->source.builder.function, value)->op, CLASS_LITERAL))
        *literal = (Literal){place, (uint32_t)(*end - start), type, value};
    return value;
}

static NOT_INLINED ValueId parse_any_local_value(Parser *parser, TypeId type)
{
    Token name = lexer_name(&parser->lexer, TOKEN_LOCAL);
    ValueId value = named_value(parser, &name, type);
    seek(parser, name.end);
    return value;
}

static ValueId parse_local_value(Parser *parser, TypeId type)
{
    Number name = number_after_sigil(parser);
    ValueId value = numbered_value(parser, name, type);
    if (!value)
        return parse_any_local_value(parser, type);
    seek(parser, name.end);
    return value;
}

ValueId parse_operand(Parser *parser, TypeId type)
{
    if (at(parser, TOKEN_LOCAL))
        return parse_local_value(parser, type);
    if (lexer_rest(&parser->lexer).length < LOOKAHEAD)
        return parse_constant(parser, type);
    const char *start = parser->lexer.cursor;
    Literal *literal = literal_slot(&parser->patterns, start, type);
    if (!literal_repeats(&parser->patterns, literal, &parser->lexer, start, type))
        return parse_new_constant(parser, type, literal, &(const char *){NULL});
    seek(parser, start + literal->length);
    return literal->value;
}

ValueId parse_value(Parser *parser, TypeId type)
{
    /* Inside a constant, the depth isn't 0. */
    if (parser->depth || !parser->locals)
        return parse_constant(parser, type);
    const char *start = parser->lexer.cursor;
    ValueId value = parse_operand(parser, type);
    Patterns *patterns = &parser->patterns;
    /* With no space between them, another operand could run into the piece. */
    if (start[-1] != ' ')
        patterns->slot = NULL;
    if (patterns->operand_count < MAX_PATTERN_OPERANDS) {
        Piece *piece = &patterns->pieces[patterns->operand_count];
        piece->length = (uint32_t)(start - piece->text);
        piece->type = type;
        piece[1].text = parser->lexer.cursor;
    }
    patterns->operand_count++;
    return value;
}

Pattern *keep_pattern(Parser *parser, PatternKind kind, const IrValue *value)
{
    Patterns *patterns = &parser->patterns;
    uint32_t count = patterns->operand_count;
    if (parser->depth || !patterns->slot || count != value->operand_count || count > MAX_PATTERN_OPERANDS)
        return NULL;
    const char *end = lexer_last_end(&parser->lexer, patterns->pieces->text);
    if (!end)
        return NULL;

    Pattern *pattern = patterns->slot->older;
    if (!pattern || pattern->room <= count) {
        pattern = arena_alloc(parser->arena, sizeof(Pattern) + (count + 1) * sizeof(Piece));
        pattern->room = count + 1;
    }
    *patterns->slot = (PatternSlot){pattern, patterns->slot->latest};
    pattern->kind = kind;
    pattern->value = *value;
    pattern->value.operands = patterns->operands;
    const char *text = patterns->pieces->text;
    for (uint32_t i = 0; i < count; i++) {
        const Piece *piece = &patterns->pieces[i];
        pattern->pieces[i] = (Piece){text, piece->length + (uint32_t)(piece->text - text), piece->type};
        text = before_space(piece[1].text);
    }
    pattern->pieces[count] = (Piece){text, (uint32_t)(end - text), TYPE_VOID};
    return pattern;
}

ValueId keep_typed_pattern(Parser *parser, ValueId instruction)
{
    const IrValue *value = ir_value(parser->source.builder.function, instruction);
    keep_pattern(parser, value->op == IR_STORE ? PATTERN_STORE : PATTERN_TYPED, value);
    return instruction;
}
