#include "sim/state/machine.h"

void fill_junk(Machine *machine, void *memory, size_t dwords)
{
    uint32_t *words = memory;
    uint32_t start = machine->junk = machine->junk * 1664525 + 1013904223;
    for (size_t i = 0; i < dwords; i++)
        words[i] = start + (uint32_t)i * 0x9e3779b9;
}

static uint64_t read_special(const Wave *wave, Operand operand)
{
    /* An aperture register is 64 bits wide. Its low word is no use. */
    uint64_t wanted = low_mask(32U * operand.dwords);
    switch (operand.reg) {
    case REG_SHARED_BASE:
        return (uint64_t)SHARED_APERTURE << 32 & wanted;
    case REG_SHARED_LIMIT:
        return ((uint64_t)SHARED_APERTURE << 32 | UINT32_MAX) & wanted;
    case REG_PRIVATE_BASE:
        return (uint64_t)PRIVATE_APERTURE << 32 & wanted;
    case REG_PRIVATE_LIMIT:
        return ((uint64_t)PRIVATE_APERTURE << 32 | UINT32_MAX) & wanted;
    case REG_VCCZ:
        return !wave_mask(wave, REG_VCC);
    case REG_EXECZ:
        return !wave_exec(wave);
    case REG_SCC:
        return wave->scalar.scc;
    default:
        return 0;
    }
}

uint64_t wave_read_scalar(const Wave *wave, Operand operand)
{
    if (operand.kind != OPERAND_REGISTER)
        return operand_bits(operand);
    if (operand.reg >= SCALAR_REGS || operand.reg == REG_NULL)
        return read_special(wave, operand);
    return operand.dwords > 1 ? wave_pair(wave, operand.reg) : wave->scalar.regs[operand.reg];
}

void wave_write_scalar(Wave *wave, Operand operand, uint64_t value)
{
    if (operand.kind != OPERAND_REGISTER || operand.reg == REG_NULL)
        return;
    wave->scalar.regs[operand.reg] = (uint32_t)value;
    if (operand.dwords > 1)
        wave->scalar.regs[operand.reg + 1] = (uint32_t)(value >> 32);
}
