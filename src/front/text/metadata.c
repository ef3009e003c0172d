/* The few kinds of metadata that matter to the output. Any other node is skipped unread. */
#include "front/text/parser.h"
#include "support/half.h"

/* At a name, or at a '!' alone, which gives an empty one. */
static inline Text parse_metadata_name(Parser *parser)
{
    const char *start = parser->lexer.cursor + 1, *end = end_of_name(start);
    seek(parser, end);
    return text_between(start, end);
}

void skip_node(Parser *parser)
{
    if (*parser->lexer.cursor != '!')
        lexer_expected(&parser->lexer, "metadata");
    parse_metadata_name(parser);
    /* A function's body may follow a numbered node. */
    if (at(parser, '(') || parser->lexer.cursor[-1] == '!')
        skip_brackets(parser);
}

/* One more than the number of the node that is named here, or 0. */
static uint64_t node_number(const Parser *parser)
{
    Number name = at(parser, TOKEN_METADATA) ? number_after_sigil(parser) : (Number){0};
    return name.end ? name.value + 1 : 0;
}

/* Moves to the first element of the tuple that the current token starts or names, and returns where it was. */
static const char *open_tuple(Parser *parser)
{
    const char *resume = parser->lexer.cursor;
    if (at(parser, TOKEN_METADATA)) {
        Token name = lexer_name(&parser->lexer, TOKEN_METADATA);
        seek(parser, find_entity(parser, &parser->metadata, &name, "metadata node")->text);
    }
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
    uint64_t node = node_number(parser);
    if (node && node == parser->last_fpmath)
        return parser->last_tenths_of_ulp;
    parser->last_fpmath = node;
    const char *resume = open_tuple(parser);
    expect_word(parser, "float");
    uint64_t words[MAX_INTEGER_WORDS];
    if (!parse_literal(parser, TYPE_F32, words))
        lexer_expected(&parser->lexer, "a number");
    parser->lexer.cursor = resume;
    parser->last_tenths_of_ulp = source_tenths_of_ulp(float_from_bits((uint32_t)words[0]));
    return parser->last_tenths_of_ulp;
}

/* The tuple holds the bounds of ranges of address spaces that an access never touches. A range may wrap round. */
static bool excludes_private_memory(Parser *parser)
{
    const char *resume = open_tuple(parser);
    bool excludes = false;
    while (!at(parser, '}')) {
        uint32_t first = parse_number_element(parser);
        excludes |= SPACE_PRIVATE - first < parse_number_element(parser) - first;
    }
    parser->lexer.cursor = resume;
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

static bool loads_to_lds(const IrValue *value)
{
    return value->op == IR_BUFFER_TO_LDS || value->op == IR_GLOBAL_TO_LDS;
}

void ignore_alias_scopes(Parser *parser)
{
    if (parser->lds_scope)
        vec_foreach (IrValue, value, &parser->source.builder.function->values)
            if (loads_to_lds(value))
                value->flags &= (uint16_t)~IR_APART;
    parser->lds_scope = 0;
    parser->ignores_scopes = true;
}

/* A pipelined loop reads one part of LDS while loads fill another, and says so with one list of scopes. */
static void attach_scopes(Parser *parser, IrValue *instruction, bool is_member)
{
    const IrBuilder *builder = &parser->source.builder;
    const IdVec *code = &ir_block(builder->function, builder->block)->code;
    uint64_t scope = parser->ignores_scopes ? 0 : node_number(parser);
    if (!scope || !code->count)
        return;
    IrValue *value = is_member ? ir_value(builder->function, vec_last(code)) : instruction;
    if (is_member ? !loads_to_lds(value) || value->place != builder->place
                  : value->op != IR_LOAD_TRANSPOSED && (value->op != IR_LOAD || value->access.space != SPACE_LDS))
        return;
    if (is_member && !parser->lds_scope)
        parser->lds_scope = scope;
    if (scope == parser->lds_scope)
        value->flags |= IR_APART;
}

void parse_instruction_attachment(Parser *parser, ValueId instruction)
{
    expect(parser, ',');
    if (!at(parser, TOKEN_METADATA))
        lexer_expected(&parser->lexer, "metadata");
    Text kind = parse_metadata_name(parser);
    if (text_equals(kind, TEXT("dbg"))) {
        parse_debug_location(parser, parser->source.builder.place, false);
        return;
    }
    const IrFunction *function = parser->source.builder.function;
    IrValue *value = ir_value(function, instruction);
    if ((value->op == IR_LOAD || value->op == IR_STORE) && text_equals(kind, TEXT("nontemporal")))
        value->flags |= IR_NONTEMPORAL;
    else if (text_equals(kind, TEXT("alias.scope")) || text_equals(kind, TEXT("noalias")))
        attach_scopes(parser, value, text_equals(kind, TEXT("alias.scope")));
    else if (value->op == IR_LOAD)
        attach_to_load(function, &value->access, kind);
    else if (value->op == IR_ATOMIC_RMW || value->op == IR_CMPXCHG)
        attach_to_atomic(parser, value, kind);
    else if (ir_is_float_arithmetic(value) && text_equals(kind, TEXT("fpmath")))
        value->tenths_of_ulp = read_tenths_of_ulp(parser);
    skip_node(parser);
}

static Text parse_string_element(Parser *parser)
{
    expect(parser, '!');
    Text text = parse_string(parser);
    accept(parser, ',');
    return text;
}

Text parse_metadata_string(Parser *parser)
{
    if (accept(parser, '!'))
        return parse_string(parser);
    const char *resume = open_tuple(parser);
    Text text = parse_string_element(parser);
    parser->lexer.cursor = resume;
    advance(parser);
    return text;
}

static void read_numbers(Parser *parser, uint32_t *numbers, unsigned count)
{
    const char *resume = open_tuple(parser);
    for (unsigned i = 0; i < count; i++)
        numbers[i] = parse_number_element(parser);
    parser->lexer.cursor = resume;
}

static TextList read_strings(Parser *parser)
{
    const char *resume = open_tuple(parser);
    VEC(Text) strings = {0};
    while (!at(parser, '}'))
        vec_push(parser->module->arena, &strings, parse_string_element(parser));
    parser->lexer.cursor = resume;
    return (TextList){strings.items, strings.count};
}

void parse_global_attachment(Parser *parser, IrGlobal *global, IrAttributes *attributes)
{
    static const char notes[ARGUMENT_NOTE_COUNT][24] = {"kernel_arg_name", "kernel_arg_type", "kernel_arg_base_type",
                                                        "kernel_arg_type_qual", "kernel_arg_access_qual"};
    Token name = peek(parser);
    Text kind = name.text;
    bool gives_address = text_equals(kind, TEXT("absolute_symbol"));
    if ((gives_address && global->space != SPACE_LDS) || text_equals(kind, TEXT("associated")))
        fail_unsupported(parser, "metadata");
    Place place = here(parser);
    seek(parser, name.end);
    /* A variable's node has a file only in the node that it wraps, so it says nothing. */
    if (global->is_defined && text_equals(kind, TEXT("dbg"))) {
        parse_debug_location(parser, global->place, true);
        return;
    }
    if (text_equals(kind, TEXT("reqd_work_group_size"))) {
        read_numbers(parser, attributes->required_group_size, 3);
        if (!is_valid_group_size(attributes->required_group_size))
            fail_at(parser, place, "a work-group must have 1 to %d work-items", MAX_GROUP_SIZE);
    }
    if (gives_address) {
        uint32_t range[2];
        read_numbers(parser, range, 2);
        if (range[1] != range[0] + 1)
            fail_at(parser, place, "the range of an LDS variable's address must hold one value");
        global->is_placed = true;
        global->address = range[0];
    }
    if (text_equals(kind, TEXT("llvm.amdgcn.lds.kernel.id"))) {
        read_numbers(parser, &attributes->lds_kernel_id, 1);
        parser->module->has_lds_tables = true;
    }
    if (text_equals(kind, TEXT("work_group_size_hint")))
        read_numbers(parser, attributes->group_size_hint, 3);
    for (ArgumentNote note = 0; note < ARGUMENT_NOTE_COUNT; note++)
        if (text_equals(kind, text_from(notes[note])))
            attributes->argument_notes[note] = read_strings(parser);
    skip_node(parser);
}

static void read_module_flag(Parser *parser)
{
    const char *resume = open_tuple(parser);
    parse_number_element(parser);
    Text key = parse_string_element(parser);
    if (text_equals(key, TEXT("amdhsa_code_object_version")) || text_equals(key, TEXT("amdgpu_code_object_version")))
        parser->module->code_object_version = parse_number_element(parser) / 100;
    parser->lexer.cursor = resume;
}

bool parse_named_metadata(Parser *parser)
{
    IrModule *module = parser->module;
    if (at_word(parser, "!amdgpu.pal.metadata"))
        fail_unsupported(parser, "metadata");
    if (at_word(parser, "!amdgpu.pal.metadata.msgpack")) {
        module->pal_metadata_place = here(parser);
        advance(parser);
        expect(parser, '=');
        open_tuple(parser);
        module->pal_metadata = parse_metadata_string(parser);
        expect(parser, '}');
        return true;
    }
    bool has_flags = at_word(parser, "!llvm.module.flags");
    bool has_formats = at_word(parser, "!llvm.printf.fmts");
    if (!has_flags && !has_formats && !at_word(parser, "!opencl.ocl.version"))
        return false;
    module->printf_place = has_formats ? here(parser) : module->printf_place;
    VEC(Text) formats = {0};
    advance(parser);
    expect(parser, '=');
    for (open_tuple(parser); !accept(parser, '}'); accept(parser, ',')) {
        TextList strings = has_formats ? read_strings(parser) : (TextList){0};
        if (strings.count)
            vec_push(module->arena, &formats, strings.items[0]);
        else if (has_flags)
            read_module_flag(parser);
        else if (!has_formats && !module->opencl_version[0])
            read_numbers(parser, module->opencl_version, 2);
        skip_node(parser);
    }
    if (has_formats)
        module->printf_formats = (TextList){formats.items, formats.count};
    return true;
}
