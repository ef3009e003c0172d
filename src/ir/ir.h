/* The SSA IR: a module of globals, functions of blocks, and values named by 32-bit ids.
 *
 * There are no use lists. A pass streams through each block's list of ids and writes a new one (see build.h). */
#pragma once

#include "ir/lines.h"
#include "ir/ops.h"
#include "ir/type.h"
#include "support/bitset.h"
#include "target/abi.h"
#include "target/target.h"

typedef uint32_t ValueId;
typedef uint32_t BlockId;
typedef uint32_t GlobalId;

#define NO_VALUE ((ValueId)0) /* Value 0 of each function is an IR_NONE, so zeroed tables mean "none". */
#define NO_BLOCK UINT32_MAX
#define NO_GLOBAL UINT32_MAX
#define ENTRY_BLOCK ((BlockId)0) /* It has no predecessors. */

typedef enum IrFlag {
    IR_NO_NANS = 1 << 0,
    IR_NO_INFINITIES = 1 << 1,
    IR_NO_SIGNED_ZEROS = 1 << 2,
    IR_ALLOW_RECIPROCAL = 1 << 3,
    IR_ALLOW_CONTRACT = 1 << 4,
    IR_APPROXIMATE = 1 << 5,
    IR_ALLOW_REASSOCIATION = 1 << 6,
    IR_FAST = (1 << 7) - 1,
    IR_NUW = 1 << 7,
    IR_NSW = 1 << 8,
    IR_EXACT = 1 << 9,
    IR_DISJOINT = IR_EXACT,     /* On an or. */
    IR_NON_NEGATIVE = IR_EXACT, /* On a zext or uitofp. */
    IR_NOT_ZERO = IR_EXACT,     /* On a ctlz or cttz. */
    IR_ALIGNED = IR_EXACT,      /* On an incoming dword: it is the low one of a pointer that the hardware made. */
    IR_FROZEN = IR_EXACT,       /* On a load: it may not be replaced with a value that could be poison. */
    IR_APART = IR_NUW, /* On loads to LDS and reads of it: no read with this flag sees what a load with it writes. */
    IR_INBOUNDS = 1 << 10, /* It stays on the add that a ptradd becomes. */
    IR_VOLATILE = 1 << 11,
    IR_NONTEMPORAL = 1 << 12,
    IR_NOT_PRIVATE = 1 << 13, /* On an atomic: its flat address is not in private memory. */
    IR_TAIL = 1 << 14,
    IR_MUST_TAIL = 1 << 15,
} IrFlag;

/* The last operand of a buffer access. The lowest bits are the user's cache policy, and the rest tell its form. */
enum {
    POLICY_SC1 = 1 << 4,
    POLICY_GIVEN = 0xff,
    POLICY_FORMAT = 1 << 8, /* Times a typed access's, of so many: */
    POLICY_FORMATS = 128,
    POLICY_COMPONENT = 1 << 15, /* Times how many a formatted access has after its first. */
    POLICY_FORMATTED = 1 << 17,
    POLICY_TYPED = 1 << 18,
    POLICY_HALVES = 1 << 19,
    POLICY_STATUS = 1 << 20, /* A load's last dword tells whether it failed. */
    POLICY_INDEXED = 1 << 30,
};
#define POLICY_VOLATILE (UINT32_C(1) << 31)

/* Bits for "less", "equal", "greater" and "signed", so that inverting and swapping are bit operations. */
typedef enum IrIntPredicate {
    ICMP_ULT = 1,
    ICMP_EQ = 2,
    ICMP_ULE = 3,
    ICMP_UGT = 4,
    ICMP_NE = 5,
    ICMP_UGE = 6,
    ICMP_SIGNED = 8,
    ICMP_SLT = ICMP_SIGNED | ICMP_ULT,
    ICMP_SLE = ICMP_SIGNED | ICMP_ULE,
    ICMP_SGT = ICMP_SIGNED | ICMP_UGT,
    ICMP_SGE = ICMP_SIGNED | ICMP_UGE,
} IrIntPredicate;

/* Bits for "less", "equal", "greater" and "unordered": the hardware's own order. */
typedef enum IrFloatPredicate {
    FCMP_FALSE,
    FCMP_OLT,
    FCMP_OEQ,
    FCMP_OLE,
    FCMP_OGT,
    FCMP_ONE,
    FCMP_OGE,
    FCMP_ORD,
    FCMP_UNO,
    FCMP_ULT,
    FCMP_UEQ,
    FCMP_ULE,
    FCMP_UGT,
    FCMP_UNE,
    FCMP_UGE,
    FCMP_TRUE,
} IrFloatPredicate;

/* The predicate, of either kind, for the operands in the other order. */
static inline unsigned swapped_predicate(unsigned predicate)
{
    return (predicate & 10) | (predicate & 1) << 2 | (predicate & 4) >> 2;
}

static inline unsigned inverse_predicate(IrOp compare, unsigned predicate)
{
    return predicate ^ (compare == IR_FCMP ? 15U : 7U);
}

typedef enum IrAtomicOp {
    ATOMIC_XCHG,
    ATOMIC_ADD,
    ATOMIC_SUB,
    ATOMIC_AND,
    ATOMIC_NAND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_MAX,
    ATOMIC_MIN,
    ATOMIC_UMAX,
    ATOMIC_UMIN,
    ATOMIC_UINC_WRAP,
    ATOMIC_UDEC_WRAP,
    ATOMIC_USUB_COND,
    ATOMIC_USUB_SAT,
    ATOMIC_FADD,
    ATOMIC_FSUB,
    ATOMIC_FMAX,
    ATOMIC_FMIN,
    ATOMIC_FMAXIMUM,
    ATOMIC_FMINIMUM,
    ATOMIC_OP_COUNT
} IrAtomicOp;

/* The `variant` of an IR_BARRIER. */
typedef enum IrBarrierPart {
    BARRIER_WHOLE,
    BARRIER_SIGNAL,
    BARRIER_SIGNAL_FIRST, /* It gives whether this wave is the first to signal. */
    BARRIER_WAIT,
} IrBarrierPart;

typedef enum IrOrdering {
    ORDER_NONE,
    ORDER_UNORDERED,
    ORDER_MONOTONIC,
    ORDER_ACQUIRE,
    ORDER_RELEASE,
    ORDER_ACQ_REL,
    ORDER_SEQ_CST,
} IrOrdering;

typedef enum IrScope {
    SCOPE_SINGLE_THREAD,
    SCOPE_WAVEFRONT,
    SCOPE_WORKGROUP,
    SCOPE_AGENT,
    SCOPE_SYSTEM,
} IrScope;

/* The `variant` of a legal load or store, plain or buffer: how much of its dword is in memory. */
typedef enum IrNarrowing {
    NARROW_NONE,
    NARROW_U8,
    NARROW_I8,
    NARROW_U16,
    NARROW_I16,
} IrNarrowing;

/* The `variant` of an IR_MACHINE, unless that is its truth table. A dot product's "negated" sources are signed. */
typedef enum IrModifier {
    MACHINE_CLAMP = 1 << 0,
    MACHINE_NEGATE_FIRST = 1 << 1,
    MACHINE_NEGATE_SECOND = 1 << 2,
    MACHINE_OP_SEL = 1 << 3, /* Times a conversion's op_sel, which picks the parts that it reads and writes. */
} IrModifier;

typedef enum IrAllocaKind {
    ALLOCA_PLAIN,
    ALLOCA_STARTS_DEAD, /* Until an IR_LIFETIME_START. */
} IrAllocaKind;

typedef enum IrStackArea {
    STACK_INCOMING,
    STACK_LOCALS,
    STACK_OUTGOING,
} IrStackArea;

/* What is known about the memory that a load reads. Each implies the one before; loads.h says what each allows. */
typedef enum IrConstancy {
    MEMORY_MAY_CHANGE,
    MEMORY_UNWRITTEN_SO_FAR, /* No wave has written it between the launch and the load. Any may do so afterwards. */
    MEMORY_UNWRITTEN_HERE,   /* Nor will this kernel. The host or another kernel may, once a release has let them. */
    MEMORY_UNCHANGING,
} IrConstancy;

enum {
    OBJECT_BITS = 11
};

typedef struct IrAccess {
    unsigned space : 4; /* Always the address's own address space. */
    unsigned alignment_log2 : 5;
    unsigned ordering : 3; /* An IrOrdering. A cmpxchg has the union of its two. */
    unsigned scope : 3;    /* An IrScope. */
    unsigned one_address_space : 1;
    unsigned no_fine_grained_memory : 1;
    unsigned no_remote_memory : 1;
    unsigned ignore_denormal_mode : 1;
    unsigned constancy : 2;        /* An IrConstancy. */
    unsigned object : OBJECT_BITS; /* Accesses with different, nonzero objects never overlap. */
} IrAccess;

typedef struct IrValue {
    uint8_t op; /* An IrOp. */
    uint8_t variant;
    uint16_t flags;
    TypeId type;
    BlockId block; /* NO_BLOCK for a constant or an argument. */
    Place place;
    uint32_t operand_count;
    union {
        uint32_t index;
        uint32_t tenths_of_ulp;
        GlobalId global;
        ValueId forward;
        IrAccess access;
    };
    union {
        ValueId *operands;
        uint64_t bits;
    };
} IrValue;

/* No block is twice among another's predecessors or successors. */
typedef struct IrBlock {
    IdVec phis;
    IdVec code; /* It ends with the terminator. */
    IdVec predecessors;
    IdVec successors;
    uint32_t recent_edge; /* Where the last search of the predecessors ended. */
} IrBlock;

typedef enum IrConvention {
    CONVENTION_C, /* fastcc too. */
    CONVENTION_KERNEL,
    CONVENTION_GFX,
    CONVENTION_CS,
    CONVENTION_PS, /* The graphics stages start here. */
    CONVENTION_VS,
    CONVENTION_GS,
    CONVENTION_ES,
    CONVENTION_HS,
    CONVENTION_LS,
    CONVENTION_COUNT
} IrConvention;

typedef enum IrParameterFlag {
    PARAMETER_INREG = 1 << 0,
    PARAMETER_SIGNEXT = 1 << 1,
    PARAMETER_ZEROEXT = 1 << 2,
    PARAMETER_BYVAL = 1 << 3,
    PARAMETER_BYREF = 1 << 4,
    PARAMETER_NOALIAS = 1 << 5,
    PARAMETER_READONLY = 1 << 6,
    PARAMETER_WRITEONLY = 1 << 7,
} IrParameterFlag;

typedef struct IrParameter {
    TypeId type;
    TypeId pointee;     /* For byval and byref. */
    uint32_t alignment; /* Of the pointee; 0 if not given. */
    uint32_t flags;
    Text name; /* Empty if it has only a number. */
} IrParameter;

typedef struct IrSignature {
    IrConvention convention;
    IrParameter result;
    const IrParameter *parameters;
    uint32_t parameter_count;
    bool is_variadic; /* The last parameter then points at the rest. */
} IrSignature;

/* What a call or a piece of inline assembly needs beyond its operands. */
typedef struct IrCall {
    IrSignature signature;
    Text assembly;
    Text constraints;
    const uint16_t *registers; /* Once the ABI is lowered: the Reg of each argument. */
} IrCall;

/* The low two bits are the complement of the hardware's mode. */
typedef enum IrDenormals {
    FLUSHES_INPUTS = 1 << 0,
    FLUSHES_RESULTS = 1 << 1,
    FLUSHES_ALL = FLUSHES_INPUTS | FLUSHES_RESULTS,
    DYNAMIC_DENORMALS = 1 << 2, /* The caller's mode holds. */
} IrDenormals;

typedef struct TextList {
    const Text *items;
    uint32_t count;
} TextList;

/* OpenCL's !kernel_arg_* metadata, which has a string for each argument. */
typedef enum ArgumentNote {
    ARGUMENT_NAME,
    ARGUMENT_TYPE,
    ARGUMENT_BASE_TYPE,
    ARGUMENT_TYPE_QUALIFIERS,
    ARGUMENT_ACCESS,
    ARGUMENT_NOTE_COUNT
} ArgumentNote;

/* A zero means that nothing was said. */
typedef struct IrAttributes {
    uint32_t max_vgprs;
    uint32_t max_sgprs;
    uint32_t min_agprs;
    uint32_t min_waves;
    uint32_t max_waves;
    uint32_t min_group_size;
    uint32_t max_group_size;
    uint32_t required_group_size[3];
    uint32_t group_size_hint[3];
    uint32_t reserved_lds;
    uint32_t lds_kernel_id;      /* Its row in the tables that the linker made for LDS. */
    uint32_t high_address;       /* Of 32-bit constant pointers. */
    uint32_t high_table_address; /* Of PAL's table, if it has one of its own. */
    bool has_high_table_address;
    HiddenSet unused_hidden;
    IrDenormals f32_denormals;
    IrDenormals f16_f64_denormals;
    Setting ieee_mode;
    bool clamp_keeps_nans;
    bool has_uniform_groups;
    bool has_unsafe_fp_atomics;
    bool names_agprs; /* In inline assembly. Selection sets it. */
    bool always_inline;
    bool no_inline;
    bool no_optimise;
    Text target_cpu;
    Text target_features;
    Text kernel_kind; /* "init" or "fini", if the runtime is to launch it. */
    TextList argument_notes[ARGUMENT_NOTE_COUNT];
} IrAttributes;

/* Each is worked out when it is first asked for, and lives in the function's arena. */
typedef struct Analyses {
    /* These last until the blocks are sorted or renumbered, as they are after any change to an edge. */
    const struct DominatorNode *dominators;
    const struct IrLoops *loops;
    /* These take in new values as they come, and last through the passes that pipeline.c marks. */
    struct BitAnalysis *bits;
    struct UniformityAnalysis *uniformity;
} Analyses;

typedef struct IrModule IrModule;

/* A table of values or blocks that has been copied to a larger one. A pass may still read it. */
typedef struct OutgrownTable {
    void *items;
    size_t size;
} OutgrownTable;

typedef struct IrFunction {
    IrModule *module;
    Arena *arena; /* Where the function grows. The driver gives it a short-lived one while compiling it. */
    GlobalId global;
    IrSignature signature;
    IrAttributes attributes;
    bool is_naive; /* It had plain variables in memory or calls to inline, so no optimiser has weighed its loops. */
    bool has_must_tail_call;
    VEC(IrValue) values; /* Parameter N is value N + 1, until the ABI is lowered. */
    VEC(IrBlock) blocks; /* None in a declaration. */
    VEC(IrCall) calls;
    VEC(OutgrownTable) outgrown;
    IdTable constants;
    IdVec addresses; /* The values that were made as IR_GLOBALs, in order. */
    Analyses analyses;
    BitWord seen_ops[BITSET_WORDS(IR_OP_COUNT)]; /* Every op ever built here, so that passes can skip idle work. */
    const uint16_t *result_registers;            /* Once the ABI is lowered: the Reg of each operand of a return. */
} IrFunction;

typedef enum IrLinkage {
    LINKAGE_EXTERNAL,
    LINKAGE_WEAK, /* weak, linkonce and common, with or without _odr, and extern_weak. */
    LINKAGE_INTERNAL,
    LINKAGE_PRIVATE,
} IrLinkage;

typedef enum IrVisibility {
    VISIBILITY_DEFAULT,
    VISIBILITY_HIDDEN,
    VISIBILITY_PROTECTED,
} IrVisibility;

/* Part of an initialiser: `size` bytes, or, if `bytes` is NULL, the address of a global plus an addend. */
typedef struct IrDatum {
    uint32_t offset;
    uint32_t size;
    const uint8_t *bytes;
    GlobalId global;
    int64_t addend;
} IrDatum;

typedef struct IrGlobal {
    Text name;
    Place place;
    IrLinkage linkage;
    IrVisibility visibility;
    bool is_defined;
    bool is_dso_local;
    bool is_replaceable; /* The linker may choose another definition that behaves differently. */
    bool is_discardable; /* It may go if nothing here uses it. */
    bool is_dead;        /* It has gone: nothing is emitted for it. */
    bool is_constant;
    bool is_alias;  /* It takes no space, and its one datum is the address that it names. */
    bool is_placed; /* In LDS, at `address`, by the linker. */
    uint8_t space;
    uint32_t address;
    uint32_t alignment;
    uint32_t size;
    Text section;
    VEC(IrDatum) data;    /* In order of offset. The gaps are zero. */
    IrFunction *function; /* NULL for a variable. */
} IrGlobal;

struct IrModule {
    Job *job;
    Arena *arena;
    const Target *target; /* Set before any pass runs. */
    TypeTable types;
    VEC(IrGlobal) globals;
    IdTable global_names;
    Text triple;
    Place triple_place;
    uint32_t code_object_version; /* From the module's flags, or 0. */
    uint32_t opencl_version[2];
    TextList printf_formats;
    Place printf_place;
    Text pal_metadata; /* In MessagePack. */
    Place pal_metadata_place;
    LineTable lines;
    bool has_fat_pointers; /* It names address space 7. */
    bool sets_rounding;    /* Some function may change the rounding mode. */
    bool has_lds_tables;   /* Some kernel has an `lds_kernel_id`. */
};

static inline IrValue *ir_value(const IrFunction *function, ValueId id)
{
    return &function->values.items[id];
}

static inline IrBlock *ir_block(const IrFunction *function, BlockId id)
{
    return &function->blocks.items[id];
}

static inline IrGlobal *ir_global(const IrModule *module, GlobalId id)
{
    return &module->globals.items[id];
}

static inline const Type *ir_type(const IrFunction *function, TypeId type)
{
    return type_info(&function->module->types, type);
}

static inline TypeId ir_type_of(const IrFunction *function, ValueId id)
{
    return ir_value(function, id)->type;
}

/* What a load or a store moves. */
static inline TypeId ir_accessed_type(const IrFunction *function, const IrValue *access)
{
    return access->op == IR_STORE ? ir_type_of(function, access->operands[1]) : access->type;
}

static inline IrValue *ir_terminator(const IrFunction *function, BlockId id)
{
    return ir_value(function, vec_last(&ir_block(function, id)->code));
}

static inline bool ir_has_trait(const IrValue *value, IrTrait trait)
{
    return ir_ops[value->op].traits & trait;
}

static inline bool ir_accesses_may_overlap(IrAccess a, IrAccess b)
{
    bool is_segment =
        a.space == SPACE_LDS || a.space == SPACE_PRIVATE || b.space == SPACE_LDS || b.space == SPACE_PRIVATE;
    if (is_segment && a.space != b.space && a.space != SPACE_FLAT && b.space != SPACE_FLAT)
        return false;
    return !a.object || !b.object || a.object == b.object;
}

/* Whether it has a `tenths_of_ulp`. */
static inline bool ir_is_float_arithmetic(const IrValue *value)
{
    return ir_op_is(value->op, CLASS_FLOAT) && value->op != IR_IS_FPCLASS;
}

/* Whether it must run even if its result is unused. */
static inline bool ir_has_effect(const IrValue *value)
{
    return ir_has_trait(value, TRAIT_WRITES | TRAIT_TERMINATOR) || (value->flags & IR_VOLATILE) ||
           (value->op == IR_LOAD && value->access.ordering > ORDER_UNORDERED);
}

/* Whether `id` is a scalar constant of at most 64 bits. If so, stores its bits. */
static inline bool ir_match_constant(const IrFunction *function, ValueId id, uint64_t *bits)
{
    const IrValue *value = ir_value(function, id);
    if (value->op == IR_CONSTANT)
        *bits = value->bits;
    return value->op == IR_CONSTANT;
}

static inline bool ir_is_constant(const IrFunction *function, ValueId id, uint64_t bits)
{
    const IrValue *value = ir_value(function, id);
    return value->op == IR_CONSTANT && value->bits == bits;
}

static inline bool ir_may_contain(const IrFunction *function, IrOp op)
{
    return bitset_has(function->seen_ops, op);
}

/* Whether it is a function that this module will have code for. */
static inline bool ir_has_body(const IrGlobal *global)
{
    return global->function && global->is_defined && !global->is_dead;
}

static inline bool ir_flushes_f32(const IrFunction *function)
{
    return function->attributes.f32_denormals == FLUSHES_ALL;
}

/* The four bits that the descriptor and the MODE register have for it. */
static inline uint32_t ir_denormal_mode(const IrAttributes *attributes)
{
    return (~attributes->f32_denormals & FLUSHES_ALL) | (~attributes->f16_f64_denormals & FLUSHES_ALL) << 2;
}

static inline bool ir_is_graphics_shader(const IrFunction *function)
{
    return function->signature.convention >= CONVENTION_PS;
}

static inline bool ir_is_entry_point(const IrFunction *function)
{
    return function->signature.convention != CONVENTION_C && function->signature.convention != CONVENTION_GFX;
}

static inline bool ir_has_ieee_mode(const IrFunction *function)
{
    Setting wanted = function->attributes.ieee_mode;
    return wanted ? wanted == SETTING_ON : function->signature.convention < CONVENTION_CS;
}
