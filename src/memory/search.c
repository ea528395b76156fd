/* Searches for a plan within a capacity, bottom up, by backtracking.
 *
 * Each unplaced buffer has a lowest offset that is still open to it, and each section a floor: the
 * least of those among its buffers. A section whose floor and unplaced bytes exceed the capacity is
 * a dead end. A step takes a buffer from a valley of the floors, under which nothing can go any
 * more, and either places it there or rules that it must rest on a buffer that is not placed yet.
 *
 * Dives are short and restart often, with other capacities and preferences. Sections remember how
 * often they were a dead end, and the worst are settled first. */
#include "memory/planner.h"

#include <stdlib.h>
#include <string.h>

#define PLACED SIZE_MAX

/* The lists of who shares a section with whom may not outgrow this. */
enum { MOST_LINKS = 1 << 22, MOST_CHANGES = 1 << 21 };

/* After which a dive gives up. Every fourth goes on twice as long, every sixteenth twice that. */
enum { FIRST_DEAD_ENDS = 100 };

typedef struct change {
    size_t *place, before;
} change;

typedef struct decision {
    size_t span, changes;
} decision;

typedef struct search {
    riffle_packing *packing;
    size_t capacity, steps, step_budget;
    int64_t deadline;
    uint64_t random;
    uint32_t *members, *member_starts;       /* by section */
    uint32_t *neighbours, *neighbour_starts; /* by span */
    double *preferences;                     /* by span */
    float *blame;                            /* by section */

    size_t *lowest, *support,
        *offsets;              /* by span; `support` is where placed buffers would put it */
    size_t *floors, *unplaced; /* by section */
    bool *stale;               /* floors to find again, from `first_stale` to `end_stale` */
    size_t first_stale, end_stale;
    change *changes;
    size_t change_count;
    decision *decisions;
} search;

static float random_fraction(search *s)
{
    s->random = s->random * 6364136223846793005 + 1442695040888963407;
    return (float)(s->random >> 40) / (1 << 24);
}

static void set(search *s, size_t *place, size_t value)
{
    s->changes[s->change_count++] = (change){place, *place};
    *place = value;
}

static void undo(search *s, size_t change_count)
{
    for (; s->change_count > change_count; s->change_count--)
        *s->changes[s->change_count - 1].place = s->changes[s->change_count - 1].before;
}

static void set_lowest(search *s, size_t i, size_t offset)
{
    const riffle_span *span = &s->packing->spans[i];
    size_t before = s->lowest[i];
    for (size_t section = span->first; section < span->end; section++)
        s->stale[section] |= s->floors[section] == before;
    s->first_stale = min_size(s->first_stale, span->first);
    s->end_stale = max_size(s->end_stale, span->end);
    s->steps += span->end - span->first;
    set(s, &s->lowest[i], offset);
}

/* False at a dead end. */
static bool update_floors(search *s)
{
    bool fits = true;
    for (size_t section = s->first_stale; section < s->end_stale; section++) {
        if (!s->stale[section]) continue;
        s->stale[section] = false;
        size_t floor = PLACED;
        for (size_t k = s->member_starts[section]; k < s->member_starts[section + 1]; k++)
            floor = min_size(floor, s->lowest[s->members[k]]);
        s->steps += s->member_starts[section + 1] - s->member_starts[section];
        if (floor != s->floors[section]) set(s, &s->floors[section], floor);
        if (floor == PLACED || floor + s->unplaced[section] <= s->capacity) continue;
        s->blame[section] += 1;
        fits = false;
    }
    s->first_stale = SIZE_MAX;
    s->end_stale = 0;
    return fits;
}

static bool place(search *s, size_t i)
{
    const riffle_span *spans = s->packing->spans;
    size_t top = (s->offsets[i] = s->lowest[i]) + spans[i].bytes;
    bool fits = true;
    set_lowest(s, i, PLACED);
    for (size_t section = spans[i].first; section < spans[i].end; section++)
        set(s, &s->unplaced[section], s->unplaced[section] - spans[i].bytes);
    for (size_t k = s->neighbour_starts[i]; k < s->neighbour_starts[i + 1]; k++) {
        size_t other = s->neighbours[k];
        if (s->lowest[other] == PLACED) continue;
        size_t above = riffle_align(top, spans[other].alignment);
        if (above > s->support[other]) set(s, &s->support[other], above);
        if (above > s->lowest[other]) set_lowest(s, other, above);
        fits &= above + spans[other].bytes <= s->capacity;
    }
    s->steps += s->neighbour_starts[i + 1] - s->neighbour_starts[i];
    return update_floors(s) && fits;
}

static bool postpone(search *s, size_t i)
{
    const riffle_span *spans = s->packing->spans;
    size_t top = PLACED;
    for (size_t k = s->neighbour_starts[i]; k < s->neighbour_starts[i + 1]; k++) {
        size_t other = s->neighbours[k];
        if (s->lowest[other] != PLACED) top = min_size(top, s->lowest[other] + spans[other].bytes);
    }
    s->steps += s->neighbour_starts[i + 1] - s->neighbour_starts[i];
    if (top == PLACED || riffle_align(top, spans[i].alignment) + spans[i].bytes > s->capacity)
        return false;
    set_lowest(s, i, riffle_align(top, spans[i].alignment));
    return update_floors(s);
}

/* The most urgent section in any valley; SIZE_MAX once all is placed. */
static size_t choose_section(search *s)
{
    size_t sections = s->packing->sections, best = SIZE_MAX;
    float best_urgency = 0;
    for (size_t first = 0, end; first < sections; first = end) {
        size_t floor = s->floors[first];
        for (end = first + 1; end < sections && s->floors[end] == floor;)
            end++;
        if (floor == PLACED || (first > 0 && s->floors[first - 1] < floor) ||
            (end < sections && s->floors[end] < floor))
            continue;
        for (size_t section = first; section < end; section++) {
            float slack = (float)(s->capacity - floor - s->unplaced[section]) / (float)s->capacity;
            float urgency = (1 + s->blame[section]) / (slack + 0.004F);
            if (urgency > best_urgency) best = section, best_urgency = urgency;
        }
    }
    s->steps += sections;
    return best;
}

/* Favours a buffer that lies against a wall of the valley, and more so if it comes level with it.
 */
static double snugness(size_t wall, size_t floor, size_t top)
{
    return wall == top ? 24 : wall != floor ? 6 : 1;
}

static size_t choose_span(search *s, size_t section)
{
    size_t best = SIZE_MAX, floor = s->floors[section];
    double best_value = -1;
    for (size_t k = s->member_starts[section]; k < s->member_starts[section + 1]; k++) {
        size_t i = s->members[k];
        if (s->lowest[i] != floor) continue;
        const riffle_span *span = &s->packing->spans[i];
        size_t top = floor + span->bytes;
        size_t left = span->first ? s->floors[span->first - 1] : PLACED,
               right = span->end < s->packing->sections ? s->floors[span->end] : PLACED;
        double value = s->preferences[i] * snugness(left, floor, top) * snugness(right, floor, top);
        if (value > best_value) best = i, best_value = value;
    }
    return best;
}

typedef enum outcome { FOUND, IMPOSSIBLE, GAVE_UP } outcome;

static bool has_time(const search *s)
{
    return s->steps < s->step_budget || monotonic_ns() < s->deadline;
}

static outcome dive(search *s, size_t dead_ends)
{
    const riffle_packing *packing = s->packing;
    size_t depth = 0, most_per_step = 2 * (packing->count + packing->sections) + 1;
    for (bool alive = true; has_time(s) && s->change_count + most_per_step <= MOST_CHANGES;) {
        if (!alive) {
            if (depth == 0) return IMPOSSIBLE;
            if (dead_ends-- == 0) break;
            decision last = s->decisions[--depth];
            undo(s, last.changes);
            alive = postpone(s, last.span);
            continue;
        }
        size_t section = choose_section(s);
        if (section == SIZE_MAX) return FOUND;
        size_t i = choose_span(s, section);
        bool rests = s->lowest[i] == s->support[i];
        if (rests) s->decisions[depth++] = (decision){i, s->change_count};
        alive = rests ? place(s, i) : postpone(s, i);
    }
    return GAVE_UP;
}

/* Long buffers first, then large ones, in proportions that differ from dive to dive. */
static void shuffle_preferences(search *s)
{
    int power = 1 + (int)(6 * random_fraction(s));
    float noise = 3 * random_fraction(s);
    for (size_t i = 0; i < s->packing->count; i++) {
        const riffle_span *span = &s->packing->spans[i];
        s->preferences[i] = (double)span->bytes * (1 + noise * random_fraction(s));
        for (int factor = 0; factor < power; factor++)
            s->preferences[i] *= span->end - span->first;
    }
    for (size_t section = 0; section < s->packing->sections; section++)
        s->blame[section] *= 0.8F;
}

static void keep_plan(const search *s)
{
    riffle_packing *packing = s->packing;
    packing->total = 0;
    for (size_t i = 0; i < packing->count; i++) {
        packing->offsets[i] = s->offsets[i];
        packing->total = max_size(packing->total, s->offsets[i] + packing->spans[i].bytes);
    }
}

/* A tight capacity prunes best, and a loose one is likelier to be met, so both get their turns. */
static void improve(search *s)
{
    riffle_packing *packing = s->packing;
    for (size_t least = packing->peak, round = 1; least < packing->total && has_time(s); round++) {
        size_t gap = packing->total - 1 - least;
        s->capacity =
            least + (round % 3 == 0 ? 0 : gap - (size_t)((float)gap * random_fraction(s) / 2));
        shuffle_preferences(s);
        outcome result = dive(s, (size_t)FIRST_DEAD_ENDS << (__builtin_ctzll(round) / 2));
        if (result == FOUND) keep_plan(s);
        if (result == IMPOSSIBLE) least = s->capacity + 1;
        undo(s, 0);
    }
}

/* Turns counts into the ends of their lists. Filling each from its end leaves the starts. */
static void accumulate(uint32_t *counts, size_t count)
{
    for (size_t i = 1; i <= count; i++)
        counts[i] += counts[i - 1];
}

static void link_spans(search *s, bool counting)
{
    const riffle_packing *packing = s->packing;
    for (uint32_t i = 0; i < packing->count; i++) {
        const riffle_span *span = &packing->spans[i];
        for (size_t section = span->first; section < span->end; section++) {
            if (counting)
                s->member_starts[section]++;
            else
                s->members[--s->member_starts[section]] = i;
        }
        for (uint32_t later = i + 1;
             later < packing->count && packing->spans[later].first < span->end; later++) {
            if (counting)
                s->neighbour_starts[i]++, s->neighbour_starts[later]++;
            else
                s->neighbours[--s->neighbour_starts[i]] = later,
                s->neighbours[--s->neighbour_starts[later]] = i;
        }
    }
}

/* Stops counting past the limit. */
static size_t count_links(const riffle_packing *packing, size_t *memberships)
{
    size_t links = *memberships = 0;
    for (size_t i = 0; i < packing->count && links <= MOST_LINKS; i++) {
        const riffle_span *span = &packing->spans[i];
        *memberships += span->end - span->first;
        links += span->end - span->first;
        for (size_t later = i + 1;
             later < packing->count && packing->spans[later].first < span->end; later++)
            links += 2;
    }
    return links;
}

static void *carve(char **rest, size_t count, size_t bytes)
{
    void *piece = *rest;
    *rest = (char *)((uintptr_t)*rest + round_up(count * bytes, sizeof(size_t)));
    return piece;
}

/* From a null `rest`, this only measures. */
static char *lay_out(search *s, char *rest, size_t memberships, size_t links)
{
    size_t count = s->packing->count, sections = s->packing->sections;
    s->members = carve(&rest, memberships, sizeof(uint32_t));
    s->neighbours = carve(&rest, links - memberships, sizeof(uint32_t));
    s->member_starts = carve(&rest, sections + 1, sizeof(uint32_t));
    s->neighbour_starts = carve(&rest, count + 1, sizeof(uint32_t));
    s->preferences = carve(&rest, count, sizeof(double));
    s->blame = carve(&rest, sections, sizeof(float));
    s->lowest = carve(&rest, count, sizeof(size_t));
    s->support = carve(&rest, count, sizeof(size_t));
    s->offsets = carve(&rest, count, sizeof(size_t));
    s->floors = carve(&rest, sections, sizeof(size_t));
    s->unplaced = carve(&rest, sections, sizeof(size_t));
    s->stale = carve(&rest, sections, sizeof(bool));
    s->decisions = carve(&rest, count, sizeof(decision));
    return rest;
}

riffle_status riffle_pack_by_search(riffle_packing *packing, size_t steps, int64_t deadline)
{
    size_t memberships, links = count_links(packing, &memberships);
    if (links > MOST_LINKS) return RIFFLE_OK;
    search s = {packing, .step_budget = steps, .deadline = deadline, .first_stale = SIZE_MAX};
    size_t bytes = (uintptr_t)lay_out(&s, NULL, memberships, links);
    char *memory = calloc(1, bytes);
    s.changes = malloc(MOST_CHANGES * sizeof(change));
    bool has_memory = memory && s.changes;
    if (has_memory) {
        lay_out(&s, memory, memberships, links);
        link_spans(&s, true);
        accumulate(s.member_starts, packing->sections);
        accumulate(s.neighbour_starts, packing->count);
        link_spans(&s, false);
        memcpy(s.unplaced, packing->loads, packing->sections * sizeof(size_t));
        improve(&s);
    }
    free(s.changes);
    free(memory);
    return has_memory ? RIFFLE_OK : riffle_fail_memory(bytes);
}
