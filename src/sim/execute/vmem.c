/* Where flat, global, scratch, buffer and scalar memory instructions point. */
#include <inttypes.h>

#include "sim/execute/access.h"
#include "sim/execute/row.h"

enum {
    TRANSPOSING_LANES = 32
};

typedef struct Resource {
    uint64_t base;
    uint32_t stride;
    uint32_t records;
    bool is_swizzled;
    bool adds_lane;
    unsigned index_stride;
} Resource;

static Resource read_resource(const Wave *wave, Operand operand)
{
    const uint32_t *words = &wave->scalar.regs[operand.reg];
    return (Resource){
        .base = wave_pair(wave, operand.reg) & low_mask(48),
        .stride = words[1] >> 16 & 0x3fff,
        .records = words[2],
        .is_swizzled = words[1] >> (wave_has(wave, CHIP_TWO_SWIZZLE_BITS) ? 30 : 31),
        .adds_lane = words[3] >> 23 & 1,
        .index_stride = 8U << (words[3] >> 21 & 3),
    };
}

static uint64_t lane_address(const Wave *wave, Operand operand, unsigned lane)
{
    if (operand.kind != OPERAND_REGISTER)
        return 0;
    uint64_t low = wave_vector(wave, operand.reg)[lane];
    return operand.dwords > 1 ? low | (uint64_t)wave_vector(wave, operand.reg + 1U)[lane] << 32 : low;
}

static uint64_t immediate_offset(const Step *step)
{
    return (uint64_t)(int64_t)step->instr.mods.offset;
}

static void check_flat_scratch(Wave *wave)
{
    uint64_t expected = SCRATCH_ADDRESS + wave->scratch.offset;
    if (wave_has(wave, CHIP_SCRATCH_BY_OFFSET))
        expected =
            wave->machine->memory.scratch_size | (uint64_t)(FLAT_SCRATCH_BASE_OFFSET + wave->scratch.offset) >> 8 << 32;
    if (wave_pair(wave, REG_FLAT_SCRATCH) != expected)
        wave_fault(wave, "flat_scratch doesn't point to the wave's scratch");
}

static Location in_scratch(Wave *wave, const Step *step, unsigned lane, uint64_t offset)
{
    if (offset % MIN(step->info->bytes, 4U) && !wave_has(wave, CHIP_UNALIGNED_SCRATCH))
        wave_fault(wave, "lane %u's scratch offset %" PRId64 " is misaligned for this target", lane, (int64_t)offset);
    return (Location){REACHED_SCRATCH, offset};
}

/* The base register alone picks the aperture. */
static Location locate_flat(Wave *wave, const Step *step, unsigned lane)
{
    uint64_t base = lane_address(wave, step->instr.sources[0], lane), offset = immediate_offset(step);
    unsigned size = step->info->bytes;
    uint64_t aperture = (base + offset) >> 32;
    if (aperture != base >> 32 && (aperture == SHARED_APERTURE || aperture == PRIVATE_APERTURE))
        wave_fault(wave, "lane %u's base lies outside the aperture that its offset leads into", lane);
    if (base >> 32 == SHARED_APERTURE) {
        uint64_t address = (uint32_t)base + offset;
        if (wave_has_bug(wave, BUG_MISALIGNED_LDS) && wave->machine->spans_units && size > 4 &&
            address % (size == 12 ? 16 : size))
            wave_fault(wave, "lane %u's LDS address %" PRIu64 " is misaligned for this target", lane, address);
        return (Location){REACHED_LDS, address};
    }
    if (base >> 32 != PRIVATE_APERTURE)
        return (Location){REACHED_GLOBAL, base + offset};
    if (size > 4 && step_is(step, OPF_ATOMIC))
        wave_fault(wave, "lane %u's 64-bit flat atomic doesn't work on private memory", lane);
    check_flat_scratch(wave);
    if (size > 4 && !wave_has(wave, CHIP_WIDE_FLAT_SCRATCH))
        wave_fault(wave, "a flat access to scratch can't exceed a dword on this target");
    return in_scratch(wave, step, lane, (uint32_t)base + offset);
}

static Location locate_segment(Wave *wave, const Step *step, unsigned lane)
{
    const Operand *sources = step->instr.sources;
    uint64_t vector = lane_address(wave, sources[0], lane);
    uint64_t scalar = wave_read_scalar(wave, sources[1]) + immediate_offset(step);
    if (step->info->format == FORMAT_GLOBAL)
        return (Location){REACHED_GLOBAL, scalar + vector};
    check_flat_scratch(wave);
    if (wave_has_bug(wave, BUG_SCRATCH_CARRY) && sources[0].kind == OPERAND_REGISTER &&
        sources[1].kind == OPERAND_REGISTER && vector % 4 + scalar % 4 >= 4)
        wave_fault(wave, "this target mishandles lane %u's carry from the low two bits of its scratch offset", lane);
    uint64_t offset = scalar + vector;
    return in_scratch(wave, step, lane,
                      wave_has(wave, CHIP_NEGATIVE_ADDRESSES) ? (uint64_t)sign_extend(offset, 32) : offset);
}

/* Only scratch's swizzled resource is modelled. Its base and soffset count a whole wave's bytes. */
static Location locate_swizzled(Wave *wave, const Step *step, Resource resource, unsigned lane)
{
    const Instr *instr = &step->instr;
    uint64_t wave_offset =
        resource.base + wave_read_scalar(wave, instr->sources[2]) - SCRATCH_ADDRESS - wave->scratch.offset;
    if (!resource.adds_lane || resource.index_stride != wave->size || (instr->mods.address_mode & ~BUFFER_OFFEN) ||
        wave_offset > UINT32_MAX || wave_offset % (sizeof(uint32_t) * wave->size))
        wave_fault(wave, "the resource and soffset don't point to a dword of the wave's scratch");
    if (step->info->bytes > 4 || step_is(step, OPF_FORMATTED))
        wave_fault(wave, "a buffer access to scratch can't exceed a dword, or have a format");
    uint32_t base = (uint32_t)lane_address(wave, instr->sources[0], lane);
    if (wave_has_bug(wave, BUG_NEGATIVE_SCRATCH_BASE) && (int32_t)base < 0)
        wave_fault(wave, "this target mishandles lane %u's negative scratch address", lane);
    return in_scratch(wave, step, lane, wave_offset / wave->size + (base + (uint32_t)instr->mods.offset));
}

/* Each dword is in range or not by itself. */
static void access_buffer(Wave *wave, const Step *step, Resource resource, Access *access)
{
    const Instr *instr = &step->instr;
    unsigned mode = instr->mods.address_mode;
    uint64_t vector = lane_address(wave, instr->sources[0], access->lane);
    uint64_t index = (mode & BUFFER_IDXEN ? (uint32_t)vector : 0) + (resource.adds_lane ? access->lane : 0);
    uint64_t offset = (uint32_t)((mode & BUFFER_IDXEN ? vector >> 32 : vector) + immediate_offset(step));
    uint64_t room = offset < resource.records ? resource.records - offset : 0;
    if (mode & BUFFER_ADDR64) {
        offset = vector + immediate_offset(step);
        room = UINT64_MAX;
    } else if (resource.stride && (mode & BUFFER_IDXEN)) {
        room = index < resource.records ? UINT64_MAX : 0;
    }
    uint64_t base = resource.base + wave_read_scalar(wave, instr->sources[2]);
    access->location = (Location){REACHED_GLOBAL, base + index * resource.stride + offset};
    access->beyond = room < step->info->bytes ? step->info->bytes - (unsigned)room / 4 * 4 : 0;
    if (step_is(step, OPF_FORMATTED))
        access_formatted(wave, step, access, wave->scalar.regs[instr->sources[1].reg + 3], room);
    else
        access_memory(wave, step, access);
}

static unsigned access_lanes(Wave *wave, const Step *step)
{
    const Instr *instr = &step->instr;
    Format format = (Format)step->info->format;
    Resource resource = format == FORMAT_MUBUF ? read_resource(wave, instr->sources[1]) : (Resource){0};
    Access access = {
        .result = operand_reg_or_none(instr->defs[0]),
        .data = operand_reg_or_none(instr->sources[format == FORMAT_MUBUF ? 3 : 2]),
        .second = NO_REG,
    };
    if (step->operation == ATOMIC_CMPSWAP || step->operation == ATOMIC_FCMPSWAP)
        access.second = (Reg)(access.data + step->info->bytes / 4);

    unsigned reach = 0;
    lane_foreach (lane, wave_exec(wave)) {
        access.lane = (unsigned)lane;
        if (format == FORMAT_MUBUF && !resource.is_swizzled) {
            access_buffer(wave, step, resource, &access);
        } else {
            access.location = format == FORMAT_MUBUF  ? locate_swizzled(wave, step, resource, access.lane)
                              : format == FORMAT_FLAT ? locate_flat(wave, step, access.lane)
                                                      : locate_segment(wave, step, access.lane);
            access_memory(wave, step, &access);
        }
        reach |= access.location.memory;
    }
    return reach;
}

/* Each eight of 32 lanes load the rows of a square, and keep its columns. A wave64's upper lanes take half of each. */
static void load_transposed(Wave *wave, const Step *step)
{
    unsigned side = step->info->elements.count, bits = matrix_type_bits(step->info->elements.source);
    unsigned kept_count = side * TRANSPOSING_LANES / wave->size;
    require_every_lane(wave);
    Row loaded[TRANSPOSING_LANES] = {0};
    for (unsigned lane = 0; lane < TRANSPOSING_LANES; lane++) {
        Access access = {.lane = lane, .location = locate_segment(wave, step, lane)};
        access_transfer(wave, &access, loaded[lane].dwords, step->info->bytes, false);
        races_load(wave, access.location);
    }
    for (unsigned lane = 0; lane < wave->size; lane++) {
        const Row *rows = &loaded[lane % TRANSPOSING_LANES / side * side + lane / TRANSPOSING_LANES * kept_count];
        Row kept = {0};
        for (unsigned i = 0; i < kept_count; i++)
            row_set(&kept, i, bits, row_element(&rows[i], lane % side, bits));
        row_write(wave, step->instr.defs[0], lane, &kept);
    }
}

void execute_vmem(Wave *wave, const Step *step)
{
    if (step->info->format == FORMAT_EXP)
        wave_fault_unsupported(wave);
    /* Memory is coherent here, so the cache instructions, which have no operands, at most count. */
    unsigned reach = 0;
    if (step_is(step, OPF_TRANSPOSES))
        load_transposed(wave, step);
    else if (step->info->source_count)
        reach = access_lanes(wave, step);
    if (step->info->source_count || step->info->format == FORMAT_GLOBAL)
        counters_issue(wave, step, reach);
}

static void read_scalars(Wave *wave, uint64_t address, uint32_t *result, unsigned first, unsigned count)
{
    memory_read_scalars(wave, address, result + first, count);
    for (unsigned i = 0; i < count; i++)
        races_load_scalar(wave, address + sizeof *result * i, (Reg)(wave->step->instr.defs[0].reg + first + i));
}

/* A narrow load reads its whole dword. */
static uint32_t pick_bytes(const Step *step, uint32_t dword, uint64_t address)
{
    unsigned first = 8 * (address % 4), bits = 8U * step->info->bytes;
    return (uint32_t)(step_is(step, OPF_SIGNED) ? extract_signed(dword, first, bits)
                                                : extract_unsigned(dword, first, bits));
}

static void load_scalars(Wave *wave, const Step *step, uint32_t *result)
{
    const Operand *sources = step->instr.sources;
    unsigned count = step->instr.defs[0].dwords, unit = MIN(step->info->bytes, 4U);
    uint64_t offset = wave_read_scalar(wave, sources[1]) + immediate_offset(step), address;
    if (sources[0].dwords == 2) {
        address = wave_read_scalar(wave, sources[0]) + offset;
        if (address % unit)
            wave_fault(wave, "the scalar address 0x%" PRIx64 " is misaligned, and would be rounded down", address);
        read_scalars(wave, address & ~(uint64_t)3, result, 0, count);
    } else {
        Resource resource = read_resource(wave, sources[0]);
        uint64_t size = (uint64_t)resource.records * MAX(resource.stride, 1U);
        address = (resource.base + offset) / unit * unit;
        for (unsigned i = 0; i < count && offset + (uint64_t)unit * (i + 1) <= size; i++)
            read_scalars(wave, (address & ~(uint64_t)3) + sizeof *result * i, result, i, 1);
    }
    if (unit < 4)
        *result = pick_bytes(step, *result, address);
}

void execute_smem(Wave *wave, const Step *step)
{
    Operand def = step->instr.defs[0];
    uint32_t result[16] = {0};
    if (step_is(step, OPF_LOAD))
        load_scalars(wave, step, result);
    else if (step->info->source_count)
        wave_fault_unsupported(wave);
    else if (step_opcode(step) == OP_S_GET_WAVEID_IN_WORKGROUP)
        result[0] = wave->index;
    else if (step->info->def_count) /* s_memtime and s_memrealtime. */
        memcpy(result, &(uint64_t){read_clock(wave->machine)}, sizeof(uint64_t));
    if (def.kind == OPERAND_REGISTER && def.reg != REG_NULL)
        memcpy(&wave->scalar.regs[def.reg], result, sizeof *result * def.dwords);
    counters_issue(wave, step, REACHED_GLOBAL);
}
