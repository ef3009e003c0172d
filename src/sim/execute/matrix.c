/* The matrix instructions, D = A * B + C, whose operands are spread over the lanes of a wave. They ignore exec. */
#include <stdlib.h>

#include "sim/execute/execute.h"
#include "sim/state/floats.h"

typedef enum Element {
    ELEMENT_I4,
    ELEMENT_I8,
    ELEMENT_FP8,
    ELEMENT_BF8,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_I32,
    ELEMENT_F32,
    ELEMENT_F64,
} Element;

enum {
    MAX_RESULT_DWORDS = 32,
    WMMA_SIZE = 16,
};

/* `blocks` independent products of an m by k matrix and a k by m one. */
typedef struct Product {
    Wave *wave;
    const Instr *instr;
    unsigned m;
    unsigned k;
    unsigned blocks;
    Element inputs[2];
    Element output;
} Product;

/* An element's place: its lane, and its index among that lane's elements. */
typedef struct Cell {
    unsigned lane;
    unsigned item;
} Cell;

static unsigned element_bits(Element element)
{
    static const uint8_t bits[] = {4, 8, 8, 8, 16, 16, 32, 32, 64};
    return bits[element];
}

static Element parse_element(Wave *wave, const char *name)
{
    static const struct {
        const char *name;
        Element element;
    } elements[] = {
        {"IU4", ELEMENT_I4},    {"IU8", ELEMENT_I8},  {"I8", ELEMENT_I8},   {"F16", ELEMENT_F16},
        {"BF16", ELEMENT_BF16}, {"I32", ELEMENT_I32}, {"F32", ELEMENT_F32}, {"XF32", ELEMENT_F32},
        {"F64", ELEMENT_F64},   {"FP8", ELEMENT_FP8}, {"BF8", ELEMENT_BF8},
    };
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (text_starts_with(text_from(name), text_from(elements[i].name)))
            return elements[i].element;
    wave_fault_unsupported(wave);
}

/* The names run v_mfma_f32_32x32x8f16 and v_wmma_f32_16x16x16_f16. */
static Product parse_product(Wave *wave, const Step *step)
{
    const char *output = opcode_name(step_opcode(step)) + strlen("V_MFMA_");
    Product product = {.wave = wave, .instr = &step->instr, .output = parse_element(wave, output)};
    char *end;
    product.m = (unsigned)strtoul(strchr(output, '_') + 1, &end, 10);
    product.k = (unsigned)strtoul(strchr(end + 1, 'X') + 1, &end, 10);
    const char *input = end + (*end == '_');
    product.inputs[0] = product.inputs[1] = parse_element(wave, input);
    if (product.inputs[0] == ELEMENT_FP8 || product.inputs[0] == ELEMENT_BF8)
        product.inputs[1] = parse_element(wave, input + strlen("FP8_"));
    unsigned items = step->instr.defs[0].dwords / divide_up(element_bits(product.output), 32);
    product.blocks = items * wave->size / (product.m * product.m);
    return product;
}

static uint64_t read_bits(const Product *product, unsigned source, Cell cell, unsigned bits)
{
    Operand operand = product->instr->sources[source];
    if (operand.kind != OPERAND_REGISTER || reg_is_scalar(operand.reg))
        return wave_read_scalar(product->wave, operand) >> cell.item * bits % 32 & low_mask(bits);
    unsigned reg = operand.reg + cell.item * bits / 32;
    uint64_t dwords = wave_vector(product->wave, reg)[cell.lane];
    if (bits == 64)
        dwords |= (uint64_t)wave_vector(product->wave, reg + 1)[cell.lane] << 32;
    return dwords >> cell.item * bits % 32 & low_mask(bits);
}

/* gfx94x's 8-bit floats have no infinity and no negative zero, whose bits mean NaN. */
static double decode_float8(uint64_t bits, unsigned mantissa_bits)
{
    int bias = 64 >> mantissa_bits, exponent = (int)((bits & 0x7f) >> mantissa_bits);
    double significand = (double)(bits & low_mask(mantissa_bits)) / (1 << mantissa_bits) + (exponent > 0);
    double magnitude = ldexp(significand, MAX(exponent, 1) - bias);
    return bits == 0x80 ? NAN : bits & 0x80 ? -magnitude : magnitude;
}

/* Sums of 8-bit products are exact in a double too. */
static double read_element(const Product *product, unsigned source, Cell cell, Element element)
{
    const Modifiers *mods = &product->instr->mods;
    unsigned width = element_bits(element);
    uint64_t bits = read_bits(product, source, cell, width);
    bool blgp_negates = element == ELEMENT_F64 && wave_has(product->wave, CHIP_FAST_MFMA);
    bool has_neg = (blgp_negates ? mods->mfma.blgp : mods->neg) >> source & 1;
    if (element == ELEMENT_I4 || element == ELEMENT_I8 || element == ELEMENT_I32) {
        bool is_signed = element == ELEMENT_I32 || has_neg || opcode_is((Opcode)product->instr->opcode, OPF_MFMA);
        return is_signed ? (double)sign_extend(bits, width) : (double)bits;
    }
    if (width == 8)
        return decode_float8(bits, element == ELEMENT_FP8 ? 3 : 2);
    double value = element == ELEMENT_BF16 ? bfloat_to_double((uint16_t)bits)
                                           : float_decode(width == 16   ? OT_F16
                                                          : width == 32 ? OT_F32
                                                                        : OT_F64,
                                                          bits);
    bool is_high_half = source < 2 && width == 16 && cell.item % 2;
    return (is_high_half ? mods->neg_hi >> source & 1 : has_neg) ? -value : value;
}

/* Inputs as wide as the result are fused in one at a time. Narrower ones are summed at a higher precision. */
static double accumulate(const Product *product, Cell in_a, Cell in_b, double sum)
{
    double a = read_element(product, 0, in_a, product->inputs[0]),
           b = read_element(product, 1, in_b, product->inputs[1]);
    if (product->inputs[0] == ELEMENT_F32)
        return (float)float_fma(OT_F32, a, b, sum);
    return product->inputs[0] == ELEMENT_F64 ? fma(a, b, sum) : a * b + sum;
}

static void store_element(const Product *product, Lanes *result, Cell cell, double value)
{
    unsigned width = element_bits(product->output), reg = cell.item * width / 32, shift = cell.item * width % 32;
    uint64_t bits;
    if (product->output == ELEMENT_I32)
        bits = (uint64_t)(product->instr->mods.clamp ? float_to_integer(value, INT32_MIN, INT32_MAX) : (int64_t)value);
    else if (product->output == ELEMENT_BF16)
        bits = bfloat_from_double(value);
    else
        bits = float_encode(width == 16 ? OT_F16 : width == 32 ? OT_F32 : OT_F64, value);
    uint32_t *dword = &result[reg][cell.lane];
    *dword = (*dword & ~(uint32_t)(low_mask(width) << shift)) | (uint32_t)(bits << shift);
    if (width == 64)
        result[reg + 1][cell.lane] = (uint32_t)(bits >> 32);
}

/* `line` is a row of A or a column of B. */
static Cell mfma_input_cell(const Product *product, unsigned block, unsigned line, unsigned k)
{
    unsigned per_lane = product->k * product->m * product->blocks / MAX_LANES;
    return (Cell){line + product->m * (block + product->blocks * (k / per_lane)), k % per_lane};
}

static Cell mfma_output_cell(const Product *product, unsigned block, unsigned row, unsigned column)
{
    unsigned m = product->m;
    if (product->output == ELEMENT_F64)
        return (Cell){column + m * block + 16 * (row % 4), row / 4};
    if (m == 4)
        return (Cell){column + m * block, row};
    /* Bands of four rows go round the groups of m lanes. */
    unsigned groups = MAX_LANES / m, band = (block * m + row) / 4;
    return (Cell){column + m * (band % groups), band / groups * 4 + row % 4};
}

/* The blgp field shares or rotates the lanes of B. */
static unsigned lane_of_b(unsigned pattern, unsigned lane)
{
    if (pattern >= 4)
        return lane % 16 + 16 * (pattern - 4);
    if (pattern == 3)
        return (lane + 16) % MAX_LANES;
    return pattern ? lane % 32 + 32 * (pattern - 1) : lane;
}

static void multiply_mfma(const Product *product, Lanes *result)
{
    const Modifiers *mods = &product->instr->mods;
    bool is_f64 = product->inputs[0] == ELEMENT_F64;
    unsigned shared = is_f64 ? 0 : (unsigned)low_mask(mods->mfma.cbsz), pattern = is_f64 ? 0 : mods->mfma.blgp;
    for (unsigned index = 0; index < product->blocks * product->m * product->m; index++) {
        unsigned column = index % product->m, row = index / product->m % product->m;
        unsigned block = index / product->m / product->m;
        unsigned block_of_a = ((block & ~shared) | (mods->mfma.abid & shared)) % product->blocks;
        Cell cell = mfma_output_cell(product, block, row, column);
        double sum = read_element(product, 2, cell, product->output);
        for (unsigned k = 0; k < product->k; k++) {
            Cell b = mfma_input_cell(product, block, column, k);
            b.lane = lane_of_b(pattern, b.lane);
            sum = accumulate(product, mfma_input_cell(product, block_of_a, row, k), b, sum);
        }
        store_element(product, result, cell, sum);
    }
}

/* Each group of 16 lanes holds all of A and B, and computes its own share of the rows from its own copy. */
static void multiply_wmma(const Product *product, Lanes *result)
{
    unsigned groups = product->wave->size / WMMA_SIZE;
    for (unsigned index = 0; index < WMMA_SIZE * WMMA_SIZE; index++) {
        unsigned row = index / WMMA_SIZE, column = index % WMMA_SIZE, first_lane = row % groups * WMMA_SIZE;
        Cell cell = {first_lane + column, row / groups};
        if (element_bits(product->output) == 16)
            cell.item = 2 * cell.item + (product->instr->mods.op_sel >> 2 & 1);
        double sum = read_element(product, 2, cell, product->output);
        for (unsigned k = 0; k < product->k; k++)
            sum = accumulate(product, (Cell){first_lane + row, k}, (Cell){cell.lane, k}, sum);
        store_element(product, result, cell, sum);
    }
}

void execute_matrix(Wave *wave, const Step *step)
{
    Product product = parse_product(wave, step);
    Operand def = step->instr.defs[0];
    Lanes result[MAX_RESULT_DWORDS];
    memcpy(result, wave_vector(wave, def.reg), sizeof(Lanes) * def.dwords);
    if (step_is(step, OPF_MFMA))
        multiply_mfma(&product, result);
    else
        multiply_wmma(&product, result);
    memcpy(wave_vector(wave, def.reg), result, sizeof(Lanes) * def.dwords);
}
