/* Turns two like operations on halves into one packed operation, where their results end up side by side anyway.
 *
 * Each PACK_HALVES proposes a pair, and the proposal spreads to operands and through phis for as long as they match.
 * The whole web is kept if it saves more instructions than it takes to pack its inputs and unpack its outputs. */
#include "ir/fold.h"
#include "opt/passes.h"

typedef struct Half {
    uint32_t position;  /* In its block. */
    uint32_t first_use; /* The position of its first user there, or 0. */
    ValueId partner;
    uint32_t paired_uses;
    bool is_high;
    bool was_tried; /* Each value joins one web at most, which keeps the search linear. */
} Half;

typedef struct OpenPhi {
    ValueId phi;
    const ValueId *lows;
    const ValueId *highs;
} OpenPhi;

typedef struct Pairer {
    IrBuilder builder;
    IrFunction *function;
    Arena *scratch;
    const uint32_t *use_counts;
    Half *halves; /* By value. */
    IdVec web;    /* The low member of each pair. */
    VEC(OpenPhi) phis;
} Pairer;

static bool can_be_packed(const IrValue *value)
{
    IrOp op = value->op;
    return value->type == TYPE_F16 && (op == IR_FADD || op == IR_FSUB || op == IR_FMUL || op == IR_FMA ||
                                       op == IR_FNEG || op == IR_MINNUM || op == IR_MAXNUM || op == IR_PHI);
}

static void find_positions(Pairer *pairer)
{
    const IrFunction *function = pairer->function;
    vec_foreach (const IrBlock, block, &function->blocks) {
        for (uint32_t position = 0; position < block->code.count; position++) {
            const IrValue *value = ir_value(function, block->code.items[position]);
            pairer->halves[block->code.items[position]].position = position;
            for (uint32_t i = 0; i < value->operand_count; i++) {
                Half *operand = &pairer->halves[value->operands[i]];
                if (!operand->first_use && ir_value(function, value->operands[i])->block == value->block)
                    operand->first_use = position;
            }
        }
    }
}

/* The packed operation takes the later one's place. A user that is being packed too waits with it. */
static bool can_wait_for(const Pairer *pairer, ValueId id, ValueId other)
{
    uint32_t first_use = pairer->halves[id].first_use;
    return !first_use || first_use > pairer->halves[other].position ||
           (pairer->web.count && pairer->use_counts[id] == 1);
}

/* Returns whether they are a pair, now or from before. */
static bool propose(Pairer *pairer, ValueId low, ValueId high)
{
    Half *a = &pairer->halves[low];
    Half *b = &pairer->halves[high];
    if (a->partner != high || a->is_high) {
        const IrValue *first = ir_value(pairer->function, low);
        const IrValue *second = ir_value(pairer->function, high);
        if (low == high || a->was_tried || b->was_tried || !can_be_packed(first) || first->op != second->op ||
            first->type != second->type || first->block != second->block ||
            (first->op != IR_PHI && (!can_wait_for(pairer, low, high) || !can_wait_for(pairer, high, low))))
            return false;
        a->partner = high;
        b->partner = low;
        a->was_tried = b->was_tried = b->is_high = true;
        vec_push(pairer->scratch, &pairer->web, low);
    }
    b->paired_uses++;
    return true;
}

static ValueId without_bitcast(const IrFunction *function, ValueId id)
{
    const IrValue *value = ir_value(function, id);
    return value->op == IR_BITCAST ? value->operands[0] : id;
}

/* Whether they are constants, or the two halves of one dword. */
static bool are_packed(const IrFunction *function, ValueId low, ValueId high)
{
    const IrValue *upper = ir_value(function, without_bitcast(function, high));
    if (ir_is_literal(upper))
        return ir_is_literal(ir_value(function, low));
    return upper->op == IR_LSHR && ir_is_constant(function, upper->operands[1], 16) &&
           without_bitcast(function, upper->operands[0]) == without_bitcast(function, low);
}

/* Grows the web from its first pair, and returns the instructions that it would save. */
static int grow_web(Pairer *pairer)
{
    const IrFunction *function = pairer->function;
    int saving = 1;
    for (uint32_t next = 0; next < pairer->web.count; next++) {
        const IrValue *low = ir_value(function, pairer->web.items[next]);
        const IrValue *high = ir_value(function, pairer->halves[pairer->web.items[next]].partner);
        saving += low->op != IR_PHI && low->op != IR_FNEG;
        for (uint32_t i = 0; i < low->operand_count; i++) {
            ValueId a = low->operands[i];
            ValueId b = high->operands[i];
            /* An instruction can read one half twice. */
            saving -= !propose(pairer, a, b) && !are_packed(function, a, b) && (a != b || low->op == IR_PHI);
        }
    }
    vec_foreach (const ValueId, low, &pairer->web) {
        ValueId high = pairer->halves[*low].partner;
        saving -= pairer->halves[high].paired_uses < pairer->use_counts[high];
    }
    return saving;
}

/* Returns whether it found any. */
static bool choose_pairs(Pairer *pairer)
{
    const IrFunction *function = pairer->function;
    bool has_found = false;
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *pack = ir_value(function, *id);
            pairer->web.count = 0;
            if (pack->op != IR_PACK_HALVES || !propose(pairer, without_bitcast(function, pack->operands[0]),
                                                       without_bitcast(function, pack->operands[1])))
                continue;
            if (grow_web(pairer) > 0) {
                has_found = true;
                continue;
            }
            vec_foreach (const ValueId, low, &pairer->web) {
                pairer->halves[pairer->halves[*low].partner].partner = NO_VALUE;
                pairer->halves[*low].partner = NO_VALUE;
            }
        }
    }
    return has_found;
}

static ValueId pack(IrBuilder *builder, ValueId low, ValueId high)
{
    IrFunction *function = builder->function;
    low = ir_cast(builder, IR_BITCAST, TYPE_I32, ir_resolve(function, low));
    high = ir_cast(builder, IR_BITCAST, TYPE_I32, ir_resolve(function, high));
    ValueId dword = ir_binary(builder, IR_PACK_HALVES, low, high);
    uint64_t bits;
    if (ir_match_constant(function, dword, &bits))
        return ir_packed_constant(function, TYPE_V2F16, bits);
    return ir_cast(builder, IR_BITCAST, TYPE_V2F16, dword);
}

/* Users that are packed too fold these away again. */
static void replace_with_halves(IrBuilder *builder, ValueId low, ValueId high, ValueId packed)
{
    ValueId dword = ir_cast(builder, IR_BITCAST, TYPE_I32, packed);
    ValueId upper = ir_binary_constant(builder, IR_LSHR, dword, 16);
    ir_replace(builder->function, low, ir_cast(builder, IR_BITCAST, TYPE_F16, dword));
    ir_replace(builder->function, high, ir_cast(builder, IR_BITCAST, TYPE_F16, upper));
}

static void pack_operation(IrBuilder *builder, ValueId low, ValueId high)
{
    IrValue packed = *ir_value(builder->function, low);
    const IrValue other = *ir_value(builder->function, high);
    ValueId operands[3];
    for (uint32_t i = 0; i < packed.operand_count; i++)
        operands[i] = pack(builder, packed.operands[i], other.operands[i]);
    packed.type = TYPE_V2F16;
    packed.flags &= other.flags;
    packed.operands = operands;
    replace_with_halves(builder, low, high, ir_append(builder, &packed));
}

static void pack_phis(Pairer *pairer, BlockId block)
{
    IrFunction *function = pairer->function;
    const IdVec phis = ir_block(function, block)->phis;
    vec_foreach (const ValueId, low, &phis) {
        ValueId high = pairer->halves[*low].partner;
        if (!high || pairer->halves[*low].is_high)
            continue;
        OpenPhi open = {ir_new_phi(function, block, TYPE_V2F16), ir_value(function, *low)->operands,
                        ir_value(function, high)->operands};
        vec_push(pairer->scratch, &pairer->phis, open);
        pairer->builder.place = ir_value(function, open.phi)->place = ir_value(function, *low)->place;
        replace_with_halves(&pairer->builder, *low, high, open.phi);
    }
}

static void rewrite_block(Pairer *pairer, BlockId block)
{
    IrBuilder *builder = &pairer->builder;
    IdVec code = ir_take_code(builder, block);
    pack_phis(pairer, block);
    vec_foreach (const ValueId, id, &code) {
        const Half *half = &pairer->halves[*id];
        IrValue value = ir_visit(builder, *id);
        if (half->partner) {
            if (half->position > pairer->halves[half->partner].position)
                pack_operation(builder, half->is_high ? half->partner : *id, half->is_high ? *id : half->partner);
            continue;
        }
        ValueId folded = value.op == IR_BITCAST || value.op == IR_PACK_HALVES ? ir_fold(builder, &value) : NO_VALUE;
        if (folded)
            ir_replace(pairer->function, *id, folded);
        else
            ir_keep(builder, *id);
    }
}

static void close_phi(IrBuilder *builder, const OpenPhi *open)
{
    IrFunction *function = builder->function;
    const IdVec predecessors = ir_block(function, ir_value(function, open->phi)->block)->predecessors;
    for (uint32_t i = 0; i < predecessors.count; i++) {
        builder->block = predecessors.items[i];
        ValueId terminator = vec_pop(&ir_block(function, builder->block)->code);
        ir_add_phi_operand(function, open->phi, pack(builder, open->lows[i], open->highs[i]));
        ir_keep(builder, terminator);
    }
}

static bool packs_results(const IrFunction *function)
{
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *pack = ir_value(function, *id);
            if (pack->op == IR_PACK_HALVES &&
                can_be_packed(ir_value(function, without_bitcast(function, pack->operands[0]))))
                return true;
        }
    }
    return false;
}

void pair_halves(IrFunction *function, Arena *scratch)
{
    if (!function->module->target->has_packed_16bit || !ir_may_contain(function, IR_PACK_HALVES) ||
        !packs_results(function))
        return;
    drop_dead_code(function, scratch);
    Pairer pairer = {.builder = {.function = function},
                     .function = function,
                     .scratch = scratch,
                     .use_counts = count_uses(function, scratch)};
    pairer.halves = arena_zeroed(scratch, Half, function->values.count);
    find_positions(&pairer);
    if (!choose_pairs(&pairer))
        return;
    for (BlockId block = 0; block < function->blocks.count; block++)
        rewrite_block(&pairer, block);
    vec_foreach (const OpenPhi, phi, &pairer.phis)
        close_phi(&pairer.builder, phi);
    ir_resolve_phis(function);
    remove_dead_code(function, scratch);
}
