/* Keeps a history of each resource, from which every access learns the few that it must follow. */
#include "isel/schedule/effects.h"

#include "ir/loads.h"
#include "mir/build.h"

enum {
    MAX_STORES_PASSED = 16
};

/* What aliasing needs to know of an instruction. */
typedef struct Access {
    const MirInstr *instr; /* NULL if it conflicts with everything. */
    int64_t start, end;    /* In bytes from its base. */
} Access;

struct Write {
    NodeId node;
    Access access;
    const Write *previous;
};

/* Aliasing. */

static unsigned memory_resources(const MirInstr *instr)
{
    if (opcode_format(instr->opcode) == FORMAT_DS)
        return 1 << RESOURCE_LDS;
    if (instr->access.space == SPACE_FLAT)
        return ALL_MEMORY;
    return instr->access.space == SPACE_PRIVATE ? 1 << RESOURCE_PRIVATE : 1 << RESOURCE_GLOBAL;
}

unsigned dwords_before_data(const MirInstr *instr)
{
    Format format = opcode_format(instr->opcode);
    const MirOperand *at = mir_uses(instr), *end = at + instr->use_count;
    for (unsigned operands = format == FORMAT_DS      ? 1
                             : format == FORMAT_MUBUF ? 3
                                                      : 2;
         operands && at != end; operands--)
        at += mir_operand_size(at, end);
    return (unsigned)(at - mir_uses(instr));
}

static Access access_of(const MirInstr *instr)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    int64_t offset = instr->modifiers.offset;
    if (!(info->flags & OPF_TWO_OFFSETS))
        return (Access){instr, offset, offset + info->bytes};
    int64_t unit = info->flags & OPF_STRIDE64 ? 64 * info->bytes : info->bytes, other = instr->modifiers.offset1;
    return (Access){instr, MIN(offset, other) * unit, MAX(offset, other) * unit + info->bytes};
}

/* The base of `b` has `dwords`. */
static bool have_same_base(const MirInstr *a, const MirInstr *b, unsigned dwords)
{
    if (opcode_format(a->opcode) != opcode_format(b->opcode) ||
        a->modifiers.address_mode != b->modifiers.address_mode || a->use_count < dwords)
        return false;
    const MirOperand *first = mir_uses(a), *second = mir_uses(b);
    for (unsigned i = 0; i < dwords; i++) {
        if (first[i].kind != second[i].kind || first[i].value != second[i].value || first[i].reg != second[i].reg ||
            ((first[i].flags ^ second[i].flags) & MIR_JOINED))
            return false;
    }
    return dwords == a->use_count || !(first[dwords].flags & MIR_JOINED);
}

/* The latest of these writes that the load can't pass, or NULL. */
static const Write *find_conflict(const Write *write, const MirInstr *instr)
{
    Access load = access_of(instr);
    unsigned object = instr->access.object, dwords = dwords_before_data(instr);
    for (unsigned passed = 0; write && write->access.instr && passed < MAX_STORES_PASSED;
         write = write->previous, passed++) {
        const Access *store = &write->access;
        if (object && store->instr->access.object && store->instr->access.object != object)
            continue;
        if ((store->start < load.end && load.start < store->end) || !have_same_base(store->instr, instr, dwords))
            break;
    }
    return write;
}

/* Order. */

static void add_order(Effects *past, NodeId node, NodeId earlier)
{
    if (earlier == node)
        return;
    uint32_t *last_wait = &past->graph->nodes[earlier].last_wait;
    for (const Use *uses = past->graph->uses.items, *use = &uses[*last_wait]; use->user == node;
         use = &uses[use->previous_wait])
        if (use->value == ORDER_ONLY)
            return;
    vec_push(past->arena, &past->graph->uses, (Use){earlier, node, ORDER_ONLY, *last_wait});
    *last_wait = past->graph->uses.count - 1;
}

/* `write` is the one that it must follow, or NULL. */
static void add_read(Effects *past, NodeId node, History *history, const Write *write)
{
    if (write)
        add_order(past, node, write->node);
    vec_push(past->arena, &history->reads, node);
}

static void add_write(Effects *past, NodeId node, History *history, Access access)
{
    if (history->last_write)
        add_order(past, node, history->last_write->node);
    vec_foreach (const NodeId, reader, &history->reads)
        add_order(past, node, *reader);
    history->reads.count = 0;
    Write *write = arena_array(past->arena, Write, 1);
    *write = (Write){node, access, history->last_write};
    history->last_write = write;
}

static void add_load(Effects *past, NodeId node, const MirInstr *load)
{
    if (load_has_freedom(load->access, LOAD_TRAILS_STORES)) {
        if (!load_has_freedom(load->access, LOAD_TRAILS_RELEASES))
            vec_push(past->arena, &past->unreleased, node);
        return;
    }
    for (unsigned rest = memory_resources(load); rest; rest &= rest - 1) {
        History *history = &past->histories[trailing_zeros(rest)];
        bool rises = !history->last_write || load_has_freedom(load->access, LOAD_RISES);
        add_read(past, node, history, rises ? NULL : find_conflict(history->last_write, load));
    }
}

/* `store` is NULL for an instruction that orders all memory. */
static void add_store(Effects *past, NodeId node, const MirInstr *store)
{
    Access access = store ? access_of(store) : (Access){0};
    for (unsigned rest = store ? memory_resources(store) : ALL_MEMORY; rest; rest &= rest - 1)
        add_write(past, node, &past->histories[trailing_zeros(rest)], access);
    while (!store && past->unreleased.count)
        add_order(past, node, vec_pop(&past->unreleased));
}

/* Its side effects concern only the order of memory operations, so arithmetic may cross it. */
static bool only_orders_memory(const MirInstr *instr)
{
    Opcode opcode = instr->opcode;
    return mir_is_pseudo(instr) ? instr->opcode == MIR_WAIT || (instr->opcode == MIR_SCHEDULE_BARRIER && !instr->detail)
                                : opcode_format(opcode) >= FORMAT_DS || opcode_is(opcode, OPF_BARRIER);
}

static void add_pseudo(Effects *past, NodeId node, const MirInstr *instr)
{
    Dependences *graph = past->graph;
    if (instr->opcode == MIR_INLINE_ASM) {
        const MirAssembly *assembly = &graph->function->assemblies.items[instr->detail];
        for (uint32_t i = 0; i < assembly->clobber_count; i++)
            vec_push(past->arena, &graph->spares, (Spare){node, reg_bank(assembly->clobbers[i])});
    }
    /* The head and the tail keep their order. */
    for (NodeId id = 0; instr->opcode == MIR_BODY && id < node; id++)
        graph->nodes[id].is_fence = true;
    for (NodeId id = node + 1; instr->opcode == MIR_BODY_END && id < graph->node_count; id++)
        graph->nodes[id].is_fence = true;
}

void add_effects(Effects *past, NodeId node, const MirInstr *instr, unsigned effects)
{
    if (instr->opcode == MIR_SCHEDULE_GROUP) {
        past->graph->has_groups = true;
        return;
    }
    if (mir_is_pseudo(instr))
        add_pseudo(past, node, instr);
    if ((effects & (WRITES_EXEC | WRITES_REGISTER)) || ((effects & HAS_SIDE_EFFECTS) && !only_orders_memory(instr))) {
        past->graph->nodes[node].is_fence = true;
        return;
    }
    History *m0 = &past->histories[RESOURCE_M0];
    if (effects & WRITES_M0)
        add_write(past, node, m0, (Access){0});
    else if (effects & READS_M0)
        add_read(past, node, m0, m0->last_write);

    if (effects & (HAS_SIDE_EFFECTS | WRITES_MEMORY))
        add_store(past, node, effects & HAS_SIDE_EFFECTS ? NULL : instr);
    else if (effects & READS_MEMORY)
        add_load(past, node, instr);
}
