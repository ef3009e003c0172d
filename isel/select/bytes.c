/* Operations on the bytes and words of a dword: SDWA and v_perm. */
#include "isel/select/patterns.h"

enum {
    PERM_ZERO = 0x0c,
    DEEPEST_SHUFFLE = 6,
    /* Two operations are one fused instruction anyway. */
    FEWEST_SHUFFLED_OPERATIONS = 3,
    /* Leaving the scalar unit must also pay for a copy, and for what follows it there. */
    FEWEST_SCALAR_SHUFFLED_OPERATIONS = 7,
};

static bool may_be_field(const Selector *s, ValueId id)
{
    IrOp op = ir_value(s->function, id)->op;
    return op == IR_AND || op == IR_LSHR || op == IR_ASHR;
}

Field field_of(const Selector *s, ValueId id)
{
    const IrValue *value = ir_value(s->function, id);
    Field whole = {id, SDWA_DWORD, false};
    uint64_t bits;
    if (!may_be_field(s, id) || value->block != s->block || value->type != TYPE_I32 || !s->mir->optimise ||
        !ir_match_constant(s->function, value->operands[1], &bits))
        return whole;

    ValueId source = value->operands[0];
    uint64_t first = 0;
    uint64_t width;
    const IrValue *inner = look_through(s, source, value->op == IR_AND ? IR_LSHR : IR_SHL);
    uint64_t inner_amount = 0;
    if (inner && ir_match_constant(s->function, inner->operands[1], &inner_amount) && inner_amount % 8 == 0)
        source = inner->operands[0];
    else
        inner_amount = 0;
    if (value->op == IR_AND && (bits == UINT8_MAX || bits == UINT16_MAX)) {
        first = inner_amount;
        width = bit_width(bits);
    } else if (value->op != IR_AND && (bits == 16 || bits == 24) && inner_amount <= bits) {
        first = bits - inner_amount;
        width = 32 - bits;
    } else {
        return whole;
    }
    if (first % width || first + width > 32)
        return whole;
    return (Field){source, (uint8_t)((width == 8 ? SDWA_BYTE0 : SDWA_WORD0) + first / width), value->op == IR_ASHR};
}

static bool suits_sdwa(Selector *s, Tuple source)
{
    return !is_scalar(s, source) || (s->target->has_sdwa_scalars && !needs_literal(s, source, OT_B32));
}

static NOT_INLINED Tuple emit_with_fields(Selector *s, Opcode opcode, const ValueId ids[2], Tuple sources[2])
{
    const Field fields[2] = {field_of(s, ids[0]), field_of(s, ids[1])};
    if ((fields[0].select == SDWA_DWORD && fields[1].select == SDWA_DWORD) || !target_has_short_form(s->target, opcode))
        return emit_plain_valu(s, opcode, sources);

    Valu sdwa = {.opcode = opcode, .sources = {sources[0], sources[1]}};
    bool saves_one = false;
    bool needs_copy = false;
    for (unsigned i = 0; i < 2 && ids[i]; i++) {
        if (fields[i].select == SDWA_DWORD || is_scalar(s, sources[i])) {
            needs_copy |= !suits_sdwa(s, sources[i]);
            continue;
        }
        sdwa.modifiers.variant = VARIANT_SDWA;
        sdwa.sources[i] = value_of(s, fields[i].whole);
        sdwa.modifiers.sdwa.src_sel[i] = fields[i].select;
        sdwa.modifiers.sdwa.sext |= (uint8_t)(fields[i].is_signed << i);
        saves_one |= s->plan.use_counts[ids[i]] == 1;
    }
    /* A constant's copy is often shared, so it is worth one extraction that surely goes. */
    bool pays = sdwa.modifiers.variant == VARIANT_SDWA && (saves_one || !needs_copy);
    return pays ? emit_valu(s, &sdwa) : emit_plain_valu(s, opcode, sources);
}

Tuple valu_on_fields(Selector *s, Opcode opcode, ValueId a, ValueId b)
{
    Tuple sources[2] = {value_of(s, a), b ? value_of(s, b) : NO_TUPLE};
    if (s->target->has_sdwa && (may_be_field(s, a) || may_be_field(s, b)))
        return emit_with_fields(s, opcode, (ValueId[]){a, b}, sources);
    return emit_fitted(s, opcode, sources, &(Modifiers){0});
}

/* Where each byte of a value comes from. NO_VALUE stands for zero. */
typedef struct Shuffle {
    ValueId sources[4];
    uint8_t bytes[4];
    unsigned operations;
} Shuffle;

static Shuffle unshuffled(Selector *s, ValueId id)
{
    Shuffle shuffle = {0};
    uint64_t zeros = known_bits(s->function, id).zeros;
    for (uint8_t i = 0; i < 4; i++) {
        shuffle.sources[i] = (zeros >> 8 * i & UINT8_MAX) == UINT8_MAX ? NO_VALUE : id;
        shuffle.bytes[i] = i;
    }
    return shuffle;
}

static Shuffle trace_bytes(Selector *s, ValueId id, unsigned depth);

static void take_byte(Shuffle *to, unsigned byte, const Shuffle *from, uint64_t from_byte)
{
    to->sources[byte] = from_byte < 4 ? from->sources[from_byte] : NO_VALUE;
    to->bytes[byte] = from_byte < 4 ? from->bytes[from_byte] : 0;
}

static bool trace_or(Selector *s, const IrValue *either, unsigned depth, Shuffle *result)
{
    Shuffle a = trace_bytes(s, either->operands[0], depth + 1);
    Shuffle b = trace_bytes(s, either->operands[1], depth + 1);
    result->operations = a.operations + b.operations + 1;
    for (unsigned i = 0; i < 4; i++) {
        if (a.sources[i] && b.sources[i])
            return false;
        take_byte(result, i, a.sources[i] ? &a : &b, i);
    }
    return true;
}

static bool trace_by_constant(Selector *s, const IrValue *value, unsigned depth, Shuffle *result)
{
    uint64_t bits;
    if (!ir_match_constant(s->function, value->operands[1], &bits) || (value->op != IR_AND && (bits % 8 || bits > 24)))
        return false;
    Shuffle a = trace_bytes(s, value->operands[0], depth + 1);
    result->operations = a.operations + 1;
    for (unsigned i = 0; i < 4; i++) {
        uint64_t mask = bits >> 8 * i & UINT8_MAX;
        if (value->op == IR_AND && mask && mask != UINT8_MAX && a.sources[i])
            return false;
        take_byte(result, i, &a,
                  value->op == IR_SHL    ? i - bits / 8
                  : value->op == IR_LSHR ? i + bits / 8
                  : mask                 ? i
                                         : 4);
    }
    return true;
}

static Shuffle trace_bytes(Selector *s, ValueId id, unsigned depth)
{
    IrOp op = (IrOp)ir_value(s->function, id)->op;
    const IrValue *value =
        depth < DEEPEST_SHUFFLE && ir_value(s->function, id)->block == s->block ? look_through(s, id, op) : NULL;
    Shuffle shuffle;
    bool is_traced = value && (op == IR_OR ? s->plan.use_counts[id] == 1 && trace_or(s, value, depth, &shuffle)
                                           : (op == IR_AND || op == IR_SHL || op == IR_LSHR) &&
                                                 trace_by_constant(s, value, depth, &shuffle));
    if (!is_traced)
        return unshuffled(s, id);
    if (s->plan.use_counts[id] > 1)
        shuffle.operations = 0;
    return shuffle;
}

Tuple select_byte_shuffle(Selector *s, const IrValue *root)
{
    Shuffle shuffle;
    bool on_scalar = is_scalar(s, value_of(s, root->operands[0])) && is_scalar(s, value_of(s, root->operands[1]));
    if (!has_opcode(s, OP_V_PERM_B32) || !s->mir->optimise || !trace_or(s, root, 0, &shuffle) ||
        shuffle.operations < (on_scalar ? FEWEST_SCALAR_SHUFFLED_OPERATIONS : FEWEST_SHUFFLED_OPERATIONS))
        return NO_TUPLE;
    ValueId sources[2] = {NO_VALUE, NO_VALUE};
    uint32_t selector = 0;
    for (unsigned i = 0; i < 4; i++) {
        ValueId source = shuffle.sources[i];
        unsigned slot = sources[0] && sources[0] != source;
        if (source && sources[slot] && sources[slot] != source)
            return NO_TUPLE;
        if (source)
            sources[slot] = source;
        selector |= (source ? 4 * slot + shuffle.bytes[i] : (unsigned)PERM_ZERO) << 8 * i;
    }
    if (!sources[0])
        return constant32(s, 0);
    Tuple lower = value_of(s, sources[0]);
    return VALU(s, OP_V_PERM_B32, sources[1] ? value_of(s, sources[1]) : lower, lower, constant32(s, selector));
}

Half half_of(Selector *s, ValueId id)
{
    id = strip_bitcasts(s, id);
    const IrValue *shift = look_through(s, id, IR_LSHR);
    if (shift && shift->type == TYPE_I32 && ir_is_constant(s->function, shift->operands[1], 16))
        return (Half){value_of(s, shift->operands[0]), true};
    Field field = field_of(s, id);
    if (field.select == SDWA_WORD0 && s->plan.use_counts[id] == 1)
        id = field.whole;
    return (Half){value_of(s, id), false};
}
