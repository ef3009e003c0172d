/* Strength reduction in straight-line code. Unrolled loops and stencils compute `(row + k) * stride + column` for one k
 * after another, and each of those is the one before plus the stride. */
#include "analysis/displacement.h"
#include "analysis/uniformity.h"
#include "ir/fold.h"
#include "opt/passes.h"

enum {
    MAX_ADDENDS = 3,
    MAX_DISTANCE = 200, /* In instructions: the earlier value has to stay in a register. */
    CACHE_SIZE = 64
};

/* What values must share to differ by a multiple of one factor. */
typedef struct Shape {
    ValueId factors[2];           /* In order. */
    ValueId addends[MAX_ADDENDS]; /* In descending order, then NO_VALUE. */
} Shape;

/* `(factors[0] + offsets[0]) * (factors[1] + offsets[1]) + addends`, where at most one offset isn't zero. */
typedef struct Strided {
    Shape shape;
    uint32_t offsets[2];
    ValueId id;
    BlockId block;
    uint32_t position;
} Strided;

typedef struct Reducer {
    IrBuilder builder;
    VEC(Strided) forms;
    uint32_t *form_of;           /* For each value, one more than its place in `forms`, or 0. */
    uint32_t latest[CACHE_SIZE]; /* The same, by the hash of a shape. */
    ValueId step;                /* The last multiple built in this block. */
} Reducer;

static bool describe_product(const IrFunction *function, const IrValue *product, Strided *form)
{
    ValueId factors[] = {product->operands[0], product->operands[1]};
    uint32_t offsets[2] = {0};
    if (ir_value(function, factors[1])->op == IR_CONSTANT)
        return false;
    for (uint32_t i = 0; i < 2 && !offsets[0]; i++) {
        Displacement sum;
        if (match_displacement(function, factors[i], &sum)) {
            factors[i] = ir_resolve(function, sum.base);
            offsets[i] = (uint32_t)sum.constant;
        }
    }
    bool swaps = factors[0] > factors[1];
    *form = (Strided){.shape.factors = {factors[swaps], factors[!swaps]}, .offsets = {offsets[swaps], offsets[!swaps]}};
    return true;
}

/* The sum's operands are as they were before this pass. */
static bool describe_sum(const Reducer *reducer, const IrValue *sum, Strided *form)
{
    uint32_t side = !reducer->form_of[sum->operands[0]];
    if (!reducer->form_of[sum->operands[side]])
        return false;
    *form = reducer->forms.items[reducer->form_of[sum->operands[side]] - 1];
    ValueId *addends = form->shape.addends;
    if (addends[MAX_ADDENDS - 1])
        return false;
    uint32_t at = MAX_ADDENDS - 1;
    for (; at && addends[at - 1] < sum->operands[!side]; at--)
        addends[at] = addends[at - 1];
    addends[at] = sum->operands[!side];
    return true;
}

static ValueId multiple_of(Reducer *reducer, ValueId stride, uint32_t count)
{
    IrBuilder *builder = &reducer->builder;
    IrOp op = is_power_of_two(count) ? IR_SHL : IR_MUL;
    ValueId constant = ir_constant(builder->function, TYPE_I32, op == IR_SHL ? trailing_zeros(count) : count);
    const IrValue *last = ir_value(builder->function, reducer->step);
    if (last->op != op || last->block != builder->block || last->operands[0] != stride || last->operands[1] != constant)
        reducer->step = ir_binary(builder, op, stride, constant);
    return reducer->step;
}

static ValueId step_from(Reducer *reducer, const Strided *earlier, const Strided *form)
{
    uint32_t moved = form->offsets[1] || earlier->offsets[1];
    if (earlier->block != form->block || form->position - earlier->position > MAX_DISTANCE ||
        memcmp(&earlier->shape, &form->shape, sizeof form->shape) != 0 || form->offsets[!moved] ||
        earlier->offsets[!moved])
        return NO_VALUE;
    IrFunction *function = reducer->builder.function;
    ValueId stride = form->shape.factors[!moved];
    uint32_t gap = form->offsets[moved] - earlier->offsets[moved];
    bool goes_back = gap > INT32_MAX;
    uint32_t count = goes_back ? -gap : gap;
    if (count > 1 && is_vector_value(function, stride))
        return NO_VALUE;
    ValueId step = count == 1 ? stride : multiple_of(reducer, stride, count);
    return ir_binary(&reducer->builder, goes_back ? IR_SUB : IR_ADD, ir_resolve(function, earlier->id), step);
}

/* For a sum or a product of 32 bits. */
static ValueId reduce(Reducer *reducer, ValueId id, uint32_t position, Arena *scratch)
{
    const IrValue *value = ir_value(reducer->builder.function, id);
    Strided form;
    if (value->op == IR_MUL)
        ir_visit(&reducer->builder, id);
    if (value->op == IR_ADD ? !describe_sum(reducer, value, &form)
                            : !describe_product(reducer->builder.function, value, &form))
        return NO_VALUE;
    reducer->builder.place = value->place;
    form.id = id;
    form.block = reducer->builder.block;
    form.position = position;
    vec_push(scratch, &reducer->forms, form);

    const Shape *shape = &form.shape;
    uint32_t hash = hash_mix(shape->factors[0] * 31 + shape->factors[1],
                             (uint64_t)shape->addends[0] << 40 ^ (uint64_t)shape->addends[1] << 20 ^ shape->addends[2]);
    uint32_t earlier = reducer->latest[hash % CACHE_SIZE];
    reducer->latest[hash % CACHE_SIZE] = reducer->form_of[id] = reducer->forms.count;
    return earlier ? step_from(reducer, &reducer->forms.items[earlier - 1], &form) : NO_VALUE;
}

static bool multiplies_a_sum(const IrFunction *function)
{
    Strided form;
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *value = ir_value(function, *id);
            if (value->op == IR_MUL && value->type == TYPE_I32 && describe_product(function, value, &form) &&
                (form.offsets[0] || form.offsets[1]))
                return true;
        }
    }
    return false;
}

void reduce_strides(IrFunction *function, Arena *scratch)
{
    if (!ir_may_contain(function, IR_MUL) || !multiplies_a_sum(function))
        return;
    Reducer reducer = {.builder.function = function,
                       .form_of = arena_zeroed(scratch, uint32_t, function->values.count)};
    for (BlockId block = 0; block < function->blocks.count; block++) {
        IdVec code = ir_take_code(&reducer.builder, block);
        for (uint32_t at = 0; at < code.count; at++) {
            const IrValue *value = ir_value(function, code.items[at]);
            bool may_stride = (value->op == IR_ADD || value->op == IR_MUL) && value->type == TYPE_I32;
            ValueId better = may_stride ? reduce(&reducer, code.items[at], at, scratch) : NO_VALUE;
            if (better)
                ir_replace(function, code.items[at], better);
            else
                ir_keep(&reducer.builder, code.items[at]);
        }
    }
    remove_dead_code(function, scratch);
}
