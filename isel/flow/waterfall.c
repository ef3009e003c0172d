/* A waterfall runs an instruction once for each value that a scalar operand has among the lanes:
 *
 *     header:  first = readfirstlane(x); same = x == first; br same, body, latch
 *     body:    result = instruction(first)
 *     latch:   br same, after, header
 *
 * The body stays inside the loop, so that it runs in each iteration and not once for all lanes afterwards.
 *
 * A new stack pointer serves every lane that wants no more than the first, so the last one is the greatest. */
#include <limits.h>

#include "ir/build.h"
#include "isel/flow/passes.h"

static bool needs_waterfall(const IrFunction *function, const WavePlan *plan, const IrValue *value, uint32_t operand)
{
    uint32_t from_last = value->operand_count - 1 - operand;
    return from_last < CHAR_BIT && (ir_ops[value->op].scalar_operands >> from_last & 1) &&
           uniformity_at(function, plan, value->operands[operand], value->block) == DIVERGENT;
}

/* Returns the first lane's value, and narrows `same` to the lanes that have it. */
static ValueId read_first_lane(IrBuilder *builder, ValueId value, IrIntPredicate serves, ValueId *same)
{
    IrFunction *function = builder->function;
    TypeId type = ir_type_of(function, value);
    uint32_t count = ir_type(function, type)->bits / 32;
    ValueId firsts[4];
    for (uint32_t i = 0; i < count; i++) {
        ValueId dword = count == 1 ? value : ir_slice(builder, TYPE_I32, value, i);
        firsts[i] = ir_append(builder, &(IrValue){.op = IR_READ_FIRST_LANE, .type = TYPE_I32, IR_OPERANDS(dword)});
        *same = ir_binary(builder, IR_AND, *same, ir_icmp(builder, serves, dword, firsts[i]));
    }
    if (count == 1)
        return firsts[0];
    return ir_append(builder, &(IrValue){.op = IR_CONCAT, .type = type, .operands = firsts, .operand_count = count});
}

static void build_waterfall(IrBuilder *builder, const WavePlan *plan, ValueId id)
{
    IrFunction *function = builder->function;
    IrValue value = *ir_value(function, id);
    IrIntPredicate serves = value.op == IR_STACK_RESTORE ? ICMP_ULE : ICMP_EQ;
    BlockId after = ir_continuation(builder);
    BlockId header = ir_new_block(function);
    BlockId body = ir_new_block(function);
    BlockId latch = ir_new_block(function);
    ir_jump(builder, header);

    builder->block = header;
    ValueId same = ir_all_ones(function, TYPE_I1);
    for (uint32_t i = 0; i < value.operand_count; i++) {
        if (needs_waterfall(function, plan, &value, i))
            value.operands[i] = read_first_lane(builder, value.operands[i], serves, &same);
    }
    ir_branch(builder, same, body, latch);

    builder->block = body;
    value.flags &= (uint16_t)~IR_TAIL;
    ValueId result = ir_append(builder, &value);
    ir_jump(builder, latch);

    builder->block = latch;
    if (value.type != TYPE_VOID) {
        ValueId phi = ir_new_phi(function, latch, value.type);
        ir_add_phi_operand(function, phi, ir_undef(function, value.type));
        ir_add_phi_operand(function, phi, result);
        ir_replace(function, id, phi);
    }
    ir_branch(builder, same, after, header);
    builder->block = after;
}

/* The length of the code up to its last instruction that needs one, or 0. */
static uint32_t find_last_need(const IrFunction *function, const WavePlan *plan, IdVec code)
{
    for (; code.count; code.count--) {
        const IrValue *value = ir_value(function, vec_last(&code));
        for (uint32_t i = 0; ir_ops[value->op].scalar_operands && i < value->operand_count; i++)
            if (needs_waterfall(function, plan, value, i))
                return code.count;
    }
    return 0;
}

static bool may_have_scalar_operands(const IrFunction *function)
{
    for (unsigned word = 0; word < COUNT_OF(function->seen_ops); word++)
        for (BitWord ops = function->seen_ops[word]; ops; ops &= ops - 1)
            if (ir_ops[64 * word + trailing_zeros(ops)].scalar_operands)
                return true;
    return false;
}

bool insert_waterfalls(IrFunction *function, const WavePlan *plan, Arena *scratch)
{
    if (!may_have_scalar_operands(function))
        return false;

    /* Backwards, so that the operands still to be examined are as the plan saw them. */
    uint32_t known_blocks = function->blocks.count;
    for (BlockId block = known_blocks; block--;) {
        for (uint32_t end; (end = find_last_need(function, plan, ir_block(function, block)->code));) {
            IdVec code = ir_block(function, block)->code;
            ValueId id = code.items[end - 1];
            const ValueId *rest = arena_copy(scratch, code.items + end, (code.count - end) * sizeof *rest);
            ir_block(function, block)->code.count = end - 1;
            IrBuilder builder = {function, block, ir_value(function, id)->place};
            build_waterfall(&builder, plan, id);
            for (uint32_t next = 0; next < code.count - end; next++)
                ir_keep(&builder, rest[next]);
        }
    }
    if (function->blocks.count == known_blocks)
        return false;
    ir_resolve_all(function);
    ir_sort_blocks(function, scratch);
    return true;
}
