/* Stands in for Csmith's header of this name. It needs no C library, and makes a program return its checksum. */
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define STATIC static
#define UNDEFINED(x) (x)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(x) (safe_##x)
#define NO_FLOAT_MATH
#define fabsf __builtin_fabsf
#define fabs __builtin_fabs
#define ldexpf __builtin_ldexpf
#define ldexp __builtin_ldexp
#include "safe_math.h"

#define memcpy __builtin_memcpy
#define printf(...) ((void)0)
#define platform_main_begin()
#define crc32_gentab()
#define transparent_crc(value, name, flag) (sum = (sum ^ (uint64_t)(value)) * 0x100000001b3ULL, sum ^= sum >> 29)
#define platform_main_end(crc, flag) return sum

#ifdef __cplusplus
inline void *operator new(size_t, void *place)
{
    return place;
}
#endif
