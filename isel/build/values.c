/* Where the IR's values are. */
#include "isel/build/build.h"

bool is_late(const Selector *s, const IrValue *value)
{
    return is_late_use(&s->plan, value->block, s->block);
}

static Tuple constant_value(Selector *s, const IrValue *value)
{
    uint32_t count = dword_count(s, value->type);
    if (value->op == IR_UNDEF && value->type != TYPE_I1 && !s->is_computing) {
        s->has_undefined = true;
        return undefined_tuple(s, count);
    }
    if (value->op == IR_UNDEF)
        return constant_tuple(s, 0, count);
    if (value->op != IR_CONSTANT)
        job_bug(s->function->module->job, s->place, "a %s reached the selector", ir_op_spelling((IrOp)value->op));
    return constant_tuple(s, value->type == TYPE_I1 ? -value->bits : value->bits, count);
}

Tuple locate_value(Selector *s, ValueId id)
{
    const IrValue *value = ir_value(s->function, id);
    if (value->op == IR_GLOBAL || value->op == IR_STACK_ADDRESS)
        return rebase(s, id, 0, dword_count(s, value->type));
    if (!bitset_has(s->plan.escapes, id))
        return s->tuples[id] = constant_value(s, value);
    const Escape *escape = s->escapes[id];
    if (!is_late(s, value))
        return escape->inside;
    return value->type == TYPE_I1 ? VALU(s, OP_V_CMP_NE_U32, constant32(s, 0), escape->outside) : escape->outside;
}

void define_escaping_value(Selector *s, ValueId id, Tuple tuple)
{
    bool is_mask = ir_type_of(s->function, id) == TYPE_I1;
    Escape escape = {tuple, is_mask ? VALU(s, OP_V_CNDMASK_B32, constant32(s, 0), constant32(s, 1), tuple)
                                    : to_vgprs(s, tuple)};
    s->escapes[id] = arena_copy(s->scratch, &escape, sizeof escape);
}

Tuple input_register(Selector *s, Reg reg, uint32_t count)
{
    MirOperand *dwords = new_dwords(s, count);
    for (uint32_t i = 0; i < count; i++, reg++) {
        uint32_t at = 0;
        while (at < s->inputs.count && s->inputs.items[at].reg != reg)
            at++;
        if (at == s->inputs.count) {
            MirOperand input = mir_temp(mir_new_temp(s->mir, reg_is_scalar(reg) ? BANK_SGPR : BANK_VGPR));
            fix_operands(&input, 1, reg);
            vec_push(s->mir->arena, &s->inputs, input);
        }
        dwords[i] = mir_temp(s->inputs.items[at].value);
    }
    return (Tuple){dwords, count};
}

ValueId strip_bitcasts(const Selector *s, ValueId id)
{
    for (unsigned steps = 0; steps < LONGEST_CHAIN && look_through(s, id, IR_BITCAST); steps++)
        id = ir_value(s->function, id)->operands[0];
    return id;
}

const IrValue *sole_source(const Selector *s, ValueId id)
{
    for (unsigned steps = 0; steps < LONGEST_CHAIN && absorbable(s, id, IR_BITCAST); steps++)
        id = ir_value(s->function, id)->operands[0];
    return any_absorbable(s, id);
}

static Tuple global_address(Selector *s, GlobalId id, int32_t offset)
{
    const IrGlobal *global = ir_global(s->function->module, id);
    bool is_local =
        global->linkage >= LINKAGE_INTERNAL || global->visibility != VISIBILITY_DEFAULT || global->is_dso_local;
    MirInstr *instr = emit(s, MIR_SYMBOL_ADDRESS, (Def){BANK_SGPR, 2}, NO_DEF, SOURCES(NO_TUPLE));
    *mir_uses(instr) = (MirOperand){.kind = MIR_SYMBOL, .value = id};
    if (is_local) {
        instr->detail = (uint32_t)offset;
        return result_of(instr);
    }
    instr->flags = MIR_THROUGH_GOT;
    MirInstr *load = emit(s, OP_S_LOAD_DWORDX2, (Def){BANK_SGPR, 2}, NO_DEF, SOURCES(result_of(instr), NO_TUPLE));
    load->access.space = SPACE_CONSTANT;
    Tuple address = result_of(load);
    return offset ? add64(s, address, constant_tuple(s, (uint64_t)(int64_t)offset, 2)) : address;
}

static Tuple compute_rebased(Selector *s, ValueId base, int64_t offset, uint32_t count)
{
    const IrValue *value = ir_value(s->function, base);
    if (value->op == IR_STACK_ADDRESS)
        return stack_address_value(s, value, (int32_t)offset);
    if (value->op == IR_GLOBAL && offset == (int32_t)offset)
        return part(global_address(s, value->global, (int32_t)offset), 0, count);
    Tuple constant = constant_tuple(s, (uint64_t)offset, count);
    return count == 1 ? add32(s, value_of(s, base), constant) : add64(s, value_of(s, base), constant);
}

Tuple rebase(Selector *s, ValueId base, int64_t offset, uint32_t count)
{
    IrOp op = (IrOp)ir_value(s->function, base)->op;
    if (!base)
        return constant_tuple(s, (uint64_t)offset, count);
    if (!offset && op != IR_GLOBAL && op != IR_STACK_ADDRESS)
        return value_of(s, base);
    Rebased *slot = &s->rebased[hash_mix(base, (uint64_t)offset) % REBASED_CACHE_SIZE];
    if (slot->base != base || slot->offset != offset || slot->mir_block != s->mir_block) {
        Tuple result = compute_rebased(s, base, offset, count);
        *slot = (Rebased){base, s->mir_block, offset, result};
    }
    return slot->result;
}
