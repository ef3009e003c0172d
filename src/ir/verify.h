/* Checking the IR. */
#pragma once

#include "ir/cfg.h"

typedef enum IrForm {
    FORM_SOURCE,  /* As a user gave it: a fault is their error. */
    FORM_GENERAL, /* As passes leave it: a fault is a bug. Calls and returns may have been lowered. */
    FORM_LEGAL,   /* The same, with only the types of src/lower/legal.h. */
} IrForm;

/* The number and types of its operands, and its own type. It need not be in the function yet. */
void ir_check_instruction(const IrFunction *function, const IrValue *value, IrForm form);

/* That each definition dominates its uses. Each block must come after its dominators. */
void ir_check_dominance(const IrFunction *function, const DominatorNode *tree, IrForm form, Arena *scratch);

/* Both of those, and that blocks, edges and phis agree. */
void ir_verify(const IrFunction *function, IrForm form, Arena *scratch);

/* Ends the job with an error or an internal error, as the form has it. */
#define ir_reject(function, form, place, ...)                                                                          \
    ((form) == FORM_SOURCE ? job_fail((function)->module->job, place, __VA_ARGS__)                                     \
                           : job_bug((function)->module->job, place, __VA_ARGS__))
