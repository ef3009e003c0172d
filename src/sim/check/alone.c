/* The checks of one instruction that don't depend on the path taken to it. */
#include "sim/check/check.h"

static bool operands_overlap(Operand a, Operand b)
{
    return a.kind == OPERAND_REGISTER && b.kind == OPERAND_REGISTER && a.reg < b.reg + b.dwords &&
           b.reg < a.reg + a.dwords;
}

bool spoils_high_half(const Wave *wave, const Step *step)
{
    Operand addend = step->instr.sources[2];
    return wave_has_bug(wave, BUG_MAD64_OVERLAP) && addend.kind == OPERAND_REGISTER &&
           step->instr.defs[0].reg == addend.reg + 1;
}

static void check_overlap(Wave *wave, const Step *step, unsigned sources)
{
    for (unsigned i = 0; i < sources; i++)
        if (operands_overlap(step->instr.defs[0], step->instr.sources[i]))
            wave_fault(wave, "hazard: the result overlaps a source");
}

static void check_bugs(Wave *wave, const Step *step)
{
    const Instr *instr = &step->instr;
    switch (step_opcode(step)) {
    case OP_V_LSHLREV_B64:
    case OP_V_LSHRREV_B64:
    case OP_V_ASHRREV_I64: {
        Operand amount = instr->sources[0];
        if (wave_has_bug(wave, BUG_SHIFT64_LAST_VGPR) && amount.kind == OPERAND_REGISTER && amount.reg % 8 == 7 &&
            amount.reg + 1U == REG_VGPR0 + machine_vector_count(wave->machine))
            wave_fault(wave, "hazard: a 64-bit shift's amount is in the last allocated VGPR");
        break;
    }
    case OP_V_MAD_U64_U32:
    case OP_V_MAD_I64_I32:
        if (wave_has_bug(wave, BUG_MAD64_OVERLAP))
            check_overlap(wave, step, step->info->source_count - spoils_high_half(wave, step));
        break;
    case OP_S_CLAUSE:
        if ((step_immediate(step) & 63U) >= wave->chip.limits->max_clause)
            wave_fault(wave, "hazard: a clause can't exceed %u instructions on this target",
                       wave->chip.limits->max_clause);
        break;
    default:
        break;
    }
    if (step_is(step, OPF_EARLY_WRITE))
        check_overlap(wave, step, step->info->source_count - step_is(step, OPF_ACCUMULATES));
    if (wave_has_bug(wave, BUG_BRANCH_3F) && step->info->format == FORMAT_SOPP && step_is(step, OPF_BRANCH) &&
        step_immediate(step) == 0x3f)
        wave_fault(wave, "hazard: a branch offset of 0x3f misbehaves on this target");
    if (wave_has_bug(wave, BUG_MFMA_CONSTANT) && step_is(step, OPF_MFMA) && instr->sources[2].kind == OPERAND_CONSTANT)
        wave_fault(wave, "hazard: an MFMA's accumulator can't be a constant on this target");
}

/* One past the last register of the same file that the wave may use. */
static unsigned register_limit(const Machine *machine, Reg reg)
{
    if (reg_is_agpr(reg))
        return REG_AGPR0 + machine->agpr_count;
    if (reg_is_vgpr(reg))
        return REG_VGPR0 + machine->vgpr_count;
    return reg_is_sgpr(reg) ? machine->chip->limits->sgprs : reg < SCALAR_REGS ? SCALAR_REGS : REG_VGPR0;
}

/* vcc, xnack's mask and flat_scratch lie in that order from the top of the wave's SGPRs. */
static unsigned special_sgprs(const Wave *wave, bool uses_vcc)
{
    unsigned all = wave->chip.limits->special_sgprs;
    if (wave->machine->uses_flat_scratch || wave_has(wave, CHIP_ARCHITECTED_SCRATCH))
        return all;
    return MIN(all, wave->machine->may_replay ? 4U : 2U * uses_vcc);
}

unsigned index_limit(const Wave *wave, Reg reg)
{
    unsigned limit = register_limit(wave->machine, reg);
    return reg_is_sgpr(reg) ? MIN(limit, wave->machine->sgpr_count - special_sgprs(wave, true)) : limit;
}

static void check_span(Wave *wave, Span span)
{
    Machine *machine = wave->machine;
    unsigned end = span.first + span.count, limit = register_limit(machine, span.first);
    if (end > limit)
        wave_fault(wave, "%s is beyond the %u registers of its kind that the descriptor gives",
                   describe_register(wave, (Reg)(end - 1)), limit - span.first / REG_VGPR0 * REG_VGPR0);
    if (!reg_is_scalar(span.first))
        return;
    if (reg_is_sgpr(span.first))
        machine->sgprs_used = MAX(machine->sgprs_used, end);
    machine->uses_vcc |= reg_is_vcc(span.first);
    machine->uses_flat_scratch |= span.first == REG_FLAT_SCRATCH || span.first == REG_FLAT_SCRATCH_HI;
    unsigned extras = special_sgprs(wave, machine->uses_vcc);
    if (machine->sgprs_used + extras > machine->sgpr_count)
        wave_fault(wave, "s%u and %u special SGPRs are beyond the %u registers that the descriptor gives",
                   machine->sgprs_used - 1, extras, machine->sgpr_count);
}

static void check_offset(Wave *wave, const Step *step)
{
    int32_t offset = step->instr.mods.offset;
    if (step->info->format == FORMAT_FLAT && offset &&
        !wave_has(wave, offset < 0 ? CHIP_NEGATIVE_ADDRESSES : CHIP_FLAT_OFFSETS))
        wave_fault(wave, "this target mishandles a flat offset of %d", offset);
    if (step->info->format == FORMAT_SCRATCH && offset < 0 &&
        (wave_has_bug(wave, BUG_NEGATIVE_SCRATCH_OFFSET) ||
         (wave_has_bug(wave, BUG_UNALIGNED_NEGATIVE_OFFSET) && offset % 4)))
        wave_fault(wave, "this target mishandles a scratch offset of %d", offset);
}

void check_alone(Wave *wave, const Step *step)
{
    check_offset(wave, step);
    if (!wave->machine->launch->ignore_hazards)
        check_bugs(wave, step);
    Instr pair[2] = {step->instr, step->dual ? step->dual->instr : step->instr};
    const char *problem = instr_hardware_problem(&wave->machine->target, pair);
    if (problem)
        wave_fault(wave, "illegal instruction: %s", problem);
    for (unsigned i = 0; i < step->read_count; i++)
        check_span(wave, step->reads[i]);
    for (unsigned i = 0; i < step->write_count; i++)
        check_span(wave, step->writes[i]);
}
