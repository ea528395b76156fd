/* Random merges against a stable sort of the concatenation. */
#include "reference.h"

typedef struct problem {
    ordering order;
    size_t rows, run_count, total;
    size_t *starts; /* of each run within a row, and then `total` */
    char *keys;     /* rows of concatenated runs */
    size_t value_bytes;
    char *values;
    riffle_merge_options options;
} problem;

/* Small tiles, slabs and shares put every threshold within reach of short inputs. */
static const char *random_parameters(void)
{
    static const char *const cpu[] = {
        NULL, "tile_bytes=128 thread_bytes=256 slab_percent=1", "tile_bytes=1000 stream_percent=0",
        "tile_bytes=32768 thread_bytes=1",
        "tile_bytes=2048 thread_bytes=4096 stream_percent=0 slab_percent=2"};
    if (!on_cpu) return NULL;
    CHECK_OK(riffle_set_threads(1 + (int)random_below(5)));
    return PICK(cpu);
}

/* Every combination of widths is another kernel for a device to compile, so there the key type
 * chooses the size of the values. */
static size_t random_value_bytes(riffle_type type)
{
    static const size_t sizes[] = {1, 2, 4, 8, 4, 8, 3, 6, 12, 16, 24, 40, 100};
    static const size_t by_key_width[] = {[1] = 3, [2] = 32, [4] = 4, [8] = 8};
    return on_cpu ? PICK(sizes) : by_key_width[riffle_type_bytes(type)];
}

static problem random_problem(size_t run_count, size_t longest, size_t rows)
{
    problem p = {.order = next_ordering(), .rows = rows, .run_count = run_count};
    p.starts = host_bytes((run_count + 1) * sizeof *p.starts);
    for (size_t r = 0; r < run_count; r++)
        p.starts[r + 1] = p.total += random_length(longest);
    size_t bytes = riffle_type_bytes(p.order.type);
    p.keys =
        random_keys(p.order.type, (distribution)random_below(DISTRIBUTION_COUNT), rows * p.total);
    /* Runs that do not interleave, in either sequence. */
    if (random_below(6) == 0)
        sort_keys((ordering){p.order.type, random_below(2)}, p.keys, rows * p.total);
    for (size_t row = 0; row < rows; row++)
        for (size_t r = 0; r < run_count; r++)
            sort_keys(p.order, p.keys + (row * p.total + p.starts[r]) * bytes,
                      p.starts[r + 1] - p.starts[r]);
    p.value_bytes = random_value_bytes(p.order.type);
    p.values = random_bytes(rows * p.total * p.value_bytes);
    p.options =
        (riffle_merge_options){p.order.descending, random_below(4) == 0, random_parameters()};
    describe_case(
        "%zu runs, %zu rows of %zu %s keys (%zu first), values of %zu bytes, %s, %d threads, %s",
        run_count, rows, p.total, riffle_type_name(p.order.type), p.starts[run_count > 0],
        p.value_bytes, p.order.descending ? "descending" : "ascending", riffle_get_threads(),
        p.options.parameters ? p.options.parameters : "");
    return p;
}

static riffle_view columns(const problem *p, riffle_view all, size_t begin, size_t end)
{
    riffle_view part = shaped(all, p->rows, p->total);
    part.offset = begin * all.item_bytes;
    part.shape[1] = end - begin;
    return p->rows == 1 ? riffle_view_slice(all, begin, end) : part;
}

static riffle_view *runs_on_device(const problem *p, riffle_view all)
{
    riffle_view *runs = host_bytes(p->run_count * sizeof *runs);
    for (size_t r = 0; r < p->run_count; r++)
        runs[r] = to_device(columns(p, all, p->starts[r], p->starts[r + 1]));
    return runs;
}

static riffle_view room_like(const problem *p, riffle_view all)
{
    return device_array(columns(p, all, 0, p->total));
}
static riffle_view keys_of(const problem *p)
{
    return riffle_view_1d(p->order.type, p->keys, p->total);
}
static riffle_view values_of(const problem *p)
{
    return riffle_view_bytes(p->value_bytes, p->values, p->total);
}

typedef enum variant { KEYS, PAIRS, INDICES, VARIANT_COUNT } variant;

/* The outputs are out[0] and, for pairs, out[1]. */
static riffle_status run_merge(const problem *p, variant kind, riffle_view out[2])
{
    riffle_view *keys = runs_on_device(p, keys_of(p)),
                *values = kind == PAIRS ? runs_on_device(p, values_of(p)) : NULL;
    out[0] =
        room_like(p, kind == INDICES ? riffle_view_1d(RIFFLE_I64, NULL, p->total) : keys_of(p));
    if (values) out[1] = room_like(p, values_of(p));
    riffle_stream *chosen = on_cpu && random_below(2) ? NULL : stream;
    if (p->run_count != 2)
        return finished(values
                            ? riffle_merge_many_pairs(chosen, keys, values, p->run_count, out[0],
                                                      out[1], &p->options)
                            : riffle_merge_many(chosen, keys, p->run_count, out[0], &p->options));
    if (values)
        return finished(riffle_merge_pairs(chosen, keys[0], keys[1], values[0], values[1], out[0],
                                           out[1], &p->options));
    return finished((kind == INDICES ? riffle_argmerge : riffle_merge)(chosen, keys[0], keys[1],
                                                                       out[0], &p->options));
}

static void check_merge(problem p)
{
    size_t bytes = riffle_type_bytes(p.order.type), count = p.rows * p.total;
    int64_t *within_rows = host_bytes(count * sizeof(int64_t)),
            *overall = host_bytes(count * sizeof(int64_t));
    for (size_t start = 0; start < count; start += p.total) {
        memcpy(within_rows + start, stable_argsort(p.order, p.keys + start * bytes, p.total),
               p.total * sizeof(int64_t));
        for (size_t i = start; i < start + p.total; i++)
            overall[i] = (int64_t)start + within_rows[i];
    }
    for (variant kind = KEYS; kind < (p.run_count == 2 ? VARIANT_COUNT : INDICES); kind++) {
        riffle_view out[2];
        CHECK_OK(run_merge(&p, kind, out));
        CHECK(holds(out[0], kind == INDICES ? within_rows : gather(p.keys, bytes, overall, count)));
        if (kind == PAIRS) CHECK(holds(out[1], gather(p.values, p.value_bytes, overall, count)));
    }
    release_arrays();
}

static size_t scaled(size_t amount) { return amount * effort / 100 + 1; }
static size_t cases(size_t on_the_cpu) { return scaled(on_cpu ? on_the_cpu : on_the_cpu / 8); }

TEST(short_merges_equal_a_stable_sort)
{
    for (size_t i = cases(3000) + RIFFLE_TIME64; i > 0; i--)
        check_merge(random_problem(2, 300, 1));
}

TEST(long_merges_equal_a_stable_sort)
{
    for (size_t i = cases(300); i > 0; i--)
        check_merge(random_problem(2, 1000 + scaled(40000), 1));
}

TEST(rows_merge_independently)
{
    for (size_t i = cases(200); i > 0; i--)
        check_merge(random_problem(1 + random_below(4), 1000 + scaled(4000), random_below(7)));
}

TEST(many_runs_equal_a_stable_sort)
{
    for (size_t i = cases(200); i > 0; i--)
        check_merge(random_problem(random_below(20), 500 + scaled(8000), 1));
}

TEST(thousands_of_runs_equal_a_stable_sort)
{
    for (size_t i = cases(4); i > 0; i--)
        check_merge(random_problem(scaled(3000) + random_below(8), 200, 1));
}

/* Spoils some keys, and returns the text that names the first disorder, or null if none arose. */
static const char *spoil(problem *p)
{
    size_t bytes = riffle_type_bytes(p->order.type), count = p->rows * p->total;
    for (size_t i = random_below(4) ? 1 : count; i > 0 && count; i--)
        memmove(p->keys + random_below(count) * bytes, p->keys + random_below(count) * bytes,
                bytes);
    for (size_t r = 0; r < p->run_count; r++) {
        for (size_t row = 0; row < p->rows; row++) {
            const char *run = p->keys + (row * p->total + p->starts[r]) * bytes;
            size_t length = p->starts[r + 1] - p->starts[r], i = 1;
            while (i < length &&
                   compare_keys(p->order, run + (i - 1) * bytes, run + i * bytes) <= 0)
                i++;
            if (i >= length) continue;
            char *text = host_bytes(200), *end = text;
            end += p->run_count == 2 ? sprintf(end, ": %c", r ? 'b' : 'a')
                                     : sprintf(end, ": runs[%zu]", r);
            end += sprintf(end, " is not sorted in %s order: the key at index %zu ",
                           p->order.descending ? "descending" : "ascending", i);
            if (p->rows > 1) sprintf(end, "of row %zu ", row);
            return text;
        }
    }
    return NULL;
}

static problem problem_to_spoil(void)
{
    return random_problem(random_below(3) ? 2 : 1 + random_below(9), 1000 + scaled(8000),
                          random_below(5) ? 1 : 3);
}

static variant random_variant(const problem *p)
{
    return (variant)random_below(p->run_count == 2 ? VARIANT_COUNT : INDICES);
}

TEST(unsorted_input_is_named_with_its_first_bad_index)
{
    for (size_t left = cases(600); left > 0; release_arrays()) {
        problem p = problem_to_spoil();
        p.options.assume_sorted = false;
        const char *expected = spoil(&p);
        if (!expected) continue;
        riffle_view out[2];
        CHECK_FAILS(run_merge(&p, random_variant(&p), out), RIFFLE_ERROR_UNSORTED, expected);
        left--;
    }
}

TEST(wrongly_assumed_order_stays_inside_the_buffers)
{
    for (size_t left = cases(400); left > 0; release_arrays(), left--) {
        problem p = problem_to_spoil();
        p.options.assume_sorted = true;
        spoil(&p);
        variant kind = random_variant(&p);
        riffle_view out[2];
        CHECK_OK(run_merge(&p, kind, out));
        const uint64_t *indices = to_host(out[0]);
        for (size_t i = 0; kind == INDICES && i < p.rows * p.total; i++)
            CHECK(indices[i] < p.total);
    }
}

TEST(lengths_on_the_device_shorten_the_runs)
{
    for (size_t left = cases(200); left > 0; release_arrays(), left--) {
        problem p = random_problem(1 + random_below(6), 1000 + scaled(8000), 1);
        riffle_view *keys = runs_on_device(&p, keys_of(&p)),
                    *lengths = host_bytes(p.run_count * sizeof *lengths);
        size_t bytes = keys->item_bytes, total = 0, ceiling = random_below(3) ? SIZE_MAX : 4;
        for (size_t r = 0; r < p.run_count; r++) {
            size_t used = keys[r].shape[0];
            if (random_below(4)) {
                used = random_below(used + 1) % ceiling;
                lengths[r] = ON_DEVICE(int64_t, (int64_t)used);
                keys[r].length = &lengths[r];
            }
            memmove(p.keys + total * bytes, p.keys + p.starts[r] * bytes, used * bytes);
            total += used;
        }
        riffle_view out = ROOM_FOR(p.order.type, p.total + random_below(3)),
                    length = ROOM_FOR(RIFFLE_I64, 1);
        out.length = &length;
        CHECK_OK(riffle_merge_many(stream, keys, p.run_count, out, &p.options));
        CHECK_HOLDS(length, int64_t, (int64_t)total);
        sort_keys(p.order, p.keys, total);
        out.length = NULL;
        CHECK(holds(riffle_view_slice(out, 0, total), p.keys));
    }
}
