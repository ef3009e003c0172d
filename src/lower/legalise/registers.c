/* Operations that see their operands only as registers: calls, assembly, atomics, matrices and the wave's own. */
#include "lower/legalise/legaliser.h"

/* The legal type in which `op` takes or gives a value of `type`. */
static TypeId register_type(Legaliser *l, IrOp op, TypeId type)
{
    if (type == TYPE_VOID || type == TYPE_I1)
        return type;
    if (is_direct(l, type) && op != IR_MATRIX)
        return legal_scalar_type(l, type);
    /* The type is all that tells a sum of halves from a sum of bfloats, which are an i32. */
    if (type == TYPE_V2F16 && (op == IR_ATOMIC_RMW || op == IR_BUFFER_ATOMIC) && l->target->has_packed_16bit)
        return type;
    return dwords_type(l, divide_up(layout_of(l, type).bits, 32));
}

static void check_atomic_size(Legaliser *l, const IrValue *value)
{
    if (value->op != IR_ATOMIC_RMW && value->op != IR_CMPXCHG && value->op != IR_BUFFER_ATOMIC &&
        value->op != IR_BUFFER_CMPSWAP)
        return;
    uint32_t bits = layout_of(l, value->type).bits;
    if (bits != 32 && bits != 64)
        job_fail(l->function->module->job, value->place, "'%s' is not supported on %u bits", ir_op_spelling(value->op),
                 bits);
}

void legalise_registers(Legaliser *l, ValueId id, const IrValue *value)
{
    check_atomic_size(l, value);
    IrValue legal = *value;
    legal.type = register_type(l, value->op, value->type);
    legal.operands = arena_array(l->scratch, ValueId, value->operand_count);
    for (uint32_t i = 0; i < value->operand_count; i++) {
        ValueId operand = value->operands[i];
        bool is_whole = (l->marks[operand] & MARK_ILLEGAL) && (l->marks[operand] & MARK_REPLACED);
        legal.operands[i] = is_whole ? ir_resolve(l->function, operand)
                                     : gather_whole(l, operand, register_type(l, value->op, l->types[operand]));
    }
    ValueId result = ir_build(&l->builder, &legal);
    /* A sum that only further products take stays whole. */
    if (value->op == IR_MATRIX && (l->marks[id] & MARK_ILLEGAL) && !bitset_has(l->is_taken_apart, id)) {
        replace_value(l, id, result);
        return;
    }
    BitString string = bit_string_for(l, id);
    if (string.result.count)
        bit_string_add(l, &string, result, string.result.bits);
    define_from_string(l, &string, 0);
}

void legalise_lane_op(Legaliser *l, ValueId id, const IrValue *value)
{
    IrValue dword = *value;
    dword.type = TYPE_I32;
    dword.operands = arena_array(l->scratch, ValueId, value->operand_count);
    BitString string = bit_string_for(l, id);
    while (string.bits < string.result.bits) {
        uint32_t bits = MIN(32, string.result.bits - string.bits);
        for (uint32_t i = 0; i < value->operand_count; i++) {
            Parts parts = parts_of(l, value->operands[i]);
            bool is_data = ir_ops[value->op].signature[i + 1] == '='; /* The rest choose lanes. */
            dword.operands[i] = is_data ? gather_value(l, &parts, string.bits, bits, TYPE_I32)
                                        : read_leaf(l, parts.pieces[0], parts.layout.leaves);
        }
        bit_string_add(l, &string, ir_build(&l->builder, &dword), bits);
    }
    define_from_string(l, &string, 0);
}

void legalise_ballot(Legaliser *l, ValueId id, const IrValue *value)
{
    ValueId condition = ir_resolve(l->function, value->operands[0]);
    BitString string = bit_string_for(l, id);
    ValueId mask = ir_cast(&l->builder, IR_BALLOT, dwords_type(l, l->target->mask_dwords), condition);
    bit_string_add(l, &string, mask, l->target->wave_size);
    define_from_string(l, &string, 0);
}

void legalise_concat(Legaliser *l, ValueId id, const IrValue *value)
{
    BitString string = bit_string_for(l, id);
    for (uint32_t i = 0; i < value->operand_count; i++) {
        Parts parts = parts_of(l, value->operands[i]);
        for (uint32_t k = 0; k < parts.layout.count; k++) {
            const Leaf *leaf = &parts.layout.leaves[k];
            bit_string_add(l, &string, read_leaf(l, parts.pieces[k], leaf), round_up(leaf->bits, 32));
        }
    }
    define_from_string(l, &string, 0);
}
