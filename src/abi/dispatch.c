/* A kernel's arguments, and the ids and pointers that the dispatch provides. */
#include "abi/lowering.h"

enum {
    MAX_KERNARG_SIZE = 1 << 19
};

static _Noreturn void fail_in_shader(const Lowering *lowering)
{
    job_fail(lowering->function->module->job, lowering->builder.place,
             "this needs a kernel's inputs, which a shader doesn't have");
}

static ValueId input_dword(Lowering *lowering, KernelInput input, unsigned dword)
{
    Reg reg = abi_input_register(lowering->function, lowering->summary, input);
    if (reg == NO_REG)
        fail_in_shader(lowering);
    return incoming_dword(lowering, (Reg)(reg + dword), 32);
}

static ValueId input_pair(Lowering *lowering, KernelInput input)
{
    ValueId low = input_dword(lowering, input, 0);
    return ir_concat(&lowering->builder, TYPE_I64, low, input_dword(lowering, input, 1));
}

static ValueId input_pointer(Lowering *lowering, KernelInput input)
{
    ValueId pair = input_pair(lowering, input);
    ir_value(lowering->function, ir_value(lowering->function, pair)->operands[0])->flags = IR_ALIGNED;
    return ir_cast(&lowering->builder, IR_INTTOPTR, pointer_type(SPACE_CONSTANT), pair);
}

static ValueId hidden_arguments(Lowering *lowering)
{
    return ir_offset(&lowering->builder, input_pointer(lowering, INPUT_KERNARG_SEGMENT_PTR),
                     abi_hidden_arguments_offset(lowering->summary));
}

static ValueId load_argument(Lowering *lowering, TypeId type, ValueId base, uint32_t offset, uint32_t base_alignment)
{
    IrBuilder *builder = &lowering->builder;
    return ir_load(builder, type, ir_offset(builder, base, offset), 1U << trailing_zeros(offset | base_alignment));
}

/* Where each argument lies. Those that are `inreg` from the first on are preloaded, as far as there are user SGPRs. */
static uint32_t lay_out_arguments(Lowering *lowering)
{
    IrFunction *function = lowering->function;
    FunctionSummary *summary = lowering->summary;
    uint32_t count = function->signature.parameter_count, preloaded = 0;
    uint32_t room = lowering->target->has_kernarg_preload && lowering->target->os == OS_AMDHSA
                        ? MAX_USER_SGPRS - kernel_input_layout(lowering->target, summary->inputs, 0).user_sgprs
                        : 0;
    KernelArgument *arguments = arena_array(function->module->arena, KernelArgument, count);
    summary->arguments = arguments;
    summary->kernarg_alignment = summary->uses_hidden_arguments ? HIDDEN_ARGS_ALIGNMENT : 4;
    for (uint32_t i = 0; i < count; i++) {
        const IrParameter *parameter = &function->signature.parameters[i];
        bool is_inline = parameter->flags & (PARAMETER_BYREF | PARAMETER_BYVAL);
        Type type = *ir_type(function, is_inline ? parameter->pointee : parameter->type);
        uint32_t alignment = is_inline && parameter->alignment ? parameter->alignment : type.alignment;
        uint64_t offset = round_up64(summary->explicit_kernarg_size, alignment);
        if (offset + type.size > MAX_KERNARG_SIZE) {
            job_fail(function->module->job, lowering->builder.place,
                     "the kernel's arguments are larger than the limit of %d bytes", MAX_KERNARG_SIZE);
        }
        if (parameter->flags & PARAMETER_BYVAL)
            job_fail(function->module->job, lowering->builder.place, "a kernel takes byref arguments, not byval ones");
        arguments[i] = (KernelArgument){(uint32_t)offset, type.size};
        summary->explicit_kernarg_size = (uint32_t)offset + type.size;
        summary->kernarg_alignment = MAX(summary->kernarg_alignment, alignment);
        bool is_plain =
            !is_inline &&
            (!type.depth || (type.kind == KIND_VECTOR && ir_type(function, type.element)->kind != KIND_POINTER));
        if (i == preloaded && is_plain && (parameter->flags & PARAMETER_INREG) &&
            summary->explicit_kernarg_size <= 4 * room) {
            summary->preloaded_dwords = divide_up(summary->explicit_kernarg_size, 4);
            preloaded++;
        }
    }
    return preloaded;
}

static ValueId preloaded_argument(Lowering *lowering, TypeId type, uint32_t offset)
{
    IrBuilder *builder = &lowering->builder;
    const FunctionSummary *summary = lowering->summary;
    TypeTable *types = &lowering->function->module->types;
    Type info = *type_info(types, type);
    Reg first = kernel_input_layout(lowering->target, summary->inputs, 0).first_preloaded;
    ValueId dwords[MAX_USER_SGPRS];
    uint32_t count = divide_up(info.bits, 32);
    for (uint32_t i = 0; i < count; i++)
        dwords[i] = incoming_dword(lowering, (Reg)(first + offset / 4 + i), 32);
    TypeId whole = integer_type(types, 32 * count, builder->place);
    ValueId bits =
        count == 1 ? ir_binary_constant(builder, IR_LSHR, dwords[0], 8 * (uint64_t)(offset % 4))
                   : ir_append(builder,
                               &(IrValue){.op = IR_CONCAT, .type = whole, .operands = dwords, .operand_count = count});
    bits = ir_resize(builder, IR_ZEXT, integer_type(types, info.bits, builder->place), bits);
    return info.kind == KIND_INTEGER
               ? bits
               : ir_cast(builder, info.kind == KIND_POINTER ? IR_INTTOPTR : IR_BITCAST, type, bits);
}

void lower_kernel_arguments(Lowering *lowering)
{
    IrFunction *function = lowering->function;
    uint32_t count = function->signature.parameter_count, preloaded = lay_out_arguments(lowering);
    ValueId base = count ? input_pointer(lowering, INPUT_KERNARG_SEGMENT_PTR) : NO_VALUE;
    lowering->sweep.first_new = function->values.count; /* Every argument needs `base`, so none may take it over. */
    for (uint32_t i = 0; i < count; i++) {
        const IrParameter *parameter = &function->signature.parameters[i];
        uint32_t offset = lowering->summary->arguments[i].offset;
        ValueId value;
        if (i < preloaded) {
            value = preloaded_argument(lowering, parameter->type, offset);
        } else if (!(parameter->flags & PARAMETER_BYREF)) {
            value = load_argument(lowering, parameter->type, base, offset, KERNARG_ALIGNMENT);
        } else {
            value = ir_offset(&lowering->builder, base, offset);
            if (parameter->type != pointer_type(SPACE_CONSTANT))
                value = ir_cast(&lowering->builder, IR_ADDRSPACECAST, parameter->type, value);
        }
        ir_sweep_replace(&lowering->sweep, ir_parameter(i), value);
    }
}

static unsigned workitem_id_bits(const IrFunction *function, unsigned dimension)
{
    const IrAttributes *attributes = &function->attributes;
    if (function->signature.convention != CONVENTION_KERNEL)
        return WORK_ITEM_ID_BITS;
    uint32_t size = attributes->required_group_size[dimension];
    size = size ? size : attributes->max_group_size;
    return size ? MIN(bit_width(size - 1), (unsigned)WORK_ITEM_ID_BITS) : WORK_ITEM_ID_BITS;
}

static ValueId packed_workitem_ids(Lowering *lowering)
{
    if (lowering->function->signature.convention == CONVENTION_KERNEL)
        return incoming_dword(lowering, VGPR(0), 3 * WORK_ITEM_ID_BITS);
    if (!abi_has_inputs(lowering->function))
        fail_in_shader(lowering);
    return incoming_dword(lowering, ABI_WORK_ITEM_IDS, 32);
}

static ValueId workitem_id(Lowering *lowering, unsigned dimension)
{
    IrBuilder *builder = &lowering->builder;
    unsigned bits = workitem_id_bits(lowering->function, dimension);
    if (!bits)
        return ir_zero(lowering->function, TYPE_I32);
    bool is_alone = !lowering->target->has_packed_work_item_ids || lowering->summary->workitem_dimensions == 1;
    if (lowering->function->signature.convention == CONVENTION_KERNEL && is_alone)
        return incoming_dword(lowering, VGPR(dimension), bits);
    ValueId shifted =
        ir_binary_constant(builder, IR_LSHR, packed_workitem_ids(lowering), (uint64_t)dimension * WORK_ITEM_ID_BITS);
    return ir_binary_constant(builder, IR_AND, shifted, low_mask(bits));
}

static ValueId workgroup_id(Lowering *lowering, unsigned dimension)
{
    if (!lowering->target->has_architected_sgprs)
        return input_dword(lowering, (KernelInput)(INPUT_GROUP_ID_X + dimension), 0);
    if (!dimension)
        return incoming_dword(lowering, ABI_TTMP_GROUP_ID_X, 32);
    ValueId both = incoming_dword(lowering, ABI_TTMP_GROUP_IDS_YZ, 32);
    return dimension == 1 ? ir_binary_constant(&lowering->builder, IR_AND, both, UINT16_MAX)
                          : ir_binary_constant(&lowering->builder, IR_LSHR, both, 16);
}

ValueId workitem_ids_for_callee(Lowering *lowering, unsigned dimensions)
{
    IrBuilder *builder = &lowering->builder;
    if (lowering->function->signature.convention != CONVENTION_KERNEL)
        return packed_workitem_ids(lowering);
    if (lowering->target->has_packed_work_item_ids && lowering->summary->workitem_dimensions > 1)
        return packed_workitem_ids(lowering);
    ValueId packed = workitem_id(lowering, 0);
    for (unsigned i = 1; i < dimensions; i++) {
        ValueId field = ir_binary_constant(builder, IR_SHL, workitem_id(lowering, i), (uint64_t)i * WORK_ITEM_ID_BITS);
        packed = ir_binary(builder, IR_OR, packed, field);
    }
    return packed;
}

ValueId input_for_callee(Lowering *lowering, KernelInput input, unsigned dword)
{
    IrBuilder *builder = &lowering->builder;
    if (input != INPUT_KERNARG_SEGMENT_PTR)
        return input_dword(lowering, input, dword);
    return ir_slice(builder, TYPE_I32, ir_cast(builder, IR_PTRTOINT, TYPE_I64, hidden_arguments(lowering)), dword);
}

static ValueId dispatch_pointer(Lowering *lowering, IrOp op)
{
    switch (op) {
    case IR_DISPATCH_PTR:
        return input_pointer(lowering, INPUT_DISPATCH_PTR);
    case IR_IMPLICITARG_PTR:
        return hidden_arguments(lowering);
    case IR_QUEUE_PTR:
        /* LLVM 19's callers leave s[6:7] unset. */
        return load_argument(lowering, pointer_type(SPACE_CONSTANT), hidden_arguments(lowering), HIDDEN_QUEUE_PTR,
                             HIDDEN_ARGS_ALIGNMENT);
    default:
        if (lowering->function->signature.convention != CONVENTION_KERNEL) {
            job_fail(lowering->function->module->job, lowering->builder.place,
                     "llvm.amdgcn.kernarg.segment.ptr is only for kernels");
        }
        return input_pointer(lowering, INPUT_KERNARG_SEGMENT_PTR);
    }
}

ValueId lower_dispatch_read(Lowering *lowering, const IrValue *value)
{
    switch (value->op) {
    case IR_WORKITEM_ID:
        return workitem_id(lowering, value->variant);
    case IR_WORKGROUP_ID:
        return workgroup_id(lowering, value->variant);
    case IR_DISPATCH_ID:
        return input_pair(lowering, INPUT_DISPATCH_ID);
    case IR_LDS_KERNEL_ID:
        if (ir_is_entry_point(lowering->function))
            return ir_constant(lowering->function, TYPE_I32, lowering->function->attributes.lds_kernel_id);
        if (!abi_has_inputs(lowering->function))
            fail_in_shader(lowering);
        return incoming_dword(lowering, ABI_LDS_KERNEL_ID, 32);
    case IR_RETURN_ADDRESS:
        if (ir_is_entry_point(lowering->function) || !ir_is_constant(lowering->function, value->operands[0], 0))
            return ir_zero(lowering->function, value->type);
        return ir_cast(&lowering->builder, IR_INTTOPTR, value->type, return_address(lowering));
    case IR_WAVE_SIZE:
        return ir_constant(lowering->function, TYPE_I32, lowering->target->wave_size);
    default: {
        ValueId pointer = dispatch_pointer(lowering, (IrOp)value->op);
        bool is_constant = value->type == pointer_type(SPACE_CONSTANT);
        return is_constant ? pointer : ir_cast(&lowering->builder, IR_ADDRSPACECAST, value->type, pointer);
    }
    }
}
