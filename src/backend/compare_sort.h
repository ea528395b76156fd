/* The order of the steps of a compare_sort, for every back end; see gpu/kernels/compare_sort.cl. */
#ifndef RIFFLE_BACKEND_COMPARE_SORT_H
#define RIFFLE_BACKEND_COMPARE_SORT_H

#include "backend/merge_tree.h"
#include "backend/sorted.h"

/* As in the kernel. */
typedef enum riffle_sort_action {
    RIFFLE_CHECK_OFFSETS,
    RIFFLE_MAKE_ENTRIES,
    RIFFLE_MERGE_ENTRIES,
    RIFFLE_GATHER_ITEMS,
    RIFFLE_WRITE_INDICES
} riffle_sort_action;

typedef struct riffle_sort_step {
    riffle_sort_action action;
    riffle_address entries, from, to;
    size_t size; /* the width of the runs to merge, or the bytes of an item to gather */
} riffle_sort_step;

typedef struct riffle_compare_steps {
    riffle_status (*merge_pair)(void *context, const riffle_run *a, const riffle_run *b,
                                const riffle_run *out);
    riffle_status (*sort_step)(void *context, const riffle_sort_step *step);
    void *context;
} riffle_compare_steps;

size_t riffle_compare_sort_count(const riffle_compare_sort_job *job);
size_t riffle_compare_sort_scratch(const riffle_compare_sort_job *job);

/* One of a merge's runs, under its name among the arguments. */
riffle_list riffle_merged_list(const riffle_merge_job *job, const riffle_run *run);

/* All but the checks of the inputs. */
riffle_status riffle_run_compare_sort(const riffle_compare_sort_job *job,
                                      const riffle_compare_steps *steps, riffle_address scratch);

#endif
