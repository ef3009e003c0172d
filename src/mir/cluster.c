/* Renumbers the temporaries so that live sets are dense.
 *
 * A live set costs a word for each group of 64 numbers that it touches. Values that live across blocks are numbered
 * among many that don't, so each tends to take a word of its own, in every block that it passes. */
#include "mir/liveness.h"
#include "mir/passes.h"

enum {
    FEW_BLOCKS = 1024, /* With fewer, the sets cost less than renumbering would. */
    LOCAL = BANK_COUNT /* A group, after one for each bank. */
};

typedef struct Clustering {
    uint32_t *numbers; /* By temporary: first one more than the block that last named it, and then its new number. */
    uint8_t *groups;
    const uint8_t *banks;
} Clustering;

typedef void (*Visit)(Clustering *clustering, MirOperand *operands, uint32_t count, BlockId block);

static void visit_operands(const MirFunction *function, Clustering *clustering, Visit visit)
{
    for (BlockId id = 0; id < function->blocks.count; id++) {
        const MirBlock *block = mir_block(function, id);
        for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
            vec_foreach (MirPhi, phi, &block->edges[graph].phis) {
                visit(clustering, &phi->def, 1, id);
                for (uint32_t i = 0; i < block->edges[graph].predecessors.count; i++)
                    visit(clustering, &phi->operands[i], 1, block->edges[graph].predecessors.items[i]);
            }
        }
        vec_foreach (const MirInstr, instr, &block->code)
            visit(clustering, instr->operands, (uint32_t)instr->def_count + instr->use_count, id);
    }
}

static void classify(Clustering *clustering, MirOperand *operands, uint32_t count, BlockId block)
{
    for (uint32_t i = 0; i < count; i++) {
        Temp temp = operands[i].value;
        if (operands[i].kind != MIR_TEMP)
            continue;
        if (clustering->numbers[temp] && clustering->numbers[temp] != block + 1)
            clustering->groups[temp] = clustering->banks[temp];
        clustering->numbers[temp] = block + 1;
    }
}

static void renumber(Clustering *clustering, MirOperand *operands, uint32_t count, BlockId block)
{
    (void)block;
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i].kind == MIR_TEMP)
            operands[i].value = clustering->numbers[operands[i].value];
    }
}

void mir_cluster_temps(MirFunction *function, Arena *scratch)
{
    if (function->blocks.count < FEW_BLOCKS)
        return;
    Arena mark = *scratch;
    uint32_t count = function->banks.count;
    Clustering clustering = {.numbers = arena_zeroed(scratch, uint32_t, count),
                             .groups = arena_fill(scratch, count, LOCAL),
                             .banks = arena_copy(scratch, function->banks.items, count)};
    visit_operands(function, &clustering, classify);

    function->banks.count = NO_TEMP + 1;
    for (unsigned group = 0; group <= LOCAL; group++) {
        for (Temp temp = NO_TEMP + 1; temp < count; temp++) {
            if (clustering.groups[temp] == group)
                clustering.numbers[temp] = mir_new_temp(function, (Bank)clustering.banks[temp]);
        }
    }
    visit_operands(function, &clustering, renumber);
    arena_rewind(scratch, &mark);
}
