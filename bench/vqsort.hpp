// Highway's sort, held to the instruction set that Riffle is using.
#ifndef RIFFLE_BENCH_VQSORT_HPP
#define RIFFLE_BENCH_VQSORT_HPP

#include "compare.hpp"

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

inline bool riffle_uses(const std::string &isa)
{
    return riffle_device_describe(riffle_device_at(0))->driver == isa;
}

template <class T> void vqsort(T *keys, size_t count)
{
    static const bool held = riffle_uses("avx2") && (hwy::DisableTargets(HWY_AVX2 - 1), true);
    (void)held;
    static const hwy::Sorter sorter;
    sorter(keys, count, hwy::SortAscending());
}

template <class T> Array<T> sorted(Array<T> keys)
{
    vqsort(keys.data(), keys.size());
    return keys;
}

// The floors are set for AVX-512. Narrower vectors must still beat the peer.
inline double floor_here(double floor)
{
    return riffle_uses("avx512") ? floor : std::min(floor, 1.0);
}

#endif
