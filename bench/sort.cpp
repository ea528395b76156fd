// Sort, argsort and top-k on the CPU.
#include "vqsort.hpp"

#include <cstring>
#include <numeric>

namespace
{
template <class T> Array<T> make_keys(const std::string &shape, size_t count)
{
    Array<T> keys = random_array<T>(count);
    Array<T> few = random_array<T>(shape == "all equal" ? 1 : shape == "two distinct" ? 2 : 16);
    for (size_t i = 0; i < count; i++) {
        if (shape == "all equal" || shape == "two distinct" || shape == "few distinct")
            keys[i] = few[generator()() % few.size()];
        if (shape == "periodic" && i >= 100) keys[i] = keys[i - 100];
        if (shape == "skewed")
            keys[i] = T(size_t(double(count) / double(1 + generator()() % count)));
    }
    if (shape == "sorted" || shape == "reversed" || shape == "nearly sorted" ||
        shape == "organ pipe")
        keys = sorted(keys);
    if (shape == "appended to") std::sort(keys.begin(), keys.end() - ptrdiff_t(count / 50));
    if (shape == "reversed") std::reverse(keys.begin(), keys.end());
    if (shape == "organ pipe") std::reverse(keys.begin() + ptrdiff_t(count / 2), keys.end());
    for (size_t i = 0; shape == "nearly sorted" && i < count / 100; i++)
        std::swap(keys[generator()() % count], keys[generator()() % count]);
    return keys;
}

template <class T> std::vector<Array<T>> make_inputs(const std::string &shape, size_t count)
{
    std::vector<Array<T>> inputs;
    for (size_t i = 0; i < inputs_for(count); i++)
        inputs.push_back(make_keys<T>(shape, count));
    return inputs;
}

template <class T> riffle_view rows_of(const Array<T> &array, size_t length)
{
    const size_t shape[] = {array.size() / length, length};
    return length == array.size() ? view(array) : riffle_view_reshape(view(array), 2, shape);
}

// Both sort in place, so each run starts with a copy.
template <class T>
void keys_alone(const std::string &job, const std::string &shape, size_t count, size_t length,
                double floor)
{
    if (!wanted(job, name_of<T>(), count)) return;
    auto inputs = make_inputs<T>(shape, count);
    Array<T> ours(count), theirs(count);
    riffle_view keys = rows_of(ours, length);
    compare(
        {job, name_of<T>(), "vqsort", count, inputs.size(), floor,
         [&](size_t i) { ours = inputs[i], require(riffle_sort(nullptr, keys, keys, nullptr)); },
         [&](size_t i) {
             theirs = inputs[i];
             for (size_t start = 0; start < count; start += length)
                 vqsort(theirs.data() + start, length);
         },
         [&] { return ours == theirs; }, nullptr, [&](size_t i) { ours = inputs[i]; }});
}

// A key as an unsigned integer of the same order, and back.
template <class T> struct Ordinal {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    static constexpr Bits top = Bits(1) << (8 * sizeof(T) - 1);

    static Bits of(T key)
    {
        Bits bits;
        std::memcpy(&bits, &key, sizeof bits);
        return bits ^ (std::is_unsigned_v<T>   ? 0
                       : std::is_integral_v<T> ? top
                                               : top | -(bits >> (8 * sizeof(T) - 1)));
    }

    static T back(Bits bits)
    {
        bits ^= std::is_unsigned_v<T>   ? 0
                : std::is_integral_v<T> ? top
                                        : top | ((bits >> (8 * sizeof(T) - 1)) - 1);
        T key;
        std::memcpy(&key, &bits, sizeof key);
        return key;
    }
};

// The fastest way to make vqsort stable. Calls take(place, key, index) for each.
template <class T> struct PackedSort {
    Array<std::conditional_t<sizeof(T) == 4, uint64_t, hwy::uint128_t>> packed;

    template <class Take> void operator()(const Array<T> &keys, Take take)
    {
        size_t count = keys.size();
        packed.resize(count);
        auto *slots = packed.data();
        for (size_t i = 0; i < count; i++) {
            if constexpr (sizeof(T) == 4)
                slots[i] = uint64_t(Ordinal<T>::of(keys[i])) << 32 | i;
            else
                slots[i] = {i, Ordinal<T>::of(keys[i])};
        }
        vqsort(slots, count);
        for (size_t i = 0; i < count; i++) {
            if constexpr (sizeof(T) == 4)
                take(i, Ordinal<T>::back(uint32_t(slots[i] >> 32)), uint32_t(slots[i]));
            else
                take(i, Ordinal<T>::back(slots[i].hi), slots[i].lo);
        }
    }
};

template <class T>
void indices(const std::string &job, const std::string &shape, size_t count, double floor)
{
    if (!wanted(job, name_of<T>(), count)) return;
    auto inputs = make_inputs<T>(shape, count);
    Array<int64_t> ours(count), theirs(count);
    PackedSort<T> packed;
    compare(
        {job, name_of<T>(), "vqsort, packed", count, inputs.size(), floor,
         [&](size_t i) { require(riffle_argsort(nullptr, view(inputs[i]), view(ours), nullptr)); },
         [&](size_t i) {
             packed(inputs[i], [out = theirs.data()](size_t place, T, size_t index) {
                 out[place] = int64_t(index);
             });
         },
         [&] { return ours == theirs; }});
}

template <class T> void pairs(size_t count)
{
    if (!wanted("sort with values", name_of<T>(), count)) return;
    auto inputs = make_inputs<T>("random", count);
    Array<T> values = random_array<T>(count), our_keys(count), ours(count), their_keys(count),
             theirs(count);
    PackedSort<T> packed;
    compare({"sort with values", name_of<T>(), "vqsort, packed", count, inputs.size(),
             floor_here(1.1),
             [&](size_t i) {
                 require(riffle_sort_pairs(nullptr, view(inputs[i]), view(values), view(our_keys),
                                           view(ours), nullptr));
             },
             [&](size_t i) {
                 packed(inputs[i], [&](size_t place, T key, size_t index) {
                     their_keys[place] = key, theirs[place] = values[index];
                 });
             },
             [&] { return our_keys == their_keys && ours == theirs; }});
}

// The worst of the best k is on top, and a better key sinks from there.
template <class T> void heap_top_k(const Array<T> &keys, std::vector<std::pair<T, int64_t>> &heap)
{
    auto better = [](const auto &a, const auto &b) {
        return a.first > b.first || (a.first == b.first && a.second < b.second);
    };
    size_t k = heap.size();
    for (size_t i = 0; i < k; i++)
        heap[i] = {keys[i], i};
    std::make_heap(heap.begin(), heap.end(), better);
    T worst = heap[0].first;
    for (size_t i = k; i < keys.size(); i++) {
        if (!(keys[i] > worst)) continue;
        std::pair<T, int64_t> entry = {keys[i], i};
        size_t place = 0;
        for (size_t child; (child = 2 * place + 1) < k; place = child) {
            child += child + 1 < k && better(heap[child], heap[child + 1]);
            if (!better(entry, heap[child])) break;
            heap[place] = heap[child];
        }
        heap[place] = entry;
        worst = heap[0].first;
    }
    std::sort_heap(heap.begin(), heap.end(), better);
}

volatile bool found;

template <class T> void top_k(const std::string &shape, size_t count, size_t k, double floor)
{
    std::string job = "top " + std::to_string(k) + (shape == "random" ? "" : ", " + shape);
    if (!wanted(job, name_of<T>(), count)) return;
    auto inputs = make_inputs<T>(shape, count);
    Array<T> best(k), zeros(count);
    Array<int64_t> places(k);
    std::vector<std::pair<T, int64_t>> heap(k);
    compare({job, name_of<T>(), "a plain heap", count, inputs.size(), floor,
             [&](size_t i) {
                 require(
                     riffle_top_k(nullptr, view(inputs[i]), k, view(best), view(places), nullptr));
             },
             [&](size_t i) { heap_top_k(inputs[i], heap); },
             [&] {
                 return std::equal(
                     places.begin(), places.end(), heap.begin(),
                     [](int64_t place, const auto &entry) { return place == entry.second; });
             },
             [&](size_t) { found = std::memchr(zeros.data(), 1, count * sizeof(T)) != nullptr; }});
}

template <class T> void two_threads(size_t count)
{
    if (!wanted("sort, 2 threads", name_of<T>(), count)) return;
    auto inputs = make_inputs<T>("random", count);
    Array<T> out(count);
    auto with_threads = [&](int threads) {
        return [&, threads](size_t i) {
            require(riffle_set_threads(threads)),
                require(riffle_sort(nullptr, view(inputs[i]), view(out), nullptr));
        };
    };
    compare({"sort, 2 threads", name_of<T>(), "1 thread", count, inputs.size(),
             count == 1000 ? 0.95 : 1.7, with_threads(2), with_threads(1),
             [&] { return out == sorted(inputs[0]); }});
    require(riffle_set_threads(1));
}

template <class T> void shapes(size_t count)
{
    for (std::string shape :
         {"sorted", "reversed", "nearly sorted", "periodic", "appended to", "organ pipe",
          "all equal", "two distinct", "few distinct", "skewed"}) {
        keys_alone<T>("sort, " + shape, shape, count, count, 1);
        indices<T>("argsort, " + shape, shape, count, 1);
    }
    for (std::string shape : {"sorted", "all equal"})
        top_k<T>(shape, count, 100, 1);
}

const Group sorts([] {
    for (size_t count : standard_sizes)
        for_each_type([&](auto type) {
            using T = decltype(type);
            keys_alone<T>("sort", "random", count, count, floor_here(1.25));
            indices<T>("argsort", "random", count, floor_here(1.1));
            pairs<T>(count);
            for (size_t k : {10, 100})
                top_k<T>("random", count, k, floor_here(2));
        });
    for (size_t length : {4, 20, 100, 200, 500, 1000, 5000})
        for_each_type([&](auto type) {
            keys_alone<decltype(type)>("sort, rows of " + std::to_string(length), "random", 100000,
                                       length, floor_here(1.25));
        });
    for (size_t count : standard_sizes) {
        keys_alone<uint16_t>("sort", "random", count, count, 1);
        two_threads<uint32_t>(count), two_threads<double>(count);
    }
    for (size_t k : {10000, 1000000})
        top_k<float>("random", standard_sizes[2], k, 1);
    for (size_t count : {1237, 765432})
        shapes<uint32_t>(count), shapes<double>(count);
});
} // namespace
