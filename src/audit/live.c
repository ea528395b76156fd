/* A row is measured a few times, and again and again for as long as it seems off: a busy spell
 * passes, and a wrong cost does not. */
#include "audit/live.h"

#include "audit/search.h"

#include <math.h>

enum { RECORDS_PER_ROW = 3, MOST_ATTEMPTS = 8, PAUSE_NS = 400000000 };

#define LEAST_RIVAL_GAIN 0.15
#define MOST_RIVAL_LOSS 0.02

typedef struct live_audit {
    const lab *lab;
    subject_list *subjects;
    progress_listener *show;
    audit *audit;
    search_result *rivals; /* for each subject */
} live_audit;

static bool has_cost(const subject *s) { return s->row->cost > 0; }

static bool seems_off(const live_audit *live, const subject *s)
{
    return has_cost(s) && s->cost_count &&
           fabs(cost_of(s) / s->row->cost - 1) > live->audit->tolerance.amount + s->row->noise;
}

static riffle_status measure_all(const live_audit *live, int64_t until)
{
    size_t count = live->subjects->count;
    for (size_t pass = 0; pass < RECORDS_PER_ROW; pass++) {
        for (size_t i = 0; i < count && (!pass || monotonic_ns() < until); i++) {
            live->show("measuring", pass * count + i, RECORDS_PER_ROW * count);
            TRY(unless_over(measure_cost(live->lab, &live->subjects->items[i])));
        }
    }
    return RIFFLE_OK;
}

static riffle_status confirm_costs(const live_audit *live, size_t attempts)
{
    for (size_t attempt = 0; attempt < attempts; attempt++) {
        bool paused = false;
        for (size_t i = 0; i < live->subjects->count && !lab_is_over(live->lab); i++) {
            subject *s = &live->subjects->items[i];
            if (!seems_off(live, s)) continue;
            live->show("confirming", attempt, attempts);
            if (!paused) paused = nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL) == 0;
            TRY(unless_over(adopt_setting(live->lab, s, &s->setting, RECORDS_PER_ROW)));
        }
    }
    return RIFFLE_OK;
}

/* The rules are stricter than the tuner's, so that a close call does not go both ways. */
static riffle_status seek_rival(const live_audit *live, size_t index, int64_t until)
{
    const subject *s = &live->subjects->items[index];
    search_rules rules = {fmax(live->audit->tolerance.amount + s->row->noise / 2, LEAST_RIVAL_GAIN),
                          MOST_RIVAL_LOSS, until};
    search_result found;
    TRY(search(live->lab, s, rules, &found));
    live->rivals[index] = found;
    return RIFFLE_OK;
}

static riffle_status seek_rivals(const live_audit *live, int64_t until)
{
    int64_t start = monotonic_ns();
    size_t count = live->subjects->count;
    for (size_t i = 0; i < count; i++) {
        live->show("trying other parameters", i, count);
        TRY(unless_over(seek_rival(live, i, turn_ends(live->subjects, i, start, until))));
    }
    return RIFFLE_OK;
}

static void describe_rival(const live_audit *live, size_t index, expectation *expected)
{
    const subject *s = &live->subjects->items[index];
    const search_result *rival = &live->rivals[index];
    char *changes = format_setting(s, &rival->best, &s->setting);
    expected->rival =
        format_text("%s is %.2f times as fast at %s of %zu %s", changes, rival->speedup,
                    rival->job.work->name, rival->job.count, riffle_type_name(rival->job.type));
    free(changes);
    subject better = *s;
    free(expected->new_row);
    expected->new_row =
        adopt_setting(live->lab, &better, &rival->best, RECORDS_PER_ROW) == RIFFLE_OK
            ? format_row(&better)
            : NULL;
}

static riffle_status add_subject(const live_audit *live, size_t index, const char *name)
{
    const subject *s = &live->subjects->items[index];
    record_set *set = &live->audit->set;
    if (s->cost_count == 0)
        return records_add(set, (benchmark){name}, 0, "not measured in the time given", NULL);
    for (size_t i = 0; i < s->cost_count; i++)
        TRY(records_add(set, (benchmark){name}, 0, NULL, &s->costs[i]));
    expectation *expected = &live->audit->expectations[index];
    if (has_cost(s)) {
        *(expected->values = allocate_zeros(1, sizeof(double))) = s->row->cost;
        expected->noise = s->row->noise;
    }
    expected->source = format_text("%s:%zu%s", s->row->file, s->row->line,
                                   has_cost(s) ? "" : ", which gives no cost");
    expected->new_row = format_row(s);
    if (live->rivals[index].speedup > 1) describe_rival(live, index, expected);
    return RIFFLE_OK;
}

static riffle_status run_phases(const live_audit *live)
{
    int64_t start = monotonic_ns(), tenth = (live->lab->deadline - start) / 10;
    TRY(measure_all(live, start + 3 * tenth));
    TRY(confirm_costs(live, 1));
    TRY(seek_rivals(live, start + 7 * tenth));
    TRY(confirm_costs(live, MOST_ATTEMPTS - 1));
    TRY(records_add_dimension(&live->audit->set, "cost", 0));
    for (size_t i = 0; i < live->subjects->count; i++) {
        char *name = format_subject(&live->subjects->items[i]);
        riffle_status status = add_subject(live, i, name);
        free(name);
        TRY(status);
    }
    return RIFFLE_OK;
}

riffle_status measure_tables(const lab *l, subject_list *subjects, progress_listener *show,
                             audit *a)
{
    a->set = (record_set){.file = hardware_name(subjects->items->query.target), .timings = true};
    a->model_name = "the tables in force";
    a->is_live = true;
    a->expectations = allocate_zeros(subjects->count, sizeof *a->expectations);
    live_audit live = {l, subjects, show, a,
                       allocate_zeros(subjects->count, sizeof(search_result))};
    riffle_status status = run_phases(&live);
    free(live.rivals);
    return status;
}
