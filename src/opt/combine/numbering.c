/* The table of numbering.h, and the versions of memory that tell loads apart. */
#include "opt/combine/numbering.h"

#include "ir/loads.h"

/* The kinds of memory that can't overlap. Flat addresses reach all of them. */
typedef enum MemoryKind {
    MEMORY_GLOBAL,
    MEMORY_LDS,
    MEMORY_PRIVATE,
    MEMORY_ANY,
    MEMORY_KIND_COUNT
} MemoryKind;

/* For each kind, a number that changes whenever its contents may have. */
typedef struct MemoryState {
    uint32_t versions[MEMORY_KIND_COUNT];
} MemoryState;

Numbering start_numbering(const IrFunction *function, const DominatorNode *dominators, Arena *arena)
{
    uint32_t instructions = 8;
    vec_foreach (const IrBlock, block, &function->blocks)
        instructions += block->phis.count + block->code.count;
    uint32_t capacity = 1U << bit_width(instructions + instructions / 2);
    return (Numbering){
        .function = function,
        .dominators = dominators,
        .arena = arena,
        .slots = arena_zeroed(arena, Slot, capacity),
        .last_slot = capacity - 1,
        .room = capacity / 4 * 3,
        .memory = arena_array(arena, MemoryState, function->blocks.count),
    };
}

static NOT_INLINED void grow(Numbering *numbering)
{
    Slot *old = numbering->slots;
    uint32_t capacity = numbering->last_slot + 1;
    numbering->slots = arena_zeroed(numbering->arena, Slot, 2 * capacity);
    numbering->last_slot += capacity;
    numbering->room += capacity / 4 * 3;
    for (const Slot *slot = old; slot != old + capacity; slot++) {
        uint32_t at = slot->hash;
        while (slot->id && numbering->slots[at & numbering->last_slot].id)
            at++;
        if (slot->id)
            numbering->slots[at & numbering->last_slot] = *slot;
    }
    arena_discard(numbering->arena->job, old, capacity * sizeof(Slot));
}

static MemoryKind memory_kind(const IrValue *access)
{
    switch (access->access.space) {
    case SPACE_GLOBAL:
    case SPACE_CONSTANT:
    case SPACE_CONSTANT32:
        return MEMORY_GLOBAL;
    case SPACE_LDS:
        return MEMORY_LDS;
    case SPACE_PRIVATE:
        return MEMORY_PRIVATE;
    default:
        return MEMORY_ANY;
    }
}

static void clobber(Numbering *numbering, MemoryKind written)
{
    uint32_t version = ++numbering->last_version;
    for (MemoryKind kind = 0; kind < MEMORY_KIND_COUNT; kind++)
        if (kind == written || kind == MEMORY_ANY || written == MEMORY_ANY)
            numbering->memory[numbering->block].versions[kind] = version;
}

void numbering_enter_block(Numbering *numbering, BlockId block)
{
    const IdVec *predecessors = &ir_block(numbering->function, block)->predecessors;
    numbering->block = block;
    if (predecessors->count == 1)
        numbering->memory[block] = numbering->memory[predecessors->items[0]];
    else
        clobber(numbering, MEMORY_ANY);
}

static bool is_access(const IrValue *value)
{
    return value->op == IR_LOAD || value->op == IR_STORE;
}

static uint32_t hash_value(const IrValue *value, uint32_t detail)
{
    uint64_t operands = 0;
    for (uint32_t i = 0; i < value->operand_count; i++)
        operands += hash_operand(value->operands[i]);
    return hash_operation(value, detail, operands);
}

/* For one address, different versions have different hashes, so a slot need not hold the version. */
static uint32_t hash_access(const IrValue *access, uint32_t version)
{
    return hash_top_bits(access->operands[0], 32) + version * UINT32_C(0x9e3779b1);
}

static bool are_equal(const IrFunction *function, const IrValue *a, const IrValue *b)
{
    if (is_access(a) && is_access(b))
        return a->operands[0] == b->operands[0] && a->variant == b->variant && a->access.space == b->access.space &&
               ir_accessed_type(function, a) == ir_accessed_type(function, b);
    if (a->op != b->op || a->type != b->type || a->variant != b->variant || a->operand_count != b->operand_count ||
        (a->op == IR_PHI ? a->block != b->block : a->index != b->index))
        return false;
    if (ir_has_trait(a, TRAIT_COMMUTES) && a->operands[0] == b->operands[1])
        return a->operands[1] == b->operands[0];
    for (uint32_t i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    return true;
}

static ValueId find_or_add(Numbering *numbering, ValueId id, uint32_t hash)
{
    const IrFunction *function = numbering->function;
    const IrValue *value = ir_value(function, id);
    for (uint32_t at = hash;; at++) {
        Slot *slot = &numbering->slots[at & numbering->last_slot];
        if (!slot->id) {
            *slot = (Slot){hash, id};
            if (!--numbering->room)
                grow(numbering);
            return id;
        }
        const IrValue *earlier = ir_value(function, slot->id);
        if (slot->hash != hash || !are_equal(function, earlier, value))
            continue;
        bool may_be_poison = earlier->op == IR_STORE && ir_value(function, earlier->operands[1])->block != NO_BLOCK;
        if (ir_dominates(numbering->dominators, earlier->block, numbering->block) &&
            !(may_be_poison && (value->flags & IR_FROZEN)))
            return earlier->op == IR_STORE ? earlier->operands[1] : slot->id;
        slot->id = id; /* The earlier one is of no more use. */
        return id;
    }
}

ValueId number_value(Numbering *numbering, ValueId id)
{
    const IrValue *value = ir_value(numbering->function, id);
    if (ir_has_trait(value, TRAIT_PURE) || value->op == IR_PHI)
        return find_or_add(numbering, id, hash_value(value, value->op == IR_PHI ? value->block : value->index));
    if (!is_access(value) || (value->flags & IR_VOLATILE) || value->access.ordering != ORDER_NONE) {
        if (ir_has_effect(value) && !ir_has_trait(value, TRAIT_TERMINATOR))
            clobber(numbering, MEMORY_ANY);
        return id;
    }

    MemoryKind kind = memory_kind(value);
    const uint32_t *versions = numbering->memory[numbering->block].versions;
    if (value->op == IR_LOAD)
        return find_or_add(numbering, id,
                           hash_access(value, ir_load_has_freedom(value, LOAD_RISES) ? 0 : versions[kind]));
    clobber(numbering, kind);
    if (value->variant == NARROW_NONE)
        find_or_add(numbering, id, hash_access(value, versions[kind]));
    return id;
}
