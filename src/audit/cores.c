#include "audit/cores.h"

#include "base/pool.h"

#include <dirent.h>
#include <sched.h>

enum { SPIN_NS = 25000, SPINS_PER_THREAD = 4, RETRY_NS = 50000000 };

static cpu_set_t allowed;

/* Where the system refuses, times are only less steady. */
static void move_threads(const cpu_set_t *cores)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return;
    for (const struct dirent *thread; (thread = readdir(threads));)
        if (thread->d_name[0] != '.')
            sched_setaffinity((pid_t)strtol(thread->d_name, NULL, 10), sizeof *cores, cores);
    closedir(threads);
}

void keep_to_one_core(void)
{
    riffle_set_threads(1);
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    move_threads(&one);
}

void use_all_cores(void)
{
    if (CPU_COUNT(&allowed)) move_threads(&allowed);
    riffle_set_threads(0);
}

static void spin(void *context, size_t index)
{
    (void)context, (void)index;
    for (int64_t end = monotonic_ns() + SPIN_NS; monotonic_ns() < end;)
        continue;
}

bool are_cores_crowded(void)
{
    /* The first attempt may only wake the threads. */
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t start = monotonic_ns();
        riffle_parallel(spin, NULL, SPINS_PER_THREAD * (size_t)riffle_get_threads());
        if (monotonic_ns() - start < SPINS_PER_THREAD * SPIN_NS * 3 / 2) return false;
    }
    return true;
}

void wait_for_cores(int64_t until)
{
    while (monotonic_ns() < until && are_cores_crowded())
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NS}, NULL);
}
