/* A graph as text: for people, for Graphviz, and as a trace in Chrome's JSON format. */
#include "graph/graph.h"

#include "backend/user.h"

#include <inttypes.h>
#include <stdio.h>

const char *riffle_node_name(const riffle_node *node)
{
    static const char *const names[] = {[RIFFLE_NODE_CALLBACK] = "call", "notify", "wait", "reset"};
    if (!node->operation.job) return names[node->kind];
    return node->operation.code == RIFFLE_OP_USER
               ? ((const riffle_user_job *)node->operation.job)->name
               : node->operation.name;
}

riffle_graph_info riffle_graph_describe(const riffle_graph *graph)
{
    if (!graph || graph->state != RIFFLE_BUILT) return (riffle_graph_info){0};
    return (riffle_graph_info){graph->nodes.count, graph->scopes.count, graph->launches.count,
                               graph->scratch_bytes, graph->order};
}

bool riffle_graph_writes(const riffle_graph *graph, const riffle_tensor *variable)
{
    return variable && riffle_is_variable_of(graph, variable->view.storage) &&
           graph->buffers.items[variable->view.storage->variable].is_written;
}

/* Graphviz and JSON escape alike within quotes, but Graphviz also reads entities. */
typedef enum quoting { PLAIN, FOR_JSON, FOR_DOT } quoting;

static void print_node(FILE *file, const riffle_graph *graph, uint32_t number, quoting rules)
{
    fprintf(file, "%u ", number);
    for (const unsigned char *c =
             (const unsigned char *)riffle_node_name(&graph->nodes.items[number]);
         *c; c++) {
        if (rules != PLAIN && (*c == '"' || *c == '\\')) fputc('\\', file);
        fputc(*c < ' ' || *c == 0x7F ? ' ' : *c, file);
        if (rules == FOR_DOT && *c == '&') fputs("amp;", file);
    }
}

static void print_unit(FILE *file, const riffle_graph *graph, const riffle_unit *unit,
                       quoting rules)
{
    for (uint32_t n = unit->first_node; n != RIFFLE_NONE; n = graph->nodes.items[n].next_in_chain) {
        if (n != unit->first_node) fputs(", ", file);
        print_node(file, graph, n, rules);
    }
}

static void print_cut(FILE *file, const riffle_graph *graph, const riffle_scope *scope,
                      quoting rules)
{
    static const char *const reasons[] = {
        [RIFFLE_CUT_MARK] = " is marked",
        [RIFFLE_CUT_UNFUSED] = " is kept apart, since fusion is off",
        [RIFFLE_CUT_DEFAULT] = " is a default node, which cannot be fused",
        [RIFFLE_CUT_DEPENDENCE] = " must wait for all of node ",
        [RIFFLE_CUT_LENGTH] = " would make the scope or its chain too long",
    };
    fputs(scope->cut == RIFFLE_CUT_END ? "the graph ends" : "node ", file);
    if (scope->cut == RIFFLE_CUT_END) return;
    print_node(file, graph, scope->culprit, rules);
    fputs(reasons[scope->cut], file);
    if (scope->cut == RIFFLE_CUT_DEPENDENCE) print_node(file, graph, scope->awaited, rules);
}

static void print_explanation(FILE *file, const riffle_graph *graph)
{
    fprintf(file, "nodes: %zu, scopes: %zu, launches: %zu, scratch bytes: %zu, on %s\n",
            graph->nodes.count, graph->scopes.count, graph->launches.count, graph->scratch_bytes,
            graph->device->info.name);
    for (size_t s = 0, l = 0; s < graph->scopes.count; s++) {
        fprintf(file, "scope %zu\n", s);
        for (; l < graph->launches.count &&
               graph->launches.items[l].first_unit < graph->scopes.items[s].end_unit;
             l++) {
            const riffle_launch_group *launch = &graph->launches.items[l];
            fprintf(file, "  launch %zu:", l);
            for (size_t u = launch->first_unit; u < launch->end_unit; u++) {
                fputs(" [", file);
                print_unit(file, graph, &graph->units.items[u], PLAIN);
                fputc(']', file);
            }
            fputc('\n', file);
        }
        fputs("  cut: ", file);
        print_cut(file, graph, &graph->scopes.items[s], PLAIN);
        fputc('\n', file);
    }
}

static void print_dot(FILE *file, const riffle_graph *graph)
{
    static const char *const shapes[] = {"box", "box3d", "box3d", "ellipse", "ellipse", "ellipse"};
    const riffle_node *nodes = graph->nodes.items;
    fputs("digraph riffle {\n", file);
    for (size_t s = 0, place = 0; place < graph->nodes.count; s++) {
        const riffle_scope *scope =
            s < graph->scopes.count ? &graph->scopes.items[s]
                                    : &(riffle_scope){.end_place = (uint32_t)graph->nodes.count};
        fprintf(file, "  subgraph cluster_%zu {\n    label=\"scope %zu, cut because\\n", s, s);
        print_cut(file, graph, scope, FOR_DOT);
        for (fputs("\";\n", file); place < scope->end_place; place++) {
            uint32_t number = graph->order[place];
            fprintf(file, "    n%u [shape=%s, label=\"", number, shapes[nodes[number].kind]);
            print_node(file, graph, number, FOR_DOT);
            fprintf(file, "\\nstream %u\"];\n", nodes[number].stream);
        }
        fputs("  }\n", file);
    }
    size_t latest[RIFFLE_MAX_GRAPH_STREAMS] = {0};
    for (size_t n = 0; n < graph->nodes.count; latest[nodes[n].stream] = n + 1, n++) {
        if (latest[nodes[n].stream])
            fprintf(file, "  n%zu -> n%zu;\n", latest[nodes[n].stream] - 1, n);
        if (nodes[n].kind == RIFFLE_NODE_WAIT)
            fprintf(file, "  n%u -> n%zu [style=dashed];\n", nodes[n].notify, n);
    }
    fputs("}\n", file);
}

/* From integers, since the locale may have another decimal point. */
static void print_microseconds(FILE *file, const char *name, int64_t ns)
{
    fprintf(file, ", \"%s\": %" PRId64 ".%03" PRId64, name, ns / 1000, ns % 1000);
}

static void print_trace(FILE *file, const riffle_graph *graph)
{
    const riffle_unit *units = graph->units.items;
    int64_t start = INT64_MAX;
    for (size_t u = 0; u < graph->units.count; u++)
        start = units[u].began < start ? units[u].began : start;
    fputs("{\"displayTimeUnit\": \"ns\", \"traceEvents\": [", file);
    for (size_t u = 0, s = 0; u < graph->units.count; u++) {
        s += u == graph->scopes.items[s].end_unit;
        fputs(u ? ",\n{\"name\": \"" : "\n{\"name\": \"", file);
        print_unit(file, graph, &units[u], FOR_JSON);
        fprintf(file, "\", \"ph\": \"X\", \"pid\": 1, \"tid\": %u", units[u].worker + 1);
        print_microseconds(file, "ts", units[u].began - start);
        print_microseconds(file, "dur", units[u].ended - units[u].began);
        fprintf(file, ", \"args\": {\"scope\": %zu}}", s);
    }
    fputs("\n]}\n", file);
}

static riffle_status print(const char *name, void (*printer)(FILE *, const riffle_graph *),
                           const riffle_graph *graph, char **text)
{
    REQUIRE_POINTER(name, text);
    *text = NULL;
    TRY(riffle_check_built(name, graph));
    size_t bytes = 0;
    FILE *file = open_memstream(text, &bytes);
    if (!file) return riffle_fail_memory(BUFSIZ);
    printer(file, graph);
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed) return RIFFLE_OK;
    free(*text);
    *text = NULL;
    return riffle_fail_memory(bytes);
}

riffle_status riffle_graph_explain(const riffle_graph *graph, char **text)
{
    return print("graph_explain", print_explanation, graph, text);
}

riffle_status riffle_graph_to_dot(const riffle_graph *graph, char **text)
{
    return print("graph_to_dot", print_dot, graph, text);
}

riffle_status riffle_graph_trace(riffle_stream *stream, riffle_graph *graph, char **text)
{
    REQUIRE_POINTER("graph_trace", text);
    *text = NULL;
    TRY(riffle_check_built("graph_trace", graph));
    if (graph->queue) riffle_queue_wait(graph->queue);
    graph->is_timed = true;
    riffle_status status = riffle_graph_run(stream, graph);
    if (status == RIFFLE_OK) status = riffle_stream_synchronize(stream);
    graph->is_timed = false;
    TRY(status);
    return print("graph_trace", print_trace, graph, text);
}
