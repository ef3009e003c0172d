/* Places the LDS variables that callable functions use, so that each kernel pays only for those that it can reach.
 *
 * They are stacked, those that most kernels reach first. A variable gets a fixed address if all of its kernels have
 * come to the same height. Otherwise each kernel puts it where it likes, and functions find that in a table.
 *
 * The kernels with unknown callees all reach the same variables that way. For those, one pool stands for them all. */
#include <stdlib.h>

#include "abi/lds.h"
#include "ir/module.h"

typedef struct Cell {
    uint32_t column;
    GlobalId variable;
    uint32_t address;
} Cell;

/* A kernel, or the pool. */
typedef struct User {
    uint32_t top;
    VEC(Cell) cells;
    uint32_t placed_cells;
    bool has_dynamic;
} User;

typedef struct Shared {
    GlobalId id;
    uint32_t alignment;
    bool is_pooled;
    IdVec users;
} Shared;

typedef struct Sharing {
    Program *program;
    Arena *scratch;
    GlobalId pool;     /* Its number among the users: one past the globals. */
    User *users;       /* By GlobalId. */
    Shared *variables; /* By GlobalId. */
    IdVec *named;      /* For each function, the shared variables that it names. */
    GlobalId *visitor; /* For each function, the last kernel that reached it. */
    IdVec kernels;
    IdVec work;
    uint32_t columns;
} Sharing;

bool find_shared_lds(Program *program)
{
    const IrModule *module = program->module;
    program->lds_addresses = arena_all_ones(module->arena, uint32_t, module->globals.count);
    bool any = false;
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrGlobal *global = ir_global(module, id);
        FunctionSummary *summary = &program->functions[id];
        if (!ir_has_body(global))
            continue;
        bool is_kernel = ir_is_entry_point(global->function);
        summary->lds_size = is_kernel ? global->function->attributes.reserved_lds : 0;
        if (summary->lds_size > program->target->lds_size)
            job_fail(module->job, global->place, "\"amdgpu-lds-size\" is above the %u bytes that %s has",
                     program->target->lds_size, program->target->name);
        vec_foreach (const ValueId, value, &global->function->addresses) {
            if (!is_kernel && lds_variable(global->function, *value)) {
                program->lds_addresses[ir_value(global->function, *value)->global] = 0;
                any = summary->reaches_shared_lds = true;
            }
        }
    }
    return any;
}

/* Who reaches what. */

static bool uses_pool(const Sharing *sharing, GlobalId user)
{
    return user != sharing->pool && sharing->program->functions[user].reaches_unknown_callees;
}

static void note_variables(Sharing *sharing, GlobalId function, GlobalId user)
{
    vec_foreach (const GlobalId, id, &sharing->named[function]) {
        Shared *variable = &sharing->variables[*id];
        if (is_dynamic_lds(ir_global(sharing->program->module, *id))) {
            sharing->users[user].has_dynamic = true;
        } else if (!(variable->is_pooled && uses_pool(sharing, user)) &&
                   !(variable->users.count && vec_last(&variable->users) == user)) {
            variable->is_pooled |= user == sharing->pool;
            vec_push(sharing->scratch, &variable->users, user);
        }
    }
}

static void visit_from_kernel(Sharing *sharing, GlobalId kernel)
{
    const FunctionSummary *functions = sharing->program->functions;
    vec_push(sharing->scratch, &sharing->work, kernel);
    while (sharing->work.count) {
        GlobalId id = vec_pop(&sharing->work);
        note_variables(sharing, id, kernel);
        vec_foreach (const GlobalId, callee, &functions[id].callees) {
            bool is_in_pool = functions[*callee].is_indirect_target && uses_pool(sharing, kernel);
            if (functions[*callee].reaches_shared_lds && !is_in_pool && sharing->visitor[*callee] != kernel) {
                sharing->visitor[*callee] = kernel;
                vec_push(sharing->scratch, &sharing->work, *callee);
            }
        }
    }
}

static void find_users(Sharing *sharing)
{
    const Program *program = sharing->program;
    User *pool = &sharing->users[sharing->pool];
    bool has_pool = false;
    for (GlobalId id = 0; id < sharing->pool; id++) {
        const IrGlobal *global = ir_global(program->module, id);
        sharing->variables[id] = (Shared){id, .alignment = lds_alignment(global)};
        if (!ir_has_body(global))
            continue;
        vec_foreach (const ValueId, value, &global->function->addresses) {
            GlobalId variable = ir_value(global->function, *value)->global;
            if (lds_variable(global->function, *value) && program->lds_addresses[variable] != NOT_SHARED)
                vec_push(sharing->scratch, &sharing->named[id], variable);
        }
        if (!ir_is_entry_point(global->function))
            continue;
        vec_push(sharing->scratch, &sharing->kernels, id);
        sharing->users[id].top = program->functions[id].lds_size;
        has_pool |= uses_pool(sharing, id);
        pool->top = MAX(pool->top, uses_pool(sharing, id) ? sharing->users[id].top : 0);
    }
    for (GlobalId id = 0; has_pool && id < sharing->pool; id++)
        if (program->functions[id].is_indirect_target)
            note_variables(sharing, id, sharing->pool);
    vec_foreach (const GlobalId, kernel, &sharing->kernels)
        visit_from_kernel(sharing, *kernel);
}

/* Placing them. */

/* The linker's own tables have taken the kernels' ids. */
static bool may_use_table(const Sharing *sharing)
{
    return !sharing->program->module->has_lds_tables;
}

/* The one address that costs its users nothing, or else a new column that each of them is to fill. */
static uint32_t choose_address(Sharing *sharing, const Shared *variable)
{
    uint32_t lowest = UINT32_MAX, highest = 0;
    vec_foreach (const GlobalId, user, &variable->users) {
        uint32_t address = round_up(sharing->users[*user].top, variable->alignment);
        lowest = MIN(lowest, address);
        highest = MAX(highest, address);
    }
    if (lowest < highest && may_use_table(sharing)) {
        vec_foreach (const GlobalId, user, &variable->users)
            vec_push(sharing->scratch, &sharing->users[*user].cells, (Cell){sharing->columns, variable->id, 0});
        return IN_LDS_TABLE + sharing->columns++;
    }
    uint32_t end = highest;
    stack_lds(sharing->program, ir_global(sharing->program->module, variable->id), &end);
    vec_foreach (const GlobalId, user, &variable->users)
        sharing->users[*user].top = end;
    return highest;
}

static void fill_cells(const Sharing *sharing, User *user)
{
    for (; user->placed_cells < user->cells.count; user->placed_cells++) {
        Cell *cell = &user->cells.items[user->placed_cells];
        cell->address = stack_lds(sharing->program, ir_global(sharing->program->module, cell->variable), &user->top);
    }
}

static int compare_variables(const void *a, const void *b)
{
    const Shared *left = a, *right = b;
    if (left->users.count != right->users.count)
        return left->users.count > right->users.count ? -1 : 1;
    if (left->alignment != right->alignment)
        return left->alignment > right->alignment ? -1 : 1;
    return left->id < right->id ? -1 : 1;
}

static void place_static(Sharing *sharing, bool pooled)
{
    Program *program = sharing->program;
    VEC(Shared) order = {0};
    for (GlobalId id = 0; id < sharing->pool; id++)
        if (program->lds_addresses[id] != NOT_SHARED && sharing->variables[id].is_pooled == pooled &&
            !is_dynamic_lds(ir_global(program->module, id)))
            vec_push(sharing->scratch, &order, sharing->variables[id]);
    if (order.count)
        qsort(order.items, order.count, sizeof *order.items, compare_variables);
    vec_foreach (const Shared, variable, &order)
        program->lds_addresses[variable->id] = choose_address(sharing, variable);
}

/* The dynamic variables are placed as one, with the alignment of the most aligned, above each kernel's own. */
static void place_dynamic(Sharing *sharing)
{
    Program *program = sharing->program;
    Shared all = {.id = NO_GLOBAL};
    for (GlobalId id = 0; id < sharing->pool; id++) {
        const IrGlobal *variable = ir_global(program->module, id);
        if (variable->space == SPACE_LDS && !variable->function && is_dynamic_lds(variable) &&
            lds_alignment(variable) > all.alignment)
            all = (Shared){id, .alignment = lds_alignment(variable)};
    }
    vec_foreach (const GlobalId, kernel, &sharing->kernels) {
        User *user = &sharing->users[*kernel];
        if (!user->has_dynamic && !(uses_pool(sharing, *kernel) && sharing->users[sharing->pool].has_dynamic))
            continue;
        user->top = own_lds_end(ir_global(program->module, *kernel)->function, program, user->top, sharing->scratch);
        vec_push(sharing->scratch, &all.users, *kernel);
    }
    uint32_t address = all.users.count ? choose_address(sharing, &all) : 0;
    for (GlobalId id = 0; id < sharing->pool; id++)
        if (program->lds_addresses[id] != NOT_SHARED && is_dynamic_lds(ir_global(program->module, id)))
            program->lds_addresses[id] = address;
    vec_foreach (const GlobalId, kernel, &all.users) {
        fill_cells(sharing, &sharing->users[*kernel]);
        program->functions[*kernel].dynamic_lds_start = sharing->users[*kernel].top;
        program->functions[*kernel].has_dynamic_lds = true;
    }
}

/* The table. */

/* Only the stretch from the first of its cells to the last is stored. Returns where column 0 would be. */
static uint32_t add_row(const Sharing *sharing, IdVec *table, const User *inherited, const User *own)
{
    const User *parts[] = {inherited, own};
    uint32_t row = table->count - (inherited->cells.count ? inherited : own)->cells.items->column;
    for (unsigned i = 0; i < COUNT_OF(parts); i++) {
        vec_foreach (const Cell, cell, &parts[i]->cells) {
            while (table->count <= row + cell->column)
                vec_push(sharing->program->module->arena, table, 0);
            table->items[row + cell->column] = cell->address;
        }
    }
    return row;
}

static void define_table(Program *program, IrModule *module, const IdVec *table)
{
    Buffer name = {.arena = module->arena};
    buffer_format(&name, "amdcc.lds.table");
    while (ir_find_global(module, (Text){name.bytes, (uint32_t)name.length}) != NO_GLOBAL)
        buffer_format(&name, "_");
    program->lds_table = ir_add_global(module, (Text){name.bytes, (uint32_t)name.length}, NO_PLACE);
    IrGlobal *global = ir_global(module, program->lds_table);
    global->linkage = LINKAGE_INTERNAL;
    global->is_defined = global->is_constant = global->is_dso_local = true;
    global->space = SPACE_CONSTANT;
    global->alignment = sizeof *table->items;
    global->size = table->count * global->alignment;
    vec_push(module->arena, &global->data, (IrDatum){.size = global->size, .bytes = (const uint8_t *)table->items});

    FunctionSummary *summaries = arena_zeroed(module->arena, FunctionSummary, module->globals.count);
    program->functions = memcpy(summaries, program->functions, program->lds_table * sizeof *summaries);
    module->has_lds_tables = true;
}

static void make_table(const Sharing *sharing)
{
    Program *program = sharing->program;
    const User *pool = &sharing->users[sharing->pool], none = {0};
    IdVec table = {0};
    uint32_t pool_row = pool->cells.count ? add_row(sharing, &table, pool, &none) : 0;
    IrFunction *kernel = NULL;
    vec_foreach (const GlobalId, id, &sharing->kernels) {
        const User *user = &sharing->users[*id];
        kernel = ir_global(program->module, *id)->function;
        kernel->attributes.lds_kernel_id =
            user->cells.count ? add_row(sharing, &table, uses_pool(sharing, *id) ? pool : &none, user) : pool_row;
    }
    for (GlobalId id = 0; id < sharing->pool; id++)
        vec_foreach (const GlobalId, variable, &sharing->named[id])
            program->functions[id].uses_lds_kernel_id |= program->lds_addresses[*variable] >= IN_LDS_TABLE;
    if (kernel)
        define_table(program, kernel->module, &table);
}

bool place_shared_lds(Program *program, Arena *scratch)
{
    uint32_t count = program->module->globals.count;
    Sharing sharing = {program, scratch, .pool = count};
    sharing.users = arena_zeroed(scratch, User, count + 1);
    sharing.variables = arena_array(scratch, Shared, count);
    sharing.named = arena_zeroed(scratch, IdVec, count);
    sharing.visitor = arena_all_ones(scratch, GlobalId, count);
    find_users(&sharing);

    place_static(&sharing, true);
    fill_cells(&sharing, &sharing.users[sharing.pool]);
    vec_foreach (const GlobalId, kernel, &sharing.kernels)
        if (uses_pool(&sharing, *kernel))
            sharing.users[*kernel].top = sharing.users[sharing.pool].top;
    place_static(&sharing, false);
    vec_foreach (const GlobalId, kernel, &sharing.kernels) {
        fill_cells(&sharing, &sharing.users[*kernel]);
        program->functions[*kernel].lds_size = sharing.users[*kernel].top;
    }
    place_dynamic(&sharing);
    if (sharing.columns)
        make_table(&sharing);
    return sharing.columns;
}
