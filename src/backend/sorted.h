/* The jobs of the operations on sorted data, and what all back ends share of them. */
#ifndef RIFFLE_BACKEND_SORTED_H
#define RIFFLE_BACKEND_SORTED_H

#include "backend/backend.h"
#include "backend/fault.h"
#include "backend/layout.h"

#include <riffle/sorted.h>

/* How keys compare: by rank, or if `opaque`, as byte strings or by the user's comparison. Of their
 * order, opaque keys use only the size and the direction. */
typedef struct riffle_key_kind {
    riffle_order order;
    bool opaque;
    bool has_missing; /* the highest rank is NaN or NaT */
    int (*function)(const void *a, const void *b, void *context);
    void *context;
} riffle_key_kind;

/* What every job below starts with. */
typedef struct riffle_keyed {
    const char *name; /* of the public function */
    riffle_key_kind kind;
    bool verify;
} riffle_keyed;

/* An array of `capacity` items, of which `length`, if present, are in use. */
typedef struct riffle_list {
    riffle_address items, length;
    size_t capacity;
    const char *name; /* a literal; null for one that needs no checking */
    size_t position;  /* within a list of arguments, or RIFFLE_NO_INPUT */
} riffle_list;

riffle_checked_input riffle_list_input(const riffle_keyed *job, const riffle_list *list,
                                       riffle_flaw flaw);

/* A search tree has levels above the keys, which are level 0. Entry k of a level stands for the
 * last entry of node k of the level below, if that node is full. Each level is stored with room for
 * one more entry, in whole nodes, from level 1 up. The form of an entry is the back end's choice.
 */
static inline size_t riffle_node_shift(size_t key_bytes)
{
    return max_size(floor_log2(CACHE_LINE / key_bytes), 2);
}

size_t riffle_tree_bytes(size_t key_bytes, size_t count);

typedef struct riffle_search_job {
    riffle_keyed base;
    riffle_list keys, needles, out; /* a length on `out` receives that of the needles */
    riffle_address tree;            /* if present */
    bool builds;                    /* it writes the tree, and has no needles */
    bool right;
    bool finds; /* the needles are sorted and among the keys, so no result is past the last key */
} riffle_search_job;

/* Which keys a set operation keeps. */
enum { RIFFLE_ONLY_A = 1, RIFFLE_ONLY_B = 2, RIFFLE_IN_BOTH = 4 };

/* Only an intersection has other than two lists. */
typedef struct riffle_sets_job {
    riffle_keyed base;
    unsigned keeps;
    size_t list_count;
    const riffle_list *lists;
    const riffle_address *indices; /* null, or one for each list */
    riffle_list out;
} riffle_sets_job;

/* Combines two short lists of numbers in host memory, now and without a job; the second may be
 * empty. Gives the number of results, of which it writes up to `room`. Gives SIZE_MAX for lists
 * that are too long or unsorted, and until riffle_cpu_devices has succeeded. */
size_t riffle_cpu_combine_brief(const riffle_keyed *base, unsigned keeps, const riffle_keys *lists,
                                char *out, size_t room);

/* Sets are combined two at a time, through spare lists in scratch. */
typedef struct riffle_set_chain {
    const riffle_sets_job *job;
    size_t steps;
    size_t partner; /* the shortest list after the first */
    riffle_list spares[2];
} riffle_set_chain;

typedef struct riffle_set_step {
    const riffle_list *a, *b, *out;
} riffle_set_step;

void riffle_carve_chain(const riffle_sets_job *job, riffle_address *rest, riffle_set_chain *chain);
riffle_set_step riffle_step_of(const riffle_set_chain *chain, size_t step);
/* Finds a finished intersection's indices with a back end's search, which needs no scratch for it
 * and has the same parameters. */
riffle_status riffle_find_indices(const riffle_sets_job *job, const riffle_kernel *search,
                                  riffle_queue *queue, const riffle_plan *plan);

typedef struct riffle_by_column {
    riffle_address left, right;
    size_t bytes;
} riffle_by_column;

typedef struct riffle_join_job {
    riffle_keyed base;
    riffle_join_kind how;
    riffle_list left, right;
    riffle_list out; /* the left indices */
    riffle_address right_indices;
    bool only_counts;
    /* An integer, or the bits of the f32 or f64 in which keys are subtracted; all ones for none. */
    uint64_t tolerance;
    size_t by_count;
    const riffle_by_column *by;
} riffle_join_job;

static inline bool riffle_is_asof(riffle_join_kind how) { return how >= RIFFLE_JOIN_BACKWARD; }

/* Besides the values of riffle_run_fold. */
enum { RIFFLE_RUN_COUNT = RIFFLE_RUN_LAST + 1, RIFFLE_RUN_NOTHING };

typedef struct riffle_runs_job {
    riffle_keyed base;
    unsigned fold;
    riffle_list keys, out;
    riffle_address values, out_values;
    riffle_type value_type;
    size_t value_bytes;
} riffle_runs_job;

/* A merge, or a sort by one column, of opaque keys. */
typedef struct riffle_compare_sort_job {
    riffle_keyed base;
    const char *source; /* of the user's comparison, or null */
    bool merges;
    riffle_merge_job merge;
    riffle_sort_job sort;
} riffle_compare_sort_job;

extern const riffle_layout riffle_search_layout, riffle_sets_layout, riffle_join_layout,
    riffle_runs_layout, riffle_compare_sort_layout;
extern const riffle_kernel riffle_cpu_search, riffle_cpu_sets, riffle_cpu_join, riffle_cpu_runs,
    riffle_cpu_compare_sort, riffle_gpu_search, riffle_gpu_sets, riffle_gpu_join, riffle_gpu_runs,
    riffle_gpu_compare_sort;

#endif
