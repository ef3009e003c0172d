/* Code that depends on the stack pointer: arrays that are freed before the function ends or share their place, and
 * recursion that would overrun the stack if its tail calls were plain ones. */
#include "generator.h"

enum {
    MAX_ARRAY_BYTES = 2 * REGION_BYTES,
    SCOPED_ARRAY_BYTES = 144, /* Too many to keep in registers. */
    COUNTDOWN_FRAME_BYTES = 1024,
    COUNTDOWN_DEPTH = 100,
};

static Node *volatile_access(Node *access)
{
    access->flags = IR_VOLATILE;
    return access;
}

/* Its start holds a value. */
static Node *new_array(Generator *generator, const Shape *shape, Node *unit)
{
    generator->program->stack_bytes += MAX_ARRAY_BYTES;
    Node *bytes = pin(with_constant(generator, IR_ADD, pick_masked(generator, REGION_BYTES - 1), REGION_BYTES));
    Node *array = allocate(generator, bytes);
    join_unit(unit, volatile_access(store(generator, array, pick(generator, shape), NOTICE_BYTES)));
    return array;
}

static void restore_stack(Generator *generator, Node *mark, Node *unit)
{
    join_unit(unit, emit(generator, IR_STACK_RESTORE, void_shape(generator->program), mark));
}

/* Some lanes may free their array early, while the others still use theirs and make another. */
bool generate_stack_scope(Generator *generator)
{
    const Shape *shape = memory_shape(generator, NOTICE_BYTES);
    Node *unit = new_unit(generator);
    Node *mark =
        pin(append_node(&generator->cursor, IR_STACK_SAVE, pointer_shape(generator->program, SPACE_PRIVATE), NULL, 0));
    Node *older = new_array(generator, shape, unit);
    bool first_arm_frees = chance(generator, 50);
    Node *is_odd = emit(generator, IR_TRUNC, integer(generator, 1), generator->lane);
    Fork fork = open_fork(generator, chance(generator, 50) ? is_odd : pick_condition(generator));
    for (unsigned arm = 0; arm < 2; arm++) {
        Node *value;
        if (first_arm_frees == !arm && chance(generator, 70)) {
            restore_stack(generator, mark, unit);
            value = chance(generator, 80)
                        ? random_constant(generator, shape)
                        : volatile_access(load(generator, shape, new_array(generator, shape, unit), NOTICE_BYTES));
        } else {
            new_array(generator, shape, unit);
            generate_statements(generator, below(generator, 3), 0);
            value = volatile_access(load(generator, shape, older, NOTICE_BYTES));
        }
        if (arm)
            close_fork(generator, &fork, value);
        else
            switch_arm(generator, &fork, value);
    }
    restore_stack(generator, mark, unit);
    return true;
}

/* An array with lifetime markers, that holds one value at a time. */
typedef struct Scoped {
    Node *array;
    Node *place;
    const Shape *shape;
    Node *unit;
} Scoped;

static Scoped new_scoped(Generator *generator, Node *unit)
{
    unsigned size = (unsigned)SCOPED_ARRAY_BYTES << below(generator, 2);
    generator->program->stack_bytes += size;
    Block *here = generator->cursor.block;
    generator->cursor.block = generator->cursor.function->blocks.items[0];
    Scoped scoped = {.array = allocate(generator, dword(generator, size)), .unit = unit};
    generator->cursor.block = here;
    scoped.shape = memory_shape(generator, NOTICE_BYTES);
    scoped.place = step(generator, scoped.array, pick_masked(generator, 1), NOTICE_BYTES);
    return scoped;
}

static void start_life(Generator *generator, const Scoped *scoped)
{
    join_unit(scoped->unit, emit(generator, IR_LIFETIME_START, void_shape(generator->program), scoped->array));
    join_unit(scoped->unit, store(generator, scoped->place, pick(generator, scoped->shape), NOTICE_BYTES));
}

/* The compiler can't tell that the load reads what was stored, and may move it unless it minds the sharing. */
static void end_life(Generator *generator, const Scoped *scoped)
{
    Node *address =
        pin(emit(generator, IR_SELECT, scoped->place->shape, never_true(generator), scoped->array, scoped->place));
    Node *value = load(generator, scoped->shape, address, NOTICE_BYTES);
    join_unit(scoped->unit, emit(generator, IR_LIFETIME_END, void_shape(generator->program), scoped->array));
    publish(generator, value);
}

static void live_briefly(Generator *generator, Node *unit)
{
    Scoped scoped = new_scoped(generator, unit);
    start_life(generator, &scoped);
    generate_statements(generator, below(generator, 2), 0);
    end_life(generator, &scoped);
}

/* One life ends sooner in some lanes than in others. Short ones come anywhere. */
static void end_life_in_arms(Generator *generator, const Scoped *scoped)
{
    Fork fork = open_fork(generator, pick_condition(generator));
    for (unsigned arm = 0; arm < 2; arm++) {
        if (chance(generator, 30))
            live_briefly(generator, scoped->unit);
        end_life(generator, scoped);
        if (chance(generator, 70))
            live_briefly(generator, scoped->unit);
        if (arm)
            close_fork(generator, &fork, NULL);
        else
            switch_arm(generator, &fork, NULL);
    }
}

/* In a loop, a life starts at the bottom and reaches the top only by the back edge. */
bool generate_lifetimes(Generator *generator)
{
    Scoped carried = new_scoped(generator, new_unit(generator));
    Loop loop = open_loop(generator, pick_trips(generator), NULL);
    if (loop.trips) {
        Node *trip = loop.header->phis.items[0];
        Fork fork = open_fork(generator, pin(append_compare(&generator->cursor, ICMP_NE, trip, dword(generator, 0))));
        end_life_in_arms(generator, &carried);
        switch_arm(generator, &fork, NULL);
        close_fork(generator, &fork, NULL);
    }
    live_briefly(generator, carried.unit);
    start_life(generator, &carried);
    close_loop(generator, &loop, NULL);
    end_life_in_arms(generator, &carried);
    return true;
}

/* countdown(depth, sum) has a large frame, one or two musttail calls of itself, and a plain return. */
void generate_countdown_function(Generator *generator)
{
    Cursor *cursor = &generator->cursor;
    Function *function = generator->countdown = begin_function(generator, false);
    function->attributes = "noinline ";
    function->is_exported = chance(generator, 50);
    function->result = integer(generator, chance(generator, 70) ? 32 : 64);
    generator->program->stack_bytes += COUNTDOWN_FRAME_BYTES;
    Node *depth = add_parameter(generator, integer(generator, 32), 0);
    Node *sum = add_parameter(generator, function->result, 0);
    Node *frame = allocate(generator, dword(generator, COUNTDOWN_FRAME_BYTES));
    Node *place = step(generator, frame, depth, 8);
    volatile_access(store(generator, place, sum, 8));
    sum = volatile_access(load(generator, sum->shape, place, 8));

    Block *done = new_block(generator);
    Block *deeper[2] = {new_block(generator)};
    end_with_branch(generator, pin(append_compare(cursor, ICMP_NE, depth, dword(generator, 0))), deeper[0], done);
    cursor->block = done;
    end_block(generator, IR_RETURN, sum);
    if (chance(generator, 50)) {
        cursor->block = deeper[0];
        for (unsigned i = 0; i < COUNT_OF(deeper); i++)
            deeper[i] = new_block(generator);
        end_with_branch(generator, pin(emit(generator, IR_TRUNC, integer(generator, 1), sum)), deeper[0], deeper[1]);
    }
    for (unsigned i = 0; i < COUNT_OF(deeper) && deeper[i]; i++) {
        cursor->block = deeper[i];
        Node *arguments[2] = {pin(with_constant(generator, IR_SUB, depth, 1))};
        arguments[1] = with_constant(generator, IR_ADD, sum, random_bits(generator));
        Node *call = call_with(generator, function, arguments);
        call->flags = IR_TAIL;
        call->variant = VARIANT_MUST_TAIL;
        end_block(generator, IR_RETURN, call);
    }
}

bool generate_countdown(Generator *generator)
{
    if (!generator->countdown || generator->repeats > 1)
        return false;
    /* Few lanes go deep, which spares the interpreter. */
    Node *row = pin(with_constant(generator, IR_AND, generator->lane, MIN_WAVE_SIZE - 1));
    Node *goes_deep = append_compare(&generator->cursor, ICMP_EQ, row, dword(generator, 0));
    Node *shallow = pick_masked(generator, 3);
    Node *arguments[2] = {
        pin(emit(generator, IR_SELECT, row->shape, goes_deep, dword(generator, COUNTDOWN_DEPTH), shallow))};
    arguments[1] = pick(generator, generator->countdown->result);
    generator->cursor.function->cost += COUNTDOWN_DEPTH;
    publish(generator, call_with(generator, generator->countdown, arguments));
    return true;
}
