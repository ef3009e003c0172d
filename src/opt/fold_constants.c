/* Folds a function again after a pass has given its instructions new operands. One sweep follows a constant through
 * any number of branches and phis, except round loops. */
#include "ir/cfg.h"
#include "ir/fold.h"
#include "opt/edges.h"
#include "opt/passes.h"

/* The `size` bytes at `offset` in an initialiser, unless they are part of an address. */
static bool read_initialiser(const IrGlobal *global, uint32_t offset, uint32_t size, uint64_t *bits)
{
    uint32_t first = 0;
    for (uint32_t end = global->data.count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (global->data.items[middle].offset + global->data.items[middle].size <= offset)
            first = middle + 1;
        else
            end = middle;
    }
    *bits = 0;
    for (uint32_t i = first; i < global->data.count && global->data.items[i].offset < offset + size; i++) {
        const IrDatum *datum = &global->data.items[i];
        if (!datum->bytes)
            return false;
        for (uint32_t at = MAX(offset, datum->offset); at < MIN(offset + size, datum->offset + datum->size); at++)
            *bits |= (uint64_t)datum->bytes[at - datum->offset] << 8 * (at - offset);
    }
    return true;
}

static ValueId load_constant(IrFunction *function, const IrValue *load)
{
    const Type *type = ir_type(function, load->type);
    if (ir_has_effect(load) || type->kind >= KIND_VECTOR || type->bits > 64)
        return NO_VALUE;
    const IrValue *address = ir_value(function, load->operands[0]);
    uint64_t offset = 0, bits;
    if (address->op == IR_PTRADD && ir_match_constant(function, address->operands[1], &offset))
        address = ir_value(function, address->operands[0]);
    if (address->op != IR_GLOBAL)
        return NO_VALUE;
    const IrGlobal *global = ir_global(function->module, address->global);
    /* In legal IR, a load may read less than its type. */
    IrNarrowing narrowing = load->variant;
    uint32_t narrow_size = narrowing >= NARROW_U16 ? 2 : 1;
    uint32_t size = narrowing == NARROW_NONE ? divide_up(type->bits, 8) : narrow_size;
    if (!global->is_constant || !global->is_defined || global->is_replaceable || offset >= global->size ||
        size > global->size - offset || !read_initialiser(global, (uint32_t)offset, size, &bits))
        return NO_VALUE;
    if (narrowing == NARROW_I8 || narrowing == NARROW_I16)
        bits = (uint64_t)sign_extend(bits, size * 8);
    return ir_constant(function, load->type, bits);
}

/* `(x + a) + b`, so that an unrolled counter or pointer is always one step from its start. */
static ValueId merge_steps(IrBuilder *builder, const IrValue *value)
{
    IrFunction *function = builder->function;
    const IrValue *inner = ir_value(function, value->operands[0]);
    uint64_t a, b;
    if (inner->op != value->op || !ir_match_constant(function, inner->operands[1], &a) ||
        !ir_match_constant(function, value->operands[1], &b))
        return NO_VALUE;
    TypeId type = ir_type_of(function, value->operands[1]);
    bool is_small = bit_width(a | b) + 1 < ir_type(function, type)->bits;
    IrValue merged = *value;
    merged.flags &= is_small ? inner->flags : 0;
    merged.operands = (ValueId[]){ir_operand(function, inner, 0), ir_constant(function, type, a + b)};
    return ir_build(builder, &merged);
}

static ValueId fold_instruction(IrBuilder *builder, const IrValue *value)
{
    if (value->op == IR_LOAD)
        return load_constant(builder->function, value);
    ValueId folded = ir_fold(builder, value);
    return !folded && (value->op == IR_ADD || value->op == IR_PTRADD) ? merge_steps(builder, value) : folded;
}

static void fold_phi(IrFunction *function, ValueId id)
{
    const IrValue *phi = ir_value(function, id);
    ValueId only = ir_operand(function, phi, 0);
    for (uint32_t i = 1; i < phi->operand_count; i++)
        if (ir_operand(function, phi, i) != only)
            return;
    if (only != id)
        ir_replace(function, id, only);
}

static bool is_entered(const IrFunction *function, BlockId block, const bool *was_entered)
{
    vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors)
        if (was_entered[*predecessor])
            return true;
    return block == ENTRY_BLOCK;
}

static void abandon(IrFunction *function, BlockId block)
{
    IdVec *successors = &ir_block(function, block)->successors;
    while (successors->count) {
        BlockId successor = vec_pop(successors);
        ir_remove_predecessor(function, successor, ir_predecessor_index(function, successor, block));
    }
}

void fold_constants(IrFunction *function, Arena *scratch)
{
    IrBuilder builder = {.function = function};
    bool has_skipped = false;
    bool *was_entered = arena_zeroed(scratch, bool, function->blocks.count);
    for (BlockId block = 0; block < function->blocks.count; block++) {
        was_entered[block] = is_entered(function, block, was_entered);
        if (!was_entered[block]) {
            /* One that is still entered from below may be reachable, in an irreducible loop. */
            if (ir_block(function, block)->predecessors.count)
                has_skipped = true;
            else
                abandon(function, block);
            continue;
        }
        vec_foreach (const ValueId, id, &ir_block(function, block)->phis)
            fold_phi(function, *id);
        IdVec code = ir_take_code(&builder, block);
        vec_foreach (const ValueId, id, &code) {
            IrValue value = ir_visit(&builder, *id);
            ValueId folded = fold_instruction(&builder, &value);
            if (folded)
                ir_replace(function, *id, folded);
            else
                ir_keep(&builder, *id);
        }
        fold_terminator(function, block);
    }
    ir_sort_blocks(function, scratch);
    (has_skipped ? ir_resolve_all : ir_resolve_phis)(function);
}
