/* The hazards that several generations share, and the clocks by which all are measured. */
#include "sim/check/check.h"

static void add_spans(BitWord *set, const Span *spans, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        span_foreach (reg, spans[i])
            bitset_add(set, reg);
}

static void check_replay(Wave *wave, const Step *step)
{
    Clause *clause = &wave->hazards->clause;
    const Step *previous = wave->hazards->now.step;
    if (!previous || previous->unit != step->unit || !clause->has_writes)
        *clause = (Clause){0};
    add_spans(clause->reads, step->reads, step->read_count);
    add_spans(clause->writes, step->writes, step->write_count);
    if (clause->has_writes) {
        if (step_is(step, OPF_STORE | OPF_ATOMIC))
            wave_fault(wave, "hazard: a store follows a load in a clause that xnack may replay");
        bitset_foreach (reg, clause->writes, REG_COUNT)
            if (bitset_has(clause->reads, reg))
                wave_fault(wave, "hazard: %s is both read and written in a clause that xnack may replay",
                           describe_register(wave, (Reg)reg));
    }
    clause->has_writes |= step->write_count > 0;
}

static void check_vccz(Wave *wave, const Step *step)
{
    Hazards *hazards = wave->hazards;
    if (step_is(step, OPF_READS_VCC) && hazards->vccz_spoiler)
        wave_fault(wave, "hazard: vccz may be stale after %s", describe_step(wave, hazards->vccz_spoiler));
    for (unsigned i = 0; i < step->write_count; i++) {
        Span span = step->writes[i];
        if (!reg_is_vcc(span.first))
            continue;
        bool is_stale = (wave_has_bug(wave, BUG_VCCZ_AFTER_HALF) && span.count == 1) ||
                        (wave_has_bug(wave, BUG_VCCZ_WITH_SMEM) && counters_smem_pending(wave->counters));
        hazards->vccz_spoiler = is_stale ? step : NULL;
    }
}

static void record(Hazards *hazards, const Step *step)
{
    Event now = hazards->now;
    now.step = step;
    now.wait_states += step_opcode(step) == OP_S_NOP ? (step_immediate(step) & 15U) + 1 : 1;
    now.valus += step->unit == UNIT_VALU;
    now.trans += step_is(step, OPF_TRANS);
    for (unsigned i = 0; i < step->write_count; i++) {
        now.exec_writes += step->unit == UNIT_SALU && reg_is_exec(step->writes[i].first);
        span_foreach (reg, step->writes[i])
            hazards->writes[reg] = now;
    }
    hazards->now = now;
}

static void check(Wave *wave, const Step *step)
{
    bool counts_states = wave_has_bug(wave, BUG_WAIT_STATES);
    if (counts_states) {
        check_wait_states(wave, step);
        check_vccz(wave, step);
    } else {
        check_open_hazards(wave, step);
    }
    if (wave->machine->may_replay && (step->unit == UNIT_SMEM || (step->unit == UNIT_VMEM && counts_states)))
        check_replay(wave, step);
    const Step *previous = wave->hazards->now.step;
    if (previous && step_is(previous, OPF_GWS) && (step_opcode(step) != OP_S_WAITCNT || step_immediate(step)))
        wave_fault(wave, "hazard: an s_waitcnt 0 must directly follow %s", describe_step(wave, previous));
    if (wave->hazards->has_overtakers)
        races_check_reads(wave, step);
}

void hazards_advance(Wave *wave, const Step *step)
{
    if (!wave->machine->launch->ignore_hazards)
        check(wave, step);
    record(wave->hazards, step);
}
