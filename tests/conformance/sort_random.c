/* Random sorts and selections against the reference's stable sort. */
#include "reference.h"

typedef struct problem {
    ordering order;
    size_t count, segments, shortest;
    int64_t *offsets; /* always; the library is told of them only if `ragged` */
    bool ragged;
    char *keys;
    const char *parameters;
    riffle_view device_offsets;
} problem;

/* Sorted, reversed, nearly sorted, an organ pipe, a saw, or one or two long runs first. */
static void impose_pattern(ordering order, char *keys, size_t count)
{
    size_t bytes = riffle_type_bytes(order.type), pattern = random_below(12),
           tooth = pattern == 3 ? count / 2 + 1 : 64;
    if (pattern < 3) sort_keys((ordering){order.type, random_below(2)}, keys, count);
    for (int swaps = 0; pattern == 2 && count && swaps < 3; swaps++)
        memmove(keys + random_below(count) * bytes, keys + random_below(count) * bytes, bytes);
    for (size_t start = 0; (pattern == 3 || pattern == 4) && start < count; start += tooth)
        sort_keys((ordering){order.type, pattern == 3 && start}, keys + start * bytes,
                  count - start < tooth ? count - start : tooth);
    for (size_t start = 0, runs = pattern == 5 || pattern == 6 ? pattern - 4 : 0; runs; runs--) {
        size_t length = count - start - random_length(count) % ((count - start) * 2 / 3 + 1);
        sort_keys(order, keys + start * bytes, length);
        start += length;
    }
}

/* Tight clusters far apart, which defeat a key's leading bits; or floats without specials. */
static void reshape_bits(riffle_type type, char *keys, size_t count)
{
    size_t bytes = riffle_type_bytes(type), top_byte = 8 * (bytes - 1) % 64, kind = random_below(6);
    uint64_t mask = kind == 0  ? ((uint64_t)0xC3 << top_byte | 0x3FF)
                    : kind < 3 ? ~((uint64_t)0x40 << top_byte)
                               : UINT64_MAX;
    for (size_t i = 0; type != RIFFLE_BOOL && i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, keys + i * bytes, bytes);
        bits = (bits & mask) | (kind == 1);
        memcpy(keys + i * bytes, &bits, bytes);
    }
}

/* One to three keys, or a float's zero, take the places of a few or of nearly all others. */
static void repeat_keys(size_t bytes, char *keys, size_t count)
{
    static const size_t spared_one_in[] = {2, 3, 8, 200, 5000};
    size_t kinds = 1 + random_below(3), spared = PICK(spared_one_in);
    if (count < kinds || random_below(4)) return;
    if (random_below(3) == 0) memset(keys, 0, bytes);
    for (size_t i = kinds; i < count; i++)
        if (random_below(spared))
            memcpy(keys + i * bytes, keys + random_below(kinds) * bytes, bytes);
}

static char *hard_keys(ordering order, size_t count)
{
    char *keys = random_keys(
        order.type, random_below(3) ? (distribution)random_below(DISTRIBUTION_COUNT) : ANY_BITS,
        count);
    reshape_bits(order.type, keys, count);
    repeat_keys(riffle_type_bytes(order.type), keys, count);
    impose_pattern(order, keys, count);
    return keys;
}

/* Rows have that length, and ragged segments at most about that. */
static problem problem_of(ordering order, size_t segments, size_t length, bool ragged,
                          const char *const *cpu_parameters)
{
    problem p = {order, .segments = segments, .shortest = SIZE_MAX, .ragged = ragged};
    p.offsets = host_bytes((segments + 1) * sizeof *p.offsets);
    size_t longest = length, least = random_below(2) * random_below(20);
    for (size_t s = 0; s < segments; s++) {
        if (ragged) length = least + random_length(random_below(8) ? longest / 16 : longest);
        p.offsets[s + 1] = (int64_t)(p.count += length);
        p.shortest = length < p.shortest ? length : p.shortest;
    }
    p.keys = hard_keys(p.order, p.count);
    if (ragged) p.device_offsets = to_device(RIFFLE_VIEW(p.offsets, segments + 1));
    if (on_cpu) CHECK_OK(riffle_set_threads(1 + (int)random_below(5)));
    static const char *const device_parameters[] = {
        NULL, "select_keys=8 blocks=3", "select_keys=8 blocks=3 block_size=8 items_per_thread=15"};
    p.parameters = on_cpu ? cpu_parameters[random_below(4)] : PICK(device_parameters);
    describe_case("%zu %s keys in %zu %s, %s, %d threads, %s", p.count,
                  riffle_type_name(p.order.type), segments, ragged ? "segments" : "rows",
                  p.order.descending ? "descending" : "ascending", riffle_get_threads(),
                  p.parameters ? p.parameters : "");
    return p;
}

static problem random_problem(size_t segments, size_t longest, bool ragged,
                              const char *const *cpu_parameters)
{
    return problem_of(next_ordering(), segments, ragged ? longest : random_length(longest), ragged,
                      cpu_parameters);
}

static riffle_view in_shape(const problem *p, riffle_view flat)
{
    return p->ragged || p->segments == 1 ? flat : shaped(flat, p->segments, p->count / p->segments);
}

static riffle_view indices_room(const problem *p)
{
    return device_array(in_shape(p, riffle_view_1d(RIFFLE_I64, NULL, p->count)));
}

/* Sorts the positions in `list` stably by one column, within each segment. */
static void refine(const problem *p, ordering order, const char *keys, int64_t *list)
{
    size_t bytes = riffle_type_bytes(order.type);
    for (size_t s = 0; s < p->segments; s++) {
        int64_t *part = list + p->offsets[s];
        size_t length = (size_t)(p->offsets[s + 1] - p->offsets[s]);
        memcpy(part,
               gather(part, 8, stable_argsort(order, gather(keys, bytes, part, length), length),
                      length),
               8 * length);
    }
}

static int64_t *all_positions(const problem *p)
{
    int64_t *list = host_bytes(p->count * sizeof *list);
    for (size_t i = 0; i < p->count; i++)
        list[i] = (int64_t)i;
    return list;
}

/* Rows count from their own start. */
static int64_t *as_indices(const problem *p, int64_t *list, size_t count)
{
    for (size_t i = 0; !p->ragged && i < count; i++)
        list[i] %= p->offsets[1];
    return list;
}

static const char *const sort_parameters[] = {
    NULL, "block_bytes=64 thread_bytes=256", "block_bytes=2048 thread_bytes=4096 counting_keys=300",
    "counting_keys=1000000000 thread_bytes=2048"};

static riffle_stream *stream_or_now(void) { return on_cpu && random_below(2) ? NULL : stream; }

static void check_sort_carrying(problem p, size_t value_bytes)
{
    size_t bytes = riffle_type_bytes(p.order.type);
    int64_t *list = all_positions(&p);
    refine(&p, p.order, p.keys, list);
    riffle_sort_options options = {p.order.descending, p.ragged ? &p.device_offsets : NULL, NULL,
                                   p.parameters};
    riffle_view host_keys = in_shape(&p, riffle_view_1d(p.order.type, p.keys, p.count));
    riffle_view host_values =
        in_shape(&p, riffle_view_bytes(value_bytes, random_bytes(p.count * value_bytes), p.count));
    const void *sorted = gather(p.keys, bytes, list, p.count);

    riffle_view keys = to_device(host_keys), out = random_below(2) ? keys : device_array(keys);
    CHECK_OK(riffle_sort(stream_or_now(), keys, out, &options));
    CHECK(holds(out, sorted));

    keys = to_device(host_keys);
    out = random_below(2) ? keys : device_array(keys);
    riffle_view values = to_device(host_values),
                out_values = random_below(2) ? values : device_array(values),
                indices = indices_room(&p);
    CHECK_OK(riffle_argsort(stream_or_now(), keys, indices, &options));
    CHECK_OK(riffle_sort_pairs(stream, keys, values, out, out_values, &options));
    CHECK(holds(out, sorted));
    CHECK(holds(out_values, gather(host_values.data, value_bytes, list, p.count)));
    CHECK(holds(indices, as_indices(&p, list, p.count)));
    release_arrays();
}

static void check_sort(problem p)
{
    static const size_t sizes[] = {1, 3, 4, 4, 8, 8, 12, 40};
    check_sort_carrying(p, PICK(sizes));
}

static size_t scaled(size_t amount) { return amount * effort / 100 + 1; }
static size_t cases(size_t on_the_cpu) { return scaled(on_cpu ? on_the_cpu : on_the_cpu / 12); }

TEST(short_sorts_equal_a_stable_sort)
{
    for (size_t i = cases(1500) + RIFFLE_TIME64; i > 0; i--)
        check_sort(random_problem(1, 100 + scaled(2500), false, sort_parameters));
}

TEST(a_sort_in_blocks_of_a_gpus_size_is_right)
{
    if (on_cpu) skip_test("the CPU has no blocks of threads");
    problem p = {{RIFFLE_U8},
                 .count = 4000,
                 .segments = 1,
                 .offsets = (int64_t[]){0, 4000},
                 .parameters = "block_size=256 items_per_thread=15"};
    p.keys = random_keys(RIFFLE_U8, ANY_BITS, p.count);
    check_sort(p);
}

TEST(long_sorts_equal_a_stable_sort)
{
    for (size_t i = cases(200); i > 0; i--)
        check_sort(random_problem(1, 1500 + scaled(70000), false, sort_parameters));
}

TEST(rows_and_segments_sort_independently)
{
    for (size_t i = cases(400); i > 0; i--) {
        bool many = random_below(2);
        check_sort(random_problem(1 + random_below(many ? 10 + scaled(300) : 6),
                                  many ? 100 : 200 + scaled(6000), random_below(2),
                                  sort_parameters));
    }
}

TEST(short_rows_of_every_length_sort)
{
    if (!on_cpu) skip_test("only the CPU has a network for each length");
    for (size_t length = 1; length <= 260; length++)
        for (size_t i = scaled(2); i > 0; i--)
            check_sort(
                problem_of(next_ordering(), 2 + random_below(80), length, false, sort_parameters));
}

TEST(long_sorts_of_pairs_narrower_than_a_word_are_stable)
{
    if (!on_cpu) skip_test("only the CPU sorts these in halves");
    static const riffle_type types[] = {RIFFLE_U8, RIFFLE_F16, RIFFLE_I16, RIFFLE_F32};
    for (size_t i = scaled(7); i > 0; i--) {
        bool ragged = i % 3 == 0;
        check_sort_carrying(problem_of((ordering){types[i % 4], random_below(2)},
                                       ragged ? 8 : 1 + i % 2, 80000 + random_below(200000), ragged,
                                       sort_parameters),
                            1 + random_below(3));
    }
}

TEST(lexsort_equals_stable_sorts_from_the_last_column)
{
    for (size_t left = cases(300); left > 0; release_arrays(), left--) {
        bool single = random_below(2), descending[4];
        problem p =
            random_problem(single ? 1 : 1 + random_below(40), single ? 300 + scaled(20000) : 100,
                           random_below(3) == 0, sort_parameters);
        riffle_view columns[4], indices = indices_room(&p);
        size_t column_count = 1 + random_below(4);
        int64_t *list = all_positions(&p);
        for (size_t c = column_count; c-- > 0;) {
            ordering order = next_ordering();
            const char *keys = hard_keys(order, p.count);
            refine(&p, order, keys, list);
            columns[c] = to_device(in_shape(&p, riffle_view_1d(order.type, keys, p.count)));
            descending[c] = order.descending;
        }
        CHECK_OK(riffle_lexsort(stream, columns, column_count, indices,
                                &(riffle_sort_options){false, p.ragged ? &p.device_offsets : NULL,
                                                       descending, p.parameters}));
        CHECK(holds(indices, as_indices(&p, list, p.count)));
    }
}

TEST(top_k_equals_the_start_of_a_stable_sort)
{
    static const char *const parameters[] = {NULL, "window_bytes=0 thread_bytes=256",
                                             "window_bytes=2048 block_bytes=64",
                                             "thread_bytes=4096"};
    for (size_t left = cases(900) + 4; left > 0; release_arrays(), left--) {
        size_t segments = random_below(2) ? 1 : 1 + random_below(30);
        problem p = random_problem(segments, 200 + scaled(20000) / segments, random_below(4) == 0,
                                   parameters);
        size_t drawn = random_below(3) ? random_length(p.shortest) : random_below(34),
               k = random_below(6) && drawn < p.shortest ? drawn : p.shortest,
               bytes = riffle_type_bytes(p.order.type);
        int64_t *list = all_positions(&p);
        refine(&p, p.order, p.keys, list);
        for (size_t s = 0; s < segments; s++)
            memmove(list + s * k, list + p.offsets[s], k * sizeof *list);
        riffle_view out = ROOM_FOR(p.order.type, segments * k),
                    indices = ROOM_FOR(RIFFLE_I64, segments * k);
        if (p.ragged || segments > 1)
            out = shaped(out, segments, k), indices = shaped(indices, segments, k);
        CHECK_OK(riffle_top_k(
            stream_or_now(), to_device(in_shape(&p, riffle_view_1d(p.order.type, p.keys, p.count))),
            k, out, indices,
            &(riffle_top_k_options){!p.order.descending, p.ragged ? &p.device_offsets : NULL,
                                    p.parameters}));
        CHECK(holds(out, gather(p.keys, bytes, list, segments * k)));
        CHECK(holds(indices, as_indices(&p, list, segments * k)));
    }
}
