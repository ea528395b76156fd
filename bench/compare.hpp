// Timing Riffle beside a peer: the same inputs, alternating runs, and medians.
#ifndef RIFFLE_BENCH_COMPARE_HPP
#define RIFFLE_BENCH_COMPARE_HPP

#include <riffle/riffle.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <sys/mman.h>
#include <vector>

// Runs the job once on the input with that number.
using Job = std::function<void(size_t input)>;

struct Comparison {
    std::string job, type, peer;
    size_t elements; // per run of the job
    size_t inputs;   // to rotate among
    double floor;    // of the peer's time over Riffle's; 0 for none
    Job riffle, rival;
    std::function<bool()> agree; // whether the latest results are equal
    Job copy = nullptr;          // for a job that only streams: 80% of this speed meets any floor
    Job setup = nullptr;         // what both jobs begin with, whose time is taken off
    int repeats = 1;             // of the operation within one run
};

// Whether the command line asks for this row. Ask before making its inputs.
bool wanted(const std::string &job, const std::string &type, size_t elements);
void compare(const Comparison &comparison);
void require(riffle_status status);

// Registers a group of comparisons when the program starts.
struct Group {
    explicit Group(void (*run)());
};

constexpr size_t standard_sizes[] = {1000, 100000, 10000000};

// Enough inputs that a branch predictor cannot learn them.
inline size_t inputs_for(size_t elements)
{
    return std::max<size_t>(1, (elements < 1000000 ? 400000 : 0) / (elements + 2000));
}

// Huge pages for both sides, as NumPy arranges for large arrays.
template <class T> struct HugeAllocator {
    using value_type = T;
    HugeAllocator() = default;
    template <class U> HugeAllocator(const HugeAllocator<U> &) {}
    T *allocate(size_t count)
    {
        T *memory = static_cast<T *>(std::malloc(count * sizeof(T)));
        void *page = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(memory) & ~4095UL);
        if (count * sizeof(T) >= (4U << 20)) madvise(page, count * sizeof(T), MADV_HUGEPAGE);
        return memory;
    }
    void deallocate(T *memory, size_t) { std::free(memory); }
    bool operator==(const HugeAllocator &) const { return true; }
    bool operator!=(const HugeAllocator &) const { return false; }
};

template <class T> using Array = std::vector<T, HugeAllocator<T>>;

template <class T> riffle_view view(const Array<T> &array)
{
    return RIFFLE_VIEW(array.data(), array.size());
}
template <class T> std::string name_of()
{
    return riffle_type_name(riffle_type_of(static_cast<T *>(nullptr)));
}

inline std::mt19937_64 &generator()
{
    static std::mt19937_64 engine(1);
    return engine;
}

// Any integer, or a float of either sign.
template <class T> Array<T> random_array(size_t count)
{
    Array<T> array(count);
    for (T &element : array)
        element =
            std::is_integral_v<T> ? T(generator()()) : T(double(int64_t(generator()())) / 1e15);
    return array;
}

template <class Visit> void for_each_type(Visit visit)
{
    visit(uint32_t());
    visit(float());
    visit(int64_t());
    visit(double());
}

#endif
