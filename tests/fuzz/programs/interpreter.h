/* What the parts of the interpreter share. */
#pragma once

#include "numbers.h"

enum {
    MAX_STEPS = 3000000
};

typedef struct Machine {
    Program *program;
    Arena *scratch;
    const Memory *memory;
    uint8_t *written[BUFFER_COUNT]; /* For each dword. */
    uint8_t *lds;
    uint8_t *board;
    bool whole;
    unsigned group;
    uint64_t steps;
    bool is_undefined;
} Machine;

typedef struct Frame Frame;
struct Frame {
    Machine *machine;
    unsigned lane;
    Bits *slots;
    Block *block; /* NULL once it has returned. */
    uint32_t position;
    const Bits *result;
    const Frame *caller; /* Of a collective function. */
};

/* A pointer has its Object above the host's address. */
static inline Bits pointer_into(Object object, const void *address)
{
    return (Bits)object << 64 | (uintptr_t)address;
}

static inline Object object_of(Bits pointer)
{
    return (Object)(pointer >> 64);
}

static inline const Bits *value_of(const Frame *frame, const Node *node)
{
    return node->constant ? node->constant : &frame->slots[node->slot];
}

static inline const Bits *input(const Frame *frame, const Node *node, unsigned index)
{
    return value_of(frame, operand(node, index));
}

static inline void give_up(Machine *machine)
{
    machine->steps = MAX_STEPS + 1;
}

/* interpret.c */
Frame new_frame(Machine *machine, const Function *function, unsigned lane);
void run_node(const Frame *frame, Node *node);
/* Stops at a collective operation, without running it. */
void run_frame(Frame *frame);

/* matrices.c. For all the lanes of a wave. */
void run_matrix(const Frame *wave, const Node *node);
