/* The hazards that several generations share, and the clocks by which all are measured. */
#include "sim/machine.h"

static bool operands_overlap(Operand a, Operand b)
{
    return a.kind == OPERAND_REGISTER && b.kind == OPERAND_REGISTER && a.reg < b.reg + b.dwords &&
           b.reg < a.reg + a.dwords;
}

bool hazard_spoils_high_half(const Target *target, const Step *step)
{
    Operand addend = step->instr.sources[2];
    return target->has_mad_u64_overlap_bug && addend.kind == OPERAND_REGISTER &&
           step->instr.defs[0].reg == addend.reg + 1;
}

void hazards_check_alone(Wave *wave, const Step *step)
{
    const Target *target = wave->target;
    const Instr *instr = &step->instr;
    switch (step_opcode(step)) {
    case OP_V_LSHLREV_B64:
    case OP_V_LSHRREV_B64:
    case OP_V_ASHRREV_I64: {
        Operand amount = instr->sources[0];
        if (target->has_shift64_high_register_bug && amount.kind == OPERAND_REGISTER && amount.reg % 8 == 7 &&
            amount.reg + 1U == REG_VGPR0 + wave->machine->vgpr_count + wave->machine->agpr_count)
            wave_fault(wave, "hazard: a 64-bit shift's amount is in the last allocated VGPR");
        break;
    }
    case OP_V_MAD_U64_U32:
    case OP_V_MAD_I64_I32:
        for (unsigned i = 0; i < step->info->source_count; i++)
            if (target->has_mad_u64_overlap_bug && operands_overlap(instr->defs[0], instr->sources[i]) &&
                !(i == 2 && hazard_spoils_high_half(target, step)))
                wave_fault(wave, "hazard: the result overlaps a source");
        break;
    default:
        break;
    }
    if (target->has_branch_offset_3f_bug && step->info->format == FORMAT_SOPP && step_is(step, OPF_BRANCH) &&
        step_immediate(step) == 0x3f)
        wave_fault(wave, "hazard: a branch offset of 0x3f misbehaves on this target");
    if (target->has_mfma_inline_constant_bug && step_is(step, OPF_MFMA) && instr->sources[2].kind == OPERAND_CONSTANT)
        wave_fault(wave, "hazard: an MFMA's accumulator can't be a constant on this target");
}

static void add_spans(BitWord *set, const Span *spans, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        span_foreach(reg, spans[i]) bitset_add(set, reg);
}

static void check_replay(Wave *wave, const Step *step)
{
    Clause *clause = &wave->hazards.clause;
    const Step *previous = wave->hazards.now.step;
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
    Hazards *hazards = &wave->hazards;
    if (step_is(step, OPF_READS_VCC) && hazards->vccz_spoiler)
        wave_fault(wave, "hazard: vccz may be stale after %s", describe_step(wave, hazards->vccz_spoiler));
    for (unsigned i = 0; i < step->write_count; i++) {
        Span span = step->writes[i];
        if (!reg_is_vcc(span.first))
            continue;
        bool is_stale = (wave->target->has_partial_vccz_bug && span.count == 1) ||
                        (wave->target->has_smem_vccz_bug && counters_smem_pending(&wave->counters));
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
        span_foreach(reg, step->writes[i]) hazards->writes[reg] = now;
    }
    hazards->now = now;
}

static void check(Wave *wave, const Step *step)
{
    const Target *target = wave->target;
    if (target->generation < GFX10) {
        check_wait_states(wave, step);
        check_vccz(wave, step);
    } else {
        check_open_hazards(wave, step);
    }
    if (target->may_replay && (step->unit == UNIT_SMEM || (step->unit == UNIT_VMEM && target->generation < GFX10)))
        check_replay(wave, step);
}

void hazards_advance(Wave *wave, const Step *step)
{
    if (!wave->machine->launch->ignore_hazards)
        check(wave, step);
    record(&wave->hazards, step);
}
