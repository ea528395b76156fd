/* riffle bench */
#include "dtype.h"

#include "audit/lab.h"

enum { ROUNDS = 9 };

typedef struct bench_settings {
    lab lab;
    const char *operation;
    riffle_type type; /* 0 for the usual ones */
    const size_t *sizes;
    size_t size_count;
    json_t *records; /* null for text */
} bench_settings;

static riffle_status report(const bench_settings *settings, const workload *work, riffle_type type,
                            size_t count)
{
    if (settings->type ? type != settings->type || !takes_type(work, type)
                       : !is_usual_type(work, type))
        return RIFFLE_OK;
    if (settings->size_count > 1 && !takes_count(work, count)) return RIFFLE_OK;
    contender pair[2] = {0};
    TRY(lab_time_beside_copy(&settings->lab, (job){work, type, count}, pair, ROUNDS));
    double ns = time_of(&pair[0], 0.5) / (double)count,
           copy_ns = time_of(&pair[1], 0.5) / (double)count;
    if (settings->records)
        json_array_append_new(settings->records,
                              json_pack("{ss ss sI sf sf sf}", "operation", work->name, "type",
                                        riffle_type_name(type), "elements", (json_int_t)count,
                                        "ns_per_element", ns, "copy_ns_per_element", copy_ns,
                                        "cost", ns / copy_ns));
    else
        printf("%-12s %-6s %10zu %10.3f %10.3f %9.0f%%\n", work->name, riffle_type_name(type),
               count, ns, copy_ns, 100 * copy_ns / ns);
    fflush(stdout);
    return RIFFLE_OK;
}

static bool is_chosen(const bench_settings *settings, const workload *work)
{
    return !settings->operation || strcmp(operation_name(settings->operation), work->name) == 0;
}

static riffle_status report_all(const bench_settings *settings)
{
    for (size_t w = 0; workload_at(w); w++)
        for (riffle_type type = RIFFLE_TIME64; type && is_chosen(settings, workload_at(w)); type--)
            for (size_t s = 0; s < settings->size_count; s++)
                TRY(report(settings, workload_at(w), type, settings->sizes[s]));
    return RIFFLE_OK;
}

static riffle_status check_operation(const bench_settings *settings)
{
    riffle_set_error("--op must be one of");
    for (size_t w = 0; workload_at(w); w++) {
        if (is_chosen(settings, workload_at(w))) return RIFFLE_OK;
        riffle_set_error("%s%s %s", riffle_last_error(), w ? "," : "", workload_at(w)->name);
    }
    return RIFFLE_ERROR_ARGUMENT;
}

static riffle_status bench(bench_settings *settings, bool json)
{
    const riffle_device_info *info = riffle_device_describe(settings->lab.device);
    /* Seven arrays of up to eight bytes an element. */
    size_t most = (size_t)info->memory_bytes / 56;
    if (settings->size_count == 1 && (*settings->sizes == 0 || *settings->sizes > most))
        return fail("--size must be from 1 to %zu on %s", most, info->name);
    if (!json) {
        printf("%s: %s (%s), %d CPU threads; nanoseconds per element\n\n", info->name, info->model,
               info->architecture, riffle_get_threads());
        printf("%-12s %-6s %10s %10s %10s %10s\n", "operation", "type", "elements", "time",
               "plain copy", "copy speed");
        return report_all(settings);
    }
    settings->records = json_array();
    riffle_status status = report_all(settings);
    if (status == RIFFLE_OK)
        status =
            print_json(json_pack("{si ss ss ss si sO}", "riffle_bench", 1, "device", info->name,
                                 "model", info->model, "architecture", info->architecture,
                                 "threads", riffle_get_threads(), "records", settings->records));
    json_decref(settings->records);
    return status;
}

static riffle_status run(int count, char **arguments)
{
    static const size_t usual_sizes[] = {1000, 100000, 10000000};
    bench_settings settings = {.sizes = usual_sizes, .size_count = COUNT_OF(usual_sizes)};
    bool json = false;
    const char *device = "cpu", *dtype = NULL;
    size_t size = SIZE_MAX;
    const flag flags[] = {{"json", .present = &json},
                          {"device", .text = &device},
                          {"op", .text = &settings.operation},
                          {"dtype", .text = &dtype},
                          {"size", .number = &size}};
    word_list rest;
    TRY(parse_flags(count, arguments, flags, COUNT_OF(flags), 0, &rest));
    TRY(check_operation(&settings));
    file_type type;
    if (dtype) {
        TRY(type_from_option(dtype, &type));
        settings.type = type.type;
    }
    if (size != SIZE_MAX) settings.sizes = &size, settings.size_count = 1;
    riffle_table_place table;
    riffle_find_user_table(&table);
    riffle_status status = lab_open(&settings.lab, device, &table, SIZE_MAX);
    if (status == RIFFLE_OK) status = bench(&settings, json);
    lab_close(&settings.lab);
    return status;
}

const command bench_command = {
    "bench", "time each operation beside a plain copy",
    "Usage: riffle bench [--device D] [--op NAME] [--dtype TYPE] [--size N] [--json]\n\n"
    "Times each operation beside a plain copy of its arrays, and checks its result. The data\n"
    "is on the device beforehand. By default: f32 and i64, at 1,000, 100,000 and 10,000,000 "
    "elements.\n",
    run};
