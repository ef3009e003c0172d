/* The top level of a file: the scan for names, and the pass that reads it. */
#include "front/text/parser.h"

#include "front/text/parse.h"
#include "ir/limits.h"
#include "ir/module.h"

Entity *find_entity(Parser *parser, Names *names, const char *what)
{
    const Token *token = &parser->lexer.token;
    uint32_t index = *names_slot(names, token);
    if (!index)
        fail_here(parser, "the %s '%c%.*s' is not defined", what, *token->start, TEXT_ARGS(token->text));
    return &parser->entities.items[index - 1];
}

void enter_nesting(Parser *parser)
{
    if (++parser->depth > MAX_NESTING)
        fail_here(parser, "types or constants nest more than %d deep", MAX_NESTING);
}

uint64_t parse_unsigned(Parser *parser)
{
    const Token *token = &parser->lexer.token;
    if (token->kind != TOKEN_INTEGER || *token->start == '-')
        lexer_expected(&parser->lexer, "a number");
    uint64_t number = token->is_number ? token->number : UINT64_MAX;
    advance(parser);
    return number;
}

Text parse_string(Parser *parser)
{
    Text text = parser->lexer.token.text;
    if (!accept(parser, TOKEN_STRING))
        lexer_expected(&parser->lexer, "a string");
    return text;
}

void skip_brackets(Parser *parser)
{
    if (!at(parser, '(') && !at(parser, '[') && !at(parser, '{'))
        return;
    const char *next = parser->lexer.cursor;
    for (uint32_t depth = 1; depth; next++) {
        next = lexer_find(&parser->lexer, next, "\";()[]{}");
        if (!*next)
            fail_here(parser, "this bracket is never closed");
        depth = strchr("([{", *next) ? depth + 1 : depth - 1;
    }
    lexer_seek(&parser->lexer, next);
}

void fail_unsupported(Parser *parser, const char *what)
{
    fail_here(parser, "the %s '%.*s' is not supported", what, TEXT_ARGS(parser->lexer.token.text));
}

static Entity *add_entity(Parser *parser, Names *names, const Token *name)
{
    Place place = (Place)(name->start - parser->lexer.begin) + 1;
    uint32_t *slot = names_slot(names, name);
    if (*slot)
        fail_at(parser, place, "'%c%.*s' is defined twice", *name->start, TEXT_ARGS(name->text));
    vec_push(parser->arena, &parser->entities, (Entity){.text = parser->lexer.cursor, .place = place});
    *slot = parser->entities.count;
    return &vec_last(&parser->entities);
}

static Text symbol_name(Parser *parser, const Token *name)
{
    Text text = name->text;
    if (name->is_number) {
        Buffer spelling = {.arena = parser->module->arena};
        buffer_string(&spelling, "__unnamed_");
        buffer_unsigned(&spelling, name->number + 1);
        return (Text){spelling.bytes, (uint32_t)spelling.length};
    }
    /* This byte asks that a name not be mangled, which none is. */
    return text.length && *text.bytes == 1 ? (Text){text.bytes + 1, text.length - 1} : text;
}

static void index_global(Parser *parser, const Token *name)
{
    if (is_reserved_name(name->text) || (text_starts_with(name->text, TEXT("llvm.")) && !at(parser, '=')))
        return;
    Entity *entity = add_entity(parser, &parser->globals, name);
    IrGlobal prefixes = {0};
    if (accept(parser, '=') && at_alias(parser, &prefixes))
        entity->state = prefixes.is_replaceable ? ENTITY_WEAK_ALIAS : ENTITY_ALIAS;
    Text symbol = symbol_name(parser, name);
    if (ir_find_global(parser->module, symbol) != NO_GLOBAL)
        fail_at(parser, entity->place, "'@%.*s' is defined twice", TEXT_ARGS(symbol));
    entity->meaning = ir_add_global(parser->module, symbol, entity->place);
    ir_global(parser->module, entity->meaning)->space = (uint8_t)parse_address_space(parser);
}

/* Notes the name that a line defines, if any, and returns where to go on from. */
static const char *index_line(Parser *parser)
{
    if (at_word(parser, "define") || at_word(parser, "declare")) {
        lexer_seek(&parser->lexer, lexer_find(&parser->lexer, parser->lexer.cursor, "\";@"));
        Token name = parser->lexer.token;
        if (at(parser, TOKEN_GLOBAL))
            index_global(parser, &name);
        return name.start;
    }
    accept_word(parser, "attributes");
    Token name = parser->lexer.token;
    advance(parser);
    if (!at(parser, '='))
        return name.start;
    if (name.kind == TOKEN_GLOBAL)
        index_global(parser, &name);
    else if (name.kind == TOKEN_LOCAL)
        add_entity(parser, &parser->types, &name);
    else if (name.kind == TOKEN_HASH)
        add_entity(parser, &parser->groups, &name);
    else if (name.kind == TOKEN_METADATA && name.is_number)
        add_entity(parser, &parser->metadata, &name);
    return name.start;
}

static void index_entities(Parser *parser)
{
    Lexer start = parser->lexer;
    for (advance(parser); !at(parser, TOKEN_END);) {
        uint32_t known = parser->entities.count;
        const char *name = index_line(parser), *end = lexer_next_entity(&parser->lexer, name);
        if (parser->entities.count != known)
            vec_last(&parser->entities).size = (uint32_t)(end - name);
        lexer_seek(&parser->lexer, end);
    }
    parser->lexer = start;
}

static void skip_entity(Parser *parser)
{
    lexer_seek(&parser->lexer, lexer_next_entity(&parser->lexer, parser->lexer.cursor));
}

static void parse_type_definition(Parser *parser)
{
    Entity *entity = find_entity(parser, &parser->types, "type");
    advance(parser);
    expect(parser, '=');
    expect_word(parser, "type");
    if (accept_word(parser, "opaque"))
        return;
    read_named_type(parser, entity);
    parse_type(parser);
}

static void parse_target(Parser *parser)
{
    bool is_triple = accept_word(parser, "triple");
    if (!is_triple)
        expect_word(parser, "datalayout");
    expect(parser, '=');
    Place place = here(parser);
    Text text = parse_string(parser);
    if (is_triple) {
        parser->module->triple = text;
        parser->module->triple_place = place;
    }
}

static void parse_entity(Parser *parser)
{
    if (at(parser, TOKEN_GLOBAL)) {
        parse_variable(parser);
    } else if (at(parser, TOKEN_LOCAL)) {
        parse_type_definition(parser);
    } else if (at_word(parser, "define") || at_word(parser, "declare")) {
        parse_function(parser);
    } else if (at(parser, TOKEN_METADATA)) {
        if (parser->lexer.token.is_number || !parse_named_metadata(parser))
            skip_entity(parser);
    } else if (at(parser, TOKEN_COMDAT) || at(parser, '^') || at_word(parser, "attributes") ||
               at_word(parser, "source_filename") || at_word(parser, "uselistorder") ||
               at_word(parser, "uselistorder_bb")) {
        skip_entity(parser);
    } else if (accept_word(parser, "target")) {
        parse_target(parser);
    } else if (at_word(parser, "module")) {
        fail_here(parser, "module-level assembly is not supported");
    } else {
        lexer_expected(&parser->lexer, "a function, a variable or another top-level definition");
    }
}

IrModule *ir_parse(Text input, Arena *arena)
{
    Arena lasting = {.job = arena->job};
    Arena scratch = {.job = arena->job};
    Names names = {.arena = &lasting, .dense_limit = input.length / 8};
    Parser parser = {.lexer = lexer_new(input, arena),
                     .module = ir_new_module(arena),
                     .arena = &lasting,
                     .scratch = &scratch,
                     .types = names,
                     .globals = names,
                     .groups = names,
                     .metadata = names,
                     .intrinsics = names,
                     .alias_budget = (size_t)input.length * MAX_ALIAS_GROWTH,
                     .last_fpmath = UINT64_MAX};
    index_entities(&parser);
    for (advance(&parser); !at(&parser, TOKEN_END); arena_reset(&scratch))
        parse_entity(&parser);
    arena_reset(&lasting);
    source_finish_module(parser.module);
    return parser.module;
}
