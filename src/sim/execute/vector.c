/* Vector ALU instructions: gathers the sources through their modifiers, computes, and writes the active lanes. */
#include "sim/execute/alu.h"

/* An operation, with room for the sources that aren't plain registers. */
typedef struct Operation {
    Alu alu;
    uint64_t enabled;
    Lanes low[ALU_SOURCES];
    Lanes high[ALU_SOURCES];
} Operation;

static const Lanes zeros;

typedef struct Field {
    uint8_t offset;
    uint8_t width;
} Field;

static const Field sdwa_fields[] = {
    [SDWA_DWORD] = {0, 32}, [SDWA_BYTE0] = {0, 8},  [SDWA_BYTE1] = {8, 8},   [SDWA_BYTE2] = {16, 8},
    [SDWA_BYTE3] = {24, 8}, [SDWA_WORD0] = {0, 16}, [SDWA_WORD1] = {16, 16},
};

static bool is_wide(OperandType type)
{
    return type == OT_B64 || type == OT_I64 || type == OT_F64 || type == OT_PK_F32;
}

static bool is_16bit(OperandType type)
{
    return type == OT_B16 || type == OT_F16;
}

/* These write to `out`, which may be `in`, and return it. */

static const uint32_t *broadcast(const Alu *alu, uint32_t *out, uint32_t value)
{
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
        out[i] = value;
    return out;
}

static const uint32_t *extract(const Alu *alu, uint32_t *out, const uint32_t *in, Field field, bool is_signed)
{
    uint32_t mask = (uint32_t)low_mask(field.width), sign = (uint32_t)is_signed << (field.width - 1);
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
        out[i] = ((in[i] >> field.offset & mask) ^ sign) - sign;
    return out;
}

static const uint32_t *change_signs(const Alu *alu, uint32_t *out, const uint32_t *in, uint32_t clear, uint32_t flip)
{
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
        out[i] = (in[i] & ~clear) ^ flip;
    return out;
}

/* Integer dot products use the bit to mean "signed". */
static bool is_negated(const Step *step, OperandType type, unsigned bit)
{
    return (bit & 1) && (step_is(step, OPF_FLOAT_MODS) || operand_type_is_float(type));
}

/* Arranges a source's halves as op_sel and op_sel_hi say, and negates them. */
static void select_packed(Operation *operation, unsigned index)
{
    Alu *alu = &operation->alu;
    const Modifiers *mods = &alu->step->instr.mods;
    bool low_from_high = mods->op_sel >> index & 1, high_from_low = mods->hi_from_low >> index & 1;
    uint32_t neg_low = is_negated(alu->step, alu->types[index], mods->neg >> index);
    uint32_t neg_high = is_negated(alu->step, alu->types[index], mods->neg_hi >> index);
    const uint32_t *low = alu->low[index], *high = alu->high[index];
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++) {
        uint32_t first = low[i], second = high[i];
        if (is_wide(alu->types[index])) {
            operation->low[index][i] = (low_from_high ? second : first) ^ neg_low << 31;
            operation->high[index][i] = (high_from_low ? first : second) ^ neg_high << 31;
        } else {
            uint32_t halves =
                (low_from_high ? first >> 16 : first & 0xffff) | (high_from_low ? first << 16 : first & ~0xffffU);
            operation->low[index][i] = halves ^ neg_low << 15 ^ neg_high << 31;
        }
    }
    alu->low[index] = operation->low[index];
    if (is_wide(alu->types[index]))
        alu->high[index] = operation->high[index];
}

/* An accumulator lies in the half that is written. */
static bool reads_high_half(const Step *step, unsigned index)
{
    bool is_accumulator = step_is(step, OPF_ACCUMULATES) && index + 1 == step->info->source_count;
    return step->instr.mods.op_sel & (is_accumulator ? OP_SEL_DST : 1U << index);
}

static void apply_source_modifiers(Operation *operation, unsigned index)
{
    Alu *alu = &operation->alu;
    const Step *step = alu->step;
    const Modifiers *mods = &step->instr.mods;
    uint32_t *low = operation->low[index], *high = operation->high[index];
    if (step_is(step, OPF_MIX))
        alu->types[index] = mods->mix_f16 >> index & 1 ? OT_F16 : OT_F32;
    OperandType type = alu->types[index];

    if (instr_is_dpp(&step->instr) && index == 0) {
        operation->enabled = dpp_permute(alu->wave, step, alu->low[0], low, operation->enabled);
        alu->low[0] = low;
        if (is_wide(type)) {
            dpp_permute(alu->wave, step, alu->high[0], high, 0);
            alu->high[0] = high;
        }
    }
    if (step->info->format == FORMAT_VOP3P && (type == OT_PK_B16 || type == OT_PK_F16 || is_wide(type))) {
        select_packed(operation, index);
        return;
    }
    if (mods->variant == VARIANT_SDWA && index < 2)
        alu->low[index] =
            extract(alu, low, alu->low[index], sdwa_fields[mods->sdwa.src_sel[index]], mods->sdwa.sext >> index & 1);
    else if (is_16bit(type) && reads_high_half(step, index))
        alu->low[index] = extract(alu, low, alu->low[index], sdwa_fields[SDWA_WORD1], false);

    uint32_t sign = is_16bit(type) ? 0x8000 : 0x80000000;
    uint32_t clear = mods->abs >> index & 1 ? sign : 0, flip = is_negated(step, type, mods->neg >> index) ? sign : 0;
    if ((clear || flip) && is_wide(type))
        alu->high[index] = change_signs(alu, high, alu->high[index], clear, flip);
    else if (clear || flip)
        alu->low[index] = change_signs(alu, low, alu->low[index], clear, flip);
}

static void read_source(Operation *operation, unsigned index)
{
    Alu *alu = &operation->alu;
    const Step *step = alu->step;
    Operand source = step->instr.sources[index];
    OperandType type = (OperandType)step->info->sources[index];
    if (type == OT_IMM32) /* The constant of v_madak and its kin. */
        type = alu->result_type;
    alu->types[index] = type;
    if (source.kind == OPERAND_REGISTER && !reg_is_scalar(source.reg)) {
        alu->low[index] = wave_vector(alu->wave, source.reg);
        if (source.dwords > 1)
            alu->high[index] = wave_vector(alu->wave, source.reg + 1U);
    } else {
        uint64_t value = wave_read_scalar(alu->wave, source);
        alu->uniform |= 1U << index;
        alu->low[index] = broadcast(alu, operation->low[index], (uint32_t)value);
        if (is_wide(type))
            alu->high[index] = broadcast(alu, operation->high[index], (uint32_t)(value >> 32));
    }
    const Modifiers *mods = &step->instr.mods;
    if (mods->variant > VARIANT_VOP3 || (mods->neg | mods->abs | mods->op_sel) || step->info->format == FORMAT_VOP3P)
        apply_source_modifiers(operation, index);
}

static void read_sources(Operation *operation, Wave *wave, const Step *step, uint64_t enabled)
{
    Alu *alu = &operation->alu;
    operation->enabled = enabled;
    alu->wave = wave;
    alu->step = step;
    alu->groups = divide_up(bit_width(enabled), LANE_GROUP);
    alu->result_type = (OperandType)step->info->defs[0];
    alu->mask_in = alu->mask_out = alu->uniform = 0;
    for (unsigned i = 0; i < ALU_SOURCES; i++) {
        alu->low[i] = alu->high[i] = zeros;
        alu->types[i] = OT_NONE;
    }
    for (unsigned i = 0; i < step->info->source_count; i++) {
        if (step->info->sources[i] == OT_MASK)
            alu->mask_in = wave_read_scalar(wave, step->instr.sources[i]);
        else if (i < ALU_SOURCES)
            read_source(operation, i);
    }
}

static void compute(Alu *alu)
{
    if (alu->step->comparand)
        alu_compare(alu);
    else if (!alu_plain_float(alu) && !alu_bitwise(alu) && !alu_integer(alu) && !alu_float8(alu) && !alu_float(alu))
        wave_fault_unsupported(alu->wave);
}

static void write_lanes(uint32_t *restrict destination, const uint32_t *restrict values, uint64_t enabled)
{
    if (enabled == UINT64_MAX)
        memcpy(destination, values, sizeof(Lanes));
    else if (enabled == UINT32_MAX)
        memcpy(destination, values, sizeof(Lanes) / 2);
    else
        lane_foreach (lane, enabled)
            destination[lane] = values[lane];
}

/* GFX9 brought op_sel to the instructions with three sources, and with it their respect for the other half. */
static bool keeps_other_half(const Wave *wave, const Step *step)
{
    if (wave_has(wave, CHIP_KEEPS_HALF))
        return true;
    Opcode opcode = step_opcode(step);
    return wave_has(wave, CHIP_OP_SEL_KEEPS_HALF) && (step_is(step, OPF_OP_SEL | OPF_MIX) || opcode == OP_V_MAC_F16 ||
                                                      opcode == OP_V_MADAK_F16 || opcode == OP_V_MADMK_F16);
}

/* Moves a narrow result into its field of the register. */
static void place_result(Alu *alu, const uint32_t *old)
{
    const Step *step = alu->step;
    const Modifiers *mods = &step->instr.mods;
    bool is_high = (mods->op_sel & OP_SEL_DST) || step_opcode(step) == OP_V_FMA_MIXHI_F16 ||
                   step_opcode(step) == OP_V_MAD_MIXHI_F16;
    Field field = sdwa_fields[is_high ? SDWA_WORD1 : SDWA_WORD0];
    SdwaUnused unused = keeps_other_half(alu->wave, step) ? SDWA_PRESERVE : SDWA_PAD;
    if (mods->variant == VARIANT_SDWA) {
        field = sdwa_fields[mods->sdwa.dst_sel];
        unused = (SdwaUnused)mods->sdwa.dst_unused;
        if (is_16bit(alu->result_type))
            extract(alu, alu->result, alu->result, sdwa_fields[SDWA_WORD0], false);
    }
    uint32_t kept = unused == SDWA_PRESERVE ? ~((uint32_t)low_mask(field.width) << field.offset) : 0;
    extract(alu, alu->result, alu->result, (Field){0, field.width}, unused == SDWA_SEXT);
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++)
        alu->result[i] = alu->result[i] << field.offset | (old[i] & kept);
}

static void write_results(Operation *operation)
{
    Alu *alu = &operation->alu;
    Wave *wave = alu->wave;
    const Step *step = alu->step;
    uint64_t mask = alu->mask_out & operation->enabled;
    for (unsigned i = 0; i < step->info->def_count; i++) {
        Operand def = step->instr.defs[i];
        if (step->info->defs[i] == OT_MASK) {
            wave_write_scalar(wave, def, mask);
            continue;
        }
        uint32_t *destination = wave_vector(wave, def.reg);
        if (is_16bit(alu->result_type) || step->instr.mods.variant == VARIANT_SDWA)
            place_result(alu, destination);
        write_lanes(destination, alu->result, operation->enabled);
        if (def.dwords > 1)
            write_lanes(wave_vector(wave, def.reg + 1U), alu->result_high, operation->enabled);
    }
    if (step_is(step, OPF_WRITES_EXEC))
        wave_write_scalar(wave, operand_register(REG_EXEC, wave->size / 32), mask);
}

void execute_vector(Wave *wave, const Step *step)
{
    Operation operation;
    read_sources(&operation, wave, step, wave_exec(wave));
    compute(&operation.alu);
    write_results(&operation);
}

/* Both halves read before either writes. */
void execute_dual(Wave *wave, const Step *step)
{
    Operation x, y;
    read_sources(&x, wave, step, wave_exec(wave));
    read_sources(&y, wave, step->dual, wave_exec(wave));
    compute(&x.alu);
    compute(&y.alu);
    write_results(&x);
    write_results(&y);
}

static OperandType element_type(OperandType type)
{
    return type == OT_PK_F32 ? OT_F32 : type == OT_PK_F16 ? OT_F16 : type == OT_PK_B16 ? OT_B16 : type;
}

static void compute_halves(Operation *operation)
{
    Alu *alu = &operation->alu;
    OperandType type = alu->result_type;
    alu->result_type = element_type(type);
    for (unsigned i = 0; i < ALU_SOURCES; i++)
        alu->types[i] = element_type(alu->types[i]);
    compute(alu);
    Lanes first;
    memcpy(first, alu->result, sizeof first);
    for (unsigned i = 0; i < ALU_SOURCES; i++)
        alu->low[i] =
            is_wide(type) ? alu->high[i] : extract(alu, operation->low[i], alu->low[i], sdwa_fields[SDWA_WORD1], false);
    compute(alu);
    for (size_t i = 0, count = alu_lanes(alu); i < count; i++) {
        alu->result_high[i] = alu->result[i];
        alu->result[i] = is_wide(type) ? first[i] : (first[i] & 0xffff) | alu->result[i] << 16;
    }
    alu->result_type = type;
}

void execute_packed(Wave *wave, const Step *step)
{
    Operation operation;
    Alu *alu = &operation.alu;
    read_sources(&operation, wave, step, wave_exec(wave));
    if (step_opcode(step) == OP_V_PK_MOV_B32) {
        memcpy(alu->result, alu->low[0], sizeof(uint32_t) * alu_lanes(alu));
        memcpy(alu->result_high, alu->low[1], sizeof(uint32_t) * alu_lanes(alu));
    } else {
        compute_halves(&operation);
    }
    write_results(&operation);
}

/* The scalar unit's floating point behaves as one lane of the vector unit's. */
void execute_scalar_float(Wave *wave, const Step *step)
{
    Operation operation;
    read_sources(&operation, wave, step, 1);
    compute(&operation.alu);
    uint32_t result = operation.alu.result[0];
    if (step->comparand)
        wave->scalar.scc = operation.alu.mask_out & 1;
    else
        wave_write_scalar(wave, step->instr.defs[0], is_16bit(operation.alu.result_type) ? result & 0xffff : result);
}
