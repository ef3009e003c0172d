/* Joins values into bundles, the most valuable links first. Where a link fails, a copy will be needed, and the bundle
 * reserves the register that the copy will write. */
#include "regalloc/assign/bundles.h"

enum {
    MAX_GROWN_WIDTH = 8,   /* Overlapping tuples make a bundle wider than any of them, and harder to place. */
    MAX_COMPARISONS = 1024 /* Of intervals in one test, which keeps a join's cost constant. */
};

NOT_INLINED Member search_for_root(Bundle *bundles, uint32_t id)
{
    int offset = 0;
    while (bundles[id].parent != id) {
        const Bundle *parent = &bundles[bundles[id].parent];
        bundles[id].offset = (int8_t)(bundles[id].offset + parent->offset);
        bundles[id].parent = parent->parent;
        offset += bundles[id].offset;
        id = bundles[id].parent;
    }
    return (Member){id, offset};
}

/* The last of the column's intervals that start at or after `end`, as `at` does. The operands of a wide phi all join
 * one long column, so the search goes on from where it last ended. */
static NOT_INLINED uint32_t search_column(Ranges *ranges, uint32_t column, uint32_t at, uint32_t end)
{
    const Interval *intervals = ranges->intervals.items;
    Bookmark *mark = &ranges->bookmarks[column % BOOKMARK_COUNT];
    at = mark->column == column && intervals[mark->at].start >= end ? mark->at : at;
    for (unsigned steps = 0; steps < MAX_COMPARISONS; steps++, at = intervals[at].next)
        if (intervals[intervals[at].next].start < end)
            break;
    *mark = (Bookmark){column, at};
    return at;
}

/* The last of the column's intervals that are later than all of `other`, or else its first. */
static inline uint32_t skip_later(Ranges *ranges, uint32_t column, uint32_t other)
{
    const Interval *intervals = ranges->intervals.items;
    uint32_t end = intervals[other].end, second = intervals[column].next;
    return intervals[second].start < end ? column : search_column(ranges, column, second, end);
}

static NOT_INLINED bool lists_collide(Ranges *ranges, uint32_t a, uint32_t b)
{
    const Interval *intervals = ranges->intervals.items;
    a = skip_later(ranges, a, b);
    b = skip_later(ranges, b, a);
    for (unsigned steps = 0; steps < MAX_COMPARISONS; steps++) {
        if (intervals[a].start >= intervals[b].end)
            a = intervals[a].next;
        else if (intervals[b].start >= intervals[a].end)
            b = intervals[b].next;
        else
            return true;
        if (!a || !b)
            return false;
    }
    return true;
}

/* Whether the column `a` is a single interval, after all of `b`. Most joins are of that kind. */
static inline bool simply_follows(const Interval *intervals, uint32_t a, uint32_t b)
{
    return intervals[a].start >= intervals[b].end && !intervals[a].next;
}

static inline bool columns_collide(Ranges *ranges, uint32_t a, uint32_t b)
{
    const Interval *intervals = ranges->intervals.items;
    return a && b && !simply_follows(intervals, a, b) && !simply_follows(intervals, b, a) &&
           lists_collide(ranges, a, b);
}

static bool column_covers(const Interval *intervals, uint32_t column, uint32_t position)
{
    for (unsigned steps = 0; column && steps < MAX_COMPARISONS; steps++, column = intervals[column].next) {
        if (intervals[column].start <= position)
            return position < intervals[column].end;
    }
    return false;
}

/* Returns the merged column. */
static inline uint32_t merge_columns(Ranges *ranges, uint32_t a, uint32_t b)
{
    Interval *intervals = ranges->intervals.items;
    if (!a || !b)
        return a | b;
    uint32_t later = intervals[a].start < intervals[b].start ? b : a, other = a ^ b ^ later;
    uint32_t *link = &intervals[later].next;
    if (!*link && intervals[later].start == intervals[other].end) {
        /* So a chain of tied values stays one interval. */
        intervals[later].start = intervals[other].start;
        *link = intervals[other].next;
        return later;
    }
    if (*link)
        link = &intervals[skip_later(ranges, later, other)].next;
    for (; *link; link = &intervals[*link].next) {
        if (intervals[*link].start < intervals[other].start) {
            uint32_t rest = *link;
            *link = other;
            other = rest;
        }
    }
    *link = other;
    return later;
}

/* The column at `offset` from the root's register, or 0 if it has none there. */
static uint32_t column_at(const Ranges *ranges, Bundle *root, int offset)
{
    unsigned index = (unsigned)(offset - root->low);
    return index < root->width ? bundle_columns(ranges, root)[index] : 0;
}

static NOT_INLINED void widen(Ranges *ranges, Bundle *root, int low, int high)
{
    Bundle old = *root;
    uint32_t *columns = resize_bundle(ranges, root, (unsigned)(high - low));
    root->low = (int8_t)low;
    for (int offset = low; offset < high; offset++)
        columns[offset - low] = column_at(ranges, &old, offset);
}

/* Puts the root `guest` at `shift` from the root `host`. */
static bool absorb(Ranges *ranges, Bundle *host, Bundle *guest, int shift)
{
    int guest_low = guest->low + shift, host_high = host->low + host->width;
    int low = MIN(host->low, guest_low), high = MAX(host_high, guest_low + guest->width);
    unsigned phase = (unsigned)(guest->phase - shift) & (guest->alignment - 1U);
    if (high - low > MAX(host->width, MAX_GROWN_WIDTH) ||
        ((phase ^ host->phase) & (MIN(host->alignment, guest->alignment) - 1U)))
        return false;
    const uint32_t *columns = bundle_columns(ranges, guest);
    uint32_t *into = bundle_columns(ranges, host);
    for (int at = MAX(host->low, guest_low), end = MIN(host_high, guest_low + guest->width); at < end; at++) {
        if (columns_collide(ranges, into[at - host->low], columns[at - guest_low]))
            return false;
    }

    if (high - low != host->width) {
        widen(ranges, host, low, high);
        into = bundle_columns(ranges, host);
    }
    for (int i = 0; i < guest->width; i++)
        into[guest_low + i - low] = merge_columns(ranges, into[guest_low + i - low], columns[i]);
    if (guest->alignment > host->alignment) {
        host->alignment = guest->alignment;
        host->phase = (uint8_t)phase;
    }
    host->traits |= guest->traits & WANTS_VCC;
    guest->parent = host->parent;
    guest->offset = (int8_t)shift;
    return true;
}

static inline bool unite(Ranges *ranges, Member first, Member second, int distance)
{
    int shift = first.offset + distance - second.offset;
    Bundle *one = &ranges->bundles.items[first.root], *other = &ranges->bundles.items[second.root];
    if (one == other)
        return !shift;
    return one->width >= other->width ? absorb(ranges, one, other, shift) : absorb(ranges, other, one, -shift);
}

/* Makes b's register the one `distance` after a's, if it can. */
static bool join(Ranges *ranges, uint32_t a, uint32_t b, int distance)
{
    Member first = find_bundle(ranges, a), second = find_bundle(ranges, b);
    if (!unite(ranges, first, second, distance))
        return false;
    if (first.root != second.root) {
        ranges->bundles.items[a].traits |= IS_BUNDLED;
        ranges->bundles.items[b].traits |= IS_BUNDLED;
    }
    return true;
}

/* An empty one, for a tuple. */
static uint32_t new_bundle(Ranges *ranges, unsigned width)
{
    uint32_t id = ranges->bundles.count;
    vec_reserve_moving(ranges->scratch, &ranges->bundles, 1);
    vec_push_moving(ranges->scratch, &ranges->order, id);
    Bundle *bundle = &ranges->bundles.items[ranges->bundles.count++];
    start_bundle(bundle, id, 0);
    memset(resize_bundle(ranges, bundle, width), 0, width * sizeof(uint32_t));
    bundle->alignment = (uint8_t)file_alignment(ranges->file, width);
    bundle->traits = IS_SPECIAL;
    return id;
}

/* Keeps the register at `distance` from a bundle free for one position, if the bundle isn't using it. */
static void reserve_for_copy(Ranges *ranges, uint32_t id, int distance, uint32_t position)
{
    Bundle copy, *bundles = ranges->bundles.items;
    start_bundle(&copy, 0, ranges->intervals.count);
    vec_push_moving(ranges->scratch, &ranges->intervals, (Interval){.start = position, .end = position + 1});
    Member member = find_bundle(ranges, id);
    if (absorb(ranges, &bundles[member.root], &copy, member.offset + distance))
        bundles[id].traits |= IS_BUNDLED;
}

static int32_t loop_weight(const Site *site)
{
    return 1 << 2 * site->loop_depth;
}

/* An SGPR that a wide load puts at an odd place, and that its uses want at an even one, needs a copy. One after the
 * load may be better than one at each use. A VGPR is left alone, since its copy would wait for memory. */
typedef struct Misfit {
    int16_t gain;      /* The copies that it would save by leaving its place. */
    uint8_t loaded_at; /* One more than that place, or 0. */
} Misfit;

static void weigh_misfits(const Ranges *ranges, Misfit *misfits)
{
    vec_foreach (const Site, site, &ranges->wide_tuples) {
        for (unsigned i = 0; !(site->operand->flags & MIR_FIXED) && i < site->size; i++)
            misfits[site->operand[i].value] = (Misfit){(int16_t)-loop_weight(site), (uint8_t)(i + 1)};
    }
    vec_foreach (const Site, site, &ranges->used_tuples) {
        for (unsigned i = 0; i < site->size; i++) {
            if (site->operand[i].kind != MIR_TEMP || !misfits[site->operand[i].value].loaded_at)
                continue;
            Misfit *misfit = &misfits[site->operand[i].value];
            bool fits = file_is_aligned(ranges->file, misfit->loaded_at - 1U - i, site->size);
            int32_t gain = misfit->gain + (fits ? -loop_weight(site) : loop_weight(site));
            misfit->gain = (int16_t)MAX(MIN(gain, INT16_MAX), INT16_MIN);
        }
    }
}

static void join_wide_tuple(Ranges *ranges, const Site *site, const Misfit *misfits)
{
    bool has_misfits = false;
    for (int i = 0; i < site->size; i++)
        has_misfits |= misfits[site->operand[i].value].gain > 0;
    if (!has_misfits) {
        bundle_tuple(ranges, site->operand, site->size);
        return;
    }
    uint32_t tuple = site->operand->value;
    if (misfits[tuple].gain > 0) {
        tuple = new_bundle(ranges, site->size);
    } else {
        widen(ranges, &ranges->bundles.items[tuple], 0, site->size);
        ranges->bundles.items[tuple].alignment = (uint8_t)file_alignment(ranges->file, site->size);
    }
    for (int i = 0; i < site->size; i++) {
        Temp temp = site->operand[i].value;
        if (misfits[temp].gain <= 0) {
            join(ranges, tuple, temp, i);
            continue;
        }
        reserve_for_copy(ranges, tuple, i, site->position);
        vec_push(ranges->scratch, &ranges->births, (Birth){temp, tuple, i});
    }
}

static void join_wide_tuples(Ranges *ranges)
{
    Misfit *misfits = arena_zeroed(ranges->scratch, Misfit, ranges->temp_count);
    weigh_misfits(ranges, misfits);
    vec_foreach (const Site, site, &ranges->wide_tuples)
        join_wide_tuple(ranges, site, misfits);
}

static void join_tie(Ranges *ranges, const Site *site)
{
    const MirOperand *defs = mir_defs(site->instr);
    for (int i = 0; i < site->size; i++) {
        const MirOperand *use = &site->operand[i];
        if (use->kind == MIR_TEMP && !((use->flags & MIR_KILL) && join(ranges, defs[i].value, use->value, 0)))
            reserve_for_copy(ranges, defs[i].value, 0, site->position - 1);
    }
}

/* It saves bytes and not a copy, so it must not make a bundle wider. */
static void join_addend(Ranges *ranges, const Site *site)
{
    Temp sum = (mir_uses(site->instr) - site->size)->value, addend = site->operand->value;
    Member a = find_bundle(ranges, sum), b = find_bundle(ranges, addend);
    const Bundle *one = &ranges->bundles.items[a.root], *other = &ranges->bundles.items[b.root];
    if (one->width == site->size || other->width == site->size ||
        (one->width == other->width && a.offset - one->low == b.offset - other->low)) {
        unite(ranges, a, b, 0);
        ranges->bundles.items[sum].traits |= IS_SPECIAL;
        ranges->bundles.items[addend].traits |= IS_SPECIAL;
    }
}

static bool is_member_at(Ranges *ranges, const MirOperand *operand, uint32_t root, int offset)
{
    if (operand->kind != MIR_TEMP)
        return false;
    Member member = find_bundle(ranges, operand->value);
    return member.root == root && member.offset == offset;
}

static bool is_in_place(Ranges *ranges, const Site *site)
{
    if (site->operand->kind != MIR_TEMP)
        return false;
    Member first = find_bundle(ranges, site->operand->value);
    const Bundle *root = &ranges->bundles.items[first.root];
    unsigned alignment = file_alignment(ranges->file, site->size);
    if (root->alignment < alignment || ((unsigned)(root->phase + first.offset) & (alignment - 1)))
        return false;
    for (int i = 1; i < site->size; i++) {
        if (!is_member_at(ranges, &site->operand[i], first.root, first.offset + i))
            return false;
    }
    return true;
}

/* Whether the bundle of the tuple's dword `at` has other live values where the rest of the tuple must go. */
static bool crowds_tuple(Ranges *ranges, const Site *site, int at)
{
    Member member = find_bundle(ranges, site->operand[at].value);
    for (int i = 0; i < site->size; i++) {
        int offset = member.offset + i - at;
        uint32_t column = column_at(ranges, &ranges->bundles.items[member.root], offset);
        if (column && site->operand[i].kind == MIR_TEMP &&
            !is_member_at(ranges, &site->operand[i], member.root, offset) &&
            column_covers(ranges->intervals.items, column, site->position - 1))
            return true;
    }
    return false;
}

static void join_used_tuple(Ranges *ranges, const Site *site)
{
    if (is_in_place(ranges, site))
        return;
    uint32_t tuple = new_bundle(ranges, site->size);
    for (int i = 0; i < site->size; i++) {
        if (site->operand[i].kind == MIR_TEMP &&
            (crowds_tuple(ranges, site, i) || !join(ranges, tuple, site->operand[i].value, i)))
            reserve_for_copy(ranges, tuple, i, site->position - 1);
    }
}

static void join_phis(Ranges *ranges, PhiEdge edge)
{
    for (const MirPhi *phi = edge.phis; phi != edge.phis + edge.phi_count; phi++) {
        MirOperand operand = phi->operands[edge.operand];
        if (!file_holds_phi(ranges->file, phi) || operand.kind == MIR_UNDEF)
            continue;
        ranges->bundles.items[phi->def.value].traits |= IS_SPECIAL;
        bool has_register = operand.kind == MIR_TEMP && ranges->mentions[operand.value];
        /* With the phi's register free at the branch, the copy can run for both edges. */
        if (!(has_register && join(ranges, phi->def.value, operand.value, 0)) && edge.branch != NO_BRANCH)
            reserve_for_copy(ranges, phi->def.value, 0, edge.branch);
    }
}

/* A phi can rarely join all its operands, so it starts with the one that most edges bring, if there is one. */
static void join_commonest_operands(Ranges *ranges, const MirEdges *edges)
{
    vec_foreach (const MirPhi, phi, &edges->phis) {
        if (!file_holds_phi(ranges->file, phi))
            continue;
        Temp leader = NO_TEMP;
        uint32_t lead = 0;
        for (uint32_t i = 0; i < edges->predecessors.count; i++) {
            if (phi->operands[i].kind != MIR_TEMP)
                continue;
            leader = lead ? leader : phi->operands[i].value;
            lead = phi->operands[i].value == leader ? lead + 1 : lead - 1;
        }
        if (lead > 1 && ranges->mentions[leader])
            join(ranges, phi->def.value, leader, 0);
    }
}

static void join_at_depth(Ranges *ranges, uint32_t depth)
{
    const Level *level = &ranges->levels[depth];
    for (uint32_t i = 0; i < level->wide_joins.count; i++)
        join_commonest_operands(ranges, level->wide_joins.items[i]);
    const PhiEdge *edges = level->edges.items;
    uint32_t left = level->edges.count;
    /* Columns run backwards, so a great many edges are taken that way too, for the bookmarks' sake. */
    while (level->edges.count > MAX_COMPARISONS && left) {
        if (--left >= 2 * PREFETCH_LEAD) {
            const PhiEdge *near = &edges[left - PREFETCH_LEAD], *far = near - PREFETCH_LEAD;
            prefetch_lines(far->phis, 2);
            prefetch_lines(&near->phis->operands[near->operand], 2);
        }
        join_phis(ranges, edges[left]);
    }
    for (uint32_t i = 0; i < left; i++)
        join_phis(ranges, edges[i]);
    vec_foreach (const Site, site, &ranges->used_tuples) {
        if (site->loop_depth == depth && !(site->operand->flags & MIR_TIED))
            join_used_tuple(ranges, site);
    }
}

void coalesce(Ranges *ranges)
{
    if (ranges->wide_tuples.count)
        join_wide_tuples(ranges);
    vec_foreach (const Site, site, &ranges->ties)
        join_tie(ranges, site);
    for (uint32_t depth = ranges->deepest + 1; depth--;)
        join_at_depth(ranges, depth);
    vec_foreach (const Site, site, &ranges->addends)
        join_addend(ranges, site);
}
