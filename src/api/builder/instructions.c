/* The builder's arithmetic, memory accesses and calls. */
#include "api/builder/builder.h"

_Static_assert((int)AMDCC_FAST_MATH == IR_FAST && (int)AMDCC_EXACT == IR_EXACT && (int)AMDCC_TAIL == IR_TAIL &&
                   (int)AMDCC_SEQ_CST == ORDER_SEQ_CST && (int)AMDCC_ATOMIC_FMINIMUM == ATOMIC_FMINIMUM,
               "The public values are the IR's");

/* The row of `table` for a public enum's value. */
#define take_row(builder, table, value, what) (table)[take_enum(builder, value, COUNT_OF(table), what)]

static TypeId type_of(amdcc_builder *builder, amdcc_value value)
{
    return ir_type_of(open_function(builder), take_value(builder, value));
}

/* Appends `value` with these operands. */
static amdcc_value add(amdcc_builder *builder, IrValue value, const amdcc_value *operands, uint32_t count)
{
    ValueId ids[3];
    for (uint32_t i = 0; i < count; i++)
        ids[i] = take_value(builder, operands[i]);
    value.operands = ids;
    value.operand_count = count;
    return value_handle(builder, source_add(open_block(builder), &value));
}

#define OPERANDS(...) (amdcc_value[]){__VA_ARGS__}, sizeof((amdcc_value[]){__VA_ARGS__}) / sizeof(amdcc_value)

amdcc_value amdcc_unary(amdcc_builder *builder, amdcc_unary_op op, amdcc_value a)
{
    static const uint8_t ops[] = {IR_FNEG, IR_FREEZE};
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return add(builder, (IrValue){.op = take_row(builder, ops, op, "amdcc_unary_op"), .type = type_of(builder, a)},
               OPERANDS(a));
}

amdcc_value amdcc_binary(amdcc_builder *builder, amdcc_binary_op op, amdcc_value a, amdcc_value b, uint32_t flags)
{
    enum {
        WRAP = IR_NUW | IR_NSW
    };
    static const struct {
        uint8_t op;
        uint16_t flags;
    } ops[] = {{IR_ADD, WRAP},     {IR_SUB, WRAP},      {IR_MUL, WRAP},      {IR_UDIV, IR_EXACT},  {IR_SDIV, IR_EXACT},
               {IR_UREM, 0},       {IR_SREM, 0},        {IR_AND, 0},         {IR_OR, IR_DISJOINT}, {IR_XOR, 0},
               {IR_SHL, WRAP},     {IR_LSHR, IR_EXACT}, {IR_ASHR, IR_EXACT}, {IR_FADD, IR_FAST},   {IR_FSUB, IR_FAST},
               {IR_FMUL, IR_FAST}, {IR_FDIV, IR_FAST},  {IR_FREM, IR_FAST}};
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    IrValue value = {.op = take_row(builder, ops, op, "amdcc_binary_op").op, .type = type_of(builder, a)};
    value.flags = (uint16_t)(flags & ops[op].flags);
    return add(builder, value, OPERANDS(a, b));
}

amdcc_value amdcc_cast(amdcc_builder *builder, amdcc_cast_op op, amdcc_value a, amdcc_type type)
{
    static const uint8_t ops[] = {IR_TRUNC,    IR_ZEXT,     IR_SEXT,         IR_FPTRUNC, IR_FPEXT,
                                  IR_FPTOUI,   IR_FPTOSI,   IR_UITOFP,       IR_SITOFP,  IR_BITCAST,
                                  IR_PTRTOINT, IR_INTTOPTR, IR_ADDRSPACECAST};
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, source_cast(open_block(builder), take_row(builder, ops, op, "amdcc_cast_op"),
                                             take_type(builder, type), take_value(builder, a)));
}

amdcc_value amdcc_compare(amdcc_builder *builder, amdcc_predicate predicate, amdcc_value a, amdcc_value b,
                          uint32_t flags)
{
    static const uint8_t predicates[] = {ICMP_EQ,  ICMP_NE,  ICMP_ULT, ICMP_ULE, ICMP_UGT, ICMP_UGE,
                                         ICMP_SLT, ICMP_SLE, ICMP_SGT, ICMP_SGE, FCMP_OEQ, FCMP_ONE,
                                         FCMP_OLT, FCMP_OLE, FCMP_OGT, FCMP_OGE, FCMP_ORD, FCMP_UEQ,
                                         FCMP_UNE, FCMP_ULT, FCMP_ULE, FCMP_UGT, FCMP_UGE, FCMP_UNO};
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    bool is_float = predicate >= AMDCC_FOEQ;
    return value_handle(builder,
                        source_compare(open_block(builder), is_float ? IR_FCMP : IR_ICMP,
                                       take_row(builder, predicates, predicate, "amdcc_predicate"),
                                       is_float ? flags & IR_FAST : 0, take_value(builder, a), take_value(builder, b)));
}

amdcc_value amdcc_select(amdcc_builder *builder, amdcc_value condition, amdcc_value if_true, amdcc_value if_false)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return add(builder, (IrValue){.op = IR_SELECT, .type = type_of(builder, if_true)},
               OPERANDS(condition, if_true, if_false));
}

void amdcc_allow_error(amdcc_builder *builder, amdcc_value instruction, float ulps)
{
    BUILDER_CALL(builder, NOTHING)
    IrValue *value = ir_value(open_function(builder), take_value(builder, instruction));
    if (!ir_is_float_arithmetic(value))
        misuse(builder, "only floating-point arithmetic can have an error");
    value->tenths_of_ulp = source_tenths_of_ulp(ulps);
}

amdcc_value amdcc_extract_element(amdcc_builder *builder, amdcc_value vector, amdcc_value index)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    TypeId element = type_info(&builder->module->types, type_of(builder, vector))->element;
    return add(builder, (IrValue){.op = IR_EXTRACT_ELEMENT, .type = element}, OPERANDS(vector, index));
}

amdcc_value amdcc_insert_element(amdcc_builder *builder, amdcc_value vector, amdcc_value element, amdcc_value index)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return add(builder, (IrValue){.op = IR_INSERT_ELEMENT, .type = type_of(builder, vector)},
               OPERANDS(vector, element, index));
}

amdcc_value amdcc_shuffle(amdcc_builder *builder, amdcc_value a, amdcc_value b, amdcc_value mask)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, source_shuffle(open_block(builder), take_value(builder, a), take_value(builder, b),
                                                take_value(builder, mask)));
}

amdcc_value amdcc_extract_member(amdcc_builder *builder, amdcc_value aggregate, uint32_t index)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, source_extract(open_block(builder), take_value(builder, aggregate), &index, 1));
}

amdcc_value amdcc_insert_member(amdcc_builder *builder, amdcc_value aggregate, amdcc_value member, uint32_t index)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, source_insert(open_block(builder), take_value(builder, aggregate),
                                               take_value(builder, member), &index, 1));
}

/* Memory. */

amdcc_value amdcc_alloca(amdcc_builder *builder, amdcc_type type, amdcc_value count, uint32_t alignment)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    ValueId items = count.owner ? take_value(builder, count) : NO_VALUE;
    return value_handle(builder,
                        source_alloca(open_block(builder), take_type(builder, type), items, alignment, SPACE_PRIVATE));
}

amdcc_value amdcc_element_address(amdcc_builder *builder, amdcc_type type, amdcc_value base, const amdcc_value *indices,
                                  size_t count, uint32_t flags)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return value_handle(builder, source_element_address(open_block(builder), take_type(builder, type),
                                                        take_value(builder, base), take_values(builder, indices, count),
                                                        (uint32_t)count, flags & (IR_INBOUNDS | IR_NSW | IR_NUW)));
}

static IrValue unplaced_access(amdcc_builder *builder, IrOp op, amdcc_access access)
{
    IrValue value = {.op = (uint8_t)op, .flags = (uint16_t)(access.flags & (IR_VOLATILE | IR_NONTEMPORAL))};
    if (access.flags & AMDCC_NOT_PRIVATE)
        value.flags |= IR_NOT_PRIVATE;
    if (op == IR_LOAD && (access.flags & AMDCC_INVARIANT))
        value.access.constancy = MEMORY_UNCHANGING;
    if (access.ordering && !ir_op_is(op, CLASS_RUN)) {
        value.access = (IrAccess){
            .ordering = take_enum(builder, access.ordering, AMDCC_SEQ_CST + 1, "amdcc_ordering") & 7U,
            .scope = (SCOPE_SYSTEM - take_enum(builder, access.scope, AMDCC_SINGLE_THREAD + 1, "amdcc_scope")) & 7U,
            .one_address_space = !!(access.flags & AMDCC_ONE_ADDRESS_SPACE),
            .no_fine_grained_memory = !!(access.flags & AMDCC_NO_FINE_GRAINED_MEMORY),
            .no_remote_memory = !!(access.flags & AMDCC_NO_REMOTE_MEMORY),
            .ignore_denormal_mode = !!(access.flags & AMDCC_IGNORE_DENORMAL_MODE)};
    }
    return value;
}

/* An instruction that touches a `type` at `address`. */
static IrValue access_to(amdcc_builder *builder, IrOp op, TypeId type, amdcc_value address, const amdcc_access *given)
{
    amdcc_access access = given ? *given : (amdcc_access){0};
    IrValue value = unplaced_access(builder, op, access);
    source_locate_access(open_block(builder), &value.access, take_value(builder, address), type, access.alignment);
    value.type = op == IR_LOAD || op == IR_ATOMIC_RMW || op == IR_CMPXCHG ? type : TYPE_VOID;
    return value;
}

amdcc_value amdcc_load(amdcc_builder *builder, amdcc_type type, amdcc_value address, const amdcc_access *access)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return add(builder, access_to(builder, IR_LOAD, take_type(builder, type), address, access), OPERANDS(address));
}

void amdcc_store(amdcc_builder *builder, amdcc_value value, amdcc_value address, const amdcc_access *access)
{
    BUILDER_CALL(builder, NOTHING)
    add(builder, access_to(builder, IR_STORE, type_of(builder, value), address, access), OPERANDS(address, value));
}

amdcc_value amdcc_atomic(amdcc_builder *builder, amdcc_atomic_op op, amdcc_value address, amdcc_value value,
                         const amdcc_access *access)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    IrValue atomic = access_to(builder, IR_ATOMIC_RMW, type_of(builder, value), address, access);
    atomic.variant = (uint8_t)take_enum(builder, op, ATOMIC_OP_COUNT, "amdcc_atomic_op");
    return add(builder, atomic, OPERANDS(address, value));
}

amdcc_value amdcc_compare_exchange(amdcc_builder *builder, amdcc_value address, amdcc_value expected,
                                   amdcc_value replacement, const amdcc_access *access)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return add(builder, access_to(builder, IR_CMPXCHG, type_of(builder, expected), address, access),
               OPERANDS(address, expected, replacement));
}

void amdcc_fence(amdcc_builder *builder, const amdcc_access *access)
{
    BUILDER_CALL(builder, NOTHING)
    add(builder, unplaced_access(builder, IR_FENCE, access ? *access : (amdcc_access){0}), NULL, 0);
}

void amdcc_copy_memory(amdcc_builder *builder, amdcc_value to, amdcc_value from, amdcc_value size, bool may_overlap,
                       const amdcc_access *access)
{
    BUILDER_CALL(builder, NOTHING)
    IrValue copy = access_to(builder, may_overlap ? IR_MEMMOVE : IR_MEMCPY, TYPE_I8, to, access);
    copy.variant = copy.access.alignment_log2;
    add(builder, copy, OPERANDS(to, from, size));
}

void amdcc_fill_memory(amdcc_builder *builder, amdcc_value to, amdcc_value byte, amdcc_value size,
                       const amdcc_access *access)
{
    BUILDER_CALL(builder, NOTHING)
    add(builder, access_to(builder, IR_MEMSET, TYPE_I8, to, access), OPERANDS(to, byte, size));
}

/* Calls. */

static amdcc_value call(amdcc_builder *builder, ValueId callee, IrSignature signature, const amdcc_value *arguments,
                        uint32_t flags)
{
    ValueId *operands = take_values(builder, arguments, signature.parameter_count);
    operands[signature.parameter_count] = callee;
    return value_handle(builder, source_call(open_block(builder), IR_CALL, &(IrCall){.signature = signature}, operands,
                                             flags & IR_TAIL));
}

amdcc_value amdcc_call(amdcc_builder *builder, amdcc_global function, const amdcc_value *arguments, size_t count,
                       uint32_t flags)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    GlobalId id = take_global(builder, function);
    const IrGlobal *callee = ir_global(builder->module, id);
    if (!callee->function || callee->function->signature.parameter_count != count)
        misuse(builder, "'%.*s' is no function of %zu parameters", TEXT_ARGS(callee->name), count);
    return call(builder, ir_address_of(open_function(builder), id, pointer_type(SPACE_FLAT)),
                callee->function->signature, arguments, flags);
}

amdcc_value amdcc_call_indirect(amdcc_builder *builder, amdcc_value address, const amdcc_signature *signature,
                                const amdcc_value *arguments, uint32_t flags)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    return call(builder, take_value(builder, address), take_signature(builder, signature), arguments, flags);
}

static IrSignature signature_for(amdcc_builder *builder, amdcc_type result, const ValueId *arguments, uint32_t count)
{
    IrParameter *parameters = arena_zeroed(&builder->scratch, IrParameter, count);
    for (uint32_t i = 0; i < count; i++)
        parameters[i].type = ir_type_of(open_function(builder), arguments[i]);
    return (IrSignature){.result.type = take_type(builder, result), .parameters = parameters, .parameter_count = count};
}

static IntrinsicId take_intrinsic(amdcc_builder *builder, const char *string)
{
    Text name = text_from(string ? string : "");
    vec_foreach (const KnownIntrinsic, known, &builder->intrinsics) {
        if (text_equals(known->name, name))
            return known->id;
    }
    KnownIntrinsic found = {take_text(builder, string), find_intrinsic(name)};
    if (!found.id)
        source_fail(&builder->source, "the intrinsic '%s' is not supported", string);
    vec_push(builder->module->arena, &builder->intrinsics, found);
    return found.id;
}

amdcc_value amdcc_call_intrinsic(amdcc_builder *builder, const char *name, amdcc_type result,
                                 const amdcc_value *arguments, size_t count, uint32_t flags)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    ValueId *operands = take_values(builder, arguments, count);
    IrSignature signature = signature_for(builder, result, operands, (uint32_t)count);
    return value_handle(builder, source_intrinsic(open_block(builder), take_intrinsic(builder, name), &signature,
                                                  operands, flags & IR_FAST));
}

amdcc_value amdcc_call_assembly(amdcc_builder *builder, const char *assembly, const char *constraints,
                                amdcc_type result, const amdcc_value *arguments, size_t count)
{
    BUILDER_CALL(builder, NO_VALUE_HANDLE)
    ValueId *operands = take_values(builder, arguments, count);
    IrCall details = {.signature = signature_for(builder, result, operands, (uint32_t)count),
                      .assembly = take_text(builder, assembly),
                      .constraints = take_text(builder, constraints)};
    return value_handle(builder, source_call(open_block(builder), IR_INLINE_ASM, &details, operands, 0));
}
