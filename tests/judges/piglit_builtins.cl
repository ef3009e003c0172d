/* libclc reads the offset and the number of dimensions from Mesa's hidden arguments, and its barrier has one
 * generation's s_waitcnt. These follow code object version 5, on any processor. */
#define BUILTIN __attribute__((overloadable))
#define HIDDEN(type, at) ((constant type *)((constant char *)__builtin_amdgcn_implicitarg_ptr() + at))

BUILTIN uint get_work_dim(void)
{
    return *HIDDEN(ushort, 64);
}

BUILTIN size_t get_global_offset(uint d)
{
    return d < 3 ? HIDDEN(ulong, 40)[d] : 0;
}

BUILTIN size_t get_global_id(uint d)
{
    return d < 3 ? get_group_id(d) * get_local_size(d) + get_local_id(d) + get_global_offset(d) : 0;
}

BUILTIN void mem_fence(cl_mem_fence_flags flags)
{
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
}

BUILTIN void barrier(cl_mem_fence_flags flags)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
