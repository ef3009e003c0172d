/* Compares, which give a bit for each lane. */
#include "sim/alu.h"
#include "sim/floats.h"

#define OUTCOME(a, b) (((a) < (b)) * OUTCOME_LESS | ((a) == (b)) * OUTCOME_EQUAL | ((a) > (b)) * OUTCOME_GREATER)

static void compare_floats(const Alu *alu, uint32_t *restrict outcomes)
{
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
    uint64_t mask = 0;
    for (size_t i = alu_lanes(alu); i--;)
        mask = mask << 1 | ((outcomes[i] & wanted) != 0);
    alu->mask_out = mask;
}
