/* Random work on several streams gives the same bits called one by one, and as a graph in either
 * order, fused or not. */
#include "kernels.h"

enum { ARRAYS = 8, KEPT = 3, STREAMS = 3, K = 3, DEPTH = 5, MOST_STEPS = 24 };

typedef enum action {
    ADD,
    MULTIPLY,
    MAXIMUM,
    SCALE,
    ROOT,
    CHOOSE,
    BROADCAST,
    SHIFT,
    REVERSE,
    CENTER,
    SUM_ROWS,
    SUM_COLUMNS,
    SCAN,
    SELECT,
    TOP_K,
    SORT,
    PRODUCT,
    MIX,
    COPY,
    MARK,
    ACTION_COUNT
} action;

typedef struct step {
    action does;
    size_t stream, a, b, out;
    float number;
} step;

typedef struct script {
    size_t rows, columns, step_count;
    step steps[MOST_STEPS];
    float *start;
} script;

/* The first KEPT arrays, and one result for each step, are compared. The rest are temporaries. */
typedef struct stage {
    riffle_graph *graph;
    riffle_stream *streams[STREAMS];
    riffle_view arrays[ARRAYS], results[MOST_STEPS], left, right;
    riffle_event *events[MOST_STEPS];
} stage;

static riffle_view room(const stage *on, riffle_view like)
{
    return on->graph ? temporary(on->graph, like) : device_array(like);
}

static riffle_view as_type(riffle_view view, riffle_type type)
{
    view.type = type;
    view.item_bytes = riffle_type_bytes(type);
    return riffle_view_reshape(view, view.rank, view.shape);
}

static riffle_view flat(riffle_view view)
{
    return riffle_view_reshape(view, 1, (size_t[]){element_count(view)});
}

static riffle_view reversed(riffle_view view)
{
    view.offset += (view.shape[1] - 1) * sizeof(float);
    view.strides[1] = -view.strides[1];
    return view;
}

static riffle_status select_and_sum(const stage *on, riffle_stream *own, riffle_view a,
                                    riffle_view b, riffle_view total)
{
    riffle_view mask = room(on, as_type(a, RIFFLE_BOOL)),
                length = room(on, riffle_view_1d(RIFFLE_I64, NULL, 1)), chosen = room(on, flat(a)),
                negated = room(on, flat(a));
    chosen.length = negated.length = &length;
    CHECK_OK(riffle_less(own, a, b, mask, NULL));
    CHECK_OK(riffle_select(own, a, mask, chosen, NULL));
    CHECK_OK(riffle_negate(own, chosen, negated, NULL));
    return riffle_sum(own, negated, total, NULL);
}

static riffle_status center(const stage *on, riffle_stream *own, riffle_view a, riffle_view b,
                            riffle_view out, bool by_sum)
{
    riffle_view centers = room(on, riffle_view_1d(RIFFLE_F32, NULL, a.shape[0]));
    CHECK_OK(
        (by_sum ? riffle_sum : riffle_max)(own, a, centers, &(riffle_reduce_options){true, 1}));
    CHECK_OK(riffle_multiply(own, centers, RIFFLE_SCALAR(float, 0.01F), centers, NULL));
    return riffle_subtract(own, b, shaped(centers, a.shape[0], 1), out, NULL);
}

static riffle_status perform(const script *plan, const stage *on, const step *next,
                             riffle_view result)
{
    riffle_stream *own = on->streams[next->stream];
    riffle_view a = on->arrays[next->a], b = on->arrays[next->b], out = on->arrays[next->out], mask;
    size_t count = plan->rows * plan->columns;
    switch (next->does) {
    case ADD: return riffle_add(own, a, b, out, NULL);
    case MULTIPLY: return riffle_multiply(own, a, b, out, NULL);
    case MAXIMUM: return riffle_maximum(own, a, RIFFLE_SCALAR(float, next->number), out, NULL);
    case SCALE: return riffle_divide(own, a, RIFFLE_SCALAR(float, next->number), out, NULL);
    case ROOT: return CHECK_OK(riffle_abs(own, a, out, NULL)), riffle_sqrt(own, out, out, NULL);
    case CHOOSE:
        CHECK_OK(riffle_less(own, a, b, mask = room(on, as_type(a, RIFFLE_BOOL)), NULL));
        return riffle_where(own, mask, a, RIFFLE_SCALAR(float, next->number), out, NULL);
    case BROADCAST: return riffle_subtract(own, a, riffle_view_slice(b, 0, 1), out, NULL);
    case SHIFT:
        return riffle_negate(own, riffle_view_slice(flat(b), 1, count),
                             riffle_view_slice(flat(out), 0, count - 1), NULL);
    case REVERSE: return riffle_add(own, a, reversed(b), out, NULL);
    case CENTER: return center(on, own, a, b, out, next->number < 0);
    case SUM_ROWS:
        return riffle_sum(own, a, riffle_view_slice(result, 0, plan->rows),
                          &(riffle_reduce_options){true, 1});
    case SUM_COLUMNS:
        return riffle_sum(own, a, riffle_view_slice(result, 0, plan->columns),
                          &(riffle_reduce_options){true, 0});
    case SCAN: return riffle_scan(own, RIFFLE_MAX, a, out, &(riffle_reduce_options){true, 1});
    case SELECT: return select_and_sum(on, own, a, b, riffle_view_slice(result, 0, 1));
    case TOP_K:
        return riffle_top_k(
            own, a, K,
            shaped(riffle_view_slice(result, 2 * plan->rows * K, 3 * plan->rows * K), plan->rows,
                   K),
            shaped(as_type(result, RIFFLE_I64), plan->rows, K),
            &(riffle_top_k_options){next->number < 0});
    case SORT: return riffle_sort(own, a, out, NULL);
    case PRODUCT: return riffle_matmul(own, on->left, on->right, out, NULL);
    case MIX:
        return mix(own, (riffle_class)(next->a % 4), as_type(b, RIFFLE_U32),
                   as_type(out, RIFFLE_U32));
    case COPY: return riffle_copy(own, b, out);
    default: return riffle_scope_begin(own), RIFFLE_OK;
    }
}

static bool writes(const step *own)
{
    return own->does < SUM_ROWS || own->does == SCAN || (own->does >= SORT && own->does != MARK);
}

static bool conflict(const step *first, const step *second)
{
    return (writes(first) && (first->out == second->a || first->out == second->b ||
                              (writes(second) && first->out == second->out))) ||
           (writes(second) && (second->out == first->a || second->out == first->b));
}

/* A device compiles a kernel for each new chain, so most of its scripts have only `few_kernels`. */
static script random_script(bool few_kernels)
{
    script plan = {1 + random_below(4),
                   K + random_length(on_cpu && random_below(40) == 0 ? 60000 : 2500),
                   1 + random_below(on_cpu ? MOST_STEPS : 12)};
    /* Large enough for the CPU to take rows in slabs. */
    bool has_slabs = on_cpu && random_below(100) == 0;
    if (has_slabs) plan.rows = 16 + random_length(3000), plan.columns = K + 100000 / plan.rows;
    plan.start = host_bytes((KEPT * plan.rows + DEPTH) * (plan.columns + DEPTH) * sizeof(float));
    for (size_t i = 0; i < (KEPT * plan.rows + DEPTH) * (plan.columns + DEPTH); i++)
        plan.start[i] = (float)random_below(200) / 7 - 14;
    size_t defined = KEPT, latest = 0;
    for (step *next = plan.steps; next < plan.steps + plan.step_count; next++) {
        *next = (step){(action)random_below(random_below(2) ? BROADCAST : ACTION_COUNT),
                       random_below(STREAMS),
                       random_below(3) ? latest : random_below(defined),
                       random_below(defined),
                       random_below(defined),
                       (float)random_below(9) - 4.5F};
        if (has_slabs && random_below(2))
            next->does = PICK(((action[]){CENTER, CENTER, CENTER, BROADCAST, REVERSE, SUM_ROWS}));
        if (few_kernels)
            next->does = PICK(((action[]){SUM_ROWS, SCAN, SELECT, MIX, MIX, COPY, MARK}));
        if (next > plan.steps && next[-1].does == PRODUCT && random_below(2))
            next->does = random_below(2) ? TOP_K : SUM_ROWS;
        bool updates = next->does == SHIFT || next->does == MIX;
        if (writes(next) && !updates && defined < ARRAYS && random_below(2)) next->out = defined++;
        if (next->b == next->out && next->does >= BROADCAST)
            next->b = (next->b + 1) % KEPT == next->out ? 0 : (next->b + 1) % KEPT;
        if (writes(next)) latest = next->out;
    }
    return plan;
}

typedef enum mode { ONE_BY_ONE, BY_NUMBER, INTERLEAVED, UNFUSED, MODE_COUNT } mode;

static void play(const script *plan, mode how, riffle_stream *const *streams, stage *on)
{
    size_t count = plan->rows * plan->columns, result_count = 3 * plan->rows * K + plan->columns;
    for (size_t a = 0; a < KEPT; a++)
        on->arrays[a] = shaped(to_device(RIFFLE_VIEW(plan->start + a * count, count)), plan->rows,
                               plan->columns);
    on->left = shaped(to_device(RIFFLE_VIEW(plan->start, plan->rows * DEPTH)), plan->rows, DEPTH);
    on->right =
        shaped(to_device(RIFFLE_VIEW(plan->start, DEPTH * plan->columns)), DEPTH, plan->columns);
    const float *zeros = host_bytes(result_count * sizeof *zeros);
    for (size_t s = 0; s < plan->step_count; s++)
        on->results[s] = to_device(RIFFLE_VIEW(zeros, result_count));
    on->graph = how == ONE_BY_ONE ? NULL : new_graph();
    for (size_t s = 0; s < STREAMS; s++)
        CHECK_OK(on->graph ? riffle_graph_capture(on->graph, on->streams[s] = streams[s])
                           : (on->streams[s] = streams[s], RIFFLE_OK));
    for (size_t a = KEPT; a < ARRAYS; a++)
        on->arrays[a] = room(on, on->arrays[0]);
    for (size_t s = 0; s < plan->step_count; s++) {
        const step *next = &plan->steps[s];
        for (size_t earlier = 0; earlier < s; earlier++)
            if (plan->steps[earlier].stream != next->stream &&
                conflict(&plan->steps[earlier], next))
                CHECK_OK(riffle_event_wait(streams[next->stream], on->events[earlier]));
        CHECK_OK(perform(plan, on, next, on->results[s]));
        CHECK_OK(riffle_event_notify(streams[next->stream], on->events[s] = new_event()));
    }
    if (on->graph) {
        CHECK_OK(riffle_graph_build(on->graph,
                                    &(riffle_graph_options){how != INTERLEAVED, how == UNFUSED}));
        if (on_cpu) CHECK_OK(riffle_set_threads(1 + (int)random_below(4)));
        CHECK_OK(riffle_graph_run(stream, on->graph));
    }
    for (size_t s = 0; s < STREAMS; s++)
        CHECK_OK(riffle_stream_synchronize(streams[s]));
}

/* Sums do not settle which NaN they give. */
static bool same_bits(riffle_view expected, riffle_view got, bool any_nan)
{
    const float *a = to_host(expected), *b = to_host(got);
    for (size_t i = 0; i < element_count(got); i++)
        if (memcmp((const char *)(a + i), (const char *)(b + i), sizeof *a) != 0 &&
            !(any_nan && a[i] != a[i] && b[i] != b[i]))
            return false;
    return true;
}

TEST(random_graphs_give_the_same_bits_fused_and_unfused)
{
    for (size_t round = 0; round < (on_cpu ? 20 * effort : effort * effort / 40 + 2); round++) {
        script plan = random_script(!on_cpu && round > effort / 20);
        riffle_stream *streams[STREAMS] = {stream, new_stream(), new_stream()};
        stage stages[MODE_COUNT];
        for (mode how = 0; how < MODE_COUNT; how++) {
            describe_case("round %zu, mode %d", round, how);
            play(&plan, how, streams, &stages[how]);
            for (size_t a = 0; a < KEPT; a++)
                CHECK(same_bits(stages->arrays[a], stages[how].arrays[a], false));
            for (size_t s = 0; s < plan.step_count; s++)
                CHECK(same_bits(stages->results[s], stages[how].results[s],
                                plan.steps[s].does != TOP_K));
        }
        release_arrays();
    }
}

TEST(a_search_never_has_all_its_scores)
{
    for (size_t round = 0; round < 1 + effort / (on_cpu ? 10 : 50); round++) {
        size_t rows = 1 + random_below(on_cpu ? 40 : 3), k = 1 + random_below(20),
               columns = 400 * k + random_below(1000 * effort);
        riffle_view a = shaped(to_device(riffle_view_1d(
                                   RIFFLE_I8, random_keys(RIFFLE_I8, NARROW, rows * 4), rows * 4)),
                               rows, 4),
                    b = shaped(to_device(riffle_view_1d(
                                   RIFFLE_I8,
                                   random_keys(RIFFLE_I8, round % DISTRIBUTION_COUNT, columns * 4),
                                   columns * 4)),
                               columns, 4);
        riffle_view scores = riffle_view_nd(RIFFLE_F32, NULL, 2, (size_t[]){rows, columns}),
                    best[2], indices[2];
        if (on_cpu) CHECK_OK(riffle_set_threads(1 + (int)random_below(4)));
        for (int fused = 0; fused < 2; fused++) {
            stage on = {fused ? new_graph() : NULL};
            riffle_view products = room(&on, scores), scaled = room(&on, scores);
            best[fused] = shaped(ROOM_FOR(RIFFLE_F32, rows * k), rows, k);
            indices[fused] = shaped(ROOM_FOR(RIFFLE_I64, rows * k), rows, k);
            CHECK_OK(riffle_matmul(stream, a, b, products,
                                   &(riffle_matmul_options){.transpose_b = true}));
            CHECK_OK(riffle_multiply(stream, products, RIFFLE_SCALAR(float, 0.5), scaled, NULL));
            CHECK_OK(riffle_top_k(stream, scaled, k, best[fused], indices[fused], NULL));
            if (!fused) continue;
            CHECK_OK(riffle_graph_build(on.graph, NULL));
            CHECK(riffle_graph_describe(on.graph).launches == 1);
            CHECK(!on_cpu || riffle_graph_describe(on.graph).scratch_bytes < (size_t)2 << 20);
            CHECK_OK(riffle_graph_run(stream, on.graph));
        }
        CHECK(holds(best[1], to_host(best[0])) && holds(indices[1], to_host(indices[0])));
        release_arrays();
    }
}

TEST(a_product_is_reduced_without_existing_whole)
{
    for (size_t round = 0; round < 1 + effort / (on_cpu ? 25 : 200); round++) {
        size_t rows = 200 + random_below(100), columns = 10 + 120 * effort + random_below(100);
        float *scales = host_bytes(rows * sizeof *scales);
        for (size_t r = 0; r < rows; r++)
            scales[r] = (float)(1 + random_below(99)) / 7;
        riffle_quantization per_row = {0, to_device(RIFFLE_VIEW(scales, rows))};
        riffle_view a = shaped(
                        to_device(riffle_view_1d(RIFFLE_I8, random_bytes(rows * 4), rows * 4)),
                        rows, 4),
                    b = shaped(to_device(riffle_view_1d(RIFFLE_I8, random_bytes(columns * 4),
                                                        columns * 4)),
                               4, columns),
                    outs[2];
        a.quantization = &per_row;
        for (int fused = 0; fused < 2; fused++) {
            stage on = {fused ? new_graph() : NULL};
            riffle_view scores =
                room(&on, riffle_view_nd(RIFFLE_F32, NULL, 2, (size_t[]){rows, columns}));
            outs[fused] = ROOM_FOR(round % 2 ? RIFFLE_I64 : RIFFLE_F32, rows);
            CHECK_OK(riffle_matmul(stream, a, b, scores, NULL));
            CHECK_OK(
                riffle_subtract(stream, scores, shaped(per_row.scales, rows, 1), scores, NULL));
            CHECK_OK((round % 2 ? riffle_argmax : riffle_sum)(stream, scores, outs[fused],
                                                              &(riffle_reduce_options){true, 1}));
            if (!fused) continue;
            CHECK_OK(riffle_graph_build(on.graph, NULL));
            riffle_graph_info info = riffle_graph_describe(on.graph);
            CHECK(info.launches == 1 &&
                  (!on_cpu || effort < 100 || info.scratch_bytes < 3 * rows * columns));
            CHECK_OK(riffle_graph_run(stream, on.graph));
        }
        CHECK(holds(outs[1], to_host(outs[0])));
        release_arrays();
    }
}
