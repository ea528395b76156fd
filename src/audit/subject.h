/* The rows that can be measured on a device: one for each distinct lookup that the workloads make,
 * at a short, a middling and a long size. Each stands for a band of sizes around its own. */
#ifndef RIFFLE_AUDIT_SUBJECT_H
#define RIFFLE_AUDIT_SUBJECT_H

#include "audit/lab.h"

#define MOST_JOBS 8
#define MOST_COSTS 32

typedef struct subject {
    riffle_query query;
    size_t job_count;
    job jobs[MOST_JOBS];   /* that make this lookup */
    size_t size_dimension; /* the position of the band's; past the last if there is none */
    riffle_field band;
    const riffle_row *row; /* in force */
    setting setting;       /* at first what the tables say */
    size_t cost_count;
    double costs[MOST_COSTS]; /* of the setting, each measured on fresh memory */
} subject;

typedef struct subject_list {
    size_t count;
    subject *items; /* for free(); the quickest to measure come first */
} subject_list;

/* `only` is null, or the name of an operation or a workload. */
riffle_status find_subjects(const lab *l, const char *only, subject_list *list);

/* Adds one to the costs. */
riffle_status measure_cost(const lab *l, subject *s);

/* Replaces the setting, and the costs by that many new ones. A failure leaves both as they were. */
riffle_status adopt_setting(const lab *l, subject *s, const setting *values, size_t cost_count);

/* The median of the costs. */
double cost_of(const subject *s);

/* These three are for free(). */
/* "merge key_bytes=4 value_bytes=0 size_class=13..21" */
char *format_subject(const subject *s);
/* "tile_bytes=8192 ...": all of them, or those that differ from `other`. */
char *format_setting(const subject *s, const setting *values, const setting *other);
/* The line for a table, with the subject's setting and costs. */
char *format_row(const subject *s);

/* The name under which rows are written: the most specific that the hardware has. */
const char *hardware_name(const riffle_target *target);

#endif
