/* Inserts the weakest s_waitcnt before each instruction that touches a register which memory still owes, or which an
 * export has yet to read. Waits that are already there are merged with the new ones, and soft ones go if they can.
 *
 * Within a block, each counter numbers its operations, and a register keeps the number of the one that it waits for.
 * Between blocks that becomes an age: how many operations came later on the path with the fewest. */
#include "emit/finish/late.h"

typedef enum Counter {
    VMCNT,
    LGKMCNT,
    EXPCNT,
    REGISTER_COUNTERS, /* No register waits for a store. */
    VSCNT = REGISTER_COUNTERS,
    COUNTER_COUNT
} Counter;

enum {
    MAX_VSCNT = 63
};

/* What makes a count other than zero prove nothing, and other things to remember. */
typedef enum Condition {
    FLAT_ON_VMCNT = 1 << 0,
    FLAT_ON_LGKMCNT = 1 << 1,
    SCALAR_PENDING = 1 << 2,    /* Scalar loads and messages finish in any order. */
    WRITEBACK_PENDING = 1 << 3, /* vmcnt counts it, in no known order. */
    EXPORTING_COLOUR = 1 << 4,  /* Each kind of export is in order only with its own kind. */
    EXPORTING_POSITION = 1 << 5,
    EXPORTING_PARAMETER = 1 << 6,
    EXPORTING = EXPORTING_COLOUR | EXPORTING_POSITION | EXPORTING_PARAMETER,
    VCCZ_STALE = 1 << 7,
    FLAT_LOAD_PENDING = 1 << 8,   /* Even one from global memory may write its registers after a later load does. */
    STORES_MUST_WAIT = 1 << 9,    /* A vector store could overtake a pending scalar load of the same memory. */
    RELEASES_MUST_WAIT = 1 << 10, /* So could another wave's store, after a release or a barrier. */
} Condition;

/* A count for each counter, or NO_WAIT. */
typedef struct Wait {
    uint8_t counts[COUNTER_COUNT];
} Wait;

static const Wait no_wait = {{NO_WAIT, NO_WAIT, NO_WAIT, NO_WAIT}};

typedef struct PendingRegister {
    Reg reg;
    uint8_t ages[REGISTER_COUNTERS]; /* NO_WAIT where it waits for nothing. */
} PendingRegister;

/* The state between blocks. A zeroed one has nothing pending. */
typedef struct Pending {
    const PendingRegister *registers; /* In order. */
    uint32_t count;
    uint8_t operations[COUNTER_COUNT]; /* How many may be unfinished. */
    uint16_t conditions;
} Pending;

typedef struct Waiter {
    const Code *code;
    const Target *target;
    Arena *scratch;
    Pending *at_entry;
    uint8_t maximum[COUNTER_COUNT];

    /* The numbers only grow, even from block to block, so `awaited` is never cleared. */
    uint32_t issued[COUNTER_COUNT];
    uint32_t finished[COUNTER_COUNT];
    uint32_t awaited[REGISTER_COUNTERS][REG_COUNT];
    BitWord touched[BITSET_WORDS(REG_COUNT)]; /* Includes every register that waits for something. */
    unsigned conditions;

    Pending at_exit;
    PendingRegister exit_registers[REG_COUNT];
} Waiter;

static bool is_busy(const Waiter *waiter, Counter counter)
{
    return waiter->issued[counter] != waiter->finished[counter];
}

static bool is_in_order(const Waiter *waiter, Counter counter)
{
    unsigned conditions = waiter->conditions;
    if (counter == EXPCNT)
        return count_ones(conditions & EXPORTING) <= 1;
    if (counter == VSCNT)
        return true;
    return !(conditions & (FLAT_ON_VMCNT | FLAT_ON_LGKMCNT)) && !(counter == LGKMCNT && (conditions & SCALAR_PENDING));
}

/* A counter at its maximum holds up the next operation, so a wait for the maximum would say nothing. */
static uint8_t age_of(const Waiter *waiter, Counter counter, uint32_t number)
{
    if (number <= waiter->finished[counter])
        return NO_WAIT;
    return (uint8_t)MIN(waiter->issued[counter] - number, waiter->maximum[counter] - 1U);
}

static void require(Wait *wait, Counter counter, uint8_t count)
{
    wait->counts[counter] = MIN(wait->counts[counter], count);
}

/* Deciding on a wait. */

static void await_register(const Waiter *waiter, Counter counter, unsigned reg, Wait *wait)
{
    uint8_t age = age_of(waiter, counter, waiter->awaited[counter][reg]);
    if (age != NO_WAIT)
        require(wait, counter, is_in_order(waiter, counter) ? age : 0);
}

/* `counters` has a bit for each one that matters. */
static inline void await_operand(const Waiter *waiter, Operand operand, unsigned counters, Wait *wait)
{
    if (operand.kind != OPERAND_REGISTER)
        return;
    for (unsigned reg = operand.reg; reg < (unsigned)operand.reg + operand.dwords; reg++)
        if (bitset_has(waiter->touched, reg))
            for (Counter counter = 0; counter < REGISTER_COUNTERS; counter++)
                if (counters >> counter & 1)
                    await_register(waiter, counter, reg, wait);
}

static void await_all(const Waiter *waiter, Counter counter, Wait *wait)
{
    if (is_busy(waiter, counter) || (counter == VMCNT && (waiter->conditions & WRITEBACK_PENDING)))
        require(wait, counter, 0);
}

static void await_events(const Waiter *waiter, unsigned events, Wait *wait)
{
    if (events & WAIT_LOADS)
        await_all(waiter, VMCNT, wait);
    if (events & WAIT_STORES)
        await_all(waiter, waiter->target->has_vscnt ? VSCNT : VMCNT, wait);
    if ((events & WAIT_LDS) || ((events & WAIT_SCALAR_READS) && (waiter->conditions & RELEASES_MUST_WAIT)))
        await_all(waiter, LGKMCNT, wait);
    if (events & WAIT_EXPORTS)
        await_all(waiter, EXPCNT, wait);
}

static void await_operands(const Waiter *waiter, const Instr *instr, Wait *wait)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    unsigned for_reads = 1 << VMCNT | 1 << LGKMCNT, for_writes = for_reads | 1 << EXPCNT;
    /* These loads write their registers in order. */
    if (info->format >= FORMAT_GLOBAL && info->format <= FORMAT_MUBUF && is_in_order(waiter, VMCNT) &&
        !(waiter->conditions & FLAT_LOAD_PENDING))
        for_writes &= ~(1U << VMCNT);

    for (unsigned i = 0; i < MAX_SOURCES; i++)
        await_operand(waiter, instr->sources[i], for_reads, wait);
    for (unsigned i = 0; i < MAX_DEFS; i++)
        await_operand(waiter, instr->defs[i], for_writes, wait);
    if (info->flags & OPF_READS_VCC)
        await_operand(waiter, operand_register(REG_VCC, waiter->target->mask_dwords), for_reads, wait);
    if ((waiter->conditions & STORES_MUST_WAIT) && opcode_is_vmem(instr->opcode) &&
        (info->flags & (OPF_STORE | OPF_ATOMIC)))
        require(wait, LGKMCNT, 0);
    /* An export reads exec as late as its data. */
    if (is_busy(waiter, EXPCNT) && instr_writes_exec(instr))
        require(wait, EXPCNT, 0);
}

/* Adds an existing wait to `wait`. Returns false for any other instruction. */
static bool absorb_wait(const Waiter *waiter, const Instr *instr, Wait *wait)
{
    if (instr->marks & MARK_SOFT_WAIT) {
        await_events(waiter, instr->sources[0].value, wait);
    } else if (instr->opcode == OP_S_WAITCNT) {
        Waitcnt counts = waitcnt_unpack(waiter->target, (uint16_t)instr->sources[0].value);
        require(wait, VMCNT, counts.vm);
        require(wait, LGKMCNT, counts.lgkm);
        require(wait, EXPCNT, counts.exp);
    } else if (instr->opcode == OP_S_WAITCNT_VSCNT && instr->sources[0].reg == REG_NULL) {
        require(wait, VSCNT, (uint8_t)MIN(instr->sources[1].value, MAX_VSCNT));
    } else {
        return false;
    }
    return true;
}

/* What instructions do to the counters. */

static void finish(Waiter *waiter, Counter counter, uint8_t count)
{
    static const uint16_t cleared[COUNTER_COUNT] = {[VMCNT] = FLAT_ON_VMCNT | WRITEBACK_PENDING | FLAT_LOAD_PENDING,
                                                    [LGKMCNT] = FLAT_ON_LGKMCNT | SCALAR_PENDING | STORES_MUST_WAIT |
                                                                RELEASES_MUST_WAIT,
                                                    [EXPCNT] = EXPORTING};
    if (!count)
        waiter->conditions &= ~(unsigned)cleared[counter];
    if (waiter->issued[counter] - waiter->finished[counter] > count && (!count || is_in_order(waiter, counter)))
        waiter->finished[counter] = waiter->issued[counter] - count;
}

static void emit_wait(Waiter *waiter, Wait wait, uint32_t index, EditVec *edits)
{
    Waitcnt counts = {.vm = wait.counts[VMCNT], .exp = wait.counts[EXPCNT], .lgkm = wait.counts[LGKMCNT]};
    if ((counts.vm & counts.exp & counts.lgkm) != NO_WAIT)
        edit_insert(waiter->scratch, edits, index,
                    instr_with_immediate(OP_S_WAITCNT, waitcnt_pack(waiter->target, counts)));
    if (wait.counts[VSCNT] != NO_WAIT)
        edit_insert(waiter->scratch, edits, index, instr_wait_on(OP_S_WAITCNT_VSCNT, wait.counts[VSCNT]));
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (wait.counts[counter] != NO_WAIT)
            finish(waiter, counter, wait.counts[counter]);
    if (!is_busy(waiter, VMCNT) && !is_busy(waiter, LGKMCNT) && !is_busy(waiter, EXPCNT))
        memset(waiter->touched, 0, sizeof waiter->touched);
}

static void set_awaited(Waiter *waiter, Counter counter, Operand operand)
{
    if (operand.kind != OPERAND_REGISTER || operand.reg == REG_NULL)
        return;
    for (unsigned reg = operand.reg; reg < (unsigned)operand.reg + operand.dwords; reg++) {
        waiter->awaited[counter][reg] = waiter->issued[counter];
        bitset_add(waiter->touched, reg);
    }
}

static void issue(Waiter *waiter, Counter counter, const Instr *instr)
{
    waiter->issued[counter]++;
    if (counter != VSCNT)
        set_awaited(waiter, counter, instr->defs[0]);
}

static void issue_vector_memory(Waiter *waiter, const Instr *instr)
{
    if (!opcode_is(instr->opcode, OPF_LOAD | OPF_STORE | OPF_ATOMIC)) {
        if (instr->opcode == OP_BUFFER_WBL2)
            waiter->conditions |= WRITEBACK_PENDING;
        return;
    }
    bool has_vscnt = waiter->target->has_vscnt;
    issue(waiter, has_vscnt && instr->defs[0].kind == OPERAND_ABSENT ? VSCNT : VMCNT, instr);
    if (opcode_format(instr->opcode) == FORMAT_FLAT && instr->defs[0].kind != OPERAND_ABSENT)
        waiter->conditions |= FLAT_LOAD_PENDING;
    if (opcode_format(instr->opcode) == FORMAT_FLAT && !(instr->marks & MARK_GLOBAL)) {
        issue(waiter, LGKMCNT, instr);
        if (!has_vscnt)
            waiter->conditions |= FLAT_ON_VMCNT | FLAT_ON_LGKMCNT;
    }
}

static void issue_export(Waiter *waiter, const Instr *instr)
{
    enum {
        FIRST_POSITION = 12,
        FIRST_PARAMETER = 32
    };
    unsigned target = instr->mods.exp.target;
    waiter->conditions |= target < FIRST_POSITION    ? EXPORTING_COLOUR
                          : target < FIRST_PARAMETER ? EXPORTING_POSITION
                                                     : EXPORTING_PARAMETER;
    waiter->issued[EXPCNT]++;
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        set_awaited(waiter, EXPCNT, instr->sources[i]);
    finish(waiter, EXPCNT, MAX_EXPCNT);
}

/* Stores may be pending when a function starts and when it returns. */
static void assume_pending_stores(Waiter *waiter)
{
    if (waiter->target->has_vscnt)
        waiter->issued[VSCNT] += MAX_VSCNT;
}

static void issue_instr(Waiter *waiter, const Instr *instr)
{
    Format format = opcode_format(instr->opcode);
    if (opcode_is_vmem(instr->opcode)) {
        issue_vector_memory(waiter, instr);
    } else if (format == FORMAT_DS) {
        issue(waiter, LGKMCNT, instr);
    } else if (format == FORMAT_SMEM || instr->opcode == OP_S_SENDMSG || instr->opcode == OP_S_SENDMSG_RTN_B32 ||
               instr->opcode == OP_S_SENDMSG_RTN_B64) {
        issue(waiter, LGKMCNT, instr);
        waiter->conditions |= SCALAR_PENDING | (instr->marks & MARK_WRITTEN_LATER ? STORES_MUST_WAIT : 0U) |
                              (instr->marks & MARK_RELEASED_LATER ? RELEASES_MUST_WAIT : 0U);
    } else if (format == FORMAT_EXP) {
        issue_export(waiter, instr);
    } else if (instr->opcode == OP_S_SWAPPC_B64) {
        for (Counter counter = 0; counter < REGISTER_COUNTERS; counter++)
            finish(waiter, counter, 0);
        assume_pending_stores(waiter);
    }
}

/* vccz follows only whole writes of vcc, and on GFX7 a scalar load that finishes may put back an old value. */
static void track_vccz(Waiter *waiter, const Instr *instr)
{
    bool is_smem = opcode_format(instr->opcode) == FORMAT_SMEM;
    for (unsigned i = 0; i < MAX_DEFS; i++) {
        Operand def = instr->defs[i];
        if (!operands_overlap(def, operand_register(REG_VCC, 2)))
            continue;
        waiter->conditions &= ~(unsigned)VCCZ_STALE;
        if (def.dwords == 1 || is_smem)
            waiter->conditions |= VCCZ_STALE;
    }
    if (waiter->target->has_smem_vccz_bug && (waiter->conditions & SCALAR_PENDING))
        waiter->conditions |= VCCZ_STALE;
}

/* Blocks. */

static void enter_block(Waiter *waiter, const Pending *pending)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        waiter->finished[counter] = waiter->issued[counter];
        waiter->issued[counter] += pending->operations[counter];
    }
    waiter->conditions = pending->conditions;
    memset(waiter->touched, 0, sizeof waiter->touched);
    for (uint32_t i = 0; i < pending->count; i++) {
        const PendingRegister *entry = &pending->registers[i];
        bitset_add(waiter->touched, entry->reg);
        for (Counter counter = 0; counter < REGISTER_COUNTERS; counter++)
            if (entry->ages[counter] != NO_WAIT)
                waiter->awaited[counter][entry->reg] = waiter->issued[counter] - entry->ages[counter];
    }
}

static void leave_block(Waiter *waiter)
{
    Pending *pending = &waiter->at_exit;
    *pending = (Pending){.registers = waiter->exit_registers, .conditions = (uint16_t)waiter->conditions};
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        pending->operations[counter] =
            (uint8_t)MIN(waiter->issued[counter] - waiter->finished[counter], waiter->maximum[counter]);
    if (!(pending->operations[VMCNT] | pending->operations[LGKMCNT] | pending->operations[EXPCNT]))
        return;
    bitset_foreach (reg, waiter->touched, REG_COUNT) {
        PendingRegister entry = {.reg = (Reg)reg};
        for (Counter counter = 0; counter < REGISTER_COUNTERS; counter++)
            entry.ages[counter] = age_of(waiter, counter, waiter->awaited[counter][reg]);
        if ((entry.ages[VMCNT] & entry.ages[LGKMCNT] & entry.ages[EXPCNT]) != NO_WAIT)
            waiter->exit_registers[pending->count++] = entry;
    }
}

static bool is_no_wait(Wait wait)
{
    return !memcmp(&wait, &no_wait, sizeof wait);
}

static void visit_block(void *pass, uint32_t block, EditVec *edits)
{
    Waiter *waiter = pass;
    const Target *target = waiter->target;
    const InstrVec *instrs = &waiter->code->blocks.items[block].instrs;
    enter_block(waiter, &waiter->at_entry[block]);
    Wait wait = no_wait;
    if (!block && !ir_is_entry_point(waiter->code->source)) {
        /* Callers wait for nothing. */
        wait = (Wait){{[VSCNT] = NO_WAIT}};
        assume_pending_stores(waiter);
    }
    for (uint32_t i = 0; i < instrs->count; i++) {
        const Instr *instr = &instrs->items[i];
        if (absorb_wait(waiter, instr, &wait)) {
            edit_remove(waiter->scratch, edits, i);
            continue;
        }
        if (is_busy(waiter, VMCNT) || is_busy(waiter, LGKMCNT) || is_busy(waiter, EXPCNT)) {
            await_operands(waiter, instr, &wait);
            if (instr->mods.variant == VARIANT_DUAL_X)
                await_operands(waiter, instr + 1, &wait);
        }
        if (instr->opcode == OP_S_BARRIER && !target->has_barrier_back_off)
            await_events(waiter, WAIT_RESULTS | WAIT_STORES, &wait);
        bool refreshes_vccz = (waiter->conditions & VCCZ_STALE) && opcode_is(instr->opcode, OPF_READS_VCC);
        if (refreshes_vccz && target->has_smem_vccz_bug && (waiter->conditions & SCALAR_PENDING))
            require(&wait, LGKMCNT, 0);

        if (!is_no_wait(wait))
            emit_wait(waiter, wait, i, edits);
        wait = no_wait;
        if (refreshes_vccz) {
            Operand vcc = operand_register(REG_VCC, 2);
            edit_insert(waiter->scratch, edits, i, instr_unary(OP_S_MOV_B64, vcc, vcc));
            waiter->conditions &= ~(unsigned)VCCZ_STALE;
        }
        if (!opcode_is_valu(instr->opcode))
            issue_instr(waiter, instr);
        if (target->has_partial_vccz_bug)
            track_vccz(waiter, instr);
    }
    if (!is_no_wait(wait))
        emit_wait(waiter, wait, instrs->count, edits);
    leave_block(waiter);
}

/* Returns whether `from` added a register or lowered an age. */
static bool merge_registers(Arena *arena, Pending *into, const Pending *from)
{
    PendingRegister merged[REG_COUNT];
    uint32_t count = 0, old = 0;
    bool grew = false;
    for (uint32_t i = 0; i < from->count; i++) {
        PendingRegister entry = from->registers[i];
        while (old < into->count && into->registers[old].reg < entry.reg)
            merged[count++] = into->registers[old++];
        if (old < into->count && into->registers[old].reg == entry.reg) {
            const uint8_t *ages = into->registers[old++].ages;
            for (Counter counter = 0; counter < REGISTER_COUNTERS; counter++) {
                grew |= entry.ages[counter] < ages[counter];
                entry.ages[counter] = MIN(entry.ages[counter], ages[counter]);
            }
        } else {
            grew = true;
        }
        merged[count++] = entry;
    }
    if (!grew)
        return false;
    while (old < into->count)
        merged[count++] = into->registers[old++];
    into->registers = arena_copy(arena, merged, count * sizeof *merged);
    into->count = count;
    return true;
}

static bool merge_into(void *pass, uint32_t successor)
{
    Waiter *waiter = pass;
    Pending *into = &waiter->at_entry[successor];
    const Pending *from = &waiter->at_exit;
    bool grew = merge_registers(waiter->scratch, into, from) || (from->conditions & ~into->conditions);
    into->conditions |= from->conditions;
    /* Ages are exact, but for a soft wait it is enough to know that something is pending. Counting one more operation
     * each time round would visit a loop as often as the counter has values. */
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (from->operations[counter] && !into->operations[counter]) {
            into->operations[counter] = waiter->maximum[counter];
            grew = true;
        }
    }
    return grew;
}

void code_insert_waits(Code *code, Arena *scratch)
{
    const Target *target = code->target;
    Waiter *waiter = arena_array(scratch, Waiter, 1);
    memset(waiter, 0, offsetof(Waiter, exit_registers));
    waiter->code = code;
    waiter->target = target;
    waiter->scratch = scratch;
    waiter->at_entry = arena_zeroed(scratch, Pending, code->blocks.count);
    waiter->maximum[VMCNT] = target->max_vmcnt;
    waiter->maximum[LGKMCNT] = target->max_lgkmcnt;
    waiter->maximum[EXPCNT] = MAX_EXPCNT;
    waiter->maximum[VSCNT] = MAX_VSCNT;
    code_solve(code, (Dataflow){waiter, visit_block, merge_into}, scratch);
}
