// Operations that stream through their input, beside plain loops compiled for this processor.
#include "compare.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#if defined(__x86_64__) && !defined(__clang__)
#define VECTORIZED __attribute__((noinline, target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define VECTORIZED __attribute__((noinline))
#endif

namespace
{

template <class T>
using Sum = std::conditional_t<std::is_floating_point_v<T>, T,
                               std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

template <class T> VECTORIZED Sum<T> plain_sum(const T *x, size_t count)
{
    Sum<T> total = 0;
    for (size_t i = 0; i < count; i++)
        total += x[i];
    return total;
}

template <class T> VECTORIZED void plain_add(const T *a, const T *b, T *out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] + b[i];
}

template <class T>
VECTORIZED size_t plain_select(const T *x, const uint8_t *mask, T *out, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; kept += mask[i++])
        out[kept] = x[i];
    return kept;
}

template <class T> bool close(T a, T b)
{
    return std::abs(double(a) - double(b)) <= 0.05 * std::abs(double(b));
}

template <class T> void compare_streaming(size_t count)
{
    std::string type = name_of<T>();
    bool any = false;
    for (const char *job : {"sum", "cumsum", "select", "add", "argmax"})
        any |= wanted(job, type, count);
    if (!any) return;
    Array<T> x(count), y(count), ours(count), theirs(count);
    Array<Sum<T>> our_sums(count), their_sums(count);
    size_t inputs = inputs_for(count), kept = 0, place = 0;
    Array<uint8_t> masks(count * inputs);
    for (size_t i = 0; i < count; i++)
        x[i] = T(generator()() % 1000000), y[i] = T(generator()() % 1000);
    for (uint8_t &flag : masks)
        flag = generator()() % 2;
    int64_t length = 0;
    riffle_view counted = RIFFLE_VIEW(&length, 1), selected = view(ours);
    selected.length = &counted;
    Job read = [&](size_t) {
        their_sums[1] =
            Sum<T>(plain_sum(reinterpret_cast<const uint64_t *>(x.data()), count * sizeof(T) / 8));
    };
    Job copy = [&](size_t) { std::memcpy(theirs.data(), x.data(), count * sizeof(T)); };

    if (wanted("sum", type, count))
        compare({"sum", type, "a plain loop", count, 1, 1,
                 [&](size_t) {
                     require(
                         riffle_sum(nullptr, view(x), RIFFLE_VIEW(our_sums.data(), 1), nullptr));
                 },
                 [&](size_t) { their_sums[0] = plain_sum(x.data(), count); },
                 [&] { return close(our_sums[0], their_sums[0]); }, read});
    if (wanted("cumsum", type, count))
        compare({"cumsum", type, "a plain loop", count, 1, 1,
                 [&](size_t) { require(riffle_cumsum(nullptr, view(x), view(our_sums), nullptr)); },
                 [&](size_t) {
                     std::inclusive_scan(x.begin(), x.end(), their_sums.begin(), std::plus<>(),
                                         Sum<T>(0));
                 },
                 [&] {
                     return std::equal(our_sums.begin(), our_sums.end(), their_sums.begin(),
                                       close<Sum<T>>);
                 },
                 copy});
    if (wanted("select", type, count))
        compare({"select", type, "a plain loop", count, inputs, 1,
                 [&](size_t input) {
                     require(
                         riffle_select(nullptr, view(x),
                                       riffle_view_1d(RIFFLE_BOOL, &masks[input * count], count),
                                       selected, nullptr));
                 },
                 [&](size_t input) {
                     kept = plain_select(x.data(), &masks[input * count], theirs.data(), count);
                 },
                 [&] {
                     return size_t(length) == kept &&
                            std::equal(ours.begin(), ours.begin() + length, theirs.begin());
                 },
                 copy});
    if (wanted("add", type, count))
        compare(
            {"add", type, "a plain loop", count, 1, 0,
             [&](size_t) { require(riffle_add(nullptr, view(x), view(y), view(ours), nullptr)); },
             [&](size_t) { plain_add(x.data(), y.data(), theirs.data(), count); },
             [&] { return ours == theirs; }});
    if (wanted("argmax", type, count))
        compare({"argmax", type, "std::max_element", count, 1, 0,
                 [&](size_t) { require(riffle_argmax(nullptr, view(x), counted, nullptr)); },
                 [&](size_t) { place = size_t(std::max_element(x.begin(), x.end()) - x.begin()); },
                 [&] { return size_t(length) == place; }, read});
}

const Group streaming([] {
    for (size_t count : standard_sizes)
        for_each_type([&](auto zero) { compare_streaming<decltype(zero)>(count); });
});

} // namespace
