/* histogram and bincount. */
#include "ops/sweep.h"

#include <riffle/histogram.h>

#include <float.h>

enum { X, COUNTS };

static void describe(riffle_sweep_call *sweep, const void *request)
{
    (void)request;
    riffle_sweep_job *job = &sweep->job;
    const riffle_operand *x = &sweep->operands[X];
    job->program.results[0] =
        job->bins.step > 0
            ? riffle_sweep_cast(sweep, riffle_sweep_load(sweep, x, false), RIFFLE_F64)
            : riffle_sweep_index(sweep, x);
    job->out = sweep->operands[COUNTS].address;
}

static riffle_status check(riffle_sweep_call *sweep, const char *name, riffle_stream *stream,
                           const riffle_view *x, const riffle_view *counts)
{
    riffle_sweep_open(sweep, name, "x", stream, x);
    riffle_sweep_add(sweep, x, "x", RIFFLE_READ);
    const riffle_operand *out =
        riffle_call_add(&sweep->call, counts, "counts", RIFFLE_NO_INPUT, RIFFLE_WRITE);
    TRY(riffle_sweep_check(sweep));
    sweep->job.length = out->extent.count;
    if (out->extent.count > INT32_MAX)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT, "%s: %zu bins are past the limit of %d", name,
                           out->extent.count, INT32_MAX);
    return riffle_sweep_expect(sweep, out, &sweep->operands[X], RIFFLE_I64, 1, &out->extent.count);
}

static double magnitude(double x) { return x < 0 ? -x : x; }

static riffle_status cut_bins(riffle_type type, riffle_type range_type, double low, double high,
                              size_t count, riffle_bins *bins)
{
    bool narrow_product = range_type == RIFFLE_F32,
         narrow_edge = narrow_product ||
                       (riffle_working_type(type) == RIFFLE_F32 && range_type != RIFFLE_F64);
    if (narrow_product) low = (float)low, high = (float)high;
    double width = narrow_product ? (float)(high - low) : high - low;
    double largest = magnitude(low) > magnitude(high) ? magnitude(low) : magnitude(high);
    if (!(width > 0 && width <= DBL_MAX && largest <= (narrow_edge ? FLT_MAX : DBL_MAX)) ||
        count == 0)
        return riffle_fail(RIFFLE_ERROR_ARGUMENT,
                           "histogram: there are %zu bins from %g to %g; there must be some, over "
                           "a range that rises and is finite in the type of x",
                           count, low, high);
    double step = narrow_product ? (float)(width / (double)count) : width / (double)count;
    /* What rounding may do to an edge, which must stay within half a bin of its place. */
    double drift = (largest + width) * (narrow_product ? FLT_EPSILON : 2 * DBL_EPSILON) +
                   (narrow_edge ? largest * FLT_EPSILON / 2 + FLT_TRUE_MIN : DBL_MIN);
    if (step <= 2 * drift)
        return riffle_fail(
            RIFFLE_ERROR_ARGUMENT,
            "histogram: %zu bins from %.17g to %.17g are too narrow for the precision of %s", count,
            low, high, narrow_edge ? "f32" : "f64");
    *bins = (riffle_bins){
        low, narrow_edge ? (float)high : high, step, 1 / step, narrow_product, narrow_edge};
    return RIFFLE_OK;
}

riffle_status riffle_histogram(riffle_stream *stream, riffle_view x, double low, double high,
                               riffle_view counts, const riffle_histogram_options *options)
{
    riffle_sweep_call sweep;
    TRY(check(&sweep, "histogram", stream, &x, &counts));
    if (!riffle_sum_type(x.type))
        return riffle_fail_type(&sweep, &sweep.operands[X], "it must be of bool or of numbers");
    TRY(cut_bins(x.type, options ? options->range_type : 0, low, high, sweep.job.length,
                 &sweep.job.bins));
    return riffle_sweep_finish(&sweep, RIFFLE_OP_HISTOGRAM, options ? options->parameters : NULL,
                               describe, NULL);
}

riffle_status riffle_bincount(riffle_stream *stream, riffle_view x, riffle_view counts,
                              const riffle_histogram_options *options)
{
    riffle_sweep_call sweep;
    TRY(check(&sweep, "bincount", stream, &x, &counts));
    if (!riffle_is_integer(x.type) && x.type != RIFFLE_BOOL)
        return riffle_fail_type(&sweep, &sweep.operands[X], "it must be of bool or of integers");
    return riffle_sweep_finish(&sweep, RIFFLE_OP_HISTOGRAM, options ? options->parameters : NULL,
                               describe, NULL);
}
