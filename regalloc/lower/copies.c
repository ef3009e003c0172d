/* Orders a parallel copy into moves, two dwords at a time where the target can. None of them touches SCC. */
#include "regalloc/lower/lowering.h"

typedef struct Copies {
    Lowering *lowering;
    Bank bank;
    Reg first;
    RegSet pending;                /* Destinations. */
    MirOperand sources[FILE_SIZE]; /* By destination. */
    uint16_t readers[FILE_SIZE];   /* How many pending moves read each register. */
} Copies;

static bool is_constant(MirOperand source)
{
    return source.kind == MIR_IMMEDIATE;
}

static Piece source_piece(MirOperand source)
{
    return is_constant(source) ? constant(source.value) : one(source.reg);
}

static bool is_inline(const Copies *copies, OperandType type, uint64_t bits)
{
    return target_is_inline_constant(copies->lowering->target, type, bits);
}

static void move_to_agpr(Copies *copies, Reg to, MirOperand source)
{
    Lowering *lowering = copies->lowering;
    bool from_agpr = !is_constant(source) && reg_is_agpr(source.reg);
    if (from_agpr && target_has_opcode(lowering->target, OP_V_ACCVGPR_MOV_B32)) {
        lower_to(lowering, OP_V_ACCVGPR_MOV_B32, one(to), one(source.reg));
        return;
    }
    if (from_agpr || (is_constant(source) && !is_inline(copies, OT_B32, source.value))) {
        lower_to(lowering, from_agpr ? OP_V_ACCVGPR_READ_B32 : OP_V_MOV_B32, one(lowering->transfer),
                 source_piece(source));
        source = mir_register(lowering->transfer);
    }
    lower_to(lowering, OP_V_ACCVGPR_WRITE_B32, one(to), source_piece(source));
}

static void move_one(Copies *copies, Reg to, MirOperand source)
{
    if (copies->bank == BANK_AGPR)
        move_to_agpr(copies, to, source);
    else
        lower_to(copies->lowering, copies->bank == BANK_SGPR ? OP_S_MOV_B32 : OP_V_MOV_B32, one(to),
                 source_piece(source));
}

/* v_pk_mov_b32 takes either half of any aligned pair, for each of its results. */
static bool move_packed(Copies *copies, Reg to, const MirOperand halves[2])
{
    Lowering *lowering = copies->lowering;
    Piece pieces[2];
    unsigned op_sel = 0;
    for (unsigned i = 0; i < 2; i++) {
        if (is_constant(halves[i]) ? !is_inline(copies, OT_B32, halves[i].value)
                                   : (halves[i].reg | 1U) >= VGPR(lowering->function->max_vgprs))
            return false;
        pieces[i] = is_constant(halves[i]) ? constant(halves[i].value) : registers(halves[i].reg & ~1U & NO_REG, 2);
        op_sel |= (is_constant(halves[i]) ? 0U : halves[i].reg & 1U) << i;
    }
    lower_to(lowering, OP_V_PK_MOV_B32, registers(to, 2), pieces[0], pieces[1])->modifiers.op_sel = (uint8_t)op_sel;
    return true;
}

/* Returns false if no one instruction can do it. */
static bool move_pair(Copies *copies, unsigned index)
{
    const Target *target = copies->lowering->target;
    const MirOperand *halves = &copies->sources[index];
    Reg to = (Reg)(copies->first + index);
    Opcode wide = copies->bank == BANK_SGPR ? OP_S_MOV_B64 : OP_V_MOV_B64;
    if (copies->bank == BANK_AGPR)
        return false;
    if (target_has_opcode(target, wide)) {
        uint64_t bits = (uint64_t)halves[1].value << 32 | halves[0].value;
        if (is_constant(halves[0]) && is_constant(halves[1]) &&
            (is_inline(copies, OT_B64, bits) || bits <= INT32_MAX)) {
            lower_to(copies->lowering, wide, registers(to, 2), constant64(bits));
            return true;
        }
        if (!is_constant(halves[0]) && !is_constant(halves[1]) && halves[0].reg % 2 == 0 &&
            halves[1].reg == halves[0].reg + 1) {
            lower_to(copies->lowering, wide, registers(to, 2), registers(halves[0].reg, 2));
            return true;
        }
    }
    return copies->bank == BANK_VGPR && target_has_opcode(target, OP_V_PK_MOV_B32) && move_packed(copies, to, halves);
}

/* The index of the register that a destination reads, or NO_INDEX. */
static unsigned source_index(const Copies *copies, unsigned index)
{
    return is_constant(copies->sources[index]) ? NO_INDEX : (unsigned)(copies->sources[index].reg - copies->first);
}

static void finish(Copies *copies, unsigned index)
{
    regset_remove(&copies->pending, index);
    if (source_index(copies, index) != NO_INDEX)
        copies->readers[source_index(copies, index)]--;
}

/* Whether both halves of the pair at `index` are due, and only their own moves still read them. */
static bool is_pair_ready(const Copies *copies, unsigned index)
{
    if (!regset_has(&copies->pending, index) || !regset_has(&copies->pending, index + 1))
        return false;
    unsigned own =
        (unsigned)(source_index(copies, index) / 2 == index / 2) + (source_index(copies, index + 1) / 2 == index / 2);
    return copies->readers[index] + copies->readers[index + 1] == (int)own;
}

static bool move_ready_pairs(Copies *copies)
{
    bool has_moved = false;
    regset_foreach (index, &copies->pending) {
        if (index % 2 == 0 && is_pair_ready(copies, index) && move_pair(copies, index)) {
            finish(copies, index);
            finish(copies, index + 1);
            has_moved = true;
        }
    }
    return has_moved;
}

/* Unless `splits_pairs`, a move waits if its neighbour is still to come. */
static bool move_ready_singles(Copies *copies, bool splits_pairs)
{
    bool has_moved = false;
    regset_foreach (ready, &copies->pending) {
        /* Each move may free its source, so a chain takes one pass. */
        for (unsigned index = ready;
             index != NO_INDEX && regset_has(&copies->pending, index) && !copies->readers[index] &&
             (splits_pairs || !regset_has(&copies->pending, index ^ 1));
             index = source_index(copies, index)) {
            move_one(copies, (Reg)(copies->first + index), copies->sources[index]);
            finish(copies, index);
            has_moved = true;
        }
    }
    return has_moved;
}

static void swap_vgprs(Lowering *lowering, Reg a, Reg b)
{
    if (target_has_opcode(lowering->target, OP_V_SWAP_B32)) {
        lower_to(lowering, OP_V_SWAP_B32, one(a), one(b), one(b), one(a));
        return;
    }
    lower_to(lowering, OP_V_XOR_B32, one(a), one(a), one(b));
    lower_to(lowering, OP_V_XOR_B32, one(b), one(a), one(b));
    lower_to(lowering, OP_V_XOR_B32, one(a), one(a), one(b));
}

/* On gfx908 an AGPR's every move passes through the transfer register, so one VGPR lends its place for a moment. */
static void swap_agprs(Lowering *lowering, Reg a, Reg b)
{
    Reg through = lowering->transfer, lender = through == VGPR(0) ? VGPR(1) : VGPR(0);
    lower_to(lowering, OP_V_ACCVGPR_READ_B32, one(through), one(a));
    if (target_has_opcode(lowering->target, OP_V_ACCVGPR_MOV_B32)) {
        lower_to(lowering, OP_V_ACCVGPR_MOV_B32, one(a), one(b));
    } else {
        lower_to(lowering, OP_V_ACCVGPR_WRITE_B32, one(a), one(lender));
        lower_to(lowering, OP_V_ACCVGPR_READ_B32, one(lender), one(b));
        lower_to(lowering, OP_V_ACCVGPR_WRITE_B32, one(b), one(through));
        lower_to(lowering, OP_V_ACCVGPR_READ_B32, one(through), one(a));
        swap_vgprs(lowering, through, lender);
        b = a;
    }
    lower_to(lowering, OP_V_ACCVGPR_WRITE_B32, one(b), one(through));
}

/* Only cycles are left, in which each register has one reader. */
static void rotate_cycle(Copies *copies, unsigned start)
{
    Lowering *lowering = copies->lowering;
    bool is_scalar = copies->bank == BANK_SGPR;
    if (is_scalar) {
        lower_to(lowering, OP_S_MOV_B32, one(lowering->spare), one((Reg)start));
        lowering->spare_offset = NOTHING_KNOWN;
    }
    unsigned index = start;
    for (unsigned next; (next = source_index(copies, index)) != start; index = next) {
        Reg to = (Reg)(copies->first + index), from = (Reg)(copies->first + next);
        if (is_scalar)
            lower_to(lowering, OP_S_MOV_B32, one(to), one(from));
        else if (copies->bank == BANK_VGPR)
            swap_vgprs(lowering, to, from);
        else
            swap_agprs(lowering, to, from);
        finish(copies, index);
    }
    if (is_scalar)
        lower_to(lowering, OP_S_MOV_B32, one((Reg)index), one(lowering->spare));
    finish(copies, index);
}

/* The arrays are large, so only the entries that matter are set. */
static void start_copies(Copies *copies, Lowering *lowering, const MirInstr *copy)
{
    const MirOperand *defs = mir_defs(copy), *uses = mir_uses(copy);
    copies->lowering = lowering;
    copies->bank = reg_bank(defs->reg);
    copies->first = lowering->allocation->files[copies->bank].first;
    copies->pending = (RegSet){0};
    for (const MirOperand *operand = defs; operand != uses + copy->use_count; operand++)
        copies->readers[operand->reg % FILE_SIZE] = 0;
    for (unsigned i = 0; i < copy->def_count; i++) {
        unsigned index = (unsigned)(defs[i].reg - copies->first);
        regset_add(&copies->pending, index);
        copies->sources[index] = uses[i];
        if (!is_constant(uses[i]))
            copies->readers[source_index(copies, index)]++;
    }
}

void lower_parallel_copy(Lowering *lowering, const MirInstr *copy)
{
    Copies copies;
    start_copies(&copies, lowering, copy);
    if (copy->def_count == 1) {
        move_one(&copies, mir_defs(copy)->reg, *mir_uses(copy));
        return;
    }
    while (!regset_is_empty(copies.pending)) {
        if (!move_ready_pairs(&copies) && !move_ready_singles(&copies, false) && !move_ready_singles(&copies, true))
            rotate_cycle(&copies, regset_first(&copies.pending));
    }
}

bool lower_masked_copy(Lowering *lowering, const MirInstr *copy, Piece mask, bool where_set)
{
    const Target *target = lowering->target;
    /* Switching exec takes two instructions, after which moves may go in pairs. */
    unsigned most = target_has_opcode(target, OP_V_PK_MOV_B32) ? 5 : 8;
    if (copy->def_count > most || !reg_is_vgpr(mir_defs(copy)->reg))
        return false;
    Copies copies;
    start_copies(&copies, lowering, copy);
    uint32_t start = lowering->code.count;
    for (unsigned round = 0; round < copy->def_count; round++) {
        regset_foreach (index, &copies.pending) {
            MirOperand source = copies.sources[index];
            if (copies.readers[index] ||
                (is_constant(source) && !target->has_vop3_literal && !is_inline(&copies, OT_B32, source.value)))
                continue;
            Piece old = one(VGPR(index)), fresh = source_piece(source);
            lower_to(lowering, OP_V_CNDMASK_B32, old, where_set ? old : fresh, where_set ? fresh : old, mask);
            finish(&copies, index);
        }
    }
    if (!regset_is_empty(copies.pending))
        lowering->code.count = start;
    return regset_is_empty(copies.pending);
}
