/* Memory that is updated in place. Often nothing has written it before the load, and the store that follows doesn't
 * depend on the load, so only their addresses keep them in order. */
#include "generator.h"

Node *data_at(Generator *generator, size_t offset)
{
    return step(generator, generator->data, dword(generator, (int64_t)offset), 1);
}

Node *updated(Generator *generator, Node *old)
{
    IrOp op = (old->shape->kind == KIND_FLOAT ? IR_FADD : IR_ADD) + below(generator, 3);
    Node *other = pick(generator, old->shape);
    return chance(generator, 45) ? other : emit(generator, op, old->shape, old, other);
}

/* A place in the region that a value in the region chooses. */
static Node *dependent_address(Generator *generator, Node *region)
{
    Node *index = load(generator, integer(generator, 32), address_in(generator, region, 0, REGION_BYTES - 4, 4), 4);
    index = pin(with_constant(generator, IR_AND, index, chance(generator, 50) ? 1 : REGION_BYTES / NOTICE_BYTES - 1));
    return step(generator, region, index, NOTICE_BYTES);
}

static Node *update(Generator *generator, Node *region, bool is_in_lockstep)
{
    const Shape *shape = memory_shape(generator, NOTICE_BYTES);
    unsigned alignment = natural_alignment(shape);
    Node *from = chance(generator, 50) ? dependent_address(generator, region)
                                       : address_in(generator, region, 0, REGION_BYTES - NOTICE_BYTES, alignment);
    Node *to = chance(generator, 50) ? from : address_in(generator, region, 0, NOTICE_BYTES, NOTICE_BYTES);
    Node *old = load(generator, shape, from, alignment);
    store(generator, to, updated(generator, old), alignment)->is_in_lockstep = is_in_lockstep;
    old->is_used = false;
    return publish(generator, old);
}

/* The addresses are uniform, though other lanes are there. */
static void update_by_first_lane(Generator *generator)
{
    Node *region = data_at(generator, offsetof(GroupData, first_lane));
    Node *is_first = pin(append_compare(&generator->cursor, ICMP_EQ, generator->lane, dword(generator, 0)));
    Fork fork = open_fork(generator, is_first);
    generator->wanted = LOOKS_UNIFORM;
    Node *old = update(generator, region, false);
    switch_arm(generator, &fork, old);
    close_fork(generator, &fork, random_constant(generator, old->shape));
}

bool generate_update(Generator *generator)
{
    unsigned kind = below(generator, 100);
    if (!generator->data) {
        update(generator, pick_pointer(generator, NULL), false);
    } else if (kind < 15) {
        update_by_first_lane(generator);
    } else if (kind < 50 && is_converged(generator)) {
        Node *regions = data_at(generator, offsetof(GroupData, waves));
        generator->wanted = IS_UNIFORM;
        update(generator, step(generator, regions, wave_index(generator), REGION_BYTES), true);
    } else {
        update(generator, step(generator, generator->data, generator->lane, REGION_BYTES), false);
    }
    return true;
}
