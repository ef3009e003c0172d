/* What is known about the bits of each i32 and i64 in legal IR. */
#pragma once

#include "ir/ir.h"

typedef struct KnownBits {
    uint64_t zeros;
    uint64_t ones;
    uint8_t sign_bits; /* How many of the top bits are equal: at least 1. */
} KnownBits;

enum {
    UNKNOWN_ANSWER = 1
};

/* Answers are worked out on demand and remembered, without deep recursion. Values may be added between queries. */
typedef struct BitAnalysis {
    const IrFunction *function;
    Arena *arena;
    IdVec answer_of;        /* For each value, an index into `answers`, or 0 if it is not yet worked out. */
    VEC(KnownBits) answers; /* Values of which nothing is known, which are most, share UNKNOWN_ANSWER. */
    IdVec pending;
} BitAnalysis;

/* It covers the values that have been made so far. */
BitAnalysis *bit_analysis(IrFunction *function);

/* The slow half of known_bits. */
const KnownBits *work_out_known_bits(IrFunction *function, ValueId id);

static inline KnownBits known_bits(IrFunction *function, ValueId id)
{
    const BitAnalysis *analysis = function->analyses.bits;
    uint32_t answer = analysis && id < analysis->answer_of.count ? analysis->answer_of.items[id] : 0;
    return *(answer ? &analysis->answers.items[answer] : work_out_known_bits(function, id));
}

/* The slow half of answer_for. */
uint32_t work_out_answer(BitAnalysis *analysis, ValueId id);

/* For a resolved value that the analysis covers. */
static inline uint32_t answer_for(BitAnalysis *analysis, ValueId id)
{
    return analysis->answer_of.items[id] ? analysis->answer_of.items[id] : work_out_answer(analysis, id);
}

/* The answer for anything but a phi, from those for its first two operands, or for a select's arms. */
uint32_t derive_answer(BitAnalysis *analysis, const IrValue *value, uint32_t a, uint32_t b);

/* Works out a pure i32 or i64 afresh, and so its operands, which must be resolved. The pointer lasts until the next
 * query. */
static inline const KnownBits *refresh_known_bits(BitAnalysis *analysis, ValueId id, const IrValue *value)
{
    uint32_t a = UNKNOWN_ANSWER, b = UNKNOWN_ANSWER, first = value->op == IR_SELECT, count = value->operand_count;
    for (; count > first + 2; count--)
        answer_for(analysis, value->operands[count - 1]);
    if (count) {
        b = answer_for(analysis, value->operands[count - 1]);
        a = answer_for(analysis, value->operands[first]);
    }
    uint32_t answer = analysis->answer_of.items[id] = derive_answer(analysis, value, a, b);
    return &analysis->answers.items[answer];
}

/* The fewest bits that hold the value as an unsigned number, and as a signed one. */
unsigned unsigned_width(IrFunction *function, ValueId id);
unsigned signed_width(IrFunction *function, ValueId id);

/* For a value whose flags or operands have changed. */
static inline void forget_known_bits(IrFunction *function, ValueId id)
{
    BitAnalysis *analysis = function->analyses.bits;
    if (analysis && id < analysis->answer_of.count)
        analysis->answer_of.items[id] = 0;
}

/* For a new value that is a dword of one that was understood better than it would be. */
void inherit_known_bits(IrFunction *function, ValueId part, ValueId whole, uint32_t dword);

/* The bits in a type's masks; 0 for a type of which nothing is ever known. */
static inline unsigned tracked_width(TypeId type)
{
    static const uint8_t widths[FIXED_TYPE_COUNT + 1] = {
        [TYPE_I1] = 1, [TYPE_I32] = 32, [TYPE_F32] = 32, [TYPE_I64] = 64, [TYPE_F64] = 64};
    return widths[MIN(type, FIXED_TYPE_COUNT)];
}

static inline uint64_t known_maximum(KnownBits known, unsigned width)
{
    return ~known.zeros & low_mask(width);
}
