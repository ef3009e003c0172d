/* Removes the instructions and phis that nothing visible depends on, cycles of them included.
 *
 * One walk backwards meets each use before its definition, but for those that go round a loop. So what nothing has
 * needed yet is put to sleep, and a header's phi may wake it. SCC and M0 get a temporary for each of their values. */
#include "mir/build.h"
#include "mir/passes.h"

/* What is known of a temporary. Any greater state is the index of the Sleeper that defines it. */
enum {
    UNSEEN,
    KEPT,
};

typedef struct Sleeper {
    MirInstr *instr; /* NULL for a phi. */
    const MirOperand *uses;
    uint32_t use_count;
    Temp scc, m0; /* That it reads, or NO_TEMP. */
    bool is_awake;
} Sleeper;

typedef struct Marker {
    Arena *scratch;
    uint32_t *states;
    Temp temp_count;
    VEC(Sleeper) sleepers;
    IdVec woken; /* Those whose own sources are still to be kept. */
} Marker;

/* The values of M0 with which a block starts and ends. */
typedef struct BlockM0 {
    Temp first, last;
} BlockM0;

/* NO_TEMP unless it is a temporary. This takes no branch, since kinds follow no pattern. */
static Temp temp_in(const MirOperand *operand)
{
    return operand->value & -(Temp)(operand->kind == MIR_TEMP);
}

static Temp new_temp(Marker *marker)
{
    marker->states[marker->temp_count] = UNSEEN;
    return marker->temp_count++;
}

static bool is_kept(const Marker *marker, Temp temp)
{
    return marker->sleepers.items[marker->states[temp]].is_awake;
}

static inline void keep(Marker *marker, Temp temp)
{
    uint32_t state = marker->states[temp];
    marker->states[temp] = KEPT;
    if (state > KEPT && !marker->sleepers.items[state].is_awake) {
        marker->sleepers.items[state].is_awake = true;
        vec_push(marker->scratch, &marker->woken, state);
    }
}

static void wake_sources(Marker *marker)
{
    while (marker->woken.count) {
        const Sleeper *sleeper = &marker->sleepers.items[vec_pop(&marker->woken)];
        for (uint32_t i = 0; i < sleeper->use_count; i++)
            keep(marker, temp_in(&sleeper->uses[i]));
        if (sleeper->scc | sleeper->m0) {
            keep(marker, sleeper->scc);
            keep(marker, sleeper->m0);
        }
    }
}

static inline uint32_t put_to_sleep(Marker *marker, Sleeper sleeper)
{
    vec_push(marker->scratch, &marker->sleepers, sleeper);
    return marker->sleepers.count - 1;
}

static void mark_phis(Marker *marker, const MirEdges *edges)
{
    vec_foreach (const MirPhi, phi, &edges->phis) {
        uint32_t *state = &marker->states[phi->def.value];
        if (*state == UNSEEN) {
            *state = put_to_sleep(marker, (Sleeper){.uses = phi->operands, .use_count = edges->predecessors.count});
            continue;
        }
        for (uint32_t i = 0; i < edges->predecessors.count; i++)
            keep(marker, temp_in(&phi->operands[i]));
    }
    wake_sources(marker);
}

/* The values of SCC and M0 that an instruction reads, or those that it writes. */
typedef struct Specials {
    Temp scc, m0;
} Specials;

static BlockM0 mark_code(Marker *marker, const MirFunction *function, const MirBlock *block)
{
    uint32_t *states = marker->states;
    Temp scc = new_temp(marker), m0 = new_temp(marker), last_m0 = m0;
    for (MirInstr *first = block->code.items, *instr = first ? first + block->code.count : first; instr != first;) {
        unsigned effects = mir_note_effects(function, --instr);
        const MirOperand *uses = mir_uses(instr);
        uint32_t is_needed = mir_effects_are_visible(effects);
        for (const MirOperand *def = instr->operands; def != uses; def++) {
            if (def->kind == MIR_TEMP) {
                is_needed |= states[def->value];
                states[def->value] = KEPT;
            }
        }
        Specials written = {0}, read = {0};
        if (effects & (READS_SCC | WRITES_SCC | READS_M0 | WRITES_M0)) {
            written = (Specials){effects & WRITES_SCC ? scc : NO_TEMP, effects & WRITES_M0 ? m0 : NO_TEMP};
            is_needed |= (written.scc && states[scc]) || (written.m0 && states[m0]);
            scc = written.scc ? new_temp(marker) : scc;
            m0 = written.m0 ? new_temp(marker) : m0;
            read = (Specials){effects & READS_SCC ? scc : NO_TEMP, effects & READS_M0 ? m0 : NO_TEMP};
            if (is_needed)
                states[read.scc] = states[read.m0] = KEPT;
        }
        if (is_needed) {
            for (const MirOperand *use = uses, *end = uses + instr->use_count; use != end; use++)
                states[temp_in(use)] = KEPT;
            continue;
        }
        uint32_t sleeper = put_to_sleep(marker, (Sleeper){instr, uses, instr->use_count, read.scc, read.m0, false});
        for (const MirOperand *def = instr->operands; def != uses; def++)
            states[temp_in(def)] = sleeper;
        states[written.scc] = states[written.m0] = sleeper;
        states[NO_TEMP] = KEPT;
    }
    return (BlockM0){m0, last_m0};
}

/* If any block reads an M0 from before it, then each block's last one stays. */
static void keep_m0_between_blocks(Marker *marker, const BlockM0 *m0s, uint32_t count)
{
    bool is_read = false;
    for (BlockId id = 0; id < count; id++)
        is_read |= is_kept(marker, m0s[id].first);
    for (BlockId id = 0; is_read && id < count; id++)
        keep(marker, m0s[id].last);
    wake_sources(marker);
}

static void sweep(MirFunction *function, const Marker *marker)
{
    vec_foreach (const Sleeper, sleeper, &marker->sleepers)
        if (sleeper->instr && !sleeper->is_awake)
            sleeper->instr->opcode = OP_INVALID;
    vec_foreach (MirBlock, block, &function->blocks) {
        for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
            MirEdges *edges = &block->edges[graph];
            uint32_t kept = 0;
            vec_foreach (const MirPhi, phi, &edges->phis)
                if (is_kept(marker, phi->def.value))
                    edges->phis.items[kept++] = *phi;
            edges->phis.count = kept;
        }
        MirInstr *kept = block->code.items;
        vec_foreach (const MirInstr, instr, &block->code) {
            *kept = *instr;
            kept += instr->opcode != OP_INVALID;
        }
        block->code.count = kept ? (uint32_t)(kept - block->code.items) : 0;
    }
}

void mir_remove_dead_code(MirFunction *function, Arena *scratch)
{
    Arena before = *scratch;
    size_t most_temps = function->banks.count;
    vec_foreach (const MirBlock, block, &function->blocks)
        most_temps += 2 * ((size_t)block->code.count + 1);
    Marker marker = {scratch, arena_array(scratch, uint32_t, most_temps), .temp_count = function->banks.count};
    memset(marker.states, UNSEEN, marker.temp_count * sizeof *marker.states);
    vec_reserve(scratch, &marker.sleepers, function->banks.count / 2 + KEPT + 1);
    /* These two stand in for no instruction, so that is_kept can look up any state. */
    marker.sleepers.items[UNSEEN] = (Sleeper){0};
    marker.sleepers.items[KEPT] = (Sleeper){.is_awake = true};
    marker.sleepers.count = KEPT + 1;

    BlockM0 *m0s = arena_array(scratch, BlockM0, function->blocks.count);
    for (BlockId id = function->blocks.count; id--;) {
        const MirBlock *block = mir_block(function, id);
        m0s[id] = mark_code(&marker, function, block);
        for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
            mark_phis(&marker, &block->edges[graph]);
    }
    keep_m0_between_blocks(&marker, m0s, function->blocks.count);
    sweep(function, &marker);
    /* New temporaries then get the same numbers here as after a dump. */
    while (function->banks.count > 1 && !is_kept(&marker, function->banks.count - 1))
        function->banks.count--;
    arena_rewind(scratch, &before);
}
