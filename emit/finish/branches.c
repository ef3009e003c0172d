/* Brings every label within its branch's reach of 128 KiB.
 *
 * A branch that can't reach hops through islands of s_branch, one island every 64 KiB. Unlike a computed jump, a hop
 * needs no free SGPRs, so this works at any register pressure, and it is shorter. */
#include "emit/finish/late.h"

enum {
    WORD = 4,
    ISLAND_SPACING = 64 * 1024,
    /* A hop crosses the spacing and at most two islands, and hazard fixes need some room too. */
    MAX_ISLAND_HOPS = 6000,
    BUGGY_BRANCH_WORDS = 0x3f
};

uint32_t block_size(const Target *target, const CodeBlock *block)
{
    uint32_t size = block->padding;
    vec_foreach (const Instr, instr, &block->instrs)
        size += instr_size(target, instr);
    return size;
}

uint32_t code_size(const Code *code)
{
    uint32_t size = 0;
    vec_foreach (const CodeBlock, block, &code->blocks)
        size += block_size(code->target, block);
    return size;
}

static uint32_t block_end(const Code *code, uint32_t block)
{
    return code->blocks.items[block].offset + code->blocks.items[block].size;
}

/* In bytes from the end of the branch. */
static int64_t branch_distance(const Code *code, uint32_t block, const Instr *branch)
{
    return (int64_t)code->blocks.items[branch->sources[0].value].offset - block_end(code, block);
}

/* The most that it can be, unless it has been measured. */
static uint32_t size_bound(const CodeBlock *block)
{
    return block->size ? block->size : block->padding + block->instrs.count * MAX_INSTR_WORDS * WORD;
}

/* Sets the offsets, which are exact if every block has been measured. */
static bool branches_must_reach(Code *code)
{
    uint32_t size = 0;
    vec_foreach (CodeBlock, block, &code->blocks) {
        block->offset = size;
        size += size_bound(block);
    }
    vec_foreach (const CodeBlock, block, &code->blocks) {
        const Instr *branch = size > INT16_MAX * WORD ? block_branch(block) : NULL;
        if (!branch)
            continue;
        int64_t words =
            ((int64_t)code->blocks.items[branch->sources[0].value].offset - block->offset - size_bound(block)) / WORD;
        if (words < INT16_MIN || words > INT16_MAX)
            return false;
    }
    return true;
}

/* Padding only lengthens branches that start before it, so one pass from the end is enough. Here each offset is the
 * distance to the end of the function. */
static void avoid_buggy_offset(Code *code)
{
    CodeBlock *blocks = code->blocks.items;
    for (uint32_t i = code->blocks.count, size = 0; i--;) {
        const Instr *branch = block_branch(&blocks[i]);
        if (branch && branch->sources[0].value > i &&
            size - blocks[branch->sources[0].value].offset == BUGGY_BRANCH_WORDS * WORD) {
            Edit nop = {.opcode = OP_S_NOP};
            code_apply_edits(code, &blocks[i + 1], &(EditVec){&nop, 1, 1});
            blocks[i + 1].size = block_size(code->target, &blocks[i + 1]);
            blocks[i + 1].offset = size += WORD;
        }
        blocks[i].offset = size += blocks[i].size;
    }
}

bool code_lay_out(Code *code)
{
    bool has_bug = code->target->has_branch_offset_3f_bug;
    if (!has_bug && branches_must_reach(code))
        return true;
    vec_foreach (CodeBlock, block, &code->blocks) {
        if (!block->size) {
            code_prefetch(code, block);
            block->size = block_size(code->target, block);
        }
    }
    if (has_bug)
        avoid_buggy_offset(code);
    return branches_must_reach(code);
}

/* Island N lies between stretches N and N + 1. An instruction's stretch is its offset over the spacing. */

/* The islands from `first` up to `end` have a hop towards a label. */
typedef struct Route {
    uint32_t first, end;
    uint32_t *hops; /* The new block of each. */
} Route;

typedef struct Relay {
    const Code *old;
    Code *code;
    Route *routes;    /* By old label. */
    IdVec *islands;   /* The old labels that each one leads to. */
    uint32_t *labels; /* The new block of each old one. */
    uint32_t next_island;
} Relay;

static uint32_t label_stretch(const Code *code, uint32_t label)
{
    return code->blocks.items[label].offset / ISLAND_SPACING;
}

static uint32_t branch_stretch(const Code *code, uint32_t block)
{
    return (block_end(code, block) - WORD) / ISLAND_SPACING;
}

static bool is_far(const Code *code, uint32_t block, const Instr *branch)
{
    int64_t distance = branch_distance(code, block, branch);
    return distance > ISLAND_SPACING + WORD || distance < -(ISLAND_SPACING + WORD);
}

static void plan_routes(Relay *relay, Arena *scratch)
{
    const Code *old = relay->old;
    for (uint32_t label = 0; label < old->blocks.count; label++)
        relay->routes[label] = (Route){.first = label_stretch(old, label), .end = label_stretch(old, label)};
    for (uint32_t block = 0; block < old->blocks.count; block++) {
        const Instr *branch = block_branch(&old->blocks.items[block]);
        if (branch && is_far(old, block, branch)) {
            Route *route = &relay->routes[branch->sources[0].value];
            route->first = MIN(route->first, branch_stretch(old, block));
            route->end = MAX(route->end, branch_stretch(old, block));
        }
    }
    for (uint32_t label = 0; label < old->blocks.count; label++) {
        Route *route = &relay->routes[label];
        route->hops = arena_array(scratch, uint32_t, route->end - route->first);
        for (uint32_t island = route->first; island < route->end; island++) {
            if (relay->islands[island].count == MAX_ISLAND_HOPS)
                job_fail(scratch->job, ir_global(old->source->module, old->source->global)->place,
                         "the function is too large: branches to over %d distant places cross one point",
                         MAX_ISLAND_HOPS);
            vec_push(scratch, &relay->islands[island], label);
        }
    }
}

static void add_block(Code *code, Instr *instrs, uint32_t count, bool is_branch_target)
{
    CodeBlock block = {.instrs = {instrs, count, count}, .is_branch_target = is_branch_target};
    vec_push(code->arena, &code->blocks, block);
}

static void add_jump(Code *code, uint32_t label, bool is_branch_target)
{
    Instr jump = instr_branch(OP_S_BRANCH, label);
    add_block(code, arena_copy(code->arena, &jump, sizeof jump), 1, is_branch_target);
}

/* With a branch around it. The hops get their labels once every block has its number. */
static void add_island(Relay *relay)
{
    Code *code = relay->code;
    uint32_t island = relay->next_island++;
    const IdVec *labels = &relay->islands[island];
    add_jump(code, code->blocks.count + 1 + labels->count, false);
    vec_foreach (const uint32_t, label, labels) {
        const Route *route = &relay->routes[*label];
        route->hops[island - route->first] = code->blocks.count;
        add_jump(code, 0, true);
    }
}

/* The hardware needs a GWS instruction's wait straight after it. */
static bool may_split_before(const InstrVec *instrs, uint32_t index)
{
    const Instr *instr = &instrs->items[index];
    return !(instr->marks & MARK_GLUED) && instr->mods.variant != VARIANT_DUAL_Y &&
           !(index && opcode_is(instr[-1].opcode, OPF_GWS));
}

static void copy_block(Relay *relay, uint32_t label)
{
    const CodeBlock *block = &relay->old->blocks.items[label];
    Code *code = relay->code;
    relay->labels[label] = code->blocks.count;
    if (block_end(relay->old, label) / ISLAND_SPACING <= relay->next_island) {
        vec_push(code->arena, &code->blocks, *block);
        return;
    }
    bool is_branch_target = block->is_branch_target;
    uint32_t start = 0, offset = block->offset;
    for (uint32_t i = 0; i < block->instrs.count; i++) {
        const Instr *instr = &block->instrs.items[i];
        if (offset / ISLAND_SPACING > relay->next_island && may_split_before(&block->instrs, i)) {
            add_block(code, block->instrs.items + start, i - start, is_branch_target);
            add_island(relay);
            start = i;
            is_branch_target = true;
        }
        offset += instr_size(code->target, instr);
    }
    add_block(code, block->instrs.items + start, block->instrs.count - start, is_branch_target);
}

/* Where to go from a stretch to get closer to a label. */
static uint32_t next_stop(const Relay *relay, uint32_t stretch, uint32_t label)
{
    const Route *route = &relay->routes[label];
    uint32_t goal = label_stretch(relay->old, label);
    if (stretch == goal)
        return relay->labels[label];
    return route->hops[(stretch < goal ? stretch : stretch - 1) - route->first];
}

static void aim_branches(const Relay *relay)
{
    const Code *old = relay->old;
    const CodeBlock *blocks = relay->code->blocks.items;
    for (uint32_t block = 0; block < old->blocks.count; block++) {
        const Route *route = &relay->routes[block];
        for (uint32_t island = route->first; island < route->end; island++) {
            uint32_t stretch = island < label_stretch(old, block) ? island + 1 : island;
            block_branch(&blocks[route->hops[island - route->first]])->sources[0].value =
                next_stop(relay, stretch, block);
        }
        /* The new blocks share the old ones' instructions. */
        Instr *branch = block_branch(&old->blocks.items[block]);
        if (!branch)
            continue;
        uint32_t label = branch->sources[0].value;
        branch->sources[0].value =
            is_far(old, block, branch) ? next_stop(relay, branch_stretch(old, block), label) : relay->labels[label];
    }
}

void code_relay_far_branches(Code *code, Arena *scratch)
{
    const Code old = *code;
    uint32_t count = old.blocks.count;
    Relay relay = {.old = &old,
                   .code = code,
                   .routes = arena_array(scratch, Route, count),
                   .islands = arena_zeroed(scratch, IdVec, block_end(&old, count - 1) / ISLAND_SPACING + 1),
                   .labels = arena_array(scratch, uint32_t, count)};
    plan_routes(&relay, scratch);
    memset(&code->blocks, 0, sizeof code->blocks);
    vec_reserve(code->arena, &code->blocks, count + count / 8);
    for (uint32_t label = 0; label < count; label++)
        copy_block(&relay, label);
    /* A shader may end in a label with nothing after it. */
    if (relay.islands[relay.next_island].count) {
        add_island(&relay);
        add_block(code, NULL, 0, true);
    }
    aim_branches(&relay);
}
