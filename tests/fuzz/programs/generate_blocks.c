/* Blocks and edges, and the plain branches and loops that other statements are built from. */
#include "generator.h"

Block *new_block(Generator *generator)
{
    Function *function = generator->cursor.function;
    Block *block = arena_zeroed(generator->program->arena, Block, 1);
    block->number = function->blocks.count;
    vec_push(generator->program->arena, &function->blocks, block);
    return block;
}

void add_edge(Generator *generator, Edge edge)
{
    vec_push(generator->program->arena, &generator->cursor.block->edges, edge);
}

void end_block(Generator *generator, IrOp terminator, Node *operand)
{
    generator->cursor.block->terminator = terminator;
    generator->cursor.block->operand = operand;
    if (operand)
        operand->is_used = true;
}

void end_with_branch(Generator *generator, Node *condition, Block *taken, Block *other)
{
    end_block(generator, IR_BRANCH, condition);
    add_edge(generator, (Edge){.target = taken, .is_guarded = true});
    add_edge(generator, (Edge){.target = other});
}

Node *add_phi(Generator *generator, Block *block, const Shape *shape)
{
    Node *phi = new_node(&generator->cursor, IR_PHI, shape);
    phi->uniformity = MIN(generator->wanted, LOOKS_UNIFORM);
    vec_push(generator->program->arena, &block->phis, phi);
    return phi;
}

Node *new_unit(Generator *generator)
{
    return append_node(&generator->cursor, IR_NONE, void_shape(generator->program), NULL, 0);
}

Node *join_unit(Node *unit, Node *node)
{
    node->unit = unit;
    return pin(node);
}

Edge edge_carrying(Generator *generator, Block *target, Node *first, Node *second)
{
    Edge edge = {.target = target};
    Node *values[] = {first, second};
    for (unsigned i = 0; i < COUNT_OF(values) && values[i]; i++) {
        vec_push(generator->program->arena, &edge.values, values[i]);
        values[i]->is_used = true;
    }
    return edge;
}

Fork open_fork(Generator *generator, Node *condition)
{
    Block *first = new_block(generator);
    Fork fork = {.second = new_block(generator), .visible = generator->visible, .context = generator->context};
    fork.join = new_block(generator);
    end_with_branch(generator, condition, first, fork.second);
    generator->cursor.block = first;
    generator->context = MIN(fork.context, LOOKS_UNIFORM);
    return fork;
}

static void leave_arm(Generator *generator, const Fork *fork, Node *value, Block *next)
{
    observe_unused(generator, fork->visible);
    end_block(generator, IR_JUMP, NULL);
    add_edge(generator, edge_carrying(generator, fork->join, value, NULL));
    generator->visible = fork->visible;
    generator->cursor.block = next;
}

void switch_arm(Generator *generator, const Fork *fork, Node *value)
{
    leave_arm(generator, fork, value, fork->second);
}

Node *close_fork(Generator *generator, const Fork *fork, Node *value)
{
    leave_arm(generator, fork, value, fork->join);
    generator->context = fork->context;
    generator->wanted = VARIES;
    return value ? publish(generator, add_phi(generator, fork->join, value->shape)) : NULL;
}

Node *pick_trips(Generator *generator)
{
    if (generator->repeats * MAX_TRIPS > MAX_REPEATS || chance(generator, 50))
        return NULL;
    generator->wanted = IS_UNIFORM;
    return pin(with_constant(generator, IR_ADD, pick_masked(generator, 1), MAX_TRIPS - 1));
}

Loop open_loop(Generator *generator, Node *trips, Node *initial)
{
    if (!trips)
        return (Loop){.carried = initial};
    Loop loop = {.header = new_block(generator), .trips = trips};
    end_block(generator, IR_JUMP, NULL);
    add_edge(generator, edge_carrying(generator, loop.header, dword(generator, 0), initial));
    generator->cursor.block = loop.header;
    generator->repeats *= MAX_TRIPS;
    generator->wanted = VARIES;
    pin(add_phi(generator, loop.header, trips->shape));
    loop.carried = initial ? add_phi(generator, loop.header, initial->shape) : NULL;
    return loop;
}

void close_loop(Generator *generator, const Loop *loop, Node *next)
{
    if (!loop->trips)
        return;
    Node *count = pin(with_constant(generator, IR_ADD, loop->header->phis.items[0], 1));
    end_block(generator, IR_BRANCH, pin(append_compare(&generator->cursor, ICMP_ULT, count, loop->trips)));
    Edge back = edge_carrying(generator, loop->header, count, next);
    back.is_guarded = true;
    add_edge(generator, back);
    Block *exit = new_block(generator);
    add_edge(generator, (Edge){.target = exit});
    generator->cursor.block = exit;
    generator->repeats /= MAX_TRIPS;
}
