/* Debug locations. They can't change a result, so a node that is missing or of another shape just says nothing. */
#include "front/text/parser.h"

/* Each leads only to the next, so no cycle can trap the reader. Every kind of scope names its own file. */
typedef enum DebugNode {
    NODE_LOCATION,
    NODE_SCOPE,
    NODE_FILE,
} DebugNode;

static bool is_absolute(Text path)
{
    return path.bytes[0] == '/' || path.bytes[0] == '\\' || (path.length > 1 && path.bytes[1] == ':');
}

static FileId add_file(Parser *parser, Text directory, Text name)
{
    if (!name.length)
        return NO_FILE;
    Buffer path = {.arena = parser->scratch};
    if (directory.length && !is_absolute(name)) {
        buffer_text(&path, directory);
        buffer_string(&path, text_ends_with(directory, TEXT("/")) ? "" : "/");
    }
    buffer_text(&path, name);
    for (size_t i = 0; i < path.length; i++)
        path.bytes[i] = (char)(path.bytes[i] ? path.bytes[i] : '?');
    parser->module->lines.is_written = true;
    return lines_add_file(&parser->module->lines, parser->module->arena, (Text){path.bytes, (uint32_t)path.length});
}

static ALWAYS_INLINED DebugLocation parse_node(Parser *parser, DebugNode kind);

/* 0 if something else comes next. */
static uint32_t parse_field_number(Parser *parser)
{
    Number number = number_at(parser->lexer.cursor);
    if (!number.end)
        return 0;
    seek(parser, number.end);
    return (uint32_t)number.value;
}

/* Between the brackets of a node such as !DILocation(line: 4, column: 9, scope: !7). */
static DebugLocation read_fields(Parser *parser, DebugNode kind)
{
    DebugLocation location = {0};
    uint32_t scope_line = 0;
    Text directory = {0}, name = {0};
    for (; !at(parser, ')') && !at(parser, TOKEN_END); accept(parser, ',')) {
        if (accept_text(parser, "line:"))
            location.line = parse_field_number(parser);
        else if (accept_text(parser, "column:"))
            location.column = parse_field_number(parser);
        else if (kind == NODE_LOCATION ? accept_text(parser, "scope:")
                                       : kind == NODE_SCOPE && accept_text(parser, "file:"))
            location.file = parse_node(parser, kind + 1).file;
        else if (accept_text(parser, "scopeLine:"))
            scope_line = parse_field_number(parser);
        else if (accept_text(parser, "filename:"))
            accept_string(parser, &name);
        else if (accept_text(parser, "directory:"))
            accept_string(parser, &directory);
        else if (at(parser, '('))
            skip_brackets(parser);
        else
            advance(parser);
    }
    location.line = scope_line ? scope_line : location.line;
    if (kind == NODE_FILE)
        location.file = add_file(parser, directory, name);
    return location;
}

/* The node that is written out from `text` on. The parser stays where it is. */
static DebugLocation read_node(Parser *parser, const char *text, DebugNode kind)
{
    const char *resume = parser->lexer.cursor;
    DebugLocation location = {0};
    seek(parser, text);
    accept_word(parser, "distinct");
    if (at(parser, TOKEN_METADATA)) {
        if (!accept_word(parser, "!DILocation"))
            advance(parser);
        if (accept(parser, '('))
            location = read_fields(parser, kind);
    }
    parser->lexer.cursor = resume;
    return location;
}

static NOT_INLINED void read_entity(Parser *parser, Entity *entity, DebugNode kind)
{
    DebugLocation location = read_node(parser, entity->text, kind);
    entity->state = ENTITY_READ;
    entity->meaning = parser->debug_nodes.count;
    vec_push(parser->arena, &parser->debug_nodes, location);
}

/* Goes past the name of a node that is defined, and stays at anything else. */
static ALWAYS_INLINED DebugLocation parse_node(Parser *parser, DebugNode kind)
{
    Token name = at(parser, TOKEN_METADATA) ? lexer_name(&parser->lexer, TOKEN_METADATA) : (Token){0};
    Entity *entity = name.is_number ? entity_named(parser, &parser->metadata, &name) : NULL;
    if (!entity)
        return read_node(parser, parser->lexer.cursor, kind);
    if (entity->state != ENTITY_READ)
        read_entity(parser, entity, kind);
    seek(parser, name.end);
    return parser->debug_nodes.items[entity->meaning];
}

bool parse_debug_location(Parser *parser, Place place, bool is_function)
{
    const char *start = parser->lexer.cursor;
    DebugLocation location = parse_node(parser, is_function ? NODE_SCOPE : NODE_LOCATION);
    parser->location_end = NO_PLACE;
    if (location.file)
        vec_push_moving(parser->module->arena, &parser->module->lines.locations,
                        (DebugLocation){place, location.file, location.line, location.column, place});
    if (parser->lexer.cursor == start)
        skip_node(parser);
    return location.file;
}

bool accept_debug_attachment(Parser *parser)
{
    const char *start = parser->lexer.cursor;
    if (!accept_text(parser, ", !dbg "))
        return false;
    if (parse_debug_location(parser, parser->source.builder.place, false) && parser->lexer.cursor[-1] == ' ') {
        parser->last_location = text_between(start, parser->lexer.cursor);
        parser->location_end = here(parser);
    }
    return true;
}
