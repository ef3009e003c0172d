/* Moves loop-invariant values to the block before their loop. Each then holds a register all through it, so a nest of
 * loops takes only as many as it has to spare without lowering occupancy. */
#include "analysis/displacement.h"
#include "analysis/pressure.h"
#include "ir/fold.h"
#include "opt/passes.h"

enum {
    MAX_LOOPS_LEFT = 8,
    SCALAR_BUDGET = 64, /* Leaves room for the masks of divergent control flow. */
    FEWEST_USEFUL_WAVES = 4
};

typedef struct Hoister {
    IrFunction *function;
    Arena *scratch;
    const DominatorNode *dominators;
    IrLoops loops;
    uint32_t *uses_left; /* Those that have not been hoisted. */
    LoopId *outermost;
    RegisterCount *peaks;
    RegisterCount budget;
} Hoister;

/* Three quarters of the VGPRs at the occupancy that the function has anyway: the estimate is rough, and the scheduler
 * wants some too. */
static int32_t vector_budget(const IrFunction *function, int32_t peak)
{
    /* A loop of products gains little from more waves, and the scheduler takes back what would spill. */
    if (ir_may_contain(function, IR_MATRIX))
        return INT32_MAX;
    const Target *target = function->module->target;
    unsigned waves = target_waves_for_vgprs(target, MIN((unsigned)peak + 1, target->vgpr_count));
    unsigned registers = target_max_vgprs(target, MAX(waves, FEWEST_USEFUL_WAVES));
    if (function->attributes.max_vgprs)
        registers = MIN(registers, function->attributes.max_vgprs);
    return (int32_t)(registers * 3 / 4);
}

static inline bool is_invariant_in(const Hoister *hoister, const IrValue *value, LoopId loop)
{
    for (uint32_t i = 0; i < value->operand_count; i++) {
        BlockId home = ir_value(hoister->function, value->operands[i])->block;
        if (home == value->block || (home != NO_BLOCK && ir_loop_contains(&hoister->loops, loop, home)))
            return false;
    }
    return true;
}

/* The block before the outermost loop that `value` can leave; its own block if there is none. */
static BlockId hoisting_target(const Hoister *hoister, const IrValue *value)
{
    BlockId block = value->block;
    for (unsigned i = 0; i < MAX_LOOPS_LEFT; i++) {
        LoopId loop = hoister->loops.of_block[block];
        if (loop == NO_LOOP || !is_invariant_in(hoister, value, loop))
            break;
        BlockId header = hoister->loops.loops[loop].header, before = hoister->dominators[header].parent;
        if (hoister->loops.of_block[before] != hoister->loops.loops[loop].parent)
            break;
        /* A load may fault, so it moves only to where it was sure to run. */
        if (value->op == IR_LOAD && (block != header || ir_block(hoister->function, before)->successors.count != 1))
            break;
        block = before;
    }
    return block;
}

/* Many loops have nothing to hoist, so this waits for the first candidate. */
static void draw_up_budget(Hoister *hoister)
{
    IrFunction *function = hoister->function;
    hoister->peaks = estimate_pressure(function, &hoister->loops, hoister->scratch);
    hoister->budget = (RegisterCount){SCALAR_BUDGET, vector_budget(function, hoister->peaks[NO_LOOP].vector)};
    hoister->outermost = arena_zeroed(hoister->scratch, LoopId, hoister->loops.count);
    for (LoopId loop = 1; loop < hoister->loops.count; loop++) {
        LoopId parent = hoister->loops.loops[loop].parent;
        hoister->outermost[loop] = parent == NO_LOOP ? loop : hoister->outermost[parent];
    }
}

/* Takes the registers for `id` from the budget, less those of operands that the loop then no longer needs. */
static bool pay_for(Hoister *hoister, ValueId id)
{
    if (!hoister->peaks)
        draw_up_budget(hoister);
    const IrValue *value = ir_value(hoister->function, id);
    RegisterCount cost = value_pressure(hoister->function, id);
    for (uint32_t i = 0; i < value->operand_count; i++) {
        if (hoister->uses_left[value->operands[i]] != 1)
            continue;
        RegisterCount freed = value_pressure(hoister->function, value->operands[i]);
        cost = (RegisterCount){cost.scalar - freed.scalar, cost.vector - freed.vector};
    }
    RegisterCount *peak = &hoister->peaks[hoister->outermost[hoister->loops.of_block[value->block]]];
    RegisterCount after = {peak->scalar + cost.scalar, peak->vector + cost.vector};
    if ((cost.scalar > 0 && after.scalar > hoister->budget.scalar) ||
        (cost.vector > 0 && after.vector > hoister->budget.vector))
        return false;
    *peak = after;
    for (uint32_t i = 0; i < value->operand_count; i++)
        hoister->uses_left[value->operands[i]]--;
    return true;
}

/* An access adds a constant for nothing, and hoisting each sum would look like a register each. */
static void discount_offsets(Hoister *hoister, const IdVec *code)
{
    vec_foreach (const ValueId, id, code) {
        const IrValue *access = ir_value(hoister->function, *id);
        if (access->op != IR_LOAD && access->op != IR_STORE)
            continue;
        if (match_displacement(hoister->function, access->operands[0], &(Displacement){0}) &&
            !ir_load_has_freedom(access, LOAD_RISES))
            hoister->uses_left[access->operands[0]]--;
    }
}

/* The place of the first instruction from `at` on that the block's loop doesn't change, or else the block's length. */
static uint32_t find_invariant(const Hoister *hoister, BlockId block, uint32_t at)
{
    const IdVec *code = &ir_block(hoister->function, block)->code;
    LoopId loop = hoister->loops.of_block[block];
    for (; at < code->count; at++) {
        const IrValue *value = ir_value(hoister->function, code->items[at]);
        if (is_invariant_in(hoister, value, loop) &&
            (ir_has_trait(value, TRAIT_PURE) || ir_load_has_freedom(value, LOAD_RISES)))
            break;
    }
    return at;
}

static bool try_hoisting(Hoister *hoister, ValueId id)
{
    IrFunction *function = hoister->function;
    if (!hoister->uses_left[id])
        return false;
    const IrValue *value = ir_value(function, id);
    BlockId target = hoisting_target(hoister, value);
    if (target == value->block || !pay_for(hoister, id))
        return false;
    IrBuilder builder = {.function = function, .block = target};
    ValueId terminator = vec_pop(&ir_block(function, target)->code);
    ir_keep(&builder, id);
    ir_keep(&builder, terminator);
    return true;
}

static void hoist_from(Hoister *hoister, BlockId block)
{
    IdVec *code = &ir_block(hoister->function, block)->code;
    uint32_t at = find_invariant(hoister, block, 0), kept = at;
    if (at == code->count)
        return;
    if (!hoister->uses_left)
        hoister->uses_left = count_uses(hoister->function, hoister->scratch);
    discount_offsets(hoister, code);
    while (at < code->count) {
        uint32_t first_kept = at + try_hoisting(hoister, code->items[at]);
        at = find_invariant(hoister, block, at + 1);
        while (first_kept < at)
            code->items[kept++] = code->items[first_kept++];
    }
    code->count = kept;
}

/* Gives each loop with one way in a block of its own there, so that what is hoisted runs only if the loop does. */
static void add_preheaders(IrFunction *function, Arena *scratch)
{
    uint32_t count = function->blocks.count;
    for (BlockId header = 0; header < count; header++) {
        IdVec predecessors = ir_block(function, header)->predecessors;
        uint32_t entries = 0, entry = 0;
        for (uint32_t i = 0; i < predecessors.count; i++) {
            entries += predecessors.items[i] < header;
            entry = predecessors.items[i] < header ? i : entry;
        }
        if (entries == 1 && predecessors.count > 1 &&
            ir_block(function, predecessors.items[entry])->successors.count > 1)
            ir_split_edge(function, header, entry);
    }
    if (function->blocks.count != count)
        ir_sort_blocks(function, scratch);
}

void hoist_invariants(IrFunction *function, Arena *scratch)
{
    if (!ir_has_cycles(function))
        return;
    add_preheaders(function, scratch);
    Hoister hoister = {.function = function, .scratch = scratch, .dominators = ir_dominators(function)};
    hoister.loops = ir_loops(function);
    for (BlockId block = 0; block < function->blocks.count; block++)
        if (hoister.loops.of_block[block] != NO_LOOP)
            hoist_from(&hoister, block);
}
