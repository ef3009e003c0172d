/* The matrix instructions, D = A * B + C, whose operands are spread over the lanes of a wave. They ignore exec. */
#include "sim/execute/execute.h"
#include "sim/state/floats.h"
#include "sim/state/small_floats.h"

enum {
    MAX_RESULT_DWORDS = 32,
    MAX_ITEMS = 32, /* Of a factor, in a lane. */
    SCALE_BLOCK = 32,
    WMMA_SIZE = 16,
};

typedef struct Product {
    Wave *wave;
    const Instr *instr;
    Matrix shape;
    unsigned runs[2]; /* How many neighbours along the depth a lane has side by side. */
    double factors[2][MAX_LANES][MAX_ITEMS];
} Product;

/* An element's place: its lane, and its index among that lane's elements. */
typedef struct Cell {
    unsigned lane;
    unsigned item;
} Cell;

static uint64_t read_bits(const Product *product, unsigned source, Cell cell, unsigned bits)
{
    Operand operand = product->instr->sources[source];
    if (operand.kind != OPERAND_REGISTER || reg_is_scalar(operand.reg))
        return wave_read_scalar(product->wave, operand) >> cell.item * bits % 32 & low_mask(bits);
    unsigned reg = operand.reg + cell.item * bits / 32;
    uint64_t dwords = wave_vector(product->wave, reg)[cell.lane];
    if (cell.item * bits % 32 + bits > 32)
        dwords |= (uint64_t)wave_vector(product->wave, reg + 1)[cell.lane] << 32;
    return dwords >> cell.item * bits % 32 & low_mask(bits);
}

/* It was decoded as a float, but stands for the same number in any width. */
static bool is_float_constant(Operand operand)
{
    return operand.kind == OPERAND_CONSTANT && isnormal(float_from_bits(operand.value));
}

/* Sums of 8-bit products are exact in a double too. */
static double read_element(const Product *product, unsigned source, Cell cell, MatrixType element)
{
    const Modifiers *mods = &product->instr->mods;
    unsigned width = matrix_type_bits(element);
    uint64_t bits = read_bits(product, source, cell, width);
    bool blgp_negates = element == MATRIX_F64 && wave_has(product->wave, CHIP_FAST_MFMA);
    bool has_neg = (blgp_negates ? mods->mfma.blgp : mods->neg) >> source & 1;
    if (element == MATRIX_I4 || element == MATRIX_I8 || element == MATRIX_I32) {
        bool is_signed = element == MATRIX_I32 || has_neg || opcode_is((Opcode)product->instr->opcode, OPF_MFMA);
        return is_signed ? (double)sign_extend(bits, width) : (double)bits;
    }
    if (width <= 8)
        return small_float_decode(product->wave, element, (uint32_t)bits);
    double value = element == MATRIX_BF16 ? bfloat_to_double((uint16_t)bits) : float_decode(float_type(width), bits);
    if (source == 2 && width == 16 && is_float_constant(product->instr->sources[2]))
        value = float_from_bits(product->instr->sources[2].value);
    if (source == 2 && (mods->neg_hi & 4))
        value = fabs(value);
    bool is_high_half = source < 2 && width == 16 && cell.item % 2;
    return (is_high_half ? mods->neg_hi >> source & 1 : has_neg) ? -value : value;
}

/* Inputs as wide as the result are fused in one at a time. Narrower ones are summed at a higher precision. */
static double accumulate(const Product *product, double a, double b, double sum)
{
    if (product->shape.a == MATRIX_F32 || product->shape.a == MATRIX_XF32)
        return (float)float_fma(OT_F32, a, b, sum);
    return product->shape.a == MATRIX_F64 ? fma(a, b, sum) : a * b + sum;
}

/* Each is needed many times, so all are read first. */
static void read_factor(Product *product, unsigned source)
{
    MatrixType type = instr_factor_type(product->instr, source);
    unsigned count = 32U * product->instr->sources[source].dwords / matrix_type_bits(type);
    for (unsigned lane = 0; lane < product->wave->size; lane++)
        for (unsigned item = 0; item < count; item++)
            product->factors[source][lane][item] = read_element(product, source, (Cell){lane, item}, type);
    product->runs[source] = matrix_type_bits(type) < 8 ? count : MIN(count, 128 / matrix_type_bits(type));
}

static double factor(const Product *product, unsigned source, Cell cell)
{
    return product->factors[source][cell.lane][cell.item];
}

static void store_element(const Product *product, Lanes *result, Cell cell, double value)
{
    unsigned width = matrix_type_bits(product->shape.result), reg = cell.item * width / 32,
             shift = cell.item * width % 32;
    uint64_t bits;
    if (product->shape.result == MATRIX_I32)
        bits = (uint64_t)(product->instr->mods.clamp ? float_to_integer(value, INT32_MIN, INT32_MAX) : (int64_t)value);
    else if (product->shape.result == MATRIX_BF16)
        bits = bfloat_from_double(value);
    else
        bits = float_encode(float_type(width), value);
    uint32_t *dword = &result[reg][cell.lane];
    *dword = (*dword & ~(uint32_t)(low_mask(width) << shift)) | (uint32_t)(bits << shift);
    if (width == 64)
        result[reg + 1][cell.lane] = (uint32_t)(bits >> 32);
}

/* `line` is a row of A or a column of B. Runs along the depth go round the lanes that share the line. */
static Cell mfma_input_cell(const Product *product, unsigned source, unsigned block, unsigned line, unsigned k)
{
    unsigned lines = (unsigned)product->shape.side * product->shape.blocks, length = product->runs[source];
    unsigned place = k / length * lines;
    return (Cell){line + product->shape.side * block + place % MAX_LANES, place / MAX_LANES * length + k % length};
}

/* A line's lanes hold the scales of its blocks, in order. */
static void apply_scales(Product *product, unsigned source)
{
    unsigned side = product->shape.side, byte = product->instr->mods.mfma.scale_bytes[source];
    for (unsigned lane = 0; lane < MAX_LANES; lane++) {
        double scale = float_of_exponent((uint32_t)read_bits(product, 3 + source, (Cell){lane, byte}, 8));
        for (unsigned i = 0; i < SCALE_BLOCK; i++) {
            Cell cell = mfma_input_cell(product, source, 0, lane % side, lane / side * SCALE_BLOCK + i);
            product->factors[source][cell.lane][cell.item] *= scale;
        }
    }
}

static Cell mfma_output_cell(const Product *product, unsigned block, unsigned row, unsigned column)
{
    unsigned m = product->shape.side;
    if (product->shape.result == MATRIX_F64)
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
    bool has_patterns = product->shape.a != MATRIX_F64 && !opcode_is(product->instr->opcode, OPF_ANY_FORMAT);
    unsigned shared = has_patterns ? (unsigned)low_mask(mods->mfma.cbsz) : 0;
    unsigned pattern = has_patterns ? mods->mfma.blgp : 0;
    for (unsigned index = 0; index < product->shape.blocks * product->shape.side * product->shape.side; index++) {
        unsigned column = index % product->shape.side, row = index / product->shape.side % product->shape.side;
        unsigned block = index / product->shape.side / product->shape.side;
        unsigned block_of_a = ((block & ~shared) | (mods->mfma.abid & shared)) % product->shape.blocks;
        Cell cell = mfma_output_cell(product, block, row, column);
        double sum = read_element(product, 2, cell, product->shape.result);
        for (unsigned k = 0; k < product->shape.depth; k++) {
            Cell a = mfma_input_cell(product, 0, block_of_a, row, k), b = mfma_input_cell(product, 1, block, column, k);
            b.lane = lane_of_b(pattern, b.lane);
            sum = accumulate(product, factor(product, 0, a), factor(product, 1, b), sum);
        }
        store_element(product, result, cell, sum);
    }
}

/* The index has two bits for each element of A, which place it among four of B's. With cbsz at 0, abid picks one of the
 * sets of indices that fit the register. */
static void multiply_sparse_mfma(const Product *product, Lanes *result)
{
    const Modifiers *mods = &product->instr->mods;
    unsigned side = product->shape.side, kept = product->shape.depth * side / MAX_LANES / 2;
    unsigned first_index = mods->mfma.cbsz ? 0 : mods->mfma.abid * kept % 16;
    for (unsigned index = 0; index < side * side; index++) {
        unsigned column = index % side, row = index / side;
        Cell cell = mfma_output_cell(product, 0, row, column);
        double sum = read_element(product, 3, cell, product->shape.result);
        for (unsigned i = 0; i < product->shape.depth / 2U; i++) {
            Cell a = {row + side * (i / kept), i % kept};
            unsigned k = i / 2 * 4 + (unsigned)read_bits(product, 2, (Cell){a.lane, first_index + a.item}, 2);
            sum = accumulate(product, factor(product, 0, a),
                             factor(product, 1, mfma_input_cell(product, 1, 0, column, k)), sum);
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
        if (matrix_type_bits(product->shape.result) == 16)
            cell.item = 2 * cell.item + (product->instr->mods.op_sel >> 2 & 1);
        double sum = read_element(product, 2, cell, product->shape.result);
        for (unsigned k = 0; k < product->shape.depth; k++)
            sum = accumulate(product, factor(product, 0, (Cell){first_lane + row, k}),
                             factor(product, 1, (Cell){cell.lane, k}), sum);
        store_element(product, result, cell, sum);
    }
}

/* A line of a factor is spread over the lanes that are 16 apart, and A's elements meet B's in the same places. Sparse
 * ones have an index each, as in an MFMA. Where B's lanes hold no more elements than A's, the upper lanes have the
 * rest. */
static double add_spread_products(const Product *product, unsigned row, unsigned column, double sum)
{
    const Instr *instr = product->instr;
    bool is_sparse = opcode_is(instr->opcode, OPF_SPARSE);
    unsigned in_dword = 32 / matrix_type_bits(product->shape.a);
    unsigned a_items = in_dword * instr->sources[0].dwords, b_items = in_dword * instr->sources[1].dwords;
    for (unsigned i = 0; i < (unsigned)product->shape.depth >> is_sparse; i++) {
        Cell a = {row + WMMA_SIZE * (i / a_items), i % a_items};
        unsigned item = a.item;
        if (is_sparse)
            item =
                item / 2 * 4 + (unsigned)read_bits(product, 2, (Cell){a.lane, instr->mods.op_sel * a_items + item}, 2);
        Cell b = {a.lane - row + column + 2 * WMMA_SIZE * (item / b_items), item % b_items};
        sum = accumulate(product, factor(product, 0, a), factor(product, 1, b), sum);
    }
    return sum;
}

/* Eight rows of the result go to each 16 lanes. A wave64's upper lanes take the second four of them. */
static void multiply_spread_wmma(const Product *product, Lanes *result)
{
    unsigned items = WMMA_SIZE * WMMA_SIZE / product->wave->size;
    unsigned addend = opcode_is(product->instr->opcode, OPF_SPARSE) ? 3 : 2;
    for (unsigned index = 0; index < WMMA_SIZE * WMMA_SIZE; index++) {
        unsigned row = index / WMMA_SIZE, column = index % WMMA_SIZE;
        Cell cell = {column + WMMA_SIZE * (row / 8 + row % 8 / items * 2), row % items};
        double sum = read_element(product, addend, cell, product->shape.result);
        store_element(product, result, cell, add_spread_products(product, row, column, sum));
    }
}

void execute_matrix(Wave *wave, const Step *step)
{
    Product product; /* Too large to clear. */
    product.wave = wave;
    product.instr = &step->instr;
    product.shape = step->info->matrix;
    for (unsigned source = 0; source < 2; source++) {
        read_factor(&product, source);
        if (step_is(step, OPF_SCALED))
            apply_scales(&product, source);
    }
    Operand def = step->instr.defs[0];
    Lanes result[MAX_RESULT_DWORDS];
    memcpy(result, wave_vector(wave, def.reg), sizeof(Lanes) * def.dwords);
    if (wave_has(wave, CHIP_SPREAD_WMMA))
        multiply_spread_wmma(&product, result);
    else if (step_is(step, OPF_SPARSE))
        multiply_sparse_mfma(&product, result);
    else if (step_is(step, OPF_MFMA))
        multiply_mfma(&product, result);
    else
        multiply_wmma(&product, result);
    memcpy(wave_vector(wave, def.reg), result, sizeof(Lanes) * def.dwords);
}
