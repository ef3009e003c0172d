/* One module on its way to the output. */
#pragma once

#include "amdcc/amdcc.h"
#include "driver/report.h"
#include "emit/write/output.h"
#include "regalloc/regalloc.h"

typedef struct Compilation {
    const amdcc_options *options;
    Arena *arena;         /* Lasts until the context next compiles. */
    Arena function_arena; /* Lasts while one function is turned into code. */
    Arena ir_arena;       /* Lasts until its instructions are selected. */
    Arena scratch;        /* Lasts for one pass. */
    Text source;          /* Empty if the module was built. */
    IrModule *module;
    Target target;
    Program program;
    Reporter reporter;
    Output *writer;
    Buffer output;

    /* The function in hand, as far as it has got. */
    IrFunction *function;
    MirFunction *mir;
    Allocation *allocation;
    Code code;

    VEC(Text) symbol_names; /* By GlobalId, as dumps spell them. */
    VEC(amdcc_pass_time) times;
    const char *pass; /* The one that is running. */
} Compilation;

/* target.c: settles the target and the limits from the options and the module, and checks that they suit it. */
void choose_target(Compilation *compilation);

/* runner.c: parses the source, unless there is a module already, and runs every pass. */
void run_pipeline(Compilation *compilation);

/* one_pass.c: reads the source as machine IR, and leaves in the output what the pass makes of it. */
void run_one_pass(Compilation *compilation, const char *name);

/* NULL past the last. A pass that runs twice is listed once. */
const char *pass_name(unsigned index);
