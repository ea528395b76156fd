// Merges on the CPU.
#include "vqsort.hpp"

#include <cstring>
#include <thrust/execution_policy.h>
#include <thrust/merge.h>

namespace
{
template <class T> struct Sides {
    Array<T> a, b;
};

template <class T> Sides<T> make_sides(const std::string &shape, size_t count)
{
    size_t a_count = shape == "one side tiny" || shape == "tiny side first" ? 5
                     : shape == "skewed"                                    ? count / 20
                                                                            : count / 2;
    Array<T> keys = random_array<T>(count);
    if (shape == "all equal" || shape == "few distinct") {
        Array<T> few = random_array<T>(shape == "all equal" ? 1 : 16);
        for (T &key : keys)
            key = few[generator()() % few.size()];
    }
    if (shape == "disjoint" || shape == "reversed" || shape == "tiny side first" ||
        shape == "alternating")
        keys = sorted(keys);
    if (shape == "reversed") std::reverse(keys.begin(), keys.end());
    if (shape == "alternating") {
        Array<T> all = keys;
        for (size_t i = 0; i < count; i++)
            keys[i % 2 ? i / 2 : a_count + i / 2] = all[i];
    }
    auto middle = keys.begin() + ptrdiff_t(a_count);
    return {sorted(Array<T>(keys.begin(), middle)), sorted(Array<T>(middle, keys.end()))};
}

template <class T> struct Problem {
    std::vector<Sides<T>> keys;
    Sides<T> values;
    Array<T> out, out_values, expected, expected_values;
    riffle_merge_options options = {};

    Problem(const std::string &shape, size_t count)
        : out(count), out_values(count), expected(count), expected_values(count)
    {
        for (size_t i = 0; i < inputs_for(count); i++)
            keys.push_back(make_sides<T>(shape, count));
        values = {random_array<T>(keys[0].a.size()), random_array<T>(keys[0].b.size())};
        // On this shape the peers never look at the long side.
        options.assume_sorted = shape == "tiny side first";
    }

    void merge(size_t i)
    {
        require(riffle_merge(nullptr, view(keys[i].a), view(keys[i].b), view(out), &options));
    }

    void merge_pairs(size_t i)
    {
        require(riffle_merge_pairs(nullptr, view(keys[i].a), view(keys[i].b), view(values.a),
                                   view(values.b), view(out), view(out_values), &options));
    }

    static void copy(const Sides<T> &from, Array<T> &to)
    {
        std::memcpy(to.data(), from.a.data(), from.a.size() * sizeof(T));
        std::memcpy(to.data() + from.a.size(), from.b.data(), from.b.size() * sizeof(T));
    }

    void compare_keys(const std::string &job, double floor)
    {
        compare({job, name_of<T>(), "std::merge", out.size(), keys.size(), floor,
                 [&](size_t i) { merge(i); },
                 [&](size_t i) {
                     std::merge(keys[i].a.begin(), keys[i].a.end(), keys[i].b.begin(),
                                keys[i].b.end(), expected.begin());
                 },
                 [&] { return out == expected; }, [&](size_t i) { copy(keys[i], expected); }});
    }

    void compare_pairs(const std::string &job, double floor)
    {
        auto thrust_merge = [&](size_t i) {
            const T *a = keys[i].a.data(), *b = keys[i].b.data();
            thrust::merge_by_key(thrust::host, a, a + values.a.size(), b, b + values.b.size(),
                                 values.a.data(), values.b.data(), expected.data(),
                                 expected_values.data());
        };
        compare({job, name_of<T>(), "thrust::merge_by_key", out.size(), keys.size(), floor,
                 [&](size_t i) { merge_pairs(i); }, thrust_merge,
                 [&] { return out == expected && out_values == expected_values; },
                 [&](size_t i) { copy(keys[i], expected), copy(values, expected_values); }});
    }
};

template <class T> void random_keys(size_t count)
{
    if (wanted("merge", name_of<T>(), count)) {
        Problem<T> p("random", count);
        p.compare_keys("merge", floor_here(sizeof(T) == 8 ? 6 : 10));
        if (count == standard_sizes[2])
            compare({"merge", name_of<T>(), "memcpy", count, 1, riffle_uses("avx512") ? 0.7 : 0,
                     [&](size_t i) { p.merge(i); },
                     [&](size_t i) { p.copy(p.keys[i], p.expected); },
                     [&] { return p.out == sorted(p.expected); }});
    }
    if (wanted("merge with values", name_of<T>(), count))
        Problem<T>("random", count).compare_pairs("merge with values", floor_here(3));
}

template <class T> void many_runs(size_t run_count, size_t count)
{
    std::string job = "merge of " + std::to_string(run_count) + " runs";
    if (!wanted(job, name_of<T>(), count)) return;
    std::vector<Array<T>> inputs;
    std::vector<std::vector<riffle_view>> runs(inputs_for(count));
    for (auto &views : runs) {
        Array<T> &keys = inputs.emplace_back(random_array<T>(count));
        for (size_t r = 0; r < run_count; r++) {
            size_t begin = count * r / run_count, end = count * (r + 1) / run_count;
            vqsort(keys.data() + begin, end - begin);
            views.push_back(riffle_view_slice(view(keys), begin, end));
        }
    }
    Array<T> out(count), expected(count);
    compare({job, name_of<T>(), "concatenate, vqsort", count, runs.size(),
             count < 100000 || run_count != 16 ? 0 : floor_here(2),
             [&](size_t i) {
                 require(riffle_merge_many(nullptr, runs[i].data(), run_count, view(out), nullptr));
             },
             [&](size_t i) { expected = inputs[i], vqsort(expected.data(), count); },
             [&] { return out == expected; }});
}

template <class T> void shapes(size_t count)
{
    for (std::string shape : {"disjoint", "reversed", "alternating", "all equal", "few distinct",
                              "skewed", "one side tiny", "tiny side first"}) {
        if (wanted("merge, " + shape, name_of<T>(), count))
            Problem<T>(shape, count).compare_keys("merge, " + shape, 1);
        if (wanted("merge pairs, " + shape, name_of<T>(), count))
            Problem<T>(shape, count).compare_pairs("merge pairs, " + shape, 1);
    }
}

template <class T> void two_threads(size_t count)
{
    if (!wanted("merge with values, 2 threads", name_of<T>(), count)) return;
    Problem<T> p("random", count);
    auto with_threads = [&](int threads) {
        return [&p, threads](size_t i) { require(riffle_set_threads(threads)), p.merge_pairs(i); };
    };
    compare({"merge with values, 2 threads", name_of<T>(), "1 thread", count, p.keys.size(),
             count == 100000 ? 1.7 : 0.95, with_threads(2), with_threads(1),
             [&] { return std::is_sorted(p.out.begin(), p.out.end()); }});
    require(riffle_set_threads(1));
}

const Group merges([] {
    for (size_t count : standard_sizes)
        for_each_type([&](auto type) { random_keys<decltype(type)>(count); });
    for (size_t count : standard_sizes)
        for_each_type([&](auto type) { many_runs<decltype(type)>(16, count); });
    many_runs<uint32_t>(2000, 10000000);
    for (size_t count : standard_sizes)
        two_threads<uint32_t>(count), two_threads<double>(count);
    for (size_t count : {1237, 98765, 7654321})
        shapes<uint32_t>(count), shapes<double>(count);
});
} // namespace
