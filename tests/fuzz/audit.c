/* Measurements as CSV, JSON or YAML, and after a form feed their model. They are refused by name,
 * or are judged and give every report, of which the JSON must parse. */
#include "fuzz.h"

#include "audit/read.h"
#include "audit/report.h"

#include <jansson.h>

static char *report_of(void (*write_report)(FILE *, const audit *), const audit *a)
{
    char *text;
    size_t bytes;
    FILE *out = or_exit(open_memstream(&text, &bytes));
    write_report(out, a);
    REQUIRE(fclose(out) == 0);
    return text;
}

static void check_reports(const audit *a)
{
    free(report_of(write_text_report, a));
    free(report_of(write_html_report, a));
    free(report_of(write_clusters_csv, a));
    char *text = report_of(write_json_report, a);
    json_t *document = json_loads(text, 0, NULL);
    REQUIRE(json_integer_value(json_object_get(document, "records")) == (json_int_t)a->set.count);
    json_decref(document);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    const uint8_t *feed = memchr(data, '\f', bytes);
    size_t first_bytes = feed ? (size_t)(feed - data) : bytes, start = first_bytes + (feed != NULL);
    memory_file first = file_of(data, first_bytes), second = file_of(data + start, bytes - start);
    audit a = {.epsilon = {0.1}, .tolerance = {0.1}, .min_points = 2};
    record_set model = {0};
    riffle_status status = read_measurements(first.path, &a.set);
    if (status == RIFFLE_OK && feed) status = read_model(second.path, &model);
    if (status == RIFFLE_OK && feed) status = audit_use_model(&a, &model);
    if (status == RIFFLE_OK) status = audit_judge(&a);
    if (status == RIFFLE_OK) check_reports(&a);
    REQUIRE(status == RIFFLE_OK || error_names(first.path) || error_names(second.path));
    records_free(&model);
    audit_free(&a);
    close(first.descriptor);
    close(second.descriptor);
    return 0;
}
