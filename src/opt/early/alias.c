/* Marks each access with the object that it touches, and each load with what is known about writes to its
 * memory. This needs the parsed form, where pointers still show where they come from. */
#include "ir/module.h"
#include "opt/passes.h"

enum {
    ANY_OBJECT = 0,
    SHARED_OBJECT = 1, /* All that the host may have given to a kernel under several names. */
    LAST_OBJECT = (1 << OBJECT_BITS) - 1,
    UNREACHED = UINT16_MAX,
    /* Each analysis settles in about as many sweeps as loops are nested. Past this it assumes the worst. */
    MAX_SWEEPS = 8
};

/* A set of objects that may have been written, hashed to a bit each, and two facts about how the wave got here. */
typedef uint64_t Clobbers;
#define SAW_SIGNAL ((Clobbers)1 << 63) /* It has read what another wave may have signalled with. */
#define SAW_WRITES ((Clobbers)1 << 62) /* Other waves' writes may have come into view. */
#define ALL_OBJECTS (SAW_WRITES - 1)

typedef struct Aliases {
    IrFunction *function;
    bool is_kernel;
    uint16_t *objects; /* By value. */
    uint16_t next_object;
    uint8_t *constancies;   /* By object. */
    Clobbers published;     /* What any wave may have written before it reaches a barrier or a release. */
    IdVec pointers;         /* The phis and instructions that may make a pointer to a known object, in order. */
    ValueId *memory;        /* What accesses memory, or orders accesses. */
    uint32_t *first_memory; /* For each block and one more, where its part of that starts. */
} Aliases;

static IdVec memory_in(const Aliases *aliases, BlockId block)
{
    const uint32_t *first = &aliases->first_memory[block];
    return (IdVec){aliases->memory + first[0], .count = first[1] - first[0]};
}

static uint16_t new_object(Aliases *aliases, IrConstancy constancy)
{
    if (aliases->next_object > LAST_OBJECT)
        return ANY_OBJECT;
    aliases->constancies[aliases->next_object] = (uint8_t)constancy;
    return aliases->next_object++;
}

static uint16_t object_of_argument(Aliases *aliases, uint32_t flags)
{
    if (!aliases->is_kernel)
        return ANY_OBJECT;
    if (!(flags & PARAMETER_NOALIAS))
        return SHARED_OBJECT;
    return new_object(aliases, flags & PARAMETER_READONLY ? MEMORY_UNWRITTEN_HERE : MEMORY_MAY_CHANGE);
}

static uint16_t object_of_global(Aliases *aliases, const IrGlobal *global)
{
    /* All the LDS variables of no size start where the dynamic LDS does. */
    if (global->space == SPACE_LDS ? global->is_defined && global->size : global->is_constant)
        return new_object(aliases, global->space == SPACE_LDS ? MEMORY_MAY_CHANGE : MEMORY_UNCHANGING);
    return SHARED_OBJECT;
}

static bool is_pointer(TypeId type)
{
    return type >= TYPE_POINTER && type < FIXED_TYPE_COUNT;
}

/* A pointer that comes from others starts unreached, so that one that steps round a loop keeps its object. */
static void name_roots(Aliases *aliases)
{
    const IrFunction *function = aliases->function;
    uint16_t *objects = aliases->objects;
    for (uint32_t i = 0; i < function->signature.parameter_count; i++)
        if (is_pointer(function->signature.parameters[i].type))
            objects[ir_parameter(i)] = object_of_argument(aliases, function->signature.parameters[i].flags);
    vec_foreach (const ValueId, id, &function->addresses)
        if (ir_value(function, *id)->op == IR_GLOBAL)
            objects[*id] = object_of_global(aliases, ir_global(function->module, ir_value(function, *id)->global));
    vec_foreach (const ValueId, id, &aliases->pointers)
        objects[*id] = ir_value(function, *id)->op == IR_ALLOCA ? new_object(aliases, MEMORY_MAY_CHANGE) : UNREACHED;
}

static uint16_t object_of(const Aliases *aliases, ValueId pointer)
{
    return ir_value(aliases->function, pointer)->op == IR_UNDEF ? UNREACHED : aliases->objects[pointer];
}

static uint16_t either(uint16_t a, uint16_t b)
{
    return a == UNREACHED || a == b ? b : b == UNREACHED ? a : ANY_OBJECT;
}

static unsigned object_at(const Aliases *aliases, ValueId address)
{
    return aliases->objects[address] == UNREACHED ? ANY_OBJECT : aliases->objects[address];
}

/* Returns whether a phi changed. One that a back edge reaches may then be wrong still. */
static bool follow_pointers(Aliases *aliases, bool gives_up)
{
    uint16_t *objects = aliases->objects;
    bool changed = false;
    vec_foreach (const ValueId, id, &aliases->pointers) {
        const IrValue *value = ir_value(aliases->function, *id);
        if (value->op == IR_PHI) {
            uint16_t object = gives_up ? ANY_OBJECT : objects[*id];
            for (uint32_t i = 0; i < value->operand_count && object != ANY_OBJECT; i++)
                object = either(object, object_of(aliases, value->operands[i]));
            changed |= object != objects[*id];
            objects[*id] = object;
        } else if (value->op == IR_SELECT) {
            objects[*id] = either(object_of(aliases, value->operands[1]), object_of(aliases, value->operands[2]));
        } else if (value->op != IR_ALLOCA) {
            objects[*id] = object_of(aliases, value->operands[0]);
        }
    }
    return changed;
}

static void find_objects(Aliases *aliases)
{
    name_roots(aliases);
    bool changed = true;
    for (unsigned sweep = 0; changed && sweep <= MAX_SWEEPS; sweep++)
        changed = follow_pointers(aliases, sweep == MAX_SWEEPS);
}

static Clobbers object_bit(unsigned object)
{
    return object == ANY_OBJECT ? ALL_OBJECTS : (Clobbers)1 << object % 62;
}

static Clobbers written_through(const Aliases *aliases, ValueId address)
{
    unsigned space = ir_type(aliases->function, ir_type_of(aliases->function, address))->space;
    return space == SPACE_LDS || space == SPACE_PRIVATE ? 0 : object_bit(object_at(aliases, address));
}

static bool is_plain_load(const IrValue *value)
{
    return value->op == IR_LOAD && value->access.ordering == ORDER_NONE && !(value->flags & IR_VOLATILE);
}

static bool synchronises(const IrValue *value)
{
    return ir_op_is(value->op, CLASS_ACCESS)
               ? value->access.ordering >= ORDER_ACQUIRE
               : value->op == IR_FENCE || value->op == IR_BARRIER || value->op == IR_WAVE_BARRIER ||
                     value->op == IR_SHARED_MACHINE || value->op == IR_CALL || value->op == IR_INLINE_ASM;
}

/* What may have been written in global memory after `value`, given what may have been before it.
 *
 * The graph orders nothing between waves: the one that meets this one at a barrier may have come by any path. */
static Clobbers clobbers_after(const Aliases *aliases, const IrValue *value, Clobbers before)
{
    const Clobbers anything = ALL_OBJECTS | SAW_WRITES;
    if (synchronises(value) && aliases->published)
        before |= aliases->published | SAW_WRITES;
    switch (value->op) {
    case IR_STORE:
    case IR_MEMCPY:
    case IR_MEMMOVE:
    case IR_MEMSET:
        return before | written_through(aliases, value->operands[0]);
    case IR_LOAD:
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        if (value->access.ordering >= ORDER_ACQUIRE && value->access.ordering != ORDER_RELEASE)
            return before | anything;
        if (value->op != IR_LOAD)
            return before | SAW_SIGNAL | written_through(aliases, value->operands[0]);
        return ir_has_effect(value) ? before | SAW_SIGNAL : before;
    case IR_FENCE:
        return before & SAW_SIGNAL ? before | anything : before;
    case IR_BUFFER_LOAD:
        return before | SAW_SIGNAL;
    case IR_BUFFER_STORE:
        return before | ALL_OBJECTS;
    case IR_BUFFER_ATOMIC:
    case IR_BUFFER_CMPSWAP:
        return before | ALL_OBJECTS | SAW_SIGNAL;
    case IR_CALL:
    case IR_INLINE_ASM:
        return before | anything;
    default:
        return before;
    }
}

static Clobbers clobbers_on_entry(const IrBlock *block, const Clobbers *on_exit)
{
    Clobbers clobbers = 0;
    vec_foreach (const BlockId, predecessor, &block->predecessors)
        clobbers |= on_exit[*predecessor];
    return clobbers;
}

static bool leads_back(const IrFunction *function, BlockId block)
{
    vec_foreach (const BlockId, successor, &ir_block(function, block)->successors)
        if (*successor <= block)
            return true;
    return false;
}

/* At the end of each block. */
static Clobbers *find_clobbers(Aliases *aliases, Arena *scratch)
{
    const IrFunction *function = aliases->function;
    Clobbers *on_entry = arena_array(scratch, Clobbers, function->blocks.count);
    Clobbers *on_exit = arena_zeroed(scratch, Clobbers, function->blocks.count);
    bool is_stale = true;
    for (unsigned sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        Clobbers published = aliases->published;
        bool changed = false;
        for (BlockId id = 0; id < function->blocks.count; id++) {
            Clobbers clobbers = clobbers_on_entry(ir_block(function, id), on_exit);
            if (!is_stale && clobbers == on_entry[id])
                continue;
            on_entry[id] = clobbers;
            IdVec code = memory_in(aliases, id);
            vec_foreach (const ValueId, instruction, &code) {
                const IrValue *value = ir_value(function, *instruction);
                if (is_plain_load(value))
                    continue;
                clobbers = clobbers_after(aliases, value, clobbers);
                aliases->published |= synchronises(value) ? clobbers : 0;
            }
            changed |= clobbers != on_exit[id] && leads_back(function, id);
            on_exit[id] = clobbers;
        }
        is_stale = published != aliases->published;
        if (!changed && !is_stale)
            return on_exit;
    }
    aliases->published = UINT64_MAX;
    return arena_all_ones(scratch, Clobbers, function->blocks.count);
}

static IrConstancy constancy_of(const Aliases *aliases, IrAccess load, Clobbers so_far, Clobbers ever)
{
    IrConstancy stated = MAX((IrConstancy)load.constancy, (IrConstancy)aliases->constancies[load.object]);
    if (stated > MEMORY_UNWRITTEN_SO_FAR || load.space != SPACE_GLOBAL || !aliases->is_kernel)
        return load.space == SPACE_LDS ? (IrConstancy)load.constancy : stated;
    Clobbers bit = object_bit(load.object);
    if (!(ever & bit))
        return MEMORY_UNWRITTEN_HERE;
    /* LLVM states !amdgpu.noclobber from this wave's path alone. */
    return !(so_far & bit) || (stated && !(so_far & SAW_WRITES)) ? MEMORY_UNWRITTEN_SO_FAR : MEMORY_MAY_CHANGE;
}

static void mark_accesses(Aliases *aliases, Arena *scratch)
{
    const IrFunction *function = aliases->function;
    const Clobbers *on_exit = find_clobbers(aliases, scratch);
    Clobbers ever = 0;
    for (BlockId id = 0; id < function->blocks.count; id++)
        ever |= on_exit[id];
    for (BlockId block = 0; block < function->blocks.count; block++) {
        Clobbers so_far = clobbers_on_entry(ir_block(function, block), on_exit);
        IdVec code = memory_in(aliases, block);
        vec_foreach (const ValueId, id, &code) {
            IrValue *value = ir_value(function, *id);
            if (ir_op_is(value->op, CLASS_ACCESS))
                value->access.object = object_at(aliases, value->operands[0]) & (unsigned)LAST_OBJECT;
            if (value->op == IR_LOAD && value->access.ordering == ORDER_NONE)
                value->access.constancy = constancy_of(aliases, value->access, so_far, ever) & 3U;
            if (!is_plain_load(value))
                so_far = clobbers_after(aliases, value, so_far);
        }
    }
}

static void make_selections(Aliases *aliases, Arena *scratch)
{
    static const bool makes_pointer[IR_OP_COUNT] = {
        [IR_PTRADD] = true, [IR_ADDRSPACECAST] = true, [IR_SELECT] = true, [IR_ALLOCA] = true};
    const IrFunction *function = aliases->function;
    uint32_t count = function->values.count, block_count = function->blocks.count;
    ValueId *pointers = aliases->pointers.items = arena_array(scratch, ValueId, count);
    ValueId *memory = aliases->memory = arena_array(scratch, ValueId, count);
    aliases->first_memory = arena_zeroed(scratch, uint32_t, block_count + 1);
    for (BlockId block = 0; block < block_count; block++) {
        vec_foreach (const ValueId, id, &ir_block(function, block)->phis) {
            *pointers = *id;
            pointers += is_pointer(ir_type_of(function, *id));
        }
        vec_foreach (const ValueId, id, &ir_block(function, block)->code) {
            const IrValue *value = ir_value(function, *id);
            *pointers = *memory = *id;
            pointers += makes_pointer[value->op];
            memory += ir_has_trait(value, TRAIT_READS | TRAIT_WRITES);
        }
        aliases->first_memory[block + 1] = (uint32_t)(memory - aliases->memory);
    }
    aliases->pointers.count = (uint32_t)(pointers - aliases->pointers.items);
}

void analyse_aliases(IrFunction *function, Arena *scratch)
{
    Aliases aliases = {.function = function,
                       .is_kernel = function->signature.convention == CONVENTION_KERNEL,
                       .objects = arena_zeroed(scratch, uint16_t, function->values.count),
                       .next_object = SHARED_OBJECT + 1,
                       .constancies = arena_array(scratch, uint8_t, LAST_OBJECT + 1)};
    aliases.constancies[ANY_OBJECT] = aliases.constancies[SHARED_OBJECT] = MEMORY_MAY_CHANGE;
    make_selections(&aliases, scratch);
    find_objects(&aliases);
    mark_accesses(&aliases, scratch);
}
