#include <inttypes.h>

#include "sim/check/check.h"

/* Each allocation starts somewhere else in a log. */
static size_t log_index(uint64_t address)
{
    return (address / 4 + (address >> SLOT_BITS) * 389) % RACE_LOG_SIZE;
}

static uint64_t flat_address(Location location)
{
    return location.address | (location.memory == REACHED_LDS ? (uint64_t)SHARED_APERTURE << 32 : 0);
}

static bool bypasses_cache(const Wave *wave, const Step *step)
{
    return step->instr.mods.cache & (wave_has(wave, CHIP_SCOPES) ? CACHE_SCOPE_SYS : CACHE_GLC);
}

static void log_load(Wave *wave, uint64_t address, CounterKind kind, Reg scalar)
{
    wave->machine->races->loads[log_index(address)] =
        (LoggedLoad){address, wave->serial, wave->counters->counters[kind].issued + 1, wave->step, kind, scalar};
}

void races_load_scalar(Wave *wave, uint64_t address, Reg destination)
{
    const LoggedStore *store = &wave->machine->races->stores[log_index(address)];
    if (store->address == address && store->wave_serial == wave->serial)
        wave_fault(wave, "the wave has stored to 0x%" PRIx64 ", and the scalar cache doesn't see stores", address);
    log_load(wave, address, scalar_counter(wave), destination);
}

/* One compute unit keeps its waves' vector accesses in order. A load that bypasses the cache may be an atomic one,
 * which is free to race. */
void races_load(Wave *wave, Location location)
{
    if (wave->machine->wave_count == 1)
        return;
    if (location.memory == REACHED_LDS)
        log_load(wave, flat_address(location), COUNTER_LGKM, NO_REG);
    else if (location.memory == REACHED_GLOBAL && wave->machine->spans_units && !bypasses_cache(wave, wave->step))
        log_load(wave, location.address, COUNTER_VM, NO_REG);
}

static void check_overtaken_load(Wave *wave, const LoggedLoad *load)
{
    const Machine *machine = wave->machine;
    uint64_t index = load->wave_serial - machine->waves[0].serial;
    if (index >= machine->wave_count)
        return;
    const Counter *counter = &machine->waves[index].counters->counters[load->counter];
    if (index != wave->index) {
        if (step_is(wave->step, OPF_STORE) && load->number > counter->finished_at_barrier &&
            load->number <= counter->issued_at_barrier)
            wave_fault(wave, "hazard: wave %u passed the barrier with %s pending, which may see this store",
                       (unsigned)index, describe_step(wave, load->step));
    } else if (load->scalar < SCALAR_REGS && load->number > counter->finished) {
        /* No fault yet, because a widened load has dwords that nothing reads. */
        wave->hazards->overtakers[load->scalar] = wave->step;
        wave->hazards->has_overtakers = true;
    }
}

void races_store(Wave *wave, Location location, unsigned size)
{
    Races *races = wave->machine->races;
    for (unsigned at = 0; location.memory != REACHED_SCRATCH && at + 4 <= size; at += 4) {
        uint64_t address = flat_address(location) + at;
        if (location.memory == REACHED_GLOBAL)
            races->stores[log_index(address)] = (LoggedStore){address, wave->serial};
        const LoggedLoad *load = &races->loads[log_index(address)];
        if (load->address == address && !wave->machine->launch->ignore_hazards)
            check_overtaken_load(wave, load);
    }
}

void races_fill_lds(Wave *wave, uint64_t address, unsigned size)
{
    Machine *machine = wave->machine;
    if (!machine->races->lds_fills)
        machine->races->lds_fills = arena_zeroed(machine->arena, LoggedLoad, machine->memory.lds_size / 4);
    uint64_t number = wave->counters->counters[COUNTER_VM].issued + 1;
    for (uint64_t dword = address / 4; dword < (address + size) / 4; dword++)
        machine->races->lds_fills[dword] = (LoggedLoad){address, wave->serial, number, wave->step, COUNTER_VM, NO_REG};
}

void races_check_lds_fills(Wave *wave, uint64_t address, unsigned size)
{
    const Machine *machine = wave->machine;
    for (uint64_t dword = address / 4; dword * 4 < address + size; dword++) {
        const LoggedLoad *load = &machine->races->lds_fills[dword];
        uint64_t index = load->wave_serial - machine->waves[0].serial;
        if (index >= machine->wave_count)
            continue;
        const Counter *counter = &machine->waves[index].counters->counters[COUNTER_VM];
        if (index == wave->index && load->number > counter->finished)
            wave_fault(wave, "LDS address %" PRIu64 " is used before an s_waitcnt on vmcnt covers %s", address,
                       describe_step(wave, load->step));
        if (index != wave->index && load->number > counter->finished_at_barrier &&
            load->number <= counter->issued_at_barrier && !machine->launch->ignore_hazards)
            wave_fault(wave, "hazard: wave %u passed the barrier with %s pending, which writes LDS address %" PRIu64,
                       (unsigned)index, describe_step(wave, load->step), address);
    }
}

void races_check_reads(Wave *wave, const Step *step)
{
    const Step **overtakers = wave->hazards->overtakers;
    for (unsigned i = 0; i < step->read_count; i++)
        span_foreach (reg, step->reads[i])
            if (reg < SCALAR_REGS && overtakers[reg])
                wave_fault(wave, "hazard: the scalar load of %s was pending at %s, and may have seen that store",
                           describe_register(wave, reg), describe_step(wave, overtakers[reg]));
    for (unsigned i = 0; i < step->write_count; i++)
        span_foreach (reg, step->writes[i])
            if (reg < SCALAR_REGS)
                overtakers[reg] = NULL;
}

bool races_sees_stores(const Wave *wave, const Step *step)
{
    if (step->unit == UNIT_SALU || step->unit == UNIT_VALU || step_is(step, OPF_STORE))
        return false;
    /* What is neither a load nor a store is an atomic, or empties a cache. A flat load may be from LDS. */
    return !step_is(step, OPF_LOAD) || step->unit == UNIT_DS || bypasses_cache(wave, step) ||
           step->info->format == FORMAT_FLAT || (step->unit == UNIT_VMEM && !wave->machine->spans_units);
}
