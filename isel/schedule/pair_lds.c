/* A read joins an earlier one, and a write joins a later one, so every operand is ready and no result comes late.
 * Adjacent accesses are already one, from merge_accesses; these are the ones with a stride. */
#include "isel/schedule/schedule.h"

#include "mir/build.h"

enum {
    MAX_WAITING = 32,
    MAX_WINDOWS_SEARCHED = 16,
    MAX_OFFSET_UNITS = 255,
    STRIDE64_UNITS = 64
};

/* An address plus a constant, from which offsets that are too large for a pair become small. */
typedef struct Window {
    Temp address;
    int32_t start;
    Temp sum;
    uint32_t position; /* It is computed just before this. */
} Window;

typedef struct Pairer {
    MirFunction *function;
    Arena *scratch;
    VEC(Window) windows; /* In order of position. */
    MirInstr *code;
    uint32_t waiting[MAX_WAITING]; /* Positions of accesses that could still move to meet a partner, oldest first. */
    uint32_t waiting_count;
} Pairer;

static bool is_write(const MirInstr *access)
{
    return !access->def_count;
}

static Temp address_of(const MirInstr *access)
{
    return mir_uses(access)->value;
}

static int32_t size_of(const MirInstr *access)
{
    return opcode_info(access->opcode)->bytes;
}

static bool can_be_paired(const MirInstr *instr)
{
    if (instr->opcode != OP_DS_READ_B32 && instr->opcode != OP_DS_READ_B64 && instr->opcode != OP_DS_WRITE_B32 &&
        instr->opcode != OP_DS_WRITE_B64)
        return false;
    return !(instr->flags & MIR_ORDERED) && mir_uses(instr)->kind == MIR_TEMP &&
           1 << instr->access.alignment_log2 >= size_of(instr) && instr->modifiers.offset % size_of(instr) == 0;
}

/* The bytes in a unit with which both offsets fit when counted from `start`, or 0. */
static int32_t pair_unit(const MirInstr *first, const MirInstr *second, int32_t start)
{
    int32_t size = size_of(first);
    int32_t a = first->modifiers.offset - start;
    int32_t b = second->modifiers.offset - start;
    if (MIN(a, b) < 0 || start % size)
        return 0;
    if (MAX(a, b) / size <= MAX_OFFSET_UNITS)
        return size;
    int32_t stride = size * STRIDE64_UNITS;
    return a % stride == 0 && b % stride == 0 && MAX(a, b) / stride <= MAX_OFFSET_UNITS ? stride : 0;
}

static Opcode pair_opcode(const MirInstr *access, bool is_strided)
{
    switch (access->opcode) {
    case OP_DS_READ_B32:
        return is_strided ? OP_DS_READ2ST64_B32 : OP_DS_READ2_B32;
    case OP_DS_READ_B64:
        return is_strided ? OP_DS_READ2ST64_B64 : OP_DS_READ2_B64;
    case OP_DS_WRITE_B32:
        return is_strided ? OP_DS_WRITE2ST64_B32 : OP_DS_WRITE2_B32;
    default:
        return is_strided ? OP_DS_WRITE2ST64_B64 : OP_DS_WRITE2_B64;
    }
}

static MirInstr make_pair(MirFunction *function, const MirInstr *a, const MirInstr *b, const Window *window)
{
    int32_t unit = pair_unit(a, b, window->start);
    const MirInstr *low = a->modifiers.offset < b->modifiers.offset ? a : b;
    const MirInstr *high = low == a ? b : a;
    unsigned results = low->def_count;
    unsigned data = low->use_count - 1U;
    MirInstr pair = mir_instr(function, pair_opcode(low, unit != size_of(low)), 2 * results, 1 + 2 * data);
    memcpy(mir_defs(&pair), mir_defs(low), results * sizeof(MirOperand));
    memcpy(mir_defs(&pair) + results, mir_defs(high), results * sizeof(MirOperand));
    memcpy(mir_uses(&pair), mir_uses(low), (1 + data) * sizeof(MirOperand));
    memcpy(mir_uses(&pair) + 1 + data, mir_uses(high) + 1, data * sizeof(MirOperand));
    mir_uses(&pair)->value = window->sum;
    if (results)
        mir_defs(&pair)[results].flags |= MIR_JOINED;
    pair.modifiers.offset = (low->modifiers.offset - window->start) / unit;
    pair.modifiers.offset1 = (uint8_t)((high->modifiers.offset - window->start) / unit);
    pair.place = low->place;
    pair.flags = low->flags & high->flags;
    pair.access = low->access;
    if (high->access.object != low->access.object)
        pair.access.object = 0;
    return pair;
}

static void stop_waiting(Pairer *pairer, uint32_t index)
{
    pairer->waiting_count--;
    memmove(pairer->waiting + index, pairer->waiting + index + 1, (pairer->waiting_count - index) * sizeof(uint32_t));
}

/* Whether `waiting` and its partner-to-be can no longer meet, once `instr` is between them. */
static bool is_blocked_by(const MirInstr *waiting, const MirInstr *instr, unsigned effects)
{
    if (!(effects & WRITES_MEMORY) && !is_write(waiting))
        return false;
    /* A read's partner moves, and could be in any object. */
    IrAccess moving = waiting->access;
    if (!is_write(waiting))
        moving.object = 0;
    if (!ir_accesses_may_overlap(moving, instr->access))
        return false;
    if (!is_write(waiting) || !can_be_paired(instr) || address_of(instr) != address_of(waiting))
        return true;
    return instr->modifiers.offset < waiting->modifiers.offset + size_of(waiting) &&
           waiting->modifiers.offset < instr->modifiers.offset + size_of(instr);
}

/* One that is already open at `position`, and from which both offsets fit. */
static const Window *find_window(const Pairer *pairer, const MirInstr *a, const MirInstr *b, uint32_t position)
{
    uint32_t count = pairer->windows.count;
    for (uint32_t i = count - MIN(count, MAX_WINDOWS_SEARCHED); i < count; i++) {
        const Window *window = &pairer->windows.items[i];
        if (window->address == address_of(a) && window->position <= position && pair_unit(a, b, window->start))
            return window;
    }
    return NULL;
}

static const Window *open_window(Pairer *pairer, const MirInstr *a, const MirInstr *b, uint32_t position)
{
    int32_t start = MIN(a->modifiers.offset, b->modifiers.offset);
    if (!pairer->function->target->has_carryless_add || !pair_unit(a, b, start))
        return NULL;
    Window window = {address_of(a), start, mir_new_temp(pairer->function, BANK_VGPR), position};
    vec_push(pairer->scratch, &pairer->windows, window);
    uint32_t at = pairer->windows.count - 1;
    for (; at && pairer->windows.items[at - 1].position > position; at--)
        pairer->windows.items[at] = pairer->windows.items[at - 1];
    pairer->windows.items[at] = window;
    return &pairer->windows.items[at];
}

/* Returns whether the access at `position` found a partner. One of the two is then invalid. */
static bool find_partner(Pairer *pairer, uint32_t position, bool may_open_window)
{
    MirInstr *access = &pairer->code[position];
    const Window own = {.sum = address_of(access)};
    for (uint32_t i = 0; i < pairer->waiting_count; i++) {
        MirInstr *earlier = &pairer->code[pairer->waiting[i]];
        if (earlier->opcode != access->opcode || address_of(earlier) != address_of(access))
            continue;
        uint32_t meeting = is_write(access) ? position : pairer->waiting[i];
        const Window *window = may_open_window                 ? open_window(pairer, earlier, access, meeting)
                               : pair_unit(earlier, access, 0) ? &own
                                                               : find_window(pairer, earlier, access, meeting);
        if (!window)
            continue;
        MirInstr pair = make_pair(pairer->function, earlier, access, window);
        earlier->opcode = access->opcode = OP_INVALID;
        pairer->code[meeting] = pair;
        stop_waiting(pairer, i);
        return true;
    }
    return false;
}

/* Drops the accesses that have moved, and adds the windows. Each pair has freed a place for one. */
static void rebuild_block(const Pairer *pairer, MirBlock *block)
{
    const MirInstr *old = pairer->code;
    if (pairer->windows.count)
        old = arena_copy(pairer->scratch, old, block->code.count * sizeof(MirInstr));
    uint32_t kept = 0;
    uint32_t opened = 0;
    for (uint32_t position = 0; position < block->code.count; position++) {
        if (opened < pairer->windows.count && pairer->windows.items[opened].position == position) {
            const Window *window = &pairer->windows.items[opened++];
            MirInstr sum = mir_instr(pairer->function, OP_V_ADD_U32, 1, 2);
            sum.place = old[position].place;
            sum.operands[0] = mir_temp(window->sum);
            sum.operands[1] = mir_immediate((uint32_t)window->start);
            sum.operands[2] = mir_temp(window->address);
            pairer->code[kept++] = sum;
        }
        if (old[position].opcode != OP_INVALID)
            pairer->code[kept++] = old[position];
    }
    block->code.count = kept;
}

static void pair_block(MirFunction *function, MirBlock *block, Arena *scratch)
{
    Pairer pairer = {.function = function, .scratch = scratch, .code = block->code.items};
    bool has_pairs = false;
    for (uint32_t position = 0; position < block->code.count; position++) {
        const MirInstr *instr = &pairer.code[position];
        unsigned effects = pairer.waiting_count ? mir_effects(function, instr) : 0;
        if (effects & (HAS_SIDE_EFFECTS | WRITES_EXEC | WRITES_M0))
            pairer.waiting_count = 0;
        if (effects & (READS_MEMORY | WRITES_MEMORY))
            for (uint32_t i = pairer.waiting_count; i-- > 0;)
                if (is_blocked_by(&pairer.code[pairer.waiting[i]], instr, effects))
                    stop_waiting(&pairer, i);
        if (!can_be_paired(instr))
            continue;
        if (find_partner(&pairer, position, false) || find_partner(&pairer, position, true)) {
            has_pairs = true;
            continue;
        }
        if (pairer.waiting_count == MAX_WAITING)
            stop_waiting(&pairer, 0);
        pairer.waiting[pairer.waiting_count++] = position;
    }
    if (has_pairs)
        rebuild_block(&pairer, block);
}

static bool has_two_candidates(const MirBlock *block)
{
    uint32_t count = 0;
    vec_foreach (const MirInstr, instr, &block->code)
        if (can_be_paired(instr) && ++count == 2)
            return true;
    return false;
}

void pair_lds_accesses(MirFunction *function, Arena *scratch)
{
    vec_foreach (MirBlock, block, &function->blocks)
        if (has_two_candidates(block))
            pair_block(function, block, scratch);
}
