/* Collects the instructions that lowering writes, and puts them in their blocks. */
#include "regalloc/lower/lowering.h"

MirInstr *lower_pieces(Lowering *lowering, Opcode opcode, const Piece *pieces, unsigned count)
{
    unsigned dwords[2] = {0};
    for (unsigned i = 0; i < count; i++)
        dwords[i >= opcode_info(opcode)->def_count] += pieces[i].dwords;
    MirInstr instr = mir_instr(lowering->function, opcode, dwords[0], dwords[1]);
    instr.place = lowering->place;
    MirOperand *operand = instr.operands;
    for (const Piece *piece = pieces; piece != pieces + count; piece++) {
        for (unsigned i = 0; i < piece->dwords; i++, operand++) {
            *operand = piece->first;
            if (operand->kind != MIR_REGISTER)
                continue;
            operand->reg = (Reg)(operand->reg + i);
            operand->flags = i ? MIR_JOINED : 0;
            RegisterFile *file = &lowering->allocation->files[reg_bank(operand->reg)];
            regset_add(&file->used, (unsigned)(operand->reg - file->first));
        }
    }
    vec_push(lowering->allocation->scratch, &lowering->code, instr);
    return &vec_last(&lowering->code);
}

void show_lowered(const Lowering *lowering, BlockId id, const MirInstr *pseudo, uint32_t start)
{
    const LoweringWatcher *watcher = lowering->watcher;
    uint32_t count = lowering->code.count - start;
    if (watcher)
        watcher->watch(watcher->data, id, pseudo, count ? lowering->code.items + start : NULL, count);
}

void insert_lowered(Lowering *lowering, BlockId id, uint32_t index)
{
    MirBlock *block = mir_block(lowering->function, id);
    uint32_t count = lowering->code.count;
    if (!count)
        return;
    reserve_code(lowering->function, block, count);
    MirInstr *at = block->code.items + index;
    memmove(at + count, at, (block->code.count - index) * sizeof *at);
    memcpy(at, lowering->code.items, count * sizeof *at);
    block->code.count += count;
    lowering->code.count = 0;
}
