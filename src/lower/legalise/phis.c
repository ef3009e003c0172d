/* Turns a phi of an illegal type into one for each leaf, or for each packed group of them. Whatever it takes to put
 * an operand into that form goes at the end of its predecessor. */
#include "lower/legalise/legaliser.h"

enum {
    MAX_PHI_HOPS = 4
};

/* A legal phi, and the bits of an original one that it carries. */
struct OpenPhi {
    ValueId phi;
    uint32_t position;
    uint32_t bits;
    const ValueId *operands; /* The original's. NULL if the phi is the original. */
};

/* Whether the operand, a vector, comes packed (1), comes unpacked (-1), or is as easily had either way (0). */
static int packing_vote(const Legaliser *l, ValueId operand, TypeId element, uint32_t bits)
{
    for (unsigned hops = 0; hops < MAX_PHI_HOPS; hops++) {
        const IrValue *value = ir_value(l->function, operand);
        const Piece *pieces = l->pieces[operand];
        if (value->op == IR_NONE && pieces)
            return ir_value(l->function, pieces[0].value)->block == NO_BLOCK ? 0
                   : pieces_are_packed(l, pieces, 2, bits)                   ? 1
                                                                             : -(bits < 32);
        if (value->block == NO_BLOCK)
            return 0;
        /* It comes round a loop, and has not been legalised yet. That edge is the one taken most. */
        switch (value->op) {
        case IR_PHI:
        case IR_SELECT:
            operand = value->operands[value->operand_count - 1];
            break;
        case IR_LOAD:
        case IR_BITCAST:
        case IR_AND:
        case IR_OR:
        case IR_XOR:
            return bits < 32 ? 2 : 0;
        default:
            return has_packed_form(l, value->op, element) || has_packed_integer_form(l, value->op, element) ? 2 : -2;
        }
    }
    return 0;
}

/* The type of a group of elements that should share a phi, or TYPE_VOID. */
static TypeId packed_phi_type(const Legaliser *l, const IrValue *phi)
{
    const Type *type = ir_type(l->function, phi->type);
    if (type->kind != KIND_VECTOR || type->count < 2)
        return TYPE_VOID;
    uint32_t bits = type->bits / type->count;
    bool has_pairs = has_packed_form(l, IR_FADD, type->element);
    if (bits != 8 && bits != 16 && !has_pairs)
        return TYPE_VOID;

    int votes = 0;
    for (uint32_t i = 0; i < phi->operand_count; i++)
        votes += packing_vote(l, phi->operands[i], type->element, bits);
    if (bits == 32)
        return votes > 0 ? TYPE_V2F32 : TYPE_VOID;
    return votes < 0 ? TYPE_VOID : has_pairs ? TYPE_V2F16 : TYPE_I32;
}

static void close_phi(Legaliser *l, const OpenPhi *open)
{
    IrFunction *function = l->function;
    const IrValue phi = *ir_value(function, open->phi);
    const IdVec predecessors = ir_block(function, phi.block)->predecessors;
    ir_value(function, open->phi)->op = IR_PHI;
    l->builder.place = phi.place;
    for (uint32_t i = 0; i < predecessors.count; i++) {
        if (!open->operands) {
            phi.operands[i] = ir_resolve(function, phi.operands[i]);
            continue;
        }
        l->builder.block = predecessors.items[i];
        ValueId terminator = vec_pop(&ir_block(function, l->builder.block)->code);
        Parts parts = parts_of(l, open->operands[i]);
        ir_add_phi_operand(function, open->phi, gather_value(l, &parts, open->position, open->bits, phi.type));
        ir_keep(&l->builder, terminator);
    }
}

static void split_phi(Legaliser *l, ValueId id, OpenPhis *open)
{
    const IrValue original = *ir_value(l->function, id);
    l->builder.place = original.place;
    Layout layout = layout_of(l, original.type);
    TypeId packed = packed_phi_type(l, &original);
    Piece *pieces = new_pieces(l, id);
    for (uint32_t first = 0, size; first < layout.count; first += size) {
        const Leaf *leaf = &layout.leaves[first];
        size = packed ? MIN(ir_type(l->function, packed)->bits / leaf->bits, layout.count - first) : 1;
        ValueId phi = ir_new_phi(l->function, original.block, size > 1 ? packed : leaf->type);
        ir_value(l->function, phi)->place = original.place;
        vec_push(l->scratch, open, (OpenPhi){phi, leaf->position, size * leaf->bits, original.operands});
        for (uint32_t i = 0; i < size; i++)
            pieces[first + i] = (Piece){phi, i * leaf->bits};
    }
    define_pieces(l, id, pieces);
}

static bool has_back_edge(const IrBlock *block, BlockId id)
{
    vec_foreach (const BlockId, predecessor, &block->predecessors)
        if (*predecessor >= id)
            return true;
    return false;
}

void legalise_phis(Legaliser *l, BlockId block, OpenPhis *open)
{
    IrFunction *function = l->function;
    IdVec phis = ir_block(function, block)->phis;
    uint32_t first_open = open->count;
    IdVec illegal = {0};
    uint32_t kept = 0;
    vec_foreach (const ValueId, id, &phis) {
        IrValue *phi = ir_value(function, *id);
        if (is_direct(l, phi->type)) {
            phi->type = legal_scalar_type(l, phi->type);
            vec_push(l->scratch, open, (OpenPhi){.phi = *id});
            phis.items[kept++] = *id;
        } else {
            vec_push(l->scratch, &illegal, *id);
        }
    }
    ir_block(function, block)->phis.count = kept;
    vec_foreach (const ValueId, id, &illegal)
        split_phi(l, *id, open);

    /* Until its operands are legal, nothing may reason from them, so an open phi passes for an unknown value. */
    bool stays_open = has_back_edge(ir_block(function, block), block);
    for (uint32_t i = first_open; i < open->count; i++) {
        if (stays_open)
            ir_value(function, open->items[i].phi)->op = IR_NONE;
        else
            close_phi(l, &open->items[i]);
    }
    if (!stays_open)
        open->count = first_open;
}

void close_phis(Legaliser *l, const OpenPhis *open)
{
    vec_foreach (const OpenPhi, phi, open)
        close_phi(l, phi);
}
