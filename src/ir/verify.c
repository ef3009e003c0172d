/* The checks of a function's structure. typing.c has those of single instructions. */
#include "ir/verify.h"

/* The blocks in which a value may be used: so many preorder numbers of the dominator tree, from `first` on. */
typedef struct Reach {
    uint32_t first;
    uint32_t count;
} Reach;

static inline bool reaches(Reach reach, uint32_t block_number)
{
    return block_number - reach.first < reach.count;
}

static _Noreturn void reject_use(const IrFunction *function, IrForm form, const IrValue *user, ValueId operand)
{
    if (form == FORM_SOURCE)
        job_fail(function->module->job, user->place, "an operand's definition doesn't dominate this use");
    job_bug(function->module->job, user->place, "%%%u (%s) doesn't dominate its use by %%%u (%s)", operand,
            ir_op_spelling(ir_value(function, operand)->op), (ValueId)(user - function->values.items),
            ir_op_spelling(user->op));
}

/* What is in no block reaches them all, and the rest none so far. */
static Reach *start_reaches(const IrFunction *function, Arena *scratch)
{
    Reach *reach = arena_array(scratch, Reach, function->values.count), *next = reach;
    vec_foreach (const IrValue, value, &function->values)
        *next++ = (Reach){0, ir_op_is(value->op, CLASS_LITERAL | CLASS_GIVEN) ? UINT32_MAX : 0};
    return reach;
}

static inline bool operands_reach(const Reach *reach, const IrValue *user, uint32_t block_number)
{
    const ValueId *operands = user->operands;
    uint32_t count = user->operand_count;
    /* Most have one to three. A loop's end would be mispredicted. */
    return count - 1 < 3 && reaches(reach[operands[0]], block_number) &&
           reaches(reach[operands[count / 2]], block_number) && reaches(reach[operands[count - 1]], block_number);
}

void ir_check_dominance(const IrFunction *function, const DominatorNode *tree, IrForm form, Arena *scratch)
{
    Reach *reach = start_reaches(function, scratch);
    for (BlockId id = 0; id < function->blocks.count; id++) {
        const IrBlock *block = ir_block(function, id);
        Reach here = {tree[id].enter, tree[id].leave - tree[id].enter};
        vec_foreach (const ValueId, phi, &block->phis)
            reach[*phi] = here;
        vec_foreach (const ValueId, instruction, &block->code) {
            const IrValue *value = ir_value(function, *instruction);
            if (!operands_reach(reach, value, here.first))
                for (uint32_t i = 0; i < value->operand_count; i++)
                    if (!reaches(reach[value->operands[i]], here.first))
                        reject_use(function, form, value, value->operands[i]);
            reach[*instruction] = here;
        }
    }
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->phis) {
            const IrValue *phi = ir_value(function, *id);
            for (uint32_t i = 0; i < phi->operand_count; i++)
                if (!reaches(reach[phi->operands[i]], tree[block->predecessors.items[i]].enter))
                    reject_use(function, form, phi, phi->operands[i]);
        }
    }
}

static void check_listed(const IrFunction *function, IrForm form, BlockId block, ValueId id, BitWord *listed)
{
    const IrValue *value = ir_value(function, id);
    if (ir_op_is(value->op, CLASS_GONE | CLASS_LITERAL | CLASS_GIVEN) || value->block != block ||
        bitset_has(listed, id))
        ir_reject(function, form, value->place, "%%%u (%s) doesn't belong in block %u", id, ir_op_spelling(value->op),
                  block);
    bitset_add(listed, id);
    if (!ir_may_contain(function, value->op))
        ir_reject(function, form, value->place, "'%s' is missing from seen_ops", ir_op_spelling(value->op));
    for (uint32_t i = 0; i < value->operand_count; i++) {
        ValueId operand = value->operands[i];
        if (operand >= function->values.count || ir_op_is(ir_value(function, operand)->op, CLASS_GONE))
            ir_reject(function, form, value->place, "operand %u of %%%u (%s) is missing or replaced", i + 1, id,
                      ir_op_spelling(value->op));
    }
    ir_check_instruction(function, value, form);
}

static void check_block(const IrFunction *function, IrForm form, BlockId id, BitWord *listed)
{
    const IrBlock *block = ir_block(function, id);
    if (!block->code.count || (id == ENTRY_BLOCK) != !block->predecessors.count)
        ir_reject(function, form, NO_PLACE, "block %u is empty, unreachable, or an entry with predecessors", id);
    vec_foreach (const ValueId, phi, &block->phis) {
        const IrValue *value = ir_value(function, *phi);
        check_listed(function, form, id, *phi, listed);
        if (value->op != IR_PHI || value->operand_count != block->predecessors.count)
            ir_reject(function, form, value->place, "%%%u is no phi with an operand for each predecessor", *phi);
    }
    vec_foreach (const ValueId, instruction, &block->code) {
        const IrValue *value = ir_value(function, *instruction);
        check_listed(function, form, id, *instruction, listed);
        if (value->op == IR_PHI || ir_has_trait(value, TRAIT_TERMINATOR) != (instruction + 1 == instruction_end))
            ir_reject(function, form, value->place, "%%%u (%s) is out of place in block %u", *instruction,
                      ir_op_spelling(value->op), id);
    }
    IrOp last = ir_terminator(function, id)->op;
    uint32_t count = block->successors.count;
    if (last == IR_SWITCH ? !count : count != (last == IR_JUMP) + 2U * (last == IR_BRANCH))
        ir_reject(function, form, ir_terminator(function, id)->place, "block %u has %u successors", id, count);
}

/* Works out the predecessors from the successors, and compares. */
static void check_edges(const IrFunction *function, IrForm form, Arena *scratch)
{
    uint32_t count = function->blocks.count;
    IdVec *expected = arena_zeroed(scratch, IdVec, count);
    for (BlockId id = 0; id < count; id++) {
        vec_foreach (const BlockId, successor, &ir_block(function, id)->successors) {
            if (*successor >= count || (expected[*successor].count && vec_last(&expected[*successor]) == id))
                ir_reject(function, form, NO_PLACE, "block %u has a bad or repeated successor", id);
            vec_push(scratch, &expected[*successor], id);
        }
    }
    BlockId *leads_to = arena_all_ones(scratch, BlockId, count);
    for (BlockId id = 0; id < count; id++) {
        const IdVec *predecessors = &ir_block(function, id)->predecessors;
        bool agrees = predecessors->count == expected[id].count &&
                      (id == ENTRY_BLOCK || (expected[id].count && expected[id].items[0] < id));
        vec_foreach (const BlockId, predecessor, predecessors) {
            if (*predecessor < count)
                leads_to[*predecessor] = id;
        }
        vec_foreach (const BlockId, predecessor, &expected[id])
            agrees = agrees && leads_to[*predecessor] == id;
        if (!agrees)
            ir_reject(function, form, NO_PLACE, "block %u has the wrong predecessors, or comes before them all", id);
    }
}

void ir_verify(const IrFunction *function, IrForm form, Arena *scratch)
{
    BitWord *listed = bitset_new(scratch, function->values.count);
    for (BlockId id = 0; id < function->blocks.count; id++)
        check_block(function, form, id, listed);
    check_edges(function, form, scratch);
    const DominatorNode *tree = ir_find_dominators(function, scratch), *kept = function->analyses.dominators;
    if (kept && memcmp(kept, tree, function->blocks.count * sizeof *kept) != 0)
        job_bug(function->module->job, NO_PLACE, "an edge has changed, but the dominators were kept");
    ir_check_dominance(function, tree, form, scratch);
}
