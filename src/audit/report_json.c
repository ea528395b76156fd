/* The report as JSON, a finding at a time, since there may be millions. */
#include "audit/report.h"

#include <jansson.h>
#include <math.h>

static void dump(FILE *out, json_t *value)
{
    json_dumpf(or_exit(value), out, JSON_ENCODE_ANY | JSON_EMBED | JSON_REAL_PRECISION(15));
    json_decref(value);
}

/* Null for an infinity, and for a path that is not UTF-8. */
static json_t *or_null(json_t *value) { return value ? value : json_null(); }

static json_t *describe_limit(distance_limit limit)
{
    return json_pack("{sf sb}", "amount", limit.amount, "relative", limit.relative);
}

static json_t *describe_benchmarks(const audit *a, const finding *f)
{
    json_t *list = json_array();
    for (size_t i = 0; i < f->count; i++) {
        if (!starts_benchmark(a, f, i)) continue;
        const record *first = &a->set.records[f->members[i]];
        benchmark named = benchmark_at(&a->set, first->benchmark);
        json_array_append_new(
            list, json_pack("{ss ss so}", "name", named.name, "config", named.config, "line",
                            a->is_live ? json_null() : json_integer(first->line)));
    }
    return list;
}

static void add_figures(json_t *entry, const audit *a, const finding *f)
{
    summary figures;
    summarize(a, f, &figures);
    const expectation *expected = expectation_of(a, f);
    json_t *dimensions = json_object();
    for (size_t d = 0; d < a->set.dimension_count; d++)
        json_object_set_new(
            dimensions, a->set.dimensions[d],
            json_pack("{sf sf sf so sb}", "measured", figures.centre[d], "low", figures.low[d],
                      "high", figures.high[d], "model",
                      expected->values ? json_real(expected->values[d]) : json_null(), "offends",
                      figures.offends[d]));
    bool has_distance = expected->values || f->kind == FINDING_UNSTABLE;
    json_object_update_new(
        entry, json_pack("{ss ss so sf so ss* so* ss*}", "reason", reason_for(a, f, &figures).text,
                         "statistic", figures.by_median ? "median" : "mean", "distance",
                         or_null(has_distance ? json_real(figures.distance) : NULL), "allowed",
                         figures.allowed, "dimensions", dimensions, "rival", expected->rival,
                         "source", json_string(expected->source), "row", expected->new_row));
}

static json_t *describe_finding(const audit *a, const finding *f)
{
    const record *first = first_record(a, f);
    json_t *entry =
        json_pack("{ss ss so sI so}", "kind", words_for[f->kind].key, "class",
                  name_at(&a->set.classes, first->class_number), "cluster",
                  f->cluster < SEVERAL_CLUSTERS ? json_integer(f->cluster)
                                                : json_string(cluster_name(f->cluster).text),
                  "records", (json_int_t)f->count, "benchmarks", describe_benchmarks(a, f));
    if (f->kind == FINDING_FAILED)
        json_object_set_new(entry, "error", json_string(name_at(&a->set.errors, first->error)));
    else
        add_figures(entry, a, f);
    return entry;
}

void write_json_report(FILE *out, const audit *a)
{
    json_t *counts = json_object(), *dimensions = json_array();
    for (finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        json_object_set_new(counts, words_for[kind].key, json_integer((json_int_t)a->tally[kind]));
    for (size_t d = 0; d < a->set.dimension_count; d++)
        json_array_append_new(dimensions, json_string(a->set.dimensions[d]));
    fputc('{', out);
    dump(out,
         json_pack("{si ss sI so so sI sI so so sI so so}", "riffle_audit", 1, "verdict",
                   verdict_of(a).text, "mismatches", (json_int_t)audit_mismatches(a),
                   "measurements", or_null(json_string(a->set.file)), "model",
                   or_null(json_string(a->model_name)), "records", (json_int_t)a->set.count,
                   "clusters", (json_int_t)a->cluster_count, "dimensions", dimensions, "epsilon",
                   describe_limit(a->epsilon), "min_points", (json_int_t)a->min_points, "tolerance",
                   describe_limit(a->tolerance), "counts", counts));
    fputs(", \"findings\": [", out);
    for (size_t i = 0; i < a->finding_count; i++) {
        fputs(i ? ",\n{" : "\n{", out);
        dump(out, describe_finding(a, &a->findings[i]));
        fputc('}', out);
    }
    fputs("\n]}\n", out);
}
