/* The shared wording, the report for a terminal, and the clusters as CSV. */
#include "audit/report.h"

#include "audit/csv.h"

#include <math.h>

enum { MOST_NAMED_BENCHMARKS = 4, MOST_PRINTED_FINDINGS = 1000 };

const finding_words words_for[FINDING_KINDS] = {
    [FINDING_MISMATCH] = {"mismatch", "Mismatch", "Mismatches"},
    [FINDING_BEATEN] = {"beaten", "Beaten", "Rows that another candidate beats"},
    [FINDING_UNSTABLE] = {"unstable", "Unstable", "Unstable"},
    [FINDING_NOISE] = {"noise", "Noise", "Noise"},
    [FINDING_FAILED] = {"failed", "Failed", "Failed measurements"},
    [FINDING_NO_MODEL] = {"no_model", "No model", "No model"},
    [FINDING_MATCH] = {"match", "Match", "Matches"},
    [FINDING_CLUSTER] = {"cluster", "Cluster", "Clusters"},
};

#define PHRASE(result, ...) (snprintf((result).text, sizeof(result).text, __VA_ARGS__), (result))

static const char *plural(size_t count, const char *ending) { return count == 1 ? "" : ending; }

phrase verdict_of(const audit *a)
{
    phrase result;
    size_t mismatches = audit_mismatches(a);
    if (mismatches) return PHRASE(result, "%zu mismatch%s", mismatches, plural(mismatches, "es"));
    if (!a->model_name)
        return PHRASE(result, "%zu cluster%s, no model", a->cluster_count,
                      plural(a->cluster_count, "s"));
    if (a->tally[FINDING_MATCH]) return PHRASE(result, "No mismatch");
    return PHRASE(result, a->is_live ? "No cost to judge" : "Nothing could be judged");
}

phrase distance_text(double amount, bool relative)
{
    phrase result;
    if (isinf(amount)) return PHRASE(result, "infinity");
    double shown = relative ? 100 * amount : amount;
    return PHRASE(result, shown >= 1000 && shown < 1e9 ? "%.0f%s" : "%.3g%s", shown,
                  relative ? "%" : "");
}

phrase scope_of(const audit *a)
{
    phrase result;
    size_t records = a->set.count, classes = a->set.classes.count;
    return PHRASE(result,
                  "%zu record%s of %zu class%s in %zu cluster%s; epsilon %.20s, min points %zu, "
                  "tolerance %.20s",
                  records, plural(records, "s"), classes, plural(classes, "es"), a->cluster_count,
                  plural(a->cluster_count, "s"),
                  distance_text(a->epsilon.amount, a->epsilon.relative).text, a->min_points,
                  distance_text(a->tolerance.amount, a->tolerance.relative).text);
}

phrase cluster_name(uint32_t cluster)
{
    phrase result;
    if (cluster < SEVERAL_CLUSTERS) return PHRASE(result, "%u", cluster);
    return PHRASE(result, "%s",
                  cluster == NOISE_CLUSTER   ? "noise"
                  : cluster == ERROR_CLUSTER ? "error"
                                             : "several");
}

phrase reason_for(const audit *a, const finding *f, const summary *figures)
{
    phrase group, result;
    if (f->kind == FINDING_FAILED || f->kind == FINDING_UNSTABLE || a->is_live)
        (void)PHRASE(group, "%zu record%s", f->count, plural(f->count, "s"));
    else if (f->cluster != NOISE_CLUSTER)
        (void)PHRASE(group, "%zu record%s in cluster %u", f->count, plural(f->count, "s"),
                     f->cluster);
    else
        (void)PHRASE(group, "%zu noise record%s", f->count, plural(f->count, "s"));
    if (f->kind == FINDING_FAILED) return group;

    phrase distance = distance_text(figures->distance, a->tolerance.relative);
    if (f->kind == FINDING_UNSTABLE)
        return PHRASE(result, "%.60s%s, interquartile range %.20s", group.text,
                      f->cluster == SEVERAL_CLUSTERS ? " in several clusters" : "", distance.text);
    if (!expectation_of(a, f)->values || f->kind == FINDING_BEATEN) return group;
    bool on_few_samples = f->kind != FINDING_NOISE && f->cluster == NOISE_CLUSTER && !a->is_live;
    (void)PHRASE(result, "%.60s, %s %.20s%s", group.text,
                 f->kind == FINDING_MISMATCH ? "off the model by" : "at a distance of",
                 distance.text, on_few_samples ? ", on few samples" : "");
    if (!a->is_live) return result;
    return PHRASE(group, "%.160s (%.20s allowed)", result.text,
                  distance_text(figures->allowed, true).text);
}

void write_benchmarks(FILE *out, const audit *a, const finding *f, text_writer *write)
{
    size_t count = 0;
    for (size_t i = 0; i < f->count; i++) {
        if (!starts_benchmark(a, f, i) || ++count > MOST_NAMED_BENCHMARKS) continue;
        benchmark named = benchmark_at(&a->set, a->set.records[f->members[i]].benchmark);
        fputs(count > 1 ? ", " : "", out);
        write(out, named.name);
        if (!*named.config) continue;
        fputs(" [", out);
        write(out, named.config);
        fputc(']', out);
    }
    if (count > MOST_NAMED_BENCHMARKS) fprintf(out, " and %zu more", count - MOST_NAMED_BENCHMARKS);
}

static void print_note(FILE *out, const char *label, const char *text)
{
    if (!text) return;
    fprintf(out, "    %s", label);
    print_plain(out, text);
    fputc('\n', out);
}

static void print_dimensions(FILE *out, const audit *a, const finding *f, const summary *figures)
{
    const double *model = expectation_of(a, f)->values;
    for (size_t d = 0; d < a->set.dimension_count; d++) {
        fputs(figures->offends[d] ? "  ! " : "    ", out);
        print_plain(out, a->set.dimensions[d]);
        fprintf(out, ": %s %.6g", figures->by_median ? "median" : "mean", figures->centre[d]);
        if (f->count > 1) fprintf(out, " (%.6g to %.6g)", figures->low[d], figures->high[d]);
        if (model) fprintf(out, ", model %.6g", model[d]);
        fputc('\n', out);
    }
}

static void print_finding(FILE *out, const audit *a, const finding *f)
{
    const record *first = first_record(a, f);
    benchmark named = benchmark_at(&a->set, first->benchmark);
    summary figures = {0};
    if (f->kind != FINDING_FAILED) summarize(a, f, &figures);
    fputs("  ", out);
    if (strcmp(named.class_name, named.name) != 0 ||
        first->benchmark != a->set.records[f->members[f->count - 1]].benchmark) {
        print_plain(out, named.class_name);
        fputs(": ", out);
    }
    write_benchmarks(out, a, f, print_plain);
    fprintf(out, ": %s\n", reason_for(a, f, &figures).text);
    if (f->kind == FINDING_FAILED)
        print_note(out, "", name_at(&a->set.errors, first->error));
    else if (f->kind != FINDING_NO_MODEL)
        print_dimensions(out, a, f, &figures);
    if (f->kind > FINDING_BEATEN) return;
    const expectation *expected = expectation_of(a, f);
    print_note(out, "", f->kind == FINDING_BEATEN ? expected->rival : NULL);
    print_note(out, "from ", expected->source);
    print_note(out, "row to check in: ", expected->new_row);
}

void write_text_report(FILE *out, const audit *a)
{
    const finding *next = a->findings;
    for (finding_kind kind = 0; kind < FINDING_KINDS; next += a->tally[kind++]) {
        size_t count = a->tally[kind];
        if (count == 0) continue;
        fprintf(out, "%s (%zu)\n", words_for[kind].heading, count);
        if (kind == FINDING_MATCH) continue;
        for (size_t i = 0; i < min_size(count, MOST_PRINTED_FINDINGS); i++)
            print_finding(out, a, next + i);
        if (count > MOST_PRINTED_FINDINGS)
            fprintf(out, "  and %zu more, which --json lists\n", count - MOST_PRINTED_FINDINGS);
    }
    fprintf(out, "%s: %s\n", verdict_of(a).text, scope_of(a).text);
}

void write_clusters_csv(FILE *out, const audit *a)
{
    const record_set *set = &a->set;
    fputs("name,class,config,cluster", out);
    for (size_t d = 0; d < set->dimension_count; d++) {
        fputc(',', out);
        csv_write_text(out, set->dimensions[d]);
    }
    for (size_t i = 0; i < set->count; i++) {
        benchmark named = benchmark_at(set, set->records[i].benchmark);
        const char *texts[] = {named.name, named.class_name, named.config};
        for (size_t t = 0; t < COUNT_OF(texts); t++) {
            fputc(t ? ',' : '\n', out);
            csv_write_text(out, texts[t]);
        }
        fprintf(out, ",%s", cluster_name(a->clusters[i]).text);
        for (size_t d = 0; d < set->dimension_count; d++) {
            fputc(',', out);
            if (a->clusters[i] != ERROR_CLUSTER) csv_write_number(out, values_of(set, i)[d]);
        }
    }
    fputc('\n', out);
}
