/* Hides the latency of spill code within each block. A reload moves up, and the store of what a load or a product has
 * yet to deliver moves down, as far as idle registers allow. */
#include "regalloc/spill/spiller.h"

enum {
    LEAD = 128, /* In instructions, of which a matrix product counts as several. */
    PRODUCT_LENGTH = 12,
};

typedef struct Spreader {
    const RegisterFile *file;
    Arena *scratch;
    uint32_t capacity;
    uint32_t start;          /* The block's position. */
    uint32_t *temp_released; /* For each temporary and each slot, the position after its latest access. */
    uint32_t *slot_released;
    const MirInstr *code;
    uint32_t *needs;             /* The registers that each instruction needs, with all that are live. */
    const uint32_t *first_needs; /* Before anything moved. */
} Spreader;

static bool is_access(const Spreader *spreader, const MirInstr *instr, MirPseudo pseudo)
{
    return instr->opcode == pseudo && mir_is_temp_of(spreader->file->function, instr->operands, spreader->file->bank);
}

/* What passing it counts towards the lead. Spill code stays under its exec, and on its side of a call. */
static uint32_t length_of(const Spreader *spreader, const MirInstr *instr)
{
    if (!mir_is_pseudo(instr))
        return mir_effects(spreader->file->function, instr) & (WRITES_EXEC | WRITES_REGISTER) ? LEAD + 1
               : mir_is_product(instr)                                                        ? PRODUCT_LENGTH
                                                                                              : 1;
    bool is_harmless = instr->opcode == MIR_SPILL || instr->opcode == MIR_RELOAD ||
                       instr->opcode == MIR_PARALLEL_COPY || instr->opcode == MIR_WAIT ||
                       instr->opcode == MIR_SCHEDULE_BARRIER || instr->opcode == MIR_SCHEDULE_GROUP;
    return is_harmless ? 1 : LEAD + 1;
}

static void measure_needs(Spreader *spreader, BlockId id)
{
    const RegisterFile *file = spreader->file;
    const MirBlock *block = mir_block(file->function, id);
    uint32_t live = liveness_count_at_start(file->liveness, file->function, id, file->bank);
    for (uint32_t i = 0; i < block->code.count; i++) {
        spreader->needs[i] = live + mir_extra_registers(file->function, &block->code.items[i], file->bank);
        live = mir_live_after(file->function, &block->code.items[i], file->bank, live);
    }
}

static bool take_room(Spreader *spreader, uint32_t at, uint32_t count, uint32_t *distance)
{
    *distance += length_of(spreader, &spreader->code[at]);
    if (*distance > LEAD || spreader->needs[at] + count > spreader->capacity)
        return false;
    spreader->needs[at] += count;
    return true;
}

/* These return the index of the instruction before which it should stand. */

static uint32_t raise_reload(Spreader *spreader, uint32_t index, uint32_t earliest)
{
    const MirInstr *reload = &spreader->code[index];
    for (unsigned i = 0; i < reload->def_count; i++) {
        uint32_t released =
            MAX(spreader->temp_released[reload->operands[i].value], spreader->slot_released[reload->detail + i]);
        earliest = MAX(earliest, MAX(released, spreader->start) - spreader->start);
    }
    for (uint32_t distance = 0; index > earliest && take_room(spreader, index - 1, reload->def_count, &distance);)
        index--;
    return index;
}

static bool shares_a_slot(const Spreader *spreader, const MirInstr *store, const MirInstr *other)
{
    return (is_access(spreader, other, MIR_SPILL) || is_access(spreader, other, MIR_RELOAD)) &&
           other->detail < store->detail + store->use_count &&
           store->detail < other->detail + other->def_count + other->use_count;
}

static uint32_t lower_store(Spreader *spreader, uint32_t index, const MirInstr *producer)
{
    const MirInstr *store = &spreader->code[index];
    bool may_move = !mir_is_pseudo(producer) && (opcode_is(producer->opcode, OPF_LOAD) || mir_is_product(producer));
    for (unsigned i = 0; i < store->use_count; i++)
        may_move &= (store->operands[i].flags & MIR_KILL) != 0;
    /* It leaves room for the stores that it passes to move as well, so that they all take turns. */
    uint32_t at = index + 1, distance = 0, moving = store->use_count;
    for (; may_move && !shares_a_slot(spreader, store, &spreader->code[at]); at++) {
        if (spreader->first_needs[at] + moving > spreader->capacity ||
            !take_room(spreader, at, store->use_count, &distance))
            break;
        moving += is_access(spreader, &spreader->code[at], MIR_SPILL) ? spreader->code[at].use_count : 0;
    }
    for (unsigned i = 0; i < store->use_count; i++)
        spreader->slot_released[store->detail + i] = spreader->start + at;
    return at;
}

static void spread_block(Spreader *spreader, BlockId id)
{
    MirBlock *block = mir_block(spreader->file->function, id);
    uint32_t count = block->code.count, last_reload = 0;
    const MirInstr *code = spreader->code = arena_copy(spreader->scratch, block->code.items, count * sizeof *code);
    spreader->needs = arena_array(spreader->scratch, uint32_t, count);
    measure_needs(spreader, id);
    spreader->first_needs = arena_copy(spreader->scratch, spreader->needs, count * sizeof(uint32_t));

    /* Before each instruction come the stores that move there, and then the reloads, which keep their order. */
    uint64_t *keys = arena_array(spreader->scratch, uint64_t, count);
    const MirInstr *producer = code;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t place = 3 * (uint64_t)i + 2;
        if (is_access(spreader, &code[i], MIR_SPILL))
            place = 3 * (uint64_t)lower_store(spreader, i, producer);
        else if (is_access(spreader, &code[i], MIR_RELOAD))
            place = 3 * (uint64_t)(last_reload = raise_reload(spreader, i, last_reload)) + 1;
        else
            producer = &code[i];
        keys[i] = place << 32 | i;
        for (unsigned k = 0; k < (unsigned)code[i].def_count + code[i].use_count; k++)
            if (code[i].operands[k].kind == MIR_TEMP)
                spreader->temp_released[code[i].operands[k].value] = spreader->start + i + 1;
    }
    sort_keys(keys, count);
    for (uint32_t i = 0; i < count; i++)
        block->code.items[i] = code[(uint32_t)keys[i]];
}

static bool has_spill_code(const Spreader *spreader, const MirBlock *block)
{
    vec_foreach (const MirInstr, instr, &block->code)
        if (is_access(spreader, instr, MIR_SPILL) || is_access(spreader, instr, MIR_RELOAD))
            return true;
    return false;
}

void spread_spill_code(const RegisterFile *file, uint32_t capacity, Arena *scratch)
{
    const MirFunction *function = file->function;
    Spreader spreader = {.file = file,
                         .scratch = scratch,
                         .capacity = capacity,
                         .temp_released = arena_zeroed(scratch, uint32_t, function->banks.count),
                         .slot_released = arena_zeroed(scratch, uint32_t, file->slot_count)};
    for (BlockId id = 0; id < function->blocks.count; id++) {
        Arena mark = *scratch;
        if (has_spill_code(&spreader, mir_block(function, id)))
            spread_block(&spreader, id);
        spreader.start += mir_block(function, id)->code.count;
        arena_rewind(scratch, &mark);
    }
}
