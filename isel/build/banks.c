/* Moves tuples between banks, and shares the copies. */
#include "isel/build/build.h"

enum {
    /* A VGPR copy that has lain unused for longer is made again, since holding it costs occupancy. */
    VGPR_COPY_LIFETIME = 96,
    /* Each is live all through its loop, and more could never stay in registers. */
    MOST_HOISTED_CONSTANTS = 256
};

static MirOperand emit_move(Selector *s, Opcode opcode, Bank bank, Tuple source)
{
    return *emit_alu(s, opcode, bank, &source, &(Modifiers){0}).dwords;
}

static bool is_copy_of(const Selector *s, const Copy *copy, MirOperand source, Bank bank, Temp owner)
{
    return same_operand(copy->source, source) && copy->owner == owner && mir_bank(s->mir, copy->result.value) == bank;
}

/* Each hash has two places, the latest first. The one returned is empty if neither holds such a copy. */
static Copy *copy_slot(Selector *s, MirOperand source, Bank bank, Temp owner)
{
    Copy *pair = &s->copies[hash_mix(owner * 32U + source.kind * 4U + bank, source.value) % COPY_CACHE_SIZE & ~1U];
    if (!is_copy_of(s, pair, source, bank, owner)) {
        Copy older = is_copy_of(s, pair + 1, source, bank, owner) ? pair[1] : (Copy){0};
        pair[1] = pair[0];
        pair[0] = older;
    }
    return pair;
}

static bool can_reuse(const Selector *s, const Copy *copy)
{
    if (copy->source.kind == MIR_ABSENT || copy->source.kind == MIR_REGISTER)
        return false;
    if (copy->scope != NO_BLOCK)
        return ir_dominates(s->plan.dominators, copy->scope, s->block) && !is_late_use(&s->plan, copy->scope, s->block);
    return copy->mir_block == s->mir_block &&
           mir_block(s->mir, s->mir_block)->code.count - copy->last_use < VGPR_COPY_LIFETIME;
}

static bool leaves_loop(Selector *s)
{
    LoopId loop = s->plan.loops.of_block[s->block];
    return loop != NO_LOOP && s->mir->optimise && s->hoisted_constants[loop]++ < MOST_HOISTED_CONSTANTS;
}

/* A constant goes before the loop around its use, from where every block that it dominates can share it. */
static void make_before_loop(Selector *s, Copy *copy, Tuple constant, Bank bank)
{
    BlockId here = s->mir_block;
    copy->scope = s->plan.loops.loops[s->plan.loops.of_block[s->block]].header - 1;
    s->mir_block = s->mir_blocks[copy->scope];
    copy->result = emit_move(s, bank == BANK_SGPR ? OP_S_MOV_B32 : OP_V_MOV_B32, bank, constant);
    /* A vector instruction belongs in the block's body. */
    for (MirInstr *at = last_instr(s); bank == BANK_VGPR; at--) {
        MirInstr move = *at;
        *at = at[-1];
        at[-1] = move;
        if (at->opcode == MIR_BODY_END)
            break;
    }
    s->mir_block = here;
}

/* Among products a VGPR costs less than an instruction on each trip. Elsewhere it may cost a wave. */
static bool hoists_vector_constants(const Selector *s)
{
    return ir_may_contain(s->function, IR_MATRIX) && !ir_may_contain(s->function, IR_WHOLE_WAVE);
}

static MirOperand copy_dword(Selector *s, Tuple source, Bank bank, Temp owner)
{
    MirOperand dword = source.dwords[0];
    if (dword.kind == MIR_UNDEF)
        return mir_undef(bank);
    Bank from = dword.kind == MIR_TEMP ? mir_bank(s->mir, dword.value) : BANK_SGPR;
    if (from == bank && dword.kind != MIR_IMMEDIATE)
        return dword;
    /* AGPRs exchange data only with VGPRs. */
    if (from != BANK_VGPR && bank != BANK_VGPR && from != bank)
        source = to_vgprs(s, source);

    Copy *copy = copy_slot(s, dword, bank, owner);
    if (!can_reuse(s, copy)) {
        *copy = (Copy){.source = dword, .owner = owner, .mir_block = s->mir_block, .scope = NO_BLOCK};
        Opcode opcode = bank == BANK_SGPR   ? OP_V_READFIRSTLANE_B32
                        : bank == BANK_AGPR ? OP_V_ACCVGPR_WRITE_B32
                        : from == BANK_AGPR ? OP_V_ACCVGPR_READ_B32
                                            : OP_V_MOV_B32;
        if (bank == BANK_SGPR && dword.kind == MIR_IMMEDIATE) {
            opcode = OP_S_MOV_B32;
            copy->scope = s->is_on_edge || !s->mir->optimise ? NO_BLOCK : s->block;
        }
        bool may_leave = opcode == OP_S_MOV_B32 || (opcode == OP_V_MOV_B32 && hoists_vector_constants(s));
        if (dword.kind == MIR_IMMEDIATE && may_leave && leaves_loop(s))
            make_before_loop(s, copy, source, bank);
        else
            copy->result = emit_move(s, opcode, bank, source);
    }
    copy->last_use = mir_block(s->mir, s->mir_block)->code.count;
    return copy->result;
}

static NOT_INLINED Tuple copy_to_bank(Selector *s, Tuple tuple, Bank bank)
{
    MirOperand *dwords = new_dwords(s, tuple.count);
    /* Resources that shared their constants would take turns to copy them. */
    bool is_resource = bank == BANK_SGPR && tuple.count == 4 && tuple.dwords->kind == MIR_TEMP;
    for (uint32_t i = 0; i < tuple.count; i++) {
        bool is_owned = is_resource && tuple.dwords[i].kind == MIR_IMMEDIATE;
        dwords[i] = copy_dword(s, part(tuple, i, 1), bank, is_owned ? tuple.dwords->value : NO_TEMP);
    }
    return (Tuple){dwords, tuple.count};
}

static inline Tuple to_bank(Selector *s, Tuple tuple, Bank bank)
{
    for (uint32_t i = 0; i < tuple.count; i++)
        if (!mir_is_temp_of(s->mir, &tuple.dwords[i], bank))
            return copy_to_bank(s, tuple, bank);
    return tuple;
}

Tuple to_vgprs(Selector *s, Tuple tuple)
{
    return to_bank(s, tuple, BANK_VGPR);
}

Tuple to_sgprs(Selector *s, Tuple tuple)
{
    return to_bank(s, tuple, BANK_SGPR);
}

Tuple to_scalars(Selector *s, Tuple tuple)
{
    uint64_t bits;
    return match_constant(tuple, &bits) ? tuple : to_sgprs(s, tuple);
}

Tuple private_copy(Selector *s, Tuple value, Bank bank)
{
    static const Opcode moves[] = {
        [BANK_SGPR] = OP_S_MOV_B32, [BANK_VGPR] = OP_V_MOV_B32, [BANK_AGPR] = OP_V_ACCVGPR_WRITE_B32};
    value = bank == BANK_SGPR ? to_sgprs(s, value) : to_vgprs(s, value);
    MirOperand *dwords = new_dwords(s, value.count);
    for (uint32_t i = 0; i < value.count; i++)
        dwords[i] = emit_move(s, moves[bank], bank, part(value, i, 1));
    return (Tuple){dwords, value.count};
}

Tuple to_agprs(Selector *s, Tuple tuple)
{
    return to_bank(s, tuple, BANK_AGPR);
}

static bool shares_a_temporary(Tuple a, Tuple b)
{
    for (uint32_t i = 0; i < a.count; i++)
        for (uint32_t k = 0; k < b.count; k++)
            if (a.dwords[i].kind == MIR_TEMP && same_operand(a.dwords[i], b.dwords[k]))
                return true;
    return false;
}

void keep_tied_apart(Selector *s, Tuple *sources, unsigned count, unsigned tied, Bank bank)
{
    for (unsigned i = 0; i < count; i++)
        if (i != tied && shares_a_temporary(sources[tied], sources[i]))
            sources[tied] = private_copy(s, sources[tied], bank);
}
