// Set operations and unique on the CPU.
#include "vqsort.hpp"

#include <cstring>

namespace
{
// Each side is distinct, as the standard algorithms need. A third of the keys are in both.
template <class T> std::pair<Array<T>, Array<T>> make_sets(const std::string &shape, size_t count)
{
    Array<T> keys = sorted(random_array<T>(count));
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    Array<T> a, b;
    for (size_t i = 0; i < keys.size() && a.size() + b.size() < count; i++) {
        size_t draw = generator()() % 3;
        if (shape == "skewed" && generator()() % 20) draw = 1;
        if (shape == "one side tiny") draw = i % (count / 5) == count / 10 ? 2 : 1;
        if (shape == "disjoint") draw = i < count / 2;
        if (shape == "equal") draw = 2;
        if (draw != 1) a.push_back(keys[i]);
        if (draw != 0) b.push_back(keys[i]);
    }
    return {a, b};
}

template <class T> struct Output {
    Array<T> found, expected;
    int64_t count = 0, expected_count = 0;
    riffle_view length = RIFFLE_VIEW(&count, 1);

    explicit Output(size_t capacity) : found(capacity), expected(capacity) {}

    riffle_view counted()
    {
        riffle_view out = view(found);
        out.length = &length;
        return out;
    }

    bool agree() const
    {
        return count == expected_count &&
               std::equal(found.begin(), found.begin() + count, expected.begin());
    }
};

template <class T> void compare_sets(const std::string &shape, size_t count)
{
    using Input = const T *;
    const struct {
        std::string name, peer;
        decltype(&riffle_union) riffle;
        T *(*rival)(Input, Input, Input, Input, T *);
    } operations[] = {
        {"intersect", "std::set_intersection", riffle_intersect,
         std::set_intersection<Input, Input, T *>},
        {"union", "std::set_union", riffle_union, std::set_union<Input, Input, T *>},
        {"difference", "std::set_difference", riffle_difference,
         std::set_difference<Input, Input, T *>},
        {"symmetric", "std::set_symmetric_diff.", riffle_symmetric_difference,
         std::set_symmetric_difference<Input, Input, T *>},
    };
    std::vector<std::pair<Array<T>, Array<T>>> sets;
    for (const auto &operation : operations) {
        std::string job = "sets: " + operation.name + (shape.empty() ? "" : ", " + shape);
        if (!wanted(job, name_of<T>(), count)) continue;
        while (sets.size() < inputs_for(count))
            sets.push_back(make_sets<T>(shape, count));
        Output<T> out(count + 1);
        // On this shape the peers never look at one side.
        riffle_set_options options = {};
        options.assume_sorted = shape == "disjoint";
        auto run = [&](size_t i) {
            require(operation.riffle(nullptr, view(sets[i].first), view(sets[i].second),
                                     out.counted(), &options));
        };
        auto rival = [&](size_t i) {
            const auto &[a, b] = sets[i];
            out.expected_count = operation.rival(a.data(), a.data() + a.size(), b.data(),
                                                 b.data() + b.size(), out.expected.data()) -
                                 out.expected.data();
        };
        compare({job, name_of<T>(), operation.peer, count, sets.size(), shape.empty() ? 4.0 : 1.0,
                 run, rival, [&] { return out.agree(); }});
        if (!shape.empty() || count != 100000 || sizeof(T) != 8) continue;
        auto on_threads = [&](int threads) {
            return [&run, threads](size_t i) { require(riffle_set_threads(threads)), run(i); };
        };
        compare({job + ", 2 threads", name_of<T>(), "one thread", count, sets.size(), 0,
                 on_threads(2), on_threads(1), [&] { return rival(0), out.agree(); }});
        require(riffle_set_threads(1));
    }
}

template <class T> void compare_unique(size_t run_length, size_t count)
{
    std::string job = "unique, runs of " + std::to_string(run_length);
    if (!wanted(job, name_of<T>(), count)) return;
    std::vector<Array<T>> inputs(inputs_for(count), Array<T>(count));
    for (Array<T> &keys : inputs) {
        Array<T> pool = random_array<T>(run_length == 1 ? count : count / run_length);
        for (size_t i = 0; i < count; i++)
            keys[i] = pool[run_length == 1 ? i : generator()() % pool.size()];
        keys = sorted(keys);
    }
    Output<T> out(count);
    auto without_branches = [&](size_t i) {
        const T *keys = inputs[i].data();
        T *next = out.expected.data();
        *next = keys[0];
        for (size_t k = 1; k < count; k++)
            *(next += keys[k] != keys[k - 1]) = keys[k];
        out.expected_count = next + 1 - out.expected.data();
    };
    compare(
        {job, name_of<T>(), "a plain loop", count, inputs.size(), 1,
         [&](size_t i) {
             require(riffle_unique(nullptr, view(inputs[i]), out.counted(), nullptr));
         },
         without_branches, [&] { return out.agree(); },
         [&](size_t i) { std::memcpy(out.expected.data(), inputs[i].data(), count * sizeof(T)); }});
}

const Group sets([] {
    for_each_type([](auto key) {
        using T = decltype(key);
        for (size_t count : standard_sizes) {
            compare_sets<T>("", count);
            compare_unique<T>(4, count);
        }
        for (const char *shape : {"skewed", "one side tiny", "disjoint", "equal"})
            compare_sets<T>(shape, 77777);
        compare_unique<T>(1, 77777);
        compare_unique<T>(1000, 77777);
    });
});
} // namespace
