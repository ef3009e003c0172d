/* The form of the list of passes. pipeline.c holds the list, and runner.c runs it. */
#pragma once

#include "driver/compilation.h"

/* What a function is after a pass, which says how to print and verify it. */
typedef enum Stage {
    STAGE_IR,
    STAGE_LEGAL_IR,
    STAGE_MACHINE,
    STAGE_ALLOCATED, /* The allocation is in the scratch arena, which is therefore kept. */
    STAGE_PHYSICAL,
    STAGE_CODE,
    STAGE_OUTPUT,
} Stage;

typedef enum Condition {
    ALWAYS,
    OPTIMISING,
    IF_NAIVE, /* When optimising a function that `is_naive`. */
} Condition;

/* It has one of the four functions. Between two module passes, each function goes through all the others in turn. */
typedef struct Pass {
    const char *name;
    Stage stage;
    Condition condition;
    void (*on_module)(Compilation *compilation);
    void (*on_function)(Compilation *compilation);
    void (*on_ir)(IrFunction *function, Arena *scratch);
    void (*on_mir)(MirFunction *function, Arena *scratch);
    bool keeps_facts; /* Whether the known bits and uniformity in the function's Analyses still hold after it. */
} Pass;

/* The last has no name. */
extern const Pass passes[];

/* The one with no name if there is none. */
const Pass *find_pass(const char *name);

/* On the function in hand, if the pass applies to it. */
void run_pass(Compilation *compilation, const Pass *pass);
void print_after(Compilation *compilation, const Pass *pass, Buffer *out);

/* For STAGE_MACHINE to STAGE_CODE. */
static inline MirStage mir_stage(Stage stage)
{
    return (MirStage)(stage - STAGE_MACHINE);
}

static inline bool optimises_function(const Compilation *compilation)
{
    return !compilation->options->unoptimised &&
           !(compilation->function && compilation->function->attributes.no_optimise);
}
