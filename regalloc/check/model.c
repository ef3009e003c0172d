#include "regalloc/check/model.h"

#define SOME_LANES 0x9e3779b97f4a7c15U

enum {
    ALIGNED_STACK = 1 << 18 /* The other trial's is as misaligned as can be. */
};

static Token lane_token(Token token, unsigned lane)
{
    Cell cell = (Cell)(token >> 32);
    bool has_lanes = cell >= whole_cell(REG_VGPR0) && !cell_is_lane(cell);
    return has_lanes ? token + ((Token)(lane + 1) << 32) : token;
}

LaneSet row_holding(const Row *row, Token token)
{
    LaneSet lanes = 0;
    for (unsigned lane = 0; lane < MOST_LANES; lane++)
        lanes |= (LaneSet)(row->lanes.at[lane] == lane_token(token, lane)) << lane;
    return lanes;
}

void row_set(Row *row, LaneSet lanes, Token token)
{
    for (unsigned lane = 0; lane < MOST_LANES; lane++)
        if (row->location < REG_VGPR0 || (lanes >> lane & 1))
            row->lanes.at[lane] = lane_token(token, lane);
}

Row *model_row(Model *model, Location location)
{
    vec_foreach (Row, row, &model->rows)
        if (row->location == location)
            return row;
    vec_push(model->arena, &model->rows, (Row){.location = location, .first = own_token(location)});
    row_set(&vec_last(&model->rows), ALL_LANES, own_token(location));
    return &vec_last(&model->rows);
}

void model_preset(Model *model, Reg first, unsigned dwords, uint64_t bits)
{
    for (unsigned i = 0; i < dwords; i++) {
        Row *row = model_row(model, first + i);
        row->first = (uint32_t)(bits >> 32 * i);
        row_set(row, ALL_LANES, row->first);
    }
}

Model model_new(const Site *site, Arena *arena, unsigned trial)
{
    const MirFunction *function = site->function;
    const MirFrame *frame = &function->frame;
    Model model = {.site = site,
                   .arena = arena,
                   .trial = trial,
                   .first_free_offset = frame->size,
                   .active = (trial ? ~SOME_LANES : SOME_LANES) & low_mask(function->target->wave_size),
                   .resource = is_stack_register(function, ABI_SCRATCH_RESOURCE) ? ABI_SCRATCH_RESOURCE : NO_REG};
    if (frame->base != REG_NULL)
        model.origin = model.stack = ALIGNED_STACK + trial * ABI_STACK_ALIGNMENT;
    if (mir_is_realigned(function))
        model.origin = round_up(model.stack + frame->incoming_size, frame->alignment);
    return model;
}

void model_reset(Model *model, Reg base, uint32_t address)
{
    const Target *target = model->site->function->target;
    model->rows.count = 0;
    model_preset(model, REG_EXEC, target->mask_dwords, model->active);
    model_preset(model, base, base != REG_NULL, (uint64_t)address * abi_stack_scale(target));
}

static Lanes uniform(Token token)
{
    Lanes lanes;
    for (unsigned lane = 0; lane < MOST_LANES; lane++)
        lanes.at[lane] = token;
    return lanes;
}

LaneSet model_mask(Model *model, Reg first)
{
    LaneSet mask = 0;
    for (unsigned i = 0; i < model->site->function->target->mask_dwords; i++) {
        Token bits = model_row(model, first + i)->lanes.at[0];
        require(model->site, is_number(bits), "a lane mask is not known");
        mask |= bits << 32 * i;
    }
    return mask;
}

static void write_lanes(Model *model, Location location, LaneSet written, Lanes lanes)
{
    Row *row = model_row(model, location);
    for (unsigned lane = 0; lane < MOST_LANES; lane++)
        if (location < REG_VGPR0 || (written >> lane & 1))
            row->lanes.at[lane] = lanes.at[lane];
}

static const MirOperand *source(const MirInstr *instr, unsigned number)
{
    const MirOperand *operand = mir_uses(instr);
    while (number--)
        operand += mir_operand_size(operand, mir_uses(instr) + instr->use_count);
    return operand;
}

static Lanes read_source(Model *model, const MirInstr *instr, unsigned number, unsigned dword)
{
    const MirOperand *operand = source(instr, number);
    if (operand->kind == MIR_IMMEDIATE)
        return uniform((uint32_t)(operand_bits(mir_constant_operand(*operand)) >> 32 * dword));
    return operand->kind == MIR_ABSENT ? uniform(0) : model_row(model, operand->reg + dword)->lanes;
}

static unsigned lane_operand(const Model *model, const MirInstr *instr)
{
    uint32_t lane = source(instr, 1)->value;
    require(model->site, lane < model->site->function->target->wave_size, "a lane is beyond the wave");
    return lane;
}

static void use_resource(Model *model, Reg first)
{
    if (model->resource == NO_REG)
        model->resource = (Reg)cell_location((Cell)(model_row(model, first)->lanes.at[0] >> 32));
    for (unsigned i = 0; i < 4; i++)
        require(model->site, model_row(model, first + i)->lanes.at[0] == own_token(model->resource + i),
                "the scratch resource is not where it is read");
}

static void run_frame_access(Model *model, const MirInstr *instr)
{
    const MirFunction *function = model->site->function;
    bool is_buffer = opcode_format(instr->opcode) == FORMAT_MUBUF;
    if (is_buffer)
        use_resource(model, source(instr, 1)->reg);
    Token base = read_source(model, instr, is_buffer ? 2 : 1, 0).at[0];
    unsigned scale = abi_stack_scale(function->target);
    int64_t offset = (int64_t)((uint32_t)base / scale) + instr->modifiers.offset - model->origin;
    uint32_t dwords = opcode_info(instr->opcode)->bytes / 4U;
    require(model->site,
            is_number(base) && base % scale == 0 && offset % 4 == 0 && offset >= model->first_free_offset &&
                offset + 4 * (int64_t)dwords <= function->frame.size,
            "an address is outside the spill area");

    Location data = instr->def_count ? mir_defs(instr)->reg : source(instr, is_buffer ? 3 : 2)->reg;
    Location memory = FIRST_FRAME_DWORD + (uint32_t)offset / 4;
    LaneSet exec = model_mask(model, REG_EXEC);
    for (uint32_t i = 0; i < dwords; i++)
        write_lanes(model, (instr->def_count ? data : memory) + i, exec,
                    model_row(model, (instr->def_count ? memory : data) + i)->lanes);
}

/* Only what has been touched can be read again within the same code. */
static void run_call(Model *model)
{
    const MirFunction *function = model->site->function;
    if (!function->target->uses_flat_scratch)
        use_resource(model, ABI_SCRATCH_RESOURCE);
    LaneSet exec = model_mask(model, REG_EXEC);
    vec_foreach (Row, row, &model->rows)
        if (row->location < REG_COUNT && !mir_survives_calls(function, (Reg)row->location))
            row_set(row, exec, junk_token(row->location));
}

/* A scalar operation on two numbers. */
static Token calculate(const Model *model, unsigned opcode, Token a, Token b)
{
    switch (is_number(a | b) ? opcode : OP_COUNT) {
    case OP_S_ADD_I32:
    case OP_S_ADDC_U32:
        return (uint32_t)(a + b + (opcode == OP_S_ADDC_U32 && model->scc));
    case OP_S_BITSET0_B32:
        return b & ~((Token)1 << a % 32);
    case OP_S_AND_B32:
    case OP_S_AND_SAVEEXEC_B32:
    case OP_S_AND_SAVEEXEC_B64:
        return a & b;
    case OP_S_ANDN2_B32:
    case OP_S_ANDN2_B64:
        return a & ~b;
    case OP_S_ANDN1_SAVEEXEC_B32:
    case OP_S_ANDN1_SAVEEXEC_B64:
        return ~a & b;
    case OP_S_OR_SAVEEXEC_B32:
    case OP_S_OR_SAVEEXEC_B64:
        return a | b;
    default:
        return junk_token(REG_NULL);
    }
}

/* The dword number `dword` of an ordinary instruction's results. What it doesn't know gives junk. */
static Lanes compute(Model *model, const MirInstr *instr, unsigned dword)
{
    switch (instr->opcode) {
    case OP_S_MOV_B32:
    case OP_S_MOV_B64:
    case OP_V_MOV_B32:
    case OP_V_MOV_B64:
    case OP_V_ACCVGPR_MOV_B32:
    case OP_V_ACCVGPR_READ_B32:
    case OP_V_ACCVGPR_WRITE_B32:
        return read_source(model, instr, 0, dword);
    case OP_V_PK_MOV_B32:
        return read_source(model, instr, dword, instr->modifiers.op_sel >> dword & 1U);
    case OP_V_SWAP_B32:
        return read_source(model, instr, dword, 0);
    case OP_V_READLANE_B32:
        return uniform(read_source(model, instr, 0, 0).at[lane_operand(model, instr)]);
    default:
        break;
    }
    if (instr->use_count < 2)
        return uniform(junk_token(REG_NULL));
    Lanes a = read_source(model, instr, 0, dword), b = read_source(model, instr, 1, dword);
    LaneSet chosen = instr->opcode == OP_V_CNDMASK_B32 ? model_mask(model, source(instr, 2)->reg) : 0;
    if (instr->opcode != OP_V_CNDMASK_B32 && instr->opcode != OP_V_XOR_B32)
        return uniform(calculate(model, instr->opcode, a.at[0], b.at[0]));
    for (unsigned lane = 0; lane < MOST_LANES; lane++)
        a.at[lane] = instr->opcode == OP_V_XOR_B32 ? a.at[lane] ^ b.at[lane] : (chosen >> lane & 1 ? b : a).at[lane];
    return a;
}

static void run_saveexec(Model *model, const MirInstr *instr)
{
    for (unsigned i = 0; i < instr->def_count; i++) {
        Token mask = read_source(model, instr, 0, i).at[0], exec = model_row(model, REG_EXEC + i)->lanes.at[0];
        write_lanes(model, mir_defs(instr)[i].reg, ALL_LANES, uniform(exec));
        write_lanes(model, REG_EXEC + i, ALL_LANES, uniform(calculate(model, instr->opcode, mask, exec)));
    }
}

static void run_ordinary(Model *model, const MirInstr *instr)
{
    Lanes results[4];
    LaneSet exec = model_mask(model, REG_EXEC);
    require(model->site, instr->def_count <= COUNT_OF(results), "a result is too wide");
    for (unsigned i = 0; i < instr->def_count; i++)
        results[i] = compute(model, instr, i);
    for (unsigned i = 0; i < instr->def_count; i++)
        if (mir_defs(instr)[i].kind == MIR_REGISTER)
            write_lanes(model, mir_defs(instr)[i].reg, exec, results[i]);
}

void model_run(Model *model, const MirInstr *code, uint32_t count)
{
    model->scc = model->trial;
    for (uint32_t i = 0; i < count; i++) {
        const MirInstr *instr = &code[i];
        if (instr->opcode == MIR_CALL) {
            run_call(model);
            continue;
        }
        if (opcode_is_vmem(instr->opcode))
            run_frame_access(model, instr);
        else if (instr->opcode == OP_V_WRITELANE_B32)
            write_lanes(model, mir_defs(instr)->reg, (LaneSet)1 << lane_operand(model, instr),
                        read_source(model, instr, 0, 0));
        else if (opcode_is(instr->opcode, OPF_WRITES_EXEC))
            run_saveexec(model, instr);
        else
            run_ordinary(model, instr);
        /* Addresses don't carry, so any other result is as good as false. */
        if (opcode_is(instr->opcode, OPF_WRITES_SCC))
            model->scc = instr->opcode == OP_S_BITCMP1_B32 &&
                         (read_source(model, instr, 0, 0).at[0] >> source(instr, 1)->value % 32 & 1);
    }
}
