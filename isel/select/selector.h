/* What the parts of the selector share.
 *
 * Blocks are selected in the wave's order, and every value gets its instructions where it stands. A pattern looks
 * through its operands' definitions, and what it absorbs dies unless something else uses it. An operation goes to the
 * scalar unit if its operands are all in SGPRs, so banks follow from the data. */
#pragma once

#include "ir/known_bits.h"
#include "isel/flow.h"
#include "mir/build.h"

/* A value, dword by dword: temporaries of any bank, constants, undefined dwords. An i1 is a lane mask. */
typedef struct Tuple {
    const MirOperand *dwords;
    uint32_t count; /* 0 for an absent operand. */
} Tuple;

#define NO_TUPLE ((Tuple){0})

/* What is known about a mask's inactive lanes. */
typedef enum MaskKind {
    MASK_DIRTY,
    MASK_CLEAN, /* They are zero, within the defining block. */
    MASK_SOLID, /* They agree with the active lanes, which all agree. */
} MaskKind;

/* A constant or an SGPR that has been copied to a register, for later uses to share. */
typedef struct Copy {
    MirOperand source;
    MirOperand result;
    BlockId mir_block;
    BlockId scope;     /* The IR block that dominates its uses, or NO_BLOCK if it serves only `mir_block`. */
    uint32_t last_use; /* A position in `mir_block`. */
} Copy;

/* An address that has been computed in `mir_block`: `base` plus `offset`. */
typedef struct Rebased {
    ValueId base;
    BlockId mir_block;
    int64_t offset;
    Tuple result;
} Rebased;

enum {
    LONGEST_CHAIN = 8, /* Of definitions that a pattern looks through. Unoptimised code has them of any length. */
    COPY_CACHE_SIZE = 128,
    REBASED_CACHE_SIZE = 16,
};

typedef struct Entrance Entrance;

typedef struct Selector {
    IrFunction *function;
    const Target *target;
    FunctionSummary *summary;
    MirFunction *mir;
    Arena *scratch;
    WavePlan plan;
    BitAnalysis *bits;

    BlockId block;     /* In the IR. */
    BlockId mir_block; /* Where instructions go. */
    bool is_on_edge;   /* Whether that is a block on one of `block`'s edges. */
    Place place;

    Tuple *tuples;      /* Of each value. */
    Tuple *late_copies; /* Of each value that escapes a divergent loop: the VGPRs that keep each lane's last one. */
    uint8_t *mask_kinds;
    Entrance *entrances; /* Of each block. */
    VEC(MirOperand) inputs;
    VEC(bool) odd_temps;      /* Those that a load puts in an odd register. It may be shorter than their count. */
    const IrValue *tail_call; /* It takes the place of the return. */
    Copy copies[COPY_CACHE_SIZE];
    Rebased rebased[REBASED_CACHE_SIZE];
} Selector;

/* operands.c */

Tuple constant_tuple(Selector *s, uint64_t bits, uint32_t count);
Tuple undefined_tuple(Selector *s, uint32_t count);
Tuple register_tuple(Selector *s, Reg first, uint32_t count);
Tuple join_tuples(Selector *s, Tuple low, Tuple high);

static inline Tuple constant32(Selector *s, uint32_t bits)
{
    return constant_tuple(s, bits, 1);
}

static inline Tuple exec_mask(Selector *s)
{
    return register_tuple(s, REG_EXEC, s->target->mask_dwords);
}

static inline Tuple part(Tuple whole, uint32_t first, uint32_t count)
{
    return (Tuple){whole.dwords + first, count};
}

static inline Tuple low(Tuple whole)
{
    return part(whole, 0, 1);
}

static inline Tuple high(Tuple whole)
{
    return part(whole, 1, 1);
}

static inline bool same_operand(MirOperand a, MirOperand b)
{
    return a.kind == b.kind && a.value == b.value && (a.kind != MIR_REGISTER || a.reg == b.reg);
}

static inline bool is_vector_dword(const Selector *s, MirOperand dword)
{
    return dword.kind == MIR_TEMP && mir_bank(s->mir, dword.value) != BANK_SGPR;
}

/* Whether none of it is in vector registers. */
static inline bool is_scalar(const Selector *s, Tuple tuple)
{
    for (uint32_t i = 0; i < tuple.count; i++) {
        if (is_vector_dword(s, tuple.dwords[i]))
            return false;
    }
    return true;
}

/* For one or two dwords. An undefined one counts as zero. */
static inline bool match_constant(Tuple tuple, uint64_t *bits)
{
    uint64_t whole = 0;
    if (tuple.count - 1 > 1)
        return false;
    for (uint32_t i = 0; i < tuple.count; i++) {
        if (tuple.dwords[i].kind == MIR_IMMEDIATE)
            whole |= (uint64_t)tuple.dwords[i].value << 32 * i;
        else if (tuple.dwords[i].kind != MIR_UNDEF)
            return false;
    }
    *bits = whole;
    return true;
}

static inline bool is_constant(Tuple tuple, uint64_t bits)
{
    uint64_t actual;
    return match_constant(tuple, &actual) && actual == (bits & low_mask(32 * tuple.count));
}

uint32_t dword_count(const Selector *s, TypeId type);
/* The slow half of value_of. */
Tuple locate_value(Selector *s, ValueId id);

/* Where the value is, as the current block sees it. */
static inline Tuple value_of(Selector *s, ValueId id)
{
    return s->tuples[id].count && !bitset_has(s->plan.escapes, id) ? s->tuples[id] : locate_value(s, id);
}

/* Records where an instruction or phi left its value. */
void define_value(Selector *s, ValueId id, Tuple tuple);
/* What a register held on entry. */
Tuple input_register(Selector *s, Reg reg, uint32_t count);

/* The definition of `id` if it is an `op` whose operands mean the same here, else NULL. */
const IrValue *look_through(const Selector *s, ValueId id, IrOp op);
/* The same, if nothing else uses it and it is in this block, so that absorbing it saves an instruction. */
static inline const IrValue *absorbable(const Selector *s, ValueId id, IrOp op)
{
    const IrValue *value = ir_value(s->function, id);
    return value->op == op && value->block == s->block && s->plan.use_counts[id] == 1 && s->mir->optimise ? value
                                                                                                          : NULL;
}

ValueId strip_bitcasts(const Selector *s, ValueId id);

Tuple to_vgprs(Selector *s, Tuple tuple);
/* What is in VGPRs must be uniform. */
Tuple to_sgprs(Selector *s, Tuple tuple);
/* The same as to_sgprs, but it leaves a constant alone. */
Tuple to_scalars(Selector *s, Tuple tuple);
Tuple to_agprs(Selector *s, Tuple tuple);
/* In temporaries of its own. An operand tied to an early result needs that, if another operand may have its value. */
Tuple private_copy(Selector *s, Tuple value, Bank bank);

/* emit.c */

typedef struct Def {
    Bank bank;
    uint32_t count; /* 0 for none. */
} Def;

#define NO_DEF ((Def){0})
#define SOURCES(...) (const Tuple[]){__VA_ARGS__}, sizeof((const Tuple[]){__VA_ARGS__}) / sizeof(Tuple)

/* Appends an instruction with exactly these operands. A constant of two dwords becomes one immediate. The pointer
 * lasts until the next instruction. */
MirInstr *emit(Selector *s, unsigned opcode, Def def, Def second_def, const Tuple *sources, uint32_t source_count);
/* The same for one that writes `count` physical registers from `reg`. */
MirInstr *emit_to_register(Selector *s, Opcode opcode, Reg reg, uint32_t count, const Tuple *sources,
                           uint32_t source_count);
/* One with no definition, and no source or a constant one. */
MirInstr *emit_bare(Selector *s, unsigned opcode);
MirInstr *emit_with_immediate(Selector *s, Opcode opcode, uint32_t immediate);

static inline Tuple result_of(const MirInstr *instr)
{
    const MirOperand *defs = mir_defs(instr);
    return (Tuple){defs, instr->def_count ? mir_operand_size(defs, mir_uses(instr)) : 0};
}

void fix_operands(MirOperand *operands, uint32_t count, Reg first);
void flag_operands(MirOperand *operands, uint32_t count, MirOperandFlag flag);

/* A scalar instruction, with its constants made to fit. `b` may be absent. */
Tuple salu(Selector *s, Opcode opcode, Tuple a, Tuple b);

typedef struct Valu {
    Opcode opcode;
    Tuple sources[MAX_SOURCES];
    Modifiers modifiers;
    Tuple second_result; /* Set by emit_valu. */
} Valu;

/* A vector instruction. Sources that it can't take, or that overfill the constant bus, are copied first. */
Tuple emit_valu(Selector *s, Valu *valu);
#define VALU(s, op, ...) emit_valu(s, &(Valu){.opcode = (op), .sources = {__VA_ARGS__}})

/* Whether a three-source instruction could read these with no copy to a VGPR. */
bool fits_constant_bus(const Selector *s, Tuple a, Tuple b, Tuple c);
bool needs_literal(const Selector *s, Tuple tuple, OperandType type);

/* masks.c */

typedef enum MaskOp {
    MASK_MOV,
    MASK_AND,
    MASK_ANDN2,
    MASK_OR,
    MASK_ORN2,
    MASK_XOR,
    MASK_CSELECT,
    MASK_AND_SAVEEXEC,
    MASK_ANDN1_SAVEEXEC,
} MaskOp;

Opcode mask_opcode(const Target *target, MaskOp op);
/* Folds constant masks. */
Tuple mask_binary(Selector *s, MaskOp op, Tuple a, Tuple b);
/* The active lanes in which `condition` is `wanted`, in temporaries or a constant. */
Tuple lanes_where(Selector *s, ValueId condition, bool wanted);
/* Strips any nots, and toggles `inverted` for each. */
ValueId strip_nots(const Selector *s, ValueId condition, bool *inverted);
/* Leaves a uniform condition in SCC. */
void set_scc(Selector *s, ValueId condition);
Tuple select_compare(Selector *s, ValueId id, const IrValue *compare);
Tuple select_mask_logic(Selector *s, ValueId id, const IrValue *value);
Tuple select_choice(Selector *s, ValueId condition, Tuple if_true, Tuple if_false);
Tuple select_select(Selector *s, const IrValue *select);

/* bytes.c */

/* A value as a byte or word of another, if it is one. */
typedef struct Field {
    ValueId whole;
    SdwaSelect select;
    bool is_signed;
} Field;

Field field_of(const Selector *s, ValueId id);

/* Where the low 16 bits of a value can be read. */
typedef struct Half {
    Tuple dword;
    bool is_high;
} Half;

Half half_of(Selector *s, ValueId id);

/* A short vector instruction on one or two values, which absorbs the extraction of a byte or word through SDWA. */
Tuple valu_on_fields(Selector *s, Opcode opcode, ValueId a, ValueId b);
/* A v_perm for a tree of shifts, masks and ors that only moves bytes, if that is shorter. Otherwise absent. */
Tuple select_byte_shuffle(Selector *s, const IrValue *root);
Tuple select_pack_halves(Selector *s, const IrValue *pack);

/* integer.c, logic.c and wide.c */

Tuple add32(Selector *s, Tuple a, Tuple b);
Tuple multiply32(Selector *s, Tuple a, Tuple b);
/* `op` is IR_SHL, IR_LSHR or IR_ASHR. */
Tuple shift32(Selector *s, IrOp op, Tuple a, Tuple amount);
/* `op` is IR_AND, IR_OR or IR_XOR. */
Tuple logic32(Selector *s, IrOp op, Tuple a, Tuple b);
Tuple add64(Selector *s, Tuple a, Tuple b);
Tuple select_arithmetic32(Selector *s, const IrValue *value);
Tuple select_logic32(Selector *s, const IrValue *value);
Tuple select_integer64(Selector *s, const IrValue *value);

/* Absorbs `inner`, a single-use vector instruction on two values, into `opcode`(its first, its second, `other`).
 * Absent if there is no such instruction or no gain. */
Tuple fuse_with(Selector *s, Opcode opcode, ValueId inner, IrOp inner_op, Tuple other);

/* The same for any instruction that a sum can absorb. */
Tuple fuse_into_sum(Selector *s, ValueId inner, Tuple other);

typedef enum Narrowness {
    TOO_WIDE,
    FITS_UNSIGNED,
    FITS_SIGNED,
} Narrowness;

/* Whether both factors fit in `bits`. */
Narrowness narrowness_of(Selector *s, const IrValue *product, unsigned bits);

/* float.c */

/* Makes `id` a source of `valu`, absorbing fneg and fabs if the opcode has modifiers. */
void set_float_source(Selector *s, Valu *valu, unsigned index, ValueId id);
Tuple select_float(Selector *s, const IrValue *value);
Tuple select_machine(Selector *s, ValueId id, const IrValue *value);
Tuple read_denormal_mode(Selector *s, const IrValue *value);
Tuple select_denormal_mode(Selector *s, const IrValue *value);

/* address.c and stack.c */

typedef struct Address {
    Format format;
    Tuple vector; /* Either may be absent. */
    Tuple scalar;
    Tuple resource;
    int32_t offset;
    uint8_t mode; /* AddressMode */
} Address;

/* An address as a value and a constant. */
typedef struct Displaced {
    ValueId base; /* NO_VALUE if it is all constant. */
    int64_t offset;
    bool cannot_wrap;
    bool stays_in_object; /* Or at least in one aperture. */
} Displaced;

Displaced split_displacement(Selector *s, ValueId address);
/* The part of `offset` that fits `range`, chosen so that neighbouring offsets leave the same rest. */
int32_t encodable_offset(OffsetRange range, int64_t offset);
/* `base` plus `offset`, shared between the accesses of a block. */
Tuple rebase(Selector *s, ValueId base, int64_t offset, uint32_t count);
/* For an access that starts `extra` bytes past `address`. */
Address vector_address(Selector *s, ValueId address, unsigned space, uint32_t extra);
/* False if the address isn't in SGPRs. */
bool scalar_address(Selector *s, ValueId address, uint32_t extra, Address *result);
Address scratch_address(Selector *s, Displaced address);
Tuple select_aperture(Selector *s, unsigned space);
/* Loads from the hidden arguments. */
MirInstr *load_hidden_argument(Selector *s, Opcode opcode, uint32_t count, uint32_t offset);

void plan_frame(Selector *s);
Tuple stack_address_value(Selector *s, const IrValue *address, int32_t offset);
Tuple select_stack_operation(Selector *s, const IrValue *value);

/* memory.c and ordering.c */

Tuple select_load(Selector *s, const IrValue *load);
void select_store(Selector *s, const IrValue *store);
Tuple select_atomic(Selector *s, ValueId id, const IrValue *atomic);
Tuple select_buffer_access(Selector *s, ValueId id, const IrValue *value);
/* GFX7 and GFX8 bound LDS addresses by m0, which calls clobber. */
void open_lds(Selector *s);

uint8_t cache_bits(const Target *target, const IrValue *access);
void order_before(Selector *s, const IrValue *access);
void order_after(Selector *s, const IrValue *access, bool returns_value);
void select_fence(Selector *s, const IrValue *fence);
void select_barrier(Selector *s);

/* calls.c, assembly.c and wave.c */

/* Whether nothing but the return comes after it, so that it can be a jump. */
bool is_tail_call(const IrFunction *function, ValueId id);
Tuple select_call(Selector *s, ValueId id, const IrValue *call);
void select_return(Selector *s, const IrValue *ret);
void select_trap(Selector *s, IrOp op);
Tuple select_inline_assembly(Selector *s, const IrValue *call);
Tuple select_wave_operation(Selector *s, const IrValue *value);
Bank matrix_accumulator_bank(const Selector *s, const IrValue *value);
Tuple select_matrix(Selector *s, const IrValue *value);
void select_export(Selector *s, const IrValue *export);

/* control.c */

void prepare_control_flow(Selector *s);
/* These two emit what surrounds the code of the current IR block: exec, the markers, phis and the branches. */
void enter_block(Selector *s);
void leave_block(Selector *s, const IrValue *terminator);
/* Whether the inactive lanes of VGPRs may hold values: a caller's, or those of lanes that wait for another block. */
bool inactive_lanes_matter(const Selector *s);
/* The machine block that holds an IR block's code, once that has been entered. */
BlockId mir_block_of(const Selector *s, BlockId block);

static inline uint32_t constant_operand(const Selector *s, const IrValue *value, uint32_t index)
{
    const IrValue *operand = ir_value(s->function, value->operands[index]);
    if (operand->op != IR_CONSTANT) {
        job_fail(s->function->module->job, value->place, "argument %u of %s must be a constant", index + 1,
                 ir_op_spelling((IrOp)value->op));
    }
    return (uint32_t)operand->bits;
}

static inline bool has_opcode(const Selector *s, Opcode opcode)
{
    return target_has_opcode(s->target, opcode);
}

/* For what the user asked for by name. */
void require_opcode(const Selector *s, Opcode opcode);
