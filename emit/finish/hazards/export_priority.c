/* On gfx115x, a wave that exports must run at a raised priority, and drop it until each run of exports is out. */
#include "emit/finish/late.h"

enum {
    NORMAL_PRIORITY = 2,
    HIGHEST_PRIORITY = 3
};

static bool contains(const Code *code, Opcode opcode)
{
    vec_foreach (const CodeBlock, block, &code->blocks)
        vec_foreach (const Instr, instr, &block->instrs)
            if (instr->opcode == opcode)
                return true;
    return false;
}

static void yield_to_exports(Arena *scratch, EditVec *edits, uint32_t index, bool goes_on)
{
    edit_insert_immediate(scratch, edits, index, OP_S_SETPRIO, 0);
    if (goes_on)
        edit_insert(scratch, edits, index, instr_wait_on(OP_S_WAITCNT_EXPCNT, 0));
    edit_insert_immediate(scratch, edits, index, OP_S_NOP, 0);
    edit_insert_immediate(scratch, edits, index, OP_S_NOP, 0);
    if (goes_on)
        edit_insert_immediate(scratch, edits, index, OP_S_SETPRIO, NORMAL_PRIORITY);
}

void code_set_export_priority(Code *code, Arena *scratch)
{
    bool callee_may_export = ir_is_graphics_shader(code->source) && contains(code, OP_S_SWAPPC_B64);
    if (!callee_may_export && !contains(code, OP_EXP))
        return;
    EditVec edits = {0};
    edit_insert_immediate(scratch, &edits, 0, OP_S_SETPRIO, NORMAL_PRIORITY);
    vec_foreach (CodeBlock, block, &code->blocks) {
        for (uint32_t i = 0; i < block->instrs.count; i++) {
            Instr *instr = &block->instrs.items[i];
            Opcode next = i + 1 < block->instrs.count ? instr[1].opcode : OP_INVALID;
            if (instr->opcode == OP_S_SETPRIO)
                instr->sources[0].value = MIN(instr->sources[0].value + NORMAL_PRIORITY, HIGHEST_PRIORITY);
            if (instr->opcode == OP_EXP && next != OP_EXP)
                yield_to_exports(scratch, &edits, i + 1, next != OP_S_ENDPGM);
        }
        code_apply_edits(code, block, &edits);
    }
}
