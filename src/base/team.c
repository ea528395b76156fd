#include "base/team.h"

/* On its owner's stack, and in the team's list while it has unclaimed tasks. */
typedef struct riffle_offer {
    _Atomic(struct riffle_offer *) next;
    riffle_task *task;
    void *context;
    size_t count, claimed;
    atomic_size_t unfinished;
} offer;

_Thread_local riffle_team *riffle_own_team;

/* Of that offer, or without one, of any. */
static bool run_task(riffle_team *team, const offer *wanted)
{
    pthread_mutex_lock(&team->mutex);
    _Atomic(offer *) *link = &team->offers;
    while (wanted && *link && *link != wanted)
        link = &(*link)->next;
    offer *found = *link;
    size_t index = found ? found->claimed++ : 0;
    if (found && found->claimed == found->count) *link = found->next;
    pthread_mutex_unlock(&team->mutex);
    if (!found) return false;
    found->task(found->context, index);
    if (atomic_fetch_sub(&found->unfinished, 1) == 1) riffle_open_gate(&team->gate);
    return true;
}

bool riffle_help(riffle_team *team) { return atomic_load(&team->offers) && run_task(team, NULL); }

static bool is_finished(void *own) { return atomic_load(&((offer *)own)->unfinished) == 0; }

void riffle_offer_tasks(riffle_team *team, riffle_task *task, void *context, size_t count)
{
    pthread_mutex_lock(&team->mutex);
    offer own = {atomic_load(&team->offers), task, context, count, 0, count};
    atomic_store(&team->offers, &own);
    pthread_mutex_unlock(&team->mutex);
    riffle_open_gate(&team->gate);
    while (run_task(team, &own))
        continue;
    riffle_wait_at(&team->gate, is_finished, &own);
}
