/* memcpy, memmove and memset: a run of wide accesses when the length is short and constant, and otherwise a loop of
 * them with the last few bytes apart. Type legalisation splits accesses that their alignment doesn't allow. */
#include "lower/expand/loops.h"

enum {
    WIDE_BYTES = 16,
    /* What is loaded before any of it is stored. Latencies overlap within it, at the cost of a register a dword. */
    BATCH_BYTES = 64,
    MAX_STRAIGHT_BYTES = 256,
    MAX_BATCH_PIECES = BATCH_BYTES / WIDE_BYTES + 2, /* The end may need dwords, a short and a byte. */
};

typedef struct Side {
    ValueId address;
    unsigned alignment_log2;
} Side;

typedef struct Run {
    IrBuilder *builder;
    uint16_t flags;
    Side to;
    Side from;    /* No address for a memset. */
    ValueId fill; /* For a memset, its byte four times over. */
} Run;

typedef struct Batch {
    uint64_t start;
    unsigned count;
    ValueId pieces[MAX_BATCH_PIECES];
} Batch;

static TypeId integer_for_pointer(const IrFunction *function, ValueId pointer)
{
    return ir_type(function, ir_type_of(function, pointer))->bits == 64 ? TYPE_I64 : TYPE_I32;
}

/* `offset` is a multiple of `unit`. */
static Side advance(IrBuilder *builder, Side side, ValueId offset, uint64_t unit)
{
    IrFunction *function = builder->function;
    offset = ir_resize(builder, IR_ZEXT, integer_for_pointer(function, side.address), offset);
    IrValue step = {.op = IR_PTRADD,
                    .type = ir_type_of(function, side.address),
                    .flags = IR_INBOUNDS,
                    IR_OPERANDS(side.address, offset)};
    return (Side){ir_build(builder, &step), MIN(side.alignment_log2, trailing_zeros(unit))};
}

static IrAccess access_to(const IrFunction *function, Side side)
{
    return (IrAccess){.space = ir_type(function, ir_type_of(function, side.address))->space & 15U,
                      .alignment_log2 = side.alignment_log2 & 31U};
}

static TypeId piece_type(const Run *run, uint32_t size)
{
    TypeTable *types = &run->builder->function->module->types;
    return size <= 4 ? integer_type(types, size * 8, NO_PLACE) : vector_type(types, TYPE_I32, size / 4, NO_PLACE);
}

static ValueId read_piece(const Run *run, ValueId offset, uint64_t unit, uint32_t size)
{
    IrBuilder *builder = run->builder;
    TypeId type = piece_type(run, size);
    if (run->from.address) {
        Side from = advance(builder, run->from, offset, unit);
        IrAccess access = access_to(builder->function, from);
        return ir_build(
            builder,
            &(IrValue){.op = IR_LOAD, .type = type, .flags = run->flags, .access = access, IR_OPERANDS(from.address)});
    }
    if (size <= 4)
        return ir_resize(builder, IR_ZEXT, type, run->fill);
    ValueId piece = ir_undef(builder->function, type);
    for (uint32_t i = 0; i < size / 4; i++)
        piece = ir_insert(builder, piece, i, run->fill);
    return piece;
}

static void write_piece(const Run *run, ValueId offset, uint64_t unit, ValueId piece)
{
    Side to = advance(run->builder, run->to, offset, unit);
    IrAccess access = access_to(run->builder->function, to);
    ir_append(run->builder,
              &(IrValue){.op = IR_STORE, .flags = run->flags, .access = access, IR_OPERANDS(to.address, piece)});
}

static Batch read_batch(const Run *run, uint64_t start, uint32_t length)
{
    Batch batch = {.start = start};
    for (uint64_t offset = start; length;) {
        uint32_t size = length >= 4 ? MIN(length & ~3U, WIDE_BYTES) : MIN(length, 2);
        batch.pieces[batch.count++] =
            read_piece(run, ir_constant(run->builder->function, TYPE_I64, offset), offset, size);
        offset += size;
        length -= size;
    }
    return batch;
}

static void write_batch(const Run *run, const Batch *batch)
{
    IrFunction *function = run->builder->function;
    uint64_t offset = batch->start;
    for (unsigned i = 0; i < batch->count; i++) {
        write_piece(run, ir_constant(function, TYPE_I64, offset), offset, batch->pieces[i]);
        offset += type_store_size(&function->module->types, ir_type_of(function, batch->pieces[i]));
    }
}

/* Moves the bytes from `start` up to `end`, `size` at a time: from the top if a given `is_backward` holds. */
static void move_in_loop(const Run *run, ValueId start, ValueId end, uint32_t size, ValueId is_backward)
{
    IrBuilder *builder = run->builder;
    IrFunction *function = builder->function;
    TypeId type = ir_type_of(function, end);
    ValueId has_work = ir_icmp(builder, ICMP_NE, start, end);
    if (ir_is_constant(function, has_work, 0))
        return;

    ValueId step = ir_constant(function, type, size);
    if (is_backward) {
        ValueId top = ir_binary(builder, IR_SUB, end, step);
        end = ir_select(builder, is_backward, ir_binary(builder, IR_SUB, start, step), end);
        start = ir_select(builder, is_backward, top, start);
        step = ir_select(builder, is_backward, ir_constant(function, type, -(uint64_t)size), step);
    }
    Loop loop = begin_loop(builder, ir_is_constant(function, has_work, 1) ? NO_VALUE : has_work);
    ValueId offset = loop_variable(&loop, start);
    write_piece(run, offset, size, read_piece(run, offset, size, size));
    ValueId next = ir_binary(builder, IR_ADD, offset, step);
    end_loop(&loop, ir_icmp(builder, ICMP_NE, next, end));
    ir_add_phi_operand(function, offset, next);
}

/* Whether the destination starts inside the source. A flat address in a segment has the offset as its low dword, and
 * either direction is right for memory that doesn't overlap, so the length's own width is enough to tell. */
static ValueId must_go_backward(const Run *run, ValueId length)
{
    IrBuilder *builder = run->builder;
    TypeId type = ir_type_of(builder->function, length);
    ValueId to = ir_cast(builder, IR_PTRTOINT, type, run->to.address);
    ValueId distance = ir_binary(builder, IR_SUB, to, ir_cast(builder, IR_PTRTOINT, type, run->from.address));
    return ir_icmp(builder, ICMP_ULT, distance, length);
}

static void move_long_run(const Run *run, ValueId length, bool may_overlap)
{
    IrBuilder *builder = run->builder;
    IrFunction *function = builder->function;
    uint64_t constant = 0;
    bool is_constant = ir_match_constant(function, length, &constant);
    bool fits_dword = (is_constant && constant <= INT32_MAX) ||
                      integer_for_pointer(function, run->to.address) == TYPE_I32 ||
                      (run->from.address && integer_for_pointer(function, run->from.address) == TYPE_I32);
    TypeId type = fits_dword ? TYPE_I32 : TYPE_I64;
    length = ir_resize(builder, IR_ZEXT, type, length);

    ValueId is_backward = may_overlap ? must_go_backward(run, length) : NO_VALUE;
    ValueId zero = ir_zero(function, type);
    uint32_t step = is_constant ? BATCH_BYTES : WIDE_BYTES;
    ValueId wide_end = ir_binary_constant(builder, IR_AND, length, ~(uint64_t)(step - 1));
    if (is_constant) {
        /* Read first and written last, the end suits both directions. */
        Batch end = read_batch(run, constant - constant % step, (uint32_t)(constant % step));
        move_in_loop(run, zero, wide_end, step, is_backward);
        write_batch(run, &end);
        return;
    }
    if (is_backward)
        move_in_loop(run, wide_end, ir_select(builder, is_backward, length, wide_end), 1,
                     ir_all_ones(function, TYPE_I1));
    move_in_loop(run, zero, wide_end, WIDE_BYTES, is_backward);
    move_in_loop(run, wide_end, is_backward ? ir_select(builder, is_backward, wide_end, length) : length, 1, NO_VALUE);
}

void expand_memory_run(IrBuilder *builder, const IrValue *run)
{
    Run plan = {
        .builder = builder,
        .flags = run->flags & (IR_VOLATILE | IR_NONTEMPORAL),
        .to = {run->operands[0], run->access.alignment_log2},
    };
    if (run->op == IR_MEMSET)
        plan.fill =
            ir_binary_constant(builder, IR_MUL, ir_cast(builder, IR_ZEXT, TYPE_I32, run->operands[1]), 0x01010101);
    else
        plan.from = (Side){run->operands[1], run->variant};

    bool may_overlap = run->op == IR_MEMMOVE;
    uint64_t length;
    if (!ir_match_constant(builder->function, run->operands[2], &length) ||
        length > (may_overlap ? BATCH_BYTES : MAX_STRAIGHT_BYTES)) {
        move_long_run(&plan, run->operands[2], may_overlap);
        return;
    }
    for (uint64_t start = 0; start < length; start += BATCH_BYTES) {
        Batch batch = read_batch(&plan, start, (uint32_t)MIN(length - start, BATCH_BYTES));
        write_batch(&plan, &batch);
    }
}
