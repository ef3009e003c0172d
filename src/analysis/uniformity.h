/* Which values are the same in every lane.
 *
 * Divergence starts at the operations that ops.def marks, and spreads along uses. It also starts at the phis where
 * lanes meet again, which only the wave's plan can find exactly. The optimiser runs before there is one, and takes the
 * nearest branches as its guide, so what it learns steers only choices between equally right code. */
#pragma once

#include "analysis/uses.h"
#include "ir/loads.h"

/* The greater of two is their bitwise or. */
typedef enum Uniformity {
    UNIFORM_SCALAR = 0, /* The same in every active lane, and expected in SGPRs. */
    UNIFORM_VECTOR = 1, /* The same, but only the vector unit can compute it. */
    DIVERGENT = 3,
} Uniformity;

typedef struct UniformityAnalysis {
    const IrFunction *function;
    VEC(uint8_t) levels; /* A Uniformity for each value. */

    /* For spreading. */
    Arena *arena;
    IdVec headers;  /* The blocks with phis that a back edge reaches, and any where the analysis stops. */
    UseLists lists; /* The users that were not yet divergent, among those phis and from `first_listed` on. */
    BlockId first_listed;
    IdVec work;
    BlockId first_raised_branch; /* The least block whose branch has since become divergent. */
} UniformityAnalysis;

/* The slow half of result_uniformity. */
Uniformity work_out_uniformity(const Target *target, const IrValue *value, Uniformity operands);

/* That of an instruction, given the greatest of its operands'. */
static inline Uniformity result_uniformity(const Target *target, const IrValue *value, Uniformity operands)
{
    IrDivergence divergence = ir_ops[value->op].divergence;
    if (operands == DIVERGENT && divergence != RESULT_ONE_LANE)
        return DIVERGENT;
    if (operands == UNIFORM_SCALAR && divergence == RESULT_SCALAR)
        return UNIFORM_SCALAR;
    return work_out_uniformity(target, value, operands);
}

/* What the data alone implies. The levels are in the function's arena, and the rest in `arena`. On its way it adds each
 * value's uses to `use_counts`. */
UniformityAnalysis follow_data(const IrFunction *function, uint32_t *use_counts, Arena *arena);

/* Raises `user` as an operand of that level would, and then whatever depends on it. */
void raise_uniformity(UniformityAnalysis *analysis, ValueId user, Uniformity operand);

/* Starts likely_uniformity for a pass that will set the level of every instruction itself, and needs only the phis'. */
void guess_uniformity_of_phis(IrFunction *function);

/* The optimiser's view of each value. The pointer lasts until the next one is made. */
uint8_t *likely_uniformity(IrFunction *function);

/* Whether it is likely to be in VGPRs, or to be a mask that differs between lanes. */
static inline bool is_vector_value(IrFunction *function, ValueId id)
{
    const UniformityAnalysis *analysis = function->analyses.uniformity;
    return (analysis && id < analysis->levels.count ? analysis->levels.items : likely_uniformity(function))[id] !=
           UNIFORM_SCALAR;
}

/* A uniform division visits the vector unit for its reciprocal, and is better finished on the scalar one. */
static inline bool returns_to_scalar_unit(const Target *target, const IrValue *value)
{
    return value->op == IR_MACHINE && value->index == OP_V_CVT_U32_F32 && target_has_opcode(target, OP_S_MUL_HI_U32);
}
