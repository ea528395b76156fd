/* The figures of a group of records, and their distance from the model. */
#include "audit/audit.h"

#include <math.h>

/* 1.1 is not further than 0.1 from 1, whatever binary fractions say. */
#define ROUNDING 1e-9

const expectation *expectation_of(const audit *a, const finding *f)
{
    static const expectation none;
    return a->expectations ? &a->expectations[first_record(a, f)->class_number] : &none;
}

static double in_terms_of_tolerance(const audit *a, double difference, double reference)
{
    return fabs(a->tolerance.relative && difference != 0 ? difference / reference : difference);
}

/* Blames the dimensions that are too far by themselves, or else those above their even share. */
static void find_offenders(const double *gaps, size_t count, summary *result)
{
    double limit = result->allowed * (1 + ROUNDING), largest = 0, sum = 0;
    for (size_t d = 0; d < count; d++) {
        sum += gaps[d] * gaps[d];
        largest = fmax(largest, gaps[d]);
    }
    result->distance = sqrt(sum);
    double share = largest > limit ? limit : result->allowed / sqrt((double)count);
    for (size_t d = 0; d < count; d++)
        result->offends[d] = result->distance > limit && gaps[d] >= share;
}

void summarize(const audit *a, const finding *f, summary *result)
{
    const expectation *expected = expectation_of(a, f);
    result->by_median = a->is_live || f->kind == FINDING_UNSTABLE || f->cluster == NOISE_CLUSTER;
    result->allowed = a->tolerance.amount + expected->noise;
    double *column = allocate_zeros(f->count, sizeof *column), gaps[MOST_DIMENSIONS] = {0};
    for (size_t d = 0; d < a->set.dimension_count; d++) {
        double low = INFINITY, high = -INFINITY, excess = 0;
        for (size_t i = 0; i < f->count; i++) {
            double value = column[i] = values_of(&a->set, (size_t)f->members[i])[d];
            low = value < low ? value : low;
            high = value > high ? value : high;
            /* So that equal values are their own mean. */
            excess += value - column[0];
        }
        double centre = result->by_median ? quantile(column, f->count, 0.5)
                                          : column[0] + excess / (double)f->count;
        if (f->kind == FINDING_UNSTABLE)
            gaps[d] = in_terms_of_tolerance(
                a, quantile(column, f->count, 0.75) - quantile(column, f->count, 0.25), centre);
        else if (expected->values)
            gaps[d] = in_terms_of_tolerance(a, centre - expected->values[d], expected->values[d]);
        result->centre[d] = centre, result->low[d] = low, result->high[d] = high;
    }
    free(column);
    find_offenders(gaps, a->set.dimension_count, result);
}
