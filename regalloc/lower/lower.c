/* Replaces the allocator's pseudo-instructions with real ones, lays out the frame, and counts what is used. */
#include "regalloc/lower/frame.h"

/* The lowest of the candidates, if possible one that needs no saving. Allocation has withheld enough. */
static Reg take_unused(const RegisterFile *file, RegSet *candidates)
{
    RegSet cheap = regset_without(*candidates, file->costly);
    unsigned index = regset_first(regset_is_empty(cheap) ? candidates : &cheap);
    if (index == NO_INDEX)
        job_fail(file->function->arena->job, mir_block(file->function, 0)->code.items[0].place,
                 "the arguments leave no registers for spills");
    regset_remove(candidates, index);
    return (Reg)(file->first + index);
}

static void choose_own_registers(Lowering *lowering)
{
    Allocation *allocation = lowering->allocation;
    const MirFunction *function = lowering->function;
    const RegisterFile *sgprs = &allocation->files[BANK_SGPR], *vgprs = &allocation->files[BANK_VGPR];
    RegSet unused = regset_and(sgprs->available, regset_range(0, REG_VCC));
    regset_add(&unused, allocation->withheld_sgpr);
    unused = regset_without(unused, sgprs->used);
    lowering->spare = take_unused(sgprs, &unused);

    unused = regset_without(regset_range(0, function->max_vgprs), vgprs->used);
    for (uint32_t i = 0; i < allocation->lane_register_count; i++) {
        if (allocation->lane_registers[i] == NO_REG)
            allocation->lane_registers[i] = take_unused(vgprs, &unused);
        else
            regset_remove(&unused, allocation->lane_registers[i] - (unsigned)REG_VGPR0);
    }
    lowering->transfer = allocation->needs_transfer_register ? take_unused(vgprs, &unused) : NO_REG;
}

/* Callees may overwrite AGPRs, and saving one would cost the very access that it replaces. */
static void choose_slot_agprs(Lowering *lowering)
{
    const Allocation *allocation = lowering->allocation;
    const RegisterFile *agprs = &allocation->files[BANK_AGPR];
    RegSet cheap = regset_without(agprs->available, agprs->costly);
    unsigned first = regset_end(&agprs->used), end = regset_end(&cheap);
    lowering->first_slot_agpr = AGPR(first);
    if (lowering->function->optimise && !allocation->liveness.has_calls && first < end)
        lowering->agpr_slot_count = MIN(end - first, allocation->files[BANK_VGPR].slot_count);
}

static bool is_lost_in_calls(const Lowering *lowering, uint32_t lane_register)
{
    return lowering->allocation->liveness.has_calls &&
           !mir_survives_calls(lowering->function, lowering->allocation->lane_registers[lane_register]);
}

static uint32_t take_frame_dwords(MirFrame *frame, uint32_t count)
{
    uint32_t offset = round_up(frame->size, 4);
    frame->size = offset + 4 * count;
    return offset;
}

static void lay_out_slots(Lowering *lowering)
{
    const Allocation *allocation = lowering->allocation;
    const RegisterFile *files = allocation->files;
    MirFrame *frame = &lowering->function->frame;
    lowering->slot_offsets[BANK_VGPR] =
        take_frame_dwords(frame, files[BANK_VGPR].slot_count - lowering->agpr_slot_count);
    lowering->slot_offsets[BANK_AGPR] = take_frame_dwords(frame, files[BANK_AGPR].slot_count);
    lowering->slot_offsets[BANK_SGPR] =
        take_frame_dwords(frame, divide_up(files[BANK_SGPR].slot_count - allocation->lane_slot_count, SGPRS_PER_DWORD));
    lowering->lane_offset = frame->size;
    for (uint32_t i = 0; i < allocation->lane_register_count; i++)
        take_frame_dwords(frame, is_lost_in_calls(lowering, i));
}

/* A callee keeps the inactive lanes of every VGPR, so only the active ones need saving. */
static void access_lost_lanes(Lowering *lowering, Direction direction)
{
    uint32_t offset = lowering->lane_offset;
    for (uint32_t i = 0; i < lowering->allocation->lane_register_count; i++) {
        if (is_lost_in_calls(lowering, i)) {
            access_frame(lowering, direction, lowering->allocation->lane_registers[i], 1, offset);
            offset += 4;
        }
    }
}

static bool has_own_resource(const Allocation *allocation)
{
    return allocation->resource != NO_REG && allocation->resource != ABI_SCRATCH_RESOURCE;
}

static void lower_call(Lowering *lowering, const MirInstr *call)
{
    Reg resource = lowering->allocation->resource;
    for (Reg i = 0; i < 4 && has_own_resource(lowering->allocation); i += 2)
        lower_to(lowering, OP_S_MOV_B64, registers(ABI_SCRATCH_RESOURCE + i, 2), registers(resource + i, 2));
    access_lost_lanes(lowering, STORE);
    vec_push(lowering->allocation->scratch, &lowering->code, *call);
    lowering->spare_offset = NOTHING_KNOWN;
    access_lost_lanes(lowering, LOAD);
    regset_add(&lowering->allocation->files[BANK_SGPR].used, ABI_RETURN_ADDRESS + 1);
}

/* Often the block goes on to narrow exec, which can as well start from the saved one. */
static void restore_exec(Lowering *lowering, Piece all)
{
    const MirInstr *next = lowering->next;
    if (next->opcode == MIR_BODY_END && ++next != lowering->end &&
        (next->opcode == for_wave_size(lowering, OP_S_AND_B32, OP_S_AND_B64) ||
         next->opcode == for_wave_size(lowering, OP_S_ANDN2_B32, OP_S_ANDN2_B64)) &&
        mir_defs(next)->reg == REG_EXEC && mir_uses(next)->kind == MIR_REGISTER && mir_uses(next)->reg == REG_EXEC &&
        mir_uses(next)[all.dwords].kind == MIR_TEMP) {
        for (unsigned i = 0; i < all.dwords; i++)
            mir_uses(next)[i].reg = (Reg)(all.first.reg + i);
        return;
    }
    lower_to(lowering, for_wave_size(lowering, OP_S_MOV_B32, OP_S_MOV_B64), lane_mask(lowering, REG_EXEC), all);
}

/* `from` and `to` are lane successors, or BOTH_EDGES. Returns the one that exec is left at. */
static uint32_t lower_edge(Lowering *lowering, uint32_t from, uint32_t to)
{
    if (from == to)
        return to;
    const MirInstr *next = lowering->next, *body_end = next;
    while (body_end->opcode != MIR_BODY_END)
        body_end++;
    if (!body_end->def_count || !body_end->use_count)
        job_bug(lowering->function->arena->job, body_end->place, "a critical lane edge has no masks");
    MirOperand taken = *mir_uses(body_end);
    Piece mask = taken.kind == MIR_IMMEDIATE ? (Piece){taken, 1} : lane_mask(lowering, taken.reg);
    if (from == BOTH_EDGES && taken.kind == MIR_TEMP && next->opcode == MIR_PARALLEL_COPY &&
        next[1].opcode == MIR_EDGE && lower_masked_copy(lowering, next, mask, to == 0)) {
        lowering->next++;
        return from;
    }

    Piece exec = lane_mask(lowering, REG_EXEC), all = lane_mask(lowering, mir_defs(body_end)->reg);
    Opcode save_and_invert = for_wave_size(lowering, OP_S_ANDN1_SAVEEXEC_B32, OP_S_ANDN1_SAVEEXEC_B64);
    if (to == BOTH_EDGES) {
        restore_exec(lowering, all);
    } else if (to == 0) {
        lower_to(lowering, for_wave_size(lowering, OP_S_AND_SAVEEXEC_B32, OP_S_AND_SAVEEXEC_B64), all, mask);
    } else if (from == BOTH_EDGES && target_has_opcode(lowering->target, save_and_invert)) {
        lower_to(lowering, save_and_invert, all, mask);
    } else {
        if (from == BOTH_EDGES)
            lower_to(lowering, for_wave_size(lowering, OP_S_MOV_B32, OP_S_MOV_B64), all, exec);
        lower_to(lowering, for_wave_size(lowering, OP_S_ANDN2_B32, OP_S_ANDN2_B64), exec, all, mask);
    }
    return to;
}

/* As is the original definition of a constant that spilling makes again at every use. */
static bool is_unread(const MirInstr *move)
{
    bool is_unread = true;
    for (unsigned i = 0; is_unread && i < move->def_count; i++)
        is_unread = move->operands[i].kind == MIR_TEMP && (move->operands[i].flags & MIR_KILL);
    return is_unread;
}

static inline bool needs_lowering(const MirInstr *instr)
{
    if (!mir_is_pseudo(instr))
        return is_move(instr) && is_unread(instr);
    return (instr->opcode >= MIR_PARALLEL_COPY && instr->opcode <= MIR_EDGE) || instr->opcode == MIR_CALL;
}

static const MirInstr *skip_real_code(const MirInstr *instr, const MirInstr *end)
{
    while (instr != end && !needs_lowering(instr))
        instr++;
    return instr;
}

static void lower_block(Lowering *lowering, BlockId id)
{
    MirBlock *block = mir_block(lowering->function, id);
    if (!block->code.count)
        return;
    const MirInstr *end = lowering->end = block->code.items + block->code.count;
    const MirInstr *instr = skip_real_code(block->code.items, end);
    uint32_t kept = (uint32_t)(instr - block->code.items), edge = BOTH_EDGES;
    lowering->spare_offset = NOTHING_KNOWN;
    while (instr != end) {
        lowering->next = instr + 1;
        lowering->place = instr->place;
        uint32_t start = lowering->code.count;
        if (instr->opcode == MIR_PARALLEL_COPY)
            lower_parallel_copy(lowering, instr);
        else if (instr->opcode == MIR_SPILL || instr->opcode == MIR_RELOAD)
            lower_slot_access(lowering, instr);
        else if (instr->opcode == MIR_EDGE)
            edge = lower_edge(lowering, edge, instr->detail);
        else if (instr->opcode == MIR_CALL)
            lower_call(lowering, instr);
        /* An edge that takes the next copy with it has no code of its own. */
        if (lowering->next != instr + 1)
            show_lowered(lowering, id, instr++, lowering->code.count);
        if (mir_is_pseudo(instr))
            show_lowered(lowering, id, instr, start);

        instr = skip_real_code(lowering->next, end);
        uint32_t count = (uint32_t)(instr - lowering->next);
        vec_reserve_moving(lowering->allocation->scratch, &lowering->code, count + 1);
        memcpy(lowering->code.items + lowering->code.count, lowering->next, count * sizeof *instr);
        lowering->code.count += count;
    }
    lowering->next = end;
    block->code.count = kept;
    if (lowering->code.count)
        insert_lowered(lowering, id, kept);
}

/* Selection names s[0:3] for the scratch resource wherever it is. */
static void redirect_resource(const Allocation *allocation)
{
    vec_foreach (const MirBlock, block, &allocation->function->blocks) {
        vec_foreach (const MirInstr, instr, &block->code) {
            for (MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
                if (use->kind == MIR_REGISTER && use->reg < ABI_SCRATCH_RESOURCE + 4)
                    use->reg = (Reg)(use->reg + allocation->resource);
            }
        }
    }
}

static void count_resources(const Allocation *allocation, uint32_t scratch_size)
{
    const MirFunction *function = allocation->function;
    const RegisterFile *files = allocation->files;
    Resources *own = &function->summary->own;
    RegSet numbered = regset_and(files[BANK_SGPR].used, regset_range(0, REG_VCC));
    own->sgprs = regset_end(&numbered);
    if (scratch_size && allocation->resource != NO_REG)
        own->sgprs = MAX(own->sgprs, allocation->resource + 4U);
    own->vgprs = regset_end(&files[BANK_VGPR].used);
    own->agprs = regset_end(&files[BANK_AGPR].used);
    own->uses_vcc |= regset_has(&files[BANK_SGPR].used, REG_VCC) || regset_has(&files[BANK_SGPR].used, REG_VCC_HI);
    RegSet changed = regset_without(files[BANK_VGPR].used, files[BANK_VGPR].costly);
    if (function->first_kept_vgpr)
        function->summary->first_kept_vgpr = MAX(function->first_kept_vgpr, VGPR(regset_end(&changed)));
    own->scratch_size = scratch_size + function->frame.outgoing_size;
    own->has_dynamic_stack |= function->frame.has_dynamic_allocas;
}

void lower_allocation(Allocation *allocation, const LoweringWatcher *watcher)
{
    MirFunction *function = allocation->function;
    Lowering lowering = {.allocation = allocation,
                         .function = function,
                         .target = function->target,
                         .watcher = watcher,
                         .base = function->frame.base};
    choose_own_registers(&lowering);
    choose_slot_agprs(&lowering);
    lay_out_slots(&lowering);
    if (has_own_resource(allocation))
        redirect_resource(allocation);
    for (BlockId id = 0; id < function->blocks.count; id++) {
        mir_prefetch(function, id);
        lower_block(&lowering, id);
        for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
            mir_block(function, id)->edges[graph].phis.count = 0;
    }
    count_resources(allocation,
                    allocation->is_entry_point ? add_entry_point_frame(&lowering) : add_function_frame(&lowering));
}
