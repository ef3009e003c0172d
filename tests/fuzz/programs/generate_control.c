/* Statements, calls and control flow. A tangle is a random graph of blocks, often irreducible, whose backward edges are
 * taken only while a counter lasts. Each of its blocks holds statements, and so further tangles. */
#include "generator.h"

enum {
    MAX_TANGLE_BLOCKS = 8,
    MAX_TANGLE_EDGES = 4, /* From one block. */
    MAX_CARRIED = 12,
    MAX_FUEL = 5,
    MAX_CALL_COST = 3000,
    MAX_RECURSION = 3,
};

void observe_unused(Generator *generator, const Node *oldest)
{
    unsigned again = has(generator, FEATURE_PRESSURE) ? 40 : 4;
    for (Node *node = generator->visible; node != oldest; node = node->previous) {
        if (node->shape->kind == KIND_POINTER ? node != generator->output && chance(generator, 50)
                                              : chance(generator, node->is_used ? again : 90))
            observe(generator, node);
    }
}

static Node *function_address(Generator *generator, Function *function)
{
    Node *node = append_node(&generator->cursor, IR_GLOBAL, pointer_shape(generator->program, SPACE_CODE), NULL, 0);
    node->function = function;
    return pin(node);
}

Node *call_with(Generator *generator, Function *callee, Node *const *arguments)
{
    Node *address = function_address(generator, callee);
    Node *node = append_node(&generator->cursor, IR_CALL, callee->result, arguments, callee->parameters.count);
    vec_push(generator->program->arena, &node->operands, address);
    node->function = callee;
    node->uniformity = VARIES;
    return node;
}

static Node *call(Generator *generator, Function *callee, Node *address, Node *depth)
{
    Node **operands = arena_array(generator->program->arena, Node *, callee->parameters.count + 1);
    operands[CALLEE_INPUT] = generator->input;
    operands[CALLEE_OUTPUT] = generator->output;
    operands[CALLEE_DEPTH] = depth;
    bool may_pass_stack = false;
    for (unsigned i = CALLEE_FIXED_COUNT; i < callee->parameters.count; i++) {
        const Node *parameter = callee->parameters.items[i];
        generator->wanted = parameter->variant & PARAMETER_INREG ? IS_UNIFORM : VARIES;
        if (callee->is_collective && i == CALLEE_DATA)
            operands[i] = generator->data;
        else if (generator->wanted && generator->context != IS_UNIFORM)
            operands[i] = random_constant(generator, parameter->shape);
        else
            operands[i] = pick(generator, parameter->shape);
        may_pass_stack |= parameter->shape->kind == KIND_POINTER;
    }
    generator->wanted = VARIES;
    operands[callee->parameters.count] = address;
    Node *node = append_node(&generator->cursor, IR_CALL, callee->result, operands, callee->parameters.count + 1);
    node->function = callee;
    node->uniformity = VARIES;
    node->flags = !may_pass_stack && chance(generator, 70) ? IR_TAIL : 0;
    return callee->result->kind == KIND_VOID ? node : publish(generator, node);
}

static Function *pick_callee(Generator *generator)
{
    unsigned count = generator->callees.count;
    Function *callee = count ? generator->callees.items[below(generator, count)] : NULL;
    if (!callee || (callee->is_collective && !is_converged(generator)))
        return NULL;
    return generator->cursor.function->cost + callee->cost * generator->repeats <= MAX_CALL_COST ? callee : NULL;
}

static Node *generate_call(Generator *generator, Function *callee)
{
    generator->cursor.function->cost += callee->cost * generator->repeats;
    Node *address = function_address(generator, callee);
    Function *other = pick_callee(generator);
    if (other && !other->is_collective && other->signature_of == callee->signature_of && chance(generator, 70)) {
        Node *condition = pick_condition(generator);
        address =
            pin(emit(generator, IR_SELECT, address->shape, condition, address, function_address(generator, other)));
    }
    return call(generator, callee, address, pick_masked(generator, MAX_RECURSION));
}

static void plain_return(Generator *generator)
{
    const Shape *result = generator->cursor.function->result;
    Function *callee = generator->is_kernel ? NULL : pick_callee(generator);
    Node *value = NULL;
    if (callee && callee->result == result && chance(generator, 60))
        value = generate_call(generator, callee);
    else if (result->kind != KIND_VOID)
        value = pick(generator, result);
    end_block(generator, IR_RETURN, result->kind == KIND_VOID ? NULL : value);
}

/* Where the depth allows, calls the function itself and returns. */
static void generate_recursion(Generator *generator)
{
    Function *function = generator->cursor.function;
    Node *depth = function->parameters.items[CALLEE_DEPTH];
    Block *deeper = new_block(generator);
    Block *rest = new_block(generator);
    end_with_branch(generator, pin(append_compare(&generator->cursor, ICMP_NE, depth, dword(generator, 0))), deeper,
                    rest);

    Node *visible = generator->visible;
    generator->cursor.block = deeper;
    Node *address = function_address(generator, function);
    Node *result = call(generator, function, address, pin(with_constant(generator, IR_SUB, depth, 1)));
    if (chance(generator, 40)) {
        end_block(generator, IR_RETURN, function->result->kind == KIND_VOID ? NULL : result);
    } else {
        generate_statements(generator, 3, 0);
        observe_unused(generator, visible);
        plain_return(generator);
    }
    generator->visible = visible;
    generator->cursor.block = rest;
    function->cost *= MAX_RECURSION + 1;
}

void generate_return(Generator *generator)
{
    generator->wanted = VARIES;
    observe_unused(generator, NULL);
    if (!generator->data && generator->program->stack_bytes < 2048 && chance(generator, 15))
        generate_recursion(generator);
    plain_return(generator);
}

typedef struct Knot {
    Block *block;
    unsigned targets[MAX_TANGLE_EDGES]; /* Only the first may lead backward. None means a return. */
    unsigned target_count;
    unsigned dominators; /* A bit for each knot. */
    Node *visible;       /* At its end. */
} Knot;

typedef struct Tangle {
    Knot knots[MAX_TANGLE_BLOCKS + 1]; /* The last one is the way out. */
    unsigned count;
    const Shape *carried[MAX_CARRIED]; /* By phis. */
    Uniformity uniformities[MAX_CARRIED];
    unsigned carried_count;
    Uniformity uniformity; /* Of all its branches. */
    bool has_loops;
} Tangle;

static bool leads_to(const Knot *knot, unsigned target)
{
    for (unsigned i = 0; i < knot->target_count; i++) {
        if (knot->targets[i] == target)
            return true;
    }
    return false;
}

static void plan_edges(Generator *generator, Tangle *tangle)
{
    /* Lanes that return early would miss a barrier. */
    bool may_return = !keeps_all_lanes(generator);
    bool may_loop = has(generator, FEATURE_LOOPS) && generator->repeats * MAX_FUEL <= MAX_REPEATS;
    unsigned reached = 0;
    for (unsigned i = 0; i < tangle->count; i++) {
        Knot *knot = &tangle->knots[i];
        bool next_is_reached = reached >> (i + 1) & 1;
        if (may_return && next_is_reached && chance(generator, 8))
            continue;
        bool loops = may_loop && chance(generator, tangle->count == 1 ? 90 : 30);
        knot->target_count = loops || chance(generator, 75) ? 2 : 1;
        if (!loops && chance(generator, 15))
            knot->target_count = 2 + below(generator, MAX_TANGLE_EDGES - 1);
        for (unsigned j = 0; j < knot->target_count; j++)
            knot->targets[j] = i + 1 + below(generator, tangle->count - i);
        if (!next_is_reached)
            knot->targets[loops ? 1 : below(generator, knot->target_count)] = i + 1;
        if (loops)
            knot->targets[0] = below(generator, i + 1);
        for (unsigned j = 0; j < knot->target_count; j++)
            reached |= 1U << knot->targets[j];
        tangle->has_loops |= loops;
    }
}

static void find_dominators(Tangle *tangle)
{
    for (unsigned i = 0; i <= tangle->count; i++)
        tangle->knots[i].dominators = i ? ~0U : 1;
    for (unsigned round = 0; round <= tangle->count; round++) {
        for (unsigned i = 1; i <= tangle->count; i++) {
            for (unsigned from = 0; from < tangle->count; from++) {
                if (leads_to(&tangle->knots[from], i))
                    tangle->knots[i].dominators &= tangle->knots[from].dominators | 1U << i;
            }
        }
    }
}

static Uniformity random_uniformity(Generator *generator)
{
    return chance(generator, generator->uniform_percent) ? MAX(generator->context, LOOKS_UNIFORM) : VARIES;
}

/* Each block has a phi for the counter, then one for each carried value. */
static void plan_phis(Generator *generator, Tangle *tangle)
{
    tangle->carried_count = 1 + below(generator, has(generator, FEATURE_PRESSURE) ? MAX_CARRIED : 4);
    for (unsigned i = 0; i < tangle->carried_count; i++) {
        bool is_pointer = has(generator, FEATURE_MEMORY) && chance(generator, 12);
        tangle->carried[i] = is_pointer ? find_value(generator, NULL)->shape : random_any_shape(generator);
        if (chance(generator, 12))
            tangle->carried[i] = integer(generator, 1);
        tangle->uniformities[i] =
            is_pointer ? VARIES : MIN(random_uniformity(generator), MAX(tangle->uniformity, LOOKS_UNIFORM));
    }
    for (unsigned i = 0; i <= tangle->count; i++) {
        Block *block = tangle->knots[i].block = new_block(generator);
        for (unsigned j = 0; j <= tangle->carried_count; j++) {
            Node *phi = new_node(&generator->cursor, IR_PHI, j ? tangle->carried[j - 1] : integer(generator, 32));
            phi->uniformity = j ? tangle->uniformities[j - 1] : MAX(tangle->uniformity, LOOKS_UNIFORM);
            phi->is_pinned = !j || phi->shape->kind == KIND_POINTER;
            vec_push(generator->program->arena, &block->phis, phi);
        }
    }
}

static Edge edge_to(Generator *generator, const Tangle *tangle, unsigned target, Node *fuel)
{
    Edge edge = {.target = tangle->knots[target].block};
    vec_foreach (const Edge, earlier, &generator->cursor.block->edges) {
        if (earlier->target == edge.target)
            return (Edge){.target = edge.target, .values = earlier->values};
    }
    vec_push(generator->program->arena, &edge.values, fuel);
    for (unsigned i = 0; i < tangle->carried_count; i++) {
        generator->wanted = tangle->uniformities[i];
        Node *value = pick(generator, tangle->carried[i]);
        value->is_used = true;
        vec_push(generator->program->arena, &edge.values, value);
    }
    return edge;
}

/* More keys for a switch's targets: in runs, apart, and negative. */
static void add_cases(Generator *generator)
{
    Block *block = generator->cursor.block;
    Bits key = 2 * MAX_TANGLE_EDGES;
    for (unsigned count = below(generator, 16); count; count--) {
        Edge edge =
            chance(generator, 40) ? vec_last(&block->edges) : block->edges.items[below(generator, block->edges.count)];
        key += chance(generator, 70) ? 1 : 1 + below(generator, 4);
        edge.key = new_constant(&generator->cursor, block->operand->shape, key < 16 ? key : key - 80);
        add_edge(generator, edge);
    }
}

static void end_knot(Generator *generator, const Tangle *tangle, unsigned index)
{
    const Knot *knot = &tangle->knots[index];
    generator->wanted = VARIES;
    if (!knot->target_count) {
        plain_return(generator);
        return;
    }

    Node *fuel = knot->block->phis.items[0];
    bool loops = knot->targets[0] <= index;
    generator->wanted = tangle->uniformity ? tangle->uniformity : MIN(random_uniformity(generator), LOOKS_UNIFORM);
    if (loops) {
        Node *condition = pin(append_compare(&generator->cursor, ICMP_SGT, fuel, dword(generator, 0)));
        if (chance(generator, 65))
            condition = pin(emit(generator, IR_AND, condition->shape, condition, pick_condition(generator)));
        end_block(generator, IR_BRANCH, condition);
    } else if (knot->target_count > 2) {
        Node *key = pick_masked(generator, chance(generator, 50) ? 7 : 31);
        if (chance(generator, 20))
            key = with_constant(generator, IR_SUB, key, 70);
        if (chance(generator, 30))
            key = chance(generator, 50) ? emit(generator, IR_SEXT, integer(generator, 64), key)
                                        : emit(generator, IR_TRUNC, integer(generator, 8), key);
        end_block(generator, IR_SWITCH, key);
    } else {
        end_block(generator, knot->target_count == 2 ? IR_BRANCH : IR_JUMP,
                  knot->target_count == 2 ? pick_condition(generator) : NULL);
    }

    const Node *operand = generator->cursor.block->operand;
    for (unsigned i = 0; i < knot->target_count; i++) {
        bool is_guarded = loops && !i;
        Edge edge = edge_to(generator, tangle, knot->targets[i],
                            is_guarded ? pin(with_constant(generator, IR_SUB, fuel, 1)) : fuel);
        edge.is_guarded = is_guarded;
        if (knot->target_count > 2)
            edge.key = new_constant(&generator->cursor, operand->shape, i * 2 - below(generator, 2));
        add_edge(generator, edge);
    }
    if (knot->target_count > 2 && chance(generator, 50))
        add_cases(generator);
}

/* More code than a short branch can jump over. */
static void generate_long_chain(Generator *generator)
{
    const Shape *shape = integer(generator, 64);
    generator->wanted = VARIES;
    Node *dividend = pin(emit(generator, IR_ZEXT, shape, generator->lane));
    dividend = emit(generator, IR_XOR, shape, dividend, pick(generator, shape));
    Node *value = dividend;
    for (unsigned i = 0; i < 600; i++)
        value =
            emit(generator, IR_UREM, shape, dividend, with_constant(generator, IR_OR, value, (Bits)1 << (30 + i % 30)));
    observe(generator, value);
    generator->wants_long_branch = false;
}

static void generate_tangle(Generator *generator, unsigned size, unsigned depth)
{
    Tangle tangle = {.count = 1 + below(generator, chance(generator, 70) ? 3 : MAX_TANGLE_BLOCKS)};
    tangle.uniformity = random_uniformity(generator);
    plan_edges(generator, &tangle);
    find_dominators(&tangle);
    plan_phis(generator, &tangle);

    generator->wanted = tangle.uniformity;
    Node *fuel = chance(generator, 50) ? dword(generator, below(generator, MAX_FUEL)) : pick_masked(generator, 3);
    add_edge(generator, edge_to(generator, &tangle, 0, fuel));
    end_block(generator, IR_JUMP, NULL);

    Uniformity context = generator->context;
    unsigned repeats = generator->repeats;
    generator->context = MIN(context, tangle.uniformity);
    generator->repeats *= tangle.has_loops ? MAX_FUEL : 1;
    for (unsigned i = 0;; i++) {
        Knot *knot = &tangle.knots[i];
        if (i)
            generator->visible = tangle.knots[bit_width(knot->dominators & low_mask(i)) - 1].visible;
        const Node *oldest = generator->visible;
        generator->cursor.block = knot->block;
        for (unsigned j = 0; j < knot->block->phis.count; j++)
            publish(generator, knot->block->phis.items[j]);
        if (i == tangle.count)
            break;
        generate_statements(generator, below(generator, 2 * size / tangle.count + 2), depth - 1);
        if (generator->wants_long_branch && chance(generator, 50))
            generate_long_chain(generator);
        end_knot(generator, &tangle, i);
        if (chance(generator, 70))
            observe_unused(generator, oldest);
        knot->visible = generator->visible;
    }
    generator->context = context;
    generator->repeats = repeats;
}

/* The loop of a `for` statement, with its test at the top or the bottom, as rotation and unrolling expect it. */
static void generate_counted_loop(Generator *generator, unsigned size, unsigned depth)
{
    static const unsigned widths[] = {32, 32, 32, 64, 16, 8};
    const Shape *shape = integer(generator, one_of(generator, widths));
    unsigned stride = 1 + below(generator, 3);
    bool counts_down = chance(generator, 25);
    Node *trips = chance(generator, 55) ? dword(generator, below(generator, MAX_FUEL)) : pick_masked(generator, 3);
    Uniformity uniformity = trips->uniformity;
    Node *far = trips->op == IR_CONSTANT ? new_constant(&generator->cursor, shape, *trips->constant * stride)
                                         : pin(with_constant(generator, IR_MUL, trips, stride));
    if (far->shape != shape)
        far = pin(emit(generator, shape->bits < 32 ? IR_TRUNC : IR_ZEXT, shape, far));
    Node *zero = new_constant(&generator->cursor, shape, 0);
    Node *initial = pick(generator, random_shape(generator));

    Block *header = new_block(generator);
    Block *exit = new_block(generator);
    end_block(generator, IR_JUMP, NULL);
    add_edge(generator, edge_carrying(generator, header, counts_down ? far : zero, initial));
    generator->cursor.block = header;
    Uniformity context = generator->context;
    generator->context = MIN(context, uniformity);
    generator->repeats *= MAX_FUEL;
    Node *counter = publish(generator, pin(add_phi(generator, header, shape)));
    Node *carried = publish(generator, add_phi(generator, header, initial->shape));

    bool tests_first = chance(generator, 50);
    IrIntPredicate continues = counts_down ? ICMP_SGT : ICMP_ULT;
    if (tests_first) {
        Block *body = new_block(generator);
        continues = chance(generator, 40) ? ICMP_NE : continues;
        Node *goes_on = pin(append_compare(&generator->cursor, continues, counter, counts_down ? zero : far));
        end_with_branch(generator, goes_on, body, exit);
        generator->cursor.block = body;
    }
    generate_statements(generator, size, depth - 1);
    Node *next =
        pin(add_flags(generator, with_constant(generator, IR_ADD, counter, counts_down ? -(Bits)stride : stride)));
    Edge back = edge_carrying(generator, header, next, pick(generator, carried->shape));
    back.is_guarded = true;
    add_edge(generator, back);
    if (tests_first) {
        observe_unused(generator, carried);
        end_block(generator, IR_JUMP, NULL);
        generator->visible = carried;
    } else {
        end_block(generator, IR_BRANCH,
                  pin(append_compare(&generator->cursor, continues, next, counts_down ? zero : far)));
        add_edge(generator, (Edge){.target = exit});
    }
    generator->cursor.block = exit;
    generator->context = context;
    generator->repeats /= MAX_FUEL;
}

static bool has_shared_memory(const Generator *generator)
{
    const Program *program = generator->program;
    return has(generator, FEATURE_SHARED_MEMORY) && generator->is_kernel && program->group_size <= program->wave_size;
}

/* A statement of many instructions, in a pattern that chance alone would not give. */
typedef struct Scene {
    bool (*generate)(Generator *generator);
    Feature feature;
    unsigned percent;
    unsigned size; /* In plain statements. */
} Scene;

/* Gives its size, or 0 if there is none this time. */
static unsigned generate_scene(Generator *generator)
{
    static const Scene scenes[] = {
        {generate_update, FEATURE_UPDATES, 10, 2},
        {generate_roles, FEATURE_ROLES, 12, 10},
        {generate_hand_over, FEATURE_ROLES, 2, 3},
        {generate_estimate, FEATURE_ESTIMATES, 6, 2},
        {generate_matrices, FEATURE_MATRICES, 8, 8},
        {generate_undef, FEATURE_UNDEFINED, 3, 1},
        {generate_poisoned_element, FEATURE_UNDEFINED, 3, 2},
        {generate_undefined_half, FEATURE_UNDEFINED, 1, 2},
        {generate_stack_scope, FEATURE_LARGE_FRAMES, 1, 4},
        {generate_lifetimes, FEATURE_PRIVATE, 3, 6},
        {generate_countdown, FEATURE_CALLS, 5, 4},
    };
    unsigned draw = below(generator, 100);
    for (const Scene *scene = scenes; scene < scenes + COUNT_OF(scenes); draw -= scene++->percent) {
        if (draw < scene->percent)
            return has(generator, scene->feature) && scene->generate(generator) ? scene->size : 0;
    }
    return 0;
}

void generate_statements(Generator *generator, unsigned count, unsigned depth)
{
    for (unsigned done = 0; done < count; done++) {
        generator->wanted = MIN(random_uniformity(generator), LOOKS_UNIFORM);
        generator->cursor.function->cost += 3 * generator->repeats;
        unsigned scene_size = generate_scene(generator);
        if (scene_size) {
            generator->cursor.function->cost += 3 * (scene_size - 1) * generator->repeats;
            done += scene_size - 1;
            continue;
        }
        unsigned kind = below(generator, 100);
        Function *callee = kind >= 40 && kind < 50 ? pick_callee(generator) : NULL;
        if (kind < 14 && depth && has(generator, FEATURE_BRANCHES | FEATURE_LOOPS)) {
            unsigned size = below(generator, count - done);
            generate_tangle(generator, size, depth);
            done += size;
        } else if (kind >= 14 && kind < 40 && has(generator, FEATURE_MEMORY)) {
            generate_access(generator);
        } else if (kind >= 50 && kind < 56 && depth && has(generator, FEATURE_COUNTED_LOOPS) &&
                   generator->repeats * MAX_FUEL <= MAX_REPEATS) {
            unsigned size = below(generator, MIN(count - done, 12));
            generate_counted_loop(generator, size + 1, depth);
            done += size;
        } else if (kind >= 56 && kind < 70 && has(generator, FEATURE_VARIABLES)) {
            generate_variable_access(generator);
        } else if (kind >= 70 && kind < 80 && has_shared_memory(generator)) {
            generate_shared_access(generator);
        } else if (kind >= 80 && kind < 85 && has(generator, FEATURE_BALLOTS)) {
            generate_ballot_facts(generator);
        } else if (kind >= 85 && kind < 88 && has(generator, FEATURE_ASSEMBLY)) {
            generate_assembly(generator);
        } else if (kind >= 88 && kind < 94 && has(generator, FEATURE_INTRINSICS)) {
            generate_intrinsic(generator);
        } else if (callee) {
            generate_call(generator, callee);
        } else if (kind >= 94 && has(generator, FEATURE_WAVE) && generator->context == IS_UNIFORM) {
            generate_collective(generator);
        } else {
            generate_operation(generator);
        }
    }
}
