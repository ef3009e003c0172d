/* Puts each access that has a condition in a block of its own, before any pass can take it for a plain one. */
#include "ir/build.h"
#include "ir/cfg.h"
#include "lower/legal.h"

static void guard_last_access(IrBuilder *builder, ValueId id, const IrValue *guard)
{
    IrFunction *function = builder->function;
    BlockId before = builder->block;
    ValueId access = vec_pop(&ir_block(function, before)->code);
    BlockId after = ir_continuation(builder), taken = ir_new_block(function);
    builder->block = before;
    ir_branch(builder, guard->operands[0], taken, after);
    builder->block = taken;
    ir_keep(builder, access);
    ir_jump(builder, after);
    builder->block = after;
    if (guard->type == TYPE_VOID)
        return;
    ValueId phi = ir_new_phi(function, after, guard->type);
    ir_add_phi_operand(function, phi, guard->operands[2]);
    ir_add_phi_operand(function, phi, access);
    ir_replace(function, id, phi);
}

void lower_masks(IrFunction *function, Arena *scratch)
{
    if (!ir_may_contain(function, IR_ONLY_IF))
        return;
    IrBuilder builder = {.function = function};
    for (BlockId block = 0, count = function->blocks.count; block < count; block++) {
        IdVec code = ir_take_code(&builder, block);
        vec_foreach (const ValueId, id, &code) {
            IrValue value = ir_visit(&builder, *id);
            if (value.op == IR_ONLY_IF && !ir_is_constant(function, value.operands[0], 1)) {
                guard_last_access(&builder, *id, &value);
            } else if (value.op == IR_ONLY_IF) {
                ir_replace(function, *id, vec_last(&ir_block(function, builder.block)->code));
            } else if (value.op == IR_ALLOCA && block == ENTRY_BLOCK && builder.block != block &&
                       ir_value(function, value.operands[0])->op == IR_CONSTANT) {
                /* It has a fixed place only in the entry block. */
                IrBuilder entry = {.function = function, .block = ENTRY_BLOCK};
                ValueId branch = vec_pop(&ir_block(function, ENTRY_BLOCK)->code);
                ir_keep(&entry, *id);
                ir_keep(&entry, branch);
            } else {
                ir_keep(&builder, *id);
            }
        }
    }
    ir_resolve_all(function);
    ir_sort_blocks(function, scratch);
}
