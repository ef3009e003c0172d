/* Before GFX10 the hardware leaves some dependences unchecked, and enough wait states must separate their two ends. An
 * instruction is one wait state and s_nop N is N + 1. This pads every path with s_nop.
 *
 * The rules are functions of a producer and a consumer. The dataflow state is the producers that are still in reach.
 * A function leaves none in reach when it calls or returns, except writes of VGPRs, which the caller assumes. */
#include "emit/finish/late.h"

/* Kinds of producer. */
typedef enum Hazard {
    HAZARD_SCALAR_WRITE = 1 << 0, /* A VALU writes an SGPR, vcc or exec. */
    HAZARD_VECTOR_WRITE = 1 << 1,
    HAZARD_FORWARDING = 1 << 2, /* A VALU result that gfx94x can't forward to every VALU. */
    HAZARD_DOT = 1 << 3,
    HAZARD_WIDE_STORE = 1 << 4,
    HAZARD_SETREG = 1 << 5,
    HAZARD_M0_WRITE = 1 << 6,
    HAZARD_ACC_MOVE = 1 << 7, /* v_accvgpr_read or v_accvgpr_write, where AGPRs have their own file. */
    HAZARD_MFMA = 1 << 8,
    HAZARD_ANY = 1 << 9, /* Stands for more producers than a join keeps apart. */
} Hazard;

enum {
    MAX_NOP_STATES = 8,
    VECTOR_WRITE_STATES = 2,
    MAX_JOINED_PRODUCERS = 32
};

typedef struct Producer {
    const Instr *instr;
    Footprint watched; /* A consumer that touches none of these is safe, unless it is ANY_FOOTPRINT. */
    uint16_t hazards;
    uint8_t reach; /* The most that any consumer needs. */
    int32_t time;  /* When it ended, in wait states from the block's start, on the path where that is latest. */
} Producer;

typedef VEC(Producer) ProducerVec;

typedef struct Padder {
    const Code *code;
    const Target *target;
    Arena *scratch;
    bool minds_vector_writes;
    ProducerVec *at_entry;
    ProducerVec recent; /* Includes all that are in reach. */
    Footprint watched;  /* By those of them that a plain instruction could mind. */
    int32_t now;
} Padder;

static const Instr unknown_callee = {
    .opcode = OP_V_MOV_B32,
    .defs = {{.kind = OPERAND_REGISTER, .dwords = 128, .reg = REG_VGPR0},
             {.kind = OPERAND_REGISTER, .dwords = 128, .reg = REG_VGPR0 + 128}},
};

static bool reads_result(const Instr *consumer, const Instr *producer)
{
    return instr_reads(consumer, producer->defs[0]) || instr_reads(consumer, producer->defs[1]);
}

static bool is_memory(Opcode opcode)
{
    return opcode_is_vmem(opcode) || opcode_format(opcode) == FORMAT_DS || opcode_format(opcode) == FORMAT_EXP;
}

static bool selects_lane(Opcode opcode)
{
    return opcode == OP_V_READLANE_B32 || opcode == OP_V_WRITELANE_B32;
}

static bool reads_lane(Opcode opcode)
{
    return opcode == OP_V_READLANE_B32 || opcode == OP_V_READFIRSTLANE_B32;
}

static bool swaps_lanes(Opcode opcode)
{
    return opcode == OP_V_PERMLANE16_SWAP_B32 || opcode == OP_V_PERMLANE32_SWAP_B32;
}

static bool is_setreg(Opcode opcode)
{
    return opcode == OP_S_SETREG_B32 || opcode == OP_S_SETREG_IMM32_B32;
}

/* gfx908's, which behaves like an MFMA in taking VGPRs and exec early. */
static bool is_slow_acc_write(const Target *target, Opcode opcode)
{
    return opcode == OP_V_ACCVGPR_WRITE_B32 && target->has_agpr_move_hazards;
}

static Operand store_data(const Instr *store)
{
    return store->sources[opcode_format(store->opcode) == FORMAT_MUBUF ? 3 : 2];
}

/* The rules. */

static unsigned after_exec_write(const Target *target, const Instr *consumer)
{
    Opcode opcode = consumer->opcode;
    if (opcode_is_vmem(opcode) || instr_is_dpp(consumer) || instr_reads(consumer, operand_register(REG_EXECZ, 1)))
        return 5;
    if (opcode_is(opcode, OPF_MFMA) || is_slow_acc_write(target, opcode))
        return 4;
    if (!target->has_forwarding_hazards || !opcode_is_valu(opcode))
        return 0;
    if (selects_lane(opcode) || reads_lane(opcode) || swaps_lanes(opcode))
        return 4;
    return instr_reads(consumer, operand_register(REG_EXEC, 2)) ? 2 : 0;
}

static unsigned after_sgpr_write(const Target *target, Operand written, const Instr *consumer)
{
    Opcode opcode = consumer->opcode;
    if (!operand_is_scalar(written))
        return 0;
    if (opcode_is_vmem(opcode))
        return instr_reads(consumer, written) ? 5 : 0;
    if (!opcode_is_valu(opcode))
        return 0;
    Operand vcc = operand_register(REG_VCC, 2), forwarded = written;
    if (operands_overlap(written, vcc)) {
        forwarded = vcc; /* As in llc, either half stands for both. */
        if (instr_reads(consumer, operand_register(REG_VCCZ, 1)))
            return 5;
        if (opcode == OP_V_DIV_FMAS_F32 || opcode == OP_V_DIV_FMAS_F64)
            return 4;
    }
    if (selects_lane(opcode) && operands_overlap(consumer->sources[1], written))
        return 4;
    return target->has_forwarding_hazards && instr_reads(consumer, forwarded) ? 2 : 0;
}

static unsigned after_scalar_write(const Target *target, const Instr *producer, const Instr *consumer)
{
    unsigned first = after_sgpr_write(target, producer->defs[0], consumer);
    unsigned second = after_sgpr_write(target, producer->defs[1], consumer);
    unsigned exec = instr_writes_exec(producer) ? after_exec_write(target, consumer) : 0;
    return MAX(MAX(first, second), exec);
}

static unsigned after_vector_write(const Target *target, const Instr *producer, const Instr *consumer)
{
    /* DPP keeps the destination's old value in the lanes that it disables. */
    if (instr_is_dpp(consumer))
        return reads_result(consumer, producer) || instr_writes(producer, consumer->defs[0]) ? 2 : 0;
    if (!opcode_is_valu(producer->opcode) || opcode_is(producer->opcode, OPF_MFMA) || !reads_result(consumer, producer))
        return 0;
    if (opcode_is(consumer->opcode, OPF_MFMA) || swaps_lanes(consumer->opcode) ||
        is_slow_acc_write(target, consumer->opcode))
        return is_slow_acc_write(target, producer->opcode) ? 0 : 2;
    return target->has_forwarding_hazards && reads_lane(consumer->opcode);
}

static bool writes_part(const Instr *instr)
{
    if (instr->mods.variant == VARIANT_SDWA)
        return instr->mods.sdwa.dst_sel != SDWA_DWORD;
    if (opcode_info(instr->opcode)->elements.result == MATRIX_FP4) /* Even in the lowest byte. */
        return true;
    return (opcode_format(instr->opcode) == FORMAT_VALU && (instr->mods.op_sel & OP_SEL_DST)) ||
           (opcode_is(instr->opcode, OPF_WRITES_BYTE) && instr->mods.op_sel) || instr->opcode == OP_V_FMA_MIXHI_F16;
}

static unsigned after_unforwarded(const Instr *producer, const Instr *consumer)
{
    if (!opcode_is_valu(consumer->opcode))
        return 0;
    if (writes_part(producer))
        return reads_result(consumer, producer) || instr_writes(consumer, producer->defs[0]);
    return !opcode_is(consumer->opcode, OPF_TRANS) && reads_result(consumer, producer);
}

static unsigned after_dot(const Instr *producer, const Instr *consumer)
{
    Operand result = producer->defs[0];
    if (consumer->opcode == producer->opcode)
        return operands_overlap(consumer->sources[0], result) || operands_overlap(consumer->sources[1], result) ? 3 : 0;
    return instr_reads(consumer, result) || instr_writes(consumer, result) ? 3 : 0;
}

static unsigned wide_store_states(const Target *target, const Instr *store)
{
    bool has_sgpr_offset = opcode_format(store->opcode) == FORMAT_MUBUF && operand_is_scalar(store->sources[2]);
    return (unsigned)target->has_forwarding_hazards + !has_sgpr_offset;
}

static unsigned after_setreg(const Instr *producer, const Instr *consumer)
{
    if (!is_setreg(consumer->opcode) && consumer->opcode != OP_S_GETREG_B32)
        return 0;
    return hwreg_id(producer->sources[0].value) == hwreg_id(consumer->sources[0].value) ? 2 : 0;
}

static unsigned after_acc_move(const Instr *producer, const Instr *consumer)
{
    bool is_read = reads_result(consumer, producer);
    /* A move between another VALU's write and a memory instruction's read of that also hides the dependence. */
    if (is_memory(consumer->opcode))
        return is_read ? 2 : 1;
    if (producer->opcode != OP_V_ACCVGPR_WRITE_B32 || !is_read)
        return 0;
    bool is_addend = opcode_is(consumer->opcode, OPF_MFMA) && !instr_writes(producer, consumer->sources[0]) &&
                     !instr_writes(producer, consumer->sources[1]);
    return is_addend ? 1 : 3;
}

/* What must pass after an MFMA before each kind of access. */
typedef struct MfmaLatency {
    unsigned valu_read, memory_read, overwrite;
    unsigned as_factor, as_same_addend, as_overlapping_addend;
    unsigned addend_overwrite;
} MfmaLatency;

static bool is_f64_mfma(Opcode opcode)
{
    return opcode_info(opcode)->matrix.a == MATRIX_F64;
}

static MfmaLatency mfma_latency(const Target *target, const Instr *mfma)
{
    unsigned passes = instr_mfma_passes(target, mfma);
    if (is_f64_mfma(mfma->opcode) && mfma->defs[0].dwords == 2)
        return (MfmaLatency){6, 9, 6, 6, 4, 4, 0};
    if (is_f64_mfma(mfma->opcode))
        return (MfmaLatency){passes + 3, 18, passes + 3, passes + 3, 0, passes + 1, 0};
    if (target->has_agpr_move_hazards)
        return (MfmaLatency){passes + 2, 0, passes - 1, 4, 0, 2, MAX(passes, 3) - 3};
    if (!target->has_forwarding_hazards)
        return (MfmaLatency){passes + 3, passes + 3, passes + 3, passes + 3, 0, passes, passes - 1};
    unsigned same = passes == 2 ? 2 : 0;
    if (opcode_info(mfma->opcode)->matrix.a == MATRIX_F32)
        return (MfmaLatency){passes + 2, passes + 2, passes + 2, passes + 2, same, passes, 0};
    unsigned late = target->has_late_mfma_results, ready = passes + 3 + (passes > 2 ? late : 0);
    return (MfmaLatency){ready, ready, ready, ready, same, passes + 1 + late, passes - 1};
}

static unsigned addend_index(const Instr *mfma)
{
    return opcode_is(mfma->opcode, OPF_SPARSE) ? 3 : 2;
}

static Operand addend_of(const Instr *mfma)
{
    return mfma->sources[addend_index(mfma)];
}

static unsigned between_mfmas(const Target *target, const Instr *producer, const Instr *consumer, MfmaLatency latency)
{
    Operand result = producer->defs[0], addend = addend_of(consumer);
    for (unsigned i = 0; i < opcode_info(consumer->opcode)->source_count; i++)
        if (i != addend_index(consumer) && operands_overlap(consumer->sources[i], result))
            return latency.as_factor;
    if (!operands_overlap(addend, result))
        return 0;
    if (addend.reg == result.reg && addend.dwords == result.dwords)
        return latency.as_same_addend;
    bool widens = is_f64_mfma(consumer->opcode) && !is_f64_mfma(producer->opcode) && !target->has_forwarding_hazards;
    return latency.as_overlapping_addend + widens;
}

static unsigned after_mfma(const Target *target, const Instr *producer, const Instr *consumer)
{
    Opcode opcode = consumer->opcode;
    MfmaLatency latency = mfma_latency(target, producer);
    if (opcode_is(opcode, OPF_MFMA))
        return between_mfmas(target, producer, consumer, latency);

    unsigned states = 0;
    if (reads_result(consumer, producer))
        states = is_memory(opcode) ? latency.memory_read : latency.valu_read;
    if (instr_writes(consumer, producer->defs[0]))
        states = MAX(states, latency.overwrite);
    if (instr_writes(consumer, addend_of(producer)))
        states = MAX(states, latency.addend_overwrite);
    /* An f64 MFMA shares the FMA unit. On gfx90a it also hides an earlier VALU's write from a memory instruction. */
    if (is_f64_mfma(producer->opcode) &&
        (opcode == OP_V_FMA_F64 || opcode == OP_V_FMAC_F64 || (is_memory(opcode) && !target->has_forwarding_hazards)))
        states = MAX(states, 2);
    return states;
}

static unsigned states_for_hazard(const Target *target, Hazard hazard, const Instr *producer, const Instr *consumer)
{
    switch (hazard) {
    case HAZARD_SCALAR_WRITE:
        return after_scalar_write(target, producer, consumer);
    case HAZARD_VECTOR_WRITE:
        return after_vector_write(target, producer, consumer);
    case HAZARD_FORWARDING:
        return after_unforwarded(producer, consumer);
    case HAZARD_DOT:
        return after_dot(producer, consumer);
    case HAZARD_WIDE_STORE:
        return opcode_is_valu(consumer->opcode) && instr_writes(consumer, store_data(producer))
                   ? wide_store_states(target, producer)
                   : 0;
    case HAZARD_SETREG:
        return after_setreg(producer, consumer);
    case HAZARD_M0_WRITE:
        return opcode_is(consumer->opcode, OPF_READS_M0) && !opcode_is_valu(consumer->opcode);
    case HAZARD_ACC_MOVE:
        return after_acc_move(producer, consumer);
    case HAZARD_MFMA:
        return after_mfma(target, producer, consumer);
    case HAZARD_ANY:
        break;
    }
    return 0;
}

/* Producers. */

static void add_hazard(Producer *producer, Hazard hazard, unsigned reach, Footprint watched)
{
    producer->hazards |= (uint16_t)hazard;
    producer->reach = (uint8_t)MAX(producer->reach, reach);
    producer->watched |= watched;
}

static Footprint results_of(const Instr *instr)
{
    return operand_footprint(instr->defs[0]) | operand_footprint(instr->defs[1]);
}

static Footprint watched_after_scalar_write(const Instr *instr)
{
    Footprint results = results_of(instr), vcc = registers_footprint(REG_VCC, 2);
    if (opcode_is(instr->opcode, OPF_WRITES_EXEC) || (results & registers_footprint(REG_EXEC, 2)))
        return ANY_FOOTPRINT;
    return results & vcc ? results | vcc | registers_footprint(REG_VCCZ, 1) : results;
}

static void classify_valu(const Target *target, Producer *producer)
{
    const Instr *instr = producer->instr;
    Opcode opcode = instr->opcode;
    if (operand_is_scalar(instr->defs[0]) || operand_is_scalar(instr->defs[1]) || opcode_is(opcode, OPF_WRITES_EXEC))
        add_hazard(producer, HAZARD_SCALAR_WRITE, 5, watched_after_scalar_write(instr));
    else if (target->has_forwarding_hazards && (opcode_is(opcode, OPF_TRANS) || writes_part(instr)))
        add_hazard(producer, HAZARD_FORWARDING, 1, results_of(instr));
    else if (opcode_is(opcode, OPF_DOT) && target->has_dot_hazards)
        add_hazard(producer, HAZARD_DOT, 3, results_of(instr));
    else if ((opcode == OP_V_ACCVGPR_READ_B32 || opcode == OP_V_ACCVGPR_WRITE_B32) && target->has_agpr_move_hazards)
        add_hazard(producer, HAZARD_ACC_MOVE, 3, ANY_FOOTPRINT);
    if (opcode_is(opcode, OPF_MFMA)) {
        MfmaLatency latency = mfma_latency(target, instr);
        add_hazard(producer, HAZARD_MFMA, MAX(latency.valu_read, latency.memory_read),
                   is_f64_mfma(opcode) ? ANY_FOOTPRINT : results_of(instr) | operand_footprint(addend_of(instr)));
    }
}

/* It may also be true of one that doesn't. */
static inline bool minds_vector_writes(const Instr *instr)
{
    return opcode_is(instr->opcode, OPF_MFMA | OPF_CROSS_LANE | OPF_BRANCH) || instr_is_dpp(instr) ||
           instr->opcode == OP_V_ACCVGPR_WRITE_B32;
}

/* Whether a write of a VGPR just before the index could matter. Nearly every instruction makes one, and few mind. */
static inline bool is_minded(const Padder *padder, const InstrVec *instrs, uint32_t index)
{
    _Static_assert(VECTOR_WRITE_STATES == 2, "two instructions are in reach");
    return padder->minds_vector_writes &&
           (index + VECTOR_WRITE_STATES > instrs->count || minds_vector_writes(&instrs->items[index]) ||
            minds_vector_writes(&instrs->items[index + 1]));
}

/* All that a plain instruction can produce, and no plain one minds it. */
static Producer classify_vector_write(const Padder *padder, const Instr *instr, bool may_matter)
{
    Producer producer = {.instr = instr, .time = padder->now};
    if (may_matter && !reg_is_scalar(instr->defs[0].reg))
        add_hazard(&producer, HAZARD_VECTOR_WRITE, VECTOR_WRITE_STATES, results_of(instr));
    return producer;
}

static Producer classify(const Padder *padder, const InstrVec *instrs, uint32_t index)
{
    const Instr *instr = &instrs->items[index];
    Opcode opcode = instr->opcode;
    Producer producer = classify_vector_write(padder, instr, is_minded(padder, instrs, index + 1));
    if (opcode_is_valu(opcode)) {
        classify_valu(padder->target, &producer);
    } else if (opcode_is_vmem(opcode)) {
        if (opcode_is(opcode, OPF_STORE | OPF_ATOMIC) && store_data(instr).dwords > 2)
            add_hazard(&producer, HAZARD_WIDE_STORE, wide_store_states(padder->target, instr),
                       operand_footprint(store_data(instr)));
    } else if (is_setreg(opcode)) {
        add_hazard(&producer, HAZARD_SETREG, 2, ANY_FOOTPRINT);
    } else if (opcode_is(opcode, OPF_WRITES_M0) || instr->defs[0].reg == REG_M0) {
        add_hazard(&producer, HAZARD_M0_WRITE, 1, ANY_FOOTPRINT);
    } else if (opcode == OP_S_SWAPPC_B64) {
        producer =
            (Producer){&unknown_callee, ANY_FOOTPRINT, HAZARD_VECTOR_WRITE, VECTOR_WRITE_STATES, padder->now - 1};
    }
    return producer;
}

static bool any_minds_vector_writes(const Code *code)
{
    if (code->has_mfma)
        return true;
    if (!code->crosses_lanes && !code->target->has_agpr_move_hazards)
        return false;
    vec_foreach (const CodeBlock, block, &code->blocks)
        vec_foreach (const Instr, instr, &block->instrs)
            if (!(instr->marks & MARK_PLAIN) &&
                (instr_is_dpp(instr) || swaps_lanes(instr->opcode) || is_slow_acc_write(code->target, instr->opcode) ||
                 (code->target->has_forwarding_hazards && reads_lane(instr->opcode))))
                return true;
    return false;
}

/* Dataflow. */

static unsigned states_before(const Padder *padder, const Producer *producer, const Instr *consumer)
{
    unsigned states = 0;
    if (producer->hazards == HAZARD_ANY)
        return producer->reach;
    /* The jump is a wait state, and so is the s_waitcnt that starts a callee. */
    if (instr_leaves_function(consumer) && producer->hazards != HAZARD_VECTOR_WRITE) {
        unsigned certain = consumer->opcode == OP_S_SWAPPC_B64 ? 2 : 1;
        return MAX(producer->reach, certain) - certain;
    }
    for (unsigned rest = producer->hazards; rest; rest &= rest - 1) {
        unsigned needed = states_for_hazard(padder->target, rest & -rest, producer->instr, consumer);
        states = MAX(states, needed);
    }
    return states;
}

static int remaining_reach(const Producer *producer, int32_t now)
{
    return producer->time + producer->reach - now;
}

static Footprint watched_for_plain(const Producer *producer)
{
    return producer->hazards == HAZARD_VECTOR_WRITE ? 0 : producer->watched;
}

static inline void add_producer(Padder *padder, Producer producer)
{
    if (!producer.reach)
        return;
    padder->watched |= watched_for_plain(&producer);
    vec_push(padder->scratch, &padder->recent, producer);
}

/* Also drops the producers that are out of reach. */
static int missing_states(Padder *padder, const Instr *consumer)
{
    Footprint touched = instr_leaves_function(consumer) ? ANY_FOOTPRINT : ~consumer->avoids, watched = 0;
    Producer *kept = padder->recent.items;
    int missing = 0;
    vec_foreach (const Producer, producer, &padder->recent) {
        int remaining = remaining_reach(producer, padder->now);
        if (remaining <= 0)
            continue;
        Footprint own = consumer->marks & MARK_PLAIN ? watched_for_plain(producer) : producer->watched;
        if (((own & touched) || own == ANY_FOOTPRINT) && remaining > missing) {
            int needed = producer->time + (int)states_before(padder, producer, consumer) - padder->now;
            missing = MAX(missing, needed);
        }
        if (remaining > 1) {
            watched |= watched_for_plain(producer);
            *kept++ = *producer;
        }
    }
    padder->recent.count = (uint32_t)(kept - padder->recent.items);
    padder->watched = watched;
    return missing;
}

/* Returns where the run ends. Only its last instructions can leave anything in reach. */
static uint32_t pass_plain_run(Padder *padder, const InstrVec *instrs, uint32_t first)
{
    uint32_t end = padder->watched == ANY_FOOTPRINT ? first : skip_plain(instrs, first, padder->watched);
    uint32_t noted = end != first && is_minded(padder, instrs, end) ? MIN(end - first, VECTOR_WRITE_STATES) : 0;
    padder->now += (int32_t)(end - first - noted);
    for (uint32_t i = end - noted; i < end; i++) {
        padder->now++;
        add_producer(padder, classify_vector_write(padder, &instrs->items[i], true));
    }
    return end;
}

static void visit_block(void *pass, uint32_t block, EditVec *edits)
{
    Padder *padder = pass;
    const InstrVec instrs = padder->code->blocks.items[block].instrs;
    padder->recent.count = 0;
    padder->watched = 0;
    padder->now = 0;
    vec_foreach (const Producer, producer, &padder->at_entry[block])
        add_producer(padder, *producer);

    for (uint32_t i = 0; (i = pass_plain_run(padder, &instrs, i)) < instrs.count; i++) {
        const Instr *instr = &instrs.items[i];
        int missing = padder->recent.count ? missing_states(padder, instr) : 0;
        padder->now += missing + 1 + (instr->opcode == OP_S_NOP ? (int)(instr->sources[0].value % MAX_NOP_STATES) : 0);
        for (; missing > 0; missing -= MAX_NOP_STATES)
            edit_insert_immediate(padder->scratch, edits, i, OP_S_NOP, (unsigned)MIN(missing, MAX_NOP_STATES) - 1);
        add_producer(padder, classify(padder, &instrs, i));
    }
}

static bool merge_producer(Arena *arena, ProducerVec *into, Producer producer)
{
    int remaining = remaining_reach(&producer, 0);
    vec_foreach (Producer, known, into) {
        if (known->instr == producer.instr) {
            bool grew = remaining > remaining_reach(known, 0);
            *known = grew ? producer : *known;
            return grew;
        }
    }
    /* A join of very many paths would make each search long, so there one entry just waits the others out. */
    if (into->count >= MAX_JOINED_PRODUCERS && producer.instr)
        return merge_producer(arena, into, (Producer){NULL, ANY_FOOTPRINT, HAZARD_ANY, (uint8_t)remaining, 0});
    vec_push(arena, into, producer);
    return true;
}

static bool merge_into(void *pass, uint32_t successor)
{
    Padder *padder = pass;
    bool grew = false;
    for (uint32_t i = 0; i < padder->recent.count; i++) {
        Producer producer = padder->recent.items[i];
        producer.time -= padder->now;
        if (remaining_reach(&producer, 0) > 0)
            grew |= merge_producer(padder->scratch, &padder->at_entry[successor], producer);
    }
    return grew;
}

void code_insert_wait_states(Code *code, Arena *scratch)
{
    Padder padder = {.code = code,
                     .target = code->target,
                     .scratch = scratch,
                     .minds_vector_writes = any_minds_vector_writes(code),
                     .at_entry = arena_zeroed(scratch, ProducerVec, code->blocks.count)};
    code_solve(code, (Dataflow){&padder, visit_block, merge_into}, scratch);
}
