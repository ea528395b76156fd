#include "audit/lab.h"

#include "audit/cores.h"
#include "backend/backend.h"

/* Short, so that on a busy machine some samples fall between the interruptions. Waiting for a queue
 * takes a while itself. */
enum {
    SAMPLE_NS = 200000,
    QUEUED_SAMPLE_NS = 1000000,
    BESIDE_COPY_NS = 15000000,
    MOST_SECONDS = 1000000
};

riffle_status lab_open(lab *l, const char *device, const riffle_table_place *table, size_t seconds)
{
    *l = (lab){.deadline =
                   monotonic_ns() + (int64_t)min_size(seconds, MOST_SECONDS) * NS_PER_SECOND};
    if (seconds == 0) return fail("--seconds must be at least 1");
    TRY(riffle_device_find(device, &l->device));
    const riffle_target *target = &l->device->target;
    l->uses_cores = riffle_target_is_cpu(target) ||
                    strcmp(target->names[RIFFLE_LEVEL_FAMILY], "opencl-cpu") == 0;
    TRY(riffle_tables_load(table, &l->tables));
    const riffle_table *built_in = &l->tables->in_order[RIFFLE_BUILT_IN_TABLE];
    for (size_t r = 0; r < built_in->row_count; r++)
        if (built_in->rows[r].cost == 0) TRY(riffle_table_add(&l->defaults, &built_in->rows[r]));
    return RIFFLE_OK;
}

void lab_close(lab *l)
{
    riffle_table_free(&l->defaults);
    riffle_tables_free(l->tables);
}

riffle_status lab_look_up(const lab *l, const riffle_query *query, riffle_choice *choice)
{
    return riffle_lookup_in(l->tables->in_order, RIFFLE_TABLE_COUNT, query, choice);
}

typedef struct probe {
    const lab *lab;
    bool wants_fused; /* the recorded calls make their own lookups first */
    riffle_query *query;
} probe;

static riffle_status note_and_refuse(void *context, const riffle_query *query,
                                     riffle_choice *choice)
{
    const probe *p = context;
    if (p->wants_fused && query->signature != &riffle_signatures[RIFFLE_OP_FUSED])
        return lab_look_up(p->lab, query, choice);
    *p->query = *query;
    return fail("the call is only being probed");
}

riffle_status lab_probe(const lab *l, job what, riffle_query *query)
{
    trial t;
    *query = (riffle_query){0};
    riffle_status status = trial_open(&t, l->device, what);
    riffle_lookup_divert(note_and_refuse, &(probe){l, what.work->record != NULL, query});
    if (status == RIFFLE_OK) status = what.work->record ? trial_plan(&t) : trial_run(&t);
    riffle_lookup_divert(NULL, NULL);
    trial_close(&t);
    if (query->signature) return RIFFLE_OK;
    return status != RIFFLE_OK ? status : fail("%s looks up no tuning row", what.work->name);
}

typedef struct diversion {
    const lab *lab;
    const setting *setting; /* null for the plain copy */
} diversion;

static riffle_status answer(void *context, const riffle_query *query, riffle_choice *choice)
{
    const diversion *d = context;
    if (!d->setting) return riffle_lookup_in(&d->lab->defaults, 1, query, choice);
    if (query->signature != d->setting->signature) return lab_look_up(d->lab, query, choice);
    *choice = (riffle_choice){0};
    memcpy(choice->values, d->setting->values, sizeof choice->values);
    return RIFFLE_OK;
}

static riffle_status check_deadline(const lab *l)
{
    return lab_is_over(l) ? fail(OUT_OF_TIME) : RIFFLE_OK;
}

riffle_status lab_check(const lab *l, trial *t, const setting *s)
{
    TRY(check_deadline(l));
    riffle_lookup_divert(answer, &(diversion){l, s});
    riffle_status status = trial_check(t);
    riffle_lookup_divert(NULL, NULL);
    return status;
}

static bool is_on_one_core(const lab *l, const contender *c)
{
    return c->timing == STEADY && l->uses_cores;
}

static riffle_status time_calls(const lab *l, trial *t, const contender *c, size_t calls,
                                double *ns)
{
    clockid_t clock = is_on_one_core(l, c) ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
    struct timespec start, end;
    clock_gettime(clock, &start);
    for (size_t call = 0; call < calls; call++)
        TRY(c->is_copy ? trial_copy(t) : trial_run(t));
    TRY(riffle_stream_synchronize(t->stream));
    clock_gettime(clock, &end);
    *ns = (double)((end.tv_sec - start.tv_sec) * NS_PER_SECOND + end.tv_nsec - start.tv_nsec) /
          (double)calls;
    return RIFFLE_OK;
}

static riffle_status take_sample(const lab *l, trial *t, contender *c)
{
    double ns;
    /* The first copy compiles its kernel and touches pages. */
    if (c->calls == 0 && c->is_copy) TRY(time_calls(l, t, c, 1, &ns));
    /* A short call finds the caches as the other contender left them, and the threads asleep. */
    if (c->calls > 1) TRY(time_calls(l, t, c, c->calls / 2, &ns));
    TRY(time_calls(l, t, c, max_size(c->calls, 1), &ns));
    double least_ns = t->stream ? QUEUED_SAMPLE_NS : SAMPLE_NS;
    bool was_cold = c->calls <= 1 && ns < least_ns;
    c->calls = max_size(c->calls, 1 + (size_t)(least_ns / (ns + 1)));
    if (was_cold && c->calls > 1) return take_sample(l, t, c);
    c->samples[c->sample_count++] = ns;
    return RIFFLE_OK;
}

riffle_status lab_sample(const lab *l, trial *t, contender *c)
{
    TRY(check_deadline(l));
    riffle_lookup_divert(answer, &(diversion){l, c->is_copy ? NULL : &c->setting});
    riffle_status status = c->is_copy ? RIFFLE_OK : trial_plan(t);
    if (status == RIFFLE_OK) status = take_sample(l, t, c);
    riffle_lookup_divert(NULL, NULL);
    return status;
}

static riffle_status take_turns(const lab *l, trial *t, contender *pair, size_t least, int64_t ns)
{
    int64_t end = monotonic_ns() + ns;
    for (size_t round = 0; round < least || monotonic_ns() < end; round++) {
        if (max_size(pair[0].sample_count, pair[1].sample_count) == MOST_SAMPLES) break;
        TRY(lab_sample(l, t, &pair[0]));
        TRY(lab_sample(l, t, &pair[1]));
    }
    return RIFFLE_OK;
}

riffle_status lab_alternate(const lab *l, trial *t, contender *pair, size_t least, int64_t ns)
{
    if (is_on_one_core(l, pair)) keep_to_one_core();
    riffle_status status = take_turns(l, t, pair, least, ns);
    if (is_on_one_core(l, pair)) use_all_cores();
    return status;
}

double time_of(const contender *c, double share)
{
    double samples[MOST_SAMPLES];
    return quantile(memcpy(samples, c->samples, sizeof samples), c->sample_count, share);
}

riffle_status lab_time_beside_copy(const lab *l, job what, contender *pair, size_t least)
{
    TRY(check_deadline(l));
    pair[1] = (contender){.timing = pair->timing, .is_copy = true};
    trial t;
    riffle_status status = trial_open(&t, l->device, what);
    if (status == RIFFLE_OK) status = trial_fill(&t);
    if (status == RIFFLE_OK) status = lab_check(l, &t, &pair->setting);
    if (status == RIFFLE_OK) status = lab_alternate(l, &t, pair, least, BESIDE_COPY_NS);
    trial_close(&t);
    return status;
}
