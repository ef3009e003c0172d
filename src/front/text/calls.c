/* Calls of functions, intrinsics and inline assembly. */
#include "front/intrinsics.h"
#include "front/text/parser.h"

static IntrinsicId parse_intrinsic_name(Parser *parser)
{
    uint32_t *known = names_slot(&parser->intrinsics, &parser->lexer.token);
    if (!*known)
        *known = find_intrinsic(parser->lexer.token.text);
    if (!*known)
        fail_unsupported(parser, "intrinsic");
    advance(parser);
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

/* Leaves the values on the stack of ids, with room for one more. */
static void parse_arguments(Parser *parser, IrSignature *signature)
{
    parser->parameters.count = 0;
    expect(parser, '(');
    for (bool more = !at(parser, ')'); more; more = accept(parser, ',')) {
        source_check_argument_count(parser->module->job, here(parser), parser->parameters.count + 1);
        IrParameter parameter = {.type = parse_type(parser)};
        if (at(parser, TOKEN_WORD) || at(parser, TOKEN_STRING))
            parse_parameter_attributes(parser, &parameter);
        ValueId argument = parse_value(parser, parameter.type);
        vec_push(parser->arena, &parser->ids, argument);
        vec_push(parser->arena, &parser->parameters, parameter);
    }
    expect(parser, ')');
    vec_reserve(parser->arena, &parser->ids, 1);
    signature->parameters = parser->parameters.items;
    signature->parameter_count = parser->parameters.count;
}

ValueId parse_call(Parser *parser, uint16_t flags)
{
    Source *source = &parser->source;
    IrCall call = {0};
    flags |= parse_flags(parser);
    call.signature.convention = parse_convention(parser);
    parse_parameter_attributes(parser, &call.signature.result);
    unsigned space = parse_address_space(parser);
    parser->is_variadic = false;
    TypeId type = call.signature.result.type = parse_type(parser);

    IntrinsicId intrinsic = NO_INTRINSIC;
    ValueId callee = NO_VALUE;
    if (at(parser, TOKEN_GLOBAL) && text_starts_with(parser->lexer.token.text, TEXT("llvm.")))
        intrinsic = parse_intrinsic_name(parser);
    else if (parser->is_variadic)
        fail_here(parser, "calls with variable arguments are not supported");
    else if (accept_word(parser, "asm"))
        parse_assembly(parser, &call);
    else
        callee = parse_value(parser, pointer_type(space));

    if (intrinsic && intrinsic_vanishes(intrinsic) && at(parser, '(')) {
        skip_brackets(parser);
        skip_call_attributes(parser);
        if (at(parser, '['))
            skip_brackets(parser);
        return type ? ir_undef(source->builder.function, type) : NO_VALUE;
    }

    parse_arguments(parser, &call.signature);
    skip_call_attributes(parser);
    if (at(parser, '['))
        fail_here(parser, "operand bundles are not supported");
    ValueId *operands = parser->ids.items;
    operands[parser->ids.count] = callee;
    parser->ids.count = 0;
    if (intrinsic)
        return source_intrinsic(source, intrinsic, &call.signature, operands, flags);
    ValueId result = source_call(source, callee ? IR_CALL : IR_INLINE_ASM, &call, operands, flags);
    return type ? result : NO_VALUE;
}
