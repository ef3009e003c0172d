/* The definitions and declarations of functions, variables and aliases. */
#include "front/text/parser.h"
#include "ir/module.h"

typedef enum PrefixKind {
    LINKAGE,
    VISIBILITY,
    DSO_LOCAL,
    IGNORED,
    UNSUPPORTED,
} PrefixKind;

/* Bits beside an IrLinkage. */
enum {
    LINKAGE_MASK = 3,
    REPLACEABLE = 1 << 2,
    DISCARDABLE = 1 << 3,
    DECLARES = 1 << 4,
};

enum {
    BYTES_FOR_EACH_VALUE = 16 /* Of text. Generous, since passes add values and untouched memory is free. */
};

/* Returns whether the linkage is one that only declares. */
static bool parse_prefixes(Parser *parser, IrGlobal *global)
{
    static const Keyword prefixes[] = {
        KEYWORD("dso_local", DSO_LOCAL, 0),
        KEYWORD("protected", VISIBILITY, VISIBILITY_PROTECTED),
        KEYWORD("hidden", VISIBILITY, VISIBILITY_HIDDEN),
        KEYWORD("default", VISIBILITY, VISIBILITY_DEFAULT),
        KEYWORD("internal", LINKAGE, LINKAGE_INTERNAL | DISCARDABLE),
        KEYWORD("private", LINKAGE, LINKAGE_PRIVATE | DISCARDABLE),
        KEYWORD("external", LINKAGE, LINKAGE_EXTERNAL | DECLARES),
        KEYWORD("extern_weak", LINKAGE, LINKAGE_WEAK | REPLACEABLE | DECLARES),
        KEYWORD("linkonce_odr", LINKAGE, LINKAGE_WEAK | DISCARDABLE),
        KEYWORD("linkonce", LINKAGE, LINKAGE_WEAK | DISCARDABLE | REPLACEABLE),
        KEYWORD("weak_odr", LINKAGE, LINKAGE_WEAK),
        KEYWORD("weak", LINKAGE, LINKAGE_WEAK | REPLACEABLE),
        KEYWORD("common", LINKAGE, LINKAGE_WEAK | REPLACEABLE),
        KEYWORD("available_externally", LINKAGE, LINKAGE_WEAK | DISCARDABLE),
        KEYWORD("unnamed_addr", IGNORED, 0),
        KEYWORD("local_unnamed_addr", IGNORED, 0),
        KEYWORD("dso_preemptable", IGNORED, 0),
        KEYWORD("dllimport", IGNORED, 0),
        KEYWORD("dllexport", IGNORED, 0),
        KEYWORD("appending", UNSUPPORTED, 0),
        KEYWORD("thread_local", UNSUPPORTED, 0),
        KEYWORD("ifunc", UNSUPPORTED, 0),
    };
    bool declares = false;
    for (const Keyword *prefix; (prefix = find_keyword(parser, prefixes)); skip_keyword(parser, prefix)) {
        if (prefix->kind == UNSUPPORTED)
            fail_unsupported(parser, "kind of global");
        if (prefix->kind == VISIBILITY)
            global->visibility = (IrVisibility)prefix->value;
        if (prefix->kind == LINKAGE) {
            global->linkage = (IrLinkage)(prefix->value & LINKAGE_MASK);
            global->is_replaceable = prefix->value & REPLACEABLE;
            global->is_discardable = prefix->value & DISCARDABLE;
            declares = prefix->value & DECLARES;
        }
        global->is_dso_local |= prefix->kind == DSO_LOCAL;
    }
    global->is_dso_local |= global->linkage >= LINKAGE_INTERNAL || global->visibility != VISIBILITY_DEFAULT;
    return declares;
}

bool at_alias(Parser *parser, IrGlobal *prefixes)
{
    parse_prefixes(parser, prefixes);
    return at_word(parser, "alias");
}

/* The entity that the current name defines. */
static Entity *begin_definition(Parser *parser)
{
    if (!at(parser, TOKEN_GLOBAL))
        lexer_expected(&parser->lexer, "a name that starts with '@'");
    Token name = peek(parser);
    Entity *entity = entity_named(parser, &parser->globals, &name);
    if (!entity || entity->place != here(parser))
        fail_here(parser, "a definition must start on a line of its own, outside all braces");
    seek(parser, name.end);
    return entity;
}

/* `described` has all but what the scan and @llvm.used have set. */
static IrGlobal *describe_global(Parser *parser, const Entity *entity, IrGlobal described)
{
    IrGlobal *global = ir_global(parser->module, entity->meaning);
    described.name = global->name;
    described.place = global->place;
    described.is_discardable &= !entity->is_kept;
    *global = described;
    return global;
}

static void keep_listed_globals(Parser *parser)
{
    const char *end = lexer_next_entity(&parser->lexer, parser->lexer.cursor);
    for (advance(parser); parser->lexer.cursor < end; advance(parser)) {
        Token name = peek(parser);
        if (name.kind != TOKEN_GLOBAL || is_reserved_name(name.text))
            continue;
        Entity *entity = find_entity(parser, &parser->globals, &name, "global");
        entity->is_kept = true;
        ir_global(parser->module, entity->meaning)->is_discardable = false;
    }
}

static void parse_special_variable(Parser *parser, Text name)
{
    if (text_equals(name, TEXT("llvm.global.annotations")) || text_equals(name, TEXT("llvm.embedded.module")) ||
        text_equals(name, TEXT("llvm.cmdline")))
        skip_entity(parser);
    else if (text_equals(name, TEXT("llvm.global_ctors")) || text_equals(name, TEXT("llvm.global_dtors")))
        parse_constructors(parser, text_equals(name, TEXT("llvm.global_dtors")));
    else if (text_equals(name, TEXT("llvm.used")) || text_equals(name, TEXT("llvm.compiler.used")))
        keep_listed_globals(parser);
    else
        fail_unsupported(parser, "variable");
}

/* What may follow a variable's value or a function's parameters. */
static bool parse_property(Parser *parser, IrGlobal *global, IrAttributes *attributes)
{
    if (accept_word(parser, "align")) {
        global->alignment = parse_alignment(parser);
    } else if (accept_word(parser, "section")) {
        global->section = parse_string(parser);
    } else if (accept_word(parser, "partition") || accept_word(parser, "code_model")) {
        parse_string(parser);
    } else if (accept_word(parser, "comdat")) {
        if (at(parser, '('))
            skip_brackets(parser);
    } else if (at(parser, TOKEN_METADATA)) {
        parse_global_attachment(parser, global, attributes);
    } else {
        return accept_word(parser, "no_sanitize_address") || accept_word(parser, "no_sanitize_hwaddress");
    }
    return true;
}

static void parse_alias(Parser *parser, const Entity *entity)
{
    IrGlobal described = {.is_defined = true, .is_alias = true};
    at_alias(parser, &described);
    advance(parser);
    TypeId type = parse_type(parser);
    described.size = type_info(&parser->module->types, type)->size;
    IrGlobal *global = describe_global(parser, entity, described);
    parse_alias_target(parser, entity);
    /* Nothing needs a symbol for these, since uses go to what they name. */
    if (global->linkage >= LINKAGE_INTERNAL || global->space == SPACE_LDS)
        *global = (IrGlobal){.name = global->name, .place = global->place, .is_dead = true};
    skip_entity(parser);
}

void parse_variable(Parser *parser)
{
    Text name = peek(parser).text;
    if (is_reserved_name(name)) {
        parse_special_variable(parser, name);
        return;
    }
    const Entity *entity = begin_definition(parser);
    expect(parser, '=');
    if (entity->state >= ENTITY_ALIAS) {
        parse_alias(parser, entity);
        return;
    }
    IrGlobal described = {0};
    described.is_defined = !parse_prefixes(parser, &described);
    described.space = (uint8_t)parse_address_space(parser);
    bool is_set_outside = accept_word(parser, "externally_initialized");
    described.is_constant = accept_word(parser, "constant");
    if (!described.is_constant)
        expect_word(parser, "global");
    /* The host may write it, so its initial value says nothing. */
    described.is_replaceable |= is_set_outside;
    TypeId type = parse_type(parser);
    if (type == TYPE_VOID)
        fail_at(parser, entity->place, "a variable can't be void");
    described.size = type_info(&parser->module->types, type)->size;
    described.alignment = type_info(&parser->module->types, type)->alignment;

    IrGlobal *global = describe_global(parser, entity, described);
    if (global->is_defined)
        parse_initialiser(parser, entity->meaning, type);
    while (accept(parser, ',')) {
        if (!parse_property(parser, global, &(IrAttributes){0}))
            lexer_expected(&parser->lexer, "a variable's property, such as 'align'");
    }
    skip_call_attributes(parser);
}

/* Returns the parameters' names. */
static const Token *parse_parameters(Parser *parser, IrSignature *signature)
{
    VEC(Token) names = {0};
    parser->parameters.count = 0;
    expect(parser, '(');
    for (bool more = !at(parser, ')'); more; more = accept(parser, ',')) {
        source_check_parameter_count(parser->module->job, here(parser), names.count + 1);
        signature->is_variadic = accept_word(parser, "...");
        if (signature->is_variadic) {
            vec_push(parser->arena, &parser->parameters, (IrParameter){.type = pointer_type(SPACE_FLAT)});
            break;
        }
        IrParameter parameter = {.type = parse_type(parser)};
        parse_parameter_attributes(parser, &parameter);
        Token name = at(parser, TOKEN_LOCAL) ? lexer_name(&parser->lexer, TOKEN_LOCAL) : (Token){0};
        if (name.kind)
            seek(parser, name.end);
        if (!name.is_number)
            parameter.name = name.text;
        vec_push(parser->scratch, &names, name);
        vec_push(parser->arena, &parser->parameters, parameter);
    }
    expect(parser, ')');
    signature->parameters = parser->parameters.items;
    signature->parameter_count = parser->parameters.count;
    return names.items;
}

/* A call says all that there is to know of an intrinsic. */
static bool skip_intrinsic_declaration(Parser *parser, bool is_definition)
{
    const char *start = parser->lexer.cursor;
    seek(parser, lexer_find(&parser->lexer, start, "\";@"));
    Token name = peek(parser);
    if (name.kind != TOKEN_GLOBAL || !text_starts_with(name.text, TEXT("llvm."))) {
        parser->lexer.cursor = start;
        return false;
    }
    if (is_definition)
        fail_here(parser, "a name that starts with 'llvm.' can't be defined");
    seek(parser, name.end);
    skip_brackets(parser);
    skip_call_attributes(parser);
    return true;
}

void parse_function(Parser *parser)
{
    bool is_definition = accept_word(parser, "define");
    if (!is_definition)
        expect_word(parser, "declare");
    if (skip_intrinsic_declaration(parser, is_definition))
        return;
    SourceAttributes attributes = {0};
    while (at(parser, TOKEN_METADATA))
        parse_global_attachment(parser, &(IrGlobal){0}, &(IrAttributes){0});
    IrGlobal described = {.is_defined = is_definition};
    parse_prefixes(parser, &described);
    IrSignature signature = {.convention = parse_convention(parser)};
    parse_parameter_attributes(parser, &signature.result);
    signature.result.type = parse_type(parser);
    const Entity *entity = begin_definition(parser);
    const Token *names = parse_parameters(parser, &signature);

    while (accept_word(parser, "local_unnamed_addr") || accept_word(parser, "unnamed_addr")) {
    }
    if (parse_address_space(parser))
        fail_at(parser, entity->place, "a function must be in address space 0");
    parse_function_attributes(parser, &attributes);
    /* Metadata after a declaration is the next entity. */
    described.place = entity->place;
    while ((is_definition || !at(parser, TOKEN_METADATA)) && parse_property(parser, &described, &attributes.ir)) {
    }
    if (is_definition && at(parser, TOKEN_WORD))
        fail_unsupported(parser, "attribute");

    describe_global(parser, entity, described);
    uint32_t size = is_definition ? entity->size : 0;
    IrFunction *function = ir_new_function(parser->module, entity->meaning, &signature, size / BYTES_FOR_EACH_VALUE);
    function->attributes = attributes.ir;
    if (is_definition)
        parse_body(parser, function, names, size, attributes.float_flags);
}
