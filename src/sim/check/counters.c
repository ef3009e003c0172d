#include "sim/check/check.h"
#include "sim/timing/timing.h"

_Static_assert((int)COUNTER_KINDS == TIMED_COUNTERS, "the cycle model follows each counter");

/* Buffer, global and scratch loads write their registers in the order in which they issued. */
static bool returns_in_order(const Wave *wave, const Step *step)
{
    return step->unit == UNIT_VMEM && step->info->format != FORMAT_FLAT && !wave_has(wave, CHIP_KMCNT);
}

static void check_span(Wave *wave, const Step *step, Span span, bool is_write)
{
    static const char *const names[2][COUNTER_VS] = {{"s_waitcnt on vmcnt", "s_waitcnt on lgkmcnt"},
                                                     {"s_wait_loadcnt", "s_wait_dscnt", "s_wait_kmcnt"}};
    const Counters *counters = wave->counters;
    span_foreach (reg, span) {
        const PendingLoad *load = &counters->loads[reg];
        for (unsigned kind = COUNTER_VM; kind < COUNTER_VS; kind++) {
            if (load->number[kind] <= counters->counters[kind].finished)
                continue;
            if (is_write && returns_in_order(wave, step) && returns_in_order(wave, load->step))
                continue;
            wave_fault(wave, "%s is %s before an %s covers %s", describe_register(wave, reg),
                       is_write ? "overwritten" : "read", names[wave_has(wave, CHIP_KMCNT)][kind],
                       describe_step(wave, load->step));
        }
    }
}

void counters_check(Wave *wave, const Step *step)
{
    const Counter *counters = wave->counters->counters;
    if (counters[COUNTER_VM].issued == counters[COUNTER_VM].finished &&
        counters[COUNTER_LGKM].issued == counters[COUNTER_LGKM].finished &&
        counters[COUNTER_KM].issued == counters[COUNTER_KM].finished)
        return;
    for (unsigned i = 0; i < step->read_count; i++)
        check_span(wave, step, step->reads[i], false);
    for (unsigned i = 0; i < step->write_count; i++)
        check_span(wave, step, step->writes[i], true);
}

static uint64_t count_operation(Wave *wave, CounterKind kind, bool is_unordered)
{
    Counter *counter = &wave->counters->counters[kind];
    counter->issued++;
    timing_count(wave, kind);
    if (is_unordered)
        counter->last_unordered = counter->issued;
    return counter->issued;
}

static void issue_vmem(Wave *wave, const Step *step, unsigned reach, PendingLoad *load)
{
    /* Before global_* existed, flat_* did its work, and then behaves like a buffer instruction. */
    bool may_reach_lds = step->info->format == FORMAT_FLAT && (wave_has(wave, CHIP_GLOBAL) || (reach & REACHED_LDS));
    bool is_unordered = may_reach_lds && !wave_has(wave, CHIP_VSCNT);
    if (may_reach_lds)
        load->number[COUNTER_LGKM] = count_operation(wave, COUNTER_LGKM, is_unordered);

    if (step->write_count || step_is(step, OPF_TO_LDS) || step_opcode(step) == OP_GLOBAL_INV ||
        !wave_has(wave, CHIP_VSCNT)) {
        load->number[COUNTER_VM] = count_operation(wave, COUNTER_VM, is_unordered);
        return;
    }
    uint64_t number = count_operation(wave, COUNTER_VS, false);
    if (reach & REACHED_SCRATCH)
        wave->counters->last_scratch_store = number;
}

void counters_issue(Wave *wave, const Step *step, unsigned reach)
{
    PendingLoad load = {.step = step};
    CounterKind kind = step->unit == UNIT_DS ? COUNTER_LGKM : scalar_counter(wave);
    if (step->unit == UNIT_SMEM)
        load.number[kind] = wave->counters->last_smem = count_operation(wave, kind, true);
    else if (step->unit == UNIT_VMEM)
        issue_vmem(wave, step, reach, &load);
    else
        load.number[kind] = count_operation(wave, kind, false);

    for (unsigned i = 0; i < step->write_count; i++)
        span_foreach (reg, step->writes[i])
            wave->counters->loads[reg] = load;
}

void counters_wait(Wave *wave, CounterKind kind, unsigned count)
{
    Counter *counter = &wave->counters->counters[kind];
    if (count >= COUNTER_DEPTH || counter->issued - counter->finished <= count)
        return;
    uint64_t last = counter->issued - count;
    timing_wait(wave, kind, count);
    /* While one operation is out of order, only a count of zero says which have finished. */
    if (!count || counter->last_unordered <= counter->finished)
        counter->finished = last;
}

void counters_signal_barrier(Wave *wave)
{
    for (unsigned kind = 0; kind < COUNTER_KINDS; kind++) {
        Counter *counter = &wave->counters->counters[kind];
        counter->issued_at_signal = counter->issued;
        counter->finished_at_signal = counter->finished;
    }
}

void counters_pass_barrier(Wave *wave)
{
    bool has_ended = wave->state == WAVE_ENDED;
    for (unsigned kind = 0; kind < COUNTER_KINDS; kind++) {
        Counter *counter = &wave->counters->counters[kind];
        counter->issued_at_barrier = has_ended ? counter->issued : counter->issued_at_signal;
        counter->finished_at_barrier = has_ended ? counter->issued : counter->finished_at_signal;
        if (counter->issued > counter->finished_at_barrier && wave_has_bug(wave, BUG_BARRIER_NEEDS_DRAIN) &&
            !wave->machine->launch->ignore_hazards)
            wave_fault(wave, "hazard: this target needs every counter at 0 before a barrier");
    }
}
