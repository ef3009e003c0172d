/* Loads, stores and atomics. */
#include "ir/atomics.h"
#include "isel/select/patterns.h"

enum {
    WIDEST_VECTOR_ACCESS = 4
};

/* By IrNarrowing, then by dwords. */
typedef struct AccessOpcodes {
    uint16_t narrow[NARROW_I16 + 1];
    uint16_t whole[WIDEST_VECTOR_ACCESS];
    uint16_t high_byte; /* Stores from bits 16 and up. */
    uint16_t high_short;
} AccessOpcodes;

#define LOADS(F)                                                                                                       \
    {                                                                                                                  \
        .narrow = {0, OP_##F##_LOAD_UBYTE, OP_##F##_LOAD_SBYTE, OP_##F##_LOAD_USHORT, OP_##F##_LOAD_SSHORT},           \
        .whole = {OP_##F##_LOAD_DWORD, OP_##F##_LOAD_DWORDX2, OP_##F##_LOAD_DWORDX3, OP_##F##_LOAD_DWORDX4},           \
    }
#define STORES(F)                                                                                                      \
    {                                                                                                                  \
        {0, OP_##F##_STORE_BYTE, OP_##F##_STORE_BYTE, OP_##F##_STORE_SHORT, OP_##F##_STORE_SHORT},                     \
            {OP_##F##_STORE_DWORD, OP_##F##_STORE_DWORDX2, OP_##F##_STORE_DWORDX3, OP_##F##_STORE_DWORDX4},            \
            OP_##F##_STORE_BYTE_D16_HI, OP_##F##_STORE_SHORT_D16_HI                                                    \
    }

static const AccessOpcodes load_opcodes[] = {
    [FORMAT_DS] = {.narrow = {0, OP_DS_READ_U8, OP_DS_READ_I8, OP_DS_READ_U16, OP_DS_READ_I16},
                   .whole = {OP_DS_READ_B32, OP_DS_READ_B64, OP_DS_READ_B96, OP_DS_READ_B128}},
    [FORMAT_FLAT] = LOADS(FLAT),
    [FORMAT_GLOBAL] = LOADS(GLOBAL),
    [FORMAT_SCRATCH] = LOADS(SCRATCH),
    [FORMAT_MUBUF] = LOADS(BUFFER),
};

static const AccessOpcodes store_opcodes[] = {
    [FORMAT_DS] = {{0, OP_DS_WRITE_B8, OP_DS_WRITE_B8, OP_DS_WRITE_B16, OP_DS_WRITE_B16},
                   {OP_DS_WRITE_B32, OP_DS_WRITE_B64, OP_DS_WRITE_B96, OP_DS_WRITE_B128},
                   OP_DS_WRITE_B8_D16_HI,
                   OP_DS_WRITE_B16_D16_HI},
    [FORMAT_FLAT] = STORES(FLAT),
    [FORMAT_GLOBAL] = STORES(GLOBAL),
    [FORMAT_SCRATCH] = STORES(SCRATCH),
    [FORMAT_MUBUF] = STORES(BUFFER),
};

static Opcode access_opcode(const AccessOpcodes *opcodes, const IrValue *access, uint32_t dwords)
{
    return access->variant ? opcodes->narrow[access->variant] : opcodes->whole[dwords - 1];
}

/* Only DS takes its two data operands apart. */
MirInstr *emit_access(Selector *s, const IrValue *access, Opcode opcode, const Address *address, uint32_t results,
                      Tuple data, Tuple more_data)
{
    Tuple sources[MAX_SOURCES];
    uint32_t count = 0;
    if (address->format != FORMAT_SMEM)
        sources[count++] = address->vector;
    if (address->format == FORMAT_MUBUF || address->format == FORMAT_SMEM)
        sources[count++] = address->resource;
    if (address->format != FORMAT_DS)
        sources[count++] = address->scalar;
    if (data.count)
        sources[count++] = to_vgprs(s, address->format == FORMAT_DS ? data : join_tuples(s, data, more_data));
    if (more_data.count && address->format == FORMAT_DS)
        sources[count++] = to_vgprs(s, more_data);

    Def def = {address->format == FORMAT_SMEM ? BANK_SGPR : BANK_VGPR, results};
    MirInstr *instr = emit(s, opcode, def, NO_DEF, sources, count);
    instr->modifiers.offset = address->offset;
    instr->modifiers.address_mode = address->mode;
    instr->access = access->access;
    if (address->format != FORMAT_DS && address->format != FORMAT_SMEM)
        instr->modifiers.cache = cache_bits(s->target, access);
    if ((access->flags & IR_VOLATILE) || access->access.ordering > ORDER_UNORDERED)
        instr->flags = MIR_ORDERED;
    else if (access->flags & IR_APART)
        instr->flags = MIR_APART;
    return instr;
}

Opcode load_opcode(Format format, const IrValue *load, uint32_t dwords)
{
    return access_opcode(&load_opcodes[format], load, dwords);
}

static Tuple load_narrow_scalar(Selector *s, const IrValue *load)
{
    static const uint16_t opcodes[] = {0, OP_S_LOAD_U8, OP_S_LOAD_I8, OP_S_LOAD_U16, OP_S_LOAD_I16};
    Opcode opcode = opcodes[load->variant];
    Address address;
    if (!scalar_address(s, load->operands[0], 0, opcode_info(opcode)->bytes, &address))
        return NO_TUPLE;
    return result_of(emit_access(s, load, opcode, &address, 1, NO_TUPLE, NO_TUPLE));
}

static Tuple load_scalars(Selector *s, const IrValue *load, uint32_t count)
{
    static const uint16_t opcodes[] = {OP_S_LOAD_DWORD, OP_S_LOAD_DWORDX2, OP_S_LOAD_DWORDX4, OP_S_LOAD_DWORDX8,
                                       OP_S_LOAD_DWORDX16};
    Tuple result = NO_TUPLE;
    while (result.count < count) {
        Address address;
        if (!scalar_address(s, load->operands[0], 4 * result.count, 4, &address))
            return NO_TUPLE;
        uint32_t left = count - result.count;
        if (left == 3 && has_opcode(s, OP_S_LOAD_B96))
            return join_tuples(s, result,
                               result_of(emit_access(s, load, OP_S_LOAD_B96, &address, 3, NO_TUPLE, NO_TUPLE)));
        /* Reading on to the end of an aligned block can't fault. */
        unsigned size = bit_width(left - 1);
        if (result.count || load->access.alignment_log2 < size + 2)
            size = bit_width(left) - 1;
        size = MIN(size, (unsigned)COUNT_OF(opcodes) - 1);
        MirInstr *instr = emit_access(s, load, opcodes[size], &address, 1U << size, NO_TUPLE, NO_TUPLE);
        /* A load that is replayed halfway still needs its address. */
        if (size && s->target->may_replay && (result.count || load->access.alignment_log2 < size + 2))
            flag_operands(mir_defs(instr), instr->def_count, MIR_EARLY);
        result = join_tuples(s, result, part(result_of(instr), 0, MIN(left, 1U << size)));
    }
    return result;
}

/* An LDS access of 8 or 16 bytes that is aligned to less goes as two halves in one instruction. */
static bool needs_two_halves(const IrValue *access, uint32_t dwords)
{
    return access->access.space == SPACE_LDS && dwords % 2 == 0 && (1U << access->access.alignment_log2) < 4 * dwords;
}

static MirInstr *access_two_halves(Selector *s, const IrValue *access, uint32_t dwords, Tuple data)
{
    Displaced displaced = split_displacement(s, access->operands[0]);
    int64_t unit = 2 * (int64_t)dwords;
    int64_t offset =
        displaced.offset >= 0 && displaced.offset % unit == 0 ? displaced.offset / unit % (UINT8_MAX + 1) : 0;
    offset -= offset == UINT8_MAX;
    Address address = {FORMAT_DS, to_vgprs(s, rebase(s, displaced.base, displaced.offset - offset * unit, 1)),
                       .offset = (int32_t)offset};
    MirInstr *instr = data.count ? emit_access(s, access, dwords == 2 ? OP_DS_WRITE2_B32 : OP_DS_WRITE2_B64, &address,
                                               0, part(data, 0, dwords / 2), part(data, dwords / 2, dwords / 2))
                                 : emit_access(s, access, dwords == 2 ? OP_DS_READ2_B32 : OP_DS_READ2_B64, &address,
                                               dwords, NO_TUPLE, NO_TUPLE);
    instr->modifiers.offset1 = (uint8_t)(offset + 1);
    return instr;
}

static Tuple load_vectors(Selector *s, const IrValue *load, uint32_t count)
{
    if (needs_two_halves(load, count))
        return result_of(access_two_halves(s, load, count, NO_TUPLE));
    Tuple result = NO_TUPLE;
    while (result.count < count) {
        uint32_t dwords = MIN(count - result.count, (uint32_t)WIDEST_VECTOR_ACCESS);
        Address address = vector_address(s, load->operands[0], load->access.space, 4 * result.count);
        Opcode opcode = load_opcode(address.format, load, dwords);
        result = join_tuples(s, result, result_of(emit_access(s, load, opcode, &address, dwords, NO_TUPLE, NO_TUPLE)));
    }
    return result;
}

static void note_odd_temps(Selector *s, Tuple loaded)
{
    for (uint32_t i = 1; s->target->has_packed_f32 && i < loaded.count; i += 2) {
        while (s->odd_temps.count < BITSET_WORDS(s->mir->banks.count))
            vec_push(s->scratch, &s->odd_temps, 0);
        bitset_add(s->odd_temps.items, loaded.dwords[i].value);
    }
}

Tuple select_load(Selector *s, const IrValue *load)
{
    uint32_t count = dword_count(s, load->type);
    Tuple result = !ir_load_may_be_scalar(s->target, load) ? NO_TUPLE
                   : load->variant                         ? load_narrow_scalar(s, load)
                                                           : load_scalars(s, load, count);
    if (!result.count) {
        order_before(s, load);
        result = load_vectors(s, load, count);
        order_after(s, load, true);
    }
    note_odd_temps(s, result);
    return result;
}

Tuple select_transposed_load(Selector *s, const IrValue *load)
{
    Opcode opcode = (Opcode)load->index;
    const IrValue plain = {.op = IR_LOAD,
                           .flags = load->flags,
                           .access.space = opcode_format(opcode) == FORMAT_DS ? SPACE_LDS : SPACE_GLOBAL};
    uint32_t count = dword_count(s, load->type);
    require_size(s, opcode, opcode_info(opcode)->defs[0], count);
    Address address = vector_address(s, load->operands[0], plain.access.space, 0);
    return result_of(emit_access(s, &plain, opcode, &address, count, NO_TUPLE, NO_TUPLE));
}

MirInstr *emit_store(Selector *s, const IrValue *store, const Address *address, ValueId stored)
{
    const AccessOpcodes *opcodes = &store_opcodes[address->format];
    Tuple data = value_of(s, stored);
    Opcode opcode = access_opcode(opcodes, store, data.count);
    if (store->variant && has_opcode(s, opcodes->high_byte) && half_of(s, stored).is_high) {
        data = half_of(s, stored).dword;
        opcode = store->variant <= NARROW_I8 ? opcodes->high_byte : opcodes->high_short;
    }
    return emit_access(s, store, opcode, address, 0, data, NO_TUPLE);
}

void select_store(Selector *s, const IrValue *store)
{
    Tuple data = value_of(s, store->operands[1]);
    order_before(s, store);
    if (needs_two_halves(store, data.count)) {
        access_two_halves(s, store, data.count, data);
    } else {
        Address address = vector_address(s, store->operands[0], store->access.space, 0);
        emit_store(s, store, &address, store->operands[1]);
    }
    order_after(s, store, false);
}

/* `expected` is absent unless it compares. */
MirInstr *emit_atomic(Selector *s, ValueId id, const Address *address, Tuple data, Tuple expected)
{
    const IrValue *atomic = ir_value(s->function, id);
    /* LLVM takes the forms of these two that return nothing to be unsafe. */
    bool is_read = s->plan.use_counts[id] || atomic->variant == ATOMIC_USUB_COND || atomic->variant == ATOMIC_USUB_SAT;
    Opcode opcode = atomic_opcode(s->function, atomic, address->format, is_read);
    if (opcode == OP_INVALID)
        job_fail(s->function->module->job, s->place, "%s has no instruction for this atomic operation",
                 s->target->name);
    bool returns = address->format == FORMAT_DS ? opcode_info(opcode)->def_count : is_read;
    /* Only LDS instructions take the expected value first. */
    bool is_swapped = expected.count && address->format == FORMAT_DS;
    MirInstr *instr = emit_access(s, atomic, opcode, address, returns ? data.count : 0, is_swapped ? expected : data,
                                  is_swapped ? data : expected);
    instr->flags = MIR_ORDERED;
    return instr;
}

Tuple select_atomic(Selector *s, ValueId id, const IrValue *atomic)
{
    Address address = vector_address(s, atomic->operands[0], atomic->access.space, 0);
    Tuple data = to_vgprs(s, value_of(s, atomic->operands[atomic->operand_count - 1]));
    Tuple expected = atomic->op == IR_CMPXCHG ? to_vgprs(s, value_of(s, atomic->operands[1])) : NO_TUPLE;
    order_before(s, atomic);
    Tuple result = result_of(emit_atomic(s, id, &address, data, expected));
    order_after(s, atomic, result.count);
    return result;
}
