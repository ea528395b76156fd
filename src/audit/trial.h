/* A workload with its data on a device, ready to be run and checked. */
#ifndef RIFFLE_AUDIT_TRIAL_H
#define RIFFLE_AUDIT_TRIAL_H

#include "audit/workloads.h"

typedef struct job {
    const workload *work;
    riffle_type type;
    size_t count;
    /* Makes times steadier, but would flatter stores that bypass the caches. */
    bool rotates_outputs;
} job;

/* Runs take turns with several sets of inputs, so that the branch predictor cannot learn a short
 * one. All arrays share one tensor: how they fall in the caches is then the same in every process.
 */
typedef struct trial {
    job job;
    riffle_stream *stream; /* null on the CPU */
    riffle_tensor *memory;
    size_t input_bytes, output_bytes; /* of one set */
    size_t set_count, next_set;
    bool shares_outputs;
    riffle_view (*sets)[MOST_WORKLOAD_ARRAYS];
    riffle_graph **graphs; /* for each set, if the workload records */
} trial;

/* Leaves the inputs unset. Call trial_close whatever the result. */
riffle_status trial_open(trial *t, riffle_device *device, job what);
riffle_status trial_fill(trial *t);
void trial_close(trial *t);

/* Comes before trial_run whenever the parameters have changed, since a graph keeps those it was
 * built with. */
riffle_status trial_plan(trial *t);

/* Both queue one call, on the next set. The copy moves as many bytes as the inputs or the outputs
 * have, whichever is more. */
riffle_status trial_run(trial *t);
riffle_status trial_copy(trial *t);

/* Spoils the outputs, plans and makes one call, and fails with WRONG_RESULT if that is what it
 * gives. */
#define WRONG_RESULT "a wrong result"
riffle_status trial_check(trial *t);

#endif
