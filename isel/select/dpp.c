/* DPP: reading from a neighbouring lane, in a move or in the one instruction that uses what is read. */
#include "isel/select/patterns.h"

enum {
    ALL_ROWS = 15,
    ALL_BANKS = 15
};

static const struct DppUser {
    uint8_t op;
    uint8_t type;
    uint16_t opcode;
    uint32_t identity; /* As the first operand, it gives the second. */
} users[] = {
    {IR_ADD, TYPE_I32, OP_V_ADD_U32, 0},
    {IR_SUB, TYPE_I32, OP_V_SUB_U32, 0},
    {IR_AND, TYPE_I32, OP_V_AND_B32, UINT32_MAX},
    {IR_OR, TYPE_I32, OP_V_OR_B32, 0},
    {IR_XOR, TYPE_I32, OP_V_XOR_B32, 0},
    {IR_UMIN, TYPE_I32, OP_V_MIN_U32, UINT32_MAX},
    {IR_UMAX, TYPE_I32, OP_V_MAX_U32, 0},
    {IR_SMIN, TYPE_I32, OP_V_MIN_I32, INT32_MAX},
    {IR_SMAX, TYPE_I32, OP_V_MAX_I32, 0x80000000},
    {IR_FADD, TYPE_F32, OP_V_ADD_F32, 0x80000000},
    {IR_FSUB, TYPE_F32, OP_V_SUB_F32, 0},
    {IR_FMUL, TYPE_F32, OP_V_MUL_F32, 0x3f800000},
    {IR_MINNUM, TYPE_F32, OP_V_MIN_F32, 0x7fc00000},
    {IR_MAXNUM, TYPE_F32, OP_V_MAX_F32, 0x7fc00000},
};

static Modifiers dpp_modifiers(const Selector *s, const IrValue *move)
{
    bool is_dpp8 = move->op == IR_MOV_DPP8;
    Modifiers modifiers = {.variant = is_dpp8 ? VARIANT_DPP8 : VARIANT_DPP16};
    modifiers.dpp.control = constant_operand(s, move, is_dpp8 ? 1 : 2);
    if (!is_dpp8) {
        modifiers.dpp.row_mask = constant_operand(s, move, 3) & ALL_ROWS;
        modifiers.dpp.bank_mask = constant_operand(s, move, 4) & ALL_BANKS;
        modifiers.dpp.bound_ctrl = constant_operand(s, move, 5);
    }
    return modifiers;
}

/* `other` is absent for a move. Lanes that aren't written keep `old`. */
static Tuple emit_dpp(Selector *s, Opcode opcode, const IrValue *move, Modifiers modifiers, Tuple other, Tuple old)
{
    Tuple sources[3] = {to_vgprs(s, value_of(s, move->operands[move->op == IR_UPDATE_DPP]))};
    uint32_t count = 1;
    if (other.count)
        sources[count++] = to_vgprs(s, other);
    sources[count++] = to_vgprs(s, old);
    MirInstr *instr = emit(s, opcode, (Def){BANK_VGPR, 1}, NO_DEF, sources, count);
    flag_operands(mir_uses(instr) + count - 1, 1, MIR_TIED);
    instr->modifiers = modifiers;
    return result_of(instr);
}

static Tuple old_value(Selector *s, const IrValue *move)
{
    return move->op == IR_MOV_DPP8 ? undefined_tuple(s, 1) : value_of(s, move->operands[0]);
}

/* Whether every lane can be written, with zero where it has no source. If so, makes `modifiers` say that. */
static bool write_all_lanes(Modifiers *modifiers, Tuple old)
{
    if (modifiers->variant == VARIANT_DPP8)
        return true;
    bool is_unmasked = modifiers->dpp.row_mask == ALL_ROWS && modifiers->dpp.bank_mask == ALL_BANKS;
    if (old.dwords->kind != MIR_UNDEF && !(is_unmasked && (modifiers->dpp.bound_ctrl || is_constant(old, 0))))
        return false;
    modifiers->dpp.row_mask = ALL_ROWS;
    modifiers->dpp.bank_mask = ALL_BANKS;
    modifiers->dpp.bound_ctrl = true;
    return true;
}

Tuple select_dpp_move(Selector *s, const IrValue *move)
{
    Modifiers modifiers = dpp_modifiers(s, move);
    Instr probe = {OP_V_MOV_B32, .mods = modifiers, .defs = {operand_register(VGPR(0), 1)},
                   .sources = {operand_register(VGPR(0), 1)}};
    const char *problem = instr_dpp_problem(s->target, &probe);
    if (problem)
        job_fail(s->function->module->job, s->place, "%s can't make this DPP move: %s", s->target->name, problem);
    s->has_dpp_moves = true;
    Tuple old = old_value(s, move);
    if (old.dwords->kind != MIR_UNDEF && write_all_lanes(&modifiers, old))
        old = undefined_tuple(s, 1);
    return emit_dpp(s, OP_V_MOV_B32, move, modifiers, NO_TUPLE, old);
}

/* Whether the operation on `old` and `other` gives `other`. */
static bool passes_on(const struct DppUser *user, unsigned side, Tuple old, Tuple other)
{
    if (user->op == IR_SUB || user->op == IR_FSUB)
        return side == 1 && is_constant(old, 0);
    bool is_idempotent = user->op != IR_ADD && user->op != IR_XOR && user->op != IR_FADD && user->op != IR_FMUL;
    return is_constant(old, user->identity) || (is_idempotent && same_operand(*old.dwords, *other.dwords));
}

static Tuple fuse_side(Selector *s, const struct DppUser *user, const IrValue *value, unsigned side)
{
    const IrValue *move = sole_source(s, value->operands[side]);
    Opcode opcode = side ? opcode_swapped(user->opcode) : user->opcode;
    if (!move || (move->op != IR_UPDATE_DPP && move->op != IR_MOV_DPP8) || !has_opcode(s, opcode))
        return NO_TUPLE;
    Modifiers modifiers = dpp_modifiers(s, move);
    Tuple old = old_value(s, move), other = value_of(s, value->operands[!side]);
    if (write_all_lanes(&modifiers, old))
        return emit_dpp(s, opcode, move, modifiers, other, undefined_tuple(s, 1));
    return passes_on(user, side, old, other) ? emit_dpp(s, opcode, move, modifiers, other, other) : NO_TUPLE;
}

static bool may_be_move(const Selector *s, ValueId id)
{
    IrOp op = ir_value(s->function, id)->op;
    return op == IR_UPDATE_DPP || op == IR_MOV_DPP8 || op == IR_BITCAST;
}

Tuple fuse_dpp(Selector *s, const IrValue *value)
{
    if (value->operand_count != 2 || !(may_be_move(s, value->operands[0]) || may_be_move(s, value->operands[1])))
        return NO_TUPLE;
    for (const struct DppUser *user = users; user != users + COUNT_OF(users); user++) {
        if (user->op != value->op || user->type != value->type)
            continue;
        Tuple fused = fuse_side(s, user, value, 0);
        return fused.count ? fused : fuse_side(s, user, value, 1);
    }
    return NO_TUPLE;
}
