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
    /* The rules add only so many values for each, so the buckets need never grow. */
    uint32_t bucket_count = 1U << bit_width(instructions / 2);
    Numbering numbering = {
        .function = function,
        .dominators = dominators,
        .arena = arena,
        .buckets = arena_zeroed(arena, Bucket, bucket_count),
        .last_bucket = bucket_count - 1,
        .memory = arena_array(arena, MemoryState, function->blocks.count),
    };
    vec_reserve(arena, &numbering.entries, instructions + instructions / 4);
    vec_push(arena, &numbering.entries, (Entry){0});
    return numbering;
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

/* For one address, different versions have different hashes, so an entry need not hold the version. */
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

ValueId search_bucket(Numbering *numbering, ValueId id, uint32_t hash)
{
    const IrFunction *function = numbering->function;
    const IrValue *value = ir_value(function, id);
    Entry *entries = numbering->entries.items,
          *entry = &entries[numbering->buckets[hash & numbering->last_bucket].first];
    while (entry->id && (entry->hash != hash || !are_equal(function, ir_value(function, entry->id), value)))
        entry = &entries[entry->next];
    if (!entry->id) {
        add_entry(numbering, id, hash);
        return id;
    }
    const IrValue *earlier = ir_value(function, entry->id);
    bool may_be_poison = earlier->op == IR_STORE && ir_value(function, earlier->operands[1])->block != NO_BLOCK;
    if (!ir_dominates(numbering->dominators, earlier->block, numbering->block) ||
        (may_be_poison && (value->flags & IR_FROZEN)))
        return entry->id = id; /* The earlier one is of no more use. */
    return earlier->op == IR_STORE ? earlier->operands[1] : entry->id;
}

ValueId number_value(Numbering *numbering, ValueId id)
{
    const IrValue *value = ir_value(numbering->function, id);
    if (ir_has_trait(value, TRAIT_PURE) || value->op == IR_PHI)
        return number_by_hash(numbering, id, hash_value(value, value->op == IR_PHI ? value->block : value->index));
    if (!is_access(value) || (value->flags & IR_VOLATILE) || value->access.ordering != ORDER_NONE) {
        if (ir_has_effect(value) && !ir_has_trait(value, TRAIT_TERMINATOR))
            clobber(numbering, MEMORY_ANY);
        return id;
    }

    MemoryKind kind = memory_kind(value);
    const uint32_t *versions = numbering->memory[numbering->block].versions;
    if (value->op == IR_LOAD)
        return number_by_hash(numbering, id,
                              hash_access(value, ir_load_has_freedom(value, LOAD_RISES) ? 0 : versions[kind]));
    clobber(numbering, kind);
    if (value->variant == NARROW_NONE)
        number_by_hash(numbering, id, hash_access(value, versions[kind]));
    return id;
}
