/* A variable's initial value, flattened to runs of bytes and addresses. Unspelled zeros take no room. */
#include "front/text/parser.h"
#include "ir/module.h"

enum {
    LONGEST_PADDING = 64 /* A longer gap starts a new run. */
};

typedef struct Initialiser {
    Parser *parser;
    IrGlobal *global;
    Buffer run;
    uint32_t run_offset;
    IrFunction *expressions; /* Where rare constants are built before they are evaluated. */
} Initialiser;

static void end_run(Initialiser *initialiser)
{
    Buffer *run = &initialiser->run;
    Arena *arena = initialiser->parser->module->arena;
    if (run->length) {
        IrDatum datum = {initialiser->run_offset, (uint32_t)run->length, arena_copy(arena, run->bytes, run->length),
                         NO_GLOBAL, 0};
        vec_push(arena, &initialiser->global->data, datum);
    }
    run->length = 0;
}

static void add_bytes(Initialiser *initialiser, uint32_t offset, const void *bytes, size_t size)
{
    Buffer *run = &initialiser->run;
    if (!run->length || offset - initialiser->run_offset - run->length > LONGEST_PADDING) {
        end_run(initialiser);
        initialiser->run_offset = offset;
    }
    if (offset != initialiser->run_offset + run->length)
        buffer_fill(run, 0, offset - initialiser->run_offset - run->length);
    buffer_bytes(run, bytes, size);
}

static void add_number(Initialiser *initialiser, uint32_t offset, uint32_t bits, const uint64_t *words)
{
    uint8_t bytes[MAX_INTEGER_BITS / 8];
    for (uint32_t bit = 0; bit < bits; bit += 8)
        bytes[bit / 8] = (uint8_t)(words[bit / 64] >> bit % 64 & low_mask(bits - bit));
    add_bytes(initialiser, offset, bytes, divide_up(bits, 8));
}

/* A number, or an address if `global` isn't NO_GLOBAL. */
typedef struct Symbolic {
    GlobalId global;
    uint64_t number;
} Symbolic;

static _Noreturn void fail_expression(const Initialiser *initialiser)
{
    source_fail(&initialiser->parser->source, "this expression is not supported in an initial value");
}

static Symbolic evaluate(const Initialiser *initialiser, ValueId id)
{
    const IrFunction *function = initialiser->expressions;
    const IrValue *value = ir_value(function, id);
    if (value->op == IR_GLOBAL)
        return (Symbolic){value->global, 0};
    if (value->op == IR_CONSTANT || value->op == IR_UNDEF)
        return (Symbolic){NO_GLOBAL, value->bits};
    const Type *to = ir_type(function, value->type);
    if (!value->operand_count || to->depth || to->bits > 64)
        fail_expression(initialiser);

    const Type *from = ir_type(function, ir_type_of(function, value->operands[0]));
    Symbolic a = evaluate(initialiser, value->operands[0]);
    if (value->op == IR_ADD || value->op == IR_SUB || value->op == IR_PTRADD) {
        Symbolic b = evaluate(initialiser, value->operands[1]);
        if (b.global != NO_GLOBAL)
            fail_expression(initialiser);
        return (Symbolic){a.global,
                          (value->op == IR_SUB ? a.number - b.number : a.number + b.number) & low_mask(to->bits)};
    }
    bool is_number = a.global == NO_GLOBAL;
    if (value->op == IR_ADDRSPACECAST && from->bits > to->bits && to->space != SPACE_CONSTANT32 && is_number &&
        !a.number)
        return (Symbolic){NO_GLOBAL, UINT32_MAX};
    bool keeps_bits = value->op == IR_PTRTOINT || value->op == IR_INTTOPTR || value->op == IR_BITCAST;
    if (!(keeps_bits && is_number) && !((keeps_bits || value->op == IR_ADDRSPACECAST) && from->bits == to->bits))
        fail_expression(initialiser);
    return (Symbolic){a.global, a.number & low_mask(to->bits)};
}

static void add_value(Initialiser *initialiser, uint32_t offset, ValueId id)
{
    IrFunction *function = initialiser->expressions;
    IrValue value = *ir_value(function, id);
    const Type *type = ir_type(function, value.type);
    uint64_t words[MAX_INTEGER_WORDS] = {0};
    if (value.op == IR_WIDE_CONSTANT) {
        ir_constant_words(function, &value, words);
        add_number(initialiser, offset, type->bits, words);
    } else if (value.op == IR_COMPOSITE && ir_type(function, type->element)->bits % 8 == 0) {
        for (uint32_t i = 0; i < type->count; i++)
            add_value(initialiser, offset + type_member(&function->module->types, value.type, i).offset,
                      value.operands[i]);
    } else if (value.op == IR_COMPOSITE) {
        uint32_t width = ir_type(function, type->element)->bits;
        uint8_t *bytes = arena_zeroed(initialiser->parser->scratch, uint8_t, type->size);
        for (uint32_t bit = 0; bit < type->bits; bit++)
            bytes[bit / 8] |=
                (uint8_t)((evaluate(initialiser, value.operands[bit / width]).number >> bit % width & 1) << bit % 8);
        add_bytes(initialiser, offset, bytes, divide_up(type->bits, 8));
    } else if (value.op != IR_ZERO && value.op != IR_UNDEF) {
        Symbolic symbolic = evaluate(initialiser, id);
        if (symbolic.global == NO_GLOBAL) {
            words[0] = symbolic.number;
            add_number(initialiser, offset, type->bits, words);
            return;
        }
        end_run(initialiser);
        IrDatum datum = {offset, type->bits / 8, NULL, symbolic.global, sign_extend(symbolic.number, type->bits)};
        vec_push(function->module->arena, &initialiser->global->data, datum);
    }
}

static void begin_expression(Initialiser *initialiser)
{
    Parser *parser = initialiser->parser;
    if (!initialiser->expressions) {
        IrFunction *function = initialiser->expressions = arena_array(parser->scratch, IrFunction, 1);
        *function = (IrFunction){.module = parser->module, .arena = parser->scratch};
        ir_new_value(function, &(IrValue){.block = NO_BLOCK});
        parser->source = (Source){.builder = {function, ir_new_block(function), NO_PLACE}, .scratch = parser->scratch};
    }
    parser->source.builder.place = here(parser);
}

static void parse_part(Initialiser *initialiser, uint32_t offset, TypeId id)
{
    Parser *parser = initialiser->parser;
    Type type = *type_info(&parser->module->types, id);
    uint64_t words[MAX_INTEGER_WORDS];
    if (parse_literal(parser, id, words)) {
        add_number(initialiser, offset, type.bits, words);
    } else if (accept_word(parser, "zeroinitializer") || accept_word(parser, "undef") ||
               accept_word(parser, "poison")) {
        return;
    } else if (accept_word(parser, "c")) {
        Text bytes = parse_byte_string(parser, id);
        add_bytes(initialiser, offset, bytes.bytes, bytes.length);
    } else if (type.kind == KIND_ARRAY || type.kind == KIND_STRUCT) {
        open_composite(parser, id);
        for (uint32_t i = 0; i < type.count; i++) {
            TypeMember member = next_element(parser, id, i);
            parse_part(initialiser, offset + member.offset, member.type);
        }
        close_composite(parser, id);
    } else {
        begin_expression(initialiser);
        add_value(initialiser, offset, parse_value(parser, id));
    }
}

void parse_initialiser(Parser *parser, GlobalId global, TypeId type)
{
    Initialiser initialiser = {
        .parser = parser, .global = ir_global(parser->module, global), .run.arena = parser->scratch};
    if (initialiser.global->space == SPACE_LDS && !at_word(parser, "undef") && !at_word(parser, "poison"))
        fail_here(parser, "a variable in LDS can't have an initial value; write 'poison'");
    parse_part(&initialiser, 0, type);
    end_run(&initialiser);
}

void parse_alias_target(Parser *parser, const Entity *alias)
{
    Initialiser initialiser = {.parser = parser, .global = ir_global(parser->module, alias->meaning)};
    begin_expression(&initialiser);
    ValueId address = read_aliasee(parser, alias);
    Symbolic target = evaluate(&initialiser, address);
    if (target.global == NO_GLOBAL || source_type_of(&parser->source, address)->kind != KIND_POINTER)
        fail_at(parser, alias->place, "an alias must name the address of a global");
    initialiser.global->space = source_type_of(&parser->source, address)->space;
    vec_push(parser->module->arena, &initialiser.global->data,
             (IrDatum){.global = target.global, .addend = (int64_t)target.number});
}
