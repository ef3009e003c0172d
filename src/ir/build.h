/* Making and rewriting IR. These functions trust their caller; the verifier checks what users build.
 *
 * A pass rewrites a block as a stream, and visits definitions before their uses:
 *
 *     IdVec code = ir_take_code(&builder, block);
 *     vec_foreach (const ValueId, id, &code) {
 *         IrValue value = ir_visit(&builder, *id);
 *         ValueId better = improve(&builder, &value);
 *         if (better)
 *             ir_replace(function, *id, better);
 *         else
 *             ir_keep(&builder, *id);
 *     }
 *     ...
 *     ir_resolve_phis(function);
 *
 * sweep.h has a quicker way for a pass that leaves most instructions alone. */
#pragma once

#include "ir/ir.h"

typedef struct IrBuilder {
    IrFunction *function;
    BlockId block; /* New instructions go at its end. */
    Place place;   /* And come from here. */
} IrBuilder;

/* Constants are interned, so equal ids mean equal constants. */

/* Any scalar; `bits` is truncated, or for a wider integer zero-extended. For a vector, that in every element. */
ValueId ir_constant(IrFunction *function, TypeId type, uint64_t bits);
/* From as many words as a scalar of the type has, lowest first. */
ValueId ir_wide_constant(IrFunction *function, TypeId type, const uint64_t *words);
/* The word `low`, and `fill` in each above it. */
ValueId ir_filled_constant(IrFunction *function, TypeId type, uint64_t low, uint64_t fill);
/* Reads the words of an IR_WIDE_CONSTANT. */
void ir_constant_words(const IrFunction *function, const IrValue *value, uint64_t words[MAX_INTEGER_WORDS]);
/* Whether `id` is a scalar constant that fits in 64 bits, or undefined, which counts as zero. */
bool ir_match_integer(const IrFunction *function, ValueId id, uint64_t *bits);
/* For legal IR: an IR_CONSTANT with all the bits of any type of at most 64 of them, vectors included. */
ValueId ir_packed_constant(IrFunction *function, TypeId type, uint64_t bits);
/* Rounds `value` to the float type. */
ValueId ir_float(IrFunction *function, TypeId type, double value);
ValueId ir_zero(IrFunction *function, TypeId type);
ValueId ir_all_ones(IrFunction *function, TypeId type);
ValueId ir_undef(IrFunction *function, TypeId type);
/* A ZERO or an UNDEF if every element is one. */
ValueId ir_composite(IrFunction *function, TypeId type, const ValueId *elements);
/* `type` is the global's pointer type, or in legal IR the integer of that width. */
ValueId ir_address_of(IrFunction *function, GlobalId global, TypeId type);
/* One element or member of a COMPOSITE, ZERO or UNDEF. */
ValueId ir_constant_element(IrFunction *function, ValueId composite, uint32_t index);

/* For a table that is full. Pointers into the old one can still be read, until ir_discard_outgrown. */
void ir_grow_values(IrFunction *function);
void ir_grow_blocks(IrFunction *function);
/* For between passes, when nothing points to a value or a block. */
void ir_discard_outgrown(IrFunction *function);
/* Frees what is large, and leaves only the signature and the attributes. */
void ir_discard_body(IrFunction *function);

/* Adds a copy of `value`, which shares its operands, to the function's table but to no block. */
static inline ValueId ir_new_value(IrFunction *function, const IrValue *value)
{
    bitset_add(function->seen_ops, value->op);
    if (function->values.count == function->values.capacity)
        ir_grow_values(function);
    function->values.items[function->values.count] = *value;
    return function->values.count++;
}

/* Appends a copy of `value`, operands included, as it is. Its block and place are the builder's. */
ValueId ir_append(IrBuilder *builder, const IrValue *value);

/* The same, unless it folds: see fold.h. Everything below builds through this. */
ValueId ir_build(IrBuilder *builder, const IrValue *value);

/* The operand fields of an IrValue: &(IrValue){.op = IR_FMA, .type = type, IR_OPERANDS(a, b, c)} */
#define IR_OPERANDS(...)                                                                                               \
    .operands = (ValueId[]){__VA_ARGS__}, .operand_count = sizeof((ValueId[]){__VA_ARGS__}) / sizeof(ValueId)

/* These three have their first operand's type. */
ValueId ir_unary(IrBuilder *builder, IrOp op, ValueId a);
ValueId ir_binary(IrBuilder *builder, IrOp op, ValueId a, ValueId b);
ValueId ir_ternary(IrBuilder *builder, IrOp op, ValueId a, ValueId b, ValueId c);
/* `a op constant` */
ValueId ir_binary_constant(IrBuilder *builder, IrOp op, ValueId a, uint64_t constant);
ValueId ir_not(IrBuilder *builder, ValueId a);
ValueId ir_cast(IrBuilder *builder, IrOp op, TypeId type, ValueId a);
/* Truncates, or extends with `extension`, to an integer type. */
ValueId ir_resize(IrBuilder *builder, IrOp extension, TypeId type, ValueId a);
ValueId ir_icmp(IrBuilder *builder, IrIntPredicate predicate, ValueId a, ValueId b);
ValueId ir_fcmp(IrBuilder *builder, IrFloatPredicate predicate, ValueId a, ValueId b);
ValueId ir_select(IrBuilder *builder, ValueId condition, ValueId if_true, ValueId if_false);
/* A constant element of a vector, or a member of an aggregate. */
ValueId ir_extract(IrBuilder *builder, ValueId composite, uint32_t index);
ValueId ir_insert(IrBuilder *builder, ValueId composite, uint32_t index, ValueId element);
/* An inbounds step of so many bytes. */
ValueId ir_offset(IrBuilder *builder, ValueId pointer, int64_t bytes);
/* Plain accesses through a pointer-typed address. */
ValueId ir_load(IrBuilder *builder, TypeId type, ValueId address, uint32_t alignment);
void ir_store(IrBuilder *builder, ValueId address, ValueId value, uint32_t alignment);
ValueId ir_concat(IrBuilder *builder, TypeId type, ValueId low, ValueId high);
ValueId ir_slice(IrBuilder *builder, TypeId type, ValueId whole, uint32_t first_dword);

/* Control flow. */

BlockId ir_new_block(IrFunction *function);
/* A phi with no operands yet. */
ValueId ir_new_phi(IrFunction *function, BlockId block, TypeId type);
/* In amortised constant time: a phi's `index` is the room in `operands`, or 0 if it has none to spare. */
void ir_add_phi_operand(IrFunction *function, ValueId phi, ValueId operand);

/* Makes `to` the last successor of `from`, and `from` the last predecessor of `to`. */
void ir_add_edge(IrFunction *function, BlockId from, BlockId to);

/* These end the builder's block, and make it the last predecessor of its targets. Their phis are the caller's job. */
void ir_jump(IrBuilder *builder, BlockId target);
void ir_branch(IrBuilder *builder, ValueId condition, BlockId if_true, BlockId if_false);

/* For an error about the block: its terminator's place, or the function's if a pass made the block. */
Place ir_block_place(const IrFunction *function, BlockId block);

uint32_t ir_predecessor_index(const IrFunction *function, BlockId block, BlockId predecessor);
/* Drops a predecessor and its phi operands; the last one takes its place. The predecessor itself is not changed. */
void ir_remove_predecessor(IrFunction *function, BlockId block, uint32_t index);
/* Puts a new block, which only jumps, on the edge into `block` from its predecessor number `index`. */
BlockId ir_split_edge(IrFunction *function, BlockId block, uint32_t index);
/* For expanding an instruction into control flow in the middle of a rewrite: a new block that takes over the
 * successors of the builder's block, and so is where the rest of the stream belongs. */
BlockId ir_continuation(IrBuilder *builder);

/* Rewriting. */

/* Empties the block's code, points the builder there, and returns what the code was. */
IdVec ir_take_code(IrBuilder *builder, BlockId block);

static inline ValueId ir_resolve(const IrFunction *function, ValueId id)
{
    while (ir_value(function, id)->op == IR_FORWARD)
        id = ir_value(function, id)->forward;
    return id;
}

static inline void ir_resolve_operands(const IrFunction *function, const IrValue *value)
{
    ValueId *operands = value->operands;
    for (uint32_t i = 0, count = value->operand_count; i < count; i++)
        while (ir_value(function, operands[i])->op == IR_FORWARD)
            operands[i] = ir_value(function, operands[i])->forward;
}

/* Brings an instruction's operands up to date, takes its place for the builder, and returns a copy of it. */
static inline IrValue ir_visit(IrBuilder *builder, ValueId id)
{
    const IrValue *value = ir_value(builder->function, id);
    ir_resolve_operands(builder->function, value);
    builder->place = value->place;
    return *value;
}

/* Appends an existing instruction. */
static inline void ir_keep(IrBuilder *builder, ValueId id)
{
    ir_value(builder->function, id)->block = builder->block;
    vec_push(builder->function->arena, &ir_block(builder->function, builder->block)->code, id);
}

/* Makes every use of `old`, as it is next resolved, a use of `replacement`. */
static inline void ir_replace(IrFunction *function, ValueId old, ValueId replacement)
{
    *ir_value(function, old) = (IrValue){.op = IR_FORWARD, .block = NO_BLOCK, .forward = replacement};
}

/* A pass leaves no IR_FORWARD in use. These also drop replaced values from the lists that they visit. */
void ir_resolve_phis(IrFunction *function);
void ir_resolve_all(IrFunction *function);
