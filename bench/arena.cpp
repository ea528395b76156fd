// Arenas beside other allocators, and the two sizing policies beside each other.
#include "compare.hpp"

#include <cstdio>
#include <cstring>
#include <memory_resource>
#include <mimalloc.h>
#include <numeric>

namespace
{
struct Arena {
    riffle_arena *arena = nullptr;
    riffle_tlab *tlab;

    explicit Arena(riffle_arena_policy policy)
    {
        riffle_arena_options options = {};
        options.policy = policy;
        require(riffle_arena_create(&options, &arena));
        tlab = riffle_arena_attach(arena);
    }
    Arena(const Arena &) = delete;
    ~Arena() { riffle_arena_destroy(arena); }
};

const void *volatile found;

using Sizes = std::vector<uint32_t>;

Sizes random_sizes(size_t count, uint32_t least, uint32_t most)
{
    Sizes sizes(count);
    for (uint32_t &size : sizes)
        size = least + uint32_t(generator()() % (most - least + 1));
    return sizes;
}

// Every object is written to, and links to the one before, so that none can be optimized away.
template <class Allocate> void *build_list(const Sizes &sizes, Allocate allocate)
{
    void *last = nullptr;
    for (uint32_t size : sizes) {
        void *object = allocate(size);
        *static_cast<void *volatile *>(object) = last;
        last = object;
    }
    return last;
}

void *build_list(const Sizes &sizes, Arena &in)
{
    return build_list(sizes,
                      [tlab = in.tlab](size_t size) { return riffle_tlab_alloc(tlab, size); });
}

size_t list_length(void *last)
{
    size_t length = 0;
    for (; last; last = *static_cast<void **>(last))
        length++;
    return length;
}

void beside_peers(size_t count)
{
    if (!wanted("arena", "", count)) return;
    Sizes sizes = random_sizes(count, 16, 256);
    Arena ours(RIFFLE_ARENA_VOLUME);
    void *last = nullptr;
    Job epoch = [&](size_t) { riffle_arena_reset(ours.arena), last = build_list(sizes, ours); };
    auto complete = [&] { return list_length(last) == count; };

    Array<char> reused(count * 160);
    // Ten million objects are 1.4 GB, and touching them is a stream through memory.
    const Array<char> zeros(std::accumulate(sizes.begin(), sizes.end(), size_t(0)));
    Job plain_read = [&](size_t) { found = std::memchr(zeros.data(), 1, zeros.size()); };
    compare({"arena", "", "std::pmr, reused", count, 1, 1, epoch,
             [&](size_t) {
                 std::pmr::monotonic_buffer_resource resource(reused.data(), reused.size());
                 build_list(sizes, [&](size_t size) { return resource.allocate(size, 16); });
             },
             complete});
    compare({"arena", "", "mimalloc heap", count, 1, 3, epoch,
             [&](size_t) {
                 mi_heap_t *heap = mi_heap_new();
                 build_list(sizes, [&](size_t size) { return mi_heap_malloc(heap, size); });
                 mi_heap_destroy(heap);
             },
             complete, count == standard_sizes[2] ? plain_read : nullptr});
}

// The epochs take the loads in turn.
void beside_fill(const std::string &job, const std::vector<Sizes> &loads)
{
    size_t count = 0;
    for (const Sizes &sizes : loads)
        count += sizes.size();
    if (!wanted(job, "", count)) return;
    Arena arenas[] = {Arena(RIFFLE_ARENA_VOLUME), Arena(RIFFLE_ARENA_FILL)};
    riffle_arena_statistics sums[2];
    auto run = [&](int which) {
        return [&, which](size_t) {
            sums[which] = {};
            for (const Sizes &sizes : loads) {
                build_list(sizes, arenas[which]);
                riffle_arena_statistics epoch = riffle_arena_measure(arenas[which].arena);
                sums[which].refills += epoch.refills, sums[which].bypasses += epoch.bypasses;
                sums[which].allocated_bytes += epoch.allocated_bytes,
                    sums[which].wasted_bytes += epoch.wasted_bytes;
                riffle_arena_reset(arenas[which].arena);
            }
        };
    };
    compare({job, "", "the fill policy", count, 1, 0, run(0), run(1),
             [&] { return sums[0].allocated_bytes == sums[1].allocated_bytes; }});
    for (int which : {0, 1})
        std::printf("    %-7s %6zu refills and %5zu bypasses an epoch, %.1f%% waste\n",
                    which ? "fill" : "volume", sums[which].refills / loads.size(),
                    sums[which].bypasses / loads.size(),
                    100.0 * double(sums[which].wasted_bytes) / double(sums[which].allocated_bytes));
}

const Group arenas([] {
    for (size_t count : standard_sizes)
        beside_peers(count);
    beside_fill("arena, small objects", {Sizes(500000, 32)});
    Sizes mixed = random_sizes(100000, 16, 256), quiet = random_sizes(1000, 16, 256);
    for (size_t i = 0; i < mixed.size(); i += 100)
        mixed[i] *= 128;
    beside_fill("arena, mixed objects", {mixed});
    beside_fill("arena, bursts", {quiet, quiet, quiet, random_sizes(97000, 16, 256)});
});
} // namespace
