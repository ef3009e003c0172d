/* alloca, load, store, the atomic instructions and fence. */
#include "front/text/parser.h"

static void parse_scope(Parser *parser, IrAccess *access)
{
    static const struct {
        const char *name;
        IrScope scope;
    } scopes[] = {{"", SCOPE_SYSTEM},
                  {"agent", SCOPE_AGENT},
                  {"cluster", SCOPE_AGENT},
                  {"workgroup", SCOPE_WORKGROUP},
                  {"wavefront", SCOPE_WAVEFRONT},
                  {"singlethread", SCOPE_SINGLE_THREAD}};
    access->scope = SCOPE_SYSTEM;
    if (!accept_word(parser, "syncscope"))
        return;
    expect(parser, '(');
    Place place = here(parser);
    Text whole = parse_string(parser);
    expect(parser, ')');

    Text name = whole;
    const Text suffix = text_equals(name, TEXT("one-as")) ? name : TEXT("-one-as");
    if (text_ends_with(name, suffix)) {
        name.length -= suffix.length;
        access->one_address_space = 1;
    }
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        if (text_equals(name, text_from(scopes[i].name))) {
            access->scope = scopes[i].scope & 7U;
            return;
        }
    }
    fail_at(parser, place, "the synchronisation scope \"%.*s\" is not supported", TEXT_ARGS(whole));
}

static IrOrdering parse_ordering(Parser *parser)
{
    static const Keyword orderings[] = {
        KEYWORD("monotonic", 0, ORDER_MONOTONIC), KEYWORD("seq_cst", 0, ORDER_SEQ_CST),
        KEYWORD("acquire", 0, ORDER_ACQUIRE),     KEYWORD("release", 0, ORDER_RELEASE),
        KEYWORD("acq_rel", 0, ORDER_ACQ_REL),     KEYWORD("unordered", 0, ORDER_UNORDERED),
    };
    const Keyword *ordering = find_keyword(parser, orderings);
    if (!ordering)
        lexer_expected(&parser->lexer, "an ordering");
    skip_keyword(parser, ordering);
    return (IrOrdering)ordering->value;
}

static void parse_atomicity(Parser *parser, IrValue *value)
{
    parse_scope(parser, &value->access);
    IrOrdering ordering = parse_ordering(parser);
    if (value->op == IR_CMPXCHG) {
        IrOrdering on_failure = parse_ordering(parser);
        ordering = ordering == ORDER_RELEASE && on_failure == ORDER_ACQUIRE ? ORDER_ACQ_REL : MAX(ordering, on_failure);
    }
    value->access.ordering = ordering & 7U;
}

static uint8_t parse_atomic_operation(Parser *parser)
{
    static const Keyword operations[] = {
        KEYWORD("add", 0, ATOMIC_ADD),
        KEYWORD("xchg", 0, ATOMIC_XCHG),
        KEYWORD("sub", 0, ATOMIC_SUB),
        KEYWORD("and", 0, ATOMIC_AND),
        KEYWORD("nand", 0, ATOMIC_NAND),
        KEYWORD("or", 0, ATOMIC_OR),
        KEYWORD("xor", 0, ATOMIC_XOR),
        KEYWORD("max", 0, ATOMIC_MAX),
        KEYWORD("min", 0, ATOMIC_MIN),
        KEYWORD("umax", 0, ATOMIC_UMAX),
        KEYWORD("umin", 0, ATOMIC_UMIN),
        KEYWORD("uinc_wrap", 0, ATOMIC_UINC_WRAP),
        KEYWORD("udec_wrap", 0, ATOMIC_UDEC_WRAP),
        KEYWORD("usub_cond", 0, ATOMIC_USUB_COND),
        KEYWORD("usub_sat", 0, ATOMIC_USUB_SAT),
        KEYWORD("fadd", 0, ATOMIC_FADD),
        KEYWORD("fsub", 0, ATOMIC_FSUB),
        KEYWORD("fmax", 0, ATOMIC_FMAX),
        KEYWORD("fmin", 0, ATOMIC_FMIN),
        KEYWORD("fmaximum", 0, ATOMIC_FMAXIMUM),
        KEYWORD("fminimum", 0, ATOMIC_FMINIMUM),
    };
    const Keyword *operation = find_keyword(parser, operations);
    if (!operation)
        lexer_expected(&parser->lexer, "an atomic operation");
    skip_keyword(parser, operation);
    return (uint8_t)operation->value;
}

static ValueId parse_alloca(Parser *parser)
{
    if (at_word(parser, "inalloca") || at_word(parser, "swifterror"))
        fail_unsupported(parser, "kind of alloca");
    TypeId type = parse_type(parser);
    ValueId count = NO_VALUE;
    uint32_t alignment = 0;
    unsigned space = SPACE_FLAT;
    while (accept_operand_comma(parser)) {
        if (accept_word(parser, "align"))
            alignment = parse_alignment(parser);
        else if (at_word(parser, "addrspace"))
            space = parse_address_space(parser);
        else
            count = parse_typed_value(parser);
    }
    return source_alloca(&parser->source, type, count, alignment, space);
}

/* Returns the type in memory. */
static TypeId parse_access_operands(Parser *parser, IrValue *value)
{
    ValueId *operands = value->operands;
    if (value->op == IR_LOAD) {
        value->type = parse_type(parser);
        expect(parser, ',');
        operands[value->operand_count++] = parse_typed_value(parser);
        return value->type;
    }
    bool is_store = value->op == IR_STORE;
    value->operand_count = value->op == IR_CMPXCHG ? 3 : 2;
    for (uint32_t i = 0; i < value->operand_count; i++) {
        if (i)
            expect(parser, ',');
        operands[is_store ? 1 - i : i] = parse_typed_value(parser);
    }
    TypeId type = ir_type_of(parser->source.builder.function, operands[1]);
    value->type = is_store ? TYPE_VOID : type;
    return type;
}

ValueId parse_memory_instruction(Parser *parser, IrOp op)
{
    if (op == IR_ALLOCA)
        return parse_alloca(parser);
    ValueId operands[3];
    IrValue value = {.op = (uint8_t)op, .operands = operands};
    if (op == IR_FENCE) {
        parse_atomicity(parser, &value);
        source_add(&parser->source, &value);
        return NO_VALUE;
    }

    bool is_atomic = op == IR_ATOMIC_RMW || op == IR_CMPXCHG || accept_word(parser, "atomic");
    if (op == IR_CMPXCHG)
        accept_word(parser, "weak");
    if (accept_word(parser, "volatile"))
        value.flags = IR_VOLATILE;
    if (op == IR_ATOMIC_RMW)
        value.variant = parse_atomic_operation(parser);
    TypeId type = parse_access_operands(parser, &value);
    if (is_atomic)
        parse_atomicity(parser, &value);
    uint32_t alignment = 0;
    if (accept_operand_comma(parser)) {
        expect_word(parser, "align");
        alignment = parse_alignment(parser);
    }
    source_locate_access(&parser->source, &value.access, operands[0], type, alignment);
    ValueId access = parser->subject = source_add(&parser->source, &value);
    if (op == IR_CMPXCHG)
        return source_exchange_pair(&parser->source, access);
    keep_typed_pattern(parser, access);
    return op == IR_STORE ? NO_VALUE : access;
}
