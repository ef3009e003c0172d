/* Whole-wave mode: all that an IR_WHOLE_WAVE depends on runs with every lane on.
 *
 * The allocator lets lanes that wait elsewhere keep values in any VGPR. So these instructions get a range of VGPRs to
 * themselves, and the allocator sees only the copies into and out of it, which run with the usual lanes. */
#include "isel/select/patterns.h"
#include "mir/passes.h"

enum {
    FOR_EVER = INT32_MAX
};

typedef struct Site {
    MirInstr *instr;
    BlockId block;
    uint32_t scc_source;
    bool is_whole;
    bool is_merge;   /* From IR_SET_INACTIVE: a move with a second source, for the inactive lanes. */
    bool reads_junk; /* It would, in those lanes. */
} Site;

typedef struct Dword {
    uint32_t site; /* That defines it, or 0 for a phi or an input. */
    uint32_t last_whole_use;
    Reg reg;
    bool is_uniform;
    bool escapes; /* From a divergent loop. */
    bool has_usual_use;
} Dword;

typedef struct WholeWave {
    Selector *s;
    VEC(Site) sites;
    Dword *dwords; /* By Temp. */
    IdVec work;
    uint32_t position;              /* The site in hand. */
    uint32_t busy_until[BANK_SIZE]; /* By VGPR. */
    IdVec uncopied;                 /* Temporaries that the usual lanes are still to get. */
    Tuple usual_lanes;              /* While all are on. */
} WholeWave;

Tuple select_set_inactive(Selector *s, const IrValue *value)
{
    Tuple sources[2];
    for (unsigned i = 0; i < 2; i++) {
        sources[i] = value_of(s, value->operands[i]);
        sources[i] = is_scalar(s, sources[i]) ? sources[i] : to_vgprs(s, sources[i]);
    }
    return result_of(emit(s, OP_V_MOV_B32, (Def){BANK_VGPR, 1}, NO_DEF, sources, 2));
}

static _Noreturn void fail(const WholeWave *w, const Site *site, const char *cause)
{
    job_fail(w->s->function->module->job, site->instr->place, "whole-wave mode %s", cause);
}

static bool is_vector(const WholeWave *w, const MirOperand *operand)
{
    return is_vector_dword(w->s, *operand);
}

static Site *site_of(const WholeWave *w, Temp temp)
{
    return &w->sites.items[w->dwords[temp].site];
}

/* Finding the instructions. */

/* A phi copies only the active lanes, so what gives the others a value must not lie behind one. The expansions and
 * the dispatch loop make phis too. */
static void refuse_phis(const Selector *s)
{
    const IrFunction *function = s->function;
    IdVec work = {0}; /* Twice a value's id, plus 1 behind a phi. */
    BitWord *seen = bitset_new(s->scratch, 2 * function->values.count);
    for (ValueId id = 0; id < function->values.count; id++)
        if (home_of(s, id)->count && ir_value(function, id)->op == IR_WHOLE_WAVE)
            vec_push(s->scratch, &work, 2 * id);
    while (work.count) {
        uint32_t item = vec_pop(&work);
        const IrValue *value = ir_value(function, item / 2);
        bool is_behind = item % 2 || value->op == IR_PHI;
        if (bitset_has(seen, item) || (is_behind && value->op == IR_WHOLE_WAVE))
            continue;
        bitset_add(seen, item);
        if (is_behind && (value->op == IR_SET_INACTIVE || value->op == IR_MBCNT_LO || value->op == IR_MBCNT_HI))
            job_fail(function->module->job, value->place,
                     "whole-wave mode can't take this value's inactive lanes through a branch or a loop");
        for (uint32_t i = value->op == IR_SET_INACTIVE; i < value->operand_count; i++)
            vec_push(s->scratch, &work, 2 * value->operands[i] + is_behind);
    }
}

static void add_site(WholeWave *w, BlockId block, MirInstr *instr, uint32_t scc_source)
{
    Site site = {instr, block, .scc_source = scc_source};
    site.is_merge = instr->opcode == OP_V_MOV_B32 && instr->use_count == 2 && instr->modifiers.variant == VARIANT_PLAIN;
    for (const MirOperand *use = mir_uses(instr) + site.is_merge; use != mir_uses(instr) + instr->use_count; use++)
        site.reads_junk |= is_vector(w, use) && !w->dwords[use->value].is_uniform && site_of(w, use->value)->reads_junk;
    for (unsigned i = 0; i < instr->def_count && instr->opcode != MIR_ENTRY; i++)
        if (instr->operands[i].kind == MIR_TEMP)
            w->dwords[instr->operands[i].value].site = w->sites.count;
    vec_push(w->s->scratch, &w->sites, site);
}

static void list_sites(WholeWave *w)
{
    const MirFunction *mir = w->s->mir;
    vec_push(w->s->scratch, &w->sites, (Site){.reads_junk = true});
    for (BlockId block = 0; block < mir->blocks.count; block++) {
        uint32_t scc_source = 0;
        vec_foreach (MirInstr, instr, &mir_block(mir, block)->code) {
            unsigned effects = mir_effects(mir, instr);
            add_site(w, block, instr, effects & READS_SCC ? scc_source : 0);
            scc_source = effects & WRITES_SCC ? w->sites.count - 1 : scc_source;
        }
    }
}

static void include(WholeWave *w, uint32_t number)
{
    Site *site = &w->sites.items[number];
    if (!number || site->is_whole)
        return;
    unsigned effects = mir_effects(w->s->mir, site->instr);
    bool has_effect = effects & (HAS_SIDE_EFFECTS | WRITES_MEMORY | WRITES_EXEC);
    if (has_effect && (effects & READS_EXEC) && !(effects & WRITES_EXEC))
        fail(w, site, "can't include what has side effects; pass its result through llvm.amdgcn.set.inactive");
    /* A load from a junk address could fault, and would give junk anyway. */
    site->is_whole = !has_effect && !((effects & READS_MEMORY) && site->reads_junk);
    if (site->is_whole)
        vec_push(w->s->scratch, &w->work, number);
}

static void include_sources(WholeWave *w, uint32_t number)
{
    const Site *site = &w->sites.items[number];
    const MirInstr *instr = site->instr;
    include(w, site->scc_source);
    for (const MirOperand *use = mir_uses(instr) + site->is_merge; use != mir_uses(instr) + instr->use_count; use++) {
        if (use->kind != MIR_TEMP)
            continue;
        Dword *dword = &w->dwords[use->value];
        include(w, dword->site);
        bool is_distant = site_of(w, use->value)->is_whole && site_of(w, use->value)->block != site->block;
        if (is_distant && dword->escapes)
            fail(w, site, "can't reach into a divergent loop; pass the value through llvm.amdgcn.set.inactive");
        bool may_repeat = is_distant && mir_block(w->s->mir, site->block)->loop_depth;
        dword->last_whole_use = MAX(dword->last_whole_use, may_repeat ? FOR_EVER : number);
    }
}

static void find_whole_sites(WholeWave *w)
{
    const Selector *s = w->s;
    IdVec results = {0};
    for (ValueId id = 0; id < s->function->values.count; id++) {
        Tuple home = *home_of(s, id);
        for (const MirOperand *at = home.dwords; at && at != home.dwords + home.count; at++) {
            if (at->kind != MIR_TEMP)
                continue;
            w->dwords[at->value].is_uniform |= s->plan.uniformity[id] != DIVERGENT;
            w->dwords[at->value].escapes |= bitset_has(s->plan.escapes, id);
            if (ir_value(s->function, id)->op == IR_WHOLE_WAVE)
                vec_push(s->scratch, &results, at->value);
        }
    }
    list_sites(w);
    vec_foreach (const Temp, result, &results)
        include(w, w->dwords[*result].site);
    while (w->work.count)
        include_sources(w, vec_pop(&w->work));
}

static void note_usual_uses(WholeWave *w, const MirOperand *uses, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (uses[i].kind == MIR_TEMP)
            w->dwords[uses[i].value].has_usual_use = true;
}

/* Also starts the range above every VGPR that is asked for by name. */
static void survey_usual_code(WholeWave *w)
{
    MirFunction *mir = w->s->mir;
    Reg last = REG_VGPR0;
    vec_foreach (const MirBlock, block, &mir->blocks)
        vec_foreach (const MirPhi, phi, &block->edges[LANES].phis)
            note_usual_uses(w, phi->operands, block->edges[LANES].predecessors.count);
    for (const Site *site = w->sites.items + 1; site != w->sites.items + w->sites.count; site++) {
        const MirInstr *instr = site->instr;
        note_usual_uses(w, mir_uses(instr), site->is_whole || site->is_merge ? site->is_merge : instr->use_count);
        for (const MirOperand *at = instr->operands; at != mir_uses(instr) + instr->use_count; at++)
            last = (at->flags & MIR_FIXED) && reg_is_vgpr(at->reg) ? MAX(last, at->reg) : last;
    }
    vec_foreach (const MirAssembly, assembly, &mir->assemblies)
        for (uint32_t i = 0; i < assembly->clobber_count; i++)
            last = reg_is_vgpr(assembly->clobbers[i]) ? MAX(last, assembly->clobbers[i]) : last;
    mir->first_whole_vgpr = MIN(last + 1U - REG_VGPR0, mir->max_vgprs);
}

/* Rewriting them. */

static void switch_lanes(WholeWave *w, bool all)
{
    Selector *s = w->s;
    uint32_t dwords = s->target->mask_dwords;
    Opcode move = mask_opcode(s->target, MASK_MOV);
    if (all && !w->usual_lanes.count) {
        w->usual_lanes = salu(s, move, exec_mask(s), NO_TUPLE);
        emit_to_register(s, move, REG_EXEC, dwords, SOURCES(constant_tuple(s, UINT64_MAX, dwords)));
    } else if (!all && w->usual_lanes.count) {
        emit_to_register(s, move, REG_EXEC, dwords, &w->usual_lanes, 1);
        w->usual_lanes = NO_TUPLE;
    }
    while (!all && w->uncopied.count) {
        Temp temp = vec_pop(&w->uncopied);
        const Dword *dword = &w->dwords[temp];
        emit(s, OP_V_MOV_B32, (Def){BANK_VGPR, 1}, NO_DEF, SOURCES(register_tuple(s, dword->reg, 1)))->operands->value =
            temp;
        w->busy_until[dword->reg - REG_VGPR0] = MAX(dword->last_whole_use, w->position);
    }
}

/* They are free again after the instruction in hand. */
static Reg take_registers(WholeWave *w, uint32_t count)
{
    MirFunction *mir = w->s->mir;
    uint32_t alignment = target_vgpr_alignment(mir->target, count), first = round_up(mir->first_whole_vgpr, alignment);
    for (uint32_t end = first; end != first + count; end++) {
        if (end >= mir->max_vgprs)
            fail(w, &w->sites.items[w->position], "needs more VGPRs than the function may have");
        if (w->busy_until[end] >= w->position) {
            first = round_up(end + 1, alignment);
            end = first - 1;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        w->busy_until[first + i] = w->position;
    mir->whole_vgpr_count = MAX(mir->whole_vgpr_count, first + count - mir->first_whole_vgpr);
    return VGPR(first);
}

static void move_in(WholeWave *w, Reg reg, MirOperand from, bool all)
{
    if (from.kind == MIR_UNDEF)
        return;
    switch_lanes(w, all);
    from.flags = 0;
    emit_to_register(w->s, OP_V_MOV_B32, reg, 1, SOURCES((Tuple){&from, 1}));
}

/* Puts a source in all the lanes of `reg` in which it has a value. */
static void bring_to(WholeWave *w, Reg reg, MirOperand source)
{
    Selector *s = w->s;
    const Dword *dword = is_vector(w, &source) ? &w->dwords[source.value] : NULL;
    if (dword && dword->reg) {
        if (dword->reg != reg)
            move_in(w, reg, mir_register(dword->reg), true);
    } else if (dword && dword->is_uniform) {
        switch_lanes(w, false);
        Tuple vector = {&(MirOperand){.kind = MIR_TEMP, .value = source.value}, 1};
        move_in(w, reg, *emit(s, OP_V_READFIRSTLANE_B32, (Def){BANK_SGPR, 1}, NO_DEF, &vector, 1)->operands, true);
    } else {
        move_in(w, reg, source, !dword);
    }
}

/* Where a source is already, or 0. */
static Reg place_of(const WholeWave *w, const MirOperand *run, uint32_t count)
{
    Reg first = run->kind == MIR_TEMP ? w->dwords[run->value].reg : 0;
    for (uint32_t i = 0; i < count; i++)
        if (run[i].kind != MIR_TEMP || w->dwords[run[i].value].reg != first + i)
            return 0;
    return first % target_vgpr_alignment(w->s->target, count) ? 0 : first;
}

static void make_physical(MirOperand *run, uint32_t count, Reg first)
{
    for (uint32_t i = 0; i < count; i++)
        run[i] = (MirOperand){.kind = MIR_REGISTER, .reg = (Reg)(first + i), .flags = run[i].flags & MIR_JOINED};
}

static void place_sources(WholeWave *w, const MirInstr *instr, Reg result)
{
    MirOperand *end = mir_uses(instr) + instr->use_count;
    for (MirOperand *use = mir_uses(instr); use != end; use += mir_operand_size(use, end)) {
        if (!mir_takes_register_of(w->s->mir, use, BANK_VGPR))
            continue;
        uint32_t count = mir_operand_size(use, end);
        Reg first = use->flags & MIR_TIED ? result : place_of(w, use, count);
        first = first ? first : take_registers(w, count);
        for (uint32_t i = 0; i < count; i++)
            bring_to(w, (Reg)(first + i), use[i]);
        make_physical(use, count, first);
    }
}

static void rewrite_whole(WholeWave *w, const Site *site)
{
    Selector *s = w->s;
    MirInstr instr = *site->instr;
    for (const MirOperand *at = instr.operands; at != mir_uses(&instr) + instr.use_count; at++)
        if (mir_takes_register_of(s->mir, at, BANK_AGPR))
            fail(w, site, "can't include AGPRs");
    instr.effects = 0;
    /* Tuples of the selector may share the operands. */
    instr.operands =
        arena_copy(s->mir->arena, instr.operands, (instr.def_count + instr.use_count) * sizeof(MirOperand));
    uint32_t count = instr.def_count && is_vector(w, instr.operands) ? result_of(&instr).count : 0;
    count += count < instr.def_count && is_vector(w, &instr.operands[count]);
    Reg result = count ? take_registers(w, count) : 0;
    if (site->is_merge) {
        bring_to(w, result, mir_uses(&instr)[1]);
        move_in(w, result, mir_uses(&instr)[0], false);
    } else {
        place_sources(w, &instr, result);
        if (count || (mir_effects(s->mir, &instr) & READS_EXEC))
            switch_lanes(w, true);
        vec_push(s->mir->arena, &mir_block(s->mir, s->mir_block)->code, instr);
    }
    for (uint32_t i = 0; i < count; i++) {
        Dword *dword = &w->dwords[instr.operands[i].value];
        dword->reg = (Reg)(result + i);
        w->busy_until[dword->reg - REG_VGPR0] = dword->has_usual_use ? FOR_EVER : dword->last_whole_use;
        if (dword->has_usual_use)
            vec_push(s->scratch, &w->uncopied, instr.operands[i].value);
    }
    make_physical(instr.operands, count, result);
}

static void rewrite_usual(WholeWave *w, const Site *site)
{
    MirFunction *mir = w->s->mir;
    MirInstr instr = *site->instr;
    if (mir_is_pseudo(&instr) || !opcode_is_salu(instr.opcode) ||
        (mir_effects(mir, &instr) & ~(unsigned)(READS_SCC | WRITES_SCC)))
        switch_lanes(w, false);
    for (uint32_t i = 0; instr.opcode == MIR_CALL && i < BANK_SIZE; i++)
        if (w->busy_until[i] > w->position)
            fail(w, site, "can't keep a value across a call");
    instr.use_count -= site->is_merge;
    instr.effects = 0;
    if (site->is_merge && mir_uses(&instr)->kind == MIR_UNDEF)
        *mir_uses(&instr) = mir_immediate(0);
    vec_push(mir->arena, &mir_block(mir, w->s->mir_block)->code, instr);
}

void enter_whole_wave_mode(Selector *s)
{
    if (!ir_may_contain(s->function, IR_WHOLE_WAVE) && !ir_may_contain(s->function, IR_SET_INACTIVE))
        return;
    refuse_phis(s);
    /* First, since the values' tuples still name the temporaries that dead code takes with it. */
    WholeWave w = {.s = s, .dwords = arena_zeroed(s->scratch, Dword, s->mir->banks.count)};
    mir_remove_dead_code(s->mir, s->scratch);
    find_whole_sites(&w);
    survey_usual_code(&w);
    vec_foreach (MirBlock, block, &s->mir->blocks)
        memset(&block->code, 0, sizeof block->code);
    for (w.position = 1; w.position < w.sites.count; w.position++) {
        const Site *site = &w.sites.items[w.position];
        s->mir_block = site->block;
        s->place = site->instr->place;
        (site->is_whole ? rewrite_whole : rewrite_usual)(&w, site);
    }
}
