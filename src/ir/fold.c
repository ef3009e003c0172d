/* Identities of arithmetic, and the canonical form in which a constant operand is on the right.
 *
 * Nine values in ten don't fold. The parts are not inlined, so that finding that out saves no registers. */
#include <math.h>

#include "ir/fold.h"

static ValueId rebuild(IrBuilder *builder, const IrValue *like, IrOp op, ValueId a, ValueId b)
{
    IrValue value = *like;
    ValueId operands[] = {a, b};
    value.op = (uint8_t)op;
    value.operands = operands;
    return ir_build(builder, &value);
}

static ValueId swap_operands(IrBuilder *builder, const IrValue *value)
{
    IrValue swapped = *value;
    if (value->op == IR_ICMP || value->op == IR_FCMP)
        swapped.variant = (uint8_t)swapped_predicate(value->variant);
    return rebuild(builder, &swapped, value->op, value->operands[1], value->operands[0]);
}

/* If `id` is `~x`, x. */
static ValueId complemented(const IrFunction *function, ValueId id)
{
    const IrValue *value = ir_value(function, id);
    if (value->op != IR_XOR)
        return NO_VALUE;
    uint64_t ones = low_mask(ir_type(function, value->type)->bits);
    return ir_is_constant(function, value->operands[1], ones) ? ir_operand(function, value, 0) : NO_VALUE;
}

static NOT_INLINED ValueId fold_same_operands(IrFunction *function, const IrValue *value)
{
    switch (value->op) {
    case IR_SUB:
    case IR_XOR:
        return ir_zero(function, value->type);
    case IR_AND:
    case IR_OR:
    case IR_UMIN:
    case IR_UMAX:
    case IR_SMIN:
    case IR_SMAX:
        return value->operands[0];
    case IR_ICMP:
        return ir_constant(function, value->type, (value->variant & ICMP_EQ) != 0);
    default:
        return NO_VALUE;
    }
}

static NOT_INLINED ValueId fold_compare(IrBuilder *builder, const IrValue *value, uint64_t constant, unsigned bits)
{
    IrFunction *function = builder->function;
    uint64_t least = value->variant & ICMP_SIGNED ? (uint64_t)1 << (bits - 1) : 0;
    unsigned possible = ICMP_EQ;
    if (constant != least)
        possible |= ICMP_ULT;
    if (constant != ((least - 1) & low_mask(bits)))
        possible |= ICMP_UGT;
    unsigned accepted = value->variant & possible;
    if (!accepted || accepted == possible)
        return ir_constant(function, TYPE_I1, accepted != 0);

    /* A boolean, widened or not, compared with one of its two values. */
    ValueId boolean = value->operands[0];
    const IrValue *widened = ir_value(function, boolean);
    uint64_t when_true = widened->op == IR_SEXT ? low_mask(bits) : 1;
    if (widened->op == IR_ZEXT || widened->op == IR_SEXT)
        boolean = ir_operand(function, widened, 0);
    if (ir_type_of(function, boolean) != TYPE_I1 || (value->variant != ICMP_EQ && value->variant != ICMP_NE))
        return NO_VALUE;
    if (constant && constant != when_true)
        return ir_constant(function, TYPE_I1, value->variant == ICMP_NE);
    return (constant != 0) == (value->variant == ICMP_EQ) ? boolean : ir_not(builder, boolean);
}

static NOT_INLINED ValueId subtract_constant(IrBuilder *builder, const IrValue *value, uint64_t constant, unsigned bits)
{
    IrValue sum = *value;
    sum.flags &= constant == (uint64_t)1 << (bits - 1) ? 0 : IR_NSW;
    return rebuild(builder, &sum, IR_ADD, value->operands[0], ir_constant(builder->function, value->type, -constant));
}

/* By nothing, or by the width or more. */
static NOT_INLINED ValueId fold_shift(IrBuilder *builder, const IrValue *value, uint64_t amount, unsigned bits)
{
    IrFunction *function = builder->function;
    if (amount % bits == 0)
        return value->operands[0];
    ValueId reduced = ir_constant(function, ir_type_of(function, value->operands[1]), amount % bits);
    return rebuild(builder, value, value->op, value->operands[0], reduced);
}

/* `x op constant` */
static ValueId fold_with_constant(IrBuilder *builder, const IrValue *value, uint64_t constant, unsigned bits)
{
    IrFunction *function = builder->function;
    ValueId x = value->operands[0];
    bool is_ones = bits <= 64 && constant == low_mask(bits);
    switch (value->op) {
    case IR_ADD:
    case IR_PTRADD:
    case IR_UADD_SAT:
    case IR_SADD_SAT:
    case IR_USUB_SAT:
    case IR_SSUB_SAT:
        return constant ? NO_VALUE : x;
    case IR_SUB:
        return !constant ? x : bits <= 64 ? subtract_constant(builder, value, constant, bits) : NO_VALUE;
    case IR_MUL:
        return !constant ? ir_zero(function, value->type) : constant == 1 ? x : NO_VALUE;
    case IR_UMULH:
    case IR_UREM:
    case IR_SREM:
        return constant <= 1 ? ir_zero(function, value->type) : NO_VALUE;
    case IR_SMULH:
        return constant ? NO_VALUE : ir_zero(function, value->type);
    case IR_UDIV:
    case IR_SDIV:
        return constant == 1 ? x : NO_VALUE;
    case IR_AND:
    case IR_UMIN:
        return !constant ? ir_zero(function, value->type) : is_ones ? x : NO_VALUE;
    case IR_OR:
    case IR_UMAX:
        return !constant ? x : is_ones ? value->operands[1] : NO_VALUE;
    case IR_XOR:
        return !constant ? x : is_ones ? complemented(function, x) : NO_VALUE;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return constant && constant < bits ? NO_VALUE : fold_shift(builder, value, constant, bits);
    case IR_ICMP:
        return bits <= 64 ? fold_compare(builder, value, constant, bits) : NO_VALUE;
    default:
        return NO_VALUE;
    }
}

/* With some other literal than a plain constant on the right, or with one on the left. */
static NOT_INLINED ValueId fold_with_literal(IrBuilder *builder, const IrValue *value, unsigned bits)
{
    IrFunction *function = builder->function;
    uint64_t constant;
    if (ir_match_integer(function, value->operands[1], &constant))
        return fold_with_constant(builder, value, constant, bits);
    bool is_shift = value->op == IR_SHL || value->op == IR_LSHR || value->op == IR_ASHR;
    if (is_shift && ir_match_integer(function, value->operands[0], &constant) && !constant)
        return ir_zero(function, value->type);
    return NO_VALUE;
}

static inline ValueId fold_integer(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    const IrValue *a = ir_value(function, value->operands[0]), *b = ir_value(function, value->operands[1]);
    if (a != b && !ir_is_literal(a) && !ir_is_literal(b))
        return NO_VALUE;
    const Type *type = ir_type(function, a->type);
    if (type->kind == KIND_VECTOR)
        return NO_VALUE;
    if (a == b)
        return fold_same_operands(function, value);
    return b->op == IR_CONSTANT ? fold_with_constant(builder, value, b->bits, type->bits)
                                : fold_with_literal(builder, value, type->bits);
}

static ValueId fold_funnel_shift(IrBuilder *builder, const IrValue *value)
{
    const IrFunction *function = builder->function;
    uint64_t amount;
    if (!ir_match_constant(function, value->operands[2], &amount) || amount % ir_type(function, value->type)->bits)
        return NO_VALUE;
    return value->operands[value->op == IR_FSHR];
}

static ValueId negate(IrBuilder *builder, const IrValue *like, ValueId x)
{
    return ir_build(builder, &(IrValue){.op = IR_FNEG, .flags = like->flags, .type = like->type, IR_OPERANDS(x)});
}

/* As in LLVM, an operation that only flushes a denormal or quiets a NaN may be dropped. */
static NOT_INLINED ValueId fold_float_with_literal(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    ValueId a = value->operands[0], b = value->operands[1];
    bool any_zero = value->flags & IR_NO_SIGNED_ZEROS;
    double number;
    if (value->op == IR_FSUB && ir_match_float(function, a, &number) && number == 0 && (any_zero || signbit(number)))
        return negate(builder, value, b);
    if (!ir_match_float(function, b, &number))
        return NO_VALUE;
    if (value->op == IR_FADD || value->op == IR_FSUB)
        return number == 0 && (any_zero || !signbit(number) == (value->op == IR_FSUB)) ? a : NO_VALUE;
    if (value->op == IR_FMUL && number == 0 && any_zero && (value->flags & IR_NO_NANS))
        return b;
    return number == 1 ? a : number == -1 ? negate(builder, value, a) : NO_VALUE;
}

static ValueId fold_float(IrBuilder *builder, const IrValue *value)
{
    bool has_literal = ir_is_literal(ir_value(builder->function, value->operands[0])) ||
                       ir_is_literal(ir_value(builder->function, value->operands[1]));
    return has_literal ? fold_float_with_literal(builder, value) : NO_VALUE;
}

static ValueId fold_sign(IrBuilder *builder, const IrValue *value)
{
    const IrValue *inner = ir_value(builder->function, value->operands[0]);
    if (value->op == IR_FABS && inner->op == IR_FABS)
        return value->operands[0];
    if (inner->op != IR_FNEG)
        return NO_VALUE;
    ValueId x = ir_operand(builder->function, inner, 0);
    return value->op == IR_FNEG ? x : ir_unary(builder, IR_FABS, x);
}

static ValueId fold_select(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    ValueId condition = value->operands[0], yes = value->operands[1], no = value->operands[2];
    if (yes == no || ir_value(function, no)->op == IR_UNDEF)
        return yes;
    if (ir_value(function, yes)->op == IR_UNDEF)
        return no;
    if (ir_type_of(function, condition) != TYPE_I1)
        return NO_VALUE;
    uint64_t constant;
    if (ir_match_integer(function, condition, &constant))
        return constant ? yes : no;
    ValueId inverse = complemented(function, condition);
    if (inverse)
        return ir_build(
            builder,
            &(IrValue){.op = IR_SELECT, .flags = value->flags, .type = value->type, IR_OPERANDS(inverse, no, yes)});
    if (value->type != TYPE_I1)
        return NO_VALUE;
    if (ir_match_constant(function, no, &constant))
        return ir_binary(builder, constant ? IR_OR : IR_AND, constant ? ir_not(builder, condition) : condition, yes);
    if (ir_match_constant(function, yes, &constant))
        return ir_binary(builder, constant ? IR_OR : IR_AND, constant ? condition : ir_not(builder, condition), no);
    return NO_VALUE;
}

static ValueId fold_conversion(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    const IrValue *inner = ir_value(function, value->operands[0]);
    if (inner->type == value->type)
        return value->operands[0];
    if (inner->operand_count != 1 || inner->op == IR_PHI)
        return NO_VALUE;
    ValueId x = ir_operand(function, inner, 0);
    uint32_t from = ir_type(function, ir_type_of(function, x))->bits, to = ir_type(function, value->type)->bits;
    bool extends = inner->op == IR_ZEXT || inner->op == IR_SEXT;
    switch (value->op) {
    case IR_TRUNC:
        if (!extends && inner->op != IR_TRUNC)
            return NO_VALUE;
        return from == to ? x : ir_cast(builder, from > to ? IR_TRUNC : inner->op, value->type, x);
    case IR_ZEXT:
    case IR_SEXT:
        return inner->op == IR_ZEXT || inner->op == value->op ? ir_cast(builder, inner->op, value->type, x) : NO_VALUE;
    case IR_PTRTOINT:
    case IR_INTTOPTR:
        if (inner->op != IR_PTRTOINT && inner->op != IR_INTTOPTR)
            return NO_VALUE;
        return ir_type_of(function, x) == value->type && ir_type(function, inner->type)->bits >= to ? x : NO_VALUE;
    default:
        return NO_VALUE;
    }
}

static ValueId fold_float_compare(IrBuilder *builder, const IrValue *value)
{
    if (value->variant != FCMP_FALSE && value->variant != FCMP_TRUE)
        return NO_VALUE;
    return ir_constant(builder->function, value->type, value->variant == FCMP_TRUE);
}

static ValueId (*const folders[IR_OP_COUNT])(IrBuilder *builder, const IrValue *value) = {
    [IR_ADD] = fold_integer,
    [IR_SUB] = fold_integer,
    [IR_MUL] = fold_integer,
    [IR_UDIV] = fold_integer,
    [IR_SDIV] = fold_integer,
    [IR_UREM] = fold_integer,
    [IR_SREM] = fold_integer,
    [IR_UMULH] = fold_integer,
    [IR_SMULH] = fold_integer,
    [IR_AND] = fold_integer,
    [IR_OR] = fold_integer,
    [IR_XOR] = fold_integer,
    [IR_SHL] = fold_integer,
    [IR_LSHR] = fold_integer,
    [IR_ASHR] = fold_integer,
    [IR_ICMP] = fold_integer,
    [IR_UMIN] = fold_integer,
    [IR_UMAX] = fold_integer,
    [IR_SMIN] = fold_integer,
    [IR_SMAX] = fold_integer,
    [IR_UADD_SAT] = fold_integer,
    [IR_SADD_SAT] = fold_integer,
    [IR_USUB_SAT] = fold_integer,
    [IR_SSUB_SAT] = fold_integer,
    [IR_PTRADD] = fold_integer,
    [IR_FSHL] = fold_funnel_shift,
    [IR_FSHR] = fold_funnel_shift,
    [IR_FADD] = fold_float,
    [IR_FSUB] = fold_float,
    [IR_FMUL] = fold_float,
    [IR_FDIV] = fold_float,
    [IR_FNEG] = fold_sign,
    [IR_FABS] = fold_sign,
    [IR_FCMP] = fold_float_compare,
    [IR_SELECT] = fold_select,
    [IR_TRUNC] = fold_conversion,
    [IR_ZEXT] = fold_conversion,
    [IR_SEXT] = fold_conversion,
    [IR_PTRTOINT] = fold_conversion,
    [IR_INTTOPTR] = fold_conversion,
    [IR_ADDRSPACECAST] = fold_conversion,
    [IR_BITCAST] = ir_fold_bitcast,
    [IR_SLICE] = ir_fold_slice,
    [IR_CONCAT] = ir_fold_concat,
    [IR_PACK_HALVES] = ir_fold_pack,
    [IR_EXTRACT_VALUE] = ir_fold_extract,
    [IR_EXTRACT_ELEMENT] = ir_fold_extract,
};

static inline ValueId fold_by_operation(IrBuilder *builder, const IrValue *value)
{
    if (folders[value->op] == fold_integer)
        return fold_integer(builder, value);
    return folders[value->op] ? folders[value->op](builder, value) : NO_VALUE;
}

static NOT_INLINED ValueId fold_with_literal_first(IrBuilder *builder, const IrValue *value)
{
    uint32_t literals = 1;
    while (literals < value->operand_count && ir_is_literal(ir_value(builder->function, value->operands[literals])))
        literals++;
    if (literals == value->operand_count) {
        ValueId constant = ir_evaluate(builder->function, value);
        if (constant)
            return constant;
    } else if (ir_has_trait(value, TRAIT_COMMUTES) || value->op == IR_ICMP || value->op == IR_FCMP) {
        return swap_operands(builder, value);
    }
    return fold_by_operation(builder, value);
}

ValueId ir_fold(IrBuilder *builder, const IrValue *value)
{
    if (!ir_has_trait(value, TRAIT_PURE) || !value->operand_count)
        return NO_VALUE;
    if (ir_is_literal(ir_value(builder->function, value->operands[0])))
        return fold_with_literal_first(builder, value);
    return fold_by_operation(builder, value);
}
