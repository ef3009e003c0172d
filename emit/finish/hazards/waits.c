/* Inserts the weakest wait before each instruction that touches a register which memory still owes, or which an
 * export has yet to read. Waits that are already there are merged with the new ones, and soft ones go if they can.
 *
 * Within a block, each counter numbers its operations, and a register keeps the number of the one that it waits for.
 * Between blocks that becomes an age: how many operations came later on the path with the fewest. */
#include "emit/finish/late.h"

/* What makes a count other than zero prove nothing, and other things to remember. */
typedef enum Condition {
    SCALAR_PENDING = 1 << EVENT_SCALAR, /* Each event that is out of order has such a bit. */
    FLAT_ON_VMCNT = 1 << EVENT_COUNT,
    FLAT_ON_LGKMCNT = FLAT_ON_VMCNT << 1,
    CACHE_CONTROL_PENDING = FLAT_ON_VMCNT << 2, /* vmcnt counts it, in no known order. */
    EXPORTING_COLOUR = FLAT_ON_VMCNT << 3,      /* Each kind of export is in order only with its own kind. */
    EXPORTING_POSITION = FLAT_ON_VMCNT << 4,
    EXPORTING_PARAMETER = FLAT_ON_VMCNT << 5,
    EXPORTING = EXPORTING_COLOUR | EXPORTING_POSITION | EXPORTING_PARAMETER,
    VCCZ_STALE = FLAT_ON_VMCNT << 6,
    FLAT_LOAD_PENDING = FLAT_ON_VMCNT << 7,  /* Even a global one may write its registers after a later load does. */
    STORES_MUST_WAIT = FLAT_ON_VMCNT << 8,   /* A vector store could overtake a pending scalar load of its memory. */
    RELEASES_MUST_WAIT = FLAT_ON_VMCNT << 9, /* So could another wave's store, after a release or a barrier. */
} Condition;

/* Loads to LDS are tracked as if they wrote these registers, which nothing else writes: all of them the first, and
 * those without MARK_APART the second. */
#define LDS_CONTENTS operand_register(REG_EXECZ, 1)
#define UNMARKED_LDS_CONTENTS operand_register(REG_VCCZ, 1)

/* In issue slots, for guessing which reads of LDS have arrived. */
enum {
    LDS_LATENCY = 20,
    LDS_BYTES_IN_A_SLOT = 2, /* For each lane, of a SIMD's share. */
    WMMA_SLOTS = 32,
    TIMED_OPERATIONS = 64,
};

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

    uint32_t issued[COUNTER_COUNT];
    uint32_t finished[COUNTER_COUNT];
    Footprint owed[REGISTER_COUNTERS];        /* Each covers the registers that wait for its counter. */
    BitWord touched[BITSET_WORDS(REG_COUNT)]; /* Includes all of those. */
    unsigned conditions;
    Waitcnt wait; /* What must come before the next instruction, so far. */

    bool keeps_time;
    uint32_t clock, matrix_free, lds_free;
    uint32_t first_timed;                /* The number of the block's first operation on LGKMCNT. */
    uint32_t arrivals[TIMED_OPERATIONS]; /* By number. */

    Pending at_exit;
    PendingRegister exit_registers[REG_COUNT];
    uint32_t awaited[REG_COUNT][REGISTER_COUNTERS]; /* Only for the touched registers. */
} Waiter;

static bool is_busy(const Waiter *waiter, WaitCounter counter)
{
    return waiter->issued[counter] != waiter->finished[counter];
}

static Footprint all_owed(const Waiter *waiter)
{
    return waiter->owed[VMCNT] | waiter->owed[EXPCNT] | waiter->owed[LGKMCNT] | waiter->owed[KMCNT];
}

static WaitCounter scalar_counter(const Waiter *waiter)
{
    return waiter->target->counter_of[EVENT_SCALAR];
}

static bool is_in_order(const Waiter *waiter, WaitCounter counter)
{
    unsigned conditions = waiter->conditions;
    if (counter == EXPCNT)
        return count_ones(conditions & EXPORTING) <= 1;
    return !(conditions & (FLAT_ON_VMCNT | FLAT_ON_LGKMCNT | waiter->target->counters[counter].unordered));
}

/* A counter at its maximum holds up the next operation, so a wait for the maximum would say nothing. */
static uint8_t age_of(const Waiter *waiter, WaitCounter counter, uint32_t number)
{
    if (number <= waiter->finished[counter])
        return NO_WAIT;
    return (uint8_t)MIN(waiter->issued[counter] - number, waiter->target->counters[counter].limit - 1U);
}

static void require(Waiter *waiter, WaitCounter counter, uint8_t count)
{
    waiter->wait.counts[counter] = MIN(waiter->wait.counts[counter], count);
}

/* Deciding on a wait. */

static void await_registers(Waiter *waiter, WaitCounter counter, const Operand *operands, unsigned count)
{
    uint32_t latest = 0;
    for (const Operand *operand = operands; operand != operands + count; operand++)
        if (operand->dwords && (operand_footprint(*operand) & waiter->owed[counter]))
            registers_foreach (reg, *operand)
                if (bitset_has(waiter->touched, (Reg)reg))
                    latest = MAX(latest, waiter->awaited[reg][counter]);
    uint8_t age = age_of(waiter, counter, latest);
    if (age != NO_WAIT)
        require(waiter, counter, is_in_order(waiter, counter) ? age : 0);
}

static void await_operand(Waiter *waiter, WaitCounter counter, Operand operand)
{
    if (operand_footprint(operand) & waiter->owed[counter])
        await_registers(waiter, counter, &operand, 1);
}

static void await_all(Waiter *waiter, WaitCounter counter)
{
    if (is_busy(waiter, counter) || (counter == VMCNT && (waiter->conditions & CACHE_CONTROL_PENDING)))
        require(waiter, counter, 0);
}

static void await_events(Waiter *waiter, unsigned events)
{
    if ((events & WAIT_SCALAR_READS) && (waiter->conditions & RELEASES_MUST_WAIT))
        events |= WAIT_SCALARS;
    events &= ~(unsigned)WAIT_SCALAR_READS;
    if (events & WAIT_LDS)
        await_operand(waiter, VMCNT, LDS_CONTENTS);
    for (; events; events &= events - 1)
        await_all(waiter, waiter->target->counter_of[trailing_zeros(events)]);
}

/* Whether it is a load that writes its registers after the earlier ones do. */
static bool writes_in_order(const Waiter *waiter, const Instr *instr)
{
    Format format = opcode_format(instr->opcode);
    return format >= FORMAT_GLOBAL && format <= FORMAT_MUBUF && is_in_order(waiter, VMCNT) &&
           !(waiter->conditions & FLAT_LOAD_PENDING) && !waiter->target->has_unordered_load_results;
}

static void await_operands(Waiter *waiter, const Instr *instr)
{
    for (WaitCounter counter = 0; counter < REGISTER_COUNTERS; counter++) {
        if (!instr_may_touch(instr, waiter->owed[counter]))
            continue;
        /* Exports only read. */
        unsigned first = counter == VMCNT && writes_in_order(waiter, instr) ? MAX_DEFS : 0;
        unsigned end = MAX_DEFS + (counter == EXPCNT ? 0 : instr_source_count(instr));
        await_registers(waiter, counter, instr->operands + first, end - first);
    }
}

/* For what it needs apart from its operands. */
static void await_implied(Waiter *waiter, const Instr *instr)
{
    const Target *target = waiter->target;
    const OpcodeInfo *info = opcode_info(instr->opcode);
    if (info->format == FORMAT_DS || (info->format == FORMAT_FLAT && !(instr->marks & MARK_GLOBAL)))
        await_operand(waiter, VMCNT, instr->marks & MARK_APART ? UNMARKED_LDS_CONTENTS : LDS_CONTENTS);
    if ((info->flags & (OPF_STORE | OPF_ATOMIC)) && opcode_is_vmem(instr->opcode)) {
        if (waiter->conditions & STORES_MUST_WAIT)
            require(waiter, scalar_counter(waiter), 0);
        if (target->has_system_store_hazard && (info->flags & OPF_STORE) && instr->mods.cache >= CACHE_SCOPE_SYS)
            await_events(waiter, WAIT_LOADS | WAIT_STORES | WAIT_SCALARS);
    }
    if (info->flags & OPF_READS_VCC) {
        await_operand(waiter, scalar_counter(waiter), operand_register(REG_VCC, target->mask_dwords));
        if (target->has_smem_vccz_bug && (waiter->conditions & VCCZ_STALE) && (waiter->conditions & SCALAR_PENDING))
            require(waiter, LGKMCNT, 0);
    }
    if (instr->opcode == OP_S_BARRIER && !target->has_barrier_back_off)
        await_events(waiter, WAIT_RESULTS | WAIT_STORES);
    /* An export reads exec as late as its data. */
    if (is_busy(waiter, EXPCNT) && instr_writes_exec(instr))
        require(waiter, EXPCNT, 0);
}

/* A wait for LDS also covers the later operations that should have arrived with it, which then need none. */
static void cover_arrivals(Waiter *waiter, const Instr *instr)
{
    uint8_t *count = &waiter->wait.counts[LGKMCNT];
    uint32_t issued = waiter->issued[LGKMCNT];
    if (*count >= TIMED_OPERATIONS || *count >= issued - waiter->first_timed + 1)
        return;
    waiter->clock = MAX(waiter->clock, waiter->arrivals[(issued - *count) % TIMED_OPERATIONS]);
    uint32_t time = opcode_is(instr->opcode, OPF_MFMA) ? MAX(waiter->clock, waiter->matrix_free) : waiter->clock;
    while (*count && waiter->arrivals[(issued - *count + 1) % TIMED_OPERATIONS] <= time)
        --*count;
}

static void keep_time(Waiter *waiter, const Instr *instr, bool was_counted)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    if (info->flags & OPF_MFMA) {
        waiter->clock = MAX(waiter->clock, waiter->matrix_free);
        waiter->matrix_free = waiter->clock + instr_mfma_passes(waiter->target, instr);
    }
    waiter->clock += info->flags & OPF_WMMA ? WMMA_SLOTS : 1;
    if (!was_counted)
        return;
    unsigned bytes = MAX(info->bytes, 4U) * (info->flags & OPF_TWO_OFFSETS ? 2 : 1);
    waiter->lds_free = MAX(waiter->lds_free, waiter->clock) + bytes / LDS_BYTES_IN_A_SLOT;
    waiter->arrivals[waiter->issued[LGKMCNT] % TIMED_OPERATIONS] =
        info->format == FORMAT_DS ? waiter->lds_free + LDS_LATENCY : waiter->clock + 8 * LDS_LATENCY;
}

/* Takes over an existing wait. Returns false for any other instruction. */
static bool absorb_wait(Waiter *waiter, const Instr *instr)
{
    const CounterInfo *counters = waiter->target->counters;
    if (instr->marks & MARK_SOFT_WAIT) {
        await_events(waiter, instr->sources[0].value);
        return true;
    }
    if (instr->opcode == OP_S_WAITCNT && !counters[VMCNT].opcode) {
        Waitcnt counts = waitcnt_unpack(waiter->target, (uint16_t)instr->sources[0].value);
        for (WaitCounter counter = 0; counter < PACKED_COUNTERS; counter++)
            require(waiter, counter, counts.counts[counter]);
        return true;
    }
    Operand count = instr->sources[instr->sources[0].kind == OPERAND_REGISTER && instr->sources[0].reg == REG_NULL];
    for (WaitCounter counter = 0; counter < COUNTER_COUNT && count.kind == OPERAND_CONSTANT; counter++) {
        if (instr->opcode == counters[counter].opcode) {
            require(waiter, counter, (uint8_t)MIN(count.value, counters[counter].limit));
            return true;
        }
    }
    return false;
}

/* What instructions do to the counters. */

static void finish(Waiter *waiter, WaitCounter counter, uint8_t count)
{
    static const uint16_t cleared[COUNTER_COUNT] = {[VMCNT] = FLAT_ON_VMCNT | CACHE_CONTROL_PENDING | FLAT_LOAD_PENDING,
                                                    [LGKMCNT] = FLAT_ON_LGKMCNT,
                                                    [EXPCNT] = EXPORTING};
    if (!count)
        waiter->conditions &=
            ~(unsigned)(cleared[counter] | waiter->target->counters[counter].unordered |
                        (counter == scalar_counter(waiter) ? STORES_MUST_WAIT | RELEASES_MUST_WAIT : 0));
    if (waiter->issued[counter] - waiter->finished[counter] > count && (!count || is_in_order(waiter, counter)))
        waiter->finished[counter] = waiter->issued[counter] - count;
    if (!count && counter < REGISTER_COUNTERS)
        waiter->owed[counter] = 0;
}

/* Waits for several counters at once, if an instruction can, and returns what is left. */
static Waitcnt emit_joint_wait(const Waiter *waiter, Waitcnt wait, uint32_t index, EditVec *edits)
{
    const CounterInfo *counters = waiter->target->counters;
    uint8_t *counts = wait.counts;
    if (!counters[VMCNT].opcode && (counts[VMCNT] & counts[EXPCNT] & counts[LGKMCNT]) != NO_WAIT) {
        edit_insert_immediate(waiter->scratch, edits, index, OP_S_WAITCNT, waitcnt_pack(waiter->target, wait));
        counts[VMCNT] = counts[EXPCNT] = counts[LGKMCNT] = NO_WAIT;
    }
    WaitCounter other = counts[VMCNT] != NO_WAIT ? VMCNT : VSCNT;
    if (counts[LGKMCNT] != NO_WAIT && counts[other] != NO_WAIT) {
        edit_insert_immediate(waiter->scratch, edits, index,
                              other == VMCNT ? OP_S_WAIT_LOADCNT_DSCNT : OP_S_WAIT_STORECNT_DSCNT,
                              (uint32_t)counts[other] << 8 | counts[LGKMCNT]);
        counts[LGKMCNT] = counts[other] = NO_WAIT;
    }
    return wait;
}

static void emit_wait(Waiter *waiter, uint32_t index, EditVec *edits)
{
    Waitcnt rest = emit_joint_wait(waiter, waiter->wait, index, edits);
    for (WaitCounter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (waiter->wait.counts[counter] == NO_WAIT)
            continue;
        if (rest.counts[counter] != NO_WAIT)
            edit_insert(waiter->scratch, edits, index,
                        instr_wait_on(waiter->target->counters[counter].opcode, rest.counts[counter]));
        finish(waiter, counter, waiter->wait.counts[counter]);
    }
    waiter->wait = NO_WAITS;
    if (!all_owed(waiter))
        memset(waiter->touched, 0, sizeof waiter->touched);
}

static void set_number(Waiter *waiter, WaitCounter counter, Reg reg, uint32_t number)
{
    if (!bitset_has(waiter->touched, reg))
        memset(waiter->awaited[reg], 0, sizeof *waiter->awaited);
    bitset_add(waiter->touched, reg);
    waiter->awaited[reg][counter] = number;
}

static void set_awaited(Waiter *waiter, WaitCounter counter, Operand operand)
{
    if (operand.reg == REG_NULL)
        return;
    waiter->owed[counter] |= operand_footprint(operand);
    registers_foreach (reg, operand)
        set_number(waiter, counter, (Reg)reg, waiter->issued[counter]);
}

static void issue(Waiter *waiter, MemoryEvent event, const Instr *instr)
{
    WaitCounter counter = waiter->target->counter_of[event];
    waiter->issued[counter]++;
    waiter->conditions |= waiter->target->counters[counter].unordered & 1U << event;
    if (counter < REGISTER_COUNTERS)
        set_awaited(waiter, counter, instr->defs[0]);
}

static void issue_vector_memory(Waiter *waiter, const Instr *instr)
{
    if (!opcode_is(instr->opcode, OPF_LOAD | OPF_STORE | OPF_ATOMIC)) {
        if (instr->opcode == OP_BUFFER_WBL2 || instr->opcode == OP_GLOBAL_INV)
            waiter->conditions |= CACHE_CONTROL_PENDING;
        else if (opcode_format(instr->opcode) == FORMAT_GLOBAL) /* A write-back, which counts as a store. */
            issue(waiter, EVENT_STORE, instr);
        return;
    }
    issue(waiter,
          opcode_is(instr->opcode, OPF_LOAD) || instr->defs[0].kind != OPERAND_ABSENT ? EVENT_LOAD : EVENT_STORE,
          instr);
    if (opcode_is(instr->opcode, OPF_TO_LDS))
        set_awaited(waiter, VMCNT, LDS_CONTENTS);
    if (opcode_is(instr->opcode, OPF_TO_LDS) && !(instr->marks & MARK_APART))
        set_awaited(waiter, VMCNT, UNMARKED_LDS_CONTENTS);
    if (opcode_format(instr->opcode) == FORMAT_FLAT && instr->defs[0].kind != OPERAND_ABSENT)
        waiter->conditions |= FLAT_LOAD_PENDING;
    if (opcode_format(instr->opcode) == FORMAT_FLAT && !(instr->marks & MARK_GLOBAL)) {
        issue(waiter, EVENT_LDS, instr);
        if (waiter->target->has_unordered_flat)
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
    issue(waiter, EVENT_EXPORT, instr);
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        set_awaited(waiter, EXPCNT, instr->sources[i]);
    finish(waiter, EXPCNT, waiter->target->counters[EXPCNT].limit);
}

/* Stores may be pending when a function starts and when it returns. */
static void assume_pending_stores(Waiter *waiter)
{
    waiter->issued[VSCNT] += waiter->target->counters[VSCNT].limit;
}

static void issue_instr(Waiter *waiter, const Instr *instr)
{
    Format format = opcode_format(instr->opcode);
    if (opcode_is_vmem(instr->opcode)) {
        issue_vector_memory(waiter, instr);
    } else if (format == FORMAT_DS) {
        issue(waiter, EVENT_LDS, instr);
        /* The hardware needs a full wait straight after it. */
        for (WaitCounter counter = 0; opcode_is(instr->opcode, OPF_GWS) && counter < PACKED_COUNTERS; counter++)
            require(waiter, counter, 0);
    } else if (instr->opcode == OP_S_BARRIER_SIGNAL_ISFIRST) {
        require(waiter, KMCNT, 0); /* Its answer in SCC comes like a message's. */
    } else if (format == FORMAT_SMEM || instr->opcode == OP_S_SENDMSG || instr->opcode == OP_S_SENDMSGHALT ||
               instr->opcode == OP_S_SENDMSG_RTN_B32 || instr->opcode == OP_S_SENDMSG_RTN_B64) {
        issue(waiter, EVENT_SCALAR, instr);
        waiter->conditions |= (instr->marks & MARK_WRITTEN_LATER ? STORES_MUST_WAIT : 0U) |
                              (instr->marks & MARK_RELEASED_LATER ? RELEASES_MUST_WAIT : 0U);
    } else if (format == FORMAT_EXP) {
        issue_export(waiter, instr);
    } else if (instr->opcode == OP_S_SWAPPC_B64) {
        for (WaitCounter counter = 0; counter < REGISTER_COUNTERS; counter++)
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
        if (def.reg > REG_VCC_HI || def.reg + def.dwords <= REG_VCC)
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
    for (WaitCounter counter = 0; counter < COUNTER_COUNT; counter++) {
        waiter->finished[counter] = waiter->issued[counter];
        waiter->issued[counter] += pending->operations[counter];
    }
    waiter->conditions = pending->conditions;
    waiter->clock = waiter->matrix_free = waiter->lds_free = 0;
    waiter->first_timed = waiter->issued[LGKMCNT] + 1;
    memset(waiter->owed, 0, sizeof waiter->owed);
    memset(waiter->touched, 0, sizeof waiter->touched);
    for (uint32_t i = 0; i < pending->count; i++) {
        const PendingRegister *entry = &pending->registers[i];
        for (WaitCounter counter = 0; counter < REGISTER_COUNTERS; counter++) {
            if (entry->ages[counter] != NO_WAIT) {
                waiter->owed[counter] |= registers_footprint(entry->reg, 1);
                set_number(waiter, counter, entry->reg, waiter->issued[counter] - entry->ages[counter]);
            }
        }
    }
}

static void leave_block(Waiter *waiter)
{
    Pending *pending = &waiter->at_exit;
    *pending = (Pending){.registers = waiter->exit_registers, .conditions = (uint16_t)waiter->conditions};
    for (WaitCounter counter = 0; counter < COUNTER_COUNT; counter++)
        pending->operations[counter] =
            (uint8_t)MIN(waiter->issued[counter] - waiter->finished[counter], waiter->target->counters[counter].limit);
    if (!all_owed(waiter))
        return;
    bitset_foreach (reg, waiter->touched, REG_COUNT) {
        PendingRegister entry = {.reg = (Reg)reg};
        for (WaitCounter counter = 0; counter < REGISTER_COUNTERS; counter++)
            entry.ages[counter] = age_of(waiter, counter, waiter->awaited[reg][counter]);
        if ((entry.ages[VMCNT] & entry.ages[LGKMCNT] & entry.ages[EXPCNT] & entry.ages[KMCNT]) != NO_WAIT)
            waiter->exit_registers[pending->count++] = entry;
    }
}

static bool must_wait(const Waiter *waiter)
{
    return memcmp(&waiter->wait, &NO_WAITS, sizeof waiter->wait) != 0;
}

/* Callers wait for nothing, not even for the images that other compilers' code reads. */
static void wait_on_entry(Waiter *waiter, EditVec *edits)
{
    for (MemoryEvent event = 0; event < EVENT_COUNT; event++)
        if (event != EVENT_STORE)
            require(waiter, waiter->target->counter_of[event], 0);
    if (target_has_opcode(waiter->target, OP_S_WAIT_SAMPLECNT)) {
        edit_insert_immediate(waiter->scratch, edits, 0, OP_S_WAIT_SAMPLECNT, 0);
        edit_insert_immediate(waiter->scratch, edits, 0, OP_S_WAIT_BVHCNT, 0);
    }
    assume_pending_stores(waiter);
}

static void wait_before(Waiter *waiter, const Instr *instr, uint32_t index, EditVec *edits)
{
    uint8_t stated = waiter->wait.counts[LGKMCNT];
    if (instr_may_touch(instr, all_owed(waiter))) {
        await_operands(waiter, instr);
        if (instr->mods.variant == VARIANT_DUAL_X)
            await_operands(waiter, instr + 1);
    }
    if (!(instr->marks & MARK_PLAIN))
        await_implied(waiter, instr);
    if (!must_wait(waiter))
        return;
    if (waiter->keeps_time && waiter->wait.counts[LGKMCNT] != stated)
        cover_arrivals(waiter, instr);
    emit_wait(waiter, index, edits);
}

/* Of an instruction that isn't plain. */
static void note_effects(Waiter *waiter, const Instr *instr, uint32_t index, EditVec *edits)
{
    if (opcode_is(instr->opcode, OPF_READS_VCC) && (waiter->conditions & VCCZ_STALE)) {
        Operand vcc = operand_register(REG_VCC, 2);
        edit_insert(waiter->scratch, edits, index, instr_unary(OP_S_MOV_B64, vcc, vcc));
        waiter->conditions &= ~(unsigned)VCCZ_STALE;
    }
    uint32_t counted = waiter->issued[LGKMCNT];
    if (!opcode_is_valu(instr->opcode))
        issue_instr(waiter, instr);
    if (is_busy(waiter, LGKMCNT) && waiter->keeps_time)
        keep_time(waiter, instr, waiter->issued[LGKMCNT] != counted);
    if (waiter->target->has_partial_vccz_bug)
        track_vccz(waiter, instr);
}

static void visit_block(void *pass, uint32_t block, EditVec *edits)
{
    Waiter *waiter = pass;
    const InstrVec instrs = waiter->code->blocks.items[block].instrs;
    enter_block(waiter, &waiter->at_entry[block]);
    if (!block && !ir_is_entry_point(waiter->code->source))
        wait_on_entry(waiter, edits);
    for (uint32_t i = 0; i < instrs.count; i++) {
        if (!must_wait(waiter)) {
            uint32_t first = i;
            i = skip_plain(&instrs, first, all_owed(waiter));
            waiter->clock += is_busy(waiter, LGKMCNT) ? i - first : 0;
            if (i == instrs.count)
                break;
        }
        const Instr *instr = &instrs.items[i];
        if (opcode_is(instr->opcode, OPF_SIDE_EFFECTS) && absorb_wait(waiter, instr)) {
            edit_remove(waiter->scratch, edits, i);
            continue;
        }
        wait_before(waiter, instr, i, edits);
        if (instr->marks & MARK_PLAIN)
            waiter->clock += is_busy(waiter, LGKMCNT);
        else
            note_effects(waiter, instr, i, edits);
    }
    if (must_wait(waiter))
        emit_wait(waiter, instrs.count, edits);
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
            for (WaitCounter counter = 0; counter < REGISTER_COUNTERS; counter++) {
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
    bool grew = (from->count && merge_registers(waiter->scratch, into, from)) || (from->conditions & ~into->conditions);
    into->conditions |= from->conditions;
    /* Ages are exact, but for a soft wait it is enough to know that something is pending. Counting one more operation
     * each time round would visit a loop as often as the counter has values. */
    for (WaitCounter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (from->operations[counter] && !into->operations[counter]) {
            into->operations[counter] = waiter->target->counters[counter].limit;
            grew = true;
        }
    }
    return grew;
}

void code_insert_waits(Code *code, bool optimise, Arena *scratch)
{
    Waiter *waiter = arena_array(scratch, Waiter, 1);
    memset(waiter, 0, offsetof(Waiter, exit_registers));
    waiter->code = code;
    waiter->wait = NO_WAITS;
    waiter->keeps_time = optimise;
    waiter->target = code->target;
    waiter->scratch = scratch;
    waiter->at_entry = arena_zeroed(scratch, Pending, code->blocks.count);
    code_solve(code, (Dataflow){waiter, visit_block, merge_into}, scratch);
}
