/* Works out, in one backward sweep, how many uses each legal value has, which of its bits they can see, and what they
 * use it for. It drops what has none. All of a value that goes round a loop is demanded, so that what is known about a
 * loop's phi holds before the loop is combined. */
#include "ir/cfg.h"
#include "opt/combine/combiner.h"

static uint64_t stored_demand(IrNarrowing narrowing)
{
    if (narrowing == NARROW_NONE)
        return UINT64_MAX;
    return narrowing == NARROW_U8 || narrowing == NARROW_I8 ? UINT8_MAX : UINT16_MAX;
}

static inline void use(Facts *operand, uint64_t demanded, unsigned roles)
{
    operand->demanded |= demanded;
    operand->uses++;
    operand->roles |= (uint8_t)roles;
}

static inline void use_all(Facts *facts, const IrValue *value, uint32_t first, uint64_t demanded, unsigned roles)
{
    for (size_t i = first, count = value->operand_count; i < count; i++)
        use(&facts[value->operands[i]], demanded, roles);
}

static inline void use_both(Facts *facts, const IrValue *value, uint64_t first, uint64_t second, unsigned roles)
{
    use(&facts[value->operands[0]], first, roles);
    use(&facts[value->operands[1]], second, roles);
}

/* Records the value's use of each operand. Its own `demanded` and `roles` are complete. */
static inline void pass_on(const IrFunction *function, const IrValue *value, uint64_t demanded, unsigned roles,
                           Facts *facts)
{
    const ValueId *operands = value->operands;
    unsigned width = tracked_width(value->type);
    uint64_t constant, wanted;
    demanded = width < 32 ? UINT64_MAX : demanded & low_mask(width);
    switch (value->op) {
    case IR_ADD:
    case IR_SUB:
        wanted = low_mask(bit_width(demanded));
        use_both(facts, value, wanted, wanted, roles);
        break;
    case IR_MUL:
        /* Whole dwords, since the masks on its operands are what allow a 24-bit multiply. */
        wanted = low_mask(round_up(bit_width(demanded), 32));
        use_both(facts, value, wanted, wanted, roles);
        break;
    case IR_AND:
        wanted = ir_match_constant(function, operands[1], &constant) ? demanded & constant : demanded;
        use_both(facts, value, wanted, wanted, ROLE_DATA);
        break;
    case IR_OR:
        wanted = ir_match_constant(function, operands[1], &constant) ? demanded & ~constant : demanded;
        use_both(facts, value, wanted, wanted, roles);
        break;
    case IR_XOR:
        use_both(facts, value, demanded, demanded, ROLE_DATA);
        break;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        if (ir_match_constant(function, operands[1], &constant))
            wanted = shifted_demand(value, constant, demanded);
        else
            wanted = value->op == IR_SHL ? low_mask(bit_width(demanded)) : UINT64_MAX;
        use_both(facts, value, wanted, width - 1, value->op == IR_LSHR ? ROLE_DATA : roles);
        break;
    case IR_FSHR:
        if (ir_match_constant(function, operands[2], &constant))
            use_both(facts, value, demanded << constant % 32 >> 32, demanded << constant % 32, ROLE_DATA);
        else
            use_both(facts, value, UINT64_MAX, UINT64_MAX, ROLE_DATA);
        use(&facts[operands[2]], 31, ROLE_DATA);
        break;
    case IR_SELECT:
        use(&facts[operands[0]], UINT64_MAX, ROLE_DATA);
        use_all(facts, value, 1, demanded, value->type == TYPE_I32 && !(roles & ROLE_INDEX) ? roles : ROLE_DATA);
        break;
    case IR_PHI:
        use_all(facts, value, 0, demanded, ROLE_DATA);
        break;
    case IR_BITCAST:
        use(&facts[operands[0]], value->type == TYPE_F16 ? UINT16_MAX : demanded, ROLE_DATA);
        break;
    case IR_SLICE:
        use(&facts[operands[0]], width == 32 && value->index < 2 ? demanded << 32 * value->index : UINT64_MAX,
            ROLE_DATA);
        break;
    case IR_CONCAT:
        roles = (roles & ROLE_DATA) | (roles & ~(unsigned)ROLE_DATA ? ROLE_INDEX : 0);
        if (width && value->operand_count == 2)
            use_both(facts, value, demanded, demanded >> 32, roles);
        else
            use_all(facts, value, 0, UINT64_MAX, roles);
        break;
    case IR_PACK_HALVES:
        use_both(facts, value, demanded & UINT16_MAX, demanded >> 16 & UINT16_MAX, ROLE_DATA);
        break;
    case IR_LOAD:
    case IR_STORE:
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
        use(&facts[operands[0]], UINT64_MAX, ROLE_ADDRESS);
        use_all(facts, value, 1, value->op == IR_STORE ? stored_demand(value->variant) : UINT64_MAX, ROLE_DATA);
        break;
    case IR_BUFFER_LOAD:
    case IR_BUFFER_STORE:
        for (uint32_t i = 0; i < value->operand_count; i++)
            use(&facts[operands[i]], UINT64_MAX, i == value->operand_count - 3 ? ROLE_ADDRESS : ROLE_DATA);
        break;
    default:
        use_all(facts, value, 0, UINT64_MAX, ROLE_DATA);
    }
}

/* Drops from the list what nothing uses. */
static void pass_on_demands(const IrFunction *function, IdVec *list, Facts *facts)
{
    ValueId *end = list->items + list->count, *kept = end;
    for (const ValueId *at = end; at != list->items;) {
        ValueId id = *--at;
        const IrValue *value = ir_value(function, id);
        if (!facts[id].uses && !ir_has_effect(value))
            continue;
        *--kept = id;
        pass_on(function, value, facts[id].demanded, facts[id].roles, facts);
    }
    *list = (IdVec){kept, (uint32_t)(end - kept), list->capacity - (uint32_t)(kept - list->items)};
}

/* Calls for what goes round a loop to its header, apart from the high halves that only `narrow` phis would take. Those
 * phis and what they take are held by an extra use, since the sweep comes to them too late to know if they are dead. */
static void hold_carried(const IrFunction *function, BlockId header, const BitWord *narrow, Facts *facts)
{
    const IrBlock *block = ir_block(function, header);
    vec_foreach (const ValueId, phi, &block->phis) {
        facts[*phi].uses++;
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            if (block->predecessors.items[i] >= header)
                use(&facts[ir_value(function, *phi)->operands[i]],
                    narrow && bitset_has(narrow, *phi) ? UINT32_MAX : UINT64_MAX, ROLE_DATA);
    }
}

static void release_carried(const IrFunction *function, BlockId header, Facts *facts)
{
    const IrBlock *block = ir_block(function, header);
    vec_foreach (const ValueId, phi, &block->phis) {
        facts[*phi].uses--;
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            facts[ir_value(function, *phi)->operands[i]].uses -= block->predecessors.items[i] >= header;
    }
}

static void sweep(const IrFunction *function, const IdVec *headers, const BitWord *narrow, Facts *facts)
{
    memset(facts, 0, function->values.count * sizeof *facts);
    vec_foreach (const BlockId, header, headers)
        hold_carried(function, *header, narrow, facts);
    for (BlockId id = function->blocks.count; id--;) {
        pass_on_demands(function, &ir_block(function, id)->code, facts);
        if (ir_block(function, id)->phis.count)
            pass_on_demands(function, &ir_block(function, id)->phis, facts);
    }
    vec_foreach (const BlockId, header, headers)
        release_carried(function, *header, facts);
}

void find_demands(IrFunction *function, Facts *facts, Arena *scratch)
{
    IdVec headers = {0};
    for (BlockId block = 0; block < function->blocks.count; block++)
        if (ir_block(function, block)->phis.count && ir_heads_cycle(function, block))
            vec_push(scratch, &headers, block);
    sweep(function, &headers, NULL, facts);

    /* A phi whose high half isn't demanded will become an i32, so its loop need not compute the rest. */
    BitWord *narrow = NULL;
    vec_foreach (const BlockId, header, &headers) {
        vec_foreach (const ValueId, phi, &ir_block(function, *header)->phis) {
            if (ir_type_of(function, *phi) != TYPE_I64 || facts[*phi].demanded > UINT32_MAX)
                continue;
            narrow = narrow ? narrow : bitset_new(scratch, function->values.count);
            bitset_add(narrow, *phi);
        }
    }
    if (narrow)
        sweep(function, &headers, narrow, facts);
}
