/* Folding: what an operation simplifies to, judged from itself and its operands alone.
 *
 * It runs on both forms of the IR, and from legal operations it makes only legal ones. A shift takes its amount modulo
 * the width, and an undefined integer operand counts as zero. */
#pragma once

#include "ir/build.h"

/* A value equal to what `value` would compute, or NO_VALUE. It may append instructions. */
ValueId ir_fold(IrBuilder *builder, const IrValue *value);

/* The constant that an operation on scalar constants gives, or NO_VALUE. */
ValueId ir_evaluate(IrFunction *function, const IrValue *value);

/* The parts of ir_fold for operations that only move bits. */
ValueId ir_fold_bitcast(IrBuilder *builder, const IrValue *value);
ValueId ir_fold_slice(IrBuilder *builder, const IrValue *value);
ValueId ir_fold_concat(IrBuilder *builder, const IrValue *value);
ValueId ir_fold_pack(IrBuilder *builder, const IrValue *value);
ValueId ir_fold_extract(IrBuilder *builder, const IrValue *extract);

/* Whether `id` is a scalar float constant other than a NaN or a denormal. If so, stores its value. */
bool ir_match_float(const IrFunction *function, ValueId id, double *number);

/* What defines an operand, even if a pass has replaced that since it last visited `value`. */
static inline ValueId ir_operand(const IrFunction *function, const IrValue *value, uint32_t index)
{
    return ir_resolve(function, value->operands[index]);
}

static inline bool ir_is_literal(const IrValue *value)
{
    return ir_op_is(value->op, CLASS_LITERAL);
}

static inline uint32_t ir_dwords(const IrFunction *function, TypeId type)
{
    return divide_up(ir_type(function, type)->bits, 32);
}
