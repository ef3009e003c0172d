/* Turns `while (test) body` into `if (test) do body while (test)`, which takes one branch a trip instead of two. The
 * header is copied to take the entering edges, and its values become variables that it and its copy both write. */
#include "ir/cfg.h"
#include "ir/variables.h"
#include "opt/early/clone.h"
#include "opt/edges.h"
#include "opt/passes.h"

enum {
    MAX_HEADER_SIZE = 12
};

typedef struct Rotator {
    IrFunction *function;
    Cloner cloner;
    IrVariables *variables;
    VariableId *variable_of; /* For a rotated header's value, one more than its variable. */
} Rotator;

/* Whether the block has one way in, one latch that only jumps, and a test that is cheap to copy. */
static bool has_test_on_top(const IrFunction *function, BlockId header)
{
    const IrBlock *block = ir_block(function, header);
    if (block->predecessors.count != 2 || block->code.count > MAX_HEADER_SIZE ||
        ir_terminator(function, header)->op != IR_BRANCH)
        return false;
    BlockId latch = MAX(block->predecessors.items[0], block->predecessors.items[1]);
    BlockId entry = MIN(block->predecessors.items[0], block->predecessors.items[1]);
    if (latch <= header || entry >= header || ir_block(function, latch)->successors.count != 1)
        return false;
    vec_foreach (const ValueId, id, &block->code)
        if (ir_has_trait(ir_value(function, *id), TRAIT_CONVERGENT) || ir_value(function, *id)->op == IR_ALLOCA)
            return false;
    return true;
}

static void define_twice(Rotator *rotator, IdVec values, BlockId header, BlockId guard)
{
    vec_foreach (const ValueId, id, &values) {
        TypeId type = ir_type_of(rotator->function, *id);
        if (type == TYPE_VOID)
            continue;
        VariableId variable = ir_new_variable(rotator->variables, type);
        rotator->variable_of[*id] = variable + 1;
        ir_write_variable(rotator->variables, variable, header, *id);
        ir_write_variable(rotator->variables, variable, guard, rotator->cloner.values[*id]);
    }
}

static void rotate(Rotator *rotator, BlockId header, uint32_t entry)
{
    IrFunction *function = rotator->function;
    /* Both successors gain a predecessor, so neither may be another loop's header. */
    for (uint32_t side = 0; side < 2; side++) {
        BlockId successor = ir_block(function, header)->successors.items[side];
        if (ir_block(function, successor)->predecessors.count > 1)
            ir_split_edge(function, successor, ir_predecessor_index(function, successor, header));
    }

    BlockId guard = function->blocks.count;
    IdVec phis = ir_block(function, header)->phis, copies = {0};
    vec_foreach (const ValueId, id, &phis) {
        IrValue phi = *ir_value(function, *id);
        ValueId copy = ir_new_value(function, &(IrValue){.op = IR_PHI, .type = phi.type, .block = guard});
        ir_add_phi_operand(function, copy, phi.operands[entry]);
        vec_push(function->arena, &copies, copy);
        rotator->cloner.values[*id] = copy;
    }
    clone_region(&rotator->cloner, &header, 1);
    ir_block(function, guard)->phis = copies;

    BlockId before = ir_block(function, header)->predecessors.items[entry];
    rename_edge(&ir_block(function, before)->successors, header, guard);
    vec_push(function->arena, &ir_block(function, guard)->predecessors, before);
    ir_remove_predecessor(function, header, entry);
    vec_foreach (const BlockId, successor, &ir_block(function, guard)->successors)
        copy_predecessor(function, *successor, ir_predecessor_index(function, *successor, header), guard);

    define_twice(rotator, phis, header, guard);
    define_twice(rotator, ir_block(function, header)->code, header, guard);
    forget_region(&rotator->cloner, &header, 1);
}

static void read_operand(Rotator *rotator, ValueId *operand, BlockId block)
{
    if (*operand < rotator->cloner.value_count && rotator->variable_of[*operand])
        *operand = ir_read_variable(rotator->variables, rotator->variable_of[*operand] - 1, block);
}

static void read_variables(Rotator *rotator, BlockId id)
{
    const IrBlock *block = ir_block(rotator->function, id);
    vec_foreach (const ValueId, phi, &block->phis)
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            read_operand(rotator, &ir_value(rotator->function, *phi)->operands[i], block->predecessors.items[i]);
    vec_foreach (const ValueId, instruction, &block->code) {
        IrValue value = *ir_value(rotator->function, *instruction);
        for (uint32_t i = 0; i < value.operand_count; i++)
            read_operand(rotator, &value.operands[i], id);
    }
}

typedef struct Rotation {
    BlockId header;
    uint32_t entry; /* The number of the entering edge. */
} Rotation;

static bool plan_rotation(const IrFunction *function, const IrLoops *loops, LoopId loop, Rotation *rotation)
{
    BlockId header = loops->loops[loop].header;
    if (!has_test_on_top(function, header))
        return false;
    const IrBlock *block = ir_block(function, header);
    *rotation = (Rotation){header, block->predecessors.items[1] < header};
    return !ir_loop_contains(loops, loop, block->successors.items[0]) ||
           !ir_loop_contains(loops, loop, block->successors.items[1]);
}

void rotate_loops(IrFunction *function, Arena *scratch)
{
    BlockId candidate = 0;
    while (candidate < function->blocks.count && !has_test_on_top(function, candidate))
        candidate++;
    if (candidate == function->blocks.count)
        return;
    /* What only the body needs, such as the counter's step, would otherwise be copied and get a phi of its own. */
    sink_values(function, scratch);
    IrLoops loops = ir_loops(function);
    Rotation *rotations = arena_array(scratch, Rotation, loops.count);
    uint32_t count = 0;
    for (LoopId loop = 1; loop < loops.count; loop++)
        count += plan_rotation(function, &loops, loop, &rotations[count]);
    if (!count)
        return;

    Rotator rotator = {function, cloner_new(function, function, scratch), ir_variables_new(function, scratch),
                       arena_zeroed(scratch, VariableId, function->values.count)};
    for (uint32_t i = 0; i < count; i++)
        rotate(&rotator, rotations[i].header, rotations[i].entry);
    for (BlockId block = 0; block < function->blocks.count; block++)
        read_variables(&rotator, block);
    ir_finish_variables(rotator.variables);
    ir_sort_blocks(function, scratch);
    remove_dead_code(function, scratch);
    fold_constants(function, scratch);
    simplify_control_flow(function, scratch);
}
