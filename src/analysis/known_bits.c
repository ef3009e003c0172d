/* Known bits, worked out from each value's operands with an explicit stack. A loop is never iterated: what goes round
 * one is judged by its last operation alone. */
#include "analysis/known_bits.h"

#include "ir/fold.h"

enum {
    COVERED_AHEAD = 64,
    STACK_ADDRESS_BITS = 27 /* A wave's stack pointer is 32 bits, and counts at least 32 lanes. */
};

static const KnownBits NOTHING_KNOWN = {.sign_bits = 1};

/* It needs no finishing. */
static inline KnownBits exactly(uint64_t bits, unsigned width)
{
    uint64_t mask = UINT64_MAX >> (64 - width), signs = -(bits >> (width - 1) & 1);
    return (KnownBits){~bits & mask, bits & mask, (uint8_t)(width - bit_width((bits ^ signs) & mask))};
}

static KnownBits at_most(uint64_t bound)
{
    return (KnownBits){.zeros = ~low_mask(bit_width(bound))};
}

static KnownBits signed_in(unsigned needed, unsigned width)
{
    return (KnownBits){.sign_bits = (uint8_t)(needed < width ? width - needed + 1 : 1)};
}

static KnownBits either(KnownBits a, KnownBits b)
{
    return (KnownBits){a.zeros & b.zeros, a.ones & b.ones, MIN(a.sign_bits, b.sign_bits)};
}

static KnownBits both(KnownBits a, KnownBits b)
{
    return (KnownBits){a.zeros | b.zeros, a.ones | b.ones, MAX(a.sign_bits, b.sign_bits)};
}

static bool is_unknown(KnownBits known)
{
    return !(known.zeros | known.ones) && known.sign_bits <= 1;
}

/* Cuts the masks to the width, and counts the sign bits that they show. */
static inline KnownBits finish(KnownBits known, unsigned width)
{
    uint64_t mask = UINT64_MAX >> (64 - width), sign = mask ^ mask >> 1;
    known.zeros &= mask;
    known.ones &= mask;
    if (known.zeros & known.ones)
        return NOTHING_KNOWN; /* Only poison contradicts itself. */
    if (known.sign_bits > 1 && (known.zeros & sign))
        known.zeros |= mask & ~low_mask(width - MIN(known.sign_bits, width)) & ~known.ones;
    uint64_t like_sign = known.zeros & sign ? known.zeros : known.ones & sign ? known.ones : sign;
    known.sign_bits = (uint8_t)MAX(width - bit_width(like_sign ^ mask), known.sign_bits);
    return known;
}

/* What has been worked out so far. */
static KnownBits peek(const BitAnalysis *analysis, ValueId id)
{
    if (analysis->answer_of.items[id])
        return analysis->answers.items[analysis->answer_of.items[id]];
    const IrValue *value = ir_value(analysis->function, id);
    unsigned width = tracked_width(value->type);
    return value->op == IR_CONSTANT && width ? exactly(value->bits, width) : NOTHING_KNOWN;
}

static KnownBits peek_operand(const BitAnalysis *analysis, const IrValue *value, uint32_t index)
{
    return peek(analysis, ir_operand(analysis->function, value, index));
}

static KnownBits sum(const IrValue *value, KnownBits a, KnownBits b, unsigned width)
{
    if (is_unknown(a) || is_unknown(b))
        return NOTHING_KNOWN;
    uint64_t sign = (uint64_t)1 << (width - 1), carry_in = value->op == IR_SUB;
    if (carry_in)
        b = (KnownBits){b.ones, b.zeros, b.sign_bits};
    /* A carry is known where the least and the greatest sums agree on it. */
    uint64_t greatest = ~a.zeros + ~b.zeros + carry_in, least = a.ones + b.ones + carry_in;
    uint64_t carries = ~(greatest ^ a.zeros ^ b.zeros) | (least ^ a.ones ^ b.ones);
    uint64_t fixed = (a.zeros | a.ones) & (b.zeros | b.ones) & carries;
    KnownBits known = {~least & fixed, least & fixed, (uint8_t)(MIN(a.sign_bits, b.sign_bits) - 1)};
    if (value->flags & IR_NSW)
        known.zeros |= a.zeros & b.zeros & sign;
    if (carry_in && (value->flags & IR_NUW))
        known.zeros |= at_most(known_maximum(a, width)).zeros;
    return known;
}

static KnownBits product(const IrValue *value, KnownBits a, KnownBits b, unsigned width)
{
    KnownBits known = signed_in(2 * (width + 1) - a.sign_bits - b.sign_bits, width);
    known.zeros = low_mask(trailing_zeros(~a.zeros) + trailing_zeros(~b.zeros));
    if (is_power_of_two(known_maximum(a, width)))
        known.zeros |= ~(known_maximum(b, width) << trailing_zeros(~a.zeros));
    uint64_t greatest;
    if (!__builtin_mul_overflow(known_maximum(a, width), known_maximum(b, width), &greatest))
        known.zeros |= at_most(greatest).zeros;
    if (value->flags & IR_NSW)
        known.zeros |= a.zeros & b.zeros & (uint64_t)1 << (width - 1);
    return known;
}

static KnownBits shifted(const IrValue *value, KnownBits a, KnownBits amount, unsigned width)
{
    unsigned least = (unsigned)amount.ones & (width - 1), most = ~(unsigned)amount.zeros & (width - 1);
    uint64_t sign = (uint64_t)1 << (width - 1), greatest = known_maximum(a, width);
    KnownBits known = {0};
    if (value->op == IR_SHL) {
        if (least == most)
            known = (KnownBits){.zeros = a.zeros << least, .ones = a.ones << least};
        known.zeros |= low_mask(trailing_zeros(~a.zeros) + least) | ~low_mask(bit_width(greatest) + most);
        known.zeros |= value->flags & IR_NSW ? a.zeros & sign : 0;
        known.sign_bits = (uint8_t)(a.sign_bits > most ? a.sign_bits - most : 1);
        return known;
    }
    if (least == most)
        known = (KnownBits){.zeros = a.zeros >> least, .ones = a.ones >> least};
    if (value->op == IR_LSHR || (a.zeros & sign))
        known.zeros |= at_most(greatest >> least).zeros;
    if (value->op == IR_ASHR)
        known.sign_bits = (uint8_t)MIN(a.sign_bits + least, width);
    return known;
}

static KnownBits funnelled(KnownBits high, KnownBits low, KnownBits amount)
{
    if (~(amount.zeros | amount.ones) & 31)
        return NOTHING_KNOWN;
    unsigned by = (unsigned)amount.ones & 31;
    return (KnownBits){.zeros = (high.zeros << 32 | low.zeros) >> by, .ones = (high.ones << 32 | low.ones) >> by};
}

static KnownBits extreme(IrOp op, KnownBits a, KnownBits b, unsigned width)
{
    uint64_t sign = (uint64_t)1 << (width - 1);
    KnownBits known = either(a, b);
    if (op == IR_UMIN || (op == IR_SMIN && (known.zeros & sign)))
        known.zeros |= at_most(MIN(known_maximum(a, width), known_maximum(b, width))).zeros;
    if (op == IR_SMAX && ((a.zeros | b.zeros) & sign))
        known.zeros |= sign;
    return known;
}

static KnownBits concatenated(const BitAnalysis *analysis, const IrValue *value, KnownBits low, KnownBits high)
{
    const IrFunction *function = analysis->function;
    KnownBits known = {low.zeros | high.zeros << 32, low.ones | high.ones << 32, high.sign_bits};
    const IrValue *upper = ir_value(function, ir_operand(function, value, 1));
    if (upper->op == IR_ASHR && ir_is_constant(function, upper->operands[1], 31) &&
        ir_operand(function, upper, 0) == ir_operand(function, value, 0))
        known.sign_bits = (uint8_t)(32 + low.sign_bits);
    return known;
}

static KnownBits sliced(KnownBits whole, uint32_t index)
{
    if (index > 1)
        return NOTHING_KNOWN;
    int sign_bits = index ? MIN(whole.sign_bits, 32) : MAX(whole.sign_bits - 32, 1);
    return (KnownBits){whole.zeros >> 32 * index, whole.ones >> 32 * index, (uint8_t)sign_bits};
}

static KnownBits loaded(IrNarrowing narrowing)
{
    if (narrowing == NARROW_U8 || narrowing == NARROW_U16)
        return at_most(narrowing == NARROW_U8 ? UINT8_MAX : UINT16_MAX);
    return signed_in(narrowing == NARROW_I8 ? 8 : narrowing == NARROW_I16 ? 16 : 32, 32);
}

static KnownBits of_machine(const BitAnalysis *analysis, const IrValue *value)
{
    switch (value->index) {
    case OP_V_BFE_U32:
        return at_most(low_mask(known_maximum(peek_operand(analysis, value, 2), 5) & 31));
    case OP_V_MUL_U32_U24:
        return at_most(known_maximum(peek_operand(analysis, value, 0), 24) *
                       known_maximum(peek_operand(analysis, value, 1), 24));
    case OP_V_MUL_HI_U32_U24:
        return at_most(UINT16_MAX);
    case OP_V_CVT_F16_F32:
        return analysis->function->module->target->has_16bit ? NOTHING_KNOWN : at_most(UINT16_MAX);
    case OP_V_CVT_PK_BF16_F32:
        return ir_is_constant(analysis->function, value->operands[0], 0) ? (KnownBits){.zeros = UINT16_MAX}
                                                                         : NOTHING_KNOWN;
    case OP_V_PK_MIN_U16:
    case OP_V_PK_MAX_U16:
        return (KnownBits){.zeros = peek_operand(analysis, value, 0).zeros & peek_operand(analysis, value, 1).zeros};
    case OP_V_FREXP_EXP_I32_F32:
        return signed_in(9, 32);
    case OP_V_FREXP_EXP_I32_F64:
        return signed_in(12, 32);
    default:
        return NOTHING_KNOWN;
    }
}

/* Anything but a phi. `a` and `b` are for its first two operands, or a select's arms. */
static inline KnownBits of_operation(const BitAnalysis *analysis, const IrValue *value, const KnownBits *a,
                                     const KnownBits *b, unsigned width)
{
    switch (value->op) {
    case IR_CONSTANT:
        return exactly(value->bits, width);
    case IR_LOAD:
    case IR_BUFFER_LOAD:
        return loaded(value->variant);
    case IR_INCOMING:
        return at_most(low_mask(value->variant));
    case IR_STACK_ADDRESS:
        return at_most(low_mask(STACK_ADDRESS_BITS));
    case IR_MACHINE:
        return of_machine(analysis, value);
    case IR_BITCAST:
        return *a;
    case IR_SLICE:
        return sliced(*a, value->index);
    case IR_ZEXT:
        return at_most(1);
    case IR_SEXT:
        return signed_in(1, width);
    case IR_ABS:
        return a->sign_bits > 1 ? at_most((uint64_t)1 << (width - 1) >> (a->sign_bits - 1)) : NOTHING_KNOWN;
    case IR_FABS:
        return at_most(low_mask(width - 1));
    case IR_CTLZ:
    case IR_CTTZ:
    case IR_CTPOP:
        return at_most(width);
    case IR_AND:
        return (KnownBits){a->zeros | b->zeros, a->ones & b->ones, MIN(a->sign_bits, b->sign_bits)};
    case IR_OR:
        return (KnownBits){a->zeros & b->zeros, a->ones | b->ones, MIN(a->sign_bits, b->sign_bits)};
    case IR_XOR:
        return (KnownBits){(a->zeros & b->zeros) | (a->ones & b->ones), (a->zeros & b->ones) | (a->ones & b->zeros),
                           MIN(a->sign_bits, b->sign_bits)};
    case IR_ADD:
    case IR_SUB:
        return sum(value, *a, *b, width);
    case IR_MUL:
        return product(value, *a, *b, width);
    case IR_UMULH:
        return width == 32 ? at_most(known_maximum(*a, 32) * known_maximum(*b, 32) >> 32) : NOTHING_KNOWN;
    case IR_UDIV:
        return at_most(known_maximum(*a, width) / MAX(b->ones, 1));
    case IR_UREM:
        return at_most(MIN(known_maximum(*a, width), known_maximum(*b, width) - 1));
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR:
        return shifted(value, *a, *b, width);
    case IR_FSHR:
        return width == 32 ? funnelled(*a, *b, peek_operand(analysis, value, 2)) : NOTHING_KNOWN;
    case IR_UMIN:
    case IR_UMAX:
    case IR_SMIN:
    case IR_SMAX:
        return extreme(value->op, *a, *b, width);
    case IR_SELECT:
        return either(*a, *b);
    case IR_CONCAT:
        return value->operand_count > 1 ? concatenated(analysis, value, *a, *b) : NOTHING_KNOWN;
    case IR_PACK_HALVES:
        return (KnownBits){.zeros = (a->zeros & UINT16_MAX) | b->zeros << 16,
                           .ones = (a->ones & UINT16_MAX) | b->ones << 16};
    case IR_MBCNT_LO:
    case IR_MBCNT_HI:
        return at_most(known_maximum(*b, 32) + 32);
    default:
        return NOTHING_KNOWN;
    }
}

static inline uint32_t add_answer(BitAnalysis *analysis, KnownBits known)
{
    if (is_unknown(known))
        return UNKNOWN_ANSWER;
    vec_push_moving(analysis->arena, &analysis->answers, known);
    return analysis->answers.count - 1;
}

uint32_t derive_answer(BitAnalysis *analysis, const IrValue *value, uint32_t a, uint32_t b)
{
    unsigned width = tracked_width(value->type);
    KnownBits known = of_operation(analysis, value, &analysis->answers.items[a], &analysis->answers.items[b], width);
    return is_unknown(known) ? UNKNOWN_ANSWER : add_answer(analysis, finish(known, width));
}

/* Whether what is known about a value other than a phi can depend on its operands. */
static bool follows_operands(const IrValue *value)
{
    return ir_has_trait(value, TRAIT_PURE) && !ir_op_is(value->op, CLASS_FLOAT) && value->op != IR_ICMP &&
           value->operand_count;
}

static inline bool is_leaf(const IrValue *value)
{
    return !tracked_width(value->type) || (value->op != IR_PHI && !follows_operands(value));
}

/* For a value whose operands don't matter, such as a constant, a load or a float. */
static inline uint32_t work_out_leaf(BitAnalysis *analysis, ValueId id, const IrValue *value)
{
    unsigned width = tracked_width(value->type);
    uint32_t answer = UNKNOWN_ANSWER;
    if (width && value->op == IR_CONSTANT)
        answer = add_answer(analysis, exactly(value->bits, width));
    else if (width)
        answer = derive_answer(analysis, value, UNKNOWN_ANSWER, UNKNOWN_ANSWER);
    return analysis->answer_of.items[id] = answer;
}

/* The same as `peek`, as an answer. */
static uint32_t answer_so_far(BitAnalysis *analysis, const IrValue *user, uint32_t operand)
{
    ValueId id = ir_operand(analysis->function, user, operand);
    const IrValue *value = ir_value(analysis->function, id);
    if (analysis->answer_of.items[id])
        return analysis->answer_of.items[id];
    return value->op == IR_CONSTANT ? work_out_leaf(analysis, id, value) : UNKNOWN_ANSWER;
}

/* From what has been worked out for its operands so far. */
static uint32_t derive_so_far(BitAnalysis *analysis, const IrValue *value)
{
    uint32_t a = UNKNOWN_ANSWER, b = UNKNOWN_ANSWER;
    if (follows_operands(value)) {
        uint32_t first = value->op == IR_SELECT;
        a = answer_so_far(analysis, value, first);
        b = answer_so_far(analysis, value, first + (value->operand_count > 1));
    }
    return derive_answer(analysis, value, a, b);
}

static bool is_back_edge(const IrFunction *function, const IrValue *phi, uint32_t index)
{
    const IdVec *predecessors = &ir_block(function, phi->block)->predecessors;
    return index >= predecessors->count || predecessors->items[index] >= phi->block;
}

/* The greatest value of a counter that starts at or below `start` and steps by `next`, if the loop goes round only
 * while `next` is short of a constant; UINT64_MAX otherwise. */
static uint64_t counter_bound(const IrFunction *function, const IrValue *phi, uint32_t edge, KnownBits start)
{
    const IrBlock *latch = ir_block(function, ir_block(function, phi->block)->predecessors.items[edge]);
    if (!latch->code.count || latch->successors.count != 2)
        return UINT64_MAX;
    const IrValue *branch = ir_value(function, vec_last(&latch->code));
    if (branch->op != IR_BRANCH)
        return UINT64_MAX;
    const IrValue *test = ir_value(function, ir_operand(function, branch, 0));
    const IrValue *next = ir_value(function, ir_operand(function, phi, edge));
    unsigned width = tracked_width(phi->type);
    uint64_t limit, step, first = known_maximum(start, width), small = low_mask(width - 2);
    if (test->op != IR_ICMP || !ir_match_constant(function, ir_operand(function, test, 1), &limit) ||
        !ir_match_constant(function, ir_operand(function, next, 1), &step) || (limit | step | first) > small || !step)
        return UINT64_MAX;
    const IrValue *tested = ir_value(function, ir_operand(function, test, 0));
    if (tested == phi)
        limit += step;
    else if (tested != next)
        return UINT64_MAX;

    unsigned stays =
        latch->successors.items[0] == phi->block ? test->variant : inverse_predicate(IR_ICMP, test->variant);
    if (stays == ICMP_NE)
        return first < limit && (step == 1 || (start.ones == first && (limit - first) % step == 0)) ? limit - step
                                                                                                    : UINT64_MAX;
    return stays & ICMP_UGT ? UINT64_MAX : MAX(first, stays & ICMP_EQ || !limit ? limit : limit - 1);
}

/* What holds after any number of trips over back edge `edge`, given what holds over all the other edges. */
static KnownBits round_loop(BitAnalysis *analysis, const IrValue *phi, uint32_t edge, KnownBits start)
{
    const IrFunction *function = analysis->function;
    unsigned width = tracked_width(phi->type);
    ValueId id = ir_operand(function, phi, edge);
    const IrValue *next = ir_value(function, id);
    if (next == phi)
        return start;
    if (phi->operand_count != 2 || next->operand_count != 2 ||
        ir_value(function, ir_operand(function, next, 0)) != phi) {
        IrValue plain = *next;
        plain.flags = 0; /* The combiner may be about to take them back. */
        uint32_t derived = derive_so_far(analysis, &plain);
        return either(start, both(peek(analysis, id), analysis->answers.items[derived]));
    }

    KnownBits step = peek_operand(analysis, next, 1), known = {0};
    uint64_t sign = (uint64_t)1 << (width - 1);
    switch (next->op) {
    case IR_ADD:
        known = at_most(counter_bound(function, phi, edge, start));
        known.zeros |= low_mask(trailing_zeros(~(start.zeros & step.zeros)));
        known.zeros |= next->flags & IR_NSW ? start.zeros & step.zeros & sign : 0;
        return known;
    case IR_SHL:
        return (KnownBits){.zeros = low_mask(trailing_zeros(~start.zeros))};
    case IR_ASHR:
    case IR_LSHR:
    case IR_AND:
        return next->op != IR_ASHR || (start.zeros & sign) ? at_most(known_maximum(start, width)) : NOTHING_KNOWN;
    default:
        return NOTHING_KNOWN;
    }
}

static KnownBits merged(BitAnalysis *analysis, const IrValue *phi)
{
    const IrFunction *function = analysis->function;
    unsigned width = tracked_width(phi->type);
    if (phi->operand_count != ir_block(function, phi->block)->predecessors.count)
        return NOTHING_KNOWN; /* A pass is still building it. */
    KnownBits known = {low_mask(width), low_mask(width), (uint8_t)width};
    for (uint32_t i = 0; i < phi->operand_count; i++)
        if (!is_back_edge(function, phi, i))
            known = either(known, peek_operand(analysis, phi, i));
    for (uint32_t i = 0; i < phi->operand_count; i++)
        if (is_back_edge(function, phi, i))
            known = round_loop(analysis, phi, i, known);
    return finish(known, width);
}

/* If some operands must be worked out first, pushes `id` and then those. */
static bool wait_for_operands(BitAnalysis *analysis, ValueId id)
{
    const IrFunction *function = analysis->function;
    const IrValue *value = ir_value(function, id);
    bool waits = false;
    for (uint32_t i = value->op == IR_SELECT; i < value->operand_count; i++) {
        ValueId operand = ir_operand(function, value, i);
        if (analysis->answer_of.items[operand] || (value->op == IR_PHI && is_back_edge(function, value, i)))
            continue;
        if (is_leaf(ir_value(function, operand))) {
            work_out_leaf(analysis, operand, ir_value(function, operand));
            continue;
        }
        if (!waits)
            vec_push(analysis->arena, &analysis->pending, id);
        vec_push(analysis->arena, &analysis->pending, operand);
        waits = true;
    }
    return waits;
}

static NOT_INLINED uint32_t work_out_with_operands(BitAnalysis *analysis, ValueId id)
{
    for (uint32_t *answer_of = analysis->answer_of.items;; id = vec_pop(&analysis->pending)) {
        const IrValue *value = ir_value(analysis->function, id);
        bool is_new = !answer_of[id];
        if (is_new)
            answer_of[id] = UNKNOWN_ANSWER; /* What a cycle back to it sees. */
        if (!is_new || !wait_for_operands(analysis, id))
            answer_of[id] =
                value->op == IR_PHI ? add_answer(analysis, merged(analysis, value)) : derive_so_far(analysis, value);
        if (!analysis->pending.count)
            return answer_of[id];
    }
}

uint32_t work_out_answer(BitAnalysis *analysis, ValueId id)
{
    const IrValue *value = ir_value(analysis->function, id);
    return is_leaf(value) ? work_out_leaf(analysis, id, value) : work_out_with_operands(analysis, id);
}

static NOT_INLINED void cover_more_values(IrFunction *function)
{
    BitAnalysis *analysis = function->analyses.bits;
    if (!analysis) {
        analysis = function->analyses.bits = arena_array(function->arena, BitAnalysis, 1);
        *analysis = (BitAnalysis){.function = function, .arena = function->arena};
        vec_reserve(analysis->arena, &analysis->answer_of, function->values.count * 3 / 2 + COVERED_AHEAD);
        vec_reserve(analysis->arena, &analysis->answers, COVERED_AHEAD);
        while (analysis->answers.count <= UNKNOWN_ANSWER)
            vec_push(analysis->arena, &analysis->answers, NOTHING_KNOWN);
    }
    IdVec *answer_of = &analysis->answer_of;
    uint32_t added = function->values.count - answer_of->count + COVERED_AHEAD;
    vec_reserve_moving(analysis->arena, answer_of, added);
    memset(answer_of->items + answer_of->count, 0, added * sizeof(uint32_t));
    answer_of->count += added;
}

BitAnalysis *bit_analysis(IrFunction *function)
{
    if (!function->analyses.bits || function->analyses.bits->answer_of.count < function->values.count)
        cover_more_values(function);
    return function->analyses.bits;
}

const KnownBits *work_out_known_bits(IrFunction *function, ValueId id)
{
    BitAnalysis *analysis = bit_analysis(function);
    uint32_t answer = work_out_answer(analysis, ir_resolve(function, id));
    return &analysis->answers.items[answer];
}

void inherit_known_bits(IrFunction *function, ValueId part, ValueId whole, uint32_t dword)
{
    KnownBits known = finish(sliced(known_bits(function, whole), dword), 32);
    BitAnalysis *analysis = bit_analysis(function);
    analysis->answer_of.items[part] = add_answer(analysis, known);
}

static unsigned width_of(const IrFunction *function, ValueId id)
{
    return MAX(ir_type(function, ir_type_of(function, ir_resolve(function, id)))->bits, 1U);
}

unsigned unsigned_width(IrFunction *function, ValueId id)
{
    return bit_width(known_maximum(known_bits(function, id), width_of(function, id)));
}

unsigned signed_width(IrFunction *function, ValueId id)
{
    return width_of(function, id) + 1 - known_bits(function, id).sign_bits;
}
