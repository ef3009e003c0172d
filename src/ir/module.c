#include "ir/module.h"

#include "ir/build.h"

IrModule *ir_new_module(Arena *arena)
{
    IrModule *module = arena_array(arena, IrModule, 1);
    *module = (IrModule){.job = arena->job, .arena = arena};
    type_table_init(&module->types, arena);
    return module;
}

typedef struct NameKey {
    const IrModule *module;
    Text name;
} NameKey;

static bool name_matches(const void *data, uint32_t id)
{
    const NameKey *key = data;
    return text_equals(ir_global(key->module, id)->name, key->name);
}

GlobalId ir_find_global(const IrModule *module, Text name)
{
    return id_table_find(&module->global_names, hash_text(name), name_matches, &(NameKey){module, name});
}

GlobalId ir_add_global(IrModule *module, Text name, Place place)
{
    GlobalId id = module->globals.count;
    vec_push(module->arena, &module->globals, (IrGlobal){.name = name, .place = place});
    id_table_add(module->arena, &module->global_names, hash_text(name), id);
    return id;
}

IrFunction *ir_new_function(IrModule *module, GlobalId global, const IrSignature *signature, uint32_t expected_values)
{
    Arena *arena = module->arena;
    uint32_t count = signature->parameter_count;
    IrFunction *function = arena_array(arena, IrFunction, 1);
    *function = (IrFunction){.module = module, .arena = arena, .global = global, .signature = *signature};
    function->signature.parameters = arena_copy(arena, signature->parameters, count * sizeof(IrParameter));
    ir_global(module, global)->function = function;

    vec_reserve(arena, &function->values, 1 + count + expected_values);
    ir_new_value(function, &(IrValue){.op = IR_NONE, .block = NO_BLOCK});
    for (uint32_t i = 0; i < count; i++) {
        ir_new_value(function, &(IrValue){.op = IR_ARGUMENT,
                                          .type = signature->parameters[i].type,
                                          .block = NO_BLOCK,
                                          .place = ir_global(module, global)->place,
                                          .index = i});
    }
    return function;
}
