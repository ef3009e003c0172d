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
