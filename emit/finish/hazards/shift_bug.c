/* On gfx90a, a 64-bit shift also reads the VGPR after its amount, and goes wrong if the wave doesn't own that one. So
 * an amount in the function's last VGPR, at the end of a granule, moves elsewhere for the shift. */
#include "emit/finish/late.h"

static bool is_wide_shift(Opcode opcode)
{
    return opcode == OP_V_LSHLREV_B64 || opcode == OP_V_LSHRREV_B64 || opcode == OP_V_ASHRREV_I64;
}

static void swap_pairs(Arena *arena, EditVec *edits, uint32_t index, Reg a, Reg b)
{
    for (Reg half = 0; half < 2; half++) {
        Operand first = operand_register((Reg)(a + half), 1), second = operand_register((Reg)(b + half), 1);
        edit_insert(arena, edits, index,
                    (Instr){.opcode = OP_V_SWAP_B32, .defs = {first, second}, .sources = {second, first}});
    }
}

static void follow_swap(Operand *operand, Operand from, Reg to)
{
    if (operands_overlap(*operand, from))
        operand->reg = (Reg)(operand->reg - from.reg + to);
}

static void move_amount(Arena *arena, EditVec *edits, uint32_t index, Instr *shift)
{
    Operand result = shift->defs[0];
    shift->avoids = 0;
    if (!operands_overlap(result, shift->sources[1])) {
        Operand amount = operand_register(result.reg, 1);
        edit_insert(arena, edits, index, instr_unary(OP_V_MOV_B32, amount, shift->sources[0]));
        shift->sources[0] = amount;
        return;
    }
    /* The amount's pair may be the value too, so the whole pair changes places with one that the shift doesn't use. */
    Operand last = operand_register((Reg)(shift->sources[0].reg - 1), 2);
    Reg spare = result.reg == VGPR(0) ? VGPR(2) : VGPR(0);
    follow_swap(&shift->defs[0], last, spare);
    follow_swap(&shift->sources[0], last, spare);
    follow_swap(&shift->sources[1], last, spare);
    swap_pairs(arena, edits, index, last.reg, spare);
    swap_pairs(arena, edits, index + 1, last.reg, spare);
}

void code_avoid_shift_bug(Code *code, uint32_t vgprs, Arena *scratch)
{
    if (!vgprs || vgprs % code->target->vgpr_granule)
        return;
    EditVec edits = {0};
    vec_foreach (CodeBlock, block, &code->blocks) {
        for (uint32_t i = 0; i < block->instrs.count; i++) {
            Instr *instr = &block->instrs.items[i];
            if (is_wide_shift(instr->opcode) &&
                operands_overlap(instr->sources[0], operand_register(VGPR(vgprs - 1), 1)))
                move_amount(scratch, &edits, i, instr);
        }
        code_apply_edits(code, block, &edits);
    }
}
