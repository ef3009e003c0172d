#include "front/recipes.h"
#include "ir/module.h"

static const Intrinsic table[] = {
#define INTRINSIC(name, recipe, op, variant) {"llvm." name, recipe, op, variant, {0}},
#define MACHINE(name, f16, f32, f64)                                                                                   \
    {"llvm.amdgcn." name, ONE_INSTRUCTION, IR_MACHINE, 0, {OP_##f16, OP_##f32, OP_##f64}},
#define INSTRUCTION(name, unit, opcode, has_offset)                                                                    \
    {"llvm.amdgcn." name, ONE_INSTRUCTION, IR_##unit##_MACHINE, has_offset, {OP_##opcode, OP_##opcode, OP_##opcode}},
#define CONVERSION(name, opcode, bits) {"llvm.amdgcn." name, PART_CONVERSION, IR_MACHINE, bits, {0, OP_##opcode}},
#define COUNTER(name, opcode) {"llvm.amdgcn." name, SHARED_COUNTER, IR_SHARED_MACHINE, true, {OP_##opcode}},
#define OPERATION(name, op, opcode) {"llvm.amdgcn." name, WITH_OPCODE, op, 0, {OP_##opcode}},
#include "front/intrinsics.def"
#undef OPERATION
#undef COUNTER
#undef CONVERSION
#undef INSTRUCTION
#undef INTRINSIC
#undef MACHINE
};

/* Ids count the table's rows from 1, then the IrOps, then the Opcodes. */
enum {
    FIRST_OP_ID = COUNT_OF(table) + 1,
    FIRST_OPCODE_ID = FIRST_OP_ID + IR_OP_COUNT,
};

static inline Intrinsic describe(IntrinsicId id)
{
    if (id >= FIRST_OPCODE_ID) {
        Opcode opcode = (Opcode)(id - FIRST_OPCODE_ID);
        bool is_product = opcode_is(opcode, OPF_MFMA | OPF_WMMA);
        return (Intrinsic){opcode_name(opcode),
                           is_product ? WITH_OPCODE : ELEMENT_CONVERSION,
                           is_product ? IR_MATRIX : IR_MACHINE,
                           0,
                           {(uint16_t)opcode}};
    }
    if (id >= FIRST_OP_ID)
        return (Intrinsic){ir_op_spelling((IrOp)(id - FIRST_OP_ID)), PLAIN, (uint8_t)(id - FIRST_OP_ID), 0, {0}};
    return table[id - 1];
}

/* A dotted part of a name, without its dot, such as "v4f32" or "p1". */
static bool is_type(Text part)
{
    static const char starts[] = {'i', 'f', 'v', 'p', 'a'}; /* Before a digit, as is "bf". */
    static const char words[][8] = {"half", "bfloat", "float", "double", "ptr", "u8", "u16"};
    uint32_t letters =
        text_starts_with(part, TEXT("bf")) ? 2 : part.length && memchr(starts, *part.bytes, sizeof starts);
    if (letters && part.length > letters && part.bytes[letters] >= '0' && part.bytes[letters] <= '9')
        return true;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equals(part, text_from(words[i])))
            return true;
    return text_starts_with(part, TEXT("sl_"));
}

/* Empty if the last part is no type. */
static Text without_last_type(Text name)
{
    uint32_t length = name.length;
    while (length && name.bytes[length - 1] != '.')
        length--;
    bool has_type = length && is_type((Text){name.bytes + length, name.length - length});
    return (Text){name.bytes, has_type ? length - 1 : 0};
}

/* An MFMA of any format has only the name of its form with scales. */
static bool names_intrinsic(Opcode opcode)
{
    return opcode_is(opcode, opcode_is(opcode, OPF_ANY_FORMAT) ? OPF_SCALED
                                                               : OPF_MFMA | OPF_WMMA | OPF_SCALES | OPF_STOCHASTIC);
}

/* Whether `name` is the opcode's, with dots for its underscores, and then perhaps types from byte `shortest` on. */
static bool spells_opcode(Text name, uint32_t shortest, Opcode opcode)
{
    const char *stem = opcode_name(opcode) + strlen("v_");
    uint32_t at = (uint32_t)strlen("llvm.amdgcn.");
    for (; *stem; stem++, at++)
        if (at == name.length || name.bytes[at] != (*stem == '_' ? '.' : *stem | 0x20))
            return false;
    return at >= shortest && (at == name.length || name.bytes[at] == '.');
}

static IntrinsicId find_opcode(Text name, uint32_t shortest)
{
    if (!text_starts_with(name, TEXT("llvm.amdgcn.")))
        return NO_INTRINSIC;
    for (Opcode opcode = 0; opcode < OP_COUNT; opcode++) {
        if (names_intrinsic(opcode) && spells_opcode(name, shortest, opcode))
            return FIRST_OPCODE_ID + opcode;
    }
    return NO_INTRINSIC;
}

/* These spellings in ops.def are only the start of a name. */
static bool is_family(IrOp op)
{
    return op == IR_REDUCE || op == IR_WAVE_REDUCE || op == IR_WORKITEM_ID || op == IR_WORKGROUP_ID ||
           op == IR_BUFFER_ATOMIC;
}

/* A hash that the C compiler can work out, of a name of two bytes or more. */
#define STEM_KEY(bytes, length) (uint8_t)((length) + 29 * (size_t)(bytes)[(length)-1] + 7 * (size_t)(bytes)[(length)-2])

/* By id less one. The search reads little else, since the names are not in the cache. */
static const uint8_t stem_keys[FIRST_OPCODE_ID - 1] = {
#define STEM(text) STEM_KEY(text, sizeof(text) - 1),
#define INTRINSIC(name, ...) STEM("llvm." name)
#define MACHINE(name, ...) STEM("llvm.amdgcn." name)
#define INSTRUCTION MACHINE
#define CONVERSION MACHINE
#define COUNTER MACHINE
#define OPERATION MACHINE
#define IR_OP(name, spelling, ...) STEM(spelling)
#include "front/intrinsics.def"
#include "ir/ops.def"
#undef STEM
#undef OPERATION
#undef COUNTER
#undef CONVERSION
#undef INSTRUCTION
#undef INTRINSIC
#undef MACHINE
#undef IR_OP
};

static IntrinsicId find_stem(Text stem)
{
    uint8_t key = STEM_KEY(stem.bytes, stem.length);
    const uint8_t *end = stem_keys + COUNT_OF(stem_keys);
    for (const uint8_t *at = stem_keys; (at = memchr(at, key, (size_t)(end - at))); at++) {
        IntrinsicId id = (IntrinsicId)(at - stem_keys) + 1;
        const char *name = id < FIRST_OP_ID ? table[id - 1].name : ir_op_spelling((IrOp)(id - FIRST_OP_ID));
        if (text_equals(text_from(name), stem) && (id < FIRST_OP_ID || !is_family((IrOp)(id - FIRST_OP_ID))))
            return id;
    }
    return NO_INTRINSIC;
}

IntrinsicId find_intrinsic(Text name)
{
    if (!text_starts_with(name, TEXT("llvm.")))
        return NO_INTRINSIC;
    /* A stem may itself end in a type, so the longest wins. */
    uint32_t shortest = name.length;
    for (Text stem = name; stem.length; stem = without_last_type(stem)) {
        IntrinsicId id = find_stem(stem);
        if (id)
            return id;
        shortest = stem.length;
    }
    return find_opcode(name, shortest);
}

bool intrinsic_vanishes(IntrinsicId id)
{
    return id < FIRST_OP_ID && table[id - 1].recipe == VANISHES;
}

bool intrinsic_declares_scope(IntrinsicId id)
{
    return intrinsic_vanishes(id) && table[id - 1].variant;
}

bool intrinsic_is_arithmetic(IntrinsicId id)
{
    Intrinsic intrinsic = describe(id);
    return intrinsic.recipe == PLAIN && ir_op_is(intrinsic.op, CLASS_ARITHMETIC);
}

static ValueId build_whole_and_fraction(Expansion *call)
{
    ValueId x = only_argument(call);
    TypeId type = ir_type_of(call->function, x);
    ValueId whole = unary(call, IR_FTRUNC, x);
    /* An infinity has no fraction. */
    ValueId is_whole = source_compare(call->source, IR_FCMP, FCMP_OEQ, 0, x, whole);
    ValueId difference = binary(call, IR_FSUB, x, whole);
    ValueId fraction = source_add(
        call->source,
        &(IrValue){.op = IR_SELECT, .type = type, IR_OPERANDS(is_whole, ir_zero(call->function, type), difference)});
    return pair_of(call, binary(call, IR_COPYSIGN, fraction, x), whole);
}

static ValueId build_sine_and_cosine(Expansion *call)
{
    ValueId sine = unary(call, IR_SIN, only_argument(call));
    return pair_of(call, sine, unary(call, IR_COS, only_argument(call)));
}

static ValueId build_inverse_ballot(Expansion *call)
{
    ValueId mask = only_argument(call);
    ValueId all = ir_all_ones(call->function, TYPE_I32);
    ValueId lane = binary(call, IR_MBCNT_LO, all, ir_zero(call->function, TYPE_I32));
    if (ir_type_of(call->function, mask) == TYPE_I64)
        lane = source_cast(call->source, IR_ZEXT, TYPE_I64, binary(call, IR_MBCNT_HI, all, lane));
    return source_cast(call->source, IR_TRUNC, TYPE_I1, binary(call, IR_LSHR, mask, lane));
}

static ValueId build_wait_count(Expansion *call)
{
    TypeId type = ir_type_of(call->function, only_argument(call));
    /* Triton sets the bits above the instruction's field. */
    ValueId counts = ir_constant(call->function, type, immediate(call, 0) & UINT16_MAX);
    IrCall assembly = {.signature = {.parameters = call->parameters, .parameter_count = 1},
                       .assembly = TEXT("s_waitcnt $0"),
                       .constraints = TEXT("i")};
    return source_call(call->source, IR_INLINE_ASM, &assembly, &counts, 0);
}

static ValueId build_barrier_part(Expansion *call)
{
    ValueId number = only_argument(call);
    if (immediate(call, 0) != low_mask(source_type_of(call->source, number)->bits))
        source_fail(call->source, "'%s' takes only -1, the work-group's barrier", call->intrinsic.name);
    call->value.operand_count = 0;
    return source_add(call->source, &call->value);
}

static ValueId build_wave_compare(Expansion *call)
{
    /* By LLVM's numbers, of which the integer ones start at 32. */
    static const uint8_t predicates[] = {FCMP_FALSE, FCMP_OEQ,  FCMP_OGT,       FCMP_OGE, FCMP_OLT, FCMP_OLE, FCMP_ONE,
                                         FCMP_ORD,   FCMP_UNO,  FCMP_UEQ,       FCMP_UGT, FCMP_UGE, FCMP_ULT, FCMP_ULE,
                                         FCMP_UNE,   FCMP_TRUE, [32] = ICMP_EQ, ICMP_NE,  ICMP_UGT, ICMP_UGE, ICMP_ULT,
                                         ICMP_ULE,   ICMP_SGT,  ICMP_SGE,       ICMP_SLT, ICMP_SLE};
    expect_arguments(call, 3);
    uint64_t number = immediate(call, 2);
    const IrValue *value = &call->value;
    if (value->op == IR_FCMP ? number > 15 : number < 32 || number >= COUNT_OF(predicates))
        source_fail(call->source, "'%s' has no such predicate", call->intrinsic.name);
    ValueId truth =
        source_compare(call->source, value->op, predicates[number], 0, value->operands[0], value->operands[1]);
    return source_cast(call->source, IR_BALLOT, value->type, truth);
}

static ValueId build_move_dpp(Expansion *call)
{
    expect_arguments(call, 5);
    ValueId operands[6] = {ir_undef(call->function, call->value.type)};
    memcpy(operands + 1, call->value.operands, 5 * sizeof(ValueId));
    return source_add(
        call->source,
        &(IrValue){.op = IR_UPDATE_DPP, .type = call->value.type, .operands = operands, .operand_count = 6});
}

/* Each factor is its low 24 bits, extended by `op`. */
static ValueId build_wide_product(Expansion *call)
{
    expect_arguments(call, 2);
    ValueId factors[2], spare = ir_constant(call->function, TYPE_I64, 64 - 24);
    for (uint32_t i = 0; i < 2; i++) {
        ValueId wide = source_cast(call->source, IR_ZEXT, TYPE_I64, call->value.operands[i]);
        factors[i] = binary(call, call->value.op, binary(call, IR_SHL, wide, spare), spare);
    }
    return binary(call, IR_MUL, factors[0], factors[1]);
}

/* The static LDS ends where a variable of no size starts. */
static ValueId build_static_lds_size(Expansion *call)
{
    expect_arguments(call, 0);
    IrModule *module = call->function->module;
    Text name = text_from(call->intrinsic.name);
    GlobalId end = ir_find_global(module, name);
    end = end != NO_GLOBAL ? end : ir_add_global(module, name, call->source->builder.place);
    ir_global(module, end)->space = SPACE_LDS;
    return source_cast(call->source, IR_PTRTOINT, TYPE_I32,
                       ir_address_of(call->function, end, pointer_type(SPACE_LDS)));
}

static ValueId build_register_read(Expansion *call)
{
    only_argument(call);
    uint64_t name = immediate(call, 0);
    if (name > NAMED_EXEC_HI)
        source_fail(call->source, "'%s' needs a register's name", call->intrinsic.name);
    ValueId lanes = source_cast(call->source, IR_BALLOT, TYPE_I64, ir_all_ones(call->function, TYPE_I1));
    if (name == NAMED_EXEC_HI)
        lanes = binary(call, IR_LSHR, lanes, ir_constant(call->function, TYPE_I64, 32));
    return name == NAMED_EXEC ? lanes : source_cast(call->source, IR_TRUNC, TYPE_I32, lanes);
}

/* The target, which halves are written, two pairs of them, and the two flags. */
static ValueId build_compressed_export(Expansion *call)
{
    expect_arguments(call, 6);
    const ValueId *given = call->value.operands;
    ValueId first = source_cast(call->source, IR_BITCAST, TYPE_I32, given[2]);
    ValueId second = source_cast(call->source, IR_BITCAST, TYPE_I32, given[3]),
            none = ir_undef(call->function, TYPE_I32);
    return source_add(call->source,
                      &(IrValue){.op = IR_EXPORT,
                                 .variant = true,
                                 IR_OPERANDS(given[0], given[1], first, second, none, none, given[4], given[5])});
}

static ValueId build_object_size(Expansion *call)
{
    expect_arguments(call, 4);
    TypeId type = call->value.type == TYPE_I32 ? TYPE_I32 : TYPE_I64;
    return ir_constant(call->function, type, immediate(call, 1) ? 0 : UINT64_MAX);
}

static ValueId expand(Expansion *call)
{
    IrValue *value = &call->value;
    switch ((Recipe)call->intrinsic.recipe) {
    case VANISHES:
        return value->type ? ir_undef(call->function, value->type) : NO_VALUE;
    case IDENTITY:
        expect_arguments(call, MAX(value->operand_count, 1));
        return value->operands[0];
    case IS_CONSTANT:
        expect_arguments(call, 1);
        return ir_constant(call->function, TYPE_I1, ir_value(call->function, value->operands[0])->op == IR_CONSTANT);
    case OBJECT_SIZE:
        return build_object_size(call);
    case POINTER_MASK:
        return build_pointer_mask(call);
    case POISON_FLAG:
        expect_arguments(call, 2);
        value->flags = immediate(call, 1) && value->op != IR_ABS ? IR_NOT_ZERO : 0;
        value->operand_count = 1;
        break;
    case TO_INTEGER:
        expect_arguments(call, 1);
        return source_cast(call->source, IR_FPTOSI, value->type,
                           source_cast(call->source, value->op, call->parameters[0].type, value->operands[0]));
    case NO_OPERANDS:
        value->operand_count = 0;
        break;
    case LIFETIME:
        return build_lifetime_marker(call);
    case BULK_MEMORY:
        return build_bulk_memory(call);
    case MAKE_BUFFER:
        return build_buffer(call);
    case BUFFER:
    case INDEXED_BUFFER:
        return build_buffer_access(call, call->intrinsic.recipe == INDEXED_BUFFER);
    case SCALAR_BUFFER:
        return build_scalar_buffer_load(call);
    case LOAD_TO_LDS:
        return build_load_to_lds(call);
    case SHARED_COUNTER:
        return build_shared_counter(call);
    case WAVE_COMPARE:
        return build_wave_compare(call);
    case MOVE_DPP:
        return build_move_dpp(call);
    case INVERSE_BALLOT:
        return build_inverse_ballot(call);
    case WAIT_COUNT:
        return build_wait_count(call);
    case BARRIER_PART:
        return build_barrier_part(call);
    case OLD_ATOMIC:
        return build_old_atomic(call);
    case WHOLE_AND_FRACTION:
        return build_whole_and_fraction(call);
    case SINE_AND_COSINE:
        return build_sine_and_cosine(call);
    case FROM_HALF_BITS:
        return source_cast(call->source, IR_FPEXT, value->type,
                           source_cast(call->source, IR_BITCAST, TYPE_F16, only_argument(call)));
    case TO_HALF_BITS:
        return source_cast(call->source, IR_BITCAST, TYPE_I16,
                           source_cast(call->source, IR_FPTRUNC, TYPE_F16, only_argument(call)));
    case FAST_DIVISION:
        value->tenths_of_ulp = 25;
        break;
    case DIVISION_SCALE:
        return build_division_scale(call);
    case CLAMPED_RSQ:
        return build_clamped_rsq(call);
    case WIDE_PRODUCT:
        return build_wide_product(call);
    case PART_CONVERSION:
        return build_part_conversion(call);
    case ELEMENT_CONVERSION:
        return build_element_conversion(call);
    case TRUTH_TABLE:
        return build_truth_table(call);
    case MASKED:
        return build_masked(call);
    case MIXED_DOT:
        return build_mixed_dot(call);
    case STATIC_LDS_SIZE:
        return build_static_lds_size(call);
    case READ_REGISTER:
        return build_register_read(call);
    case START_ARGUMENTS:
    case COPY_ARGUMENTS:
        return set_argument_list(call, call->intrinsic.recipe == COPY_ARGUMENTS);
    case COMPRESSED_EXPORT:
        return build_compressed_export(call);
    case CONSTRAINED:
        return build_constrained(call);
    case ROUNDED_TRUNCATION:
        return build_rounded_truncation(call);
    case GET_ROUNDING:
        return get_rounding(call);
    case SET_ROUNDING:
        return set_rounding(call);
    case GET_FLOAT_STATE:
        return get_float_state(call);
    case SET_FLOAT_STATE:
        return set_float_state(call);
    case ONE_INSTRUCTION:
        return build_instruction(call, call->intrinsic.opcodes);
    case WITH_OPCODE:
        return build_with_opcode(call);
    case VARIABLE_PERMUTATION:
        return build_variable_permutation(call);
    case PLAIN:
        break;
    }
    return source_add(call->source, value);
}

ValueId source_intrinsic(Source *source, IntrinsicId id, const IrSignature *signature, ValueId *arguments,
                         uint16_t flags)
{
    Expansion call = {source, source->builder.function, describe(id), signature->parameters, {0}};
    TypeId type = signature->result.type;
    call.value = (IrValue){.op = call.intrinsic.op,
                           .variant = call.intrinsic.variant,
                           .flags = flags & IR_FAST,
                           .type = type,
                           .operand_count = signature->parameter_count};
    call.value.operands = arguments;
    ValueId result = expand(&call);
    if (ir_type_of(call.function, result) != type)
        source_fail(source, "'%s' doesn't give a '%s' here", call.intrinsic.name,
                    type_name(source_types(source), type));
    return type ? result : NO_VALUE;
}
