/* A wave's initial registers, as the hardware's dispatcher sets them. */
#include "sim/check/check.h"
#include "sim/sim.h"

enum {
    PRELOAD_OFFSET_UNIT = 128,   /* The descriptor's field has a count of dwords, and above it the first. */
    PRELOAD_FALLBACK_SIZE = 256, /* The code starts with loads for firmware that can't preload. */
    TTMP8_WAVE_ID = 25,
    USER_INPUTS = (1 << INPUT_GROUP_ID_X) - 1,
};

/* The second and fourth words of the scratch resource: swizzled by lane, with elements of a dword. */
static uint64_t scratch_resource_high(const Wave *wave)
{
    uint32_t index_stride = wave->size == 64 ? 3 : 2;
    uint32_t element_size = wave_has(wave, CHIP_SCRATCH_BY_OFFSET);
    return UINT32_MAX | (uint64_t)(1U << 23 | index_stride << 21 | element_size << 19) << 32;
}

static void push_sgprs(Wave *wave, unsigned *next, uint64_t value, unsigned dwords)
{
    memcpy(&wave->scalar.regs[*next], &value, sizeof(uint32_t) * dwords);
    *next += dwords;
}

static unsigned set_user_sgprs(Wave *wave)
{
    const Machine *machine = wave->machine;
    const Memory *memory = &machine->memory;
    unsigned enabled = machine->descriptor.properties & USER_INPUTS, next = 0;
    if (enabled >> INPUT_PRIVATE_SEGMENT_BUFFER & 1) {
        push_sgprs(wave, &next, SCRATCH_ADDRESS | UINT64_C(1) << 63, 2);
        push_sgprs(wave, &next, scratch_resource_high(wave), 2);
    }
    if (enabled >> INPUT_DISPATCH_PTR & 1)
        push_sgprs(wave, &next, memory->regions[SLOT_PACKET].address, 2);
    if (enabled >> INPUT_QUEUE_PTR & 1)
        push_sgprs(wave, &next, memory->regions[SLOT_QUEUE].address, 2);
    if (enabled >> INPUT_KERNARG_SEGMENT_PTR & 1)
        push_sgprs(wave, &next, memory->regions[SLOT_KERNARG].address, 2);
    if (enabled >> INPUT_DISPATCH_ID & 1)
        push_sgprs(wave, &next, 0, 2);
    if (enabled >> INPUT_FLAT_SCRATCH_INIT & 1) {
        uint64_t offset_and_size = FLAT_SCRATCH_BASE_OFFSET | (uint64_t)memory->scratch_size << 32;
        push_sgprs(wave, &next, wave_has(wave, CHIP_SCRATCH_BY_OFFSET) ? offset_and_size : SCRATCH_ADDRESS, 2);
    }
    if (enabled >> INPUT_PRIVATE_SEGMENT_SIZE & 1)
        push_sgprs(wave, &next, memory->scratch_size, 1);
    return next;
}

static void preload_arguments(Wave *wave, unsigned first)
{
    const Machine *machine = wave->machine;
    unsigned field = machine->descriptor.kernarg_preload;
    uint64_t address = machine->memory.regions[SLOT_KERNARG].address + sizeof(uint32_t) * (field / PRELOAD_OFFSET_UNIT);
    unsigned size = 4 * (field % PRELOAD_OFFSET_UNIT);
    memcpy(&wave->scalar.regs[first], global_bytes(wave, 0, address, size, false), size);
    wave->scalar.pc += PRELOAD_FALLBACK_SIZE;
}

static void set_trap_temporaries(Wave *wave)
{
    const uint32_t *group = wave->machine->group;
    unsigned enabled = wave->machine->descriptor.rsrc2 >> RSRC2_GROUP_ID_X & 7;
    uint32_t *ttmp = &wave->scalar.regs[REG_TTMP0];
    if (enabled & 1)
        ttmp[9] = group[0];
    if (enabled > 1)
        ttmp[7] = group[1] | (enabled & 4 ? group[2] << 16 : 0);
    ttmp[8] = (ttmp[8] & ~(31U << TTMP8_WAVE_ID)) | wave->index << TTMP8_WAVE_ID;
}

static void set_sgprs(Wave *wave)
{
    const Machine *machine = wave->machine;
    Job *job = machine->arena->job;
    uint32_t rsrc2 = machine->descriptor.rsrc2;
    unsigned next = rsrc2 >> RSRC2_USER_SGPRS & 31;
    unsigned inputs = set_user_sgprs(wave);
    if (inputs + machine->descriptor.kernarg_preload % PRELOAD_OFFSET_UNIT > next)
        job_fail(job, NO_PLACE, "the descriptor enables more user SGPRs than it counts");
    if (machine->descriptor.kernarg_preload % PRELOAD_OFFSET_UNIT)
        preload_arguments(wave, inputs);

    for (unsigned i = 0; i < 3; i++)
        if ((rsrc2 >> (RSRC2_GROUP_ID_X + i) & 1) && !wave_has(wave, CHIP_IDS_IN_TTMP))
            push_sgprs(wave, &next, machine->group[i], 1);
    if (rsrc2 >> (RSRC2_GROUP_ID_X + 3) & 1)
        push_sgprs(wave, &next, (uint32_t)!wave->index << 31 | machine->wave_count, 1);
    if (wave_has_bug(wave, BUG_FEW_INITIAL_SGPRS) && wave->size == 32 && next < 16)
        job_fail(job, NO_PLACE, "this target needs at least 16 user and system SGPRs, and the descriptor has %u", next);

    unsigned flat_scratch = REG_FLAT_SCRATCH;
    if (wave_has(wave, CHIP_ARCHITECTED_SCRATCH))
        push_sgprs(wave, &flat_scratch, SCRATCH_ADDRESS + wave->scratch.offset, 2);
    else if (rsrc2 >> RSRC2_PRIVATE_SEGMENT & 1)
        push_sgprs(wave, &next, wave->scratch.offset, 1);
}

static void set_work_items(Wave *wave, const uint32_t shape[3])
{
    unsigned last_dimension = MIN(wave->machine->descriptor.rsrc2 >> RSRC2_WORK_ITEM_IDS & 3, 2U);
    unsigned first = wave->index * wave->size;
    unsigned count = MIN(wave->size, shape[0] * shape[1] * shape[2] - first);
    for (unsigned lane = 0; lane < count; lane++) {
        unsigned rest = first + lane;
        wave->vectors[0][lane] = 0;
        for (unsigned i = 0; i <= last_dimension; rest /= shape[i++]) {
            if (wave_has(wave, CHIP_PACKED_IDS))
                wave->vectors[0][lane] |= rest % shape[i] << i * WORK_ITEM_ID_BITS;
            else
                wave->vectors[i][lane] = rest % shape[i];
        }
    }
    wave_write_scalar(wave, operand_register(REG_EXEC, 2), low_mask(count));
}

static uint32_t initial_mode(uint32_t rsrc1)
{
    return (rsrc1 >> RSRC1_ROUND_32 & 0xff) | (rsrc1 >> RSRC1_DX10_CLAMP & 1 ? MODE_DX10_CLAMP : 0) |
           (rsrc1 >> RSRC1_IEEE_MODE & 1 ? MODE_IEEE : 0) | (rsrc1 >> RSRC1_FP16_OVERFLOW & 1 ? MODE_FP16_OVERFLOW : 0);
}

void wave_start(Wave *wave, const uint32_t shape[3])
{
    Machine *machine = wave->machine;
    wave->state = WAVE_RUNNING;
    wave->step = NULL;
    wave->has_signalled = false;
    wave->serial = ++machine->stats.waves;
    wave->spinning_since = wave->scratch.filled = 0;
    memset(wave->counters, 0, sizeof *wave->counters);
    memset(wave->hazards, 0, sizeof *wave->hazards);
    fill_junk(machine, wave->vectors, machine_vector_count(machine) * MAX_LANES);
    fill_junk(machine, wave->scalar.regs, SCALAR_REGS);
    wave->scalar.pc = machine->entry;
    wave->scalar.mode = initial_mode(machine->descriptor.rsrc1);
    wave->scalar.trap_status = 0;
    wave->scalar.scc = machine->junk >> 31;
    set_sgprs(wave);
    if (wave_has(wave, CHIP_IDS_IN_TTMP))
        set_trap_temporaries(wave);
    set_work_items(wave, shape);
}
