/* Finds cycles from the outside in: each strongly connected region gets one header, and what is left without that
 * header is searched again. Only the entries' phis need repair, since whatever dominated a use still does. */
#include "ir/build.h"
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

static void add_header(Finder *finder, const IdVec *entries)
{
    add_dispatch(finder->function, entries, ALL_AT_ONCE, finder->scratch);
    while (finder->nodes.count < finder->function->blocks.count)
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
        /* Each level searches all that is inside it again, so the deepest are left to thin_out_crowds. */
        if (finder.depth < DEEPEST_LOOP)
            find_components(&finder, &members, region);
    }
    ir_resolve_all(function);
    ir_sort_blocks(function, scratch);
}
