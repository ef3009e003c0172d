/* Keeping the patterns of patterns.h, and reading instructions by them. */
#include "front/text/parser.h"

enum {
    LONGEST_KEY = 256
};

static Pattern **slot_for(Parser *parser)
{
    Text rest = lexer_rest(&parser->lexer);
    const char *name = memchr(rest.bytes, '%', MIN(rest.length, (uint32_t)LONGEST_KEY));
    /* The last word may begin before the instruction, where there is at least the function's head. */
    const char *last = (name ? name : rest.bytes) - sizeof(uint64_t);
    uint64_t hash = leading_bytes(last, sizeof(uint64_t));
    for (const char *at = rest.bytes; at < last; at += sizeof(uint64_t))
        hash = (hash << 5 | hash >> 59) + leading_bytes(at, sizeof(uint64_t));
    return &parser->patterns.slots[hash_top_bits(hash, PATTERN_SLOT_BITS)];
}

/* `text` is from earlier in the input. This always fails near the end. */
static inline bool accept_again(Parser *parser, const char *text, size_t length)
{
    const char *at = parser->lexer.cursor;
    if ((size_t)(parser->lexer.end - at) < length + sizeof(uint64_t) ||
        (length <= sizeof(uint64_t) ? leading_bytes(at, length) != leading_bytes(text, length)
                                    : memcmp(at, text, length) != 0))
        return false;
    parser->lexer.cursor += length;
    return true;
}

/* Whether it surely starts an operand, and is not, say, an attribute or more of a type. */
static bool at_constant(Parser *parser)
{
    static const Keyword words[] = {KEYWORD("poison", 0, 0),         KEYWORD("false", 0, 0), KEYWORD("true", 0, 0),
                                    KEYWORD("splat", 0, 0),          KEYWORD("undef", 0, 0), KEYWORD("null", 0, 0),
                                    KEYWORD("zeroinitializer", 0, 0)};
    char first = *parser->lexer.cursor;
    return is_digit(first) || first == '-' || first == '<' || first == '@' || find_keyword(parser, words);
}

/* Whether what follows the last piece surely is no more of the instruction. */
static bool accept_end(Parser *parser)
{
    const char *end = parser->lexer.cursor;
    if (*end == ',')
        return end[1] == ' ' && end[2] == '!';
    seek(parser, end);
    return at(parser, TOKEN_LOCAL) || (parser->lexer.cursor[-1] == ' ' && at_opcode(parser));
}

/* NO_VALUE if none is there. */
static NOT_INLINED ValueId accept_new_constant(Parser *parser, Piece *piece)
{
    const char *start = parser->lexer.cursor;
    if (!at_constant(parser))
        return NO_VALUE;
    ValueId constant = parse_constant(parser, piece->type);
    if (ir_op_is(ir_value(parser->source.builder.function, constant)->op, CLASS_LITERAL)) {
        piece->spelling = start;
        piece->spelling_length = (uint32_t)(parser->lexer.cursor - start);
        piece->literal = constant;
    }
    return constant;
}

static inline ValueId accept_constant(Parser *parser, Piece *piece)
{
    const char *start = parser->lexer.cursor;
    /* With the byte after it, which shows that it ends there. */
    if (!piece->literal || !accept_again(parser, piece->spelling, piece->spelling_length + 1))
        return accept_new_constant(parser, piece);
    parser->lexer.cursor = start + piece->spelling_length;
    return piece->literal;
}

/* Constants belong to one function, so it forgets them on entering another. */
static bool suits_function(Pattern *pattern, const Source *source)
{
    if (pattern->function == source->builder.function)
        return true;
    if (pattern->float_flags != source->float_flags)
        return false;
    pattern->function = source->builder.function;
    for (uint32_t i = 0; i < pattern->value.operand_count; i++)
        pattern->pieces[i].literal = NO_VALUE;
    return true;
}

/* Where it fails, it has done nothing that reading in full wouldn't. */
static bool match_pattern(Parser *parser, Pattern *pattern, ValueId *operands)
{
    for (Piece *piece = pattern->pieces; accept_again(parser, piece->text, piece->length); piece++, operands++) {
        if (piece->type == TYPE_VOID)
            return accept_end(parser);
        if (at(parser, TOKEN_LOCAL))
            *operands = parse_local_value(parser, piece->type);
        else if (!(*operands = accept_constant(parser, piece)))
            break;
    }
    return false;
}

static ValueId build_pattern(Parser *parser, const Pattern *pattern, ValueId *operands)
{
    Source *source = &parser->source;
    IrValue value = pattern->value;
    value.operands = operands;
    if (pattern->kind == PATTERN_TYPED) {
        if (value.op == IR_STORE)
            memcpy(operands, (ValueId[]){operands[1], operands[0]}, 2 * sizeof *operands);
        parser->subject = ir_append(&source->builder, &value);
        return value.type ? parser->subject : NO_VALUE;
    }
    if (pattern->kind == PATTERN_CHECKED)
        return source_add(source, &value);
    if (pattern->kind == PATTERN_ADDRESS)
        return source_element_address(source, value.type, operands[0], operands + 1, value.operand_count - 1,
                                      value.flags);
    IrSignature signature = {
        .result.type = value.type, .parameters = pattern->parameters, .parameter_count = value.operand_count};
    return source_intrinsic(source, value.index, &signature, operands, value.flags);
}

ValueId parse_instruction(Parser *parser)
{
    const char *start = parser->lexer.cursor;
    Pattern **slot = slot_for(parser);
    Pattern *pattern = *slot;
    ValueId operands[MAX_PATTERN_OPERANDS];
    if (pattern && suits_function(pattern, &parser->source) && match_pattern(parser, pattern, operands))
        return build_pattern(parser, pattern, operands);

    Patterns *patterns = &parser->patterns;
    patterns->slot = slot;
    patterns->operand_count = 0;
    parser->lexer.cursor = patterns->pieces[0].text = start;
    return parse_instruction_in_full(parser);
}

ValueId parse_value(Parser *parser, TypeId type)
{
    /* Inside a constant, the depth isn't 0. */
    if (parser->depth || !parser->locals)
        return parse_constant(parser, type);
    const char *start = parser->lexer.cursor;
    ValueId value = at(parser, TOKEN_LOCAL) ? parse_local_value(parser, type) : parse_constant(parser, type);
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
    Piece *last = &patterns->pieces[count];
    last->length = (uint32_t)(parser->lexer.cursor - last->text);
    last->type = TYPE_VOID;

    Pattern *pattern = *patterns->slot;
    if (!pattern || pattern->room <= count) {
        pattern = *patterns->slot = arena_alloc(parser->arena, sizeof(Pattern) + (count + 1) * sizeof(Piece));
        pattern->room = (uint16_t)(count + 1);
    }
    pattern->kind = kind;
    pattern->function = parser->source.builder.function;
    pattern->float_flags = parser->source.float_flags;
    pattern->value = *value;
    memcpy(pattern->pieces, patterns->pieces, (count + 1) * sizeof(Piece));
    return pattern;
}

ValueId keep_typed_pattern(Parser *parser, ValueId instruction)
{
    keep_pattern(parser, PATTERN_TYPED, ir_value(parser->source.builder.function, instruction));
    return instruction;
}
