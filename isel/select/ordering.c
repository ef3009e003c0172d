/* The memory model: cache bits, waits, write-backs and invalidates. */
#include "isel/select/selector.h"

typedef enum Counter {
    WAIT_LOADS = 1,  /* vmcnt */
    WAIT_STORES = 2, /* vscnt, or vmcnt before GFX10 */
    WAIT_LDS = 4,    /* lgkmcnt */
    WAIT_EXPORTS = 8,
} Counter;

static bool acquires(IrAccess access)
{
    return access.ordering == ORDER_ACQUIRE || access.ordering >= ORDER_ACQ_REL;
}

static bool releases(IrAccess access)
{
    return access.ordering >= ORDER_RELEASE;
}

/* Nothing wider than a work-group can see LDS, and nothing but its own lane can see private memory. */
static IrScope scope_of(const IrValue *value)
{
    IrAccess access = value->access;
    if (access.ordering <= ORDER_UNORDERED || (value->op != IR_FENCE && access.space == SPACE_PRIVATE))
        return SCOPE_SINGLE_THREAD;
    return value->op != IR_FENCE && access.space == SPACE_LDS ? MIN((IrScope)access.scope, SCOPE_WORKGROUP)
                                                              : (IrScope)access.scope;
}

static bool orders_global_memory(const IrValue *value)
{
    return !(value->access.one_address_space && value->op != IR_FENCE && value->access.space == SPACE_LDS);
}

static uint8_t scope_bits(IrScope scope)
{
    return scope == SCOPE_SYSTEM      ? CACHE_SC0 | CACHE_SC1
           : scope == SCOPE_AGENT     ? CACHE_SC1
           : scope == SCOPE_WORKGROUP ? CACHE_SC0
                                      : 0;
}

static uint8_t scoped_cache_bits(const Target *target, const IrValue *access, IrScope scope)
{
    if (access->op != IR_LOAD && access->op != IR_STORE)
        return scope == SCOPE_SYSTEM ? CACHE_SC1 : 0;
    bool is_plain = !access->access.ordering;
    uint8_t bits = scope_bits(is_plain && (access->flags & IR_VOLATILE) ? SCOPE_SYSTEM : scope);
    if (access->op == IR_STORE && target->stores_need_system_scope)
        bits = CACHE_SC0 | CACHE_SC1;
    return is_plain && (access->flags & (IR_NONTEMPORAL | IR_VOLATILE)) == IR_NONTEMPORAL ? bits | CACHE_NT : bits;
}

static uint8_t plain_cache_bits(const Target *target, const IrValue *access)
{
    bool is_load = access->op == IR_LOAD;
    uint8_t no_allocate = target->generation >= GFX11 ? CACHE_DLC : 0;
    if (access->flags & IR_VOLATILE)
        return is_load ? CACHE_GLC | (target->has_dlc ? CACHE_DLC : 0) : no_allocate;
    if (access->flags & IR_NONTEMPORAL)
        return CACHE_SLC | no_allocate | (is_load && target->has_dlc ? 0 : CACHE_GLC);
    return 0;
}

uint8_t cache_bits(const Target *target, const IrValue *access)
{
    IrScope scope = scope_of(access);
    if (target->has_scope_bits)
        return scoped_cache_bits(target, access, scope);
    if (!access->access.ordering)
        return plain_cache_bits(target, access);
    if (access->op != IR_LOAD || scope < SCOPE_WORKGROUP || (scope == SCOPE_WORKGROUP && target->cumode))
        return 0;
    return scope > SCOPE_WORKGROUP && target->generation == GFX10 ? CACHE_GLC | CACHE_DLC : CACHE_GLC;
}

static void wait_for(Selector *s, unsigned counters)
{
    bool needs_vmcnt = counters & (s->target->has_vscnt ? WAIT_LOADS : WAIT_LOADS | WAIT_STORES);
    if (needs_vmcnt || (counters & (WAIT_LDS | WAIT_EXPORTS))) {
        Waitcnt wait = {needs_vmcnt ? 0 : NO_WAIT, counters & WAIT_EXPORTS ? 0 : NO_WAIT,
                        counters & WAIT_LDS ? 0 : NO_WAIT};
        emit_with_immediate(s, OP_S_WAITCNT, waitcnt_pack(s->target, wait))->flags = MIR_SOFT_WAIT | MIR_ORDERED;
    }
    if (s->target->has_vscnt && (counters & WAIT_STORES)) {
        emit(s, OP_S_WAITCNT_VSCNT, NO_DEF, NO_DEF, SOURCES(register_tuple(s, REG_NULL, 1), constant32(s, 0)))->flags =
            MIR_SOFT_WAIT | MIR_ORDERED;
    }
}

static void control_cache(Selector *s, Opcode opcode, uint8_t bits)
{
    MirInstr *instr = emit_bare(s, opcode);
    instr->modifiers.cache = bits;
    instr->flags = MIR_ORDERED;
}

/* Before GFX10, the waves of a work-group share a cache that keeps their accesses in order. */
static bool needs_vector_waits(const Selector *s, IrScope scope)
{
    return scope > SCOPE_WORKGROUP || s->target->has_vscnt;
}

static void wait_for_earlier_accesses(Selector *s, const IrValue *value)
{
    bool needs_vector = needs_vector_waits(s, scope_of(value)) && orders_global_memory(value);
    wait_for(s, (needs_vector ? WAIT_LOADS | WAIT_STORES : 0U) | (value->access.one_address_space ? 0U : WAIT_LDS));
}

static void release(Selector *s, const IrValue *value)
{
    IrScope scope = scope_of(value);
    if (s->target->has_scope_bits && scope >= SCOPE_AGENT)
        control_cache(s, OP_BUFFER_WBL2, scope_bits(scope));
    else if (s->target->has_l2_writeback && scope == SCOPE_SYSTEM)
        control_cache(s, OP_BUFFER_WBL2, 0);
    wait_for_earlier_accesses(s, value);
}

static void invalidate(Selector *s, const IrValue *value)
{
    const Target *target = s->target;
    IrScope scope = scope_of(value);
    if (!orders_global_memory(value) || (scope == SCOPE_WORKGROUP && target->cumode))
        return;
    if (target->has_scope_bits) {
        control_cache(s, OP_BUFFER_INV, scope_bits(scope));
        return;
    }
    /* A load still in flight could bring a stale line back. */
    wait_for(s, WAIT_LOADS);
    if (target->generation >= GFX10) {
        if (scope > SCOPE_WORKGROUP)
            control_cache(s, OP_BUFFER_GL1_INV, 0);
        control_cache(s, OP_BUFFER_GL0_INV, 0);
    } else {
        if (target->has_l2_writeback && scope == SCOPE_SYSTEM)
            control_cache(s, OP_BUFFER_INVL2, 0);
        control_cache(s, target->os == OS_AMDPAL ? OP_BUFFER_WBINVL1 : OP_BUFFER_WBINVL1_VOL, 0);
    }
}

/* A narrow scope needs no instruction, but the compiler must still keep the order. */
static bool keeps_order_for_free(Selector *s, const IrValue *value)
{
    if (scope_of(value) >= SCOPE_WORKGROUP)
        return false;
    emit_bare(s, MIR_SCHEDULE_BARRIER);
    return true;
}

void order_before(Selector *s, const IrValue *access)
{
    if (!releases(access->access) || keeps_order_for_free(s, access))
        return;
    if (access->op == IR_LOAD)
        wait_for_earlier_accesses(s, access);
    else
        release(s, access);
}

void order_after(Selector *s, const IrValue *access, bool returns_value)
{
    unsigned space = access->access.space;
    unsigned own_counter = space == SPACE_LDS ? 0 : returns_value ? WAIT_LOADS : WAIT_STORES;
    if (!access->access.ordering && (access->flags & IR_VOLATILE))
        wait_for(s, own_counter);
    if (access->op == IR_STORE || !acquires(access->access) || keeps_order_for_free(s, access))
        return;
    bool may_be_lds = (space == SPACE_LDS || space == SPACE_FLAT) && !access->access.one_address_space;
    wait_for(s, (needs_vector_waits(s, scope_of(access)) ? own_counter : 0) | (may_be_lds ? WAIT_LDS : 0U));
    invalidate(s, access);
}

void select_fence(Selector *s, const IrValue *fence)
{
    emit_bare(s, MIR_SCHEDULE_BARRIER);
    if (scope_of(fence) < SCOPE_WORKGROUP)
        return;
    if (releases(fence->access))
        release(s, fence);
    else
        wait_for_earlier_accesses(s, fence);
    if (acquires(fence->access))
        invalidate(s, fence);
}

void select_barrier(Selector *s)
{
    uint32_t group_size = s->function->attributes.max_group_size;
    if (group_size && group_size <= s->target->wave_size && s->mir->optimise) {
        emit_bare(s, MIR_SCHEDULE_BARRIER);
        return;
    }
    if (!s->target->has_barrier_back_off)
        wait_for(s, WAIT_LOADS | WAIT_STORES | WAIT_LDS | WAIT_EXPORTS);
    emit_bare(s, OP_S_BARRIER)->flags = MIR_ORDERED;
}
