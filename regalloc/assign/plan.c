/* Packs the bundles into registers, first fit, with a bit for each register at each position.
 *
 * Bundles that want a certain register go first, then the rest from the largest. Short values that are in no bundle
 * are left for assignment, which drops them into the gaps. */
#include "regalloc/assign/bundles.h"

enum {
    SHORT_LIFE = 48,
    SIZE_CLASSES = 16
};

/* What a bundle takes from one word of `reserved`, if its first column gets register 0. */
typedef struct Patch {
    BitWord bits;
    BitWord *word;
} Patch;

/* A root that needs planning. Its patches are worked out once, and then tried at each register. */
typedef struct Parcel {
    Bundle *bundle;
    uint32_t first_patch;
    uint32_t end_patch;
    uint8_t size_class; /* 0 for the largest. */
    bool is_fixed, wants_vcc;
} Parcel;

typedef struct Packer {
    Ranges *ranges;
    Plan *plan;
    VEC(Patch) patches;
    unsigned cheap_end;
} Packer;

/* From the latest position back, as a column runs, so that intervals in one word share a patch. */
static inline void add_patches(Packer *packer, unsigned column, Interval interval, bool is_latest)
{
    size_t count = interval.end / 64 - interval.start / 64 + 1;
    vec_reserve_moving(packer->ranges->scratch, &packer->patches, count);
    Patch *patch = packer->patches.items + packer->patches.count;
    BitWord *word = &packer->plan->reserved[(size_t)column * packer->plan->stride + interval.end / 64];
    BitWord bits = ~(UINT64_MAX << interval.end % 64);
    if (!is_latest && patch[-1].word == word) {
        bits |= (--patch)->bits;
        packer->patches.count--;
    }
    packer->patches.count += (uint32_t)count;
    for (; --count; word--, bits = UINT64_MAX)
        *patch++ = (Patch){bits, word};
    *patch = (Patch){bits & UINT64_MAX << interval.start % 64, word};
}

static Parcel make_parcel(Packer *packer, Bundle *bundle)
{
    const Interval *intervals = packer->ranges->intervals.items;
    const uint32_t *columns = bundle_columns(packer->ranges, bundle);
    uint32_t first = packer->patches.count;
    uint64_t area = 0;
    for (unsigned i = 0; i < bundle->width; i++) {
        for (uint32_t at = columns[i]; at; at = intervals[at].next) {
            area += intervals[at].end - intervals[at].start;
            add_patches(packer, i, intervals[at], at == columns[i]);
        }
    }
    unsigned size = MIN(bit_width(area * bundle->width) / 2, SIZE_CLASSES - 1U);
    return (Parcel){bundle,
                    first,
                    packer->patches.count,
                    (uint8_t)(SIZE_CLASSES - 1 - size),
                    bundle->first != NO_INDEX,
                    bundle->traits & WANTS_VCC};
}

typedef VEC(Parcel) Parcels;

/* From the largest, and by their start within a size class. */
static Parcels sort_parcels(Packer *packer)
{
    const Ranges *ranges = packer->ranges;
    Bundle *bundles = ranges->bundles.items;
    const Interval *intervals = ranges->intervals.items;
    uint32_t starts[SIZE_CLASSES + 1] = {0};
    Parcels parcels = {0};
    vec_reserve(ranges->scratch, &parcels, ranges->order.count / 3);
    vec_foreach (const uint32_t, id, &ranges->order) {
        Bundle *bundle = &bundles[*id];
        if (bundle->parent == *id && (bundle->traits || intervals[*id].end - intervals[*id].start > SHORT_LIFE)) {
            vec_push_moving(ranges->scratch, &parcels, make_parcel(packer, bundle));
            starts[vec_last(&parcels).size_class + 1]++;
        }
    }
    uint32_t count = parcels.count;
    for (unsigned i = 0; i < SIZE_CLASSES; i++)
        starts[i + 1] += starts[i];
    Parcels sorted = {arena_array(ranges->scratch, Parcel, count), count, count};
    vec_foreach (const Parcel, parcel, &parcels)
        sorted.items[starts[parcel->size_class]++] = *parcel;
    arena_discard(ranges->scratch->job, parcels.items, parcels.capacity * sizeof(Parcel));
    return sorted;
}

/* Or NULL. The earliest is the likeliest, since bundles are placed by their start. */
static inline const Patch *find_conflict(const Patch *patches, const Patch *end, size_t offset)
{
    while (end != patches) {
        end--;
        if (end->word[offset] & end->bits)
            return end;
    }
    return NULL;
}

static inline void reserve(const Patch *patch, const Patch *end, size_t offset)
{
    for (; patch != end; patch++)
        patch->word[offset] |= patch->bits;
}

/* Gives the bundle the first registers of `set` that fit, among those from `first` up to `end`. */
static bool place(const Packer *packer, const Parcel *parcel, const RegSet *set, size_t first, size_t end)
{
    Bundle *bundle = parcel->bundle;
    const Patch *patches = packer->patches.items + parcel->first_patch,
                *last = packer->patches.items + parcel->end_patch;
    size_t stride = packer->plan->stride, step = bundle->alignment, stop = end + 1 - MIN(bundle->width, end + 1);
    first += ((size_t)(bundle->phase + bundle->low) - first) & (step - 1);
    for (; first < stop; first += step) {
        const Patch *conflict = find_conflict(patches, last, first * stride);
        if (conflict) {
            /* What rules out one register mostly rules out the next too. */
            for (size_t next = (first + step) * stride; first + step < stop && (conflict->word[next] & conflict->bits);
                 next += step * stride)
                first += step;
        } else if (file_has_run(packer->plan->file, set, (unsigned)first, bundle->width)) {
            reserve(patches, last, first * stride);
            bundle->first = (uint16_t)first;
            return true;
        }
    }
    return false;
}

static void place_at(const Packer *packer, const Parcel *parcel, unsigned first)
{
    const Plan *plan = packer->plan;
    parcel->bundle->first = NO_INDEX;
    place(packer, parcel, &plan->file->allocatable, first, MIN(first + parcel->bundle->width, plan->register_count));
}

static void place_anywhere(const Packer *packer, const Parcel *parcel)
{
    const Plan *plan = packer->plan;
    if (!place(packer, parcel, &plan->cheap, 0, packer->cheap_end) && !regset_is_empty(plan->file->costly))
        place(packer, parcel, &plan->file->allocatable, 0, plan->register_count);
}

/* Checks the fixed operands, and makes them their bundles' wishes. Returns their registers. */
static RegSet note_wishes(Ranges *ranges)
{
    const RegisterFile *file = ranges->file;
    RegSet wanted = {0};
    vec_foreach (const Site, site, &ranges->fixed) {
        for (unsigned i = 0; i < site->size; i++) {
            const MirOperand *operand = &site->operand[i];
            unsigned index = (unsigned)(site->operand->reg - file->first) + i;
            bool is_unused_input = site->instr->opcode == MIR_ENTRY && (operand->flags & MIR_KILL);
            if (!regset_has(&file->available, index) && !is_unused_input)
                file_fail_too_small(file, site->instr);
            regset_add(&wanted, index);
            if (operand->kind != MIR_TEMP)
                continue;
            ranges->bundles.items[operand->value].traits |= IS_SPECIAL;
            Member member = find_bundle(ranges, operand->value);
            Bundle *root = &ranges->bundles.items[member.root];
            int first = (int)index - member.offset + root->low;
            if (root->first == NO_INDEX && first >= 0)
                root->first = (uint16_t)first;
        }
    }
    return wanted;
}

/* Holds the allocation to the goal, unless the pressure or the fixed operands rule that out. */
static void aim_at_goal(RegisterFile *file, RegSet wanted)
{
    RegSet beyond = regset_range(file->goal, file->bank == BANK_SGPR ? REG_VCC : FILE_SIZE);
    RegSet within = regset_without(file->available, beyond);
    if (regset_count(&within) >= file->liveness->pressure[file->bank].peak &&
        regset_is_empty(regset_and(wanted, beyond)))
        file->allocatable = within;
}

static void reserve_register(const Plan *plan, unsigned index, uint32_t position)
{
    if (regset_has(&plan->file->allocatable, index))
        plan->reserved[(size_t)index * plan->stride + position / 64] |= (BitWord)1 << position % 64;
}

static void reserve_clobbers(const Ranges *ranges)
{
    vec_foreach (const Site, site, &ranges->clobbers) {
        Clobbers clobbers = file_clobbers(ranges->file, site->instr);
        RegSet all = regset_or(clobbers.early, clobbers.late);
        regset_foreach (index, &clobbers.early)
            reserve_register(ranges->plan, index, site->position - 1);
        regset_foreach (index, &all)
            reserve_register(ranges->plan, index, site->position);
    }
}

static void pack(Ranges *ranges)
{
    Packer packer = {.ranges = ranges, .plan = ranges->plan, .cheap_end = regset_end(&ranges->plan->cheap)};
    vec_reserve(ranges->scratch, &packer.patches, ranges->order.count + 1);
    Parcels sorted = sort_parcels(&packer);
    reserve_clobbers(ranges);
    /* The smaller a bundle, the fewer other wishes it can spoil. */
    for (uint32_t i = ranges->fixed.count ? sorted.count : 0; i--;) {
        if (sorted.items[i].is_fixed)
            place_at(&packer, &sorted.items[i], sorted.items[i].bundle->first);
    }
    vec_foreach (const Site, site, &ranges->fixed) {
        for (unsigned i = 0; i < site->size; i++)
            reserve_register(ranges->plan, (unsigned)(site->operand->reg - ranges->file->first) + i, site->position);
    }
    for (uint32_t i = ranges->file->bank == BANK_SGPR ? sorted.count : 0; i--;) {
        if (sorted.items[i].wants_vcc && sorted.items[i].bundle->first == NO_INDEX)
            place_at(&packer, &sorted.items[i], REG_VCC);
    }
    for (uint32_t i = 0; i < sorted.count; i++) {
        if (i + CACHED_BLOCKS < sorted.count) {
            const Parcel *later = &sorted.items[i + PREFETCH_LEAD];
            prefetch_lines(later->bundle, 1);
            prefetch_lines(packer.patches.items + later->first_patch, 1);
        }
        if (sorted.items[i].bundle->first == NO_INDEX)
            place_anywhere(&packer, &sorted.items[i]);
    }
}

static inline uint16_t planned_index(const Ranges *ranges, uint32_t id, int offset)
{
    Member member = find_bundle(ranges, id);
    const Bundle *root = &ranges->bundles.items[member.root];
    return (uint16_t)(root->first == NO_INDEX ? NO_INDEX : root->first + member.offset + offset - root->low);
}

static void give_advice(const Ranges *ranges)
{
    Advice *advice = ranges->plan->advice;
    vec_foreach (const uint32_t, id, &ranges->order) {
        if (*id >= ranges->temp_count)
            break;
        uint16_t index = planned_index(ranges, *id, 0);
        advice[*id] = (Advice){.end = ranges->intervals.items[*id].end,
                               .index = index,
                               .birth = index,
                               .is_bundled = ranges->bundles.items[*id].traits & IS_BUNDLED};
    }
    vec_foreach (const Birth, birth, &ranges->births) {
        uint16_t index = planned_index(ranges, birth->bundle, birth->offset);
        if (index != NO_INDEX) {
            advice[birth->temp].birth = index;
            advice[birth->temp].moves = true;
        }
    }
}

Plan make_plan(RegisterFile *file, Arena *scratch)
{
    const MirFunction *function = file->function;
    uint32_t temp_count = function->banks.count;
    Plan plan = {.file = file,
                 .blocks = arena_array(scratch, PlannedBlock, function->blocks.count + 1),
                 .advice = arena_array(scratch, Advice, temp_count)};

    vec_reserve(scratch, &plan.steps, function->blocks.count + temp_count);

    Arena passing = {.job = scratch->job};
    Ranges ranges = {.plan = &plan,
                     .file = file,
                     .scratch = &passing,
                     .lasting = scratch,
                     .temp_count = temp_count,
                     .mentions = arena_zeroed(&passing, uint16_t, temp_count)};
    vec_reserve(&passing, &ranges.order, temp_count);
    vec_reserve(&passing, &ranges.intervals, temp_count + temp_count / 4);
    vec_reserve(&passing, &ranges.bundles, temp_count + temp_count / 8);
    vec_reserve(&passing, &ranges.columns, temp_count);
    ranges.bundles.count = ranges.intervals.count = temp_count;
    ranges.intervals.items[0] = (Interval){0};

    find_ranges(&ranges);
    coalesce(&ranges);
    aim_at_goal(file, note_wishes(&ranges));
    plan.cheap = regset_without(file->allocatable, file->costly);
    plan.register_count = regset_end(&file->allocatable);
    plan.stride = plan.steps.count / 64 + 1;
    plan.reserved = arena_zeroed(scratch, BitWord, (size_t)plan.register_count * plan.stride);
    pack(&ranges);
    give_advice(&ranges);
    arena_reset(&passing);
    return plan;
}

unsigned plan_choose(const Plan *plan, Temp temp, const RegSet *vacant, uint32_t position)
{
    uint32_t end = plan_horizon(plan, temp, position), longest = 0;
    unsigned best = NO_INDEX;
    RegSet tiers[2] = {regset_and(*vacant, plan->cheap), regset_without(*vacant, plan->cheap)};
    for (unsigned tier = 0; tier < COUNT_OF(tiers); tier++) {
        regset_foreach (index, &tiers[tier]) {
            uint32_t until = plan_free_until(plan, index, position, end);
            if (until == end)
                return index;
            if (best == NO_INDEX || until > longest) {
                best = index;
                longest = until;
            }
        }
    }
    return best;
}
