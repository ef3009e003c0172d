/* The combiner: one walk of the dominator tree that simplifies each legal instruction with the rules of rules.def,
 * marks what can't wrap, and numbers the result. */
#include "opt/combine/combiner.h"
#include "opt/combine/numbering.h"
#include "opt/passes.h"

enum {
    MAX_GENERATIONS = 10, /* Of rules applied to the results of rules. */
    MAX_REWRITES = 64,    /* For one original instruction. */
    POISON_FLAGS = IR_NUW | IR_NSW | IR_EXACT | IR_INBOUNDS
};

/* What a rule applies to. */
enum {
    I1 = 1 << 0,
    I32 = 1 << 1,
    I64 = 1 << 2,
    OTHER = 1 << 3,
    INTEGER = I32 | I64,
    ANY = I1 | INTEGER | OTHER,
    ADDRESS = 1 << 4, /* Only to values that are used for nothing else. */
};

static const struct {
    ValueId (*apply)(Combiner *combiner, const IrValue *value);
    uint8_t takes;
    uint8_t ops[7];
} rules[] = {
#define RULE(name, takes, ...) {name, takes, {__VA_ARGS__}},
#include "opt/combine/rules.def"
#undef RULE
};

_Static_assert(RULE_COUNT <= 64, "rules_for needs a bit for each rule");

typedef struct Walk {
    uint64_t rules_for[IR_OP_COUNT];
    uint32_t *firings;
    Combiner combiner;
    Numbering *numbering;
    IdVec pending; /* What rules have built and is still to be combined. */
    unsigned rewrites_left;
    bool has_dropped_flags;
} Walk;

static inline void cover_new_values(Combiner *combiner)
{
    while (combiner->facts.count < combiner->function->values.count)
        vec_push_moving(combiner->scratch, &combiner->facts, (Facts){.demanded = UINT64_MAX, .roles = ROLE_DATA});
}

static inline Facts *facts_for(Combiner *combiner, ValueId id)
{
    if (id >= combiner->facts.count)
        cover_new_values(combiner);
    return &combiner->facts.items[id];
}

static void release_operands(Combiner *combiner, const IrValue *value)
{
    for (uint32_t i = 0; i < value->operand_count; i++) {
        Facts *operand = facts_for(combiner, value->operands[i]);
        operand->uses -= operand->uses != 0;
    }
}

static void replace(Combiner *combiner, ValueId old, ValueId better)
{
    release_operands(combiner, ir_value(combiner->function, old));
    uint32_t uses = facts_for(combiner, old)->uses;
    facts_for(combiner, better)->uses += uses;
    ir_replace(combiner->function, old, better);
}

/* The value that a known or undemanded value can become. */
static ValueId known_constant(Combiner *combiner, ValueId id, const IrValue *value)
{
    if (value->type != TYPE_I32 && value->type != TYPE_I64)
        return NO_VALUE;
    KnownBits bits = combiner->current_bits = known(combiner, id);
    uint64_t unknown = ~(bits.zeros | bits.ones) & low_mask(tracked_width(value->type));
    if (unknown & combiner->current.demanded)
        return NO_VALUE;
    ValueId constant = ir_constant(combiner->function, value->type, bits.ones);
    return unknown ? approximate(combiner, constant) : constant;
}

static ValueId apply_rules(Walk *walk, ValueId id, const IrValue *value)
{
    Combiner *combiner = &walk->combiner;
    ValueId better = ir_fold(&combiner->builder, value);
    if (!better)
        better = known_constant(combiner, id, value);
    unsigned type = value->type == TYPE_I32 ? I32 : value->type == TYPE_I64 ? I64 : value->type == TYPE_I1 ? I1 : OTHER;
    for (uint64_t left = walk->rules_for[value->op]; left && !better; left &= left - 1) {
        unsigned rule = trailing_zeros(left);
        if ((rules[rule].takes & type) && !((rules[rule].takes & ADDRESS) && (combiner->current.roles & ROLE_DATA))) {
            better = rules[rule].apply(combiner, value);
            walk->firings[rule] += better != NO_VALUE;
        }
    }
    return better;
}

/* Brings an instruction's operands and facts up to date. */
static void refresh(Combiner *combiner, ValueId id)
{
    IrValue *value = ir_value(combiner->function, id);
    bool has_altered_operand = false;
    cover_new_values(combiner);
    Facts *all_facts = combiner->facts.items, *facts = &all_facts[id];
    for (uint32_t i = 0; i < value->operand_count; i++) {
        has_altered_operand |= all_facts[value->operands[i]].is_altered;
        value->operands[i] = ir_resolve(combiner->function, value->operands[i]);
    }
    uint64_t all = low_mask(tracked_width(value->type));
    facts->demanded &= all;
    refresh_uniformity(combiner->function, id);
    if (has_altered_operand) {
        value->flags &= (uint16_t)~POISON_FLAGS;
        facts->is_altered = facts->demanded != all;
    }
    forget_known_bits(combiner->function, id);
}

/* Keeps `id`, or replaces it with an earlier value. Returns whether it was kept. */
static bool number(Walk *walk, ValueId id)
{
    Combiner *combiner = &walk->combiner;
    ValueId earlier = number_value(walk->numbering, id);
    if (earlier == id)
        return true;
    IrValue *kept = ir_value(combiner->function, earlier);
    const IrValue *value = ir_value(combiner->function, id);
    if (value->op != IR_LOAD && (kept->flags & ~value->flags)) {
        kept->flags &= value->flags;
        walk->has_dropped_flags = true;
    }
    /* What was known about it may rest on its own flags, or on those of any value that it comes from. */
    if (walk->has_dropped_flags && value->op != IR_LOAD)
        forget_known_bits(combiner->function, earlier);
    replace(combiner, id, earlier);
    return false;
}

static void combine_value(Walk *walk, ValueId id, unsigned generation);

/* Takes back what a rule appended after the first `kept` instructions, and combines that too. */
static void combine_offspring(Walk *walk, uint32_t kept, ValueId better, unsigned generation)
{
    Combiner *combiner = &walk->combiner;
    IdVec *code = &ir_block(combiner->function, combiner->builder.block)->code;
    Facts parent = combiner->current;
    uint32_t first = walk->pending.count, count = code->count - kept;
    for (uint32_t at = kept; at < code->count; at++) {
        ValueId id = code->items[at];
        const IrValue *value = ir_value(combiner->function, id);
        vec_push(combiner->scratch, &walk->pending, id);
        Facts *facts = facts_for(combiner, id);
        facts->roles = parent.roles;
        if (id == better)
            facts->demanded = parent.demanded;
        for (uint32_t i = 0; i < value->operand_count; i++)
            facts_for(combiner, value->operands[i])->uses++;
    }
    code->count = kept;
    for (uint32_t i = 0; i < count; i++)
        combine_value(walk, walk->pending.items[first + i], generation + 1);
    walk->pending.count = first;
}

static void combine_value(Walk *walk, ValueId id, unsigned generation)
{
    Combiner *combiner = &walk->combiner;
    IrFunction *function = combiner->function;
    refresh(combiner, id);
    IrValue value = definition(combiner, id);
    if (ir_has_trait(&value, TRAIT_PURE) && generation < MAX_GENERATIONS && walk->rewrites_left) {
        uint32_t kept = ir_block(function, combiner->builder.block)->code.count;
        ValueId first_new = function->values.count;
        combiner->id = id;
        combiner->current = combiner->facts.items[id];
        combiner->is_vector = is_vector_value(function, id);
        ValueId better = apply_rules(walk, id, &value);
        if (better) {
            bool is_altered = combiner->current.is_altered;
            walk->rewrites_left--;
            replace(combiner, id, better);
            combine_offspring(walk, kept, better, generation);
            facts_for(combiner, id)->is_altered =
                is_altered || (better >= first_new && facts_of(combiner, better).is_altered);
            return;
        }
        ir_value(function, id)->flags |= provable_flags(combiner, &value);
    }
    ir_value(function, id)->block = combiner->builder.block;
    if (number(walk, id))
        ir_keep(&combiner->builder, id);
}

/* Whether an i64 is, or soon will be, two separate dwords. */
static bool comes_in_halves(const Combiner *combiner, ValueId id)
{
    IrOp op = definition(combiner, ir_resolve(combiner->function, id)).op;
    return op == IR_CONCAT || op == IR_CONSTANT || op == IR_UNDEF || op == IR_AND || op == IR_OR || op == IR_XOR ||
           op == IR_SELECT;
}

static bool is_extended_phi(Combiner *combiner, ValueId id)
{
    return signed_width(combiner->function, id) <= 32 && is_vector_value(combiner->function, id);
}

static bool should_split_phi(Combiner *combiner, ValueId id)
{
    IrValue phi = definition(combiner, id);
    Facts facts = facts_of(combiner, id);
    if (phi.type != TYPE_I64)
        return false;
    if (facts.demanded <= UINT32_MAX || unsigned_width(combiner->function, id) <= 32 || is_extended_phi(combiner, id))
        return true;
    for (uint32_t i = 0; i < phi.operand_count; i++)
        if (!comes_in_halves(combiner, phi.operands[i]))
            return false;
    return is_vector_value(combiner->function, id);
}

/* One half of `wide`, taken at the end of `block`. */
static ValueId half_at_end(Combiner *combiner, BlockId block, ValueId wide, uint32_t half)
{
    IrFunction *function = combiner->function;
    ValueId terminator = vec_pop(&ir_block(function, block)->code);
    IrBuilder builder = {function, block, ir_value(function, terminator)->place};
    ValueId part = ir_slice(&builder, TYPE_I32, ir_resolve(function, wide), half);
    ir_keep(&builder, terminator);
    facts_for(combiner, part)->uses++;
    return part;
}

/* Leaves in `pending` what stands for the phi, which is in no block yet. */
static void split_phi(Walk *walk, ValueId id)
{
    Combiner *combiner = &walk->combiner;
    IrFunction *function = combiner->function;
    IrValue phi = definition(combiner, id);
    Facts facts = facts_of(combiner, id);
    bool is_narrow = facts.demanded <= UINT32_MAX || unsigned_width(combiner->function, id) <= 32;
    bool is_extended = !is_narrow && is_extended_phi(combiner, id);
    ValueId halves[] = {NO_VALUE, constant32(combiner, 0)};
    for (uint32_t half = 0; half < (is_narrow || is_extended ? 1U : 2U); half++) {
        halves[half] = ir_new_phi(function, phi.block, TYPE_I32);
        for (uint32_t i = 0; i < phi.operand_count; i++) {
            BlockId predecessor = ir_block(function, phi.block)->predecessors.items[i];
            ir_add_phi_operand(function, halves[half], half_at_end(combiner, predecessor, phi.operands[i], half));
        }
        inherit_known_bits(combiner->function, halves[half], id, half);
        uint8_t *levels = likely_uniformity(function);
        levels[halves[half]] = levels[id];
        *facts_for(combiner, halves[half]) = (Facts){UINT32_MAX, facts.uses, ROLE_DATA, false};
    }
    facts_for(combiner, id)->is_altered = facts.demanded != UINT64_MAX;
    IrBuilder builder = {function, phi.block, phi.place};
    IdVec *code = &ir_block(function, phi.block)->code;
    uint32_t kept = code->count;
    if (is_extended)
        halves[1] = ir_binary_constant(&builder, IR_ASHR, halves[0], 31);
    replace(combiner, id,
            ir_append(&builder, &(IrValue){.op = IR_CONCAT, .type = TYPE_I64, IR_OPERANDS(halves[0], halves[1])}));
    for (uint32_t at = kept; at < code->count; at++)
        vec_push(combiner->scratch, &walk->pending, code->items[at]);
    code->count = kept;
}

/* Leaves in `pending` the instructions that must start the block. */
static void combine_phis(Walk *walk, BlockId block)
{
    Combiner *combiner = &walk->combiner;
    vec_foreach (const ValueId, id, &ir_block(combiner->function, block)->phis) {
        refresh(combiner, *id);
        known(combiner, *id); /* Now, while a loop of one block still has its test. */
        ValueId constant = constant_of_phi(combiner, *id);
        if (constant) {
            replace(combiner, *id, constant);
        } else if (should_split_phi(combiner, *id)) {
            split_phi(walk, *id);
        } else {
            number(walk, *id);
        }
    }
}

static void branch_on_complement(Combiner *combiner, BlockId block)
{
    IrValue *terminator = ir_terminator(combiner->function, block);
    uint64_t constant;
    if (terminator->op != IR_BRANCH ||
        !match_with_constant(combiner, terminator->operands[0], IR_XOR, &terminator->operands[0], &constant))
        return;
    BlockId *successors = ir_block(combiner->function, block)->successors.items;
    BlockId if_true = successors[0];
    successors[0] = successors[constant];
    successors[constant] = if_true;
}

static void combine_list(Walk *walk, IdVec values)
{
    vec_foreach (const ValueId, id, &values) {
        walk->rewrites_left = MAX_REWRITES;
        walk->combiner.builder.place = ir_value(walk->combiner.function, *id)->place;
        combine_value(walk, *id, 0);
    }
}

static void combine_block(Walk *walk, BlockId block)
{
    numbering_enter_block(walk->numbering, block);
    combine_phis(walk, block);
    IdVec code = ir_take_code(&walk->combiner.builder, block);
    combine_list(walk, walk->pending);
    walk->pending.count = 0;
    combine_list(walk, code);
    branch_on_complement(&walk->combiner, block);
}

static void gather_facts(Combiner *combiner)
{
    IrFunction *function = combiner->function;
    const uint32_t *uses = prune_and_count_uses(function, combiner->scratch);
    uint32_t count = function->values.count;
    vec_reserve(combiner->scratch, &combiner->facts, count + count / 2);
    for (ValueId id = 0; id < count; id++)
        combiner->facts.items[id] = (Facts){.uses = uses[id]};
    combiner->facts.count = count;
    find_demands(function, combiner->facts.items, combiner->scratch);
    likely_uniformity(function); /* Now, while every block has its code. */
}

void combine_and_count(IrFunction *function, Arena *scratch, uint32_t firings[RULE_COUNT])
{
    Walk walk = {.combiner = {.builder = {.function = function}, .function = function, .scratch = scratch}};
    walk.firings = firings;
    for (unsigned rule = 0; rule < RULE_COUNT; rule++)
        for (unsigned i = 0; i < COUNT_OF(rules[rule].ops) && rules[rule].ops[i]; i++)
            walk.rules_for[rules[rule].ops[i]] |= UINT64_C(1) << rule;
    gather_facts(&walk.combiner);
    const DominatorNode *dominators = ir_dominators(function);
    walk.numbering = numbering_new(function, dominators, scratch);

    BlockId *preorder = arena_array(scratch, BlockId, function->blocks.count);
    for (BlockId block = 0; block < function->blocks.count; block++)
        preorder[dominators[block].enter] = block;
    for (uint32_t i = 0; i < function->blocks.count; i++)
        combine_block(&walk, preorder[i]);
    ir_resolve_phis(function);
}

void combine(IrFunction *function, Arena *scratch)
{
    combine_and_count(function, scratch, (uint32_t[RULE_COUNT]){0});
}
