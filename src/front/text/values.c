/* Operands: names, literals and composite constants. A constant expression becomes instructions. */
#include "front/text/parser.h"
#include "ir/limits.h"
#include "support/half.h"

static const Type *info(const Parser *parser, TypeId type)
{
    return type_info(&parser->module->types, type);
}

static _Noreturn void fail_constant(Parser *parser, TypeId type)
{
    Buffer what = {.arena = parser->scratch};
    buffer_format(&what, "a value of type '%s'%c", type_name(&parser->module->types, type), '\0');
    lexer_expected(&parser->lexer, what.bytes);
}

/* The text writes a narrower float as the double that it widens to. A NaN must not pass through arithmetic. */
static uint64_t narrow_exactly(Parser *parser, TypeId type, uint64_t bits)
{
    if (type == TYPE_F64)
        return bits;
    unsigned width = info(parser, type)->bits;
    unsigned fraction = type == TYPE_F32 ? 23 : type == TYPE_F16 ? 10 : 7;
    double value = double_from_bits(bits);
    if (value != value && !(bits & low_mask(52 - fraction)))
        return bits >> 63 << (width - 1) | (low_mask(width - 1) & ~low_mask(fraction)) |
               (bits & low_mask(52)) >> (52 - fraction);
    if (type == TYPE_F32 && (double)(float)value == value)
        return float_to_bits((float)value);
    if (type == TYPE_F16 && half_to_double(half_from_double(value)) == value)
        return half_from_double(value);
    if (type == TYPE_BF16 && bfloat_to_double(bfloat_from_double(value)) == value)
        return bfloat_from_double(value);
    fail_here(parser, "a '%s' can't hold this number exactly", type_name(&parser->module->types, type));
}

static uint64_t read_float(Parser *parser, const Token *token, TypeId type)
{
    Text text = token->text;
    if (!text_starts_with(text, TEXT("0x")))
        return narrow_exactly(parser, type, double_to_bits(lexer_decimal(&parser->lexer, token)));
    bool is_own_bits = text.bytes[2] == (type == TYPE_F16 ? 'H' : 'R') && info(parser, type)->bits == 16;
    uint32_t prefix = is_own_bits ? 3 : 2;
    uint64_t bits;
    if (!read_hex((Text){text.bytes + prefix, text.length - prefix}, &bits) || (is_own_bits && bits > UINT16_MAX))
        fail_constant(parser, type);
    return is_own_bits ? bits : narrow_exactly(parser, type, bits);
}

bool parse_literal(Parser *parser, TypeId type, uint64_t words[MAX_INTEGER_WORDS])
{
    TypeKind kind = info(parser, type)->kind;
    if (kind >= KIND_VECTOR)
        return false;
    uint32_t count = MAX(divide_up(info(parser, type)->bits, 64), 2U);
    memset(words, 0, count * sizeof *words);
    if (kind == KIND_POINTER)
        return accept_word(parser, "null");
    words[0] = type == TYPE_I1 && accept_word(parser, "true");
    if (words[0] || (type == TYPE_I1 && accept_word(parser, "false")))
        return true;

    Token token = peek(parser);
    if (token.kind == TOKEN_INTEGER && kind == KIND_INTEGER)
        lexer_integer(&parser->lexer, &token, words, count);
    else if (token.kind == TOKEN_FLOAT && kind == KIND_FLOAT)
        words[0] = read_float(parser, &token, type);
    else if (kind != KIND_INTEGER || token.kind != TOKEN_WORD || !text_starts_with(token.text, TEXT("u0x")) ||
             !read_hex(text_between(token.start + 3, token.end), words))
        return false;
    seek(parser, token.end);
    return true;
}

void open_composite(Parser *parser, TypeId type)
{
    const Type *composite = info(parser, type);
    enter_nesting(parser);
    if (!composite->depth || (composite->is_packed && !accept(parser, '<')) ||
        !accept(parser, composite->kind == KIND_VECTOR  ? '<'
                        : composite->kind == KIND_ARRAY ? '['
                                                        : '{'))
        fail_constant(parser, type);
}

TypeMember next_element(Parser *parser, TypeId type, uint32_t index)
{
    TypeTable *types = &parser->module->types;
    if ((index && !accept(parser, ',')) || at(parser, ']') || at(parser, '>') || at(parser, '}'))
        fail_here(parser, "a '%s' needs %u elements", type_name(types, type), info(parser, type)->count);
    TypeMember member = type_member(types, type, index);
    Place place = here(parser);
    if (parse_type(parser) != member.type)
        fail_at(parser, place, "this element must be a '%s'", type_name(types, member.type));
    return member;
}

void close_composite(Parser *parser, TypeId type)
{
    const Type *composite = info(parser, type);
    if (at(parser, ','))
        fail_here(parser, "a '%s' has only %u elements", type_name(&parser->module->types, type), composite->count);
    expect(parser, composite->kind == KIND_VECTOR ? '>' : composite->kind == KIND_ARRAY ? ']' : '}');
    if (composite->is_packed)
        expect(parser, '>');
    leave_nesting(parser);
}

Text parse_byte_string(Parser *parser, TypeId type)
{
    Place place = here(parser);
    Text bytes = parse_string(parser);
    const Type *array = info(parser, type);
    if (array->kind != KIND_ARRAY || array->element != TYPE_I8 || array->count != bytes.length)
        fail_at(parser, place, "this string is a '[%u x i8]', not a '%s'", bytes.length,
                type_name(&parser->module->types, type));
    return bytes;
}

static ValueId parse_composite(Parser *parser, TypeId type)
{
    uint32_t first = parser->ids.count;
    uint32_t count = info(parser, type)->count;
    vec_reserve(parser->arena, &parser->ids, 1);
    if (accept_word(parser, "c")) {
        Text bytes = parse_byte_string(parser, type);
        for (uint32_t i = 0; i < count; i++)
            vec_push(parser->arena, &parser->ids,
                     ir_constant(parser->source.builder.function, TYPE_I8, (uint8_t)bytes.bytes[i]));
    } else if (info(parser, type)->kind == KIND_VECTOR && accept_word(parser, "splat")) {
        enter_nesting(parser);
        expect(parser, '(');
        ValueId element = parse_value(parser, next_element(parser, type, 0).type);
        expect(parser, ')');
        leave_nesting(parser);
        for (uint32_t i = 0; i < count; i++)
            vec_push(parser->arena, &parser->ids, element);
    } else {
        open_composite(parser, type);
        for (uint32_t i = 0; i < count; i++) {
            ValueId element = parse_value(parser, next_element(parser, type, i).type);
            vec_push(parser->arena, &parser->ids, element);
        }
        close_composite(parser, type);
    }
    parser->ids.count = first;
    return source_composite(&parser->source, type, parser->ids.items + first);
}

ValueId read_aliasee(Parser *parser, const Entity *alias)
{
    const char *resume = parser->lexer.cursor;
    bool was_in_alias = parser->is_in_alias;
    parser->is_in_alias = true;
    enter_nesting(parser);
    seek(parser, alias->text);
    at_alias(parser, &(IrGlobal){0});
    expect_word(parser, "alias");
    parse_type(parser);
    expect(parser, ',');
    ValueId address = parse_constant_expression(parser);
    address = address ? address : parse_typed_value(parser);
    size_t length = (size_t)(parser->lexer.cursor - alias->text);
    if (length > parser->alias_budget)
        fail_at(parser, alias->place, "aliases make the input more than %d times longer", MAX_ALIAS_GROWTH);
    parser->alias_budget -= length;
    leave_nesting(parser);
    parser->is_in_alias = was_in_alias;
    parser->lexer.cursor = resume;
    return address;
}

static ValueId parse_global_address(Parser *parser)
{
    Token name = peek(parser);
    if (is_reserved_name(name.text))
        fail_here(parser, "an intrinsic can only be called");
    const Entity *entity = find_entity(parser, &parser->globals, &name, "global");
    IrFunction *function = parser->source.builder.function;
    ValueId address = entity->state >= ENTITY_ALIAS ? read_aliasee(parser, entity) : NO_VALUE;
    TypeId type =
        address ? ir_type_of(function, address) : pointer_type(ir_global(parser->module, entity->meaning)->space);
    /* The linker may give a weak alias another meaning. */
    if (!address || (entity->state == ENTITY_WEAK_ALIAS && !parser->is_in_alias && type != pointer_type(SPACE_LDS)))
        address = ir_address_of(function, entity->meaning, type);
    seek(parser, name.end);
    return address;
}

static NOT_INLINED ValueId parse_any_constant(Parser *parser, TypeId type)
{
    IrFunction *function = parser->source.builder.function;
    uint64_t words[MAX_INTEGER_WORDS];
    if (type == TYPE_VOID)
        fail_here(parser, "a value can't be void");
    if (accept_word(parser, "poison") || accept_word(parser, "undef"))
        return ir_undef(function, type);
    if (accept_word(parser, "zeroinitializer"))
        return ir_zero(function, type);
    if (parse_literal(parser, type, words))
        return ir_wide_constant(function, type, words);

    Place place = here(parser);
    ValueId value = at(parser, TOKEN_GLOBAL) ? parse_global_address(parser) : parse_constant_expression(parser);
    if (!value && info(parser, type)->scalars > MAX_VALUE_SCALARS)
        fail_here(parser, "a value may hold at most %d scalars", MAX_VALUE_SCALARS);
    if (!value)
        return parse_composite(parser, type);
    TypeTable *types = &parser->module->types;
    if (ir_type_of(function, value) != type)
        fail_at(parser, place, "this is a '%s', not a '%s'", type_name(types, ir_type_of(function, value)),
                type_name(types, type));
    return value;
}

ValueId parse_constant(Parser *parser, TypeId type)
{
    bool is_negative = *parser->lexer.cursor == '-';
    Number number = number_at(parser->lexer.cursor + is_negative);
    if (!number.end || type < TYPE_I1 || type > TYPE_I64)
        return parse_any_constant(parser, type);
    seek(parser, number.end);
    return ir_packed_constant(parser->source.builder.function, type, is_negative ? 0 - number.value : number.value);
}
