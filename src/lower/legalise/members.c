/* Takes vectors and aggregates apart, and puts them together. At a constant index that only renames pieces. At a
 * variable one it is selects, so the vector stays in registers. */
#include "lower/legalise/legaliser.h"

/* The number of the first leaf of a member. */
static inline uint32_t first_leaf(Legaliser *l, TypeId composite, uint32_t index)
{
    const Type type = *ir_type(l->function, composite);
    if (type.kind != KIND_STRUCT)
        return index * layout_of(l, type.element).count;
    uint32_t first = 0;
    for (uint32_t i = 0; i < index; i++)
        first += layout_of(l, type.members[i].type).count;
    return first;
}

/* An index past the end gives poison, so any element will do for it. */
static ValueId read_index(Legaliser *l, ValueId operand)
{
    Scalar index = element_of(l, operand, 0);
    return read_piece(l, index.low, MIN(index.bits, 32), TYPE_I32, UPPER_ZEROS);
}

static inline bool find_constant_index(Legaliser *l, const IrValue *value, uint32_t *index)
{
    if (value->op == IR_EXTRACT_VALUE || value->op == IR_INSERT_VALUE) {
        *index = value->index;
        return true;
    }
    ValueId operand = value->operands[value->operand_count - 1];
    uint64_t bits;
    if (!ir_match_constant(l->function, operand, &bits) &&
        !ir_match_constant(l->function, read_index(l, operand), &bits))
        return false;
    *index = bits < original_type(l, value->operands[0])->count ? (uint32_t)bits : 0;
    return true;
}

/* Bytes and shorts are chosen a dword at a time, and then by a shift. */
static bool is_chosen_by_dwords(const Parts *vector, Layout element)
{
    return (element.bits == 8 || element.bits == 16) && vector->layout.count > 1;
}

static ValueId dword_of(Legaliser *l, const Parts *vector, uint32_t dword)
{
    return gather_value(l, vector, dword * 32, MIN(32, vector->layout.bits - dword * 32), TYPE_I32);
}

static ValueId dword_index(Legaliser *l, ValueId index, uint32_t element_bits)
{
    return ir_binary_constant(&l->builder, IR_LSHR, index, trailing_zeros(32 / element_bits));
}

static ValueId offset_in_dword(Legaliser *l, ValueId index, uint32_t element_bits)
{
    ValueId position = ir_binary_constant(&l->builder, IR_SHL, index, trailing_zeros(element_bits));
    return ir_binary_constant(&l->builder, IR_AND, position, 31);
}

/* A tree with one compare for each bit of the index. It overwrites `choices`. */
static ValueId choose(Legaliser *l, ValueId index, ValueId *choices, uint32_t count)
{
    IrBuilder *b = &l->builder;
    /* Up to four, compares with each index are no more instructions than tests of its bits. */
    if (count <= 4) {
        for (uint32_t i = 1; i < count; i++)
            choices[0] = ir_select(b, ir_icmp(b, ICMP_EQ, index, i32_constant(l, i)), choices[i], choices[0]);
        return choices[0];
    }
    for (uint32_t bit = 1; count > 1; bit *= 2, count = divide_up(count, 2)) {
        ValueId masked = ir_binary_constant(b, IR_AND, index, bit);
        ValueId is_even = ir_icmp(b, ICMP_EQ, masked, i32_constant(l, 0));
        for (uint32_t i = 0; i < count; i += 2)
            choices[i / 2] = i + 1 < count ? ir_select(b, is_even, choices[i], choices[i + 1]) : choices[i];
    }
    return choices[0];
}

static NOT_INLINED Piece *extract_variable(Legaliser *l, const Parts *vector, Layout element, ValueId index)
{
    Piece *pieces = arena_zeroed(l->scratch, Piece, element.count);
    ValueId *choices = arena_array(l->scratch, ValueId, vector->layout.count);
    if (is_chosen_by_dwords(vector, element)) {
        uint32_t dwords = divide_up(vector->layout.bits, 32);
        for (uint32_t i = 0; i < dwords; i++)
            choices[i] = dword_of(l, vector, i);
        ValueId dword = choose(l, dword_index(l, index, element.bits), choices, dwords);
        pieces->value = ir_binary(&l->builder, IR_LSHR, dword, offset_in_dword(l, index, element.bits));
        return pieces;
    }
    uint32_t count = vector->layout.count / element.count;
    for (uint32_t part = 0; part < element.count; part++) {
        for (uint32_t i = 0; i < count; i++)
            choices[i] = read_leaf(l, vector->pieces[i * element.count + part], &element.leaves[part]);
        pieces[part].value = choose(l, index, choices, count);
    }
    return pieces;
}

static inline Piece *copy_pieces(Legaliser *l, const Piece *pieces, uint32_t count)
{
    return arena_copy(l->scratch, pieces, count * sizeof(Piece));
}

void legalise_extract(Legaliser *l, ValueId id, const IrValue *value)
{
    ValueId whole = value->operands[0];
    Layout member = layout_of(l, value->type);
    uint32_t index;
    if (!find_constant_index(l, value, &index)) {
        Parts vector = parts_of(l, whole);
        define_pieces(l, id, extract_variable(l, &vector, member, read_index(l, value->operands[1])));
        return;
    }
    const Piece *first = pieces_of(l, whole) + first_leaf(l, l->types[whole], index);
    if (l->marks[id] & MARK_ILLEGAL)
        define_pieces(l, id, copy_pieces(l, first, member.count));
    else
        replace_value(l, id, read_leaf(l, *first, member.leaves));
}

static NOT_INLINED void insert_by_dwords(Legaliser *l, const Parts *vector, const Parts *element, ValueId index,
                                         Piece *pieces)
{
    IrBuilder *b = &l->builder;
    uint32_t bits = element->layout.bits;
    uint32_t dwords = divide_up(vector->layout.bits, 32);
    ValueId offset = offset_in_dword(l, index, bits);
    ValueId field = ir_binary(b, IR_SHL, i32_constant(l, (uint32_t)low_mask(bits)), offset);
    ValueId placed = ir_binary(b, IR_SHL, read_piece(l, element->pieces[0], bits, TYPE_I32, UPPER_JUNK), offset);
    ValueId wanted = dword_index(l, index, bits);
    ValueId merged = NO_VALUE;
    for (uint32_t i = 0; i < vector->layout.count; i++) {
        uint32_t position = i * bits;
        if (position % 32 == 0) {
            ValueId old = dword_of(l, vector, position / 32);
            ValueId kept = ir_binary(b, IR_AND, old, ir_not(b, field));
            merged = ir_binary(b, IR_OR, ir_binary(b, IR_AND, placed, field), kept);
            if (dwords > 1)
                merged = ir_select(b, ir_icmp(b, ICMP_EQ, wanted, i32_constant(l, position / 32)), merged, old);
        }
        pieces[i] = (Piece){merged, position % 32};
    }
}

static NOT_INLINED void insert_by_elements(Legaliser *l, const Parts *vector, const Parts *element, ValueId index,
                                           Piece *pieces)
{
    uint32_t parts = element->layout.count;
    for (uint32_t i = 0; i < vector->layout.count / parts; i++) {
        ValueId is_here = ir_icmp(&l->builder, ICMP_EQ, index, i32_constant(l, i));
        for (uint32_t part = 0; part < parts; part++) {
            const Leaf *leaf = &element->layout.leaves[part];
            ValueId old = read_leaf(l, vector->pieces[i * parts + part], leaf);
            ValueId inserted = read_leaf(l, element->pieces[part], leaf);
            pieces[i * parts + part] = (Piece){ir_select(&l->builder, is_here, inserted, old), 0};
        }
    }
}

void legalise_insert(Legaliser *l, ValueId id, const IrValue *value)
{
    Parts whole = parts_of(l, value->operands[0]);
    Parts member = parts_of(l, value->operands[1]);
    uint32_t index;
    bool is_constant = find_constant_index(l, value, &index);
    /* Copying at each step would make it quadratic to build a long value. */
    bool is_last_use = l->uses_left && l->uses_left[value->operands[0]] == 1;
    Piece *pieces =
        is_constant && is_last_use ? l->pieces[value->operands[0]] : copy_pieces(l, whole.pieces, whole.layout.count);
    if (is_constant)
        memcpy(pieces + first_leaf(l, value->type, index), member.pieces, member.layout.count * sizeof(Piece));
    else if (is_chosen_by_dwords(&whole, member.layout))
        insert_by_dwords(l, &whole, &member, read_index(l, value->operands[2]), pieces);
    else
        insert_by_elements(l, &whole, &member, read_index(l, value->operands[2]), pieces);
    define_pieces(l, id, pieces);
}

void legalise_shuffle(Legaliser *l, ValueId id, const IrValue *value)
{
    uint32_t length = original_type(l, value->operands[0])->count;
    Layout element = layout_of(l, ir_type(l->function, value->type)->element);
    Parts mask = parts_of(l, value->operands[2]);
    const Piece *first = pieces_of(l, value->operands[0]), *second = pieces_of(l, value->operands[1]);
    Piece *pieces = new_pieces(l, id), *next = pieces;
    for (uint32_t i = 0; i < mask.layout.count; i++) {
        uint64_t index = 0;
        bool is_defined = ir_match_constant(l->function, mask.pieces[i].value, &index) && index / 2 < length;
        for (uint32_t part = 0; part < element.count; part++)
            *next++ = !is_defined      ? (Piece){undefined(l, element.leaves[part].type), 0}
                      : index < length ? first[index * element.count + part]
                                       : second[(index - length) * element.count + part];
    }
    define_pieces(l, id, pieces);
}
