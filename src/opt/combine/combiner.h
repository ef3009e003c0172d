/* What the parts of the combiner share.
 *
 * A rule looks at one instruction whose operands are already combined, and returns a better value or NO_VALUE. It
 * builds with the ordinary builder; what it appends is combined in turn. A rule's result must equal the instruction's
 * in every bit, unless it passes through `approximate`, and then only in the demanded ones. */
#pragma once

#include "analysis/displacement.h"
#include "analysis/known_bits.h"
#include "analysis/uniformity.h"
#include "ir/fold.h"

typedef enum Role {
    ROLE_DATA = 1 << 0,
    ROLE_ADDRESS = 1 << 1, /* It is an address, or is added or multiplied into one. */
    ROLE_INDEX = 1 << 2,   /* The same, after being extended to 64 bits. */
} Role;

typedef struct Facts {
    uint64_t demanded; /* The bits that some use can see. */
    uint32_t uses;     /* An estimate, once rules have run: it may steer them, but proves nothing. */
    uint8_t roles;
    bool is_altered; /* Its undemanded bits have changed, so what its users' flags promised may not hold. */
} Facts;

/* What a rule remembers of the instructions in this block that have two things in common. */
typedef struct Sighting {
    uint64_t key;
    ValueId value;
    BlockId block;
    uint32_t count;
    ValueId found;
} Sighting;

enum {
    SIGHTING_COUNT = 64
};

typedef struct Combiner {
    IrBuilder builder;
    IrFunction *function;
    Arena *scratch;
    VEC(Facts) facts;    /* For each value. */
    uint8_t *levels;     /* Their uniformity. The pointer holds while `facts` covers every value. */
    BitAnalysis *bits;   /* It then does too. */
    Sighting *sightings; /* A cache, made on first use. */

    /* Of the instruction that the rules are looking at. */
    ValueId id;
    Facts current;
    bool is_vector;
} Combiner;

/* Fills in the facts of each value, and removes dead code other than what goes round a loop. */
void find_demands(IrFunction *function, Facts *facts, Arena *scratch);

/* Makes the combiner's tables take in the values that have been made since this last ran. */
void cover_new_values(Combiner *combiner);

/* The pointer lasts until another value is made. */
static inline Facts *all_facts(Combiner *combiner)
{
    if (combiner->facts.count < combiner->function->values.count)
        cover_new_values(combiner);
    return combiner->facts.items;
}

/* ir_replace, which also hands over the uses. */
void replace_value(Combiner *combiner, ValueId old, ValueId better);

/* For a value with an operand whose undemanded bits have changed. */
void note_alteration(IrValue *value, Facts *facts);

/* The bits of what a shift by a constant shifts, that the `demanded` bits of its result depend on. */
static inline uint64_t shifted_demand(const IrValue *shift, uint64_t amount, uint64_t demanded)
{
    unsigned width = tracked_width(shift->type), by = (unsigned)amount & (width - 1);
    if (shift->op == IR_SHL)
        return demanded >> by;
    bool sees_sign = shift->op == IR_ASHR && bit_width(demanded) + by > width;
    return demanded << by | (uint64_t)sees_sign << (width - 1);
}

#define RULE(name, ...) ValueId name(Combiner *combiner, const IrValue *value);
#include "opt/combine/rules.def"
#undef RULE

typedef enum RuleId {
#define RULE(name, ...) RULE_##name,
#include "opt/combine/rules.def"
#undef RULE
    RULE_COUNT
} RuleId;

/* The pass, which also adds to each rule's count of firings. */
void combine_and_count(IrFunction *function, Arena *scratch, uint32_t firings[RULE_COUNT]);

/* Signed ranges are offset by half the type's, so that all of them compare as unsigned numbers. */
typedef struct Range {
    uint64_t least;
    uint64_t greatest;
} Range;

Range range_of(const Combiner *combiner, ValueId id, unsigned width, bool is_signed);

/* Brings a phi up to date, and returns whether something better has replaced it. `pending` gains any instructions that
 * must then start its block. */
bool replace_phi(Combiner *combiner, ValueId id, IdVec *pending);

/* IR_NUW, IR_NSW and IR_DISJOINT, where known bits prove them of the ADD, OR, SHL or MUL on i32 or i64 that the rules
 * are looking at. */
uint16_t provable_flags(Combiner *combiner, const IrValue *value);

/* A copy, since building moves the values. */
static inline IrValue definition(const Combiner *combiner, ValueId id)
{
    return *ir_value(combiner->function, id);
}

static inline Facts facts_of(const Combiner *combiner, ValueId id)
{
    return id < combiner->facts.count ? combiner->facts.items[id] : (Facts){.uses = 1};
}

static inline bool has_one_use(const Combiner *combiner, ValueId id)
{
    return facts_of(combiner, id).uses <= 1;
}

static inline Sighting *sighting(Combiner *combiner, ValueId value, uint64_t key)
{
    if (!combiner->sightings)
        combiner->sightings = arena_zeroed(combiner->scratch, Sighting, SIGHTING_COUNT);
    Sighting *slot = &combiner->sightings[hash_mix(value, key) % SIGHTING_COUNT];
    if (slot->value != value || slot->key != key || slot->block != combiner->builder.block)
        *slot = (Sighting){.key = key, .value = value, .block = combiner->builder.block};
    return slot;
}

static inline KnownBits known(const Combiner *combiner, ValueId id)
{
    return known_bits(combiner->function, id);
}

/* A quicker `known`, for either operand of a binary operation on i32 or i64 that the rules are looking at. The pointer
 * lasts until the next query. */
static inline const KnownBits *known_operand(const Combiner *combiner, const IrValue *value, uint32_t index)
{
    return &combiner->bits->answers.items[combiner->bits->answer_of.items[value->operands[index]]];
}

static inline ValueId approximate(Combiner *combiner, ValueId id)
{
    combiner->current.is_altered = true;
    return id;
}

static inline bool match_constant(const Combiner *combiner, ValueId id, uint64_t *bits)
{
    return ir_match_constant(combiner->function, id, bits);
}

/* Whether `id` is `x op constant`. */
static inline bool match_with_constant(const Combiner *combiner, ValueId id, IrOp op, ValueId *x, uint64_t *constant)
{
    const IrValue *value = ir_value(combiner->function, id);
    if (value->op != op || !match_constant(combiner, value->operands[1], constant))
        return false;
    *x = value->operands[0];
    return true;
}

static inline ValueId constant32(const Combiner *combiner, uint64_t bits)
{
    return ir_constant(combiner->function, TYPE_I32, bits);
}

static inline ValueId build_flagged(Combiner *combiner, IrOp op, unsigned flags, ValueId a, ValueId b)
{
    TypeId type = ir_type_of(combiner->function, a);
    return ir_build(&combiner->builder,
                    &(IrValue){.op = (uint8_t)op, .flags = (uint16_t)flags, .type = type, IR_OPERANDS(a, b)});
}

static inline ValueId build(Combiner *combiner, IrOp op, ValueId a, ValueId b)
{
    return build_flagged(combiner, op, 0, a, b);
}

/* `a op constant`, where a shift's amount is an i32. */
static inline ValueId build_constant(Combiner *combiner, IrOp op, ValueId a, uint64_t constant)
{
    bool is_shift = op == IR_SHL || op == IR_LSHR || op == IR_ASHR;
    TypeId type = is_shift ? TYPE_I32 : ir_type_of(combiner->function, a);
    return build(combiner, op, a, ir_constant(combiner->function, type, constant));
}

static inline ValueId half_of(Combiner *combiner, ValueId wide, uint32_t half)
{
    return ir_slice(&combiner->builder, TYPE_I32, wide, half);
}

static inline ValueId join_halves(Combiner *combiner, ValueId low, ValueId high)
{
    return ir_concat(&combiner->builder, TYPE_I64, low, high);
}

static inline ValueId extend(Combiner *combiner, ValueId low, bool is_signed)
{
    return join_halves(combiner, low, is_signed ? build_constant(combiner, IR_ASHR, low, 31) : constant32(combiner, 0));
}
