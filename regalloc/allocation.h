/* What the parts of the allocator share. Each bank is spilled and assigned on its own. */
#pragma once

#include "mir/build.h"
#include "mir/liveness.h"
#include "mir/prefetch.h"
#include "regalloc/regalloc.h"
#include "regalloc/regset.h"
#include "target/abi.h"

typedef enum HomeKind {
    HOME_NONE,
    HOME_SLOT,
    HOME_CONSTANT,
} HomeKind;

/* Where a value comes from when it is in no register. */
typedef struct Home {
    HomeKind kind;
    uint32_t value;
} Home;

typedef struct RegisterFile {
    MirFunction *function;
    Liveness *liveness; /* After spilling, "live" means live in a register. */
    Bank bank;
    Graph graph;
    Reg first;
    unsigned widest_alignment;
    RegSet available;   /* All that temporaries may take. */
    RegSet allocatable; /* Those of them that keep the occupancy. */
    RegSet preserved;   /* Those that survive a call. */
    RegSet costly;      /* Those that this function must save before it uses them. */
    RegSet used;
    unsigned goal; /* Using no register from here on keeps the occupancy that the pressure allows. */

    bool reloads_are_slow; /* Some spills will probably go to memory. */

    /* From spilling. */
    Home *homes; /* By temporary, or NULL if nothing is spilled. */
    uint32_t slot_count;
} RegisterFile;

struct Allocation {
    MirFunction *function;
    Arena *scratch;
    Liveness liveness;
    RegisterFile files[BANK_COUNT];
    bool is_entry_point;
    RegSet named[BANK_COUNT];    /* What assembly or a call asks for, which the allocator can't keep for its own use. */
    RegSet in_calls[BANK_COUNT]; /* Those of them in which a call has an operand. */
    unsigned withheld_sgpr;
    Reg resource; /* The first SGPR of the scratch buffer's, or NO_REG. */

    /* VGPRs that no temporary takes. They are NO_REG until lowering unless they must survive calls. */
    Reg *lane_registers; /* Their lanes hold the first SGPR slots, then the callee-saved SGPRs. */
    uint32_t lane_register_count;
    uint32_t lane_slot_count;
    bool needs_transfer_register; /* For values on their way to or from an AGPR, or between an SGPR and memory. */
};

static inline RegSet whole_wave_vgprs(const MirFunction *function)
{
    return regset_range(function->first_whole_vgpr, function->first_whole_vgpr + function->whole_vgpr_count);
}

static inline Home file_home(const RegisterFile *file, Temp temp)
{
    return file->homes ? file->homes[temp] : (Home){0};
}

static inline bool file_has_block(const RegisterFile *file, const MirBlock *block)
{
    return file->graph == WAVE || block->has_lanes;
}

/* As mir_prefetch, and with the liveness, which covers `count` blocks. */
PREFETCHER file_prefetch(const RegisterFile *file, BlockId id, BlockId count)
{
    if (count < CACHED_BLOCKS || id + 2 * PREFETCH_LEAD >= count)
        return;
    const BlockLiveness *near = &file->liveness->blocks[id + PREFETCH_LEAD];
    mir_prefetch(file->function, id);
    prefetch_lines(near + PREFETCH_LEAD, 2);
    prefetch_lines(near->in[file->bank].words, 1);
}

/* Whether the phi is of the bank, and needs a register. */
static inline bool file_holds_phi(const RegisterFile *file, const MirPhi *phi)
{
    return mir_is_temp_of(file->function, &phi->def, file->bank) && !(phi->def.flags & MIR_KILL);
}

/* Whether the block does nothing but stand on an edge from a branch. If it can stay empty, the wave will skip it. */
static inline bool file_is_stepping_stone(const RegisterFile *file, const MirBlock *block)
{
    const MirEdges *edges = &block->edges[file->graph];
    return block->has_lanes && block->code.count == 2 && edges->predecessors.count == 1 && !edges->phis.count &&
           edges->successor_count == 1 &&
           mir_block(file->function, edges->predecessors.items[0])->edges[file->graph].successor_count == 2;
}

static inline unsigned file_alignment(const RegisterFile *file, unsigned dwords)
{
    return MIN(sgpr_alignment(dwords), file->widest_alignment);
}

static inline bool file_is_aligned(const RegisterFile *file, unsigned first, unsigned dwords)
{
    return !(first & (file_alignment(file, dwords) - 1));
}

/* Whether the registers can be one operand: vcc follows s105, but joins no tuple with it. */
static inline bool file_may_be_tuple(const RegisterFile *file, unsigned first, unsigned count)
{
    return first + count <= (file->bank == BANK_SGPR && first < REG_VCC ? REG_VCC : FILE_SIZE) &&
           file_is_aligned(file, first, count);
}

/* Whether the registers are neighbours, and all in `set`. */
static inline bool file_has_run(const RegisterFile *file, const RegSet *set, unsigned first, unsigned count)
{
    if (first + count > FILE_SIZE || (file->bank == BANK_SGPR && first < REG_VCC && first + count > REG_VCC))
        return false;
    for (unsigned i = 0; i < count; i++) {
        if (!regset_has(set, first + i))
            return false;
    }
    return true;
}

static inline MirOperand file_operand(const RegisterFile *file, Temp temp, unsigned index)
{
    return (MirOperand){.kind = MIR_TEMP, .value = temp, .reg = (Reg)(file->first + index)};
}

/* Whether any operand is in the bank, or the instruction may overwrite its registers unasked. */
static inline bool file_is_touched_by(const RegisterFile *file, const MirInstr *instr)
{
    for (unsigned i = 0; i < (unsigned)instr->def_count + instr->use_count; i++) {
        if (mir_takes_register_of(file->function, &instr->operands[i], file->bank))
            return true;
    }
    return instr->opcode == MIR_CALL || instr->opcode == MIR_INLINE_ASM;
}

/* What an instruction overwrites besides its definitions: `early` before it has read its uses, and `late` after. */
typedef struct Clobbers {
    RegSet early;
    RegSet late;
} Clobbers;

/* Spilling makes its result again, if that is a constant, instead of storing it. */
static inline bool is_move(const MirInstr *instr)
{
    return instr->opcode == OP_S_MOV_B32 || instr->opcode == OP_S_MOV_B64 || instr->opcode == OP_V_MOV_B32;
}

static inline bool has_clobbers(const MirInstr *instr)
{
    return instr->opcode == MIR_CALL || instr->opcode == MIR_TAIL_CALL || instr->opcode == MIR_INLINE_ASM;
}

Clobbers file_clobbers(const RegisterFile *file, const MirInstr *instr);

_Noreturn void file_fail_too_small(const RegisterFile *file, const MirInstr *instr);

/* An instruction that goes before the one at `index`. */
typedef struct Insertion {
    uint32_t index;
    MirInstr instr;
} Insertion;

typedef VEC(Insertion) Insertions;

/* As vec_reserve, but with little to spare, since few blocks grow again. */
void reserve_code(MirFunction *function, MirBlock *block, uint32_t extra);

/* They must be in order. It empties the list. */
void apply_insertions(MirFunction *function, MirBlock *block, Insertions *insertions);

/* The index at which the bank's code can start in a block: after MIR_BODY for lanes. */
uint32_t file_code_start(const RegisterFile *file, const MirBlock *block);
