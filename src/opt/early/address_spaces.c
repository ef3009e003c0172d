/* Infers where flat pointers point. Each one that can only be in one address space gets a twin in that space, which
 * accesses then use; the flat one is left to die. A kernel's flat arguments are global, since the host made them. */
#include "ir/build.h"
#include "ir/module.h"
#include "opt/passes.h"

enum {
    FLAT_POINTER = TYPE_POINTER + SPACE_FLAT,
    ANY_SPACE = 0xff, /* Nothing has reached it yet. */
    MAX_SWEEPS = 16
};

typedef struct Inference {
    IrBuilder builder;
    IrFunction *function;
    uint8_t *spaces; /* For each flat pointer. */
    ValueId *twins;
} Inference;

static bool is_flat_argument(const IrFunction *function, uint32_t index)
{
    const IrParameter *parameter = &function->signature.parameters[index];
    return function->signature.convention == CONVENTION_KERNEL && parameter->type == FLAT_POINTER &&
           !(parameter->flags & (PARAMETER_BYVAL | PARAMETER_BYREF));
}

static bool has_sources(const IrFunction *function)
{
    for (uint32_t i = 0; i < function->signature.parameter_count; i++)
        if (is_flat_argument(function, i))
            return true;
    vec_foreach (const ValueId, id, &ir_block(function, ENTRY_BLOCK)->code)
        if (ir_value(function, *id)->op == IR_ALLOCA && ir_type_of(function, *id) == FLAT_POINTER)
            return true;
    return ir_may_contain(function, IR_ADDRSPACECAST);
}

static uint8_t space_of(const Inference *inference, ValueId id)
{
    const IrValue *value = ir_value(inference->function, id);
    if (value->type != FLAT_POINTER)
        return SPACE_FLAT;
    if (value->block != NO_BLOCK || value->op == IR_UNDEF)
        return inference->spaces[id];
    return value->op == IR_ARGUMENT && is_flat_argument(inference->function, value->index) ? SPACE_GLOBAL : SPACE_FLAT;
}

static uint8_t infer(const Inference *inference, const IrValue *value)
{
    uint8_t space = ANY_SPACE;
    switch (value->op) {
    case IR_ALLOCA:
        return SPACE_PRIVATE;
    case IR_ADDRSPACECAST:
        space = ir_type(inference->function, ir_type_of(inference->function, value->operands[0]))->space;
        return space == SPACE_GLOBAL || (space >= SPACE_LDS && space <= SPACE_PRIVATE) ? space : SPACE_FLAT;
    case IR_PTRADD:
        return space_of(inference, value->operands[0]);
    case IR_SELECT:
    case IR_PHI:
        for (uint32_t i = value->op == IR_SELECT; i < value->operand_count; i++) {
            uint8_t other = space_of(inference, value->operands[i]);
            if (other != ANY_SPACE)
                space = space == ANY_SPACE || space == other ? other : SPACE_FLAT;
        }
        return space;
    default:
        return SPACE_FLAT;
    }
}

static bool infer_list(Inference *inference, const IdVec *values)
{
    bool changed = false;
    vec_foreach (const ValueId, id, values) {
        const IrValue *value = ir_value(inference->function, *id);
        uint8_t space = value->type == FLAT_POINTER ? infer(inference, value) : ANY_SPACE;
        changed |= space != inference->spaces[*id];
        inference->spaces[*id] = space;
    }
    return changed;
}

static bool settle(Inference *inference)
{
    for (unsigned sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        bool changed = false;
        vec_foreach (const IrBlock, block, &inference->function->blocks) {
            changed |= infer_list(inference, &block->phis);
            changed |= infer_list(inference, &block->code);
        }
        if (!changed)
            return true;
    }
    return false;
}

static bool is_specific(uint8_t space)
{
    return space != SPACE_FLAT && space != ANY_SPACE;
}

static ValueId twin_of(const Inference *inference, ValueId id, uint8_t space)
{
    return inference->twins[id] ? inference->twins[id] : ir_undef(inference->function, pointer_type(space));
}

static ValueId build_twin(Inference *inference, const IrValue *value, uint8_t space)
{
    IrBuilder *builder = &inference->builder;
    IrValue twin = *value;
    twin.type = pointer_type(space);
    if (value->op == IR_ADDRSPACECAST)
        return value->operands[0];
    if (value->op == IR_SELECT)
        return ir_select(builder, value->operands[0], twin_of(inference, value->operands[1], space),
                         twin_of(inference, value->operands[2], space));
    if (value->op == IR_ALLOCA)
        return ir_append(builder, &twin);
    TypeId offset_type = ir_type(inference->function, twin.type)->bits == 64 ? TYPE_I64 : TYPE_I32;
    /* Outside its object, a 32-bit address wraps where the flat one doesn't. */
    if (offset_type == TYPE_I32 && !(twin.flags & IR_INBOUNDS))
        twin.flags = 0;
    ValueId offset = ir_resize(builder, IR_SEXT, offset_type, value->operands[1]);
    ValueId operands[] = {twin_of(inference, value->operands[0], space), offset};
    twin.operands = operands;
    return ir_build(builder, &twin);
}

/* Returns the space that the operand is now in, or SPACE_FLAT if it has not changed. */
static uint8_t use_twin(const Inference *inference, IrValue *value, uint32_t index)
{
    uint8_t space = space_of(inference, value->operands[index]);
    bool only_reads = value->op == IR_LOAD || index > 0;
    if (!is_specific(space) || (space == SPACE_CONSTANT && !only_reads))
        return SPACE_FLAT;
    value->operands[index] = inference->twins[value->operands[index]];
    return space;
}

static void retarget(const Inference *inference, IrValue *value)
{
    if (value->op == IR_MEMCPY || value->op == IR_MEMMOVE)
        use_twin(inference, value, 1);
    if (ir_op_is(value->op, CLASS_ACCESS | CLASS_RUN)) {
        uint8_t space = use_twin(inference, value, 0);
        if (space != SPACE_FLAT)
            value->access.space = space & 15U;
    }
    if (value->op == IR_ICMP && is_specific(space_of(inference, value->operands[0])) &&
        space_of(inference, value->operands[0]) == space_of(inference, value->operands[1])) {
        value->operands[0] = inference->twins[value->operands[0]];
        value->operands[1] = inference->twins[value->operands[1]];
    }
}

static void rewrite_block(Inference *inference, BlockId block)
{
    IrFunction *function = inference->function;
    vec_foreach (const ValueId, id, &ir_block(function, block)->phis)
        if (is_specific(inference->spaces[*id]))
            inference->twins[*id] = ir_new_phi(function, block, pointer_type(inference->spaces[*id]));
    IdVec code = ir_take_code(&inference->builder, block);
    for (uint32_t i = 0; block == ENTRY_BLOCK && i < function->signature.parameter_count; i++)
        if (is_flat_argument(function, i))
            inference->twins[ir_parameter(i)] =
                ir_cast(&inference->builder, IR_ADDRSPACECAST, pointer_type(SPACE_GLOBAL), ir_parameter(i));

    vec_foreach (const ValueId, id, &code) {
        IrValue value = ir_visit(&inference->builder, *id);
        if (is_specific(inference->spaces[*id]))
            inference->twins[*id] = build_twin(inference, &value, inference->spaces[*id]);
        IrValue *kept = ir_value(function, *id);
        if (value.op == IR_ALLOCA && inference->twins[*id]) {
            kept->op = IR_ADDRSPACECAST;
            kept->index = 0;
            kept->operands[0] = inference->twins[*id];
            bitset_add(function->seen_ops, IR_ADDRSPACECAST);
        } else {
            retarget(inference, kept);
        }
        ir_keep(&inference->builder, *id);
    }
}

void infer_address_spaces(IrFunction *function, Arena *scratch)
{
    if (!has_sources(function))
        return;
    uint32_t count = function->values.count;
    Inference inference = {{.function = function},
                           function,
                           arena_all_ones(scratch, uint8_t, count),
                           arena_zeroed(scratch, ValueId, count)};
    if (!settle(&inference))
        return;
    for (BlockId block = 0; block < function->blocks.count; block++)
        rewrite_block(&inference, block);
    for (ValueId id = 0; id < count; id++) {
        IrValue phi = *ir_value(function, id);
        for (uint32_t i = 0; phi.op == IR_PHI && inference.twins[id] && i < phi.operand_count; i++)
            ir_add_phi_operand(function, inference.twins[id],
                               twin_of(&inference, phi.operands[i], inference.spaces[id]));
    }
    remove_dead_code(function, scratch);
}
