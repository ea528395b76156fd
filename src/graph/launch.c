/* Running one launch. On the CPU its units run in order, unless they branch and the last replay
 * found them slow. Then threads take units as these become ready, and each goes on with a successor
 * of its latest, whose input is in its cache. A unit that wants several threads starts only when
 * that many are free to help it. */
#include "graph/graph.h"

#include "base/team.h"

/* Below these, handing units to other threads costs more than it gains. */
enum { SLOW_UNIT_NS = 1000, SLOW_LAUNCH_NS = 8000 };

static riffle_status run_timed(const riffle_graph *graph, riffle_unit *unit, riffle_queue *queue,
                               size_t worker)
{
    if (graph->is_timed) unit->began = monotonic_ns();
    riffle_status status = RIFFLE_OK;
    if (unit->kernel) {
        status = unit->kernel->run(queue, unit->operation.job, &unit->plan, unit->scratch);
        if (queue) queue->busy = true;
    } else {
        status = riffle_run_callback(queue, graph->nodes.items[unit->first_node].callback);
        if (queue) riffle_error_keep(&queue->fault, status), status = RIFFLE_OK;
    }
    if (!graph->is_timed) return status;
    if (queue) riffle_queue_drain(queue);
    unit->ended = monotonic_ns();
    unit->worker = (uint32_t)worker;
    return status;
}

typedef struct branches {
    riffle_graph *graph;
    atomic_uint *ready; /* each is a unit's number plus 1, once it is written */
    atomic_size_t offered, taken, unfinished, free_threads;
    riffle_team team;
    pthread_mutex_t mutex;
    size_t first_failed;
    riffle_error fault;
} branches;

static void offer(branches *own, uint32_t unit)
{
    atomic_store(&own->ready[atomic_fetch_add(&own->offered, 1)], unit + 1);
    riffle_open_gate(&own->team.gate);
}

/* Returns a successor that is now ready, if there is one. */
static uint32_t run_branch_unit(branches *own, uint32_t number, size_t worker)
{
    riffle_unit *units = own->graph->units.items, *unit = &units[number];
    riffle_status status = run_timed(own->graph, unit, NULL, worker);
    if (status != RIFFLE_OK) {
        pthread_mutex_lock(&own->mutex);
        if (number < own->first_failed) {
            own->first_failed = number;
            own->fault.status = RIFFLE_OK;
            riffle_error_keep(&own->fault, status);
        }
        pthread_mutex_unlock(&own->mutex);
    }
    uint32_t next = RIFFLE_NONE;
    for (size_t s = unit->first_successor; s < unit->end_successor; s++) {
        uint32_t successor = own->graph->successors.items[s];
        if (atomic_fetch_sub(&units[successor].waiting, 1) != 1) continue;
        if (next == RIFFLE_NONE && units[successor].threads <= unit->threads)
            next = successor;
        else
            offer(own, successor);
    }
    atomic_fetch_sub(&own->unfinished, 1);
    return next;
}

/* Its number plus 1, or 0. */
static uint32_t next_that_fits(branches *own, size_t place, size_t free_threads)
{
    uint32_t found = place < atomic_load(&own->offered) ? atomic_load(&own->ready[place]) : 0;
    return found && own->graph->units.items[found - 1].threads <= free_threads ? found : 0;
}

static bool has_news(void *context)
{
    branches *own = context;
    return !atomic_load(&own->unfinished) || atomic_load(&own->team.offers) ||
           next_that_fits(own, atomic_load(&own->taken), atomic_load(&own->free_threads));
}

static void try_next_unit(branches *own, size_t worker)
{
    size_t place = atomic_load(&own->taken), free_threads = atomic_load(&own->free_threads);
    uint32_t found = next_that_fits(own, place, free_threads);
    size_t threads = found ? own->graph->units.items[found - 1].threads : 0;
    if (!found ||
        !atomic_compare_exchange_strong(&own->free_threads, &free_threads, free_threads - threads))
        return;
    if (atomic_compare_exchange_strong(&own->taken, &place, place + 1)) {
        riffle_open_gate(&own->team.gate);
        for (uint32_t unit = found - 1; unit != RIFFLE_NONE;)
            unit = run_branch_unit(own, unit, worker);
    }
    atomic_fetch_add(&own->free_threads, threads);
    riffle_open_gate(&own->team.gate);
}

/* A thread waits only for units that another is running, so one thread alone finishes too. */
static void run_branches(void *context, size_t worker)
{
    branches *own = context;
    riffle_team *outer = riffle_own_team;
    riffle_own_team = &own->team;
    while (atomic_load(&own->unfinished)) {
        if (!riffle_help(&own->team)) try_next_unit(own, worker);
        riffle_wait_at(&own->team.gate, has_news, own);
    }
    riffle_own_team = outer;
}

static riffle_status run_side_by_side(riffle_graph *graph, const riffle_launch_group *launch)
{
    size_t count = launch->end_unit - launch->first_unit, threads = 0;
    branches own = {graph,
                    graph->ready,
                    .unfinished = count,
                    .free_threads = (size_t)graph->threads_for_plans,
                    .team = RIFFLE_NEW_TEAM,
                    .mutex = PTHREAD_MUTEX_INITIALIZER,
                    .first_failed = SIZE_MAX};
    for (uint32_t u = launch->first_unit; u < launch->end_unit; u++) {
        atomic_store_explicit(&own.ready[u - launch->first_unit], 0, memory_order_relaxed);
        atomic_store_explicit(&graph->units.items[u].waiting, graph->units.items[u].predecessors,
                              memory_order_relaxed);
        if (!graph->units.items[u].predecessors) offer(&own, u);
        threads += graph->units.items[u].threads;
    }
    riffle_parallel(run_branches, &own, riffle_threads_for(threads, 1));
    return riffle_error_raise(&own.fault);
}

static riffle_status run_in_order(riffle_graph *graph, const riffle_launch_group *launch)
{
    riffle_error fault;
    fault.status = RIFFLE_OK;
    bool is_timed = graph->is_timed;
    for (riffle_unit *unit = graph->units.items + launch->first_unit,
                     *end = graph->units.items + launch->end_unit;
         unit < end; unit++) {
        riffle_status status =
            is_timed ? run_timed(graph, unit, NULL, 0)
                     : unit->kernel->run(NULL, unit->operation.job, &unit->plan, unit->scratch);
        if (status != RIFFLE_OK) riffle_error_keep(&fault, status);
    }
    return riffle_error_raise(&fault);
}

riffle_status riffle_run_launch(riffle_graph *graph, riffle_launch_group *launch,
                                riffle_queue *queue)
{
    int64_t count = launch->end_unit - launch->first_unit;
    if (count == 1) return run_timed(graph, &graph->units.items[launch->first_unit], queue, 0);
    if (!launch->has_branches) return run_in_order(graph, launch);
    int64_t began = monotonic_ns();
    riffle_status status =
        launch->is_slow ? run_side_by_side(graph, launch) : run_in_order(graph, launch);
    int64_t elapsed = monotonic_ns() - began;
    launch->is_slow = elapsed > SLOW_LAUNCH_NS && elapsed > SLOW_UNIT_NS * count;
    return status;
}
