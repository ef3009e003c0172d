/* A read joins an earlier one, and a write joins a later one, so every operand is ready and no result comes late.
 * Adjacent accesses are already one, from merge_accesses; these are the ones with a stride. */
#include "isel/pair_lds.h"

#include "mir/build.h"

enum {
    MAX_WAITING = 32,
    MAX_OFFSET_UNITS = 255,
    STRIDE64_UNITS = 64
};

typedef struct Pairer {
    MirFunction *function;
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

/* The bytes in a unit of offset with which both fit, or 0. */
static int32_t offset_unit(int32_t size, int32_t a, int32_t b)
{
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

static MirInstr make_pair(MirFunction *function, const MirInstr *a, const MirInstr *b, int32_t unit)
{
    const MirInstr *low = a->modifiers.offset < b->modifiers.offset ? a : b;
    const MirInstr *high = low == a ? b : a;
    unsigned results = low->def_count;
    unsigned data = low->use_count - 1U;
    MirInstr pair = mir_instr(function, pair_opcode(low, unit != size_of(low)), 2 * results, 1 + 2 * data);
    memcpy(mir_defs(&pair), mir_defs(low), results * sizeof(MirOperand));
    memcpy(mir_defs(&pair) + results, mir_defs(high), results * sizeof(MirOperand));
    memcpy(mir_uses(&pair), mir_uses(low), (1 + data) * sizeof(MirOperand));
    memcpy(mir_uses(&pair) + 1 + data, mir_uses(high) + 1, data * sizeof(MirOperand));
    if (results)
        mir_defs(&pair)[results].flags |= MIR_JOINED;
    pair.modifiers.offset = low->modifiers.offset / unit;
    pair.modifiers.offset1 = (uint8_t)(high->modifiers.offset / unit);
    pair.place = low->place;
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

/* Returns whether the access at `position` found a partner. One of the two is then invalid. */
static bool find_partner(Pairer *pairer, uint32_t position)
{
    MirInstr *access = &pairer->code[position];
    for (uint32_t i = 0; i < pairer->waiting_count; i++) {
        MirInstr *earlier = &pairer->code[pairer->waiting[i]];
        if (earlier->opcode != access->opcode || address_of(earlier) != address_of(access))
            continue;
        int32_t unit = offset_unit(size_of(access), earlier->modifiers.offset, access->modifiers.offset);
        if (!unit)
            continue;
        MirInstr pair = make_pair(pairer->function, earlier, access, unit);
        *(is_write(&pair) ? access : earlier) = pair;
        (is_write(&pair) ? earlier : access)->opcode = OP_INVALID;
        stop_waiting(pairer, i);
        return true;
    }
    return false;
}

static void pair_block(MirFunction *function, MirBlock *block)
{
    Pairer pairer = {.function = function, .code = block->code.items};
    for (uint32_t position = 0; position < block->code.count; position++) {
        const MirInstr *instr = &pairer.code[position];
        unsigned effects = pairer.waiting_count ? mir_effects(function, instr) : 0;
        if (effects & (HAS_SIDE_EFFECTS | WRITES_EXEC | WRITES_M0))
            pairer.waiting_count = 0;
        if (effects & (READS_MEMORY | WRITES_MEMORY))
            for (uint32_t i = pairer.waiting_count; i-- > 0;)
                if (is_blocked_by(&pairer.code[pairer.waiting[i]], instr, effects))
                    stop_waiting(&pairer, i);
        if (!can_be_paired(instr) || find_partner(&pairer, position))
            continue;
        if (pairer.waiting_count == MAX_WAITING)
            stop_waiting(&pairer, 0);
        pairer.waiting[pairer.waiting_count++] = position;
    }

    uint32_t kept = 0;
    vec_foreach (const MirInstr, instr, &block->code)
        if (instr->opcode != OP_INVALID)
            pairer.code[kept++] = *instr;
    block->code.count = kept;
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
    (void)scratch;
    vec_foreach (MirBlock, block, &function->blocks)
        if (has_two_candidates(block))
            pair_block(function, block);
}
