/* Calls of functions, intrinsics and inline assembly. */
#include "front/text/parser.h"
#include "ir/limits.h"

/* Names the rest of the module's too, so that one error says all that is missing. */
static _Noreturn void fail_unknown_intrinsics(Parser *parser, Token name)
{
    Buffer others = {.arena = parser->arena};
    Lexer ahead = parser->lexer;
    *names_slot(&parser->intrinsics, &name) = UINT32_MAX;
    for (Token next = name; next.kind != TOKEN_END;) {
        lexer_seek(&ahead, lexer_find(&ahead, next.end, "\";@"));
        next = lexer_token(&ahead);
        if (next.kind != TOKEN_GLOBAL || *next.end != '(' || !text_starts_with(next.text, TEXT("llvm.")))
            continue;
        uint32_t *known = names_slot(&parser->intrinsics, &next);
        if (!*known && !find_intrinsic(next.text))
            buffer_format(&others, "%s'%.*s'", others.length ? ", " : "; nor are ", TEXT_ARGS(next.text));
        *known = UINT32_MAX;
    }
    buffer_char(&others, '\0');
    fail_here(parser, "the intrinsic '%.*s' is not supported%s", TEXT_ARGS(name.text), others.bytes);
}

/* NO_INTRINSIC, having read nothing, if the callee is of another kind. */
static IntrinsicId parse_intrinsic_name(Parser *parser)
{
    Token name = peek(parser);
    if (name.kind != TOKEN_GLOBAL || !text_starts_with(name.text, TEXT("llvm.")))
        return NO_INTRINSIC;
    uint32_t *known = names_slot(&parser->intrinsics, &name);
    if (!*known)
        *known = find_intrinsic(name.text);
    if (!*known)
        fail_unknown_intrinsics(parser, name);
    seek(parser, name.end);
    return *known;
}

static void parse_assembly(Parser *parser, IrCall *call)
{
    accept_word(parser, "sideeffect");
    accept_word(parser, "alignstack");
    call->assembly = parse_string(parser);
    expect(parser, ',');
    call->constraints = parse_string(parser);
}

static ValueId parse_named_operand(Parser *parser)
{
    Place place = here(parser);
    Text name = parse_metadata_string(parser);
    for (NamedOperand number = 0; number < NAMED_OPERAND_COUNT; number++)
        if (text_equals(name, text_from(operand_names[number])))
            return ir_constant(parser->source.builder.function, TYPE_I32, number);
    fail_at(parser, place, "the operand '%.*s' is not supported", TEXT_ARGS(name));
}

/* As LLVM does, it puts the arguments from `first` on in memory, each aligned to 4 bytes, and passes their address. One
 * place serves all of a function's calls. */
static void pack_variable_arguments(Parser *parser, uint32_t first, IrSignature *signature)
{
    Source *source = &parser->source;
    IrFunction *function = source->builder.function;
    Locals *locals = parser->locals;
    if (first > signature->parameter_count)
        source_fail(source, "the call has fewer arguments than its type");
    if (!locals->packed_arguments) {
        locals->packed_arguments = source_alloca(source, TYPE_I32, NO_VALUE, 0, SPACE_PRIVATE);
        vec_push(parser->scratch, &locals->prologue, vec_pop(&ir_block(function, source->builder.block)->code));
    }
    uint64_t size = 0;
    for (uint32_t i = first; i < signature->parameter_count; i++) {
        const IrParameter *parameter = &signature->parameters[i];
        ValueId value = parser->ids.items[i];
        if (parameter->pointee)
            value = source_access(source, parameter->pointee, value, NO_VALUE, MAX(parameter->alignment, 1U));
        source_access(source, TYPE_VOID, ir_offset(&source->builder, locals->packed_arguments, (int64_t)size), value,
                      4);
        size += round_up64(source_type_of(source, value)->size, 4);
    }
    if (size > MAX_ALLOCA_SIZE)
        source_fail(source, "the arguments are larger than the limit of %d bytes", MAX_ALLOCA_SIZE);
    ValueId *room = ir_value(function, locals->packed_arguments)->operands;
    *room = ir_constant(function, TYPE_I32, MAX(size, ir_value(function, *room)->bits));

    parser->ids.count = parser->parameters.count = first;
    vec_push(parser->arena, &parser->ids,
             source_cast(source, IR_ADDRSPACECAST, pointer_type(SPACE_FLAT), locals->packed_arguments));
    vec_push(parser->arena, &parser->parameters, (IrParameter){.type = pointer_type(SPACE_FLAT)});
    signature->parameters = parser->parameters.items;
    signature->parameter_count = parser->parameters.count;
}

/* And the attributes after them. Leaves the values on the stack of ids. */
static void parse_arguments(Parser *parser, IrSignature *signature)
{
    parser->parameters.count = 0;
    expect(parser, '(');
    for (bool more = !at(parser, ')'); more; more = accept(parser, ',')) {
        source_check_argument_count(parser->module->job, here(parser), parser->parameters.count + 1);
        bool is_named = accept_word(parser, "metadata");
        IrParameter parameter = {.type = is_named ? TYPE_I32 : parse_type(parser)};
        if (at_small_letter(parser) || at(parser, TOKEN_STRING))
            parse_parameter_attributes(parser, &parameter);
        ValueId argument = is_named ? parse_named_operand(parser) : parse_value(parser, parameter.type);
        vec_push(parser->arena, &parser->ids, argument);
        vec_push(parser->arena, &parser->parameters, parameter);
    }
    expect(parser, ')');
    signature->parameters = parser->parameters.items;
    signature->parameter_count = parser->parameters.count;
    skip_call_attributes(parser);
    if (at(parser, '['))
        fail_here(parser, "operand bundles are not supported");
}

/* Its arguments may be anything, even metadata. */
static ValueId skip_vanishing_call(Parser *parser, IntrinsicId intrinsic, TypeId type)
{
    if (intrinsic_declares_scope(intrinsic))
        ignore_alias_scopes(parser);
    skip_brackets(parser);
    skip_call_attributes(parser);
    if (at(parser, '['))
        skip_brackets(parser);
    return type ? ir_undef(parser->source.builder.function, type) : NO_VALUE;
}

/* At its arguments. */
static ValueId finish_intrinsic_call(Parser *parser, IntrinsicId intrinsic, IrSignature *signature, uint16_t flags)
{
    TypeId type = signature->result.type;
    if (intrinsic_vanishes(intrinsic) && at(parser, '('))
        return skip_vanishing_call(parser, intrinsic, type);
    vec_reserve(parser->arena, &parser->ids, 1);
    parse_arguments(parser, signature);
    parser->ids.count = 0;
    ValueId result = source_intrinsic(&parser->source, intrinsic, signature, parser->ids.items, flags);
    if (intrinsic_is_arithmetic(intrinsic))
        return keep_typed_pattern(parser, result);
    IrValue call = {.flags = flags, .type = type, .index = intrinsic, .operand_count = signature->parameter_count};
    Pattern *pattern = keep_pattern(parser, PATTERN_INTRINSIC, &call);
    if (pattern)
        pattern->parameters =
            arena_copy(parser->arena, signature->parameters, call.operand_count * sizeof(IrParameter));
    return result;
}

/* At the callee, which is a value or inline assembly. */
static ValueId finish_call(Parser *parser, IrCall *call, unsigned space, uint16_t flags)
{
    Source *source = &parser->source;
    uint32_t fixed_parameters = parser->fixed_parameters;
    ValueId callee = NO_VALUE;
    if (accept_word(parser, "asm"))
        parse_assembly(parser, call);
    else
        callee = parse_value(parser, pointer_type(space));
    parse_arguments(parser, &call->signature);
    if (callee && fixed_parameters != NOT_VARIADIC) {
        pack_variable_arguments(parser, fixed_parameters, &call->signature);
        if (flags & IR_MUST_TAIL)
            source_fail(source, "a musttail call with variable arguments is not supported");
        flags &= (uint16_t)~IR_TAIL;
    }
    vec_push(parser->arena, &parser->ids, callee);
    parser->ids.count = 0;
    ValueId result = source_call(source, callee ? IR_CALL : IR_INLINE_ASM, call, parser->ids.items, flags);
    return call->signature.result.type ? result : NO_VALUE;
}

ValueId parse_call(Parser *parser, uint16_t flags)
{
    flags |= parse_flags(parser, IR_CALL);
    IrCall call = {.signature.convention = parse_convention(parser)};
    parse_parameter_attributes(parser, &call.signature.result);
    unsigned space = parse_address_space(parser);
    parser->fixed_parameters = NOT_VARIADIC;
    call.signature.result.type = parse_type(parser);
    IntrinsicId intrinsic = parse_intrinsic_name(parser);
    return intrinsic ? finish_intrinsic_call(parser, intrinsic, &call.signature, flags)
                     : finish_call(parser, &call, space, flags);
}
