/* riffle tune */
#include "output.h"
#include "progress.h"

#include "audit/cores.h"
#include "audit/search.h"
#include "audit/table_text.h"

#include <sys/stat.h>

/* A candidate must save this share of the time, and may cost that much elsewhere in its row. */
#define LEAST_GAIN 0.04
#define MOST_LOSS 0.04

enum { SEARCH_PASSES = 4, COST_PASSES = 15 };

/* What has become of a subject. */
typedef struct outcome {
    setting before;
    search_result found; /* over all passes */
} outcome;

typedef struct tuner {
    lab lab;
    riffle_table_place table;
    subject_list subjects;
    outcome *outcomes;
    bool json;
} tuner;

/* Reads the file anew each time, so that it keeps what another run has added meanwhile. */
static riffle_status save(const tuner *t, const subject_list *subjects)
{
    char *text;
    riffle_status status = table_with_rows(t->table.path, subjects, &text);
    if (status == RIFFLE_OK) status = output_file(t->table.path, text, strlen(text));
    free(text);
    return status;
}

static void print_row(const tuner *t, size_t index)
{
    const subject *s = &t->subjects.items[index];
    const outcome *result = &t->outcomes[index];
    char *key = format_subject(s), *changes = format_setting(s, &s->setting, &result->before);
    progress_clear();
    printf("[%zu/%zu] %s: %s", index + 1, t->subjects.count, key, *changes ? changes : "kept");
    if (*changes) printf(", %.2f times as fast", result->found.speedup);
    printf(" (%zu tried)\n", result->found.tried);
    fflush(stdout);
    free(key);
    free(changes);
}

static riffle_status tune_row(tuner *t, size_t index, int64_t until)
{
    subject *s = &t->subjects.items[index];
    bool is_new = s->cost_count == 0;
    /* First, so that there is a row even if compiling a candidate takes all the time. */
    if (is_new) TRY(measure_cost(&t->lab, s));
    search_result found, *total = &t->outcomes[index].found;
    TRY(search(&t->lab, s, (search_rules){LEAST_GAIN, MOST_LOSS, until}, &found));
    if (total->was_cut_short || !found.was_cut_short) total->was_crowded = found.was_crowded;
    total->was_cut_short &= found.was_cut_short;
    total->tried += found.tried;
    if (found.speedup == 1 && !is_new) return RIFFLE_OK;
    if (found.speedup > 1) TRY(adopt_setting(&t->lab, s, &found.best, 1));
    total->speedup *= found.speedup;
    TRY(save(t, &(subject_list){1, s}));
    if (!t->json) print_row(t, index);
    return RIFFLE_OK;
}

static bool is_settled(const outcome *result)
{
    return !result->found.was_cut_short && !result->found.was_crowded;
}

/* Later passes return to the rows whose turn was too short, or fell in a busy spell. */
static riffle_status search_rows(tuner *t, int64_t until)
{
    for (size_t pass = 0; pass < SEARCH_PASSES; pass++) {
        int64_t start = monotonic_ns();
        for (size_t i = 0; i < t->subjects.count && (!pass || monotonic_ns() < until); i++) {
            if (is_settled(&t->outcomes[i])) continue;
            progress_show(pass ? "tuning again" : "tuning", i, t->subjects.count);
            bool was_cut_short = t->outcomes[i].found.was_cut_short;
            int64_t end = turn_ends(&t->subjects, i, start, until);
            if (!was_cut_short) wait_for_cores(end);
            if (!was_cut_short && monotonic_ns() >= end) continue;
            TRY(unless_over(tune_row(t, i, was_cut_short ? end : until)));
        }
    }
    return RIFFLE_OK;
}

/* A cost is the median over passes that lie apart in time, which also show its noise. */
static riffle_status refine_costs(tuner *t)
{
    for (size_t pass = 1; pass < COST_PASSES && !lab_is_over(&t->lab); pass++) {
        for (size_t i = 0; i < t->subjects.count; i++) {
            progress_show("measuring costs", pass, COST_PASSES);
            TRY(unless_over(measure_cost(&t->lab, &t->subjects.items[i])));
        }
        TRY(save(t, &t->subjects));
    }
    return RIFFLE_OK;
}

static json_t *describe_row(const tuner *t, size_t index)
{
    const subject *s = &t->subjects.items[index];
    const outcome *result = &t->outcomes[index];
    char *row = format_row(s), *changes = format_setting(s, &s->setting, &result->before);
    json_t *entry =
        json_pack("{ss sI ss sf}", "row", row, "candidates", (json_int_t)result->found.tried,
                  "changes", changes, "speedup", result->found.speedup);
    free(row);
    free(changes);
    return entry;
}

static riffle_status report(const tuner *t)
{
    size_t written = 0, changed = 0, crowded = 0, cut_short = 0;
    json_t *rows = json_array();
    for (size_t i = 0; i < t->subjects.count; i++) {
        if (t->subjects.items[i].cost_count == 0) continue;
        written++;
        changed += t->outcomes[i].found.speedup > 1;
        crowded += t->outcomes[i].found.was_crowded;
        cut_short += t->outcomes[i].found.was_cut_short;
        if (t->json) json_array_append_new(rows, describe_row(t, i));
    }
    size_t left = t->subjects.count - written;
    if (t->json)
        return print_json(json_pack("{ss sI sI sI so}", "table", t->table.path, "not_reached",
                                    (json_int_t)left, "cut_short", (json_int_t)cut_short, "crowded",
                                    (json_int_t)crowded, "rows", rows));
    json_decref(rows);
    printf("Rows written to %s: %zu, of which %zu with new parameters\n", t->table.path, written,
           changed);
    if (crowded)
        printf("The machine was busy during %zu; an idle one may show more gains\n", crowded);
    if (cut_short || left)
        printf("Time ran short for %zu, and %zu more were not reached; give more --seconds, or one "
               "--op\n",
               cut_short, left);
    return RIFFLE_OK;
}

static riffle_status tune(tuner *t, const char *operation)
{
    TRY(find_subjects(&t->lab, operation, &t->subjects));
    /* Finds out before the work whether the table can be written. */
    TRY(save(t, &(subject_list){0}));
    t->outcomes = allocate_zeros(t->subjects.count, sizeof *t->outcomes);
    for (size_t i = 0; i < t->subjects.count; i++)
        t->outcomes[i] =
            (outcome){t->subjects.items[i].setting, {.speedup = 1, .was_cut_short = true}};
    int64_t start = monotonic_ns();
    TRY(search_rows(t, start + (t->lab.deadline - start) / 3 * 2));
    TRY(save(t, &t->subjects));
    TRY(refine_costs(t));
    progress_clear();
    return report(t);
}

static riffle_status choose_table(const char *output, riffle_table_place *table)
{
    riffle_find_user_table(table);
    if (output) snprintf(table->path, sizeof table->path, "%s", output);
    if (!*table->path) return fail("there is no user's table to write; name one with -o");
    struct stat existing;
    if (stat(table->path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return fail("%s: a table must be a regular file", table->path);
    for (char *slash = table->path;
         !output && !table->is_named && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(table->path, 0700);
        *slash = '/';
    }
    table->is_named = false;
    return RIFFLE_OK;
}

static riffle_status run(int count, char **arguments)
{
    bool json = false;
    const char *device = "cpu", *operation = NULL, *output = NULL;
    size_t seconds = 120;
    const flag flags[] = {{"json", .present = &json},
                          {"device", .text = &device},
                          {"op", .text = &operation},
                          {"seconds", .number = &seconds},
                          {"output", 'o', .text = &output}};
    word_list rest;
    TRY(parse_flags(count, arguments, flags, COUNT_OF(flags), 0, &rest));
    tuner t = {.json = json};
    TRY(choose_table(output, &t.table));
    riffle_status status = lab_open(&t.lab, device, &t.table, seconds);
    if (status == RIFFLE_OK) status = tune(&t, operation_name(operation));
    progress_clear();
    free(t.outcomes);
    free(t.subjects.items);
    lab_close(&t.lab);
    return status;
}

const command tune_command = {
    "tune", "find the best kernel parameters for this machine",
    "Usage: riffle tune [--device D] [--op NAME] [--seconds N] [-o TABLE] [--json]\n\n"
    "Tries other parameters for each kernel, keeps those that are clearly faster, and records\n"
    "what each row costs. Rows are saved as they are finished, so an interrupt loses none.\n\n"
    "  --device D    default: cpu\n"
    "  --op NAME     only this operation\n"
    "  --seconds N   the budget; default 120\n"
    "  -o TABLE      default: the one that RIFFLE_TUNING names, or else\n"
    "                ~/.config/riffle/user.tuning, which later runs pick up\n",
    run};
