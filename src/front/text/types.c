/* Types. A typed pointer reads as the opaque one in its address space. */
#include "front/text/parser.h"

unsigned parse_address_space(Parser *parser)
{
    if (!accept_word(parser, "addrspace"))
        return SPACE_FLAT;
    expect(parser, '(');
    Place place = here(parser);
    uint64_t space = parse_unsigned(parser);
    if (space > SPACE_BUFFER_RESOURCE)
        fail_at(parser, place, "address space %llu is not supported", (unsigned long long)space);
    parser->module->has_fat_pointers |= space == SPACE_BUFFER_FAT;
    expect(parser, ')');
    return (unsigned)space;
}

static TypeId parse_word_type(Parser *parser)
{
    static const Keyword words[] = {KEYWORD("void", 0, TYPE_VOID), KEYWORD("double", 0, TYPE_F64),
                                    KEYWORD("half", 0, TYPE_F16), KEYWORD("bfloat", 0, TYPE_BF16)};
    static const Keyword unsupported[] = {KEYWORD("fp128", 0, 0), KEYWORD("x86_fp80", 0, 0), KEYWORD("ppc_fp128", 0, 0),
                                          KEYWORD("token", 0, 0), KEYWORD("metadata", 0, 0), KEYWORD("target", 0, 0),
                                          KEYWORD("opaque", 0, 0)};
    const char *start = parser->lexer.cursor, *end = start + 1;
    uint32_t bits = 0;
    for (; *start == 'i' && is_digit(*end); end++)
        bits = MIN(bits * 10 + (uint32_t)(*end - '0'), UINT16_MAX);
    if (end != start + 1 && !byte_is(*end, BYTE_JOINS)) {
        TypeId type = integer_type(&parser->module->types, bits, here(parser));
        seek(parser, end);
        return type;
    }

    const Keyword *keyword = find_keyword(parser, words);
    if (!keyword && find_keyword(parser, unsupported))
        fail_unsupported(parser, "type");
    if (!keyword)
        lexer_expected(&parser->lexer, "a type");
    skip_keyword(parser, keyword);
    return keyword->value;
}

static TypeId parse_struct(Parser *parser, bool is_packed, Place place)
{
    uint32_t first = parser->ids.count;
    expect(parser, '{');
    vec_reserve(parser->arena, &parser->ids, 1);
    for (bool more = !at(parser, '}'); more; more = accept(parser, ',')) {
        TypeId member = parse_type(parser);
        vec_push(parser->arena, &parser->ids, member);
    }
    expect(parser, '}');
    if (is_packed)
        expect(parser, '>');
    uint32_t count = parser->ids.count - first;
    parser->ids.count = first;
    return struct_type(&parser->module->types, parser->ids.items + first, count, is_packed, place);
}

static TypeId parse_composite_type(Parser *parser)
{
    Place place = here(parser);
    bool is_angled = accept(parser, '<');
    if (at(parser, '{'))
        return parse_struct(parser, is_angled, place);
    if (!is_angled && !accept(parser, '['))
        lexer_expected(&parser->lexer, "a type");
    if (at_word(parser, "vscale"))
        fail_here(parser, "scalable vectors are not supported");
    uint64_t count = parse_unsigned(parser);
    expect_word(parser, "x");
    TypeId element = parse_type(parser);
    expect(parser, is_angled ? '>' : ']');
    return (is_angled ? vector_type : array_type)(&parser->module->types, element, count, place);
}

TypeId read_named_type(Parser *parser, Entity *entity)
{
    if (entity->state == ENTITY_READING)
        fail_at(parser, entity->place, "this type is recursive: it holds itself");
    if (entity->state == ENTITY_UNREAD) {
        const char *resume = parser->lexer.cursor;
        entity->state = ENTITY_READING;
        seek(parser, entity->text);
        expect_word(parser, "type");
        /* Brackets count as nesting anyway. */
        bool is_alias = at(parser, TOKEN_LOCAL);
        if (is_alias)
            enter_nesting(parser);
        entity->meaning = parse_type(parser);
        if (is_alias)
            leave_nesting(parser);
        entity->state = ENTITY_READ;
        parser->lexer.cursor = resume;
    }
    return entity->meaning;
}

static inline bool at_pointer_suffix(const Parser *parser)
{
    return at(parser, '*') || at_word(parser, "addrspace");
}

static TypeId parse_named_type(Parser *parser)
{
    Token name = peek(parser);
    Entity *entity = find_entity(parser, &parser->types, &name, "type");
    seek(parser, name.end);
    return at_pointer_suffix(parser) ? TYPE_VOID : read_named_type(parser, entity);
}

/* Those of function types and typed pointers. */
static NOT_INLINED TypeId parse_suffixes(Parser *parser, TypeId type)
{
    for (;;) {
        if (at(parser, '(')) {
            uint32_t count = 0;
            bool is_variadic = false;
            enter_nesting(parser);
            expect(parser, '(');
            for (; !accept(parser, ')'); accept(parser, ',')) {
                is_variadic = accept_word(parser, "...");
                if (!is_variadic && !accept_word(parser, "metadata"))
                    parse_type(parser);
                count += !is_variadic;
            }
            leave_nesting(parser);
            parser->fixed_parameters = is_variadic ? count : NOT_VARIADIC;
        } else if (at_pointer_suffix(parser)) {
            type = pointer_type(parse_address_space(parser));
            expect(parser, '*');
        } else {
            return type;
        }
    }
}

static NOT_INLINED TypeId parse_rare_type(Parser *parser)
{
    if (at_small_letter(parser))
        return parse_word_type(parser);
    if (at(parser, TOKEN_LOCAL))
        return parse_named_type(parser);
    enter_nesting(parser);
    TypeId type = parse_composite_type(parser);
    leave_nesting(parser);
    return type;
}

TypeId parse_type(Parser *parser)
{
    TypeId type = accept_word(parser, "i32")     ? TYPE_I32
                  : accept_word(parser, "float") ? TYPE_F32
                  : accept_word(parser, "i64")   ? TYPE_I64
                  : accept_word(parser, "i1")    ? TYPE_I1
                  : accept_word(parser, "ptr")   ? pointer_type(parse_address_space(parser))
                                                 : parse_rare_type(parser);
    return at(parser, '(') || at_pointer_suffix(parser) ? parse_suffixes(parser, type) : type;
}
