/* Pairs independent VALU instructions into VOPD instructions, which issue together in wave32 from GFX11.
 *
 * Each candidate looks among the recent unpaired ones for a partner whose registers suit it. Then the earlier one moves
 * down or the later one moves up. Which is legal follows from when each register was last read and written. */
#include "emit/finish/late.h"

enum {
    MAX_OPEN = 16,
    VGPR_BANKS = 4,
    CANDIDATE_SOURCES = 3,
    MAX_SCALAR_SOURCES = 2
};

/* Times count the instructions in their first order, through all blocks, so these are never cleared. */
typedef struct Accesses {
    uint32_t read, written;
    bool is_loading; /* Loaded and not yet read, so reading it earlier may stall. */
} Accesses;

typedef struct Candidate {
    Instr *instr;
    uint32_t time;
} Candidate;

typedef struct Pairer {
    const Target *target;
    Candidate open[MAX_OPEN]; /* The oldest first. */
    uint32_t open_count;
    Accesses last[REG_AGPR0];
} Pairer;

static bool is_candidate(const Target *target, const Instr *instr)
{
    return opcode_can_dual_issue(instr->opcode, VARIANT_DUAL_Y) && opcode_format(instr->opcode) == FORMAT_VALU &&
           instr->mods.variant == VARIANT_PLAIN && instr_encoding(target, instr) != ENCODING_VOP3;
}

/* Operands. */

/* Each position has its own port to the four banks of VGPRs, and the third has only two. */
static bool banks_differ(const Instr *a, const Instr *b)
{
    for (unsigned i = 0; i < CANDIDATE_SOURCES; i++) {
        Operand first = a->sources[i], second = b->sources[i];
        if (operand_is_vgpr(first) && operand_is_vgpr(second) && !((first.reg ^ second.reg) % (i < 2 ? VGPR_BANKS : 2)))
            return false;
    }
    return true;
}

static bool try_commuting(Instr *instr, const Instr *other)
{
    Opcode swapped = opcode_swapped(instr->opcode);
    if (swapped == OP_INVALID || !operand_is_vgpr(instr->sources[0]) || !opcode_can_dual_issue(swapped, VARIANT_DUAL_Y))
        return false;
    Instr commuted = *instr;
    commuted.opcode = (uint16_t)swapped;
    commuted.sources[0] = instr->sources[1];
    commuted.sources[1] = instr->sources[0];
    if (!banks_differ(&commuted, other))
        return false;
    *instr = commuted;
    return true;
}

/* A pair has one literal, and that and its SGPRs share the constant bus. */
static bool scalars_fit(const Target *target, const Instr *a, const Instr *b)
{
    Operand seen[2 * CANDIDATE_SOURCES];
    unsigned count = 0, literals = 0;
    for (unsigned i = 0; i < 2 * CANDIDATE_SOURCES; i++) {
        const Instr *instr = i < CANDIDATE_SOURCES ? a : b;
        Operand source = instr->sources[i % CANDIDATE_SOURCES];
        OperandType type = (OperandType)opcode_info(instr->opcode)->sources[i % CANDIDATE_SOURCES];
        if (source.kind == OPERAND_SYMBOL)
            return false;
        bool is_literal = source.kind == OPERAND_CONSTANT &&
                          (type == OT_IMM32 || !target_is_inline_constant(target, type, source.value));
        if (!is_literal && (source.kind != OPERAND_REGISTER || !reg_is_scalar(source.reg)))
            continue;
        unsigned at = 0;
        while (at < count && (seen[at].kind != source.kind ||
                              (is_literal ? seen[at].value != source.value : seen[at].reg != source.reg)))
            at++;
        if (at == count) {
            seen[count++] = source;
            literals += is_literal;
        }
    }
    return literals <= 1 && count <= MAX_SCALAR_SOURCES;
}

/* Dependences. A pair reads all its sources before it writes. */

static bool can_move(const Pairer *pairer, const Instr *instr, uint32_t since)
{
    const Accesses *result = &pairer->last[instr->defs[0].reg];
    if (result->read > since || result->written > since)
        return false;
    for (unsigned i = 0; i < CANDIDATE_SOURCES; i++)
        if (instr->sources[i].dwords && pairer->last[instr->sources[i].reg].written > since)
            return false;
    return true;
}

static bool may_stall(const Pairer *pairer, const Instr *instr)
{
    for (unsigned i = 0; i < CANDIDATE_SOURCES; i++)
        registers_foreach (reg, instr->sources[i])
            if (pairer->last[reg].is_loading)
                return true;
    return false;
}

static inline void note_read(Accesses *last, uint32_t time)
{
    last->read = MAX(last->read, time);
    last->is_loading = false;
}

static NOT_INLINED void note_any_accesses(Accesses *last, const Instr *instr, uint32_t time)
{
    for (unsigned i = 0, count = instr_source_count(instr); i < count; i++)
        registers_foreach (reg, instr->sources[i])
            note_read(&last[reg], time);
    for (unsigned i = 0; i < MAX_DEFS; i++)
        registers_foreach (reg, instr->defs[i])
            last[reg].written = MAX(last[reg].written, time);
    if (opcode_is(instr->opcode, OPF_LOAD) && instr->defs[0].reg != REG_NULL)
        registers_foreach (reg, instr->defs[0])
            last[reg].is_loading = true;
}

static inline void note_accesses(Pairer *pairer, const Instr *instr, uint32_t time)
{
    Accesses *last = pairer->last;
    if (!instr_is_narrow(instr) || opcode_is(instr->opcode, OPF_LOAD)) {
        note_any_accesses(last, instr, time);
        return;
    }
    note_read(&last[register_or_null(&instr->sources[0])], time);
    note_read(&last[register_or_null(&instr->sources[1])], time);
    note_read(&last[register_or_null(&instr->sources[2])], time);
    Accesses *result = &last[register_or_null(&instr->defs[0])];
    result->written = MAX(result->written, time);
}

/* The later ones' instructions have moved by `shift`. */
static void close_candidate(Pairer *pairer, uint32_t slot, int shift)
{
    for (pairer->open_count--; slot < pairer->open_count; slot++)
        pairer->open[slot] = (Candidate){pairer->open[slot + 1].instr + shift, pairer->open[slot + 1].time};
}

/* No instruction lies between the halves of more than MAX_OPEN pairs, so the moves take linear time. */
static void join_halves(Instr *first, Instr *second, bool first_is_x, bool moves_down)
{
    Instr x = first_is_x ? *first : *second, y = first_is_x ? *second : *first;
    x.mods.variant = VARIANT_DUAL_X;
    y.mods.variant = VARIANT_DUAL_Y;
    x.avoids = y.avoids = x.avoids & y.avoids; /* So a pass steps over both or neither. */
    x.marks = y.marks = x.marks & y.marks;
    memmove(moves_down ? first : first + 2, first + 1, (size_t)(second - first - 1) * sizeof(Instr));
    Instr *pair = moves_down ? second - 1 : first;
    pair[0] = x;
    pair[1] = y;
}

static bool try_pair(Pairer *pairer, uint32_t slot, Instr *second, uint32_t now)
{
    Instr *first = pairer->open[slot].instr;
    uint32_t then = pairer->open[slot].time;
    bool first_is_x = opcode_can_dual_issue(first->opcode, VARIANT_DUAL_X);
    if (!first_is_x && !opcode_can_dual_issue(second->opcode, VARIANT_DUAL_X))
        return false;
    bool moves_down = can_move(pairer, first, then);
    if ((!moves_down && (!can_move(pairer, second, then) || may_stall(pairer, second))) ||
        instr_reads(second, first->defs[0]))
        return false;
    bool has_two_ports =
        pairer->target->has_dual_move_port && first->opcode == OP_V_MOV_B32 && second->opcode == OP_V_MOV_B32;
    if (!scalars_fit(pairer->target, first, second) ||
        !(has_two_ports || banks_differ(first, second) || try_commuting(second, first) || try_commuting(first, second)))
        return false;

    note_accesses(pairer, first, moves_down ? now : then);
    note_accesses(pairer, second, moves_down ? now : then);
    join_halves(first, second, first_is_x, moves_down);
    close_candidate(pairer, slot, moves_down ? -1 : 1);
    return true;
}

static bool is_barrier(const Instr *instr)
{
    return !(instr->marks & MARK_PLAIN) && (opcode_is(instr->opcode, OPF_SIDE_EFFECTS | OPF_BRANCH | OPF_CROSS_LANE) ||
                                            instr_writes_exec(instr) || (instr->marks & MARK_FIXED_PLACE));
}

static void visit(Pairer *pairer, Instr *instr, uint32_t time)
{
    if (is_barrier(instr)) {
        pairer->open_count = 0;
    } else if (is_candidate(pairer->target, instr)) {
        /* One result must be even and the other odd. */
        for (uint32_t slot = pairer->open_count; slot--;)
            if (((pairer->open[slot].instr->defs[0].reg ^ instr->defs[0].reg) & 1) &&
                try_pair(pairer, slot, instr, time))
                return;
        if (pairer->open_count == MAX_OPEN)
            close_candidate(pairer, 0, 0);
        pairer->open[pairer->open_count++] = (Candidate){instr, time};
    }
    note_accesses(pairer, instr, time);
}

void code_pair_dual_issue(Code *code, Arena *scratch)
{
    Pairer *pairer = arena_zeroed(scratch, Pairer, 1);
    pairer->target = code->target;
    uint32_t time = 0;
    vec_foreach (const CodeBlock, block, &code->blocks) {
        pairer->open_count = 0;
        vec_foreach (Instr, instr, &block->instrs)
            visit(pairer, instr, time++);
    }
}
