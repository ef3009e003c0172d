# shellcheck shell=bash
# The programs that make_hip.sh compiles. Each has a name, a way to build it, a version of clang and its flags.
program prim-radix-sort hip5 22 -O3 <<'E'
#include <rocprim/device/device_radix_sort.hpp>
void f(void *t, size_t &b, float *k, float *ko, int *v, int *vo, unsigned n) { rocprim::radix_sort_pairs(t, b, k, ko, v, vo, n); }
E
program prim-reduce hip5 22 -O3 <<'E'
#include <rocprim/device/device_reduce.hpp>
void f(void *t, size_t &b, float *x, double *y, size_t n) {
    rocprim::reduce(t, b, x, x, n, rocprim::plus<float>());
    rocprim::reduce(t, b, y, y, n, rocprim::maximum<double>());
}
E
program prim-scan hip5 19 -O3 <<'E'
#include <rocprim/device/device_scan.hpp>
void f(void *t, size_t &b, int *x, double *y, size_t n) {
    rocprim::inclusive_scan(t, b, x, x, n, rocprim::plus<int>());
    rocprim::exclusive_scan(t, b, y, y, 0.0, n, rocprim::plus<double>());
}
E
program prim-select hip5 22 -O3 -gline-tables-only <<'E'
#include <rocprim/device/device_select.hpp>
struct Odd { __host__ __device__ bool operator()(int x) const { return x & 1; } };
void f(void *t, size_t &b, int *x, int *y, unsigned *c, size_t n) { rocprim::select(t, b, x, y, c, n, Odd()); }
E
program prim-histogram hip5 19 -O3 <<'E'
#include <rocprim/device/device_histogram.hpp>
void f(void *t, size_t &b, float *x, unsigned char *y, unsigned *h, int *levels, unsigned n) {
    rocprim::histogram_even(t, b, x, n, h, 65, 0.0f, 1.0f);
    rocprim::histogram_range(t, b, y, n, h, 17, levels);
}
E
program prim-block hip5 22 -O3 -g <<'E'
#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_reduce.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/block/block_sort.hpp>
#define KERNEL extern "C" __global__ __launch_bounds__(256) void
KERNEL radix(unsigned *x) {
    unsigned k[4], *p = x + blockIdx.x * 1024 + threadIdx.x * 4;
    for (int i = 0; i < 4; i++) k[i] = p[i];
    rocprim::block_radix_sort<unsigned, 256, 4>().sort(k);
    for (int i = 0; i < 4; i++) p[i] = k[i];
}
KERNEL bitonic(unsigned *x) { rocprim::block_sort<unsigned, 256>().sort(x[blockIdx.x * 256 + threadIdx.x]); }
KERNEL scan(unsigned *x) {
    unsigned &k = x[blockIdx.x * 256 + threadIdx.x];
    rocprim::block_scan<unsigned, 256>().inclusive_scan(k, k);
}
KERNEL total(unsigned *x) {
    unsigned k = x[blockIdx.x * 256 + threadIdx.x];
    rocprim::block_reduce<unsigned, 256>().reduce(k, k);
    if (threadIdx.x == 0) x[blockIdx.x * 256] = k;
}
E
program rand-philox hip5 22 -O3 <<'E'
#define FQUALIFIERS __forceinline__ __device__
#include <rocrand/rocrand_kernel.h>
extern "C" __global__ void draw(unsigned *u, float *f, double *d, unsigned long long seed) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    rocrand_state_philox4x32_10 s;
    rocrand_init(seed, i, 0, &s);
    u[i] = rocrand(&s), f[i] = rocrand_normal(&s), d[i] = rocrand_log_normal_double(&s, 1, 2);
}
E
program rand-xorwow hip5 19 -O3 <<'E'
#define FQUALIFIERS __forceinline__ __device__
#include <rocrand/rocrand_kernel.h>
extern "C" __global__ void draw(unsigned *u, float *f, double *d, unsigned long long seed) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    rocrand_state_xorwow s;
    rocrand_init(seed, i, 5, &s);
    u[i] = rocrand(&s), f[i] = rocrand_uniform(&s), d[i] = rocrand_poisson(&s, 3.5 + i);
}
E
program eigen-small hip5 19 -O3 -DNDEBUG <<'E'
#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
using namespace Eigen;
extern "C" __global__ void inverse(const float *x, float *y) {
    unsigned i = 16 * (blockIdx.x * blockDim.x + threadIdx.x);
    Matrix4f m(x + i);
    Map<Matrix4f>(y + i) = (m * m.transpose() + Matrix4f::Identity()).inverse();
}
extern "C" __global__ void spectrum(const double *x, double *y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    Matrix3d m(x + 9 * i);
    SelfAdjointEigenSolver<Matrix3d> s;
    s.computeDirect(m * m.transpose());
    Map<Vector3d>(y + 3 * i) = s.eigenvalues();
}
E
program math hip6 22 -O3 <<'E'
#define ONE(g) extern "C" __global__ void g##_d(double *x) { x[threadIdx.x] = g(x[threadIdx.x]); } \
               extern "C" __global__ void g##_f(float *x) { x[threadIdx.x] = g##f(x[threadIdx.x]); }
ONE(sin) ONE(tan) ONE(exp) ONE(log) ONE(log1p) ONE(cbrt) ONE(erf) ONE(tanh) ONE(asin) ONE(lgamma) ONE(j0) ONE(sqrt)
extern "C" __global__ void pow_d(double *x) { x[threadIdx.x] = pow(x[threadIdx.x], 1.7) + fmod(x[threadIdx.x], 0.3); }
E
program hello hip6 22 -O3 <<'E'
extern "C" __global__ void hello(const char *who, double x) { printf("%s: %d of %d, %f\n", who, (int)threadIdx.x, (int)blockDim.x, x); }
E
program assert hip5 19 -O2 -g <<'E'
#include <cassert>
extern "C" __global__ void gather(float *y, const float *x, const int *at, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(at[i] >= 0 && at[i] < n);
    y[i] = x[at[i]];
}
E
program heap hip5 19 -O3 <<'E'
struct Node { Node *next; int value; };
extern "C" __global__ void list(int *y, int n) {
    Node *head = nullptr;
    for (int i = 0; i < n; i++) head = new Node{head, i * (int)threadIdx.x};
    for (Node *next; head; head = next) next = head->next, y[threadIdx.x] += head->value, delete head;
}
E
program variables hip5 22 -O3 <<'E'
__device__ int counter, primes[6] = {2, 3, 5, 7, 11, 13}, *middle = &primes[3], unused = 7;
__constant__ float weights[9], scale = 0.5f;
static __device__ unsigned long long hidden;
__managed__ int both = 3;
template <class T> __device__ T generic = T(4);
extern __shared__ float tile[];
extern "C" __global__ void stencil(float *y, const float *x) {
    tile[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    float s = *middle + both + generic<short>;
    for (int k = 0; k < 9; k++) s += weights[k] * tile[(threadIdx.x + k) % blockDim.x];
    y[blockIdx.x * blockDim.x + threadIdx.x] = s * scale;
    atomicAdd(&counter, primes[threadIdx.x % 6]), atomicAdd(&hidden, 1ull);
}
void reset() { unsigned long long z = 0; hipMemcpyToSymbol(HIP_SYMBOL(hidden), &z, 8); }
E
shapes='
struct Shape { __device__ virtual int area() const = 0; __device__ virtual ~Shape() {} __device__ static void operator delete(void *) {} };
struct Box : Shape { int w, h; __device__ Box(int w, int h) : w(w), h(h) {} __device__ int area() const override { return w * h; } };
struct Stair : Shape { int n; __device__ Stair(int n) : n(n) {} __device__ int area() const override { return n * (n + 1) / 2; } };
__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__device__ __noinline__ int measure(const Shape &s) { return s.area(); }
extern "C" __global__ void areas(int *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, v = x[i] & 255;
    Box b(v, i);
    Stair s(v);
    x[i] = measure(v & 1 ? (Shape &)b : s) + fib(v % 9);
}'
program virtual hip5 22 -O3 <<<"$shapes"
program debug-build hip5 19 -O0 -g <<<"$shapes"
program rdc rdc 19 -O3 <<'E'
extern __device__ int table[4];
__device__ int mix(int);
#if PART == 1
__device__ int table[4] = {3, 1, 4, 1};
__device__ __noinline__ int mix(int x) { __shared__ int s[256]; s[threadIdx.x] = x; __syncthreads(); return s[threadIdx.x ^ 1] * 3; }
#else
__device__ int twice(int x) { return 2 * x; }
__device__ int (*steps[2])(int) = {mix, twice};
extern "C" __global__ void apply(int *x, int k) { x[threadIdx.x] = steps[k](x[threadIdx.x]) + table[threadIdx.x & 3]; }
#endif
E
program wave hip6 19 -O3 <<'E'
namespace cg = cooperative_groups;
extern "C" __global__ void shuffles(int *x) {
    int v = x[threadIdx.x];
    for (int d = warpSize / 2; d; d /= 2) v += __shfl_xor(v, d);
    x[threadIdx.x] = v + __popcll(__ballot(x[threadIdx.x] & 1)) + __any(v > 3) + __syncthreads_count(v & 1);
}
extern "C" __global__ void whole_grid(int *x) { x[cg::this_grid().thread_rank()]++; cg::this_grid().sync(); x[0]++; }
extern "C" __global__ void timed(long long *t) { t[0] = clock64(); t[1] = wall_clock64(); t[2] = __smid(); }
E
program half-atomics hip6 22 -O3 -munsafe-fp-atomics <<'E'
extern "C" __global__ void halves(__half2 *y, const __half2 *x, float *sum, double *wide, int *top) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    __half2 v = __hfma2(x[i], x[i], h2exp(y[i]));
    y[i] = __h2div(v, h2sqrt(__habs2(x[i])));
    atomicAdd(sum, __low2float(v)), atomicAdd(wide, (double)__high2float(v)), atomicMax(top, __half2int_rn(__low2half(v)));
    atomicMin(sum + 1, __low2float(v)), atomicInc((unsigned *)top + 1, 9), atomicAdd_system(top + 2, 1);
    __threadfence_system();
}
E
program omp-loops omp 19 -O3 <<'E'
void axpy(int n, double a, double *x, double *y) {
#pragma omp target teams distribute parallel for map(to : x[:n]) map(y[:n])
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}
double dot(int n, double *x, double *y) {
    double s = 0;
#pragma omp target teams distribute parallel for reduction(+ : s) map(to : x[:n], y[:n])
    for (int i = 0; i < n; i++) s += x[i] * y[i];
    return s;
}
E
program omp-nested omp 19 -O2 <<'E'
#include <omp.h>
void rows(int n, int *a, int *sums) {
#pragma omp target teams distribute map(to : a[:n * n]) map(sums[:n])
    for (int i = 0; i < n; i++) {
        int s = sums[i]++;
#pragma omp parallel for reduction(+ : s) schedule(dynamic)
        for (int j = 0; j < n; j++) s += a[i * n + j];
        sums[i] = s + omp_get_team_num();
    }
}
E
