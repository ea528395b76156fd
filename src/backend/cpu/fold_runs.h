/* Sums, minima and maxima of runs of values. A run's result depends on nothing but its own values,
 * so neither pieces nor threads show in a sum of floats. */
#ifndef RIFFLE_CPU_FOLD_RUNS_H
#define RIFFLE_CPU_FOLD_RUNS_H

#include "backend/sorted.h"

/* Run r is the job's values from starts[r] up to starts[r + 1], and gives result `first` + r. */
void riffle_fold_runs(const riffle_runs_job *job, const size_t *starts, size_t runs, size_t first);

#endif
