/* riffle audit */
#include "output.h"
#include "progress.h"

#include "audit/live.h"
#include "audit/read.h"
#include "audit/report.h"

#include <sys/stat.h>

typedef struct audit_request {
    const char *measurements, *model, *clusters, *html, *device, *operation;
    size_t seconds;
    bool json;
} audit_request;

static riffle_status parse_limit(const char *name, const char *text, distance_limit *limit)
{
    char *end;
    limit->amount = strtod(text, &end);
    limit->relative = strcmp(end, "%") == 0;
    if (end == text || (*end && !limit->relative) ||
        !(limit->amount >= 0 && limit->amount <= LARGEST_VALUE))
        return fail("--%s takes a distance such as 0.1 or 10%%, not '%s'", name, text);
    if (limit->relative) limit->amount /= 100;
    return RIFFLE_OK;
}

static riffle_status measure_machine(const audit_request *request, audit *a)
{
    riffle_table_place table;
    riffle_find_user_table(&table);
    lab l;
    subject_list subjects = {0};
    riffle_status status = lab_open(&l, request->device ? request->device : "cpu", &table,
                                    request->seconds == SIZE_MAX ? 50 : request->seconds);
    if (status == RIFFLE_OK)
        status = find_subjects(&l, operation_name(request->operation), &subjects);
    if (status == RIFFLE_OK) status = measure_tables(&l, &subjects, progress_show, a);
    progress_clear();
    free(subjects.items);
    lab_close(&l);
    return status;
}

static riffle_status read_files(const audit_request *request, audit *a)
{
    TRY(read_measurements(request->measurements, &a->set));
    if (!request->model) return RIFFLE_OK;
    record_set model;
    riffle_status status = read_model(request->model, &model);
    if (status == RIFFLE_OK) status = audit_use_model(a, &model);
    records_free(&model);
    return status;
}

static riffle_status write_report(const char *path, void (*write)(FILE *, const audit *),
                                  const audit *a)
{
    if (!path) return RIFFLE_OK;
    char *text;
    size_t bytes;
    FILE *out = or_exit(open_memstream(&text, &bytes));
    write(out, a);
    bool whole = !ferror(out);
    whole &= fclose(out) == 0;
    riffle_status status = output_file(path, or_exit(whole ? text : NULL), bytes);
    free(text);
    return status;
}

static riffle_status carry_out(const audit_request *request, audit *a)
{
    TRY(request->measurements ? read_files(request, a) : measure_machine(request, a));
    TRY(audit_judge(a));
    TRY(write_report(request->clusters, write_clusters_csv, a));
    TRY(write_report(request->html, write_html_report, a));
    (request->json ? write_json_report : write_text_report)(stdout, a);
    if (request->model && a->tally[FINDING_MATCH] + a->tally[FINDING_MISMATCH] == 0)
        return fail(
            "%s: nothing could be judged against it; it has no class of a successful record "
            "in %s, whose first class is '%.80s'",
            request->model, request->measurements, name_at(&a->set.classes, 0));
    if (audit_mismatches(a)) success_status = EXIT_MISMATCH;
    return RIFFLE_OK;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b) return false;
    if (stat(a, &first) != 0 || stat(b, &second) != 0) return strcmp(a, b) == 0;
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static riffle_status check_request(const audit_request *request)
{
    if (request->model && !request->measurements)
        return fail("--model needs a file of measurements");
    if (request->measurements &&
        (request->device || request->operation || request->seconds != SIZE_MAX))
        return fail("--device, --op and --seconds are for measuring this machine, not for a file");
    const char *paths[] = {request->clusters, request->html, request->measurements, request->model};
    for (size_t output = 0; output < 2; output++)
        for (size_t other = output + 1; other < COUNT_OF(paths); other++)
            if (is_same_file(paths[output], paths[other]))
                return fail("%s would overwrite %s", paths[output], paths[other]);
    return RIFFLE_OK;
}

static riffle_status run(int count, char **arguments)
{
    audit_request request = {.seconds = SIZE_MAX};
    audit a = {.min_points = 3};
    const char *epsilon = "0.1", *tolerance = "0.1";
    const flag flags[] = {
        {"json", .present = &request.json}, {"model", .text = &request.model},
        {"epsilon", .text = &epsilon},      {"min-points", .number = &a.min_points},
        {"tolerance", .text = &tolerance},  {"clusters", .text = &request.clusters},
        {"html", .text = &request.html},    {"device", .text = &request.device},
        {"op", .text = &request.operation}, {"seconds", .number = &request.seconds}};
    word_list rest;
    TRY(parse_flags(count, arguments, flags, COUNT_OF(flags), 1, &rest));
    if (rest.count) request.measurements = rest.words[0];
    TRY(parse_limit("epsilon", epsilon, &a.epsilon));
    TRY(parse_limit("tolerance", tolerance, &a.tolerance));
    if (a.min_points == 0 || a.min_points > MOST_RECORDS)
        return fail("--min-points must be from 1 to %d", MOST_RECORDS);
    TRY(check_request(&request));
    riffle_status status = carry_out(&request, &a);
    audit_free(&a);
    return status;
}

const command audit_command = {
    "audit", "show where measurements disagree with a model or the tuning tables",
    "Usage: riffle audit [MEASUREMENTS] [--model FILE] [OPTIONS]\n\n"
    "Clusters measurements and compares them with a model. MEASUREMENTS is CSV with a name "
    "column,\n"
    "the JSON of 'riffle bench' or Google Benchmark, or the YAML of llvm-exegesis. Without it,\n"
    "this machine is measured against the tuning tables. The exit status is 1 on a mismatch.\n\n"
    "  --model FILE        CSV of class and the same dimensions; without it, only clusters\n"
    "  --epsilon E         how near neighbours are; default 0.1\n"
    "  --min-points N      the neighbours that make a cluster, a point included; default 3\n"
    "  --tolerance T       how far from the model is too far; default 0.1\n"
    "  --clusters OUT.csv  write each record with its cluster\n"
    "  --html OUT.html     write a report with plots\n"
    "  --json              print the report as JSON\n\n"
    "E and T are relative for timings, and otherwise only if given as in 10%.\n\n"
    "For measuring this machine:\n"
    "  --device D          default: cpu\n"
    "  --op NAME           only this operation\n"
    "  --seconds N         the budget; default 50\n",
    run};
