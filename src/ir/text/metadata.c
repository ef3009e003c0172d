/* The few kinds of metadata that matter to code. Any other node is skipped unread. */
#include "ir/text/parser.h"
#include "support/half.h"

static void skip_node(Parser *parser)
{
    if (!accept(parser, TOKEN_METADATA) && !accept(parser, '!'))
        lexer_expected(&parser->lexer, "metadata");
    /* A function's body may follow a numbered node. */
    if (at(parser, '(') || parser->lexer.token.start[-1] == '!')
        skip_brackets(parser);
}

/* Moves to the first element of the tuple that the current token starts or names, and returns where it was. */
static Lexer open_tuple(Parser *parser)
{
    Lexer resume = parser->lexer;
    if (at(parser, TOKEN_METADATA))
        lexer_seek(&parser->lexer, find_entity(parser, &parser->metadata, "metadata node")->text);
    accept_word(parser, "distinct");
    expect(parser, '!');
    expect(parser, '{');
    return resume;
}

static uint32_t parse_number_element(Parser *parser)
{
    parse_type(parser);
    uint64_t number = parse_unsigned(parser);
    accept(parser, ',');
    return (uint32_t)MIN(number, UINT32_MAX);
}

static uint32_t read_tenths_of_ulp(Parser *parser)
{
    const Token *node = &parser->lexer.token;
    if (node->is_number && node->number == parser->last_fpmath)
        return parser->last_tenths_of_ulp;
    parser->last_fpmath = node->is_number ? node->number : UINT64_MAX;
    Lexer resume = open_tuple(parser);
    expect_word(parser, "float");
    WideInteger bits;
    if (!parse_literal(parser, TYPE_F32, &bits))
        lexer_expected(&parser->lexer, "a number");
    parser->lexer = resume;
    parser->last_tenths_of_ulp = source_tenths_of_ulp(float_from_bits((uint32_t)bits.low));
    return parser->last_tenths_of_ulp;
}

/* The tuple holds the bounds of ranges of address spaces that an access never touches. A range may wrap round. */
static bool excludes_private_memory(Parser *parser)
{
    Lexer resume = open_tuple(parser);
    bool excludes = false;
    while (!at(parser, '}')) {
        uint32_t first = parse_number_element(parser);
        excludes |= SPACE_PRIVATE - first < parse_number_element(parser) - first;
    }
    parser->lexer = resume;
    return excludes;
}

static void attach_to_load(const IrFunction *function, IrAccess *access, Text kind)
{
    /* "So far" counts from the launch, which a callable function knows nothing about. */
    bool is_unwritten =
        text_equals(kind, TEXT("amdgpu.noclobber")) && ir_is_entry_point(function) && access->space == SPACE_GLOBAL;
    if (text_equals(kind, TEXT("invariant.load")))
        access->constancy = MEMORY_UNCHANGING;
    else if (is_unwritten && !access->constancy)
        access->constancy = MEMORY_UNWRITTEN_SO_FAR;
}

static void attach_to_atomic(Parser *parser, IrValue *atomic, Text kind)
{
    if (text_equals(kind, TEXT("amdgpu.no.fine.grained.memory")))
        atomic->access.no_fine_grained_memory = 1;
    else if (text_equals(kind, TEXT("amdgpu.no.remote.memory")))
        atomic->access.no_remote_memory = 1;
    else if (text_equals(kind, TEXT("amdgpu.ignore.denormal.mode")))
        atomic->access.ignore_denormal_mode = 1;
    else if (text_equals(kind, TEXT("noalias.addrspace")) && excludes_private_memory(parser))
        atomic->flags |= IR_NOT_PRIVATE;
}

void parse_instruction_attachment(Parser *parser, ValueId instruction)
{
    Text kind = parser->lexer.token.text;
    if (!accept(parser, TOKEN_METADATA))
        lexer_expected(&parser->lexer, "metadata");
    const IrFunction *function = parser->source.builder.function;
    IrValue *value = ir_value(function, instruction);
    if ((value->op == IR_LOAD || value->op == IR_STORE) && text_equals(kind, TEXT("nontemporal")))
        value->flags |= IR_NONTEMPORAL;
    else if (value->op == IR_LOAD)
        attach_to_load(function, &value->access, kind);
    else if (value->op == IR_ATOMIC_RMW || value->op == IR_CMPXCHG)
        attach_to_atomic(parser, value, kind);
    else if (ir_is_float_arithmetic(value) && text_equals(kind, TEXT("fpmath")))
        value->tenths_of_ulp = read_tenths_of_ulp(parser);
    skip_node(parser);
}

void parse_global_attachment(Parser *parser, IrAttributes *attributes)
{
    bool is_group_size = token_is(parser, TOKEN_METADATA, "reqd_work_group_size");
    if (token_is(parser, TOKEN_METADATA, "absolute_symbol"))
        fail_unsupported(parser, "metadata");
    Place place = here(parser);
    advance(parser);
    if (is_group_size) {
        Lexer resume = open_tuple(parser);
        for (unsigned i = 0; i < 3; i++)
            attributes->required_group_size[i] = parse_number_element(parser);
        if (!is_valid_group_size(attributes->required_group_size))
            fail_at(parser, place, "a work-group must have 1 to %d work-items", MAX_GROUP_SIZE);
        parser->lexer = resume;
    }
    skip_node(parser);
}

void parse_module_flags(Parser *parser)
{
    advance(parser);
    expect(parser, '=');
    open_tuple(parser);
    while (!accept(parser, '}')) {
        Lexer resume = open_tuple(parser);
        parse_number_element(parser);
        expect(parser, '!');
        Text key = parse_string(parser);
        expect(parser, ',');
        if (text_equals(key, TEXT("amdhsa_code_object_version")) ||
            text_equals(key, TEXT("amdgpu_code_object_version")))
            parser->module->code_object_version = parse_number_element(parser) / 100;
        parser->lexer = resume;
        skip_node(parser);
        accept(parser, ',');
    }
}
