/* Instructions other than calls and memory accesses, and the constant expressions that mirror them. */
#include "front/text/parser.h"
#include "ir/limits.h"

typedef enum Syntax {
    BINARY,
    CAST,
    ELEMENT_ADDRESS,
    COMPARE,
    OPERAND_LIST,
    LAST_OF_CONSTANTS = OPERAND_LIST,
    UNARY,
    AGGREGATE,
    MEMORY,
    CALL,
    TAIL_CALL,
    PHI,
    TERMINATOR,
} Syntax;

static const Keyword opcodes[] = {
    KEYWORD("add", BINARY, IR_ADD),
    KEYWORD("load", MEMORY, IR_LOAD),
    KEYWORD("getelementptr", ELEMENT_ADDRESS, IR_PTRADD),
    KEYWORD("xor", BINARY, IR_XOR),
    KEYWORD("br", TERMINATOR, IR_BRANCH),
    KEYWORD("phi", PHI, IR_PHI),
    KEYWORD("tail", TAIL_CALL, IR_TAIL),
    KEYWORD("store", MEMORY, IR_STORE),
    KEYWORD("and", BINARY, IR_AND),
    KEYWORD("or", BINARY, IR_OR),
    KEYWORD("icmp", COMPARE, IR_ICMP),
    KEYWORD("shl", BINARY, IR_SHL),
    KEYWORD("call", CALL, 0),
    KEYWORD("lshr", BINARY, IR_LSHR),
    KEYWORD("select", OPERAND_LIST, IR_SELECT),
    KEYWORD("fmul", BINARY, IR_FMUL),
    KEYWORD("fadd", BINARY, IR_FADD),
    KEYWORD("zext", CAST, IR_ZEXT),
    KEYWORD("sext", CAST, IR_SEXT),
    KEYWORD("extractelement", OPERAND_LIST, IR_EXTRACT_ELEMENT),
    KEYWORD("insertelement", OPERAND_LIST, IR_INSERT_ELEMENT),
    KEYWORD("mul", BINARY, IR_MUL),
    KEYWORD("sub", BINARY, IR_SUB),
    KEYWORD("fsub", BINARY, IR_FSUB),
    KEYWORD("fcmp", COMPARE, IR_FCMP),
    KEYWORD("trunc", CAST, IR_TRUNC),
    KEYWORD("bitcast", CAST, IR_BITCAST),
    KEYWORD("shufflevector", OPERAND_LIST, IR_SHUFFLE),
    KEYWORD("ashr", BINARY, IR_ASHR),
    KEYWORD("fneg", UNARY, IR_FNEG),
    KEYWORD("fdiv", BINARY, IR_FDIV),
    KEYWORD("ret", TERMINATOR, IR_RETURN),
    KEYWORD("alloca", MEMORY, IR_ALLOCA),
    KEYWORD("addrspacecast", CAST, IR_ADDRSPACECAST),
    KEYWORD("udiv", BINARY, IR_UDIV),
    KEYWORD("sdiv", BINARY, IR_SDIV),
    KEYWORD("urem", BINARY, IR_UREM),
    KEYWORD("srem", BINARY, IR_SREM),
    KEYWORD("frem", BINARY, IR_FREM),
    KEYWORD("fptrunc", CAST, IR_FPTRUNC),
    KEYWORD("fpext", CAST, IR_FPEXT),
    KEYWORD("fptoui", CAST, IR_FPTOUI),
    KEYWORD("fptosi", CAST, IR_FPTOSI),
    KEYWORD("uitofp", CAST, IR_UITOFP),
    KEYWORD("sitofp", CAST, IR_SITOFP),
    KEYWORD("ptrtoint", CAST, IR_PTRTOINT),
    KEYWORD("ptrtoaddr", CAST, IR_PTRTOINT),
    KEYWORD("inttoptr", CAST, IR_INTTOPTR),
    KEYWORD("freeze", UNARY, IR_FREEZE),
    KEYWORD("extractvalue", AGGREGATE, IR_EXTRACT_VALUE),
    KEYWORD("insertvalue", AGGREGATE, IR_INSERT_VALUE),
    KEYWORD("switch", TERMINATOR, IR_SWITCH),
    KEYWORD("unreachable", TERMINATOR, IR_UNREACHABLE),
    KEYWORD("atomicrmw", MEMORY, IR_ATOMIC_RMW),
    KEYWORD("cmpxchg", MEMORY, IR_CMPXCHG),
    KEYWORD("fence", MEMORY, IR_FENCE),
    KEYWORD("musttail", TAIL_CALL, IR_MUST_TAIL),
    KEYWORD("notail", TAIL_CALL, 0),
};

/* The operations that share their flags. One bit of an IrValue means something else for each. */
typedef enum Family {
    SUMS = 1 << 0,
    ADDRESSES = 1 << 1,
    QUOTIENTS = 1 << 2,
    UNIONS = 1 << 3,
    EXTENSIONS = 1 << 4,
    FLOATS = 1 << 5,
} Family;

uint16_t parse_flags(Parser *parser, IrOp op)
{
    static const uint8_t families[IR_OP_COUNT] = {
        [IR_ADD] = SUMS,          [IR_SUB] = SUMS,         [IR_MUL] = SUMS,       [IR_SHL] = SUMS,
        [IR_TRUNC] = SUMS,        [IR_PTRADD] = ADDRESSES, [IR_UDIV] = QUOTIENTS, [IR_SDIV] = QUOTIENTS,
        [IR_LSHR] = QUOTIENTS,    [IR_ASHR] = QUOTIENTS,   [IR_OR] = UNIONS,      [IR_ZEXT] = EXTENSIONS,
        [IR_UITOFP] = EXTENSIONS, [IR_FPTRUNC] = FLOATS,   [IR_FPEXT] = FLOATS,   [IR_SELECT] = FLOATS,
        [IR_PHI] = FLOATS,        [IR_CALL] = FLOATS};
    static const Keyword words[] = {
        KEYWORD("nsw", SUMS, IR_NSW),
        KEYWORD("nuw", SUMS | ADDRESSES, IR_NUW),
        KEYWORD("inbounds", ADDRESSES, IR_INBOUNDS),
        KEYWORD("contract", FLOATS, IR_ALLOW_CONTRACT),
        KEYWORD("disjoint", UNIONS, IR_DISJOINT),
        KEYWORD("nneg", EXTENSIONS, IR_NON_NEGATIVE),
        KEYWORD("exact", QUOTIENTS, IR_EXACT),
        KEYWORD("fast", FLOATS, IR_FAST),
        KEYWORD("nnan", FLOATS, IR_NO_NANS),
        KEYWORD("ninf", FLOATS, IR_NO_INFINITIES),
        KEYWORD("nsz", FLOATS, IR_NO_SIGNED_ZEROS),
        KEYWORD("arcp", FLOATS, IR_ALLOW_RECIPROCAL),
        KEYWORD("afn", FLOATS, IR_APPROXIMATE),
        KEYWORD("reassoc", FLOATS, IR_ALLOW_REASSOCIATION),
        KEYWORD("nusw", ADDRESSES, IR_NSW),
        KEYWORD("samesign", 0, 0),
    };
    uint16_t flags = 0;
    for (const Keyword *word; (word = find_keyword(parser, words)); skip_keyword(parser, word))
        if (word->kind & (ir_op_is(op, CLASS_FLOAT) ? FLOATS : families[op]))
            flags |= word->value;
    return flags;
}

static unsigned parse_predicate(Parser *parser, IrOp op)
{
    static const Keyword integer[] = {
        KEYWORD("eq", 0, ICMP_EQ),   KEYWORD("ne", 0, ICMP_NE),   KEYWORD("ult", 0, ICMP_ULT),
        KEYWORD("slt", 0, ICMP_SLT), KEYWORD("ugt", 0, ICMP_UGT), KEYWORD("sgt", 0, ICMP_SGT),
        KEYWORD("ule", 0, ICMP_ULE), KEYWORD("sle", 0, ICMP_SLE), KEYWORD("uge", 0, ICMP_UGE),
        KEYWORD("sge", 0, ICMP_SGE),
    };
    static const Keyword floating[] = {
        KEYWORD("olt", 0, FCMP_OLT),   KEYWORD("ogt", 0, FCMP_OGT), KEYWORD("oeq", 0, FCMP_OEQ),
        KEYWORD("ole", 0, FCMP_OLE),   KEYWORD("oge", 0, FCMP_OGE), KEYWORD("one", 0, FCMP_ONE),
        KEYWORD("ord", 0, FCMP_ORD),   KEYWORD("uno", 0, FCMP_UNO), KEYWORD("ult", 0, FCMP_ULT),
        KEYWORD("ugt", 0, FCMP_UGT),   KEYWORD("ueq", 0, FCMP_UEQ), KEYWORD("ule", 0, FCMP_ULE),
        KEYWORD("uge", 0, FCMP_UGE),   KEYWORD("une", 0, FCMP_UNE), KEYWORD("false", 0, FCMP_FALSE),
        KEYWORD("true", 0, FCMP_TRUE),
    };
    const Keyword *predicate = op == IR_ICMP ? find_keyword(parser, integer) : find_keyword(parser, floating);
    if (!predicate)
        lexer_expected(&parser->lexer, "a predicate");
    skip_keyword(parser, predicate);
    return predicate->value;
}

static ValueId parse_element_address(Parser *parser, uint16_t flags)
{
    TypeId type = parse_type(parser);
    expect(parser, ',');
    ValueId base = parse_typed_value(parser);
    uint32_t first = parser->ids.count;
    vec_reserve(parser->arena, &parser->ids, 1);
    while (accept_operand_comma(parser)) {
        accept_word(parser, "inrange");
        ValueId index = parse_typed_value(parser);
        vec_push(parser->arena, &parser->ids, index);
    }
    uint32_t count = parser->ids.count - first;
    parser->ids.count = first;
    keep_pattern(parser, PATTERN_ADDRESS, &(IrValue){.flags = flags, .type = type, .operand_count = 1 + count});
    return source_element_address(&parser->source, type, base, parser->ids.items + first, count, flags);
}

static ValueId parse_operand_list(Parser *parser, IrValue *value)
{
    ValueId *operands = value->operands;
    value->operand_count = value->op == IR_EXTRACT_ELEMENT ? 2 : 3;
    for (uint32_t i = 1; i < value->operand_count; i++) {
        expect(parser, ',');
        operands[i] = parse_typed_value(parser);
    }
    if (value->op == IR_SHUFFLE) {
        ValueId shuffle = source_shuffle(&parser->source, operands[0], operands[1], operands[2]);
        keep_pattern(parser, PATTERN_CHECKED, ir_value(parser->source.builder.function, shuffle));
        return shuffle;
    }
    if (value->op == IR_SELECT)
        value->type = ir_type_of(parser->source.builder.function, operands[1]);
    if (value->op == IR_EXTRACT_ELEMENT)
        value->type = source_type_of(&parser->source, operands[0])->element;
    return keep_typed_pattern(parser, source_add(&parser->source, value));
}

static ValueId parse_aggregate_access(Parser *parser, IrOp op, ValueId aggregate)
{
    ValueId member = NO_VALUE;
    if (op == IR_INSERT_VALUE) {
        expect(parser, ',');
        member = parse_typed_value(parser);
    }
    uint32_t path[MAX_NESTING];
    uint32_t length = 0;
    expect(parser, ',');
    do {
        uint64_t index = parse_unsigned(parser);
        path[length++] = (uint32_t)MIN(index, UINT32_MAX);
    } while (length < MAX_NESTING && accept_operand_comma(parser));
    ValueId result = member ? source_insert(&parser->source, aggregate, member, path, length)
                            : source_extract(&parser->source, aggregate, path, length);
    return length == 1 ? keep_typed_pattern(parser, result) : result;
}

/* A constant's operands are in brackets, and each has its type. The caller reads the closing one. */
static ValueId parse_operation(Parser *parser, const Keyword *opcode, bool is_constant)
{
    Source *source = &parser->source;
    ValueId operands[3];
    IrValue value = {.op = (uint8_t)opcode->value,
                     .flags = parse_flags(parser, opcode->value),
                     .operands = operands,
                     .operand_count = 1};
    unsigned predicate = opcode->kind == COMPARE ? parse_predicate(parser, value.op) : 0;
    if (is_constant && accept_word(parser, "inrange"))
        skip_brackets(parser);
    if (is_constant)
        expect(parser, '(');
    if (opcode->kind == ELEMENT_ADDRESS)
        return parse_element_address(parser, value.flags);

    value.type = parse_type(parser);
    operands[0] = parse_value(parser, value.type);
    switch (opcode->kind) {
    case BINARY:
    case COMPARE:
        expect(parser, ',');
        operands[value.operand_count++] = is_constant ? parse_typed_value(parser) : parse_value(parser, value.type);
        if (opcode->kind == COMPARE)
            return keep_typed_pattern(
                parser, source_compare(source, value.op, predicate, value.flags, operands[0], operands[1]));
        break;
    case CAST:
        expect_word(parser, "to");
        value.type = parse_type(parser);
        if (value.op == IR_BITCAST && value.type == ir_type_of(source->builder.function, operands[0]))
            return operands[0];
        break;
    case OPERAND_LIST:
        return parse_operand_list(parser, &value);
    case AGGREGATE:
        return parse_aggregate_access(parser, value.op, operands[0]);
    default:
        break;
    }
    return keep_typed_pattern(parser, source_add(source, &value));
}

ValueId parse_constant_expression(Parser *parser)
{
    if (at_word(parser, "blockaddress") || at_word(parser, "dso_local_equivalent") || at_word(parser, "no_cfi"))
        fail_unsupported(parser, "constant");
    const Keyword *opcode = find_keyword(parser, opcodes);
    if (!opcode || opcode->kind > LAST_OF_CONSTANTS)
        return NO_VALUE;
    enter_nesting(parser);
    skip_keyword(parser, opcode);
    ValueId value = parse_operation(parser, opcode, true);
    expect(parser, ')');
    leave_nesting(parser);
    return value;
}

/* A constant expression can't be computed in the phi's own block. */
static ValueId parse_incoming_value(Parser *parser, TypeId type)
{
    IrFunction *function = parser->source.builder.function;
    parser->locals->is_in_phi = true;
    ValueId value = parse_operand(parser, type);
    parser->locals->is_in_phi = false;
    IdVec *code = &ir_block(function, parser->source.builder.block)->code;
    vec_foreach (const ValueId, id, code) {
        ir_value(function, *id)->block = ENTRY_BLOCK;
        vec_push(parser->scratch, &parser->locals->prologue, *id);
    }
    code->count = 0;
    return value;
}

static ValueId parse_phi(Parser *parser)
{
    Source *source = &parser->source;
    if (ir_block(source->builder.function, source->builder.block)->code.count)
        source_fail(source, "a phi must come before its block's other instructions");
    uint16_t flags = parse_flags(parser, IR_PHI);
    TypeId type = parse_type(parser);
    ValueId phi = source_phi(source, type, flags);
    Text last_spelling = {0};
    ValueId last = NO_VALUE;
    for (bool more = at(parser, '['); more; more = accept_operand_comma(parser)) {
        expect(parser, '[');
        const char *start = parser->lexer.cursor;
        source->builder.place = here(parser);
        ValueId value = parse_incoming_value(parser, type);
        /* A switch repeats an entry for each case, and a repeated constant expression must be one value. */
        Text spelling = text_between(start, parser->lexer.cursor);
        if (*start != '%') {
            value = last = text_equals(spelling, last_spelling) ? last : value;
            last_spelling = spelling;
        }
        expect(parser, ',');
        source_phi_entry(source, phi, parse_block_name(parser), value);
        expect(parser, ']');
    }
    return phi;
}

static BlockId parse_target(Parser *parser)
{
    if (!accept_text(parser, ", label ")) {
        expect(parser, ',');
        expect_word(parser, "label");
    }
    return parse_block_name(parser);
}

static void parse_switch(Parser *parser)
{
    IdVec operands = {0};
    vec_push(parser->scratch, &operands, parse_typed_value(parser));
    BlockId otherwise = parse_target(parser);
    expect(parser, '[');
    while (!accept(parser, ']')) {
        vec_push(parser->scratch, &operands, parse_typed_value(parser));
        vec_push(parser->scratch, &operands, parse_target(parser));
    }
    source_switch(&parser->source, otherwise, operands.items, operands.count / 2);
}

static void parse_terminator(Parser *parser, IrOp op)
{
    Source *source = &parser->source;
    if (op == IR_BRANCH && accept_word(parser, "label")) {
        BlockId target = parse_block_name(parser);
        source_branch(source, NO_VALUE, target, target);
    } else if (op == IR_BRANCH) {
        ValueId condition = parse_operand(parser, parse_type(parser));
        BlockId if_true = parse_target(parser);
        source_branch(source, condition, if_true, parse_target(parser));
    } else if (op == IR_RETURN) {
        TypeId type = parse_type(parser);
        source_return(source, type ? parse_value(parser, type) : NO_VALUE);
    } else if (op == IR_SWITCH) {
        parse_switch(parser);
    } else {
        source_add(source, &(IrValue){.op = IR_UNREACHABLE});
    }
}

bool at_opcode(Parser *parser)
{
    return find_keyword(parser, opcodes);
}

static _Noreturn void fail_opcode(Parser *parser)
{
    Token token = peek(parser);
    bool starts_statement = here(parser) == parser->source.builder.place;
    if (starts_statement && (token.kind == TOKEN_LABEL || token.kind == '}'))
        fail_here(parser, "the block before this has no terminator, such as 'br' or 'ret'");
    if (token.kind == TOKEN_WORD)
        fail_here(parser, "the instruction '%.*s' is unknown or not supported", TEXT_ARGS(token.text));
    lexer_expected(&parser->lexer, "an instruction");
}

ValueId parse_instruction_in_full(Parser *parser)
{
    const Keyword *opcode = find_keyword(parser, opcodes);
    if (!opcode)
        fail_opcode(parser);
    skip_keyword(parser, opcode);
    switch (opcode->kind) {
    case MEMORY:
        return parse_memory_instruction(parser, (IrOp)opcode->value);
    case TAIL_CALL:
        expect_word(parser, "call");
        return parse_call(parser, opcode->value);
    case CALL:
        return parse_call(parser, 0);
    case PHI:
        return parse_phi(parser);
    case TERMINATOR:
        parse_terminator(parser, (IrOp)opcode->value);
        return NO_VALUE;
    default:
        return parse_operation(parser, opcode, false);
    }
}
