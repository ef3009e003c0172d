/* What the two halves of promote_allocas share: which allocas can become variables, and how each is laid out. */
#pragma once

#include "ir/variables.h"

typedef enum Layout {
    LAYOUT_MEMORY,  /* It stays an alloca. */
    LAYOUT_WHOLE,   /* One variable, always accessed as one type. */
    LAYOUT_SLOTS,   /* A variable for each stretch between the edges of its accesses. */
    LAYOUT_INDEXED, /* A variable for each dword; they make a vector where an index varies. */
} Layout;

typedef struct Slot {
    uint32_t offset;
    uint32_t size;
    VariableId variable;
} Slot;

typedef struct Local {
    struct Local *next;
    Layout layout;
    uint32_t size;
    uint32_t varying_accesses;
    bool is_unaligned; /* Some access with a varying offset may cross the edge of a dword. */
    TypeId whole_type;
    VariableId whole;
    uint8_t *marks; /* For each byte, and one more. */
    TypeId *types;  /* For each byte, the type of a scalar that starts there. */
    Slot *slots;    /* For each byte, the slot that holds it. */
} Local;

/* A pointer into an alloca. */
typedef struct Reference {
    Local *local; /* NULL for any other value. */
    uint32_t offset;
    bool varies; /* Something else is added to `offset`. */
} Reference;

/* A Reference for each value, with variables made for the allocas that can be promoted; NULL if none can. */
Reference *plan_promotion(IrFunction *function, IrVariables *variables, bool may_index, Arena *arena);

/* The type in which a value is stored piece by piece: a vector of small elements goes by dwords. */
TypeId piecewise_type(IrFunction *function, TypeId type);

static inline bool is_promoted(const Reference *reference)
{
    return reference->local && reference->local->layout != LAYOUT_MEMORY;
}
