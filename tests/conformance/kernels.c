#include "kernels.h"

static void destroy_stream(void *created) { riffle_stream_destroy(created); }
static void destroy_event(void *created) { riffle_event_destroy(created); }
static void destroy_graph(void *created) { riffle_graph_destroy(created); }

riffle_stream *new_stream(void)
{
    riffle_stream *created;
    CHECK_OK(riffle_stream_create(device, &created));
    return destroyed_later(destroy_stream, created);
}

riffle_event *new_event(void)
{
    riffle_event *created;
    CHECK_OK(riffle_event_create(&created));
    return destroyed_later(destroy_event, created);
}

riffle_graph *new_graph(void)
{
    riffle_graph *created;
    CHECK_OK(riffle_graph_create(device, &created));
    CHECK_OK(riffle_graph_capture(destroyed_later(destroy_graph, created), stream));
    return created;
}

riffle_tensor *new_variable(riffle_graph *graph, riffle_view like)
{
    riffle_tensor *created;
    CHECK_OK(riffle_graph_variable(graph, like, &created));
    return kept(created);
}

riffle_view temporary(riffle_graph *graph, riffle_view like)
{
    return riffle_tensor_view(new_variable(graph, like));
}

static riffle_status mix_range(void *context, void *const *arrays, size_t begin, size_t end)
{
    (void)context;
    for (size_t at = 4 * begin; at < 4 * end; at += 4) {
        uint32_t x, out;
        memcpy(&x, (char *)arrays[0] + at, sizeof x);
        memcpy(&out, (char *)arrays[1] + at, sizeof out);
        memcpy((char *)arrays[1] + at, &(uint32_t){3 * out + x}, sizeof out);
    }
    return RIFFLE_OK;
}

riffle_status mix(riffle_stream *on, riffle_class kernel_class, riffle_view x, riffle_view out)
{
    return riffle_launch(on, &(riffle_user_kernel){"mix", kernel_class, element_count(x), &x, 1,
                                                   &out, 1, mix_range, NULL, 3000,
                                                   "out0[i] = 3u * out0[i] + in0[i];"});
}

static riffle_graph *batch;

void begin_batch(void) { batch = on_cpu ? NULL : new_graph(); }

void end_batch(void)
{
    if (!batch) return;
    CHECK_OK(riffle_graph_build(batch, NULL));
    CHECK_OK(riffle_graph_run(stream, batch));
}
