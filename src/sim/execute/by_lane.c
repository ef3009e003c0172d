/* Instructions whose operands are rows of elements. They are rare, so they run one lane at a time. */
#include "sim/execute/row.h"
#include "sim/state/floats.h"
#include "sim/state/small_floats.h"

/* Compares the second source's four bytes with those at each of the first's four lowest offsets. */
static void sum_differences(const Step *step, const Row *sources, Row *result)
{
    unsigned bits = 8U * step->instr.defs[0].dwords;
    for (unsigned offset = 0; offset < 4; offset++) {
        uint64_t sum = row_element(&sources[2], offset, bits);
        for (unsigned i = 0; i < 4; i++) {
            uint32_t byte = row_element(&sources[0], offset + i, 8), reference = row_element(&sources[1], i, 8);
            if (reference || step_opcode(step) == OP_V_QSAD_PK_U16_U8)
                sum += MAX(byte, reference) - MIN(byte, reference);
        }
        row_set(result, offset, bits, (uint32_t)(step->instr.mods.clamp ? MIN(sum, low_mask(bits)) : sum));
    }
}

static void apply_signs(const Step *step, Row *sources)
{
    const Modifiers *mods = &step->instr.mods;
    for (unsigned i = 0; i < ALU_SOURCES; i++)
        sources[i].dwords[0] = (sources[i].dwords[0] & ~((mods->abs >> i & 1U) << 31)) ^ (mods->neg >> i & 1U) << 31;
}

/* The first element of the group that op_sel numbers, where a register has room for several. */
static unsigned first_selected(unsigned count, MatrixType type, unsigned number)
{
    unsigned bits = count * matrix_type_bits(type);
    return bits < 32 ? number % (32 / bits) * count : 0;
}

static double decode_element(const Wave *wave, MatrixType type, uint32_t bits)
{
    if (type != MATRIX_F32)
        return small_float_decode(wave, type, bits);
    return float_flush(float_from_bits(bits),
                       wave->scalar.mode >> MODE_DENORM_32 & KEEPS_INPUTS ? 0 : float_min_normal(OT_F32));
}

static void convert(const Wave *wave, const Step *step, const Row *sources, Row *result)
{
    Elements elements = step->info->elements;
    unsigned from_bits = matrix_type_bits(elements.source), to_bits = matrix_type_bits(elements.result);
    unsigned written = step->info->source_count - step_is(step, OPF_ACCUMULATES), op_sel = step->instr.mods.op_sel;
    unsigned inputs = written - step_is(step, OPF_SCALES) - step_is(step, OPF_STOCHASTIC);
    unsigned from = first_selected(elements.count, elements.source, op_sel);
    unsigned to = first_selected(elements.count, elements.result, op_sel >> (step_is(step, OPF_WRITES_BYTE) ? 2 : 3));
    double scale = step_is(step, OPF_SCALES) ? float_of_exponent(sources[written - 1].dwords[0] >> 23) : 1;
    uint32_t seed = sources[1].dwords[0];
    for (unsigned i = 0; i < elements.count; i++, seed = next_seed(seed)) {
        double value =
            decode_element(wave, elements.source, row_element(&sources[i % inputs], from + i / inputs, from_bits));
        value = to_bits < from_bits ? value / scale : value * scale;
        row_set(result, to + i, to_bits,
                elements.result == MATRIX_F32
                    ? float_to_bits((float)value)
                    : small_float_encode(wave, elements.result, value, step_is(step, OPF_STOCHASTIC) ? &seed : NULL));
    }
}

void execute_by_lane(Wave *wave, const Step *step)
{
    Operand def = step->instr.defs[0];
    lane_foreach (lane, wave_exec(wave)) {
        Row sources[ALU_SOURCES], result = row_read(wave, def, (unsigned)lane);
        for (unsigned i = 0; i < ALU_SOURCES; i++)
            sources[i] = row_read(wave, step->instr.sources[i], (unsigned)lane);
        apply_signs(step, sources);
        if (step->info->elements.count)
            convert(wave, step, sources, &result);
        else
            sum_differences(step, sources, &result);
        row_write(wave, def, (unsigned)lane, &result);
    }
}

void require_every_lane(Wave *wave)
{
    if (wave_exec(wave) != low_mask(wave->size))
        wave_fault(wave, "a transposing load needs every lane to be active");
}

/* Each group of lanes has loaded a matrix row by row, and each lane keeps a column. */
void transpose_result(Wave *wave, const Step *step)
{
    const unsigned group = 16;
    Operand def = step->instr.defs[0];
    unsigned count = step->info->elements.count, bits = matrix_type_bits(step->info->elements.source);
    require_every_lane(wave);
    Row loaded[MAX_LANES];
    for (unsigned lane = 0; lane < wave->size; lane++)
        loaded[lane] = row_read(wave, def, lane);
    for (unsigned lane = 0; lane < wave->size; lane++) {
        unsigned column = lane % group;
        Row kept = {0};
        for (unsigned i = 0; i < count; i++)
            row_set(&kept, i, bits,
                    row_element(&loaded[lane - column + (i * group + column) / count], column % count, bits));
        row_write(wave, def, lane, &kept);
    }
}
