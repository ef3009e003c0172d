#include "support/put.h"

#include "support/bits.h"

#define NUMERAL(n)                                                                                                     \
    {                                                                                                                  \
        '0' + ((n) > 99  ? (n) / 100                                                                                   \
               : (n) > 9 ? (n) / 10                                                                                    \
                         : (n)),                                                                                       \
            '0' + ((n) > 99 ? (n) / 10 : (n)) % 10, '0' + (n) % 10, 1 + ((n) > 9) + ((n) > 99)                         \
    }
#define NUMERALS_4(n) NUMERAL(n), NUMERAL((n) + 1), NUMERAL((n) + 2), NUMERAL((n) + 3)
#define NUMERALS_16(n) NUMERALS_4(n), NUMERALS_4((n) + 4), NUMERALS_4((n) + 8), NUMERALS_4((n) + 12)
#define NUMERALS_64(n) NUMERALS_16(n), NUMERALS_16((n) + 16), NUMERALS_16((n) + 32), NUMERALS_16((n) + 48)

const uint8_t small_numerals[][4] = {NUMERALS_64(0), NUMERALS_64(64), NUMERALS_64(128), NUMERALS_64(192)};

char *put_large(char *at, uint64_t value)
{
    uint64_t hundreds = value / 100;
    unsigned rest = (unsigned)(value - 100 * hundreds);
    return (char *)memcpy(put_unsigned(at, hundreds), &small_numerals[100 + rest][1], 2) + 2;
}

char *put_signed(char *at, int64_t value)
{
    return value < 0 ? put_unsigned(PUT(at, "-"), -(uint64_t)value) : put_unsigned(at, (uint64_t)value);
}

char *put_hex(char *at, uint64_t value)
{
    char *first = PUT(at, "0x"), *end = first + divide_up(bit_width(value | 1), 4);
    for (at = end; at != first; value /= 16)
        *--at = "0123456789abcdef"[value % 16];
    return end;
}
