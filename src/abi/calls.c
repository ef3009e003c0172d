/* Arguments and results of functions and shaders, on both sides of a call. */
#include "abi/lowering.h"
#include "abi/pieces.h"

enum {
    MAX_PIECES = 1 << 14,
    MAX_SHADER_SGPRS = 44,
    MAX_SHADER_VGPRS = 136,
};

/* Deals out registers and stack slots to the arguments, in order. */
typedef struct Dealer {
    const Lowering *lowering;
    bool is_shader;
    bool is_gfx;
    unsigned sgpr;
    Reg last_sgpr; /* That a function's argument has taken. */
    unsigned vgpr;
    uint32_t stack;
} Dealer;

static _Noreturn void fail(const Lowering *lowering, const char *cause)
{
    job_fail(lowering->function->module->job, lowering->builder.place, "%s", cause);
}

static Dealer start_dealing(const Lowering *lowering, const IrSignature *signature)
{
    bool is_gfx = signature->convention == CONVENTION_GFX;
    return (Dealer){lowering, .is_shader = !is_gfx && signature->convention != CONVENTION_C, .is_gfx = is_gfx,
                    .sgpr = is_gfx ? ABI_GFX_FIRST_SGPR : 0};
}

static bool holds_implicit_input(const Target *target, unsigned sgpr)
{
    if (sgpr < ABI_DISPATCH_PTR)
        return !target->uses_flat_scratch;
    return sgpr < ABI_FIRST_FREE_SGPR && sgpr / 2 != ABI_QUEUE_PTR / 2;
}

/* NO_REG once they have run out. */
static Reg deal_register(Dealer *dealer, bool is_scalar)
{
    if (dealer->is_shader) {
        if (dealer->sgpr + is_scalar > MAX_SHADER_SGPRS || dealer->vgpr + !is_scalar > MAX_SHADER_VGPRS)
            fail(dealer->lowering, "the shader has too many arguments or results");
        return is_scalar ? SGPR(dealer->sgpr++) : VGPR(dealer->vgpr++);
    }
    if (dealer->is_gfx && is_scalar)
        return dealer->sgpr < ABI_ARGUMENT_SGPRS ? SGPR(dealer->sgpr++) : NO_REG;
    if (dealer->is_gfx)
        return dealer->vgpr < ABI_GFX_ARGUMENT_VGPRS ? VGPR(dealer->vgpr++) : NO_REG;
    while (holds_implicit_input(dealer->lowering->target, dealer->sgpr))
        dealer->sgpr++;
    if (is_scalar && dealer->sgpr < ABI_ARGUMENT_SGPRS)
        return dealer->last_sgpr = SGPR(dealer->sgpr++);
    return dealer->vgpr < ABI_ARGUMENT_VGPRS ? VGPR(dealer->vgpr++) : NO_REG;
}

static uint32_t deal_stack(Dealer *dealer, uint32_t size, uint32_t alignment)
{
    uint64_t offset = round_up64(dealer->stack, MAX(alignment, 4U));
    if (offset + size > target_max_scratch(dealer->lowering->target))
        fail(dealer->lowering, "the arguments are larger than a stack frame can be");
    dealer->stack = round_up((uint32_t)offset + size, 4);
    return (uint32_t)offset;
}

static uint32_t pointee_alignment(const IrFunction *function, const IrParameter *parameter)
{
    return parameter->alignment ? parameter->alignment : ir_type(function, parameter->pointee)->alignment;
}

static uint32_t checked_piece_count(const Lowering *lowering, TypeId type)
{
    uint64_t count = piece_count(lowering->function, type);
    if (count > MAX_PIECES)
        fail(lowering, "an argument or result is too large to pass by value");
    return (uint32_t)count;
}

static IrOp extension_of(const IrParameter *parameter)
{
    return parameter->flags & PARAMETER_SIGNEXT ? IR_SEXT : IR_ZEXT;
}

static bool returns_in_memory(const Lowering *lowering, const IrSignature *signature)
{
    uint32_t count = checked_piece_count(lowering, signature->result.type);
    return signature->convention == CONVENTION_GFX ? count > ABI_GFX_RESULT_VGPRS
                                                   : signature->convention == CONVENTION_C && count > ABI_RESULT_VGPRS;
}

static ValueId in_space_of(Lowering *lowering, TypeId type, ValueId pointer)
{
    bool is_private = type == pointer_type(SPACE_PRIVATE);
    return is_private ? pointer : ir_cast(&lowering->builder, IR_ADDRSPACECAST, type, pointer);
}

static ValueId receive(Lowering *lowering, Dealer *dealer, const IrParameter *parameter)
{
    if (parameter->flags & PARAMETER_BYVAL) {
        uint32_t offset = deal_stack(dealer, ir_type(lowering->function, parameter->pointee)->size,
                                     pointee_alignment(lowering->function, parameter));
        return in_space_of(lowering, parameter->type, stack_address(lowering, STACK_INCOMING, offset));
    }
    uint32_t count = checked_piece_count(lowering, parameter->type);
    ValueId *pieces = arena_array(lowering->scratch, ValueId, count);
    for (uint32_t i = 0; i < count; i++) {
        Reg reg = deal_register(dealer, parameter->flags & PARAMETER_INREG);
        pieces[i] = reg != NO_REG ? incoming_dword(lowering, reg, 32)
                                  : ir_load(&lowering->builder, TYPE_I32,
                                            stack_address(lowering, STACK_INCOMING, deal_stack(dealer, 4, 4)), 4);
    }
    return join_pieces(&lowering->builder, parameter->type, &(const ValueId *){pieces});
}

static void deal_result_registers(Lowering *lowering)
{
    IrFunction *function = lowering->function;
    Dealer dealer = start_dealing(lowering, &function->signature);
    uint32_t count = checked_piece_count(lowering, function->signature.result.type);
    bool *is_integer = arena_array(lowering->scratch, bool, count);
    classify_pieces(function, function->signature.result.type, &(bool *){is_integer});
    Reg *registers = arena_array(function->arena, Reg, count);
    for (uint32_t i = 0; i < count; i++)
        registers[i] = dealer.is_shader ? deal_register(&dealer, is_integer[i]) : VGPR(i);
    function->result_registers = registers;
}

void lower_function_arguments(Lowering *lowering)
{
    IrFunction *function = lowering->function;
    Dealer dealer = start_dealing(lowering, &function->signature);
    if (returns_in_memory(lowering, &function->signature))
        lowering->result_address = receive(lowering, &dealer, &(IrParameter){.type = pointer_type(SPACE_PRIVATE)});
    else
        deal_result_registers(lowering);
    if (dealer.is_shader && abi_gives_shaders_flat_scratch(lowering->target))
        dealer.sgpr = kernel_input_dwords(INPUT_FLAT_SCRATCH_INIT);
    for (uint32_t i = 0; i < function->signature.parameter_count; i++)
        ir_sweep_replace(&lowering->sweep, ir_parameter(i),
                         receive(lowering, &dealer, &function->signature.parameters[i]));
    lowering->summary->stack.incoming_size = dealer.stack;
    lowering->summary->shader_sgprs = dealer.is_shader ? dealer.sgpr : 0;
}

void lower_return(Lowering *lowering, const IrValue *ret)
{
    IrBuilder *builder = &lowering->builder;
    IdVec pieces = {0};
    if (lowering->result_address) {
        ir_store(builder, lowering->result_address, ret->operands[0], 4);
    } else if (ret->operand_count) {
        split_into_pieces(builder, ret->operands[0], extension_of(&lowering->function->signature.result), &pieces,
                          lowering->scratch);
    }
    if (lowering->function->has_must_tail_call)
        leave_by(lowering, return_address(lowering), pieces.items, lowering->function->result_registers, pieces.count);
    else
        ir_append(builder, &(IrValue){.op = IR_RETURN, .operands = pieces.items, .operand_count = pieces.count});
}

/* The dwords that a call passes in registers. */
typedef struct Outgoing {
    Dealer dealer;
    IdVec values;
    VEC(Reg) registers;
} Outgoing;

static void pass_in(Lowering *lowering, Outgoing *outgoing, Reg reg, ValueId value)
{
    vec_push(lowering->scratch, &outgoing->values, value);
    vec_push(lowering->function->arena, &outgoing->registers, reg);
}

static void pass_by_value(Lowering *lowering, Outgoing *outgoing, const IrParameter *parameter, ValueId pointer)
{
    IrFunction *function = lowering->function;
    uint32_t size = ir_type(function, parameter->pointee)->size;
    uint32_t alignment = pointee_alignment(function, parameter);
    ValueId copy = stack_address(lowering, STACK_OUTGOING, deal_stack(&outgoing->dealer, size, alignment));
    unsigned alignment_log2 = trailing_zeros(alignment | ABI_STACK_ALIGNMENT);
    ir_append(&lowering->builder, &(IrValue){.op = IR_MEMCPY,
                                             .variant = (uint8_t)alignment_log2,
                                             .access = {.space = SPACE_PRIVATE, .alignment_log2 = alignment_log2 & 31},
                                             IR_OPERANDS(copy, pointer, ir_constant(function, TYPE_I32, size))});
}

static void pass(Lowering *lowering, Outgoing *outgoing, const IrParameter *parameter, ValueId value)
{
    if (parameter->flags & PARAMETER_BYVAL) {
        pass_by_value(lowering, outgoing, parameter, value);
        return;
    }
    checked_piece_count(lowering, parameter->type);
    IdVec pieces = {0};
    split_into_pieces(&lowering->builder, value, extension_of(parameter), &pieces, lowering->scratch);
    vec_foreach (const ValueId, piece, &pieces) {
        Reg reg = deal_register(&outgoing->dealer, parameter->flags & PARAMETER_INREG);
        if (reg != NO_REG) {
            pass_in(lowering, outgoing, reg, *piece);
        } else {
            ValueId slot = stack_address(lowering, STACK_OUTGOING, deal_stack(&outgoing->dealer, 4, 4));
            ir_store(&lowering->builder, slot, *piece, 4);
        }
    }
}

/* What LLVM 19's functions take in s[6:7], LLVM 22's take in s[16:17]. That is free unless more arguments follow. */
static void repeat_for_llvm22(Lowering *lowering, Outgoing *outgoing)
{
    for (uint32_t i = outgoing->dealer.last_sgpr < ABI_FIRST_FREE_SGPR ? outgoing->values.count : 0; i--;) {
        Reg reg = outgoing->registers.items[i];
        if (reg / 2 == ABI_QUEUE_PTR / 2)
            pass_in(lowering, outgoing, ABI_FIRST_FREE_SGPR + reg % 2, outgoing->values.items[i]);
    }
}

/* LLVM's functions read it from s[6:7]. It is loaded, since LLVM 19's kernels don't pass it on. */
static void pass_queue_pointer(Lowering *lowering, Outgoing *outgoing)
{
    IrValue read = {.op = IR_QUEUE_PTR, .type = pointer_type(SPACE_CONSTANT)};
    ValueId queue = ir_cast(&lowering->builder, IR_PTRTOINT, TYPE_I64, lower_dispatch_read(lowering, &read));
    for (Reg i = 0; i < 2; i++)
        pass_in(lowering, outgoing, ABI_QUEUE_PTR + i, ir_slice(&lowering->builder, TYPE_I32, queue, i));
}

static void pass_implicit_inputs(Lowering *lowering, Outgoing *outgoing, ValueId callee)
{
    /* This function needs whatever a pointer's possible callees do. */
    const FunctionSummary *needs = lowering->summary;
    const IrValue *address = ir_value(lowering->function, callee);
    const IrGlobal *global = address->op == IR_GLOBAL ? ir_global(lowering->function->module, address->global) : NULL;
    if (global && ir_has_body(global) && !global->is_replaceable)
        needs = &lowering->program->functions[address->global];
    else if (needs->has_unknown_callees && !abi_has_inputs(lowering->function) && !needs->uses_lds_kernel_id)
        return;
    else if (needs->has_unknown_callees && outgoing->dealer.last_sgpr < ABI_QUEUE_PTR)
        pass_queue_pointer(lowering, outgoing);
    /* A call may lead from one of LLVM's kernels back into its module, whose functions find their LDS by this. */
    bool may_have_id = !ir_is_entry_point(lowering->function) || lowering->function->module->has_lds_tables;
    if (needs->uses_lds_kernel_id || (needs->reaches_unknown_callees && may_have_id))
        pass_in(lowering, outgoing, ABI_LDS_KERNEL_ID,
                lower_dispatch_read(lowering, &(IrValue){.op = IR_LDS_KERNEL_ID}));
    for (KernelInput input = 0; input < KERNEL_INPUT_COUNT; input++) {
        Reg reg = abi_call_input_register(lowering->target, input);
        for (unsigned i = 0; reg != NO_REG && (needs->inputs >> input & 1) && i < kernel_input_dwords(input); i++)
            pass_in(lowering, outgoing, (Reg)(reg + i), input_for_callee(lowering, input, i));
    }
    if (needs->uses_workitem_ids)
        pass_in(lowering, outgoing, ABI_WORK_ITEM_IDS, workitem_ids_for_callee(lowering, needs->workitem_dimensions));
}

static TypeId dwords_type(const Lowering *lowering, uint32_t count)
{
    if (count < 2)
        return count ? TYPE_I32 : TYPE_VOID;
    return vector_type(&lowering->function->module->types, TYPE_I32, count, lowering->builder.place);
}

static const ValueId *slice_up(Lowering *lowering, ValueId whole, uint32_t count)
{
    ValueId *pieces = arena_array(lowering->scratch, ValueId, count);
    for (uint32_t i = 0; i < count; i++)
        pieces[i] = count == 1 ? whole : ir_slice(&lowering->builder, TYPE_I32, whole, i);
    return pieces;
}

ValueId lower_call(Lowering *lowering, const IrValue *call, bool is_tail)
{
    IrFunction *function = lowering->function;
    IrBuilder *builder = &lowering->builder;
    IrCall site = function->calls.items[call->index];
    ValueId callee = call->operands[call->operand_count - 1];
    Outgoing outgoing = {.dealer = start_dealing(lowering, &site.signature)};
    if (outgoing.dealer.is_shader)
        fail(lowering, "a kernel or shader can't be called");

    /* Its arguments are in registers that an epilogue would restore. */
    bool has_gfx_side = outgoing.dealer.is_gfx || function->signature.convention == CONVENTION_GFX;
    if (has_gfx_side && (call->flags & IR_MUST_TAIL))
        fail(lowering, "a musttail call from or to an amdgpu_gfx function is not supported");
    bool must_jump = (call->flags & IR_MUST_TAIL) && function->has_must_tail_call;
    ValueId result_slot = NO_VALUE;
    if (returns_in_memory(lowering, &site.signature)) {
        result_slot = must_jump && lowering->result_address
                          ? lowering->result_address
                          : allocate_local(lowering, ir_type(function, call->type)->size, ABI_STACK_ALIGNMENT);
        pass(lowering, &outgoing, &(IrParameter){.type = pointer_type(SPACE_PRIVATE)}, result_slot);
    }
    for (uint32_t i = 0; i < site.signature.parameter_count; i++)
        pass(lowering, &outgoing, &site.signature.parameters[i], call->operands[i]);
    const IrValue *address = ir_value(function, callee);
    bool is_foreign = address->op == IR_GLOBAL ? global_may_be_foreign(function, address->global)
                                               : lowering->summary->has_foreign_callees;
    if (is_foreign && !outgoing.dealer.is_gfx)
        repeat_for_llvm22(lowering, &outgoing);
    if (!outgoing.dealer.is_gfx)
        pass_implicit_inputs(lowering, &outgoing, callee);
    if (must_jump)
        jump_if_lanes_agree(lowering, callee, outgoing.values.items, outgoing.registers.items, outgoing.values.count,
                            outgoing.dealer.stack);
    vec_push(lowering->scratch, &outgoing.values, callee);

    StackLayout *stack = &lowering->summary->stack;
    stack->outgoing_size = MAX(stack->outgoing_size, outgoing.dealer.stack);
    site.registers = outgoing.registers.items;
    vec_push(function->arena, &function->calls, site);
    uint32_t count = result_slot ? 0 : checked_piece_count(lowering, call->type);
    /* After foreign code, this function has SGPRs to restore for its own caller. */
    is_tail &= !outgoing.dealer.stack && !result_slot && !is_foreign && !has_gfx_side;
    ValueId result = ir_append(builder, &(IrValue){.op = IR_CALL,
                                                   .flags = is_tail ? IR_TAIL : 0,
                                                   .type = dwords_type(lowering, count),
                                                   .index = function->calls.count - 1,
                                                   .operands = outgoing.values.items,
                                                   .operand_count = outgoing.values.count});
    if (result_slot)
        return ir_load(builder, call->type, result_slot, must_jump ? 4 : ABI_STACK_ALIGNMENT);
    if (call->type == TYPE_VOID)
        return NO_VALUE;
    return join_pieces(builder, call->type, &(const ValueId *){slice_up(lowering, result, count)});
}

/* Inline assembly sees a value's plain bits, in whole dwords. */
static TypeId assembly_bits_type(const Lowering *lowering, TypeId type)
{
    const Type *info = ir_type(lowering->function, type);
    if (info->kind > KIND_VECTOR || (info->bits > 64 && info->bits % 32))
        fail(lowering, "inline assembly can't have an operand of this type");
    if (info->bits > 64)
        return dwords_type(lowering, info->bits / 32);
    return integer_type(&lowering->function->module->types, info->bits, lowering->builder.place);
}

/* The type itself, or for pointers the integers of their width. */
static TypeId without_pointers(const Lowering *lowering, TypeId type)
{
    TypeTable *types = &lowering->function->module->types;
    Type element = *type_info(types, type_info(types, type)->element);
    return element.kind == KIND_POINTER ? type_like(types, type, integer_type(types, element.bits, NO_PLACE)) : type;
}

static ValueId to_assembly_operand(Lowering *lowering, ValueId value)
{
    IrBuilder *builder = &lowering->builder;
    TypeId type = ir_type_of(lowering->function, value);
    Type info = *ir_type(lowering->function, type);
    TypeId bits = assembly_bits_type(lowering, type);
    TypeId plain = without_pointers(lowering, type);
    value = plain == type ? value : ir_cast(builder, IR_PTRTOINT, plain, value);
    value = plain == bits ? value : ir_cast(builder, IR_BITCAST, bits, value);
    if (type == TYPE_I1 || info.bits > 64)
        return value;
    return ir_resize(builder, IR_SEXT, info.bits > 32 ? TYPE_I64 : TYPE_I32, value);
}

static ValueId from_assembly_result(Lowering *lowering, TypeId type, ValueId whole, uint32_t first_dword)
{
    IrBuilder *builder = &lowering->builder;
    Type info = *ir_type(lowering->function, type);
    TypeId bits = assembly_bits_type(lowering, type);
    TypeId dwords = info.bits > 64 ? bits : info.bits > 32 ? TYPE_I64 : TYPE_I32;
    ValueId value =
        ir_type_of(lowering->function, whole) == dwords ? whole : ir_slice(builder, dwords, whole, first_dword);
    if (info.bits < 64)
        value = ir_resize(builder, IR_ZEXT, bits, value);
    TypeId plain = without_pointers(lowering, type);
    value = plain == bits ? value : ir_cast(builder, IR_BITCAST, plain, value);
    return plain == type ? value : ir_cast(builder, IR_INTTOPTR, type, value);
}

ValueId lower_inline_assembly(Lowering *lowering, const IrValue *call)
{
    IrFunction *function = lowering->function;
    IrValue lowered = *call;
    lowered.operands = arena_array(lowering->scratch, ValueId, call->operand_count);
    for (uint32_t i = 0; i < call->operand_count; i++)
        lowered.operands[i] = to_assembly_operand(lowering, call->operands[i]);
    if (call->type == TYPE_VOID || call->type == TYPE_I1)
        return ir_append(&lowering->builder, &lowered);

    Type outputs = *ir_type(function, call->type);
    if (outputs.kind != KIND_STRUCT) {
        lowered.type = dwords_type(lowering, divide_up(outputs.bits, 32));
        return from_assembly_result(lowering, call->type, ir_append(&lowering->builder, &lowered), 0);
    }
    uint32_t dwords = 0;
    for (uint32_t i = 0; i < outputs.count; i++) {
        if (outputs.members[i].type == TYPE_I1)
            fail(lowering, "an i1 result of inline assembly must be its only one");
        dwords += divide_up(ir_type(function, outputs.members[i].type)->bits, 32);
    }
    lowered.type = dwords_type(lowering, dwords);
    ValueId whole = ir_append(&lowering->builder, &lowered);
    ValueId result = ir_undef(function, call->type);
    for (uint32_t i = 0, first = 0; i < outputs.count; i++) {
        TypeId type = outputs.members[i].type;
        result = ir_insert(&lowering->builder, result, i, from_assembly_result(lowering, type, whole, first));
        first += divide_up(ir_type(function, type)->bits, 32);
    }
    return result;
}
