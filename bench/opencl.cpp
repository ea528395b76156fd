// Riffle beside Boost.Compute on the first OpenCL device, with the data already there.
#include "device_array.hpp"
#include "vqsort.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/merge.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/system.hpp>

namespace
{
namespace compute = boost::compute;

template <class T> Array<T> fetched(const compute::vector<T> &vector)
{
    Array<T> host(vector.size());
    compute::copy(vector.begin(), vector.end(), host.data());
    return host;
}

template <class T> void merge_on_device(size_t count)
{
    if (!wanted("merge on OpenCL", name_of<T>(), count)) return;
    DeviceStream device("opencl");
    compute::command_queue &queue = compute::system::default_queue();
    Array<T> a = sorted(random_array<T>(count / 2)), b = sorted(random_array<T>(count / 2));
    DeviceArray<T> our_a(device, a), our_b(device, b), ours(device, Array<T>(count));
    compute::vector<T> their_a(a.data(), a.data() + a.size()),
        their_b(b.data(), b.data() + b.size()), theirs(count);
    compare({"merge on OpenCL", name_of<T>(), "Boost.Compute", count, 1, 2,
             [&](size_t) {
                 device.finish(
                     riffle_merge(device.stream, our_a.view, our_b.view, ours.view, nullptr));
             },
             [&](size_t) {
                 compute::merge(their_a.begin(), their_a.end(), their_b.begin(), their_b.end(),
                                theirs.begin(), queue);
                 queue.finish();
             },
             [&] { return ours.fetched() == fetched(theirs); }});
}

template <class T> void sort_on_device(size_t count)
{
    if (!wanted("sort on OpenCL", name_of<T>(), count)) return;
    DeviceStream device("opencl");
    compute::command_queue &queue = compute::system::default_queue();
    Array<T> keys = random_array<T>(count);
    DeviceArray<T> our_keys(device, keys), ours(device, keys);
    compute::vector<T> their_keys(keys.data(), keys.data() + count), theirs(count);
    compare({"sort on OpenCL", name_of<T>(), "Boost.Compute", count, 1, 2,
             [&](size_t) {
                 device.finish(riffle_sort(device.stream, our_keys.view, ours.view, nullptr));
             },
             [&](size_t) {
                 compute::copy(their_keys.begin(), their_keys.end(), theirs.begin(), queue);
                 compute::sort(theirs.begin(), theirs.end(), queue);
                 queue.finish();
             },
             [&] { return ours.fetched() == fetched(theirs); }});
}

const Group on_opencl([] {
    for_each_type([](auto type) { merge_on_device<decltype(type)>(standard_sizes[2]); });
    for_each_type([](auto type) { sort_on_device<decltype(type)>(standard_sizes[2]); });
});
} // namespace
