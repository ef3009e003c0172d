/* The instructions that reach spill slots: lanes of VGPRs, AGPRs, and the frame at any offset. */
#include "regalloc/lower/lowering.h"

enum {
    SCC_LOOKAHEAD = 32
};

static bool may_scc_be_live(const Lowering *lowering)
{
    unsigned steps = 0;
    for (const MirInstr *instr = lowering->next; instr != lowering->end; instr++) {
        if (instr->opcode == MIR_PARALLEL_COPY || instr->opcode == MIR_SPILL || instr->opcode == MIR_RELOAD)
            continue;
        unsigned effects = mir_effects(lowering->function, instr);
        if ((effects & READS_SCC) || ++steps == SCC_LOOKAHEAD)
            return true;
        if (effects & WRITES_SCC)
            return false;
    }
    return false;
}

static void point_spare_at(Lowering *lowering, uint32_t offset)
{
    Piece spare = one(lowering->spare), distance = constant(offset * abi_stack_scale(lowering->target));
    if (lowering->spare_offset == offset)
        return;
    lowering->spare_offset = offset;
    if (lowering->base == REG_NULL) {
        lower_to(lowering, OP_S_MOV_B32, spare, distance);
    } else if (!may_scc_be_live(lowering)) {
        lower_to(lowering, OP_S_ADD_I32, spare, one(lowering->base), distance);
    } else {
        /* The sum is even, so SCC can ride in its lowest bit. */
        lower_to(lowering, OP_S_ADDC_U32, spare, one(lowering->base), distance);
        lower_to(lowering, OP_S_BITCMP1_B32, spare, constant(0));
        lower_to(lowering, OP_S_BITSET0_B32, spare, constant(0), spare);
    }
}

/* The scalar part of a frame address. It leaves the rest in `offset`. */
static Piece frame_base(Lowering *lowering, uint32_t *offset)
{
    const Target *target = lowering->target;
    uint32_t reach = (uint32_t)(target->uses_flat_scratch ? target->scratch_offsets : target->buffer_offsets).max + 1;
    if (*offset < reach && lowering->base != REG_NULL)
        return one(lowering->base);
    if (*offset < reach && !target->uses_flat_scratch)
        return constant(0);
    if (*offset < reach && target->has_scratch_st)
        return absent();
    point_spare_at(lowering, *offset - *offset % reach);
    *offset %= reach;
    return one(lowering->spare);
}

static void access_memory(Lowering *lowering, Direction direction, Piece data, uint32_t offset)
{
    static const Opcode scratch_opcodes[2][4] = {
        [STORE] = {OP_SCRATCH_STORE_DWORD, OP_SCRATCH_STORE_DWORDX2, OP_SCRATCH_STORE_DWORDX3,
                   OP_SCRATCH_STORE_DWORDX4},
        [LOAD] = {OP_SCRATCH_LOAD_DWORD, OP_SCRATCH_LOAD_DWORDX2, OP_SCRATCH_LOAD_DWORDX3, OP_SCRATCH_LOAD_DWORDX4}};
    Piece base = frame_base(lowering, &offset);
    MirInstr *instr;
    if (lowering->target->uses_flat_scratch) {
        Opcode opcode = scratch_opcodes[direction][data.dwords - 1];
        instr = direction == STORE ? lower_to(lowering, opcode, absent(), base, data)
                                   : lower_to(lowering, opcode, data, absent(), base);
    } else {
        if (lowering->allocation->resource == NO_REG)
            job_bug(lowering->function->arena->job, lowering->place, "a spill has no scratch resource");
        Piece resource = registers(lowering->allocation->resource, 4);
        instr = direction == STORE ? lower_to(lowering, OP_BUFFER_STORE_DWORD, absent(), resource, base, data)
                                   : lower_to(lowering, OP_BUFFER_LOAD_DWORD, data, absent(), resource, base);
    }
    instr->flags = direction == STORE ? MIR_IS_SPILL : MIR_IS_RELOAD;
    instr->access = (IrAccess){.space = SPACE_PRIVATE, .alignment_log2 = 2};
    instr->modifiers.offset = (int32_t)offset;
    if (direction == STORE && lowering->target->stores_need_system_scope)
        instr->modifiers.cache = CACHE_SC0 | CACHE_SC1;
}

static void access_agpr(Lowering *lowering, Direction direction, Reg vgpr, Reg agpr)
{
    if (direction == STORE)
        lower_to(lowering, OP_V_ACCVGPR_WRITE_B32, one(agpr), one(vgpr));
    else
        lower_to(lowering, OP_V_ACCVGPR_READ_B32, one(vgpr), one(agpr));
}

void access_frame(Lowering *lowering, Direction direction, Reg first, unsigned dwords, uint32_t offset)
{
    const Target *target = lowering->target;
    for (unsigned width; dwords; dwords -= width, first = (Reg)(first + width), offset += 4 * width) {
        width = 1;
        if (reg_is_agpr(first) && !target->has_direct_agprs) {
            if (direction == STORE)
                access_agpr(lowering, LOAD, lowering->transfer, first);
            access_memory(lowering, direction, one(lowering->transfer), offset);
            if (direction == LOAD)
                access_agpr(lowering, STORE, lowering->transfer, first);
            continue;
        }
        if (target->uses_flat_scratch && first % target_vgpr_alignment(target, 2) == 0)
            width = MIN(dwords, 4U);
        access_memory(lowering, direction, registers(first, width), offset);
    }
}

static void access_lane_of(Lowering *lowering, Direction direction, Reg sgpr, Reg vgpr, uint32_t lane)
{
    if (direction == STORE)
        lower_to(lowering, OP_V_WRITELANE_B32, one(vgpr), one(sgpr), constant(lane), one(vgpr));
    else
        lower_to(lowering, OP_V_READLANE_B32, one(sgpr), one(vgpr), constant(lane));
}

void access_lane(Lowering *lowering, Direction direction, Reg sgpr, uint32_t lane)
{
    uint32_t lanes = lowering->target->wave_size;
    access_lane_of(lowering, direction, sgpr, lowering->allocation->lane_registers[lane / lanes], lane % lanes);
}

/* The SGPR itself holds exec_lo meanwhile. Lanes from 32 on may run too, but touch only their own junk. */
static void access_sgpr_in_memory(Lowering *lowering, Direction direction, Reg sgpr, uint32_t slot)
{
    uint32_t lane = slot % SGPRS_PER_DWORD;
    if (direction == STORE)
        access_lane_of(lowering, STORE, sgpr, lowering->transfer, lane);
    lower_to(lowering, OP_S_MOV_B32, one(sgpr), one(REG_EXEC));
    lower_to(lowering, OP_S_MOV_B32, one(REG_EXEC), constant(1U << lane));
    access_frame(lowering, direction, lowering->transfer, 1,
                 lowering->slot_offsets[BANK_SGPR] + slot / SGPRS_PER_DWORD * 4);
    lower_to(lowering, OP_S_MOV_B32, one(REG_EXEC), one(sgpr));
    access_lane_of(lowering, LOAD, sgpr, lowering->transfer, lane);
}

void lower_slot_access(Lowering *lowering, const MirInstr *access)
{
    Direction direction = access->opcode == MIR_SPILL ? STORE : LOAD;
    unsigned count = (unsigned)access->def_count + access->use_count;
    Bank bank = reg_bank(access->operands->reg);
    uint32_t in_registers = bank == BANK_SGPR   ? lowering->allocation->lane_slot_count
                            : bank == BANK_VGPR ? lowering->agpr_slot_count
                                                : 0;
    FunctionSummary *summary = lowering->function->summary;
    if (direction == STORE)
        *(bank == BANK_SGPR ? &summary->sgpr_spills : &summary->vgpr_spills) += count;

    for (unsigned i = 0, width; i < count; i += width) {
        Reg reg = access->operands[i].reg;
        uint32_t slot = access->detail + i;
        width = 1;
        if (bank == BANK_SGPR && slot < in_registers) {
            access_lane(lowering, direction, reg, slot);
        } else if (bank == BANK_SGPR) {
            access_sgpr_in_memory(lowering, direction, reg, slot - in_registers);
        } else if (slot < in_registers) {
            access_agpr(lowering, direction, reg, (Reg)(lowering->first_slot_agpr + slot));
        } else {
            while (i + width < count && access->operands[i + width].reg == reg + width)
                width++;
            access_frame(lowering, direction, reg, width, lowering->slot_offsets[bank] + 4 * (slot - in_registers));
        }
    }
}
