/* Approximate operations. Each gets one of a few arguments, and its result is scaled and rounded to an integer. The
 * scale keeps every such result far from a tie, so any estimate within the promised error gives the same integer. */
#include <math.h>

#include "generator.h"

enum {
    ARGUMENT_MASK = 15, /* The arguments are the odd eighths below 2. */
    ULPS = 8,           /* More than any of them may be out by. */
};

typedef struct Approximation {
    IrOp op;
    Intrinsic intrinsic;
    unsigned flags;
    unsigned notes;
    bool takes_doubles;
} Approximation;

static bool is_far_from_ties(Node *node, double scale)
{
    const Shape *shape = node->shape;
    double error = ldexp(ULPS, shape->bits == 16 ? -10 : -16);
    for (unsigned eighths = 1; eighths <= ARGUMENT_MASK; eighths += 2) {
        Bits operands[3] = {float_bits(shape, eighths / 8.0)};
        if (node->op == IR_FDIV) {
            operands[1] = operands[0];
            operands[0] = *operand(node, 0)->constant;
        }
        double value = float_value(shape, evaluate_float(node, node->op, shape, operands));
        if (0.5 - fabs(value * scale - rint(value * scale)) <= (fabs(value) + 1) * scale * error)
            return false;
    }
    return true;
}

static const Shape *pick_precision(Generator *generator, const Approximation *approximation)
{
    Program *program = generator->program;
    if (approximation->takes_doubles && chance(generator, 20))
        return float_shape(program, 64, 52);
    bool has_halves = program->processor[3] != '7' || approximation->op != IR_MACHINE;
    return has_halves && chance(generator, 20) ? float_shape(program, 16, 10) : float_shape(program, 32, 23);
}

Node *estimate(Generator *generator, Node *source)
{
    static const Approximation approximations[] = {
        {IR_MACHINE, INTRINSIC_RCP, .takes_doubles = true},
        {IR_MACHINE, INTRINSIC_RSQ, .takes_doubles = true},
        {IR_MACHINE, INTRINSIC_SQRT, .takes_doubles = true},
        {IR_MACHINE, .intrinsic = INTRINSIC_EXP2},
        {IR_MACHINE, .intrinsic = INTRINSIC_LOG2},
        {IR_MACHINE, .intrinsic = INTRINSIC_SIN},
        {IR_MACHINE, .intrinsic = INTRINSIC_COS},
        {.op = IR_EXP2},
        {.op = IR_LOG2},
        {.op = IR_SIN},
        {.op = IR_COS},
        {IR_EXP, .flags = IR_APPROXIMATE},
        {IR_LOG, .flags = IR_APPROXIMATE},
        {IR_SQRT, .flags = IR_APPROXIMATE, .takes_doubles = true},
        {IR_SQRT, .notes = NOTE_FPMATH},
        {IR_FDIV, .flags = IR_APPROXIMATE | IR_ALLOW_RECIPROCAL, .takes_doubles = true},
        {IR_FDIV, .notes = NOTE_FPMATH},
    };
    /* Only the result of a single instruction stays in the register where the hazard is. */
    unsigned choices = chance(generator, 70) ? INTRINSIC_COS - INTRINSIC_RCP + 1 : COUNT_OF(approximations);
    const Approximation *approximation = &approximations[below(generator, choices)];
    const Shape *shape = pick_precision(generator, approximation);
    Node *eighths =
        pin(with_constant(generator, IR_OR, pin(with_constant(generator, IR_AND, source, ARGUMENT_MASK)), 1));
    Node *argument = pin(emit(generator, IR_UITOFP, shape, eighths));
    argument = pin(with_constant(generator, IR_FMUL, argument, float_bits(shape, 0.125)));

    Node *node;
    if (approximation->op == IR_FDIV) {
        Node *dividend = new_constant(&generator->cursor, shape, float_bits(shape, chance(generator, 50) ? 1 : 1.5));
        node = emit(generator, IR_FDIV, shape, dividend, argument);
    } else {
        node = emit(generator, approximation->op, shape, argument);
    }
    node->variant = approximation->intrinsic;
    node->flags = approximation->flags;
    node->notes = approximation->notes;
    return pin(node);
}

Node *round_estimate(Generator *generator, Node *node)
{
    const Shape *shape = node->shape;
    /* With the least scale, every result rounds to zero. */
    unsigned scale = 64 + below(generator, shape->bits == 16 ? 256 : 4096);
    while (!is_far_from_ties(node, scale / 32.0))
        scale--;
    Node *scaled = pin(with_constant(generator, IR_FMUL, node, float_bits(shape, scale / 32.0)));
    return emit(generator, IR_FPTOSI, integer(generator, 32), pin(emit(generator, IR_RINT, shape, scaled)));
}

bool generate_estimate(Generator *generator)
{
    publish(generator, round_estimate(generator, estimate(generator, pick(generator, integer(generator, 32)))));
    return true;
}
