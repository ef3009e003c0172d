/* llvm.global_ctors and llvm.global_dtors. Each becomes a kernel of one work-item, which the runtime launches as it
 * loads or unloads the code object. */
#include <stdlib.h>

#include "front/text/parser.h"
#include "ir/module.h"

typedef struct Constructor {
    uint64_t rank; /* Its priority, then its place in the list. */
    ValueId function;
} Constructor;

static int by_rank(const void *a, const void *b)
{
    return ((const Constructor *)a)->rank < ((const Constructor *)b)->rank ? -1 : 1;
}

/* Unlike LLVM's it is not weak: it runs only this module's list, so linking two must be an error. */
static IrFunction *new_kernel(Parser *parser, bool destroys)
{
    Text name = text_from(destroys ? "amdgcn.device.fini" : "amdgcn.device.init");
    if (ir_find_global(parser->module, name) != NO_GLOBAL)
        fail_here(parser, "'@%.*s' is defined twice", TEXT_ARGS(name));
    GlobalId id = ir_add_global(parser->module, name, here(parser));
    IrGlobal *global = ir_global(parser->module, id);
    global->is_defined = global->is_dso_local = true;
    global->visibility = VISIBILITY_PROTECTED;
    IrFunction *kernel = ir_new_function(parser->module, id, &(IrSignature){.convention = CONVENTION_KERNEL}, 0);
    kernel->attributes =
        (IrAttributes){.min_group_size = 1, .max_group_size = 1, .kernel_kind = text_from(destroys ? "fini" : "init")};
    return kernel;
}

void parse_constructors(Parser *parser, bool destroys)
{
    IrFunction *kernel = new_kernel(parser, destroys);
    Source *source = &parser->source;
    *source = (Source){.builder = {kernel, ir_new_block(kernel), here(parser)}, .scratch = parser->scratch};
    advance(parser);
    expect(parser, '=');
    if (at_word(parser, "external")) {
        ir_global(parser->module, kernel->global)->is_dead = true;
        skip_entity(parser);
        return;
    }
    expect_word(parser, "appending");
    parse_address_space(parser);
    expect_word(parser, "global");
    TypeId type = parse_type(parser);
    parser->locals = &(Locals){.names.arena = parser->scratch};
    ValueId list = parse_constant(parser, type);
    parser->locals = NULL;

    uint32_t count = ir_type(kernel, type)->count;
    Constructor *entries = arena_array(parser->scratch, Constructor, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t priority;
        source_extract(source, list, (uint32_t[]){i, 1}, 2); /* Checks the types. */
        ValueId entry = ir_extract(&source->builder, list, i);
        if (!ir_match_constant(kernel, ir_extract(&source->builder, entry, 0), &priority))
            source_fail(source, "a priority must be a number");
        entries[i] = (Constructor){priority << 32 | i, ir_extract(&source->builder, entry, 1)};
    }
    if (count)
        qsort(entries, count, sizeof *entries, by_rank);
    for (uint32_t i = 0; i < count; i++) {
        ValueId function = entries[destroys ? count - 1 - i : i].function;
        if (!ir_is_constant(kernel, function, 0))
            source_call(source, IR_CALL, &(IrCall){0}, &function, 0);
    }
    source_return(source, NO_VALUE);
    source_finish(source);
    ir_global(parser->module, kernel->global)->is_dead = !count;
}
