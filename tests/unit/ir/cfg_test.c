/* Dominators, loops and SSA construction on random graphs, against their definitions. */
#include "testing.h"

#include "ir/cfg.h"
#include "ir/module.h"
#include "ir/variables.h"

enum {
    MAX_BLOCKS = 24,
    GRAPHS = 500,
    WALK_LENGTH = 200
};

static uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*state >> 33) % bound;
}

/* Its blocks have edges but no code. */
static IrFunction *random_graph(Arena *arena, uint64_t *state)
{
    IrModule *module = ir_new_module(arena);
    IrFunction *function = ir_new_function(module, ir_add_global(module, TEXT("f"), NO_PLACE), &(IrSignature){0}, 8);
    uint32_t count = 3 + random_below(state, MAX_BLOCKS - 2);
    for (uint32_t i = 0; i < count; i++)
        ir_new_block(function);
    for (BlockId block = 0; block + 1 < count; block++) {
        BlockId ahead = block + 1 + random_below(state, MIN(count - block - 1, 2U));
        BlockId anywhere = 1 + random_below(state, count - 1);
        ir_add_edge(function, block, ahead);
        if (anywhere != ahead && random_below(state, 3))
            ir_add_edge(function, block, anywhere);
    }
    ir_sort_blocks(function, arena);
    return function;
}

/* The blocks that `start` reaches without entering `avoided`, as a set of bits. */
static uint32_t reached(const IrFunction *function, BlockId start, BlockId avoided)
{
    uint32_t set = start == avoided ? 0 : 1U << start;
    for (uint32_t round = 0; round < function->blocks.count; round++)
        for (BlockId block = 0; block < function->blocks.count; block++)
            vec_foreach (const BlockId, successor, &ir_block(function, block)->successors)
                if ((set >> block & 1) && *successor != avoided)
                    set |= 1U << *successor;
    return set;
}

static void check_loops(IrFunction *function, const DominatorNode *tree)
{
    IrLoops loops = ir_loops(function);
    uint32_t headers = 0;
    for (BlockId header = 0; header < function->blocks.count; header++) {
        uint32_t latches = 0;
        vec_foreach (const BlockId, predecessor, &ir_block(function, header)->predecessors)
            latches |= (uint32_t)ir_dominates(tree, header, *predecessor) << *predecessor;
        if (!latches)
            continue;
        headers++;
        LoopId loop = loops.of_block[header];
        assert_int_equal(loops.loops[loop].header, header);
        for (BlockId block = 0; block < function->blocks.count; block++)
            assert_int_equal(ir_loop_contains(&loops, loop, block),
                             block == header || (reached(function, block, header) & latches));
    }
    assert_int_equal(loops.count, headers + 1);
}

static void check_graphs(Job *job, void *data)
{
    Arena arena = {.job = job};
    for (unsigned i = 0; i < GRAPHS; i++, arena_reset(&arena)) {
        IrFunction *function = random_graph(&arena, data);
        const DominatorNode *tree = ir_dominators(function);
        for (BlockId a = 0; a < function->blocks.count; a++) {
            uint32_t around = reached(function, ENTRY_BLOCK, a);
            for (BlockId b = 0; b < function->blocks.count; b++)
                assert_int_equal(ir_dominates(tree, a, b), !(around >> b & 1));
        }
        check_loops(function, tree);
    }
}

/* Some blocks write their own number to a variable. On any path, each block must then read the last one written. */
static void check_variable(IrFunction *function, uint64_t *state, Arena *arena)
{
    IrVariables *variables = ir_variables_new(function, arena);
    VariableId variable = ir_new_variable(variables, TYPE_I32);
    ValueId reads[MAX_BLOCKS], writes[MAX_BLOCKS] = {0};
    for (BlockId block = function->blocks.count; block--;) {
        reads[block] = ir_read_variable(variables, variable, block);
        if (block == ENTRY_BLOCK || !random_below(state, 3)) {
            writes[block] = ir_constant(function, TYPE_I32, block);
            ir_write_variable(variables, variable, block, writes[block]);
        }
    }
    ir_finish_variables(variables);

    ValueId *held = arena_array(arena, ValueId, function->values.count), last = writes[ENTRY_BLOCK];
    for (ValueId id = 0; id < function->values.count; id++)
        held[id] = id;
    BlockId block = ENTRY_BLOCK;
    for (unsigned step = 0; step < WALK_LENGTH && ir_block(function, block)->successors.count; step++) {
        const IdVec *successors = &ir_block(function, block)->successors;
        BlockId next = successors->items[random_below(state, successors->count)];
        vec_foreach (const ValueId, phi, &ir_block(function, next)->phis)
            held[*phi] = held[ir_value(function, *phi)->operands[ir_predecessor_index(function, next, block)]];
        assert_int_equal(held[ir_resolve(function, reads[next])], last);
        last = writes[next] ? writes[next] : last;
        block = next;
    }
}

static void check_variables(Job *job, void *data)
{
    Arena arena = {.job = job};
    for (unsigned i = 0; i < GRAPHS; i++, arena_reset(&arena))
        check_variable(random_graph(&arena, data), data, &arena);
}

static void dominators_and_loops_match_their_definitions(void **state)
{
    (void)state;
    expect_job_succeeds(check_graphs, &(uint64_t){1});
}

static void a_variable_holds_its_last_write(void **state)
{
    (void)state;
    expect_job_succeeds(check_variables, &(uint64_t){2});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dominators_and_loops_match_their_definitions),
        cmocka_unit_test(a_variable_holds_its_last_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
