/* A graph's life, its variables, and recording. */
#include "graph/graph.h"

#include "backend/user.h"

/* Variables lie this far apart, so that each starts as aligned as any memory. */
enum { VARIABLE_SPACING = 4096 };

riffle_status riffle_graph_create(riffle_device *device, riffle_graph **graph)
{
    static atomic_uint_fast64_t created;
    REQUIRE_POINTER("graph_create", graph);
    *graph = NULL;
    REQUIRE_POINTER("graph_create", device);
    if (!(*graph = calloc(1, sizeof **graph))) return riffle_fail_memory(sizeof **graph);
    (*graph)->device = device;
    (*graph)->identity = atomic_fetch_add(&created, 1) + 1;
    pthread_mutex_init(&(*graph)->mutex, NULL);
    return RIFFLE_OK;
}

void riffle_end_capture(riffle_graph *graph)
{
    for (size_t s = 0; s < graph->streams.count; s++)
        if (graph->streams.items[s].stream) riffle_capture_forget(graph->streams.items[s].stream);
}

void riffle_capture_forget(riffle_stream *stream)
{
    riffle_graph *graph = stream->graph;
    pthread_mutex_lock(&graph->mutex);
    graph->streams.items[stream->number].stream = NULL;
    stream->graph = NULL;
    pthread_mutex_unlock(&graph->mutex);
}

void riffle_graph_destroy(riffle_graph *graph)
{
    if (!graph) return;
    riffle_end_capture(graph);
    if (graph->queue) {
        riffle_queue_wait(graph->queue);
        riffle_queue_release(graph->queue);
    }
    riffle_block_release(graph->device, &graph->block);
    for (size_t n = 0; n < graph->nodes.count; n++)
        free((void *)graph->nodes.items[n].operation.job);
    for (size_t u = 0; u < graph->units.count; u++)
        free((void *)graph->units.items[u].operation.job);
    for (size_t b = 0; b < graph->variable_count; b++) {
        riffle_storage_release(graph->buffers.items[b].variable);
        riffle_storage_release(graph->buffers.items[b].storage);
    }
    for (size_t s = 0; s < graph->storages.count; s++)
        riffle_storage_release(graph->storages.items[s]);
    void *lists[] = {graph->streams.items,  graph->nodes.items,      graph->touches.items,
                     graph->buffers.items,  graph->storages.items,   graph->edges.items,
                     graph->order,          graph->scopes.items,     graph->chains.items,
                     graph->units.items,    graph->patches.items,    graph->outside.items,
                     graph->launches.items, graph->successors.items, graph->ready};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]);
    pthread_mutex_destroy(&graph->mutex);
    free(graph);
}

static riffle_status check_recording(const char *name, const riffle_graph *graph)
{
    REQUIRE_POINTER(name, graph);
    return graph->state == RIFFLE_RECORDING
               ? RIFFLE_OK
               : riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the graph's capture has ended", name);
}

riffle_status riffle_graph_capture(riffle_graph *graph, riffle_stream *stream)
{
    const char *name = "graph_capture";
    TRY(check_recording(name, graph));
    REQUIRE_POINTER(name, stream);
    if (stream->graph)
        return stream->graph == graph
                   ? RIFFLE_OK
                   : riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: another graph is capturing the stream",
                                 name);
    if (stream->queue->device != graph->device)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the graph is on %s but the stream is on %s",
                           name, graph->device->info.name, stream->queue->device->info.name);
    pthread_mutex_lock(&graph->mutex);
    stream->number = graph->streams.count;
    riffle_status status =
        stream->number < RIFFLE_MAX_GRAPH_STREAMS
            ? APPEND(graph->streams, (riffle_captured_stream){stream, RIFFLE_NONE})
            : riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: the limit is %d streams", name,
                          RIFFLE_MAX_GRAPH_STREAMS);
    if (status == RIFFLE_OK) stream->graph = graph;
    pthread_mutex_unlock(&graph->mutex);
    return status;
}

bool riffle_is_variable_of(const riffle_graph *graph, const riffle_storage *storage)
{
    return graph && storage->graph == graph->identity;
}

static riffle_status add_variable(riffle_graph *graph, size_t bytes, riffle_storage **storage)
{
    if (graph->variable_bytes > RIFFLE_FIRST_VARIABLE / 2 ||
        graph->variable_count == RIFFLE_MAX_PLANNED)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "a graph's variables are past the limit of 2^22, or of 2^61 bytes");
    TRY(RESERVE(graph->buffers, 1));
    TRY(riffle_storage_create(graph->device, bytes, 0, storage));
    (*storage)->graph = graph->identity;
    (*storage)->variable = graph->variable_count++;
    (*storage)->block.memory =
        (riffle_memory){riffle_is_on_host(graph) ? RIFFLE_MEMORY_HOST : RIFFLE_MEMORY_CUDA,
                        (void *)(RIFFLE_FIRST_VARIABLE + graph->variable_bytes)};
    graph->variable_bytes += round_up(bytes + 1, VARIABLE_SPACING);
    return APPEND(graph->buffers,
                  (riffle_buffer){RIFFLE_TEMPORARY, bytes, riffle_storage_retain(*storage)});
}

riffle_status riffle_capture_temporary(riffle_graph *graph, size_t bytes, riffle_storage **storage)
{
    pthread_mutex_lock(&graph->mutex);
    riffle_status status = add_variable(graph, bytes, storage);
    pthread_mutex_unlock(&graph->mutex);
    return status;
}

static riffle_status make_variable(riffle_graph *graph, riffle_view like, riffle_view *view)
{
    riffle_extent extent;
    if (like.rank <= RIFFLE_MAX_RANK) riffle_view_make_dense(&like);
    TRY(riffle_take_layout("graph_variable", &like, view, &extent));
    return riffle_capture_temporary(graph, extent.count * view->item_bytes, &view->storage);
}

static void release_storage(void *storage) { riffle_storage_release(storage); }

static riffle_status add_parameters(riffle_graph *graph, const riffle_quantization *like,
                                    riffle_tensor *variable)
{
    riffle_quantization *own = &variable->quantization;
    own->axis = like->axis;
    TRY(make_variable(graph, like->scales, &own->scales));
    TRY(make_variable(graph, riffle_view_1d(variable->view.type, NULL, like->scales.shape[0]),
                      &own->zero_points));
    /* A tensor keeps only the storage of its scales. */
    own->scales.storage->import =
        (riffle_import_options){false, release_storage, own->zero_points.storage};
    if (!like->zero_points.type) own->zero_points = (riffle_view){0};
    variable->view.quantization = own;
    return RIFFLE_OK;
}

riffle_status riffle_graph_variable(riffle_graph *graph, riffle_view like, riffle_tensor **variable)
{
    REQUIRE_POINTER("graph_variable", variable);
    *variable = NULL;
    TRY(check_recording("graph_variable", graph));
    riffle_view view;
    TRY(make_variable(graph, like, &view));
    TRY(riffle_tensor_wrap(view, variable));
    riffle_status status =
        like.quantization ? add_parameters(graph, like.quantization, *variable) : RIFFLE_OK;
    if (status == RIFFLE_OK) return RIFFLE_OK;
    riffle_tensor_destroy(*variable);
    *variable = NULL;
    return status;
}

riffle_position riffle_position_of(const riffle_graph *graph, riffle_address address)
{
    const riffle_memory *memory = address.memory;
    if (riffle_is_on_host(graph))
        return (riffle_position){NULL, (uintptr_t)riffle_host_pointer(address)};
    return memory->kind == RIFFLE_MEMORY_BUFFER
               ? (riffle_position){memory->handle, address.offset}
               : (riffle_position){NULL, (uintptr_t)memory->handle + address.offset};
}

/* Columns of one matrix, and fields of one array of records, lie between each other. */
static void find_period(riffle_touch *touch, const riffle_view *view, size_t count)
{
    size_t reach = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        size_t step = (size_t)labs(view->strides[axis]);
        if (view->shape[axis] < 2 || step <= touch->period) continue;
        touch->period = step;
        reach = step * (view->shape[axis] - 1);
    }
    touch->width = touch->end - touch->begin - reach;
    if (touch->width >= touch->period) touch->period = touch->width = 0;
    touch->has_solid_periods =
        touch->period && (reach / touch->period + 1) * touch->width == count * view->item_bytes;
}

static bool is_in_lockstep(const riffle_operation *operation, const riffle_use *use)
{
    if (!use->extent.dense || use->view->type == RIFFLE_BYTES) return false;
    if (operation->code == RIFFLE_OP_MATMUL)
        return use->writes && !((const riffle_matmul_job *)operation->job)->only_packs;
    if (operation->code == RIFFLE_OP_TOP_K)
        return !use->writes && !((const riffle_sort_job *)operation->job)->offsets.memory;
    if (!riffle_is_sweep(operation->code) || operation->code == RIFFLE_OP_TAKE) return false;
    const riffle_program *program = &((const riffle_sweep_job *)operation->job)->program;
    return use->extent.count == program->count &&
           !riffle_same_address(use->address, program->length) &&
           (!use->writes || operation->code == RIFFLE_OP_ELEMENTWISE);
}

/* There is room for it. */
static void add_touch(riffle_graph *graph, const riffle_operation *operation, const riffle_use *use)
{
    riffle_position position = riffle_position_of(graph, use->address);
    riffle_touch *touch = &graph->touches.items[graph->touches.count++];
    *touch = (riffle_touch){position.at + (size_t)use->extent.low,
                            position.at + (size_t)use->extent.high,
                            .buffer = RIFFLE_NONE,
                            .writes = use->writes,
                            .lockstep = is_in_lockstep(operation, use) ? use->view->type : 0,
                            .space = position.space};
    touch->is_solid = touch->end - touch->begin == use->extent.count * use->view->item_bytes;
    if (!use->extent.dense) find_period(touch, use->view, use->extent.count);
    if (!use->storage) return;
    touch->storage_start = riffle_position_of(graph, riffle_storage_address(use->storage)).at;
    if (use->storage->graph) {
        touch->buffer = (uint32_t)use->storage->variable;
        return;
    }
    touch->storage = graph->storages.items[graph->storages.count++] =
        riffle_storage_retain(use->storage);
}

void *riffle_keep_list(riffle_visitor *visitor, const void *items, size_t bytes)
{
    return (void)visitor, (void)bytes, (void *)items;
}

typedef struct locator {
    riffle_visitor base;
    const riffle_graph *graph;
} locator;

/* A tensor may move before the build, so its address becomes a position now. */
static void locate(riffle_visitor *self, riffle_address *address)
{
    if (!address->memory) return;
    riffle_position position = riffle_position_of(((locator *)self)->graph, *address);
    *address = (riffle_address){(char *)((uintptr_t)position.space + 1), position.at};
}

static riffle_class class_of(const riffle_operation *operation)
{
    riffle_opcode code = operation->code;
    if (code == RIFFLE_OP_USER)
        return (riffle_class)((const riffle_user_job *)operation->job)->kernel_class;
    if (code == RIFFLE_OP_MATMUL) return RIFFLE_CLASS_MATRIX;
    return riffle_is_sweep(code) || (code >= RIFFLE_OP_CALIBRATE && code <= RIFFLE_OP_DEQUANTIZE)
               ? RIFFLE_CLASS_VECTOR
               : RIFFLE_CLASS_OTHER;
}

/* Takes the graph's lock, if it succeeds, and makes room for a node with that many touches. */
static riffle_status open_node(riffle_stream *stream, riffle_node_kind kind, size_t touches,
                               riffle_node **node)
{
    riffle_graph *graph = stream->graph;
    pthread_mutex_lock(&graph->mutex);
    riffle_status status =
        graph->nodes.count < RIFFLE_MAX_GRAPH_NODES &&
                graph->touches.count + touches < RIFFLE_NONE / 4
            ? RESERVE(graph->nodes, 1)
            : riffle_fail(RIFFLE_ERROR_ARGUMENT, "a graph is limited to %zu nodes",
                          RIFFLE_MAX_GRAPH_NODES);
    if (status == RIFFLE_OK) status = RESERVE(graph->touches, touches);
    if (status == RIFFLE_OK) status = RESERVE(graph->storages, touches);
    if (status != RIFFLE_OK) {
        pthread_mutex_unlock(&graph->mutex);
        return status;
    }
    riffle_captured_stream *own = &graph->streams.items[stream->number];
    own->latest_node = (uint32_t)graph->nodes.count++;
    *node = &graph->nodes.items[own->latest_node];
    **node = (riffle_node){.kind = kind,
                           .stream = (uint32_t)stream->number,
                           .notify = RIFFLE_NONE,
                           .begins_scope = own->begins_scope,
                           .first_touch = (uint32_t)graph->touches.count,
                           .next_in_chain = RIFFLE_NONE,
                           .chain = RIFFLE_NONE,
                           .unit = RIFFLE_NONE};
    own->begins_scope = false;
    return RIFFLE_OK;
}

riffle_status riffle_capture_operation(riffle_stream *stream, const riffle_operation *operation,
                                       riffle_use_finder *find_use, const void *call,
                                       size_t use_count)
{
    riffle_graph *graph = stream->graph;
    riffle_plan plan;
    riffle_status status = riffle_plan_operation(graph->device, operation, &plan);
    if (status != RIFFLE_OK)
        return riffle_fail(status, "%s: %s", operation->name, riffle_last_error());
    size_t bytes = riffle_operation_bytes(operation);
    void *room = calloc(1, bytes);
    riffle_node *node;
    status =
        room ? open_node(stream,
                         operation->code == RIFFLE_OP_COPY ? RIFFLE_NODE_COPY : RIFFLE_NODE_KERNEL,
                         use_count, &node)
             : riffle_fail_memory(bytes);
    if (status != RIFFLE_OK) {
        free(room);
        return status;
    }
    node->operation = riffle_copy_operation(room, operation);
    node->job_bytes = bytes;
    node->kernel_class = class_of(operation);
    node->is_wide = plan.tiles > 1;
    for (size_t u = 0; u < use_count; u++) {
        riffle_use use = find_use(call, u);
        if (use.extent.count) add_touch(graph, operation, &use);
    }
    node->touch_count = (uint32_t)graph->touches.count - node->first_touch;
    riffle_layouts[operation->code]->visit(room,
                                           &(locator){{locate, riffle_keep_list}, graph}.base);
    pthread_mutex_unlock(&graph->mutex);
    return RIFFLE_OK;
}

static riffle_status capture_plain(riffle_stream *stream, riffle_node_kind kind, uint64_t event,
                                   riffle_callback callback)
{
    riffle_node *node;
    TRY(open_node(stream, kind, 0, &node));
    node->event = event;
    node->callback = callback;
    stream->graph->has_callbacks |= kind == RIFFLE_NODE_CALLBACK;
    pthread_mutex_unlock(&stream->graph->mutex);
    return RIFFLE_OK;
}

riffle_status riffle_capture_event(riffle_stream *stream, riffle_node_kind kind, uint64_t event)
{
    return capture_plain(stream, kind, event, (riffle_callback){0});
}

riffle_status riffle_capture_callback(riffle_stream *stream, riffle_callback callback)
{
    return capture_plain(stream, RIFFLE_NODE_CALLBACK, 0, callback);
}

static void mark_scope(riffle_stream *stream, bool begins)
{
    riffle_graph *graph = riffle_capturing(stream);
    if (!graph) return;
    pthread_mutex_lock(&graph->mutex);
    riffle_captured_stream *own = &graph->streams.items[stream->number];
    own->begins_scope |= begins;
    if (!begins && own->latest_node != RIFFLE_NONE)
        graph->nodes.items[own->latest_node].ends_scope = true;
    pthread_mutex_unlock(&graph->mutex);
}

void riffle_scope_begin(riffle_stream *stream) { mark_scope(stream, true); }
void riffle_scope_end(riffle_stream *stream) { mark_scope(stream, false); }
