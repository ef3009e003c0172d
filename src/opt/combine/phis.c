/* The combiner's work on phis. It finds those that never change, and splits 64-bit ones that are better in halves. */
#include "opt/combine/combiner.h"

enum {
    MOST_STEPS = 12
};

typedef struct Trial {
    IrFunction *function;
    ValueId phi;
    ValueId assumed;
    unsigned steps_left;
} Trial;

static ValueId evaluate(Trial *trial, ValueId id)
{
    id = ir_resolve(trial->function, id);
    IrValue value = *ir_value(trial->function, id);
    if (id == trial->phi || value.op == IR_CONSTANT)
        return id == trial->phi ? trial->assumed : id;
    if ((!ir_op_is(value.op, CLASS_INTEGER) && value.op != IR_SELECT) || !trial->steps_left)
        return NO_VALUE;
    trial->steps_left--;
    ValueId operands[3];
    for (uint32_t i = 0; i < value.operand_count; i++) {
        operands[i] = evaluate(trial, value.operands[i]);
        if (!operands[i])
            return NO_VALUE;
        if (value.op == IR_SELECT)
            return evaluate(trial, value.operands[ir_is_constant(trial->function, operands[0], 0) ? 2 : 1]);
    }
    value.operands = operands;
    return ir_evaluate(trial->function, &value);
}

/* The constant that a loop's phi starts as, if it always comes round as that again, as the index into a ring of one
 * buffer does. */
static ValueId constant_of_phi(Combiner *combiner, ValueId id)
{
    IrValue phi = definition(combiner, id);
    if (phi.type != TYPE_I32 || phi.operand_count != 2)
        return NO_VALUE;
    const BlockId *from = ir_block(combiner->function, phi.block)->predecessors.items;
    uint32_t back = from[1] >= phi.block;
    ValueId start = ir_resolve(combiner->function, phi.operands[!back]);
    if (from[back] < phi.block || from[!back] >= phi.block || definition(combiner, start).op != IR_CONSTANT)
        return NO_VALUE;
    return evaluate(&(Trial){combiner->function, id, start, MOST_STEPS}, phi.operands[back]) == start ? start
                                                                                                      : NO_VALUE;
}

/* Whether an i64 is, or soon will be, two separate dwords. */
static bool comes_in_halves(const Combiner *combiner, ValueId id)
{
    IrOp op = definition(combiner, ir_resolve(combiner->function, id)).op;
    return op == IR_CONCAT || op == IR_CONSTANT || op == IR_UNDEF || op == IR_AND || op == IR_OR || op == IR_XOR ||
           op == IR_SELECT;
}

static bool is_extended_phi(Combiner *combiner, ValueId id)
{
    return signed_width(combiner->function, id) <= 32 && is_vector_value(combiner->function, id);
}

static bool should_split_phi(Combiner *combiner, ValueId id)
{
    IrValue phi = definition(combiner, id);
    Facts facts = facts_of(combiner, id);
    if (phi.type != TYPE_I64)
        return false;
    if (facts.demanded <= UINT32_MAX || unsigned_width(combiner->function, id) <= 32 || is_extended_phi(combiner, id))
        return true;
    for (uint32_t i = 0; i < phi.operand_count; i++)
        if (!comes_in_halves(combiner, phi.operands[i]))
            return false;
    return is_vector_value(combiner->function, id);
}

/* One half of `wide`, taken at the end of `block`. */
static ValueId half_at_end(Combiner *combiner, BlockId block, ValueId wide, uint32_t half)
{
    IrFunction *function = combiner->function;
    ValueId terminator = vec_pop(&ir_block(function, block)->code);
    IrBuilder builder = {function, block, ir_value(function, terminator)->place};
    ValueId part = ir_slice(&builder, TYPE_I32, ir_resolve(function, wide), half);
    ir_keep(&builder, terminator);
    all_facts(combiner)[part].uses++;
    return part;
}

/* Leaves in `pending` what stands for the phi, which is in no block yet. */
static void split_phi(Combiner *combiner, ValueId id, IdVec *pending)
{
    IrFunction *function = combiner->function;
    IrValue phi = definition(combiner, id);
    Facts facts = facts_of(combiner, id);
    bool is_narrow = facts.demanded <= UINT32_MAX || unsigned_width(combiner->function, id) <= 32;
    bool is_extended = !is_narrow && is_extended_phi(combiner, id);
    ValueId halves[] = {NO_VALUE, constant32(combiner, 0)};
    for (uint32_t half = 0; half < (is_narrow || is_extended ? 1U : 2U); half++) {
        halves[half] = ir_new_phi(function, phi.block, TYPE_I32);
        for (uint32_t i = 0; i < phi.operand_count; i++) {
            BlockId predecessor = ir_block(function, phi.block)->predecessors.items[i];
            ir_add_phi_operand(function, halves[half], half_at_end(combiner, predecessor, phi.operands[i], half));
        }
        inherit_known_bits(combiner->function, halves[half], id, half);
        cover_new_values(combiner);
        combiner->levels[halves[half]] = combiner->levels[id];
        combiner->facts.items[halves[half]] = (Facts){UINT32_MAX, facts.uses, ROLE_DATA, false};
    }
    all_facts(combiner)[id].is_altered = facts.demanded != UINT64_MAX;
    IrBuilder builder = {function, phi.block, phi.place};
    IdVec *code = &ir_block(function, phi.block)->code;
    uint32_t kept = code->count;
    if (is_extended)
        halves[1] = ir_binary_constant(&builder, IR_ASHR, halves[0], 31);
    replace_value(
        combiner, id,
        ir_append(&builder, &(IrValue){.op = IR_CONCAT, .type = TYPE_I64, IR_OPERANDS(halves[0], halves[1])}));
    for (uint32_t at = kept; at < code->count; at++)
        vec_push(combiner->scratch, pending, code->items[at]);
    code->count = kept;
}

static void refresh_phi(Combiner *combiner, ValueId id)
{
    IrValue *phi = ir_value(combiner->function, id);
    for (uint32_t i = 0; i < phi->operand_count; i++) {
        if (facts_of(combiner, phi->operands[i]).is_altered)
            note_alteration(phi, &all_facts(combiner)[id]);
        phi->operands[i] = ir_resolve(combiner->function, phi->operands[i]);
    }
    forget_known_bits(combiner->function, id);
}

bool replace_phi(Combiner *combiner, ValueId id, IdVec *pending)
{
    refresh_phi(combiner, id);
    TypeId type = ir_type_of(combiner->function, id);
    if (type != TYPE_I32 && type != TYPE_I64)
        return false;
    known(combiner, id); /* Now, while a loop of one block still has its test. */
    ValueId constant = constant_of_phi(combiner, id);
    if (constant)
        replace_value(combiner, id, constant);
    else if (should_split_phi(combiner, id))
        split_phi(combiner, id, pending);
    return definition(combiner, id).op != IR_PHI;
}
