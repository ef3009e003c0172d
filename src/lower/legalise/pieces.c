/* Flattens types into leaves, and keeps the pieces that stand for each original value. */
#include "ir/limits.h"
#include "lower/legalise/legaliser.h"

TypeId dwords_type(Legaliser *l, uint32_t dwords)
{
    if (dwords <= 2)
        return dwords == 2 ? TYPE_I64 : TYPE_I32;
    return vector_type(&l->function->module->types, TYPE_I32, dwords, l->builder.place);
}

typedef VEC(Leaf) Leaves;

static void add_scalar_leaves(Legaliser *l, Leaves *leaves, TypeId type)
{
    uint32_t bits = ir_type(l->function, type)->bits;
    if (bits <= 64) {
        vec_push(l->scratch, leaves, (Leaf){legal_scalar_type(l, type), bits, 0});
        return;
    }
    /* Its offset may differ between lanes where its resource doesn't. */
    bool is_fat = type == pointer_type(SPACE_BUFFER_FAT);
    if (is_fat)
        vec_push(l->scratch, leaves, (Leaf){TYPE_I32, 32, 0});
    for (uint32_t at = is_fat ? 32 : 0; at < bits; at += 64)
        vec_push(l->scratch, leaves, (Leaf){bits - at <= 32 ? TYPE_I32 : TYPE_I64, MIN(bits - at, 64U), at});
}

static void add_member_leaves(Legaliser *l, Leaves *leaves, TypeId type)
{
    const Type info = *ir_type(l->function, type);
    /* An array of nothing can have any length. */
    for (uint32_t i = 0; i < info.count && info.size; i++) {
        TypeMember member = info.kind == KIND_VECTOR ? (TypeMember){info.element, 0}
                                                     : type_member(&l->function->module->types, type, i);
        Layout inner = layout_of(l, member.type);
        if (leaves->count + inner.count > 2 * MAX_VALUE_SCALARS)
            job_fail(l->function->module->job, l->builder.place, "a value may have at most %u scalars",
                     MAX_VALUE_SCALARS);
        uint32_t position = info.kind == KIND_VECTOR ? i * inner.bits : member.offset * 8;
        for (uint32_t k = 0; k < inner.count; k++) {
            Leaf leaf = inner.leaves[k];
            leaf.position += position;
            vec_push(l->scratch, leaves, leaf);
        }
    }
}

void flatten_type(Legaliser *l, TypeId type)
{
    TypeKind kind = ir_type(l->function, type)->kind;
    Leaves leaves = {0};
    vec_reserve(l->scratch, &leaves, kind == KIND_VECTOR ? ir_type(l->function, type)->count : 1);
    if (kind >= KIND_VECTOR)
        add_member_leaves(l, &leaves, type);
    else if (kind != KIND_VOID)
        add_scalar_leaves(l, &leaves, type);
    uint32_t bits = leaves.count ? vec_last(&leaves).position + vec_last(&leaves).bits : 0;
    l->layouts[type] = (Layout){leaves.items, leaves.count, bits};
}

/* For a constant, or any value of a direct type. Returns where the next pieces go. */
static Piece *flatten_constant(Legaliser *l, ValueId id, Piece *out)
{
    IrFunction *function = l->function;
    if (!(l->marks[id] & MARK_ILLEGAL)) {
        *out = (Piece){ir_resolve(function, id), 0};
        return out + 1;
    }

    const IrValue value = *ir_value(function, id);
    if (value.op == IR_WIDE_CONSTANT && value.type == pointer_type(SPACE_BUFFER_FAT)) {
        uint64_t words[MAX_INTEGER_WORDS];
        ir_constant_words(function, &value, words);
        *out++ = (Piece){ir_constant(function, TYPE_I32, words[0]), 0};
        for (unsigned i = 0; i < 2; i++)
            *out++ = (Piece){ir_constant(function, TYPE_I64, words[i] >> 32 | words[i + 1] << 32), 0};
        return out;
    }
    if (value.op == IR_COMPOSITE || value.op == IR_WIDE_CONSTANT) {
        for (uint32_t i = 0; i < value.operand_count; i++)
            out = flatten_constant(l, value.operands[i], out);
        return out;
    }
    if (value.op != IR_CONSTANT && value.op != IR_ZERO && value.op != IR_UNDEF)
        job_bug(function->module->job, l->builder.place, "'%s' has no legal form", ir_op_spelling(value.op));

    Layout layout = layout_of(l, value.type);
    for (uint32_t i = 0; i < layout.count; i++) {
        const Leaf *leaf = &layout.leaves[i];
        uint64_t bits = value.op == IR_CONSTANT && leaf->position < 64 ? value.bits >> leaf->position : 0;
        bits &= low_mask(leaf->bits);
        *out++ = (Piece){value.op == IR_UNDEF ? undefined(l, leaf->type) : ir_constant(function, leaf->type, bits), 0};
    }
    return out;
}

const Piece *flatten_value(Legaliser *l, ValueId id)
{
    l->pieces[id] = new_pieces(l, id);
    flatten_constant(l, id, l->pieces[id]);
    return l->pieces[id];
}
