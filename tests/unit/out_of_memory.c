/* Scenarios in which every allocation fails in turn. */
#include "failing_allocations.h"

#include "base/status.h"

#include <dlpack/dlpack.h>

#define THEN(call) (status = status == RIFFLE_OK ? (call) : status)

enum { RUNS = 20, RUN_KEYS = 4 };

static riffle_status merge_and_sort_strided(riffle_stream *stream, riffle_view keys,
                                            riffle_view out)
{
    int32_t host[RUNS * RUN_KEYS * 2] = {0};
    riffle_view runs[RUNS];
    TRY(riffle_upload(RIFFLE_VIEW(host, keys.shape[0]), keys));
    keys.shape[0] = RUN_KEYS;
    keys.strides[0] *= 2;
    for (size_t r = 0; r < RUNS; r++)
        runs[r] = keys;
    TRY(riffle_merge_many(stream, runs, RUNS, out, NULL));
    TRY(riffle_sort_pairs(stream, keys, riffle_view_slice(out, 0, RUN_KEYS), keys,
                          riffle_view_slice(out, 0, RUN_KEYS), NULL));
    riffle_view every_other = RIFFLE_VIEW(host, out.shape[0]);
    every_other.strides[0] *= 2;
    return riffle_download(out, every_other);
}

static riffle_status work_on_a_stream(riffle_device *device)
{
    riffle_stream *stream = NULL;
    riffle_tensor *keys = NULL, *out = NULL;
    riffle_view like = riffle_view_1d(RIFFLE_I32, NULL, (size_t)RUNS * RUN_KEYS);
    riffle_status status = riffle_stream_create(device, &stream);
    THEN(riffle_tensor_create(device, like, &keys));
    THEN(riffle_tensor_create(device, like, &out));
    THEN(merge_and_sort_strided(stream, riffle_tensor_view(keys), riffle_tensor_view(out)));
    riffle_tensor_destroy(keys);
    riffle_stream_destroy(stream);
    riffle_tensor_destroy(out);
    return status;
}

static riffle_status quantize_in_a_group(riffle_device *device)
{
    float host[4] = {1, 2, 3, 4};
    riffle_view matrix = riffle_view_nd(RIFFLE_F32, host, 2, (size_t[]){2, 2});
    riffle_stream *stream = NULL;
    riffle_group *group = NULL;
    riffle_tensor *tensors[6] = {0};
    struct DLManagedTensorVersioned *exported = NULL;
    void *mapped;
    riffle_status status = riffle_stream_create(device, &stream);
    THEN(riffle_group_create(device, &group));
    THEN(riffle_tensor_describe(device, matrix, 0, &tensors[0]));
    THEN(riffle_tensor_describe(device, riffle_view_nd(RIFFLE_U8, NULL, 2, matrix.shape), 0,
                                &tensors[1]));
    THEN(riffle_tensor_set_quantization(tensors[1], 1, NULL, NULL, 2));
    THEN(riffle_group_add(group, tensors[0], 0, 2));
    THEN(riffle_group_add(group, tensors[1], 1, 3));
    THEN(riffle_group_acquire(group));
    THEN(riffle_upload(matrix, riffle_tensor_view(tensors[0])));
    THEN(riffle_calibrate(stream, riffle_tensor_view(tensors[0]), riffle_tensor_view(tensors[1]),
                          NULL));
    THEN(riffle_quantize(stream, riffle_tensor_view(tensors[0]), riffle_tensor_view(tensors[1]),
                         NULL));
    THEN(riffle_tensor_swap_axes(tensors[1], 0, 1, &tensors[2]));
    THEN(riffle_tensor_transfer(tensors[2], device, &tensors[3]));
    THEN(riffle_tensor_import(device, riffle_tensor_memory(tensors[0]), matrix, NULL, &tensors[5]));
    THEN(riffle_tensor_to_dlpack(tensors[3], &exported));
    THEN(riffle_tensor_from_dlpack(exported, &tensors[4]));
    if (exported && !tensors[4]) exported->deleter(exported);
    THEN(riffle_tensor_map(stream, tensors[4], &mapped));
    for (size_t i = COUNT_OF(tensors); i-- > 0;)
        riffle_tensor_destroy(tensors[i]);
    riffle_group_destroy(group);
    riffle_stream_destroy(stream);
    return status;
}

static riffle_status fill_an_arena(riffle_device *device)
{
    (void)device;
    riffle_arena *arena;
    TRY(riffle_arena_create(NULL, &arena));
    riffle_tlab *tlab = riffle_arena_attach(arena);
    bool allocated = tlab != NULL;
    for (size_t i = 0; allocated && i < 300; i++)
        allocated = riffle_tlab_alloc(tlab, 10 * i) != NULL;
    riffle_arena_destroy(arena);
    return allocated ? RIFFLE_OK : RIFFLE_ERROR_MEMORY;
}

enum { KEYS = 64, SIDE = 8 };

/* Tensors of KEYS zeros, on a stream. `sparse` has gaps, so it needs a dense copy. */
typedef struct workbench {
    riffle_stream *stream;
    riffle_view keys, sparse, out, mask, indices, other_indices, length, x, y;
    riffle_tensor *tensors[8];
} workbench;

static riffle_status set_up(riffle_device *device, workbench *w)
{
    static const riffle_type types[] = {RIFFLE_I32, RIFFLE_I32, RIFFLE_BOOL, RIFFLE_I64,
                                        RIFFLE_I64, RIFFLE_I64, RIFFLE_F32,  RIFFLE_F32};
    static const int64_t zeros[KEYS];
    riffle_view *views[] = {&w->keys,          &w->out,    &w->mask, &w->indices,
                            &w->other_indices, &w->length, &w->x,    &w->y};
    TRY(riffle_stream_create(device, &w->stream));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        riffle_view host = riffle_view_1d(types[i], zeros, views[i] == &w->length ? 1 : KEYS);
        TRY(riffle_tensor_create(device, host, &w->tensors[i]));
        *views[i] = riffle_tensor_view(w->tensors[i]);
        TRY(riffle_upload(host, *views[i]));
    }
    w->sparse = riffle_view_slice(w->keys, 0, SIDE);
    w->sparse.strides[0] *= 2;
    return RIFFLE_OK;
}

static riffle_status at_a_workbench(riffle_device *device,
                                    riffle_status (*work)(riffle_device *, const workbench *))
{
    workbench w = {0};
    riffle_status status = set_up(device, &w);
    THEN(work(device, &w));
    THEN(riffle_stream_synchronize(w.stream));
    riffle_stream_destroy(w.stream);
    for (size_t i = 0; i < COUNT_OF(w.tensors); i++)
        riffle_tensor_destroy(w.tensors[i]);
    return status;
}

static riffle_view first(riffle_view view, size_t count)
{
    return riffle_view_slice(view, 0, count);
}

static riffle_view with_length(const workbench *w, riffle_view view)
{
    view.length = &w->length;
    return view;
}

static riffle_status order_and_search(riffle_device *device, const workbench *w)
{
    (void)device;
    riffle_stream *stream = w->stream;
    riffle_view few = w->sparse, places = first(w->indices, SIDE), out = with_length(w, w->out);
    const riffle_view lists[] = {few, few, few};
    riffle_join_options grouped = {RIFFLE_JOIN_NEAREST, .left_by = &few, .right_by = &few,
                                   .by_count = 1};
    TRY(riffle_lexsort(stream, lists, COUNT_OF(lists), places, NULL));
    TRY(riffle_top_k(stream, w->keys, SIDE, first(w->out, SIDE), places, NULL));
    TRY(riffle_searchsorted(stream, few, few, places, NULL));
    TRY(riffle_intersect_many(stream, lists, COUNT_OF(lists), out, NULL));
    TRY(riffle_union(stream, few, w->keys, out, NULL));
    TRY(riffle_reduce_by_key(stream, RIFFLE_RUN_SUM, few, few, out, w->indices, NULL));
    TRY(riffle_join(stream, few, few, with_length(w, w->indices), w->other_indices, NULL));
    TRY(riffle_join(stream, few, few, places, first(w->other_indices, SIDE), &grouped));
    riffle_sorted_index *index;
    TRY(riffle_sorted_index_create(stream, few, NULL, &index));
    riffle_status status = riffle_sorted_index_search(stream, index, few, places, NULL);
    riffle_sorted_index_destroy(index);
    return status;
}

static riffle_status calculate(riffle_device *device, const workbench *w)
{
    (void)device;
    riffle_stream *stream = w->stream;
    riffle_view few = w->sparse, places = first(w->indices, SIDE),
                x = riffle_view_reshape(w->x, 2, (size_t[]){SIDE, SIDE}),
                y = riffle_view_reshape(w->y, 2, x.shape);
    TRY(riffle_add(stream, few, few, first(w->out, SIDE), NULL));
    TRY(riffle_sum(stream, few, w->length, NULL));
    TRY(riffle_cumsum(stream, few, places, NULL));
    TRY(riffle_histogram(stream, few, 0, 1, places, NULL));
    TRY(riffle_select(stream, few, first(w->mask, SIDE), with_length(w, w->out), NULL));
    TRY(riffle_take(stream, few, few, first(w->out, SIDE), NULL));
    TRY(riffle_matmul(stream, x, riffle_view_swap_axes(x, 0, 1), y, NULL));
    riffle_packed_matrix *packed;
    TRY(riffle_matmul_pack(stream, x, NULL, &packed));
    riffle_status status = riffle_matmul_packed(stream, x, packed, y, NULL);
    riffle_packed_matrix_destroy(packed);
    return status;
}

static riffle_status do_nothing(void *context) { return (void)context, RIFFLE_OK; }

static riffle_status hand_over(const workbench *w, riffle_stream *second, riffle_event *event,
                               riffle_view squares)
{
    TRY(riffle_multiply(w->stream, w->x, w->x, squares, NULL));
    TRY(riffle_event_notify(w->stream, event));
    TRY(riffle_event_wait(second, event));
    TRY(riffle_sort(second, squares, squares, NULL));
    TRY(riffle_negate(second, squares, squares, NULL));
    TRY(riffle_cumsum(second, squares, w->y, NULL));
    return riffle_stream_call(second, do_nothing, NULL);
}

static riffle_status run_and_describe(riffle_stream *stream, riffle_graph *graph)
{
    char *texts[3] = {0};
    riffle_status status = riffle_graph_run(stream, graph);
    THEN(riffle_graph_explain(graph, &texts[0]));
    THEN(riffle_graph_to_dot(graph, &texts[1]));
    THEN(riffle_graph_trace(stream, graph, &texts[2]));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    return status;
}

static riffle_status on_two_streams_and_in_a_graph(riffle_device *device, const workbench *w)
{
    riffle_stream *second = NULL;
    riffle_event *event = NULL;
    riffle_graph *graph = NULL;
    riffle_tensor *squares = NULL;
    riffle_status status = riffle_stream_create(device, &second);
    THEN(riffle_event_create(&event));
    THEN(hand_over(w, second, event, w->y));
    THEN(riffle_stream_synchronize(second));
    THEN(riffle_graph_create(device, &graph));
    THEN(riffle_graph_capture(graph, w->stream));
    THEN(riffle_graph_capture(graph, second));
    THEN(riffle_graph_variable(graph, w->x, &squares));
    THEN(hand_over(w, second, event, riffle_tensor_view(squares)));
    THEN(riffle_graph_build(graph, NULL));
    THEN(run_and_describe(w->stream, graph));
    riffle_tensor_destroy(squares);
    riffle_graph_destroy(graph);
    riffle_event_destroy(event);
    riffle_stream_destroy(second);
    return status;
}

static riffle_status use_sorted_data(riffle_device *device)
{
    return at_a_workbench(device, order_and_search);
}

static riffle_status use_numbers(riffle_device *device)
{
    return at_a_workbench(device, calculate);
}

static riffle_status use_a_graph(riffle_device *device)
{
    return at_a_workbench(device, on_two_streams_and_in_a_graph);
}

static void fail_in_each_scenario(const char *device_name)
{
    fail_each_allocation(work_on_a_stream, device_name);
    fail_each_allocation(quantize_in_a_group, device_name);
    fail_each_allocation(use_sorted_data, device_name);
    fail_each_allocation(use_numbers, device_name);
    fail_each_allocation(use_a_graph, device_name);
}

UNIT_TEST(on_the_cpu)
{
    fail_in_each_scenario("cpu");
    fail_each_allocation(fill_an_arena, "cpu");
}

UNIT_TEST(on_opencl)
{
#ifdef __SANITIZE_THREAD__
    print_message("the OpenCL driver is not built with the thread sanitizer\n");
    skip();
#endif
    fail_in_each_scenario("opencl");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu), cmocka_unit_test(on_opencl)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
