/* Which loads and stores are one instruction. The passes that split accesses and that join them both ask here. */
#pragma once

#include "ir/ir.h"

enum {
    MAX_VECTOR_ACCESS = 16,
    MAX_SCALAR_ACCESS = 64
};

/* The most bytes, up to `wanted`, that one access at this alignment can move. */
uint32_t largest_access(const Target *target, AddressSpace space, bool may_be_scalar, uint32_t alignment,
                        uint32_t wanted);

/* The alignment, as a power of two, that is left `offset` bytes further on. */
static inline unsigned alignment_log2_at(unsigned alignment_log2, uint64_t offset)
{
    return MIN(alignment_log2, trailing_zeros(offset));
}

static inline IrNarrowing narrowing_for(uint32_t bytes, bool is_signed)
{
    return bytes >= 4 ? NARROW_NONE : (IrNarrowing)((bytes == 1 ? NARROW_U8 : NARROW_U16) + is_signed);
}
