/* Before GFX10, software must keep some pairs of instructions a number of wait states apart. */
#include "sim/check/check.h"

enum {
    LONGEST_HAZARD = 20
};

static void require(Wave *wave, const Event *event, unsigned states)
{
    uint64_t passed = wave->hazards->now.wait_states - event->wait_states;
    if (event->step && passed < states)
        wave_fault(wave, "hazard: it needs %u wait state%s after %s, and has %u", states, states == 1 ? "" : "s",
                   describe_step(wave, event->step), (unsigned)passed);
}

static bool is_recent(const Hazards *hazards, const Event *event)
{
    return event->step && hazards->now.wait_states - event->wait_states < LONGEST_HAZARD;
}

static bool selects_lane(const Step *step)
{
    return step_opcode(step) == OP_V_READLANE_B32 || step_opcode(step) == OP_V_WRITELANE_B32;
}

static bool reads_one_lane(const Step *step)
{
    return step_opcode(step) == OP_V_READLANE_B32 || step_opcode(step) == OP_V_READFIRSTLANE_B32;
}

static bool swaps_lanes(const Step *step)
{
    return step_is(step, OPF_SWAPS) && step_is(step, OPF_CROSS_LANE);
}

/* Scalar registers. */

static unsigned after_valu_writes_exec(const Wave *wave, const Step *step)
{
    if (step->unit == UNIT_VMEM)
        return wave_has_bug(wave, BUG_GFX8_WAIT_STATES) ? 5 : 0;
    if (instr_is_dpp(&step->instr))
        return 5;
    if (step_is(step, OPF_MFMA) || swaps_lanes(step) ||
        (step_opcode(step) == OP_V_ACCVGPR_WRITE_B32 && !wave_has(wave, CHIP_UNIFIED_AGPRS)))
        return 4;
    return wave_has_bug(wave, BUG_FORWARDING) && (selects_lane(step) || reads_one_lane(step)) ? 4 : 0;
}

static unsigned after_valu_writes_sgpr(const Wave *wave, const Step *step, Span read)
{
    if (step->unit == UNIT_VMEM)
        return 5;
    if (step->unit != UNIT_VALU)
        return 0;
    if (selects_lane(step) && read.operand == 1)
        return 4;
    if ((step_opcode(step) == OP_V_DIV_FMAS_F32 || step_opcode(step) == OP_V_DIV_FMAS_F64) && reg_is_vcc(read.first))
        return 4;
    return wave_has_bug(wave, BUG_FORWARDING) ? 2 : 0;
}

static unsigned after_salu_writes_m0(const Wave *wave, const Step *step)
{
    if (step_is(step, OPF_GWS) || (step->info->format == FORMAT_SOPP && !step_is(step, OPF_WRITES_M0)))
        return wave_has_bug(wave, BUG_GFX8_WAIT_STATES);
    bool is_scalar_movrel = step->info->format == FORMAT_SOP1 && step_is(step, OPF_READS_M0);
    return wave_has_bug(wave, BUG_MOVREL_AFTER_M0) && (is_scalar_movrel || step_is(step, OPF_TO_LDS));
}

static unsigned scalar_read_states(const Wave *wave, const Step *writer, const Step *step, Span read)
{
    if (writer->unit == UNIT_SALU)
        return read.first == REG_M0 ? after_salu_writes_m0(wave, step) : 0;
    if (writer->unit != UNIT_VALU || (reg_is_exec(read.first) && read.operand == IMPLIED_OPERAND))
        return 0;
    return after_valu_writes_sgpr(wave, step, read);
}

/* Matrix instructions. */

static unsigned accumulator_index(const Step *mfma)
{
    return step_is(mfma, OPF_SPARSE) ? 3 : 2;
}

static bool is_f64_mfma(const Step *step)
{
    return step->info->matrix.a == MATRIX_F64;
}

static bool is_small_f64_mfma(const Step *step)
{
    return step->info->matrix.side == 4;
}

/* gfx94x runs f32 inputs outside the matrix pipeline proper, one state sooner. */
static bool is_early_mfma(const Wave *wave, const Step *mfma)
{
    return wave_has_bug(wave, BUG_FORWARDING) && mfma->info->matrix.a == MATRIX_F32;
}

/* Until the result is in its registers. */
static unsigned mfma_latency(const Wave *wave, const Step *mfma)
{
    if (is_f64_mfma(mfma))
        return is_small_f64_mfma(mfma) ? 6 : mfma->passes + 3U;
    if (!wave_has(wave, CHIP_UNIFIED_AGPRS) || is_early_mfma(wave, mfma))
        return mfma->passes + 2U;
    return mfma->passes + 3U + (wave_has_bug(wave, BUG_LATE_MFMA) && mfma->passes > 2);
}

static unsigned mfma_chain_states(const Wave *wave, const Step *mfma, const Step *step)
{
    Operand result = mfma->instr.defs[0], accumulator = step->instr.sources[accumulator_index(step)];
    bool is_same_tuple = result.reg == accumulator.reg && result.dwords == accumulator.dwords;
    unsigned passes = mfma->passes;
    if (is_f64_mfma(mfma))
        return is_small_f64_mfma(mfma) ? 4 : is_same_tuple ? 0 : passes + 1;
    if (is_same_tuple)
        return wave_has_bug(wave, BUG_FORWARDING) && passes == 2 ? 2 : 0;
    if (!wave_has(wave, CHIP_UNIFIED_AGPRS))
        return 2;
    bool both_are_narrow = !is_early_mfma(wave, step) && !is_f64_mfma(step);
    if (wave_has_bug(wave, BUG_LATE_MFMA) && !is_early_mfma(wave, mfma) && (passes > 2 || both_are_narrow))
        return passes + 2;
    return passes + (wave_has_bug(wave, BUG_FORWARDING) ? !is_early_mfma(wave, mfma) : is_f64_mfma(step));
}

static unsigned mfma_result_states(const Wave *wave, const Step *mfma, const Step *step, Span read)
{
    if (step_is(step, OPF_MFMA) && read.operand == accumulator_index(step))
        return mfma_chain_states(wave, mfma, step);
    if (step_is(step, OPF_MFMA) && !wave_has(wave, CHIP_UNIFIED_AGPRS))
        return 4;
    if (is_f64_mfma(mfma) && step->unit != UNIT_VALU)
        return is_small_f64_mfma(mfma) ? 9 : 18;
    return mfma_latency(wave, mfma);
}

static unsigned mfma_accumulator_states(const Wave *wave, const Step *mfma)
{
    unsigned passes = mfma->passes;
    if (is_f64_mfma(mfma) || is_early_mfma(wave, mfma))
        return 0;
    return wave_has(wave, CHIP_UNIFIED_AGPRS) ? passes - 1 : MAX(passes, 3) - 3;
}

/* gfx908 moves data to and from AGPRs in the matrix pipeline. */
static unsigned agpr_move_states(const Step *writer, const Step *step, Span read)
{
    if (step_opcode(writer) == OP_V_ACCVGPR_WRITE_B32)
        return step_is(step, OPF_MFMA) && read.operand == accumulator_index(step) ? 1 : 3;
    if (step_opcode(step) == OP_V_ACCVGPR_WRITE_B32)
        return 2;
    return step_opcode(writer) == OP_V_ACCVGPR_READ_B32 && step->unit != UNIT_VALU ? 2 : 0;
}

/* Vector registers. */

static bool writes_part(const Step *step)
{
    const Modifiers *mods = &step->instr.mods;
    if (mods->variant == VARIANT_SDWA)
        return mods->sdwa.dst_sel != SDWA_DWORD;
    if (step_is(step, OPF_STOCHASTIC) && step->info->elements.result == MATRIX_FP4)
        return true;
    unsigned selects = step_is(step, OPF_WRITES_BYTE) ? OP_SEL_DST | OP_SEL_DST >> 1 : OP_SEL_DST;
    return step->info->format == FORMAT_VALU && (mods->op_sel & selects);
}

static unsigned forwarding_states(const Step *writer, const Step *step)
{
    return reads_one_lane(step) || writes_part(writer) || (step_is(writer, OPF_TRANS) && !step_is(step, OPF_TRANS));
}

static unsigned vector_read_states(const Wave *wave, const Event *write, const Step *step, Span read)
{
    const Step *writer = write->step;
    unsigned states = instr_is_dpp(&step->instr) ? 2 : 0;
    if (writer->unit != UNIT_VALU)
        return states;
    if (step_is(writer, OPF_MFMA))
        return mfma_result_states(wave, writer, step, read);
    if (wave_has_bug(wave, BUG_DOT_RESULT) && step_is(writer, OPF_DOT))
        return step_opcode(step) == step_opcode(writer) && read.operand == 2 ? states : 3;
    if (wave_has(wave, CHIP_AGPRS) && !wave_has(wave, CHIP_UNIFIED_AGPRS) && agpr_move_states(writer, step, read))
        return agpr_move_states(writer, step, read);
    if (step_is(step, OPF_MFMA) || swaps_lanes(step))
        return 2;
    /* On gfx90a, an f64 MFMA between a write and its use by memory calls for two wait states besides itself. */
    if (step->unit != UNIT_VALU)
        return !wave_has_bug(wave, BUG_FORWARDING) && wave->hazards->f64_mfma.wait_states > write->wait_states ? 3 : 0;
    return wave_has_bug(wave, BUG_FORWARDING) && !states ? forwarding_states(writer, step) : states;
}

static unsigned overwrite_states(const Wave *wave, const Step *writer, const Step *step)
{
    if (step_is(step, OPF_MFMA))
        return 0;
    if (is_f64_mfma(writer))
        return MIN(mfma_latency(wave, writer), 11U);
    if (step_is(writer, OPF_MFMA))
        return wave_has(wave, CHIP_UNIFIED_AGPRS) ? mfma_latency(wave, writer) : writer->passes - 1U;
    return wave_has_bug(wave, BUG_DOT_RESULT) && step_is(writer, OPF_DOT) && step_opcode(step) != step_opcode(writer)
               ? 3
               : 0;
}

static unsigned late_read_states(const Wave *wave, const Step *reader, const Step *step)
{
    if (step_is(reader, OPF_MFMA))
        return step_is(step, OPF_MFMA) ? 0 : mfma_accumulator_states(wave, reader);
    if (step->unit != UNIT_VALU)
        return 0;
    return wave_has_bug(wave, BUG_FORWARDING) ? 2 : 1;
}

static void check_reads(Wave *wave, const Step *step, bool with_vectors)
{
    const Hazards *hazards = wave->hazards;
    for (unsigned i = 0; i < step->read_count; i++) {
        Span read = step->reads[i];
        if (!with_vectors && !reg_is_scalar(read.first))
            continue;
        if (read.first == REG_VCCZ || read.first == REG_EXECZ) {
            const Event *write = &hazards->writes[read.first == REG_VCCZ ? REG_VCC : REG_EXEC];
            if (step->unit == UNIT_VALU && write->step && write->step->unit == UNIT_VALU)
                require(wave, write, 5);
        }
        span_foreach (reg, read) {
            const Event *write = &hazards->writes[reg];
            if (is_recent(hazards, write))
                require(wave, write,
                        reg_is_scalar(reg) ? scalar_read_states(wave, write->step, step, read)
                                           : vector_read_states(wave, write, step, read));
        }
    }
    const Event *exec = &hazards->writes[REG_EXEC];
    if (is_recent(hazards, exec) && exec->step->unit == UNIT_VALU)
        require(wave, exec, after_valu_writes_exec(wave, step));
}

static void check_writes(Wave *wave, const Step *step)
{
    const Hazards *hazards = wave->hazards;
    for (unsigned i = 0; i < step->write_count; i++) {
        span_foreach (reg, step->writes[i]) {
            const Event *write = &hazards->writes[reg], *read = &hazards->late_reads[reg];
            if (is_recent(hazards, write))
                require(wave, write, overwrite_states(wave, write->step, step));
            if (is_recent(hazards, read))
                require(wave, read, late_read_states(wave, read->step, step));
        }
    }
}

/* The operand that the step goes on reading after it has issued, if any. */
static const Operand *late_operand(const Step *step)
{
    const Operand *sources = step->instr.sources;
    if (step_is(step, OPF_MFMA))
        return sources[accumulator_index(step)].kind == OPERAND_REGISTER ? &sources[accumulator_index(step)] : NULL;
    if (step->unit != UNIT_VMEM || !step_is(step, OPF_STORE | OPF_ATOMIC))
        return NULL;
    if (step->info->format == FORMAT_MUBUF && sources[2].kind == OPERAND_REGISTER)
        return NULL;
    const Operand *data = &sources[step->info->source_count - 1];
    return data->dwords > 2 ? data : NULL;
}

/* Every hazard on a vector register has such a step, or one with a late operand, at one end or between. */
static bool has_unusual_timing(const Step *step)
{
    return step_is(step, OPF_MFMA | OPF_DOT | OPF_TRANS | OPF_CROSS_LANE) || instr_is_dpp(&step->instr) ||
           writes_part(step) || step_opcode(step) == OP_V_ACCVGPR_READ_B32 ||
           step_opcode(step) == OP_V_ACCVGPR_WRITE_B32;
}

static unsigned hardware_register(const Step *step)
{
    return step_immediate(step) & 63U;
}

static void check_hardware_registers(Wave *wave, const Step *step, Event after)
{
    Event *setreg = wave->hazards->setreg;
    bool is_write = step_opcode(step) != OP_S_GETREG_B32;
    for (unsigned i = 0; i < COUNT_OF(wave->hazards->setreg); i++)
        if (setreg[i].step && hardware_register(setreg[i].step) == hardware_register(step))
            require(wave, &setreg[i], is_write && !wave_has_bug(wave, BUG_GFX8_WAIT_STATES) ? 1 : 2);
    if (is_write) {
        setreg[1] = setreg[0];
        setreg[0] = after;
    }
}

void check_wait_states(Wave *wave, const Step *step)
{
    Hazards *hazards = wave->hazards;
    Event after = {.step = step, .wait_states = hazards->now.wait_states + 1};
    const Operand *late = late_operand(step);
    bool is_unusual = late || has_unusual_timing(step);
    bool with_vectors = is_unusual || is_recent(hazards, &hazards->last_unusual);
    check_reads(wave, step, with_vectors);
    if (with_vectors)
        check_writes(wave, step);
    if (is_unusual)
        hazards->last_unusual = after;

    switch (step_opcode(step)) {
    case OP_S_GETREG_B32:
    case OP_S_SETREG_B32:
    case OP_S_SETREG_IMM32_B32:
        check_hardware_registers(wave, step, after);
        break;
    case OP_V_FMA_F64:
    case OP_V_FMAC_F64:
        require(wave, &hazards->f64_mfma, 2);
        break;
    default:
        break;
    }
    if (is_f64_mfma(step))
        hazards->f64_mfma = after;
    for (unsigned i = 0; late && i < late->dwords; i++)
        hazards->late_reads[late->reg + i] = after;
}
