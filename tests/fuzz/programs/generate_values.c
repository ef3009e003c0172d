/* Choosing types, constants and operands. */
#include <math.h>

#include "generator.h"

enum {
    MAX_LOOK_BACK = 400
};

static const Shape *random_element(Generator *generator)
{
    static const unsigned usual[] = {1, 8, 8, 16, 16, 32, 32, 64, 64, 64, 128};
    static const unsigned floats[][2] = {{16, 10}, {16, 10}, {16, 7}, {32, 23}, {32, 23}, {32, 23}, {64, 52}, {64, 52}};
    if (chance(generator, 40)) {
        const unsigned *format = one_of(generator, floats);
        return float_shape(generator->program, format[0], format[1]);
    }
    return integer(generator, chance(generator, 88) ? one_of(generator, usual) : 2 + below(generator, 126));
}

void choose_types(Generator *generator)
{
    static const unsigned lengths[] = {1, 2, 2, 2, 2, 3, 3, 4, 4, 4, 5, 7, 8, 8, 16, 32, MAX_ELEMENTS};
    generator->element_count = 2 + below(generator, COUNT_OF(generator->elements) - 1);
    generator->elements[0] = integer(generator, 32);
    for (unsigned i = 1; i < generator->element_count; i++)
        generator->elements[i] = random_element(generator);
    for (unsigned i = 0; i < COUNT_OF(generator->lengths); i++)
        generator->lengths[i] = one_of(generator, lengths);
}

const Shape *random_shape(Generator *generator)
{
    const Shape *element = generator->elements[below(generator, generator->element_count)];
    if (!has(generator, FEATURE_VECTORS) || chance(generator, 60))
        return element;
    unsigned length = one_of(generator, generator->lengths);
    return vector_shape(generator->program, element, MIN(length, element->bits > 32 ? 1024 / element->bits : length));
}

const Shape *random_aggregate(Generator *generator, ShapeSource *leaf, bool may_nest)
{
    Layout layout = chance(generator, 50) ? LAYOUT_ALIGNED : LAYOUT_PACKED + below(generator, 2);
    const Shape *members[MAX_MEMBERS];
    unsigned count = 1 + below(generator, MAX_MEMBERS);
    for (unsigned i = 0; i < count; i++) {
        members[i] = may_nest && chance(generator, 20) ? random_aggregate(generator, leaf, false) : leaf(generator);
        if (members[i]->count > MAX_ELEMENTS)
            members[i] = leaf(generator);
        if (layout == LAYOUT_ARRAY)
            members[i] = members[0];
    }
    return aggregate_shape(generator->program, layout, members, count);
}

const Shape *random_any_shape(Generator *generator)
{
    if (!has(generator, FEATURE_STRUCTS) || chance(generator, 85))
        return random_shape(generator);
    return random_aggregate(generator, random_shape, true);
}

static Bits random_integer(Generator *generator, unsigned bits)
{
    static const int edges[] = {0,  1,  -1, 2,   3,   7,   8,      16,     24,       31,    32,
                                63, 64, 65, -16, -17, 255, 0xff00, 0xffff, 0xffffff, -65536};
    Bits noise = (Bits)random_bits(generator) << 64;
    noise |= random_bits(generator);
    Bits power = (Bits)1 << (chance(generator, 30) ? bits - 1 : below(generator, bits));
    Bits choices[] = {(Bits)one_of(generator, edges),
                      noise % bits,
                      power,
                      power - 1,
                      -power,
                      noise,
                      noise & (power - 1),
                      noise | -power,
                      noise % 1000};
    return one_of(generator, choices) & bit_mask(bits);
}

static Bits random_float(Generator *generator, const Shape *shape)
{
    static const double usual[] = {0, 0.5, 1, 1, 2, 4, 1.5, 2.5, 3, 0.1, 10, 255, 0.15915494309189535};
    static const double edges[] = {INFINITY, NAN,     65504,    0x1p31,   0x1p32,  0x1p63,    0x1p64,  0x1p23 + 1,
                                   0x1p-14,  0x1p-24, 0x1p-126, 0x1p-149, 0x1p127, 0x1p-1074, 0x1p1023};
    double sign = chance(generator, 35) ? -1 : 1;
    unsigned kind = below(generator, 100);
    if (kind < 35)
        return float_bits(shape, sign * one_of(generator, usual));
    if (kind < 42)
        return float_bits(shape, sign * one_of(generator, edges));
    if (kind == 42 && chance(generator, 30))
        return signalling_nan(shape);
    if (kind < 47)
        return float_bits(shape, float_value(shape, random_integer(generator, shape->bits)));
    if (kind < 65)
        return float_bits(shape, sign * below(generator, 400) / 4);
    double fraction = (double)(random_bits(generator) >> 11);
    return float_bits(shape, sign * ldexp(fraction, (int)below(generator, 16) - 59));
}

static Bits random_scalar(Generator *generator, const Shape *shape)
{
    return shape->kind == KIND_FLOAT ? random_float(generator, shape) : random_integer(generator, shape->bits);
}

void fill_input(Generator *generator)
{
    Program *program = generator->program;
    const Shape *sections[5] = {integer(generator, 32)};
    sections[1] = float_shape(program, 16, 7);
    sections[2] = float_shape(program, 16, 10);
    sections[3] = float_shape(program, 32, 23);
    sections[4] = float_shape(program, 64, 52);
    for (unsigned offset = 0; offset < INPUT_BYTES;) {
        const Shape *shape = sections[offset / INPUT_SECTION_BYTES];
        if (shape->kind == KIND_INTEGER && offset % 8 == 0 && chance(generator, 50))
            shape = integer(generator, 64);
        Bits bits = random_scalar(generator, shape);
        memcpy(&program->input[offset], &bits, shape_bytes(shape));
        offset += shape_bytes(shape);
    }
}

static void fill_constant(Generator *generator, const Shape *shape, Bits *bits)
{
    for (unsigned i = 0; i < shape->member_count; i++)
        fill_constant(generator, shape->members[i], bits + member_start(shape, i));
    bool is_splat = chance(generator, 40);
    for (unsigned i = 0; !shape->member_count && i < shape->count; i++)
        bits[i] = i && is_splat ? bits[0] : random_scalar(generator, shape);
}

Node *random_constant(Generator *generator, const Shape *shape)
{
    Node *node = new_constant(&generator->cursor, shape, 0);
    fill_constant(generator, shape, node->constant);
    return node;
}

Node *publish(Generator *generator, Node *node)
{
    if (generator->context != IS_UNIFORM)
        node->uniformity = MIN(node->uniformity, LOOKS_UNIFORM);
    node->previous = generator->visible;
    generator->visible = node;
    return node;
}

typedef bool Filter(const Shape *candidate, const Shape *shape);

static bool is_same(const Shape *candidate, const Shape *shape)
{
    return shape ? candidate == shape : candidate->kind == KIND_POINTER;
}

static bool is_number(const Shape *candidate, const Shape *shape)
{
    (void)shape;
    return candidate->kind == KIND_INTEGER || candidate->kind == KIND_FLOAT;
}

/* Recent values make the chains that patterns match, and old ones make pressure. */
static Node *search(Generator *generator, Filter *filter, const Shape *shape)
{
    bool prefers_recent = chance(generator, has(generator, FEATURE_PRESSURE) ? 35 : 70);
    bool is_pointer = filter == is_same && (!shape || shape->kind == KIND_POINTER);
    Node *found = NULL;
    unsigned matches = 0;
    unsigned steps = 0;
    for (Node *node = generator->visible; node && (is_pointer || steps++ < MAX_LOOK_BACK); node = node->previous) {
        if (!filter(node->shape, shape) || (node->uniformity < generator->wanted && !is_pointer))
            continue;
        if (prefers_recent && chance(generator, node->is_used ? 35 : 75))
            return node;
        if (!below(generator, ++matches))
            found = node;
    }
    return found;
}

Node *find_value(Generator *generator, const Shape *shape)
{
    return search(generator, is_same, shape);
}

static Node *cast_elements(Generator *generator, Node *value, const Shape *shape)
{
    const Shape *from = value->shape;
    if (from == shape)
        return value;

    bool is_signed = chance(generator, 50);
    IrOp op;
    if (from->kind == KIND_INTEGER && shape->kind == KIND_FLOAT) {
        op = is_signed ? IR_SITOFP : IR_UITOFP;
    } else if (from->kind == KIND_FLOAT && shape->kind == KIND_INTEGER) {
        op = is_signed ? IR_FPTOSI : IR_FPTOUI;
    } else if (from->kind == KIND_INTEGER) {
        IrOp extension = is_signed ? IR_SEXT : IR_ZEXT;
        op = shape->bits < from->bits ? IR_TRUNC : extension;
    } else {
        if (from->bits == shape->bits)
            value = cast_elements(generator, value,
                                  shape_like(generator->program, from, float_shape(generator->program, 32, 23)));
        op = shape->bits < value->shape->bits ? IR_FPTRUNC : IR_FPEXT;
    }
    Node *cast = emit(generator, op, shape, value);
    if (op == IR_TRUNC && chance(generator, 30))
        cast->flags = IR_NUW | IR_NSW;
    if ((op == IR_ZEXT || op == IR_UITOFP) && chance(generator, 30))
        cast->flags = IR_NON_NEGATIVE;
    return publish(generator, cast);
}

/* Keeps the type of the elements, and gives as many as `like` has. */
static Node *recount(Generator *generator, Node *value, const Shape *like)
{
    const Shape *element = vector_shape(generator->program, value->shape, 0);
    const Shape *shape = shape_like(generator->program, like, element);
    unsigned count = value->shape->count;
    if (shape == value->shape)
        return value;
    if (!shape->is_vector)
        return publish(generator,
                       emit(generator, IR_EXTRACT_ELEMENT, shape, value, dword(generator, below(generator, count))));
    if (!value->shape->is_vector) {
        Node *vector = random_constant(generator, shape);
        return publish(generator, emit(generator, IR_INSERT_ELEMENT, shape, vector, value,
                                       dword(generator, below(generator, shape->count))));
    }
    Node *mask = new_constant(&generator->cursor, shape_like(generator->program, like, integer(generator, 32)), 0);
    for (unsigned i = 0; i < shape->count; i++)
        mask->constant[i] = below(generator, count);
    return publish(generator, emit(generator, IR_SHUFFLE, shape, value, value, mask));
}

Node *convert(Generator *generator, Node *value, const Shape *shape)
{
    const Shape *from = value->shape;
    if (from != shape && from->bits * from->count == shape->bits * shape->count && chance(generator, 50))
        return publish(generator, emit(generator, IR_BITCAST, shape, value));
    return cast_elements(generator, recount(generator, value, shape), shape);
}

static Node *build_struct(Generator *generator, const Shape *shape)
{
    Node *value = random_constant(generator, shape);
    for (unsigned i = 0; i < shape->member_count; i++) {
        value = emit(generator, IR_INSERT_VALUE, shape, value, pick(generator, shape->members[i]));
        value->variant = i;
    }
    return publish(generator, value);
}

Node *pick(Generator *generator, const Shape *shape)
{
    if (shape->kind == KIND_POINTER)
        return pick_pointer(generator, shape);
    if (chance(generator, generator->constant_percent))
        return random_constant(generator, shape);
    Node *found = find_value(generator, shape);
    if (found && chance(generator, 88))
        return found;
    if (shape->kind == KIND_STRUCT)
        return build_struct(generator, shape);
    Node *other = chance(generator, 45) ? search(generator, is_number, NULL) : NULL;
    return other ? convert(generator, other, shape) : load_input(generator, shape);
}

unsigned random_predicate(Generator *generator, const Shape *shape)
{
    static const IrIntPredicate predicates[] = {ICMP_ULT, ICMP_EQ,  ICMP_ULE, ICMP_UGT, ICMP_NE,
                                                ICMP_UGE, ICMP_SLT, ICMP_SLE, ICMP_SGT, ICMP_SGE};
    return shape->kind == KIND_FLOAT ? below(generator, 16) : one_of(generator, predicates);
}

Node *pick_condition(Generator *generator)
{
    Node *found = chance(generator, 30) ? find_value(generator, integer(generator, 1)) : NULL;
    if (found)
        return found;
    if (chance(generator, 15)) {
        static const IrOp combiners[] = {IR_AND, IR_OR, IR_XOR};
        Node *a = pick_condition(generator);
        Node *b = pick_condition(generator);
        return publish(generator, emit(generator, one_of(generator, combiners), a->shape, a, b));
    }
    const Shape *shape = vector_shape(generator->program, random_shape(generator), 0);
    Node *a = pick(generator, shape);
    Node *b = chance(generator, 35) ? random_constant(generator, shape) : pick(generator, shape);
    unsigned predicate = random_predicate(generator, shape);
    return publish(generator, append_compare(&generator->cursor, predicate, a, b));
}

Node *pick_masked(Generator *generator, unsigned mask)
{
    Node *value = generator->wanted == VARIES && chance(generator, 30) ? generator->lane
                                                                       : find_value(generator, integer(generator, 32));
    if (!value)
        return dword(generator, (unsigned)random_bits(generator) & mask);
    return pin(with_constant(generator, IR_AND, value, mask));
}
