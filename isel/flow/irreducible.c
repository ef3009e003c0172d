/* Finds cycles from the outside in: each strongly connected region gets one header, and what is left without that
 * header is searched again. Only the entries' phis need repair, since whatever dominated a use still does. */
#include "ir/build.h"
#include "ir/limits.h"
#include "isel/flow/passes.h"

typedef struct Node {
    uint32_t region; /* Only edges within one region are followed. */
    uint32_t number; /* Tarjan's, or 0 before the visit. */
    uint32_t lowest;
    uint32_t next_successor;
} Node;

typedef struct Component {
    IdVec members;
    uint32_t depth; /* How many cycles are around it. */
} Component;

typedef struct Finder {
    IrFunction *function;
    Arena *scratch;
    VEC(Node) nodes;
    VEC(Component) components; /* Those with a cycle, yet to be given a header. */
    uint32_t depth;            /* Of the region being searched. */
    uint32_t regions;
    uint32_t visits;
    IdVec path;
    IdVec open;
} Finder;

static void enter(Finder *finder, BlockId block)
{
    Node *node = &finder->nodes.items[block];
    node->number = node->lowest = ++finder->visits;
    vec_push(finder->scratch, &finder->path, block);
    vec_push(finder->scratch, &finder->open, block);
}

static void close_component(Finder *finder, BlockId root)
{
    IdVec members = {0};
    finder->regions++;
    for (BlockId member = NO_BLOCK; member != root;) {
        member = vec_pop(&finder->open);
        finder->nodes.items[member] = (Node){.region = finder->regions};
        vec_push(finder->scratch, &members, member);
    }
    if (members.count > 1)
        vec_push(finder->scratch, &finder->components, (Component){members, finder->depth});
}

static void search_from(Finder *finder, BlockId start, uint32_t region)
{
    Node *nodes = finder->nodes.items;
    enter(finder, start);
    while (finder->path.count) {
        BlockId block = vec_last(&finder->path);
        const IdVec *successors = &ir_block(finder->function, block)->successors;
        if (nodes[block].next_successor < successors->count) {
            BlockId successor = successors->items[nodes[block].next_successor++];
            if (nodes[successor].region == region && !nodes[successor].number)
                enter(finder, successor);
            else if (nodes[successor].region == region)
                nodes[block].lowest = MIN(nodes[block].lowest, nodes[successor].number);
            continue;
        }
        finder->path.count--;
        if (nodes[block].lowest == nodes[block].number)
            close_component(finder, block);
        else
            nodes[vec_last(&finder->path)].lowest = MIN(nodes[vec_last(&finder->path)].lowest, nodes[block].lowest);
    }
}

static void find_components(Finder *finder, const IdVec *members, uint32_t region)
{
    vec_foreach (const BlockId, member, members) {
        if (finder->nodes.items[*member].region == region)
            search_from(finder, *member, region);
    }
}

/* One of the header's phis. Only one entry's values matter on any edge, so the entries share them. */
typedef struct Carrier {
    ValueId phi;
    BlockId user;
} Carrier;

typedef struct Dispatch {
    BlockId header;
    ValueId selector;
    VEC(Carrier) carriers;
} Dispatch;

static ValueId take_carrier(Finder *finder, Dispatch *dispatch, BlockId entry, TypeId type, uint32_t *free_from)
{
    IrFunction *function = finder->function;
    while (*free_from < dispatch->carriers.count && dispatch->carriers.items[*free_from].user == entry)
        ++*free_from;
    for (uint32_t i = *free_from; i < dispatch->carriers.count; i++) {
        Carrier *carrier = &dispatch->carriers.items[i];
        if (carrier->user != entry && ir_type_of(function, carrier->phi) == type) {
            carrier->user = entry;
            return carrier->phi;
        }
    }
    ValueId phi = ir_new_phi(function, dispatch->header, type);
    for (uint32_t i = 0; i < ir_block(function, dispatch->header)->predecessors.count; i++)
        ir_add_phi_operand(function, phi, ir_undef(function, type));
    vec_push(finder->scratch, &dispatch->carriers, (Carrier){phi, entry});
    return phi;
}

static void redirect_entry(Finder *finder, Dispatch *dispatch, BlockId entry, uint32_t number)
{
    IrFunction *function = finder->function;
    uint32_t edges = ir_block(function, entry)->predecessors.count;
    IdVec phis = ir_block(function, entry)->phis;
    uint32_t free_from = 0;
    vec_foreach (const ValueId, phi, &phis) {
        ValueId carrier = take_carrier(finder, dispatch, entry, ir_type_of(function, *phi), &free_from);
        for (uint32_t i = 0; i < edges; i++)
            ir_add_phi_operand(function, carrier, ir_value(function, *phi)->operands[i]);
        ir_replace(function, *phi, carrier);
    }
    for (uint32_t i = 0; i < edges; i++) {
        BlockId source = ir_block(function, entry)->predecessors.items[i];
        const IdVec *targets = &ir_block(function, source)->successors;
        if (targets->count == 2 && (targets->items[0] == dispatch->header || targets->items[1] == dispatch->header))
            source = ir_split_edge(function, entry, i);
        targets = &ir_block(function, source)->successors;
        targets->items[targets->items[0] != entry] = dispatch->header;
        vec_push(function->arena, &ir_block(function, dispatch->header)->predecessors, source);
        ir_add_phi_operand(function, dispatch->selector, ir_constant(function, TYPE_I32, number));
        vec_foreach (const Carrier, carrier, &dispatch->carriers) {
            if (carrier->user != entry)
                ir_add_phi_operand(function, carrier->phi, ir_undef(function, ir_type_of(function, carrier->phi)));
        }
    }
    ir_block(function, entry)->phis.count = 0;
    ir_block(function, entry)->predecessors.count = 0;
}

static void branch_on_selector(IrBuilder *builder, ValueId selector, const BlockId *entries, uint32_t first,
                               uint32_t end)
{
    uint32_t bounds[3] = {first, (first + end) / 2, end};
    BlockId targets[2];
    for (int i = 0; i < 2; i++)
        targets[i] = bounds[i + 1] - bounds[i] == 1 ? entries[bounds[i]] : ir_new_block(builder->function);
    ValueId below = ir_icmp(builder, ICMP_ULT, selector, ir_constant(builder->function, TYPE_I32, bounds[1]));
    ir_branch(builder, below, targets[0], targets[1]);
    for (int i = 0; i < 2; i++) {
        builder->block = targets[i];
        if (bounds[i + 1] - bounds[i] > 1)
            branch_on_selector(builder, selector, entries, bounds[i], bounds[i + 1]);
    }
}

static void add_header(Finder *finder, const IdVec *entries)
{
    IrFunction *function = finder->function;
    IrBuilder builder = {function, ir_new_block(function), ir_terminator(function, entries->items[0])->place};
    Dispatch dispatch = {.header = builder.block, .selector = ir_new_phi(function, builder.block, TYPE_I32)};
    for (uint32_t i = 0; i < entries->count; i++)
        redirect_entry(finder, &dispatch, entries->items[i], i);
    branch_on_selector(&builder, dispatch.selector, entries->items, 0, entries->count);
    while (finder->nodes.count < function->blocks.count)
        vec_push(finder->scratch, &finder->nodes, (Node){.region = ++finder->regions});
}

static bool is_entry(const Finder *finder, BlockId block)
{
    vec_foreach (const BlockId, predecessor, &ir_block(finder->function, block)->predecessors) {
        if (finder->nodes.items[*predecessor].region != finder->nodes.items[block].region)
            return true;
    }
    return false;
}

void fix_irreducible_cycles(IrFunction *function, Arena *scratch)
{
    Finder finder = {.function = function, .scratch = scratch};
    IdVec all = {0};
    for (BlockId block = 0; block < function->blocks.count; block++) {
        vec_push(scratch, &finder.nodes, (Node){0});
        vec_push(scratch, &all, block);
    }
    find_components(&finder, &all, 0);
    while (finder.components.count) {
        Component component = vec_pop(&finder.components);
        IdVec members = component.members;
        finder.depth = component.depth + 1;
        /* Each level searches all that is inside it again. */
        if (finder.depth > MAX_IRREDUCIBLE_DEPTH) {
            job_fail(scratch->job, ir_block_place(function, members.items[0]),
                     "cycles nest more than %d deep in a function with irreducible control flow",
                     MAX_IRREDUCIBLE_DEPTH);
        }
        uint32_t region = finder.nodes.items[members.items[0]].region;
        IdVec entries = {0};
        vec_foreach (const BlockId, member, &members) {
            if (is_entry(&finder, *member))
                vec_push(scratch, &entries, *member);
        }
        if (entries.count > 1)
            add_header(&finder, &entries);
        else
            finder.nodes.items[entries.items[0]].region = ++finder.regions;
        find_components(&finder, &members, region);
    }
    ir_resolve_all(function);
    ir_sort_blocks(function, scratch);
}
