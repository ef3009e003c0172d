/* Follows the address of each alloca to its accesses, and lays out those whose address goes nowhere else. */
#include "opt/early/allocas.h"

enum {
    MAX_SPLIT_BYTES = 1024,
    MAX_INDEXED_DWORDS = 32,
    MAX_INDEXED_SELECTS = 256, /* An access with a varying index takes a compare and a select for each dword. */
    BYTE_STARTS = 1 << 0,      /* An access starts or ends before this byte. */
    BYTE_INSIDE = 1 << 1,      /* A scalar holds this byte and the one before. */
};

typedef struct Planner {
    IrFunction *function;
    Reference *references;
    Local *locals;
    IdVec accesses;
    Arena *arena;
} Planner;

TypeId piecewise_type(IrFunction *function, TypeId type)
{
    const Type *info = ir_type(function, type);
    if (info->kind != KIND_VECTOR || info->bits / info->count >= 32 || info->bits % 32)
        return type;
    return info->bits == 32 ? TYPE_I32 : vector_type(&function->module->types, TYPE_I32, info->bits / 32, NO_PLACE);
}

static void keep_in_memory(Planner *planner, ValueId id)
{
    if (planner->references[id].local)
        planner->references[id].local->layout = LAYOUT_MEMORY;
}

static bool is_plain(const IrValue *access)
{
    return !(access->flags & IR_VOLATILE) && access->access.ordering == ORDER_NONE;
}

static bool is_inside(const Reference *reference, uint64_t size)
{
    return size <= reference->local->size && (reference->varies || reference->offset <= reference->local->size - size);
}

static void note_typed_access(Planner *planner, const IrValue *access, const Reference *reference)
{
    Local *local = reference->local;
    TypeId type = ir_accessed_type(planner->function, access);
    uint32_t size = type_store_size(&planner->function->module->types, type);
    if (!is_plain(access) || !is_inside(reference, size))
        local->layout = LAYOUT_MEMORY;
    if (local->layout == LAYOUT_WHOLE && (reference->offset || (local->whole_type && local->whole_type != type)))
        local->layout = LAYOUT_SLOTS;
    local->whole_type = type;
    if (!reference->varies || local->layout == LAYOUT_MEMORY)
        return;
    local->layout = LAYOUT_INDEXED;
    local->varying_accesses += divide_up(size, 4);
    bool is_regular = ir_type(planner->function, type)->kind <= KIND_VECTOR && (size <= 2 || size % 4 == 0);
    local->is_unaligned |= !is_regular || 1U << access->access.alignment_log2 < MIN(size, 4);
}

static void note_run(Planner *planner, const IrValue *access, const Reference *reference)
{
    uint64_t length;
    if (!is_plain(access) || reference->varies || !ir_match_constant(planner->function, access->operands[2], &length) ||
        !is_inside(reference, length))
        reference->local->layout = LAYOUT_MEMORY;
    else if (reference->local->layout == LAYOUT_WHOLE)
        reference->local->layout = LAYOUT_SLOTS;
}

static void note_alloca(Planner *planner, ValueId id, const IrValue *value)
{
    uint64_t size;
    if (!ir_match_constant(planner->function, value->operands[0], &size))
        return;
    Local *local = arena_array(planner->arena, Local, 1);
    *local = (Local){.layout = LAYOUT_WHOLE, .size = (uint32_t)size, .next = planner->locals};
    planner->references[id].local = planner->locals = local;
}

static void note_use(Planner *planner, ValueId id, uint32_t index)
{
    const IrValue *value = ir_value(planner->function, id);
    Reference reference = planner->references[value->operands[index]];
    bool is_pointer = ir_type(planner->function, value->type)->kind == KIND_POINTER;
    uint64_t step = 0;
    if (is_pointer && (value->op == IR_PTRADD || value->op == IR_ADDRSPACECAST)) {
        reference.varies |= value->op == IR_PTRADD && !ir_match_constant(planner->function, value->operands[1], &step);
        reference.offset += (uint32_t)step;
        planner->references[id] = reference;
    } else if ((value->op == IR_LOAD || value->op == IR_STORE) && index == 0) {
        note_typed_access(planner, value, &reference);
        vec_push(planner->arena, &planner->accesses, id);
    } else if (value->op == IR_MEMCPY || value->op == IR_MEMMOVE || value->op == IR_MEMSET) {
        note_run(planner, value, &reference);
    } else if (!ir_op_is(value->op, CLASS_LIFETIME)) {
        reference.local->layout = LAYOUT_MEMORY;
    }
}

static void follow_addresses(Planner *planner)
{
    const IrFunction *function = planner->function;
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *value = ir_value(function, *id);
            if (ir_op_is(value->op, CLASS_INTEGER | CLASS_FLOAT) && value->op != IR_ICMP)
                continue; /* It takes no pointer. */
            if (value->op == IR_ALLOCA)
                note_alloca(planner, *id, value);
            for (uint32_t i = 0; i < value->operand_count; i++)
                if (planner->references[value->operands[i]].local)
                    note_use(planner, *id, i);
        }
    }
    vec_foreach (const IrBlock, block, &function->blocks)
        vec_foreach (const ValueId, id, &block->phis)
            for (uint32_t i = 0; i < block->predecessors.count; i++)
                keep_in_memory(planner, ir_value(function, *id)->operands[i]);
}

/* Indexed arrays share a quarter of the VGPRs that the function may have. */
static void apply_limits(Planner *planner, bool may_index)
{
    const IrFunction *function = planner->function;
    const Target *target = function->module->target;
    uint32_t group_size = function->attributes.max_group_size ? function->attributes.max_group_size : MAX_GROUP_SIZE;
    uint32_t waves = MAX(target_waves_for_group(target, group_size), function->attributes.min_waves);
    uint32_t vgprs = MIN(target_max_vgprs(target, waves), target->vgpr_count);
    if (function->attributes.max_vgprs)
        vgprs = MIN(vgprs, function->attributes.max_vgprs);
    uint32_t room = may_index ? vgprs / 4 : 0;

    for (Local *local = planner->locals; local; local = local->next) {
        uint32_t dwords = divide_up(local->size, 4);
        if (local->layout == LAYOUT_SLOTS && local->size > MAX_SPLIT_BYTES)
            local->layout = LAYOUT_MEMORY;
        if (local->layout != LAYOUT_INDEXED)
            continue;
        if (local->is_unaligned || dwords > MIN(room, MAX_INDEXED_DWORDS) ||
            (uint64_t)local->varying_accesses * dwords > MAX_INDEXED_SELECTS)
            local->layout = LAYOUT_MEMORY;
        else
            room -= dwords;
    }
}

static void mark_scalars(IrFunction *function, Local *local, TypeId type, uint32_t offset)
{
    const TypeTable *types = &function->module->types;
    type = piecewise_type(function, type);
    Type info = *ir_type(function, type);
    if (info.kind == KIND_VECTOR && ir_type(function, info.element)->size * 8 * info.count != info.bits) {
        local->layout = LAYOUT_MEMORY; /* Its elements aren't on bytes of their own. */
    } else if (info.kind >= KIND_VECTOR) {
        for (uint32_t i = 0; i < info.count; i++)
            mark_scalars(function, local, type_member(types, type, i).type,
                         offset + type_member(types, type, i).offset);
    } else if (local->marks) {
        uint32_t size = type_store_size(types, type);
        local->types[offset] = type;
        local->marks[offset] |= BYTE_STARTS;
        local->marks[offset + size] |= BYTE_STARTS;
        for (uint32_t i = 1; i < size; i++)
            local->marks[offset + i] |= BYTE_INSIDE;
    }
}

static bool starts_slot(const Local *local, uint32_t offset)
{
    uint8_t mark = local->marks ? local->marks[offset] : 0;
    return (mark & BYTE_STARTS) || (offset % 4 == 0 && !(mark & BYTE_INSIDE));
}

static void make_slots(Planner *planner, Local *local, IrVariables *variables)
{
    TypeTable *types = &planner->function->module->types;
    if (local->layout == LAYOUT_INDEXED)
        local->size = round_up(local->size, 4);
    local->slots = arena_array(planner->arena, Slot, local->size);
    for (uint32_t offset = 0, end; offset < local->size; offset = end) {
        for (end = offset + 1; end < local->size && !starts_slot(local, end);)
            end++;
        TypeId type = local->types ? local->types[offset] : TYPE_VOID;
        if (type_info(types, type)->bits != 8 * (end - offset))
            type = integer_type(types, 8 * (end - offset), NO_PLACE);
        Slot slot = {offset, end - offset, ir_new_variable(variables, type)};
        for (uint32_t at = offset; at < end; at++)
            local->slots[at] = slot;
    }
}

Reference *plan_promotion(IrFunction *function, IrVariables *variables, bool may_index, Arena *arena)
{
    Planner planner = {
        .function = function, .references = arena_zeroed(arena, Reference, function->values.count), .arena = arena};
    follow_addresses(&planner);
    apply_limits(&planner, may_index);
    for (Local *local = planner.locals; local; local = local->next) {
        if (local->layout == LAYOUT_SLOTS) {
            local->marks = arena_zeroed(arena, uint8_t, local->size + 1);
            local->types = arena_zeroed(arena, TypeId, local->size);
        }
    }
    vec_foreach (const ValueId, id, &planner.accesses) {
        const IrValue *access = ir_value(function, *id);
        const Reference *reference = &planner.references[access->operands[0]];
        if (reference->local->layout > LAYOUT_WHOLE)
            mark_scalars(function, reference->local, ir_accessed_type(function, access), reference->offset);
    }

    bool promotes = false;
    for (Local *local = planner.locals; local; local = local->next) {
        if (local->layout == LAYOUT_WHOLE)
            local->whole = ir_new_variable(variables, local->whole_type);
        else if (local->layout != LAYOUT_MEMORY)
            make_slots(&planner, local, variables);
        promotes |= local->layout != LAYOUT_MEMORY;
        function->is_naive |= local->layout == LAYOUT_WHOLE || local->layout == LAYOUT_SLOTS;
    }
    return promotes ? planner.references : NULL;
}
