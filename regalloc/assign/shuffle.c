/* Meets an instruction's constraints when values have to move for it.
 *
 * It pins each constrained operand to the registers that cost the fewest copies, and then finds new homes for whatever
 * is in the way. If the registers run out, it tries again more frugally. The last attempt needs no more of them than
 * mir_extra_registers promised, which spilling has left free. */
#include "regalloc/assign/assigner.h"

typedef enum Thrift {
    FEWEST_COPIES,
    FEWEST_REGISTERS, /* No value is kept twice needlessly, and a definition takes over a dying use's registers. */
    PACKED,           /* Also, the operands lie side by side from the first register, wherever their values are. */
} Thrift;

/* Costs, in about half copies. */
enum {
    COST_COPY = 2,
    COST_UPROOT = 3, /* More, for moving a value out of its planned register. */
    COST_STRAY = 3,  /* For a bundled value that starts elsewhere than planned. */
    COST_SQUAT = 1,  /* For a register that the plan wants back during the value's life. */
    IMPOSSIBLE = 1 << 20,
};

typedef struct Shuffle {
    Assigner *assigner;
    const RegisterFile *file;
    const MirInstr *instr;
    Thrift thrift;
    RegSet dying;              /* The present registers of the values that the instruction kills. */
    RegSet read;               /* Pinned to the values in `wanted`. */
    RegSet ignored;            /* Named by undefined uses. Any value may be there, but an early definition may not. */
    RegSet written;            /* By definitions and clobbers. */
    RegSet early;              /* Written before the uses are read. */
    Temp wanted[FILE_SIZE];    /* Before the instruction. */
    uint16_t homes[FILE_SIZE]; /* Where the value now in each register will be. */
    const MirOperand *tied;
} Shuffle;

static bool is_ours(const Shuffle *shuffle, const MirOperand *operand)
{
    return mir_takes_register_of(shuffle->file->function, operand, shuffle->file->bank);
}

static unsigned index_of(const Shuffle *shuffle, Reg reg)
{
    return (unsigned)(reg - shuffle->file->first);
}

static void set_registers(const Shuffle *shuffle, MirOperand *operand, unsigned size, unsigned first)
{
    for (unsigned i = 0; i < size; i++)
        operand[i].reg = (Reg)(shuffle->file->first + first + i);
}

static bool has_echo(const Assigner *assigner, Temp temp, unsigned index)
{
    return regset_has(&assigner->echoing, index) && assigner->holders[index] == temp;
}

static inline unsigned eviction_cost(const Shuffle *shuffle, unsigned index)
{
    if (!is_occupied(shuffle->assigner, index))
        return 0;
    Temp holder = shuffle->assigner->holders[index];
    bool is_planned = shuffle->assigner->plan.advice[holder].index == index && !regset_has(&shuffle->dying, index);
    return COST_COPY + (is_planned ? COST_UPROOT : 0);
}

/* What it costs later that a definition starts in this register. */
static unsigned placement_cost(const Shuffle *shuffle, const MirOperand *def, unsigned index)
{
    const Plan *plan = &shuffle->assigner->plan;
    const Advice *advice = &plan->advice[def->value];
    if (advice->birth == index)
        return 0;
    uint32_t position = shuffle->assigner->position, end = plan_horizon(plan, def->value, position);
    bool strays = advice->is_bundled && advice->index != NO_INDEX && !(def->flags & MIR_KILL);
    return (strays ? COST_STRAY : 0U) + (plan_free_until(plan, index, position, end) < end ? COST_SQUAT : 0U);
}

static unsigned use_cost(const Shuffle *shuffle, const MirOperand *use, unsigned index)
{
    const Assigner *assigner = shuffle->assigner;
    bool is_tied = use->flags & MIR_TIED, is_read = regset_has(&shuffle->read, index);
    if (use->kind == MIR_UNDEF && !is_tied)
        return regset_has(&shuffle->early, index) ? IMPOSSIBLE : 0;
    if (regset_has(is_tied ? &shuffle->written : &shuffle->early, index) ||
        (is_read && (use->kind == MIR_UNDEF || shuffle->wanted[index] != use->value)))
        return IMPOSSIBLE;
    unsigned cost = is_tied ? placement_cost(shuffle, mir_defs(shuffle->instr) + (use - shuffle->tied), index) : 0;
    if (use->kind == MIR_UNDEF)
        return cost + eviction_cost(shuffle, index);
    if (holds(assigner, use->value, index))
        return cost + (is_tied && !(use->flags & MIR_KILL) ? eviction_cost(shuffle, index) : 0);
    if (is_read || has_echo(assigner, use->value, index))
        return cost;
    return cost + COST_COPY + eviction_cost(shuffle, index);
}

static unsigned definition_cost(const Shuffle *shuffle, const MirOperand *def, unsigned index)
{
    bool is_early = def->flags & MIR_EARLY;
    bool is_used = regset_has(&shuffle->read, index) || regset_has(&shuffle->ignored, index);
    if (regset_has(&shuffle->written, index) || (is_early && is_used))
        return IMPOSSIBLE;
    bool is_free = !is_early && regset_has(&shuffle->dying, index);
    bool is_leaving = regset_has(&shuffle->read, index) && !holds(shuffle->assigner, shuffle->wanted[index], index);
    return (is_free || is_leaving ? 0 : eviction_cost(shuffle, index)) + placement_cost(shuffle, def, index);
}

/* It stops counting at `limit`. */
static unsigned window_cost(const Shuffle *shuffle, const MirOperand *operand, unsigned size, unsigned first,
                            unsigned limit)
{
    const RegisterFile *file = shuffle->file;
    if (first >= FILE_SIZE || !file_may_be_tuple(file, first, size))
        return IMPOSSIBLE;
    bool is_def = operand < mir_uses(shuffle->instr);
    unsigned cost = 0;
    for (unsigned i = 0; i < size && cost < limit; i++)
        cost += is_def ? definition_cost(shuffle, &operand[i], first + i) : use_cost(shuffle, &operand[i], first + i);
    if (cost >= limit || !file_has_run(file, &file->allocatable, first, size))
        return IMPOSSIBLE;
    /* A callee-saved register costs a store and a load the first time. */
    return cost + (regset_has(&file->costly, first + size - 1) && !regset_has(&file->used, first + size - 1));
}

typedef struct Window {
    unsigned first;
    unsigned cost;
} Window;

static void consider(const Shuffle *shuffle, const MirOperand *operand, unsigned size, unsigned first, Window *best)
{
    unsigned cost = window_cost(shuffle, operand, size, first, best->cost);
    if (cost < best->cost)
        *best = (Window){first, cost};
}

/* Where an identical operand is pinned already. Reading it twice from one place can matter to the constant bus. */
static unsigned find_twin(const Shuffle *shuffle, const MirOperand *use, unsigned size)
{
    regset_foreach (first, &shuffle->read) {
        unsigned same = 0;
        while (same < size && first + same < FILE_SIZE && use[same].kind == MIR_TEMP &&
               regset_has(&shuffle->read, first + same) && shuffle->wanted[first + same] == use[same].value)
            same++;
        if (same == size)
            return first;
    }
    return NO_INDEX;
}

/* The windows from `from` on in which some of a use's values have a copy already. */
static void consider_echoes(const Shuffle *shuffle, const MirOperand *use, unsigned size, unsigned from, Window *best)
{
    RegSet copies = regset_or(shuffle->assigner->echoing, shuffle->read), firsts = {0};
    regset_foreach (index, &copies) {
        Temp temp = regset_has(&shuffle->read, index) ? shuffle->wanted[index] : shuffle->assigner->holders[index];
        for (unsigned i = 0; i < size && from + i <= index; i++) {
            if (use[i].value == temp)
                regset_add(&firsts, index - i);
        }
    }
    regset_foreach (first, &firsts)
        consider(shuffle, use, size, first, best);
}

static unsigned choose_window(const Shuffle *shuffle, const MirOperand *operand, unsigned size)
{
    const Assigner *assigner = shuffle->assigner;
    bool is_def = operand < mir_uses(shuffle->instr);
    Window best = {NO_INDEX, IMPOSSIBLE};
    if (!is_def && !(operand->flags & MIR_TIED))
        consider(shuffle, operand, size, find_twin(shuffle, operand, size), &best);
    if (best.first != NO_INDEX)
        return best.first;

    bool is_packed = shuffle->thrift == PACKED && (!is_def || (operand->flags & MIR_EARLY));
    unsigned good_enough = is_packed ? IMPOSSIBLE - 1 : 0;
    if (!is_packed && (is_def || (operand->flags & MIR_TIED)))
        consider(shuffle, operand, size,
                 assigner->plan.advice[(is_def ? operand : shuffle->instr->operands)->value].birth, &best);
    for (unsigned i = 0, tried = NO_INDEX; !is_packed && !is_def && i < size && best.cost; i++) {
        unsigned first = operand[i].kind == MIR_TEMP ? assigner->where[operand[i].value] - i : NO_INDEX;
        if (first != best.first && first != tried)
            consider(shuffle, operand, size, tried = first, &best);
    }
    /* A window that holds none of the values yet needs a copy for each, unless they have left echoes. */
    for (unsigned i = 0; !is_packed && !is_def && i < size; i++)
        good_enough += operand[i].kind == MIR_TEMP ? COST_COPY : 0;
    unsigned end = regset_end(&shuffle->file->allocatable), step = file_alignment(shuffle->file, size), first = 0;
    for (; first + size <= end && best.cost > good_enough; first += step)
        consider(shuffle, operand, size, first, &best);
    if (!is_packed && !is_def && best.cost && !regset_is_empty(assigner->echoing))
        consider_echoes(shuffle, operand, size, first, &best);
    return best.first;
}

static void pin_definition(Shuffle *shuffle, MirOperand *def, unsigned size, unsigned first, bool is_early)
{
    set_registers(shuffle, def, size, first);
    for (unsigned index = first; index < first + size; index++) {
        regset_add(&shuffle->written, index);
        if (is_early)
            regset_add(&shuffle->early, index);
    }
}

static void pin_use(Shuffle *shuffle, MirOperand *use, unsigned size, unsigned first)
{
    set_registers(shuffle, use, size, first);
    for (unsigned i = 0; i < size; i++) {
        if (use[i].kind != MIR_TEMP) {
            regset_add(&shuffle->ignored, first + i);
            /* No value keeps the other uses out of this part of an early result. */
            if (use == shuffle->tied && (mir_defs(shuffle->instr)->flags & MIR_EARLY))
                regset_add(&shuffle->early, first + i);
            continue;
        }
        if (regset_has(&shuffle->read, first + i) && shuffle->wanted[first + i] != use[i].value)
            job_fail(shuffle->assigner->scratch->job, shuffle->instr->place, "two operands ask for the same register");
        regset_add(&shuffle->read, first + i);
        shuffle->wanted[first + i] = use[i].value;
    }
    if (use == shuffle->tied)
        pin_definition(shuffle, mir_defs(shuffle->instr), size, first, false);
}

static void pin(Shuffle *shuffle, MirOperand *operand, unsigned size, unsigned first)
{
    if (operand < mir_uses(shuffle->instr))
        pin_definition(shuffle, operand, size, first, operand->flags & MIR_EARLY);
    else
        pin_use(shuffle, operand, size, first);
}

static bool is_tied_definition(const Shuffle *shuffle, const MirOperand *operand)
{
    return shuffle->tied && operand == mir_defs(shuffle->instr);
}

/* NO_REG unless it is fixed, or tied to what is. */
static Reg fixed_register(const Shuffle *shuffle, const MirOperand *operand)
{
    if (operand == shuffle->tied && (mir_defs(shuffle->instr)->flags & MIR_FIXED))
        operand = mir_defs(shuffle->instr);
    return operand->flags & MIR_FIXED ? operand->reg : NO_REG;
}

static inline unsigned operand_size(const MirInstr *instr, const MirOperand *operand)
{
    return mir_operand_size(operand, mir_uses(instr) + (operand < mir_uses(instr) ? 0 : instr->use_count));
}

/* Whether the operand is pinned by size with the tuples: it is neither a lone use nor a late definition. */
static bool is_pinned_first(const Shuffle *shuffle, const MirOperand *operand, unsigned size)
{
    if (operand < mir_uses(shuffle->instr))
        return operand->flags & MIR_EARLY;
    return size > 1 || operand == shuffle->tied || operand->kind == MIR_UNDEF;
}

/* The widest go first, since they are the hardest to fit. */
static bool pin_operands(Shuffle *shuffle)
{
    const MirInstr *instr = shuffle->instr;
    MirOperand *end = mir_uses(instr) + instr->use_count;
    unsigned widest = 0;
    for (MirOperand *operand = instr->operands; operand != end; operand += operand_size(instr, operand)) {
        if (!is_ours(shuffle, operand) || is_tied_definition(shuffle, operand))
            continue;
        Reg fixed = fixed_register(shuffle, operand);
        if (fixed != NO_REG)
            pin(shuffle, operand, operand_size(instr, operand), index_of(shuffle, fixed));
        else
            widest = MAX(widest, operand_size(instr, operand));
    }
    for (unsigned wanted = widest; wanted; wanted = widest) {
        widest = 0;
        for (MirOperand *operand = end; operand-- != instr->operands;) {
            if ((operand->flags & MIR_JOINED) || !is_ours(shuffle, operand) || is_tied_definition(shuffle, operand) ||
                fixed_register(shuffle, operand) != NO_REG)
                continue;
            unsigned size = operand_size(instr, operand);
            if (size < wanted)
                widest = MAX(widest, size);
            if (size != wanted || !is_pinned_first(shuffle, operand, size))
                continue;
            unsigned first = choose_window(shuffle, operand, size);
            if (first == NO_INDEX)
                return false;
            pin(shuffle, operand, size, first);
        }
    }
    return true;
}

static bool is_lone_use(const Shuffle *shuffle, const MirOperand *use)
{
    return !(use->flags & (MIR_JOINED | MIR_FIXED | MIR_TIED)) &&
           mir_is_temp_of(shuffle->file->function, use, shuffle->file->bank) && operand_size(shuffle->instr, use) == 1;
}

static bool pin_dying_uses(Shuffle *shuffle)
{
    MirOperand *end = mir_uses(shuffle->instr) + shuffle->instr->use_count;
    for (MirOperand *use = mir_uses(shuffle->instr); use != end; use++) {
        if (!is_lone_use(shuffle, use) || !(use->flags & MIR_KILL))
            continue;
        unsigned first = choose_window(shuffle, use, 1);
        if (first == NO_INDEX)
            return false;
        pin_use(shuffle, use, 1, first);
    }
    return true;
}

/* The cheapest window that is all pinned to dying values, or NO_INDEX. */
static unsigned choose_takeover(const Shuffle *shuffle, const MirOperand *def, unsigned size)
{
    RegSet freed = {0};
    regset_foreach (index, &shuffle->read) {
        if (regset_has(&shuffle->dying, shuffle->assigner->where[shuffle->wanted[index]]))
            regset_add(&freed, index);
    }
    Window best = {NO_INDEX, IMPOSSIBLE};
    regset_foreach (first, &freed) {
        if (file_has_run(shuffle->file, &freed, first, size))
            consider(shuffle, def, size, first, &best);
    }
    return best.first;
}

static bool pin_late_definitions(Shuffle *shuffle)
{
    const MirInstr *instr = shuffle->instr;
    for (MirOperand *def = mir_defs(instr); def != mir_uses(instr); def += operand_size(instr, def)) {
        if (!is_ours(shuffle, def) || is_tied_definition(shuffle, def) || (def->flags & (MIR_FIXED | MIR_EARLY)))
            continue;
        unsigned size = operand_size(instr, def);
        unsigned first = shuffle->thrift == FEWEST_COPIES ? NO_INDEX : choose_takeover(shuffle, def, size);
        if (first == NO_INDEX)
            first = choose_window(shuffle, def, size);
        if (first == NO_INDEX)
            return false;
        pin_definition(shuffle, def, size, first, false);
    }
    return true;
}

/* The registers in which the value now at `index` can't last as long as it must. */
static const RegSet *fatal_registers(const Shuffle *shuffle, unsigned index)
{
    return regset_has(&shuffle->dying, index) ? &shuffle->early : &shuffle->written;
}

/* Whether a value that could stay should move to its pinned copy for good. */
static bool follows_copy(const Shuffle *shuffle, unsigned index, unsigned copy)
{
    const Advice *advice = &shuffle->assigner->plan.advice[shuffle->assigner->holders[index]];
    return shuffle->thrift != FEWEST_COPIES || regset_has(&shuffle->dying, index) || advice->index == copy ||
           (advice->is_bundled && advice->index != index && !has_clobbers(shuffle->instr));
}

/* Fills in `homes` for the values that move, and returns them in `moving`. */
static bool find_homes(Shuffle *shuffle, RegSet *moving)
{
    Assigner *assigner = shuffle->assigner;
    RegSet homeless = {0}, pinned = regset_or(shuffle->read, shuffle->written);
    RegSet threatened = regset_and(pinned, assigner->occupied);
    regset_foreach (index, &threatened) {
        bool is_overwritten = regset_has(&shuffle->read, index) && shuffle->wanted[index] != assigner->holders[index];
        if (is_overwritten || regset_has(fatal_registers(shuffle, index), index))
            regset_add(&homeless, index);
    }
    *moving = homeless;
    regset_foreach (copy, &shuffle->read) {
        unsigned index = assigner->where[shuffle->wanted[copy]];
        if (regset_has(fatal_registers(shuffle, index), copy))
            continue;
        bool may_leave = !regset_has(moving, index) && !regset_has(&shuffle->read, index);
        if (regset_has(&homeless, index) || (may_leave && follows_copy(shuffle, index, copy))) {
            regset_remove(&homeless, index);
            regset_add(moving, index);
            shuffle->homes[index] = (uint16_t)copy;
        }
    }

    RegSet staying = regset_without(assigner->occupied, *moving);
    RegSet open = regset_without(regset_without(shuffle->file->allocatable, staying), shuffle->read);
    regset_foreach (index, &homeless) {
        Temp temp = assigner->holders[index];
        RegSet safe = regset_without(open, *fatal_registers(shuffle, index));
        unsigned home = assigner->plan.advice[temp].index;
        if (home == NO_INDEX || !regset_has(&safe, home))
            home = plan_choose(&assigner->plan, temp, &safe, assigner->position);
        if (home == NO_INDEX)
            return false;
        regset_remove(&open, home);
        shuffle->homes[index] = (uint16_t)home;
    }
    return true;
}

MirInstr make_parallel_copy(const RegisterFile *file, const Move *moves, unsigned count)
{
    MirInstr copy = mir_instr(file->function, MIR_PARALLEL_COPY, count, count);
    for (unsigned i = 0; i < count; i++) {
        copy.operands[i] = file_operand(file, moves[i].temp, moves[i].to);
        copy.operands[count + i] = file_operand(file, moves[i].temp, moves[i].from);
    }
    return copy;
}

static void apply(Shuffle *shuffle, RegSet moving, uint32_t instr_index)
{
    Assigner *assigner = shuffle->assigner;
    Move moves[FILE_SIZE], relocations[FILE_SIZE];
    unsigned move_count = 0, relocation_count = 0;
    regset_foreach (index, &shuffle->read) {
        Temp temp = shuffle->wanted[index];
        if (!holds(assigner, temp, index) && !has_echo(assigner, temp, index))
            moves[move_count++] = (Move){temp, assigner->where[temp], (uint16_t)index};
    }
    regset_foreach (index, &moving) {
        Move move = {assigner->holders[index], (uint16_t)index, shuffle->homes[index]};
        relocations[relocation_count++] = move;
        if (!regset_has(&shuffle->read, move.to))
            moves[move_count++] = move;
        vacate(assigner, index);
    }
    regset_foreach (index, &shuffle->read)
        assigner->holders[index] = shuffle->wanted[index];
    assigner->echoing = regset_without(regset_or(assigner->echoing, shuffle->read), assigner->occupied);
    for (unsigned i = 0; i < relocation_count; i++)
        occupy(assigner, relocations[i].temp, relocations[i].to);
    assigner->echoing = regset_without(assigner->echoing, shuffle->written);

    if (move_count) {
        Insertion copy = {instr_index, make_parallel_copy(shuffle->file, moves, move_count)};
        copy.instr.place = shuffle->instr->place;
        vec_push(assigner->scratch, &assigner->copies, copy);
    }
    MirOperand *end = mir_uses(shuffle->instr) + shuffle->instr->use_count;
    for (MirOperand *use = mir_uses(shuffle->instr); use != end; use++) {
        if (!is_ours(shuffle, use))
            continue;
        if (is_lone_use(shuffle, use))
            set_registers(shuffle, use, 1, assigner->where[use->value]);
        if (use->kind == MIR_TEMP && (use->flags & MIR_KILL))
            vacate(assigner, assigner->where[use->value]);
        regset_add(&assigner->file->used, index_of(shuffle, use->reg));
    }
}

static bool attempt(Shuffle *shuffle, Thrift thrift, uint32_t index)
{
    Clobbers clobbers = has_clobbers(shuffle->instr) ? file_clobbers(shuffle->file, shuffle->instr) : (Clobbers){0};
    RegSet moving;
    shuffle->thrift = thrift;
    shuffle->read = shuffle->ignored = (RegSet){0};
    shuffle->early = clobbers.early;
    shuffle->written = regset_or(clobbers.early, clobbers.late);
    if (!pin_operands(shuffle) || (thrift != FEWEST_COPIES && !pin_dying_uses(shuffle)) ||
        !pin_late_definitions(shuffle) || !find_homes(shuffle, &moving))
        return false;
    apply(shuffle, moving, index);
    if (shuffle->instr->opcode == MIR_INLINE_ASM)
        shuffle->assigner->file->used = regset_or(shuffle->file->used, clobbers.early);
    return true;
}

void shuffle(Assigner *assigner, const MirInstr *instr, uint32_t index)
{
    RegisterFile *file = assigner->file;
    Shuffle state; /* Its arrays are large, and only the entries that its sets name are read. */
    state.assigner = assigner;
    state.file = file;
    state.instr = instr;
    state.dying = (RegSet){0};
    state.tied = NULL;
    for (const MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        if (!is_ours(&state, use))
            continue;
        if (use->kind == MIR_TEMP && (use->flags & MIR_KILL))
            regset_add(&state.dying, assigner->where[use->value]);
        if ((use->flags & MIR_TIED) && !state.tied)
            state.tied = use;
    }
    for (Thrift thrift = FEWEST_COPIES; thrift <= PACKED; thrift++) {
        if (attempt(&state, thrift, index))
            return;
    }
    file->allocatable = file->available; /* Alignment has wasted too much to keep the occupancy. */
    if (!attempt(&state, PACKED, index))
        file_fail_too_small(file, instr);
}
