// Lets the host's C++ compiler build a CUDA kernel. The simulated driver runs one block at a time,
// and one thread of it at a time up to its next barrier.
struct Index {
    unsigned x;
};

extern "C" {
Index blockIdx, threadIdx;
void (*simulated_barrier)();
}

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() simulated_barrier()

inline unsigned __float_as_uint(float number) { return __builtin_bit_cast(unsigned, number); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }

inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline double sqrt(double x) { return __builtin_sqrt(x); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

inline int __dp4a(int a, int b, int sum)
{
    for (int shift = 0; shift < 32; shift += 8)
        sum += (signed char)(a >> shift) * (signed char)(b >> shift);
    return sum;
}

inline unsigned atomicAdd(unsigned *word, unsigned value) { return (*word += value) - value; }

inline unsigned atomicMax(unsigned *word, unsigned value)
{
    unsigned old = *word;
    *word = value > old ? value : old;
    return old;
}

inline unsigned atomicMin(unsigned *word, unsigned value)
{
    unsigned old = *word;
    *word = value < old ? value : old;
    return old;
}
