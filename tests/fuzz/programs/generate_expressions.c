/* Small trees over two or three values, with the operations and constants of one family. Their inner nodes have one
 * use, as the patterns of selection and combining want: bit selects, shuffles, carries, dots, clamps and modifiers. */
#include "generator.h"

typedef enum Family {
    FAMILY_LOGIC,
    FAMILY_BYTES,
    FAMILY_FIELDS,
    FAMILY_SUMS,
    FAMILY_CHOICES,
    FAMILY_DOTS,
    FAMILY_COUNT
} Family;

typedef struct Tree {
    Generator *generator;
    Family family;
    const Shape *shape;
    Node *leaves[3];
} Tree;

static Node *grow(const Tree *tree, unsigned depth);

static Node *constant(const Tree *tree, Bits bits)
{
    return new_constant(&tree->generator->cursor, tree->shape, bits);
}

static Node *combine(const Tree *tree, IrOp op, unsigned depth)
{
    Node *a = grow(tree, depth);
    Node *b = grow(tree, depth);
    return add_flags(tree->generator, emit(tree->generator, op, tree->shape, a, b));
}

static Node *apply_constant(const Tree *tree, IrOp op, unsigned depth, Bits bits)
{
    return add_flags(tree->generator, with_constant(tree->generator, op, grow(tree, depth), bits));
}

static Node *grow_bound(const Tree *tree)
{
    Generator *generator = tree->generator;
    if (chance(generator, 50))
        return grow(tree, 0);
    if (chance(generator, 40))
        return random_constant(generator, tree->shape);
    int small = (int)below(generator, 3) - 1;
    return constant(tree, tree->shape->kind == KIND_FLOAT ? float_bits(tree->shape, small) : (Bits)small);
}

static Node *grow_condition(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    if (depth && chance(generator, 30)) {
        Node *a = grow_condition(tree, depth - 1);
        Node *b =
            chance(generator, 25) ? new_constant(&generator->cursor, a->shape, 1) : grow_condition(tree, depth - 1);
        if (chance(generator, 25))
            return emit(generator, IR_SELECT, a->shape, a, b, new_constant(&generator->cursor, a->shape, 0));
        return emit(generator, IR_AND + below(generator, 3), a->shape, a, b);
    }
    Node *a = grow(tree, chance(generator, 50) ? depth : 0);
    Node *b = grow_bound(tree);
    return append_compare(&generator->cursor, random_predicate(generator, tree->shape), a, b);
}

static Node *grow_select(const Tree *tree, unsigned depth)
{
    Node *condition = grow_condition(tree, depth);
    Node *arms[] = {grow(tree, depth), NULL};
    arms[1] = grow_bound(tree);
    bool swaps = chance(tree->generator, 50);
    return emit(tree->generator, IR_SELECT, tree->shape, condition, arms[swaps], arms[!swaps]);
}

/* Through an integer of another width, and back. */
static Node *grow_resized(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    unsigned bits = 8U << below(generator, 4);
    if (bits == tree->shape->bits)
        bits *= 2;
    const Shape *other = shape_like(generator->program, tree->shape, integer(generator, bits));
    IrOp extension = chance(generator, 50) ? IR_ZEXT : IR_SEXT;
    bool narrows = bits < tree->shape->bits;
    Tree inner = {generator, below(generator, FAMILY_COUNT), other, {0}};
    for (unsigned i = 0; i < COUNT_OF(inner.leaves); i++)
        inner.leaves[i] =
            emit(generator, narrows ? IR_TRUNC : extension, other, i ? tree->leaves[i] : grow(tree, depth));
    Node *value = grow(&inner, below(generator, 3));
    if (!narrows && chance(generator, 50))
        value = with_constant(generator, IR_LSHR, value, tree->shape->bits);
    return emit(generator, narrows ? extension : IR_TRUNC, tree->shape, value);
}

static Node *grow_bit_moves(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    unsigned bits = tree->shape->bits;
    unsigned unit = tree->family == FAMILY_BYTES ? 8 : 1;
    unsigned amount = below(generator, divide_up(bits, unit)) * unit;
    unsigned kind = below(generator, 12);
    if (kind < 4)
        return combine(tree, kind ? IR_OR : IR_XOR, depth);
    if (kind < 8)
        return apply_constant(tree, IR_SHL + below(generator, 3), depth, amount);
    if (kind == 8) {
        Node *high = apply_constant(tree, IR_SHL, 0, amount);
        return emit(generator, IR_OR, tree->shape, high, apply_constant(tree, IR_LSHR, 0, (bits - amount) % bits));
    }
    Bits mask = bit_mask(unit * (1 + below(generator, unit == 8 ? 2 : bits)));
    mask <<= chance(generator, 50) ? 0 : amount;
    return apply_constant(tree, IR_AND, depth, chance(generator, 80) ? mask : ~mask);
}

/* How many of `x + k` pass one test, as at the edge of a tile. */
static Node *grow_tile_mask(const Tree *tree)
{
    Generator *generator = tree->generator;
    unsigned predicate = random_predicate(generator, tree->shape);
    Node *count = constant(tree, 0);
    for (unsigned k = 1; k < 6; k++) {
        Node *column = add_flags(generator, with_constant(generator, IR_ADD, tree->leaves[0], k));
        Node *passes = append_compare(&generator->cursor, predicate, column, tree->leaves[1]);
        count = emit(generator, IR_ADD, tree->shape, count, emit(generator, IR_ZEXT, tree->shape, passes));
    }
    return count;
}

static Node *grow_sum(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    unsigned kind = below(generator, 10);
    if (kind < 5)
        return combine(tree, kind < 2 ? IR_ADD : IR_ADD + below(generator, 3), depth);
    if (kind == 5)
        return apply_constant(tree, IR_SHL, depth, below(generator, MIN(tree->shape->bits, 6)));
    if (kind == 6)
        return emit(generator, IR_SUB, tree->shape, constant(tree, 0), grow(tree, depth));
    if (kind == 7 && tree->shape->bits == 32 && chance(generator, 40))
        return grow_tile_mask(tree);
    if (kind == 7 && tree->shape->bits > 1) {
        Node *carry = grow_condition(tree, depth);
        return emit(generator, chance(generator, 70) ? IR_ZEXT : IR_SEXT, tree->shape, carry);
    }
    IrOp op = IR_ADD + below(generator, 3);
    return apply_constant(tree, op, depth, *random_constant(generator, tree->shape)->constant);
}

static Node *field_of(const Tree *tree, Node *whole, unsigned first, unsigned bits, bool is_signed)
{
    Generator *generator = tree->generator;
    const Shape *narrow = shape_like(generator->program, tree->shape, integer(generator, bits));
    Node *field = emit(generator, IR_TRUNC, narrow, with_constant(generator, IR_LSHR, whole, first));
    return emit(generator, is_signed ? IR_SEXT : IR_ZEXT, tree->shape, field);
}

/* The products of two values' bytes or words, summed in any order. Now and then one doesn't belong. */
static Node *grow_dot_product(const Tree *tree)
{
    Generator *generator = tree->generator;
    unsigned bits = chance(generator, 60) ? 8 : 16, count = 32 / bits,
             signs = chance(generator, 60) ? 3 * below(generator, 2) : below(generator, 4);
    Node *terms[5];
    for (unsigned i = 0; i < count; i++) {
        Node *factors[2];
        for (unsigned side = 0; side < 2; side++) {
            unsigned lane = chance(generator, 3) ? below(generator, count) : i;
            Node *whole = chance(generator, 3) ? tree->leaves[2] : tree->leaves[side];
            factors[side] = field_of(tree, whole, lane * bits, bits, (signs >> side & 1) != chance(generator, 3));
        }
        bool swaps = chance(generator, 30);
        terms[i] = emit(generator, IR_MUL, tree->shape, factors[swaps], factors[!swaps]);
    }
    if (chance(generator, 70))
        terms[count++] = tree->leaves[2];
    for (; count > 1; count--) {
        Node **other = &terms[below(generator, count - 1)];
        *other = emit(generator, IR_ADD, tree->shape, *other, terms[count - 1]);
    }
    return terms[0];
}

static Node *grow_clamp(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    static const double lower[] = {0, 0, 0, -1, 2}, upper[] = {1, 1, 1, 6, -1};
    Bits bounds[2] = {float_bits(tree->shape, one_of(generator, lower))};
    bounds[1] = float_bits(tree->shape, one_of(generator, upper));
    bool lowers_first = chance(generator, 30);
    Node *inner = apply_constant(tree, lowers_first ? IR_MINNUM : IR_MAXNUM, depth, bounds[lowers_first]);
    return add_flags(generator,
                     with_constant(generator, lowers_first ? IR_MAXNUM : IR_MINNUM, inner, bounds[!lowers_first]));
}

static Node *grow_fraction(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    Node *x = grow(tree, depth);
    Node *rest = emit(generator, IR_FSUB, tree->shape, x, emit(generator, IR_FLOOR, tree->shape, x));
    return add_flags(generator, with_constant(generator, IR_MINNUM, rest, float_bits(tree->shape, 1) - 1));
}

/* A byte for each of the keys 0 to 7. */
static Node *grow_table(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    Node *key = apply_constant(tree, IR_AND, depth, 15), *entry = tree->leaves[0];
    unsigned shift = below(generator, tree->shape->bits / 8) * 8;
    for (unsigned k = 0; k < 8; k++) {
        Node *is_key = append_compare(&generator->cursor, ICMP_EQ, key, constant(tree, k));
        entry = emit(generator, IR_SELECT, tree->shape, is_key, constant(tree, (Bits)below(generator, 256) << shift),
                     entry);
    }
    return entry;
}

/* Halves that are worked on as floats. */
static Node *grow_widened(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    const Shape *wide = shape_like(generator->program, tree->shape, float_shape(generator->program, 32, 23));
    Tree inner = {generator, tree->family, wide, {0}};
    for (unsigned i = 0; i < COUNT_OF(inner.leaves); i++)
        inner.leaves[i] =
            chance(generator, 25) ? pick(generator, wide) : emit(generator, IR_FPEXT, wide, grow(tree, i ? 0 : depth));
    return emit(generator, IR_FPTRUNC, tree->shape, grow(&inner, below(generator, 3)));
}

static Node *grow_float(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    static const IrOp ops[] = {IR_FADD, IR_FSUB, IR_FMUL, IR_MINNUM, IR_MAXNUM};
    static const double factors[] = {0.5, 2, 4, -1, 1, 0, -0.0};
    if (chance(generator, 10))
        return chance(generator, 70) ? grow_clamp(tree, depth) : grow_fraction(tree, depth);
    if (tree->shape->bits == 16 && chance(generator, 25))
        return grow_widened(tree, depth);
    unsigned kind = below(generator, 12);
    if (kind < 3)
        return emit(generator, kind ? IR_FNEG : IR_FABS, tree->shape, grow(tree, depth));
    if (kind < 5)
        return grow_select(tree, depth);
    if (kind == 5 && tree->shape->bits > 16) {
        const Shape *half = shape_like(generator->program, tree->shape, float_shape(generator->program, 16, 10));
        return emit(generator, IR_FPEXT, tree->shape, emit(generator, IR_FPTRUNC, half, grow(tree, depth)));
    }
    if (kind == 6) {
        Node *a = grow(tree, depth);
        Node *b = grow(tree, depth);
        return emit(generator, IR_FMA, tree->shape, a, b, grow_bound(tree));
    }
    if (kind == 7 && chance(generator, 40)) {
        Node *quotient = emit(generator, IR_FDIV, tree->shape, grow(tree, depth), tree->leaves[0]);
        Node *other = emit(generator, IR_FDIV, tree->shape, tree->leaves[1], tree->leaves[0]);
        return emit(generator, IR_FSUB, tree->shape, quotient, other);
    }
    IrOp op = one_of(generator, ops);
    return kind < 9 ? apply_constant(tree, op, depth, float_bits(tree->shape, one_of(generator, factors)))
                    : combine(tree, op, depth);
}

static Node *grow(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    if (!depth || chance(generator, 15))
        return one_of(generator, tree->leaves);
    depth--;
    if (tree->shape->kind == KIND_FLOAT)
        return grow_float(tree, depth);
    if (tree->shape->bits <= 64 && chance(generator, 8))
        return grow_resized(tree, depth);

    Tree mixed = *tree;
    if (chance(generator, 12))
        mixed.family = below(generator, FAMILY_COUNT);
    switch (mixed.family) {
    case FAMILY_LOGIC:
        return chance(generator, 25) ? apply_constant(tree, IR_XOR, depth, ~(Bits)0)
                                     : combine(tree, IR_AND + below(generator, 3), depth);
    case FAMILY_SUMS:
        return grow_sum(&mixed, depth);
    case FAMILY_DOTS:
        return tree->shape->bits == 32 ? grow_dot_product(tree) : grow_sum(&mixed, depth);
    case FAMILY_CHOICES:
        if (tree->shape->bits >= 8 && chance(generator, 5))
            return grow_table(tree, depth);
        if (chance(generator, 50))
            return grow_select(tree, depth);
        Node *value = grow(tree, depth);
        Node *bound = grow_bound(tree);
        return emit(generator, IR_UMIN + below(generator, 4), tree->shape, value, bound);
    default:
        return grow_bit_moves(&mixed, depth);
    }
}

/* The tree that is about to grow, but with every flag, true or not, behind a condition that never holds. What the
 * compiler learns from poison must not reach the real tree. */
static void grow_poisonous_twin(const Tree *tree, unsigned depth)
{
    Generator *generator = tree->generator;
    uint64_t state = generator->state;
    const NodeVec *code = &generator->cursor.block->code;
    uint32_t first = code->count;
    Node *twin = grow(tree, depth);
    for (uint32_t i = first; i < code->count; i++) {
        code->items[i]->flags = possible_flags(code->items[i]->op);
        code->items[i]->may_be_poison = true;
    }
    Node *never = never_true(generator);
    observe(generator, pin(emit(generator, IR_SELECT, tree->shape, never, twin, tree->leaves[0])));
    generator->state = state;
}

void generate_expression(Generator *generator, const Shape *shape)
{
    Family family = below(generator, FAMILY_COUNT);
    if (family == FAMILY_DOTS && shape->kind == KIND_INTEGER)
        shape = integer(generator, 32);
    Tree tree = {generator, family, shape, {0}};
    for (unsigned i = 0; i < COUNT_OF(tree.leaves); i++)
        tree.leaves[i] = i == 2 && chance(generator, 40) ? tree.leaves[0] : pick(generator, shape);
    unsigned depth = 2 + below(generator, 2);
    if (chance(generator, 25))
        grow_poisonous_twin(&tree, depth);
    Node *root = grow(&tree, depth);
    if (root != tree.leaves[0] && root != tree.leaves[1] && root != tree.leaves[2])
        publish(generator, root);
}
