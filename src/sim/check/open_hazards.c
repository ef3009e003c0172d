/* From GFX10, nearly all is interlocked. Each hazard that is left opens at one instruction, and stays open until
 * one of a few others closes it. */
#include "sim/check/check.h"

/* The fields of s_waitcnt_depctr. Zero waits. */
enum {
    DEPCTR_SA_SDST = 0x0001,
    DEPCTR_VA_VCC = 0x0002,
    DEPCTR_VM_VSRC = 0x001c,
    DEPCTR_VA_SDST = 0x0e00,
    DEPCTR_VA_VDST = 0xf000,
};

static bool waits_for(const Step *step, unsigned field)
{
    return step_opcode(step) == OP_S_WAITCNT_DEPCTR && !(step_immediate(step) & field);
}

static bool is_counter_wait(const Step *step)
{
    Opcode opcode = step_opcode(step);
    return opcode == OP_S_WAITCNT || opcode == OP_S_WAITCNT_VSCNT || opcode == OP_S_WAITCNT_VMCNT ||
           opcode == OP_S_WAITCNT_LGKMCNT || opcode == OP_S_WAITCNT_EXPCNT;
}

static void add_scalars(ScalarSet *set, Span span)
{
    span_foreach (reg, span)
        if (reg < SCALAR_REGS)
            bitset_add(set->words, reg);
}

static void add_scalar_reads(ScalarSet *set, const Step *step)
{
    for (unsigned i = 0; i < step->read_count; i++)
        add_scalars(set, step->reads[i]);
}

/* The first register of the spans that is in the set, or NO_REG. */
static Reg find_scalar(const ScalarSet *set, const Span *spans, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        span_foreach (reg, spans[i])
            if (reg < SCALAR_REGS && bitset_has(set->words, reg))
                return reg;
    return NO_REG;
}

static bool has_exec(const Span *spans, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (reg_is_exec(spans[i].first))
            return true;
    return false;
}

/* gfx1010. */

static void check_write_after_vmem(Wave *wave, const Step *step)
{
    ScalarSet *read = &wave->hazards->open.read_by_vmem;
    if (step->unit == UNIT_VMEM || step->unit == UNIT_DS) {
        add_scalar_reads(read, step);
    } else if (step->unit == UNIT_VALU || waits_for(step, DEPCTR_VM_VSRC) ||
               (step_opcode(step) == OP_S_WAITCNT && !step_immediate(step))) {
        *read = (ScalarSet){0};
    } else {
        Reg reg = find_scalar(read, step->writes, step->write_count);
        if (reg != NO_REG)
            wave_fault(wave, "hazard: a vector memory instruction may still be reading %s",
                       describe_register(wave, reg));
    }
}

static bool ends_smem_reads(const Target *target, const Step *step)
{
    if (step_opcode(step) == OP_S_WAITCNT)
        return waitcnt_unpack(target, step_immediate(step)).counts[LGKMCNT] == 0;
    if (step_opcode(step) == OP_S_WAITCNT_LGKMCNT)
        return !step_immediate(step);
    return step->unit == UNIT_SALU && step->info->format != FORMAT_SOPP && !is_counter_wait(step);
}

static void check_write_after_smem(Wave *wave, const Step *step)
{
    ScalarSet *read = &wave->hazards->open.read_by_smem;
    if (step->unit == UNIT_SMEM) {
        add_scalar_reads(read, step);
    } else if (ends_smem_reads(&wave->machine->target, step)) {
        *read = (ScalarSet){0};
    } else if (step->unit == UNIT_VALU) {
        Reg reg = find_scalar(read, step->writes, step->write_count);
        if (reg != NO_REG)
            wave_fault(wave, "hazard: a scalar load may still be reading %s", describe_register(wave, reg));
    }
}

static void check_exec_write_after_read(Wave *wave, const Step *step)
{
    OpenHazards *open = &wave->hazards->open;
    if (step->unit != UNIT_VALU) {
        if (has_exec(step->reads, step->read_count))
            open->exec_reader = step;
        else if (waits_for(step, DEPCTR_SA_SDST))
            open->exec_reader = NULL;
        return;
    }
    if (open->exec_reader && has_exec(step->writes, step->write_count))
        wave_fault(wave, "hazard: %s may still be reading exec", describe_step(wave, open->exec_reader));
    for (unsigned i = 0; i < step->write_count; i++)
        if (reg_is_scalar(step->writes[i].first))
            open->exec_reader = NULL;
}

static void check_access_across_branch(Wave *wave, const Step *step)
{
    OpenHazards *open = &wave->hazards->open;
    if (step->unit == UNIT_DS ||
        (step->unit == UNIT_VMEM && step->info->format != FORMAT_FLAT && step->info->source_count)) {
        if (open->last_access && open->branched_since_access && open->last_access->unit != step->unit)
            wave_fault(wave, "hazard: it follows %s and a branch, with no s_waitcnt_vscnt between",
                       describe_step(wave, open->last_access));
        open->last_access = step;
        open->branched_since_access = false;
    } else if (step_is(step, OPF_BRANCH) && step->info->format == FORMAT_SOPP) {
        open->branched_since_access = true;
    } else if (step_opcode(step) == OP_S_WAITCNT_VSCNT && !step_immediate(step)) {
        open->last_access = NULL;
    }
}

/* Several generations. */

static void check_permlane(Wave *wave, const Step *step)
{
    OpenHazards *open = &wave->hazards->open;
    Opcode opcode = step_opcode(step);
    if (step->unit != UNIT_VALU || opcode == OP_V_NOP)
        return;
    if (open->cmpx && strstr(opcode_name(opcode), "PERMLANE"))
        wave_fault(wave, "hazard: it needs another vector instruction after %s", describe_step(wave, open->cmpx));
    open->cmpx = step_is(step, OPF_COMPARE) && has_exec(step->writes, step->write_count) ? step : NULL;
}

static void check_denorm_mode(Wave *wave, const Step *step)
{
    Event *atomic = &wave->hazards->open.float_atomic;
    uint64_t now = wave->hazards->now.wait_states;
    if (step->unit == UNIT_VMEM && step->operation >= ATOMIC_FADD)
        *atomic = (Event){.step = step, .wait_states = now + 1};
    else if (step->unit == UNIT_VALU || is_counter_wait(step))
        atomic->step = NULL;
    else if (step_opcode(step) == OP_S_DENORM_MODE && atomic->step && now - atomic->wait_states < 3)
        wave_fault(wave, "hazard: it needs 3 wait states after %s", describe_step(wave, atomic->step));
}

/* GFX11. */

/* The write of a vector register, if a vector instruction may still be computing it. */
static const Event *write_in_flight(const Hazards *hazards, Reg reg)
{
    const Event *write = &hazards->writes[reg];
    bool is_valu_result = !reg_is_scalar(reg) && write->step && write->step->unit == UNIT_VALU;
    return is_valu_result && write->valus > hazards->open.drained_valus ? write : NULL;
}

static void check_partial_forwarding(Wave *wave, const Step *step, const Event *late)
{
    for (unsigned i = 0; i < step->read_count; i++) {
        span_foreach (reg, step->reads[i]) {
            const Event *early = write_in_flight(wave->hazards, reg);
            if (early && early->valus < late->valus && late->valus - early->valus <= 3 &&
                early->exec_writes != late->exec_writes)
                wave_fault(wave, "hazard: exec changed between %s and %s, which are both in flight",
                           describe_step(wave, early->step), describe_step(wave, late->step));
        }
    }
}

static void check_forwarded_reads(Wave *wave, const Step *step)
{
    const Hazards *hazards = wave->hazards;
    for (unsigned i = 0; i < step->read_count; i++) {
        span_foreach (reg, step->reads[i]) {
            const Event *write = write_in_flight(hazards, reg);
            if (!write)
                continue;
            uint64_t valus_between = hazards->now.valus - write->valus;
            if (wave_has_bug(wave, BUG_TRANS_RESULT) && step_is(write->step, OPF_TRANS) && valus_between <= 5 &&
                hazards->now.trans - write->trans <= 1)
                wave_fault(wave, "hazard: it needs an s_waitcnt_depctr after %s", describe_step(wave, write->step));
            if (wave_has_bug(wave, BUG_PARTIAL_FORWARDING) && wave->size == 64 && valus_between <= 4)
                check_partial_forwarding(wave, step, write);
        }
    }
}

static void check_wmma_inputs(Wave *wave, const Step *step)
{
    for (unsigned i = 0; i < step->read_count; i++) {
        span_foreach (reg, step->reads[i]) {
            const Event *write = &wave->hazards->writes[reg];
            if (step->reads[i].operand < 2 + step_is(step, OPF_SPARSE) && write->step &&
                step_is(write->step, OPF_WMMA) && write->valus == wave->hazards->now.valus)
                wave_fault(wave, "hazard: it needs a vector instruction after %s", describe_step(wave, write->step));
        }
    }
}

/* An SGPR that was written while at risk can't be read until a wait, except by the scalar unit if the vector unit wrote
 * it. */
static void check_rewritten(Wave *wave, const Step *step, const char *risk, const char *wait)
{
    static const uint16_t fields[SGPR_WRITERS] = {DEPCTR_SA_SDST, DEPCTR_VA_SDST, DEPCTR_VA_VCC};
    ScalarSet *rewritten = wave->hazards->open.rewritten;
    for (unsigned writer = 0; writer < SGPR_WRITERS; writer++) {
        Reg reg = find_scalar(&rewritten[writer], step->reads, step->read_count);
        if (reg != NO_REG && (writer == SGPR_BY_SALU || step->unit == UNIT_VALU))
            wave_fault(wave, "hazard: %s was %s, and needs an %s after its %s write", describe_register(wave, reg),
                       risk, wait, writer == SGPR_BY_SALU ? "scalar" : "vector");
        if (waits_for(step, fields[writer]))
            rewritten[writer] = (ScalarSet){0};
    }
}

static void add_rewritten(OpenHazards *open, const Step *step, Reg reg)
{
    SgprWriter writer = step->unit == UNIT_SALU ? SGPR_BY_SALU : reg_is_vcc(reg) ? VCC_BY_VALU : SGPR_BY_VALU;
    bitset_add(open->rewritten[writer].words, reg);
}

/* The SGPRs that a vector instruction read as a lane mask stay at risk until their next write. */
static void check_mask_rewrite(Wave *wave, const Step *step)
{
    OpenHazards *open = &wave->hazards->open;
    check_rewritten(wave, step, "a lane mask", "s_waitcnt_depctr");
    for (unsigned i = 0; i < step->write_count; i++) {
        span_foreach (reg, step->writes[i]) {
            if (reg > REG_VCC_HI || !bitset_has(open->read_as_mask.words, reg))
                continue;
            bitset_remove(open->read_as_mask.words, reg);
            if (step->unit != UNIT_SMEM)
                add_rewritten(open, step, reg);
        }
    }
    for (unsigned i = 0; step->unit == UNIT_VALU && i < step->read_count; i++)
        if (step->reads[i].operand != IMPLIED_OPERAND && step->info->sources[step->reads[i].operand] == OT_MASK)
            add_scalars(&open->read_as_mask, step->reads[i]);
    /* llc takes the risk to end at a call or a return. */
    if (step_is(step, OPF_BRANCH) && step->info->format != FORMAT_SOPP)
        open->read_as_mask = (ScalarSet){0};
}

static void check_forwarding(Wave *wave, const Step *step)
{
    if (step->unit == UNIT_VALU)
        check_forwarded_reads(wave, step);
    else if (step->unit == UNIT_VMEM || step->unit == UNIT_DS || waits_for(step, DEPCTR_VA_VDST))
        wave->hazards->open.drained_valus = wave->hazards->now.valus;
}

/* GFX12. */

/* Once a vector instruction has read an SGPR, its pair stays at risk for good. Some instructions wait by themselves:
 * scalar loads and buffer instructions for every write, and the scalar unit for the vector unit's. */
static void check_sgpr_reads(Wave *wave, const Step *step)
{
    OpenHazards *open = &wave->hazards->open;
    if (step->unit == UNIT_SMEM || step->info->format == FORMAT_MUBUF)
        memset(open->rewritten, 0, sizeof open->rewritten);
    if (step->unit != UNIT_SALU && step->unit != UNIT_VALU)
        return;
    check_rewritten(wave, step, "once read by the vector unit", "s_wait_alu");
    for (unsigned i = 0; i < step->read_count; i++) {
        Reg reg = step->reads[i].first;
        if (reg < REG_FLAT_SCRATCH && step->unit == UNIT_VALU)
            open->pairs_read_by_valu |= UINT64_C(1) << reg / 2;
        else if (reg < REG_FLAT_SCRATCH)
            open->rewritten[reg_is_vcc(reg) ? VCC_BY_VALU : SGPR_BY_VALU] = (ScalarSet){0};
    }
    /* llc takes a call's return address to be ready in the callee. */
    for (unsigned i = 0; i < step->write_count && !step_is(step, OPF_BRANCH); i++) {
        span_foreach (reg, step->writes[i]) {
            if (reg >= REG_FLAT_SCRATCH || !(open->pairs_read_by_valu >> reg / 2 & 1))
                continue;
            for (unsigned writer = 0; writer < SGPR_WRITERS && reg_is_vcc(reg); writer++)
                bitset_remove(open->rewritten[writer].words, reg);
            add_rewritten(open, step, reg);
        }
    }
}

void check_open_hazards(Wave *wave, const Step *step)
{
    if (wave_has_bug(wave, BUG_WRITE_AFTER_READ)) {
        check_write_after_vmem(wave, step);
        check_write_after_smem(wave, step);
        check_exec_write_after_read(wave, step);
        check_access_across_branch(wave, step);
    }
    if (wave_has_bug(wave, BUG_PERMLANE_AFTER_CMPX))
        check_permlane(wave, step);
    if (wave_has_bug(wave, BUG_DENORM_MODE_AFTER_ATOMIC))
        check_denorm_mode(wave, step);
    if (wave_has_bug(wave, BUG_TRANS_RESULT | BUG_PARTIAL_FORWARDING))
        check_forwarding(wave, step);
    const Step *previous = wave->hazards->now.step;
    if (step_opcode(step) == OP_S_SENDMSG && step_immediate(step) == MSG_DEALLOC_VGPRS &&
        wave_has_bug(wave, BUG_DEALLOC_NEEDS_NOP) && (!previous || step_opcode(previous) != OP_S_NOP))
        wave_fault(wave, "hazard: it needs an s_nop just before it");
    if (step_is(step, OPF_WMMA))
        check_wmma_inputs(wave, step);
    if (wave_has_bug(wave, BUG_MASK_REWRITE) && wave->size == 64)
        check_mask_rewrite(wave, step);
    if (wave_has_bug(wave, BUG_SGPR_READ))
        check_sgpr_reads(wave, step);
}
