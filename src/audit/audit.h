/* Clusters records and judges them against a model. docs/audit.md gives the rules.
 *
 * Fill in the settings and the records, then the expectations if there is a model; call
 * audit_judge; write any reports; call audit_free. */
#ifndef RIFFLE_AUDIT_AUDIT_H
#define RIFFLE_AUDIT_AUDIT_H

#include "audit/dbscan.h"
#include "audit/records.h"

#define ERROR_CLUSTER UINT32_MAX
#define SEVERAL_CLUSTERS (UINT32_MAX - 2)

typedef struct distance_limit {
    double amount;
    bool relative; /* the amount is a share, such as 0.1 for 10% */
} distance_limit;

/* What the model says of a class. The rest is for rows of Riffle's own tables. */
typedef struct expectation {
    double *values; /* null if it has no model */
    double noise;   /* widens the tolerance */
    char *source;   /* the row's file and line */
    char *rival;    /* null, or words on the candidate that beats it */
    char *new_row;  /* to check in */
} expectation;

/* In the order of reports. */
typedef enum finding_kind {
    FINDING_MISMATCH,
    FINDING_BEATEN,
    FINDING_UNSTABLE,
    FINDING_NOISE,
    FINDING_FAILED,
    FINDING_NO_MODEL,
    FINDING_MATCH,
    FINDING_CLUSTER, /* in an audit without any model */
    FINDING_KINDS
} finding_kind;

/* A word on some records of one class. Each record is in one finding, and those of an unstable or
 * beaten benchmark in another. */
typedef struct finding {
    finding_kind kind;
    uint32_t cluster;
    size_t count;
    const int64_t *members; /* indices of records; those of a benchmark are adjacent */
} finding;

typedef struct audit {
    distance_limit epsilon, tolerance;
    size_t min_points;
    record_set set;
    const char *model_name;    /* null for none */
    expectation *expectations; /* with a model, one for each class */
    /* The records repeat one measurement for each class, which is judged by their median. */
    bool is_live;

    uint32_t *clusters; /* of each record */
    size_t cluster_count, finding_count;
    finding *findings; /* by kind, then by class */
    size_t tally[FINDING_KINDS];
    int64_t *by_cluster, *by_benchmark;
} audit;

/* Matches the dimensions and classes of the two. Of timings, it keeps those that the model has. */
riffle_status audit_use_model(audit *a, record_set *model);

riffle_status audit_judge(audit *a);
void audit_free(audit *a);

static inline size_t audit_mismatches(const audit *a)
{
    return a->tally[FINDING_MISMATCH] + a->tally[FINDING_BEATEN];
}

static inline const record *first_record(const audit *a, const finding *f)
{
    return &a->set.records[f->members[0]];
}

/* All null if the class has none. */
const expectation *expectation_of(const audit *a, const finding *f);

/* The figures of a finding that is no failure. */
typedef struct summary {
    bool by_median; /* the centre, which is otherwise the mean */
    double centre[MOST_DIMENSIONS], low[MOST_DIMENSIONS], high[MOST_DIMENSIONS];
    /* From the model; if unstable, between the quartiles. In the terms of the tolerance. */
    double distance, allowed;
    bool offends[MOST_DIMENSIONS];
} summary;

void summarize(const audit *a, const finding *f, summary *result);

#endif
