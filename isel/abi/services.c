/* Follows the hidden-argument pointer. Most kernels only load the grid's shape from it, and need no services. */
#include "isel/abi/services.h"

enum {
    MAX_ADDITIONS = 4
};

typedef struct HiddenAddress {
    bool is_hidden;
    unsigned additions;
    uint64_t offset;
} HiddenAddress;

static HiddenAddress trace(const IrFunction *function, ValueId id)
{
    HiddenAddress address = {0};
    const IrValue *value = ir_value(function, id);
    for (uint64_t step = 0; address.additions < MAX_ADDITIONS && value->op == IR_PTRADD &&
                            ir_match_constant(function, value->operands[1], &step);
         address.additions++) {
        address.offset += step;
        value = ir_value(function, value->operands[0]);
    }
    address.is_hidden = value->op == IR_IMPLICITARG_PTR;
    return address;
}

static bool is_harmless_use(const IrFunction *function, const IrValue *user, HiddenAddress address)
{
    uint64_t step = 0;
    if (user->op == IR_PTRADD)
        return address.additions < MAX_ADDITIONS && ir_match_constant(function, user->operands[1], &step);
    if (user->op != IR_LOAD || address.offset >= HIDDEN_ARGS_SIZE)
        return false;
    return address.offset >= HIDDEN_DYNAMIC_LDS_SIZE ||
           address.offset + ir_type(function, user->type)->size <= HIDDEN_PRINTF_BUFFER;
}

static bool any_may_read(const IrFunction *function, const IdVec *users)
{
    vec_foreach (const ValueId, id, users) {
        const IrValue *user = ir_value(function, *id);
        for (uint32_t i = 0; i < user->operand_count; i++) {
            HiddenAddress address = trace(function, user->operands[i]);
            if (address.is_hidden && !is_harmless_use(function, user, address))
                return true;
        }
    }
    return false;
}

bool may_read_service_arguments(const IrFunction *function)
{
    if (!ir_may_contain(function, IR_IMPLICITARG_PTR))
        return false;
    vec_foreach (const IrBlock, block, &function->blocks)
        if (any_may_read(function, &block->phis) || any_may_read(function, &block->code))
            return true;
    return false;
}
