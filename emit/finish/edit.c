/* Editing final code, and the dataflow that decides on edits. */
#include "emit/finish/late.h"

unsigned code_successors(const Code *code, uint32_t block, uint32_t successors[2])
{
    const CodeBlock *from = &code->blocks.items[block];
    const Instr *branch = block_branch(from);
    unsigned count = 0;
    if (branch)
        successors[count++] = branch->sources[0].value;
    bool stops = from->instrs.count && opcode_is(vec_last(&from->instrs).opcode, OPF_NO_FALLTHROUGH);
    if (!stops && block + 1 < code->blocks.count)
        successors[count++] = block + 1;
    return count;
}

void edit_insert(Arena *arena, EditVec *edits, uint32_t index, Instr instr)
{
    vec_push(arena, edits, (Edit){index, instr.opcode, 0, arena_copy(arena, &instr, sizeof instr)});
}

static void make_instr(const Edit *edit, Instr *instr)
{
    if (edit->instr) {
        *instr = *edit->instr;
        return;
    }
    instr_start(instr, edit->opcode, NO_PLACE, &(Modifiers){0});
    instr->sources[0].kind = OPERAND_CONSTANT;
    instr->sources[0].value = edit->immediate;
}

/* Returns the insertions, renumbered to match. */
static uint32_t apply_removals(InstrVec *instrs, EditVec *edits)
{
    uint32_t removed = 0, insertions = 0, unmoved = 0;
    vec_foreach (Edit, edit, edits) {
        if (edit->opcode != OP_INVALID) {
            edit->index -= removed;
            edits->items[insertions++] = *edit;
            continue;
        }
        if (removed)
            memmove(instrs->items + unmoved - removed, instrs->items + unmoved,
                    (edit->index - unmoved) * sizeof(Instr));
        unmoved = edit->index + 1;
        removed++;
    }
    if (removed)
        memmove(instrs->items + unmoved - removed, instrs->items + unmoved, (instrs->count - unmoved) * sizeof(Instr));
    instrs->count -= removed;
    return insertions;
}

void code_apply_edits(Code *code, CodeBlock *block, EditVec *edits)
{
    if (!edits->count)
        return;
    InstrVec *instrs = &block->instrs;
    uint32_t insertions = apply_removals(instrs, edits);
    vec_reserve(code->arena, instrs, insertions);
    uint32_t end = instrs->count;
    instrs->count += insertions;
    for (uint32_t shift = insertions; shift; shift--) {
        const Edit *edit = &edits->items[shift - 1];
        memmove(instrs->items + edit->index + shift, instrs->items + edit->index, (end - edit->index) * sizeof(Instr));
        make_instr(edit, &instrs->items[edit->index + shift - 1]);
        end = edit->index;
    }
    edits->count = 0;
    block->size = 0;
}

void code_solve(Code *code, Dataflow problem, Arena *scratch)
{
    uint32_t count = code->blocks.count;
    EditVec *edits = arena_zeroed(scratch, EditVec, count);
    BitWord *stale = arena_all_ones(scratch, BitWord, BITSET_WORDS(count));

    /* Always the first stale block, so that a loop settles before what follows it is looked at. */
    for (uint32_t block = 0; block < count;) {
        code_prefetch(code, &code->blocks.items[block]);
        bitset_remove(stale, block);
        edits[block].count = 0;
        problem.visit(problem.pass, block, &edits[block]);

        uint32_t successors[2], first = block;
        for (unsigned i = code_successors(code, block, successors); i--;) {
            if (problem.merge(problem.pass, successors[i])) {
                bitset_add(stale, successors[i]);
                first = MIN(first, successors[i]);
            }
        }
        block = bitset_next(stale, count, first);
    }
    for (uint32_t block = 0; block < count; block++) {
        if (edits[block].count) {
            code_prefetch(code, &code->blocks.items[block]);
            code_apply_edits(code, &code->blocks.items[block], &edits[block]);
        }
    }
}
