/* Waves that run different code and pass values to each other. No store lies on the path of the wave that reads, so
 * only the barriers and the acquires say that its memory has changed. */
#include "generator.h"

/* One wave writes its notices on a board, between two barriers. At any other time, any wave may read any notice. */
typedef struct Exchange {
    const Shape *shape;
    Node *own;     /* Where the writer stores. */
    Node *watched; /* One of the writer's notices. */
    bool is_uniform;
    Node *trips;
    unsigned rounds;
    Node *unit;
} Exchange;

static bool has_board_in_lds(const Generator *generator)
{
    return has(generator, FEATURE_ROLES) && has(generator, FEATURE_LDS);
}

void initialise_board(Generator *generator)
{
    if (!has_board_in_lds(generator))
        return;
    const Shape *shape = vector_shape(generator->program, integer(generator, 32), NOTICE_BYTES / 4);
    Node *own = step(generator, symbol(generator, SYMBOL_BOARD, SPACE_LDS), generator->lane, NOTICE_BYTES);
    Node *unit = new_unit(generator);
    join_unit(unit, store(generator, own, pick(generator, shape), NOTICE_BYTES));
    barrier(generator, unit);
}

static Node *look(Generator *generator, const Exchange *exchange)
{
    return publish(generator, load(generator, exchange->shape, exchange->watched, NOTICE_BYTES));
}

static void do_other_work(Generator *generator)
{
    if (chance(generator, 25))
        generate_statements(generator, 1 + below(generator, 3), 1);
}

static void write_notice(Generator *generator, const Exchange *exchange)
{
    generator->wanted = exchange->is_uniform ? IS_UNIFORM : VARIES;
    Node *value = updated(generator, load(generator, exchange->shape, exchange->own, NOTICE_BYTES));
    Node *node = store(generator, exchange->own, value, NOTICE_BYTES);
    node->is_in_lockstep = exchange->is_uniform;
    node->unit = exchange->unit;
}

/* Gives the last value that it read. */
static Node *play_role(Generator *generator, const Exchange *exchange, bool writes)
{
    Node *seen = NULL;
    Loop loop = open_loop(generator, exchange->trips, NULL);
    for (unsigned round = 0; round < exchange->rounds; round++) {
        if (chance(generator, writes ? 20 : 60))
            look(generator, exchange);
        barrier(generator, exchange->unit);
        if (writes)
            write_notice(generator, exchange);
        do_other_work(generator);
        barrier(generator, exchange->unit);
        seen = look(generator, exchange);
        if (exchange->trips)
            observe(generator, seen);
        do_other_work(generator);
    }
    close_loop(generator, &loop, NULL);
    return seen;
}

static Exchange plan_exchange(Generator *generator, unsigned writer)
{
    const Program *program = generator->program;
    Exchange exchange = {.shape = memory_shape(generator, NOTICE_BYTES), .unit = new_unit(generator)};
    exchange.is_uniform = chance(generator, 40);
    exchange.rounds = chance(generator, 80) ? 1 : 2;
    exchange.trips = pick_trips(generator);
    Node *board = has_board_in_lds(generator) && chance(generator, 50) ? symbol(generator, SYMBOL_BOARD, SPACE_LDS)
                                                                       : data_at(generator, offsetof(GroupData, board));
    if (has(generator, FEATURE_FLAT) && chance(generator, 30))
        board = flatten(generator, board);

    unsigned first = writer * program->wave_size;
    exchange.own = exchange.watched = step(generator, board, dword(generator, first), NOTICE_BYTES);
    if (!exchange.is_uniform) {
        unsigned lanes = MIN(program->wave_size, program->group_size - first);
        generator->wanted = VARIES;
        Node *index = pick_masked(generator, (unsigned)low_mask(bit_width(lanes) - 1));
        exchange.watched = step(generator, exchange.watched, index, NOTICE_BYTES);
        exchange.own = step(generator, board, generator->lane, NOTICE_BYTES);
    }
    /* What a wave reads there depends on when it looks. */
    exchange.watched->uniformity = MIN(exchange.watched->uniformity, LOOKS_UNIFORM);
    return exchange;
}

bool generate_roles(Generator *generator)
{
    const Program *program = generator->program;
    if (!is_converged(generator))
        return false;
    unsigned writer = below(generator, divide_up(program->group_size, program->wave_size));
    Exchange exchange = plan_exchange(generator, writer);
    if (chance(generator, 30))
        look(generator, &exchange);

    /* The compiler may not see that the branch is uniform. */
    Node *wave = chance(generator, 70) ? wave_index(generator)
                                       : pin(with_constant(generator, IR_UDIV, generator->lane, program->wave_size));
    Fork fork = open_fork(generator, pin(append_compare(&generator->cursor, ICMP_EQ, wave, dword(generator, writer))));
    switch_arm(generator, &fork, play_role(generator, &exchange, true));
    close_fork(generator, &fork, play_role(generator, &exchange, false));
    if (chance(generator, 30))
        look(generator, &exchange);
    return true;
}

/* Gives how many lanes came before. It releases what this lane did, and acquires what they did. */
static Node *count_in(Generator *generator, Node *unit)
{
    IrScope scope = SCOPE_WORKGROUP + below(generator, 3);
    bool has_fences = chance(generator, 50);
    Node *counter = data_at(generator, offsetof(GroupData, counter));
    if (has_fences)
        join_unit(unit, fence(generator, ORDER_RELEASE, scope));
    Node *before = pin(emit(generator, IR_ATOMIC_RMW, integer(generator, 32), counter, dword(generator, 1)));
    before->variant = ATOMIC_ADD;
    before->alignment = 4;
    before->ordering = has_fences ? ORDER_MONOTONIC : ORDER_ACQ_REL;
    before->scope = scope;
    before->uniformity = VARIES;
    if (has_fences)
        join_unit(unit, fence(generator, ORDER_ACQUIRE, scope));
    return before;
}

/* Each lane updates its parcel and counts itself. The last to do so takes one parcel and replaces it. Which lane that
 * is varies from run to run, so it uses only what all lanes agree on. */
bool generate_hand_over(Generator *generator)
{
    unsigned lanes = generator->program->group_size;
    if (!generator->is_kernel || !is_converged(generator) || generator->repeats > 1 || generator->has_handed_over)
        return false;
    generator->has_handed_over = true;
    const Shape *shape = memory_shape(generator, NOTICE_BYTES);
    Node *parcels = data_at(generator, offsetof(GroupData, parcels));
    Node *receipt = data_at(generator, offsetof(GroupData, receipt));
    Node *chosen = step(generator, parcels, dword(generator, below(generator, lanes)), NOTICE_BYTES);
    generator->wanted = IS_UNIFORM;
    Node *replacement = pick(generator, shape);

    generator->wanted = VARIES;
    Node *own = step(generator, parcels, generator->lane, NOTICE_BYTES);
    Node *old = publish(generator, load(generator, shape, own, NOTICE_BYTES));
    if (chance(generator, 70))
        store(generator, own, updated(generator, old), NOTICE_BYTES);
    Node *unit = new_unit(generator);
    Node *before = count_in(generator, unit);
    Fork fork =
        open_fork(generator, pin(append_compare(&generator->cursor, ICMP_EQ, before, dword(generator, lanes - 1))));
    store(generator, receipt, load(generator, shape, chosen, NOTICE_BYTES), NOTICE_BYTES)->unit = unit;
    store(generator, chosen, replacement, NOTICE_BYTES)->unit = unit;
    switch_arm(generator, &fork, NULL);
    close_fork(generator, &fork, NULL);
    return true;
}
