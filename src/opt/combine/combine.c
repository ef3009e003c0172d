/* The combiner: one walk of the dominator tree that simplifies each legal instruction with the rules of rules.def,
 * marks what can't wrap, and numbers the result. */
#include "opt/combine/combiner.h"
#include "opt/combine/numbering.h"
#include "opt/passes.h"

enum {
    MAX_GENERATIONS = 10, /* Of rules applied to the results of rules. */
    MAX_REWRITES = 64,    /* For one original instruction. */
};

/* What a rule takes: results of some types, and only if each of the conditions that it names holds. */
enum {
    I1 = 1 << 0,
    I32 = 1 << 1,
    I64 = 1 << 2,
    OTHER = 1 << 3,
    INTEGER = I32 | I64,
    ANY = I1 | INTEGER | OTHER,
    ADDRESS = 1 << 4,  /* The result is used for nothing else. */
    CONSTANT = 1 << 5, /* The last operand is one. */
    VARIABLE = 1 << 6, /* It is not. */
    KNOWN = 1 << 7,    /* Something may be known of the bits of the first or the last operand. */
    WORD_COUNT = 8
};

static const struct {
    ValueId (*apply)(Combiner *combiner, const IrValue *value);
    uint8_t takes;
    uint8_t ops[7]; /* Both end with IR_NONE. */
    uint8_t operand_ops[8];
} rules[] = {
#define ANYTHING (IR_NONE)
#define LIST(...)                                                                                                      \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }
#define RULE(name, takes, ops, operand_ops) {name, takes, LIST ops, LIST operand_ops},
#include "opt/combine/rules.def"
#undef RULE
};

typedef uint64_t RuleSet;
_Static_assert(RULE_COUNT <= 64, "a RuleSet needs a bit for each rule");

/* rules.def by columns. */
typedef struct RuleIndex {
    RuleSet taking[WORD_COUNT];
    RuleSet for_op[IR_OP_COUNT];
    RuleSet for_operand[IR_OP_COUNT]; /* Under IR_NONE, those that take anything. */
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

static void index_rules(RuleIndex *index)
{
    for (unsigned rule = 0; rule < RULE_COUNT; rule++) {
        RuleSet bit = (RuleSet)1 << rule;
        for (unsigned words = rules[rule].takes; words; words &= words - 1)
            index->taking[trailing_zeros(words)] |= bit;
        for (const uint8_t *op = rules[rule].ops; *op; op++)
            index->for_op[*op] |= bit;
        const uint8_t *op = rules[rule].operand_ops;
        do
            index->for_operand[*op] |= bit;
        while (*++op);
    }
}

static inline RuleSet taking(const Walk *walk, unsigned word)
{
    return walk->index.taking[trailing_zeros(word)];
}

/* What an instruction's operands, taken together, tell about it. */
typedef struct Operands {
    RuleSet rules; /* Those that take one of them. */
    uint64_t hash;
    uint8_t widest; /* A Uniformity. */
} Operands;

/* Brings an instruction's operands up to date, and drops what no longer holds for them. */
static inline Operands refresh(Walk *walk, ValueId id, IrValue *value)
{
    Combiner *combiner = &walk->combiner;
    const IrValue *values = combiner->function->values.items;
    Facts *facts = combiner->facts.items;
    Operands operands = {.rules = walk->index.for_operand[IR_NONE]};
    bool has_altered_operand = false;
    for (size_t i = value->operand_count; i--;) {
        ValueId operand = value->operands[i];
        has_altered_operand |= facts[operand].is_altered;
        while (values[operand].op == IR_FORWARD)
            operand = value->operands[i] = values[operand].forward;
        operands.rules |= walk->index.for_operand[values[operand].op];
        operands.hash += hash_operand(operand);
        operands.widest = MAX(operands.widest, combiner->levels[operand]);
    }
    if (has_altered_operand)
        note_alteration(value, &facts[id]);
    combiner->bits->answer_of.items[id] = 0;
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
    left &= walk->index.for_op[value->op];
    if (better || !left)
        return better;

    const uint32_t *answers = combiner->bits->answer_of.items;
    ValueId first = value->operands[0], last = value->operands[value->operand_count - 1];
    bool is_opaque = answers[first] == UNKNOWN_ANSWER && answers[last] == UNKNOWN_ANSWER;
    TypeId type = value->type;
    left &= taking(walk, type == TYPE_I32 ? I32 : type == TYPE_I64 ? I64 : type == TYPE_I1 ? I1 : OTHER);
    left &= ~(ir_value(combiner->function, last)->op == IR_CONSTANT ? taking(walk, VARIABLE) : taking(walk, CONSTANT));
    left &= ~(combiner->current.roles & ROLE_DATA ? taking(walk, ADDRESS) : 0);
    left &= ~(is_opaque ? taking(walk, KNOWN) : 0);
    for (; left; left &= left - 1) {
        unsigned rule = trailing_zeros(left);
        better = rules[rule].apply(combiner, value);
        if (better) {
            walk->firings[rule]++;
            return better;
        }
    }
    IrOp op = value->op;
    if (!is_opaque && is_integer && (op == IR_ADD || op == IR_OR || op == IR_SHL || op == IR_MUL)) {
        uint16_t flags = provable_flags(combiner, value);
        ir_value(combiner->function, combiner->id)->flags |= flags;
    }
    return NO_VALUE;
}

/* Keeps `id`, or replaces it with an earlier value. Returns whether it was kept. */
static NOT_INLINED bool number(Walk *walk, ValueId id)
{
    Combiner *combiner = &walk->combiner;
    ValueId earlier = number_value(&walk->numbering, id);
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
    replace_value(combiner, id, earlier);
    return false;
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
        Operands operands = refresh(walk, id, value);
        Uniformity level = result_uniformity(function->module->target, value, operands.widest);
        combiner->levels[id] = (uint8_t)level;
        bool is_new = false;
        if (ir_has_trait(value, TRAIT_PURE) && (!generation || (generation < MAX_GENERATIONS && walk->rewrites_left))) {
            uint32_t kept = walk->code->count, hash = hash_operation(value, value->index, operands.hash);
            combiner->builder.place = value->place;
            combiner->id = id;
            combiner->current = combiner->facts.items[id];
            combiner->is_vector = level != UNIFORM_SCALAR;
            ValueId better = improve(walk, value, operands.rules);
            if (better) {
                rewrite(walk, better, kept, generation);
                continue;
            }
            is_new = number_if_new(&walk->numbering, id, hash);
        }
        if (is_new || number(walk, id))
            vec_push(function->arena, walk->code, id);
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
    vec_foreach (const ValueId, id, &ir_block(walk->combiner.function, block)->phis)
        if (!replace_phi(&walk->combiner, *id, &walk->pending))
            number(walk, *id);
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
    cover_new_values(combiner); /* Uniformity is found now, while every block has its code. */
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
