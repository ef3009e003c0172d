/* Operations that only compute. Flags are set freely: the interpreter clears those that are false. */
#include "generator.h"

static Node *pick_second(Generator *generator, const Shape *shape)
{
    return chance(generator, 30) ? random_constant(generator, shape) : pick(generator, shape);
}

static Node *pick_amount(Generator *generator, const Shape *shape)
{
    if (chance(generator, 35))
        return pick(generator, shape);
    Node *amount = new_constant(&generator->cursor, shape, 0);
    for (unsigned i = 0; i < shape->count; i++) {
        unsigned bits = below(generator, shape->bits);
        amount->constant[i] = chance(generator, 30) ? bits & ~7U : bits;
    }
    return amount;
}

unsigned possible_flags(IrOp op)
{
    switch (op) {
    case IR_TRUNC:
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_SHL:
        return IR_NUW | IR_NSW;
    case IR_UDIV:
    case IR_SDIV:
    case IR_LSHR:
    case IR_ASHR:
    case IR_OR:
    case IR_ZEXT:
    case IR_CTLZ:
    case IR_CTTZ:
        return IR_EXACT;
    case IR_FADD:
    case IR_FSUB:
    case IR_FMUL:
        return IR_NO_NANS | IR_NO_INFINITIES | IR_NO_SIGNED_ZEROS | IR_ALLOW_CONTRACT;
    default:
        return op >= IR_FADD && op <= IR_SQRT ? IR_NO_NANS | IR_NO_INFINITIES | IR_NO_SIGNED_ZEROS : 0;
    }
}

Node *add_flags(Generator *generator, Node *node)
{
    if (chance(generator, 50))
        node->flags = possible_flags(node->op) & (chance(generator, 50) ? ~0U : (unsigned)random_bits(generator));
    return node;
}

static Node *finish(Generator *generator, Node *node)
{
    return publish(generator, add_flags(generator, node));
}

/* minnum, minimumnum or their opposites, which pass over even a signalling NaN. */
static Node *choose_number(Generator *generator, IrOp op, Node *a)
{
    Node *b = pick_second(generator, a->shape);
    if (chance(generator, 50)) {
        Node *nan = new_constant(&generator->cursor, a->shape, signalling_nan(a->shape));
        b = emit(generator, IR_SELECT, a->shape, pick_condition(generator), nan, b);
    }
    bool swaps = chance(generator, 50);
    Node *node = emit(generator, op, a->shape, swaps ? b : a, swaps ? a : b);
    node->variant = chance(generator, 50) ? VARIANT_NUMBER : 0;
    return finish(generator, node);
}

/* A product of bfloats that is a tie. An addend too small for even a double to keep breaks the tie. */
static Node *break_tie(Generator *generator, IrOp op, Node *addend)
{
    const Shape *shape = addend->shape;
    Node *bits = pick(generator, shape_like(generator->program, shape, integer(generator, 16)));
    bits = with_constant(generator, IR_OR, with_constant(generator, IR_AND, bits, 0x801e), 0x3f81);
    Node *odd = emit(generator, IR_BITCAST, shape, bits);
    Node *factor = new_constant(&generator->cursor, shape, float_bits(shape, 1.5));
    addend = with_constant(generator, IR_FMUL, addend, float_bits(shape, 0x1p-70));
    return finish(generator, emit(generator, op, shape, odd, factor, addend));
}

/* Picks whatever operands `op` has after `a`. */
static Node *apply(Generator *generator, IrOp op, Node *a)
{
    Program *program = generator->program;
    const Shape *shape = a->shape;
    switch (op) {
    case IR_ABS:
    case IR_CTPOP:
    case IR_CTLZ:
    case IR_CTTZ:
    case IR_BSWAP:
    case IR_BITREVERSE:
    case IR_FREEZE:
    case IR_FNEG:
    case IR_FABS:
    case IR_CANONICALIZE:
    case IR_FLOOR:
    case IR_CEIL:
    case IR_FTRUNC:
    case IR_RINT:
    case IR_ROUND:
    case IR_SQRT:
        return finish(generator, emit(generator, op, shape, a));
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_USHL_SAT:
    case IR_SSHL_SAT:
        return finish(generator, emit(generator, op, shape, a, pick_amount(generator, shape)));
    case IR_FSHL:
    case IR_FSHR: {
        Node *b = chance(generator, 40) ? a : pick(generator, shape);
        return finish(generator, emit(generator, op, shape, a, b, pick_amount(generator, shape)));
    }
    case IR_FMA:
    case IR_FMULADD: {
        if (shape->fraction_bits == 7 && chance(generator, 70))
            return break_tie(generator, op, a);
        Node *b = pick_second(generator, shape);
        return finish(generator, emit(generator, op, shape, a, b, pick_second(generator, shape)));
    }
    case IR_MINNUM:
    case IR_MAXNUM:
        if (chance(generator, 25))
            return choose_number(generator, op, a);
        return finish(generator, emit(generator, op, shape, a, pick_second(generator, shape)));
    case IR_LDEXP: {
        Node *exponent = pick(generator, shape_like(program, shape, integer(generator, 32)));
        if (chance(generator, 70))
            exponent = with_constant(generator, IR_ASHR, exponent, 27);
        return finish(generator, emit(generator, op, shape, a, exponent));
    }
    case IR_IS_FPCLASS: {
        unsigned mask = below(generator, 1024);
        mask = mask & 1 ? mask | 3 : mask & ~3U; /* Whether a NaN signals is not determined. */
        return finish(generator, emit(generator, op, shape_like(program, shape, integer(generator, 1)), a,
                                      dword(generator, mask)));
    }
    case IR_UCMP:
    case IR_SCMP: {
        const Shape *result = shape_like(program, shape, integer(generator, 8U << below(generator, 4)));
        return finish(generator, emit(generator, op, result, a, pick_second(generator, shape)));
    }
    default:
        if (op >= IR_UADD_OVERFLOW && op <= IR_SMUL_OVERFLOW) {
            const Shape *members[] = {shape, shape_like(program, shape, integer(generator, 1))};
            shape = struct_shape(program, members, 2);
        }
        return finish(generator, emit(generator, op, shape, a, pick_second(generator, a->shape)));
    }
}

static IrOp integer_op(Generator *generator, const Shape *shape)
{
    static const IrOp usual[] = {IR_ADD,  IR_ADD,  IR_ADD,  IR_SUB,  IR_SUB,  IR_MUL, IR_MUL, IR_AND,
                                 IR_AND,  IR_OR,   IR_OR,   IR_XOR,  IR_XOR,  IR_SHL, IR_SHL, IR_LSHR,
                                 IR_LSHR, IR_ASHR, IR_UMIN, IR_UMAX, IR_SMIN, IR_SMAX};
    if (has(generator, FEATURE_DIVISION) && chance(generator, 10))
        return IR_UDIV + below(generator, 4);
    if (!has(generator, FEATURE_RARE_OPS) || chance(generator, 70))
        return one_of(generator, usual);
    IrOp op = IR_ABS + below(generator, IR_SMUL_OVERFLOW - IR_ABS + 1);
    return op == IR_BSWAP && shape->bits % 16 ? IR_FREEZE : op;
}

static IrOp float_op(Generator *generator)
{
    static const IrOp usual[] = {IR_FADD, IR_FADD, IR_FSUB,    IR_FMUL,   IR_FMUL,  IR_FNEG,
                                 IR_FABS, IR_FMA,  IR_FMULADD, IR_MINNUM, IR_MAXNUM};
    static const IrOp divisions[] = {IR_FDIV, IR_FDIV, IR_FDIV, IR_SQRT, IR_SQRT, IR_FREM};
    static const IrOp rare[] = {IR_COPYSIGN, IR_MINIMUM, IR_MAXIMUM, IR_CANONICALIZE, IR_FLOOR,      IR_CEIL,
                                IR_FTRUNC,   IR_RINT,    IR_ROUND,   IR_LDEXP,        IR_IS_FPCLASS, IR_FREEZE};
    if (has(generator, FEATURE_DIVISION) && chance(generator, 15))
        return one_of(generator, divisions);
    return has(generator, FEATURE_RARE_OPS) && chance(generator, 30) ? one_of(generator, rare)
                                                                     : one_of(generator, usual);
}

/* Chains that one instruction can often do, and that chance alone would seldom give. */
static void generate_idiom(Generator *generator, Node *value)
{
    static const IrOp integer_chains[][3] = {
        {IR_LSHR, IR_AND},  {IR_SHL, IR_ASHR},         {IR_SHL, IR_LSHR},         {IR_SHL, IR_ADD},
        {IR_ADD, IR_SHL},   {IR_SHL, IR_OR},           {IR_AND, IR_OR},           {IR_ADD, IR_ADD},
        {IR_OR, IR_OR},     {IR_XOR, IR_XOR},          {IR_XOR, IR_ADD},          {IR_XOR, IR_AND, IR_XOR},
        {IR_MUL, IR_ADD},   {IR_SMAX, IR_SMIN},        {IR_UMIN, IR_UMAX},        {IR_SMIN, IR_SMAX},
        {IR_UMIN, IR_UMIN}, {IR_LSHR, IR_MUL, IR_ADD}, {IR_AND, IR_SHL, IR_OR},   {IR_ASHR, IR_MUL, IR_ADD},
        {IR_MUL, IR_LSHR},  {IR_CTPOP, IR_ADD},        {IR_LSHR, IR_AND, IR_ADD},
    };
    static const IrOp float_chains[][3] = {
        {IR_FMUL, IR_FADD},     {IR_FMUL, IR_FSUB},     {IR_FMUL, IR_FNEG, IR_FADD},     {IR_FABS, IR_FNEG, IR_FMUL},
        {IR_MAXNUM, IR_MINNUM}, {IR_MINNUM, IR_MAXNUM}, {IR_FADD, IR_MAXNUM, IR_MINNUM}, {IR_MAXNUM, IR_MAXNUM},
        {IR_FADD, IR_FMUL},     {IR_FADD, IR_FNEG},
    };
    const Shape *shape = value->shape;
    bool is_float = shape->kind == KIND_FLOAT;
    const IrOp *chain = is_float ? one_of(generator, float_chains) : one_of(generator, integer_chains);
    bool is_stock = chance(generator, 50);
    for (unsigned i = 0; i < 3 && chain[i]; i++) {
        IrOp op = chain[i];
        if (is_stock && (op == IR_MINNUM || op == IR_MAXNUM))
            value = finish(generator, with_constant(generator, op, value, float_bits(shape, op == IR_MINNUM)));
        else if (is_stock && op == IR_AND)
            value =
                finish(generator, with_constant(generator, op, value,
                                                bit_mask(chance(generator, 60) ? 8U << below(generator, 3)
                                                                               : 1 + below(generator, shape->bits))));
        else if (is_stock && op >= IR_UMIN && op <= IR_SMAX)
            value = finish(generator, emit(generator, op, shape, value, random_constant(generator, shape)));
        else
            value = apply(generator, op, value);
    }
}

/* Operands from a narrower type, for what known bits allow. */
static void generate_widened(Generator *generator, const Shape *shape)
{
    static const unsigned widths[] = {1, 8, 16, 16, 23, 24, 25, 31, 32, 32, 33};
    static const IrOp ops[] = {IR_MUL,  IR_MUL,  IR_MUL,  IR_ADD,  IR_SUB,  IR_UDIV,
                               IR_SDIV, IR_UREM, IR_SREM, IR_SMIN, IR_UMAX, IR_OR};
    Node *operands[2];
    for (unsigned i = 0; i < 2; i++) {
        const Shape *narrow = shape_like(generator->program, shape, integer(generator, one_of(generator, widths)));
        operands[i] = convert(generator, pick(generator, narrow), shape);
    }
    Node *value = finish(generator, emit(generator, one_of(generator, ops), shape, operands[0], operands[1]));
    if (chance(generator, 50))
        apply(generator, chance(generator, 50) ? IR_ADD : IR_LSHR, value);
}

static void generate_select(Generator *generator, const Shape *shape)
{
    Node *a = pick(generator, shape);
    Node *b = pick_second(generator, shape);
    Node *condition;
    if (shape->kind != KIND_STRUCT && chance(generator, 40)) {
        unsigned predicate = random_predicate(generator, shape);
        Node *bound = chance(generator, 50) ? b : pick_second(generator, shape);
        condition = publish(generator, append_compare(&generator->cursor, predicate, a, bound));
    } else {
        condition = pick_condition(generator);
    }
    publish(generator, emit(generator, IR_SELECT, shape, condition, a, b));
}

static void generate_reduction(Generator *generator, Node *vector, const Shape *element)
{
    static const IrOp integer_ops[] = {IR_ADD, IR_MUL, IR_AND, IR_OR, IR_XOR, IR_UMIN, IR_UMAX, IR_SMIN, IR_SMAX};
    Node *node;
    if (element->kind == KIND_FLOAT) {
        node = emit(generator, IR_REDUCE, element, pick(generator, element), vector);
        node->variant = chance(generator, 50) ? IR_FADD : IR_FMUL;
    } else {
        node = emit(generator, IR_REDUCE, element, vector);
        node->variant = one_of(generator, integer_ops);
    }
    publish(generator, node);
}

/* From poison, as frontends do. Some elements may stay poison through an operation, until a shuffle drops them. */
static void gather_vector(Generator *generator, const Shape *shape, const Shape *element)
{
    Node *poison = new_constant(&generator->cursor, shape, 0);
    poison->op = IR_UNDEF;
    unsigned count = chance(generator, 50) ? shape->count : 1 + below(generator, shape->count);
    unsigned first = below(generator, shape->count - count + 1);
    Node *vector = poison;
    for (unsigned i = first; i < first + count; i++)
        vector = pin(emit(generator, IR_INSERT_ELEMENT, shape, vector, pick(generator, element), dword(generator, i)));
    if (count < shape->count) {
        IrOp op = (element->kind == KIND_FLOAT ? IR_FADD : IR_ADD) + below(generator, 3);
        if (chance(generator, 60))
            vector = pin(emit(generator, op, shape, vector, pick(generator, shape)));
        Node *mask = new_constant(&generator->cursor, shape_like(generator->program, shape, integer(generator, 32)), 0);
        for (unsigned i = 0; i < shape->count; i++)
            mask->constant[i] = first + below(generator, count);
        vector = pin(emit(generator, IR_SHUFFLE, shape, vector, poison, mask));
    }
    publish(generator, vector);
}

static void generate_vector_move(Generator *generator, const Shape *shape)
{
    const Shape *element = vector_shape(generator->program, shape, 0);
    Node *vector = pick(generator, shape);
    unsigned kind = below(generator, 12);
    if (kind >= 10 && shape->count <= 8) {
        gather_vector(generator, shape, element);
    } else if (kind == 0) {
        generate_reduction(generator, vector, element);
    } else if (kind < 4) {
        unsigned length =
            chance(generator, 60) ? shape->count : 1 + below(generator, MIN(shape->count * 2, MAX_ELEMENTS));
        Node *mask =
            new_constant(&generator->cursor, vector_shape(generator->program, integer(generator, 32), length), 0);
        bool is_splat = chance(generator, 20);
        for (unsigned i = 0; i < length; i++)
            mask->constant[i] = is_splat && i ? mask->constant[0] : below(generator, (size_t)shape->count * 2);
        const Shape *result = vector_shape(generator->program, element, length);
        publish(generator, emit(generator, IR_SHUFFLE, result, vector, pick(generator, shape), mask));
    } else {
        Node *index = chance(generator, 50) ? dword(generator, below(generator, shape->count))
                                            : pick(generator, integer(generator, chance(generator, 80) ? 32 : 64));
        if (kind < 7)
            publish(generator, emit(generator, IR_EXTRACT_ELEMENT, element, vector, index));
        else
            publish(generator, emit(generator, IR_INSERT_ELEMENT, shape, vector, pick(generator, element), index));
    }
}

void generate_operation(Generator *generator)
{
    const Shape *shape = random_any_shape(generator);
    unsigned kind = below(generator, 100);
    if (kind < 10) {
        generate_select(generator, shape);
    } else if (shape->kind == KIND_STRUCT) {
        unsigned member = below(generator, shape->member_count);
        publish(generator, emit(generator, IR_EXTRACT_VALUE, shape->members[member], pick(generator, shape)))->variant =
            member;
    } else if (kind < 22) {
        Node *value = pick(generator, shape);
        convert(generator, value, random_shape(generator));
    } else if (kind >= 60 && has(generator, FEATURE_EXPRESSIONS)) {
        generate_expression(generator, shape);
    } else if (kind < 40 && shape->is_vector) {
        generate_vector_move(generator, shape);
    } else if (kind < 55 && has(generator, FEATURE_IDIOMS)) {
        if (kind < 32 && shape->kind == KIND_INTEGER)
            generate_widened(generator, shape);
        else
            generate_idiom(generator, pick(generator, shape));
    } else {
        IrOp op = shape->kind == KIND_FLOAT ? float_op(generator) : integer_op(generator, shape);
        apply(generator, op, pick(generator, shape));
    }
}
