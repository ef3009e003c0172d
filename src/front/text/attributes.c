/* Attributes of parameters and functions, and calling conventions. */
#include "front/text/parser.h"

typedef enum AttributeKind {
    HARMLESS, /* It can't change what the program means. */
    FLAG,
    ALWAYS_INLINE,
    NO_INLINE,
    NO_OPTIMISE,
    ALIGNMENT,
    POINTEE,
    UNSUPPORTED,
} AttributeKind;

uint32_t parse_alignment(Parser *parser)
{
    Place place = here(parser);
    uint64_t alignment = parse_unsigned(parser);
    if (!is_power_of_two(alignment))
        fail_at(parser, place, "an alignment must be a power of two");
    return (uint32_t)MIN(alignment, UINT32_C(1) << 31);
}

void parse_parameter_attributes(Parser *parser, IrParameter *parameter)
{
    static const Keyword attributes[] = {
        KEYWORD("noundef", HARMLESS, 0),
        KEYWORD("nocapture", HARMLESS, 0),
        KEYWORD("nonnull", HARMLESS, 0),
        KEYWORD("align", ALIGNMENT, 0),
        KEYWORD("noalias", FLAG, PARAMETER_NOALIAS),
        KEYWORD("readonly", FLAG, PARAMETER_READONLY),
        KEYWORD("readnone", FLAG, PARAMETER_READONLY),
        KEYWORD("writeonly", FLAG, PARAMETER_WRITEONLY),
        KEYWORD("inreg", FLAG, PARAMETER_INREG),
        KEYWORD("signext", FLAG, PARAMETER_SIGNEXT),
        KEYWORD("zeroext", FLAG, PARAMETER_ZEROEXT),
        KEYWORD("byval", POINTEE, PARAMETER_BYVAL),
        KEYWORD("byref", POINTEE, PARAMETER_BYREF),
        KEYWORD("nofree", HARMLESS, 0),
        KEYWORD("returned", HARMLESS, 0),
        KEYWORD("immarg", HARMLESS, 0),
        KEYWORD("captures", HARMLESS, 0),
        KEYWORD("dereferenceable", HARMLESS, 0),
        KEYWORD("dereferenceable_or_null", HARMLESS, 0),
        KEYWORD("range", HARMLESS, 0),
        KEYWORD("nofpclass", HARMLESS, 0),
        KEYWORD("initializes", HARMLESS, 0),
        KEYWORD("sret", HARMLESS, 0),
        KEYWORD("elementtype", HARMLESS, 0),
        KEYWORD("writable", HARMLESS, 0),
        KEYWORD("dead_on_unwind", HARMLESS, 0),
        KEYWORD("dead_on_return", HARMLESS, 0),
        KEYWORD("allocalign", HARMLESS, 0),
        KEYWORD("allocptr", HARMLESS, 0),
        KEYWORD("noext", HARMLESS, 0),
        KEYWORD("inalloca", UNSUPPORTED, 0),
        KEYWORD("preallocated", UNSUPPORTED, 0),
        KEYWORD("nest", UNSUPPORTED, 0),
        KEYWORD("swiftself", UNSUPPORTED, 0),
        KEYWORD("swiftasync", UNSUPPORTED, 0),
        KEYWORD("swifterror", UNSUPPORTED, 0),
    };
    for (;;) {
        if (at(parser, TOKEN_STRING)) {
            if (text_equals(peek(parser).text, TEXT("amdgpu-hidden-argument")))
                fail_unsupported(parser, "attribute");
            advance(parser);
            if (accept(parser, '='))
                parse_string(parser);
            continue;
        }
        const Keyword *attribute = find_keyword(parser, attributes);
        if (!attribute)
            return;
        if (attribute->kind == UNSUPPORTED)
            fail_unsupported(parser, "attribute");
        skip_keyword(parser, attribute);
        parameter->flags |= attribute->value;
        if (attribute->kind == ALIGNMENT) {
            bool is_bracketed = accept(parser, '(');
            parameter->alignment = parse_alignment(parser);
            if (is_bracketed)
                expect(parser, ')');
        } else if (attribute->kind == POINTEE) {
            expect(parser, '(');
            parameter->pointee = parse_type(parser);
            if (parameter->pointee == TYPE_VOID)
                fail_here(parser, "a parameter can't point to 'void'");
            expect(parser, ')');
        } else if (at(parser, '(')) {
            skip_brackets(parser);
        }
    }
}

static bool parse_word_attribute(Parser *parser, IrAttributes *attributes)
{
    static const Keyword words[] = {
        KEYWORD("nounwind", HARMLESS, 0),
        KEYWORD("convergent", HARMLESS, 0),
        KEYWORD("mustprogress", HARMLESS, 0),
        KEYWORD("nofree", HARMLESS, 0),
        KEYWORD("norecurse", HARMLESS, 0),
        KEYWORD("nosync", HARMLESS, 0),
        KEYWORD("willreturn", HARMLESS, 0),
        KEYWORD("memory", HARMLESS, 0),
        KEYWORD("nocallback", HARMLESS, 0),
        KEYWORD("speculatable", HARMLESS, 0),
        KEYWORD("alwaysinline", ALWAYS_INLINE, 0),
        KEYWORD("noinline", NO_INLINE, 0),
        KEYWORD("optnone", NO_OPTIMISE, 0),
        KEYWORD("argmemonly", HARMLESS, 0),
        KEYWORD("inaccessiblememonly", HARMLESS, 0),
        KEYWORD("inaccessiblemem_or_argmemonly", HARMLESS, 0),
        KEYWORD("readnone", HARMLESS, 0),
        KEYWORD("readonly", HARMLESS, 0),
        KEYWORD("writeonly", HARMLESS, 0),
        KEYWORD("alignstack", HARMLESS, 0),
        KEYWORD("allockind", HARMLESS, 0),
        KEYWORD("allocsize", HARMLESS, 0),
        KEYWORD("builtin", HARMLESS, 0),
        KEYWORD("cold", HARMLESS, 0),
        KEYWORD("hot", HARMLESS, 0),
        KEYWORD("inlinehint", HARMLESS, 0),
        KEYWORD("minsize", HARMLESS, 0),
        KEYWORD("optsize", HARMLESS, 0),
        KEYWORD("optdebug", HARMLESS, 0),
        KEYWORD("nobuiltin", HARMLESS, 0),
        KEYWORD("nocf_check", HARMLESS, 0),
        KEYWORD("nocreateundeforpoison", HARMLESS, 0),
        KEYWORD("nodivergencesource", HARMLESS, 0),
        KEYWORD("noduplicate", HARMLESS, 0),
        KEYWORD("noimplicitfloat", HARMLESS, 0),
        KEYWORD("nomerge", HARMLESS, 0),
        KEYWORD("nonlazybind", HARMLESS, 0),
        KEYWORD("noprofile", HARMLESS, 0),
        KEYWORD("noredzone", HARMLESS, 0),
        KEYWORD("noreturn", HARMLESS, 0),
        KEYWORD("nosanitize_bounds", HARMLESS, 0),
        KEYWORD("nosanitize_coverage", HARMLESS, 0),
        KEYWORD("disable_sanitizer_instrumentation", HARMLESS, 0),
        KEYWORD("null_pointer_is_valid", HARMLESS, 0),
        KEYWORD("optforfuzzing", HARMLESS, 0),
        KEYWORD("skipprofile", HARMLESS, 0),
        KEYWORD("sanitize_address", HARMLESS, 0),
        KEYWORD("ssp", HARMLESS, 0),
        KEYWORD("sspreq", HARMLESS, 0),
        KEYWORD("sspstrong", HARMLESS, 0),
        KEYWORD("strictfp", HARMLESS, 0),
        KEYWORD("uwtable", HARMLESS, 0),
        KEYWORD("vscale_range", HARMLESS, 0),
        KEYWORD("unnamed_addr", HARMLESS, 0),
        KEYWORD("local_unnamed_addr", HARMLESS, 0),
        KEYWORD("comdat", HARMLESS, 0),
        KEYWORD("naked", UNSUPPORTED, 0),
        KEYWORD("returns_twice", UNSUPPORTED, 0),
        KEYWORD("prefix", UNSUPPORTED, 0),
        KEYWORD("prologue", UNSUPPORTED, 0),
        KEYWORD("personality", UNSUPPORTED, 0),
        KEYWORD("gc", UNSUPPORTED, 0),
    };
    const Keyword *word = find_keyword(parser, words);
    if (!word)
        return false;
    if (word->kind == UNSUPPORTED)
        fail_unsupported(parser, "attribute");
    attributes->always_inline |= word->kind == ALWAYS_INLINE;
    attributes->no_inline |= word->kind == NO_INLINE;
    attributes->no_optimise |= word->kind == NO_OPTIMISE;
    skip_keyword(parser, word);
    if (at(parser, '('))
        skip_brackets(parser);
    else if (accept(parser, '='))
        parse_unsigned(parser);
    return true;
}

static void parse_plain_attributes(Parser *parser, SourceAttributes *attributes)
{
    for (;;) {
        Place place = here(parser);
        Text key;
        if (accept_string(parser, &key)) {
            Text value = accept(parser, '=') ? parse_string(parser) : TEXT("");
            source_attribute(parser->module->job, place, attributes, key, value);
        } else if (!parse_word_attribute(parser, &attributes->ir)) {
            return;
        }
    }
}

static void read_group(Parser *parser, const Entity *group, SourceAttributes *attributes)
{
    const char *resume = parser->lexer.cursor;
    seek(parser, group->text);
    expect(parser, '{');
    for (parse_plain_attributes(parser, attributes); accept_word(parser, "align");
         parse_plain_attributes(parser, attributes)) {
        expect(parser, '=');
        parse_alignment(parser);
    }
    if (at(parser, TOKEN_WORD))
        fail_unsupported(parser, "attribute");
    expect(parser, '}');
    parser->lexer.cursor = resume;
}

/* A group's name, or a token that is no number. */
static Token peek_group(const Parser *parser)
{
    return at(parser, TOKEN_HASH) ? lexer_name(&parser->lexer, TOKEN_HASH) : (Token){0};
}

void parse_function_attributes(Parser *parser, SourceAttributes *attributes)
{
    /* A group is read only once when, as usual, nothing comes before it. */
    bool is_blank = true;
    for (;; is_blank = false) {
        Token name = peek_group(parser);
        if (!name.is_number) {
            const char *start = parser->lexer.cursor;
            parse_plain_attributes(parser, attributes);
            if (parser->lexer.cursor == start)
                return;
            continue;
        }
        /* As in LLVM, a group that is never defined is empty. */
        Entity *group = entity_named(parser, &parser->groups, &name);
        if (group && is_blank && group->state == ENTITY_READ) {
            *attributes = parser->attribute_groups.items[group->meaning];
        } else if (group) {
            read_group(parser, group, attributes);
            if (is_blank) {
                group->state = ENTITY_READ;
                group->meaning = parser->attribute_groups.count;
                vec_push(parser->arena, &parser->attribute_groups, *attributes);
            }
        }
        seek(parser, name.end);
    }
}

void skip_call_attributes(Parser *parser)
{
    for (;;) {
        const char *start = parser->lexer.cursor;
        Token name = peek_group(parser);
        if (name.is_number)
            seek(parser, name.end);
        else if (at_small_letter(parser) || *start == '"')
            parse_plain_attributes(parser, &(SourceAttributes){0});
        if (parser->lexer.cursor == start)
            return;
    }
}

IrConvention parse_convention(Parser *parser)
{
    static const Keyword conventions[] = {
        KEYWORD("amdgpu_kernel", 0, CONVENTION_KERNEL),
        KEYWORD("fastcc", 0, CONVENTION_C),
        KEYWORD("ccc", 0, CONVENTION_C),
        KEYWORD("coldcc", 0, CONVENTION_C),
        KEYWORD("amdgpu_gfx", 0, CONVENTION_GFX),
        KEYWORD("amdgpu_cs", 0, CONVENTION_CS),
        KEYWORD("amdgpu_ps", 0, CONVENTION_PS),
        KEYWORD("amdgpu_vs", 0, CONVENTION_VS),
        KEYWORD("amdgpu_gs", 0, CONVENTION_GS),
        KEYWORD("amdgpu_es", 0, CONVENTION_ES),
        KEYWORD("amdgpu_hs", 0, CONVENTION_HS),
        KEYWORD("amdgpu_ls", 0, CONVENTION_LS),
        KEYWORD("spir_kernel", 0, CONVENTION_KERNEL),
        KEYWORD("spir_func", 0, CONVENTION_C),
    };
    const Keyword *convention = find_keyword(parser, conventions);
    if (convention) {
        skip_keyword(parser, convention);
        return (IrConvention)convention->value;
    }
    Text word = text_between(parser->lexer.cursor, end_of_name(parser->lexer.cursor));
    if ((text_starts_with(word, TEXT("amdgpu_")) || text_starts_with(word, TEXT("cc")) ||
         text_ends_with(word, TEXT("cc"))) &&
        at(parser, TOKEN_WORD))
        fail_unsupported(parser, "calling convention");
    return CONVENTION_C;
}
