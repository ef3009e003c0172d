/* Operations that work element by element. They go a dword or a pair at a time where that is one instruction, and
 * otherwise one scalar at a time. */
#include "lower/legalise/legaliser.h"

static Scalar select_scalar(Legaliser *l, const ScalarOp *op)
{
    ValueId condition = read_scalar(l, op->operands[0]);
    if (op->operands[1].bits > 64) {
        Int if_true = read_int(l, op->operands[1], UPPER_JUNK);
        return scalar_from_int(l, op->type,
                               int_select(l, condition, if_true, read_int(l, op->operands[2], UPPER_JUNK)));
    }
    ValueId operands[] = {condition, read_scalar(l, op->operands[1]), NO_VALUE};
    operands[2] = read_scalar(l, op->operands[2]);
    return scalar_from(l, op->type, build_like(l, op, legal_scalar_type(l, op->type), operands));
}

static Scalar legalise_scalar(Legaliser *l, ScalarOp *op)
{
    switch (op->op) {
    case IR_SELECT:
        return select_scalar(l, op);
    case IR_PTRADD:
    case IR_ADDRSPACECAST:
    case IR_IS_SHARED:
    case IR_IS_PRIVATE:
        return legalise_pointer_op(l, op);
    default:
        if (ir_type(l->function, op->type)->kind == KIND_FLOAT ||
            ir_type(l->function, op->operands[0].type)->kind == KIND_FLOAT)
            return legalise_float_op(l, op);
        return legalise_integer_op(l, op);
    }
}

bool has_packed_form(const Legaliser *l, IrOp op, TypeId element)
{
    bool is_half = element == TYPE_F16 && l->target->has_packed_16bit;
    switch (op) {
    case IR_FADD:
    case IR_FSUB:
    case IR_FMUL:
    case IR_FMA:
    case IR_FMULADD:
    case IR_FNEG:
        return is_half || (element == TYPE_F32 && l->target->has_packed_f32);
    case IR_FABS:
    case IR_MINNUM:
    case IR_MAXNUM:
        return is_half;
    case IR_MINIMUM:
    case IR_MAXIMUM:
        return is_half && (target_has_opcode(l->target, OP_V_PK_MINIMUM_F16) ||
                           target_has_opcode(l->target, OP_V_PK_MINIMUM3_F16));
    default:
        return false;
    }
}

/* How many elements from `first` on one operation can take together: those of a pair or a dword, or else 1. */
static uint32_t group_size(Legaliser *l, const IrValue *value, uint32_t first)
{
    const Type type = *ir_type(l->function, value->type);
    uint32_t bits = type.bits / type.count;
    bool is_sign_op = value->op == IR_FNEG || value->op == IR_FABS;
    bool is_bitwise = value->op == IR_AND || value->op == IR_OR || value->op == IR_XOR ||
                      (value->op == IR_SELECT && l->types[value->operands[0]] == TYPE_I1);
    uint32_t size = 1;
    if (has_packed_form(l, value->op, type.element))
        size = 2;
    else if (is_bitwise && (bits == 8 || bits == 16))
        size = 32 / bits;
    size = MIN(size, type.count - first);

    /* Arithmetic is worth packing for. The rest is cheaper than that. */
    if (size > 1 && (is_bitwise || is_sign_op))
        for (uint32_t i = value->op == IR_SELECT; i < value->operand_count; i++)
            if (!pieces_are_packed(l, pieces_of(l, value->operands[i]) + first, size, bits))
                return 1;
    return size;
}

static void legalise_group(Legaliser *l, const IrValue *value, uint32_t first, uint32_t size, Piece *pieces)
{
    TypeId element = ir_type(l->function, value->type)->element;
    uint32_t bits = ir_type(l->function, element)->bits;
    TypeId type = !has_packed_form(l, value->op, element) ? TYPE_I32 : element == TYPE_F16 ? TYPE_V2F16 : TYPE_V2F32;
    ValueId operands[3];
    for (uint32_t i = 0; i < value->operand_count; i++) {
        ValueId operand = value->operands[i];
        if (l->types[operand] == TYPE_I1) {
            operands[i] = ir_resolve(l->function, operand);
        } else {
            Parts parts = parts_of(l, operand);
            operands[i] = gather_value(l, &parts, first * bits, size * bits, type);
        }
    }

    IrValue group = *value;
    group.op = value->op == IR_FMULADD ? IR_FMA : value->op;
    group.type = type;
    group.operands = operands;
    /* A promise about the elements says nothing of the junk beside them. */
    group.flags = type == TYPE_I32 ? 0 : value->flags;
    ValueId result = ir_build(&l->builder, &group);
    for (uint32_t i = 0; i < size; i++)
        pieces[first + i] = (Piece){result, i * bits};
}

static void legalise_elements(Legaliser *l, const IrValue *value, TypeId type, bool wants_second, Piece *pieces)
{
    const Type info = *ir_type(l->function, type);
    ScalarOp op = {.op = value->op,
                   .original = value,
                   .type = info.element,
                   .wants_second = wants_second,
                   .operand_count = value->operand_count};
    bool may_group = info.count > 1 && type == value->type &&
                     (info.bits < 32 * info.count || has_packed_form(l, value->op, info.element));
    for (uint32_t index = 0, size; index < info.count; index += size) {
        size = may_group ? legalise_packed_integers(l, value, index, pieces) : 0;
        if (size)
            continue;
        size = may_group ? group_size(l, value, index) : 1;
        if (size > 1) {
            legalise_group(l, value, index, size, pieces);
            continue;
        }
        for (uint32_t i = 0; i < value->operand_count; i++)
            op.operands[i] = element_of(l, value->operands[i], index);
        set_element(pieces, index, legalise_scalar(l, &op));
    }
}

void legalise_elementwise(Legaliser *l, ValueId id, const IrValue *value)
{
    Piece *pieces = new_pieces(l, id);
    const Type type = *ir_type(l->function, value->type);
    if (type.kind == KIND_STRUCT) {
        legalise_elements(l, value, type.members[0].type, false, pieces);
        legalise_elements(l, value, type.members[1].type, true, pieces + layout_of(l, type.members[0].type).count);
    } else {
        legalise_elements(l, value, value->type, false, pieces);
    }
    define_pieces(l, id, pieces);
}

void legalise_select(Legaliser *l, ValueId id, const IrValue *value)
{
    if (original_type(l, id)->kind <= KIND_VECTOR && !type_is_huge(original_type(l, id))) {
        legalise_elementwise(l, id, value);
        return;
    }
    ValueId condition = ir_resolve(l->function, value->operands[0]);
    Parts if_true = parts_of(l, value->operands[1]);
    Parts if_false = parts_of(l, value->operands[2]);
    Piece *pieces = new_pieces(l, id);
    for (uint32_t i = 0; i < if_true.layout.count; i++) {
        const Leaf *leaf = &if_true.layout.leaves[i];
        ValueId first = read_leaf(l, if_true.pieces[i], leaf);
        pieces[i] = (Piece){ir_select(&l->builder, condition, first, read_leaf(l, if_false.pieces[i], leaf)), 0};
    }
    define_pieces(l, id, pieces);
}

/* In order, which is what a floating-point sum or product must keep to. */
void legalise_reduction(Legaliser *l, ValueId id, const IrValue *value)
{
    IrValue step = *value;
    step.variant = 0;
    ScalarOp op = {.op = value->variant, .original = &step, .type = value->type, .operand_count = 2};
    ValueId vector = value->operands[value->operand_count - 1];
    bool has_start = value->operand_count == 2;
    Scalar total = element_of(l, value->operands[0], 0);
    for (uint32_t i = !has_start; i < original_type(l, vector)->count; i++) {
        op.operands[0] = total;
        op.operands[1] = element_of(l, vector, i);
        total = legalise_scalar(l, &op);
    }
    Piece *pieces = new_pieces(l, id);
    set_element(pieces, 0, total);
    define_pieces(l, id, pieces);
}
