/* Moves bits: out of a piece into a value of its own, and from one layout into another. A mask or an extension is
 * built only where the bits are not already known to be right. */
#include "lower/legalise/legaliser.h"

static uint32_t dwords_in(const Legaliser *l, TypeId type)
{
    return divide_up(ir_type(l->function, type)->bits, 32);
}

static bool is_undefined(const Legaliser *l, Piece piece)
{
    return ir_value(l->function, piece.value)->op == IR_UNDEF;
}

/* The dwords of `value` from `first` on, as a `type`. */
static ValueId take_dwords(Legaliser *l, ValueId value, uint32_t first, TypeId type)
{
    if (ir_type_of(l->function, value) == TYPE_I1)
        value = ir_cast(&l->builder, IR_ZEXT, TYPE_I32, value);
    TypeId from = ir_type_of(l->function, value);
    if (from == type)
        return value;
    uint64_t bits;
    if (ir_match_constant(l->function, value, &bits))
        return ir_packed_constant(l->function, type, bits >> 32 * first);
    if (dwords_in(l, from) == dwords_in(l, type))
        return ir_cast(&l->builder, IR_BITCAST, type, value);
    return ir_slice(&l->builder, type, value, first);
}

static ValueId shift_by(Legaliser *l, IrOp op, ValueId value, uint32_t amount)
{
    return amount ? ir_binary(&l->builder, op, value, i32_constant(l, amount)) : value;
}

/* A field of an i32 or i64, moved down to bit 0. */
static ValueId extract_field(Legaliser *l, ValueId word, uint32_t offset, uint32_t bits, UpperBits upper)
{
    uint32_t width = ir_type(l->function, ir_type_of(l->function, word))->bits;
    uint32_t top = offset + bits;
    if (upper == UPPER_SIGN) {
        if (top == width || signed_width(l->function, word) <= top)
            return shift_by(l, IR_ASHR, word, offset);
        return shift_by(l, IR_ASHR, shift_by(l, IR_SHL, word, width - top), width - bits);
    }
    ValueId field = shift_by(l, IR_LSHR, word, offset);
    if (upper == UPPER_JUNK || top == width || unsigned_width(l->function, word) <= top)
        return field;
    return ir_binary_constant(&l->builder, IR_AND, field, low_mask(bits));
}

static ValueId build_read(Legaliser *l, Piece piece, uint32_t bits, TypeId type, UpperBits upper)
{
    IrBuilder *b = &l->builder;
    if (is_undefined(l, piece))
        return upper == UPPER_JUNK ? ir_undef(l->function, type) : ir_zero(l->function, type);
    if (ir_type_of(l->function, piece.value) == TYPE_I1 && upper == UPPER_SIGN)
        return ir_cast(b, IR_SEXT, TYPE_I32, piece.value);

    uint32_t first = piece.offset / 32;
    uint32_t offset = piece.offset % 32;
    if (type == TYPE_I1) {
        ValueId bit = ir_binary_constant(b, IR_AND, take_dwords(l, piece.value, first, TYPE_I32), 1U << offset);
        return ir_icmp(b, ICMP_NE, bit, i32_constant(l, 0));
    }
    if (!offset && upper == UPPER_JUNK)
        return take_dwords(l, piece.value, first, type);
    if (offset + bits <= 32)
        return take_dwords(l, extract_field(l, take_dwords(l, piece.value, first, TYPE_I32), offset, bits, upper), 0,
                           type);
    return take_dwords(l, extract_field(l, take_dwords(l, piece.value, 0, TYPE_I64), offset, bits, upper), 0, type);
}

ValueId move_piece(Legaliser *l, Piece piece, uint32_t bits, TypeId type, UpperBits upper)
{
    /* The elements of a vector are read many times. Value numbering would find the copies, but later and dearer. */
    if (!l->reads)
        l->reads = arena_zeroed(l->scratch, CachedRead, READ_CACHE_SIZE);
    uint32_t request = type << 16 | bits << 2 | upper;
    CachedRead *slot = &l->reads[hash_mix(request, (uint64_t)piece.value << 6 | piece.offset) % READ_CACHE_SIZE];
    if (slot->piece.value != piece.value || slot->piece.offset != piece.offset || slot->request != request ||
        slot->block != l->builder.block)
        *slot = (CachedRead){piece, request, l->builder.block, build_read(l, piece, bits, type, upper)};
    return slot->result;
}

void define_pieces(Legaliser *l, ValueId id, Piece *pieces)
{
    TypeId type = l->types[id];
    if (type != TYPE_VOID && !(l->marks[id] & MARK_ILLEGAL)) {
        replace_value(l, id, read_leaf(l, pieces[0], layout_of(l, type).leaves));
    } else {
        l->pieces[id] = pieces;
        *ir_value(l->function, id) = (IrValue){.op = IR_NONE, .block = NO_BLOCK};
    }
}

static NOT_INLINED uint32_t search_leaves(const Layout *layout, uint32_t position)
{
    uint32_t low = 0;
    for (uint32_t high = layout->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (layout->leaves[middle].position + layout->leaves[middle].bits <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first leaf that ends above `position`. Most layouts repeat a leaf whose size is a power of two. */
static inline uint32_t leaf_at(const Layout *layout, uint32_t position)
{
    uint32_t guess = layout->count ? position >> trailing_zeros(layout->leaves->bits) : 0;
    bool is_right = guess < layout->count && position - layout->leaves[guess].position < layout->leaves[guess].bits;
    return is_right ? guess : search_leaves(layout, position);
}

/* The bits `mask` of a dword that is being gathered: one dword of a value, shifted right by `shift`. */
typedef struct Run {
    ValueId value;
    uint32_t dword;
    int32_t shift;
    uint32_t mask;
} Run;

typedef struct Runs {
    Run items[32];
    uint32_t count;
    uint32_t needed; /* The bits that are not undefined. */
} Runs;

static void add_run(Runs *runs, Run run)
{
    for (Run *old = runs->items; old < runs->items + runs->count; old++) {
        if (old->value == run.value && old->dword == run.dword && old->shift == run.shift) {
            old->mask |= run.mask;
            return;
        }
    }
    runs->items[runs->count++] = run;
}

static void find_runs(const Legaliser *l, const Parts *parts, uint32_t position, uint32_t bits, Runs *runs)
{
    const Layout *layout = &parts->layout;
    runs->count = 0;
    runs->needed = (uint32_t)low_mask(bits);
    for (uint32_t i = leaf_at(layout, position); i < layout->count; i++) {
        const Leaf *leaf = &layout->leaves[i];
        if (leaf->position >= position + bits)
            break;
        uint32_t end = MIN(leaf->position + leaf->bits, position + bits);
        for (uint32_t at = MAX(leaf->position, position); at < end;) {
            uint32_t offset = parts->pieces[i].offset + at - leaf->position;
            uint32_t length = MIN(end - at, 32 - offset % 32);
            uint32_t mask = (uint32_t)(low_mask(length) << (at - position));
            int32_t shift = (int32_t)(offset % 32) - (int32_t)(at - position);
            if (is_undefined(l, parts->pieces[i]))
                runs->needed &= ~mask;
            else
                add_run(runs, (Run){parts->pieces[i].value, offset / 32, shift, mask});
            at += length;
        }
    }
}

static Piece run_start(const Run *run)
{
    return (Piece){run->value, (uint32_t)((int32_t)(run->dword * 32 + trailing_zeros(run->mask)) + run->shift)};
}

static ValueId clear_others(Legaliser *l, ValueId word, uint32_t mask, uint32_t others)
{
    if (!others || !(others & ~known_bits(l->function, word).zeros))
        return word;
    return ir_binary_constant(&l->builder, IR_AND, word, mask);
}

static ValueId place_run(Legaliser *l, const Run *run, uint32_t needed)
{
    ValueId word = read_piece(l, (Piece){run->value, run->dword * 32}, 32, TYPE_I32, UPPER_JUNK);
    uint32_t others = needed & ~run->mask;
    if (run->shift >= 0)
        return clear_others(l, shift_by(l, IR_LSHR, word, (uint32_t)run->shift), run->mask, others);
    uint32_t left = (uint32_t)-run->shift;
    return shift_by(l, IR_SHL, clear_others(l, word, run->mask >> left, others >> left), left);
}

static Piece gather_dword(Legaliser *l, const Parts *parts, uint32_t position, uint32_t bits)
{
    Runs runs;
    find_runs(l, parts, position, bits, &runs);
    const Run *run = runs.items;
    if (!runs.count)
        return (Piece){runs.needed ? i32_constant(l, 0) : undefined(l, TYPE_I32), 0};
    if (runs.count == 1 && run->mask == runs.needed && run->shift >= 0 && (uint32_t)run->shift + bits <= 32)
        return (Piece){run->value, run->dword * 32 + (uint32_t)run->shift};
    if (runs.count == 2 && run[0].mask == 0xffff && run[1].mask == 0xffff0000) {
        ValueId low = read_piece(l, run_start(&run[0]), 16, TYPE_I32, UPPER_JUNK);
        ValueId high = read_piece(l, run_start(&run[1]), 16, TYPE_I32, UPPER_JUNK);
        return (Piece){ir_binary(&l->builder, IR_PACK_HALVES, low, high), 0};
    }

    ValueId word = place_run(l, run, runs.needed);
    for (uint32_t i = 1; i < runs.count; i++) {
        ValueId next = place_run(l, &run[i], runs.needed);
        word = ir_binary(&l->builder, IR_OR, word, next);
    }
    return (Piece){word, 0};
}

/* A piece as an operand of CONCAT, which takes any type. */
static ValueId concat_operand(Legaliser *l, Piece piece, uint32_t bits)
{
    TypeId type = ir_type_of(l->function, piece.value);
    if (!piece.offset && ir_type(l->function, type)->bits == bits && bits % 32 == 0)
        return piece.value;
    return read_piece(l, piece, bits, bits <= 32 ? TYPE_I32 : TYPE_I64, UPPER_JUNK);
}

/* Finds the bits within a single leaf, or side by side in a single value. */
static inline bool find_in_place(const Parts *parts, uint32_t position, uint32_t bits, Piece *found)
{
    const Layout *layout = &parts->layout;
    uint32_t first = leaf_at(layout, position);
    if (first == layout->count || layout->leaves[first].position > position)
        return false;
    *found = parts->pieces[first];
    found->offset += position - layout->leaves[first].position;

    uint32_t end = layout->leaves[first].position + layout->leaves[first].bits;
    for (uint32_t i = first + 1; end < position + bits; i++) {
        if (i == layout->count || layout->leaves[i].position != end || parts->pieces[i].value != found->value ||
            parts->pieces[i].offset != found->offset + end - position)
            return false;
        end += layout->leaves[i].bits;
    }
    return true;
}

/* Up to 64 bits. */
static inline Piece gather_piece(Legaliser *l, const Parts *parts, uint32_t position, uint32_t bits)
{
    Piece piece;
    if (find_in_place(parts, position, bits, &piece))
        return piece;
    if (bits <= 32)
        return gather_dword(l, parts, position, bits);
    return (Piece){gather_value(l, parts, position, bits, TYPE_I64), 0};
}

ValueId gather_value(Legaliser *l, const Parts *parts, uint32_t position, uint32_t bits, TypeId type)
{
    Piece piece;
    if (bits <= 64 && find_in_place(parts, position, bits, &piece))
        return read_piece(l, piece, bits, type, UPPER_JUNK);
    if (bits <= 32)
        return read_piece(l, gather_dword(l, parts, position, bits), bits, type, UPPER_JUNK);

    ValueId *operands = arena_array(l->scratch, ValueId, divide_up(bits, 32));
    uint32_t count = 0;
    for (uint32_t done = 0, step; done < bits; done += step) {
        step = 64;
        if (bits - done < step || !find_in_place(parts, position + done, step, &piece)) {
            step = MIN(32, bits - done);
            piece = gather_piece(l, parts, position + done, step);
        }
        operands[count++] = concat_operand(l, piece, step);
    }
    uint64_t low;
    uint64_t high;
    if (bits <= 64 && count == 2 && ir_match_constant(l->function, operands[0], &low) &&
        ir_match_constant(l->function, operands[1], &high))
        return ir_packed_constant(l->function, type, low | high << 32);
    return ir_build(&l->builder,
                    &(IrValue){.op = IR_CONCAT, .type = type, .operands = operands, .operand_count = count});
}

ValueId gather_whole(Legaliser *l, ValueId id, TypeId type)
{
    if (!(l->marks[id] & MARK_ILLEGAL))
        return read_piece(l, (Piece){ir_resolve(l->function, id), 0}, original_type(l, id)->bits, type, UPPER_JUNK);
    Parts parts = parts_of(l, id);
    return gather_value(l, &parts, 0, parts.layout.bits, type);
}

bool pieces_are_packed(const Legaliser *l, const Piece *pieces, uint32_t count, uint32_t bits)
{
    bool is_adjacent = pieces[0].offset % 32 == 0;
    bool is_constant = true;
    for (uint32_t i = 0; i < count; i++) {
        if (is_undefined(l, pieces[i]))
            continue;
        is_adjacent &= pieces[i].value == pieces[0].value && pieces[i].offset == pieces[0].offset + i * bits;
        is_constant &= ir_value(l->function, pieces[i].value)->op == IR_CONSTANT;
    }
    return is_adjacent || is_constant;
}

void define_from_bits(Legaliser *l, ValueId id, const Parts *parts, uint32_t position)
{
    Layout layout = layout_of(l, l->types[id]);
    Piece *pieces = new_pieces(l, id);
    for (uint32_t i = 0; i < layout.count; i++)
        pieces[i] = gather_piece(l, parts, position + layout.leaves[i].position, layout.leaves[i].bits);
    define_pieces(l, id, pieces);
}

BitString bit_string_for(Legaliser *l, ValueId original)
{
    Layout result = layout_of(l, l->types[original]);
    uint32_t room = MIN(divide_up(result.bits, 32), 2 * result.count);
    return (BitString){original,
                       result,
                       {arena_array(l->scratch, Piece, room), 0, room},
                       {arena_array(l->scratch, Leaf, room), 0, room},
                       0};
}

static inline void add_to_string(Legaliser *l, BitString *string, ValueId value, uint32_t bits)
{
    vec_push(l->scratch, &string->pieces, (Piece){value, 0});
    vec_push(l->scratch, &string->leaves, (Leaf){ir_type_of(l->function, value), bits, string->bits});
    string->bits += bits;
}

/* A tuple is taken apart where it is made, so that one element that lives long doesn't keep all its registers. */
void bit_string_add(Legaliser *l, BitString *string, ValueId value, uint32_t bits)
{
    if (bits <= 32) {
        add_to_string(l, string, value, bits);
        return;
    }
    for (uint32_t done = 0, step; done < bits; done += step) {
        uint32_t index = leaf_at(&string->result, string->bits);
        const Leaf *leaf = index < string->result.count ? &string->result.leaves[index] : NULL;
        bool is_whole_leaf = leaf && leaf->position == string->bits && leaf->bits >= 32 && leaf->bits <= bits - done;
        TypeId type = is_whole_leaf ? leaf->type : TYPE_I32;
        step = MIN(dwords_in(l, type) * 32, bits - done);
        add_to_string(l, string, take_dwords(l, value, done / 32, type), step);
    }
}

void define_from_string(Legaliser *l, const BitString *string, uint32_t position)
{
    Parts parts = {string->pieces.items, {string->leaves.items, string->leaves.count, string->bits}};
    define_from_bits(l, string->original, &parts, position);
}
