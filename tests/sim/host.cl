// OpenCL's printf, which LLVM turns into records and metadata.
global char *__printf_alloc(unsigned size)
{
    global unsigned *buffer = ((global unsigned *constant *)__builtin_amdgcn_implicitarg_ptr())[9];
    unsigned at = __atomic_fetch_add(buffer, size, __ATOMIC_RELAXED);
    return at + size <= buffer[1] ? (global char *)(buffer + 2) + at : 0;
}

kernel void show(float x, char c, long n)
{
    printf("%s: %g %hhd %ld\n", "values", x, c, n);
    printf("%v3hld %.1v2hlf\n", (int3)(1, -2, 3), (float2)(x, 2));
}

kernel void flood(void)
{
    printf("%ld\n", (long)__builtin_amdgcn_workgroup_id_x() % 10);
}
