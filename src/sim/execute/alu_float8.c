/* Conversions to and from gfx94x's 8-bit floats. They ignore the rounding mode. */
#include "sim/execute/lane_loops.h"
#include "sim/state/floats.h"

static uint32_t widen(uint32_t bits, Float8 format)
{
    return float_to_bits((float)float8_decode(format, (uint8_t)bits));
}

/* `dither` is NULL for the nearest. */
static uint32_t narrow(const Alu *alu, uint32_t bits, Float8 format, const uint32_t *dither)
{
    return float8_encode(format, float_from_bits(bits), dither, alu->wave->scalar.mode & MODE_FP16_OVERFLOW);
}

static uint32_t insert(uint32_t old, uint32_t field, unsigned width, unsigned index)
{
    return (old & ~((uint32_t)low_mask(width) << width * index)) | field << width * index;
}

bool alu_float8(Alu *alu)
{
    Opcode opcode = step_opcode(alu->step);
    unsigned op_sel = alu->step->instr.mods.op_sel;
    Float8 format = opcode == OP_V_CVT_PK_F32_FP8 || opcode == OP_V_CVT_PK_FP8_F32 || opcode == OP_V_CVT_SR_FP8_F32
                        ? FLOAT8_E4M3
                        : FLOAT8_E5M2;
    switch (opcode) {
    case OP_V_CVT_PK_F32_FP8:
    case OP_V_CVT_PK_F32_BF8:
        WIDE_LANES(widen(a, format) | (uint64_t)widen(a >> 8, format) << 32);
    case OP_V_CVT_PK_FP8_F32:
    case OP_V_CVT_PK_BF8_F32:
        LANES(insert(c, narrow(alu, a, format, NULL) | narrow(alu, b, format, NULL) << 8, 16, op_sel >> 3));
    case OP_V_CVT_SR_FP8_F32:
    case OP_V_CVT_SR_BF8_F32:
        LANES(insert(c, narrow(alu, a, format, &b), 8, op_sel >> 2));
    default:
        return false;
    }
}
