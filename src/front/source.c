/* The instructions of source.h. */
#include "front/source.h"

#include "ir/cfg.h"
#include "ir/limits.h"
#include "ir/verify.h"

ValueId source_add(Source *source, IrValue *value)
{
    if (ir_is_float_arithmetic(value))
        value->flags |= source->float_flags;
    value->place = source->builder.place;
    ir_check_instruction(source->builder.function, value, FORM_SOURCE);
    return ir_append(&source->builder, value);
}

ValueId source_cast(Source *source, IrOp op, TypeId type, ValueId a)
{
    if (op == IR_BITCAST && type == ir_type_of(source->builder.function, a))
        return a;
    return source_add(source, &(IrValue){.op = (uint8_t)op, .type = type, IR_OPERANDS(a)});
}

ValueId source_compare(Source *source, IrOp op, unsigned predicate, uint16_t flags, ValueId a, ValueId b)
{
    TypeId type = type_like(source_types(source), ir_type_of(source->builder.function, a), TYPE_I1);
    return source_add(
        source,
        &(IrValue){.op = (uint8_t)op, .variant = (uint8_t)predicate, .flags = flags, .type = type, IR_OPERANDS(a, b)});
}

ValueId source_shuffle(Source *source, ValueId a, ValueId b, ValueId mask)
{
    TypeId type = vector_type(source_types(source), source_type_of(source, a)->element,
                              source_type_of(source, mask)->count, source->builder.place);
    return source_add(source, &(IrValue){.op = IR_SHUFFLE, .type = type, IR_OPERANDS(a, b, mask)});
}

static TypeMember checked_member(Source *source, TypeId aggregate, uint64_t index)
{
    const Type *type = type_info(source_types(source), aggregate);
    if ((type->kind != KIND_ARRAY && type->kind != KIND_STRUCT) || index >= type->count)
        source_fail(source, "'%s' has no member %llu", type_name(source_types(source), aggregate),
                    (unsigned long long)index);
    return type_member(source_types(source), aggregate, (uint32_t)index);
}

static ValueId insert(Source *source, ValueId composite, uint32_t index, ValueId element)
{
    if (source_type_of(source, composite)->kind != KIND_VECTOR)
        return source_insert(source, composite, element, &index, 1);
    TypeId type = ir_type_of(source->builder.function, composite);
    ValueId position = ir_constant(source->builder.function, TYPE_I32, index);
    return source_add(source,
                      &(IrValue){.op = IR_INSERT_ELEMENT, .type = type, IR_OPERANDS(composite, element, position)});
}

ValueId source_composite(Source *source, TypeId type, const ValueId *elements)
{
    IrFunction *function = source->builder.function;
    uint32_t count = ir_type(function, type)->count;
    ValueId *constants = arena_copy(source->scratch, elements, count * sizeof(ValueId));
    for (uint32_t i = 0; i < count; i++) {
        IrOp op = ir_value(function, elements[i])->op;
        if (!ir_op_is(op, CLASS_LITERAL) && op != IR_GLOBAL)
            constants[i] = ir_undef(function, ir_type_of(function, elements[i]));
    }
    ValueId composite = ir_composite(function, type, constants);
    for (uint32_t i = 0; i < count; i++) {
        if (constants[i] != elements[i])
            composite = insert(source, composite, i, elements[i]);
    }
    return composite;
}

ValueId source_extract(Source *source, ValueId aggregate, const uint32_t *path, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++) {
        TypeId type = checked_member(source, ir_type_of(source->builder.function, aggregate), path[i]).type;
        aggregate = source_add(
            source, &(IrValue){.op = IR_EXTRACT_VALUE, .type = type, .index = path[i], IR_OPERANDS(aggregate)});
    }
    return aggregate;
}

ValueId source_insert(Source *source, ValueId aggregate, ValueId member, const uint32_t *path, uint32_t length)
{
    TypeId type = ir_type_of(source->builder.function, aggregate);
    checked_member(source, type, *path);
    if (length > 1)
        member = source_insert(source, source_extract(source, aggregate, path, 1), member, path + 1, length - 1);
    return source_add(source,
                      &(IrValue){.op = IR_INSERT_VALUE, .type = type, .index = *path, IR_OPERANDS(aggregate, member)});
}

/* Addresses. */

/* `value` in every element if `shape` is a vector and it isn't. */
static inline ValueId spread(Source *source, ValueId value, TypeId shape)
{
    IrFunction *function = source->builder.function;
    if (ir_type(function, shape)->kind != KIND_VECTOR || source_type_of(source, value)->kind == KIND_VECTOR)
        return value;
    TypeId type = type_like(source_types(source), shape, ir_type_of(function, value));
    ValueId undefined = ir_undef(function, type);
    ValueId seeded = insert(source, undefined, 0, value);
    return source_shuffle(source, seeded, undefined,
                          ir_zero(function, type_like(source_types(source), shape, TYPE_I32)));
}

/* `index * stride` in the integer type `type`. */
static ValueId scale(Source *source, ValueId index, IrOp extension, TypeId type, uint32_t stride, uint16_t flags)
{
    IrFunction *function = source->builder.function;
    uint32_t from = source_type_of(source, index)->bits;
    uint32_t to = ir_type(function, type)->bits;
    if (ir_type_of(function, index) != type)
        index = source_cast(source, from > to ? IR_TRUNC : extension, type, index);
    if (stride == 1)
        return index;
    bool shifts = is_power_of_two(stride);
    ValueId factor = ir_constant(function, type, shifts ? trailing_zeros(stride) : stride);
    return ir_append(
        &source->builder,
        &(IrValue){.op = shifts ? IR_SHL : IR_MUL, .flags = flags, .type = type, IR_OPERANDS(index, factor)});
}

/* Whether an index is a constant, the same in every element. If so, stores its signed value. */
static inline bool match_index(const Source *source, ValueId index, uint64_t *number)
{
    const IrValue *value = ir_value(source->builder.function, index);
    *number = 0;
    if (value->op == IR_CONSTANT)
        *number = (uint64_t)sign_extend(value->bits, source_type_of(source, index)->bits);
    if (value->op != IR_COMPOSITE)
        return value->op == IR_CONSTANT || value->op == IR_ZERO;
    for (uint32_t i = 1; i < value->operand_count; i++) {
        if (value->operands[i] != value->operands[0])
            return false;
    }
    return match_index(source, value->operands[0], number);
}

typedef struct AddressWalk {
    ValueId address;
    TypeId pointer;
    TypeId offset_type;
    uint64_t pending; /* Constant bytes that are still to be added. */
    uint16_t flags;
} AddressWalk;

static void step(Source *source, AddressWalk *walk, ValueId offset)
{
    walk->address = ir_append(&source->builder, &(IrValue){.op = IR_PTRADD,
                                                           .flags = walk->flags & (IR_INBOUNDS | IR_NUW),
                                                           .type = walk->pointer,
                                                           IR_OPERANDS(walk->address, offset)});
}

static void step_pending(Source *source, AddressWalk *walk)
{
    if (walk->pending)
        step(source, walk, ir_constant(source->builder.function, walk->offset_type, walk->pending));
    walk->pending = 0;
}

static AddressWalk start_walk(Source *source, ValueId base, const ValueId *indices, uint32_t count, uint16_t flags)
{
    IrFunction *function = source->builder.function;
    TypeTable *types = source_types(source);
    if (type_scalar_kind(types, ir_type_of(function, base)) != KIND_POINTER)
        source_fail(source, "the base of a getelementptr must be a pointer");
    uint32_t bits = type_info(types, source_type_of(source, base)->element)->bits;
    if (source_type_of(source, base)->element == pointer_type(SPACE_BUFFER_RESOURCE))
        source_fail(source, "getelementptr on a buffer resource is not supported");
    for (uint32_t i = 0; i < count; i++) {
        if (type_scalar_kind(types, ir_type_of(function, indices[i])) != KIND_INTEGER)
            source_fail(source, "the indices of a getelementptr must be integers");
        base = spread(source, base, ir_type_of(function, indices[i]));
    }
    TypeId pointer = ir_type_of(function, base);
    return (AddressWalk){base, pointer, type_like(types, pointer, bits == 64 ? TYPE_I64 : TYPE_I32), 0, flags};
}

ValueId source_element_address(Source *source, TypeId type, ValueId base, const ValueId *indices, uint32_t count,
                               uint16_t flags)
{
    TypeTable *types = source_types(source);
    AddressWalk walk = start_walk(source, base, indices, count, flags);
    uint16_t scale_flags = (flags & IR_NUW) | (flags & (IR_INBOUNDS | IR_NSW) ? IR_NSW : 0);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t number;
        bool is_constant = match_index(source, indices[i], &number);
        const Type *outer = type_info(types, type);
        if (i && outer->kind == KIND_STRUCT) {
            if (!is_constant)
                source_fail(source, "an index into a struct must be a constant");
            TypeMember member = checked_member(source, type, number);
            walk.pending += member.offset;
            type = member.type;
            continue;
        }
        if (type == TYPE_VOID || (i && !outer->depth))
            source_fail(source, "getelementptr can't index into '%s'", type_name(types, type));
        type = i ? outer->element : type;
        uint32_t stride = type_info(types, type)->size;
        if (is_constant || !stride) {
            walk.pending += number * stride;
            continue;
        }
        /* The constant goes last, where an instruction can hold it, but then the sum before it may be out of bounds.
         * Scratch offsets only fold when it isn't. */
        if (walk.pointer == pointer_type(SPACE_PRIVATE))
            step_pending(source, &walk);
        if (walk.pending)
            walk.flags &= (uint16_t)~IR_INBOUNDS;
        ValueId index = spread(source, indices[i], walk.pointer);
        step(source, &walk, scale(source, index, IR_SEXT, walk.offset_type, stride, scale_flags));
    }
    step_pending(source, &walk);
    return walk.address;
}

static unsigned alignment_log2(Source *source, uint64_t alignment)
{
    if (!is_power_of_two(alignment))
        source_fail(source, "an alignment must be a power of two");
    return trailing_zeros(alignment);
}

ValueId source_alloca(Source *source, TypeId type, ValueId count, uint64_t alignment, unsigned space)
{
    IrFunction *function = source->builder.function;
    Type info = *ir_type(function, type);
    if (space != SPACE_PRIVATE && space != SPACE_FLAT)
        source_fail(source, "an alloca must be in address space 5 or 0, not %u", space);
    if (type == TYPE_VOID || (count && source_type_of(source, count)->kind != KIND_INTEGER))
        source_fail(source, "an alloca needs a type with a size, and an integer count");
    alignment = alignment ? alignment : info.alignment;
    if (alignment_log2(source, alignment) > MAX_ALIGNMENT_LOG2)
        source_fail(source, "the alignment is above the limit of %u", 1U << MAX_ALIGNMENT_LOG2);

    uint64_t number = 1;
    ValueId size;
    if (count && !ir_match_constant(function, count, &number))
        size = scale(source, count, IR_ZEXT, TYPE_I32, info.size, 0);
    else if (info.size && number > MAX_ALLOCA_SIZE / info.size)
        source_fail(source, "the alloca is larger than the limit of %d bytes", MAX_ALLOCA_SIZE);
    else
        size = ir_constant(function, TYPE_I32, number * info.size);
    ValueId slot = source_add(source, &(IrValue){.op = IR_ALLOCA,
                                                 .type = pointer_type(SPACE_PRIVATE),
                                                 .index = (uint32_t)alignment,
                                                 IR_OPERANDS(size)});
    return space == SPACE_FLAT ? source_cast(source, IR_ADDRSPACECAST, pointer_type(SPACE_FLAT), slot) : slot;
}

void source_locate_access(Source *source, IrAccess *access, ValueId address, TypeId type, uint64_t alignment)
{
    const Type *info = type_info(source_types(source), type);
    if (!alignment)
        alignment = access->ordering && is_power_of_two(info->size) ? info->size : info->alignment;
    unsigned log2 = alignment_log2(source, alignment);
    access->alignment_log2 = MIN(log2, (unsigned)MAX_ALIGNMENT_LOG2) & 31U;
    access->space = source_type_of(source, address)->space & 15U;
}

ValueId source_exchange_pair(Source *source, ValueId exchange)
{
    IrFunction *function = source->builder.function;
    TypeId members[] = {ir_type_of(function, exchange), TYPE_I1};
    ValueId pair = ir_undef(function, struct_type(source_types(source), members, 2, false, NO_PLACE));
    ValueId replaced = source_compare(source, IR_ICMP, ICMP_EQ, 0, exchange, ir_value(function, exchange)->operands[1]);
    pair = source_insert(source, pair, exchange, &(uint32_t){0}, 1);
    return source_insert(source, pair, replaced, &(uint32_t){1}, 1);
}

ValueId source_access(Source *source, TypeId type, ValueId address, ValueId stored, uint64_t alignment)
{
    IrValue access = {.op = stored ? IR_STORE : IR_LOAD, .type = type, IR_OPERANDS(address, stored)};
    access.operand_count -= !stored;
    source_locate_access(source, &access.access, address, TYPE_I8, alignment);
    return source_add(source, &access);
}

void source_check_argument_count(Job *job, Place place, uint32_t count)
{
    if (count > MAX_PARAMETERS)
        job_fail(job, place, "the call has more than the limit of %d arguments", MAX_PARAMETERS);
}

ValueId source_call(Source *source, IrOp op, const IrCall *call, ValueId *operands, uint16_t flags)
{
    IrFunction *function = source->builder.function;
    uint32_t count = call->signature.parameter_count;
    source_check_argument_count(source->scratch->job, source->builder.place, count);
    /* C++ keeps its virtual tables' pointers in the global space. */
    if (op == IR_CALL && ir_type_of(function, operands[count]) == pointer_type(SPACE_GLOBAL))
        operands[count] = source_cast(source, IR_ADDRSPACECAST, pointer_type(SPACE_FLAT), operands[count]);
    IrCall copy = *call;
    copy.signature.parameters = arena_copy(function->arena, call->signature.parameters, count * sizeof(IrParameter));
    vec_push(function->arena, &function->calls, copy);
    return source_add(source, &(IrValue){.op = (uint8_t)op,
                                         .flags = flags,
                                         .type = call->signature.result.type,
                                         .index = function->calls.count - 1,
                                         .operands = operands,
                                         .operand_count = count + (op == IR_CALL)});
}

/* Control flow. */

ValueId source_phi(Source *source, TypeId type, uint16_t flags)
{
    IrFunction *function = source->builder.function;
    ValueId id = ir_new_phi(function, source->builder.block, type);
    IrValue *phi = ir_value(function, id);
    phi->flags = flags;
    phi->place = source->builder.place;
    ir_check_instruction(function, phi, FORM_SOURCE);
    return id;
}

void source_phi_entry(Source *source, ValueId phi, BlockId from, ValueId value)
{
    vec_push_moving(source->scratch, &source->phi_entries, (PhiEntry){phi, from, value, source->builder.place});
}

static void check_target(Source *source, BlockId target)
{
    if (target == ENTRY_BLOCK)
        source_fail(source, "nothing may branch to the entry block");
}

void source_branch(Source *source, ValueId condition, BlockId if_true, BlockId if_false)
{
    check_target(source, if_true);
    check_target(source, if_false);
    if (condition && ir_type_of(source->builder.function, condition) != TYPE_I1)
        source_fail(source, "the condition of a branch must be an 'i1'");
    ir_branch(&source->builder, condition, if_true, if_false);
}

static uint32_t successor_number(Source *source, BlockId target)
{
    IrFunction *function = source->builder.function;
    const IdVec *successors = &ir_block(function, source->builder.block)->successors;
    check_target(source, target);
    while (source->successor_numbers.count <= target)
        vec_push(source->scratch, &source->successor_numbers, 0);
    uint32_t *number = &source->successor_numbers.items[target];
    if (*number >= successors->count || successors->items[*number] != target) {
        *number = successors->count;
        ir_add_edge(function, source->builder.block, target);
    }
    return *number;
}

static bool is_same_id(const void *key, uint32_t id)
{
    return *(const uint32_t *)key == id;
}

void source_switch(Source *source, BlockId otherwise, ValueId *operands, uint32_t case_count)
{
    IrFunction *function = source->builder.function;
    if (source_type_of(source, operands[0])->kind != KIND_INTEGER)
        source_fail(source, "the key of a switch must be an integer");
    successor_number(source, otherwise);
    IdTable seen = {0};
    for (uint32_t i = 1; i < 2 * case_count; i += 2) {
        const IrValue *label = ir_value(function, operands[i]);
        if ((label->op != IR_CONSTANT && label->op != IR_WIDE_CONSTANT) ||
            label->type != ir_type_of(function, operands[0]))
            source_fail(source, "a case of a switch must be a constant of its key's type");
        uint32_t hash = hash_mix(0, operands[i]);
        if (id_table_find(&seen, hash, is_same_id, &operands[i]) != ID_TABLE_MISSING)
            source_fail(source, "the switch has the same case twice");
        id_table_add(source->scratch, &seen, hash, operands[i]);
        operands[i + 1] = ir_constant(function, TYPE_I32, successor_number(source, operands[i + 1]));
    }
    if (ir_block(function, source->builder.block)->successors.count == 1)
        ir_append(&source->builder, &(IrValue){.op = IR_JUMP});
    else
        ir_append(&source->builder,
                  &(IrValue){.op = IR_SWITCH, .operands = operands, .operand_count = 1 + 2 * case_count});
}

void source_return(Source *source, ValueId value)
{
    source_add(source, &(IrValue){.op = IR_RETURN, .operands = &value, .operand_count = value != NO_VALUE});
}

/* `positions` holds each predecessor's number, and junk for other blocks. */
static void connect_entry(Source *source, const PhiEntry *entry, const uint32_t *positions)
{
    IrFunction *function = source->builder.function;
    IrValue *phi = ir_value(function, entry->phi);
    const IdVec *predecessors = &ir_block(function, phi->block)->predecessors;
    uint32_t position = positions[entry->from];
    source->builder.place = entry->place;
    if (position >= predecessors->count || predecessors->items[position] != entry->from)
        source_fail(source, "the phi names a block that doesn't branch to it");
    ValueId value = ir_resolve(function, entry->value);
    if (ir_type_of(function, value) != phi->type)
        source_fail(source, "the phi's value is not a '%s'", type_name(source_types(source), phi->type));
    if (phi->operands[position] && phi->operands[position] != value)
        source_fail(source, "the phi has two different values for one block");
    phi->operands[position] = value;
}

static void connect_block(Source *source, const IrBlock *block, const IdVec *entries, uint32_t *positions)
{
    IrFunction *function = source->builder.function;
    uint32_t count = block->predecessors.count;
    for (uint32_t i = 0; i < count; i++)
        positions[block->predecessors.items[i]] = i;
    vec_foreach (const uint32_t, index, entries) {
        const PhiEntry *entry = &source->phi_entries.items[*index];
        IrValue *phi = ir_value(function, entry->phi);
        /* Too few entries are caught below, before their operands can take quadratic room. */
        if (!phi->operands && (uint64_t)count * block->phis.count <= 2 * (uint64_t)entries->count + count)
            phi->operands = arena_zeroed(function->arena, ValueId, count);
        if (phi->operands)
            connect_entry(source, entry, positions);
    }
    vec_foreach (const ValueId, id, &block->phis) {
        IrValue *phi = ir_value(function, *id);
        source->builder.place = phi->place;
        if (phi->block == ENTRY_BLOCK)
            source_fail(source, "the entry block can't have a phi");
        while (phi->operands && phi->operand_count < count && phi->operands[phi->operand_count])
            phi->operand_count++;
        if (phi->operand_count != count)
            source_fail(source, "a phi needs a value for each of its block's %u predecessors", count);
    }
}

void source_connect_phis(Source *source)
{
    IrFunction *function = source->builder.function;
    if (!ir_may_contain(function, IR_PHI))
        return;
    IdVec *entries = arena_zeroed(source->scratch, IdVec, function->blocks.count);
    uint32_t *positions = arena_zeroed(source->scratch, uint32_t, function->blocks.count);
    for (uint32_t i = 0; i < source->phi_entries.count; i++)
        vec_push(source->scratch, &entries[ir_value(function, source->phi_entries.items[i].phi)->block], i);
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (ir_block(function, block)->phis.count)
            connect_block(source, ir_block(function, block), &entries[block], positions);
    }
}

void source_finish(Source *source)
{
    ir_discard_outgrown(source->builder.function);
    ir_sort_blocks(source->builder.function, source->scratch);
    ir_check_dominance(source->builder.function, ir_dominators(source->builder.function), FORM_SOURCE, source->scratch);
}
