#include "language.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_SIZE = 32,
    MAX_NAMES = 256,
    MAX_PARAMETERS = 8,
    MAX_DEPTH = 100,
};

/* A function, or else a variable. */
typedef struct Name {
    char text[NAME_SIZE];
    amdcc_global function;
    amdcc_variable variable;
} Name;

typedef struct Compiler {
    amdcc_builder *builder;
    amdcc_type int_type;
    amdcc_type float_type;
    amdcc_type byte_type;

    const char *file;
    const char *cursor;
    const char *line_start;
    uint32_t line;
    uint32_t column;
    char token[NAME_SIZE]; /* Empty at the end. */
    int depth;

    Name names[MAX_NAMES]; /* The innermost scope is last. */
    int name_count;
} Compiler;

static _Noreturn void fail(const Compiler *c, const char *problem, const char *detail)
{
    (void)fprintf(stderr, "%s:%u:%u: error: %s%s\n", c->file, c->line, c->column, problem, detail);
    exit(EXIT_FAILURE);
}

/* Tokens. */

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '.';
}

static void advance(Compiler *c)
{
    while (isspace((unsigned char)*c->cursor) || *c->cursor == '#') {
        if (*c->cursor == '\n') {
            c->line++;
            c->line_start = c->cursor + 1;
        }
        c->cursor += *c->cursor == '#' ? strcspn(c->cursor, "\n") : 1;
    }
    c->column = (uint32_t)(c->cursor - c->line_start) + 1;
    size_t length = 0;
    while (is_word_character(c->cursor[length]))
        length++;
    if (!length && *c->cursor)
        length = strncmp(c->cursor, "==", 2) != 0 ? 1 : 2;
    if (length >= NAME_SIZE)
        fail(c, "the word is too long", "");
    memcpy(c->token, c->cursor, length);
    c->token[length] = '\0';
    c->cursor += length;
}

static bool accept(Compiler *c, const char *token)
{
    bool matches = !strcmp(c->token, token);
    if (matches)
        advance(c);
    return matches;
}

static void expect(Compiler *c, const char *token)
{
    if (!accept(c, token))
        fail(c, "expected ", token);
}

/* Names. */

static Name take_name(Compiler *c)
{
    if (!isalpha((unsigned char)c->token[0]))
        fail(c, "expected a name", "");
    Name name = {0};
    memcpy(name.text, c->token, NAME_SIZE);
    advance(c);
    return name;
}

static void declare(Compiler *c, Name name)
{
    if (c->name_count == MAX_NAMES)
        fail(c, "there are too many names", "");
    c->names[c->name_count++] = name;
}

static void declare_variable(Compiler *c, Name name, amdcc_value value)
{
    name.variable = amdcc_new_variable(c->builder, amdcc_type_of(c->builder, value));
    amdcc_write(c->builder, name.variable, value);
    declare(c, name);
}

static Name look_up(const Compiler *c, Name name)
{
    for (int i = c->name_count - 1; i >= 0; i--) {
        if (!strcmp(c->names[i].text, name.text))
            return c->names[i];
    }
    fail(c, "nothing is named ", name.text);
}

/* Expressions. */

static amdcc_value parse_expression(Compiler *c, int precedence);

static amdcc_value global_id(Compiler *c, const char *group_intrinsic, const char *item_intrinsic)
{
    amdcc_builder *b = c->builder;
    amdcc_value group = amdcc_call_intrinsic(b, group_intrinsic, c->int_type, NULL, 0, 0);
    amdcc_value item = amdcc_call_intrinsic(b, item_intrinsic, c->int_type, NULL, 0, 0);
    return amdcc_binary(b, AMDCC_ADD, amdcc_binary(b, AMDCC_MUL, group, amdcc_integer(b, c->int_type, GROUP_SIDE), 0),
                        item, 0);
}

static amdcc_value parse_call(Compiler *c, Name name)
{
    amdcc_value arguments[MAX_PARAMETERS];
    size_t count = 0;
    while (!accept(c, ")")) {
        if (count == MAX_PARAMETERS)
            fail(c, "there are too many arguments", "");
        if (count)
            expect(c, ",");
        arguments[count++] = parse_expression(c, 0);
    }
    if (!strcmp(name.text, "id_x") && !count)
        return global_id(c, "llvm.amdgcn.workgroup.id.x", "llvm.amdgcn.workitem.id.x");
    if (!strcmp(name.text, "id_y") && !count)
        return global_id(c, "llvm.amdgcn.workgroup.id.y", "llvm.amdgcn.workitem.id.y");
    if (!strcmp(name.text, "float") && count == 1)
        return amdcc_cast(c->builder, AMDCC_SITOFP, arguments[0], c->float_type);
    if (!strcmp(name.text, "int") && count == 1)
        return amdcc_cast(c->builder, AMDCC_FPTOSI, arguments[0], c->int_type);
    return amdcc_call(c->builder, look_up(c, name).function, arguments, count, 0);
}

static amdcc_value parse_operand(Compiler *c)
{
    if (accept(c, "(")) {
        amdcc_value value = parse_expression(c, 0);
        expect(c, ")");
        return value;
    }
    if (isdigit((unsigned char)c->token[0])) {
        char *end;
        amdcc_value value = strchr(c->token, '.') ? amdcc_float(c->builder, c->float_type, strtod(c->token, &end))
                                                  : amdcc_integer(c->builder, c->int_type, strtol(c->token, &end, 10));
        if (*end)
            fail(c, "this is no number: ", c->token);
        advance(c);
        return value;
    }
    Name name = take_name(c);
    return accept(c, "(") ? parse_call(c, name) : amdcc_read(c->builder, look_up(c, name).variable);
}

static void nest(Compiler *c)
{
    if (++c->depth > MAX_DEPTH)
        fail(c, "the program nests too deeply", "");
}

static amdcc_value parse_expression(Compiler *c, int precedence)
{
    /* Those of precedence 1 compare, and the rest compute. */
    static const struct Operator {
        const char *token;
        int precedence;
        amdcc_predicate predicates[2]; /* For ints, and for floats. */
        amdcc_binary_op ops[2];
    } operators[] = {
        {"<", 1, .predicates = {AMDCC_SLT, AMDCC_FOLT}}, {">", 1, .predicates = {AMDCC_SGT, AMDCC_FOGT}},
        {"==", 1, .predicates = {AMDCC_EQ, AMDCC_FOEQ}}, {"+", 2, .ops = {AMDCC_ADD, AMDCC_FADD}},
        {"-", 2, .ops = {AMDCC_SUB, AMDCC_FSUB}},        {"*", 3, .ops = {AMDCC_MUL, AMDCC_FMUL}},
        {"/", 3, .ops = {AMDCC_SDIV, AMDCC_FDIV}},       {0},
    };
    nest(c);
    amdcc_value left = parse_operand(c);
    for (;;) {
        const struct Operator *op = operators;
        while (op->token && strcmp(op->token, c->token) != 0)
            op++;
        if (op->precedence <= precedence)
            break;
        uint32_t line = c->line;
        uint32_t column = c->column;
        advance(c);
        amdcc_value right = parse_expression(c, op->precedence);
        bool is_float = amdcc_type_of(c->builder, left).id == c->float_type.id;
        amdcc_set_location(c->builder, c->file, line, column);
        left = op->precedence == 1 ? amdcc_compare(c->builder, op->predicates[is_float], left, right, 0)
                                   : amdcc_binary(c->builder, op->ops[is_float], left, right, 0);
    }
    c->depth--;
    return left;
}

/* Statements. */

static void parse_block(Compiler *c);

static void parse_if(Compiler *c)
{
    amdcc_builder *b = c->builder;
    amdcc_block then = amdcc_new_block(b);
    amdcc_block otherwise = amdcc_new_block(b);
    amdcc_block after = amdcc_new_block(b);
    amdcc_branch(b, parse_expression(c, 0), then, otherwise);
    amdcc_enter_block(b, then);
    parse_block(c);
    amdcc_jump(b, after);
    amdcc_enter_block(b, otherwise);
    if (accept(c, "else"))
        parse_block(c);
    amdcc_jump(b, after);
    amdcc_enter_block(b, after);
}

static void parse_while(Compiler *c)
{
    amdcc_builder *b = c->builder;
    amdcc_block test = amdcc_new_block(b);
    amdcc_block body = amdcc_new_block(b);
    amdcc_block after = amdcc_new_block(b);
    amdcc_jump(b, test);
    amdcc_enter_block(b, test);
    amdcc_branch(b, parse_expression(c, 0), body, after);
    amdcc_enter_block(b, body);
    parse_block(c);
    amdcc_jump(b, test);
    amdcc_enter_block(b, after);
}

static void parse_assignment(Compiler *c)
{
    amdcc_builder *b = c->builder;
    amdcc_variable variable = look_up(c, take_name(c)).variable;
    if (accept(c, "[")) {
        amdcc_value index = parse_expression(c, 0);
        amdcc_value address =
            amdcc_element_address(b, c->byte_type, amdcc_read(b, variable), &index, 1, AMDCC_INBOUNDS);
        expect(c, "]");
        expect(c, "=");
        amdcc_store(b, amdcc_cast(b, AMDCC_TRUNC, parse_expression(c, 0), c->byte_type), address, NULL);
    } else {
        expect(c, "=");
        amdcc_write(b, variable, parse_expression(c, 0));
    }
}

static void parse_simple_statement(Compiler *c)
{
    if (accept(c, "var")) {
        Name name = take_name(c);
        expect(c, "=");
        declare_variable(c, name, parse_expression(c, 0));
    } else if (accept(c, "return")) {
        if (!strcmp(c->token, ";"))
            amdcc_return_void(c->builder);
        else
            amdcc_return(c->builder, parse_expression(c, 0));
        /* What follows can't be reached, and amdcc drops it. */
        amdcc_enter_block(c->builder, amdcc_new_block(c->builder));
    } else {
        parse_assignment(c);
    }
    expect(c, ";");
}

static void parse_block(Compiler *c)
{
    int outer_names = c->name_count;
    nest(c);
    expect(c, "{");
    while (!accept(c, "}")) {
        amdcc_set_location(c->builder, c->file, c->line, c->column);
        if (accept(c, "if"))
            parse_if(c);
        else if (accept(c, "while"))
            parse_while(c);
        else
            parse_simple_statement(c);
    }
    c->depth--;
    c->name_count = outer_names;
}

/* Functions. */

static amdcc_type parse_type(Compiler *c)
{
    if (accept(c, "int"))
        return c->int_type;
    if (accept(c, "float"))
        return c->float_type;
    if (accept(c, "bytes"))
        return amdcc_pointer_type(c->builder, AMDCC_SPACE_GLOBAL);
    fail(c, "expected a type", "");
}

static void parse_function(Compiler *c)
{
    amdcc_builder *b = c->builder;
    amdcc_set_location(b, c->file, c->line, c->column);
    bool is_kernel = accept(c, "kernel");
    if (!is_kernel)
        expect(c, "function");
    Name name = take_name(c);

    Name names[MAX_PARAMETERS];
    amdcc_parameter parameters[MAX_PARAMETERS];
    uint32_t count = 0;
    for (expect(c, "("); !accept(c, ")"); count++) {
        if (count == MAX_PARAMETERS)
            fail(c, "there are too many parameters", "");
        if (count)
            expect(c, ",");
        names[count] = take_name(c);
        expect(c, ":");
        parameters[count] = (amdcc_parameter){.type = parse_type(c), .name = names[count].text};
    }
    amdcc_signature signature = {
        .convention = is_kernel ? AMDCC_KERNEL : AMDCC_FUNCTION, .parameters = parameters, .parameter_count = count};
    if (accept(c, ":"))
        signature.result.type = parse_type(c);
    name.function = amdcc_declare_function(b, name.text, is_kernel ? AMDCC_PROTECTED : AMDCC_INTERNAL, &signature);
    declare(c, name);

    int outer_names = c->name_count;
    amdcc_begin_body(b, name.function);
    for (uint32_t i = 0; i < count; i++)
        declare_variable(c, names[i], amdcc_get_parameter(b, i));
    parse_block(c);
    if (signature.result.type.id)
        amdcc_return(b, amdcc_zero(b, signature.result.type));
    else
        amdcc_return_void(b);
    amdcc_end_body(b);
    c->name_count = outer_names;
}

void build_program(amdcc_builder *builder, const char *file, const char *text)
{
    Compiler c = {.builder = builder,
                  .int_type = amdcc_integer_type(builder, 32),
                  .float_type = amdcc_float_type(builder, AMDCC_FLOAT),
                  .byte_type = amdcc_integer_type(builder, 8),
                  .file = file,
                  .cursor = text,
                  .line_start = text,
                  .line = 1};
    for (advance(&c); c.token[0];)
        parse_function(&c);
}
