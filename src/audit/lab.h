/* Timing calls on one device, with parameters of the caller's choice. */
#ifndef RIFFLE_AUDIT_LAB_H
#define RIFFLE_AUDIT_LAB_H

#include "audit/trial.h"
#include "tuning/in_force.h"

#define NS_PER_SECOND 1000000000
#define OUT_OF_TIME "the time ran out"

typedef struct lab {
    riffle_device *device;
    riffle_tables *tables;
    /* The built-in rows that no tuning wrote. The plain copy runs by these, so that tuning it does
     * not change every other cost. */
    riffle_table defaults;
    int64_t deadline; /* from then on every measurement fails */
    bool uses_cores;  /* the device is this machine's processor, which other programs use too */
} lab;

/* Call lab_close whatever the result. */
riffle_status lab_open(lab *l, const char *device, const riffle_table_place *table, size_t seconds);
void lab_close(lab *l);

static inline bool lab_is_over(const lab *l) { return monotonic_ns() >= l->deadline; }

/* Running out of time is no error: what has been measured by then counts. */
static inline riffle_status unless_over(riffle_status status)
{
    return status != RIFFLE_OK && strcmp(riffle_last_error(), OUT_OF_TIME) == 0 ? RIFFLE_OK
                                                                                : status;
}

riffle_status lab_look_up(const lab *l, const riffle_query *query, riffle_choice *choice);

/* The lookup that the job's call makes first, found without running it. */
riffle_status lab_probe(const lab *l, job what, riffle_query *query);

/* Values for the parameters of one operation. */
typedef struct setting {
    const riffle_signature *signature; /* null leaves all to the tables */
    size_t values[RIFFLE_MAX_FIELDS];
} setting;

#define MOST_SAMPLES 64

/* What a caller sees, or what other programs disturb the least: where the device uses this
 * machine's cores, the processor time on one of them. */
typedef enum timing { AS_CALLED, STEADY } timing;

/* One side of a comparison. Set the first three, and leave the rest zero. */
typedef struct contender {
    setting setting;
    timing timing;
    bool is_copy;
    size_t calls; /* in a sample */
    size_t sample_count;
    double samples[MOST_SAMPLES]; /* nanoseconds per call */
} contender;

/* Checks the result that a setting gives, which also compiles its kernels. */
riffle_status lab_check(const lab *l, trial *t, const setting *s);

/* For a contender that is timed as called. */
riffle_status lab_sample(const lab *l, trial *t, contender *c);

/* Samples two in turn: at least `least` times more, and then until `ns` have passed. */
riffle_status lab_alternate(const lab *l, trial *t, contender *pair, size_t least, int64_t ns);

/* The quantile of its samples. */
double time_of(const contender *c, double share);

/* On fresh memory, checks pair[0] and alternates it with the plain copy, which it puts in pair[1].
 */
riffle_status lab_time_beside_copy(const lab *l, job what, contender *pair, size_t least);

#endif
