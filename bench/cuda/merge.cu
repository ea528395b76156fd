// Merges beside CUB on the first CUDA device, with the data already there.
#include "../device_array.hpp"

#include <cub/device/device_merge.cuh>
#include <thrust/device_vector.h>
#include <thrust/sort.h>

namespace
{
template <class T> Array<T> fetched(const thrust::device_vector<T> &vector)
{
    Array<T> host(vector.size());
    thrust::copy(vector.begin(), vector.end(), host.data());
    return host;
}

template <class T> T *raw(thrust::device_vector<T> &vector) { return vector.data().get(); }

template <class T> thrust::device_vector<T> sorted_on_device(size_t count)
{
    Array<T> host = random_array<T>(count);
    thrust::device_vector<T> keys(host.data(), host.data() + count);
    thrust::sort(keys.begin(), keys.end());
    return keys;
}

std::vector<std::string> parameters_to_try(size_t count)
{
    std::vector<std::string> all = {""};
    if (std::getenv("RIFFLE_BENCH_SWEEP") && count >= 10000000)
        for (int block : {128, 256})
            for (int items : {7, 11, 15})
                all.push_back("block_size=" + std::to_string(block) +
                              " items_per_thread=" + std::to_string(items));
    return all;
}

// Several launches go into one wait, as in a pipeline, so that the kernels decide the time.
constexpr int launches = 8;

template <class T> void merge_beside_cub(size_t count, bool with_values)
{
    std::string job = with_values ? "merge with values" : "merge";
    if (!wanted(job, name_of<T>(), count)) return;
    DeviceStream device("cuda");
    int half = int(count / 2);
    auto a = sorted_on_device<T>(half), b = sorted_on_device<T>(half), a_values = a, b_values = b;
    thrust::device_vector<T> keys(count), values(count);
    DeviceArray<T> our_a(device, fetched(a)), our_b(device, fetched(b)),
        our_a_values(device, fetched(a)), our_b_values(device, fetched(b));
    DeviceArray<T> our_keys(device, Array<T>(count)), our_values(device, Array<T>(count));

    size_t bytes = 0;
    auto cub_merge = [&](void *scratch) {
        return with_values ? cub::DeviceMerge::MergePairs(scratch, bytes, raw(a), raw(a_values),
                                                          half, raw(b), raw(b_values), half,
                                                          raw(keys), raw(values))
                           : cub::DeviceMerge::MergeKeys(scratch, bytes, raw(a), half, raw(b), half,
                                                         raw(keys));
    };
    cub_merge(nullptr);
    thrust::device_vector<char> scratch(bytes);

    for (const std::string &parameters : parameters_to_try(count)) {
        riffle_merge_options options = {false, false, parameters.c_str()};
        auto ours = [&](size_t) {
            for (int i = 0; i < launches; i++)
                require(with_values ? riffle_merge_pairs(device.stream, our_a.view, our_b.view,
                                                         our_a_values.view, our_b_values.view,
                                                         our_keys.view, our_values.view, &options)
                                    : riffle_merge(device.stream, our_a.view, our_b.view,
                                                   our_keys.view, &options));
            device.finish(RIFFLE_OK);
        };
        auto theirs = [&](size_t) {
            for (int i = 0; i < launches; i++)
                cub_merge(raw(scratch));
            cudaDeviceSynchronize();
        };
        compare({job + " " + parameters, name_of<T>(), "CUB", count, 1,
                 parameters.empty() ? 0.9 : 0, ours, theirs,
                 [&] {
                     return our_keys.fetched() == fetched(keys) &&
                            our_values.fetched() == fetched(values);
                 },
                 nullptr, nullptr, launches});
    }
}

const Group merges([] {
    for (size_t count : {100000, 10000000, 100000000})
        for (bool with_values : {false, true})
            for_each_type([&](auto type) { merge_beside_cub<decltype(type)>(count, with_values); });
});
} // namespace
