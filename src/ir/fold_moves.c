/* Folds operations that only move bits, so that a value taken apart and put together again is the same value. */
#include "ir/fold.h"

enum {
    MAX_INSERTS_SEARCHED = 64, /* Keeps a long chain of inserts, each read back, from taking quadratic time. */
    HALF_MASK = 0xffff
};

static bool is_scalar(const IrFunction *function, TypeId type)
{
    return ir_type(function, type)->kind < KIND_VECTOR;
}

static ValueId without_bitcast(const IrFunction *function, ValueId id)
{
    const IrValue *value = ir_value(function, id);
    return value->op == IR_BITCAST ? ir_operand(function, value, 0) : id;
}

static ValueId bitcast(IrBuilder *builder, TypeId type, ValueId id)
{
    return ir_type_of(builder->function, id) == type ? id : ir_cast(builder, IR_BITCAST, type, id);
}

/* The bits of a constant of at most 64 of them, vector or not. Undefined bits are zero. */
static bool match_packed(const IrFunction *function, ValueId id, uint64_t *bits)
{
    const IrValue *value = ir_value(function, id);
    *bits = value->op == IR_CONSTANT ? value->bits : 0;
    if (value->op != IR_COMPOSITE)
        return value->op == IR_CONSTANT || value->op == IR_UNDEF || value->op == IR_ZERO;
    const Type *type = ir_type(function, value->type);
    if (type->bits > 64)
        return false;
    for (uint32_t i = 0; i < type->count; i++) {
        uint64_t element;
        if (!ir_match_constant(function, value->operands[i], &element))
            return false;
        *bits |= element << i * (type->bits / type->count);
    }
    return true;
}

ValueId ir_fold_bitcast(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    TypeId type = value->type;
    ValueId source = value->operands[0];
    const IrValue *inner = ir_value(function, source);
    uint64_t bits;
    if (inner->type == type)
        return source;
    if (inner->op == IR_UNDEF)
        return ir_undef(function, type);
    /* The two forms of the IR spell vector constants differently, so only scalars are made here. */
    if (ir_is_literal(inner) && is_scalar(function, type) && match_packed(function, source, &bits))
        return ir_constant(function, type, bits);
    if (inner->op == IR_BITCAST || (inner->op == IR_PACK_HALVES && type == TYPE_F16))
        return bitcast(builder, type, ir_operand(function, inner, 0));
    if (inner->op == IR_SLICE)
        return ir_slice(builder, type, ir_operand(function, inner, 0), inner->index);
    if (inner->op == IR_CONCAT && type == TYPE_I64 && inner->operand_count == 2)
        return ir_concat(builder, type, ir_operand(function, inner, 0), ir_operand(function, inner, 1));
    return NO_VALUE;
}

static NOT_INLINED ValueId slice_concat(IrBuilder *builder, TypeId type, const IrValue *concat, uint32_t first)
{
    IrFunction *function = builder->function;
    uint32_t wanted = ir_dwords(function, type);
    uint32_t at = 0, size;
    while (first >= (size = ir_dwords(function, ir_type_of(function, ir_operand(function, concat, at))))) {
        first -= size;
        at++;
    }
    if (first + wanted <= size)
        return ir_slice(builder, type, ir_operand(function, concat, at), first);

    uint32_t end = at, covered = 0;
    for (; covered < wanted; end++) {
        concat->operands[end] = ir_operand(function, concat, end);
        covered += ir_dwords(function, ir_type_of(function, concat->operands[end]));
    }
    if (first || covered != wanted)
        return NO_VALUE;
    return ir_build(
        builder,
        &(IrValue){.op = IR_CONCAT, .type = type, .operands = concat->operands + at, .operand_count = end - at});
}

ValueId ir_fold_slice(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    const IrValue *whole = ir_value(function, value->operands[0]);
    if (ir_dwords(function, whole->type) == ir_dwords(function, value->type))
        return bitcast(builder, value->type, value->operands[0]);
    switch (whole->op) {
    case IR_UNDEF:
        return ir_undef(function, value->type);
    case IR_CONSTANT:
        return bitcast(builder, value->type, ir_constant(function, TYPE_I32, whole->bits >> 32 * value->index));
    case IR_BITCAST:
        return ir_slice(builder, value->type, ir_operand(function, whole, 0), value->index);
    case IR_SLICE:
        return ir_slice(builder, value->type, ir_operand(function, whole, 0), whole->index + value->index);
    case IR_CONCAT:
        return slice_concat(builder, value->type, whole, value->index);
    default:
        return NO_VALUE;
    }
}

/* Consecutive slices of one value are a slice of it. */
static ValueId join_slices(IrBuilder *builder, const IrValue *value)
{
    const IrFunction *function = builder->function;
    const IrValue *first = ir_value(function, value->operands[0]);
    if (first->op != IR_SLICE)
        return NO_VALUE;
    ValueId whole = ir_operand(function, first, 0);
    uint32_t next = first->index;
    for (uint32_t i = 0; i < value->operand_count; i++) {
        const IrValue *part = ir_value(function, value->operands[i]);
        if (part->op != IR_SLICE || part->index != next || ir_operand(function, part, 0) != whole)
            return NO_VALUE;
        next += ir_dwords(function, part->type);
    }
    return ir_slice(builder, value->type, whole, first->index);
}

ValueId ir_fold_concat(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    if (value->operand_count == 1)
        return bitcast(builder, value->type, value->operands[0]);
    uint32_t undefined = 0;
    while (undefined < value->operand_count && ir_value(function, value->operands[undefined])->op == IR_UNDEF)
        undefined++;
    if (undefined == value->operand_count)
        return ir_undef(function, value->type);
    uint64_t low, high;
    if (is_scalar(function, value->type) && ir_dwords(function, value->type) == 2 &&
        match_packed(function, without_bitcast(function, value->operands[0]), &low) &&
        match_packed(function, without_bitcast(function, value->operands[1]), &high))
        return ir_constant(function, value->type, low | high << 32);
    return join_slices(builder, value);
}

ValueId ir_fold_pack(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    ValueId low = without_bitcast(function, value->operands[0]), high = without_bitcast(function, value->operands[1]);
    const IrValue *upper = ir_value(function, high);
    if (upper->op == IR_UNDEF || (upper->op == IR_LSHR && ir_is_constant(function, upper->operands[1], 16) &&
                                  without_bitcast(function, ir_operand(function, upper, 0)) == low))
        return bitcast(builder, value->type, low);

    uint64_t low_bits, high_bits;
    bool is_low_constant = match_packed(function, low, &low_bits);
    bool is_high_constant = match_packed(function, high, &high_bits);
    ValueId packed = NO_VALUE;
    if (is_low_constant && is_high_constant)
        packed = ir_constant(function, TYPE_I32, (low_bits & HALF_MASK) | high_bits << 16);
    else if (is_low_constant && !(low_bits & HALF_MASK))
        packed = ir_binary_constant(builder, IR_SHL, bitcast(builder, TYPE_I32, high), 16);
    else if (is_high_constant && !(high_bits & HALF_MASK))
        packed = ir_binary_constant(builder, IR_AND, bitcast(builder, TYPE_I32, low), HALF_MASK);
    if (packed)
        return bitcast(builder, value->type, packed);

    for (uint32_t i = 0; i < 2; i++) {
        const IrValue *inner = ir_value(function, i ? high : low);
        if (inner->op != IR_PACK_HALVES)
            continue;
        ValueId operands[] = {value->operands[0], value->operands[1]};
        operands[i] = bitcast(builder, ir_type_of(function, operands[i]), ir_operand(function, inner, 0));
        return ir_build(builder,
                        &(IrValue){.op = IR_PACK_HALVES, .type = value->type, IR_OPERANDS(operands[0], operands[1])});
    }
    return NO_VALUE;
}

/* Follows the element or member back through inserts and shuffles. */
ValueId ir_fold_extract(IrBuilder *builder, const IrValue *extract)
{
    IrFunction *function = builder->function;
    TypeId type = extract->type;
    ValueId composite = extract->operands[0];
    uint64_t index = extract->index;
    if (extract->op == IR_EXTRACT_ELEMENT && !ir_match_constant(function, extract->operands[1], &index))
        return NO_VALUE;
    for (unsigned step = 0; step < MAX_INSERTS_SEARCHED; step++) {
        const IrValue *value = ir_value(function, composite);
        if (index >= ir_type(function, value->type)->count)
            return ir_undef(function, type);
        if (value->op == IR_COMPOSITE || value->op == IR_ZERO || value->op == IR_UNDEF)
            return ir_constant_element(function, composite, (uint32_t)index);

        uint64_t position = value->index;
        if (value->op == IR_SHUFFLE) {
            ValueId chosen = ir_constant_element(function, value->operands[2], (uint32_t)index);
            uint32_t count = ir_type(function, ir_type_of(function, ir_operand(function, value, 0)))->count;
            if (!ir_match_constant(function, chosen, &position))
                return ir_undef(function, type);
            composite = ir_operand(function, value, position >= count);
            index = position >= count ? position - count : position;
            continue;
        }
        if (value->op != IR_INSERT_VALUE &&
            (value->op != IR_INSERT_ELEMENT || !ir_match_constant(function, ir_operand(function, value, 2), &position)))
            break;
        if (position == index)
            return ir_operand(function, value, 1);
        composite = ir_operand(function, value, 0);
    }
    return NO_VALUE;
}
