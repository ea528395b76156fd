/* A graph's parts, in the order in which they come to be:
 *
 *   capture.c    nodes, with a copy of each job and the memory that it touches
 *   resolve.c    buffers; from here on an address is a buffer's number and an offset
 *   hazards.c    which nodes must follow which, because of that memory
 *   order.c      one order for all nodes
 *   scopes.c     cuts in that order, and within a scope the chains of nodes that fuse
 *   rows.c       on the CPU, chains that run as stages over slabs of rows
 *   fuse.c       units: one job for each chain, with a program from splice.c
 *   prepare.c    plans, launches and memory
 *   replay.c     bindings and replays, which launch.c runs
 */
#ifndef RIFFLE_GRAPH_GRAPH_H
#define RIFFLE_GRAPH_GRAPH_H

#include "backend/fused.h"
#include "backend/layout.h"
#include "base/list.h"
#include "graph/capture.h"
#include "tensor/tensor.h"

#include <riffle/group.h>
#include <riffle/kernel.h>

#define RIFFLE_NONE UINT32_MAX

/* Bytes that a node touches. With a period, only `width` at the start of each. */
typedef struct riffle_touch {
    size_t begin, end; /* positions in `space`, and once resolved, offsets in `buffer` */
    size_t period, width;
    uint32_t buffer;
    uint8_t writes;
    uint8_t is_solid, has_solid_periods; /* it touches every one of those bytes */
    /* If the node touches element i of a dense array just for its own element i, the array's type.
     */
    uint8_t lockstep;
    const void *space; /* a cl_mem, or null where memory has addresses */
    riffle_storage *storage;
    size_t storage_start; /* its position when this was recorded */
} riffle_touch;

typedef struct riffle_node {
    riffle_operation operation; /* the job is the node's own */
    size_t job_bytes;
    riffle_callback callback;
    uint64_t event;
    uint32_t first_touch, touch_count;
    uint32_t stream, notify; /* the second is what a wait binds to */
    riffle_node_kind kind;
    riffle_class kernel_class;
    bool begins_scope, ends_scope;
    bool is_wide; /* it needs more than one thread */

    bool store_is_needed; /* by a node that is not fused with this one */
    uint8_t stage_count;  /* if its chain is the first of several stages */
    uint32_t first_edge, edge_count;
    uint32_t next_in_chain, chain, unit; /* a chain goes by its first node */
} riffle_node;

/* To an earlier node. */
typedef struct riffle_edge {
    uint32_t node;
    bool lockstep;   /* element i waits only for element i */
    bool sees_store; /* and is not just waiting to overwrite */
} riffle_edge;

typedef enum riffle_buffer_kind {
    RIFFLE_TEMPORARY,
    RIFFLE_PARAMETER,
    RIFFLE_FIXED
} riffle_buffer_kind;

/* A variable, or a greatest piece of other memory whose uses overlap. The variables come first. */
typedef struct riffle_buffer {
    riffle_buffer_kind kind;
    size_t bytes;
    riffle_storage *variable;
    riffle_storage *storage; /* of a parameter, a reference; null for host memory */
    size_t offset;           /* within that, or the host's address */
    bool has_memory, is_written;
    uint32_t stream; /* 0 if none touches it, the number plus 1 of the only one, or RIFFLE_NONE */
    riffle_address start; /* as the units' jobs have it */
    size_t planned_offset;
    bool is_in_slabs; /* only stages touch it */
    size_t slab_end;
} riffle_buffer;

typedef enum riffle_cut {
    RIFFLE_CUT_END,
    RIFFLE_CUT_MARK,
    RIFFLE_CUT_UNFUSED,
    RIFFLE_CUT_DEFAULT,
    RIFFLE_CUT_DEPENDENCE,
    RIFFLE_CUT_LENGTH
} riffle_cut;

typedef struct riffle_scope {
    uint32_t first_place, end_place; /* in the order */
    uint32_t first_unit, end_unit;   /* until there are units, chains */
    riffle_cut cut;                  /* why it ends, because of these nodes */
    uint32_t culprit, awaited;
} riffle_scope;

/* A chain of nodes as one operation; for a callback, one without a job. */
typedef struct riffle_unit {
    const riffle_kernel *kernel;
    riffle_operation operation;
    riffle_plan plan;
    riffle_address scratch;
    uint32_t first_node; /* the rest follow through next_in_chain */
    uint32_t first_patch, end_patch;
    uint32_t first_successor, end_successor, predecessors; /* within its launch */
    atomic_uint waiting;
    uint32_t threads; /* that it wants, on the CPU */
    uint32_t worker;
    int64_t began, ended; /* in a timed replay */
} riffle_unit;

/* An address in a unit's job. */
typedef struct riffle_patch {
    riffle_address *address;
    size_t buffer, offset;
} riffle_patch;

/* On the CPU the units of a scope, and on a device one. */
typedef struct riffle_launch_group {
    uint32_t first_unit, end_unit;
    bool has_branches, is_slow; /* the second is as the latest replay found it */
} riffle_launch_group;

typedef struct riffle_captured_stream {
    riffle_stream *stream; /* null once it is destroyed */
    uint32_t latest_node;
    bool begins_scope;
} riffle_captured_stream;

typedef enum riffle_graph_state {
    RIFFLE_RECORDING,
    RIFFLE_RESOLVED,
    RIFFLE_BUILT,
    RIFFLE_SPOILT
} riffle_graph_state;

struct riffle_graph {
    riffle_device *device;
    uint64_t identity;
    riffle_graph_state state;
    pthread_mutex_t mutex; /* guards recording */
    size_t variable_count, variable_bytes;
    LIST_OF(riffle_captured_stream) streams;
    LIST_OF(riffle_node) nodes;
    LIST_OF(riffle_touch) touches;
    LIST_OF(riffle_buffer) buffers;
    LIST_OF(riffle_storage *) storages; /* of the fixed buffers; each once, with a reference */

    LIST_OF(riffle_edge) edges;
    uint32_t *order;
    LIST_OF(riffle_scope) scopes;
    LIST_OF(uint32_t) chains;
    LIST_OF(riffle_unit) units;
    LIST_OF(riffle_patch) patches;
    LIST_OF(uint32_t) outside; /* the buffers in use that are not temporary */

    LIST_OF(riffle_launch_group) launches;
    LIST_OF(uint32_t) successors;
    atomic_uint *ready;
    riffle_block block;
    size_t block_bytes, scratch_bytes;
    int threads_for_plans;
    bool is_prepared, is_timed, has_callbacks;
    riffle_queue *queue; /* of the latest replay; a reference */
};

static inline bool riffle_is_on_host(const riffle_graph *graph)
{
    return !graph->device->backend->arguments_of;
}

/* A resolved address. */
static inline riffle_address riffle_symbol(size_t buffer, size_t offset)
{
    return (riffle_address){(void *)(buffer + 1), offset};
}

static inline size_t riffle_buffer_of(riffle_address symbol)
{
    return (uintptr_t)symbol.memory - 1;
}

static inline bool riffle_is_sweep(riffle_opcode code)
{
    return code >= RIFFLE_OP_ELEMENTWISE && code <= RIFFLE_OP_HISTOGRAM;
}

static inline bool riffle_does_work(const riffle_node *node)
{
    return node->kind <= RIFFLE_NODE_CALLBACK;
}

/* Where an address is, among all of its device's. */
typedef struct riffle_position {
    const void *space;
    size_t at;
} riffle_position;

riffle_position riffle_position_of(const riffle_graph *graph, riffle_address address);

/* Variables have addresses that no memory has. */
#define RIFFLE_FIRST_VARIABLE ((size_t)1 << 62)

/* A visitor of a job that is the graph's own, and so stays where it is. */
void *riffle_keep_list(riffle_visitor *visitor, const void *items, size_t bytes);

/* "add", "wait" or the name of a user's kernel. */
const char *riffle_node_name(const riffle_node *node);

riffle_status riffle_check_built(const char *name, const riffle_graph *graph);
void riffle_end_capture(riffle_graph *graph);
riffle_status riffle_resolve(riffle_graph *graph);
riffle_status riffle_find_hazards(riffle_graph *graph);
riffle_status riffle_order_nodes(riffle_graph *graph, bool interleaved);
riffle_status riffle_cut_scopes(riffle_graph *graph, bool unfused);
riffle_status riffle_find_stages(riffle_graph *graph);
/* Moves the temporaries that only these programs use into their slab. */
riffle_fused_job riffle_describe_stages(riffle_graph *graph, riffle_sweep_job *sweeps,
                                        size_t count);
riffle_status riffle_fuse_chains(riffle_graph *graph);
riffle_status riffle_prepare(riffle_graph *graph);
/* Gives the units' jobs the addresses of the buffers. */
void riffle_patch_units(riffle_graph *graph);

/* On the CPU or with the queue's lock. Returns or reports the first fault. */
riffle_status riffle_run_launch(riffle_graph *graph, riffle_launch_group *launch,
                                riffle_queue *queue);

#endif
