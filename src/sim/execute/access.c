#include "sim/execute/access.h"

#include <inttypes.h>

#include "sim/state/floats.h"

enum {
    MAX_ACCESS_DWORDS = 4
};

static void copy(void *host, void *memory, size_t size, bool is_write)
{
    void *to = is_write ? memory : host;
    const void *from = is_write ? host : memory;
    if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else
        memcpy(to, from, size);
}

void access_transfer(Wave *wave, const Access *access, void *bytes, unsigned size, bool is_write)
{
    uint64_t address = access->location.address;
    if (is_write)
        races_store(wave, access->location, size);
    if (access->location.memory == REACHED_GLOBAL) {
        copy(bytes, global_bytes(wave, access->lane, address, size, is_write), size, is_write);
    } else if (access->location.memory == REACHED_LDS) {
        copy(bytes, lds_bytes(wave, access->lane, address, size), size, is_write);
        if (wave->machine->races->lds_fills)
            races_check_lds_fills(wave, address, size);
    } else {
        for (unsigned at = 0, piece; at < size; at += piece) {
            piece = MIN(size - at, 4 - (unsigned)((address + at) % 4));
            copy((uint8_t *)bytes + at, scratch_bytes(wave, access->lane, address + at, piece), piece, is_write);
        }
    }
}

static void gather(const Wave *wave, Reg reg, unsigned lane, unsigned size, uint32_t *dwords)
{
    for (unsigned i = 0; reg != NO_REG && i < divide_up(size, 4); i++)
        dwords[i] = wave_vector(wave, reg + i)[lane];
}

static uint32_t widen(const Step *step, uint32_t loaded)
{
    return step_is(step, OPF_SIGNED) ? (uint32_t)sign_extend(loaded, 8U * step->info->bytes) : loaded;
}

/* A lane has a dword, or four for anything wider. */
static void deliver_to_lds(Wave *wave, const Step *step, unsigned lane, uint32_t *dwords)
{
    unsigned size = MAX(step->info->bytes, 4U);
    uint64_t address = wave->scalar.regs[REG_M0] + (uint32_t)step->instr.mods.offset + lane * (size == 4 ? 4 : 16);
    if (address % 4)
        wave_fault(wave, "lane %u's LDS address %" PRIu64 " is misaligned", lane, address);
    dwords[0] = widen(step, dwords[0]);
    memcpy(lds_bytes(wave, lane, address, size), dwords, size);
    races_fill_lds(wave, address, size);
    wave->machine->memory_changes++;
}

static void deliver(Wave *wave, const Step *step, const Access *access, const uint32_t *dwords)
{
    unsigned size = step->info->bytes;
    for (unsigned i = 0; i < size / 4; i++)
        wave_vector(wave, access->result + i)[access->lane] = dwords[i];
    if (size >= 4)
        return;

    uint32_t *result = &wave_vector(wave, access->result)[access->lane];
    uint32_t value = widen(step, dwords[0]);
    uint32_t old = wave->machine->may_use_ecc ? 0 : *result;
    if (step_is(step, OPF_HIGH_HALF))
        value = value << 16 | (old & 0xffff);
    else if (step_is(step, OPF_ACCUMULATES) && !step_is(step, OPF_TFE))
        value = (value & 0xffff) | (old & 0xffff0000);
    *result = value;
}

static uint64_t add_halves(uint64_t a, uint64_t b, double (*widen)(uint16_t), uint16_t (*narrow)(double))
{
    return narrow(widen((uint16_t)a) + widen((uint16_t)b)) |
           (uint64_t)narrow(widen((uint16_t)(a >> 16)) + widen((uint16_t)(b >> 16))) << 16;
}

static uint64_t add_floats(const Wave *wave, const Access *access, OperandType type, double a, double b)
{
    unsigned mode = access->location.memory == REACHED_LDS    ? wave->scalar.mode >> MODE_DENORM_32
                    : wave_has(wave, CHIP_ATOMIC_ADD_FLUSHES) ? 0
                                                              : KEEPS_INPUTS | KEEPS_RESULTS;
    double tiny = type == OT_F32 ? float_min_normal(type) : 0, tiny_input = mode & KEEPS_INPUTS ? 0 : tiny;
    double sum = float_flush(a, tiny_input) + float_flush(b, tiny_input);
    return float_encode(type, float_flush(sum, mode & KEEPS_RESULTS ? 0 : tiny));
}

static uint64_t combine(Wave *wave, const Step *step, const Access *access, uint64_t old, uint64_t data,
                        uint64_t second)
{
    unsigned bits = 8U * step->info->bytes;
    OperandType type = float_type(bits);
    switch ((AtomicOp)step->operation) {
    case ATOMIC_SWAP:
        return data;
    case ATOMIC_CMPSWAP:
        return old == second ? data : old;
    case ATOMIC_ADD:
        return old + data;
    case ATOMIC_SUB:
        return old - data;
    case ATOMIC_RSUB:
        return data - old;
    case ATOMIC_CSUB:
        return old < data ? 0 : old - data;
    case ATOMIC_COND_SUB:
        return old < data ? old : old - data;
    case ATOMIC_SMIN:
        return sign_extend(old, bits) < sign_extend(data, bits) ? old : data;
    case ATOMIC_SMAX:
        return sign_extend(old, bits) > sign_extend(data, bits) ? old : data;
    case ATOMIC_UMIN:
        return MIN(old, data);
    case ATOMIC_UMAX:
        return MAX(old, data);
    case ATOMIC_AND:
        return old & data;
    case ATOMIC_OR:
        return old | data;
    case ATOMIC_XOR:
        return old ^ data;
    case ATOMIC_MSKOR:
        return (old & ~data) | second;
    case ATOMIC_INC:
        return old >= data ? 0 : old + 1;
    case ATOMIC_DEC:
        return !old || old > data ? data : old - 1;
    case ATOMIC_FADD:
        return add_floats(wave, access, type, float_decode(type, old), float_decode(type, data));
    case ATOMIC_FMIN:
        return float_encode(type, float_min(float_decode(type, old), float_decode(type, data)));
    case ATOMIC_FMAX:
        return float_encode(type, float_max(float_decode(type, old), float_decode(type, data)));
    case ATOMIC_FCMPSWAP:
        return float_decode(type, old) == float_decode(type, second) ? data : old;
    case ATOMIC_PK_ADD_F16:
        return add_halves(old, data, half_to_double, half_from_double);
    case ATOMIC_PK_ADD_BF16:
        return add_halves(old, data, bfloat_to_double, bfloat_from_double);
    case ATOMIC_NONE:
        break;
    }
    wave_fault_unsupported(wave);
}

static uint64_t gather_wide(const Wave *wave, Reg reg, unsigned lane, unsigned size)
{
    uint32_t dwords[2] = {0};
    gather(wave, reg, lane, size, dwords);
    return dwords[0] | (uint64_t)dwords[1] << 32;
}

static uint64_t update(Wave *wave, const Step *step, const Access *access)
{
    unsigned size = step->info->bytes;
    if (access->location.address % size)
        wave_fault(wave, "lane %u's atomic is misaligned", access->lane);
    uint64_t old = 0;
    access_transfer(wave, access, &old, size, false);
    uint64_t value = combine(wave, step, access, old, gather_wide(wave, access->data, access->lane, size),
                             gather_wide(wave, access->second, access->lane, size));
    access_transfer(wave, access, &value, size, true);
    wave->machine->memory_changes += (value & low_mask(8 * size)) != old;
    return old;
}

void access_memory(Wave *wave, const Step *step, const Access *access)
{
    unsigned size = step->info->bytes - access->beyond;
    uint32_t dwords[MAX_ACCESS_DWORDS] = {0};
    if (size && step_is(step, OPF_LOAD)) {
        access_transfer(wave, access, dwords, size, false);
        races_load(wave, access->location);
    } else if (size && step_is(step, OPF_STORE)) {
        gather(wave, access->data, access->lane, size, dwords);
        dwords[0] >>= step_is(step, OPF_HIGH_HALF) ? 16 : 0;
        access_transfer(wave, access, dwords, size, true);
        wave->machine->memory_changes++;
    } else if (!access->beyond) {
        memcpy(dwords, &(uint64_t){update(wave, step, access)}, sizeof(uint64_t));
    }
    if (step_is(step, OPF_TO_LDS))
        deliver_to_lds(wave, step, access->lane, dwords);
    else if (access->result != NO_REG)
        deliver(wave, step, access, dwords);
}
