/* Finds the rows of an int8 base that best match some queries. Each shard of the base has a stream,
 * on which the product fuses with its top-k, and the first stream merges the shards' results. */
#include "example.h"

enum { SHARDS = 4, SHARD_ROWS = 5000, DEPTH = 64, QUERIES = 3, K = 5 };

static riffle_view matrix(riffle_type type, void *data, size_t rows, size_t columns)
{
    return riffle_view_nd(type, data, 2, (size_t[]){rows, columns});
}

/* The view of a variable lasts as long as its graph. */
static riffle_view temporary(riffle_graph *graph, riffle_view like)
{
    riffle_tensor *variable;
    check(riffle_graph_variable(graph, like, &variable));
    riffle_view view = riffle_tensor_view(variable);
    riffle_tensor_destroy(variable);
    return view;
}

/* Int8, with a scale for each row. */
static riffle_view quantized(riffle_stream *stream, riffle_view x, riffle_view q,
                             riffle_quantization *parameters)
{
    q.quantization = parameters;
    check(riffle_calibrate(stream, x, q, NULL));
    check(riffle_quantize(stream, x, q, NULL));
    return q;
}

int main(void)
{
    static float rows[SHARDS][SHARD_ROWS][DEPTH], scales[SHARDS][SHARD_ROWS],
        queries[QUERIES][DEPTH], best[QUERIES][SHARDS * K];
    static int8_t base[SHARDS][SHARD_ROWS][DEPTH];
    static int64_t found[QUERIES][SHARDS * K];
    for (size_t i = 0; i < sizeof rows / sizeof(float); i++)
        rows[i / DEPTH / SHARD_ROWS][i / DEPTH % SHARD_ROWS][i % DEPTH] =
            (float)(random_bits() >> 24) - 128;

    riffle_device *cpu;
    riffle_graph *graph;
    riffle_event *event;
    riffle_stream *streams[SHARDS];
    check(riffle_device_find("cpu", &cpu));
    check(riffle_graph_create(cpu, &graph));
    check(riffle_event_create(&event));
    for (size_t s = 0; s < SHARDS; s++) {
        check(riffle_stream_create(cpu, &streams[s]));
        check(riffle_graph_capture(graph, streams[s]));
    }

    riffle_quantization per_query = {0,
                                     temporary(graph, riffle_view_1d(RIFFLE_F32, NULL, QUERIES))};
    riffle_view asked =
        quantized(streams[0], matrix(RIFFLE_F32, queries, QUERIES, DEPTH),
                  temporary(graph, matrix(RIFFLE_I8, NULL, QUERIES, DEPTH)), &per_query);
    check(riffle_event_notify(streams[0], event));
    riffle_view shard_best[SHARDS], shard_found[SHARDS];
    for (size_t s = 0; s < SHARDS; s++) {
        /* Done now, on the null stream, and not in every replay. */
        riffle_quantization per_row = {0, RIFFLE_VIEW(scales[s], SHARD_ROWS)};
        riffle_view shard = quantized(NULL, matrix(RIFFLE_F32, rows[s], SHARD_ROWS, DEPTH),
                                      matrix(RIFFLE_I8, base[s], SHARD_ROWS, DEPTH), &per_row);
        riffle_view scores = temporary(graph, matrix(RIFFLE_F32, NULL, QUERIES, SHARD_ROWS));
        shard_best[s] = temporary(graph, matrix(RIFFLE_F32, NULL, QUERIES, K));
        shard_found[s] = temporary(graph, matrix(RIFFLE_I64, NULL, QUERIES, K));
        check(riffle_event_wait(streams[s], event));
        check(riffle_matmul(streams[s], asked, shard, scores,
                            &(riffle_matmul_options){.transpose_b = true}));
        check(riffle_top_k(streams[s], scores, K, shard_best[s], shard_found[s], NULL));
        check(riffle_add(streams[s], shard_found[s], RIFFLE_SCALAR(int64_t, s * SHARD_ROWS),
                         shard_found[s], NULL));
    }
    for (size_t s = 1; s < SHARDS; s++) {
        check(riffle_event_notify(streams[s], event));
        check(riffle_event_wait(streams[0], event));
    }
    check(riffle_merge_many_pairs(streams[0], shard_best, shard_found, SHARDS,
                                  matrix(RIFFLE_F32, best, QUERIES, (size_t)SHARDS * K),
                                  matrix(RIFFLE_I64, found, QUERIES, (size_t)SHARDS * K),
                                  &(riffle_merge_options){.descending = true}));
    check(riffle_graph_build(graph, NULL));

    /* Each query is a row of the base, and so its own best match. */
    for (size_t round = 0; round < 2; round++) {
        for (size_t q = 0; q < QUERIES; q++)
            memcpy(queries[q], rows[q + round][100 * q + 7], sizeof queries[q]);
        check(riffle_graph_run(NULL, graph));
        printf("%lld %lld %lld\n", (long long)found[0][0], (long long)found[1][0],
               (long long)found[2][0]);
    }

    riffle_graph_destroy(graph);
    riffle_event_destroy(event);
    for (size_t s = 0; s < SHARDS; s++)
        riffle_stream_destroy(streams[s]);
    return EXIT_SUCCESS;
}
