/* More than 2^32 elements through each operation whose outputs are no wider than a byte. Inputs are
 * mostly pages that were never written, which read as zeros and take no memory. Their last few
 * elements differ, so an index or count that is cut to 32 bits gives another answer. */
#include "sorted_reference.h"

#define COUNT (((size_t)1 << 32) + 70000)
#define LAST ((int64_t)COUNT - 1)

/* Zeros, and then these three. */
static riffle_view huge_ending(uint8_t first, uint8_t second, uint8_t third)
{
    if (!on_cpu || !getenv("CONFORMANCE_HUGE"))
        skip_test("needs 9 GB of memory; set CONFORMANCE_HUGE=1, on the CPU");
    uint8_t *bytes = host_bytes(COUNT);
    memcpy(bytes + COUNT - 3, (uint8_t[]){first, second, third}, 3);
    return RIFFLE_VIEW(bytes, COUNT);
}

static riffle_view as_mask(riffle_view bytes)
{
    bytes.type = RIFFLE_BOOL;
    return bytes;
}

/* Whether all is `filler` up to the `ending`, which is text so that it knows its length. */
static bool is_filled(riffle_view view, uint8_t filler, const char *ending)
{
    CHECK_OK(riffle_stream_synchronize(stream));
    const uint8_t *bytes = (uint8_t *)view.data + view.offset;
    size_t filled = view.shape[0] - strlen(ending);
    return bytes[0] == filler && memcmp(bytes, bytes + 1, filled - 1) == 0 &&
           memcmp(bytes + filled, ending, strlen(ending)) == 0;
}

TEST(huge_elementwise_steps_and_scans)
{
    riffle_view x = huge_ending(0, 5, 2), out = ROOM_FOR(RIFFLE_U8, COUNT),
                one = RIFFLE_SCALAR(uint8_t, 1);
    CHECK_OK(riffle_add(stream, x, one, out, NULL));
    CHECK(is_filled(out, 1, "\6\3"));
    CHECK_OK(riffle_scan(stream, RIFFLE_MAX, out, out, NULL));
    CHECK(is_filled(out, 1, "\6\6"));
    CHECK_OK(riffle_greater(stream, x, one, as_mask(out), NULL));
    CHECK(is_filled(out, 0, "\1\1"));
    CHECK_OK(riffle_where(stream, as_mask(out), x, RIFFLE_SCALAR(uint8_t, 9), out, NULL));
    CHECK(is_filled(out, 9, "\5\2"));
    CHECK_OK(riffle_cast(stream, x, as_mask(out), NULL));
    CHECK(is_filled(out, 0, "\1\1"));
    riffle_view reversed = x;
    reversed.offset = COUNT - 1, reversed.strides[0] = -1;
    CHECK_OK(riffle_copy(stream, reversed, out));
    CHECK_HOLDS(riffle_view_slice(out, 0, 3), uint8_t, 2, 5, 0);
    CHECK(is_filled(riffle_view_slice(out, 2, COUNT), 0, ""));
}

TEST(huge_reductions_and_histograms)
{
    riffle_view x = huge_ending(0, 2, 1), signed_x = huge_ending(0, 1, 255),
                byte = ROOM_FOR(RIFFLE_U8, 1), total = ROOM_FOR(RIFFLE_U64, 1),
                index = ROOM_FOR(RIFFLE_I64, 1), counts = ROOM_FOR(RIFFLE_I64, 3),
                totals = ROOM_FOR(RIFFLE_U64, 2);
    signed_x.type = RIFFLE_I8;
    CHECK_OK(riffle_sum(stream, x, total, NULL));
    CHECK_HOLDS(total, uint64_t, 3);
    CHECK_OK(riffle_max(stream, x, byte, NULL));
    CHECK_HOLDS(byte, uint8_t, 2);
    byte.type = RIFFLE_I8;
    CHECK_OK(riffle_min(stream, signed_x, byte, NULL));
    CHECK_HOLDS(byte, int8_t, -1);
    CHECK_OK(riffle_argmax(stream, x, index, NULL));
    CHECK_HOLDS(index, int64_t, LAST - 1);
    CHECK_OK(riffle_argmin(stream, signed_x, index, NULL));
    CHECK_HOLDS(index, int64_t, LAST);
    CHECK_OK(riffle_sum(stream, shaped(x, 2, COUNT / 2), totals,
                        &(riffle_reduce_options){.along_axis = true, .axis = 1}));
    CHECK_HOLDS(totals, uint64_t, 0, 3);
    CHECK_OK(riffle_bincount(stream, x, counts, NULL));
    CHECK_HOLDS(counts, int64_t, LAST - 1, 1, 1);
    CHECK_OK(riffle_histogram(stream, x, 0, 6, counts, NULL));
    CHECK_HOLDS(counts, int64_t, LAST, 1, 0);
}

TEST(huge_selections)
{
    riffle_view x = huge_ending(0, 1, 2), out = ROOM_FOR(RIFFLE_U8, COUNT),
                pair = ROOM_FOR(RIFFLE_U8, 2), everything = ROOM_FOR(RIFFLE_BOOL, COUNT);
    CHECK_OK(riffle_take(stream, x, ON_DEVICE(int64_t, LAST, LAST - 1), pair, NULL));
    CHECK_HOLDS(pair, uint8_t, 2, 1);
    CHECK_OK(riffle_take(stream, ON_DEVICE(uint8_t, 7, 8, 9), x, out, NULL));
    CHECK(is_filled(out, 7, "\10\11"));
    memset(everything.data, 1, COUNT);
    out = with_length(out, -1);
    CHECK_OK(riffle_select(stream, x, everything, out, NULL));
    CHECK(length_of(out) == LAST + 1 && is_filled(out, 0, "\1\2"));
}

TEST(huge_merges_of_pairs_and_of_many_runs)
{
    riffle_view keys = huge_ending(0, 2, 4), values = huge_ending(0, 12, 14),
                out = ROOM_FOR(RIFFLE_U8, COUNT + 2), out_values = ROOM_FOR(RIFFLE_U8, COUNT + 2);
    CHECK_OK(riffle_merge_pairs(stream, keys, ON_DEVICE(uint8_t, 2, 3), values,
                                ON_DEVICE(uint8_t, 1, 2), out, out_values, NULL));
    CHECK(is_filled(out, 0, "\2\2\3\4") && is_filled(out_values, 0, "\14\1\2\16"));
    const riffle_view runs[] = {ON_DEVICE(uint8_t, 5), keys, ON_DEVICE(uint8_t, 1)};
    CHECK_OK(riffle_merge_many(stream, runs, LENGTH_OF(runs), out, NULL));
    CHECK(is_filled(out, 0, "\1\2\4\5"));
}

TEST(huge_sets_and_runs)
{
    riffle_view keys = huge_ending(2, 2, 4), few = ON_DEVICE(uint8_t, 0, 3, 4),
                out = with_length(ROOM_FOR(RIFFLE_U8, 4), -1), sums = ROOM_FOR(RIFFLE_U64, 4);
    const riffle_view places[] = {ROOM_FOR(RIFFLE_I64, 4), ROOM_FOR(RIFFLE_I64, 4)};
    CHECK_OK(riffle_intersect(stream, keys, few, out, &(riffle_set_options){.indices = places}));
    CHECK(length_of(out) == 2 && starts_with(places[0], (int64_t[]){0, LAST}, 2));
    CHECK_OK(riffle_union(stream, keys, few, out, NULL));
    CHECK(length_of(out) == 4 && starts_with(out, (uint8_t[]){0, 2, 3, 4}, 4));
    CHECK_OK(riffle_difference(stream, keys, few, out, NULL));
    CHECK(length_of(out) == 1 && starts_with(out, (uint8_t[]){2}, 1));
    CHECK_OK(riffle_symmetric_difference(stream, few, keys, out, NULL));
    CHECK(length_of(out) == 2 && starts_with(out, (uint8_t[]){2, 3}, 2));
    CHECK_OK(riffle_unique(stream, keys, out, NULL));
    CHECK(length_of(out) == 3 && starts_with(out, (uint8_t[]){0, 2, 4}, 3));
    riffle_view ones = ROOM_FOR(RIFFLE_U8, COUNT);
    memset(ones.data, 1, COUNT);
    CHECK_OK(riffle_reduce_by_key(stream, RIFFLE_RUN_SUM, keys, ones, out, sums, NULL));
    CHECK(length_of(out) == 3 && starts_with(sums, (uint64_t[]){COUNT - 3, 2, 1}, 3));
}

static void destroy_index(void *index) { riffle_sorted_index_destroy(index); }

TEST(huge_joins_and_indexes)
{
    riffle_view keys = huge_ending(2, 2, 4), few = ON_DEVICE(uint8_t, 1, 2, 4),
                left = with_length(ROOM_FOR(RIFFLE_I64, 3), -1), right = ROOM_FOR(RIFFLE_I64, 3),
                size = ROOM_FOR(RIFFLE_I64, 1);
    CHECK_OK(riffle_join(stream, keys, few, left, right, NULL));
    CHECK_HOLDS(left, int64_t, LAST - 2, LAST - 1, LAST);
    CHECK_HOLDS(right, int64_t, 1, 1, 2);
    CHECK_OK(riffle_join(stream, few, keys, left, right,
                         &(riffle_join_options){.how = RIFFLE_JOIN_BACKWARD}));
    CHECK_HOLDS(right, int64_t, LAST - 3, LAST - 1, LAST);
    CHECK_OK(riffle_join_size(stream, ON_DEVICE(uint8_t, 0, 0), keys, size, NULL));
    CHECK_HOLDS(size, int64_t, 2 * (LAST - 2));
    riffle_sorted_index *index;
    CHECK_OK(riffle_sorted_index_create(stream, keys, NULL, &index));
    CHECK_OK(riffle_sorted_index_search(stream, destroyed_later(destroy_index, index), few, right,
                                        NULL));
    CHECK_HOLDS(right, int64_t, LAST - 2, LAST - 2, LAST);
}

TEST(huge_matrices)
{
    enum { COLUMNS = 1 << 15, ROWS = COUNT / COLUMNS };
    riffle_view bytes = riffle_view_slice(huge_ending(3, 2, 1), COUNT % COLUMNS, COUNT),
                matrix = shaped(bytes, ROWS, COLUMNS), weights = ROOM_FOR(RIFFLE_U8, COLUMNS),
                products = ROOM_FOR(RIFFLE_I32, ROWS), out = ROOM_FOR(RIFFLE_U8, bytes.shape[0]);
    memset(weights.data, 7, COLUMNS);
    CHECK_OK(riffle_matmul(stream, matrix, weights, products, NULL));
    CHECK_HOLDS(riffle_view_slice(products, ROWS - 2, ROWS), int32_t, 0, 42);
    CHECK_OK(riffle_sort(stream, matrix, shaped(out, ROWS, COLUMNS), NULL));
    CHECK(is_filled(out, 0, "\1\2\3"));
}

TEST(huge_quantization)
{
    riffle_view q = huge_ending(0, 0, 0), x = RIFFLE_VIEW((float *)host_bytes(4 * COUNT), COUNT);
    memcpy((float *)x.data + COUNT - 2, (float[]){510, 4}, 2 * sizeof(float));
    riffle_quantization parameters = {RIFFLE_PER_TENSOR, ON_DEVICE(float, 1),
                                      ON_DEVICE(uint8_t, 9)};
    q.quantization = &parameters;
    CHECK_OK(riffle_calibrate(stream, x, q, NULL));
    CHECK_OK(riffle_quantize(stream, x, q, NULL));
    CHECK(is_filled(q, 0, "\377\2"));
}

static void destroy_graph(void *graph) { riffle_graph_destroy(graph); }

TEST(huge_fused_chain)
{
    riffle_view x = huge_ending(0, 2, 1), total = ROOM_FOR(RIFFLE_U64, 1);
    riffle_graph *graph;
    riffle_tensor *shifted;
    CHECK_OK(riffle_graph_create(device, &graph));
    CHECK_OK(riffle_graph_capture(destroyed_later(destroy_graph, graph), stream));
    CHECK_OK(riffle_graph_variable(graph, x, &shifted));
    riffle_view between = riffle_tensor_view(kept(shifted));
    CHECK_OK(riffle_add(stream, x, RIFFLE_SCALAR(uint8_t, 200), between, NULL));
    CHECK_OK(riffle_sum(stream, between, total, NULL));
    CHECK_OK(riffle_graph_build(graph, NULL));
    CHECK(riffle_graph_describe(graph).launches == 1);
    CHECK_OK(riffle_graph_run(stream, graph));
    CHECK_HOLDS(total, uint64_t, 200 * COUNT + 3);
}
