/* Legal code has no poison: it computes something definite from any operands. But later passes draw conclusions from
 * flags such as nsw, and those are false of a value that was poison. That is harmless while it spoils only itself.
 *
 * It must stop at a freeze, and where a narrow value shares a dword with others, whose mask could be dropped as
 * needless. So nothing that flows to such a place keeps its flags. */
#include "lower/legalise/legaliser.h"

static bool is_narrow(const IrFunction *function, TypeId type)
{
    const Type *scalar = ir_type(function, ir_type(function, type)->element);
    return scalar->kind <= KIND_FLOAT && scalar->bits > 1 && scalar->bits % 32;
}

void find_poison_stop(Legaliser *l, ValueId id, IdVec *stops)
{
    const IrFunction *function = l->function;
    const IrValue *value = ir_value(function, id);
    if (value->op == IR_STORE || value->op == IR_INSERT_VALUE) {
        if (is_narrow(function, ir_type_of(function, value->operands[1])))
            vec_push(l->scratch, stops, value->operands[1]);
    } else if (value->op == IR_FREEZE ||
               (ir_type(function, value->type)->kind == KIND_VECTOR && is_narrow(function, value->type))) {
        vec_push(l->scratch, stops, id);
    }
}

void contain_poison(Legaliser *l, IdVec *stops)
{
    const IrFunction *function = l->function;
    BitWord *seen = stops->count ? bitset_new(l->scratch, function->values.count) : NULL;
    while (stops->count) {
        ValueId id = vec_pop(stops);
        if (bitset_has(seen, id))
            continue;
        bitset_add(seen, id);
        IrValue *value = ir_value(function, id);
        if (value->op == IR_LOAD)
            value->flags |= IR_FROZEN;
        if (value->op != IR_PHI && !ir_has_trait(value, TRAIT_PURE))
            continue;
        value->flags &= (uint16_t) ~(IR_NUW | IR_NSW | IR_EXACT);
        for (uint32_t i = 0; i < value->operand_count; i++)
            if (!bitset_has(seen, value->operands[i]))
                vec_push(l->scratch, stops, value->operands[i]);
    }
}

void legalise_freeze(Legaliser *l, ValueId id, const IrValue *value)
{
    Parts parts = parts_of(l, value->operands[0]);
    Piece *pieces = new_pieces(l, id);
    for (uint32_t i = 0; i < parts.layout.count; i++)
        pieces[i] = pinned(l, parts.pieces[i]);
    define_pieces(l, id, pieces);
}
