/* minnum and maxnum pass over any NaN, but in IEEE mode the hardware answers a signalling one with a NaN. So an operand
 * that may signal is made quiet first. This follows the combiner, which may drop arithmetic that only did that.
 * GFX12 has no such mode. */
#include "ir/sweep.h"
#include "lower/legal.h"

enum {
    MOST_SOURCES = 32
};

/* The values that one is a choice or a copy of. */
typedef struct Search {
    const IrFunction *function;
    TypeId element;
    ValueId sources[MOST_SOURCES];
    uint32_t count;
} Search;

static TypeId element_of(TypeId type)
{
    return type == TYPE_V2F16 ? TYPE_F16 : type == TYPE_V2F32 ? TYPE_F32 : type;
}

static bool add_sources(Search *search, const ValueId *ids, uint32_t count)
{
    for (const ValueId *id = ids; id != ids + count; id++) {
        uint32_t at = 0;
        while (at < search->count && search->sources[at] != *id)
            at++;
        if (at == MOST_SOURCES)
            return false;
        search->sources[at] = *id;
        search->count += at == search->count;
    }
    return true;
}

static bool is_quiet_constant(TypeId element, uint64_t bits)
{
    unsigned width = element == TYPE_F16 ? 16 : element == TYPE_F32 ? 32 : 64;
    unsigned fraction = element == TYPE_F16 ? 10 : element == TYPE_F32 ? 23 : 52;
    for (unsigned first = 0; first < 64; first += width) {
        uint64_t magnitude = bits >> first & low_mask(width - 1), infinity = low_mask(width - 1) & ~low_mask(fraction);
        if (magnitude > infinity && !(magnitude >> (fraction - 1) & 1))
            return false;
    }
    return true;
}

/* Whether the value is quiet if those that this adds to the search are. */
static bool follow(Search *search, const IrValue *value)
{
    const ValueId *operands = value->operands;
    bool is_half = search->element == TYPE_F16, is_whole = search->element != TYPE_F64;
    switch (value->op) {
    case IR_CONSTANT:
        return (is_whole || value->type == TYPE_F64) && is_quiet_constant(search->element, value->bits);
    case IR_UNDEF:
        return true;
    case IR_FNEG:
    case IR_FABS:
        return element_of(value->type) == search->element && add_sources(search, operands, 1);
    case IR_PHI:
    case IR_BITCAST:
        return add_sources(search, operands, value->operand_count);
    case IR_SELECT:
        return add_sources(search, operands + 1, 2);
    case IR_SLICE:
    case IR_CONCAT:
        return is_whole && add_sources(search, operands, value->operand_count);
    case IR_PACK_HALVES:
        return is_half && add_sources(search, operands, 2);
    case IR_LSHR:
        return is_half && ir_is_constant(search->function, operands[1], 16) && add_sources(search, operands, 1);
    case IR_UPDATE_DPP:
    case IR_PERMLANE16:
    case IR_PERMLANEX16:
    case IR_SWAP_LANES:
        return add_sources(search, operands, 2);
    case IR_MOV_DPP8:
    case IR_READ_LANE:
    case IR_READ_FIRST_LANE:
        return add_sources(search, operands, 1);
    case IR_WAVE_MACHINE:
        return (value->index == OP_DS_BPERMUTE_B32 || value->index == OP_DS_SWIZZLE_B32) &&
               add_sources(search, operands + (value->index == OP_DS_BPERMUTE_B32), 1);
    default:
        return (value->op == IR_MACHINE || ir_is_float_arithmetic(value)) && element_of(value->type) == search->element;
    }
}

static bool may_signal(const IrFunction *function, ValueId id)
{
    Search search;
    search.function = function;
    search.element = element_of(ir_type_of(function, id));
    search.sources[0] = id;
    search.count = 1;
    for (uint32_t next = 0; next < search.count; next++)
        if (!follow(&search, ir_value(function, search.sources[next])))
            return true;
    return false;
}

void quieten_nans(IrFunction *function, Arena *scratch)
{
    static const bool stops[IR_OP_COUNT] = {[IR_MINNUM] = true, [IR_MAXNUM] = true};
    if (!ir_may_contain_any(function, stops) || !ir_has_ieee_mode(function) ||
        function->module->target->lacks_ieee_mode)
        return;
    ValueId *quiet = arena_zeroed(scratch, ValueId, function->values.count); /* The latest quiet copy of each value. */
    IrBuilder builder = {.function = function};
    IrSweep sweep = ir_begin_sweep(&builder, stops);
    for (ValueId id; (id = ir_sweep_on(&sweep));) {
        IrValue value = ir_visit(&builder, id);
        for (uint32_t i = 0; i < 2 && !(value.flags & IR_NO_NANS); i++) {
            ValueId operand = value.operands[i];
            if (!quiet[operand] || ir_value(function, quiet[operand])->block != builder.block)
                quiet[operand] = may_signal(function, operand) ? ir_unary(&builder, IR_CANONICALIZE, operand) : operand;
            value.operands[i] = quiet[operand];
        }
        ir_keep(&builder, id);
    }
}
