#include "isel/select/select.h"

#include "isel/select/patterns.h"
#include "mir/occupancy.h"
#include "mir/prefetch.h"

static Tuple select_concat(Selector *s, const IrValue *concat)
{
    uint32_t count = dword_count(s, concat->type);
    MirOperand *dwords = new_dwords(s, count), *next = dwords;
    for (uint32_t i = 0; i < concat->operand_count; i++)
        next = copy_dwords(next, value_of(s, concat->operands[i]));
    return (Tuple){dwords, count};
}

static NOT_INLINED void pin_operand(Selector *s, ValueId id)
{
    bool has_escaped = bitset_has(s->plan.escapes, id) && is_late(s, ir_value(s->function, id));
    Tuple *tuple = has_escaped ? &s->escapes[id]->outside : home_of(s, id);
    for (uint32_t dword = 0; dword < tuple->count; dword++) {
        if (tuple->dwords[dword].kind != MIR_UNDEF)
            continue;
        MirOperand *copy = arena_copy(s->scratch, tuple->dwords, tuple->count * sizeof *copy);
        copy[dword] = mir_immediate(0);
        tuple->dwords = copy;
    }
}

/* Patterns take an undefined dword for zero, so one that is computed with must really be that. */
static inline void pin_operands(Selector *s, const IrValue *value)
{
    s->is_computing = true;
    for (uint32_t i = 0; s->has_undefined && i < value->operand_count; i++) {
        Tuple tuple = s->tuples[value->operands[i]];
        if (tuple.count != 1 || tuple.dwords->kind == MIR_UNDEF)
            pin_operand(s, value->operands[i]);
    }
}

/* Pins the operands. Absent unless the operation can also absorb a DPP move. */
static inline Tuple begin_arithmetic(Selector *s, const IrValue *value)
{
    pin_operands(s, value);
    return s->has_dpp_moves ? fuse_dpp(s, value) : NO_TUPLE;
}

static inline Tuple select_integer(Selector *s, ValueId id, const IrValue *value, bool is_logic)
{
    Tuple fused = begin_arithmetic(s, value);
    if (fused.count)
        return fused;
    if (value->type == TYPE_I1)
        return select_mask_logic(s, id, value);
    if (value->type == TYPE_I64)
        return select_integer64(s, value);
    return is_logic ? select_logic32(s, value) : select_arithmetic32(s, value);
}

/* Absent for an instruction with no result. */
static Tuple select_value(Selector *s, ValueId id, const IrValue *value)
{
    switch (value->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_UMULH:
    case IR_SMULH:
    case IR_UMIN:
    case IR_UMAX:
    case IR_SMIN:
    case IR_SMAX:
    case IR_ABS:
        return select_integer(s, id, value, false);
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_FSHR:
    case IR_CTPOP:
    case IR_CTLZ:
    case IR_CTTZ:
    case IR_BITREVERSE:
        return select_integer(s, id, value, true);
    case IR_FADD:
    case IR_FSUB:
    case IR_FMUL:
    case IR_FMA:
    case IR_FNEG:
    case IR_FABS:
    case IR_MINNUM:
    case IR_MAXNUM:
    case IR_CANONICALIZE: {
        Tuple fused = begin_arithmetic(s, value);
        return fused.count ? fused : select_float(s, value);
    }
    case IR_ICMP:
    case IR_FCMP:
    case IR_IS_FPCLASS:
        pin_operands(s, value);
        return select_compare(s, id, value);
    case IR_SELECT:
        return select_select(s, value);
    case IR_ZEXT:
    case IR_SEXT:
        pin_operands(s, value);
        return select_choice(s, value->operands[0], constant32(s, value->op == IR_ZEXT ? 1 : UINT32_MAX),
                             constant32(s, 0));
    case IR_BITCAST:
    case IR_PIN:
        return value_of(s, value->operands[0]);
    case IR_SLICE:
        return part(value_of(s, value->operands[0]), value->index, dword_count(s, value->type));
    case IR_CONCAT:
        return select_concat(s, value);
    case IR_PACK_HALVES:
        return select_pack_halves(s, value);
    case IR_MACHINE:
        pin_operands(s, value);
        return select_machine(s, id, value);
    case IR_MACHINE_FLAG:
        return second_result(s, *home_of(s, value->operands[0]));
    case IR_ALLOW_DENORMALS:
        return select_denormal_mode(s, value);
    case IR_DENORMAL_MODE:
        return read_denormal_mode(s, value);
    case IR_INCOMING:
        if (reg_is_ttmp((Reg)value->index)) /* Nothing writes these. */
            return salu(s, OP_S_MOV_B32, register_tuple(s, (Reg)value->index, 1), NO_TUPLE);
        return input_register(s, (Reg)value->index, 1);
    case IR_STACK_ADDRESS:
        return NO_TUPLE; /* Accesses fold it, and other uses compute it afresh. */
    case IR_APERTURE:
        return select_aperture(s, value->variant);
    case IR_STACK_SAVE:
        return read_stack_pointer(s);
    case IR_LOAD:
        return note_load(s, id, select_load(s, value));
    case IR_LOAD_TRANSPOSED:
        return select_transposed_load(s, value);
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        return select_atomic(s, id, value);
    case IR_BUFFER_LOAD:
        return note_load(s, id, select_buffer_access(s, id, value));
    case IR_BUFFER_STORE:
    case IR_BUFFER_ATOMIC:
    case IR_BUFFER_CMPSWAP:
        return select_buffer_access(s, id, value);
    case IR_CALL:
        return select_call(s, id, value);
    case IR_INLINE_ASM:
        return select_inline_assembly(s, value);
    case IR_BARRIER:
        return select_barrier(s, value->variant);
    case IR_MATRIX:
        return select_matrix(s, value);
    case IR_JUMP:
    case IR_BRANCH:
    case IR_RETURN:
    case IR_UNREACHABLE:
        leave_block(s, value);
        break;
    case IR_STORE:
        select_store(s, value);
        break;
    case IR_BUFFER_TO_LDS:
    case IR_GLOBAL_TO_LDS:
        select_load_to_lds(s, value);
        break;
    case IR_INIT_EXEC:
    case IR_INIT_EXEC_FROM: /* The entry has seen to these. */
        break;
    case IR_STACK_RESTORE:
        write_stack_pointer(s, value_of(s, value->operands[0]));
        break;
    case IR_FENCE:
        select_fence(s, value);
        break;
    case IR_WAVE_BARRIER:
        emit_bare(s, MIR_SCHEDULE_BARRIER);
        break;
    case IR_SCHED_GROUP:
        emit_bare(s, MIR_SCHEDULE_GROUP)->detail = constant_operand(s, value, 0) % PICKS_END +
                                                   MIN(constant_operand(s, value, 1), (uint32_t)UINT16_MAX) * PICKS_END;
        break;
    case IR_SCHED_BARRIER:
        emit_bare(s, MIR_SCHEDULE_BARRIER)->detail = !(constant_operand(s, value, 0) & PICKS_ALU);
        break;
    case IR_TRAP:
    case IR_DEBUG_TRAP:
        select_trap(s, (IrOp)value->op);
        break;
    case IR_EXPORT:
        select_export(s, value);
        break;
    default:
        return select_wave_operation(s, value);
    }
    return NO_TUPLE;
}

static bool has_divergent_loop(const WavePlan *plan)
{
    for (LoopId loop = 1; loop < plan->loops.count; loop++) {
        if (plan->wave_loops[loop].exits)
            return true;
    }
    return false;
}

/* In a large function, a block's values may lie far from those of the block before. */
PREFETCHER prefetch_values(const Selector *s)
{
    const IrFunction *function = s->function;
    if (function->blocks.count < CACHED_BLOCKS || s->block + 2 * PREFETCH_LEAD >= function->blocks.count)
        return;
    const IrBlock *near = ir_block(function, s->block + PREFETCH_LEAD / 2), *far = near + PREFETCH_LEAD / 2;
    __builtin_prefetch(far[PREFETCH_LEAD].code.items);
    __builtin_prefetch(far[PREFETCH_LEAD].predecessors.items);
    __builtin_prefetch(far[PREFETCH_LEAD].successors.items);
    vec_foreach (const ValueId, id, &far->code) {
        __builtin_prefetch(ir_value(function, *id));
        __builtin_prefetch(&s->tuples[*id]);
        __builtin_prefetch(&s->plan.use_counts[*id]);
    }
    vec_foreach (const ValueId, id, &near->code)
        __builtin_prefetch(ir_value(function, *id)->operands);
}

MirFunction *select_instructions(IrFunction *function, const Program *program, bool optimise, Arena *arena,
                                 Arena *scratch)
{
    MirFunction *mir = arena_array(arena, MirFunction, 1);
    *mir = (MirFunction){.arena = arena,
                         .target = program->target,
                         .source = function,
                         .summary = &program->functions[function->global],
                         .optimise = optimise};
    Selector *s = arena_zeroed(scratch, Selector, 1);
    s->function = function;
    s->target = mir->target;
    s->summary = mir->summary;
    s->mir = mir;
    s->scratch = scratch;
    s->place = ir_global(function->module, function->global)->place;
    s->plan = plan_wave(function, scratch);
    s->tuples = arena_zeroed(scratch, Tuple, function->values.count);
    s->mask_kinds = arena_zeroed(scratch, uint8_t, function->values.count);
    s->fused = bitset_new(scratch, function->values.count);
    s->escapes = has_divergent_loop(&s->plan) ? arena_array(scratch, Escape *, function->values.count) : NULL;
    vec_reserve(mir->arena, &mir->banks, function->values.count);
    mir_new_temp(mir, BANK_SGPR); /* NO_TEMP */

    plan_frame(s);
    function->attributes.names_agprs = assembly_wants_agprs(function);
    choose_register_limits(mir);
    prepare_control_flow(s);
    for (s->block = 0; s->block < function->blocks.count; s->block++) {
        prefetch_values(s);
        enter_block(s);
        if (s->block == ENTRY_BLOCK)
            open_lds(s);
        vec_foreach (const ValueId, id, &ir_block(function, s->block)->code) {
            const IrValue *value = ir_value(function, *id);
            s->place = value->place;
            s->is_computing = false;
            define_value(s, *id, select_value(s, *id, value));
        }
    }

    MirInstr *entry = mir_block(mir, ENTRY_BLOCK)->code.items;
    entry->operands = s->inputs.count ? s->inputs.items : entry->operands;
    entry->def_count = (uint16_t)s->inputs.count;
    enter_whole_wave_mode(s);
    return mir;
}
