/* Firmware that preloads a kernel's arguments skips its first 256 bytes. Older firmware runs them, so they load the
 * same registers. */
#include "emit/finish/late.h"

void code_add_preload_fallback(Code *code, const FunctionSummary *summary)
{
    static const Opcode loads[] = {OP_S_LOAD_DWORD, OP_S_LOAD_DWORDX2, OP_S_LOAD_DWORDX4, OP_S_LOAD_DWORDX8};
    CodeBlock fallback[2] = {0}; /* The second is padding. */
    InstrVec *instrs = &fallback->instrs;
    KernelInputLayout layout = kernel_input_layout(code->target, summary->inputs, summary->preloaded_dwords);
    Operand arguments = operand_register(layout.regs[INPUT_KERNARG_SEGMENT_PTR], 2);
    for (uint32_t done = 0, log2; done < summary->preloaded_dwords; done += 1U << log2) {
        Reg reg = (Reg)(layout.first_preloaded + done);
        for (log2 = bit_width(summary->preloaded_dwords - done) - 1; reg % sgpr_alignment(1U << log2);)
            log2--;
        Instr load = instr_unary(loads[log2], operand_register(reg, 1U << log2), arguments);
        load.mods.offset = (int32_t)(4 * done);
        vec_push(code->arena, instrs, load);
    }
    Waitcnt wait = NO_WAITS;
    wait.counts[LGKMCNT] = 0;
    vec_push(code->arena, instrs, instr_with_immediate(OP_S_WAITCNT, waitcnt_pack(code->target, wait)));
    vec_push(code->arena, instrs, instr_branch(OP_S_BRANCH, COUNT_OF(fallback)));
    fallback[1].padding = (uint8_t)(KERNEL_CODE_ALIGNMENT - block_size(code->target, fallback));

    vec_foreach (CodeBlock, block, &code->blocks)
        if (block_branch(block))
            block_branch(block)->sources[0].value += COUNT_OF(fallback);
    code->blocks.items[0].is_branch_target = true;
    vec_reserve(code->arena, &code->blocks, COUNT_OF(fallback));
    memmove(code->blocks.items + COUNT_OF(fallback), code->blocks.items, code->blocks.count * sizeof(CodeBlock));
    memcpy(code->blocks.items, fallback, sizeof fallback);
    code->blocks.count += COUNT_OF(fallback);
}
