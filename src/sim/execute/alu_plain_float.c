/* Single-precision arithmetic in the host's own floats, for when no mode or modifier makes the hardware's differ. */
#include "sim/execute/lane_loops.h"
#include "sim/state/floats.h"

#define PLAIN_LANES(expression)                                                                                        \
    FOR_LANES(float x = float_from_bits(a), y = float_from_bits(b); out[i] = float_to_bits(expression))

/* Rounds a double sum to a float. Declines if any is a tie or tiny, where rounding twice can go wrong. */
static bool fused_add(Alu *alu)
{
    const uint32_t *restrict a = alu->low[0], *restrict b = alu->low[1], *restrict c = alu->low[2];
    uint32_t doubtful = 0;
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++) {
        double sum = (double)float_from_bits(a[i]) * float_from_bits(b[i]) + float_from_bits(c[i]);
        uint32_t low = (uint32_t)double_to_bits(sum), magnitude = (uint32_t)(double_to_bits(sum) >> 32) & INT32_MAX;
        doubtful |= (uint32_t)((low & 0x1fffffff) == 0x10000000) | (magnitude - 1 < (1023 - 126) << 20);
        alu->result[i] = float_to_bits((float)sum);
    }
    return !doubtful;
}

static bool has_nan(const Alu *alu)
{
    int found = 0;
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
        found |= isunordered(float_from_bits(alu->low[0][i]), float_from_bits(alu->low[1][i]));
    return found;
}

/* Equal values differ only as zeros, where the sign bits decide. */
static bool extreme(Alu *alu, bool is_min)
{
    if (is_min)
        LANES(float_to_bits(MIN(float_from_bits(a), float_from_bits(b))) | ((a | b) & 0x80000000));
    LANES(float_to_bits(MAX(float_from_bits(a), float_from_bits(b))) & ((a & b) | 0x7fffffff));
}

bool alu_plain_float(Alu *alu)
{
    const Modifiers *mods = &alu->step->instr.mods;
    uint32_t keeps_denormals = (KEEPS_INPUTS | KEEPS_RESULTS) << MODE_DENORM_32;
    if (alu->result_type != OT_F32 || mods->clamp || mods->omod ||
        (alu->wave->scalar.mode & (MODE_ROUNDING | keeps_denormals)) != keeps_denormals)
        return false;
    switch (step_opcode(alu->step)) {
    case OP_V_ADD_F32:
    case OP_V_PK_ADD_F32:
        PLAIN_LANES(x + y);
    case OP_V_SUB_F32:
        PLAIN_LANES(x - y);
    case OP_V_SUBREV_F32:
        PLAIN_LANES(y - x);
    case OP_V_MUL_F32:
    case OP_V_PK_MUL_F32:
        PLAIN_LANES(x * y);
    case OP_V_FMA_F32:
    case OP_V_FMAC_F32:
    case OP_V_FMAAK_F32:
    case OP_V_FMAMK_F32:
    case OP_V_PK_FMA_F32:
        return fused_add(alu);
    case OP_V_MIN_F32:
    case OP_V_MAX_F32:
        return !has_nan(alu) && extreme(alu, step_opcode(alu->step) == OP_V_MIN_F32);
    default:
        return false;
    }
}
