/* Allocas. Those of a fixed size in the entry block get a place in the frame.
 *
 * The rest take from the stack as they run. Lanes allocate and release apart, so each has its own top, and the wave's
 * stack pointer only has to stay above all of them, for the sake of calls. */
#include "abi/lowering.h"

static bool has_fixed_place(const IrFunction *function, const IrValue *alloca)
{
    return alloca->block == ENTRY_BLOCK && ir_value(function, alloca->operands[0])->op == IR_CONSTANT;
}

static ValueId stack_pointer(IrBuilder *builder)
{
    ValueId pointer = ir_append(builder, &(IrValue){.op = IR_STACK_SAVE, .type = pointer_type(SPACE_PRIVATE)});
    return ir_cast(builder, IR_PTRTOINT, TYPE_I32, pointer);
}

static ValueId as_pointer(IrBuilder *builder, ValueId offset)
{
    return ir_cast(builder, IR_INTTOPTR, pointer_type(SPACE_PRIVATE), offset);
}

bool has_dynamic_allocas(const IrFunction *function)
{
    for (BlockId block = 0; ir_may_contain(function, IR_ALLOCA) && block < function->blocks.count; block++)
        vec_foreach (const ValueId, id, &ir_block(function, block)->code)
            if (ir_value(function, *id)->op == IR_ALLOCA && !has_fixed_place(function, ir_value(function, *id)))
                return true;
    return false;
}

void start_dynamic_stack(Lowering *lowering)
{
    lowering->variables = ir_variables_new(lowering->function, lowering->scratch);
    lowering->top = ir_new_variable(lowering->variables, TYPE_I32);
    ir_write_variable(lowering->variables, lowering->top, ENTRY_BLOCK, stack_pointer(&lowering->builder));
}

static ValueId read_top(Lowering *lowering)
{
    return ir_read_variable(lowering->variables, lowering->top, lowering->builder.block);
}

/* The stack pointer goes no lower than `least`. */
static void move_top(Lowering *lowering, ValueId top, ValueId least)
{
    IrBuilder *builder = &lowering->builder;
    ir_write_variable(lowering->variables, lowering->top, builder->block, top);
    ValueId pointer = as_pointer(builder, ir_binary(builder, IR_UMAX, top, least));
    ir_append(builder, &(IrValue){.op = IR_STACK_RESTORE, IR_OPERANDS(pointer)});
}

static ValueId rounded_up(IrBuilder *builder, ValueId value, uint32_t unit)
{
    return ir_binary_constant(builder, IR_AND, ir_binary_constant(builder, IR_ADD, value, unit - 1), -(uint64_t)unit);
}

ValueId lower_alloca(Lowering *lowering, const IrValue *alloca)
{
    IrBuilder *builder = &lowering->builder;
    ValueId size = alloca->operands[0], address;
    if (has_fixed_place(lowering->function, alloca)) {
        address = allocate_local(lowering, ir_value(lowering->function, size)->bits, alloca->index);
    } else {
        ValueId start = read_top(lowering);
        start = alloca->index > ABI_STACK_ALIGNMENT ? rounded_up(builder, start, alloca->index) : start;
        ValueId end = ir_binary(builder, IR_ADD, start, rounded_up(builder, size, ABI_STACK_ALIGNMENT));
        move_top(lowering, end, stack_pointer(builder));
        address = as_pointer(builder, start);
    }
    return ir_cast(builder, IR_ADDRSPACECAST, alloca->type, address);
}

ValueId lower_stack_save(Lowering *lowering)
{
    return as_pointer(&lowering->builder, lowering->variables ? read_top(lowering) : stack_pointer(&lowering->builder));
}

void lower_stack_restore(Lowering *lowering, ValueId mark)
{
    IrBuilder *builder = &lowering->builder;
    if (!lowering->variables)
        return;
    /* Lanes that are elsewhere may still own all that there is. */
    ValueId has_all_lanes = all_lanes_agree(lowering, ir_all_ones(lowering->function, TYPE_I1));
    ValueId least = ir_select(builder, has_all_lanes, ir_zero(lowering->function, TYPE_I32), stack_pointer(builder));
    move_top(lowering, ir_cast(builder, IR_PTRTOINT, TYPE_I32, mark), least);
}
