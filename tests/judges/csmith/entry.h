/* Follows a program, and calls its one_lane for each of LANES lanes: as a kernel, or on the host. Each lane has ROOM
 * bytes of global memory. */
#undef printf
#ifdef __cplusplus
#define ENTRY extern "C"
#else
#define ENTRY
#endif

#ifdef __AMDGCN__
#define GLOBAL __attribute__((address_space(1)))

ENTRY __attribute__((amdgpu_kernel, visibility("protected"))) void checksums(GLOBAL uint64_t *out, GLOBAL char *room)
{
    unsigned lane = __builtin_amdgcn_workitem_id_x();
    out[lane] = one_lane(lane, (char *)room);
}
#else
ENTRY int printf(const char *, ...);
ENTRY void _exit(int);

/* A lane that makes more calls would take the emulator too long. */
enum {
    MOST_CALLS = 60000
};
static long calls;

ENTRY __attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *callee, void *caller)
{
    if (++calls > MOST_CALLS)
        _exit(1);
}

ENTRY __attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *callee, void *caller)
{
}

int main(void)
{
    static char room[ROOM * LANES] __attribute__((aligned(64)));
    for (unsigned lane = 0; lane < LANES; lane++, calls = 0)
        printf("%llu\n", (unsigned long long)one_lane(lane, room));
}
#endif
