/* The patterns, by file. Each gives an IR value its instructions. */
#pragma once

#include "isel/build/build.h"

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
    uint8_t select; /* SdwaSelect */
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

/* halves.c */

/* Returns `result`, which the last instruction has loaded. */
Tuple note_load(Selector *s, ValueId id, Tuple result);
Tuple select_pack_halves(Selector *s, const IrValue *pack);

/* integer.c, logic.c and wide.c */

Tuple select_arithmetic32(Selector *s, const IrValue *value);
Tuple select_logic32(Selector *s, const IrValue *value);
Tuple select_integer64(Selector *s, const IrValue *value);

/* fusions.c. Each result is absent if nothing fuses. */

/* Returns `result`, which is that of `value` if it isn't absent. */
static inline Tuple note_fusion(Selector *s, const IrValue *value, Tuple result)
{
    if (result.count)
        bitset_add(s->fused, (ValueId)(value - s->function->values.items));
    return result;
}

/* One instruction for `outer` and an operand of it. */
Tuple fuse(Selector *s, const IrValue *outer);
/* Absorbs `inner`, a single-use vector instruction on two values, into `opcode`(its first, its second, `other`). */
Tuple fuse_with(Selector *s, Opcode opcode, ValueId inner, IrOp inner_op, Tuple other);
/* `other` plus or minus a zero- or sign-extended boolean. */
Tuple fuse_carry(Selector *s, ValueId inner, Tuple other, bool subtracts);

typedef enum Narrowness {
    TOO_WIDE,
    FITS_UNSIGNED,
    FITS_SIGNED,
} Narrowness;

/* Whether both factors fit in `bits`. */
Narrowness narrowness_of(Selector *s, const IrValue *product, unsigned bits);

/* The factor of a 24-bit product, without any mask or extension that the instruction has no need of. */
ValueId factor24(const Selector *s, ValueId id);

/* truth_tables.c */

/* For an and, or or xor of 32 or 64 bits on the vector unit. Absent unless it can absorb another. */
Tuple fuse_logic_tree(Selector *s, const IrValue *value);

/* dots.c */

/* A sum of the products of two dwords' bytes or words. Absent if it is not that. */
Tuple fuse_dot_product(Selector *s, const IrValue *sum);

/* dpp.c */

Tuple select_dpp_move(Selector *s, const IrValue *move);
/* Absent unless `value` can absorb a DPP move. */
Tuple fuse_dpp(Selector *s, const IrValue *value);

/* float_sources.c */

typedef struct Signed {
    ValueId id;
    bool is_absolute;
    bool is_negated; /* After that. */
} Signed;

Signed strip_signs(const Selector *s, ValueId id, bool takes_abs);
void negate_source(Valu *valu, unsigned index);
/* Makes `valu` an instruction on those values, absorbing what the opcode's modifiers can do. */
void float_instruction(Selector *s, Valu *valu, Opcode opcode, const ValueId *operands, unsigned count);
Tuple emit_float_instruction(Selector *s, Opcode opcode, const ValueId *operands, unsigned count);

static inline uint64_t float_one(TypeId type)
{
    return type == TYPE_F32     ? 0x3f800000
           : type == TYPE_F16   ? 0x3c00
           : type == TYPE_V2F16 ? 0x3c003c00
                                : UINT64_C(0x3ff) << 52;
}

/* mixed.c */

/* ids[0] * ids[1] + ids[2], where either of the last two may be NO_VALUE. */
typedef struct FloatTerms {
    Opcode opcode; /* That computes it without mixing. */
    ValueId ids[3];
    uint8_t negated; /* A bit for each. */
} FloatTerms;

bool can_mix(const Selector *s);
bool saves_widening(Selector *s, const FloatTerms *terms);
Valu mixed_instruction(Selector *s, Opcode opcode, const FloatTerms *terms);

/* float.c */

/* Whether a minimum or maximum flushes the denormals that llvm.canonicalize would. */
static inline bool extrema_canonicalise(const Selector *s)
{
    return s->target->min_max_flush || !s->function->attributes.f32_denormals;
}

/* The opcode is OP_INVALID unless `value` adds, subtracts or multiplies. */
FloatTerms terms_of(const Selector *s, const IrValue *value);
Tuple change_sign(Selector *s, const IrValue *value);
void canonicalising_instruction(Selector *s, Valu *valu, TypeId type, ValueId id);
/* For an IR_MACHINE, or any other operation on floats but a change of sign. */
void arithmetic_instruction(Selector *s, Valu *valu, const IrValue *value);

/* scalar_float.c */

/* Absent unless the scalar unit has the operation, and its operands. */
Tuple select_scalar_float(Selector *s, const IrValue *value);

/* float_results.c. What fuses is absent if nothing does. */

Tuple select_float(Selector *s, const IrValue *value);
Tuple fuse_median(Selector *s, const IrValue *median);
/* A v_cvt_f16_f32 and what it converts. If there is a `lower`, the result goes in the half above that. */
Tuple fuse_narrowing(Selector *s, const IrValue *conversion, Tuple lower);

/* machine.c */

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
static inline int32_t encodable_offset(OffsetRange range, int64_t offset)
{
    if (offset_in_range(range, offset))
        return (int32_t)offset;
    int64_t period = (int64_t)1 << bit_width((uint32_t)range.max);
    int64_t rest = offset % period;
    return (int32_t)(rest < range.min ? rest + period : rest);
}

/* For an access that starts `extra` bytes past `address`. */
Address vector_address(Selector *s, ValueId address, unsigned space, uint32_t extra);
/* False if the address isn't in SGPRs. Each of its parts will be a multiple of `unit`. */
bool scalar_address(Selector *s, ValueId address, uint32_t extra, uint32_t unit, Address *result);
Address scratch_address(Selector *s, Displaced address);
Tuple select_aperture(Selector *s, unsigned space);
/* Loads from the hidden arguments. */
MirInstr *load_hidden_argument(Selector *s, Opcode opcode, uint32_t count, uint32_t offset);

/* memory.c, buffers.c and ordering.c */

Tuple select_load(Selector *s, const IrValue *load);
Tuple select_transposed_load(Selector *s, const IrValue *load);
void select_store(Selector *s, const IrValue *store);
Tuple select_atomic(Selector *s, ValueId id, const IrValue *atomic);
Opcode load_opcode(Format format, const IrValue *load, uint32_t dwords);
MirInstr *emit_access(Selector *s, const IrValue *access, Opcode opcode, const Address *address, uint32_t results,
                      Tuple data, Tuple more_data);
MirInstr *emit_store(Selector *s, const IrValue *store, const Address *address, ValueId stored);
MirInstr *emit_atomic(Selector *s, ValueId id, const Address *address, Tuple data, Tuple expected);

Tuple select_buffer_access(Selector *s, ValueId id, const IrValue *value);
void select_load_to_lds(Selector *s, const IrValue *load);

uint8_t cache_bits(const Target *target, const IrValue *access);
void order_before(Selector *s, const IrValue *access);
void order_after(Selector *s, const IrValue *access, bool returns_value);
void select_fence(Selector *s, const IrValue *fence);
Tuple select_barrier(Selector *s, IrBarrierPart part);

/* calls.c, assembly.c, wave.c and matrix.c */

Tuple select_call(Selector *s, ValueId id, const IrValue *call);
void select_return(Selector *s, const IrValue *ret);
void select_trap(Selector *s, IrOp op);
/* Whether a constraint is "a", or names an AGPR. */
bool assembly_wants_agprs(const IrFunction *function);
Tuple select_inline_assembly(Selector *s, const IrValue *call);
Tuple select_wave_operation(Selector *s, const IrValue *value);
Bank matrix_accumulator_bank(const Selector *s, const IrValue *value);
Tuple select_matrix(Selector *s, const IrValue *value);
void select_export(Selector *s, const IrValue *export);

/* whole_wave.c */

Tuple select_set_inactive(Selector *s, const IrValue *value);
/* Once everything is selected. */
void enter_whole_wave_mode(Selector *s);

/* exec.c */

void prepare_control_flow(Selector *s);
/* These two emit what surrounds the code of the current IR block: exec, the markers, phis and the branches. */
void enter_block(Selector *s);
void leave_block(Selector *s, const IrValue *terminator);
/* Whether the inactive lanes of VGPRs may hold values: a caller's, or those of lanes that wait for another block. */
bool inactive_lanes_matter(const Selector *s);

static inline uint32_t constant_operand(const Selector *s, const IrValue *value, uint32_t index)
{
    const IrValue *operand = ir_value(s->function, value->operands[index]);
    if (operand->op != IR_CONSTANT) {
        job_fail(s->function->module->job, value->place, "argument %u of %s must be a constant", index + 1,
                 ir_op_spelling((IrOp)value->op));
    }
    return (uint32_t)operand->bits;
}
