/* The stack: its registers, and the code that sets it up and takes it down. */
#pragma once

#include "regalloc/lower/lowering.h"

/* Whether s32 is the stack pointer. */
static inline bool frame_uses_stack(const Allocation *allocation)
{
    const MirFrame *frame = &allocation->function->frame;
    return !allocation->is_entry_point || frame->has_calls || frame->has_dynamic_allocas;
}

Reg choose_scratch_resource(const Allocation *allocation);

/* What the prologue must save, as far as is known. */
RegSet saved_sgprs(const Allocation *allocation);

/* Both run once the body is lowered, and leave the frame with its final size. They return the scratch memory needed. */
uint32_t add_function_frame(Lowering *lowering);
uint32_t add_entry_point_frame(Lowering *lowering);
