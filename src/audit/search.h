/* Looking for parameters that beat a row's. */
#ifndef RIFFLE_AUDIT_SEARCH_H
#define RIFFLE_AUDIT_SEARCH_H

#include "audit/subject.h"

typedef struct search_rules {
    double least_gain; /* a share of the time, on one of the row's jobs */
    double most_loss;  /* on the others, and at the ends of its band */
    int64_t until;     /* after this no candidate is begun but the defaults */
} search_rules;

typedef struct search_result {
    setting best;
    double speedup; /* on `job`; 1 if nothing beat the row */
    job job;
    size_t tried;
    bool was_cut_short;
    bool was_crowded; /* so a candidate that uses more threads may have been missed */
} search_result;

/* When the search of a subject is to end, if all of them share the time from `start` to `end`. Long
 * jobs get more, and one that overruns takes its time from the next, not from the last. */
int64_t turn_ends(const subject_list *subjects, size_t index, int64_t start, int64_t end);

/* Climbs from the subject's setting. Says on standard error if a candidate gives a wrong result,
 * and passes it over, like one that the kernel refuses. */
riffle_status search(const lab *l, const subject *s, search_rules rules, search_result *result);

#endif
