/* The constants of build.h. Each function has its own, interned. */
#include "ir/build.h"
#include "support/half.h"

typedef struct ConstantKey {
    const IrFunction *function;
    const IrValue *value;
} ConstantKey;

static bool constant_matches(const void *data, uint32_t id)
{
    const ConstantKey *key = data;
    const IrValue *a = key->value;
    const IrValue *b = ir_value(key->function, id);
    if (a->op != b->op || a->type != b->type || a->global != b->global)
        return false;
    return a->operand_count ? !memcmp(a->operands, b->operands, a->operand_count * sizeof(ValueId))
                            : a->bits == b->bits;
}

static ValueId intern(IrFunction *function, IrValue value)
{
    uint32_t hash = value.type << 8 ^ value.op;
    for (uint32_t i = 0; i < value.operand_count; i++)
        hash = hash_mix(hash, value.operands[i]);
    if (!value.operand_count)
        hash = hash_mix(hash, value.bits ^ value.global);
    ValueId id = id_table_find(&function->constants, hash, constant_matches, &(ConstantKey){function, &value});
    if (id != ID_TABLE_MISSING)
        return id;

    value.block = NO_BLOCK;
    if (value.operand_count)
        value.operands = arena_copy(function->arena, value.operands, value.operand_count * sizeof(ValueId));
    id = ir_new_value(function, &value);
    id_table_add(function->arena, &function->constants, hash, id);
    return id;
}

static ValueId splat(IrFunction *function, TypeId type, ValueId element)
{
    uint32_t count = ir_type(function, type)->count;
    ValueId *elements = arena_array(function->arena, ValueId, count);
    for (uint32_t i = 0; i < count; i++)
        elements[i] = element;
    return ir_composite(function, type, elements);
}

typedef struct NumberKey {
    const IrFunction *function;
    TypeId type;
    uint64_t bits;
} NumberKey;

static bool number_matches(const void *data, uint32_t id)
{
    const NumberKey *key = data;
    return ir_is_constant(key->function, id, key->bits) && ir_type_of(key->function, id) == key->type;
}

static NOT_INLINED ValueId add_number(IrFunction *function, TypeId type, uint64_t bits, uint32_t hash)
{
    static const IrValue blank = {.op = IR_CONSTANT, .block = NO_BLOCK};
    ValueId id = ir_new_value(function, &blank);
    ir_value(function, id)->type = type;
    ir_value(function, id)->bits = bits;
    id_table_add(function->arena, &function->constants, hash, id);
    return id;
}

/* Most constants are these, so they have a search of their own. */
ValueId ir_packed_constant(IrFunction *function, TypeId type, uint64_t bits)
{
    bits &= low_mask(ir_type(function, type)->bits);
    uint32_t hash = hash_mix(type, bits);
    ValueId id = id_table_find(&function->constants, hash, number_matches, &(NumberKey){function, type, bits});
    return id != ID_TABLE_MISSING ? id : add_number(function, type, bits, hash);
}

ValueId ir_constant(IrFunction *function, TypeId type, uint64_t bits)
{
    const Type *info = ir_type(function, type);
    if (info->kind == KIND_VECTOR || info->bits > 64)
        return ir_filled_constant(function, type, bits, 0);
    return ir_packed_constant(function, type, bits);
}

ValueId ir_wide_constant(IrFunction *function, TypeId type, const uint64_t *words)
{
    const Type *info = ir_type(function, type);
    if (info->kind == KIND_VECTOR)
        return splat(function, type, ir_wide_constant(function, info->element, words));
    if (info->bits <= 64)
        return ir_packed_constant(function, type, words[0]);
    ValueId parts[MAX_INTEGER_WORDS];
    uint32_t count = divide_up(info->bits, 64);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = ir_packed_constant(function, TYPE_I64, words[i] & low_mask(info->bits - 64 * i));
    return intern(function, (IrValue){.op = IR_WIDE_CONSTANT, .type = type, .operands = parts, .operand_count = count});
}

ValueId ir_filled_constant(IrFunction *function, TypeId type, uint64_t low, uint64_t fill)
{
    uint64_t words[MAX_INTEGER_WORDS];
    for (uint32_t i = 0; i < MAX_INTEGER_WORDS; i++)
        words[i] = i ? fill : low;
    return ir_wide_constant(function, type, words);
}

void ir_constant_words(const IrFunction *function, const IrValue *value, uint64_t words[MAX_INTEGER_WORDS])
{
    for (uint32_t i = 0; i < MAX_INTEGER_WORDS; i++)
        words[i] = i < value->operand_count ? ir_value(function, value->operands[i])->bits : 0;
}

ValueId ir_float(IrFunction *function, TypeId type, double value)
{
    switch (ir_type(function, type)->element) {
    case TYPE_F16:
        return ir_constant(function, type, half_from_double(value));
    case TYPE_BF16:
        return ir_constant(function, type, bfloat_from_double(value));
    case TYPE_F32:
        return ir_constant(function, type, float_bits_from_double(value));
    default:
        return ir_constant(function, type, double_to_bits(value));
    }
}

ValueId ir_zero(IrFunction *function, TypeId type)
{
    if (ir_type(function, type)->depth)
        return intern(function, (IrValue){.op = IR_ZERO, .type = type, .bits = 0});
    return ir_constant(function, type, 0);
}

ValueId ir_all_ones(IrFunction *function, TypeId type)
{
    return ir_filled_constant(function, type, UINT64_MAX, UINT64_MAX);
}

ValueId ir_undef(IrFunction *function, TypeId type)
{
    return intern(function, (IrValue){.op = IR_UNDEF, .type = type, .bits = 0});
}

bool ir_match_integer(const IrFunction *function, ValueId id, uint64_t *bits)
{
    const IrValue *value = ir_value(function, id);
    *bits = value->op == IR_CONSTANT ? value->bits : 0;
    if (value->op != IR_WIDE_CONSTANT)
        return value->op == IR_CONSTANT || value->op == IR_UNDEF;
    for (uint32_t i = 1; i < value->operand_count; i++)
        if (!ir_is_constant(function, value->operands[i], 0))
            return false;
    return ir_match_constant(function, value->operands[0], bits);
}

static bool is_zero(const IrFunction *function, ValueId id)
{
    IrOp op = ir_value(function, id)->op;
    uint64_t bits;
    return op == IR_ZERO || (op != IR_UNDEF && ir_match_integer(function, id, &bits) && !bits);
}

ValueId ir_composite(IrFunction *function, TypeId type, const ValueId *elements)
{
    uint32_t count = ir_type(function, type)->count;
    bool all_zero = true;
    bool all_undefined = true;
    for (uint32_t i = 0; i < count; i++) {
        all_zero = all_zero && is_zero(function, elements[i]);
        all_undefined = all_undefined && ir_value(function, elements[i])->op == IR_UNDEF;
    }
    if (all_zero)
        return ir_zero(function, type);
    if (all_undefined)
        return ir_undef(function, type);
    return intern(function,
                  (IrValue){.op = IR_COMPOSITE, .type = type, .operands = (ValueId *)elements, .operand_count = count});
}

ValueId ir_address_of(IrFunction *function, GlobalId global, TypeId type)
{
    ValueId first_new = function->values.count;
    ValueId id = intern(function, (IrValue){.op = IR_GLOBAL, .type = type, .global = global, .bits = 0});
    if (id >= first_new)
        vec_push(function->arena, &function->addresses, id);
    return id;
}

ValueId ir_constant_element(IrFunction *function, ValueId composite, uint32_t index)
{
    const IrValue *value = ir_value(function, composite);
    if (value->op == IR_COMPOSITE)
        return value->operands[index];
    TypeId type = type_member(&function->module->types, value->type, index).type;
    if (value->op == IR_CONSTANT)
        return ir_constant(function, type, value->bits >> index * ir_type(function, type)->bits);
    return value->op == IR_ZERO ? ir_zero(function, type) : ir_undef(function, type);
}
