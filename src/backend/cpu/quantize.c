/* calibrate, quantize and dequantize on the CPU. Each walks the data in lines: runs of one channel,
 * or of consecutive channels. Where those would be too short for vectors, the parameters are first
 * spread over columns, one per element of a long period. */
#include "backend/cpu/cpu.h"
#include "backend/fault.h"
#include "backend/scratch.h"
#include "base/pool.h"

#include <float.h>
#include <math.h>
#include <stdatomic.h>

enum { THREAD_BYTES };
enum { SHORT_LINE = 64, LEAST_SPREAD = 1024 };

#define NEGATIVE_ZERO 0x80000000U

typedef struct quantize_work {
    const riffle_quantize_job *job;
    size_t threads;
    bool spread;
    size_t columns, inner; /* element i is in column i / inner % columns */
    char *scales;
    uint8_t *zero_points;
    int32_t *highest; /* a row of columns per thread, as is `lowest` */
    uint32_t *lowest;
    size_t row_stride;
    atomic_bool met_nan;
} quantize_work;

static void lay_out(quantize_work *work, riffle_address *rest)
{
    const riffle_quantize_job *job = work->job;
    size_t period = job->channels * job->inner;
    work->spread = job->channels > 1 &&
                   (job->inner > 1 ? job->inner : job->channels) < SHORT_LINE &&
                   job->count > LEAST_SPREAD;
    work->columns = work->spread ? round_up(LEAST_SPREAD, period) : job->channels;
    work->inner = work->spread ? 1 : job->inner;
    if (job->code == RIFFLE_OP_CALIBRATE) {
        work->row_stride = round_up(work->columns, CACHE_LINE);
        work->highest =
            riffle_carve_host(rest, work->threads * work->row_stride * sizeof *work->highest);
        work->lowest =
            riffle_carve_host(rest, work->threads * work->row_stride * sizeof *work->lowest);
        return;
    }
    work->scales = work->spread ? riffle_carve_host(rest, work->columns * sizeof(float))
                                : riffle_host_pointer(job->scales);
    work->zero_points = work->spread || !job->zero_points.memory
                            ? riffle_carve_host(rest, work->columns)
                            : (uint8_t *)riffle_host_pointer(job->zero_points);
}

/* Columns take the channels in turn, this many each. */
static size_t columns_per_channel(const quantize_work *work)
{
    return work->spread ? work->job->inner : 1;
}

static void fill_columns(const quantize_work *work)
{
    const riffle_quantize_job *job = work->job;
    const char *scales = riffle_host_pointer(job->scales),
               *zero_points = riffle_host_pointer(job->zero_points);
    if (!job->zero_points.memory) memset(work->zero_points, 0, work->columns);
    for (size_t column = 0, channel = 0; work->spread && column < work->columns;
         channel = channel + 1 < job->channels ? channel + 1 : 0) {
        for (size_t end = column + job->inner; column < end; column++) {
            memcpy(work->scales + column * sizeof(float), scales + channel * sizeof(float),
                   sizeof(float));
            if (job->zero_points.memory) work->zero_points[column] = (uint8_t)zero_points[channel];
        }
    }
}

static void run_line(quantize_work *work, size_t thread, size_t column, riffle_quantized_line *line)
{
    const riffle_cpu_kernels *kernels = riffle_kernels_for(work->job->real_bytes);
    if (work->job->code == RIFFLE_OP_CALIBRATE) {
        line->highest = work->highest + thread * work->row_stride + column;
        line->lowest = work->lowest + thread * work->row_stride + column;
        kernels->widen_range(line);
        return;
    }
    line->scales = work->scales + column * sizeof(float);
    line->zero_points = work->zero_points + column;
    if (work->job->code == RIFFLE_OP_DEQUANTIZE)
        kernels->dequantize(line);
    else if (!kernels->quantize(line))
        atomic_store(&work->met_nan, true);
}

static void run_share(void *context, size_t thread, size_t done, size_t end)
{
    quantize_work *work = context;
    const riffle_quantize_job *job = work->job;
    for (size_t column = 0; job->code == RIFFLE_OP_CALIBRATE && column < work->columns; column++) {
        work->highest[thread * work->row_stride + column] = 0;
        work->lowest[thread * work->row_stride + column] = NEGATIVE_ZERO;
    }
    riffle_quantized_line line = {.varying = work->inner == 1, .flip = job->is_signed ? 0x80 : 0};
    if (done == end || work->columns == 0) return;
    size_t column = done / work->inner % work->columns,
           skipped = line.varying ? column : done % work->inner;
    for (; done < end; done += line.count, skipped = 0) {
        line.count = min_size(end - done, (line.varying ? work->columns : work->inner) - skipped);
        line.x = riffle_host_pointer(riffle_advance(job->x, done * job->real_bytes));
        line.q = (uint8_t *)riffle_host_pointer(riffle_advance(job->q, done));
        run_line(work, thread, column, &line);
        column = line.varying || column + 1 == work->columns ? 0 : column + 1;
    }
}

/* As `choose_parameters` in gpu/kernels/quantize.cl. False if the range is not finite. */
static bool write_parameters(const riffle_quantize_job *job, size_t channel, int32_t highest,
                             uint32_t lowest)
{
    float above, below;
    lowest -= NEGATIVE_ZERO;
    memcpy(&above, &highest, sizeof above);
    memcpy(&below, &lowest, sizeof below);
    if (!isfinite(above) || !isfinite(below)) return false;
    float scale = job->is_signed ? (above > below ? above : below) / 127 : (above + below) / 255;
    if (scale > FLT_MAX) scale = above / 255 + below / 255;
    if (scale < FLT_MIN) scale = above < FLT_MIN && below < FLT_MIN ? 1 : FLT_MIN;
    float zero_point = job->is_signed ? 0 : (below / scale + 0x1.8p23F) - 0x1.8p23F;
    memcpy(riffle_host_pointer(job->scales) + channel * sizeof scale, &scale, sizeof scale);
    if (job->zero_points.memory)
        ((uint8_t *)riffle_host_pointer(job->zero_points))[channel] =
            (uint8_t)(zero_point < 255 ? zero_point : 255);
    return true;
}

static bool choose_parameters(const quantize_work *work)
{
    const riffle_quantize_job *job = work->job;
    size_t repeat = columns_per_channel(work);
    for (size_t channel = 0; channel < job->channels; channel++) {
        int32_t highest = 0;
        uint32_t lowest = NEGATIVE_ZERO;
        for (size_t row = 0; row < work->threads * work->row_stride; row += work->row_stride) {
            for (size_t first = channel * repeat; first < work->columns;
                 first += job->channels * repeat) {
                for (size_t i = row + first; i < row + first + repeat; i++) {
                    highest = work->highest[i] > highest ? work->highest[i] : highest;
                    lowest = work->lowest[i] > lowest ? work->lowest[i] : lowest;
                }
            }
        }
        if (!write_parameters(job, channel, highest, lowest)) return false;
    }
    return true;
}

static riffle_status locate_bad_number(const riffle_quantize_job *job)
{
    const char *x = riffle_host_pointer(job->x);
    size_t index = 0;
    for (; index < job->count; index++) {
        double wide;
        float narrow;
        memcpy(job->real_bytes == sizeof wide ? (void *)&wide : &narrow,
               x + index * job->real_bytes, job->real_bytes);
        if (job->real_bytes == sizeof wide) narrow = (float)wide;
        if (job->code == RIFFLE_OP_CALIBRATE ? !isfinite(narrow) : isnan(narrow)) break;
    }
    riffle_checked_input input = riffle_quantize_input(job, 1);
    return riffle_fail_at(&input, index);
}

static riffle_status plan_quantize(const riffle_device *device, const void *description,
                                   riffle_plan *plan)
{
    (void)device;
    const riffle_quantize_job *job = description;
    plan->tiles = riffle_threads_for(job->count * job->real_bytes, plan->parameters[THREAD_BYTES]);
    riffle_address rest = {0};
    lay_out(&(quantize_work){job, plan->tiles}, &rest);
    plan->scratch_bytes = rest.offset;
    return RIFFLE_OK;
}

static riffle_status run_quantize(riffle_queue *queue, const void *description,
                                  const riffle_plan *plan, riffle_address scratch)
{
    const riffle_quantize_job *job = description;
    quantize_work work = {job, plan->tiles};
    lay_out(&work, &scratch);
    if (job->code != RIFFLE_OP_CALIBRATE) {
        size_t bad = riffle_first_bad_scale(riffle_host_pointer(job->scales), job->channels);
        riffle_checked_input scales = riffle_quantize_input(job, 0);
        if (bad < job->channels) return riffle_cpu_report(queue, riffle_fail_at(&scales, bad));
        fill_columns(&work);
    }
    riffle_parallel_shares(run_share, &work, job->count, work.threads);
    bool good =
        job->code == RIFFLE_OP_CALIBRATE ? choose_parameters(&work) : !atomic_load(&work.met_nan);
    return good ? RIFFLE_OK : riffle_cpu_report(queue, locate_bad_number(job));
}

const riffle_kernel riffle_cpu_quantize = {
    .parameters = {1, {[THREAD_BYTES] = {"thread_bytes", 1, (size_t)1 << 40}}},
    .plan = plan_quantize,
    .run = run_quantize,
};
