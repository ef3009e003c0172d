/* The combiner: one walk of the dominator tree that simplifies each legal instruction with the rules of rules.def,
 * marks what can't wrap, and numbers the result. */
#include "ir/operands.h"
#include "opt/combine/combiner.h"
#include "opt/combine/numbering.h"
#include "opt/passes.h"

enum {
    MAX_GENERATIONS = 10, /* Of rules applied to the results of rules. */
    MAX_REWRITES = 64,    /* For one original instruction. */
};

/* What a rule takes: results of some types, and only if each of the conditions that it names holds. */
enum {
    ADDRESS = 1 << 0,  /* The result is used for nothing else. */
    KNOWN = 1 << 1,    /* Something may be known of the bits of the first or the last operand. */
    CONSTANT = 1 << 2, /* The last operand is one. */
    VARIABLE = 1 << 3, /* It is not. */
    I1 = 1 << 4,
    I32 = 1 << 5,
    I64 = 1 << 6,
    OTHER = 1 << 7,
    INTEGER = I32 | I64,
    ANY = I1 | INTEGER | OTHER,
};

enum {
    ANY_OPERAND = IR_NONE,
    END_OF_LIST = IR_OP_COUNT
};

#define ANYTHING (ANY_OPERAND)
#define LIST(...) __VA_ARGS__, END_OF_LIST,

/* The columns of rules.def. */
static ValueId (*const rules[])(Combiner *combiner, const IrValue *value) = {
#define RULE(name, takes, ops, operand_ops) name,
#include "opt/combine/rules.def"
#undef RULE
};

static const uint8_t rule_ops[] = {
#define RULE(name, takes, ops, operand_ops) LIST ops
#include "opt/combine/rules.def"
#undef RULE
};

static const uint8_t rule_operand_ops[] = {
#define RULE(name, takes, ops, operand_ops) LIST operand_ops
#include "opt/combine/rules.def"
#undef RULE
};

typedef uint64_t RuleSet;
#define UNRESOLVED ((RuleSet)1 << 63) /* In place of a rule, for an operand that has been replaced. */
_Static_assert(RULE_COUNT <= 63, "a RuleSet needs a bit for each rule");

static inline RuleSet taking(unsigned word)
{
    RuleSet set = 0;
#define RULE(name, takes, ops, operand_ops) set |= (RuleSet)(((takes)&word) != 0) << RULE_##name;
#include "opt/combine/rules.def"
#undef RULE
    return set;
}

/* The rules that take each thing. */
typedef struct RuleIndex {
    RuleSet for_op[END_OF_LIST + 1];
    RuleSet for_operand[END_OF_LIST + 1];
    RuleSet for_type[FIXED_TYPE_COUNT + 1]; /* The last stands for all the others. */
    RuleSet for_conditions[VARIABLE];       /* By the set of those before VARIABLE that hold. */
} RuleIndex;

typedef struct Walk {
    Combiner combiner;
    uint32_t *firings;
    Numbering numbering;
    IdVec *code;   /* Of the builder's block. */
    IdVec pending; /* The instructions that stand for split phis, and must start the block. */
    unsigned rewrites_left;
    bool has_dropped_flags;
    RuleIndex index;
} Walk;

static void index_lists(const uint8_t *lists, size_t length, RuleSet *by_op)
{
    RuleSet rule = 1;
    for (const uint8_t *op = lists; op != lists + length; op++) {
        by_op[*op] |= rule;
        rule <<= *op == END_OF_LIST;
    }
}

static void index_rules(RuleIndex *index)
{
    index_lists(rule_ops, COUNT_OF(rule_ops), index->for_op);
    index_lists(rule_operand_ops, COUNT_OF(rule_operand_ops), index->for_operand);
    index->for_operand[IR_FORWARD] = UNRESOLVED;
    for (TypeId type = 0; type <= FIXED_TYPE_COUNT; type++)
        index->for_type[type] = taking(OTHER);
    index->for_type[TYPE_I1] = taking(I1);
    index->for_type[TYPE_I32] = taking(I32);
    index->for_type[TYPE_I64] = taking(I64);
    for (unsigned held = 0; held < VARIABLE; held++)
        index->for_conditions[held] = ~((held & ADDRESS ? 0 : taking(ADDRESS)) | (held & KNOWN ? 0 : taking(KNOWN)) |
                                        (held & CONSTANT ? taking(VARIABLE) : taking(CONSTANT)));
}

/* What an instruction's operands, taken together, tell about it. */
typedef struct Operands {
    RuleSet rules; /* Those that name one of them. */
    Uniformity widest;
} Operands;

/* Brings an instruction's operands up to date, and drops what no longer holds for them. */
static NOT_INLINED Operands refresh_operands(Walk *walk, ValueId id, IrValue *value)
{
    const Combiner *combiner = &walk->combiner;
    Operands operands = {0};
    bool has_altered_operand = false;
    for (size_t i = value->operand_count; i--;) {
        has_altered_operand |= combiner->facts.items[value->operands[i]].is_altered;
        ValueId operand = value->operands[i] = ir_resolve(combiner->function, value->operands[i]);
        operands.rules |= walk->index.for_operand[ir_value(combiner->function, operand)->op];
        operands.widest |= combiner->levels[operand];
    }
    if (has_altered_operand)
        note_alteration(value, &combiner->facts.items[id]);
    return operands;
}

/* The same. Most have nothing to bring up to date. */
static inline Operands read_operands(Walk *walk, ValueId id, IrValue *value)
{
    FewOperands few;
    if (!match_few_operands(value, &few))
        return refresh_operands(walk, id, value);
    const IrValue *values = walk->combiner.function->values.items;
    const RuleSet *naming = walk->index.for_operand;
    const Facts *facts = walk->combiner.facts.items;
    const uint8_t *levels = walk->combiner.levels;
    Operands operands = {naming[values[few.first].op] | naming[values[few.middle].op] | naming[values[few.last].op],
                         levels[few.first] | levels[few.middle] | levels[few.last]};
    if ((operands.rules & UNRESOLVED) ||
        (facts[few.first].is_altered | facts[few.middle].is_altered | facts[few.last].is_altered))
        return refresh_operands(walk, id, value);
    return operands;
}

/* The constant that a known or undemanded integer can become. */
static inline ValueId known_constant(Combiner *combiner, const IrValue *value)
{
    const KnownBits *bits = refresh_known_bits(combiner->bits, combiner->id, value);
    uint64_t all = value->type == TYPE_I32 ? UINT32_MAX : UINT64_MAX, unknown = ~(bits->zeros | bits->ones) & all;
    combiner->current.demanded &= all;
    if (unknown & combiner->current.demanded)
        return NO_VALUE;
    ValueId constant = ir_packed_constant(combiner->function, value->type, bits->ones);
    return unknown ? approximate(combiner, constant) : constant;
}

/* A better value for a pure instruction, given the rules that take its operands. If there is none, the instruction
 * gains any flags that can be proved. */
static inline ValueId improve(Walk *walk, const IrValue *value, RuleSet left)
{
    Combiner *combiner = &walk->combiner;
    ValueId better = ir_fold(&combiner->builder, value);
    bool is_integer = value->type == TYPE_I32 || value->type == TYPE_I64;
    if (!better && is_integer)
        better = known_constant(combiner, value);
    left = (left | walk->index.for_operand[ANY_OPERAND]) & walk->index.for_op[value->op];
    if (better || !left)
        return better;

    const uint32_t *answers = combiner->bits->answer_of.items;
    ValueId first = value->operands[0], last = value->operands[value->operand_count - 1];
    bool is_known = (answers[first] ^ UNKNOWN_ANSWER) | (answers[last] ^ UNKNOWN_ANSWER);
    bool is_address = !(combiner->current.roles & ROLE_DATA);
    bool is_constant = ir_value(combiner->function, last)->op == IR_CONSTANT;
    int held = ADDRESS * is_address + KNOWN * is_known + CONSTANT * is_constant;
    left &= walk->index.for_type[MIN(value->type, FIXED_TYPE_COUNT)] & walk->index.for_conditions[held];
    for (; left; left &= left - 1) {
        unsigned rule = trailing_zeros(left);
        better = rules[rule](combiner, value);
        if (better) {
            walk->firings[rule]++;
            return better;
        }
    }
    static const uint16_t provable[IR_OP_COUNT] = {
        [IR_ADD] = IR_NUW | IR_NSW, [IR_OR] = IR_DISJOINT, [IR_SHL] = IR_NUW | IR_NSW, [IR_MUL] = IR_NUW | IR_NSW};
    if ((provable[value->op] & ~value->flags) && is_known && is_integer) {
        uint16_t flags = provable_flags(combiner, value);
        ir_value(combiner->function, combiner->id)->flags |= flags;
    }
    return NO_VALUE;
}

static NOT_INLINED void reuse(Walk *walk, ValueId id, ValueId earlier)
{
    Combiner *combiner = &walk->combiner;
    IrValue *kept = ir_value(combiner->function, earlier);
    const IrValue *value = ir_value(combiner->function, id);
    if (value->op != IR_LOAD && (kept->flags & ~value->flags)) {
        kept->flags &= value->flags;
        walk->has_dropped_flags = true;
    }
    /* What was known about it may rest on its own flags, or on those of any value that it comes from. */
    if (walk->has_dropped_flags && value->op != IR_LOAD)
        forget_known_bits(combiner->function, earlier);
    replace_value(combiner, id, earlier);
}

static void combine_values(Walk *walk, const ValueId *ids, uint32_t count, unsigned generation);

/* Replaces the instruction that the rules were looking at. What they appended, after the first `kept` instructions of
 * the block, is taken back and combined too. */
static NOT_INLINED void rewrite(Walk *walk, ValueId better, uint32_t kept, unsigned generation)
{
    Combiner *combiner = &walk->combiner;
    ValueId old = combiner->id;
    Facts parent = combiner->current;
    bool is_new = better >= combiner->facts.count;
    walk->rewrites_left = (generation ? walk->rewrites_left : MAX_REWRITES) - 1;
    replace_value(combiner, old, better);

    uint32_t count = walk->code->count - kept;
    if (count) {
        const ValueId *offspring = arena_copy(combiner->scratch, walk->code->items + kept, count * sizeof(ValueId));
        Facts *facts = combiner->facts.items;
        for (const ValueId *id = offspring; id != offspring + count; id++) {
            const IrValue *value = ir_value(combiner->function, *id);
            facts[*id].roles = parent.roles;
            if (*id == better)
                facts[*id].demanded = parent.demanded;
            for (uint32_t i = 0; i < value->operand_count; i++)
                facts[value->operands[i]].uses++;
        }
        walk->code->count = kept;
        combine_values(walk, offspring, count, generation + 1);
    }
    combiner->facts.items[old].is_altered = parent.is_altered || (is_new && combiner->facts.items[better].is_altered);
}

static void combine_values(Walk *walk, const ValueId *ids, uint32_t count, unsigned generation)
{
    Combiner *combiner = &walk->combiner;
    IrFunction *function = combiner->function;
    for (const ValueId *end = ids + count; ids != end; ids++) {
        if (combiner->facts.count < function->values.count)
            cover_new_values(combiner);
        ValueId id = *ids;
        IrValue *value = ir_value(function, id);
        Operands operands = read_operands(walk, id, value);
        combiner->bits->answer_of.items[id] = 0;
        Uniformity level = result_uniformity(function->module->target, value, operands.widest);
        combiner->levels[id] = (uint8_t)level;
        ValueId earlier;
        if (ir_has_trait(value, TRAIT_PURE) && (!generation || (generation < MAX_GENERATIONS && walk->rewrites_left))) {
            uint32_t kept = walk->code->count;
            combiner->builder.place = value->place;
            combiner->id = id;
            combiner->current = combiner->facts.items[id];
            combiner->is_vector = level != UNIFORM_SCALAR;
            ValueId better = improve(walk, value, operands.rules);
            if (better) {
                rewrite(walk, better, kept, generation);
                continue;
            }
            earlier = number_pure_value(&walk->numbering, id, value);
        } else {
            earlier = number_value(&walk->numbering, id);
        }
        if (earlier == id)
            vec_push(function->arena, walk->code, id);
        else
            reuse(walk, id, earlier);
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

static void combine_block(Walk *walk, BlockId block)
{
    numbering_enter_block(&walk->numbering, block);
    vec_foreach (const ValueId, id, &ir_block(walk->combiner.function, block)->phis) {
        ValueId earlier = replace_phi(&walk->combiner, *id, &walk->pending) ? *id : number_value(&walk->numbering, *id);
        if (earlier != *id)
            reuse(walk, *id, earlier);
    }
    IdVec code = ir_take_code(&walk->combiner.builder, block);
    walk->code = &ir_block(walk->combiner.function, block)->code;
    if (walk->pending.count)
        combine_values(walk, walk->pending.items, walk->pending.count, 0);
    walk->pending.count = 0;
    combine_values(walk, code.items, code.count, 0);
    branch_on_complement(&walk->combiner, block);
}

static void gather_facts(Combiner *combiner)
{
    IrFunction *function = combiner->function;
    if (remove_trivial_phis(function))
        ir_resolve_all(function);
    uint32_t count = function->values.count;
    vec_reserve(combiner->scratch, &combiner->facts, count + count / 2);
    combiner->facts.count = count;
    find_demands(function, combiner->facts.items, combiner->scratch);
    guess_uniformity_of_phis(function);
    cover_new_values(combiner);
}

void combine_and_count(IrFunction *function, Arena *scratch, uint32_t firings[RULE_COUNT])
{
    Walk walk = {.combiner = {.builder = {.function = function}, .function = function, .scratch = scratch}};
    walk.firings = firings;
    index_rules(&walk.index);
    gather_facts(&walk.combiner);
    const DominatorNode *dominators = ir_dominators(function);
    walk.numbering = start_numbering(function, dominators, scratch);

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
