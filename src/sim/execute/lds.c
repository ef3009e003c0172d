/* DS instructions: accesses to LDS, and the lane permutations that borrow its crossbar. */
#include "sim/execute/access.h"

enum {
    SWIZZLE_QUADS = 0x8000,
    SWIZZLE_ROTATE = 0xc000,
};

static unsigned swizzle_source(Wave *wave, unsigned pattern, unsigned lane)
{
    if (pattern >= SWIZZLE_ROTATE && wave_has(wave, CHIP_ROTATING_SWIZZLE))
        wave_fault(wave, "the emulator doesn't support the rotate and FFT swizzles");
    if (pattern & SWIZZLE_QUADS)
        return (lane & ~3U) | (pattern >> 2 * (lane & 3) & 3);
    return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
}

static void permute(Wave *wave, const Step *step)
{
    const Instr *instr = &step->instr;
    bool is_swizzle = step_opcode(step) == OP_DS_SWIZZLE_B32;
    const uint32_t *addresses = wave_vector(wave, instr->sources[0].reg);
    const uint32_t *data = is_swizzle ? addresses : wave_vector(wave, instr->sources[1].reg);
    bool is_by_halves = wave_has(wave, CHIP_SIMD32) && !wave_has(wave, CHIP_WIDE_PERMUTE);
    unsigned reach = is_by_halves ? 31 : wave->size - 1, offset = (unsigned)instr->mods.offset;
    uint64_t exec = wave_exec(wave);
    Lanes result = {0};
    lane_foreach (lane, exec) {
        unsigned other = is_swizzle ? swizzle_source(wave, offset, (unsigned)lane)
                                    : ((unsigned)lane & ~reach) | ((addresses[lane] + offset) / 4 & reach);
        if (step_opcode(step) == OP_DS_PERMUTE_B32)
            result[other] = data[lane];
        else if ((exec >> other & 1) || step_opcode(step) == OP_DS_BPERMUTE_FI_B32)
            result[lane] = data[other];
    }
    lane_foreach (lane, exec)
        wave_vector(wave, instr->defs[0].reg)[lane] = result[lane];
}

/* The mask of the address bits that must be zero. */
static unsigned alignment_mask(const Wave *wave, const Step *step)
{
    unsigned size = step->info->bytes;
    if (step_is(step, OPF_TRANSPOSES))
        return size == 12 ? 3 : size - 1;
    if (wave_has(wave, CHIP_UNALIGNED_LDS) &&
        !(wave_has_bug(wave, BUG_MISALIGNED_LDS) && size > 4 && wave->machine->spans_units))
        return 0;
    return size == 12 ? 15 : size - 1;
}

static void access_lds(Wave *wave, const Step *step, Access *access, uint32_t address, unsigned misalignment)
{
    if (address & misalignment)
        wave_fault(wave, "lane %u's LDS address %u is misaligned for this target", access->lane, address);
    if (wave_has(wave, CHIP_M0_BOUNDS_LDS) &&
        (!wave->hazards->writes[REG_M0].step || address >= wave->scalar.regs[REG_M0]))
        wave_fault(wave, "m0 bounds LDS addresses on this target, and is unset or too small");
    access->location = (Location){REACHED_LDS, address};
    access_memory(wave, step, access);
}

/* Adds the number of active lanes to a counter, or subtracts it, and gives them all its old value. */
static void count_lanes(Wave *wave, const Step *step)
{
    uint64_t exec = wave_exec(wave);
    uint8_t *counter = lds_bytes(wave, 0, (wave->scalar.regs[REG_M0] & 0xffff) + (uint32_t)step->instr.mods.offset, 4);
    uint32_t old;
    memcpy(&old, counter, sizeof old);
    uint32_t value = step_opcode(step) == OP_DS_APPEND ? old + count_ones(exec) : old - count_ones(exec);
    memcpy(counter, &value, sizeof value);
    wave->machine->memory_changes++;
    lane_foreach (lane, exec)
        wave_vector(wave, step->instr.defs[0].reg)[lane] = old;
}

static void access_lanes(Wave *wave, const Step *step)
{
    const Instr *instr = &step->instr;
    unsigned size = step->info->bytes, misalignment = alignment_mask(wave, step);
    bool is_pair = step_is(step, OPF_TWO_OFFSETS);
    bool expects_first = step->operation == ATOMIC_CMPSWAP || step->operation == ATOMIC_FCMPSWAP;
    uint32_t unit = !is_pair ? 1 : step_is(step, OPF_STRIDE64) ? 64 * size : size;
    Access first = {
        .result = operand_reg_or_none(instr->defs[0]),
        .data = operand_reg_or_none(instr->sources[expects_first ? 2 : 1]),
        .second = operand_reg_or_none(instr->sources[expects_first ? 1 : 2]),
    };
    Reg second_result = first.result == NO_REG ? NO_REG : (Reg)(first.result + size / 4);
    Access second = {.result = second_result, .data = first.second, .second = NO_REG};
    const uint32_t *addresses = wave_vector(wave, instr->sources[0].reg);
    lane_foreach (lane, wave_exec(wave)) {
        uint32_t base = addresses[lane];
        first.lane = second.lane = (unsigned)lane;
        access_lds(wave, step, &first, base + unit * (uint32_t)instr->mods.offset, misalignment);
        if (is_pair)
            access_lds(wave, step, &second, base + unit * instr->mods.offset1, misalignment);
    }
}

void execute_ds(Wave *wave, const Step *step)
{
    Opcode opcode = step_opcode(step);
    if (step_is(step, OPF_CROSS_LANE))
        permute(wave, step);
    else if (opcode == OP_DS_APPEND || opcode == OP_DS_CONSUME)
        count_lanes(wave, step);
    else
        access_lanes(wave, step);
    if (step_is(step, OPF_TRANSPOSES))
        transpose_result(wave, step);
    counters_issue(wave, step, REACHED_LDS);
}
