/* Arithmetic on two shorts at a time, where they already share a register. The packed instructions have no scalar
 * twins and hide their meaning from the combiner, so nothing is packed just for their sake. */
#include "lower/legalise/legaliser.h"

typedef struct PackedForm {
    Opcode opcode;
    bool saturates;
    bool is_reversed;
} PackedForm;

static const PackedForm packed_forms[] = {
    [IR_ADD] = {OP_V_PK_ADD_U16, false, false},     [IR_SUB] = {OP_V_PK_SUB_U16, false, false},
    [IR_MUL] = {OP_V_PK_MUL_LO_U16, false, false},  [IR_SHL] = {OP_V_PK_LSHLREV_B16, false, true},
    [IR_LSHR] = {OP_V_PK_LSHRREV_B16, false, true}, [IR_ASHR] = {OP_V_PK_ASHRREV_I16, false, true},
    [IR_UMIN] = {OP_V_PK_MIN_U16, false, false},    [IR_UMAX] = {OP_V_PK_MAX_U16, false, false},
    [IR_SMIN] = {OP_V_PK_MIN_I16, false, false},    [IR_SMAX] = {OP_V_PK_MAX_I16, false, false},
    [IR_UADD_SAT] = {OP_V_PK_ADD_U16, true, false}, [IR_SADD_SAT] = {OP_V_PK_ADD_I16, true, false},
    [IR_ABS] = {OP_V_PK_MAX_I16, false, false},     [IR_USUB_SAT] = {OP_V_PK_SUB_U16, true, false},
    [IR_SSUB_SAT] = {OP_V_PK_SUB_I16, true, false},
};

bool has_packed_integer_form(const Legaliser *l, IrOp op, TypeId element)
{
    if (!l->target->has_packed_16bit || op >= COUNT_OF(packed_forms) || packed_forms[op].opcode == OP_INVALID)
        return false;
    /* Bytes take the places of shorts. These are the operations that leave the bits between them zero. */
    return element == TYPE_I16 || (element == TYPE_I8 && (op == IR_UMIN || op == IR_UMAX));
}

static bool is_constant(const Legaliser *l, Piece piece)
{
    return ir_value(l->function, piece.value)->op == IR_CONSTANT;
}

static bool share_a_register(Piece low, Piece high)
{
    return low.value == high.value && low.offset % 32 < 16 && high.offset == low.offset + 16;
}

/* Whether elements `index` and `index + step` are worth one packed instruction. */
static bool can_pair(Legaliser *l, const IrValue *value, uint32_t index, uint32_t step)
{
    unsigned packed = 0;
    for (uint32_t i = 0; i < value->operand_count; i++) {
        const Piece *pieces = pieces_of(l, value->operands[i]) + index;
        if (share_a_register(pieces[0], pieces[step]))
            packed++;
        else if ((!is_constant(l, pieces[0]) || !is_constant(l, pieces[step])) &&
                 (step != 1 || pieces[0].value != pieces[1].value || pieces[0].offset != pieces[1].offset))
            return false;
    }
    return packed;
}

static ValueId read_pair(Legaliser *l, ValueId operand, uint32_t index, uint32_t step)
{
    Parts whole = parts_of(l, operand);
    uint32_t bits = whole.layout.leaves->bits;
    const Piece pieces[] = {whole.pieces[index], whole.pieces[index + step]};
    const Leaf leaves[] = {{TYPE_I32, bits, 0}, {TYPE_I32, bits, 16}};
    return gather_value(l, &(Parts){pieces, {leaves, 2, 32}}, 0, 32, TYPE_I32);
}

uint32_t legalise_packed_integers(Legaliser *l, const IrValue *value, uint32_t first, Piece *pieces)
{
    const Type type = *ir_type(l->function, value->type);
    uint32_t step = type.element == TYPE_I8 ? 2 : 1;
    if (!has_packed_integer_form(l, value->op, type.element) || first + 2 * step > type.count)
        return 0;
    for (uint32_t index = first; index < first + step; index++)
        if (!can_pair(l, value, index, step))
            return 0;

    PackedForm form = packed_forms[value->op];
    for (uint32_t index = first; index < first + step; index++) {
        ValueId a = read_pair(l, value->operands[form.is_reversed], index, step);
        ValueId b = value->op == IR_ABS ? on_shorts(l, OP_V_PK_SUB_I16, false, i32_constant(l, 0), a)
                                        : read_pair(l, value->operands[!form.is_reversed], index, step);
        ValueId result = on_shorts(l, form.opcode, form.saturates, a, b);
        pieces[index] = (Piece){result, 0};
        pieces[index + step] = (Piece){result, 16};
    }
    return 2 * step;
}
