/* Block order, dominators and natural loops. Nothing here recurses, and nothing is worse than n log n. */
#include "ir/cfg.h"

enum {
    FEW_BLOCKS = 1024 /* Their edges stay in the cache, wherever they lie. */
};

typedef struct SearchNode {
    uint32_t number; /* Its place in `preorder`, or NO_BLOCK. */
    BlockId parent;
    uint32_t next_edge;
} SearchNode;

/* A depth-first search from the entry. */
typedef struct Search {
    uint32_t reached;
    BlockId *preorder;
    BlockId *postorder;
    SearchNode *nodes; /* By block. */
} Search;

/* Each block's successors, last first, and then NO_BLOCK. Read in order, a large graph's cache misses overlap, as they
 * would not in the search. */
static const BlockId *gather_edges(const IrFunction *function, SearchNode *nodes, Arena *arena)
{
    uint32_t count = function->blocks.count;
    vec_foreach (const IrBlock, block, &function->blocks)
        count += block->successors.count;
    BlockId *edges = arena_array(arena, BlockId, count), *next = edges;
    vec_foreach (const IrBlock, block, &function->blocks) {
        *nodes++ = (SearchNode){NO_BLOCK, NO_BLOCK, (uint32_t)(next - edges)};
        for (uint32_t i = block->successors.count; i--;)
            *next++ = block->successors.items[i];
        *next++ = NO_BLOCK;
    }
    return edges;
}

/* It takes the last successor first, so that the first comes first in reverse postorder. */
static Search search_blocks(const IrFunction *function, Arena *arena)
{
    uint32_t count = function->blocks.count, reached = 1, finished = 0;
    BlockId *preorder = arena_array(arena, BlockId, count), *postorder = arena_array(arena, BlockId, count);
    SearchNode *nodes = arena_array(arena, SearchNode, count);
    const BlockId *edges = gather_edges(function, nodes, arena);
    nodes[ENTRY_BLOCK].number = 0;
    preorder[0] = ENTRY_BLOCK;
    for (BlockId block = ENTRY_BLOCK; block != NO_BLOCK;) {
        BlockId next = edges[nodes[block].next_edge++];
        if (next == NO_BLOCK) {
            postorder[finished++] = block;
            block = nodes[block].parent;
        } else if (nodes[next].number == NO_BLOCK) {
            nodes[next].number = reached;
            nodes[next].parent = block;
            preorder[reached++] = block = next;
        }
    }
    return (Search){reached, preorder, postorder, nodes};
}

static void forget_graph(IrFunction *function)
{
    function->analyses.dominators = NULL;
    function->analyses.loops = NULL;
}

void ir_sort_blocks(IrFunction *function, Arena *scratch)
{
    forget_graph(function);
    if (function->blocks.count < 2)
        return;
    Arena mark = *scratch;
    Search search = search_blocks(function, scratch);
    BlockId *order = search.preorder;
    bool is_sorted = search.reached == function->blocks.count;
    for (uint32_t i = 0; i < search.reached; i++) {
        order[i] = search.postorder[search.reached - 1 - i];
        is_sorted &= order[i] == i;
    }
    if (!is_sorted)
        ir_renumber_blocks(function, order, search.reached, scratch);
    arena_rewind(scratch, &mark);
}

static void renumber_predecessors(IrFunction *function, IrBlock *block, const BlockId *renamed)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < block->predecessors.count; i++) {
        BlockId predecessor = renamed[block->predecessors.items[i]];
        if (predecessor == NO_BLOCK)
            continue;
        if (kept != i) {
            vec_foreach (const ValueId, id, &block->phis) {
                IrValue *phi = ir_value(function, *id);
                if (phi->op == IR_PHI)
                    phi->operands[kept] = phi->operands[i];
            }
        }
        block->predecessors.items[kept++] = predecessor;
    }
    if (kept == block->predecessors.count)
        return;
    block->predecessors.count = kept;
    vec_foreach (const ValueId, id, &block->phis)
        if (ir_value(function, *id)->op == IR_PHI)
            ir_value(function, *id)->operand_count = kept;
}

static void move_values(IrFunction *function, const IdVec *values, BlockId block)
{
    vec_foreach (const ValueId, id, values) {
        IrValue *value = ir_value(function, *id);
        if (value->op != IR_FORWARD)
            value->block = block;
    }
}

static BlockId *move_edges(IdVec *edges, BlockId *room)
{
    for (uint32_t i = 0; i < edges->count; i++)
        room[i] = edges->items[i];
    *edges = (IdVec){room, edges->count, edges->count};
    return room + edges->count;
}

/* In the order of their blocks, which is how they are walked. */
static void pack_edges(IrFunction *function)
{
    size_t count = 0;
    vec_foreach (const IrBlock, block, &function->blocks)
        count += block->predecessors.count + block->successors.count;
    BlockId *room = arena_array(function->arena, BlockId, count);
    vec_foreach (IrBlock, block, &function->blocks)
        room = move_edges(&block->successors, move_edges(&block->predecessors, room));
}

void ir_renumber_blocks(IrFunction *function, const BlockId *order, uint32_t count, Arena *scratch)
{
    Arena mark = *scratch;
    const IrBlock *old = arena_copy(scratch, function->blocks.items, function->blocks.count * sizeof(IrBlock));
    BlockId *renamed = arena_all_ones(scratch, BlockId, function->blocks.count);
    for (BlockId id = 0; id < count; id++)
        renamed[order[id]] = id;

    forget_graph(function);
    function->blocks.count = count;
    for (BlockId id = 0; id < count; id++)
        *ir_block(function, id) = old[order[id]];
    if (count > FEW_BLOCKS)
        pack_edges(function);
    for (BlockId id = 0; id < count; id++) {
        IrBlock *block = ir_block(function, id);
        vec_foreach (BlockId, successor, &block->successors)
            *successor = renamed[*successor];
        renumber_predecessors(function, block, renamed);
        if (order[id] != id) {
            move_values(function, &block->phis, id);
            move_values(function, &block->code, id);
        }
    }
    arena_rewind(scratch, &mark);
}

/* A vertex in Lengauer and Tarjan's algorithm. Vertices are named by their preorder numbers. */
typedef struct Vertex {
    uint32_t semidominator;
    uint32_t dominator;
    uint32_t ancestor; /* In the forest of finished vertices; NO_BLOCK for a root. */
    uint32_t best;     /* The vertex with the least semidominator on the path up to `ancestor`. */
    uint32_t bucket;   /* The first vertex that this one semidominates. */
    uint32_t next_in_bucket;
} Vertex;

/* The vertex with the least semidominator between `start` and its root, which is left out. Compresses the path. */
static uint32_t best_ancestor(Vertex *vertices, uint32_t *stack, uint32_t start)
{
    if (vertices[start].ancestor == NO_BLOCK)
        return start;
    uint32_t depth = 0;
    for (uint32_t at = start; vertices[vertices[at].ancestor].ancestor != NO_BLOCK; at = vertices[at].ancestor)
        stack[depth++] = at;
    while (depth) {
        Vertex *vertex = &vertices[stack[--depth]];
        const Vertex *above = &vertices[vertex->ancestor];
        if (vertices[above->best].semidominator < vertices[vertex->best].semidominator)
            vertex->best = above->best;
        vertex->ancestor = above->ancestor;
    }
    return vertices[start].best;
}

static const Vertex *find_dominators(const IrFunction *function, const Search *search, Arena *arena)
{
    Vertex *vertices = arena_array(arena, Vertex, search->reached);
    uint32_t *stack = arena_array(arena, uint32_t, search->reached);
    for (uint32_t i = 0; i < search->reached; i++)
        vertices[i] = (Vertex){.semidominator = i, .ancestor = NO_BLOCK, .best = i, .bucket = NO_BLOCK};

    for (uint32_t i = search->reached - 1; i > 0; i--) {
        Vertex *vertex = &vertices[i];
        BlockId block = search->preorder[i];
        vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors) {
            if (search->nodes[*predecessor].number == NO_BLOCK)
                continue;
            uint32_t best = best_ancestor(vertices, stack, search->nodes[*predecessor].number);
            vertex->semidominator = MIN(vertex->semidominator, vertices[best].semidominator);
        }
        vertex->next_in_bucket = vertices[vertex->semidominator].bucket;
        vertices[vertex->semidominator].bucket = i;

        uint32_t parent = search->nodes[search->nodes[block].parent].number;
        vertex->ancestor = parent;
        for (uint32_t at = vertices[parent].bucket; at != NO_BLOCK; at = vertices[at].next_in_bucket) {
            uint32_t best = best_ancestor(vertices, stack, at);
            vertices[at].dominator = vertices[best].semidominator < parent ? best : parent;
        }
        vertices[parent].bucket = NO_BLOCK;
    }
    for (uint32_t i = 1; i < search->reached; i++)
        if (vertices[i].dominator != vertices[i].semidominator)
            vertices[i].dominator = vertices[vertices[i].dominator].dominator;
    return vertices;
}

static void number_tree(DominatorNode *tree)
{
    uint32_t next = 0;
    for (BlockId block = ENTRY_BLOCK;;) {
        tree[block].enter = next++;
        if (tree[block].first_child != NO_BLOCK) {
            block = tree[block].first_child;
            continue;
        }
        for (; tree[block].next_sibling == NO_BLOCK; block = tree[block].parent) {
            tree[block].leave = next;
            if (block == ENTRY_BLOCK)
                return;
        }
        tree[block].leave = next;
        block = tree[block].next_sibling;
    }
}

/* From each node's parent. */
static void link_tree(DominatorNode *tree, uint32_t count)
{
    for (BlockId block = count - 1; block != ENTRY_BLOCK; block--) {
        if (tree[block].parent == NO_BLOCK)
            continue;
        tree[block].next_sibling = tree[tree[block].parent].first_child;
        tree[tree[block].parent].first_child = block;
    }
    number_tree(tree);
}

const DominatorNode *ir_find_dominators(const IrFunction *function, Arena *arena)
{
    DominatorNode *tree = arena_all_ones(arena, DominatorNode, function->blocks.count);
    Arena mark = *arena;
    Search search = search_blocks(function, arena);
    const Vertex *vertices = find_dominators(function, &search, arena);
    for (uint32_t i = 1; i < search.reached; i++)
        tree[search.preorder[i]].parent = search.preorder[vertices[i].dominator];
    link_tree(tree, function->blocks.count);
    arena_rewind(arena, &mark);
    return tree;
}

/* A node of a growing tree. The leaps are spaced so that any ancestor is a logarithmic number of steps away. */
typedef struct Rung {
    BlockId parent;
    BlockId leap;
    uint32_t depth;
} Rung;

static Rung rung_below(const Rung *rungs, BlockId parent)
{
    const Rung *near = &rungs[parent], *far = &rungs[near->leap];
    bool are_equal_leaps = near->depth - far->depth == far->depth - rungs[far->leap].depth;
    return (Rung){parent, are_equal_leaps ? far->leap : parent, near->depth + 1};
}

static BlockId climb(const Rung *rungs, BlockId block, uint32_t depth)
{
    while (rungs[block].depth > depth)
        block = rungs[rungs[block].leap].depth >= depth ? rungs[block].leap : rungs[block].parent;
    return block;
}

static BlockId common_ancestor(const Rung *rungs, BlockId a, BlockId b)
{
    a = climb(rungs, a, rungs[b].depth);
    b = climb(rungs, b, rungs[a].depth);
    while (a != b) {
        bool may_leap = rungs[a].leap != rungs[b].leap;
        a = may_leap ? rungs[a].leap : rungs[a].parent;
        b = may_leap ? rungs[b].leap : rungs[b].parent;
    }
    return a;
}

typedef struct BackEdge {
    BlockId from;
    BlockId to;
} BackEdge;

/* Sorted blocks need no search: one pass finds the dominators of their forward edges. Those hold for the whole graph
 * unless a back edge goes round one, as it can only in a cycle with several entries. Returns whether they do. */
static bool follow_forward_edges(const IrFunction *function, DominatorNode *tree, Arena *arena)
{
    Rung *rungs = arena_array(arena, Rung, function->blocks.count);
    VEC(BackEdge) back_edges = {0};
    rungs[ENTRY_BLOCK] = (Rung){0};
    for (BlockId block = 1; block < function->blocks.count; block++) {
        BlockId parent = NO_BLOCK;
        vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors) {
            if (*predecessor >= block)
                vec_push(arena, &back_edges, (BackEdge){*predecessor, block});
            else
                parent = parent == NO_BLOCK ? *predecessor : common_ancestor(rungs, parent, *predecessor);
        }
        if (parent == NO_BLOCK)
            return false;
        rungs[block] = rung_below(rungs, parent);
        tree[block].parent = parent;
    }
    link_tree(tree, function->blocks.count);
    vec_foreach (const BackEdge, edge, &back_edges)
        if (!ir_dominates(tree, tree[edge->to].parent, edge->from))
            return false;
    return true;
}

const DominatorNode *ir_dominators(IrFunction *function)
{
    if (function->analyses.dominators)
        return function->analyses.dominators;
    Arena *arena = function->arena, start = *arena;
    DominatorNode *tree = arena_all_ones(arena, DominatorNode, function->blocks.count);
    Arena mark = *arena;
    bool is_right = follow_forward_edges(function, tree, arena);
    arena_rewind(arena, is_right ? &mark : &start);
    return function->analyses.dominators = is_right ? tree : ir_find_dominators(function, arena);
}

/* While loops are being found, inner ones first, each is named by its header. */
typedef struct Nesting {
    BlockId enclosing; /* The header of the innermost loop around the block, other than its own. */
    BlockId outermost; /* Leads, in steps, to the outermost such header so far. */
    uint32_t size;     /* For a header, the loops in its nest; 0 for other blocks. */
} Nesting;

/* The entry, which is in no loop, stands for none. */
static BlockId outermost_header(Nesting *nest, BlockId block)
{
    while (nest[block].outermost) {
        BlockId next = nest[block].outermost;
        if (nest[next].outermost)
            nest[block].outermost = nest[next].outermost;
        block = next;
    }
    return block;
}

/* Claims the blocks that reach the latches in `work`, stepping over each inner loop at once. */
static void claim_loop_body(const IrFunction *function, Nesting *nest, BlockId header, IdVec *work, Arena *arena)
{
    nest[header].size = 1;
    while (work->count) {
        BlockId block = outermost_header(nest, vec_pop(work));
        if (block == header)
            continue;
        nest[block].enclosing = nest[block].outermost = header;
        nest[header].size += nest[block].size;
        vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors)
            vec_push(arena, work, *predecessor);
    }
}

static void number_loops(IrLoops *loops, const Nesting *nest, uint32_t block_count)
{
    /* Until a loop's last child is numbered, `last_descendant` is the last number given out within it. */
    for (BlockId block = 1; block < block_count; block++) {
        LoopId around = loops->of_block[block] = loops->of_block[nest[block].enclosing];
        if (!nest[block].size)
            continue;
        IrLoop *parent = &loops->loops[around];
        LoopId loop = parent->last_descendant + 1;
        parent->last_descendant += nest[block].size;
        loops->loops[loop] =
            (IrLoop){.header = block, .parent = around, .last_descendant = loop, .depth = parent->depth + 1};
        loops->of_block[block] = loop;
    }
}

/* Leaves in `of_block` whether each block is a header. */
static void count_loops(const IrFunction *function, const DominatorNode *dominators, IrLoops *loops)
{
    for (BlockId block = 0; block < function->blocks.count; block++) {
        bool is_header = false;
        vec_foreach (const BlockId, predecessor, &ir_block(function, block)->predecessors) {
            if (*predecessor < block)
                continue;
            bool closes_loop = ir_dominates(dominators, block, *predecessor);
            is_header |= closes_loop;
            loops->is_reducible &= closes_loop;
        }
        loops->of_block[block] = is_header;
        loops->count += is_header;
    }
}

static void nest_loops(const IrFunction *function, const DominatorNode *dominators, IrLoops *loops, Arena *arena)
{
    Arena mark = *arena;
    uint32_t count = function->blocks.count;
    Nesting *nest = arena_zeroed(arena, Nesting, count);
    IdVec work = {0};
    for (BlockId header = count - 1; header != ENTRY_BLOCK; header--) {
        if (!loops->of_block[header])
            continue;
        vec_foreach (const BlockId, predecessor, &ir_block(function, header)->predecessors)
            if (ir_dominates(dominators, header, *predecessor))
                vec_push(arena, &work, *predecessor);
        claim_loop_body(function, nest, header, &work, arena);
    }
    number_loops(loops, nest, count);
    arena_rewind(arena, &mark);
}

IrLoops ir_loops(IrFunction *function)
{
    if (function->analyses.loops)
        return *function->analyses.loops;
    const DominatorNode *dominators = ir_dominators(function);
    Arena *arena = function->arena;
    IrLoops loops = {.count = 1, .of_block = arena_array(arena, LoopId, function->blocks.count), .is_reducible = true};
    count_loops(function, dominators, &loops);
    loops.loops = arena_zeroed(arena, IrLoop, loops.count);
    if (loops.count > 1)
        nest_loops(function, dominators, &loops, arena);
    function->analyses.loops = arena_copy(arena, &loops, sizeof loops);
    return loops;
}

bool ir_has_cycles(const IrFunction *function)
{
    for (BlockId block = 0; block < function->blocks.count; block++)
        vec_foreach (const BlockId, successor, &ir_block(function, block)->successors)
            if (*successor <= block)
                return true;
    return false;
}
