/* emit/finish turns allocated machine IR into physical code. These are the steps of code_finish, and what they share.
 */
#pragma once

#include "emit/code.h"

Code code_flatten(const MirFunction *function, bool verify, Arena *arena, Arena *scratch);

/* hazards/: what the hardware needs to give the right result. */
void code_avoid_shift_bug(Code *code, uint32_t vgprs, Arena *scratch);
void code_insert_waits(Code *code, bool optimise, Arena *scratch);
void code_insert_wait_states(Code *code, Arena *scratch);
void code_fix_interlocks(Code *code, Arena *scratch);
void code_guard_sgpr_reads(Code *code, Arena *scratch);
void code_set_export_priority(Code *code, Arena *scratch);

/* issue/: how neighbouring instructions go out together. */
void code_pair_dual_issue(Code *code, Arena *scratch);
void code_split_replayed_runs(Code *code, Arena *scratch);
void code_form_clauses(Code *code, Arena *scratch);
void code_prioritise_products(Code *code, Arena *scratch);
void code_insert_delays(Code *code, Arena *scratch);

void code_add_preload_fallback(Code *code, const FunctionSummary *summary);

/* Returns whether every branch reaches its label. If one doesn't, it leaves the offsets that relaying needs. */
bool code_lay_out(Code *code);
void code_relay_far_branches(Code *code, Arena *scratch);

/* Parts of flattening. */
/* It may add blocks. Its branches have MARK_FIXED_PLACE, and their final labels. */
void expand_inline_assembly(const MirFunction *function, const MirInstr *instr, Code *code);
/* Picks a shorter encoding with the same effect, if there is one. */
void shrink_instr(const Target *target, Instr *instr);

typedef enum InstrMark {
    MARK_SOFT_WAIT = 1 << 0,      /* An s_waitcnt that stands for a MIR_WAIT, and has its WaitEvents for an operand. */
    MARK_GLOBAL = 1 << 1,         /* A flat access that is known not to reach LDS. */
    MARK_GLUED = 1 << 2,          /* No branch may come between it and the instruction before it. */
    MARK_FIXED_PLACE = 1 << 3,    /* From inline assembly: it is neither moved nor paired. */
    MARK_WRITTEN_LATER = 1 << 4,  /* A scalar load of memory that a later store may change. */
    MARK_RELEASED_LATER = 1 << 5, /* One of memory that a later release may let others change. */
    MARK_APART = 1 << 6,          /* As IR_APART. */
    MARK_PLAIN = 1 << 7,          /* See instr_summarise. */
} InstrMark;

/* A set of registers, hashed to one word. Two sets whose footprints don't meet share no register. An instruction's
 * `avoids` lacks the bits of those that it names, so 0 is always right there: whatever renames one sets that. */
typedef uint64_t Footprint;

#define ANY_FOOTPRINT UINT64_MAX

/* The banks start far apart, since their low registers are the busiest. */
static inline unsigned footprint_bit(unsigned reg)
{
    return (reg + 44 * (reg / BANK_SIZE)) % 64;
}

/* For up to 32. */
static inline Footprint registers_footprint(unsigned reg, unsigned dwords)
{
    Footprint run = ((Footprint)1 << dwords % 64) - 1;
    return run << footprint_bit(reg) | run >> -footprint_bit(reg) % 64;
}

static inline Footprint operand_footprint(Operand operand)
{
    return registers_footprint(operand.reg, operand.dwords);
}

static inline bool instr_may_touch(const Instr *instr, Footprint registers)
{
    return registers & ~instr->avoids;
}

/* Notes what lets the passes step over an instruction, or over the whole function. `named` covers its operands.
 *
 * Most instructions are plain: arithmetic on whole registers, whose only result is a VGPR for a vector instruction, and
 * numbered SGPRs or SCC for a scalar one. Such a one matters to a wait or a hazard only through its registers. */
static inline void instr_summarise(Code *code, Instr *instr, Footprint named)
{
    const uint64_t harmless = OPF_READS_SCC | OPF_WRITES_SCC | OPF_READS_EXEC | OPF_COMMUTATIVE | OPF_ACCUMULATES |
                              OPF_FLOAT_MODS | OPF_CLAMP | OPF_OMOD | OPF_OP_SEL | OPF_SHORT_ONLY | OPF_SIGNED;
    const OpcodeInfo *info = opcode_info(instr->opcode);
    instr->avoids = ~named;
    if ((info->flags & ~harmless) || instr->mods.variant || instr->mods.op_sel) {
        code->has_mfma |= (info->flags & OPF_MFMA) != 0;
        code->crosses_lanes |= (info->flags & OPF_CROSS_LANE) || instr_is_dpp(instr);
        return;
    }
    if (operand_is_vgpr(instr->defs[0])
            ? info->def_count == 1 && info->sources[0] != OT_AGPR && info->format <= FORMAT_VOP3P
            : info->format < FORMAT_SMEM && instr->defs[0].reg < REG_VCC)
        instr->marks |= MARK_PLAIN;
}

/* The index of the first from `index` on that isn't plain or may touch the registers, or else the count. */
static inline uint32_t skip_plain(const InstrVec *instrs, uint32_t index, Footprint registers)
{
    while (index < instrs->count && (instrs->items[index].marks & MARK_PLAIN) &&
           !instr_may_touch(&instrs->items[index], registers))
        index++;
    return index;
}

/* Instructions. */

/* With no operands. Compilers clear a whole Instr with a slow loop, but not its parts. */
static inline void instr_start(Instr *instr, Opcode opcode, Place place, const Modifiers *mods)
{
    instr->opcode = (uint16_t)opcode;
    instr->note = instr->marks = 0;
    instr->place = place;
    instr->avoids = ANY_FOOTPRINT;
    instr->mods = *mods;
    memset(instr->operands, 0, sizeof instr->operands);
}

static inline Instr instr_with_immediate(Opcode opcode, uint32_t immediate)
{
    return (Instr){.opcode = (uint16_t)opcode, .avoids = ANY_FOOTPRINT, .sources = {operand_constant(immediate)}};
}

static inline Instr instr_unary(Opcode opcode, Operand def, Operand source)
{
    return (Instr){.opcode = (uint16_t)opcode, .defs = {def}, .sources = {source}};
}

static inline Instr instr_binary(Opcode opcode, Operand def, Operand a, Operand b)
{
    return (Instr){.opcode = (uint16_t)opcode, .defs = {def}, .sources = {a, b}};
}

static inline Instr instr_branch(Opcode opcode, uint32_t label)
{
    return (Instr){.opcode = (uint16_t)opcode, .avoids = ANY_FOOTPRINT, .sources = {operand_label(label)}};
}

/* For the instructions that wait on one counter. */
static inline Instr instr_wait_on(Opcode opcode, uint32_t count)
{
    if (opcode_format(opcode) == FORMAT_SOPP)
        return instr_with_immediate(opcode, count);
    return (Instr){.opcode = (uint16_t)opcode, .sources = {operand_register(REG_NULL, 1), operand_constant(count)}};
}

/* The fields of s_waitcnt_depctr, which GFX12 calls s_wait_alu. Clearing one waits for its counter to reach zero. */
typedef enum Dependence {
    DEP_SALU_SGPR_WRITE = 0x0001,
    DEP_VALU_VCC_WRITE = 0x0002,
    DEP_MEMORY_SOURCE_READ = 0x001c,
    DEP_VALU_SGPR_WRITE = 0x0e00,
    DEP_SGPR_WRITES = DEP_SALU_SGPR_WRITE | DEP_VALU_VCC_WRITE | DEP_VALU_SGPR_WRITE,
    DEP_VALU_VGPR_WRITE = 0xf000,
} Dependence;

static inline Instr instr_depctr(unsigned dependences)
{
    return instr_with_immediate(OP_S_WAITCNT_DEPCTR, ~dependences & UINT16_MAX);
}

/* An SGPR or a special register that can be written. */
static inline bool operand_is_scalar(Operand operand)
{
    return operand.kind == OPERAND_REGISTER && operand.reg <= REG_EXEC_HI && operand.reg != REG_NULL;
}

static inline bool operands_overlap(Operand a, Operand b)
{
    return MAX(a.reg, b.reg) < MIN(a.reg + a.dwords, b.reg + b.dwords) && a.reg != REG_NULL && b.reg != REG_NULL;
}

#define registers_foreach(number, operand)                                                                             \
    for (size_t number = (operand).reg, number##_end = (number) + (operand).dwords; (number) != number##_end;          \
         (number)++)

/* At most, since DPP and SDWA may add an old value. */
static inline unsigned instr_source_count(const Instr *instr)
{
    return instr->mods.variant ? MAX_SOURCES : opcode_info(instr->opcode)->source_count;
}

/* Whether it has at most one result and three sources, of a dword each. Most have, and a pass can take those without a
 * branch, through register_or_null. */
static inline bool instr_is_narrow(const Instr *instr)
{
    const Operand *defs = instr->defs, *sources = instr->sources;
    unsigned others = defs[1].kind | sources[3].kind | sources[4].kind;
    return (defs[0].dwords | sources[0].dwords | sources[1].dwords | sources[2].dwords | others << 1) <= 1;
}

static inline size_t register_or_null(const Operand *narrow)
{
    return REG_NULL + ((size_t)narrow->reg - REG_NULL) * narrow->dwords;
}

/* These two see only the operands, not what an opcode implies. */
static inline bool instr_reads(const Instr *instr, Operand registers)
{
    for (unsigned i = 0, count = instr_source_count(instr); i < count; i++)
        if (operands_overlap(instr->sources[i], registers))
            return true;
    return false;
}

static inline bool instr_writes(const Instr *instr, Operand registers)
{
    return operands_overlap(instr->defs[0], registers) || operands_overlap(instr->defs[1], registers);
}

static inline bool instr_writes_exec(const Instr *instr)
{
    return opcode_is(instr->opcode, OPF_WRITES_EXEC) || instr_writes(instr, operand_register(REG_EXEC, 2));
}

/* The array entries that it takes: two for a VOPD pair. */
static inline unsigned instr_halves(const Instr *instr)
{
    return instr->mods.variant == VARIANT_DUAL_X ? 2 : 1;
}

/* A call, a tail call or a return. */
static inline bool instr_leaves_function(const Instr *instr)
{
    return instr->opcode == OP_S_SWAPPC_B64 || instr->opcode == OP_S_SETPC_B64;
}

static inline void bitset_add_registers(BitWord *set, Operand operand)
{
    if (operand.reg != REG_NULL)
        registers_foreach (reg, operand)
            bitset_add(set, (Reg)reg);
}

static inline bool bitset_has_any_register(const BitWord *set, Operand operand)
{
    registers_foreach (reg, operand)
        if (bitset_has(set, (Reg)reg))
            return true;
    return false;
}

/* Blocks. */

uint32_t block_size(const Target *target, const CodeBlock *block);

/* Returns how many there are. */
unsigned code_successors(const Code *code, uint32_t block, uint32_t successors[2]);

/* Changes to a block, made together so that each instruction moves once. They are noted in the block's order. */

typedef struct Edit {
    uint32_t index;
    uint16_t opcode;    /* Of what goes before the instruction at `index`, or OP_INVALID to remove that. */
    uint16_t immediate; /* Its one operand, unless there is an `instr`. */
    const Instr *instr;
} Edit;

typedef VEC(Edit) EditVec;

static inline void edit_insert_immediate(Arena *arena, EditVec *edits, uint32_t index, Opcode opcode,
                                         unsigned immediate)
{
    vec_push(arena, edits, (Edit){index, (uint16_t)opcode, (uint16_t)immediate, NULL});
}

static inline void edit_remove(Arena *arena, EditVec *edits, uint32_t index)
{
    edit_insert_immediate(arena, edits, index, OP_INVALID, 0);
}

void edit_insert(Arena *arena, EditVec *edits, uint32_t index, Instr instr);

/* Empties `edits`. */
void code_apply_edits(Code *code, CodeBlock *block, EditVec *edits);

/* A forward dataflow problem whose transfer function also decides on edits. A block is visited again whenever its
 * state on entry grows, so the edits of its last visit are right for every path. */
typedef struct Dataflow {
    void *pass;
    /* Runs the block from its state on entry, and keeps the state at its end for `merge`. */
    void (*visit)(void *pass, uint32_t block, EditVec *edits);
    /* Adds that state to the successor's, and returns whether it grew. */
    bool (*merge)(void *pass, uint32_t successor);
} Dataflow;

/* Runs it to its fixed point and applies the edits. */
void code_solve(Code *code, Dataflow problem, Arena *scratch);
