/* Integers of more than 128 bits, as strings of i64 words. Frontends make them of long bit-fields and _BitInt. */
#include "ir/limits.h"
#include "lower/legalise/legaliser.h"

typedef struct Words {
    ValueId at[MAX_INTEGER_WORDS]; /* Lowest first. */
    uint32_t count;
} Words;

/* What continues a word upwards. */
static ValueId word_above(Legaliser *l, ValueId top, UpperBits upper)
{
    return upper == UPPER_SIGN ? ir_binary(&l->builder, IR_ASHR, top, i32_constant(l, 63)) : i64_constant(l, 0);
}

/* An integer of any width, cut or extended to `count` words. */
static Words read_words(Legaliser *l, ValueId id, uint32_t count, UpperBits upper)
{
    Parts parts = parts_of(l, id);
    Words words = {.count = count};
    for (uint32_t i = 0; i < MIN(count, parts.layout.count); i++) {
        uint32_t bits = parts.layout.leaves[i].bits;
        ValueId word = read_piece(l, pinned(l, parts.pieces[i]), bits, bits <= 32 ? TYPE_I32 : TYPE_I64, upper);
        words.at[i] = bits <= 32 ? widen_dword(l, word, upper) : word;
    }
    for (uint32_t i = parts.layout.count; i < count; i++)
        words.at[i] = i == parts.layout.count ? word_above(l, words.at[i - 1], upper) : words.at[i - 1];
    return words;
}

/* `a + b` or `a - b`. The word `carry` counts what it passes on. */
static ValueId with_carry(Legaliser *l, IrOp op, ValueId a, ValueId b, ValueId *carry)
{
    IrBuilder *builder = &l->builder;
    ValueId result = ir_binary(builder, op, a, b);
    ValueId wraps = op == IR_ADD ? ir_icmp(builder, ICMP_ULT, result, a) : ir_icmp(builder, ICMP_ULT, a, b);
    *carry = ir_binary(builder, IR_ADD, *carry, widen_flag(l, wraps));
    return result;
}

static Words add_or_subtract(Legaliser *l, IrOp op, Words a, const Words *b)
{
    ValueId carry = i64_constant(l, 0);
    for (uint32_t i = 0; i < a.count; i++) {
        ValueId carried = carry;
        carry = i64_constant(l, 0);
        a.at[i] = with_carry(l, op, with_carry(l, op, a.at[i], b->at[i], &carry), carried, &carry);
    }
    return a;
}

static Words multiply(Legaliser *l, const Words *a, const Words *b)
{
    Words product = {.count = a->count};
    for (uint32_t i = 0; i < a->count; i++)
        product.at[i] = i64_constant(l, 0);
    for (uint32_t i = 0; i < a->count; i++) {
        ValueId carry = i64_constant(l, 0);
        for (uint32_t k = 0; i + k < a->count; k++) {
            ValueId carried = carry, low = ir_binary(&l->builder, IR_MUL, a->at[i], b->at[k]);
            carry = ir_binary(&l->builder, IR_UMULH, a->at[i], b->at[k]);
            low = with_carry(l, IR_ADD, low, carried, &carry);
            product.at[i + k] = with_carry(l, IR_ADD, low, product.at[i + k], &carry);
        }
    }
    return product;
}

/* The word that lies `distance` upstream of word `index`. */
static ValueId upstream(const Words *a, IrOp op, uint32_t index, uint32_t distance, ValueId fill)
{
    uint32_t from = op == IR_SHL ? index - distance : index + distance;
    return from < a->count ? a->at[from] : fill;
}

/* By whole words, a bit of the amount at a time, and then by the rest. A constant amount folds all choices away. */
static Words shift(Legaliser *l, IrOp op, Words a, ValueId amount)
{
    IrBuilder *b = &l->builder;
    ValueId fill = word_above(l, a.at[a.count - 1], op == IR_ASHR ? UPPER_SIGN : UPPER_ZEROS);
    Words moved = a;
    for (uint32_t step = 1; step < a.count; step *= 2, a = moved) {
        ValueId stays = ir_icmp(b, ICMP_EQ, ir_binary_constant(b, IR_AND, amount, 64ULL * step), i32_constant(l, 0));
        for (uint32_t i = 0; i < a.count; i++)
            moved.at[i] = ir_select(b, stays, a.at[i], upstream(&a, op, i, step, fill));
    }
    IrOp forth = op == IR_SHL ? IR_SHL : IR_LSHR, back = op == IR_SHL ? IR_LSHR : IR_SHL;
    ValueId within = ir_binary_constant(b, IR_AND, amount, 63), rest = ir_binary_constant(b, IR_XOR, within, 63);
    for (uint32_t i = 0; i < a.count; i++) {
        /* In two shifts, so that neither is by 64. */
        ValueId crossing =
            ir_binary(b, back, ir_binary(b, back, upstream(&a, op, i, 1, fill), i32_constant(l, 1)), rest);
        moved.at[i] = ir_binary(b, IR_OR, ir_binary(b, forth, a.at[i], within), crossing);
    }
    return moved;
}

static ValueId compare(Legaliser *l, unsigned predicate, const Words *a, const Words *b)
{
    ValueId result = NO_VALUE;
    for (uint32_t i = 0; i < a->count; i++) {
        unsigned test = i + 1 < a->count ? predicate & ~(unsigned)ICMP_SIGNED : predicate;
        ValueId here = ir_icmp(&l->builder, (IrIntPredicate)test, a->at[i], b->at[i]);
        result = i ? ir_select(&l->builder, ir_icmp(&l->builder, ICMP_EQ, a->at[i], b->at[i]), result, here) : here;
    }
    return result;
}

static Words count_bits(Legaliser *l, IrOp op, Words a, uint32_t bits)
{
    IrBuilder *b = &l->builder;
    ValueId total = i32_constant(l, 0);
    for (uint32_t i = 0; i < a.count; i++) {
        ValueId word = a.at[op == IR_CTTZ ? a.count - 1 - i : i];
        if (op != IR_CTPOP)
            total = ir_select(b, ir_icmp(b, ICMP_EQ, word, i64_constant(l, 0)), total, i32_constant(l, 0));
        total = ir_binary(b, IR_ADD, total, int_count(l, op, 0, (Int){word, NO_VALUE}));
    }
    if (op != IR_CTPOP) /* The top word's padding isn't part of it. */
        total = op == IR_CTLZ ? ir_binary_constant(b, IR_SUB, total, 64 * a.count - bits)
                              : ir_binary_constant(b, IR_UMIN, total, bits);
    for (uint32_t i = 0; i < a.count; i++)
        a.at[i] = i ? i64_constant(l, 0) : widen_dword(l, total, UPPER_ZEROS);
    return a;
}

static Words compute(Legaliser *l, const IrValue *value)
{
    IrOp op = value->op;
    UpperBits upper = reads_sign(value) ? UPPER_SIGN : UPPER_ZEROS;
    if (op == IR_TRUNC || op == IR_ZEXT || op == IR_SEXT)
        return read_words(l, value->operands[0], layout_of(l, value->type).count, upper);

    Layout layout = layout_of(l, l->types[value->operands[0]]);
    Words a = read_words(l, value->operands[0], layout.count, upper);
    Words b = read_words(l, value->operands[value->operand_count - 1], layout.count, upper);
    switch (op) {
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        for (uint32_t i = 0; i < a.count; i++)
            a.at[i] = ir_binary(&l->builder, op, a.at[i], b.at[i]);
        return a;
    case IR_ADD:
    case IR_SUB:
        return add_or_subtract(l, op, a, &b);
    case IR_MUL:
        return multiply(l, &a, &b);
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return shift(l, op, a, ir_slice(&l->builder, TYPE_I32, b.at[0], 0));
    case IR_ICMP:
        return (Words){{compare(l, value->variant, &a, &b)}, 1};
    case IR_UMIN:
    case IR_UMAX:
    case IR_SMIN:
    case IR_SMAX: {
        unsigned order = op == IR_UMIN || op == IR_SMIN ? ICMP_ULT : ICMP_UGT;
        ValueId is_first = compare(l, upper == UPPER_SIGN ? order | ICMP_SIGNED : order, &a, &b);
        for (uint32_t i = 0; i < a.count; i++)
            a.at[i] = ir_select(&l->builder, is_first, a.at[i], b.at[i]);
        return a;
    }
    case IR_ABS:
        for (uint32_t i = 0; i < a.count; i++) {
            b.at[i] = word_above(l, b.at[a.count - 1], UPPER_SIGN);
            a.at[i] = ir_binary(&l->builder, IR_XOR, a.at[i], b.at[i]);
        }
        return add_or_subtract(l, IR_SUB, a, &b);
    case IR_CTLZ:
    case IR_CTTZ:
    case IR_CTPOP:
        return count_bits(l, op, a, layout.bits);
    default:
        job_fail(l->function->module->job, l->builder.place, "'%s' is not supported on integers of more than %d bits",
                 ir_op_spelling(op), MAX_PLAIN_INTEGER_BITS);
    }
}

void legalise_huge_integers(Legaliser *l, ValueId id, const IrValue *value)
{
    Words words = compute(l, value);
    Piece *pieces = new_pieces(l, id);
    for (uint32_t i = 0; i < words.count; i++)
        pieces[i] = (Piece){words.at[i], 0};
    define_pieces(l, id, pieces);
}
