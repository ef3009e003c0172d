/* Loads and stores, plain or through a buffer, as runs of the widest accesses that the target allows. The type makes
 * no difference: memory is a string of bits. */
#include "ir/loads.h"
#include "lower/access_size.h"
#include "lower/legalise/legaliser.h"

/* The original instruction, with legal operands, and the one among them that steps through memory. */
typedef struct Access {
    IrValue value;
    ValueId operands[6];
    uint32_t address;
    uint32_t size;
} Access;

static bool is_buffer_access(const IrValue *value)
{
    return value->op == IR_BUFFER_LOAD || value->op == IR_BUFFER_STORE;
}

static uint32_t chunk_size(const Legaliser *l, const IrValue *value, uint32_t offset, uint32_t rest)
{
    if (is_buffer_access(value))
        return largest_access(l->target, SPACE_GLOBAL, false, 1, rest);
    /* No other lane can see private memory, so an atomic access there may be split. */
    if (value->access.ordering != ORDER_NONE && value->access.space != SPACE_PRIVATE)
        return rest;
    uint32_t alignment = 1U << alignment_log2_at(value->access.alignment_log2, offset);
    return largest_access(l->target, value->access.space, ir_load_has_freedom(value, LOAD_IS_SCALAR), alignment, rest);
}

/* Given that its types are direct. */
bool access_is_legal(const Legaliser *l, const IrValue *value)
{
    TypeId type = value->op == IR_LOAD ? value->type : l->types[value->operands[1]];
    uint32_t size = ir_type(l->function, type)->bits / 8;
    if (size == 4 && value->access.alignment_log2 >= 2)
        return true;
    return size >= 4 && chunk_size(l, value, 0, size) == size;
}

/* `data` is the number of the operand that is stored, if there is one. */
static void prepare_access(Legaliser *l, const IrValue *value, TypeId type, uint32_t data, Access *access)
{
    access->value = *value;
    access->value.operands = access->operands;
    access->address = value->op == IR_BUFFER_LOAD ? 2 : value->op == IR_BUFFER_STORE ? 3 : 0;
    access->size = divide_up(layout_of(l, type).bits, 8);
    for (uint32_t i = 0; i < value->operand_count; i++) {
        if (i == data)
            continue;
        ValueId operand = value->operands[i];
        access->operands[i] = gather_whole(l, operand, dwords_type(l, original_type(l, operand)->bits / 32));
    }
}

static ValueId step_address(Legaliser *l, ValueId address, int64_t offset, uint16_t flags)
{
    if (!offset)
        return address;
    const IrValue sum = *ir_value(l->function, address);
    uint64_t constant;
    if (sum.op == IR_ADD && ir_match_constant(l->function, sum.operands[1], &constant)) {
        address = sum.operands[0];
        offset += (int64_t)constant;
        flags &=
            (int64_t)constant < 0 || (sum.type == TYPE_I32 && constant >> 31) ? sum.flags & IR_INBOUNDS : sum.flags;
    }
    ValueId step = ir_constant(l->function, sum.type, (uint64_t)offset);
    return ir_build(&l->builder,
                    &(IrValue){.op = IR_ADD, .flags = flags, .type = sum.type, IR_OPERANDS(address, step)});
}

static ValueId build_chunk(Legaliser *l, Access *access, uint32_t offset, TypeId type, IrNarrowing narrowing)
{
    IrValue chunk = access->value;
    chunk.type = type;
    chunk.variant = (uint8_t)narrowing;
    ValueId base = access->operands[access->address];
    if (is_buffer_access(&chunk)) {
        access->operands[access->address] = step_address(l, base, offset, 0);
    } else {
        /* The whole access lies in one object, so a step within it can't wrap. */
        access->operands[access->address] = step_address(l, base, offset, IR_INBOUNDS | IR_NUW);
        chunk.access.alignment_log2 = alignment_log2_at(chunk.access.alignment_log2, offset) & 31;
    }
    ValueId result = ir_append(&l->builder, &chunk);
    access->operands[access->address] = base;
    return result;
}

/* Whether `address` is a constant distance from a pointer that the hardware made, which is aligned. */
static bool find_kernel_input_offset(const IrFunction *function, ValueId address, uint64_t *offset)
{
    const IrValue *value = ir_value(function, address);
    *offset = 0;
    for (uint64_t step, depth = 0; depth < 4 && value->op == IR_ADD; depth++) {
        if (!ir_match_constant(function, value->operands[1], &step))
            return false;
        *offset += step;
        value = ir_value(function, value->operands[0]);
    }
    if (value->op != IR_CONCAT)
        return false;
    const IrValue *low = ir_value(function, value->operands[0]);
    return low->op == IR_INCOMING && (low->flags & IR_ALIGNED);
}

/* A scalar load takes only whole, aligned dwords. Widens a load that may be one to those that it touches, if it is
 * known which they are, and returns how many bytes that puts in front. */
static uint32_t widen_to_dwords(Legaliser *l, Access *access)
{
    IrAccess *memory = &access->value.access;
    if (!ir_load_has_freedom(&access->value, LOAD_IS_SCALAR) || memory->ordering != ORDER_NONE)
        return 0;

    uint64_t offset = 0;
    if (memory->alignment_log2 < 2) {
        if (memory->space != SPACE_CONSTANT || !find_kernel_input_offset(l->function, access->operands[0], &offset))
            return 0;
        offset %= 4;
        access->operands[0] = step_address(l, access->operands[0], -(int64_t)offset, IR_INBOUNDS);
        memory->alignment_log2 = 2;
    }
    access->size = round_up(access->size + (uint32_t)offset, 4);
    return (uint32_t)offset;
}

/* An element in some format, or one with a status, is no string of bits. */
static bool is_indivisible(const Legaliser *l, const IrValue *value)
{
    return is_buffer_access(value) && (ir_value(l->function, value->operands[value->operand_count - 1])->bits &
                                       (POLICY_FORMATTED | POLICY_STATUS));
}

/* Whether some use of a load will extend its sign. The uses have not been legalised yet. */
static bool wants_sign(Legaliser *l, ValueId load)
{
    if (ir_type(l->function, l->types[load])->kind == KIND_FLOAT)
        return false;
    if (!l->wants_sign) {
        l->wants_sign = bitset_new(l->scratch, l->function->values.count);
        for (ValueId id = 0; id < l->value_count; id++) {
            const IrValue *user = ir_value(l->function, id);
            for (uint32_t i = 0; reads_sign(user) && i < user->operand_count; i++)
                bitset_add(l->wants_sign, user->operands[i]);
        }
    }
    return bitset_has(l->wants_sign, load);
}

void legalise_load(Legaliser *l, ValueId id, const IrValue *value)
{
    if (is_indivisible(l, value)) {
        legalise_registers(l, id, value);
        return;
    }
    Access access;
    prepare_access(l, value, value->type, UINT32_MAX, &access);
    uint32_t skipped = widen_to_dwords(l, &access);
    BitString string = bit_string_for(l, id);
    for (uint32_t offset = 0, size; offset < access.size; offset += size) {
        size = chunk_size(l, &access.value, offset, access.size - offset);
        bool ends_scalar = string.result.count == 1 && offset + size == access.size;
        IrNarrowing narrowing = narrowing_for(size, size < 4 && ends_scalar && wants_sign(l, id));
        bit_string_add(l, &string, build_chunk(l, &access, offset, dwords_type(l, divide_up(size, 4)), narrowing),
                       size * 8);
    }
    define_from_string(l, &string, skipped * 8);
}

void legalise_store(Legaliser *l, ValueId id, const IrValue *value)
{
    if (is_indivisible(l, value)) {
        legalise_registers(l, id, value);
        return;
    }
    uint32_t data = value->op == IR_STORE ? 1 : 0;
    Access access;
    prepare_access(l, value, l->types[value->operands[data]], data, &access);
    Parts parts = parts_of(l, value->operands[data]);
    for (uint32_t offset = 0, size; offset < access.size; offset += size) {
        size = chunk_size(l, value, offset, access.size - offset);
        access.operands[data] = gather_value(l, &parts, offset * 8, size * 8, dwords_type(l, divide_up(size, 4)));
        build_chunk(l, &access, offset, TYPE_VOID, narrowing_for(size, false));
    }
    define_pieces(l, id, NULL);
}
