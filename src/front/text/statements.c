/* A block's statements: each a name, an instruction and its metadata. Most instructions are read by a pattern. */
#include "front/text/parser.h"

enum {
    LONGEST_KEY = 256
};

/* By the text before the first '%'. */
static PatternSlot *slot_for(Parser *parser)
{
    Text rest = lexer_rest(&parser->lexer);
    const char *name = memchr(rest.bytes, '%', MIN(rest.length, (uint32_t)LONGEST_KEY));
    /* The last word may begin before the instruction, where there is at least the function's head. */
    const char *last = (name ? name : rest.bytes) - sizeof(uint64_t);
    uint64_t hash = eight_bytes(last);
    for (const char *at = rest.bytes; at < last; at += sizeof(uint64_t))
        hash = (hash << 5 | hash >> 59) + eight_bytes(at);
    return &parser->patterns.slots[hash_top_bits(hash, PATTERN_SLOT_BITS)];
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

/* These two return where the operand that starts at `next` ends, or NULL if they can't tell. */

static inline const char *match_local(Parser *parser, const char *next, TypeId type, ValueId *operand)
{
    Number number = number_at(next + 1);
    if ((*operand = numbered_value(parser, number, type)))
        return number.end;
    parser->lexer.cursor = next;
    Token name = peek(parser);
    *operand = named_value(parser, &name, type);
    return name.end;
}

static inline const char *match_constant(Parser *parser, const char *next, TypeId type, ValueId *operand)
{
    Literal *literal = literal_slot(&parser->patterns, next, type);
    if (literal_repeats(&parser->patterns, literal, &parser->lexer, next, type)) {
        *operand = literal->value;
        return next + literal->length;
    }
    const char *end = NULL;
    parser->lexer.cursor = next;
    if (at_constant(parser))
        *operand = parse_new_constant(parser, type, literal, &end);
    return end;
}

/* Whether what follows the last piece surely is no more of the instruction. */
static inline bool accept_end(Parser *parser, const char *end)
{
    parser->lexer.cursor = end;
    if (*end == ',')
        return end[1] == ' ' && end[2] == '!';
    if (!memcmp(end, "\n  %", 4)) {
        parser->lexer.cursor += 3;
        return true;
    }
    if (byte_is(*end, BYTE_JOINS))
        return false;
    seek(parser, end);
    return at(parser, TOKEN_LOCAL) || at_opcode(parser);
}

/* Where it fails, it has done nothing that reading in full wouldn't. */
static ALWAYS_INLINED bool match_pattern(Parser *parser, const Pattern *pattern, const char *next)
{
    ValueId *operand = parser->patterns.operands;
    for (const Piece *piece = pattern->pieces; next && lexer_repeats(&parser->lexer, next, piece->text, piece->length);
         piece++) {
        next += piece->length;
        if (piece->type == TYPE_VOID)
            return accept_end(parser, next);
        next = *next == TOKEN_LOCAL ? match_local(parser, next, piece->type, operand++)
                                    : match_constant(parser, next, piece->type, operand++);
    }
    return false;
}

static NOT_INLINED const Pattern *match_older_pattern(Parser *parser, PatternSlot *slot, const char *start)
{
    if (!slot->older || !match_pattern(parser, slot->older, start))
        return NULL;
    *slot = (PatternSlot){slot->older, slot->latest};
    return slot->latest;
}

static NOT_INLINED ValueId build_pattern(Parser *parser, const Pattern *pattern)
{
    Source *source = &parser->source;
    IrValue value = pattern->value;
    ValueId *operands = value.operands;
    if (pattern->kind == PATTERN_ADDRESS)
        return source_element_address(source, value.type, operands[0], operands + 1, value.operand_count - 1,
                                      value.flags);
    if (pattern->kind == PATTERN_STORE) {
        value.operands = (ValueId[]){operands[1], operands[0]};
        parser->subject = ir_append(&source->builder, &value);
        return NO_VALUE;
    }
    if (pattern->kind == PATTERN_CHECKED)
        return source_add(source, &value);
    IrSignature signature = {
        .result.type = value.type, .parameters = pattern->parameters, .parameter_count = value.operand_count};
    return source_intrinsic(source, value.index, &signature, operands, value.flags);
}

/* NO_VALUE if it has no result. */
static ValueId parse_instruction(Parser *parser)
{
    const char *start = parser->lexer.cursor;
    PatternSlot *slot = slot_for(parser);
    const Pattern *pattern = slot->latest;
    if (!pattern || !match_pattern(parser, pattern, start))
        pattern = match_older_pattern(parser, slot, start);
    if (pattern)
        return pattern->kind == PATTERN_TYPED ? ir_append(&parser->source.builder, &pattern->value)
                                              : build_pattern(parser, pattern);
    Patterns *patterns = &parser->patterns;
    patterns->slot = slot;
    patterns->operand_count = 0;
    parser->lexer.cursor = patterns->pieces[0].text = start;
    return parse_instruction_in_full(parser);
}

/* Reads the likes of "%12 = ", with which most instructions start. */
static bool accept_numbered_result(Parser *parser, uint64_t *number)
{
    Number name = number_after_sigil(parser);
    if (!name.end || name.end[0] != ' ' || name.end[1] != '=')
        return false;
    *number = name.value;
    seek(parser, name.end + 2);
    return true;
}

static void define_result(Parser *parser, Token *name, Place place, ValueId result)
{
    Locals *locals = parser->locals;
    const IdVec *numbered = &locals->names.numbered;
    if (name->is_number && name->number < numbered->count && !numbered->items[name->number] &&
        ir_value(parser->source.builder.function, result)->op != IR_NONE) {
        numbered->items[name->number] = result;
        locals->next_number = name->number + 1;
    } else {
        define_value(parser, name, place, result);
    }
}

/* Most instructions come from where the one just before did, and join its row of the line table. */
static bool accept_same_location(Parser *parser)
{
    Text last = parser->last_location;
    if (parser->source.builder.place != parser->location_end ||
        !lexer_repeats(&parser->lexer, parser->lexer.cursor, last.bytes, last.length))
        return false;
    vec_last(&parser->module->lines.locations).last_place = parser->location_end;
    seek(parser, parser->lexer.cursor + last.length);
    parser->location_end = here(parser);
    return true;
}

/* Returns whether it ended the block. */
static bool parse_statement(Parser *parser)
{
    IrFunction *function = parser->source.builder.function;
    Place place = parser->source.builder.place = here(parser);
    Token name; /* A number needs no other fields. */
    name.kind = at(parser, TOKEN_LOCAL) ? TOKEN_LOCAL : TOKEN_END;
    name.is_number = name.kind && accept_numbered_result(parser, &name.number);
    if (name.kind && !name.is_number) {
        name = peek(parser);
        seek(parser, name.end);
        expect(parser, '=');
    } else if (!name.kind && lexer_starts_with(&parser->lexer, TEXT("#dbg_"))) {
        advance(parser);
        skip_brackets(parser);
        return false;
    }

    ValueId first_new = function->values.count;
    parser->subject = NO_VALUE;
    ValueId result = parse_instruction(parser);
    if (result)
        define_result(parser, &name, place, result);
    else if (name.kind)
        fail_at(parser, place, "an instruction with no result can't have a name");
    while (at(parser, ','))
        if (!accept_same_location(parser) && !accept_debug_attachment(parser))
            parse_instruction_attachment(parser, parser->subject       ? parser->subject
                                                 : result >= first_new ? result
                                                                       : NO_VALUE);
    if (result)
        return false;
    const IdVec *code = &ir_block(function, parser->source.builder.block)->code;
    return code->count && ir_has_trait(ir_value(function, vec_last(code)), TRAIT_TERMINATOR);
}

void parse_statements(Parser *parser)
{
    while (!parse_statement(parser)) {
    }
}
