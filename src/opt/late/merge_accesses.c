/* Joins loads, or stores, of adjacent memory within a block.
 *
 * Accesses at constant distances from one base gather in a group until something that may touch their memory comes
 * between. The group is then cut into the widest legal runs. A run of loads goes where its first one was, and a
 * run of stores where its last one was. */
#include "analysis/displacement.h"
#include "analysis/known_bits.h"
#include "analysis/uniformity.h"
#include "ir/sweep.h"
#include "lower/access_size.h"
#include "opt/passes.h"

enum {
    MAX_OPEN_GROUPS = 16,
    MAX_GROUP_MEMBERS = 64,
    MAX_SCALAR_GAP = 12, /* The unwanted bytes in a row that a scalar load may span. */
};

typedef struct Member {
    ValueId id;
    uint32_t order;
    int64_t offset;
    uint32_t size;
    uint16_t step_flags; /* Of the additions that lead from the base to its address. */
} Member;

typedef struct Group {
    IrValue first;
    ValueId base; /* NO_VALUE for constant addresses. */
    /* For loads: a range that covers what has been stored from the same base since the first of them. */
    int64_t stored_from;
    int64_t stored_to;
    uint32_t count;
    Member members[MAX_GROUP_MEMBERS];
} Group;

typedef struct Run {
    const Member *members; /* In order of offset. */
    uint32_t count;
    uint32_t size;
    unsigned alignment_log2;
    ValueId base;
    ValueId leader; /* The member whose place it takes. */
} Run;

typedef struct Merger {
    IrFunction *function;
    Arena *scratch;
    Group *groups[MAX_OPEN_GROUPS]; /* The open ones first, oldest first. */
    uint32_t open_count;
    const Run **run_of; /* By value; NULL until there is a run. */
    bool *has_runs;     /* By block. */
    bool has_narrow_loads;
    bool has_forwards;
    BitWord *needs_extension; /* By value, if there are narrow loads. */
} Merger;

static uint32_t access_size(const IrFunction *function, const IrValue *access)
{
    if (access->variant != NARROW_NONE)
        return access->variant <= NARROW_I8 ? 1 : 2;
    return ir_type(function, ir_accessed_type(function, access))->bits / 8;
}

static Member locate(const IrFunction *function, ValueId id, uint32_t order, ValueId *base)
{
    const IrValue *access = ir_value(function, id);
    Displacement sum = {.base = access->operands[0]};
    if (!match_displacement(function, sum.base, &sum) && ir_match_constant(function, sum.base, &sum.constant))
        sum.base = NO_VALUE;
    *base = sum.base;
    int64_t distance = sign_extend(sum.constant, ir_type(function, ir_type_of(function, access->operands[0]))->bits);
    if (distance < INT32_MIN / 2 || distance > INT32_MAX / 2) {
        *base = access->operands[0];
        distance = 0;
    }
    return (Member){id, order, distance, access_size(function, access), sum.flags};
}

static int64_t end_of(const Member *member)
{
    return member->offset + member->size;
}

/* What the group's members, and the bits of its base, prove about the address at `offset`. */
static unsigned alignment_log2_in(Merger *merger, const Group *group, int64_t offset)
{
    unsigned best = 0;
    for (const Member *member = group->members; member < group->members + group->count; member++) {
        unsigned stated = ir_value(merger->function, member->id)->access.alignment_log2;
        best = MAX(best, alignment_log2_at(stated, (uint64_t)(offset - member->offset)));
    }
    if (best >= 4 || (group->first.access.space != SPACE_LDS && group->first.access.space != SPACE_PRIVATE))
        return best;
    unsigned of_base = group->base ? trailing_zeros(~known_bits(merger->function, group->base).zeros) : 4;
    return MAX(best, alignment_log2_at(MIN(of_base, 4), (uint64_t)offset));
}

/* How many members from `first` on make up exactly `size` bytes, or 0. */
static uint32_t members_filling(const Member *first, const Member *last, uint32_t size, uint32_t allowed_gap)
{
    int64_t reached = first->offset;
    uint32_t wanted_bytes = 0;
    const Member *member = first;
    for (; member < last && end_of(member) <= first->offset + size; member++) {
        uint32_t in_dword = (uint32_t)(member->offset - first->offset) % 4;
        if (member->offset > reached + allowed_gap || (in_dword && in_dword + member->size > 4))
            return 0;
        wanted_bytes += member->size;
        reached = MAX(reached, end_of(member));
    }
    return reached == first->offset + size && 2 * wanted_bytes >= size ? (uint32_t)(member - first) : 0;
}

static bool stores_only_constants(const IrFunction *function, const Member *members, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const IrValue *access = ir_value(function, members[i].id);
        if (access->op != IR_STORE || ir_value(function, access->operands[1])->op != IR_CONSTANT)
            return false;
    }
    return true;
}

/* The widest run that starts with member `start`. */
static Run find_run(Merger *merger, const Group *group, uint32_t start)
{
    const Target *target = merger->function->module->target;
    const Member *first = &group->members[start];
    const Member *last = group->members + group->count;
    Run run = {first, 1, first->size, 0, group->base, NO_VALUE};
    if (first + 1 == last || first[1].offset > end_of(first) + MAX_SCALAR_GAP)
        return run;

    AddressSpace space = group->first.access.space;
    run.alignment_log2 = alignment_log2_in(merger, group, first->offset);
    bool is_scalar = ir_load_has_freedom(&group->first, LOAD_IS_SCALAR) && run.alignment_log2 >= 2 &&
                     !is_vector_value(merger->function, group->base);
    /* !amdgpu.noclobber says nothing of the bytes between two loads, which the wave may have stored. */
    uint32_t gap = is_scalar && ir_load_has_freedom(&group->first, LOAD_TRAILS_STORES) ? MAX_SCALAR_GAP : 0;
    for (uint32_t size = MAX_SCALAR_ACCESS + 1; size > MAX(first->size, 2);) {
        size = largest_access(target, space, is_scalar, 1U << run.alignment_log2, size - 1);
        uint32_t count = is_scalar && size == 12 && !target_has_opcode(target, OP_S_LOAD_B96)
                             ? 0
                             : members_filling(first, last, size, gap);
        /* Joining or parting two bytes costs as much as it saves. */
        if (count > 1 && (size >= 4 || stores_only_constants(merger->function, first, count))) {
            run.count = count;
            run.size = size;
            break;
        }
    }
    return run;
}

static void record_run(Merger *merger, Run run, const IrValue *like)
{
    if (!merger->run_of) {
        merger->run_of = arena_zeroed(merger->scratch, const Run *, merger->function->values.count);
        merger->has_runs = arena_zeroed(merger->scratch, bool, merger->function->blocks.count);
    }
    const Member *leader = run.members;
    for (const Member *member = run.members; member < run.members + run.count; member++)
        if ((member->order < leader->order) == (like->op == IR_LOAD))
            leader = member;
    run.leader = leader->id;
    run.members = arena_copy(merger->scratch, run.members, run.count * sizeof(Member));
    const Run *kept = arena_copy(merger->scratch, &run, sizeof run);
    for (uint32_t i = 0; i < run.count; i++) {
        merger->run_of[run.members[i].id] = kept;
        merger->has_narrow_loads |= like->op == IR_LOAD && run.members[i].size < 4;
    }
    merger->has_runs[like->block] = true;
}

static void close_group(Merger *merger, uint32_t index)
{
    Group *group = merger->groups[index];
    for (uint32_t start = 0; start + 1 < group->count;) {
        Run run = find_run(merger, group, start);
        if (run.count > 1)
            record_run(merger, run, &group->first);
        start += run.count;
    }
    merger->open_count--;
    for (uint32_t i = index; i < merger->open_count; i++)
        merger->groups[i] = merger->groups[i + 1];
    merger->groups[merger->open_count] = group;
}

static bool rises(const IrValue *access)
{
    return ir_load_has_freedom(access, LOAD_RISES);
}

static void close_all_groups(Merger *merger, bool spares_rising)
{
    for (uint32_t i = merger->open_count; i-- > 0;)
        if (!spares_rising || !rises(&merger->groups[i]->first))
            close_group(merger, i);
}

static bool overlaps_member(const Group *group, const Member *other)
{
    for (const Member *member = group->members; member < group->members + group->count; member++)
        if (member->offset < end_of(other) && other->offset < end_of(member))
            return true;
    return false;
}

/* Whether the group can stay open past an access, so that its members may later move across it. */
static bool can_pass(const Group *group, const IrValue *access, ValueId base, const Member *member)
{
    if (group->first.op == IR_LOAD ? access->op == IR_LOAD || rises(&group->first) : rises(access))
        return true;
    if (!ir_accesses_may_overlap(group->first.access, access->access))
        return true;
    if (base != group->base || access->access.space != group->first.access.space)
        return false;
    return group->first.op == IR_LOAD || !overlaps_member(group, member);
}

/* Any of these stores may end up here, so no load of their memory may move up from below. */
static void note_stores(Merger *merger, const Group *stores)
{
    for (uint32_t i = 0; i < merger->open_count; i++) {
        Group *loads = merger->groups[i];
        if (loads->first.op != IR_LOAD || loads->base != stores->base || rises(&loads->first))
            continue;
        loads->stored_from = MIN(loads->stored_from, stores->members[0].offset);
        loads->stored_to = MAX(loads->stored_to, end_of(&stores->members[stores->count - 1]));
    }
}

static Group *group_for(Merger *merger, const IrValue *access, ValueId base, const Member *member)
{
    for (uint32_t i = 0; i < merger->open_count; i++) {
        Group *group = merger->groups[i];
        const IrValue *first = &group->first;
        if (group->base != base || first->op != access->op || first->access.space != access->access.space ||
            first->access.object != access->access.object ||
            ((first->flags ^ access->flags) & (IR_NONTEMPORAL | IR_APART)) || rises(first) != rises(access))
            continue;
        if (group->count < MAX_GROUP_MEMBERS &&
            (member->offset >= group->stored_to || end_of(member) <= group->stored_from))
            return group;
        close_group(merger, i);
        break;
    }
    if (merger->open_count == MAX_OPEN_GROUPS)
        close_group(merger, 0);
    Group **slot = &merger->groups[merger->open_count++];
    if (!*slot)
        *slot = arena_array(merger->scratch, Group, 1);
    Group *group = *slot;
    group->first = *access;
    group->base = base;
    group->stored_from = INT64_MAX;
    group->stored_to = INT64_MIN;
    group->count = 0;
    return group;
}

static NOT_INLINED void add_access(Merger *merger, ValueId id, uint32_t order)
{
    const IrValue *access = ir_value(merger->function, id);
    ValueId base;
    Member member = locate(merger->function, id, order, &base);
    for (uint32_t i = merger->open_count; i-- > 0;)
        if (!can_pass(merger->groups[i], access, base, &member))
            close_group(merger, i);

    Group *group = group_for(merger, access, base, &member);
    uint32_t at = group->count++;
    for (; at && group->members[at - 1].offset > member.offset; at--)
        group->members[at] = group->members[at - 1];
    group->members[at] = member;
    if (access->op == IR_STORE)
        note_stores(merger, group);
}

static void plan_block(Merger *merger, const IrBlock *block)
{
    const IrValue *values = merger->function->values.items;
    vec_foreach (const ValueId, id, &block->code) {
        const IrValue *value = &values[*id];
        if (!ir_has_trait(value, TRAIT_READS | TRAIT_WRITES))
            continue;
        bool is_access = value->op == IR_LOAD || value->op == IR_STORE;
        if (is_access && !(value->flags & IR_VOLATILE) && value->access.ordering == ORDER_NONE)
            add_access(merger, *id, (uint32_t)(id - block->code.items));
        else if (value->op != IR_ALLOW_DENORMALS && value->op != IR_SCHED_GROUP)
            close_all_groups(merger, value->op != IR_SCHED_BARRIER && value->op != IR_CALL);
    }
    close_all_groups(merger, false);
}

static TypeId run_type(IrBuilder *builder, const Run *run)
{
    if (run->size <= 8)
        return run->size == 8 ? TYPE_I64 : TYPE_I32;
    return vector_type(&builder->function->module->types, TYPE_I32, run->size / 4, builder->place);
}

/* The lowest member, made as wide as the run. */
static IrValue widened_access(const IrFunction *function, const Run *run)
{
    IrValue access = *ir_value(function, run->members->id);
    access.variant = (uint8_t)narrowing_for(run->size, false);
    access.access.alignment_log2 = run->alignment_log2 & 31;
    for (uint32_t i = 1; i < run->count; i++)
        if (ir_value(function, run->members[i].id)->access.constancy < access.access.constancy)
            access.access.constancy = ir_value(function, run->members[i].id)->access.constancy;
    return access;
}

static unsigned bytes_read(const IrFunction *function, const IrValue *user, uint32_t operand)
{
    if (user->op == IR_STORE && operand == 1)
        return access_size(function, user);
    return user->op == IR_PACK_HALVES || (user->op == IR_BITCAST && user->type == TYPE_F16) ? 2 : 4;
}

static void mark_extended_loads(const IrFunction *function, const IdVec *users, BitWord *extended)
{
    vec_foreach (const ValueId, id, users) {
        const IrValue *user = ir_value(function, *id);
        for (uint32_t i = 0; i < user->operand_count; i++) {
            const IrValue *load = ir_value(function, user->operands[i]);
            if (load->op == IR_LOAD && bytes_read(function, user, i) > access_size(function, load))
                bitset_add(extended, user->operands[i]);
        }
    }
}

/* The combiner has run by now, so nothing would remove a needless mask. */
static BitWord *find_extended_loads(const IrFunction *function, Arena *arena)
{
    BitWord *extended = bitset_new(arena, function->values.count);
    vec_foreach (const IrBlock, block, &function->blocks) {
        mark_extended_loads(function, &block->phis, extended);
        mark_extended_loads(function, &block->code, extended);
    }
    return extended;
}

static ValueId part_of_load(IrBuilder *builder, ValueId whole, const IrValue *part, uint32_t offset, bool is_extended)
{
    uint32_t size = access_size(builder->function, part);
    ValueId dword = ir_slice(builder, part->type, whole, offset / 4);
    uint32_t first_bit = offset % 4 * 8;
    if (is_extended && (part->variant == NARROW_I8 || part->variant == NARROW_I16)) {
        ValueId top = ir_binary_constant(builder, IR_SHL, dword, 32 - size * 8 - first_bit);
        return ir_binary_constant(builder, IR_ASHR, top, 32 - size * 8);
    }
    if (part->variant == NARROW_NONE)
        return dword;
    ValueId field = ir_binary_constant(builder, IR_LSHR, dword, first_bit);
    return !is_extended || first_bit + size * 8 == 32 ? field
                                                      : ir_binary_constant(builder, IR_AND, field, low_mask(size * 8));
}

static void build_load(Merger *merger, IrBuilder *builder, const Run *run)
{
    IrFunction *function = builder->function;
    const Member *lowest = run->members;
    IrValue load = widened_access(function, run);
    ValueId address = ir_resolve(function, load.operands[0]);
    /* The lowest member's own address may be computed further down. */
    if (lowest->id != run->leader && run->base) {
        ValueId base = ir_resolve(function, run->base);
        TypeId type = ir_type_of(function, base);
        ValueId step = ir_constant(function, type, (uint64_t)lowest->offset);
        address = ir_build(
            builder, &(IrValue){.op = IR_ADD, .flags = lowest->step_flags, .type = type, IR_OPERANDS(base, step)});
    }
    load.type = run_type(builder, run);
    load.operands = &address;
    ValueId whole = ir_append(builder, &load);
    for (const Member *member = lowest; member < lowest + run->count; member++) {
        const IrValue part = *ir_value(function, member->id);
        uint32_t offset = (uint32_t)(member->offset - lowest->offset);
        bool is_extended = member->size < 4 && bitset_has(merger->needs_extension, member->id);
        ValueId first_new = function->values.count, piece = part_of_load(builder, whole, &part, offset, is_extended);
        if (ir_take_over(builder, member->id, piece, first_new)) {
            uint8_t *levels = likely_uniformity(function);
            levels[member->id] = levels[whole];
            forget_known_bits(function, member->id);
        } else {
            ir_replace(function, member->id, piece);
            merger->has_forwards = true;
        }
    }
}

/* Puts the low `size` bytes of `value` above the `offset` bytes that `dword` has so far. */
static ValueId append_bytes(IrBuilder *builder, ValueId dword, ValueId value, uint32_t offset, uint32_t size)
{
    if (offset == 2 && size == 2)
        return ir_binary(builder, IR_PACK_HALVES, dword, value);
    ValueId below = ir_binary_constant(builder, IR_AND, dword, low_mask(offset * 8));
    return ir_binary(builder, IR_OR, ir_binary_constant(builder, IR_SHL, value, offset * 8), below);
}

static void build_store(IrBuilder *builder, const Run *run)
{
    IrFunction *function = builder->function;
    ValueId parts[MAX_VECTOR_ACCESS / 4] = {NO_VALUE};
    uint32_t count = 0;
    for (const Member *member = run->members; member < run->members + run->count; member++) {
        ValueId value = ir_resolve(function, ir_value(function, member->id)->operands[1]);
        uint32_t in_dword = (uint32_t)(member->offset - run->members->offset) % 4;
        if (in_dword)
            parts[count - 1] = append_bytes(builder, parts[count - 1], value, in_dword, member->size);
        else
            parts[count++] = value;
    }
    IrValue store = widened_access(function, run);
    IrValue concat = {.op = IR_CONCAT, .type = run_type(builder, run), .operands = parts, .operand_count = count};
    ValueId operands[] = {ir_resolve(function, store.operands[0]), ir_build(builder, &concat)};
    store.operands = operands;
    ir_append(builder, &store);
}

static void rewrite_block(Merger *merger, BlockId block)
{
    IrBuilder builder = {.function = merger->function};
    IdVec code = ir_take_code(&builder, block);
    vec_foreach (const ValueId, id, &code) {
        const Run *run = merger->run_of[*id];
        if (!run)
            ir_keep(&builder, *id);
        else if (run->leader == *id && ir_visit(&builder, *id).op == IR_LOAD)
            build_load(merger, &builder, run);
        else if (run->leader == *id)
            build_store(&builder, run);
    }
}

void merge_accesses(IrFunction *function, Arena *scratch)
{
    Merger merger = {.function = function, .scratch = scratch};
    vec_foreach (const IrBlock, block, &function->blocks)
        plan_block(&merger, block);
    if (!merger.run_of)
        return;
    if (merger.has_narrow_loads)
        merger.needs_extension = find_extended_loads(function, scratch);
    for (BlockId block = 0; block < function->blocks.count; block++)
        if (merger.has_runs[block])
            rewrite_block(&merger, block);
    if (merger.has_forwards)
        ir_resolve_all(function);
}
