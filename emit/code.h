/* One function's final instructions, as the late passes leave them and the writers read them. */
#pragma once

#include "mir/prefetch.h"

typedef VEC(Instr) InstrVec;

/* A branch's label is its target's index among the blocks, and an operand's symbol is a GlobalId. Only a block's last
 * instruction may branch to a label. */
typedef struct CodeBlock {
    InstrVec instrs;
    uint32_t offset; /* These two are in bytes, and only for relaying branches. */
    uint32_t size;   /* 0 if the block has changed since it was measured. */
    bool is_branch_target;
    uint8_t padding; /* In a block that never runs, the bytes up to a multiple of KERNEL_CODE_ALIGNMENT. */
} CodeBlock;

typedef struct Code {
    Arena *arena;
    const Target *target;
    const IrFunction *source;
    VEC(CodeBlock) blocks; /* In their order in memory. */
    /* Whether any instruction is an MFMA, or reads other lanes. They spare most functions a search. */
    bool has_mfma, crosses_lanes;
    IdVec symbols; /* The GlobalId of each operand that has one, in order. */
} Code;

/* The block's branch to a label, or NULL. */
static inline Instr *block_branch(const CodeBlock *block)
{
    Instr *last = block->instrs.count ? &vec_last(&block->instrs) : NULL;
    return last && last->sources[0].kind == OPERAND_LABEL ? last : NULL;
}

/* As mir_prefetch. */
PREFETCHER code_prefetch(const Code *code, const CodeBlock *block)
{
    if (code->blocks.count >= CACHED_BLOCKS && &vec_last(&code->blocks) - block >= PREFETCH_LEAD)
        prefetch_lines(block[PREFETCH_LEAD].instrs.items, 6);
}

static inline size_t code_instr_count(const Code *code)
{
    size_t count = 0;
    vec_foreach (const CodeBlock, block, &code->blocks)
        count += block->instrs.count;
    return count;
}

/* In bytes. The writers have no need to ask, since they see each encoding. */
uint32_t code_size(const Code *code);

/* Runs every late pass on an allocated function, and adds to `summary->own` what its inline assembly names. The code
 * lives in `arena`. With `verify`, an instruction that the target can't run ends the job. */
Code code_finish(const MirFunction *function, bool verify, Arena *arena, Arena *scratch);
