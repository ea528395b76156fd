#include "audit/subject.h"

#include <math.h>

/* In the core's own caches, in the shared one, and in memory. The speed of what is shared drifts
 * with its other users, for longer than a run lasts, so a row claims no less noise than this. */
static const struct {
    size_t count;
    double least_noise;
} sizes[] = {{1000, 0.05}, {100000, 0.15}, {8000000, 0.25}};

/* Where the bands of each kind of size end. A row is for one value of any other dimension. */
static const struct {
    const char *dimension;
    size_t ends[4];
} bands[] = {{"size_class", {12, 21, SIZE_MAX}}, {"rows", {3, 31, 256, SIZE_MAX}}};

/* A band that reaches this far is taken to have no end. */
enum { FARTHEST_END = 4096 };

/* Leaves a cost that is wrong by a factor of two no room to hide. */
#define MOST_NOISE 0.3

static bool gives_same_setting(const lab *l, const subject *s, size_t size)
{
    riffle_query query = s->query;
    query.dimensions[s->size_dimension] = size;
    riffle_choice choice;
    return lab_look_up(l, &query, &choice) == RIFFLE_OK &&
           memcmp(choice.values, s->setting.values, sizeof choice.values) == 0;
}

/* The band stops where the tables give other values, which no measurement here speaks against. */
static void set_band(const lab *l, subject *s, const size_t *ends)
{
    size_t own = s->query.dimensions[s->size_dimension], least = 0;
    while (own > *ends)
        least = *ends++ + 1;
    s->band.low = s->band.high = own;
    while (s->band.low > least && gives_same_setting(l, s, s->band.low - 1))
        s->band.low--;
    while (s->band.high < *ends && gives_same_setting(l, s, s->band.high + 1))
        s->band.high = s->band.high < FARTHEST_END ? s->band.high + 1 : SIZE_MAX;
}

static void find_band(const lab *l, subject *s)
{
    const riffle_signature *signature = s->query.signature;
    s->size_dimension = RIFFLE_MAX_DIMENSIONS;
    for (size_t b = 0; b < COUNT_OF(bands) && !s->band.name; b++) {
        for (size_t d = 0; d < signature->dimension_count; d++) {
            if (strcmp(signature->dimensions[d].name, bands[b].dimension) != 0) continue;
            s->size_dimension = d;
            s->band.name = bands[b].dimension;
            set_band(l, s, bands[b].ends);
        }
    }
}

static bool is_subject_of(const subject *s, const riffle_query *query)
{
    for (size_t d = 0; d < RIFFLE_MAX_DIMENSIONS; d++) {
        size_t value = query->dimensions[d];
        bool in_band = d == s->size_dimension && s->band.low <= value && value <= s->band.high;
        if (!in_band && value != s->query.dimensions[d]) return false;
    }
    return s->query.signature == query->signature;
}

static riffle_status add_job(const lab *l, job what, subject_list *list)
{
    riffle_query query;
    riffle_choice choice;
    TRY(lab_probe(l, what, &query));
    if (query.parameters->count == 0) return RIFFLE_OK;
    for (subject *s = list->items; s && s < list->items + list->count; s++) {
        if (!is_subject_of(s, &query)) continue;
        if (s->job_count < MOST_JOBS) s->jobs[s->job_count++] = what;
        return RIFFLE_OK;
    }
    TRY(lab_look_up(l, &query, &choice));
    list->items = with_room(list->items, list->count, sizeof(subject));
    subject *s = &list->items[list->count++];
    *s = (subject){query, 1, {what}, .row = choice.row, .setting = {query.signature}};
    memcpy(s->setting.values, choice.values, sizeof choice.values);
    find_band(l, s);
    return RIFFLE_OK;
}

static bool is_named(const subject *s, const char *name)
{
    bool named = strcmp(s->query.signature->operation, name) == 0;
    for (size_t j = 0; j < s->job_count; j++)
        named |= strcmp(s->jobs[j].work->name, name) == 0;
    return named;
}

static riffle_status keep_named(subject_list *list, const char *name)
{
    riffle_set_error("--op must be one of");
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const subject *s = &list->items[i];
        size_t first = 0;
        while (list->items[first].query.signature != s->query.signature)
            first++;
        if (first == i)
            riffle_set_error("%s%s %s", riffle_last_error(), i ? "," : "",
                             s->query.signature->operation);
        if (is_named(s, name)) list->items[kept++] = *s;
    }
    list->count = kept;
    return kept ? RIFFLE_OK : RIFFLE_ERROR_ARGUMENT;
}

riffle_status find_subjects(const lab *l, const char *only, subject_list *list)
{
    *list = (subject_list){0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (size_t w = 0; workload_at(w); w++)
            for (riffle_type type = RIFFLE_TIME64; type; type--)
                if (is_usual_type(workload_at(w), type) &&
                    takes_count(workload_at(w), sizes[i].count))
                    TRY(add_job(l, (job){workload_at(w), type, sizes[i].count}, list));
    return only ? keep_named(list, only) : RIFFLE_OK;
}

/* The first, or where a row serves all sizes, the first of the middling size. */
static job costed_job(const subject *s)
{
    for (size_t j = 0; j < s->job_count; j++)
        if (s->jobs[j].count == sizes[1].count) return s->jobs[j];
    return s->jobs[0];
}

riffle_status measure_cost(const lab *l, subject *s)
{
    contender pair[2] = {{s->setting, STEADY}};
    job what = costed_job(s);
    what.rotates_outputs = true;
    riffle_status status = lab_time_beside_copy(l, what, pair, 3);
    if (unless_over(status) != RIFFLE_OK)
        return fail_at(s->row->file, s->row->line, "cannot measure this row: %s",
                       riffle_last_error());
    TRY(status);
    /* Other programs only ever add time, so the quicker samples are the truer ones. */
    s->costs[s->cost_count++] = time_of(&pair[0], 0.25) / time_of(&pair[1], 0.25);
    return RIFFLE_OK;
}

riffle_status adopt_setting(const lab *l, subject *s, const setting *values, size_t cost_count)
{
    subject changed = *s;
    changed.setting = *values;
    for (changed.cost_count = 0; changed.cost_count < cost_count;)
        TRY(measure_cost(l, &changed));
    *s = changed;
    return RIFFLE_OK;
}

static double cost_quantile(const subject *s, double share)
{
    double costs[MOST_COSTS];
    return quantile(memcpy(costs, s->costs, sizeof costs), s->cost_count, share);
}

double cost_of(const subject *s) { return cost_quantile(s, 0.5); }

static double noise_of(const subject *s)
{
    double cost = cost_of(s);
    double seen = fmax(cost_quantile(s, 0.9) / cost - 1, 1 - cost_quantile(s, 0.1) / cost);
    size_t i = 0;
    while (sizes[i].count < costed_job(s).count)
        i++;
    return fmin(fmax(seen, sizes[i].least_noise), MOST_NOISE);
}

char *format_subject(const subject *s)
{
    const riffle_signature *signature = s->query.signature;
    char *text;
    size_t bytes;
    FILE *out = or_exit(open_memstream(&text, &bytes));
    fputs(signature->operation, out);
    for (size_t d = 0; d < signature->dimension_count; d++) {
        fprintf(out, " %s=", signature->dimensions[d].name);
        if (d != s->size_dimension || s->band.low == s->band.high) {
            fprintf(out, "%zu", s->query.dimensions[d]);
            continue;
        }
        fprintf(out, "%.0zu..", s->band.low);
        if (s->band.high != SIZE_MAX) fprintf(out, "%zu", s->band.high);
    }
    fclose(out);
    return or_exit(text);
}

char *format_setting(const subject *s, const setting *values, const setting *other)
{
    const riffle_fields *parameters = s->query.parameters;
    char *text;
    size_t bytes;
    FILE *out = or_exit(open_memstream(&text, &bytes));
    for (size_t p = 0; p < parameters->count; p++)
        if (!other || values->values[p] != other->values[p])
            fprintf(out, "%s%s=%zu", ftell(out) ? " " : "", parameters->items[p].name,
                    values->values[p]);
    fclose(out);
    return or_exit(text);
}

const char *hardware_name(const riffle_target *target)
{
    riffle_level level = 0;
    while (!*target->names[level])
        level++;
    return target->names[level];
}

char *format_row(const subject *s)
{
    char *key = format_subject(s), *values = format_setting(s, &s->setting, NULL);
    char *row = format_text("%s %s : %s : measured cost=%.4g noise=%.2f release=" RIFFLE_VERSION,
                            hardware_name(s->query.target), key, values, cost_of(s), noise_of(s));
    free(key);
    free(values);
    return row;
}
