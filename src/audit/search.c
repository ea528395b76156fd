/* A hill climb, one parameter at a time. The candidates are the defaults, and then each parameter
 * times or over each of STEPS, within the range that its kernel declares. A few samples screen a
 * candidate. One that looks quicker must win two duels, and lose none on the row's other jobs. */
#include "audit/search.h"

#include "audit/cores.h"

#include <math.h>

static const double steps[] = {2, 0.5, 8, 0.125, 1.5, 0.75};

enum { SCREEN_NS = 2000000, DUEL_ROUNDS = 5, DUEL_NS = 10000000, MOST_TRIED = 256 };

/* A band that reaches further down is checked at this size. */
enum { LEAST_SIZE_CLASS = 6 };

typedef struct climb {
    const lab *lab;
    const subject *subject;
    search_rules rules;
    search_result *result;
    setting by_default;
    trial trial;
    contender holder; /* the best so far */
    size_t tried_count;
    setting tried[MOST_TRIED];
} climb;

static bool is_same_job(job a, job b)
{
    return a.work == b.work && a.type == b.type && a.count == b.count;
}

/* How many times as fast the second is, by the estimate least in its favour or the most. */
static double speedup(const contender *pair, double (*pick)(double, double))
{
    return pick(time_of(&pair[0], 0) / time_of(&pair[1], 0),
                time_of(&pair[0], 0.5) / time_of(&pair[1], 0.5));
}

static riffle_status duel(const climb *c, trial *t, const setting *rival, timing kind,
                          contender *pair)
{
    pair[0] = (contender){c->result->best, kind};
    pair[1] = (contender){*rival, kind};
    return lab_alternate(c->lab, t, pair, DUEL_ROUNDS, DUEL_NS);
}

/* Fails unless the gain is beyond the noise: the rival must also take three rounds in four, unless
 * it is twice as fast. */
static riffle_status win_duel(climb *c, const setting *rival, timing kind, double *least_speedup)
{
    contender pair[2];
    TRY(duel(c, &c->trial, rival, kind, pair));
    size_t wins = 0;
    for (size_t i = 0; i < pair[0].sample_count; i++)
        wins += pair[1].samples[i] < pair[0].samples[i];
    *least_speedup = fmin(*least_speedup, speedup(pair, fmin));
    bool is_clear = *least_speedup > 1 + c->rules.least_gain &&
                    (4 * wins >= 3 * pair[0].sample_count || *least_speedup > 2);
    return is_clear ? RIFFLE_OK : fail("it is not clearly faster");
}

static bool note_crowding(const climb *c)
{
    bool crowded = c->lab->uses_cores && are_cores_crowded();
    c->result->was_crowded |= crowded;
    return crowded;
}

static riffle_status prove_speedup(climb *c, const setting *rival, double *proven)
{
    *proven = INFINITY;
    bool crowded = note_crowding(c);
    for (size_t attempt = 0; attempt < 2; attempt++) {
        TRY(win_duel(c, rival, AS_CALLED, proven));
        crowded |= note_crowding(c);
    }
    /* Using fewer threads wins on a crowded machine, and would be wrong once it is free. */
    return crowded ? win_duel(c, rival, STEADY, proven) : RIFFLE_OK;
}

/* A loss must show twice, since most such duels are ties. */
static riffle_status hold_own(const climb *c, trial *t, const setting *rival)
{
    TRY(trial_fill(t));
    TRY(lab_check(c->lab, t, rival));
    for (size_t attempt = 0; attempt < 2; attempt++) {
        contender pair[2];
        TRY(duel(c, t, rival, AS_CALLED, pair));
        if (speedup(pair, fmax) * (1 + c->rules.most_loss) >= 1) return RIFFLE_OK;
    }
    return fail("it is slower");
}

static riffle_status check_no_loss(const climb *c, job what, const setting *rival)
{
    trial t;
    riffle_status status = trial_open(&t, c->lab->device, what);
    if (status == RIFFLE_OK) status = hold_own(c, &t, rival);
    trial_close(&t);
    return status;
}

/* A threshold that suits the measured size may be wrong for others in the band. */
static riffle_status check_elsewhere(const climb *c, const setting *rival)
{
    const subject *s = c->subject;
    job current = c->trial.job;
    if (s->band.name && strcmp(s->band.name, "size_class") == 0) {
        size_t own = s->query.dimensions[s->size_dimension];
        size_t low = max_size(s->band.low, LEAST_SIZE_CLASS);
        job shorter = current, longer = current;
        if (low < own) shorter.count = max_size(current.count >> (own - low), 1);
        if (s->band.high != SIZE_MAX) longer.count <<= s->band.high - own;
        if (shorter.count != current.count) TRY(check_no_loss(c, shorter, rival));
        if (longer.count != current.count) TRY(check_no_loss(c, longer, rival));
    }
    for (const job *other = s->jobs; other < s->jobs + s->job_count; other++)
        if (!is_same_job(*other, current)) TRY(check_no_loss(c, *other, rival));
    return RIFFLE_OK;
}

static riffle_status challenge(climb *c, const setting *rival, bool *won)
{
    TRY(lab_check(c->lab, &c->trial, rival));
    c->result->tried++;
    note_crowding(c);
    contender challenger = {*rival};
    int64_t end = monotonic_ns() + SCREEN_NS;
    do
        TRY(lab_sample(c->lab, &c->trial, &challenger));
    while (monotonic_ns() < end && challenger.sample_count < MOST_SAMPLES);
    if (time_of(&challenger, 0) * (1 + c->rules.least_gain / 2) > time_of(&c->holder, 0.25))
        return RIFFLE_OK;
    double proven;
    TRY(prove_speedup(c, rival, &proven));
    TRY(check_elsewhere(c, rival));
    search_result *result = c->result;
    result->speedup = proven * (is_same_job(result->job, c->trial.job) ? result->speedup : 1);
    result->best = *rival;
    result->job = c->trial.job;
    c->holder = challenger;
    *won = true;
    return RIFFLE_OK;
}

static bool is_late(search_result *result, int64_t until)
{
    bool late = monotonic_ns() >= until;
    result->was_cut_short |= late;
    return late;
}

static bool try_candidate(climb *c, const setting *rival)
{
    for (size_t i = 0; i < c->tried_count; i++)
        if (memcmp(&c->tried[i], rival, sizeof *rival) == 0) return false;
    if (c->tried_count == MOST_TRIED) return false;
    c->tried[c->tried_count++] = *rival;
    bool won = false;
    if (challenge(c, rival, &won) != RIFFLE_OK && strstr(riffle_last_error(), WRONG_RESULT)) {
        char *values = format_setting(c->subject, rival, NULL);
        fprintf(stderr, "riffle: passing over %s: %s\n", values, riffle_last_error());
        free(values);
    }
    return won;
}

static bool try_step(climb *c, size_t p, double factor)
{
    const riffle_field *range = &c->subject->query.parameters->items[p];
    setting rival = c->result->best;
    double value = (double)rival.values[p];
    value = value == 0 && factor > 1 ? 1 : round(value * factor);
    rival.values[p] =
        value >= (double)range->high ? range->high : max_size((size_t)value, range->low);
    return !is_late(c->result, c->rules.until) && try_candidate(c, &rival);
}

static riffle_status climb_on(climb *c, job what)
{
    const riffle_query *query = &c->subject->query;
    TRY(trial_open(&c->trial, c->lab->device, what));
    TRY(trial_fill(&c->trial));
    TRY(lab_check(c->lab, &c->trial, &c->result->best));
    c->holder = (contender){c->result->best};
    for (size_t i = 0; i < 3; i++)
        TRY(lab_sample(c->lab, &c->trial, &c->holder));
    c->tried[0] = c->result->best;
    c->tried_count = 1;

    try_candidate(c, &c->by_default);
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t step = 0; step < COUNT_OF(steps); step++)
            for (size_t p = 0; p < query->parameters->count; p++)
                while (try_step(c, p, steps[step]))
                    moved = true;
    }
    return RIFFLE_OK;
}

riffle_status search(const lab *l, const subject *s, search_rules rules, search_result *result)
{
    *result = (search_result){s->setting, 1, s->jobs[0]};
    climb c = {l, s, rules, result, {s->query.signature}};
    riffle_choice choice;
    TRY(riffle_lookup_in(&l->defaults, 1, &s->query, &choice));
    memcpy(c.by_default.values, choice.values, sizeof choice.values);
    /* The defaults get their chance however late it is: they expose a row that is plainly bad. */
    size_t certain_jobs = memcmp(&c.by_default, &s->setting, sizeof(setting)) != 0;
    for (size_t j = 0; j < s->job_count && (j < certain_jobs || !is_late(result, rules.until));
         j++) {
        int64_t now = monotonic_ns();
        c.rules.until = now + (rules.until - now) / (int64_t)(s->job_count - j);
        riffle_status status = climb_on(&c, s->jobs[j]);
        trial_close(&c.trial);
        TRY(status);
    }
    return RIFFLE_OK;
}

int64_t turn_ends(const subject_list *subjects, size_t index, int64_t start, int64_t end)
{
    double so_far = 0, total = 0;
    for (size_t i = 0; i < subjects->count; i++) {
        const subject *s = &subjects->items[i];
        for (size_t j = 0; j < s->job_count; j++)
            total += pow((double)floor_log2(s->jobs[j].count), 2);
        if (i == index) so_far = total;
    }
    return start + (int64_t)((double)(end - start) * so_far / total);
}
