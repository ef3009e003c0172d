/* Undoes hoisting where a loop has too many values for its registers. An address that is one integer instruction away
 * from values that stay live is computed again at each use, which costs less than any reload. */
#include <stdlib.h>

#include "isel/schedule/graph.h"
#include "mir/build.h"

enum {
    MOST_USES = 4,      /* In loops. */
    FEWEST_SHARERS = 3, /* Of an operand that must then live on, where it didn't before. */
    COPY_LIFETIME = 24, /* In instructions. */
};

typedef struct Invariant {
    const MirInstr *definition; /* NULL if it must stay as it is. */
    uint32_t uses_in_loops;
    uint32_t sharers; /* The candidates that are computed from it. */
    Temp copy;
    uint32_t last_use; /* Of the copy. */
    BlockId home;
    bool is_used_at_home;
    bool is_chosen, is_operand;
} Invariant;

typedef struct Recomputer {
    MirFunction *function;
    Arena *scratch;
    Invariant *values;
    LiveSet live;
} Recomputer;

static bool sees_other_lanes(const MirInstr *instr)
{
    return mir_is_pseudo(instr) || opcode_is(instr->opcode, OPF_CROSS_LANE) ||
           instr->modifiers.variant != VARIANT_PLAIN;
}

static bool is_cheap(const MirFunction *function, const MirInstr *instr)
{
    if (sees_other_lanes(instr) || opcode_format(instr->opcode) != FORMAT_VALU || instr->def_count != 1 ||
        !mir_is_temp_of(function, instr->operands, BANK_VGPR) || mir_effects(function, instr) != READS_EXEC ||
        opcode_is(instr->opcode, OPF_FLOAT_MODS | OPF_ACCUMULATES | OPF_TRANS | OPF_OMOD))
        return false;
    for (const MirOperand *operand = instr->operands; operand != mir_uses(instr) + instr->use_count; operand++)
        if (operand->flags & ~MIR_KILL)
            return false;
    return true;
}

static void note_instr(Recomputer *recomputer, const MirInstr *instr, BlockId id)
{
    bool is_in_loop = mir_block(recomputer->function, id)->loop_depth;
    /* Within a loop, an SGPR operand could change after the lanes have left. */
    bool is_candidate = !is_in_loop && is_cheap(recomputer->function, instr);
    bool pins_sources = sees_other_lanes(instr);
    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        Invariant *value = &recomputer->values[use->kind == MIR_TEMP ? use->value : NO_TEMP];
        if (is_in_loop) {
            value->uses_in_loops++;
        } else {
            value->sharers += is_candidate;
            value->is_used_at_home |= value->home == id;
        }
        if (pins_sources)
            value->definition = NULL;
    }
    if (is_candidate)
        recomputer->values[instr->operands->value] = (Invariant){.definition = instr, .home = id};
}

static void find_candidates(Recomputer *recomputer)
{
    const MirFunction *function = recomputer->function;
    for (BlockId id = 0; id < function->blocks.count; id++)
        vec_foreach (const MirInstr, instr, &mir_block(function, id)->code)
            note_instr(recomputer, instr, id);
    vec_foreach (const MirBlock, block, &function->blocks)
        vec_foreach (const MirPhi, phi, &block->edges[LANES].phis)
            for (uint32_t i = 0; i < block->edges[LANES].predecessors.count; i++)
                if (phi->operands[i].kind == MIR_TEMP)
                    recomputer->values[phi->operands[i].value].definition = NULL;
}

/* Returns the registers that it frees, which may be none for the first of several with one operand. */
static int32_t try_choosing(Recomputer *recomputer, Temp temp)
{
    const MirInstr *definition = recomputer->values[temp].definition;
    const MirOperand *end = mir_uses(definition) + definition->use_count;
    for (const MirOperand *use = mir_uses(definition); use != end; use++) {
        if (use->kind != MIR_TEMP || mir_bank(recomputer->function, use->value) == BANK_SGPR)
            continue;
        const Invariant *operand = &recomputer->values[use->value];
        if (operand->is_chosen || (!live_set_has(&recomputer->live, use->value) && operand->sharers < FEWEST_SHARERS))
            return 0;
    }
    int32_t freed = 1;
    recomputer->values[temp].is_chosen = true;
    for (const MirOperand *use = mir_uses(definition); use != end; use++) {
        if (!mir_is_temp_of(recomputer->function, use, BANK_VGPR))
            continue;
        recomputer->values[use->value].is_operand = true;
        freed -= live_set_add(&recomputer->live, use->value);
    }
    return freed;
}

static int compare_latest_first(const void *a, const void *b)
{
    return (*(const Temp *)a < *(const Temp *)b) - (*(const Temp *)a > *(const Temp *)b);
}

/* Returns what is left of `excess`. Those with one use go first, and a value before its operands. */
static int32_t relieve_block(Recomputer *recomputer, TempSet live, int32_t excess)
{
    IdVec open = {0};
    temp_set_foreach (temp, live) {
        excess -= recomputer->values[temp].is_chosen;
        if (recomputer->values[temp].definition)
            vec_push(recomputer->scratch, &open, temp);
    }
    if (open.count)
        qsort(open.items, open.count, sizeof(Temp), compare_latest_first);
    live_set_add_all(&recomputer->live, live);
    for (uint32_t most = 1; most <= MOST_USES; most *= 2) {
        vec_foreach (const Temp, temp, &open) {
            const Invariant *value = &recomputer->values[*temp];
            if (excess > 0 && !value->is_chosen && !value->is_operand && value->uses_in_loops <= most)
                excess -= try_choosing(recomputer, *temp);
        }
    }
    live_set_clear(&recomputer->live);
    return excess;
}

static bool is_left_dead(const Recomputer *recomputer, const MirInstr *instr)
{
    if (instr->def_count != 1 || instr->operands->kind != MIR_TEMP)
        return false;
    const Invariant *value = &recomputer->values[instr->operands->value];
    return value->is_chosen && !value->is_used_at_home;
}

static void rewrite_block(Recomputer *recomputer, BlockId id, uint32_t start)
{
    MirFunction *function = recomputer->function;
    MirBlock *block = mir_block(function, id), old = *block;
    restart_code(function, block);
    for (uint32_t i = 0; i < old.code.count; i++) {
        const MirInstr *instr = &old.code.items[i];
        for (MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
            Invariant *value = &recomputer->values[use->kind == MIR_TEMP ? use->value : NO_TEMP];
            if (!value->is_chosen || value->home == id)
                continue;
            if (!value->copy || value->last_use < start || start + i - value->last_use > COPY_LIFETIME) {
                MirInstr copy = *value->definition;
                copy.operands = arena_copy(function->arena, copy.operands, (1U + copy.use_count) * sizeof(MirOperand));
                value->copy = copy.operands->value = mir_new_temp(function, BANK_VGPR);
                vec_push(function->arena, &block->code, copy);
            }
            value->last_use = start + i;
            use->value = value->copy;
        }
        if (!is_left_dead(recomputer, instr))
            vec_push(function->arena, &block->code, *instr);
    }
}

bool recompute_invariants(MirFunction *function, const Liveness *liveness, int32_t wanted, int32_t most, Arena *scratch)
{
    if (function->whole_vgpr_count || liveness->pressure[BANK_VGPR].peak >= HOPELESS_PRESSURE)
        return false;
    Recomputer recomputer = {.function = function,
                             .scratch = scratch,
                             .values = arena_zeroed(scratch, Invariant, function->banks.count),
                             .live = live_set_new(scratch, function->banks.count)};
    find_candidates(&recomputer);
    bool has_chosen = false;
    for (BlockId id = 0; id < function->blocks.count; id++) {
        int32_t excess = (int32_t)liveness->blocks[id].pressure[BANK_VGPR].peak - wanted;
        if (excess <= 0 || !mir_block(function, id)->loop_depth)
            continue;
        int32_t left = relieve_block(&recomputer, liveness->blocks[id].in[BANK_VGPR], excess);
        if (wanted + left > most)
            return false;
        has_chosen |= left < excess;
    }
    for (uint32_t id = 0, position = 0; has_chosen && id < function->blocks.count; id++) {
        uint32_t length = mir_block(function, id)->code.count;
        rewrite_block(&recomputer, id, position);
        position += length;
    }
    return has_chosen;
}
