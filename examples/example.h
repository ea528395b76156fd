/* What the examples share. */
#ifndef RIFFLE_EXAMPLE_H
#define RIFFLE_EXAMPLE_H

#include <riffle/riffle.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void require(bool condition, const char *message)
{
    if (condition) return;
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static inline void check(riffle_status status)
{
    require(status == RIFFLE_OK, riffle_last_error());
}

static inline uint32_t random_bits(void)
{
    static uint64_t state;
    return (uint32_t)((state = state * 6364136223846793005U + 1442695040888963407U) >> 32);
}

/* The best of a few runs, in milliseconds. */
static inline double time_of(void (*job)(void))
{
    double best = 1e300;
    for (int run = 0; run < 5; run++) {
        struct timespec start, end;
        timespec_get(&start, TIME_UTC);
        job();
        timespec_get(&end, TIME_UTC);
        double elapsed =
            (double)(end.tv_sec - start.tv_sec) * 1e3 + (double)(end.tv_nsec - start.tv_nsec) / 1e6;
        best = elapsed < best ? elapsed : best;
    }
    return best;
}

/* Runs both, on one thread. */
static inline void compare(void (*with_riffle)(void), const char *other, void (*by_hand)(void))
{
    check(riffle_set_threads(1));
    double ours = time_of(with_riffle), theirs = time_of(by_hand);
    printf("Riffle %.2f ms, %s %.2f ms: %.1f times as fast\n", ours, other, theirs, theirs / ours);
}

#endif
