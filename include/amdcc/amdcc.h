/* amdcc: an AMDGPU compiler backend. The library has no global state, and never prints, exits or aborts. */
#ifndef AMDCC_AMDCC_H
#define AMDCC_AMDCC_H

#include <stddef.h>

#define AMDCC_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum amdcc_status {
    AMDCC_OK,
    AMDCC_BAD_INPUT,
    AMDCC_OUT_OF_MEMORY,
    AMDCC_INTERNAL_ERROR, /* A bug in amdcc. */
    AMDCC_MISUSE,         /* A call that breaks its function's contract. */
    AMDCC_KERNEL_FAULT,   /* Only from the emulator. */
} amdcc_status;

/* Where all memory comes from. */
typedef struct amdcc_allocator {
    void *(*allocate)(void *user, size_t size); /* Aligned as by malloc. Returns NULL when it can't. */
    void (*release)(void *user, void *memory, size_t size);
    void *user;
} amdcc_allocator;

#ifdef __cplusplus
}
#endif

#endif
