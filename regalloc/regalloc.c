/* Decides which registers temporaries may take, and allocates the banks in turn. SGPRs go first, because what they
 * spill takes VGPRs. */
#include "mir/occupancy.h"
#include "regalloc/assign/assign.h"
#include "regalloc/lower/frame.h"
#include "regalloc/spill/spill.h"

enum {
    VGPRS_FOR_EACH_LANE_REGISTER = 16 /* When none is idle. */
};

static void add_register(RegSet sets[BANK_COUNT], Reg reg)
{
    regset_add(&sets[reg_bank(reg)], reg % FILE_SIZE);
}

static void find_named_registers(Allocation *allocation)
{
    const MirFunction *function = allocation->function;
    if (!function->assemblies.count && !allocation->liveness.has_calls)
        return;
    vec_foreach (const MirAssembly, assembly, &function->assemblies) {
        for (uint32_t i = 0; i < assembly->clobber_count; i++)
            add_register(allocation->named, assembly->clobbers[i]);
    }
    vec_foreach (const MirBlock, block, &function->blocks) {
        vec_foreach (const MirInstr, instr, &block->code) {
            if (!mir_is_pseudo(instr))
                continue;
            for (const MirOperand *operand = instr->operands; operand != mir_uses(instr) + instr->use_count;
                 operand++) {
                if (!(operand->flags & MIR_FIXED))
                    continue;
                add_register(allocation->named, operand->reg);
                if (instr->opcode == MIR_CALL)
                    add_register(allocation->in_calls, operand->reg);
            }
        }
    }
}

static RegisterFile *open_file(Allocation *allocation, Bank bank, RegSet available)
{
    static const Reg firsts[BANK_COUNT] = {REG_SGPR0, REG_VGPR0, REG_AGPR0};
    RegisterFile *file = &allocation->files[bank];
    *file = (RegisterFile){.function = allocation->function,
                           .liveness = &allocation->liveness,
                           .bank = bank,
                           .graph = bank_graph(bank),
                           .first = firsts[bank],
                           .widest_alignment = bank == BANK_SGPR
                                                   ? sgpr_alignment(FILE_SIZE)
                                                   : target_vgpr_alignment(allocation->function->target, FILE_SIZE),
                           .available = available,
                           .allocatable = available,
                           .goal = FILE_SIZE};
    if (allocation->is_entry_point && !allocation->liveness.has_calls)
        return file;
    const MirFunction *function = allocation->function;
    /* The return address is a temporary, and the scratch resource is never written. */
    unsigned end = bank == BANK_SGPR ? REG_VCC : FILE_SIZE;
    for (unsigned index = bank == BANK_SGPR ? ABI_GFX_FIRST_SGPR : 0; index < end; index++) {
        Reg reg = (Reg)(file->first + index);
        if (reg / 2 == ABI_RETURN_ADDRESS / 2)
            continue;
        if (!allocation->is_entry_point && mir_is_callee_saved(function, reg))
            regset_add(&file->costly, index);
        if (regset_has(&available, index) && mir_survives_calls(function, reg))
            regset_add(&file->preserved, index);
    }
    /* Callees may leave alone more than the convention asks, but a value can't last where any call has an operand. */
    if (bank == BANK_VGPR && (function->first_kept_vgpr || function->frame.has_gfx_calls))
        file->preserved = regset_without(file->preserved, allocation->in_calls[bank]);
    return file;
}

static void allocate_file(Allocation *allocation, RegisterFile *file)
{
    Pressure pressure = allocation->liveness.pressure[file->bank];
    const MirFunction *function = allocation->function;
    bool saves_return_address = file->bank == BANK_SGPR && !allocation->is_entry_point && file->liveness->has_calls;
    uint32_t block_count = function->blocks.count;
    Arena mark = *allocation->scratch;
    IdVec originals = {0};
    if (pressure.peak > regset_count(&file->available) || pressure.across_calls > regset_count(&file->preserved) ||
        saves_return_address || (!function->optimise && function->blocks.count > 1))
        originals = spill(file, allocation->scratch);
    assign(file, allocation->scratch);
    restore_names(file, &originals);
    arena_rewind(allocation->scratch, &mark);
    MirBankUsage *usage = &allocation->function->usage[file->bank];
    *usage = (MirBankUsage){.peak = pressure.peak, .slot_count = file->slot_count};
    memcpy(usage->registers, file->used.words, sizeof usage->registers);

    /* New blocks have no lanes, so nothing of the later banks is live in them. */
    if (function->blocks.count != block_count) {
        BlockLiveness *blocks = arena_zeroed(allocation->scratch, BlockLiveness, function->blocks.count);
        allocation->liveness.blocks = memcpy(blocks, allocation->liveness.blocks, block_count * sizeof *blocks);
    }
}

/* The scratch resource needs its SGPRs before it is known whether anything spills. */
static bool may_need_scratch(const Allocation *allocation)
{
    const MirFunction *function = allocation->function;
    const Pressure *pressure = allocation->liveness.pressure;
    return !allocation->is_entry_point || !function->optimise || frame_uses_stack(allocation) || function->frame.size ||
           pressure[BANK_AGPR].peak || pressure[BANK_VGPR].peak > function->max_vgprs ||
           pressure[BANK_SGPR].peak >= function->max_sgprs;
}

/* Takes the highest register that it can out of `available`. */
static unsigned withhold(const MirFunction *function, RegSet *available, RegSet named)
{
    RegSet candidates = regset_without(*available, named);
    if (regset_is_empty(candidates))
        job_fail(function->arena->job, mir_block(function, 0)->code.items[0].place,
                 "arguments and inline assembly leave no register for spills");
    unsigned index = regset_end(&candidates) - 1;
    regset_remove(available, index);
    return index;
}

/* One SGPR is withheld, so that lowering always finds one that nothing uses. */
static RegSet available_sgprs(Allocation *allocation)
{
    const MirFunction *function = allocation->function;
    RegSet reserved = {0};
    if (!function->target->uses_flat_scratch && may_need_scratch(allocation)) {
        allocation->resource = choose_scratch_resource(allocation);
        reserved = regset_range(allocation->resource, allocation->resource + 4U);
    }
    if (frame_uses_stack(allocation))
        regset_add(&reserved, ABI_STACK_POINTER);
    if (function->frame.base == ABI_FRAME_POINTER)
        regset_add(&reserved, ABI_FRAME_POINTER);
    if (mir_is_realigned(allocation->function))
        regset_add(&reserved, ABI_BASE_POINTER);
    if (regset_end(&reserved) >= function->max_sgprs)
        job_fail(function->arena->job, mir_block(function, 0)->code.items[0].place,
                 "the stack needs a limit of at least %u SGPRs",
                 MAX(regset_end(&reserved) + 1, MIN_SGPR_LIMIT_WITH_CALLS) + MOST_EXTRA_SGPRS);
    RegSet numbered = regset_without(regset_range(0, function->max_sgprs), reserved);
    allocation->withheld_sgpr = withhold(function, &numbered, allocation->named[BANK_SGPR]);
    return regset_or(numbered, regset_range(REG_VCC, REG_VCC + function->target->mask_dwords));
}

/* Sets aside the VGPRs that the SGPRs' slots need. Most are only withheld, and lowering picks the lowest unused. */
static void reserve_lane_registers(Allocation *allocation, RegisterFile *vgprs)
{
    const MirFunction *function = allocation->function;
    const RegisterFile *sgprs = &allocation->files[BANK_SGPR];
    uint32_t lanes = function->target->wave_size;
    RegSet saved = saved_sgprs(allocation);
    uint32_t save_count = allocation->is_entry_point ? 0 : regset_count(&saved) + 1; /* And lowering's spare SGPR. */
    /* One is for transfers. Aligning tuples needs some room too, however low the pressure is. */
    uint32_t busy = MAX(allocation->liveness.pressure[BANK_VGPR].peak + 1, MIN_VGPR_LIMIT - 1U);
    uint32_t idle = function->max_vgprs - MIN(busy, function->max_vgprs);
    uint32_t share = MAX(function->max_vgprs / VGPRS_FOR_EACH_LANE_REGISTER, allocation->liveness.has_calls ? 1 : idle);
    uint32_t most = MAX(share, MAX(divide_up(save_count, lanes), 1U));
    allocation->lane_register_count = MIN(divide_up(save_count + sgprs->slot_count, lanes), most);
    allocation->lane_registers = arena_array(allocation->scratch, Reg, allocation->lane_register_count);
    allocation->lane_slot_count = MIN(sgprs->slot_count, allocation->lane_register_count * lanes - save_count);
    allocation->needs_transfer_register =
        allocation->lane_slot_count < sgprs->slot_count || allocation->liveness.pressure[BANK_AGPR].peak;

    RegSet named = allocation->named[BANK_VGPR];
    uint32_t withheld = allocation->needs_transfer_register;
    for (uint32_t i = 0; i < allocation->lane_register_count; i++) {
        RegSet safe = regset_without(vgprs->preserved, named);
        unsigned index = allocation->liveness.has_calls ? regset_first(&safe) : NO_INDEX;
        allocation->lane_registers[i] = index == NO_INDEX ? NO_REG : VGPR(index);
        if (index == NO_INDEX) {
            withheld++;
        } else {
            regset_remove(&vgprs->available, index);
            regset_remove(&vgprs->preserved, index);
        }
    }
    for (uint32_t i = 0; i < withheld; i++)
        withhold(function, &vgprs->available, named);
    vgprs->preserved = regset_and(vgprs->preserved, vgprs->available);
    vgprs->allocatable = vgprs->available;
}

/* Given `extra` VGPRs for other purposes. */
static RegisterGoal find_goal(const Allocation *allocation, unsigned extra)
{
    const Liveness *liveness = &allocation->liveness;
    return mir_register_goal(allocation->function, liveness->pressure[BANK_VGPR].peak + extra,
                             liveness->pressure[BANK_AGPR].peak, liveness->has_products ? PRODUCT_MARGIN / 2 : 0);
}

static void check_limit(const MirFunction *function, uint32_t limit, uint32_t least, const char *registers)
{
    if (limit && limit < least)
        job_fail(function->arena->job, mir_block(function, 0)->code.items[0].place,
                 "a limit of %u %s is below the minimum of %u", limit, registers, least);
}

/* `fill` gives a bank its registers and slots. */
static Allocation *fill_files(MirFunction *function, Liveness liveness, void (*fill)(Allocation *, RegisterFile *),
                              Arena *scratch)
{
    check_limit(function, function->source->attributes.max_vgprs, MIN_VGPR_LIMIT, "VGPRs");
    check_limit(function, function->source->attributes.max_sgprs, MIN_SGPR_LIMIT + MOST_EXTRA_SGPRS, "SGPRs");
    const Target *target = function->target;
    Allocation *allocation = arena_array(scratch, Allocation, 1);
    *allocation = (Allocation){.function = function,
                               .scratch = scratch,
                               .liveness = liveness,
                               .is_entry_point = ir_is_entry_point(function->source),
                               .resource = NO_REG};
    find_named_registers(allocation);
    /* With calls, occupancy is also the callees' and the callers' affair. */
    bool aims_at_occupancy = allocation->is_entry_point && !allocation->liveness.has_calls;

    RegisterFile *sgprs = open_file(allocation, BANK_SGPR, available_sgprs(allocation));
    if (aims_at_occupancy)
        sgprs->goal = find_goal(allocation, 0).sgprs;
    fill(allocation, sgprs);

    RegisterFile *agprs = open_file(allocation, BANK_AGPR, regset_range(0, function->max_agprs));
    if (allocation->liveness.pressure[BANK_AGPR].peak)
        fill(allocation, agprs);

    RegisterFile *vgprs = open_file(allocation, BANK_VGPR,
                                    regset_without(regset_range(0, function->max_vgprs), whole_wave_vgprs(function)));
    reserve_lane_registers(allocation, vgprs);
    if (aims_at_occupancy) {
        unsigned extra = allocation->lane_register_count + allocation->needs_transfer_register;
        unsigned total = find_goal(allocation, extra + function->whole_vgpr_count).vectors;
        unsigned taken = extra + (target->has_unified_agprs ? round_up(regset_end(&agprs->used), 4) : 0);
        vgprs->goal = total - MIN(taken, total);
    }
    uint32_t idle_agprs = allocation->liveness.has_calls ? 0 : function->max_agprs - regset_end(&agprs->used);
    vgprs->reloads_are_slow =
        !idle_agprs || allocation->liveness.pressure[BANK_VGPR].peak > function->max_vgprs + idle_agprs;
    fill(allocation, vgprs);
    vgprs->used = regset_or(vgprs->used, whole_wave_vgprs(function));
    return allocation;
}

Allocation *assign_registers(MirFunction *function, Arena *scratch)
{
    Liveness liveness = function->liveness ? *function->liveness : mir_liveness(function, scratch);
    size_t size = function->blocks.count * sizeof *liveness.blocks;
    Allocation *allocation = fill_files(function, liveness, allocate_file, scratch);
    arena_discard(scratch->job, liveness.blocks, size);
    allocation->liveness.blocks = NULL;
    function->liveness = NULL;
    return allocation;
}

static void recall_file(Allocation *allocation, RegisterFile *file)
{
    const MirBankUsage *usage = &allocation->function->usage[file->bank];
    file->slot_count = usage->slot_count;
    memcpy(file->used.words, usage->registers, sizeof usage->registers);
}

Allocation *recall_allocation(MirFunction *function, Arena *scratch)
{
    Liveness liveness = {.has_calls = function->frame.has_calls};
    for (Bank bank = 0; bank < BANK_COUNT; bank++)
        liveness.pressure[bank].peak = function->usage[bank].peak;
    return fill_files(function, liveness, recall_file, scratch);
}
