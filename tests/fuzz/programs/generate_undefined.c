/* undef and poison, in places where the result is defined all the same. */
#include "generator.h"

/* The interpreter takes it for a random value. */
static Node *new_undefined(Generator *generator, const Shape *shape, unsigned variant)
{
    Node *node = random_constant(generator, shape);
    node->op = IR_UNDEF;
    node->variant = variant;
    return node;
}

static Node *pinned(Generator *generator, IrOp op, Node *a, Node *b)
{
    bool swaps = (ir_ops[op].traits & TRAIT_COMMUTES) && chance(generator, 50);
    return pin(emit(generator, op, a->shape, swaps ? b : a, swaps ? a : b));
}

/* The same whatever value `undef` takes. */
static Node *absorb(Generator *generator, Node *undef)
{
    Cursor *cursor = &generator->cursor;
    const Shape *shape = undef->shape;
    Node *zero = new_constant(cursor, shape, 0);
    Node *ones = new_constant(cursor, shape, ~(Bits)0);
    unsigned amount = below(generator, shape->bits);
    switch (chance(generator, 30) ? 0 : below(generator, 8)) {
    case 0: {
        static const IrOp ops[] = {IR_AND, IR_MUL, IR_UMIN};
        return pinned(generator, one_of(generator, ops), undef, zero);
    }
    case 1:
        return pinned(generator, chance(generator, 50) ? IR_OR : IR_UMAX, undef, ones);
    case 2: {
        Node *high = pin(with_constant(generator, IR_SHL, undef, amount));
        if (chance(generator, 50))
            high = pinned(generator, IR_ADD, high, pick(generator, shape));
        return with_constant(generator, IR_AND, high, bit_mask(amount));
    }
    case 3:
        return with_constant(generator, IR_OR, pin(with_constant(generator, IR_LSHR, undef, amount)),
                             bit_mask(shape->bits - amount));
    case 4: {
        Node *mask = pin(emit(generator, IR_FREEZE, shape, pick(generator, shape)));
        return pinned(generator, IR_OR, pinned(generator, IR_AND, undef, mask), mask);
    }
    case 5: {
        Node *frozen = pin(emit(generator, IR_FREEZE, shape, undef));
        return pinned(generator, IR_SUB, pinned(generator, IR_ADD, frozen, pick(generator, shape)), frozen);
    }
    default: {
        /* The lanes that get undef from a select or a phi then mask all of it. */
        Node *value = pick(generator, shape);
        Node *condition = pin(emit(generator, IR_FREEZE, integer(generator, 1), pick_condition(generator)));
        Node *either;
        if (chance(generator, 50)) {
            either = emit(generator, IR_SELECT, shape, condition, undef, value);
        } else {
            Fork fork = open_fork(generator, condition);
            switch_arm(generator, &fork, undef);
            either = close_fork(generator, &fork, value);
            generator->visible = either->previous;
        }
        return pinned(generator, IR_AND, pin(either), pin(emit(generator, IR_SELECT, shape, condition, zero, ones)));
    }
    }
}

bool generate_undef(Generator *generator)
{
    const Shape *like = random_shape(generator);
    const Shape *shape = shape_like(generator->program, like, integer(generator, like->bits));
    Node *value = pin(absorb(generator, new_undefined(generator, shape, VARIANT_UNDEF)));
    publish(generator, chance(generator, 50) ? value : emit(generator, IR_XOR, shape, value, pick(generator, shape)));
    return true;
}

/* Element `index` of the result may be poison, and no other. */
static Node *spoil(Generator *generator, Node *vector, Node *index)
{
    static const IrOp ops[] = {IR_CTLZ, IR_CTTZ, IR_SHL, IR_LSHR, IR_ADD, IR_MUL, IR_UNDEF};
    const Shape *shape = vector->shape;
    const Shape *element = vector_shape(generator->program, shape, 0);
    IrOp op = one_of(generator, ops);
    if (op == IR_UNDEF)
        return emit(generator, IR_INSERT_ELEMENT, shape, vector, new_undefined(generator, element, 0), index);

    Node *wild = pick(generator, element);
    Node *node;
    if (op == IR_CTLZ || op == IR_CTTZ) {
        Node *nonzero = pin(with_constant(generator, IR_OR, vector, (Bits)1 << below(generator, shape->bits)));
        wild = with_constant(generator, IR_AND, wild, 1);
        node = emit(generator, op, shape, pin(emit(generator, IR_INSERT_ELEMENT, shape, nonzero, wild, index)));
    } else {
        Node *harmless = new_constant(&generator->cursor, shape, op == IR_MUL);
        node =
            emit(generator, op, shape, vector, pin(emit(generator, IR_INSERT_ELEMENT, shape, harmless, wild, index)));
    }
    node->flags = possible_flags(op);
    node->may_be_poison = true;
    return node;
}

/* Memory is left holding `clean`. Gives the whole vector, or element `index` of it. */
static Node *pass_through_memory(Generator *generator, Node *vector, Node *clean, const Node *index)
{
    unsigned alignment = natural_alignment(vector->shape);
    Node *address = region_address(generator, shape_bytes(vector->shape), alignment);
    Node *unit = new_unit(generator);
    Node *accesses[2] = {join_unit(unit, store(generator, address, vector, alignment))};
    if (index) {
        const Shape *element = vector_shape(generator->program, vector->shape, 0);
        Node *part = step(generator, address, dword(generator, (int64_t)*index->constant), shape_bytes(element));
        accesses[1] = load(generator, element, part, shape_bytes(element));
    } else {
        accesses[1] = pin(load(generator, vector->shape, address, alignment));
    }
    unsigned flags = chance(generator, 50) ? IR_VOLATILE : 0;
    for (unsigned i = 0; i < COUNT_OF(accesses); i++) {
        accesses[i]->flags = flags;
        accesses[i]->notes = 0;
        accesses[i]->uses_buffer = false;
    }
    join_unit(unit, store(generator, address, clean, alignment));
    return accesses[1];
}

bool generate_poisoned_element(Generator *generator)
{
    const Shape *element = integer(generator, 8U << below(generator, chance(generator, 70) ? 2 : 4));
    unsigned count = 2 + below(generator, chance(generator, 70) ? 3 : 7);
    const Shape *shape = vector_shape(generator->program, element, count);
    unsigned spoilt = below(generator, count);
    Node *index = dword(generator, spoilt);
    Node *clean = pick(generator, shape);
    Node *vector = pin(spoil(generator, clean, index));
    if (chance(generator, 40)) {
        Node *other = pick(generator, shape);
        vector = pinned(generator, IR_ADD + below(generator, 3), vector, other);
    }

    unsigned kind = below(generator, 3);
    if (kind == 0) {
        Node *other = dword(generator, (spoilt + 1 + below(generator, count - 1)) % count);
        publish(generator, pass_through_memory(generator, vector, clean, other));
        return true;
    }
    if (kind == 1)
        vector = pass_through_memory(generator, vector, clean, NULL);
    publish(generator, pin(emit(generator, IR_INSERT_ELEMENT, shape, vector, pick(generator, element), index)));
    return true;
}

/* Half of a value that leaves a loop is undefined. Volatile memory shows whether a mask then clears its bits. */
bool generate_undefined_half(Generator *generator)
{
    if (generator->repeats * MAX_TRIPS > MAX_REPEATS)
        return false;
    const Shape *wide = integer(generator, 64);
    const Shape *pair = vector_shape(generator->program, integer(generator, 32), 2);
    unsigned defined = below(generator, 2);
    Node *clean = pick(generator, wide);
    generator->wanted = VARIES;
    Node *trips = pin(with_constant(generator, IR_ADD, pick_masked(generator, 1), MAX_TRIPS - 1));
    Loop loop = open_loop(generator, trips, NULL);
    Node *halves = pin(emit(generator, IR_INSERT_ELEMENT, pair, new_undefined(generator, pair, VARIANT_UNDEF),
                            loop.header->phis.items[0], dword(generator, defined)));
    Node *value = pin(emit(generator, IR_BITCAST, wide, halves));
    close_loop(generator, &loop, NULL);

    Bits unknown = (Bits)below(generator, 256) << (defined ? 0 : 32);
    Bits known = (Bits)UINT32_MAX << (defined ? 32 : 0);
    value = pass_through_memory(generator, pin(with_constant(generator, IR_AND, value, known | unknown)), clean, NULL);
    publish(generator, pin(with_constant(generator, IR_AND, value, bit_mask(64) & ~unknown)));
    return true;
}
