/* The machine IR: the target's instructions in SSA form, on two control flow graphs.
 *
 * Every temporary is one dword. An operand of several dwords is a run of temporaries that must be in consecutive,
 * aligned registers at that instruction, and nowhere else. So halves of a pair live and die apart, pressure is a plain
 * count, and any value can be moved alone to make room.
 *
 * Lanes follow one graph, and VGPRs live along it: a register may hold one value for the active lanes and another for
 * those that wait elsewhere. The wave follows the other, and SGPRs live along that. A block on both has this shape:
 *
 *     scalar head     may change exec; the wave phis come before it
 *     MIR_BODY        the lane phis take effect here
 *     body            exec holds exactly the block's lanes
 *     MIR_BODY_END
 *     scalar tail     may change exec, and may end in a conditional branch
 *
 * The last block ends within its body, with the return. Only the body touches VGPR temporaries. A block that is only on
 * the wave's graph has scalar code and no markers.
 *
 * SCC and M0 are not temporaries; the opcode table says what reads and writes them. SCC never lives past its block or
 * over a marker, and code that is inserted or moved must preserve both. */
#pragma once

#include "abi/program.h"
#include "target/abi.h"

typedef uint32_t Temp;
#define NO_TEMP ((Temp)0)

typedef enum Bank {
    BANK_SGPR,
    BANK_VGPR,
    BANK_AGPR, /* Lives like a VGPR. */
} Bank;

#define BANK_COUNT (BANK_AGPR + 1)

enum {
    BANK_SIZE = REG_VGPR0 /* In Reg numbers. */
};

/* What `select`, `allocate`, `lower-allocation` and `finish` each leave. */
typedef enum MirStage {
    MIR_SELECTED,
    MIR_ALLOCATED,
    MIR_LOWERED,
    MIR_FINISHED,
} MirStage;

typedef enum MirOperandKind {
    MIR_ABSENT,    /* `off` */
    MIR_TEMP,      /* `value` is the Temp. `reg` is its register, once allocated or if fixed. */
    MIR_UNDEF,     /* Any register of the Bank `value` will do. Only a use; allocation sets `reg`. */
    MIR_REGISTER,  /* `reg` itself: exec, m0, null, a stack register, or one that the allocator chose. */
    MIR_IMMEDIATE, /* `value`, widened as the Widening in `reg` says. One stands for a whole operand of any size. */
    MIR_SYMBOL,    /* `value` is a GlobalId. */
} MirOperandKind;

typedef enum MirOperandFlag {
    MIR_JOINED = 1 << 0, /* The next dword of the operand before it. */
    MIR_FIXED = 1 << 1,  /* It must be in `reg` at this instruction. */
    MIR_TIED = 1 << 2,   /* On each dword of one use: it shares the first definition's registers. */
    MIR_EARLY = 1 << 3,  /* On a definition: it overlaps no use that isn't tied, and none may repeat a tied one. */
    MIR_KILL = 1 << 4,   /* From liveness: the temporary is dead after this instruction. */
} MirOperandFlag;

typedef struct MirOperand {
    uint32_t value;
    Reg reg;
    uint8_t kind;
    uint8_t flags;
} MirOperand;

/* These continue the Opcode numbers. Their operands are single dwords unless joined. */
typedef enum MirPseudo {
    /* First in the function. Its definitions are fixed: the arguments, the inputs and the return address. */
    MIR_ENTRY = OP_COUNT,
    MIR_BODY,
    /* Where lanes part ways, it uses the mask of those that take lane successor 0, which has junk in inactive lanes.
     * If either edge is critical, it also defines a spare mask, early, with which code on that edge can switch exec. */
    MIR_BODY_END,
    /* Definition N gets use N, all at once: a temporary, an immediate or undefined. Only allocation makes these. */
    MIR_PARALLEL_COPY,
    MIR_SPILL,  /* Stores its uses in the spill slots from `detail` on. */
    MIR_RELOAD, /* Loads its definitions from them. */
    MIR_EDGE, /* What follows runs only for the lanes that take lane successor `detail`, or for all again if it is 2. */
    /* Defines an SGPR pair as the address of its symbol plus `detail`, or with MIR_THROUGH_GOT that of the symbol's
     * slot in the global offset table. It writes SCC. */
    MIR_SYMBOL_ADDRESS,
    /* Uses the callee's address in an SGPR pair, then fixed arguments; defines fixed results. It clobbers SCC, M0 and
     * every register but those of mir_survives_calls, and writes the return address to s[30:31]. */
    MIR_CALL,
    MIR_TAIL_CALL, /* The same uses, with the return address among the fixed ones. It ends the last block. */
    MIR_RETURN,    /* Fixed uses: the results, and in a function the return address. It ends the last block. */
    /* `detail` is into `assemblies`, whose operand numbers count this instruction's definitions, then its uses. */
    MIR_INLINE_ASM,
    /* No access moves across it, and if `detail` is 1 nothing at all. It emits nothing, like the next. */
    MIR_SCHEDULE_BARRIER,
    /* Asks that the next instructions be some of one kind from before it. `detail` is their number times PICKS_END,
     * plus their InstrPicks. */
    MIR_SCHEDULE_GROUP,
    MIR_WAIT, /* For the WaitEvents in `detail`, if any may be pending. */
    /* Stops the wave for good, so it may overwrite any register. Before GFX9 it uses the queue's address. */
    MIR_TRAP,
    MIR_OPCODE_END
} MirPseudo;

/* The bits of the masks that llvm.amdgcn.sched.barrier and sched.group.barrier take. */
typedef enum InstrPicks {
    PICKS_ALU = 1 << 0,
    PICKS_VALU = 1 << 1,
    PICKS_SALU = 1 << 2,
    PICKS_MATRIX = 1 << 3,
    PICKS_VMEM = 1 << 4,
    PICKS_VMEM_READ = 1 << 5,
    PICKS_VMEM_WRITE = 1 << 6,
    PICKS_DS = 1 << 7,
    PICKS_DS_READ = 1 << 8,
    PICKS_DS_WRITE = 1 << 9,
    PICKS_TRANS = 1 << 10,
    PICKS_END = 1 << 11,
} InstrPicks;

/* What memory ordering waits for. The target decides which counter proves each. */
typedef enum WaitEvent {
    WAIT_LOADS = 1 << EVENT_LOAD,
    WAIT_STORES = 1 << EVENT_STORE,
    WAIT_LDS = 1 << EVENT_LDS,
    WAIT_EXPORTS = 1 << EVENT_EXPORT,
    WAIT_SCALARS = 1 << EVENT_SCALAR,
    WAIT_SCALAR_READS = 1 << EVENT_COUNT, /* The same, if one reads memory that can change. */
    /* Whatever may still write or read a register. */
    WAIT_RESULTS = WAIT_LOADS | WAIT_LDS | WAIT_EXPORTS | WAIT_SCALARS,
} WaitEvent;

typedef enum MirInstrFlag {
    MIR_ORDERED = 1 << 0,  /* Volatile, atomic or a fence's part: it keeps its place among memory operations. */
    MIR_IS_SPILL = 1 << 1, /* For the comment in the assembly. */
    MIR_IS_RELOAD = 1 << 2,
    MIR_THROUGH_GOT = 1 << 3,
    MIR_APART = 1 << 4, /* As IR_APART. */
} MirInstrFlag;

typedef struct MirInstr {
    uint16_t opcode; /* An Opcode or a MirPseudo. */
    unsigned flags : 5;
    /* What mir_effects gives, or 0 if that has not been noted. Until allocation is over, whoever changes the opcode,
     * MIR_ORDERED or a MIR_REGISTER operand sets it to 0. */
    unsigned effects : 11;
    uint16_t def_count; /* In dwords, like use_count. */
    uint16_t use_count;
    MirOperand *operands; /* The definitions, then the uses, each in Instr's order. */
    Modifiers modifiers;
    Place place;
    union {
        uint32_t detail;
        IrAccess access; /* Of a memory instruction: its address space and object. */
    };
} MirInstr;

/* An SGPR's phi has an operand for each wave predecessor, and any other for each lane predecessor. An operand is a
 * temporary of the same bank, an immediate, or undefined. */
typedef struct MirPhi {
    MirOperand def;
    MirOperand *operands;
    Place place; /* For -report. */
} MirPhi;

typedef enum Graph {
    WAVE,
    LANES,
    GRAPH_COUNT
} Graph;

typedef struct MirEdges {
    IdVec predecessors;
    BlockId successors[2];
    uint32_t successor_count;
    VEC(MirPhi) phis;
} MirEdges;

/* With two wave successors, the last instruction is an s_cbranch with no label, taken to the first of them. With one,
 * there is no branch instruction. A lane edge is critical only where lanes part ways. Wave edges may be critical. */
typedef struct MirBlock {
    VEC(MirInstr) code;
    MirEdges edges[GRAPH_COUNT];
    uint32_t loop_depth;
    BlockId loop_end; /* For a loop's header, one past the loop's last block; otherwise 0. */
    bool has_lanes;
} MirBlock;

typedef struct MirAssembly {
    Text text;
    const Reg *clobbers;
    uint32_t clobber_count;
} MirAssembly;

/* Upwards from the stack pointer on entry: stack arguments, allocas, then spill slots. Sizes are bytes of one lane. */
typedef struct MirFrame {
    uint32_t size;      /* From `base`. Selection counts up to the allocas, and allocation adds the rest. */
    uint32_t alignment; /* Above 16, a function realigns s33 past its stack arguments and keeps the old s32 in s34. */
    uint32_t incoming_size; /* Of the stack arguments. `size` includes it unless the frame is realigned. */
    uint32_t outgoing_size; /* The most that a call passes on the stack, from s32 up. */
    Reg base;               /* s32 in a leaf, s33 otherwise, and REG_NULL in an entry point, whose frame is at 0. */
    bool has_calls;
    bool has_foreign_calls; /* A callee may come from another compiler. */
    bool has_gfx_calls;
    uint32_t result_vgprs; /* Of an amdgpu_gfx function, which may reach those that it would otherwise save. */
    bool has_dynamic_allocas;
    bool needs_flat_scratch; /* An entry point must set up flat_scratch if it has any scratch memory. */
} MirFrame;

/* What allocation found for one bank. The rest of its state follows from this, and from the code. */
typedef struct MirBankUsage {
    uint32_t peak; /* The pressure before spilling. */
    uint32_t slot_count;
    BitWord registers[BITSET_WORDS(BANK_SIZE)];
} MirBankUsage;

typedef struct Liveness Liveness;

typedef struct MirFunction {
    Arena *arena;
    const Target *target;
    const IrFunction *source;
    FunctionSummary *summary;
    /* Block 0 is the entry. Until allocation, both graphs run forwards in this order, but for each loop's one edge back
     * to its header; a loop's blocks are contiguous; and only the last block has no successor. */
    VEC(MirBlock) blocks;
    IdVec layout;       /* From allocation on, which may add blocks: their order in memory. */
    VEC(uint8_t) banks; /* The Bank of each Temp. */
    VEC(MirAssembly) assemblies;
    MirFrame frame;
    MirBankUsage usage[BANK_COUNT];
    const Liveness *liveness; /* What the scheduler leaves for the allocator, or NULL. */
    uint32_t max_sgprs;       /* Registers from these numbers on are out of bounds; vcc is available besides. */
    uint32_t max_vgprs;
    uint32_t max_agprs;
    uint32_t first_whole_vgpr; /* A range that whole-wave code names directly, and writes in every lane. */
    uint32_t whole_vgpr_count;
    Reg first_kept_vgpr; /* No call changes a VGPR from this one on, but for its results. 0 if that is not known. */
    bool optimise;
} MirFunction;

static inline MirBlock *mir_block(const MirFunction *function, BlockId id)
{
    return &function->blocks.items[id];
}

static inline Bank mir_bank(const MirFunction *function, Temp temp)
{
    return (Bank)function->banks.items[temp];
}

static inline bool mir_is_temp_of(const MirFunction *function, const MirOperand *operand, Bank bank)
{
    return operand->kind == MIR_TEMP && mir_bank(function, operand->value) == bank;
}

/* Whether it is a temporary or an undefined value of the bank. */
static inline bool mir_takes_register_of(const MirFunction *function, const MirOperand *operand, Bank bank)
{
    return mir_is_temp_of(function, operand, bank) || (operand->kind == MIR_UNDEF && operand->value == bank);
}

static inline bool mir_is_realigned(const MirFunction *function)
{
    return !ir_is_entry_point(function->source) && function->frame.alignment > ABI_STACK_ALIGNMENT;
}

static inline bool mir_is_callee_saved(const MirFunction *function, Reg reg)
{
    if (function->source->signature.convention == CONVENTION_GFX && reg >= ABI_GFX_FIRST_SGPR && reg_is_sgpr(reg))
        return !abi_is_gfx_temporary(reg);
    return abi_is_callee_saved(function->target, reg) &&
           !(reg_is_vgpr(reg) && reg < VGPR(function->frame.result_vgprs));
}

static inline bool mir_survives_calls(const MirFunction *function, Reg reg)
{
    if (function->frame.has_foreign_calls && abi_is_lost_in_foreign_code(reg))
        return false;
    /* LLVM's amdgpu_gfx functions overwrite s34 too. */
    if (function->frame.has_gfx_calls &&
        (abi_is_gfx_temporary(reg) || (reg == ABI_BASE_POINTER && !mir_is_realigned(function))))
        return false;
    return abi_is_callee_saved(function->target, reg) ||
           (function->first_kept_vgpr && reg_is_vgpr(reg) && reg >= function->first_kept_vgpr);
}

static inline Reg mir_frame_base(const MirFunction *function)
{
    if (ir_is_entry_point(function->source))
        return REG_NULL;
    bool moves_stack = function->frame.has_calls || function->frame.has_dynamic_allocas || mir_is_realigned(function);
    return moves_stack ? ABI_FRAME_POINTER : ABI_STACK_POINTER;
}

static inline Graph bank_graph(Bank bank)
{
    return bank == BANK_SGPR ? WAVE : LANES;
}

static inline Temp mir_new_temp(MirFunction *function, Bank bank)
{
    vec_push(function->arena, &function->banks, (uint8_t)bank);
    return function->banks.count - 1;
}

static inline MirOperand *mir_defs(const MirInstr *instr)
{
    return instr->operands;
}

static inline MirOperand *mir_uses(const MirInstr *instr)
{
    return instr->operands + instr->def_count;
}

static inline bool mir_is_pseudo(const MirInstr *instr)
{
    return instr->opcode >= OP_COUNT;
}

static inline bool mir_is_product(const MirInstr *instr)
{
    return !mir_is_pseudo(instr) && opcode_is(instr->opcode, OPF_MFMA | OPF_WMMA);
}

/* Enough of an Instr to ask what its opcode and modifiers imply. */
static inline Instr mir_without_operands(const MirInstr *instr)
{
    return (Instr){.opcode = instr->opcode, .mods = instr->modifiers};
}

/* The dwords in the operand that starts at `first`, among those before `end`. */
static inline unsigned mir_operand_size(const MirOperand *first, const MirOperand *end)
{
    const MirOperand *next = first + 1;
    while (next != end && (next->flags & MIR_JOINED))
        next++;
    return (unsigned)(next - first);
}

static inline void mir_set_flag(MirOperand *operand, unsigned flag, bool is_set)
{
    operand->flags = (uint8_t)((operand->flags & ~flag) | (is_set ? flag : 0));
}

static inline MirOperand mir_temp(Temp temp)
{
    return (MirOperand){.kind = MIR_TEMP, .value = temp};
}

static inline MirOperand mir_immediate(uint32_t bits)
{
    return (MirOperand){.kind = MIR_IMMEDIATE, .value = bits};
}

/* For a 64-bit operand, where mir_immediate would zero-extend. */
static inline MirOperand mir_immediate64(uint64_t bits)
{
    Operand constant = operand_constant(bits);
    return (MirOperand){.kind = MIR_IMMEDIATE, .value = constant.value, .reg = constant.widening};
}

static inline Operand mir_constant_operand(MirOperand immediate)
{
    return (Operand){.kind = OPERAND_CONSTANT, .widening = (uint8_t)immediate.reg, .value = immediate.value};
}

static inline MirOperand mir_register(Reg reg)
{
    return (MirOperand){.kind = MIR_REGISTER, .reg = reg};
}

static inline MirOperand mir_undef(Bank bank)
{
    return (MirOperand){.kind = MIR_UNDEF, .value = bank};
}
