/* Makes what follows both OpenCL C 1.2 and CUDA. The host defines BLOCK_SIZE and ITEMS; for kernels
 * that move bytes, WORD_BYTES; and for those that compare, KEY_BYTES and FLOAT_KEYS. */

#ifdef __OPENCL_VERSION__

typedef char i8;
typedef long i64;
typedef ulong u64;
#define KERNEL __kernel __attribute__((reqd_work_group_size(BLOCK_SIZE, 1, 1))) void
/* PoCL 3.1 miscompiles a kernel whose barriers are in a function that stays a call. */
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local       /* in a pointer's type */
#define LOCAL_ARRAY __local /* in a declaration */
#define GROUP_ID ((u64)get_group_id(0))
#define THREAD_ID ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_MIN atomic_min
#define ATOMIC_MAX atomic_max
#define ATOMIC_ADD atomic_add
#define FLOAT_BITS as_uint
#define BITS_FLOAT as_float
#define DOUBLE_BITS as_ulong
#define BITS_DOUBLE as_double
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_DOUBLES
#endif

#else

typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ __launch_bounds__(BLOCK_SIZE) void
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define GROUP_ID ((u64)blockIdx.x)
#define THREAD_ID ((int)threadIdx.x)
#define BARRIER() __syncthreads()
#define ATOMIC_MIN atomicMin
#define ATOMIC_MAX atomicMax
#define ATOMIC_ADD atomicAdd
#define FLOAT_BITS __float_as_uint
#define BITS_FLOAT __uint_as_float
#define DOUBLE_BITS(x) ((u64)__double_as_longlong(x))
#define BITS_DOUBLE(x) __longlong_as_double((i64)(x))
#define HAS_DOUBLES

#endif

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#define SQRT_FLOAT sqrt
#define SQRT_DOUBLE sqrt
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Blocks of one thread run on CPUs, with loops too long to unroll. */
#if BLOCK_SIZE > 1 && ITEMS <= 32
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED
#endif

/* This thread's indices below `count`, interleaved with those of its block. */
#define FOR_EACH_ITEM(index, count)                                        \
    UNROLLED                                                               \
    for (int item = 0, index = THREAD_ID; item < ITEMS && index < (count); \
         item++, index += BLOCK_SIZE)

/* This thread's indices below `count`, among those of a block. */
#define EACH_OF_BLOCK(i, block, count)                                        \
    for (u64 i = (block)*ITEMS * BLOCK_SIZE + THREAD_ID, i##_limit = (count), \
             i##_end = MIN(((block) + 1) * ITEMS * BLOCK_SIZE, i##_limit);    \
         i < i##_end; i += BLOCK_SIZE)

/* Where the order of a sum is at stake, threads stand in for a fixed number of lanes. */
#define FOLD_LANES 256
#define EACH_LANE(lane) for (int lane = THREAD_ID; lane < FOLD_LANES; lane += BLOCK_SIZE)

/* An OpenCL buffer cannot point into its middle, so each comes with an offset in bytes. */
#define BUFFER(name) GLOBAL char *name##_base, u64 name##_offset
#define BUFFER_ARGUMENT(name) name##_base, name##_offset
#define NUMBER_PARAMETER(name) u64 name
#define NUMBER_ARGUMENT(name) name
#define POINTER(type, name) ((GLOBAL type *)(name##_base + name##_offset))
#define POINTER_OR_NULL(type, name) (name##_base ? POINTER(type, name) : (GLOBAL type *)0)

/* The layout of `faults` is described with riffle_fault_log on the host. */
FUNCTION void report_length(GLOBAL u32 *faults) { ATOMIC_MIN(faults, 0u); }

FUNCTION u64 checked_length(u64 length, u64 capacity, GLOBAL u32 *faults)
{
    if (length > capacity) report_length(faults);
    return length > capacity ? 0 : length;
}

FUNCTION void report_index(GLOBAL u32 *faults, u64 index)
{
    ATOMIC_MIN(faults + 1 + (index >> 31), (u32)index & 0x7FFFFFFFu);
}

/* A test replaces this with a worse one. */
#ifndef NATIVE_DIVIDE
#define NATIVE_DIVIDE(a, b) ((a) / (b))
#endif

/* Correctly rounded, which some OpenCL devices do not offer. There the remainder, which a fused
 * multiply-add gives exactly, corrects the quotient and then picks between it and a neighbour. */
FUNCTION float divide(float a, float b)
{
    float quotient = NATIVE_DIVIDE(a, b);
#ifdef INEXACT_DIVISION
    float refined = quotient + NATIVE_DIVIDE(fma(-quotient, b, a), b);
    if (!isnormal(refined)) return quotient;
    float remainder = fma(-refined, b, a);
    float neighbour = nextafter(refined, (remainder < 0) != (b < 0) ? -INFINITY : INFINITY);
    quotient = fabs(fma(-neighbour, b, a)) < fabs(remainder) ? neighbour : refined;
#endif
    return quotient;
}

/* The unit in which opaque bytes move. */
#ifndef WORD_BYTES
#elif WORD_BYTES == 1
typedef i8 word;
#elif WORD_BYTES == 2
typedef u16 word;
#elif WORD_BYTES == 4
typedef u32 word;
#elif WORD_BYTES == 8
typedef u64 word;
#else
typedef uint4 word;
#endif

/* An index into all the elements of an operation. */
#if POSITION_BYTES == 4
typedef u32 position;
#elif POSITION_BYTES == 8
typedef u64 position;
#endif

#ifdef KEY_BYTES

#if KEY_BYTES == 1
typedef i8 key_bits;
#elif KEY_BYTES == 2
typedef short key_bits;
#elif KEY_BYTES == 4
typedef int key_bits;
#else
typedef i64 key_bits;
#endif

#if KEY_BYTES == 8
typedef i64 key_rank;
#else
typedef int key_rank;
#endif

#define HIGHEST_RANK ((key_rank)(~(u64)0 >> (65 - 8 * KEY_BYTES)))

/* As riffle_order on the host. */
typedef struct {
    key_rank flip, bias, infinity;
} key_order;

FUNCTION key_rank rank_of(key_order order, key_bits key)
{
    key_rank bits = (key_rank)key ^ order.flip;
#if FLOAT_KEYS
    key_rank magnitude = bits & HIGHEST_RANK;
    return magnitude > order.infinity ? HIGHEST_RANK : bits < 0 ? -magnitude : magnitude;
#elif KEY_BYTES == 8
    return (key_rank)((u64)bits + (u64)order.bias);
#else
    return bits;
#endif
}

FUNCTION key_bits integer_of(key_order order, key_rank rank)
{
#if KEY_BYTES == 8
    rank = (key_rank)((u64)rank - (u64)order.bias);
#endif
    return (key_bits)(rank ^ order.flip);
}

#endif
