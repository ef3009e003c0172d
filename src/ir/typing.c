/* The types that each operation takes and gives. */
#include "ir/limits.h"
#include "ir/verify.h"

typedef struct Check {
    const IrFunction *function;
    TypeTable *types;
    const IrValue *value;
    IrForm form;
} Check;

#define reject(check, ...) ir_reject((check)->function, (check)->form, (check)->value->place, __VA_ARGS__)

static inline TypeId operand_type(const Check *check, uint32_t index)
{
    return ir_type_of(check->function, check->value->operands[index]);
}

static inline const Type *info(const Check *check, TypeId type)
{
    return type_info(check->types, type);
}

/* All that a signature asks about a type. Each fixed type is a sort of its own, and these are the rest. */
enum {
    OTHER_INTEGER = FIXED_TYPE_COUNT,
    FOUR_DWORDS,
    INTEGER_VECTOR,
    FLOAT_VECTOR,
    POINTER_VECTOR,
    AGGREGATE,
    OVERSIZED,
};

#define SORT(sort) (1 << (sort))
#define SORTS(first, last) ((2 << (last)) - SORT(first))

enum {
    INTEGERS = SORTS(TYPE_I1, TYPE_I128) | SORT(OTHER_INTEGER),
    FLOATS = SORTS(TYPE_F16, TYPE_F64),
    POINTERS = SORTS(TYPE_POINTER, FIXED_TYPE_COUNT - 1),
    INTEGER_VECTORS = SORT(FOUR_DWORDS) | SORT(INTEGER_VECTOR),
    FLOAT_VECTORS = SORT(TYPE_V2F16) | SORT(TYPE_V2F32) | SORT(FLOAT_VECTOR),
    VECTORS = INTEGER_VECTORS | FLOAT_VECTORS | SORT(POINTER_VECTOR),
};

/* By the letters of ops.def. */
static const uint32_t allowed_sorts['z' + 1] = {
    ['-'] = SORT(TYPE_VOID),
    ['*'] = INTEGERS | FLOATS | POINTERS | VECTORS | SORT(AGGREGATE),
    ['e'] = INTEGERS | FLOATS | POINTERS | VECTORS,
    ['s'] = INTEGERS | FLOATS | POINTERS,
    ['v'] = VECTORS,
    ['i'] = INTEGERS,
    ['n'] = INTEGERS | INTEGER_VECTORS,
    ['f'] = FLOATS | FLOAT_VECTORS,
    ['p'] = POINTERS,
    ['P'] = POINTERS | SORT(POINTER_VECTOR),
    ['x'] = INTEGERS | INTEGER_VECTORS | POINTERS | SORT(POINTER_VECTOR),
    ['b'] = SORT(TYPE_I1),
    ['t'] = SORT(TYPE_I1),
    ['c'] = SORT(TYPE_I8),
    ['h'] = SORT(TYPE_I16),
    ['w'] = SORT(TYPE_I32),
    ['k'] = SORT(TYPE_I32),
    ['4'] = SORT(TYPE_POINTER + SPACE_CONSTANT),
    ['r'] = SORT(TYPE_POINTER + SPACE_BUFFER_RESOURCE) | SORT(FOUR_DWORDS),
};

static uint32_t other_sort(const TypeTable *types, TypeId id)
{
    const Type *type = type_info(types, id);
    if (type->kind != KIND_VECTOR)
        return !type->depth ? OTHER_INTEGER : type->scalars <= MAX_VALUE_SCALARS ? AGGREGATE : OVERSIZED;
    TypeKind scalar = type_info(types, type->element)->kind;
    return scalar == KIND_FLOAT                            ? FLOAT_VECTOR
           : scalar == KIND_POINTER                        ? POINTER_VECTOR
           : type->element == TYPE_I32 && type->count == 4 ? FOUR_DWORDS
                                                           : INTEGER_VECTOR;
}

/* Passes turn addresses and flags into integers. */
static bool fits_when_lowered(char letter, TypeId id)
{
    return letter == 'p' || letter == '4' ? id == TYPE_I32 || id == TYPE_I64 : letter == 't' && id == TYPE_I32;
}

static inline bool fits(const Check *check, char letter, TypeId id)
{
    uint32_t sort = id < FIXED_TYPE_COUNT ? id : other_sort(check->types, id);
    return (allowed_sorts[(uint8_t)letter] >> sort & 1) ||
           (check->form != FORM_SOURCE && fits_when_lowered(letter, id));
}

static void check_size(const Check *check, TypeId type)
{
    if (info(check, type)->scalars > MAX_VALUE_SCALARS)
        reject(check, "a value may hold at most %d scalars", MAX_VALUE_SCALARS);
}

static _Noreturn void reject_result(const Check *check)
{
    const IrValue *value = check->value;
    check_size(check, value->type);
    reject(check, "'%s' can't give a '%s'", ir_op_spelling(value->op), type_name(check->types, value->type));
}

static _Noreturn void reject_operand(const Check *check, uint32_t index)
{
    TypeId type = operand_type(check, index);
    check_size(check, type);
    reject(check, "operand %u of '%s' can't be a '%s'", index + 1, ir_op_spelling(check->value->op),
           type_name(check->types, type));
}

static inline void check_signature(const Check *check, const char *letters)
{
    const IrValue *value = check->value;
    TypeId last = value->type;
    if (!fits(check, *letters++, last))
        reject_result(check);
    uint32_t i = 0;
    for (; letters[i] && i < value->operand_count; i++) {
        const IrValue *operand = ir_value(check->function, value->operands[i]);
        char letter = letters[i];
        if (letter == '='   ? operand->type != value->type
            : letter == '^' ? operand->type != last
                            : !fits(check, letter, operand->type))
            reject_operand(check, i);
        if ((letter == 'k' || letter == 't') && operand->op != IR_CONSTANT)
            reject(check, "operand %u of '%s' must be a constant", i + 1, ir_op_spelling(value->op));
        last = operand->type;
    }
    if (letters[i] || i != value->operand_count)
        reject(check, "'%s' takes %zu operands, not %u", ir_op_spelling(value->op), strlen(letters),
               value->operand_count);
}

static bool have_same_shape(const Check *check, TypeId a, TypeId b)
{
    return info(check, a)->depth == info(check, b)->depth && info(check, a)->count == info(check, b)->count;
}

static bool is_truth_of(const Check *check, TypeId truth, TypeId shape)
{
    return info(check, truth)->element == TYPE_I1 && have_same_shape(check, truth, shape);
}

/* A struct of `first` and integers of the same shape, which must be `second` unless that is void. */
static bool is_pair(const Check *check, TypeId first, TypeId second)
{
    const Type *pair = info(check, check->value->type);
    if (pair->kind != KIND_STRUCT || pair->count != 2 || pair->members[0].type != first)
        return false;
    TypeId other = pair->members[1].type;
    return fits(check, 'n', other) && have_same_shape(check, other, first) &&
           (!second || info(check, other)->element == second);
}

static bool is_valid_cast(const Check *check)
{
    TypeId from = operand_type(check, 0);
    TypeId to = check->value->type;
    uint32_t from_bits = info(check, from)->bits;
    uint32_t to_bits = info(check, to)->bits;
    if (check->value->op == IR_BITCAST && check->form == FORM_SOURCE &&
        (fits(check, 'P', from) || fits(check, 'P', to)))
        return from_bits == to_bits && info(check, from)->element == info(check, to)->element;
    if (check->value->op == IR_BITCAST)
        return from_bits == to_bits ||
               (check->form == FORM_LEGAL && divide_up(from_bits, 32) == divide_up(to_bits, 32));
    if (!have_same_shape(check, from, to))
        return false;
    switch (check->value->op) {
    case IR_TRUNC:
    case IR_FPTRUNC:
        return from_bits > to_bits;
    case IR_ZEXT:
    case IR_SEXT:
    case IR_FPEXT:
        return from_bits < to_bits;
    case IR_ADDRSPACECAST:
        return from != to;
    default:
        return true;
    }
}

static bool is_valid_shuffle(const Check *check)
{
    const IrValue *mask = ir_value(check->function, check->value->operands[2]);
    const Type *source = info(check, operand_type(check, 0));
    if (mask->op != IR_COMPOSITE && mask->op != IR_ZERO && mask->op != IR_UNDEF)
        reject(check, "the mask of a shufflevector must be a constant");
    for (uint32_t i = 0; i < mask->operand_count; i++) {
        const IrValue *element = ir_value(check->function, mask->operands[i]);
        if (element->op == IR_CONSTANT && element->bits >= 2 * (uint64_t)source->count)
            reject(check, "the mask of the shufflevector is out of range");
    }
    return info(check, mask->type)->element == TYPE_I32 && info(check, check->value->type)->element == source->element;
}

static bool has_member(const Check *check, TypeId aggregate, TypeId member)
{
    const Type *type = info(check, aggregate);
    return type->kind >= KIND_ARRAY && check->value->index < type->count &&
           type_member(check->types, aggregate, check->value->index).type == member;
}

static bool is_valid_reduction(const Check *check)
{
    const IrValue *value = check->value;
    bool has_start = value->variant == IR_FADD || value->variant == IR_FMUL;
    check_signature(check, has_start ? "f=v" : ir_op_is(value->variant, CLASS_FLOAT) ? "fv" : "iv");
    return info(check, operand_type(check, has_start))->element == value->type;
}

static void check_address(const Check *check, uint32_t operand, bool writes)
{
    unsigned space = info(check, operand_type(check, operand))->space;
    if (space == SPACE_REGION || space == SPACE_BUFFER_RESOURCE)
        reject(check, "access to memory in address space %u is not supported", space);
    if (writes && (space == SPACE_CONSTANT || space == SPACE_CONSTANT32))
        reject(check, "memory in address space %u is constant, and can't be written", space);
}

static bool is_valid_access(const Check *check)
{
    const IrValue *value = check->value;
    const Type *address = info(check, operand_type(check, 0));
    if (address->kind == KIND_POINTER && address->space != value->access.space)
        return false;
    if (check->form != FORM_SOURCE)
        return true;
    check_address(check, 0, value->op != IR_LOAD);
    if (value->op == IR_MEMCPY || value->op == IR_MEMMOVE)
        check_address(check, 1, false);
    IrOrdering ordering = value->access.ordering;
    if (!ordering && value->op != IR_ATOMIC_RMW && value->op != IR_CMPXCHG)
        return true;

    TypeId type = ir_accessed_type(check->function, value);
    uint32_t bits = info(check, type)->bits;
    if (bits < 8 || bits > 64 || !is_power_of_two(bits))
        reject(check, "an atomic access to a '%s' is not supported", type_name(check->types, type));
    if (8U << value->access.alignment_log2 < bits)
        reject(check, "an atomic access must be aligned to its size");
    if (value->op == IR_LOAD    ? ordering == ORDER_RELEASE || ordering == ORDER_ACQ_REL
        : value->op == IR_STORE ? ordering == ORDER_ACQUIRE || ordering == ORDER_ACQ_REL
                                : ordering < ORDER_MONOTONIC)
        reject(check, "'%s' can't have this ordering", ir_op_spelling(value->op));
    if (value->op == IR_CMPXCHG)
        return fits(check, 'x', type) && fits(check, 's', type);
    if (value->op == IR_ATOMIC_RMW && value->variant != ATOMIC_XCHG)
        return fits(check, value->variant >= ATOMIC_FADD ? 'f' : 'i', type);
    return true;
}

static bool is_valid_call(const Check *check)
{
    const IrValue *value = check->value;
    if (value->index >= check->function->calls.count)
        return false;
    check_size(check, value->type);
    for (uint32_t i = 0; i < value->operand_count; i++)
        check_size(check, operand_type(check, i));
    if (check->form != FORM_SOURCE)
        return true;
    const IrSignature *signature = &check->function->calls.items[value->index].signature;
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const IrParameter *parameter = &signature->parameters[i];
        if (!parameter->type || operand_type(check, i) != parameter->type ||
            (parameter->pointee && !fits(check, 'p', parameter->type)))
            return false;
    }
    return value->op != IR_CALL || operand_type(check, value->operand_count - 1) == pointer_type(SPACE_FLAT);
}

static bool fills_operand(const Check *check, TypeId id, OperandType operand)
{
    const Type *type = info(check, id);
    if (operand == OT_MASK)
        return id == TYPE_I1;
    if (operand == OT_IMM16 || operand == OT_IMM32)
        return type->kind == KIND_INTEGER && type->bits <= 32;
    if (operand == OT_F16 || operand == OT_F32 || operand == OT_F64)
        return id == (operand == OT_F16 ? TYPE_F16 : operand == OT_F32 ? TYPE_F32 : TYPE_F64);
    return type->kind != KIND_POINTER &&
           (type->bits == 32 * operand_type_dwords(operand, 64) || type->bits == 32 * operand_type_dwords(operand, 32));
}

/* Passes pick their own types for an instruction's bits; a user's must be the intrinsic's. */
static bool is_valid_machine(const Check *check)
{
    const IrValue *value = check->value;
    const OpcodeInfo *opcode = opcode_info((Opcode)value->index);
    if (check->form != FORM_SOURCE)
        return value->index < OP_COUNT && value->operand_count >= opcode->source_count;
    bool is_valid = fills_operand(check, value->type, opcode->defs[0]);
    for (uint32_t i = 0; i < value->operand_count; i++)
        is_valid = is_valid && fills_operand(check, operand_type(check, i),
                                             i < opcode->source_count ? opcode->sources[i] : OT_IMM16);
    return is_valid;
}

/* Each factor may be longer than its format needs. */
static bool is_valid_scaled_matrix(const Check *check)
{
    check_signature(check, "evv=kkkwkw");
    for (uint32_t i = 0; i < 2; i++) {
        uint64_t format = ir_value(check->function, check->value->operands[3 + i])->bits;
        if (format > MATRIX_FP4 - MATRIX_FP8)
            reject(check, "there is no format %llu of factors", (unsigned long long)format);
        if (info(check, operand_type(check, i))->bits < 32 * matrix_type_bits((MatrixType)(MATRIX_FP8 + format)))
            return false;
    }
    return fills_operand(check, check->value->type, opcode_info((Opcode)check->value->index)->defs[0]);
}

static bool is_valid_matrix(const Check *check)
{
    const IrValue *value = check->value;
    Opcode opcode = (Opcode)value->index;
    const OpcodeInfo *row = opcode_info(opcode);
    if (row->flags & OPF_SCALED)
        return is_valid_scaled_matrix(check);
    const char *letters = "ee^=";
    bool is_sparse = row->flags & OPF_SPARSE;
    if (row->flags & OPF_MFMA)
        letters = is_sparse ? "eee=wkk" : "ee^=kkk";
    else if (row->matrix.result == MATRIX_I32)
        letters = is_sparse ? "etete=it" : "etete=t";
    else if (is_sparse)
        letters = "eee=i";
    else if (row->matrix.result != MATRIX_F32)
        letters = "ee^=t";
    check_signature(check, letters);
    bool has_signs = letters[1] == 't';
    return fills_operand(check, operand_type(check, has_signs), row->sources[0]) &&
           fills_operand(check, operand_type(check, has_signs ? 3 : 1), row->sources[1]) &&
           fills_operand(check, value->type, row->defs[0]);
}

static uint32_t dwords_of(const Check *check, TypeId type)
{
    return divide_up(info(check, type)->bits, 32);
}

/* What a signature can't say. */
static bool obeys_rule(const Check *check)
{
    const IrValue *value = check->value;
    TypeId type = value->type;
    TypeId first = value->operand_count ? operand_type(check, 0) : TYPE_VOID;
    uint32_t dwords = 0;
    if (ir_op_is(value->op, CLASS_CAST))
        return is_valid_cast(check);
    if (ir_op_is(value->op, CLASS_INTEGER) && ir_ops[value->op].signature[0] == '*')
        return is_pair(check, first, TYPE_I1);

    switch ((IrOp)value->op) {
    case IR_PHI:
        check_size(check, type);
        for (uint32_t i = 0; i < value->operand_count; i++) {
            if (operand_type(check, i) != type)
                return false;
        }
        return type != TYPE_VOID;
    case IR_RETURN:
        if (check->form == FORM_SOURCE && first != check->function->signature.result.type)
            reject(check, "the function returns '%s', not '%s'",
                   type_name(check->types, check->function->signature.result.type), type_name(check->types, first));
        return true;
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return operand_type(check, 1) == (check->form == FORM_LEGAL ? TYPE_I32 : type);
    case IR_ICMP:
    case IR_FCMP:
    case IR_IS_FPCLASS:
        return is_truth_of(check, type, first);
    case IR_UCMP:
    case IR_SCMP:
        return have_same_shape(check, type, first) && info(check, type)->element != TYPE_I1;
    case IR_BSWAP:
        return info(check, info(check, type)->element)->bits % 16 == 0;
    case IR_LDEXP:
        return have_same_shape(check, type, operand_type(check, 1));
    case IR_FREXP:
        return is_pair(check, first, TYPE_VOID);
    case IR_SELECT:
        return first == TYPE_I1 || (fits(check, 'v', type) && is_truth_of(check, first, type));
    case IR_EXTRACT_ELEMENT:
        return info(check, first)->element == type;
    case IR_INSERT_ELEMENT:
        return info(check, type)->element == operand_type(check, 1);
    case IR_SHUFFLE:
        return is_valid_shuffle(check);
    case IR_EXTRACT_VALUE:
        return has_member(check, first, type);
    case IR_INSERT_VALUE:
        return has_member(check, type, operand_type(check, 1));
    case IR_REDUCE:
        return is_valid_reduction(check);
    case IR_PTRADD:
        return info(check, operand_type(check, 1))->bits ==
               (type == pointer_type(SPACE_BUFFER_FAT) ? 32 : info(check, type)->bits);
    case IR_STACK_SAVE:
    case IR_STACK_RESTORE:
        return info(check, type ? type : first)->space == SPACE_PRIVATE || check->form != FORM_SOURCE;
    case IR_LOAD:
    case IR_STORE:
    case IR_ATOMIC_RMW:
    case IR_CMPXCHG:
    case IR_MEMCPY:
    case IR_MEMMOVE:
    case IR_MEMSET:
        return is_valid_access(check);
    case IR_FENCE:
        if (value->access.ordering < ORDER_ACQUIRE)
            reject(check, "a fence must acquire or release");
        return true;
    case IR_CALL:
    case IR_INLINE_ASM:
        return is_valid_call(check);
    case IR_DISPATCH_ID:
    case IR_CLOCK:
        return type == TYPE_I64;
    case IR_IS_SHARED:
    case IR_IS_PRIVATE:
    case IR_MAKE_BUFFER:
        return info(check, first)->bits == 64;
    case IR_WAVE_REDUCE:
        return fits(check, ir_op_is(value->variant, CLASS_FLOAT) ? 'f' : 'n', type);
    case IR_BALLOT:
        return type == TYPE_I32 || type == TYPE_I64;
    case IR_BARRIER:
        return !value->operand_count && type == (value->variant == BARRIER_SIGNAL_FIRST ? TYPE_I1 : TYPE_VOID);
    case IR_EXPORT:
        return info(check, operand_type(check, 2))->bits == 32;
    case IR_MATRIX:
        return check->form != FORM_SOURCE || is_valid_matrix(check);
    case IR_SWAP_LANES:
        return check->form == FORM_LEGAL || is_pair(check, TYPE_I32, TYPE_I32);
    case IR_LOAD_TRANSPOSED:
        return (check->form != FORM_SOURCE ||
                first == pointer_type(opcode_format((Opcode)value->index) == FORMAT_DS ? SPACE_LDS : SPACE_GLOBAL)) &&
               fills_operand(check, type, opcode_info((Opcode)value->index)->defs[0]);
    case IR_MACHINE:
    case IR_WAVE_MACHINE:
    case IR_SHARED_MACHINE:
    case IR_SCALAR_MACHINE:
        return is_valid_machine(check);
    case IR_CONCAT:
        for (uint32_t i = 0; i < value->operand_count; i++)
            dwords += dwords_of(check, operand_type(check, i));
        return dwords == dwords_of(check, type);
    case IR_SLICE:
        return value->index + dwords_of(check, type) <= dwords_of(check, first);
    default:
        return true;
    }
}

static void check_legal_type(const Check *check, TypeId id)
{
    const Type *type = info(check, id);
    bool is_legal = id == TYPE_VOID || id == TYPE_I1 || id == TYPE_I64 ||
                    (id >= TYPE_F16 && id <= TYPE_V2F32 && id != TYPE_BF16) ||
                    (type->element == TYPE_I32 && type->kind <= KIND_VECTOR);
    if (!is_legal)
        reject(check, "'%s' has the illegal type '%s'", ir_op_spelling(check->value->op), type_name(check->types, id));
}

static _Noreturn void reject_types(const Check *check)
{
    const IrValue *value = check->value;
    Buffer list = {.arena = check->types->arena};
    for (uint32_t i = 0; i < MIN(value->operand_count, 8); i++) {
        buffer_string(&list, i ? ", " : "");
        type_print(check->types, operand_type(check, i), &list);
    }
    buffer_char(&list, '\0');
    reject(check, "'%s' can't take (%s) and give '%s'",
           ir_op_is(value->op, CLASS_OPCODE) ? opcode_name((Opcode)value->index) : ir_op_spelling(value->op),
           list.bytes, type_name(check->types, value->type));
}

void ir_check_instruction(const IrFunction *function, const IrValue *value, IrForm form)
{
    Check check = {function, &function->module->types, value, form};
    if (form == FORM_LEGAL) {
        check_legal_type(&check, value->type);
        for (uint32_t i = 0; i < value->operand_count; i++)
            check_legal_type(&check, operand_type(&check, i));
    }
    if (ir_ops[value->op].signature[0])
        check_signature(&check, ir_ops[value->op].signature);
    if (!obeys_rule(&check))
        reject_types(&check);
}
