/* A function's blocks, and its local names. */
#include "front/text/parser.h"
#include "ir/module.h"

enum {
    BYTES_FOR_EACH_NAME = 64, /* Of text, about. */
    BYTES_FOR_EACH_CONSTANT = 512,
    INSTRUCTIONS_FOR_EACH_BLOCK = 8,
};

static IrFunction *current(const Parser *parser)
{
    return parser->source.builder.function;
}

static _Noreturn void fail_name(Parser *parser, Place place, const Token *name, const char *problem)
{
    if (name->is_number)
        fail_at(parser, place, "'%%%llu' %s", (unsigned long long)name->number, problem);
    fail_at(parser, place, "'%%%.*s' %s", TEXT_ARGS(name->text), problem);
}

static Token name_at(Parser *parser, Place place)
{
    seek(parser, parser->lexer.begin + place - 1);
    return peek(parser);
}

static _Noreturn void fail_type(Parser *parser, Place place, TypeId actual, TypeId expected)
{
    TypeTable *types = &parser->module->types;
    Token name = name_at(parser, place);
    fail_at(parser, place, "'%%%.*s' is a '%s', not a '%s'", TEXT_ARGS(name.text), type_name(types, actual),
            type_name(types, expected));
}

static _Noreturn void fail_undefined(Parser *parser, Place place)
{
    Token name = name_at(parser, place);
    fail_name(parser, place, &name, "is not defined");
}

ValueId named_value(Parser *parser, const Token *name, TypeId type)
{
    Locals *locals = parser->locals;
    uint32_t *slot = names_slot(&locals->names, name);
    if (type == TYPE_VOID)
        fail_here(parser, "a value can't be void");
    if (!*slot) {
        *slot = ir_new_value(current(parser), &(IrValue){.type = type, .block = NO_BLOCK, .place = here(parser)});
        vec_push(parser->scratch, &locals->placeholders, *slot);
    }
    ValueId value = *slot;
    if (value & BLOCK_BIT)
        fail_name(parser, here(parser), name, "is a block, not a value");
    if (ir_type_of(current(parser), value) != type)
        fail_type(parser, here(parser), ir_type_of(current(parser), value), type);
    locals->has_early_uses |= ir_value(current(parser), value)->op == IR_NONE && !locals->is_in_phi;
    return value;
}

/* Gives a nameless value or block its number, and returns the name's slot. */
static inline uint32_t *slot_to_define(Parser *parser, Token *name)
{
    Locals *locals = parser->locals;
    if (name->kind == TOKEN_END)
        *name = (Token){.kind = TOKEN_LOCAL, .is_number = true, .number = locals->next_number};
    if (name->is_number)
        locals->next_number = name->number + 1;
    return names_slot(&locals->names, name);
}

/* `earlier` is what the name has stood for so far. */
static NOT_INLINED void replace_placeholder(Parser *parser, const Token *name, Place place, ValueId earlier,
                                            ValueId value)
{
    IrFunction *function = current(parser);
    if (earlier & BLOCK_BIT || ir_value(function, earlier)->op != IR_NONE)
        fail_name(parser, place, name, "is defined twice");
    if (ir_type_of(function, earlier) != ir_type_of(function, value))
        fail_type(parser, ir_value(function, earlier)->place, ir_type_of(function, value),
                  ir_type_of(function, earlier));
    ir_replace(function, earlier, value);
}

void define_value(Parser *parser, Token *name, Place place, ValueId value)
{
    /* An instruction that builds nothing may give another name's placeholder, which needs one of its own. */
    if (ir_value(current(parser), value)->op == IR_NONE)
        value = source_cast(&parser->source, IR_FREEZE, ir_type_of(current(parser), value), value);
    uint32_t *slot = slot_to_define(parser, name);
    if (*slot)
        replace_placeholder(parser, name, place, *slot, value);
    *slot = value;
}

static inline BlockId block_in(Parser *parser, uint32_t *slot, const Token *name)
{
    if (!*slot) {
        *slot = ir_new_block(current(parser)) | BLOCK_BIT;
        vec_push(parser->scratch, &parser->locals->first_mentions, here(parser));
    }
    if (!(*slot & BLOCK_BIT))
        fail_name(parser, here(parser), name, "is a value, not a block");
    return *slot & ~BLOCK_BIT;
}

BlockId parse_block_name(Parser *parser)
{
    if (!at(parser, TOKEN_LOCAL))
        lexer_expected(&parser->lexer, "a block's name");
    Token name = lexer_name(&parser->lexer, TOKEN_LOCAL);
    BlockId block = block_in(parser, names_slot(&parser->locals->names, &name), &name);
    seek(parser, name.end);
    return block;
}

static void start_block(Parser *parser)
{
    Token name = peek(parser);
    const char *end = name.kind == TOKEN_LABEL ? name.end : name.start;
    name.kind = name.kind == TOKEN_LABEL ? TOKEN_LABEL : TOKEN_END;
    BlockId block = block_in(parser, slot_to_define(parser, &name), &name);
    if (!parser->locals->first_mentions.items[block])
        fail_name(parser, here(parser), &name, "is defined twice");
    parser->locals->first_mentions.items[block] = NO_PLACE;
    parser->source.builder.block = block;
    vec_reserve(current(parser)->arena, &ir_block(current(parser), block)->code, INSTRUCTIONS_FOR_EACH_BLOCK);
    seek(parser, end);
}

static void resolve_names(Parser *parser)
{
    IrFunction *function = current(parser);
    Locals *locals = parser->locals;
    vec_foreach (const Place, mention, &locals->first_mentions) {
        if (*mention)
            fail_undefined(parser, *mention);
    }
    vec_foreach (const ValueId, placeholder, &locals->placeholders) {
        if (ir_value(function, *placeholder)->op == IR_NONE)
            fail_undefined(parser, ir_value(function, *placeholder)->place);
    }
    if (locals->has_early_uses)
        ir_resolve_all(function);
    if (locals->prologue.count) {
        IdVec code = ir_take_code(&parser->source.builder, ENTRY_BLOCK);
        vec_foreach (const ValueId, id, &locals->prologue)
            ir_keep(&parser->source.builder, *id);
        vec_foreach (const ValueId, id, &code)
            ir_keep(&parser->source.builder, *id);
    }
}

void parse_body(Parser *parser, IrFunction *function, const Token *names, uint32_t size, uint16_t float_flags)
{
    Locals locals = {.names = {.arena = parser->scratch, .dense_limit = size / 4}};
    parser->locals = &locals;
    parser->lds_scope = 0;
    parser->ignores_scopes = !ir_is_entry_point(function);
    parser->source = (Source){.builder.function = function, .scratch = parser->scratch, .float_flags = float_flags};
    begin_patterns(parser);
    id_table_reserve(function->arena, &function->constants, size / BYTES_FOR_EACH_CONSTANT);
    vec_reserve(parser->scratch, &locals.names.numbered, size / BYTES_FOR_EACH_NAME * 2);
    for (uint32_t i = 0; i < function->signature.parameter_count - function->signature.is_variadic; i++) {
        Token name = names[i];
        define_value(parser, &name, ir_global(parser->module, function->global)->place, ir_parameter(i));
    }

    expect(parser, '{');
    do {
        start_block(parser);
        parse_statements(parser);
        while (at_word(parser, "uselistorder"))
            skip_entity(parser);
    } while (!accept(parser, '}'));

    resolve_names(parser);
    source_connect_phis(&parser->source);
    source_finish(&parser->source);
    parser->locals = NULL;
}
