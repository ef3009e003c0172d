/* Enough live values to use every register. Each value of a chain comes from the one before, and they are used in the
 * opposite order, so no schedule can have fewer of them live. Estimates and products are among them, so that their
 * hazards arise in each register. */
#include "generator.h"

typedef struct Chain {
    NodeVec values;
    Node *last; /* An i32. */
    unsigned estimate_percent;
} Chain;

static Node *stir(Generator *generator, Chain *chain, Node *other)
{
    static const IrOp ops[] = {IR_ADD, IR_XOR, IR_SUB};
    Node *product = with_constant(generator, IR_MUL, chain->last, 3 + 2 * below(generator, 30));
    return chain->last = emit(generator, one_of(generator, ops), product->shape, product, other);
}

/* A run of registers, from an address that the chain gives. */
static Node *load_tuple(Generator *generator, const Chain *chain)
{
    const Shape *shape = vector_shape(generator->program, chain->last->shape, 2U << below(generator, 4));
    Node *index = pin(with_constant(generator, IR_AND, chain->last, 63));
    return load(generator, shape, step(generator, generator->input, index, REGION_ALIGNMENT), REGION_ALIGNMENT);
}

static void grow_chain(Generator *generator, Chain *chain, unsigned dwords, bool has_products)
{
    Node *seed = chain->last;
    unsigned tuple_percent = chance(generator, 70) ? 1 : 10;
    for (unsigned held = 0; held < dwords; held += divide_up(shape_bytes(vec_last(&chain->values)->shape), 4)) {
        Node *value;
        if (has_products && chance(generator, 4)) {
            value = multiply_matrices(generator);
        } else if (chance(generator, tuple_percent)) {
            value = load_tuple(generator, chain);
        } else if (chance(generator, chain->estimate_percent)) {
            value = estimate(generator, chain->last);
            stir(generator, chain, round_estimate(generator, value));
        } else {
            value = stir(generator, chain, seed);
        }
        vec_push(generator->program->arena, &chain->values, value);
    }
}

static void use_up_chain(Generator *generator, Chain *chain)
{
    const Shape *shape = chain->last->shape;
    while (chain->values.count) {
        Node *value = vec_pop(&chain->values);
        if (value->shape->kind == KIND_FLOAT && value->op != IR_MATRIX)
            value = round_estimate(generator, value);
        if (value->shape == shape) {
            stir(generator, chain, value);
            continue;
        }
        const Shape *dwords = vector_shape(generator->program, shape, shape_bytes(value->shape) / 4);
        if (value->shape != dwords)
            value = emit(generator, IR_BITCAST, dwords, value);
        for (unsigned i = 0; i < dwords->count; i++) {
            Node *element = emit(generator, IR_EXTRACT_ELEMENT, shape, value, dword(generator, i));
            stir(generator, chain, element);
        }
    }
    observe(generator, chain->last);
}

void generate_crowd(Generator *generator, unsigned count, unsigned depth)
{
    static const unsigned estimate_percents[] = {20, 100, 100};
    const Program *program = generator->program;
    const Shape *shape = integer(generator, 32);
    generator->wanted = IS_UNIFORM;
    Chain scalars = {.last = load_input(generator, shape)};
    Chain vectors = {.last = emit(generator, IR_ADD, shape, scalars.last, generator->lane),
                     .estimate_percent = one_of(generator, estimate_percents)};
    bool has_agprs = has_matrices(program) && program->processor[3] == '9';
    unsigned registers = has_agprs && chance(generator, 60) ? 512 : 256;

    if (chance(generator, 60))
        grow_chain(generator, &scalars, 85 + below(generator, 35), false);
    grow_chain(generator, &vectors, registers - 20 + below(generator, 50), has(generator, FEATURE_MATRICES));
    generate_statements(generator, count, depth);
    use_up_chain(generator, &vectors);
    stir(generator, &scalars, vectors.last);
    use_up_chain(generator, &scalars);
}
