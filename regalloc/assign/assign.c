/* Walks the blocks in order, and keeps track of the value in each register. A value goes where the plan says if that
 * is vacant. It keeps its name when it moves, so blocks may disagree about where it is; their edges make up for it. */
#include "regalloc/assign/assign.h"

#include "regalloc/assign/assigner.h"

/* Whether a use in the register `reg` meets its constraints, if those before it do. */
static inline bool may_read(const RegisterFile *file, const MirOperand *use, Reg reg)
{
    if ((use->flags & (MIR_TIED | MIR_KILL)) == MIR_TIED)
        return false;
    if (!(use->flags & MIR_JOINED))
        return !(use->flags & MIR_FIXED) || reg == use->reg;
    if (reg != use[-1].reg + 1 || reg == REG_VCC)
        return false;
    /* A tuple's second and third dwords settle its alignment. */
    if (!(use[-1].flags & MIR_JOINED))
        return file_is_aligned(file, reg - 1U, 2);
    return (use[-2].flags & MIR_JOINED) || file_is_aligned(file, reg - 2U, 3);
}

/* Returns false unless the use is where the instruction wants it. It vacates one that dies. */
static inline bool read_use(Assigner *assigner, MirOperand *use)
{
    unsigned index = assigner->where[use->value], flags = use->flags;
    Reg reg = (Reg)(assigner->file->first + index);
    if ((flags & (MIR_JOINED | MIR_FIXED | MIR_TIED)) && !may_read(assigner->file, use, reg))
        return false;
    use->reg = reg;
    assigner->occupied.words[index / 64] &= ~((BitWord)((flags & MIR_KILL) != 0) << index % 64);
    return true;
}

static NOT_INLINED bool read_unmarked(Assigner *assigner, const MirInstr *instr)
{
    for (MirOperand *use = mir_uses(instr) + MARKED_READS; use != mir_uses(instr) + instr->use_count; use++) {
        if (mir_is_temp_of(assigner->function, use, assigner->file->bank) && !read_use(assigner, use))
            return false;
    }
    return true;
}

static inline bool read_in_place(Assigner *assigner, const MirInstr *instr, unsigned reads)
{
    for (MirOperand *uses = mir_uses(instr); reads; reads &= reads - 1) {
        if (!read_use(assigner, uses + trailing_zeros(reads)))
            return false;
    }
    return instr->use_count <= MARKED_READS || read_unmarked(assigner, instr);
}

/* Adds the registers in which the instruction's uses are. */
static void add_uses(const Assigner *assigner, const MirInstr *instr, RegSet *set)
{
    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        if (mir_is_temp_of(assigner->function, use, assigner->file->bank))
            regset_add(set, assigner->where[use->value]);
    }
}

static bool may_dual_issue(const Assigner *assigner, const MirInstr *instr)
{
    return assigner->has_dual_issue && !mir_is_pseudo(instr) && opcode_can_dual_issue(instr->opcode, VARIANT_DUAL_Y);
}

/* Two instructions can only issue together if one writes an even register and the other an odd one. */
static unsigned alternate_parity(const Assigner *assigner, const RegSet *taken, uint32_t end, unsigned choice)
{
    enum {
        FARTHEST = 7
    };
    if (choice == NO_INDEX || ((choice ^ assigner->last_pairable) & 1))
        return choice;
    for (unsigned other = choice + 1; other <= MIN(choice + FARTHEST, FILE_SIZE - 1); other += 2) {
        if (!regset_has(taken, other) && regset_has(&assigner->plan.cheap, other) &&
            plan_free_until(&assigner->plan, other, assigner->position, end) == end)
            return other;
    }
    return choice;
}

/* For a value whose planned register, if it has one, is among the `taken`. NO_INDEX if it is bundled with that. */
static unsigned choose_unplanned(Assigner *assigner, const MirInstr *instr, Temp temp, const RegSet *taken)
{
    const Advice *advice = &assigner->plan.advice[temp];
    if (advice->is_bundled && advice->birth != NO_INDEX)
        return NO_INDEX;
    RegSet busy;
    if (assigner->last_loaded) {
        busy = regset_or(*taken, assigner->loading);
        taken = regset_is_empty(regset_without(assigner->plan.cheap, busy)) ? taken : &busy;
    }
    uint32_t end = plan_horizon(&assigner->plan, temp, assigner->position);
    unsigned choice = plan_first_free(&assigner->plan, taken, assigner->position, end);
    if (choice == NO_INDEX) {
        RegSet vacant = regset_without(assigner->file->allocatable, *taken);
        choice = plan_choose(&assigner->plan, temp, &vacant, assigner->position);
    }
    return may_dual_issue(assigner, instr) ? alternate_parity(assigner, taken, end, choice) : choice;
}

static inline unsigned choose_lone(Assigner *assigner, const MirInstr *instr, Temp temp, const RegSet *taken)
{
    unsigned index = assigner->plan.advice[temp].birth;
    return index != NO_INDEX && !regset_has(taken, index) ? index : choose_unplanned(assigner, instr, temp, taken);
}

/* NO_INDEX if the choice is not a plain one. */
static unsigned choose_in_place(Assigner *assigner, const MirInstr *instr, const MirOperand *def, unsigned size,
                                const RegSet *taken)
{
    const RegisterFile *file = assigner->file;
    if (size == 1 && !(def->flags & MIR_FIXED))
        return choose_lone(assigner, instr, def->value, taken);
    unsigned first =
        def->flags & MIR_FIXED ? (unsigned)(def->reg - file->first) : assigner->plan.advice[def->value].birth;
    if (!file_may_be_tuple(file, first, size))
        return NO_INDEX;
    for (unsigned index = first; index < first + size; index++) {
        if (regset_has(taken, index) || !regset_has(&file->allocatable, index))
            return NO_INDEX;
    }
    return first;
}

/* The use of the bank that shares the first definition's registers, or NULL. */
static const MirOperand *tied_use(const Assigner *assigner, const MirInstr *instr)
{
    for (const MirOperand *use = mir_uses(instr) + instr->use_count; use-- != mir_uses(instr);) {
        if ((use->flags & (MIR_TIED | MIR_JOINED)) == MIR_TIED &&
            mir_is_temp_of(assigner->function, use, assigner->file->bank))
            return use;
    }
    return NULL;
}

/* Gives the definitions vacant registers, and changes nothing else. Returns false if some has no plain choice. */
static bool write_in_place(Assigner *assigner, const MirInstr *instr, const MirOperand *tied)
{
    const RegisterFile *file = assigner->file;
    RegSet taken = assigner->occupied;
    MirOperand *end = mir_uses(instr);
    for (MirOperand *def = mir_defs(instr); def != end;) {
        if (!mir_is_temp_of(assigner->function, def, file->bank)) {
            def++;
            continue;
        }
        unsigned size = mir_operand_size(def, end), first;
        if (tied && def == mir_defs(instr)) {
            first = (def->flags & MIR_FIXED) && def->reg != tied->reg ? NO_INDEX : (unsigned)(tied->reg - file->first);
        } else if (def->flags & MIR_EARLY) {
            RegSet taken_or_read = taken;
            add_uses(assigner, instr, &taken_or_read);
            first = choose_in_place(assigner, instr, def, size, &taken_or_read);
        } else {
            first = choose_in_place(assigner, instr, def, size, &taken);
        }
        if (first == NO_INDEX)
            return false;
        if (may_dual_issue(assigner, instr))
            assigner->last_pairable = first;
        for (unsigned i = 0; i < size; i++)
            def[i].reg = (Reg)(file->first + first + i);
        def += size;
        for (unsigned i = 0; def != end && i < size; i++)
            regset_add(&taken, first + i);
    }
    return true;
}

/* Once the last load's result is read, it has arrived. */
static void note_reads(Assigner *assigner, const MirInstr *instr)
{
    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        if (use->value == assigner->last_loaded && use->kind == MIR_TEMP) {
            assigner->loading = (RegSet){0};
            assigner->last_loaded = NO_TEMP;
        }
    }
}

static void note_load(Assigner *assigner, const MirInstr *instr)
{
    if (instr->def_count < 2 || mir_is_pseudo(instr) || !opcode_is(instr->opcode, OPF_LOAD) ||
        !mir_is_temp_of(assigner->function, mir_defs(instr), assigner->file->bank))
        return;
    for (unsigned i = instr->def_count; i--;) {
        const MirOperand *def = &mir_defs(instr)[i];
        if (def->flags & MIR_KILL)
            regset_add(&assigner->loading, (unsigned)(def->reg - assigner->file->first));
        else
            assigner->last_loaded = def->value;
    }
}

/* Moves definitions that had to start elsewhere to their planned registers at once, before other values need the ones
 * that they are in. */
static void settle(Assigner *assigner, const MirInstr *instr, uint32_t index)
{
    Move moves[FILE_SIZE];
    unsigned count = 0;
    for (unsigned before = UINT32_MAX; before != count;) {
        before = count;
        for (const MirOperand *def = mir_defs(instr); def != mir_uses(instr); def++) {
            if (!mir_is_temp_of(assigner->function, def, assigner->file->bank) || (def->flags & MIR_KILL))
                continue;
            Move move = {def->value, assigner->where[def->value], assigner->plan.advice[def->value].index};
            if (move.to == NO_INDEX || is_occupied(assigner, move.to))
                continue;
            vacate(assigner, move.from);
            occupy(assigner, move.temp, move.to);
            moves[count++] = move;
        }
    }
    if (count)
        vec_push(assigner->scratch, &assigner->copies,
                 (Insertion){index, make_parallel_copy(assigner->file, moves, count)});
}

/* Puts the definitions in their registers. Returns whether a live one should move on. */
static bool commit(Assigner *assigner, const MirInstr *instr)
{
    const RegisterFile *file = assigner->file;
    bool is_astray = false, has_dead = false;
    for (const MirOperand *def = mir_defs(instr), *end = mir_uses(instr); def != end; def++) {
        if (!mir_is_temp_of(assigner->function, def, file->bank))
            continue;
        unsigned index = (unsigned)(def->reg - file->first);
        occupy(assigner, def->value, index);
        if (def->flags & MIR_KILL) {
            vacate(assigner, index);
            has_dead = true;
        } else if ((def->flags & MIR_FIXED) || assigner->plan.advice[def->value].moves) {
            is_astray |= assigner->plan.advice[def->value].index != index;
        }
    }
    if (has_dead || !regset_is_empty(assigner->loading))
        note_load(assigner, instr);
    return is_astray;
}

/* Unless `is_in_place`, it starts again from before the instruction, and moves values. */
static NOT_INLINED void finish_instr(Assigner *assigner, const MirInstr *instr, uint32_t index, bool is_in_place)
{
    if (!is_in_place) {
        add_uses(assigner, instr, &assigner->occupied);
        shuffle(assigner, instr, index);
    }
    if (assigner->last_loaded)
        note_reads(assigner, instr);
    if (commit(assigner, instr))
        settle(assigner, instr, MAX(index + 1, assigner->first_copy));
}

/* The commonest case. Returns false if the result has no plain choice. */
static inline bool write_lone(Assigner *assigner, const MirInstr *instr)
{
    MirOperand *def = mir_defs(instr);
    if (assigner->plan.advice[def->value].moves)
        return false;
    unsigned index = choose_lone(assigner, instr, def->value, &assigner->occupied);
    if (index == NO_INDEX)
        return false;
    if (may_dual_issue(assigner, instr))
        assigner->last_pairable = index;
    def->reg = (Reg)(assigner->file->first + index);
    occupy(assigner, def->value, index);
    return true;
}

static inline void assign_instr(Assigner *assigner, const MirInstr *instr, Step step)
{
    if (step.kind == STEP_SHUFFLES || !read_in_place(assigner, instr, step.reads))
        finish_instr(assigner, instr, step.index, false);
    else if (step.kind == STEP_LONE ? !write_lone(assigner, instr) : step.kind != STEP_READS)
        finish_instr(assigner, instr, step.index,
                     write_in_place(assigner, instr, step.kind == STEP_TIES ? tied_use(assigner, instr) : NULL));
    else if (assigner->last_loaded)
        note_reads(assigner, instr);
}

static NOT_INLINED void assign_block(Assigner *assigner, BlockId id)
{
    MirBlock *block = mir_block(assigner->function, id);
    assigner->echoing = (RegSet){0};
    assigner->first_copy = id ? 0 : file_code_start(assigner->file, block);
    for (uint32_t position = assigner->position + 1, end = assigner->plan.blocks[id + 1].start; position < end;
         position++) {
        Step step = assigner->plan.steps.items[position];
        assigner->position = position;
        if (step.kind != STEP_NONE)
            assign_instr(assigner, &block->code.items[step.index], step);
    }
    take_snapshot(assigner, &assigner->exits[id]);
    if (assigner->copies.count)
        apply_insertions(assigner->function, block, &assigner->copies);
}

void assign(RegisterFile *file, Arena *scratch)
{
    MirFunction *function = file->function;
    Assigner assigner = {.file = file,
                         .function = function,
                         .scratch = scratch,
                         .plan = make_plan(file, scratch),
                         .has_dual_issue = function->target->has_vopd && file->bank == BANK_VGPR};
    assigner.entries = arena_array(scratch, Snapshot, function->blocks.count);
    assigner.exits = arena_array(scratch, Snapshot, function->blocks.count);
    assigner.leaders = arena_array(scratch, BlockId, function->blocks.count);
    assigner.where = arena_all_ones(scratch, uint16_t, function->banks.count);
    assigner.marks = bitset_new(scratch, function->banks.count);
    for (BlockId id = 0, previous = 0; id < function->blocks.count; id++) {
        file_prefetch(file, id, function->blocks.count);
        if (!file_has_block(file, mir_block(function, id)))
            continue;
        assigner.position = assigner.plan.blocks[id].start;
        if (id)
            assign_entry(&assigner, id, previous);
        assign_block(&assigner, id);
        previous = id;
    }
    connect_blocks(&assigner);
}
