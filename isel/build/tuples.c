/* Tuples that take no instruction to make. */
#include "isel/build/selector.h"

Tuple constant_tuple(Selector *s, uint64_t bits, uint32_t count)
{
    MirOperand *dwords = new_dwords(s, count);
    for (uint32_t i = 0; i < count; i++, bits >>= 32)
        dwords[i] = mir_immediate((uint32_t)bits);
    return (Tuple){dwords, count};
}

Tuple constant32(Selector *s, uint32_t bits)
{
    return constant_tuple(s, bits, 1);
}

Tuple undefined_tuple(Selector *s, uint32_t count)
{
    MirOperand *dwords = new_dwords(s, count);
    for (uint32_t i = 0; i < count; i++)
        dwords[i] = mir_undef(BANK_SGPR);
    return (Tuple){dwords, count};
}

Tuple register_tuple(Selector *s, Reg first, uint32_t count)
{
    MirOperand *dwords = new_dwords(s, count);
    for (uint32_t i = 0; i < count; i++)
        dwords[i] = mir_register((Reg)(first + i));
    return (Tuple){dwords, count};
}

Tuple join_tuples(Selector *s, Tuple low, Tuple high)
{
    if (!low.count || !high.count)
        return low.count ? low : high;
    MirOperand *dwords = new_dwords(s, low.count + high.count);
    copy_dwords(copy_dwords(dwords, low), high);
    return (Tuple){dwords, low.count + high.count};
}

bool is_wide_scalar(const Selector *s, Tuple tuple)
{
    for (uint32_t i = 0; i < tuple.count; i++) {
        if (is_vector_dword(s, tuple.dwords[i]))
            return false;
    }
    return true;
}
