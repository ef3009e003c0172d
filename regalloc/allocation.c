#include "regalloc/allocation.h"

Clobbers file_clobbers(const RegisterFile *file, const MirInstr *instr)
{
    const MirFunction *function = file->function;
    Clobbers clobbers = {0};
    if (instr->opcode == MIR_INLINE_ASM) {
        const MirAssembly *assembly = &function->assemblies.items[instr->detail];
        for (uint32_t i = 0; i < assembly->clobber_count; i++) {
            if (reg_bank(assembly->clobbers[i]) == file->bank)
                regset_add(&clobbers.early, (unsigned)(assembly->clobbers[i] - file->first));
        }
    } else if (instr->opcode == MIR_TAIL_CALL) {
        clobbers.early = file->costly; /* The epilogue comes first. */
    } else if (instr->opcode == MIR_CALL) {
        clobbers.late = regset_without(file->available, file->preserved);
        /* A shader keeps its scratch resource elsewhere, and copies it here for the callee. */
        if (file->bank == BANK_SGPR && !function->target->uses_flat_scratch)
            clobbers.early = regset_and(file->available, regset_range(ABI_SCRATCH_RESOURCE, ABI_SCRATCH_RESOURCE + 4));
    }
    return clobbers;
}

void file_fail_too_small(const RegisterFile *file, const MirInstr *instr)
{
    static const char *const names[BANK_COUNT] = {"SGPRs", "VGPRs", "AGPRs"};
    const MirFunction *function = file->function;
    uint32_t asked = function->source->attributes.max_sgprs;
    uint32_t limits[BANK_COUNT] = {asked ? asked : function->max_sgprs, function->max_vgprs, function->max_agprs};
    job_fail(function->arena->job, instr->place, "this needs more %s than the limit of %u leaves free",
             names[file->bank], limits[file->bank]);
}

void reserve_code(MirFunction *function, MirBlock *block, uint32_t extra)
{
    size_t wanted = (size_t)block->code.count + extra;
    if (wanted <= block->code.capacity)
        return;
    block->code.capacity = 0; /* So that it doesn't double. */
    vec_reserve(function->arena, &block->code, extra + wanted / 8);
}

void apply_insertions(MirFunction *function, MirBlock *block, Insertions *insertions)
{
    if (!insertions->count)
        return;
    reserve_code(function, block, insertions->count);
    MirInstr *code = block->code.items;
    uint32_t end = block->code.count;
    block->code.count += insertions->count;
    while (insertions->count) {
        uint32_t shift = insertions->count;
        const Insertion *insertion = &vec_pop(insertions);
        memmove(code + insertion->index + shift, code + insertion->index, (end - insertion->index) * sizeof *code);
        code[insertion->index + shift - 1] = insertion->instr;
        end = insertion->index;
    }
}

uint32_t file_code_start(const RegisterFile *file, const MirBlock *block)
{
    for (uint32_t i = 0; file->graph == LANES && i < block->code.count; i++) {
        if (block->code.items[i].opcode == MIR_BODY)
            return i + 1;
    }
    return 0;
}

uint32_t allocation_slot(const Allocation *allocation, Temp temp)
{
    Home home = file_home(&allocation->files[mir_bank(allocation->function, temp)], temp);
    return home.kind == HOME_SLOT ? home.value : NO_SLOT;
}

uint32_t allocation_slot_count(const Allocation *allocation, Bank bank)
{
    return allocation->files[bank].slot_count;
}
