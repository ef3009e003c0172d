/* Shrinks a failing program: it drops effects, straightens branches, and turns values into their operands or into
 * constants. Pinned nodes stay, so every address remains in bounds and every loop ends. */
#include <time.h>

#include "numbers.h"
#include "trial.h"

enum {
    MAX_ROUNDS = 3,
    MAX_SECONDS = 60,
    MESSAGE_PREFIX = 40, /* Enough letters to tell one error from another. */
};

typedef struct Reducer {
    Trial trial;
    Finding finding;
    time_t deadline;
    bool has_shrunk;
} Reducer;

/* In the order of the text. */
static NodeVec all_nodes(const Program *program)
{
    NodeVec nodes = {0};
    for (uint32_t i = 0; i < program->functions.count; i++) {
        const Function *function = program->functions.items[i];
        for (uint32_t j = 0; j < function->blocks.count; j++) {
            const Block *block = function->blocks.items[j];
            for (uint32_t k = 0; k < block->phis.count; k++)
                vec_push(program->arena, &nodes, block->phis.items[k]);
            for (uint32_t k = 0; k < block->code.count; k++)
                vec_push(program->arena, &nodes, block->code.items[k]);
        }
    }
    return nodes;
}

static bool is_same_error(const char *a, const char *b)
{
    for (unsigned i = 0; i < MESSAGE_PREFIX && *a; i++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (!*a || *a++ != *b++)
            return !*a;
    }
    return true;
}

/* Interpreting a candidate clears flags, so they are put back if it is rejected. */
static bool still_fails(Reducer *reducer, const NodeVec *nodes)
{
    if (time(NULL) > reducer->deadline)
        return false;
    Program *program = reducer->trial.program;
    Arena mark = *program->arena;
    unsigned *flags = arena_array(program->arena, unsigned, nodes->count);
    const char *f32_denormals = program->f32_denormals;
    const char *other_denormals = program->other_denormals;
    for (uint32_t i = 0; i < nodes->count; i++)
        flags[i] = nodes->items[i]->flags;

    Finding finding = run_trial(&reducer->trial);
    bool fails = finding.verdict == reducer->finding.verdict &&
                 (finding.verdict != VERDICT_REFUSED || is_same_error(finding.message, reducer->finding.message));
    for (uint32_t i = 0; i < nodes->count; i++) {
        nodes->items[i]->is_undefined = false;
        if (!fails)
            nodes->items[i]->flags = flags[i];
    }
    arena_rewind(program->arena, &mark);
    if (fails) {
        reducer->finding = finding;
        reducer->has_shrunk = true;
    } else {
        program->f32_denormals = f32_denormals;
        program->other_denormals = other_denormals;
    }
    return fails;
}

/* Drops runs of effects, from long ones down to single ones. */
static void drop_effects(Reducer *reducer, const NodeVec *nodes)
{
    NodeVec effects = {0};
    for (uint32_t i = 0; i < nodes->count; i++) {
        Node *node = nodes->items[i];
        if (node->is_live && node->shape->kind == KIND_VOID && !node->is_pinned)
            vec_push(reducer->trial.program->arena, &effects, node);
    }
    for (uint32_t length = effects.count; length; length /= 2) {
        uint32_t kept = 0;
        for (uint32_t start = 0; start < effects.count; start += length) {
            uint32_t end = MIN(start + length, effects.count);
            for (uint32_t i = start; i < end; i++)
                effects.items[i]->is_removed = true;
            if (still_fails(reducer, nodes))
                continue;
            for (uint32_t i = start; i < end; i++) {
                effects.items[i]->is_removed = false;
                effects.items[kept++] = effects.items[i];
            }
        }
        effects.count = kept;
    }
    find_live_code(reducer->trial.program);
}

static void straighten_branch(Reducer *reducer, const NodeVec *nodes, Block *block)
{
    Block original = *block;
    for (uint32_t i = 0; block->is_reachable && original.edges.count > 1 && i < original.edges.count; i++) {
        if (original.edges.items[i].is_guarded)
            continue;
        block->terminator = IR_JUMP;
        block->operand = NULL;
        block->edges.items = &original.edges.items[i];
        block->edges.count = 1;
        if (still_fails(reducer, nodes))
            return;
        *block = original;
        find_live_code(reducer->trial.program);
    }
}

static unsigned count_edges_to(const Function *function, const Block *target)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        vec_foreach (const Edge, edge, &function->blocks.items[i]->edges)
            count += edge->target == target && function->blocks.items[i]->is_reachable;
    }
    return count;
}

/* Joins a block with the one that only it leads to. That one's phis become freezes. */
static bool absorb_successor(Reducer *reducer, const NodeVec *nodes, const Function *function, Block *block)
{
    const Edge *edge = block->edges.items;
    if (!block->is_reachable || block->terminator != IR_JUMP || count_edges_to(function, edge->target) != 1)
        return false;

    Arena *arena = reducer->trial.program->arena;
    Block original = *block;
    Block absorbed = *edge->target;
    for (uint32_t i = 0; i < absorbed.phis.count; i++) {
        Node *phi = absorbed.phis.items[i];
        if (!phi->constant) {
            phi->op = IR_FREEZE;
            phi->variant = VARIANT_COPY;
            phi->operands = (NodeVec){&edge->values.items[i], 1, 1};
        }
        vec_push(arena, &block->code, phi);
    }
    for (uint32_t i = 0; i < absorbed.code.count; i++)
        vec_push(arena, &block->code, absorbed.code.items[i]);
    block->terminator = absorbed.terminator;
    block->operand = absorbed.operand;
    block->edges = absorbed.edges;
    if (still_fails(reducer, nodes))
        return true;

    *block = original;
    for (uint32_t i = 0; i < absorbed.phis.count; i++) {
        if (!absorbed.phis.items[i]->constant)
            absorbed.phis.items[i]->op = IR_PHI;
        absorbed.phis.items[i]->operands.count = 0;
    }
    find_live_code(reducer->trial.program);
    return false;
}

static bool try_replacement(Reducer *reducer, const NodeVec *nodes, Node *node, Node replacement)
{
    Node original = *node;
    replacement.slot = node->slot;
    *node = replacement;
    if (still_fails(reducer, nodes))
        return true;
    *node = original;
    find_live_code(reducer->trial.program);
    return false;
}

static void simplify_value(Reducer *reducer, const NodeVec *nodes, Node *node)
{
    const Shape *shape = node->shape;
    if (!node->is_live || node->constant || node->is_pinned || shape->kind == KIND_VOID)
        return;
    Cursor cursor = {.program = reducer->trial.program};
    if (try_replacement(reducer, nodes, node,
                        *new_constant(&cursor, shape,
                                      shape->kind == KIND_FLOAT ? float_bits(shape, 3) : shape->kind == KIND_INTEGER)))
        return;
    /* What was the same in every lane must stay so. A freeze of a defined value is that value. */
    for (uint32_t i = 0; node->op != IR_FREEZE && i < node->operands.count; i++) {
        Node copy = {
            .op = IR_FREEZE, .variant = VARIANT_COPY, .shape = shape, .operands = {&node->operands.items[i], 1, 1}};
        if (operand(node, i)->shape == shape && operand(node, i)->uniformity >= node->uniformity &&
            try_replacement(reducer, nodes, node, copy))
            return;
    }
}

static void drop_notes(Reducer *reducer, const NodeVec *nodes, Node *node)
{
    unsigned notes = node->notes;
    if (!node->is_live || !notes || node->is_pinned)
        return;
    node->notes = 0;
    if (!still_fails(reducer, nodes))
        node->notes = notes;
}

Finding reduce_program(Trial trial, Finding finding)
{
    Program *program = trial.program;
    trial.checks_determinism = true;
    trial.keeps_dead_code = false;
    Reducer reducer = {.trial = trial, .finding = finding, .deadline = time(NULL) + MAX_SECONDS, .has_shrunk = true};
    NodeVec nodes = all_nodes(program);
    for (unsigned round = 0; round < MAX_ROUNDS && reducer.has_shrunk; round++) {
        reducer.has_shrunk = false;
        for (uint32_t i = 0; i + 1 < program->functions.count; i++) {
            Function *function = program->functions.items[i];
            if (function->is_exported) {
                function->is_exported = false;
                function->is_exported = !still_fails(&reducer, &nodes);
            }
        }
        find_live_code(program);
        drop_effects(&reducer, &nodes);
        for (uint32_t i = program->functions.count; i--;) {
            const Function *function = program->functions.items[i];
            for (uint32_t j = 0; function->is_live && j < function->blocks.count; j++) {
                do
                    straighten_branch(&reducer, &nodes, function->blocks.items[j]);
                while (absorb_successor(&reducer, &nodes, function, function->blocks.items[j]));
            }
        }
        for (uint32_t i = nodes.count; i--;)
            simplify_value(&reducer, &nodes, nodes.items[i]);
    }
    for (uint32_t i = 0; i < nodes.count; i++)
        drop_notes(&reducer, &nodes, nodes.items[i]);
    /* The metadata must tell of this program, not of the last one that was rejected. */
    return run_trial(&trial);
}
