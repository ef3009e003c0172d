/* SSA construction. Phis go on the iterated dominance frontiers of each variable's writes,
 * and one walk of the dominator tree then gives each read and phi operand its value. A variable that
 * is only read where it was just written costs nothing more. */
#include "ir/variables.h"

#include "ir/cfg.h"

#define NO_ENTRY UINT32_MAX

/* One variable in one block. */
typedef struct Entry {
    VariableId variable;
    BlockId block;
    ValueId stand_in; /* For what it holds on entry, if that was read. */
    ValueId phi;
    ValueId last_write;
    ValueId outer; /* During the walk, what it held before this block. */
    uint32_t next_in_block;
    uint32_t next_write;
} Entry;

typedef struct Variable {
    TypeId type;
    uint32_t first_write;
    ValueId current; /* During the walk. */
    bool is_read_on_entry;
    BlockId scope; /* A block whose write comes before every read, so that no phi is needed outside it; or NO_BLOCK. */
} Variable;

struct IrVariables {
    IrFunction *function;
    Arena *arena;
    VEC(Variable) variables;
    VEC(Entry) entries;
    IdTable entry_ids;
};

typedef struct EntryKey {
    const IrVariables *variables;
    VariableId variable;
    BlockId block;
} EntryKey;

IrVariables *ir_variables_new(IrFunction *function, Arena *arena)
{
    IrVariables *variables = arena_array(arena, IrVariables, 1);
    *variables = (IrVariables){.function = function, .arena = arena};
    return variables;
}

VariableId ir_new_variable(IrVariables *variables, TypeId type)
{
    vec_push(variables->arena, &variables->variables,
             (Variable){.type = type, .first_write = NO_ENTRY, .scope = NO_BLOCK});
    return variables->variables.count - 1;
}

TypeId ir_variable_type(const IrVariables *variables, VariableId variable)
{
    return variables->variables.items[variable].type;
}

static bool entry_matches(const void *data, uint32_t id)
{
    const EntryKey *key = data;
    const Entry *entry = &key->variables->entries.items[id];
    return entry->variable == key->variable && entry->block == key->block;
}

static Entry *entry_for(IrVariables *variables, VariableId variable, BlockId block)
{
    uint32_t hash = hash_mix(variable, (uint64_t)block << 32);
    uint32_t id = id_table_find(&variables->entry_ids, hash, entry_matches, &(EntryKey){variables, variable, block});
    if (id == ID_TABLE_MISSING) {
        id = variables->entries.count;
        vec_push(variables->arena, &variables->entries, (Entry){.variable = variable, .block = block});
        id_table_add(variables->arena, &variables->entry_ids, hash, id);
    }
    return &variables->entries.items[id];
}

void ir_write_variable(IrVariables *variables, VariableId variable, BlockId block, ValueId value)
{
    Entry *entry = entry_for(variables, variable, block);
    if (!entry->last_write) {
        entry->next_write = variables->variables.items[variable].first_write;
        variables->variables.items[variable].first_write = (uint32_t)(entry - variables->entries.items);
    }
    entry->last_write = value;
}

ValueId ir_read_variable(IrVariables *variables, VariableId variable, BlockId block)
{
    Entry *entry = entry_for(variables, variable, block);
    Variable *info = &variables->variables.items[variable];
    if (entry->last_write)
        return entry->last_write;
    if (block == ENTRY_BLOCK)
        return ir_undef(variables->function, info->type);
    if (!entry->stand_in)
        entry->stand_in = ir_new_value(variables->function, &(IrValue){.type = info->type, .block = block});
    info->is_read_on_entry = true;
    return entry->stand_in;
}

static bool is_reachable(const DominatorNode *tree, BlockId block)
{
    return block == ENTRY_BLOCK || tree[block].parent != NO_BLOCK;
}

/* Each block's dominance frontier, less what it reaches through the header of a loop around it. Iterating these gives
 * the same blocks, and in a nest of loops they don't grow with its depth. */
static const IdVec *dominance_frontiers(const IrFunction *function, const DominatorNode *tree, Arena *arena)
{
    uint32_t count = function->blocks.count;
    IdVec *frontiers = arena_zeroed(arena, IdVec, count);
    BlockId *header_of = arena_all_ones(arena, BlockId, count), *preorder = arena_array(arena, BlockId, count);
    for (BlockId block = 0; block < count; block++)
        if (is_reachable(tree, block))
            preorder[tree[block].enter] = block;

    for (uint32_t position = tree[ENTRY_BLOCK].leave; position--;) {
        BlockId join = preorder[position];
        vec_foreach (const BlockId, predecessor, &ir_block(function, join)->predecessors) {
            for (BlockId at = *predecessor; is_reachable(tree, *predecessor) && at != tree[join].parent;) {
                if (header_of[at] != NO_BLOCK) {
                    if (header_of[header_of[at]] != NO_BLOCK)
                        header_of[at] = header_of[header_of[at]];
                    at = header_of[at];
                    continue;
                }
                if (frontiers[at].count && vec_last(&frontiers[at]) == join)
                    break;
                vec_push(arena, &frontiers[at], join);
                if (at != join && ir_dominates(tree, join, at))
                    header_of[at] = join;
                at = tree[at].parent;
            }
        }
    }
    return frontiers;
}

static bool is_within(const DominatorNode *tree, BlockId scope, BlockId block)
{
    return scope == NO_BLOCK || (block != scope && ir_dominates(tree, scope, block));
}

/* Without these, the counter of each loop in a nest would get a phi in every loop around it. */
static void find_scopes(IrVariables *variables, const DominatorNode *tree)
{
    vec_foreach (const Entry, entry, &variables->entries) {
        BlockId *scope = &variables->variables.items[entry->variable].scope;
        if (entry->last_write && (*scope == NO_BLOCK || tree[entry->block].enter < tree[*scope].enter))
            *scope = entry->block;
    }
    vec_foreach (const Entry, entry, &variables->entries) {
        BlockId *scope = &variables->variables.items[entry->variable].scope;
        if (entry->stand_in && !is_within(tree, *scope, entry->block))
            *scope = NO_BLOCK;
    }
}

static void place_phis(IrVariables *variables, VariableId variable, const DominatorNode *tree, const IdVec *frontiers,
                       IdVec *work)
{
    IrFunction *function = variables->function;
    const Variable *info = &variables->variables.items[variable];
    for (uint32_t at = info->first_write; at != NO_ENTRY; at = variables->entries.items[at].next_write)
        vec_push(variables->arena, work, variables->entries.items[at].block);
    while (work->count) {
        const IdVec *frontier = &frontiers[vec_pop(work)];
        vec_foreach (const BlockId, join, frontier) {
            if (!is_within(tree, info->scope, *join))
                continue;
            Entry *entry = entry_for(variables, variable, *join);
            if (entry->phi)
                continue;
            entry->phi = ir_new_phi(function, *join, info->type);
            ValueId undefined = ir_undef(function, info->type);
            for (uint32_t i = 0; i < ir_block(function, *join)->predecessors.count; i++)
                ir_add_phi_operand(function, entry->phi, undefined);
            if (!entry->last_write)
                vec_push(variables->arena, work, *join);
        }
    }
}

typedef struct Edge {
    BlockId to;
    uint32_t index; /* Among its predecessors. */
    uint32_t next;
} Edge;

/* The lists that the walk reads, by block. */
typedef struct Walk {
    uint32_t *first_entry;
    uint32_t *first_phi_edge; /* Those out of the block that lead to new phis. */
    VEC(Edge) edges;
} Walk;

static Walk prepare_walk(IrVariables *variables)
{
    const IrFunction *function = variables->function;
    Walk walk = {
        .first_entry = arena_all_ones(variables->arena, uint32_t, function->blocks.count),
        .first_phi_edge = arena_all_ones(variables->arena, uint32_t, function->blocks.count),
    };
    /* Entries with phis go at the front of their block's list. */
    for (unsigned with_phi = 0; with_phi < 2; with_phi++) {
        for (uint32_t id = 0; id < variables->entries.count; id++) {
            Entry *entry = &variables->entries.items[id];
            if ((entry->phi != NO_VALUE) == with_phi) {
                entry->next_in_block = walk.first_entry[entry->block];
                walk.first_entry[entry->block] = id;
            }
        }
    }
    for (BlockId block = 0; block < function->blocks.count; block++) {
        if (walk.first_entry[block] == NO_ENTRY || !variables->entries.items[walk.first_entry[block]].phi)
            continue;
        const IdVec *predecessors = &ir_block(function, block)->predecessors;
        for (uint32_t i = 0; i < predecessors->count; i++) {
            vec_push(variables->arena, &walk.edges, (Edge){block, i, walk.first_phi_edge[predecessors->items[i]]});
            walk.first_phi_edge[predecessors->items[i]] = walk.edges.count - 1;
        }
    }
    return walk;
}

static ValueId current_value(const IrVariables *variables, VariableId variable)
{
    const Variable *info = &variables->variables.items[variable];
    return info->current ? ir_resolve(variables->function, info->current) : ir_undef(variables->function, info->type);
}

static void enter_block(IrVariables *variables, const Walk *walk, BlockId block)
{
    Entry *entries = variables->entries.items;
    for (uint32_t at = walk->first_entry[block]; at != NO_ENTRY; at = entries[at].next_in_block) {
        Entry *entry = &entries[at];
        Variable *info = &variables->variables.items[entry->variable];
        entry->outer = info->current;
        if (entry->phi)
            info->current = entry->phi;
        if (entry->stand_in) {
            ValueId value = current_value(variables, entry->variable);
            if (value != entry->stand_in)
                ir_replace(variables->function, entry->stand_in, value);
        }
        if (entry->last_write)
            info->current = entry->last_write;
    }
    for (uint32_t id = walk->first_phi_edge[block]; id != NO_ENTRY; id = walk->edges.items[id].next) {
        Edge edge = walk->edges.items[id];
        for (uint32_t at = walk->first_entry[edge.to]; at != NO_ENTRY && entries[at].phi;
             at = entries[at].next_in_block) {
            ValueId value = current_value(variables, entries[at].variable);
            ir_value(variables->function, entries[at].phi)->operands[edge.index] = value;
        }
    }
}

static void leave_block(IrVariables *variables, const Walk *walk, BlockId block)
{
    const Entry *entries = variables->entries.items;
    for (uint32_t at = walk->first_entry[block]; at != NO_ENTRY; at = entries[at].next_in_block)
        variables->variables.items[entries[at].variable].current = entries[at].outer;
}

static void rename_variables(IrVariables *variables, const DominatorNode *tree)
{
    Walk walk = prepare_walk(variables);
    for (BlockId block = ENTRY_BLOCK; block != NO_BLOCK;) {
        enter_block(variables, &walk, block);
        BlockId next = tree[block].first_child;
        for (; next == NO_BLOCK && block != NO_BLOCK; block = tree[block].parent) {
            leave_block(variables, &walk, block);
            next = tree[block].next_sibling;
        }
        block = next;
    }
}

void ir_finish_variables(IrVariables *variables)
{
    IrFunction *function = variables->function;
    const DominatorNode *tree = ir_find_dominators(function, variables->arena);
    const IdVec *frontiers = dominance_frontiers(function, tree, variables->arena);
    IdVec work = {0};
    find_scopes(variables, tree);
    for (VariableId variable = 0; variable < variables->variables.count; variable++)
        if (variables->variables.items[variable].is_read_on_entry)
            place_phis(variables, variable, tree, frontiers, &work);
    rename_variables(variables, tree);

    /* What is left was read in unreachable code. */
    vec_foreach (const Entry, entry, &variables->entries)
        if (entry->stand_in && ir_value(function, entry->stand_in)->op == IR_NONE)
            ir_replace(function, entry->stand_in, ir_undef(function, ir_variable_type(variables, entry->variable)));
    ir_resolve_all(function);
}
