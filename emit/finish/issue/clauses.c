/* Runs of adjacent memory instructions.
 *
 * With xnack, a run may be replayed whole after a page fault, so it must end wherever running it twice would differ
 * from running it once. From GFX10, s_clause keeps other waves from coming between a run's loads, which tend to share
 * cache lines. */
#include "emit/finish/late.h"

typedef enum RunKind {
    RUN_NONE,
    RUN_SCALAR,
    RUN_VECTOR,
} RunKind;

typedef struct Run {
    RunKind kind;
    bool has_load;
    bool overwrites_source; /* That is allowed in a run of one. */
    BitWord read[BITSET_WORDS(REG_COUNT)];
    BitWord written[BITSET_WORDS(REG_COUNT)];
} Run;

static RunKind run_kind(const Target *target, Opcode opcode)
{
    if (opcode_format(opcode) == FORMAT_SMEM)
        return RUN_SCALAR;
    /* From GFX10, vector memory is replayed only within an s_clause. */
    return opcode_is_vmem(opcode) && !target->has_clauses ? RUN_VECTOR : RUN_NONE;
}

static bool can_join(const Run *run, const Instr *instr)
{
    if (run->overwrites_source || instr_reads(instr, instr->defs[0]) ||
        bitset_has_any_register(run->read, instr->defs[0]) ||
        (run->has_load && opcode_is(instr->opcode, OPF_STORE | OPF_ATOMIC)))
        return false;
    for (unsigned i = 0, count = instr_source_count(instr); i < count; i++)
        if (bitset_has_any_register(run->written, instr->sources[i]))
            return false;
    return true;
}

static void join(Run *run, const Instr *instr)
{
    run->has_load |= instr->defs[0].kind != OPERAND_ABSENT;
    run->overwrites_source = instr_reads(instr, instr->defs[0]);
    bitset_add_registers(run->written, instr->defs[0]);
    for (unsigned i = 0, count = instr_source_count(instr); i < count; i++)
        bitset_add_registers(run->read, instr->sources[i]);
}

void code_split_replayed_runs(Code *code, Arena *scratch)
{
    /* A label doesn't end a run, and a branch does, so only the order in memory matters. */
    Run run = {0};
    EditVec edits = {0};
    vec_foreach (CodeBlock, block, &code->blocks) {
        code_prefetch(code, block);
        for (uint32_t i = 0; i < block->instrs.count; i++) {
            const Instr *instr = &block->instrs.items[i];
            RunKind kind = run_kind(code->target, instr->opcode);
            if (kind == RUN_NONE) {
                run.kind = RUN_NONE;
                continue;
            }
            bool splits = kind == run.kind && !can_join(&run, instr);
            if (splits)
                edit_insert_immediate(scratch, &edits, i, OP_S_NOP, 0);
            if (i + 1 < block->instrs.count && run_kind(code->target, instr[1].opcode) != kind) {
                run.kind = RUN_NONE;
                continue;
            }
            if (splits || kind != run.kind)
                run = (Run){.kind = kind};
            join(&run, instr);
        }
        code_apply_edits(code, block, &edits);
    }
}

/* Of the clause that could start at `first`. */
static uint32_t clause_length(const Target *target, const Instr *first, uint32_t available)
{
    Run run = {0};
    uint32_t length = 0;
    for (; length < MIN(available, target->max_clause); length++) {
        const Instr *instr = &first[length];
        if (opcode_format(instr->opcode) != opcode_format(first->opcode) || !opcode_is(instr->opcode, OPF_LOAD) ||
            (instr->marks & MARK_FIXED_PLACE))
            break;
        if (!target->may_replay)
            continue;
        if (length && !can_join(&run, instr))
            break;
        join(&run, instr);
    }
    return length;
}

void code_form_clauses(Code *code, Arena *scratch)
{
    EditVec edits = {0};
    vec_foreach (CodeBlock, block, &code->blocks) {
        for (uint32_t i = 0; i < block->instrs.count; i++) {
            Instr *instr = &block->instrs.items[i];
            if (!opcode_is(instr->opcode, OPF_LOAD) || opcode_format(instr->opcode) == FORMAT_DS)
                continue;
            uint32_t length = clause_length(code->target, instr, block->instrs.count - i);
            if (length < 2)
                continue;
            edit_insert_immediate(scratch, &edits, i, OP_S_CLAUSE, length - 1);
            for (uint32_t member = 0; member < length; member++)
                instr[member].marks |= MARK_GLUED;
            i += length - 1;
        }
        code_apply_edits(code, block, &edits);
    }
}
