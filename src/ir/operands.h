/* Nearly every instruction has one to three operands. A walk that takes the first, the middle and the last of those has
 * no loop whose length it would mispredict. */
#pragma once

#include "ir/ir.h"

/* With fewer than three operands, some of them are the same one. */
typedef struct FewOperands {
    ValueId first, middle, last;
} FewOperands;

static inline bool match_few_operands(const IrValue *value, FewOperands *few)
{
    size_t count = value->operand_count;
    if (count - 1 >= 3)
        return false;
    *few = (FewOperands){value->operands[0], value->operands[count / 2], value->operands[count - 1]};
    return true;
}

/* The union of what `marks`, a table by value, holds for the operands. */
static inline unsigned ir_operand_marks(const uint8_t *marks, const IrValue *value)
{
    FewOperands few;
    if (match_few_operands(value, &few))
        return marks[few.first] | marks[few.middle] | marks[few.last];
    unsigned found = 0;
    for (uint32_t i = 0; i < value->operand_count; i++)
        found |= marks[value->operands[i]];
    return found;
}

/* Adds one to each operand's count, for each time that it is one. */
static inline void ir_count_operands(uint32_t *counts, const IrValue *value)
{
    FewOperands few;
    uint32_t count = value->operand_count;
    if (match_few_operands(value, &few)) {
        counts[few.first]++;
        counts[few.middle] += count / 2;
        counts[few.last] += count == 3;
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        counts[value->operands[i]]++;
}
