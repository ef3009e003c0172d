/* legalise_types: one stream through the function. An instruction that is legal but for its pointers stays where it
 * is; any other is replaced. legaliser.h describes how illegal values are held meanwhile. */
#include "analysis/uses.h"
#include "lower/legal.h"
#include "lower/legalise/legaliser.h"

enum {
    LONG_VALUE = 32
};

static uint32_t direct_types(const Target *target)
{
    uint32_t scalars = 1U << TYPE_VOID | 1U << TYPE_I1 | 1U << TYPE_I32 | 1U << TYPE_I64 | 1U << TYPE_F32 |
                       1U << TYPE_F64 | (uint32_t)target->has_16bit << TYPE_F16;
    uint32_t spaces = 1U << SPACE_FLAT | 1U << SPACE_GLOBAL | 1U << SPACE_LDS | 1U << SPACE_CONSTANT |
                      1U << SPACE_PRIVATE | 1U << SPACE_CONSTANT32;
    return scalars | spaces << TYPE_POINTER;
}

static void replace_pointer_constant(Legaliser *l, ValueId id)
{
    IrFunction *function = l->function;
    const IrValue value = *ir_value(function, id);
    TypeId type = legal_scalar_type(l, value.type);
    if (value.op == IR_GLOBAL)
        ir_replace(function, id, ir_address_of(function, value.global, type));
    else if (value.op == IR_CONSTANT)
        ir_replace(function, id, ir_constant(function, type, value.bits));
    else if (value.op == IR_UNDEF)
        ir_replace(function, id, ir_undef(function, type));
}

static bool inserts_into_long_value(const IrFunction *function, const IrValue *value)
{
    return (value->op == IR_INSERT_ELEMENT || value->op == IR_INSERT_VALUE) &&
           ir_type(function, value->type)->count > LONG_VALUE;
}

/* Records what the rewrite will lose or can't yet see: each value's type, and whether a use wants it signed. */
static void survey_values(Legaliser *l)
{
    uint32_t count = l->function->values.count;
    l->types = arena_array(l->scratch, TypeId, count);
    l->pieces = arena_zeroed(l->scratch, Piece *, count);
    l->wants_sign = bitset_new(l->scratch, count);
    for (ValueId id = 0; id < count; id++) {
        const IrValue *value = ir_value(l->function, id);
        l->types[id] = value->type;
        if (reads_sign(value))
            for (uint32_t i = 0; i < value->operand_count; i++)
                bitset_add(l->wants_sign, value->operands[i]);
        else if (value->block == NO_BLOCK && value->type >= TYPE_POINTER && is_direct(l, value->type))
            replace_pointer_constant(l, id);
        else if (!l->uses_left && inserts_into_long_value(l->function, value))
            l->uses_left = count_uses(l->function, l->scratch);
    }
}

/* Whether an instruction whose types are all direct can stay as it is. */
static bool can_stay(const Legaliser *l, const IrValue *value)
{
    switch (value->op) {
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_FCMP:
    case IR_IS_FPCLASS:
        return true;
    case IR_ICMP:
        return l->types[value->operands[0]] != TYPE_I1;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_LDEXP:
    case IR_POWI:
        return l->types[value->operands[1]] == TYPE_I32;
    case IR_ZEXT:
    case IR_SEXT:
        return value->type == TYPE_I32;
    case IR_BITCAST:
        return value->type < TYPE_POINTER && value->type != l->types[value->operands[0]];
    case IR_LOAD:
    case IR_STORE:
        return access_is_legal(l, value);
    case IR_BALLOT:
        return ir_type(l->function, value->type)->bits == l->target->wave_size;
    case IR_UCMP:
    case IR_SCMP:
    case IR_TRUNC:
    case IR_PTRTOINT:
    case IR_INTTOPTR:
    case IR_ADDRSPACECAST:
    case IR_FREEZE:
    case IR_IS_SHARED:
    case IR_IS_PRIVATE:
    case IR_MATRIX:
        return false;
    default:
        if (ir_op_is(value->op, CLASS_ARITHMETIC))
            return value->type != TYPE_I1 && l->types[value->operands[0]] != TYPE_I1;
        return !ir_op_is(value->op, CLASS_LANES) || value->type == TYPE_I32;
    }
}

static bool keep_in_place(Legaliser *l, ValueId id)
{
    IrValue *value = ir_value(l->function, id);
    if (!is_direct(l, value->type))
        return false;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!is_direct(l, l->types[value->operands[i]]) ||
            (ir_op_is(value->op, CLASS_INTEGER) &&
             ir_value(l->function, ir_resolve(l->function, value->operands[i]))->op == IR_UNDEF))
            return false;
    if (!can_stay(l, value))
        return false;

    for (uint32_t i = 0; i < value->operand_count; i++)
        value->operands[i] = ir_resolve(l->function, value->operands[i]);
    if (value->type >= TYPE_POINTER)
        value->type = legal_scalar_type(l, value->type);
    if (value->op == IR_PTRADD) {
        value->op = IR_ADD;
        bitset_add(l->function->seen_ops, IR_ADD);
    }
    ir_keep(&l->builder, id);
    return true;
}

static void legalise_reinterpretation(Legaliser *l, ValueId id, const IrValue *value)
{
    Parts parts = parts_of(l, value->operands[0]);
    define_from_bits(l, id, &parts, value->op == IR_SLICE ? value->index * 32 : 0);
}

static void legalise_arithmetic(Legaliser *l, ValueId id, const IrValue *value)
{
    bool is_huge = type_is_huge(original_type(l, id));
    for (uint32_t i = 0; i < value->operand_count; i++)
        is_huge |= type_is_huge(original_type(l, value->operands[i]));
    (is_huge ? legalise_huge_integers : legalise_elementwise)(l, id, value);
}

typedef void (*Rule)(Legaliser *l, ValueId id, const IrValue *value);

static Rule rule_for(IrOp op)
{
    switch (op) {
    case IR_BITCAST:
    case IR_SLICE:
        return legalise_reinterpretation;
    case IR_CONCAT:
        return legalise_concat;
    case IR_FREEZE:
        return legalise_freeze;
    case IR_SELECT:
        return legalise_select;
    case IR_EXTRACT_ELEMENT:
    case IR_EXTRACT_VALUE:
        return legalise_extract;
    case IR_INSERT_ELEMENT:
    case IR_INSERT_VALUE:
        return legalise_insert;
    case IR_SHUFFLE:
        return legalise_shuffle;
    case IR_REDUCE:
        return legalise_reduction;
    case IR_LOAD:
    case IR_BUFFER_LOAD:
        return legalise_load;
    case IR_STORE:
    case IR_BUFFER_STORE:
        return legalise_store;
    case IR_MAKE_BUFFER:
        return legalise_make_buffer;
    case IR_BALLOT:
        return legalise_ballot;
    case IR_PTRADD:
    case IR_IS_SHARED:
    case IR_IS_PRIVATE:
        return legalise_elementwise;
    default:
        return ir_op_is(op, CLASS_ARITHMETIC) ? legalise_arithmetic
               : ir_op_is(op, CLASS_LANES)    ? legalise_lane_op
                                              : legalise_registers;
    }
}

void legalise_types(IrFunction *function, Arena *scratch)
{
    const Target *target = function->module->target;
    Legaliser l = {.builder = {.function = function},
                   .function = function,
                   .target = target,
                   .scratch = scratch,
                   .direct_types = direct_types(target),
                   .type_count = function->module->types.types.count};
    contain_poison(function, scratch);
    survey_values(&l);

    OpenPhis open = {0};
    for (BlockId block = 0; block < function->blocks.count; block++) {
        legalise_phis(&l, block, &open);
        IdVec code = ir_take_code(&l.builder, block);
        vec_foreach (const ValueId, id, &code) {
            if (keep_in_place(&l, *id))
                continue;
            const IrValue value = *ir_value(function, *id);
            l.builder.place = value.place;
            rule_for(value.op)(&l, *id, &value);
            for (uint32_t i = 0; l.uses_left && i < value.operand_count; i++)
                l.uses_left[value.operands[i]]--;
        }
    }
    close_phis(&l, &open);
}
