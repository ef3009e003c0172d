/* From GFX11, a VALU that needs an unfinished result stalls the whole SIMD, unless s_delay_alu tells the hardware to
 * run another wave meanwhile. This is only a matter of speed, so it follows the order in memory and ignores branches.
 */
#include "emit/finish/late.h"

/* s_delay_alu names two delays: one for the next instruction, and one for an instruction a little further on. */
enum {
    DELAY_VALU = 0,  /* Plus how many VALUs back the producer is, from 1. */
    DELAY_TRANS = 4, /* The same, among transcendental ones. */
    MAX_VALUS_BACK = 4,
    MAX_TRANS_BACK = 3,
    SKIP_SHIFT = 4,
    MAX_SKIP = 5,
    SECOND_SHIFT = 7,

    VALU_CYCLES = 5,
    TRANS_CYCLES = 10,
};

typedef struct Result {
    uint32_t ready;  /* The cycle. */
    uint16_t number; /* Among its kind. Only the latest matter, so it may wrap. */
    bool is_trans;
} Result;

typedef struct Pipeline {
    Result results[REG_AGPR0];
    uint32_t clock;
    uint16_t issued[2]; /* Ordinary VALUs, then transcendental ones. */
} Pipeline;

/* Of two registers, the one that is ready later. */
static inline size_t later(const Pipeline *pipeline, size_t a, size_t b)
{
    return pipeline->results[b].ready > pipeline->results[a].ready ? b : a;
}

/* The register among its sources that is ready last, or else `latest`. */
static inline size_t latest_source(const Pipeline *pipeline, const Instr *instr, size_t latest)
{
    const Operand *sources = instr->sources;
    if (instr_is_narrow(instr))
        return later(pipeline, later(pipeline, latest, register_or_null(&sources[0])),
                     later(pipeline, register_or_null(&sources[1]), register_or_null(&sources[2])));
    for (unsigned i = 0; i < MAX_SOURCES && sources[i].kind; i++)
        registers_foreach (reg, sources[i])
            latest = later(pipeline, latest, reg);
    return latest;
}

/* The delay for the source that is ready last, or 0. The clock moves past the stall. */
static unsigned await_sources(Pipeline *pipeline, const Instr *instr, unsigned halves)
{
    size_t reg = REG_NULL;
    for (const Instr *half = instr; half != instr + halves; half++)
        reg = latest_source(pipeline, half, reg);
    Result latest = pipeline->results[reg];
    if (latest.ready <= pipeline->clock)
        return 0;
    pipeline->clock = latest.ready;
    unsigned back = (uint16_t)(pipeline->issued[latest.is_trans] - latest.number);
    if (latest.is_trans)
        return back <= MAX_TRANS_BACK ? DELAY_TRANS + back : 0;
    return back <= MAX_VALUS_BACK ? DELAY_VALU + back : 0;
}

static void issue(Pipeline *pipeline, const Instr *instr, unsigned halves)
{
    bool is_trans = opcode_is(instr->opcode, OPF_TRANS);
    Result result = {pipeline->clock + (is_trans ? TRANS_CYCLES : VALU_CYCLES), pipeline->issued[is_trans]++, is_trans};
    for (const Instr *half = instr; half != instr + halves; half++)
        for (unsigned i = 0; i < MAX_DEFS; i++)
            registers_foreach (reg, half->defs[i])
                pipeline->results[reg] = result;
    pipeline->results[REG_NULL].ready = 0;
}

static void delay_block(Pipeline *pipeline, const InstrVec *instrs, EditVec *edits, Arena *scratch)
{
    unsigned skip = MAX_SKIP + 1; /* The instructions since an s_delay_alu whose second half is free. */
    for (uint32_t i = 0, halves; i < instrs->count; i += halves, skip++, pipeline->clock++) {
        const Instr *instr = &instrs->items[i];
        halves = instr_halves(instr);
        if (!opcode_is_valu(instr->opcode)) {
            /* Memory instructions wait for every VALU before them. */
            if (opcode_format(instr->opcode) >= FORMAT_DS ||
                (instr->opcode == OP_S_WAITCNT_DEPCTR && !(instr->sources[0].value & DEP_VALU_VGPR_WRITE)))
                pipeline->clock += TRANS_CYCLES;
            continue;
        }
        unsigned delay = await_sources(pipeline, instr, halves);
        issue(pipeline, instr, halves);
        if (!delay || (instr->marks & MARK_FIXED_PLACE))
            continue;
        if (skip <= MAX_SKIP) {
            vec_last(edits).immediate |= (uint16_t)(skip << SKIP_SHIFT | delay << SECOND_SHIFT);
            skip = MAX_SKIP + 1;
        } else {
            edit_insert_immediate(scratch, edits, i, OP_S_DELAY_ALU, delay);
            skip = 0;
        }
    }
}

void code_insert_delays(Code *code, Arena *scratch)
{
    Pipeline *pipeline = arena_zeroed(scratch, Pipeline, 1);
    EditVec edits = {0};
    vec_foreach (CodeBlock, block, &code->blocks) {
        delay_block(pipeline, &block->instrs, &edits, scratch);
        code_apply_edits(code, block, &edits);
    }
}
