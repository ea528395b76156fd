#include "audit/audit.h"

#include <math.h>

/* Where each dimension of `wanted` is in `set`. */
static riffle_status match_dimensions(const record_set *wanted, const record_set *set,
                                      const record_set *model, size_t *positions)
{
    for (size_t d = 0; d < wanted->dimension_count; d++) {
        positions[d] = records_find_dimension(set, wanted->dimensions[d]);
        if (positions[d] < set->dimension_count) continue;
        riffle_set_error("'%.80s' is a dimension of %s but not of %s, which has",
                         wanted->dimensions[d], wanted->file, set->file);
        for (size_t other = 0; other < set->dimension_count; other++)
            riffle_set_error("%s%s %s", riffle_last_error(), other ? "," : "",
                             set->dimensions[other]);
        return fail_at(model->file, model->header_line, "%s", riffle_last_error());
    }
    return RIFFLE_OK;
}

riffle_status audit_use_model(audit *a, record_set *model)
{
    record_set *set = &a->set;
    size_t positions[MOST_DIMENSIONS];
    /* Where every record failed there may be no dimensions. */
    if (set->dimension_count) TRY(match_dimensions(model, set, model, positions));
    if (set->timings) records_keep_dimensions(set, positions, model->dimension_count);
    TRY(match_dimensions(set, model, model, positions));
    records_keep_dimensions(model, positions, set->dimension_count);
    a->model_name = model->file;
    a->expectations = allocate_zeros(set->classes.count, sizeof *a->expectations);
    for (size_t c = 0; c < set->classes.count; c++) {
        const char *name = name_at(&set->classes, c);
        uint32_t row = names_find(&model->classes, name, strlen(name));
        if (row == NO_NAME) continue;
        a->expectations[c].values =
            memcpy(allocate_zeros(set->dimension_count, sizeof(double)), values_of(model, row),
                   set->dimension_count * sizeof(double));
    }
    return RIFFLE_OK;
}

/* Equal ratios become equal distances. Negative numbers, zero and positive ones stay far apart. */
static double logarithmic(double value)
{
    return value == 0 ? 0 : copysign(2000 + log(fabs(value)), value);
}

static void cluster_records(audit *a)
{
    const record_set *set = &a->set;
    size_t dimensions = set->dimension_count;
    kd_tree points = {dimensions, 0, allocate_zeros(set->count, dimensions * sizeof(double)),
                      allocate_zeros(set->count, sizeof(uint32_t))};
    a->clusters = allocate_zeros(set->count, sizeof *a->clusters);
    for (uint32_t i = 0; i < set->count; i++) {
        a->clusters[i] = ERROR_CLUSTER;
        if (set->records[i].error != NO_NAME) continue;
        const double *values = values_of(set, i);
        for (size_t d = 0; d < dimensions; d++)
            points.points[points.count * dimensions + d] =
                a->epsilon.relative ? logarithmic(values[d]) : values[d];
        points.numbers[points.count++] = i;
    }
    /* The logarithms are rounded, and a ratio of exactly 1 + epsilon is within reach. */
    double epsilon = a->epsilon.relative ? log1p(a->epsilon.amount) + 1e-11 : a->epsilon.amount;
    a->cluster_count = dbscan(points, epsilon, a->min_points, a->clusters);
    free(points.points);
    free(points.numbers);
}

/* Failures come last within a class or a benchmark, after the noise. */
static riffle_status order_records(audit *a)
{
    size_t count = a->set.count;
    riffle_view benchmarks = RIFFLE_VIEW(&a->set.records->benchmark, count),
                classes = RIFFLE_VIEW(&a->set.records->class_number, count),
                clusters = RIFFLE_VIEW(a->clusters, count);
    benchmarks.strides[0] = classes.strides[0] = sizeof(record);
    a->by_cluster = allocate_zeros(count, sizeof(int64_t));
    a->by_benchmark = allocate_zeros(count, sizeof(int64_t));
    TRY(riffle_lexsort(NULL, (riffle_view[]){classes, clusters, benchmarks}, 3,
                       RIFFLE_VIEW(a->by_cluster, count), NULL));
    return riffle_lexsort(NULL, (riffle_view[]){classes, benchmarks, clusters}, 3,
                          RIFFLE_VIEW(a->by_benchmark, count), NULL);
}

static void add_finding(audit *a, finding f, finding_kind kind)
{
    f.kind = kind;
    a->findings = with_room(a->findings, a->finding_count, sizeof f);
    a->findings[a->finding_count++] = f;
    a->tally[kind]++;
}

static bool is_too_far(const audit *a, finding f, finding_kind kind)
{
    f.kind = kind;
    summary figures;
    summarize(a, &f, &figures);
    return memchr(figures.offends, true, a->set.dimension_count) != NULL;
}

static void compare_with_model(audit *a, finding f)
{
    if (!a->model_name)
        add_finding(a, f, f.cluster == NOISE_CLUSTER ? FINDING_NOISE : FINDING_CLUSTER);
    else if (!expectation_of(a, &f)->values)
        add_finding(a, f, FINDING_NO_MODEL);
    else
        add_finding(a, f, is_too_far(a, f, FINDING_MATCH) ? FINDING_MISMATCH : FINDING_MATCH);
}

/* Takes the records of a cluster off the end of `group`. */
static finding split_off(const audit *a, finding *group, uint32_t cluster)
{
    size_t count = 0;
    while (group->count && a->clusters[group->members[group->count - 1]] == cluster)
        group->count--, count++;
    return (finding){.cluster = cluster, .count = count, .members = group->members + group->count};
}

static void judge_benchmark(audit *a, finding runs)
{
    finding failed = split_off(a, &runs, ERROR_CLUSTER);
    if (failed.count) add_finding(a, failed, FINDING_FAILED);
    if (runs.count == 0) return;
    finding clustered = runs, noise = split_off(a, &clustered, NOISE_CLUSTER);
    runs.cluster = a->clusters[runs.members[0]];
    if (clustered.count && a->clusters[clustered.members[clustered.count - 1]] != runs.cluster)
        runs.cluster = SEVERAL_CLUSTERS;
    /* The costs of unrelated rows decide where the clusters of a live audit end. */
    if ((runs.cluster == SEVERAL_CLUSTERS && !a->is_live) ||
        (runs.count > 1 && is_too_far(a, runs, FINDING_UNSTABLE)))
        add_finding(a, runs, FINDING_UNSTABLE);
    if (expectation_of(a, &runs)->rival) add_finding(a, runs, FINDING_BEATEN);
    if (a->is_live || clustered.count == 0)
        compare_with_model(a, runs);
    else if (noise.count)
        add_finding(a, noise, FINDING_NOISE);
}

static void judge_benchmarks(audit *a)
{
    const record *records = a->set.records;
    for (size_t begin = 0, end = 0; begin < a->set.count; begin = end) {
        const int64_t *order = a->by_benchmark;
        while (end < a->set.count &&
               records[order[end]].benchmark == records[order[begin]].benchmark)
            end++;
        judge_benchmark(a, (finding){.count = end - begin, .members = order + begin});
    }
}

static void judge_clusters(audit *a)
{
    const record *records = a->set.records;
    for (size_t begin = 0, end = 0; begin < a->set.count; begin = end) {
        const int64_t *order = a->by_cluster;
        uint32_t cluster = a->clusters[order[begin]];
        while (end < a->set.count && a->clusters[order[end]] == cluster &&
               records[order[end]].class_number == records[order[begin]].class_number)
            end++;
        if (cluster < NOISE_CLUSTER)
            compare_with_model(
                a, (finding){.cluster = cluster, .count = end - begin, .members = order + begin});
    }
}

static int compare_findings(const void *first, const void *second, void *context)
{
    const finding *f = first, *g = second;
    const record *r = first_record(context, f), *s = first_record(context, g);
    if (f->kind != g->kind) return f->kind < g->kind ? -1 : 1;
    if (r->class_number != s->class_number) return r->class_number < s->class_number ? -1 : 1;
    if (f->cluster != g->cluster) return f->cluster < g->cluster ? -1 : 1;
    return (r->benchmark > s->benchmark) - (r->benchmark < s->benchmark);
}

riffle_status audit_judge(audit *a)
{
    if (a->set.timings) {
        a->epsilon.relative = a->tolerance.relative = true;
        if (!a->model_name) records_keep_dimensions(&a->set, (size_t[]){0}, 1);
    }
    cluster_records(a);
    TRY(order_records(a));
    judge_benchmarks(a);
    if (!a->is_live) judge_clusters(a);
    qsort_r(a->findings, a->finding_count, sizeof(finding), compare_findings, a);
    return RIFFLE_OK;
}

void audit_free(audit *a)
{
    for (size_t c = 0; a->expectations && c < a->set.classes.count; c++) {
        free(a->expectations[c].values);
        free(a->expectations[c].source);
        free(a->expectations[c].rival);
        free(a->expectations[c].new_row);
    }
    free(a->expectations);
    free(a->clusters);
    free(a->findings);
    free(a->by_cluster);
    free(a->by_benchmark);
    records_free(&a->set);
}
