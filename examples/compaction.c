/* Compacts the sorted runs of a log-structured store. Runs are listed from the oldest, a merge is
 * stable, and so the last value of each key is its newest. */
#include "example.h"

enum { RUNS = 8, RUN_KEYS = 250000, TOTAL = RUNS * RUN_KEYS };

typedef struct table {
    uint64_t keys[TOTAL], values[TOTAL];
    int64_t count;
} table;

static table runs, merged, compacted, expected;

static void compact(void)
{
    riffle_view keys[RUNS], values[RUNS], length = RIFFLE_VIEW(&compacted.count, 1);
    for (size_t r = 0; r < RUNS; r++) {
        keys[r] = RIFFLE_VIEW(runs.keys + r * RUN_KEYS, RUN_KEYS);
        values[r] = RIFFLE_VIEW(runs.values + r * RUN_KEYS, RUN_KEYS);
    }
    riffle_view all_keys = RIFFLE_VIEW(merged.keys, TOTAL),
                all_values = RIFFLE_VIEW(merged.values, TOTAL),
                out = RIFFLE_VIEW(compacted.keys, TOTAL);
    out.length = &length;
    check(riffle_merge_many_pairs(NULL, keys, values, RUNS, all_keys, all_values, NULL));
    check(riffle_reduce_by_key(NULL, RIFFLE_RUN_LAST, all_keys, all_values, out,
                               RIFFLE_VIEW(compacted.values, TOTAL), NULL));
}

/* The heap holds positions in `runs`, and a later position is newer. */
static bool comes_first(size_t a, size_t b)
{
    return runs.keys[a] < runs.keys[b] || (runs.keys[a] == runs.keys[b] && a < b);
}

static void sift_down(size_t *heap, size_t size, size_t place)
{
    size_t moving = heap[place];
    for (size_t child; (child = 2 * place + 1) < size; heap[place] = heap[child], place = child) {
        child += child + 1 < size && comes_first(heap[child + 1], heap[child]);
        if (comes_first(moving, heap[child])) break;
    }
    heap[place] = moving;
}

static void compact_with_a_heap(void)
{
    size_t heap[RUNS], size = RUNS, count = 0;
    for (size_t r = RUNS; r-- > 0; sift_down(heap, size, r))
        heap[r] = r * RUN_KEYS;
    for (; size; sift_down(heap, size, 0)) {
        count += count == 0 || expected.keys[count - 1] != runs.keys[*heap];
        expected.keys[count - 1] = runs.keys[*heap];
        expected.values[count - 1] = runs.values[*heap];
        if (++*heap % RUN_KEYS == 0) *heap = heap[--size];
    }
    expected.count = (int64_t)count;
}

int main(void)
{
    for (size_t i = 0; i < TOTAL; i++) {
        runs.keys[i] = (i % RUN_KEYS ? runs.keys[i - 1] : 0) + 1 + random_bits() % 32;
        runs.values[i] = random_bits();
    }
    compare(compact, "a heap", compact_with_a_heap);
    size_t bytes = (size_t)expected.count * sizeof(uint64_t);
    require(compacted.count == expected.count &&
                memcmp(compacted.keys, expected.keys, bytes) == 0 &&
                memcmp(compacted.values, expected.values, bytes) == 0,
            "the results differ");
    return EXIT_SUCCESS;
}
