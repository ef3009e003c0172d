/* What the files of legalise_types share.
 *
 * Every type flattens into leaves: scalars of at most 64 bits, each at its bit position in memory. A value of an
 * illegal type becomes one piece for each leaf, which says where in some legal value those bits are. So shuffles,
 * bitcasts, truncations and aggregates only rename pieces, and bits are shifted or masked when an operation needs
 * them. A vector of bytes that is loaded and stored again is never unpacked. */
#pragma once

#include "analysis/known_bits.h"
#include "ir/build.h"

enum {
    READ_CACHE_SIZE = 128
};

/* The bits of `value` from `offset` up. The value has at most 64 bits, and the bits around the piece are junk. */
typedef struct Piece {
    ValueId value;
    uint32_t offset;
} Piece;

typedef struct Leaf {
    TypeId type; /* The legal type that holds it. */
    uint32_t bits;
    uint32_t position;
} Leaf;

typedef struct Layout {
    const Leaf *leaves; /* In order of position. */
    uint32_t count;
    uint32_t bits; /* To the end of the last leaf. */
} Layout;

/* A string of bits. The gaps between its leaves are zero. */
typedef struct Parts {
    const Piece *pieces;
    Layout layout;
} Parts;

/* One element, with its original type. Only one of more than 64 bits has a `high` piece. */
typedef struct Scalar {
    TypeId type;
    uint32_t bits;
    Piece low;
    Piece high;
} Scalar;

/* An integer in its container: an i32, an i64, or two i64s. */
typedef struct Int {
    ValueId low;
    ValueId high; /* NO_VALUE unless the container has 128 bits. */
} Int;

/* What a container holds above the bits of its integer. */
typedef enum UpperBits {
    UPPER_JUNK,
    UPPER_ZEROS,
    UPPER_SIGN,
} UpperBits;

typedef struct CachedRead {
    Piece piece;
    uint32_t request;
    BlockId block;
    ValueId result;
} CachedRead;

/* What its users need to know of an original value, to tell whether they can stay as they are. */
typedef enum Mark {
    MARK_ANY = 1 << 0, /* Every value has it. */
    MARK_BOOLEAN = 1 << 1,
    MARK_I64 = 1 << 2,
    MARK_POINTER = 1 << 3,
    MARK_REPLACED = 1 << 4,
    MARK_UNDEFINED = 1 << 5,
    MARK_ILLEGAL = 1 << 6, /* Its type is not direct. */
} Mark;

typedef struct Legaliser {
    IrBuilder builder;
    IrFunction *function;
    const Target *target;
    Arena *scratch;
    uint32_t direct_types;                 /* A bit for each fixed type whose values stay single values. */
    TypeId scalar_types[FIXED_TYPE_COUNT]; /* What each direct type becomes. */
    ValueId undefined[FIXED_TYPE_COUNT];   /* Made on demand. */
    Layout *layouts;                       /* By original type, made on demand. */

    /* By original value. */
    uint32_t value_count;
    TypeId *types;
    uint8_t *marks;
    Piece **pieces;
    BitWord *wants_sign;     /* NULL until a narrow load asks. */
    BitWord *is_taken_apart; /* By anything but a matrix operation. NULL if there is none of those. */
    uint32_t *uses_left;     /* That have yet to be legalised. NULL unless something inserts into a long value. */

    CachedRead *reads;
} Legaliser;

static inline bool is_direct(const Legaliser *l, TypeId type)
{
    return type < FIXED_TYPE_COUNT && (l->direct_types >> type & 1);
}

static inline const Type *original_type(const Legaliser *l, ValueId id)
{
    return ir_type(l->function, l->types[id]);
}

/* For a scalar of at most 64 bits. */
static inline TypeId legal_scalar_type(const Legaliser *l, TypeId type)
{
    if (is_direct(l, type))
        return l->scalar_types[type];
    return ir_type(l->function, type)->bits <= 32 ? TYPE_I32 : TYPE_I64;
}

/* Of a legal scalar type. */
static inline ValueId undefined(Legaliser *l, TypeId type)
{
    return l->undefined[type] ? l->undefined[type] : (l->undefined[type] = ir_undef(l->function, type));
}

/* For an original value of a direct type, or a tuple that stays whole. */
static inline void replace_value(Legaliser *l, ValueId id, ValueId legal)
{
    ir_replace(l->function, id, legal);
    l->marks[id] |= ir_value(l->function, legal)->op == IR_UNDEF ? MARK_REPLACED | MARK_UNDEFINED : MARK_REPLACED;
}

static inline ValueId i32_constant(Legaliser *l, uint32_t bits)
{
    return ir_constant(l->function, TYPE_I32, bits);
}

static inline ValueId i64_constant(Legaliser *l, uint64_t bits)
{
    return ir_constant(l->function, TYPE_I64, bits);
}

static inline ValueId on_shorts(Legaliser *l, Opcode opcode, bool saturates, ValueId a, ValueId b)
{
    return ir_build(&l->builder, &(IrValue){.op = IR_MACHINE,
                                            .variant = saturates ? MACHINE_CLAMP : 0,
                                            .type = TYPE_I32,
                                            .index = opcode,
                                            IR_OPERANDS(a, b)});
}

static inline bool reads_sign(const IrValue *value)
{
    return value->op == IR_SEXT || value->op == IR_SITOFP || value->op == IR_ASHR || value->op == IR_SMIN ||
           value->op == IR_SMAX || value->op == IR_ABS || (value->op == IR_ICMP && (value->variant & ICMP_SIGNED));
}

static inline unsigned container_bits(unsigned bits)
{
    return bits <= 32 ? 32 : bits <= 64 ? 64 : 128;
}

/* pieces.c: flattening types, and finding the pieces of values. */

/* i32, i64 or <N x i32>. */
TypeId dwords_type(Legaliser *l, uint32_t dwords);
/* The slow halves of layout_of and pieces_of. */
void flatten_type(Legaliser *l, TypeId type);
const Piece *flatten_value(Legaliser *l, ValueId id);

static inline Layout layout_of(Legaliser *l, TypeId type)
{
    if (!l->layouts[type].leaves)
        flatten_type(l, type);
    return l->layouts[type];
}

static inline const Piece *pieces_of(Legaliser *l, ValueId id)
{
    return l->pieces[id] ? l->pieces[id] : flatten_value(l, id);
}

static inline Parts parts_of(Legaliser *l, ValueId id)
{
    const Piece *pieces = pieces_of(l, id);
    return (Parts){pieces, layout_of(l, l->types[id])};
}

static inline Piece *new_pieces(Legaliser *l, ValueId id)
{
    return arena_array(l->scratch, Piece, layout_of(l, l->types[id]).count);
}

static inline Scalar scalar_from(const Legaliser *l, TypeId type, ValueId value)
{
    return (Scalar){.type = type, .bits = ir_type(l->function, type)->bits, .low = {value, 0}};
}

/* A scalar stands for all its own elements. */
static inline Scalar element_of(Legaliser *l, ValueId id, size_t index)
{
    TypeId type = l->types[id];
    if (!(l->marks[id] & MARK_ILLEGAL))
        return scalar_from(l, type, ir_resolve(l->function, id));

    const Piece *pieces = pieces_of(l, id);
    const Type *info = ir_type(l->function, type);
    size_t at = info->kind == KIND_VECTOR ? index : 0;
    uint32_t bits = ir_type(l->function, info->element)->bits;
    return bits <= 64 ? (Scalar){info->element, bits, .low = pieces[at]}
                      : (Scalar){info->element, bits, pieces[2 * at], pieces[2 * at + 1]};
}

static inline void set_element(Piece *pieces, size_t index, Scalar element)
{
    if (element.bits <= 64) {
        pieces[index] = element.low;
    } else {
        pieces[2 * index] = element.low;
        pieces[2 * index + 1] = element.high;
    }
}

/* bit_fields.c: the code that moves bits out of pieces, and between layouts. */

/* The slow half of read_piece. */
ValueId move_piece(Legaliser *l, Piece piece, uint32_t bits, TypeId type, UpperBits upper);

/* As a value of the legal `type`. Only i32 and i64 can have upper bits other than junk. */
static inline ValueId read_piece(Legaliser *l, Piece piece, uint32_t bits, TypeId type, UpperBits upper)
{
    upper = bits % 32 ? upper : UPPER_JUNK;
    if (!piece.offset && upper == UPPER_JUNK && ir_type_of(l->function, piece.value) == type)
        return piece.value;
    return move_piece(l, piece, bits, type, upper);
}

static inline ValueId read_leaf(Legaliser *l, Piece piece, const Leaf *leaf)
{
    return read_piece(l, piece, leaf->bits, leaf->type, UPPER_JUNK);
}

/* In the legal type that holds it. */
static inline ValueId read_scalar(Legaliser *l, Scalar scalar)
{
    return read_piece(l, scalar.low, scalar.bits, legal_scalar_type(l, scalar.type), UPPER_JUNK);
}

/* As one value of `type`, which has just enough dwords. */
ValueId gather_value(Legaliser *l, const Parts *parts, uint32_t position, uint32_t bits, TypeId type);
/* The same for all of an original value. */
ValueId gather_whole(Legaliser *l, ValueId id, TypeId type);
/* Whether `count` pieces of `bits` each lie side by side in one value, or are all constant. */
bool pieces_are_packed(const Legaliser *l, const Piece *pieces, uint32_t count, uint32_t bits);
/* Ends the original instruction `id`. Its users get these pieces, which no other value may have. */
void define_pieces(Legaliser *l, ValueId id, Piece *pieces);
/* Defines `id` as the bits of `parts` from `position` on. */
void define_from_bits(Legaliser *l, ValueId id, const Parts *parts, uint32_t position);

/* Collects legal values, lowest first, as the bits of an original value. */
typedef struct BitString {
    ValueId original;
    Layout result;
    VEC(Piece) pieces;
    VEC(Leaf) leaves;
    uint32_t bits;
} BitString;

BitString bit_string_for(Legaliser *l, ValueId original);
void bit_string_add(Legaliser *l, BitString *string, ValueId value, uint32_t bits);
/* Defines its original value as its bits from `position` on. */
void define_from_string(Legaliser *l, const BitString *string, uint32_t position);

/* wide_integers.c: operations on whole containers. Shift amounts and bit counts are i32s. */

/* An i32 or an i1 as an i64. */
ValueId widen_dword(Legaliser *l, ValueId a, UpperBits upper);
ValueId widen_flag(Legaliser *l, ValueId flag);
Int read_int(Legaliser *l, Scalar scalar, UpperBits upper);
Scalar scalar_from_int(const Legaliser *l, TypeId type, Int value);
unsigned int_bits(const Legaliser *l, Int a);
/* `count` ones from bit `first` up. */
Int int_mask(Legaliser *l, unsigned container, unsigned first, unsigned count);
Int int_resize(Legaliser *l, Int a, unsigned container, UpperBits upper);
/* Addition, subtraction, multiplication, logic, minima and maxima; and to 64 bits, any other operation. */
Int int_binary(Legaliser *l, IrOp op, Int a, Int b);
Int int_shift(Legaliser *l, IrOp op, Int a, ValueId amount);
Int int_shift_by(Legaliser *l, IrOp op, Int a, unsigned amount);
Int int_negate_if(Legaliser *l, ValueId condition, Int a);
Int int_select(Legaliser *l, ValueId condition, Int a, Int b);
ValueId int_compare(Legaliser *l, IrIntPredicate predicate, Int a, Int b);
ValueId int_compare_zero(Legaliser *l, IrIntPredicate predicate, Int a);
/* CTPOP, CTLZ or CTTZ. */
ValueId int_count(Legaliser *l, IrOp op, uint16_t flags, Int a);
/* BSWAP or BITREVERSE. */
Int int_reverse(Legaliser *l, IrOp op, Int a);

/* huge_integers.c: arithmetic with a result or an operand of more than 128 bits. */
void legalise_huge_integers(Legaliser *l, ValueId id, const IrValue *value);

/* One element of an operation that works element by element. */
typedef struct ScalarOp {
    IrOp op;
    const IrValue *original; /* For its flags, variant and accuracy. */
    TypeId type;
    bool wants_second; /* Of an operation that gives a pair, the second member. */
    uint32_t operand_count;
    Scalar operands[3];
} ScalarOp;

static inline ValueId build_like(Legaliser *l, const ScalarOp *op, TypeId type, ValueId *operands)
{
    IrValue value = *op->original;
    value.op = (uint8_t)op->op;
    value.type = type;
    value.operands = operands;
    value.operand_count = op->operand_count;
    return ir_build(&l->builder, &value);
}

/* vectors.c */
bool has_packed_form(const Legaliser *l, IrOp op, TypeId element);
void legalise_elementwise(Legaliser *l, ValueId id, const IrValue *value);
void legalise_reduction(Legaliser *l, ValueId id, const IrValue *value);
void legalise_select(Legaliser *l, ValueId id, const IrValue *value);

/* packed_integers.c */
bool has_packed_integer_form(const Legaliser *l, IrOp op, TypeId element);
/* Returns how many elements from `first` on it has done: those of one dword, or none. */
uint32_t legalise_packed_integers(Legaliser *l, const IrValue *value, uint32_t first, Piece *pieces);

/* poison.c */

/* Adds to `stops` the value that must not rest on flags for the sake of `id`, if any. */
void find_poison_stop(Legaliser *l, ValueId id, IdVec *stops);
void contain_poison(Legaliser *l, IdVec *stops);

/* Zero if it is undefined. An expansion that reads an operand twice must see one value. */
static inline Piece pinned(Legaliser *l, Piece piece)
{
    const IrValue *value = ir_value(l->function, piece.value);
    return value->op == IR_UNDEF ? (Piece){ir_zero(l->function, value->type), 0} : piece;
}

void legalise_freeze(Legaliser *l, ValueId id, const IrValue *value);

/* members.c */
void legalise_extract(Legaliser *l, ValueId id, const IrValue *value);
void legalise_insert(Legaliser *l, ValueId id, const IrValue *value);
void legalise_shuffle(Legaliser *l, ValueId id, const IrValue *value);

/* integers.c, floats.c and pointers.c */
Scalar legalise_integer_op(Legaliser *l, ScalarOp *op); /* It pins the operands. */
Scalar legalise_float_op(Legaliser *l, const ScalarOp *op);
Scalar legalise_pointer_op(Legaliser *l, const ScalarOp *op);
void legalise_make_buffer(Legaliser *l, ValueId id, const IrValue *value);

/* accesses.c */
bool access_is_legal(const Legaliser *l, const IrValue *value);
void legalise_load(Legaliser *l, ValueId id, const IrValue *value);
void legalise_store(Legaliser *l, ValueId id, const IrValue *value);

/* registers.c: operations that take their operands as plain registers. */
void legalise_registers(Legaliser *l, ValueId id, const IrValue *value);
void legalise_lane_op(Legaliser *l, ValueId id, const IrValue *value);
void legalise_ballot(Legaliser *l, ValueId id, const IrValue *value);
void legalise_concat(Legaliser *l, ValueId id, const IrValue *value);

/* phis.c */

typedef struct OpenPhi OpenPhi;
typedef VEC(OpenPhi) OpenPhis;

/* Phis that a back edge reaches stay open, and close_phis gives them their operands after the last block. */
void legalise_phis(Legaliser *l, BlockId block, OpenPhis *open);
void close_phis(Legaliser *l, const OpenPhis *open);
