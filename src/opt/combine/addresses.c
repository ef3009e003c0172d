/* The combiner's rules that move constants outwards in address arithmetic, to where an access can take them as its
 * offset and neighbouring accesses share the rest. */
#include "opt/combine/combiner.h"

enum {
    MAX_INDEX_DEPTH = 5
};

/* An index's constant can only pass its extension if the sum is still known not to wrap. */
static bool is_worth_moving(Combiner *combiner, const IrValue *value, unsigned flags, unsigned signed_bits)
{
    return value->type == TYPE_I64 || !(combiner->current.roles & ROLE_INDEX) || (flags & IR_NUW) || signed_bits < 31;
}

static ValueId displace(Combiner *combiner, unsigned flags, ValueId base, uint64_t constant)
{
    TypeId type = ir_type_of(combiner->function, base);
    return build_flagged(combiner, IR_ADD, flags, base, ir_constant(combiner->function, type, constant));
}

ValueId constant_through_sum(Combiner *combiner, const IrValue *value)
{
    bool is_or = value->op == IR_OR;
    if (is_or && !(value->flags & IR_DISJOINT))
        return NO_VALUE;
    unsigned own_flags = is_or ? IR_NUW | IR_NSW : value->flags;
    for (uint32_t i = 0; i < 2; i++) {
        Displacement sum;
        if (!match_displacement(combiner->function, value->operands[i], &sum))
            continue;
        ValueId other = value->operands[!i];
        bool subtracts = value->op == IR_SUB;
        unsigned flags = subtracts ? 0 : own_flags & sum.flags & IR_NUW;
        unsigned signed_bits =
            MAX(signed_width(combiner->function, sum.base), signed_width(combiner->function, other)) + 1;
        if (!is_worth_moving(combiner, value, flags, signed_bits))
            continue;
        ValueId rest =
            build_flagged(combiner, subtracts ? IR_SUB : IR_ADD, flags, i ? other : sum.base, i ? sum.base : other);
        return displace(combiner, flags, rest, subtracts && i ? -sum.constant : sum.constant);
    }
    return NO_VALUE;
}

ValueId or_as_sum(Combiner *combiner, const IrValue *value)
{
    if (!(value->flags & IR_DISJOINT) ||
        (value->type != TYPE_I64 && definition(combiner, value->operands[1]).op != IR_CONSTANT))
        return NO_VALUE;
    return build_flagged(combiner, IR_ADD, IR_NUW | IR_NSW, value->operands[0], value->operands[1]);
}

/* In a swizzled address, the bits of the constant that lie above all the others are only added. */
ValueId constant_through_xor(Combiner *combiner, const IrValue *value)
{
    uint64_t constant;
    if (!match_constant(combiner, value->operands[1], &constant))
        return NO_VALUE;
    uint64_t flipped = constant & low_mask(unsigned_width(combiner->function, value->operands[0]));
    if (flipped == constant)
        return NO_VALUE;
    return displace(combiner, IR_NUW, build_constant(combiner, IR_XOR, value->operands[0], flipped),
                    constant ^ flipped);
}

ValueId constant_through_product(Combiner *combiner, const IrValue *value)
{
    Displacement sum;
    uint64_t factor;
    if (!match_constant(combiner, value->operands[1], &factor) ||
        !match_displacement(combiner->function, value->operands[0], &sum))
        return NO_VALUE;
    if (value->op == IR_SHL)
        factor = (uint64_t)1 << factor;
    unsigned flags = (value->flags | provable_flags(combiner, value)) & sum.flags & IR_NUW;
    if (!is_worth_moving(combiner, value, flags, signed_width(combiner->function, sum.base) + bit_width(factor)))
        return NO_VALUE;
    ValueId scaled = build_flagged(combiner, value->op, flags, sum.base, value->operands[1]);
    return displace(combiner, flags, scaled, sum.constant * factor);
}

/* `(scalar + lane's part) << amount` is scaled part by part, so that the access can have a scalar base. */
ValueId scale_parts(Combiner *combiner, const IrValue *value)
{
    IrValue sum = definition(combiner, value->operands[0]);
    uint64_t amount;
    if (sum.op != IR_ADD || !match_constant(combiner, value->operands[1], &amount) ||
        !combiner->function->module->target->has_global)
        return NO_VALUE;
    bool is_first_vector = is_vector_value(combiner->function, sum.operands[0]);
    ValueId scalar = sum.operands[is_first_vector], vector = sum.operands[!is_first_vector];
    if (is_vector_value(combiner->function, scalar) || !is_vector_value(combiner->function, vector) ||
        unsigned_width(combiner->function, vector) + amount > 32)
        return NO_VALUE;
    scalar = build(combiner, IR_SHL, scalar, value->operands[1]);
    return build(combiner, IR_ADD, scalar, build(combiner, IR_SHL, vector, value->operands[1]));
}

/* Whether an i32 adds a constant, with only operations that have `no_wrap` on the way to it. */
static bool hides_constant(const Combiner *combiner, ValueId id, unsigned no_wrap, unsigned depth)
{
    const IrValue *value = ir_value(combiner->function, id);
    if (depth == MAX_INDEX_DEPTH || !(value->flags & (value->op == IR_OR ? IR_DISJOINT : no_wrap)))
        return false;
    if (value->op != IR_ADD && value->op != IR_OR && value->op != IR_SUB && value->op != IR_SHL && value->op != IR_MUL)
        return false;
    bool has_constant = definition(combiner, value->operands[1]).op == IR_CONSTANT;
    if (value->op == IR_SHL || value->op == IR_MUL)
        return has_constant && hides_constant(combiner, value->operands[0], no_wrap, depth + 1);
    return has_constant || hides_constant(combiner, value->operands[0], no_wrap, depth + 1) ||
           hides_constant(combiner, value->operands[1], no_wrap, depth + 1);
}

/* Extends an index, by extending the operands of each operation on the way to a constant. */
static ValueId widen_index(Combiner *combiner, ValueId id, unsigned no_wrap, unsigned depth)
{
    if (!hides_constant(combiner, id, no_wrap, depth))
        return extend(combiner, id, no_wrap == IR_NSW);
    IrValue value = definition(combiner, id);
    ValueId a = widen_index(combiner, value.operands[0], no_wrap, depth + 1);
    ValueId b = value.op == IR_SHL ? value.operands[1] : widen_index(combiner, value.operands[1], no_wrap, depth + 1);
    return build(combiner, value.op == IR_OR ? IR_ADD : value.op, a, b);
}

ValueId constant_through_extension(Combiner *combiner, const IrValue *value)
{
    if (value->op != IR_ADD && value->op != IR_SUB && definition(combiner, value->operands[1]).op != IR_CONSTANT)
        return NO_VALUE;
    for (uint32_t i = 0; i < 2; i++) {
        ValueId wide = value->operands[i];
        if (definition(combiner, wide).op != IR_CONCAT)
            continue;
        ValueId index = definition(combiner, wide).operands[0];
        unsigned no_wrap;
        if (unsigned_width(combiner->function, wide) <= 32 && hides_constant(combiner, index, IR_NUW, 0))
            no_wrap = IR_NUW;
        else if (signed_width(combiner->function, wide) <= 32 && hides_constant(combiner, index, IR_NSW, 0))
            no_wrap = IR_NSW;
        else
            continue;
        wide = widen_index(combiner, index, no_wrap, 0);
        return build_flagged(combiner, value->op, value->flags, i ? value->operands[0] : wide,
                             i ? wide : value->operands[1]);
    }
    return NO_VALUE;
}
