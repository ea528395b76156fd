/* The threads of one dispatch that each run jobs of their own. A member's riffle_parallel offers
 * its tasks to the other members, since the pool is taken. */
#ifndef RIFFLE_BASE_TEAM_H
#define RIFFLE_BASE_TEAM_H

#include "base/gate.h"
#include "base/pool.h"

typedef struct riffle_team {
    riffle_gate gate; /* opens with each offer */
    pthread_mutex_t mutex;
    _Atomic(struct riffle_offer *) offers;
} riffle_team;

#define RIFFLE_NEW_TEAM                                     \
    {                                                       \
        RIFFLE_CLOSED_GATE, PTHREAD_MUTEX_INITIALIZER, NULL \
    }

/* Null unless this thread is a member. */
extern _Thread_local riffle_team *riffle_own_team;

/* As riffle_parallel. */
void riffle_offer_tasks(riffle_team *team, riffle_task *task, void *context, size_t count);

/* Runs one offered task, if there is one. */
bool riffle_help(riffle_team *team);

#endif
