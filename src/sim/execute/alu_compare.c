/* Compares, and the lane masks that they give. */
#include "sim/execute/alu.h"
#include "sim/state/floats.h"

#define OUTCOME(a, b) (((a) < (b)) * OUTCOME_LESS | ((a) == (b)) * OUTCOME_EQUAL | ((a) > (b)) * OUTCOME_GREATER)

/* A table, where a shift by the lane's number would keep the loops from being vectorised. */
#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
static const uint32_t lane_bits[32] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                       FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

void mask_to_lanes(uint64_t mask, uint32_t *lanes)
{
    for (size_t first = 0; first < MAX_LANES; first += 32, mask >>= 32)
        for (size_t i = 0; i < 32; i++)
            lanes[first + i] = (uint32_t)mask & lane_bits[i] ? UINT32_MAX : 0;
}

uint64_t lanes_to_mask(const Alu *alu, const uint32_t *lanes, uint32_t bits)
{
    uint64_t mask = 0;
    for (size_t first = 0; first < alu_lanes(alu); first += 32) {
        uint32_t word = 0;
        for (size_t i = 0, count = MIN(alu_lanes(alu) - first, 32); i < count; i++)
            word |= lane_bits[i] & (0 - (uint32_t)((lanes[first + i] & bits) != 0));
        mask |= (uint64_t)word << first;
    }
    return mask;
}

static void compare_floats(const Alu *alu, uint32_t *restrict outcomes)
{
    if (alu->types[0] == OT_F32 && (alu->wave->scalar.mode >> MODE_DENORM_32 & KEEPS_INPUTS)) {
        for (size_t i = 0, count = alu_lanes(alu); i < count; i++) {
            float x = float_from_bits(alu->low[0][i]), y = float_from_bits(alu->low[1][i]);
            outcomes[i] = (uint32_t)(OUTCOME(x, y) | isunordered(x, y) * OUTCOME_UNORDERED);
        }
        return;
    }
    double a[MAX_LANES], b[MAX_LANES];
    alu_read_floats(alu, 0, a);
    alu_read_floats(alu, 1, b);
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
        outcomes[i] = isunordered(a[i], b[i]) ? OUTCOME_UNORDERED : (uint32_t)OUTCOME(a[i], b[i]);
}

/* Flipping the sign bit orders signed numbers as unsigned ones. */
static void compare_integers(const Alu *alu, uint32_t *restrict outcomes)
{
    unsigned bits = operand_type_bits(alu->types[0]);
    uint64_t sign = (uint64_t)(alu->step->comparand == COMPARAND_SIGNED) << (bits - 1);
    if (bits == 64) {
        for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
            outcomes[i] = (uint32_t)OUTCOME(alu_wide(alu, 0, i) ^ sign, alu_wide(alu, 1, i) ^ sign);
        return;
    }
    uint32_t used = (uint32_t)low_mask(bits), flip = (uint32_t)sign;
    const uint32_t *a = alu->low[0], *b = alu->low[1];
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
        outcomes[i] = (uint32_t)OUTCOME((a[i] & used) ^ flip, (b[i] & used) ^ flip);
}

void alu_compare(Alu *alu)
{
    uint32_t *outcomes = alu->result, wanted = alu->step->operation;
    if (alu->step->comparand == COMPARAND_CLASS) {
        wanted = 1;
        for (size_t i = 0; i < alu_lanes(alu); i++)
            outcomes[i] = alu->low[1][i] >> float_class(alu->types[0], alu_wide(alu, 0, i));
    } else if (alu->step->comparand == COMPARAND_FLOAT) {
        compare_floats(alu, outcomes);
    } else {
        compare_integers(alu, outcomes);
    }
    alu->mask_out = lanes_to_mask(alu, outcomes, wanted);
}
