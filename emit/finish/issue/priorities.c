/* MFMA and other vector instructions share one issue port, and the older wave wins it. So a wave in a long run of
 * arithmetic would keep the matrix unit idle, though another needs only one slot in several to fill it. Waves therefore
 * raise their priority for their products, unless the program sets priorities itself. */
#include "emit/finish/late.h"

enum {
    LONG_RUN = 32 /* Of vector instructions between products. */
};

typedef enum Priority {
    PRIORITY_LOW,
    PRIORITY_HIGH,
    PRIORITY_UNKNOWN,
} Priority;

static void prioritise_block(const InstrVec *instrs, EditVec *edits, Arena *scratch)
{
    Priority priority = PRIORITY_UNKNOWN;
    for (uint32_t i = 0, run = 0, run_start = 0; i < instrs->count; i++) {
        const Instr *instr = &instrs->items[i];
        if (!opcode_is_valu(instr->opcode) || (instr->marks & MARK_FIXED_PLACE))
            continue;
        bool is_product = opcode_is(instr->opcode, OPF_MFMA);
        run_start = run && !is_product ? run_start : i;
        run = is_product ? 0 : run + 1;
        Priority wanted = is_product ? PRIORITY_HIGH : run == LONG_RUN ? PRIORITY_LOW : priority;
        if (wanted != priority)
            edit_insert_immediate(scratch, edits, run_start, OP_S_SETPRIO, wanted);
        priority = wanted;
    }
}

void code_prioritise_products(Code *code, Arena *scratch)
{
    uint32_t first = UINT32_MAX;
    for (uint32_t id = 0; id < code->blocks.count; id++) {
        vec_foreach (const Instr, instr, &code->blocks.items[id].instrs) {
            if (instr->opcode == OP_S_SETPRIO)
                return;
            if (first == UINT32_MAX && opcode_is(instr->opcode, OPF_MFMA))
                first = id;
        }
    }
    EditVec edits = {0};
    for (uint32_t id = first; id < code->blocks.count; id++) {
        prioritise_block(&code->blocks.items[id].instrs, &edits, scratch);
        code_apply_edits(code, &code->blocks.items[id], &edits);
    }
}
