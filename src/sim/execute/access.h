/* One lane's load, store or atomic, once its address is known. */
#pragma once

#include "sim/execute/execute.h"

/* A lane's share of a memory instruction. Each register is the first of several, or NO_REG. */
typedef struct Access {
    unsigned lane;
    Location location;
    Reg result;
    Reg data;
    Reg second;      /* What a compare-and-swap expects, or the bits that ds_mskor sets. */
    unsigned beyond; /* The bytes at the end that lie outside a buffer's records. They load as zeros. */
} Access;

void access_memory(Wave *wave, const Step *step, const Access *access);

/* For OPF_FORMATTED. `description` is the resource's last word, and `room` the bytes that its records have left. */
void access_formatted(Wave *wave, const Step *step, const Access *access, uint32_t description, uint64_t room);

/* Moves bytes between the host and the lane's location. */
void access_transfer(Wave *wave, const Access *access, void *bytes, unsigned size, bool is_write);

static inline Reg operand_reg_or_none(Operand operand)
{
    return operand.kind == OPERAND_REGISTER ? operand.reg : NO_REG;
}
