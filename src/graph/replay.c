/* Bindings and replays. Memory may have moved since the last replay, so each begins by looking. */
#include "graph/graph.h"

riffle_status riffle_check_built(const char *name, const riffle_graph *graph)
{
    REQUIRE_POINTER(name, graph);
    return graph->state == RIFFLE_BUILT
               ? RIFFLE_OK
               : riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the graph is not built", name);
}

static const char *find_binding_flaw(const riffle_graph *graph, const riffle_view *variable,
                                     const riffle_view *view, const riffle_extent *extent)
{
    bool same = view->type == variable->type && view->item_bytes == variable->item_bytes &&
                view->rank == variable->rank;
    for (int axis = 0; same && axis < view->rank; axis++)
        same = view->shape[axis] == variable->shape[axis];
    if (!same) return "their types and shapes must be the same";
    if (view->storage ? view->storage->device != graph->device : !riffle_is_on_host(graph))
        return "the view is on another device";
    if (!extent->dense || view->length) return "the view must be dense, and have no length";
    if (extent->count == 0) return NULL;
    if (view->storage ? view->storage->graph != 0 : !view->data) return "the view has no memory";
    if (view->storage && !riffle_extent_fits(extent, view->offset, view->storage->bytes))
        return "the view reaches outside its tensor";
    if (view->storage && graph->device->backend->needs_alignment && view->type != RIFFLE_BYTES &&
        (riffle_storage_address(view->storage).offset + view->offset) % view->item_bytes)
        return "the view is misaligned";
    return NULL;
}

static riffle_status check_binding(const riffle_graph *graph, const riffle_view *variable,
                                   const riffle_view *view)
{
    riffle_extent extent;
    if (!riffle_is_variable_of(graph, variable->storage) ||
        riffle_view_measure(variable, &extent) != RIFFLE_OK || !extent.dense ||
        extent.count * variable->item_bytes != variable->storage->bytes)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the tensor is not a whole variable of this graph");
    if (graph->state != RIFFLE_RECORDING &&
        graph->buffers.items[variable->storage->variable].kind == RIFFLE_TEMPORARY)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the variable is a temporary, since it was not bound before the build");
    if (!view->type) return RIFFLE_OK;
    riffle_status status = riffle_view_measure(view, &extent);
    if (status != RIFFLE_OK) return riffle_fail(status, "the view %s", riffle_last_error());
    const char *flaw = find_binding_flaw(graph, variable, view, &extent);
    return flaw
               ? riffle_fail(RIFFLE_ERROR_ARGUMENT, "the variable is %s and the view is %s; %s",
                             riffle_view_format(variable).text, riffle_view_format(view).text, flaw)
               : RIFFLE_OK;
}

static void bind_checked(riffle_graph *graph, const riffle_view *variable, const riffle_view *view)
{
    riffle_buffer *buffer = &graph->buffers.items[variable->storage->variable];
    riffle_storage *old = buffer->storage;
    buffer->kind = RIFFLE_PARAMETER;
    buffer->storage = riffle_storage_retain(view->storage);
    buffer->offset = view->offset + (view->storage ? 0 : (uintptr_t)view->data);
    buffer->has_memory = view->type != 0;
    riffle_storage_release(old);
}

static riffle_status bind_all(riffle_graph *graph, const riffle_view *variable,
                              const riffle_view *view)
{
    static const riffle_quantization none;
    const riffle_quantization *mine = variable->quantization,
                              *theirs = view->quantization ? view->quantization : &none;
    /* Parameters that the caller gave the variable stay as they are. */
    if (mine && !mine->scales.storage->graph) mine = NULL;
    if (view->type && (mine ? theirs == &none || mine->axis != theirs->axis ||
                                  mine->zero_points.type != theirs->zero_points.type
                            : theirs != &none))
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the variable and the view must be quantized alike");
    const riffle_view *pairs[][2] = {{variable, view},
                                     {mine ? &mine->scales : NULL, &theirs->scales},
                                     {mine ? &mine->zero_points : NULL, &theirs->zero_points}};
    size_t count = !mine ? 1 : mine->zero_points.type ? 3 : 2;
    for (size_t i = 0; i < count; i++)
        TRY(check_binding(graph, pairs[i][0], pairs[i][1]));
    for (size_t i = 0; i < count; i++)
        bind_checked(graph, pairs[i][0], pairs[i][1]);
    return RIFFLE_OK;
}

riffle_status riffle_graph_bind(riffle_graph *graph, const riffle_tensor *variable,
                                riffle_view view)
{
    REQUIRE_POINTER("graph_bind", graph);
    REQUIRE_POINTER("graph_bind", variable);
    pthread_mutex_lock(&graph->mutex);
    riffle_status status = bind_all(graph, &variable->view, &view);
    pthread_mutex_unlock(&graph->mutex);
    return status == RIFFLE_OK ? status
                               : riffle_fail(status, "graph_bind: %s", riffle_last_error());
}

static riffle_address start_now(const riffle_buffer *buffer)
{
    return buffer->storage ? riffle_advance(riffle_storage_address(buffer->storage), buffer->offset)
                           : (riffle_address){(void *)buffer->offset};
}

static riffle_status claim(riffle_storage *storage, riffle_queue *queue)
{
    const char *obstacle = riffle_storage_obstacle(storage);
    if (obstacle)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "a tensor that the graph uses %s", obstacle);
    return queue ? riffle_storage_add_user(storage, queue) : RIFFLE_OK;
}

static riffle_status claim_buffer(const riffle_graph *graph, size_t b, riffle_queue *queue)
{
    const riffle_buffer *buffer = &graph->buffers.items[b];
    if (!buffer->has_memory)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "variable %zu is not bound to memory", b);
    if (buffer->kind == RIFFLE_FIXED || !buffer->storage) return RIFFLE_OK;
    if (buffer->is_written && buffer->storage->import.read_only)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "the graph writes variable %zu, which is bound to read-only memory", b);
    return claim(buffer->storage, queue);
}

/* The order of the nodes was found for buffers that lie apart. */
static riffle_status check_apart(const riffle_graph *graph, size_t b)
{
    const riffle_buffer *buffer = &graph->buffers.items[b];
    riffle_position mine = riffle_position_of(graph, start_now(buffer));
    for (size_t i = 0; i < graph->outside.count; i++) {
        const riffle_buffer *other = &graph->buffers.items[graph->outside.items[i]];
        if (other == buffer || !(buffer->is_written || other->is_written)) continue;
        riffle_position theirs = riffle_position_of(graph, start_now(other));
        if (mine.space == theirs.space && mine.at < theirs.at + other->bytes &&
            theirs.at < mine.at + buffer->bytes)
            return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                               "variable %zu is bound to memory that overlaps another array of the "
                               "graph, and one of them is written",
                               b);
    }
    return RIFFLE_OK;
}

/* Makes the units ready for a replay on that queue. */
static riffle_status refresh(riffle_graph *graph, riffle_queue *queue)
{
    bool moved = false,
         replans = !graph->is_prepared || graph->threads_for_plans != riffle_get_threads();
    for (size_t s = 0; s < graph->storages.count; s++)
        TRY(claim(graph->storages.items[s], queue));
    for (size_t i = 0; i < graph->outside.count; i++) {
        const riffle_buffer *buffer = &graph->buffers.items[graph->outside.items[i]];
        TRY(claim_buffer(graph, graph->outside.items[i], queue));
        riffle_address start = start_now(buffer);
        moved |= !riffle_same_address(start, buffer->start);
        /* Devices move words as wide as the offsets allow. */
        replans |= !riffle_is_on_host(graph) && (start.offset ^ buffer->start.offset) % 16;
    }
    /* The variables come first. */
    for (size_t i = 0;
         moved && i < graph->outside.count && graph->outside.items[i] < graph->variable_count; i++)
        TRY(check_apart(graph, graph->outside.items[i]));
    if (graph->queue && (replans || graph->queue != queue)) riffle_queue_wait(graph->queue);
    if (graph->queue != queue) {
        if (queue) riffle_queue_retain(queue);
        if (graph->queue) riffle_queue_release(graph->queue);
        graph->queue = queue;
    }
    if (!moved && !replans) return RIFFLE_OK;
    if (queue) riffle_backlog_flush(queue);
    for (size_t i = 0; i < graph->outside.count; i++) {
        riffle_buffer *buffer = &graph->buffers.items[graph->outside.items[i]];
        buffer->start = start_now(buffer);
    }
    if (replans) return riffle_prepare(graph);
    riffle_patch_units(graph);
    return RIFFLE_OK;
}

/* Like a stream, it goes on after a fault and keeps the first. */
static riffle_status replay(riffle_graph *graph, riffle_queue *queue)
{
    riffle_error fault;
    fault.status = RIFFLE_OK;
    for (size_t l = 0; l < graph->launches.count; l++) {
        riffle_status status = riffle_run_launch(graph, &graph->launches.items[l], queue);
        if (status != RIFFLE_OK && !riffle_is_on_host(graph)) return status;
        if (status != RIFFLE_OK) riffle_error_keep(queue ? &queue->fault : &fault, status);
    }
    return riffle_error_raise(&fault);
}

typedef struct replay_chore {
    riffle_chore base;
    riffle_graph *graph;
} replay_chore;

static riffle_status run_chore(riffle_queue *queue, riffle_chore *chore)
{
    return replay(((replay_chore *)chore)->graph, queue);
}

riffle_status riffle_graph_run(riffle_stream *stream, riffle_graph *graph)
{
    const char *name = "graph_run";
    TRY(riffle_check_built(name, graph));
    TRY(riffle_refuse_capture(name, stream));
    riffle_queue *queue = stream ? stream->queue : NULL;
    riffle_device *device = queue ? queue->device : riffle_cpu_device();
    if (device != graph->device)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the graph is on %s but the stream is on %s",
                           name, graph->device->info.name, device->info.name);
    riffle_status status = refresh(graph, queue);
    if (status != RIFFLE_OK) return riffle_fail(status, "%s: %s", name, riffle_last_error());
    if (queue && (riffle_is_on_host(graph) || graph->has_callbacks ||
                  atomic_load(&queue->backlog.pending))) {
        replay_chore *chore = (replay_chore *)riffle_chore_create(sizeof *chore, run_chore);
        if (!chore) return RIFFLE_ERROR_MEMORY;
        chore->graph = graph;
        riffle_backlog_add(queue, &chore->base);
        return RIFFLE_OK;
    }
    riffle_queue_enter(queue);
    status = replay(graph, queue);
    riffle_queue_leave(queue);
    return status;
}
