/* What the parser's files share.
 *
 * The text may use a name before it defines it, so a first, quick scan only notes where each top-level name is defined.
 * One pass then reads everything in order, and steps aside to read a type, attribute group, metadata node or alias when
 * it meets a use. There is no syntax tree: instructions go straight into the function, most of them by way of
 * patterns.h. */
#pragma once

#include "front/text/keywords.h"
#include "front/text/names.h"
#include "front/text/patterns.h"

/* Something defined at the top level. */
typedef struct Entity {
    const char *text; /* Just past its '='. */
    Place place;
    uint32_t meaning; /* Once read: a TypeId, a GlobalId, or an index into `attribute_groups` or `debug_nodes`. */
    enum {
        ENTITY_UNREAD,
        ENTITY_READING,
        ENTITY_READ,
        ENTITY_ALIAS,
        ENTITY_WEAK_ALIAS
    } state;
    bool is_kept;  /* By @llvm.used. */
    uint32_t size; /* Of its text, from its name on. That of a node or a group takes in those that follow at once. */
} Entity;

#define BLOCK_BIT UINT32_C(0x80000000)

/* The names of one function. */
typedef struct Locals {
    Names names; /* Each holds a ValueId, or a BlockId with BLOCK_BIT. */
    uint64_t next_number;
    IdVec first_mentions;     /* By block: the Place of its first use, or NO_PLACE once it is defined. */
    IdVec placeholders;       /* Values that stand for names that weren't defined yet. */
    IdVec prologue;           /* What goes at the start of the function, such as constant expressions in phis. */
    ValueId packed_arguments; /* The alloca for calls with variable arguments. */
    bool is_in_phi;
    bool has_early_uses; /* Of placeholders, other than by phis. */
} Locals;

#define NOT_VARIADIC UINT32_MAX
#define ALWAYS_INLINED inline __attribute__((always_inline))

typedef struct Parser {
    Lexer lexer;
    IrModule *module;
    Arena *arena;   /* Lasts for the whole parse. */
    Arena *scratch; /* Lasts for one function or variable. */
    unsigned depth;
    size_t alias_budget; /* Bytes that may still be read again for aliases, which could otherwise multiply. */
    bool is_in_alias;
    uint32_t fixed_parameters; /* Those before the "..." of the last function type that was read, or NOT_VARIADIC. */

    VEC(Entity) entities; /* The next four hold one more than an index into these. */
    Names types;
    Names globals;
    Names groups;
    Names metadata;
    Names intrinsics; /* Holds IntrinsicIds. */
    VEC(SourceAttributes) attribute_groups;
    VEC(DebugLocation) debug_nodes;

    /* Stacks for lists that may nest. */
    IdVec ids;
    VEC(IrParameter) parameters;

    Source source;
    Locals *locals;       /* NULL outside functions. */
    ValueId subject;      /* The instruction that metadata attaches to, where it isn't the result. */
    uint64_t lds_scope;   /* The node that the first load to LDS has for its !alias.scope, plus 1. */
    bool ignores_scopes;  /* They may hold only for one call or one trip round a loop. */
    Text last_location;   /* A `, !dbg !N` that made the last row of the line table, and the space after it. */
    Place location_end;   /* A statement that starts here may join that row. */
    uint64_t last_fpmath; /* A node too, plus 1. */
    uint32_t last_tenths_of_ulp;

    Keywords keywords;
    Patterns patterns;
} Parser;

#define fail_at(parser, place, ...) job_fail((parser)->module->job, place, __VA_ARGS__)
#define fail_here(parser, ...) fail_at(parser, here(parser), __VA_ARGS__)

static inline Place here(const Parser *parser)
{
    return lexer_place(&parser->lexer);
}

static inline Token peek(const Parser *parser)
{
    return lexer_token(&parser->lexer);
}

/* Goes to the first token from `position` on. */
static inline void seek(Parser *parser, const char *position)
{
    lexer_seek(&parser->lexer, position);
}

static inline Number number_after_sigil(const Parser *parser)
{
    return number_at(parser->lexer.cursor + 1);
}

/* Whether a word may start here: a test that is quicker than any other. */
static inline bool at_small_letter(const Parser *parser)
{
    return *parser->lexer.cursor >= 'a' && *parser->lexer.cursor <= 'z';
}

/* For most kinds, the first byte tells. */
static inline bool at(const Parser *parser, int kind)
{
    const char *next = parser->lexer.cursor;
    if (kind == TOKEN_METADATA || kind == '!')
        return *next == '!' && byte_is(next[1], BYTE_NAME) == (kind == TOKEN_METADATA);
    if (kind == TOKEN_END || kind > TOKEN_STRING)
        return *next == kind;
    return (kind != TOKEN_STRING || *next == '"') && peek(parser).kind == kind;
}

static inline bool accept(Parser *parser, char punctuation)
{
    if (!at(parser, punctuation))
        return false;
    seek(parser, parser->lexer.cursor + 1);
    return true;
}

_Noreturn void fail_punctuation(const Parser *parser, char expected);

static inline void expect(Parser *parser, char punctuation)
{
    if (!accept(parser, punctuation))
        fail_punctuation(parser, punctuation);
}

/* `word` may have a sigil. These are forced inline, so that its length and bytes are constants. */
static ALWAYS_INLINED bool at_word(const Parser *parser, const char *word)
{
    Text text = text_from(word);
    return lexer_starts_with(&parser->lexer, text) && !byte_is(parser->lexer.cursor[text.length], BYTE_JOINS);
}

static ALWAYS_INLINED bool accept_word(Parser *parser, const char *word)
{
    if (!at_word(parser, word))
        return false;
    seek(parser, parser->lexer.cursor + strlen(word));
    return true;
}

/* Goes past exactly these bytes, which must end where a token does. */
static ALWAYS_INLINED bool accept_text(Parser *parser, const char *text)
{
    if (!lexer_starts_with(&parser->lexer, text_from(text)))
        return false;
    seek(parser, parser->lexer.cursor + strlen(text));
    return true;
}

/* `word` must be a literal. */
#define expect_word(parser, word) (accept_word(parser, word) ? (void)0 : lexer_expected(&(parser)->lexer, "'" word "'"))

/* The row for the current word, or NULL. */
#define find_keyword(parser, table)                                                                                    \
    (at_small_letter(parser) ? keywords_find(&(parser)->keywords, &(parser)->lexer, table, COUNT_OF(table)) : NULL)

static inline void skip_keyword(Parser *parser, const Keyword *keyword)
{
    seek(parser, parser->lexer.cursor + keyword->length);
}

/* If at an opening bracket, skips it and all up to its partner. */
static inline void skip_brackets(Parser *parser)
{
    if (at(parser, '(') || at(parser, '[') || at(parser, '{'))
        lexer_skip_brackets(&parser->lexer);
}

/* The linker's variables for LDS are ordinary ones, despite their names. */
static inline bool is_reserved_name(Text name)
{
    bool holds_lds = text_starts_with(name, TEXT("llvm.amdgcn.")) &&
                     (text_ends_with(name, TEXT("lds")) || text_ends_with(name, TEXT("lds.offset.table")));
    return text_starts_with(name, TEXT("llvm.")) && !holds_lds;
}

/* parser.c */

/* Skips a token of any kind. */
void advance(Parser *parser);
/* Skips to the next line that is outside braces. */
void skip_entity(Parser *parser);
/* NULL if `names` lacks it. */
static inline Entity *entity_named(Parser *parser, Names *names, const Token *name)
{
    uint32_t index = *names_slot(names, name);
    return index ? &parser->entities.items[index - 1] : NULL;
}
/* The same for the name at the cursor, which must be there. `what` is its kind, for the message. */
Entity *find_entity(Parser *parser, Names *names, const Token *name, const char *what);
/* Brackets the parsing of anything that can nest. */
void enter_nesting(Parser *parser);
static inline void leave_nesting(Parser *parser)
{
    parser->depth--;
}
uint64_t parse_unsigned(Parser *parser);
/* It may change `text` even if it fails. */
bool accept_string(Parser *parser, Text *text);
Text parse_string(Parser *parser);
_Noreturn void fail_unsupported(Parser *parser, const char *what);

/* types.c */

/* A function's type reads as that of its result. */
TypeId parse_type(Parser *parser);
TypeId read_named_type(Parser *parser, Entity *entity);
/* 0 if there is no addrspace(N). */
unsigned parse_address_space(Parser *parser);

/* values.c */

ValueId parse_constant(Parser *parser, TypeId type);
/* What an alias stands for, through any others. */
ValueId read_aliasee(Parser *parser, const Entity *alias);
/* Reads an integer or a floating-point literal, if that is what comes next, into the words that the type has. */
bool parse_literal(Parser *parser, TypeId type, uint64_t words[MAX_INTEGER_WORDS]);
/* These read the brackets of a composite constant, and each element's type. */
void open_composite(Parser *parser, TypeId type);
TypeMember next_element(Parser *parser, TypeId type, uint32_t index);
void close_composite(Parser *parser, TypeId type);
/* After its 'c'. */
Text parse_byte_string(Parser *parser, TypeId type);

/* attributes.c */

void parse_parameter_attributes(Parser *parser, IrParameter *parameter);
/* Stops at the first token that is none. */
void parse_function_attributes(Parser *parser, SourceAttributes *attributes);
void skip_call_attributes(Parser *parser);
IrConvention parse_convention(Parser *parser);
/* Reads an alignment's number. */
uint32_t parse_alignment(Parser *parser);

/* metadata.c */

/* For the rest of the function, and for what has been read of it. */
void ignore_alias_scopes(Parser *parser);
void skip_node(Parser *parser);
/* One `, !kind !node`. */
void parse_instruction_attachment(Parser *parser, ValueId instruction);
/* A string, or a tuple of one. */
Text parse_metadata_string(Parser *parser);
void parse_global_attachment(Parser *parser, IrGlobal *global, IrAttributes *attributes);
/* Returns false, having read nothing, if it is none that matters. */
bool parse_named_metadata(Parser *parser);

/* locations.c */

/* Reads the node of a `!dbg`. Places must come in order. Returns whether it made a row of the line table. */
bool parse_debug_location(Parser *parser, Place place, bool is_function);
/* Reads an instruction's `, !dbg !N`, if it is spelled just so. */
bool accept_debug_attachment(Parser *parser);

/* patterns.c */

/* For a function's body. */
void begin_patterns(Parser *parser);
/* Keeps it in `literal`, if it is one. `end` is as from lexer_last_end. */
ValueId parse_new_constant(Parser *parser, TypeId type, Literal *literal, const char **end);
/* Of an instruction that makes no pattern. */
ValueId parse_operand(Parser *parser, TypeId type);
/* An operand, or an element of a constant. */
ValueId parse_value(Parser *parser, TypeId type);
static inline ValueId parse_typed_value(Parser *parser)
{
    return parse_value(parser, parse_type(parser));
}
/* At the end of an instruction that was read in full. NULL if it makes no pattern. */
Pattern *keep_pattern(Parser *parser, PatternKind kind, const IrValue *value);
/* The same for a PATTERN_TYPED or a PATTERN_STORE. It returns `instruction`. */
ValueId keep_typed_pattern(Parser *parser, ValueId instruction);

/* statements.c */

/* Up to the end of the block. */
void parse_statements(Parser *parser);

/* instructions.c */

/* NO_VALUE if it has no result. */
ValueId parse_instruction_in_full(Parser *parser);
bool at_opcode(Parser *parser);
/* NO_VALUE if the word starts none. */
ValueId parse_constant_expression(Parser *parser);
/* Reads the comma before another operand, and leaves one before metadata. */
static inline bool accept_operand_comma(Parser *parser)
{
    const char *comma = parser->lexer.cursor;
    if (accept(parser, ',') && *parser->lexer.cursor != '!')
        return true;
    parser->lexer.cursor = comma;
    return false;
}
/* It drops those that `op` can't have. */
uint16_t parse_flags(Parser *parser, IrOp op);

/* memory.c and calls.c; each starts after its opcode. */

ValueId parse_memory_instruction(Parser *parser, IrOp op);
ValueId parse_call(Parser *parser, uint16_t flags);

/* body.c */

/* For the name at the cursor, which stays there. A placeholder if it isn't defined yet. */
ValueId named_value(Parser *parser, const Token *name, TypeId type);

/* The same for most names, and NO_VALUE for the rest. */
static inline ValueId numbered_value(const Parser *parser, Number name, TypeId type)
{
    ValueId id = name.end ? names_numbered(&parser->locals->names, name.value) : NO_VALUE;
    const IrFunction *function = parser->source.builder.function;
    return !(id & BLOCK_BIT) && ir_value(function, id)->op != IR_NONE && ir_type_of(function, id) == type ? id
                                                                                                          : NO_VALUE;
}

/* A name of kind TOKEN_END is the next number. */
void define_value(Parser *parser, Token *name, Place place, ValueId value);
BlockId parse_block_name(Parser *parser);
/* `names` are the parameters' tokens, of kind TOKEN_END where they have none. */
void parse_body(Parser *parser, IrFunction *function, const Token *names, uint32_t size, uint16_t float_flags);

/* globals.c and initialisers.c */

void parse_function(Parser *parser);
void parse_variable(Parser *parser);
/* Reads what comes before the word "alias", if that is next. */
bool at_alias(Parser *parser, IrGlobal *prefixes);
/* Gives the alias its datum and its address space, from the text of its entity. */
void parse_alias_target(Parser *parser, const Entity *alias);
void parse_initialiser(Parser *parser, GlobalId global, TypeId type);

/* constructors.c */

void parse_constructors(Parser *parser, bool destroys);
