/* legalise_types: one stream through the function. An instruction that is legal but for its pointers stays where it
 * is; any other is replaced. legaliser.h describes how illegal values are held meanwhile. */
#include "analysis/uses.h"
#include "ir/sweep.h"
#include "lower/legal.h"
#include "lower/legalise/legaliser.h"

enum {
    LONG_VALUE = 32
};

static uint32_t direct_types(const Target *target)
{
    uint32_t scalars = 1U << TYPE_VOID | 1U << TYPE_I1 | 1U << TYPE_I32 | 1U << TYPE_I64 | 1U << TYPE_F32 |
                       1U << TYPE_F64 | (uint32_t)target->has_16bit << TYPE_F16;
    uint32_t spaces = 1U << SPACE_FLAT | 1U << SPACE_GLOBAL | 1U << SPACE_LDS | 1U << SPACE_CONSTANT |
                      1U << SPACE_PRIVATE | 1U << SPACE_CONSTANT32;
    return scalars | spaces << TYPE_POINTER;
}

static void replace_pointer_constant(Legaliser *l, ValueId id)
{
    IrFunction *function = l->function;
    const IrValue value = *ir_value(function, id);
    TypeId type = legal_scalar_type(l, value.type);
    replace_value(l, id,
                  value.op == IR_GLOBAL     ? ir_address_of(function, value.global, type)
                  : value.op == IR_CONSTANT ? ir_constant(function, type, value.bits)
                                            : undefined(l, type));
}

static void survey_closely(Legaliser *l, ValueId id, IdVec *poison_stops)
{
    const IrValue *value = ir_value(l->function, id);
    if (value->op == IR_UNDEF)
        l->marks[id] |= MARK_UNDEFINED;
    if (value->block == NO_BLOCK) {
        if (l->marks[id] & MARK_POINTER)
            replace_pointer_constant(l, id);
        return;
    }
    find_poison_stop(l, id, poison_stops);
    bool inserts = value->op == IR_INSERT_ELEMENT || value->op == IR_INSERT_VALUE;
    if (inserts && !l->uses_left && ir_type(l->function, value->type)->count > LONG_VALUE)
        l->uses_left = count_uses(l->function, l->scratch);
}

static uint8_t marks_for(const Legaliser *l, TypeId type)
{
    return MARK_ANY | (!is_direct(l, type)    ? MARK_ILLEGAL
                       : type >= TYPE_POINTER ? MARK_POINTER
                       : type == TYPE_I64     ? MARK_I64
                       : type == TYPE_I1      ? MARK_BOOLEAN
                                              : 0);
}

/* Records what the rewrite will lose or can't yet see. */
static void survey_values(Legaliser *l)
{
    /* The marks that call for a closer look, as an illegal type always does. */
    static const uint8_t watched[IR_OP_COUNT] = {[IR_CONSTANT] = MARK_POINTER,
                                                 [IR_GLOBAL] = MARK_POINTER,
                                                 [IR_UNDEF] = MARK_ANY,
                                                 [IR_STORE] = MARK_ANY,
                                                 [IR_FREEZE] = MARK_ANY};
    uint8_t marks_by_type[FIXED_TYPE_COUNT + 1];
    for (TypeId type = 0; type <= FIXED_TYPE_COUNT; type++)
        marks_by_type[type] = marks_for(l, type);

    uint32_t count = l->value_count;
    TypeId *types = l->types = arena_array(l->scratch, TypeId, count);
    uint8_t *marks = l->marks = arena_array(l->scratch, uint8_t, count);
    IdVec poison_stops = {0};
    const IrValue *value = l->function->values.items; /* If the table grows, this one can still be read. */
    for (ValueId id = 0; id < count; id++, value++) {
        TypeId type = types[id] = value->type;
        unsigned op = value->op;
        if ((marks[id] = marks_by_type[MIN(type, (TypeId)FIXED_TYPE_COUNT)]) & (watched[op] | MARK_ILLEGAL))
            survey_closely(l, id, &poison_stops);
    }
    contain_poison(l, &poison_stops);
}

static BitWord *find_values_taken_apart(const IrFunction *function, Arena *scratch)
{
    BitWord *set = bitset_new(scratch, function->values.count);
    vec_foreach (const IrValue, user, &function->values)
        for (uint32_t i = 0; user->op != IR_MATRIX && i < user->operand_count; i++)
            if (ir_value(function, user->operands[i])->op == IR_MATRIX)
                bitset_add(set, user->operands[i]);
    return set;
}

/* `marks` are those of its operands, and MARK_ILLEGAL if its own type is. */
static bool can_stay(const Legaliser *l, const IrValue *value, unsigned marks)
{
    if ((marks & MARK_ILLEGAL) || ((marks & MARK_UNDEFINED) && ir_op_is(value->op, CLASS_INTEGER)))
        return false;
    switch (value->op) {
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_FCMP:
    case IR_IS_FPCLASS:
        return true;
    case IR_ICMP:
        return l->types[value->operands[0]] != TYPE_I1;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
    case IR_LDEXP:
    case IR_POWI:
        return l->types[value->operands[1]] == TYPE_I32;
    case IR_ZEXT:
    case IR_SEXT:
        return value->type == TYPE_I32;
    case IR_BITCAST:
        return value->type < TYPE_POINTER && value->type != l->types[value->operands[0]];
    case IR_LOAD:
    case IR_STORE:
        return access_is_legal(l, value);
    case IR_BALLOT:
        return ir_type(l->function, value->type)->bits == l->target->wave_size;
    case IR_UCMP:
    case IR_SCMP:
    case IR_TRUNC:
    case IR_PTRTOINT:
    case IR_INTTOPTR:
    case IR_ADDRSPACECAST:
    case IR_FREEZE:
    case IR_IS_SHARED:
    case IR_IS_PRIVATE:
    case IR_MATRIX:
        return false;
    default:
        if (ir_op_is(value->op, CLASS_ARITHMETIC))
            return value->type != TYPE_I1 && l->types[value->operands[0]] != TYPE_I1;
        return !ir_op_is(value->op, CLASS_LANES) || value->type == TYPE_I32;
    }
}

static inline unsigned marks_around(const uint8_t *marks, ValueId id, const IrValue *value)
{
    return MARK_ANY | (marks[id] & MARK_ILLEGAL) | ir_operand_marks(marks, value);
}

/* Keeps instructions from `next` on, and returns the first that can't stay. */
static NOT_INLINED const ValueId *keep_in_place(Legaliser *l, const ValueId *next, const ValueId *end)
{
    /* For the commonest operations, the marks that never stand in the way. */
    enum {
        DWORDS = MARK_ANY | MARK_POINTER | MARK_REPLACED,
        NUMBERS = DWORDS | MARK_I64,
        SCALARS = NUMBERS | MARK_BOOLEAN
    };
    static const uint8_t harmless[IR_OP_COUNT] = {
        [IR_SHL] = DWORDS,   [IR_LSHR] = DWORDS,  [IR_ASHR] = DWORDS,     [IR_ADD] = NUMBERS,    [IR_SUB] = NUMBERS,
        [IR_MUL] = NUMBERS,  [IR_FSHL] = NUMBERS, [IR_ICMP] = NUMBERS,    [IR_PTRADD] = NUMBERS, [IR_FADD] = NUMBERS,
        [IR_FSUB] = NUMBERS, [IR_FMUL] = NUMBERS, [IR_FMULADD] = NUMBERS, [IR_FCMP] = NUMBERS,   [IR_AND] = SCALARS,
        [IR_OR] = SCALARS,   [IR_XOR] = SCALARS,  [IR_SELECT] = SCALARS,  [IR_JUMP] = SCALARS,   [IR_BRANCH] = SCALARS};
    IrFunction *function = l->function;
    IdVec *code = &ir_block(function, l->builder.block)->code;
    vec_reserve(function->arena, code, (size_t)(end - next));
    ValueId *kept = code->items + code->count;
    IrValue *values = function->values.items;
    const uint8_t *all_marks = l->marks;
    for (; next != end; *kept++ = *next++) {
        IrValue *value = &values[*next];
        unsigned marks = marks_around(all_marks, *next, value);
        if ((marks & ~(unsigned)harmless[value->op]) && !can_stay(l, value, marks))
            break;
        if (marks & MARK_REPLACED)
            ir_resolve_operands(function, value);
        value->type = l->scalar_types[value->type];
        value->op = value->op == IR_PTRADD ? IR_ADD : value->op;
    }
    code->count = (uint32_t)(kept - code->items);
    return next;
}

static void legalise_reinterpretation(Legaliser *l, ValueId id, const IrValue *value)
{
    Parts parts = parts_of(l, value->operands[0]);
    define_from_bits(l, id, &parts, value->op == IR_SLICE ? value->index * 32 : 0);
}

static ValueId low_dword_of(Legaliser *l, ValueId id)
{
    return read_piece(l, (Piece){ir_resolve(l->function, id), 0}, 32, TYPE_I32, UPPER_JUNK);
}

/* Extensions to i64 and shifts of it, which are most of what addresses need, take no pieces. */
static bool legalise_index(Legaliser *l, ValueId id, const IrValue *value)
{
    ValueId first_new = l->function->values.count, a = value->operands[0], result;
    if (value->type != TYPE_I64 || (marks_around(l->marks, id, value) & (MARK_ILLEGAL | MARK_UNDEFINED | MARK_BOOLEAN)))
        return false;
    if (value->op == IR_SEXT || value->op == IR_ZEXT) {
        result = widen_dword(l, ir_resolve(l->function, a), value->op == IR_SEXT ? UPPER_SIGN : UPPER_ZEROS);
    } else if (value->op == IR_SHL || value->op == IR_LSHR || value->op == IR_ASHR) {
        ValueId operands[] = {ir_resolve(l->function, a), low_dword_of(l, value->operands[1])};
        IrValue shift = *value;
        shift.operands = operands;
        result = ir_build(&l->builder, &shift);
    } else {
        return false;
    }
    if (!ir_take_over(&l->builder, id, result, first_new))
        replace_value(l, id, result);
    return true;
}

static void legalise_arithmetic(Legaliser *l, ValueId id, const IrValue *value)
{
    if (legalise_index(l, id, value))
        return;
    bool is_huge = type_is_huge(original_type(l, id));
    for (uint32_t i = 0; i < value->operand_count; i++)
        is_huge |= type_is_huge(original_type(l, value->operands[i]));
    (is_huge ? legalise_huge_integers : legalise_elementwise)(l, id, value);
}

typedef void (*Rule)(Legaliser *l, ValueId id, const IrValue *value);

static Rule rule_for(IrOp op)
{
    switch (op) {
    case IR_BITCAST:
    case IR_SLICE:
        return legalise_reinterpretation;
    case IR_CONCAT:
        return legalise_concat;
    case IR_FREEZE:
        return legalise_freeze;
    case IR_SELECT:
        return legalise_select;
    case IR_EXTRACT_ELEMENT:
    case IR_EXTRACT_VALUE:
        return legalise_extract;
    case IR_INSERT_ELEMENT:
    case IR_INSERT_VALUE:
        return legalise_insert;
    case IR_SHUFFLE:
        return legalise_shuffle;
    case IR_REDUCE:
        return legalise_reduction;
    case IR_LOAD:
    case IR_BUFFER_LOAD:
        return legalise_load;
    case IR_STORE:
    case IR_BUFFER_STORE:
        return legalise_store;
    case IR_MAKE_BUFFER:
        return legalise_make_buffer;
    case IR_BALLOT:
        return legalise_ballot;
    case IR_PTRADD:
    case IR_IS_SHARED:
    case IR_IS_PRIVATE:
        return legalise_elementwise;
    default:
        return ir_op_is(op, CLASS_ARITHMETIC) ? legalise_arithmetic
               : ir_op_is(op, CLASS_LANES)    ? legalise_lane_op
                                              : legalise_registers;
    }
}

void legalise_types(IrFunction *function, Arena *scratch)
{
    const Target *target = function->module->target;
    Legaliser l = {.builder = {.function = function},
                   .function = function,
                   .target = target,
                   .scratch = scratch,
                   .direct_types = direct_types(target),
                   .layouts = arena_zeroed(scratch, Layout, function->module->types.types.count),
                   .value_count = function->values.count,
                   .pieces = arena_zeroed(scratch, Piece *, function->values.count)};
    for (TypeId type = 0; type < FIXED_TYPE_COUNT; type++)
        l.scalar_types[type] = type < TYPE_POINTER ? type : ir_type(function, type)->bits == 32 ? TYPE_I32 : TYPE_I64;
    if (ir_may_contain(function, IR_PTRADD))
        bitset_add(function->seen_ops, IR_ADD);
    if (ir_may_contain(function, IR_MATRIX))
        l.is_taken_apart = find_values_taken_apart(function, scratch);
    survey_values(&l);

    OpenPhis open = {0};
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (ir_block(function, block)->phis.count)
            legalise_phis(&l, block, &open);
        IdVec code = ir_take_code(&l.builder, block);
        for (const ValueId *id = code.items, *end = id + code.count; (id = keep_in_place(&l, id, end)) != end; id++) {
            const IrValue value = *ir_value(function, *id);
            l.builder.place = value.place;
            rule_for(value.op)(&l, *id, &value);
            for (uint32_t i = 0; l.uses_left && i < value.operand_count; i++)
                l.uses_left[value.operands[i]]--;
        }
    }
    close_phis(&l, &open);
}
