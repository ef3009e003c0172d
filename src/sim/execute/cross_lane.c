/* Moves between lanes, and between a lane and the scalar unit. */
#include "sim/execute/alu.h"

enum {
    ROW = 16,
    NO_SOURCE = -1,
};

static int row_source(int lane, int within_row)
{
    return within_row >= 0 && within_row < ROW ? lane / ROW * ROW + within_row : NO_SOURCE;
}

static int dpp16_source(Wave *wave, int control, int lane)
{
    int size = (int)wave->size, column = lane % ROW, amount = control % ROW;
    if (control < DPP_ROW_SHL)
        return (lane & ~3) | (control >> 2 * (lane & 3) & 3);
    switch (control - amount) {
    case DPP_ROW_SHL:
        return row_source(lane, column + amount);
    case DPP_ROW_SHR:
        return row_source(lane, column - amount);
    case DPP_ROW_ROR:
        return row_source(lane, (column + ROW - amount) % ROW);
    case DPP_ROW_SHARE:
        return row_source(lane, amount);
    case DPP_ROW_XMASK:
        return lane ^ amount;
    default:
        break;
    }
    switch (control) {
    case DPP_WAVE_SHL:
        return lane + 1 < size ? lane + 1 : NO_SOURCE;
    case DPP_WAVE_ROL:
        return (lane + 1) % size;
    case DPP_WAVE_SHR:
        return lane ? lane - 1 : NO_SOURCE;
    case DPP_WAVE_ROR:
        return (lane + size - 1) % size;
    case DPP_ROW_MIRROR:
        return lane ^ 15;
    case DPP_ROW_HALF_MIRROR:
        return lane ^ 7;
    case DPP_ROW_BCAST15:
        return lane >= ROW ? lane - column - 1 : NO_SOURCE;
    case DPP_ROW_BCAST31:
        return lane >= 2 * ROW ? 2 * ROW - 1 : NO_SOURCE;
    default:
        wave_fault(wave, "the DPP control 0x%x is reserved", (unsigned)control);
    }
}

uint64_t dpp_permute(Wave *wave, const Step *step, const uint32_t *source, uint32_t *permuted, uint64_t enabled)
{
    const Modifiers *mods = &step->instr.mods;
    bool is_dpp8 = mods->variant == VARIANT_DPP8;
    uint64_t readable = mods->dpp.fetch_inactive ? UINT64_MAX : wave_exec(wave);
    for (unsigned lane = 0; lane < wave->size; lane++) {
        int from = is_dpp8 ? (int)((lane & ~7U) | (mods->dpp.control >> 3 * (lane & 7) & 7))
                           : dpp16_source(wave, (int)mods->dpp.control, (int)lane);
        bool has_source = from != NO_SOURCE && (readable >> from & 1);
        permuted[lane] = has_source ? source[from] : 0;
        bool is_selected = (mods->dpp.row_mask >> lane / ROW & 1) && (mods->dpp.bank_mask >> lane / 4 % 4 & 1);
        if (!is_dpp8 && !(is_selected && (has_source || mods->dpp.bound_ctrl)))
            enabled &= ~((uint64_t)1 << lane);
    }
    return enabled;
}

static void permute_rows(Wave *wave, const Step *step, const uint32_t *source, uint32_t *result)
{
    const Instr *instr = &step->instr;
    Opcode opcode = step_opcode(step);
    bool is_by_lane = opcode == OP_V_PERMLANE16_VAR_B32 || opcode == OP_V_PERMLANEX16_VAR_B32;
    uint64_t exec = wave_exec(wave), readable = instr->mods.op_sel & 1 ? UINT64_MAX : exec;
    uint64_t other_row = opcode == OP_V_PERMLANEX16_B32 || opcode == OP_V_PERMLANEX16_VAR_B32 ? ROW : 0;
    lane_foreach (lane, exec) {
        uint64_t select = is_by_lane ? wave_vector(wave, instr->sources[1].reg)[lane]
                                     : wave_read_scalar(wave, instr->sources[1 + lane % ROW / 8]) >> 4 * (lane % 8);
        uint64_t from = (lane / ROW * ROW ^ other_row) + select % ROW;
        if (readable >> from & 1)
            result[lane] = source[from];
        else if (instr->mods.op_sel & 2)
            result[lane] = 0;
    }
}

/* The first operand's lanes that have the bit `distance` change places with the second's that lack it. */
static void swap_rows(Wave *wave, const Step *step, unsigned distance)
{
    const Instr *instr = &step->instr;
    uint64_t exec = wave_exec(wave), readable = instr->mods.op_sel & 1 ? UINT64_MAX : exec;
    Lanes old[2];
    for (unsigned i = 0; i < 2; i++)
        memcpy(old[i], wave_vector(wave, instr->defs[i].reg), sizeof(Lanes));
    lane_foreach (lane, exec) {
        bool is_second = !(lane & distance);
        uint32_t *result = &wave_vector(wave, instr->defs[is_second].reg)[lane];
        if (readable >> (lane ^ distance) & 1)
            *result = old[!is_second][lane ^ distance];
        else if (instr->mods.op_sel & 2)
            *result = 0;
    }
}

void execute_cross_lane(Wave *wave, const Step *step)
{
    const Instr *instr = &step->instr;
    uint64_t exec = wave_exec(wave);
    if (step_opcode(step) == OP_V_WRITELANE_B32) {
        uint64_t lane = wave_read_scalar(wave, instr->sources[1]) % wave->size;
        wave_vector(wave, instr->defs[0].reg)[lane] = (uint32_t)wave_read_scalar(wave, instr->sources[0]);
        return;
    }
    Lanes source;
    memcpy(source, wave_vector(wave, instr->sources[0].reg), sizeof source);
    switch (step_opcode(step)) {
    case OP_V_READLANE_B32:
        wave_write_scalar(wave, instr->defs[0], source[wave_read_scalar(wave, instr->sources[1]) % wave->size]);
        break;
    case OP_V_READFIRSTLANE_B32:
        wave_write_scalar(wave, instr->defs[0], source[exec ? trailing_zeros(exec) : 0]);
        break;
    case OP_V_PERMLANE16_B32:
    case OP_V_PERMLANEX16_B32:
    case OP_V_PERMLANE16_VAR_B32:
    case OP_V_PERMLANEX16_VAR_B32:
        permute_rows(wave, step, source, wave_vector(wave, instr->defs[0].reg));
        break;
    case OP_V_PERMLANE64_B32:
        lane_foreach (lane, wave->size == 64 ? exec : 0)
            wave_vector(wave, instr->defs[0].reg)[lane] = source[lane ^ 32];
        break;
    case OP_V_PERMLANE16_SWAP_B32:
    case OP_V_PERMLANE32_SWAP_B32:
        swap_rows(wave, step, step_opcode(step) == OP_V_PERMLANE16_SWAP_B32 ? ROW : 2 * ROW);
        break;
    case OP_V_SWAP_B32:
        lane_foreach (lane, exec) {
            wave_vector(wave, instr->defs[1].reg)[lane] = wave_vector(wave, instr->defs[0].reg)[lane];
            wave_vector(wave, instr->defs[0].reg)[lane] = source[lane];
        }
        break;
    default:
        wave_fault_unsupported(wave);
    }
}
