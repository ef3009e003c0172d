#include "opt/edges.h"

#include "ir/fold.h"

void keep_only_successor(IrFunction *function, BlockId block, uint32_t kept)
{
    IdVec *successors = &ir_block(function, block)->successors;
    for (uint32_t i = 0; i < successors->count; i++)
        if (i != kept)
            ir_remove_predecessor(function, successors->items[i],
                                  ir_predecessor_index(function, successors->items[i], block));
    successors->items[0] = successors->items[kept];
    successors->count = 1;
    IrValue *terminator = ir_terminator(function, block);
    terminator->op = IR_JUMP;
    bitset_add(function->seen_ops, IR_JUMP);
    terminator->operand_count = 0;
}

bool fold_terminator(IrFunction *function, BlockId block)
{
    const IrValue *terminator = ir_terminator(function, block);
    if (terminator->op != IR_BRANCH && terminator->op != IR_SWITCH)
        return false;
    ValueId key = ir_operand(function, terminator, 0);
    if (!ir_is_literal(ir_value(function, key)))
        return false;
    uint32_t taken = terminator->op == IR_BRANCH && !ir_is_constant(function, key, 1);
    for (uint32_t i = 1; i < terminator->operand_count; i += 2)
        if (terminator->operands[i] == key)
            taken = (uint32_t)ir_value(function, terminator->operands[i + 1])->bits;
    keep_only_successor(function, block, taken);
    return true;
}

void rename_edge(const IdVec *ends, BlockId old, BlockId renamed)
{
    uint32_t at = 0;
    while (ends->items[at] != old)
        at++;
    ends->items[at] = renamed;
}

void copy_predecessor(IrFunction *function, BlockId block, uint32_t like, BlockId predecessor)
{
    vec_push(function->arena, &ir_block(function, block)->predecessors, predecessor);
    vec_foreach (const ValueId, phi, &ir_block(function, block)->phis)
        if (ir_value(function, *phi)->op == IR_PHI)
            ir_add_phi_operand(function, *phi, ir_value(function, *phi)->operands[like]);
}
