/* The top level of a file: the scan for names, and the pass that reads it. */
#include "front/text/parser.h"

#include "front/text/parse.h"
#include "ir/limits.h"
#include "ir/module.h"

void fail_punctuation(const Parser *parser, char expected)
{
    lexer_expected(&parser->lexer, (char[]){'\'', expected, '\'', '\0'});
}

void advance(Parser *parser)
{
    seek(parser, peek(parser).end);
}

void skip_entity(Parser *parser)
{
    seek(parser, lexer_next_entity(&parser->lexer, parser->lexer.cursor));
}

Entity *find_entity(Parser *parser, Names *names, const Token *name, const char *what)
{
    Entity *entity = entity_named(parser, names, name);
    if (!entity)
        fail_here(parser, "the %s '%c%.*s' is not defined", what, *name->start, TEXT_ARGS(name->text));
    return entity;
}

void enter_nesting(Parser *parser)
{
    if (++parser->depth > MAX_NESTING)
        fail_here(parser, "types or constants nest more than %d deep", MAX_NESTING);
}

uint64_t parse_unsigned(Parser *parser)
{
    Number number = number_at(parser->lexer.cursor);
    if (!number.end) {
        Token token = peek(parser);
        if (token.kind != TOKEN_INTEGER || *token.start == '-')
            lexer_expected(&parser->lexer, "a number");
        number = (Number){token.end, token.is_number ? token.number : UINT64_MAX};
    }
    seek(parser, number.end);
    return number.value;
}

bool accept_string(Parser *parser, Text *text)
{
    const char *end = *parser->lexer.cursor == '"' ? lexer_string(&parser->lexer, parser->lexer.cursor, text) : NULL;
    if (!end || *end == ':')
        return false;
    seek(parser, end);
    return true;
}

Text parse_string(Parser *parser)
{
    Text text;
    if (!accept_string(parser, &text))
        lexer_expected(&parser->lexer, "a string");
    return text;
}

void fail_unsupported(Parser *parser, const char *what)
{
    Text name = peek(parser).text;
    fail_here(parser, "the %s '%.*s' is not supported", what, TEXT_ARGS(name));
}

/* At its '=', unless it is a function. */
static Entity *add_entity(Parser *parser, Names *names, const Token *name)
{
    Place place = (Place)(name->start - parser->lexer.begin) + 1;
    uint32_t *slot = names_slot(names, name);
    if (*slot)
        fail_at(parser, place, "'%c%.*s' is defined twice", *name->start, TEXT_ARGS(name->text));
    vec_push(parser->arena, &parser->entities, (Entity){.text = parser->lexer.cursor + 1, .place = place});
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
        seek(parser, lexer_find(&parser->lexer, parser->lexer.cursor, "\";@"));
        if (at(parser, TOKEN_GLOBAL) && !lexer_starts_with(&parser->lexer, TEXT("@llvm."))) {
            Token name = peek(parser);
            index_global(parser, &name);
        }
        return parser->lexer.cursor;
    }
    accept_word(parser, "attributes");
    Token name = at(parser, TOKEN_METADATA) ? lexer_name(&parser->lexer, TOKEN_METADATA) : peek(parser);
    seek(parser, name.end);
    if (!at(parser, '='))
        return name.start;
    if (name.kind == TOKEN_METADATA && name.is_number)
        add_entity(parser, &parser->metadata, &name);
    else if (name.kind == TOKEN_GLOBAL)
        index_global(parser, &name);
    else if (name.kind == TOKEN_LOCAL)
        add_entity(parser, &parser->types, &name);
    else if (name.kind == TOKEN_HASH)
        add_entity(parser, &parser->groups, &name);
    return name.start;
}

static void index_entities(Parser *parser)
{
    const char *start = parser->lexer.cursor;
    uint32_t run = 0; /* One more than the index of the first in a run of nodes and groups. */
    while (!at(parser, TOKEN_END)) {
        uint32_t known = parser->entities.count;
        const char *name = index_line(parser), *end = lexer_next_entity(&parser->lexer, name);
        bool is_new = parser->entities.count != known;
        run = !is_new || (*name != '!' && *name != '#') ? 0 : run ? run : known + 1;
        if (is_new)
            vec_last(&parser->entities).size = (uint32_t)(end - name);
        if (run) {
            Entity *first = &parser->entities.items[run - 1];
            first->size = (uint32_t)(end - parser->lexer.begin) + 1 - first->place;
        }
        seek(parser, end);
    }
    parser->lexer.cursor = start;
}

/* Nodes and groups are read where they are used. */
static void skip_run(Parser *parser, Names *names)
{
    Token name = peek(parser);
    const Entity *entity = entity_named(parser, names, &name);
    if (entity && entity->place == here(parser))
        seek(parser, name.start + entity->size);
    else
        skip_entity(parser);
}

static void parse_type_definition(Parser *parser)
{
    Token name = peek(parser);
    Entity *entity = find_entity(parser, &parser->types, &name, "type");
    seek(parser, name.end);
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
        if (!parse_named_metadata(parser))
            skip_run(parser, &parser->metadata);
    } else if (lexer_starts_with(&parser->lexer, TEXT("attributes #"))) {
        advance(parser);
        skip_run(parser, &parser->groups);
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
    /* It is large, and the arena's pages are mapped already where the stack's are not. */
    Parser *parser = arena_zeroed(&lasting, Parser, 1);
    parser->lexer = lexer_new(input, arena);
    IrModule *module = parser->module = ir_new_module(arena);
    parser->arena = &lasting;
    parser->scratch = &scratch;
    parser->types = parser->globals = parser->groups = parser->metadata = parser->intrinsics = names;
    parser->alias_budget = (size_t)input.length * MAX_ALIAS_GROWTH;
    index_entities(parser);
    for (; !at(parser, TOKEN_END); arena_reset(&scratch))
        parse_entity(parser);
    arena_reset(&lasting);
    source_finish_module(module);
    return module;
}
