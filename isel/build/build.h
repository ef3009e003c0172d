/* What patterns build machine code with. Each file uses only those above it. */
#pragma once

#include "isel/build/selector.h"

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
/* The same for a scalar or vector ALU instruction, with the results and sources that the opcode table gives it. Results
 * go in `bank`, unless their type says SGPRs. Returns the first. */
Tuple emit_alu(Selector *s, Opcode opcode, Bank bank, const Tuple *sources, const Modifiers *modifiers);

/* Most ALU instructions make one dword from one, two or three others, and have no other constraint. */
static inline bool is_simple(const OpcodeInfo *info)
{
    return info->def_count == 1 && info->defs[0] <= OT_F32 && info->source_count - 1U < 3 &&
           info->sources[0] <= OT_F32 && info->sources[1] <= OT_F32 && info->sources[2] <= OT_F32 &&
           !(info->flags & (OPF_ACCUMULATES | OPF_SHORT_ONLY | OPF_SIDE_EFFECTS));
}

/* emit_alu for one of those, with no register as a source. */
Tuple emit_simple(Selector *s, Opcode opcode, Bank bank, const Tuple *sources, const Modifiers *modifiers);

/* One that writes `count` physical registers from `reg`. */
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

/* The mask that a vector instruction writes besides `result`. */
static inline Tuple second_result(const Selector *s, Tuple result)
{
    return (Tuple){result.dwords + result.count, s->target->mask_dwords};
}

static inline MirInstr *last_instr(const Selector *s)
{
    return &vec_last(&mir_block(s->mir, s->mir_block)->code);
}

void fix_operands(MirOperand *operands, uint32_t count, Reg first);
void flag_operands(MirOperand *operands, uint32_t count, MirOperandFlag flag);

static inline bool has_opcode(const Selector *s, Opcode opcode)
{
    return target_has_opcode(s->target, opcode);
}

/* For what the user asked for by name. */
void require_opcode(const Selector *s, Opcode opcode);
void require_size(const Selector *s, Opcode opcode, OperandType type, uint32_t dwords);
/* GFX7 and GFX8 bound LDS addresses by m0, which calls clobber. */
void open_lds(Selector *s);

/* banks.c */

Tuple to_vgprs(Selector *s, Tuple tuple);
/* What is in VGPRs must be uniform. */
Tuple to_sgprs(Selector *s, Tuple tuple);
/* The same as to_sgprs, but it leaves a constant alone. */
Tuple to_scalars(Selector *s, Tuple tuple);
Tuple to_agprs(Selector *s, Tuple tuple);
/* In temporaries of its own. */
Tuple private_copy(Selector *s, Tuple value, Bank bank);
/* An operand that is tied to an early result needs a private copy, if another operand has its value. */
void keep_tied_apart(Selector *s, Tuple *sources, unsigned count, unsigned tied, Bank bank);

/* fit.c */

/* A scalar instruction, with its constants made to fit. `b` may be absent. */
Tuple salu(Selector *s, Opcode opcode, Tuple a, Tuple b);

typedef struct Valu {
    Opcode opcode;
    Tuple sources[MAX_SOURCES];
    Modifiers modifiers;
} Valu;

/* A vector instruction. Sources that it can't take, or that overfill the constant bus, are copied first. This changes
 * `sources` and `modifiers`. */
Tuple emit_fitted(Selector *s, Opcode opcode, Tuple *sources, Modifiers *modifiers);
/* With no modifiers. */
Tuple emit_plain_valu(Selector *s, Opcode opcode, Tuple *sources);
#define VALU(s, op, ...) emit_plain_valu(s, op, (Tuple[]){__VA_ARGS__})

static inline Tuple emit_valu(Selector *s, Valu *valu)
{
    return emit_fitted(s, valu->opcode, valu->sources, &valu->modifiers);
}

/* Whether a three-source instruction could read these with no copy to a VGPR. */
bool fits_constant_bus(const Selector *s, Tuple a, Tuple b, Tuple c);
bool needs_literal(const Selector *s, Tuple tuple, OperandType type);

/* arithmetic.c */

Tuple add32(Selector *s, Tuple a, Tuple b);
Tuple multiply32(Selector *s, Tuple a, Tuple b);
/* `op` is IR_SHL, IR_LSHR or IR_ASHR. */
Tuple shift32(Selector *s, IrOp op, Tuple a, Tuple amount);
/* `op` is IR_AND, IR_OR or IR_XOR. */
Tuple logic32(Selector *s, IrOp op, Tuple a, Tuple b);
Tuple add64(Selector *s, Tuple a, Tuple b);
/* A 64-bit sum or difference in at most two instructions. */
Tuple with_carry(Selector *s, bool subtracts, Tuple a, Tuple b);
bool is_register_pair(const Selector *s, Tuple pair);
/* For logic or a shift. */
Opcode vector_opcode(IrOp op);

/* frame.c */

/* A place in the stack: a register, which may be REG_NULL, and bytes from there. */
typedef struct FramePlace {
    Reg base;
    int32_t offset;
} FramePlace;

/* Whether nothing but the return comes after it, so that it can be a jump. */
bool is_tail_call(const IrFunction *function, ValueId id);
void plan_frame(Selector *s);
FramePlace frame_place(const Selector *s, const IrValue *address);
Tuple stack_address_value(Selector *s, const IrValue *address, int32_t offset);
Tuple read_stack_pointer(Selector *s);
void write_stack_pointer(Selector *s, Tuple pointer);

/* values.c */

/* The slow half of value_of. */
Tuple locate_value(Selector *s, ValueId id);

/* Where the value is, as the current block sees it. */
static inline Tuple value_of(Selector *s, ValueId id)
{
    return s->tuples[id].count ? s->tuples[id] : locate_value(s, id);
}

/* Where it was defined. Absent for a constant that nothing has used yet. */
static inline Tuple *home_of(const Selector *s, ValueId id)
{
    return bitset_has(s->plan.escapes, id) ? &s->escapes[id]->inside : &s->tuples[id];
}

void define_escaping_value(Selector *s, ValueId id, Tuple tuple);

/* Records where an instruction or phi left its value. */
static inline void define_value(Selector *s, ValueId id, Tuple tuple)
{
    if (s->escapes && bitset_has(s->plan.escapes, id))
        define_escaping_value(s, id, tuple);
    else
        s->tuples[id] = tuple;
}

/* What a register held on entry. */
Tuple input_register(Selector *s, Reg reg, uint32_t count);

/* Whether lanes that run the current block may have left a loop around the value in different iterations. */
bool is_late(const Selector *s, const IrValue *value);

/* The definition of `id` if it is an `op` whose operands mean the same here, else NULL. */
static inline const IrValue *look_through(const Selector *s, ValueId id, IrOp op)
{
    const IrValue *value = ir_value(s->function, id);
    return value->op == op && !(s->escapes && is_late(s, value)) ? value : NULL;
}

/* The definition of `id` if nothing else uses it and it is in this block, so that absorbing it saves an instruction. */
static inline const IrValue *any_absorbable(const Selector *s, ValueId id)
{
    const IrValue *value = ir_value(s->function, id);
    return value->block == s->block && s->plan.use_counts[id] == 1 && s->mir->optimise ? value : NULL;
}

/* The same, if it is an `op`. */
static inline const IrValue *absorbable(const Selector *s, ValueId id, IrOp op)
{
    return ir_value(s->function, id)->op == op ? any_absorbable(s, id) : NULL;
}

ValueId strip_bitcasts(const Selector *s, ValueId id);
/* What `id` is but for bitcasts, if all of that is absorbable. */
const IrValue *sole_source(const Selector *s, ValueId id);
/* `base` plus `offset`, shared between the accesses of a block. */
Tuple rebase(Selector *s, ValueId base, int64_t offset, uint32_t count);
