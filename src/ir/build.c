/* The instructions of build.h. */
#include "ir/build.h"

#include "ir/fold.h"

/* The function's table and the block's code must have room. */
static inline ValueId put_last(IrBuilder *builder, const IrValue *value, ValueId *operands)
{
    IrFunction *function = builder->function;
    IdVec *code = &ir_block(function, builder->block)->code;
    ValueId id = function->values.count++;
    code->items[code->count++] = id;
    IrValue *copy = ir_value(function, id);
    bitset_add(function->seen_ops, value->op);
    *copy = *value;
    copy->block = builder->block;
    copy->place = builder->place;
    copy->operands = operands;
    return id;
}

static NOT_INLINED ValueId make_room_and_append(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    vec_reserve(function->arena, &ir_block(function, builder->block)->code, 1);
    if (function->values.count == function->values.capacity)
        ir_grow_values(function);
    return put_last(builder, value,
                    arena_copy(function->arena, value->operands, value->operand_count * sizeof(ValueId)));
}

ValueId ir_append(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    const IdVec *code = &ir_block(function, builder->block)->code;
    size_t count = value->operand_count;
    if (count - 1 >= 3 || code->count == code->capacity || function->values.count == function->values.capacity ||
        function->arena->room <= 4 * sizeof(ValueId))
        return make_room_and_append(builder, value);

    /* One to three operands take no loop, and with no call here there are no registers to save. */
    ValueId *operands = arena_array(function->arena, ValueId, count <= 2 ? 2 : 4);
    operands[0] = value->operands[0];
    operands[count / 2] = value->operands[count / 2];
    operands[count - 1] = value->operands[count - 1];
    return put_last(builder, value, operands);
}

ValueId ir_build(IrBuilder *builder, const IrValue *value)
{
    ValueId folded = ir_fold(builder, value);
    return folded ? folded : ir_append(builder, value);
}

ValueId ir_unary(IrBuilder *builder, IrOp op, ValueId a)
{
    return ir_cast(builder, op, ir_type_of(builder->function, a), a);
}

ValueId ir_binary(IrBuilder *builder, IrOp op, ValueId a, ValueId b)
{
    TypeId type = ir_type_of(builder->function, a);
    return ir_build(builder, &(IrValue){.op = (uint8_t)op, .type = type, IR_OPERANDS(a, b)});
}

ValueId ir_ternary(IrBuilder *builder, IrOp op, ValueId a, ValueId b, ValueId c)
{
    TypeId type = ir_type_of(builder->function, a);
    return ir_build(builder, &(IrValue){.op = (uint8_t)op, .type = type, IR_OPERANDS(a, b, c)});
}

ValueId ir_binary_constant(IrBuilder *builder, IrOp op, ValueId a, uint64_t constant)
{
    return ir_binary(builder, op, a, ir_constant(builder->function, ir_type_of(builder->function, a), constant));
}

ValueId ir_not(IrBuilder *builder, ValueId a)
{
    return ir_binary(builder, IR_XOR, a, ir_all_ones(builder->function, ir_type_of(builder->function, a)));
}

ValueId ir_cast(IrBuilder *builder, IrOp op, TypeId type, ValueId a)
{
    return ir_build(builder, &(IrValue){.op = (uint8_t)op, .type = type, IR_OPERANDS(a)});
}

ValueId ir_resize(IrBuilder *builder, IrOp extension, TypeId type, ValueId a)
{
    uint32_t from = ir_type(builder->function, ir_type_of(builder->function, a))->bits;
    uint32_t to = ir_type(builder->function, type)->bits;
    return from == to ? a : ir_cast(builder, from > to ? IR_TRUNC : extension, type, a);
}

static ValueId compare(IrBuilder *builder, IrOp op, unsigned predicate, ValueId a, ValueId b)
{
    TypeId type = type_like(&builder->function->module->types, ir_type_of(builder->function, a), TYPE_I1);
    return ir_build(builder,
                    &(IrValue){.op = (uint8_t)op, .variant = (uint8_t)predicate, .type = type, IR_OPERANDS(a, b)});
}

ValueId ir_icmp(IrBuilder *builder, IrIntPredicate predicate, ValueId a, ValueId b)
{
    return compare(builder, IR_ICMP, predicate, a, b);
}

ValueId ir_fcmp(IrBuilder *builder, IrFloatPredicate predicate, ValueId a, ValueId b)
{
    return compare(builder, IR_FCMP, predicate, a, b);
}

ValueId ir_select(IrBuilder *builder, ValueId condition, ValueId if_true, ValueId if_false)
{
    TypeId type = ir_type_of(builder->function, if_true);
    return ir_build(builder, &(IrValue){.op = IR_SELECT, .type = type, IR_OPERANDS(condition, if_true, if_false)});
}

ValueId ir_extract(IrBuilder *builder, ValueId composite, uint32_t index)
{
    IrFunction *function = builder->function;
    TypeId whole = ir_type_of(function, composite);
    TypeId type = type_member(&function->module->types, whole, index).type;
    if (ir_type(function, whole)->kind != KIND_VECTOR)
        return ir_build(builder,
                        &(IrValue){.op = IR_EXTRACT_VALUE, .type = type, .index = index, IR_OPERANDS(composite)});
    ValueId position = ir_constant(function, TYPE_I32, index);
    return ir_build(builder, &(IrValue){.op = IR_EXTRACT_ELEMENT, .type = type, IR_OPERANDS(composite, position)});
}

ValueId ir_insert(IrBuilder *builder, ValueId composite, uint32_t index, ValueId element)
{
    IrFunction *function = builder->function;
    TypeId type = ir_type_of(function, composite);
    if (ir_type(function, type)->kind == KIND_VECTOR)
        return ir_ternary(builder, IR_INSERT_ELEMENT, composite, element, ir_constant(function, TYPE_I32, index));
    return ir_build(builder,
                    &(IrValue){.op = IR_INSERT_VALUE, .type = type, .index = index, IR_OPERANDS(composite, element)});
}

ValueId ir_offset(IrBuilder *builder, ValueId pointer, int64_t bytes)
{
    if (!bytes)
        return pointer;
    IrFunction *function = builder->function;
    TypeId type = ir_type_of(function, pointer);
    const Type *info = ir_type(function, type);
    uint8_t op = info->kind == KIND_POINTER ? IR_PTRADD : IR_ADD;
    ValueId offset = ir_constant(function, info->bits == 64 ? TYPE_I64 : TYPE_I32, (uint64_t)bytes);
    return ir_build(builder, &(IrValue){.op = op, .flags = IR_INBOUNDS, .type = type, IR_OPERANDS(pointer, offset)});
}

static IrAccess plain_access(const IrFunction *function, ValueId address, uint32_t alignment)
{
    return (IrAccess){.space = ir_type(function, ir_type_of(function, address))->space & 15U,
                      .alignment_log2 = trailing_zeros(alignment) & 31U};
}

ValueId ir_load(IrBuilder *builder, TypeId type, ValueId address, uint32_t alignment)
{
    IrAccess access = plain_access(builder->function, address, alignment);
    return ir_build(builder, &(IrValue){.op = IR_LOAD, .type = type, .access = access, IR_OPERANDS(address)});
}

void ir_store(IrBuilder *builder, ValueId address, ValueId value, uint32_t alignment)
{
    IrAccess access = plain_access(builder->function, address, alignment);
    ir_append(builder, &(IrValue){.op = IR_STORE, .access = access, IR_OPERANDS(address, value)});
}

/* These are so common that they go straight to their part of ir_fold. */

ValueId ir_concat(IrBuilder *builder, TypeId type, ValueId low, ValueId high)
{
    const IrValue *concat = &(IrValue){.op = IR_CONCAT, .type = type, IR_OPERANDS(low, high)};
    ValueId folded = ir_fold_concat(builder, concat);
    return folded ? folded : ir_append(builder, concat);
}

ValueId ir_slice(IrBuilder *builder, TypeId type, ValueId whole, uint32_t first_dword)
{
    const IrValue *slice = &(IrValue){.op = IR_SLICE, .type = type, .index = first_dword, IR_OPERANDS(whole)};
    ValueId folded = ir_fold_slice(builder, slice);
    return folded ? folded : ir_append(builder, slice);
}

/* Control flow. */

BlockId ir_new_block(IrFunction *function)
{
    if (function->blocks.count == function->blocks.capacity)
        ir_grow_blocks(function);
    function->blocks.items[function->blocks.count++] = (IrBlock){0};
    return function->blocks.count - 1;
}

ValueId ir_new_phi(IrFunction *function, BlockId block, TypeId type)
{
    ValueId phi = ir_new_value(function, &(IrValue){.op = IR_PHI, .type = type, .block = block});
    vec_push(function->arena, &ir_block(function, block)->phis, phi);
    return phi;
}

void ir_add_phi_operand(IrFunction *function, ValueId phi, ValueId operand)
{
    IrValue *value = ir_value(function, phi);
    IdVec operands = {value->operands, value->operand_count, MAX(value->index, value->operand_count)};
    vec_push(function->arena, &operands, operand);
    value->operands = operands.items;
    value->operand_count = operands.count;
    value->index = operands.capacity;
}

void ir_add_edge(IrFunction *function, BlockId from, BlockId to)
{
    vec_push(function->arena, &ir_block(function, from)->successors, to);
    vec_push(function->arena, &ir_block(function, to)->predecessors, from);
}

void ir_jump(IrBuilder *builder, BlockId target)
{
    ir_append(builder, &(IrValue){.op = IR_JUMP});
    ir_add_edge(builder->function, builder->block, target);
}

void ir_branch(IrBuilder *builder, ValueId condition, BlockId if_true, BlockId if_false)
{
    if (if_true == if_false) {
        ir_jump(builder, if_true);
        return;
    }
    ir_append(builder, &(IrValue){.op = IR_BRANCH, IR_OPERANDS(condition)});
    ir_add_edge(builder->function, builder->block, if_true);
    ir_add_edge(builder->function, builder->block, if_false);
}

Place ir_block_place(const IrFunction *function, BlockId block)
{
    Place place = ir_terminator(function, block)->place;
    return place != NO_PLACE ? place : ir_global(function->module, function->global)->place;
}

/* It searches outwards from `start`. */
static uint32_t position_in(const IrFunction *function, const IdVec *blocks, BlockId block, uint32_t start)
{
    for (uint32_t distance = 0; distance < blocks->count; distance++) {
        if (start + distance < blocks->count && blocks->items[start + distance] == block)
            return start + distance;
        if (distance <= start && blocks->items[start - distance] == block)
            return start - distance;
    }
    job_bug(function->module->job, NO_PLACE, "block %u is missing from a list of edges", block);
}

/* Passes meet the many edges of a wide join in order, so each is found next to the one before. */
uint32_t ir_predecessor_index(const IrFunction *function, BlockId block, BlockId predecessor)
{
    IrBlock *join = ir_block(function, block);
    uint32_t start = MIN(join->recent_edge, join->predecessors.count - 1);
    return join->recent_edge = position_in(function, &join->predecessors, predecessor, start);
}

void ir_remove_predecessor(IrFunction *function, BlockId block, uint32_t index)
{
    IrBlock *target = ir_block(function, block);
    uint32_t last = --target->predecessors.count;
    target->predecessors.items[index] = target->predecessors.items[last];
    vec_foreach (const ValueId, id, &target->phis) {
        IrValue *phi = ir_value(function, *id);
        if (phi->op == IR_PHI) {
            phi->operands[index] = phi->operands[last];
            phi->operand_count = last;
        }
    }
}

BlockId ir_split_edge(IrFunction *function, BlockId block, uint32_t index)
{
    BlockId middle = ir_new_block(function);
    BlockId from = ir_block(function, block)->predecessors.items[index];
    IdVec *successors = &ir_block(function, from)->successors;
    successors->items[position_in(function, successors, block, 0)] = middle;
    ir_block(function, block)->predecessors.items[index] = middle;
    vec_push(function->arena, &ir_block(function, middle)->predecessors, from);
    vec_push(function->arena, &ir_block(function, middle)->successors, block);
    ir_append(&(IrBuilder){function, middle, NO_PLACE}, &(IrValue){.op = IR_JUMP});
    return middle;
}

BlockId ir_continuation(IrBuilder *builder)
{
    IrFunction *function = builder->function;
    BlockId rest = ir_new_block(function);
    IdVec successors = ir_block(function, builder->block)->successors;
    ir_block(function, builder->block)->successors = (IdVec){0};
    ir_block(function, rest)->successors = successors;
    vec_foreach (const BlockId, successor, &successors) {
        uint32_t index = ir_predecessor_index(function, *successor, builder->block);
        ir_block(function, *successor)->predecessors.items[index] = rest;
    }
    return rest;
}

/* Rewriting. */

IdVec ir_take_code(IrBuilder *builder, BlockId block)
{
    IdVec *code = &ir_block(builder->function, block)->code;
    IdVec old = *code;
    uint32_t capacity = old.count + old.count / 4;
    *code = (IdVec){arena_array(builder->function->arena, ValueId, capacity), 0, capacity};
    builder->block = block;
    return old;
}

static void resolve_list(IrFunction *function, IdVec *list)
{
    uint32_t kept = 0;
    vec_foreach (const ValueId, id, list) {
        const IrValue *value = ir_value(function, *id);
        if (value->op == IR_FORWARD)
            continue;
        ir_resolve_operands(function, value);
        list->items[kept++] = *id;
    }
    list->count = kept;
}

void ir_resolve_phis(IrFunction *function)
{
    vec_foreach (IrBlock, block, &function->blocks)
        resolve_list(function, &block->phis);
}

void ir_resolve_all(IrFunction *function)
{
    vec_foreach (IrBlock, block, &function->blocks) {
        resolve_list(function, &block->phis);
        resolve_list(function, &block->code);
    }
}
